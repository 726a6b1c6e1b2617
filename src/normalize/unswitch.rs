//! Loop unswitching: a flag that chooses between inner loops, or between what one loads, is tested before the launch.
//!
//! ```c
//! for (i ...)                                             if (transposed)
//!   if (transposed) for (j ...) sum += a[j * n + i];        for (i ...) for (j ...) sum += a[j * n + i];
//!   else            for (j ...) sum += a[i * n + j];      else
//!                                                           for (i ...) for (j ...) sum += a[i * n + j];
//! ```
//!
//! Each case then gets the passes that suit its own loops.

use super::Site;
use super::cases::Cases;
use super::text::{Replacement, parts};
use crate::analysis::jumps;
use crate::offload::construct::Kind;
use crate::program::Program;
use crate::source::{Splice, TokenRange};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk::Node;

pub fn split(site: Site) -> Option<Splice> {
    let (program, Kind::Loop(shared)) = (site.program, &site.region.spine.last()?.kind) else { return None };
    let (body, mut test) = (Node::Stmt(shared.body), None);
    program.ast.walk(body, &mut |node| {
        let is_flag = |&it: &ExprId| site.is_known(it) && program.folded(it).is_none();
        let choice = Choice::of(program, node).filter(|_| test.is_none());
        let found = choice.and_then(|choice| match conjuncts(program, &choice) {
            _ if is_flag(&choice.test) => gains(site, &choice).then_some(choice.test),
            Some((flag, _)) => (is_flag(&flag) && decides_on_a_loop(site, &choice, shared.body)).then_some(flag),
            None => None,
        });
        test = test.or(found);
        test.is_none()
    });
    let (test, cases) = (test?, Cases::of(site)?);
    let [then, otherwise] = [true, false].map(|holds| decided(program, body, test, holds));
    let note = format!("`{}` is tested before the loop", program.spell(test)).into();
    Some(cases.splice(&parts![program.at(test)], &Vec::new(), [&then, &otherwise], note))
}

/// An `if` or a `?:` that one of its branches could stand for.
struct Choice {
    whole: Node,
    test: ExprId,
    then: Node,
    otherwise: Option<Node>,
}

impl Choice {
    fn of(program: Program, whole: Node) -> Option<Self> {
        match whole {
            Node::Stmt(stmt) => {
                let StmtKind::If { condition: test, then, otherwise } = program.ast.stmt(stmt).kind else {
                    return None;
                };
                let is_label = |&it: &_| matches!(program.ast.stmt(it).kind, StmtKind::Case { .. });
                let choice = Self { whole, test, then: Node::Stmt(then), otherwise: otherwise.map(Node::Stmt) };
                (!jumps::crossing(program, stmt).iter().any(is_label)).then_some(choice)
            }
            Node::Expr(expr) => {
                let ExprKind::Conditional { condition: test, then: Some(then), otherwise } = *program.kind(expr) else {
                    return None;
                };
                let can_stand_alone = |branch| {
                    program.ty(branch).unqualified().same(&program.ty(expr).unqualified())
                        && !matches!(program.kind(branch), ExprKind::Comma(..))
                };
                let choice = Self { whole, test, then: Node::Expr(then), otherwise: Some(Node::Expr(otherwise)) };
                (can_stand_alone(then) && can_stand_alone(otherwise)).then_some(choice)
            }
            _ => None,
        }
    }
}

/// Whether both branches hold a loop, or both access memory in an inner loop. Other tests cost too little to repay a
/// second kernel.
fn gains(site: Site, choice: &Choice) -> bool {
    let (program, Some(otherwise)) = (site.program, choice.otherwise) else { return false };
    let repeats = |branch| matches!(branch, Node::Stmt(stmt) if program.repeats(stmt));
    let is_element = |it| program.is_in_memory(it) && !matches!(program.kind(it), ExprKind::Member { .. });
    let accesses = |branch| program.any_expr(branch, is_element);
    repeats(choice.then) && repeats(otherwise)
        || accesses(choice.then) && accesses(otherwise) && is_in_an_inner_loop(site, choice)
}

fn is_in_an_inner_loop(site: Site, choice: &Choice) -> bool {
    site.loops_around(choice.whole) > site.region.spine.last().map_or(0, |it| it.kind.nest().len())
}

/// The two sides of an `if` such as `if (is_causal && j > i)`.
fn conjuncts(program: Program, choice: &Choice) -> Option<(ExprId, ExprId)> {
    match (choice.whole, program.bare(choice.test)) {
        (Node::Stmt(_), &ExprKind::Binary(BinaryOp::And, flag, rest)) => Some((flag, rest)),
        _ => None,
    }
}

/// Whether the iterations of the shared loop run an inner loop only on one side of the choice.
fn decides_on_a_loop(site: Site, choice: &Choice, body: StmtId) -> bool {
    let (program, Node::Stmt(stmt)) = (site.program, choice.whole) else { return false };
    let skips_the_rest = || !jumps::crossing(program, stmt).is_empty() && program.repeats(body);
    (program.repeats(stmt) || skips_the_rest()) && !is_in_an_inner_loop(site, choice)
}

/// Removes each choice that makes this test, but for the branch that it takes.
fn decided(program: Program, root: Node, test: ExprId, holds: bool) -> Vec<Replacement> {
    let inside = |node| decided(program, node, test, holds);
    let Some(choice) = Choice::of(program, root) else {
        return program.ast.children(root).into_iter().flat_map(inside).collect();
    };
    let branches = || [choice.then].into_iter().chain(choice.otherwise).flat_map(inside);
    match conjuncts(program, &choice).filter(|&(flag, _)| program.alike(flag, test)) {
        Some((_, rest)) if holds => {
            return branches().chain([(program.at(choice.test), parts![program.at(rest)])]).collect();
        }
        None if !program.alike(choice.test, test) => return branches().collect(),
        _ => {}
    }
    let whole = program.ast.tokens(root);
    let Some(taken) = (if holds { Some(choice.then) } else { choice.otherwise }) else {
        return vec![(whole, parts![";"])];
    };
    let kept = program.ast.tokens(taken);
    let around = [TokenRange::new(whole.start, kept.start), TokenRange::new(kept.end, whole.end)];
    let gone = around.into_iter().filter(|it| !it.is_empty()).map(|it| (it, Vec::new()));
    gone.chain(inside(taken)).collect()
}
