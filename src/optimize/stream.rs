//! Stream: a loop that loads only a few bytes in each iteration cannot keep a card's memory busy, so each
//! thread starts the loads of several iterations before it uses any. The directive vouches that no
//! iteration writes what another reads.
//!
//! Where the loop walks its arrays element by element, those iterations are neighbours, and move 16 bytes at a time.
//! A nest that walks all its arrays without a gap, as `c[i * m + j]` does, counts as one such loop.

use super::loops::SECTOR_BYTES;
use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::portable::{Portable, by_place, occurrences};
use super::runs::{self, Line, WIDE_ACCESS};
use super::{axes, loops, restrict};
use crate::analysis::accesses::{Access, Atom};
use crate::analysis::loops::CanonicalLoop;
use crate::analysis::{jumps, updates};
use crate::ir::plan::Plan;
use crate::ir::{self, Batching, Mapping, Runs};
use crate::offload::construct::Kind;
use crate::syntax::ast::{ExprKind, StmtId};
use crate::syntax::walk::Node;

/// An iteration that loads more than this keeps enough on its way.
pub const FEW_BYTES: u64 = 8;
/// A large card's memory is busy with so many bytes on their way, and a thread has registers for so many of them.
const BYTES_OF_A_CARD: u64 = 4 << 20;
const BYTES_OF_A_THREAD: u64 = 256;
/// Loads that are up to so many iterations apart share their sectors. A thread has registers for only so many of them.
const NEIGHBOURS: i128 = 4;
const MOST_LOADS: usize = 8;
const MOST_TURNS: u64 = 8;
/// Up to this many iterations, a large card has a thread for each.
const SHORT_LOOP: i128 = 1 << 20;

/// Returns whether it chose the plan's mapping.
pub fn run(nest: &Nest, plan: &mut Plan) -> bool {
    let Some(stmts) = plain_body(nest, plan).filter(|_| plan.axes().len() == 1) else { return false };
    let batching = match runs(nest, plan, &stmts) {
        _ if !nest.settings.is_cuda_like => Err("the device may be a CPU, which is fastest with the plain loop".into()),
        Some(runs) => return take_runs(plan, runs),
        None => batching(nest, plan),
    };
    let Ok(batching) = batching.inspect_err(|reason| plan.remarks.push(Pass::Stream.refused(reason))) else {
        return false;
    };
    plan.remarks
        .push(Pass::Stream.made(format!("in a long loop, each thread loads for {} iterations at once", batching.size)));
    plan.set_mapping(Mapping::Batched(batching));
    true
}

/// The same for a nest of several loops.
pub fn flatten(nest: &Nest, plan: &mut Plan) -> bool {
    let suits = plan.plain_grid().is_some() && plan.axes().len() > 1 && axes::are_steady(nest, plan.axes());
    let runs = plain_body(nest, plan).filter(|_| suits).and_then(|stmts| runs(nest, plan, &stmts));
    runs.is_some_and(|runs| take_runs(plan, runs))
}

/// None if they hold a loop, or if the grid's loop is too short to gain.
fn plain_body(nest: &Nest, plan: &Plan) -> Option<Vec<StmtId>> {
    let is_short = matches!(loops::fixed_count(nest.program, plan.shared_loop()?), Some(1..=SHORT_LOOP))
        && turns_of_few_threads(nest, plan, WIDE_ACCESS) == 1;
    ir::statements(&plan.grid.as_ref()?.body).filter(|all| !is_short && !all.iter().any(|&it| nest.program.repeats(it)))
}

fn take_runs(plan: &mut Plan, runs: Runs) -> bool {
    let count = runs.length * runs.depth;
    plan.remarks.push(
        Pass::Stream.made(format!("in a long loop, each thread takes {count} iterations at once, with wide accesses")),
    );
    plan.set_mapping(Mapping::Runs(runs));
    true
}

/// None unless the whole loop can move in runs, and gains by that.
fn runs(nest: &Nest, plan: &mut Plan, stmts: &[StmtId]) -> Option<Runs> {
    let (program, axes, portable) = (nest.program, plan.axes().to_vec(), Portable::of_axes(nest, plan)?);
    let line = Line { loops: &axes, stmts, accesses: nest.summary.accesses.iter().collect(), portable };
    let (runs, groups) = runs::find(nest, plan, &line).filter(|_| nest.opacity(nest.body).is_none())?;
    let loads = groups.iter().filter(|same| same[0].loads);
    let loaded: u64 = loads.filter_map(|same| program.size_of(program.ty(same[0].expr))).sum();
    let runs = Runs { depth: turns_of_few_threads(nest, plan, loaded * runs.length as u64), ..runs };
    (runs.length > 2 || (1..=FEW_BYTES).contains(&loaded) || runs.depth > 1).then_some(())?;
    (axes.len() == 1 || !needs_counters(nest, &axes, stmts, &runs)).then_some(())?;
    groups.iter().try_for_each(|same| restrict::allow_moves(nest, plan, same)).ok()?;
    Some(runs)
}

