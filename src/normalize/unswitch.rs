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
use crate::syntax::ast::{ExprId, ExprKind, StmtKind};
use crate::syntax::walk::Node;

pub fn split(site: Site) -> Option<Splice> {
    let (program, Kind::Loop(shared)) = (site.program, &site.region.spine.last()?.kind) else { return None };
    let (body, mut test) = (Node::Stmt(shared.body), None);
    program.ast.walk(body, &mut |node| {
        let is_worthwhile =
            |it: &Choice| site.is_known(it.test) && program.folded(it.test).is_none() && gains(site, it);
        test = test.or_else(|| Some(Choice::of(program, node).filter(is_worthwhile)?.test));
        test.is_none()
    });
    let (test, cases) = (test?, Cases::of(site)?);
    let [then, otherwise] = [true, false].map(|holds| decided(program, body, test, holds));
    let note = format!("`{}` is tested before the loop", program.spell(test)).into();
    Some(cases.splice(&parts![program.at(test)], [&then, &otherwise], note))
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
    let depth = site.region.spine.last().map_or(0, |it| it.kind.nest().len());
    let repeats = |branch| matches!(branch, Node::Stmt(stmt) if program.repeats(stmt));
    let accesses = |branch| program.any_expr(branch, |it| program.is_in_memory(it));
    repeats(choice.then) && repeats(otherwise)
        || accesses(choice.then) && accesses(otherwise) && site.loops_around(choice.whole) > depth
}

/// Removes each choice that makes this test, but for the branch that it takes.
fn decided(program: Program, root: Node, test: ExprId, holds: bool) -> Vec<Replacement> {
    let Some(choice) = Choice::of(program, root).filter(|it| program.alike(it.test, test)) else {
        return program.ast.children(root).into_iter().flat_map(|it| decided(program, it, test, holds)).collect();
    };
    let whole = program.ast.tokens(root);
    let Some(taken) = (if holds { Some(choice.then) } else { choice.otherwise }) else {
        return vec![(whole, parts![";"])];
    };
    let kept = program.ast.tokens(taken);
    let around = [TokenRange::new(whole.start, kept.start), TokenRange::new(kept.end, whole.end)];
    let gone = around.into_iter().filter(|it| !it.is_empty()).map(|it| (it, Vec::new()));
    gone.chain(decided(program, taken, test, holds)).collect()
}
