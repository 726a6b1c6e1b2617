//! Pack: a team whose parallel loops are short gets a few lanes of a warp, not a block.
//!
//! ```c
//! #pragma omp target teams distribute
//! for (row ...) {                                 for (row = thread / 16; ...) {
//!   float sum = 0;                                  float sum = 0;                 // every lane
//!   #pragma omp parallel for reduction(+: sum)      for (k = lane; ...; k += 16) ...
//!   for (k ...) sum += ...;                         fold the lanes' sums;
//!   y[row] = sum;                                   if (lane == 0) y[row] = sum;
//! }                                               }
//! ```

use super::lanes::{self, SPARSE_LANES, SPARSE_TURNS, divide_work};
use super::loops::{self, WARP, fixed_schedule};
use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::trace::Trace;
use super::{Settings, scan, unwrap};
use crate::analysis::evaluation::{Storage, Surroundings};
use crate::ir::code::Value;
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::ir::{Accumulator, Grid, LaneLoop, Mapping, Node, Phases};
use crate::offload::Analysis;
use crate::offload::construct::{Combiner, Construct, Kind, Loop, Private};
use crate::syntax::ast::StmtId;
use crate::syntax::walk;

/// A lane loads for so many iterations of a scan at once.
const SCAN_TURNS: i128 = 8;

pub fn run<'a>(analysis: &'a Analysis<'a>, plan: &mut Plan<'a>, settings: Settings) {
    let Some(shared) = loops::spread(plan).filter(|shared| shared.threads.is_none()) else { return };
    if plan.parallel().is_some() || !analysis.effects(walk::Node::Stmt(shared.body)).forks {
        return;
    }
    let packed = match (loops::host(analysis, plan).count(shared), Nest::without_tree(analysis, plan, settings)) {
        _ if !settings.is_cuda_like => Err("the back end has no operations on a warp's lanes".into()),
        (Some(teams), Some(nest)) => pack(&nest, plan.clone(), teams),
        _ => Err("the number of teams is not known at the launch".into()),
    };
    match packed {
        Ok(packed) => *plan = packed,
        Err(reason) => plan.remarks.push(Pass::Pack.refused(reason)),
    }
}

/// The plan, and if it is packed, any version for short rows.
pub fn versions<'a>(analysis: &'a Analysis<'a>, plan: Plan<'a>, settings: Settings, trace: &Trace) -> Vec<Plan<'a>> {
    let is_plain = |node: &Node| {
        if let Node::Lanes(inner) = node {
            (inner.privates.is_empty() && inner.scan.is_none()).then_some(inner.whole)
        } else {
            None
        }
    };
    let transparent = plan.grid.as_ref().map(|grid| grid.body.iter().filter_map(is_plain).collect());
    match transparent.and_then(|all| Nest::seeing_through(analysis, &plan, settings, all)) {
        Some(nest) => unwrap::around(nest, plan, trace, |nest, plan| lanes::versions(&nest, plan, Pass::Pack)),
        None => vec![plan],
    }
}

fn pack<'a>(nest: &Nest, mut plan: Plan<'a>, teams: Value) -> Result<Plan<'a>, Refusal> {
    let (analysis, program) = (nest.analysis, nest.program);
    let (mut body, mut lanes) = (Vec::new(), 2);
    for stmt in program.statements(nest.body) {
        body.push(match analysis.constructs.get(&stmt).map(|combined| &combined.constructs[..]) {
            Some(
                [
                    parallel @ Construct { kind: Kind::Parallel { .. }, .. },
                    last @ Construct { kind: Kind::Loop(inner), .. },
                ],
            ) if inner.threads.is_some() && !inner.nest.is_empty() => {
                lanes = lanes.max(lanes_for(nest, inner));
                Node::Lanes(Box::new(lane_loop(
                    nest,
                    &plan,
                    stmt,
                    inner,
                    [&parallel.privates[..], &last.privates].concat(),
                )?))
            }
            _ if analysis.effects(walk::Node::Stmt(stmt)).forks => {
                return Err("a parallel part is not a plain `parallel for` in the team's own block".into());
            }
            _ => Node::Statement(stmt),
        });
    }
    // A whole block would leave a scan to one thread.
    let scans = body.iter().any(|node| matches!(node, Node::Lanes(inner) if inner.scan.is_some()));
    plan.checks.extend((!scans).then_some(Check::Fills(teams)));
    let body = divide_work(nest, body, Pass::Pack)?;
    Pass::Pack.require(fixed_schedule(&plan, &plan.spine))?;
    loops::require_warps(program, &mut plan)?;
    let rest = if scans { "which scan together" } else { "if there are teams enough to fill the device" };
    plan.remarks.push(Pass::Pack.made(format!("each team is {lanes} lanes of a warp, {rest}")));
    Ok(Plan { grid: Some(Grid { is_rewritten: true, ..Grid::new(body, Mapping::Lanes(lanes)) }), ..plan })
}

