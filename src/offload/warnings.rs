//! Warnings for legal but mistaken code. Their numbers never change.

use super::uses::Use;
use crate::diagnostic::Diagnostic;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::TokenRange;
use crate::syntax::ast::{ExprKind, FunctionId, StmtId};
use crate::syntax::directive::DirectiveId;
use crate::syntax::walk::Node;

pub fn shared_counter(program: Program, counter: SymbolId, at: TokenRange, directive: DirectiveId) -> Diagnostic {
    let name = program.name(counter);
    Diagnostic::warning(1, at, format!("the loop counter `{name}` is shared by all threads; it is made private"))
        .label(program.ast.directives[directive].name, format!("`{name}` is declared outside this construct"))
        .help(format!("add `private({name})`, or declare it in the loop"))
}

/// A firstprivate scalar that the region assigns, and that the host goes on to read.
pub fn lost_assignment(
    program: Program,
    variable: SymbolId,
    used: &Use,
    region: StmtId,
    function: FunctionId,
) -> Option<Diagnostic> {
    let (store, tokens) = (used.store?, program.ast.stmt(region).tokens);
    let mut read_next = None;
    program.ast.walk(Node::Stmt(program.ast.functions[function].body), &mut |node| {
        match node {
            Node::Expr(expr) if program.at(expr).start >= tokens.end => match *program.kind(expr) {
                ExprKind::Assign(None, target, value) if program.variable(target) == Some(variable) => {
                    read_next = Some(program.mentions(Node::Expr(value), variable));
                }
                _ if program.model.referent(expr) == Some(variable) => read_next = Some(true),
                _ => {}
            },
            _ => {}
        }
        read_next.is_none() && !matches!(node, Node::Directive(_)) && program.ast.tokens(node).end > tokens.end
    });
    let name = program.name(variable);
    read_next?.then(|| {
        Diagnostic::warning(
            4,
            store,
            format!("`{name}` is assigned on the device, but the host never sees the new value"),
        )
        .label(TokenRange::single(tokens.start + 1), "scalars are firstprivate here")
        .help(format!("add `map(tofrom: {name})` or a `reduction` to the `target` directive"))
    })
}
