//! Complex numbers, as vectors of two. A vector adds and scales as they do; all else is spelt out.

use crate::emit::writer::Writer;
use crate::emit::writer::cpp::parts;
use crate::sema::types::{Float, Integer, Type, TypeKind};
use crate::source::{Edits, Part};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtKind, UnaryOp};
use crate::syntax::walk::Node;

impl Writer<'_> {
    pub fn mend_complex(&self, expr: ExprId, edits: &mut Edits) {
        let (program, at, ty) = (self.program, self.program.at(expr), self.program.ty(expr));
        let is_complex = |operand| program.ty(operand).is_complex();
        let parts = match *program.kind(expr) {
            ExprKind::Number(_) if ty.is_complex() => self.imaginary(expr, ty),
            ExprKind::Unary(UnaryOp::Complement, operand) if ty.is_complex() => {
                self.complex_call(expr, "conj", &[operand])
            }
            ExprKind::Unary(UnaryOp::Real, operand) if is_complex(operand) => parts!["(", program.at(operand), ").x"],
            ExprKind::Unary(UnaryOp::Imaginary, operand) if is_complex(operand) => {
                parts!["(", program.at(operand), ").y"]
            }
            ExprKind::Unary(_, operand) if ty.is_complex() && program.stored(expr) == Some(operand) => {
                return self.lacks(at, "`++` or `--` for complex numbers", "add 1 instead");
            }
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..) => return,
            ExprKind::Binary(op, left, right) if is_complex(left) || is_complex(right) => self.operate(op, left, right),
            ExprKind::Assign(Some(op), target, value) if is_complex(target) || is_complex(value) => {
                let common = program.model.common_type(ty, program.ty(value));
                let conversion = self.complex_conversion(&common, ty);
                if conversion.is_none() && matches!(op, BinaryOp::Add | BinaryOp::Subtract) {
                    let [before, after] = self.complex_conversion(program.ty(value), ty).unwrap_or_default();
                    parts![program.at(target), format!(" {}= {before}", op.spelling()), program.at(value), after]
                } else if program.is_pure(target) {
                    let [before, after] = conversion.unwrap_or_default();
                    parts![program.at(target), " = ", before, self.operate(op, target, value), after]
                } else {
                    return self.lacks(at, "complex update of a target with side effects", "take its address first");
                }
            }
            _ => return,
        };
        edits.rewrite(at, parts);
    }

    fn imaginary(&self, literal: ExprId, ty: &Type) -> Vec<Part> {
        let digits = self.program.spell(literal).replace(['i', 'j', 'I', 'J'], "");
        parts![format!("(({})(0, {digits}))", self.declare(&Type::new(ty.kind.clone()), ""))]
    }

    fn operate(&self, op: BinaryOp, left: ExprId, right: ExprId) -> Vec<Part> {
        let common = self.program.model.common_type(self.program.ty(left), self.program.ty(right));
        // A literal is written at the wider precision, so that a constant expression stays one.
        let [(left, left_type), (right, right_type)] = [left, right].map(|operand| {
            let (bare, ty) = (self.program.ast.unparen(operand), self.program.ty(operand));
            match self.program.kind(bare) {
                ExprKind::Number(_) if ty.is_complex() => (self.imaginary(bare, &common), &common),
                _ => (self.operand(operand), ty),
            }
        });
        let [before, between, after] = self.complex_operation(op, left_type, right_type);
        parts![before, left, between, right, after]
    }

    /// What stands before, between and after two operands, of which one is complex.
    pub fn complex_operation(&self, op: BinaryOp, left: &Type, right: &Type) -> [String; 3] {
        let common = self.program.model.common_type(left, right);
        let TypeKind::Complex(part) = common.kind else { return Default::default() };
        let scales = op == BinaryOp::Multiply && left.is_complex() != right.is_complex()
            || op == BinaryOp::Divide && !right.is_complex();
        let [[a, b], [c, d]] = [left, right].map(|ty| match op {
            BinaryOp::And | BinaryOp::Or => {
                self.complex_conversion(ty, &Type::integer(Integer::Bool)).unwrap_or_default()
            }
            _ if scales && !ty.is_complex() => [format!("({})", part.spelling()), String::new()],
            _ => self.complex_conversion(ty, &common).unwrap_or_default(),
        });
        let infix = format!(" {} ", op.spelling());
        let (function, between) = match op {
            BinaryOp::Multiply if !scales => (self.opencl.helper("multiply", &[part.spelling()]), ", "),
            BinaryOp::Divide if !scales => (self.opencl.helper("divide", &[part.spelling()]), ", "),
            BinaryOp::Equal => ("all".into(), &*infix),
            BinaryOp::NotEqual => ("any".into(), &*infix),
            _ => (String::new(), &*infix),
        };
        [format!("{function}({a}"), format!("{b}{between}{c}"), format!("{d})")]
    }

    /// What stands around a value to convert it, if either type is complex and they differ.
    pub fn complex_conversion(&self, from: &Type, to: &Type) -> Option<[String; 2]> {
        let (before, after) = match (&from.kind, &to.kind) {
            _ if !from.is_arithmetic() || !to.is_arithmetic() => return None,
            (TypeKind::Complex(from), TypeKind::Complex(to)) if from == to => return None,
            (TypeKind::Complex(_), TypeKind::Complex(to)) => (format!("convert_{}2(", to.spelling()), ")"),
            (TypeKind::Complex(_), TypeKind::Integer(Integer::Bool)) => ("any((".into(), ") != 0)"),
            (TypeKind::Complex(_), _) => ("(".into(), ").x"),
            (_, TypeKind::Complex(_)) => (format!("(({})(", self.declare(&Type::new(to.kind.clone()), "")), ", 0))"),
            _ => return None,
        };
        Some([before, after.into()])
    }

    /// Writes out the conversion to or from a complex type that the expression's context makes, if any.
    pub fn convert_complex(&self, expr: ExprId, edits: &mut Edits) -> bool {
        let (program, truth) = (self.program, Type::integer(Integer::Bool));
        let target = program.model.conversions.get(expr).or_else(|| match self.facts().parent(Node::Expr(expr))? {
            Node::Expr(outer) => match *program.kind(outer) {
                ExprKind::Unary(UnaryOp::Not, _) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..) => Some(&truth),
                ExprKind::Conditional { condition, .. } if condition == expr => Some(&truth),
                ExprKind::Cast(..) | ExprKind::Conditional { .. } => Some(program.ty(outer)),
                _ => None,
            },
            Node::Stmt(stmt) => match program.ast.stmt(stmt).kind {
                StmtKind::If { .. } | StmtKind::While { .. } | StmtKind::DoWhile { .. } => Some(&truth),
                StmtKind::For { condition, .. } if condition == Some(expr) => Some(&truth),
                _ => None,
            },
            _ => None,
        });
        let conversion = target.and_then(|target| self.complex_conversion(program.ty(expr), target));
        conversion.map(|[before, after]| edits.wrap(program.at(expr), before, after)).is_some()
    }

    /// A function of `complex.h`.
    pub fn complex_call(&self, call: ExprId, name: &str, arguments: &[ExprId]) -> Vec<Part> {
        let ty = self.program.ty(call);
        let part = if let TypeKind::Float(part) | TypeKind::Complex(part) = ty.kind { part } else { Float::Double };
        match name {
            "complex" => parts![format!("(({})(", self.declare(ty, "")), self.list(arguments), "))"],
            "creal" => parts!["(", self.list(arguments), ").x"],
            "cimag" => parts!["(", self.list(arguments), ").y"],
            _ => parts![self.opencl.helper(name, &[part.spelling()]), "(", self.list(arguments), ")"],
        }
    }
}
