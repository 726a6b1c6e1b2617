//! A kernel's parameters: how the variables from outside its region arrive.

use super::bindings::{Binding, Home};
use super::lowering::Lowering;
use super::restrict;
use super::sharing::Class;
use crate::ir::build::{reference, without_restrict};
use crate::ir::code::{Name, Step, Value, VariableId, constant, count_type};
use crate::ir::context::{League, Mode};
use crate::ir::device::{Argument, Parameter};
use crate::ir::plan::Plan;
use crate::offload::construct::Kind;
use crate::offload::{Capture, Passing};
use crate::sema::model::SymbolId;
use crate::sema::types::{Length, Type, TypeKind};
use crate::syntax::ast::{DeclarationId, Declarator, ExprKind, Qualifiers, UnaryOp};
use crate::syntax::walk::Node;

/// A launch has 4 KiB for all its arguments.
pub const LARGEST_VALUE: u64 = 256;
const ALL_VALUES: u64 = 3072;

impl Lowering<'_, '_> {
    /// Binds the region's captures. Returns the steps with which the kernel opens.
    pub fn receive(&mut self, plan: &Plan) -> Vec<Step> {
        let program = self.program;
        for token in self.tokens.ids() {
            if let Some(&symbol) = program.model.symbol_at.get(&token)
                && (program.ast.stmt(plan.body).tokens.holds(token) || !plan.region.fused.is_empty())
            {
                self.pass_bounds(symbol, !program.is_variable(symbol));
            }
        }
        let bounds = std::mem::take(&mut self.parameters);
        let (mut steps, mut room) = (Vec::new(), ALL_VALUES.saturating_sub(8 * plan.region.captures.len() as u64));
        for (position, capture) in plan.region.captures.iter().enumerate() {
            let symbol = capture.symbol;
            let ty = &program.symbol(symbol).ty;
            // A copy that the spine makes is what the body means by the name.
            let mut copies = plan.spine.iter().flat_map(|construct| &construct.privates);
            let is_hidden = copies.any(|copy| copy.symbol == symbol && copy.writes_original());
            let name = if is_hidden { Name::After(symbol, "result") } else { Name::User(symbol) };
            let size = program.size_of(ty).filter(|&size| ty.is_scalar() || size <= LARGEST_VALUE.min(room));
            let binding = match capture.passing {
                Passing::Declared => continue,
                Passing::Table => Binding::object(Value::Constant(symbol), Home::Device),
                Passing::Mapped if self.analysis.declared.is_compiled_in(program, symbol) => continue,
                Passing::Value if ty.is_array() || size.is_none() || self.is_contended(capture, plan) => {
                    Binding::behind(self.parameter(name, &reference(ty), Argument::Copy(symbol)), ty, Home::Device)
                }
                Passing::Mapped if self.is_never_changed(capture) => {
                    let pointer = self.parameter(
                        Name::After(symbol, "mapped"),
                        &constant(ty).pointer_to(),
                        Argument::Capture(position),
                    );
                    self.env.used.insert(pointer);
                    Binding::object(
                        self.keep(Name::User(symbol), ty, Value::from(pointer).deref(), &mut steps),
                        Home::Thread,
                    )
                }
                _ if ty.is_array() || matches!(capture.passing, Passing::Mapped | Passing::DeviceAddress) => {
                    Binding::behind(self.parameter(name, &reference(ty), Argument::Capture(position)), ty, Home::Device)
                }
                _ if self.context.mode == Mode::Leader
                    && self.block.sharing.class(symbol) == Class::Shared
                    && capture.used.may_change() =>
                {
                    let first =
                        self.parameter(Name::After(symbol, "first"), &ty.unqualified(), Argument::Capture(position));
                    self.env.used.insert(first);
                    steps.extend(self.share_value(symbol, name, first.into()));
                    continue;
                }
                _ => {
                    room = room.saturating_sub(size.unwrap_or(0));
                    let kept = match ty.qualifiers {
                        Qualifiers { restrict: true, .. } if restrict::is_kept(self.analysis, plan, symbol) => {
                            ty.clone()
                        }
                        Qualifiers { volatile: true, .. } => without_restrict(ty),
                        _ => ty.unqualified(),
                    };
                    Binding::object(self.parameter(name, &kept, Argument::Capture(position)), Home::Thread)
                }
            };
            self.env.bindings.push((symbol, binding));
        }
        self.parameters.extend(bounds);
        steps
    }

