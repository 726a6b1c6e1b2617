//! An inner loop that one thread runs a few iterations at a time, with its recurrences in registers.

use super::axes::Axis;
use super::lowering::Lowering;
use crate::ir::build::{array, counted, unrolled, unrolled_while};
use crate::ir::code::{Helper, Name, Step, Value, VariableId};
use crate::ir::{CarriedLoop, HeldArray, simplify};
use crate::offload::construct::Loop;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::syntax::ast::{BinaryOp, ExprId};
use crate::syntax::walk::Node;

const TURNS: i128 = CarriedLoop::TURNS;

struct Sweep<'s> {
    inner: &'s CarriedLoop,
    axis: Axis,
    arrays: Vec<Array<'s>>,
    turn: VariableId,
}

/// An array of which each iteration has one element in a register.
struct Array<'s> {
    base: SymbolId,
    places: &'s [ExprId],
    is_read: bool,
    is_written: bool,
    /// The variable for the element of the iteration before, and the loads of that.
    last: Option<(Value, &'s [ExprId])>,
    /// Its registers between two sweeps. The last element that the first sweep stores comes first.
    held: Option<(Value, &'s HeldArray)>,
}

/// Where a batch of iterations stands in its loop.
enum Batch {
    /// From the iteration with this number, and before that one.
    Plain(Value, Value),
    /// Among the last of a first sweep: the number of iterations after the one at hand, and how many are held.
    Filling(Value, Value),
    /// Among the first of a second sweep: the number of its first iteration, and how many are held.
    Draining(Value, Value),
}

impl Lowering<'_, '_> {
    pub fn carried_loop(&mut self, inner: &CarriedLoop) -> Vec<Step> {
        let (shared, mut outer, mut steps) = (Loop::of_threads(&inner.header), Vec::new(), Vec::new());
        let axis = self.axis(&shared, &shared.nest, &self.analysis.uses(Node::Stmt(shared.body)), &mut steps);
        if let Some(holding) = inner.holding.as_ref().filter(|it| it.fills) {
            let registers = holding.arrays.iter().map(|held| {
                let ty = array(self.program.ty(held.loads[0]), &[holding.length + held.shift]);
                self.variable(Name::After(held.base, "held"), &ty)
            });
            let (registers, count) = (Vec::from_iter(registers), self.variable(Name::Own("held"), &Type::int()));
            outer.extend(registers.iter().chain([&count]).map(|&it| Step::Declare(it, None)));
            let some = axis.count.clone().least(Value::Int(holding.length));
            steps.push(Value::from(count).set(if axis.may_be_negative() {
                Helper::AtLeastZero.of([some])
            } else {
                some
            }));
            self.env.held = Some((count.into(), registers));
        }
        let arrays = self.carried_arrays(inner, &mut steps);
        let starts: Vec<_> = arrays.iter().flat_map(|it| &it.last).collect();
        if !starts.is_empty() {
            let starts = self.with_values(axis.counters(Value::Int(0)), &inner.definitions, |this| {
                starts.iter().map(|(last, loads)| last.clone().set(this.place(loads[0]))).collect()
            });
            steps.push(Step::If(axis.count.clone().binary(BinaryOp::Greater, Value::Int(0)), starts));
        }
        let sweep = Sweep { inner, axis, arrays, turn: self.variable(Name::Own("turn"), &Type::int()) };
        steps.extend(self.batches(&sweep));
        [outer, Vec::from_iter(self.comments(inner.header.stmt)), vec![Step::Block(steps)]].concat()
    }

    fn carried_arrays<'s>(&mut self, inner: &'s CarriedLoop, steps: &mut Vec<Step>) -> Vec<Array<'s>> {
        let registers = self.env.held.clone().map_or(Vec::new(), |it| it.1);
        let held = |places: &[ExprId]| {
            let mut all = registers.iter().zip(inner.holding.iter().flat_map(|it| &it.arrays));
            all.find(|(_, it)| it.stores == places || it.loads == places).map(|(&values, it)| (values.into(), it))
        };
        let mut arrays = Vec::new();
        for recurrence in &inner.recurrences {
            let (base, places) = (recurrence.element.base, &recurrence.element.places[..]);
            let last = (!recurrence.last.is_empty()).then(|| {
                let last = self.variable(Name::After(base, "last"), &self.program.ty(places[0]).unqualified());
                steps.push(Step::Declare(last, Some(Value::Zeros)));
                (last.into(), &recurrence.last[..])
            });
            let is_read = recurrence.element.is_read;
            arrays.push(Array { base, places, is_read, is_written: true, last, held: held(places) });
        }
        for &(base, ref places) in &inner.ahead {
            arrays.push(Array { base, places, is_read: true, is_written: false, last: None, held: held(places) });
        }
        arrays
    }

    /// A loop over batches. The one for the iterations whose elements are held is unrolled, so that those are registers.
    fn batches(&mut self, sweep: &Sweep) -> Vec<Step> {
        let (Sweep { inner, axis, .. }, count) = (sweep, sweep.axis.count.clone());
        let rolled = |this: &mut Self, start, end: Value| {
            let first = this.variable(Name::Own("first"), &axis.index_type);
            let batch = this.batch(sweep, &Batch::Plain(first.into(), end.clone()));
            vec![Step::KeepRolled, counted(first, start, end, Value::Int(TURNS), batch)]
        };
        let (Some(holding), Some((held, _))) = (&inner.holding, self.env.held.clone()) else {
            return rolled(self, Value::Int(0), count);
        };
        let (first, length) = (self.variable(Name::Own("first"), &Type::int()), Value::Int(holding.length));
        let whole = |batch| vec![Step::Unroll, counted(first, Value::Int(0), length.clone(), Value::Int(TURNS), batch)];
        let is_longer = !matches!(count, Value::Int(count) if count <= holding.length);
        if !holding.fills {
            let rest = if is_longer { rolled(self, length.clone(), count) } else { Vec::new() };
            return [whole(self.batch(sweep, &Batch::Draining(first.into(), held))), rest].concat();
        }
        let mut steps = if is_longer { rolled(self, Value::Int(0), count.clone() - held.clone()) } else { Vec::new() };
        let loaded =
            Vec::from_iter(sweep.arrays.iter().filter(|it| it.is_read).filter_map(|it| Some((it, it.held.as_ref()?))));
        if !loaded.is_empty() {
            let back = Value::from(sweep.turn);
            let loads =
                self.with_values(axis.counters(count - Value::Int(1) - back.clone()), &inner.definitions, |this| {
                    loaded
                        .iter()
                        .map(|(it, (values, _))| values.clone().at(back.clone()).set(this.place(it.places[0])))
                        .collect()
                });
            steps.extend(unrolled_while(sweep.turn, holding.length, back.less(held.clone()), loads));
        }
        let back = Value::Int(holding.length - 1) - first.into() - sweep.turn.into();
        [steps, whole(self.batch(sweep, &Batch::Filling(back, held)))].concat()
    }

    /// The loads of a few iterations, and then their work and their stores.
    fn batch(&mut self, sweep: &Sweep, batch: &Batch) -> Vec<Step> {
        let (Sweep { inner, turn, .. }, mut steps) = (sweep, Vec::new());
        let (mut loads, mut stores, mut slots) = (Vec::new(), Vec::new(), Vec::new());
        for Array { base, places, is_read, is_written, last, held } in &sweep.arrays {
            // Each is None if it is never made, or else has the condition for it.
            let (mut load, mut store) = (is_read.then_some(None), is_written.then_some(None));
            let slot = match (held, batch) {
                (Some((values, held)), Batch::Filling(back, _)) => {
                    load = None;
                    if !held.is_stored {
                        store = (held.shift > 0).then(|| Some(back.clone().less(Value::Int(held.shift))));
                    }
                    values.clone().at(back.clone())
                }
                (Some((values, held)), Batch::Draining(first, count)) => {
                    let back = first.clone() + Value::from(*turn) + Value::Int(held.shift);
                    load = Some(Some(back.clone().binary(BinaryOp::GreaterEqual, count.clone())));
                    values.clone().at(back)
                }
                _ => {
                    let values =
                        self.variable(Name::After(*base, "ahead"), &array(self.program.ty(places[0]), &[TURNS]));
                    steps.push(Step::Declare(values, Some(Value::Zeros)));
                    Value::from(values).at(Value::from(*turn))
                }
            };
            slots.extend(places.iter().map(|&place| (place, slot.clone())));
            slots.extend(last.iter().flat_map(|(last, loads)| loads.iter().map(|&place| (place, last.clone()))));
            loads.extend(load.map(|condition| (condition, slot.clone(), places[0])));
            stores.push((store, slot, places[0], last.as_ref().map(|it| it.0.clone())));
        }
        let under =
            |condition: Option<Value>, step: Step| condition.map_or(step.clone(), |it| Step::If(it, vec![step]));
        if !loads.is_empty() {
            steps.extend(self.in_turn(sweep, batch, &inner.definitions, |this| {
                loads
                    .into_iter()
                    .map(|(condition, slot, place)| under(condition, slot.set(this.place(place))))
                    .collect()
            }));
        }
        steps.extend(self.in_turn(sweep, batch, &[], |this| {
            let work = simplify::scoped(this.replacing(slots, |this| this.contents(inner.header.body)));
            let stores = this.with_values(Vec::new(), &inner.definitions, |this| {
                let mut steps = Vec::new();
                for (store, slot, place, last) in stores {
                    steps.extend(last.clone().map(|last| last.set(slot.clone())));
                    steps.extend(store.map(|condition| under(condition, this.place(place).set(last.unwrap_or(slot)))));
                }
                steps
            });
            [work, stores].concat()
        }));
        steps
    }

    /// An unrolled loop over those of the batch's iterations that exist.
    fn in_turn(
        &mut self,
        &Sweep { ref axis, turn, .. }: &Sweep,
        batch: &Batch,
        definitions: &[SymbolId],
        body: impl FnOnce(&mut Self) -> Vec<Step>,
    ) -> Vec<Step> {
        let (first, end) = match batch {
            Batch::Plain(first, end) => (first, end),
            Batch::Draining(first, _) => (first, &axis.count),
            Batch::Filling(back, held) => {
                let number = axis.count.clone() - Value::Int(1) - back.clone();
                let body = self.with_values(axis.counters(number), definitions, body);
                return unrolled(turn, TURNS, vec![Step::If(back.clone().less(held.clone()), body)]);
            }
        };
        let mut stretch = axis.clone();
        stretch.count = end.clone();
        self.while_in_range(&stretch, (turn, TURNS), first.clone() + turn.into(), definitions, body)
    }
}
