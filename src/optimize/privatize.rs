//! Privatize: a reduction into a long array does without an atomic update of device memory for each term.
//!
//! ```c
//! for (i ...)                           for (j = thread ...) {
//!   for (j ...) c[j] += a[i * m + j];     float c_total = 0;
//!                                         for (i = thread ...) c_total += a[i * m + j];
//!                                         o2c_atomic_add(&c[j], c_total);
//!                                       }
//! ```
//!
//! Where the element depends on every axis, or on data, each team sums in shared memory if the launch finds the array
//! short enough. The clause lets the program have any number of copies, so the lanes of a warp get different ones.

use super::loops::{WARP, listed};
use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::portable::Portable;
use super::{axes, fold};
use crate::analysis::accumulations;
use crate::analysis::updates::Operator;
use crate::ir::code::Value;
use crate::ir::launch::Check;
use crate::ir::plan::{Plan, Room};
use crate::ir::{Mapping, Totals};
use crate::lower::element_updates::indexed;
use crate::lower::reductions::{SHORT_ARRAY, reduced_type};
use crate::offload::construct::Combiner;
use crate::sema::model::SymbolId;
use crate::sema::types::{Length, Type, TypeKind};
use crate::syntax::ast::{BinaryOp, ExprKind};
use crate::syntax::walk::Node;
use indexmap::{IndexMap, IndexSet};

/// A thread takes about so many terms along each axis that it sums over.
const TERMS: i128 = 32;
/// Fewer threads along such an axis would each wait for the loads of a short one in turn.
const LEAST_THREADS: i128 = 8;
/// For all arrays together. With more, shared memory would limit the teams of a multiprocessor.
const SHARED_BYTES: u64 = 16 << 10;

/// The reductions into arrays, with their operators and types.
fn arrays(nest: &Nest, plan: &Plan) -> Option<IndexMap<SymbolId, (Operator, Type)>> {
    let reductions = plan.privates().filter_map(|it| Some((it.symbol, it.reduction.as_ref()?)));
    let mut arrays = IndexMap::new();
    for (symbol, reduction) in reductions.filter(|it| !nest.program.symbol(it.0).ty.is_arithmetic()) {
        let (Combiner::Builtin(operator), ty) = (reduction.combiner, reduced_type(nest.program, symbol, reduction))
        else {
            return None;
        };
        let is_plain = matches!(ty.innermost().kind, TypeKind::Integer(_) | TypeKind::Float(_));
        (is_plain && arrays.insert(symbol, (operator, ty)).is_none_or(|outer| outer.0 == operator)).then_some(())?;
    }
    Some(arrays).filter(|all| !all.is_empty())
}

/// Returns whether it chose the plan's mapping.
pub fn run(nest: &Nest, plan: &mut Plan) -> bool {
    let Some(arrays) = arrays(nest, plan) else { return false };
    let names = listed(arrays.keys().map(|&symbol| nest.program.name(symbol)));
    let mut without = plan.clone();
    without.spine.iter_mut().for_each(|construct| construct.privates.retain(|it| !arrays.contains_key(&it.symbol)));
    let Some((totals, extents)) = in_registers(nest, &without, &arrays) else {
        in_shared_memory(nest, plan, &arrays);
        return false;
    };
    *plan = without;
    fold::run(nest.analysis, plan, nest.settings);
    plan.remarks.push(Pass::Privatize.made(format!("a thread keeps its element of {names} in a register")));
    // A warp keeps its whole width along x.
    let shrink = |(at, extent): (usize, Value)| match totals.is_summed[at] {
        true => {
            extent / Value::Int(TERMS) + Value::Int(if at + 1 == totals.is_summed.len() { WARP } else { LEAST_THREADS })
        }
        false => extent,
    };
    plan.extents = extents.into_iter().enumerate().map(shrink).collect();
    plan.set_mapping(Mapping::Totals(totals));
    true
}

