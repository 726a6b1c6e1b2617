//! A mapped number, or a small struct or array of numbers, goes to the kernel by value if its device copy is sure to
//! equal the host's.
//!
//! ```c
//! #pragma omp target map(to: n, x[:n])          #pragma omp target map(to: x[:n]) firstprivate(n)
//! ```
//!
//! That spares a copy, and the host then knows the loop's bounds exactly, which several passes need.

use super::survey::Survey;
use super::{are_maps_idle, drop_maps, is_number, pass_as};
use crate::analysis::index::loop_body;
use crate::ir::remark::Remark;
use crate::lower::parameters::LARGEST_VALUE;
use crate::offload::maps::Storage;
use crate::offload::{Data, Passing, Region};
use crate::optimize::loops::listed;
use crate::optimize::pass::{Pass, Refusal};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::{Length, Type, TypeKind};
use crate::source::{TokenId, TokenRange};
use crate::syntax::ast::{FunctionId, StmtKind};
use crate::syntax::directive::MapType;
use crate::syntax::walk::Node;
use rustc_hash::FxHashMap;

/// For each variable that a data directive maps, the first token from which it may be on the device.
pub type MappedFrom = FxHashMap<SymbolId, TokenId>;

/// The variables that would suit, if nothing else in the unit stands in the way.
pub fn candidates(program: Program, region: &Region) -> Vec<SymbolId> {
    let suits = |&variable: &SymbolId| {
        let (ty, mut maps) = (&program.symbol(variable).ty, region.data.maps.iter().filter(|it| it.root == variable));
        matches!(program.size_of(ty), Some(1..=LARGEST_VALUE))
            && holds_only_numbers(program, ty)
            && maps.all(|it| {
                it.spans_only
                    || matches!(it.storage, Storage::Parts { .. })
                    || matches!(it.map_type, MapType::To | MapType::ToFrom)
            })
    };
    // Such a region may run after the host has gone on.
    let is_deferred = region.data.nowait || !region.data.dependences.is_empty();
    let mapped = region.captures.iter().filter(|it| it.passing == Passing::Mapped && !is_deferred);
    mapped.map(|it| it.symbol).filter(suits).collect()
}

fn holds_only_numbers(program: Program, ty: &Type) -> bool {
    match &ty.kind {
        TypeKind::Array(element, Length::Fixed(1.., _)) => holds_only_numbers(program, element),
        &TypeKind::Record(tag) if !ty.qualifiers.volatile && !ty.qualifiers.atomic => {
            program.model.tags[tag].members.iter().all(|it| holds_only_numbers(program, &it.ty))
        }
        _ => is_number(program, ty),
    }
}

pub fn run(
    program: Program,
    region: &mut Region,
    mut variables: Vec<SymbolId>,
    survey: &Survey,
    mapped_from: &MappedFrom,
) -> Option<Remark> {
    let may_differ = |variable| {
        let (stores, from) = (&survey.usage(variable).stores, mapped_from.get(&variable));
        // Under unified shared memory, an `atomic` may see what another host thread stores.
        let is_watched = stores.last().is_some() && region.capture(variable).is_some_and(|it| it.used.synchronized);
        // With no data directive, the region's own map makes the copy.
        let is_while_mapped = from.zip(stores.last()).is_some_and(|(&from, last)| last >= from);
        survey.is_exposed(variable) || stores.any_in(region.tokens(program)) || is_watched || is_while_mapped
    };
    // Each launch copies an array. That is a loss if the device has it already, or if the region has many launches.
    let is_one_loop = region.spine.last().is_some_and(|it| !it.kind.nest().is_empty());
    let gains =
        |variable| !program.symbol(variable).ty.is_array() || is_one_loop && !mapped_from.contains_key(&variable);
    variables.retain(|&it| {
        let is_right = are_maps_idle(program, region, it, mapped_from) && !may_differ(it);
        gains(it) && Pass::Forward.require((!is_right).then(Refusal::new)).is_ok()
    });
    pass_as(region, &variables, Passing::Value);
    drop_maps(region, &variables);
    let names = listed(variables.iter().map(|&variable| program.name(variable)));
    (!variables.is_empty()).then(|| Pass::Forward.made(format!("the kernel gets {names} by value, with no map")))
}

pub fn mapped_from(program: Program, directives: &[Data]) -> MappedFrom {
    let (mut all, mut functions) = (MappedFrom::default(), FxHashMap::default());
    for data in directives {
        let repeated = functions.entry(data.function).or_insert_with(|| repeated_parts(program, data.function));
        let start = program.ast.stmt(data.stmt).tokens.start;
        let next = repeated.get(repeated.partition_point(|it| it.end <= start));
        for map in &data.maps {
            let from = if program.is_static(map.root) { 0 } else { next.map_or(start, |it| it.start.min(start)) };
            all.entry(map.root).and_modify(|first| *first = from.min(*first)).or_insert(from);
        }
    }
    all
}

/// A function's outermost loops in their order, or all of it if it has a label.
fn repeated_parts(program: Program, function: FunctionId) -> Vec<TokenRange> {
    let (function, mut loops, mut has_labels) = (&program.ast.functions[function], Vec::<TokenRange>::new(), false);
    program.ast.walk(Node::Stmt(function.body), &mut |node| {
        if let Node::Stmt(stmt) = node {
            let written = program.ast.stmt(stmt);
            has_labels |= matches!(written.kind, StmtKind::Label { .. });
            let is_outermost = loops.last().is_none_or(|outer| !outer.contains(written.tokens));
            loops.extend(loop_body(program, stmt).filter(|_| is_outermost).map(|_| written.tokens));
        }
        true
    });
    if has_labels { vec![function.tokens] } else { loops }
}
