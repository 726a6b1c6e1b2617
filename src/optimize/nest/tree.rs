//! Builds the tree of a grid's body, in which loops are nodes and the directives on them are seen through.

use super::Nest;
use crate::analysis::accesses::Access;
use crate::analysis::loops::canonical;
use crate::ir::plan::Plan;
use crate::ir::{self, Node};
use crate::offload::construct::{Combiner, Construct, Kind, Last, Private};
use crate::offload::loops::is_transform;
use crate::offload::uses::mere_counters;
use crate::syntax::ast::{StmtId, StmtKind};
use crate::syntax::directive::{Leaf, ValueClause};
use crate::syntax::walk;
use rustc_hash::FxHashSet;

/// Loops that lie deeper than this stay statements.
const DEEPEST_LOOP: usize = 6;

impl<'a> Nest<'a> {
    /// Finds each `simd`, `unroll`, `loop` and `parallel for` whose private variables could as well be the thread's. Returns the
    /// copies that the thread then needs. `is_free` tells whether one thread may run a `parallel for`.
    pub(super) fn find_transparent_directives(&mut self, is_free: impl Fn(&[Construct]) -> bool) -> Vec<Private> {
        let program = self.program;
        let is_plain = |constructs: &[Construct]| match constructs {
            [.., Construct { kind: Kind::Loop(inner), .. }]
                if inner.teams.is_some() || inner.tiles.is_some() || inner.ordered =>
            {
                false
            }
            [only @ Construct { kind: Kind::Loop(_), .. }] => {
                matches!(program.ast.directives[only.directive].leaves(), [Leaf::Simd | Leaf::Loop])
            }
            [only @ Construct { kind: Kind::Transparent, .. }] => is_transform(&program.ast.directives[only.directive]),
            [Construct { kind: Kind::Parallel { .. }, .. }, Construct { kind: Kind::Loop(_), .. }] => {
                is_free(constructs)
            }
            _ => false,
        };
        let mut candidates: Vec<(StmtId, Vec<&Private>)> = Vec::new();
        program.ast.walk(walk::Node::Stmt(self.body), &mut |node| {
            if let walk::Node::Stmt(stmt) = node
                && self.analysis.constructs.get(&stmt).is_some_and(|it| is_plain(&it.constructs))
            {
                candidates.push((stmt, self.copies_of(stmt).collect()));
            }
            true
        });
        let counters = if candidates.is_empty() { FxHashSet::default() } else { mere_counters(program, self.body) };
        let mut copies: Vec<Private> = Vec::new();
        for (stmt, privates) in candidates {
            let can_move = |private: &Private| match &private.reduction {
                Some(reduction) => {
                    matches!(reduction.combiner, Combiner::Builtin(_))
                        && program.symbol(private.symbol).ty.is_arithmetic()
                        && (self.is_local(private.symbol) || self.reduction(private.symbol) == Some(reduction.combiner))
                }
                // The uses of the body leave out those that a directive's copy hides.
                None => {
                    (counters.contains(&private.symbol) || !self.uses.contains_key(&private.symbol))
                        && (private.last == Last::No || self.is_local(private.symbol))
                        && !private.first
                        && private.linear.is_none()
                        && program.symbol(private.symbol).ty.is_scalar()
                }
            };
            if privates.iter().copied().all(can_move) {
                self.transparent.insert(stmt);
                let plain = privates.iter().filter(|each| each.reduction.is_none() && !self.is_local(each.symbol));
                for private in plain {
                    copies.extend(
                        copies
                            .iter()
                            .all(|known| known.symbol != private.symbol)
                            .then(|| Private::plain(private.symbol)),
                    );
                }
            }
        }
        for &stmt in &self.transparent {
            let body = self.analysis.constructs[&stmt].body;
            for (symbol, used) in body.into_iter().flat_map(|body| self.analysis.uses(walk::Node::Stmt(body))) {
                let known = self.uses.entry(symbol).or_insert(used.clone());
                (known.store, known.escapes) = (known.store.or(used.store), known.escapes || used.escapes);
            }
        }
        copies
    }

