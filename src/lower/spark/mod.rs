//! Lowering for a cluster. A region is sequential code for one thread, and each of its outermost
//! shared loops becomes a function of a range of iterations, which tasks run:
//!
//! ```c
//! #pragma omp parallel for \          void loop(first, end, a, &sum) {
//!     reduction(+: sum)                 T part = 0;
//! for (i = 0; i < n; i++)               for (i = first; i < end; i++) part += a[i];
//!   sum += a[i];                        keep_partial(&part);
//!                                     }
//!                                     spread(loop, n, a, &sum);
//!                                     for (each run) { take_partial(&part); sum += part; }
//! ```

mod obstacles;
mod reach;
mod spans;
mod spread;

use super::bindings::{Binding, Form, Home};
use super::lowering::{Common, Lowering};
use crate::diagnostic::Diagnostic;
use crate::ir::build::{counted, reference};
use crate::ir::code::{Cluster, Helper, Name, Step, Value, VariableId, count_type};
use crate::ir::context::Context;
use crate::ir::device::{Body, Device, TaskLoop};
use crate::ir::host::HostPlan;
use crate::ir::plan::Plan;
use crate::ir::simplify;
use crate::lower::implicit;
use crate::offload::Analysis;
use crate::offload::construct::{Construct, Kind, Loop};
use crate::offload::uses::{Uses, Walker};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::{Length, Type, TypeKind};
use crate::syntax::ast::{BinaryOp, ExprId, Qualifiers, StmtId};
use crate::syntax::walk::Node;
use rustc_hash::FxHashMap;
use spread::Spread;

pub fn lower<'a>(
    analysis: &'a Analysis<'a>,
    host_plans: &'a [HostPlan<'a>],
    mut plans: Vec<Plan<'a>>,
) -> (Device<'a>, Vec<Diagnostic>) {
    let program = analysis.program;
    plans.iter_mut().for_each(|plan| leave_reductions_to_loop(analysis, plan));
    let common = Common { is_for_cluster: true, ..Common::default() };
    let (mut device, mut diagnostics) = super::lower_with(analysis, host_plans, plans, common);
    for back in analysis.regions.iter().filter_map(|region| analysis.reversals.get(&region.data.stmt)?.returns.first())
    {
        diagnostics
            .push(Diagnostic::error(program.ast.stmt(back.stmt).tokens, "a cluster cannot offload back to the host"));
    }
    for task in &mut device.loops {
        let needed = task.body.calls.iter().flat_map(|&callee| device.functions[callee].body.implicits.keys());
        for each in needed.cloned().collect::<Vec<_>>() {
            implicit::implicit(
                program,
                &mut task.body,
                &mut device.variables,
                program.ast.stmt(task.stmt).tokens,
                each,
            );
        }
    }
    for kernel in &mut device.kernels {
        let (region, at) = (kernel.region, |stmt| program.ast.stmt(stmt).tokens);
        let callees = spread::callees(analysis, region.data.stmt).into_iter().filter_map(|it| program.definition(it));
        let code: Vec<_> = callees.map(|id| program.ast.functions[id].tokens).chain([at(region.data.stmt)]).collect();
        let mut own = device.loops.iter().filter(|task| code.iter().any(|it| it.contains(at(task.stmt)))).peekable();
        if own.peek().is_none() && !analysis.graph.incomplete {
            diagnostics.extend(obstacles::unspread(analysis, region));
        }
        if let [Step::Block(inner)] = &mut kernel.body.steps[..]
            && matches!(inner[..], [Step::Do(_)])
        {
            kernel.body.steps = std::mem::take(inner);
        }
        kernel.remarks.extend(own.flat_map(|task| task.remarks.clone()));
    }
    (device, diagnostics)
}

