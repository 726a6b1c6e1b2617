//! Coalesce: where each iteration has a small record of an array to itself, a short row or a struct, the block moves
//! the records of its iterations through shared memory. Neighbouring threads then touch neighbouring words.
//!
//! ```c
//! for (q = 0; q < 9; q++) sum += f[i * 9 + q];       the block loads its rows of f into f_rows; barrier;
//! for (q = 0; q < 9; q++) f[i * 9 + q] /= sum;       ... sum += f_rows[thread][q]; ... f_rows[thread][q] /= sum;
//!                                                    barrier; the block stores f_rows;
//! ```

mod limits;
mod records;

use super::loops::WARP;
use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::portable::Portable;
use super::{axes, loops, privatize, restrict};
use crate::analysis::accesses::{Access, Polynomial, Root};
use crate::analysis::jumps;
use crate::ir::code::{Helper, Value};
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::ir::{self, Mapping, Records};
use crate::syntax::ast::BinaryOp;
use indexmap::{IndexMap, IndexSet};
use limits::{LEAST_REREADS, Limits, row_accesses};

pub fn run<'a>(nest: &Nest, plan: &mut Plan<'a>) -> Option<Plan<'a>> {
    let (program, axis) = (nest.program, plan.axes().last()?);
    let suits = nest.settings.is_cuda_like
        && axis.counts_up(program)
        && axes::are_steady(nest, plan.axes())
        && nest.opacity(nest.body).is_none()
        && !jumps::end_an_iteration(program, plan.axes());
    let stmts = ir::statements(&plan.plain_grid().filter(|_| suits)?.body)?;
    let portable = Portable::new(nest, nest.summary.loops.values().map(|&(counter, _)| (counter, counter)), &stmts);
    let mut arrays: IndexMap<Root, Vec<&Access>> = IndexMap::new();
    nest.summary.accesses.iter().for_each(|access| arrays.entry(access.place.root).or_default().push(access));
    let find = |limits: Limits| {
        let found = arrays.values().filter_map(|all| records::find(nest, &portable, &limits, axis.stmt, all));
        (found.collect::<Vec<_>>(), limits)
    };
    // A reread row that cannot be staged, as in an n-body step within one array, leaves its loop to other passes.
    let stages_all = |(found, limits): &(Vec<records::Found>, Limits)| {
        let mut reread = limits.rereads.keys().flat_map(|&id| row_accesses(nest, axis.stmt, id));
        reread.all(|access| found.iter().any(|it| it.record.slots.iter().any(|slot| slot.0 == access.expr)))
    };
    let (found, limits) =
        Limits::for_rereads(nest, axis.stmt).map(find).filter(stages_all).unwrap_or_else(|| find(Limits::plain()));
    let lengths: IndexSet<&Polynomial> = found.iter().filter_map(|it| it.variable_length.as_ref()).collect();
    // A long inner loop is most of the work, and other passes serve that.
    let is_short = |id| {
        limits.rereads.contains_key(&id)
            || nest.summary.range(id).is_some_and(|range| {
                range.high.minus(&range.low).and_then(|it| it.constant()).is_some_and(|span| span < limits.longest)
                    || lengths.iter().any(|length| records::is_within(range, length))
            })
    };
    let gains = !found.is_empty() && !lengths.iter().any(|length| axes::is_square(nest, length));
    // Window gains more where neighbouring iterations share what their inner loops load.
    let slides = |access: &Access, id| {
        access.place.step(id).is_some_and(|it| it != 0 && Some(it) == access.place.step(axis.stmt))
    };
    let is_plain = |access| nest.inner_loops(access).all(|id| is_short(id) && !slides(access, id));
    (gains && nest.summary.accesses.iter().all(is_plain)).then_some(())?;
    let mut version = plan.clone();
    version.checks.extend(found.iter().flat_map(|it| it.checks.clone()));
    for length in &lengths {
        let value = nest.host_value(length)?;
        let ends = [(BinaryOp::Greater, limits.shortest - 1), (BinaryOp::LessEqual, limits.longest)];
        version.checks.extend(ends.map(|(op, limit)| Check::Holds(value.clone().binary(op, Value::Int(limit)))));
    }
    // A loop that does not run reads no row, so the rows need not exist.
    let unknown = limits.rereads.values().filter(|count| !matches!(count, Value::Int(_))).cloned();
    version.checks.extend(unknown.map(|it| Check::Holds(it.binary(BinaryOp::GreaterEqual, Value::Int(LEAST_REREADS)))));
    let arrays = found.iter().map(|it| it.record.clone()).collect();
    let records = Records { block: 0, arrays, definitions: portable.definitions.clone() };
    match stage(nest, &mut version, records) {
        Ok(what) if lengths.is_empty() => version.remarks.push(Pass::Coalesce.made(what)),
        Ok(what) => {
            let remark = Pass::Coalesce.made(format!("{what}, if those have at most {} elements", limits.longest));
            version.remarks.push(remark.clone());
            plan.remarks.push(remark);
        }
        Err(reason) => {
            plan.remarks.push(Pass::Coalesce.refused(reason));
            return None;
        }
    }
    Some(version)
}

