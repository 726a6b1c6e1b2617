//! What one cell of a contraction loads, keeps and stores.

use crate::analysis::accesses::{Access, Part};
use crate::analysis::liveness::reads_first;
use crate::ir::plan::Plan;
use crate::ir::{Element, Guard, Operand, Tiling};
use crate::offload::construct::CanonicalLoop;
use crate::optimize::loops::constant_count;
use crate::optimize::nest::Nest;
use crate::optimize::pass::{Pass, Refusal};
use crate::optimize::portable::{Portable, declared_in, is_plain_value, occurrences_of};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, UnaryOp};
use crate::syntax::walk;
use indexmap::IndexSet;

/// The most bytes that one load fetches.
pub const WIDE_LOAD: i128 = 16;
/// A shorter loop fills no tile, and serves better as a batch.
const LEAST_SIDE: i128 = 24;

pub struct Cell<'c> {
    pub nest: &'c Nest<'c>,
    pub program: Program<'c>,
    pub axes: &'c [CanonicalLoop],
    pub sum: &'c CanonicalLoop,
    /// The loop of the rounds.
    pub outer: Option<&'c CanonicalLoop>,
    pub earlier_sums: &'c [CanonicalLoop],
    pub outer_sums: &'c [CanonicalLoop],
    pub aliases: &'c [(SymbolId, SymbolId)],
    pub portable: Portable<'c>,
}

