//! Code that the whole block follows while only some of it works: sequential code, and a `parallel`
//! with fewer threads than the block. Everybody must reach each barrier, so everybody takes each branch.
//!
//! ```c
//! while (next(&n) < 5) {           while (team_any(thread == 0 && next(&n) < 5)) {
//!   int last = v[89];                shared int last;
//!                                    if (thread == 0) last = v[89];
//!   #pragma omp parallel             barrier;
//!   work(last);                      work(last);
//! }                                  barrier;
//!                                  }
//! ```

use super::bindings::{Binding, Form, Home};
use super::lowering::Lowering;
use super::sharing::{Class, is_followed};
use crate::analysis::initializers;
use crate::diagnostic::Diagnostic;
use crate::ir::build::converted;
use crate::ir::code::{Change, Fragment, Helper, Name, Step, Value, count_type};
use crate::ir::context::Mode;
use crate::ir::simplify;
use crate::offload::calls::thread_count_set_by;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::syntax::ast::{BinaryOp, DeclarationId, Declarator, ExprId, ExprKind, StmtId, StmtKind, UnaryOp};
use crate::syntax::walk::Node;
use rustc_hash::FxHashMap;
use std::rc::Rc;

impl Lowering<'_, '_> {
    pub fn followed(&mut self, stmt: StmtId) -> Vec<Step> {
        let program = self.program;
        self.changed = true;
        self.check_literals(stmt);
        let mut changes = FxHashMap::default();
        match program.ast.stmt(stmt).kind {
            StmtKind::Declaration(declaration) => return self.followed_declaration(stmt, declaration),
            StmtKind::Empty => return self.alone(|this| this.statement(stmt)),
            _ if !is_followed(self.analysis, stmt, self.needs_all(Node::Stmt(stmt))) => {
                let steps = self.alone(|this| this.statement(stmt));
                return if self.is_repeated(Node::Stmt(stmt)) { steps } else { self.for_workers(steps) };
            }
            StmtKind::Directive { .. } => return self.directive(stmt),
            StmtKind::Block(ref items) => return vec![Step::Block(self.items(stmt, items))],
            StmtKind::Expr(expr) => return self.followed_expression(expr),
            StmtKind::Return(Some(value)) => return self.followed_return(value),
            StmtKind::For { init, condition, step, body } => {
                return self.followed_for(stmt, init, condition, step, body);
            }
            StmtKind::If { condition, .. }
            | StmtKind::While { condition, .. }
            | StmtKind::DoWhile { condition, .. } => {
                changes.insert(Node::Expr(condition), Change::Value(self.agreed_condition(condition)));
            }
            StmtKind::Switch { value, .. } => {
                let agreed = self.agreed(value).cast(&program.model.promoted(program.ty(value)));
                changes.insert(Node::Expr(value), Change::Value(agreed));
            }
            _ => {}
        }
        for child in program.ast.children(Node::Stmt(stmt)) {
            if let Node::Stmt(inner) = child {
                changes.insert(child, Change::Steps(simplify::steps(self.followed(inner))));
            }
        }
        vec![Step::Source(Rc::new(Fragment { root: Node::Stmt(stmt), changes, is_place: false }))]
    }

    /// A compound literal of sequential code is the first thread's own, so no pointer to it may be kept.
    fn check_literals(&mut self, stmt: StmtId) {
        let program = self.program;
        if self.context.mode != Mode::Leader
            || !matches!(program.ast.stmt(stmt).kind, StmtKind::Declaration(_) | StmtKind::Expr(_))
        {
            return;
        }
        let is_literal = |expr| matches!(program.bare(expr), ExprKind::CompoundLiteral(..));
        program.any_expr(Node::Stmt(stmt), |expr| {
            let kept = match *program.kind(expr) {
                ExprKind::Assign(None, _, value) => value,
                _ if matches!(program.ast.stmt(stmt).kind, StmtKind::Declaration(id) if program.declared_by(id).any(|(_, each)| each.initializer == Some(expr))) => expr,
                _ => return false,
            };
            if matches!(*program.bare(kept), ExprKind::Unary(UnaryOp::AddressOf, object) if is_literal(object)) || is_literal(kept) && program.ty(kept).is_array() {
                let fault = Diagnostic::error(program.at(kept), "a team's threads cannot share a compound literal");
                self.common.diagnostics.push(fault.help("declare a variable for it"));
            }
            false
        });
    }

