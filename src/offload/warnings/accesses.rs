//! Every read and write in one function, on the host and in its regions, in the order of the text.

use super::places::Path;
use crate::offload::construct::{Construct, Kind};
use crate::offload::{Analysis, calls};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::{TokenId, TokenRange};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, FunctionId, StmtId, StmtKind, UnaryOp};
use crate::syntax::directive::Leaf;
use crate::syntax::walk::Node;
use rustc_hash::FxHashMap;
use std::rc::Rc;

pub struct Access {
    pub place: Path,
    pub act: Act,
    pub at: TokenRange,
    /// None where a clause or a declaration makes the access.
    pub lvalue: Option<ExprId>,
    /// The assignment that it is part of.
    pub assignment: Option<ExprId>,
    /// That assignment is itself part of another, or of an initializer.
    pub is_operand: bool,
    pub context: Rc<Context>,
    /// Where it takes effect, which for a store is after its value.
    pub position: TokenId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Act {
    Read,
    /// With the value that is stored.
    Write(Option<ExprId>),
    Update,
    /// Its address goes to this function.
    Pass(SymbolId),
    /// Its address goes anywhere else.
    Alias,
}

impl Act {
    pub fn reads(self) -> bool {
        matches!(self, Self::Read | Self::Update)
    }

    pub fn writes(self) -> bool {
        matches!(self, Self::Write(_) | Self::Update)
    }

    pub fn escapes(self) -> bool {
        matches!(self, Self::Pass(_) | Self::Alias)
    }
}

/// What encloses an access.
#[derive(Clone, Default)]
pub struct Context {
    /// The `target` construct.
    pub region: Option<StmtId>,
    /// Loops and conditions, outermost first; in a region, only its own.
    pub loops: Vec<StmtId>,
    pub conditions: Vec<ExprId>,
    /// The variables of which the constructs around have made copies.
    pub copies: Vec<SymbolId>,
    pub concurrency: Option<Concurrency>,
}

/// The innermost construct whose threads or teams run the code at the same time.
#[derive(Clone, Copy)]
pub struct Concurrency {
    pub name: TokenRange,
    pub body: TokenRange,
    /// The copies from this one on are each member's own.
    pub first_copy: usize,
}

#[derive(Default)]
pub struct Accesses {
    by_root: FxHashMap<SymbolId, Vec<Access>>,
    /// For each directive in host code, the loops around it, outermost first.
    pub loops_around: FxHashMap<StmtId, Vec<StmtId>>,
    /// Where the host calls anything but a library function.
    calls: Vec<TokenId>,
}

impl Accesses {
    pub fn of(analysis: &Analysis, function: FunctionId) -> Self {
        let program = analysis.program;
        let mut walker =
            Walker { analysis, program, context: Rc::default(), assignment: None, depth: 0, found: Self::default() };
        walker.stmt(program.ast.functions[function].body);
        walker.found.by_root.values_mut().for_each(|accesses| accesses.sort_by_key(|access| access.position));
        walker.found.calls.sort_unstable();
        walker.found
    }

    /// Every variable that the function uses.
    pub fn roots(&self) -> impl Iterator<Item = SymbolId> {
        self.by_root.keys().copied()
    }

    /// Those that start from the variable or from a private copy of it.
    pub fn with_copies(&self, root: SymbolId, range: TokenRange) -> &[Access] {
        let all = self.by_root.get(&root).map_or(&[][..], Vec::as_slice);
        let from = |token| all.partition_point(|access| access.position < token);
        &all[from(range.start)..from(range.end.max(range.start))]
    }

    /// A copy of a pointer still leads to the same storage.
    pub fn within(&self, root: SymbolId, range: TokenRange) -> impl Iterator<Item = &Access> + Clone {
        let is_original = move |access: &&Access| access.place.is_indirect() || !access.context.copies.contains(&root);
        self.with_copies(root, range).iter().filter(is_original)
    }

    pub fn calls_within(&self, range: TokenRange) -> bool {
        self.calls.get(self.calls.partition_point(|&call| call < range.start)).is_some_and(|&call| call < range.end)
    }
}

pub fn is_library(program: Program, function: SymbolId) -> bool {
    program.symbol(function).system
        || program.name(function).starts_with("omp_")
        || calls::routine(program, function).is_some()
}

struct Walker<'a> {
    analysis: &'a Analysis<'a>,
    program: Program<'a>,
    context: Rc<Context>,
    assignment: Option<ExprId>,
    /// How many assignments and initializers enclose the node.
    depth: usize,
    found: Accesses,
}

