//! Lanes: a few lanes of a warp run each iteration of the grid's loop together, and share its inner loops.
//!
//! ```c
//! for (i ...) {                               for (i = thread / 8; ...) {
//!   float sum = 0;                              float sum = 0;                       // every lane
//!   for (j ...) sum += a[i * n + j];            for (j = lane; ...; j += 8) ...      // coalesced
//!   y[i] = sum;                                 if (lane == 0) y[i] = sum;
//! }                                           }
//! ```
//!
//! That coalesces loops along rows, and gives loops down columns more threads. The lanes compute the terms of a
//! floating-point sum in parallel and then add them in their order, so its value stays the same.

use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::portable::{by_place, occurrences};
use super::{axes, loops, restrict};
use crate::analysis::accesses::{Access, Atom, Part};
use crate::analysis::accumulations::{self, Accumulation, Form};
use crate::analysis::jumps;
use crate::analysis::liveness::reads_first;
use crate::analysis::updates::Operator;
use crate::ir::code::Value;
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::ir::{self, Accumulator, Element, LaneLoop, Mapping, Node, Target};
use crate::offload::construct::{self, Combiner, Schedule};
use crate::sema::model::SymbolId;
use crate::sema::types::TypeKind;
use crate::syntax::ast::{BinaryOp, ExprId, StmtId, StmtKind};
use crate::syntax::walk;

/// Every device's warp has this many lanes, or a multiple.
pub const WARP: i128 = 32;
/// Each lane adds all terms of an ordered sum, so few lanes share one. Eight still cover a sector of memory.
const ORDERED_LANES: i128 = 8;
/// So many terms of an ordered sum are loaded before any is added. A lane has shared memory for 64 bytes of them.
const TERMS: i128 = 64;
/// So many arrays' terms fit in registers.
const MOST_AHEAD: usize = 3;
/// The most ranges of memory that a kernel compares for one loop.
const MOST_SPANS: usize = 16;
const SECTOR_BYTES: u64 = 32;
/// A shorter inner loop would leave most lanes idle.
const LEAST_ROW: i128 = 16;
const LEAST_COLUMN: i128 = 64;

/// How a thread's inner loops go through memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    /// From each element to the next, far from those of the neighbouring threads.
    Rows,
    /// Beside the neighbouring threads, in elements of this size.
    Columns(u64),
}

pub fn run<'a>(nest: &Nest, plan: &mut Plan<'a>) -> Option<Plan<'a>> {
    let direction = direction(nest, plan)?;
    share(nest, plan.clone(), direction).inspect_err(|reason| plan.remarks.push(Pass::Lanes.refused(reason))).ok()
}

fn inner_loops<'p>(plan: &'p Plan) -> impl Iterator<Item = &'p ir::Loop> {
    plan.grid
        .iter()
        .flat_map(|grid| &grid.body)
        .filter_map(|node| if let Node::Loop(inner) = node { Some(&**inner) } else { None })
}

/// None if lanes would gain nothing.
fn direction(nest: &Nest, plan: &Plan) -> Option<Direction> {
    let (summary, axis) = (&nest.summary, plan.axes().last()?.stmt);
    let (mut rows, mut columns) = (0, Vec::new());
    for inner in inner_loops(plan).filter(|inner| !is_short(nest, inner)) {
        let id = inner.header.stmt;
        let starts_apart =
            summary.range(id).is_none_or(|range| range.low.atoms().any(|atom| summary.varies(atom, axis)));
        for access in nest.accesses_in(inner.header.body).filter(|access| summary.moves(&access.place, id)) {
            if summary.walks_in_rows(&access.place, axis) {
                columns.extend(nest.program.size_of(nest.program.ty(access.expr)));
            } else if summary.walks(&access.place, id) && (summary.moves(&access.place, axis) || starts_apart) {
                rows += 1;
            }
        }
    }
    match columns.iter().min() {
        _ if rows > columns.len() => Some(Direction::Rows),
        size => size.filter(|_| plan.axes().len() == 1).map(|&size| Direction::Columns(size)),
    }
}

fn is_short(nest: &Nest, inner: &ir::Loop) -> bool {
    loops::constant_count(nest.program, &inner.header).is_some_and(|count| count < LEAST_ROW)
}

