//! Tells whether expressions keep their values when counters change together, as `a[i + k]` does for `i + 1` and `k - 1`.
//! Unlike a summary, it covers every use of the counters, and not only subscripts.

use super::loops::CanonicalLoop;
use super::polynomial::Polynomial;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, UnaryOp};
use crate::syntax::walk::Node;

/// A variable, or an expression that is no polynomial.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unknown {
    Variable(SymbolId),
    Other(ExprId),
}

/// The polynomials within some expressions. Those keep their values wherever the polynomials do.
#[derive(Clone)]
pub struct Sums<'s> {
    program: Program<'s>,
    definitions: &'s [SymbolId],
    adjustments: &'s [(SymbolId, StmtId)],
    /// What the adjustments of each variable evaluate, until some expression names that.
    operands: Vec<(SymbolId, ExprId)>,
    members: Vec<ExprId>,
    /// None for one that is too large.
    all: Vec<Option<Polynomial<Unknown>>>,
}

impl<'s> Sums<'s> {
    /// Each of the `definitions` is a local variable that stands for its initializer.
    pub fn new(program: Program<'s>, definitions: &'s [SymbolId]) -> Self {
        Self { program, definitions, adjustments: &[], operands: Vec::new(), members: Vec::new(), all: Vec::new() }
    }

    /// The same, where statements change some of those after their declarations.
    pub fn adjusted(self, adjustments: &'s [(SymbolId, StmtId)], operands: Vec<(SymbolId, ExprId)>) -> Self {
        Self { adjustments, operands, ..self }
    }

    pub fn note(&mut self, expr: ExprId) {
        let sum = self.sum(expr);
        self.all.push(sum);
    }

