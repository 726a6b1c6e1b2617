//! Deepen: inner loops become axes of the grid.
//!
//! ```c
//! for (i ...) {                             for (i ...) for (j ...) {
//!   float *row = c + i * m;                   float *row = c + i * m;
//!   for (j ...) row[j] *= beta;               row[j] *= beta;
//!   for (k ...)                               for (k ...)
//!     for (j ...) row[j] += ...;                row[j] += ...;
//! }                                         }
//! ```
//!
//! One rewrite covers sinking, fusion and interchange: loops of one range lose their headers, and every thread of the
//! new axis repeats the code around them. The directive vouches only for its own loop, so an inner one needs a
//! `loop` directive or a proof. A store beside the loops, such as one to the edge of a row, gets a loop of its own if
//! it shares no memory with them. The loops may be under conditions, which the threads repeat too, and one may be a few
//! iterations shorter than the axis, as that of a grid's inner rows is beside that of its edges.

mod contraction;
mod rewrite;

use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::{axes, loops, restrict};
use crate::analysis::accesses::{Access, LoopId};
use crate::analysis::evaluation::{Storage, Surroundings};
use crate::analysis::jumps;
use crate::analysis::liveness::reads_first;
use crate::ir::plan::Plan;
use crate::ir::{self, Grid, Node, Occurrences};
use crate::sema::model::SymbolId;
use crate::syntax::ast::{ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk;
use rewrite::{Proof, add_axis, is_shorter};

/// Only so many of a body's loops are tried as the next axis.
const MOST_CANDIDATES: usize = 8;
/// A loop shorter than this does not repay each thread's repeating the code around it.
const SHORT_LOOP: i128 = 8;
/// The cells of a warp are near enough if each has only so many bytes, as a pixel does.
const FEW_BYTES: i128 = 4;

/// Adds as many axes as it can. Returns whether it added any.
pub fn run(nest: &mut Nest, plan: &mut Plan) -> bool {
    let (program, depth) = (nest.program, plan.axes().len());
    let mut refusal = program
        .repeats(nest.body)
        .then(|| "the inner loop is not in canonical form, or is under a condition with effects".to_string());
    while let Some(mut grid) = plan.grid.clone().filter(|_| !is_deep_enough(nest, plan)) {
        grid.body = nest.with_branches(&grid.body, &|stmt| program.repeats(stmt), 0);
        let seeds = ir::descendants(&grid.body)
            .into_iter()
            .filter_map(|node| if let Node::Loop(seed) = node { Some(seed) } else { None });
        let mut attempts = seeds.take(MOST_CANDIDATES).map(|seed| Candidate::of(nest, plan, &grid, seed).prove());
        let Some(first) = attempts.next() else { break };
        let (loops, proof) = match first.or_else(|reason| attempts.find_map(Result::ok).ok_or(reason)) {
            Ok(found) => found,
            Err(reason) => {
                refusal = Some(reason);
                break;
            }
        };
        add_axis(nest, plan, grid, &loops, proof);
    }
    let added = &plan.axes()[depth..];
    let remark = match refusal {
        _ if !added.is_empty() => {
            Some(Pass::Deepen.made(format!("the loop over {} joins the grid", loops::names(program, added))))
        }
        _ if plan.remarks.iter().any(|remark| remark.pass == Pass::Deepen.name()) => None,
        reason => reason.map(|reason| Pass::Deepen.refused(reason)),
    };
    plan.remarks.extend(remark);
    plan.axes().len() > depth
}

/// A fourth axis costs divisions, so it has to bring coalescing.
fn is_deep_enough(nest: &Nest, plan: &Plan) -> bool {
    let is_coalesced = |place| plan.axes().iter().any(|axis| nest.summary.walks(place, axis.stmt));
    plan.axes().len() >= 3 && nest.summary.stores().all(|store| is_coalesced(&store.place))
}

/// Loops of one range that might become an axis.
struct Candidate<'c> {
    nest: &'c Nest<'c>,
    plan: &'c Plan<'c>,
    grid: &'c Grid,
    loops: Vec<&'c ir::Loop>,
    /// The statements and the loops around them, which each thread of the axis would repeat.
    statements: Vec<StmtId>,
    enclosing: Vec<&'c ir::Loop>,
    conditions: Vec<ExprId>,
    /// The statements with stores that could leave the body instead.
    peeled: Vec<StmtId>,
    /// The private rows that become one number, with their declarations.
    rows: Vec<(StmtId, Occurrences)>,
}

