//! A mapping in squares covers the rectangle around a triangular nest, and tests each of its points.

use super::lowering::Lowering;
use crate::analysis::loops::CanonicalLoop;
use crate::ir::Triangle;
use crate::ir::build::last;
use crate::ir::code::{Value, count_type};
use crate::ir::iterations::{Iterations, Role};
use crate::sema::model::SymbolId;
use crate::syntax::ast::BinaryOp;

/// In a slanted nest, the outer counter with the value for which the inner loop spans the rectangle.
pub fn longest_row(triangle: Option<Triangle>, counter: SymbolId, rows: &Iterations) -> Option<(SymbolId, Value)> {
    let Triangle::Slant(end) = triangle? else { return None };
    let number = if end == Role::Start { Value::Int(0) } else { last(rows.count()) };
    Some((counter, rows.counter(number, &count_type())))
}

impl Lowering<'_, '_> {
    /// The test that the counters' present values lie within the triangle.
    pub fn is_iteration(&mut self, triangle: Triangle, columns: &CanonicalLoop) -> Value {
        let (op, limit) = match triangle {
            Triangle::Guard(guard) => return self.holds(guard),
            Triangle::Slant(Role::Start) => (BinaryOp::GreaterEqual, columns.start),
            Triangle::Slant(_) => (columns.within(), columns.bound),
        };
        self.binding(columns.counter).place().binary(op, self.value(limit))
    }
}
