//! Unnest: a `target` with no `teams` is one team because its parallel loops wait for each other.
//! The end of a kernel is such a wait too, so each loop becomes a kernel that Widen can spread, and
//! the control flow around them goes to the host.
//!
//! ```c
//! #pragma omp target                      for (int t = 0; t < steps; t++) {
//! for (int t = 0; t < steps; t++) {         launch(first_kernel, t);
//!   #pragma omp parallel for ...            launch(second_kernel, t);
//!   #pragma omp parallel for ...          }
//! }
//! ```
//!
//! Other statements that need the device become kernels of one thread. A variable of the team stays
//! on the host if only the host's statements set it, and otherwise moves to device memory.

mod teams;

use super::pass::{Pass, Refusal};
use super::{loops, temporaries, widen};
use crate::analysis::jumps;
use crate::ir::host::{HostPlan, HostStep, Unnested, launched};
use crate::ir::plan::Plan;
use crate::lower::reverse;
use crate::offload::construct::{Construct, Kind, Private};
use crate::offload::uses::{Use, Uses, mere_counters};
use crate::offload::{Analysis, Capture, Data, Passing, Region};
use crate::sema::model::SymbolId;
use crate::source::TokenRange;
use crate::syntax::ast::{DeclarationId, ExprKind, StmtId, StmtKind, TypeSpecifier};
use crate::syntax::walk::Node;
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

/// One team does this many iterations about as fast as a launch takes.
const SHORT_LOOP: i128 = 1024;

pub fn run(analysis: &Analysis, host: &mut HostPlan) {
    let region = host.region;
    let teams = match &region.spine[..] {
        [.., teams @ Construct { kind: Kind::Teams { .. }, .. }] => Some(teams),
        spine if spine.iter().all(|construct| matches!(construct.kind, Kind::Target)) => None,
        _ => return,
    };
    // A team's `groupprivate` variables last for one launch.
    if host.unnested.is_some()
        || !has_parts(analysis, teams, region.body)
        || !analysis.program.model.groupprivate.is_empty()
    {
        return;
    }
    host.remarks.push(match unnest(analysis, region, teams) {
        Ok(unnested) => {
            let count = launched(&unnested.steps).len();
            host.unnested = Some(unnested);
            Pass::Unnest.made(format!("the host runs the control flow, and launches {count} of the statements"))
        }
        Err(reason) => Pass::Unnest.refused(reason),
    });
}

/// Whether copies of a region's shared loop, in the branches of an `if`, would each become a kernel. The region is
/// `whole`, or a part of that.
pub fn may_unnest_copies(analysis: &Analysis, whole: &Region, region: &Region) -> bool {
    let (plan, temporaries) = (Plan::of(region), temporaries::of(analysis, region));
    let is_left_alone = |it: &Capture| {
        !is_teams_own(analysis, Some(it.passing), it.symbol, &it.used) || temporaries.contains(&it.symbol)
    };
    let suits_the_teams = |teams: &Construct| {
        region.spine.last().is_some_and(teams::is_distributed)
            && region.captures.iter().all(is_left_alone)
            && teams.privates.iter().all(|it| it.first || it.reduction.is_some())
            && teams::obstacle(analysis, region, teams, &[plan.clone(), plan.clone()], &IndexSet::new()).is_none()
    };
    plan.shared_loop().is_some_and(|shared| !shared.nest.is_empty())
        && !whole.data.nowait
        && reverse::split(analysis, whole).is_none()
        && analysis.program.model.groupprivate.is_empty()
        && plan.teams().map_or(region.data.stmt != whole.data.stmt, suits_the_teams)
}

/// Whether a variable from outside the region is a copy that each team has, and that may change.
fn is_teams_own(analysis: &Analysis, passing: Option<Passing>, symbol: SymbolId, used: &Use) -> bool {
    match passing {
        None => true,
        Some(Passing::Value) => used.may_change(),
        Some(Passing::Mapped | Passing::Declared | Passing::DeviceAddress) => false,
        Some(_) => used.may_change() && analysis.program.symbol(symbol).ty.is_pointer(),
    }
}

/// Whether the statement holds a loop that is to become a kernel.
fn has_parts(analysis: &Analysis, teams: Option<&Construct>, stmt: StmtId) -> bool {
    if teams.is_some() { teams::holds_distribute(analysis, stmt) } else { analysis.effects(Node::Stmt(stmt)).forks }
}

