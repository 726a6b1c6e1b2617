//! Proofs of independence, and the checks at the launch that they rest on.

use super::Nest;
use crate::analysis::accesses::{Access, Atom, Form, LoopId, Operator, Polynomial, Root, Summary, Term};
use crate::analysis::dependence::{Obstacle, Question};
use crate::analysis::loops::canonical;
use crate::ir::code::{Value, count_type};
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::offload::Passing;
use crate::optimize::pass::Refusal;
use crate::sema::types::Type;
use crate::syntax::ast::BinaryOp;
use rustc_hash::FxHashSet;

impl Nest<'_> {
    /// The checks under which no two iterations of `subject` meet in the accesses, if their roots do not overlap.
    pub fn independence<'s>(
        &self,
        summary: &'s Summary,
        outer: &[LoopId],
        subject: LoopId,
        accesses: impl IntoIterator<Item = &'s Access>,
    ) -> Result<Vec<Polynomial>, Refusal> {
        // Atomic sums of integers give the same result in any order.
        let is_ordered = |it: &Access| !it.is_atomic || !self.program.ty(it.expr).is_integer();
        let ordered: FxHashSet<Root> =
            summary.accesses.iter().filter(|it| is_ordered(it)).map(|it| it.place.root).collect();
        let accesses = accesses.into_iter().filter(|it| ordered.contains(&it.place.root));
        let counter = summary.loops.get(&subject).ok_or("the loop's counter is not a plain integer")?.0;
        let is_narrow = self.program.size_of(&self.program.symbol(counter).ty) <= Some(4);
        let step = canonical(self.program, subject).map_or(1, |each| each.stride(self.program));
        let question =
            Question { summary, outer, subject, step, is_narrow, can_check: &|atom| self.is_known_to_host(atom) };
        question.prove(accesses).map_err(|obstacle| match obstacle {
            Obstacle::Conflict(store, _) => format!(
                "two iterations of the loop over `{}` may meet in `{}`",
                self.program.name(counter),
                self.root_name(store.place.root)
            ),
            Obstacle::TooCostly => "the loop has too many accesses to compare each with each".into(),
        })
    }

    /// Makes the launch check that the values are positive.
    pub fn assume(&self, plan: &mut Plan, assumptions: Vec<Polynomial>) {
        plan.checks.extend(assumptions.iter().filter_map(|each| self.check_positive(each)));
    }

    /// None if the host does not know the value.
    pub fn check_positive(&self, value: &Polynomial) -> Option<Check> {
        Some(Check::Holds(self.host_value(value)?.binary(BinaryOp::Greater, Value::Int(0))))
    }

    pub fn is_known_to_host(&self, atom: Atom) -> bool {
        self.on_host(atom).is_some()
    }

    fn on_host(&self, atom: Atom) -> Option<Value> {
        match atom {
            Atom::Variable(variable) => {
                (self.host.region.passing(variable) == Some(Passing::Value)).then_some(Value::Symbol(variable))
            }
            Atom::Term(term) => match &self.summary.terms[term] {
                &Term { expr: Some(expr), .. } => self.host.knows(expr).then(|| Value::unchanged(expr)),
                // An implicit conversion has no text of its own.
                Term { form: Some(Form { operator: Operator::Conversion, operands, ty }), .. }
                    if !operands[0].wraps =>
                {
                    Some(self.host_value(&operands[0].value)?.cast(&Type::integer(*ty)))
                }
                _ => None,
            },
            Atom::Counter(_) => None,
        }
    }

    /// Its arithmetic is in `long long`. None if the host does not know all of its atoms.
    pub fn host_value(&self, value: &Polynomial) -> Option<Value> {
        self.host_value_as(value, &count_type())
    }

    pub fn host_value_as(&self, value: &Polynomial, ty: &Type) -> Option<Value> {
        let mut terms: Vec<_> = value.terms().rev().collect();
        terms.sort_by_key(|&(_, factor)| factor < 0);
        let is_sum = terms.len() > 1;
        terms.into_iter().try_fold(Value::Int(0), |sum, (atoms, factor)| {
            let mut product = Value::Int(i128::from(i64::try_from(factor).ok()?).abs());
            // C converts the other operands, once the first of a sum or a product is wide.
            let starts_wide =
                atoms.len() > 1 || factor.abs() > 1 || (is_sum || factor < 0) && matches!(sum, Value::Int(_));
            for (place, &atom) in atoms.iter().enumerate() {
                let value = self.on_host(atom)?;
                let is_cast = starts_wide && place == 0 || !self.is_signed(atom);
                product = product * if is_cast { value.cast(ty) } else { value };
            }
            Some(if factor < 0 { sum - product } else { sum + product })
        })
    }

    fn is_signed(&self, atom: Atom) -> bool {
        let ty = match atom {
            Atom::Variable(variable) => Some(&self.program.symbol(variable).ty),
            Atom::Term(term) => self.summary.terms[term].expr.map(|expr| self.program.ty(expr)),
            Atom::Counter(_) => None,
        };
        ty.is_some_and(|ty| self.program.is_signed(ty))
    }
}