fn share<'a>(nest: &Nest, mut plan: Plan<'a>, direction: Direction) -> Result<Plan<'a>, Refusal> {
    let program = nest.program;
    let grid = plan
        .grid
        .clone()
        .filter(|_| nest.settings.is_cuda_like)
        .ok_or("the back end has no operations on a warp's lanes")?;
    let stmts = ir::statements(&grid.body)
        .filter(|_| axes::are_rectangular(nest, plan.axes()))
        .ok_or("the inner loops have been rewritten")?;
    let mut body = Vec::new();
    for node in grid.body.clone() {
        body.push(match node {
            Node::Loop(inner) if !is_short(nest, &inner) => {
                let later = stmts.split(|&stmt| stmt == inner.whole).next_back().unwrap_or_default();
                Node::Lanes(Box::new(Sharing { nest, inner: &inner, later, direction }.lane_loop(&mut plan)?))
            }
            Node::Loop(inner) => Node::Statement(inner.whole),
            other => other,
        });
    }
    let lanes = choose_sizes(nest, &mut plan, &mut body, direction)?;
    let body = divide_work(nest, body, Pass::Lanes)?;
    loops::require_threads(program, &mut plan, WARP, WARP)?;
    plan.drop_parallel();
    let when = if direction == Direction::Rows { "" } else { ", if the grid's own iterations do not fill the device" };
    plan.remarks.push(Pass::Lanes.made(format!("{lanes} lanes of a warp share each inner loop{when}")));
    plan.grid = Some(ir::Grid { body, is_rewritten: true, mapping: Mapping::Lanes(lanes), ..grid });
    Ok(plan)
}

/// Returns the number of lanes, and makes the launch check that the sizes suit it.
fn choose_sizes(nest: &Nest, plan: &mut Plan, body: &mut [Node], direction: Direction) -> Result<i128, Refusal> {
    let program = nest.program;
    let mut loops: Vec<&mut LaneLoop> =
        body.iter_mut().filter_map(|node| if let Node::Lanes(it) = node { Some(&mut **it) } else { None }).collect();
    let first = loops.first().map(|each| each.shared.nest[0].clone()).ok_or("the inner loops are short")?;
    let length = nest.host.estimate(&first);
    let keeps_order = loops.iter().flat_map(|each| &each.accumulators).any(|each| each.keeps_order);
    let (lanes, least) = match direction {
        Direction::Rows if keeps_order => (ORDERED_LANES, 2 * LEAST_ROW),
        // Loops whose bounds come from memory are mostly rows of a sparse matrix, with some dozens of entries.
        Direction::Rows if length.is_none() => (WARP / 2, LEAST_ROW),
        Direction::Rows => (WARP, LEAST_ROW),
        Direction::Columns(size) => {
            let threads = nest.host.estimate(&plan.axes()[0]).filter(|_| length.is_some());
            let threads = threads.ok_or("the bounds are not known at the launch")?;
            plan.checks.push(Check::LeavesIdle(threads / Value::Int(WARP)));
            (WARP / i128::from((SECTOR_BYTES / size.clamp(4, 8)).next_power_of_two()), LEAST_COLUMN)
        }
    };
    for each in &mut loops {
        let count = loops::constant_count(program, &each.shared.nest[0]).unwrap_or(TERMS).min(TERMS);
        let is_wide =
            each.accumulators.iter().any(|it| it.has_wide_terms || program.size_of(it.target.ty(program)) > Some(4));
        each.is_long = length.is_some() && count == TERMS;
        each.turns = if length.is_some() { ((count + lanes - 1) / lanes).min(if is_wide { 8 } else { 16 }) } else { 4 };
    }
    match (loops::constant_count(program, &first), length) {
        (Some(count), _) if count < least => return Err("the inner loops are short".into()),
        (None, Some(length)) => {
            plan.checks.push(Check::Holds(length.binary(BinaryOp::GreaterEqual, Value::Int(least))))
        }
        _ => {}
    }
    Ok(lanes)
}

/// An inner loop that lanes are to share.
struct Sharing<'s> {
    nest: &'s Nest<'s>,
    inner: &'s ir::Loop,
    /// The statements that follow it.
    later: &'s [StmtId],
    direction: Direction,
}

