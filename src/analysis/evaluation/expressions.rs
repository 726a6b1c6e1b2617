//! The values of expressions, and the accesses that they make.

use super::values::Value;
use super::{Evaluator, Storage};
use crate::analysis::accesses::{Access, Atom, Operator, Part, Place, Polynomial, Root};
use crate::analysis::updates;
use crate::sema::model::Member;
use crate::sema::model::SymbolId;
use crate::sema::types::{Integer, Type, TypeKind};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtKind, TagKind, UnaryOp};
use crate::syntax::walk::Node;

/// Calls are followed to this depth.
const DEEPEST_CALL: usize = 8;

impl Evaluator<'_> {
    /// As if by assignment to an object of the type.
    pub(super) fn value_as(&mut self, expr: ExprId, ty: &Type) -> Value {
        let value = self.value(expr);
        self.converted(value, expr, self.program.ty(expr), ty)
    }

    /// An operand of an operator whose result has this type. An integer that meets a pointer or a `long` is widened.
    fn operand(&mut self, expr: ExprId, result: &Type) -> Value {
        let is_wide = result.is_pointer() || result.is_integer() && self.program.size_of(result) >= Some(8);
        match is_wide && self.program.ty(expr).is_integer() && self.program.size_of(self.program.ty(expr)) < Some(8) {
            true => self.value_as(expr, &Type::integer(Integer::Long)),
            false => self.value(expr),
        }
    }

    pub(super) fn value(&mut self, expr: ExprId) -> Value {
        let (program, ty) = (self.program, self.program.ty(expr));
        if !self.spend() {
            return Value::Other;
        } else if let Some(name) = self.around.constant_name(expr) {
            return self.named_constant(name, expr);
        } else if let Some(number) = program.model.constant(expr).filter(|_| !self.has_named_part(expr)) {
            return Value::of(Polynomial::number(number));
        } else if let (Some(&chosen), ExprKind::Generic { .. }) =
            (program.model.selections.get(expr), program.kind(expr))
        {
            return self.value(chosen);
        }
        if let Some(target) = program.stored(expr) {
            return self.assignment(expr, target);
        }
        match *program.kind(expr) {
            ExprKind::Paren(inner) => self.value(inner),
            ExprKind::Name(_) => match program.variable(expr) {
                Some(variable) if ty.is_scalar() && self.storage(variable) != Storage::Shared => {
                    self.variable(variable, expr)
                }
                Some(_) => self.load(expr),
                None => self.fresh(ty),
            },
            ExprKind::Index { .. } | ExprKind::Member { .. } | ExprKind::Unary(UnaryOp::Deref, _) => self.load(expr),
            ExprKind::Unary(UnaryOp::AddressOf, operand) => match self.place(operand) {
                Some(place) => self.computed(Value::Address(place)),
                None => self.fresh(ty),
            },
            ExprKind::Unary(UnaryOp::Plus, operand) => self.value_as(operand, ty),
            ExprKind::Unary(UnaryOp::Minus, operand) => {
                let operand = self.value_as(operand, ty);
                self.binary(BinaryOp::Subtract, Value::of(Polynomial::number(0)), operand, expr, ty)
            }
            ExprKind::Unary(op, operand) => {
                let operand = self.value(operand);
                self.operation(Operator::Named(op.spelling().into()), vec![operand], expr, ty)
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                self.choice(expr, Operator::Binary(op), left, &[right])
            }
            ExprKind::Binary(op, left, right) => {
                // A comparison's result does not show the type in which it compares.
                let common = match ty.is_integer() && program.ty(left).is_integer() && program.ty(right).is_integer() {
                    true if !matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight) => Some(
                        program
                            .model
                            .common_type(&program.model.promoted_operand(left), &program.model.promoted_operand(right)),
                    ),
                    _ => None,
                };
                let [left, right] = [left, right].map(|operand| match &common {
                    Some(common) => self.value_as(operand, common),
                    None => self.operand(operand, ty),
                });
                let is_unsigned = common.and_then(|it| program.model.integer_of(&it)).is_some_and(|it| !it.is_signed());
                let value = match op {
                    BinaryOp::Less | BinaryOp::LessEqual | BinaryOp::Greater | BinaryOp::GreaterEqual
                        if is_unsigned =>
                    {
                        self.operation(Operator::UnsignedComparison(op), vec![left, right], expr, ty)
                    }
                    _ => self.binary(op, left, right, expr, ty),
                };
                self.computed(value)
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                self.choice(expr, Operator::Choice, condition, &then.into_iter().chain([otherwise]).collect::<Vec<_>>())
            }
            ExprKind::Comma(first, second) => {
                self.value(first);
                self.value(second)
            }
            ExprKind::Cast(_, operand) => {
                let value = self.value(operand);
                self.converted(value, expr, program.ty(operand), ty)
            }
            ExprKind::Call { callee, ref arguments } => self.call(expr, callee, arguments),
            ExprKind::SizeOf(_) | ExprKind::AlignOf(_) if program.is_pure(expr) => self.fresh(ty),
            ExprKind::Number(_) | ExprKind::Character(_) | ExprKind::String => self.fresh(&ty.decayed()),
            ExprKind::InitList(_) | ExprKind::CompoundLiteral(..) => {
                for child in program.ast.children(Node::Expr(expr)) {
                    if let Node::Expr(child) = child {
                        let value = self.value(child);
                        self.lend(&value);
                    }
                }
                self.fresh(&ty.decayed())
            }
            ref other => {
                self.opaque(program.at(expr), "the loop holds a statement expression, or another extension".into());
                match *other {
                    ExprKind::Statement(block) => self.branch(|this| this.statement(block)),
                    _ => self.summary.is_partial = true,
                }
                self.fresh(ty)
            }
        }
    }

    /// An address that is computed from an inner part's may lead out of that part.
    fn computed(&mut self, value: Value) -> Value {
        if matches!(&value, Value::Address(place) if place.path.len() > 1) {
            self.lend(&value);
        }
        value
    }

    /// Whether a constant is arithmetic on one that keeps its name.
    fn has_named_part(&self, expr: ExprId) -> bool {
        let is_named = |part| self.around.constant_name(part).is_some() || self.has_named_part(part);
        match *self.program.kind(expr) {
            ExprKind::Paren(part) | ExprKind::Cast(_, part) | ExprKind::Unary(_, part) => is_named(part),
            ExprKind::Binary(_, left, right) => is_named(left) || is_named(right),
            _ => false,
        }
    }

    /// An operator that evaluates its first operand, and perhaps others.
    fn choice(&mut self, expr: ExprId, operator: Operator, first: ExprId, others: &[ExprId]) -> Value {
        let mut operands = vec![self.value(first)];
        for &other in others {
            self.branch(|this| operands.push(this.value(other)));
        }
        self.operation(operator, operands, expr, &self.program.ty(expr).decayed())
    }

    /// A scalar that is not in shared memory.
    fn variable(&mut self, variable: SymbolId, expr: ExprId) -> Value {
        let ty = self.program.ty(expr);
        match (self.values.get(&variable), self.storage(variable)) {
            _ if ty.qualifiers.volatile => self.fresh(ty),
            (Some(value), _) => value.clone(),
            (None, Storage::Invariant | Storage::PrivatePointee) if ty.is_pointer() => {
                Value::start_of(Place { root: Root::Pointee(variable), path: Vec::new() })
            }
            (None, Storage::Invariant) if ty.is_integer() => Value::of(
                self.program.folded(expr).map_or(Polynomial::atom(Atom::Variable(variable)), Polynomial::number),
            ),
            _ => self.fresh(ty),
        }
    }

    /// None for a part of a temporary, such as a function's result.
    fn place(&mut self, expr: ExprId) -> Option<Place> {
        let program = self.program;
        let pointee = |this: &mut Self, pointer| match pointer {
            Value::Address(place) => place,
            _ => Place { root: Root::Indirect(this.fresh_term()), path: Vec::new() },
        };
        match *program.bare(expr) {
            ExprKind::Name(_) => Some(Place { root: Root::Variable(program.variable(expr)?), path: Vec::new() }),
            ExprKind::Unary(UnaryOp::Deref, pointer) => {
                let pointer = self.value(pointer);
                Some(pointee(self, pointer))
            }
            ExprKind::Index { base, index } => {
                let ty = program.ty(expr).pointer_to();
                let [pointer, offset] = [base, index].map(|operand| self.operand(operand, &ty));
                let element = self.binary(BinaryOp::Add, pointer, offset, expr, &ty);
                Some(pointee(self, element))
            }
            ExprKind::Member { base, arrow, name } => {
                let (mut place, record) = match arrow {
                    true => {
                        let pointer = self.value(base);
                        (pointee(self, pointer), program.ty(base).decayed().pointee().cloned()?)
                    }
                    false => (self.place(base)?, program.ty(base).clone()),
                };
                let name = &program.source[name].text;
                // The members of a union overlap, and so may those of an anonymous one, and bit-fields.
                let is_apart = matches!(record.kind, TypeKind::Record(tag) if {
                    let tag = &program.model.tags[tag];
                    let is_it = |member: &Member| member.name.as_ref() == Some(name) && member.bit_width.is_none();
                    tag.kind == TagKind::Struct && tag.members.iter().any(is_it)
                });
                place.path.push(if is_apart { Part::Member(name.clone()) } else { Part::Unknown(self.fresh_term()) });
                Some(place)
            }
            ExprKind::Unary(UnaryOp::Real | UnaryOp::Imaginary, whole) => {
                let mut place = self.place(whole)?;
                place.path.push(Part::Unknown(self.fresh_term()));
                Some(place)
            }
            _ => {
                let inner = program.ast.unparen(expr);
                if matches!(program.kind(inner), ExprKind::Generic { .. }) {
                    return self.place(*program.model.selections.get(inner)?);
                }
                self.value(expr);
                None
            }
        }
    }

    fn load(&mut self, expr: ExprId) -> Value {
        let ty = self.program.ty(expr);
        let Some(place) = self.place(expr) else { return self.fresh(&ty.decayed()) };
        if ty.is_array() {
            return Value::start_of(place);
        }
        self.note(&place, expr, true, false);
        let is_invariant = matches!(place.root, Root::Variable(root) if self.storage(root) == Storage::Invariant);
        if self.is_local(&place) && !is_invariant { self.fresh(ty) } else { self.loaded(place, expr) }
    }

    fn note(&mut self, place: &Place, expr: ExprId, loads: bool, stores: bool) {
        let (program, expr) = (self.program, self.program.ast.unparen(expr));
        let qualifiers = program.ty(expr).qualifiers;
        if qualifiers.volatile || qualifiers.atomic {
            let what = if qualifiers.volatile { "volatile" } else { "atomic" };
            self.opaque(program.at(expr), format!("`{}` is {what}", program.spell(expr)));
        }
        let all = match place.root {
            _ if !self.is_local(place) => &mut self.summary.accesses,
            Root::Variable(root) if self.storage(root) == Storage::Invariant => &mut self.summary.constants,
            Root::Variable(root) if program.symbol(root).ty.is_array() => &mut self.summary.private_accesses,
            _ => return,
        };
        all.push(Access {
            place: place.clone(),
            expr: self.calls.first().map_or(expr, |&(call, _)| call),
            in_callee: !self.calls.is_empty(),
            is_atomic: false,
            loads,
            stores,
            is_conditional: self.is_conditional || self.may_have_left,
            loops: self.loops.clone(),
        });
    }

    fn assignment(&mut self, expr: ExprId, target: ExprId) -> Value {
        let (program, ty) = (self.program, self.program.ty(target));
        let (op, operand) = match *program.kind(expr) {
            ExprKind::Assign(op, _, operand) => (op, Some(operand)),
            ExprKind::Unary(UnaryOp::PreIncrement | UnaryOp::PostIncrement, _) => (Some(BinaryOp::Add), None),
            _ => (Some(BinaryOp::Subtract), None),
        };
        let value = match (op, operand) {
            (None, Some(operand)) => self.value_as(operand, ty),
            (_, Some(operand)) => self.operand(operand, ty),
            (_, None) => Value::of(Polynomial::number(1)),
        };
        let Some(variable) = program.variable(target).filter(|&variable| self.is_private(variable)) else {
            self.place(target).into_iter().for_each(|place| self.note(&place, target, op.is_some(), true));
            return if op.is_none() { value } else { self.fresh(ty) };
        };
        let old = self.variable(variable, target);
        // Any other update works in a type that is not the variable's.
        let has_own_type = ty.is_pointer()
            || program.size_of(ty) >= Some(4)
                && operand.is_none_or(|it| {
                    program.ty(it).unqualified().same(&ty.unqualified())
                        || program.ty(it).unqualified().same(&Type::int())
                });
        let new = match op {
            None => value,
            Some(op @ (BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply)) if has_own_type => {
                self.binary(op, old.clone(), value, expr, ty)
            }
            Some(_) => self.fresh(ty),
        };
        self.assign(variable, new.clone());
        if updates::is_postfix(program, expr) { old } else { new }
    }

    fn call(&mut self, call: ExprId, callee: ExprId, arguments: &[ExprId]) -> Value {
        let (program, ty) = (self.program, self.program.ty(call));
        let function = program.model.selections.get(call).map_or(program.function(callee), |&it| program.function(it));
        let values: Vec<Value> = arguments.iter().map(|&argument| self.value(argument)).collect();
        values.iter().for_each(|value| self.lend(value));
        let is_arithmetic = arguments.iter().all(|&argument| program.ty(argument).is_arithmetic());
        if let Some(function) = function.filter(|&function| is_arithmetic && self.around.only_computes(function)) {
            return self.operation(Operator::Named(program.name(function).into()), values, call, ty);
        }
        // A function of another file may be out of sight when the host's code is written.
        let definition = function.and_then(|function| program.definition(function)).filter(|&id| {
            program.source.unit_of(program.ast.functions[id].tokens.start) == self.around.unit()
                && program.parameters(id).count() == arguments.len()
                && self.calls.len() < DEEPEST_CALL
                && self.calls.iter().all(|&(_, active)| Some(active) != function)
        });
        let Some((function, definition)) = function.zip(definition) else {
            self.opaque(program.at(call), format!("`{}` may do more than compute its result", program.spell(callee)));
            return self.fresh(ty);
        };
        let (body, length) = (program.ast.functions[definition].body, self.assigned.len());
        self.note_addresses(body);
        self.calls.push((call, function));
        for ((parameter, value), &argument) in program.parameters(definition).zip(values).zip(arguments) {
            let value = self.converted(value, argument, program.ty(argument), &program.symbol(parameter).ty);
            self.own.insert(parameter);
            self.assign(parameter, value);
        }
        let (has_left, switches) = (self.may_have_left, std::mem::take(&mut self.switches));
        let is_conditional = self.is_conditional;
        (self.is_conditional, self.may_have_left) = (is_conditional || has_left, false);
        let mut result = None;
        for item in program.statements(body) {
            match program.ast.stmt(item).kind {
                StmtKind::Return(Some(value)) if !self.may_have_left => {
                    result = Some(self.value_as(value, ty));
                    break;
                }
                _ => self.statement(item),
            }
        }
        (self.is_conditional, self.may_have_left, self.switches) = (is_conditional, has_left, switches);
        self.calls.pop();
        // The callee assigns only its own variables.
        self.assigned.truncate(length);
        result.unwrap_or_else(|| self.fresh(ty))
    }
}
