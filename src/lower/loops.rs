//! Loops whose iterations are shared out. The nest becomes one loop over iteration numbers:
//!
//! ```c
//! #pragma omp for collapse(2)           for (int index = thread; index < H * W; index += threads) {
//! for (int y = 0; y < H; y++)             const int y = index / W;
//!   for (int x = 0; x < W; x++)           const int x = index % W;
//!     body;                               body;
//!                                       }
//! ```

use super::bindings::{Binding, Form, Home};
use super::copies::Copies;
use super::lowering::Lowering;
use crate::analysis::jumps;
use crate::ir::build::{counted, digit};
use crate::ir::code::{Builtin, Name, Step, Value, VariableId, constant, count_type};
use crate::ir::context::{League, Mode, ThreadTeam};
use crate::ir::iterations::{Iterations, Role};
use crate::offload::construct::{Construct, Last, Loop, Schedule};
use crate::offload::uses::Uses;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::{Type, TypeKind};
use crate::syntax::ast::{BinaryOp, ExprId, StmtId, StmtKind};
use crate::syntax::walk::Node;

/// A constant count up to this leaves an `int` room for a step past the end.
const SHORT_LOOP: i128 = 1 << 30;

/// Those among whom iterations are dealt out.
#[derive(Clone)]
struct Workers {
    me: Value,
    count: Value,
    schedule: Distribution,
}

#[derive(Clone)]
enum Distribution {
    Cyclic,
    Blocks,
    Chunks(Value),
}

pub(super) struct Nest {
    pub loops: Vec<(SymbolId, Iterations, Value)>,
    pub total: Value,
    pub index: VariableId,
    pub index_type: Type,
}

impl Nest {
    /// Which of one loop's iterations the nest's `index` stands for.
    fn number(&self, position: usize) -> Value {
        self.digit(self.index.into(), position)
    }

    fn digit(&self, index: Value, position: usize) -> Value {
        digit(index, &self.loops.iter().map(|each| each.2.clone()).collect::<Vec<_>>(), position)
    }

    /// Each counter's value in the iteration with this number.
    pub fn counters(&self, index: Value) -> Vec<(SymbolId, Value)> {
        let loops = self.loops.iter().enumerate();
        loops.map(|(at, each)| (each.0, each.1.counter(self.digit(index.clone(), at), &self.index_type))).collect()
    }
}