    /// Whether the whole block has a part in it.
    fn needs_all(&self, node: Node) -> bool {
        let effects = self.analysis.effects(node);
        if self.context.mode == Mode::Leader { effects.forks } else { effects.gathers }
    }

    fn is_repeated(&self, node: Node) -> bool {
        self.context.mode == Mode::Leader && self.block.sharing.is_repeated(node)
    }

    /// The workers' value of an expression in which the others have no part.
    fn own_value(&mut self, expr: ExprId) -> Value {
        if self.context.mode == Mode::Together && self.needs_all(Node::Expr(expr)) && !self.has_been_called(expr) {
            let fault = Diagnostic::error(
                self.program.at(expr),
                "this call may reach a barrier, in a `parallel` that has its own number of threads",
            );
            self.common
                .diagnostics
                .push(fault.help("make the call a statement of its own, or drop `num_threads` and `if`"));
        }
        self.alone(|this| this.value(expr))
    }

    fn has_been_called(&self, expr: ExprId) -> bool {
        self.program.any_expr(Node::Expr(expr), |inner| self.env.evaluated.contains_key(&inner))
    }

    /// An integer that the first thread works out, for all.
    pub fn agreed(&mut self, expr: ExprId) -> Value {
        let value = self.own_value(expr);
        match self.is_working().filter(|_| !self.is_repeated(Node::Expr(expr)) && self.program.folded(expr).is_none()) {
            Some(working) => Helper::Broadcast.of([working.choose(value, Value::Int(0))]),
            None => value,
        }
    }

    pub fn agreed_condition(&mut self, expr: ExprId) -> Value {
        let value = self.own_value(expr);
        let working =
            self.is_working().filter(|_| !self.is_repeated(Node::Expr(expr)) && self.program.folded(expr).is_none());
        self.body.skips_barriers |= working.is_some();
        match working {
            Some(working) if self.context.mode == Mode::Leader => Helper::TeamAny.of([working.and(value)]),
            Some(working) => Helper::Follow.of([working.clone(), working.and(value)]),
            None => value,
        }
    }

    /// The loop's first part moves ahead of it, where it may become several steps.
    fn followed_for(
        &mut self,
        stmt: StmtId,
        init: StmtId,
        condition: Option<ExprId>,
        step: Option<ExprId>,
        body: StmtId,
    ) -> Vec<Step> {
        let bindings = self.env.bindings.len();
        let mut changes = FxHashMap::default();
        let mut steps = self.followed(init);
        match &steps[..] {
            [Step::Source(fragment) | Step::Declaration(fragment)] => changes = fragment.changes.clone(),
            _ => drop(changes.insert(Node::Stmt(init), Change::Steps(Vec::new()))),
        }
        steps.retain(|_| changes.contains_key(&Node::Stmt(init)));
        changes.extend(
            condition.map(|condition| (Node::Expr(condition), Change::Value(self.agreed_condition(condition)))),
        );
        if let Some(step) = step {
            let (value, nothing) = (self.own_value(step), Value::Int(0).cast(&Type::void()));
            let value = match self.is_working().filter(|_| !self.is_repeated(Node::Expr(step))) {
                Some(working) => working.choose(value.cast(&Type::void()), nothing),
                None => value,
            };
            changes.insert(Node::Expr(step), Change::Value(value));
        }
        changes.insert(Node::Stmt(body), Change::Steps(simplify::steps(self.followed(body))));
        self.env.bindings.truncate(bindings);
        steps.push(Step::Source(Rc::new(Fragment { root: Node::Stmt(stmt), changes, is_place: false })));
        if steps.len() > 1 { vec![Step::Block(steps)] } else { steps }
    }

