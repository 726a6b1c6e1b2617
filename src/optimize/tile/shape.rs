//! The loops of a contraction, and the ways in which their bounds may move.
//!
//! ```c
//! for (k = 0; k <= i; k++)                                  // a slope: an operand is triangular
//! for (kk ...) { s = 0; for (k = kk; ...) ...; c += s; }    // rounds: a sum in parts
//! for (k ...) s += ...; for (k ...) s += ...;               // sums in turn, as in a recurrent layer
//! for (ch ...) for (u ...) if (y + u < h) ...               // several loops, and guards: a convolution
//! ```

use super::cell::Cell;
use crate::ir::build::product_of_counts;
use crate::ir::code::Value;
use crate::ir::iterations::Role;
use crate::ir::plan::Plan;
use crate::ir::{self, Guard, Node, Rounds, Tiling, Triangle};
use crate::offload::construct::CanonicalLoop;
use crate::optimize::nest::Nest;
use crate::optimize::pass::{Pass, Refusal};
use crate::optimize::portable::declared_in;
use crate::optimize::triangle::{grows_with, is_signed_range};
use crate::optimize::{axes, loops, triangle};
use crate::syntax::ast::{ExprId, StmtId};
use crate::syntax::walk;

/// A body that is one inner loop with plain statements around it.
#[derive(Clone)]
pub struct Shape {
    pub before: Vec<StmtId>,
    pub rounds: Option<Rounds>,
    pub earlier_sums: Vec<(CanonicalLoop, Vec<StmtId>)>,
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
        let is_sum = |node: &Node| matches!(node, Node::Loop(inner) if !is_arithmetic(nest, inner.whole));
        let at = body.iter().position(is_sum)?;
        if body[at + 1..].iter().any(is_sum) {
            return Self::in_turn(nest, body, at);
        }
        let (before, Node::Loop(first), after) =
            (around(nest, &body[..at])?, &body[at], around(nest, &body[at + 1..])?)
        else {
            return None;
        };
        let (earlier_sums, outer_sums, guards, between, inside) = Default::default();
        let sum = first.header.clone();
        let mut shape = Self { before, rounds: None, earlier_sums, outer_sums, guards, between, sum, inside, after };
        if let Some(joined) = shape.clone().joined(nest, &first.body) {
            return Some(joined);
        } else if let Some(inside) = plain(nest, &first.body) {
            shape.inside = inside;
            return Some(shape);
        }
        let inner = Self::of(nest, &first.body).filter(|it| it.is_plain() && it.earlier_sums.is_empty())?;
        let rounds = Some(Rounds { header: shape.sum, opening: inner.before, closing: inner.after });
        Some(Self { rounds, sum: inner.sum, inside: inner.inside, ..shape })
    }

    fn is_plain(&self) -> bool {
        self.rounds.is_none() && self.outer_sums.is_empty() && self.guards.is_empty()
    }

    /// For several plain sums, of which the first is at `at`. What stands between them has to be able to come first.
    fn in_turn(nest: &Nest, body: &[Node], at: usize) -> Option<Self> {
        let (program, Node::Loop(first)) = (nest.program, &body[at]) else { return None };
        let mut shape = Self::of(nest, &body[at + 1..]).filter(Self::is_plain)?;
        let is_named = |it| nest.tokens(first.whole).ids().any(|token| program.source[token].is(program.name(it)));
        let changed = nest.changed(first.whole);
        let can_move = |&stmt: &StmtId| {
            nest.accesses_in(stmt).next().is_none()
                && !nest.changed(stmt).into_iter().chain(declared_in(nest, &[stmt])).any(is_named)
                && changed.iter().all(|&it| !program.mentions(walk::Node::Stmt(stmt), it))
        };
        let inside = plain(nest, &first.body)?;
        // Lowering gives each loop its own counter, which the others would not find.
        let keeps_apart = |other: &CanonicalLoop| {
            let names = |each: &CanonicalLoop, it| program.mentions(walk::Node::Stmt(each.stmt), it);
            other.counter == first.header.counter
                || !names(other, first.header.counter) && !names(&first.header, other.counter)
        };
        let is_apart = shape.earlier_sums.iter().map(|(header, _)| header).chain([&shape.sum]).all(keeps_apart);
        Pass::Tile.require((!is_apart || !shape.before.iter().all(can_move)).then(Refusal::new)).ok()?;
        shape.before.splice(..0, plain(nest, &body[..at])?);
        shape.inside.splice(..0, inside.clone());
        shape.earlier_sums.insert(0, (first.header.clone(), inside));
        Some(shape)
    }

    /// That the loops run all their iterations, and that the host can tell how many cells and rounds there are.
    pub fn require_regular(&self, nest: &Nest, plan: &mut Plan, triangle: Option<Triangle>) -> Result<(), Refusal> {
        let (program, outer) = (nest.program, self.rounds.as_ref().map(|rounds| &rounds.header));
        let step_check = outer.and_then(|each| loops::check_step(nest.host, each));
        let of_rounds = if step_check.is_some() { loops::early_exit } else { loops::irregularity };
        let earlier = || self.earlier_sums.iter().map(|(header, _)| header);
        let of_sums =
            || earlier().chain(&self.outer_sums).chain([&self.sum]).find_map(|each| loops::irregularity(program, each));
        outer
            .and_then(|each| of_rounds(program, each))
            .or_else(of_sums)
            .or_else(|| nest.opacity(nest.body))
            .map_or(Ok(()), Err)?;
        plan.checks.extend(step_check);
        let straight = plan.axes().len() - usize::from(matches!(triangle, Some(Triangle::Slant(_))));
        let in_turn = earlier().chain(self.earlier_sums.first().map(|_| &self.sum));
        match plan.axes()[..straight].iter().chain(outer).chain(in_turn).find(|each| !is_steady(nest, each)) {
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

/// What stands before or after a sum may have loops that only compute, such as one that raises it to a power.
fn around(nest: &Nest, nodes: &[Node]) -> Option<Vec<StmtId>> {
    ir::statements(nodes).filter(|all| all.iter().all(|&stmt| !nest.program.repeats(stmt) || is_arithmetic(nest, stmt)))
}

fn is_arithmetic(nest: &Nest, stmt: StmtId) -> bool {
    !nest.program.any_expr(walk::Node::Stmt(stmt), |it| nest.program.is_in_memory(it))
        && nest.accesses_in(stmt).next().is_none()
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
            product_of_counts(tiling.inner_loops().map(|each| loops::count(nest.program, each)))
        }
        _ if is_steady(nest, &tiling.sum) => nest.host.estimate(&tiling.sum),
        None => axes::extents(nest, &[axes, std::slice::from_ref(&tiling.sum)].concat())?.pop(),
        Some(Rounds { header, .. }) => {
            let length = nest.summary.length(tiling.sum.stmt).and_then(|it| nest.host_value(&it));
            length.or_else(|| header.step.filter(|&step| nest.host.knows(step)).map(Value::unchanged))
        }
    }
}
