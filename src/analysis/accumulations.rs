//! Finds whether a loop's body does nothing with a location but combine values into it.
//!
//! ```c
//! s += e;   s = s + e;   m = fmax(m, e);   if (e > m) m = e;   m = e > m ? e : m;
//! ```

use super::updates::{self, Operator};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Accumulation {
    pub operator: Operator,
    pub form: Form,
    /// An iteration combines one value at most.
    pub is_single: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// An operator of C. For a minimum or maximum, the location changes only if a strict comparison holds.
    Operator,
    /// `fmin` or `fmax`, which pass over NaN.
    Library,
    /// The location keeps its value only if a strict comparison holds, as in `m = m > e ? m : e`.
    Reversed,
    /// Any other comparison. This and `Reversed` differ from `Operator` only for NaN and for the sign of zero.
    Loose,
}

/// `is_target` recognizes the location. None if the body names it in any other way, or not at all.
pub fn find(program: Program, body: StmtId, is_target: &dyn Fn(ExprId) -> bool) -> Option<Accumulation> {
    find_with(&Search { program, is_target, rounds: false }, body)
}

/// As `find`, for a `float` to which `double` terms are added, so that each sum is rounded.
pub fn find_rounded(program: Program, body: StmtId, is_target: &dyn Fn(ExprId) -> bool) -> Option<Accumulation> {
    find_with(&Search { program, is_target, rounds: true }, body).filter(|found| found.is_single)
}

/// A search for the first place of the least or the greatest value: `if (e > best) { best = e; place = counter; }`.
#[derive(Clone, Copy)]
pub struct Extremum {
    pub best: SymbolId,
    pub place: SymbolId,
    pub operator: Operator,
}

/// Those among the body's own statements whose variables it names nowhere else.
pub fn extrema(program: Program, body: StmtId, counter: SymbolId) -> Vec<Extremum> {
    let stmts = program.statements(body);
    let extremum = |&stmt: &StmtId| {
        let StmtKind::If { condition, then, otherwise: None } = program.ast.stmt(stmt).kind else { return None };
        let operands = |item: StmtId| {
            let StmtKind::Expr(expr) = program.ast.stmt(item).kind else { return None };
            Some(match *program.bare(expr) {
                ExprKind::Comma(first, second) => vec![first, second],
                _ => vec![expr],
            })
        };
        let assigned = |&expr: &ExprId| {
            let ExprKind::Assign(None, target, value) = *program.bare(expr) else { return None };
            Some((program.variable(target)?, target, value))
        };
        let all: Vec<_> = program.statements(then).into_iter().map(operands).collect::<Option<_>>()?;
        let mut both: Vec<_> = all.iter().flatten().map(assigned).collect::<Option<_>>()?;
        both.sort_by_key(|&(.., value)| program.variable(value) == Some(counter));
        let [(best, target, value), (place, _, at)] = both[..] else { return None };
        let is_target = |expr| program.variable(expr) == Some(best);
        let (operator, form) =
            Search { program, is_target: &is_target, rounds: false }.comparison(condition, target, value, true)?;
        let is_strict = matches!(program.bare(condition), ExprKind::Binary(BinaryOp::Less | BinaryOp::Greater, ..));
        let [kept, given] = [place, counter].map(|it| program.model.integer_of(&program.symbol(it).ty));
        let mut others = stmts.iter().filter(|&&other| other != stmt).map(|&other| Node::Stmt(other));
        let is_valid = (form, is_strict, program.variable(at)) == (Form::Operator, true, Some(counter))
            && kept
                .zip(given)
                .is_some_and(|(kept, given)| kept == given || kept.is_signed() && kept.size() > given.size())
            && best != place
            && !program.mentions(Node::Expr(condition), place)
            && !others.any(|other| program.mentions(other, best) || program.mentions(other, place));
        is_valid.then_some(Extremum { best, place, operator })
    };
    stmts.iter().filter_map(extremum).collect()
}

fn find_with(search: &Search, body: StmtId) -> Option<Accumulation> {
    let Search { program, is_target, .. } = *search;
    let (mut found, mut is_plain, mut loop_end) = (None::<Accumulation>, true, 0);
    program.ast.walk(Node::Stmt(body), &mut |node| {
        let Node::Stmt(stmt) = node else {
            is_plain &= matches!(node, Node::Directive(_)) || !program.any_expr(node, is_target);
            return false;
        };
        let tokens = program.ast.stmt(stmt).tokens;
        if matches!(
            program.ast.stmt(stmt).kind,
            StmtKind::For { .. } | StmtKind::While { .. } | StmtKind::DoWhile { .. } | StmtKind::Label { .. }
        ) {
            loop_end = loop_end.max(tokens.end);
        }
        let chain = search.chain(stmt);
        let Some((operator, form)) = chain.or_else(|| search.statement(stmt)) else { return true };
        is_plain &= found.is_none_or(|earlier| (earlier.operator, earlier.form) == (operator, form));
        found = Some(Accumulation {
            operator,
            form,
            is_single: chain.is_none() && found.is_none() && tokens.start >= loop_end,
        });
        false
    });
    found.filter(|_| is_plain)
}

struct Search<'a> {
    program: Program<'a>,
    is_target: &'a dyn Fn(ExprId) -> bool,
    rounds: bool,
}

