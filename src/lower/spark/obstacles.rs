//! What tasks on different machines cannot do. Each works on its own copy of memory until the loop ends.

use super::spread::Spread;
use super::{is_function_pointer, is_level, raw_uses};
use crate::diagnostic::Diagnostic;
use crate::offload::calls::called;
use crate::offload::construct::{Construct, Kind};
use crate::offload::library::{Query, Routine, plain_name};
use crate::offload::warnings::Lint;
use crate::offload::{Analysis, Region};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::TokenRange;
use crate::syntax::ast::{ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk::Node;

pub fn check(analysis: &Analysis, spread: &Spread) -> Vec<Diagnostic> {
    let program = analysis.program;
    let directive = program.ast.directives[spread.construct.directive].name;
    let mut found = Vec::new();
    let code = spread.code(analysis);
    let allocates =
        code.iter().any(|&(root, _)| program.any_expr(Node::Stmt(root), |expr| is_allocation(program, expr)));
    for (root, function) in code {
        let mut finder = Finder { analysis, program, spread, root, allocates, depth: 0, found: Vec::new() };
        finder.node(Node::Stmt(root));
        found.extend(finder.found.into_iter().map(|fault| analysis.graph.with_chain(program, fault, function)));
    }
    found.extend(own_state(analysis, spread));
    for (&symbol, used) in spread.uses.iter().filter(|&(&symbol, _)| is_function_pointer(&program.symbol(symbol).ty)) {
        let title = format!("`{}` holds a function's address, which differs between machines", program.name(symbol));
        found.push(Diagnostic::error(used.first, title).help("choose among the functions inside the loop"));
    }
    for &(condition, _) in spread.conditions.iter().filter(|&&(condition, _)| !program.is_pure(condition)) {
        let fault =
            Diagnostic::error(program.at(condition), "on Spark, this condition cannot have a call or an effect");
        found.push(fault.help("compute it into a variable first"));
    }
    let mut found: Vec<_> = found.into_iter().map(|fault| fault.label(directive, "this loop runs on Spark")).collect();
    if spread.shared.ordered || spread.shared.sequential {
        let fault =
            Diagnostic::error(directive, "this loop's iterations must keep their order, so Spark cannot run it");
        found.push(fault.help("do without `ordered`, `inscan` and `conditional`, or drop the directive"));
    }
    found
}

/// For a region that has no loop for the cluster.
pub fn unspread(analysis: &Analysis, region: &Region) -> Option<Diagnostic> {
    let has_teams = region.spine.iter().any(|construct| matches!(construct.kind, Kind::Teams { .. }));
    (has_teams || analysis.effects_of(&region.spine, Some(region.body)).forks).then(|| {
        let at = analysis.program.ast.directives[region.data.directives[0]].name;
        Lint::NoLoopForSpark
            .at(at, "this region shares out no loop, so one thread runs it, on the program's machine")
            .help("Spark runs the loops of `for`, `distribute` and `loop` directives")
    })
}

struct Finder<'a> {
    analysis: &'a Analysis<'a>,
    program: Program<'a>,
    spread: &'a Spread<'a>,
    root: StmtId,
    allocates: bool,
    /// How many `parallel` constructs of the root's own are around the node at hand.
    depth: usize,
    found: Vec<Diagnostic>,
}

