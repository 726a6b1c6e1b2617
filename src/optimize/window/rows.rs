//! Windows for rows that a loop writes, or runs through backwards: recurrences, scans and sweeps of line solvers.
//!
//! ```c
//! for (j = 1; j < m; j++)               for (each strip of j) {
//!   a[i][j] += a[i][j - 1];               the block loads the strip of its rows; barrier;
//!                                         for (j in the strip) a_window[thread][..] += a_window[thread][.. - 1];
//!                                         barrier; the block stores the strip; barrier;
//!                                       }
//! ```
//!
//! The rows belong to different iterations of the parallel loop, so the block moves only what those would.

use crate::analysis::accesses::{Access, Atom, Root};
use crate::analysis::loops::CanonicalLoop;
use crate::analysis::{jumps, scopes};
use crate::ir::plan::Plan;
use crate::ir::{self, Node, Side, StagedRow, Window};
use crate::optimize::loops;
use crate::optimize::nest::Nest;
use crate::optimize::pass::{Pass, Refusal};
use crate::optimize::portable::{Portable, by_place, occurrences};
use indexmap::IndexSet;

/// A thread itself loads the elements that a strip's ends reach, so those must be few.
const FARTHEST: i128 = 2;

pub fn windows(nest: &Nest, plan: &Plan) -> Vec<Window> {
    let (program, written, mut all) = (nest.program, nest.summary.written(), Vec::new());
    let (Some(grid), [axis]) = (&plan.grid, plan.axes()) else { return all };
    let shadowing = scopes::shadowing(program, nest.host.region.data.stmt);
    for (at, node) in grid.body.iter().enumerate() {
        let Node::Loop(inner) = node else { continue };
        let header = &inner.header;
        let is_steady = loops::steps_by_one(program, header)
            && loops::has_known_bounds(nest.host, header)
            && loops::irregularity(program, header).is_none()
            && jumps::crossing(program, header.body).is_empty()
            && inner.whole == header.stmt
            && !shadowing.contains(&header.counter);
        let stmts = [&grid.body[..at], &inner.body].map(|nodes| ir::statements(nodes).unwrap_or_default()).concat();
        let portable = Portable::new(nest, [axis, header].map(|it| (it.counter, it.counter)), &stmts);
        let roots: IndexSet<Root> = nest.accesses_in(header.body).map(|access| access.place.root).collect();
        let wanted = roots.into_iter().filter(|root| is_steady && (header.downward || written.contains(root)));
        all.extend(wanted.filter_map(|root| window(nest, &portable, axis, header, root)));
    }
    all
}

/// None unless all that the loop touches of the array lies within a few elements of one that it is sure to touch.
fn window(nest: &Nest, portable: &Portable, axis: &CanonicalLoop, each: &CanonicalLoop, root: Root) -> Option<Window> {
    let (summary, written) = (&nest.summary, nest.summary.written());
    let groups = by_place(nest.accesses_in(each.body).filter(|access| access.place.root == root));
    let stores = |same: &[&Access]| same.iter().any(|it| it.stores);
    let main = groups.iter().find(|same| stores(same)).unwrap_or(&groups[0]);
    let place = &main[0].place;
    let is_row = summary.walks(place, each.stmt)
        && place.step(each.stmt) == Some(1)
        && summary.moves(place, axis.stmt)
        && !summary.walks(place, axis.stmt)
        && place.subscripts().all(|index| !index.wraps);
    let (base, loads) = occurrences(nest, main).filter(|_| is_row)?;
    let mut neighbours = Vec::new();
    for same in &groups {
        let mut parts = nest.accesses_in_expr(same[0].expr).filter(|it| it.expr != same[0].expr);
        let is_sure = same.iter().any(|it| !it.is_conditional && it.stores == stores(same));
        let is_plain = same.iter().all(|it| it.loops.last() == Some(&each.stmt))
            && parts.all(|it| !written.contains(&it.place.root));
        portable.counters(same[0].expr).filter(|_| is_plain)?;
        let by = (-FARTHEST..=FARTHEST)
            .find(|&by| place.shifted(Atom::Counter(each.stmt), by).as_ref() == Some(&same[0].place))?;
        Pass::Window.require((!is_sure || by != 0 && stores(same)).then(Refusal::new)).ok()?;
        neighbours.extend((by != 0).then_some((by, occurrences(nest, same)?.1)));
    }
    let looks_ahead = neighbours.iter().any(|&(by, _)| (by < 0) == each.downward);
    let row = StagedRow {
        neighbours,
        is_loaded: main[0].loads || main[0].is_conditional || looks_ahead,
        is_stored: stores(main),
    };
    let side = |axis, inner| Side { axis, inner, is_reversed: false, capacity: 0 };
    Some(Window {
        base,
        loads,
        sides: vec![side(Some(0), None), side(None, Some(0))],
        guards: Vec::new(),
        loops: vec![each.clone()],
        definitions: portable.definitions.clone(),
        adjustments: Vec::new(),
        free: Vec::new(),
        row: Some(row),
    })
}
