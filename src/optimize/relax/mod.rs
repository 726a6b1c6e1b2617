//! Relax: clauses that no program could tell from their absence stop standing in the way of other passes.
//!
//! Thread counts become bounds on a block's size, schedules become the translator's choice, and a `loop` that one
//! thread would run gets threads. An explicit `num_teams` keeps its grid, over whose threads
//! other passes may spread inner loops too.

mod counts;

use super::independence::assume_independent;
use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::{Settings, loops, temporaries, widen};
use crate::analysis::loops::CanonicalLoop;
use crate::ir::code::Value;
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::offload::Analysis;
use crate::offload::construct::{Construct, Kind, Last, Loop, Private, Schedule, Tiles};
use crate::offload::loops::{nest, rectangular_depth};
use crate::offload::transforms::check_own_counter;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind};
use crate::syntax::directive::{ClauseKind, Leaf, ScheduleKind, ValueClause};
use crate::syntax::walk::Node;
pub use counts::of_teams;
use counts::{bound_threads, free_grid};

pub fn run<'a>(analysis: &'a Analysis<'a>, plan: &mut Plan<'a>, settings: Settings) {
    drop_tiles(analysis, plan, settings);
    drop_negative_cases(analysis, plan);
    let Some(shared) =
        plan.shared_loop().filter(|shared| !shared.ordered && !shared.sequential && shared.tiles.is_none())
    else {
        return;
    };
    let effects = analysis.effects(Node::Stmt(shared.body));
    if Pass::Relax.require((effects.observes_threads || effects.observes_teams).then(Refusal::new)).is_err() {
        return;
    }
    if !effects.forks {
        privatize_temporaries(analysis, plan);
    }
    share_out_loop(analysis, plan, settings);
    let mut relaxed = plan.clone();
    let dropped = [
        drop_condition(analysis, &mut relaxed),
        free_grid(analysis, &mut relaxed, settings),
        bound_threads(analysis, &mut relaxed),
        free_schedules(analysis, &mut relaxed, settings),
    ];
    let dropped: Vec<&str> = dropped.into_iter().flatten().collect();
    // One team that stays one team has no use for checks.
    let is_futile =
        plan.teams().is_none() && !relaxed.checks.is_empty() && widen::obstacle(analysis, &relaxed).is_some();
    if !dropped.is_empty() && !is_futile {
        relaxed.remarks.push(Pass::Relax.made(dropped.join("; ")));
        *plan = relaxed;
    } else {
        plan.remarks = relaxed.remarks;
    }
}

/// One thread runs the iterations of a `tile` or an `unroll` in order, so those go only if they are proved independent.
/// The passes then choose tiles that suit the device.
fn drop_tiles<'a>(analysis: &'a Analysis<'a>, plan: &mut Plan<'a>, settings: Settings) -> Option<()> {
    let (program, shared) = (analysis.program, plan.shared_loop().filter(|it| !it.ordered && !it.sequential)?);
    let Tiles { loops, shared: depth, is_reversed: false } = shared.tiles.as_ref()? else { return None };
    let (nest, rest) = loops.split_at(*depth);
    let effects = analysis.effects(Node::Stmt(loops[0].0.stmt));
    // The tiles of one further loop follow each other in its own order.
    let is_plain = rest.len() <= 1
        && loops.is_sorted_by_key(|(each, _)| program.ast.stmt(each.stmt).tokens.start)
        && loops.iter().all(|(each, _)| check_own_counter(program, each).is_ok())
        && plan.privates().all(|it| it.last == Last::No && it.linear.is_none())
        && !(effects.observes_threads || effects.observes_teams || effects.has_directives);
    let (body, nest) = (nest.last().filter(|_| is_plain)?.0.body, nest.iter().map(|it| it.0.clone()).collect());
    let mut plain = plan.clone();
    *plain.shared_loop_mut()? = Loop { nest, body, tiles: None, ..shared.clone() };
    match assume_independent(&Nest::without_tree(analysis, &plain, settings)?, &mut plain, Pass::Relax, "tile") {
        Ok(()) => {
            plain.remarks.push(Pass::Relax.made("the iterations are shared out one by one, and not in tiles"));
            *plan = plain;
        }
        Err(reason) => plan.remarks.push(Pass::Relax.refused(reason)),
    }
    Some(())
}

