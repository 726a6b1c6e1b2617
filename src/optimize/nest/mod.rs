//! A grid's loop nest as the passes see it: its tree, and what the analysis knows of it.

mod path;
mod proofs;
mod subscripts;
mod tree;

use super::Settings;
use super::loops::{self, fixed_schedule};
use super::pass::Refusal;
use crate::analysis::accesses::{Access, LoopId, Root, Summary};
use crate::analysis::evaluation::{Storage, Surroundings, summarize};
use crate::analysis::index::loop_body;
use crate::analysis::loops::canonical;
use crate::analysis::{accumulations, scopes};
use crate::ir::iterations::LONGEST_UNROLLED;
use crate::ir::plan::Plan;
use crate::ir::{Grid, Mapping};
use crate::lower::element_updates::indexed;
use crate::lower::host_values::Host;
use crate::lower::launch::may_pack;
use crate::offload::calls::only_computes;
use crate::offload::construct::{AtomicAction, Combiner, Construct, Kind, Private};
use crate::offload::declared::is_constant;
use crate::offload::uses::Uses;
use crate::offload::{Analysis, Passing};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::TokenRange;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk;
pub use path::Path;
use rustc_hash::FxHashSet;
use std::cell::OnceCell;

#[derive(Clone)]
pub struct Nest<'a> {
    pub analysis: &'a Analysis<'a>,
    pub program: Program<'a>,
    pub host: Host<'a>,
    pub settings: Settings,
    /// The body of the loops that the directive shares out.
    pub body: StmtId,
    pub uses: Uses,
    pub summary: Summary,
    /// The loops that are axes of the grid.
    pub axes: Vec<LoopId>,
    /// The spine's copies, outermost first.
    privates: Vec<Private>,
    /// The inner directives that the tree stands for.
    transparent: FxHashSet<StmtId>,
    /// The region's variables that hide another of their name. Found when a pass first asks.
    shadowing: OnceCell<FxHashSet<SymbolId>>,
}

impl<'a> Nest<'a> {
    /// Gives the plan its tree, if each iteration of its loop is one thread's and any thread will do.
    pub fn of(analysis: &'a Analysis<'a>, plan: &mut Plan<'a>, settings: Settings) -> Option<Self> {
        loops::spread(plan).filter(|shared| !analysis.effects(walk::Node::Stmt(shared.body)).forks)?;
        Self::of_teams(analysis, plan, settings)
    }

    /// As `of`, and the body may hold `parallel for` loops, which the tree has as loops of one thread.
    pub fn of_teams(analysis: &'a Analysis<'a>, plan: &mut Plan<'a>, settings: Settings) -> Option<Self> {
        let shared = loops::spread(plan)?;
        if shared.threads.is_none() && !may_pack(analysis, plan) {
            return None;
        } else if let Some(reason) = fixed_schedule(plan, &plan.spine) {
            let has_inner_loop = analysis.program.repeats(shared.body);
            plan.remarks.extend(has_inner_loop.then(|| super::pass::Pass::Deepen.refused(reason)));
            return None;
        }
        let mut nest = Self::unsummarized(analysis, plan, settings)?;
        let copies = nest
            .find_transparent_directives(|inner| plan.parallel().is_none() && fixed_schedule(plan, inner).is_none());
        plan.spine.last_mut()?.privates.extend(copies.iter().cloned());
        nest.privates.extend(copies);
        nest.summarize(plan);
        let body = nest.nodes(nest.body, 0, nest.still_collapsed(plan).unwrap_or(0));
        plan.grid = Some(Grid::new(body, Mapping::Flat));
        Some(nest)
    }

    /// Only the analysis, for a loop that has to stay as it is written, or whose iterations are each a team's.
    pub fn without_tree(analysis: &'a Analysis<'a>, plan: &Plan<'a>, settings: Settings) -> Option<Self> {
        Self::seeing_through(analysis, plan, settings, FxHashSet::default())
    }

    /// The same, where these inner directives do no more than share their loops.
    pub fn seeing_through(
        analysis: &'a Analysis<'a>,
        plan: &Plan<'a>,
        settings: Settings,
        transparent: FxHashSet<StmtId>,
    ) -> Option<Self> {
        let mut nest = Self { transparent, ..Self::unsummarized(analysis, plan, settings)? };
        nest.summarize(plan);
        Some(nest)
    }

