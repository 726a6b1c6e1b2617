//! The plans that follow the directives as written.

use crate::ir::host::HostPlan;
use crate::ir::plan::Plan;
use crate::lower::reverse;
use crate::offload::Analysis;

/// The host plans that follow the directives as written.
pub fn host_plans<'a>(analysis: &'a Analysis<'a>) -> Vec<HostPlan<'a>> {
    let host = |region| HostPlan {
        region,
        unnested: reverse::split(analysis, region),
        fused: None,
        is_queued: false,
        remarks: Vec::new(),
    };
    analysis.regions.iter().map(host).collect()
}

/// The plans that follow the directives as written.
/// A host plan's own remarks go to its first plan.
pub fn plans<'a>(host_plans: &'a [HostPlan<'a>]) -> Vec<Plan<'a>> {
    let of_host = |host: &'a HostPlan| {
        let mut remarks = host.remarks.clone();
        let own =
            host.parts().into_iter().map(move |part| Plan { remarks: std::mem::take(&mut remarks), ..Plan::of(part) });
        host.fused.iter().map(Plan::of).chain(own)
    };
    host_plans.iter().flat_map(of_host).collect()
}
