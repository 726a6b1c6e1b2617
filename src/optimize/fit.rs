//! Fit: a team whose parallel loops have constant lengths gets a block of a constant size, and those loops then lose
//! their headers.
//!
//! ```c
//! #pragma omp parallel for                      const int t = threadIdx.x;
//! for (int t = 0; t < 64; t++) s[t] = u[t];     s[t] = u[t];
//! ```
//!
//! Each thread runs the iteration that it would run anyway.

use super::lanes::WARP;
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
    let longest = lengths.iter().flatten().copied().max().filter(|&count| count > 1)?;
    let limit = thread_limit.or(plan.thread_limit).or(plan.block_limit).map(|limit| program.folded(limit));
    let size = match (Vec::from_iter(sizes).as_slice(), limit) {
        (&[Some(Some(count))], None) | (&[None], Some(Some(count))) => Some(count),
        (&[Some(Some(count))], Some(Some(limit))) => Some(count.min(limit)),
        (&[None], None) if !lengths.contains(&None) => {
            Some((longest + WARP - 1) / WARP * WARP).filter(|&size| size <= Mapping::THREADS)
        }
        _ => None,
    };
    let in_callees = forks_in_callees(analysis, plan.body) || sets_thread_count(program, plan.body);
    let size =
        size.filter(|size| (longest..=MOST_THREADS).contains(size) && !in_callees && plan.block_size.is_none())?;
    plan.team_size = Some(size);
    plan.checks.push(Check::Fits(size));
    plan.remarks.push(
        Pass::Fit.made(format!("a team has {size} threads, one for each iteration of its loops of constant length")),
    );
    Some(())
}
