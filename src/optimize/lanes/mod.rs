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
//! floating-point sum in parallel and then add them in their order, so its value stays the same. The loops may stand
//! under conditions and in other loops, which every lane then follows.

mod division;
mod narrow;
mod rows;
mod sharing;
mod split;
mod wide;
mod work_rows;

use super::loops::WARP;
use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::portable::{Portable, by_place, guarded_loads, steady_loads};
use super::{axes, loops, privatize, restrict};
use crate::analysis::accesses::Atom;
use crate::analysis::jumps;
use crate::analysis::loops::CanonicalLoop;
use crate::ir::build::product_of_counts;
use crate::ir::code::Value;
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::ir::{self, LaneLoop, Mapping, Node, Occurrences};
use crate::syntax::ast::{BinaryOp, StmtId};
pub use division::divide_work;
use sharing::{Position, Sharing};

/// Each lane adds all terms of an ordered sum, so few lanes share one. Eight still cover a sector of memory.
const ORDERED_LANES: i128 = 8;
/// So many terms of an ordered sum are loaded before any is added. A lane has shared memory for 64 bytes of them.
const TERMS: i128 = 64;
/// With more, a warp would load too few neighbouring columns.
const COLUMN_LANES: i128 = 4;
/// Loops whose bounds come from memory are mostly rows of a sparse matrix, with a few dozen entries at most. So few
/// lanes share one, and each loads several entries at once.
pub const SPARSE_LANES: i128 = 8;
pub const SPARSE_TURNS: i128 = 4;
/// So many arrays' terms fit in registers.
const MOST_AHEAD: usize = 3;
/// A shorter inner loop would leave most lanes idle.
const LEAST_ROW: i128 = 16;
const LEAST_COLUMN: i128 = 64;
/// The shared memory that the terms of ordered sums leave for reduced arrays.
const ARRAY_BYTES: i128 = 24 << 10;

/// How a thread's inner loops go through memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    /// From each element to the next, far from those of the neighbouring threads.
    Rows,
    /// Beside the neighbouring threads.
    Columns,
    /// Through the same elements as all other threads, as in an n-body step.
    Together,
}

/// Which loops lanes share, of some that lie in each other and all walk along rows or down columns.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Choice {
    Outermost,
    Innermost,
}

/// For loops along rows or down columns.
pub fn run<'a>(nest: &Nest, plan: &mut Plan<'a>) -> Option<Plan<'a>> {
    let direction = direction(nest, plan).filter(|&it| it != Direction::Together)?;
    let further_in = |reason| share(nest, plan.clone(), direction, Choice::Innermost).map_err(|_| reason);
    let version = share(nest, plan.clone(), direction, Choice::Outermost).or_else(further_in);
    version.inspect_err(|reason| plan.remarks.push(Pass::Lanes.refused(reason))).ok()
}

/// A plan with lanes, after any versions for few long rows and for short ones. It is not needed if the last of those has
/// no checks of its own.
pub fn versions<'a>(nest: &Nest, mut plan: Plan<'a>, pass: Pass) -> Vec<Plan<'a>> {
    let split = split::run(nest, &mut plan);
    let in_registers = rows::run(nest, &plan, pass).map(|short| (short, "_long"));
    let mut versions = match in_registers.or_else(|| narrow::run(nest, &plan, pass)) {
        Some((first, _)) if first.checks.len() == plan.checks.len() => vec![first],
        Some((first, suffix)) => vec![first, Plan { suffix, remarks: Vec::new(), ..plan }],
        None => vec![plan],
    };
    versions.iter_mut().for_each(|version| wide::run(nest, version));
    split.into_iter().chain(versions).collect()
}

/// For a product that has too few rows or columns for a tile, and long sums. A square one is then small in every way.
pub fn for_thin_products<'a>(nest: &Nest, plan: &Plan<'a>, sum: &CanonicalLoop) -> Option<Vec<Plan<'a>>> {
    nest.summary.length(sum.stmt).filter(|length| !axes::is_square(nest, length))?;
    plan.shared_loop().filter(|shared| loops::fixed_count(nest.program, shared).is_none())?;
    let mut version = run(nest, &mut Plan { remarks: Vec::new(), ..plan.clone() })?;
    version.checks.push(Check::Holds(nest.host.estimate(sum)?.binary(BinaryOp::GreaterEqual, Value::Int(2 * TERMS))));
    version.remarks = vec![Pass::Lanes.made("lanes share each sum, if there are too few rows or columns for a tile")];
    Some(versions(nest, Plan { suffix: "_few", ..version }, Pass::Lanes))
}

