//! Restrict: if nothing that a kernel writes can be reached in two ways, its pointers are marked
//! `__restrict__`. The device compiler then keeps `c[i] +=` in a register, and Deepen and Tile may
//! reason about each array on its own. What declarations do not prove, the launch checks.

use super::accesses::Access;
use super::{Pass, Refusal};
use crate::kernel::launch::Check;
use crate::kernel::plan::Plan;
use crate::program::Program;
use crate::sema::model::SymbolId;
use indexmap::IndexSet;

/// The variables through which a loop reaches memory, and the checks that they are apart.
pub struct Separation {
    bases: Vec<SymbolId>,
    checks: Vec<Check>,
}

pub fn find(program: Program, plan: &Plan, accesses: &[Access]) -> Result<Separation, Refusal> {
    let reduces_array = plan
        .privates()
        .any(|private| private.reduction.is_some() && !program.symbol(private.symbol).ty.is_arithmetic());
    if reduces_array {
        return Err("the loop reduces into an array or a struct".into());
    }
    let written: IndexSet<SymbolId> = accesses.iter().filter(|each| each.stores).map(|each| each.base).collect();
    let bases: IndexSet<SymbolId> = written.iter().copied().chain(accesses.iter().map(|each| each.base)).collect();
    let bases: Vec<SymbolId> = bases.into_iter().collect();
    let check = |(position, &base): (usize, &SymbolId)| {
        let may_overlap = |&other: &SymbolId| Pass::Restrict.heed(obstacle(program, base, other)).is_err();
        let others: Vec<SymbolId> = bases[position + 1..].iter().copied().filter(may_overlap).collect();
        (!others.is_empty()).then_some(Check::Apart(base, others))
    };
    let checks = written.iter().enumerate().filter_map(check).collect();
    Ok(Separation { bases, checks })
}

/// Two variables never overlap, and `restrict` promises as much for what it points to.
fn obstacle(program: Program, a: SymbolId, b: SymbolId) -> Option<Refusal> {
    let is_alone = |symbol| {
        let ty = &program.symbol(symbol).ty;
        !ty.is_pointer() || ty.qualifiers.restrict
    };
    (!is_alone(a) || !is_alone(b)).then(|| "they may overlap".into())
}

/// A check costs a second kernel, so it is made only if something `needs` it.
pub fn run(program: Program, plan: &mut Plan, separation: Separation, needs: bool) {
    let Separation { bases, checks } = separation;
    if bases.len() < 2 || !needs && !checks.is_empty() {
        return plan.remarks.push(Pass::Restrict.refused("nothing would gain from it"));
    }
    let names: Vec<String> = bases.iter().map(|&base| format!("`{}`", program.name(base))).collect();
    let proof = if checks.is_empty() { "" } else { ", which each launch checks" };
    plan.remarks
        .push(Pass::Restrict.made(format!("no two of {} overlap where one is written{proof}", names.join(", "))));
    plan.restricted = bases;
    plan.checks.splice(0..0, checks);
}
