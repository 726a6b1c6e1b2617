//! Subscripts that statements adjust after their declaration, to clamp or wrap them at an edge.
//!
//! ```c
//! int row = y + dy;
//! if (row < 0) row = 0;
//! ```

use crate::analysis::loops::CanonicalLoop;
use crate::optimize::nest::Nest;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::syntax::ast::{ExprId, ExprKind, StmtId, StmtKind, UnaryOp};
use crate::syntax::walk::Node;

/// Those of the statements that adjust a variable, each with what it evaluates. None unless they are all that change
/// it, and run once after its declaration and before its first use.
pub fn of(
    nest: &Nest,
    loops: &[CanonicalLoop],
    stmts: &[StmtId],
    symbol: SymbolId,
) -> Option<Vec<(StmtId, Vec<ExprId>)>> {
    let program = nest.program;
    let all: Vec<_> = stmts.iter().filter_map(|&stmt| Some((stmt, operands(program, stmt, symbol)?))).collect();
    let between = program.symbol(symbol).token..nest.tokens(all.last()?.0).end;
    let names = |expr| program.variable(expr) == Some(symbol);
    let interferes = |expr| {
        let changes = program.stored(expr).is_some_and(names)
            || matches!(*program.kind(expr), ExprKind::Unary(UnaryOp::AddressOf, of) if names(of));
        (changes || names(expr) && between.contains(&program.at(expr).start))
            && all.iter().all(|it| !nest.tokens(it.0).contains(program.at(expr)))
    };
    let repeats = loops.iter().any(|each| between.contains(&nest.tokens(each.stmt).start));
    (!repeats && !program.any_expr(Node::Stmt(nest.body), interferes)).then_some(all)
}

/// The conditions and the values of a statement that does nothing but assign to the variable.
fn operands(program: Program, stmt: StmtId, symbol: SymbolId) -> Option<Vec<ExprId>> {
    match program.ast.stmt(program.sole(stmt)).kind {
        StmtKind::If { condition, then, otherwise } => {
            let arms = [then].into_iter().chain(otherwise).map(|arm| operands(program, arm, symbol));
            Some([vec![condition], arms.collect::<Option<Vec<_>>>()?.concat()].concat())
        }
        StmtKind::Expr(expr) => match *program.bare(expr) {
            ExprKind::Assign(_, target, value)
                if program.variable(target) == Some(symbol) && !program.may_trap(expr) =>
            {
                Some(vec![value])
            }
            _ => None,
        },
        _ => None,
    }
}
