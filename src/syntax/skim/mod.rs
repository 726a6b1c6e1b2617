//! A loose walk over the tokens that follows declarations and scopes, but no expressions. It marks
//! each use of a typedef name, hides attributes, and finds where items and statements end.
//!
//! It accepts anything: whether the text is C is for the grammar to say.

mod attribute;
mod declaration;
mod expression;
mod statement;

use super::ast::Attribute;
use super::brackets::Brackets;
use super::keyword::{self, ASM, STATIC_ASSERT};
use super::shadow::{self, Goal, Mark, NAME, TYPEDEF_NAME};
use crate::diagnostic::Diagnostic;
use crate::source::{Source, TokenId, TokenKind, TokenRange};
use declaration::Position;
use rustc_hash::FxHashMap;

pub struct Outline<'s> {
    pub brackets: Brackets,
    pub marks: Vec<Mark<'s>>,
    pub units: Vec<Vec<Sketch>>,
    pub attributes: Vec<Attribute>,
    /// The first token of each static assertion outside a struct, and its condition.
    pub assertions: Vec<(TokenId, TokenRange)>,
    /// The whole of each directive, in order.
    pub directives: Vec<TokenRange>,
}

/// A file-scope item before it is parsed.
pub enum Sketch {
    Directive(TokenRange),
    Inert(TokenRange),
    /// `pieces` are the stretches that can be made opaque on their own, inner ones first.
    Code {
        tokens: TokenRange,
        pieces: Vec<(TokenRange, Goal)>,
    },
}

pub fn outline(source: &Source, brackets: Brackets) -> Result<Outline<'_>, Diagnostic> {
    let outline = Outline {
        brackets,
        marks: shadow::initial_marks(source),
        units: Vec::new(),
        attributes: Vec::new(),
        assertions: Vec::new(),
        directives: Vec::new(),
    };
    let mut skim =
        Skim { source, outline, at: 0, end: 0, scopes: Vec::new(), pieces: Vec::new(), depth: 0, too_deep: None };
    for &unit in &source.units {
        skim.translation_unit(unit);
    }
    skim.outline.attributes.sort_by_key(|attribute| attribute.tokens);
    skim.too_deep.map_or(Ok(skim.outline), |at| Err(super::too_deep(at)))
}

/// Whether each name declared in a scope is a typedef name.
type Scope<'s> = FxHashMap<&'s str, bool>;

struct Skim<'s> {
    source: &'s Source,
    outline: Outline<'s>,
    at: TokenId,
    /// The bracket that closes the text being read.
    end: TokenId,
    scopes: Vec<Scope<'s>>,
    pieces: Vec<(TokenRange, Goal)>,
    depth: usize,
    too_deep: Option<TokenId>,
}

/// What [`Skim::word`] gives where there are no more tokens.
const END: &str = "@end";

impl<'s> Skim<'s> {
    fn translation_unit(&mut self, unit: TokenRange) {
        (self.at, self.end) = (unit.start, unit.end);
        self.scopes = vec![Scope::default()];
        let mut items = Vec::new();
        while !self.at_end() {
            items.push(self.external_declaration());
        }
        self.outline.units.push(items);
    }

    fn external_declaration(&mut self) -> Sketch {
        let start = self.at;
        if self.at_directive() {
            self.directive();
            return Sketch::Directive(self.since(start));
        }
        self.declaration_prefix();
        match self.word() {
            STATIC_ASSERT => self.static_assertion(Some(start)),
            ";" | ASM => self.finish_statement(),
            _ => {
                self.declaration(Position::File);
                return Sketch::Code { tokens: self.since(start), pieces: std::mem::take(&mut self.pieces) };
            }
        }
        Sketch::Inert(self.since(start))
    }

    /// Marks the typedef names in a directive's arguments.
    fn directive(&mut self) {
        let start = self.at;
        if self.outline.brackets.unbalanced.contains_key(&start) {
            self.skip();
        } else {
            self.enter(|skim| {
                while !skim.at_end() {
                    if skim.word() == "(" { skim.enter(Self::expressions) } else { skim.skip() }
                }
            });
        }
        self.outline.marks[start].end = self.at;
        self.outline.directives.push(self.since(start));
    }

    fn at_end(&self) -> bool {
        self.at >= self.end
    }

    fn at_directive(&self) -> bool {
        !self.at_end() && self.source[self.at].kind == TokenKind::DirectiveStart
    }

    fn since(&self, start: TokenId) -> TokenRange {
        TokenRange::new(start, self.at)
    }

    fn text_at(&self, token: TokenId) -> &'s str {
        if token < self.end { &self.source[token].text } else { END }
    }

    fn word(&self) -> &'s str {
        self.word_at(self.at)
    }

    /// The shadow word that a token has if it is a use, and not a declaration, of a name.
    fn word_at(&self, token: TokenId) -> &'s str {
        if token >= self.end {
            return END;
        }
        let word = self.outline.marks[token].word;
        if word != NAME {
            return word;
        }
        let name = self.text_at(token);
        match self.scopes.iter().rev().find_map(|scope| scope.get(name)) {
            Some(true) => TYPEDEF_NAME,
            Some(false) => NAME,
            None => keyword::contextual(name, self.text_at(token + 1)).unwrap_or(NAME),
        }
    }

    /// An identifier is next, be it a typedef name or not.
    fn at_identifier(&self) -> bool {
        !self.at_end() && self.outline.marks[self.at].word == NAME
    }

    fn declare(&mut self, name: TokenId, is_typedef: bool) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.insert(&self.source[name].text, is_typedef);
        }
    }

    /// Passes one token, or a whole bracketed group.
    fn skip(&mut self) {
        if !self.at_end() {
            self.at = self.outline.brackets.after(self.at);
        }
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.word() == word;
        if found {
            self.skip();
        }
        found
    }

    /// Passes one token, which the grammar is to see as `word`.
    fn take_as(&mut self, word: &'s str) {
        self.outline.marks[self.at].word = word;
        self.at += 1;
    }

    /// Makes one word of all the tokens passed since `start`.
    fn replace_since(&mut self, start: TokenId, word: &'s str) {
        if start < self.at {
            self.outline.marks[start] = Mark { word, end: self.at };
        }
    }

    /// Reads the inside of the bracket that is next, and goes on after its partner.
    fn enter<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let close = self.outline.brackets.closing(self.at);
        let outer_end = std::mem::replace(&mut self.end, close);
        self.at += 1;
        let result = read(self);
        (self.at, self.end) = (close + 1, outer_end);
        result
    }

    fn in_scope(&mut self, scope: Scope<'s>, read: impl FnOnce(&mut Self)) -> Scope<'s> {
        self.scopes.push(scope);
        read(self);
        self.scopes.pop().unwrap_or_default()
    }

    /// Guards a recursion that brackets do not bound.
    fn deeper(&mut self, read: impl FnOnce(&mut Self)) {
        if self.depth >= super::MAX_DEPTH {
            self.too_deep.get_or_insert(self.at.min(self.end - 1));
            self.at = self.end;
            return;
        }
        self.depth += 1;
        read(self);
        self.depth -= 1;
    }

    fn piece(&mut self, goal: Goal, read: impl FnOnce(&mut Self)) {
        let start = self.at;
        read(self);
        if start < self.at {
            self.pieces.push((self.since(start), goal));
        }
    }
}