    /// The copies that an inner directive makes.
    pub(super) fn copies_of(&self, directive: StmtId) -> impl Iterator<Item = &'a Private> + use<'a> {
        self.analysis.constructs[&directive].constructs.iter().flat_map(|construct| &construct.privates)
    }

    /// How many loops of the body the spine's directive collapses too, where its nest is not rectangular.
    pub(super) fn still_collapsed(&self, plan: &Plan) -> Option<i128> {
        let (program, last) = (self.program, plan.spine.last()?);
        let mut count = program.folded(program.ast.directives[last.directive].value(ValueClause::Collapse)?)?;
        let mut stmt = program.sole(last.statement?);
        while stmt != program.sole(self.body) {
            let StmtKind::For { body, .. } = program.ast.stmt(stmt).kind else { return None };
            (stmt, count) = (program.sole(body), count - 1);
        }
        Some(count)
    }

    /// The tree of a body. The first `concurrent` loops that are perfectly nested in it are independent.
    pub(super) fn nodes(&self, body: StmtId, depth: usize, concurrent: i128) -> Vec<Node> {
        let (program, body) = (self.program, self.program.sole(body));
        let is_block = matches!(program.ast.stmt(body).kind, StmtKind::Block(_));
        let end = is_block.then(|| Node::Comments(self.tokens(body).end - 1));
        let node = |whole| {
            self.inner_loop(whole, depth, if is_block { 0 } else { concurrent }).unwrap_or(Node::Statement(whole))
        };
        program.statements(body).into_iter().map(node).chain(end).collect()
    }

    /// The nodes, with each `if` opened up that is wanted, unless its condition has effects.
    pub fn with_branches(&self, nodes: &[Node], is_wanted: &dyn Fn(StmtId) -> bool, depth: usize) -> Vec<Node> {
        let program = self.program;
        let is_open = |stmt| {
            program.condition(stmt).is_some_and(|it| program.is_pure(it)) && depth < DEEPEST_LOOP && is_wanted(stmt)
        };
        let deeper = |nodes: &[Node]| self.with_branches(nodes, is_wanted, depth + 1);
        let open = |node: &Node| match node {
            &Node::Statement(stmt) if is_open(stmt) => {
                let branch = |body| Node::Block(deeper(&self.nodes(body, depth + 1, 0)));
                Node::Branch(stmt, program.branches(stmt).into_iter().map(branch).collect())
            }
            Node::Loop(inner) => Node::Loop(Box::new(ir::Loop { body: deeper(&inner.body), ..(**inner).clone() })),
            Node::Block(inner) => Node::Block(self.with_branches(inner, is_wanted, depth)),
            other => other.clone(),
        };
        nodes.iter().map(open).collect()
    }

    fn inner_loop(&self, whole: StmtId, depth: usize, mut concurrent: i128) -> Option<Node> {
        let program = self.program;
        let (mut stmt, mut reductions) = (whole, Vec::new());
        if self.transparent.contains(&whole) {
            let combined = &self.analysis.constructs[&whole];
            let directive = &program.ast.directives[combined.constructs[0].directive];
            let collapsed = directive.value(ValueClause::Collapse).and_then(|count| program.folded(count));
            // `simd` keeps the dependences that lead forward in the text, so its loop still needs a proof.
            concurrent = if directive.has(Leaf::Loop) || directive.has(Leaf::For) { collapsed.unwrap_or(1) } else { 0 };
            reductions.extend(self.copies_of(whole).filter_map(|private| {
                let Combiner::Builtin(operator) = private.reduction.as_ref()?.combiner else { return None };
                Some((private.symbol, operator))
            }));
            stmt = combined.body?;
        }
        let header = (depth < DEEPEST_LOOP && self.summary.loops.contains_key(&stmt))
            .then(|| canonical(program, stmt).ok())??;
        // Programs put `loop` on sums into one element too, and other compilers run those on one thread.
        let is_fixed_store = |access: &Access| access.stores && !self.summary.moves(&access.place, stmt);
        let is_concurrent = concurrent > 0 && !self.accesses_in(header.body).any(is_fixed_store);
        let body = self.nodes(header.body, depth + 1, concurrent - 1);
        Some(Node::Loop(Box::new(ir::Loop { whole, header, body, is_rewritten: false, is_concurrent, reductions })))
    }
}
