//! The nests of loops that directives apply to.

use crate::analysis::loops::{CanonicalLoop, canonical, first_token};
use crate::diagnostic::Diagnostic;
use crate::program::Program;
use crate::syntax::ast::{StmtId, StmtKind};
use crate::syntax::directive::{Directive, Leaf};
use crate::syntax::walk::Node;

/// The `depth` loops that a directive applies to.
pub fn nest(program: Program, stmt: StmtId, depth: usize, directive: &str) -> Result<Vec<CanonicalLoop>, Diagnostic> {
    let outer = stacked(program, stmt).1;
    if !matches!(program.ast.stmt(outer).kind, StmtKind::For { .. }) {
        return Err(Diagnostic::error(
            first_token(program, outer),
            format!("`{directive}` must be followed by a `for` loop"),
        ));
    }
    let mut loops = vec![canonical(program, outer)?];
    while let Some(last) = loops.last().filter(|_| loops.len() < depth) {
        let inner = inner_loop(program, last.body).ok_or_else(|| {
            let title = format!("the directive applies to {depth} nested loops, but only {} is here", loops.len());
            let title = if loops.len() > 1 { title.replace(" is here", " are here") } else { title };
            Diagnostic::error(first_token(program, last.stmt), title)
        })?;
        loops.push(canonical(program, inner)?);
    }
    Ok(loops)
}

/// How many of the loops, from the outermost, span a box with no code between them.
pub fn rectangular_depth(program: Program, loops: &[CanonicalLoop]) -> usize {
    let fits = |depth: &usize| {
        let inner = &loops[*depth];
        let depends = |expr| loops[..*depth].iter().any(|outer| program.mentions(Node::Expr(expr), outer.counter));
        program.sole(loops[*depth - 1].body) == inner.stmt && !inner.expressions().any(depends)
    };
    1 + (1..loops.len()).take_while(fits).count()
}

fn inner_loop(program: Program, body: StmtId) -> Option<StmtId> {
    let body = stacked(program, body).1;
    match &program.ast.stmt(body).kind {
        StmtKind::For { .. } => Some(body),
        StmtKind::Block(items) => {
            let mut loops = items.iter().filter_map(|&item| inner_loop(program, item));
            loops.next().filter(|_| loops.next().is_none())
        }
        _ => None,
    }
}

pub fn is_transform(directive: &Directive) -> bool {
    matches!(directive.leaves(), [Leaf::Tile | Leaf::Unroll]) || reorders(directive)
}

/// The transformations that stand before a loop, outermost first, and the statement under them.
pub fn stacked(program: Program<'_>, stmt: StmtId) -> (Vec<&Directive>, StmtId) {
    let (mut all, mut stmt) = (Vec::new(), program.sole(stmt));
    while let StmtKind::Directive { directive, body: Some(body) } = program.ast.stmt(stmt).kind
        && is_transform(&program.ast.directives[directive])
    {
        all.push(&program.ast.directives[directive]);
        stmt = program.sole(body);
    }
    (all, stmt)
}

pub fn reorders(directive: &Directive) -> bool {
    matches!(directive.leaves(), [Leaf::Interchange | Leaf::Reverse])
}
