//! C's own atomic operations. A relaxed one that a device has is that operation. Any other is a helper
//! with a fence on each side:
//!
//! ```c
//! __atomic_fetch_add(&n, 1, __ATOMIC_RELAXED)     atomic_add(&n, 1)
//! ++count                                         ordered_update(&count, 1, sum)
//! ```

use super::lowering::Lowering;
use crate::diagnostic::Diagnostic;
use crate::ir::build::converted;
use crate::ir::code::{Change, Fragment, Helper, Ordered, Value};
use crate::offload::c_atomics::{self, Action, Operand, Operation, Operator};
use crate::offload::construct;
use crate::sema::types::{Integer, Type};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, UnaryOp};
use crate::syntax::walk::Node;
use rustc_hash::FxHashMap;
use std::rc::Rc;

impl Lowering<'_, '_> {
    /// What stands for an atomic operation, or for the address of an `_Atomic` object.
    pub fn atomic_value(&mut self, expr: ExprId) -> Option<Value> {
        let program = self.program;
        if let ExprKind::Unary(UnaryOp::AddressOf, object) = *program.kind(expr) {
            return program.ty(object).qualifiers.atomic.then(|| self.address_of(object));
        }
        let fault = match c_atomics::operation(program, expr)? {
            Ok(_) if self.common.is_for_cluster => {
                Diagnostic::error(program.at(expr), "C's atomic operations are not available on a cluster")
            }
            Ok(operation) => return Some(self.atomic_operation(&operation)),
            Err(fault) => fault,
        };
        self.common.diagnostics.push(fault);
        Some(Value::Int(0))
    }

    fn atomic_operation(&mut self, operation: &Operation) -> Value {
        let ty = operation.ty(self.program);
        let address = match operation.object {
            Operand::Itself(object) => self.address_of(object),
            Operand::Behind(pointer) => self.value(pointer),
            Operand::Number(number) => Value::Int(number),
        };
        let byte = |address: Value| address.cast(&Type::integer(Integer::UnsignedChar).pointer_to());
        let mut given = |operand| match operand {
            Operand::Itself(value) => converted(self.value(value), &ty),
            Operand::Behind(pointer) => self.value(pointer).deref(),
            Operand::Number(number) => converted(Value::Int(number), &ty),
        };
        let ordered = |which, arguments| Value::Call(Helper::Ordered(which), arguments);
        let result = match operation.action {
            Action::Load if !operation.is_ordered => Helper::AtomicLoad.of([address]),
            Action::Load => ordered(Ordered::Load, vec![address]),
            Action::Update(Operator::Replace, value) if !operation.is_ordered => {
                Helper::AtomicStore.of([address, given(value)])
            }
            Action::Update(op, operand) => ordered(Ordered::Update(op), vec![address, given(operand)]),
            Action::Fetch(op, operand) => {
                let helper =
                    relaxed(op).filter(|_| !operation.is_ordered).unwrap_or(Helper::Ordered(Ordered::Fetch(op)));
                helper.of([address, given(operand)])
            }
            Action::CompareExchange(expected, new) => {
                let new = given(new);
                ordered(Ordered::CompareExchange, vec![address, self.value(expected), new])
            }
            Action::Swap(old, new) | Action::TrySwap(old, new) => {
                let which = if matches!(operation.action, Action::Swap(..)) { Ordered::Swap } else { Ordered::TrySwap };
                ordered(which, vec![address, given(Operand::Itself(old)), given(Operand::Itself(new))])
            }
            Action::TestAndSet => ordered(Ordered::Fetch(Operator::Replace), vec![byte(address), Value::Int(1)])
                .binary(BinaryOp::NotEqual, Value::Int(0)),
            Action::Clear => ordered(Ordered::Update(Operator::Replace), vec![byte(address), Value::Int(0)]),
            Action::Fence => Helper::Fence.of([]),
            Action::IsLockFree(size) => Value::Int(matches!(self.program.folded(size), Some(1 | 2 | 4 | 8)).into()),
        };
        match operation.into {
            Some(pointer) => Value::Assign(None, Box::new(self.value(pointer).deref()), Box::new(result)),
            None => result,
        }
    }

    /// The address of an `_Atomic` object, which `value` would load.
    fn address_of(&mut self, object: ExprId) -> Value {
        let (object, mut changes) = (self.program.ast.unparen(object), FxHashMap::default());
        match self.plain_change(object) {
            Some(Change::Value(place)) => return place.address(),
            Some(change) => drop(changes.insert(Node::Expr(object), change)),
            None => self.evaluated_parts(object).into_iter().for_each(|part| self.visit(part, &mut changes)),
        }
        Value::Source(Rc::new(Fragment { root: Node::Expr(object), changes, is_place: false })).address()
    }
}

fn relaxed(op: Operator) -> Option<Helper> {
    Some(match op {
        Operator::Sum => Helper::AtomicUpdate(construct::Operator::Sum),
        Operator::BitAnd => Helper::AtomicUpdate(construct::Operator::BitAnd),
        Operator::BitOr => Helper::AtomicUpdate(construct::Operator::BitOr),
        Operator::BitXor => Helper::AtomicUpdate(construct::Operator::BitXor),
        Operator::Difference => Helper::AtomicSubtract,
        Operator::Replace | Operator::Product | Operator::Nand => return None,
    })
}
