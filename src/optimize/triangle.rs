//! Finds that a nest's iterations form a triangle. A mapping in squares then covers the rectangle around that.
//!
//! ```c
//! for (j = 0; j <= i; j++) ...          if (j <= i) { ... }          if (j > i) continue; ...
//! ```
//!
//! Such a test compares sums of counters, so it fails throughout a square if it fails at the corners.

use super::nest::Nest;
use super::{axes, loops};
use crate::analysis::accesses::{Atom, Polynomial};
use crate::analysis::jumps;
use crate::analysis::loops::{CanonicalLoop, Test};
use crate::ir::iterations::Role;
use crate::ir::{Guard, Node, Triangle};
use crate::program::Program;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind};

/// Also gives the body of an iteration within the triangle, or the whole body if there is none.
pub fn find(nest: &Nest, axes: &[CanonicalLoop], body: &[Node]) -> (Option<Triangle>, Vec<Node>) {
    match split(nest, axes, body).filter(|_| axes::are_rectangular(nest, axes)) {
        Some((guard, body)) => (Some(Triangle::Guard(guard)), body),
        None => (slant(nest, axes).map(Triangle::Slant), body.to_vec()),
    }
}

/// Whether the loop counts up by one, in arithmetic that cannot wrap round.
pub fn is_signed_range(nest: &Nest, each: &CanonicalLoop) -> bool {
    let program = nest.program;
    each.counts_up(program)
        && each.test != Test::NotEqual
        && each.expressions().all(|expr| program.is_signed(program.ty(expr)))
        && program.is_signed(&program.symbol(each.counter).ty)
}

/// Whether an end of a range is an axis's counter plus a value that the host knows.
pub fn grows_with(nest: &Nest, end: &Polynomial, axis: &CanonicalLoop) -> bool {
    axis.counts_up(nest.program)
        && axis.test != Test::NotEqual
        && end.minus(&Polynomial::atom(Atom::Counter(axis.stmt))).is_some_and(|rest| nest.host_value(&rest).is_some())
}

/// For two loops that span a triangle, the end of the inner one that grows with the outer counter.
fn slant(nest: &Nest, axes: &[CanonicalLoop]) -> Option<Role> {
    let [rows, columns] = axes else { return None };
    let range = nest.summary.range(columns.stmt)?;
    let (role, fixed, end) = match nest.depends_only_on(columns.start, &[]) {
        true => (Role::Bound, columns.start, &range.high),
        false => (Role::Start, columns.bound, &range.low),
    };
    (is_signed_range(nest, columns)
        && nest.host.knows(fixed)
        && loops::has_known_bounds(nest.host, rows)
        && grows_with(nest, end, rows))
    .then_some(role)
}

/// The test, and the body without it. Only plain declarations may come before it.
fn split(nest: &Nest, axes: &[CanonicalLoop], body: &[Node]) -> Option<(Guard, Vec<Node>)> {
    let at = past_declarations(nest.program, body)?;
    let (guard, rest) = under_guard(nest, &body[at..], |test| is_linear(nest, axes, test))?;
    shows_at_corners(nest.program, guard).then(|| (guard, [&body[..at], &rest].concat()))
}

/// As `find`, for a body that also does something outside the triangle, such as to clear the other half of a matrix.
/// Those statements come last, and hold no loop.
pub fn with_outside(nest: &Nest, axes: &[CanonicalLoop], body: &[Node]) -> Option<(Triangle, Vec<Node>, Vec<StmtId>)> {
    let program = nest.program;
    let at = past_declarations(program, body)?;
    let (&Node::Statement(stmt), rest) = body[at..].split_first()? else { return None };
    let test = program.condition(stmt).filter(|&it| is_linear(nest, axes, it) && axes::are_rectangular(nest, axes))?;
    let opened = nest.with_branches(&body[at..=at], &|it| it == stmt, 0);
    let (holds, inside, outside) = match (&program.branches(stmt)[..], opened[0].children()) {
        (&[then], _) => {
            let mut outside = program.statements(then);
            outside.pop().filter(|&last| matches!(program.ast.stmt(last).kind, StmtKind::Continue))?;
            (false, rest, outside)
        }
        _ if rest.iter().any(|node| node.stmt().is_some()) => return None,
        (&[then, otherwise], [first, _]) if program.repeats(then) => {
            (true, first.children(), program.statements(otherwise))
        }
        (&[then, _], [_, second]) => (false, second.children(), program.statements(then)),
        _ => return None,
    };
    let is_plain = outside.iter().all(|&it| !program.repeats(it) && jumps::crossing(program, it).is_empty());
    (is_plain && shows_at_corners(program, (test, holds)))
        .then(|| (Triangle::Guard((test, holds)), [&body[..at], inside].concat(), outside))
}

fn is_linear(nest: &Nest, axes: &[CanonicalLoop], test: ExprId) -> bool {
    let (program, counters) = (nest.program, Vec::from_iter(axes.iter().map(|axis| axis.counter)));
    let ExprKind::Binary(op, a, b) = *program.bare(test) else { return false };
    op.is_comparison()
        && is_sum(program, a)
        && is_sum(program, b)
        && nest.depends_only_on(test, &counters)
        && nest.accesses_in_expr(test).next().is_none()
}

/// The cells off a diagonal count as a triangle too. The diagonal itself may cross a square and miss its corners.
fn shows_at_corners(program: Program, (test, holds): Guard) -> bool {
    !matches!(
        (program.bare(test), holds),
        (ExprKind::Binary(BinaryOp::Equal, ..), true) | (ExprKind::Binary(BinaryOp::NotEqual, ..), false)
    )
}

/// For nodes that are `if (test) { rest }` or `if (test) continue; rest`, with a test that suits.
pub fn under_guard(nest: &Nest, nodes: &[Node], suits: impl Fn(ExprId) -> bool) -> Option<(Guard, Vec<Node>)> {
    let (program, (&Node::Statement(stmt), rest)) = (nest.program, nodes.split_first()?) else { return None };
    let StmtKind::If { condition, then, otherwise: None } = program.ast.stmt(stmt).kind else { return None };
    suits(condition).then_some(())?;
    if matches!(program.ast.stmt(program.sole(then)).kind, StmtKind::Continue) {
        return Some(((condition, false), rest.to_vec()));
    }
    let opened = nest.with_branches(&nodes[..1], &|it| it == stmt, 0);
    let inside = opened[0].children().first().filter(|_| rest.iter().all(|node| node.stmt().is_none()))?;
    Some(((condition, true), inside.children().to_vec()))
}

fn past_declarations(program: Program, body: &[Node]) -> Option<usize> {
    body.iter().position(|node| node.stmt().is_some_and(|stmt| !only_declares(program, stmt)))
}

pub fn only_declares(program: Program, stmt: StmtId) -> bool {
    let StmtKind::Declaration(declaration) = program.ast.stmt(stmt).kind else { return false };
    program.declared_by(declaration).all(|(_, it)| it.initializer.is_none_or(|value| program.is_pure(value)))
}

/// Whether it only adds and subtracts variables and constants, in a way that cannot wrap round.
fn is_sum(program: Program, expr: ExprId) -> bool {
    let is_signed = program.is_signed(program.ty(expr));
    match *program.bare(expr) {
        ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, a, b) => {
            is_signed && is_sum(program, a) && is_sum(program, b)
        }
        _ => is_signed && (program.variable(expr).is_some() || program.folded(expr).is_some()),
    }
}
