//! Restrict: if nothing that a kernel writes can be reached in two ways, its pointers are marked
//! `__restrict__`. The device compiler then keeps `c[i] +=` in a register, and other passes may
//! reason about each array on its own. What declarations do not prove, the launch checks.

use super::footprints;
use super::nest::Nest;
use super::pass::{Pass, Refusal};
use crate::analysis::accesses::{Access, Root};
use crate::analysis::evaluation::{Storage, Surroundings};
use crate::ir::launch::{Base, Check};
use crate::ir::plan::Plan;
use crate::offload::Passing;
use crate::program::Program;
use crate::syntax::ast::{ExprId, ExprKind};
use crate::syntax::walk::Node;
use indexmap::IndexSet;

/// The pointers that one call of `o2c_are_attached` takes.
const MOST_ATTACHED: usize = 16;

/// The ways in which a loop reaches memory, and the checks that they are apart.
pub struct Separation {
    bases: Vec<Base>,
    checks: Vec<Check>,
}

pub fn find(nest: &Nest) -> Result<Separation, Refusal> {
    nest.opacity(nest.body).map_or(Ok(()), Err)?;
    let written = nest.summary.written();
    // A stored pointer is loaded before it is followed, so its own checks come first.
    let roots: IndexSet<Root> = nest.summary.accesses.iter().map(|access| access.place.root).collect();
    if written.is_empty() {
        let bases = roots.iter().map(|&root| base(nest, root)).collect::<Result<_, _>>().unwrap_or_default();
        return Ok(Separation { bases, checks: Vec::new() });
    }
    let bases = roots.iter().map(|&root| base(nest, root)).collect::<Result<Vec<_>, _>>()?;
    let mut checks = Vec::new();
    for (position, root) in roots.iter().enumerate().filter(|(_, root)| written.contains(root)) {
        let is_open = |&(other, its_root): &(usize, &Root)| {
            (other > position || !written.contains(its_root))
                && Pass::Restrict.require(may_overlap(nest, *root, *its_root).then(Refusal::new)).is_err()
        };
        let others: Vec<Base> = roots.iter().enumerate().filter(is_open).map(|(other, _)| bases[other]).collect();
        checks.extend((!others.is_empty()).then(|| Check::Apart(bases[position], others)));
    }
    // Fused regions also share their maps, which only separate blocks make safe.
    if nest.host.region.fused.is_empty() {
        let is_compared = |base: &Base| {
            checks.iter().any(|it| matches!(it, Check::Apart(own, others) if own == base || others.contains(base)))
        };
        let compared = roots.iter().copied().zip(bases.iter().copied()).filter(|(_, base)| is_compared(base));
        checks = footprints::checks(nest, compared.collect()).unwrap_or(checks);
    }
    if !checks.is_empty() {
        checks.splice(0..0, attachments(nest.program, &bases));
    }
    Ok(Separation { bases, checks })
}

/// Each check waits for the device, so it takes many pointers. One that lies behind another comes in a later check,
/// since the host may follow the first only if that one is mapped.
fn attachments(program: Program, bases: &[Base]) -> Vec<Check> {
    let depth = |&pointer: &ExprId| {
        let mut followed = 0;
        program.ast.walk(Node::Expr(pointer), &mut |node| {
            followed += usize::from(matches!(node, Node::Expr(expr) if program.dereferences(expr)));
            true
        });
        followed
    };
    let stored = |base: &Base| if let Base::Stored(pointer) = *base { Some(pointer) } else { None };
    let mut pointers: Vec<ExprId> = bases.iter().filter_map(stored).collect();
    pointers.sort_by_key(depth);
    let groups = pointers.chunk_by(|a, b| depth(a) == depth(b)).flat_map(|same| same.chunks(MOST_ATTACHED));
    groups.map(|group| Check::Attached(group.to_vec())).collect()
}

/// How the host names what a root stands for.
fn base(nest: &Nest, root: Root) -> Result<Base, Refusal> {
    let base = match root {
        Root::Variable(variable) | Root::Pointee(variable) => {
            nest.host.region.capture(variable).map(|_| Base::Capture(variable))
        }
        Root::Indirect(term) => {
            let term = &nest.summary.terms[term];
            let is_fixed = term.loops.is_empty() && term.sources.is_disjoint(&nest.summary.written());
            term.expr
                .filter(|&pointer| is_fixed && is_on_host_too(nest, pointer) && keeps_its_type(nest, pointer))
                .map(Base::Stored)
        }
    };
    base.ok_or_else(|| format!("`{}` may lead anywhere", nest.root_name(root)))
}

/// Whether the lvalue is a mapped variable, or a member of mapped structs.
fn is_on_host_too(nest: &Nest, lvalue: ExprId) -> bool {
    let program = nest.program;
    let passing = |expr| program.variable(expr).and_then(|variable| nest.host.region.passing(variable));
    match *program.bare(lvalue) {
        ExprKind::Member { base, arrow: true, .. }
            if matches!(passing(base), Some(Passing::MappedPointee | Passing::Lookup)) =>
        {
            program.variable(base).is_some_and(|pointer| nest.storage(pointer) == Storage::Invariant)
        }
        ExprKind::Member { base, .. } => is_on_host_too(nest, base),
        _ => {
            matches!(passing(lvalue), Some(Passing::Mapped | Passing::Declared))
                && program.variable(lvalue).is_some_and(|variable| nest.storage(variable) == Storage::Shared)
        }
    }
}