/// Whether a version is only for grids that leave the device idle.
pub fn is_for_few(version: &Plan) -> bool {
    version.checks.iter().any(|check| matches!(check, Check::LeavesIdle(_)))
}

/// For loops that go down columns, the check that each multiprocessor gets a warp of lanes.
pub fn enough_columns(nest: &Nest, plan: &Plan) -> Option<Check> {
    direction(nest, plan)
        .filter(|&it| it == Direction::Columns && nest.settings.is_cuda_like && plan.axes().len() == 1)?;
    Some(Check::Occupies(nest.host.estimate(&plan.axes()[0])? / Value::Int(WARP / COLUMN_LANES)))
}

/// For loops that suit one thread, where the grid has too few iterations. `usual` is the version for enough of them.
pub fn for_few_iterations<'a>(nest: &Nest, plan: &Plan<'a>, usual: Option<&mut Plan<'a>>) -> Option<Plan<'a>> {
    let direction = direction(nest, plan).filter(|&it| it == Direction::Together)?;
    let mut version = share(nest, plan.clone(), direction, Choice::Outermost).ok()?;
    if let Some(usual) = usual {
        // Lanes that add their terms in order cost more, so they only take what leaves multiprocessors with no block.
        if nest.settings.reorders_sums {
            usual.checks.push(Check::Fills(warps_together(nest, nest.host.estimate(&plan.axes()[0])?)));
        }
        usual.remarks.extend(version.remarks.pop());
        (version.suffix, version.remarks) = ("_small", Vec::new());
    }
    Some(version)
}

/// With too few threads, even a loop that only computes has to wait. Lanes that add their terms in order cost more, so
/// they take only a quarter as many iterations as would fill the device.
fn warps_together(nest: &Nest, threads: Value) -> Value {
    threads / Value::Int(if nest.settings.reorders_sums { WARP } else { WARP / 4 })
}

/// The accesses that move with some inner loops, by their direction.
#[derive(Default)]
struct Tally {
    rows: usize,
    columns: usize,
    together: usize,
}

impl Tally {
    fn of<'l>(nest: &Nest, plan: &Plan, loops: impl IntoIterator<Item = &'l ir::Loop>) -> Self {
        let (summary, mut tally) = (&nest.summary, Self::default());
        let Some(axis) = plan.axes().last().map(|axis| axis.stmt) else { return tally };
        for inner in loops.into_iter().filter(|inner| !is_short(nest, inner)) {
            let id = inner.header.stmt;
            let starts_apart =
                summary.range(id).is_none_or(|range| range.low.atoms().any(|atom| summary.varies(atom, axis)));
            for access in nest.accesses_in(inner.header.body).filter(|access| summary.moves(&access.place, id)) {
                if summary.walks_in_rows(&access.place, axis) {
                    tally.columns += 1;
                } else if !summary.moves(&access.place, axis) && !starts_apart {
                    tally.together += 1;
                } else if summary.walks(&access.place, id) {
                    tally.rows += 1;
                }
            }
        }
        tally
    }
}

/// The loops that lanes would share: a loop gives way to one inside it that walks rows or columns, if it does not itself.
fn chosen_loops<'n>(nest: &Nest, plan: &Plan, nodes: &'n [Node], choice: Choice) -> Vec<&'n ir::Loop> {
    let choose = |node: &'n Node| {
        let inside = chosen_loops(nest, plan, node.children(), choice);
        let Node::Loop(inner) = node else { return inside };
        let (own, deeper) = (Tally::of(nest, plan, [&**inner]), Tally::of(nest, plan, inside.iter().copied()));
        let is_idle = own.rows == 0 && own.columns == 0;
        match (is_idle || choice == Choice::Innermost) && deeper.rows + deeper.columns > 0 {
            true => inside,
            false => Vec::from_iter((!is_short(nest, inner)).then_some(&**inner)),
        }
    };
    nodes.iter().flat_map(choose).collect()
}

/// The grid's body, with each `if` opened up that the lanes cannot treat as one statement.
fn opened_body(nest: &Nest, plan: &Plan) -> Option<Vec<Node>> {
    let is_mixed = |stmt| {
        let is_own = |&variable: &_| !nest.declares(stmt, variable) && nest.reduction(variable).is_none();
        nest.accesses_in(stmt).any(|access| access.stores)
            && (nest.changed(stmt).iter().any(is_own) || !jumps::crossing(nest.program, stmt).is_empty())
    };
    Some(nest.with_branches(&plan.grid.as_ref()?.body, &|stmt| nest.program.repeats(stmt) || is_mixed(stmt), 0))
}

