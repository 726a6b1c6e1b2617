//! Tile: recognizes a contraction, in which each cell of the grid runs over the same inner loop, and
//! each load there is the same for a whole row or a whole column of cells.
//!
//! ```c
//! for (i ...) for (j ...) {
//!   float sum = beta * c[i][j];                   // before
//!   for (k ...) sum += a[i][k] * b[j][k];         // operands: one of the rows, one of the columns
//!   c[i][j] = fmaxf(sum, 0);                      // after
//! }
//! ```
//!
//! The statements stay as they are, so each sum keeps its type and the order of its terms. The cells are independent
//! and several of them read each element of an operand, so no cell writes one, and it may be loaded early.

mod cell;
mod hazards;
mod shape;
mod sizes;

use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::portable::{Portable, by_place, declared_in, outermost};
use super::{axes, blas, loops, triangle};
use crate::analysis::accesses::Access;
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::ir::{Mapping, Node, Tiling};
use crate::syntax::ast::StmtId;
use cell::Cell;
use shape::Shape;
use sizes::{cell_sides, size_checks, with_sizes};

/// A version for each size of tile that suits the loop, the largest first.
pub fn run<'a>(nest: &Nest, plan: &mut Plan<'a>) -> Vec<Plan<'a>> {
    let mut nodes = plan.grid.iter().flat_map(|grid| &grid.body).filter_map(Node::stmt);
    if !nodes.any(|stmt| nest.program.repeats(stmt)) {
        return Vec::new();
    }
    versions(nest, plan).inspect_err(|reason| plan.remarks.push(Pass::Tile.refused(reason))).unwrap_or_default()
}

fn versions<'a>(nest: &Nest, untiled: &mut Plan<'a>) -> Result<Vec<Plan<'a>>, Refusal> {
    let (program, mut plan) = (nest.program, untiled.clone());
    let tiling = tiling(nest, &mut plan)?;
    let speculates = plan.checks.iter().any(|check| matches!(check, Check::Present(_)));
    if nest.settings.uses_blas
        && !speculates
        && !tiling.has_guard()
        && tiling.is_plain()
        && tiling.contracted.is_empty()
    {
        blas::run(nest, untiled, &tiling);
        (plan.remarks, plan.library_call) = (untiled.remarks.clone(), untiled.library_call.clone());
    }
    let (mut versions, mut refusal) = (Vec::new(), Refusal::new());
    let all = cell_sides(nest, &plan, &tiling);
    for (at, &sides) in all.iter().enumerate() {
        let has_smaller = versions.is_empty() && at + 1 < all.len();
        let mut version = Plan { suffix: if versions.is_empty() { "" } else { "_medium" }, ..plan.clone() };
        let sized = with_sizes(nest, tiling.clone(), sides).and_then(|sized| {
            loops::require_threads(program, &mut version, sized.threads())?;
            Ok((size_checks(nest, &plan, &sized, has_smaller)?, sized))
        });
        let Ok((checks, tiling)) = sized.inspect_err(|reason| refusal.clone_from(reason)) else { continue };
        let [row, column] = tiling.axes.map(|position| program.name(plan.axes()[position].counter));
        let sums = [&tiling.outer_sums[..], std::slice::from_ref(&tiling.sum)].concat();
        let (side, terms, sum) = (tiling.side(), tiling.terms, loops::names(program, &sums));
        version.remarks.push(Pass::Tile.made(format!(
            "a team takes {side} values of `{row}` by {side} of `{column}`, and {terms} of {sum} at a time"
        )));
        version.checks.extend(checks);
        version.set_mapping(Mapping::Tiles(Box::new(tiling)));
        versions.push(version);
    }
    versions.truncate(2);
    if versions.is_empty() { Err(refusal) } else { Ok(versions) }
}

