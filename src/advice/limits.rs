//! The limits that follow from how a kernel's threads share its work.

use super::long_loops::{LongLoop, LongLoops};
use super::threads::num_teams;
use super::{Limit, Subject};
use crate::analysis::loops::first_token;
use crate::ir::code::Value;
use crate::ir::launch::Work;
use crate::ir::{self, Mapping};
use crate::offload::construct::{Combiner, Kind};
use crate::optimize::{self, Pass};
use crate::syntax::walk::Node;

/// One thread, and one team, run this many simple iterations in the time of a few launches.
const LONG_FOR_A_THREAD: i128 = 1024;
const LONG_FOR_A_TEAM: i128 = 16_384;
/// About so many threads hide the delay of a large card's memory.
const ENOUGH_THREADS: i128 = 100_000;
/// A shorter loop cannot give work to each thread of the smallest efficient block.
const SHORT_LOOP: i128 = 64;

/// A long loop on one thread or one team.
pub fn idle_device(subject: &Subject, long_loops: &mut LongLoops) -> Option<Limit> {
    const SHARE: &str =
        "if its iterations are independent, give it a `target teams distribute parallel for` of its own";
    let (program, plan) = (subject.program, subject.plan);
    let is_in_order = plan.shared_loop().is_some_and(|shared| shared.ordered || shared.sequential);
    let (who, least, change) = match subject.launch.work {
        Work::OneThread | Work::OneTeam(_) if is_in_order => (
            "one thread at a time",
            LONG_FOR_A_THREAD,
            "move the work that needs no order into a `target teams distribute parallel for` of its own",
        ),
        Work::OneThread => ("one thread", LONG_FOR_A_THREAD, SHARE),
        Work::OneTeam(_) => ("one team", LONG_FOR_A_TEAM, SHARE),
        _ if program.folded(num_teams(subject)?) == Some(1) => ("one team", LONG_FOR_A_TEAM, "remove `num_teams`"),
        _ => return None,
    };
    let LongLoop { header, .. } = long_loops.longest(Node::Stmt(plan.body)).filter(|it| it.iterations > least)?;
    Some(Limit {
        at: first_token(program, header.stmt),
        title: format!("the loop over `{}` runs on {who}", program.name(header.counter)),
        change: change.into(),
        passes: &[Pass::Relax, Pass::Widen, Pass::Unnest],
    })
}

/// Teams that use one thread each, or a few.
pub fn idle_lanes(subject: &Subject) -> Option<Limit> {
    let Work::Teams(_, threads) = &subject.launch.work else { return None };
    let plan = subject.plan;
    let (title, change) = match threads {
        _ if plan.grid.is_some() || plan.shared_loop().is_none() => return None,
        _ if !subject.analysis.effects_of(&plan.spine, Some(plan.body)).forks => {
            ("each team uses one thread".into(), "write `distribute parallel for` in place of `distribute`")
        }
        Some(Value::Int(count @ ..SHORT_LOOP)) => (
            format!("each team has work for only {count} threads"),
            "join the two loops in one `distribute parallel for collapse(2)`",
        ),
        _ => return None,
    };
    Some(Limit { at: subject.directive(), title, change: change.into(), passes: &[Pass::Pack] })
}

/// `critical`, locks, and reductions that are combined under a lock.
pub fn locks(subject: &Subject) -> Option<Limit> {
    let (analysis, program, plan) = (subject.analysis, subject.program, subject.plan);
    if matches!(subject.launch.work, Work::OneThread) {
        return None;
    }
    let mut reductions =
        plan.privates().filter(|it| !plan.folded.contains(&it.symbol)).filter_map(|it| it.reduction.as_ref());
    if reductions.any(|reduction| !matches!(reduction.combiner, Combiner::Builtin(_))) {
        return Some(Limit {
            at: subject.directive(),
            title: "a declared reduction is combined under a lock".into(),
            change: "reduce scalars with the built-in operators, if they can express it".into(),
            passes: &[],
        });
    }
    let (mut at, is_exclusive) = (None, |node| analysis.effects(node).excludes);
    program.ast.walk(Node::Stmt(plan.body), &mut |node| {
        // The walk narrows down to the first innermost statement that takes a lock.
        let Node::Stmt(stmt) = node else { return false };
        let tokens = program.ast.stmt(stmt).tokens;
        let is_closer = at.is_none_or(|known| program.ast.stmt(known).tokens.contains(tokens)) && is_exclusive(node);
        at = if is_closer { Some(stmt) } else { at };
        is_closer
    });
    Some(Limit {
        at: first_token(program, at?),
        title: "threads take turns at a lock".into(),
        change: "use `reduction` or `atomic`, if either can express the update".into(),
        passes: &[],
    })
}

