//! Whether lanes can share the iterations of one inner loop, and what they then have to combine.

use super::Direction;
use crate::analysis::accesses::{Access, Atom, LoopId, Part};
use crate::analysis::accumulations::{self, Accumulation, Form};
use crate::analysis::jumps;
use crate::analysis::liveness::reads_first;
use crate::analysis::loops::canonical;
use crate::analysis::updates::Operator;
use crate::ir::code::Value;
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::ir::{self, Accumulator, Element, LaneLoop, Occurrences, Pivot, Sweep, Target};
use crate::offload::construct::{self, Combiner};
use crate::optimize::nest::Nest;
use crate::optimize::pass::{Pass, Refusal};
use crate::optimize::portable::{by_place, occurrences};
use crate::optimize::{axes, loops, restrict};
use crate::sema::model::SymbolId;
use crate::sema::types::TypeKind;
use crate::syntax::ast::BinaryOp;
use crate::syntax::ast::{ExprId, StmtId, StmtKind};
use crate::syntax::walk;

/// The most ranges of memory that a kernel compares for one loop.
const MOST_SPANS: usize = 16;

/// Where a statement stands in the grid's body.
#[derive(Clone, Default)]
pub struct Position {
    /// The inner loops around it, outermost first.
    pub enclosing: Vec<LoopId>,
    /// The stretches of statements that may run after it.
    pub later: Vec<Vec<StmtId>>,
}

/// An inner loop that lanes are to share.
pub struct Sharing<'s> {
    pub nest: &'s Nest<'s>,
    pub inner: &'s ir::Loop,
    pub position: &'s Position,
    pub direction: Direction,
    pub work_rows: &'s [Occurrences],
}

