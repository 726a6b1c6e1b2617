//! The threads of a block share the slots of a window. For each, they pick an iteration of the box that would load it.

use super::{Block, Span, all};
use crate::ir::Window;
use crate::ir::build::{array, counted, digit, unrolled};
use crate::ir::code::{Helper, Name, Step, Value, VariableId};
use crate::lower::lowering::Lowering;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::syntax::ast::{ExprId, UnaryOp};
use indexmap::IndexMap;

impl Lowering<'_, '_> {
    /// The loads into registers, and the stores from there. With those apart, no load waits for the one before.
    pub(super) fn fill(
        &mut self,
        block: &Block,
        window: &Window,
        room: Value,
        loops: &[Span],
        is_whole: Option<VariableId>,
    ) -> (Vec<Step>, Vec<Step>) {
        let (Block { thread, axes, .. }, threads) = (block, block.mapping.block);
        let (turn, mut heading) = (self.variable(Name::Own("turn"), &Type::int()), Vec::new());
        let capacities: Vec<Value> = window.sides.iter().map(|side| Value::Int(side.capacity)).collect();
        let size: i128 = window.sides.iter().map(|side| side.capacity).product();
        let (turns, element) = ((size + threads - 1) / threads, self.program.ty(window.loads[0]));
        let next = self.variable(Name::After(window.base, "next"), &array(element, &[turns][..usize::from(turns > 1)]));
        let (own, number) = match turns {
            1 => (next.into(), thread.clone()),
            _ => (Value::from(next).at(turn.into()), thread.clone() + Value::from(turn) * Value::Int(threads)),
        };
        let mut counters: IndexMap<_, _> = axes.iter().chain(loops).map(|span| span.at(Value::Int(0))).collect();
        let (mut slot, mut tests, mut steps) = (room, Vec::new(), Vec::new());
        for (at, side) in window.sides.iter().enumerate() {
            let spans: Vec<&Span> =
                side.axis.map(|at| &axes[at]).into_iter().chain(side.inner.map(|at| &loops[at])).collect();
            slot = slot.at(digit(number.clone(), &capacities, at));
            let place = self.keep(
                Name::After(spans[0].counter, "slot"),
                &Type::int(),
                digit(number.clone(), &capacities, at),
                &mut heading,
            );
            let last = |span: &Span| span.length.clone() - Value::Int(1);
            let length = spans[1..].iter().fold(spans[0].length.clone(), |length, span| length + last(span));
            tests.extend((at == 0 || !length.is(side.capacity)).then(|| place.clone().less(length)));
            if let [axis, inner] = spans[..] {
                let offset = self.keep(
                    Name::After(axis.counter, "offset"),
                    &Type::int(),
                    place.clone().least(last(axis)),
                    &mut steps,
                );
                let rest = place - offset.clone();
                counters.extend([axis.at(offset), inner.at(if side.is_reversed { last(inner) - rest } else { rest })]);
            } else {
                counters.extend([spans[0].at(place)]);
            }
        }
        let free: Vec<&Span> = axes.iter().chain(loops).filter(|span| window.free.contains(&span.counter)).collect();
        steps.extend(self.guarded_load(window, own.clone(), counters, &free, is_whole));
        heading.push(Step::If(all(tests), steps));
        let store = if size % threads == 0 {
            slot.set(own)
        } else {
            Step::If(number.less(Value::Int(size)), vec![slot.set(own)])
        };
        let (loads, stores) = match turns {
            1 => (vec![Step::Block(heading)], vec![store]),
            _ => (unrolled(turn, turns, heading), unrolled(turn, turns, vec![store])),
        };
        ([vec![Step::Declare(next, Some(Value::Zeros))], loads].concat(), stores)
    }

    /// A struct moves in wide pieces.
    pub(super) fn load_into(&mut self, own: Value, place: ExprId) -> Step {
        let (element, ty) = (self.place(place), self.program.ty(place));
        match self.program.size_of(ty).filter(|_| !ty.is_scalar()) {
            Some(size) => Step::Do(Helper::LoadMembers([0, size as u16]).of([own.address(), element.address()])),
            None => own.set(element),
        }
    }

    /// The search through the free counters' values goes along diagonals, which soon leave the edge of an image.
    fn guarded_load(
        &mut self,
        window: &Window,
        own: Value,
        mut counters: IndexMap<SymbolId, Value>,
        free: &[&Span],
        is_whole: Option<VariableId>,
    ) -> Vec<Step> {
        let tried = self.variable(Name::Own("tried"), &Type::int());
        let lengths: Vec<Value> = free.iter().map(|span| span.length.clone()).collect();
        let total = lengths.iter().cloned().fold(Value::Int(1), std::ops::Mul::mul);
        for (at, span) in free.iter().enumerate() {
            let offset = digit(tried.into(), &lengths, at);
            let is_last = at + 1 == free.len();
            counters.extend([span.at(if is_last {
                offset
            } else {
                (offset + digit(tried.into(), &lengths, free.len() - 1)) % span.length.clone()
            })]);
        }
        let attempt =
            self.with_adjusted(counters.into_iter().collect(), &window.definitions, &window.adjustments, |this| {
                let load = this.load_into(own, window.loads[0]);
                let guards = window
                    .guards
                    .iter()
                    .map(|&(it, holds)| if holds { this.value(it) } else { this.value(it).unary(UnaryOp::Not) });
                vec![match (guards.reduce(Value::and), is_whole) {
                    (None, _) => load,
                    (Some(guards), _) if !free.is_empty() => {
                        Step::If(guards, vec![load, Value::from(tried).set(total.clone())])
                    }
                    (Some(guards), Some(is_whole)) => {
                        Step::IfElse(guards, vec![load], vec![Value::from(is_whole).set(Value::Int(0))])
                    }
                    (Some(guards), None) => Step::If(guards, vec![load]),
                }]
            });
        if free.is_empty() { attempt } else { vec![counted(tried, Value::Int(0), total, Value::Int(1), attempt)] }
    }
}
