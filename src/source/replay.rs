//! Replays macro expansion over the user's files, checking each call against the preprocessor's
//! output. Where the two differ, the output's tokens stand, with no provenance inside the stretch.

use super::expand::{Expander, Item, Piece, pieces};
use super::lexer::{Lexeme, end_of_line, lex};
use super::outline::{Outline, Part};
use super::provenance::{Call, Included, Portability, Trivia, TriviaKind};
use super::transcript::{Event, Inclusion, Place};
use super::{File, FileId, MacroOrigin, Source, Span, TokenKind, decode, encode};
use crate::Unit;
use std::collections::VecDeque;
use std::rc::Rc;

/// Appends a file's tokens to the source. None if the unit lacks the file's text.
pub fn user_file(
    source: &mut Source,
    unit: &Unit,
    inclusion: &mut Inclusion,
    parent: Option<FileId>,
) -> Option<FileId> {
    let text = normalized(unit.files.get(&encode(&inclusion.path))?);
    let record = File::new(inclusion.path.clone(), text.clone(), parent);
    let file = source.files.alloc(record.clone());
    let outline = Outline::new(record, &mut inclusion.events);
    let mut replay =
        Replay { source, file, text, outline: &outline, part: 0, lexeme: 0, offset: 0, truth: VecDeque::new() };
    // The `#include` line that the next entered file belongs to, as a position in the trivia.
    let mut include = None;
    for (line, event) in &mut inclusion.events {
        let line = *line;
        match event {
            Event::Text(text) => replay.truth.extend(lex(text).into_iter().map(|lexeme| (line, Truth::Token(lexeme)))),
            Event::Pragma(text) if text.starts_with("pack") => {
                replay.advance_through(line);
                replay.source.pack(text);
            }
            Event::Pragma(text) => replay.truth.push_back((line, Truth::Pragma(text.to_string()))),
            Event::Define(text, place) => {
                let span = replay.advance_through(line).map(|at| replay.source.trivia[at].span);
                replay.source.define(text, *place, MacroOrigin::User(span));
            }
            Event::Undef(name, place) => {
                // gcc shows `pop_macro` as an `#undef`, but the pragma's own line has dealt with it.
                let line = replay.advance_through(line).map(|at| replay.source.text(replay.source.trivia[at].span));
                if *place != Place::File || line.is_some_and(|line| !line.contains("pop_macro")) {
                    replay.source.undefine(name, *place);
                }
            }
            Event::Include => include = replay.advance_through(line),
            Event::Enter(inner) => replay.enter(unit, inner, include.take()),
            Event::Renumber => {}
        }
    }
    replay.advance_through(usize::MAX);
    replay.blank_to(replay.text.len());
    Some(file)
}

/// A file as it would be with plain newlines, no byte-order mark and a last newline.
fn normalized(bytes: &[u8]) -> Rc<str> {
    let mut text =
        decode(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)).replace("\r\n", "\n").replace('\r', "\n");
    if !text.ends_with('\n') {
        text.push('\n');
    }
    // Compilers splice lines even where blanks follow the backslash.
    let line = |line: &str| {
        Some(line.trim_end_matches([' ', '\t'])).filter(|line| line.ends_with('\\')).unwrap_or(line).to_string()
    };
    text.split('\n').map(line).collect::<Vec<_>>().join("\n").into()
}

enum Truth {
    Token(Lexeme),
    Pragma(String),
}

struct Replay<'a> {
    source: &'a mut Source,
    file: FileId,
    text: Rc<str>,
    outline: &'a Outline,
    /// The next part, the next lexeme, and the first byte that is not yet accounted for.
    part: usize,
    lexeme: usize,
    offset: usize,
    /// The preprocessor's output that is not yet matched, with its lines.
    truth: VecDeque<(usize, Truth)>,
}

