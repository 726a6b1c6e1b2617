//! Small pieces of code that lowering writes often.

use super::code::{Helper, Step, Value, VariableId};
use crate::sema::types::{Length, Type, TypeKind};
use crate::syntax::ast::{BinaryOp, UnaryOp};

/// `for (variable = start; variable < end; variable += stride)`
pub fn counted(variable: VariableId, start: Value, end: Value, stride: Value, body: Vec<Step>) -> Step {
    let index = Value::from(variable);
    Step::For {
        variable,
        start,
        condition: index.clone().less(end),
        next: Some(index.update(BinaryOp::Add, stride)),
        body,
    }
}

/// A constant of a kernel's shape, which the code may call by a name.
#[derive(Clone)]
pub struct Size {
    pub number: i128,
    pub named: Value,
}

impl Size {
    pub fn value(&self) -> Value {
        self.named.clone()
    }

    pub fn plus(&self, more: i128) -> Self {
        Self { number: self.number + more, named: self.value() + Value::Int(more) }
    }
}

impl From<i128> for Size {
    fn from(number: i128) -> Self {
        Self { number, named: Value::Int(number) }
    }
}

/// A short loop from zero, which the device compiler is to unroll.
pub fn unrolled(variable: VariableId, count: impl Into<Size>, body: Vec<Step>) -> Vec<Step> {
    vec![Step::Unroll, counted(variable, Value::Int(0), count.into().named, Value::Int(1), body)]
}

/// One digit of a number, where each position has its own base and the last is the lowest.
pub fn digit(number: Value, bases: &[Value], position: usize) -> Value {
    let rest = bases[position + 1..].iter().rfold(number, |rest, base| rest / base.clone());
    if position == 0 { rest } else { rest % bases[position].clone() }
}

/// With a cast, where only C would convert unasked.
pub fn converted(value: Value, ty: &Type) -> Value {
    if matches!(ty.kind, TypeKind::Enum(_) | TypeKind::Pointer(_)) { value.cast(&ty.unqualified()) } else { value }
}

/// The pointer by which an object of this type is reached.
pub fn reference(ty: &Type) -> Type {
    if ty.is_array() { ty.decayed() } else { ty.pointer_to() }
}

/// How many innermost elements an array has; 1 for any other type.
pub fn element_count(ty: &Type) -> Value {
    match &ty.kind {
        TypeKind::Array(element, length) => Value::Length(*length) * element_count(element),
        _ => Value::Int(1),
    }
}

pub fn size_of(ty: &Type) -> Value {
    if ty.is_array() && ty.is_variably_modified() {
        let lengths = std::iter::successors(Some(ty), |ty| ty.element()).filter_map(|ty| match ty.kind {
            TypeKind::Array(_, length) => Some(Value::Length(length)),
            _ => None,
        });
        lengths.fold(Value::SizeOf(ty.innermost().unqualified()), std::ops::Mul::mul)
    } else {
        Value::SizeOf(ty.unqualified())
    }
}

pub fn without_restrict(ty: &Type) -> Type {
    let mut ty = ty.clone();
    ty.qualifiers.restrict = false;
    ty
}

/// The number of the last of so many iterations.
pub fn last(count: Value) -> Value {
    count.wide() - Value::Int(1)
}

/// With the outermost length first.
pub fn array(element: &Type, lengths: &[i128]) -> Type {
    lengths.iter().rfold(element.unqualified(), |ty, &length| ty.array_of(Length::Fixed(length as u64, None)))
}

/// A loop over so many turns, which ends early where the condition fails.
pub fn turns_while(variable: VariableId, count: i128, condition: Value, body: Vec<Step>) -> Step {
    let (index, start) = (Value::from(variable), Value::Int(0));
    let condition = index.clone().less(Value::Int(count)).and(condition);
    Step::For { variable, start, condition, next: Some(index.update(BinaryOp::Add, Value::Int(1))), body }
}

pub fn unrolled_while(variable: VariableId, count: i128, condition: Value, body: Vec<Step>) -> Vec<Step> {
    vec![Step::Unroll, turns_while(variable, count, condition, body)]
}

/// A barrier after which the flag is set in every thread of the team only if it was set in all.
pub fn agree(flag: VariableId) -> Step {
    Value::from(flag).set(Helper::TeamAny.of([Value::from(flag).unary(UnaryOp::Not)]).unary(UnaryOp::Not))
}

/// The product of some counts of iterations, for the host to evaluate. None if there are none.
pub fn product_of_counts(counts: impl IntoIterator<Item = Value>) -> Option<Value> {
    counts.into_iter().reduce(|outer, inner| Helper::Times.of([outer, inner]))
}
