//! How long a row may be to stay in shared memory, which depends on how often it is read.

use crate::analysis::accesses::{Access, LoopId};
use crate::ir::code::Value;
use crate::optimize::nest::Nest;
use indexmap::IndexMap;

/// A longer row suits Lanes. Shared memory has to have room for the longest that a launch may find.
const LONGEST_ROW: i128 = 31;
const LONGEST_VARIABLE_ROW: i128 = 15;
/// A row that a loop reads again and again, as a point is for each of some centres, may have so many bytes.
const REREAD_BYTES: i128 = 256;
pub const LEAST_REREADS: i128 = 3;
/// The device compiler keeps a shorter row of constant length in registers.
const LEAST_REREAD_ROW: i128 = 16;

/// What the rows of a nest may be like.
pub struct Limits {
    pub longest: i128,
    pub longest_variable: i128,
    /// The loops that go over the same rows in each iteration, with how often they do.
    pub rereads: IndexMap<LoopId, Value>,
}

impl Limits {
    pub fn plain() -> Self {
        Self { longest: LONGEST_ROW, longest_variable: LONGEST_VARIABLE_ROW, rereads: IndexMap::new() }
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
        let most = REREAD_BYTES / i128::from(size);
        let (longest, longest_variable) = (most.max(LONGEST_ROW), most.max(LONGEST_VARIABLE_ROW));
        (!rereads.is_empty()).then_some(Self { longest, longest_variable, rereads })
    }
}

/// The accesses in an inner loop at which neighbouring threads are far apart.
pub fn row_accesses<'n>(nest: &'n Nest, axis: LoopId, id: LoopId) -> impl Iterator<Item = &'n Access> {
    let summary = &nest.summary;
    let is_apart = move |it: &&Access| summary.moves(&it.place, axis) && !summary.walks(&it.place, axis);
    summary.accesses.iter().filter(move |it| it.loops.contains(&id)).filter(is_apart)
}
