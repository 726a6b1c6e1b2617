//! A block takes as many iterations as it has threads, and moves their records through shared memory.

use super::axes::Axis;
use super::lowering::Lowering;
use crate::ir::build::{array, counted};
use crate::ir::code::{Builtin, Coordinate, Helper, Name, Step, Value, VariableId, count_type};
use crate::ir::{Grid, Record, RecordRow, Records, Slot, simplify};
use crate::offload::construct::Loop;
use crate::offload::uses::Uses;
use crate::sema::types::Type;
use crate::syntax::ast::BinaryOp;

/// A record, with the block's shared memory for it, and what the thread has loaded of a partial one.
struct Staged<'r> {
    record: &'r Record,
    room: Value,
    seen: Option<VariableId>,
}

impl Lowering<'_, '_> {
    pub fn loop_over_records(&mut self, shared: &Loop, grid: &Grid, records: &Records, inside: &Uses) -> Vec<Step> {
        let mut steps = Vec::new();
        let (outer, last) = shared.nest.split_at(shared.nest.len() - 1);
        let lines = (!outer.is_empty()).then(|| self.wide_axis(shared, outer, inside, &mut steps));
        let axis = self.axis(shared, last, inside, &mut steps);
        let block = self.stretch(records, &mut steps);
        let mut arrays = Vec::new();
        for record in &records.arrays {
            let lengths: Vec<i128> = [records.block].into_iter().chain(record.row.as_ref().map(|it| it.room)).collect();
            let name = Name::After(record.base, if record.row.is_some() { "rows" } else { "structs" });
            let room = self.variable(name, &array(&record.ty, &lengths));
            steps.push(Step::Share(room));
            let whole = match record.row {
                Some(RecordRow { length: Value::Int(length), .. }) => array(&record.ty, &[length]),
                _ => record.ty.clone(),
            };
            let seen = record.is_partial.then(|| self.variable(Name::After(record.base, "seen"), &whole));
            steps.extend(seen.map(|seen| Step::Declare(seen, Some(Value::Zeros))));
            arrays.push(Staged { record, room: room.into(), seen });
        }
        let thread = self.keep(Name::Own("thread"), &Type::int(), Builtin::Thread.into(), &mut steps);
        let [own, all] = [Coordinate::Block, Coordinate::GridSize].map(|it| Value::from(Builtin::Along(0, it)));
        let work = |this: &mut Self, first| {
            this.in_stretch(shared, grid, (records, &arrays), &axis, [first, block.clone()], &thread)
        };
        let repeat = match lines {
            None => {
                let first = self.variable(Name::Own("first"), &axis.index_type);
                counted(first, own * block.clone(), axis.count.clone(), all * block.clone(), work(self, first.into()))
            }
            Some(lines) => {
                let stretches = axis.count.clone().wide().divided_up(block.clone());
                let stretches = self.keep(Name::Own("stretches"), &count_type(), stretches, &mut steps);
                let (number, mut body) = (self.variable(Name::Own("stretch"), &count_type()), Vec::new());
                let first = Value::from(number) % stretches.clone() * block.clone();
                let first = self.keep(Name::Own("first"), &axis.index_type, first, &mut body);
                let counters = lines.counters(Value::from(number) / stretches.clone());
                body.extend(self.with_values(counters, &[], |this| work(this, first)));
                counted(number, own, lines.count.at_least(0) * stretches, all, body)
            }
        };
        [steps, vec![Step::KeepRolled, repeat]].concat()
    }

    /// How many iterations the block takes at a time.
    fn stretch(&mut self, records: &Records, steps: &mut Vec<Step>) -> Value {
        let mut rows: Vec<_> = records.arrays.iter().flat_map(|it| &it.row).filter(|row| row.may_be_long).collect();
        rows.dedup_by(|a, b| matches!((&a.length, &b.length), (Value::Symbol(a), Value::Symbol(b)) if a == b));
        let [all, half] = [records.block, records.block / 2].map(Value::Int);
        match rows.iter().map(|row| self.row_length(&row.length).less(Value::Int(row.room))).reduce(Value::and) {
            Some(are_short) => self.keep(Name::Own("rows"), &Type::int(), are_short.choose(all, half), steps),
            None => all,
        }
    }