fn tiling(nest: &Nest, plan: &mut Plan) -> Result<Tiling, Refusal> {
    let (program, axes) = (nest.program, plan.axes().to_vec());
    let Some(grid) = plan.grid.clone().filter(|_| axes.len() >= 2) else {
        return Err("the grid has only one loop".into());
    };
    let (triangle, body, outside) = match triangle::with_outside(nest, &axes, &grid.body) {
        Some((triangle, body, outside)) => (Some(triangle), body, outside),
        None => {
            let (triangle, body) = triangle::find(nest, &axes, &grid.body);
            (triangle, body, Vec::new())
        }
    };
    if !outside.is_empty() && !grid.contracted.is_empty() {
        return Err("both sides of the triangle's test may use a private array".into());
    }
    let shape = Shape::of(nest, &body)
        .ok_or("the body is not `for` loops in turn, or one in another, with plain statements around them")?;
    shape.require_regular(nest, plan, triangle)?;
    let Shape { before, rounds, earlier_sums, outer_sums, guards, between, sum, inside, after } = shape;
    let (outer, opening, closing) =
        rounds.as_ref().map_or((None, &[][..], &[][..]), |it| (Some(&it.header), &it.opening[..], &it.closing[..]));
    plan.extents = axes::extents(nest, &axes).ok_or("the bounds are not known at the launch")?;
    let earlier: Vec<_> = earlier_sums.iter().map(|(header, _)| header.clone()).collect();
    let counters = axes
        .iter()
        .chain(outer)
        .chain(&earlier)
        .chain(&outer_sums)
        .chain([&sum])
        .map(|each| (each.counter, each.counter));
    let portable =
        Portable::new(nest, counters.chain(grid.aliases.clone()), &[&before, opening, &between, &inside].concat());
    if let Some(symbol) = declared_in(nest, &between).into_iter().find(|it| !portable.definitions.contains(it)) {
        return Err(format!("`{}` depends on more than counters", program.name(symbol)));
    }
    let accesses = |stmts: &[StmtId]| stmts.iter().flat_map(|&stmt| nest.accesses_in(stmt)).collect::<Vec<_>>();
    let is_stored = |same: &Vec<&Access>| same.iter().any(|it| it.stores);
    let mut sums = by_place(outermost(nest, &accesses(&[opening, &inside, closing].concat())));
    sums.retain(is_stored);
    // Each sum loads its own operands.
    let of_sum = |stmt| earlier.iter().position(|each| nest.tokens(each.body).contains(nest.tokens(stmt)));
    let bodies = inside.chunk_by(|&a, &b| of_sum(a) == of_sum(b));
    let mut loads: Vec<_> = bodies.flat_map(|stmts| by_place(outermost(nest, &accesses(stmts)))).collect();
    loads.retain(|same| sums.iter().all(|sum| sum[0].place != same[0].place));
    let cell = Cell {
        nest,
        program,
        axes: &axes,
        sum: &sum,
        outer,
        earlier_sums: &earlier,
        outer_sums: &outer_sums,
        aliases: &grid.aliases,
        portable,
    };
    let (tile_axes, mut operands) = cell.operands(&loads)?;
    operands.extend(cell.mask(&guards, tile_axes)?);
    // Each product of complex numbers has a branch for infinities, so that copies of it take long to compile.
    let is_complex = operands.iter().any(|operand| operand.ty(program).is_complex());
    let mut tiling = Tiling {
        axes: tile_axes,
        sum: sum.clone(),
        earlier_sums,
        outer_sums: outer_sums.clone(),
        common_guards: guards.iter().flat_map(|&guard| cell.common_parts(guard, tile_axes)).collect(),
        guards,
        slopes: [None; 2],
        rounds: rounds.clone(),
        before,
        inside,
        after,
        operands,
        elements: sums.iter().map(|same| cell.element(same, &outside)).collect::<Result<_, _>>()?,
        contracted: grid.contracted.clone(),
        definitions: cell.portable.definitions.clone(),
        carried: Vec::new(),
        scratch: Vec::new(),
        across: 0,
        cells: 0,
        run: 0,
        streams: Default::default(),
        terms: 0,
        unrolls_terms: nest.settings.is_cuda_like && !is_complex,
        triangle,
        outside,
        stores_first: false,
    };
    if !shape::is_steady(nest, &sum) {
        tiling.slopes = shape::slopes(&cell, &tiling).ok_or_else(|| shape::unknown_bounds(nest, &sum))?;
    }
    if !shape::is_steady(nest, &sum) || !tiling.guards.is_empty() {
        cell.allow_no_terms(&mut tiling)?;
    }
    cell.sort_variables(plan, &mut tiling)?;
    let in_sum = [sums, loads].concat();
    let speculates = cell.speculate(plan, &mut tiling, &in_sum)?;
    Pass::Tile.require(cell.obstacle(&tiling, &in_sum))?;
    cell.separate(plan, &mut tiling, speculates)?;
    tiling.streams = cell.streams(plan, &tiling);
    Ok(tiling)
}
