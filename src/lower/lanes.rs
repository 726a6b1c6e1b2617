//! Iterations that a few lanes of a warp run together. Every lane has its own copy of the iteration's variables and
//! keeps it up to date, so the lanes need no shared memory and no barrier of the block.

use super::accumulators::Folding;
use super::axes::{Axis, extent, position};
use super::lowering::{Lanes, Lowering};
use crate::ir::Sweep;
use crate::ir::build::last;
use crate::ir::build::{array, counted, unrolled, unrolled_while};
use crate::ir::code::count_type;
use crate::ir::code::{Builtin, Helper, Name, Step, Value};
use crate::ir::iterations::Iterations;
use crate::ir::simplify;
use crate::ir::{Grid, Guard, LaneLoop, Node, Pivot, Row};
use crate::offload::construct::Loop;
use crate::sema::types::Type;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId};
use crate::syntax::walk;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;

impl Lowering<'_, '_> {
    pub fn loop_of_lanes(&mut self, shared: &Loop, grid: &Grid, axis: &Axis, count: i128) -> Vec<Step> {
        let mut steps = self.enter_lanes(count);
        let share = [position(Value::Int(0), 0), extent(0)].map(|threads| threads / Value::Int(count));
        steps.extend([Step::KeepRolled, self.over(axis, "index", share, |this| this.grid_body(shared, grid))]);
        steps
    }

    /// From here on, so many lanes of a warp run the code together.
    pub fn enter_lanes(&mut self, count: i128) -> Vec<Step> {
        let (own, mut steps) = (Value::from(Builtin::Thread).cast(&Type::int()) % Value::Int(count), Vec::new());
        let own = self.keep(Name::Own("lane"), &Type::int(), own, &mut steps);
        self.lanes = Some(Lanes { own, count, rows: FxHashMap::default() });
        steps
    }

    pub fn lane_node(&mut self, node: &Node) -> Vec<Step> {
        let Some(lanes) = self.lanes.clone() else { return Vec::new() };
        match node {
            &Node::FirstLane(stmt) => {
                let work = Step::If(lanes.is_first(), self.statement(stmt));
                self.comments(stmt).into_iter().chain([work]).collect()
            }
            Node::Lanes(inner) => {
                let (mut lanes, mut steps) = (lanes, Vec::from_iter(self.comments(inner.whole)));
                for Row { array: key, element: (base, places), .. } in &inner.rows {
                    if let (Entry::Vacant(entry), Some(turns)) = (lanes.rows.entry(*key), inner.row_turns) {
                        let row =
                            self.variable(Name::After(*base, "row"), &array(self.program.ty(places[0]), &[turns]));
                        steps.push(Step::Declare(*entry.insert(row), Some(Value::Zeros)));
                    }
                }
                steps.push(self.in_lane_loop(inner, |this, axis| this.lane_loop(inner, axis, &lanes)));
                self.lanes = Some(lanes);
                steps
            }
            _ => vec![Step::Do(Helper::MeetLanes.of([Value::Int(lanes.count)]))],
        }
    }

    /// A block with the loop's count and its copies, around the steps that run it.
    pub fn in_lane_loop(&mut self, inner: &LaneLoop, run: impl FnOnce(&mut Self, Axis) -> Vec<Step>) -> Step {
        let (shared, mut steps, outer) = (&inner.shared, Vec::new(), self.env.evaluated.clone());
        let inside = self.analysis.uses(walk::Node::Stmt(shared.body));
        let axis = self.axis(shared, &shared.nest, &inside, &mut steps);
        let counters: Vec<_> = shared.nest.iter().map(|each| each.counter).collect();
        let copies = self.open_plain_copies(&inner.privates, &inside, &counters);
        steps.extend(run(self, axis));
        self.env.evaluated = outer;
        Step::Block(self.close_copies(copies, steps))
    }

