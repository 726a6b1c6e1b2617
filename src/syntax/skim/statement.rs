//! Follows statements, for their scopes and their extents.

use super::declaration::Position;
use super::{END, Scope, Skim};
use crate::syntax::keyword::{ASM, STATIC_ASSERT};
use crate::syntax::shadow::{Goal, OPAQUE_STATEMENT};

impl Skim<'_> {
    pub(super) fn compound_statement(&mut self) {
        self.in_scope(Scope::default(), |skim| {
            skim.enter(|skim| {
                while !skim.at_end() {
                    skim.statement();
                }
            });
        });
    }

    /// A directive counts as a prefix of the next statement whether it takes one or not.
    fn statement(&mut self) {
        self.deeper(|skim| {
            skim.piece(Goal::Statements, |skim| {
                let start = skim.at;
                while skim.statement_prefix() {}
                if start < skim.at {
                    skim.piece(Goal::Statements, Self::unlabeled_statement);
                } else {
                    skim.unlabeled_statement();
                }
            });
        });
    }

    fn statement_prefix(&mut self) -> bool {
        if self.at_directive() {
            self.directive();
        } else if self.eat("case") {
            self.expression_until(&[":", ";"]);
            self.eat(":");
        } else if (self.at_identifier() || self.word() == "default") && self.text_at(self.at + 1) == ":" {
            self.at += 2;
        } else {
            return false;
        }
        true
    }

    fn unlabeled_statement(&mut self) {
        let start = self.at;
        self.attributes();
        let first = (self.at..self.end).find(|&token| self.text_at(token) != "__extension__").unwrap_or(self.end);
        if self.starts_declaration(first) || self.word_at(first) == STATIC_ASSERT {
            self.declaration_prefix();
        }
        match self.word() {
            END => {}
            "{" => self.compound_statement(),
            "if" | "while" | "switch" => _ = self.in_scope(Scope::default(), Self::conditional_statement),
            "do" => _ = self.in_scope(Scope::default(), Self::do_statement),
            "for" => _ = self.in_scope(Scope::default(), Self::for_statement),
            "return" => {
                self.at += 1;
                self.piece(Goal::Expression, |skim| skim.expression_until(&[";"]));
                self.finish_statement();
            }
            "goto" if self.text_at(self.at + 1) != "*" => self.finish_statement(),
            "goto" | ASM => {
                self.finish_statement();
                self.replace_since(start, OPAQUE_STATEMENT);
            }
            STATIC_ASSERT => {
                self.static_assertion(Some(start));
                self.replace_since(start, ";");
            }
            _ if self.text_at(self.at) == "__label__" => {
                self.finish_statement();
                self.replace_since(start, ";");
            }
            // A label or directive after attributes.
            _ if start < self.at && self.statement_prefix() => self.statement(),
            _ => self.simple_statement(),
        }
    }

    fn simple_statement(&mut self) {
        if self.starts_declaration(self.at) {
            self.declaration(Position::Block);
        } else {
            self.expression_until(&[";"]);
            self.finish_statement();
        }
    }

    /// A keyword and the parentheses after it.
    fn condition(&mut self) {
        self.at += 1;
        if self.word() == "(" {
            self.enter(|skim| skim.piece(Goal::Expression, Self::expressions));
        }
    }

    fn conditional_statement(&mut self) {
        let is_if = self.word() == "if";
        self.condition();
        self.statement();
        if is_if && self.eat("else") {
            self.statement();
        }
    }

    fn do_statement(&mut self) {
        self.at += 1;
        self.statement();
        if self.word() == "while" {
            self.condition();
        }
        self.finish_statement();
    }

    fn for_statement(&mut self) {
        self.at += 1;
        if self.word() == "(" {
            self.enter(|skim| {
                skim.attributes();
                skim.simple_statement();
                skim.piece(Goal::Expression, |skim| skim.expression_until(&[";"]));
                skim.eat(";");
                skim.piece(Goal::Expression, Self::expressions);
            });
        }
        self.statement();
    }

    /// Passes the `;` that should be next. In faulty text it goes on to a `;`, a directive, or the
    /// end of what looks like a function's body.
    pub(super) fn finish_statement(&mut self) {
        while !self.at_end() && !self.at_directive() {
            let is_last = self.word() == ";" || (self.word() == "{" && self.at > 0 && self.text_at(self.at - 1) == ")");
            self.skip();
            if is_last {
                return;
            }
        }
    }
}
