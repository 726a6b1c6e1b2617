//! Each construct, by the context that meets it.

use super::bindings::{Binding, Home};
use super::lowering::Lowering;
use crate::ir::code;
use crate::ir::code::{Builtin, Helper, Name, Step, Value, VariableId, count_type};
use crate::ir::context::{Context, League, Mode, ThreadTeam};
use crate::ir::device::{Implicit, Locking};
use crate::ir::simplify;
use crate::offload::calls::sets_thread_count;
use crate::offload::construct::Last;
use crate::offload::construct::{Construct, Kind, Private};
use crate::offload::uses::Uses;
use crate::sema::model::SymbolId;
use crate::sema::types::{Integer, Type};
use crate::syntax::ast::{ExprId, StmtId};
use crate::syntax::walk::Node;

impl Lowering<'_, '_> {
    pub fn directive(&mut self, stmt: StmtId) -> Vec<Step> {
        let Some(combined) = self.analysis.constructs.get(&stmt) else { return Vec::new() };
        let in_spine = std::mem::take(&mut self.in_spine);
        let steps = self.chain(&combined.constructs, combined.body);
        self.in_spine = in_spine;
        simplify::scoped(steps)
    }

    /// Nested constructs, outermost first, around a statement.
    pub fn chain(&mut self, constructs: &[Construct], body: Option<StmtId>) -> Vec<Step> {
        let Some((construct, inner)) = constructs.split_first() else {
            return body.map_or_else(Vec::new, |body| self.contents(body));
        };
        let together = self.context.mode == Mode::Together;
        let wait = (together && !construct.nowait).then_some(Step::Barrier);
        match (&construct.kind, body) {
            (&Kind::Parallel { num_threads, condition }, Some(body)) => {
                self.parallel(construct, inner, body, num_threads, condition)
            }
            (Kind::Loop(shared), Some(body)) => self.shared_loop(construct, shared, body),
            (Kind::Sections(sections), Some(body)) => {
                self.sections(construct, sections, body).into_iter().chain(wait).collect()
            }
            (Kind::Single { copyprivate }, _) if together => {
                let work = self.alone(|this| this.with_copies(construct, inner, body));
                self.single(work, copyprivate).into_iter().chain(wait).collect()
            }
            (Kind::Masked { filter }, _) => {
                let (thread, _) = self.thread();
                let work = self.alone(|this| this.with_copies(construct, inner, body));
                match filter {
                    None if thread.is(0) => work,
                    None => vec![Step::Lead(work)],
                    Some(filter) => {
                        let chosen = vec![Step::If(thread.cast(&Type::int()).equals(self.value(*filter)), work)];
                        self.for_workers(chosen)
                    }
                }
            }
            (Kind::Task { shared, shares_all }, Some(body)) => {
                let task = self.with_implicit_copies(construct, inner, body, shared, *shares_all);
                self.alone(|this| this.with_copies(&task, inner, Some(body)))
            }
            (Kind::Critical(name), _) => {
                let work = self.alone(|this| this.chain(inner, body));
                self.exclusively(Implicit::Critical(name.clone()), work)
            }
            (Kind::Atomic(atomic), Some(body)) => self.alone(|this| this.atomic(atomic, body)),
            (Kind::Barrier, _) => together.then_some(Step::Barrier).into_iter().collect(),
            (Kind::Flush, _) => vec![Step::Do(Helper::Fence.of([]))],
            (Kind::Scope, _) => self.with_copies(construct, inner, body).into_iter().chain(wait).collect(),
            _ => self.with_copies(construct, inner, body),
        }
    }

    /// What nested constructs use. The spine of a fused region is around the bodies of all its parts.
    pub fn uses_inside(&self, constructs: &[Construct], body: Option<StmtId>) -> Uses {
        let mut all = self.analysis.uses_of(constructs, body);
        for (_, part) in self.region.iter().flat_map(|region| region.fused.iter().skip(1)) {
            let mut around = constructs.to_vec();
            around.last_mut().into_iter().for_each(|last| last.kind = Kind::Loop(part.clone()));
            for (symbol, used) in self.analysis.uses_of(&around, Some(part.body)) {
                let known = all.entry(symbol).or_insert(used.clone());
                (known.store, known.escapes) = (known.store.or(used.store), known.escapes || used.escapes);
            }
        }
        all
    }