/// A bound such as `n < 0 ? -n : n` keeps only its second branch, and the launch checks that. A value that is clamped
/// to zero is often negative, so that choice stays.
fn drop_negative_cases<'a>(analysis: &'a Analysis<'a>, plan: &mut Plan<'a>) {
    let (program, host, mut tested) = (analysis.program, loops::host(analysis, plan), Vec::<ExprId>::new());
    let axes = plan.shared_loop_mut().into_iter().flat_map(|shared| &mut shared.nest);
    for end in axes.flat_map(|axis| [&mut axis.start, &mut axis.bound]) {
        while let ExprKind::Conditional { condition, then: Some(negative), otherwise } = *program.bare(*end)
            && let ExprKind::Binary(BinaryOp::Less, value, zero) = *program.bare(condition)
            && program.folded(zero) == Some(0)
            && program.folded(negative) != Some(0)
            && program.ty(value).is_integer()
            && host.knows(value)
            && program.size_of(program.ty(otherwise)) <= program.size_of(program.ty(*end))
            && [otherwise, *end].iter().all(|&it| program.is_signed(program.ty(it)))
        {
            tested.extend(tested.iter().all(|&known| !program.alike(known, value)).then_some(value));
            *end = otherwise;
        }
    }
    let checks = tested.into_iter().map(|value| Value::unchanged(value).binary(BinaryOp::GreaterEqual, Value::Int(0)));
    plan.checks.extend(checks.map(Check::Holds));
}

fn privatize_temporaries(analysis: &Analysis, plan: &mut Plan) {
    let found = temporaries::of(analysis, plan.region);
    if let Some(last) = plan.spine.last_mut().filter(|last| !found.is_empty() && !last.kind.nest().is_empty()) {
        last.privates.extend(found.iter().copied().map(Private::plain));
        let names = loops::listed(found.iter().map(|&symbol| analysis.program.name(symbol)));
        plan.remarks.push(Pass::Relax.made(format!("each iteration has its own {names}, which it sets first")));
    }
}

/// `loop` promises that its iterations are independent, even where it binds to one thread. `simd` needs a proof.
fn share_out_loop<'a>(analysis: &'a Analysis<'a>, plan: &mut Plan<'a>, settings: Settings) -> Option<()> {
    let program = analysis.program;
    let [Construct { kind: Kind::Target, .. }, last @ Construct { kind: Kind::Loop(shared), .. }] = &plan.spine[..]
    else {
        return None;
    };
    let directive = Some(&program.ast.directives[last.directive]).filter(|_| shared.nest.is_empty())?;
    let name = if directive.has(Leaf::Loop) { "loop" } else { directive.has(Leaf::Simd).then_some("simd")? };
    let depth = directive.value(ValueClause::Collapse).map_or(Some(1), |count| program.folded(count))?;
    let mut loops: Vec<CanonicalLoop> = nest(program, shared.body, usize::try_from(depth).ok()?, name).ok()?;
    loops.truncate(rectangular_depth(program, &loops));
    if analysis.effects(Node::Stmt(shared.body)).forks || last.privates.iter().any(|private| private.last != Last::No) {
        return None;
    }
    let (reductions, privates) = last.privates.iter().cloned().partition(|private| private.reduction.is_some());
    let kind = Kind::Parallel { num_threads: None, condition: None };
    let mut widened = Plan {
        spine: vec![plan.spine[0].clone(), Construct { kind, privates: reductions, ..last.clone() }],
        ..plan.clone()
    };
    let shared = Loop { body: loops.last()?.body, nest: loops, threads: Some(Schedule::Free), ..shared.clone() };
    widened.spine.push(Construct { kind: Kind::Loop(shared), privates, nowait: true, ..last.clone() });
    let mut obstacle = widen::obstacle(analysis, &widened);
    if obstacle.is_none() && !directive.has(Leaf::Loop) {
        let nest = Nest::without_tree(analysis, &widened, settings)?;
        obstacle = assume_independent(&nest, &mut widened, Pass::Relax, "thread").err();
    }
    match obstacle {
        Some(reason) => plan.remarks.push(Pass::Relax.refused(reason)),
        None => {
            widened.remarks.push(Pass::Relax.made(format!("the iterations of `{name}` are shared among threads")));
            *plan = widened;
        }
    }
    Some(())
}

