//! Runs of neighbouring iterations, whose elements a thread moves 16 bytes at a time.

use super::axes::{Axis, extent, position};
use super::bindings::{Binding, Home};
use super::lowering::{Lanes, Lowering};
use crate::ir::build::{array, counted, unrolled, unrolled_while};
use crate::ir::code::{Helper, Name, Step, Value, VariableId};
use crate::ir::iterations::fixed_count;
use crate::ir::{Element, Grid, Runs, Stream};
use crate::offload::construct::Loop;
use crate::sema::model::SymbolId;
use crate::sema::types::{Integer, Type};
use crate::syntax::ast::{BinaryOp, ExprId};

/// The loop whose iterations the runs are.
struct Line<'l, L> {
    axis: &'l Axis,
    runs: &'l Runs,
    /// Lowers one iteration.
    body: &'l dyn Fn(&mut L) -> Vec<Step>,
    /// For a nest, a pointer to each stream's first element, which then stands in for the counters.
    starts: Vec<Value>,
}

/// The threads that share such a loop.
enum Sharers<'s> {
    /// So many of a grid.
    Grid(Value),
    Lanes(&'s Lanes),
}

impl Sharers<'_> {
    fn count(&self) -> Value {
        match self {
            Self::Grid(threads) => threads.clone(),
            Self::Lanes(lanes) => Value::Int(lanes.count),
        }
    }

    /// The thread's own first iteration, where all of them start at this one.
    fn first(&self, start: Value) -> Value {
        match self {
            Self::Grid(_) => position(start, 0),
            Self::Lanes(lanes) => start + lanes.own.clone(),
        }
    }
}

impl Lowering<'_, '_> {
    /// ```c
    /// for (run = thread; run < runs; run += threads) {
    ///   load 4 elements of x at once; for (each of 4 turns) y_run[turn] = 2 * x_run[turn]; store 4 of y at once;
    /// }
    /// for (index = 4 * runs + thread; index < n; index += threads) y[i] = 2 * x[i];
    /// ```
    pub fn loop_in_runs(&mut self, shared: &Loop, grid: &Grid, axis: &Axis, wide: &Runs) -> Vec<Step> {
        let mut steps = Vec::new();
        let threads = self.keep(Name::Own("threads"), &Type::integer(Integer::Unsigned), extent(0), &mut steps);
        let (mut firsts, mut starts) = (self.first_addresses(shared, axis, wide), Vec::new());
        if shared.nest.len() > 1 {
            for (Stream { element, .. }, first) in wide.streams.iter().zip(&mut firsts) {
                let ty = self.program.ty(element.places[0]).pointer_to();
                *first = self.keep(Name::After(element.base, "line"), &ty, first.clone(), &mut steps);
            }
            starts.clone_from(&firsts);
        }
        let line = Line { axis, runs: wide, body: &|this: &mut Self| this.grid_body(shared, grid), starts };
        let is_long = threads.clone().less(axis.count.clone());
        steps.extend(self.runs_and_rest(&line, is_long, firsts, &Sharers::Grid(threads)));
        // An address may need a load, which an empty nest would not make.
        let has_iterations = fixed_count(self.program, shared).is_some_and(|count| count > 0);
        let is_reached = axis.count.clone().binary(BinaryOp::Greater, Value::Int(0));
        if line.starts.is_empty() || has_iterations { steps } else { vec![Step::If(is_reached, steps)] }
    }

    /// The same for a loop that a few lanes share, if it has runs for half of them.
    pub fn lanes_in_runs(&mut self, shared: &Loop, axis: &Axis, wide: &Runs, lanes: &Lanes) -> Vec<Step> {
        let line = Line { axis, runs: wide, body: &|this: &mut Self| this.contents(shared.body), starts: Vec::new() };
        let is_long = axis.count.clone().binary(BinaryOp::GreaterEqual, Value::Int(lanes.count * wide.length / 2));
        let firsts = self.first_addresses(shared, axis, wide);
        self.runs_and_rest(&line, is_long, firsts, &Sharers::Lanes(lanes))
    }

