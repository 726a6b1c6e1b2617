//! The rewrite of the tree by which loops become an axis.

use crate::analysis::accesses::{Polynomial, Summary};
use crate::analysis::loops::Test;
use crate::ir::plan::Plan;
use crate::ir::{self, Grid, Node, Occurrences};
use crate::optimize::nest::Nest;
use crate::optimize::restrict;
use crate::syntax::ast::{StmtId, StmtKind};

/// The most iterations that a shorter loop may lack at each end.
const MOST_MARGIN: i128 = 8;

/// What a new axis rests on.
pub struct Proof {
    pub summary: Summary,
    pub separation: Option<restrict::Separation>,
    pub assumptions: Vec<Polynomial>,
    pub peeled: Vec<StmtId>,
    pub rows: Vec<(StmtId, Occurrences)>,
    pub is_guarded: bool,
}

/// Whether a rising loop lacks a few of another's iterations at its ends, and has no others.
pub fn is_shorter(nest: &Nest, short: &ir::Loop, long: &ir::Loop) -> bool {
    let (program, header) = (nest.program, &short.header);
    let margins = || {
        let (ours, theirs) = (nest.summary.range(header.stmt)?, nest.summary.range(long.header.stmt)?);
        Some([ours.low.minus(&theirs.low)?.constant()?, theirs.high.minus(&ours.high)?.constant()?])
    };
    let has_its_type = program.ty(header.start).unqualified().same(&program.symbol(header.counter).ty.unqualified());
    !header.downward
        && header.test != Test::NotEqual
        && (has_its_type || program.folded(header.start).is_some_and(|start| (0..128).contains(&start)))
        && header.expressions().all(|bound| nest.depends_only_on(bound, &[]))
        && margins().is_some_and(|ends| ends != [0, 0] && ends.iter().all(|end| (0..=MOST_MARGIN).contains(end)))
}

/// `opened` is the grid with its branches open.
pub fn add_axis(nest: &mut Nest, plan: &mut Plan, opened: Grid, loops: &[ir::Loop], proof: Proof) {
    nest.summary = proof.summary;
    proof.separation.iter().for_each(|separation| separation.assume(plan));
    nest.assume(plan, proof.assumptions);
    let axis = loops[0].header.clone();
    nest.axes.push(axis.stmt);
    let outer = plan.axes().to_vec();
    if let Some(grid) = &mut plan.grid {
        let old = std::mem::replace(&mut grid.body, opened.body);
        let rewritten: Vec<StmtId> = ir::descendants(&old)
            .into_iter()
            .filter(|it| matches!(it, Node::Branch(..)))
            .filter_map(Node::stmt)
            .collect();
        let holds_a_loop = |stmt| loops.iter().any(|each| nest.tokens(stmt).contains(nest.tokens(each.whole)));
        close_branches(&mut grid.body, &|stmt| rewritten.contains(&stmt) || holds_a_loop(stmt));
        grid.is_guarded |= proof.is_guarded;
        let (declarations, rows): (Vec<_>, Vec<_>) = proof.rows.into_iter().unzip();
        grid.body
            .retain(|node| node.stmt().is_none_or(|it| !proof.peeled.contains(&it) && !declarations.contains(&it)));
        grid.contracted.extend(rows);
        grid.peeled.extend((!proof.peeled.is_empty()).then_some((outer, proof.peeled)));
        for counter in loops.iter().map(|each| each.header.counter).filter(|&counter| counter != axis.counter) {
            grid.aliases.extend((!grid.aliases.contains(&(counter, axis.counter))).then_some((counter, axis.counter)));
        }
        grid.body = without_headers(nest, std::mem::take(&mut grid.body), loops).0;
        grid.is_rewritten = true;
    }
    plan.shared_loop_mut().into_iter().for_each(|shared| shared.nest.push(axis.clone()));
}

/// Makes each `if` a plain statement again, unless it is to be rewritten.
fn close_branches(nodes: &mut [Node], stays_open: &dyn Fn(StmtId) -> bool) {
    for node in nodes {
        match node {
            &mut Node::Branch(stmt, _) if !stays_open(stmt) => *node = Node::Statement(stmt),
            Node::Branch(_, inner) | Node::Block(inner) => close_branches(inner, stays_open),
            Node::Loop(inner) | Node::Within(inner) => close_branches(&mut inner.body, stays_open),
            _ => {}
        }
    }
}

/// The nodes with each of the loops replaced by its body, and whether any was.
fn without_headers(nest: &Nest, nodes: Vec<Node>, loops: &[ir::Loop]) -> (Vec<Node>, bool) {
    let is_alone = nodes.iter().filter(|node| !matches!(node, Node::Comments(_))).count() == 1;
    let (mut result, mut has_changed) = (Vec::new(), false);
    for node in nodes {
        match node {
            Node::Loop(inner)
                if loops.iter().any(|it| it.whole == inner.whole) && is_shorter(nest, &inner, &loops[0]) =>
            {
                has_changed = true;
                result.push(Node::Within(inner));
            }
            Node::Loop(inner) if loops.iter().any(|each| each.whole == inner.whole) => {
                has_changed = true;
                result.push(Node::Comments(nest.tokens(inner.whole).start));
                match is_alone || has_unique_names(nest, inner.header.body) {
                    true => result.extend(inner.body),
                    false => result.push(Node::Block(inner.body)),
                }
            }
            Node::Loop(mut inner) => {
                let changed;
                (inner.body, changed) = without_headers(nest, std::mem::take(&mut inner.body), loops);
                (inner.is_rewritten, has_changed) = (inner.is_rewritten || changed, has_changed || changed);
                result.push(Node::Loop(inner));
            }
            Node::Block(inner) => {
                let (inner, changed) = without_headers(nest, inner, loops);
                has_changed |= changed;
                result.push(Node::Block(inner));
            }
            Node::Branch(stmt, branches) => {
                let (branches, changed) = without_headers(nest, branches, loops);
                has_changed |= changed;
                result.push(Node::Branch(stmt, branches));
            }
            Node::Within(mut inner) => {
                (inner.body, has_changed) = (without_headers(nest, std::mem::take(&mut inner.body), loops).0, true);
                result.push(Node::Within(inner));
            }
            other => result.push(other),
        }
    }
    (result, has_changed)
}

/// Whether a block can lose its braces: it declares only variables, whose names the rest of the body does not use.
fn has_unique_names(nest: &Nest, block: StmtId) -> bool {
    let (program, inside) = (nest.program, nest.tokens(block));
    let outside = || nest.tokens(nest.body).ids().filter(|&token| !inside.holds(token));
    program.statements(block).into_iter().all(|stmt| {
        let StmtKind::Declaration(declaration) = program.ast.stmt(stmt).kind else { return true };
        nest.tokens(stmt).ids().all(|token| !program.source[token].is("{"))
            && program
                .declared_by(declaration)
                .all(|(symbol, _)| outside().all(|token| !program.source[token].is(program.name(symbol))))
    })
}
