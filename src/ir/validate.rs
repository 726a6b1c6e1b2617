//! The invariants of the IR. Debug builds, and so the tests, check them after each pass and after lowering.

use super::code::{Change, Cluster, Fragment, Helper, Step, Value, VariableId};
use super::device::{Body, Device};
use super::launch::{Base, Check};
use super::plan::Plan;
use super::{Mapping, Node, descendants};
use crate::offload::construct::Kind;
use crate::program::Program;
use crate::sema::types::Type;
use crate::syntax::ast::UnaryOp;
use crate::syntax::walk;
use rustc_hash::FxHashSet;

/// The invariant that does not hold.
pub type Verdict = Result<(), String>;

fn require(holds: bool, invariant: &str) -> Verdict {
    if holds { Ok(()) } else { Err(invariant.into()) }
}

pub fn plan(program: Program, plan: &Plan) -> Verdict {
    let mut outer = plan.spine.iter().rev().skip(1);
    require(!outer.any(|construct| matches!(construct.kind, Kind::Loop(_))), "a loop can only end the spine")?;
    let is_captured = |&symbol: &_| plan.region.capture(symbol).is_some();
    require(plan.restricted.iter().all(is_captured), "only a capture can be `restrict`")?;
    let mut counters = FxHashSet::default();
    require(plan.axes().iter().all(|axis| counters.insert(axis.counter)), "each axis has a counter of its own")?;
    let is_known = |base: &Base| !matches!(base, Base::Capture(symbol) if !is_captured(symbol));
    for check in &plan.checks {
        match check {
            Check::Apart(written, others) => {
                require(is_known(written) && others.iter().all(is_known), "the host can only compare captures")?;
            }
            Check::Disjoint(all) | Check::Present(all) => {
                require(all.iter().all(|each| is_known(&each.base)), "the host can only compare captures")?;
                all.iter().flat_map(|each| &each.span).flatten().try_for_each(|end| on_host(program, plan, end))?;
            }
            Check::Holds(value) | Check::Fills(value) | Check::LeavesIdle(value) | Check::Occupies(value) => {
                on_host(program, plan, value)?;
            }
            Check::Attached(_) | Check::Fits(_) => {}
        }
    }
    plan.extents.iter().try_for_each(|extent| on_host(program, plan, extent))?;
    let Some(grid) = &plan.grid else { return Ok(()) };
    require(!plan.axes().is_empty(), "a grid needs an axis")?;
    require(plan.extents.len() <= plan.axes().len(), "each extent belongs to an axis")?;
    let (nodes, mut seen) = (descendants(&grid.body), FxHashSet::default());
    let is_new = |node: &&Node| matches!(node, Node::Loop(_)) || node.stmt().is_none_or(|stmt| seen.insert(stmt));
    require(nodes.iter().all(is_new), "no statement runs twice")?;
    let has_lanes = nodes.iter().any(|node| matches!(node, Node::Lanes(_) | Node::FirstLane(_) | Node::MeetLanes));
    match &grid.mapping {
        Mapping::Lanes(lanes) => require([2, 4, 8, 16, 32].contains(lanes), "lanes divide a warp"),
        Mapping::Split => {
            let loops = grid.body.iter().filter(|node| matches!(node, Node::Lanes(_))).count();
            require(loops == 1 && nodes.len() == grid.body.len(), "blocks share one loop, which nothing encloses")
        }
        Mapping::Windows(windows) if windows.strips.as_ref().is_some_and(|it| it.lanes > 1) => Ok(()),
        _ if has_lanes => Err("only a mapping to lanes has their nodes".into()),
        Mapping::Exact => require(
            !plan.extents.is_empty() && plan.privates().all(|private| private.reduction.is_none()),
            "a kernel with no loop needs exact extents, and cannot reduce",
        ),
        Mapping::Tiles(tiling) => {
            require(tiling.axes[0] < tiling.axes[1] && tiling.axes[1] < plan.axes().len(), "a tile spans two axes")
        }
        _ => Ok(()),
    }
}

/// The host evaluates the value before the launch, where nothing of the kernel's is in sight.
fn on_host(program: Program, plan: &Plan, value: &Value) -> Verdict {
    let is_inside = |symbol| program.ast.stmt(plan.body).tokens.holds(program.symbol(symbol).token);
    let is_devices = match value {
        Value::Variable(_) | Value::Builtin(_) => true,
        &Value::Symbol(symbol) => is_inside(symbol),
        Value::Source(fragment) => {
            program.any_expr(fragment.root, |expr| program.variable(expr).is_some_and(is_inside))
        }
        _ => false,
    };
    require(!is_devices, "the host cannot evaluate a kernel's variable")?;
    value.operands().into_iter().try_for_each(|operand| on_host(program, plan, operand))
}

