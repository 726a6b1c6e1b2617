//! The part of Privatize that counts in shared memory what `atomic` adds to an array at subscripts from data, or
//! to one counter.
//!
//! ```c
//! #pragma omp atomic                    o2c_atomic_add(&count_bins[key[i]], 1);      // shared memory
//! count[key[i]]++;                      ...
//!                                       each bin that is not zero: o2c_atomic_add(&count[bin], count_bins[bin]);
//! ```
//!
//! Only the first elements have bins, so the array may have any length. The kernel does nothing else with the array,
//! and a relaxed update may reach other threads at any time before the kernel ends.

use super::loops::listed;
use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::restrict;
use crate::analysis::accesses::{Access, Atom, Part, Root};
use crate::ir::Bins;
use crate::ir::code::Value;
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::sema::types::{Length, TypeKind};
use crate::syntax::ast::{BinaryOp, ExprKind};

/// A team clears and reads all bins, so an array of unknown length gets few.
const USUAL_BINS: i128 = 1024;
/// For all arrays together.
const SHARED_BYTES: i128 = 16 << 10;
/// A loop needs so many iterations for each bin, to repay them.
const LEAST_UPDATES: i128 = 16;

pub fn run(nest: &Nest, plan: &mut Plan) -> Option<()> {
    let (program, mut room, mut all) = (nest.program, SHARED_BYTES, Vec::new());
    let count =
        nest.host.count(plan.shared_loop()?).filter(|_| nest.settings.is_cuda_like && !nest.reduces_aggregate())?;
    for root in nest.summary.written() {
        let accesses: Vec<&Access> = nest.summary.accesses.iter().filter(|it| it.place.root == root).collect();
        let Some(bins) = bins(nest, plan, root, &accesses) else { continue };
        let bytes = bins.capacity * i128::from(program.size_of(program.ty(bins.targets[0]))?);
        if bytes <= room {
            room -= bytes;
            all.push(bins);
        }
    }
    let most = all.iter().map(|bins| bins.capacity).max()?;
    restrict::require(nest, plan).inspect_err(|reason| plan.remarks.push(Pass::Privatize.refused(reason))).ok()?;
    let names = listed(all.iter().map(|bins| program.name(bins.base)));
    plan.remarks.push(Pass::Privatize.made(if all.iter().all(|bins| bins.is_one) {
        format!("a team adds up what goes to {names}, and makes one atomic update")
    } else {
        plan.checks.push(Check::Holds(count.binary(BinaryOp::GreaterEqual, Value::Int(LEAST_UPDATES * most))));
        format!("a team counts up to {most} elements of {names} in shared memory")
    }));
    plan.grid.as_mut()?.bins = all;
    Some(())
}

fn bins(nest: &Nest, plan: &Plan, root: Root, accesses: &[&Access]) -> Option<Bins> {
    let (program, summary, base) = (nest.program, &nest.summary, root.variable()?);
    let updates: Vec<&Access> = accesses.iter().copied().filter(|it| it.is_atomic).collect();
    let ty = program.ty(updates.first()?.expr);
    let is_exact = ty.is_integer() || ty.is_float() && nest.settings.reorders_sums;
    let is_from_data = |atom| matches!(atom, Atom::Term(term) if !summary.terms[term].loops.is_empty());
    let is_suited = is_exact && matches!(program.size_of(ty), Some(4 | 8)) && !matches!(ty.kind, TypeKind::Enum(_));
    let is_one = is_one_counter(nest, plan, &updates);
    (is_suited && (is_one || updates.iter().all(|it| it.place.atoms().any(is_from_data)))).then_some(())?;
    Pass::Privatize.require((updates.len() < accesses.len()).then(Refusal::new)).ok()?;
    let targets = updates.iter().map(|it| it.expr).collect();
    if is_one {
        return Some(Bins { base, targets, capacity: 1, holds_all: true, is_one });
    }
    // How many elements a subscript can reach, if that is known and it is never negative.
    let reach = |access: &&Access| {
        let ExprKind::Index { base: array, index } = *program.kind(access.expr) else { return None };
        let [Part::Index(subscript)] = &access.place.path[..] else { return None };
        (program.variable(array) == Some(base) && program.ty(index).is_integer()).then_some(())?;
        let is_byte = program.model.integer_of(program.ty(index)).is_some_and(|it| it.size() == 1 && !it.is_signed());
        let greatest = subscript.value.greatest(|atom| summary.limits(atom)).and_then(|it| it.constant());
        Some(match program.ty(array).kind {
            TypeKind::Array(_, Length::Fixed(length, _)) => (Some(i128::from(length)), true),
            _ if is_byte => (Some(256), true),
            _ => (greatest.map(|last| last + 1), false),
        })
    };
    let reaches: Vec<(Option<i128>, bool)> = updates.iter().map(reach).collect::<Option<_>>()?;
    let length =
        reaches.iter().map(|it| it.0.unwrap_or(USUAL_BINS)).max().filter(|&it| (1..=4 * USUAL_BINS).contains(&it))?;
    Some(Bins { base, targets, capacity: length, holds_all: reaches.iter().all(|it| it.1), is_one })
}

/// Whether the updates are of one place, which can be named after the loop. A nest needs a grid of one dimension for
/// bins, and that costs more than updates that may be rare.
fn is_one_counter(nest: &Nest, plan: &Plan, updates: &[&Access]) -> bool {
    let is_fixed = |it: &&Access| {
        it.place == updates[0].place
            && !it.in_callee
            && nest.depends_only_on(it.expr, &[])
            && nest.accesses_in_expr(it.expr).all(|part| part.expr == it.expr)
    };
    updates.iter().all(is_fixed) && (plan.axes().len() == 1 || updates.iter().any(|it| !it.is_conditional))
}
