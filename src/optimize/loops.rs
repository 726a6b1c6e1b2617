//! Questions about a grid's loop that several passes ask.

use super::pass::Refusal;
use crate::analysis::jumps;
use crate::ir::Mapping;
use crate::ir::code::Value;
use crate::ir::iterations::Iterations;
pub use crate::ir::iterations::{constant_count, fixed_count};
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::lower::host_values::Host;
use crate::offload::Analysis;
use crate::offload::construct::{CanonicalLoop, Construct, Kind, Last, Loop, Test};
use crate::program::Program;
use crate::syntax::ast::BinaryOp;

/// Every device's warp has this many lanes, or a multiple.
pub const WARP: i128 = 32;
/// The least that a load takes from memory.
pub const SECTOR_BYTES: u64 = 32;

/// The plan's loop, if the teams share it.
pub fn spread<'p>(plan: &'p Plan) -> Option<&'p Loop> {
    plan.shared_loop().filter(|shared| shared.teams.is_some() && plan.teams().is_some() && !shared.nest.is_empty())
}

pub fn host<'a>(analysis: &'a Analysis<'a>, plan: &Plan<'a>) -> Host<'a> {
    Host { program: analysis.program, region: plan.region }
}

/// What in these constructs says who runs which iteration, or how many there are to run them.
pub fn fixed_schedule(plan: &Plan, constructs: &[Construct]) -> Option<Refusal> {
    let reason = constructs.iter().find_map(|construct| match &construct.kind {
        _ if plan.thread_limit.is_some() => Some("`thread_limit` bounds the number of threads"),
        Kind::Teams { num_teams: Some(_), .. } if !plan.is_grid_free => Some("`num_teams` fixes the number of teams"),
        Kind::Teams { thread_limit: Some(_), .. } => Some("`thread_limit` bounds the number of threads"),
        Kind::Parallel { num_threads: Some(_), .. } if !plan.are_threads_free => {
            Some("`num_threads` fixes the number of threads")
        }
        Kind::Parallel { condition: Some(_), .. } if !plan.are_threads_free => Some("`if` may ask for one thread"),
        Kind::Loop(shared) if !shared.is_free() => Some("the loop has a schedule of its own"),
        Kind::Loop(shared) if shared.ordered || shared.sequential => Some("the iterations must keep their order"),
        _ if construct.privates.iter().any(|private| private.last != Last::No) => {
            Some("a variable keeps the last iteration's value")
        }
        _ => None,
    });
    reason.map(Into::into)
}

/// Whether a sequential loop runs each of its iterations, so that it could be shared out. Only `continue` may jump.
pub fn irregularity(program: Program, each: &CanonicalLoop) -> Option<Refusal> {
    let name = program.name(each.counter);
    match each.ends_at_its_bound(program) {
        true => early_exit(program, each),
        false => Some(format!("`{name}` may wrap round, or its step is not a constant")),
    }
}

pub fn early_exit(program: Program, each: &CanonicalLoop) -> Option<Refusal> {
    let has_exit = jumps::early_exit(program, each.body).is_some();
    has_exit.then(|| format!("a jump leaves the loop over `{}`", program.name(each.counter)))
}

/// For a rising loop whose step is a variable: the check under which it too stops at its bound.
pub fn check_step(host: Host, each: &CanonicalLoop) -> Option<Check> {
    let program = host.program;
    let size = |ty| program.model.integer_of(ty).filter(|it| it.is_signed()).map(|it| it.size());
    let (step, counter) = (each.step?, size(&program.symbol(each.counter).ty)?);
    let is_plain = !each.downward
        && !each.subtracts
        && each.test != Test::NotEqual
        && size(program.ty(step))?.max(4) <= counter
        && size(program.ty(each.bound)).is_some();
    (is_plain && program.folded(step).is_none() && host.knows(step))
        .then(|| Check::Holds(Value::unchanged(step).binary(BinaryOp::Greater, Value::Int(0))))
}

/// The host may evaluate them even if the program would not.
pub fn has_known_bounds(host: Host, each: &CanonicalLoop) -> bool {
    each.expressions().all(|expr| host.knows(expr))
}

/// For the host to evaluate. Zero or less if the loop is empty.
pub fn count(program: Program, each: &CanonicalLoop) -> Value {
    Iterations::of(program, each, &mut |expr, _| Value::unchanged(expr)).count()
}

/// The usual size of a block, or a half or a quarter of it if a clause's constant allows no more.
pub fn block_threads(program: Program, plan: &Plan) -> i128 {
    let bounds = [plan.block_limit, plan.block_size].into_iter().flatten().filter_map(|it| program.folded(it));
    let most = bounds.min().unwrap_or(Mapping::THREADS);
    [Mapping::THREADS, Mapping::THREADS / 2].into_iter().find(|&it| it <= most).unwrap_or(Mapping::THREADS / 4)
}

/// Makes the launch check that a block may have so many threads.
pub fn require_threads(program: Program, plan: &mut Plan, threads: i128) -> Result<(), Refusal> {
    let is_enough = |bound: Value| bound.binary(BinaryOp::GreaterEqual, Value::Int(threads));
    require_of_bounds(program, plan, threads, |number| number >= threads, is_enough)
}

/// Makes the launch check that a block has whole warps.
pub fn require_warps(program: Program, plan: &mut Plan) -> Result<(), Refusal> {
    let suits = |number| number >= Mapping::THREADS || number >= WARP && number % WARP == 0;
    require_of_bounds(program, plan, Mapping::THREADS, suits, |bound| (bound % Value::Int(WARP)).equals(Value::Int(0)))
}

/// `suits` tests a clause's constant, and `test` any other value. The device has to allow `threads`.
fn require_of_bounds(
    program: Program,
    plan: &mut Plan,
    threads: i128,
    suits: impl Fn(i128) -> bool,
    test: impl Fn(Value) -> Value,
) -> Result<(), Refusal> {
    for bound in [plan.block_limit, plan.block_size].into_iter().flatten() {
        match program.folded(bound) {
            Some(number) if suits(number) => {}
            Some(number) => return Err(format!("`thread_limit` or `num_threads` allows only {number} threads")),
            None => plan.checks.push(Check::Holds(test(Value::unchanged(bound)))),
        }
    }
    if !plan.checks.iter().any(|check| matches!(*check, Check::Fits(known) if known >= threads)) {
        plan.checks.push(Check::Fits(threads));
    }
    Ok(())
}

/// Whether two loops are written with the same range.
pub fn are_alike(program: Program, each: &CanonicalLoop, other: &CanonicalLoop) -> bool {
    (each.test, each.downward, each.step.is_some()) == (other.test, other.downward, other.step.is_some())
        && program.symbol(each.counter).ty.same(&program.symbol(other.counter).ty)
        && each.expressions().zip(other.expressions()).all(|(a, b)| program.alike(a, b))
}

/// As in "`a`, `b` and `c`".
pub fn listed(names: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let mut names: Vec<String> = names.into_iter().map(|name| format!("`{name}`")).collect();
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}

pub fn names(program: Program, nest: &[CanonicalLoop]) -> String {
    nest.iter().map(|each| format!("`{}`", program.name(each.counter))).collect::<Vec<_>>().join(" and ")
}
