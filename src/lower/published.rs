//! Finds the variables of one thread that another thread may reach through a pointer. No thread of a GPU can
//! address another's stack, so these variables move to scratch memory.
//!
//! ```c
//! int *shared;
//! #pragma omp parallel
//! {
//!   int mine = 0;
//!   #pragma omp single
//!   shared = &mine;    // `mine` is published
//!   use(*shared);
//! }
//! ```
//!
//! The search disregards the order of statements, and so errs toward finding too much.

use crate::ir::plan::Plan;
use crate::offload::Analysis;
use crate::offload::calls::routine;
use crate::offload::construct::{Construct, Kind};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::TokenRange;
use crate::syntax::ast::{ExprId, ExprKind, Operand, StmtId, UnaryOp};
use crate::syntax::walk::Node;
use rustc_hash::{FxHashMap, FxHashSet};

pub fn variables(analysis: &Analysis, plan: &Plan) -> FxHashSet<SymbolId> {
    let (program, effects) = (analysis.program, analysis.effects(Node::Stmt(plan.body)));
    // Without synchronization, no thread can rely on what another has stored.
    if !effects.lets_threads_communicate() {
        return FxHashSet::default();
    }
    let mut search = Search::new(analysis);
    search.constructs(&plan.spine, Some(plan.body), None);
    for function in analysis.graph.closure(analysis.graph.named_in(program, plan.body)) {
        if let Some(definition) = program.definition(function).map(|id| &program.ast.functions[id]) {
            // The locals of a function that forks are the team's.
            let is_sequential = analysis.graph.functions[&function].effects.forks;
            search.code(Node::Stmt(definition.body), (!is_sequential).then_some(definition.tokens));
        }
    }
    search.follow()
}

struct Search<'a> {
    analysis: &'a Analysis<'a>,
    program: Program<'a>,
    /// The variables of which each thread has its own.
    private: FxHashSet<SymbolId>,
    /// The values that each of those is given.
    values: FxHashMap<SymbolId, Vec<ExprId>>,
    /// The values that are stored where other threads may read them, and the variables that `copyprivate` hands over.
    stored: Vec<ExprId>,
    handed: Vec<SymbolId>,
}

impl<'a> Search<'a> {
    fn new(analysis: &'a Analysis<'a>) -> Self {
        let (private, values) = Default::default();
        Self { analysis, program: analysis.program, private, values, stored: Vec::new(), handed: Vec::new() }
    }

    /// Each thread has its own of the variables that are declared in `parallel`.
    fn constructs(&mut self, constructs: &[Construct], body: Option<StmtId>, mut parallel: Option<TokenRange>) {
        let Some(body) = body else { return };
        for construct in constructs {
            match &construct.kind {
                Kind::Parallel { .. } if parallel.is_none() => parallel = Some(self.program.ast.stmt(body).tokens),
                Kind::Single { copyprivate } => self.handed.extend(copyprivate),
                _ => {}
            }
            if parallel.is_some() {
                self.private.extend(construct.privates.iter().map(|private| private.symbol));
            }
        }
        self.code(Node::Stmt(body), parallel);
    }

    fn code(&mut self, root: Node, parallel: Option<TokenRange>) {
        let (analysis, program) = (self.analysis, self.program);
        program.ast.walk(root, &mut |node| {
            match node {
                Node::Stmt(stmt) if analysis.constructs.contains_key(&stmt) => {
                    let combined = &analysis.constructs[&stmt];
                    self.constructs(&combined.constructs, combined.body, parallel);
                    return false;
                }
                Node::Declaration(declaration) if parallel.is_some() => {
                    for (symbol, declarator) in program.declared_by(declaration) {
                        self.private.extend((!program.is_static(symbol)).then_some(symbol));
                        self.values.entry(symbol).or_default().extend(declarator.initializer);
                    }
                }
                Node::Expr(expr) => self.expression(expr, parallel),
                _ => {}
            }
            true
        });
    }

    fn expression(&mut self, expr: ExprId, parallel: Option<TokenRange>) {
        let program = self.program;
        let is_own = |&symbol: &SymbolId| {
            self.private.contains(&symbol)
                || !program.is_static(symbol) && parallel.is_some_and(|code| code.holds(program.symbol(symbol).token))
        };
        match *program.kind(expr) {
            ExprKind::Assign(None, target, value) if parallel.is_some() => match object(program, target).filter(is_own)
            {
                Some(variable) => self.values.entry(variable).or_default().push(value),
                None => self.stored.push(value),
            },
            ExprKind::Call { callee, ref arguments } => {
                let function = program.function(callee).filter(|&function| routine(program, function).is_none());
                let parameters = function.and_then(|it| program.definition(it)).map(|it| program.parameters(it));
                for (parameter, &argument) in parameters.into_iter().flatten().zip(arguments) {
                    self.values.entry(parameter).or_default().push(argument);
                }
            }
            _ => {}
        }
    }

    /// Goes back from the stored values to the variables whose addresses they may hold.
    fn follow(mut self) -> FxHashSet<SymbolId> {
        let (program, mut found) = (self.program, FxHashSet::default());
        loop {
            for variable in self.handed.drain(..) {
                self.stored.extend(self.values.remove(&variable).into_iter().flatten());
            }
            let Some(value) = self.stored.pop() else { return found };
            let ty = program.ty(value);
            let addressed = match *program.kind(value) {
                ExprKind::Unary(UnaryOp::AddressOf, operand) => Some(operand),
                ExprKind::InitList(_) => None,
                _ => ty.is_array().then_some(value),
            };
            let is_passed_on = match *program.kind(value) {
                ExprKind::SizeOf(Operand::Expr(_)) => false,
                ExprKind::Cast(..) | ExprKind::Paren(_) => true,
                _ => !ty.is_arithmetic(),
            };
            match addressed.map(|place| (place, object(program, place))) {
                Some((_, Some(variable))) => {
                    found.extend(self.private.get(&variable));
                    self.handed.push(variable);
                }
                // The address of `p[i]` is made from the value of `p`.
                Some((place, None)) => self.stored.extend(pointer_to(program, place)),
                None if is_passed_on => {
                    self.handed.extend(program.variable(value));
                    let parts = program.ast.children(Node::Expr(value)).into_iter();
                    self.stored
                        .extend(parts.filter_map(|part| if let Node::Expr(it) = part { Some(it) } else { None }));
                }
                None => {}
            }
        }
    }
}

/// The place of which this one is a member or an element.
fn whole(program: Program, place: ExprId) -> ExprId {
    match *program.bare(place) {
        ExprKind::Member { base, arrow: false, .. } => whole(program, base),
        ExprKind::Index { base, .. } if program.ty(base).is_array() => whole(program, base),
        _ => place,
    }
}

/// The variable that the place is, or is a part of.
fn object(program: Program, place: ExprId) -> Option<SymbolId> {
    program.variable(whole(program, place))
}

/// The pointer through which the place is reached.
fn pointer_to(program: Program, place: ExprId) -> Option<ExprId> {
    match *program.bare(whole(program, place)) {
        ExprKind::Index { base, .. } | ExprKind::Member { base, .. } | ExprKind::Unary(UnaryOp::Deref, base) => {
            Some(base)
        }
        _ => None,
    }
}
