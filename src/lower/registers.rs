//! Elements of reduced arrays, and copies of structs, that a thread keeps in registers.

use super::axes::{Axis, extent, position};
use super::combiners::identity;
use super::lowering::Lowering;
use crate::analysis::accesses::Part;
use crate::ir::code::{Helper, Name, Step, Value};
use crate::ir::{Bundle, Grid, Totals, dimensions, simplify};
use crate::offload::construct::Loop;
use crate::offload::uses::Uses;
use crate::syntax::ast::BinaryOp;

/// An axis, and the dimension of the grid along which threads stride over it.
pub(super) type Dimension = (Axis, u8);

impl Lowering<'_, '_> {
    /// For at most three loops whose bounds can be evaluated once for all.
    pub(super) fn dimensions(&mut self, shared: &Loop, inside: &Uses, steps: &mut Vec<Step>) -> Vec<Dimension> {
        dimensions(&shared.nest)
            .into_iter()
            .map(|(loops, along)| (self.axis(shared, loops, inside, steps), along))
            .collect()
    }

    pub(super) fn strides(&mut self, dimensions: &[Dimension], body: &dyn Fn(&mut Self) -> Vec<Step>) -> Vec<Step> {
        let Some((&(ref axis, along), inner)) = dimensions.split_first() else { return body(self) };
        let share = [position(Value::Int(0), along), extent(along)];
        vec![
            Step::KeepRolled,
            self.over(axis, ["x", "y", "z"][usize::from(along)], share, |this| this.strides(inner, body)),
        ]
    }

    /// The axes that choose the element go outside, and those that sum into it inside.
    pub fn loops_with_totals(&mut self, shared: &Loop, grid: &Grid, totals: &Totals, inside: &Uses) -> Vec<Step> {
        let (program, mut steps) = (self.program, Vec::new());
        let all = self.dimensions(shared, inside, &mut steps);
        let (inner, outer): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|it| totals.is_summed[shared.nest.len() - 1 - usize::from(it.1)]);
        steps.extend(self.strides(&outer, &|this| {
            let (mut opening, mut closing, mut registers) = (Vec::new(), Vec::new(), Vec::new());
            for &((base, ref places), operator) in &totals.elements {
                let ty = program.ty(places[0]).unqualified();
                let (total, neutral) =
                    (this.variable(Name::After(base, "total"), &ty), identity(program, operator, &ty));
                opening.push(Step::Declare(total, Some(neutral.clone())));
                let update = this.with_values(Vec::new(), &totals.definitions, |this| {
                    vec![Step::Do(Helper::AtomicUpdate(operator).of([this.place(places[0]).address(), total.into()]))]
                });
                // An element that no iteration has touched need not exist.
                closing.push(Step::If(Value::from(total).binary(BinaryOp::NotEqual, neutral), update));
                registers.extend(places.iter().map(|&place| (place, Value::from(total))));
            }
            // A thread runs this loop many times, so the device compiler is to unroll it.
            let mut inner = inner.clone();
            inner[0].0 = inner[0].0.widened();
            let mut work = this.replacing(registers, |this| this.strides(&inner, &|this| this.grid_body(shared, grid)));
            work.remove(0);
            [opening, work, closing].concat()
        }));
        steps
    }

    /// An iteration that works on copies of structs.
    pub fn with_bundles(&mut self, bundles: &[Bundle], body: impl FnOnce(&mut Self) -> Vec<Step>) -> Vec<Step> {
        let (mut opening, mut closing, mut members) = (Vec::new(), Vec::new(), Vec::new());
        for bundle in bundles {
            let copy = self.variable(Name::After(bundle.base, "own"), &bundle.ty);
            opening.push(Step::Declare(copy, Some(Value::Zeros)));
            let mut moves = |ranges: &[[u16; 2]], call: &dyn Fn([u16; 2], Value, Value) -> Value| {
                simplify::scoped(self.with_values(Vec::new(), &bundle.definitions, |this| {
                    let mut address = || match () {
                        _ if bundle.is_pointer => this.value(bundle.element),
                        _ if bundle.ty.is_array() => this.place(bundle.element).address().cast(&bundle.ty.pointer_to()),
                        _ => this.place(bundle.element).address(),
                    };
                    ranges.iter().map(|&range| Step::Do(call(range, Value::from(copy).address(), address()))).collect()
                }))
            };
            opening.extend(moves(&bundle.loaded, &|range, own, element| Helper::LoadMembers(range).of([own, element])));
            closing
                .extend(moves(&bundle.stored, &|range, own, element| Helper::StoreMembers(range).of([element, own])));
            let select = |whole: Value, part: &Part| match part {
                Part::Member(name) => Value::Member(Box::new(whole), name.clone()),
                Part::Index(index) => whole.at(Value::Int(index.value.constant().unwrap_or(0))),
                Part::Unknown(_) => whole,
            };
            members.extend(bundle.members.iter().map(|(expr, path)| (*expr, path.iter().fold(copy.into(), select))));
        }
        [opening, self.replacing(members, body), closing].concat()
    }
}