/// An `if` that also applies to `target` is true on the device. Any other is checked at the launch.
fn drop_condition<'a>(analysis: &'a Analysis<'a>, plan: &mut Plan<'a>) -> Option<&'static str> {
    let (host, on_device) = (loops::host(analysis, plan), plan.region.data.condition);
    let mut conditions = plan.spine.iter_mut().filter_map(|construct| match &mut construct.kind {
        Kind::Parallel { condition, .. } => Some(condition),
        _ => None,
    });
    let slot = conditions.next()?;
    let condition = slot.filter(|&it| Some(it) == on_device || host.knows(it) && host.program.folded(it) != Some(0))?;
    *slot = None;
    if Some(condition) != on_device && host.program.folded(condition).is_none() {
        plan.checks.push(Check::Holds(Value::unchanged(condition)));
    }
    Some("`if` is true wherever this kernel runs")
}

/// One thread runs a chunk's iterations in order, so chunks go only if those are proved independent.
fn free_schedules<'a>(analysis: &'a Analysis<'a>, plan: &mut Plan<'a>, settings: Settings) -> Option<&'static str> {
    let (program, shared) = (analysis.program, plan.shared_loop()?);
    let sets_threads = plan.spine.iter().any(|it| matches!(it.kind, Kind::Parallel { num_threads: Some(_), .. }));
    let is_scheduled = [shared.teams, shared.threads].into_iter().flatten().any(|schedule| schedule != Schedule::Free);
    if !is_scheduled || sets_threads || plan.privates().any(|private| private.first && private.last != Last::No) {
        return None;
    }
    let has_chunks = shared.threads.or(shared.teams).is_some_and(|it| it.has_chunks(program));
    let sizes = [shared.teams, shared.threads]
        .into_iter()
        .filter_map(|each| if let Some(Schedule::Chunks(size)) = each { Some(size) } else { None });
    if !sizes.into_iter().all(|size| program.is_pure(size)) {
        return None;
    }
    // With no `dist_schedule` a team may get any iterations, so these schedules ask for balance and promise no chunk.
    let balances = |kind: &ClauseKind| {
        matches!(kind, ClauseKind::Schedule { kind: ScheduleKind::Dynamic | ScheduleKind::Guided, .. })
    };
    let is_only_advice = shared.teams == Some(Schedule::Free)
        && plan.teams().is_some_and(|teams| matches!(teams.kind, Kind::Teams { num_teams: None, .. }))
        && program.ast.directives[plan.spine.last()?.directive].kinds().any(balances);
    if has_chunks
        && !is_only_advice
        && let Err(reason) =
            assume_independent(&Nest::without_tree(analysis, plan, settings)?, plan, Pass::Relax, "chunk")
    {
        plan.remarks.push(Pass::Relax.refused(reason));
        return None;
    }
    let shared = plan.shared_loop_mut()?;
    (shared.teams, shared.threads) = (shared.teams.map(|_| Schedule::Free), shared.threads.map(|_| Schedule::Free));
    Some("neighbouring threads take neighbouring iterations, whatever the schedule")
}