    pub fn restrict(&mut self, plan: &Plan) {
        for Parameter { variable, argument } in &self.parameters {
            let ty = &mut self.common.variables[*variable].ty;
            ty.qualifiers.restrict |= ty.is_pointer()
                && matches!(*argument, Argument::Capture(at) if plan.restricted.contains(&plan.region.captures[at].symbol));
        }
    }

    /// A declaration that is a kernel of its own only sets its variables, which outlive the kernel.
    pub fn initializers(&mut self, declaration: DeclarationId) -> Vec<Step> {
        let program = self.program;
        let set = |(symbol, declarator): (SymbolId, &Declarator)| {
            let (value, mut place) = (self.value(declarator.initializer?), self.binding(symbol).place());
            let ty = &program.symbol(symbol).ty;
            if ty.is_const() {
                place = place.address().cast(&ty.unqualified().pointer_to()).deref();
            }
            Some(place.set(value))
        };
        program.declared_by(declaration).filter_map(set).collect()
    }

    pub fn parameter(&mut self, name: Name, ty: &Type, argument: Argument) -> VariableId {
        let variable = self.variable(name, ty);
        self.parameters.push(Parameter { variable, argument });
        variable
    }

    /// A firstprivate variable through which the teams work together.
    fn is_contended(&self, capture: &Capture, plan: &Plan) -> bool {
        let has_teams = plan.spine.iter().any(|construct| matches!(construct.kind, Kind::Teams { .. }));
        has_teams && self.context.league != League::One && capture.used.synchronized && capture.used.may_change()
    }

    /// A mapped scalar that the kernel only reads, and that no pointer can lead to.
    fn is_never_changed(&self, capture: &Capture) -> bool {
        let program = self.program;
        let symbol = program.symbol(capture.symbol);
        let takes_address = |expr| matches!(*program.kind(expr), ExprKind::Unary(UnaryOp::AddressOf, operand) if program.variable(operand) == Some(capture.symbol));
        symbol.ty.is_scalar()
            && !(symbol.ty.qualifiers.volatile || capture.used.may_change() || capture.used.synchronized)
            && symbol
                .owner
                .is_some_and(|owner| !program.any_expr(Node::Stmt(program.ast.functions[owner].body), takes_address))
    }

    /// Passes the variable lengths in the type of a name from outside the region. Indexing an array
    /// does not need its first length.
    pub fn pass_bounds(&mut self, symbol: SymbolId, first_too: bool) {
        let program = self.program;
        if self.region.is_none() || self.tokens.holds(program.symbol(symbol).token) {
            return;
        }
        let levels = std::iter::successors(Some(&program.symbol(symbol).ty), |ty| ty.element().or(ty.pointee()));
        for (depth, ty) in levels.enumerate().skip(usize::from(!first_too)) {
            if let TypeKind::Array(_, Length::Variable(length)) = ty.kind
                && program.folded(length).is_none()
                && !self
                    .parameters
                    .iter()
                    .any(|known| matches!(known.argument, Argument::Bound { length: other, .. } if other == length))
            {
                let name = Name::After(symbol, if depth == 0 { "length" } else { "width" });
                self.parameter(name, &count_type(), Argument::Bound { symbol, depth, length });
            }
        }
    }

    /// Drops the loads of mapped scalars that only the launch needed.
    pub fn used_only(&mut self, mut opening: Vec<Step>) -> Vec<Step> {
        opening.retain(|step| match step {
            Step::Declare(variable, Some(Value::Unary(_, pointer))) if !self.env.used.contains(variable) => {
                if let Value::Variable(pointer) = **pointer {
                    self.env.used.remove(&pointer);
                }
                false
            }
            _ => true,
        });
        opening
    }

    pub fn used_parameters(&mut self) -> Vec<Parameter> {
        let mut parameters = std::mem::take(&mut self.parameters);
        parameters.retain(|each| {
            self.env.used.contains(&each.variable) || !matches!(each.argument, Argument::Capture(_) | Argument::Copy(_))
        });
        parameters
    }
}
