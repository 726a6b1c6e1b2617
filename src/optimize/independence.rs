//! The proof that lets a pass part iterations which the source gives to one thread.

use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::restrict;
use crate::analysis::accesses::{Access, LoopId, Polynomial};
use crate::analysis::liveness;
use crate::ir::plan::Plan;

/// Makes the launch check all that it takes for no two iterations of the axes to depend on each other. `unit`
/// names the group of iterations that one thread would otherwise run in order.
pub fn assume_independent(nest: &Nest, plan: &mut Plan, pass: Pass, unit: &str) -> Result<(), Refusal> {
    let carries = |&variable: &_| match nest.reduction(variable) {
        Some(_) => false,
        None => {
            !nest.is_local(variable)
                || !nest.declares(nest.body, variable) && liveness::reads_first(nest.program, &[nest.body], variable)
        }
    };
    let carried = nest.changed(nest.body).into_iter().find(carries);
    pass.require(carried.map(|it| format!("`{}` may carry a value through a {unit}", nest.program.name(it))))?;
    let separation = restrict::find(nest)?;
    let axes: Vec<_> = plan.axes().iter().map(|axis| axis.stmt).collect();
    let assumptions = of_axes(nest, &axes, nest.summary.accesses.iter(), pass)?;
    separation.assume(plan);
    nest.assume(plan, assumptions);
    Ok(())
}

/// What has to hold for no axis to carry a dependence between these accesses.
pub fn of_axes<'s>(
    nest: &'s Nest,
    axes: &[LoopId],
    accesses: impl Iterator<Item = &'s Access> + Clone,
    pass: Pass,
) -> Result<Vec<Polynomial>, Refusal> {
    let mut assumptions = Vec::new();
    for (position, &axis) in axes.iter().enumerate() {
        match nest.independence(&nest.summary, &axes[..position], axis, accesses.clone()) {
            Ok(more) => assumptions.extend(more),
            Err(reason) => pass.require(Some(reason))?,
        }
    }
    Ok(assumptions)
}
