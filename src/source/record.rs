//! How replay adds to a [`Source`].

use super::expand::{Expander, Item, Mark, Piece, pieces};
use super::lexer::{Lexeme, lex, lexemes};
use super::provenance::{Call, Expansion, ExpansionKind, Setting, Trivia, TriviaKind};
use super::transcript::{Event, Inclusion, Origin, is_openmp};
use super::{MacroOrigin, Source, Span, Token, TokenId, TokenKind, TokenRange};
use crate::message::Place;
use crate::message::{Message, Severity};

impl Source {
    /// Only the first fault is kept, as nothing after it can be trusted.
    pub(super) fn refuse(&mut self, span: Span, title: &str, help: &str) {
        if self.fault.is_none() {
            let places = vec![Place::of(self, span, "")];
            self.fault =
                Some(Message { severity: Severity::Error, title: title.into(), places, help: Some(help.into()) });
        }
    }

    pub(super) fn add_token(&mut self, piece: Piece, site: Span, in_system_header: bool) {
        if piece.painted {
            self.painted.insert(self.tokens.len());
        }
        self.tokens.push(Token {
            kind: piece.kind,
            text: piece.text,
            span: piece.span.unwrap_or(site),
            space_before: piece.space_before,
            in_system_header,
            spelt_by_system: in_system_header || piece.system,
        });
    }

    pub(super) fn add_trivia(&mut self, span: Span, kind: TriviaKind) -> usize {
        self.trivia.push(Trivia { before: self.tokens.len(), span, kind });
        self.trivia.len() - 1
    }

    /// Adds what the text at `site` expanded to. The first of `calls`, if any, is the outermost.
    pub(super) fn add_expansion(&mut self, items: Vec<Item>, calls: Vec<Call>, site: Span) {
        let count = pieces(&items).count();
        if count == 0 {
            self.add_trivia(site, TriviaKind::Silent);
            return;
        }
        let (root, start) = (self.expansions.len(), self.tokens.len());
        if let Some(first) = calls.first() {
            self.roots.push(root);
            let mut call = Call { site: Some(site), ..first.clone() };
            if !matches!(
                (items.first(), items.last()),
                (Some(Item::Open(Mark::Call(0))), Some(Item::Close(Mark::Call(0))))
            ) {
                // The call ran on into the text after it.
                call.arguments = None;
                call.needs = calls.iter().flat_map(|call| call.needs.iter().copied()).collect();
                call.portability = calls.iter().map(|call| call.portability).max().unwrap_or_default();
            }
            self.expansions
                .push(Expansion { tokens: TokenRange::new(start, start + count), kind: ExpansionKind::Call(call) });
        }
        let mut open: Vec<(Mark, usize)> = vec![(Mark::Call(0), root)];
        for item in items {
            let at = self.tokens.len();
            match item {
                Item::Piece(piece) => self.add_token(piece, site, false),
                Item::Open(Mark::Call(0)) | Item::Close(Mark::Call(0)) | Item::Enable(_) => {}
                Item::Open(mark) => {
                    let kind = match mark {
                        Mark::Call(call) => ExpansionKind::Call(calls[call].clone()),
                        Mark::Argument { call, index } => {
                            let owner = open.iter().rfind(|&&(mark, _)| mark == Mark::Call(call));
                            ExpansionKind::Argument { call: owner.map_or(usize::MAX, |&(_, at)| at), index }
                        }
                    };
                    open.push((mark, self.expansions.len()));
                    self.expansions.push(Expansion { tokens: TokenRange::new(at, at), kind });
                }
                Item::Close(_) => {
                    open.pop().into_iter().for_each(|(_, opened)| self.expansions[opened].tokens.end = at)
                }
            }
        }
    }

