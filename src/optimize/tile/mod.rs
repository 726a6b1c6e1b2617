//! Tile: recognizes a contraction, in which each cell of the grid runs over the same inner loop, and
//! each load there is the same for a whole row or a whole column of cells.
//!
//! ```c
//! for (i ...) for (j ...) {
//!   float sum = beta * c[i][j];                   // before
//!   for (k ...) sum += a[i][k] * b[j][k];         // operands: one of the rows, one of the columns
//!   c[i][j] = fmaxf(sum, 0);                      // after
//! }
//! ```
//!
//! The statements stay as they are, so each sum keeps its type and the order of its terms. The cells are independent
//! and several of them read each element of an operand, so no cell writes one, and it may be loaded early.

mod guard;
mod sizes;

use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::portable::{Portable, by_place, declared_in, is_total, occurrences, outermost};
use super::{axes, blas, loops, restrict};
use crate::analysis::accesses::{Access, Atom, Part, Polynomial};
use crate::analysis::jumps;
use crate::analysis::liveness::reads_first;
use crate::ir::iterations::Role;
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::ir::{self, Element, Mapping, Node, Operand, Stream, Tiling};
use crate::offload::calls::called;
use crate::offload::construct::{CanonicalLoop, Test};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::syntax::ast::{ExprKind, StmtId};
use crate::syntax::walk;
use indexmap::IndexSet;
use sizes::{WIDE_LOAD, cell_sides, size_checks, with_sizes};

/// A version for each size of tile that suits the loop, the largest first.
pub fn run<'a>(nest: &Nest, plan: &mut Plan<'a>) -> Vec<Plan<'a>> {
    let mut nodes = plan.grid.iter().flat_map(|grid| &grid.body).filter_map(Node::stmt);
    if !nodes.any(|stmt| nest.program.repeats(stmt)) {
        return Vec::new();
    }
    versions(nest, plan).inspect_err(|reason| plan.remarks.push(Pass::Tile.refused(reason))).unwrap_or_default()
}

fn versions<'a>(nest: &Nest, untiled: &mut Plan<'a>) -> Result<Vec<Plan<'a>>, Refusal> {
    let (program, mut plan) = (nest.program, untiled.clone());
    let tiling = tiling(nest, &mut plan)?;
    if nest.settings.uses_blas && tiling.guard.is_none() {
        blas::run(nest, untiled, &tiling);
        (plan.remarks, plan.library_call) = (untiled.remarks.clone(), untiled.library_call.clone());
    }
    loops::require_threads(program, &mut plan, Mapping::THREADS, Mapping::THREADS)?;
    let (mut versions, mut refusal) = (Vec::new(), Refusal::new());
    let all = cell_sides(nest, &tiling, plan.axes().len() > 2);
    for (at, &sides) in all.iter().enumerate() {
        let has_smaller = versions.is_empty() && at + 1 < all.len();
        let sized = with_sizes(nest, tiling.clone(), sides)
            .and_then(|sized| Ok((size_checks(nest, &plan, &sized, has_smaller)?, sized)));
        let Ok((checks, tiling)) = sized.inspect_err(|reason| refusal.clone_from(reason)) else { continue };
        let [row, column] = tiling.axes.map(|position| program.name(plan.axes()[position].counter));
        let (side, terms, sum) = (tiling.side(), tiling.terms, program.name(tiling.sum.counter));
        let mut version = Plan { suffix: if versions.is_empty() { "" } else { "_medium" }, ..plan.clone() };
        version.remarks.push(Pass::Tile.made(format!(
            "a team takes {side} values of `{row}` by {side} of `{column}`, and {terms} of `{sum}` at a time"
        )));
        version.checks.extend(checks);
        for check in &mut version.checks {
            if let Check::Fits(threads) = check {
                *threads = tiling.threads();
            }
        }
        version.set_mapping(Mapping::Tiles(Box::new(tiling)));
        versions.push(version);
    }
    versions.truncate(2);
    if versions.is_empty() { Err(refusal) } else { Ok(versions) }
}

