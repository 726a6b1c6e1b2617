//! A contraction in tiles. A team takes a square of cells, and each thread keeps a smaller square of
//! them in registers. While the team works on some terms in shared memory, it fetches the next ones:
//!
//! ```c
//! for (each of the team's tiles) {
//!   each cell: the statements before the inner loop;
//!   for (done = 0; done < count + TERMS; done += TERMS) {
//!     fetch the terms from `done` on, into registers;
//!     each term fetched last time, each cell: the inner loop's body, on shared memory;
//!     put the new terms in the other half of shared memory;
//!     barrier;
//!   }
//!   each cell: the statements after it;
//! }
//! ```

mod cells;
mod masks;
mod slopes;
mod terms;

use super::launch::tile_counts;
use super::lowering::Lowering;
use super::triangles::longest_row;
use crate::ir::build::{Size, counted, digit};
use crate::ir::code::{Builtin, Helper, Name, Step, Value, VariableId, count_type};
use crate::ir::iterations::{Iterations, Role};
use crate::ir::{Operand, Rounds, Staging, Tiling, Triangle};
use crate::offload::construct::{CanonicalLoop, Loop};
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::syntax::ast::{BinaryOp, StmtId, StmtKind};

/// The rows or the columns of a tile.
#[derive(Clone)]
struct Axis {
    counter: SymbolId,
    iterations: Iterations,
    /// The number of the tile's first iteration, and how many it has.
    first: Value,
    length: Value,
    /// Where the thread's first cell lies in the tile.
    own: Value,
}

/// The variables of the code for one tile.
#[derive(Clone)]
struct Tile<'t> {
    tiling: &'t Tiling,
    axes: Vec<Axis>,
    columns: &'t CanonicalLoop,
    /// The sides of a block's square and of a thread's, and how many terms are fetched at once.
    side: Size,
    cells_across: Size,
    terms: Size,
    /// For each carried variable, then for each element.
    cells: Vec<VariableId>,
    /// For each operand.
    shared: Vec<VariableId>,
}

impl Tile<'_> {
    /// Where a thread's cell lies along an axis. Its runs are spread out, so that a warp's are adjacent.
    fn place(&self, axis: usize, cell: &Value) -> Value {
        let (own, run) = (self.axes[axis].own.clone(), self.tiling.run);
        if self.tiling.cells == run {
            return own + cell.clone();
        }
        own + cell.clone() % Value::Int(run) + cell.clone() / Value::Int(run) * Value::Int(run * self.tiling.across)
    }

    /// The place of the first or the last row or column.
    fn end(&self, axis: usize, is_last: bool) -> Value {
        if is_last { self.axes[axis].length.clone() - Value::Int(1) } else { Value::Int(0) }
    }

    fn counter(&self, axis: usize, place: Value) -> (SymbolId, Value) {
        let Axis { counter, iterations, first, .. } = &self.axes[axis];
        (*counter, iterations.counter(first.clone() + place, &count_type()))
    }
}

