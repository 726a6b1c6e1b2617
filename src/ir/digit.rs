//! The atom of a subscript that lowering writes anew.

use crate::sema::model::SymbolId;

/// `variable / divisor % modulus`, as a loop that was collapsed by hand computes its row or column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Digit {
    pub variable: SymbolId,
    pub divisor: i128,
    pub modulus: Option<i128>,
}

impl Digit {
    pub fn whole(variable: SymbolId) -> Self {
        Self { variable, divisor: 1, modulus: None }
    }

    pub fn at(self, value: i128) -> i128 {
        self.modulus.map_or(value / self.divisor, |modulus| value / self.divisor % modulus)
    }
}