impl Finder<'_> {
    fn node(&mut self, node: Node) {
        let outer = self.depth;
        match node {
            Node::Stmt(stmt) => {
                let constructs = self.analysis.constructs.get(&stmt).into_iter().flat_map(|all| &all.constructs);
                constructs.for_each(|construct| self.construct(construct));
            }
            Node::Expr(expr) => self.expr(expr),
            _ => {}
        }
        self.program.ast.children(node).into_iter().for_each(|child| self.node(child));
        self.depth = outer;
    }

    fn construct(&mut self, construct: &Construct) {
        let program = self.program;
        let name = program.ast.directives[construct.directive].name;
        self.depth += usize::from(is_level(construct));
        let is_shared = match &construct.kind {
            Kind::Atomic(atomic) => !self.is_own(atomic.target),
            Kind::Critical(_) => construct.statement.is_some_and(|body| self.may_store_shared(body)),
            _ => false,
        };
        if is_shared {
            let title = format!("`{}` on shared data cannot run across machines", program.source.spell(name));
            let help = "use a `reduction` clause, or give each iteration an element of its own";
            self.found.push(Diagnostic::error(name, title).help(help));
        }
    }

    fn expr(&mut self, expr: ExprId) {
        let program = self.program;
        let (title, help) = match *program.kind(expr) {
            ExprKind::Call { callee, .. } => match called(program, expr) {
                Some(Routine::Lock) => ("a lock cannot be held across machines".into(), "use a `reduction` clause"),
                Some(Routine::Ancestor { .. } | Routine::SetThreads) => {
                    (format!("`{}` means nothing to Spark's tasks", program.spell(callee)), "use the loop's counter")
                }
                Some(Routine::Query(query)) if asks_who(self.spread, query, self.depth) => {
                    (format!("`{}` cannot tell Spark's tasks apart", program.spell(callee)), "use the loop's counter")
                }
                _ => return,
            },
            ExprKind::Assign(None, target, _)
                if self.allocates && program.ty(expr).is_pointer() && !self.is_own(target) =>
            {
                (
                    "this may keep a pointer to memory that the loop allocates, which ends with its task".into(),
                    "allocate before the loop",
                )
            }
            _ => return,
        };
        self.found.push(Diagnostic::error(program.at(expr), title).help(help));
    }

    fn may_store_shared(&self, body: StmtId) -> bool {
        let program = self.program;
        program.any_expr(Node::Stmt(body), |expr| match program.kind(expr) {
            ExprKind::Call { arguments, .. } => {
                let is_writable = |&each: &ExprId| program.ty(each).decayed().is_pointer();
                let prints = self.analysis.effects(Node::Expr(expr)).prints;
                called(program, expr).is_none() || !prints && arguments.iter().any(is_writable)
            }
            _ => program.stored(expr).is_some_and(|target| !self.is_own(target)),
        })
    }

    /// Whether the object is in a variable that only one task has.
    fn is_own(&self, object: ExprId) -> bool {
        let program = self.program;
        let (variable, through_pointer) = root_of(program, object);
        variable.is_some_and(|symbol| {
            let copy = self.spread.construct.privates.iter().find(|copy| copy.symbol == symbol);
            let is_local = !program.is_static(symbol)
                && (self.root != self.spread.whole
                    || program.ast.stmt(self.root).tokens.holds(program.symbol(symbol).token));
            copy.is_some_and(|copy| copy.reduction.is_some()) || !through_pointer && (is_local || copy.is_some())
        })
    }
}

/// One thread runs the code around the loop, so what a task leaves in a thread's own variables is lost.
fn own_state(analysis: &Analysis, spread: &Spread) -> Vec<Diagnostic> {
    let program = analysis.program;
    let tokens = program.ast.stmt(spread.whole).tokens;
    let mut found = Vec::new();
    let mut later = TokenRange::new(tokens.end, program.ast.stmt(spread.scope).tokens.end);
    let mut loops = Vec::new();
    program.ast.walk(Node::Stmt(spread.scope), &mut |node| {
        match node {
            Node::Stmt(stmt) if stmt == spread.whole => return false,
            Node::Stmt(stmt) => {
                let (own, kind) = (program.ast.stmt(stmt).tokens, &program.ast.stmt(stmt).kind);
                let repeats = matches!(kind, StmtKind::For { .. } | StmtKind::While { .. } | StmtKind::DoWhile { .. });
                if repeats && own.contains(tokens) {
                    later.start = later.start.min(own.start);
                } else if repeats {
                    loops.push(stmt);
                }
            }
            Node::Expr(expr) if matches!(called(program, expr), Some(Routine::Query(query)) if asks_who(spread, query, 0)) => {
                let fault = Diagnostic::error(program.at(expr), "this number cannot tell Spark's tasks apart");
                found.push(fault.help("use the loop's counter"));
            }
            _ => {}
        }
        true
    });
    loops.push(spread.whole);
    for symbol in spread.carried.iter().copied().chain(own_allocations(program, spread)) {
        let declared = program.symbol(symbol).token;
        let is_reset = |at: TokenRange| {
            let holds = |&&each: &&StmtId| program.ast.stmt(each).tokens.contains(at);
            loops.iter().filter(holds).any(|&each| starts_by_setting(program, each, symbol))
        };
        let mut read = None;
        program.ast.walk(Node::Stmt(spread.scope), &mut |node| match node {
            Node::Expr(expr) if program.model.referent(expr) == Some(symbol) => {
                let at = program.at(expr);
                let is_later = at.start >= tokens.end || later.contains(at) && !later.holds(declared);
                read = read.or(Some(at).filter(|&at| is_later && !is_reset(at)));
                false
            }
            Node::Expr(expr) => library_name(program, expr) != Some("free"),
            _ => !matches!(node, Node::Directive(_)),
        });
        found.extend(read.map(|at| {
            let name = program.name(symbol);
            Diagnostic::error(at, format!("what each thread leaves in `{name}` cannot be gathered across machines"))
                .help(format!("use a `reduction` clause, or declare `{name}` inside the loop"))
        }));
    }
    found
}

