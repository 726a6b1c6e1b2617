//! Finds the type names and the blocks inside expressions.

use super::Skim;
use crate::syntax::shadow::HIDDEN;

impl Skim<'_> {
    /// Everything up to the closing bracket.
    pub(super) fn expressions(&mut self) {
        while !self.at_end() {
            self.expression_until(&[]);
            if self.at_directive() {
                self.directive();
            }
        }
    }

    /// Stops before a word of `stops` or a directive.
    pub(super) fn expression_until(&mut self, stops: &[&str]) {
        let mut open_conditionals = 0_usize;
        while !self.at_end() && !self.at_directive() {
            if self.attribute() {
                continue;
            }
            match self.word() {
                ":" if open_conditionals > 0 => {
                    open_conditionals -= 1;
                    self.at += 1;
                }
                word if stops.contains(&word) && (word != "," || open_conditionals == 0) => return,
                "?" => {
                    open_conditionals += 1;
                    self.at += 1;
                }
                "(" if self.text_at(self.at + 1) == "{" => self.enter(Self::compound_statement),
                "(" | "[" => self.enter(Self::expressions),
                "{" => self.enter(Self::initializer_list),
                // A member or a label has its own name space.
                "." | "&&" => {
                    self.at += 1;
                    self.at += usize::from(self.at_identifier() && self.word() != "sizeof");
                }
                "\"" => self.string_literal(),
                "offsetof" => self.offsetof(),
                "sizeof" => self.take_as("sizeof"),
                _ if self.starts_declaration(self.at) => self.type_name_or_token(),
                _ => self.at += 1,
            }
        }
    }

    fn type_name_or_token(&mut self) {
        let start = self.at;
        self.type_name();
        self.at = self.at.max(start + 1);
    }

    fn initializer_list(&mut self) {
        while !self.at_end() {
            // GNU's old designator, `member: value`.
            if self.at_identifier() && self.text_at(self.at + 1) == ":" {
                self.at += 2;
            }
            self.expression_until(&[","]);
            if self.at_directive() { self.directive() } else { self.skip() }
        }
    }

    fn string_literal(&mut self) {
        let start = self.at;
        while self.word() == "\"" {
            self.take_as(HIDDEN);
        }
        self.replace_since(start, "\"");
    }

    fn offsetof(&mut self) {
        self.at += 1;
        if self.word() == "(" {
            self.enter(|skim| {
                skim.type_name();
                if skim.eat(",") && skim.at_identifier() {
                    skim.at += 1;
                }
                skim.expressions();
            });
        }
    }
}
