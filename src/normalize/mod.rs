//! Normalize: rewrites statements of a parallel loop into the plain forms that the other passes take.
//!
//! Each rewrite is a [`Splice`] of tokens that means the same in every run, so it needs no check at the launch. The
//! program is then parsed again, and may be rewritten again: a function that has been inlined may advance a pointer.

mod bounds;
mod braces;
mod cases;
mod clauses;
mod collapse;
mod copies;
mod counting;
mod definitions;
mod elements;
mod extrema;
mod guards;
mod induction;
mod inline;
mod locals;
mod merge;
mod nests;
mod offsets;
mod reductions;
mod site;
mod steps;
mod strips;
mod switches;
mod text;
mod unswitch;
mod worksharing;

use crate::ir::host::HostPlan;
use crate::offload::{Analysis, Region};
use crate::program::Program;
use crate::source::Splice;
use crate::syntax::ast::directive::Leaf;
use crate::syntax::ast::{ExprKind, StmtId, StmtKind};
use crate::syntax::walk::Node;
use site::Site;
use std::cell::OnceCell;
use text::Names;

/// How often a program is rewritten.
pub const MOST_ROUNDS: usize = 8;
/// A region of more tokens is left alone, and a round rewrites only so many of its statements.
const LARGEST_REGION: usize = 4000;
const MOST_STATEMENTS: usize = 16;
/// Unswitching stops when a region has so many shared loops.
const MOST_LOOPS: usize = 4;

/// In the order of the text. Each loop that Unnest makes a kernel counts as a region.
pub fn splices(analysis: &Analysis, host_plans: &[HostPlan], has_strict_aliasing: bool) -> Vec<Splice> {
    let program = analysis.program;
    let (index, mut all) = (OnceCell::new(), Vec::new());
    for host in host_plans.iter().filter(|host| is_plain(analysis, host.region)) {
        let (whole, regions, names) = (host.region, host.parts(), Names::of(program, host.region));
        let mut copies = regions.len()..MOST_LOOPS;
        for region in regions {
            let summary = OnceCell::new();
            let site = Site { analysis, program, region, whole, has_strict_aliasing, index: &index, summary: &summary };
            let mut search = Search { site, names: names.clone(), found: Vec::new() };
            let levels = nests::levels(site);
            match collapse::split(site, &search.names, &levels) {
                Some(splice) => search.found.push(splice),
                None => search.statement(region.data.stmt, None, None),
            }
            let unswitched = || unswitch::split(site).filter(|_| copies.next().is_some());
            let last = || of_nest(site, &levels).or_else(|| locals::drop_unused(site)).or_else(unswitched);
            all.extend(search.found.is_empty().then(last).flatten());
            all.extend(search.found);
        }
    }
    all.sort_by_key(|splice| splice.tokens.start);
    all
}

/// The rewrites of several loops at once, which wait until the statements in them are plain.
fn of_nest(site: Site, levels: &[nests::Level]) -> Option<Splice> {
    strips::from_their_starts(site, levels)
        .or_else(|| guards::into_bounds(site, levels))
        .or_else(|| strips::in_steps(site, levels))
}

/// New declarations could not stand after a label, and a metadirective or a `scan` gives statements several roles.
fn is_plain(analysis: &Analysis, region: &Region) -> bool {
    let (program, tokens) = (analysis.program, region.tokens(analysis.program));
    let is_chosen = analysis.choices.metadirectives.iter().any(|each| {
        let own = program.ast.stmt(each.stmt).tokens;
        own.contains(tokens) || tokens.contains(own)
    });
    tokens.ids().len() <= LARGEST_REGION
        && !is_chosen
        && !has_odd_statements(program, region.data.stmt)
        && tokens.ids().all(|token| !program.source[token].is("inscan"))
}