impl Lowering<'_, '_> {
    pub fn shared_loop(&mut self, construct: &Construct, shared: &Loop, whole: StmtId) -> Vec<Step> {
        if let Some(steps) = self.context.spreads.then(|| self.spread(construct, shared, whole)).flatten() {
            return steps;
        }
        if let Some(steps) = self.grid_loop(construct, shared) {
            return steps;
        }
        let by_teams = shared.teams.filter(|_| self.context.league != League::One);
        let by_threads = shared.threads.filter(|_| self.context.mode == Mode::Together);
        let has_linear = construct.privates.iter().any(|private| private.linear.is_some());
        if shared.dealt().next().is_none()
            || by_teams.is_none() && by_threads.is_none() && !has_linear && self.context.mode != Mode::Leader
        {
            return self.whole_loop(construct, shared, whole);
        }
        let inside = self.analysis.uses(Node::Stmt(shared.body));
        let leads = self.context.mode == Mode::Leader;
        let mut heading = Vec::new();
        let nest = self.alone(|this| this.nest(shared, &inside, by_teams.is_none(), &mut heading));
        let teams = by_teams.map(|schedule| self.workers(self.team(), schedule, &mut heading));
        let threads = by_threads.map(|schedule| self.workers(self.thread(), schedule, &mut heading));
        if leads && !self.in_spine && !heading.is_empty() {
            heading = [vec![Step::Barrier], heading, vec![Step::Barrier]].concat();
        }
        if by_teams.is_some() {
            heading.extend(self.open_caches(nest.total.clone()));
        }
        let counters: Vec<SymbolId> = shared.nest.iter().map(|each| each.counter).collect();
        let one_worker = shared.ordered || shared.sequential;
        let copies = self.open_copies(construct, &inside, &counters, shared.sequential);
        let body = if leads {
            self.iteration(construct, shared, &nest, &copies, &inside)
        } else {
            self.alone(|this| this.iteration(construct, shared, &nest, &copies, &inside))
        };
        let in_turns = shared.ordered && threads.as_ref().is_some_and(|_| shared.threads != Some(Schedule::Free));
        let work = match (teams, threads) {
            (None, Some(threads)) if in_turns => self.take_turns(&nest, &threads, heading, body),
            (teams, threads) => {
                let steps = if one_worker {
                    let first = teams
                        .into_iter()
                        .chain(threads)
                        .map(|workers| workers.me.equals(Value::Int(0)))
                        .reduce(Value::and);
                    let all = vec![counted(nest.index, Value::Int(0), nest.total.clone(), Value::Int(1), body)];
                    first.map_or(all.clone(), |first| vec![Step::If(first, all)])
                } else if teams.is_none()
                    && threads.as_ref().is_some_and(|it| self.has_thread_for_each(shared, &nest, it))
                {
                    let total = nest.loops.iter().filter_map(|each| each.1.fixed).product();
                    let is_real = Value::from(nest.index).less(nest.total.clone());
                    let body = if self.block.size == Some(total) { body } else { vec![Step::If(is_real, body)] };
                    vec![Step::Block([vec![Step::Declare(nest.index, Some(Builtin::Thread.into()))], body].concat())]
                } else {
                    self.deal(&nest, teams, threads, body)
                };
                let steps = [heading, steps].concat();
                if leads { steps } else { self.for_workers(steps) }
            }
        };
        let mut steps = self.close_copies(copies, work);
        if by_threads.is_some() && !construct.nowait {
            steps.push(Step::Barrier);
        }
        steps
    }

    /// Whether each of the block's threads gets one iteration at most, which no `continue` ends.
    fn has_thread_for_each(&self, shared: &Loop, nest: &Nest, threads: &Workers) -> bool {
        let total =
            nest.loops.iter().try_fold(1i128, |total, each| total.checked_mul(each.1.fixed.filter(|&it| it > 0)?));
        total.is_some_and(|total| Some(total) <= self.block.size)
            && shared.tiles.is_none()
            && matches!((&threads.schedule, &threads.count), (Distribution::Cyclic, Value::Builtin(Builtin::Threads)))
            && jumps::crossing(self.program, shared.body).is_empty()
    }

    /// A loop that one thread runs stays as it is.
    fn whole_loop(&mut self, construct: &Construct, shared: &Loop, whole: StmtId) -> Vec<Step> {
        let tiles_gather = shared.tiles.is_some() && self.analysis.effects(Node::Stmt(whole)).gathers;
        if self.context.mode == Mode::Together && !tiles_gather {
            let steps = self.alone(|this| this.whole_loop(construct, shared, whole));
            return self.for_workers(steps);
        }
        let in_spine = std::mem::take(&mut self.in_spine);
        let copies = self.open_copies(construct, &self.analysis.uses(Node::Stmt(whole)), &[], true);
        let work = match &shared.tiles {
            Some(tiles) => self.tiled(tiles, Vec::new()),
            None => self.contents(whole),
        };
        let steps = [work, copies.last.clone()].concat();
        let steps = self.close_copies(copies, steps);
        self.in_spine = in_spine;
        vec![Step::Block(steps)]
    }

