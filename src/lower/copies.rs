//! The copies that data-sharing clauses make.

use super::bindings::{Binding, Home};
use super::lowering::Lowering;
use super::sharing::Class;
use crate::ir::build;
use crate::ir::build::{counted, element_count, size_of};
use crate::ir::code::{Name, Step, Value, count_type};
use crate::ir::context::Mode;
use crate::offload::construct::{Construct, Kind, Last, Private};
use crate::offload::uses::Uses;
use crate::sema::model::SymbolId;
use crate::sema::types::{Integer, Type};
use crate::syntax::ast::BinaryOp;

#[derive(Default)]
pub(super) struct Copies {
    pub before: Vec<Step>,
    /// For whoever has run the last iteration or section.
    pub last: Vec<Step>,
    pub after: Vec<Step>,
    inductions: Vec<Induction>,
    /// The address and size of each copy that a reduction makes.
    pub reduced: Vec<(Value, Value)>,
    /// The items of the fold across the grid, each with its size, and its variable if the kernel does nothing else with that.
    pub folded: Vec<(Value, u64, Option<SymbolId>)>,
    bindings: usize,
    updated_arrays: usize,
}

/// A copy that `linear` or `induction` makes.
struct Induction {
    copy: Value,
    start: Value,
    step: Value,
    /// The type of the step, if that is a factor.
    factor: Option<Type>,
}

impl Copies {
    pub fn is_empty(&self) -> bool {
        self.before.is_empty()
    }
}

impl Lowering<'_, '_> {
    /// Binds a construct's copies. `inside` is what its statement uses; `counters` get their copies
    /// from the loop. With `carried`, one thread runs all of it, so lastprivate copies start from
    /// their originals and keep them if nothing is assigned.
    pub fn open_copies(
        &mut self,
        construct: &Construct,
        inside: &Uses,
        counters: &[SymbolId],
        carried: bool,
    ) -> Copies {
        let mut copies = Copies {
            bindings: self.env.bindings.len(),
            updated_arrays: self.env.updated_arrays.len(),
            ..Copies::default()
        };
        let mut reads_what_is_written = false;
        for private in construct.privates.iter().filter(|private| !counters.contains(&private.symbol)) {
            let Some(used) = inside.get(&private.symbol) else { continue };
            if let Some(reduction) = &private.reduction {
                self.open_reduction(construct, private.symbol, reduction, &mut copies);
                continue;
            }
            // A parameter is a copy already.
            let is_target = matches!(construct.kind, Kind::Target);
            if private.first && !private.writes_original() && (is_target || self.in_spine && !used.may_change()) {
                continue;
            }
            let private = Private { first: private.first || carried && private.last != Last::No, ..private.clone() };
            reads_what_is_written |= private.last != Last::No && (private.first || private.linear.is_some());
            self.open_copy(&private, &mut copies);
        }
        self.close_fold(&mut copies);
        if reads_what_is_written && self.context.mode == Mode::Together {
            copies.before.push(Step::Barrier);
        }
        copies
    }

    /// As `open_copies`, for variables that are no more than private.
    pub fn open_plain_copies(&mut self, privates: &[Private], inside: &Uses, counters: &[SymbolId]) -> Copies {
        let mut copies = Copies {
            bindings: self.env.bindings.len(),
            updated_arrays: self.env.updated_arrays.len(),
            ..Copies::default()
        };
        for private in privates.iter().filter(|it| inside.contains_key(&it.symbol) && !counters.contains(&it.symbol)) {
            self.open_copy(private, &mut copies);
        }
        copies
    }

    pub fn close_copies(&mut self, copies: Copies, work: Vec<Step>) -> Vec<Step> {
        self.env.bindings.truncate(copies.bindings);
        self.env.updated_arrays.truncate(copies.updated_arrays);
        [copies.before, work, copies.after].concat()
    }

