//! Makes a combined directive of each loop in a `parallel` that holds nothing else.
//!
//! ```c
//! #pragma omp parallel                    {
//! {                                         #pragma omp parallel for
//!   #pragma omp for nowait                  for (...) ...
//!   for (...) ...                           #pragma omp parallel for collapse(2)
//!   #pragma omp for collapse(2)             for (...) ...
//!   for (...) ...                         }
//! }
//! ```

use super::Site;
use super::text::{parts, replaced};
use crate::offload::uses::mere_counters;
use crate::source::{Part, Splice, TokenRange};
use crate::syntax::ast::directive::{Clause, ClauseKind, Flag, Leaf, ListClause, ReductionKind, ValueClause};
use crate::syntax::ast::{ExprId, StmtId, StmtKind};
use crate::syntax::walk::Node;

pub fn combine(site: Site, stmt: StmtId, is_in_block: bool) -> Option<Splice> {
    let Site { program, analysis, .. } = site;
    let StmtKind::Directive { directive, body: Some(block) } = program.ast.stmt(stmt).kind else { return None };
    let (parallel, tokens) = (&program.ast.directives[directive], program.ast.stmt(stmt).tokens);
    (parallel.leaves() == [Leaf::Parallel]).then_some(())?;
    let loops = program.statements(block);
    // The spine has joined the two already.
    let is_joined = loops.len() == 1 && site.region.spine.iter().any(|it| it.directive == directive);
    (!is_joined && program.source.can_splice(tokens)).then_some(())?;
    let counters = mere_counters(program, block);
    let (mut kept, mut copied): (Vec<Part>, Vec<ExprId>) = Default::default();
    for clause in &parallel.clauses {
        match clause.kind {
            ClauseKind::List(ListClause::Shared, _) => continue,
            ClauseKind::Value(ValueClause::NumThreads, count) if program.folded(count).is_some() => {}
            // Other copies could take a value from one loop to the next.
            ClauseKind::List(ListClause::Private, ref items)
                if loops.len() == 1
                    || items.iter().all(|&it| program.variable(it).is_some_and(|it| counters.contains(&it))) =>
            {
                copied.extend(items)
            }
            ClauseKind::Reduction { kind: ReductionKind::Plain, ref items, .. } if loops.len() == 1 => {
                copied.extend(items)
            }
            _ => return None,
        }
        kept.extend(parts![" ", clause.tokens]);
    }
    let copied = copied.into_iter().map(|it| program.variable(it)).collect::<Option<Vec<_>>>()?;
    let mut replacements = Vec::new();
    for &each in &loops {
        let StmtKind::Directive { directive, body: Some(body) } = program.ast.stmt(each).kind else { return None };
        let (own, effects) = (&program.ast.directives[directive], analysis.effects(Node::Stmt(body)));
        let nest = analysis.constructs.get(&each)?.constructs.last()?.kind.nest();
        // The bounds and the clauses of a combined directive name the originals of its copies.
        let names_a_copy = copied.iter().any(|&it| {
            program.mentions(Node::Directive(directive), it)
                || nest.iter().flat_map(|own| own.expressions()).any(|end| program.mentions(Node::Expr(end), it))
        });
        let is_plain = matches!(own.leaves(), [Leaf::For] | [Leaf::For, Leaf::Simd])
            && !(effects.observes_threads || effects.gathers || effects.forks || names_a_copy);
        is_plain.then_some(())?;
        let is_nowait = |clause: &&Clause| matches!(clause.kind, ClauseKind::Flag(Flag::Nowait));
        let clauses: Vec<_> =
            own.clauses.iter().filter(|it| !is_nowait(it)).flat_map(|it| parts![" ", it.tokens]).collect();
        let words = TokenRange::new(own.name.start, own.tokens.end - 1);
        replacements.push((words, parts!["parallel ", own.name, &clauses, &kept]));
    }
    let mut inside = program.ast.stmt(block).tokens;
    if is_in_block && matches!(program.ast.stmt(block).kind, StmtKind::Block(_)) {
        inside = TokenRange::new(inside.start + 1, inside.end - 1);
    }
    let parts = replaced(program, inside, &replacements);
    let note = "each `for` of a `parallel` becomes a `parallel for`".to_string().into();
    (!loops.is_empty()).then_some(Splice { tokens, parts, note })
}