impl Sharing<'_> {
    pub fn lane_loop(&self, plan: &mut Plan) -> Result<LaneLoop, Refusal> {
        let (nest, program, header) = (self.nest, self.nest.program, &self.inner.header);
        loops::irregularity(program, header).map_or(Ok(()), Err)?;
        let changed = nest.changed(header.body);
        let names_changed = |expr| changed.iter().any(|&variable| program.mentions(walk::Node::Expr(expr), variable));
        if header.expressions().any(names_changed) {
            return Err(format!("the bounds of `{}` change in its loop", program.name(header.counter)));
        }
        let is_outer = |it| !nest.declares(self.inner.whole, it);
        let mut extrema = accumulations::extrema(program, header.body, header.counter);
        extrema.retain(|it| {
            header.counts_up(program) && [it.best, it.place].into_iter().all(|it| is_outer(it) && nest.is_local(it))
        });
        let mut accumulators: Vec<_> = extrema
            .iter()
            .map(|it| Accumulator { place: Some(it.place), ..Accumulator::unordered(it.best, it.operator) })
            .collect();
        for variable in nest.changed(self.inner.whole).into_iter().filter(|&it| is_outer(it)) {
            if extrema.iter().all(|it| ![it.best, it.place].contains(&variable)) {
                accumulators.extend(self.accumulator(variable)?);
            }
        }
        let mut shared = LaneLoop::new(self.inner.whole, construct::Loop::of_threads(header), Vec::new(), accumulators);
        if !self.inner.is_concurrent {
            self.prove(plan, &mut shared)?;
        }
        let is_inside = |&place: &ExprId| nest.tokens(header.body).contains(program.at(place));
        shared.work_elements = self.work_rows.iter().flat_map(|row| &row.1).copied().filter(is_inside).collect();
        if !shared.work_elements.is_empty() && (shared.pivot.is_some() || !shared.apart.is_empty()) {
            return Err("the lanes would not keep to their own elements of a private array".into());
        }
        Ok(shared)
    }

    /// None for a variable that needs no folding: each iteration has its own value, or the grid reduces it.
    fn accumulator(&self, variable: SymbolId) -> Result<Option<Accumulator>, Refusal> {
        let (nest, program, header) = (self.nest, self.nest.program, &self.inner.header);
        let (target, ty) = (Target::Variable(variable), &program.symbol(variable).ty);
        let is_target = |expr| program.variable(expr) == Some(variable);
        let found = accumulations::find(program, header.body, &is_target);
        let declared =
            self.inner.reductions.iter().find(|&&(reduced, _)| reduced == variable).map(|&(_, operator)| operator);
        let is_temporary = self.position.later.iter().all(|stmts| !reads_first(program, stmts, variable))
            && (variable == header.counter || !reads_first(program, &[header.body], variable));
        let accumulator = match (nest.reduction(variable), declared) {
            (Some(outer), _) if declared.or(found.map(|it| it.operator)).map(Combiner::Builtin) == Some(outer) => {
                return Ok(None);
            }
            (Some(_), _) if !ty.is_arithmetic() && nest.only_combines(header.body, variable) => return Ok(None),
            _ if !nest.is_local(variable) => None,
            _ if self.work_rows.iter().any(|row| row.0 == variable) => return Ok(None),
            (_, Some(operator)) if ty.is_integer() || ty.is_float() => Some(Accumulator::unordered(variable, operator)),
            _ if is_temporary => return Ok(None),
            _ => self.accumulating(target, &is_target),
        };
        let carried = || {
            format!("`{}` may carry a value from one iteration of the inner loop to the next", program.name(variable))
        };
        Pass::Lanes.require(accumulator.is_none().then(carried)).map(|()| accumulator)
    }

    /// None if the lanes could not give the value that one thread gives.
    fn accumulating(&self, target: Target, is_target: &dyn Fn(ExprId) -> bool) -> Option<Accumulator> {
        let (program, body) = (self.nest.program, self.inner.header.body);
        let (ty, exact) = (target.ty(program), accumulations::find(program, body, is_target));
        let Accumulation { operator, form, is_single } =
            exact.or_else(|| accumulations::find_rounded(program, body, is_target))?;
        // Down a column there are few lanes anyway, and the ordered loop is the one that loads ahead.
        let is_faster = self.direction == Direction::Columns && is_single && form == Form::Operator;
        let keeps_order = ty.is_float() && form != Form::Library && (is_faster || !self.nest.settings.reorders_sums);
        // No value is neutral in the reversed form, so no iteration may leave its term out.
        let is_in_each = || {
            let names_it = |stmt| program.any_expr(walk::Node::Stmt(stmt), is_target);
            jumps::crossing(program, body).is_empty()
                && program
                    .statements(body)
                    .into_iter()
                    .all(|it| !names_it(it) || matches!(program.ast.stmt(it).kind, StmtKind::Expr(_)))
        };
        let is_plain = matches!(ty.kind, TypeKind::Integer(_)) || ty.is_float();
        let is_right = is_plain
            && !matches!(operator, Operator::And | Operator::Or)
            && (!keeps_order || is_single && (form == Form::Operator || form == Form::Reversed && is_in_each()));
        is_right.then_some(Accumulator {
            target,
            operator,
            form,
            keeps_order,
            has_wide_terms: exact.is_none(),
            place: None,
        })
    }

    /// Proves that the iterations meet in memory only to accumulate, or in a pivot. Where the launch cannot tell arrays
    /// apart, as with a table of rows, the loop may get tests for the kernel to make.
    fn prove(&self, plan: &mut Plan, shared: &mut LaneLoop) -> Result<(), Refusal> {
        let (nest, header) = (self.nest, &self.inner.header);
        nest.opacity(self.inner.whole).map_or(Ok(()), Err)?;
        let mut accesses: Vec<&Access> = nest.accesses_in(self.inner.whole).collect();
        if accesses.iter().all(|access| !access.stores) {
            return Ok(());
        }
        for same in by_place(accesses.clone()) {
            let place = &same[0].place;
            let is_alone = accesses.iter().all(|other| other.place.root != place.root || other.place == *place);
            // The first lane loads and stores the element around the loop, so it has to be sure to exist.
            let is_sure = same.iter().any(|it| !it.is_conditional && it.loops.last() == Some(&header.stmt))
                || nest.summary.stores().any(|it| it.place == *place && nest.is_sure(it));
            let is_fixed =
                !nest.summary.moves(place, header.stmt) && nest.is_named_outside(same[0].expr, self.inner.whole, None);
            let Some((base, places)) = occurrences(nest, &same).filter(|_| is_alone && is_sure && is_fixed) else {
                continue;
            };
            let target = Target::Element(Element { base, places: places.clone(), is_read: true });
            if let Some(accumulator) = self.accumulating(target, &|expr| places.contains(&expr)) {
                shared.accumulators.push(accumulator);
                accesses.retain(|access| access.place != *place);
            }
        }
        let keeps_order = shared.accumulators.iter().any(|it| it.keeps_order);
        if let Err(reason) = restrict::require(nest, plan) {
            let is_plain =
                !keeps_order && shared.accumulators.iter().all(|it| matches!(it.target, Target::Variable(_)));
            shared.apart = self.overlap_tests(plan, &accesses).filter(|_| is_plain).ok_or(reason)?;
        }
        if let Some((load, store)) = self.pivot(&accesses).filter(|_| !keeps_order) {
            shared.pivot = Some(Pivot { load: load.expr, store: store.expr });
            accesses.retain(|access| access.place != load.place);
        }
        let outer = [&nest.axes[..], &self.position.enclosing].concat();
        match nest.independence(&nest.summary, &outer, header.stmt, accesses) {
            Ok(assumptions) => nest.assume(plan, assumptions),
            Err(reason) => Pass::Lanes.require(Some(reason))?,
        }
        Ok(())
    }

    /// A load that stays in one place, and the one store to its array, if that walks a row which may hold the place. So
    /// it is with `d[i][k]` and `d[i][j]` in a step of Floyd-Warshall.
    fn pivot<'x>(&self, accesses: &[&'x Access]) -> Option<(&'x Access, &'x Access)> {
        let (nest, header, id) = (self.nest, &self.inner.header, self.inner.header.stmt);
        let (summary, written) = (&nest.summary, nest.summary.written());
        let is_plain = |access: &Access, counter| {
            occurrences(nest, &[access]).is_some()
                && nest.is_named_outside(access.expr, self.inner.whole, counter)
                && access.place.subscripts().all(|index| !index.wraps)
                && matches!(access.place.path.last(), Some(Part::Index(_)))
                && nest
                    .accesses_in_expr(access.expr)
                    .all(|it| it.expr == access.expr || !written.contains(&it.place.root))
        };
        let pair = |&load: &&'x Access| {
            let mut stores = accesses.iter().filter(|it| it.stores && it.place.root == load.place.root);
            let store = *stores.next()?;
            // The kernel works out both addresses before the loop.
            let is_computed = |atom| !matches!(atom, Atom::Term(_)) || load.place.atoms().any(|own| own == atom);
            let is_row = summary.walks(&store.place, id)
                && store.place.step(id) == Some(1)
                && store.place.atoms().all(is_computed)
                && nest.program.ty(store.expr).unqualified().same(&nest.program.ty(load.expr).unqualified())
                && is_plain(store, Some(header.counter));
            let outer = [&nest.axes[..], &self.position.enclosing].concat();
            let meets = || nest.independence(summary, &outer, id, [load, store]).is_err();
            let is_alone = Pass::Lanes.require(stores.any(|it| it.place != store.place).then(Refusal::new)).is_ok();
            (is_row && is_alone && meets()).then_some((load, store))
        };
        let is_fixed = |it: &&&Access| {
            !it.is_conditional && it.loops.last() == Some(&id) && !summary.moves(&it.place, id) && is_plain(it, None)
        };
        accesses.iter().filter(|_| header.counts_up(nest.program)).filter(is_fixed).find_map(pair)
    }

    /// None unless all that each access touches lies between what it does in the first and in the last iteration of one
    /// loop. What every iteration of the grid loads needs no test, since none of them may then store it.
    fn overlap_tests(&self, plan: &mut Plan, accesses: &[&Access]) -> Option<Vec<(Sweep, Vec<Sweep>)>> {
        let (nest, mut sweeps, mut has_common) = (self.nest, Vec::new(), false);
        for same in by_place(accesses.iter().copied()) {
            match self.sweep(&same) {
                Some(sweep) => sweeps.push((sweep, same)),
                None if same.iter().all(|it| !it.stores) && same.iter().any(|it| self.is_common(it)) => {
                    has_common = true
                }
                None => Pass::Lanes.require(Some(Refusal::new())).ok()?,
            }
        }
        (sweeps.len() <= MOST_SPANS).then_some(())?;
        if has_common {
            let count = plan.shared_loop().filter(|it| axes::are_known(nest, &it.nest));
            plan.checks.push(Check::Holds(nest.host.count(count?)?.binary(BinaryOp::Greater, Value::Int(1))));
        }
        let test = |(sweep, stores): &(Sweep, Vec<&Access>)| {
            let others = sweeps.iter().filter(|(_, other)| other[0].place.root != stores[0].place.root);
            (sweep.clone(), others.map(|(other, _)| other.clone()).collect())
        };
        Some(sweeps.iter().filter(|(_, same)| same.iter().any(|it| it.stores)).map(test).collect())
    }

    /// For the accesses to one place, if that is linear in the counter of the lane loop or of one loop in its body.
    fn sweep(&self, same: &[&Access]) -> Option<Sweep> {
        let (nest, program, header) = (self.nest, self.nest.program, &self.inner.header);
        let access = same.iter().filter(|it| !it.is_conditional).min_by_key(|it| it.loops.len())?;
        let deeper = match access.loops.split(|&id| id == header.stmt).nth(1)? {
            [] => None,
            &[id] => Some(
                canonical(program, id)
                    .ok()
                    .filter(|it| loops::has_known_bounds(nest.host, it) && it.counts_up(program))?,
            ),
            _ => return None,
        };
        let moves_with = deeper.as_ref().filter(|it| nest.summary.moves(&access.place, it.stmt)).unwrap_or(header);
        let counter = Atom::Counter(moves_with.stmt);
        let is_fixed = |atom| !nest.summary.varies(atom, header.stmt) && !nest.summary.varies(atom, moves_with.stmt);
        let is_plain = same.iter().all(|it| !it.in_callee)
            && deeper.iter().all(|it| !nest.summary.uncertain.contains(&it.stmt))
            && access.place.atoms().all(|atom| atom == counter || is_fixed(atom))
            && access.place.path.iter().all(|part| !matches!(part, Part::Unknown(_)))
            && access.place.subscripts().all(|index| !index.wraps && index.value.stride(counter).is_some())
            && nest.is_named_outside(access.expr, self.inner.whole, Some(moves_with.counter));
        is_plain.then(|| (access.expr, deeper.clone()))
    }

    /// Whether each iteration of the grid makes the load, at the same places.
    fn is_common(&self, access: &Access) -> bool {
        let (nest, summary) = (self.nest, &self.nest.summary);
        let is_same = |atom| nest.axes.iter().all(|&axis| !summary.varies(atom, axis));
        let has_one_range = |id| {
            summary.range(id).is_some_and(|range| range.low.atoms().chain(range.high.atoms()).all(is_same))
                && !summary.uncertain.contains(&id)
        };
        !access.is_conditional && access.place.atoms().all(is_same) && nest.inner_loops(access).all(has_one_range)
    }
}
