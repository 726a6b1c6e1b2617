//! A block takes a tile of a scan's iterations at a time. It runs their input phases, scans the values, and runs their
//! scan phases.

use super::axes::Axis;
use super::combiners::identity;
use super::lowering::Lowering;
use crate::ir::build::{array, unrolled};
use crate::ir::code::{Builtin, Helper, Name, Step, Value, count_type};
use crate::ir::device::Argument;
use crate::ir::{Mapping, Node, Scan};
use crate::sema::types::Type;

impl Lowering<'_, '_> {
    pub fn scanning_loop(&mut self, axis: &Axis, scan: &Scan) -> Vec<Step> {
        let (program, mut steps, mut body) = (self.program, Vec::new(), Vec::new());
        let tiles = axis.count.clone().wide().divided_up(Value::Int(scan.tile()));
        let tiles = self.keep(Name::Own("tiles"), &count_type(), tiles, &mut steps);
        let (tile, turn) =
            (self.variable(Name::Own("tile"), &count_type()), self.variable(Name::Own("turn"), &Type::int()));
        let (mut starts, mut calls, mut slots, mut states) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for &(symbol, operator) in &scan.items {
            let ty = program.symbol(symbol).ty.unqualified();
            let values = self.variable(Name::After(symbol, "values"), &array(&ty, &[scan.turns]));
            body.push(Step::Declare(values, None));
            let slot = Value::from(values).at(turn.into());
            starts.push(slot.clone().set(identity(program, operator, &ty)));
            // A counter, and for each tile two totals, in which a flag doubles the size.
            let record = 4 * program.size_of(&ty).unwrap_or(8).max(4);
            let bytes = Value::Int(8) + Value::Int(record.into()) * scan.tiles.clone();
            let state = self.parameter(
                Name::After(symbol, "state"),
                &Type::void().pointer_to(),
                Argument::Cleared(symbol, bytes),
            );
            let arguments =
                [self.binding(symbol).place().address(), values.into(), state.into(), tile.into(), tiles.clone()];
            calls.push(Step::Do(Helper::Scan { operator, is_inclusive: scan.is_inclusive }.of(arguments)));
            slots.push((symbol, slot));
            states.push(state);
        }
        let number = Value::from(tile) * Value::Int(scan.tile())
            + Value::from(turn) * Value::Int(Mapping::THREADS)
            + Builtin::Thread.into();
        let [input, output] = [&scan.input, &scan.output].map(|stmts| {
            let nodes: Vec<_> = stmts.iter().copied().map(Node::Statement).collect();
            self.substituting(slots.clone(), |this| {
                this.if_in_range(axis, number.clone(), &[], |this| this.scoped_nodes(&nodes))
            })
        });
        body.extend(unrolled(turn, scan.turns, [starts, input].concat()));
        body.extend(self.comments(scan.directive).into_iter().chain(calls));
        body.extend(unrolled(turn, scan.turns, output));
        let take = Helper::TakeTile.of([states[0].into()]);
        let next = Some(Value::Assign(None, Box::new(tile.into()), Box::new(take.clone())));
        steps.push(Step::For { variable: tile, start: take, condition: Value::from(tile).less(tiles), next, body });
        steps
    }
}
