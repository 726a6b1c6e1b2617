//! The mappings in which one thread runs each iteration of a grid's axes.
//!
//! ```c
//! const int j = 1 + first_x + blockIdx.x * blockDim.x + threadIdx.x;
//! const int i = 1 + first_y + blockIdx.y * blockDim.y + threadIdx.y;
//! if (i >= n - 1 || j >= n - 1) return;
//! ```
//!
//! A grid that is too large for one launch is launched in pieces, and `first_x` says where a piece starts.

use super::loops::Nest;
use super::lowering::Lowering;
use crate::analysis::loops::{CanonicalLoop, Test};
use crate::analysis::{jumps, updates};
use crate::ir::build::{array, counted, unrolled, unrolled_while};
use crate::ir::code::{Builtin, Coordinate, Helper, Name, Step, Value, VariableId, count_type};
use crate::ir::device::Implicit;
use crate::ir::iterations::Iterations;
use crate::ir::{Batching, Grid, Mapping, dimensions};
use crate::offload::construct::Loop;
use crate::offload::uses::Uses;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::{Integer, Type, TypeKind};
use crate::syntax::ast::{BinaryOp, ExprId, StmtId, StmtKind};
use std::rc::Rc;

/// The runtime gives a dimension at most 2^28 threads, and a thread takes at most 8 iterations at once. So an
/// `unsigned` has room for a step past this many iterations.
const NARROW_LOOP: i128 = 1 << 31;
/// The runtime lets a block reach past the last iteration only in loops of up to 2^30. With a start up to this, the
/// counters of those threads still fit an `int`.
const LOW_START: i128 = 1 << 29;

/// The loops that one dimension of the grid covers.
#[derive(Clone)]
pub(super) struct Axis {
    pub count: Value,
    /// The type of an iteration's number.
    pub index_type: Type,
    numbering: Numbering,
}

#[derive(Clone)]
enum Numbering {
    /// The counter is this constant plus the iteration's number.
    Offset(SymbolId, i128),
    Nest(Rc<Nest>),
}

impl Axis {
    /// Whether an empty loop's count may be less than zero.
    pub fn may_be_negative(&self) -> bool {
        self.index_type.same(&count_type()) && !matches!(self.count, Value::Int(0..))
    }

    /// For a loop that the device compiler is to unroll. An unsigned index might wrap round, so it would test the bound
    /// after each iteration, and start no load before that.
    pub fn widened(&self) -> Self {
        Self { index_type: count_type(), ..self.clone() }
    }

    /// With so many more iterations before the first, which the caller has to skip.
    pub fn extended(&self, before: i128) -> Option<Self> {
        let Numbering::Offset(counter, start) = self.numbering else { return None };
        let (count, numbering) = (self.count.clone() + Value::Int(before), Numbering::Offset(counter, start - before));
        Some(Self { count, index_type: self.index_type.clone(), numbering })
    }

    pub fn counters(&self, index: Value) -> Vec<(SymbolId, Value)> {
        match &self.numbering {
            &Numbering::Offset(counter, start) => vec![(counter, Value::Int(start) + index)],
            Numbering::Nest(nest) => nest.counters(index),
        }
    }
}

/// The start of a loop that counts up by one from a small constant.
pub fn plain_start(program: Program, each: &CanonicalLoop) -> Option<i128> {
    let is_integer = matches!(program.symbol(each.counter).ty.kind, TypeKind::Integer(integer) if integer.size() >= 4);
    let is_plain = is_integer
        && !each.downward
        && each.test != Test::NotEqual
        && each.step.is_none_or(|step| !each.subtracts && program.folded(step) == Some(1));
    program.folded(each.start).filter(|start| is_plain && (0..=LOW_START).contains(start))
}

/// The thread's number along a dimension of the grid, in 32 bits, added to `start`.
pub fn position(start: Value, dimension: u8) -> Value {
    let along = |coordinate| Value::from(Builtin::Along(dimension, coordinate));
    start + along(Coordinate::Block) * along(Coordinate::BlockSize) + along(Coordinate::Thread)
}

