//! Stream: a loop that loads only a few bytes in each iteration cannot keep a card's memory busy, so each
//! thread starts the loads of several iterations before it uses any. The directive vouches that no
//! iteration writes what another reads.

use super::loops;
use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::portable::{Portable, by_place, occurrences};
use crate::analysis::accesses::Access;
use crate::analysis::{jumps, updates};
use crate::ir::plan::Plan;
use crate::ir::{Batching, Mapping};

/// An iteration that loads more than this keeps enough on its way.
const FEW_BYTES: u64 = 8;
/// Up to this many iterations, a large card has a thread for each.
const SHORT_LOOP: i128 = 1 << 20;

/// Returns whether it chose the plan's mapping.
pub fn run(nest: &Nest, plan: &mut Plan) -> bool {
    let program = nest.program;
    let Some(shared) = plan.shared_loop().filter(|shared| shared.nest.len() == 1 && !program.repeats(shared.body))
    else {
        return false;
    };
    let verdict = match loops::fixed_count(program, shared) {
        Some(1..=SHORT_LOOP) => return false,
        _ if !nest.settings.is_cuda_like => Err("the device may be a CPU, which is fastest with the plain loop".into()),
        _ => batching(nest, plan),
    };
    plan.remarks.push(match &verdict {
        Ok(batching) => {
            Pass::Stream.made(format!("in a long loop, each thread loads for {} iterations at once", batching.size))
        }
        Err(reason) => Pass::Stream.refused(reason),
    });
    verdict.map(|batching| plan.set_mapping(Mapping::Batched(batching))).is_ok()
}

fn batching(nest: &Nest, plan: &Plan) -> Result<Batching, Refusal> {
    let (program, axis, all) = (nest.program, &plan.axes()[0], &nest.summary.accesses);
    nest.opacity(nest.body).map_or(Ok(()), Err)?;
    let portable = Portable::new(nest, [(axis.counter, axis.counter)], &[]);
    let can_start = |&(position, access): &(usize, &Access)| {
        let is_direct = all.iter().all(|part| {
            part.expr == access.expr
                || !program.at(access.expr).contains(program.at(part.expr))
                || !nest.summary.moves(&part.place, axis.stmt)
        });
        access.loads
            && is_direct
            && nest.summary.moves(&access.place, axis.stmt)
            && portable.counters(access.expr).is_some()
            && Pass::Stream.require(obstacle(nest, position)).is_ok()
    };
    let early = by_place(all.iter().enumerate().filter(can_start).map(|(_, access)| access));
    let loads: Vec<_> = early.iter().filter_map(|same| occurrences(nest, same)).collect();
    let size = match loads.iter().filter_map(|(_, places)| program.size_of(program.ty(places[0]))).sum() {
        0 => return Err("no load can start early".into()),
        1..=2 => 8,
        3..=FEW_BYTES => 4,
        _ => return Err("each iteration loads enough".into()),
    };
    Ok(Batching { size, loads })
}

/// What keeps a load from moving to the start of its iteration.
fn obstacle(nest: &Nest, position: usize) -> Option<Refusal> {
    let (program, all) = (nest.program, &nest.summary.accesses);
    let (access, items) = (&all[position], program.statements(nest.body));
    // An update is split into its load and its store only where it is a whole statement.
    let is_split = || {
        items.iter().any(|&item| updates::compound(program, item).is_some_and(|(_, target, _)| target == access.expr))
    };
    let reason = match () {
        _ if access.is_conditional || !jumps::crossing(program, nest.body).is_empty() => "it is under a condition",
        _ if all[..position].iter().any(|earlier| earlier.stores) => "it follows a store",
        _ if access.stores && !is_split() => "it is part of a store",
        _ => return None,
    };
    Some(reason.into())
}
