//! Finds a test that confines a rectangular nest to a triangle, as programs write under `collapse`.
//!
//! ```c
//! if (j <= i) { ... }          if (j > i) continue; ...
//! ```
//!
//! It compares sums of counters, so it fails throughout a tile if it fails at the corners.

use crate::analysis::loops::CanonicalLoop;
use crate::ir::{Guard, Node};
use crate::optimize::nest::Nest;
use crate::program::Program;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind};

/// The test, and the body without it. Only plain declarations may come before it.
pub fn split(nest: &Nest, axes: &[CanonicalLoop], body: &[Node]) -> Option<(Guard, Vec<Node>)> {
    let program = nest.program;
    let at = body.iter().position(|node| node.stmt().is_some_and(|stmt| !only_declares(program, stmt)))?;
    let (&Node::Statement(stmt), rest) = body[at..].split_first()? else { return None };
    let StmtKind::If { condition, then, otherwise: None } = program.ast.stmt(stmt).kind else { return None };
    let counters: Vec<_> = axes.iter().map(|axis| axis.counter).collect();
    let is_linear = match *program.bare(condition) {
        ExprKind::Binary(BinaryOp::Less | BinaryOp::LessEqual | BinaryOp::Greater | BinaryOp::GreaterEqual, a, b) => {
            is_sum(program, a) && is_sum(program, b)
        }
        _ => false,
    };
    (is_linear && nest.depends_only_on(condition, &counters) && nest.accesses_in_expr(condition).next().is_none())
        .then_some(())?;
    if matches!(program.ast.stmt(program.sole(then)).kind, StmtKind::Continue) {
        return Some(((condition, false), [&body[..at], rest].concat()));
    }
    let opened = nest.with_branches(&body[at..=at], &|it| it == stmt, 0);
    let inside = opened[0].children().first().filter(|_| rest.iter().all(|node| node.stmt().is_none()))?;
    Some(((condition, true), [&body[..at], inside.children()].concat()))
}

fn only_declares(program: Program, stmt: StmtId) -> bool {
    let StmtKind::Declaration(declaration) = program.ast.stmt(stmt).kind else { return false };
    program.declared_by(declaration).all(|(_, it)| it.initializer.is_none_or(|value| program.is_pure(value)))
}

/// Whether it only adds and subtracts variables and constants, in a way that cannot wrap round.
fn is_sum(program: Program, expr: ExprId) -> bool {
    let is_signed = program.model.integer_of(program.ty(expr)).is_some_and(|it| it.is_signed());
    match *program.bare(expr) {
        ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, a, b) => {
            is_signed && is_sum(program, a) && is_sum(program, b)
        }
        _ => is_signed && (program.variable(expr).is_some() || program.folded(expr).is_some()),
    }
}
