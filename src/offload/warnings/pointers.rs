//! W005 and W006: the device follows a pointer to data that no clause maps.

use super::Function;
use super::accesses::Access;
use super::catalogue::Lint;
use super::places::{Path, Step};
use crate::diagnostic::Diagnostic;
use crate::offload::maps::{Map, Storage};
use crate::offload::{Passing, Region};
use crate::syntax::walk::Node;
use indexmap::IndexMap;

pub fn check(function: Function, region: &Region) -> Vec<Diagnostic> {
    let (program, presence) = (function.program, function.presence);
    let mut followed: IndexMap<Path, &Access> = IndexMap::new();
    for capture in &region.captures {
        let root = capture.symbol;
        let is_translated = matches!(capture.passing, Passing::Mapped | Passing::MappedPointee | Passing::Lookup);
        let is_compiled_in = function.analysis.declared.is_compiled_in(program, root);
        if !is_translated || is_compiled_in || presence.world.mixes_addresses || presence.may_be_held_elsewhere(root) {
            continue;
        }
        // A test of the variable may be a test for a null pointer.
        let is_tested =
            |access: &Access| access.context.conditions.iter().any(|&test| program.mentions(Node::Expr(test), root));
        let all = function.accesses.with_copies(root, function.analysis.tokens_of(&region.data));
        for access in all.iter().filter(|access| !access.act.escapes()) {
            for pointer in access.place.pointers() {
                if !followed.contains_key(&pointer) && !is_tested(access) {
                    followed.insert(pointer, access);
                }
            }
        }
    }
    let mut warned: Vec<&Path> = Vec::new();
    let mut found = Vec::new();
    for (pointer, access) in &followed {
        if !warned.iter().any(|outer| outer.leads_to(pointer))
            && let Some(warning) = unmapped(function, region, pointer, access)
        {
            warned.push(pointer);
            found.push(warning);
        }
    }
    found
}

fn unmapped(function: Function, region: &Region, pointer: &Path, access: &Access) -> Option<Diagnostic> {
    let (program, presence) = (function.program, function.presence);
    let maps = region.data.maps.iter().chain(presence.held_at(pointer.root, &region.data));
    let maps: Vec<(&Map, Path)> = maps.filter_map(|map| Some((map, Path::mapped_by(program, map)?))).collect();
    let pointee = pointer.clone().then(Step::Follow);
    if maps.iter().any(|(_, place)| pointee.leads_to(place)) {
        return None;
    }
    let holder = maps.iter().find(|(map, place)| !map.implicit && place.holds(pointer));
    let is_callers = presence.may_be_callers(&pointee);
    // The device may set the pointer itself, and another name may be mapped in its stead.
    let mut so_far =
        function.accesses.with_copies(pointer.root, program.ast.functions[region.data.function].tokens).iter();
    let is_set = |other: &Access| other.context.region.is_some() && !other.act.reads() && other.place.leads_to(pointer);
    let has_twin = region.data.maps.iter().any(|map| presence.may_alias(pointer.root, map.root));
    if is_callers && holder.is_none_or(|(map, _)| map.present) || has_twin || so_far.any(is_set) {
        return None;
    }
    let name = pointer.spell(program);
    let help = match name.contains("[]") {
        true => "map what each of these pointers points to, in a loop with `target enter data`".into(),
        false => format!("map `{name}[0:length]`"),
    };
    let unmapped = format!("the device follows `{name}`, but what it points to is never mapped");
    let warning = match holder {
        Some((map, place))
            if place == pointer && !matches!(map.storage, Storage::Section { .. }) && !name.contains("[]") =>
        {
            Lint::PointerWithoutSection
                .at(map.at, format!("this maps the pointer `{name}`, and not what it points to"))
                .label(access.at, "the device follows it here")
        }
        Some((map, _)) => Lint::UnmappedPointee.at(access.at, unmapped).label(map.at, "this copies a host address"),
        None => Lint::UnmappedPointee.at(access.at, unmapped).label(function.name_of(&region.data), ""),
    };
    Some(warning.help(help))
}
