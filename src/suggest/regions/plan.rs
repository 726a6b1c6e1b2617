//! Tries to make one region of some consecutive statements.

use super::calls::Exports;
use super::shape::{check_names, check_shape};
use super::updates::{self, HostCode};
use super::{Form, Region};
use crate::analysis::effects::Action;
use crate::analysis::index::loop_body;
use crate::analysis::loops::first_token;
use crate::diagnostic::Diagnostic;
use crate::source::TokenRange;
use crate::suggest::candidates::Candidates;
use crate::suggest::context::{Context, Scope};
use crate::suggest::cost;
use crate::suggest::kernel::{self, Kernel};
use crate::suggest::maps::{self, Demand, Maps, Section};
use crate::suggest::worth;
use crate::syntax::ast::{StmtId, StmtKind};
use crate::syntax::walk::Node;
use rustc_hash::FxHashSet;

/// Kernels that copy in each iteration of a host loop need this many operations for each element.
const OPERATIONS_OF_A_REPEATED_COPY: f64 = 4.0;
/// A floating-point sum with at most this share of its region's work runs on one thread, and so keeps its rounding.
const SHARE_OF_A_SERIAL_SUM: f64 = 1.0 / 256.0;

pub fn region(
    context: Context,
    candidates: &Candidates,
    exports: &Exports,
    busy: &FxHashSet<StmtId>,
    stmts: &[StmtId],
) -> Result<Region, Diagnostic> {
    let program = context.program;
    let form = match *stmts {
        [only] if candidates.is_worthwhile(only) => Form::Kernel,
        [only] if loop_body(program, only).is_none() => Form::Call,
        _ => Form::Data,
    };
    let scope = Scope::new(context, stmts);
    let mut planner = Planner { context, candidates, exports, busy, scope: &scope, steps: Vec::new() };
    stmts.iter().try_for_each(|&stmt| planner.statement(stmt))?;
    if form == Form::Data {
        check_shape(context, candidates, stmts, scope.tokens)?;
    }
    let plain = maps::find(context, &scope, &demands(&planner.steps))?;
    // The light kernels of the first round may write further arrays, which the second round then sees.
    let adopt = |maps: &Maps| {
        let steps = planner.with_light_kernels(maps);
        Some((maps::find(context, &scope, &demands(&steps)).ok()?, steps))
    };
    let adopted = (form == Form::Data).then(|| adopt(&adopt(&plain)?.0)).flatten();
    let adopted = adopted.and_then(|(maps, steps)| planner.finish(stmts, form, steps, maps).ok());
    adopted.map_or_else(|| planner.finish(stmts, form, planner.steps.clone(), plain), Ok)
}

#[derive(Clone)]
enum Step {
    Kernel(Box<Kernel>),
    /// A call of a function with kernels, and its work.
    Call(Node, Demand, f64),
    Host(HostCode),
}

fn demands(steps: &[Step]) -> Vec<&Demand> {
    let each = steps.iter().filter_map(|step| match step {
        Step::Kernel(kernel) => Some(&kernel.demand),
        Step::Call(_, demand, _) => Some(demand),
        Step::Host(_) => None,
    });
    each.collect()
}

struct Planner<'a> {
    context: Context<'a>,
    candidates: &'a Candidates,
    exports: &'a Exports,
    busy: &'a FxHashSet<StmtId>,
    scope: &'a Scope<'a>,
    /// In the order of the text.
    steps: Vec<Step>,
}

