//! The arithmetic of a canonical loop: how many iterations it has, and its counter in each.

use super::code::{Value, count_type};
use crate::offload::construct::CanonicalLoop;
use crate::program::Program;
use crate::sema::types::{Integer, Type};
use crate::syntax::ast::{ExprId, ExprKind, UnaryOp};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Start,
    Bound,
    Step,
}

impl Role {
    /// For the name of a constant that keeps the value.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Bound => "end",
            Self::Step => "step",
        }
    }
}

pub struct Iterations {
    /// The counter's.
    pub ty: Type,
    pub start: Value,
    bound: Value,
    /// Toward the bound, so positive.
    pub stride: Value,
    inclusive: bool,
    pub downward: bool,
    /// The difference of start and bound is to be taken modulo 2^64.
    wraps: bool,
    /// The count, if it is a constant.
    pub fixed: Option<i128>,
}

impl Iterations {
    /// `evaluate` gives a value that may be used more than once.
    pub fn of(program: Program, each: &CanonicalLoop, evaluate: &mut dyn FnMut(ExprId, Role) -> Value) -> Self {
        let ty = program.symbol(each.counter).ty.unqualified();
        let integer = |ty: &Type| program.model.integer_of(ty);
        // A small literal joins the arithmetic; a macro's name stays.
        let mut operand = |expr: ExprId, role| match (program.kind(expr), program.model.constant(expr)) {
            (&ExprKind::Number(token), Some(number @ 0..=1024))
                if program.source.text(program.source.place_of(token)) == program.source[token].text =>
            {
                Value::Int(number)
            }
            _ => evaluate(expr, role),
        };
        let mut start = operand(each.start, Role::Start);
        let fits = program.folded(each.start).zip(integer(&ty)).is_some_and(|(number, integer)| integer.holds(number));
        if !fits && !program.ty(each.start).decayed().same(&ty) {
            start = start.cast(&ty);
        }
        let bound = operand(each.bound, Role::Bound);
        let mut stride = each.step.map_or(Value::Int(1), |step| operand(step, Role::Step));
        if let Some(step) = each.step {
            let promoted = integer(&program.model.promoted(program.ty(step))).unwrap_or(Integer::Int);
            if each.subtracts != each.downward {
                stride = if promoted == Integer::Unsigned { stride.cast(&Type::int()) } else { stride }
                    .wide()
                    .unary(UnaryOp::Minus);
            } else if !promoted.is_signed() {
                stride = stride.wide();
            }
        }
        let is_huge = |ty: &Type| integer(ty).is_some_and(|integer| !integer.is_signed() && integer.size() >= 8);
        let fixed = || {
            let (start, bound) = (integer(&ty)?.wrap(program.folded(each.start)?)?, program.folded(each.bound)?);
            let stride = each.step.map_or(Some(1), |step| program.folded(step))?.abs();
            let distance = if each.downward { start - bound } else { bound - start } + i128::from(each.inclusive);
            Some((distance + stride - 1).checked_div(stride)?.max(0))
        };
        let wraps = is_huge(&ty) || is_huge(program.ty(each.bound));
        Self { fixed: fixed(), ty, start, bound, stride, inclusive: each.inclusive, downward: each.downward, wraps }
    }

    /// Zero or less if there is no iteration. It is signed, or narrower than 64 bits.
    pub fn count(&self) -> Value {
        let (high, low) = if self.downward {
            (self.start.clone(), self.bound.clone())
        } else {
            (self.bound.clone(), self.start.clone())
        };
        let is_plain = low.is(0) && !self.inclusive && self.stride.is(1);
        let distance = match () {
            _ if self.ty.is_pointer() => high - low,
            _ if self.wraps => (high - low).wide(),
            _ if is_plain => high,
            _ if matches!(high, Value::Int(_)) => high - low.wide(),
            _ => high.wide() - low,
        };
        if self.inclusive && !self.stride.is(1) {
            (distance + self.stride.clone()) / self.stride.clone()
        } else {
            (distance + Value::Int(self.inclusive.into())).divided_up(self.stride.clone())
        }
    }

    /// How many tiles of this size the iterations fill; zero or less if there is none.
    pub fn tiles(&self, size: i128) -> Value {
        if size == 1 { self.count() } else { self.count().wide().divided_up(Value::Int(size)) }
    }

    /// The start and the bound that confine the loop to `size` iterations, from the number `first`.
    pub fn tile(&self, first: Value, size: i128) -> [Value; 2] {
        let counter = |index| self.counter(index, &count_type());
        let end = counter(first.clone() + Value::Int(size - i128::from(self.inclusive)));
        let has_more = (first.clone() + Value::Int(size)).less(self.count());
        [counter(first), has_more.choose(end, self.bound.clone())]
    }

    /// The counter in the iteration with this number, which has the type `index_type`.
    pub fn counter(&self, index: Value, index_type: &Type) -> Value {
        let is_exact = self.ty.is_pointer() || self.ty.same(index_type) && self.fixed.is_some();
        let index = if self.stride.is(1) || index_type.same(&count_type()) { index } else { index.wide() };
        let offset = index * self.stride.clone();
        let value = if self.downward { self.start.clone() - offset } else { self.start.clone() + offset };
        if is_exact { value } else { value.cast(&self.ty) }
    }
}