    /// A system header's tokens all stand at its `#include`.
    pub(super) fn add_system_file(&mut self, inclusion: &Inclusion, site: Span) {
        for (_, event) in &inclusion.events {
            match event {
                Event::Text(text) => {
                    for lexeme in lexemes(text) {
                        let space_before = lexeme.space_before || lexeme.opens_line;
                        self.add_token(Piece { space_before, ..Piece::made(lexeme.kind, lexeme.text) }, site, true);
                    }
                }
                Event::Pragma(text) if !is_openmp(text) => self.pack(text, self.tokens.len()),
                Event::Pragma(text) => {
                    let items = Expander::new(&self.macros, 0).expand_pragma(text).unwrap_or_default();
                    pieces(&items).for_each(|piece| self.add_token(piece.clone(), site, true));
                }
                Event::Define(text, place) => self.define(text, *place, MacroOrigin::System),
                Event::Undef(name, place) => self.undefine(name, *place),
                Event::Enter(inner) => self.add_system_file(inner, site),
                Event::Include | Event::Renumber => {}
            }
        }
    }

    pub(super) fn define(&mut self, text: &str, place: Origin, in_file: MacroOrigin) {
        let origin = match place {
            Origin::Builtin => MacroOrigin::System,
            Origin::CommandLine => MacroOrigin::CommandLine,
            Origin::File => in_file,
        };
        let id = self.macros.define(text, origin, self.tokens.len());
        if place == Origin::CommandLine {
            self.note_setting(Setting { name: self.macros.definitions[id].name.clone(), definition: Some(id) });
        }
    }

    pub(super) fn undefine(&mut self, name: &str, place: Origin) {
        self.macros.set(name, None, self.tokens.len());
        if place == Origin::CommandLine {
            self.note_setting(Setting { name: name.into(), definition: None });
        }
    }

    fn note_setting(&mut self, setting: Setting) {
        if self.units.is_empty() {
            self.settings.retain(|earlier| earlier.name != setting.name);
            self.settings.push(setting);
        }
    }

    /// Names that start with an underscore are the compiler's, and differ between compilers.
    pub(super) fn note_tested(&mut self, condition: &[Lexeme]) {
        if !self.units.is_empty() || condition.iter().any(|lexeme| lexeme.text.starts_with("__has_")) {
            return;
        }
        for Lexeme { kind, text, .. } in condition {
            let plain = *kind == TokenKind::Word && text != "defined" && !text.starts_with('_');
            if plain && !self.macros.is_ever_defined(text) {
                self.tested_undefined.insert(text.clone());
            }
        }
    }

    /// nvcc expands no macro in the count of `#pragma unroll`, so it gets the numbers. A count that
    /// names an enumerator or a variable may mean nothing in a kernel; the pragma is a hint, and goes.
    pub(super) fn settle_unroll(&mut self, line: usize, count: &[Lexeme]) {
        if count.iter().all(|lexeme| lexeme.kind != TokenKind::Word) {
            return;
        }
        let items = Expander::new(&self.macros, 0).expand_lexemes(count).ok();
        let numbers = items.filter(|items| pieces(items).all(|piece| piece.kind != TokenKind::Word));
        let text = numbers.map(|items| {
            let words: Vec<&str> = pieces(&items).map(|piece| piece.text.as_str()).collect();
            let count = if let ["(", only, ")"] = words[..] { only.into() } else { words.join(" ") };
            format!("#pragma unroll {count}\n")
        });
        self.respelt.insert(self.trivia[line].span, text.unwrap_or_default());
    }

    /// Acts on `#pragma pack`, which holds from a token on. Other pragmas change nothing.
    pub(super) fn pack(&mut self, pragma: &str, from: TokenId) {
        let words = lex(pragma);
        if words.first().is_none_or(|first| first.text != "pack") {
            return;
        }
        let has = |word: &str| words.iter().any(|lexeme| lexeme.text == word);
        let current = self.packing_at(from);
        let number = words.iter().find_map(|lexeme| lexeme.text.parse::<u64>().ok()).filter(|&limit| limit > 0);
        let limit = if has("push") {
            self.pack_stack.push(current);
            number.or(current)
        } else if has("pop") {
            self.pack_stack.pop().flatten()
        } else {
            number
        };
        self.packing.push((from, limit));
    }
}
