//! Gives an inner loop plain bounds, where it has two ends, or calls a function for the lesser or the greater of two.
//!
//! ```c
//! for (k = first; k < first + 32 && k < n; k++)    for (k = first; k < (first + 32 < n ? first + 32 : n); k++)
//! for (k = first; k < min(first + 32, n); k++)     const int k_end = min(first + 32, n);
//!                                                  for (k = first; k < k_end; k++)
//! ```

use super::text::{Names, is_addressed, parts, replaced, spelling};
use super::{Site, has_odd_statements};
use crate::analysis::loops::initialization;
use crate::program::Program;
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
        let both = [bound(left, BinaryOp::Less)?, bound(right, BinaryOp::Less)?];
        let [a, b] = both.into_iter().all(is_steady).then(|| both.map(|it| program.at(it)))?;
        let test = parts![format!("{name} < ("), a, " < ", b, " ? ", a, " : ", b, ")"];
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

/// Whether the function only computes with its arguments.
pub fn is_formula(program: Program, callee: ExprId) -> bool {
    program.function(callee).and_then(|symbol| program.definition(symbol)).is_some_and(|function| {
        let is_foreign = |node| match node {
            Node::Expr(expr) => {
                !program.is_pure(expr)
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
