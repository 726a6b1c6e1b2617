//! The mappings in which a thread takes several iterations, and keeps what they share in registers.

use super::axes::{Axis, extent, position};
use super::combiners::identity;
use super::lowering::Lowering;
use crate::analysis::accesses::Part;
use crate::ir::build::{array, counted, digit, unrolled, unrolled_while};
use crate::ir::code::{Builtin, Helper, Name, Step, Value, VariableId, count_type};
use crate::ir::{Bundle, Columns, Element, Grid, Node, Runs, Stream, Totals, dimensions, simplify};
use crate::offload::construct::Loop;
use crate::offload::uses::Uses;
use crate::sema::types::{Integer, Type};
use crate::syntax::ast::{BinaryOp, ExprId};

/// An axis, and the dimension of the grid along which threads stride over it.
type Dimension = (Axis, u8);

impl Lowering<'_, '_> {
    /// For at most three loops whose bounds can be evaluated once for all.
    fn dimensions(&mut self, shared: &Loop, inside: &Uses, steps: &mut Vec<Step>) -> Vec<Dimension> {
        dimensions(&shared.nest)
            .into_iter()
            .map(|(loops, along)| (self.axis(shared, loops, inside, steps), along))
            .collect()
    }

    fn strides(&mut self, dimensions: &[Dimension], body: &dyn Fn(&mut Self) -> Vec<Step>) -> Vec<Step> {
        let Some((&(ref axis, along), inner)) = dimensions.split_first() else { return body(self) };
        let share = [position(Value::Int(0), along), extent(along)];
        vec![
            Step::KeepRolled,
            self.over(axis, ["x", "y", "z"][usize::from(along)], share, |this| this.strides(inner, body)),
        ]
    }