impl Sharing<'_> {
    fn lane_loop(&self, plan: &mut Plan) -> Result<LaneLoop, Refusal> {
        let (nest, program, header) = (self.nest, self.nest.program, &self.inner.header);
        loops::irregularity(program, header).map_or(Ok(()), Err)?;
        let changed = nest.changed(header.body);
        let names_changed = |expr| changed.iter().any(|&variable| program.mentions(walk::Node::Expr(expr), variable));
        if header.expressions().any(names_changed) {
            return Err(format!("the bounds of `{}` change in its loop", program.name(header.counter)));
        }
        let mut accumulators = Vec::new();
        for variable in nest.changed(self.inner.whole).into_iter().filter(|&it| !nest.declares(self.inner.whole, it)) {
            accumulators.extend(self.accumulator(variable)?);
        }
        let mut apart = Vec::new();
        if !self.inner.is_concurrent {
            accumulators.extend(self.prove(plan, accumulators.iter().all(|it| !it.keeps_order).then_some(&mut apart))?);
        }
        let shared = construct::Loop {
            nest: vec![header.clone()],
            body: header.body,
            tiles: None,
            teams: None,
            threads: Some(Schedule::Free),
            ordered: false,
            sequential: false,
            hides_threads: false,
        };
        let mut ahead = super::portable::steady_loads(nest, plan, self.inner, Some(header.counter));
        ahead.truncate(MOST_AHEAD);
        Ok(LaneLoop { apart, ahead, ..LaneLoop::new(self.inner.whole, shared, Vec::new(), accumulators) })
    }

    /// None for a variable that needs no folding: each iteration has its own value, or the grid reduces it.
    fn accumulator(&self, variable: SymbolId) -> Result<Option<Accumulator>, Refusal> {
        let (nest, program, header) = (self.nest, self.nest.program, &self.inner.header);
        let (target, ty) = (Target::Variable(variable), &program.symbol(variable).ty);
        let is_target = |expr| program.variable(expr) == Some(variable);
        let found = accumulations::find(program, header.body, &is_target);
        let declared =
            self.inner.reductions.iter().find(|&&(reduced, _)| reduced == variable).map(|&(_, operator)| operator);
        let is_temporary = !reads_first(program, self.later, variable)
            && (variable == header.counter || !reads_first(program, &[header.body], variable));
        let accumulator = match (nest.reduction(variable), declared) {
            (Some(outer), _) if declared.or(found.map(|it| it.operator)).map(Combiner::Builtin) == Some(outer) => {
                return Ok(None);
            }
            _ if !nest.is_local(variable) => None,
            (_, Some(operator)) if ty.is_integer() || ty.is_float() => {
                Some(Accumulator { target, operator, form: Form::Operator, keeps_order: false, has_wide_terms: false })
            }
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
        let is_faster = self.direction != Direction::Rows && is_single && form == Form::Operator;
        let keeps_order = ty.is_float() && form != Form::Library && (is_faster || !self.nest.settings.reorders_sums);
        let is_plain = matches!(ty.kind, TypeKind::Integer(_)) || ty.is_float();
        let is_right = is_plain
            && !matches!(operator, Operator::And | Operator::Or)
            && (!keeps_order || is_single && form == Form::Operator);
        is_right.then_some(Accumulator { target, operator, form, keeps_order, has_wide_terms: exact.is_none() })
    }

    /// Proves that the iterations meet in memory only to accumulate, and gives the elements in which they do. Where the
    /// launch cannot tell arrays apart, as with a table of rows, `apart` may get tests for the kernel to make.
    fn prove(
        &self,
        plan: &mut Plan,
        apart: Option<&mut Vec<(ExprId, Vec<ExprId>)>>,
    ) -> Result<Vec<Accumulator>, Refusal> {
        let (nest, header) = (self.nest, &self.inner.header);
        nest.opacity(self.inner.whole).map_or(Ok(()), Err)?;
        let mut accesses: Vec<&Access> = nest.accesses_in(self.inner.whole).collect();
        if accesses.iter().all(|access| !access.stores) {
            return Ok(Vec::new());
        }
        let mut accumulators = Vec::new();
        for same in by_place(accesses.clone()) {
            let place = &same[0].place;
            let is_alone = accesses.iter().all(|other| other.place.root != place.root || other.place == *place);
            // The first lane loads and stores the element around the loop, so it has to be sure to exist.
            let is_sure = same.iter().any(|it| !it.is_conditional && it.loops.last() == Some(&header.stmt));
            let is_fixed =
                !nest.summary.moves(place, header.stmt) && nest.is_named_outside(same[0], self.inner.whole, None);
            let Some((base, places)) = occurrences(nest, &same).filter(|_| is_alone && is_sure && is_fixed) else {
                continue;
            };
            let target = Target::Element(Element { base, places: places.clone(), is_read: true });
            if let Some(accumulator) = self.accumulating(target, &|expr| places.contains(&expr)) {
                accumulators.push(accumulator);
                accesses.retain(|access| access.place != *place);
            }
        }
        if let Err(reason) = restrict::require(nest, plan) {
            let (apart, tests) =
                apart.zip(self.overlap_tests(&accesses)).filter(|_| accumulators.is_empty()).ok_or(reason)?;
            *apart = tests;
        }
        match nest.independence(&nest.summary, &nest.axes, header.stmt, accesses) {
            Ok(assumptions) => nest.assume(plan, assumptions),
            Err(reason) => Pass::Lanes.require(Some(reason))?,
        }
        Ok(accumulators)
    }

    /// None unless all that each access touches lies between what it does in the first and in the last iteration.
    fn overlap_tests(&self, accesses: &[&Access]) -> Option<Vec<(ExprId, Vec<ExprId>)>> {
        let (nest, header) = (self.nest, &self.inner.header);
        let counter = Atom::Counter(header.stmt);
        let is_linear = |access: &Access| {
            access.place.atoms().all(|atom| atom == counter || !nest.summary.varies(atom, header.stmt))
                && access.place.path.iter().all(|part| !matches!(part, Part::Unknown(_)))
                && access.place.subscripts().all(|index| !index.wraps && index.value.stride(counter).is_some())
        };
        let is_plain = |it: &&Access| {
            !it.in_callee
                && !it.is_conditional
                && nest.inner_loops(it).eq([header.stmt])
                && is_linear(it)
                && nest.is_named_outside(it, self.inner.whole, Some(header.counter))
        };
        let places = by_place(accesses.iter().copied());
        Pass::Lanes.require((!accesses.iter().all(is_plain) || places.len() > MOST_SPANS).then(Refusal::new)).ok()?;
        let test = |store: &Vec<&Access>| {
            let others = places.iter().filter(|other| other[0].place.root != store[0].place.root);
            (store[0].expr, others.map(|other| other[0].expr).collect())
        };
        Some(places.iter().filter(|same| same.iter().any(|it| it.stores)).map(test).collect())
    }
}

