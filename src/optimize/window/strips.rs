//! Windows for a long inner loop, which then runs in strips. They serve loads that all threads share, as in an n-body
//! step, and loads along rows whose iterations depend on each other, which lanes could not share.
//!
//! ```c
//! for (j = 0; j < n; j++)               for (each strip of j) {
//!   force += mass[j] / ...;               mass_window[..] = mass[..];       // all threads
//!                                         barrier; for (j in the strip) force += mass_window[..] / ...; barrier;
//!                                       }
//! ```

use super::{candidates, finish, set_capacities};
use crate::analysis::jumps;
use crate::analysis::liveness::reads_first;
use crate::analysis::loops::CanonicalLoop;
use crate::ir::Mapping;
use crate::ir::Target;
use crate::ir::code::Value;
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::ir::{self, Node, Strips, Window, Windows};
use crate::optimize::loops::WARP;
use crate::optimize::nest::Nest;
use crate::optimize::pass::{Pass, Refusal};
use crate::optimize::portable::{declared_in, steady_loads};
use crate::optimize::restrict;
use crate::optimize::{axes, loops};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId};
use crate::syntax::walk;

/// The threads of a block, its iterations, and the lengths that a strip may have. Rows are few, and moving them is most
/// of the work, so all warps move the rows of one.
const FOR_ROWS: (i128, i128, [i128; 3]) = (128, WARP, [32, 16, 8]);
const FOR_SHARED_LOADS: (i128, i128, [i128; 3]) = (128, 128, [128, 64, 32]);

pub fn run<'a>(nest: &Nest, plan: &mut Plan<'a>) -> Option<Plan<'a>> {
    let (last, program) = (plan.axes().len().checked_sub(1)?, nest.program);
    let (body, mut windows) = (&plan.grid.as_ref()?.body, candidates(nest, plan)?.0);
    let is_long = |each: &CanonicalLoop| {
        body.iter().any(|node| matches!(node, Node::Loop(inner) if inner.header.stmt == each.stmt))
            && loops::constant_count(program, each).is_none_or(|count| count >= WARP)
    };
    let is_row = |window: &Window| window.sides.iter().any(|side| side.axis == Some(last) && side.inner.is_none());
    windows.extend(super::rows::windows(nest, plan));
    windows.retain(|window| {
        let Some((outer, inner)) = window.loops.split_first() else { return false };
        let is_coalesced = window.sides.last().is_some_and(|side| side.inner.is_none());
        is_long(outer)
            && loops::early_exit(program, outer).is_none()
            && window.sides.iter().any(|side| side.inner == Some(0))
            && inner.iter().all(|each| loops::constant_count(program, each).is_some_and(|count| count <= WARP))
            && !is_coalesced
    });
    // In a grid of several loops, threads that share their loads have enough of each other's in the cache.
    windows.first().filter(|_| last == 0 || windows.iter().any(is_row))?;
    let (block, iterations, lengths) = if windows.iter().any(is_row) { FOR_ROWS } else { FOR_SHARED_LOADS };
    // The loop of the first window is known to have iterations.
    let steady: Vec<_> = body
        .iter()
        .filter_map(|node| if let Node::Loop(inner) = node { Some(inner) } else { None })
        .filter(|inner| {
            inner.header.stmt == windows[0].loops[0].stmt && loops::has_known_bounds(nest.host, &inner.header)
        })
        .flat_map(|inner| steady_loads(nest, plan, (inner.whole, &inner.header), None, None))
        .collect();
    let version = initializers(nest, &ir::statements(body)?, &windows).and_then(|initializers| {
        let mut mapping = Windows {
            block,
            threads: [vec![1; last], vec![iterations]].concat(),
            turns: 1,
            windows,
            conditions: Vec::new(),
            strips: None,
            usual: None,
            unsure: None,
            resident: None,
            strides: false,
            may_be_empty: false,
        };
        let length = lengths.into_iter().find(|&length| {
            mapping.strips =
                Some(Strips { length, lanes: 1, initializers: initializers.clone(), steady: steady.clone() });
            set_capacities(program, &mut mapping, length)
        });
        length.ok_or("the windows are too large for shared memory")?;
        let (mut version, first) = (plan.clone(), &mapping.windows[0].loops[0]);
        if loops::constant_count(program, first).is_none() {
            let count = nest.host.estimate(first).ok_or("the bounds are not known at the launch")?;
            version.checks.push(Check::Holds(count.binary(BinaryOp::GreaterEqual, Value::Int(WARP / 2))));
        }
        // A store might change bounds that are in memory, which all threads have to agree on.
        if mapping.windows.iter().any(|window| window.row.is_some() || !axes::are_known(nest, &window.loops)) {
            restrict::require(nest, &mut version)?;
            restrict::exchange(nest, &mut version);
        }
        finish(nest, version, mapping)
    });
    version.inspect_err(|reason| plan.remarks.push(Pass::Window.refused(reason))).ok()
}

