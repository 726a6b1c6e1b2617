//! What lies between a grid's body and one of its loads.

use super::Nest;
use crate::analysis::jumps;
use crate::analysis::loops::{CanonicalLoop, canonical};
use crate::ir::Guard;
use crate::program::Program;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk::Node;

#[derive(Default)]
pub struct Path {
    pub guards: Vec<Guard>,
    pub loops: Vec<CanonicalLoop>,
    /// Those of the enclosing blocks that come before the load.
    pub earlier: Vec<StmtId>,
    /// Each `break` and `continue` before the load, with its condition.
    pub exits: Vec<(StmtId, ExprId)>,
}

impl Path {
    /// None if the load is under control flow of another kind.
    pub fn to(nest: &Nest, axes: &[CanonicalLoop], load: ExprId) -> Option<Self> {
        let (program, mut path, mut node) = (nest.program, Self::default(), Node::Stmt(nest.body));
        while node != Node::Expr(load) {
            let child =
                program.ast.children(node).into_iter().find(|&it| program.ast.tokens(it).contains(program.at(load)))?;
            match node {
                Node::Stmt(stmt) => path.enter(program, axes, stmt, child)?,
                Node::Expr(expr) => path.guards.extend(match *program.kind(expr) {
                    ExprKind::Conditional { condition, otherwise, .. } if child != Node::Expr(condition) => {
                        Some((condition, child != Node::Expr(otherwise)))
                    }
                    ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, _) if child != Node::Expr(left) => {
                        Some((left, op == BinaryOp::And))
                    }
                    _ => None,
                }),
                _ => {}
            }
            node = child;
        }
        Some(path)
    }

    fn enter(&mut self, program: Program, axes: &[CanonicalLoop], stmt: StmtId, child: Node) -> Option<()> {
        match program.ast.stmt(stmt).kind {
            StmtKind::Block(ref items) => {
                for &item in items.iter().take_while(|&&item| Node::Stmt(item) != child) {
                    match program.ast.stmt(item).kind {
                        _ if jumps::crossing(program, item).is_empty() => self.earlier.push(item),
                        StmtKind::If { condition, then, otherwise: None }
                            if matches!(
                                program.ast.stmt(program.sole(then)).kind,
                                StmtKind::Continue | StmtKind::Break
                            ) =>
                        {
                            self.guards.push((condition, false));
                            self.exits.push((program.sole(then), condition));
                        }
                        _ => return None,
                    }
                }
            }
            StmtKind::If { condition, then, .. } if child != Node::Expr(condition) => {
                self.guards.push((condition, child == Node::Stmt(then)))
            }
            StmtKind::For { body, .. } if child == Node::Stmt(body) => {
                let each = canonical(program, stmt).ok()?;
                self.loops.extend(axes.iter().all(|axis| axis.stmt != stmt).then_some(each));
            }
            // Otherwise the directive makes a copy of the counter.
            StmtKind::Directive { body: Some(body), .. } => {
                let counter = program.symbol(canonical(program, body).ok()?.counter);
                program.ast.stmt(body).tokens.holds(counter.token).then_some(())?
            }
            StmtKind::If { .. } | StmtKind::Expr(_) | StmtKind::Declaration(_) => {}
            _ => return None,
        }
        Some(())
    }
}
