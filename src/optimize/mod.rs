//! Passes from plan to plan. Each has a legality test, and leaves a remark whether it applies or not.

mod axes;
mod bins;
mod blas;
mod bundle;
mod cache;
mod carry;
mod chain;
mod coalesce;
mod coarsen;
mod deepen;
mod fit;
mod flow;
mod fold;
mod footprints;
mod forward;
mod fuse;
mod hoist;
mod host_code;
mod independence;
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
mod reshape;
mod restrict;
mod runs;
mod scan;
mod settings;
mod stream;
pub mod streams;
mod temporaries;
mod tile;
mod trace;
mod transpose;
mod triangle;
mod unnest;
mod untile;
mod unwrap;
pub mod whole_region;
mod widen;
mod window;

use crate::analysis::accesses::Summary;
use crate::ir::Mapping;
use crate::ir::host::{HostPlan, HostSchedule};
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::ir::remark::Remark;
use crate::ir::validate;
use crate::offload::Analysis;
use crate::syntax::directive::MapType;
use crate::syntax::{directive::Leaf, walk::Node};
pub use forward::run as forward;
pub use fuse::run as fuse;
pub use loops::{constant_count, fixed_schedule, listed};
use nest::Nest;
pub use pass::Pass;
pub use settings::Settings;
pub use trace::{Stage, Trace};
pub use unnest::may_unnest_copies;

/// The passes on what the host does: which kernels a region becomes, when it copies, and when it waits.
pub fn host_plans(analysis: &Analysis, host_plans: &mut [HostPlan], schedule: &mut HostSchedule, trace: &Trace) {
    trace.host(Stage::After(Pass::Forward), host_plans, schedule);
    for host in host_plans.iter_mut() {
        let own = analysis.program.source.splices_at(host.region.tokens(analysis.program));
        host.remarks.extend(own.map(|it| Pass::Normalize.made(&it.note.text)));
    }
    trace.host(Stage::After(Pass::Normalize), host_plans, schedule);
    for host in host_plans.iter_mut() {
        unnest::run(analysis, host);
        host.remarks.extend(staging(host));
    }
    trace.host(Stage::After(Pass::Unnest), host_plans, schedule);
    let program = analysis.program;
    let is_region = |node| matches!(node, Node::Directive(id) if program.ast.directives[id].has(Leaf::Target));
    let launchers = launchers::Launchers::of(program, is_region);
    hoist::run(analysis, &launchers, host_plans, schedule);
    trace.host(Stage::After(Pass::Hoist), host_plans, schedule);
    chain::run(analysis, &launchers, host_plans, schedule);
    trace.host(Stage::After(Pass::Chain), host_plans, schedule);
}

/// The passes on kernels. Each plan becomes a list of versions, of which a launch takes the first whose checks hold.
pub fn plans<'a>(analysis: &'a Analysis<'a>, plans: Vec<Plan<'a>>, settings: Settings, trace: &Trace) -> Vec<Plan<'a>> {
    let all = |plan: Plan<'a>| {
        if !plan.region.fused.is_empty() {
            return Vec::from_iter(fuse::plan(analysis, plan.region, settings));
        }
        let versions = versions(analysis, plan, settings, trace);
        trace::check(Stage::Optimized, || validate::versions(&versions));
        versions
    };
    plans.into_iter().flat_map(all).collect()
}

fn versions<'a>(analysis: &'a Analysis<'a>, written: Plan<'a>, settings: Settings, trace: &Trace) -> Vec<Plan<'a>> {
    let mut plan = written.clone();
    if let Some(scan) = trace.run(Pass::Scan, &mut plan, |plan| scan::run(analysis, plan, settings)) {
        return vec![scan, Plan { suffix: "_general", remarks: Vec::new(), ..written }];
    }
    trace.run(Pass::Relax, &mut plan, |plan| relax::run(analysis, plan, settings));
    let reshaped =
        relax::of_teams(analysis, &plan).map(|loose| from_relaxed(analysis, loose, &written, settings, trace));
    reshaped
        .filter(|all| all[0].grid.is_some())
        .unwrap_or_else(|| from_relaxed(analysis, plan, &written, settings, trace))
}