/// Where a region is one loop, the runs' parts go straight into the originals, with no copy for the team.
fn leave_reductions_to_loop(analysis: &Analysis, plan: &mut Plan) {
    let Some((innermost @ Construct { kind: Kind::Loop(shared), .. }, around)) =
        plan.spine.split_last_mut().map(|(last, rest)| (&*last, rest))
    else {
        return;
    };
    let Some(spread) = Spread::of(analysis, innermost, shared, plan.body) else { return };
    let is_loops = |symbol| spread.construct.privates.iter().any(|own| own.symbol == symbol && own.reduction.is_some());
    around
        .iter_mut()
        .for_each(|level| level.privates.retain(|copy| copy.reduction.is_none() || !is_loops(copy.symbol)));
}

/// How the variables of sequential code reach a loop's function.
#[derive(Default)]
struct Arguments {
    parameters: Vec<VariableId>,
    values: Vec<Value>,
    bounds: Vec<(ExprId, VariableId)>,
    bindings: Vec<(SymbolId, Binding)>,
}

impl<'a> Lowering<'a, '_> {
    /// The steps that run the loop on the cluster, if it is one for the cluster.
    pub(super) fn spread(&mut self, construct: &Construct, shared: &Loop, whole: StmtId) -> Option<Vec<Step>> {
        let spread = Spread::of(self.analysis, construct, shared, whole)?;
        self.common.diagnostics.extend(obstacles::check(self.analysis, &spread));
        let arguments = self.arguments_for(&spread);
        let mut steps = Vec::new();
        let inside = self.analysis.uses(Node::Stmt(shared.body));
        let mut work = Cluster::Iterations.of([self.nest(shared, &inside, false, &mut steps).total]);
        for &(expr, is_count) in &spread.conditions {
            let value = self.value(expr);
            let is_parallel = if is_count { value.binary(BinaryOp::NotEqual, Value::Int(1)) } else { value };
            work = Cluster::SplitIf.of([work, is_parallel]);
        }

        let mut reducing = spread.construct.clone();
        reducing.privates.retain(|private| private.reduction.is_some());
        let mut copies = self.open_copies(&reducing, &inside, &[], false);
        if let Some(bytes) = copies.reduced.iter().map(|(_, bytes)| bytes.clone()).reduce(std::ops::Add::add) {
            work = Cluster::Reducing.of([work, bytes]);
        }
        let task = self.outline(&spread, &arguments, &inside);
        let call = Helper::Cluster(Cluster::Spread(self.common.loops.len()));
        self.common.loops.push(task);
        let mut run = vec![Step::Do(Value::Call(call, [vec![work], arguments.values].concat()))];
        let combining = std::mem::take(&mut copies.after);
        if !copies.reduced.is_empty() {
            let each = [partials(Cluster::TakePartial, &copies.reduced), combining].concat();
            let number = self.variable(Name::Own("run"), &count_type());
            run.push(counted(number, Value::Int(0), Cluster::PartialCount.of([]), Value::Int(1), each));
        }
        steps.extend(self.close_copies(copies, run));
        Some(simplify::scoped(steps))
    }

    /// A scalar that keeps its value goes as it is, and any other variable by its address.
    fn arguments_for(&mut self, spread: &Spread) -> Arguments {
        let program = self.program;
        let tokens = program.ast.stmt(spread.whole).tokens;
        let around = raw_uses(program, self.statement_around());
        let mut all = Arguments::default();
        let mentioned = tokens.ids().filter_map(|token| program.model.symbol_at.get(&token).copied());
        for symbol in mentioned.chain(spread.uses.keys().copied()) {
            if !tokens.holds(program.symbol(symbol).token) {
                self.pass_lengths(symbol, &mut all);
            }
        }
        for (&symbol, used) in &spread.uses {
            if self.bound(symbol).is_none() && program.is_static(symbol) && !self.is_declared_here(symbol) {
                continue;
            }
            let (outer, ty) = (self.binding(symbol), &program.symbol(symbol).ty);
            let is_aliased = outer.form != Form::Object || around.get(&symbol).is_some_and(|used| used.escapes);
            let is_hidden =
                spread.construct.privates.iter().any(|copy| copy.symbol == symbol && copy.writes_original());
            let name = if is_hidden { Name::After(symbol, "result") } else { Name::User(symbol) };
            let (variable, binding, value) = if ty.is_scalar() && !used.may_change() && (!is_aliased || ty.is_pointer())
            {
                let variable = self.variable(name, &ty.unqualified());
                (variable, Binding::object(variable, Home::Thread), outer.place())
            } else {
                let restrict = Qualifiers { restrict: ty.is_scalar() && !is_aliased, ..Qualifiers::default() };
                let variable = self.variable(name, &reference(ty).qualified(restrict));
                let address = if ty.is_array() { outer.place() } else { outer.place().address() };
                (variable, Binding::behind(variable, ty, Home::Device), address)
            };
            all.parameters.push(variable);
            all.values.push(value);
            all.bindings.push((symbol, binding));
        }
        all
    }

    /// The region, or the body of the function.
    fn statement_around(&self) -> StmtId {
        let function = || self.program.ast.functions.values().find(|function| function.tokens == self.tokens);
        self.region.map(|region| region.data.stmt).or_else(|| Some(function()?.body)).expect("code is in one of them")
    }

    fn pass_lengths(&mut self, symbol: SymbolId, all: &mut Arguments) {
        self.pass_bounds(symbol, true);
        let levels = std::iter::successors(Some(&self.program.symbol(symbol).ty), |ty| ty.element().or(ty.pointee()));
        for (depth, ty) in levels.enumerate() {
            if let TypeKind::Array(_, length @ Length::Variable(expr)) = ty.kind
                && self.program.folded(expr).is_none()
                && all.bounds.iter().all(|&(known, _)| known != expr)
            {
                let name = Name::After(symbol, if depth == 0 { "length" } else { "width" });
                let variable = self.variable(name, &count_type());
                all.parameters.push(variable);
                all.values.push(Value::Length(length).wide());
                all.bounds.push((expr, variable));
            }
        }
    }

    fn outline(&mut self, spread: &Spread, arguments: &Arguments, inside: &Uses) -> TaskLoop {
        let (program, shared) = (self.program, spread.shared);
        let range = ["first", "end"].map(|name| self.variable(Name::Own(name), &count_type()));
        let context = Context { spreads: false, ..self.context };
        let mut task = Lowering::new(self.analysis, self.common, program.ast.stmt(spread.whole).tokens, context);
        task.env.bindings.clone_from(&arguments.bindings);
        let (reach, remarks) = reach::of(&mut task, spread, inside, range);

        let mut steps = Vec::new();
        let nest = task.nest(shared, inside, false, &mut steps);
        let counters: Vec<SymbolId> = shared.nest.iter().map(|each| each.counter).collect();
        let mut copies = task.open_copies(&spread.construct, inside, &counters, false);
        let iteration = task.iteration(&spread.construct, shared, &nest, &copies, inside);
        let mut work = vec![counted(nest.index, range[0].into(), range[1].into(), Value::Int(1), iteration)];
        work.extend(partials(Cluster::KeepPartial, &copies.reduced));
        copies.after.clear();
        steps.extend(task.close_copies(copies, work));
        let body = Body { steps: simplify::steps(steps), ..task.body };

        self.body.calls.extend(&body.calls);
        body.implicits.keys().for_each(|each| _ = self.implicit(each.clone()));
        let (directive, parameters) = (spread.construct.directive, [&range[..], &arguments.parameters].concat());
        TaskLoop { directive, stmt: spread.whole, parameters, bounds: arguments.bounds.clone(), body, reach, remarks }
    }
}

fn partials(call: Cluster, reduced: &[(Value, Value)]) -> Vec<Step> {
    reduced.iter().map(|(address, bytes)| Step::Do(call.of([address.clone(), bytes.clone()]))).collect()
}

/// The uses in a statement, with none hidden by the copies that its constructs make.
fn raw_uses(program: Program, stmt: StmtId) -> Uses {
    Walker::new(program, &FxHashMap::default()).of_node(Node::Stmt(stmt))
}

fn is_level(construct: &Construct) -> bool {
    matches!(construct.kind, Kind::Teams { .. } | Kind::Parallel { .. })
}

fn is_function_pointer(ty: &Type) -> bool {
    ty.innermost().pointee().is_some_and(Type::is_function)
}