impl Lowering<'_, '_> {
    pub fn tiled_loop(&mut self, shared: &Loop, tiling: &Tiling) -> Vec<Step> {
        let program = self.program;
        let mut steps = Vec::new();
        let [side, cells_across, terms] = [("TILE", tiling.side()), ("CELLS", tiling.cells), ("TERMS", tiling.terms)]
            .map(|(name, number)| self.size(name, number, &mut steps));
        let (halves, width, mut buffers) = (Size::from(2), side.plus(tiling.width() - tiling.side()), Vec::new());
        for operand in &tiling.operands {
            buffers.push(self.array(operand.name(Staging::Tile), &operand.ty(program), &[&halves, &terms, &width]));
        }
        steps.extend(buffers.iter().map(|&buffer| Step::Share(buffer)));
        let thread = Value::from(Builtin::Thread).cast(&Type::int());
        // Pairs of lanes share a column, so that half a warp loads only a few different runs from shared memory.
        let (two, across) = (Value::Int(2), Value::Int(tiling.across));
        let row = thread.clone() / Value::Int(2 * tiling.across) * two.clone() + thread.clone() % two.clone();
        let own = [("row", row), ("column", thread / two % across)]
            .map(|(name, own)| self.keep(Name::Own(name), &Type::int(), own * Value::Int(tiling.run), &mut steps));

        let iterations = |this: &mut Self, each| Iterations::of(program, each, &mut |expr, _| this.value(expr));
        let mut nest: Vec<Iterations> = Vec::new();
        for each in &shared.nest {
            let longest = nest.first().and_then(|rows| longest_row(tiling.triangle, shared.nest[0].counter, rows));
            nest.push(self.substituting(longest.into_iter().collect(), |this| iterations(this, each)));
        }
        let mut counts = tile_counts(tiling, &side.value(), nest.iter().map(Iterations::count));
        for (count, each) in counts.iter_mut().zip(&shared.nest) {
            *count = self.keep(Name::After(each.counter, "tiles"), &count_type(), count.clone(), &mut steps);
        }
        let number = self.variable(Name::Own("tile"), &count_type());
        let (mut body, mut batches, mut axes) = (Vec::new(), Vec::new(), Vec::new());
        for (position, (each, iterations)) in shared.nest.iter().zip(nest).enumerate() {
            let along = digit(number.into(), &counts, position);
            if !tiling.axes.contains(&position) {
                batches.push((each.counter, iterations.counter(along, &count_type())));
                continue;
            }
            let first = self.keep(Name::After(each.counter, "first"), &count_type(), along * side.value(), &mut body);
            let length = (iterations.count().wide() - first.clone()).least(side.value()).cast(&Type::int());
            let length = self.keep(Name::Own(["rows", "columns"][axes.len()]), &Type::int(), length, &mut body);
            axes.push(Axis { counter: each.counter, iterations, first, length, own: own[axes.len()].clone() });
        }
        let carried = tiling.carried.iter().map(|&(symbol, _)| (symbol, &program.symbol(symbol).ty));
        let mut cells = Vec::new();
        for (symbol, ty) in carried.chain(tiling.in_cells().map(|(base, places)| (base, program.ty(places[0])))) {
            cells.push(self.array(Name::After(symbol, "cells"), ty, &[&cells_across; 2]));
        }
        body.extend(cells.iter().map(|&cells| Step::Declare(cells, Some(Value::Zeros))));
        let columns = &shared.nest[tiling.axes[1]];
        let mut tile = Tile { tiling, axes, cells, shared: buffers, columns, side, cells_across, terms };
        body.extend(self.with_values(batches, &[], |this| {
            let (mut work, outside) =
                ([this.before_sum(&tile), this.in_rounds(&tile)].concat(), this.outside_triangle(&tile));
            // With so many sums, a thread has no registers for the addresses of the elements that it has loaded.
            if tiling.is_crowded() && tiling.elements.iter().any(|element| element.is_read) {
                for (axis, name) in tile.axes.iter_mut().zip(["own_row", "own_column"]) {
                    axis.own =
                        this.keep(Name::Own(name), &Type::int(), Helper::Afresh.of([axis.own.clone()]), &mut work);
                }
            }
            work.extend(this.after_sum(&tile));
            let work = this.in_triangle(&tile, [None, None]).map_or(work.clone(), |it| vec![Step::If(it, work)]);
            [work, outside].concat()
        }));
        let total = counts.into_iter().fold(Value::Int(1), std::ops::Mul::mul);
        steps.push(counted(number, Builtin::Team.into(), total, Builtin::Teams.into(), body));
        steps
    }

    /// In a triangular nest, the test that the cell at these places is an iteration. None stands for the tile's row or
    /// column that reaches furthest into the triangle.
    fn in_triangle(&mut self, tile: &Tile, places: [Option<Value>; 2]) -> Option<Value> {
        let triangle = tile.tiling.triangle?;
        let [rows, columns] = [0, 1].map(|axis| match (places[axis].clone(), triangle) {
            (Some(place), _) => vec![place],
            (None, Triangle::Slant(end)) => vec![tile.end(axis, (end == Role::Start) != (axis == 0))],
            (None, Triangle::Guard(_)) => vec![tile.end(axis, false), tile.end(axis, true)],
        });
        let corners = rows
            .iter()
            .flat_map(|y| columns.iter().map(|x| vec![tile.counter(0, y.clone()), tile.counter(1, x.clone())]));
        let tests =
            corners.map(|counters| self.substituting(counters, |this| this.is_iteration(triangle, tile.columns)));
        tests.reduce(|a, b| a.binary(BinaryOp::Or, b))
    }

    fn outside_triangle(&mut self, tile: &Tile) -> Vec<Step> {
        let Tiling { outside, definitions, .. } = tile.tiling;
        match outside.is_empty() {
            true => Vec::new(),
            false => self.each_cell_where(tile, false, definitions, |this, _| {
                outside.iter().flat_map(|&it| this.item(it)).collect()
            }),
        }
    }

