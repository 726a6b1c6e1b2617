//! Lowers one plan to a kernel.

use super::launch;
use super::lowering::{Common, Lowering};
use super::restrict::{self};
use super::sharing::Sharing;
use crate::analysis::scopes;
use crate::ir::context::Mode;
use crate::ir::device::Kernel;
use crate::ir::plan::Plan;
use crate::ir::simplify;
use crate::offload::Analysis;

impl<'a, 'c> Lowering<'a, 'c> {
    pub fn kernel(analysis: &'a Analysis<'a>, common: &'c mut Common, plan: Plan<'a>) -> Kernel<'a> {
        let region = plan.region;
        let choice = if common.is_for_cluster { super::launch::sequential() } else { launch::choose(analysis, &plan) };
        let mut this = Self::new(analysis, common, region.tokens(analysis.program), choice.context);
        (this.region, this.block.settled, this.in_spine) = (Some(region), choice.settled, true);
        if this.context.mode == Mode::Leader {
            this.block.sharing = Sharing::of_region(analysis, &plan);
            this.block.led = this.block.sharing.has_leader_work;
        }
        (this.grid, this.caches, this.block.size) = (plan.grid.clone(), plan.caches.clone(), plan.team_size);
        (this.folded, this.rooms) = (plan.folded.clone(), plan.rooms.clone());
        this.env.shadowing = scopes::shadowing(analysis.program, region.data.stmt);
        let mut opening = this.receive(&plan);
        this.drops_restrict = restrict::communicates(analysis, &plan);
        opening.extend(this.declare_wanted_threads(plan.body));
        this.restrict(&plan);
        let inner = this.chain(&plan.spine, Some(plan.body));
        let mut steps = this.used_only(opening);
        steps.extend(inner);
        this.body.steps = simplify::kernel(steps);
        let parameters = this.used_parameters();
        if !this.body.calls.is_empty() {
            let callees = this.body.calls.iter().map(|&instance| this.common.instances[instance].symbol);
            this.common.shared_memory.push((analysis.graph.closure(callees), this.shared_bytes));
        }
        Kernel {
            region,
            shape: choice.shape,
            counters: plan
                .shared_loop()
                .iter()
                .flat_map(|shared| shared.dealt())
                .map(|(each, _)| each.counter)
                .collect(),
            mapping: plan.grid.map(|grid| grid.mapping),
            spine: plan.spine,
            suffix: plan.suffix,
            launch: choice.launch,
            reserve: Default::default(),
            parameters,
            body: this.body,
            remarks: plan.remarks,
        }
    }
}
