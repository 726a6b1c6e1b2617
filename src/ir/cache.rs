//! What a team keeps in shared memory of an array that it only reads.

use super::Digit;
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

impl Cache {
    /// Of the array in shared memory.
    pub fn lengths(&self) -> Vec<i128> {
        self.row.map_or(vec![self.length], |row| vec![(self.length + row - 1) / row, row + 1])
    }
}