impl<'c> Candidate<'c> {
    fn of(nest: &'c Nest<'c>, plan: &'c Plan<'c>, grid: &'c Grid, seed: &ir::Loop) -> Self {
        let mut this = Self {
            nest,
            plan,
            grid,
            loops: Vec::new(),
            statements: Vec::new(),
            enclosing: Vec::new(),
            conditions: Vec::new(),
            peeled: Vec::new(),
            rows: Vec::new(),
        };
        this.sort(&grid.body, seed);
        // The first loop gives the axis its header.
        this.loops.sort_by_key(|each| is_shorter(nest, each, seed));
        let counters: Vec<_> = plan.axes().iter().map(|axis| axis.counter).collect();
        let can_leave = |&stmt: &StmtId| {
            let is_own = |it: SymbolId| {
                nest.declares(nest.body, it)
                    || nest.program.is_variable(it) && !matches!(nest.storage(it), Storage::Shared | Storage::Invariant)
            };
            let mut symbols = nest.tokens(stmt).ids().filter_map(|token| nest.program.model.symbol_at.get(&token));
            matches!(nest.program.ast.stmt(stmt).kind, StmtKind::Expr(_))
                && grid.body.iter().any(|node| node.stmt() == Some(stmt))
                && nest.accesses_in(stmt).any(|access| access.stores)
                && symbols.all(|&it| counters.contains(&it) || !is_own(it))
                && axes::are_rectangular(nest, plan.axes())
        };
        (this.peeled, this.statements) = this.statements.iter().partition(|stmt| can_leave(stmt));
        this.rows = contraction::rows(nest, grid, &this.loops);
        this
    }

    fn sort(&mut self, nodes: &'c [Node], seed: &ir::Loop) {
        for node in nodes {
            match node {
                Node::Loop(inner) if inner.whole == seed.whole || self.is_twin(inner, seed) => self.loops.push(inner),
                Node::Loop(inner) => {
                    let known = self.loops.len();
                    self.sort(&inner.body, seed);
                    if self.loops.len() > known {
                        self.enclosing.push(inner)
                    } else {
                        self.statements.push(inner.whole)
                    }
                }
                Node::Block(inner) => self.sort(inner, seed),
                Node::Branch(stmt, branches) => {
                    self.conditions.extend(self.nest.program.condition(*stmt));
                    self.sort(branches, seed);
                }
                Node::Within(inner) => {
                    self.conditions.extend(inner.header.expressions());
                    self.sort(&inner.body, seed);
                }
                _ => self.statements.extend(node.stmt()),
            }
        }
    }

    /// Whether another loop has the seed's iterations, and stores along them.
    fn is_twin(&self, other: &ir::Loop, seed: &ir::Loop) -> bool {
        let (nest, program) = (self.nest, self.nest.program);
        let (ours, theirs) = (&seed.header, &other.header);
        let stores_in_a_row = |expr| match program.stored(expr).map(|target| program.bare(target)) {
            Some(&ExprKind::Index { index, .. }) => program.variable(index) == Some(theirs.counter),
            _ => false,
        };
        !nest.tokens(other.whole).contains(nest.tokens(seed.whole))
            && (nest.summary.range(ours.stmt).is_some_and(|range| nest.summary.range(theirs.stmt) == Some(range))
                || is_shorter(nest, other, seed))
            && (ours.downward, ours.step, theirs.step) == (theirs.downward, None, None)
            && program.symbol(ours.counter).ty.same(&program.symbol(theirs.counter).ty)
            && (nest.accesses_in(other.whole).any(|it| it.stores && nest.summary.moves(&it.place, theirs.stmt))
                || program.any_expr(walk::Node::Stmt(theirs.body), stores_in_a_row))
    }

    fn prove(self) -> Result<(Vec<ir::Loop>, Proof), Refusal> {
        let nest = self.nest;
        self.shape()?;
        Pass::Deepen.require(self.carried_variable())?;
        let ids: Vec<LoopId> = self.loops.iter().map(|each| each.header.stmt).collect();
        let summary = nest.summary.fused(&ids).ok_or("the subscripts are too large to analyse")?;
        let mut proof = Proof {
            summary,
            separation: None,
            assumptions: Vec::new(),
            peeled: self.peeled.clone(),
            rows: self.rows.clone(),
            is_guarded: self.is_guarded(),
        };
        let header = &self.loops[0].header;
        let is_outside = |access: &&Access| !nest.tokens(header.body).contains(nest.program.at(access.expr));
        let is_vouched = matches!(self.loops[..], [only] if only.is_concurrent)
            && self.enclosing.is_empty()
            && self.peeled.is_empty()
            && self.statements.iter().all(|&stmt| nest.opacity(stmt).is_none())
            && nest
                .summary
                .accesses
                .iter()
                .filter(is_outside)
                .all(|access| !access.stores && self.is_in_header(access.expr));
        if !is_vouched {
            proof.separation = Some(restrict::find(nest)?);
            // The peeled accesses must meet no other, so they count as loads, and all others to their arrays as stores.
            let is_peeled =
                |access: &Access| self.peeled.iter().any(|&it| nest.tokens(it).contains(nest.program.at(access.expr)));
            let roots: Vec<_> = proof.summary.stores().filter(|it| is_peeled(it)).map(|it| it.place.root).collect();
            let marked = |it: &Access| Access {
                stores: !is_peeled(it) && (it.stores || roots.contains(&it.place.root)),
                ..it.clone()
            };
            let accesses: Vec<Access> = proof.summary.accesses.iter().map(marked).collect();
            let verdict = nest.independence(&proof.summary, &nest.axes, ids[0], &accesses);
            proof.summary.accesses.retain(|access| !is_peeled(access));
            match verdict {
                Ok(assumptions) => proof.assumptions = assumptions,
                Err(reason) => Pass::Deepen.require(Some(reason))?,
            }
        }
        Ok((self.loops.into_iter().cloned().collect(), proof))
    }

