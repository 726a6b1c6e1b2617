//! The sizes of tiles that registers and shared memory allow, and when a launch takes each.

use super::cell::WIDE_LOAD;
use super::shape;
use crate::ir::build::product_of_counts;
use crate::ir::code::Value;
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::ir::{Mapping, Operand, Tiling};
use crate::lower::launch::tile_counts;
use crate::offload::construct::CanonicalLoop;
use crate::optimize::loops;
use crate::optimize::nest::Nest;
use crate::optimize::pass::Refusal;
use crate::program::Program;
use crate::sema::types::Type;
use crate::syntax::ast::BinaryOp;

/// With fewer terms, loading the tiles costs more than it saves.
const LEAST_TERMS: i128 = 8;
/// A tile that is mostly empty still beats the plain loop, if the product has so many rows and columns, cells and terms.
const THIN_SIDE: i128 = 10;
const THIN_CELLS: i128 = 24 * 24;
const THIN_TERMS: i128 = 24;
/// What a thread's registers hold of the next terms.
const FETCHED_BYTES: i128 = 64;
/// Cards that run CUDA or HIP have 48 KiB.
const CARD_SHARED_BYTES: i128 = 36 << 10;

fn register_bytes(program: Program, ty: &Type) -> i128 {
    program.size_of(ty).unwrap_or(1).max(4).into()
}

/// The bytes that a cell keeps in registers, and those of one term's operands.
fn footprint(program: Program, tiling: &Tiling) -> (i128, i128) {
    let carried = tiling.carried.iter().map(|&(symbol, _)| register_bytes(program, &program.symbol(symbol).ty));
    let elements = tiling.in_cells().map(|(_, places)| register_bytes(program, program.ty(places[0])));
    (carried.chain(elements).sum(), tiling.operands.iter().map(|each| register_bytes(program, &each.ty(program))).sum())
}

/// The threads across a block and the cells across a thread: the most that the registers hold, and then fewer. Batches
/// tend to be of small matrices. OpenCL gets one small kernel: it is compiled as the program runs, which takes PoCL a
/// minute for the large one.
pub fn cell_sides(nest: &Nest, plan: &Plan, tiling: &Tiling) -> Vec<(i128, i128)> {
    let (program, is_batched) = (nest.program, plan.axes().len() > 2);
    let are_numbers = tiling.operands.iter().map(|it| it.ty(program)).all(|ty| ty.is_integer() || ty.is_float());
    let (state, operands) = footprint(program, tiling);
    let small_team = (8, if state <= 8 && operands <= 16 { 4 } else { 2 });
    let mut all = match (state, operands) {
        _ if !nest.settings.is_cuda_like => return vec![(16, 4)],
        (..=4, ..=8) if !is_batched => vec![(16, 8), (16, 4), (16, 2)],
        (8, 16) if !is_batched && tiling.triangle.is_none() && tiling.operands.len() == 2 && are_numbers => {
            vec![(16, 8), (16, 4), (16, 2)]
        }
        (..=8, ..=16) if is_batched => vec![(16, 4), small_team],
        _ => vec![(16, 4), (16, 2)],
    };
    // Where a clause may allow fewer threads than usual, the second size is for that case.
    let mut bounds = [plan.block_limit, plan.block_size].into_iter().flatten();
    if bounds.any(|bound| program.folded(bound) < Some(Mapping::THREADS)) {
        all = vec![all[0], small_team];
    }
    all
}

/// With as many terms at a time as shared memory holds twice.
pub fn with_sizes(nest: &Nest, mut tiling: Tiling, (across, cells): (i128, i128)) -> Result<Tiling, Refusal> {
    let (state, operands) = footprint(nest.program, &tiling);
    let size = |operand: &Operand| register_bytes(nest.program, &operand.ty(nest.program));
    let widest = tiling.operands.iter().map(size).max().unwrap_or(4).max(if cells == 8 { state } else { 0 });
    (tiling.across, tiling.cells, tiling.run) = (across, cells, cells.min((WIDE_LOAD / widest).max(1)));
    // A thread with 64 sums of 4 bytes has no registers for more terms.
    let has_room = nest.settings.is_cuda_like && (cells < 8 || tiling.is_heavy());
    let room = if has_room { CARD_SHARED_BYTES } else { Mapping::SHARED_BYTES };
    let fits = |&terms: &i128| {
        2 * terms * tiling.width() * operands <= room
            && terms * tiling.side() * operands <= FETCHED_BYTES * tiling.threads()
            && state <= 16
            && terms * tiling.side() >= tiling.threads()
    };
    tiling.terms = [16, 8, 4].into_iter().find(fits).ok_or("the operands and sums are too many to hold")?;
    let (turns, has_guard, is_sloped) = (tiling.turns(), tiling.has_guard(), tiling.is_sloped());
    let is_one_loop = tiling.outer_sums.is_empty() && tiling.guards.is_empty();
    for operand in &mut tiling.operands {
        // Some rows of a triangle may have no cell, and so no element.
        let is_whole = (tiling.triangle.is_none() || !has_guard && operand.axis == 1 || operand.runs_along_sum)
            && is_one_loop
            && !tiling.slopes.contains(&Some(operand.axis))
            && (!is_sloped || tiling.triangle.is_none());
        if !(is_whole && nest.settings.is_cuda_like && turns % operand.width == 0 && tiling.terms % operand.width == 0)
        {
            operand.width = 1;
        }
    }
    Ok(tiling)
}

