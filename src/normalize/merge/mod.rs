//! Loop coalescing: makes one loop of several that go through memory without a gap. A small image then is one long
//! row, which fills a tile and which lanes can share.
//!
//! ```c
//! for (int y = 0; y < h; y++)                    for (int x = 0; x < (h < 0 ? h : h * w); x++) {
//!   for (int x = 0; x < w; x++)                    const int y = 0;
//!     sum += a[(image * h + y) * w + x];           sum += a[(image * h + y) * w + x];
//!                                                }
//! ```
//!
//! The iterations keep their order, and so their place in any schedule.

mod nest;

use super::Site;
use super::text::{Replacement, added_clauses, parts, replaced};
use crate::analysis::index::loop_body;
use crate::analysis::loops::{CanonicalLoop, canonical};
use crate::offload::construct::{Construct, Kind, Last};
use crate::offload::uses::mere_counters;
use crate::optimize::listed;
use crate::program::Program;
use crate::source::Splice;
use crate::syntax::ast::directive::{ClauseKind, ValueClause};
use crate::syntax::ast::{StmtId, StmtKind};
use crate::syntax::walk::Node;
use nest::Nest;

/// Up to so many iterations, the device compiler unrolls a nest, or Coalesce takes it as a record.
const SMALL_NEST: i128 = 64;
const MOST_LOOPS: usize = 4;

/// For loops that no directive applies to. `scope` is the body of the parallel loop around `stmt`.
pub fn inner_loops(site: Site, scope: StmtId, stmt: StmtId) -> Option<Splice> {
    let program = site.program;
    let inside = |each: &CanonicalLoop| canonical(program, program.statements(each.body).pop()?).ok();
    let loops: Vec<_> = std::iter::successors(canonical(program, stmt).ok(), inside).take(MOST_LOOPS).collect();
    // Other nests join the grid, where Stream takes them as one loop.
    (loops.len() > 1 && accumulates(program, scope) && !is_collapsed(site, stmt)).then_some(())?;
    let attempt = |end| Nest { site, loops: &loops[..end], body: loops[end - 1].body }.merged(SMALL_NEST);
    let (end, replacements) = (2..=loops.len()).rev().find_map(|end| Some((end, attempt(end)?)))?;
    Some(splice(program, stmt, &loops[..end], &replacements))
}

/// For some of the loops that a directive collapses.
pub fn collapsed_loops(site: Site, stmt: StmtId) -> Option<Splice> {
    let (program, constructs) = (site.program, &site.analysis.constructs.get(&stmt)?.constructs);
    let Construct { kind: Kind::Loop(shared), directive, .. } = constructs.last()? else { return None };
    let (is_grid, all) = (site.region.spine.iter().any(|it| it.directive == *directive), &shared.nest[..]);
    let directive = &program.ast.directives[*directive];
    let count = directive.value(ValueClause::Collapse).filter(|&it| program.folded(it) == Some(all.len() as i128))?;
    let is_plain = !shared.ordered
        && shared.tiles.is_none()
        && constructs.iter().flat_map(|it| &it.privates).all(|it| it.last == Last::No && it.linear.is_none())
        && program.source.can_splice(program.ast.stmt(stmt).tokens);
    let whole = Nest { site, loops: all, body: shared.body };
    // Stream takes such a grid as one loop.
    let is_streamed = || is_grid && !program.repeats(shared.body) && whole.is_dense();
    (is_plain && all.len() > 1 && !is_streamed()).then_some(())?;
    let mut runs = (2..=all.len().min(MOST_LOOPS)).rev().flat_map(|length| all.windows(length));
    let (loops, mut replacements) = runs.find_map(|loops| Some((loops, Nest { loops, ..whole }.merged(1)?)))?;
    replacements.push((program.at(count), parts![(all.len() + 1 - loops.len()).to_string()]));
    // Only the counters of its loops are private without a clause.
    let is_unlisted = |it: &&CanonicalLoop| {
        !it.declares_its_counter(program)
            && !directive.tokens.ids().any(|token| program.source[token].is(program.name(it.counter)))
    };
    let copies =
        loops[..loops.len() - 1].iter().filter(is_unlisted).map(|it| format!(" private({})", program.name(it.counter)));
    replacements.push(added_clauses(directive, copies.collect()));
    Some(splice(program, stmt, loops, &replacements))
}

fn splice(program: Program, stmt: StmtId, loops: &[CanonicalLoop], replacements: &[Replacement]) -> Splice {
    let (tokens, names) = (program.ast.stmt(stmt).tokens, listed(loops.iter().map(|it| program.name(it.counter))));
    Splice {
        tokens,
        parts: replaced(program, tokens, replacements),
        note: format!("the loops over {names} become one").into(),
    }
}

/// Whether a directive around the loop applies to it too.
fn is_collapsed(site: Site, stmt: StmtId) -> bool {
    let (program, mut found) = (site.program, false);
    program.ast.walk(Node::Stmt(site.region.data.stmt), &mut |node| {
        if let Node::Stmt(outer) = node
            && let StmtKind::Directive { directive, .. } = program.ast.stmt(outer).kind
            && program.ast.stmt(outer).tokens.contains(program.ast.stmt(stmt).tokens)
        {
            let depth = (site.loops_around(Node::Stmt(stmt)).saturating_sub(site.loops_around(node))) as i128;
            found |= program.ast.directives[directive].kinds().any(|kind| match *kind {
                ClauseKind::Value(ValueClause::Collapse, count) | ClauseKind::Ordered(Some(count)) => {
                    program.folded(count) > Some(depth)
                }
                _ => false,
            });
        }
        program.ast.tokens(node).contains(program.ast.stmt(stmt).tokens)
    });
    found
}

/// Whether some loop in the code carries a value in a variable, or adds to one element.
fn accumulates(program: Program, scope: StmtId) -> bool {
    let (counters, mut found) = (mere_counters(program, scope), false);
    program.ast.walk(Node::Stmt(scope), &mut |node| {
        let Node::Stmt(stmt) = node else { return false };
        let Some(body) = loop_body(program, stmt) else { return true };
        let (own, counter) = (program.ast.stmt(stmt).tokens, canonical(program, stmt).ok().map(|it| it.counter));
        let moves = |it| Some(it) == counter || own.holds(program.symbol(it).token);
        let is_fixed = |target| !program.any_expr(Node::Expr(target), |it| program.variable(it).is_some_and(moves));
        let is_kept = |target| is_fixed(target) && program.variable(target).is_none_or(|it| !counters.contains(&it));
        found |= program.any_expr(Node::Stmt(body), |expr| program.stored(expr).is_some_and(is_kept));
        !found
    });
    found
}
