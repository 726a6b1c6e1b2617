//! A block takes a box of iterations. It fills the windows in shared memory, and then runs the iterations on them.

mod filling;
mod strips;

use super::lowering::Lowering;
use crate::analysis::jumps;
use crate::analysis::loops::CanonicalLoop;
use crate::ir::build::{agree, array, converted, counted, digit, turns_while, unrolled_while};
use crate::ir::code::{Builtin, Helper, Name, Step, Value, VariableId, constant, count_type};
use crate::ir::device::Implicit;
use crate::ir::iterations::Iterations;
use crate::ir::{Grid, Node, Side, Window, Windows, descendants};
use crate::offload::construct::Loop;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::syntax::ast::BinaryOp;
use crate::syntax::ast::{ExprKind, StmtId, UnaryOp};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;

/// The part of a loop that a block covers.
#[derive(Clone)]
struct Span {
    counter: SymbolId,
    /// The counter's first value, and how many values it takes.
    first: Value,
    length: Value,
}

impl Span {
    fn at(&self, offset: Value) -> (SymbolId, Value) {
        (self.counter, self.first.clone() + offset)
    }
}

/// The variables of the code for one box.
#[derive(Clone)]
struct Block<'m> {
    mapping: &'m Windows,
    thread: Value,
    axes: Vec<Span>,
    /// The inner loops that windows hold in whole.
    loops: FxHashMap<StmtId, Span>,
    /// For each window.
    arrays: Vec<VariableId>,
}

impl Block<'_> {
    fn windows(&self) -> impl Iterator<Item = (&Window, Value)> {
        self.mapping.windows.iter().zip(self.arrays.iter().map(|&array| array.into()))
    }

    /// The offsets of an iteration along each axis, in a box that is one line of the last.
    fn in_line(&self, offset: Value) -> Vec<Value> {
        [vec![Value::Int(0); self.axes.len() - 1], vec![offset]].concat()
    }

    fn spans(&self, loops: &[CanonicalLoop]) -> Vec<Span> {
        loops.iter().map(|each| self.loops[&each.stmt].clone()).collect()
    }
}

impl Lowering<'_, '_> {
    /// A block takes one box, unless the kernel has work that a launch in pieces would repeat.
    pub fn loop_with_windows(&mut self, shared: &Loop, grid: &Grid, mapping: &Windows) -> Vec<Step> {
        let (program, mut steps, mut body) = (self.program, Vec::new(), Vec::new());
        let (mut arrays, mut loops) = (Vec::new(), FxHashMap::default());
        for window in &mapping.windows {
            let ty = array(program.ty(window.loads[0]), &window.lengths(shared.nest.len()));
            let name = match *program.kind(window.loads[0]) {
                ExprKind::Member { name, .. } => Name::Member(window.base, name),
                _ => Name::After(window.base, "window"),
            };
            arrays.push(self.variable(name, &ty));
        }
        steps.extend(arrays.iter().map(|&array| Step::Share(array)));
        for each in mapping.windows.iter().flat_map(|window| &window.loops[usize::from(mapping.strips.is_some())..]) {
            if let Entry::Vacant(entry) = loops.entry(each.stmt) {
                entry.insert(self.whole_span(each, &mut steps));
            }
        }
        let thread = self.keep(Name::Own("thread"), &Type::int(), Builtin::Thread.into(), &mut steps);
        let number =
            self.variable(Name::Own("box"), &if mapping.strides { count_type() } else { constant(&count_type()) });
        let (axes, boxes) = self.spans(shared, mapping, number.into(), &mut steps, &mut body);
        let block = Block { mapping, thread, axes, loops, arrays };
        body.extend(match &mapping.strips {
            Some(strips) => {
                let staged: Vec<_> = mapping.windows.iter().flat_map(Window::places).collect();
                self.dropping(&staged, |this| this.in_strips(grid, &block, strips))
            }
            None => self.in_box_if_it_fits(shared, grid, &block),
        });
        if mapping.strides {
            body.push(Step::Barrier);
            return [
                steps,
                vec![Step::KeepRolled, counted(number, Builtin::Team.into(), boxes, Builtin::Teams.into(), body)],
            ]
            .concat();
        }
        let first = Value::from(self.implicit(Implicit::Origin { dimension: 0, is_wide: true }));
        let own = first / Value::Int(mapping.block) + Builtin::Team.into();
        steps.extend((!boxes.is(1)).then_some(Step::Declare(number, Some(own))));
        [steps, body].concat()
    }

