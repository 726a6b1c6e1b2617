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
use crate::analysis::jumps;
use crate::analysis::loops::CanonicalLoop;
use crate::ir::plan::Plan;
use crate::ir::{self, Guard, Node, Side, StagedRow, Window};
use crate::optimize::nest::Nest;
use crate::optimize::pass::{Pass, Refusal};
use crate::optimize::portable::{Portable, by_place, occurrences};
use crate::optimize::{axes, loops, triangle};
use crate::syntax::ast::StmtId;
use indexmap::IndexSet;

/// A thread itself loads the elements that a strip's ends reach, so those must be few.
const FARTHEST: i128 = 2;

pub fn windows(nest: &Nest, plan: &Plan) -> Vec<Window> {
    let (program, written, mut all) = (nest.program, nest.summary.written(), Vec::new());
    let Some(grid) = &plan.grid else { return all };
    let axes = plan.axes();
    for (at, node) in grid.body.iter().enumerate() {
        let Node::Loop(inner) = node else { continue };
        let header = &inner.header;
        let leading =
            inner.body.iter().take_while(|node| node.stmt().is_none_or(|it| triangle::only_declares(program, it)));
        let (head, rest) = inner.body.split_at(leading.count());
        let stmts = [&grid.body[..at], &inner.body].map(|nodes| ir::statements(nodes).unwrap_or_default()).concat();
        let portable = Portable::new(nest, axes.iter().chain([header]).map(|it| (it.counter, it.counter)), &stmts);
        let is_plain = |test| portable.counters(test).is_some() && nest.accesses_in_expr(test).next().is_none();
        let loads_first = head.iter().filter_map(Node::stmt).any(|stmt| nest.accesses_in(stmt).next().is_some());
        let (guard, work) = triangle::under_guard(nest, rest, is_plain).filter(|_| !loads_first).unzip();
        let Some(work) = ir::statements(work.as_ref().unwrap_or(&inner.body)) else { continue };
        let is_steady = header.steps_by_one(program)
            && axes::is_uniform(nest, header)
            && loops::irregularity(program, header).is_none()
            && work.iter().all(|&stmt| jumps::crossing(program, stmt).is_empty())
            && inner.whole == header.stmt
            && !nest.is_shadowing(header.counter);
        let roots: IndexSet<Root> = nest.accesses_in(header.body).map(|access| access.place.root).collect();
        let wanted = roots.into_iter().filter(|root| is_steady && (header.downward || written.contains(root)));
        let sweep = Sweep { axes, each: header, guard, work: &work };
        all.extend(wanted.filter_map(|root| window(nest, &portable, &sweep, root)));
    }
    all
}

/// A loop along a row. Its work may be under a guard on the counters, as in the last of some chunks.
struct Sweep<'s> {
    axes: &'s [CanonicalLoop],
    each: &'s CanonicalLoop,
    guard: Option<Guard>,
    work: &'s [StmtId],
}

/// None unless all that the loop touches of the array lies within a few elements of one that it is sure to touch.
fn window(nest: &Nest, portable: &Portable, sweep: &Sweep, root: Root) -> Option<Window> {
    let (&Sweep { axes, each, guard, work }, axis) = (sweep, sweep.axes.last()?);
    let is_made = |it: &Access| !it.is_conditional || nest.is_made_by(work, it);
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
        let is_sure = same.iter().any(|it| is_made(it) && it.stores == stores(same));
        let is_plain = same.iter().all(|it| it.loops.last() == Some(&each.stmt))
            && parts.all(|it| !written.contains(&it.place.root));
        portable.counters(same[0].expr).filter(|_| is_plain)?;
        let by = place.distance_to(&same[0].place, Atom::Counter(each.stmt), FARTHEST)?;
        Pass::Window.require((!is_sure || by != 0 && (stores(same) || guard.is_some())).then(Refusal::new)).ok()?;
        neighbours.extend((by != 0).then_some((by, occurrences(nest, same)?.1)));
    }
    let looks_ahead = neighbours.iter().any(|&(by, _)| (by < 0) == each.downward);
    let row =
        StagedRow { neighbours, is_loaded: main[0].loads || !is_made(main[0]) || looks_ahead, is_stored: stores(main) };
    let side = |axis, inner| Side { axis, inner, is_reversed: false, capacity: 0 };
    Some(Window {
        base,
        loads,
        sides: vec![side(Some(axes.len() - 1), None), side(None, Some(0))],
        guards: Vec::from_iter(guard),
        loops: vec![each.clone()],
        definitions: portable.definitions.clone(),
        adjustments: Vec::new(),
        free: Vec::new(),
        row: Some(row),
    })
}
