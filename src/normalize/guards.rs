//! Moves a test that cuts loops short into their bounds. Code that was ported from CUDA has one round each body.
//!
//! ```c
//! for (i = 0; i < padded; i++)                for (i = 0; i < (padded < n ? padded : n); i++)
//!   for (j = 0; j < padded; j++)                for (j = 0; j < (padded < m ? padded : m); j++)
//!     if (i < n && j < m) ...                     ...
//! ```

use super::Site;
use super::nests::{Form, Guard, Level};
use super::text::{Replacement, is_chosen, operand, parts, replaced};
use crate::offload::Passing;
use crate::optimize::listed;
use crate::program::Program;
use crate::source::{Part, Splice, TokenRange};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk::Node;
use indexmap::IndexMap;

/// What holds where the work is done: `lesser < greater`, or `<=`.
#[derive(Clone, Copy)]
struct Comparison {
    lesser: ExprId,
    is_inclusive: bool,
    greater: ExprId,
}

pub fn into_bounds(site: Site, levels: &[Level]) -> Option<Splice> {
    let (program, tokens) = (site.program, site.program.ast.stmt(levels.first()?.header.stmt).tokens);
    let (mut limits, mut replacements) = (IndexMap::<usize, ExprId>::new(), Vec::new());
    for (depth, level) in levels.iter().enumerate() {
        let Some(guard) = level.guard else { continue };
        let Some(Sorted { moved, kept }) = sort(site, &levels[..=depth], guard) else { continue };
        if moved.iter().all(|(at, _)| !limits.contains_key(at)) {
            limits.extend(moved);
            replacements.extend(with_tests(program, level, guard, &kept));
        }
    }
    (!limits.is_empty() && is_indifferent(site, levels) && program.source.can_splice(tokens)).then_some(())?;
    limits.sort_keys();
    replacements.extend(limits.iter().map(|(&at, &limit)| {
        let bound = levels[at].header.bound;
        (program.at(bound), lesser(program, bound, limit))
    }));
    let names = listed(limits.keys().map(|&at| program.name(levels[at].header.counter)));
    let note = format!("a test of {names} moves into the bounds").into();
    Some(Splice { tokens, parts: replaced(program, tokens, &replacements), note })
}

/// The tests of a guard.
#[derive(Default)]
struct Sorted {
    /// Each level that gets a limit, with that.
    moved: Vec<(usize, ExprId)>,
    kept: Vec<Comparison>,
}

/// For the guard of the last level. None unless it only has limits of counters, and perhaps the test of a triangle.
fn sort(site: Site, levels: &[Level], guard: Guard) -> Option<Sorted> {
    let (program, mut sorted) = (site.program, Sorted::default());
    let position = |expr| levels.iter().position(|it| program.variable(expr) == Some(it.header.counter));
    for test in comparisons(program, guard.test, guard.form == Form::Encloses)?.into_iter().rev() {
        let at = position(test.lesser)?;
        let level = &levels[at];
        if position(test.greater).is_some() && guard.form != Form::Breaks {
            sorted.kept.insert(0, test);
            continue;
        }
        let is_limit = level.rises(program)
            && level.header.is_inclusive() == test.is_inclusive
            && (level.has_its_type(program, test.greater)
                || [test.lesser, test.greater].iter().all(|&it| program.is_signed(program.ty(it))))
            && (level.shared.is_some() || level.header.ends_at_its_bound(program))
            && site.is_known(test.greater);
        is_limit.then_some(())?;
        // The analysis knows the lesser of two values, but not of three.
        if sorted.moved.iter().any(|it| it.0 == at) || is_chosen(program, level.header.bound) {
            sorted.kept.insert(0, test);
        } else {
            sorted.moved.push((at, test.greater));
        }
    }
    (!sorted.moved.is_empty()).then_some(sorted)
}

/// The values that a guard keeps below something.
pub fn limited(program: Program, guard: Guard) -> impl Iterator<Item = ExprId> {
    comparisons(program, guard.test, guard.form == Form::Encloses).into_iter().flatten().map(|it| it.lesser)
}

/// The comparisons of integers that all hold exactly if the test has this outcome.
fn comparisons(program: Program, test: ExprId, holds: bool) -> Option<Vec<Comparison>> {
    use BinaryOp::{And, Greater, GreaterEqual, Less, LessEqual, Or};
    let ExprKind::Binary(op, left, right) = *program.bare(test) else { return None };
    let (lesser, is_inclusive, greater) = match (op, holds) {
        (And, true) | (Or, false) => {
            return Some([comparisons(program, left, holds)?, comparisons(program, right, holds)?].concat());
        }
        (Less, true) | (GreaterEqual, false) => (left, false, right),
        (LessEqual, true) | (Greater, false) => (left, true, right),
        (Greater, true) | (LessEqual, false) => (right, false, left),
        (GreaterEqual, true) | (Less, false) => (right, true, left),
        _ => return None,
    };
    [left, right]
        .iter()
        .all(|&it| program.ty(it).is_integer())
        .then(|| vec![Comparison { lesser, is_inclusive, greater }])
}

