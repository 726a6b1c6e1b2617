//! The grid that a kernel asks for. Kernels are right with any grid, so counts of work are hints.

use super::host_values::Host;
use crate::ir::build::product_of_counts;
use crate::ir::code::{Helper, Value};
use crate::ir::context::{Context, League, Mode};
use crate::ir::iterations::fixed_count;
use crate::ir::launch::{Batch, Launch, Work};
use crate::ir::plan::{Plan, Shape};
use crate::ir::{Batching, Mapping, Runs, Tiling, Transposition, dimensions};
use crate::offload::Analysis;
use crate::offload::calls::Effects;
use crate::offload::construct::{Combiner, Construct, Kind, Loop, Private, Schedule};
use crate::syntax::ast::StmtId;
use crate::syntax::directive::DirectiveId;
use crate::syntax::walk::Node;
use rustc_hash::FxHashSet;

/// So many iterations of a thread repay its part in clearing and adding up a team's bins.
const UPDATES_FOR_BINS: i128 = 32;
/// The runtime gives no team more threads for a shorter loop.
const LONG_LOOP: i128 = 1024;
/// The bound of `o2c_num_teams_up_to`.
const MOST_TEAMS: i128 = 1 << 18;

pub(super) struct Choice {
    pub shape: Shape,
    pub launch: Launch,
    pub context: Context,
    pub settled: FxHashSet<DirectiveId>,
}

pub fn of(analysis: &Analysis, plan: &Plan) -> Launch {
    choose(analysis, plan).launch
}

pub(super) fn choose(analysis: &Analysis, plan: &Plan) -> Choice {
    let program = analysis.program;
    let host = Host { program, region: plan.region };
    let (num_teams, teams_limit) = match plan.teams().map(|teams| &teams.kind) {
        Some(&Kind::Teams { num_teams, thread_limit }) => (num_teams, thread_limit),
        _ => (None, None),
    };
    let Effects { forks: has_parallel, observes_threads, .. } = analysis.effects_of(&plan.spine, Some(plan.body));
    // In a tree of the body, each `parallel for` has become an axis or a lane loop.
    let forks = has_parallel && (plan.grid.is_none() || plan.parallel().is_some());
    let spread = plan.shared_loop().filter(|shared| shared.teams.is_some() && !shared.ordered);
    let count = |shared: &Loop| host.count(shared);
    let inner = constructs_in(analysis, plan.body);
    let thread_loops = || {
        plan.spine.iter().chain(inner.iter().copied()).filter_map(|construct| match &construct.kind {
            Kind::Loop(shared) if shared.threads.is_some() => Some(shared),
            _ => None,
        })
    };
    let threads_work = || thread_loops().next().filter(|_| thread_loops().count() == 1).and_then(count);
    let (shape, league, work) = match (plan.teams(), spread) {
        // A long loop would get more threads than `omp_get_max_threads` has promised in another region.
        (None, _) if forks => (Shape::Team, League::One, Work::OneTeam(threads_work().filter(|_| !observes_threads))),
        (None, _) => (Shape::Serial, League::One, Work::OneThread),
        (_, Some(shared)) if shared.threads.is_some() => {
            let chunk = match (shared.teams, shared.threads) {
                (Some(Schedule::Free), Some(Schedule::Chunks(size))) => program.folded(size).filter(|&size| size > 1),
                _ => None,
            };
            let chunks = |count: Value| chunk.map_or(count.clone(), |size| count.wide().divided_up(Value::Int(size)));
            (Shape::Grid, League::Blocks, Work::Cover(count(shared).map(chunks)))
        }
        (_, Some(shared)) if !forks && (num_teams.is_none() || plan.is_grid_free) && may_pack(analysis, plan) => {
            (Shape::Grid, League::Threads, Work::Cover(count(shared)))
        }
        _ => (Shape::Team, League::Blocks, Work::Teams(spread.and_then(count), threads_work().filter(|_| forks))),
    };
    let (num_threads, settled) = match league {
        _ if forks => host.threads(analysis, plan, &inner),
        League::Blocks => (Some(Value::Int(1)), FxHashSet::default()),
        _ => (None, FxHashSet::default()),
    };
    let num_threads = plan.team_size.map(Value::Int).or(plan.block_size.map(Value::unchanged)).or(num_threads);
    let thread_limit = teams_limit
        .or(plan.thread_limit)
        .or(plan.block_limit)
        .filter(|_| league != League::Threads || has_parallel)
        .map(Value::unchanged);
    let may_grow = matches!(work, Work::Teams(..))
        && plan.grid.is_none()
        && !observes_threads
        && num_threads.is_none()
        && thread_limit.is_none();
    let may_be_long = |shared: &&Loop| fixed_count(program, shared).is_none_or(|length| length >= LONG_LOOP);
    let launch = Launch {
        loop_length: thread_loops().filter(|_| may_grow).filter(may_be_long).find_map(count),
        work,
        num_teams: num_teams.map(Value::unchanged),
        caps_teams: plan.is_grid_free && num_teams.and_then(|it| program.folded(it)).is_none_or(|it| it > MOST_TEAMS),
        num_threads,
        thread_limit,
        batch: Batch::One,
        checks: plan.checks.clone(),
        library_call: plan.library_call.clone().filter(|_| plan.suffix.is_empty()),
    };
    let context = Context { league, mode: if forks { Mode::Leader } else { Mode::Alone }, ..Context::default() };
    mapped(host, plan, Choice { shape, launch, context, settled })
}

