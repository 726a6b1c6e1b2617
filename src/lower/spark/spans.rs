//! The values that an integer expression may take in a range of iterations, as arithmetic on spans.
//!
//! ```c
//! for (int j = 0; j < n; j++)        span j_span = between(0, n - 1);
//!   ... a[i * n + j] ...             i_span * n + j_span
//! ```

use crate::ir::code::{Cluster, Name, Step, Value, count_type};
use crate::lower::lowering::Lowering;
use crate::offload::construct::CanonicalLoop;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, UnaryOp};
use crate::syntax::walk::Node;
use indexmap::IndexSet;

pub struct Spans<'t, 'a, 'c> {
    pub task: &'t mut Lowering<'a, 'c>,
    program: Program<'a>,
    pub steady: IndexSet<SymbolId>,
    /// The loop's own variables that are known, innermost last. Each may rest on those before it.
    pub known: Vec<(SymbolId, Definition)>,
    pub steps: Vec<Step>,
}

/// It is worked out when a subscript first needs it.
#[derive(Clone)]
pub enum Definition {
    Between(Value, Value),
    Counter(CanonicalLoop),
    Initializer(ExprId),
    Settled(Option<Value>),
}

impl<'t, 'a, 'c> Spans<'t, 'a, 'c> {
    pub fn new(task: &'t mut Lowering<'a, 'c>, steady: IndexSet<SymbolId>) -> Self {
        Self { program: task.program, task, steady, known: Vec::new(), steps: Vec::new() }
    }

    /// A span, or a plain number where the expression has one value.
    pub fn of(&mut self, expr: ExprId) -> Option<Value> {
        let program = self.program;
        let integer = program.model.integer_of(program.ty(expr))?;
        if self.is_invariant(expr) {
            return Some(self.task.value(expr));
        }
        let span = match *program.bare(expr) {
            ExprKind::Name(_) => return self.of_variable(program.variable(expr)?),
            ExprKind::Cast(_, operand) => return self.converted(operand, program.ty(expr)),
            ExprKind::Unary(UnaryOp::Minus, operand) => Value::Int(0).binary(BinaryOp::Subtract, self.of(operand)?),
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply), left, right) => {
                self.of(left)?.binary(op, self.of(right)?)
            }
            // A span divides by zero without a trap.
            ExprKind::Binary(op @ (BinaryOp::Divide | BinaryOp::Remainder), left, right) if self.is_invariant(left) => {
                let left = self.of(left)?;
                Cluster::Between.of([left.clone(), left]).binary(op, self.of(right)?)
            }
            ExprKind::Binary(op @ (BinaryOp::Divide | BinaryOp::Remainder), left, right) => {
                self.of(left)?.binary(op, self.of(right)?)
            }
            ExprKind::Conditional { then: Some(then), otherwise, .. } => {
                Cluster::Between.of([self.of(then)?, self.of(otherwise)?])
            }
            _ => return None,
        };
        // Signed arithmetic never wraps in a valid program.
        Some(if integer.is_signed() { span } else { Cluster::Convert(integer).of([span]) })
    }

    /// It has one value all through the loop, and is safe to evaluate even if the loop never does.
    fn is_invariant(&self, expr: ExprId) -> bool {
        let program = self.program;
        let varies = |inner| match *program.kind(inner) {
            ExprKind::Index { .. } => true,
            ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, _, divisor) => {
                program.folded(divisor).is_none_or(|divisor| divisor <= 0)
            }
            _ => program.dereferences(inner) || program.variable(inner).is_some_and(|it| !self.steady.contains(&it)),
        };
        let names_local = program.at(expr).ids().filter_map(|token| program.model.symbol_at.get(&token));
        let is_local = |&symbol: &SymbolId| self.task.tokens.holds(program.symbol(symbol).token);
        program.is_pure(expr) && !program.any_expr(Node::Expr(expr), varies) && !names_local.into_iter().any(is_local)
    }

    fn converted(&mut self, expr: ExprId, to: &Type) -> Option<Value> {
        let integer = |ty| self.program.model.integer_of(ty);
        let (from, to) = (integer(self.program.ty(expr))?, integer(to)?);
        let fits = self.program.folded(expr).is_some_and(|value| to.holds(value))
            || from == to
            || to.size() > from.size() && (to.is_signed() || !from.is_signed());
        let span = self.of(expr)?;
        Some(if fits { span } else { Cluster::Convert(to).of([span]) })
    }

    fn of_variable(&mut self, symbol: SymbolId) -> Option<Value> {
        let position = self.known.iter().rposition(|(known, _)| *known == symbol)?;
        if let Definition::Settled(span) = &self.known[position].1 {
            return span.clone();
        }
        let mut later = self.known.split_off(position);
        let span = self.define(&later[0].1, &self.program.symbol(symbol).ty).map(|span| {
            let variable = self.task.variable(Name::After(symbol, "span"), &count_type());
            self.steps.push(Step::Do(Cluster::NameSpan(variable).of([span])));
            Value::from(variable)
        });
        later[0].1 = Definition::Settled(span.clone());
        self.known.append(&mut later);
        span
    }

    fn define(&mut self, definition: &Definition, ty: &Type) -> Option<Value> {
        self.program.model.integer_of(ty)?;
        match definition {
            Definition::Between(one, other) => Some(Cluster::Between.of([one.clone(), other.clone()])),
            Definition::Initializer(value) => self.converted(*value, ty),
            Definition::Counter(each) => {
                if each.wraps(self.program) {
                    return None;
                }
                let (start, bound) = (self.converted(each.start, ty)?, self.of(each.bound)?);
                let short = Value::Int((!each.is_inclusive()).into());
                Some(Cluster::Between.of([start, if each.downward { bound + short } else { bound - short }]))
            }
            Definition::Settled(span) => span.clone(),
        }
    }
}
