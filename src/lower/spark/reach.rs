//! What a range of iterations may touch. An array is partitioned if the subscripts of all its
//! accesses have spans, or if a hint says so. Any other goes whole to every task.

use super::raw_uses;
use super::spans::Spans;
use super::spread::Spread;
use crate::analysis::accesses::{Access, Part, Summary};
use crate::analysis::evaluation::{Storage, Surroundings, summarize_after};
use crate::ir::build::{counted, size_of};
use crate::ir::code::{Cluster, Helper, Name, Step, Value, VariableId, constant};
use crate::ir::remark::Remark;
use crate::lower::bindings::{Binding, Form, Home};
use crate::lower::loops::Nest;
use crate::lower::lowering::Lowering;
use crate::offload::calls::only_computes;
use crate::offload::construct::{Combiner, Last};
use crate::offload::uses::Uses;
use crate::offload::warnings::Lint;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::{Length, Type, TypeKind};
use crate::syntax::ast::{ExprId, ExprKind, StmtId, StmtKind, UnaryOp};
use crate::syntax::directive::{ClauseKind, DirectiveKind};
use crate::syntax::walk::Node;
use indexmap::IndexMap;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use rustc_hash::FxHashSet;

/// The steps of the function that reports it for the range, and a remark for each array.
pub fn of(task: &mut Lowering, spread: &Spread, inside: &Uses, range: [VariableId; 2]) -> (Vec<Step>, Vec<Remark>) {
    let (program, analysis) = (task.program, task.analysis);
    let is_pointer = |(symbol, binding): &(SymbolId, Binding)| {
        binding.form == Form::Pointer && program.symbol(*symbol).ty.is_pointer()
    };
    let loads = |&(root, _): &(StmtId, _)| program.any_expr(Node::Stmt(root), |expr| loads_pointer(task, expr));
    if task.env.bindings.iter().any(is_pointer) || spread.code(analysis).iter().any(loads) {
        let reason = "the loop follows pointers that are stored in memory, so every task gets all mapped data".into();
        return (
            vec![Step::Do(Cluster::TouchEverything.of([]))],
            vec![Remark { pass: PASS, applied: false, reason, at: None }],
        );
    }
    let is_root = |(symbol, binding): &&(SymbolId, Binding)| {
        binding.form != Form::Object || program.symbol(*symbol).ty.is_pointer()
    };
    let roots = task.env.bindings.iter().filter(is_root).map(|(symbol, binding)| (*symbol, Root::new(binding)));
    let (roots, steady) = (roots.collect(), spread.steady_variables(analysis));
    let (shared, mut steps) = (spread.shared, Vec::new());
    let headers: Vec<ExprId> = shared.nest.iter().flat_map(|each| each.expressions()).collect();
    let around = Task { program, spread, roots: &roots, steady: &steady };
    let summary = summarize_after(program, &around, &headers, &shared.nest, shared.body).1;
    let nest = task.nest(shared, inside, false, &mut steps);
    let outer = shared.nest.iter().map(|each| each.stmt).zip(counter_ends(&nest, range)).collect();
    let spans = Spans { task, summary: &summary, steady: &steady, outer, known: FxHashMap::default(), steps };
    let mut survey = Survey { program, spans, roots, raw: raw_uses(program, spread.whole) };
    survey.copies(spread);
    survey.accesses(&summary);
    survey.hints(spread, &nest, range);
    survey.finish()
}

/// The range fixes the outermost counter. The others of a collapsed nest may have any of their values.
fn counter_ends(nest: &Nest, [first, end]: [VariableId; 2]) -> impl Iterator<Item = [Value; 2]> {
    let outermost = |index: Value| nest.loops[1..].iter().fold(index, |rest, inner| rest / inner.2.clone());
    nest.loops.iter().enumerate().map(move |(position, (_, iterations, count))| {
        let ends = match position {
            0 => [outermost(first.into()), outermost(Value::from(end) - Value::Int(1))],
            _ => [Value::Int(0), count.clone() - Value::Int(1)],
        };
        ends.map(|index| iterations.counter(index, &nest.index_type))
    })
}

/// How a task has the variables from outside its loop.
struct Task<'a> {
    program: Program<'a>,
    spread: &'a Spread<'a>,
    roots: &'a IndexMap<SymbolId, Root>,
    steady: &'a IndexSet<SymbolId>,
}

impl Surroundings for Task<'_> {
    fn storage(&self, variable: SymbolId) -> Storage {
        let ty = &self.program.symbol(variable).ty;
        match self.steady.contains(&variable) {
            true if ty.is_pointer() || ty.is_scalar() && !self.roots.contains_key(&variable) => Storage::Invariant,
            false if ty.is_scalar() && self.spread.construct.privates.iter().any(|it| it.symbol == variable) => {
                Storage::Private
            }
            _ => Storage::Shared,
        }
    }

    fn only_computes(&self, function: SymbolId) -> bool {
        only_computes(self.program, function)
    }

    fn constant_name(&self, expr: ExprId) -> Option<&str> {
        self.program.constant_name(expr)
    }
}

