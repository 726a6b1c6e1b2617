//! The window that a load has, given the loops and the conditions around it.

use crate::analysis::accesses::Access;
use crate::analysis::jumps;
use crate::analysis::loops::CanonicalLoop;
use crate::analysis::polynomial::Polynomial;
use crate::ir::{Side, Window};
use crate::optimize::nest::{Nest, Path};
use crate::optimize::pass::{Pass, Refusal};
use crate::optimize::portable::{Portable, is_plain_value, occurrences_of};
use crate::optimize::{axes, loops};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk::Node;
use indexmap::IndexSet;

/// None for a load that no window suits, and an error for one that is under a condition that cannot be repeated.
pub fn window(nest: &Nest, axes: &[CanonicalLoop], same: &[&Access]) -> Result<Option<Window>, Refusal> {
    let program = nest.program;
    let unclear =
        || format!("`{}` is under a condition that another thread cannot evaluate", program.spell(same[0].expr));
    let Some((base, places)) = occurrences_of(nest, same, |ty| is_plain_value(program, ty)) else { return Ok(None) };
    let Some(path) = Path::to(nest, axes, places[0]) else { return Ok(None) };
    let is_steady = |each: &CanonicalLoop| {
        loops::counts_up(program, each)
            && axes::is_uniform(nest, each)
            && loops::constant_count(program, each).is_none_or(|count| count > 0)
            && !nest.is_shadowing(each.counter)
    };
    let adjusting = |symbol| super::clamps::of(nest, &path.loops, &path.earlier, symbol);
    let counters = axes.iter().chain(&path.loops).map(|it| (it.counter, it.counter));
    let portable = Portable::with_adjusted(nest, counters, &path.earlier, |symbol| {
        Some(adjusting(symbol)?.into_iter().flat_map(|it| it.1).collect())
    });
    let (mut adjustments, mut operands) = (Vec::new(), Vec::new());
    for &symbol in &portable.definitions {
        for (stmt, evaluated) in adjusting(symbol).into_iter().flatten() {
            adjustments.push((symbol, stmt));
            operands.extend(evaluated.into_iter().map(|it| (symbol, it)));
        }
    }
    let written = nest.summary.written();
    let counters = |expr| {
        let mut loads = nest.summary.accesses.iter().filter(|it| program.at(expr).contains(program.at(it.expr)));
        portable.counters(expr).filter(|_| loads.all(|load| !written.contains(&load.place.root)))
    };
    let Some(own) = counters(places[0]).filter(|_| path.loops.iter().all(is_steady)) else { return Ok(None) };
    let mut sums =
        Sums { program, definitions: &portable.definitions, adjustments: &adjustments, operands, all: Vec::new() };
    // A `break` whose condition would stay true does what a `continue` does.
    let runs_in_full = |each: &CanonicalLoop| {
        let is_a_guard =
            |jump| path.exits.iter().any(|&(own, test)| own == jump && sums.clone().stays_true(test, each));
        let mut jumps = jumps::crossing(program, each.body).into_iter();
        each.ends_at_its_bound(program)
            && jumps.all(|jump| matches!(program.ast.stmt(jump).kind, StmtKind::Continue) || is_a_guard(jump))
    };
    Pass::Window.require((!path.loops.iter().all(runs_in_full)).then(unclear))?;
    sums.note(places[0]);
    let mut sides = sums.sides(axes, &path.loops, &own);
    let mut free = IndexSet::new();
    for &(condition, _) in &path.guards {
        free.extend(counters(condition).ok_or_else(unclear)?.difference(&own).copied());
        sums.note(condition);
    }
    let slides = |side: &Side| {
        side.axis
            .zip(side.inner)
            .is_none_or(|(axis, inner)| sums.keep(&axes[axis], &path.loops[inner], side.is_reversed))
    };
    let varies = || {
        format!("`{}` is under a condition that differs between the iterations that share it", program.spell(places[0]))
    };
    Pass::Window.require((!sides.iter().all(slides)).then(varies))?;
    // Neighbouring threads fill the last side, so that one has to walk memory.
    sides.sort_by_key(|side| {
        let loops = side.axis.map(|at| &axes[at]).into_iter().chain(side.inner.map(|at| &path.loops[at]));
        let is_last_axis = side.axis == Some(axes.len() - 1) && side.inner.is_some();
        (loops.into_iter().any(|each| nest.summary.walks(&same[0].place, each.stmt)), is_last_axis)
    });
    let is_alike = |&place: &ExprId| {
        program.alike(place, places[0])
            && Path::to(nest, axes, place)
                .is_some_and(|other| other.guards.starts_with(&path.guards) && other.earlier.starts_with(&path.earlier))
    };
    let loads = places.iter().copied().filter(is_alike).collect();
    Ok(Some(Window {
        base,
        loads,
        sides,
        guards: path.guards,
        loops: path.loops,
        definitions: portable.definitions,
        adjustments,
        free: free.into_iter().collect(),
        row: None,
    }))
}