/// Whether any code but the streams' subscripts needs a counter, which would cost each iteration a division.
fn needs_counters(nest: &Nest, axes: &[CanonicalLoop], stmts: &[StmtId], runs: &Runs) -> bool {
    let program = nest.program;
    let places = runs.streams.iter().flat_map(|it| &it.element.places).copied();
    let values = runs.definitions.iter().filter_map(|&it| program.initializer(it));
    let gone: Vec<_> = places.chain(values).map(|expr| program.at(expr)).collect();
    let mut counters: Vec<_> = axes.iter().map(|axis| axis.counter).collect();
    for &symbol in &runs.definitions {
        let names = |value| counters.iter().any(|&counter| program.mentions(Node::Expr(value), counter));
        counters.extend(program.initializer(symbol).is_some_and(names).then_some(symbol));
    }
    let is_needed = |expr| {
        program.variable(expr).is_some_and(|it| counters.contains(&it))
            && !gone.iter().any(|range| range.contains(program.at(expr)))
    };
    stmts.iter().any(|&stmt| program.any_expr(Node::Stmt(stmt), is_needed))
}

/// How often a thread has to load so many bytes before it waits, where a constant `num_teams` leaves few threads.
fn turns_of_few_threads(nest: &Nest, plan: &Plan, bytes: u64) -> i128 {
    let Some(&Kind::Teams { num_teams: Some(teams), .. }) = plan.teams().map(|it| &it.kind) else { return 1 };
    let size = plan.block_size.or(plan.block_limit).and_then(|size| nest.program.folded(size));
    let threads = nest.program.folded(teams).and_then(|teams| teams.checked_mul(size.unwrap_or(Mapping::THREADS)));
    let each = threads.and_then(|threads| BYTES_OF_A_CARD.checked_div(threads.try_into().ok()?));
    each.and_then(|each| each.min(BYTES_OF_A_THREAD).checked_div(bytes)).map_or(1, |it| it.clamp(1, MOST_TURNS).into())
}

fn batching(nest: &Nest, plan: &Plan) -> Result<Batching, Refusal> {
    let (program, axis, all) = (nest.program, &plan.axes()[0], &nest.summary.accesses);
    nest.opacity(nest.body).map_or(Ok(()), Err)?;
    let portable = Portable::new(nest, [(axis.counter, axis.counter)], &program.statements(nest.body));
    let can_start = |&(position, access): &(usize, &Access)| {
        let is_direct = all.iter().all(|part| {
            part.expr == access.expr
                || !program.at(access.expr).contains(program.at(part.expr))
                || !nest.summary.moves(&part.place, axis.stmt)
        });
        access.loads
            && is_direct
            && nest.summary.moves(&access.place, axis.stmt)
            && portable.counters(access.expr).is_some()
            && Pass::Stream.require(obstacle(nest, position)).is_ok()
    };
    let early = by_place(all.iter().enumerate().filter(can_start).map(|(_, access)| access));
    let (mut loads, mut bytes) = (Vec::new(), 0);
    for (at, same) in early.iter().enumerate() {
        // A macro such as `MAX` loads the element again under a condition.
        let repeats_it =
            |it: &&Access| it.place == same[0].place && it.is_conditional && !it.stores && !nest.follows_store(it);
        let again = all.iter().filter(repeats_it).filter(|it| same.iter().all(|own| own.expr != it.expr));
        let with_those = occurrences(nest, &same.iter().copied().chain(again).collect::<Vec<_>>());
        let Some(load) = with_those.or_else(|| occurrences(nest, same)) else { continue };
        // What a neighbouring iteration loads too, as in `a[i - 1] + a[i]`, comes from memory only once.
        let is_near = |other: &Vec<&Access>| {
            other[0].place.distance_to(&same[0].place, Atom::Counter(axis.stmt), NEIGHBOURS).is_some()
        };
        if early.len() > MOST_LOADS || !early[..at].iter().any(is_near) {
            bytes += fetched_bytes(nest, same[0], axis);
        }
        loads.push(load);
    }
    let turns = turns_of_few_threads(nest, plan, bytes);
    let size = match bytes {
        0 => return Err("no load can start early".into()),
        1..=2 => 8,
        3..=FEW_BYTES => turns.max(4),
        _ if turns > 1 => turns,
        _ => return Err("each iteration loads enough".into()),
    };
    Ok(Batching { size, loads, definitions: portable.definitions })
}

/// What a load takes from memory in each iteration. That includes the gap to its neighbour's, up to a sector.
fn fetched_bytes(nest: &Nest, load: &Access, axis: &CanonicalLoop) -> u64 {
    let program = nest.program;
    let size = |expr| program.size_of(program.ty(expr)).unwrap_or(0);
    let apart = match *program.bare(load.expr) {
        ExprKind::Member { base, arrow: false, .. } => size(base),
        _ => nest
            .flat_step(load, axis.stmt)
            .map_or(0, |step| step.unsigned_abs().min(SECTOR_BYTES.into()) as u64 * size(load.expr)),
    };
    apart.min(SECTOR_BYTES).max(size(load.expr))
}

/// What keeps a load from moving to the start of its iteration.
fn obstacle(nest: &Nest, position: usize) -> Option<Refusal> {
    let (program, all) = (nest.program, &nest.summary.accesses);
    let (access, items) = (&all[position], program.statements(nest.body));
    // An update is split into its load and its store only where it is a whole statement.
    let is_split = || {
        items.iter().any(|&item| updates::compound(program, item).is_some_and(|(_, target, _)| target == access.expr))
    };
    let reason = match () {
        _ if access.is_conditional || !jumps::crossing(program, nest.body).is_empty() => "it is under a condition",
        _ if all[..position].iter().any(|earlier| earlier.stores) => "it follows a store",
        _ if access.stores && !is_split() => "it is part of a store",
        _ => return None,
    };
    Some(reason.into())
}
