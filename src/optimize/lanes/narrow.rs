//! The part of Lanes and Pack that gives short rows fewer lanes, since a whole warp's fold would cost more than the terms.

use crate::ir::code::Value;
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::ir::{self, Mapping};
use crate::optimize::nest::Nest;
use crate::optimize::pass::Pass;
use crate::optimize::{axes, loops};
use crate::syntax::ast::BinaryOp;

/// Eight still cover a sector of memory.
const LANES: i128 = 8;
/// Longer rows take more simulated cycles with so few lanes than with a warp.
const ROW_BYTES: u64 = 256;

/// A version of a plan with more lanes.
pub fn run<'a>(nest: &Nest, plan: &Plan<'a>, pass: Pass) -> Option<Plan<'a>> {
    plan.grid.as_ref().filter(|grid| matches!(grid.mapping, Mapping::Lanes(lanes) if lanes > LANES))?;
    let mut version = plan.clone();
    let mut grid = version.grid.take()?;
    let (all, mut checked) = (ir::lane_loops(&mut grid.body), Vec::new());
    all.iter().find(|each| !each.accumulators.is_empty())?;
    let accesses = all.iter().flat_map(|each| nest.accesses_in(each.shared.body));
    let size = accesses.filter_map(|it| nest.program.size_of(nest.program.ty(it.expr))).fold(4, u64::max);
    let longest = i128::from(ROW_BYTES / size);
    for each in &all {
        let [header] = &each.shared.nest[..] else { return None };
        match loops::constant_count(nest.program, header) {
            Some(count) => (count <= longest).then_some(())?,
            // A thread's short rows have a kernel already, from Coalesce.
            None if pass == Pass::Lanes => return None,
            None if checked.iter().any(|&other| loops::are_alike(nest.program, header, other)) => {}
            None => {
                let is_square = nest.summary.length(header.stmt).is_some_and(|it| axes::is_square(nest, &it));
                let count = nest.host.estimate(header).filter(|_| !is_square)?;
                version.checks.push(Check::Holds(count.binary(BinaryOp::LessEqual, Value::Int(longest))));
                checked.push(header);
            }
        }
    }
    version.remarks.push(pass.made(format!("{LANES} lanes are enough for a row of at most {longest} elements")));
    grid.mapping = Mapping::Lanes(LANES);
    Some(Plan { grid: Some(grid), ..version })
}
