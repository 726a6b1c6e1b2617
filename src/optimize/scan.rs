//! Scan: a loop with a `scan` directive runs in tiles, over the whole grid and in one pass over memory.
//!
//! ```c
//! for (i ...) {                       for (each of the tile's iterations) { sum_values[turn] = 0; sum_values[turn] += a[i]; }
//!   sum += a[i];                      o2c_scan(...);
//!   #pragma omp scan inclusive(sum)   for (each of the tile's iterations) b[i] = sum_values[turn];
//!   b[i] = sum;
//! }
//! ```
//!
//! That is how OpenMP defines it: each iteration's input phase starts from the identity, and only the scanned
//! variables may pass from one phase to the other.

use super::pass::{Pass, Refusal};
use super::{Settings, loops, widen};
use crate::analysis::jumps;
use crate::analysis::liveness::reads_first;
use crate::analysis::updates::Operator;
use crate::ir::code::Value;
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::ir::{Grid, Mapping, Phases, Scan};
use crate::lower::launch::constructs_in;
use crate::offload::Analysis;
use crate::offload::construct::{Construct, Kind, Loop, Private};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::TypeKind;
use crate::syntax::ast::{BinaryOp, StmtId, StmtKind};
use crate::syntax::directive::{ClauseKind, Directive, DirectiveKind, ListClause, ReductionKind, ReductionOp};
use crate::syntax::walk::Node;

/// One thread is done with a shorter loop before a block has passed its barriers.
const LEAST_ITERATIONS: i128 = 64;

pub fn run<'a>(analysis: &'a Analysis<'a>, plan: &mut Plan<'a>, settings: Settings) -> Option<Plan<'a>> {
    let program = analysis.program;
    let version = phases(analysis, &plan.spine)?.and_then(|phases| {
        let sizes = phases.items.iter().filter_map(|&(symbol, _)| program.size_of(&program.symbol(symbol).ty));
        // As many as shared memory holds. An odd number spreads the threads over its banks.
        let turns = if sizes.max() > Some(4) { 7 } else { 15 };
        in_tiles(analysis, plan.clone(), Scan { phases, turns, tiles: Value::Int(0) }, settings)
    });
    version.inspect_err(|reason| plan.remarks.push(Pass::Scan.refused(reason))).ok()
}

/// None unless the last of the constructs is a loop of threads with a `scan` directive.
pub fn phases(analysis: &Analysis, constructs: &[Construct]) -> Option<Result<Phases, Refusal>> {
    let (program, last) = (analysis.program, constructs.last()?);
    let Kind::Loop(shared @ Loop { ordered: true, threads: Some(_), tiles: None, .. }) = &last.kind else {
        return None;
    };
    let stmts = program.statements(shared.body);
    let (at, directive) = stmts.iter().enumerate().find_map(|(at, &stmt)| {
        let StmtKind::Directive { directive, .. } = program.ast.stmt(stmt).kind else { return None };
        Some((at, &program.ast.directives[directive])).filter(|it| matches!(it.1.kind, DirectiveKind::Scan))
    })?;
    let is_inclusive = directive.list(ListClause::Inclusive).next().is_some();
    let (first, second) = (stmts[..at].to_vec(), stmts[at + 1..].to_vec());
    let (input, output) = if is_inclusive { (first, second) } else { (second, first) };
    Some(items(program, &program.ast.directives[last.directive]).and_then(|items| {
        let phases = Phases { items, is_inclusive, input, directive: stmts[at], output };
        Pass::Scan.require(obstacle(analysis, constructs, shared, &phases)).map(|()| phases)
    }))
}

fn items(program: Program, directive: &Directive) -> Result<Vec<(SymbolId, Operator)>, Refusal> {
    let mut all = Vec::new();
    for kind in directive.kinds() {
        let ClauseKind::Reduction { operator, items, kind: ReductionKind::Inscan } = kind else { continue };
        for &item in items {
            let ty = program.ty(item);
            let is_plain = matches!(ty.kind, TypeKind::Integer(_) | TypeKind::Float(_))
                && program.size_of(ty) <= Some(8)
                && program.model.declared_reductions.get(item).is_none();
            let operator = match *operator {
                ReductionOp::Operator(op) => Operator::of(op),
                ReductionOp::Min => Some(Operator::Min),
                ReductionOp::Max => Some(Operator::Max),
                ReductionOp::Named(_) => None,
            };
            let found = program.variable(item).zip(operator).filter(|_| is_plain);
            all.push(
                found.ok_or_else(|| {
                    format!("`{}` is not a plain number under a built-in operator", program.spell(item))
                })?,
            );
        }
    }
    if all.is_empty() { Err("the loop has no `inscan` reduction".into()) } else { Ok(all) }
}

