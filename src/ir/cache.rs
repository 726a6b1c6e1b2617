//! What a team keeps in shared memory of an array that it only reads.

use crate::analysis::polynomial::Polynomial;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::syntax::ast::ExprId;

/// A copy of neighbouring elements.
#[derive(Clone, Debug)]
pub struct Cache {
    pub base: SymbolId,
    /// Of an element.
    pub ty: Type,
    /// The subscript of the first, as if the array had one dimension.
    pub start: Polynomial<Digit>,
    pub length: i128,
    /// It is the same for all iterations of the `distribute`.
    pub is_common: bool,
    /// Where neighbouring threads are this even distance apart, the copy has rows of that length. One more slot in each
    /// spreads the threads over the banks.
    pub row: Option<i128>,
    /// Each load, with its subscripts in the copy.
    pub loads: Vec<(ExprId, Vec<Polynomial<Digit>>)>,
}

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

impl Cache {
    /// Of the array in shared memory.
    pub fn lengths(&self) -> Vec<i128> {
        self.row.map_or(vec![self.length], |row| vec![(self.length + row - 1) / row, row + 1])
    }
}
