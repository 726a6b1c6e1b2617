//! Which threads run which iterations of a grid's axes.

mod tiling;

use super::Digit;
use super::code::Value;
use super::iterations::Role;
use crate::analysis::loops::CanonicalLoop;
use crate::analysis::polynomial::Polynomial;
use crate::analysis::updates::Operator;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::syntax::ast::{ExprId, StmtId};
pub use tiling::{Operand, Rounds, Staging, Tiling};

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
    /// Several blocks run each iteration, and share the one lane loop of its body.
    Split,
    Tiles(Box<Tiling>),
    Transposed(Transposition),
    Records(Records),
    Runs(Runs),
    Columns(Columns),
    Totals(Totals),
    Windows(Box<Windows>),
    Scan(Scan),
}

/// A block takes an iteration for each of its threads, and moves the records of those through shared memory.
#[derive(Clone, Debug)]
pub struct Records {
    pub block: i128,
    pub arrays: Vec<Record>,
    pub definitions: Vec<SymbolId>,
}

/// The struct, or the row of numbers, that an iteration has in one array.
#[derive(Clone, Debug)]
pub struct Record {
    pub base: SymbolId,
    /// The struct, or one of the numbers.
    pub ty: Type,
    pub row: Option<RecordRow>,
    /// It names the start of the record, where the inner counters have these values.
    pub start: (ExprId, Slot),
    pub counters: Vec<(SymbolId, i128)>,
    /// The expressions that shared memory stands in for.
    pub slots: Vec<(ExprId, Slot)>,
    pub is_loaded: bool,
    pub is_stored: bool,
    /// The iteration may leave a part of it alone, so only what has changed is stored.
    pub is_partial: bool,
}

#[derive(Clone, Debug)]
pub struct RecordRow {
    /// A number or a variable.
    pub length: Value,
    /// In shared memory, for each thread. Rows lie an odd distance apart there, which spreads the threads over the banks.
    pub room: i128,
    /// A row may be up to twice as long as that, and the block then takes half as many.
    pub may_be_long: bool,
}

/// What an expression is to its record.
#[derive(Clone, Debug)]
pub enum Slot {
    Struct,
    Address,
    /// The number at this offset, which is made of the counters of inner loops.
    Number(Polynomial<Digit>),
}

/// A thread takes a run of neighbouring iterations, and loads and stores each array's part of it at once.
#[derive(Clone, Debug)]
pub struct Runs {
    pub length: i128,
    /// How many runs a thread loads before it uses any.
    pub depth: i128,
    pub streams: Vec<Stream>,
    pub definitions: Vec<SymbolId>,
}

#[derive(Clone, Debug)]
pub struct Stream {
    pub element: Element,
    pub is_written: bool,
}

/// A thread takes neighbouring iterations of an outer axis.
#[derive(Clone, Debug)]
pub struct Columns {
    pub axis: usize,
    /// The loads that share elements, each with how many iterations it is ahead of the first.
    pub columns: Vec<Vec<(i128, Occurrences)>>,
    /// The loads that are the same for all of them.
    pub common: Vec<Occurrences>,
    pub definitions: Vec<SymbolId>,
    /// So many threads before each row's first stay idle, so that warps start where the array's sectors do.
    pub skew: i128,
    /// The grid has one dimension.
    pub is_line: bool,
}

/// A thread keeps elements of reduced arrays in registers, while it strides over the axes that do not choose them.
#[derive(Clone, Debug)]
pub struct Totals {
    pub elements: Vec<(Occurrences, Operator)>,
    /// For each axis.
    pub is_summed: Vec<bool>,
    pub definitions: Vec<SymbolId>,
}

