//! The arithmetic of a canonical loop: how many iterations it has, and its counter in each.
//!
//! The start and the bound are first converted as the loop's own condition converts them. Two 32-bit values are then
//! subtracted in 64 bits, which cannot overflow. Wider ones are compared first, and subtracted only if the loop runs.

use super::code::{Value, count_type};
use crate::offload::construct::Loop;
use crate::offload::construct::{CanonicalLoop, Test};
use crate::program::Program;
use crate::sema::types::{Integer, Type};
use crate::source::TokenRange;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, UnaryOp};
use crate::syntax::walk::Node;

/// A device compiler can be expected to unroll a loop of so many iterations in full.
pub const LONGEST_UNROLLED: i128 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

/// With a constant stride up to this, no loop that ever ends can overflow `index * stride` in 64 bits.
const SMALL_STRIDE: i128 = 1 << 16;

/// A loop's start, bound or stride.
#[derive(Clone)]
struct Operand {
    value: Value,
    /// The value's type after promotion. None for a pointer.
    integer: Option<Integer>,
    known: Option<i128>,
    /// For a signed `n - 1` or `n + 1`: the `n`, and the number that is added to it.
    split: Option<(Value, i128)>,
}

impl Operand {
    fn number(number: i128) -> Self {
        Self { value: Value::Int(number), integer: Some(Integer::Int), known: Some(number), split: None }
    }

    /// As a `long long`, with its own number and this one made into one.
    fn less_number(&self, number: i128) -> Value {
        let (value, offset) = self.split.clone().unwrap_or((self.value.clone(), 0));
        match offset - number {
            shift @ 0.. => value.wide() + Value::Int(shift),
            shift => value.wide() - Value::Int(-shift),
        }
    }

    fn is_narrow(&self) -> bool {
        self.integer.is_some_and(|integer| integer.size() <= 4)
    }

    fn is_signed(&self) -> bool {
        self.integer.is_none_or(Integer::is_signed)
    }

    /// With the value that it has in that type. It gets a cast only if that value may be another.
    fn converted(self, to: Integer) -> Self {
        let holds_all = |from: Integer| match (from.is_signed(), to.is_signed()) {
            (true, false) => false,
            (false, true) => to.size() > from.size(),
            _ => to.size() >= from.size(),
        };
        // An unsigned constant would make a comparison with a signed value unsigned.
        let keeps_sign = self.is_signed() || !to.is_signed();
        if keeps_sign && self.known.is_some_and(|number| to.holds(number)) || self.integer.is_some_and(holds_all) {
            return self;
        }
        self.cast(to)
    }

    fn cast(self, to: Integer) -> Self {
        let known = self.known.and_then(|number| to.wrap(number));
        Self { value: self.value.cast(&Type::integer(to)), integer: Some(to.max(Integer::Int)), known, split: None }
    }

    /// As an operand that leaves a sum or product with a `long long` signed.
    fn signed(&self) -> Value {
        if self.is_narrow() || self.is_signed() { self.value.clone() } else { self.value.clone().wide() }
    }
}

#[derive(Clone)]
pub struct Iterations {
    /// The counter's.
    pub ty: Type,
    start: Operand,
    bound: Operand,
    /// Toward the bound, so positive.
    stride: Operand,
    inclusive: bool,
    downward: bool,
    /// A loop with `!=` whose counter may wrap round counts in this type.
    modulus: Option<Integer>,
    /// The count, if it is a constant.
    pub fixed: Option<i128>,
}