fn in_tiles<'a>(
    analysis: &'a Analysis<'a>,
    mut plan: Plan<'a>,
    mut scan: Scan,
    settings: Settings,
) -> Result<Plan<'a>, Refusal> {
    let host = loops::host(analysis, &plan);
    let count = plan.shared_loop().filter(|it| it.nest.iter().all(|each| loops::has_known_bounds(host, each)));
    let count = count.and_then(|shared| host.count(shared)).ok_or("the loop's bounds are not known at the launch")?;
    if !settings.is_cuda_like {
        return Err("the device may not let one team wait for another".into());
    }
    // With copies of the scanned variables it is an ordinary loop, which Widen can judge.
    plan.shared_loop_mut().into_iter().for_each(|shared| shared.ordered = false);
    let last = plan.spine.len() - 1;
    plan.spine[last].privates.extend(scan.phases.items.iter().map(|item| Private::plain(item.0)));
    let refusal = widen::obstacle(analysis, &plan).or_else(|| loops::fixed_schedule(&plan, &plan.spine));
    Pass::Scan.require(refusal)?;
    widen::run(analysis, &mut plan);
    plan.spine.iter_mut().for_each(|construct| construct.privates.retain(|it| !scan.phases.scans(it.symbol)));
    plan.drop_parallel();
    match count {
        Value::Int(..LEAST_ITERATIONS) => return Err("the loop is too short".into()),
        Value::Int(_) => {}
        _ => plan.checks.push(Check::Holds(count.clone().binary(BinaryOp::GreaterEqual, Value::Int(LEAST_ITERATIONS)))),
    }
    plan.checks.push(Check::Fits(Mapping::THREADS));
    plan.remarks.push(Pass::Scan.made(format!("each team scans {} iterations at a time, in one pass", scan.tile())));
    scan.tiles = count.wide().divided_up(Value::Int(scan.tile()));
    plan.extents = vec![scan.tiles.clone()];
    Ok(Plan { grid: Some(Grid::new(Vec::new(), Mapping::Scan(scan))), ..plan })
}

/// What would show that the input phases of many iterations run before any scan phase.
fn obstacle(analysis: &Analysis, constructs: &[Construct], shared: &Loop, scan: &Phases) -> Option<Refusal> {
    let (program, body) = (analysis.program, shared.body);
    let privates = || constructs.iter().flat_map(|construct| &construct.privates);
    let uses = |stmts: &[StmtId]| stmts.iter().flat_map(|&stmt| analysis.uses(Node::Stmt(stmt))).collect::<Vec<_>>();
    let declares = |stmts: &[StmtId], symbol| {
        stmts.iter().any(|&it| program.ast.stmt(it).tokens.holds(program.symbol(symbol).token))
    };
    let changed = analysis.uses(Node::Stmt(body));
    let passes = |(phase, other): (&[StmtId], &[StmtId])| {
        let mut named = phase.iter().flat_map(|&stmt| program.ast.stmt(stmt).tokens.ids());
        named.find_map(|token| {
            program.model.symbol_at.get(&token).copied().filter(|&symbol| {
                let is_copy =
                    privates().any(|it| it.symbol == symbol) && shared.nest.iter().all(|it| it.counter != symbol);
                declares(other, symbol)
                    || is_copy
                        && changed.get(&symbol).is_some_and(|used| used.may_change())
                        && reads_first(program, phase, symbol)
            })
        })
    };
    if let Some(symbol) =
        [(&scan.input[..], &scan.output[..]), (&scan.output, &scan.input)].into_iter().find_map(passes)
    {
        Some(format!("`{}` passes from one phase to the other", program.name(symbol)))
    } else if let Some((symbol, _)) =
        uses(&scan.output).into_iter().find(|(it, used)| scan.scans(*it) && used.may_change())
    {
        Some(format!("the scan phase changes `{}`", program.name(symbol)))
    } else if privates().any(|private| private.writes_original()) {
        Some("the loop has another reduction, or a `lastprivate`".into())
    } else {
        let has_others = constructs_in(analysis, body).len() > 1 || analysis.effects(Node::Stmt(body)).forks;
        (has_others || !jumps::crossing(program, body).is_empty())
            .then(|| "the body holds a jump, or another directive".into())
    }
}