fn from_relaxed<'a>(
    analysis: &'a Analysis<'a>,
    mut plan: Plan<'a>,
    written: &Plan<'a>,
    settings: Settings,
    trace: &Trace,
) -> Vec<Plan<'a>> {
    trace.run(Pass::Widen, &mut plan, |plan| spread(analysis, plan));
    trace.run(Pass::Fold, &mut plan, |plan| fold::run(analysis, plan, settings));
    let mut general = if plan.checks.is_empty() { plan.clone() } else { written.clone() };
    fold::run(analysis, &mut general, settings);
    let untiled = untile::run(analysis, &mut plan, settings);
    trace.kernels(Stage::After(Pass::Untile), std::slice::from_ref(untiled.as_ref().map_or(&plan, |it| &it.1)));
    let is_untiled = untiled.is_some();
    let nest = untiled.or_else(|| Nest::of(analysis, &mut plan, settings).map(|nest| (nest, plan.clone())));
    let mut of_teams = if nest.is_none() { join::team_nest(analysis, &plan, settings) } else { None };
    let mut versions = match nest.or_else(|| of_teams.take_if(|(nest, plan)| join::is_one_nest(nest, plan))) {
        Some((nest, plan)) => reshape::run(nest, plan, is_untiled, trace),
        None => {
            let by_threads = of_teams.map_or_else(Vec::new, |(nest, plan)| by_threads(nest, plan, trace));
            trace.run(Pass::Pack, &mut plan, |plan| pack::run(analysis, plan, settings));
            trace.run(Pass::Fit, &mut plan, |plan| fit::run(analysis, plan, settings));
            trace.run(Pass::Cache, &mut plan, |plan| cache::run(analysis, plan, settings));
            let mut by_teams = pack::versions(analysis, plan, settings, trace);
            for version in by_teams.iter_mut().filter(|_| !by_threads.is_empty()) {
                version.suffix = match version.suffix {
                    "" => "_teams",
                    "_split" => "_teams_split",
                    _ => "_teams_long",
                };
            }
            [by_threads, by_teams].concat()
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

/// Versions that give a thread each iteration of a `distribute`, in the place of a team. They serve where neighbouring
/// iterations share what they load, as in a product, or lie side by side, as the columns of a matrix do.
fn by_threads<'a>(nest: Nest<'a>, mut plan: Plan<'a>, trace: &Trace) -> Vec<Plan<'a>> {
    if plan.is_grid_free {
        return Vec::new();
    }
    let is_for_columns = lanes::enough_columns(&nest, &plan).map(|check| plan.checks.push(check)).is_some();
    let mut versions = reshape::run(nest, plan, false, trace);
    versions.retain(|it| is_for_columns || it.tiling().is_some());
    versions
}

fn spread(analysis: &Analysis, plan: &mut Plan) {
    widen::run(analysis, plan);
    join::run(analysis, plan);
}

/// What the passes know of the plan's accesses.
pub fn summary<'a>(analysis: &'a Analysis<'a>, plan: &Plan<'a>, settings: Settings) -> Summary {
    let nest = Nest::of(analysis, &mut plan.clone(), settings).or_else(|| Nest::without_tree(analysis, plan, settings));
    nest.map_or_else(|| whole_region::accesses(analysis.program, plan.region, &[]), |nest| nest.summary)
}

/// The kernels for host code that release 0.1.0 wrote. That code may launch either of a region's two kernels, each
/// with a grid of one dimension, and passes what the spine asks for.
pub fn first_release_plans<'a>(
    analysis: &'a Analysis<'a>,
    plans: Vec<Plan<'a>>,
    settings: Settings,
    _: &Trace,
) -> Vec<Plan<'a>> {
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
    let copies = host.region.data.maps.iter().any(|map| map.map_type != MapType::Alloc);
    copies.then(|| Pass::Stage.made("a copy of 8 MiB or more goes through page-locked buffers, if the device has them"))
}
