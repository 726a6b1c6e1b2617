//! A block, or a team of lanes, takes a tile of a scan's iterations at a time. It runs their input phases, scans the
//! values, and runs their scan phases.

use super::axes::Axis;
use super::combiners::identity;
use super::lowering::{Lanes, Lowering};
use crate::analysis::updates::Operator;
use crate::ir::build::{array, counted, unrolled};
use crate::ir::code::{Builtin, Helper, Name, Step, Value, count_type};
use crate::ir::device::Argument;
use crate::ir::{Mapping, Node, Phases, Scan};
use crate::sema::model::SymbolId;
use crate::sema::types::Type;

impl Lowering<'_, '_> {
    pub fn scanning_loop(&mut self, axis: &Axis, scan: &Scan) -> Vec<Step> {
        let (program, mut steps, mut states) = (self.program, Vec::new(), Vec::new());
        let tiles = axis.count.clone().wide().divided_up(Value::Int(scan.tile()));
        let tiles = self.keep(Name::Own("tiles"), &count_type(), tiles, &mut steps);
        let tile = self.variable(Name::Own("tile"), &count_type());
        let number = |turn: Value| {
            Value::from(tile) * Value::Int(scan.tile()) + turn * Value::Int(Mapping::THREADS) + Builtin::Thread.into()
        };
        let body = self.in_phases(axis, &scan.phases, scan.turns, number, |this, (symbol, operator), values| {
            // A counter, and for each tile two totals, in which a flag doubles the size.
            let record = 4 * program.size_of(&program.symbol(symbol).ty).unwrap_or(8).max(4);
            let bytes = Value::Int(8) + Value::Int(record.into()) * scan.tiles.clone();
            let memory = Type::void().pointer_to();
            let state = this.parameter(Name::After(symbol, "state"), &memory, Argument::Cleared(symbol, bytes));
            states.push(state);
            let arguments = [this.binding(symbol).place().address(), values, state.into(), tile.into(), tiles.clone()];
            Helper::Scan { operator, is_inclusive: scan.phases.is_inclusive }.of(arguments)
        });
        let take = Helper::TakeTile.of([states[0].into()]);
        let next = Some(Value::Assign(None, Box::new(tile.into()), Box::new(take.clone())));
        steps.push(Step::For { variable: tile, start: take, condition: Value::from(tile).less(tiles), next, body });
        steps
    }

    /// The lanes take their tiles one after another, and each keeps the running totals in its own variables.
    pub(super) fn scanning_lanes(&mut self, axis: &Axis, phases: &Phases, lanes: &Lanes, turns: i128) -> Vec<Step> {
        let (first, count) = (self.variable(Name::Own("first"), &axis.index_type), Value::Int(lanes.count));
        let number = |turn: Value| Value::from(first) + turn * count.clone() + lanes.own.clone();
        let body = self.in_phases(axis, phases, turns, number, |this, (symbol, operator), values| {
            let arguments = [this.binding(symbol).place().address(), values, count.clone()];
            Helper::ScanLanes { operator, is_inclusive: phases.is_inclusive }.of(arguments)
        });
        vec![Step::KeepRolled, counted(first, Value::Int(0), axis.count.clone(), Value::Int(turns * lanes.count), body)]
    }

    /// One tile. `number` gives a thread's iteration in each turn, and `scan` the call for an item's values.
    fn in_phases(
        &mut self,
        axis: &Axis,
        phases: &Phases,
        turns: i128,
        number: impl Fn(Value) -> Value,
        mut scan: impl FnMut(&mut Self, (SymbolId, Operator), Value) -> Value,
    ) -> Vec<Step> {
        let (program, turn) = (self.program, self.variable(Name::Own("turn"), &Type::int()));
        let (mut steps, mut starts, mut calls, mut slots) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for &(symbol, operator) in &phases.items {
            let ty = program.symbol(symbol).ty.unqualified();
            let values = self.variable(Name::After(symbol, "values"), &array(&ty, &[turns]));
            steps.push(Step::Declare(values, None));
            let slot = Value::from(values).at(turn.into());
            starts.push(slot.clone().set(identity(program, operator, &ty)));
            calls.push(Step::Do(scan(self, (symbol, operator), values.into())));
            slots.push((symbol, slot));
        }
        let [input, output] = [&phases.input, &phases.output].map(|stmts| {
            let nodes: Vec<_> = stmts.iter().copied().map(Node::Statement).collect();
            self.substituting(slots.clone(), |this| {
                this.if_in_range(axis, number(turn.into()), &[], |this| this.scoped_nodes(&nodes))
            })
        });
        steps.extend(unrolled(turn, turns, [starts, input].concat()));
        steps.extend(self.comments(phases.directive).into_iter().chain(calls));
        steps.extend(unrolled(turn, turns, output));
        steps
    }
}