/// Says who runs each statement between the lane loops, and where the lanes have to wait for each other. Every lane
/// repeats what only sets variables, so all keep equal copies. The first lane alone does what has other effects.
pub fn divide_work(nest: &Nest, nodes: Vec<Node>, pass: Pass) -> Result<Vec<Node>, Refusal> {
    let program = nest.program;
    let effects = nest.analysis.effects(walk::Node::Stmt(nest.body));
    let observes = effects.observes_threads || effects.observes_teams || effects.excludes;
    pass.require(
        observes.then(|| "the loop, or a function that it calls, may ask for or wait for other threads".into()),
    )?;
    let is_plain = |it| {
        matches!(nest.reduction(it), Some(Combiner::Builtin(_)))
            && (program.symbol(it).ty.is_integer() || program.symbol(it).ty.is_float())
    };
    if !nest.reduced().all(is_plain) {
        return Err("a reduction is not of a plain number".into());
    }
    let (mut divided, mut loaded, mut stored) = (Vec::new(), false, false);
    for node in nodes {
        let Some(stmt) = node.stmt() else {
            divided.push(node);
            continue;
        };
        let is_directive = |at| matches!(node, Node::Lanes(_)) && at == nest.tokens(stmt);
        let is_opaque = nest.summary.opaque.iter().any(|it| {
            nest.tokens(stmt).contains(it.at) && !is_directive(it.at)
                || it.at == nest.tokens(nest.body) && !is_directive(it.at)
        });
        let stores = is_opaque
            || nest.accesses_in(stmt).any(|access| access.stores || access.in_callee && matches!(pass, Pass::Pack));
        let loads = stores || nest.accesses_in(stmt).next().is_some();
        let is_reduced = nest.reduced().any(|variable| program.mentions(walk::Node::Stmt(stmt), variable));
        let node = match node {
            Node::Statement(stmt) if stores || is_reduced => Node::FirstLane(stmt),
            other => other,
        };
        // The first lane's own statements need no wait between them.
        let follows_first = matches!((&node, divided.last()), (Node::FirstLane(_), Some(Node::FirstLane(_))));
        if (stored && loads || loaded && stores) && !(follows_first && has_met(&divided)) {
            divided.push(Node::MeetLanes);
            (loaded, stored) = (false, false);
        }
        (loaded, stored) = (loaded || loads, stored || stores);
        pass.require(obstacle(nest, &node, stmt))?;
        divided.push(node);
    }
    Ok(divided)
}

/// Whether only the first lane has run since the lanes last met.
fn has_met(nodes: &[Node]) -> bool {
    nodes.iter().rfind(|node| !matches!(node, Node::FirstLane(_))).is_none_or(|node| matches!(node, Node::MeetLanes))
}

/// What would show that each lane has its own copy of the variables.
fn obstacle(nest: &Nest, node: &Node, stmt: StmtId) -> Option<Refusal> {
    let program = nest.program;
    let is_declaration = matches!(program.ast.stmt(stmt).kind, StmtKind::Declaration(_));
    let is_right = |&variable: &SymbolId| match node {
        _ if nest.declares(stmt, variable) && !is_declaration => true,
        _ if nest.uses.get(&variable).is_some_and(|used| used.escapes) => false,
        Node::Lanes(_) => true,
        Node::FirstLane(_) => nest.reduction(variable).is_some(),
        _ => nest.is_local(variable),
    };
    if let Some(variable) = nest.changed(stmt).into_iter().find(|variable| !is_right(variable)) {
        Some(format!("the lanes cannot each keep a copy of `{}`", program.name(variable)))
    } else if !jumps::crossing(program, stmt).is_empty() {
        Some("a jump leaves the iteration".into())
    } else {
        (is_declaration && matches!(node, Node::FirstLane(_)))
            .then(|| "a declaration has an effect, which every lane would repeat".into())
    }
}
