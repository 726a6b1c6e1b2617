//! Whether neighbouring iterations of a loop can move their elements 16 bytes at a time. Stream asks that of a grid's
//! loop, and Lanes and Pack of the loops that lanes share.

use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::portable::{Portable, by_place, occurrences};
use crate::analysis::accesses::{Access, Atom, Part, Polynomial};
use crate::analysis::jumps;
use crate::analysis::loops::CanonicalLoop;
use crate::ir::plan::Plan;
use crate::ir::{Element, Runs, Stream};
use crate::syntax::ast::StmtId;

pub const WIDE_ACCESS: u64 = 16;

/// Loops whose iterations are independent, and are counted as those of one.
pub struct Line<'l, 'n> {
    pub loops: &'l [CanonicalLoop],
    /// The statements of an iteration, which hold no loop and nothing opaque, and their accesses.
    pub stmts: &'l [StmtId],
    pub accesses: Vec<&'n Access>,
    pub portable: Portable<'l>,
}

/// None unless all that walks memory can move in runs, since any other such access would no longer be coalesced. Also
/// gives each stream's accesses. The caller has to see to it that those may pass the others of their iteration.
pub fn find<'n>(nest: &Nest, plan: &Plan, line: &Line<'_, 'n>) -> Option<(Runs, Vec<Vec<&'n Access>>)> {
    let (program, written) = (nest.program, nest.summary.written());
    let is_plain = nest.settings.is_cuda_like
        && line.stmts.iter().all(|&stmt| jumps::crossing(program, stmt).is_empty())
        && line.loops.iter().all(|each| each.counts_up(program));
    let has_counter =
        |access: &&Access| access.place.atoms().any(|it| line.loops.iter().any(|each| it == Atom::Counter(each.stmt)));
    let groups = by_place(line.accesses.iter().copied().filter(has_counter));
    let sizes: Vec<u64> = groups.iter().map(|same| program.size_of(program.ty(same[0].expr))).collect::<Option<_>>()?;
    let widest = sizes.into_iter().max().filter(|widest| is_plain && (1..=8).contains(widest))?;
    let (length, mut streams) = (i128::from(WIDE_ACCESS / widest), Vec::new());
    for same in &groups {
        let (place, (base, places)) = (&same[0].place, occurrences(nest, same)?);
        let first = first_subscript(nest, line.loops, same[0])?;
        let is_aligned = first.terms().all(|(atoms, offset)| !atoms.is_empty() || offset % length == 0);
        let stores: Vec<&Access> = same.iter().copied().filter(|it| it.stores).collect();
        let is_sure = same.iter().any(|it| !it.is_conditional && it.stores != stores.is_empty())
            || nest.is_made_on_each_path(line.stmts, if stores.is_empty() { same } else { &stores });
        let mut in_array = line.accesses.iter().filter(|it| it.place.root == place.root);
        let is_alone = !in_array.clone().any(|it| it.stores) || in_array.all(|it| it.place == *place);
        // The addresses are worked out before the run, and so must not depend on what it loads.
        let mut parts = nest.accesses_in_expr(places[0]).filter(|it| it.expr != places[0]);
        let is_fixed =
            parts.all(|part| !written.contains(&part.place.root) && (plan.is_separated || !nest.follows_store(part)));
        line.portable.counters(places[0]).filter(|_| is_aligned)?;
        Pass::Stream.require((!is_sure || !is_alone || !is_fixed).then(Refusal::new)).ok()?;
        let is_read = same[0].loads || same[0].is_conditional && same.iter().any(|it| it.loads);
        streams.push(Stream { element: Element { base, places, is_read }, is_written: !stores.is_empty() });
    }
    let definitions = line.portable.needed_by(streams.iter().flat_map(|it| &it.element.places).copied());
    Some((Runs { length, depth: 1, streams, definitions }, groups))
}

/// That of the first iteration. None unless each iteration touches the element after that of the one before.
fn first_subscript(nest: &Nest, axes: &[CanonicalLoop], access: &Access) -> Option<Polynomial> {
    let (summary, place) = (&nest.summary, &access.place);
    let Some(Part::Index(last)) = place.path.last() else { return None };
    let is_plain = |axis: &CanonicalLoop| {
        place.atoms().all(|atom| !matches!(atom, Atom::Term(_)) || !summary.varies(atom, axis.stmt))
    };
    let is_dense = !last.wraps && place.step(axes.last()?.stmt) == Some(1) && axes.iter().all(is_plain);
    let is_exact = place.subscripts().all(|index| !index.wraps);
    let mut index = if axes.len() == 1 { last.value.clone() } else { nest.flat_index(access).filter(|_| is_exact)? };
    let mut stride = Polynomial::number(1);
    for (at, axis) in axes.iter().enumerate().rev() {
        let (counter, start) = (Atom::Counter(axis.stmt), &summary.range(axis.stmt).filter(|_| is_dense)?.low);
        Pass::Stream.require((index.stride(counter)? != stride).then(Refusal::new)).ok()?;
        index = index.substituted(|atom| if atom == counter { start.clone() } else { Polynomial::atom(atom) })?;
        if at > 0 {
            stride = stride.times(&summary.length(axis.stmt)?)?;
        }
    }
    Some(index)
}
