//! Reads a minimum or a maximum out of a value that is computed with `?:`.
//!
//! ```c
//! a < b ? a : b        a + (b - a < 8 ? b - a : 8)        y < r ? 0 : y - r
//! ```

use super::accesses::{Atom, Operator, Polynomial, Summary};
use crate::syntax::ast::BinaryOp;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pick {
    Lesser,
    Greater,
}

pub struct Clamp {
    pub values: [Polynomial; 2],
    /// It is chosen in a signed type.
    pub is_signed: bool,
}

/// Each way in which the value is the lesser, or the greater, of two others.
pub fn of<'s>(summary: &'s Summary, value: &'s Polynomial, pick: Pick) -> impl Iterator<Item = Clamp> + 's {
    value.atoms().filter_map(move |atom| {
        let Atom::Term(term) = atom else { return None };
        let (choice, is_signed) = (Polynomial::atom(atom), summary.terms[term].form.as_ref()?.ty.is_signed());
        let [test, then, otherwise] = operands(summary, &choice, Operator::Choice)?;
        let rest = value.minus(&choice).filter(|rest| rest.atoms().all(|other| other != atom))?;
        let ([greater, less], is_strict) = comparison(summary, &test, is_signed)?;
        let (high, low) = if pick == Pick::Greater { (&then, &otherwise) } else { (&otherwise, &then) };
        // An unsigned difference would wrap round where a polynomial is negative.
        let is_plain = rest.is_zero() && (&greater, &less) == (high, low);
        // Where the two are equal, the test may go either way.
        let slack = greater.minus(&less)?.minus(&high.minus(low)?)?.constant()? + i128::from(!is_strict);
        let values = [then.plus(&rest)?, otherwise.plus(&rest)?];
        (is_plain || is_signed && matches!(slack, 0 | 1)).then_some(Clamp { values, is_signed })
    })
}

/// The operands of a test, with the one first that is greater where it holds, and whether they then differ.
fn comparison(summary: &Summary, test: &Polynomial, is_signed: bool) -> Option<([Polynomial; 2], bool)> {
    use BinaryOp::{Greater, GreaterEqual, Less, LessEqual};
    let operator = if is_signed { Operator::Binary } else { Operator::UnsignedComparison };
    [Greater, GreaterEqual, Less, LessEqual].into_iter().find_map(|op| {
        let [left, right] = operands(summary, test, operator(op))?;
        Some((if matches!(op, Less | LessEqual) { [right, left] } else { [left, right] }, matches!(op, Greater | Less)))
    })
}

/// Those of a value that this operator computes. None if one is known only modulo 2^32.
pub fn operands<const N: usize>(summary: &Summary, value: &Polynomial, operator: Operator) -> Option<[Polynomial; N]> {
    let Some(Atom::Term(term)) = value.atoms().next().filter(|&atom| *value == Polynomial::atom(atom)) else {
        return None;
    };
    let form = summary.terms[term].form.as_ref().filter(|form| form.operator == operator)?;
    form.operands.iter().map(|it| (!it.wraps).then(|| it.value.clone())).collect::<Option<Vec<_>>>()?.try_into().ok()
}