    fn with_copies(&mut self, construct: &Construct, inner: &[Construct], body: Option<StmtId>) -> Vec<Step> {
        if construct.privates.is_empty() {
            return self.chain(inner, body);
        }
        let construct = self.without_fused_reductions(construct, inner, body);
        let copies = self.open_copies(&construct, &self.uses_inside(inner, body), &[], false);
        let mut work = self.chain(inner, body);
        if !copies.after.is_empty() && !self.in_spine || inner.is_empty() && !copies.is_empty() {
            work = simplify::scoped(work);
        }
        self.close_copies(copies, work)
    }

    /// The block's threads are there already, so a `parallel` only lets them work:
    ///
    /// ```c
    /// #pragma omp parallel num_threads(n)     barrier;
    /// body;                                   if (thread < n) body;
    ///                                         barrier;
    /// ```
    fn parallel(
        &mut self,
        construct: &Construct,
        inner: &[Construct],
        body: StmtId,
        num_threads: Option<ExprId>,
        condition: Option<ExprId>,
    ) -> Vec<Step> {
        let enclosing = self.block.parallel.replace((self.program.ast.stmt(body).tokens, self.env.bindings.len()));
        let mut steps = Vec::new();
        if self.context.mode == Mode::Leader && construct.kind.may_fork(self.program) {
            if self.program.ast.directives[construct.directive].is_safesync() {
                self.body.locking = Locking::Spinning;
            }
            let is_settled = self.block.settled.contains(&construct.directive)
                || num_threads.is_none() && condition.is_none() && self.block.wanted_threads.is_none();
            let width = (!is_settled).then(|| self.width_of(num_threads, condition, &mut steps));
            steps.extend(self.block.led.then_some(Step::Barrier));
            let threads = if is_settled { ThreadTeam::Block } else { ThreadTeam::Part };
            let outer = std::mem::replace(&mut self.block.width, width);
            let context = Context { threads, mode: Mode::Together, level: self.context.level + 1, ..self.context };
            steps.extend(self.within(context, |this| this.with_copies(construct, inner, Some(body))));
            steps.push(Step::Barrier);
            self.block.width = outer;
        } else {
            // Worksharing reductions inside it are no longer the whole block's to make.
            let in_spine = std::mem::take(&mut self.in_spine);
            let work =
                self.within(self.context.in_idle_parallel(), |this| this.with_copies(construct, inner, Some(body)));
            self.in_spine = in_spine;
            steps = self.for_workers(vec![Step::Block(work)]);
        }
        self.block.parallel = enclosing;
        steps
    }

    pub fn declare_wanted_threads(&mut self, body: StmtId) -> Option<Step> {
        let is_set = self.context.mode == Mode::Leader && sets_thread_count(self.program, body);
        self.block.wanted_threads = is_set.then(|| self.variable(Name::Own("max_threads"), &count_type()));
        Some(Step::Declare(self.block.wanted_threads?, Some(Builtin::Threads.into())))
    }

    fn width_of(
        &mut self,
        num_threads: Option<ExprId>,
        condition: Option<ExprId>,
        steps: &mut Vec<Step>,
    ) -> VariableId {
        let block = Value::Builtin(Builtin::Threads);
        let mut width = block.clone();
        if let Some(wanted) = num_threads {
            let wanted = self.agreed(wanted);
            width = self.keep(Name::Own("wanted"), &count_type(), wanted, steps).least(block);
        } else if let Some(wanted) = self.block.wanted_threads {
            width = Value::from(wanted).least(block);
        }
        if let Some(condition) = condition {
            width = self.agreed_condition(condition).choose(width, Value::Int(1));
        }
        let variable = self.variable(Name::Own("threads"), &code::constant(&Type::integer(Integer::Unsigned)));
        steps.push(Step::Declare(variable, Some(width)));
        variable
    }