fn tiling(nest: &Nest, plan: &mut Plan) -> Result<Tiling, Refusal> {
    let (program, axes) = (nest.program, plan.axes().to_vec());
    let Some(grid) = plan.grid.clone().filter(|_| axes.len() >= 2) else {
        return Err("the grid has only one loop".into());
    };
    let (guard, body) = guard::split(nest, &axes, &grid.body).filter(|_| axes::are_rectangular(nest, &axes)).unzip();
    let body = body.unwrap_or_else(|| grid.body.clone());
    let shape = body.iter().enumerate().find_map(|(at, node)| {
        let Node::Loop(sum) = node else { return None };
        let parts = [&body[..at], &sum.body, &body[at + 1..]].map(ir::statements);
        let [Some(before), Some(inside), Some(after)] = parts else { return None };
        let is_plain = before.iter().chain(&inside).chain(&after).all(|&stmt| !program.repeats(stmt));
        is_plain.then(|| (sum.header.clone(), before, inside, after))
    });
    let (sum, before, inside, after) = shape.ok_or("the body is not one `for` loop with plain statements around it")?;
    loops::irregularity(program, &sum).or_else(|| nest.opacity(nest.body)).map_or(Ok(()), Err)?;
    let is_steady = |each: &CanonicalLoop| each.expressions().all(|expr| nest.depends_only_on(expr, &[]));
    let slant = slant(nest, &axes);
    let mut straight = axes[..axes.len() - usize::from(slant.is_some())].iter().chain([&sum]);
    if let Some(each) = straight.find(|each| !is_steady(each) || nest.host.estimate(each).is_none()) {
        return Err(format!("the bounds of `{}` are not known at the launch", program.name(each.counter)));
    } else if nest.reduces_aggregate() {
        return Err("the loop reduces into an array or a struct".into());
    }
    plan.extents = axes::extents(nest, &axes).ok_or("the bounds are not known at the launch")?;
    let counters =
        axes.iter().chain([&sum]).map(|each| (each.counter, each.counter)).chain(grid.aliases.iter().copied());
    let portable = Portable::new(nest, counters, &[&before[..], &inside].concat());
    let in_sum: Vec<&Access> = inside.iter().flat_map(|&stmt| nest.accesses_in(stmt)).collect();
    let (sums, loads): (Vec<_>, Vec<_>) =
        by_place(outermost(nest, &in_sum)).into_iter().partition(|same| same.iter().any(|it| it.stores));
    let cell = Cell { nest, program, axes: &axes, sum: &sum, aliases: &grid.aliases, portable };
    let (tile_axes, operands) = cell.operands(&loads)?;
    let mut tiling = Tiling {
        axes: tile_axes,
        sum: sum.clone(),
        before,
        inside,
        after,
        operands,
        elements: sums.iter().map(|same| cell.element(same)).collect::<Result<_, _>>()?,
        definitions: cell.portable.definitions.clone(),
        carried: Vec::new(),
        scratch: Vec::new(),
        across: 0,
        cells: 0,
        run: 0,
        streams: Default::default(),
        terms: 0,
        unrolls_terms: nest.settings.is_cuda_like,
        slant,
        guard,
        stores_first: false,
    };
    cell.sort_variables(plan, &mut tiling)?;
    Pass::Tile.require(cell.obstacle(&tiling, &[&sums[..], &loads].concat()))?;
    cell.separate(plan, &mut tiling)?;
    tiling.streams = cell.streams(plan, &tiling);
    Ok(tiling)
}

/// For two loops that span a triangle, the end of the inner one that grows with the outer counter.
fn slant(nest: &Nest, axes: &[CanonicalLoop]) -> Option<Role> {
    let ([rows, columns], program) = (axes, nest.program) else { return None };
    let range = nest.summary.range(columns.stmt)?;
    let (role, fixed, end) = match nest.depends_only_on(columns.start, &[]) {
        true => (Role::Bound, columns.start, &range.high),
        false => (Role::Start, columns.bound, &range.low),
    };
    let rest = end.minus(&Polynomial::atom(Atom::Counter(rows.stmt)))?;
    let is_signed = |ty| program.model.integer_of(ty).is_some_and(|it| it.is_signed());
    let is_plain = axes.iter().all(|each| loops::counts_up(program, each) && each.test != Test::NotEqual)
        && columns.expressions().all(|expr| is_signed(program.ty(expr)))
        && is_signed(&program.symbol(columns.counter).ty);
    (is_plain && loops::has_known_bounds(nest.host, rows) && nest.host.knows(fixed) && nest.host_value(&rest).is_some())
        .then_some(role)
}

struct Cell<'c> {
    nest: &'c Nest<'c>,
    program: Program<'c>,
    axes: &'c [CanonicalLoop],
    sum: &'c CanonicalLoop,
    aliases: &'c [(SymbolId, SymbolId)],
    portable: Portable<'c>,
}

