//! Jumps that leave a statement.

use super::loops::CanonicalLoop;
use crate::program::Program;
use crate::source::TokenRange;
use crate::syntax::ast::{StmtId, StmtKind};
use crate::syntax::walk::Node;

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

/// The first jump by which a loop's body may leave its loop.
pub fn early_exit(program: Program, body: StmtId) -> Option<StmtId> {
    crossing(program, body).into_iter().find(|&jump| !matches!(program.ast.stmt(jump).kind, StmtKind::Continue))
}

/// Whether a jump may end an iteration of the nest early. Its loops need not have been written right inside each other.
pub fn end_an_iteration(program: Program, nest: &[CanonicalLoop]) -> bool {
    nest.iter().any(|each| !crossing(program, each.body).is_empty())
}
