//! A sum whose start or bound grows with the row or the column. A tile goes through the terms of all its cells, and
//! tests each cell's own bounds only in the steps that those cut.

use super::Tile;
use crate::analysis::loops::CanonicalLoop;
use crate::ir::code::{Name, Step, Value};
use crate::ir::iterations::{Iterations, Role};
use crate::ir::{Element, Tiling, Triangle};
use crate::lower::lowering::Lowering;
use crate::syntax::ast::{BinaryOp, ExprId};

/// A place along one axis, and none along the other.
pub(super) fn own_place(axis: usize, place: &Value) -> [Option<Value>; 2] {
    [0, 1].map(|each| (each == axis).then(|| place.clone()))
}

/// The comparisons of a first value of the counter with the sum's start, and of a last one with its bound.
fn ends(sum: &CanonicalLoop, [first, last]: [Value; 2]) -> [(Value, BinaryOp, ExprId); 2] {
    [(first, BinaryOp::GreaterEqual, sum.start), (last, sum.within(), sum.bound)]
}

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
    pub(super) fn has_terms(&mut self, tile: &Tile, places: [Option<Value>; 2], counters: [Value; 2]) -> Option<Value> {
        let test = |(slope, (counter, op, end)): (Option<usize>, (Value, BinaryOp, ExprId))| {
            Some(counter.binary(op, self.at_place(tile, slope?, places[slope?].clone()?, end)))
        };
        tile.tiling.slopes.into_iter().zip(ends(&tile.tiling.sum, counters)).filter_map(test).reduce(Value::and)
    }

    /// The same test for all of the tile's cells.
    pub(super) fn all_have_terms(&mut self, tile: &Tile, counters: [Value; 2]) -> Option<Value> {
        let places = [0, 1].map(|axis| Some(tile.end(axis, tile.tiling.slopes[0] == Some(axis))));
        self.has_terms(tile, places, counters)
    }

    /// The test that some cell loads an operand at this place along its axis, for this value of the sum's counter.
    pub(super) fn is_loaded(&mut self, tile: &Tile, axis: usize, place: &Value, counter: Value) -> Option<Value> {
        let (tiling, counters) = (tile.tiling, [counter.clone(), counter]);
        let own = self.has_terms(tile, own_place(axis, place), counters.clone());
        let (Some(Triangle::Slant(end)), 0) = (tiling.triangle, axis) else { return own };
        let (is_bound, columns) = (end == Role::Bound, tile.columns);
        if tiling.slopes[usize::from(is_bound)] != Some(1) {
            return own;
        }
        // A row of a triangle has the terms of its own last column, or of its first.
        let column = self.at_place(tile, 0, place.clone(), if is_bound { columns.bound } else { columns.start });
        let column = column - Value::Int((is_bound && !columns.is_inclusive()).into());
        let (counter, op, end) = ends(&tiling.sum, counters).into_iter().nth(is_bound.into())?;
        let test = counter.binary(op, self.substituting(vec![(columns.counter, column)], |this| this.value(end)));
        own.into_iter().chain([test]).reduce(Value::and)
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