    pub fn nest(&mut self, shared: &Loop, inside: &Uses, in_one_team: bool, heading: &mut Vec<Step>) -> Nest {
        let program = self.program;
        let mut loops = Vec::new();
        let outermost = shared.dealt().next().map(|(first, _)| first);
        for (each, size) in shared.dealt() {
            let mut guard = None;
            let iterations = Iterations::of(program, each, &mut |expr, role| {
                let name = Name::After(each.counter, role.suffix());
                // C evaluates an inner loop's header only if the loops around it run.
                match all_run(program, &loops).filter(|_| outermost.is_some_and(|first| first.guards(program, expr))) {
                    Some(is_reached) => {
                        guard = Some(is_reached.clone());
                        let value = is_reached.choose(self.value(expr), Value::Int((role == Role::Step).into()));
                        self.keep(name, &kept_type(program, expr), value, heading)
                    }
                    None => self.steady(expr, name, inside, heading),
                }
            });
            let mut count = iterations.tiles(size);
            // A stand-in for one bound may lie further from the other than 64 bits can count.
            if let Some(is_reached) = guard.filter(|_| program.size_of(&program.symbol(each.counter).ty) > Some(4)) {
                count = is_reached.choose(count, Value::Int(0));
            }
            if !matches!(count, Value::Int(_) | Value::Variable(_) | Value::Source(_)) && iterations.fixed.is_none() {
                count = self.keep(Name::After(each.counter, "count"), &count_type(), count, heading);
            }
            loops.push((each.counter, iterations, count));
        }
        let fixed =
            loops.iter().try_fold(1i128, |total, each| total.checked_mul(each.1.fixed.filter(|&count| count > 0)?));
        let index_type =
            if in_one_team && fixed.is_some_and(|total| total <= SHORT_LOOP) { Type::int() } else { count_type() };
        let counts = || loops.iter().map(|each| each.2.clone());
        let total = match &loops[..] {
            [only] => only.2.clone(),
            _ if fixed.is_some_and(|total| total <= SHORT_LOOP) => counts().fold(Value::Int(1), std::ops::Mul::mul),
            _ => {
                let product = counts().enumerate().fold(Value::Int(1), |total, (at, count)| {
                    total
                        * if at == 0 && matches!(count, Value::Int(_)) {
                            count.cast(&count_type())
                        } else if at == 0 {
                            count.wide()
                        } else {
                            count
                        }
                });
                let total =
                    all_run(program, &loops).map_or(product.clone(), |all_run| all_run.choose(product, Value::Int(0)));
                self.keep(Name::Own("count"), &count_type(), total, heading)
            }
        };
        Nest { loops, total, index: self.variable(Name::Own("index"), &index_type), index_type }
    }

    /// The expression, kept in a constant if it could change or is costly to repeat.
    fn steady(&mut self, expr: ExprId, name: Name, inside: &Uses, heading: &mut Vec<Step>) -> Value {
        let program = self.program;
        let may_change = |symbol| {
            let is_own = self.bound(symbol).map_or(!program.is_static(symbol), |binding| {
                binding.form == Form::Object && binding.home == Home::Thread
            });
            !is_own || inside.get(&symbol).is_some_and(|used| used.may_change())
        };
        let is_steady = program.folded(expr).is_some()
            || program.is_pure(expr)
                && !program.any_expr(Node::Expr(expr), |inner| {
                    program.dereferences(inner) || program.variable(inner).is_some_and(may_change)
                });
        let value = self.value(expr);
        if is_steady { value } else { self.keep(name, &kept_type(program, expr), value, heading) }
    }

    fn workers(&mut self, (me, count): (Value, Value), schedule: Schedule, heading: &mut Vec<Step>) -> Workers {
        let schedule = match schedule {
            Schedule::Free => Distribution::Cyclic,
            Schedule::Blocks => Distribution::Blocks,
            Schedule::Chunks(size)
                if self.program.model.constant(size) == Some(1) && matches!(me, Value::Builtin(Builtin::Thread)) =>
            {
                Distribution::Cyclic
            }
            Schedule::Chunks(size) => {
                let size = self.alone(|this| this.value(size));
                Distribution::Chunks(self.keep(Name::Own("chunk"), &count_type(), size, heading))
            }
        };
        Workers { me, count, schedule }
    }

