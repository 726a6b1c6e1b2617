//! Passes from plan to plan. Each has a legality test, and leaves a remark whether it applies or not.

mod axes;
mod blas;
mod bundle;
mod chain;
mod coarsen;
mod deepen;
mod fit;
mod flow;
mod fold;
mod hoist;
mod host_code;
mod join;
mod lanes;
mod launchers;
mod loops;
mod nest;
mod pack;
mod pass;
mod portable;
mod preload;
mod privatize;
mod relax;
mod restrict;
mod scan;
mod settings;
mod stream;
pub mod streams;
mod tile;
mod transpose;
mod unnest;
pub mod whole_region;
mod widen;
mod window;

use crate::ir::Mapping;
use crate::ir::host::{HostPlan, HostSchedule};
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::ir::remark::Remark;
use crate::offload::Analysis;
use crate::syntax::{directive::Leaf, walk::Node};
pub use loops::{constant_count, fixed_schedule};
use nest::Nest;
pub use pass::Pass;
pub use settings::Settings;

pub type Passes = for<'a> fn(&'a Analysis<'a>, Vec<Plan<'a>>, Settings) -> Vec<Plan<'a>>;

/// The passes on what the host does: which kernels a region becomes, when it copies, and when it waits.
pub fn host_plans(analysis: &Analysis, host_plans: &mut [HostPlan], schedule: &mut HostSchedule) {
    for host in host_plans.iter_mut() {
        unnest::run(analysis, host);
        host.remarks.extend(staging(host));
    }
    let program = analysis.program;
    let is_region = |node| matches!(node, Node::Directive(id) if program.ast.directives[id].has(Leaf::Target));
    let launchers = launchers::Launchers::of(program, is_region);
    hoist::run(analysis, &launchers, host_plans, schedule);
    chain::run(analysis, &launchers, host_plans, schedule);
}

/// The passes on kernels. Each plan becomes a list of versions, of which a launch takes the first whose checks hold.
pub fn plans<'a>(analysis: &'a Analysis<'a>, plans: Vec<Plan<'a>>, settings: Settings) -> Vec<Plan<'a>> {
    plans.into_iter().flat_map(|plan| versions(analysis, plan, settings)).collect()
}

fn versions<'a>(analysis: &'a Analysis<'a>, written: Plan<'a>, settings: Settings) -> Vec<Plan<'a>> {
    let mut plan = written.clone();
    if let Some(scan) = scan::run(analysis, &mut plan, settings) {
        return vec![scan, Plan { suffix: "_general", remarks: Vec::new(), ..written }];
    }
    relax::run(analysis, &mut plan, settings);
    spread(analysis, &mut plan);
    fold::run(analysis, &mut plan, settings);
    let mut general = if plan.checks.is_empty() { plan.clone() } else { written };
    fold::run(analysis, &mut general, settings);
    let mut versions = match Nest::of(analysis, &mut plan, settings) {
        Some(nest) => reshape(nest, plan),
        None => {
            pack::run(analysis, &mut plan, settings);
            fit::run(analysis, &mut plan, settings);
            vec![plan]
        }
    };
    if versions.last().is_some_and(|last| !last.checks.is_empty()) {
        if let Some(nest) = Nest::of(analysis, &mut general, settings) {
            axes::run(&nest, &mut general);
        }
        versions.push(Plan { suffix: "_general", remarks: Vec::new(), ..general });
    }
    versions
}

fn spread(analysis: &Analysis, plan: &mut Plan) {
    widen::run(analysis, plan);
    join::run(analysis, plan);
}

/// The passes on a nest whose iterations are each one thread's.
fn reshape<'a>(mut nest: Nest<'a>, mut plan: Plan<'a>) -> Vec<Plan<'a>> {
    let is_deepened = deepen::run(&mut nest, &mut plan);
    axes::order(&nest, &mut plan);
    restrict::run(&nest, &mut plan);
    if privatize::run(&nest, &mut plan) {
        return vec![plan];
    }
    preload::run(&nest, &mut plan);
    let mut versions = tile::run(&nest, &mut plan);
    if versions.is_empty() {
        versions.extend(
            [window::run, lanes::run, transpose::run, coarsen::run, window::strips::run]
                .iter()
                .find_map(|run| run(&nest, &mut plan)),
        );
    }
    // With no gain of its own, the last version would only repeat the general one.
    if versions.last().is_none_or(|last| is_deepened && last.checks.len() > plan.checks.len()) {
        if bundle::run(&nest, &mut plan) || !stream::run(&nest, &mut plan) {
            axes::run(&nest, &mut plan);
        }
        versions.push(Plan { suffix: if versions.is_empty() { "" } else { "_small" }, ..plan });
    }
    versions
}

/// The kernels for host code that release 0.1.0 wrote. That code may launch either of a region's two kernels, each
/// with a grid of one dimension, and passes what the spine asks for.
pub fn first_release_plans<'a>(analysis: &'a Analysis<'a>, plans: Vec<Plan<'a>>, settings: Settings) -> Vec<Plan<'a>> {
    let both = |mut general: Plan<'a>| {
        spread(analysis, &mut general);
        let mut first = Plan { checks: vec![Check::Fits(Mapping::THREADS)], ..general.clone() };
        pack::run(analysis, &mut first, settings);
        [first, Plan { suffix: "_general", ..general }]
    };
    plans.into_iter().flat_map(both).collect()
}

/// Stage is the runtime's, since only it knows a copy's size.
fn staging(host: &HostPlan) -> Option<Remark> {
    let copies = host.region.data.maps.iter().any(|map| map.map_type != crate::syntax::directive::MapType::Alloc);
    copies.then(|| Pass::Stage.made("a copy of 8 MiB or more goes through page-locked buffers, if the device has them"))
}
