//! Takes the braces from a block that stands in another and holds a loop, as those of a macro do.
//!
//! ```c
//! do { int k; for (k = 0; k < n; k++) ... } while (0);        int k; for (k = 0; k < n; k++) ...
//! ```

use super::text::parts;
use crate::analysis::jumps;
use crate::program::Program;
use crate::source::{Splice, TokenRange};
use crate::syntax::ast::{StmtId, StmtKind};

/// For an item of a block. `scope` is the body of the parallel loop around it.
pub fn remove(program: Program, scope: StmtId, stmt: StmtId) -> Option<Splice> {
    let (tokens, around) = (program.ast.stmt(stmt).tokens, program.ast.stmt(scope).tokens);
    let block = match program.ast.stmt(stmt).kind {
        StmtKind::DoWhile { body, condition }
            if program.model.constant(condition) == Some(0) && jumps::crossing(program, body).is_empty() =>
        {
            body
        }
        _ => stmt,
    };
    let StmtKind::Block(items) = &program.ast.stmt(block).kind else { return None };
    let can_outlive = |&item: &StmtId| {
        let StmtKind::Declaration(declaration) = program.ast.stmt(item).kind else { return true };
        let is_new = |name: &str| around.ids().all(|token| tokens.holds(token) || !program.source[token].is(name));
        let is_odd =
            |token| matches!(program.source[token].text.trim_matches('_'), "{" | "struct" | "union" | "attribute");
        !program.ast.stmt(item).tokens.ids().any(is_odd)
            && program
                .declared_by(declaration)
                .all(|(it, _)| program.symbol(it).ty.is_scalar() && is_new(program.name(it)))
    };
    let own = program.ast.stmt(block).tokens;
    (program.repeats(block) && items.iter().all(can_outlive)).then(|| Splice {
        tokens,
        parts: parts![TokenRange::new(own.start + 1, own.end - 1)],
        note: "a block loses its braces".to_string().into(),
    })
}
