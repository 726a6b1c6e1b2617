//! Counted loops: those in OpenMP's canonical form.

use super::updates;
use crate::diagnostic::Diagnostic;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::TypeKind;
use crate::source::TokenRange;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk::Node;

/// `for (counter = start; counter < bound; counter += step)`
#[derive(Clone, Debug)]
pub struct CanonicalLoop {
    pub stmt: StmtId,
    pub counter: SymbolId,
    pub start: ExprId,
    pub bound: ExprId,
    pub test: Test,
    pub downward: bool,
    /// None for `++` and `--`.
    pub step: Option<ExprId>,
    /// The step is subtracted.
    pub subtracts: bool,
    pub body: StmtId,
}

/// How a loop's condition compares its counter with its bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// `<` or `>`
    Exclusive,
    /// `<=` or `>=`
    Inclusive,
    NotEqual,
}

impl CanonicalLoop {
    /// By how much the counter changes, up or down, or 1 if that is no constant.
    pub fn stride(&self, program: Program) -> i128 {
        self.step.and_then(|step| program.folded(step)).map_or(1, |step| step.abs().max(1))
    }

    pub fn expressions(&self) -> impl Iterator<Item = ExprId> {
        [self.start, self.bound].into_iter().chain(self.step)
    }

    /// Whether a counter of at least 32 bits goes up or down by one, and does not wrap round.
    pub fn steps_by_one(&self, program: Program) -> bool {
        matches!(program.symbol(self.counter).ty.kind, TypeKind::Integer(integer) if integer.size() >= 4)
            && !self.wraps(program)
            && self.step.is_none_or(|step| self.subtracts == self.downward && program.folded(step) == Some(1))
    }

    pub fn counts_up(&self, program: Program) -> bool {
        !self.downward && self.steps_by_one(program)
    }

    /// As `for (i = 0; i < n; i++)` does.
    pub fn counts_from_zero(&self, program: Program) -> bool {
        self.counts_up(program) && self.test == Test::Exclusive && program.folded(self.start) == Some(0)
    }

    pub fn declares_its_counter(&self, program: Program) -> bool {
        program.ast.stmt(self.stmt).tokens.holds(program.symbol(self.counter).token)
    }

    pub fn is_inclusive(&self) -> bool {
        self.test == Test::Inclusive
    }

    /// How a rising counter compares with its bound while the loop runs.
    pub fn within(&self) -> BinaryOp {
        if self.is_inclusive() { BinaryOp::LessEqual } else { BinaryOp::Less }
    }

    /// Whether the counter may pass the end of its type on the way to the bound, as `!=` lets an unsigned one.
    pub fn wraps(&self, program: Program) -> bool {
        let Some(counter) = program.model.integer_of(&program.symbol(self.counter).ty) else { return false };
        let low = if self.downward { self.bound } else { self.start };
        let has_room =
            counter.size() >= 4 && counter.is_signed() || !counter.is_signed() && program.folded(low) == Some(0);
        self.test == Test::NotEqual && !has_room
    }

    /// Whether a sequential loop stops at the first value that reaches its bound. OpenMP says so of the loops that it
    /// shares out, but in C a counter that is unsigned or narrow may step over its type's end and go on.
    pub fn ends_at_its_bound(&self, program: Program) -> bool {
        let integer = |ty| program.model.integer_of(ty);
        let (Some(counter), Some(bound), Some(step)) = (
            integer(&program.symbol(self.counter).ty),
            integer(program.ty(self.bound)),
            self.step.map_or(Some(1), |step| program.folded(step)),
        ) else {
            return false;
        };
        let starts_low = program.folded(self.start).is_some_and(|start| (0..1 << 31).contains(&start));
        let has_room = match () {
            _ if counter.is_signed() => bound.is_signed() || !self.downward && starts_low,
            _ if step == 1 => true,
            _ if self.downward || self.subtracts => false,
            _ if counter.size() >= 8 => step < 1 << 16 && (starts_low || bound.size() < 8 && !bound.is_signed()),
            _ => program.folded(self.bound).is_some_and(|bound| bound >= 0 && counter.holds(bound + step)),
        };
        counter.size() >= 4 && has_room && !self.wraps(program)
    }

    /// Whether the expression could fault if it were evaluated just before this loop, and not where it is written.
    /// A pointer that the loop's own start or bound follows is known to be valid there.
    pub fn guards(&self, program: Program, expr: ExprId) -> bool {
        let followed = |expr| match *program.kind(expr) {
            ExprKind::Member { base, arrow: true, .. } => program.variable(base),
            _ => None,
        };
        let is_valid = |pointer| {
            let follows = |own| program.any_expr(Node::Expr(own), |inner| followed(inner) == Some(pointer));
            [self.start, self.bound].into_iter().any(|own| follows(own) && !is_conditional(program, own))
        };
        program.any_expr(Node::Expr(expr), |inner| {
            let may_overrun =
                matches!(*program.kind(inner), ExprKind::Index { index, .. } if program.folded(index).is_none());
            may_overrun
                || program.may_trap(inner)
                || program.dereferences(inner) && !followed(inner).is_some_and(is_valid)
        })
    }
}