    /// The axes that choose the element go outside, and those that sum into it inside.
    pub fn loops_with_totals(&mut self, shared: &Loop, grid: &Grid, totals: &Totals, inside: &Uses) -> Vec<Step> {
        let (program, mut steps) = (self.program, Vec::new());
        let all = self.dimensions(shared, inside, &mut steps);
        let (inner, outer): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|it| totals.is_summed[shared.nest.len() - 1 - usize::from(it.1)]);
        steps.extend(self.strides(&outer, &|this| {
            let (mut opening, mut closing, mut registers) = (Vec::new(), Vec::new(), Vec::new());
            for &((base, ref places), operator) in &totals.elements {
                let ty = program.ty(places[0]).unqualified();
                let (total, neutral) =
                    (this.variable(Name::After(base, "total"), &ty), identity(program, operator, &ty));
                opening.push(Step::Declare(total, Some(neutral.clone())));
                let update = this.with_values(Vec::new(), &totals.definitions, |this| {
                    vec![Step::Do(Helper::AtomicUpdate(operator).of([this.place(places[0]).address(), total.into()]))]
                });
                // An element that no iteration has touched need not exist.
                closing.push(Step::If(Value::from(total).binary(BinaryOp::NotEqual, neutral), update));
                registers.extend(places.iter().map(|&place| (place, Value::from(total))));
            }
            // A thread runs this loop many times, so the device compiler is to unroll it.
            let mut inner = inner.clone();
            inner[0].0 = inner[0].0.widened();
            let mut work = this.replacing(registers, |this| this.strides(&inner, &|this| this.grid_body(shared, grid)));
            work.remove(0);
            [opening, work, closing].concat()
        }));
        steps
    }

    /// A load is made only in the turns in which no earlier turn has made it for a later load of its column.
    pub fn loops_over_columns(&mut self, shared: &Loop, grid: &Grid, coarse: &Columns, inside: &Uses) -> Vec<Step> {
        let (program, height, mut steps) = (self.program, Value::Int(Columns::HEIGHT), Vec::new());
        let mut others = self.dimensions(shared, inside, &mut steps);
        let (axis, along) = others.remove(coarse.axis);
        let (first, turn) =
            (self.variable(Name::Own("first"), &axis.index_type), self.variable(Name::Own("turn"), &Type::int()));
        let column = |this: &mut Self| {
            let (mut steps, mut loads, mut slots) = (Vec::new(), Vec::new(), Vec::new());
            for column in &coarse.columns {
                let Some((last, (base, places))) = column.last() else { continue };
                let values = this.variable(
                    Name::After(*base, if column.len() > 1 { "column" } else { "ahead" }),
                    &array(program.ty(places[0]), &[last + Columns::HEIGHT]),
                );
                steps.push(Step::Declare(values, Some(Value::Zeros)));
                for (at, (by, (_, places))) in column.iter().enumerate() {
                    let slot = Value::from(values).at(Value::from(turn) + Value::Int(*by));
                    let gap = column.get(at + 1).map(|next| next.0 - by).filter(|&gap| gap < Columns::HEIGHT);
                    loads.push((slot.clone(), places[0], gap));
                    slots.extend(places.iter().map(|&place| (place, slot.clone())));
                }
            }
            for (base, places) in &coarse.common {
                let value = this.variable(Name::After(*base, "common"), &program.ty(places[0]).unqualified());
                steps.push(Step::Declare(value, Some(Value::Zeros)));
                loads.push((value.into(), places[0], Some(1)));
                slots.extend(places.iter().map(|&place| (place, value.into())));
            }
            let number = Value::from(first) + turn.into();
            let loads =
                this.while_in_range(&axis, (turn, Columns::HEIGHT), number.clone(), &coarse.definitions, |this| {
                    let load =
                        |(slot, place, gap): (Value, ExprId, Option<i128>)| match (gap, slot.set(this.place(place))) {
                            (Some(1), load) => Step::If(Value::from(turn).equals(Value::Int(0)), vec![load]),
                            (Some(gap), load) => Step::If(Value::from(turn).less(Value::Int(gap)), vec![load]),
                            (None, load) => load,
                        };
                    loads.into_iter().map(load).collect()
                });
            let stmts: Vec<_> = grid.body.iter().filter_map(Node::stmt).collect();
            let work = this.while_in_range(&axis, (turn, Columns::HEIGHT), number, &[], |this| {
                this.after_loads(slots, &stmts, |this| this.grid_body(shared, grid))
            });
            [steps, loads, work].concat()
        };
        if coarse.is_line {
            steps.extend(self.columns_in_a_line((&axis, first), &others, &column));
            return steps;
        }
        let (last, between) = others.split_last().expect("columns lie side by side along another axis");
        let body = self.strides(between, &|this| match last.0.extended(coarse.skew).filter(|_| coarse.skew > 0) {
            Some(aligned) => {
                let (x, skew) = (this.variable(Name::Own("x"), &aligned.index_type), Value::Int(coarse.skew));
                let work = this.with_values(aligned.counters(x.into()), &[], column);
                let work = vec![Step::If(Value::from(x).binary(BinaryOp::GreaterEqual, skew), work)];
                let (start, stride) = (position(Value::Int(0), last.1), extent(last.1));
                vec![Step::KeepRolled, counted(x, start, aligned.count, stride, work)]
            }
            None => this.strides(std::slice::from_ref(last), &column),
        });
        let (start, stride) = (height.clone() * position(Value::Int(0), along), extent(along) * height);
        steps.extend([Step::KeepRolled, counted(first, start, axis.count.clone(), stride, body)]);
        steps
    }

    /// On a grid of one dimension, a thread works out each of its columns from one number.
    fn columns_in_a_line(
        &mut self,
        (axis, first): (&Axis, VariableId),
        others: &[Dimension],
        column: &dyn Fn(&mut Self) -> Vec<Step>,
    ) -> Vec<Step> {
        let (height, mut steps) = (Value::Int(Columns::HEIGHT), Vec::new());
        let counts = [axis.count.clone().wide().divided_up(height.clone())].into_iter();
        let counts: Vec<_> = counts.chain(others.iter().map(|(other, _)| other.count.clone())).collect();
        // A signed count is negative for an empty loop, and two of those would make a positive product.
        let mut all = counts.iter().cloned().fold(Value::Int(1), std::ops::Mul::mul);
        for (signed, _) in others.iter().filter(|(other, _)| other.index_type.same(&count_type())) {
            all = signed.count.clone().binary(BinaryOp::Greater, Value::Int(0)).choose(all, Value::Int(0));
        }
        let all = self.keep(Name::Own("columns"), &count_type(), all, &mut steps);
        let number = self.variable(Name::Own("column"), &count_type());
        let counters = (1..).zip(others).flat_map(|(at, (other, _))| other.counters(digit(number.into(), &counts, at)));
        let start = Step::Declare(first, Some(digit(number.into(), &counts, 0) * height));
        let body = [vec![start], self.with_values(counters.collect(), &[], column)].concat();
        let [own, threads] = [Builtin::GridThread, Builtin::GridThreads].map(Value::from);
        steps.extend([Step::KeepRolled, counted(number, own, all, threads, body)]);
        steps
    }

    /// ```c
    /// for (run = thread; run < runs; run += threads) {
    ///   load 4 elements of x at once; for (each of 4 turns) y_run[turn] = 2 * x_run[turn]; store 4 of y at once;
    /// }
    /// for (index = 4 * runs + thread; index < n; index += threads) y[i] = 2 * x[i];
    /// ```
    pub fn loop_in_runs(&mut self, shared: &Loop, axis: &Axis, wide: &Runs) -> Vec<Step> {
        let (length, mut steps) = (Value::Int(wide.length), Vec::new());
        let threads = self.keep(Name::Own("threads"), &Type::integer(Integer::Unsigned), extent(0), &mut steps);
        let firsts: Vec<_> = self.substituting(axis.counters(Value::Int(0)), |this| {
            wide.streams.iter().map(|stream| this.place(stream.element.places[0]).address()).collect()
        });
        let are_aligned = Value::Call(Helper::AreAligned, [vec![length.clone()], firsts].concat());
        let runs = threads
            .clone()
            .less(axis.count.clone())
            .and(are_aligned)
            .choose(axis.count.clone() / length.clone(), Value::Int(0));
        let runs = self.keep(Name::Own("runs"), &axis.index_type, runs, &mut steps);
        let (run, turn) =
            (self.variable(Name::Own("run"), &axis.index_type), self.variable(Name::Own("turn"), &Type::int()));
        let body = if wide.depth > 1 {
            self.several_runs(shared, axis, wide, turn, [run.into(), threads.clone(), runs.clone()])
        } else {
            let first = length.clone() * run.into();
            self.with_values(axis.counters(first.clone()), &[], |this| {
                this.with_runs(&wide.streams, (turn, wide.length), None, |this| {
                    this.with_values(axis.counters(first + turn.into()), &[], |this| this.contents(shared.body))
                })
            })
        };
        let (own, rest) = (position(Value::Int(0), 0), position(length * runs.clone(), 0));
        steps.extend([
            Step::KeepRolled,
            counted(run, own, runs, Value::Int(wide.depth) * threads.clone(), body),
            Step::KeepRolled,
        ]);
        steps.push(self.over(axis, "index", [rest, threads], |this| this.contents(shared.body)));
        steps
    }

    /// Loads runs that lie `threads` apart, and then computes and stores each.
    fn several_runs(
        &mut self,
        shared: &Loop,
        axis: &Axis,
        wide: &Runs,
        turn: VariableId,
        [run, threads, runs]: [Value; 3],
    ) -> Vec<Step> {
        let (ahead, mut steps, mut arrays) = (self.variable(Name::Own("ahead"), &Type::int()), Vec::new(), Vec::new());
        for Stream { element, .. } in &wide.streams {
            let ty = array(self.program.ty(element.places[0]), &[wide.depth, wide.length]);
            let values = self.variable(Name::After(element.base, "runs"), &ty);
            steps.push(Step::Declare(values, None));
            arrays.push(Value::from(values).at(ahead.into()));
        }
        let own = run + Value::from(ahead) * threads;
        let (first, all) = (Value::Int(wide.length) * own.clone(), || wide.streams.iter().zip(&arrays));
        let moves = |this: &mut Self, loads: bool| {
            this.with_values(axis.counters(first.clone()), &[], |this| {
                let moved = all().filter(|(it, _)| if loads { it.element.is_read } else { it.is_written });
                let call = |(stream, values): (&Stream, &Value)| {
                    let address = this.place(stream.element.places[0]).address();
                    Step::Do(match loads {
                        true => Helper::LoadWide.of([values.clone(), address]),
                        false => Helper::StoreWide.of([address, values.clone()]),
                    })
                };
                moved.map(call).collect()
            })
        };
        let slots =
            all().flat_map(|(it, values)| it.element.places.iter().map(|&at| (at, values.clone().at(turn.into()))));
        let work = self.replacing(slots.collect(), |this| {
            this.with_values(axis.counters(first.clone() + turn.into()), &[], |this| this.contents(shared.body))
        });
        for body in [moves(self, true), [unrolled(turn, wide.length, work), moves(self, false)].concat()] {
            steps.extend(unrolled_while(ahead, wide.depth, own.clone().less(runs.clone()), body));
        }
        steps
    }

    /// Unrolled turns between wide loads and stores. With `left`, only so many elements exist, at any alignment.
    pub fn with_runs(
        &mut self,
        streams: &[Stream],
        (turn, length): (VariableId, i128),
        left: Option<Value>,
        body: impl FnOnce(&mut Self) -> Vec<Step>,
    ) -> Vec<Step> {
        let (mut opening, mut closing, mut slots) = (Vec::new(), Vec::new(), Vec::new());
        let moves =
            |helper, ends: [Value; 2]| Step::Do(Value::Call(helper, ends.into_iter().chain(left.clone()).collect()));
        for Stream { element: Element { base, places, is_read }, is_written } in streams {
            let values = self.variable(Name::After(*base, "run"), &array(self.program.ty(places[0]), &[length]));
            let address = self.place(places[0]).address();
            opening.push(Step::Declare(values, left.as_ref().map(|_| Value::Zeros)));
            opening.extend(is_read.then(|| moves(Helper::LoadWide, [values.into(), address.clone()])));
            closing.extend(is_written.then(|| moves(Helper::StoreWide, [address, values.into()])));
            slots.extend(places.iter().map(|&place| (place, Value::from(values).at(turn.into()))));
        }
        [opening, unrolled(turn, length, self.replacing(slots, body)), closing].concat()
    }

    /// An iteration that works on copies of structs.
    pub fn with_bundles(&mut self, bundles: &[Bundle], body: impl FnOnce(&mut Self) -> Vec<Step>) -> Vec<Step> {
        let (mut opening, mut closing, mut members) = (Vec::new(), Vec::new(), Vec::new());
        for bundle in bundles {
            let copy = self.variable(Name::After(bundle.base, "own"), &bundle.ty);
            opening.push(Step::Declare(copy, Some(Value::Zeros)));
            let mut moves = |ranges: &[[u16; 2]], call: &dyn Fn([u16; 2], Value, Value) -> Value| {
                simplify::scoped(self.with_values(Vec::new(), &bundle.definitions, |this| {
                    let mut address = || match () {
                        _ if bundle.is_pointer => this.value(bundle.element),
                        _ if bundle.ty.is_array() => this.place(bundle.element).address().cast(&bundle.ty.pointer_to()),
                        _ => this.place(bundle.element).address(),
                    };
                    ranges.iter().map(|&range| Step::Do(call(range, Value::from(copy).address(), address()))).collect()
                }))
            };
            opening.extend(moves(&bundle.loaded, &|range, own, element| Helper::LoadMembers(range).of([own, element])));
            closing
                .extend(moves(&bundle.stored, &|range, own, element| Helper::StoreMembers(range).of([element, own])));
            let select = |whole: Value, part: &Part| match part {
                Part::Member(name) => Value::Member(Box::new(whole), name.clone()),
                Part::Index(index) => whole.at(Value::Int(index.value.constant().unwrap_or(0))),
                Part::Unknown(_) => whole,
            };
            members.extend(bundle.members.iter().map(|(expr, path)| (*expr, path.iter().fold(copy.into(), select))));
        }
        [opening, self.replacing(members, body), closing].concat()
    }
}
