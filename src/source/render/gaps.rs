//! What lies between tokens: blanks, line ends, comments and preprocessor lines.

use super::{Destination, Layout, Run};
use crate::source::provenance::{Included, TriviaKind};
use crate::source::{FileId, TokenId, TokenKind, TokenRange};

impl Run<'_> {
    /// Writes what lies between a token and the one before it.
    pub(super) fn gap(&mut self, at: TokenId) {
        let source = self.with.source;
        let call = source.outermost_call(at).filter(|(call, _)| call.start < at);
        let moved_system = source[at].in_system_header && matches!(self.with.destination, Destination::Moved { .. });
        let after_directive = source[at - 1].kind == TokenKind::DirectiveEnd;
        if self.inline {
            if source[at].space_before {
                self.page.space();
            }
        } else if call.is_some() || moved_system {
            if call.is_none_or(|(call, site)| self.is_visible(site.file, false) && call.holds(at)) {
                self.written_out_gap(at, after_directive);
            }
        } else {
            self.layout = Layout::default();
            if after_directive && self.call_end != Some(at) && !self.newline_follows(at) {
                self.page.new_line(&self.page.indentation());
            }
            self.trivia_before(at);
            self.start_line(at);
        }
    }

    pub(super) fn start_line(&mut self, at: TokenId) {
        let token = &self.with.source[at];
        let is_first = self.page.at_line_start() || self.page.text.trim_end() == "{";
        if !token.in_system_header && self.is_visible(token.span.file, false) && is_first {
            self.mark_line(at);
        }
    }

    /// Inside a macro that is written out, each statement gets a line.
    fn written_out_gap(&mut self, at: TokenId, after_directive: bool) {
        let source = self.with.source;
        let (before, token) = (&source[at - 1], &source[at]);
        if self.layout.margin.is_empty() && !token.in_system_header {
            let natural = source.indentation_at(source.place_of(at));
            self.layout.margin =
                format!("{}{}", self.page.extra_indent, natural.strip_prefix(&self.page.strip).unwrap_or(""));
        }
        if token.is("}") {
            self.layout.braces = self.layout.braces.saturating_sub(1);
        }
        let statements = before.is(";")
            || before.is(")") && token.is("for")
            || before.is("{") && !token.is("}") && !source[at.saturating_sub(2)].is("=");
        let after_block =
            before.is("}") && !matches!(token.text.as_str(), ";" | "," | ")" | "else" | "while" | "." | "}");
        let closes_block =
            before.is("}") && token.is("}") && self.page.text.trim_end_matches('}').ends_with([' ', '{', '\n']);
        if after_directive || self.layout.parentheses == 0 && (statements || after_block || closes_block) {
            self.trailing_comment(at);
            for line in source.comments_above(at).lines() {
                self.page.new_line(&self.margin());
                self.page.source(line.trim_start());
            }
            self.page.new_line(&self.margin());
        } else if token.space_before {
            self.page.space();
        }
    }

    pub(super) fn margin(&self) -> String {
        format!("{}{}", self.layout.margin, self.with.indent.repeat(self.layout.braces))
    }

    pub(super) fn trivia_before(&mut self, token: TokenId) {
        let source = self.with.source;
        let all = source.trivia_before(token);
        let mut above = self.edits.above.get(&token);
        for (position, trivia) in all.iter().enumerate() {
            let written = trivia.kind == TriviaKind::Trailing && self.comment_done == Some(token);
            if written || !self.is_visible(trivia.span.file, false) {
                continue;
            }
            let mut text = self.edits.lines.get(&trivia.span).map_or(source.trivia_text(trivia), String::as_str);
            if position + 1 == all.len()
                && trivia.kind == TriviaKind::Blank
                && let Some(paragraph) = above.take()
            {
                let (before, comments) = text.split_at(text.trim_end().len() - source.comments_above(token).len());
                self.page.source(before);
                self.page.paragraph(paragraph);
                text = comments.trim_start();
            }
            let in_header = source.files[trivia.span.file].parent.is_some();
            let shown = match (trivia.kind, self.with.destination) {
                (TriviaKind::Blank | TriviaKind::Trailing | TriviaKind::Unroll, _) => true,
                (_, Destination::Moved { .. }) => false,
                (TriviaKind::Include(Included::User(file)), Destination::InPlace { inlined }) => {
                    !inlined.contains(&file)
                }
                (TriviaKind::Include(Included::Nothing), Destination::InPlace { inlined }) => {
                    !(in_header && text.contains('"') || inlined.iter().any(|&file| source.may_include(trivia, file)))
                }
                (TriviaKind::Once, _) => !in_header,
                _ => true,
            };
            if shown {
                if text.starts_with('#') && !self.page.at_line_start() {
                    self.page.new_line("");
                }
                self.page.source(text);
                if self.edits.lines.contains_key(&trivia.span) {
                    self.page.line = None;
                }
            }
        }
        if let Some(paragraph) = above {
            self.page.paragraph(paragraph);
        }
    }

    /// Writes the preprocessor lines of a deleted range, if they belong to conditionals that reach outside it.
    pub(super) fn unpaired_conditionals(&mut self, range: TokenRange) {
        let source = self.with.source;
        let inside = range.ids().skip(1).flat_map(|token| source.trivia_before(token));
        let lines: Vec<&str> = inside
            .filter(|trivia| trivia.kind == TriviaKind::Directive && self.is_visible(trivia.span.file, false))
            .map(|trivia| self.edits.lines.get(&trivia.span).map_or(source.text(trivia.span), String::as_str))
            .collect();
        let words = lines.iter().flat_map(|text| text.lines()).filter_map(|line| line.trim_start().strip_prefix('#'));
        let open = words.map(str::trim_start).try_fold(0_usize, |depth, word| match word {
            _ if word.starts_with("if") => Some(depth + 1),
            _ if word.starts_with("endif") => depth.checked_sub(1),
            _ => Some(depth).filter(|&depth| depth > 0 || !word.starts_with("el")),
        });
        if open != Some(0) {
            self.page.new_line("");
            lines.iter().for_each(|text| self.page.push(text));
        }
    }

    pub(super) fn trailing_comment(&mut self, token: TokenId) {
        let source = self.with.source;
        if let Some(comment) = source.trivia_before(token).first().filter(|first| first.kind == TriviaKind::Trailing)
            && self.comment_done.replace(token) != Some(token)
        {
            self.page.source(source.text(comment.span));
        }
    }

    pub(super) fn is_visible(&self, file: FileId, system: bool) -> bool {
        match self.with.destination {
            Destination::InPlace { inlined } => {
                self.inline || !system && (file == self.with.source.main_files[0] || inlined.contains(&file))
            }
            Destination::Moved { .. } => true,
        }
    }

    pub(super) fn mark_line(&mut self, token: TokenId) {
        if self.with.line_directives && !self.inline && !self.with.source[token].in_system_header {
            let place = self.with.source.place_of(token);
            let file = &self.with.source.files[place.file];
            self.page.mark_line(&file.path, file.line_of(place.start));
        }
    }
}
