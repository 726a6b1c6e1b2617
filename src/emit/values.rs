//! Values as C expressions, with no more parentheses than they need.

use super::precedence::{Precedence, Text};
use super::printer::Printer;
use super::writer::Language;
use crate::ir::code::{Helper, Value};
use crate::sema::types::{Length, Type};
use crate::syntax::ast::{BinaryOp, UnaryOp};
use crate::syntax::walk::Node;
use crate::target::opencl::inference::Site;

impl Printer<'_> {
    pub fn argument(&mut self, value: &Value) -> String {
        self.value(value).at(Precedence::Assignment)
    }

    pub fn value(&mut self, value: &Value) -> Text {
        if self.writer.language == Language::OpenCl { self.opencl_value(value) } else { self.common_value(value) }
    }

    pub fn common_value(&mut self, value: &Value) -> Text {
        use Precedence::{Assignment, Choice, Or, Postfix, Prefix};
        match value {
            Value::Source(fragment) => match fragment.root {
                Node::Expr(root) => self.expression(fragment, root),
                _ => Text::atom(self.statement(fragment)),
            },
            Value::Variable(variable) => Text::atom(self.name(*variable)),
            Value::Symbol(symbol) => Text::atom(self.writer.name(*symbol)),
            Value::Constant(symbol) => Text::atom(self.writer.constant(*symbol)),
            Value::Glue(name) => Text::atom(name.as_str()),
            Value::Function(instance) => Text::atom(&self.common.functions[*instance]),
            Value::Int(number) => integer(*number),
            Value::Infinity => Text::atom("INFINITY"),
            Value::NotANumber => Text::atom("NAN"),
            Value::Zeros => Text::atom(self.common.dialect.zeros),
            Value::Builtin(builtin) => self.common.dialect.builtin(*builtin),
            Value::Unary(op @ (UnaryOp::PostIncrement | UnaryOp::PostDecrement), operand) => {
                Text::atom(self.value(operand).at(Postfix) + unary(*op))
            }
            Value::Unary(op, operand) => {
                let operand = self.value(operand);
                let needed = if operand.text.starts_with(['-', '+', '&']) { Postfix } else { Prefix };
                Text::new(format!("{}{}", unary(*op), operand.at(needed)), Prefix)
            }
            Value::Binary(op, left, right) => {
                let (own, for_left, for_right) = Precedence::of_binary(*op);
                let is_chain = *op == BinaryOp::Or && matches!(**left, Value::Binary(BinaryOp::Or, ..));
                let for_left = if is_chain { own } else { for_left };
                let (left, right) = (self.value(left).at(for_left), self.value(right).at(for_right));
                Text::new(format!("{left} {} {right}", op.spelling()), own)
            }
            Value::Assign(op, target, value) => {
                let (target, value) = (self.value(target).at(Prefix), self.argument(value));
                Text::new(format!("{target} {}= {value}", op.map_or("", BinaryOp::spelling)), Assignment)
            }
            Value::Choice(parts) => {
                let [condition, then, otherwise] = parts.each_ref().map(|part| self.value(part));
                Text::new(format!("{} ? {} : {}", condition.at(Or), then.at(Or), otherwise.at(Choice)), Choice)
            }
            Value::Index(base, index) => {
                Text::atom(format!("{}[{}]", self.value(base).at(Postfix), self.argument(index)))
            }
            Value::Member(whole, name) => {
                Text::atom(format!("{}.{}", self.value(whole).at(Postfix), self.writer.member_name(name)))
            }
            Value::Combiner(parameters, combiner) => self.nested(|this| {
                let [total, other] = parameters.map(|parameter| this.declare(parameter));
                let (combiner, result) = (this.value(combiner).text, this.name(parameters[0]));
                Text::atom(format!("[&]({total}, {other}) {{ {combiner}; return {result}; }}"))
            }),
            Value::Cast(ty, operand) => {
                let ty = self.writer.declare_at(Site::Value(value), ty, "");
                Text::new(format!("({ty}){}", self.value(operand).at(Prefix)), Prefix)
            }
            Value::SizeOf(ty) => Text::new(format!("sizeof({})", self.writer.declare(ty, "")), Prefix),
            Value::Length(length) => self.length(*length),
            Value::Call(Helper::Cluster(call), arguments) => Text::atom(self.cluster_call(*call, arguments)),
            Value::Call(Helper::Run, operands) => {
                let all: Vec<String> = operands.iter().map(|operand| self.argument(operand)).collect();
                Text::atom(format!("{}({})", all[0], all[1..].join(", ")))
            }
            Value::Call(Helper::IsMapped, pointer) => {
                Text::atom(format!("o2c_is_mapped(&{}, {})", self.region.clone(), self.argument(&pointer[0])))
            }
            Value::Call(Helper::Gemm, arguments) => {
                let arguments: Vec<String> = arguments.iter().map(|each| self.argument(each)).collect();
                // The sizes and the operands each start a line.
                let lines = [&arguments[..4], &arguments[4..7], &arguments[7..]].map(|line| line.join(", "));
                Text::atom(format!("o2c_gemm(&{}, {})", self.region, lines.join(",\n         ")))
            }
            Value::Call(helper, arguments) => {
                let arguments = arguments.iter().map(|each| self.argument(each)).collect();
                Text::atom(self.common.dialect.call(self.program, *helper, arguments))
            }
            Value::Invoke(instance, arguments) => {
                let mut all: Vec<String> = arguments.iter().map(|each| self.argument(each)).collect();
                all.extend(self.added_arguments(Site::Value(value), *instance, None));
                Text::atom(format!("{}({})", self.callee(Site::Value(value), *instance), all.join(", ")))
            }
        }
    }

    fn length(&mut self, length: Length) -> Text {
        match length {
            // The user's macro or enumerator, where it is an `int` as the number would be.
            Length::Fixed(_, Some(expr))
                if self.program.constant_name(expr).is_some() && self.program.ty(expr).same(&Type::int()) =>
            {
                Text::new(self.writer.length(length), Precedence::of(self.program.kind(expr)))
            }
            Length::Fixed(count, _) => integer(count.into()),
            Length::Variable(expr) => {
                let text = self.bounds.get(&expr).cloned().unwrap_or_else(|| self.writer.bound(expr));
                let is_word = text.chars().all(|c| c.is_alphanumeric() || c == '_');
                Text::new(text, if is_word { Precedence::Postfix } else { Precedence::Comma })
            }
            Length::Unknown => integer(0),
        }
    }
}

fn integer(number: i128) -> Text {
    let suffix = match () {
        _ if i32::try_from(number).is_ok() => "",
        _ if i64::try_from(number).is_ok() => "LL",
        _ => "ULL",
    };
    Text::new(format!("{number}{suffix}"), if number < 0 { Precedence::Prefix } else { Precedence::Postfix })
}

fn unary(op: UnaryOp) -> &'static str {
    match op {
        UnaryOp::Plus => "+",
        UnaryOp::Minus => "-",
        UnaryOp::Not => "!",
        UnaryOp::Complement => "~",
        UnaryOp::Deref => "*",
        UnaryOp::AddressOf => "&",
        UnaryOp::PreIncrement | UnaryOp::PostIncrement => "++",
        UnaryOp::PreDecrement | UnaryOp::PostDecrement => "--",
        UnaryOp::Real => "__real__ ",
        UnaryOp::Imaginary => "__imag__ ",
    }
}
