//! The loops and the conditions that decide whether a piece of code runs.

use crate::analysis::index::{Definition, loop_body};
use crate::analysis::jumps;
use crate::analysis::loops::canonical;
use crate::source::TokenRange;
use crate::suggest::context::{Context, Scope};
use crate::suggest::sizes::{NameId, Size, Span, substituted};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind, UnaryOp};
use crate::syntax::walk::Node;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;

/// Local variables are replaced by their values to this depth.
const DEEPEST_LOCAL: u32 = 6;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Limit {
    Counted {
        counter: NameId,
        range: Span,
        step: Size,
        is_downward: bool,
    },
    /// Any other loop.
    Repeated,
    NotNegative(Size),
    NotZero(Size),
    /// A test of what arrays hold.
    Data,
    /// Any other test, or a jump, with the names that it depends on.
    Other(Vec<NameId>),
}

pub struct Limits<'a> {
    context: Context<'a>,
    scope: &'a Scope<'a>,
    /// What each statement imposes on the code in its body, or after it.
    loops: RefCell<FxHashMap<StmtId, Rc<Vec<Limit>>>>,
    jumping: RefCell<FxHashMap<StmtId, Rc<Vec<StmtId>>>>,
}

impl<'a> Limits<'a> {
    pub fn new(context: Context<'a>, scope: &'a Scope<'a>) -> Self {
        Self { context, scope, loops: RefCell::default(), jumping: RefCell::default() }
    }

