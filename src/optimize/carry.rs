//! Carry: a recurrence down a column keeps its last element in a register, and loads the next few before it needs them.
//!
//! ```c
//! for (k = 1; k < levels; k++)                x_last = x[c];
//!   x[k * n + c] -= w * x[(k - 1) * n + c];   for (each 4 of k) {
//!                                               load 4 of x into x_ahead;
//!                                               for (each turn) x[k * n + c] = x_last = x_ahead[turn] -= w * x_last;
//!                                             }
//! ```
//!
//! A device compiler cannot tell that the elements differ, so it would wait for each store before the next load.

use super::loops::{self, listed};
use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::portable::{Portable, by_place, occurrences, steady_loads};
use super::restrict;
use crate::analysis::accesses::{Atom, Root};
use crate::analysis::jumps;
use crate::analysis::liveness::reads_first;
use crate::ir::plan::Plan;
use crate::ir::{self, CarriedLoop, Element, Node, Recurrence};
use crate::syntax::ast::StmtId;
use crate::syntax::walk;
use indexmap::IndexSet;

/// For the loads of one iteration that are made early.
const MOST_BYTES: u64 = 32;

pub fn run(nest: &Nest, plan: &mut Plan) -> Option<()> {
    let mut body =
        plan.grid.as_ref().filter(|_| nest.settings.is_cuda_like && nest.opacity(nest.body).is_none())?.body.clone();
    let (stmts, mut names) = (ir::statements(&body)?, IndexSet::new());
    for node in &mut body {
        let Node::Loop(inner) = node else { continue };
        let (earlier, later) = stmts.split_at(stmts.iter().position(|&stmt| stmt == inner.whole)?);
        let mut version = plan.clone();
        if let Some(carried) = carried_loop(nest, &mut version, inner, earlier, &later[1..]) {
            names.extend(carried.recurrences.iter().map(|it| nest.program.name(it.element.base)));
            (*node, *plan) = (Node::Carried(Box::new(carried)), version);
        }
    }
    let grid = plan.grid.as_mut().filter(|_| !names.is_empty())?;
    (grid.body, grid.is_rewritten) = (body, true);
    plan.remarks.push(Pass::Carry.made(format!("the last element of {} stays in a register", listed(names))));
    Some(())
}

fn carried_loop(
    nest: &Nest,
    plan: &mut Plan,
    inner: &ir::Loop,
    earlier: &[StmtId],
    later: &[StmtId],
) -> Option<CarriedLoop> {
    let (program, header) = (nest.program, &inner.header);
    let (changed, written) = (nest.changed(header.body), nest.summary.written());
    let is_steady = |expr| {
        nest.accesses_in_expr(expr).all(|load| !written.contains(&load.place.root))
            && changed.iter().all(|&it| !program.mentions(walk::Node::Expr(expr), it))
    };
    let is_regular = loops::steps_by_one(program, header)
        && loops::irregularity(program, header).is_none()
        && loops::constant_count(program, header).is_none_or(|count| count > CarriedLoop::TURNS)
        && jumps::crossing(program, header.body).is_empty()
        && header.expressions().all(is_steady)
        && !program.repeats(header.body)
        && nest.is_local(header.counter)
        && !reads_first(program, later, header.counter)
        && inner.whole == header.stmt;
    let counters = plan.axes().iter().chain([header]).map(|each| (each.counter, each.counter));
    let portable = Portable::new(nest, counters, &[earlier, &program.statements(header.body)].concat());
    let roots: IndexSet<Root> =
        nest.accesses_in(header.body).filter(|it| it.stores && is_regular).map(|it| it.place.root).collect();
    let recurrences: Vec<Recurrence> =
        roots.into_iter().filter_map(|root| recurrence(nest, plan, &portable, inner, root)).collect();
    recurrences.first()?;
    restrict::require(nest, plan).ok()?;
    let size = |place| program.size_of(program.ty(place)).unwrap_or(MOST_BYTES);
    let mut room = MOST_BYTES.checked_sub(recurrences.iter().map(|it| size(it.element.places[0])).sum())?;
    let mut ahead = steady_loads(nest, plan, inner, Some(header.counter), Some(&portable));
    ahead.retain(|(_, places)| room.checked_sub(size(places[0])).map(|rest| room = rest).is_some());
    let definitions = portable.definitions.into_iter().filter(|&it| nest.declares(header.body, it)).collect();
    Some(CarriedLoop { header: header.clone(), recurrences, ahead, definitions })
}

/// None unless each iteration stores one element of the array, and loads only that and the one of the iteration before.
fn recurrence(nest: &Nest, plan: &mut Plan, portable: &Portable, inner: &ir::Loop, root: Root) -> Option<Recurrence> {
    let (summary, header, written) = (&nest.summary, &inner.header, nest.summary.written());
    let mut groups = by_place(nest.accesses_in(header.body).filter(|it| it.place.root == root));
    groups.sort_by_key(|same| !same.iter().any(|it| it.stores));
    let [own, last, others @ ..] = &groups[..] else { return None };
    let before = own[0].place.shifted(Atom::Counter(header.stmt), if header.downward { 1 } else { -1 })?;
    let is_movable = [own[0], last[0]].into_iter().all(|access| {
        let mut parts = nest.accesses_in_expr(access.expr).filter(|it| it.expr != access.expr);
        (nest.is_named_outside(access.expr, inner.whole, Some(header.counter))
            || portable.counters(access.expr).is_some())
            && parts.all(|it| !written.contains(&it.place.root))
    });
    (is_movable && last[0].place == before && summary.walks(&before, plan.axes().last()?.stmt)).then_some(())?;
    let is_sure = own.iter().any(|it| it.stores && !it.is_conditional) && last.iter().any(|it| !it.is_conditional);
    Pass::Carry.require((!is_sure || !others.is_empty() || last.iter().any(|it| it.stores)).then(Refusal::new)).ok()?;
    let ((base, places), last) = (occurrences(nest, own)?, occurrences(nest, last)?.1);
    nest.assume(plan, nest.independence(summary, &nest.axes, header.stmt, own.iter().copied()).ok()?);
    Some(Recurrence { element: Element { base, places, is_read: own[0].loads || own[0].is_conditional }, last })
}
