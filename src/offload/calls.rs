//! The device's call graph: which functions the regions reach, and what each may do.

use super::Analyzer;
use super::construct::{Combined, Kind};
use super::library::{self, Routine};
use crate::Linking;
use crate::diagnostic::Diagnostic;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::TypeKind;
use crate::source::TokenRange;
use crate::syntax::ast::FunctionId;
use crate::syntax::ast::{ExprId, ExprKind, Operand, StmtId};
use crate::syntax::walk::Node;
use indexmap::{IndexMap, IndexSet};
use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::FxHashMap;

/// What a piece of code and its callees may do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    pub observes_threads: bool,
    pub observes_teams: bool,
    /// It holds a `parallel` that can be given threads.
    pub forks: bool,
    /// It holds a barrier or worksharing construct that binds to an enclosing `parallel`.
    pub gathers: bool,
    /// Atomics, `critical`, `flush` or locks.
    pub synchronizes: bool,
    /// `critical` or locks.
    pub excludes: bool,
    pub has_directives: bool,
    pub prints: bool,
}

impl Effects {
    /// All that can be said of a function whose body is out of sight.
    const UNKNOWN: Self = Self {
        observes_threads: true,
        observes_teams: true,
        forks: false,
        gathers: true,
        synchronizes: true,
        excludes: true,
        has_directives: true,
        prints: true,
    };

    /// Whether a thread that runs the code can rely on what another has stored meanwhile.
    pub fn lets_threads_communicate(self) -> bool {
        self.forks || self.gathers || self.synchronizes
    }

    fn add(&mut self, other: Self) {
        self.observes_threads |= other.observes_threads;
        self.observes_teams |= other.observes_teams;
        self.forks |= other.forks;
        self.gathers |= other.gathers;
        self.synchronizes |= other.synchronizes;
        self.excludes |= other.excludes;
        self.has_directives |= other.has_directives;
        self.prints |= other.prints;
    }
}

#[derive(Debug, Default)]
pub struct CallGraph {
    /// The functions that device code calls or takes the address of, library routines aside.
    pub functions: IndexMap<SymbolId, Callee>,
    /// Some are defined in no unit at hand, so the kernels must wait for the link.
    pub incomplete: bool,
}

#[derive(Debug, Default)]
pub struct Callee {
    /// The first call that reached it, and the function that holds that call.
    pub reached_by: (TokenRange, Option<SymbolId>),
    pub calls: Vec<SymbolId>,
    pub effects: Effects,
    pub recursive: bool,
    /// It may be called through a pointer.
    pub addressed: bool,
}

/// What a name means to the device, if it is a library routine. The program's own definition wins.
pub fn routine(program: Program, function: SymbolId) -> Option<Routine> {
    let defined = program.definition(function).map(|id| program.ast.functions[id].tokens.start);
    library::routine(program.name(function))
        .filter(|_| defined.is_none_or(|token| program.source[token].in_system_header))
}

/// Whether it is a library function that does nothing but compute its result from arithmetic arguments.
pub fn only_computes(program: Program, function: SymbolId) -> bool {
    use Routine::{Classify, Complex, Constant, FirstArgument, Math};
    matches!(routine(program, function), Some(Math | Classify | Complex | FirstArgument | Constant { .. }))
}

/// The library routine that the expression calls.
pub fn called(program: Program, expr: ExprId) -> Option<Routine> {
    let ExprKind::Call { callee, .. } = *program.kind(expr) else { return None };
    routine(program, program.function(callee)?)
}

/// The argument, if the expression calls `omp_set_num_threads`.
pub fn thread_count_set_by(program: Program, expr: ExprId) -> Option<ExprId> {
    let ExprKind::Call { ref arguments, .. } = *program.bare(expr) else { return None };
    arguments.first().copied().filter(|_| called(program, program.ast.unparen(expr)) == Some(Routine::SetThreads))
}

pub fn sets_thread_count(program: Program, stmt: StmtId) -> bool {
    program.any_expr(Node::Stmt(stmt), |expr| thread_count_set_by(program, expr).is_some())
}

