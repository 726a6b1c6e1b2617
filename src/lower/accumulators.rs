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
        let (program, Accumulator { target, operator, form, keeps_order, has_wide_terms, place }) =
            (self.program, accumulator);
        let (symbol, ty) = match target {
            Target::Variable(symbol) => (*symbol, program.symbol(*symbol).ty.unqualified()),
            Target::Element(element) => (element.base, program.ty(element.places[0]).unqualified()),
        };
        let neutral = match operator {
            _ if *form == Form::Library => Value::NotANumber,
            // Adding +0.0 would lose the sign of a negative zero.
            Operator::Sum if *keeps_order => Value::Int(0).cast(&ty).unary(UnaryOp::Minus),
            _ => identity(program, *operator, &ty),
        };
        let (whole, store) = match target {
            Target::Variable(symbol) => (self.binding(*symbol).place(), None),
            Target::Element(element) => {
                let whole = Value::from(self.variable(Name::After(symbol, "total"), &ty));
                let is_due = lanes.is_first().and(count.clone().binary(BinaryOp::Greater, Value::Int(0)));
                let place = self.place(element.places[0]);
                if let Value::Variable(variable) = whole {
                    folding
                        .before_loop
                        .push(Step::Declare(variable, Some(is_due.clone().choose(place.clone(), Value::Int(0)))));
                }
                (whole.clone(), Some(Step::If(is_due, vec![place.set(whole)])))
            }
        };
        let fold = |helper: Helper, values: Value| {
            Step::Do(helper.of([whole.clone().address(), values, Value::Int(lanes.count)]))
        };
        let own = if *keeps_order {
            let ty = if *has_wide_terms { Type::float(Float::Double) } else { ty };
            let terms = self.variable(Name::After(symbol, "terms"), &array(&ty, &[turns]));
            folding.before_turns.push(Step::Declare(terms, None));
            folding.in_each_turn.push(Value::from(terms).at(turn.clone()).set(neutral));
            folding.after_turns.push(if *form == Form::Reversed {
                let arguments = [whole.clone().address(), terms.into(), Value::Int(lanes.count), count.clone() - first];
                Step::Do(Helper::FoldReversed(*operator).of(arguments))
            } else {
                fold(Helper::FoldInOrder(*operator), terms.into())
            });
            Value::from(terms).at(turn)
        } else if let &Some(place) = place {
            let (part, found) = (self.variable(Name::After(symbol, "part"), &ty), self.binding(place).place());
            let own = self.variable(Name::After(place, "part"), &program.symbol(place).ty.unqualified());
            folding
                .before_loop
                .extend([Step::Declare(part, Some(whole.clone())), Step::Declare(own, Some(found.clone()))]);
            let arguments =
                [whole.clone().address(), part.into(), found.address(), own.into(), Value::Int(lanes.count)];
            folding.after_loop.push(Step::Do(Helper::ReducePlaces(*operator).of(arguments)));
            self.env.bindings.push((place, Binding::object(own, Home::Thread)));
            part.into()
        } else {
            let part = self.variable(Name::After(symbol, "part"), &ty);
            let helper =
                if *form == Form::Library { Helper::ReduceNumbers(*operator) } else { Helper::ReduceLanes(*operator) };
            folding.before_loop.push(Step::Declare(part, Some(neutral)));
            folding.after_loop.push(fold(helper, part.into()));
            part.into()
        };
        folding.after_loop.extend(store);
        match target {
            Target::Variable(symbol) => self.env.bindings.push((*symbol, Binding::object(own, Home::Thread))),
            Target::Element(element) => {
                self.env.evaluated.extend(element.places.iter().map(|&place| (place, own.clone())))
            }
        }
    }
}