impl Walker<'_> {
    fn inside(&mut self, change: impl FnOnce(&mut Context), walk: impl FnOnce(&mut Self)) {
        let outer = self.context.clone();
        change(Rc::make_mut(&mut self.context));
        walk(self);
        self.context = outer;
    }

    fn under(&mut self, condition: ExprId, walk: impl FnOnce(&mut Self)) {
        self.test(condition);
        self.inside(|context| context.conditions.push(condition), walk);
    }

    fn children(&mut self, node: Node) {
        for child in self.program.ast.children(node) {
            match child {
                Node::Stmt(stmt) => self.stmt(stmt),
                Node::Expr(expr) => self.value(expr, Act::Alias),
                Node::Declaration(_) | Node::Directive(_) => {}
            }
        }
    }

    fn stmt(&mut self, stmt: StmtId) {
        let program = self.program;
        match program.ast.stmt(stmt).kind {
            StmtKind::Expr(expr) => self.test(expr),
            StmtKind::Declaration(declaration) => {
                for (symbol, declarator) in program.declared_by(declaration) {
                    let Some(value) = declarator.initializer else { continue };
                    self.depth += 1;
                    self.value(value, Act::Alias);
                    self.depth -= 1;
                    self.note(Path::variable(symbol), Act::Write(Some(value)), declarator.tokens, None);
                }
            }
            StmtKind::If { condition, then, otherwise } => {
                self.under(condition, |this| [then].into_iter().chain(otherwise).for_each(|branch| this.stmt(branch)));
            }
            StmtKind::Switch { value, body } => self.under(value, |this| this.stmt(body)),
            StmtKind::DoWhile { body, condition } if program.model.constant(condition) == Some(0) => self.stmt(body),
            StmtKind::For { .. } | StmtKind::While { .. } | StmtKind::DoWhile { .. } => {
                self.inside(|context| context.loops.push(stmt), |this| this.children(Node::Stmt(stmt)));
            }
            StmtKind::Directive { directive, .. } => {
                if self.context.region.is_none() {
                    self.found.loops_around.insert(stmt, self.context.loops.clone());
                }
                let combined = self.analysis.constructs.get(&stmt);
                match (combined, self.context.region) {
                    (Some(combined), Some(_)) => self.constructs(&combined.constructs, combined.body),
                    (Some(combined), None) if program.ast.directives[directive].has(Leaf::Target) => self.inside(
                        |context| *context = Context { region: Some(stmt), ..Context::default() },
                        |this| this.constructs(&combined.constructs, combined.body),
                    ),
                    _ => self.children(Node::Stmt(stmt)),
                }
            }
            _ => self.children(Node::Stmt(stmt)),
        }
    }

    fn constructs(&mut self, constructs: &[Construct], body: Option<StmtId>) {
        let program = self.program;
        let Some(body) = body else { return };
        let Some((construct, inner)) = constructs.split_first() else { return self.stmt(body) };
        let (name, tokens) = (program.ast.directives[construct.directive].name, program.ast.stmt(body).tokens);
        for private in &construct.privates {
            let (place, is_reduced) = (Path::variable(private.symbol), private.reduction.is_some());
            if is_reduced && program.symbol(private.symbol).ty.is_pointer() {
                continue;
            } else if is_reduced || private.first && program.mentions(Node::Stmt(body), private.symbol) {
                self.note(place.clone(), Act::Read, name, None);
            }
            if private.writes_original() {
                self.note(place, Act::Write(None), name, None);
            }
        }
        let change = |context: &mut Context| {
            let concurrency = Some(Concurrency { name, body: tokens, first_copy: context.copies.len() });
            match &construct.kind {
                Kind::Parallel { .. } if construct.kind.may_fork(program) => context.concurrency = concurrency,
                Kind::Teams { num_teams, .. } if num_teams.and_then(|count| program.folded(count)) != Some(1) => {
                    context.concurrency = concurrency;
                }
                Kind::Loop(shared) => {
                    context.copies.extend(shared.nest.iter().map(|each| each.counter));
                    context.concurrency = context.concurrency.filter(|_| !shared.ordered);
                }
                Kind::Target | Kind::Teams { .. } | Kind::Parallel { .. } | Kind::Scope => {}
                _ => context.concurrency = None,
            }
            context.copies.extend(construct.privates.iter().map(|private| private.symbol));
        };
        self.inside(change, |this| this.constructs(inner, Some(body)));
    }

    /// An expression whose value, if it is an address, is dropped or only compared.
    fn test(&mut self, expr: ExprId) {
        self.value(expr, Act::Read);
    }

    /// `fate` is what happens to storage that the value points to.
    fn value(&mut self, expr: ExprId, fate: Act) {
        let program = self.program;
        if fate.escapes()
            && let Some(place) = Path::behind(program, expr)
        {
            self.note(place, fate, program.at(expr), None);
        }
        if let Some(target) = program.stored(expr) {
            return self.store(expr, target);
        }
        let passed_on = if Path::behind(program, expr).is_some() { Act::Read } else { fate };
        match *program.kind(expr) {
            ExprKind::SizeOf(_) | ExprKind::AlignOf(_) => {}
            ExprKind::Name(_)
            | ExprKind::Member { .. }
            | ExprKind::Index { .. }
            | ExprKind::Unary(UnaryOp::Deref, _) => {
                self.way_to(expr);
                if !program.ty(expr).is_array() {
                    self.access(expr, Act::Read, program.at(expr));
                }
            }
            ExprKind::Unary(UnaryOp::AddressOf, object) => self.way_to(object),
            ExprKind::Paren(inner) | ExprKind::Cast(_, inner) => self.value(inner, passed_on),
            ExprKind::Unary(_, operand) => self.test(operand),
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, left, right) => self.under(left, |this| this.test(right)),
            ExprKind::Binary(_, left, right) => [left, right].into_iter().for_each(|operand| self.test(operand)),
            ExprKind::Conditional { condition, then, otherwise } => {
                self.under(condition, |this| then.into_iter().chain([otherwise]).for_each(|arm| this.value(arm, fate)));
            }
            ExprKind::Call { callee, ref arguments } => {
                let function = program.function(callee);
                if self.context.region.is_none() && function.is_none_or(|function| !is_library(program, function)) {
                    self.found.calls.push(program.at(expr).start);
                }
                self.test(callee);
                arguments.iter().for_each(|&argument| self.value(argument, function.map_or(Act::Alias, Act::Pass)));
            }
            _ => self.children(Node::Expr(expr)),
        }
    }

    fn store(&mut self, assignment: ExprId, target: ExprId) {
        let program = self.program;
        let outer = self.assignment.replace(assignment);
        self.depth += 1;
        self.way_to(target);
        let act = match *program.kind(assignment) {
            ExprKind::Assign(op, _, value) => {
                self.value(value, Act::Alias);
                if op.is_some() { Act::Update } else { Act::Write(Some(value)) }
            }
            _ => Act::Update,
        };
        self.access(target, act, program.at(assignment));
        self.depth -= 1;
        self.assignment = outer;
    }

    /// What is evaluated to find an lvalue.
    fn way_to(&mut self, lvalue: ExprId) {
        match *self.program.bare(lvalue) {
            ExprKind::Name(_) => {}
            ExprKind::Member { base, arrow: false, .. } | ExprKind::Unary(UnaryOp::Real | UnaryOp::Imaginary, base) => {
                self.way_to(base);
            }
            ExprKind::Member { base, .. } | ExprKind::Unary(UnaryOp::Deref, base) => self.test(base),
            ExprKind::Index { base, index } => [base, index].into_iter().for_each(|part| self.test(part)),
            _ => self.value(lvalue, Act::Alias),
        }
    }

    fn access(&mut self, lvalue: ExprId, act: Act, whole: TokenRange) {
        if let Some(place) = Path::of(self.program, lvalue) {
            self.note(place, act, whole, Some(lvalue));
        }
    }

    fn note(&mut self, place: Path, act: Act, whole: TokenRange, lvalue: Option<ExprId>) {
        let at = lvalue.map_or(whole, |lvalue| self.program.at(lvalue));
        let (context, assignment, position) = (self.context.clone(), self.assignment, whole.end - 1);
        self.found.by_root.entry(place.root).or_default().push(Access {
            place,
            act,
            at,
            lvalue,
            assignment,
            is_operand: self.depth > 1,
            context,
            position,
        });
    }
}