/// None if lanes would gain nothing.
fn direction(nest: &Nest, plan: &Plan) -> Option<Direction> {
    let body = opened_body(nest, plan)?;
    let chosen = chosen_loops(nest, plan, &body, Choice::Outermost);
    // Several axes that are each as long as an inner loop give threads enough.
    let is_square =
        |inner: &&ir::Loop| nest.summary.length(inner.header.stmt).is_none_or(|it| axes::is_square(nest, &it));
    let has_threads =
        plan.axes().len() > 1 && chosen.iter().any(|it| is_square(it) || !axes::is_uniform(nest, &it.header));
    let Tally { rows, columns, together } = Tally::of(nest, plan, chosen);
    match () {
        _ if rows > columns => Some(Direction::Rows),
        _ if has_threads => None,
        _ if columns > 0 => Some(Direction::Columns),
        _ => (together > 0 && plan.axes().len() == 1).then_some(Direction::Together),
    }
}

fn is_short(nest: &Nest, inner: &ir::Loop) -> bool {
    let count = loops::constant_count(nest.program, &inner.header);
    count.or_else(|| nest.summary.length(inner.header.stmt)?.constant()).is_some_and(|count| count < LEAST_ROW)
}

fn share<'a>(nest: &Nest, mut plan: Plan<'a>, direction: Direction, choice: Choice) -> Result<Plan<'a>, Refusal> {
    let (grid, body) = (plan.grid.clone().zip(opened_body(nest, &plan)))
        .filter(|_| nest.settings.is_cuda_like)
        .ok_or("the back end has no operations on a warp's lanes")?;
    if ir::statements(&grid.body).is_none() || !axes::are_rectangular(nest, plan.axes()) {
        return Err("the inner loops have been rewritten".into());
    }
    let chosen = chosen_loops(nest, &plan, &body, choice);
    let (work_rows, chosen) = work_rows::find(nest, &body, chosen);
    let mut body =
        Rewrite { nest, plan: &mut plan, chosen, direction, work_rows }.nodes(&body, &Position::default())?;
    let lanes = choose_sizes(nest, &mut plan, ir::lane_loops(&mut body), direction)?;
    let body = divide_work(nest, body, Pass::Lanes)?;
    loops::require_warps(nest.program, &mut plan)?;
    restrict::exchange(nest, &mut plan);
    // A team of threads has one copy of a reduced array, where teams of one thread would each need their own.
    if !nest.reduces_aggregate() {
        plan.drop_parallel();
    } else if plan.parallel().and(privatize::shared_bytes(nest, &plan)).is_none_or(|bytes| bytes > ARRAY_BYTES) {
        return Err("a reduced array would not fit shared memory".into());
    }
    let when = if direction == Direction::Rows { "" } else { ", if the grid's own iterations do not fill the device" };
    plan.remarks.push(Pass::Lanes.made(format!("{lanes} lanes of a warp share each inner loop{when}")));
    plan.grid = Some(ir::Grid { body, is_rewritten: true, mapping: Mapping::Lanes(lanes), ..grid });
    Ok(plan)
}

/// Turns the chosen loops into lane loops.
struct Rewrite<'r, 'a> {
    nest: &'r Nest<'r>,
    plan: &'r mut Plan<'a>,
    chosen: Vec<StmtId>,
    work_rows: Vec<Occurrences>,
    direction: Direction,
}

impl Rewrite<'_, '_> {
    fn nodes(&mut self, nodes: &[Node], around: &Position) -> Result<Vec<Node>, Refusal> {
        let (nest, direction, mut rewritten) = (self.nest, self.direction, Vec::new());
        for (at, node) in nodes.iter().enumerate() {
            let mut position = around.clone();
            position.later.push(nodes[at + 1..].iter().filter_map(Node::stmt).collect());
            rewritten.push(match node {
                Node::Loop(inner) if self.chosen.contains(&inner.whole) => Node::Lanes(Box::new(
                    Sharing { nest, inner, position: &position, direction, work_rows: &self.work_rows }
                        .lane_loop(self.plan)?,
                )),
                Node::Loop(inner)
                    if self.chosen.iter().any(|&it| nest.tokens(inner.whole).contains(nest.tokens(it))) =>
                {
                    position.enclosing.push(inner.header.stmt);
                    position.later.push(vec![inner.whole]);
                    Node::Loop(Box::new(ir::Loop { body: self.nodes(&inner.body, &position)?, ..(**inner).clone() }))
                }
                Node::Loop(inner) => Node::Statement(inner.whole),
                Node::Branch(stmt, branches) => Node::Branch(*stmt, self.nodes(branches, &position)?),
                Node::Block(inner) => Node::Block(self.nodes(inner, &position)?),
                other => other.clone(),
            });
        }
        Ok(rewritten)
    }
}