    fn in_box_if_it_fits(&mut self, shared: &Loop, grid: &Grid, block: &Block) -> Vec<Step> {
        let staged = self.in_box(shared, grid, block);
        let Some((loops, capacity)) = &block.mapping.unsure else { return staged };
        let fits = loops.iter().flat_map(|each| {
            let count = Iterations::of(self.program, each, &mut |expr, _| self.value(expr)).count();
            [(BinaryOp::Greater, 0), (BinaryOp::LessEqual, *capacity)]
                .map(|(op, it)| count.clone().binary(op, Value::Int(it)))
        });
        let fits = all(fits);
        let mapping = &Windows { windows: Vec::new(), ..block.mapping.clone() };
        vec![Step::IfElse(fits, staged, self.turns(shared, grid, &Block { mapping, ..block.clone() }, None))]
    }

    fn in_box(&mut self, shared: &Loop, grid: &Grid, block: &Block) -> Vec<Step> {
        let (mapping, mut steps) = (block.mapping, Vec::new());
        let is_whole = (!mapping.conditions.is_empty()).then(|| self.variable(Name::Own("is_whole"), &Type::int()));
        steps.extend(is_whole.map(|is_whole| Step::Declare(is_whole, Some(Value::Int(1)))));
        let fills = block
            .windows()
            .map(|(window, array)| self.fill(block, window, array, &block.spans(&window.loops), is_whole));
        let filling::Moves { loads, stores, .. } = fills.collect();
        steps.extend([loads, stores].concat());
        steps.push(is_whole.map_or(Step::Barrier, agree));
        if is_whole.is_none() && mapping.usual.is_none() {
            return [steps, self.turns(shared, grid, block, None)].concat();
        }
        // With the lengths of the inner loops known, the device compiler unrolls them.
        let (program, name) = (self.program, self.variable(Name::Own("compute"), &Type::void()));
        let length = mapping
            .usual
            .as_ref()
            .map(|&(it, _)| (it, self.variable(Name::User(it), &constant(&program.symbol(it).ty))));
        let is_inside = is_whole.map(|_| self.variable(Name::Own("is_inside"), &constant(&Type::int())));
        let given = length.iter().map(|&(symbol, own)| (symbol, own.into())).collect();
        let work = self.substituting(given, |this| this.turns(shared, grid, block, is_inside));
        steps.push(Step::Closure(name, length.iter().map(|it| it.1).chain(is_inside).collect(), work));
        let run = |length: Option<Value>, is_whole: Option<Value>| {
            vec![Step::Do(Value::Call(Helper::Run, [name.into()].into_iter().chain(length).chain(is_whole).collect()))]
        };
        let either = |length: Option<Value>| match is_whole {
            Some(it) => vec![Step::IfElse(
                it.into(),
                run(length.clone(), Some(Value::Int(1))),
                run(length, Some(Value::Int(0))),
            )],
            None => run(length, None),
        };
        let Some((variable, usual)) = &mapping.usual else { return [steps, either(None)].concat() };
        let actual = self.binding(*variable).place();
        let choose = |others, &value: &i128| {
            let known = converted(Value::Int(value), &program.symbol(*variable).ty);
            vec![Step::IfElse(actual.clone().equals(Value::Int(value)), either(Some(known)), others)]
        };
        [steps, usual.iter().rfold(either(Some(actual.clone())), choose)].concat()
    }

