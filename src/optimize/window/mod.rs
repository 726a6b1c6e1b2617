//! Window: a block loads the elements that its inner loops share into shared memory, each once.
//!
//! ```c
//! for (dy ...) for (dx ...)                            in_window[..][..] = in[..];     // all threads
//!   if (y + dy < h) sum += in[(y + dy) * w + x + dx];  barrier;
//!                                                      for (dy ...) for (dx ...)
//!                                                        if (y + dy < h) sum += in_window[row + dy][column + dx];
//! ```
//!
//! That covers convolutions, stencils with loops over their offsets, and batches of small products. A window has a side
//! for each counter of its load, and one for both where an axis and an inner loop occur only as their sum or
//! difference. A thread fills a slot by evaluating the load, under its own conditions, for an iteration that makes it.
//! So nothing is loaded that the program does not load.

mod paths;

use crate::analysis::accesses::Access;
use crate::analysis::loops::CanonicalLoop;
use crate::ir::code::{Helper, Value};
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::ir::{Guard, Mapping, Window, Windows};
use crate::optimize::lanes::WARP;
use crate::optimize::loops::listed;
use crate::optimize::nest::Nest;
use crate::optimize::pass::{Pass, Refusal};
use crate::optimize::portable::{by_place, outermost};
use crate::optimize::{axes, loops, restrict};
use crate::program::Program;
use crate::syntax::ast::BinaryOp;
use indexmap::IndexSet;

/// Every device has 32 KiB of shared memory for a team; the helpers need a little of it.
const SHARED_BYTES: i128 = 31 << 10;
/// The most iterations that the launch may find in an inner loop. The first for which the windows fit is taken.
const CAPACITIES: [i128; 4] = [257, 17, 9, 5];
const MOST_LOADS: usize = 16;

pub fn run<'a>(nest: &Nest, plan: &mut Plan<'a>) -> Option<Plan<'a>> {
    let (summary, axes) = (&nest.summary, plan.axes());
    let written = summary.written();
    let loads: Vec<&Access> = summary
        .accesses
        .iter()
        .filter(|it| !written.contains(&it.place.root) && nest.inner_loops(it).any(|id| summary.moves(&it.place, id)))
        .collect();
    let is_plain =
        axes.iter().all(|axis| loops::counts_up(nest.program, axis) && loops::has_known_bounds(nest.host, axis))
            && plan.grid.as_ref()?.aliases.is_empty()
            && nest.opacity(nest.body).is_none()
            && !nest.reduces_aggregate();
    axes::steady_extents(nest, plan).filter(|_| is_plain && loads.len() <= MOST_LOADS)?;
    let (mut windows, mut refusal) = (Vec::<Window>::new(), None);
    for same in by_place(outermost(nest, &loads)) {
        match paths::window(nest, axes, &same) {
            Ok(window) => windows.extend(window),
            Err(reason) => refusal = Some(reason),
        }
    }
    // Where a tile meets the conditions of all exact windows, other loads under those are under none.
    let conditions: Vec<Guard> = windows.iter().filter(|it| it.is_exact).flat_map(|it| it.guards.clone()).collect();
    windows.retain(|window| {
        let is_known = window.guards.iter().all(|guard| conditions.contains(guard));
        let reason = (!is_known).then(|| {
            format!("`{}` is under a condition on more than its subscripts", nest.program.spell(window.loads[0]))
        });
        Pass::Window.require(reason).inspect_err(|reason| _ = refusal.replace(reason.clone())).is_ok()
    });
    let version =
        in_windows(nest, plan.clone(), windows, conditions).or_else(|reason| refusal.or(reason).map_or(Ok(None), Err));
    version.inspect_err(|reason| plan.remarks.push(Pass::Window.refused(reason))).ok()?
}