    fn runs_and_rest(&mut self, line: &Line<Self>, is_long: Value, firsts: Vec<Value>, sharers: &Sharers) -> Vec<Step> {
        let (&Line { axis, runs: wide, body, .. }, mut steps) = (line, Vec::new());
        let (length, threads) = (Value::Int(wide.length), sharers.count());
        let are_aligned = Value::Call(Helper::AreAligned, [vec![length.clone()], firsts].concat());
        let runs = is_long.and(are_aligned).choose(axis.count.clone() / length.clone(), Value::Int(0));
        let runs = self.keep(Name::Own("runs"), &axis.index_type, runs, &mut steps);
        let (run, turn) =
            (self.variable(Name::Own("run"), &axis.index_type), self.variable(Name::Own("turn"), &Type::int()));
        let work = if wide.depth > 1 {
            self.several_runs(line, turn, [run.into(), threads.clone(), runs.clone()])
        } else {
            let first = length.clone() * run.into();
            self.at_iteration(line, first.clone(), &wide.definitions, |this| {
                this.with_runs(&wide.streams, (turn, wide.length), None, |this| {
                    this.with_values(axis.counters(first + turn.into()), &[], body)
                })
            })
        };
        // A grid's threads take few iterations each. Lanes take a whole row here, if that is not aligned.
        let (unrolling, index_type) = match sharers {
            Sharers::Lanes(_) => (Step::UnrollBy(4), axis.widened().index_type),
            Sharers::Grid(_) => (Step::KeepRolled, axis.index_type.clone()),
        };
        let index = self.variable(Name::Own("index"), &index_type);
        let single = self.at_iteration(line, index.into(), &[], body);
        let stride = Value::Int(wide.depth) * threads.clone();
        steps.extend([Step::KeepRolled, counted(run, sharers.first(Value::Int(0)), runs.clone(), stride, work)]);
        steps.extend([unrolling, counted(index, sharers.first(length * runs), axis.count.clone(), threads, single)]);
        steps
    }

    fn first_addresses(&mut self, shared: &Loop, axis: &Axis, wide: &Runs) -> Vec<Value> {
        let (program, is_nest) = (self.program, shared.nest.len() > 1);
        let starts = shared.nest.iter().filter(|_| is_nest).map(|each| (each.counter, each.start));
        let definitions = wide.definitions.iter().filter_map(|&it| Some((it, program.initializer(it)?)));
        self.substituting(if is_nest { Vec::new() } else { axis.counters(Value::Int(0)) }, |this| {
            for (symbol, expr) in starts.chain(definitions) {
                let (ty, value) = (program.symbol(symbol).ty.unqualified(), this.value(expr));
                let is_same = ty.is_pointer() || program.ty(expr).unqualified().same(&ty);
                let value = if is_same { value } else { value.cast(&ty) };
                this.env.bindings.push((symbol, Binding::object(value, Home::Thread)));
            }
            wide.streams.iter().map(|stream| this.place(stream.element.places[0]).address()).collect()
        })
    }

    /// Lowers code for the iteration with this number.
    fn at_iteration(
        &mut self,
        line: &Line<Self>,
        number: Value,
        definitions: &[SymbolId],
        lower: impl FnOnce(&mut Self) -> Vec<Step>,
    ) -> Vec<Step> {
        let elements = line.runs.streams.iter().zip(&line.starts).flat_map(|(stream, start)| {
            stream.element.places.iter().map(|&place| (place, start.clone().at(number.clone())))
        });
        let (elements, definitions) = (elements.collect(), if line.starts.is_empty() { definitions } else { &[] });
        self.with_values(line.axis.counters(number), definitions, |this| this.replacing(elements, lower))
    }

    /// Loads runs that lie `threads` apart, and then computes and stores each.
    fn several_runs(&mut self, line: &Line<Self>, turn: VariableId, [run, threads, runs]: [Value; 3]) -> Vec<Step> {
        let &Line { axis, runs: wide, body, .. } = line;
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
            this.at_iteration(line, first.clone(), &wide.definitions, |this| {
                let all = wide.streams.iter().zip(&arrays);
                all.filter_map(|(stream, values)| this.move_run(stream, values.clone(), loads, None)).collect()
            })
        };
        let slots = wide.streams.iter().zip(&arrays).flat_map(|(stream, values)| slots(stream, values, turn));
        let work = self
            .replacing(slots.collect(), |this| this.with_values(axis.counters(first.clone() + turn.into()), &[], body));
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
