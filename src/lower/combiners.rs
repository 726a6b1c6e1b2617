//! What a reduction starts from and how it joins two values, for built-in and declared operators.

use super::bindings::{Binding, Home};
use super::lowering::Lowering;
use crate::ir::code::{Name, Step, Value};
use crate::offload::construct::{Combiner, Operator};
use crate::program::Program;
use crate::sema::types::{Integer, Type, TypeKind};
use crate::syntax::ast::{BinaryOp, ExprId, UnaryOp};
use crate::syntax::directive::{DirectiveId, DirectiveKind, ReductionInitializer};
use crate::syntax::walk::Node;

pub fn identity(program: Program, operator: Operator, ty: &Type) -> Value {
    let integer = program.model.integer_of(ty);
    let bits = integer.map_or(0, |integer| if integer == Integer::Bool { 1 } else { 8 * integer.size().min(8) });
    let is_signed = integer.is_some_and(Integer::is_signed);
    let value = match operator {
        Operator::Sum | Operator::BitOr | Operator::BitXor | Operator::Or => Value::Int(0),
        Operator::Product | Operator::And => Value::Int(1),
        Operator::BitAnd => Value::Int(0).unary(UnaryOp::Complement),
        Operator::Min if integer.is_none() => Value::Infinity,
        Operator::Max if integer.is_none() => Value::Infinity.unary(UnaryOp::Minus),
        Operator::Min => Value::Int((1 << (bits - u64::from(is_signed))) - 1),
        Operator::Max if is_signed => Value::Int(1 - (1 << (bits - 1))).binary(BinaryOp::Subtract, Value::Int(1)),
        Operator::Max => Value::Int(0),
    };
    if matches!(ty.kind, TypeKind::Enum(_)) || operator == Operator::BitAnd { value.cast(ty) } else { value }
}

pub fn apply(operator: Operator, left: Value, right: Value, ty: &Type) -> Value {
    let op = match operator {
        Operator::Sum => BinaryOp::Add,
        Operator::Product => BinaryOp::Multiply,
        Operator::BitAnd => BinaryOp::BitAnd,
        Operator::BitOr => BinaryOp::BitOr,
        Operator::BitXor => BinaryOp::BitXor,
        Operator::And => BinaryOp::And,
        Operator::Or => BinaryOp::Or,
        Operator::Min => return right.least(left),
        Operator::Max => return right.clone().binary(BinaryOp::Greater, left.clone()).choose(right, left),
    };
    let value = left.binary(op, right);
    if matches!(ty.kind, TypeKind::Enum(_)) { value.cast(ty) } else { value }
}

/// Whether a declared reduction's initializer names `omp_orig`.
pub fn reads_original(program: Program, combiner: Combiner) -> bool {
    let Combiner::Declared(directive, instance) = combiner else { return false };
    let DirectiveKind::DeclareReduction(declared) = &program.ast.directives[directive].kind else { return false };
    let original = program.model.directive_variables[directive][4 * instance + 3];
    declared.instances[instance].initializer.is_some_and(
        |(ReductionInitializer::Value(expr) | ReductionInitializer::Call(expr))| {
            program.mentions(Node::Expr(expr), original)
        },
    )
}

impl Lowering<'_, '_> {
    pub fn declared_initializer(
        &mut self,
        directive: DirectiveId,
        instance: usize,
        ty: &Type,
        copy: Value,
        original: Value,
    ) -> Vec<Step> {
        let DirectiveKind::DeclareReduction(declared) = &self.program.ast.directives[directive].kind else {
            return Vec::new();
        };
        let value = match declared.instances[instance].initializer {
            Some(ReductionInitializer::Call(call)) => {
                return vec![Step::Do(self.declared_value(directive, instance, call, copy, original))];
            }
            Some(ReductionInitializer::Value(value)) => {
                self.declared_value(directive, instance, value, copy.clone(), original)
            }
            None if ty.is_scalar() => return vec![copy.set(Value::Int(0).cast(ty))],
            None => Value::Zeros,
        };
        let mut steps = Vec::new();
        let first = self.keep(Name::Own("identity"), ty, value, &mut steps);
        steps.push(copy.set(first));
        vec![Step::Block(steps)]
    }

    /// The combiner of a `declare reduction`, as a function of two values.
    pub fn declared_combiner(&mut self, directive: DirectiveId, instance: usize, ty: &Type) -> Value {
        let DirectiveKind::DeclareReduction(declared) = &self.program.ast.directives[directive].kind else {
            unreachable!("only this directive declares a combiner")
        };
        let names = &self.program.model.directive_variables[directive][4 * instance..];
        let [total, other] = [names[1], names[0]].map(|symbol| self.variable(Name::After(symbol, ""), ty));
        let combiner = declared.instances[instance].combiner;
        Value::Combiner(
            [total, other],
            Box::new(self.declared_value(directive, instance, combiner, other.into(), total.into())),
        )
    }

    /// An expression of a `declare reduction`, on a copy and its original.
    pub fn declared_value(
        &mut self,
        directive: DirectiveId,
        instance: usize,
        expr: ExprId,
        copy: Value,
        original: Value,
    ) -> Value {
        let outer = self.env.bindings.len();
        let variables = self.program.model.directive_variables[directive].iter().skip(4 * instance);
        for (&symbol, place) in variables.zip([&copy, &original, &copy, &original]) {
            self.env.bindings.push((symbol, Binding::object(place.clone(), Home::Thread)));
        }
        let value = self.alone(|this| this.value(expr));
        self.env.bindings.truncate(outer);
        value
    }
}
