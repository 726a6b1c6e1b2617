//! Has the threads of a team share all loops of a reduction, where the program gives them only the outer one.
//!
//! ```c
//! #pragma omp parallel for reduction(+: sum)       #pragma omp parallel for reduction(+: sum) collapse(2)
//! for (y ...) for (x ...) sum += a[y * pitch + x];
//! ```
//!
//! Neighbouring threads then load neighbouring elements. The clause leaves the order of the terms open.

use super::Site;
use super::nests::has_own_counter;
use super::text::{added_clauses, has_outer_effects, may_change, replaced};
use crate::analysis::loops::{CanonicalLoop, canonical};
use crate::analysis::{accumulations, jumps};
use crate::offload::construct::{Combiner, Construct, Kind, Schedule};
use crate::source::Splice;
use crate::syntax::ast::StmtId;
use crate::syntax::ast::directive::{ClauseKind, Leaf, ListClause};
use crate::syntax::walk::Node;

/// A shorter row does not repay the division that finds a thread's place in it.
const LEAST_ROW: i128 = 8;
const MOST_LOOPS: usize = 4;

pub fn collapse(site: Site, stmt: StmtId) -> Option<Splice> {
    let (program, constructs) = (site.program, &site.analysis.constructs.get(&stmt)?.constructs);
    let Construct { kind: Kind::Loop(shared), directive: id, .. } = constructs.last()? else { return None };
    let (directive, [outer]) = (&program.ast.directives[*id], &shared.nest[..]) else { return None };
    let is_idle = |kind: &ClauseKind| {
        matches!(kind, ClauseKind::Reduction { .. } | ClauseKind::List(ListClause::Shared | ListClause::Private, _))
    };
    let is_plain = directive.leaves() == [Leaf::Parallel, Leaf::For]
        && site.region.spine.iter().all(|it| it.directive != *id)
        && directive.kinds().all(is_idle)
        && shared.threads == Some(Schedule::Free)
        && shared.tiles.is_none()
        && program.source.can_splice(program.ast.stmt(stmt).tokens);
    let is_rectangular = |each: &CanonicalLoop| {
        each.counts_up(program)
            && each.ends_at_its_bound(program)
            && each.expressions().all(|it| site.is_invariant(it, outer.stmt))
            && has_own_counter(site, each)
            && !may_change(program, Node::Stmt(each.body), each.counter)
    };
    let inside = |each: &CanonicalLoop| canonical(program, program.sole(each.body)).ok().filter(is_rectangular);
    let loops: Vec<_> = std::iter::successors(is_plain.then(|| outer.clone()), inside).take(MOST_LOOPS).collect();
    let last = loops.last().filter(|last| loops.len() > 1 && only_reduces(site, constructs, last.body))?;
    let summary = site.summary();
    let walks = |each: &CanonicalLoop| summary.accesses.iter().filter(|it| summary.walks(&it.place, each.stmt)).count();
    let is_long = summary.length(last.stmt).and_then(|it| it.constant()).is_none_or(|count| count >= LEAST_ROW);
    (is_long && walks(last) > walks(outer)).then_some(())?;
    let (tokens, clause) =
        (program.ast.stmt(stmt).tokens, added_clauses(directive, format!(" collapse({})", loops.len())));
    let note = format!("the threads of a reduction share the loop over `{}` too", program.name(last.counter)).into();
    Some(Splice { tokens, parts: replaced(program, tokens, &[clause]), note })
}

/// Whether the body changes only its own variables, and combines values with those that the constructs reduce.
fn only_reduces(site: Site, constructs: &[Construct], body: StmtId) -> bool {
    let (program, effects) = (site.program, site.analysis.effects(Node::Stmt(body)));
    let combines = |variable| {
        let found = accumulations::find(program, body, &|expr| program.variable(expr) == Some(variable));
        let mut copies = constructs.iter().flat_map(|it| &it.privates).filter(|it| it.symbol == variable);
        let combiner = copies.find_map(|it| Some(it.reduction.as_ref()?.combiner));
        found.is_some_and(|it| combiner == Some(Combiner::Builtin(it.operator)))
    };
    !(effects.observes_threads || effects.has_directives || has_outer_effects(program, body, combines))
        && jumps::early_exit(program, body).is_none()
}