impl Cell<'_> {
    fn inner_counters(&self) -> impl Iterator<Item = SymbolId> {
        self.outer.into_iter().chain(self.sums()).map(|each| each.counter)
    }

    fn sums(&self) -> impl Iterator<Item = &CanonicalLoop> {
        self.earlier_sums.iter().chain(self.outer_sums).chain([self.sum])
    }

    /// Whether registers and shared memory can hold values of the type. On OpenCL, only numbers are tiled.
    fn is_plain(&self, ty: &Type) -> bool {
        let is_pair = ty.is_complex() || is_plain_value(self.program, ty);
        let is_small = self.program.size_of(ty).is_some_and(|size| i128::from(size) <= WIDE_LOAD);
        ty.is_integer() || ty.is_float() || is_pair && is_small && self.nest.settings.is_cuda_like
    }

    pub fn holds(&self, stmts: &[StmtId], expr: ExprId) -> bool {
        stmts.iter().any(|&stmt| self.nest.tokens(stmt).contains(self.program.at(expr)))
    }

    pub fn counters_of(&self, access: &Access) -> Result<IndexSet<SymbolId>, Refusal> {
        let counters = self.portable.counters(access.expr).filter(|_| !access.in_callee);
        counters.ok_or_else(|| {
            format!("the subscripts of `{}` depend on more than counters", self.program.spell(access.expr))
        })
    }

    /// The positions in the nest of the rows' and the columns' loops, and the loads that vary with each.
    pub fn operands(&self, loads: &[Vec<&Access>]) -> Result<([usize; 2], Vec<Operand>), Refusal> {
        let (program, summary) = (self.program, &self.nest.summary);
        let counters = loads.iter().map(|same| self.counters_of(same[0])).collect::<Result<Vec<_>, _>>()?;
        let varies = |load: &IndexSet<SymbolId>, position: usize| load.contains(&self.axes[position].counter);
        let is_contraction = |axes: &[usize; 2]| {
            let is_fed = |&axis| {
                counters.iter().any(|load| varies(load, axis) && self.sums().any(|it| load.contains(&it.counter)))
            };
            axes.iter().all(is_fed) && !counters.iter().any(|load| axes.iter().all(|&axis| varies(load, axis)))
        };
        let pairs = (0..self.axes.len()).rev().flat_map(|column| (0..column).rev().map(move |row| [row, column]));
        let is_short = |&at: &usize| constant_count(program, &self.axes[at]).is_some_and(|count| count < LEAST_SIDE);
        let best = pairs.filter(is_contraction).min_by_key(|axes| axes.iter().any(is_short));
        let axes = best.ok_or("the inner loop's loads are not shared by rows and by columns")?;
        let mut operands = Vec::new();
        for (same, counters) in loads.iter().zip(&counters) {
            let (Some(axis), place) = (axes.iter().position(|&axis| varies(counters, axis)), &same[0].place) else {
                continue;
            };
            let (base, loads) = occurrences_of(self.nest, same, |ty| self.is_plain(ty))
                .ok_or_else(|| format!("`{}` is not a plain number", program.spell(same[0].expr)))?;
            let sum = self.earlier_sums.iter().find(|it| same[0].loops.contains(&it.stmt)).unwrap_or(self.sum);
            let runs_along_sum = summary.walks(place, sum.stmt)
                && (self.outer_sums.is_empty() || !summary.walks(place, self.axes[axes[axis]].stmt));
            let along = if runs_along_sum { sum } else { &self.axes[axes[axis]] };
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

    /// An operand that tells which terms pass the guards, if those are the same for a whole row or a whole column.
    pub fn mask(&self, guards: &[Guard], axes: [usize; 2]) -> Result<Option<Operand>, Refusal> {
        let counters: Option<Vec<_>> = guards.iter().map(|&(test, _)| self.portable.counters(test)).collect();
        let is_named = |side: usize| counters.iter().flatten().any(|all| all.contains(&self.axes[axes[side]].counter));
        let is_mixed = counters.is_none() || is_named(0) && is_named(1);
        Pass::Tile
            .require(is_mixed.then(|| "the terms are under a condition that differs between all cells".into()))?;
        let (base, axis) = (self.sum.counter, usize::from(!is_named(0)));
        Ok(guards.first().map(|_| Operand { base, loads: Vec::new(), axis, runs_along_sum: false, width: 1 }))
    }

    /// The tests that a guard implies and that name neither the row nor the column.
    pub fn common_parts(&self, (test, holds): Guard, axes: [usize; 2]) -> Vec<Guard> {
        let program = self.program;
        let is_common = self
            .portable
            .counters(test)
            .is_some_and(|all| axes.iter().all(|&at| !all.contains(&self.axes[at].counter)));
        match (program.bare(test), holds) {
            _ if is_common && !program.any_expr(walk::Node::Expr(test), |it| program.may_trap(it)) => {
                vec![(test, holds)]
            }
            (&ExprKind::Unary(UnaryOp::Not, inner), _) => self.common_parts((inner, !holds), axes),
            (&ExprKind::Binary(BinaryOp::And, left, right), true)
            | (&ExprKind::Binary(BinaryOp::Or, left, right), false) => {
                [left, right].into_iter().flat_map(|part| self.common_parts((part, holds), axes)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// An element that the inner loop stores into, with its accesses in the whole cell.
    pub fn element(&self, in_sum: &[&Access], outside: &[StmtId]) -> Result<Element, Refusal> {
        let same: Vec<&Access> = self
            .nest
            .summary
            .accesses
            .iter()
            .filter(|it| it.place == in_sum[0].place && !self.holds(outside, it.expr))
            .collect();
        let counters = self.counters_of(same[0])?;
        let is_fixed = self.inner_counters().all(|it| !counters.contains(&it));
        let unfit = || format!("`{}` is not the cell's one element of its array", self.program.spell(in_sum[0].expr));
        let (base, places) =
            occurrences_of(self.nest, &same, |ty| self.is_plain(ty)).filter(|_| is_fixed).ok_or_else(unfit)?;
        Ok(Element { base, places, is_read: same[0].loads || same[0].is_conditional })
    }

    /// For a sum that may be empty in some cells. An element that only the sum stores need not exist there.
    pub fn allow_no_terms(&self, tiling: &mut Tiling) -> Result<(), Refusal> {
        let is_sloped = tiling.is_sloped();
        for element in &mut tiling.elements {
            let own = self.nest.summary.accesses.iter().filter(|it| element.places.contains(&it.expr));
            let outside: Vec<&Access> = own.filter(|it| !self.holds(&tiling.inside, it.expr)).collect();
            let is_sure = outside.iter().any(|it| it.stores && !it.is_conditional) || is_sloped && outside.is_empty();
            let unsure = || format!("only the inner loop stores `{}`", self.program.spell(element.places[0]));
            Pass::Tile.require((!is_sure).then(unsure))?;
            element.is_read |= self.holds(&tiling.inside, element.places[0]);
        }
        Ok(())
    }

    /// Finds what each of a cell's variables needs in order to outlast the statements that set it.
    pub fn sort_variables(&self, plan: &Plan, tiling: &mut Tiling) -> Result<(), Refusal> {
        let (nest, program) = (self.nest, self.program);
        let phases = tiling.phases().map(<[StmtId]>::to_vec);
        let (early, later) = (declared_in(nest, &phases[..2].concat()), phases[2..].concat());
        // Loops that follow each other may well have counters of one name.
        let mut names = IndexSet::new();
        let inner = self.inner_counters().filter(|&it| names.insert(program.name(it)) || self.earlier_sums.is_empty());
        let counters: Vec<_> = self.axes.iter().map(|each| each.counter).chain(inner).collect();
        let captures = plan.region.captures.iter().map(|capture| capture.symbol);
        let all: IndexSet<SymbolId> = counters
            .iter()
            .copied()
            .chain(captures)
            .chain(early.clone())
            .chain(declared_in(nest, &later))
            .chain(tiling.definitions.clone())
            .collect();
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
            let home = usize::from(declared_in(nest, &phases[1]).contains(&symbol));
            let is_read_in = |phase: &Vec<StmtId>| reads_first(program, phase, symbol);
            let is_read_in_a_sum = tiling.sums().any(|(_, stmts)| reads_first(program, stmts, symbol));
            let is_counter = self.inner_counters().any(|it| it == symbol);
            let outside = if symbol == self.sum.counter { &[1, 3, 4][..] } else { &[4] };
            if !program.is_variable(symbol) || program.is_static(symbol) || !self.is_plain(ty) {
                return Err(format!("`{name}` is not a plain number"));
            } else if is_counter && outside.iter().any(|&at| at > home && is_read_in(&phases[at])) {
                return Err(format!("`{name}` is read after its loop"));
            } else if !is_counter && (phases[home + 1..].iter().any(is_read_in) || is_read_in_a_sum) {
                let is_set = program.initializer(symbol).is_some()
                    || phases[home].iter().any(|&stmt| program.mentions(walk::Node::Stmt(stmt), symbol));
                tiling.carried.push((symbol, is_set || !early.contains(&symbol)));
            } else if early.contains(&symbol) {
                tiling.scratch.push(symbol);
            }
        }
        let is_named_outside = |&&symbol: &&SymbolId| {
            let mentions = |&stmt: &StmtId| program.mentions(walk::Node::Stmt(stmt), symbol);
            !is_axis(&symbol) && !tiling.definitions.contains(&symbol) && tiling.outside.iter().any(mentions)
        };
        if let Some(&symbol) = own.iter().find(is_named_outside) {
            return Err(format!("both sides of the triangle's test use `{}`", program.name(symbol)));
        }
        // Lowering gives the counters their own variables, which these statements would not find.
        let is_misplaced = |&counter: &SymbolId| {
            let outside = if counter == self.sum.counter { [1, 3] } else { [0, 4] };
            outside.iter().flat_map(|&at| &phases[at]).any(|&it| program.mentions(walk::Node::Stmt(it), counter))
        };
        if let Some(counter) = self.inner_counters().find(is_misplaced) {
            return Err(format!("`{}` is used outside its loop", program.name(counter)));
        }
        Ok(())
    }
}