    fn sections(&mut self, construct: &Construct, sections: &[StmtId], body: StmtId) -> Vec<Step> {
        let inside = self.analysis.uses(Node::Stmt(body));
        let in_turn = construct.privates.iter().any(|private| private.last == Last::Assignment);
        let copies = self.open_copies(construct, &inside, &[], in_turn);
        let mut work = Vec::new();
        if self.context.mode == Mode::Together {
            let (thread, threads) = self.thread();
            let mut number = 0;
            for (position, &section) in sections.iter().enumerate() {
                number += i128::from(position > 0 && !in_turn && self.program.starts_section(section));
                let mut steps = self.alone(|this| this.contents(section));
                steps.extend(copies.last.iter().filter(|_| position + 1 == sections.len()).cloned());
                work.push(Step::If(thread.clone().equals(Value::Int(number) % threads.clone()), steps));
            }
        } else {
            work.extend(sections.iter().map(|&section| Step::Block(self.contents(section))).collect::<Vec<_>>());
            work.extend(copies.last.clone());
        }
        self.close_copies(copies, work)
    }

    /// The first thread runs a `single`, and hands its `copyprivate` values over in shared memory.
    fn single(&mut self, mut work: Vec<Step>, copyprivate: &[SymbolId]) -> Vec<Step> {
        if copyprivate.is_empty() {
            return vec![Step::Lead(work)];
        }
        let (mut steps, mut receiving, mut freeing) = (Vec::new(), Vec::new(), Vec::new());
        work = vec![Step::Block(work)];
        for &symbol in copyprivate {
            let ty = self.program.symbol(symbol).ty.unqualified();
            let own = self.binding(symbol);
            let slot = self.storage(symbol, Name::After(symbol, "handed"), &ty, Home::Team, &mut steps, &mut freeing);
            work.push(self.assign(&slot, &own, &ty));
            receiving.push(self.assign(&own, &slot, &ty));
        }
        [steps, vec![Step::Lead(work), Step::Barrier], self.for_workers(receiving), freeing].concat()
    }

    /// A task runs at once, so it needs a copy only of the implicitly firstprivate variables that it changes.
    fn with_implicit_copies(
        &self,
        task: &Construct,
        inner: &[Construct],
        body: StmtId,
        shared: &[SymbolId],
        shares_all: bool,
    ) -> Construct {
        let program = self.program;
        let mut task = task.clone();
        for (&symbol, used) in &self.analysis.uses_of(inner, Some(body)) {
            let token = program.symbol(symbol).token;
            let binding = self.env.bindings.iter().rposition(|(bound, _)| *bound == symbol);
            let is_device = program.is_static(symbol)
                || self.bound(symbol).is_some_and(|binding: &Binding| binding.home == Home::Device);
            let is_own = self
                .block
                .parallel
                .is_none_or(|(tokens, outside)| tokens.holds(token) || binding.is_some_and(|at| at >= outside));
            let is_listed = shared.contains(&symbol)
                || inner.iter().chain([&task]).flat_map(|each| &each.privates).any(|private| private.symbol == symbol);
            if used.may_change()
                && is_own
                && !is_device
                && !is_listed
                && !shares_all
                && !program.ast.stmt(body).tokens.holds(token)
            {
                task.privates.push(Private { first: true, ..Private::plain(symbol) });
            }
        }
        task
    }

    /// Does the work under one of the runtime's locks.
    pub fn exclusively(&mut self, lock: Implicit, work: Vec<Step>) -> Vec<Step> {
        if self.context.league == League::One && self.context.threads == ThreadTeam::One {
            return work;
        }
        let lock = Value::from(self.implicit(lock));
        let work = [simplify::scoped(work), vec![Step::Do(Helper::Unlock.of([lock.clone()]))]].concat();
        vec![self.in_turns(Helper::TryLock.of([lock]), work)]
    }
}
