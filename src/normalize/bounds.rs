//! Gives an inner loop plain bounds, where it has two ends, or calls a function for the lesser or the greater of two.
//!
//! ```c
//! for (k = first; k < first + 32 && k < n; k++)    for (k = first; k < (first + 32 < n ? first + 32 : n); k++)
//! for (k = 0; k < taps && i + k < n; k++)          for (k = 0; k < taps; k++) { if (i + k >= n) break; ...
//! for (k = first; k < min(first + 32, n); k++)     const int k_end = min(first + 32, n);
//!                                                  for (k = first; k < k_end; k++)
//! ```

use super::text::{Names, is_addressed, left_if, operand, parts, replaced, spelling};
use super::{Site, has_odd_statements};
use crate::analysis::loops::initialization;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::Splice;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk::Node;

/// `scope` is the body of the parallel loop around `stmt`.
pub fn single(site: Site, names: &mut Names, scope: StmtId, stmt: StmtId, is_in_block: bool) -> Option<Splice> {
    let (program, tokens) = (site.program, site.program.ast.stmt(stmt).tokens);
    let StmtKind::For { init, condition: Some(condition), .. } = program.ast.stmt(stmt).kind else { return None };
    let (counter, start) = initialization(program, init)?;
    let (name, ty) = (program.name(counter), program.symbol(counter).ty.unqualified());
    let has_type = |&expr: &ExprId| ty.is_integer() && program.ty(expr).unqualified().same(&ty);
    let bound = |test, wanted| match *program.bare(test) {
        ExprKind::Binary(op, left, right) if op == wanted && program.variable(left) == Some(counter) => {
            Some(right).filter(has_type)
        }
        _ => None,
    };
    let is_steady = |expr| {
        let may_vary = |it| it == counter || is_addressed(program, Node::Stmt(scope), it);
        program.is_steady(expr, Node::Stmt(stmt))
            && !program
                .any_expr(Node::Expr(expr), |it| program.may_trap(it) || program.variable(it).is_some_and(may_vary))
    };
    let parts = if let ExprKind::Binary(BinaryOp::And, left, right) = *program.bare(condition) {
        // Each end, and whether the counter may reach it.
        let end = |test| {
            bound(test, BinaryOp::Less).map(|it| (it, false)).or(bound(test, BinaryOp::LessEqual).map(|it| (it, true)))
        };
        let (first, Some(second)) = (end(left)?, end(right)) else {
            return with_break(program, stmt, counter, [condition, left, right]);
        };
        let mut both = [first, second];
        both.sort_by_key(|&(_, is_inclusive)| is_inclusive);
        let [a, b] = both.iter().all(|it| is_steady(it.0)).then(|| both.map(|it| program.at(it.0)))?;
        let test = match both.map(|it| it.1) {
            [false, true] => {
                parts![format!("{name} < ("), a, " <= ", b, " ? ", a, " : ", &operand(program, both[1].0), " + 1)"]
            }
            [is_inclusive, _] => {
                parts![
                    format!("{name} {} (", if is_inclusive { "<=" } else { "<" }),
                    a,
                    " < ",
                    b,
                    " ? ",
                    a,
                    " : ",
                    b,
                    ")"
                ]
            }
        };
        replaced(program, tokens, &[(program.at(condition), test)])
    } else {
        let is_fixed = |&(call, _): &(ExprId, &str)| {
            matches!(*program.kind(call), ExprKind::Call { callee, ref arguments }
                if !site.analysis.choices.calls.contains_key(&call)
                    && is_formula(program, callee)
                    && arguments.iter().copied().all(is_steady))
        };
        let end = bound(condition, BinaryOp::Less).or(bound(condition, BinaryOp::LessEqual))?;
        let calls: Vec<_> =
            [(start, "start"), (end, "end")].into_iter().filter(|it| has_type(&it.0)).filter(is_fixed).collect();
        let (spelt, mut all, mut replacements) = (spelling(&ty).filter(|_| !calls.is_empty())?, Vec::new(), Vec::new());
        for (call, role) in calls {
            let own = names.take(&format!("{}_{role}", name.trim_end_matches('_')), tokens);
            all.extend(parts![format!("const {spelt} {own} = "), program.at(call), "; "]);
            replacements.push((program.at(call), parts![own]));
        }
        all.extend(replaced(program, tokens, &replacements));
        if is_in_block { all } else { parts!["{ ", &all, " }"] }
    };
    Some(Splice { tokens, parts, note: format!("the loop over `{name}` gets plain bounds").into() })
}

/// For a second test that compares a sum of the counter, as at the edge of a signal.
fn with_break(program: Program, stmt: StmtId, counter: SymbolId, [both, first, second]: [ExprId; 3]) -> Option<Splice> {
    use BinaryOp::{Add, Greater, GreaterEqual, Less, LessEqual, Subtract};
    let (&StmtKind::For { body, .. }, tokens) = (&program.ast.stmt(stmt).kind, program.ast.stmt(stmt).tokens) else {
        return None;
    };
    let ExprKind::Binary(op, left, right) = *program.bare(second) else { return None };
    let opposite = [(Less, " >= "), (LessEqual, " > "), (Greater, " <= "), (GreaterEqual, " < ")];
    let (_, opposite) = opposite.into_iter().find(|it| it.0 == op)?;
    let is_plain = matches!(program.bare(left), ExprKind::Binary(Add | Subtract, ..))
        && program.mentions(Node::Expr(left), counter)
        && [left, right].into_iter().all(|it| program.ty(it).is_integer() && program.is_pure(it));
    let is_past = is_plain.then(|| parts![program.at(left), opposite, program.at(right)])?;
    let parts =
        replaced(program, tokens, &[(program.at(both), parts![program.at(first)]), left_if(program, body, &is_past)]);
    let note = format!("the loop over `{}` tests for the edge in its body", program.name(counter)).into();
    Some(Splice { tokens, parts, note })
}

/// Whether the function only computes with its arguments.
pub fn is_formula(program: Program, callee: ExprId) -> bool {
    program.function(callee).and_then(|symbol| program.definition(symbol)).is_some_and(|function| {
        let is_foreign = |node| match node {
            Node::Expr(expr) => {
                program.has_effect(expr)
                    || program.dereferences(expr)
                    || program.variable(expr).is_some_and(|it| program.is_static(it))
            }
            Node::Directive(_) => true,
            _ => false,
        };
        let (body, mut found) = (program.ast.functions[function].body, false);
        program.ast.walk(Node::Stmt(body), &mut |node| {
            found |= is_foreign(node);
            !found
        });
        !found && !has_odd_statements(program, body)
    })
}
