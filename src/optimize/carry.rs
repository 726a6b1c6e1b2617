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
//! A loop whose state is a variable, such as a running sum down a column, gets the early loads too.

use super::loops::{self, listed};
use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::portable::{Portable, by_place, occurrences, steady_loads};
use super::restrict;
use crate::analysis::accesses::{Access, Atom, Root};
use crate::analysis::liveness::reads_first;
use crate::analysis::{accumulations, jumps};
use crate::ir::plan::Plan;
use crate::ir::{self, CarriedLoop, Element, Node, Recurrence};
use crate::sema::model::SymbolId;
use crate::syntax::ast::StmtId;
use crate::syntax::walk;
use indexmap::IndexSet;

/// For the loads of one iteration that are made early.
const MOST_BYTES: u64 = 32;

pub fn run(nest: &Nest, plan: &mut Plan) -> Option<()> {
    let mut body =
        plan.grid.as_ref().filter(|_| nest.settings.is_cuda_like && nest.opacity(nest.body).is_none())?.body.clone();
    let stmts = ir::statements(&body)?;
    for node in &mut body {
        let Node::Loop(inner) = node else { continue };
        let (earlier, later) = stmts.split_at(stmts.iter().position(|&stmt| stmt == inner.whole)?);
        let mut version = plan.clone();
        if let Some(carried) = carried_loop(nest, &mut version, inner, earlier, &later[1..]) {
            (*node, *plan) = (Node::Carried(Box::new(carried)), version);
        }
    }
    let carried =
        Vec::from_iter(body.iter().filter_map(|it| if let Node::Carried(inner) = it { Some(inner) } else { None }));
    let kept = carried.iter().flat_map(|inner| &inner.recurrences).filter(|it| !it.last.is_empty());
    let names: IndexSet<_> = kept.map(|it| nest.program.name(it.element.base)).collect();
    let grid = plan.grid.as_mut().filter(|_| !carried.is_empty())?;
    (grid.body, grid.is_rewritten) = (body, true);
    plan.remarks.push(Pass::Carry.made(match names.is_empty() {
        true => format!("a thread loads {} elements of its column before it uses any", CarriedLoop::TURNS),
        false => format!("the last element of {} stays in a register", listed(names)),
    }));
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
    is_regular.then_some(())?;
    let counters = plan.axes().iter().chain([header]).map(|each| (each.counter, each.counter));
    let portable = Portable::new(nest, counters, &[earlier, &program.statements(header.body)].concat());
    let roots: IndexSet<Root> = nest.accesses_in(header.body).filter(|it| it.stores).map(|it| it.place.root).collect();
    let has_stores = !roots.is_empty();
    let recurrences: Vec<Recurrence> =
        roots.into_iter().filter_map(|root| recurrence(nest, plan, &portable, inner, root)).collect();
    let is_in_memory = recurrences.iter().any(|it| !it.last.is_empty());
    (is_in_memory || has_state_down_a_column(nest, plan, inner, &changed)).then_some(())?;
    if has_stores {
        restrict::require(nest, plan).ok()?;
    }
    let size = |place| program.size_of(program.ty(place)).unwrap_or(MOST_BYTES);
    let mut room = MOST_BYTES.checked_sub(recurrences.iter().map(|it| size(it.element.places[0])).sum())?;
    let mut ahead = steady_loads(nest, plan, (inner.whole, header), Some(header.counter), Some(&portable));
    ahead.retain(|(_, places)| room.checked_sub(size(places[0])).map(|rest| room = rest).is_some());
    (!recurrences.is_empty() || !ahead.is_empty()).then_some(())?;
    let definitions = portable.definitions.into_iter().filter(|&it| nest.declares(header.body, it)).collect();
    Some(CarriedLoop { header: header.clone(), recurrences, ahead, definitions })
}

/// A plain sum does not count, since the device compiler unrolls that, and Lanes takes it where threads are few.
fn has_state_down_a_column(nest: &Nest, plan: &Plan, inner: &ir::Loop, changed: &[SymbolId]) -> bool {
    let (program, summary, header) = (nest.program, &nest.summary, &inner.header);
    let is_state = |&variable: &SymbolId| {
        !nest.declares(inner.whole, variable)
            && reads_first(program, &[header.body], variable)
            && accumulations::find(program, header.body, &|it| program.variable(it) == Some(variable)).is_none()
    };
    let goes_down = |access: &Access| {
        access.loads
            && summary.moves(&access.place, header.stmt)
            && plan.axes().last().is_some_and(|axis| summary.walks(&access.place, axis.stmt))
    };
    changed.iter().any(is_state) && nest.accesses_in(header.body).any(goes_down)
}

/// None unless each iteration stores one element of the array, and loads only that or the one of the iteration before.
fn recurrence(nest: &Nest, plan: &mut Plan, portable: &Portable, inner: &ir::Loop, root: Root) -> Option<Recurrence> {
    let (summary, header, written) = (&nest.summary, &inner.header, nest.summary.written());
    let mut groups = by_place(nest.accesses_in(header.body).filter(|it| it.place.root == root));
    groups.sort_by_key(|same| !same.iter().any(|it| it.stores));
    let (own, last, others) = (groups.first()?, groups.get(1).map_or(&[][..], Vec::as_slice), groups.len() > 2);
    let before = own[0].place.shifted(Atom::Counter(header.stmt), if header.downward { 1 } else { -1 })?;
    let is_movable = [own[0]].iter().chain(last.first()).all(|access| {
        let mut parts = nest.accesses_in_expr(access.expr).filter(|it| it.expr != access.expr);
        (nest.is_named_outside(access.expr, inner.whole, Some(header.counter))
            || portable.counters(access.expr).is_some())
            && parts.all(|it| !written.contains(&it.place.root))
    });
    let follows = last.first().map_or(own[0].loads, |it| it.place == before);
    (is_movable && follows && summary.walks(&before, plan.axes().last()?.stmt)).then_some(())?;
    let is_sure = own.iter().any(|it| it.stores && !it.is_conditional)
        && (last.is_empty() || last.iter().any(|it| !it.is_conditional));
    Pass::Carry.require((!is_sure || others || last.iter().any(|it| it.stores)).then(Refusal::new)).ok()?;
    let (base, places) = occurrences(nest, own)?;
    let last = if last.is_empty() { Vec::new() } else { occurrences(nest, last)?.1 };
    nest.assume(plan, nest.independence(summary, &nest.axes, header.stmt, own.iter().copied()).ok()?);
    Some(Recurrence { element: Element { base, places, is_read: own[0].loads || own[0].is_conditional }, last })
}
