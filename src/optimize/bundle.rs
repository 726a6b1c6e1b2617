//! Bundle: an iteration works on a copy of its element of an array of structs, which moves 16 bytes at a time.
//!
//! ```c
//! p[i].x += p[i].vx;            load p[i] into p_own;
//! p[i].y += p[i].vy;            p_own.x += p_own.vx; p_own.y += p_own.vy;
//!                               store x and y of p_own;
//! ```
//!
//! Interleaved arrays, such as `z[2 * i]` and `z[2 * i + 1]`, count as structs if an iteration touches all of its
//! elements. So does `x[i]` to `x[i + 3]` in a loop that was unrolled by hand.
//!
//! Only what the iteration is sure to touch is stored, so no other thread can be writing it.

use super::loops::listed;
use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::portable::Portable;
use super::restrict;
use crate::analysis::accesses::{Access, Atom, Integer, Part, Place, Polynomial};
use crate::analysis::jumps;
use crate::analysis::loops::CanonicalLoop;
use crate::ir::Bundle;
use crate::ir::build::array;
use crate::ir::plan::Plan;
use crate::program::Program;
use crate::sema::model::Layout;
use crate::sema::types::{Length, Type, TypeKind};
use crate::syntax::ast::{ExprId, ExprKind};
use indexmap::IndexMap;

pub const WIDEST: u64 = 16;
/// A larger copy would not stay in registers.
const MOST_BYTES: u64 = 128;

/// Returns whether it bundled any struct.
pub fn run(nest: &Nest, plan: &mut Plan) -> bool {
    let suits = nest.settings.is_cuda_like && nest.opacity(nest.body).is_none();
    let Some(portable) = Portable::of_axes(nest, plan).filter(|_| suits) else { return false };
    let mut elements: IndexMap<Place, Vec<Member>> = IndexMap::new();
    let fastest = plan.axes().last();
    for access in &nest.summary.accesses {
        let Place { root, path } = &access.place;
        let last = path.iter().rposition(|part| matches!(part, Part::Index(index) if index.value.constant().is_none()));
        let (outer, inner) = path.split_at(last.map_or(0, |at| at + 1));
        let own = (Place { root: *root, path: outer.to_vec() }, Member { access, path: inner.to_vec(), group: None });
        let (element, member) =
            fastest.filter(|_| inner.is_empty()).and_then(|axis| interleaved(nest, access, axis)).unwrap_or(own);
        elements.entry(element).or_default().push(member);
    }
    let mut bundles = Vec::new();
    for (element, members) in &elements {
        let Some((bundle, is_sure)) = bundle(nest, &portable, element, members) else { continue };
        let accesses = &members.iter().map(|member| member.access).collect::<Vec<_>>();
        let is_sure = is_sure && !jumps::end_an_iteration(nest.program, plan.axes());
        match Pass::Bundle
            .require(obstacle(nest, &bundle, is_sure, element, accesses))
            .and_then(|()| restrict::allow_moves(nest, plan, accesses))
        {
            Ok(()) => bundles.push(bundle),
            Err(reason) => plan.remarks.push(Pass::Bundle.refused(reason)),
        }
    }
    let names = listed(bundles.iter().map(|bundle| nest.program.name(bundle.base)));
    plan.remarks.extend(
        (!bundles.is_empty())
            .then(|| Pass::Bundle.made(format!("the structs of {names} move up to 16 bytes at a time"))),
    );
    plan.grid.iter_mut().for_each(|grid| grid.bundles.clone_from(&bundles));
    !bundles.is_empty()
}

/// An access to a part of an element.
struct Member<'n> {
    access: &'n Access,
    path: Vec<Part>,
    /// In an interleaved array, how many numbers make an element.
    group: Option<i128>,
}

/// For a number at a small constant distance from a multiple of the counter: the place of that multiple.
fn interleaved<'n>(nest: &Nest, access: &'n Access, axis: &CanonicalLoop) -> Option<(Place, Member<'n>)> {
    let (mut place, ty) = (access.place.clone(), nest.program.ty(access.expr));
    let group = place
        .step(axis.stmt)
        .and_then(|step| step.checked_mul(axis.stride(nest.program)))
        .filter(|&step| (2..=MOST_BYTES.into()).contains(&step) && (ty.is_integer() || ty.is_float()))?;
    let Part::Index(index) = place.path.last_mut()? else { return None };
    let offset =
        index.value.terms().find(|(atoms, _)| atoms.is_empty()).map_or(0, |(_, number)| number.rem_euclid(group));
    index.value = index.value.minus(&Polynomial::number(offset)).filter(|_| !index.wraps)?;
    let path = vec![Part::Index(Integer { value: Polynomial::number(offset), wraps: false })];
    Some((place, Member { access, path, group: Some(group) }))
}