impl Cell<'_> {
    fn counters_of(&self, access: &Access) -> Result<IndexSet<SymbolId>, Refusal> {
        let counters = self.portable.counters(access.expr).filter(|_| !access.in_callee);
        counters.ok_or_else(|| {
            format!("the subscripts of `{}` depend on more than counters", self.program.spell(access.expr))
        })
    }

    /// The positions in the nest of the rows' and the columns' loops, and the loads that vary with each.
    fn operands(&self, loads: &[Vec<&Access>]) -> Result<([usize; 2], Vec<Operand>), Refusal> {
        let (program, summary) = (self.program, &self.nest.summary);
        let counters = loads.iter().map(|same| self.counters_of(same[0])).collect::<Result<Vec<_>, _>>()?;
        let varies = |load: &IndexSet<SymbolId>, position: usize| load.contains(&self.axes[position].counter);
        let is_contraction = |axes: &[usize; 2]| {
            let is_fed = |&axis| counters.iter().any(|load| varies(load, axis) && load.contains(&self.sum.counter));
            axes.iter().all(is_fed) && !counters.iter().any(|load| axes.iter().all(|&axis| varies(load, axis)))
        };
        let mut pairs = (0..self.axes.len()).rev().flat_map(|column| (0..column).rev().map(move |row| [row, column]));
        let axes = pairs.find(is_contraction).ok_or("the inner loop's loads are not shared by rows and by columns")?;
        let mut operands = Vec::new();
        for (same, counters) in loads.iter().zip(&counters) {
            let (Some(axis), place) = (axes.iter().position(|&axis| varies(counters, axis)), &same[0].place) else {
                continue;
            };
            let (base, loads) = occurrences(self.nest, same)
                .ok_or_else(|| format!("`{}` is not a plain number", program.spell(same[0].expr)))?;
            let runs_along_sum = summary.walks(place, self.sum.stmt);
            let along = if runs_along_sum { self.sum } else { &self.axes[axes[axis]] };
            let is_dense = matches!(place.path.last(), Some(Part::Index(index)) if !index.wraps)
                && summary.walks(place, along.stmt)
                && place.step(along.stmt) == Some(1)
                && !along.downward
                && !along.wraps(program)
                && along.step.is_none();
            let size = i128::from(program.size_of(program.ty(loads[0])).unwrap_or(1));
            operands.push(Operand {
                base,
                loads,
                axis,
                runs_along_sum,
                width: if is_dense { (WIDE_LOAD / size).max(1) } else { 1 },
            });
        }
        Ok((axes, operands))
    }

    /// An element that the inner loop stores into, with its accesses in the whole cell.
    fn element(&self, in_sum: &[&Access]) -> Result<Element, Refusal> {
        let same: Vec<&Access> = self.nest.summary.accesses.iter().filter(|it| it.place == in_sum[0].place).collect();
        let is_fixed = !self.counters_of(same[0])?.contains(&self.sum.counter);
        let unfit = || format!("`{}` is not the cell's one element of its array", self.program.spell(in_sum[0].expr));
        let (base, places) = occurrences(self.nest, &same).filter(|_| is_fixed).ok_or_else(unfit)?;
        Ok(Element { base, places, is_read: same[0].loads || same[0].is_conditional })
    }

    /// Finds what each of a cell's variables needs in order to outlast the statements that set it.
    fn sort_variables(&self, plan: &Plan, tiling: &mut Tiling) -> Result<(), Refusal> {
        let (nest, program) = (self.nest, self.program);
        let early = declared_in(nest, &tiling.before);
        let later = [&tiling.inside[..], &tiling.after].concat();
        let counters: Vec<_> = self.axes.iter().chain([self.sum]).map(|each| each.counter).collect();
        let captures = plan.region.captures.iter().map(|capture| capture.symbol);
        let all: IndexSet<SymbolId> =
            counters.iter().copied().chain(captures).chain(early.clone()).chain(declared_in(nest, &later)).collect();
        if all.iter().map(|&symbol| program.name(symbol)).collect::<IndexSet<_>>().len() < all.len() {
            return Err("two of the loop's variables have one name".into());
        }
        let is_axis = |symbol: &SymbolId| {
            self.axes.iter().any(|axis| axis.counter == *symbol) || self.aliases.iter().any(|it| it.0 == *symbol)
        };
        let outer = nest
            .changed(nest.body)
            .into_iter()
            .filter(|&it| nest.reduction(it).is_none() && !nest.declares(nest.body, it));
        let own: IndexSet<SymbolId> = early.iter().copied().chain(outer).collect();
        for &symbol in own.iter().filter(|symbol| !is_axis(symbol) && !tiling.definitions.contains(symbol)) {
            let (name, ty) = (program.name(symbol), &program.symbol(symbol).ty);
            if !program.is_variable(symbol) || program.is_static(symbol) || !ty.is_integer() && !ty.is_float() {
                return Err(format!("`{name}` is not a plain number"));
            } else if symbol == self.sum.counter && reads_first(program, &tiling.after, symbol) {
                return Err(format!("`{name}` is read after its loop"));
            } else if symbol != self.sum.counter
                && (reads_first(program, &later, symbol) || reads_first(program, &tiling.after, symbol))
            {
                let is_set = early.contains(&symbol) && program.initializer(symbol).is_some()
                    || tiling.before.iter().any(|&stmt| program.mentions(walk::Node::Stmt(stmt), symbol));
                tiling.carried.push((symbol, is_set || !early.contains(&symbol)));
            } else if early.contains(&symbol) {
                tiling.scratch.push(symbol);
            }
        }
        Ok(())
    }

    /// What would show that loads are made early, that cells take turns, or that cells past the edge compute too.
    fn obstacle(&self, tiling: &Tiling, in_sum: &[Vec<&Access>]) -> Option<Refusal> {
        let (nest, program) = (self.nest, self.program);
        let is_sure = |same: &&Vec<&Access>| {
            same.iter().any(|it| !it.is_conditional && it.stores == same.iter().any(|it| it.stores))
        };
        if let Some(same) = in_sum.iter().find(|same| !is_sure(same)) {
            return Some(format!("`{}` is under a condition", program.spell(same[0].expr)));
        }
        let is_in_access =
            |expr| in_sum.iter().flatten().any(|access| program.at(access.expr).contains(program.at(expr)));
        let is_risky = |expr| match *program.kind(expr) {
            _ if is_in_access(expr) => false,
            ExprKind::Call { callee, .. } => called(program, expr).is_none() && !is_total(program, callee),
            ExprKind::Index { .. } => true,
            _ => program.may_trap(expr) || program.dereferences(expr),
        };
        let is_shared = |&variable: &SymbolId| match nest.reduction(variable) {
            Some(_) => tiling.inside.iter().any(|&stmt| program.mentions(walk::Node::Stmt(stmt), variable)),
            None => !nest.is_local(variable) || nest.uses.get(&variable).is_some_and(|used| used.escapes),
        };
        let mut statements = tiling.before.iter().chain(&tiling.inside).chain(&tiling.after);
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
    fn streams(&self, plan: &Plan, tiling: &Tiling) -> [Vec<Stream>; 3] {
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
            && tiling.is_rectangle()
            && !tiling.stores_first
            && loops::counts_up(self.program, column)
        {
            true => {
                [kept(false).collect(), own(&tiling.before), own(&tiling.after).into_iter().chain(kept(true)).collect()]
            }
            false => Default::default(),
        }
    }

    /// An element stays in a register, so nothing else in its cell may be another name for it. What a whole row or
    /// column of cells reads cannot be, as long as the launch has checked that there are several of each.
    fn separate(&self, plan: &mut Plan, tiling: &mut Tiling) -> Result<(), Refusal> {
        let (nest, summary) = (self.nest, &self.nest.summary);
        let is_exact = tiling.guard.is_none() && self.axes.iter().all(|each| loops::has_known_bounds(nest.host, each));
        let is_common = |access: &Access| {
            is_exact
                && !access.stores
                && !access.is_conditional
                && tiling.axes.iter().any(|&axis| !summary.moves(&access.place, self.axes[axis].stmt))
        };
        let is_element = |access: &Access| tiling.elements.iter().any(|element| element.places.contains(&access.expr));
        let is_early = |store: &&Access| {
            is_element(store)
                || !is_exact && tiling.before.iter().any(|&it| nest.tokens(it).contains(self.program.at(store.expr)))
        };
        let is_after =
            |access: &Access| tiling.after.iter().any(|&it| nest.tokens(it).contains(self.program.at(access.expr)));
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
