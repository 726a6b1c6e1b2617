//! The part of Relax for the clauses that count teams and threads.

use crate::ir::code::Value;
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::lower::host_values::Host;
use crate::lower::launch::{constructs_in, may_pack};
use crate::offload::Analysis;
use crate::offload::construct::Kind;
use crate::optimize::pass::{Pass, Refusal};
use crate::optimize::{Settings, loops};
use crate::syntax::ast::{BinaryOp, ExprId};
use crate::syntax::directive::Leaf;

/// With several threads, the program cannot count on the order of the iterations. Other passes may then share out
/// inner loops, or give a thread the loads of several iterations at once.
pub fn free_grid<'a>(analysis: &'a Analysis<'a>, plan: &mut Plan<'a>, settings: Settings) -> Option<&'static str> {
    let (program, host, shared) = (analysis.program, loops::host(analysis, plan), loops::spread(plan)?);
    let Kind::Teams { num_teams: Some(teams), thread_limit } = plan.teams()?.kind else { return None };
    let Kind::Parallel { num_threads, .. } = plan.parallel()?.kind else { return None };
    let bounds = [thread_limit, plan.thread_limit, num_threads].into_iter().flatten();
    let gains = program.repeats(shared.body) || settings.is_cuda_like;
    let suits =
        shared.threads.is_some() && gains && !has_carried_copy(analysis, plan) && program.folded(teams) != Some(1);
    plan.checks.extend(are_several(host, bounds).filter(|_| suits)?);
    plan.is_grid_free = true;
    Some("`num_teams` gives only the size of the grid")
}

fn has_carried_copy(analysis: &Analysis, plan: &Plan) -> bool {
    let body = plan.shared_loop().map_or(plan.body, |shared| shared.body);
    analysis.carries_a_value(body, |variable| plan.privates().any(|it| it.first && it.symbol == variable))
}

/// The checks that these clauses each ask for more than one team or thread. None if the launch cannot tell.
fn are_several(host: Host, counts: impl IntoIterator<Item = ExprId>) -> Option<Vec<Check>> {
    let (program, mut checks) = (host.program, Vec::new());
    for count in counts.into_iter().filter(|&count| program.folded(count) <= Some(1)) {
        let mut directives = host.region.data.directives.iter().map(|&it| &program.ast.directives[it]);
        let is_known = host.knows(count) || directives.any(|it| it.tokens.contains(program.at(count)));
        (program.folded(count).is_none() && program.is_pure(count) && is_known).then_some(())?;
        checks.push(Check::Holds(Value::unchanged(count).binary(BinaryOp::Greater, Value::Int(1))));
    }
    Some(checks)
}

/// For a `distribute` whose clauses, or those of its `parallel for` loops, say how many teams and threads there are: a
/// plan in which they only give the size of the grid and bound that of a block. It serves if a pass then reshapes it.
pub fn of_teams<'a>(analysis: &'a Analysis<'a>, plan: &Plan<'a>) -> Option<Plan<'a>> {
    let (program, host) = (analysis.program, loops::host(analysis, plan));
    loops::spread(plan).filter(|shared| shared.threads.is_none() && plan.parallel().is_none())?;
    let Kind::Teams { num_teams, .. } = plan.teams()?.kind else { return None };
    let (mut counts, mut conditions) = (Vec::new(), Vec::new());
    for construct in constructs_in(analysis, plan.body) {
        if let Kind::Parallel { num_threads, condition } = construct.kind {
            counts.extend(num_threads);
            conditions.extend(condition);
        }
    }
    (num_teams.is_some() || !counts.is_empty() || !conditions.is_empty()).then_some(())?;
    let is_noticed = !may_pack(analysis, plan) || num_teams.is_some() && has_carried_copy(analysis, plan);
    Pass::Relax.require(is_noticed.then(Refusal::new)).ok()?;
    let mut plan = Plan { is_grid_free: num_teams.is_some(), are_threads_free: true, ..plan.clone() };
    plan.checks.extend(are_several(host, num_teams.into_iter().chain(counts.first().copied()))?);
    for condition in conditions.into_iter().filter(|&it| program.folded(it).is_none_or(|value| value == 0)) {
        plan.checks.push(host.knows(condition).then(|| Check::Holds(Value::unchanged(condition)))?);
    }
    bound_threads(analysis, &mut plan);
    if let Some(&count) = counts.first() {
        counts.iter().all(|&other| host.knows(other) && program.alike(other, count)).then_some(())?;
        plan.block_limit = match plan.block_limit.filter(|&limit| !program.alike(limit, count)) {
            Some(limit) if program.folded(limit)? < program.folded(count)? => Some(limit),
            _ => Some(count),
        };
    }
    plan.remarks.push(Pass::Relax.made("the clauses on teams and threads only give the grid, and bound a block"));
    Some(plan)
}

/// With the order of the iterations left open, the program cannot count on the number of threads either.
pub fn bound_threads<'a>(analysis: &'a Analysis<'a>, plan: &mut Plan<'a>) -> Option<&'static str> {
    let (program, host) = (analysis.program, loops::host(analysis, plan));
    let Kind::Teams { num_teams, thread_limit } = plan.teams()?.kind else { return None };
    (num_teams.is_none() || plan.is_grid_free).then_some(())?;
    let num_threads = plan.parallel().and_then(|parallel| match parallel.kind {
        Kind::Parallel { num_threads, .. } => {
            Some((num_threads?, program.ast.directives[parallel.directive].has(Leaf::Target)))
        }
        _ => None,
    });
    let limit = thread_limit.or(plan.thread_limit);
    // Checks evaluate them again.
    let can_move = limit.is_none_or(|limit| program.is_pure(limit))
        && num_threads.is_none_or(|(count, is_hosts)| {
            program.is_pure(count) && (is_hosts || host.knows(count)) && program.folded(count) != Some(1)
        });
    if !can_move || limit.is_none() && num_threads.is_none() {
        return None;
    }
    (plan.thread_limit, plan.block_limit, plan.block_size) = (None, limit, num_threads.map(|(count, _)| count));
    let outermost = plan.parallel().map(|parallel| parallel.directive);
    for construct in &mut plan.spine {
        match &mut construct.kind {
            Kind::Teams { thread_limit, .. } => *thread_limit = None,
            Kind::Parallel { num_threads, .. } if Some(construct.directive) == outermost => *num_threads = None,
            _ => {}
        }
    }
    Some("the clauses on threads only bound the size of a block")
}