    fn before_sum(&mut self, tile: &Tile) -> Vec<Step> {
        let tiling = tile.tiling;
        let mut steps = Vec::new();
        if tiling.elements.iter().any(|element| element.is_read) {
            steps = self.each_real_cell(tile, &tiling.streams[0], &tiling.definitions, |this, cells| {
                let read = tiling.elements.iter().zip(&cells[tiling.private_cells()..]).filter(|each| each.0.is_read);
                read.map(|(element, cell)| this.if_touched(tiling, element, |place| cell.clone().set(place))).collect()
            });
        }
        let (stmts, definitions) = self.without_definitions(tiling, &tiling.before);
        if !stmts.is_empty() {
            steps.extend(self.each_real_cell(tile, &tiling.streams[1], &definitions, |this, cells| {
                let mut steps = this.on_elements(tile, &cells, &stmts);
                for (&(symbol, is_set), cell) in tiling.carried.iter().zip(cells) {
                    let is_due = is_set && !this.is_declared_in(tiling.phases()[1], symbol);
                    steps.extend(is_due.then(|| cell.set(this.binding(symbol).place())));
                }
                steps
            }));
        }
        steps
    }

    /// Definitions are declared where something names them, if they have statements of their own. Returns the other
    /// statements, and the definitions that those do not declare.
    fn without_definitions(&self, tiling: &Tiling, stmts: &[StmtId]) -> (Vec<StmtId>, Vec<SymbolId>) {
        let program = self.program;
        let declared = |stmt: StmtId| match program.ast.stmt(stmt).kind {
            StmtKind::Declaration(declaration) => {
                program.declared_by(declaration).map(|(it, _)| tiling.definitions.contains(&it)).collect()
            }
            _ => vec![false],
        };
        let are_apart = stmts.iter().all(|&stmt| !declared(stmt).contains(&true) || !declared(stmt).contains(&false));
        let rest: Vec<StmtId> =
            stmts.iter().copied().filter(|&it| !are_apart || declared(it).contains(&false)).collect();
        let definitions = self.definitions_outside(tiling, &rest);
        (rest, definitions)
    }

    fn definitions_outside(&self, tiling: &Tiling, stmts: &[StmtId]) -> Vec<SymbolId> {
        tiling.definitions.iter().copied().filter(|&it| !self.is_declared_in(stmts, it)).collect()
    }

    fn sums_in_turn(&mut self, tile: &Tile) -> Vec<Step> {
        if tile.tiling.earlier_sums.is_empty() {
            return self.sum_in_steps(tile);
        }
        let program = self.program;
        let one = |(header, inside): (&CanonicalLoop, &[StmtId])| {
            let is_its = |it: &Operand| program.ast.stmt(header.body).tokens.contains(program.at(it.loads[0]));
            let all = tile.tiling.operands.iter().cloned().zip(tile.shared.iter().copied());
            let (operands, shared) = all.filter(|it| is_its(&it.0)).unzip();
            let (sum, inside, earlier_sums) = (header.clone(), inside.to_vec(), Vec::new());
            let tiling = &Tiling { sum, inside, operands, earlier_sums, ..tile.tiling.clone() };
            Step::Block(self.sum_in_steps(&Tile { tiling, shared, ..tile.clone() }))
        };
        tile.tiling.sums().map(one).collect()
    }

    /// The sums, or the loop around one.
    fn in_rounds(&mut self, tile: &Tile) -> Vec<Step> {
        let (program, tiling) = (self.program, tile.tiling);
        let Some(Rounds { header, opening, closing }) = &tiling.rounds else { return self.sums_in_turn(tile) };
        let rounds = Iterations::of(program, header, &mut |expr, _| self.value(expr));
        let round = self.variable(Name::Own("round"), &count_type());
        let in_cells = |this: &mut Self, stmts: &[StmtId]| match this.without_definitions(tiling, stmts) {
            (stmts, _) if stmts.is_empty() => Vec::new(),
            (stmts, definitions) => {
                this.each_real_cell(tile, &[], &definitions, |this, cells| this.on_cell(tile, &cells, &stmts))
            }
        };
        let counters = vec![(header.counter, rounds.counter(round.into(), &count_type()))];
        let body = self.with_values(counters, &self.definitions_outside(tiling, &tiling.inside), |this| {
            [in_cells(this, opening), this.sum_in_steps(tile), in_cells(this, closing)].concat()
        });
        let repeat = counted(round, Value::Int(0), rounds.count(), Value::Int(1), body);
        self.comments(header.stmt).into_iter().chain([Step::KeepRolled, repeat]).collect()
    }

    fn after_sum(&mut self, tile: &Tile) -> Vec<Step> {
        let tiling = tile.tiling;
        self.each_real_cell(tile, &tiling.streams[2], &tiling.definitions, |this, cells| {
            let (variables, elements) = cells.split_at(tiling.private_cells());
            let kept = tiling.elements.iter().zip(elements);
            let stores =
                kept.map(|(element, cell)| this.if_touched(tiling, element, |it| it.set(cell.clone()))).collect();
            match tiling.stores_first {
                true => [stores, this.on_cell(tile, variables, &tiling.after)].concat(),
                false => [this.on_cell(tile, &cells, &tiling.after), stores].concat(),
            }
        })
    }
}
