//! A sum over several loops, whose terms may be under guards, as those of a padded convolution are. The loops become
//! one, and the guards' results pass through shared memory like an operand.

use super::Tile;
use crate::ir::Operand;
use crate::ir::build::{counted, digit};
use crate::ir::code::{Name, Step, Value, count_type};
use crate::ir::iterations::Iterations;
use crate::lower::lowering::Lowering;
use crate::sema::model::SymbolId;
use crate::sema::types::{Integer, Type};

pub(super) type Counters = Vec<(SymbolId, Value)>;

/// The terms that a tile goes through.
pub(super) struct Terms {
    pub count: Value,
    /// Outermost first.
    pub loops: Vec<(SymbolId, Iterations)>,
    /// If there are several loops.
    counts: Vec<Value>,
}

impl Terms {
    pub fn counters(&self, number: Value) -> Counters {
        if let [(counter, only)] = &self.loops[..] {
            return vec![(*counter, only.counter(number, &count_type()))];
        }
        let ty = Type::integer(Integer::Unsigned);
        let own = |at| digit(number.clone().cast(&ty), &self.counts, at);
        self.loops.iter().enumerate().map(|(at, (counter, each))| (*counter, each.counter(own(at), &ty))).collect()
    }

    /// That of the innermost loop.
    pub fn counter(&self, number: Value) -> Value {
        self.counters(number).swap_remove(self.loops.len() - 1).1
    }
}

impl Lowering<'_, '_> {
    /// The launch has checked that several loops have some terms together, and fewer than 2^31.
    pub(super) fn terms(&mut self, tile: &Tile, steps: &mut Vec<Step>) -> Terms {
        let (program, tiling, mut loops) = (self.program, tile.tiling, Vec::new());
        for each in &tiling.outer_sums {
            loops.push((each.counter, Iterations::of(program, each, &mut |expr, _| self.value(expr))));
        }
        loops.push((tiling.sum.counter, self.terms_of_tile(tile, steps)));
        if let [(_, only)] = &loops[..] {
            return Terms { count: only.count(), loops, counts: Vec::new() };
        }
        let mut count = |(counter, each): &(SymbolId, Iterations)| match each.fixed {
            Some(count) => Value::Int(count),
            None => self.keep(Name::After(*counter, "count"), &Type::integer(Integer::Unsigned), each.count(), steps),
        };
        let counts: Vec<Value> = loops.iter().map(&mut count).collect();
        let count = counts.iter().cloned().fold(Value::Int(1), std::ops::Mul::mul);
        Terms { count: self.keep(Name::Own("terms"), &count_type(), count, steps), loops, counts }
    }

    /// Puts the operand's element at this place into `slot`, if some cell of the tile loads it.
    pub(super) fn fetch_guarded(
        &mut self,
        tile: &Tile,
        operand: &Operand,
        place: Value,
        term: Counters,
        slot: Value,
    ) -> Vec<Step> {
        let definitions = &tile.tiling.definitions;
        let masked = tile.tiling.operands.iter().find(|it| it.is_mask()).map_or(operand.axis, |mask| mask.axis);
        let load =
            |this: &mut Self| slot.clone().set(operand.loads.first().map_or(Value::Int(1), |&it| this.place(it)));
        let own = [vec![tile.counter(operand.axis, place)], term].concat();
        if masked == operand.axis {
            return self.with_values(own, definitions, |this| {
                vec![Step::If(this.all_hold(&tile.tiling.guards).unwrap_or(Value::Int(1)), vec![load(this)])]
            });
        }
        // The search for such a cell starts in the middle, where a padded convolution has one at once.
        let (tried, length) = (self.variable(Name::Own("tried"), &Type::int()), tile.axes[masked].length.clone());
        let other = length.clone() / Value::Int(2) + tried.into();
        let other = other.clone().less(length.clone()).choose(other.clone(), other - length.clone());
        let attempt =
            self.with_values([own.clone(), vec![tile.counter(masked, other)]].concat(), definitions, |this| {
                vec![Step::If(
                    this.all_hold(&tile.tiling.guards).unwrap_or(Value::Int(1)),
                    vec![load(this), Value::from(tried).set(length.clone())],
                )]
            });
        let search = vec![Step::KeepRolled, counted(tried, Value::Int(0), length, Value::Int(1), attempt)];
        self.with_values(own, definitions, |this| match this.all_hold(&tile.tiling.common_guards) {
            Some(common) => vec![Step::If(common, search)],
            None => search,
        })
    }
}