impl Iterations {
    /// `evaluate` gives a value that may be used more than once.
    pub fn of(program: Program, each: &CanonicalLoop, evaluate: &mut dyn FnMut(ExprId, Role) -> Value) -> Self {
        let (model, ty) = (program.model, program.symbol(each.counter).ty.unqualified());
        let mut operand = |expr: ExprId, role| {
            if let Some(number) = small_literal(program, expr) {
                return Operand::number(number);
            }
            let (value, integer) = (evaluate(expr, role), model.integer_of(&model.promoted_operand(expr)));
            let split = split(program, &value).filter(|_| integer == Some(Integer::Int));
            Operand { value, integer, known: program.folded(expr), split }
        };
        let (mut start, mut bound) = (operand(each.start, Role::Start), operand(each.bound, Role::Bound));
        let step = each.step.map_or(Operand::number(1), |step| operand(step, Role::Step));
        let counter = model.integer_of(&ty);
        let modulus = counter.filter(|_| each.wraps(program)).map(Integer::to_unsigned);
        match counter {
            Some(counter) => {
                let is_plain = start.integer == Some(Integer::Int) && start.known >= Some(0);
                let has_type = program.ty(each.start).decayed().same(&ty) && start.integer == Some(counter);
                start = match start.integer {
                    _ if has_type => start,
                    Some(Integer::Int) if is_plain || counter <= Integer::Int => start.converted(counter),
                    _ => start.cast(counter),
                };
                let common = model.integer_of(&model.common_type(&ty, &model.promoted_operand(each.bound)));
                let compared = common.filter(|_| each.test != Test::NotEqual).unwrap_or(counter);
                (start, bound) = (start.converted(compared), bound.converted(compared));
            }
            None if !program.ty(each.start).decayed().same(&ty) => start.value = start.value.cast(&ty),
            None => {}
        }
        let stride = if each.subtracts == each.downward { step } else { negated(step) };
        let (inclusive, downward) = (each.test == Test::Inclusive, each.downward);
        let mut this = Self { ty, start, bound, stride, inclusive, downward, modulus, fixed: None };
        this.fixed = this.constant_count();
        this
    }

    fn low_and_high(&self) -> (&Operand, &Operand) {
        if self.downward { (&self.bound, &self.start) } else { (&self.start, &self.bound) }
    }

    fn constant_count(&self) -> Option<i128> {
        let (low, high) = self.low_and_high();
        let distance = high.known?.checked_sub(low.known?)?;
        if let Some(modulus) = self.modulus {
            return modulus.wrap(distance);
        }
        let stride = self.stride.known.filter(|&stride| stride > 0)?;
        Some((distance.checked_add(i128::from(self.inclusive) + stride - 1)? / stride).max(0))
    }

    fn has_small_stride(&self) -> bool {
        self.stride.known.is_some_and(|stride| (1..=SMALL_STRIDE).contains(&stride))
    }

    /// Zero or less if there is no iteration. It is signed, or narrower than 64 bits.
    pub fn count(&self) -> Value {
        let (low, high) = self.low_and_high();
        if let Some(modulus) = self.modulus {
            let unsigned = Type::integer(modulus);
            return (high.value.clone().cast(&unsigned) - low.value.clone().cast(&unsigned)).cast(&unsigned).wide();
        }
        let (stride, is_unit) = (self.stride.signed(), self.stride.known == Some(1));
        let distance = match () {
            _ if low.value.is(0) && !self.inclusive && is_unit => return high.signed(),
            _ if !self.has_small_stride() => return self.guarded_count(),
            _ if self.ty.is_pointer() => high.value.clone() - low.value.clone(),
            _ if !(low.is_narrow() && high.is_narrow()) => return self.guarded_count(),
            _ if high.split.is_some() && matches!(low.value, Value::Int(_)) => high.less_number(low.known.unwrap_or(0)),
            _ if matches!(high.value, Value::Int(_)) => high.value.clone() - low.value.clone().wide(),
            _ => high.value.clone().wide() - low.value.clone(),
        };
        if self.inclusive && !is_unit {
            (distance + stride.clone()) / stride
        } else {
            (distance + Value::Int(self.inclusive.into())).divided_up(stride)
        }
    }

    /// The loop's own condition comes first, so an empty loop neither overflows nor divides by its step.
    fn guarded_count(&self) -> Value {
        let (low, high) = self.low_and_high();
        if self.fixed > Some(0) || self.inclusive && low.known == Some(0) && !high.is_signed() {
            return self.count_of_nonempty();
        }
        let op = if self.inclusive { BinaryOp::LessEqual } else { BinaryOp::Less };
        low.value.clone().binary(op, high.value.clone()).choose(self.count_of_nonempty(), Value::Int(0))
    }