    /// The same for a `distribute`, through each `parallel for` in it, whatever its threads and schedule.
    pub fn through_parallel_loops(analysis: &'a Analysis<'a>, plan: &Plan<'a>, settings: Settings) -> Option<Self> {
        let mut nest = Self::unsummarized(analysis, plan, settings)?;
        let copies = nest.find_transparent_directives(|_| true);
        nest.privates.extend(copies);
        nest.summarize(plan);
        Some(nest)
    }

    fn unsummarized(analysis: &'a Analysis<'a>, plan: &Plan<'a>, settings: Settings) -> Option<Self> {
        let body = plan.shared_loop()?.body;
        Some(Self {
            analysis,
            program: analysis.program,
            host: loops::host(analysis, plan),
            settings,
            body,
            uses: analysis.uses(walk::Node::Stmt(body)),
            summary: Summary::default(),
            axes: plan.axes().iter().map(|axis| axis.stmt).collect(),
            privates: plan.privates().cloned().collect(),
            transparent: FxHashSet::default(),
            shadowing: OnceCell::new(),
        })
    }

    fn summarize(&mut self, plan: &Plan) {
        self.summary = summarize(self.program, self, plan.axes(), self.body);
    }

    pub fn tokens(&self, stmt: StmtId) -> TokenRange {
        self.program.ast.stmt(stmt).tokens
    }

    pub fn declares(&self, stmt: StmtId, variable: SymbolId) -> bool {
        self.tokens(stmt).holds(self.program.symbol(variable).token)
    }

    pub fn is_shadowing(&self, variable: SymbolId) -> bool {
        self.shadowing.get_or_init(|| scopes::shadowing(self.program, self.host.region.data.stmt)).contains(&variable)
    }

    fn private(&self, variable: SymbolId) -> Option<&Private> {
        self.privates.iter().rfind(|private| private.symbol == variable)
    }

    /// How the spine reduces the variable, if it does.
    pub fn reduction(&self, variable: SymbolId) -> Option<Combiner> {
        Some(self.private(variable)?.reduction.as_ref()?.combiner)
    }

    pub fn reduced(&self) -> impl Iterator<Item = SymbolId> {
        self.privates.iter().filter(|private| private.reduction.is_some()).map(|private| private.symbol)
    }

    /// Whether the statement names a reduced variable only to combine values with it, or with its elements.
    pub fn only_combines(&self, body: StmtId, variable: SymbolId) -> bool {
        let program = self.program;
        let is_element = |expr| indexed(program, expr) == Some(variable) && !program.ty(expr).is_array();
        let is_target = |expr| program.variable(expr) == Some(variable) || is_element(expr);
        let found = accumulations::find(program, body, &is_target);
        !program.mentions(walk::Node::Stmt(body), variable)
            || found.is_some_and(|found| self.reduction(variable) == Some(Combiner::Builtin(found.operator)))
    }

    pub fn reduces_aggregate(&self) -> bool {
        self.reduced().any(|variable| !self.program.symbol(variable).ty.is_arithmetic())
    }

    /// Whether the variable has no value that reaches an iteration of the grid's loop, or outlasts one.
    pub fn is_local(&self, variable: SymbolId) -> bool {
        match self.private(variable) {
            Some(private) => !private.first && !private.writes_original(),
            None => self.declares(self.body, variable) && !self.program.is_static(variable),
        }
    }

    /// The variables of the thread's own that the statement may change.
    pub fn changed(&self, stmt: StmtId) -> Vec<SymbolId> {
        let mut uses = self.analysis.uses(walk::Node::Stmt(stmt));
        for &directive in self.transparent.iter().filter(|&&each| self.tokens(stmt).contains(self.tokens(each))) {
            self.copies_of(directive).for_each(|private| uses.entry(private.symbol).or_default().escapes = true);
        }
        let is_own =
            |&variable: &SymbolId| self.declares(self.body, variable) || self.storage(variable) != Storage::Shared;
        let mut changed: Vec<_> =
            uses.into_iter().filter(|(_, used)| used.may_change()).map(|(it, _)| it).filter(is_own).collect();
        changed.sort_by_key(|&variable| self.program.symbol(variable).token);
        changed
    }

