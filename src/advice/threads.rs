//! How many threads share a kernel, in the user's own names.

use super::Subject;
use crate::analysis::loops::CanonicalLoop;
use crate::ir::launch::Work;
use crate::ir::{Columns, Mapping, Transposition};
use crate::offload::construct::Kind;
use crate::optimize::constant_count;
use crate::program::Program;
use crate::syntax::ast::{ExprId, ExprKind};
use crate::syntax::walk::Node;

pub fn describe(subject: &Subject) -> String {
    let (program, plan) = (subject.program, subject.plan);
    // The side of a triangle ends at the counter of another loop, which stands for that loop's count.
    let side = |each: &CanonicalLoop| {
        let ends_at = |other: &&CanonicalLoop| program.mentions(Node::Expr(each.bound), other.counter);
        plan.axes().iter().find(ends_at).map(|other| count(program, other))
    };
    let counts: Vec<String> = plan.axes().iter().map(|it| side(it).unwrap_or_else(|| count(program, it))).collect();
    let is_exact = |each: &CanonicalLoop| {
        constant_count(program, each).is_some()
            || program.folded(each.start) == Some(0)
                && !each.is_inclusive()
                && each.step.is_none()
                && side(each).is_none()
    };
    let iterations = format!("{}{}", if plan.axes().iter().all(is_exact) { "" } else { "about " }, counts.join(" * "));
    let shared_out = |each: i128| format!("{iterations} / {each}");
    if let Some(teams) = num_teams(subject) {
        return if program.folded(teams) == Some(1) { "one team".into() } else { factor(program, teams) + " teams" };
    }
    match (&subject.launch.work, plan.grid.as_ref().map(|grid| &grid.mapping)) {
        (Work::OneThread, _) => "one thread".into(),
        (Work::OneTeam(_), _) => "one team".into(),
        _ if counts.is_empty() => "as many teams as fill the device".into(),
        (_, Some(Mapping::Tiles(tiling))) => shared_out(tiling.cells.pow(2)),
        (_, Some(Mapping::Transposed(_))) => shared_out(Transposition::SIDE.pow(2) / Mapping::THREADS),
        (_, Some(Mapping::Lanes(lanes))) => format!("{iterations} * {lanes} lanes"),
        (_, Some(Mapping::Batched(batching))) => shared_out(batching.size),
        (_, Some(Mapping::Runs(runs))) => shared_out(runs.length),
        (_, Some(Mapping::Columns(_))) => shared_out(Columns::HEIGHT),
        (_, Some(Mapping::Scan(scan))) => shared_out(scan.turns),
        (_, Some(Mapping::Windows(windows))) if windows.turns > 1 => shared_out(windows.turns),
        (_, Some(Mapping::Windows(_) | Mapping::Records(_))) => iterations,
        (Work::Teams(..), _) => format!("{iterations} teams"),
        _ => iterations,
    }
}

pub fn num_teams(subject: &Subject) -> Option<ExprId> {
    if let Kind::Teams { num_teams, .. } = subject.plan.teams()?.kind { num_teams } else { None }
}

/// Unless the count is a constant, the loop's far end stands for it.
fn count(program: Program, each: &CanonicalLoop) -> String {
    let far_end = || factor(program, if each.downward { each.start } else { each.bound });
    match (constant_count(program, each), each.step.filter(|&step| program.folded(step) != Some(1))) {
        (Some(count), _) => count.max(0).to_string(),
        (None, Some(step)) => format!("{} / {}", far_end(), factor(program, step)),
        (None, None) => far_end(),
    }
}

fn factor(program: Program, expr: ExprId) -> String {
    match program.kind(expr) {
        ExprKind::Binary(..) | ExprKind::Conditional { .. } => format!("({})", program.spell(expr)),
        _ => program.spell(expr),
    }
}
