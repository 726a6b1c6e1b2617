//! Subscripts that a pass has worked out as polynomials.

use super::lowering::Lowering;
use crate::analysis::polynomial::Polynomial;
use crate::ir::Digit;
use crate::ir::code::Value;
use std::cmp::Reverse;

impl Lowering<'_, '_> {
    /// The value of a polynomial in the user's variables. Unless it `is_wide`, it has to fit an `int`.
    pub fn polynomial(&mut self, value: &Polynomial<Digit>, is_wide: bool) -> Value {
        let (program, mut terms) = (self.program, value.terms().rev().collect::<Vec<_>>());
        terms.sort_by_key(|&(variables, factor)| (factor < 0, variables.is_empty(), Reverse(factor.abs())));
        terms.into_iter().fold(Value::Int(0), |sum, (variables, factor)| {
            let product = variables.iter().fold(Value::Int(factor.abs()), |all, digit| {
                let integer = program.model.integer_of(&program.symbol(digit.variable).ty);
                let own = self.binding(digit.variable).place();
                let own = if is_wide || !integer.is_some_and(|it| it.is_signed()) { own.wide() } else { own };
                all * digit.modulus.into_iter().fold(own / Value::Int(digit.divisor), |it, base| it % Value::Int(base))
            });
            if factor < 0 { sum - product } else { sum + product }
        })
    }
}
