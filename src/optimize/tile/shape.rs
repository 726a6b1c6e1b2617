//! The loops of a contraction, and the ways in which their bounds may move.
//!
//! ```c
//! for (j = 0; j <= i; j++)                                  // a slant: the cells form a triangle
//! for (k = 0; k <= i; k++)                                  // a slope: an operand is triangular
//! for (kk ...) { s = 0; for (k = kk; ...) ...; c += s; }    // rounds: a sum in parts
//! ```

use super::cell::Cell;
use crate::analysis::accesses::{Atom, Polynomial};
use crate::ir::code::Value;
use crate::ir::iterations::Role;
use crate::ir::{self, Node, Rounds, Tiling};
use crate::offload::construct::{CanonicalLoop, Test};
use crate::optimize::nest::Nest;
use crate::optimize::pass::Refusal;
use crate::optimize::{axes, loops};
use crate::syntax::ast::{ExprId, StmtId};

/// A body that is one inner loop with plain statements around it.
pub struct Shape {
    pub before: Vec<StmtId>,
    pub rounds: Option<Rounds>,
    pub sum: CanonicalLoop,
    pub inside: Vec<StmtId>,
    pub after: Vec<StmtId>,
}

impl Shape {
    pub fn of(nest: &Nest, body: &[Node]) -> Option<Self> {
        let plain = |nodes| ir::statements(nodes).filter(|all| all.iter().all(|&stmt| !nest.program.repeats(stmt)));
        let at = body.iter().position(|node| matches!(node, Node::Loop(_)))?;
        let (before, Node::Loop(first), after) = (plain(&body[..at])?, &body[at], plain(&body[at + 1..])?) else {
            return None;
        };
        let header = first.header.clone();
        if let Some(inside) = plain(&first.body) {
            return Some(Self { before, rounds: None, sum: header, inside, after });
        }
        let inner = Self::of(nest, &first.body).filter(|inner| inner.rounds.is_none())?;
        let rounds = Some(Rounds { header, opening: inner.before, closing: inner.after });
        Some(Self { before, rounds, after, ..inner })
    }
}

/// Whether all cells run the same iterations of a loop, and the host can tell how many.
pub fn is_steady(nest: &Nest, each: &CanonicalLoop) -> bool {
    each.expressions().all(|expr| nest.depends_only_on(expr, &[])) && nest.host.estimate(each).is_some()
}

pub fn unknown_bounds(nest: &Nest, each: &CanonicalLoop) -> Refusal {
    format!("the bounds of `{}` are not known at the launch", nest.program.name(each.counter))
}

/// Whether the loop counts up by one, in arithmetic that cannot wrap round.
fn is_signed_range(nest: &Nest, each: &CanonicalLoop) -> bool {
    let program = nest.program;
    let is_signed = |ty| program.model.integer_of(ty).is_some_and(|it| it.is_signed());
    loops::counts_up(program, each)
        && each.test != Test::NotEqual
        && each.expressions().all(|expr| is_signed(program.ty(expr)))
        && is_signed(&program.symbol(each.counter).ty)
}

/// Whether an end of a range is an axis's counter plus a value that the host knows.
fn grows_with(nest: &Nest, end: &Polynomial, axis: &CanonicalLoop) -> bool {
    loops::counts_up(nest.program, axis)
        && axis.test != Test::NotEqual
        && loops::has_known_bounds(nest.host, axis)
        && end.minus(&Polynomial::atom(Atom::Counter(axis.stmt))).is_some_and(|rest| nest.host_value(&rest).is_some())
}

/// For two loops that span a triangle, the end of the inner one that grows with the outer counter.
pub fn slant(nest: &Nest, axes: &[CanonicalLoop]) -> Option<Role> {
    let [rows, columns] = axes else { return None };
    let range = nest.summary.range(columns.stmt)?;
    let (role, fixed, end) = match nest.depends_only_on(columns.start, &[]) {
        true => (Role::Bound, columns.start, &range.high),
        false => (Role::Start, columns.bound, &range.low),
    };
    (is_signed_range(nest, columns) && nest.host.knows(fixed) && grows_with(nest, end, rows)).then_some(role)
}

/// For a sum whose bounds move: with which of the tile's axes its start and its bound grow. With neither, they depend
/// only on the round. None for any other bounds.
pub fn slopes(cell: &Cell, tiling: &Tiling) -> Option<[Option<usize>; 2]> {
    let (nest, sum) = (cell.nest, cell.sum);
    if let Some(outer) = cell.outer {
        let is_shared = |expr| {
            nest.accesses_in_expr(expr).next().is_none()
                && cell.portable.counters(expr).is_some_and(|all| all.iter().all(|&it| it == outer.counter))
        };
        return sum.expressions().all(is_shared).then_some([None; 2]);
    }
    let range = nest.summary.range(sum.stmt).filter(|_| tiling.is_rectangle() && is_signed_range(nest, sum))?;
    let slope = |expr: ExprId, end| {
        let is_its = |&side: &usize| {
            let axis = &cell.axes[tiling.axes[side]];
            nest.depends_only_on(expr, &[axis.counter]) && grows_with(nest, end, axis)
        };
        if nest.host.knows(expr) { Some(None) } else { (0..2).find(is_its).map(Some) }
    };
    // In a band, the terms of one cell are too few to share.
    Some([slope(sum.start, &range.low)?, slope(sum.bound, &range.high)?]).filter(|[start, bound]| start != bound)
}

/// The host's count of the sum's terms. Where that differs between cells or rounds, the greatest or the usual one.
pub fn terms(nest: &Nest, axes: &[CanonicalLoop], tiling: &Tiling) -> Option<Value> {
    match &tiling.rounds {
        _ if is_steady(nest, &tiling.sum) => nest.host.estimate(&tiling.sum),
        None => axes::extents(nest, &[axes, std::slice::from_ref(&tiling.sum)].concat())?.pop(),
        Some(Rounds { header, .. }) => {
            let range = nest.summary.range(tiling.sum.stmt);
            let length = range.and_then(|it| nest.host_value(&it.high.minus(&it.low)?.plus(&Polynomial::number(1))?));
            length.or_else(|| header.step.filter(|&step| nest.host.knows(step)).map(Value::unchanged))
        }
    }
}
