//! A sum whose start or bound grows with the row or the column. A tile goes through the terms of all its cells, and
//! tests each cell's own bounds only in the steps that those cut.

use super::Tile;
use crate::ir::code::{Name, Step, Value};
use crate::ir::iterations::{Iterations, Role};
use crate::ir::{Element, Tiling};
use crate::lower::lowering::Lowering;
use crate::syntax::ast::{BinaryOp, ExprId};

impl Lowering<'_, '_> {
    /// The terms that any of the tile's cells has.
    pub(super) fn terms_of_tile(&mut self, tile: &Tile, steps: &mut Vec<Step>) -> Iterations {
        let (program, sum) = (self.program, &tile.tiling.sum);
        Iterations::of(program, sum, &mut |expr, role| {
            let is_bound = role == Role::Bound;
            let is_simple = program.variable(expr).is_some() || program.folded(expr).is_some();
            let value = match tile.tiling.slopes[usize::from(is_bound)].filter(|_| role != Role::Step) {
                Some(axis) => self.at_place(tile, axis, tile.end(axis, is_bound), expr),
                None if is_simple || tile.tiling.rounds.is_none() => return self.value(expr),
                None => self.value(expr),
            };
            self.keep(Name::After(sum.counter, role.suffix()), &program.model.promoted_operand(expr), value, steps)
        })
    }

    fn at_place(&mut self, tile: &Tile, axis: usize, place: Value, expr: ExprId) -> Value {
        self.substituting(vec![tile.counter(axis, place)], |this| this.value(expr))
    }

    /// The test that the sum's counter has these two values in the cell at these places. None for a place stands for
    /// the row or the column with the most terms. There is no test if all of the tile's terms would pass it.
    pub(super) fn has_terms(
        &mut self,
        tile: &Tile,
        places: [Option<Value>; 2],
        [first, last]: [Value; 2],
    ) -> Option<Value> {
        let sum = &tile.tiling.sum;
        let within = if sum.is_inclusive() { BinaryOp::LessEqual } else { BinaryOp::Less };
        let ends = [(first, BinaryOp::GreaterEqual, sum.start), (last, within, sum.bound)];
        let test = |(slope, (counter, op, end)): (Option<usize>, (Value, BinaryOp, ExprId))| {
            Some(counter.binary(op, self.at_place(tile, slope?, places[slope?].clone()?, end)))
        };
        tile.tiling.slopes.into_iter().zip(ends).filter_map(test).reduce(Value::and)
    }

    /// The same test for all of the tile's cells.
    pub(super) fn all_have_terms(&mut self, tile: &Tile, counters: [Value; 2]) -> Option<Value> {
        let places = [0, 1].map(|axis| Some(tile.end(axis, tile.tiling.slopes[0] == Some(axis))));
        self.has_terms(tile, places, counters)
    }

    /// A load or a store of a cell's element. A cell with no terms skips one that only the sum touches.
    pub(super) fn if_touched(&mut self, tiling: &Tiling, element: &Element, step: impl FnOnce(Value) -> Step) -> Step {
        let (program, step) = (self.program, step(self.place(element.places[0])));
        let is_inside = |&place: &ExprId| program.ast.stmt(tiling.sum.body).tokens.contains(program.at(place));
        if !tiling.is_sloped() || !element.places.iter().all(is_inside) {
            return step;
        }
        let count = Iterations::of(program, &tiling.sum, &mut |expr, _| self.value(expr)).count();
        Step::If(count.binary(BinaryOp::Greater, Value::Int(0)), vec![step])
    }
}