fn has_odd_statements(program: Program, root: StmtId) -> bool {
    let mut found = false;
    program.ast.walk(Node::Stmt(root), &mut |node| {
        found |= match node {
            Node::Stmt(stmt) => {
                matches!(program.ast.stmt(stmt).kind, StmtKind::Label { .. } | StmtKind::Goto(_) | StmtKind::Opaque)
            }
            Node::Expr(expr) => matches!(program.kind(expr), ExprKind::Statement(_) | ExprKind::Opaque),
            _ => false,
        };
        !found
    });
    found
}

/// The walk through one region.
struct Search<'a, 's> {
    site: Site<'a, 's>,
    names: Names<'a>,
    found: Vec<Splice>,
}

impl Search<'_, '_> {
    /// `scope` is the body of the innermost loop around the statement that a directive shares out. If the
    /// statement is in a block, `earlier` has the items before it.
    fn statement(&mut self, stmt: StmtId, scope: Option<StmtId>, earlier: Option<&[StmtId]>) {
        let (program, scope) = (self.site.program, scope.filter(|_| self.found.len() < MOST_STATEMENTS));
        if let Some(scope) = scope.filter(|_| program.source.can_splice(program.ast.stmt(stmt).tokens)) {
            let splice = inline::calls(self.site, &mut self.names, stmt, earlier.is_some())
                .or_else(|| copies::as_loop(program, &self.names, stmt))
                .or_else(|| counting::as_for(program, &mut self.names, scope, stmt, earlier))
                .or_else(|| counting::with_one_start(program, &mut self.names, scope, stmt, earlier.is_some()))
                .or_else(|| switches::as_chain(program, stmt))
                .or_else(|| guards::skipping_zeros(program, stmt))
                .or_else(|| extrema::with_their_values(program, &mut self.names, scope, stmt, earlier.is_some()))
                .or_else(|| bounds::single(self.site, &mut self.names, scope, stmt, earlier.is_some()))
                .or_else(|| offsets::from_centre(self.site, &mut self.names, scope, stmt))
                .or_else(|| induction::closed_forms(self.site, scope, stmt))
                .or_else(|| definitions::declare(self.site, scope, stmt))
                .or_else(|| locals::in_bounds(self.site, scope, stmt))
                .or_else(|| merge::inner_loops(self.site, scope, stmt))
                .or_else(|| earlier.and_then(|_| braces::remove(program, scope, stmt)));
            if let Some(splice) = splice {
                return self.found.push(splice);
            }
        }
        let combined = worksharing::combine(self.site, stmt, earlier.is_some())
            .or_else(|| clauses::simplify(self.site, stmt))
            .or_else(|| merge::collapsed_loops(self.site, stmt))
            .or_else(|| reductions::collapse(self.site, stmt));
        if let Some(splice) =
            combined.or_else(|| elements::as_variable(self.site, &mut self.names, stmt, earlier.is_some()))
        {
            return self.found.push(splice);
        }
        match program.ast.stmt(stmt).kind {
            StmtKind::Block(ref items) => {
                (0..items.len()).for_each(|at| self.statement(items[at], scope, Some(&items[..at])))
            }
            StmtKind::If { .. } => program.branches(stmt).into_iter().for_each(|it| self.statement(it, scope, None)),
            StmtKind::For { body, .. } | StmtKind::While { body, .. } | StmtKind::DoWhile { body, .. } => {
                self.statement(body, scope, None)
            }
            StmtKind::Directive { directive, body: Some(body) } => {
                let directive = &program.ast.directives[directive];
                let shares = [Leaf::Distribute, Leaf::For, Leaf::Loop].into_iter().any(|leaf| directive.has(leaf));
                match program.ast.stmt(body).kind {
                    StmtKind::For { body, .. } if shares => {
                        // What a team runs beside its parallel loops is one thread's, whatever its form.
                        let is_teams = self.site.analysis.effects(Node::Stmt(body)).forks;
                        self.statement(body, (!is_teams).then_some(body), None)
                    }
                    StmtKind::For { body, .. } if directive.has(Leaf::Simd) => self.statement(body, scope, None),
                    _ if [Leaf::Target, Leaf::Teams, Leaf::Parallel].into_iter().any(|leaf| directive.has(leaf)) => {
                        self.statement(body, None, None)
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }
}
