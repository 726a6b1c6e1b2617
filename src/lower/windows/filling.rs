//! The threads of a block share the slots of a window. For each, they pick an iteration of the box that would load it.

use super::{Block, Span, all};
use crate::ir::Window;
use crate::ir::build::{array, counted, digit, unrolled};
use crate::ir::code::{Helper, Name, Step, Value, VariableId};
use crate::lower::lowering::Lowering;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::syntax::ast::ExprId;
use indexmap::IndexMap;

/// How the threads share the slots. In the first way a thread keeps its places along all sides but the first, which
/// spares it divisions. That may leave too many threads idle, and then they take the slots in order.
struct Deal {
    capacities: Vec<Value>,
    threads: i128,
    /// The slots of a layer, which is all of the window in the second way.
    layer: i128,
    is_layered: bool,
    turns: i128,
    /// The last turn goes past the first side.
    overshoots: bool,
}

impl Deal {
    fn of(window: &Window, threads: i128) -> Self {
        let up = |count: i128, by: i128| (count + by - 1) / by;
        let (layers, size) =
            (window.sides[0].capacity, window.sides.iter().map(|side| side.capacity).product::<i128>());
        let (layer, at_once) = (size / layers, (threads / (size / layers)).max(1));
        let layered = up(layers, at_once) * up(layer, threads);
        let capacities = window.sides.iter().map(|side| Value::Int(side.capacity)).collect();
        // Each further side costs the second way more divisions.
        let most = (window.sides.len().max(2) as i128 + 1) * up(size, threads) / 2;
        match layered <= most && layered > 1 {
            true => {
                Self { capacities, threads, layer, is_layered: true, turns: layered, overshoots: layers % at_once != 0 }
            }
            false => Self {
                capacities,
                threads,
                layer: size,
                is_layered: false,
                turns: up(size, threads),
                overshoots: size % threads != 0,
            },
        }
    }

    /// A thread's place along each side in a turn, and a test that it has one, apart from the end of the first side.
    fn slot(&self, thread: &Value, turn: Value) -> (Vec<Value>, Option<Value>) {
        let (&Self { threads, layer, .. }, thread) = (self, thread.clone());
        let digits = |number: &Value, capacities: &[Value]| -> Vec<Value> {
            (0..capacities.len()).map(|at| digit(number.clone(), capacities, at)).collect()
        };
        if !self.is_layered {
            return (digits(&(thread + turn * Value::Int(threads)), &self.capacities), None);
        }
        let (at_once, parts) = (threads / layer, Value::Int((layer + threads - 1) / threads));
        let (first, rest, exists) = if at_once > 0 {
            let exists = (threads % layer != 0).then(|| thread.clone().less(Value::Int(at_once * layer)));
            (thread.clone() / Value::Int(layer) + turn * Value::Int(at_once), thread % Value::Int(layer), exists)
        } else {
            let rest = thread + turn.clone() % parts.clone() * Value::Int(threads);
            (turn / parts, rest.clone(), (layer % threads != 0).then(|| rest.less(Value::Int(layer))))
        };
        ([vec![first], digits(&rest, &self.capacities[1..])].concat(), exists)
    }
}

/// What the block does for one window.
#[derive(Default)]
pub struct Moves {
    /// The loads into registers, and the stores from there. With those apart, no load waits for the one before.
    pub loads: Vec<Step>,
    pub stores: Vec<Step>,
    /// From the window back to memory.
    pub write_backs: Vec<Step>,
}

impl FromIterator<Self> for Moves {
    fn from_iter<I: IntoIterator<Item = Self>>(all: I) -> Self {
        all.into_iter().fold(Self::default(), |mut sum, more| {
            sum.loads.extend(more.loads);
            sum.stores.extend(more.stores);
            sum.write_backs.extend(more.write_backs);
            sum
        })
    }
}

impl Lowering<'_, '_> {
    pub(super) fn fill(
        &mut self,
        block: &Block,
        window: &Window,
        room: Value,
        loops: &[Span],
        is_whole: Option<VariableId>,
    ) -> Moves {
        let (Block { thread, axes, .. }, threads) = (block, block.mapping.block);
        let (turn, mut heading) = (self.variable(Name::Own("turn"), &Type::int()), Vec::new());
        let (deal, element) = (Deal::of(window, threads), self.program.ty(window.loads[0]));
        let turns = deal.turns;
        let next = self.variable(Name::After(window.base, "next"), &array(element, &[turns][..usize::from(turns > 1)]));
        let own = if turns == 1 { next.into() } else { Value::from(next).at(turn.into()) };
        let (places, exists) = deal.slot(thread, if turns == 1 { Value::Int(0) } else { turn.into() });
        let mut counters: IndexMap<_, _> = axes.iter().chain(loops).map(|span| span.at(Value::Int(0))).collect();
        let (mut slot, mut tests, mut steps) = (room, Vec::from_iter(exists.clone()), Vec::new());
        for (at, side) in window.sides.iter().enumerate() {
            let spans: Vec<&Span> =
                side.axis.map(|at| &axes[at]).into_iter().chain(side.inner.map(|at| &loops[at])).collect();
            slot = slot.at(places[at].clone() + Value::Int(if at == 1 { window.margins()[0] } else { 0 }));
            let place =
                self.keep(Name::After(spans[0].counter, "slot"), &Type::int(), places[at].clone(), &mut heading);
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
        let each_turn = |steps| if turns == 1 { vec![Step::Block(steps)] } else { unrolled(turn, turns, steps) };
        let mut moves = Moves::default();
        if window.row.as_ref().is_some_and(|row| row.is_stored) {
            let store = self.with_values(counters.clone().into_iter().collect(), &window.definitions, |this| {
                let store = vec![this.place(window.loads[0]).set(slot.clone())];
                this.all_hold(&window.guards).map_or(store.clone(), |guards| vec![Step::If(guards, store)])
            });
            moves.write_backs = each_turn([heading.clone(), vec![Step::If(all(tests.clone()), store)]].concat());
        }
        if window.row.as_ref().is_some_and(|row| !row.is_loaded) {
            return moves;
        }
        let free: Vec<&Span> = axes.iter().chain(loops).filter(|span| window.free.contains(&span.counter)).collect();
        steps.extend(self.guarded_load(window, own.clone(), counters, &free, is_whole));
        heading.push(Step::If(all(tests), steps));
        let fits = deal.overshoots.then(|| places[0].clone().less(Value::Int(window.sides[0].capacity)));
        let store = match exists.into_iter().chain(fits).reduce(Value::and) {
            Some(test) => Step::If(test, vec![slot.set(own)]),
            None => slot.set(own),
        };
        moves.loads = [vec![Step::Declare(next, Some(Value::Zeros))], each_turn(heading)].concat();
        moves.stores = if turns == 1 { vec![store] } else { each_turn(vec![store]) };
        moves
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
                vec![match (this.all_hold(&window.guards), is_whole) {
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