    pub fn sum(&mut self, expr: ExprId) -> Option<Polynomial<Unknown>> {
        use BinaryOp::{Greater, GreaterEqual, Less, LessEqual};
        let program = self.program;
        let size = |expr| program.model.integer_of(program.ty(expr)).filter(|it| it.size() >= 4).map(|it| it.size());
        let is_signed = |it| program.is_signed(program.ty(it));
        let is_exact = |it| size(it).is_some() && is_signed(it);
        // A polynomial gives an `unsigned` only modulo 2^32, which is not enough for a value of another type.
        let is_modular = |it| size(it) == Some(4) && !is_signed(it);
        let is_address = |it| program.ty(it).decayed().is_pointer();
        let converted = |this: &mut Self, inner| {
            let is_leaf = program.folded(inner).is_some()
                || program.variable(inner).is_some_and(|it| !this.definitions.contains(&it));
            if !is_modular(inner) || is_modular(expr) || is_leaf && size(expr) > Some(4) {
                return this.sum(inner);
            }
            this.note(inner);
            Some(Polynomial::atom(Unknown::Other(inner)))
        };
        match (program.kind(expr), program.variable(expr)) {
            _ if size(expr).is_some() && program.folded(expr).is_some() => program.folded(expr).map(Polynomial::number),
            (&ExprKind::Paren(inner), _) => self.sum(inner),
            (&ExprKind::Index { base, index }, _) if is_address(base) => {
                let address = self.address(base, index);
                self.all.push(address);
                Some(Polynomial::atom(Unknown::Other(expr)))
            }
            (&ExprKind::Binary(BinaryOp::Add, base, index), _) if is_address(base) => self.address(base, index),
            (&ExprKind::Unary(UnaryOp::AddressOf, element), _)
                if let ExprKind::Index { base, index } = *program.bare(element)
                    && is_address(base) =>
            {
                self.address(base, index)
            }
            (_, Some(variable)) => match program.initializer(variable).filter(|_| self.definitions.contains(&variable))
            {
                Some(value)
                    if (size(value).is_some() && size(value) <= size(expr)
                        || is_same_pointer(program, value, expr))
                        && self.adjustments.iter().all(|it| it.0 != variable) =>
                {
                    converted(self, value)
                }
                value => {
                    let own: Vec<_> = self.operands.extract_if(.., |it| it.0 == variable).map(|it| it.1).collect();
                    value.into_iter().chain(own).for_each(|value| self.note(value));
                    Some(Polynomial::atom(Unknown::Variable(variable)))
                }
            },
            (&ExprKind::Cast(_, inner), _) if size(inner).is_some() && size(inner) <= size(expr) => {
                converted(self, inner)
            }
            (&ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply), left, right), _)
                if size(expr).is_some() =>
            {
                let (left, right) = (converted(self, left)?, converted(self, right)?);
                if op == BinaryOp::Multiply {
                    left.times(&right)
                } else {
                    left.plus_times(&right, if op == BinaryOp::Add { 1 } else { -1 })
                }
            }
            // A comparison keeps its value wherever the difference of its operands does.
            (&ExprKind::Binary(Less | LessEqual | Greater | GreaterEqual, left, right), _)
                if [left, right].into_iter().all(is_exact) =>
            {
                let difference = self.sum(left).zip(self.sum(right)).and_then(|(left, right)| left.minus(&right));
                self.all.push(difference);
                Some(Polynomial::atom(Unknown::Other(expr)))
            }
            _ => {
                for child in program.ast.children(Node::Expr(expr)) {
                    let Node::Expr(child) = child else { continue };
                    self.note(child);
                }
                Some(Polynomial::atom(Unknown::Other(self.first_alike(expr))))
            }
        }
    }

    /// All loads of one member, such as `grid->width`, are one unknown.
    fn first_alike(&mut self, expr: ExprId) -> ExprId {
        let program = self.program;
        let owner = |it| match *program.kind(it) {
            ExprKind::Member { base, .. } => program.path_root(base),
            _ => None,
        };
        let Some(own) = owner(expr) else { return expr };
        let known = self.members.iter().copied().find(|&it| owner(it) == Some(own) && program.alike(it, expr));
        self.members.extend(known.is_none().then_some(expr));
        known.unwrap_or(expr)
    }

    /// In elements. An `unsigned` subscript is known only modulo 2^32, and so stands for itself.
    fn address(&mut self, base: ExprId, index: ExprId) -> Option<Polynomial<Unknown>> {
        let (program, start) = (self.program, self.sum(base)?);
        if program.model.integer_of(program.ty(index)).is_some_and(|it| it.is_exact()) {
            return start.plus(&self.sum(index)?);
        }
        self.note(index);
        start.plus(&Polynomial::atom(Unknown::Other(index)))
    }

    /// Whether a comparison that holds in one iteration of a rising loop holds in all later ones.
    pub fn stays_true(mut self, test: ExprId, each: &CanonicalLoop) -> bool {
        let program = self.program;
        let (sign, left, right) = match *program.bare(test) {
            ExprKind::Binary(BinaryOp::Greater | BinaryOp::GreaterEqual, left, right) => (1, left, right),
            ExprKind::Binary(BinaryOp::Less | BinaryOp::LessEqual, left, right) => (-1, left, right),
            _ => return false,
        };
        let is_signed = |it| program.is_signed(program.ty(it));
        let difference = self.sum(left).zip(self.sum(right)).and_then(|(left, right)| left.minus(&right));
        let is_plain = |atom| matches!(atom, Unknown::Variable(it) if !self.definitions.contains(&it));
        let step = difference.filter(|it| it.atoms().all(is_plain) && is_signed(left) && is_signed(right));
        step.and_then(|it| it.stride(Unknown::Variable(each.counter))?.constant()).is_some_and(|step| sign * step >= 0)
    }

    /// Whether all that were noted stay the same when these variables get these values.
    pub fn are_kept(&self, values: &[(SymbolId, Polynomial<Unknown>)]) -> bool {
        let value = |atom| {
            let given = values.iter().find(|it| atom == Unknown::Variable(it.0));
            given.map_or_else(|| Polynomial::atom(atom), |it| it.1.clone())
        };
        self.all.iter().all(|sum| sum.as_ref().is_some_and(|sum| sum.substituted(value).as_ref() == Some(sum)))
    }
}

/// Whether both count in elements of one size.
fn is_same_pointer(program: Program, a: ExprId, b: ExprId) -> bool {
    let size = |expr| program.size_of(program.ty(expr).decayed().pointee()?);
    size(a).is_some() && size(a) == size(b)
}