    /// A thread's iterations. Where `is_inside` is true, the windows' conditions are known to hold.
    fn turns(&mut self, shared: &Loop, grid: &Grid, block: &Block, is_inside: Option<VariableId>) -> Vec<Step> {
        let (Block { mapping, axes, .. }, mut steps) = (block, Vec::new());
        let turn = self.variable(Name::Own("turn"), &Type::int());
        let places = offsets(block, turn.into());
        let tests =
            axes.iter().zip(&places).enumerate().filter(|(at, it)| *at == 0 || !it.0.length.is(mapping.extent(*at)));
        let is_real = all(tests.map(|(_, (axis, offset))| offset.clone().less(axis.length.clone())));
        let mut keep = |(axis, place): (&Span, Value)| {
            self.keep(Name::After(axis.counter, "offset"), &Type::int(), place, &mut steps)
        };
        let offsets: Vec<Value> = axes.iter().zip(places).map(&mut keep).collect();
        let mut slots = Vec::new();
        for (window, array) in block.windows() {
            let loops = block.spans(&window.loops);
            let slot = window.sides.iter().fold(array, |slot, side| slot.at(self.subscript(side, &offsets, &loops)));
            let slot = if is_inside.is_some() { self.before_guards(grid, window, slot) } else { slot };
            slots.extend(window.loads.iter().map(|&load| (load, slot.clone())));
        }
        let counters = axes.iter().zip(&offsets).map(|(axis, offset)| axis.at(offset.clone())).collect();
        let body = |this: &mut Self| {
            let mut tests = Vec::new();
            for (&(condition, holds), is_inside) in mapping.conditions.iter().zip(is_inside.iter().cycle()) {
                let (is_inside, own) = (Value::from(*is_inside), this.value(condition));
                tests.push((
                    condition,
                    if holds { is_inside.binary(BinaryOp::Or, own) } else { is_inside.unary(UnaryOp::Not).and(own) },
                ));
            }
            this.env.evaluated.extend(tests);
            this.grid_body(shared, grid)
        };
        steps.extend(self.replacing(slots, |this| this.with_values(counters, &[], body)));
        // In a loop, `continue` ends the iteration.
        match mapping.turns > 1 || jumps::end_an_iteration(self.program, &shared.nest) {
            // Unrolled turns would share their loads, and so spill from the registers that the bounds allow.
            true if mapping.resident.is_some() => {
                vec![Step::KeepRolled, turns_while(turn, mapping.turns, is_real, steps)]
            }
            true => unrolled_while(turn, mapping.turns, is_real, steps),
            false => vec![Step::If(is_real, steps)],
        }
    }

    /// Every slot has a value, so it can be read before the guards of its innermost loop. The device compiler then
    /// needs no branch for a term.
    fn before_guards(&mut self, grid: &Grid, window: &Window, slot: Value) -> Value {
        let (program, ty) = (self.program, self.program.ty(window.loads[0]));
        let is_rewritten = |node: &&Node| matches!(node, Node::Loop(inner) if inner.is_rewritten);
        let is_plain = ty.is_scalar() && !descendants(&grid.body).iter().any(is_rewritten);
        let is_guarded = |body: &StmtId| {
            window.guards.iter().any(|&(guard, _)| program.ast.stmt(*body).tokens.contains(program.at(guard)))
        };
        let body = window.loops.last().map(|each| each.body).filter(|body| is_plain && is_guarded(body));
        let first = body.map(|body| program.statements(body)[0]);
        // An `unroll` pragma has to stay next to its loop.
        let Some(first) = first.filter(|&first| self.comments(first).is_some()) else { return slot };
        let mut steps = Vec::new();
        let value = self.keep(Name::After(window.base, "value"), &ty.unqualified(), slot, &mut steps);
        self.env.prologues.entry(first).or_default().extend(steps);
        value
    }

    /// An inner loop, whose length the launch has checked.
    fn whole_span(&mut self, each: &CanonicalLoop, steps: &mut Vec<Step>) -> Span {
        let (program, counter) = (self.program, each.counter);
        let iterations = Iterations::of(program, each, &mut |expr, _| self.value(expr));
        let first = match program.folded(each.start).filter(|start| start.abs() < 1 << 30) {
            Some(start) => Value::Int(start),
            None => {
                let start = self.value(each.start);
                self.keep(Name::After(counter, "first"), &iterations.ty, start, steps)
            }
        };
        let count = iterations.fixed.map(Value::Int);
        let length =
            count.unwrap_or_else(|| self.keep(Name::After(counter, "count"), &Type::int(), iterations.count(), steps));
        Span { counter, first, length }
    }

