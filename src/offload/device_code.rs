//! Walks the code of a region or a device function: analyzes its directives, follows its calls,
//! and refuses what no device can run.

use super::calls::{called, thread_count_set_by};
use super::construct::{Combiner, Kind, Private};
use super::library::{self, Routine};
use super::{Analyzer, uses, warnings};
use crate::diagnostic::Diagnostic;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::model::{Duration, SymbolKind};
use crate::sema::types::{Float, Type, TypeKind};
use crate::sema::{undeclared, unknown_type};
use crate::source::TokenRange;
use crate::syntax::ast::{DeclarationId, ExprId, ExprKind, Operand, StmtId, StmtKind};
use crate::syntax::directive::DirectiveId;
use crate::syntax::directive::{DirectiveKind, Leaf, ReductionInitializer};
use crate::syntax::walk::Node;

impl Analyzer<'_> {
    pub(super) fn device_function(&mut self, function: SymbolId) {
        let Some(id) = self.program.definition(function) else { return };
        let definition = &self.program.ast.functions[id];
        self.caller = Some(function);
        self.counters = uses::mere_counters(self.program, definition.body);
        if !definition.old_style.is_empty() {
            let at = TokenRange::single(self.program.symbol(function).token);
            self.report(
                Diagnostic::error(at, "a K&R definition cannot be a device function").help("give it a prototype"),
            );
        }
        self.device_node(Node::Declaration(definition.head), &mut Vec::new());
        self.device_node(Node::Stmt(definition.body), &mut Vec::new());
        self.caller = None;
    }

    /// The count that `omp_set_num_threads` sets is a variable of the kernel, which functions do not see.
    pub(super) fn check_thread_counts(&mut self) {
        let program = self.program;
        for region in &self.regions {
            let (mut calls, mut statements, mut in_callee) = (Vec::new(), Vec::new(), false);
            program.ast.walk(Node::Stmt(region.body), &mut |node| {
                match node {
                    Node::Stmt(stmt) => statements.extend(if let StmtKind::Expr(expr) = program.ast.stmt(stmt).kind {
                        Some(program.ast.unparen(expr))
                    } else {
                        None
                    }),
                    Node::Expr(expr) => {
                        calls.extend(thread_count_set_by(program, expr).map(|_| program.ast.unparen(expr)));
                        let callee = program.function(expr).and_then(|function| self.graph.functions.get(&function));
                        in_callee |=
                            callee.is_some_and(|callee| callee.effects.forks || callee.effects.observes_threads);
                    }
                    _ => {}
                }
                true
            });
            calls.retain(|call| in_callee || !statements.contains(call));
            self.diagnostics.extend(calls.into_iter().map(|call| misplaced_thread_count(program.at(call))));
        }
    }

    pub(super) fn device_node(&mut self, node: Node, around: &mut Vec<Leaf>) {
        let program = self.program;
        let is_region = matches!(node, Node::Stmt(stmt) if self.stacked.contains(&stmt));
        self.choices.refused.get(&node).filter(|_| !is_region).into_iter().for_each(|fault| self.report(fault.clone()));
        match node {
            Node::Stmt(stmt) => match program.ast.stmt(stmt).kind {
                StmtKind::Directive { directive, body } => return self.device_directive(stmt, directive, body, around),
                StmtKind::Opaque => {
                    let at = program.ast.stmt(stmt).tokens;
                    let cause = unknown_type(program.source, program.model, at.start);
                    self.report(cause.unwrap_or_else(|| not_understood(at, "statement")));
                }
                _ => {}
            },
            Node::Expr(expr) if !self.device_expr(expr) => return,
            Node::Declaration(declaration) => self.device_declaration(declaration),
            _ => {}
        }
        program.ast.children(node).into_iter().for_each(|child| self.device_node(child, around));
    }

    fn device_directive(&mut self, stmt: StmtId, id: DirectiveId, body: Option<StmtId>, around: &mut Vec<Leaf>) {
        let program = self.program;
        let directive = &program.ast.directives[id];
        if directive.is_reverse_offload() && !self.stacked.contains(&stmt) {
            return self.return_to_host(stmt, id, body);
        }
        let outer = around.len();
        let result = if directive.has(Leaf::Target) && !self.stacked.contains(&stmt) {
            Err(Diagnostic::error(directive.name, "a `target` construct cannot be inside device code"))
        } else {
            self.combined(id, body, around)
        };
        around.extend(directive.leaves());
        let inner = result.as_ref().map_or(body, |combined| combined.body);
        inner.into_iter().for_each(|body| self.device_node(Node::Stmt(body), around));
        around.truncate(outer);
        let mut combined = match result {
            Ok(combined) => combined,
            Err(fault) => return self.report(fault),
        };
        if let Some(body) = inner.filter(|_| !matches!(directive.kind, DirectiveKind::Section | DirectiveKind::Assume))
        {
            let looped = combined.constructs.iter().any(|construct| matches!(construct.kind, Kind::Loop(_)));
            super::jumps::check(program, body, looped, directive).into_iter().for_each(|fault| self.report(fault));
        }
        for construct in &combined.constructs {
            let clauses = construct.device_expressions().filter(|&expr| directive.tokens.contains(program.at(expr)));
            if !directive.has(Leaf::Target) {
                clauses.for_each(|expr| self.device_node(Node::Expr(expr), around));
            }
            for reduction in construct.privates.iter().filter_map(|private| private.reduction.as_ref()) {
                if let Combiner::Declared(id, instance) = reduction.combiner
                    && let DirectiveKind::DeclareReduction(declared) = &program.ast.directives[id].kind
                {
                    let instance = &declared.instances[instance];
                    let initializer = instance
                        .initializer
                        .map(|(ReductionInitializer::Value(expr) | ReductionInitializer::Call(expr))| expr);
                    initializer
                        .into_iter()
                        .chain([instance.combiner])
                        .for_each(|expr| self.device_node(Node::Expr(expr), around));
                }
            }
        }
        self.privatize_counters(&mut combined);
        self.constructs.insert(stmt, combined);
    }

    /// An inner loop's counter that is declared outside a `parallel` and left shared is a race,
    /// which real programs get away with because compilers keep it in a register.
    fn privatize_counters(&mut self, combined: &mut super::construct::Combined) {
        let program = self.program;
        let is_parallel = |construct: &super::construct::Construct| {
            matches!(construct.kind, Kind::Parallel { .. } | Kind::Teams { .. })
        };
        let (Some(position), Some(body)) = (combined.constructs.iter().rposition(is_parallel), combined.body) else {
            return;
        };
        let mut uses =
            uses::Walker::new(program, &self.constructs).of_constructs(&combined.constructs[position..], Some(body));
        for private in combined.constructs[position..].iter().flat_map(|construct| &construct.privates) {
            uses.shift_remove(&private.symbol);
        }
        let construct = &mut combined.constructs[position];
        let set_inside = uses::mere_counters(program, body);
        for (&symbol, used) in &uses {
            let outside = !program.ast.stmt(body).tokens.holds(program.symbol(symbol).token);
            let is_counter = self.counters.contains(&symbol) && set_inside.contains(&symbol);
            if outside && is_counter && !used.synchronized && !used.escapes {
                construct.privates.push(Private::plain(symbol));
                self.diagnostics.push(warnings::shared_counter(program, symbol, used.first, construct.directive));
            }
        }
    }

    /// Returns whether the expression's parts are evaluated.
    fn device_expr(&mut self, expr: ExprId) -> bool {
        let program = self.program;
        let at = program.at(expr);
        if let Some(&chosen) = program.model.selections.get(expr) {
            self.device_node(Node::Expr(chosen), &mut Vec::new());
            return false;
        }
        match program.kind(expr) {
            ExprKind::SizeOf(Operand::Expr(_)) | ExprKind::AlignOf(_) => return false,
            ExprKind::Opaque => self.report(not_understood(at, "expression")),
            ExprKind::VaArg(..) => self.report(Diagnostic::error(at, "a device has no variable arguments")),
            ExprKind::Name(token) => match program.model.referent(expr) {
                Some(symbol) => self.device_name(expr, symbol),
                None if program.ty(expr).is_array() => {}
                None => self.report(undeclared(program.source, program.model, *token)),
            },
            ExprKind::Member { base, name, .. } if program.ty(expr).is_unknown() && !program.ty(*base).is_unknown() => {
                let title = format!(
                    "`{}` has no member `{}` that a device can use",
                    program.spell(*base),
                    program.source[*name].text
                );
                self.report(Diagnostic::error(TokenRange::single(*name), title));
            }
            ExprKind::Call { callee, .. } if program.function(*callee).is_none() => {
                self.indirect_calls.push((at, self.caller));
                for function in self.declared.indirect_for(program, *callee).collect::<Vec<_>>() {
                    self.takes_function_addresses = true;
                    self.reach(function, at);
                    self.graph.note_address(function);
                    if !program.is_pure(*callee) {
                        self.report(Diagnostic::error(
                            program.at(*callee),
                            "a pointer to an `indirect` function must be in a variable to be called",
                        ));
                    }
                }
            }
            ExprKind::Call { callee, arguments } => {
                self.callees.insert(program.ast.unparen(*callee));
                match called(program, expr) {
                    Some(Routine::SetThreads) if self.caller.is_some() => self.report(misplaced_thread_count(at)),
                    Some(Routine::Ancestor { .. }) if !arguments.iter().all(|&level| program.is_pure(level)) => {
                        self.report(Diagnostic::error(at, "on a device, the level must have no side effects"));
                    }
                    Some(Routine::Native | Routine::Supplied) => {
                        if let Some(fault) = unfit_argument(program, *callee, arguments) {
                            self.report(fault);
                            return false;
                        }
                    }
                    _ => {}
                }
            }
            // `DBL_MAX` is a `long double` constant cast to `double`.
            ExprKind::Cast(_, operand)
                if program.source[at.start].spelt_by_system
                    && matches!(program.bare(*operand), ExprKind::Number(_)) =>
            {
                return false;
            }
            _ => {}
        }
        self.device_type(program.ty(expr), at)
    }

    fn device_name(&mut self, expr: ExprId, symbol: SymbolId) {
        let (program, at) = (self.program, self.program.at(expr));
        let name = program.name(symbol);
        match program.symbol(symbol).kind {
            SymbolKind::Function { .. } => {
                self.takes_function_addresses |= !self.callees.contains(&expr);
                self.reach(symbol, at);
                if !self.callees.contains(&expr) {
                    self.graph.note_address(symbol);
                }
            }
            _ if program.model.groupprivate.contains(&symbol) && self.declared.host_only.contains(&symbol) => {
                self.report(Diagnostic::error(at, format!("`{name}` is declared for the host alone")));
            }
            _ if program.model.groupprivate.contains(&symbol) => {}
            SymbolKind::Variable(Duration::Thread) => {
                self.report(Diagnostic::error(at, format!("`{name}` is thread-local, and has no copy on a device")))
            }
            _ if self.declared.threadprivate.contains(&symbol) => {
                self.report(Diagnostic::error(at, format!("`{name}` is `threadprivate`, and has no copy on a device")));
            }
            SymbolKind::Variable(Duration::Static)
                if self.caller.is_some()
                    || self.declared.variables.contains_key(&symbol)
                    || self.declared.is_compiled_in(program, symbol) =>
            {
                let known = self.declared.variables.contains_key(&symbol) || program.symbol(symbol).owner.is_some();
                if super::declared::is_constant(program, symbol) {
                    if self.constants.insert(symbol) {
                        program
                            .initializer(symbol)
                            .into_iter()
                            .for_each(|value| self.device_node(Node::Expr(value), &mut Vec::new()));
                    }
                } else if !known && !program.symbol(symbol).system {
                    let help = format!(
                        "add `#pragma omp declare target({name})` after its declaration, or pass it as an argument"
                    );
                    self.report(
                        Diagnostic::error(
                            at,
                            format!("a device function uses `{name}`, which has no copy on the device"),
                        )
                        .help(help),
                    );
                }
            }
            _ => {}
        }
    }

    fn device_declaration(&mut self, declaration: DeclarationId) {
        let program = self.program;
        for &id in &program.ast.declarations[declaration].declarators {
            if let (Some(name), Some(ty)) = (program.ast.declarators[id].name, program.model.declared_types.get(id)) {
                self.device_type(ty.innermost(), TokenRange::single(name));
            }
        }
    }

    fn device_type(&mut self, ty: &Type, at: TokenRange) -> bool {
        let what = match ty.kind {
            TypeKind::Float(Float::LongDouble) | TypeKind::Complex(Float::LongDouble) => "`long double`",
            TypeKind::Float(Float::Quad | Float::Half) | TypeKind::Complex(Float::Quad | Float::Half) => {
                "this floating type"
            }
            // `atomic_flag` is a struct of one byte.
            TypeKind::Record(_) | TypeKind::Complex(_)
                if ty.qualifiers.atomic && self.program.size_of(ty) != Some(1) =>
            {
                "an `_Atomic` type that is not real or a pointer"
            }
            _ => return true,
        };
        let help = if ty.qualifiers.atomic {
            "use `#pragma omp critical`"
        } else {
            "use `double`; a device compiler would narrow it in silence"
        };
        self.report(Diagnostic::error(at, format!("{what} is not available on the device")).help(help));
        false
    }
}