/// The error is None where there is nothing to gain.
fn in_windows<'a>(
    nest: &Nest,
    mut plan: Plan<'a>,
    mut windows: Vec<Window>,
    conditions: Vec<Guard>,
) -> Result<Option<Plan<'a>>, Option<Refusal>> {
    let (program, axes) = (nest.program, plan.axes().to_vec());
    let slides = windows.iter().flat_map(|it| &it.sides).any(|side| side.axis.is_some() && side.inner.is_some());
    let (threads, mut turns) = block(program, &axes, slides);
    // Without a window that slides, only short loops of constant length leave a load to several threads of a block.
    windows.retain(|window| {
        let is_shared =
            |(at, &threads): (usize, &i128)| threads > 1 && window.sides.iter().all(|side| side.axis != Some(at));
        let is_short = |each| loops::constant_count(program, each).is_some_and(|count| (4..=WARP).contains(&count));
        window.sides.iter().any(|side| side.axis.is_some() && side.inner.is_some())
            || threads.iter().enumerate().any(is_shared)
                && (slides || axes.len() > 1 && window.loops.iter().all(is_short))
    });
    if windows.iter().flat_map(|it| &it.sides).all(|side| side.axis.is_none()) {
        return Err(None);
    }
    let mut sizes = CAPACITIES.into_iter().flat_map(|capacity| [(capacity, turns), (capacity, turns.min(4))]);
    let capacity;
    (capacity, turns) = sizes
        .find(|&(capacity, turns)| set_capacities(program, &mut windows, &threads, turns, capacity))
        .ok_or(Some("the windows are too large for shared memory".into()))?;
    let loads: Vec<&Access> = nest
        .summary
        .accesses
        .iter()
        .filter(|it| windows.iter().any(|window| window.loads.contains(&it.expr)))
        .collect();
    restrict::allow_moves(nest, &mut plan, &loads)?;
    loops::require_threads(program, &mut plan, Mapping::THREADS, Mapping::THREADS)?;
    let mut checked = Vec::new();
    for each in windows.iter().flat_map(|it| &it.loops).filter(|each| loops::constant_count(program, each).is_none()) {
        if !checked.iter().any(|other| loops::are_alike(program, each, other)) {
            let count = loops::count(program, each);
            plan.checks.push(Check::Holds(count.clone().binary(BinaryOp::Greater, Value::Int(0))));
            plan.checks.push(Check::Holds(count.binary(BinaryOp::LessEqual, Value::Int(capacity))));
            checked.push(each.clone());
        }
    }
    let mapping = Windows { threads, turns, windows, conditions };
    let tiles = axes
        .iter()
        .enumerate()
        .map(|(at, axis)| loops::count(program, axis).wide().divided_up(Value::Int(mapping.extent(at))));
    let tiles = tiles
        .filter(|count| !count.is(1))
        .reduce(|outer, inner| Helper::Times.of([outer, inner]))
        .unwrap_or(Value::Int(1));
    plan.checks.push(Check::Occupies(tiles.clone()));
    let extents = axes.iter().enumerate().map(|(at, axis)| {
        format!("{}{} of `{}`", mapping.extent(at), if at == 0 { " values" } else { "" }, program.name(axis.counter))
    });
    let names = listed(mapping.windows.iter().map(|window| program.name(window.base)).collect::<IndexSet<_>>());
    let what = format!(
        "a team takes {}, and keeps what they load of {names} in shared memory",
        extents.collect::<Vec<_>>().join(" by ")
    );
    plan.remarks.push(Pass::Window.made(what));
    plan.extents = vec![tiles];
    plan.set_mapping(Mapping::Windows(Box::new(mapping)));
    Ok(Some(plan))
}

/// The threads along each axis, and how many iterations of the first axis each takes. A short axis fits in whole.
fn block(program: Program, axes: &[CanonicalLoop], slides: bool) -> (Vec<i128>, i128) {
    let (mut threads, mut room) = (vec![1; axes.len()], Mapping::THREADS);
    for (at, axis) in axes.iter().enumerate().rev() {
        let most = if at + 1 == axes.len() && at > 0 { WARP } else { room };
        threads[at] = loops::constant_count(program, axis).map_or(most, |count| count.clamp(1, most));
        room /= threads[at];
    }
    let turns = if !slides {
        1
    } else if threads[0] == 1 {
        8
    } else {
        4
    };
    (threads, turns)
}

/// Returns whether the windows then fit.
fn set_capacities(program: Program, windows: &mut [Window], threads: &[i128], turns: i128, capacity: i128) -> bool {
    let bytes = windows.iter_mut().try_fold(0i128, |total, window| {
        for side in &mut window.sides {
            let taps = side.inner.map_or(1, |at| loops::constant_count(program, &window.loops[at]).unwrap_or(capacity));
            side.capacity = side.axis.map_or(1, |at| threads[at] * if at == 0 { turns } else { 1 }) + taps - 1;
        }
        let element = i128::from(program.size_of(program.ty(window.loads[0]))?);
        total.checked_add(window.sides.iter().try_fold(element, |bytes, side| bytes.checked_mul(side.capacity))?)
    });
    bytes.is_some_and(|bytes| bytes <= SHARED_BYTES)
}
