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
const LONGEST_ROW: i128 = 128;

/// A version of a plan with more lanes.
pub fn run<'a>(nest: &Nest, plan: &Plan<'a>, pass: Pass) -> Option<Plan<'a>> {
    let mut version = plan.clone();
    let mut grid = version.grid.take().filter(|grid| matches!(grid.mapping, Mapping::Lanes(lanes) if lanes > LANES))?;
    let (all, mut checked) = (ir::lane_loops(&mut grid.body), Vec::new());
    all.iter().find(|each| !each.accumulators.is_empty())?;
    for each in &all {
        let [header] = &each.shared.nest[..] else { return None };
        match loops::constant_count(nest.program, header) {
            Some(count) => (count <= LONGEST_ROW).then_some(())?,
            // A thread's short rows have a kernel already, from Coalesce.
            None if pass == Pass::Lanes => return None,
            None if checked.iter().any(|&other| loops::are_alike(nest.program, header, other)) => {}
            None => {
                let is_square = nest.summary.length(header.stmt).is_some_and(|it| axes::is_square(nest, &it));
                let count = nest.host.estimate(header).filter(|_| !is_square)?;
                version.checks.push(Check::Holds(count.binary(BinaryOp::LessEqual, Value::Int(LONGEST_ROW))));
                checked.push(header);
            }
        }
    }
    version.remarks.push(pass.made(format!("{LANES} lanes are enough for a row of at most {LONGEST_ROW} elements")));
    grid.mapping = Mapping::Lanes(LANES);
    Some(Plan { grid: Some(grid), ..version })
}
