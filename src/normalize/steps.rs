//! How an inner loop changes its variables: in its header's step, or in its body.

use super::text::parts;
use crate::analysis::{jumps, updates};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::Part;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk::Node;

/// The expressions of the code that store into the variable.
pub fn stores_to(program: Program, code: &[Node], variable: SymbolId) -> Vec<ExprId> {
    let mut all = Vec::new();
    for &root in code {
        program.any_expr(root, |expr| {
            all.extend((program.stored(expr).and_then(|it| program.variable(it)) == Some(variable)).then_some(expr));
            false
        });
    }
    all
}

pub fn steps_by_one(program: Program, step: ExprId, op: BinaryOp) -> bool {
    updates::update(program, step)
        .is_some_and(|it| it.op == op && it.operand.is_none_or(|amount| program.folded(amount) == Some(1)))
}

/// A header's step, with commas between its parts.
pub fn joined(program: Program, first: Vec<Part>, rest: impl Iterator<Item = ExprId>) -> Vec<Part> {
    rest.fold(first, |all, it| parts![&all, ", ", program.at(it)])
}

pub fn comma_operands(program: Program, expr: ExprId) -> Vec<ExprId> {
    match *program.kind(expr) {
        ExprKind::Comma(first, second) => [comma_operands(program, first), comma_operands(program, second)].concat(),
        _ => vec![expr],
    }
}

/// The statement of the body that makes the update, if every iteration does and names the variable nowhere else in it.
pub fn holder(program: Program, body: StmtId, variable: SymbolId, advance: ExprId) -> Option<StmtId> {
    let (at, tokens_of) = (program.at(advance), |stmt| program.ast.stmt(stmt).tokens);
    let items = program.statements(body);
    let position = items.iter().position(|&item| tokens_of(item).contains(at))?;
    let (holder, tokens) = (items[position], tokens_of(items[position]));
    let is_continue = |jump| matches!(program.ast.stmt(jump).kind, StmtKind::Continue);
    let may_skip = |expr| {
        program.at(expr).contains(at)
            && matches!(
                program.kind(expr),
                ExprKind::Conditional { .. }
                    | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..)
                    | ExprKind::Generic { .. }
            )
    };
    let is_whole = matches!(program.ast.stmt(holder).kind, StmtKind::Expr(whole) if whole == advance);
    let is_plain = matches!(program.ast.stmt(holder).kind, StmtKind::Expr(_) | StmtKind::Declaration(_))
        && (if is_whole { items.len() > 1 } else { matches!(program.kind(advance), ExprKind::Unary(..)) })
        && !program.any_expr(Node::Stmt(holder), may_skip)
        && tokens.ids().all(|token| at.holds(token) || program.model.symbol_at.get(&token) != Some(&variable))
        && !items[..position].iter().flat_map(|&item| jumps::crossing(program, item)).any(is_continue);
    is_plain.then_some(holder)
}
