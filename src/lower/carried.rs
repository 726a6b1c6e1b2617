//! An inner loop that one thread runs a few iterations at a time, with its recurrences in registers.

use super::lowering::Lowering;
use crate::ir::build::{array, counted};
use crate::ir::code::{Name, Step, Value};
use crate::ir::{CarriedLoop, Recurrence, simplify};
use crate::offload::construct::Loop;
use crate::sema::types::Type;
use crate::syntax::ast::BinaryOp;
use crate::syntax::walk::Node;

impl Lowering<'_, '_> {
    pub fn carried_loop(&mut self, inner: &CarriedLoop) -> Vec<Step> {
        let (program, shared, mut steps) = (self.program, Loop::of_threads(&inner.header), Vec::new());
        let axis = self.axis(&shared, &shared.nest, &self.analysis.uses(Node::Stmt(shared.body)), &mut steps);
        let (first, turn) =
            (self.variable(Name::Own("first"), &axis.index_type), self.variable(Name::Own("turn"), &Type::int()));
        let (mut batch, mut loads, mut slots, mut stores, mut starts) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let own = inner.recurrences.iter().map(|it| (it.element.base, &it.element.places, Some(it)));
        for (base, places, recurrence) in own.chain(inner.ahead.iter().map(|(base, places)| (*base, places, None))) {
            let ty = program.ty(places[0]).unqualified();
            let values = self.variable(Name::After(base, "ahead"), &array(&ty, &[CarriedLoop::TURNS]));
            let slot = Value::from(values).at(turn.into());
            batch.push(Step::Declare(values, Some(Value::Zeros)));
            slots.extend(places.iter().map(|&place| (place, slot.clone())));
            loads.extend(recurrence.is_none_or(|it| it.element.is_read).then(|| (slot.clone(), places[0])));
            let Some(Recurrence { last: earlier, .. }) = recurrence else { continue };
            let last = earlier.first().map(|&load| {
                let last = self.variable(Name::After(base, "last"), &ty);
                steps.push(Step::Declare(last, Some(Value::Zeros)));
                slots.extend(earlier.iter().map(|&place| (place, Value::from(last))));
                starts.push((Value::from(last), load));
                Value::from(last)
            });
            stores.push((places[0], last, slot));
        }
        let load = |this: &mut Self, all: &[(Value, _)]| {
            all.iter().map(|(slot, place)| slot.clone().set(this.place(*place))).collect()
        };
        if !starts.is_empty() {
            let starts = self.with_values(axis.counters(Value::Int(0)), &inner.definitions, |this| load(this, &starts));
            steps.push(Step::If(axis.count.clone().binary(BinaryOp::Greater, Value::Int(0)), starts));
        }
        let (turns, number) = ((turn, CarriedLoop::TURNS), Value::from(first) + turn.into());
        if !loads.is_empty() {
            batch.extend(
                self.while_in_range(&axis, turns, number.clone(), &inner.definitions, |this| load(this, &loads)),
            );
        }
        batch.extend(self.while_in_range(&axis, turns, number, &[], |this| {
            let work = simplify::scoped(this.replacing(slots, |this| this.contents(shared.body)));
            let stores = this.with_values(Vec::new(), &inner.definitions, |this| {
                let store = |(place, last, slot): (_, Option<Value>, Value)| match last {
                    Some(last) => vec![last.clone().set(slot), this.place(place).set(last)],
                    None => vec![this.place(place).set(slot)],
                };
                stores.into_iter().flat_map(store).collect()
            });
            [work, stores].concat()
        }));
        steps.extend([
            Step::KeepRolled,
            counted(first, Value::Int(0), axis.count, Value::Int(CarriedLoop::TURNS), batch),
        ]);
        self.comments(inner.header.stmt).into_iter().chain([Step::Block(steps)]).collect()
    }
}
