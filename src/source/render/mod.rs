//! Tokens back to text: the user's own wherever no edit falls. A macro call is written out only if
//! an edit lies in its body, and then one level at a time.

mod gaps;

use super::edits::{Edit, Edits, Part};
use super::page::Page;
use super::provenance::{Call, ExpansionKind, Portability};
use super::{FileId, Macro, MacroId, MacroOrigin, Source, TokenId, TokenKind, TokenRange};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;
use std::cell::RefCell;
use std::collections::BTreeSet;

/// Where the rendered text will stand.
#[derive(Clone, Copy)]
pub enum Destination<'a> {
    /// In the host file, at or near its own place. These headers are written out in it.
    InPlace { inlined: &'a FxHashSet<FileId> },
    /// Elsewhere: preprocessor lines stay behind, and only the macros that pass may be named.
    Moved { keeps: &'a dyn Fn(&Macro) -> bool },
}

pub struct Renderer<'a> {
    pub source: &'a Source,
    pub destination: Destination<'a>,
    pub line_directives: bool,
    /// One level of indentation.
    pub indent: &'a str,
    /// Macros that would change generated text. They are undefined around it, so text that is
    /// rendered to become part of it names none of them.
    pub hazards: &'a [SmolStr],
    /// The macros that the text rendered so far names, directly or not.
    pub needed: RefCell<BTreeSet<MacroId>>,
}

impl Renderer<'_> {
    /// The whole of the first unit.
    pub fn file(&self, edits: &Edits) -> String {
        let mut run = Run { is_final: true, ..self.start(edits, false) };
        let unit = self.source.units[0];
        run.trivia_before(unit.start);
        if !unit.is_empty() {
            run.start_line(unit.start);
            run.range(unit, None);
            run.trivia_before(unit.end);
        }
        run.page.text
    }

    /// An expression or part of a declaration, on one line.
    pub fn inline(&self, range: TokenRange, edits: &Edits) -> String {
        let mut run = self.start(edits, true);
        run.range(range, None);
        run.page.text.trim().to_string()
    }

    /// Statements or declarations with their comments, moved to the left margin.
    pub fn lines(&self, range: TokenRange, edits: &Edits) -> String {
        if range.is_empty() {
            return String::new();
        }
        let mut run = self.start(edits, false);
        run.page.strip = self.source.indentation_of(range.start).to_string();
        // A function's body follows its head on one line, so its marker comes after the brace.
        if !self.source[range.start].is("{") {
            run.mark_line(range.start);
        }
        run.range(range, None);
        run.trailing_comment(range.end);
        run.page.text.trim_end().to_string()
    }

    /// As `lines`, but with nothing before the first token or after the last.
    pub fn open_lines(&self, range: TokenRange, edits: &Edits) -> String {
        let mut run = self.start(edits, false);
        run.page.strip = self.source.indentation_of(range.start).to_string();
        run.range(range, None);
        run.page.text
    }

    fn start<'a>(&'a self, edits: &'a Edits, inline: bool) -> Run<'a> {
        Run {
            with: self,
            edits,
            page: Page::default(),
            inline,
            is_final: false,
            comment_done: None,
            call_end: None,
            first_expansion: 0,
            layout: Layout::default(),
        }
    }
}

/// How the tokens of a macro that is being written out are set on lines.
#[derive(Default)]
struct Layout {
    margin: String,
    braces: usize,
    parentheses: usize,
}

struct Run<'a> {
    with: &'a Renderer<'a>,
    edits: &'a Edits,
    page: Page,
    inline: bool,
    /// The text goes straight into the file.
    is_final: bool,
    /// The comment that trails the token before this one has been written.
    comment_done: Option<TokenId>,
    /// Where the last call that stayed a call ends.
    call_end: Option<TokenId>,
    /// In an argument, the expansions before this one enclose the text, even if they have no other tokens.
    first_expansion: usize,
    layout: Layout,
}

impl<'a> Run<'a> {
    /// `within` is the position of the edit being applied among those that start with `range`.
    fn range(&mut self, range: TokenRange, within: Option<usize>) {
        let mut at = range.start;
        while at < range.end {
            if at > range.start {
                self.gap(at);
            }
            if !self.is_visible(self.with.source.place_of(at).file, self.with.source[at].in_system_header) {
                at += 1;
                continue;
            }
            let within = within.filter(|_| at == range.start);
            let edit = self.edits_at(at, within).iter().enumerate().rfind(|(_, edit)| edit.end <= range.end);
            at = match (self.call(at, range.end, edit.map(|(_, edit)| edit.end), within), edit) {
                (Some(end), _) => end,
                (None, Some((position, edit))) => self.apply(at, edit, position),
                (None, None) => self.token(at),
            };
        }
    }

