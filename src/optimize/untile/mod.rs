//! Untile: a nest that was tiled by hand, for a CPU's caches or for teams, becomes the plain nest again. The other
//! passes then choose tiles that suit the device.
//!
//! ```c
//! for (ii = 0; ii < n; ii += 32)                  for (i = 0; i < n; i++)
//!   for (jj = 0; jj < m; jj += 32)                  for (j = 0; j < m; j++)
//!     for (i = ii; i < min(ii + 32, n); i++)          b[j][i] = a[i][j];
//!       for (j = jj; j < min(jj + 32, m); j++)
//!         b[j][i] = a[i][j];
//! ```
//!
//! Each loop that results is an axis of the grid, so it needs a directive or a proof. One may stay sequential instead,
//! such as the sum of a blocked product. It goes innermost, where its iterations keep their order.

mod strips;

use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::portable::declared_in;
use super::{Settings, independence, loops};
use crate::analysis::jumps;
use crate::analysis::loops::CanonicalLoop;
use crate::ir::plan::Plan;
use crate::ir::{self, Node};
use crate::offload::Analysis;
use crate::syntax::ast::StmtId;
use crate::syntax::walk;
use strips::{Bounds, Whole};

/// A loop of a perfect nest.
#[derive(Clone)]
struct Level {
    header: CanonicalLoop,
    /// A directive says that its iterations are independent.
    is_parallel: bool,
    /// The statements that come before it in the loop around it. They only compute integers.
    before: Vec<StmtId>,
    /// What it makes up with a loop further out.
    whole: Option<Whole>,
}

/// The plain nest and its plan.
pub fn run<'a>(analysis: &'a Analysis<'a>, plan: &mut Plan<'a>, settings: Settings) -> Option<(Nest<'a>, Plan<'a>)> {
    let shared = loops::spread(plan).filter(|it| it.tiles.is_none() && analysis.program.repeats(it.body))?;
    let (effects, mut tiled) = (analysis.effects(walk::Node::Stmt(shared.body)), plan.clone());
    let is_indifferent = !(effects.gathers || effects.excludes || effects.forks && shared.threads.is_some());
    let nest =
        Nest::of_teams(analysis, &mut tiled, settings).filter(|it| is_indifferent && it.opacity(it.body).is_none())?;
    let levels = levels(&nest, &tiled);
    let has_axis_of_strips = |levels: &[Level]| {
        levels.iter().filter_map(|it| it.whole.as_ref()).any(|whole| nest.axes.contains(&whole.outer))
    };
    // The deepest nest comes first. Whatever lies deeper than the one that is taken stays in its body.
    let mut depths: Vec<usize> = (1..=levels.len()).rev().filter(|&depth| levels[depth - 1].whole.is_some()).collect();
    depths.retain(|&depth| has_axis_of_strips(&levels[..depth]));
    let mut attempts = depths.into_iter().map(|depth| untiled(&nest, &tiled, &levels[..depth]));
    let verdict = attempts.next()?.or_else(|reason| attempts.find_map(Result::ok).ok_or(reason));
    verdict.inspect_err(|reason| plan.remarks.push(Pass::Untile.refused(reason))).ok()
}

/// The axes, and the inner loops as far as each is all that the one around it does.
fn levels(nest: &Nest, plan: &Plan) -> Vec<Level> {
    let level = |header: &CanonicalLoop, is_parallel, before| Level {
        header: header.clone(),
        is_parallel,
        before,
        whole: None,
    };
    let mut levels: Vec<Level> = plan.axes().iter().map(|axis| level(axis, true, Vec::new())).collect();
    let mut nodes = plan.grid.as_ref().map_or(&[][..], |grid| &grid.body);
    while let Some(Node::Loop(inner)) = nodes.iter().rfind(|node| node.stmt().is_some()) {
        let before: Vec<StmtId> = nodes.iter().filter_map(Node::stmt).filter(|&stmt| stmt != inner.whole).collect();
        if !before.iter().all(|&stmt| only_computes_integers(nest, stmt)) {
            break;
        }
        levels.push(level(&inner.header, inner.is_concurrent, before));
        nodes = &inner.body;
    }
    let parts = levels.iter().flat_map(|it| {
        it.header.expressions().map(walk::Node::Expr).chain(it.before.iter().copied().map(walk::Node::Stmt))
    });
    let (bounds, mut free) = (Bounds::of(nest, plan.axes(), parts), Vec::<CanonicalLoop>::new());
    for level in &mut levels {
        level.whole = free.iter().find_map(|outer| bounds.whole(outer, &level.header));
        match &level.whole {
            Some(whole) => free.retain(|outer| outer.stmt != whole.outer),
            None => free.push(level.header.clone()),
        }
    }
    levels
}

/// Whether all that the statement does is to give values to integers of the iteration's own.
fn only_computes_integers(nest: &Nest, stmt: StmtId) -> bool {
    let program = nest.program;
    let is_plain = |variable| program.symbol(variable).ty.is_integer() && nest.is_local(variable);
    !program.repeats(stmt)
        && nest.accesses_in(stmt).next().is_none()
        && jumps::crossing(program, stmt).is_empty()
        && nest.changed(stmt).into_iter().all(is_plain)
}