impl Analyzer<'_> {
    /// Notes a function that device code names, and analyzes its body the first time.
    pub(super) fn reach(&mut self, function: SymbolId, at: TokenRange) {
        let program = self.program;
        if routine(program, function).is_some() {
            return;
        }
        if let Some(caller) = self.caller {
            self.graph.functions[&caller].calls.push(function);
        }
        if self.graph.functions.contains_key(&function) {
            return;
        }
        self.graph.functions.insert(function, Callee { reached_by: (at, self.caller), ..Callee::default() });
        let (name, symbol) = (program.name(function), program.symbol(function));
        let variadic = matches!(&symbol.ty.kind, TypeKind::Function(signature) if signature.variadic);
        let fault = match program.definition(function) {
            _ if self.declared.host_only.contains(&function) => {
                Diagnostic::error(at, format!("`{name}` is declared for the host alone"))
            }
            _ if symbol.system && program.definition(function).is_none() || name.starts_with("__builtin_") => {
                Diagnostic::error(at, format!("`{}` is not available on the device", shown(program, name, at))).help(
                    match name {
                        "fwrite" | "perror" => "use `printf`, or move the call out of the region",
                        _ => "move the call out of the region",
                    },
                )
            }
            _ if variadic => {
                Diagnostic::error(at, format!("`{name}` takes variable arguments, which a device cannot pass"))
            }
            Some(_) => return self.pending.push(function),
            None if self.linking == Linking::Deferred && symbol.external => return self.graph.incomplete = true,
            None => Diagnostic::error(at, format!("`{name}` is called on the device, but its definition is not here"))
                .help("name the file that defines it with `--with`, or build all the files with `omp2cuda cc`"),
        };
        self.report(fault);
    }

    /// Adds a diagnostic about device code, with the calls that lead to it from a region.
    pub(super) fn report(&mut self, fault: Diagnostic) {
        self.diagnostics.push(self.graph.with_chain(self.program, fault, self.caller));
    }

    /// Works out the effects of all functions, which is a fixed point because of recursion.
    pub(super) fn settle_effects(&mut self) {
        let program = self.program;
        let mut calls = DiGraphMap::<SymbolId, ()>::new();
        for (&function, callee) in &self.graph.functions {
            calls.add_node(function);
            calls.extend(callee.calls.iter().map(|&called| (function, called)));
        }
        // Callees come before their callers.
        let mut all = Vec::new();
        for cycle in tarjan_scc(&calls) {
            for &function in &cycle {
                let Some(callee) = self.graph.functions.get_mut(&function) else { continue };
                callee.recursive = cycle.len() > 1 || calls.contains_edge(function, function);
                all.push(function);
            }
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &function in &all {
                // A host file that was compiled before the link must fit the kernels made at it.
                let in_sight = |id: &FunctionId| {
                    self.linking == Linking::Now
                        || program.source.is_in_first_unit(program.ast.functions[*id].tokens.start)
                };
                let mut effects = match program.definition(function).filter(in_sight) {
                    Some(id) => {
                        self.graph.effects(program, &self.constructs, Node::Stmt(program.ast.functions[id].body))
                    }
                    None => Effects::UNKNOWN,
                };
                let callee = &mut self.graph.functions[&function];
                effects.forks &= !callee.recursive;
                changed |= std::mem::replace(&mut callee.effects, effects) != effects;
            }
        }
    }
}

/// A call that a system macro makes goes by the macro's name.
fn shown<'a>(program: Program<'a>, name: &'a str, at: TokenRange) -> &'a str {
    let written = program.source.text(program.source[at.start].span).split('(').next().unwrap_or(name).trim();
    if program.source[at.start].spelt_by_system && !program.source[at.start].in_system_header { written } else { name }
}

impl CallGraph {
    /// The device functions that the statement calls or takes the address of.
    pub fn named_in(&self, program: Program, stmt: StmtId) -> IndexSet<SymbolId> {
        let mut all = IndexSet::new();
        program.any_expr(Node::Stmt(stmt), |expr| {
            all.extend(program.function(expr).filter(|function| self.functions.contains_key(function)));
            false
        });
        all
    }

    /// The functions, and all that they reach.
    pub fn closure(&self, functions: impl IntoIterator<Item = SymbolId>) -> IndexSet<SymbolId> {
        let (mut all, mut next) = (IndexSet::from_iter(functions), 0);
        while let Some(function) = all.get_index(next) {
            let calls = self.functions.get(function).map_or(&[][..], |callee| &callee.calls);
            all.extend(calls);
            next += 1;
        }
        all
    }

    /// Notes that a function which the device reaches may be called through a pointer.
    pub(super) fn note_address(&mut self, function: SymbolId) {
        self.functions.entry(function).and_modify(|callee| callee.addressed = true);
    }

