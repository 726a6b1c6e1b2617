//! The host functions that reach some kind of construct, directly or through calls.

use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::syntax::ast::{ExprId, ExprKind, FunctionId, StmtId};
use crate::syntax::walk::Node;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Launchers<'a> {
    program: Program<'a>,
    /// Those of other units too.
    functions: IndexMap<SymbolId, FunctionId>,
}

impl<'a> Launchers<'a> {
    pub fn of(program: Program<'a>, launches: impl Fn(Node) -> bool) -> Self {
        let (mut callers, mut pending) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        for (id, function) in program.ast.functions.iter() {
            let Some(caller) = program.function_symbol(id) else { continue };
            program.ast.walk(Node::Stmt(function.body), &mut |node| {
                if let Node::Expr(expr) = node {
                    callee(program, expr).into_iter().for_each(|it| callers.entry(it).or_default().push((caller, id)));
                }
                pending.extend(launches(node).then_some((caller, id)));
                true
            });
        }
        let mut functions = IndexMap::new();
        while let Some((function, id)) = pending.pop() {
            functions.insert(function, id);
            pending.extend(callers.remove(&function).unwrap_or_default());
        }
        functions.sort_by_key(|_, &id| program.ast.functions[id].tokens.start);
        Self { program, functions }
    }

    /// Those of the unit that is translated.
    pub fn own(&self) -> impl Iterator<Item = FunctionId> {
        let Program { source, ast, .. } = self.program;
        let is_own = move |token| source.is_in_first_unit(token) && !source[token].in_system_header;
        self.functions.values().copied().filter(move |&id| is_own(ast.functions[id].tokens.start))
    }

    pub fn is_called_in(&self, node: Node) -> bool {
        self.program
            .any_expr(node, |expr| callee(self.program, expr).is_some_and(|it| self.functions.contains_key(&it)))
    }

    /// The positions of the `regions` that the statements reach.
    pub fn reached(&self, regions: &FxHashMap<StmtId, usize>, roots: &[StmtId]) -> IndexSet<usize> {
        let program = self.program;
        let (mut found, mut seen, mut pending) = (IndexSet::new(), FxHashSet::default(), roots.to_vec());
        while let Some(stmt) = pending.pop() {
            program.ast.walk(Node::Stmt(stmt), &mut |node| match node {
                Node::Stmt(stmt) => regions.get(&stmt).inspect(|&&region| _ = found.insert(region)).is_none(),
                Node::Expr(expr) => {
                    let called = callee(program, expr).and_then(|function| self.functions.get(&function));
                    pending.extend(called.filter(|&&id| seen.insert(id)).map(|&id| program.ast.functions[id].body));
                    true
                }
                _ => true,
            });
        }
        found
    }
}

/// The function that the expression calls by name.
pub fn callee(program: Program, expr: ExprId) -> Option<SymbolId> {
    let ExprKind::Call { callee, .. } = *program.kind(expr) else { return None };
    program.function(callee)
}
