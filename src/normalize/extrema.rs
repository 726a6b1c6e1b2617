//! Gives a variable to the greatest or least element so far, where a loop keeps only its place.
//!
//! ```c
//! for (j = 1; j < n; j++)                 float x_best = 1 < n ? x[at] : 0;
//!   if (x[j] > x[at]) at = j;             for (j = 1; j < n; j++)
//!                                           if (x[j] > x_best) { x_best = x[j]; at = j; }
//! ```

use super::text::{Names, is_addressed, operand, parts, replaced, spelling};
use crate::analysis::loops::{Test, canonical};
use crate::program::Program;
use crate::source::Splice;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk::Node;

/// `scope` is the body of the parallel loop around `stmt`.
pub fn with_their_values(
    program: Program,
    names: &mut Names,
    scope: StmtId,
    stmt: StmtId,
    is_in_block: bool,
) -> Option<Splice> {
    use BinaryOp::{Greater, GreaterEqual, Less, LessEqual};
    let StmtKind::For { body, .. } = program.ast.stmt(stmt).kind else { return None };
    let StmtKind::If { condition, then, otherwise: None } = program.ast.stmt(program.sole(body)).kind else {
        return None;
    };
    let StmtKind::Expr(assignment) = program.ast.stmt(program.sole(then)).kind else { return None };
    let ExprKind::Assign(None, target, value) = *program.bare(assignment) else { return None };
    let ExprKind::Binary(Less | LessEqual | Greater | GreaterEqual, left, right) = *program.bare(condition) else {
        return None;
    };
    let (each, place) = (canonical(program, stmt).ok()?, program.variable(target)?);
    let type_of = |symbol| program.symbol(symbol).ty.unqualified();
    // The two elements differ only in the variables.
    let is_pair = |&(own, best): &(ExprId, ExprId)| {
        let [own, best] = [own, best].map(|it| program.at(it).ids());
        let named = |token| program.model.symbol_at.get(&token).copied();
        let matches = |(a, b)| match named(a) {
            Some(symbol) if symbol == each.counter => named(b) == Some(place),
            symbol => symbol != Some(place) && program.source[a].text == program.source[b].text,
        };
        own.len() == best.len() && own.zip(best).all(matches)
    };
    let (own, best) = [(left, right), (right, left)].into_iter().find(is_pair)?;
    let is_plain = program.variable(value) == Some(each.counter)
        && program.mentions(Node::Expr(own), each.counter)
        && program.is_in_memory(program.ast.unparen(own))
        && !program.ty(own).qualifiers.atomic
        && type_of(place).same(&type_of(each.counter))
        && type_of(place).same(&program.ty(each.start).unqualified())
        && program.ast.stmt(scope).tokens.holds(program.symbol(place).token)
        && !program.is_static(place)
        && [place, each.counter].iter().all(|&it| !is_addressed(program, Node::Stmt(scope), it))
        && each.expressions().chain([condition]).all(|it| program.is_pure(it))
        && !each.downward
        && each.test != Test::NotEqual;
    let (ty, tokens) = (spelling(program.ty(own)).filter(|_| is_plain)?, program.ast.stmt(stmt).tokens);
    let array = program.at(own).ids().find(|token| program.model.symbol_at.contains_key(token))?;
    let name = names.take(&format!("{}_best", program.source[array].text.trim_end_matches('_')), tokens);
    let runs =
        parts![&operand(program, each.start), format!(" {} ", each.within().spelling()), &operand(program, each.bound)];
    let update = parts![format!("{{ {name} = "), program.at(own), "; ", program.at(assignment), "; }"];
    let work =
        replaced(program, tokens, &[(program.at(best), parts![name.clone()]), (program.ast.stmt(then).tokens, update)]);
    let all = parts![format!("{ty} {name} = "), &runs, " ? ", program.at(best), " : 0; ", &work];
    let note = format!("`{name}` keeps the element at `{}`", program.name(place)).into();
    Some(Splice { tokens, parts: if is_in_block { all } else { parts!["{ ", &all, " }"] }, note })
}
