//! The part of Lanes and Pack that gives each lane runs of neighbouring iterations, whose elements move 16 bytes at a time.
//!
//! ```c
//! for (j = lane; j < n; j += 32)          for (run = lane; run < n / 4; run += 32)
//!   sum += a[i * n + j];                    { load 4 of a at once; for (each of 4 turns) sum += a_run[turn]; }
//! ```

use crate::analysis::accesses::{Access, Atom};
use crate::ir::code::Value;
use crate::ir::plan::Plan;
use crate::ir::{self, LaneLoop, Mapping, Runs};
use crate::optimize::loops::{self, WARP};
use crate::optimize::nest::Nest;
use crate::optimize::pass::{Pass, Refusal};
use crate::optimize::portable::Portable;
use crate::optimize::runs::{self, Line};

/// A lane loads so many runs before it uses any: of one array, or in a whole warp, of all together.
const RUNS_AT_ONCE: i128 = 4;
/// The device compiler gets a copy of the body for each of a lane's iterations at once. So many tokens may those have.
const MOST_TOKENS: usize = 1000;

pub fn run(nest: &Nest, plan: &mut Plan) {
    let Some(grid @ &ir::Grid { mapping: Mapping::Lanes(lanes), .. }) = plan.grid.as_ref() else { return };
    let mut grid = grid.clone();
    let mut all = ir::lane_loops(&mut grid.body);
    for each in &mut all {
        // A warp that loads doubles has as many bytes on their way as memory can use.
        let found = find(nest, plan, each, lanes).filter(|(runs, _)| runs.length > 2 || lanes < WARP);
        each.runs = found.map(|(runs, _)| runs);
    }
    if all.iter().any(|each| each.runs.is_some()) {
        plan.remarks.push(Pass::Stream.made("each lane moves 16 bytes at a time, where a row is aligned"));
        plan.grid = Some(grid);
    }
}

/// For a loop whose rows all load one vector, and could move in runs with so many lanes: what the host has to find for
/// all rows to be aligned if the first is. None for any other loop.
pub fn rows_share_a_vector(nest: &Nest, plan: &Plan, inner: &LaneLoop, lanes: i128) -> Option<Vec<Value>> {
    let ((Runs { length, .. }, groups), mut conditions) = (find(nest, plan, inner, lanes)?, Vec::new());
    let (common, own): (Vec<&Access>, Vec<_>) =
        groups.iter().map(|same| same[0]).partition(|it| !nest.moves_with_an_axis(it));
    (!common.is_empty() && !own.is_empty()).then_some(())?;
    let mut pitches = indexmap::IndexSet::new();
    for access in own {
        let index = nest.flat_index(access)?;
        index.atoms().all(|atom| !matches!(atom, Atom::Term(_)) || nest.is_known_to_host(atom)).then_some(())?;
        pitches.extend(nest.axes.iter().map(|&axis| index.stride(Atom::Counter(axis))).collect::<Option<Vec<_>>>()?);
    }
    for pitch in pitches.iter().filter(|pitch| pitch.terms().any(|(_, factor)| factor % length != 0)) {
        let pitch = nest.host_value(pitch).filter(|_| pitch.constant().is_none())?;
        conditions.push((pitch % Value::Int(length)).equals(Value::Int(0)));
    }
    Some(conditions)
}

/// None if the loop has a pattern of its own for its lanes, or is too short to give half of them a run.
fn find<'n>(nest: &'n Nest, plan: &Plan, inner: &LaneLoop, lanes: i128) -> Option<(Runs, Vec<Vec<&'n Access>>)> {
    let (program, [header]) = (nest.program, &inner.shared.nest[..]) else { return None };
    let is_plain = inner.is_plain()
        && inner.row_turns.is_none()
        && !inner.is_sparse
        && inner.accumulators.iter().all(|it| !it.keeps_order)
        && nest.opacity(inner.whole).is_none()
        && !program.repeats(header.body);
    is_plain.then_some(())?;
    let (stmts, portable) = (program.statements(header.body), Portable::of_inner_loop(nest, inner.whole, header));
    let accesses: Vec<&Access> = nest.accesses_in(header.body).collect();
    // Loads move to the start of a run and stores to its end, so each would pass all that follows a store.
    let is_passed = !plan.is_separated && accesses.iter().rev().skip(1).any(|it| it.stores);
    Pass::Stream.require(is_passed.then(Refusal::new)).ok()?;
    let line = Line { loops: &inner.shared.nest, stmts: &stmts, accesses, portable };
    let (mut runs, groups) = runs::find(nest, plan, &line)?;
    let halves =
        loops::constant_count(program, header).map_or(2 * RUNS_AT_ONCE, |count| 2 * count / (lanes * runs.length));
    let copies = (MOST_TOKENS / nest.tokens(header.body).ids().count()) as i128 / runs.length;
    let room = if lanes < WARP { 2 * RUNS_AT_ONCE } else { RUNS_AT_ONCE };
    runs.depth = (room / groups.len() as i128).clamp(1, RUNS_AT_ONCE).min((halves + 1) / 2).min(copies);
    (runs.depth > 0).then_some((runs, groups))
}