    /// A loop's directive promises that its bounds do not change.
    fn is_in_header(&self, expr: ExprId) -> bool {
        let program = self.nest.program;
        self.loops[0].header.expressions().any(|part| program.at(part).contains(program.at(expr)))
    }

    /// Whether the rewritten code can be written, and is worth it.
    fn shape(&self) -> Result<(), Refusal> {
        let (nest, program) = (self.nest, self.nest.program);
        let (header, name) = (&self.loops[0].header, program.name(self.loops[0].header.counter));
        let is_perfect = self.loops.len() == 1
            && self.statements.is_empty()
            && self.enclosing.is_empty()
            && self.conditions.is_empty();
        let is_last =
            self.loops.len() == 1 && self.grid.body.iter().rev().find_map(Node::stmt) == Some(self.loops[0].whole);
        self.loops.iter().find_map(|each| loops::irregularity(program, &each.header)).map_or(Ok(()), Err)?;
        let jumps = |stmt| !jumps::crossing(program, stmt).is_empty();
        let outermost = self.plan.axes().iter().min_by_key(|axis| nest.tokens(axis.stmt).start);
        let may_fault = |bound| outermost.is_none_or(|axis| axis.guards(program, bound));
        let stores = |stmt| nest.accesses_in(stmt).any(|access| access.stores);
        let is_namesake = |symbol: &SymbolId| {
            self.loops.iter().any(|each| program.name(each.header.counter) == program.name(*symbol))
                && self.loops.iter().all(|each| each.header.counter != *symbol)
        };
        let mut symbols = nest.tokens(nest.body).ids().filter_map(|token| program.model.symbol_at.get(&token));
        let reason = match () {
            _ if self.statements.iter().any(|&stmt| program.repeats(stmt) || stores(stmt)) => {
                format!("the loop over `{name}` does not hold all of the outer loop's work")
            }
            _ if self.statements.iter().any(|&stmt| jumps(stmt)) && !self.can_repeat_jumps()
                || (!is_last || !self.peeled.is_empty()) && self.loops.iter().any(|each| jumps(each.header.body)) =>
            {
                format!("a jump leaves the loop over `{name}`, or passes it")
            }
            _ if self.is_guarded() && self.loops.iter().flat_map(|each| each.header.expressions()).any(may_fault) => {
                format!("the bounds of `{name}` may fault where the loop is skipped")
            }
            _ if !is_perfect && symbols.any(is_namesake) => format!("another variable is named `{name}`"),
            _ if !is_perfect && loops::constant_count(program, header).is_some_and(|count| count < SHORT_LOOP)
                || self.is_better_unrolled() =>
            {
                format!("the loop over `{name}` is too short")
            }
            _ if self
                .enclosing
                .last()
                .is_some_and(|outer| header.expressions().any(|it| outer.header.guards(program, it))) =>
            {
                format!("the bounds of `{name}` may fault where the loop around it is empty")
            }
            _ if !axes::can_add(nest, self.plan, header) => {
                format!("the bounds of `{name}` are not known at the launch")
            }
            _ => return Ok(()),
        };
        Err(reason)
    }