/// That the tiles are full enough, and enough to occupy the device. Smaller tiles serve better otherwise, or none.
pub fn size_checks(nest: &Nest, plan: &Plan, tiling: &Tiling, has_smaller: bool) -> Result<Vec<Check>, Refusal> {
    let (program, side) = (nest.program, tiling.side());
    let least = if nest.settings.is_cuda_like { side * 3 / 4 } else { side / 2 };
    let [rows, columns] = tiling.axes.map(|position| (&plan.axes()[position], plan.extents[position].clone()));
    let terms = shape::terms(nest, plan.axes(), tiling).ok_or_else(|| shape::unknown_bounds(nest, &tiling.sum))?;
    // A square or a triangle is small in every way, and a convolution of few channels has its windows.
    let may_be_thin = nest.settings.is_cuda_like
        && !has_smaller
        && !loops::are_alike(program, rows.0, columns.0)
        && tiling.triangle.is_none()
        && tiling.outer_sums.is_empty();
    let known = |(each, count): (&CanonicalLoop, &Value)| {
        loops::constant_count(program, each).map_or(count.clone(), Value::Int)
    };
    let lengths = [(rows.0, &rows.1), (columns.0, &columns.1), (&tiling.sum, &terms)].map(known);
    let either = may_be_thin.then(|| full_or_thin(nest, tiling, lengths, least)).flatten();
    let sides =
        [rows, columns].map(|(each, count)| (each, Some(count), least)).into_iter().filter(|_| either.is_none());
    let (mut checks, mut checked) = (either.clone().unwrap_or_default(), Vec::<&CanonicalLoop>::new());
    let rounds = tiling.rounds.iter().map(|it| (&it.header, nest.host.estimate(&it.header), 1));
    // The kernel numbers the terms of several loops in 32 bits.
    let limits = [(BinaryOp::GreaterEqual, LEAST_TERMS), (BinaryOp::Less, 1 << 31)];
    let sum = match tiling.outer_sums.is_empty() {
        true => Some((&tiling.sum, Some(terms), LEAST_TERMS)),
        false => {
            checks.extend(limits.map(|(op, limit)| Check::Holds(terms.clone().binary(op, Value::Int(limit)))));
            None
        }
    };
    let earlier = tiling.earlier_sums.iter().map(|(each, _)| (each, nest.host.estimate(each), LEAST_TERMS));
    for (each, count, least) in sides.chain(earlier).chain(sum).chain(rounds) {
        let known = if let Some(Value::Int(count)) = count { Some(count) } else { None };
        match (loops::constant_count(program, each).or(known), count) {
            (Some(count), _) if count < least => {
                return Err(format!("the loop over `{}` is too short", program.name(each.counter)));
            }
            (None, Some(count)) if !checked.iter().any(|other| loops::are_alike(program, each, other)) => {
                checks.push(Check::Holds(count.binary(BinaryOp::GreaterEqual, Value::Int(least))))
            }
            _ => {}
        }
        checked.push(each);
    }
    let work = match has_smaller {
        // Of the larger tiles, a part counts as a part.
        true => product_of_counts(plan.extents.clone()).map(|cells| cells / Value::Int(side * side)),
        // A multiprocessor with one of the smaller tiles does the work of several that have none.
        false => product_of_counts(tile_counts(tiling, &Value::Int(side), plan.extents.iter().cloned()))
            .map(|it| Value::Int(4) * it),
    };
    checks.extend(work.filter(|_| nest.settings.is_cuda_like).map(Check::Occupies));
    Ok(checks)
}

/// The checks that rows and columns each reach `full`, or else suffice for a thin product. None if it cannot be thin.
fn full_or_thin(nest: &Nest, tiling: &Tiling, [rows, columns, terms]: [Value; 3], full: i128) -> Option<Vec<Check>> {
    // Idle cells cost twice as much in numbers of 8 bytes.
    let least = if footprint(nest.program, tiling).0 > 4 { THIN_SIDE * 3 / 2 } else { THIN_SIDE };
    let cells = match (&rows, &columns) {
        (&Value::Int(rows), &Value::Int(columns)) => Value::Int(rows.saturating_mul(columns)),
        (&Value::Int(known), _) | (_, &Value::Int(known)) if known >= THIN_CELLS / least => Value::Int(THIN_CELLS),
        _ => product_of_counts([rows.clone(), columns.clone()])?,
    };
    let thin = all_reach(&[(&rows, least), (&columns, least), (&terms, THIN_TERMS), (&cells, THIN_CELLS)])?;
    let either = match all_reach(&[(&rows, full), (&columns, full)]) {
        None => thin,
        Some(full) => Vec::from_iter(
            full.into_iter()
                .reduce(Value::and)
                .zip(thin.into_iter().reduce(Value::and))
                .map(|(full, thin)| full.binary(BinaryOp::Or, thin)),
        ),
    };
    Some(either.into_iter().map(Check::Holds).collect())
}

/// What is left to test of counts and their least values. None if a constant falls short.
fn all_reach(counts: &[(&Value, i128)]) -> Option<Vec<Value>> {
    let mut tests = Vec::new();
    for &(count, least) in counts {
        match *count {
            Value::Int(known) => (known >= least).then_some(())?,
            _ => tests.push(count.clone().binary(BinaryOp::GreaterEqual, Value::Int(least))),
        }
    }
    Some(tests)
}
