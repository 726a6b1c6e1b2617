//! The limits that follow from a kernel's accesses. They coalesce if neighbouring threads touch the same element, or
//! neighbouring ones.

use super::{Limit, Subject};
use crate::analysis::accesses::{Access, Atom, LoopId, Part, Summary};
use crate::ir::launch::Work;
use crate::ir::{self, Mapping, Window};
use crate::offload::construct::{Kind, Loop, Schedule};
use crate::optimize::{Pass, whole_region};
use crate::syntax::walk::Node;
use rustc_hash::FxHashMap;

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coalescing {
    Coalesced,
    /// No loop that threads share is in sight, or the subscripts cannot be followed.
    Unknown,
    /// A subscript is loaded from memory.
    Indirect,
    /// Each thread takes a member of a struct, or one of a few neighbouring elements.
    Partial,
    Strided,
}

/// Threads that are this many elements apart still share sectors of memory.
const SHORT_STRIDE: i128 = 4;

pub struct Accesses {
    summary: Summary,
    /// The loops whose iterations go to neighbouring threads. With true, each thread gets a run of them.
    across_threads: FxHashMap<LoopId, bool>,
}

impl Accesses {
    pub fn of(subject: &Subject) -> Self {
        let (program, plan) = (subject.program, subject.plan);
        let privates: Vec<_> = plan.privates().filter(|each| !each.first).map(|each| each.symbol).collect();
        let summary = whole_region::accesses(program, plan.region, &privates);
        let entry = |shared: &Loop| {
            let schedule = shared.threads.or(shared.teams);
            let has_runs = schedule.is_some_and(|it| it == Schedule::Blocks || it.has_chunks(program));
            Some((shared.nest.last()?.stmt, has_runs))
        };
        let is_grid = !matches!(subject.launch.work, Work::Teams(..)) || plan.grid.is_some();
        let own = plan.shared_loop().filter(|shared| shared.threads.is_some() || is_grid);
        let mut across_threads: FxHashMap<_, _> = own.and_then(entry).into_iter().collect();
        if let Some(grid) = &plan.grid {
            // Deepen may have fused several loops into the last axis.
            let is_last = |counter| plan.axes().last().is_some_and(|last| last.counter == counter);
            let is_fused = |counter| grid.aliases.iter().any(|&(alias, axis)| alias == counter && is_last(axis));
            let fused = summary.loops.iter().filter(|&(_, &(counter, _))| is_last(counter) || is_fused(counter));
            across_threads.extend(fused.map(|(&id, _)| (id, false)));
            across_threads.extend(ir::descendants(&grid.body).into_iter().filter_map(|node| match node {
                ir::Node::Lanes(lanes) => entry(&lanes.shared),
                _ => None,
            }));
        } else if !is_grid || own.is_none() {
            program.ast.walk(Node::Stmt(plan.body), &mut |node| {
                let Node::Stmt(stmt) = node else { return false };
                let constructs = subject.analysis.constructs.get(&stmt).into_iter().flat_map(|it| &it.constructs);
                across_threads.extend(constructs.filter_map(|construct| match &construct.kind {
                    Kind::Loop(shared) if shared.threads.is_some() => entry(shared),
                    _ => None,
                }));
                true
            });
        }
        Self { summary, across_threads }
    }