pub fn extent(dimension: u8) -> Value {
    Value::from(Builtin::Along(dimension, Coordinate::GridSize))
        * Builtin::Along(dimension, Coordinate::BlockSize).into()
}

impl Lowering<'_, '_> {
    /// The first axis of a mapping that loops, whose bounds are evaluated once for all.
    pub fn outer_axis(
        &mut self,
        shared: &Loop,
        mapping: &Mapping,
        inside: &Uses,
        heading: &mut Vec<Step>,
    ) -> Option<Axis> {
        match mapping {
            Mapping::Flat => Some(self.wide_axis(shared, &shared.nest, inside, heading)),
            Mapping::Lanes(_) | Mapping::Split | Mapping::Runs(_) | Mapping::Scan(_) => {
                Some(self.axis(shared, &shared.nest, inside, heading))
            }
            Mapping::Strided | Mapping::Batched(_) => {
                Some(self.axis(shared, dimensions(&shared.nest)[0].0, inside, heading))
            }
            _ => None,
        }
    }

    /// Counted in 32 bits if its length is sure to allow that.
    pub fn axis(&mut self, shared: &Loop, loops: &[CanonicalLoop], inside: &Uses, heading: &mut Vec<Step>) -> Axis {
        let program = self.program;
        let start = if let [only] = loops { plain_start(program, only).map(|start| (only, start)) } else { None };
        let Some((each, start)) = start.filter(|(each, _)| {
            let fixed = Iterations::of(program, each, &mut |_, _| Value::Int(0)).fixed;
            program.model.integer_of(&program.symbol(each.counter).ty) == Some(Integer::Int)
                || fixed.is_some_and(|count| count + LOW_START <= NARROW_LOOP)
        }) else {
            return self.wide_axis(shared, loops, inside, heading);
        };
        let iterations = Iterations::of(program, each, &mut |expr, _| self.value(expr));
        let index_type = Type::integer(Integer::Unsigned);
        let count =
            if iterations.fixed > Some(0) { iterations.count() } else { Helper::AtLeastZero.of([iterations.count()]) };
        let count = self.keep(Name::After(each.counter, "count"), &index_type, count, heading);
        Axis { count, index_type, numbering: Numbering::Offset(each.counter, start) }
    }

    pub fn wide_axis(
        &mut self,
        shared: &Loop,
        loops: &[CanonicalLoop],
        inside: &Uses,
        heading: &mut Vec<Step>,
    ) -> Axis {
        let nest = self.nest(&Loop { nest: loops.to_vec(), ..shared.clone() }, inside, false, heading);
        Axis { count: nest.total.clone(), index_type: count_type(), numbering: Numbering::Nest(Rc::new(nest)) }
    }

    /// `for (index = first; index < count; index += stride)`, with the axis's counters in the body.
    pub fn over(
        &mut self,
        axis: &Axis,
        name: &'static str,
        [first, stride]: [Value; 2],
        body: impl FnOnce(&mut Self) -> Vec<Step>,
    ) -> Step {
        let index = self.variable(Name::Own(name), &axis.index_type);
        let body = self.with_values(axis.counters(index.into()), &[], body);
        counted(index, first, axis.count.clone(), stride, body)
    }

    /// Steps for the iteration with this number, if there is one.
    pub fn if_in_range(
        &mut self,
        axis: &Axis,
        number: Value,
        definitions: &[SymbolId],
        body: impl FnOnce(&mut Self) -> Vec<Step>,
    ) -> Vec<Step> {
        let mut steps = Vec::new();
        let index = self.keep(Name::Own("index"), &axis.index_type, number, &mut steps);
        let body = self.with_values(axis.counters(index.clone()), definitions, body);
        steps.push(Step::If(index.less(axis.count.clone()), body));
        steps
    }

