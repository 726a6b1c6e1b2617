//! From regions to plans, and from plans to kernels: schedules, team lowering and reductions. Knows no back end's
//! spelling.

mod accumulators;
mod atomics;
pub mod axes;
mod bindings;
mod bins;
mod branching;
mod c_atomics;
mod caches;
mod carried;
mod collective;
mod columns;
mod combiners;
mod constructs;
mod copies;
pub mod element_updates;
mod expressions;
pub mod frames;
mod functions;
mod grid;
pub mod host_values;
mod implicit;
mod kernels;
mod lanes;
pub mod launch;
pub mod literal;
pub mod locks;
mod loops;
mod lowering;
pub mod parameters;
mod polynomials;
mod published;
mod records;
pub mod reductions;
mod registers;
mod replicas;
pub mod restrict;
pub mod reverse;
mod runs;
mod scan;
mod sharing;
pub mod spark;
mod split;
mod statements;
mod storage;
mod threads;
mod tiles;
pub mod transforms;
mod transposition;
mod triangles;
mod windows;

use crate::diagnostic::Diagnostic;
use crate::ir::device::Device;
use crate::ir::host::HostPlan;
use crate::ir::plan::Plan;
use crate::offload::Analysis;
use frames::Frames;
use la_arena::Arena;
use lowering::{Common, Lowering};
use restrict::Unrestricted;

/// Lowers every plan, and the functions that they reach.
pub fn lower<'a>(
    analysis: &'a Analysis<'a>,
    host_plans: &'a [HostPlan<'a>],
    plans: Vec<Plan<'a>>,
) -> (Device<'a>, Vec<Diagnostic>) {
    lower_with(analysis, host_plans, plans, Common::default())
}

fn lower_with<'a>(
    analysis: &'a Analysis<'a>,
    host_plans: &'a [HostPlan<'a>],
    plans: Vec<Plan<'a>>,
    mut common: Common,
) -> (Device<'a>, Vec<Diagnostic>) {
    // A cluster's tasks are host code, with a host's stack and compiler.
    if !common.is_for_cluster {
        (common.frames, common.unrestricted) = (Frames::of(analysis, &plans), Unrestricted::of(analysis, &plans));
    }
    let kernels = plans.into_iter().map(|plan| Lowering::kernel(analysis, &mut common, plan)).collect();
    let mut functions = Vec::new();
    while let Some(&instance) = common.instances.get_index(functions.len()) {
        functions.push(Lowering::function(analysis, &mut common, instance));
    }
    let (loops, dropped_restricts) =
        (std::mem::take(&mut common.loops), std::mem::take(&mut common.unrestricted.keywords));
    let mut device = Device {
        variables: Arena::default(),
        host_plans,
        schedule: Default::default(),
        kernels,
        functions,
        loops,
        dropped_restricts,
    };
    if !common.is_for_cluster {
        common.frames.reserve(analysis, &mut device);
    }
    implicit::pass_implicits_down(analysis.program, &mut device, &mut common);
    branching::mark(analysis, &mut device);
    locks::pass_up(&mut device);
    device.variables = common.variables;
    (device, common.diagnostics)
}