fn unnest(analysis: &Analysis, region: &Region, teams: Option<&Construct>) -> Result<Unnested, Refusal> {
    let program = analysis.program;
    let temporaries = temporaries::of(analysis, region);
    let is_own = |&(symbol, ref used): &(SymbolId, Use)| {
        let is_outer = !program.ast.stmt(region.data.stmt).tokens.holds(program.symbol(symbol).token);
        is_outer && !temporaries.contains(&symbol) && is_teams_own(analysis, region.passing(symbol), symbol, used)
    };
    let outer: Vec<SymbolId> =
        analysis.uses(Node::Stmt(region.body)).into_iter().filter(is_own).map(|(symbol, _)| symbol).collect();
    let mut split = Split {
        analysis,
        region,
        teams,
        temporaries,
        counters: mere_counters(program, region.body),
        own: outer.iter().copied().collect(),
        on_device: IndexSet::new(),
        needed: FxHashSet::default(),
        headers: Vec::new(),
    };
    // Moving a variable to the device may move the statements that read it, and so on.
    let mut steps = loop {
        let known = split.on_device.len();
        let steps = split.contents(region.body)?;
        if split.on_device.len() == known {
            break steps;
        }
    };
    if let Some(&symbol) = split.own.iter().find(|&&symbol| !is_movable(analysis, symbol)) {
        return Err(format!("the team has its own `{}`, which is not a plain number", program.name(symbol)));
    }
    let mut plans: Vec<Plan> = launched(&steps).into_iter().map(Plan::of).collect();
    if let Some(teams) = teams {
        Pass::Unnest.require(teams::obstacle(analysis, region, teams, &plans, &split.own))?;
    } else {
        plans.retain(|plan| plan.parallel().is_some());
        plans.iter().find_map(|plan| keeps_its_team(analysis, plan, &split.own)).map_or(Ok(()), Err)?;
    }
    if plans.iter().all(|plan| is_short(analysis, plan)) {
        return Err("the loops are short enough for one team".into());
    }
    let outer = || outer.iter().copied().filter(|symbol| split.needed.contains(symbol));
    let placed: Vec<SymbolId> = outer().filter(|symbol| split.on_device.contains(symbol)).collect();
    if !placed.is_empty() {
        steps = vec![HostStep::Place(placed, steps)];
    }
    let is_captured = |symbol| region.captures.iter().any(|capture| capture.symbol == symbol);
    Ok(Unnested { copies: outer().map(|symbol| (symbol, is_captured(symbol))).collect(), steps })
}

/// Why a loop would still be one team, and so gain nothing.
fn keeps_its_team(analysis: &Analysis, plan: &Plan, own: &IndexSet<SymbolId>) -> Option<Refusal> {
    let is_raced = |each: &&Capture| own.contains(&each.symbol) && each.used.may_change() && !each.used.synchronized;
    match plan.region.captures.iter().find(is_raced) {
        Some(capture) => Some(format!(
            "the threads may write `{}`, which belongs to the team",
            analysis.program.name(capture.symbol)
        )),
        None => widen::obstacle(analysis, plan),
    }
}

fn is_movable(analysis: &Analysis, symbol: SymbolId) -> bool {
    let ty = &analysis.program.symbol(symbol).ty;
    (ty.is_integer() || ty.is_float()) && !ty.qualifiers.volatile
}

fn is_short(analysis: &Analysis, plan: &Plan) -> bool {
    let program = analysis.program;
    plan.shared_loop().is_some_and(|shared| {
        let total = loops::fixed_count(program, shared);
        total.is_some_and(|total| total <= SHORT_LOOP) && !program.repeats(shared.body)
    })
}

struct Split<'a> {
    analysis: &'a Analysis<'a>,
    region: &'a Region,
    teams: Option<&'a Construct>,
    /// Each loop that names one of these gets its own.
    temporaries: Vec<SymbolId>,
    /// The variables that the region uses as loop counters and nothing else.
    counters: FxHashSet<SymbolId>,
    /// The team's variables: its copies that change, and those that its sequential code declares.
    own: IndexSet<SymbolId>,
    on_device: IndexSet<SymbolId>,
    /// The variables that the host's statements or launches name.
    needed: FxHashSet<SymbolId>,
    /// The control flow around the statement at hand.
    headers: Vec<Node>,
}

