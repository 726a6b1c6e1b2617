//! What a range of iterations may touch. An array is partitioned if the loop names it only to take
//! elements whose subscripts have spans, or if a hint says so. Any other goes whole to every task.

use super::raw_uses;
use super::spans::{Definition, Spans};
use super::spread::Spread;
use crate::ir::build::{counted, size_of};
use crate::ir::code::{Cluster, Helper, Name, Step, Value, VariableId, constant};
use crate::ir::remark::Remark;
use crate::lower::bindings::{Binding, Form, Home};
use crate::lower::loops::Nest;
use crate::lower::lowering::Lowering;
use crate::offload::construct::{Combiner, Last};
use crate::offload::loops;
use crate::offload::uses::Uses;
use crate::offload::warnings::Lint;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::{Length, Type, TypeKind};
use crate::syntax::ast::{BinaryOp, DeclarationId, ExprId, ExprKind, Operand, StmtId, StmtKind, UnaryOp};
use crate::syntax::directive::{ClauseKind, DirectiveKind};
use crate::syntax::walk::Node;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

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
    let roots =
        task.env.bindings.iter().filter(is_root).map(|(symbol, binding)| (*symbol, Root::new(binding))).collect();
    let mut spans = Spans::new(task, spread.steady_variables(analysis));
    let nest = spans.task.nest(spread.shared, inside, false, &mut spans.steps);
    let raw = raw_uses(program, spread.whole);
    let mut survey = Survey { program, spans, roots, raw, aliases: FxHashMap::default() };
    survey.copies(spread);
    spread.shared.nest.iter().flat_map(|each| each.expressions()).for_each(|expr| survey.node(Node::Expr(expr)));
    survey.counters(&nest, range);
    survey.node(Node::Stmt(spread.shared.body));
    survey.hints(spread, &nest, range);
    survey.finish()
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

/// An element of a root, or a pointer to one, by the terms of its subscript.
#[derive(Clone)]
struct Element {
    root: SymbolId,
    offset: Option<Value>,
}

