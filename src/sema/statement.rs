//! Statements.

use super::Checker;
use super::scope::Scope;
use crate::syntax::ast::{StmtId, StmtKind};
use crate::syntax::walk::Node;

impl Checker<'_> {
    pub(super) fn statement(&mut self, id: StmtId) {
        let statement = self.ast.stmt(id);
        match statement.kind {
            StmtKind::Empty => self.static_assertion(statement.tokens.start),
            StmtKind::Return(Some(value)) => {
                self.expression(value);
                self.convert(value, &self.returns.clone());
            }
            StmtKind::Block(_)
            | StmtKind::For { .. }
            | StmtKind::If { .. }
            | StmtKind::Switch { .. }
            | StmtKind::While { .. }
            | StmtKind::DoWhile { .. } => _ = self.in_scope(Scope::default(), |this| this.substatements(id)),
            _ => self.substatements(id),
        }
    }

    fn substatements(&mut self, id: StmtId) {
        for child in self.ast.children(Node::Stmt(id)) {
            match child {
                Node::Expr(value) => _ = self.expression(value),
                Node::Stmt(statement) => self.statement(statement),
                Node::Declaration(declaration) => self.declaration(declaration),
                Node::Directive(directive) => self.directive(directive),
            }
        }
    }
}
