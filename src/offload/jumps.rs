//! Jumps that leave a statement.

use crate::diagnostic::Diagnostic;
use crate::program::Program;
use crate::source::TokenRange;
use crate::syntax::ast::{StmtId, StmtKind};
use crate::syntax::directive::Directive;
use crate::syntax::walk::Node;

/// A construct's statement is entered at its top and left at its bottom.
pub fn check(program: Program, body: StmtId, looped: bool, directive: &Directive) -> Vec<Diagnostic> {
    let mut jumps = crossing(program, body);
    if let StmtKind::For { body: inner, .. } = program.ast.stmt(body).kind
        && looped
    {
        jumps.extend(
            crossing(program, inner).into_iter().filter(|&jump| matches!(program.ast.stmt(jump).kind, StmtKind::Break)),
        );
    }
    let name = program.source.spell(directive.name);
    let fault = |jump: StmtId| {
        let at = TokenRange::single(program.ast.stmt(jump).tokens.start);
        let way = if matches!(program.ast.stmt(jump).kind, StmtKind::Case { .. }) { "into" } else { "out of" };
        Diagnostic::error(at, format!("`{}` jumps {way} the `{name}` construct", program.source[at.start].text))
            .label(directive.name, "the construct starts here")
    };
    jumps.into_iter().map(fault).collect()
}

/// The jumps in a statement whose targets are outside it, and the cases of an outer `switch`.
pub fn crossing(program: Program, root: StmtId) -> Vec<StmtId> {
    let (mut loops, mut switches, mut labels, mut jumps) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    program.ast.walk(Node::Stmt(root), &mut |node| {
        let Node::Stmt(id) = node else { return true };
        let stmt = program.ast.stmt(id);
        let inside = |all: &[TokenRange]| all.iter().rev().any(|range| range.contains(stmt.tokens));
        match stmt.kind {
            StmtKind::While { .. } | StmtKind::DoWhile { .. } | StmtKind::For { .. } => loops.push(stmt.tokens),
            StmtKind::Switch { .. } => switches.push(stmt.tokens),
            StmtKind::Label { name, .. } => labels.push(&program.source[name].text),
            StmtKind::Break if inside(&loops) || inside(&switches) => {}
            StmtKind::Continue if inside(&loops) => {}
            StmtKind::Case { .. } if inside(&switches) => {}
            StmtKind::Break | StmtKind::Continue | StmtKind::Case { .. } | StmtKind::Goto(_) | StmtKind::Return(_) => {
                jumps.push(id)
            }
            _ => {}
        }
        true
    });
    jumps.retain(|&jump| !matches!(program.ast.stmt(jump).kind, StmtKind::Goto(label) if labels.contains(&&program.source[label].text)));
    jumps
}
