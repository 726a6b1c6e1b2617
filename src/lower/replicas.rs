//! A team's room for a reduced array, which may hold several copies of it. An atomic update of a floating-point number
//! in shared memory is a loop of compare-and-swap, which a warp repeats for each lane that has the same address.

use super::combiners::apply;
use super::lowering::Lowering;
use crate::ir::Mapping;
use crate::ir::build::{array, counted, element_count, reference};
use crate::ir::code::{Builtin, Name, Step, Value};
use crate::ir::context::Mode;
use crate::ir::plan::Room;
use crate::offload::construct::Operator;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::syntax::ast::BinaryOp;

#[derive(Clone)]
pub(super) struct Replicas {
    count: Value,
    /// From one copy to the next. It is odd, which spreads the lanes over the banks.
    pitch: Value,
}

impl Replicas {
    pub fn slots(&self) -> Value {
        self.count.clone() * self.pitch.clone()
    }
}

impl Lowering<'_, '_> {
    fn room(&self, symbol: SymbolId) -> Option<Room> {
        self.rooms.iter().copied().find(|room| room.array == symbol && self.context.mode == Mode::Leader)
    }

    /// The type of a team's copy of an array of this type.
    pub(super) fn type_of_room(&self, symbol: SymbolId, ty: &Type) -> Type {
        self.room(symbol).map_or(ty.clone(), |room| array(ty.innermost(), &[room.slots()]))
    }

    pub(super) fn replicas(&mut self, symbol: SymbolId, ty: &Type, steps: &mut Vec<Step>) -> Option<Replicas> {
        let (room, int) = (self.room(symbol).filter(|room| room.has_replicas)?, Type::int());
        let pitch = element_count(ty).binary(BinaryOp::BitOr, Value::Int(1));
        let pitch = self.keep(Name::After(symbol, "pitch"), &int, pitch, steps);
        let count = (Value::Int(room.slots()) / pitch.clone()).least(Value::Int(Room::MOST_REPLICAS));
        Some(Replicas { count: self.keep(Name::After(symbol, "copies"), &int, count, steps), pitch })
    }

    /// The address of this thread's copy. Lanes that share an iteration update different elements, so they share a copy.
    pub(super) fn own_replica(&self, replicas: &Replicas, room: Value, ty: &Type) -> Value {
        let lanes = if let Some(&Mapping::Lanes(lanes)) = self.grid.as_ref().map(|it| &it.mapping) { lanes } else { 1 };
        let first =
            room + Value::from(Builtin::Thread) / Value::Int(lanes) % replicas.count.clone() * replicas.pitch.clone();
        if ty.element().is_some_and(Type::is_array) { first.cast(&reference(ty)) } else { first }
    }

    /// Combines an element of the first copy with those of the others, and gives the result.
    pub(super) fn gather_replicas(
        &mut self,
        all: &Replicas,
        (operator, ty): (Operator, &Type),
        first: Value,
        steps: &mut Vec<Step>,
    ) -> Value {
        let (copy, total) = (self.variable(Name::Own("copy"), &Type::int()), self.variable(Name::Own("total"), ty));
        let other = first.clone().address().at(Value::from(copy) * all.pitch.clone());
        let combine = Value::from(total).set(apply(operator, total.into(), other, ty));
        steps.push(Step::Declare(total, Some(first)));
        steps.push(counted(copy, Value::Int(1), all.count.clone(), Value::Int(1), vec![combine]));
        total.into()
    }
}