struct Survey<'t, 'a, 'c> {
    program: Program<'a>,
    spans: Spans<'t, 'a, 'c>,
    roots: IndexMap<SymbolId, Root>,
    raw: Uses,
    /// The loop's own pointers that never leave the element that they start at.
    aliases: FxHashMap<SymbolId, Element>,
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

    /// The range fixes the outermost counter. The others of a collapsed nest may have any of their values.
    fn counters(&mut self, nest: &Nest, [first, end]: [VariableId; 2]) {
        let outermost = |index: Value| nest.loops[1..].iter().fold(index, |rest, inner| rest / inner.2.clone());
        for (position, (counter, iterations, count)) in nest.loops.iter().enumerate() {
            let ends = match position {
                0 => [outermost(first.into()), outermost(Value::from(end) - Value::Int(1))],
                _ => [Value::Int(0), count.clone() - Value::Int(1)],
            };
            let [one, other] = ends.map(|index| iterations.counter(index, &nest.index_type));
            self.spans.known.push((*counter, Definition::Between(one, other)));
        }
    }

    fn node(&mut self, node: Node) {
        let program = self.program;
        let known = self.spans.known.len();
        match node {
            Node::Directive(_) => return,
            Node::Expr(expr) => return self.expr(expr, false),
            Node::Declaration(declaration) => return self.declaration(declaration),
            Node::Stmt(stmt) => {
                if let StmtKind::For { init, condition, step, body } = program.ast.stmt(stmt).kind {
                    self.node(Node::Stmt(init));
                    [condition, step].into_iter().flatten().for_each(|expr| self.expr(expr, false));
                    self.count(stmt, body);
                    self.node(Node::Stmt(body));
                    return self.spans.known.truncate(known);
                }
            }
        }
        program.ast.children(node).into_iter().for_each(|child| self.node(child));
    }

    fn count(&mut self, stmt: StmtId, body: StmtId) {
        let program = self.program;
        let Some(each) = loops::nest(program, stmt, 1, "for").ok().and_then(|mut nest| nest.pop()) else { return };
        let is_stored = raw_uses(program, body).get(&each.counter).is_some_and(|used| used.may_change());
        if !is_stored && !self.raw.get(&each.counter).is_some_and(|used| used.escapes) {
            self.spans.known.push((each.counter, Definition::Counter(each)));
        }
    }

    fn declaration(&mut self, declaration: DeclarationId) {
        let program = self.program;
        let mut parts = program.ast.children(Node::Declaration(declaration));
        for (symbol, declarator) in program.declared_by(declaration) {
            let is_fixed = !program.is_static(symbol) && self.raw.get(&symbol).is_none_or(|used| !used.may_change());
            let Some(value) = declarator.initializer.filter(|_| is_fixed) else { continue };
            let pointees = program.symbol(symbol).ty.pointee().zip(program.ty(value).decayed().pointee().cloned());
            let is_alike = pointees.is_some_and(|(own, other)| own.unqualified().same(&other.unqualified()));
            if let Some(element) = is_alike.then(|| self.pointer(value)).flatten() {
                self.aliases.insert(symbol, element);
                parts.retain(|&part| part != Node::Expr(value));
            } else {
                self.spans.known.push((symbol, Definition::Initializer(value)));
            }
        }
        parts.into_iter().for_each(|part| self.node(part));
    }

    fn expr(&mut self, expr: ExprId, is_stored: bool) {
        let program = self.program;
        if let Some(element) = (!program.ty(expr).is_array()).then(|| self.element(expr)).flatten() {
            let root = &mut self.roots[&element.root];
            root.is_written |= is_stored;
            match (&mut root.subscripts, element.offset) {
                (Some(all), Some(offset)) => all.push(offset),
                _ => root.subscripts = None,
            }
            return;
        }
        match *program.kind(expr) {
            ExprKind::SizeOf(Operand::Expr(_)) | ExprKind::AlignOf(_) => {}
            ExprKind::Name(_) => self.escape_by(expr),
            ExprKind::Unary(UnaryOp::AddressOf, operand) => self.escape_by(operand),
            ExprKind::Paren(inner) | ExprKind::Unary(UnaryOp::Real | UnaryOp::Imaginary, inner) => {
                self.expr(inner, is_stored)
            }
            // An array that is not subscripted decays to a pointer into its element.
            _ if program.ty(expr).is_array() => self.escape_by(expr),
            _ => {
                for child in program.ast.children(Node::Expr(expr)) {
                    match child {
                        Node::Expr(part) => self.expr(part, program.stored(expr) == Some(part)),
                        _ => self.node(child),
                    }
                }
            }
        }
    }

    /// The object's address is taken.
    fn escape_by(&mut self, object: ExprId) {
        match (self.element(object), self.program.variable(object)) {
            (Some(element), _) => self.escape(element.root),
            (_, Some(variable)) => self.escape(variable),
            _ => self.program.ast.children(Node::Expr(object)).into_iter().for_each(|child| self.node(child)),
        }
    }

    fn escape(&mut self, variable: SymbolId) {
        if let Some(root) = self.roots.get_mut(self.aliases.get(&variable).map_or(&variable, |alias| &alias.root)) {
            (root.subscripts, root.is_written, root.escapes) = (None, true, true);
        }
    }

    /// The element that an object lies in. If there is one, the object's subscripts have been surveyed.
    fn element(&mut self, object: ExprId) -> Option<Element> {
        let program = self.program;
        match *program.bare(object) {
            ExprKind::Name(_) => {
                let root = program.variable(object).filter(|root| self.roots.contains_key(root))?;
                (!program.ty(object).decayed().is_pointer()).then_some(Element { root, offset: None })
            }
            ExprKind::Member { base, arrow: false, .. } => self.element(base),
            ExprKind::Member { base, .. } | ExprKind::Unary(UnaryOp::Deref, base) => self.pointer(base),
            ExprKind::Index { base, index } if program.ty(base).is_array() && program.variable(base).is_none() => {
                let mut element = self.element(base)?;
                self.expr(index, false);
                // A struct's last array may reach past the struct.
                if matches!(program.ty(base).kind, TypeKind::Array(_, Length::Unknown | Length::Fixed(0 | 1, _))) {
                    element.offset = None;
                }
                Some(element)
            }
            ExprKind::Index { base, index } => self.moved(base, BinaryOp::Add, index),
            _ => None,
        }
    }

    /// As `element`, for what a pointer points to.
    fn pointer(&mut self, pointer: ExprId) -> Option<Element> {
        let program = self.program;
        match *program.bare(pointer) {
            ExprKind::Name(_) => {
                let root = program.variable(pointer)?;
                let is_fixed = program.ty(pointer).is_array() || self.spans.steady.contains(&root);
                let own = (is_fixed && self.roots.contains_key(&root))
                    .then_some(Element { root, offset: Some(Value::Int(0)) });
                own.or_else(|| self.aliases.get(&root).cloned())
            }
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), base, steps) => self.moved(base, op, steps),
            ExprKind::Unary(UnaryOp::AddressOf, object) => match *program.bare(object) {
                ExprKind::Index { base, index } => self.moved(base, BinaryOp::Add, index),
                _ => None,
            },
            _ => None,
        }
    }

    fn moved(&mut self, base: ExprId, op: BinaryOp, steps: ExprId) -> Option<Element> {
        let Element { root, offset } = self.program.ty(steps).is_integer().then(|| self.pointer(base))??;
        self.expr(steps, false);
        let offset = offset.zip(self.spans.of(steps));
        Some(Element { root, offset: offset.map(|(from, by)| if op == BinaryOp::Add { from + by } else { from - by }) })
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
