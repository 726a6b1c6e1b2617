//! Symbolic values, and their arithmetic and conversions.

use super::Evaluator;
use crate::analysis::accesses::{Atom, Form, Integer, Operator, Part, Place, Polynomial, Root, Term, TermId};
use crate::sema::types::{self, Type};
use crate::syntax::ast::{BinaryOp, ExprId};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Integer(Integer),
    /// A pointer to this place.
    Address(Place),
    /// A floating-point number or a struct, or no value.
    Other,
}

/// A computation that gives the same term wherever it is repeated.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    Load(Place),
    /// With its operands and the type of its result.
    Operation(Operator, Vec<Value>, Option<types::Integer>),
}

impl Value {
    pub fn of(value: Polynomial) -> Self {
        Self::Integer(Integer { value, wraps: false })
    }

    /// A pointer to the first element of the place.
    pub fn start_of(mut place: Place) -> Self {
        place.path.push(Part::Index(Integer { value: Polynomial::number(0), wraps: false }));
        Self::Address(place)
    }

    pub fn integer(self) -> Option<Integer> {
        if let Self::Integer(integer) = self { Some(integer) } else { None }
    }

    pub fn atoms(&self) -> Vec<Atom> {
        match self {
            Self::Integer(integer) => integer.value.atoms().collect(),
            Self::Address(place) => place.atoms().collect(),
            Self::Other => Vec::new(),
        }
    }

    fn of_term(term: TermId, ty: &Type) -> Self {
        match () {
            _ if ty.is_integer() => Self::of(Polynomial::atom(Atom::Term(term))),
            _ if ty.is_pointer() => Self::start_of(Place { root: Root::Indirect(term), path: Vec::new() }),
            _ => Self::Other,
        }
    }
}

