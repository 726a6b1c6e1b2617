//! Scalars that a program forgot to make private, as is common in C89.
//!
//! ```c
//! float sum;
//! #pragma omp target teams distribute parallel for
//! for (i ...) { sum = 0; for (j ...) sum += a[i][j]; y[i] = sum; }
//! ```
//!
//! No value reaches an iteration through such a variable or leaves one, and the host never sees the region's copy.

use super::pass::{Pass, Refusal};
use crate::analysis::liveness::reads_first;
use crate::lower::launch::constructs_in;
use crate::offload::construct::Kind;
use crate::offload::{Analysis, Capture, Passing, Region};
use crate::sema::model::SymbolId;
use crate::syntax::ast::StmtId;
use crate::syntax::walk::Node;
use indexmap::IndexMap;

/// The variables that the region names only in the bodies of its shared loops, each of which sets them first.
pub fn of(analysis: &Analysis, region: &Region) -> Vec<SymbolId> {
    let program = analysis.program;
    let is_candidate = |Capture { symbol, passing, used, .. }: &&Capture| {
        matches!(passing, Passing::Value | Passing::Lookup)
            && program.symbol(*symbol).ty.is_scalar()
            && used.store.is_some()
            && !(used.escapes || used.synchronized)
    };
    let mut found: IndexMap<SymbolId, Vec<StmtId>> =
        region.captures.iter().filter(is_candidate).map(|it| (it.symbol, Vec::new())).collect();
    let tokens = region.tokens(program);
    // A `goto` may pass the assignment.
    if found.is_empty() || tokens.ids().any(|token| program.source[token].is("goto")) {
        return Vec::new();
    }
    let bodies = region.spine.iter().chain(constructs_in(analysis, region.body)).filter_map(|it| match &it.kind {
        Kind::Loop(shared) if !shared.nest.is_empty() => Some(shared.body),
        _ => None,
    });
    let bodies: Vec<StmtId> = bodies.filter(|&body| !analysis.effects(Node::Stmt(body)).forks).collect();
    for token in tokens.ids() {
        let Some(symbol) = program.model.symbol_at.get(&token).filter(|it| found.contains_key(*it)) else { continue };
        match bodies.iter().find(|&&body| program.ast.stmt(body).tokens.holds(token)) {
            Some(body) if found[symbol].contains(body) => {}
            Some(&body) => found[symbol].push(body),
            None => drop(found.shift_remove(symbol)),
        }
    }
    found.retain(|&symbol, bodies| {
        let is_carried = bodies.iter().any(|&body| reads_first(program, &[body], symbol));
        Pass::Relax.require(is_carried.then(Refusal::new)).is_ok()
    });
    found.into_keys().collect()
}