    pub fn with_chain(&self, program: Program, mut fault: Diagnostic, mut within: Option<SymbolId>) -> Diagnostic {
        while let Some((function, callee)) = within.and_then(|function| self.functions.get_key_value(&function)) {
            fault = fault.label(callee.reached_by.0, format!("the device reaches `{}` here", program.name(*function)));
            within = callee.reached_by.1;
        }
        fault
    }

    pub fn effects(&self, program: Program, constructs: &FxHashMap<StmtId, Combined>, root: Node) -> Effects {
        let mut effects = Effects::default();
        program.ast.walk(root, &mut |node| match node {
            Node::Stmt(stmt) if constructs.contains_key(&stmt) => {
                let combined = &constructs[&stmt];
                effects.add(self.effects_of(program, constructs, &combined.constructs, combined.body));
                false
            }
            Node::Expr(expr) => {
                effects.add(self.effects_of_call(program, expr));
                effects.synchronizes |= program.ty(expr).qualifiers.atomic;
                effects.observes_teams |=
                    program.model.referent(expr).is_some_and(|it| program.model.groupprivate.contains(&it));
                !matches!(program.kind(expr), ExprKind::SizeOf(Operand::Expr(_)))
            }
            _ => true,
        });
        effects
    }

    pub fn effects_of(
        &self,
        program: Program,
        constructs: &FxHashMap<StmtId, Combined>,
        chain: &[super::construct::Construct],
        body: Option<StmtId>,
    ) -> Effects {
        let mut effects =
            body.map_or_else(Effects::default, |body| self.effects(program, constructs, Node::Stmt(body)));
        for construct in chain.iter().rev() {
            effects.has_directives = true;
            match &construct.kind {
                Kind::Parallel { .. } => (effects.forks, effects.gathers) = (construct.kind.may_fork(program), false),
                Kind::Loop(shared) => {
                    effects.gathers |= shared.threads.is_some();
                    effects.observes_teams |= shared.teams.is_some();
                }
                Kind::Sections(_) | Kind::Single { .. } | Kind::Scope | Kind::Barrier => effects.gathers = true,
                Kind::Masked { .. } => (effects.observes_threads, effects.forks) = (true, false),
                Kind::Critical(_) => (effects.synchronizes, effects.excludes, effects.forks) = (true, true, false),
                Kind::Atomic(_) | Kind::Flush => effects.synchronizes = true,
                Kind::Task { .. } => effects.forks = false,
                Kind::Target | Kind::Teams { .. } | Kind::Transparent => {}
            }
            for expr in construct.device_expressions() {
                effects.add(self.effects(program, constructs, Node::Expr(expr)));
            }
        }
        effects
    }

    fn effects_of_call(&self, program: Program, expr: ExprId) -> Effects {
        let ExprKind::Call { callee, .. } = *program.kind(expr) else { return Effects::default() };
        let Some(function) = program.function(callee) else { return Effects { gathers: false, ..Effects::UNKNOWN } };
        match routine(program, function) {
            Some(Routine::Query(query)) => Effects {
                observes_threads: query.observes_threads(),
                observes_teams: matches!(query, library::Query::Team | library::Query::Teams),
                ..Effects::default()
            },
            Some(Routine::Ancestor { .. }) => Effects { observes_threads: true, ..Effects::default() },
            // The whole team has to learn the count.
            Some(Routine::SetThreads) => Effects { observes_threads: true, forks: true, ..Effects::default() },
            Some(Routine::Lock) => Effects { synchronizes: true, excludes: true, ..Effects::default() },
            Some(Routine::Atomic) => Effects { synchronizes: true, ..Effects::default() },
            Some(_) => Effects {
                prints: matches!(program.name(function), "printf" | "puts" | "putchar")
                    || library::takes_stream(program.name(function)),
                ..Effects::default()
            },
            None => self.functions.get(&function).map_or_else(Effects::default, |callee| callee.effects),
        }
    }
}

impl Kind {
    /// A `parallel` whose clauses do not fix it at one thread.
    pub fn may_fork(&self, program: Program) -> bool {
        let constant = |expr: &Option<ExprId>| expr.and_then(|expr| program.model.constant(expr));
        matches!(self, Self::Parallel { num_threads, condition } if constant(num_threads) != Some(1) && constant(condition) != Some(0))
    }
}
