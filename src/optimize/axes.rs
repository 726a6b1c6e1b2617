//! Lays a grid's axes out over the device: their order, and a dimension of the grid for each.

use super::loops;
use super::nest::Nest;
use super::pass::Pass;
use crate::analysis::accesses::{Access, Atom, Polynomial};
use crate::analysis::loops::CanonicalLoop;
use crate::ir::Mapping;
use crate::ir::code::Value;
use crate::ir::plan::Plan;
use crate::offload::construct::{Combiner, Private};
use crate::sema::model::SymbolId;
use crate::syntax::ast::ExprKind;
use crate::syntax::walk::Node;

fn counters(axes: &[CanonicalLoop]) -> Vec<SymbolId> {
    axes.iter().map(|axis| axis.counter).collect()
}

/// Whether the loop's bounds name the counter of an axis, as in a triangular nest.
fn is_slanted(nest: &Nest, axes: &[CanonicalLoop], each: &CanonicalLoop) -> bool {
    each.expressions().any(|expr| axes.iter().any(|axis| nest.program.mentions(Node::Expr(expr), axis.counter)))
}

pub fn are_rectangular(nest: &Nest, axes: &[CanonicalLoop]) -> bool {
    !axes.iter().any(|each| is_slanted(nest, axes, each))
}

/// Whether an inner loop's header can stand right inside those of the plan's axes.
pub fn can_add(nest: &Nest, plan: &Plan, each: &CanonicalLoop) -> bool {
    let (axes, written) = (plan.axes(), nest.summary.written());
    let mut loads =
        nest.accesses_in(each.stmt).filter(|access| !nest.tokens(each.body).contains(nest.program.at(access.expr)));
    let is_steady = each.expressions().all(|expr| nest.depends_only_on(expr, &counters(axes)))
        && loads.all(|load| !written.contains(&load.place.root));
    // A subscript may be in range only where the loops around it run.
    let has_subscript =
        |expr| nest.program.any_expr(Node::Expr(expr), |it| matches!(nest.program.kind(it), ExprKind::Index { .. }));
    let is_steady = is_steady && !each.expressions().any(has_subscript);
    let all = [axes, std::slice::from_ref(each)].concat();
    is_steady
        && (are_rectangular(nest, &all) || all.len() <= 3 && can_span(nest, plan) && extents(nest, &all).is_some())
}

/// Whether the grid may have several dimensions.
fn can_span(nest: &Nest, plan: &Plan) -> bool {
    !plan.needs_a_line() && ignores_shape(nest, plan)
}

/// Whether the kernel's code is indifferent to the shape of its blocks.
fn ignores_shape(nest: &Nest, plan: &Plan) -> bool {
    let effects = nest.analysis.effects(Node::Stmt(nest.body));
    let is_folded = |private: &Private| match private.reduction.as_ref().map(|it| it.combiner) {
        Some(Combiner::Builtin(_)) if nest.program.symbol(private.symbol).ty.is_arithmetic() => true,
        Some(_) => plan.folded.contains(&private.symbol) && plan.is_reduced_at_each_level(private.symbol),
        None => true,
    };
    nest.settings.is_cuda_like
        && !(effects.observes_threads || effects.observes_teams || effects.excludes)
        && plan.privates().all(is_folded)
}

/// The host's estimates of the axes' extents, if the grid may take any shape and their bounds can be evaluated first.
pub fn steady_extents(nest: &Nest, plan: &Plan) -> Option<Vec<Value>> {
    extents_on_any_grid(nest, plan).filter(|_| !plan.needs_a_line())
}

/// The same, for a mapping that also works on a grid of one dimension.
pub fn extents_on_any_grid(nest: &Nest, plan: &Plan) -> Option<Vec<Value>> {
    extents(nest, plan.axes()).filter(|_| are_steady(nest, plan.axes()) && ignores_shape(nest, plan))
}

/// Whether the host gets the same bounds as the kernel.
pub fn are_known(nest: &Nest, axes: &[CanonicalLoop]) -> bool {
    axes.iter().all(|each| loops::has_known_bounds(nest.host, each))
}

/// Whether an inner loop has the same iterations wherever it runs, and the host can estimate how many.
pub fn is_uniform(nest: &Nest, each: &CanonicalLoop) -> bool {
    let written = nest.summary.written();
    let is_fixed = |expr| {
        nest.depends_only_on(expr, &[]) && nest.accesses_in_expr(expr).all(|it| !written.contains(&it.place.root))
    };
    loops::has_known_bounds(nest.host, each) || each.expressions().all(is_fixed) && nest.host.estimate(each).is_some()
}

