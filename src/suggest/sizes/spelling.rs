//! Sizes as C text.

use super::{Size, Sizes};
use crate::source::TokenRange;
use crate::syntax::ast::{ExprId, ExprKind};

impl Sizes<'_> {
    /// With `is_wide`, a product of `int` values is computed in `long`, as the user's subscript is.
    pub fn spell(&self, size: &Size, is_wide: bool) -> String {
        let mut terms: Vec<_> = size.terms().collect();
        terms.sort_by_key(|&(names, factor)| (names.is_empty(), factor < 0, std::cmp::Reverse(names.len())));
        if terms.iter().all(|&(names, factor)| names.is_empty() == (factor > 0)) {
            terms.reverse();
        }
        let mut text = String::new();
        for (names, factor) in terms {
            let names: Vec<_> = names.iter().map(|&id| self.name(id)).collect();
            let widens = is_wide && names.len() > 1 && !names[0].is_wide && !names[1].is_wide;
            let number = (factor.abs() != 1 || names.is_empty()).then(|| factor.abs().to_string());
            let factors: Vec<_> = number.into_iter().chain(names.iter().map(|name| name.text.clone())).collect();
            text += match (text.is_empty(), factor < 0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            text += if widens { "(long)" } else { "" };
            text += &factors.join(" * ");
        }
        if text.is_empty() { "0".into() } else { text }
    }

    pub(super) fn spell_operand(&self, size: &Size) -> String {
        let is_plain = size.constant().is_some_and(|number| number >= 0)
            || matches!(size.terms().collect::<Vec<_>>()[..], [([_], 1)]);
        if is_plain { self.spell(size, false) } else { format!("({})", self.spell(size, false)) }
    }

    /// That the size is not negative. Neither side subtracts, since its variables may be unsigned.
    pub fn spell_condition(&self, size: &Size) -> String {
        let is_strict = size.terms().any(|(names, factor)| names.is_empty() && factor < 0);
        let size = size.plus(&Size::number(is_strict.into())).unwrap_or_else(|| size.clone());
        let side = |sign: i128| {
            let terms = size.terms().filter(|&(_, factor)| factor.signum() == sign).map(|(names, factor)| {
                names.iter().try_fold(Size::number(factor.abs()), |product, &id| product.times(&Size::atom(id)))
            });
            let sum = terms.flatten().try_fold(Size::number(0), |sum, term| sum.plus(&term));
            self.spell(&sum.unwrap_or_else(|| Size::number(0)), true)
        };
        match (side(1), side(-1)) {
            // The user's own comparison needs no test against zero.
            (test, zero) if is_strict && zero == "0" && self.is_comparison(&size) => test[1..test.len() - 1].into(),
            (number, lesser) if number.parse::<i128>().is_ok() => {
                format!("{lesser} {} {number}", if is_strict { "<" } else { "<=" })
            }
            (greater, lesser) => format!("{greater} {} {lesser}", if is_strict { ">" } else { ">=" }),
        }
    }

    fn is_comparison(&self, size: &Size) -> bool {
        matches!(size.terms().collect::<Vec<_>>()[..], [(&[id], 1)] if self.name(id).is_comparison)
    }

    /// The tokens as the user wrote them if they are whole macro calls on one line, and otherwise expanded.
    pub fn written(&self, tokens: TokenRange) -> String {
        let source = self.program.source;
        let (first, last) = (source.place_of(tokens.start), source.place_of(tokens.end - 1));
        let is_whole = !source.is_amid_call(tokens.start) && !source.is_amid_call(tokens.end);
        let text = (is_whole && first.file == last.file && first.start < last.end)
            .then(|| &source.files[first.file].text[first.start..last.end])
            .filter(|text| !text.contains('\n') && !text.contains("/*"));
        match (text, self.program.source.macro_at(tokens)) {
            (Some(text), _) | (None, Some(text)) => text.into(),
            _ => source.spell(tokens),
        }
    }

    pub(super) fn operand_text(&self, expr: ExprId) -> String {
        use ExprKind::{Character, Index, Member, Name, Number, Paren};
        let tokens = self.program.at(expr);
        let text = self.program.source.macro_at(tokens).map_or_else(|| self.written(tokens), str::to_owned);
        match self.program.kind(expr) {
            Name(_) | Number(_) | Character(_) | Paren(_) | Index { .. } | Member { .. } => text,
            _ => format!("({text})"),
        }
    }
}
