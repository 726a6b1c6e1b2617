//! Loops over a thread's cells, and the user's statements with a cell's variables and elements in its registers.

use super::Tile;
use crate::ir::Stream;
use crate::ir::build::unrolled;
use crate::ir::code::{Name, Step, Value};
use crate::lower::bindings::{Binding, Home};
use crate::lower::lowering::Lowering;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::syntax::ast::{StmtId, UnaryOp};
use crate::syntax::walk::Node;

impl Lowering<'_, '_> {
    /// Loops over a thread's cells. `body` gets the cell's row and column among those, and its part of each of
    /// `tile.cells`.
    pub(super) fn each_cell(
        &mut self,
        tile: &Tile,
        body: impl FnOnce(&mut Self, [Value; 2], Vec<Value>) -> Vec<Step>,
    ) -> Vec<Step> {
        let [u, v] = ["u", "v"].map(|name| self.variable(Name::Own(name), &Type::int()));
        let cells = tile.cells.iter().map(|&cells| Value::from(cells).at(u.into()).at(v.into())).collect();
        let body = body(self, [u.into(), v.into()], cells);
        unrolled(u, tile.cells_across.clone(), unrolled(v, tile.cells_across.clone(), body))
    }

    /// As `each_cell`, but only for the cells that are within the loops' bounds.
    pub(super) fn each_real_cell(
        &mut self,
        tile: &Tile,
        streams: &[Stream],
        definitions: &[SymbolId],
        body: impl FnOnce(&mut Self, Vec<Value>) -> Vec<Step>,
    ) -> Vec<Step> {
        if !streams.is_empty() && tile.tiling.run > 1 {
            return self.each_run(tile, streams, definitions, body);
        }
        self.each_cell_where(tile, true, definitions, body)
    }

    /// Over those real cells that are inside the triangle, or else over the others.
    pub(super) fn each_cell_where(
        &mut self,
        tile: &Tile,
        is_inside: bool,
        definitions: &[SymbolId],
        body: impl FnOnce(&mut Self, Vec<Value>) -> Vec<Step>,
    ) -> Vec<Step> {
        self.each_cell(tile, |this, [u, v], cells| {
            let (mut steps, y, x) = (Vec::new(), tile.place(0, &u), tile.place(1, &v));
            let [y, x] =
                [("y", y), ("x", x)].map(|(name, at)| this.keep(Name::Own(name), &Type::int(), at, &mut steps));
            let is_real = y.clone().less(tile.axes[0].length.clone()).and(x.clone().less(tile.axes[1].length.clone()));
            let test = this.in_triangle(tile, [Some(y.clone()), Some(x.clone())]);
            let is_real = test
                .map(|it| if is_inside { it } else { it.unary(UnaryOp::Not) })
                .into_iter()
                .fold(is_real, Value::and);
            let body =
                this.with_values(vec![tile.counter(0, y), tile.counter(1, x)], definitions, |this| body(this, cells));
            steps.push(Step::If(is_real, body));
            steps
        })
    }

    /// As `each_real_cell`, with the streams' parts of each run of cells in registers.
    fn each_run(
        &mut self,
        tile: &Tile,
        streams: &[Stream],
        definitions: &[SymbolId],
        body: impl FnOnce(&mut Self, Vec<Value>) -> Vec<Step>,
    ) -> Vec<Step> {
        let [u, v, turn] = ["u", "v", "turn"].map(|name| self.variable(Name::Own(name), &Type::int()));
        let (run, mut steps) = (tile.tiling.run, Vec::new());
        let first = Value::from(v) * Value::Int(run);
        let y = self.keep(Name::Own("y"), &Type::int(), tile.place(0, &u.into()), &mut steps);
        let x = tile.axes[1].own.clone() + Value::from(v) * Value::Int(run * tile.tiling.across);
        let x = self.keep(Name::Own("x"), &Type::int(), x, &mut steps);
        let left = self.keep(Name::Own("left"), &Type::int(), tile.axes[1].length.clone() - x.clone(), &mut steps);
        let cells = tile.cells.iter().map(|&it| Value::from(it).at(u.into()).at(first.clone() + turn.into())).collect();
        let counters = |x| vec![tile.counter(0, y.clone()), tile.counter(1, x)];
        let work = self.with_values(counters(x.clone()), &tile.tiling.definitions, |this| {
            this.with_runs(streams, (turn, run), Some(left.clone()), |this| {
                let cell = this.with_values(counters(x + turn.into()), definitions, |this| body(this, cells));
                vec![Step::If(Value::from(turn).less(left.clone()), cell)]
            })
        });
        steps.push(Step::If(y.less(tile.axes[0].length.clone()).and(Value::Int(0).less(left)), work));
        unrolled(u, tile.cells_across.clone(), unrolled(v, tile.tiling.cells / run, steps))
    }

    /// Lowers statements with each element in its cell.
    pub(super) fn on_elements(&mut self, tile: &Tile, cells: &[Value], stmts: &[StmtId]) -> Vec<Step> {
        let outer = self.env.evaluated.clone();
        for ((_, places), cell) in tile.tiling.in_cells().zip(&cells[tile.tiling.carried.len()..]) {
            self.env.evaluated.extend(places.iter().map(|&place| (place, cell.clone())));
        }
        let steps = stmts.iter().flat_map(|&stmt| self.item(stmt)).collect();
        self.env.evaluated = outer;
        steps
    }

    pub(super) fn is_declared_in(&self, stmts: &[StmtId], symbol: SymbolId) -> bool {
        stmts.iter().any(|&stmt| self.program.ast.stmt(stmt).tokens.holds(self.program.symbol(symbol).token))
    }

    /// As `on_elements`, with those of the cell's variables that other statements declare.
    pub(super) fn on_cell(&mut self, tile: &Tile, cells: &[Value], stmts: &[StmtId]) -> Vec<Step> {
        let (program, outer) = (self.program, self.env.bindings.len());
        let (mut steps, mut copies) = (Vec::new(), Vec::new());
        for (&(symbol, is_set), cell) in tile.tiling.carried.iter().zip(cells) {
            match self.is_declared_in(stmts, symbol) {
                true => copies.extend(is_set.then_some((symbol, cell.clone()))),
                false => self.env.bindings.push((symbol, Binding::object(cell.clone(), Home::Thread))),
            }
        }
        for &symbol in &tile.tiling.scratch {
            let is_counting = tile.tiling.inner_loops().any(|it| it.counter == symbol) && stmts != tile.tiling.after;
            if !is_counting
                && !self.is_declared_in(stmts, symbol)
                && stmts.iter().any(|&stmt| program.mentions(Node::Stmt(stmt), symbol))
            {
                let variable = self.variable(Name::User(symbol), &program.symbol(symbol).ty);
                steps.push(Step::Declare(variable, None));
                self.env.bindings.push((symbol, Binding::object(variable, Home::Thread)));
            }
        }
        steps.extend(self.on_elements(tile, cells, stmts));
        steps.extend(copies.into_iter().map(|(symbol, cell)| cell.set(self.binding(symbol).place())));
        self.env.bindings.truncate(outer);
        steps
    }
}
