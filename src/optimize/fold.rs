//! Fold: all of a kernel's small reductions take one fold across the grid, with no lock and no atomic for each thread.
//!
//! ```c
//! o2c_reduce_all(partials, o2c_into(sum_result, sum, o2c_sum()), o2c_into(least_result, least, o2c_min()));
//! ```
//!
//! OpenMP leaves the order of the combinations open, so only the size of the values limits this.

use super::Settings;
use super::loops::listed;
use super::pass::Pass;
use crate::ir::plan::Plan;
use crate::lower::element_updates::has_open_subscript;
use crate::lower::launch::constructs_in;
use crate::lower::reductions::{SHORT_ARRAY, reduced_type};
use crate::offload::Analysis;
use crate::offload::construct::Combiner;
use crate::sema::types::{Length, TypeKind};
use indexmap::IndexMap;

/// For all values together. Each warp passes its own through shared memory.
const MOST_BYTES: u64 = 256;
const MOST_ALIGNMENT: u64 = 16;

pub fn run(analysis: &Analysis, plan: &mut Plan, settings: Settings) {
    let program = analysis.program;
    plan.folded.clear();
    plan.remarks.retain(|remark| remark.pass != Pass::Fold.name());
    let across_teams = plan.spine.iter().map(|construct| (construct, plan.teams().is_some()));
    let in_a_team = constructs_in(analysis, plan.body).into_iter().map(|construct| (construct, false));
    let mut items = IndexMap::new();
    for (construct, is_across_teams) in across_teams.chain(in_a_team).filter(|_| settings.is_cuda_like) {
        for (symbol, reduction) in construct.privates.iter().filter_map(|it| Some((it.symbol, it.reduction.as_ref()?)))
        {
            let ty = reduced_type(program, symbol, reduction);
            // Each thread keeps such an array in registers.
            let is_short = || match &ty.kind {
                &TypeKind::Array(ref element, Length::Fixed(length, _))
                    if element.is_integer() || element.is_float() =>
                {
                    let is_closed = || construct.statement.is_some_and(|it| !has_open_subscript(program, it, symbol));
                    length <= SHORT_ARRAY || length <= 2 * SHORT_ARRAY && is_closed()
                }
                _ => false,
            };
            match reduction.combiner {
                Combiner::Declared(..) if !ty.is_array() => items.insert(symbol, (ty, true)),
                Combiner::Builtin(_) if is_across_teams && is_short() => items.insert(symbol, (ty, true)),
                Combiner::Builtin(_) if is_across_teams && !ty.is_array() => items.insert(symbol, (ty, false)),
                _ => None,
            };
        }
    }
    // A single number has its fold already.
    if items.len() < 2 && items.values().all(|&(_, gains)| !gains) {
        return;
    }
    let mut room = MOST_BYTES;
    for (symbol, (ty, _)) in items {
        match program.model.layout(&ty).filter(|it| (1..=room).contains(&it.size) && it.align <= MOST_ALIGNMENT) {
            Some(layout) => {
                room = room.saturating_sub(layout.size.next_multiple_of(8));
                plan.folded.push(symbol);
            }
            None => plan.remarks.push(Pass::Fold.refused(format!("`{}` is too large", program.name(symbol)))),
        }
    }
    let names = listed(plan.folded.iter().map(|&symbol| program.name(symbol)));
    let verb = if plan.folded.len() == 1 { "takes" } else { "take" };
    plan.remarks.extend((!names.is_empty()).then(|| Pass::Fold.made(format!("{names} {verb} one fold, with no lock"))));
}
