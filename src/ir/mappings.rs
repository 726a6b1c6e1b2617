//! Which threads run which iterations of a grid's axes.

use crate::analysis::loops::CanonicalLoop;
use crate::sema::model::SymbolId;
use crate::syntax::ast::{ExprId, StmtId};

#[derive(Clone, Debug)]
pub enum Mapping {
    /// The iterations are numbered, and the grid's threads stride over the numbers.
    Flat,
    /// The last axis runs along x, the one before it along y, and any others along z. Threads stride along each.
    Strided,
    /// As `Strided`, with one thread for each iteration.
    Exact,
    Batched(Batching),
    /// This many lanes of a warp, a power of two, run each iteration together.
    Lanes(i128),
    Tiles(Box<Tiling>),
    Transposed(Transposition),
}

/// A thread takes several iterations at once, and makes some of their loads first.
#[derive(Clone, Debug)]
pub struct Batching {
    pub size: i128,
    pub loads: Vec<Occurrences>,
}

/// A block takes a square of the last two axes. Loads that walk the slower one go through shared memory.
#[derive(Clone, Debug)]
pub struct Transposition {
    pub loads: Vec<Occurrences>,
    /// Variables whose initializers depend only on counters, and so can be evaluated anywhere.
    pub definitions: Vec<SymbolId>,
}

/// A contraction in tiles. A block takes a square of cells, and each thread a smaller square of those.
#[derive(Clone, Debug)]
pub struct Tiling {
    /// The positions in the nest of the rows' and the columns' loops. Its other loops are batches.
    pub axes: [usize; 2],
    pub sum: CanonicalLoop,
    /// The statements before the inner loop, in it and after it.
    pub before: Vec<StmtId>,
    pub inside: Vec<StmtId>,
    pub after: Vec<StmtId>,
    pub operands: Vec<Operand>,
    pub elements: Vec<Element>,
    /// Variables whose initializers depend only on counters, and so can be evaluated anywhere.
    pub definitions: Vec<SymbolId>,
    /// Variables of which each cell has its own, and whether each has a value before the inner loop.
    pub carried: Vec<(SymbolId, bool)>,
    /// The other variables that `before` declares.
    pub scratch: Vec<SymbolId>,
    /// The side of a thread's square.
    pub cells: i128,
    /// How many terms are fetched at once.
    pub terms: i128,
    pub unrolls_terms: bool,
}

/// A load that is the same for a whole row or column of cells.
#[derive(Clone, Debug)]
pub struct Operand {
    pub base: SymbolId,
    /// Each place where it is written.
    pub loads: Vec<ExprId>,
    /// 0 if it varies with the row, 1 if with the column.
    pub axis: usize,
    /// Neighbouring terms are neighbours in memory.
    pub runs_along_sum: bool,
    /// It is proved that successive iterations, of the sum or else of its axis, load successive elements.
    pub is_dense: bool,
}

/// An element of an array that an inner loop updates, and that stays in a register meanwhile.
#[derive(Clone, Debug)]
pub struct Element {
    pub base: SymbolId,
    pub places: Vec<ExprId>,
    /// Its first value matters.
    pub is_read: bool,
}

impl Mapping {
    /// The size of a block, for the mappings whose code depends on it.
    pub const THREADS: i128 = 256;
}

impl Transposition {
    pub const SIDE: i128 = 32;
}

impl Tiling {
    /// A block is a square of threads with this side.
    pub const THREADS_ACROSS: i128 = 16;

    pub fn side(&self) -> i128 {
        Self::THREADS_ACROSS * self.cells
    }

    /// A thread's cells come in runs of this many neighbours, which one load from shared memory serves.
    pub fn run(&self) -> i128 {
        self.cells.min(4)
    }

    /// Of a row of shared memory. The padding spreads a column over the banks.
    pub fn width(&self) -> i128 {
        self.side() + self.run()
    }

    /// How many elements of each operand a thread fetches at a time.
    pub fn turns(&self) -> i128 {
        self.side() * self.terms / Mapping::THREADS
    }
}

/// The places where one load or element is written, and the variable that names its array.
pub type Occurrences = (SymbolId, Vec<ExprId>);

/// The loops of each dimension, and the dimension's number, outermost first. The third takes all but the last two.
pub fn dimensions<T>(axes: &[T]) -> Vec<(&[T], u8)> {
    let (outer, inner) = axes.split_at(axes.len().saturating_sub(2));
    let groups: Vec<&[T]> = [outer].into_iter().filter(|group| !group.is_empty()).chain(inner.chunks(1)).collect();
    groups.iter().copied().zip((0..groups.len() as u8).rev()).collect()
}
