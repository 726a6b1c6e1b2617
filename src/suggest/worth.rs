//! Whether a kernel is worth a launch and copies of its own.

use super::context::Context;
use super::cost::FEWEST_ITERATIONS;
use super::cost::{copies, iterations, work};
use super::kernel::Kernel;
use crate::analysis::loops::first_token;
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{ExprId, ExprKind};

const FEWEST_OPERATIONS: f64 = 256.0;

/// A loop that only fills or copies arrays has to do this many operations for each element.
const OPERATIONS_OF_A_FILL: f64 = 20.0;

pub const TOO_LITTLE_WORK: &str = "it has too little work to repay the copies";

pub const HELP: &str = "`--ignore-cost` proposes it all the same";

/// Why the kernel is not worth a launch and copies of its own.
pub fn shortfall(context: Context, kernel: &Kernel) -> Option<Diagnostic> {
    let (program, outermost) = (context.program, kernel.nest.first()?);
    let (work, copies) = (work(context, outermost.stmt), copies(context, &kernel.maps.sections));
    let computes = !kernel.sharing.reductions.is_empty()
        || kernel.replaces.is_some()
        || kernel.demand.references.iter().any(|reference| is_operand(context, reference.at));
    let (at, why) = match () {
        _ if context.ignores_cost => return None,
        _ if is_narrow(context, kernel) => (program.at(outermost.bound), "there are only a few iterations"),
        _ if work < FEWEST_OPERATIONS => (program.at(outermost.bound), "there are only a few operations"),
        _ if !computes && work < OPERATIONS_OF_A_FILL * copies => {
            (first_token(program, outermost.stmt), "it only fills or copies arrays")
        }
        _ => return None,
    };
    Some(Diagnostic::error(at, format!("{TOO_LITTLE_WORK}: {why}")).help(HELP))
}

/// Whether it has too few iterations for a device, whatever each of them does.
pub fn is_narrow(context: Context, kernel: &Kernel) -> bool {
    !context.ignores_cost
        && kernel.nest.iter().map(|each| iterations(context, each.stmt)).product::<f64>() < FEWEST_ITERATIONS
}

/// Whether the element is computed with, and not only stored or moved.
fn is_operand(context: Context, element: ExprId) -> bool {
    let program = context.program;
    matches!(program.kind(element), ExprKind::Call { .. })
        || !context.index.user(element).is_some_and(|user| match *program.kind(user) {
            ExprKind::Assign(None, target, value) => {
                program.ast.unparen(target) == element || program.variable(target).is_none() && value == element
            }
            _ => false,
        })
}
