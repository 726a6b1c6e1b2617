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

mod clamps;
mod paths;
mod rows;
pub mod strips;

use crate::analysis::accesses::{Access, Atom, Place, Polynomial};
use crate::analysis::loops::CanonicalLoop;
use crate::ir::build::product_of_counts;
use crate::ir::code::Value;
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::ir::{Mapping, Side, Window, Windows};
use crate::optimize::loops::{WARP, listed};
use crate::optimize::nest::Nest;
use crate::optimize::pass::{Pass, Refusal};
use crate::optimize::portable::{by_place, is_plain_value, outermost};
use crate::optimize::{axes, loops, restrict};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::syntax::ast::{BinaryOp, ExprKind};
use indexmap::IndexSet;

/// The most iterations that the launch may find in an inner loop. The first for which the windows fit is taken.
const CAPACITIES: [i128; 4] = [257, 17, 9, 5];
const MOST_LOADS: usize = 16;
/// The cache serves a warp well enough if its loads are so far apart, or if those of one element have so much in all.
const FEW_BYTES: i128 = 16;

pub fn run<'a>(nest: &Nest, plan: &mut Plan<'a>) -> Option<Plan<'a>> {
    let (program, (mut windows, refusal)) = (nest.program, candidates(nest, plan)?);
    let slides = |window: &Window| window.sides.iter().any(|side| side.axis.is_some() && side.inner.is_some());
    let is_short =
        |each: &CanonicalLoop| loops::constant_count(program, each).is_some_and(|count| (3..=WARP).contains(&count));
    // The kernel evaluates the loops' bounds at its start.
    windows.retain(|window| axes::are_steady(nest, &[plan.axes(), &window.loops].concat()));
    windows.retain(|window| !slides(window) || repays_its_filling(program, window));
    let (any_slides, block) = (windows.iter().any(slides), loops::block_threads(program, plan));
    let threads = threads(program, plan.axes(), block);
    windows.retain(|window| {
        let is_shared =
            |(at, &threads): (usize, &i128)| threads > 1 && window.sides.iter().all(|side| side.axis != Some(at));
        let is_shared = threads.iter().enumerate().any(is_shared);
        slides(window)
            || any_slides && is_shared
            || (is_shared || is_strided(nest, plan, window)) && window.loops.iter().all(is_short)
    });
    let conditions = windows.iter().filter(|it| it.free.is_empty()).flat_map(|it| it.guards.clone()).collect();
    let version = if windows.iter().flat_map(|it| &it.sides).any(|side| side.axis.is_some()) {
        let turns = if !any_slides {
            1
        } else if threads[0] == 1 {
            8
        } else {
            4
        };
        in_boxes(
            nest,
            plan.clone(),
            Windows {
                block,
                threads,
                turns,
                windows,
                conditions,
                usual: None,
                unsure: None,
                resident: None,
                strips: None,
                strides: false,
                may_be_empty: false,
            },
        )
    } else {
        Err(refusal?)
    };
    version.inspect_err(|reason| plan.remarks.push(Pass::Window.refused(reason))).ok()
}

/// Whether each thread goes along a stretch of its own, which lies far from those of its neighbours. With several inner
/// loops and a step that is a variable, the stretches are most likely the close patches of a pooling layer.
fn is_strided(nest: &Nest, plan: &Plan, window: &Window) -> bool {
    let (Some(&Side { axis: None, inner: Some(inner), .. }), Some(axis)) = (window.sides.last(), plan.axes().last())
    else {
        return false;
    };
    // A window of three sides is dear to fill.
    let near = if window.sides.len() < 3 { FEW_BYTES } else { 4 * FEW_BYTES };
    nest.accesses_in_expr(window.loads[0]).any(|load| {
        let size = nest.program.size_of(nest.program.ty(load.expr)).map_or(0, i128::from);
        let apart = nest.flat_step(load, axis.stmt);
        load.place.step(window.loops[inner].stmt).is_some_and(|step| step != 0)
            && apart.map_or(window.loops.len() == 1, |apart| apart.abs().saturating_mul(size) > near)
    })
}

/// For a window that slides. One of three sides is dear to fill, so it has to stand for more loads than the cache
/// serves as fast.
fn repays_its_filling(program: Program, window: &Window) -> bool {
    let mut sliding = window.sides.iter().filter(|side| side.axis.is_some()).filter_map(|side| side.inner);
    let size = program.size_of(program.ty(window.loads[0])).map_or(0, i128::from);
    let bytes = sliding.try_fold(size, |all, at| all.checked_mul(loops::constant_count(program, &window.loops[at])?));
    window.sides.len() < 3 || bytes.is_none_or(|bytes| bytes > FEW_BYTES)
}