impl Replay<'_> {
    fn enter(&mut self, unit: &Unit, inner: &mut Inclusion, line: Option<usize>) {
        let nowhere = self.span(self.offset, self.offset);
        let line = line.unwrap_or_else(|| self.source.add_trivia(nowhere, TriviaKind::Directive));
        let user = if inner.system { None } else { user_file(self.source, unit, inner, Some(self.file)) };
        if user.is_none() {
            self.source.add_system_file(inner, self.source.trivia[line].span);
        }
        self.source.trivia[line].kind = TriviaKind::Include(user.map_or(Included::System, Included::User));
    }

    /// Replays all that starts up to this line. Returns the trivia of the directive on it, if any.
    fn advance_through(&mut self, line: usize) -> Option<usize> {
        let outline = self.outline;
        let mut last = None;
        while let Some(part) = outline.parts.get(self.part).filter(|part| outline.line_of(part.bytes.start) <= line) {
            last = None;
            if self.lexeme >= part.lexemes.end {
                // A stretch that replay could not follow has swallowed it.
            } else if part.skipped {
                let start = if part.directive { part.bytes.start } else { self.offset };
                let end = outline.parts.get(self.part + 1).map_or(part.bytes.end, |next| next.bytes.start);
                self.trivia(start, end, TriviaKind::Directive);
            } else if part.directive {
                last = self.directive(part);
            } else {
                self.lexeme = self.lexeme.max(part.lexemes.start);
                while self.lexeme < part.lexemes.end {
                    self.step(part.lexemes.end, true);
                }
            }
            self.part += 1;
        }
        if self.truth.iter().any(|(_, truth)| matches!(truth, Truth::Token(_))) {
            self.take_truth(0, usize::MAX, self.span(self.offset, self.offset));
        }
        self.truth.clear();
        last
    }

    fn directive(&mut self, part: &Part) -> Option<usize> {
        let outline = self.outline;
        let kind = match (outline.word(part, 0), outline.word(part, 1)) {
            ("pragma", "omp") => {
                self.openmp_directive(part);
                return None;
            }
            ("pragma", "once") => TriviaKind::Once,
            ("pragma", "unroll") => TriviaKind::Unroll,
            ("pragma", action @ ("push_macro" | "pop_macro")) => {
                let name = outline.word(part, 3).trim_matches('"');
                match action {
                    "push_macro" => self.source.macros.push(name),
                    _ => self.source.macros.pop(name, self.source.tokens.len()),
                }
                TriviaKind::Directive
            }
            ("include" | "include_next" | "import", _) => TriviaKind::Include(Included::Nothing),
            ("if" | "ifdef" | "ifndef" | "elif", name) => {
                let next = outline.parts.get(self.part + 1);
                let guards = next.is_some_and(|next| outline.word(next, 1) == name && outline.words(next).len() == 2);
                if !guards {
                    self.source.note_tested(&outline.words(part)[1..]);
                }
                TriviaKind::Directive
            }
            _ => TriviaKind::Directive,
        };
        Some(self.trivia(part.bytes.start, part.bytes.end, kind))
    }

    /// gcc leaves the directives that it does not know unexpanded, so replay alone expands them.
    fn openmp_directive(&mut self, part: &Part) {
        let lexemes = &self.outline.lexemes[part.lexemes.clone()];
        self.blank_to(lexemes[0].start);
        let start = Piece::made(TokenKind::DirectiveStart, "#pragma omp".into());
        self.source.add_token(start, self.span(lexemes[0].start, lexemes[2].end), false);
        self.offset = lexemes[2].end;
        self.lexeme = part.lexemes.start + 3;
        while self.lexeme < part.lexemes.end {
            self.step(part.lexemes.end, false);
        }
        self.source.add_token(
            Piece::made(TokenKind::DirectiveEnd, "".into()),
            self.span(self.offset, self.offset),
            false,
        );
    }

    /// Replays one token or one macro call.
    fn step(&mut self, end: usize, checked: bool) {
        let lexemes = &self.outline.lexemes[self.lexeme..end];
        let first = &lexemes[0];
        self.blank_to(first.start);
        let plain = || (vec![Item::Piece(Piece::new(first, Some(self.file)))], 1, Vec::new());
        let (mut items, taken, calls) = if Expander::may_expand(&self.source.macros, first) {
            let mut expander = Expander::new(&self.source.macros, self.outline.line_of(first.start));
            match expander.expand_first(lexemes, self.file) {
                Ok((items, taken)) => (expander.balanced(items), taken, expander.calls),
                Err(_) if checked => return self.resynchronize(),
                Err(_) => plain(),
            }
        } else {
            plain()
        };
        if checked && !self.confirm(&mut items) {
            return self.resynchronize();
        }
        let site = self.span(first.start, lexemes[taken - 1].end);
        self.lexeme += taken;
        self.offset = site.end;
        self.source.add_expansion(items, calls, site);
    }

    /// Whether the output starts with these tokens, directives aside. If so it consumes them.
    fn confirm(&mut self, items: &mut [Item]) -> bool {
        let mut truth = self.truth.iter().enumerate().filter_map(|(at, (_, truth))| match truth {
            Truth::Token(lexeme) => Some((at, lexeme)),
            Truth::Pragma(_) => None,
        });
        let (mut consumed, mut in_directive) = (0, false);
        for item in items {
            let Item::Piece(piece) = item else { continue };
            match piece.kind {
                TokenKind::DirectiveStart | TokenKind::DirectiveEnd => in_directive = !in_directive,
                _ if in_directive => {}
                _ => match truth.next() {
                    Some((at, real)) if real.text == piece.text || piece.guessed && real.kind == piece.kind => {
                        piece.text = real.text.clone();
                        consumed = at + 1;
                    }
                    _ => return false,
                },
            }
        }
        self.truth.drain(..consumed);
        true
    }

    /// Takes the output as it is, up to the end of a line at which parentheses balance.
    fn resynchronize(&mut self) {
        let (outline, first) = (self.outline, self.lexeme);
        let mut depth = 0;
        'stretch: for part in outline.parts[self.part..].iter().filter(|part| !part.directive) {
            for at in part.lexemes.start.max(first)..part.lexemes.end {
                let lexeme = &outline.lexemes[at];
                if at > first && lexeme.opens_line && depth <= 0 {
                    break 'stretch;
                }
                depth += i32::from(lexeme.text == "(") - i32::from(lexeme.text == ")");
                self.lexeme = at + 1;
            }
        }
        let site = self.span(outline.lexemes[first].start, outline.lexemes[self.lexeme - 1].end);
        self.offset = site.end;
        self.take_truth(outline.line_of(site.start), outline.line_of(site.end), site);
    }

    fn take_truth(&mut self, first_line: usize, last_line: usize, site: Span) {
        let mut items = Vec::new();
        while let Some((line, truth)) = self.truth.pop_front_if(|(line, _)| *line <= last_line) {
            match truth {
                Truth::Token(lexeme) => items.push(Item::Piece(Piece::new(&lexeme, None))),
                Truth::Pragma(text) if line >= first_line => {
                    let expanded = Expander::new(&self.source.macros, line).expand_pragma(&text).unwrap_or_default();
                    items.extend(pieces(&expanded).cloned().map(Item::Piece));
                }
                Truth::Pragma(_) => {}
            }
        }
        self.source.add_expansion(items, vec![Call { portability: Portability::OnlyHere, ..Call::default() }], site);
    }

    fn trivia(&mut self, start: usize, end: usize, kind: TriviaKind) -> usize {
        self.blank_to(start);
        let span = self.span(self.offset, end.max(self.offset));
        self.offset = span.end;
        self.source.add_trivia(span, kind)
    }

    fn blank_to(&mut self, end: usize) {
        if self.offset >= end {
            return;
        }
        let after_token = self.source.trivia.last().is_none_or(|last: &Trivia| last.before < self.source.tokens.len());
        let line_end = end_of_line(&self.text, self.offset);
        if after_token && self.offset > 0 && line_end < end && !self.text[self.offset..line_end].trim().is_empty() {
            self.source.add_trivia(self.span(self.offset, line_end), TriviaKind::Trailing);
            self.offset = line_end;
        }
        self.source.add_trivia(self.span(self.offset, end), TriviaKind::Blank);
        self.offset = end;
    }

    fn span(&self, start: usize, end: usize) -> Span {
        Span { file: self.file, start, end }
    }
}
