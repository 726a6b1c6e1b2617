//! The passes on a nest whose iterations are each one thread's, in order. Most give a version that needs certain sizes.
//! A launch tries those first, and last the one in which a thread keeps to its own iterations.

use super::nest::Nest;
use super::pass::Pass;
use super::trace::{Stage, Trace};
use super::{
    axes, bins, bundle, carry, coalesce, coarsen, deepen, lanes, preload, privatize, restrict, stream, tile, transpose,
    unwrap, window,
};
use crate::ir::plan::Plan;

pub fn run<'a>(nest: Nest<'a>, plan: Plan<'a>, is_untiled: bool, trace: &Trace) -> Vec<Plan<'a>> {
    unwrap::around(nest, plan, trace, |nest, plan| versions(nest, plan, is_untiled, trace))
}

fn versions<'a>(mut nest: Nest<'a>, mut plan: Plan<'a>, is_untiled: bool, trace: &Trace) -> Vec<Plan<'a>> {
    let is_deepened = trace.run(Pass::Deepen, &mut plan, |plan| deepen::run(&mut nest, plan)) || is_untiled;
    axes::order(&nest, &mut plan);
    trace.run(Pass::Restrict, &mut plan, |plan| restrict::run(&nest, plan));
    // The other passes would load what a guard keeps a thread from, and know nothing of contracted arrays.
    if plan.grid.as_ref().is_some_and(|grid| grid.is_guarded || !grid.contracted.is_empty()) {
        let tiled = trace.run(Pass::Tile, &mut plan, |plan| tile::run(&nest, plan));
        axes::run(&nest, &mut plan);
        let suffix = if tiled.is_empty() { "" } else { "_small" };
        return [tiled, vec![Plan { suffix, ..plan }]].concat();
    }
    let privatize = |plan: &mut Plan| bins::run(&nest, plan).is_none() && privatize::run(&nest, plan);
    if trace.run(Pass::Privatize, &mut plan, privatize) {
        return vec![plan];
    }
    trace.run(Pass::Preload, &mut plan, |plan| preload::run(&nest, plan));
    if trace.run(Pass::Stream, &mut plan, |plan| stream::flatten(&nest, plan)) {
        return vec![plan];
    }
    let cooperative = for_products(&nest, &mut plan, trace).unwrap_or_else(|| for_other_loops(&nest, &mut plan, trace));
    let Cooperative { short_rows, usual, few } = cooperative;
    let last = few.as_ref().or(usual.last());
    let is_for_many = plan.is_separated && !plan.checks.is_empty() && last.is_some_and(lanes::is_for_few);
    // With no gain of its own, the plain version would only repeat the general one.
    let gains = is_deepened || !plan.rooms.is_empty() || is_for_many;
    let has_all_sizes = !usual.is_empty() && few.is_some();
    let needs_plain = last.is_none_or(|last| gains && !has_all_sizes && last.checks.len() > plan.checks.len());
    let [short, plain] = match (last, &short_rows) {
        (None, None) => ["", ""],
        (None, Some(_)) => ["", "_long"],
        (Some(_), _) => ["_short", if is_for_many { "_many" } else { "_small" }],
    };
    // Rows that are reread may be long enough for lanes too, but gain more in shared memory.
    let short_rows = short_rows.map(|it| Plan { suffix: short, ..it });
    let plain = if needs_plain { for_any_size(&nest, Plan { suffix: plain, ..plan }, trace) } else { Vec::new() };
    short_rows.into_iter().chain(usual).chain(few).chain(plain).collect()
}

/// The versions in which a block's threads work together.
#[derive(Default)]
struct Cooperative<'a> {
    /// For rows whose length is a variable, where that is small.
    short_rows: Option<Plan<'a>>,
    usual: Vec<Plan<'a>>,
    /// For loops that suit one thread, where the grid has too few iterations.
    few: Option<Plan<'a>>,
}

fn for_products<'a>(nest: &Nest, plan: &mut Plan<'a>, trace: &Trace) -> Option<Cooperative<'a>> {
    let mut usual = trace.run(Pass::Tile, plan, |plan| tile::run(nest, plan));
    let tiling = usual.first()?.tiling()?;
    let thin = match tiling.outer_sums.is_empty() {
        true => lanes::for_thin_products(nest, plan, &tiling.sum).unwrap_or_default(),
        // A convolution may have too few channels for a tile.
        false => Vec::from_iter(window::run(nest, plan).map(|it| Plan { suffix: "_few", ..it })),
    };
    usual.extend(thin);
    Some(Cooperative { usual, ..Cooperative::default() })
}

fn for_other_loops<'a>(nest: &Nest, plan: &mut Plan<'a>, trace: &Trace) -> Cooperative<'a> {
    let mut coalesced = trace.run(Pass::Coalesce, plan, |plan| coalesce::run(nest, plan));
    let mut version = (coalesced.take_if(|it| !coalesce::is_for_short_rows(it)))
        .or_else(|| trace.run(Pass::Window, plan, |plan| window::run(nest, plan)))
        .or_else(|| trace.run(Pass::Lanes, plan, |plan| lanes::run(nest, plan)))
        .or_else(|| trace.run(Pass::Transpose, plan, |plan| transpose::run(nest, plan)))
        .or_else(|| trace.run(Pass::Coarsen, plan, |plan| coarsen::run(nest, plan)))
        .or_else(|| trace.run(Pass::Window, plan, |plan| window::strips::run(nest, plan)));
    let mut few = lanes::for_few_iterations(nest, plan, version.as_mut());
    version.iter().zip(&mut few).for_each(|(usual, few)| _ = window::strips::with_lanes(nest, usual, few));
    trace.kernels(Stage::After(Pass::Lanes), few.as_slice());
    let usual = version.map_or_else(Vec::new, |it| lanes::versions(nest, it, Pass::Lanes));
    Cooperative { short_rows: coalesced, usual, few }
}

/// The versions in which each thread works alone.
fn for_any_size<'a>(nest: &Nest, mut plan: Plan<'a>, trace: &Trace) -> Vec<Plan<'a>> {
    let mut versions = Vec::new();
    if let Some((mut held, needs_certain_lengths)) = carry::sweeps::run(nest, &plan) {
        trace.kernels(Stage::After(Pass::Carry), std::slice::from_ref(&held));
        axes::run(nest, &mut held);
        versions.push(held);
        if !needs_certain_lengths {
            return versions;
        }
        (plan.suffix, plan.remarks) = ("_rolled", Vec::new());
    }
    if trace.run(Pass::Carry, &mut plan, |plan| carry::run(nest, plan)).is_some()
        || trace.run(Pass::Bundle, &mut plan, |plan| bundle::run(nest, plan))
        || !trace.run(Pass::Stream, &mut plan, |plan| stream::run(nest, plan))
    {
        axes::run(nest, &mut plan);
    }
    [versions, vec![plan]].concat()
}