    fn open_copy(&mut self, private: &Private, copies: &mut Copies) {
        let symbol = private.symbol;
        let ty = self.program.symbol(symbol).ty.unqualified();
        let original = (private.first || private.writes_original()).then(|| self.binding(symbol));
        let name = self.name_of_copy(symbol, original.is_some(), "own");
        let copy = self.storage(symbol, name, &ty, self.home_of_copy(symbol), &mut copies.before, &mut copies.after);
        if let Some(original) = original {
            if let Some(step) = private.linear {
                let start = self.keep(Name::After(symbol, "start"), &ty, original.place(), &mut copies.before);
                let given = step.map(|step| self.program.ty(step));
                let step_type = match given {
                    Some(given) if private.multiplies || !given.is_integer() => {
                        self.program.model.common_type(&ty, given)
                    }
                    _ => count_type(),
                };
                let step = step.map_or(Value::Int(1), |step| {
                    let step = self.value(step);
                    self.keep(Name::After(symbol, "step"), &step_type, step, &mut copies.before)
                });
                let factor = private.multiplies.then_some(step_type);
                copies.inductions.push(Induction { copy: copy.place(), start, step, factor });
            } else if private.first {
                let step = self.assign(&copy, &original, &ty);
                let replicated =
                    self.context.mode == Mode::Leader && self.block.sharing.class(symbol) == Class::Replicated;
                copies.before.extend(if replicated { vec![step] } else { self.for_workers(vec![step]) });
            }
            if private.last != Last::No {
                let step = vec![self.assign(&original, &copy, &ty)];
                copies.last.extend(if self.context.mode == Mode::Leader { self.for_workers(step) } else { step });
            }
        }
        self.env.bindings.push((symbol, copy));
    }

    /// Gives each `linear` or `induction` copy its value in the iteration with this number. A power is made by squaring.
    pub fn induce(&mut self, copies: &Copies, index: &Value) -> Vec<Step> {
        let mut steps = Vec::new();
        for Induction { copy, start, step, factor } in &copies.inductions {
            let Some(ty) = factor else {
                steps.push(copy.clone().set(start.clone() + index.clone() * step.clone()));
                continue;
            };
            let (power, rest) =
                (self.variable(Name::Own("power"), ty), self.variable(Name::Own("rest"), &count_type()));
            let times_power = |value: Value| vec![Step::Do(value.update(BinaryOp::Multiply, power.into()))];
            let body = vec![
                Step::If(Value::from(rest) % Value::Int(2), times_power(copy.clone())),
                Step::If(Value::from(rest).binary(BinaryOp::Greater, Value::Int(1)), times_power(power.into())),
            ];
            let next = Some(Value::from(rest).update(BinaryOp::Divide, Value::Int(2)));
            steps.extend([
                copy.clone().set(start.clone()),
                Step::Declare(power, Some(step.clone())),
                Step::For { variable: rest, start: index.clone(), condition: rest.into(), next, body },
            ]);
        }
        steps
    }

    /// A copy takes the user's name unless that would hide something needed, or clash in one scope.
    pub fn name_of_copy(&self, symbol: SymbolId, needs_original: bool, suffix: &'static str) -> Name {
        let clashes = self.is_named(symbol) && (needs_original || self.in_spine)
            || self.env.bindings.last().is_some_and(|(last, _)| *last == symbol) && self.is_named(symbol);
        if clashes { Name::After(symbol, suffix) } else { Name::User(symbol) }
    }

    pub fn home_of_copy(&self, symbol: SymbolId) -> Home {
        let is_team = self.context.mode == Mode::Leader
            && (self.block.sharing.class(symbol) == Class::Shared || self.is_large(&self.program.symbol(symbol).ty));
        if is_team { Home::Team } else { Home::Thread }
    }

    /// Copies one object of this type to another.
    pub fn assign(&mut self, to: &Binding, from: &Binding, ty: &Type) -> Step {
        if !ty.is_array() {
            return to.place().set(from.place());
        }
        let (to, from) = (flat(to, ty), flat(from, ty));
        self.each_element(element_count(ty), |_, at| vec![to.at(at.clone()).set(from.at(at))])
    }

    /// Sets an object to zero.
    pub fn clear(&mut self, object: &Binding, ty: &Type) -> Step {
        let (elements, count) = if ty.is_array() && ty.innermost().is_arithmetic() {
            (flat(object, ty), element_count(ty))
        } else {
            let address = if ty.is_array() { object.place() } else { object.place().address() };
            (address.cast(&Type::integer(Integer::UnsignedChar).pointer_to()), size_of(ty).wide())
        };
        let zero = match ty.innermost() {
            element if element.is_arithmetic() => build::converted(Value::Int(0), element),
            _ => Value::Int(0),
        };
        self.each_element(count, |_, at| vec![elements.at(at).set(zero)])
    }

    pub fn each_element(&mut self, count: Value, body: impl FnOnce(&mut Self, Value) -> Vec<Step>) -> Step {
        let element = self.variable(Name::Own("element"), &count_type());
        counted(element, Value::Int(0), count, Value::Int(1), body(self, element.into()))
    }
}

/// An array as a pointer to its innermost elements.
pub fn flat(array: &Binding, ty: &Type) -> Value {
    let is_flat = ty.element().is_none_or(|element| !element.is_array());
    if is_flat { array.place() } else { array.place().cast(&ty.innermost().unqualified().pointer_to()) }
}
