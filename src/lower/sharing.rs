//! What each thread of a team knows of the variables of sequential code.
//!
//! Code that computes only from values that every thread has is repeated by every thread. All other
//! sequential code runs on the first thread, and what the others need of it is in shared memory.

use crate::analysis::jumps;
use crate::ir::plan::Plan;
use crate::offload::calls::called;
use crate::offload::construct::{Construct, Kind};
use crate::offload::library::Routine;
use crate::offload::{Analysis, Passing};
use crate::sema::model::SymbolId;
use crate::syntax::ast::{ExprKind, FunctionId, StmtId, StmtKind};
use crate::syntax::walk::Node;
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Every thread keeps its own copy up to date.
    Replicated,
    /// Only the first thread's copy means anything.
    Leader,
    Shared,
}

#[derive(Default)]
pub struct Sharing {
    /// Variables of which the threads cannot keep copies.
    unique: FxHashSet<SymbolId>,
    /// Variables that threads other than the first may touch.
    seen: FxHashSet<SymbolId>,
    repeated: FxHashSet<Node>,
    pub has_leader_work: bool,
}

impl Sharing {
    pub fn of_region(analysis: &Analysis, plan: &Plan) -> Self {
        let mut survey = Survey::new(analysis);
        survey.chain(&plan.spine, Some(plan.body));
        // With no sequential code and no barrier, no thread could rely on another's stores.
        let is_unordered = plan.parallel().is_some() && !analysis.effects(Node::Stmt(plan.body)).gathers;
        for capture in &plan.region.captures {
            // A struct may arrive as a pointer to one copy for all threads.
            let ty = &analysis.program.symbol(capture.symbol).ty;
            if ty.is_array()
                || ty.is_record() && capture.used.may_change()
                || matches!(capture.passing, Passing::Mapped | Passing::Declared | Passing::DeviceAddress)
                || capture.used.synchronized
            {
                survey.sharing.unique.insert(capture.symbol);
                continue;
            }
            survey.by_value.push(capture.symbol);
            if is_unordered && !capture.used.escapes {
                survey.sharing.unique.remove(&capture.symbol);
            }
        }
        survey.settle()
    }

    pub fn of_function(analysis: &Analysis, function: FunctionId) -> Self {
        let mut survey = Survey::new(analysis);
        survey.sharing.unique.extend(analysis.program.parameters(function));
        survey.contents(analysis.program.ast.functions[function].body);
        survey.settle()
    }

    pub fn class(&self, symbol: SymbolId) -> Class {
        match (self.unique.contains(&symbol), self.seen.contains(&symbol)) {
            (false, _) => Class::Replicated,
            (true, false) => Class::Leader,
            (true, true) => Class::Shared,
        }
    }

    /// Whether every thread runs this statement, or evaluates this expression.
    pub fn is_repeated(&self, node: Node) -> bool {
        self.repeated.contains(&node)
    }
}

/// Whether the whole block must follow the control flow inside a statement.
pub fn is_followed(analysis: &Analysis, stmt: StmtId, needs_all: bool) -> bool {
    let program = analysis.program;
    let mut has_label = false;
    program.ast.walk(Node::Stmt(stmt), &mut |node| {
        has_label |=
            matches!(node, Node::Stmt(inner) if matches!(program.ast.stmt(inner).kind, StmtKind::Label { .. }));
        matches!(node, Node::Stmt(inner) if !analysis.constructs.contains_key(&inner))
    });
    needs_all || has_label || !jumps::crossing(program, stmt).is_empty()
}

/// Sequential code that is either repeated or led, as a whole.
struct Piece {
    node: Node,
    /// The variable that it initializes.
    sets: Option<SymbolId>,
    /// The counters of the shared loops around it.
    counters: Vec<SymbolId>,
}

struct Survey<'a> {
    analysis: &'a Analysis<'a>,
    sharing: Sharing,
    pieces: Vec<Piece>,
    counters: Vec<SymbolId>,
    /// The captures of which every thread gets a copy.
    by_value: Vec<SymbolId>,
}

impl<'a> Survey<'a> {
    fn new(analysis: &'a Analysis<'a>) -> Self {
        Self { analysis, sharing: Sharing::default(), pieces: Vec::new(), counters: Vec::new(), by_value: Vec::new() }
    }

    /// An array or a large struct, of which a team has only one.
    fn is_bulky(&self, symbol: SymbolId) -> bool {
        let (program, ty) = (self.analysis.program, &self.analysis.program.symbol(symbol).ty);
        ty.is_array() || program.size_of(ty).is_some_and(|size| size > PRIVATE_BYTES)
    }