/// Whether a kernel can evaluate the bounds of all these loops at its start.
pub fn are_steady(nest: &Nest, axes: &[CanonicalLoop]) -> bool {
    let Some(outermost) = axes.iter().min_by_key(|axis| nest.tokens(axis.stmt).start) else { return false };
    let is_steady = |expr| nest.depends_only_on(expr, &[]) && !outermost.guards(nest.program, expr);
    are_rectangular(nest, axes) && axes.iter().flat_map(|axis| axis.expressions()).all(is_steady)
}

/// For each axis, the host's estimate of the most iterations that it has.
pub fn extents(nest: &Nest, axes: &[CanonicalLoop]) -> Option<Vec<Value>> {
    let extent = |each: &CanonicalLoop| match is_slanted(nest, axes, each) {
        false => nest.host.estimate(each),
        true => {
            let position = |atom| axes.iter().position(|axis| atom == Atom::Counter(axis.stmt));
            let end = |counter, stride: &Polynomial| {
                let range = nest.summary.range(axes[position(counter)?].stmt)?;
                Some(if stride.constant()? > 0 { &range.high } else { &range.low }.clone())
            };
            let length = nest.summary.length(each.stmt)?.eliminated(position, end)?;
            let step = each.stride(nest.program);
            let length = length.greatest(|atom| nest.summary.limits(atom))?.plus(&Polynomial::number(step - 1))?;
            Some(nest.host_value(&length)? / Value::Int(step))
        }
    };
    axes.iter().map(extent).collect()
}

/// Makes the axis that walks memory the last one, so that neighbouring threads touch neighbouring elements.
pub fn order(nest: &Nest, plan: &mut Plan) {
    let axes = plan.axes();
    if axes.len() < 2 || !(are_known(nest, axes) || are_steady(nest, axes)) {
        return;
    }
    // An access that moves with only one axis is the same for all lanes unless that one is last, and so is never scattered.
    let may_scatter = |it: &&Access| axes.iter().filter(|axis| nest.summary.moves(&it.place, axis.stmt)).count() > 1;
    let gain = |position: &usize| -> usize {
        let all = nest.summary.accesses.iter().filter(may_scatter);
        let walks = all.filter(|access| nest.summary.walks(&access.place, axes[*position].stmt));
        walks.map(|access| 2 + usize::from(access.stores)).sum()
    };
    let Some(best) = (0..axes.len()).max_by_key(gain).filter(|best| best + 1 < axes.len()) else { return };
    let name = nest.program.name(axes[best].counter);
    plan.remarks.push(Pass::Deepen.made(format!("`{name}` runs fastest, since it walks memory")));
    plan.shared_loop_mut().into_iter().for_each(|shared| shared.nest[best..].rotate_left(1));
}

/// Chooses the cheapest mapping that the loop allows.
pub fn run(nest: &Nest, plan: &mut Plan) {
    let (program, axes) = (nest.program, plan.axes());
    // The bounds of inner axes are evaluated where the copies are in sight, and once for each thread.
    let is_steady = |each: &CanonicalLoop| each.expressions().all(|expr| nest.depends_only_on(expr, &counters(axes)));
    let has_epilogue =
        plan.privates().any(|it| it.reduction.is_some() || program.symbol(it.symbol).ty.is_variably_modified());
    let extents = extents(nest, axes);
    let mapping = match axes {
        _ if !nest.settings.is_cuda_like => Mapping::Flat,
        _ if can_span(nest, plan)
            && !has_epilogue
            && plan.grid.iter().all(|grid| grid.peeled.is_empty())
            && are_known(nest, axes)
            && extents.is_some() =>
        {
            Mapping::Exact
        }
        [_] => Mapping::Strided,
        [_, inner @ ..] if can_span(nest, plan) && extents.is_some() && inner.iter().all(is_steady) => Mapping::Strided,
        _ => Mapping::Flat,
    };
    plan.extents = extents
        .filter(|all| !matches!(mapping, Mapping::Flat) && (all.len() > 1 || matches!(mapping, Mapping::Exact)))
        .unwrap_or_default();
    plan.set_mapping(mapping);
}

/// Whether each axis is about as long as a row of this length, so that the rows are never both short and many.
pub fn is_square(nest: &Nest, length: &Polynomial) -> bool {
    nest.axes.iter().all(|&axis| nest.summary.length(axis).and_then(|it| it.minus(length)?.constant()).is_some())
}