/// Whether some part of the expression may go unevaluated.
fn is_conditional(program: Program, expr: ExprId) -> bool {
    program.any_expr(Node::Expr(expr), |inner| {
        matches!(program.kind(inner), ExprKind::Conditional { .. } | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..))
    })
}

pub fn first_token(program: Program, stmt: StmtId) -> TokenRange {
    TokenRange::single(program.ast.stmt(stmt).tokens.start)
}

pub fn canonical(program: Program, stmt: StmtId) -> Result<CanonicalLoop, Diagnostic> {
    let fault = |at, what: &str| {
        Diagnostic::error(at, format!("this loop is not in canonical form: {what}"))
            .help("write it as `for (i = start; i < bound; i += step)`, with a bound and a step that do not change")
    };
    let head = first_token(program, stmt);
    let StmtKind::For { init, condition, step, body } = program.ast.stmt(stmt).kind else {
        return Err(fault(head, "it is not a `for` loop"));
    };
    let (counter, start) =
        initialization(program, init).ok_or_else(|| fault(program.ast.stmt(init).tokens, "it must set one counter"))?;
    let (name, ty) = (program.name(counter), &program.symbol(counter).ty);
    if !ty.is_integer() && !ty.is_pointer() {
        return Err(fault(program.ast.stmt(init).tokens, &format!("`{name}` must be an integer or a pointer")));
    }
    let is_counter = |expr| program.variable(expr) == Some(counter);

    let step = step.ok_or_else(|| fault(head, "it has no step"))?;
    let (amount, subtracts) = increment(program, step, &is_counter).ok_or_else(|| {
        fault(program.at(step), &format!("the step must add a whole number to `{name}`, or subtract one"))
    })?;

    let condition = condition.ok_or_else(|| fault(head, "it has no condition"))?;
    let unfit = || fault(program.at(condition), &format!("the condition must compare `{name}` with a bound"));
    let (op, bound, mirrored) = match *program.bare(condition) {
        ExprKind::Binary(op, left, right) if is_counter(left) => (op, right, false),
        ExprKind::Binary(op, left, right) if is_counter(right) => (op, left, true),
        _ => return Err(unfit()),
    };
    let downward = match (op, amount.map_or(Some(1), |amount| program.model.constant(amount))) {
        (BinaryOp::Less | BinaryOp::LessEqual, _) => mirrored,
        (BinaryOp::Greater | BinaryOp::GreaterEqual, _) => !mirrored,
        (BinaryOp::NotEqual, Some(amount @ (1 | -1))) => subtracts != (amount < 0),
        (BinaryOp::NotEqual, _) => return Err(fault(program.at(step), "with `!=`, the step must be 1 or -1")),
        _ => return Err(unfit()),
    };
    let test = match op {
        BinaryOp::LessEqual | BinaryOp::GreaterEqual => Test::Inclusive,
        BinaryOp::NotEqual => Test::NotEqual,
        _ => Test::Exclusive,
    };
    let result = CanonicalLoop { stmt, counter, start, bound, test, downward, step: amount, subtracts, body };

    if program.ty(bound).is_float() {
        return Err(fault(program.at(bound), "the bound must be an integer or a pointer"));
    }
    if let Some(expr) = result.expressions().find(|&expr| program.mentions(Node::Expr(expr), counter)) {
        return Err(fault(program.at(expr), &format!("this depends on `{name}`")));
    }
    let known = amount
        .map_or(Some(1), |amount| program.model.constant(amount).filter(|_| program.is_signed(program.ty(amount))));
    if known.is_some_and(|amount| amount == 0 || (subtracts != (amount < 0)) != downward) {
        return Err(fault(program.at(step), "the step does not lead toward the bound"));
    }
    let mut store = None;
    program.any_expr(Node::Stmt(body), |expr| {
        store = program.stored(expr).filter(|&target| is_counter(target));
        store.is_some()
    });
    match store {
        Some(target) => Err(fault(program.at(target), &format!("the body changes `{name}`"))),
        None => Ok(result),
    }
}

/// The counter that a `for` statement's first part sets, and its value.
pub fn initialization(program: Program, init: StmtId) -> Option<(SymbolId, ExprId)> {
    match program.ast.stmt(init).kind {
        StmtKind::Declaration(declaration) => {
            let [declarator] = program.ast.declarations[declaration].declarators[..] else { return None };
            let declarator = &program.ast.declarators[declarator];
            Some((*program.model.symbol_at.get(&declarator.name?)?, declarator.initializer?))
        }
        StmtKind::Expr(expr) => match *program.bare(expr) {
            ExprKind::Assign(None, counter, start) => Some((program.variable(counter)?, start)),
            _ => None,
        },
        _ => None,
    }
}

fn increment(program: Program, step: ExprId, is_counter: &dyn Fn(ExprId) -> bool) -> Option<(Option<ExprId>, bool)> {
    let update = updates::update(program, step).filter(|update| is_counter(update.target))?;
    let whole = update.operand.is_none_or(|amount| program.ty(amount).is_integer());
    (whole && matches!(update.op, BinaryOp::Add | BinaryOp::Subtract))
        .then_some((update.operand, update.op == BinaryOp::Subtract))
}
