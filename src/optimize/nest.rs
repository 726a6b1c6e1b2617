//! A grid's loop nest as the passes see it: its tree, and what the analysis knows of it.

use super::Settings;
use super::loops::{self, fixed_schedule};
use super::pass::Refusal;
use crate::analysis::accesses::{Access, Atom, LoopId, Polynomial, Root, Summary};
use crate::analysis::accumulations;
use crate::analysis::dependence::{Obstacle, Question};
use crate::analysis::evaluation::{Storage, Surroundings, summarize};
use crate::analysis::loops::canonical;
use crate::ir::code::{Value, count_type};
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::ir::{self, Grid, Mapping, Node};
use crate::lower::host_values::Host;
use crate::lower::launch::may_pack;
use crate::offload::calls::only_computes;
use crate::offload::construct::{AtomicAction, Combiner, Construct, Kind, Last, Private};
use crate::offload::declared::is_constant;
use crate::offload::uses::{Uses, mere_counters};
use crate::offload::{Analysis, Passing};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::TokenRange;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::directive::{Leaf, ValueClause};
use crate::syntax::walk;
use rustc_hash::FxHashSet;

/// Loops that lie deeper than this stay statements.
const DEEPEST_LOOP: usize = 6;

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
        let copies = nest.find_transparent_directives(plan);
        plan.spine.last_mut()?.privates.extend(copies.iter().cloned());
        nest.privates.extend(copies);
        nest.summarize(plan);
        let body = nest.nodes(nest.body, 0, 0);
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
        })
    }

    fn summarize(&mut self, plan: &Plan) {
        self.summary = summarize(self.program, self, plan.axes(), self.body);
    }

    /// Finds each `simd`, `loop` and `parallel for` whose private variables could as well be the thread's. Returns the
    /// copies that the thread then needs.
    fn find_transparent_directives(&mut self, plan: &Plan) -> Vec<Private> {
        let program = self.program;
        let is_plain = |constructs: &[Construct]| match constructs {
            [.., Construct { kind: Kind::Loop(inner), .. }]
                if inner.teams.is_some() || inner.tiles.is_some() || inner.ordered =>
            {
                false
            }
            [only @ Construct { kind: Kind::Loop(_), .. }] => {
                matches!(program.ast.directives[only.directive].leaves(), [Leaf::Simd | Leaf::Loop])
            }
            [Construct { kind: Kind::Parallel { .. }, .. }, Construct { kind: Kind::Loop(_), .. }] => {
                plan.parallel().is_none() && fixed_schedule(plan, constructs).is_none()
            }
            _ => false,
        };
        let mut candidates: Vec<(StmtId, Vec<&Private>)> = Vec::new();
        program.ast.walk(walk::Node::Stmt(self.body), &mut |node| {
            if let walk::Node::Stmt(stmt) = node
                && self.analysis.constructs.get(&stmt).is_some_and(|it| is_plain(&it.constructs))
            {
                candidates.push((stmt, self.copies_of(stmt).collect()));
            }
            true
        });
        let counters = if candidates.is_empty() { FxHashSet::default() } else { mere_counters(program, self.body) };
        let mut copies: Vec<Private> = Vec::new();
        for (stmt, privates) in candidates {
            let can_move = |private: &Private| match &private.reduction {
                Some(reduction) => {
                    matches!(reduction.combiner, Combiner::Builtin(_))
                        && program.symbol(private.symbol).ty.is_arithmetic()
                        && (self.is_local(private.symbol) || self.reduction(private.symbol) == Some(reduction.combiner))
                }
                // The uses of the body leave out those that a directive's copy hides.
                None => {
                    (counters.contains(&private.symbol) || !self.uses.contains_key(&private.symbol))
                        && (private.last == Last::No || self.is_local(private.symbol))
                        && !private.first
                        && private.linear.is_none()
                        && program.symbol(private.symbol).ty.is_scalar()
                }
            };
            if privates.iter().copied().all(can_move) {
                self.transparent.insert(stmt);
                let plain = privates.iter().filter(|each| each.reduction.is_none() && !self.is_local(each.symbol));
                for private in plain {
                    copies.extend(
                        copies
                            .iter()
                            .all(|known| known.symbol != private.symbol)
                            .then(|| Private::plain(private.symbol)),
                    );
                }
            }
        }
        for &stmt in &self.transparent {
            let body = self.analysis.constructs[&stmt].body;
            for (symbol, used) in body.into_iter().flat_map(|body| self.analysis.uses(walk::Node::Stmt(body))) {
                let known = self.uses.entry(symbol).or_insert(used.clone());
                (known.store, known.escapes) = (known.store.or(used.store), known.escapes || used.escapes);
            }
        }
        copies
    }

    /// The copies that an inner directive makes.
    fn copies_of(&self, directive: StmtId) -> impl Iterator<Item = &'a Private> + use<'a> {
        self.analysis.constructs[&directive].constructs.iter().flat_map(|construct| &construct.privates)
    }

    /// The tree of a body. The first `concurrent` loops that are perfectly nested in it are independent.
    fn nodes(&self, body: StmtId, depth: usize, concurrent: i128) -> Vec<Node> {
        let (program, body) = (self.program, self.program.sole(body));
        let is_block = matches!(program.ast.stmt(body).kind, StmtKind::Block(_));
        let end = is_block.then(|| Node::Comments(self.tokens(body).end - 1));
        let node = |whole| {
            self.inner_loop(whole, depth, if is_block { 0 } else { concurrent }).unwrap_or(Node::Statement(whole))
        };
        program.statements(body).into_iter().map(node).chain(end).collect()
    }

    /// The nodes, with each `if` opened up that is wanted, unless its condition has effects.
    pub fn with_branches(&self, nodes: &[Node], is_wanted: &dyn Fn(StmtId) -> bool, depth: usize) -> Vec<Node> {
        let program = self.program;
        let is_open = |stmt| {
            program.condition(stmt).is_some_and(|it| program.is_pure(it)) && depth < DEEPEST_LOOP && is_wanted(stmt)
        };
        let deeper = |nodes: &[Node]| self.with_branches(nodes, is_wanted, depth + 1);
        let open = |node: &Node| match node {
            &Node::Statement(stmt) if is_open(stmt) => {
                let branch = |body| Node::Block(deeper(&self.nodes(body, depth + 1, 0)));
                Node::Branch(stmt, program.branches(stmt).into_iter().map(branch).collect())
            }
            Node::Loop(inner) => Node::Loop(Box::new(ir::Loop { body: deeper(&inner.body), ..(**inner).clone() })),
            Node::Block(inner) => Node::Block(self.with_branches(inner, is_wanted, depth)),
            other => other.clone(),
        };
        nodes.iter().map(open).collect()
    }

    fn inner_loop(&self, whole: StmtId, depth: usize, mut concurrent: i128) -> Option<Node> {
        let program = self.program;
        let (mut stmt, mut reductions) = (whole, Vec::new());
        if self.transparent.contains(&whole) {
            let combined = &self.analysis.constructs[&whole];
            let directive = &program.ast.directives[combined.constructs[0].directive];
            let collapsed = directive.value(ValueClause::Collapse).and_then(|count| program.folded(count));
            // `simd` keeps the dependences that lead forward in the text, so its loop still needs a proof.
            concurrent = if directive.has(Leaf::Loop) || directive.has(Leaf::For) { collapsed.unwrap_or(1) } else { 0 };
            reductions.extend(self.copies_of(whole).filter_map(|private| {
                let Combiner::Builtin(operator) = private.reduction.as_ref()?.combiner else { return None };
                Some((private.symbol, operator))
            }));
            stmt = combined.body?;
        }
        let header = (depth < DEEPEST_LOOP && self.summary.loops.contains_key(&stmt))
            .then(|| canonical(program, stmt).ok())??;
        // Programs put `loop` on sums into one element too, and other compilers run those on one thread.
        let is_fixed_store = |access: &Access| access.stores && !self.summary.moves(&access.place, stmt);
        let is_concurrent = concurrent > 0 && !self.accesses_in(header.body).any(is_fixed_store);
        let body = self.nodes(header.body, depth + 1, concurrent - 1);
        Some(Node::Loop(Box::new(ir::Loop { whole, header, body, is_rewritten: false, is_concurrent, reductions })))
    }

    pub fn tokens(&self, stmt: StmtId) -> TokenRange {
        self.program.ast.stmt(stmt).tokens
    }

    pub fn declares(&self, stmt: StmtId, variable: SymbolId) -> bool {
        self.tokens(stmt).holds(self.program.symbol(variable).token)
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
        let is_element = |expr| matches!(*program.kind(expr), ExprKind::Index { base, .. } if program.variable(base) == Some(variable));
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

    pub fn accesses_in_expr(&self, expr: ExprId) -> impl Iterator<Item = &Access> {
        let tokens = self.program.at(expr);
        self.summary.accesses.iter().filter(move |access| tokens.contains(self.program.at(access.expr)))
    }

    pub fn inner_loops<'s>(&'s self, access: &'s Access) -> impl Iterator<Item = LoopId> + 's {
        access.loops.iter().copied().filter(|id| !self.axes.contains(id))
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

    /// Whether an iteration may make the first of two of the summary's accesses before the second.
    pub fn may_precede(&self, first: &Access, second: &Access) -> bool {
        let position = |access| self.summary.accesses.iter().position(|it| std::ptr::eq(it, access));
        position(first) < position(second) || self.inner_loops(first).any(|id| second.loops.contains(&id))
    }

    pub fn follows_store(&self, access: &Access) -> bool {
        self.summary.stores().any(|store| self.may_precede(store, access))
    }

    /// Whether the lvalue means the same just outside a loop, given a value for its counter.
    pub fn is_named_outside(&self, access: &Access, whole: StmtId, counter: Option<SymbolId>) -> bool {
        let (program, changed) = (self.program, self.changed(whole));
        let is_inner = |symbol| Some(symbol) != counter && (self.declares(whole, symbol) || changed.contains(&symbol));
        program.is_pure(access.expr)
            && !program.any_expr(walk::Node::Expr(access.expr), |it| program.model.referent(it).is_some_and(is_inner))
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

    /// The checks under which no two iterations of `subject` meet in the accesses, if their roots do not overlap.
    pub fn independence<'s>(
        &self,
        summary: &'s Summary,
        outer: &[LoopId],
        subject: LoopId,
        accesses: impl IntoIterator<Item = &'s Access>,
    ) -> Result<Vec<Polynomial>, Refusal> {
        // Atomic sums of integers give the same result in any order.
        let is_ordered = |it: &Access| !it.is_atomic || !self.program.ty(it.expr).is_integer();
        let ordered: FxHashSet<Root> =
            summary.accesses.iter().filter(|it| is_ordered(it)).map(|it| it.place.root).collect();
        let accesses = accesses.into_iter().filter(|it| ordered.contains(&it.place.root));
        let counter = summary.loops.get(&subject).ok_or("the loop's counter is not a plain integer")?.0;
        let is_narrow = self.program.size_of(&self.program.symbol(counter).ty) <= Some(4);
        let step = canonical(self.program, subject).map_or(1, |each| each.stride(self.program));
        let question =
            Question { summary, outer, subject, step, is_narrow, can_check: &|atom| self.on_host(atom).is_some() };
        question.prove(accesses).map_err(|obstacle| match obstacle {
            Obstacle::Conflict(store, _) => format!(
                "two iterations of the loop over `{}` may meet in `{}`",
                self.program.name(counter),
                self.root_name(store.place.root)
            ),
            Obstacle::TooCostly => "the loop has too many accesses to compare each with each".into(),
        })
    }

    /// Makes the launch check that the values are positive.
    pub fn assume(&self, plan: &mut Plan, assumptions: Vec<Polynomial>) {
        plan.checks.extend(assumptions.iter().filter_map(|each| self.check_positive(each)));
    }

    /// None if the host does not know the value.
    pub fn check_positive(&self, value: &Polynomial) -> Option<Check> {
        Some(Check::Holds(self.host_value(value)?.binary(BinaryOp::Greater, Value::Int(0))))
    }

    fn on_host(&self, atom: Atom) -> Option<Value> {
        match atom {
            Atom::Variable(variable) => {
                (self.host.region.passing(variable) == Some(Passing::Value)).then_some(Value::Symbol(variable))
            }
            Atom::Term(term) => {
                self.summary.terms[term].expr.filter(|&expr| self.host.knows(expr)).map(Value::unchanged)
            }
            Atom::Counter(_) => None,
        }
    }

    /// Its arithmetic is in `long long`. None if the host does not know all of its atoms.
    pub fn host_value(&self, value: &Polynomial) -> Option<Value> {
        let mut terms: Vec<_> = value.terms().rev().collect();
        terms.sort_by_key(|&(_, factor)| factor < 0);
        let is_sum = terms.len() > 1;
        terms.into_iter().try_fold(Value::Int(0), |sum, (atoms, factor)| {
            let mut product = Value::Int(i128::from(i64::try_from(factor).ok()?).abs());
            // C converts the other operands, once the first of a sum or a product is wide.
            let starts_wide =
                atoms.len() > 1 || factor.abs() > 1 || (is_sum || factor < 0) && matches!(sum, Value::Int(_));
            for (place, &atom) in atoms.iter().enumerate() {
                let value = self.on_host(atom)?;
                let is_cast = starts_wide && place == 0 || !self.is_signed(atom);
                product = product * if is_cast { value.cast(&count_type()) } else { value };
            }
            Some(if factor < 0 { sum - product } else { sum + product })
        })
    }

    fn is_signed(&self, atom: Atom) -> bool {
        let ty = match atom {
            Atom::Variable(variable) => Some(&self.program.symbol(variable).ty),
            Atom::Term(term) => self.summary.terms[term].expr.map(|expr| self.program.ty(expr)),
            Atom::Counter(_) => None,
        };
        ty.and_then(|ty| self.program.model.integer_of(ty)).is_some_and(|integer| integer.is_signed())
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
