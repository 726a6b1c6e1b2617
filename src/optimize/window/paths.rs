//! The window that a load has, given the loops and the conditions around it.

use crate::analysis::accesses::Access;
use crate::analysis::jumps;
use crate::analysis::loops::CanonicalLoop;
use crate::analysis::polynomial::Polynomial;
use crate::analysis::sums::{Sums, Unknown};
use crate::ir::{Side, Window};
use crate::optimize::nest::{Nest, Path};
use crate::optimize::pass::{Pass, Refusal};
use crate::optimize::portable::{Portable, is_plain_value, occurrences_of};
use crate::optimize::{axes, loops};
use crate::sema::model::SymbolId;
use crate::syntax::ast::{ExprId, StmtKind};
use indexmap::IndexSet;

/// None for a load that no window suits, and an error for one that is under a condition that cannot be repeated.
pub fn window(nest: &Nest, axes: &[CanonicalLoop], same: &[&Access]) -> Result<Option<Window>, Refusal> {
    let program = nest.program;
    let unclear =
        || format!("`{}` is under a condition that another thread cannot evaluate", program.spell(same[0].expr));
    let Some((base, places)) = occurrences_of(nest, same, |ty| is_plain_value(program, ty)) else { return Ok(None) };
    let Some(path) = Path::to(nest, axes, places[0]) else { return Ok(None) };
    let is_steady = |each: &CanonicalLoop| {
        each.counts_up(program)
            && axes::is_uniform(nest, each)
            && loops::constant_count(program, each).is_none_or(|count| count > 0)
            && !nest.is_shadowing(each.counter)
    };
    let adjusting = |symbol| super::clamps::of(nest, &path.loops, &path.earlier, symbol);
    let counters = axes.iter().chain(&path.loops).map(|it| (it.counter, it.counter));
    let portable = Portable::with_adjusted(nest, counters, &path.earlier, |symbol| {
        Some(adjusting(symbol)?.into_iter().flat_map(|it| it.1).collect())
    });
    let (mut adjustments, mut operands) = (Vec::new(), Vec::new());
    for &symbol in &portable.definitions {
        for (stmt, evaluated) in adjusting(symbol).into_iter().flatten() {
            adjustments.push((symbol, stmt));
            operands.extend(evaluated.into_iter().map(|it| (symbol, it)));
        }
    }
    let written = nest.summary.written();
    let counters = |expr| {
        let mut loads = nest.summary.accesses.iter().filter(|it| program.at(expr).contains(program.at(it.expr)));
        portable.counters(expr).filter(|_| loads.all(|load| !written.contains(&load.place.root)))
    };
    let Some(own) = counters(places[0]).filter(|_| path.loops.iter().all(is_steady)) else { return Ok(None) };
    let mut sums = Sums::new(program, &portable.definitions).adjusted(&adjustments, operands);
    // A `break` whose condition would stay true does what a `continue` does.
    let runs_in_full = |each: &CanonicalLoop| {
        let is_a_guard =
            |jump| path.exits.iter().any(|&(own, test)| own == jump && sums.clone().stays_true(test, each));
        let mut jumps = jumps::crossing(program, each.body).into_iter();
        each.ends_at_its_bound(program)
            && jumps.all(|jump| matches!(program.ast.stmt(jump).kind, StmtKind::Continue) || is_a_guard(jump))
    };
    Pass::Window.require((!path.loops.iter().all(runs_in_full)).then(unclear))?;
    sums.note(places[0]);
    let mut sides = sides(&sums, axes, &path.loops, &own);
    let mut free = IndexSet::new();
    for &(condition, _) in &path.guards {
        free.extend(counters(condition).ok_or_else(unclear)?.difference(&own).copied());
        sums.note(condition);
    }
    let slides = |side: &Side| {
        side.axis
            .zip(side.inner)
            .is_none_or(|(axis, inner)| slide(&sums, &axes[axis], &path.loops[inner], side.is_reversed))
    };
    let varies = || {
        format!("`{}` is under a condition that differs between the iterations that share it", program.spell(places[0]))
    };
    Pass::Window.require((!sides.iter().all(slides)).then(varies))?;
    // Neighbouring threads fill the last side, so that one has to walk memory.
    sides.sort_by_key(|side| {
        let loops = side.axis.map(|at| &axes[at]).into_iter().chain(side.inner.map(|at| &path.loops[at]));
        let is_last_axis = side.axis == Some(axes.len() - 1) && side.inner.is_some();
        (loops.into_iter().any(|each| nest.summary.walks(&same[0].place, each.stmt)), is_last_axis)
    });
    let is_alike = |&place: &ExprId| {
        program.alike(place, places[0])
            && Path::to(nest, axes, place)
                .is_some_and(|other| other.guards.starts_with(&path.guards) && other.earlier.starts_with(&path.earlier))
    };
    let loads = places.iter().copied().filter(is_alike).collect();
    Ok(Some(Window {
        base,
        loads,
        sides,
        guards: path.guards,
        loops: path.loops,
        definitions: portable.definitions,
        adjustments,
        free: free.into_iter().collect(),
        row: None,
    }))
}

/// Whether all stay the same as the axis's counter grows and the inner one falls, or with `is_reversed` grows too.
fn slide(sums: &Sums, axis: &CanonicalLoop, inner: &CanonicalLoop, is_reversed: bool) -> bool {
    let moved =
        |(counter, by)| Some((counter, Polynomial::atom(Unknown::Variable(counter)).plus(&Polynomial::number(by))?));
    let values = [(axis.counter, 1), (inner.counter, if is_reversed { 1 } else { -1 })].map(moved);
    values.into_iter().collect::<Option<Vec<_>>>().is_some_and(|values| sums.are_kept(&values))
}

fn sides(sums: &Sums, axes: &[CanonicalLoop], loops: &[CanonicalLoop], counters: &IndexSet<SymbolId>) -> Vec<Side> {
    let named =
        |all: &[CanonicalLoop]| (0..all.len()).filter(|&at| counters.contains(&all[at].counter)).collect::<Vec<_>>();
    let (mut sides, mut inner) = (Vec::new(), named(loops));
    for axis in named(axes) {
        let mut pairs = inner.iter().flat_map(|&at| [(at, false), (at, true)]);
        let pair = pairs.find(|&(at, is_reversed)| slide(sums, &axes[axis], &loops[at], is_reversed));
        inner.retain(|&at| pair.is_none_or(|pair| pair.0 != at));
        sides.push(Side {
            axis: Some(axis),
            inner: pair.map(|it| it.0),
            is_reversed: pair.is_some_and(|it| it.1),
            capacity: 0,
        });
    }
    sides.extend(inner.into_iter().map(|at| Side { axis: None, inner: Some(at), is_reversed: false, capacity: 0 }));
    sides
}
