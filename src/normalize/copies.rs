//! Turns `memcpy`, and `memset` to zero, of whole numbers into the loop that they stand for.
//!
//! ```c
//! memset(c + i * n, 0, n * sizeof(float));        for (int element = 0; element < n; element++) (c + i * n)[element] = 0;
//! ```

use super::text::{Names, operand, parts, spelling};
use crate::program::Program;
use crate::sema::types::Type;
use crate::source::{Part, Splice};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind, UnaryOp};
use crate::syntax::walk::Node;

pub fn as_loop(program: Program, names: &Names, stmt: StmtId) -> Option<Splice> {
    let tokens = program.ast.stmt(stmt).tokens;
    let StmtKind::Expr(call) = program.ast.stmt(stmt).kind else { return None };
    let ExprKind::Call { callee, ref arguments } = *program.kind(call) else { return None };
    let name = program.name(program.function(callee).filter(|&it| program.symbol(it).system)?);
    let [to, from, bytes] = arguments[..] else { return None };
    let element = element_of(program, to)?;
    let count = count_of(program, bytes, &element)?;
    let counter = names.free("element", tokens);
    let at = |pointer| parts![&operand(program, pointer), format!("[{counter}]")];
    let value: Vec<Part> = match name {
        "memset" if program.folded(from) == Some(0) => parts!["0"],
        "memcpy" if element_of(program, from)?.same(&element) => at(from),
        _ => return None,
    };
    // The loop evaluates the arguments again, so its stores must not be able to change them.
    let may_be_stored = |expr| {
        let is_load = matches!(program.kind(expr), ExprKind::Index { .. } | ExprKind::Member { .. })
            || program.dereferences(expr);
        let ty = program.ty(expr);
        is_load && ty.is_float() == element.is_float() && ty.is_arithmetic() && !is_addressed_in(program, call, expr)
    };
    let is_steady =
        [to, from, count].into_iter().all(|it| program.is_pure(it) && !program.any_expr(Node::Expr(it), may_be_stored));
    let ty = spelling(&program.model.promoted_operand(count)).filter(|_| is_steady)?;
    let header =
        parts![format!("for ({ty} {counter} = 0; {counter} < "), &operand(program, count), format!("; {counter}++) ")];
    Some(Splice {
        tokens,
        parts: parts![&header, &at(to), " = ", &value, ";"],
        note: format!("`{name}` becomes a loop").into(),
    })
}

/// Whether the lvalue is the operand of `&`, and so is not loaded.
fn is_addressed_in(program: Program, call: ExprId, lvalue: ExprId) -> bool {
    program.any_expr(Node::Expr(call), |expr| {
        matches!(*program.kind(expr), ExprKind::Unary(UnaryOp::AddressOf, of) if program.ast.unparen(of) == lvalue)
    })
}

/// The number that a pointer leads to. One that a cast has made may be misaligned, or lead to something else.
fn element_of(program: Program, pointer: ExprId) -> Option<Type> {
    let has_cast = program.any_expr(Node::Expr(pointer), |it| {
        matches!(program.kind(it), ExprKind::Cast(..)) && program.ty(it).is_pointer()
    });
    let element = program.ty(pointer).decayed().pointee().filter(|it| !it.qualifiers.volatile)?.unqualified();
    (spelling(&element).is_some() && !has_cast).then_some(element)
}

/// The `n` of `n * sizeof(element)`, unless that is a constant, which the device compiler handles.
fn count_of(program: Program, bytes: ExprId, element: &Type) -> Option<ExprId> {
    let ExprKind::Binary(BinaryOp::Multiply, left, right) = *program.bare(bytes) else { return None };
    let is_size = |expr| {
        matches!(program.bare(expr), ExprKind::SizeOf(_))
            && program.folded(expr) == program.size_of(element).map(i128::from)
    };
    let count = [(left, right), (right, left)].into_iter().find(|&(_, size)| is_size(size))?.0;
    (program.ty(count).is_integer() && program.folded(count).is_none_or(|count| count >= 16)).then_some(count)
}