/// A variable, or an expression that is no polynomial.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Unknown {
    Variable(SymbolId),
    Other(ExprId),
}

/// The polynomials within some expressions. Those keep their values wherever the polynomials do.
#[derive(Clone)]
struct Sums<'s> {
    program: Program<'s>,
    definitions: &'s [SymbolId],
    adjustments: &'s [(SymbolId, StmtId)],
    /// What the adjustments of each variable evaluate, until some expression names that.
    operands: Vec<(SymbolId, ExprId)>,
    /// None for one that is too large.
    all: Vec<Option<Polynomial<Unknown>>>,
}

impl Sums<'_> {
    fn note(&mut self, expr: ExprId) {
        let sum = self.sum(expr);
        self.all.push(sum);
    }

    fn sum(&mut self, expr: ExprId) -> Option<Polynomial<Unknown>> {
        use BinaryOp::{Greater, GreaterEqual, Less, LessEqual};
        let program = self.program;
        let size = |expr| program.model.integer_of(program.ty(expr)).filter(|it| it.size() >= 4).map(|it| it.size());
        let is_signed = |it| program.is_signed(program.ty(it));
        let is_exact = |it| size(it).is_some() && is_signed(it);
        // A polynomial gives an `unsigned` only modulo 2^32, which is not enough for a value of another type.
        let is_modular = |it| size(it) == Some(4) && !is_signed(it);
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
            (_, Some(variable)) => match program.initializer(variable).filter(|_| self.definitions.contains(&variable))
            {
                Some(value)
                    if size(value).is_some()
                        && size(value) <= size(expr)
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
                Some(Polynomial::atom(Unknown::Other(expr)))
            }
        }
    }

    /// Whether a comparison that holds in one iteration of a rising loop holds in all later ones.
    fn stays_true(mut self, test: ExprId, each: &CanonicalLoop) -> bool {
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

    /// Whether all stay the same as the axis's counter grows and the inner one falls, or with `is_reversed` grows too.
    fn keep(&self, axis: &CanonicalLoop, inner: &CanonicalLoop, is_reversed: bool) -> bool {
        let step = |atom| {
            let by = [(axis.counter, 1), (inner.counter, if is_reversed { 1 } else { -1 })]
                .into_iter()
                .find(|it| atom == Unknown::Variable(it.0));
            Polynomial::atom(atom).plus(&Polynomial::number(by.map_or(0, |it| it.1))).unwrap_or(Polynomial::atom(atom))
        };
        self.all.iter().all(|sum| sum.as_ref().is_some_and(|sum| sum.substituted(step).as_ref() == Some(sum)))
    }

    fn sides(&self, axes: &[CanonicalLoop], loops: &[CanonicalLoop], counters: &IndexSet<SymbolId>) -> Vec<Side> {
        let named = |all: &[CanonicalLoop]| {
            (0..all.len()).filter(|&at| counters.contains(&all[at].counter)).collect::<Vec<_>>()
        };
        let (mut sides, mut inner) = (Vec::new(), named(loops));
        for axis in named(axes) {
            let mut pairs = inner.iter().flat_map(|&at| [(at, false), (at, true)]);
            let pair = pairs.find(|&(at, is_reversed)| self.keep(&axes[axis], &loops[at], is_reversed));
            inner.retain(|&at| pair.is_none_or(|pair| pair.0 != at));
            sides.push(Side {
                axis: Some(axis),
                inner: pair.map(|it| it.0),
                is_reversed: pair.is_some_and(|it| it.1),
                capacity: 0,
            });
        }
        sides.extend(inner.into_iter().map(|at| Side { axis: None, inner: Some(at), is_reversed: false, capacity: 0 }));
        sides
    }
}
