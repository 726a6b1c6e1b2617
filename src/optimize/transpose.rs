//! Transpose: where some accesses walk one axis and some another, those of the slower axis go through a tile of shared
//! memory, so that all are coalesced.
//!
//! ```c
//! for (j ...) for (i ...) b[j * n + i] = a[i * m + j];
//! for (i ...) for (j = 0; j < i; j++) t = a[i][j], a[i][j] = a[j][i], a[j][i] = t;
//! ```
//!
//! Another thread then makes an iteration's load, and earlier, or its store, and later. No other iteration can tell,
//! since the axes are independent.

use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::portable::{Portable, by_place, is_plain_value, occurrences_of};
use super::{axes, loops, triangle};
use crate::analysis::accesses::Access;
use crate::analysis::jumps;
use crate::ir::code::Value;
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::ir::{self, Element, Mapping, Stream, Transposition, Triangle};
use crate::syntax::ast::BinaryOp;

/// With fewer rows or columns, a tile is mostly empty.
const LEAST_SIDE: i128 = 16;
/// For the elements of all staged accesses together, so that the tiles fit any device's shared memory.
const MOST_BYTES: u64 = 24;

pub fn run<'a>(nest: &Nest, plan: &mut Plan<'a>) -> Option<Plan<'a>> {
    let (summary, (fastest, others)) = (&nest.summary, plan.axes().split_last()?);
    let crosses =
        |access: &Access, axis| summary.walks(&access.place, axis) && summary.moves(&access.place, fastest.stmt);
    let position = others.iter().rposition(|axis| summary.accesses.iter().any(|it| crosses(it, axis.stmt)))?;
    if nest.program.repeats(nest.body) && !plan.grid.as_ref()?.is_rewritten
        || plan.has_bins()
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
                .push(Pass::Transpose.made("the accesses that cross the rows go through a tile of shared memory"));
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
    let grid = plan.grid.as_ref().filter(|grid| grid.aliases.is_empty()).ok_or("the body holds a loop")?;
    let (triangle, body) = triangle::find(nest, &axes, &grid.body);
    let stmts = ir::statements(&body).filter(|all| all.iter().all(|&it| !program.repeats(it)));
    let stmts = stmts.ok_or("the body holds a loop")?;
    let straight = &axes[..axes.len() - usize::from(matches!(triangle, Some(Triangle::Slant(_))))];
    nest.opacity(nest.body).map_or(Ok(()), Err)?;
    if !nest.settings.is_cuda_like {
        return Err("the device may be a CPU, which is fastest with the plain loop".into());
    } else if nest.reduced().next().is_some() {
        return Err("the loop has a reduction".into());
    } else if !axes::are_steady(nest, straight) {
        return Err("the bounds are not known at the launch".into());
    }
    let portable = Portable::new(nest, axes.iter().map(|axis| (axis.counter, axis.counter)), &stmts);
    let has_jumps = stmts.iter().any(|&stmt| !jumps::crossing(program, stmt).is_empty());
    let is_sure = |access: &Access| !has_jumps && (!access.is_conditional || nest.is_made_by(&stmts, access));
    // Loads move before all else that the iteration does, and a store after it.
    let passes = |same: &[&Access]| {
        let may_meet =
            |it: &&Access| it.place != same[0].place && (!plan.is_separated || it.place.root == same[0].place.root);
        summary.accesses.iter().filter(may_meet).any(|other| {
            same.iter().any(|it| {
                it.loads && other.stores && nest.may_precede(other, it) || it.stores && nest.may_precede(it, other)
            })
        })
    };
    // Only the iterations within the triangle find their elements in the tile.
    let guard_start = if let Some(Triangle::Guard((test, _))) = triangle { Some(program.at(test).start) } else { None };
    let stream = |same: Vec<&Access>| {
        let (place, is_written) = (&same[0].place, same.iter().any(|it| it.stores));
        let mut parts = nest.accesses_in_expr(same[0].expr).filter(|it| it.expr != same[0].expr);
        let is_fixed = parts.all(|part| !summary.written().contains(&part.place.root));
        portable
            .counters(same[0].expr)
            .filter(|_| is_fixed && summary.walks(place, slow.stmt) && summary.moves(place, fast.stmt))?;
        let is_made = same.iter().any(|it| is_sure(it) && it.stores == is_written);
        let is_early = guard_start.is_some_and(|start| program.at(same[0].expr).start < start);
        Pass::Transpose.require((!is_made || is_early || passes(&same)).then(Refusal::new)).ok()?;
        let (base, places) = occurrences_of(nest, &same, |ty| ty.is_complex() || is_plain_value(program, ty))?;
        Some(Stream { element: Element { base, places, is_read: same[0].loads || !is_sure(same[0]) }, is_written })
    };
    let streams: Vec<Stream> = by_place(&summary.accesses).into_iter().filter_map(stream).collect();
    match streams.iter().filter_map(|it| program.size_of(program.ty(it.element.places[0]))).sum() {
        0 => return Err("the accesses are under a condition, or would pass a store".into()),
        1..=MOST_BYTES => {}
        _ => return Err("the accesses are too many for shared memory".into()),
    }
    plan.extents = axes::extents(nest, &axes).ok_or("the bounds are not known at the launch")?;
    for (axis, extent) in axes.iter().zip(&plan.extents).skip(axes.len() - 2) {
        match loops::constant_count(program, axis) {
            Some(..LEAST_SIDE) => return Err(format!("the loop over `{}` is too short", program.name(axis.counter))),
            Some(_) => {}
            None => {
                plan.checks.push(Check::Holds(extent.clone().binary(BinaryOp::GreaterEqual, Value::Int(LEAST_SIDE))))
            }
        }
    }
    let (block, is_line, definitions) =
        (loops::block_threads(program, plan), plan.needs_a_line(), portable.definitions);
    loops::require_threads(program, plan, block)?;
    let rows = block / Transposition::SIDE;
    plan.set_mapping(Mapping::Transposed(Transposition { streams, triangle, definitions, rows, is_line }));
    Ok(())
}