    fn chain(&mut self, constructs: &[Construct], body: Option<StmtId>) {
        let Some((construct, inner)) = constructs.split_first() else {
            return body.into_iter().for_each(|body| self.contents(body));
        };
        if let Kind::Parallel { num_threads, condition } = construct.kind {
            [num_threads, condition].into_iter().flatten().for_each(|expr| self.piece(Node::Expr(expr), None));
            for (symbol, used) in self.analysis.uses_of(constructs, body) {
                self.sharing.seen.insert(symbol);
                self.sharing.unique.extend(used.may_change().then_some(symbol));
            }
            return;
        }
        for expr in construct.device_expressions() {
            self.sharing.seen.extend(self.analysis.uses(Node::Expr(expr)).keys());
        }
        for private in &construct.privates {
            let is_bulky = self.is_bulky(private.symbol);
            self.sharing.unique.extend((private.writes_original() || is_bulky).then_some(private.symbol));
        }
        match &construct.kind {
            Kind::Loop(shared) => {
                let outer = self.counters.len();
                self.counters.extend(shared.nest.iter().map(|each| each.counter));
                self.contents(shared.body);
                self.counters.truncate(outer);
            }
            Kind::Sections(sections) => sections.iter().for_each(|&section| self.contents(section)),
            _ => self.chain(inner, body),
        }
    }

    fn contents(&mut self, stmt: StmtId) {
        match &self.analysis.program.ast.stmt(stmt).kind {
            StmtKind::Block(items) => items.iter().for_each(|&item| self.statement(item)),
            _ => self.statement(stmt),
        }
    }

    fn statement(&mut self, stmt: StmtId) {
        let (analysis, program) = (self.analysis, self.analysis.program);
        match program.ast.stmt(stmt).kind {
            StmtKind::Declaration(declaration) => {
                for (symbol, declarator) in program.declared_by(declaration) {
                    let ty = &program.symbol(symbol).ty;
                    self.sharing.unique.extend(self.is_bulky(symbol).then_some(symbol));
                    program.variable_lengths(ty).for_each(|length| self.piece(Node::Expr(length), None));
                    declarator.initializer.into_iter().for_each(|value| self.piece(Node::Expr(value), Some(symbol)));
                }
            }
            _ if !is_followed(analysis, stmt, analysis.effects(Node::Stmt(stmt)).forks) => {
                self.piece(Node::Stmt(stmt), None)
            }
            StmtKind::Directive { .. } => {
                analysis.constructs.get(&stmt).into_iter().for_each(|all| self.chain(&all.constructs, all.body))
            }
            _ => {
                for child in program.ast.children(Node::Stmt(stmt)) {
                    match child {
                        Node::Stmt(inner) => self.statement(inner),
                        _ => self.piece(child, None),
                    }
                }
            }
        }
    }

    fn piece(&mut self, node: Node, sets: Option<SymbolId>) {
        for (symbol, _) in self.analysis.uses(node).into_iter().filter(|(_, used)| used.escapes) {
            self.sharing.seen.insert(symbol);
            self.sharing.unique.insert(symbol);
        }
        self.pieces.push(Piece { node, sets, counters: self.counters.clone() });
    }

    /// A piece that is led takes the variables that it sets from the others, and so on.
    fn settle(mut self) -> Sharing {
        let mut pieces = std::mem::take(&mut self.pieces);
        while let Some(position) = pieces.iter().position(|piece| !self.can_repeat(piece)) {
            let piece = pieces.remove(position);
            let stored = self
                .analysis
                .uses(piece.node)
                .into_iter()
                .filter(|(_, used)| used.may_change())
                .map(|(symbol, _)| symbol);
            self.sharing.unique.extend(stored.chain(piece.sets));
            self.sharing.has_leader_work = true;
        }
        self.sharing.repeated = pieces.into_iter().map(|piece| piece.node).collect();
        self.sharing
    }

    fn can_repeat(&self, piece: &Piece) -> bool {
        let program = self.analysis.program;
        let is_common = |symbol: SymbolId| {
            piece.counters.contains(&symbol)
                || !self.sharing.unique.contains(&symbol)
                    && (self.by_value.contains(&symbol) || !program.is_static(symbol))
        };
        let hinders = |expr| match program.kind(expr) {
            _ if program.ty(expr).qualifiers.volatile || program.dereferences(expr) => true,
            ExprKind::Name(_) => program.variable(expr).is_some_and(|symbol| !is_common(symbol)),
            ExprKind::CompoundLiteral(..) | ExprKind::Statement(_) => true,
            ExprKind::Call { arguments, .. } => match called(program, expr) {
                Some(Routine::Query(_)) => false,
                Some(Routine::Math | Routine::Classify | Routine::Constant { .. }) => {
                    arguments.iter().any(|&each| program.ty(each).is_pointer())
                }
                _ => true,
            },
            _ => false,
        };
        piece.sets.is_none_or(is_common)
            && !self.analysis.effects(piece.node).has_directives
            && !program.any_expr(piece.node, hinders)
    }
}

/// A device reserves a thread's own memory for every thread that it could hold.
pub const PRIVATE_BYTES: u64 = 8 << 10;
