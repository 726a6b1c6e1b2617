//! Runs of neighbouring iterations, whose elements a thread moves 16 bytes at a time.

use super::axes::{Axis, extent, position};
use super::lowering::Lowering;
use crate::ir::build::{array, counted, unrolled, unrolled_while};
use crate::ir::code::{Helper, Name, Step, Value, VariableId};
use crate::ir::{Element, Runs, Stream};
use crate::offload::construct::Loop;
use crate::sema::types::{Integer, Type};
use crate::syntax::ast::ExprId;

impl Lowering<'_, '_> {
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
        let first = Value::Int(wide.length) * own.clone();
        let moves = |this: &mut Self, loads: bool| {
            this.with_values(axis.counters(first.clone()), &[], |this| {
                let all = wide.streams.iter().zip(&arrays);
                all.filter_map(|(stream, values)| this.move_run(stream, values.clone(), loads, None)).collect()
            })
        };
        let slots = wide.streams.iter().zip(&arrays).flat_map(|(stream, values)| slots(stream, values, turn));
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
        let (mut opening, mut closing, mut all) = (Vec::new(), Vec::new(), Vec::new());
        for stream @ Stream { element: Element { base, places, .. }, .. } in streams {
            let values = self.variable(Name::After(*base, "run"), &array(self.program.ty(places[0]), &[length]));
            opening.push(Step::Declare(values, left.as_ref().map(|_| Value::Zeros)));
            opening.extend(self.move_run(stream, values.into(), true, left.clone()));
            closing.extend(self.move_run(stream, values.into(), false, left.clone()));
            all.extend(slots(stream, &values.into(), turn));
        }
        [opening, unrolled(turn, length, self.replacing(all, body)), closing].concat()
    }

    /// The load of a run, or its store. None if the stream has none.
    fn move_run(&mut self, stream: &Stream, values: Value, loads: bool, left: Option<Value>) -> Option<Step> {
        (if loads { stream.element.is_read } else { stream.is_written }).then_some(())?;
        let address = self.place(stream.element.places[0]).address();
        let (helper, ends) =
            if loads { (Helper::LoadWide, [values, address]) } else { (Helper::StoreWide, [address, values]) };
        Some(Step::Do(Value::Call(helper, ends.into_iter().chain(left).collect())))
    }
}

/// What stands for each access of a stream in a turn.
fn slots(stream: &Stream, values: &Value, turn: VariableId) -> Vec<(ExprId, Value)> {
    stream.element.places.iter().map(|&place| (place, values.clone().at(turn.into()))).collect()
}
