//! The arguments of `declare reduction` and `declare mapper`.

use super::argument::{Argument, Phrase};
use super::clause::inside;
use super::{Parsed, fault};
use crate::source::TokenRange;
use crate::syntax::directive::{DeclareReduction, DirectiveKind, ReductionInitializer, ReductionInstance};
use crate::syntax::lower::Lowering;

impl Lowering<'_> {
    pub(super) fn declare_reduction(&mut self, head: Phrase, rest: &[Phrase]) -> Parsed<DirectiveKind> {
        let [identifier, types, combiner] = &self.lists_of(head, 3)?[..] else {
            return fault(head.tokens, "expected `declare reduction(name: types: combiner)`");
        };
        let operator = self.reduction_identifier(self.only(identifier)?)?;
        let initializer = rest.iter().find(|&&phrase| self.word(phrase) == "initializer");
        let mut instances = Vec::new();
        for ty in types {
            instances.push(ReductionInstance {
                ty: self.c_type(ty.tokens)?,
                combiner: self.c_expression(whole(combiner))?,
                initializer: initializer.map(|&phrase| self.initializer_clause(phrase)).transpose()?,
            });
        }
        Ok(DirectiveKind::DeclareReduction(DeclareReduction { operator, instances }))
    }

    fn initializer_clause(&mut self, phrase: Phrase) -> Parsed<ReductionInitializer> {
        self.sole_argument(phrase)?;
        let tokens = inside(phrase);
        if self.source[tokens.start].is("omp_priv") && self.source[tokens.start + 1].is("=") {
            self.c_expression(TokenRange { start: tokens.start + 2, ..tokens }).map(ReductionInitializer::Value)
        } else {
            self.c_expression(tokens).map(ReductionInitializer::Call)
        }
    }

    pub(super) fn declare_mapper(&mut self, head: Phrase) -> Parsed<DirectiveKind> {
        let (name, list) = self.modified_list(head)?;
        let name = if name.is_empty() { None } else { Some(self.identifier(self.only(&name)?)?) };
        let argument = self.only(&list)?;
        let variable = self.c_type(argument.tokens)?;
        if self.ast.declarations[variable].declarators.iter().any(|&id| self.ast.declarators[id].name.is_none()) {
            return fault(argument.place(), "expected the name of a variable after this type");
        }
        Ok(DirectiveKind::DeclareMapper { name, variable })
    }
}

/// The tokens of a list, commas included.
pub fn whole(list: &[Argument]) -> TokenRange {
    TokenRange::new(list[0].tokens.start, list[list.len() - 1].tokens.end)
}