/// Also tells whether the iteration is sure to touch all that it may store. None unless a copy would save accesses.
fn bundle(nest: &Nest, portable: &Portable, element: &Place, members: &[Member]) -> Option<(Bundle, bool)> {
    let (program, group) = (nest.program, members[0].group);
    let wholes = members.iter().filter_map(|Member { access, path, .. }| match group {
        Some(_) => (access.place == *element).then_some((access.expr, false)),
        None => whole(program, access.expr, path.len()),
    });
    let is_fixed = element
        .atoms()
        .all(|atom| !matches!(atom, Atom::Term(_)) || nest.host_value(&Polynomial::atom(atom)).is_some());
    let (expr, is_pointer) = wholes
        .filter(|it| !element.path.is_empty() && is_fixed && portable.counters(it.0).is_some())
        .max_by_key(|it| !it.1)?;
    let ty = if is_pointer { program.ty(expr).pointee()? } else { program.ty(expr) }.unqualified();
    let ty = group.map_or(ty.clone(), |length| array(&ty, &[length]));
    let Layout { size, align } = program
        .model
        .layout(&ty)
        .filter(|it| (ty.is_record() || group.is_some()) && (1..=MOST_BYTES).contains(&it.size))?;
    let width = WIDEST.min(1 << size.trailing_zeros());
    let (mut loaded, mut stored, mut sure) =
        (vec![false; size as usize], vec![false; size as usize], vec![false; size as usize]);
    for Member { access, path, .. } in members {
        let bytes = bytes(program, &ty, path).filter(|it| !access.in_callee && !access.is_atomic && it.end <= size)?;
        for byte in bytes.map(|byte| byte as usize) {
            let is_set = stored[byte] && sure[byte];
            loaded[byte] |= !is_set && (access.loads || !nest.is_sure(access));
            (stored[byte], sure[byte]) = (stored[byte] || access.stores, sure[byte] || nest.is_sure(access));
        }
    }
    let pieces = |bytes: &[bool], unit: u64| bytes.chunks(unit as usize).filter(|piece| piece.contains(&true)).count();
    // The array may end at any number that the iteration does not touch.
    Pass::Bundle.require((group.is_some() && sure.contains(&false)).then(Refusal::new)).ok()?;
    let narrow = members.iter().filter_map(|it| program.size_of(program.ty(it.access.expr))).min()?.min(align);
    (pieces(&loaded, width) + pieces(&stored, width) < pieces(&loaded, narrow) + pieces(&stored, narrow))
        .then_some(())?;
    let loaded: Vec<bool> =
        loaded.chunks(width as usize).flat_map(|piece| vec![piece.contains(&true); piece.len()]).collect();
    let is_sure = sure.contains(&true) && stored.iter().zip(&sure).all(|(&stored, &sure)| sure || !stored);
    let bundle = Bundle {
        base: nest.base(members[0].access)?,
        ty,
        element: expr,
        is_pointer,
        definitions: portable.definitions.clone(),
        members: members.iter().map(|it| (it.access.expr, it.path.clone())).collect(),
        loaded: ranges(&loaded),
        stored: ranges(&stored),
    };
    Some((bundle, is_sure))
}

fn obstacle(nest: &Nest, bundle: &Bundle, is_sure: bool, element: &Place, accesses: &[&Access]) -> Option<Refusal> {
    let name = nest.program.name(bundle.base);
    let in_array = nest.summary.accesses.iter().filter(|it| it.place.root == element.root);
    if !is_sure {
        Some(format!("members of `{name}` are under a condition"))
    } else {
        let is_mixed = in_array.count() > accesses.len() && nest.summary.written().contains(&element.root);
        is_mixed.then(|| format!("`{name}` is written, and has another subscript too"))
    }
}

/// The expression for the object that is so many members and subscripts above an lvalue, or else for its address.
pub fn whole(program: Program, part: ExprId, levels: usize) -> Option<(ExprId, bool)> {
    match *program.bare(part) {
        _ if levels == 0 => Some((part, false)),
        ExprKind::Member { base, arrow: true, .. } => (levels == 1).then_some((base, true)),
        ExprKind::Member { base, .. } => whole(program, base, levels - 1),
        ExprKind::Index { base, .. } if program.ty(base).is_array() => whole(program, base, levels - 1),
        _ => None,
    }
}

/// Where a part lies in an object of the type.
pub fn bytes(program: Program, ty: &Type, path: &[Part]) -> Option<std::ops::Range<u64>> {
    let (ty, offset) = match (path.first(), &ty.kind) {
        (None, _) => return Some(0..program.size_of(ty)?),
        (Some(Part::Member(name)), &TypeKind::Record(tag)) => {
            program.model.member(tag, name).map(|(_, it)| (&it.ty, it.bit_offset / 8))?
        }
        (Some(Part::Index(index)), TypeKind::Array(element, Length::Fixed(length, _))) => (
            &**element,
            u64::try_from(index.value.constant()?).ok().filter(|at| at < length)? * program.size_of(element)?,
        ),
        _ => return None,
    };
    bytes(program, ty, &path[1..]).map(|inner| offset + inner.start..offset + inner.end)
}

/// The runs of marked bytes.
fn ranges(bytes: &[bool]) -> Vec<[u16; 2]> {
    let mut end = 0;
    let runs = bytes.chunk_by(|a, b| a == b).filter_map(|run| {
        end += run.len() as u16;
        run[0].then_some([end - run.len() as u16, end])
    });
    runs.collect()
}
