//! Unwrap: `unsigned` arithmetic gives a subscript only modulo 2^32, so `a[i * n + j]` and `a[i * n + j + 1]` may be far
//! apart. The launch checks that no subscript wraps round, and the later passes then reason as they do about an `int`.
//!
//! ```c
//! if (n > 0 && (double)n * n <= 4294967296) ...
//! ```

use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::trace::Trace;
use crate::analysis::accesses::{Part, Polynomial};
use crate::analysis::spans;
use crate::ir::code::Value;
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::sema::types::{Float, Type};
use crate::syntax::ast::BinaryOp;

/// A larger constant factor is a hash function's, which is meant to wrap round.
const LARGEST_FACTOR: i128 = 1 << 24;

/// The versions that `later_passes` make of the plan: with exact subscripts, if those gain anything.
pub fn around<'a>(
    nest: Nest<'a>,
    mut plan: Plan<'a>,
    trace: &Trace,
    later_passes: impl Fn(Nest<'a>, Plan<'a>) -> Vec<Plan<'a>>,
) -> Vec<Plan<'a>> {
    if nest.summary.accesses.iter().any(|it| it.place.subscripts().any(|index| index.wraps)) {
        let (mut exact_nest, mut exact) = (nest.clone(), plan.clone());
        if trace.run(Pass::Unwrap, &mut exact, |plan| run(&mut exact_nest, plan)) {
            let all = later_passes(exact_nest, exact);
            if !is_idle(&all) {
                return all;
            }
        } else {
            plan.remarks = exact.remarks;
        }
    }
    later_passes(nest, plan)
}

/// Returns whether it applies.
fn run(nest: &mut Nest, plan: &mut Plan) -> bool {
    let Some(checks) = checks(nest) else {
        plan.remarks.push(Pass::Unwrap.refused("the launch cannot tell that no subscript wraps round"));
        return false;
    };
    let proof = if checks.is_empty() { "" } else { ", which each launch checks" };
    plan.remarks.push(Pass::Unwrap.made(format!("no subscript wraps round{proof}")));
    // The checks are this pass's legality test.
    if Pass::Unwrap.require(Some(Refusal::new())).is_err() {
        plan.checks.extend(checks);
    }
    let summary = &mut nest.summary;
    let accesses = [&mut summary.accesses, &mut summary.constants, &mut summary.private_accesses].into_iter().flatten();
    for part in accesses.flat_map(|it| &mut it.place.path) {
        if let Part::Index(index) = part {
            index.wraps = false;
        }
    }
    true
}

/// Whether no later pass has gained from it. Its checks then cost a second kernel for nothing.
fn is_idle(versions: &[Plan]) -> bool {
    let is_last =
        |plan: &Plan| plan.remarks.iter().rfind(|it| it.applied).is_some_and(|it| it.pass == Pass::Unwrap.name());
    matches!(versions, [only] if is_last(only))
}

/// That each value of 32 bits fits its type where it is widened. None unless that is likely to hold.
fn checks(nest: &Nest) -> Option<Vec<Check>> {
    let (summary, mut checks) = (&nest.summary, Vec::new());
    let is_modest =
        |value: &Polynomial| value.terms().all(|(atoms, it)| atoms.is_empty() || it.abs() <= LARGEST_FACTOR);
    summary.widened.keys().all(is_modest).then_some(())?;
    let spans::Extremes { least, greatest, assumed } = spans::extremes(summary, summary.widened.keys())?;
    let limit: i128 = if summary.widened.values().any(|ty| ty.is_signed()) { 1 << 31 } else { 1 << 32 };
    for &atom in &assumed {
        checks.push(nest.check_positive(&Polynomial::atom(atom))?);
    }
    // The check must not wrap round itself, so its arithmetic is in `double`.
    let compared = |value, op, bound| {
        Some(Check::Holds(nest.host_value_as(value, &Type::float(Float::Double))?.binary(op, Value::Int(bound))))
    };
    for low in least.iter().filter(|low| !low.is_never_negative(|atom| assumed.contains(&atom))) {
        // A guard keeps `a[(i - 1) * n]` from its least value, so that check would always fail.
        low.is_never_negative(|_| true).then_some(())?;
        checks.push(compared(low, BinaryOp::GreaterEqual, 0)?);
    }
    let ends: Vec<_> = greatest.iter().map(|high| high.plus(&Polynomial::number(1))).collect::<Option<_>>()?;
    for end in ends.iter().filter(|end| end.constant().is_none_or(|number| number > limit)) {
        checks.push(compared(end, BinaryOp::LessEqual, limit).filter(|_| end.constant().is_none())?);
    }
    Some(checks)
}
