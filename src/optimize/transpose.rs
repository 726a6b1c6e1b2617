//! Transpose: where stores walk one axis and loads another, the loads go through a tile of shared memory, so that
//! both are coalesced.
//!
//! ```c
//! for (j ...) for (i ...) b[j * n + i] = a[i * m + j];
//! ```
//!
//! Another thread then makes an iteration's load, and earlier. No other iteration writes what it reads, since the
//! axes are independent.

use super::loops;
use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::portable::{Portable, by_place, occurrences};
use crate::analysis::accesses::Access;
use crate::analysis::jumps;
use crate::ir::code::Value;
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::ir::{self, Mapping, Transposition};
use crate::syntax::ast::BinaryOp;

/// With fewer rows or columns, a tile is mostly empty.
const LEAST_SIDE: i128 = 16;
/// For the elements of all staged loads together, so that the tiles fit any device's shared memory.
const MOST_BYTES: u64 = 24;

pub fn run<'a>(nest: &Nest, plan: &mut Plan<'a>) -> Option<Plan<'a>> {
    let (summary, (fastest, others)) = (&nest.summary, plan.axes().split_last()?);
    let crosses =
        |access: &Access, axis| summary.walks(&access.place, axis) && summary.moves(&access.place, fastest.stmt);
    let position =
        others.iter().rposition(|axis| summary.accesses.iter().any(|it| !it.stores && crosses(it, axis.stmt)))?;
    if nest.program.repeats(nest.body) && !plan.grid.as_ref()?.is_rewritten
        || plan.needs_a_line()
        || !summary.accesses.iter().any(|it| summary.walks(&it.place, fastest.stmt))
    {
        return None;
    }
    let (mut version, last) = (plan.clone(), others.len());
    version.shared_loop_mut()?.nest[position..last].rotate_left(1);
    match stage(nest, &mut version) {
        Ok(()) => {
            version
                .remarks
                .push(Pass::Transpose.made("the loads that cross the rows go through a tile of shared memory"));
            Some(version)
        }
        Err(reason) => {
            plan.remarks.push(Pass::Transpose.refused(reason));
            None
        }
    }
}

fn stage(nest: &Nest, plan: &mut Plan) -> Result<(), Refusal> {
    let (program, summary, axes) = (nest.program, &nest.summary, plan.axes().to_vec());
    let [.., slow, fast] = &axes[..] else { return Err("the grid has only one loop".into()) };
    let grid = plan.grid.as_ref().filter(|grid| grid.aliases.is_empty());
    let stmts =
        grid.and_then(|grid| ir::statements(&grid.body)).filter(|all| all.iter().all(|&it| !program.repeats(it)));
    let stmts = stmts.ok_or("the body holds a loop")?;
    nest.opacity(nest.body).map_or(Ok(()), Err)?;
    if !nest.settings.is_cuda_like {
        return Err("the device may be a CPU, which is fastest with the plain loop".into());
    } else if nest.reduced().next().is_some()
        || axes.len() > 3
        || !axes.iter().all(|it| loops::has_known_bounds(nest.host, it))
    {
        return Err("the loop reduces, has more than three axes, or has bounds that are not known at the launch".into());
    }
    let portable = Portable::new(nest, axes.iter().map(|axis| (axis.counter, axis.counter)), &stmts);
    let has_jumps = stmts.iter().any(|&stmt| !jumps::crossing(program, stmt).is_empty());
    let can_stage = |&(position, access): &(usize, &Access)| {
        let is_late =
            access.is_conditional || has_jumps || summary.accesses[..=position].iter().any(|earlier| earlier.stores);
        !access.stores
            && summary.walks(&access.place, slow.stmt)
            && summary.moves(&access.place, fast.stmt)
            && portable.counters(access.expr).is_some()
            && Pass::Transpose.require(is_late.then(Refusal::new)).is_ok()
    };
    let staged = by_place(summary.accesses.iter().enumerate().filter(can_stage).map(|(_, access)| access));
    let loads: Vec<_> = staged.iter().filter_map(|same| occurrences(nest, same)).collect();
    match loads.iter().filter_map(|(_, places)| program.size_of(program.ty(places[0]))).sum() {
        0 => return Err("the loads are under a condition, or follow a store".into()),
        1..=MOST_BYTES => {}
        _ => return Err("the loads are too many for shared memory".into()),
    }
    for axis in [slow, fast] {
        match loops::constant_count(program, axis) {
            Some(..LEAST_SIDE) => return Err(format!("the loop over `{}` is too short", program.name(axis.counter))),
            Some(_) => {}
            None => plan
                .checks
                .push(Check::Holds(loops::count(program, axis).binary(BinaryOp::GreaterEqual, Value::Int(LEAST_SIDE)))),
        }
    }
    loops::require_threads(program, plan, Mapping::THREADS, Mapping::THREADS)?;
    plan.extents = axes.iter().map(|axis| loops::count(program, axis)).collect();
    plan.set_mapping(Mapping::Transposed(Transposition { loads, definitions: portable.definitions }));
    Ok(())
}