fn lanes_for(nest: &Nest, inner: &Loop) -> i128 {
    match loops::fixed_count(nest.program, inner) {
        Some(total) => (total.clamp(1, WARP) as u32).next_power_of_two().into(),
        None if is_sparse(nest, inner) => SPARSE_LANES,
        None => WARP,
    }
}

fn is_sparse(nest: &Nest, inner: &Loop) -> bool {
    loops::fixed_count(nest.program, inner).is_none() && nest.host.count(inner).is_none()
}

fn lane_loop(
    nest: &Nest,
    plan: &Plan,
    whole: StmtId,
    shared: &Loop,
    copies: Vec<Private>,
) -> Result<LaneLoop, Refusal> {
    let (reduced, privates): (Vec<Private>, _) = copies.into_iter().partition(|each| each.reduction.is_some());
    let mut constructs = nest.analysis.constructs[&whole].constructs.clone();
    let scan = scan::phases(nest.analysis, &constructs).transpose()?;
    if let (Some(_), Some(Construct { kind: Kind::Loop(inner), .. })) = (&scan, constructs.last_mut()) {
        inner.ordered = false;
    }
    let obstacle = obstacle(nest, whole, shared, &reduced, scan.as_ref());
    Pass::Pack.require(obstacle.or_else(|| fixed_schedule(plan, &constructs)))?;
    let mut accumulators = Vec::new();
    for Private { symbol, reduction, .. } in reduced {
        let ty = &nest.program.symbol(symbol).ty;
        let Some(Combiner::Builtin(operator)) =
            reduction.map(|it| it.combiner).filter(|_| ty.is_integer() || ty.is_float())
        else {
            return Err("a reduction is not of a plain number".into());
        };
        // The lanes' copies of what the teams reduce are combined at the end anyway.
        if nest.reduction(symbol).is_none() {
            accumulators.push(Accumulator::unordered(symbol, operator));
        }
    }
    let is_sparse = is_sparse(nest, shared);
    let fixed_turns = loops::fixed_count(nest.program, shared).map(|count| (count + WARP - 1) / WARP);
    let turns = match scan {
        Some(_) => fixed_turns.map_or(SCAN_TURNS, |turns| turns.clamp(1, SCAN_TURNS)),
        None if is_sparse => SPARSE_TURNS,
        None => 1,
    };
    Ok(LaneLoop { is_sparse, turns, scan, ..LaneLoop::new(whole, shared.clone(), privates, accumulators) })
}

/// What would show that each lane has its own copy of the team's variables.
fn obstacle(nest: &Nest, whole: StmtId, shared: &Loop, reduced: &[Private], scan: Option<&Phases>) -> Option<Refusal> {
    let combiner = |symbol| Some(reduced.iter().find(|each| each.symbol == symbol)?.reduction.as_ref()?.combiner);
    let scanned = scan.iter().flat_map(|it| &it.items).map(|item| item.0);
    let is_right = |&symbol: &_| match nest.reduction(symbol) {
        _ if nest.declares(whole, symbol) => true,
        Some(outer) => combiner(symbol) == Some(outer),
        None => (combiner(symbol).is_some() || scan.is_some_and(|it| it.scans(symbol))) && nest.is_local(symbol),
    };
    let is_shared = |&symbol: &_| !nest.declares(nest.body, symbol) && nest.storage(symbol) == Storage::Shared;
    let mut reduced = reduced.iter().map(|each| each.symbol).chain(scanned);
    let effects = nest.analysis.effects(walk::Node::Stmt(shared.body));
    match nest.changed(whole).into_iter().find(|symbol| !is_right(symbol)).or_else(|| reduced.find(is_shared)) {
        Some(symbol) => Some(format!("the lanes cannot each keep a copy of `{}`", nest.program.name(symbol))),
        None => (effects.gathers || effects.forks).then(|| "a parallel loop holds another, or a barrier".into()),
    }
}