/// Whether the host's text for the pointer has no cast, which would leave it without an address.
fn keeps_its_type(nest: &Nest, pointer: ExprId) -> bool {
    let (from, to) = (nest.program.ty(pointer).pointee(), nest.program.model.conversions.get(pointer));
    to.is_none_or(|to| from.zip(to.pointee()).is_some_and(|(from, to)| from.same(to) || from.same(&to.unqualified())))
}

/// Two variables never overlap, and `restrict` promises as much for what it points to.
fn may_overlap(nest: &Nest, a: Root, b: Root) -> bool {
    let is_alone = |root| match root {
        Root::Variable(_) => true,
        Root::Pointee(pointer) => nest.program.symbol(pointer).ty.qualifiers.restrict,
        Root::Indirect(_) => false,
    };
    !is_alone(a) || !is_alone(b)
}

impl Separation {
    /// Makes the launch check it, unless it does already.
    pub fn assume(&self, plan: &mut Plan) {
        if !std::mem::replace(&mut plan.is_separated, true) {
            plan.checks.splice(0..0, self.checks.iter().cloned());
        }
    }
}

/// Makes the launch check the separation, and lets the kernel's pointers gain from it too.
pub fn require(nest: &Nest, plan: &mut Plan) -> Result<(), Refusal> {
    if !plan.is_separated {
        find(nest)?.assume(plan);
        plan.remarks.retain(|remark| remark.pass != Pass::Restrict.name());
        run(nest, plan);
    }
    Ok(())
}

/// Lets the loads among these accesses move to the start of their iteration, and the stores to its end. The caller
/// rules out other accesses to an array that is written.
pub fn allow_moves(nest: &Nest, plan: &mut Plan, moved: &[&Access]) -> Result<(), Refusal> {
    let others = nest.summary.accesses.iter().filter(|other| moved.iter().all(|it| !std::ptr::eq(*it, *other)));
    let passes = |other: &Access| {
        moved.iter().any(|it| other.stores && nest.may_precede(other, it) || it.stores && nest.may_precede(it, other))
    };
    if others.into_iter().any(passes) { require(nest, plan) } else { Ok(()) }
}

/// For a mapping in which one thread may load what another has stored. A device compiler would keep what a `restrict`
/// pointer leads to in a register across the barrier between them.
pub fn exchange(nest: &Nest, plan: &mut Plan) {
    let written = nest.summary.written();
    let loads = nest.summary.accesses.iter().filter(|access| access.loads && written.contains(&access.place.root));
    for root in loads.map(|access| access.place.root) {
        plan.restricted.retain(|&pointer| root.variable() != Some(pointer));
        plan.exchanges_values = true;
    }
}

/// A check costs a second kernel, so it is made only if another pass needs it, or an inner loop updates an element.
pub fn run(nest: &Nest, plan: &mut Plan) {
    let separation = match find(nest) {
        _ if nest.reduces_aggregate() => Err("the loop reduces into an array or a struct".into()),
        found => found,
    };
    let separation = match separation {
        Ok(separation) => separation,
        Err(reason) => return plan.remarks.push(Pass::Restrict.refused(reason)),
    };
    let is_inner = |id: &&_| !nest.axes.contains(id);
    let accumulates = nest.summary.stores().any(|store| {
        store.place.root.variable().is_some()
            && store.loops.last().filter(is_inner).is_some_and(|&id| !nest.summary.moves(&store.place, id))
    });
    if separation.bases.len() < 2 || !(separation.checks.is_empty() || plan.is_separated || accumulates) {
        return plan.remarks.push(Pass::Restrict.refused("nothing would gain from it"));
    }
    let name = |base: &Base| match *base {
        Base::Capture(variable) => format!("`{}`", nest.program.name(variable)),
        Base::Stored(pointer) => format!("`{}`", nest.program.spell(pointer)),
    };
    let mut names: Vec<(bool, String)> =
        separation.bases.iter().map(|base| (!is_written(nest, base), name(base))).collect();
    names.sort_by_key(|&(is_read_only, _)| is_read_only);
    let names: Vec<String> = names.into_iter().map(|(_, name)| name).collect();
    let proof = if separation.checks.is_empty() { "" } else { ", which each launch checks" };
    plan.remarks
        .push(Pass::Restrict.made(format!("no two of {} overlap where one is written{proof}", names.join(", "))));
    separation.assume(plan);
    let captures =
        separation.bases.iter().filter_map(|base| if let Base::Capture(it) = *base { Some(it) } else { None });
    plan.restricted = captures.collect();
}

fn is_written(nest: &Nest, wanted: &Base) -> bool {
    nest.summary.written().into_iter().any(|root| base(nest, root).as_ref() == Ok(wanted))
}