/// An argument of a library routine that a device cannot serve.
fn unfit_argument(program: Program, callee: ExprId, arguments: &[ExprId]) -> Option<Diagnostic> {
    let name = library::plain_name(program.name(program.function(callee)?));
    if name == "exit" {
        let status = arguments.iter().copied().find(|&status| program.folded(status) != Some(1))?;
        let fault = Diagnostic::error(program.at(status), "a device can end the program only with the status 1");
        return Some(fault.help("use `EXIT_FAILURE`, or set a flag that the host reads"));
    }
    let is_stream = |&argument: &ExprId| {
        program.model.conversions.get(argument).and_then(Type::pointee).is_some_and(Type::is_record)
    };
    let stream = arguments.iter().copied().find(is_stream).filter(|_| library::takes_stream(name))?;
    let fault =
        Diagnostic::error(program.at(stream), format!("on a device, `{name}` writes only to `stdout` and `stderr`"));
    Some(fault.help("name one of them in the call, or move the call out of the region"))
}

fn misplaced_thread_count(at: TokenRange) -> Diagnostic {
    Diagnostic::error(
        at,
        "on a device, `omp_set_num_threads` must be a statement of the region that holds every `parallel` too",
    )
    .help("use the `num_threads` clause")
}

fn not_understood(at: TokenRange, what: &str) -> Diagnostic {
    Diagnostic::error(at, format!("this {what} cannot be translated for the device"))
        .help("check its syntax; `asm`, computed `goto` and nested functions cannot be in device code")
}