/// The pointers to memory that each thread allocates for itself.
fn own_allocations(program: Program, spread: &Spread) -> Vec<SymbolId> {
    let allocates = |value| program.any_expr(Node::Expr(value), |expr| is_allocation(program, expr));
    let scope = program.ast.stmt(spread.scope).tokens;
    let is_own = |&symbol: &SymbolId| {
        let is_assigned = |expr| matches!(*program.kind(expr), ExprKind::Assign(None, to, value) if program.variable(to) == Some(symbol) && allocates(value));
        let is_copy = spread.levels.iter().flat_map(|level| &level.privates).any(|copy| copy.symbol == symbol);
        (is_copy || scope.holds(program.symbol(symbol).token))
            && !program.ast.stmt(spread.whole).tokens.holds(program.symbol(symbol).token)
            && (program.initializer(symbol).is_some_and(allocates)
                || program.any_expr(Node::Stmt(spread.scope), is_assigned))
    };
    raw_uses(program, spread.whole).into_keys().filter(is_own).collect()
}

/// Whether the statement's first mention of the variable overwrites it, or an element of it.
fn starts_by_setting(program: Program, stmt: StmtId, variable: SymbolId) -> bool {
    let mut sets = false;
    program.any_expr(Node::Stmt(stmt), |expr| {
        if let ExprKind::Assign(None, target, value) = *program.kind(expr) {
            sets = root_of(program, target).0 == Some(variable) && !program.mentions(Node::Expr(value), variable);
        }
        sets || program.model.referent(expr) == Some(variable)
    });
    sets
}

/// Whether the query would tell apart those who share the loop. `depth` counts inner `parallel` constructs.
fn asks_who(spread: &Spread, query: Query, depth: usize) -> bool {
    match query {
        Query::Thread => depth == 0 && spread.shared.threads.is_some(),
        Query::Team => matches!(spread.levels[0].kind, Kind::Teams { .. }),
        _ => false,
    }
}

/// The variable that an object is reached from, and whether a pointer leads from there to it.
fn root_of(program: Program, mut object: ExprId) -> (Option<SymbolId>, bool) {
    let mut through_pointer = false;
    loop {
        object = program.ast.unparen(object);
        through_pointer |= program.dereferences(object);
        match *program.kind(object) {
            ExprKind::Index { base, .. } | ExprKind::Member { base, .. } | ExprKind::Unary(_, base) => object = base,
            _ => return (program.variable(object), through_pointer),
        }
    }
}

fn library_name<'a>(program: Program<'a>, expr: ExprId) -> Option<&'a str> {
    let ExprKind::Call { callee, .. } = *program.kind(expr) else { return None };
    called(program, expr).and(program.function(callee)).map(|function| plain_name(program.name(function)))
}

fn is_allocation(program: Program, expr: ExprId) -> bool {
    library_name(program, expr).is_some_and(|name| name.ends_with("alloc"))
}