/// A clause that keeps the passes away from a nest.
pub fn fixed_schedule(subject: &Subject) -> Option<Limit> {
    let plan = subject.plan;
    let shared = plan.shared_loop().filter(|shared| shared.teams.is_some() && shared.threads.is_some())?;
    let reason = optimize::fixed_schedule(plan, &plan.spine).filter(|_| subject.program.repeats(shared.body))?;
    let clause = plan.spine.iter().find_map(|construct| match construct.kind {
        Kind::Teams { num_teams, thread_limit } => num_teams.or(thread_limit),
        Kind::Parallel { num_threads, condition } => num_threads.or(condition),
        _ => None,
    });
    Some(Limit {
        at: clause.map_or(subject.directive(), |expr| subject.program.at(expr)),
        title: format!("inner loops stay as they are written, since {reason}"),
        change: "remove the clause, so that the translator may choose which thread runs what".into(),
        passes: &[Pass::Relax],
    })
}

/// A grid of one loop, which may be too small for the device, whose threads each run a long inner loop.
pub fn unshared_loop(subject: &Subject, long_loops: &mut LongLoops) -> Option<Limit> {
    let (program, plan) = (subject.program, subject.plan);
    let grid = plan
        .grid
        .as_ref()
        .filter(|grid| !matches!(grid.mapping, Mapping::Lanes(_) | Mapping::Tiles(_) | Mapping::Windows(_)))?;
    let [axis] = plan.axes() else { return None };
    if optimize::constant_count(program, axis).is_some_and(|count| count >= ENOUGH_THREADS) {
        return None;
    }
    let statements = grid.body.iter().filter_map(ir::Node::stmt);
    let mut loops = statements.filter_map(|stmt| long_loops.longest(Node::Stmt(stmt)));
    let LongLoop { header, .. } = loops.find(|each| each.iterations >= SHORT_LOOP)?;
    let (outer, inner) = (program.name(axis.counter), program.name(header.counter));
    Some(Limit {
        at: first_token(program, header.stmt),
        title: format!(
            "one thread runs each loop over `{inner}`, so it takes many values of `{outer}` to fill the device"
        ),
        change: "if its iterations are independent, put `#pragma omp loop` on it, with a `reduction` for each sum"
            .into(),
        passes: &[Pass::Deepen, Pass::Lanes],
    })
}

/// Copies in each turn of a host loop.
pub fn copies(subject: &Subject) -> Option<Limit> {
    Some(Limit {
        at: subject.plan.remarks.iter().find(|remark| remark.pass == Pass::Hoist.name())?.at?,
        title: "each turn of the host's loop copies the arrays, unless they are on the device already".into(),
        change: "put `target data` around the loop, with `target update` for what the host uses in it".into(),
        passes: &[Pass::Hoist],
    })
}

/// A wait in each turn of a host loop, for which no result is the reason.
pub fn wait(subject: &Subject) -> Option<Limit> {
    let plan = subject.plan;
    if plan.region.data.nowait || plan.privates().any(|private| private.reduction.is_some()) {
        return None;
    }
    let at = plan.remarks.iter().find(|remark| remark.pass == Pass::Chain.name())?.at?;
    Some(Limit {
        at,
        title: "the host waits for the kernel in each turn of its loop".into(),
        change: "if the kernel is short, keep I/O, unknown calls and loads through pointers out of the loop".into(),
        passes: &[Pass::Chain],
    })
}