/// A launch takes the first version whose checks hold, so exactly the last has none.
pub fn versions(plans: &[Plan]) -> Verdict {
    let suffixes: indexmap::IndexSet<&str> = plans.iter().map(|plan| plan.suffix).collect();
    require(
        suffixes.len() == plans.len() && suffixes.contains(""),
        "each version has its own suffix, and one has none",
    )?;
    require(
        plans.iter().position(|plan| plan.checks.is_empty()) == Some(plans.len() - 1),
        "the last version always runs",
    )
}

pub fn device(program: Program, device: &Device) -> Verdict {
    let check = |parameters: Vec<VariableId>, body: &Body| {
        let visible = parameters.into_iter().chain(body.implicits.values().copied()).collect();
        Code { program, device, visible, is_led: false }.block(&body.steps)
    };
    device
        .kernels
        .iter()
        .try_for_each(|it| check(it.parameters.iter().map(|each| each.variable).collect(), &it.body))?;
    device.functions.iter().try_for_each(|function| check(function.width.into_iter().collect(), &function.body))?;
    device.loops.iter().try_for_each(|task| check(task.parameters.clone(), &task.body))
}

struct Code<'a> {
    program: Program<'a>,
    device: &'a Device<'a>,
    visible: indexmap::IndexSet<VariableId>,
    /// Only the team's first thread runs the step at hand.
    is_led: bool,
}

impl Code<'_> {
    fn block(&mut self, steps: &[Step]) -> Verdict {
        let outer = self.visible.len();
        steps.iter().try_for_each(|step| self.step(step))?;
        self.visible.truncate(outer);
        Ok(())
    }

    fn step(&mut self, step: &Step) -> Verdict {
        let (outer, was_led) = (self.visible.len(), self.is_led);
        match step {
            Step::Source(fragment) | Step::Declaration(fragment) => self.fragment(fragment)?,
            Step::Barrier => require(!self.is_led, "a barrier needs the whole block")?,
            Step::Lead(_) => self.is_led = true,
            Step::Closure(name, parameters, _) => self.visible.extend([name].into_iter().chain(parameters)),
            _ => self.visible.extend(step.declared()),
        }
        step.values().into_iter().try_for_each(|value| self.value(value).map(drop))?;
        step.blocks().into_iter().try_for_each(|block| self.block(block))?;
        self.is_led = was_led;
        if matches!(step, Step::For { .. }) {
            self.visible.truncate(outer);
        }
        Ok(())
    }

    /// Steps that stand for one of the user's declarations stay in sight after it.
    fn fragment(&mut self, fragment: &Fragment) -> Verdict {
        fragment.changes_in_order(self.program.ast).into_iter().try_for_each(|(_, change)| match change {
            Change::Value(value) | Change::Arrow(value) | Change::Call(_, Some(value)) => self.value(value).map(drop),
            Change::Steps(steps) => steps.iter().try_for_each(|step| self.step(step)),
            Change::Call(_, None) => Ok(()),
        })
    }

    /// The type of an object or an address. Other values have no rules to keep.
    fn value(&mut self, value: &Value) -> Result<Option<Type>, String> {
        match value {
            &Value::Combiner(variables, _) => self.visible.extend(variables),
            &Value::Call(Helper::Cluster(Cluster::NameSpan(variable)), _) => _ = self.visible.insert(variable),
            Value::Source(fragment) => self.fragment(fragment)?,
            _ => {}
        }
        let operands = value.operands().into_iter().map(|it| self.value(it)).collect::<Result<Vec<_>, _>>()?;
        Ok(match (value, operands.first().cloned().flatten()) {
            (&Value::Variable(id), _) => {
                let variable = &self.device.variables[id];
                let name = variable.name.base(self.program);
                require(self.visible.contains(&id), &format!("`{name}` is declared before its use"))?;
                Some(variable.ty.clone())
            }
            (Value::Source(fragment), _) => match fragment.root {
                walk::Node::Expr(expr) if fragment.changes.is_empty() => Some(self.program.ty(expr).unqualified()),
                _ => None,
            },
            (Value::Cast(ty, _), _) => Some(ty.clone()),
            (Value::Index(..) | Value::Unary(UnaryOp::Deref, _), Some(base)) => {
                Some(base.pointee().or(base.element()).ok_or("only a pointer or an array has elements")?.clone())
            }
            (Value::Assign(..), Some(target)) if target.is_const() || target.is_array() => {
                return Err("a constant or an array cannot be assigned".into());
            }
            _ => None,
        })
    }
}