impl Planner<'_> {
    fn statement(&mut self, stmt: StmtId) -> Result<(), Diagnostic> {
        let (program, tokens) = (self.context.program, self.context.tokens(stmt));
        if self.candidates.is_worthwhile(stmt) {
            self.steps.push(Step::Kernel(Box::new(self.candidates.kernels[&stmt].clone())));
            return Ok(());
        }
        let is_busy = self.busy.contains(&stmt);
        // A directive inside a line would split it.
        let is_written_out = |child: &Node| match *child {
            Node::Stmt(child) => match &program.ast.stmt(child).kind {
                StmtKind::Block(items) => items.iter().all(|&item| self.has_own_lines(item)),
                _ => self.has_own_lines(child),
            },
            _ => true,
        };
        let children = program.ast.children(Node::Stmt(stmt));
        let opens = match program.ast.stmt(stmt).kind {
            StmtKind::Block(_) | StmtKind::If { .. } => is_busy || children.iter().all(is_written_out),
            StmtKind::Expr(_) | StmtKind::Declaration(_) | StmtKind::Return(_) => false,
            _ if is_busy && loop_body(program, stmt).is_none() => {
                return Err(Diagnostic::error(TokenRange::single(tokens.start), "a kernel is under this statement"));
            }
            _ => is_busy,
        };
        let is_braced = |stmt| matches!(program.ast.stmt(stmt).kind, StmtKind::Block(_));
        let branch = (!is_busy).then(|| updates::sole_branch(self.context, stmt)).flatten();
        if let Some((condition, then)) = branch.filter(|&(_, then)| !opens || !is_braced(then)) {
            self.host(Node::Expr(condition), false)?;
            let (node, touches) = (Node::Stmt(stmt), self.context.effects.of(Node::Stmt(then)));
            self.steps.push(Step::Host(HostCode { node, touches, takes_updates: true, condition: Some(condition) }));
            return Ok(());
        } else if !opens {
            return self.host(Node::Stmt(stmt), true);
        }
        let init = if let StmtKind::For { init, .. } = program.ast.stmt(stmt).kind { Some(init) } else { None };
        children.into_iter().try_for_each(|child| match child {
            Node::Stmt(inner) if Some(inner) != init => self.statement(inner),
            _ => self.host(child, false),
        })
    }

    fn has_own_lines(&self, stmt: StmtId) -> bool {
        let (source, tokens) = (self.context.program.source, self.context.tokens(stmt));
        let is_break_before = |token: usize| {
            let [before, after] = [token - 1, token].map(|it| source.place_of(it));
            before.file == after.file
                && source.files[after.file].line_of(before.end) < source.files[after.file].line_of(after.start)
        };
        kernel::check_placement(self.context, stmt).is_ok()
            && is_break_before(tokens.start)
            && is_break_before(tokens.end)
    }

    fn host(&mut self, node: Node, is_statement: bool) -> Result<(), Diagnostic> {
        let (context, mut calls) = (self.context, Vec::new());
        context.program.any_expr(node, |expr| {
            calls.extend(self.exports.launches(context, expr).then_some(expr));
            false
        });
        let takes_updates = is_statement && calls.is_empty();
        for call in calls {
            let (demand, work) = self.exports.demand(context, call)?;
            self.steps.push(Step::Call(Node::Expr(call), demand, work));
        }
        self.steps.push(Step::Host(HostCode {
            node,
            touches: context.effects.of(node),
            takes_updates,
            condition: None,
        }));
        Ok(())
    }

    /// With a kernel in place of each small piece of host code that would otherwise need an update.
    fn with_light_kernels(&self, maps: &Maps) -> Vec<Step> {
        let context = self.context;
        let adopted = |code: &HostCode| {
            let Node::Stmt(stmt) = code.node else { return None };
            let needs_update = code.touches.all.iter().any(|touch| {
                let mut sections = maps.sections.iter().filter(|it| it.copies_out || touch.action != Action::Reads);
                sections.any(|section| touch.target.variable == Some(section.root))
            });
            if !needs_update || !code.takes_updates {
                return None;
            }
            self.candidates
                .kernels
                .get(&stmt)
                .cloned()
                .or_else(|| kernel::of_statement(context, stmt).filter(|_| self.is_repeated(code.node)))
        };
        let each = |step: &Step| match step {
            Step::Host(code) => adopted(code).map_or_else(|| step.clone(), |kernel| Step::Kernel(Box::new(kernel))),
            _ => step.clone(),
        };
        self.steps.iter().map(each).collect()
    }

    fn is_repeated(&self, node: Node) -> bool {
        self.context
            .index
            .loops_around(node)
            .next()
            .is_some_and(|stmt| self.scope.tokens.contains(self.context.tokens(stmt)))
    }

    fn finish(&self, stmts: &[StmtId], form: Form, steps: Vec<Step>, maps: Maps) -> Result<Region, Diagnostic> {
        let (context, program) = (self.context, self.context.program);
        let is_unreadable = |section: &&Section| {
            let mut ends = section.span.iter().flat_map(|span| [&span.low, &span.high]);
            ends.any(|end| end.atoms().map(|it| context.sizes.name(it).choices).sum::<u32>() > 1)
        };
        if let Some(section) = maps.sections.iter().find(is_unreadable) {
            let title = format!("the extent of `{}` cannot be found in a readable form", program.name(section.root));
            return Err(Diagnostic::error(program.at(section.at), title));
        }
        let frequency = |node| cost::frequency(context, node, self.scope.tokens);
        let mut region =
            Region { stmts: stmts.to_vec(), form, kernels: Vec::new(), maps, updates: Vec::new(), work: 0.0 };
        let mut previous = None;
        for step in steps {
            match step {
                Step::Kernel(kernel) => {
                    check_names(context, &region.maps, kernel.stmt)?;
                    region.work += cost::work(context, kernel.stmt) * frequency(Node::Stmt(kernel.stmt));
                    region.kernels.push(*kernel);
                }
                Step::Call(call, _, work) => region.work += work * frequency(call),
                // What a lone call does on the host is for its callers to judge.
                Step::Host(_) if form == Form::Call => {}
                Step::Host(code) => {
                    let own = updates::around(context, &region.maps, &code, previous.take())?;
                    if let Some(first) = own.first() {
                        check_names(context, &region.maps, first.stmt)?;
                        if !self.is_repeated(code.node) {
                            return Err(Diagnostic::error(
                                program.ast.tokens(code.node),
                                "the host needs the arrays here",
                            ));
                        }
                    }
                    region.updates.extend(own.iter().cloned());
                    previous = Some(own);
                    continue;
                }
            }
            previous = None;
        }

        for kernel in region.kernels.iter_mut().filter(|kernel| kernel.reordered(context).next().is_some()) {
            let work = cost::work(context, kernel.stmt) * frequency(Node::Stmt(kernel.stmt));
            kernel.is_serial = work <= SHARE_OF_A_SERIAL_SUM * region.work;
        }
        let moved =
            |update: &updates::Update| update.elements(context, &region.maps) * frequency(Node::Stmt(update.stmt));
        let is_in_loop = context.index.loops_around(Node::Stmt(stmts[0])).next().is_some();
        let repeated =
            if is_in_loop && form != Form::Call { cost::copies(context, &region.maps.sections) } else { 0.0 };
        let copies = region.updates.iter().map(moved).sum::<f64>() + OPERATIONS_OF_A_REPEATED_COPY * repeated;
        if copies > region.work && !context.ignores_cost {
            let at = region.updates.first().map_or(stmts[0], |update| update.stmt);
            let title = format!("{}, which a host loop would repeat", worth::TOO_LITTLE_WORK);
            return Err(Diagnostic::error(first_token(program, at), title).help(worth::HELP));
        }
        Ok(region)
    }
}
