//! Coarsen: a thread of a stencil takes a column of iterations, and loads each element of that column once.
//!
//! ```c
//! v[i][j] = u[i - 1][j] + u[i + 1][j];        load u[i - 1][j] to u[i + 4][j] into u_column;
//!                                             for (each of 4 turns) v[i][j] = u_column[turn] + u_column[turn + 2];
//! ```
//!
//! A loop that loads only a few bytes gains too, since the four loads are on their way together. The axes are
//! independent, so no iteration writes what another loads.

use super::loops::WARP;
use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::portable::{Portable, by_place, occurrences};
use super::restrict;
use super::stream;
use super::{axes, loops};
use crate::analysis::accesses::{Access, Atom};
use crate::analysis::loops::CanonicalLoop;
use crate::analysis::updates;
use crate::ir::build::product_of_counts;
use crate::ir::code::Value;
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::ir::{Columns, Mapping, Node};
use crate::lower::axes::plain_start;

/// Loads that are further apart share too little.
const FARTHEST: i128 = 8;
/// For all columns together, so that a thread keeps few enough registers.
const MOST_BYTES: u64 = 256;
/// With more loads beside its columns, one iteration keeps memory busy, and those of four would only cost registers.
const MOST_SINGLE_LOADS: usize = 10;
/// A body of up to so many tokens is over so soon that starting its blocks takes longer, so it gains with no column too.
const LIGHT_BODY: usize = 200;

pub fn run<'a>(nest: &Nest, plan: &mut Plan<'a>) -> Option<Plan<'a>> {
    let extents = axes::extents_on_any_grid(nest, plan).filter(|_| !plan.has_bins() && !nest.reduces_aggregate())?;
    let outer = plan.axes().split_last()?.1.iter().enumerate().filter(|(_, axis)| axis.counts_up(nest.program));
    // Where rows are short, a warp spans several, and its threads must then take neighbouring ones.
    let is_short = loops::constant_count(nest.program, plan.axes().last()?).is_some_and(|count| count < WARP / 2);
    let outer = outer.filter(|&(at, _)| !is_short || at + 2 < plan.axes().len());
    // Of more than three axes, all but the last two share a dimension of the grid.
    let outer = outer.filter(|&(at, _)| plan.axes().len() <= 3 || at + 2 == plan.axes().len());
    let all: Vec<_> = outer.map(|(at, axis)| (at, chains(nest, axis))).collect();
    let fastest = plan.axes().last()?.stmt;
    let is_stencil = |chains: &[Chain]| chains.iter().any(|chain| chain.len() > 1);
    let loads_little = |chains: &[Chain]| {
        let streams = chains.iter().map(|chain| chain[0].1[0]).filter(|it| nest.summary.moves(&it.place, fastest));
        let bytes: u64 = streams
            .filter(|it| !it.is_conditional)
            .filter_map(|it| nest.program.size_of(nest.program.ty(it.expr)))
            .sum();
        (1..=stream::FEW_BYTES).contains(&bytes)
            && nest.summary.accesses.iter().all(|it| nest.inner_loops(it).next().is_none())
    };
    let (position, chains) =
        all.iter().find(|it| is_stencil(&it.1)).or(all.last().filter(|it| loads_little(&it.1)))?.clone();
    let version = coarsen(nest, plan.clone(), position, chains, extents);
    version.inspect_err(|reason| plan.remarks.push(Pass::Coarsen.refused(reason))).ok()
}

/// Loads of which each touches, so many iterations earlier, what the first one does.
type Chain<'n> = Vec<(i128, Vec<&'n Access>)>;

fn chains<'n>(nest: &'n Nest, axis: &CanonicalLoop) -> Vec<Chain<'n>> {
    let (summary, written, counter) = (&nest.summary, nest.summary.written(), Atom::Counter(axis.stmt));
    let is_candidate = |access: &&Access| {
        access.loads
            && nest.inner_loops(access).next().is_none()
            && access.place.subscripts().any(|index| index.value.constant().is_none())
            && access.place.atoms().all(|atom| atom == counter || !summary.varies(atom, axis.stmt))
            && access.place.subscripts().all(|index| !index.wraps)
    };
    let mut chains: Vec<Chain> = Vec::new();
    for same in by_place(summary.accesses.iter().filter(is_candidate)) {
        let distance = |chain: &Chain| chain[0].1[0].place.distance_to(&same[0].place, counter, FARTHEST);
        let mut others = chains.iter_mut().filter(|_| !written.contains(&same[0].place.root));
        match others.find_map(|chain| Some((distance(chain)?, chain))) {
            Some((by, chain)) => chain.push((by, same)),
            None => chains.push(vec![(0, same)]),
        }
    }
    chains.sort_by_key(|chain| chain.len() == 1);
    chains
}

