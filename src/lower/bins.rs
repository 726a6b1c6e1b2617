//! Atomic sums that a team collects in shared memory, and adds to the array at the kernel's end.

use super::lowering::Lowering;
use crate::analysis::updates::Operator;
use crate::ir::Bins;
use crate::ir::build::{array, counted};
use crate::ir::code::{Builtin, Helper, Name, Step, Value};
use crate::sema::types::{Integer, Type};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind};

impl Lowering<'_, '_> {
    /// All threads of the team have to reach the end of `work`.
    pub fn with_bins(&mut self, all: &[Bins], work: impl FnOnce(&mut Self) -> Vec<Step>) -> Vec<Step> {
        let (mut opening, mut closing) = (Vec::new(), Vec::new());
        for bins in all.iter().filter(|bins| bins.is_one) {
            let ty = self.program.ty(bins.targets[0]).unqualified();
            let [own, total] = ["part", "total"].map(|word| self.variable(Name::After(bins.base, word), &ty));
            opening.push(Step::Declare(own, Some(Value::Int(0))));
            let add = Helper::AtomicUpdate(Operator::Sum).of([self.place(bins.targets[0]).address(), total.into()]);
            closing.extend([
                Step::Declare(total, Some(Value::Int(0))),
                Step::Do(Helper::ReduceTeam(Operator::Sum).of([Value::from(total).address(), own.into()])),
                // Only thread 0 has a total.
                Step::If(Value::from(total).binary(BinaryOp::NotEqual, Value::Int(0)), vec![Step::Do(add)]),
            ]);
            self.env.bins.push((bins.clone(), own));
        }
        for bins in all.iter().filter(|bins| !bins.is_one) {
            let ty = array(self.program.ty(bins.targets[0]), &[bins.capacity]);
            let (shared, bin) =
                (self.variable(Name::After(bins.base, "bins"), &ty), self.variable(Name::Own("bin"), &Type::int()));
            let each = |step| {
                counted(bin, Builtin::Thread.into(), Value::Int(bins.capacity), Builtin::Threads.into(), vec![step])
            };
            let (own, element) = (Value::from(shared).at(bin.into()), self.binding(bins.base).place().at(bin.into()));
            opening.extend([Step::Share(shared), each(own.clone().set(Value::Int(0)))]);
            // An element that no iteration has touched need not exist.
            let add = Step::Do(Helper::AtomicUpdate(Operator::Sum).of([element.address(), own.clone()]));
            closing.push(each(Step::If(own.binary(BinaryOp::NotEqual, Value::Int(0)), vec![add])));
            self.env.bins.push((bins.clone(), shared));
        }
        let (barrier, work) =
            (Vec::from_iter(all.iter().any(|bins| !bins.is_one).then_some(Step::Barrier)), work(self));
        self.env.bins.clear();
        [opening, barrier.clone(), work, barrier, closing].concat()
    }

    /// None unless the target has bins.
    pub fn update_of_bin(&mut self, target: ExprId, helper: Helper, operand: &Value) -> Option<Vec<Step>> {
        let (program, target) = (self.program, self.program.ast.unparen(target));
        let (bins, shared) = self.env.bins.iter().find(|(bins, _)| bins.targets.contains(&target))?.clone();
        if bins.is_one {
            let op =
                if matches!(helper, Helper::AtomicUpdate(Operator::Sum)) { BinaryOp::Add } else { BinaryOp::Subtract };
            return Some(vec![Step::Do(Value::from(shared).update(op, operand.clone()))]);
        }
        let ExprKind::Index { base, index } = *program.kind(target) else { return None };
        let update =
            |array: Value, bin: &Value| vec![Step::Do(helper.of([array.at(bin.clone()).address(), operand.clone()]))];
        let (bin, mut steps) = (self.value(index), Vec::new());
        if bins.holds_all {
            return Some(update(shared.into(), &bin));
        }
        let ty = program.model.promoted_operand(index);
        let bin = self.keep(Name::Own("bin"), &ty, bin, &mut steps);
        let unsigned =
            Type::integer(program.model.integer_of(&ty).map_or(Integer::UnsignedLongLong, Integer::to_unsigned));
        let has_bin = bin.clone().cast(&unsigned).less(Value::Int(bins.capacity));
        steps.push(Step::IfElse(has_bin, update(shared.into(), &bin), update(self.value(base), &bin)));
        Some(steps)
    }
}
