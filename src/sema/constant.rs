//! Folds constant expressions, as far as gcc and clang both do where C wants an integer constant.

use super::Checker;
use super::literal::Value;
use super::model::TagId;
use super::types::{Float, Integer, Type, TypeKind};
use crate::syntax::ast::{BinaryOp, DeclarationId, Designator, ExprId, ExprKind, Operand, UnaryOp};
use std::cmp::Ordering;

impl Value {
    fn is_true(self) -> bool {
        match self {
            Self::Integer(value) => value != 0,
            Self::Float(value) => value != 0.0,
        }
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Integer(value.into())
    }
}

impl Checker<'_> {
    /// Finds the value of an expression whose operands are done and whose type is recorded.
    pub(super) fn fold(&mut self, id: ExprId) {
        let value = self.evaluate(id).or(self.value(id));
        self.floats.remove(id);
        if let Some(value) = value.and_then(|value| self.converted(value, self.model.ty(id))) {
            self.set_value(id, value);
        }
    }

    pub(super) fn value(&self, id: ExprId) -> Option<Value> {
        self.model.constant(id).map(Value::Integer).or_else(|| self.floats.get(id).copied().map(Value::Float))
    }

    pub(super) fn set_value(&mut self, id: ExprId, value: Value) {
        match value {
            Value::Integer(value) => _ = self.model.constants.insert(id, value),
            Value::Float(value) => _ = self.floats.insert(id, value),
        }
    }

    /// Other floating types than `float` and `double` have no values here: `f64` would round them wrongly.
    fn converted(&self, value: Value, ty: &Type) -> Option<Value> {
        Some(match (value, self.model.integer_of(ty), &ty.kind) {
            (_, Some(Integer::Bool), _) => value.is_true().into(),
            (Value::Integer(value), Some(integer), _) => Value::Integer(integer.wrap(value)?),
            (Value::Float(value), Some(integer), _) if value.abs() < 1e38 && integer.holds(value as i128) => {
                Value::Integer(value as i128)
            }
            (Value::Integer(value), _, TypeKind::Float(Float::Float)) => Value::Float((value as f32).into()),
            (Value::Integer(value), _, TypeKind::Float(Float::Double)) => Value::Float(value as f64),
            (Value::Float(value), _, TypeKind::Float(Float::Float)) => Value::Float((value as f32).into()),
            (Value::Float(_), _, TypeKind::Float(Float::Double)) => value,
            _ => return None,
        })
    }

    fn evaluate(&self, id: ExprId) -> Option<Value> {
        let integer = |value: u64| Value::Integer(value.into());
        match self.ast.expr(id).kind {
            ExprKind::Unary(op, operand) => match (op, self.value(operand)?) {
                (UnaryOp::Plus, value) => Some(value),
                (UnaryOp::Not, value) => Some((!value.is_true()).into()),
                (UnaryOp::Minus, Value::Integer(value)) => Some(Value::Integer(value.wrapping_neg())),
                (UnaryOp::Minus, Value::Float(value)) => Some(Value::Float(-value)),
                (UnaryOp::Complement, Value::Integer(value)) => Some(Value::Integer(!value)),
                _ => None,
            },
            ExprKind::Binary(op, left, right) => self.evaluate_binary(op, left, right),
            ExprKind::Conditional { condition, then, otherwise } => {
                self.value(if self.value(condition)?.is_true() { then.unwrap_or(condition) } else { otherwise })
            }
            ExprKind::Cast(_, operand) if self.model.ty(id).is_arithmetic() => {
                self.value(operand).or_else(|| self.pointer_value(operand).map(Value::Integer))
            }
            ExprKind::SizeOf(operand) => {
                let ty = self.operand_type(operand);
                if ty.is_void() || ty.is_function() { Some(1) } else { self.model.layout(ty).map(|layout| layout.size) }
                    .map(integer)
            }
            ExprKind::AlignOf(operand) => self.alignment_of(operand).map(integer),
            ExprKind::OffsetOf(name, ref designators) => {
                self.offset_of(self.named_type(name), designators).map(Value::Integer)
            }
            ExprKind::TypesCompatible(a, b) => {
                let (a, b) = (self.named_type(a).unqualified(), self.named_type(b).unqualified());
                (!a.is_unknown() && !b.is_unknown()).then(|| self.model.compatible(&a, &b).into())
            }
            _ => None,
        }
    }

    fn evaluate_binary(&self, op: BinaryOp, left: ExprId, right: ExprId) -> Option<Value> {
        use BinaryOp::*;
        let a = self.value(left)?;
        if matches!(op, And | Or) {
            return Some(if a.is_true() == (op == Or) { a.is_true() } else { self.value(right)?.is_true() }.into());
        }
        let b = self.value(right)?;
        if let (ShiftLeft | ShiftRight, Value::Integer(a), Value::Integer(b)) = (op, a, b) {
            let width = 8 * self.model.integer_of(&self.model.promoted_operand(left))?.size();
            let count = u64::try_from(b).ok().filter(|&count| count < width)?;
            return Some(Value::Integer(if op == ShiftLeft { a << count } else { a >> count }));
        }
        let common = self.model.common_type(self.model.ty(left), self.model.ty(right));
        match (self.converted(a, &common)?, self.converted(b, &common)?) {
            (Value::Integer(a), Value::Integer(b)) => Some(Value::Integer(match op {
                Multiply => a.wrapping_mul(b),
                Divide => a.checked_div(b)?,
                Remainder => a.checked_rem(b)?,
                Add => a.wrapping_add(b),
                Subtract => a.wrapping_sub(b),
                BitAnd => a & b,
                BitXor => a ^ b,
                BitOr => a | b,
                _ => return compare(op, a.cmp(&b)),
            })),
            (Value::Float(a), Value::Float(b)) => Some(Value::Float(match op {
                Multiply => a * b,
                Divide => a / b,
                Add => a + b,
                Subtract => a - b,
                _ => return compare(op, a.partial_cmp(&b)?),
            })),
            _ => None,
        }
    }

    fn named_type(&self, name: DeclarationId) -> &Type {
        &self.model.declared_types[self.ast.declarations[name].declarators[0]]
    }

    fn operand_type(&self, operand: Operand) -> &Type {
        match operand {
            Operand::Expr(value) => self.model.ty(value),
            Operand::Type(name) => self.named_type(name),
        }
    }

    fn alignment_of(&self, operand: Operand) -> Option<u64> {
        let variable =
            if let Operand::Expr(value) = operand { self.model.referent(self.ast.unparen(value)) } else { None };
        let requested = variable.and_then(|symbol| self.model.alignments.get(&symbol)).copied();
        let ty = self.operand_type(operand);
        requested.or_else(|| Some(self.model.layout(ty).or_else(|| self.model.layout(ty.innermost()))?.align))
    }

    fn offset_of(&self, ty: &Type, designators: &[Designator]) -> Option<i128> {
        let step = |(offset, ty): (i128, Type), designator: &Designator| {
            let (more, inner) = match (designator, &ty.kind) {
                (&Designator::Member(name), &TypeKind::Record(tag)) => self.member_offset(tag, self.text(name))?,
                (&Designator::Index(index), TypeKind::Array(element, _)) => {
                    (self.element_offset(element, index)?, &**element)
                }
                _ => return None,
            };
            Some((offset.checked_add(more)?, inner.clone()))
        };
        designators.iter().try_fold((0, ty.clone()), step).map(|(offset, _)| offset)
    }

    fn member_offset(&self, mut tag: TagId, name: &str) -> Option<(i128, &Type)> {
        self.model.tags[tag].layout?;
        let (path, found) = self.model.member(tag, name)?;
        let mut bits = 0;
        for number in path {
            let member = &self.model.tags[tag].members[number as usize];
            bits += i128::from(member.bit_offset);
            if let TypeKind::Record(inner) = member.ty.kind {
                tag = inner;
            }
        }
        Some((bits / 8, &found.ty))
    }

    fn element_offset(&self, element: &Type, index: ExprId) -> Option<i128> {
        self.model.constant(index)?.checked_mul(self.model.layout(element)?.size.into())
    }

    /// The value of a pointer made from an integer, as in the old `(size_t)&((struct s *)0)->m`.
    fn pointer_value(&self, pointer: ExprId) -> Option<i128> {
        let pointer = self.ast.unparen(pointer);
        match self.ast.expr(pointer).kind {
            _ if self.model.ty(pointer).is_array() => self.address(pointer),
            _ if !self.model.ty(pointer).is_pointer() => None,
            ExprKind::Cast(_, operand) => self.model.constant(operand).or_else(|| self.pointer_value(operand)),
            ExprKind::Unary(UnaryOp::AddressOf, object) => self.address(object),
            _ => None,
        }
    }

    fn address(&self, object: ExprId) -> Option<i128> {
        let object = self.ast.unparen(object);
        match self.ast.expr(object).kind {
            ExprKind::Unary(UnaryOp::Deref, pointer) => self.pointer_value(pointer),
            ExprKind::Index { base, index } => {
                self.pointer_value(base)?.checked_add(self.element_offset(self.model.ty(object), index)?)
            }
            ExprKind::Member { base, arrow, name } => {
                let start = if arrow { self.pointer_value(base) } else { self.address(base) }?;
                let base = self.model.ty(base);
                let TypeKind::Record(tag) = base.pointee().unwrap_or(base).kind else { return None };
                start.checked_add(self.member_offset(tag, self.text(name))?.0)
            }
            _ => None,
        }
    }
}

fn compare(op: BinaryOp, ordering: Ordering) -> Option<Value> {
    let holds = match op {
        BinaryOp::Less => ordering.is_lt(),
        BinaryOp::Greater => ordering.is_gt(),
        BinaryOp::LessEqual => ordering.is_le(),
        BinaryOp::GreaterEqual => ordering.is_ge(),
        BinaryOp::Equal => ordering.is_eq(),
        BinaryOp::NotEqual => ordering.is_ne(),
        _ => return None,
    };
    Some(holds.into())
}