    pub fn accesses_in(&self, stmt: StmtId) -> impl Iterator<Item = &Access> + Clone {
        let tokens = self.tokens(stmt);
        self.summary.accesses.iter().filter(move |access| tokens.contains(self.program.at(access.expr)))
    }

    /// The same, and then those to private arrays.
    pub fn accesses_with_private(&self, stmt: StmtId) -> impl Iterator<Item = &Access> {
        let tokens = self.tokens(stmt);
        let private = self.summary.private_accesses.iter().filter(move |it| tokens.contains(self.program.at(it.expr)));
        self.accesses_in(stmt).chain(private)
    }

    pub fn accesses_in_expr(&self, expr: ExprId) -> impl Iterator<Item = &Access> {
        let tokens = self.program.at(expr);
        self.summary.accesses.iter().filter(move |access| tokens.contains(self.program.at(access.expr)))
    }

    pub fn inner_loops<'s>(&'s self, access: &'s Access) -> impl Iterator<Item = LoopId> + 's {
        access.loops.iter().copied().filter(|id| !self.axes.contains(id))
    }

    /// Whether a device compiler can be expected to unroll an inner loop in full, with all the loops in it.
    pub fn is_unrolled(&self, id: LoopId) -> bool {
        self.unrolled_length(walk::Node::Stmt(id)).is_some_and(|length| length <= LONGEST_UNROLLED)
    }

    /// How often the innermost statements run, if that is a constant.
    fn unrolled_length(&self, node: walk::Node) -> Option<i128> {
        let (program, walk::Node::Stmt(stmt)) = (self.program, node) else { return Some(1) };
        let count = match loop_body(program, stmt) {
            Some(_) => loops::constant_count(program, &canonical(program, stmt).ok()?)?,
            None => 1,
        };
        let mut inner = program.ast.children(node).into_iter().map(|child| self.unrolled_length(child));
        inner.try_fold(1, |most: i128, length| Some(most.max(length?)))?.checked_mul(count)
    }

    /// Whether the access's place may differ between iterations of the grid.
    pub fn moves_with_an_axis(&self, access: &Access) -> bool {
        self.axes.iter().any(|&axis| self.summary.moves(&access.place, axis))
    }

    /// Whether every iteration of the grid makes the access.
    pub fn is_sure(&self, access: &Access) -> bool {
        !access.is_conditional && self.inner_loops(access).next().is_none()
    }