/// A block takes a box of iterations, whose inner loops load from shared memory.
#[derive(Clone, Debug)]
pub struct Windows {
    pub block: i128,
    /// Along each axis.
    pub threads: Vec<i128>,
    /// How many iterations of the first axis a thread takes.
    pub turns: i128,
    pub windows: Vec<Window>,
    /// A variable on which the lengths of the inner loops depend, and its usual values, which get code of their own.
    pub usual: Option<(SymbolId, Vec<i128>)>,
    /// Inner loops whose lengths the launch could only estimate, and the most that the windows hold of each. The kernel
    /// does without windows if they do not fit after all.
    pub unsure: Option<(Vec<CanonicalLoop>, i128)>,
    /// How many blocks a multiprocessor is to hold, though that code is unrolled.
    pub resident: Option<i128>,
    /// The guards of the windows with no free counters. In most boxes they hold throughout.
    pub conditions: Vec<Guard>,
    pub strips: Option<Strips>,
    /// The blocks stride over the boxes. Otherwise each takes one.
    pub strides: bool,
    /// The launch could only estimate the axes' extents.
    pub may_be_empty: bool,
}

/// The first loop of each window is long, and the window holds only a strip of it.
#[derive(Clone, Debug)]
pub struct Strips {
    pub length: i128,
    /// How many lanes of a warp run each iteration together.
    pub lanes: i128,
    /// Those of the body's declarations that a thread with no iteration must not evaluate.
    pub initializers: Vec<ExprId>,
    /// The loads of the first window's loop that are the same in all its iterations.
    pub steady: Vec<Occurrences>,
}

/// A condition, and the truth that it must have.
pub type Guard = (ExprId, bool);

/// The elements that one load touches in a box of iterations.
#[derive(Clone, Debug)]
pub struct Window {
    pub base: SymbolId,
    pub loads: Vec<ExprId>,
    pub sides: Vec<Side>,
    /// The conditions and the inner loops around the load, outermost first.
    pub guards: Vec<Guard>,
    pub loops: Vec<CanonicalLoop>,
    pub definitions: Vec<SymbolId>,
    /// The statements that give some of the definitions their last values.
    pub adjustments: Vec<(SymbolId, StmtId)>,
    /// The counters that the guards name and the load does not. A thread searches their values for an iteration that
    /// makes the load.
    pub free: Vec<SymbolId>,
    pub row: Option<StagedRow>,
}

/// What a window of whole rows has besides, if the loop may write them. `Window::loads` then has the stores too.
#[derive(Clone, Debug)]
pub struct StagedRow {
    /// The loads that are a few elements further on, or further back.
    pub neighbours: Vec<(i128, Vec<ExprId>)>,
    /// Before each strip, and after it.
    pub is_loaded: bool,
    pub is_stored: bool,
}

/// A dimension of a window: an axis, one of its inner loops, or the sum of the two.
#[derive(Clone, Debug)]
pub struct Side {
    pub axis: Option<usize>,
    pub inner: Option<usize>,
    /// The inner counter is subtracted.
    pub is_reversed: bool,
    pub capacity: i128,
}

/// The body of a loop that has a `scan` directive.
#[derive(Clone, Debug)]
pub struct Phases {
    pub items: Vec<(SymbolId, Operator)>,
    pub is_inclusive: bool,
    /// The statements of the input phase and of the scan phase, and the one between them.
    pub input: Vec<StmtId>,
    pub output: Vec<StmtId>,
    pub directive: StmtId,
}

impl Phases {
    pub fn scans(&self, variable: SymbolId) -> bool {
        self.items.iter().any(|item| item.0 == variable)
    }
}

/// A block takes a tile of such a loop.
#[derive(Clone, Debug)]
pub struct Scan {
    pub phases: Phases,
    /// How many iterations of a tile a thread takes.
    pub turns: i128,
    /// The host's count of the tiles.
    pub tiles: Value,
}

/// A thread takes several iterations at once, and makes some of their loads first.
#[derive(Clone, Debug)]
pub struct Batching {
    pub size: i128,
    pub loads: Vec<Occurrences>,
    pub definitions: Vec<SymbolId>,
}

