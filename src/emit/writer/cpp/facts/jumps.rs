//! Finds the initializers that a `goto` or a `switch` jumps past.

use super::Facts;
use crate::program::Program;
use crate::source::TokenId;
use crate::syntax::ast::Stmt;
use crate::syntax::ast::{DeclarationId, StmtId, StmtKind, Storage};
use crate::syntax::walk::Node;
use rustc_hash::{FxHashMap, FxHashSet};

pub fn bypassed(program: Program, facts: &Facts) -> FxHashSet<DeclarationId> {
    let ast = program.ast;
    let place = |stmt: StmtId| ast.stmt(stmt).tokens.start;
    let key = |name: TokenId| (facts.function_at(name), &program.source[name].text);
    let label = |(id, stmt): (StmtId, &Stmt)| match stmt.kind {
        StmtKind::Label { name, .. } => Some((key(name), id)),
        _ => None,
    };
    let labels: FxHashMap<_, StmtId> = ast.stmts.iter().filter_map(label).collect();
    let around = |stmt| {
        facts.ancestors(Node::Stmt(stmt)).filter_map(|node| if let Node::Stmt(id) = node { Some(id) } else { None })
    };
    let jumps = ast.stmts.iter().filter_map(|(id, stmt)| match stmt.kind {
        StmtKind::Goto(name) => Some((id, *labels.get(&key(name))?)),
        StmtKind::Case { .. } => {
            Some((around(id).find(|&outer| matches!(ast.stmt(outer).kind, StmtKind::Switch { .. }))?, id))
        }
        _ => None,
    });
    // For each scope and jump, the last place in the scope that the jump reaches.
    let mut reached = FxHashMap::<(StmtId, TokenId), TokenId>::default();
    for (from, to) in jumps {
        for scope in around(to) {
            let last = reached.entry((scope, place(from))).or_default();
            *last = place(to).max(*last);
        }
    }
    let mut found = FxHashSet::default();
    for ((scope, from), to) in reached {
        let items = match &ast.stmt(scope).kind {
            StmtKind::Block(items) => &items[..],
            StmtKind::For { init, .. } => std::slice::from_ref(init),
            _ => continue,
        };
        let is_passed = |&id: &DeclarationId| {
            let start = ast.declarations[id].tokens.start;
            start < to && !(start..ast.stmt(scope).tokens.end).contains(&from)
        };
        found.extend(items.iter().filter_map(|&item| initializing(program, item)).filter(is_passed));
    }
    found
}

/// The statement's declaration, if running it gives a variable a value.
fn initializing(program: Program, stmt: StmtId) -> Option<DeclarationId> {
    let ast = program.ast;
    match ast.stmt(stmt).kind {
        StmtKind::Label { body, .. } | StmtKind::Case { body, .. } => initializing(program, body),
        StmtKind::Declaration(id) if !matches!(ast.declarations[id].storage, Some((Storage::Static, _))) => ast
            .declarations[id]
            .declarators
            .iter()
            .any(|&each| ast.declarators[each].initializer.is_some())
            .then_some(id),
        _ => None,
    }
}