    /// The block's iterations of the last axis, from `first` on and at most `size` of them.
    fn in_stretch(
        &mut self,
        shared: &Loop,
        grid: &Grid,
        (records, arrays): (&Records, &[Staged]),
        axis: &Axis,
        [first, size]: [Value; 2],
        thread: &Value,
    ) -> Vec<Step> {
        let (left, mut body) = ((axis.count.clone() - first.clone()).least(size), Vec::new());
        let count = self.keep(Name::Own("count"), &Type::int(), left, &mut body);
        let moves = |this: &mut Self, loads: bool| -> Vec<Step> {
            let moved = arrays.iter().filter(|it| if loads { it.record.is_loaded } else { it.record.is_stored });
            simplify::scoped(this.with_values(axis.counters(first.clone()), &records.definitions, |this| {
                moved.flat_map(|staged| this.move_records(staged, count.clone(), loads)).collect()
            }))
        };
        let loads = moves(self, true);
        let (mut slots, mut work) = (Vec::new(), Vec::new());
        for Staged { record, room, .. } in arrays {
            let own = match record.row.as_ref().map(|row| self.row_length(&row.length)) {
                None | Some(Value::Int(_)) => room.clone().at(thread.clone()),
                Some(length) => {
                    let (ty, pitch) = (record.ty.pointer_to(), length.binary(BinaryOp::BitOr, Value::Int(1)));
                    let start = room.clone().cast(&ty) + thread.clone() * pitch;
                    self.keep(Name::After(record.base, "row"), &ty, start, &mut work)
                }
            };
            slots.extend(record.slots.iter().map(|(expr, slot)| (*expr, self.slot(own.clone(), slot))));
        }
        let counters = axis.counters(first.clone() + thread.clone());
        work.extend(self.replacing(slots, |this| this.with_values(counters, &[], |this| this.grid_body(shared, grid))));
        let then_barrier =
            |steps: Vec<Step>| if steps.is_empty() { steps } else { [steps, vec![Step::Barrier]].concat() };
        body.extend(then_barrier(loads));
        body.extend([Step::If(thread.clone().less(count.clone()), work), Step::Barrier]);
        body.extend(then_barrier(moves(self, false)));
        body
    }

    fn move_records(&mut self, staged: &Staged, count: Value, loads: bool) -> Vec<Step> {
        let (record, room, seen) =
            (staged.record, staged.room.clone(), staged.seen.map(|it| Value::from(it).address()));
        let counters = record.counters.iter().map(|&(counter, value)| (counter, Value::Int(value))).collect();
        let start = self.substituting(counters, |this| match record.start {
            (pointer, Slot::Address) => this.value(pointer),
            (element, _) => this.place(element).address(),
        });
        let length = record.row.as_ref().map(|row| self.row_length(&row.length));
        let all = |helper, ends: [Value; 2]| {
            Value::Call(helper, ends.into_iter().chain([count.clone()]).chain(length).collect())
        };
        let calls = match (loads, seen) {
            (true, seen) => {
                let note = seen.map(|seen| Helper::NoteRecords.of([seen, room.clone(), count.clone()]));
                [all(Helper::LoadRecords, [room, start])].into_iter().chain(note).collect()
            }
            (false, Some(seen)) => vec![Helper::StoreChangedRecords.of([start, room, count.clone(), seen])],
            (false, None) => vec![all(Helper::StoreRecords, [start, room])],
        };
        calls.into_iter().map(Step::Do).collect()
    }

    fn row_length(&mut self, length: &Value) -> Value {
        if let Value::Symbol(variable) = *length { self.binding(variable).place() } else { length.clone() }
    }

    fn slot(&mut self, record: Value, slot: &Slot) -> Value {
        let Slot::Number(offset) = slot else {
            return if matches!(slot, Slot::Address) { record.address() } else { record };
        };
        record.at(self.polynomial(offset, false))
    }
}