fn mapped(host: Host, plan: &Plan, mut choice: Choice) -> Choice {
    let (program, launch) = (host.program, &mut choice.launch);
    let Some(shared) = plan.shared_loop() else { return choice };
    let reduces_array =
        |private: &Private| private.reduction.is_some() && !program.symbol(private.symbol).ty.is_arithmetic();
    let whole_block = Some(Value::Int(Mapping::THREADS));
    let by_dimension = |extents: &[Value]| {
        dimensions(extents)
            .into_iter()
            .rev()
            .filter_map(|(group, _)| product_of_counts(group.to_vec()))
            .collect::<Vec<_>>()
    };
    if choice.shape == Shape::Grid && plan.privates().any(reduces_array) || plan.caches.iter().any(|it| it.is_common) {
        launch.batch = Batch::Any;
    }
    if plan.has_bins() {
        launch.batch = Batch::Of(UPDATES_FOR_BINS);
    }
    match plan.grid.as_ref().map(|grid| &grid.mapping) {
        Some(Mapping::Tiles(tiling)) => {
            let tiles = tile_counts(tiling, &Value::Int(tiling.side()), plan.extents.iter().cloned());
            (launch.work, launch.num_threads) =
                (Work::Teams(tiles.into_iter().reduce(std::ops::Mul::mul), None), Some(Value::Int(tiling.threads())));
        }
        Some(Mapping::Windows(windows)) => {
            let (boxes, threads) = (plan.extents[0].clone(), Value::Int(windows.block));
            launch.work = if windows.strides {
                Work::Teams(Some(boxes), None)
            } else {
                Work::Each(vec![boxes.wide() * threads.clone()])
            };
            launch.num_threads = Some(threads);
        }
        Some(Mapping::Scan(_)) => {
            (launch.work, launch.num_threads) = (Work::Teams(plan.extents.first().cloned(), None), whole_block)
        }
        Some(Mapping::Records(records)) => {
            launch.work = Work::Teams(plan.extents.first().cloned(), None);
            launch.num_threads = Some(Value::Int(records.block));
        }
        // `num_teams` gives the grid.
        Some(&Mapping::Transposed(Transposition { rows, is_line: true, .. })) => {
            (launch.work, launch.num_threads) = (Work::Teams(None, None), Some(Value::Int(rows * Transposition::SIDE)));
        }
        Some(&Mapping::Transposed(Transposition { rows, .. })) => {
            let mut threads = by_dimension(&plan.extents);
            threads.swap(0, 1);
            for (extent, per_tile) in threads.iter_mut().zip([Transposition::SIDE, rows]) {
                *extent = extent.clone().wide().divided_up(Value::Int(Transposition::SIDE)) * Value::Int(per_tile);
            }
            (launch.work, launch.num_threads) = (Work::Span(threads), Some(Value::Int(rows * Transposition::SIDE)));
        }
        Some(&Mapping::Lanes(lanes)) => {
            let teams =
                host.count(shared).or_else(|| if let [only] = &shared.nest[..] { host.estimate(only) } else { None });
            launch.work = Work::Lanes(teams.map(|teams| Helper::Times.of([teams, Value::Int(lanes)])));
            launch.num_threads =
                plan.block_size.map(|size| Value::unchanged(size).least(Value::Int(Mapping::THREADS))).or(whole_block);
            if !plan.privates().any(reduces_array) {
                choice.context = Context { league: League::Threads, ..Context::default() };
            }
            choice.shape = Shape::Grid;
        }
        Some(Mapping::Split) => {
            (launch.work, launch.num_threads) = (Work::Teams(plan.extents.first().cloned(), None), whole_block);
            choice.context = Context { league: League::Threads, ..Context::default() };
            choice.shape = Shape::Grid;
        }
        // `num_teams` gives the grid.
        Some(Mapping::Columns(columns)) if columns.is_line => {}
        Some(Mapping::Exact) => launch.work = Work::Each(by_dimension(&plan.extents)),
        Some(Mapping::Strided | Mapping::Columns(_) | Mapping::Totals(_)) if !plan.extents.is_empty() => {
            launch.work = Work::Span(by_dimension(&plan.extents))
        }
        _ if !matches!(launch.batch, Batch::One) => {}
        Some(&(Mapping::Batched(Batching { size, .. }) | Mapping::Runs(Runs { length: size, .. }))) => {
            launch.batch = Batch::Of(size)
        }
        // Several iterations repay what a thread loads first.
        Some(Mapping::Strided) if plan.grid.iter().any(|grid| !grid.preloads.is_empty()) => launch.batch = Batch::Of(4),
        _ => {}
    }
    choice
}

