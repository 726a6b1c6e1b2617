//! How long a row may be to stay in shared memory, which depends on how often it is read.

use crate::analysis::accesses::{Access, LoopId};
use crate::ir::code::Value;
use crate::optimize::nest::Nest;
use indexmap::IndexMap;

/// A longer loop suits Lanes.
const LONGEST_LOOP: i128 = 31;
/// For a record of constant size, such as a small matrix.
pub const MOST_BYTES: i128 = 256;
/// Each thread has shared memory for so many elements of a row of variable length.
const VARIABLE_ROOM: i128 = 16;
/// A row that a loop reads so often, as a point is for each of some centres, may be as large as any record.
pub const LEAST_REREADS: i128 = 3;
/// The device compiler keeps a shorter row of constant length in registers.
const LEAST_REREAD_ROW: i128 = 16;

/// What the rows of a nest may be like.
pub struct Limits {
    /// Of an inner loop, and of a row of variable length.
    pub longest: i128,
    /// For a row of variable length.
    pub room: i128,
    /// Of such a row. Where the room is for long rows, it limits the threads too much for a short one to repay.
    pub shortest: i128,
    /// The loops that go over the same rows in each iteration, with how often they do.
    pub rereads: IndexMap<LoopId, Value>,
}

impl Limits {
    pub fn plain() -> Self {
        Self { longest: LONGEST_LOOP, room: VARIABLE_ROOM, shortest: 2, rereads: IndexMap::new() }
    }

    /// None unless some loop rereads rows.
    pub fn for_rereads(nest: &Nest, axis: LoopId) -> Option<Self> {
        let (summary, mut rereads, mut size) = (&nest.summary, IndexMap::new(), 4);
        let reaches = |id, least| summary.length(id).is_some_and(|it| it.constant().is_none_or(|count| count >= least));
        for &id in summary.loops.keys().filter(|&&id| !nest.axes.contains(&id) && reaches(id, LEAST_REREADS)) {
            let own: Vec<&Access> = row_accesses(nest, axis, id).collect();
            let is_reread = |it: &&Access| {
                let is_long = it.loops.last().is_some_and(|&last| last != id && reaches(last, LEAST_REREAD_ROW));
                is_long && !it.stores && !summary.moves(&it.place, id)
            };
            if let Some(count) = summary.length(id).and_then(|it| nest.host_value(&it))
                && !own.is_empty()
                && own.iter().all(is_reread)
            {
                size = own.iter().filter_map(|it| nest.program.size_of(nest.program.ty(it.expr))).fold(size, u64::max);
                rereads.insert(id, count);
            }
        }
        // Rereading is much work, so all threads are to have a row.
        let longest = (MOST_BYTES / i128::from(size)).max(LONGEST_LOOP);
        (!rereads.is_empty()).then_some(Self { longest, room: longest | 1, shortest: longest / 8, rereads })
    }
}

/// The accesses in an inner loop at which neighbouring threads are far apart.
pub fn row_accesses<'n>(nest: &'n Nest, axis: LoopId, id: LoopId) -> impl Iterator<Item = &'n Access> {
    let summary = &nest.summary;
    let is_apart = move |it: &&Access| summary.moves(&it.place, axis) && !summary.walks(&it.place, axis);
    summary.accesses.iter().filter(move |it| it.loops.contains(&id)).filter(is_apart)
}
