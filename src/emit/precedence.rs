//! How tightly expressions bind, and so where they need parentheses.

use crate::program::Program;
use crate::syntax::ast::{BinaryOp, ExprKind, UnaryOp};
use crate::syntax::walk::Node;

/// From the loosest to the tightest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    Comma,
    Assignment,
    Choice,
    Or,
    And,
    Bits,
    Comparison,
    Shift,
    Sum,
    Product,
    Prefix,
    Postfix,
}

impl Precedence {
    pub fn of(kind: &ExprKind) -> Self {
        match kind {
            ExprKind::Comma(..) => Self::Comma,
            ExprKind::Assign(..) => Self::Assignment,
            ExprKind::Conditional { .. } => Self::Choice,
            ExprKind::Binary(op, ..) => Self::of_binary(*op).0,
            ExprKind::Unary(UnaryOp::PostIncrement | UnaryOp::PostDecrement, _) => Self::Postfix,
            ExprKind::Unary(..) | ExprKind::Cast(..) | ExprKind::SizeOf(_) | ExprKind::AlignOf(_) => Self::Prefix,
            _ => Self::Postfix,
        }
    }

    /// The operator's own, and what its operands need. They get parentheses where compilers suggest them.
    pub fn of_binary(op: BinaryOp) -> (Self, Self, Self) {
        use BinaryOp::*;
        match op {
            Multiply | Divide | Remainder => (Self::Product, Self::Product, Self::Prefix),
            Add | Subtract => (Self::Sum, Self::Sum, Self::Product),
            ShiftLeft | ShiftRight => (Self::Shift, Self::Product, Self::Product),
            Less | Greater | LessEqual | GreaterEqual | Equal | NotEqual => {
                (Self::Comparison, Self::Shift, Self::Shift)
            }
            BitAnd | BitXor | BitOr => (Self::Bits, Self::Product, Self::Product),
            And => (Self::And, Self::And, Self::Bits),
            Or => (Self::Or, Self::Bits, Self::Bits),
        }
    }

    /// What a replacement for a part of the user's code needs.
    pub fn needed(program: Program, parent: Option<Node>, part: Node) -> Self {
        let Some(Node::Expr(parent)) = parent else { return Self::Assignment };
        let is = |expr| part == Node::Expr(expr);
        match *program.kind(parent) {
            ExprKind::Index { base, .. } | ExprKind::Member { base, .. } | ExprKind::Call { callee: base, .. }
                if is(base) =>
            {
                Self::Postfix
            }
            ExprKind::Unary(UnaryOp::PostIncrement | UnaryOp::PostDecrement, _) | ExprKind::Generic { .. } => {
                Self::Postfix
            }
            ExprKind::Paren(_) | ExprKind::Call { .. } | ExprKind::InitList(_) | ExprKind::Comma(..) => {
                Self::Assignment
            }
            ExprKind::Assign(_, target, _) if !is(target) => Self::Assignment,
            _ => Self::Prefix,
        }
    }
}

/// An expression, and how tightly it binds.
pub struct Text {
    pub text: String,
    precedence: Precedence,
}

impl Text {
    pub fn new(text: String, precedence: Precedence) -> Self {
        Self { text, precedence }
    }

    pub fn atom(text: impl Into<String>) -> Self {
        Self::new(text.into(), Precedence::Postfix)
    }

    pub fn at(self, needed: Precedence) -> String {
        if self.precedence < needed { format!("({})", self.text) } else { self.text }
    }
}
