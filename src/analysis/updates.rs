//! Assignments that combine a location's old value with another.

use crate::program::Program;
use crate::sema::types::TypeKind;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind, UnaryOp};

/// `target op= operand`; `++` and `--` have no operand.
#[derive(Clone, Copy, Debug)]
pub struct Update {
    pub target: ExprId,
    pub op: BinaryOp,
    pub operand: Option<ExprId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operator {
    Sum,
    Product,
    Min,
    Max,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
}

impl Operator {
    pub fn of(op: BinaryOp) -> Option<Self> {
        Some(match op {
            BinaryOp::Add | BinaryOp::Subtract => Self::Sum,
            BinaryOp::Multiply => Self::Product,
            BinaryOp::BitAnd => Self::BitAnd,
            BinaryOp::BitOr => Self::BitOr,
            BinaryOp::BitXor => Self::BitXor,
            BinaryOp::And => Self::And,
            BinaryOp::Or => Self::Or,
            _ => return None,
        })
    }
}

/// Reads `x++`, `x op= e`, `x = x op e`, and `x = e op x` where the order does not matter.
pub fn update(program: Program, expr: ExprId) -> Option<Update> {
    let (target, op, operand) = match *program.bare(expr) {
        ExprKind::Unary(UnaryOp::PreIncrement | UnaryOp::PostIncrement, target) => (target, BinaryOp::Add, None),
        ExprKind::Unary(UnaryOp::PreDecrement | UnaryOp::PostDecrement, target) => (target, BinaryOp::Subtract, None),
        ExprKind::Assign(Some(op), target, operand) => (target, op, Some(operand)),
        ExprKind::Assign(None, target, value) => match *program.bare(value) {
            ExprKind::Binary(op, left, right) if program.alike(left, target) => (target, op, Some(right)),
            ExprKind::Binary(op, left, right) if program.alike(right, target) && commutes(op) => {
                (target, op, Some(left))
            }
            _ => return None,
        },
        _ => return None,
    };
    Some(Update { target, op, operand })
}

/// Whether converting the operand to the location's type first leaves the result as it is.
pub fn is_exact(program: Program, update: &Update) -> bool {
    use crate::sema::types::Integer;
    let ty = program.ty(update.target).unqualified();
    let operand = update.operand.map(|operand| program.ty(operand));
    let additive = matches!(update.op, BinaryOp::Add | BinaryOp::Subtract);
    let bitwise = matches!(update.op, BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor);
    match ty.kind {
        TypeKind::Integer(integer) if integer != Integer::Bool => {
            (additive || bitwise) && operand.is_none_or(|operand| operand.is_integer())
        }
        _ => {
            ty.is_float() && additive && operand.is_none_or(|operand| program.model.common_type(&ty, operand).same(&ty))
        }
    }
}

fn commutes(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::Add | BinaryOp::Multiply | BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor)
}

/// Whether `++` or `--` gives the value from before the change.
pub fn is_postfix(program: Program, expr: ExprId) -> bool {
    matches!(program.bare(expr), ExprKind::Unary(UnaryOp::PostIncrement | UnaryOp::PostDecrement, _))
}

pub fn is_bit_field(program: Program, expr: ExprId) -> bool {
    let ExprKind::Member { base, arrow, name } = *program.bare(expr) else { return false };
    let base = program.ty(base);
    let record = if arrow { base.pointee().or(base.element()) } else { Some(base) };
    matches!(record.map(|record| &record.kind), Some(TypeKind::Record(tag))
        if program.model.member(*tag, &program.source[name].text).is_some_and(|(_, member)| member.bit_width.is_some()))
}

/// The operator, target and operand of a statement `target op= operand;`.
pub fn compound(program: Program, stmt: StmtId) -> Option<(BinaryOp, ExprId, ExprId)> {
    let StmtKind::Expr(expr) = program.ast.stmt(stmt).kind else { return None };
    let ExprKind::Assign(Some(op), target, operand) = *program.kind(expr) else { return None };
    let is_plain = !matches!(program.ty(target).kind, TypeKind::Enum(_));
    is_plain.then_some((op, program.ast.unparen(target), operand))
}
