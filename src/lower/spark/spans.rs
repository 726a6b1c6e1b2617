//! The values that a subscript may take in a range of iterations, as arithmetic on spans.
//!
//! ```c
//! for (int j = 0; j < n; j++)        span j_span = between(0, n - 1);
//!   ... a[i * n + j] ...             i_span * n + j_span
//! ```

use crate::analysis::accesses::{Atom, Form, Integer, LoopId, Operator, Polynomial, Summary};
use crate::analysis::loops::canonical;
use crate::ir::code::{Cluster, Name, Step, Value, count_type};
use crate::lower::lowering::Lowering;
use crate::sema::model::SymbolId;
use crate::sema::types;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind};
use crate::syntax::walk::Node;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

pub struct Spans<'t, 'a, 'c> {
    pub task: &'t mut Lowering<'a, 'c>,
    pub summary: &'t Summary,
    pub steady: &'t IndexSet<SymbolId>,
    /// The first and the last value of each counter that the range of iterations decides.
    pub outer: FxHashMap<LoopId, [Value; 2]>,
    /// Each is worked out when a subscript first needs it.
    pub known: FxHashMap<Atom, Option<Value>>,
    pub steps: Vec<Step>,
}

impl Spans<'_, '_, '_> {
    /// A span, or a plain number where the integer has one value.
    pub fn of(&mut self, integer: &Integer) -> Option<Value> {
        let span = self.polynomial(&integer.value)?;
        Some(if integer.wraps { Cluster::Convert(types::Integer::Unsigned).of([span]) } else { span })
    }

    /// Each counter is factored out where it can be, since a span that is used twice widens the result.
    fn polynomial(&mut self, value: &Polynomial) -> Option<Value> {
        let mut counters = value.atoms().filter(|atom| matches!(atom, Atom::Counter(_)));
        if let Some((counter, stride)) = counters.find_map(|counter| Some((counter, value.stride(counter)?))) {
            let rest = value.minus(&stride.times(&Polynomial::atom(counter))?)?;
            let (counter, is_negative) = (self.atom(counter)?, |it: &Polynomial| it.terms().all(|term| term.1 < 0));
            return Some(match () {
                _ if is_negative(&stride) => {
                    self.polynomial(&rest)? - counter * self.polynomial(&stride.scaled(-1)?)?
                }
                _ if is_negative(&rest) => counter * self.polynomial(&stride)? - self.polynomial(&rest.scaled(-1)?)?,
                _ => counter * self.polynomial(&stride)? + self.polynomial(&rest)?,
            });
        }
        value.terms().rev().try_fold(Value::Int(0), |sum, (atoms, factor)| {
            let factor = i128::from(i64::try_from(factor).ok()?);
            let mut product = Value::Int(factor.abs());
            for &atom in atoms {
                // Regrouped arithmetic on plain numbers could overflow, or wrap, in their own types.
                let is_alone = *value == Polynomial::atom(atom);
                let is_number = product.is(factor.abs()) && !self.varies(atom) && !is_alone;
                product = product * if is_number { self.atom(atom)?.wide() } else { self.atom(atom)? };
            }
            Some(if factor < 0 { sum - product } else { sum + product })
        })
    }

    /// Whether its value is a span, and no plain number.
    fn varies(&self, atom: Atom) -> bool {
        match atom {
            Atom::Variable(_) => false,
            Atom::Term(term) => !self.summary.terms[term].expr.is_some_and(|expr| self.is_invariant(expr)),
            Atom::Counter(_) => true,
        }
    }

    fn atom(&mut self, atom: Atom) -> Option<Value> {
        if let Some(known) = self.known.get(&atom) {
            return known.clone();
        }
        let summary = self.summary;
        let value = match atom {
            Atom::Variable(variable) => Some(self.task.binding(variable).place()),
            Atom::Term(term) if !self.varies(atom) => summary.terms[term].expr.map(|expr| self.task.value(expr)),
            Atom::Term(term) => summary.terms[term].form.as_ref().and_then(|form| {
                // Nested operations are named, since each may be used many times.
                let mut inner = form.operands.iter().flat_map(|operand| operand.value.atoms());
                let is_nested = inner.any(|atom| matches!(atom, Atom::Term(_)) && self.varies(atom));
                self.operation(form).map(|span| if is_nested { self.keep(Name::Own("span"), span) } else { span })
            }),
            Atom::Counter(id) => {
                self.counter(id).map(|span| self.keep(Name::After(summary.loops[&id].0, "span"), span))
            }
        };
        self.known.insert(atom, value.clone());
        value
    }

    fn keep(&mut self, name: Name, span: Value) -> Value {
        let variable = self.task.variable(name, &count_type());
        self.steps.push(Step::Do(Cluster::NameSpan(variable).of([span])));
        variable.into()
    }

    fn counter(&mut self, id: LoopId) -> Option<Value> {
        if let Some(ends) = self.outer.get(&id) {
            return Some(Cluster::Between.of(ends.clone()));
        }
        let each = canonical(self.task.program, id).ok().filter(|each| !each.wraps(self.task.program))?;
        let [start, bound] = self.summary.ends.get(&id)?;
        // A bound that depends on its own counter has no span.
        self.known.insert(Atom::Counter(id), None);
        let (start, bound, short) = (self.of(start)?, self.of(bound)?, Value::Int((!each.is_inclusive()).into()));
        Some(Cluster::Between.of([start, if each.downward { bound + short } else { bound - short }]))
    }

    fn operation(&mut self, Form { operator, operands, ty }: &Form) -> Option<Value> {
        use BinaryOp::{Add, Divide, Multiply, Remainder, Subtract};
        let span = match (operator, &operands[..]) {
            (&Operator::Binary(op @ (Add | Subtract | Multiply | Divide | Remainder)), [left, right]) => {
                // A span divides by zero without a trap.
                let (is_span, left) = (left.value.atoms().any(|atom| self.varies(atom)), self.of(left)?);
                if is_span { left } else { Cluster::Between.of([left.clone(), left]) }.binary(op, self.of(right)?)
            }
            (Operator::Choice, [.., then, otherwise]) => Cluster::Between.of([self.of(then)?, self.of(otherwise)?]),
            (Operator::Conversion, [operand]) => return Some(Cluster::Convert(*ty).of([self.of(operand)?])),
            _ => return None,
        };
        // Signed arithmetic never wraps in a valid program.
        Some(if ty.is_signed() { span } else { Cluster::Convert(*ty).of([span]) })
    }

    /// It has one value all through the loop, and is safe to evaluate even if the loop never does.
    fn is_invariant(&self, expr: ExprId) -> bool {
        let program = self.task.program;
        let varies = |inner| {
            matches!(program.kind(inner), ExprKind::Index { .. })
                || program.may_trap(inner)
                || program.dereferences(inner)
                || program.variable(inner).is_some_and(|it| !self.steady.contains(&it))
        };
        let mut named = program.at(expr).ids().filter_map(|token| program.model.symbol_at.get(&token));
        program.is_pure(expr)
            && !program.any_expr(Node::Expr(expr), varies)
            && !named.any(|&symbol| self.task.tokens.holds(program.symbol(symbol).token))
    }
}
