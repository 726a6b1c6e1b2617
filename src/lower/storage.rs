//! Room for a copy or a team's variable: registers, shared memory, scratch memory that the launch provides,
//! or the device's heap.

use super::bindings::{Binding, Home};
use super::frames::UNKNOWN_HEAP_BYTES;
use super::host_values::Host;
use super::lowering::Lowering;
use super::sharing::PRIVATE_BYTES;
use crate::diagnostic::Diagnostic;
use crate::ir::build::{element_count, reference, size_of};
use crate::ir::code::{Builtin, Helper, Name, Step, Value, VariableId, count_type};
use crate::ir::device::{Argument, Implicit};
use crate::sema::model::SymbolId;
use crate::sema::types::{Length, Type, TypeKind};
use crate::source::TokenRange;
use crate::syntax::ast::{StmtId, StmtKind};

/// Every device has 32 KiB of shared memory for a team; the helpers need a little of it.
const SHARED_BYTES: u64 = 31 << 10;

impl Lowering<'_, '_> {
    pub fn is_large(&self, ty: &Type) -> bool {
        self.program.size_of(ty).is_none_or(|size| size > PRIVATE_BYTES)
    }

    /// A variable-length array, which no device can put on its stack.
    fn is_unsized(&self, symbol: SymbolId) -> bool {
        let ty = &self.program.symbol(symbol).ty;
        self.program.is_variable(symbol)
            && ty.is_array()
            && ty.is_variably_modified()
            && self.program.size_of(ty).is_none()
    }

    /// Whether the statement declares a variable that cannot be on a thread's stack.
    pub fn leaves_the_stack(&self, stmt: StmtId) -> bool {
        let StmtKind::Declaration(declaration) = self.program.ast.stmt(stmt).kind else { return false };
        let mut symbols = self.program.declared_by(declaration).map(|(symbol, _)| symbol);
        symbols.any(|symbol| self.is_unsized(symbol) || self.common.frames.is_moved(symbol))
    }

    pub fn fits_shared_memory(&self, ty: &Type) -> bool {
        self.program.size_of(ty).is_some_and(|size| size <= 16 || self.shared_bytes + size <= SHARED_BYTES)
    }

    /// Declares an object in `steps`. The whole team must run `steps` and `freeing` if it is the team's.
    pub fn storage(
        &mut self,
        symbol: SymbolId,
        name: Name,
        ty: &Type,
        home: Home,
        steps: &mut Vec<Step>,
        freeing: &mut Vec<Step>,
    ) -> Binding {
        self.pass_bounds(symbol, true);
        let is_team = home == Home::Team;
        let is_moved = self.common.frames.is_moved(symbol);
        if if is_team { self.fits_shared_memory(ty) } else { !self.is_large(ty) && !is_moved } {
            let variable = self.variable(name, ty);
            self.shared_bytes += self.program.size_of(ty).filter(|_| is_team).unwrap_or(0);
            steps.push(if is_team { Step::Share(variable) } else { Step::Declare(variable, None) });
            return Binding::object(variable, home);
        }
        let pointer_type = reference(ty);
        let pointer = self.variable(name, &pointer_type);
        let address = if let Some(scratch) = self.scratch(symbol, ty, is_team) {
            let owner = if is_team { Builtin::Team } else { Builtin::ThreadInGrid };
            let mut address = Value::from(scratch) + Value::from(owner).wide() * element_count(ty);
            if !ty.innermost().pointer_to().same(&pointer_type) {
                address = address.cast(&pointer_type);
            }
            // A jump would pass the pointer's initialization.
            if self.common.frames.may_be_skipped(symbol) {
                return Binding::behind(address, ty, home);
            }
            address
        } else {
            let bytes = self.program.size_of(ty).unwrap_or(UNKNOWN_HEAP_BYTES);
            self.body.heap_bytes = self.body.heap_bytes.saturating_add(bytes);
            let (allocation, release) =
                (Helper::Allocate(symbol).of([size_of(ty)]), Step::Do(Helper::Free.of([pointer.into()])));
            if is_team {
                freeing.extend([Step::Barrier, Step::Lead(vec![release])]);
                let first = Value::from(Builtin::Thread).equals(Value::Int(0));
                Helper::Broadcast.of([first.choose(allocation.cast(&count_type()), Value::Int(0))]).cast(&pointer_type)
            } else {
                steps.push(Step::Declare(pointer, Some(allocation.cast(&pointer_type))));
                steps.push(Step::Do(Helper::FreeAtEnd.of([pointer.into()])));
                return Binding::behind(pointer, ty, home);
            }
        };
        steps.push(Step::Declare(pointer, Some(address)));
        Binding::behind(pointer, ty, home)
    }