    /// Those inside the scope, innermost first.
    pub fn around(&self, node: Node) -> Vec<Limit> {
        let (Context { program, index, .. }, mut limits) = (self.context, Vec::new());
        let inside = index.ancestry(node).take_while(|&(_, it)| self.scope.tokens.contains(program.ast.tokens(it)));
        for (child, parent) in inside {
            match parent {
                Node::Expr(expr) => match *program.kind(expr) {
                    ExprKind::Conditional { condition, otherwise, .. } if child != Node::Expr(condition) => {
                        self.condition(condition, child != Node::Expr(otherwise), &mut limits);
                    }
                    ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, _) if child != Node::Expr(left) => {
                        self.condition(left, op == BinaryOp::And, &mut limits);
                    }
                    _ => {}
                },
                Node::Stmt(stmt) => self.statement(stmt, child, &mut limits),
                _ => {}
            }
        }
        limits
    }

    fn statement(&self, stmt: StmtId, child: Node, limits: &mut Vec<Limit>) {
        let program = self.context.program;
        match program.ast.stmt(stmt).kind {
            StmtKind::If { condition, then, .. } if child != Node::Expr(condition) => {
                self.condition(condition, child == Node::Stmt(then), limits);
            }
            StmtKind::Switch { value, .. } if child != Node::Expr(value) => limits.push(self.other(value)),
            StmtKind::Block(ref items) => {
                let jumps = |&item: &StmtId| !jumps::crossing(program, item).is_empty();
                let find = || Rc::new(items.iter().copied().filter(jumps).collect());
                let jumping = self.jumping.borrow_mut().entry(stmt).or_insert_with(find).clone();
                let start = program.ast.tokens(child).start;
                for &earlier in jumping.iter().take_while(|&&item| self.context.tokens(item).end <= start) {
                    match program.ast.stmt(earlier).kind {
                        StmtKind::If { condition, then, otherwise: None } if self.always_jumps(then) => {
                            self.condition(condition, false, limits);
                        }
                        _ => limits.push(self.mentioned(self.context.tokens(earlier))),
                    }
                }
            }
            _ if loop_body(program, stmt).map(Node::Stmt) == Some(child) => {
                let known = self.loops.borrow().get(&stmt).cloned();
                let own = known.unwrap_or_else(|| Rc::new(self.repetition(stmt)));
                limits.extend(own.iter().cloned());
                self.loops.borrow_mut().insert(stmt, own);
            }
            _ => {}
        }
    }

    fn always_jumps(&self, stmt: StmtId) -> bool {
        let program = self.context.program;
        program.statements(stmt).last().is_some_and(|&last| {
            matches!(program.ast.stmt(last).kind, StmtKind::Continue | StmtKind::Break | StmtKind::Return(_))
        })
    }

    fn repetition(&self, stmt: StmtId) -> Vec<Limit> {
        let Context { program, index, sizes, .. } = self.context;
        let counted = || {
            let counted = canonical(program, stmt).ok()?;
            let is_exposed = program.is_static(counted.counter) || index.is_addressed(counted.counter);
            if is_exposed && Scope::new(self.context, &[counted.body]).changes(counted.counter) {
                return None;
            }
            let step = counted.step.map_or(Some(Size::number(1)), |step| sizes.of(step))?;
            let limit = Limit::Counted {
                counter: sizes.variable(counted.counter),
                range: sizes.range(&counted)?.map(|end| self.resolved(end, Node::Stmt(stmt)))?,
                step: step.scaled(sizes.constant(&step)?.signum())?,
                is_downward: counted.downward,
            };
            let ends_early = jumps::early_exit(program, counted.body).is_some();
            let early = ends_early.then(|| Limit::Other(vec![sizes.variable(counted.counter)]));
            Some(early.into_iter().chain([limit]).collect())
        };
        counted().unwrap_or_else(|| vec![Limit::Repeated])
    }

    /// Adds what follows from the condition being `is_true`.
    fn condition(&self, expr: ExprId, is_true: bool, limits: &mut Vec<Limit>) {
        match *self.context.program.bare(expr) {
            ExprKind::Unary(UnaryOp::Not, operand) => self.condition(operand, !is_true, limits),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) if (op == BinaryOp::And) == is_true => {
                [left, right].into_iter().for_each(|part| self.condition(part, is_true, limits));
            }
            _ => limits.extend(self.comparison(expr, is_true).unwrap_or_else(|| vec![self.other(expr)])),
        }
    }

    fn comparison(&self, expr: ExprId, is_true: bool) -> Option<Vec<Limit>> {
        let Context { program, sizes, .. } = self.context;
        let (op, excess) = match *program.bare(expr) {
            ExprKind::Binary(op, left, right) => {
                // An unsigned comparison turns a negative operand into a large one.
                let common = program.model.common_type(program.ty(left), program.ty(right));
                let is_signed = program.model.integer_of(&common)?.is_signed();
                let value = |operand| {
                    let value = self.resolved(&sizes.of(operand)?, Node::Expr(expr))?;
                    (is_signed || value.terms().all(|(_, factor)| factor > 0)).then_some(value)
                };
                (op, value(left)?.minus(&value(right)?)?)
            }
            _ => (BinaryOp::NotEqual, self.resolved(&sizes.of(expr)?, Node::Expr(expr))?),
        };
        let at_least = |sign, least| Some(Limit::NotNegative(excess.scaled(sign)?.minus(&Size::number(least))?));
        Some(match (op, is_true) {
            (BinaryOp::GreaterEqual, true) | (BinaryOp::Less, false) => vec![at_least(1, 0)?],
            (BinaryOp::Greater, true) | (BinaryOp::LessEqual, false) => vec![at_least(1, 1)?],
            (BinaryOp::LessEqual, true) | (BinaryOp::Greater, false) => vec![at_least(-1, 0)?],
            (BinaryOp::Less, true) | (BinaryOp::GreaterEqual, false) => vec![at_least(-1, 1)?],
            (BinaryOp::Equal, true) | (BinaryOp::NotEqual, false) => vec![at_least(1, 0)?, at_least(-1, 0)?],
            (BinaryOp::NotEqual, true) | (BinaryOp::Equal, false) => vec![Limit::NotZero(excess)],
            _ => return None,
        })
    }

    fn other(&self, condition: ExprId) -> Limit {
        let (program, mut tests_data, mut tests_variable) = (self.context.program, false, false);
        program.ast.walk(Node::Expr(condition), &mut |node| {
            let Node::Expr(expr) = node else { return false };
            let is_data = matches!(program.kind(expr), ExprKind::Index { .. } | ExprKind::Unary(UnaryOp::Deref, _))
                || program.ty(expr).is_float();
            tests_data |= is_data;
            tests_variable |= !is_data && program.variable(expr).is_some_and(|it| self.scope.changes(it));
            !is_data
        });
        if tests_data && !tests_variable { Limit::Data } else { self.mentioned(program.at(condition)) }
    }

    fn mentioned(&self, tokens: TokenRange) -> Limit {
        let Context { program, sizes, .. } = self.context;
        let symbols = tokens.ids().filter_map(|token| program.model.symbol_at.get(&token).copied());
        Limit::Other(symbols.filter(|&symbol| program.is_variable(symbol)).map(|it| sizes.variable(it)).collect())
    }

    /// With each variable that the scope sets once, before `at`, replaced by its value.
    pub fn resolved(&self, size: &Size, at: Node) -> Option<Size> {
        self.resolved_within(size, at, DEEPEST_LOCAL)
    }

    fn resolved_within(&self, size: &Size, at: Node, depth: u32) -> Option<Size> {
        let Context { program, index, sizes, .. } = self.context;
        let value = |id| {
            let variable = sizes.name(id).variable.filter(|&it| !program.is_static(it))?;
            let &[Definition::Value(value)] = index.definitions(variable) else { return None };
            let mut around = index.enclosing(Node::Expr(value)).map(|stmt| program.ast.stmt(stmt));
            let (own, block, here) = (around.next()?, around.next()?, program.ast.tokens(at));
            let is_whole = match own.kind {
                StmtKind::Expr(expr) => index.parent(Node::Expr(value)) == Some(Node::Expr(expr)),
                _ => matches!(own.kind, StmtKind::Declaration(_)),
            };
            let dominates = is_whole
                && matches!(block.kind, StmtKind::Block(_))
                && block.tokens.contains(here)
                && program.at(value).end <= here.start;
            let keeps_value = program
                .model
                .integer_of(&program.symbol(variable).ty)
                .is_some_and(|integer| integer.size() >= 8 || integer.size() >= 4 && integer.is_signed());
            let size =
                sizes.of(value).filter(|_| dominates && keeps_value && self.scope.tokens.contains(own.tokens))?;
            self.resolved_within(&size, Node::Expr(value), depth.checked_sub(1)?)
        };
        substituted(size, |id| value(id).or(Some(Size::atom(id))))
    }
}