    /// ```c
    /// for (first = 0; first < n; first += 4 * lanes) {
    ///   for (each of 4 turns) { sum_terms[turn] = -0.0; if (j < n) sum_terms[turn] += a[j]; }
    ///   add all lanes' sum_terms to sum, in the order of j;
    /// }
    /// ```
    ///
    /// Where no order has to be kept, each lane strides over the iterations, and the lanes' parts are folded at the end.
    fn lane_loop(&mut self, inner: &LaneLoop, axis: Axis, lanes: &Lanes) -> Vec<Step> {
        let (shared, mut steps) = (&inner.shared, Vec::new());
        let turn = self.variable(Name::Own("turn"), &Type::int());
        let first_type = if inner.row_turns.is_some() { Type::int() } else { axis.index_type.clone() };
        let (first, mut folding) = (self.variable(Name::Own("first"), &first_type), Folding::default());
        for accumulator in &inner.accumulators {
            self.open_accumulator(
                accumulator,
                lanes,
                &axis.count,
                (first.into(), turn.into(), inner.turns),
                &mut folding,
            );
        }
        steps.append(&mut folding.before_loop);
        let own = Value::from(turn) * Value::Int(lanes.count) + lanes.own.clone();
        // Compared with a constant, this spares a register for each turn.
        let left = inner.row_turns.map(|_| {
            let left = axis.count.clone().cast(&Type::int()) - lanes.own.clone();
            self.keep(Name::Own("left"), &Type::int(), left, &mut steps)
        });
        let in_row = |this: &mut Self, turns, number: &Value, body: &dyn Fn(&mut Self) -> Vec<Step>| {
            let exists = left.iter().map(|left| (Value::from(turn) * Value::Int(lanes.count)).less(left.clone()));
            let body = this.with_values(axis.counters(number.clone()), &[], body);
            unrolled_while(turn, turns, exists.reduce(Value::and).unwrap_or(Value::Int(1)), body)
        };
        let slots = |at: Value| {
            let slots = inner.rows.iter().map(|row| (row, Value::from(lanes.rows[&row.array]).at(at.clone())));
            slots.flat_map(|(row, slot)| row.element.1.iter().map(move |&place| (place, slot.clone()))).collect()
        };
        let moves = |this: &mut Self, loads: bool| {
            let rows: Vec<_> =
                inner.rows.iter().filter(|row| if loads { row.is_loaded } else { row.is_stored }).collect();
            let Some(turns) = inner.row_turns.filter(|_| !rows.is_empty()) else { return Vec::new() };
            // With constant offsets from the lane's first element, no turn needs a register for its address.
            in_row(this, turns, &lanes.own, &|this| {
                let pairs = rows.iter().map(|row| {
                    let element =
                        this.place(row.element.1[0]).address().at(Value::from(turn) * Value::Int(lanes.count));
                    (Value::from(lanes.rows[&row.array]).at(turn.into()), element)
                });
                pairs.map(|(slot, element)| if loads { slot.set(element) } else { element.set(slot) }).collect()
            })
        };
        steps.extend(moves(self, true));
        let body = |this: &mut Self, at: Value| this.replacing(slots(at), |this| this.lane_body(inner, lanes));
        if let Some(phases) = &inner.scan {
            steps.extend(self.scanning_lanes(&axis, phases, lanes, inner.turns));
        } else if let Some(runs) = &inner.runs {
            steps.extend(self.lanes_in_runs(shared, &axis, runs, lanes));
        } else if let Some(turns) = inner.row_turns.filter(|_| folding.after_turns.is_empty()) {
            steps.extend(in_row(self, turns, &own, &|this| body(this, turn.into())));
        } else if folding.after_turns.is_empty() && inner.ahead.is_empty() {
            let each = |this: &mut Self, axis: &Axis, first: Value, stride| {
                this.over(axis, "index", [first, Value::Int(stride)], |this| this.lane_body(inner, lanes))
            };
            let mut work = if let Some(pivot) = inner.pivot {
                self.around_pivot(&axis, pivot, lanes, shared.body)
            } else if inner.is_sparse && !self.program.repeats(shared.body) {
                let work = self.if_in_range(&axis, Value::from(first) + own, &[], |this| this.lane_body(inner, lanes));
                let (batch, work) = (Value::Int(inner.turns * lanes.count), unrolled(turn, inner.turns, work));
                vec![Step::KeepRolled, counted(first, Value::Int(0), axis.count.clone(), batch, work)]
            } else if inner.turns > 4 {
                vec![Step::UnrollBy(inner.turns), each(self, &axis.widened(), lanes.own.clone(), lanes.count)]
            } else {
                vec![each(self, &axis, lanes.own.clone(), lanes.count)]
            };
            if !inner.apart.is_empty() {
                let alone = Step::If(lanes.is_first(), vec![each(self, &axis, Value::Int(0), 1)]);
                work = vec![Step::IfElse(self.are_apart(&axis, &inner.apart), work, vec![alone])];
            }
            steps.extend(work);
        } else {
            let (number, batch) = (
                Value::from(first) + Value::from(turn) * Value::Int(lanes.count) + lanes.own.clone(),
                Value::Int(inner.turns * lanes.count),
            );
            let at = Value::from(first) / Value::Int(lanes.count) + turn.into();
            let turns = |work: Vec<Step>| unrolled(turn, inner.turns, [folding.in_each_turn.clone(), work].concat());
            let mut work = turns(match &left {
                Some(left) => {
                    let exists = (Value::from(first) + Value::from(turn) * Value::Int(lanes.count)).less(left.clone());
                    vec![Step::If(exists, self.with_values(axis.counters(number.clone()), &[], |this| body(this, at)))]
                }
                None => self.if_in_range(&axis, number.clone(), &[], |this| body(this, at)),
            });
            // With no branch between them, a lane's loads are on their way together, while it adds the batch before.
            if inner.is_long && inner.row_turns.is_none() {
                let (mut loads, mut slots) = (Vec::new(), Vec::new());
                for ((base, places), guards) in &inner.ahead {
                    let ty = array(self.program.ty(places[0]), &[inner.turns]);
                    let values = self.variable(Name::After(*base, "ahead"), &ty);
                    steps.push(Step::Declare(values, Some(Value::Zeros)));
                    loads.push((Value::from(values).at(turn.into()), places[0], guards));
                    slots.extend(places.iter().map(|&place| (place, Value::from(values).at(turn.into()))));
                }
                let is_whole = |first: Value| (first + batch.clone()).binary(BinaryOp::LessEqual, axis.count.clone());
                let [early, next] = [Value::Int(0), Value::from(first) + batch.clone()].map(|first| {
                    let work =
                        self.with_values(axis.counters(first.clone() + own.clone()), &inner.definitions, |this| {
                            let load = |(slot, place, guards): &(Value, ExprId, &Vec<Guard>)| {
                                let load = slot.clone().set(this.place(*place));
                                this.all_hold(guards).map_or(load.clone(), |holds| Step::If(holds, vec![load]))
                            };
                            loads.iter().map(load).collect()
                        });
                    (!loads.is_empty()).then(|| Step::If(is_whole(first), unrolled(turn, inner.turns, work)))
                });
                steps.extend(early);
                let mut whole = turns(simplify::scoped(self.with_values(axis.counters(number), &[], |this| {
                    this.replacing(slots, |this| this.lane_body(inner, lanes))
                })));
                whole.extend(next);
                work = vec![Step::IfElse(is_whole(first.into()), whole, work)];
            }
            let body = [folding.before_turns, work, folding.after_turns].concat();
            let mut batches = counted(first, Value::Int(0), axis.count.clone(), batch, body);
            if let (Step::For { condition, .. }, Some(turns)) = (&mut batches, inner.row_turns) {
                *condition = Value::from(first)
                    .less(Value::Int(turns * lanes.count))
                    .and(Value::from(first).less(axis.count.clone().cast(&Type::int())));
                steps.push(Step::Unroll);
            }
            steps.push(batches);
        }
        steps.extend(moves(self, false));
        [steps, folding.after_loop].concat()
    }

