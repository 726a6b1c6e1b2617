//! Loop versioning: puts two forms of a region's shared loop under an `if`. Unnest then has the host make the test, and
//! launch one of them.
//!
//! ```c
//! #pragma omp target teams distribute parallel for map(a[:n])     #pragma omp target teams map(a[:n])
//! for (...) ...                                                   if (test) {
//!                                                                   #pragma omp distribute parallel for
//!                                                                   for (...) ...
//!                                                                 } else { ... }
//! ```

use super::Site;
use super::text::{Replacement, parts, replaced};
use crate::offload::construct::Kind;
use crate::optimize::may_unnest_copies;
use crate::source::{Note, Part, Splice, TokenRange};
use crate::syntax::ast::directive::{
    Clause, ClauseKind, Directive, Leaf, ListClause, ReductionKind, Sharing, ValueClause,
};

/// A region's shared loop, with the directives that each form needs.
pub struct Cases<'a, 's> {
    site: Site<'a, 's>,
    /// The outermost directive that does more than start the device and its teams.
    directive: &'a Directive,
    /// From that directive to the end of its statement.
    tokens: TokenRange,
    /// The number of its leaves that stay outside the `if`.
    depth: usize,
    clauses: Vec<(TokenRange, Side)>,
}

/// Where a clause of a combined directive goes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Outer,
    Inner,
    Both,
}

impl<'a, 's> Cases<'a, 's> {
    /// None if copies of the loop would mean something else, or would not become kernels of their own.
    pub fn of(site: Site<'a, 's>) -> Option<Self> {
        let Site { program, analysis, region, whole, .. } = site;
        let first = region.spine.iter().find(|it| !matches!(it.kind, Kind::Target | Kind::Teams { .. }))?;
        let directive = &program.ast.directives[first.directive];
        let tokens = TokenRange::new(directive.tokens.start, program.ast.stmt(first.statement?).tokens.end);
        let suits = may_unnest_copies(analysis, whole, region)
            // Each copy would have its own static variables.
            && tokens.ids().all(|token| !program.source[token].is("static") || directive.tokens.holds(token))
            && program.source.splices_at(tokens).all(|it| !it.note.is_final)
            && program.source.can_splice(tokens);
        let depth = directive.leaves().iter().take_while(|leaf| matches!(leaf, Leaf::Target | Leaf::Teams)).count();
        let mut cases = suits.then_some(Self { site, directive, tokens, depth, clauses: Vec::new() })?;
        for clause in &directive.clauses {
            cases.clauses.push((clause.tokens, if depth == 0 { Side::Inner } else { cases.side(clause)? }));
        }
        Some(cases)
    }

    fn side(&self, clause: &Clause) -> Option<Side> {
        let (program, has_threads) = (self.site.program, self.directive.has(Leaf::Parallel));
        // The inner directive evaluates its clauses in the region.
        let inside = |side, value: Option<_>| value.is_none_or(|it| self.site.is_known(it)).then_some(side);
        let is_of_target = |words: TokenRange| program.source[words.start].is("target");
        match clause.kind {
            _ if clause.name_modifier.is_some() => None,
            ClauseKind::Map(_)
            | ClauseKind::Device { .. }
            | ClauseKind::Defaultmap { .. }
            | ClauseKind::NumTeams { .. }
            | ClauseKind::Default(Sharing::Shared)
            | ClauseKind::Value(ValueClause::ThreadLimit, _)
            | ClauseKind::List(ListClause::Shared | ListClause::IsDevicePtr | ListClause::HasDeviceAddr, _) => {
                Some(Side::Outer)
            }
            ClauseKind::If { modifier: Some(words), .. } => is_of_target(words).then_some(Side::Outer),
            ClauseKind::If { condition, .. } if has_threads => inside(Side::Both, Some(condition)),
            ClauseKind::List(ListClause::Firstprivate, _) if has_threads => Some(Side::Both),
            ClauseKind::Reduction { kind: ReductionKind::Plain, .. } if has_threads => Some(Side::Both),
            ClauseKind::List(ListClause::Private, _) | ClauseKind::Value(ValueClause::Collapse, _) => Some(Side::Inner),
            ClauseKind::Value(ValueClause::NumThreads | ValueClause::Simdlen, value) => {
                inside(Side::Inner, Some(value))
            }
            ClauseKind::Schedule { chunk, .. } | ClauseKind::DistSchedule { chunk } => inside(Side::Inner, chunk),
            _ => None,
        }
    }

    /// Each form is the loop with its own replacements. One at the end of the directive adds a clause.
    /// The first follows the declarations of `opening`.
    pub fn splice(&self, test: &Vec<Part>, opening: &Vec<Part>, forms: [&[Replacement]; 2], note: Note) -> Splice {
        let (program, Directive { tokens, name, .. }) = (self.site.program, self.directive);
        let (end, cut) = (TokenRange::single(tokens.end - 1), name.start + self.depth);
        let line = |words: TokenRange, left_out: Side, own: &[Replacement]| {
            let own = &Vec::from_iter(own.iter().filter(|it| it.0.start < end.start).cloned());
            let clauses = self.clauses.iter().filter(|it| it.1 != left_out);
            let clauses: Vec<_> = clauses.flat_map(|it| parts![" ", &replaced(program, it.0, own)]).collect();
            parts![TokenRange::new(tokens.start, name.start), " ", words, &clauses]
        };
        let [then, otherwise] = forms.map(|own| {
            let rest = replaced(program, TokenRange::new(end.start, self.tokens.end), own);
            parts![&line(TokenRange::new(cut, name.end), Side::Outer, own), &rest]
        });
        let around = match self.depth {
            0 => Vec::new(),
            _ => parts![&line(TokenRange::new(name.start, cut), Side::Inner, &[]), end],
        };
        let parts = parts![&around, "if (", test, ") { ", opening, &then, " } else { ", &otherwise, " }"];
        Splice { tokens: self.tokens, parts, note }
    }
}
