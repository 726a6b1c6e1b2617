//! Takes from an inner `parallel for` what no code can notice, but what would keep the passes from its loop.
//!
//! ```c
//! #pragma omp parallel for schedule(static, 1) firstprivate(n)       #pragma omp parallel for
//! ```
//!
//! In the loop of another `parallel for` it gets only one thread, and so becomes a `simd`.

use super::Site;
use super::nests::has_own_counter;
use super::text::{has_outer_effects, is_addressed, may_change, parts, replaced};
use crate::lower::launch::constructs_in;
use crate::offload::Passing;
use crate::offload::construct::{Construct, Kind, Last, Loop, Schedule};
use crate::source::{Splice, TokenRange};
use crate::syntax::ast::directive::{Clause, ClauseKind, Directive, Leaf, ListClause, ReductionKind, ValueClause};
use crate::syntax::ast::{ExprId, StmtId, StmtKind};
use crate::syntax::walk::Node;

pub fn simplify(site: Site, stmt: StmtId) -> Option<Splice> {
    let (Site { program, analysis, region, .. }, tokens) = (site, site.program.ast.stmt(stmt).tokens);
    let StmtKind::Directive { directive, body: Some(body) } = program.ast.stmt(stmt).kind else { return None };
    let is_inner = region.spine.iter().all(|it| it.directive != directive);
    let (directive, constructs) = (&program.ast.directives[directive], &analysis.constructs.get(&stmt)?.constructs);
    let Kind::Loop(shared) = &constructs.last()?.kind else { return None };
    let is_plain = matches!(directive.leaves(), [Leaf::Parallel, Leaf::For, ..])
        && !(shared.ordered || shared.sequential)
        && shared.tiles.is_none();
    (is_inner && is_plain && program.source.can_splice(tokens)).then_some(())?;
    let effects = analysis.effects(Node::Stmt(body));
    (!(effects.observes_threads || effects.gathers || effects.excludes)).then_some(())?;
    let inner = Inner { site, directive, constructs, shared, body };
    let (name, kept, note) = match inner.clauses_of_simd() {
        Some(kept) => (parts!["simd"], kept, "a nested `parallel for` has one thread, and becomes a `simd`".into()),
        None => {
            let (idle, kept): (Vec<&Clause>, _) = directive.clauses.iter().partition(|it| inner.is_idle(it));
            let word = &program.source[idle.first()?.tokens.start].text;
            (parts![directive.name], kept, format!("no code can notice the `{word}` of an inner loop"))
        }
    };
    let clauses: Vec<_> = kept.iter().flat_map(|it| parts![" ", it.tokens]).collect();
    let words = TokenRange::new(directive.name.start, directive.tokens.end - 1);
    Some(Splice { tokens, parts: replaced(program, tokens, &[(words, parts![&name, &clauses])]), note: note.into() })
}

struct Inner<'a, 's> {
    site: Site<'a, 's>,
    directive: &'a Directive,
    constructs: &'a [Construct],
    shared: &'a Loop,
    /// The whole loop.
    body: StmtId,
}

impl<'a> Inner<'a, '_> {
    fn is_idle(&self, clause: &Clause) -> bool {
        match clause.kind {
            ClauseKind::Schedule { .. } => self.is_schedule_idle(),
            ClauseKind::List(ListClause::Firstprivate, ref items) => {
                !self.directive.kinds().any(|kind| matches!(kind, ClauseKind::Default(_)))
                    && items.iter().all(|&item| self.is_copy_idle(item))
            }
            _ => false,
        }
    }

    /// A program can count on two iterations being one thread's if they are in one chunk, or if it fixes the number of
    /// threads. They could then meet in memory, or in a copy.
    fn is_schedule_idle(&self) -> bool {
        let (Site { program, analysis, .. }, body) = (self.site, self.shared.body);
        let has_chunks = match self.shared.threads {
            Some(Schedule::Blocks) => false,
            Some(chunks @ Schedule::Chunks(size)) if program.is_pure(size) => chunks.has_chunks(program),
            _ => return false,
        };
        let copies = || self.constructs.iter().flat_map(|it| &it.privates);
        let is_copy = |variable| copies().any(|it| it.symbol == variable && it.reduction.is_none());
        let carries = analysis.carries_a_value(body, is_copy);
        let is_own = |it| copies().any(|own| own.symbol == it);
        let may_pair = has_chunks || self.directive.value(ValueClause::NumThreads).is_some();
        !(carries || may_pair && has_outer_effects(program, body, is_own))
    }

    /// Whether the variable keeps its value while the loop runs, and needs no copy.
    fn is_copy_idle(&self, item: ExprId) -> bool {
        let Site { program, region, .. } = self.site;
        program.variable(item).is_some_and(|variable| {
            let mut copies = self.constructs.iter().flat_map(|it| &it.privates).filter(|it| it.symbol == variable);
            program.symbol(variable).ty.is_scalar()
                && !program.is_static(variable)
                && !matches!(region.passing(variable), Some(Passing::Mapped | Passing::DeviceAddress))
                && !is_addressed(program, Node::Stmt(region.data.stmt), variable)
                && !may_change(program, Node::Stmt(self.body), variable)
                && copies.all(|it| it.last == Last::No)
        })
    }

    /// None unless the threads of a team share the loop around it, and `simd` can say the rest.
    fn clauses_of_simd(&self) -> Option<Vec<&'a Clause>> {
        let Site { program, analysis, region, .. } = self.site;
        let is_nested = matches!(&region.spine.last()?.kind, Kind::Loop(outer) if outer.threads.is_some())
            && region.spine.iter().any(|it| matches!(it.kind, Kind::Parallel { num_threads: None, condition: None }));
        let is_plain = constructs_in(analysis, self.body).iter().all(|it| matches!(it.kind, Kind::Atomic(_)))
            && !analysis.effects(Node::Stmt(self.body)).forks
            && self.shared.nest.iter().all(|each| has_own_counter(self.site, each));
        (is_nested && is_plain).then_some(())?;
        let mut kept = Vec::new();
        for clause in &self.directive.clauses {
            match clause.kind {
                ClauseKind::List(ListClause::Private, _)
                | ClauseKind::Value(ValueClause::Collapse | ValueClause::Simdlen | ValueClause::Safelen, _)
                | ClauseKind::Reduction { kind: ReductionKind::Plain, .. } => kept.push(clause),
                ClauseKind::List(ListClause::Shared, _) => {}
                ClauseKind::Value(ValueClause::NumThreads, count) if program.is_pure(count) => {}
                ClauseKind::Schedule { chunk, .. } if chunk.is_none_or(|it| program.is_pure(it)) => {}
                _ => self.is_idle(clause).then_some(())?,
            }
        }
        Some(kept)
    }
}
