//! The loops of a contraction, and the ways in which their bounds may move.
//!
//! ```c
//! for (k = 0; k <= i; k++)                                  // a slope: an operand is triangular
//! for (kk ...) { s = 0; for (k = kk; ...) ...; c += s; }    // rounds: a sum in parts
//! ```

use super::cell::Cell;
use crate::ir::code::Value;
use crate::ir::{self, Node, Rounds, Tiling};
use crate::offload::construct::CanonicalLoop;
use crate::optimize::axes;
use crate::optimize::nest::Nest;
use crate::optimize::pass::Refusal;
use crate::optimize::triangle::{grows_with, is_signed_range};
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
    let range = nest.summary.range(sum.stmt).filter(|_| tiling.triangle.is_none() && is_signed_range(nest, sum))?;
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
            let length = nest.summary.length(tiling.sum.stmt).and_then(|it| nest.host_value(&it));
            length.or_else(|| header.step.filter(|&step| nest.host.knows(step)).map(Value::unchanged))
        }
    }
}