    /// At most `most` iterations of a loop, after those that are done.
    fn span(
        &mut self,
        counter: SymbolId,
        iterations: &Iterations,
        done: Value,
        most: Value,
        steps: &mut Vec<Step>,
    ) -> Span {
        let first = self.keep(
            Name::After(counter, "first"),
            &iterations.ty,
            iterations.counter(done.clone(), &count_type()),
            steps,
        );
        let length =
            self.keep(Name::After(counter, "count"), &Type::int(), (iterations.count() - done).least(most), steps);
        Span { counter, first, length }
    }

    /// What the box with this number covers of each axis, and how many boxes there are.
    fn spans(
        &mut self,
        shared: &Loop,
        mapping: &Windows,
        number: Value,
        steps: &mut Vec<Step>,
        body: &mut Vec<Step>,
    ) -> (Vec<Span>, Value) {
        let program = self.program;
        let all: Vec<_> =
            shared.nest.iter().map(|each| Iterations::of(program, each, &mut |expr, _| self.value(expr))).collect();
        let mut counts = Vec::new();
        for (at, (each, iterations)) in shared.nest.iter().zip(&all).enumerate() {
            counts.push(
                match iterations
                    .fixed
                    .map_or(iterations.count(), Value::Int)
                    .wide()
                    .divided_up(Value::Int(mapping.extent(at)))
                {
                    count @ Value::Int(..=1) => count,
                    count if at == 0 && !mapping.strides => count,
                    count => self.keep(Name::After(each.counter, "boxes"), &count_type(), count, steps),
                },
            );
        }
        let mut spans = Vec::new();
        for (at, (each, iterations)) in shared.nest.iter().zip(&all).enumerate() {
            let (counter, extent) = (each.counter, Value::Int(mapping.extent(at)));
            if counts[at].is(1) {
                spans.push(self.whole_span(each, steps));
                continue;
            }
            if mapping.strips.is_some() && extent.is(1) {
                let first = iterations.counter(digit(number.clone(), &counts, at), &count_type());
                let first = self.keep(Name::After(counter, "first"), &iterations.ty, first, body);
                spans.push(Span { counter, first, length: extent });
                continue;
            }
            let done = self.keep(
                Name::After(counter, "done"),
                &count_type(),
                digit(number.clone(), &counts, at) * extent.clone(),
                body,
            );
            spans.push(self.span(counter, iterations, done, extent, body));
        }
        let counts = counts.into_iter().map(|count| if mapping.may_be_empty { count.at_least(0) } else { count });
        (spans, counts.fold(Value::Int(1), std::ops::Mul::mul))
    }

    fn subscript(&mut self, side: &Side, offsets: &[Value], loops: &[Span]) -> Value {
        let offset = side.axis.map_or(Value::Int(0), |at| offsets[at].clone());
        let Some(Span { counter, first, length }) = side.inner.map(|at| loops[at].clone()) else { return offset };
        let counter = self.binding(counter).place();
        match (side.is_reversed, first) {
            (true, first) => offset + (first + length - Value::Int(1) - counter),
            (false, Value::Int(start @ ..0)) => offset + counter + Value::Int(-start),
            (false, first) => offset + counter - first,
        }
    }
}

/// Where the thread's iteration lies in the box. Its turns are neighbours, unless threads lie along their axis.
fn offsets(Block { mapping, thread, .. }: &Block, turn: Value) -> Vec<Value> {
    let threads: Vec<Value> = mapping.threads.iter().copied().map(Value::Int).collect();
    let offset = |at| match digit(thread.clone(), &threads, at) {
        own if at > 0 || mapping.turns == 1 => own,
        _ if mapping.threads[1..].iter().product::<i128>() == mapping.block => turn.clone(),
        own if mapping.threads == [mapping.block] => own + turn.clone() * threads[0].clone(),
        own => own * Value::Int(mapping.turns) + turn.clone(),
    };
    (0..threads.len()).map(offset).collect()
}

fn all(tests: impl IntoIterator<Item = Value>) -> Value {
    tests.into_iter().reduce(Value::and).unwrap_or(Value::Int(1))
}