/// With fewer iterations, each may go to another thread. Code can tell if it asks, or if a schedule says which thread
/// that is and a variable of the thread's outlasts an iteration.
fn is_indifferent(Site { analysis, region, .. }: Site, levels: &[Level]) -> bool {
    let body = levels[0].header.body;
    let (effects, privates) = (analysis.effects(Node::Stmt(body)), region.spine.iter().flat_map(|it| &it.privates));
    let is_threads = |symbol| match privates.clone().rfind(|it| it.symbol == symbol) {
        Some(private) => private.reduction.is_none(),
        None => region.passing(symbol).is_some_and(|it| !matches!(it, Passing::Mapped | Passing::Declared)),
    };
    !(effects.observes_threads || effects.observes_teams)
        && (levels.iter().filter_map(|it| it.shared).all(|it| it.1.is_free())
            || !analysis.carries_a_value(body, is_threads))
}

/// What is left of a guard. Its tests enclose the work.
fn with_tests(program: Program, level: &Level, guard: Guard, tests: &[Comparison]) -> Vec<Replacement> {
    let spelt = tests.iter().map(|it| {
        parts![program.at(it.lesser), if it.is_inclusive { " <= " } else { " < " }, &operand(program, it.greater)]
    });
    let (test, own) = (spelt.reduce(|all, next| parts![&all, " && ", &next]), program.ast.stmt(guard.stmt).tokens);
    match (guard.form, test, level.work.last()) {
        (Form::Encloses, Some(test), _) => vec![(program.at(guard.test), test)],
        (Form::Encloses, None, _) => {
            vec![(TokenRange::new(own.start, program.ast.stmt(guard.then).tokens.start), Vec::new())]
        }
        (_, Some(test), Some(&last)) => {
            let end = program.ast.stmt(last).tokens.end;
            vec![(own, parts!["if (", &test, ") {"]), (TokenRange::new(end, end), parts![" }"])]
        }
        (_, _, None) => vec![(own, parts![";"])],
        (_, None, Some(_)) => vec![(own, Vec::new())],
    }
}

fn lesser(program: Program, bound: ExprId, limit: ExprId) -> Vec<Part> {
    let is_below = matches!(*program.bare(limit), ExprKind::Binary(BinaryOp::Subtract, left, right)
        if program.is_signed(program.ty(limit)) && program.alike(left, bound) && program.folded(right) >= Some(0));
    match program.folded(bound).zip(program.folded(limit)) {
        Some((own, other)) if own <= other => parts![program.at(bound)],
        _ if program.alike(bound, limit) => parts![program.at(bound)],
        None if !is_below => {
            let [bound, limit] = [bound, limit].map(|it| program.at(it));
            parts!["(", bound, " < ", limit, " ? ", bound, " : ", limit, ")"]
        }
        _ => parts![program.at(limit)],
    }
}

/// Makes `if (x[k] != 0) { loop }`, as the reference BLAS has it in a product, a test with `continue`.
pub fn skipping_zeros(program: Program, stmt: StmtId) -> Option<Splice> {
    let StmtKind::For { body, .. } = program.ast.stmt(stmt).kind else { return None };
    let &last = program.statements(body).last()?;
    let StmtKind::If { condition, then, otherwise: None } = program.ast.stmt(last).kind else { return None };
    let ExprKind::Binary(BinaryOp::NotEqual, factor, zero) = *program.bare(condition) else { return None };
    let is_constant = !program.any_expr(Node::Expr(zero), |it| program.variable(it).is_some());
    let (tokens, work) = (program.ast.stmt(stmt).tokens, program.ast.stmt(then).tokens);
    (program.ty(factor).is_float() && is_constant && program.repeats(then)).then_some(())?;
    let skip = parts!["if (", program.at(factor), " == ", program.at(zero), ") continue; ", work];
    let own = if last == body { parts!["{ ", &skip, " }"] } else { skip };
    let note = format!("a test of `{}` skips the rest of its iteration", program.spell(factor)).into();
    Some(Splice { tokens, parts: replaced(program, tokens, &[(program.ast.stmt(last).tokens, own)]), note })
}
