//! Fit: a team whose parallel loops have constant lengths gets a block of a constant size, and those loops then lose
//! their headers.
//!
//! ```c
//! #pragma omp parallel for                      const int t = threadIdx.x;
//! for (int t = 0; t < 64; t++) s[t] = u[t];     s[t] = u[t];
//! ```
//!
//! Each thread runs the iteration that it would run anyway.

use super::loops::WARP;
use super::pass::Pass;
use super::{Settings, loops};
use crate::ir::Mapping;
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::lower::host_values::forks_in_callees;
use crate::lower::launch::constructs_in;
use crate::offload::Analysis;
use crate::offload::calls::sets_thread_count;
use crate::offload::construct::Kind;
use indexmap::IndexSet;

/// No device has more in a block.
const MOST_THREADS: i128 = 1024;

pub fn run(analysis: &Analysis, plan: &mut Plan, settings: Settings) -> Option<()> {
    let program = analysis.program;
    let Kind::Teams { thread_limit, .. } = plan.teams().filter(|_| settings.is_cuda_like && plan.grid.is_none())?.kind
    else {
        return None;
    };
    let constructs = plan.spine.iter().chain(constructs_in(analysis, plan.body));
    let (mut lengths, mut sizes) = (Vec::new(), IndexSet::new());
    for construct in constructs {
        match &construct.kind {
            Kind::Loop(shared) if shared.threads.is_some() => {
                lengths.push(loops::fixed_count(program, shared).filter(|_| shared.teams.is_none()))
            }
            &Kind::Parallel { num_threads, condition: None } => {
                _ = sizes.insert(num_threads.map(|count| program.folded(count)))
            }
            Kind::Parallel { .. } => return None,
            _ => {}
        }
    }
    let (shortest, longest) =
        (*lengths.iter().flatten().min()?, *lengths.iter().flatten().max().filter(|&&it| it > 1)?);
    let is_plain = !lengths.contains(&None) && !analysis.effects_of(&plan.spine, Some(plan.body)).observes_threads;
    let enough = Some((longest + WARP - 1) / WARP * WARP).filter(|_| is_plain);
    let limit = thread_limit.or(plan.thread_limit).or(plan.block_limit).map(|limit| program.folded(limit));
    let size = match (Vec::from_iter(sizes).as_slice(), limit) {
        _ if forks_in_callees(analysis, plan.body)
            || sets_thread_count(program, plan.body)
            || plan.block_size.is_some() =>
        {
            None
        }
        (&[Some(count)], limit) => count.zip(limit.unwrap_or(count)).map(|(count, limit)| count.min(limit)),
        (&[None], Some(limit)) => limit.map(|limit| limit.min(enough.unwrap_or(limit))),
        (&[None], None) => Some(enough.filter(|&size| size <= Mapping::THREADS)?),
        _ => None,
    };
    let Some(size) = size else {
        plan.remarks.push(Pass::Fit.refused("the number of threads is not a constant"));
        return None;
    };
    plan.team_size = Some(Some(size).filter(|size| (shortest.max(2)..=MOST_THREADS).contains(size))?);
    plan.checks.push(Check::Fits(size));
    plan.remarks
        .push(Pass::Fit.made(format!("a team has {size} threads, so a loop of up to that length needs no header")));
    Some(())
}
