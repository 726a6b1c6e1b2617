//! Checks on the elements that a kernel touches. That its arrays do not overlap then also holds for two that are cut
//! from one block, and for memory that the runtime does not know, such as that from `cudaMalloc`.

use super::nest::Nest;
use crate::analysis::accesses::{Access, Polynomial, Root, Summary};
use crate::analysis::spans;
use crate::ir::launch::{Base, Check, Footprint};
use crate::sema::types::{Length, TypeKind};
use indexmap::IndexSet;
use std::collections::BTreeSet;

/// As `O2C_MOST_FOOTPRINTS` in the runtime.
const MOST_FOOTPRINTS: usize = 64;

/// None if no span is known.
pub fn checks(nest: &Nest, compared: Vec<(Root, Base)>) -> Option<Vec<Check>> {
    if compared.len() > MOST_FOOTPRINTS {
        return None;
    }
    let (mut footprints, positive) = of(nest, &nest.summary, compared);
    footprints.iter().find(|each| each.span.is_some())?;
    footprints.sort_by_key(|each| !each.is_written);
    Some([positive, vec![Check::Disjoint(footprints)]].concat())
}

/// The checks that all elements within the loops' ranges exist, whatever conditions the accesses are under. No loop may
/// be left early. None unless each span is known.
pub fn presence(nest: &Nest, roots: impl IntoIterator<Item = Root>) -> Option<Vec<Check>> {
    let base =
        |root: Root| Some((root, Base::Capture(root.variable().filter(|&it| nest.host.region.capture(it).is_some())?)));
    let summary = Summary { uncertain: BTreeSet::new(), ..nest.summary.clone() };
    let (footprints, positive) = of(nest, &summary, roots.into_iter().map(base).collect::<Option<_>>()?);
    footprints.iter().all(|each| each.span.is_some()).then_some(())?;
    let is_wanted = |access: &&Access| {
        footprints.iter().any(|each| access.place.root.variable().map(Base::Capture) == Some(each.base))
    };
    let rooms = summary.accesses.iter().filter(is_wanted).map(|access| room_in_rows(nest, &summary, access));
    let rooms: IndexSet<Polynomial> = rooms.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect();
    let unsure = rooms.iter().filter(|room| room.constant().is_none_or(|number| number <= 0));
    let within =
        unsure.map(|room| nest.check_positive(room).filter(|_| room.constant().is_none())).collect::<Option<_>>()?;
    Some([positive, within, vec![Check::Present(footprints)]].concat())
}

/// A footprint bounds only the first subscript. The others stay within their rows if all these values are positive.
fn room_in_rows(nest: &Nest, summary: &Summary, access: &Access) -> Option<Vec<Polynomial>> {
    let whole = nest.program.symbol(access.place.root.variable()?).ty.decayed();
    let (mut ty, mut rooms) = (whole.pointee()?, Vec::new());
    for index in access.place.subscripts().skip(1) {
        let TypeKind::Array(element, Length::Fixed(length, _)) = &ty.kind else { return None };
        let range = spans::of_subscript(summary, index)?;
        rooms.extend([
            range.low.plus(&Polynomial::number(1))?,
            Polynomial::number((*length).into()).minus(&range.high)?,
        ]);
        ty = element;
    }
    Some(rooms)
}

/// Also gives the checks that the spans rest on.
fn of(nest: &Nest, summary: &Summary, arrays: Vec<(Root, Base)>) -> (Vec<Footprint>, Vec<Check>) {
    let (written, mut assumed) = (nest.summary.written(), BTreeSet::new());
    let mut span = |root, base| {
        let ty = match base {
            Base::Capture(variable) => &nest.program.symbol(variable).ty,
            Base::Stored(pointer) => nest.program.ty(pointer),
        };
        // The host's text gives no size for `void`, nor for the rows of an array that C++ has flattened.
        if ty.is_variably_modified() || ty.pointee().is_some_and(|element| nest.program.size_of(element).is_none()) {
            return None;
        }
        let spans::Span { range, assumed: own } = spans::of(summary, root)?;
        let ends = [nest.host_value(&range.low)?, nest.host_value(&range.high.plus(&Polynomial::number(1))?)?];
        own.iter().try_for_each(|&atom| nest.host_value(&Polynomial::atom(atom)).map(drop))?;
        assumed.extend(own);
        Some(ends)
    };
    let footprint = |(root, base)| Footprint { base, is_written: written.contains(&root), span: span(root, base) };
    let footprints = arrays.into_iter().map(footprint).collect();
    (footprints, assumed.into_iter().filter_map(|atom| nest.check_positive(&Polynomial::atom(atom))).collect())
}