    fn deal(&mut self, nest: &Nest, teams: Option<Workers>, threads: Option<Workers>, body: Vec<Step>) -> Vec<Step> {
        let (zero, total) = (Value::Int(0), nest.total.clone());
        match (teams, threads) {
            (
                Some(Workers { schedule: Distribution::Cyclic, .. }),
                Some(Workers { schedule: Distribution::Cyclic, .. }),
            ) if self.context.threads == ThreadTeam::Block => {
                vec![counted(nest.index, Builtin::GridThread.into(), total, Builtin::GridThreads.into(), body)]
            }
            // Each team takes one chunk for each of its threads at a time, so that none of them is idle.
            (
                Some(Workers { schedule: Distribution::Cyclic, .. }),
                Some(Workers { schedule: schedule @ Distribution::Chunks(_), .. }),
            ) if self.context.threads == ThreadTeam::Block => {
                let all = Workers { me: Builtin::GridThread.into(), count: Builtin::GridThreads.into(), schedule };
                self.iterate(nest, &all, zero, total, body)
            }
            (Some(mut teams), Some(threads)) => {
                if matches!(teams.schedule, Distribution::Cyclic) {
                    teams.schedule = Distribution::Blocks;
                }
                self.runs(&teams, zero, total, |this, first, end| this.iterate(nest, &threads, first, end, body))
            }
            (Some(workers), None) | (None, Some(workers)) => self.iterate(nest, &workers, zero, total, body),
            (None, None) => vec![counted(nest.index, zero, total, Value::Int(1), body)],
        }
    }

    /// Runs a worker's share of the iterations from `first` up to `end`.
    fn iterate(&mut self, nest: &Nest, workers: &Workers, first: Value, end: Value, body: Vec<Step>) -> Vec<Step> {
        match workers.schedule {
            Distribution::Cyclic => {
                vec![counted(nest.index, first + workers.me.clone(), end, workers.count.clone(), body)]
            }
            _ => self
                .runs(workers, first, end, |_, first, end| vec![counted(nest.index, first, end, Value::Int(1), body)]),
        }
    }

    /// Gives `inner` each of a worker's runs of iterations.
    fn runs(
        &mut self,
        workers: &Workers,
        first: Value,
        end: Value,
        inner: impl FnOnce(&mut Self, Value, Value) -> Vec<Step>,
    ) -> Vec<Step> {
        let mut steps = Vec::new();
        let size = self.run_length(workers, &first, &end, &mut steps);
        let start = self.variable(Name::Own("first"), &count_type());
        let mut body = Vec::new();
        let stop = self.keep(
            Name::Own("end"),
            &count_type(),
            (Value::from(start) + size.clone()).least(end.clone()),
            &mut body,
        );
        body.extend(inner(self, start.into(), stop));
        let mine = first + workers.me.clone() * size.clone();
        match workers.schedule {
            Distribution::Chunks(_) => steps.push(counted(start, mine, end, workers.count.clone() * size, body)),
            _ => steps.extend([Step::Declare(start, Some(mine))].into_iter().chain(body)),
        }
        steps
    }

    fn run_length(&mut self, workers: &Workers, first: &Value, end: &Value, steps: &mut Vec<Step>) -> Value {
        match &workers.schedule {
            Distribution::Cyclic => Value::Int(1),
            Distribution::Chunks(size) => size.clone(),
            Distribution::Blocks => {
                let share = (end.clone().cast(&count_type()) - first.clone()).divided_up(workers.count.clone());
                let share = first.clone().less(end.clone()).choose(share, Value::Int(1));
                self.keep(Name::Own("share"), &count_type(), share, steps)
            }
        }
    }

    /// An ordered loop with a schedule to honour: each iteration has its thread, and the others wait.
    fn take_turns(&mut self, nest: &Nest, threads: &Workers, heading: Vec<Step>, body: Vec<Step>) -> Vec<Step> {
        let mut steps = heading;
        let size = self.run_length(threads, &Value::Int(0), &nest.total, &mut steps);
        let owner = Value::from(nest.index) / size % threads.count.clone();
        let turn = vec![Step::If(owner.equals(threads.me.clone()), body), Step::Barrier];
        steps.push(counted(nest.index, Value::Int(0), nest.total.clone(), Value::Int(1), turn));
        steps
    }

