//! The part of Lanes and Pack that keeps a row in registers. Where several lane loops have one range, each lane meets
//! the same elements in all of them, so it loads those before the first and stores them after the last.
//!
//! ```c
//! for (j ...) top = fmaxf(top, x[j]);          load x_row;  top = fmaxf(top, x_row[turn]);
//! for (j ...) sum += y[j] = expf(x[j] - top);  sum += y_row[turn] = expf(x_row[turn] - top);
//! for (j ...) y[j] /= sum;                     y_row[turn] /= sum;  store y_row;
//! ```

use crate::analysis::accesses::{Access, Atom, LoopId, Part, Root};
use crate::analysis::jumps;
use crate::ir;
use crate::ir::code::Value;
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::ir::{LaneLoop, Mapping, Row};
use crate::optimize::loops::WARP;
use crate::optimize::nest::Nest;
use crate::optimize::pass::{Pass, Refusal};
use crate::optimize::portable::occurrences;
use crate::optimize::{loops, restrict};
use crate::syntax::ast::BinaryOp;
use indexmap::IndexSet;

/// For each of a lane's rows, and for all of them together.
const MOST_ELEMENTS: i128 = 32;
const MOST_BYTES: i128 = 256;

/// A version of a plan with lanes, for rows that are short enough.
pub fn run<'a>(nest: &Nest, plan: &Plan<'a>, pass: Pass) -> Option<Plan<'a>> {
    let (program, mut version) = (nest.program, plan.clone());
    let mut grid = version.grid.take().filter(|_| !super::is_for_few(plan))?;
    // A jump might leave a row in registers, and a row that a branch declares would end with it.
    let is_flat = grid.body.iter().all(|node| node.children().is_empty());
    (is_flat && !jumps::end_an_iteration(program, plan.axes())).then_some(())?;
    let mut all = ir::lane_loops(&mut grid.body);
    let header = all.first().filter(|_| all.len() > 1)?.shared.nest[0].clone();
    let is_alike = |each: &&mut LaneLoop| {
        matches!(&each.shared.nest[..], [own] if own.counts_up(program) && nest.summary.range(own.stmt) == nest.summary.range(header.stmt))
            && each.apart.is_empty()
            && each.pivot.is_none()
            && jumps::crossing(program, each.shared.body).is_empty()
    };
    nest.summary
        .range(header.stmt)
        .filter(|_| all.iter().all(is_alike) && loops::has_known_bounds(nest.host, &header))?;
    let ids: Vec<LoopId> = all.iter().map(|each| each.shared.nest[0].stmt).collect();
    let fused = nest.summary.fused(&ids)?;
    let mut bytes = 0;
    for root in fused.accesses.iter().map(|access| access.place.root).collect::<IndexSet<Root>>() {
        let own: Vec<(&Access, &Access)> =
            nest.summary.accesses.iter().zip(&fused.accesses).filter(|it| it.0.place.root == root).collect();
        let place = &own[0].1.place;
        let is_row = fused.walks(place, header.stmt)
            && place.step(header.stmt) == Some(1)
            && matches!(place.path.last(), Some(Part::Index(_)))
            && place.atoms().all(
                |atom| !matches!(atom, Atom::Term(term) if !fused.terms[term].sources.is_disjoint(&fused.written())),
            )
            && place.subscripts().all(|index| !index.wraps);
        let is_alone = own.iter().all(|(_, it)| it.place == *place && nest.inner_loops(it).eq([header.stmt]));
        if is_row && pass.require((!is_alone).then(Refusal::new)).is_ok() {
            let accesses: Vec<&Access> = own.iter().map(|it| it.0).collect();
            let Some(rows) = rows(nest, &all, &accesses) else { continue };
            bytes += i128::from(program.size_of(program.ty(accesses[0].expr))?.max(4));
            all.iter_mut().zip(rows).for_each(|(each, row)| each.rows.extend(row));
        }
    }
    // Each lane adds all terms of an ordered sum, so those get fewer lanes.
    let lanes = if all.iter().flat_map(|each| &each.accumulators).any(|it| it.keeps_order) { WARP / 2 } else { WARP };
    let most =
        MOST_BYTES.checked_div(bytes).filter(|&most| most >= Row::TURNS)?.min(MOST_ELEMENTS) / Row::TURNS * Row::TURNS;
    restrict::require(nest, &mut version).ok()?;
    restrict::exchange(nest, &mut version);
    let (longest, count) = (lanes * most, loops::count(program, &header));
    let length = match loops::constant_count(program, &header) {
        Some(count) => Some(count).filter(|count| (WARP..=longest).contains(count))?,
        None => {
            version.checks.push(Check::Holds(count.binary(BinaryOp::LessEqual, Value::Int(longest))));
            longest
        }
    };
    let turns = (length + lanes - 1) / lanes;
    all.iter_mut().for_each(|each| (each.turns, each.row_turns) = (turns.min(Row::TURNS), Some(turns)));
    let names = loops::listed(
        all.iter().flat_map(|each| &each.rows).map(|row| program.name(row.element.0)).collect::<IndexSet<_>>(),
    );
    version.remarks.push(
        pass.made(format!("{lanes} lanes keep a row of {names} in registers, if it has at most {length} elements")),
    );
    grid.mapping = Mapping::Lanes(lanes);
    Some(Plan { grid: Some(grid), ..version })
}

/// What each loop does with one array's row. None unless several use it, and it is sure to exist where it moves.
fn rows(nest: &Nest, all: &[&mut LaneLoop], accesses: &[&Access]) -> Option<Vec<Option<Row>>> {
    let (program, array) = (nest.program, accesses[0].expr);
    let in_loop = |each: &&mut LaneLoop| -> Vec<&Access> {
        accesses.iter().copied().filter(|it| nest.tokens(each.whole).contains(program.at(it.expr))).collect()
    };
    let groups: Vec<Vec<&Access>> = all.iter().map(in_loop).collect();
    let (first, last_store) =
        (groups.iter().position(|it| !it.is_empty())?, groups.iter().rposition(|it| it.iter().any(|it| it.stores)));
    let is_sure = !accesses[0].is_conditional
        && (last_store.is_none() || accesses.iter().any(|it| it.stores && !it.is_conditional));
    (is_sure && groups.iter().filter(|it| !it.is_empty()).count() > 1).then_some(())?;
    let row = |(at, (same, each)): (usize, (&Vec<&Access>, &&mut LaneLoop))| {
        let Some(access) = same.first() else { return Some(None) };
        let element = occurrences(nest, same)
            .filter(|_| nest.is_named_outside(access.expr, each.whole, Some(each.shared.nest[0].counter)))?;
        Some(Some(Row { array, element, is_loaded: at == first && access.loads, is_stored: Some(at) == last_store }))
    };
    groups.iter().zip(all).enumerate().map(row).collect()
}