const PASS: &str = "Partition";

/// A variable through which the loop reaches memory outside it.
struct Root {
    address: Value,
    /// None if it may touch any element.
    subscripts: Option<Vec<Value>>,
    is_hinted: bool,
    is_written: bool,
    /// Its memory may be stored into as another type.
    escapes: bool,
}

impl Root {
    fn new(binding: &Binding) -> Self {
        let subscripts = (binding.form != Form::Pointer).then(Vec::new);
        Self { address: binding.value.clone(), subscripts, is_hinted: false, is_written: false, escapes: false }
    }
}

struct Survey<'t, 'a, 'c> {
    program: Program<'a>,
    spans: Spans<'t, 'a, 'c>,
    roots: IndexMap<SymbolId, Root>,
    raw: Uses,
}

impl Survey<'_, '_, '_> {
    /// A task's copy reads or writes its original whole. Reductions are combined outside the tasks.
    fn copies(&mut self, spread: &Spread) {
        for copy in &spread.construct.privates {
            let is_pointer = self.program.symbol(copy.symbol).ty.is_pointer() && copy.reduction.is_none();
            let Some(root) = self.roots.get_mut(&copy.symbol).filter(|_| !is_pointer) else { continue };
            match &copy.reduction {
                Some(reduction) if matches!(reduction.combiner, Combiner::Builtin(_)) => {
                    self.roots.shift_remove(&copy.symbol);
                }
                _ => (root.subscripts, root.is_written) = (None, copy.last != Last::No),
            }
        }
    }

    fn accesses(&mut self, summary: &Summary) {
        let is_indirect = |access: &Access| access.place.root.variable().is_none();
        let leaks = !summary.opaque.is_empty() || summary.accesses.iter().any(is_indirect);
        for (&symbol, root) in &mut self.roots {
            let ty = &self.program.symbol(symbol).ty;
            let lent =
                summary.lent.iter().find(|(lent, _)| lent.variable() == Some(symbol)).map(|(_, &is_inner)| is_inner);
            let moves = ty.is_pointer() && !self.spans.steady.contains(&symbol);
            if summary.is_partial || moves || leaks && lent.is_some() {
                (root.subscripts, root.is_written, root.escapes) = (None, true, true);
            } else if lent == Some(true) || ty.pointee().or(ty.element()).is_some_and(|it| is_open(self.program, it)) {
                root.subscripts = None;
            }
        }
        let mut seen = FxHashSet::default();
        for access in &summary.accesses {
            let Some(root) = access.place.root.variable().and_then(|it| self.roots.get_mut(&it)) else { continue };
            root.is_written |= access.stores;
            root.escapes |= access.stores && access.place.path.iter().any(|part| matches!(part, Part::Unknown(_)));
            root.subscripts = root.subscripts.take().and_then(|mut all| {
                let Part::Index(subscript) = access.place.path.first()? else { return None };
                if seen.insert((access.place.root, subscript)) {
                    all.push(self.spans.of(subscript)?);
                }
                Some(all)
            });
        }
    }

    /// OmpCloud's `target data map(to: a[first:end])` in the loop's body, for arrays that subscripts do not divide.
    fn hints(&mut self, spread: &Spread, nest: &Nest, [first, end]: [VariableId; 2]) {
        let program = self.program;
        let (index, bindings) = (Value::from(nest.index), self.spans.task.env.bindings.len());
        let mut steps = Vec::new();
        for (position, (counter, iterations, count)) in nest.loops.iter().enumerate() {
            let own = nest.loops[position + 1..].iter().fold(index.clone(), |rest, inner| rest / inner.2.clone());
            let value = iterations.counter(if position == 0 { own } else { own % count.clone() }, &nest.index_type);
            let variable = self.spans.task.variable(Name::User(*counter), &constant(&iterations.ty));
            steps.push(Step::Declare(variable, Some(value)));
            self.spans.task.env.bindings.push((*counter, Binding::object(variable, Home::Thread)));
        }
        for item in hinted_items(program, spread.shared.body) {
            let ExprKind::Section { base, lower, length: Some(upper), stride: None } = *program.bare(item) else {
                continue;
            };
            let Some(symbol) = program.variable(base) else { continue };
            let is_known = |expr| {
                let task = &self.spans.task;
                let is_strange = |it| task.bound(it).is_none() || self.is_changed(it, nest);
                program.is_pure(expr)
                    && !program.any_expr(Node::Expr(expr), |it| program.variable(it).is_some_and(is_strange))
            };
            if self.roots.get(&symbol).is_none_or(|root| root.subscripts.is_some()) {
                continue;
            } else if !lower.into_iter().chain([upper]).all(is_known) {
                let title = format!("this hint is not used, so every task gets all of `{}`", program.name(symbol));
                let help =
                    "write its bounds with the loop's counter, and variables that the loop reads and does not change";
                self.spans.task.common.diagnostics.push(Lint::UnusedHint.at(program.at(item), title).help(help));
                continue;
            }
            let bounds =
                vec![lower.map_or(Value::Int(0), |lower| self.spans.task.value(lower)), self.spans.task.value(upper)];
            self.roots[&symbol].is_hinted = true;
            steps.push(self.touch(
                symbol,
                [Cluster::ReadsPart, Cluster::WritesPart],
                bounds,
                self.element_type(symbol),
            ));
        }
        self.spans.task.env.bindings.truncate(bindings);
        if steps.len() > nest.loops.len() {
            self.spans.steps.push(counted(nest.index, first.into(), end.into(), Value::Int(1), steps));
        }
    }

    fn is_changed(&self, symbol: SymbolId, nest: &Nest) -> bool {
        nest.loops.iter().all(|each| each.0 != symbol) && self.raw.get(&symbol).is_some_and(|used| used.store.is_some())
    }

    fn element_type(&self, root: SymbolId) -> &Type {
        let ty = &self.program.symbol(root).ty;
        ty.pointee().or(ty.element()).unwrap_or(ty)
    }

    fn touch(&self, symbol: SymbolId, [reads, writes]: [Cluster; 2], at: Vec<Value>, each: &Type) -> Step {
        let (root, stored) = (&self.roots[&symbol], self.element_type(symbol).innermost());
        let has_size = each.is_variably_modified() || self.program.size_of(each).is_some();
        let mut arguments =
            [vec![root.address.clone()], at, vec![if has_size { size_of(each) } else { Value::Int(1) }]].concat();
        let is_written = root.is_written && !stored.is_const();
        let is_uniform = !root.escapes && (stored.is_integer() || stored.is_float());
        arguments.extend(is_written.then(|| if is_uniform { size_of(stored) } else { Value::Int(1) }));
        Step::Do(Value::Call(Helper::Cluster(if is_written { writes } else { reads }), arguments))
    }

    fn finish(mut self) -> (Vec<Step>, Vec<Remark>) {
        let (mut steps, mut remarks) = (std::mem::take(&mut self.spans.steps), Vec::new());
        for (&symbol, root) in &self.roots {
            let (ty, name) = (&self.program.symbol(symbol).ty, self.program.name(symbol));
            let touch = |at: Value, each| self.touch(symbol, [Cluster::Reads, Cluster::Writes], vec![at], each);
            let is_endless = ty.is_pointer() || !ty.is_variably_modified() && self.program.size_of(ty).is_none();
            match &root.subscripts {
                _ if root.is_hinted => {}
                Some(all) => steps.extend(all.iter().map(|at| touch(at.clone(), self.element_type(symbol)))),
                None if is_endless => steps.push(touch(Cluster::Anywhere.of([]), self.element_type(symbol))),
                None => steps.push(touch(Value::Int(0), ty)),
            }
            let reason = match (root.is_hinted, &root.subscripts) {
                (true, _) => format!("a task gets the part of `{name}` that the hint gives"),
                (_, Some(_)) => format!("a task gets `{name}` from its least subscript to its greatest"),
                _ => format!("every task gets all of `{name}`, since its subscripts do not bound what is used"),
            };
            let applied = root.is_hinted || root.subscripts.is_some();
            remarks.extend(ty.decayed().is_pointer().then_some(Remark { pass: PASS, applied, reason, at: None }));
        }
        (steps, remarks)
    }
}