    /// The verdict on the worst access among those that run most often, and what to do about it.
    pub fn judge(&self, subject: &Subject) -> (Coalescing, Option<Limit>) {
        let (program, mapping) = (subject.program, subject.plan.grid.as_ref().map(|grid| &grid.mapping));
        let is_staged = |access: &Access| match mapping {
            Some(Mapping::Tiles(tiling)) => tiling.operands.iter().any(|each| each.loads.contains(&access.expr)),
            Some(Mapping::Transposed(tiles)) => tiles.streams.iter().any(|it| it.element.places.contains(&access.expr)),
            Some(Mapping::Records(records)) => {
                let mut slots = records.arrays.iter().flat_map(|record| &record.slots);
                slots.any(|slot| program.at(access.expr).start == program.at(slot.0).start)
            }
            Some(Mapping::Windows(all)) => all.windows.iter().flat_map(Window::places).any(|it| it == access.expr),
            _ => {
                let mut members = subject.plan.grid.iter().flat_map(|grid| &grid.bundles).flat_map(|it| &it.members);
                members.any(|member| member.0 == access.expr)
            }
        };
        let verdicts = self.summary.accesses.iter().filter_map(|access| {
            let mut loops = access.loops.iter().filter(|id| self.across_threads.contains_key(id));
            let innermost = *loops.next_back()?;
            // Lanes that go down columns lie side by side along the grid's own loop.
            let is_beside = matches!(mapping, Some(Mapping::Lanes(_))) && loops.any(|&id| self.walks(access, id));
            let verdict =
                if is_beside || is_staged(access) { Coalescing::Coalesced } else { self.along(access, innermost) };
            Some((verdict, access, innermost))
        });
        let worst = verdicts.rev().max_by_key(|&(verdict, access, _)| (access.loops.len(), verdict));
        let Some((verdict, access, id)) = worst else { return (Coalescing::Unknown, None) };
        let text = program.spell(access.expr);
        let counter = self.summary.loops.get(&id).map_or("", |&(counter, _)| program.name(counter));
        let (title, change, passes): (_, _, &[Pass]) = match verdict {
            Coalescing::Unknown | Coalescing::Coalesced => return (verdict, None),
            _ if self.across_threads[&id] => (
                format!("`{text}` is not coalesced, since each thread takes a run of iterations"),
                "remove the schedule, or write `schedule(static, 1)`".into(),
                &[Pass::Relax],
            ),
            Coalescing::Indirect => (
                format!("`{text}` coalesces only as far as its indices lie close together"),
                "number the data so that neighbouring iterations use neighbouring elements".into(),
                &[],
            ),
            Coalescing::Partial => (
                format!("`{text}` uses only a part of the memory that a warp fetches"),
                "keep each member or component in an array of its own".into(),
                &[],
            ),
            Coalescing::Strided => (
                format!("`{text}` is not coalesced"),
                format!(
                    "neighbouring threads differ in `{counter}`: make that the last subscript, or put `#pragma omp loop` \
                     on an independent inner loop that walks memory"
                ),
                &[Pass::Deepen, Pass::Lanes],
            ),
        };
        (verdict, Some(Limit { at: program.at(access.expr), title, change, passes }))
    }

    fn walks(&self, access: &Access, id: LoopId) -> bool {
        self.summary.walks(&access.place, id)
    }

    fn along(&self, access: &Access, id: LoopId) -> Coalescing {
        let (summary, place) = (&self.summary, &access.place);
        let mut terms = place.atoms().filter(|&atom| summary.varies(atom, id)).filter_map(|atom| match atom {
            Atom::Term(term) => Some(&summary.terms[term]),
            _ => None,
        });
        match (terms.next(), place.step(id).map(i128::abs)) {
            _ if !summary.moves(place, id) => Coalescing::Coalesced,
            _ if self.across_threads[&id] => Coalescing::Strided,
            (Some(term), _) if term.sources.is_empty() => Coalescing::Unknown,
            (Some(_), _) => Coalescing::Indirect,
            (None, Some(1)) if !matches!(place.path.last(), Some(Part::Member(_))) => Coalescing::Coalesced,
            (None, Some(..=SHORT_STRIDE)) => Coalescing::Partial,
            (None, _) => Coalescing::Strided,
        }
    }

    /// A contraction that is not tiled: in one inner loop, a load is the same for a row and another for a column.
    pub fn repeated_loads(&self, subject: &Subject) -> Option<Limit> {
        let (summary, plan) = (&self.summary, subject.plan);
        let [.., row, column] = plan.axes() else { return None };
        plan.remarks.iter().find(|remark| remark.pass == Pass::Tile.name() && !remark.applied)?;
        (!matches!(plan.grid.as_ref()?.mapping, Mapping::Windows(_))).then_some(())?;
        let is_inner = |id: &&LoopId| plan.axes().iter().all(|axis| axis.stmt != **id);
        let operand = |along: LoopId, across: LoopId| {
            summary.accesses.iter().find_map(|load| {
                let sum = *load.loops.iter().rfind(is_inner)?;
                let moves = |id| summary.moves(&load.place, id);
                (moves(sum) && moves(along) && !moves(across)).then_some((load, sum))
            })
        };
        let ((load, sum), (_, other_sum)) = (operand(row.stmt, column.stmt)?, operand(column.stmt, row.stmt)?);
        (sum == other_sum).then(|| Limit {
            at: subject.program.at(load.expr),
            title: format!(
                "a whole row of threads loads `{}`, with no tile to share it",
                subject.program.spell(load.expr)
            ),
            change: "make the body one inner loop with fixed bounds, whose loads are under no condition".into(),
            passes: &[Pass::Tile],
        })
    }
}