/// Gives a version with lanes the windows of `usual`, which are the same for all iterations.
pub fn with_lanes(nest: &Nest, usual: &Plan, version: &mut Plan) -> Option<()> {
    let (Mapping::Windows(windows), grid) = (&usual.grid.as_ref()?.mapping, version.grid.as_ref()?) else {
        return None;
    };
    let (Mapping::Lanes(lanes), strips) = (&grid.mapping, windows.strips.as_ref()?) else { return None };
    let is_plain = windows.windows.iter().flat_map(|it| &it.sides).all(|side| side.axis.is_none())
        && grid.body.iter().all(|node| match node {
            Node::Lanes(inner) => {
                inner.is_plain() && inner.accumulators.iter().all(|it| matches!(it.target, Target::Variable(_)))
            }
            _ => node.children().is_empty(),
        });
    let strips = Some(Strips { lanes: *lanes, ..strips.clone() });
    let mapping =
        Windows { block: Mapping::THREADS, threads: vec![Mapping::THREADS / lanes], strips, ..(**windows).clone() };
    let mut staged = finish(nest, is_plain.then(|| version.clone())?, mapping).ok()?;
    staged.remarks.pop();
    *version = staged;
    Some(())
}

/// Those that a thread past the last iteration must not evaluate. It skips all statements but declarations.
fn initializers(nest: &Nest, stmts: &[StmtId], windows: &[Window]) -> Result<Vec<ExprId>, Refusal> {
    let program = nest.program;
    let is_read_later = |each: &CanonicalLoop| {
        let later = stmts.split(|&stmt| nest.tokens(stmt).contains(nest.tokens(each.stmt))).next_back();
        reads_first(program, later.unwrap_or_default(), each.counter)
    };
    let has_jumps = stmts.iter().any(|&stmt| !jumps::crossing(program, stmt).is_empty());
    let is_irregular = has_jumps || windows.iter().any(|window| is_read_later(&window.loops[0]));
    Pass::Window.require(
        is_irregular.then(|| "a jump leaves the iteration, or an inner counter is read after its loop".into()),
    )?;
    let mut guarded = Vec::new();
    for symbol in declared_in(nest, stmts) {
        let is_risky = |&value: &ExprId| {
            let may_fault = |it| {
                program.may_trap(it) || program.dereferences(it) || matches!(program.kind(it), ExprKind::Index { .. })
            };
            !program.is_pure(value)
                || program.any_expr(walk::Node::Expr(value), may_fault)
                || nest.reduced().any(|it| program.mentions(walk::Node::Expr(value), it))
        };
        let value = program.initializer(symbol).filter(is_risky);
        if program.symbol(symbol).ty.is_variably_modified()
            || value.is_some_and(|it| matches!(program.bare(it), ExprKind::InitList(_)))
        {
            return Err(format!("a thread with no iteration could not declare `{}`", program.name(symbol)));
        }
        guarded.extend(value);
    }
    Ok(guarded)
}
