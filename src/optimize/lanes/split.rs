//! Split: where a grid has few iterations and each has one long reduction, several blocks share each of them.
//!
//! ```c
//! for (c = 0; c < 3; c++) {                       for (c = block / parts; ...) {
//!   float sum = 0;                                  float sum = 0;                   // every thread
//!   #pragma omp parallel for reduction(+: sum)      for (k in this block's part) sum_part += x[c * n + k];
//!   for (k ...) sum += x[c * n + k];                if (this is the last block to finish, which folds the parts)
//!   mean[c] = sum / n;                                mean[c] = sum / n;
//! }                                               }
//! ```
//!
//! It starts from a plan of Lanes or Pack, which have shown that the loop's iterations may run at the same time.

use crate::analysis::accesses::Access;
use crate::analysis::jumps;
use crate::ir::code::{Helper, Value};
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::ir::{LaneLoop, Mapping, Node, Target};
use crate::optimize::axes;
use crate::optimize::loops::{self, WARP};
use crate::optimize::nest::Nest;
use crate::optimize::pass::{Pass, Refusal};
use crate::syntax::ast::BinaryOp;

/// A shorter loop would not repay the second fold, and the clearing of its counter.
const LEAST_TERMS: i128 = 8192;
/// A block gets at least about so many.
const TERMS_OF_A_PART: i128 = 2048;

pub fn run<'a>(nest: &Nest, plan: &mut Plan<'a>) -> Option<Plan<'a>> {
    let grid = plan.grid.as_ref().filter(|grid| matches!(grid.mapping, Mapping::Lanes(_)) && grid.peeled.is_empty())?;
    if nest.reduces_aggregate() || grid.body.iter().any(|node| !node.children().is_empty()) {
        return None;
    }
    let mut shared = grid.body.iter().enumerate().filter_map(|(at, node)| match node {
        Node::Lanes(inner) => Some((at, inner)),
        _ => None,
    });
    let (at, inner) = shared.next().filter(|it| shared.next().is_none() && !it.1.accumulators.is_empty())?;
    let [count, length] = sizes(nest, plan, inner)?;
    let mut version = Plan { suffix: "_split", remarks: Vec::new(), ..plan.clone() };
    version.checks.retain(|check| !matches!(check, Check::Fills(_) | Check::LeavesIdle(_)));
    let verdict = Pass::Split.require(obstacle(nest, plan, &grid.body[..at], inner));
    if let Err(reason) = verdict.and_then(|()| loops::require_threads(nest.program, &mut version, Mapping::THREADS)) {
        plan.remarks.push(Pass::Split.refused(reason));
        return None;
    }
    version.checks.extend([
        Check::Holds(length.clone().binary(BinaryOp::GreaterEqual, Value::Int(LEAST_TERMS))),
        Check::LeavesIdle(Helper::Times.of([count.clone(), Value::Int(Mapping::THREADS / WARP)])),
    ]);
    version.checks.retain(|check| !matches!(check, Check::Holds(Value::Int(1))));
    version.extents = vec![Helper::Times.of([count, length / Value::Int(TERMS_OF_A_PART)])];
    version.set_mapping(Mapping::Split);
    plan.remarks.push(Pass::Split.made(format!(
        "several blocks share the inner loop, if it has {LEAST_TERMS} iterations and the grid's own are few"
    )));
    Some(version)
}

/// The host's counts of the grid's iterations and of the inner loop's, if those may be few and these many.
fn sizes(nest: &Nest, plan: &Plan, inner: &LaneLoop) -> Option<[Value; 2]> {
    let (program, outer) = (nest.program, plan.shared_loop().filter(|_| !plan.is_grid_free)?);
    let is_square = matches!(&inner.shared.nest[..], [only]
        if nest.summary.length(only.stmt).is_some_and(|it| axes::is_square(nest, &it)));
    let keeps_order = !nest.settings.reorders_sums && inner.accumulators.iter().any(|it| it.keeps_order);
    let is_in_vain = is_square
        || keeps_order
        || loops::fixed_count(program, outer).is_some_and(|count| count > Mapping::MOST_SPLITS)
        || loops::fixed_count(program, &inner.shared).is_some_and(|length| length < LEAST_TERMS);
    Some([nest.host.count(outer).filter(|_| !is_in_vain)?, nest.host.count(&inner.shared)?])
}

/// What would show that the blocks of an iteration do not wait for each other. Only the code after the loop waits for all.
fn obstacle(nest: &Nest, plan: &Plan, before: &[Node], inner: &LaneLoop) -> Option<Refusal> {
    let program = nest.program;
    let elements = inner.accumulators.iter().filter_map(|it| match &it.target {
        Target::Element(element) => Some(&element.places),
        Target::Variable(_) => None,
    });
    let elements: Vec<_> = elements.flatten().collect();
    let in_loop = nest.accesses_in(inner.shared.body).filter(|access| !elements.contains(&&access.expr));
    let made_before = |is_once| {
        let nodes = before.iter().filter(move |node| matches!(node, Node::FirstLane(_)) == is_once);
        nodes.filter_map(Node::stmt).flat_map(|stmt| nest.accesses_in(stmt))
    };
    let bounds = inner.shared.nest.iter().flat_map(|each| each.expressions()).flat_map(|it| nest.accesses_in_expr(it));
    let (in_loop, once) = (Vec::from_iter(in_loop), Vec::from_iter(made_before(true)));
    let by_all = Vec::from_iter(made_before(false).chain(bounds));
    let may_meet = |some: &[&Access], others: &[&Access]| {
        let meets =
            |a: &Access, b: &Access| (a.stores || b.stores) && (!plan.is_separated || a.place.root == b.place.root);
        some.iter().any(|a| others.iter().any(|b| meets(a, b)))
    };
    let early = before.iter().filter_map(Node::stmt);
    let reason = match () {
        _ if !inner.is_plain() => "the loop's iterations need the lanes of one warp",
        _ if early.clone().any(|stmt| !jumps::crossing(program, stmt).is_empty()) => "a jump may skip the loop",
        _ if early.chain([inner.shared.body]).any(|stmt| nest.opacity(stmt).is_some())
            || may_meet(&once, &by_all)
            || may_meet(&[once, by_all].concat(), &in_loop) =>
        {
            "the loop, or the code before it, may touch what the other stores"
        }
        _ if !elements.is_empty() && !axes::are_known(nest, &inner.shared.nest) => "the loop may have no iteration",
        _ => return None,
    };
    Some(reason.into())
}
