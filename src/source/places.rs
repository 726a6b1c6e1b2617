//! Where a token stands in the user's text, and what is written before it.

use super::page::leading_blanks;
use super::provenance::{ExpansionKind, Trivia, TriviaKind};
use super::text::readable;
use super::{FileId, Source, Span, TokenId, TokenKind, TokenRange};
use crate::message::Place;

impl Source {
    /// The blanks that start the line of a token; for a directive, the line of the code after it.
    pub fn indentation_of(&self, mut token: TokenId) -> &str {
        while self[token].kind == TokenKind::DirectiveStart {
            let end = (token..self.tokens.len()).find(|&id| self[id].kind == TokenKind::DirectiveEnd);
            match end.filter(|&end| end + 1 < self.tokens.len() && !self[end + 1].is("}")) {
                Some(end) => token = end + 1,
                None => break,
            }
        }
        self.indentation_at(self.place_of(token))
    }

    pub fn indentation_at(&self, place: Span) -> &str {
        let text = &self.files[place.file].text;
        leading_blanks(&text[text[..place.start].rfind('\n').map_or(0, |at| at + 1)..])
    }

    /// Where the token stands in its file: its own text, or the outermost call that it came from.
    pub fn place_of(&self, token: TokenId) -> Span {
        self.outermost_call(token).map_or(self[token].span, |(_, site)| site)
    }

    /// Whether a macro call produced the token, and others before it.
    pub fn is_amid_call(&self, token: TokenId) -> bool {
        self.outermost_call(token).is_some_and(|(call, _)| call.start < token)
    }

    pub(super) fn outermost_call(&self, token: TokenId) -> Option<(TokenRange, Span)> {
        let &root =
            self.roots[..self.roots.partition_point(|&root| self.expansions[root].tokens.start <= token)].last()?;
        match &self.expansions[root] {
            super::Expansion { tokens, kind: ExpansionKind::Call(call) } if tokens.holds(token) => {
                Some((*tokens, call.site?))
            }
            _ => None,
        }
    }

    pub fn trivia_before(&self, token: TokenId) -> &[Trivia] {
        let first = self.trivia.partition_point(|trivia| trivia.before < token);
        &self.trivia[first..first + self.trivia[first..].partition_point(|trivia| trivia.before == token)]
    }

    /// The comments on the lines just above a token, back to an empty line or other text.
    pub fn comments_above(&self, token: TokenId) -> &str {
        let Some(last) = self.trivia_before(token).last().filter(|last| last.kind == TriviaKind::Blank) else {
            return "";
        };
        let text = self.text(last.span);
        let start = text.rfind("\n\n").map_or(0, |at| at + 2);
        // An empty line inside a comment is no boundary.
        let whole = super::lexer::lex(&text[start..]).is_empty()
            && text[..start].matches("/*").count() == text[..start].matches("*/").count();
        text[if whole { start } else { 0 }..].trim()
    }

    /// Whether an `#include` line that brought nothing in might name this file.
    pub fn may_include(&self, line: &Trivia, file: FileId) -> bool {
        let base = |path: &'_ str| path.rsplit('/').next().unwrap_or_default().to_string();
        self.text(line.span)
            .split(['"', '<', '>'])
            .nth(1)
            .is_some_and(|name| base(name) == base(&self.files[file].path))
    }
}

impl Place {
    pub(crate) fn of(source: &Source, span: Span, label: &str) -> Self {
        let file = &source.files[span.file];
        let text = &*file.text;
        let first = text[..span.start].rfind('\n').map_or(0, |at| at + 1);
        let last = text[span.end..].find('\n').map_or(text.len(), |at| span.end + at);
        let (before, marked) = (readable(&text[first..span.start]), readable(&text[span.start..span.end]));
        Self {
            path: readable(&file.path),
            line: file.line_of(first),
            range: before.len()..before.len() + marked.len(),
            lines: before + &marked + &readable(&text[span.end..last]),
            label: readable(label),
        }
    }
}
