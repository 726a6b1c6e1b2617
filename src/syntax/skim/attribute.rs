//! Takes attributes, `_Alignas` and asm labels out of the grammar's sight.

use super::Skim;
use crate::source::TokenRange;
use crate::syntax::ast::Attribute;
use crate::syntax::keyword::{ASM, ATTRIBUTE};
use crate::syntax::shadow::HIDDEN;

impl Skim<'_> {
    /// Attributes and `__extension__`, as they stand before a declaration.
    pub(super) fn declaration_prefix(&mut self) {
        self.attributes();
        while self.text_at(self.at) == "__extension__" {
            self.take_as(HIDDEN);
            self.attributes();
        }
    }

    /// Attributes and an asm label, as they stand after a declarator.
    pub(super) fn declarator_suffix(&mut self) {
        self.attributes();
        if self.word() == ASM && self.text_at(self.at + 1) == "(" {
            let start = self.at;
            self.at = self.outline.brackets.after(start + 1);
            self.replace_since(start, HIDDEN);
            self.outline.attributes.push(Attribute { tokens: self.since(start), ..Attribute::default() });
            self.attributes();
        }
    }

    pub(super) fn attributes(&mut self) {
        while self.attribute() {}
    }

    pub(super) fn attribute(&mut self) -> bool {
        let start = self.at;
        let mut attribute = Attribute::default();
        match (self.word(), self.text_at(start + 1)) {
            (ATTRIBUTE, "(") if matches!(self.text_at(start), "_Alignas" | "alignas") => {
                self.at += 1;
                self.alignment(&mut attribute);
            }
            (ATTRIBUTE, "(") => {
                self.at += 1;
                self.doubly_bracketed_list(&mut attribute);
            }
            ("[", "[") => self.doubly_bracketed_list(&mut attribute),
            _ => return false,
        }
        self.replace_since(start, HIDDEN);
        self.outline.attributes.push(Attribute { tokens: self.since(start), ..attribute });
        true
    }

    fn doubly_bracketed_list(&mut self, attribute: &mut Attribute) {
        self.enter(|skim| {
            if matches!(skim.word(), "(" | "[") {
                skim.enter(|skim| skim.attribute_list(attribute));
            }
        });
    }

    fn attribute_list(&mut self, attribute: &mut Attribute) {
        while !self.at_end() {
            let name = self.text_at(self.at).trim_matches('_');
            self.skip();
            match name {
                "packed" => attribute.packed = true,
                "aligned" => self.alignment(attribute),
                "vector_size" | "ext_vector_type" => attribute.vector = true,
                "overloadable" => attribute.overloadable = true,
                "mode" if self.word() == "(" => attribute.mode = Some(self.at + 1),
                _ if self.word() == "(" => self.skip(),
                _ => {}
            }
        }
    }

    fn alignment(&mut self, attribute: &mut Attribute) {
        if self.word() != "(" {
            attribute.aligned = Some(TokenRange::new(self.at, self.at));
            return;
        }
        attribute.aligned = Some(self.outline.brackets.inside(self.at));
        self.enter(Self::expressions);
    }
}
