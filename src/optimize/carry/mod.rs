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

pub mod sweeps;

use super::loops::{self, listed};
use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::portable::{Portable, by_place, occurrences, steady_loads};
use super::restrict;
use crate::analysis::accesses::{Access, Atom, Place, Root};
use crate::analysis::liveness::reads_first;
use crate::analysis::loops::CanonicalLoop;
use crate::analysis::{accumulations, jumps};
use crate::ir::plan::Plan;
use crate::ir::{self, CarriedLoop, Element, Node, Recurrence};
use crate::sema::model::SymbolId;
use crate::syntax::ast::{ExprId, ExprKind, StmtId};
use crate::syntax::walk;
use indexmap::IndexSet;

/// For the loads of one iteration that are made early.
const MOST_BYTES: u64 = 32;

pub fn run(nest: &Nest, plan: &mut Plan) -> Option<()> {
    let mut body = plain_body(nest, plan)?;
    let stmts = ir::statements(&body)?;
    for node in &mut body {
        let Some(inner) = InnerLoop::of(nest, plan, node, &stmts) else { continue };
        let mut version = plan.clone();
        let columns = inner.columns(&mut version, false);
        let gains = columns.iter().any(|it| !it.recurrence.last.is_empty()) || inner.has_state_down_a_column(plan);
        let carried = gains.then(|| inner.carried(&mut version, columns)).flatten();
        if let Some(carried) = carried.filter(|it| !it.recurrences.is_empty() || !it.ahead.is_empty()) {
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

fn plain_body(nest: &Nest, plan: &Plan) -> Option<Vec<Node>> {
    let suits = nest.settings.is_cuda_like && nest.opacity(nest.body).is_none();
    Some(plan.grid.as_ref().filter(|_| suits)?.body.clone())
}

/// Whether it is an array of one iteration, which is named only to reach the elements that the analysis lists.
fn is_private(nest: &Nest, root: Root) -> bool {
    let (program, Root::Variable(array)) = (nest.program, root) else { return false };
    let listed = Vec::from_iter(nest.summary.private_accesses.iter().filter(|it| it.place.root == root));
    let is_listed = |expr| program.subscript_of(expr, array).is_some() && listed.iter().any(|it| it.expr == expr);
    nest.is_local(array)
        && program.only_uses(walk::Node::Stmt(nest.body), array, is_listed).is_some_and(|all| all.len() == listed.len())
}

/// A loop of the grid's body that runs each of its iterations, one step at a time, and holds no other.
struct InnerLoop<'l> {
    nest: &'l Nest<'l>,
    header: &'l CanonicalLoop,
    portable: Portable<'l>,
}

/// An array of which each iteration of such a loop stores the element at this place.
struct Column {
    place: Place,
    recurrence: Recurrence,
    /// The array is one iteration's own, and not in device memory.
    is_private: bool,
}

impl<'l> InnerLoop<'l> {
    /// `stmts` are those of the grid's body.
    fn of(nest: &'l Nest, plan: &Plan, node: &'l Node, stmts: &[StmtId]) -> Option<Self> {
        let Node::Loop(inner) = node else { return None };
        let (program, header) = (nest.program, &inner.header);
        let (earlier, later) = stmts.split_at(stmts.iter().position(|&stmt| stmt == inner.whole)?);
        let (changed, written) = (nest.changed(header.body), nest.summary.written());
        let is_steady = |expr| {
            nest.accesses_in_expr(expr).all(|load| !written.contains(&load.place.root))
                && changed.iter().all(|&it| !program.mentions(walk::Node::Expr(expr), it))
        };
        let is_regular = header.steps_by_one(program)
            && loops::irregularity(program, header).is_none()
            && loops::constant_count(program, header).is_none_or(|count| count > CarriedLoop::TURNS)
            && jumps::crossing(program, header.body).is_empty()
            && header.expressions().all(is_steady)
            && !program.repeats(header.body)
            && nest.is_local(header.counter)
            && !reads_first(program, &later[1..], header.counter)
            && inner.whole == header.stmt;
        let counters = plan.axes().iter().chain([header]).map(|each| (each.counter, each.counter));
        let portable = || Portable::new(nest, counters, &[earlier, &program.statements(header.body)].concat());
        is_regular.then(|| Self { nest, header, portable: portable() })
    }

    /// Between two sweeps, private arrays count too, as do arrays that the loop only stores.
    fn columns(&self, plan: &mut Plan, is_sweep: bool) -> Vec<Column> {
        let nest = self.nest;
        let stores = nest.accesses_with_private(self.header.body).filter(|it| it.stores);
        let roots: IndexSet<Root> = stores.map(|it| it.place.root).collect();
        let column = |root| {
            let is_private = is_sweep && is_private(nest, root);
            (is_private || nest.summary.written().contains(&root))
                .then(|| self.column(plan, root, is_private, is_sweep))?
        };
        roots.into_iter().filter_map(column).collect()
    }

    /// None unless each iteration stores one element of the array, and loads only that or the one of the iteration before.
    fn column(&self, plan: &mut Plan, root: Root, is_private: bool, may_only_store: bool) -> Option<Column> {
        let (&Self { nest, header, .. }, summary, written) = (self, &self.nest.summary, self.nest.summary.written());
        let mut groups = by_place(nest.accesses_with_private(header.body).filter(|it| it.place.root == root));
        groups.sort_by_key(|same| !same.iter().any(|it| it.stores));
        let (own, last, others) = (groups.first()?, groups.get(1).map_or(&[][..], Vec::as_slice), groups.len() > 2);
        let before = own[0].place.shifted(Atom::Counter(header.stmt), if header.downward { 1 } else { -1 })?;
        let is_movable = [own[0]].iter().chain(last.first()).all(|access| {
            let mut parts = nest.accesses_in_expr(access.expr).filter(|it| it.expr != access.expr);
            self.can_name_elsewhere(access.expr, is_private) && parts.all(|it| !written.contains(&it.place.root))
        });
        let follows = last.first().map_or(own[0].loads || may_only_store, |it| it.place == before);
        let along = if is_private { header } else { plan.axes().last()? };
        (is_movable && follows && summary.walks(&before, along.stmt)).then_some(())?;
        let is_sure = own.iter().any(|it| it.stores && !it.is_conditional)
            && (last.is_empty() || last.iter().any(|it| !it.is_conditional));
        Pass::Carry.require((!is_sure || others || last.iter().any(|it| it.stores)).then(Refusal::new)).ok()?;
        let (base, places) = occurrences(nest, own)?;
        let last = if last.is_empty() { Vec::new() } else { occurrences(nest, last)?.1 };
        if !is_private {
            nest.assume(plan, nest.independence(summary, &nest.axes, header.stmt, own.iter().copied()).ok()?);
        }
        let element = Element { base, places, is_read: own[0].loads || own[0].is_conditional };
        Some(Column { place: own[0].place.clone(), recurrence: Recurrence { element, last }, is_private })
    }

    /// Whether the element can be named for any iteration, outside the body.
    fn can_name_elsewhere(&self, element: ExprId, is_private: bool) -> bool {
        let (nest, header) = (self.nest, self.header);
        let is_plain = |expr| {
            nest.is_named_outside(expr, header.stmt, Some(header.counter)) || self.portable.counters(expr).is_some()
        };
        match *nest.program.kind(element) {
            ExprKind::Index { base, index } if is_private => {
                nest.program.variable(base).is_some_and(|it| !nest.declares(header.stmt, it)) && is_plain(index)
            }
            _ => is_plain(element),
        }
    }

    fn carried(&self, plan: &mut Plan, columns: Vec<Column>) -> Option<CarriedLoop> {
        let (&Self { nest, header, .. }, program) = (self, self.nest.program);
        if nest.accesses_in(header.body).any(|it| it.stores) {
            restrict::require(nest, plan).ok()?;
        }
        let recurrences: Vec<Recurrence> = columns.into_iter().map(|it| it.recurrence).collect();
        let size = |place| program.size_of(program.ty(place)).unwrap_or(MOST_BYTES);
        let loaded = recurrences.iter().filter(|it| it.element.is_read);
        let mut room = MOST_BYTES.checked_sub(loaded.map(|it| size(it.element.places[0])).sum())?;
        let mut ahead = steady_loads(nest, plan, (header.stmt, header), Some(header.counter), Some(&self.portable));
        ahead.retain(|(_, places)| room.checked_sub(size(places[0])).map(|rest| room = rest).is_some());
        let definitions =
            self.portable.definitions.iter().copied().filter(|&it| nest.declares(header.body, it)).collect();
        Some(CarriedLoop { header: header.clone(), recurrences, ahead, definitions, holding: None })
    }

    /// A plain sum does not count, since the device compiler unrolls that, and Lanes takes it where threads are few.
    fn has_state_down_a_column(&self, plan: &Plan) -> bool {
        let (&Self { nest, header, .. }, program, summary) = (self, self.nest.program, &self.nest.summary);
        // A private array stays in registers only if its loop is unrolled in full.
        let is_state = |&variable: &SymbolId| {
            !(nest.declares(header.stmt, variable)
                || program.symbol(variable).ty.is_array() && nest.is_unrolled(header.stmt))
                && reads_first(program, &[header.body], variable)
                && accumulations::find(program, header.body, &|it| program.variable(it) == Some(variable)).is_none()
        };
        let goes_down = |access: &Access| {
            access.loads
                && summary.moves(&access.place, header.stmt)
                && plan.axes().last().is_some_and(|axis| summary.walks(&access.place, axis.stmt))
        };
        nest.changed(header.body).iter().any(is_state) && nest.accesses_in(header.body).any(goes_down)
    }
}