fn in_registers(
    nest: &Nest,
    plan: &Plan,
    arrays: &IndexMap<SymbolId, (Operator, Type)>,
) -> Option<(Totals, Vec<Value>)> {
    let (program, portable) = (nest.program, Portable::of_axes(nest, plan)?);
    let extents = axes::steady_extents(nest, plan).filter(|all| all.len() <= 3 && nest.opacity(nest.body).is_none())?;
    let (mut elements, mut moving) = (Vec::new(), None);
    for (&base, &(operator, _)) in arrays {
        let is_element = |expr| {
            matches!(program.kind(expr), ExprKind::Index { .. })
                && !program.ty(expr).is_array()
                && indexed(program, expr) == Some(base)
        };
        let places = program.only_uses(Node::Stmt(nest.body), base, is_element)?;
        let found = accumulations::find(program, nest.body, &|expr| places.contains(&expr))?;
        let is_one = places.iter().all(|&place| program.alike(place, places[0]));
        Pass::Privatize.require((!is_one || found.operator != operator).then(Refusal::new)).ok()?;
        for &place in &places {
            let (mut own, mut part) = (IndexSet::new(), place);
            while let ExprKind::Index { base, index } = *program.bare(part) {
                own.extend(portable.counters(index)?);
                part = base;
            }
            (*moving.get_or_insert_with(|| own.clone()) == own).then_some(())?;
        }
        elements.push(((base, places), operator));
    }
    let is_summed: Vec<bool> =
        plan.axes().iter().map(|axis| !moving.iter().flatten().any(|&it| it == axis.counter)).collect();
    // An array of a few elements with constant subscripts is in registers already.
    let gains = is_summed.contains(&true) && is_summed.contains(&false);
    gains.then_some((Totals { elements, is_summed, definitions: portable.definitions }, extents))
}

/// For arrays whose length only the running program knows, and for short ones of floating-point numbers. Others are in
/// shared memory already, if they fit.
fn in_shared_memory(nest: &Nest, plan: &mut Plan, arrays: &IndexMap<SymbolId, (Operator, Type)>) -> Option<()> {
    let (program, teams) = (nest.program, plan.parallel().and(plan.teams())?.clone());
    let is_long = |ty: &Type| program.size_of(ty) > program.size_of(ty.innermost()).map(|size| SHORT_ARRAY * size);
    let may_have_replicas = |array, ty: &Type| {
        nest.settings.is_cuda_like && ty.innermost().is_float() && plan.is_reduced_at_each_level(array)
    };
    let is_the_teams = |array| teams.privates.iter().any(|own| own.symbol == array) && !plan.folded.contains(&array);
    let wanting = arrays.iter().filter(|it| is_the_teams(*it.0));
    let mut wanting = Vec::from_iter(wanting.map(|(&array, (_, ty))| (array, ty, may_have_replicas(array, ty))));
    // Copies only spare contention, so an array that needs its room to be in shared memory at all comes first.
    let has_variable_length = |ty: &Type| program.size_of(ty).is_none();
    let any_is_variable = wanting.iter().any(|it| has_variable_length(it.1));
    wanting.retain(|&(_, ty, replicas)| has_variable_length(ty) || !any_is_variable && replicas && is_long(ty));
    for &(array, ty, has_replicas) in &wanting {
        let (name, size) = (program.name(array), program.size_of(ty.innermost())?);
        let most = i128::from(SHARED_BYTES / wanting.len() as u64 / size);
        let (capacity, what) = match (&ty.kind, program.size_of(ty).map(|bytes| i128::from(bytes / size))) {
            (_, Some(length)) if 2 * (length | 1) <= most => {
                let copies = (most / (length | 1)).min(Room::MOST_REPLICAS);
                (copies * (length | 1), format!("a team keeps {copies} copies of `{name}` in shared memory"))
            }
            (&TypeKind::Array(ref element, Length::Variable(length)), None)
                if !element.is_array() && nest.host.knows(length) =>
            {
                plan.checks.push(Check::Holds(Value::unchanged(length).binary(BinaryOp::LessEqual, Value::Int(most))));
                (most, format!("a team keeps `{name}` in shared memory, if it has at most {most} elements"))
            }
            _ => continue,
        };
        plan.rooms.push(Room { array, capacity, has_replicas });
        plan.remarks.push(Pass::Privatize.made(what));
    }
    Some(())
}

/// The shared memory that a team takes for its copies of reduced arrays. None if they have another place.
pub fn shared_bytes(nest: &Nest, plan: &Plan) -> Option<i128> {
    let program = nest.program;
    let bytes = |(&array, (_, ty)): (&SymbolId, &(Operator, Type))| match plan.rooms.iter().find(|it| it.array == array)
    {
        Some(room) => Some(room.slots() * i128::from(program.size_of(ty.innermost())?)),
        None => program.size_of(ty).map(i128::from),
    };
    if nest.reduces_aggregate() { arrays(nest, plan)?.iter().map(bytes).sum() } else { Some(0) }
}
