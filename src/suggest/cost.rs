//! Rough counts of operations and of copied elements, by which a loop is judged worth offloading.

use super::context::Context;
use super::maps::Section;
use super::sizes::{NameId, Size};
use crate::analysis::index::loop_body;
use crate::analysis::loops::{canonical, initialization};
use crate::source::TokenRange;
use crate::syntax::ast::{ExprKind, StmtId, StmtKind, UnaryOp};
use crate::syntax::walk::Node;

/// What a size counts as when only the running program knows it.
const LARGE: f64 = 1000.0;
/// A parameter counts as large unless every caller passes less than this.
const SMALL_ARGUMENT: i128 = 10;
const UNCOUNTED_ITERATIONS: f64 = 30.0;
const OPERATIONS_OF_A_CALL: f64 = 20.0;
pub const FEWEST_ITERATIONS: f64 = 16.0;
/// A branch counts as taken this often.
pub const BRANCH_SHARE: f64 = 0.1;

pub fn work(context: Context, stmt: StmtId) -> f64 {
    work_of(context, Node::Stmt(stmt), 3)
}

/// Callees are followed to `depth`.
fn work_of(context: Context, node: Node, depth: u32) -> f64 {
    let program = context.program;
    let parts = || program.ast.children(node).into_iter().map(|child| work_of(context, child, depth)).sum::<f64>();
    match node {
        Node::Stmt(stmt) => match loop_body(program, stmt) {
            Some(body) => iterations(context, stmt) * work_of(context, Node::Stmt(body), depth).max(1.0),
            None => parts(),
        },
        Node::Expr(expr) if program.model.constant(expr).is_some() => 0.0,
        Node::Expr(expr) => match program.kind(expr) {
            ExprKind::Call { .. } => match context.index.callee(expr).filter(|_| depth > 0) {
                Some((callee, _)) => {
                    parts() + work_of(context, Node::Stmt(program.ast.functions[callee].body), depth - 1)
                }
                None => parts() + OPERATIONS_OF_A_CALL,
            },
            ExprKind::Binary(..)
            | ExprKind::Assign(..)
            | ExprKind::Index { .. }
            | ExprKind::Unary(UnaryOp::Deref, _) => parts() + 1.0,
            _ => parts(),
        },
        Node::Declaration(_) => parts(),
        Node::Directive(_) => 0.0,
    }
}

pub fn iterations(context: Context, stmt: StmtId) -> f64 {
    let known = context.iterations.borrow().get(&stmt).copied();
    let count = known.unwrap_or_else(|| count_iterations(context, stmt));
    context.iterations.borrow_mut().insert(stmt, count);
    count
}

fn count_iterations(context: Context, stmt: StmtId) -> f64 {
    let Context { program, sizes, .. } = context;
    let Ok(counted) = canonical(program, stmt) else { return UNCOUNTED_ITERATIONS };
    let step = counted.step.and_then(|step| program.folded(step)).map_or(1.0, |step| step.abs().max(1) as f64);
    let length = sizes.range(&counted).and_then(|range| range.length());
    // A counter in a bound counts as half of its own loop.
    let counter = |name| {
        let variable = sizes.name(name).variable?;
        let counts = |&outer: &StmtId| {
            matches!(program.ast.stmt(outer).kind, StmtKind::For { init, .. }
                if initialization(program, init).is_some_and(|(counter, _)| counter == variable))
        };
        let outer = context.index.loops_around(Node::Stmt(stmt)).find(counts)?;
        let range = sizes.range(&canonical(program, outer).ok()?)?;
        Some(estimate(context, &range.low.plus(&range.high)?, &|_| None) / 2.0)
    };
    length.map_or(UNCOUNTED_ITERATIONS, |length| match estimate(context, &length, &counter) / step {
        // The difference of two unknown sizes is unknown too.
        count if count < FEWEST_ITERATIONS && length.atoms().filter(|&it| known(context, it).is_none()).count() > 1 => {
            LARGE
        }
        count => count.max(1.0),
    })
}

fn known(context: Context, name: NameId) -> Option<f64> {
    let Context { program, index, sizes, .. } = context;
    let (_, greatest) = sizes.interval(&Size::atom(name))?;
    let is_passed = sizes.name(name).variable.is_some_and(|variable| {
        index.parameter_of(variable).is_some() || program.is_static(variable) && !program.symbol(variable).ty.is_const()
    });
    (!is_passed || greatest < SMALL_ARGUMENT).then_some(greatest as f64)
}

fn estimate(context: Context, size: &Size, counter: &dyn Fn(NameId) -> Option<f64>) -> f64 {
    let value = |&name: &NameId| counter(name).or_else(|| known(context, name)).unwrap_or(LARGE);
    size.terms().map(|(names, factor)| factor as f64 * names.iter().map(value).product::<f64>()).sum()
}

/// The elements in one copy of the section.
pub fn elements(context: Context, section: &Section) -> f64 {
    let sizes = context.sizes;
    let rows = section.span.as_ref().map_or_else(|| sizes.extent(section.root), |span| span.length());
    let ty = &context.program.symbol(section.root).ty;
    let inner =
        std::iter::successors(ty.pointee().or(ty.element()), |ty| ty.element()).filter_map(|ty| sizes.length(ty));
    // Where the number of rows is only known at run time, so most likely is the used part of each.
    let is_unknown = rows.iter().flat_map(Size::atoms).any(|name| known(context, name).is_none());
    let count = |length: Size| estimate(context, &length, &|_| None).max(1.0);
    let row = inner.map(count).map(|length| if is_unknown && length >= SMALL_ARGUMENT as f64 { LARGE } else { length });
    rows.map_or(1.0, count) * row.product::<f64>()
}

pub fn copies(context: Context, sections: &[Section]) -> f64 {
    let each = |section: &Section| {
        f64::from(u8::from(section.copies_in) + u8::from(section.copies_out)) * elements(context, section)
    };
    sections.iter().map(each).sum()
}

/// How often a node runs each time that the statements in `outer` do.
pub fn frequency(context: Context, node: Node, outer: TokenRange) -> f64 {
    let program = context.program;
    let inside = context.index.enclosing(node).take_while(|&stmt| outer.contains(context.tokens(stmt)));
    let each = |stmt| match program.ast.stmt(stmt).kind {
        StmtKind::If { otherwise: None, .. } => BRANCH_SHARE,
        _ if loop_body(program, stmt).is_some() => iterations(context, stmt),
        _ => 1.0,
    };
    inside.map(each).product()
}