/// The windows that the loads of inner loops could have, and why some other load could not.
fn candidates(nest: &Nest, plan: &Plan) -> Option<(Vec<Window>, Option<Refusal>)> {
    let (summary, axes, written) = (&nest.summary, plan.axes(), nest.summary.written());
    let is_candidate =
        |it: &&Access| !written.contains(&it.place.root) && nest.inner_loops(it).any(|id| summary.moves(&it.place, id));
    let loads: Vec<&Access> = summary.accesses.iter().filter(is_candidate).collect();
    let is_plain = axes.iter().all(|axis| axis.counts_up(nest.program))
        && plan.grid.as_ref().is_some_and(|grid| grid.aliases.is_empty())
        && !plan.has_bins()
        && nest.opacity(nest.body).is_none()
        && !nest.reduces_aggregate();
    axes::extents_on_any_grid(nest, plan).filter(|_| is_plain && loads.len() <= MOST_LOADS)?;
    let (mut windows, mut refusal) = (Vec::new(), None);
    let loads = whole_structs(nest.program, &outermost(nest, &loads));
    for same in by_place(&loads) {
        match paths::window(nest, axes, &same) {
            Ok(window) => windows.extend(window),
            Err(reason) => refusal = Some(reason),
        }
    }
    Some((windows, refusal))
}

/// The loads, with those of members turned into loads of their struct where they take most of it.
fn whole_structs(program: Program, loads: &[&Access]) -> Vec<Access> {
    let whole = |access: &Access| match (program.bare(access.expr), access.place.path.split_last()) {
        (&ExprKind::Member { base, arrow: false, .. }, Some((_, path)))
            if is_plain_value(program, program.ty(base)) =>
        {
            Some(Access { expr: base, place: Place { root: access.place.root, path: path.to_vec() }, ..access.clone() })
        }
        _ => None,
    };
    let is_mostly_read = |own: &Access| {
        let members = by_place(loads.iter().copied().filter(|it| whole(it).is_some_and(|it| it.place == own.place)));
        let bytes: u64 = members.iter().filter_map(|same| program.size_of(program.ty(same[0].expr))).sum();
        Some(2 * bytes) > program.size_of(program.ty(own.expr))
    };
    loads.iter().map(|&access| whole(access).filter(is_mostly_read).unwrap_or_else(|| access.clone())).collect()
}

/// The threads along each axis. A short axis fits in whole.
fn threads(program: Program, axes: &[CanonicalLoop], block: i128) -> Vec<i128> {
    let (mut threads, mut room) = (vec![1; axes.len()], block);
    for (at, axis) in axes.iter().enumerate().rev() {
        let most = if at + 1 == axes.len() && at > 0 { WARP } else { room };
        threads[at] = loops::constant_count(program, axis).map_or(most, |count| count.clamp(1, most));
        room /= threads[at];
    }
    threads
}

/// For windows that hold their inner loops in whole.
fn in_boxes<'a>(nest: &Nest, mut plan: Plan<'a>, mut mapping: Windows) -> Result<Plan<'a>, Refusal> {
    let (program, most) = (nest.program, mapping.turns);
    let mut sizes = CAPACITIES.into_iter().flat_map(|capacity| [(capacity, most), (capacity, most.min(4))]);
    let fitting = sizes.find(|&(capacity, turns)| {
        mapping.turns = turns;
        set_capacities(program, &mut mapping, capacity)
    });
    let (capacity, _) = fitting.ok_or("the windows are too large for shared memory")?;
    let mut checked = Vec::new();
    for each in
        mapping.windows.iter().flat_map(|it| &it.loops).filter(|each| loops::constant_count(program, each).is_none())
    {
        if !checked.iter().any(|other| loops::are_alike(program, each, other)) {
            let count = nest.host.estimate(each).ok_or("the bounds are not known at the launch")?;
            let limits = [(BinaryOp::Greater, 0), (BinaryOp::LessEqual, capacity)];
            plan.checks.extend(limits.map(|(op, limit)| Check::Holds(count.clone().binary(op, Value::Int(limit)))));
            checked.push(each.clone());
        }
    }
    if !axes::are_known(nest, &checked) {
        restrict::require(nest, &mut plan)?;
        mapping.unsure = Some((checked.clone(), capacity));
    }
    mapping.usual = if let ([only], 2..) = (&checked[..], plan.axes().len()) { usual_values(nest, only) } else { None };
    // The 49 weights of a 7 x 7 filter of floats just fit the 64 registers that each thread of four blocks can have.
    let term_bytes: u64 = mapping.windows.iter().filter_map(|it| program.size_of(program.ty(it.loads[0]))).sum();
    mapping.resident = mapping.usual.as_ref().filter(|_| term_bytes <= 8).map(|_| 4);
    finish(nest, plan, mapping)
}

/// The one variable that a loop's length depends on, and its values that make that 3, 5 or 7.
fn usual_values(nest: &Nest, each: &CanonicalLoop) -> Option<(SymbolId, Vec<i128>)> {
    let range = nest.summary.range(each.stmt)?;
    let span = range.high.minus(&range.low)?;
    let Some(Atom::Variable(variable)) = span.atoms().next() else { return None };
    let is_usual = |&value: &i128| {
        let at = span.substituted(|atom| {
            if atom == Atom::Variable(variable) { Polynomial::number(value) } else { Polynomial::atom(atom) }
        });
        at.and_then(|span| span.constant()).is_some_and(|span| [2, 4, 6].contains(&span))
    };
    Some((variable, (1..8).filter(is_usual).collect()))
}

