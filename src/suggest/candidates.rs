//! Judges every loop of the files, outermost first, and keeps those that can be kernels.

use super::context::Context;
use super::existing::{self, Barred};
use super::kernel::{self, Kernel, loop_directives};
use crate::analysis::index::loop_body;
use crate::analysis::loops::first_token;
use crate::diagnostic::Diagnostic;
use crate::suggest::worth;
use crate::syntax::ast::{FunctionId, StmtId, StmtKind};
use crate::syntax::walk::Node;
use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

/// Each loop around a statement analyses it again, so the search goes no deeper than this.
const DEEPEST_LOOP: usize = 12;

#[derive(Default)]
pub struct Candidates {
    pub kernels: IndexMap<StmtId, Kernel>,
    /// Why a loop stays on the host. A kernel that is listed here too is light: it is offloaded only where its arrays
    /// are on the device anyway.
    pub reasons: IndexMap<StmtId, Diagnostic>,
    /// The functions that hold or reach a device directive of the user's.
    pub offloading: FxHashSet<FunctionId>,
}

impl Candidates {
    /// Whether it repays copies of its own.
    pub fn is_worthwhile(&self, stmt: StmtId) -> bool {
        self.kernels.contains_key(&stmt) && !self.reasons.contains_key(&stmt)
    }
}

/// The first `edited` units may get directives.
pub fn find(context: Context, edited: usize) -> Candidates {
    let Context { program, index, .. } = context;
    let found = Candidates { offloading: existing::offloading_functions(context), ..Candidates::default() };
    let mut finder = Finder { context, found, barred: Barred::new(context) };
    let is_edited = |&function: &FunctionId| {
        let (source, start) = (program.source, program.ast.functions[function].tokens.start);
        source.main_files[..edited].get(source.unit_of(start)) == Some(&source.place_of(start).file)
    };
    // Callers come first, since a function that a kernel calls can hold no kernel.
    for function in index.callees_first().into_iter().rev().filter(is_edited) {
        let reason = finder.barred.reason(function).cloned();
        finder.statement(program.ast.functions[function].body, reason.as_ref());
    }
    finder.promote();
    finder.found
}

struct Finder<'a> {
    context: Context<'a>,
    found: Candidates,
    barred: Barred,
}

impl Finder<'_> {
    /// With `bar`, every outermost loop is left for that reason.
    fn statement(&mut self, stmt: StmtId, bar: Option<&Diagnostic>) {
        let program = self.context.program;
        let is_loop = loop_body(program, stmt).is_some() || loop_directives(program, stmt).is_some();
        match (&program.ast.stmt(stmt).kind, bar) {
            (&StmtKind::DoWhile { condition, .. }, _) if program.model.constant(condition) == Some(0) => {
                self.inside(stmt, bar)
            }
            (_, Some(reason)) if is_loop => drop(self.found.reasons.insert(stmt, reason.clone())),
            _ if is_loop => self.repetition(stmt),
            (&StmtKind::Directive { directive, .. }, _) if existing::is_device_directive(program, directive) => {}
            (&StmtKind::Directive { directive, .. }, None) => {
                let reason =
                    Diagnostic::error(program.ast.directives[directive].tokens, "it is under another directive");
                self.inside(
                    stmt,
                    Some(&reason.help("a `parallel` is replaced only if it holds one loop and nothing else")),
                );
            }
            _ => self.inside(stmt, bar),
        }
    }

    fn inside(&mut self, stmt: StmtId, bar: Option<&Diagnostic>) {
        for child in self.context.program.ast.children(Node::Stmt(stmt)) {
            if let Node::Stmt(child) = child {
                self.statement(child, bar);
            }
        }
    }

    fn repetition(&mut self, stmt: StmtId) {
        let (context, program) = (self.context, self.context.program);
        // Under a host directive that stays, nothing is offloaded.
        let is_bare = loop_body(program, stmt).is_some();
        if context.index.loops_around(Node::Stmt(stmt)).nth(DEEPEST_LOOP - 1).is_some() {
            let reason = format!("it is inside {DEEPEST_LOOP} other loops");
            return drop(self.found.reasons.insert(stmt, Diagnostic::error(first_token(program, stmt), reason)));
        }
        let kernel = match kernel::of_loop(context, stmt) {
            Ok(kernel) => kernel,
            Err(refusal) => {
                self.found.reasons.insert(stmt, refusal.reason);
                if is_bare && !refusal.covers_inner_loops {
                    self.inside(stmt, None);
                }
                return;
            }
        };
        let Some(shortfall) = worth::shortfall(context, &kernel) else {
            let reason = Diagnostic::error(first_token(program, stmt), "its function is called from a parallel loop");
            self.barred.add_callees(context, Node::Stmt(stmt), &reason);
            self.found.kernels.insert(stmt, kernel);
            return;
        };
        let (kernels, reasons) = (self.found.kernels.len(), self.found.reasons.len());
        if is_bare && worth::is_narrow(context, &kernel) {
            self.inside(stmt, None);
        }
        if !self.found.kernels[kernels..].keys().any(|&inner| self.found.is_worthwhile(inner)) {
            self.found.kernels.truncate(kernels);
            self.found.reasons.truncate(reasons);
            // A callee with a loop may get a kernel of its own.
            let mut callees = kernel.helpers.iter().filter_map(|&helper| program.definition(helper));
            if !callees.any(|callee| program.repeats(program.ast.functions[callee].body)) {
                self.found.kernels.insert(stmt, kernel);
            }
        }
        self.found.reasons.insert(stmt, shortfall);
    }

    /// A function with light kernels offloads them if a loop calls it beside other kernels, since it would otherwise
    /// bring their arrays back to the host in each iteration.
    fn promote(&mut self) {
        let Context { index, .. } = self.context;
        let (mut light, mut heavy) = (FxHashMap::<_, Vec<StmtId>>::default(), FxHashSet::default());
        let mut busy_loops = FxHashSet::default();
        for &stmt in self.found.kernels.keys() {
            let function = index.function_at(self.context.tokens(stmt).start);
            if self.found.is_worthwhile(stmt) {
                heavy.extend(function);
                busy_loops.extend(index.loops_around(Node::Stmt(stmt)));
            } else if let Some(function) = function {
                light.entry(function).or_default().push(stmt);
            }
        }
        let loops_that_call =
            |function| index.calls(function).iter().flat_map(|&it| index.loops_around(Node::Expr(it)));
        busy_loops.extend(heavy.iter().flat_map(|&function| loops_that_call(function)));
        light.retain(|&function, _| loops_that_call(function).any(|stmt| busy_loops.contains(&stmt)));
        let promoted: FxHashSet<_> = light.into_values().flatten().collect();
        self.found.reasons.retain(|stmt, _| !promoted.contains(stmt));
    }
}
