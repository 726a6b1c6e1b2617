//! The loops of a contraction, and the ways in which their bounds may move.
//!
//! ```c
//! for (k = 0; k <= i; k++)                                  // a slope: an operand is triangular
//! for (kk ...) { s = 0; for (k = kk; ...) ...; c += s; }    // rounds: a sum in parts
//! for (ch ...) for (u ...) if (y + u < h) ...               // several loops, and guards: a convolution
//! ```

use super::cell::Cell;
use crate::ir::code::{Helper, Value};
use crate::ir::iterations::Role;
use crate::ir::plan::Plan;
use crate::ir::{self, Guard, Node, Rounds, Tiling, Triangle};
use crate::offload::construct::CanonicalLoop;
use crate::optimize::nest::Nest;
use crate::optimize::pass::Refusal;
use crate::optimize::portable::declared_in;
use crate::optimize::triangle::{grows_with, is_signed_range};
use crate::optimize::{axes, loops, triangle};
use crate::syntax::ast::{ExprId, StmtId};

/// A body that is one inner loop with plain statements around it.
#[derive(Clone)]
pub struct Shape {
    pub before: Vec<StmtId>,
    pub rounds: Option<Rounds>,
    pub outer_sums: Vec<CanonicalLoop>,
    pub guards: Vec<Guard>,
    /// The declarations among those loops and guards.
    pub between: Vec<StmtId>,
    pub sum: CanonicalLoop,
    pub inside: Vec<StmtId>,
    pub after: Vec<StmtId>,
}

impl Shape {
    pub fn of(nest: &Nest, body: &[Node]) -> Option<Self> {
        let at = body.iter().position(|node| matches!(node, Node::Loop(_)))?;
        let (before, Node::Loop(first), after) = (plain(nest, &body[..at])?, &body[at], plain(nest, &body[at + 1..])?)
        else {
            return None;
        };
        let (outer_sums, guards, between, inside) = Default::default();
        let mut shape =
            Self { before, rounds: None, outer_sums, guards, between, sum: first.header.clone(), inside, after };
        if let Some(joined) = shape.clone().joined(nest, &first.body) {
            return Some(joined);
        } else if let Some(inside) = plain(nest, &first.body) {
            shape.inside = inside;
            return Some(shape);
        }
        let inner = Self::of(nest, &first.body)
            .filter(|it| it.rounds.is_none() && it.outer_sums.is_empty() && it.guards.is_empty())?;
        let rounds = Some(Rounds { header: shape.sum, opening: inner.before, closing: inner.after });
        Some(Self { rounds, sum: inner.sum, inside: inner.inside, ..shape })
    }

    /// That the loops run all their iterations, and that the host can tell how many cells and rounds there are.
    pub fn require_regular(&self, nest: &Nest, plan: &mut Plan, triangle: Option<Triangle>) -> Result<(), Refusal> {
        let (program, outer) = (nest.program, self.rounds.as_ref().map(|rounds| &rounds.header));
        let step_check = outer.and_then(|each| loops::check_step(nest.host, each));
        let of_rounds = if step_check.is_some() { loops::early_exit } else { loops::irregularity };
        let of_sums = || self.outer_sums.iter().chain([&self.sum]).find_map(|each| loops::irregularity(program, each));
        outer
            .and_then(|each| of_rounds(program, each))
            .or_else(of_sums)
            .or_else(|| nest.opacity(nest.body))
            .map_or(Ok(()), Err)?;
        plan.checks.extend(step_check);
        let straight = plan.axes().len() - usize::from(matches!(triangle, Some(Triangle::Slant(_))));
        match plan.axes()[..straight].iter().chain(outer).find(|each| !is_steady(nest, each)) {
            Some(each) => Err(unknown_bounds(nest, each)),
            None if nest.reduces_aggregate() => Err("the loop reduces into an array or a struct".into()),
            None if triangle.is_some() && !self.guards.is_empty() => {
                Err("both the cells and the terms are under a condition".into())
            }
            None => Ok(()),
        }
    }

