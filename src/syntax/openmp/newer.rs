//! What OpenMP 6.0 adds to the form of clauses.

use super::argument::{Phrase, among, lists, unsupported};
use super::{Parsed, fault, name};
use crate::source::TokenRange;
use crate::syntax::directive::{ClauseKind, NameModifier};
use crate::syntax::lower::Lowering;

/// The clauses that may have a directive's name among their modifiers. In the others a variable could stand there.
const TAKE_NAMES: &str = "private firstprivate lastprivate shared reduction in_reduction induction map to from device \
    is_device_ptr has_device_addr use_device_ptr use_device_addr nowait thread_limit num_threads proc_bind schedule \
    dist_schedule safelen simdlen safesync";

impl Lowering<'_> {
    /// The modifier of a clause that is a word of its directive's name.
    pub(super) fn name_modifier(&self, phrase: Phrase, directive: TokenRange) -> Option<NameModifier> {
        let clause = self.word(phrase);
        let all = lists(phrase.parentheses.filter(|_| among(TAKE_NAMES, clause))?);
        let [modifiers, _] = &all[..] else { return None };
        // The last of these is an identifier of the user's.
        let candidates = modifiers.len() - usize::from(clause.ends_with("duction"));
        let word = modifiers[..candidates].iter().filter_map(|&each| self.identifier(each).ok()).find(|&word| {
            let text = &self.source[word].text;
            directive.ids().any(|part| self.source[part].is(text))
                && (directive.ids().len() == 1 || name::leaf(text).is_some())
        })?;
        let start = if self.source[word + 1].is(":") && modifiers.len() > 1 { word - 1 } else { word };
        Some(NameModifier { leaf: name::leaf(&self.source[word].text), tokens: TokenRange::new(start, start + 2) })
    }

    /// `induction(step(2), *: a, b)`
    pub(super) fn induction_clause(&mut self, phrase: Phrase) -> Parsed<ClauseKind> {
        let (head, list) = self.modified_list(phrase)?;
        let expected = || fault(phrase.tokens, "expected a step and an operator, as in `induction(step(2), *: x)`");
        let Some((operator, modifiers)) = head.split_last() else { return expected() };
        let modifiers = self.modifiers(modifiers, "induction modifier", &["step", "strict", "relaxed"])?;
        let Some(&(_, step)) = modifiers.iter().find(|(word, _)| *word == "step") else { return expected() };
        let multiplies = match self.source.spell(operator.tokens).as_str() {
            "+" => false,
            "*" => true,
            _ => return Err(Box::new(unsupported(operator.place(), "an induction other than `+` or `*`"))),
        };
        Ok(ClauseKind::Linear { items: self.values(&list)?, step: Some(self.sole_expression(step)?), multiplies })
    }
}