impl Evaluator<'_> {
    /// A value about which nothing is known, except that it is fixed for this iteration of the enclosing loops.
    pub(super) fn fresh(&mut self, ty: &Type) -> Value {
        if ty.is_integer() || ty.is_pointer() { Value::of_term(self.fresh_term(), ty) } else { Value::Other }
    }

    pub(super) fn fresh_term(&mut self) -> TermId {
        self.summary.terms.push(Term { loops: self.loops.iter().copied().collect(), ..Term::default() });
        self.summary.terms.len() - 1
    }

    fn term(&mut self, key: Key, expr: ExprId) -> TermId {
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let mut term = Term { expr: self.calls.is_empty().then_some(expr), is_closed: true, ..Term::default() };
        let atoms = match &key {
            Key::Load(place) => {
                term.sources.extend((!self.is_local(place)).then_some(place.root));
                place.atoms().collect()
            }
            Key::Operation(_, operands, _) => operands.iter().flat_map(Value::atoms).collect::<Vec<_>>(),
        };
        for atom in atoms {
            match atom {
                Atom::Variable(_) => {}
                Atom::Counter(id) => drop(term.loops.insert(id)),
                Atom::Term(inner) => {
                    let inner = &self.summary.terms[inner];
                    term.loops.extend(&inner.loops);
                    term.sources.extend(&inner.sources);
                    term.is_closed &= inner.is_closed;
                }
            }
        }
        self.summary.terms.push(term);
        self.known.insert(key, self.summary.terms.len() - 1);
        self.summary.terms.len() - 1
    }

    pub(super) fn named_constant(&mut self, name: &str, expr: ExprId) -> Value {
        // A macro may be defined anew.
        let value = self.program.folded(expr).map(|number| Value::of(Polynomial::number(number)));
        let term = self.term(Key::Operation(Operator::Named(name.into()), value.into_iter().collect(), None), expr);
        // Its name means the same outside a callee.
        self.summary.terms[term].expr = Some(expr);
        Value::of(Polynomial::atom(Atom::Term(term)))
    }

    pub(super) fn loaded(&mut self, place: Place, expr: ExprId) -> Value {
        let ty = self.program.ty(expr);
        match () {
            _ if !ty.is_integer() && !ty.is_pointer() => Value::Other,
            _ if place.path.iter().any(|part| matches!(part, Part::Unknown(_))) => self.fresh(ty),
            _ => Value::of_term(self.term(Key::Load(place), expr), ty),
        }
    }

    /// The result of an operation that has no effects and no polynomial form.
    pub(super) fn operation(&mut self, operator: Operator, operands: Vec<Value>, expr: ExprId, ty: &Type) -> Value {
        operands.iter().for_each(|operand| self.lend(operand));
        let integers = operands.iter().map(|operand| operand.clone().integer()).collect::<Option<Vec<_>>>();
        let Some((integers, result)) = integers.zip(self.program.model.integer_of(ty)) else { return self.fresh(ty) };
        // A value that is right only modulo 2^32 does not determine the result.
        let term = match integers.iter().any(|integer| integer.wraps) {
            true => self.fresh_term(),
            false => self.term(Key::Operation(operator.clone(), operands, Some(result)), expr),
        };
        self.summary.terms[term].form = Some(Form { operator, operands: integers, ty: result });
        Value::of_term(term, ty)
    }

    /// Notes that the value, if it is an address, goes where evaluation may lose sight of it.
    pub(super) fn lend(&mut self, value: &Value) {
        if let Value::Address(place) = value {
            *self.summary.lent.entry(place.root).or_default() |= place.path.len() > 1;
        }
    }

    /// `ty` is the type in which the operator works, or the pointer's.
    pub(super) fn binary(&mut self, op: BinaryOp, left: Value, right: Value, expr: ExprId, ty: &Type) -> Value {
        let sign = if op == BinaryOp::Subtract { -1 } else { 1 };
        match (op, left, right) {
            (BinaryOp::Add | BinaryOp::Subtract, Value::Address(place), Value::Integer(offset))
            | (BinaryOp::Add, Value::Integer(offset), Value::Address(place)) => self.advanced(place, &offset, sign),
            (_, Value::Integer(left), Value::Integer(right)) => {
                let value = match (op, right.value.constant()) {
                    (BinaryOp::Add | BinaryOp::Subtract, _) => left.value.plus_times(&right.value, sign),
                    (BinaryOp::Multiply, _) => left.value.times(&right.value),
                    (BinaryOp::ShiftLeft, Some(bits @ 0..31)) => left.value.scaled(1 << bits),
                    _ => None,
                };
                let is_modular = self.program.model.integer_of(ty).is_some_and(|it| !it.is_signed() && it.size() < 8);
                let wraps = left.wraps || right.wraps || is_modular;
                let is_fixed = |value: &Polynomial| value.atoms().all(|atom| self.is_fixed(atom));
                match value.filter(|value| !is_modular || left.wraps || right.wraps || !is_fixed(value)) {
                    Some(value) => Value::Integer(Integer { value, wraps }),
                    None => self.operation(
                        Operator::Binary(op),
                        vec![Value::Integer(left), Value::Integer(right)],
                        expr,
                        ty,
                    ),
                }
            }
            _ => self.fresh(ty),
        }
    }

    /// Whether the atom is the same in all iterations.
    fn is_fixed(&self, atom: Atom) -> bool {
        !self.loops.iter().any(|&id| self.summary.varies(atom, id))
    }

    pub(super) fn advanced(&mut self, mut place: Place, offset: &Integer, sign: i128) -> Value {
        if offset.value.is_zero() && !offset.wraps {
            return Value::Address(place);
        }
        let moved = match place.path.last_mut() {
            Some(Part::Index(index)) => index.value.plus_times(&offset.value, sign).map(|value| {
                *index = Integer { value, wraps: index.wraps || offset.wraps };
            }),
            _ => None,
        };
        if moved.is_some() { Value::Address(place) } else { self.somewhere_in(place.root) }
    }

    pub(super) fn somewhere_in(&mut self, root: Root) -> Value {
        Value::Address(Place { root, path: vec![Part::Unknown(self.fresh_term())] })
    }

    pub(super) fn converted(&mut self, value: Value, expr: ExprId, from: &Type, to: &Type) -> Value {
        let model = self.program.model;
        self.lend(&value);
        match (value, model.integer_of(from).zip(model.integer_of(to))) {
            (Value::Integer(integer), Some((narrow, wide))) => {
                let is_kept = match integer.value.constant() {
                    Some(number) => wide.holds(number),
                    None => wide == narrow || wide.size() >= 8 || wide.size() > narrow.size() && wide.is_signed(),
                };
                if integer.wraps && narrow.size() < 8 && wide.size() >= 8 {
                    let known = self.summary.widened.entry(integer.value.clone()).or_insert(narrow);
                    *known = narrow.min(*known);
                }
                match () {
                    _ if is_kept => Value::Integer(integer),
                    _ if wide.size() >= 4 && !integer.value.atoms().all(|atom| self.is_fixed(atom)) => {
                        Value::Integer(Integer { wraps: true, ..integer })
                    }
                    _ => {
                        // The expression's own value is the one before an implicit conversion.
                        let count = self.summary.terms.len();
                        let value = self.operation(Operator::Conversion, vec![Value::Integer(integer)], expr, to);
                        let is_implicit = !self.program.ty(expr).unqualified().same(&to.unqualified());
                        self.summary.terms[count..].iter_mut().filter(|_| is_implicit).for_each(|it| it.expr = None);
                        value
                    }
                }
            }
            (Value::Address(place), _) if to.is_pointer() => {
                let pointee = |ty: &Type| ty.decayed().pointee().map(Type::unqualified);
                let is_same = pointee(from)
                    .zip(pointee(to))
                    .is_some_and(|(from, to)| from.same(&to) && !to.is_variably_modified());
                if is_same { Value::Address(place) } else { self.somewhere_in(place.root) }
            }
            _ => self.fresh(to),
        }
    }
}
