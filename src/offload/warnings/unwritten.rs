//! W002: data that is mapped `from` or `alloc`, and read before it is written.

use super::Function;
use super::accesses::Access;
use super::catalogue::Lint;
use super::presence::Residence;
use crate::diagnostic::Diagnostic;
use crate::program::Program;

pub fn check(function: Function, residence: &Residence) -> Option<Diagnostic> {
    if residence.copies_in || !residence.is_undisturbed {
        return None;
    }
    let program = function.program;
    let all = function.accesses.within(residence.place.root, residence.tokens);
    let mut on_device = all.filter(|access| access.context.region.is_some() && access.place.overlaps(&residence.place));
    let first = on_device.next().filter(|first| first.act.reads())?;
    // The pointers in a struct get their values when they are attached.
    let is_pointer = first.lvalue.is_some_and(|lvalue| program.ty(lvalue).is_pointer());
    if is_pointer || on_device.any(|later| !later.act.reads() && may_come_first(program, later, first)) {
        return None;
    }
    let (name, given) = (residence.place.name(program), residence.map.map_type.spelling());
    let wanted = if given == "from" { "tofrom" } else { "to" };
    let title = format!("`{name}` is read on the device before anything is written there");
    let warning = Lint::ReadBeforeWrite
        .at(first.at, title)
        .label(function.clause_of(residence), format!("`{given}` copies nothing in"));
    Some(warning.help(format!("map it `{wanted}`")))
}

/// Whether a write that is later in the text may run while the read is skipped: on an earlier
/// turn of a loop, or on another thread.
fn may_come_first(program: Program, write: &Access, read: &Access) -> bool {
    let (theirs, ours) = (&write.context, &read.context);
    let shares_outer_loop = !theirs.loops.is_empty() && theirs.loops.first() == ours.loops.first();
    let is_in_other_branch = !ours.conditions.is_empty() && read.assignment != write.assignment;
    let is_guarded = ours.conditions.last().is_some_and(|&last| program.at(last).start > write.at.start);
    is_in_other_branch || is_guarded || shares_outer_loop && !theirs.loops.starts_with(&ours.loops)
}