/// How many tiles there are along each axis, given each one's count of iterations.
pub fn tile_counts(tiling: &Tiling, side: &Value, counts: impl Iterator<Item = Value>) -> Vec<Value> {
    let along = |(position, count): (usize, Value)| match tiling.axes.contains(&position) {
        true => count.wide().divided_up(side.clone()),
        false => count.wide(),
    };
    counts.enumerate().map(along).collect()
}

/// Whether nothing would show that each team is only a thread of a larger block.
pub fn may_pack(analysis: &Analysis, plan: &Plan) -> bool {
    let effects = analysis.effects(Node::Stmt(plan.body));
    let mut reductions =
        plan.spine.iter().flat_map(|construct| &construct.privates).filter_map(|private| private.reduction.as_ref());
    !effects.observes_teams
        && !effects.observes_threads
        && reductions.all(|reduction| matches!(reduction.combiner, Combiner::Builtin(_)))
}

pub fn constructs_in<'a>(analysis: &'a Analysis, body: StmtId) -> Vec<&'a Construct> {
    let mut all = Vec::new();
    analysis.program.ast.walk(Node::Stmt(body), &mut |node| {
        if let Node::Stmt(stmt) = node {
            all.extend(analysis.constructs.get(&stmt).into_iter().flat_map(|combined| &combined.constructs));
        }
        true
    });
    all
}

pub(super) fn sequential() -> Choice {
    Choice {
        shape: Shape::Cluster,
        launch: Launch {
            work: Work::OneThread,
            batch: Batch::One,
            num_teams: None,
            caps_teams: false,
            num_threads: None,
            thread_limit: None,
            loop_length: None,
            checks: Vec::new(),
            library_call: None,
        },
        context: Context { spreads: true, ..Context::default() },
        settled: FxHashSet::default(),
    }
}
