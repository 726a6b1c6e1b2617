//! Passes from plan to plan. Each has a legality test, and leaves a remark either way.

mod widen;

use crate::kernel::plan::Plan;
use crate::offload::Analysis;

pub fn run<'a>(analysis: &'a Analysis<'a>, mut plans: Vec<Plan<'a>>) -> Vec<Plan<'a>> {
    for plan in &mut plans {
        widen::run(analysis, plan);
    }
    plans
}
