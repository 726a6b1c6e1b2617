//! Integer arithmetic that C++ does in another type than C.
//!
//! ```c
//! enum dir d;  (d - 1) % 4          ((unsigned)d - 1) % 4
//! unsigned long w : 40;  s.w + 1    ((s.w + 1) & 0xffffffffff)
//! ```
//!
//! In gcc's and clang's C an enum with no negative value is `unsigned`, and an enumerator is an `int`.
//! C++ promotes both to the first type that holds all the enumerators.

use super::parts;
use crate::emit::writer::Writer;
use crate::sema::model::{SymbolKind, TagId};
use crate::sema::types::{Integer, Type, TypeKind};
use crate::source::Edits;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind, UnaryOp};
use crate::syntax::walk::Node;

impl Writer<'_> {
    /// The enum type that the expression has in C++, where an enumerator has the type of its enum.
    pub(super) fn enum_in_cpp(&self, expr: ExprId) -> Option<TagId> {
        let (program, expr) = (self.program, self.program.ast.unparen(expr));
        match (program.kind(expr), program.model.referent(expr).map(|symbol| program.symbol(symbol).kind)) {
            (_, Some(SymbolKind::Enumerator { tag, .. })) => Some(tag),
            (&ExprKind::Conditional { then: Some(then), otherwise, .. }, _) => {
                self.enum_in_cpp(then).filter(|&tag| self.enum_in_cpp(otherwise) == Some(tag))
            }
            _ => match program.ty(expr).kind {
                TypeKind::Enum(tag) => Some(tag),
                _ => None,
            },
        }
    }

    /// The type to which C promotes an operand or a `case` label, if C++ would take another that matters.
    pub(super) fn promotion(&self, expr: ExprId, parent: Node) -> Option<Type> {
        use BinaryOp::{And, BitAnd, BitOr, BitXor, Equal, NotEqual, Or, ShiftLeft, ShiftRight};
        let program = self.program;
        let outer = match parent {
            Node::Expr(outer) => outer,
            Node::Stmt(stmt) => return self.label_type(expr, stmt),
            _ => return None,
        };
        // g++ gives an arm that is a bit-field its declared type.
        if let ExprKind::Conditional { condition, .. } = *program.kind(outer)
            && condition != expr
            && program.model.bit_widths.contains_idx(program.ast.unparen(expr))
            && !program.model.promoted_operand(expr).same(&program.ty(expr).unqualified())
        {
            return Some(program.model.promoted_operand(expr));
        }
        let is_wide = self.facts().wide_enums.contains(&self.enum_in_cpp(expr)?);
        let own = program.model.promoted_operand(expr);
        let matters = match *program.kind(outer) {
            _ if program.ty(outer).is_pointer() => false,
            ExprKind::Unary(operator, _) => matches!(operator, UnaryOp::Plus | UnaryOp::Minus | UnaryOp::Complement),
            ExprKind::Binary(And | Or, ..) => false,
            ExprKind::Binary(ShiftLeft | ShiftRight, left, _) => left == expr,
            // Between operands of 32 bits, these give the same bits with either sign.
            ExprKind::Binary(operator @ (Equal | NotEqual | BitAnd | BitOr | BitXor), left, right) => {
                let common = program.model.common_type(program.ty(left), program.ty(right));
                let is_narrow = program.model.integer_of(&common).is_some_and(|integer| integer.size() == 4);
                !is_narrow || !matches!(operator, Equal | NotEqual) && !self.is_only_tested(outer)
            }
            ExprKind::Binary(..) => true,
            ExprKind::Assign(Some(_), _, value) => value == expr,
            ExprKind::Conditional { condition, .. } => condition != expr && self.enum_in_cpp(outer).is_none(),
            _ => false,
        };
        (matters && own.is_integer() && (is_wide || !own.same(&Type::int()))).then_some(own)
    }

    /// C converts a label to the type of its `switch`. C++ refuses one that does not fit.
    fn label_type(&self, label: ExprId, case: StmtId) -> Option<Type> {
        let (program, facts) = (self.program, self.facts());
        let StmtKind::Case { .. } = program.ast.stmt(case).kind else { return None };
        let value = facts.ancestors(Node::Stmt(case)).find_map(|node| match node {
            Node::Stmt(outer) => match program.ast.stmt(outer).kind {
                StmtKind::Switch { value, .. } => Some(value),
                _ => None,
            },
            _ => None,
        })?;
        let integer = match self.enum_in_cpp(value) {
            Some(tag) if !facts.wide_enums.contains(&tag) => Integer::Int,
            _ => program.model.integer_of(&program.model.promoted_operand(value))?,
        };
        (!integer.holds(program.model.constant(label)?)).then(|| Type::integer(integer))
    }

    /// gcc's C, unlike clang's, computes with a bit-field of 33 to 63 bits in just that many bits.
    pub(super) fn wrap_to_width(&self, expr: ExprId, parent: Node, edits: &mut Edits) {
        use BinaryOp::{Add, Multiply, ShiftLeft, ShiftRight, Subtract};
        let program = self.program;
        if !self.facts().has_wide_fields {
            return;
        }
        let overflows = matches!(
            program.kind(expr),
            ExprKind::Binary(Add | Subtract | Multiply | ShiftLeft, ..)
                | ExprKind::Unary(UnaryOp::Minus | UnaryOp::Complement, _)
        );
        let may_be_negative = self.precision(expr).is_some_and(|own| own.is_signed)
            && program.model.constant(expr).is_none_or(|value| value < 0);
        let converted = match parent {
            Node::Expr(outer) if may_be_negative => match *program.kind(outer) {
                ExprKind::Binary(ShiftLeft | ShiftRight | BinaryOp::And | BinaryOp::Or, ..) => None,
                ExprKind::Binary(_, left, right) | ExprKind::Assign(Some(_), left, right) => {
                    self.precision(left).zip(self.precision(right)).map(|(left, right)| left.common(right))
                }
                _ => None,
            },
            _ => None,
        };
        let is_target = matches!(parent, Node::Expr(outer) if program.stored(outer) == Some(expr));
        let wanted = converted.filter(|it| it.wraps()).or(self.precision(expr).filter(|it| overflows && it.wraps()));
        if let Some(Precision { bits, .. }) = wanted.filter(|_| !is_target) {
            let mask = format!(" & {:#x}UL)", (1_u64 << bits) - 1);
            edits.rewrite(program.at(expr), parts!["(", self.operand(expr), mask]);
        }
    }

    /// None unless the expression is an integer.
    fn precision(&self, expr: ExprId) -> Option<Precision> {
        let (program, model) = (self.program, self.program.model);
        let integer = model.integer_of(&model.promoted_operand(expr))?;
        let plain = Precision { bits: 8 * integer.size(), is_signed: integer.is_signed() };
        match *program.bare(expr) {
            _ if plain.bits != 64 => Some(plain),
            ExprKind::Member { .. } => Some(Precision { bits: *model.bit_widths.get(expr).unwrap_or(&64), ..plain }),
            ExprKind::Binary(BinaryOp::ShiftLeft | BinaryOp::ShiftRight, operand, _)
            | ExprKind::Assign(_, operand, _)
            | ExprKind::Unary(_, operand) => self.precision(operand).or(Some(plain)),
            ExprKind::Binary(_, left, right) => {
                Some(self.precision(left).zip(self.precision(right)).map_or(plain, |(left, right)| left.common(right)))
            }
            _ => Some(plain),
        }
    }
}

#[derive(Clone, Copy)]
struct Precision {
    bits: u64,
    is_signed: bool,
}

impl Precision {
    /// The usual arithmetic conversions.
    fn common(self, other: Self) -> Self {
        std::cmp::max_by_key(self, other, |each| (each.bits, !each.is_signed))
    }

    fn wraps(self) -> bool {
        !self.is_signed && (33..64).contains(&self.bits)
    }
}
