//! The mapping of a contraction to tiles.

use super::{Element, Guard, Occurrences, Stream, Triangle};
use crate::analysis::loops::CanonicalLoop;
use crate::ir::code::Name;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::{Integer, Type};
use crate::syntax::ast::{ExprId, StmtId};

/// A contraction in tiles. A block takes a square of cells, and each thread a smaller square of those.
#[derive(Clone, Debug)]
pub struct Tiling {
    /// The positions in the nest of the rows' and the columns' loops. Its other loops are batches.
    pub axes: [usize; 2],
    pub sum: CanonicalLoop,
    /// Loops that come before it, each with its statements. `inside` and `operands` have theirs too.
    pub earlier_sums: Vec<(CanonicalLoop, Vec<StmtId>)>,
    /// The loops around it whose iterations are numbered with its own, as a convolution's channels and rows are.
    pub outer_sums: Vec<CanonicalLoop>,
    /// Tests of the counters that a term has to pass. An operand with no loads holds their result.
    pub guards: Vec<Guard>,
    /// The parts of those that are the same for all of a tile's cells.
    pub common_guards: Vec<Guard>,
    /// Whether the sum's start, and its bound, grow with the row (0) or with the column (1).
    pub slopes: [Option<usize>; 2],
    pub rounds: Option<Rounds>,
    /// The statements before the inner loops, in the sum and after them.
    pub before: Vec<StmtId>,
    pub inside: Vec<StmtId>,
    pub after: Vec<StmtId>,
    pub operands: Vec<Operand>,
    pub elements: Vec<Element>,
    /// As the grid's.
    pub contracted: Vec<Occurrences>,
    /// Variables whose initializers depend only on counters, and so can be evaluated anywhere.
    pub definitions: Vec<SymbolId>,
    /// Variables of which each cell has its own, and whether each has a value before the inner loop.
    pub carried: Vec<(SymbolId, bool)>,
    /// The other variables that are declared before the sum.
    pub scratch: Vec<SymbolId>,
    /// The sides of a block's square of threads, and of a thread's square of cells.
    pub across: i128,
    pub cells: i128,
    /// A thread's cells come in runs of this many neighbours, which one load from shared memory serves.
    pub run: i128,
    /// The arrays whose part of such a run moves at once: to start the elements, in `before`, and at the end.
    pub streams: [Vec<Stream>; 3],
    /// How many terms are fetched at once.
    pub terms: i128,
    pub unrolls_terms: bool,
    pub triangle: Option<Triangle>,
    /// What the cells that fail its guard do.
    pub outside: Vec<StmtId>,
    /// `after` may touch the elements under another name, so they are stored before it.
    pub stores_first: bool,
}

/// A loop around a contraction's sum, with its statements before that and after it.
#[derive(Clone, Debug)]
pub struct Rounds {
    pub header: CanonicalLoop,
    pub opening: Vec<StmtId>,
    pub closing: Vec<StmtId>,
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
    /// How many elements one wide load fetches. It is 1 unless successive iterations, of the sum or else of its axis,
    /// are proved to load successive elements.
    pub width: i128,
}

/// Where an operand's elements wait.
#[derive(Clone, Copy)]
pub enum Staging {
    /// In shared memory.
    Tile,
    /// In a thread's registers, on the way there.
    Next,
    /// In a thread's registers, for its cells.
    Terms,
}

impl Operand {
    pub fn is_mask(&self) -> bool {
        self.loads.is_empty()
    }

    pub fn ty(&self, program: Program) -> Type {
        self.loads.first().map_or(Type::integer(Integer::UnsignedChar), |&load| program.ty(load).unqualified())
    }

    /// For its copy in this place.
    pub fn name(&self, stage: Staging) -> Name {
        let (suffix, of_mask) = match stage {
            Staging::Tile => ("tile", "mask_tile"),
            Staging::Next => ("next", "mask_next"),
            Staging::Terms => ("terms", "mask_terms"),
        };
        if self.is_mask() { Name::Own(of_mask) } else { Name::After(self.base, suffix) }
    }
}

impl Tiling {
    /// The elements of arrays that a cell keeps in registers: the private ones, and then those in memory.
    pub fn in_cells(&self) -> impl Iterator<Item = (SymbolId, &[ExprId])> {
        let private = self.contracted.iter().map(|(array, places)| (*array, &places[..]));
        private.chain(self.elements.iter().map(|element| (element.base, &element.places[..])))
    }

    /// How many of a cell's registers come before those of `elements`.
    pub fn private_cells(&self) -> usize {
        self.carried.len() + self.contracted.len()
    }

    /// The loops within a cell, outermost first.
    pub fn inner_loops(&self) -> impl Iterator<Item = &CanonicalLoop> {
        let earlier = self.earlier_sums.iter().map(|(header, _)| header);
        self.rounds.iter().map(|rounds| &rounds.header).chain(earlier).chain(&self.outer_sums).chain([&self.sum])
    }

    /// Each of the sums that follow each other, with its statements.
    pub fn sums(&self) -> impl Iterator<Item = (&CanonicalLoop, &[StmtId])> {
        let earlier = self.earlier_sums.iter().map(|(header, stmts)| (header, &stmts[..]));
        let done = earlier.clone().map(|(_, stmts)| stmts.len()).sum();
        earlier.chain([(&self.sum, &self.inside[done..])])
    }

    /// Whether the sum is one plain loop over all of its terms.
    pub fn is_plain(&self) -> bool {
        self.inner_loops().count() == 1 && self.guards.is_empty()
    }

    pub fn has_guard(&self) -> bool {
        matches!(self.triangle, Some(Triangle::Guard(_)))
    }

    pub fn is_sloped(&self) -> bool {
        self.slopes != [None; 2]
    }

    /// All of a cell's statements: before the rounds, before the sum, in it, after it and after the rounds.
    pub fn phases(&self) -> [&[StmtId]; 5] {
        let [opening, closing] = self.rounds.as_ref().map_or([&[][..]; 2], |it| [&it.opening, &it.closing]);
        [&self.before, opening, &self.inside, closing, &self.after]
    }

    pub fn threads(&self) -> i128 {
        self.across.pow(2)
    }

    pub fn side(&self) -> i128 {
        self.across * self.cells
    }

    /// Whether a thread has so many registers that a multiprocessor holds only one block.
    pub fn is_heavy(&self) -> bool {
        self.cells == 8 && self.run == 2
    }

    /// Whether a thread's cells take nearly all the registers that it may have.
    pub fn is_crowded(&self) -> bool {
        self.unrolls_terms && self.cells > self.run
    }

    /// Of a row of shared memory. The padding spreads a column over the banks.
    pub fn width(&self) -> i128 {
        self.side() + self.run
    }

    /// How many elements of each operand a thread fetches at a time.
    pub fn turns(&self) -> i128 {
        self.side() * self.terms / self.threads()
    }
}