/// Whether a version of this pass leaves long rows to another.
pub fn is_for_short_rows(version: &Plan) -> bool {
    version.grid.iter().any(|grid| matches!(&grid.mapping, Mapping::Records(records) if records.has_variable_rows()))
}

/// Chooses the size of a block, and returns what the kernel does.
fn stage(nest: &Nest, plan: &mut Plan, mut records: Records) -> Result<String, Refusal> {
    let program = nest.program;
    let size =
        |it: &ir::Record| i128::from(program.size_of(&it.ty).unwrap_or(0)) * it.row.as_ref().map_or(1, |row| row.room);
    let bytes: i128 = records.arrays.iter().map(size).sum();
    let room = Mapping::SHARED_BYTES
        - privatize::shared_bytes(nest, plan).ok_or("a reduction may need all of shared memory")?;
    records.block = [Mapping::THREADS, Mapping::THREADS / 2, Mapping::THREADS / 4]
        .into_iter()
        .skip(usize::from(plan.axes().len() > 1))
        .find(|&block| block * bytes <= room && block <= loops::block_threads(program, plan))
        .ok_or("the records are too large for shared memory")?;
    restrict::require(nest, plan)?;
    loops::require_threads(program, plan, records.block)?;
    let (axis, outer) = plan.axes().split_last().ok_or("there is no loop")?;
    let mut counts = axes::extents(nest, plan.axes()).ok_or("the bounds are not known at the launch")?;
    let (count, block) = (counts.remove(outer.len()).wide(), Value::Int(records.block));
    if !outer.is_empty() && loops::constant_count(program, axis).is_some_and(|count| count < records.block * 3 / 4) {
        return Err(format!("the loop over `{}` is too short", program.name(axis.counter)));
    }
    let in_all = |boxes| counts.iter().rfold(boxes, |all, count| Helper::Times.of([count.clone(), all]));
    // A block keeps to one line of the grid, and so needs a line that nearly fills it.
    let full = if outer.is_empty() { count.clone() } else { count.clone() + Value::Int(records.block / 4) };
    let (full, all) = (in_all(full / block.clone()), in_all(count.divided_up(block)));
    // A variable length costs more instructions, which pay only once the threads' rows would overrun the cache.
    plan.checks.push(match records.has_variable_rows() {
        true => Check::Fills(full * Value::Int(records.block / WARP)),
        false => Check::Occupies(full),
    });
    plan.extents = vec![all];
    let names = loops::listed(records.arrays.iter().map(|it| program.name(it.base)));
    plan.set_mapping(Mapping::Records(records));
    Ok(format!("a team moves its rows or structs of {names} through shared memory"))
}
