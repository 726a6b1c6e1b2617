//! Host directives whose statements must keep a fixed form.
//!
//! nvcc hands each value that is assigned on to the host compiler in parentheses. `atomic` takes
//! neither `x = (x + e)` nor `v = (x += e)`.

use super::parts;
use crate::analysis::updates;
use crate::emit::writer::Writer;
use crate::source::{Edits, TokenRange};
use crate::syntax::ast::{ExprKind, StmtId, StmtKind};
use crate::syntax::directive::{AtomicClause, ClauseKind, DirectiveKind, Leaf};
use crate::syntax::walk::Node;

impl Writer<'_> {
    /// Refuses an update that is rewritten for C++ where the directive needs it as it stands.
    pub(super) fn check_directive(&self, stmt: StmtId) {
        let program = self.program;
        let StmtKind::Directive { directive, body: Some(body) } = program.ast.stmt(stmt).kind else { return };
        let directive = &program.ast.directives[directive];
        let takes_loop = [Leaf::For, Leaf::Simd, Leaf::Distribute, Leaf::Loop, Leaf::Taskloop];
        let (root, what) = match program.ast.stmt(program.sole(body)).kind {
            _ if self.on_device() => return,
            _ if matches!(directive.kind, DirectiveKind::Atomic) => (Node::Stmt(body), "`atomic` on this type"),
            StmtKind::For { step: Some(step), .. } if takes_loop.into_iter().any(|leaf| directive.has(leaf)) => {
                (Node::Expr(step), "a loop directive with a counter of this type")
            }
            _ => return,
        };
        program.any_expr(root, |expr| {
            if let Some(target) = program.stored(expr).filter(|&target| self.lacks_update(expr, target)) {
                self.refuse(program.at(target), what);
            }
            false
        });
    }

    /// Spells the update of a host's `atomic` as `x += e`, in a statement of its own.
    pub(super) fn fix_atomic(&self, stmt: StmtId, edits: &mut Edits) {
        let program = self.program;
        let StmtKind::Directive { directive, body: Some(body) } = program.ast.stmt(stmt).kind else { return };
        let directive = &program.ast.directives[directive];
        let writes = directive.kinds().any(|kind| matches!(kind, ClauseKind::Atomic(AtomicClause::Write)));
        if self.on_device() || writes || !matches!(directive.kind, DirectiveKind::Atomic) {
            return;
        }
        program.any_expr(Node::Stmt(body), |expr| {
            if let ExprKind::Assign(None, target, value) = *program.kind(expr)
                && let ExprKind::Binary(_, left, right) = *program.bare(value)
                && let Some(operand) = updates::update(program, expr).and_then(|update| update.operand)
            {
                let operator = program.source.spell(TokenRange::new(program.at(left).end, program.at(right).start));
                edits.rewrite(
                    program.at(expr),
                    parts![program.at(target), format!(" {operator}= "), program.at(operand)],
                );
            }
            false
        });
        let capture = program.sole(body);
        if let StmtKind::Expr(whole) = program.ast.stmt(capture).kind
            && let ExprKind::Assign(None, into, change) = *program.bare(whole)
            && let ExprKind::Assign(_, target, _) = *program.bare(change)
        {
            let [into, change, target] = [into, program.ast.unparen(change), target].map(|expr| program.at(expr));
            edits.restructure(program.ast.stmt(capture).tokens, parts!["{ ", change, "; ", into, " = ", target, "; }"]);
        }
    }
}
