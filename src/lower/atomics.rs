//! `atomic`: one operation of the device where it has one, and otherwise a loop of tries.

use super::lowering::Lowering;
use crate::ir::build::converted;
use crate::ir::code::{Helper, Name, Step, Value};
use crate::offload::construct::{Atomic, AtomicAction, Operator};
use crate::syntax::ast::UnaryOp;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId};
use crate::syntax::walk::Node;

pub fn helper(op: BinaryOp) -> Option<Helper> {
    if op == BinaryOp::Subtract { Some(Helper::AtomicSubtract) } else { Operator::of(op).map(Helper::AtomicUpdate) }
}

impl Lowering<'_, '_> {
    pub fn atomic(&mut self, atomic: &Atomic, body: StmtId) -> Vec<Step> {
        let ty = self.program.ty(atomic.target).unqualified();
        let address = self.value(atomic.target).address();
        let mut steps = vec![self.gap(body)];
        match atomic.action {
            AtomicAction::Read { into } => steps.push(self.store(into, Helper::AtomicLoad.of([address]))),
            AtomicAction::Write { value } => {
                steps.push(Step::Do(Helper::AtomicStore.of([address, converted(self.value(value), &ty)])))
            }
            AtomicAction::Update { update, capture } => {
                let mut operand = update.operand.map_or(Value::Int(1), |operand| self.value(operand));
                if capture.is_some_and(|capture| capture.after) && update.operand.is_some() {
                    operand = self.keep(Name::Own("operand"), &ty, operand, &mut steps);
                }
                let Some(helper) = helper(update.op) else { return self.retry(atomic.target, body) };
                if let Some(update) = self.update_of_bin(atomic.target, helper, &operand) {
                    return [steps, update].concat();
                }
                let old = helper.of([address, operand.clone()]);
                steps.push(match capture {
                    Some(capture) if capture.after => {
                        self.store(capture.into, old.binary(update.op, operand).cast(&ty))
                    }
                    Some(capture) => self.store(capture.into, old),
                    None => Step::Do(old),
                });
            }
            AtomicAction::Retry => steps = self.retry(atomic.target, body),
        }
        let fence = || atomic.fenced.then(|| Step::Do(Helper::Fence.of([])));
        fence().into_iter().chain(steps).chain(fence()).collect()
    }

    fn store(&mut self, into: ExprId, value: Value) -> Step {
        self.value(into).set(converted(value, self.program.ty(into)))
    }

    /// ```c
    /// #pragma omp atomic      T *address = &x, seen = load(address), wanted;
    /// x = x * e;              do { wanted = seen; wanted = wanted * e; }
    ///                         while (!compare_exchange(address, &seen, wanted));
    /// ```
    fn retry(&mut self, target: ExprId, body: StmtId) -> Vec<Step> {
        let program = self.program;
        let ty = program.ty(target).unqualified();
        let mut steps = Vec::new();
        let address = self.value(target).address();
        let address = self.keep(Name::Own("address"), &program.ty(target).pointer_to(), address, &mut steps);
        let (seen, wanted) = (self.variable(Name::Own("seen"), &ty), self.variable(Name::Own("wanted"), &ty));
        let outer = self.env.evaluated.clone();
        self.prepare_retry(Node::Stmt(body), target, &wanted.into(), &mut steps);
        steps
            .extend([Step::Declare(seen, Some(Helper::AtomicLoad.of([address.clone()]))), Step::Declare(wanted, None)]);
        let attempt = [vec![Value::from(wanted).set(seen.into())], self.contents(body)].concat();
        self.env.evaluated = outer;
        let mut failed =
            Helper::CompareExchange.of([address, Value::from(seen).address(), wanted.into()]).unary(UnaryOp::Not);
        // With nothing to store, the load was the whole operation. Zeros of either sign compare equal.
        if !ty.is_complex() {
            let mut differs = Value::from(wanted).binary(BinaryOp::NotEqual, seen.into());
            if ty.is_float() {
                differs = differs.binary(BinaryOp::Or, Value::from(wanted).equals(Value::Int(0)));
            }
            failed = differs.and(failed);
        }
        steps.push(Step::DoWhile(attempt, failed));
        steps
    }

    /// Aims each mention of the location at `wanted`, and evaluates operands with effects just once.
    fn prepare_retry(&mut self, node: Node, target: ExprId, wanted: &Value, steps: &mut Vec<Step>) {
        let program = self.program;
        if let Node::Expr(expr) = node {
            let is_target = |expr| !matches!(program.kind(expr), ExprKind::Paren(_)) && program.alike(expr, target);
            if is_target(expr) {
                return drop(self.env.evaluated.insert(expr, wanted.clone()));
            }
            if !program.is_pure(expr) && !program.any_expr(node, is_target) {
                let is_place = program.model.is_lvalue(program.ast, expr) && !program.ty(expr).is_array();
                let (ty, value) = (program.ty(expr), self.value(expr));
                let kept = match is_place {
                    true => self.keep(Name::Own("place"), &ty.pointer_to(), value.address(), steps).deref(),
                    false => self.keep(Name::Own("operand"), &ty.decayed(), value, steps),
                };
                return drop(self.env.evaluated.insert(expr, kept));
            }
        }
        program.ast.children(node).into_iter().for_each(|child| self.prepare_retry(child, target, wanted, steps));
    }
}