fn coarsen<'a>(
    nest: &Nest,
    mut plan: Plan<'a>,
    position: usize,
    chains: Vec<Chain>,
    mut extents: Vec<Value>,
) -> Result<Plan<'a>, Refusal> {
    let program = nest.program;
    nest.opacity(nest.body).map_or(Ok(()), Err)?;
    let is_single = |chain: &&Chain| chain.len() == 1 && nest.moves_with_an_axis(chain[0].1[0]);
    if chains.iter().filter(is_single).count() > MOST_SINGLE_LOADS {
        return Err("each iteration loads enough beside its columns".into());
    }
    let portable = Portable::of_axes(nest, &plan).ok_or("the body holds a rewritten loop")?;
    let stmts: Vec<_> = plan.grid.iter().flat_map(|grid| &grid.body).filter_map(Node::stmt).collect();
    // This version has a check already, so one more is cheap. Without it, a column's load after a store stays.
    let mut columns = chains.iter().filter(|chain| chain.len() > 1).flatten().flat_map(|link| &link.1);
    if columns.any(|access| nest.follows_store(access)) {
        restrict::require(nest, &mut plan).ok();
    }
    let (written, mut room) = (nest.summary.written(), MOST_BYTES);
    let (mut columns, mut common) = (Vec::new(), Vec::new());
    for mut chain in chains {
        chain.sort_by_key(|link| link.0);
        let can_move = |access: &&Access| {
            let is_late = nest.follows_store(access) && (!plan.is_separated || written.contains(&access.place.root));
            let is_split =
                || stmts.iter().any(|&it| updates::compound(program, it).is_some_and(|update| update.1 == access.expr));
            let is_fixed = nest
                .accesses_in_expr(access.expr)
                .all(|part| part.expr == access.expr || !written.contains(&part.place.root));
            is_fixed && Pass::Coarsen.require((is_late || access.stores && !is_split()).then(Refusal::new)).is_ok()
        };
        let link = |(by, same): &(i128, Vec<&Access>)| {
            let same: Vec<&Access> = same.iter().copied().filter(can_move).collect();
            Pass::Coarsen.require(same.first()?.is_conditional.then(Refusal::new)).ok()?;
            Some((*by, portable.counters(same[0].expr).and(occurrences(nest, &same))?))
        };
        let loads: Vec<_> = chain.iter().filter_map(link).collect();
        let (Some((low, (_, places))), Some((high, _))) = (loads.first(), loads.last()) else { continue };
        let bytes = program.size_of(program.ty(places[0])).unwrap_or(8).max(4) * (high - low + Columns::HEIGHT) as u64;
        if !nest.summary.moves(&chain[0].1[0].place, plan.axes()[position].stmt) {
            common.extend(loads.into_iter().map(|load| load.1));
        } else if let Some(rest) = room.checked_sub(bytes) {
            room = rest;
            columns.push(loads.iter().map(|(by, load)| (by - low, load.clone())).collect());
        }
    }
    let is_light = nest.tokens(nest.body).ids().count() <= LIGHT_BODY && !program.repeats(nest.body);
    // With a reduction, each thread takes many iterations anyway.
    if columns.is_empty() && (!is_light || nest.reduced().next().is_some()) {
        return Err("the loads are under a condition, or follow a store".into());
    }
    let iterations = product_of_counts(extents.clone());
    plan.checks.extend(iterations.map(|all| Check::Fills(all / Value::Int(WARP))));
    extents[position] = extents[position].clone().wide().divided_up(Value::Int(Columns::HEIGHT));
    let name = program.name(plan.axes()[position].counter);
    let how = if columns.is_empty() { "" } else { " and loads for all of them first" };
    let what = format!("a thread takes {} values of `{name}`{how}, if that leaves threads enough", Columns::HEIGHT);
    plan.remarks.push(Pass::Coarsen.made(what));
    let is_line = plan.needs_a_line();
    let start = plan.axes().last().and_then(|last| plain_start(program, last)).filter(|_| !is_line);
    let skew = start.filter(|&start| start < WARP).unwrap_or(0);
    extents.last_mut().into_iter().filter(|_| skew > 0).for_each(|last| *last = last.clone().wide() + Value::Int(skew));
    plan.extents = extents;
    let definitions = portable.definitions;
    plan.set_mapping(Mapping::Columns(Columns { axis: position, columns, common, definitions, skew, is_line }));
    Ok(plan)
}
