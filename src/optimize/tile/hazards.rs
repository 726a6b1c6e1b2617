//! Whether a tile may load early, store late and compute past its edges, and what it may move in runs.

use super::cell::Cell;
use crate::analysis::accesses::{Access, Part};
use crate::analysis::jumps;
use crate::ir::plan::Plan;
use crate::ir::{Element, Stream, Tiling};
use crate::offload::calls::called;
use crate::optimize::pass::{Pass, Refusal};
use crate::optimize::portable::{by_place, is_total, occurrences};
use crate::optimize::{axes, footprints, independence, restrict};
use crate::sema::model::SymbolId;
use crate::syntax::ast::{ExprKind, StmtId};
use crate::syntax::walk;
use indexmap::IndexSet;

impl Cell<'_> {
    /// A tile loads each operand and stores each element, whatever the conditions around them. So the launch checks that
    /// those under a condition exist. Returns whether there are any.
    pub fn speculate(&self, plan: &mut Plan, tiling: &mut Tiling, in_sum: &[Vec<&Access>]) -> Result<bool, Refusal> {
        let (nest, program) = (self.nest, self.program);
        let is_guarded = plan.grid.iter().any(|grid| grid.is_guarded);
        let has_jumps = tiling.inside.iter().any(|&stmt| !jumps::crossing(program, stmt).is_empty());
        let is_made =
            |it: &Access| !is_guarded && (!it.is_conditional || !has_jumps && nest.is_made_by(&tiling.inside, it));
        let is_stored = |same: &[&Access]| same.iter().any(|it| it.stores);
        let unsure: Vec<_> =
            in_sum.iter().filter(|same| !same.iter().any(|it| is_made(it) && it.stores == is_stored(same))).collect();
        let Some(first) = unsure.first() else { return Ok(false) };
        let unfit = || format!("`{}` is under a condition", program.spell(first[0].expr));
        let checks = footprints::presence(nest, unsure.iter().map(|same| same[0].place.root).collect::<IndexSet<_>>());
        Pass::Tile.require(checks.is_none().then(unfit))?;
        restrict::require(nest, plan)?;
        plan.checks.extend(checks.into_iter().flatten());
        // A cell stores its element even if the program would not, so no other may touch that.
        for same in unsure.into_iter().filter(|same| is_stored(same)) {
            let all = nest.summary.accesses.iter().filter(|it| it.place.root == same[0].place.root);
            nest.assume(plan, independence::of_axes(nest, &nest.axes, all, Pass::Tile).map_err(|_| unfit())?);
            tiling.elements.iter_mut().for_each(|element| element.is_read |= element.places.contains(&same[0].expr));
        }
        Ok(true)
    }

    /// What would show that cells take turns, or that cells past the edge compute too.
    pub fn obstacle(&self, tiling: &Tiling, in_sum: &[Vec<&Access>]) -> Option<Refusal> {
        let (nest, program) = (self.nest, self.program);
        let is_in_access =
            |expr| in_sum.iter().flatten().any(|access| program.at(access.expr).contains(program.at(expr)));
        let is_risky = |expr| match *program.kind(expr) {
            _ if is_in_access(expr) => false,
            ExprKind::Call { callee, .. } => called(program, expr).is_none() && !is_total(program, callee),
            ExprKind::Index { .. } => tiling.contracted.iter().all(|(_, places)| !places.contains(&expr)),
            _ => program.may_trap(expr) || program.dereferences(expr),
        };
        let is_shared = |&variable: &SymbolId| match nest.reduction(variable) {
            Some(_) => tiling.inside.iter().any(|&stmt| program.mentions(walk::Node::Stmt(stmt), variable)),
            None => !nest.is_local(variable) || nest.uses.get(&variable).is_some_and(|used| used.escapes),
        };
        // A `continue` in the sum ends one cell's term.
        let mut statements = tiling.phases().into_iter().flatten().filter(|stmt| !tiling.inside.contains(stmt));
        if let Some(variable) = nest.changed(nest.body).into_iter().find(is_shared) {
            Some(format!("the cells share `{}`", program.name(variable)))
        } else if statements.any(|&stmt| !jumps::crossing(program, stmt).is_empty()) {
            Some("the body holds a jump".into())
        } else if tiling.inside.iter().any(|&stmt| program.any_expr(walk::Node::Stmt(stmt), is_risky)) {
            Some("the inner loop divides integers, indexes a table or calls a function, which cells past the edge must not".into())
        } else {
            None
        }
    }

    /// For each of a cell's three phases, the accesses that walk along the columns and pass no other when they move.
    pub fn streams(&self, plan: &Plan, tiling: &Tiling) -> [Vec<Stream>; 3] {
        let (nest, column) = (self.nest, &self.axes[tiling.axes[1]]);
        let is_dense = |access: &Access| {
            matches!(access.place.path.last(), Some(Part::Index(index)) if !index.wraps)
                && access.place.step(column.stmt) == Some(1)
                && nest.summary.walks(&access.place, column.stmt)
                && self.counters_of(access).is_ok()
                && nest
                    .accesses_in_expr(access.expr)
                    .all(|it| it.expr == access.expr || !nest.summary.written().contains(&it.place.root))
        };
        let kept = |is_written: bool| {
            let elements = tiling.elements.iter().filter(move |it| is_written || it.is_read);
            let dense = elements.filter(|it| nest.accesses_in_expr(it.places[0]).last().is_some_and(is_dense));
            dense.map(move |it| Stream {
                element: Element { places: it.places[..1].to_vec(), is_read: !is_written, ..*it },
                is_written,
            })
        };
        let own = |stmts: &[StmtId]| -> Vec<Stream> {
            let all = stmts.iter().flat_map(|&stmt| nest.accesses_in(stmt));
            let all: Vec<&Access> =
                all.filter(|it| tiling.elements.iter().all(|element| !element.places.contains(&it.expr))).collect();
            let stream = |same: Vec<&Access>| {
                let is_written = same.iter().any(|it| it.stores);
                let passes = |other: &Access| {
                    let crosses = |it: &&Access| {
                        other.stores && nest.may_precede(other, it) || it.stores && nest.may_precede(it, other)
                    };
                    same.iter().any(crosses) && (!plan.is_separated || other.place.root == same[0].place.root)
                };
                let is_sure = same.iter().any(|it| !it.is_conditional && it.stores == is_written);
                let is_free = all.iter().all(|other| other.place == same[0].place || !passes(other));
                let (base, places) = occurrences(nest, &same).filter(|_| is_sure && is_free && is_dense(same[0]))?;
                Some(Stream {
                    element: Element { base, places, is_read: same[0].loads || same[0].is_conditional },
                    is_written,
                })
            };
            by_place(all.iter().copied()).into_iter().filter_map(stream).collect()
        };
        match nest.settings.is_cuda_like
            && tiling.triangle.is_none()
            && !tiling.is_sloped()
            && !tiling.stores_first
            && column.counts_up(self.program)
        {
            true => {
                [kept(false).collect(), own(&tiling.before), own(&tiling.after).into_iter().chain(kept(true)).collect()]
            }
            false => Default::default(),
        }
    }

    /// An element stays in a register, so nothing else in its cell may be another name for it. What a whole row or
    /// column of cells reads cannot be, as long as the launch has checked that there are several of each.
    pub fn separate(&self, plan: &mut Plan, tiling: &mut Tiling, speculates: bool) -> Result<(), Refusal> {
        let (nest, summary) = (self.nest, &self.nest.summary);
        let is_exact = !speculates
            && !tiling.has_guard()
            && !tiling.is_sloped()
            && tiling.guards.is_empty()
            && axes::are_known(nest, self.axes);
        let is_common = |access: &Access| {
            is_exact
                && !access.stores
                && !access.is_conditional
                && tiling.axes.iter().any(|&axis| !summary.moves(&access.place, self.axes[axis].stmt))
        };
        let is_element = |access: &Access| tiling.elements.iter().any(|element| element.places.contains(&access.expr));
        let is_early = |store: &&Access| is_element(store) || !is_exact && self.holds(&tiling.before, store.expr);
        let is_after = |access: &Access| self.holds(&tiling.after, access.expr);
        let (mut needs_check, mut stores_first) = (false, false);
        for store in summary.stores().filter(is_early) {
            for other in summary.accesses.iter().filter(|other| other.place != store.place && !is_common(other)) {
                let is_same_array = other.place.root == store.place.root;
                let can_wait = is_element(store) && is_after(other);
                stores_first |= is_same_array && can_wait;
                Pass::Tile.require((is_same_array && !can_wait).then(|| {
                    format!("`{}` is not the cell's one element of its array", self.program.spell(store.expr))
                }))?;
                needs_check = true;
            }
        }
        tiling.stores_first = stores_first;
        if needs_check { restrict::find(nest).map(|separation| separation.assume(plan)) } else { Ok(()) }
    }
}
