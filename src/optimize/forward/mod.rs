//! Forward: what a region maps, and is sure to have the host's value, reaches the kernel with no copy of its own.
//!
//! It looks at nothing but the region's own unit, so that a kernel which is finished at the link gets the same parameters.

mod survey;
mod tables;
mod values;

use crate::ir::remark::Remark;
use crate::offload::maps::{Dimension, Map, Storage};
use crate::offload::{Analysis, Passing, Region};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::syntax::ast::StmtId;
use rustc_hash::FxHashMap;
use std::cell::LazyCell;
use survey::Survey;
use values::MappedFrom;

/// Returns the remarks, by the statements of their regions.
pub fn run(analysis: &mut Analysis) -> FxHashMap<StmtId, Vec<Remark>> {
    let (program, mut remarks) = (analysis.program, FxHashMap::<StmtId, Vec<Remark>>::default());
    // Most units need neither.
    let survey = LazyCell::new(|| Survey::of(program));
    let mapped_from = LazyCell::new(|| values::mapped_from(program, &analysis.data));
    // A region with a construct for the host hands its variables back to that.
    for region in analysis.regions.iter_mut().filter(|it| !analysis.reversals.contains_key(&it.data.stmt)) {
        let own = remarks.entry(region.data.stmt).or_default();
        let tables = tables::candidates(program, &analysis.declared, region);
        if !tables.is_empty() {
            own.extend(tables::run(program, region, tables, &survey, &mapped_from));
        }
        let values = values::candidates(program, region);
        if !values.is_empty() {
            own.extend(values::run(program, region, values, &survey, &mapped_from));
        }
    }
    remarks
}

/// Whether it is a plain number, of a type that every device has.
fn is_number(program: Program, ty: &Type) -> bool {
    (ty.is_integer() || ty.is_float())
        && !(ty.qualifiers.volatile || ty.qualifiers.atomic)
        && matches!(program.size_of(ty), Some(..=8))
}

/// Whether the region's maps of the variable do no more than bring it to the device for that region.
fn are_maps_idle(program: Program, region: &Region, variable: SymbolId, mapped_from: &MappedFrom) -> bool {
    let is_pure = |dimension: &Dimension| match *dimension {
        Dimension::Index(index) => program.is_pure(index),
        Dimension::Range { lower, length, stride } => {
            [lower, length, stride].into_iter().flatten().all(|it| program.is_pure(it))
        }
    };
    let has_effect = |map: &Map| {
        map.present
            || map.always && mapped_from.contains_key(&variable)
            || matches!(&map.storage, Storage::Section { dimensions, .. } if !dimensions.iter().all(is_pure))
    };
    !region.data.maps.iter().any(|map| map.root == variable && has_effect(map))
}

fn pass_as(region: &mut Region, variables: &[SymbolId], passing: Passing) {
    for capture in region.captures.iter_mut().filter(|it| variables.contains(&it.symbol)) {
        (capture.passing, capture.map) = (passing, None);
    }
}

fn drop_maps(region: &mut Region, variables: &[SymbolId]) {
    let maps = &mut region.data.maps;
    for capture in &mut region.captures {
        capture.map = capture.map.map(|at| maps[..at].iter().filter(|map| !variables.contains(&map.root)).count());
    }
    maps.retain(|map| !variables.contains(&map.root));
}
