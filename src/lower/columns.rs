//! The mapping in which a thread takes a column of iterations, and loads each of its elements once.

use super::axes::{Axis, extent, position};
use super::lowering::Lowering;
use super::registers::Dimension;
use crate::ir::build::{array, counted, digit};
use crate::ir::code::{Builtin, Name, Step, Value, VariableId, count_type};
use crate::ir::{Columns, Grid, Node};
use crate::offload::construct::Loop;
use crate::offload::uses::Uses;
use crate::sema::types::Type;
use crate::syntax::ast::{BinaryOp, ExprId};

impl Lowering<'_, '_> {
    /// A load is made only in the turns in which no earlier turn has made it for a later load of its column.
    pub fn loops_over_columns(&mut self, shared: &Loop, grid: &Grid, coarse: &Columns, inside: &Uses) -> Vec<Step> {
        let (program, height, mut steps) = (self.program, Value::Int(Columns::HEIGHT), Vec::new());
        let mut others = self.dimensions(shared, inside, &mut steps);
        let (axis, along) = others.remove(coarse.axis + others.len() - shared.nest.len());
        let (first, turn) =
            (self.variable(Name::Own("first"), &axis.index_type), self.variable(Name::Own("turn"), &Type::int()));
        let column = |this: &mut Self| {
            let (mut steps, mut loads, mut slots) = (Vec::new(), Vec::new(), Vec::new());
            for column in &coarse.columns {
                let Some((last, (base, places))) = column.last() else { continue };
                let values = this.variable(
                    Name::After(*base, if column.len() > 1 { "column" } else { "ahead" }),
                    &array(program.ty(places[0]), &[last + Columns::HEIGHT]),
                );
                steps.push(Step::Declare(values, Some(Value::Zeros)));
                for (at, (by, (_, places))) in column.iter().enumerate() {
                    let slot = Value::from(values).at(Value::from(turn) + Value::Int(*by));
                    let gap = column.get(at + 1).map(|next| next.0 - by).filter(|&gap| gap < Columns::HEIGHT);
                    loads.push((slot.clone(), places[0], gap));
                    slots.extend(places.iter().map(|&place| (place, slot.clone())));
                }
            }
            for (base, places) in &coarse.common {
                let value = this.variable(Name::After(*base, "common"), &program.ty(places[0]).unqualified());
                steps.push(Step::Declare(value, Some(Value::Zeros)));
                loads.push((value.into(), places[0], Some(1)));
                slots.extend(places.iter().map(|&place| (place, value.into())));
            }
            let number = Value::from(first) + turn.into();
            let loads =
                this.while_in_range(&axis, (turn, Columns::HEIGHT), number.clone(), &coarse.definitions, |this| {
                    let load =
                        |(slot, place, gap): (Value, ExprId, Option<i128>)| match (gap, slot.set(this.place(place))) {
                            (Some(1), load) => Step::If(Value::from(turn).equals(Value::Int(0)), vec![load]),
                            (Some(gap), load) => Step::If(Value::from(turn).less(Value::Int(gap)), vec![load]),
                            (None, load) => load,
                        };
                    loads.into_iter().map(load).collect()
                });
            let stmts: Vec<_> = grid.body.iter().filter_map(Node::stmt).collect();
            let work = this.while_in_range(&axis, (turn, Columns::HEIGHT), number, &[], |this| {
                this.after_loads(slots, &stmts, |this| this.grid_body(shared, grid))
            });
            [steps, loads, work].concat()
        };
        if coarse.is_line {
            steps.extend(self.columns_in_a_line((&axis, first), &others, &column));
            return steps;
        }
        let (last, between) = others.split_last().expect("columns lie side by side along another axis");
        let body = self.strides(between, &|this| match last.0.extended(coarse.skew).filter(|_| coarse.skew > 0) {
            Some(aligned) => {
                let (x, skew) = (this.variable(Name::Own("x"), &aligned.index_type), Value::Int(coarse.skew));
                let work = this.with_values(aligned.counters(x.into()), &[], column);
                let work = vec![Step::If(Value::from(x).binary(BinaryOp::GreaterEqual, skew), work)];
                let (start, stride) = (position(Value::Int(0), last.1), extent(last.1));
                vec![Step::KeepRolled, counted(x, start, aligned.count, stride, work)]
            }
            None => this.strides(std::slice::from_ref(last), &column),
        });
        let (start, stride) = (height.clone() * position(Value::Int(0), along), extent(along) * height);
        steps.extend([Step::KeepRolled, counted(first, start, axis.count.clone(), stride, body)]);
        steps
    }

    /// On a grid of one dimension, a thread works out each of its columns from one number.
    fn columns_in_a_line(
        &mut self,
        (axis, first): (&Axis, VariableId),
        others: &[Dimension],
        column: &dyn Fn(&mut Self) -> Vec<Step>,
    ) -> Vec<Step> {
        let (height, mut steps) = (Value::Int(Columns::HEIGHT), Vec::new());
        let counts = [axis.count.clone().wide().divided_up(height.clone())].into_iter();
        let counts: Vec<_> = counts.chain(others.iter().map(|(other, _)| other.count.clone())).collect();
        // A signed count is negative for an empty loop, and two of those would make a positive product.
        let mut all = counts.iter().cloned().fold(Value::Int(1), std::ops::Mul::mul);
        for (signed, _) in others.iter().filter(|(other, _)| other.index_type.same(&count_type())) {
            all = signed.count.clone().binary(BinaryOp::Greater, Value::Int(0)).choose(all, Value::Int(0));
        }
        let all = self.keep(Name::Own("columns"), &count_type(), all, &mut steps);
        let number = self.variable(Name::Own("column"), &count_type());
        let counters = (1..).zip(others).flat_map(|(at, (other, _))| other.counters(digit(number.into(), &counts, at)));
        let start = Step::Declare(first, Some(digit(number.into(), &counts, 0) * height));
        let body = [vec![start], self.with_values(counters.collect(), &[], column)].concat();
        let [own, threads] = [Builtin::GridThread, Builtin::GridThreads].map(Value::from);
        steps.extend([Step::KeepRolled, counted(number, own, all, threads, body)]);
        steps
    }
}
