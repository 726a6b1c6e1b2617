//! The types that operators give.

use super::Checker;
use super::types::{Integer, Type, TypeKind};
use crate::syntax::ast::{BinaryOp, ExprId, UnaryOp};

impl Checker<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, operand: ExprId) -> Type {
        use UnaryOp::*;
        let ty = self.expression(operand);
        match (op, &ty.kind) {
            (Not, _) => Type::int(),
            (Plus | Minus | Complement, _) if ty.is_arithmetic() => self.model.promoted_operand(operand),
            (Plus | Minus | Complement, _) => Type::unknown(),
            (Deref, _) => ty.decayed().pointee().cloned().unwrap_or_else(Type::unknown),
            (AddressOf, _) => ty.pointer_to(),
            (PreIncrement | PreDecrement | PostIncrement | PostDecrement, _) => ty.unqualified(),
            (Real | Imaginary, &TypeKind::Complex(part)) => Type::float(part).qualified(ty.qualifiers),
            (Real | Imaginary, _) => ty,
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> Type {
        use BinaryOp::*;
        self.expressions([&left, &right]);
        let (left, right) = (self.model.promoted_operand(left), self.model.promoted_operand(right));
        match op {
            _ if op.is_comparison() || matches!(op, And | Or) => Type::int(),
            ShiftLeft | ShiftRight if left.is_integer() => left,
            Subtract if left.is_pointer() && right.is_pointer() => Type::integer(Integer::Long),
            Add | Subtract if left.is_pointer() && right.is_integer() => left,
            Add if left.is_integer() && right.is_pointer() => right,
            _ => self.model.common_type(&left, &right),
        }
    }

    pub(super) fn conditional(&mut self, condition: ExprId, then: Option<ExprId>, otherwise: ExprId) -> Type {
        self.expressions([&condition].into_iter().chain(&then).chain([&otherwise]));
        let then = then.unwrap_or(condition);
        let (a, b) = (self.model.promoted_operand(then), self.model.promoted_operand(otherwise));
        match (a.pointee(), b.pointee()) {
            _ if a.is_void() || b.is_void() => Type::void(),
            _ if a.is_unknown() || b.is_unknown() => Type::unknown(),
            (None, None) if a.is_record() => a,
            (None, None) => self.model.common_type(&a, &b),
            (Some(_), None) => a,
            (None, Some(_)) => b,
            _ if a.same(&b) || self.model.is_null_pointer(self.ast, otherwise) => a,
            _ if self.model.is_null_pointer(self.ast, then) => b,
            (Some(a), Some(b)) => {
                let pointee =
                    if self.model.compatible(&a.unqualified(), &b.unqualified()) { a.clone() } else { Type::void() };
                pointee.qualified(a.innermost().qualifiers).qualified(b.innermost().qualifiers).pointer_to()
            }
        }
    }
}
