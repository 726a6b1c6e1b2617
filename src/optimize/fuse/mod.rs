//! Fuse: neighbouring regions with the same iterations become one kernel, in which a thread does its iteration of each.
//!
//! ```c
//! #pragma omp target ...                      if (o2c_begin_fused(&region, maps, 2) && o2c_apart(&region, t, x, y)) {
//! for (i ...) t[i] = 2 * x[i];                  launch { t[i] = 2 * x[i]; y[i] += t[i]; }
//! #pragma omp target ...                      } else {
//! for (i ...) y[i] += t[i];                     the two regions
//!                                             }
//! ```
//!
//! Nothing orders the threads of a kernel. So where one region stores into an array that another touches, the two may
//! meet only in the same iteration.

mod merge;

use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::{Settings, Trace, axes, fold, loops, relax, restrict, widen};
use crate::analysis::accesses::{Access, Root};
use crate::analysis::evaluation::{range_of, summarize_fused};
use crate::analysis::jumps;
use crate::analysis::loops::CanonicalLoop;
use crate::ir::host::{HostPlan, HostSchedule, Point};
use crate::ir::launch::{Base, Check};
use crate::ir::plan::Plan;
use crate::ir::{self, Mapping};
use crate::offload::construct::Combiner;
use crate::offload::{Analysis, Passing, Region};
use crate::program::Program;
use crate::source::{TokenRange, TriviaKind};
use crate::syntax::ast::{StmtId, StmtKind};
use crate::syntax::walk::Node;
use rustc_hash::{FxHashMap, FxHashSet};

/// More would cost registers and parameters, for little gain.
const MOST_REGIONS: usize = 8;

/// `host_plans` has an entry for each of the analysis's regions.
pub fn run<'a>(
    analysis: &'a Analysis<'a>,
    host_plans: &mut [HostPlan<'a>],
    schedule: &HostSchedule,
    settings: Settings,
) {
    let program = analysis.program;
    let regions: FxHashMap<StmtId, usize> =
        analysis.regions.iter().enumerate().map(|(at, it)| (it.data.stmt, at)).collect();
    let points: FxHashSet<Point> = schedule.calls.iter().map(|&(point, _)| point).collect();
    let are_neighbours = |&first: &StmtId, &second: &StmtId| {
        regions.contains_key(&first)
            && regions.contains_key(&second)
            && !points.contains(&Point::After(first))
            && !points.contains(&Point::Before(second))
    };
    let blocks = program
        .ast
        .stmts
        .values()
        .filter_map(|it| if let StmtKind::Block(items) = &it.kind { Some(items) } else { None });
    for run in blocks.flat_map(|items| items.chunk_by(are_neighbours)).filter(|run| run.len() > 1) {
        let run: Vec<usize> = run.iter().map(|stmt| regions[stmt]).collect();
        let parts: Vec<_> = run.iter().map(|&at| part(analysis, &analysis.regions[at], settings)).collect();
        let mut first = 0;
        while first < run.len() {
            let (mut end, mut fused, mut refusal) = (first + 1, None, None);
            while end < run.len().min(first + MOST_REGIONS) && refusal.is_none() {
                match fuse(analysis, &parts[first..=end], settings) {
                    Ok(region) => (end, fused) = (end + 1, Some(region)),
                    Err(reason) => refusal = Some(reason),
                }
            }
            for &at in run[first..end].iter().filter(|_| fused.is_some()) {
                host_plans[at]
                    .remarks
                    .push(Pass::Fuse.made(format!("it is one of {} regions that run as one kernel", end - first)));
            }
            let refusal =
                refusal.map(|reason| Pass::Fuse.refused(format!("it stays apart from the next region: {reason}")));
            host_plans[run[end - 1]].remarks.extend(refusal);
            host_plans[run[first]].fused = fused;
            first = end;
        }
    }
}

fn fuse(analysis: &Analysis, parts: &[Result<Plan, Refusal>], settings: Settings) -> Result<Region, Refusal> {
    let parts = parts.iter().map(Result::as_ref).collect::<Result<Vec<&Plan>, _>>()?;
    let [first, .., last] = parts[..] else { return Err(Refusal::new()) };
    let (program, nest) = (analysis.program, Nest::without_tree(analysis, first, settings).ok_or("there is no loop")?);
    let is_same = |(ours, theirs)| has_same_iterations(&nest, ours, theirs);
    let is_alike = first.axes().len() == last.axes().len() && first.axes().iter().zip(last.axes()).all(is_same);
    let tokens = TokenRange::new(first.region.tokens(program).start + 1, last.region.tokens(program).end);
    let mut trivia = tokens.ids().flat_map(|token| program.source.trivia_before(token));
    if !is_alike {
        return Err("the loops have other iterations".into());
    } else if trivia.any(|each| !matches!(each.kind, TriviaKind::Blank | TriviaKind::Trailing)) {
        return Err("a line for the preprocessor lies in or between them".into());
    }
    let region = merge::regions(analysis, &parts)?;
    plan(analysis, &region, settings)?;
    Ok(region)
}