/// Whether it is a struct whose last array may reach past its end.
fn is_open(program: Program, ty: &Type) -> bool {
    match ty.kind {
        TypeKind::Record(tag) => program.model.tags[tag].members.iter().any(|member| is_open(program, &member.ty)),
        ref other => matches!(other, TypeKind::Array(_, Length::Unknown | Length::Fixed(0 | 1, _))),
    }
}

/// Whether the expression gives a pointer that no argument of the loop leads to.
fn loads_pointer(task: &Lowering, expr: ExprId) -> bool {
    let program = task.program;
    program.ty(expr).is_pointer()
        && match *program.kind(expr) {
            ExprKind::Index { .. } | ExprKind::Member { .. } | ExprKind::Unary(UnaryOp::Deref, _) => true,
            ExprKind::Cast(_, operand) => program.ty(operand).is_integer() && program.model.constant(operand).is_none(),
            ExprKind::Name(_) => {
                program.variable(expr).is_some_and(|it| program.is_static(it) && task.bound(it).is_none())
            }
            _ => false,
        }
}

/// The items of the hints that every iteration meets.
fn hinted_items(program: Program, stmt: StmtId) -> Vec<ExprId> {
    match program.ast.stmt(stmt).kind {
        StmtKind::Block(ref items) => items.iter().flat_map(|&item| hinted_items(program, item)).collect(),
        StmtKind::Directive { directive, body }
            if matches!(program.ast.directives[directive].kind, DirectiveKind::TargetData) =>
        {
            let own = program.ast.directives[directive].kinds().flat_map(|kind| match kind {
                ClauseKind::Map(map) => &map.items[..],
                _ => &[],
            });
            own.copied().chain(body.into_iter().flat_map(|body| hinted_items(program, body))).collect()
        }
        _ => Vec::new(),
    }
}