    /// An unrolled loop over turns, up to the first whose iteration does not exist. Unlike a test in each turn, that
    /// lets the device compiler reuse what earlier turns have computed.
    pub fn while_in_range(
        &mut self,
        axis: &Axis,
        (turn, turns): (VariableId, i128),
        number: Value,
        definitions: &[SymbolId],
        body: impl FnOnce(&mut Self) -> Vec<Step>,
    ) -> Vec<Step> {
        let body = self.with_values(axis.counters(number.clone()), definitions, body);
        unrolled_while(turn, turns, number.less(axis.count.clone()), body)
    }

    pub fn flat_loop(&mut self, shared: &Loop, grid: &Grid, axis: &Axis) -> Vec<Step> {
        let share = [Builtin::GridThread.into(), Builtin::GridThreads.into()];
        vec![self.over(axis, "index", share, |this| this.grid_body(shared, grid))]
    }

    /// Statements that have left the grid's body, in a loop of their own over all of the grid's threads.
    pub fn peeled_loop(
        &mut self,
        shared: &Loop,
        mapping: &Mapping,
        axes: &[CanonicalLoop],
        stmts: &[StmtId],
        inside: &Uses,
    ) -> Vec<Step> {
        let mut steps = Vec::new();
        let axis = self.wide_axis(shared, axes, inside, &mut steps);
        let share = match mapping {
            Mapping::Flat | Mapping::Tiles(_) => [Builtin::GridThread.into(), Builtin::GridThreads.into()],
            _ => [Builtin::ThreadInGrid.into(), Value::from(Builtin::GridThreads) * extent(1) * extent(2)],
        };
        steps.push(self.over(&axis, "index", share, |this| stmts.iter().flat_map(|&stmt| this.item(stmt)).collect()));
        steps
    }

    /// A loop for each dimension. Threads seldom repeat them, so unrolling would only cost a division.
    pub fn strided_loops(&mut self, shared: &Loop, grid: &Grid, outer: Axis, inside: &Uses) -> Vec<Step> {
        self.strided_from(shared, grid, outer, &dimensions(&shared.nest)[1..], inside)
    }

    fn strided_from(
        &mut self,
        shared: &Loop,
        grid: &Grid,
        axis: Axis,
        inner: &[(&[CanonicalLoop], u8)],
        inside: &Uses,
    ) -> Vec<Step> {
        let dimension = inner.len() as u8;
        let name = if shared.nest.len() == 1 { "index" } else { ["x", "y", "z"][inner.len()] };
        let repeat = self.over(&axis, name, [position(Value::Int(0), dimension), extent(dimension)], |this| {
            let Some((&(loops, _), rest)) = inner.split_first() else { return this.grid_body(shared, grid) };
            let mut steps = Vec::new();
            let axis = this.axis(shared, loops, inside, &mut steps);
            steps.extend(this.strided_from(shared, grid, axis, rest, inside));
            steps
        });
        vec![Step::KeepRolled, repeat]
    }

    /// No loop at all: a thread finds its iteration, and leaves if there is none.
    pub fn one_iteration(&mut self, shared: &Loop, grid: &Grid, inside: &Uses) -> Vec<Step> {
        let program = self.program;
        let (mut steps, mut counters, mut past_numbers, mut bounds) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (loops, dimension) in dimensions(&shared.nest).into_iter().rev() {
            let is_wide = !matches!(loops, [only] if program.size_of(&program.symbol(only.counter).ty) <= Some(4));
            let first = Value::from(self.implicit(Implicit::Origin { dimension, is_wide }));
            if let [each] = loops
                && let Some(start) = plain_start(program, each)
            {
                counters.push((each.counter, position(Value::Int(start) + first, dimension)));
                let op = if each.is_inclusive() { BinaryOp::Greater } else { BinaryOp::GreaterEqual };
                bounds.insert(0, (each.counter, op, self.value(each.bound)));
                continue;
            }
            let axis = self.wide_axis(shared, loops, inside, &mut steps);
            let number = self.keep(
                Name::Own(["x", "y", "z"][usize::from(dimension)]),
                &count_type(),
                position(first, dimension),
                &mut steps,
            );
            past_numbers.insert(0, number.clone().binary(BinaryOp::GreaterEqual, axis.count.clone()));
            counters.extend(axis.counters(number));
        }
        let leave = |tests: Vec<Value>| {
            tests.into_iter().reduce(|a, b| a.binary(BinaryOp::Or, b)).map(|past| Step::If(past, vec![Step::Leave]))
        };
        steps.extend(leave(past_numbers));
        let hides_copy = counters.iter().any(|&(counter, _)| self.bound(counter).is_some());
        let continues = jumps::end_an_iteration(program, &shared.nest);
        let iteration = self.with_values(counters, &[], |this| {
            let tests = bounds
                .into_iter()
                .map(|(counter, op, bound)| this.binding(counter).place().binary(op, bound))
                .collect();
            let body = this.grid_body(shared, grid);
            leave(tests)
                .into_iter()
                .chain(if continues { vec![Step::DoWhile(body, Value::Int(0))] } else { body })
                .collect()
        });
        steps.extend(if hides_copy { vec![Step::Block(iteration)] } else { iteration });
        steps
    }