fn finish<'a>(nest: &Nest, mut plan: Plan<'a>, mut mapping: Windows) -> Result<Plan<'a>, Refusal> {
    let (program, axes) = (nest.program, plan.axes().to_vec());
    let is_staged = |access: &&Access| {
        mapping.windows.iter().flat_map(|it| &it.loads).any(|&load| program.at(access.expr).contains(program.at(load)))
    };
    restrict::allow_moves(nest, &mut plan, &nest.summary.accesses.iter().filter(is_staged).collect::<Vec<_>>())?;
    loops::require_threads(program, &mut plan, mapping.block)?;
    let counts = axes::extents(nest, &axes).ok_or("the bounds are not known at the launch")?;
    let along = |(at, count): (usize, &Value)| count.clone().wide().divided_up(Value::Int(mapping.extent(at)));
    let boxes = counts.iter().enumerate().map(along).filter(|count| !count.is(1));
    let boxes = product_of_counts(boxes).unwrap_or(Value::Int(1));
    // Rows are slow without their windows, however few they are.
    plan.checks.push(match mapping.strips {
        // A part of a box counts as a part, and a box at a guarded edge is no faster than the plain loop.
        None => {
            let cells = product_of_counts(counts.clone());
            let size: i128 = (0..axes.len()).map(|at| mapping.extent(at)).product();
            let least = if mapping.conditions.is_empty() { size } else { 2 * size };
            Check::Occupies(cells.unwrap_or(Value::Int(0)) / Value::Int(least))
        }
        Some(_) if mapping.threads[axes.len() - 1] > 2 * WARP => Check::Occupies(boxes.clone()),
        Some(_) => Check::Holds(counts[axes.len() - 1].clone().binary(BinaryOp::GreaterEqual, Value::Int(WARP / 2))),
    });
    // A thin grid would leave most of each box empty.
    for (at, count) in counts.iter().enumerate().filter(|_| mapping.turns > 1 && axes.len() > 1) {
        let is_free = mapping.threads[at] > 1 && loops::constant_count(program, &axes[at]).is_none();
        let is_wide = count.clone().binary(BinaryOp::GreaterEqual, Value::Int(mapping.extent(at).min(WARP) / 2));
        plan.checks.extend(is_free.then_some(Check::Holds(is_wide)));
    }
    // A box of a line has to exist, since only its last axis is tested.
    let outer =
        counts.iter().rev().skip(1).filter(|count| mapping.strips.is_some() && !matches!(count, Value::Int(1..)));
    plan.checks.extend(outer.map(|count| Check::Holds(count.clone().binary(BinaryOp::Greater, Value::Int(0)))));
    mapping.may_be_empty = !axes::are_known(nest, &axes);
    mapping.strides = plan.is_grid_free
        || mapping.may_be_empty
        || nest.reduced().next().is_some()
        || plan.grid.iter().any(|grid| !grid.peeled.is_empty());
    let extent = |(at, axis): (usize, &CanonicalLoop)| {
        format!("{}{} of `{}`", mapping.extent(at), if at == 0 { " values" } else { "" }, program.name(axis.counter))
    };
    let extents = axes.iter().enumerate().map(extent).collect::<Vec<_>>().join(" by ");
    let names = listed(mapping.windows.iter().map(|window| program.name(window.base)).collect::<IndexSet<_>>());
    let strips = mapping.strips.as_ref().map_or(String::new(), |strips| format!(", in strips of {}", strips.length));
    plan.remarks.push(
        Pass::Window
            .made(format!("a team takes {extents}, and keeps what they load of {names} in shared memory{strips}")),
    );
    plan.extents = vec![boxes];
    plan.set_mapping(Mapping::Windows(Box::new(mapping)));
    Ok(plan)
}

/// For a strip of this length, or else for inner loops of at most this length. Returns whether the windows then fit.
fn set_capacities(program: Program, mapping: &mut Windows, length: i128) -> bool {
    let extents: Vec<i128> = (0..mapping.threads.len()).map(|at| mapping.extent(at)).collect();
    let has_strips = mapping.strips.is_some();
    let bytes = mapping.windows.iter_mut().try_fold(0i128, |total, window| {
        for side in &mut window.sides {
            let count = |at: usize| loops::constant_count(program, &window.loops[at]).filter(|_| at > 0 || !has_strips);
            side.capacity =
                side.axis.map_or(1, |at| extents[at]) + side.inner.map_or(1, |at| count(at).unwrap_or(length)) - 1;
        }
        let element = i128::from(program.size_of(program.ty(window.loads[0]))?);
        total.checked_add(window.lengths(extents.len()).into_iter().try_fold(element, i128::checked_mul)?)
    });
    bytes.is_some_and(|bytes| bytes <= Mapping::SHARED_BYTES)
}