    fn followed_expression(&mut self, expr: ExprId) -> Vec<Step> {
        let mut steps = Vec::new();
        if let Some((wanted, count)) = self
            .block
            .wanted_threads
            .zip(thread_count_set_by(self.program, expr))
            .filter(|_| self.context.mode == Mode::Leader)
        {
            steps.push(Value::from(wanted).set(self.agreed(count)));
        } else if let Some(call) = self.call_together(self.program.ast.unparen(expr), &mut steps) {
            steps.push(Step::Do(call));
        } else {
            let value = self.after_calls(expr, &mut steps);
            steps.extend(self.for_workers(vec![Step::Do(value)]));
        }
        simplify::scoped(steps)
    }

    fn followed_return(&mut self, expr: ExprId) -> Vec<Step> {
        let program = self.program;
        let ty = program.model.conversions.get(expr).unwrap_or(program.ty(expr)).decayed();
        let mut steps = Vec::new();
        let value = self.after_calls(expr, &mut steps);
        let value = if self.is_repeated(Node::Expr(expr)) {
            converted(value, &ty)
        } else {
            self.held_by_workers(Name::Own("result"), &ty, value, &mut steps)
        };
        steps.push(Step::Return(value));
        simplify::scoped(steps)
    }

    fn held_by_workers(&mut self, name: Name, ty: &Type, value: Value, steps: &mut Vec<Step>) -> Value {
        let variable = self.variable(name, ty);
        steps.push(Step::Declare(variable, Some(Value::Zeros)));
        steps.extend(self.for_workers(vec![Value::from(variable).set(converted(value, ty))]));
        variable.into()
    }

    /// Makes the calls that need the whole block, in `steps`, and returns the rest of the expression.
    /// A call that may not be reached stays, and gets one thread.
    fn after_calls(&mut self, expr: ExprId, steps: &mut Vec<Step>) -> Value {
        let outer = self.env.evaluated.clone();
        self.hoist_calls(expr, steps);
        let value = self.own_value(expr);
        self.env.evaluated = outer;
        value
    }

