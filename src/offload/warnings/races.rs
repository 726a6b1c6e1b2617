//! W008: a shared variable that threads update with no reduction.

use super::Function;
use super::accesses::{Access, Act};
use super::catalogue::Lint;
use crate::analysis::updates;
use crate::diagnostic::Diagnostic;
use crate::offload::construct::Operator;
use crate::offload::library::Routine;
use crate::offload::{Region, calls};
use crate::program::Program;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind};
use crate::syntax::walk::Node;

pub fn check(function: Function, region: &Region) -> Vec<Diagnostic> {
    let program = function.program;
    let is_lock =
        |expr| program.function(expr).and_then(|called| calls::routine(program, called)) == Some(Routine::Lock);
    let warn = |root| {
        let all = function.accesses.with_copies(root, function.analysis.tokens_of(&region.data));
        let store = all.iter().find(|access| is_shared(program, access) && is_update(program, access))?;
        let (target, concurrency) = (store.lvalue?, store.context.concurrency?);
        let name = program.spell(target);
        let help = match cure(function, store) {
            Some(Cure::Private) => format!("add `private({})`, or declare it inside the construct", program.name(root)),
            Some(Cure::Reduction(operator)) => format!("add `reduction({operator}: {name})`"),
            Some(Cure::Capture) => "its running value is used, so update and read it in one `atomic capture`".into(),
            None => "make the update `atomic`, or reduce into a variable".into(),
        };
        let warning = Lint::MissingReduction.at(store.at, format!("threads update `{name}` at the same time"));
        Some(warning.label(concurrency.name, format!("`{name}` is shared here")).help(help))
    };
    let mut roots = indexmap::IndexSet::new();
    program.any_expr(Node::Stmt(region.body), |expr| {
        roots.extend(program.variable(expr));
        false
    });
    let found: Vec<_> = roots.into_iter().filter_map(warn).collect();
    if found.is_empty() || program.any_expr(Node::Stmt(region.body), is_lock) { Vec::new() } else { found }
}

pub enum Cure {
    /// For a temporary, which each thread sets before it reads it.
    Private,
    Reduction(&'static str),
    /// For a value that is used while it changes, as in `list[count++] = x`.
    Capture,
}

/// What ends the race on a shared store, if the way that its threads use the variable tells.
pub fn cure(function: Function, store: &Access) -> Option<Cure> {
    let (program, root) = (function.program, store.place.root);
    let (target, body) = (store.lvalue?, store.context.concurrency?.body);
    let uses = || function.accesses.with_copies(root, body).iter().filter(|other| other.place.overlaps(&store.place));
    let first = uses().next()?;
    let is_reset = matches!(first.act, Act::Write(_)) && !is_update(program, first);
    let (theirs, ours) = (&first.context, &store.context);
    if is_reset && ours.conditions.starts_with(&theirs.conditions) && !store.place.is_indirect() {
        return Some(Cure::Private);
    }
    let operator = reduction(program, store).filter(|_| program.variable(target).is_some())?;
    // A maximum or a minimum is read by the test that guards its update.
    let is_watched = !matches!(operator, "max" | "min") && uses().any(|each| takes_running_value(program, each));
    Some(if is_watched { Cure::Capture } else { Cure::Reduction(operator) })
}

/// Whether the variable's value goes anywhere but back into the variable.
fn takes_running_value(program: Program, access: &Access) -> bool {
    let Some(lvalue) = access.lvalue else { return false };
    let target = access.assignment.and_then(|assignment| program.stored(assignment));
    access.is_operand || access.act == Act::Read && target.is_none_or(|target| !program.alike(target, lvalue))
}

/// Whether several threads store into this very object.
pub fn is_shared(program: Program, access: &Access) -> bool {
    let (context, root) = (&access.context, access.place.root);
    let (Some(concurrency), Some(target)) = (context.concurrency, access.lvalue) else { return false };
    if program.ty(target).qualifiers.atomic {
        return false;
    }
    let is_own =
        context.copies[concurrency.first_copy..].contains(&root) || concurrency.body.holds(program.symbol(root).token);
    let varies = |expr| {
        program.variable(expr).is_some_and(|other| other != root) || matches!(program.kind(expr), ExprKind::Call { .. })
    };
    let inner_conditions =
        context.conditions.iter().filter(|&&condition| concurrency.body.contains(program.at(condition)));
    access.act.writes()
        && !is_own
        && !program.any_expr(Node::Expr(target), varies)
        && inner_conditions.copied().all(|condition| lets_many_in(program, condition, access))
}

/// A test of data does, where a test of counters or thread numbers may single one thread out.
fn lets_many_in(program: Program, condition: ExprId, access: &Access) -> bool {
    program.any_expr(Node::Expr(condition), |expr| {
        matches!(program.kind(expr), ExprKind::Index { .. } | ExprKind::Binary(BinaryOp::Remainder, ..))
            || program.variable(expr) == Some(access.place.root)
    })
}

fn is_update(program: Program, access: &Access) -> bool {
    let (Act::Write(Some(value)), Some(target)) = (access.act, access.lvalue) else { return access.act == Act::Update };
    let is_old_value = |expr| program.alike(expr, target);
    program.any_expr(Node::Expr(value), is_old_value) || reduction(program, access).is_some()
}

/// The operator of the reduction that the store spells out.
fn reduction(program: Program, store: &Access) -> Option<&'static str> {
    let (assignment, target) = (store.assignment?, store.lvalue?);
    if let Some(update) = updates::update(program, assignment) {
        return match update.op {
            BinaryOp::Subtract => Some("+"),
            op => Operator::of(op).map(|_| op.spelling()),
        };
    }
    let Act::Write(Some(value)) = store.act else { return None };
    let extreme = |condition: ExprId, taken: ExprId| {
        let ExprKind::Binary(op, left, right) = *program.bare(condition) else { return None };
        let is_greater = match op {
            BinaryOp::Greater | BinaryOp::GreaterEqual => true,
            BinaryOp::Less | BinaryOp::LessEqual => false,
            _ => return None,
        };
        let takes_left = program.alike(taken, left);
        let fits = (takes_left || program.alike(taken, right))
            && [left, right].iter().any(|&side| program.alike(side, target));
        fits.then_some(if is_greater == takes_left { "max" } else { "min" })
    };
    match *program.bare(value) {
        ExprKind::Conditional { condition, then: Some(then), .. } => extreme(condition, then),
        ExprKind::Call { callee, ref arguments } if arguments.iter().any(|&each| program.alike(each, target)) => {
            let name = program.name(program.function(callee)?);
            ["max", "min"].into_iter().find(|operator| name.trim_matches('f') == *operator)
        }
        _ => extreme(*store.context.conditions.last()?, value),
    }
}