/// Returns the number of lanes, and makes the launch check that the sizes suit it.
fn choose_sizes(
    nest: &Nest,
    plan: &mut Plan,
    mut loops: Vec<&mut LaneLoop>,
    direction: Direction,
) -> Result<i128, Refusal> {
    let program = nest.program;
    let first = loops.first().map(|each| each.shared.nest[0].clone()).ok_or("the inner loops are short")?;
    let length = nest.host.estimate(&first).or_else(|| nest.host_value(&nest.summary.length(first.stmt)?));
    // In a triangle, the longest row decides.
    let length = length.or_else(|| axes::extents(nest, &[plan.axes(), std::slice::from_ref(&first)].concat())?.pop());
    // Such a loop mostly goes over a few neighbours of a point, up to an edge.
    let is_computed = |atom| matches!(atom, Atom::Term(term) if nest.summary.terms[term].sources.is_empty());
    if length.is_none()
        && plan.axes().len() > 1
        && nest.summary.length(first.stmt).is_some_and(|it| it.atoms().any(is_computed))
    {
        return Err("the inner loops may be short".into());
    }
    let keeps_order = loops.iter().flat_map(|each| &each.accumulators).any(|each| each.keeps_order);
    let threads = axes::extents(nest, plan.axes()).and_then(product_of_counts).filter(|_| length.is_some());
    let threads = || threads.ok_or("the bounds are not known at the launch");
    let (lanes, least) = match direction {
        Direction::Rows if keeps_order => (ORDERED_LANES, 2 * LEAST_ROW),
        Direction::Rows if length.is_none() => (SPARSE_LANES, LEAST_ROW),
        Direction::Rows => (WARP, LEAST_ROW),
        Direction::Columns => {
            plan.checks.push(Check::LeavesIdle(threads()? / Value::Int(WARP)));
            (COLUMN_LANES, LEAST_COLUMN)
        }
        Direction::Together => {
            plan.checks.push(Check::LeavesIdle(warps_together(nest, threads()?)));
            (ORDERED_LANES, LEAST_COLUMN)
        }
    };
    for each in &mut loops {
        let count = loops::constant_count(program, &each.shared.nest[0]).unwrap_or(2 * TERMS);
        let is_wide =
            each.accumulators.iter().any(|it| it.has_wide_terms || program.size_of(it.target.ty(program)) > Some(4));
        let turns = ((count.min(TERMS) + lanes - 1) / lanes).min(if is_wide { 8 } else { 16 });
        // Few threads go down columns, so each loads twice as much if it has the registers.
        let loads =
            nest.accesses_in(each.shared.body).filter(|it| nest.summary.moves(&it.place, each.shared.nest[0].stmt));
        let goes_deeper = direction == Direction::Columns && count >= 2 * TERMS && by_place(loads).len() <= 2;
        (each.is_long, each.is_sparse) = (length.is_some() && count >= TERMS, length.is_none());
        // A whole warp has loads enough on their way.
        if each.is_long && lanes < WARP && each.apart.is_empty() && each.pivot.is_none() {
            load_ahead(nest, plan, each);
        }
        each.turns = if each.is_sparse { SPARSE_TURNS } else { turns * (1 + i128::from(goes_deeper)) };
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

fn load_ahead(nest: &Nest, plan: &Plan, inner: &mut LaneLoop) {
    let (whole, header) = (inner.whole, &inner.shared.nest[0]);
    let portable = Portable::of_inner_loop(nest, whole, header);
    let steady = steady_loads(nest, plan, (whole, header), Some(header.counter), Some(&portable));
    let guarded = guarded_loads(nest, plan, (whole, header));
    inner.ahead = steady.into_iter().map(|it| (it, Vec::new())).chain(guarded).take(MOST_AHEAD).collect();
    inner.definitions = portable.needed_by(inner.ahead.iter().map(|((_, places), _)| places[0]));
}