impl Search<'_> {
    fn is_target(&self, expr: ExprId) -> bool {
        (self.is_target)(self.program.ast.unparen(expr))
    }

    fn is_free(&self, expr: ExprId) -> bool {
        !self.program.any_expr(Node::Expr(expr), self.is_target)
    }

    /// The value that the expression assigns to the location, and the location as it is written there.
    fn assigned(&self, expr: ExprId) -> Option<(ExprId, ExprId)> {
        let ExprKind::Assign(None, target, value) = *self.program.bare(expr) else { return None };
        self.is_target(target).then_some((target, value))
    }

    /// Whether the operand can be converted to the location's type before it is combined.
    fn fits(&self, target: ExprId, operand: ExprId) -> bool {
        let (ty, other) = (self.program.ty(target).unqualified(), self.program.ty(operand));
        (ty.is_integer() || ty.is_float())
            && (other.unqualified().same(&ty)
                || other.is_arithmetic() && self.program.model.common_type(&ty, other).same(&ty))
    }

    fn statement(&self, stmt: StmtId) -> Option<(Operator, Form)> {
        let program = self.program;
        match program.ast.stmt(stmt).kind {
            StmtKind::Expr(expr) => self.expression(expr),
            StmtKind::If { condition, then, otherwise: None } => {
                let StmtKind::Expr(expr) = program.ast.stmt(program.sole(then)).kind else { return None };
                let (target, value) = self.assigned(expr)?;
                self.comparison(condition, target, value, true)
            }
            _ => None,
        }
    }

    /// `s = s + a - b`, which combines several values.
    fn chain(&self, stmt: StmtId) -> Option<(Operator, Form)> {
        let program = self.program;
        let StmtKind::Expr(expr) = program.ast.stmt(stmt).kind else { return None };
        let ((target, mut rest), mut count) = (self.assigned(expr)?, 0);
        while let ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, left, right) = *program.bare(rest) {
            let update = updates::Update { target, op: BinaryOp::Add, operand: Some(right) };
            (self.is_free(right) && updates::is_exact(program, &update)).then_some(())?;
            (rest, count) = (left, count + 1);
        }
        (count > 1 && program.alike(rest, target)).then_some((Operator::Sum, Form::Operator))
    }

    fn expression(&self, expr: ExprId) -> Option<(Operator, Form)> {
        let program = self.program;
        if let Some(update) = updates::update(program, expr).filter(|update| self.is_target(update.target)) {
            let operator = Operator::of(update.op)?;
            let size = |expr| program.size_of(program.ty(expr)).filter(|_| program.ty(expr).is_float());
            let is_rounded = size(update.target) == Some(4) && update.operand.and_then(size) == Some(8);
            let is_exact = updates::is_exact(program, &update)
                || self.rounds && is_rounded && operator == Operator::Sum
                || operator == Operator::Product && update.operand.is_some_and(|it| self.fits(update.target, it));
            return (is_exact && update.operand.is_none_or(|it| self.is_free(it)))
                .then_some((operator, Form::Operator));
        }
        let (target, value) = self.assigned(expr)?;
        match *program.bare(value) {
            ExprKind::Call { callee, ref arguments } => {
                let name = program.name(program.function(callee).filter(|&id| program.symbol(id).system)?);
                let operator = match name {
                    "fmax" | "fmaxf" => Operator::Max,
                    "fmin" | "fminf" => Operator::Min,
                    _ => return None,
                };
                let is_pair = |a, b| self.is_target(a) && self.is_free(b);
                let is_wide_enough = program.ty(target).is_float()
                    && program.size_of(program.ty(value)) >= program.size_of(program.ty(target));
                (is_wide_enough && matches!(arguments[..], [a, b] if is_pair(a, b) || is_pair(b, a)))
                    .then_some((operator, Form::Library))
            }
            ExprKind::Conditional { condition, then: Some(then), otherwise } if self.is_target(otherwise) => {
                self.comparison(condition, target, then, true)
            }
            ExprKind::Conditional { condition, then: Some(then), otherwise } if self.is_target(then) => {
                self.comparison(condition, target, otherwise, false)
            }
            _ => None,
        }
    }

    /// The location takes `value` where the condition is `when`.
    fn comparison(&self, condition: ExprId, target: ExprId, value: ExprId, when: bool) -> Option<(Operator, Form)> {
        let program = self.program;
        let ExprKind::Binary(op, left, right) = *program.bare(condition) else { return None };
        let (is_greater, is_strict) = match op {
            BinaryOp::Greater => (true, true),
            BinaryOp::GreaterEqual => (true, false),
            BinaryOp::Less => (false, true),
            BinaryOp::LessEqual => (false, false),
            _ => return None,
        };
        let is_value = |expr| program.alike(expr, value);
        let value_is_left = is_value(left) && self.is_target(right);
        let is_valid = (value_is_left || is_value(right) && self.is_target(left))
            && self.is_free(value)
            && self.fits(target, value)
            && !program
                .any_expr(Node::Expr(value), |inner| program.stored(inner).is_some() || self.may_have_effects(inner));
        let operator = if (is_greater == value_is_left) == when { Operator::Max } else { Operator::Min };
        let form = match (is_strict, when) {
            _ if program.ty(target).is_integer() => Form::Operator,
            (true, true) => Form::Operator,
            (true, false) => Form::Reversed,
            (false, _) => Form::Loose,
        };
        is_valid.then_some((operator, form))
    }

    /// A value that is written twice, as in `if (fabs(e) > m) m = fabs(e)`, must be the same both times.
    fn may_have_effects(&self, expr: ExprId) -> bool {
        let program = self.program;
        let ExprKind::Call { callee, .. } = *program.kind(expr) else { return program.ty(expr).qualifiers.volatile };
        let name = program.function(callee).filter(|&id| program.symbol(id).system).map(|id| program.name(id));
        !matches!(name, Some("fabs" | "fabsf" | "abs" | "labs" | "sqrt" | "sqrtf"))
    }
}