/// Tries every loop as an axis, and then each inner one as the sequential loop.
fn untiled<'a>(nest: &Nest<'a>, plan: &Plan<'a>, levels: &[Level]) -> Result<(Nest<'a>, Plan<'a>), Refusal> {
    let wholes: Vec<&Whole> = levels.iter().filter_map(|it| it.whole.as_ref()).collect();
    let is_of_strips = |level: &Level| wholes.iter().any(|whole| whole.outer == level.header.stmt);
    let header = |level: &Level| level.whole.as_ref().map_or(&level.header, |whole| &whole.header).clone();
    let headers: Vec<CanonicalLoop> = levels.iter().filter(|it| !is_of_strips(it)).map(header).collect();
    Pass::Untile.require(obstacle(nest, levels, &headers))?;
    let mut plan = plan.clone();
    plan.checks.extend(wholes.iter().flat_map(|whole| whole.checks.clone()));
    let inner = headers.iter().filter(|each| !nest.axes.contains(&each.stmt));
    plan.checks.extend(inner.filter_map(|each| loops::check_step(nest.host, each)));
    let names = loops::listed(wholes.iter().map(|whole| nest.program.name(whole.header.counter)));
    plan.remarks.push(Pass::Untile.made(format!("the strips of {names} are joined again")));
    let (body, is_vouched) = (levels[levels.len() - 1].header.body, levels.iter().all(|it| it.is_parallel));
    let attempt = |sequential: Option<usize>| {
        let (mut plan, mut axes) = (plan.clone(), headers.clone());
        axes[sequential.unwrap_or(0)..].rotate_left(sequential.is_some().into());
        plan.shared_loop_mut().into_iter().for_each(|shared| (shared.nest, shared.body) = (axes.clone(), body));
        let mut plain =
            Nest::of(nest.analysis, &mut plan, nest.settings).ok_or("a tile holds a `parallel` of its own")?;
        if sequential.is_some() {
            sink_last_axis(&mut plain, &mut plan);
        }
        if !is_vouched {
            independence::assume_independent(&plain, &mut plan, Pass::Untile, "tile")?;
        }
        Ok((plain, plan))
    };
    let is_shared_out = |each: &CanonicalLoop| {
        let outer = wholes.iter().find(|whole| whole.header.stmt == each.stmt).map_or(each.stmt, |whole| whole.outer);
        nest.axes.contains(&outer)
    };
    let mut others = (0..headers.len()).rev().filter(|&at| !is_shared_out(&headers[at])).map(|at| attempt(Some(at)));
    attempt(None).or_else(|reason: Refusal| others.find_map(Result::ok).ok_or(reason))
}

/// Why the body of the last level cannot stand right inside these headers.
fn obstacle(nest: &Nest, levels: &[Level], headers: &[CanonicalLoop]) -> Option<Refusal> {
    let (program, body) = (nest.program, levels.last()?.header.body);
    let is_counter = |variable| headers.iter().any(|each| each.counter == variable);
    let before = levels.iter().flat_map(|it| &it.before);
    let gone = before.flat_map(|&stmt| [declared_in(nest, &[stmt]), nest.changed(stmt)].concat());
    let mut gone = gone.chain(levels.iter().map(|it| it.header.counter)).filter(|&it| !is_counter(it));
    let is_inner = |each: &&CanonicalLoop| !nest.axes.contains(&each.stmt);
    let stops = |each: &CanonicalLoop| each.ends_at_its_bound(program) || loops::check_step(nest.host, each).is_some();
    let is_unfit = |(at, each): &(usize, &CanonicalLoop)| {
        let is_namesake = |other: &CanonicalLoop| program.name(other.counter) == program.name(each.counter);
        !loops::has_known_bounds(nest.host, each)
            || is_inner(each) && !(nest.is_local(each.counter) && stops(each))
            || headers[..*at].iter().any(is_namesake)
    };
    if let Some(variable) = gone.find(|&it| program.mentions(walk::Node::Stmt(body), it)) {
        Some(format!("the loops of a tile use `{}`", program.name(variable)))
    } else if let Some((_, each)) = headers.iter().enumerate().find(is_unfit) {
        Some(format!("the loop over `{}` cannot join the grid", program.name(each.counter)))
    } else if !jumps::crossing(program, body).is_empty() {
        Some("a jump leaves the loops of a tile".into())
    } else {
        let misused = nest.reduced().find(|&variable| !nest.only_combines(body, variable))?;
        Some(format!("`{}` may carry a value through a tile", program.name(misused)))
    }
}

/// Makes the last axis a loop that each thread runs.
fn sink_last_axis(nest: &mut Nest, plan: &mut Plan) -> Option<()> {
    let shared = plan.shared_loop_mut()?;
    let header = shared.nest.pop()?;
    (shared.body, nest.body) = (header.stmt, header.stmt);
    nest.axes.pop();
    let grid = plan.grid.as_mut()?;
    let (whole, body) = (header.stmt, std::mem::take(&mut grid.body));
    let inner = ir::Loop { whole, header, body, is_rewritten: true, is_concurrent: false, reductions: Vec::new() };
    (grid.body, grid.is_rewritten) = (vec![Node::Loop(Box::new(inner))], true);
    Some(())
}