/// How the iterations of two axes fall short of a rectangle.
#[derive(Clone, Copy, Debug)]
pub enum Triangle {
    /// This end of the inner loop grows with the outer counter.
    Slant(Role),
    /// The body starts with this test of the counters.
    Guard(Guard),
}

/// A block takes a square of the last two axes. Accesses that walk the slower one go through shared memory.
#[derive(Clone, Debug)]
pub struct Transposition {
    pub streams: Vec<Stream>,
    pub triangle: Option<Triangle>,
    /// Variables whose initializers depend only on counters, and so can be evaluated anywhere.
    pub definitions: Vec<SymbolId>,
    /// A block has so many rows of `SIDE` threads.
    pub rows: i128,
    /// The grid and its blocks have one dimension.
    pub is_line: bool,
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
    /// Every device has 32 KiB of shared memory for a team; the helpers need a little of it.
    pub const SHARED_BYTES: i128 = 31 << 10;
    /// With more iterations, `Split` gives each one block.
    pub const MOST_SPLITS: i128 = 1024;

    /// For code that would take all the registers that it can get: the size of a block, and how many blocks a
    /// multiprocessor is to have room for.
    pub fn bounds(&self) -> Option<(i128, i128)> {
        match self {
            Self::Tiles(tiling) => Some((tiling.threads(), if tiling.is_heavy() { 1 } else { 2 })),
            Self::Windows(windows) => windows.resident.map(|blocks| (windows.block, blocks)),
            _ => None,
        }
    }
}

impl Records {
    pub fn has_variable_rows(&self) -> bool {
        self.arrays.iter().flat_map(|it| &it.row).any(|row| !matches!(row.length, Value::Int(_)))
    }
}

impl Columns {
    pub const HEIGHT: i128 = 4;
}

impl Windows {
    /// Of a box, along an axis.
    pub fn extent(&self, axis: usize) -> i128 {
        self.threads[axis] * if axis == 0 { self.turns } else { 1 }
    }
}

impl Window {
    /// All the accesses that it stands in for.
    pub fn places(&self) -> impl Iterator<Item = ExprId> {
        let neighbours = self.row.iter().flat_map(|row| &row.neighbours).flat_map(|(_, loads)| loads);
        self.loads.iter().chain(neighbours).copied()
    }

    /// How many slots lie before a strip of a row, and how many after it.
    pub fn margins(&self) -> [i128; 2] {
        let distances = || self.row.iter().flat_map(|row| &row.neighbours).map(|&(by, _)| by);
        [-distances().fold(0, i128::min), distances().fold(0, i128::max)]
    }

    /// Of its array, in a grid of so many axes. Where neighbouring threads read different rows, an odd length spreads
    /// those over the banks.
    pub fn lengths(&self, axes: usize) -> Vec<i128> {
        let mut lengths: Vec<i128> = self.sides.iter().map(|side| side.capacity).collect();
        let has_rows = self.sides.iter().rev().skip(1).any(|side| side.axis == Some(axes - 1));
        lengths
            .last_mut()
            .into_iter()
            .for_each(|last| *last = (*last + self.margins().iter().sum::<i128>()) | i128::from(has_rows));
        lengths
    }
}

impl Scan {
    pub fn tile(&self) -> i128 {
        Mapping::THREADS * self.turns
    }
}

impl Transposition {
    pub const SIDE: i128 = 32;
}

/// The places where one load or element is written, and the variable that names its array.
pub type Occurrences = (SymbolId, Vec<ExprId>);

/// The loops of each dimension, and the dimension's number, outermost first. The third takes all but the last two.
pub fn dimensions<T>(axes: &[T]) -> Vec<(&[T], u8)> {
    let (outer, inner) = axes.split_at(axes.len().saturating_sub(2));
    let groups: Vec<&[T]> = [outer].into_iter().filter(|group| !group.is_empty()).chain(inner.chunks(1)).collect();
    groups.iter().copied().zip((0..groups.len() as u8).rev()).collect()
}