    /// Lowers statements whose loads have been made. One that updates such an element then only stores it.
    pub fn after_loads(
        &mut self,
        mut slots: Vec<(ExprId, Value)>,
        stmts: &[StmtId],
        lower: impl FnOnce(&mut Self) -> Vec<Step>,
    ) -> Vec<Step> {
        let (program, mut updates) = (self.program, Vec::new());
        for &stmt in stmts {
            if let (&StmtKind::Expr(expr), Some((op, target, operand))) =
                (&program.ast.stmt(stmt).kind, updates::compound(program, stmt))
                && let Some(at) = slots.iter().position(|slot| slot.0 == target)
            {
                updates.push((expr, target, slots.remove(at).1, op, operand));
            }
        }
        self.replacing(slots, |this| {
            for (expr, target, old, op, operand) in updates {
                let update =
                    Value::Assign(None, Box::new(this.value(target)), Box::new(old.binary(op, this.value(operand))));
                this.env.evaluated.insert(expr, update);
            }
            lower(this)
        })
    }

    /// ```c
    /// for (first = thread; first < n; first += 4 * threads) {
    ///   for (each of 4 turns) x_ahead[turn] = x[i];
    ///   for (each of 4 turns) y[i] = 2 * x_ahead[turn];
    /// }
    /// ```
    pub fn batched_loop(&mut self, shared: &Loop, axis: &Axis, batching: &Batching) -> Vec<Step> {
        let program = self.program;
        let (mut steps, mut body) = (Vec::new(), Vec::new());
        let threads = self.keep(Name::Own("threads"), &Type::integer(Integer::Unsigned), extent(0), &mut steps);
        let (first, turn) =
            (self.variable(Name::Own("first"), &axis.index_type), self.variable(Name::Own("turn"), &Type::int()));
        let mut slots = Vec::new();
        for (base, places) in &batching.loads {
            let ty = array(program.ty(places[0]), &[batching.size]);
            let ahead = self.variable(Name::After(*base, "ahead"), &ty);
            body.push(Step::Declare(ahead, Some(Value::Zeros)));
            slots.push((Value::from(ahead).at(turn.into()), places));
        }
        let number = Value::from(first) + Value::from(turn) * threads.clone();
        let loads = self.if_in_range(axis, number.clone(), &batching.definitions, |this| {
            slots.iter().map(|(slot, places)| slot.clone().set(this.place(places[0]))).collect()
        });
        let slots = slots.iter().flat_map(|(slot, places)| places.iter().map(|&place| (place, slot.clone()))).collect();
        let stmts = program.statements(shared.body);
        let work = self
            .if_in_range(axis, number, &[], |this| this.after_loads(slots, &stmts, |this| this.contents(shared.body)));
        body.extend([loads, work].into_iter().flat_map(|part| unrolled(turn, batching.size, part)));
        let stride = Value::Int(batching.size) * threads;
        steps.extend([Step::KeepRolled, counted(first, position(Value::Int(0), 0), axis.count.clone(), stride, body)]);
        steps
    }
}
