//! Widen: by the book, `target` and `parallel for` with no `teams` is one team. If nothing could
//! tell the difference, the loop gets the whole grid.
//!
//! ```c
//! #pragma omp target                    #pragma omp target teams reduction(+: sum)
//! #pragma omp parallel for \            #pragma omp distribute parallel for \
//!     reduction(+: sum)                     reduction(+: sum)
//! ```

use super::pass::{Pass, Refusal};
use crate::ir::plan::Plan;
use crate::offload::construct::{Construct, Kind, Last, Private, Schedule};
use crate::offload::{Analysis, Passing};
use crate::syntax::walk::Node;

pub fn run(analysis: &Analysis, plan: &mut Plan) {
    let (None, Some(parallel), Some(shared)) = (plan.teams(), plan.parallel(), plan.shared_loop()) else { return };
    if shared.threads.is_none() {
        return;
    }
    if let Err(reason) = Pass::Widen.require(obstacle(analysis, plan)) {
        return plan.remarks.push(Pass::Widen.refused(reason));
    }
    let mut privates: Vec<Private> = Vec::new();
    for private in plan.spine.iter().flat_map(|construct| &construct.privates) {
        if private.reduction.is_some() && privates.iter().all(|known| known.symbol != private.symbol) {
            privates.push(private.clone());
        }
    }
    let teams = Construct { kind: Kind::Teams { num_teams: None, thread_limit: None }, privates, ..parallel.clone() };
    plan.spine.insert(plan.spine.len() - 2, teams);
    if let Some(Construct { kind: Kind::Loop(shared), .. }) = plan.spine.last_mut() {
        shared.teams = Some(Schedule::Free);
    }
    plan.remarks.push(Pass::Widen.made("the loop is spread over the whole grid, not one team"));
}

/// What would show that there is more than one team.
pub fn obstacle(analysis: &Analysis, plan: &Plan) -> Option<Refusal> {
    let (parallel, shared) = (plan.parallel()?, plan.shared_loop()?);
    let program = analysis.program;
    let effects = analysis.effects(Node::Stmt(plan.body));
    let reason = match parallel.kind {
        _ if plan.spine.iter().filter(|each| matches!(each.kind, Kind::Parallel { .. })).count() > 1 => {
            "the `parallel` is nested"
        }
        Kind::Parallel { num_threads: Some(_), .. } => "`num_threads` fixes the number of threads",
        Kind::Parallel { condition: Some(_), .. } => "`if` may ask for one thread",
        _ if plan.thread_limit.is_some() => "`thread_limit` bounds the number of threads",
        // Chunks stay whole on any number of threads.
        _ if !matches!(shared.threads, Some(Schedule::Chunks(size)) if program.is_pure(size))
            && shared.threads != Some(Schedule::Free) =>
        {
            "the loop has a schedule of its own"
        }
        _ if shared.ordered || shared.sequential => "the iterations must keep their order",
        _ if effects.observes_threads || effects.observes_teams => {
            "the loop, or a function that it calls, may ask for its thread or team"
        }
        _ if effects.gathers || effects.excludes => "the loop, or a function that it calls, may wait for other threads",
        _ if plan.privates().any(|private| private.linear.is_some() || private.first && private.last != Last::No) => {
            "a variable is copied both in and out"
        }
        _ => {
            let uses = analysis.uses_of(&plan.spine[plan.spine.len() - 2..], Some(plan.body));
            let is_teams_own = |symbol| {
                let capture = plan.region.capture(symbol);
                let is_inside = program.ast.stmt(plan.body).tokens.holds(program.symbol(symbol).token);
                capture.map_or(!is_inside, |capture| capture.passing == Passing::Value)
            };
            let (&symbol, _) = uses.iter().find(|&(&symbol, used)| used.may_change() && is_teams_own(symbol))?;
            return Some(format!("the threads may write `{}`, which belongs to the team", program.name(symbol)));
        }
    };
    Some(reason.into())
}