impl Split<'_> {
    fn contents(&mut self, stmt: StmtId) -> Result<Vec<HostStep>, Refusal> {
        match &self.analysis.program.ast.stmt(stmt).kind {
            StmtKind::Block(items) => self.items(items),
            _ => self.items(&[stmt]),
        }
    }

    fn items(&mut self, items: &[StmtId]) -> Result<Vec<HostStep>, Refusal> {
        let program = self.analysis.program;
        let mut steps = Vec::new();
        for (position, &item) in items.iter().enumerate() {
            let StmtKind::Declaration(declaration) = program.ast.stmt(item).kind else {
                steps.extend(self.statement(item)?);
                continue;
            };
            let mut declared = self.declared(declaration)?;
            let mut placed = Vec::new();
            if self.runs_on_host(Node::Stmt(item)) {
                steps.push(HostStep::Statement(item));
            } else {
                self.on_device.extend(&declared);
                steps.push(HostStep::Declare(declared.clone()));
                placed.push(self.serial_part(item)?);
            }
            declared.retain(|symbol| self.on_device.contains(symbol));
            if !declared.is_empty() {
                let rest = &items[position + 1..];
                if rest.iter().any(|&later| !jumps::crossing(program, later).is_empty()) {
                    return Err(format!("a jump leaves the block of `{}`", program.name(declared[0])));
                }
                placed.extend(self.items(rest)?);
                steps.push(HostStep::Place(declared, placed));
                break;
            }
        }
        Ok(steps)
    }

    fn declared(&mut self, declaration: DeclarationId) -> Result<Vec<SymbolId>, Refusal> {
        let program = self.analysis.program;
        let symbols: Vec<SymbolId> = program.declared_by(declaration).map(|(symbol, _)| symbol).collect();
        let is_automatic = |&symbol: &SymbolId| program.is_variable(symbol) && !program.is_static(symbol);
        let written = &program.ast.declarations[declaration];
        if !matches!(written.base, TypeSpecifier::Keywords(_) | TypeSpecifier::Typedef(_))
            || written.storage.is_some()
            || !symbols.iter().all(is_automatic)
        {
            return Err("the sequential code declares more than plain variables".into());
        }
        self.own.extend(&symbols);
        Ok(symbols)
    }

    fn statement(&mut self, stmt: StmtId) -> Result<Vec<HostStep>, Refusal> {
        let (analysis, program) = (self.analysis, self.analysis.program);
        let tokens = program.ast.stmt(stmt).tokens;
        let before = |body: StmtId| TokenRange::new(tokens.start, program.ast.stmt(body).tokens.start);
        if !has_parts(analysis, self.teams, stmt) {
            return Ok(vec![match program.ast.stmt(stmt).kind {
                StmtKind::Empty => return Ok(Vec::new()),
                _ if self.runs_on_host(Node::Stmt(stmt)) => HostStep::Statement(stmt),
                _ if jumps::crossing(program, stmt).is_empty() => self.serial_part(stmt)?,
                _ => return Err("the control flow needs the device's data".into()),
            }]);
        }
        let (header, branches) = match program.ast.stmt(stmt).kind {
            StmtKind::Block(_) => (Vec::new(), vec![(TokenRange::default(), stmt)]),
            StmtKind::For { .. } | StmtKind::While { .. } if self.teams.is_some() => {
                return Err("a loop around `distribute` needs no wait, and so takes only one launch as it is".into());
            }
            StmtKind::For { init, condition, step, body } => {
                if let StmtKind::Declaration(declaration) = program.ast.stmt(init).kind {
                    self.declared(declaration)?;
                }
                let parts = [Some(Node::Stmt(init)), condition.map(Node::Expr), step.map(Node::Expr)];
                (parts.into_iter().flatten().collect(), vec![(before(body), body)])
            }
            StmtKind::While { condition, body } => (vec![Node::Expr(condition)], vec![(before(body), body)]),
            StmtKind::If { condition, then, otherwise } => {
                let keyword = TokenRange::single(program.ast.stmt(then).tokens.end);
                let branches = [(before(then), then)].into_iter().chain(otherwise.map(|body| (keyword, body)));
                (vec![Node::Expr(condition)], branches.collect())
            }
            _ => return Ok(vec![self.parallel_loop(stmt)?]),
        };
        Pass::Unnest.require(self.obstacle(&header))?;
        let outer = self.headers.len();
        self.headers.extend(header);
        let steps =
            branches.into_iter().map(|(head, body)| Ok(HostStep::Control(head, self.contents(body)?))).collect();
        self.headers.truncate(outer);
        steps
    }

    /// What keeps the control flow around parallel loops on the device.
    fn obstacle(&mut self, header: &[Node]) -> Option<Refusal> {
        (!header.iter().all(|&node| self.runs_on_host(node))).then(|| "the control flow needs the device's data".into())
    }

    fn parallel_loop(&mut self, stmt: StmtId) -> Result<HostStep, Refusal> {
        let (mut spine, mut body) = (Vec::<Construct>::new(), stmt);
        while let Some(combined) = self.analysis.constructs.get(&self.analysis.program.sole(body))
            && let Some(inner) = combined.body
            && spine.last().is_none_or(|last| matches!(last.kind, Kind::Parallel { .. }))
        {
            spine.extend(combined.constructs.iter().cloned());
            body = inner;
        }
        match (self.teams, &spine[..]) {
            (Some(teams), [.., last]) if teams::is_distributed(last) => {
                spine.insert(0, teams::around(self.analysis, teams, stmt))
            }
            (None, [Construct { kind: Kind::Parallel { .. }, .. }, Construct { kind: Kind::Loop(shared), .. }])
                if shared.threads.is_some() => {}
            _ => return Err("a parallel part is not a plain `parallel for`".into()),
        }
        if let Some(last) = spine.last_mut() {
            let named = self.temporaries.iter().filter(|&&it| self.analysis.program.mentions(Node::Stmt(stmt), it));
            last.privates.extend(named.copied().map(Private::plain));
            last.nowait = true;
        }
        Ok(self.part(stmt, spine, body))
    }

    fn serial_part(&mut self, stmt: StmtId) -> Result<HostStep, Refusal> {
        match self.teams {
            Some(_) => Err("each team runs code that needs the device's data".into()),
            None => Ok(self.part(stmt, Vec::new(), stmt)),
        }
    }

    /// Whether it computes only with numbers that the host has.
    fn runs_on_host(&mut self, root: Node) -> bool {
        let program = self.analysis.program;
        let tokens = program.ast.tokens(root);
        let is_hosts = |symbol: SymbolId| {
            let is_value = |capture: &Capture| capture.symbol == symbol && capture.passing == Passing::Value;
            let is_inner = tokens.holds(program.symbol(symbol).token) && !program.is_static(symbol);
            is_movable(self.analysis, symbol)
                && !self.on_device.contains(&symbol)
                && (is_inner || self.own.contains(&symbol) || self.region.captures.iter().any(is_value))
        };
        let is_in_a_copy = |expr| {
            program.ty(expr).is_arithmetic() && program.path_root(expr).is_some_and(|it| self.region.has_fixed_copy(it))
        };
        let mut runs = true;
        program.ast.walk(root, &mut |node| {
            if matches!(node, Node::Expr(expr) if matches!(program.kind(expr), ExprKind::Member { .. }) && is_in_a_copy(expr)) {
                return false;
            }
            runs &= match node {
                Node::Directive(_) => false,
                Node::Declaration(_) => true,
                Node::Stmt(stmt) => !matches!(program.ast.stmt(stmt).kind, StmtKind::Goto(_) | StmtKind::Label { .. }),
                Node::Expr(expr) => {
                    program.ty(expr).is_arithmetic()
                        && program.variable(expr).is_none_or(is_hosts)
                        && !matches!(program.kind(expr), ExprKind::Call { .. })
                }
            };
            runs
        });
        if runs {
            self.needed.extend(self.analysis.uses(root).keys());
        }
        runs
    }

    /// The statement as a region, under the `target` of the whole.
    fn part(&mut self, stmt: StmtId, mut inner: Vec<Construct>, body: StmtId) -> HostStep {
        let (program, whole) = (self.analysis.program, self.region);
        let tokens = program.ast.stmt(stmt).tokens;
        let mut uses: Uses = self.analysis.uses_of(&inner, Some(body));
        uses.retain(|&symbol, _| !tokens.holds(program.symbol(symbol).token));
        if let StmtKind::Declaration(declaration) = program.ast.stmt(stmt).kind {
            let stored = Use { first: tokens, store: Some(tokens), ..Use::default() };
            uses.extend(program.declared_by(declaration).map(|(symbol, _)| (symbol, stored.clone())));
        }
        let is_scratch = |symbol: &SymbolId| {
            self.own.contains(symbol)
                && self.counters.contains(symbol)
                && uses.get(symbol).is_some_and(|used| !used.in_parallel)
                && !self.headers.iter().any(|&header| program.mentions(header, *symbol))
        };
        let mut scratch: Vec<SymbolId> = mere_counters(program, stmt).into_iter().filter(is_scratch).collect();
        scratch.sort_by_key(|&symbol| program.symbol(symbol).token);
        uses.retain(|symbol, _| !scratch.contains(symbol));
        uses.sort_by_key(|&symbol, _| program.symbol(symbol).token);

        let mut captures = Vec::new();
        for (symbol, used) in uses {
            self.needed.insert(symbol);
            self.on_device.extend((self.own.contains(&symbol) && used.may_change()).then_some(symbol));
            let (passing, map) = match whole.captures.iter().find(|capture| capture.symbol == symbol) {
                _ if self.on_device.contains(&symbol) => (Passing::Mapped, None),
                Some(capture) => (capture.passing, capture.map),
                None => (Passing::Value, None),
            };
            captures.push(Capture { symbol, passing, map, used });
        }
        let mut target = Construct { privates: Vec::new(), ..whole.spine[0].clone() };
        let owner = inner.first_mut().filter(|_| self.teams.is_some()).unwrap_or(&mut target);
        owner.privates.extend(scratch.into_iter().map(Private::plain));
        let (data, spine) = (Data { stmt, ..whole.data.clone() }, [vec![target], inner].concat());
        HostStep::Launch(Box::new(Region {
            data,
            spine,
            body,
            thread_limit: whole.thread_limit,
            captures,
            fused: Vec::new(),
        }))
    }
}