/// The region's plan with its loop spread over the grid, if that loop could share a kernel.
fn part<'a>(analysis: &'a Analysis<'a>, region: &'a Region, settings: Settings) -> Result<Plan<'a>, Refusal> {
    let (program, data, mut plan) = (analysis.program, &region.data, Plan::of(region));
    let is_chosen = analysis.choices.metadirectives.iter().any(|meta| meta.stmt == data.stmt);
    if data.nowait
        || data.follows_all
        || !data.dependences.is_empty()
        || data.condition.is_some()
        || data.device.is_some()
        || is_chosen
    {
        return Err("a region has `if`, `device`, `nowait` or `depend`, or comes from a metadirective".into());
    }
    relax::run(analysis, &mut plan, settings);
    widen::run(analysis, &mut plan);
    let shared = loops::spread(&plan).filter(|shared| shared.threads.is_some() && plan.checks.is_empty());
    let body = shared.ok_or("a region is not one loop that all threads share")?.body;
    loops::fixed_schedule(&plan, &plan.spine).map_or(Ok(()), Err)?;
    let nest = Nest::without_tree(analysis, &plan, settings).ok_or("there is no loop")?;
    nest.summary.opaque.first().map_or(Ok(()), |opaque| Err(opaque.reason.clone()))?;
    let is_number = |variable| {
        matches!(nest.reduction(variable), Some(Combiner::Builtin(_))) && program.symbol(variable).ty.is_arithmetic()
    };
    let reason = match () {
        _ if !axes::are_known(&nest, plan.axes()) => "a loop's bounds are not known at the launch",
        _ if data.directives.iter().any(|&id| program.any_expr(Node::Directive(id), |expr| !program.is_pure(expr))) => {
            "a clause has side effects"
        }
        _ if !nest.reduced().all(is_number) => "a loop reduces something other than a number",
        _ if plan.axes().iter().any(|axis| nest.uses.get(&axis.counter).is_some_and(|used| used.may_change())) => {
            "a loop takes its counter's address"
        }
        _ if !jumps::crossing(program, body).is_empty() || !has_plain_locals(analysis, body) => {
            "a loop has `continue`, a label, or a variable that is not a plain scalar"
        }
        _ if nest.summary.accesses.iter().any(|it| matches!(it.place.root, Root::Indirect(_))) => {
            "a loop follows a stored pointer"
        }
        _ if super::versions(analysis, Plan::of(region), settings, &Trace::new(program, None))
            .iter()
            .any(is_reshaped) =>
        {
            "another pass gains more on one of the loops"
        }
        _ => return Ok(plan),
    };
    Err(reason.into())
}

/// Whether a pass does more for the loop than to keep several loads on their way, as the fused kernel does too.
fn is_reshaped(plan: &Plan) -> bool {
    let is_plain = |mapping: &Mapping| match mapping {
        Mapping::Columns(coarsened) => coarsened.columns.iter().all(|column| column.len() == 1),
        Mapping::Flat | Mapping::Strided | Mapping::Exact | Mapping::Batched(_) | Mapping::Runs(_) => true,
        _ => false,
    };
    plan.grid.as_ref().is_none_or(|grid| grid.is_rewritten || !grid.bundles.is_empty() || !is_plain(&grid.mapping))
}

/// Whether all that the body declares can live in registers.
fn has_plain_locals(analysis: &Analysis, body: StmtId) -> bool {
    let (program, mut are_plain) = (analysis.program, true);
    let is_plain =
        |symbol| program.is_variable(symbol) && !program.is_static(symbol) && program.symbol(symbol).ty.is_scalar();
    program.ast.walk(Node::Stmt(body), &mut |node| {
        are_plain &= match node {
            Node::Stmt(stmt) => match program.ast.stmt(stmt).kind {
                StmtKind::Declaration(id) => {
                    program.declared_by(id).all(|(it, _)| is_plain(it) && !program.symbol(it).ty.is_variably_modified())
                }
                StmtKind::Label { .. } => false,
                _ => true,
            },
            _ => true,
        };
        are_plain
    });
    are_plain
}

