//! The part of Lanes and Pack that gives a row fewer lanes than a warp. For a short row, a whole warp's fold would cost
//! more than the terms. In a matrix-vector product, the rows of a warp then load the vector together.

use super::wide;
use crate::ir::code::Value;
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::ir::{self, LaneLoop, Mapping};
use crate::optimize::nest::Nest;
use crate::optimize::pass::Pass;
use crate::optimize::{axes, loops};
use crate::syntax::ast::BinaryOp;

/// Eight still cover a sector of memory, or with wide accesses a line of the cache.
const LANES: i128 = 8;
/// Longer rows take more simulated cycles with so few lanes than with a warp.
const ROW_BYTES: u64 = 256;

/// A version of a plan with more lanes, and the suffix that that plan then gets.
pub fn run<'a>(nest: &Nest, plan: &Plan<'a>, pass: Pass) -> Option<(Plan<'a>, &'static str)> {
    let has_more = |grid: &&ir::Grid| matches!(grid.mapping, Mapping::Lanes(lanes) if lanes > LANES);
    let (mut grid, mut version) = (plan.grid.as_ref().filter(has_more)?.clone(), plan.clone());
    let all = ir::lane_loops(&mut grid.body);
    all.iter().find(|each| !each.accumulators.is_empty())?;
    let accesses = all.iter().flat_map(|each| nest.accesses_in(each.shared.body));
    let size = accesses.filter_map(|it| nest.program.size_of(nest.program.ty(it.expr))).fold(4, u64::max);
    let longest = i128::from(ROW_BYTES / size);
    // Each case in which few lanes serve has its conditions, and any one case is enough.
    let (mut cases, mut suffix) = (Vec::new(), "_long");
    if let Some(conditions) = are_short(nest, &all, longest, pass) {
        version.remarks.push(pass.made(format!("{LANES} lanes are enough for a row of at most {longest} elements")));
        cases.push(conditions);
    }
    if !cases.iter().any(Vec::is_empty)
        && let Some(rows) = plan.shared_loop().and_then(|shared| nest.host.count(shared))
        && let Some(conditions) = are_aligned(nest, plan, &all)
    {
        let remark = format!("aligned rows get {LANES} lanes, so that a warp loads the vector once for four");
        version.remarks.push(pass.made(remark));
        // Pack has that check anyway.
        version.checks.extend((pass == Pass::Lanes).then_some(Check::Fills(rows)));
        cases.push(conditions);
        suffix = "_warps";
    }
    if !cases.iter().any(Vec::is_empty) {
        let tests = cases.into_iter().filter_map(|conditions| conditions.into_iter().reduce(Value::and));
        version.checks.push(Check::Holds(tests.reduce(|a, b| a.binary(BinaryOp::Or, b))?));
    }
    version.set_mapping(Mapping::Lanes(LANES));
    Some((version, suffix))
}

/// What the host has to find for all rows to be aligned. None unless each loop's rows share a vector.
fn are_aligned(nest: &Nest, plan: &Plan, all: &[&mut LaneLoop]) -> Option<Vec<Value>> {
    let each = all.iter().map(|each| wide::rows_share_a_vector(nest, plan, each, LANES));
    Some(each.collect::<Option<Vec<_>>>()?.concat())
}

/// What the host has to find for all the loops to be short. None if one is not, or is not worth a kernel for that case.
fn are_short(nest: &Nest, all: &[&mut LaneLoop], longest: i128, pass: Pass) -> Option<Vec<Value>> {
    let (mut conditions, mut checked) = (Vec::new(), Vec::new());
    for each in all {
        let [header] = &each.shared.nest[..] else { return None };
        match loops::constant_count(nest.program, header) {
            Some(count) => (count <= longest).then_some(())?,
            // A thread's short rows have a kernel already, from Coalesce.
            None if pass == Pass::Lanes => return None,
            None if checked.iter().any(|&other| loops::are_alike(nest.program, header, other)) => {}
            None => {
                let is_square = nest.summary.length(header.stmt).is_some_and(|it| axes::is_square(nest, &it));
                let count = nest.host.estimate(header).filter(|_| !is_square)?;
                conditions.push(count.binary(BinaryOp::LessEqual, Value::Int(longest)));
                checked.push(header);
            }
        }
    }
    Some(conditions)
}