    /// One iteration: its counters, the user's body, and what the last one hands back.
    pub fn iteration(
        &mut self,
        construct: &Construct,
        shared: &Loop,
        nest: &Nest,
        copies: &Copies,
        inside: &Uses,
    ) -> Vec<Step> {
        let program = self.program;
        let index = Value::from(nest.index);
        let mut last = Vec::new();
        let counted = &nest.loops[..shared.nest.len()];
        for (counter, iterations, count) in counted {
            if construct.privates.iter().any(|private| private.symbol == *counter && private.last != Last::No) {
                last.push(self.binding(*counter).place().set(iterations.counter(count.clone().wide(), &count_type())));
            }
        }
        let last = [self.for_workers(last), copies.last.clone()].concat();
        let bindings = self.env.bindings.len();
        let mut steps = Vec::new();
        for (position, (counter, iterations, _)) in counted.iter().enumerate() {
            let Some(used) = inside.get(counter) else { continue };
            let value = iterations.counter(nest.number(position), &nest.index_type);
            let is_needed =
                construct.privates.iter().any(|private| private.symbol == *counter && private.last != Last::No);
            let name = match is_needed && self.is_named(*counter) {
                true => Name::After(*counter, "own"),
                false => self.name_of_moved(*counter),
            };
            let variable =
                self.variable(name, &if used.escapes { iterations.ty.clone() } else { constant(&iterations.ty) });
            steps.push(Step::Declare(variable, Some(value)));
            self.env.bindings.push((*counter, Binding::object(variable, Home::Thread)));
        }
        let linear = self.induce(copies, &index);
        steps.extend(self.for_workers(linear));
        // Comments between the loops of the nest, and before their braces, are the body's.
        steps.extend(shared.nest.iter().skip(1).filter_map(|each| self.comments(each.stmt)));
        let body = match &shared.tiles {
            Some(tiles) => self.tiled(tiles, (0..tiles.shared).map(|position| nest.number(position)).collect()),
            None if shared.teams.is_some() => {
                steps.extend(self.refill_caches());
                self.dropping(&self.cached_loads(), |this| this.contents(shared.body))
            }
            None => self.contents(shared.body),
        };
        self.env.bindings.truncate(bindings);
        if last.is_empty() {
            return [steps, body].concat();
        }
        let continues = jumps::crossing(program, shared.body)
            .iter()
            .any(|&jump| matches!(program.ast.stmt(jump).kind, StmtKind::Continue));
        steps.push(if continues { Step::DoWhile(body, Value::Int(0)) } else { Step::Block(body) });
        steps.push(Step::If(index.equals(nest.total.clone() - Value::Int(1)), last));
        steps
    }
}

/// For a constant that holds a part of a loop's header. In C++ no number converts to an enum.
fn kept_type(program: Program, expr: ExprId) -> Type {
    let ty = program.ty(expr).decayed();
    if matches!(ty.kind, TypeKind::Enum(_)) { program.model.promoted_operand(expr) } else { ty }
}

/// The test that each of the loops has an iteration. None if they are sure to.
fn all_run(program: Program, loops: &[(SymbolId, Iterations, Value)]) -> Option<Value> {
    let mut counts: Vec<&Value> =
        loops.iter().filter(|each| each.1.fixed.is_none_or(|count| count <= 0)).map(|each| &each.2).collect();
    counts.dedup_by(|a, b| match (a, b) {
        (Value::Source(a), Value::Source(b)) => {
            matches!((a.root, b.root), (Node::Expr(a), Node::Expr(b)) if program.variable(a).is_some_and(|a| program.variable(b) == Some(a)))
        }
        _ => false,
    });
    counts.into_iter().map(|count| count.clone().binary(BinaryOp::Greater, Value::Int(0))).reduce(Value::and)
}
