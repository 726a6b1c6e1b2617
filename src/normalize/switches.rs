//! Makes a chain of `if` statements of a `switch` that holds loops, since the passes follow only those.
//!
//! ```c
//! switch (kind) {                           if (kind == 0 || kind == 1) { for (...) ... }
//! case 0: case 1: for (...) ... break;      else { for (...) ... }
//! default: for (...) ...
//! }
//! ```

use super::text::{operand, parts, replaced};
use crate::analysis::jumps;
use crate::program::Program;
use crate::source::{Part, Splice, TokenRange};
use crate::syntax::ast::{ExprId, StmtId, StmtKind};

/// A longer chain would nest too deeply for the passes.
const MOST_LABELS: usize = 8;

pub fn as_chain(program: Program, stmt: StmtId) -> Option<Splice> {
    let StmtKind::Switch { value, body } = program.ast.stmt(stmt).kind else { return None };
    (program.is_pure(value) && !program.ty(value).qualifiers.atomic && program.repeats(body)).then_some(())?;
    let sections = sections(program, body)?;
    (sections.iter().map(|it| it.labels.len()).sum::<usize>() <= MOST_LABELS).then_some(())?;
    let (mut chain, mut last) = (Vec::new(), None);
    for (at, section) in sections.iter().enumerate() {
        let block = section.block(program, at + 1 == sections.len())?;
        let test = |&label: &Option<ExprId>| Some(parts![&operand(program, value), " == ", &operand(program, label?)]);
        match section.labels.iter().map(test).collect::<Option<Vec<_>>>() {
            Some(tests) => chain.push(parts!["if (", &tests.join(&Part::from(" || ")), ") ", &block]),
            None => last = Some(block),
        }
    }
    chain.extend(last);
    // The braces keep an `else` that follows from joining the chain.
    let parts = parts!["{ ", &chain.join(&Part::from(" else ")), " }"];
    let note = format!("the `switch` on `{}` becomes a chain of tests", program.spell(value)).into();
    Some(Splice { tokens: program.ast.stmt(stmt).tokens, parts, note })
}

/// The statements from some labels up to the next.
struct Section {
    /// None for `default`.
    labels: Vec<Option<ExprId>>,
    stmts: Vec<StmtId>,
}

fn sections(program: Program, body: StmtId) -> Option<Vec<Section>> {
    let mut all: Vec<Section> = Vec::new();
    for mut item in program.statements(body) {
        let mut labels = Vec::new();
        while let StmtKind::Case { value, last, body } = program.ast.stmt(item).kind {
            // A label is converted to the type of the value, which a comparison does only for an `int`.
            let is_int = |it| program.is_signed(program.ty(it)) && program.size_of(program.ty(it)) <= Some(4);
            (last.is_none() && value.is_none_or(is_int)).then_some(())?;
            labels.push(value);
            item = body;
        }
        // Later sections could name what it declares.
        (!matches!(program.ast.stmt(item).kind, StmtKind::Declaration(_))).then_some(())?;
        all.extend((!labels.is_empty()).then_some(Section { labels, stmts: Vec::new() }));
        all.last_mut()?.stmts.push(item);
    }
    Some(all)
}

impl Section {
    /// None if it may run on into the next section, or leaves the `switch` before its end.
    fn block(&self, program: Program, is_last: bool) -> Option<Vec<Part>> {
        let (first, last) = (*self.stmts.first()?, *self.stmts.last()?);
        let end = program.statements(last).pop().filter(|&it| matches!(program.ast.stmt(it).kind, StmtKind::Break));
        let is_allowed = |jump| Some(jump) == end || matches!(program.ast.stmt(jump).kind, StmtKind::Continue);
        let is_closed = self.stmts.iter().flat_map(|&it| jumps::crossing(program, it)).all(is_allowed);
        let tokens = TokenRange::new(program.ast.stmt(first).tokens.start, program.ast.stmt(last).tokens.end);
        let gone = Vec::from_iter(end.map(|it| (program.ast.stmt(it).tokens, Vec::new())));
        (is_closed && (end.is_some() || is_last)).then(|| parts!["{ ", &replaced(program, tokens, &gone), " }"])
    }
}