    fn edits_at(&self, token: TokenId, within: Option<usize>) -> &'a [Edit] {
        let edits: &[Edit] = self.edits.by_start.get(&token).map_or(&[], Vec::as_slice);
        &edits[..within.unwrap_or(edits.len())]
    }

    fn apply(&mut self, start: TokenId, edit: &Edit, position: usize) -> TokenId {
        let source = self.with.source;
        if source[start].kind == TokenKind::DirectiveStart && !self.inline {
            // Directives sit at the margin; the code that replaces one sits with the code around it.
            let natural = source.indentation_of(start);
            let is_directive = matches!(edit.parts.first(), Some(Part::Text(text)) if text.starts_with("#pragma"));
            if is_directive {
                self.page.new_line("");
            } else if self.page.text.contains('\n')
                && source.outermost_call(start).is_none_or(|(call, _)| call.start == start)
            {
                let natural = natural.strip_prefix(&self.page.strip).unwrap_or("");
                self.page.new_line(&format!("{}{natural}", self.page.extra_indent));
            } else if !self.page.at_line_start() {
                self.page.new_line(&self.margin());
            }
        }
        let indentation = self.page.indentation();
        self.page.after_deletion = edit.parts.is_empty();
        for part in &edit.parts {
            match part {
                Part::Text(text) => self.generated(text, start, &indentation),
                Part::Tokens(range) => {
                    if edit.structural {
                        self.mark_line(range.start);
                    }
                    self.range(*range, (range.start == start).then_some(position));
                }
                Part::Lines(range, more) => {
                    let outer = self.page.extra_indent.clone();
                    let margin = self.layout.margin.clone();
                    self.page.extra_indent.push_str(more);
                    self.layout.margin.push_str(more);
                    if range.start != start {
                        self.gap(range.start);
                    }
                    if !self.page.at_line_start() {
                        self.page.new_line(&format!("{indentation}{more}"));
                    }
                    self.mark_line(range.start);
                    self.range(*range, (range.start == start).then_some(position));
                    self.trailing_comment(range.end);
                    (self.page.extra_indent, self.layout.margin) = (outer, margin);
                }
            }
        }
        if edit.parts.is_empty() && !self.inline && matches!(self.with.destination, Destination::InPlace { .. }) {
            self.unpaired_conditionals(TokenRange::new(start, edit.end));
        }
        if edit.takes_comment {
            self.comment_done = Some(edit.end);
            if self.page.text.lines().next_back().is_some_and(|line| line.contains("//"))
                && !self.newline_follows(edit.end)
            {
                self.page.new_line(&indentation);
            }
        }
        edit.end
    }

    fn generated(&mut self, text: &str, at: TokenId, indentation: &str) {
        let macros = &self.with.source.macros;
        let spells = |name: &str| text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name);
        let can_break = self.is_final && (text.starts_with('\n') || !self.page.is_in_directive());
        let is_hazard = |name: &&SmolStr| can_break && macros.at(name, at).is_some() && spells(name);
        let hazards: Vec<&SmolStr> = self.with.hazards.iter().filter(is_hazard).collect();
        if hazards.is_empty() {
            return self.page.generated(text, indentation);
        }
        let before = hazards.iter().map(|name| format!("\n#pragma push_macro(\"{name}\")\n#undef {name}"));
        let after = hazards.iter().map(|name| format!("\n#pragma pop_macro(\"{name}\")"));
        let (before, after) = (before.collect::<String>(), after.collect::<String>());
        self.page.generated(&format!("{before}\n{}{after}\n", text.trim_start_matches('\n')), indentation);
    }

    fn newline_follows(&self, token: TokenId) -> bool {
        self.with.source.trivia_before(token).iter().any(|trivia| self.with.source.text(trivia.span).contains('\n'))
    }

    /// Writes the outermost call that starts here and can stay a call. Returns where it ends.
    fn call(&mut self, at: TokenId, end: TokenId, edit_end: Option<TokenId>, within: Option<usize>) -> Option<TokenId> {
        let expansions = &self.with.source.expansions;
        let first = expansions.partition_point(|expansion| expansion.tokens.start < at).max(self.first_expansion);
        for (index, expansion) in
            expansions.iter().enumerate().skip(first).take_while(|(_, next)| next.tokens.start == at)
        {
            let tokens = expansion.tokens;
            let ExpansionKind::Call(call) = &expansion.kind else { continue };
            if tokens.is_empty() || tokens.end > end || !self.may_keep(call) {
                continue;
            }
            // An edit of exactly these tokens may still be one of an argument, as in `ID(x)`.
            if edit_end.is_some_and(|edit_end| edit_end >= tokens.end) {
                return None;
            }
            if let Some(text) = self.call_text(index, call, within) {
                self.with.needed.borrow_mut().extend(&call.needs);
                self.page.word(&text);
                self.call_end = Some(tokens.end);
                return self.call_end;
            }
        }
        None
    }

    fn may_keep(&self, call: &Call) -> bool {
        let definitions = &self.with.source.macros.definitions;
        if !self.is_final && call.needs.iter().any(|&id| self.with.hazards.contains(&definitions[id].name)) {
            return false;
        }
        let in_place = call.site.is_some();
        let tells_true = call.portability == Portability::Anywhere || in_place || !self.with.line_directives;
        match self.with.destination {
            Destination::InPlace { .. } => tells_true,
            Destination::Moved { keeps } => {
                // A system macro that the device has too brings its own helpers with it.
                let own = call
                    .definition
                    .filter(|&id| definitions[id].origin == MacroOrigin::System && call.arguments.is_none());
                let needs = own.as_ref().map_or(&call.needs[..], std::slice::from_ref);
                tells_true
                    && call.portability != Portability::OnlyHere
                    && needs.iter().all(|&id| keeps(&definitions[id]))
            }
        }
    }

    /// The call's text, with edits made in its arguments; None if they cannot all be made there.
    fn call_text(&self, index: usize, call: &Call, within: Option<usize>) -> Option<String> {
        let source = self.with.source;
        let tokens = source.expansions[index].tokens;
        let later = self.edits.by_start.range(tokens.start + 1..tokens.end).map(|(&start, edits)| (start, &edits[..]));
        let first = self.edits_at(tokens.start, within);
        let first = &first[..first.partition_point(|edit| edit.end <= tokens.end)];
        let inside: Vec<(TokenRange, bool)> = [(tokens.start, first)]
            .into_iter()
            .chain(later)
            .flat_map(|(start, edits)| {
                edits.iter().map(move |edit| (TokenRange::new(start, edit.end), edit.structural))
            })
            .collect();
        if inside.is_empty() {
            let verbatim = call.site.filter(|_| !self.inline || call.head.is_empty() || call.arguments.is_none());
            return Some(verbatim.map_or_else(|| call.text(), |site| source.text(site).to_string()));
        }
        let uses: Vec<(usize, TokenRange)> = source.expansions[index + 1..]
            .iter()
            .take_while(|inner| inner.tokens.start < tokens.end)
            .filter_map(|inner| match inner.kind {
                ExpansionKind::Argument { call, index: argument } if call == index => Some((argument, inner.tokens)),
                _ => None,
            })
            .collect();
        if !inside.iter().all(|&(edit, structural)| !structural && uses.iter().any(|(_, used)| used.contains(edit))) {
            return None;
        }
        let system = call.definition.is_some_and(|id| source.macros.definitions[id].origin == MacroOrigin::System);
        let mut texts = Vec::new();
        for (position, argument) in call.arguments.as_ref()?.iter().enumerate() {
            let own = || uses.iter().filter(move |&&(used, _)| used == position).map(|&(_, range)| range);
            if !own().any(|range| inside.iter().any(|&(edit, _)| range.contains(edit))) {
                texts.push(argument.text.clone());
                continue;
            }
            let mut renderings = own().map(|range| {
                let mut run = Run { first_expansion: index + 1, ..self.with.start(self.edits, true) };
                run.range(range, within.filter(|_| range.start == tokens.start));
                run.page.text
            });
            let text = renderings.next()?;
            if argument.frozen || argument.stringified && !system || renderings.any(|other| other != text) {
                return None;
            }
            texts.push(text);
        }
        Some(call.with_arguments(texts.iter().map(String::as_str)))
    }

    fn token(&mut self, at: TokenId) -> TokenId {
        let source = self.with.source;
        let token = &source[at];
        let call = source.outermost_call(at);
        match (token.kind, token.text.as_str()) {
            (TokenKind::DirectiveStart, _) if !self.inline && (call.is_some() || !self.page.at_line_start()) => {
                self.page.new_line("")
            }
            (_, "(") if call.is_some() => self.layout.parentheses += 1,
            (_, ")") if call.is_some() => self.layout.parentheses = self.layout.parentheses.saturating_sub(1),
            (_, "{") if call.is_some() => self.layout.braces += 1,
            _ => {}
        }
        // A function-like macro's name expands only before a parenthesis.
        let is_called = || source.tokens.get(at + 1).is_some_and(|next| next.is("("));
        let would_expand = |&id: &la_arena::Idx<Macro>| {
            source.painted.contains(&at) && (!source.macros.definitions[id].is_function_like() || is_called())
        };
        match source.macros.at(&token.text, at).filter(would_expand) {
            Some(id) => self.painted(&source.macros.definitions[id]),
            None => self.page.word(&token.text),
        }
        at + 1
    }

    /// Writes a macro's name so that it does not expand.
    fn painted(&mut self, definition: &Macro) {
        let name = &definition.name;
        if definition.is_function_like() {
            self.page.word(&format!("({name})"));
        } else if definition.text[name.len()..].trim() == name {
            self.page.word(name);
        } else {
            self.page.generated(
                &format!("\n#pragma push_macro(\"{name}\")\n#undef {name}\n{name}\n#pragma pop_macro(\"{name}\")\n"),
                "",
            );
        }
    }
}