    fn lane_body(&mut self, inner: &LaneLoop, lanes: &Lanes) -> Vec<Step> {
        let own = |&place: &ExprId| {
            let ExprKind::Index { base, index } = *self.program.kind(place) else { return None };
            Some((place, self.place(base).at(self.value(index) / Value::Int(lanes.count))))
        };
        let elements = inner.work_elements.iter().filter_map(own).collect();
        self.replacing(elements, |this| this.contents(inner.shared.body))
    }

    /// The iterations before the one that may store the pivot, then that one, and then the rest.
    fn around_pivot(&mut self, axis: &Axis, Pivot { load, store }: Pivot, lanes: &Lanes, body: StmtId) -> Vec<Step> {
        let (mut steps, mut work, count) = (Vec::new(), Vec::new(), axis.count.clone());
        let first = self.substituting(axis.counters(Value::Int(0)), |this| this.place(store).address());
        let number = Helper::PlaceInRow.of([self.place(load).address(), first, count.clone()]);
        let number = Value::Int(0).less(count.clone()).choose(number, Value::Int(0));
        let pivot = self.keep(Name::Own("pivot"), &axis.index_type, number, &mut steps);
        let part = self.variable(Name::Own("part"), &Type::int());
        let is_part = |number| Value::from(part).equals(Value::Int(number));
        let start = is_part(0).choose(Value::Int(0), pivot.clone() + part.into() - Value::Int(1));
        let end =
            is_part(2).binary(BinaryOp::Or, pivot.clone().equals(count.clone())).choose(count, pivot + part.into());
        let mut part_axis = axis.clone();
        part_axis.count = self.keep(Name::Own("end"), &axis.index_type, end, &mut work);
        work.push(self.over(&part_axis, "index", [start + lanes.own.clone(), Value::Int(lanes.count)], |this| {
            this.contents(body)
        }));
        work.push(Step::Do(Helper::MeetLanes.of([Value::Int(lanes.count)])));
        [steps, vec![Step::KeepRolled, counted(part, Value::Int(0), Value::Int(3), Value::Int(1), work)]].concat()
    }

    /// The test that no store of the loop overlaps the accesses that go with it.
    fn are_apart(&mut self, axis: &Axis, tests: &[(Sweep, Vec<Sweep>)]) -> Value {
        let (program, is_positive) = (self.program, |count: Value| count.binary(BinaryOp::Greater, Value::Int(0)));
        let mut are_run = IndexMap::new();
        let mut span = |(place, deeper): &Sweep| {
            let mut ends = [Value::Int(0), axis.count.clone() - Value::Int(1)].map(|index| axis.counters(index));
            if let Some(each) = deeper {
                let iterations = Iterations::of(program, each, &mut |expr, _| self.value(expr));
                for (end, index) in ends.iter_mut().zip([Value::Int(0), last(iterations.count())]) {
                    end.push((each.counter, iterations.counter(index, &count_type())));
                }
                are_run.insert(each.stmt, is_positive(iterations.count()));
            }
            Helper::Between.of(ends.map(|end| self.substituting(end, |this| this.place(*place).address())))
        };
        let test = |(store, others): &(Sweep, Vec<Sweep>)| {
            Value::Call(Helper::AreApart, [store].into_iter().chain(others).map(&mut span).collect())
        };
        let tests: Vec<Value> = tests.iter().map(test).collect();
        are_run.into_values().chain(tests).fold(is_positive(axis.count.clone()), Value::and)
    }
}
