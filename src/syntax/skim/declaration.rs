//! Follows declarations far enough to know which names they declare.

use super::{END, Scope, Skim};
use crate::source::TokenId;
use crate::syntax::keyword::{ATTRIBUTE, BASIC_TYPE, QUALIFIER, STATIC_ASSERT, STORAGE};
use crate::syntax::shadow::{Goal, HIDDEN, NAME, OPAQUE_STATEMENT, TYPEDEF_NAME};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    File,
    Block,
    Member,
}

#[derive(Default)]
struct Declarator<'s> {
    name: Option<TokenId>,
    /// The names in its first parameter list, which a function's body can see.
    parameters: Option<Scope<'s>>,
}

impl<'s> Skim<'s> {
    pub(super) fn starts_declaration(&self, token: TokenId) -> bool {
        matches!(self.word_at(token), STORAGE | QUALIFIER | BASIC_TYPE | TYPEDEF_NAME | "struct" | "enum" | "typeof")
    }

    pub(super) fn declaration(&mut self, place: Position) {
        let start = self.at;
        let is_typedef = self.specifiers();
        loop {
            let Declarator { name, parameters } = self.declarator();
            self.declarator_suffix();
            if let Some(name) = name.filter(|_| place != Position::Member) {
                self.declare(name, is_typedef);
            }
            if let Some(parameters) = parameters.filter(|_| place != Position::Member && self.at_function_body()) {
                let pieces = self.pieces.len();
                self.in_scope(parameters, |skim| skim.deeper(Self::function_body));
                if place == Position::Block {
                    self.pieces.truncate(pieces);
                    self.replace_since(start, OPAQUE_STATEMENT);
                }
                return;
            }
            if self.eat("=") || self.eat(":") {
                self.piece(Goal::Expression, |skim| skim.expression_until(&[",", ";"]));
            }
            if !self.eat(",") {
                return self.finish_statement();
            }
        }
    }

    /// A body is next, or the declarations that stand before a K&R definition's body.
    fn at_function_body(&self) -> bool {
        let after_identifier_list =
            || self.word_at(self.at - 2) == NAME && matches!(self.text_at(self.at - 3), "(" | ",");
        self.word() == "{" || (self.starts_declaration(self.at) && self.at >= 3 && after_identifier_list())
    }

    fn function_body(&mut self) {
        while self.starts_declaration(self.at) {
            self.declaration(Position::Block);
        }
        if self.word() == "{" {
            self.compound_statement();
        }
    }

    /// Says whether `typedef` is among them.
    fn specifiers(&mut self) -> bool {
        let (mut is_typedef, mut has_type) = (false, false);
        loop {
            self.declaration_prefix();
            let (start, text) = (self.at, self.text_at(self.at));
            let before_parenthesis = self.text_at(start + 1) == "(";
            match self.word() {
                // After a type it is the name being declared: `typedef int bool`, `long size_t`.
                BASIC_TYPE | TYPEDEF_NAME if has_type && self.at_identifier() => return is_typedef,
                BASIC_TYPE if text == "_BitInt" && before_parenthesis => {
                    self.at = self.outline.brackets.after(start + 1);
                    self.replace_since(start, BASIC_TYPE);
                    has_type = true;
                }
                word @ (BASIC_TYPE | TYPEDEF_NAME) => {
                    has_type |= !matches!(text, "_Complex" | "__complex" | "__complex__");
                    self.take_as(word);
                }
                word if before_parenthesis && (word == "typeof" || text == "_Atomic") => {
                    self.take_as("typeof");
                    self.enter(Self::expressions);
                    has_type = true;
                }
                word @ (STORAGE | QUALIFIER) => {
                    is_typedef |= text == "typedef";
                    self.take_as(word);
                }
                "struct" | "enum" => {
                    self.tag_specifier();
                    has_type = true;
                }
                _ => return is_typedef,
            }
        }
    }

    fn tag_specifier(&mut self) {
        let is_enum = self.word() == "enum";
        self.at += 1;
        self.attributes();
        if self.at_identifier() {
            self.at += 1;
        }
        if is_enum && self.word() == ":" && self.starts_declaration(self.at + 1) {
            self.enum_type_specifier();
        }
        if self.word() == "{" {
            self.enter(if is_enum { Self::enumerator_list } else { Self::member_list });
        }
    }

    /// The `: long` of `enum e : long`. It is parsed apart, as the grammar would take it for a bit width.
    fn enum_type_specifier(&mut self) {
        let colon = self.at;
        self.at += 1;
        self.deeper(|skim| _ = skim.specifiers());
        self.replace_since(colon, HIDDEN);
    }

    fn enumerator_list(&mut self) {
        while !self.at_end() {
            let name = self.at_identifier().then_some(self.at);
            self.at += usize::from(name.is_some());
            self.expression_until(&[","]);
            if let Some(name) = name {
                self.declare(name, false);
            }
            self.skip();
        }
    }

    fn member_list(&mut self) {
        while !self.at_end() {
            self.declaration_prefix();
            let start = self.at;
            if self.at_directive() {
                self.skip();
                self.replace_since(start, HIDDEN);
            } else if self.word() == STATIC_ASSERT {
                self.static_assertion(None);
                self.replace_since(start, ";");
            } else {
                self.declaration(Position::Member);
            }
        }
    }

    /// `key` is the token by which the condition is to be found.
    pub(super) fn static_assertion(&mut self, key: Option<TokenId>) {
        self.at += 1;
        if self.word() == "(" {
            self.enter(|skim| {
                let start = skim.at;
                skim.expression_until(&[","]);
                let condition = skim.since(start);
                skim.outline.assertions.extend(key.map(|key| (key, condition)));
            });
        }
        self.finish_statement();
    }

    pub(super) fn type_name(&mut self) {
        self.specifiers();
        self.declarator();
    }

    fn declarator(&mut self) -> Declarator<'s> {
        while self.attribute() || self.eat("*") || self.eat(QUALIFIER) {}
        let mut declarator = Declarator::default();
        if self.at_identifier() {
            declarator.name = Some(self.at);
            self.at += 1;
        } else if self.word() == "(" && !self.starts_parameter_list() {
            declarator = self.enter(Self::declarator);
        }
        loop {
            self.attributes();
            match self.word() {
                "[" => self.enter(Self::array_length),
                "(" => {
                    let parameters = self.in_scope(Scope::default(), |skim| skim.enter(Self::parameter_list));
                    declarator.parameters.get_or_insert(parameters);
                }
                _ => return declarator,
            }
        }
    }

    /// Tells `int (int)` from `int (*)`. A typedef name in the parentheses is a parameter's type,
    /// unless what follows shows a declaration's declarator: `int (size_t) = 1`.
    fn starts_parameter_list(&self) -> bool {
        let mut first = self.at + 1;
        while self.word_at(first) == ATTRIBUTE && self.text_at(first + 1) == "(" {
            first = self.outline.brackets.after(first + 1);
        }
        let redeclares = self.word_at(first) == TYPEDEF_NAME
            && self.text_at(first + 1) == ")"
            && matches!(self.text_at(first + 2), "=" | ";" | "(" | "[");
        self.text_at(first) == ")" || (self.starts_declaration(first) && !redeclares)
    }

    fn array_length(&mut self) {
        while self.eat(QUALIFIER) || self.eat(STORAGE) {}
        self.expressions();
    }

    fn parameter_list(&mut self) {
        while !self.at_end() {
            self.specifiers();
            if let Some(name) = self.declarator().name {
                self.declare(name, false);
            }
            while !matches!(self.word(), "," | END) {
                self.skip();
            }
            self.skip();
        }
    }
}