    /// Goes down through a perfect nest of loops and guards, from the body of `sum`. None if there is no such nest.
    fn joined(mut self, nest: &Nest, body: &[Node]) -> Option<Self> {
        let program = nest.program;
        let is_offset = |symbol| program.symbol(symbol).ty.is_integer() || program.symbol(symbol).ty.is_pointer();
        let declares_offsets = |node: &Node| {
            let declared = declared_in(nest, node.stmt().as_slice());
            node.stmt().is_none() || !declared.is_empty() && declared.into_iter().all(is_offset)
        };
        loops::has_known_bounds(nest.host, &self.sum).then_some(())?;
        let (head, rest) = body.split_at(body.iter().take_while(|node| declares_offsets(node)).count());
        let is_last = rest.iter().skip(1).all(|node| node.stmt().is_none());
        let is_plain_test = |test| program.is_pure(test) && nest.accesses_in_expr(test).next().is_none();
        let inner = match rest.first()? {
            Node::Loop(inner) if is_last => {
                self.outer_sums.push(std::mem::replace(&mut self.sum, inner.header.clone()));
                Some(inner.body.clone())
            }
            _ => triangle::under_guard(nest, rest, is_plain_test).map(|(guard, inner)| {
                self.guards.push(guard);
                inner
            }),
        };
        match inner {
            Some(inner) => {
                self.between.extend(head.iter().filter_map(Node::stmt));
                self.joined(nest, &inner)
            }
            None if self.outer_sums.is_empty() && self.guards.is_empty() => None,
            None => Some(Self { inside: plain(nest, body)?, ..self }),
        }
    }
}

fn plain(nest: &Nest, nodes: &[Node]) -> Option<Vec<StmtId>> {
    ir::statements(nodes).filter(|all| all.iter().all(|&stmt| !nest.program.repeats(stmt)))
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
    let range = nest.summary.range(sum.stmt).filter(|_| !tiling.has_guard() && is_signed_range(nest, sum))?;
    let slope = |expr: ExprId, end| {
        let is_its = |&side: &usize| {
            let axis = &cell.axes[tiling.axes[side]];
            nest.depends_only_on(expr, &[axis.counter]) && grows_with(nest, end, axis)
        };
        if nest.host.knows(expr) { Some(None) } else { (0..2).find(is_its).map(Some) }
    };
    let [start, bound] = [slope(sum.start, &range.low)?, slope(sum.bound, &range.high)?];
    // The row with the most terms has to be the one with all columns.
    let is_covered = match tiling.triangle {
        Some(Triangle::Slant(Role::Start)) => bound != Some(0),
        Some(_) => start != Some(0),
        None => axes::are_known(nest, cell.axes),
    };
    // In a band, the terms of one cell are too few to share.
    (is_covered && start != bound).then_some([start, bound])
}

/// The host's count of the sum's terms. Where that differs between cells or rounds, the greatest or the usual one.
pub fn terms(nest: &Nest, axes: &[CanonicalLoop], tiling: &Tiling) -> Option<Value> {
    match &tiling.rounds {
        None if !tiling.outer_sums.is_empty() => {
            tiling.inner_loops().map(|each| loops::count(nest.program, each)).reduce(|a, b| Helper::Times.of([a, b]))
        }
        _ if is_steady(nest, &tiling.sum) => nest.host.estimate(&tiling.sum),
        None => axes::extents(nest, &[axes, std::slice::from_ref(&tiling.sum)].concat())?.pop(),
        Some(Rounds { header, .. }) => {
            let length = nest.summary.length(tiling.sum.stmt).and_then(|it| nest.host_value(&it));
            length.or_else(|| header.step.filter(|&step| nest.host.knows(step)).map(Value::unchanged))
        }
    }
}
