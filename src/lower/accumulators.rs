//! What the lanes of a loop combine: each has its own part of a sum or an extremum, and those are folded.

use super::bindings::{Binding, Home};
use super::combiners::identity;
use super::lowering::{Lanes, Lowering};
use crate::analysis::accumulations::Form;
use crate::ir::build::array;
use crate::ir::code::{Helper, Name, Step, Value};
use crate::ir::{Accumulator, Target};
use crate::offload::construct::Operator;
use crate::sema::types::{Float, Type};
use crate::syntax::ast::{BinaryOp, UnaryOp};

/// The steps around the iterations of a lane loop.
#[derive(Default)]
pub(super) struct Folding {
    pub before_loop: Vec<Step>,
    pub before_turns: Vec<Step>,
    pub in_each_turn: Vec<Step>,
    pub after_turns: Vec<Step>,
    pub after_loop: Vec<Step>,
}

/// A thread's own part of an accumulator whose values may be combined in any order.
pub(super) struct Part {
    pub value: Value,
    /// For an extremum with its place: the address of that, and the thread's own.
    pub places: Vec<Value>,
}

impl Lowering<'_, '_> {
    /// Makes the loop's body accumulate into a variable of the lane's own, which `folding` combines with the others.
    pub(super) fn open_accumulator(
        &mut self,
        accumulator: &Accumulator,
        lanes: &Lanes,
        count: &Value,
        (first, turn, turns): (Value, Value, i128),
        folding: &mut Folding,
    ) {
        let &Accumulator { ref target, operator, form, keeps_order, has_wide_terms, place } = accumulator;
        let (symbol, ty) = (target.symbol(), target.ty(self.program).unqualified());
        let (mut whole, mut store) = (self.accumulated(target), None);
        if let Target::Element(_) = target {
            let total = self.variable(Name::After(symbol, "total"), &ty);
            let is_due = lanes.is_first().and(count.clone().binary(BinaryOp::Greater, Value::Int(0)));
            folding.before_loop.push(Step::Declare(total, Some(is_due.clone().choose(whole.clone(), Value::Int(0)))));
            (whole, store) = (total.into(), Some(Step::If(is_due, vec![whole.set(total.into())])));
        }
        let (whole, lanes) = (whole.address(), Value::Int(lanes.count));
        if keeps_order {
            let neutral = match operator {
                // Adding +0.0 would lose the sign of a negative zero.
                Operator::Sum => Value::Int(0).cast(&ty).unary(UnaryOp::Minus),
                _ => identity(self.program, operator, &ty),
            };
            let ty = if has_wide_terms { Type::float(Float::Double) } else { ty };
            let terms = self.variable(Name::After(symbol, "terms"), &array(&ty, &[turns]));
            folding.before_turns.push(Step::Declare(terms, None));
            folding.in_each_turn.push(Value::from(terms).at(turn.clone()).set(neutral));
            folding.after_turns.push(Step::Do(match form {
                Form::Reversed => {
                    Helper::FoldReversed(operator).of([whole, terms.into(), lanes, count.clone() - first])
                }
                _ => Helper::FoldInOrder(operator).of([whole, terms.into(), lanes]),
            }));
            self.accumulate_into(target, Value::from(terms).at(turn));
        } else {
            let helper = match form {
                _ if place.is_some() => Helper::ReducePlaces(operator),
                Form::Library => Helper::ReduceNumbers(operator),
                _ => Helper::ReduceLanes(operator),
            };
            let Part { value, places } = self.open_part(accumulator, &mut folding.before_loop);
            folding.after_loop.push(Step::Do(Value::Call(helper, [vec![whole, value], places, vec![lanes]].concat())));
        }
        folding.after_loop.extend(store);
    }

    /// The location as the program names it.
    pub(super) fn accumulated(&mut self, target: &Target) -> Value {
        match target {
            &Target::Variable(symbol) => self.binding(symbol).place(),
            Target::Element(element) => self.place(element.places[0]),
        }
    }

    /// Declares the part, and makes the loop's body accumulate into it.
    pub(super) fn open_part(&mut self, accumulator: &Accumulator, steps: &mut Vec<Step>) -> Part {
        let (program, Accumulator { target, operator, form, place, .. }) = (self.program, accumulator);
        let ty = target.ty(program).unqualified();
        let start = match form {
            _ if place.is_some() => self.accumulated(target),
            Form::Library => Value::NotANumber,
            _ => identity(program, *operator, &ty),
        };
        let (part, mut places) = (self.variable(Name::After(target.symbol(), "part"), &ty), Vec::new());
        steps.push(Step::Declare(part, Some(start)));
        if let &Some(place) = place {
            let found = self.binding(place).place();
            let own = self.variable(Name::After(place, "part"), &program.symbol(place).ty.unqualified());
            steps.push(Step::Declare(own, Some(found.clone())));
            self.env.bindings.push((place, Binding::object(own, Home::Thread)));
            places = vec![found.address(), own.into()];
        }
        self.accumulate_into(target, part.into());
        Part { value: part.into(), places }
    }

    fn accumulate_into(&mut self, target: &Target, own: Value) {
        match target {
            &Target::Variable(symbol) => self.env.bindings.push((symbol, Binding::object(own, Home::Thread))),
            Target::Element(element) => {
                self.env.evaluated.extend(element.places.iter().map(|&place| (place, own.clone())))
            }
        }
    }
}