    /// Whether one of the statements makes the access whenever it runs.
    pub fn is_made_by(&self, stmts: &[StmtId], access: &Access) -> bool {
        let (program, at) = (self.program, self.program.at(access.expr));
        let may_skip = |expr| {
            let is_choice = matches!(
                program.kind(expr),
                ExprKind::Conditional { .. }
                    | ExprKind::Statement(_)
                    | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..)
            );
            is_choice && program.at(expr).contains(at)
        };
        let makes_it = |&stmt: &StmtId| {
            matches!(program.ast.stmt(stmt).kind, StmtKind::Expr(_) | StmtKind::Declaration(_))
                && self.tokens(stmt).contains(at)
                && !program.any_expr(walk::Node::Stmt(stmt), may_skip)
        };
        !access.in_callee && stmts.iter().any(makes_it)
    }

    /// Whether the statements make one of the accesses whichever branch of each `if` they take.
    pub fn is_made_on_each_path(&self, stmts: &[StmtId], accesses: &[&Access]) -> bool {
        let in_both_branches = |&stmt: &StmtId| {
            let branches = self.program.branches(stmt);
            branches.len() == 2
                && branches.iter().all(|&branch| self.is_made_on_each_path(&self.program.statements(branch), accesses))
        };
        accesses.iter().any(|access| self.is_made_by(stmts, access)) || stmts.iter().any(in_both_branches)
    }

    /// Whether an iteration may make the first of two of the summary's accesses before the second.
    pub fn may_precede(&self, first: &Access, second: &Access) -> bool {
        let position = |access| self.summary.accesses.iter().position(|it| std::ptr::eq(it, access));
        position(first) < position(second) || self.inner_loops(first).any(|id| second.loops.contains(&id))
    }

    pub fn follows_store(&self, access: &Access) -> bool {
        self.summary.stores().any(|store| self.may_precede(store, access))
    }

    /// Whether the expression means the same just outside a loop, given a value for its counter.
    pub fn is_named_outside(&self, expr: ExprId, whole: StmtId, counter: Option<SymbolId>) -> bool {
        let (program, changed) = (self.program, self.changed(whole));
        let is_inner = |symbol| Some(symbol) != counter && (self.declares(whole, symbol) || changed.contains(&symbol));
        program.is_pure(expr)
            && !program.any_expr(walk::Node::Expr(expr), |it| program.model.referent(it).is_some_and(is_inner))
    }

    /// Why the analysis cannot tell all that the statement does.
    pub fn opacity(&self, stmt: StmtId) -> Option<Refusal> {
        let tokens = self.tokens(stmt);
        let mut opaque = self.summary.opaque.iter();
        opaque
            .find(|each| tokens.contains(each.at) || each.at == self.tokens(self.body))
            .map(|each| each.reason.clone())
    }

    /// The first variable that an lvalue names, after which its copies in registers or shared memory are named.
    pub fn base(&self, access: &Access) -> Option<SymbolId> {
        let mut named = self.program.at(access.expr).ids().filter_map(|token| self.program.model.symbol_at.get(&token));
        access.place.root.variable().or_else(|| named.find(|&&symbol| self.program.is_variable(symbol)).copied())
    }

    pub fn root_name(&self, root: Root) -> String {
        match root {
            Root::Variable(variable) | Root::Pointee(variable) => self.program.name(variable).into(),
            Root::Indirect(term) => {
                self.summary.terms[term].expr.map_or("a pointer".into(), |expr| self.program.spell(expr))
            }
        }
    }

    /// Whether the expression has one value in each iteration of these counters' loops, unless memory changes.
    pub fn depends_only_on(&self, expr: ExprId, counters: &[SymbolId]) -> bool {
        let program = self.program;
        let is_foreign = |variable| {
            !counters.contains(&variable)
                && (self.declares(self.body, variable) || self.storage(variable) == Storage::Private)
        };
        program.is_pure(expr)
            && !program.any_expr(walk::Node::Expr(expr), |inner| {
                program.variable(inner).is_some_and(is_foreign)
                    || matches!(program.kind(inner), ExprKind::Name(_) | ExprKind::Cast(..) | ExprKind::SizeOf(_))
                        && program
                            .at(inner)
                            .ids()
                            .filter_map(|token| program.model.symbol_at.get(&token))
                            .any(|&symbol| !program.is_variable(symbol) && self.declares(self.body, symbol))
            })
    }
}

impl Surroundings for Nest<'_> {
    fn storage(&self, variable: SymbolId) -> Storage {
        let program = self.program;
        let is_pointer = program.symbol(variable).ty.is_pointer();
        let by_use = match self.uses.get(&variable).is_some_and(|used| used.may_change()) {
            true => Storage::Private,
            false => Storage::Invariant,
        };
        let of_original = match self.host.region.passing(variable) {
            Some(Passing::Value) => by_use,
            Some(Passing::Table) => Storage::Invariant,
            Some(Passing::MappedPointee | Passing::Lookup | Passing::AsIs) if is_pointer => by_use,
            _ if program.is_static(variable) && is_constant(program, variable) => Storage::Invariant,
            None if !program.is_static(variable) => Storage::Private,
            _ => Storage::Shared,
        };
        match self.private(variable) {
            Some(private) if private.reduction.is_some() && is_pointer => Storage::PrivatePointee,
            Some(private) if private.first && !private.writes_original() && of_original != Storage::Shared => {
                of_original
            }
            Some(_) => Storage::Private,
            None => of_original,
        }
    }

    fn only_computes(&self, function: SymbolId) -> bool {
        only_computes(self.program, function)
    }

    fn atomic_sum(&self, directive: StmtId) -> Option<ExprId> {
        let [Construct { kind: Kind::Atomic(atomic), .. }] = &self.analysis.constructs.get(&directive)?.constructs[..]
        else {
            return None;
        };
        let AtomicAction::Update { update, capture: None } = atomic.action else { return None };
        let is_shared = self.program.variable(atomic.target).is_none_or(|it| self.storage(it) == Storage::Shared);
        (is_shared && !atomic.fenced && matches!(update.op, BinaryOp::Add | BinaryOp::Subtract))
            .then_some(atomic.target)
    }

    fn is_transparent(&self, directive: StmtId) -> bool {
        self.transparent.contains(&directive)
    }
}