    /// The parameter that leads to an object of this type for each team or thread, if the launch can provide them.
    fn scratch(&mut self, symbol: SymbolId, ty: &Type, per_team: bool) -> Option<VariableId> {
        let element = ty.innermost();
        let has_own_elements = element.same(&self.program.symbol(symbol).ty.innermost().unqualified());
        if let Some(bytes) = self.program.size_of(ty)
            && (self.region.is_none() || self.common.frames.is_moved(symbol))
            && self.has_scratch
            && has_own_elements
        {
            self.common.scratch_count += 1;
            return Some(self.implicit(Implicit::Scratch {
                symbol,
                per_team,
                bytes,
                number: self.common.scratch_count,
            }));
        }
        let bytes = self.bytes_on_host(ty)?;
        let (suffix, argument) = match per_team {
            true => ("teams", Argument::PerTeam(symbol, bytes)),
            false => ("threads", Argument::PerThread(symbol, bytes)),
        };
        Some(self.parameter(Name::After(symbol, suffix), &element.pointer_to(), argument))
    }

    /// This team's copy of a `groupprivate` variable. The kernel and all its callees get the same scratch memory.
    pub fn teams_copy(&mut self, symbol: SymbolId) -> Binding {
        let ty = &self.program.symbol(symbol).ty;
        if self.common.is_for_cluster {
            let at = TokenRange::single(self.program.symbol(symbol).token);
            self.common.diagnostics.push(Diagnostic::error(at, "`groupprivate` is not available on a cluster"));
        }
        let bytes = self.program.size_of(ty).unwrap_or(0);
        let all = self.implicit(Implicit::Scratch { symbol, per_team: true, bytes, number: 0 });
        let mut address = Value::from(all) + self.team().0.wide() * element_count(ty);
        if !ty.innermost().unqualified().pointer_to().same(&reference(ty)) {
            address = address.cast(&reference(ty));
        }
        Binding::behind(address, ty, Home::Device)
    }

    /// Gives a team's variable shared memory and a first value.
    pub fn share_value(&mut self, symbol: SymbolId, name: Name, value: Value) -> Vec<Step> {
        let (mut steps, mut freeing) = (Vec::new(), Vec::new());
        let binding = self.storage(
            symbol,
            name,
            &self.program.symbol(symbol).ty.unqualified(),
            Home::Team,
            &mut steps,
            &mut freeing,
        );
        steps.extend(self.for_workers(vec![binding.place().set(value)]));
        self.env.bindings.push((symbol, binding));
        steps
    }

    fn bytes_on_host(&self, ty: &Type) -> Option<Value> {
        let host = Host { program: self.program, region: self.region? };
        let (mut bytes, mut level) = (Value::Int(self.program.size_of(ty.innermost())?.into()), ty);
        while let TypeKind::Array(element, length) = &level.kind {
            let is_passed = |length| {
                self.parameters
                    .iter()
                    .any(|each| matches!(each.argument, Argument::Bound { length: other, .. } if other == length))
            };
            bytes = match *length {
                Length::Fixed(count, _) => bytes * Value::Int(count.into()),
                Length::Variable(count) if is_passed(count) => bytes * Value::Length(*length),
                Length::Variable(count) => match self.program.folded(count) {
                    Some(count) => bytes * Value::Int(count),
                    None if !host.knows(count) => return None,
                    None if self.in_spine => bytes * Value::unchanged(count).wide(),
                    // The program may reach the declaration only if the length is positive.
                    None => bytes * Value::unchanged(count).wide().at_least(0),
                },
                Length::Unknown => return None,
            };
            level = element;
        }
        Some(bytes)
    }
}