    fn hoist_calls(&mut self, expr: ExprId, steps: &mut Vec<Step>) {
        let program = self.program;
        if !program.ty(expr).is_void()
            && let Some(call) = self.call_together(expr, steps)
        {
            let result = self.keep(Name::Own("result"), &program.ty(expr).unqualified(), call, steps);
            return drop(self.env.evaluated.insert(expr, result));
        }
        let parts = match *program.kind(expr) {
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, first, _)
            | ExprKind::Comma(first, _)
            | ExprKind::Conditional { condition: first, .. } => vec![Node::Expr(first)],
            _ => self.evaluated_parts(expr),
        };
        for part in parts {
            if let Node::Expr(inner) = part {
                self.hoist_calls(inner, steps);
            }
        }
    }

    /// If the expression is a call for the whole block: that call, on arguments that the workers evaluate.
    fn call_together(&mut self, expr: ExprId, steps: &mut Vec<Step>) -> Option<Value> {
        let program = self.program;
        let ExprKind::Call { callee, ref arguments } = *program.kind(expr) else { return None };
        let function = program.function(callee)?;
        if self.context.seen_by(self.analysis.graph.functions.get(&function)?.effects).mode == Mode::Alone {
            return None;
        }
        let mut values = Vec::new();
        for &argument in arguments {
            let ty = program.model.conversions.get(argument).unwrap_or(program.ty(argument)).decayed();
            let value = self.after_calls(argument, steps);
            let is_name = program
                .variable(argument)
                .is_some_and(|symbol| self.bound(symbol).is_none_or(|binding| binding.home == Home::Thread));
            let is_harmless = is_name
                || program.variable(argument).is_some() && program.ty(argument).is_array()
                || program.folded(argument).is_some();
            values.push(match value {
                _ if is_harmless && ty.same(&program.ty(argument).decayed()) => value,
                _ => self.held_by_workers(Name::Own("argument"), &ty, value, steps),
            });
        }
        values.extend(self.width_for(function));
        Some(Value::Invoke(self.instance(function), values))
    }

    fn followed_declaration(&mut self, stmt: StmtId, declaration: DeclarationId) -> Vec<Step> {
        let program = self.program;
        let is_automatic = |symbol| program.is_variable(symbol) && !program.is_static(symbol);
        let stays = program.declared_by(declaration).all(|(symbol, declarator)| {
            let ty = &program.symbol(symbol).ty;
            let is_common = |expr| self.is_repeated(Node::Expr(expr)) || program.folded(expr).is_some();
            !is_automatic(symbol)
                || self.home_of_local(symbol) == Home::Thread
                    && !self.common.frames.is_moved(symbol)
                    && program.variable_lengths(ty).chain(declarator.initializer).all(is_common)
        });
        if stays { self.alone(|this| this.statement(stmt)) } else { self.declare_anew(declaration) }
    }

    /// Gives each variable of a declaration the storage that it needs.
    pub fn declare_anew(&mut self, declaration: DeclarationId) -> Vec<Step> {
        let program = self.program;
        let mut steps = Vec::new();
        for (symbol, declarator) in program.declared_by(declaration) {
            let ty = program.symbol(symbol).ty.unqualified();
            let lengths =
                program.variable_lengths(&ty).filter(|&length| declarator.tokens.contains(program.at(length)));
            lengths.for_each(|length| self.hold_length(symbol, length, &mut steps));
            if !program.is_variable(symbol) || self.is_left_out(symbol) {
                continue;
            }
            let mut freeing = Vec::new();
            let binding =
                self.storage(symbol, Name::User(symbol), &ty, self.home_of_local(symbol), &mut steps, &mut freeing);
            self.block.cleanup.extend(freeing);
            self.env.bindings.push((symbol, binding.clone()));
            if let Some(initializer) = declarator.initializer {
                self.initialize_local(&binding, &ty, initializer, &mut steps);
            }
        }
        steps
    }

    /// C evaluates the length in a type once, where the name is declared.
    pub fn hold_length(&mut self, symbol: SymbolId, length: ExprId, steps: &mut Vec<Step>) {
        let value = self.agreed(length);
        if let Value::Variable(variable) = self.keep(Name::After(symbol, "length"), &count_type(), value, steps) {
            steps.push(Step::Bound(length, variable));
        }
    }

    /// Whether a declaration in a block has a length of its own that only the running program knows.
    pub fn evaluates_length(&self, declaration: DeclarationId) -> bool {
        let program = self.program;
        let starts_loop = program.source[program.ast.declarations[declaration].tokens.start - 1].is("(");
        let has_own = |(symbol, declarator): (SymbolId, &Declarator)| {
            let mut lengths = program.variable_lengths(&program.symbol(symbol).ty);
            !program.is_static(symbol) && lengths.any(|length| declarator.tokens.contains(program.at(length)))
        };
        !starts_loop && program.declared_by(declaration).any(has_own)
    }

    fn home_of_local(&self, symbol: SymbolId) -> Home {
        let is_large = self.is_large(&self.program.symbol(symbol).ty);
        if self.context.mode == Mode::Leader && (is_large || self.block.sharing.class(symbol) == Class::Shared) {
            Home::Team
        } else {
            Home::Thread
        }
    }

    fn initialize_local(&mut self, local: &Binding, ty: &Type, initializer: ExprId, steps: &mut Vec<Step>) {
        let program = self.program;
        let is_large = self.is_large(ty) || local.form != Form::Object;
        if let Some(elements) = initializers::elements(program, initializer, ty).filter(|_| is_large) {
            let mut work = vec![self.clear(local, ty)];
            for (subscripts, element) in elements {
                let place = subscripts.iter().fold(local.place(), |array, &index| array.at(Value::Int(index.into())));
                let value = self.after_calls(element, steps);
                work.push(place.set(converted(value, ty.innermost())));
            }
            return steps.extend(if self.is_repeated(Node::Expr(initializer)) { work } else { self.for_workers(work) });
        }
        let value = self.after_calls(initializer, steps);
        let work = if ty.is_array() || matches!(self.program.kind(initializer), ExprKind::InitList(_)) {
            let mut block = Vec::new();
            let initial = Binding::object(self.keep(Name::Own("initial"), ty, value, &mut block), Home::Thread);
            block.push(self.assign(local, &initial, ty));
            vec![Step::Block(block)]
        } else if ty.same(&self.program.ty(initializer).decayed()) {
            vec![local.place().set(value)]
        } else {
            vec![local.place().set(converted(value, ty))]
        };
        steps.extend(if self.is_repeated(Node::Expr(initializer)) { work } else { self.for_workers(work) });
    }
}