    /// So it is for a loop over a cell's few directions or components, unless those lie nearer each other than the cells
    /// do. Their subscripts then share most of their arithmetic, a table's numbers become constants, and a
    /// reduced tensor stays in registers.
    fn is_better_unrolled(&self) -> bool {
        let (nest, header) = (self.nest, &self.loops[0].header);
        if !self.enclosing.is_empty() || !nest.is_unrolled(header.stmt) {
            return false;
        }
        let has_table = nest.summary.constants.iter().any(|it| nest.summary.moves(&it.place, header.stmt));
        let has_tensor = nest.program.repeats(header.body) && nest.reduces_aggregate() && !self.plan.folded.is_empty();
        let distance = |access: &Access, id| {
            nest.flat_step(access, id).or(access.place.step(id)).filter(|&it| it != 0).map_or(i128::MAX, i128::abs)
        };
        let is_nearest = |access: &Access| {
            let few = FEW_BYTES / nest.program.size_of(nest.program.ty(access.expr)).map_or(1, i128::from).max(1);
            nest.axes.iter().all(|&axis| distance(access, header.stmt).max(few) < distance(access, axis))
        };
        let mut of_cells = nest.summary.accesses.iter().filter(|it| nest.moves_with_an_axis(it));
        has_tensor || (self.plan.axes().len() > 1 || has_table) && !of_cells.any(is_nearest)
    }

    /// Every thread of the axis can take a `continue` or a `break` around the loops, such as one that skips a zero.
    fn can_repeat_jumps(&self) -> bool {
        let program = self.nest.program;
        let mut jumps = self.statements.iter().flat_map(|&stmt| jumps::crossing(program, stmt));
        self.peeled.is_empty()
            && jumps.all(|jump| matches!(program.ast.stmt(jump).kind, StmtKind::Continue | StmtKind::Break))
    }

    fn is_guarded(&self) -> bool {
        let (nest, program) = (self.nest, self.nest.program);
        let holds_a_loop = |node: &&Node| {
            matches!(node, Node::Branch(..) | Node::Within(_))
                && node
                    .stmt()
                    .is_some_and(|it| self.loops.iter().any(|each| nest.tokens(it).contains(nest.tokens(each.whole))))
        };
        ir::descendants(&self.grid.body).iter().any(holds_a_loop)
            || self.statements.iter().any(|&stmt| !jumps::crossing(program, stmt).is_empty())
            || self.loops.iter().any(|each| is_shorter(nest, each, self.loops[0]))
    }

    /// A variable through which one iteration of the loops may reach another, or the code around them.
    fn carried_variable(&self) -> Option<Refusal> {
        let (nest, program) = (self.nest, self.nest.program);
        let around = || {
            let headers = self.enclosing.iter().flat_map(|each| {
                let StmtKind::For { init, condition, step, .. } = program.ast.stmt(each.header.stmt).kind else {
                    return Vec::new();
                };
                [Some(walk::Node::Stmt(init)), condition.map(walk::Node::Expr), step.map(walk::Node::Expr)]
                    .into_iter()
                    .flatten()
                    .collect()
            });
            let conditions = self.conditions.iter().copied().map(walk::Node::Expr);
            self.statements.iter().copied().map(walk::Node::Stmt).chain(headers).chain(conditions)
        };
        let is_around = |variable| around().any(|node| program.mentions(node, variable));
        let bodies = || self.loops.iter().map(|each| each.header.body);
        let is_inside = |variable| self.loops.iter().any(|each| nest.declares(each.whole, variable));
        let is_counter = |variable| self.loops.iter().any(|each| each.header.counter == variable);
        let carries = |&variable: &SymbolId| match () {
            _ if is_inside(variable) || nest.reduction(variable).is_some() => false,
            _ if self.rows.iter().any(|(_, row)| row.0 == variable) => false,
            _ if self.grid.contracted.iter().any(|row| row.0 == variable) => true,
            _ if !nest.is_local(variable) || is_around(variable) => true,
            _ if is_counter(variable) => self.loops.iter().any(|each| {
                each.header.counter != variable && program.mentions(walk::Node::Stmt(each.whole), variable)
            }),
            _ => bodies().any(|body| reads_first(program, &[body], variable)),
        };
        let in_loops = self.loops.iter().flat_map(|each| nest.changed(each.whole)).find(carries);
        let outside = self.statements.iter().flat_map(|&stmt| nest.changed(stmt));
        let counters = self.enclosing.iter().map(|each| each.header.counter);
        let repeated = outside.chain(counters).find(|&variable| !nest.is_local(variable));
        // Through a pointer, the loops could change it without naming it.
        let addressed = nest
            .uses
            .iter()
            .find(|&(&it, used)| used.escapes && nest.changed(nest.body).contains(&it) && !is_inside(it));
        let misused = nest
            .reduced()
            .find(|&variable| is_around(variable) || !bodies().all(|body| nest.only_combines(body, variable)));
        let variable = in_loops.or(repeated).or(addressed.map(|(&it, _)| it)).or(misused)?;
        Some(format!("`{}` may carry a value from one iteration of the inner loop to the next", program.name(variable)))
    }
}
