//! A team's copies in shared memory of what its parallel loops reread.

use super::lowering::Lowering;
use crate::ir::build::{array, counted};
use crate::ir::code::{Builtin, Name, Step, Value, constant};
use crate::sema::types::Type;
use crate::syntax::ast::{BinaryOp, ExprId};

impl Lowering<'_, '_> {
    /// Declares the copies, and fills those that all iterations share. The loop has `count` iterations.
    pub fn open_caches(&mut self, count: Value) -> Vec<Step> {
        let mut steps = Vec::new();
        for cache in std::mem::take(&mut self.caches) {
            let ty = array(&cache.ty, &cache.lengths());
            let copy = self.variable(Name::After(cache.base, "cache"), &ty);
            self.shared_bytes += self.program.size_of(&ty).unwrap_or(0);
            steps.push(Step::Share(copy));
            self.env.caches.push((cache, copy));
        }
        let fill = self.fill_caches(true);
        if !fill.is_empty() {
            // A loop with no iteration loads nothing, so the arrays need not exist.
            steps.extend([Step::If(count.binary(BinaryOp::Greater, Value::Int(0)), fill), Step::Barrier]);
        }
        steps
    }

    /// Fills the copies of one iteration. They are loaded only in parallel loops, which end in barriers, so no thread is
    /// still using the last iteration's.
    pub fn refill_caches(&mut self) -> Vec<Step> {
        let mut steps = self.fill_caches(false);
        steps.extend((!steps.is_empty()).then_some(Step::Barrier));
        steps
    }

    fn fill_caches(&mut self, are_common: bool) -> Vec<Step> {
        let mut steps = Vec::new();
        for (cache, copy) in self.env.caches.clone().into_iter().filter(|it| it.0.is_common == are_common) {
            let (slot, mut all) = (self.variable(Name::Own("slot"), &Type::int()), self.binding(cache.base).place());
            if self.program.symbol(cache.base).ty.decayed().pointee().is_some_and(Type::is_array) {
                all = all.cast(&constant(&cache.ty).pointer_to());
            }
            let element = all.at(self.polynomial(&cache.start, true) + slot.into());
            let own = match cache.row.map(Value::Int) {
                Some(row) => Value::from(copy).at(Value::from(slot) / row.clone()).at(Value::from(slot) % row),
                None => Value::from(copy).at(slot.into()),
            };
            let threads = self.block.size.map_or(Builtin::Threads.into(), Value::Int);
            steps.push(counted(
                slot,
                Builtin::Thread.into(),
                Value::Int(cache.length),
                threads,
                vec![own.set(element)],
            ));
        }
        steps
    }

    pub fn cached_loads(&self) -> Vec<ExprId> {
        self.env.caches.iter().flat_map(|it| &it.0.loads).map(|it| it.0).collect()
    }

    /// The element of a copy that stands for this load, if one does.
    pub fn cached(&mut self, load: ExprId) -> Option<Value> {
        let mut caches = self.env.caches.iter();
        let (copy, subscripts) =
            caches.find_map(|(cache, copy)| Some((*copy, cache.loads.iter().find(|it| it.0 == load)?.1.clone())))?;
        Some(subscripts.iter().fold(copy.into(), |all: Value, index| all.at(self.polynomial(index, false))))
    }
}