fn has_same_iterations(nest: &Nest, ours: &CanonicalLoop, theirs: &CanonicalLoop) -> bool {
    let program = nest.program;
    let is_written_alike = (ours.test, ours.subtracts, ours.step.is_some())
        == (theirs.test, theirs.subtracts, theirs.step.is_some())
        && ours.expressions().zip(theirs.expressions()).all(|(a, b)| program.alike(a, b));
    let range = |each: &CanonicalLoop| {
        let is_dense = each.step.is_none_or(|step| program.folded(step).is_some_and(|it| it.abs() == 1));
        range_of(program, nest, each)
            .filter(|(_, summary)| is_dense && summary.terms.is_empty())
            .map(|(range, _)| range)
    };
    let are_same = is_written_alike || range(ours).is_some_and(|own| range(theirs) == Some(own));
    program.symbol(ours.counter).ty.same(&program.symbol(theirs.counter).ty)
        && ours.downward == theirs.downward
        && are_same
}

/// The kernel of a fused region, unless a dependence forbids it.
pub fn plan<'a>(analysis: &'a Analysis<'a>, region: &'a Region, settings: Settings) -> Result<Plan<'a>, Refusal> {
    let (program, mut plan) = (analysis.program, Plan { suffix: "_fused", ..Plan::of(region) });
    fold::run(analysis, &mut plan, settings);
    let mut nest = Nest::of(analysis, &mut plan, settings).ok_or("the loop has to stay as it is written")?;
    let nests: Vec<_> = region.fused.iter().map(|(_, shared)| (&shared.nest[..], shared.body)).collect();
    nest.summary = summarize_fused(program, &nest, &nests);
    nest.summary.opaque.first().map_or(Ok(()), |opaque| Err(opaque.reason.clone()))?;

    let part_of =
        |access: &Access| nests.iter().position(|&(_, body)| nest.tokens(body).contains(program.at(access.expr)));
    let is_shared = |access: &&Access| {
        let mut same = nest.summary.accesses.iter().filter(|other| other.place.root == access.place.root);
        same.any(|other| part_of(other) != part_of(access))
    };
    for (position, &axis) in nest.axes.iter().enumerate() {
        match nest.independence(
            &nest.summary,
            &nest.axes[..position],
            axis,
            nest.summary.accesses.iter().filter(is_shared),
        ) {
            Ok(assumptions) => nest.assume(&mut plan, assumptions),
            Err(reason) => Pass::Fuse.require(Some(reason))?,
        }
    }
    restrict::require(&nest, &mut plan)?;
    // Another region may reach a result through a pointer.
    let pointers =
        region.captures.iter().filter(|it| it.passing != Passing::Value && program.symbol(it.symbol).ty.is_pointer());
    let pointers: Vec<Base> = pointers.map(|capture| Base::Capture(capture.symbol)).collect();
    let results = region.captures.iter().filter(|it| nest.reduction(it.symbol).is_some());
    plan.checks.extend(
        results.filter(|_| !pointers.is_empty()).map(|it| Check::Apart(Base::Capture(it.symbol), pointers.clone())),
    );

    if let Some(grid) = &mut plan.grid {
        (grid.body, grid.is_rewritten) =
            (region.fused.iter().flat_map(|(whole, shared)| nodes(program, *whole, shared.body)).collect(), true);
        for (own, first) in nests.iter().flat_map(|&(own, _)| own.iter().zip(nests[0].0)) {
            let alias = (own.counter, first.counter);
            grid.aliases.extend((own.counter != first.counter && !grid.aliases.contains(&alias)).then_some(alias));
        }
    }
    axes::order(&nest, &mut plan);
    axes::run(&nest, &mut plan);
    Ok(Plan { remarks: Vec::new(), ..plan })
}

/// A region's body under its directive, which becomes a comment.
fn nodes(program: Program, whole: StmtId, body: StmtId) -> Vec<ir::Node> {
    let items = program.statements(body);
    let declares = items.iter().any(|&item| matches!(program.ast.stmt(item).kind, StmtKind::Declaration(_)));
    let statements: Vec<_> = items.into_iter().map(ir::Node::Statement).collect();
    let origin = ir::Node::Comments(program.ast.stmt(whole).tokens.start);
    [vec![origin], if declares { vec![ir::Node::Block(statements)] } else { statements }].concat()
}
