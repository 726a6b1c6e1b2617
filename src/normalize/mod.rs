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
mod steps;
mod strips;
mod switches;
mod text;
mod unswitch;
mod worksharing;

use crate::analysis::accesses::Summary;
use crate::analysis::index::Index;
use crate::ir::host::HostPlan;
use crate::offload::{Analysis, Passing, Region};
use crate::optimize::whole_region;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::Splice;
use crate::syntax::ast::directive::Leaf;
use crate::syntax::ast::{ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk::Node;
use std::cell::OnceCell;
use text::{Names, is_addressed, may_change};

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

/// A region, and what is known of the program around it.
#[derive(Clone, Copy)]
struct Site<'a, 's> {
    analysis: &'a Analysis<'a>,
    program: Program<'a>,
    region: &'a Region,
    /// The same, or the region of which Unnest has made it a part.
    whole: &'a Region,
    /// No store of a floating-point number changes an integer.
    has_strict_aliasing: bool,
    index: &'s OnceCell<Index<'a>>,
    summary: &'s OnceCell<Summary>,
}

impl<'a, 's> Site<'a, 's> {
    /// Most programs never need it.
    fn index(self) -> &'s Index<'a> {
        self.index.get_or_init(|| Index::new(self.program))
    }

    fn summary(self) -> &'s Summary {
        self.summary.get_or_init(|| whole_region::accesses(self.program, self.region, &[]))
    }

    /// Whether the expression has one value in the whole region, and can be evaluated at its start.
    fn is_known(self, expr: ExprId) -> bool {
        let Self { program, region, .. } = self;
        let is_inner = |token| {
            let named = program.model.symbol_at.get(&token);
            named.is_some_and(|&it| region.tokens(program).holds(program.symbol(it).token))
        };
        let is_passed = |it| region.passing(it) == Some(Passing::Value) && program.symbol(it).ty.is_arithmetic();
        let is_unfit = |part| !program.variable(part).is_none_or(is_passed);
        !program.at(expr).ids().any(is_inner)
            && (program.folded(expr).is_some()
                || self.is_invariant(expr, region.data.stmt) && !program.any_expr(Node::Expr(expr), is_unfit))
    }

    /// Whether the statement cannot change the variable, not even through a pointer.
    fn keeps(self, stmt: StmtId, variable: SymbolId) -> bool {
        !self.program.is_static(variable)
            && !may_change(self.program, Node::Stmt(stmt), variable)
            && !is_addressed(self.program, Node::Stmt(self.region.data.stmt), variable)
    }

    /// Whether the expression has one value throughout the statement, and can be evaluated before it.
    fn is_invariant(self, expr: ExprId, stmt: StmtId) -> bool {
        let program = self.program;
        let is_unfit = |it| program.may_trap(it) || program.variable(it).is_some_and(|it| !self.keeps(stmt, it));
        program.is_steady(expr, Node::Stmt(stmt)) && !program.any_expr(Node::Expr(expr), is_unfit)
    }

    /// How many of the region's loops the code is in.
    fn loops_around(self, node: Node) -> usize {
        let tokens = self.region.tokens(self.program);
        self.index().loops_around(node).filter(|&it| tokens.contains(self.program.ast.stmt(it).tokens)).count()
    }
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
