//! Recognises strip mining: a loop over the strips of a range, and a loop within one strip.

use crate::analysis::accesses::{Atom, Operator, Polynomial};
use crate::analysis::clamps::{self, Pick};
use crate::analysis::evaluation::summarize_after;
use crate::analysis::loops::{CanonicalLoop, Test};
use crate::ir::code::Value;
use crate::ir::launch::Check;
use crate::optimize::loops;
use crate::optimize::nest::Nest;
use crate::syntax::ast::{BinaryOp, ExprId, StmtId};
use crate::syntax::walk::Node;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

/// The one loop that runs the iterations of two.
#[derive(Clone)]
pub struct Whole {
    /// The loop over the strips.
    pub outer: StmtId,
    /// The inner loop, with the start and the bound of the whole range.
    pub header: CanonicalLoop,
    /// That the strips cover exactly this range.
    pub checks: Vec<Check>,
}

/// A nest, with the values of those expressions in it that the host can evaluate too.
pub struct Bounds<'a> {
    nest: Nest<'a>,
    known: Vec<ExprId>,
    values: FxHashMap<ExprId, Polynomial>,
}

impl<'a> Bounds<'a> {
    /// `parts` are the headers of the loops, and the statements between those.
    pub fn of(nest: &Nest<'a>, axes: &[CanonicalLoop], parts: impl Iterator<Item = Node>) -> Self {
        let (program, mut known) = (nest.program, Vec::new());
        for part in parts {
            program.any_expr(part, |expr| {
                known.extend((program.ty(expr).is_integer() && nest.host.knows(expr)).then_some(expr));
                false
            });
        }
        let (values, summary) = summarize_after(program, nest, &known, axes, nest.body);
        let exact = values.into_iter().map(|value| value.integer().filter(|it| !it.wraps).map(|it| it.value));
        let values = known.iter().zip(exact).filter_map(|(&expr, value)| Some((expr, value?))).collect();
        let mut nest = nest.clone();
        nest.summary = summary;
        Self { nest, known, values }
    }

    /// None unless each iteration of `outer` gives `inner` the next strip of one range.
    pub fn whole(&self, outer: &CanonicalLoop, inner: &CanonicalLoop) -> Option<Whole> {
        let (nest, program, counter) = (&self.nest, self.nest.program, Atom::Counter(outer.stmt));
        let is_rising = |each: &CanonicalLoop| !each.downward && !each.subtracts && each.test != Test::NotEqual;
        let suits = is_rising(outer) && is_rising(inner) && inner.counts_up(program);
        let [start, bound] = nest.summary.ends.get(&inner.stmt).filter(|it| suits && it.iter().all(|it| !it.wraps))?;
        let (start, bound) = (&start.value, &bound.value);
        let (first, limit) = (self.value(outer, outer.start)?, self.value(outer, outer.bound)?);
        let step = outer.step.map_or(Some(Polynomial::number(1)), |step| self.value(outer, step))?;
        let length = start.stride(counter)?.times(&step).filter(|it| !it.is_zero())?;
        let low = start.substituted(|atom| if atom == counter { first.clone() } else { Polynomial::atom(atom) })?;
        let past = |each: &CanonicalLoop| Polynomial::number(each.is_inclusive().into());
        let full = start.plus(&length)?.minus(&past(inner))?;
        let lesser_of = clamps::of(&nest.summary, bound, Pick::Lesser).next().map(|it| it.values);
        let (high, test) = match lesser_of {
            Some([a, b] | [b, a]) if a == full => (b, BinaryOp::GreaterEqual),
            _ if *bound != full || outer.test != inner.test => return None,
            // With no partial strip, the outer loop tells where the range ends.
            _ if step == length => (limit.clone(), BinaryOp::Equal),
            _ => {
                let [dividend, _] = clamps::operands(&nest.summary, &limit, Operator::Binary(BinaryOp::Divide))?;
                (dividend, BinaryOp::Equal)
            }
        };
        let end = high.plus(&past(inner))?;
        let mut checks = Vec::new();
        for factor in IndexSet::from([&step, &length]) {
            match factor.constant() {
                Some(number) => (number > 0).then_some(())?,
                None => checks.push(nest.check_positive(factor)?),
            }
        }
        let reaches_the_end = *start == Polynomial::atom(counter) && end == limit.plus(&past(outer))?;
        if test == BinaryOp::Equal || !reaches_the_end {
            let covered = loops::count(program, outer).wide() * nest.host_value(&length)?;
            match (covered, nest.host_value(&end.minus(&low)?)?) {
                (Value::Int(covered), Value::Int(all)) => {
                    (covered == all || covered > all && test != BinaryOp::Equal).then_some(())?
                }
                (covered, all) => checks.push(Check::Holds(covered.binary(test, all))),
            }
        }
        let (start, bound) = (self.spelling(inner, &low)?, self.spelling(inner, &high)?);
        let header = CanonicalLoop { start, bound, ..inner.clone() };
        Some(Whole { outer: outer.stmt, header, checks })
    }

    /// The value of a part of a loop's header, if the counter can have it.
    fn value(&self, each: &CanonicalLoop, expr: ExprId) -> Option<Polynomial> {
        let (program, model) = (self.nest.program, self.nest.program.model);
        let (counter, own) = (model.integer_of(&program.symbol(each.counter).ty)?, model.integer_of(program.ty(expr))?);
        let fits = match program.folded(expr) {
            Some(number) => counter.holds(number) && (own.is_signed() || !counter.is_signed()),
            None => own == counter || counter.is_signed() && own.is_signed() && own.size() <= counter.size(),
        };
        self.values.get(&expr).filter(|_| fits && counter.size() >= 4).cloned()
    }

    /// One of the user's expressions that has this value, and may stand in the loop's header.
    fn spelling(&self, each: &CanonicalLoop, value: &Polynomial) -> Option<ExprId> {
        let found = self.known.iter().copied().find(|&expr| self.value(each, expr).as_ref() == Some(value));
        found.map(|expr| self.nest.program.ast.unparen(expr))
    }
}