    fn count_of_nonempty(&self) -> Value {
        let (low, high) = self.low_and_high();
        let (one, past) = (Value::Int(1), Value::Int((!self.inclusive).into()));
        if self.ty.is_pointer() {
            return (high.value.clone() - low.value.clone() - past) / self.stride.signed() + one;
        }
        let is_narrow = low.is_narrow() && high.is_narrow();
        if self.stride.known == Some(1) {
            // No loop that ends has 2^63 iterations.
            let (low_value, are_signed) = (low.value.clone(), low.is_signed() && high.is_signed());
            let distance = match () {
                _ if is_narrow => high.value.clone().wide() - low_value,
                _ if !are_signed => (high.value.clone() - low_value).wide(),
                _ if self.fixed > Some(0) => high.value.clone() - low_value,
                // nvcc 13 turns `a < b ? b - a : 0` into `max(b - a, 0)`, which is wrong if a signed difference overflows.
                _ => (self.unsigned(high) - low_value).wide(),
            };
            return distance + Value::Int(self.inclusive.into());
        }
        if is_narrow && self.stride.is_narrow() {
            return (high.value.clone().wide() - low.value.clone() - past) / self.stride.value.clone() + one;
        }
        let distance = self.unsigned(high) - low.value.clone();
        ((distance - past) / self.stride.value.clone() + one).wide()
    }

    /// In an unsigned type of at least 64 bits, where arithmetic wraps round.
    fn unsigned(&self, operand: &Operand) -> Value {
        let widest = [&self.start, &self.bound].into_iter().filter_map(|each| each.integer).max_by_key(|it| it.size());
        let unsigned = widest.filter(|it| it.size() > 8).map_or(Integer::UnsignedLongLong, Integer::to_unsigned);
        match operand.integer {
            Some(own) if !own.is_signed() && own.size() == unsigned.size() => operand.value.clone(),
            _ => operand.value.clone().cast(&Type::integer(unsigned)),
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
        [counter(first), has_more.choose(end, self.bound.value.clone())]
    }

    /// The counter in the iteration with this number, which has the type `index_type`.
    pub fn counter(&self, index: Value, index_type: &Type) -> Value {
        let is_pointer = self.ty.is_pointer();
        let is_exact = is_pointer || self.ty.same(index_type) && self.fixed.is_some();
        let stays_narrow = self.stride.value.is(1) && (is_exact || self.start.value.is(0));
        let index = if stays_narrow || index_type.same(&count_type()) { index } else { index.wide() };
        let is_narrow = self.start.is_narrow() && self.bound.is_narrow() && self.stride.is_narrow();
        let offset = match () {
            _ if is_pointer || is_narrow || self.has_small_stride() => index * self.stride.signed(),
            _ => index * self.unsigned(&self.stride),
        };
        let start = self.start.value.clone();
        let value = if self.downward { start - offset } else { start + offset };
        if is_exact { value } else { value.cast(&self.ty) }
    }
}

/// The stride of a loop whose step is negative, as in `i += -2`. An unsigned step stands for the negative number
/// with the same bits.
fn negated(step: Operand) -> Operand {
    let (signed, wide) = if step.is_narrow() {
        (Integer::Int, Integer::LongLong)
    } else {
        (Integer::LongLong, Integer::UnsignedLongLong)
    };
    let known = step.known.and_then(|number| signed.wrap(number)).map(|number| -number);
    let value = if step.integer == Some(Integer::Unsigned) { step.value.cast(&Type::int()) } else { step.value };
    Operand { value: value.cast(&Type::integer(wide)).unary(UnaryOp::Minus), integer: Some(wide), known, split: None }
}

/// A small literal joins the arithmetic; a macro's name stays.
fn small_literal(program: Program, expr: ExprId) -> Option<i128> {
    let ExprKind::Number(token) = *program.kind(expr) else { return None };
    let is_written = program.source.macro_at(TokenRange::single(token)).is_none();
    program.model.constant(expr).filter(|number| is_written && (0..=1024).contains(number))
}

/// The user's sum or difference with a small literal, as its other operand and what is added to that.
fn split(program: Program, value: &Value) -> Option<(Value, i128)> {
    let Value::Source(fragment) = value else { return None };
    let Node::Expr(expr) = fragment.root else { return None };
    let ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), left, right) = *program.kind(expr) else {
        return None;
    };
    let number = small_literal(program, right).filter(|_| fragment.changes.is_empty())?;
    Some((Value::unchanged(left), if op == BinaryOp::Add { number } else { -number }))
}

pub fn constant_count(program: Program, each: &CanonicalLoop) -> Option<i128> {
    Iterations::of(program, each, &mut |_, _| Value::Int(0)).fixed
}

/// How many iterations a nest has, if that is a constant.
pub fn fixed_count(program: Program, shared: &Loop) -> Option<i128> {
    shared.nest.iter().try_fold(1i128, |total, each| total.checked_mul(constant_count(program, each)?))
}
