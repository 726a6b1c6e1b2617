//! Expressions and initializers.

use super::Lowering;
use crate::syntax::ast::{BinaryOp, DeclarationId, Designator, Expr, ExprId, ExprKind, InitItem, Operand, UnaryOp};
use crate::syntax::tree::Node;

impl Lowering<'_> {
    pub(super) fn expression(&mut self, node: Node) -> ExprId {
        let kind = match node.kind() {
            "identifier" => ExprKind::Name(node.token()),
            "number_literal" => ExprKind::Number(node.token()),
            "char_literal" => ExprKind::Character(node.token()),
            "string_literal" => ExprKind::String,
            "parenthesized_expression" if node.part(0).kind() == "compound_statement" => {
                ExprKind::Statement(self.statement(node.part(0)))
            }
            "parenthesized_expression" => ExprKind::Paren(self.operand(node, 0)),
            "unary_expression" => self.unary_expression(node),
            "update_expression" => {
                let op = if self.infix(node) == "++" { UnaryOp::PostIncrement } else { UnaryOp::PostDecrement };
                ExprKind::Unary(op, self.operand(node, 0))
            }
            "binary_expression" => match BinaryOp::from_spelling(self.infix(node)) {
                Some(op) => ExprKind::Binary(op, self.operand(node, 0), self.operand(node, 1)),
                None => ExprKind::Opaque,
            },
            "assignment_expression" => {
                let op = self.infix(node).strip_suffix('=').and_then(BinaryOp::from_spelling);
                ExprKind::Assign(op, self.operand(node, 0), self.operand(node, 1))
            }
            "conditional_expression" => ExprKind::Conditional {
                condition: self.operand(node, 0),
                then: self.field_expression(node, "consequence"),
                otherwise: self.expression(node.required("alternative")),
            },
            "comma_expression" => ExprKind::Comma(self.operand(node, 0), self.operand(node, 1)),
            "call_expression" => ExprKind::Call {
                callee: self.operand(node, 0),
                arguments: node.part(1).parts().map(|argument| self.expression(argument)).collect(),
            },
            "subscript_expression" => ExprKind::Index { base: self.operand(node, 0), index: self.operand(node, 1) },
            "field_expression" => ExprKind::Member {
                base: self.operand(node, 0),
                arrow: self.infix(node) == "->",
                name: node.part(1).token(),
            },
            "cast_expression" => ExprKind::Cast(self.type_operand(node, 0), self.operand(node, 1)),
            "compound_literal_expression" => {
                ExprKind::CompoundLiteral(self.type_operand(node, 0), self.operand(node, 1))
            }
            "sizeof_expression" => self.sizeof_expression(node),
            "initializer_list" => ExprKind::InitList(node.parts().map(|item| self.initializer(item)).collect()),
            "generic_expression" => self.generic_expression(node),
            "offsetof_expression" => ExprKind::OffsetOf(
                self.type_operand(node, 0),
                node.parts().skip(1).map(|designator| self.designator(designator)).collect(),
            ),
            "va_arg_expression" => ExprKind::VaArg(self.operand(node, 0), self.type_operand(node, 1)),
            "types_compatible_expression" => {
                ExprKind::TypesCompatible(self.type_operand(node, 0), self.type_operand(node, 1))
            }
            "array_section" if self.in_directive => ExprKind::Section {
                base: self.operand(node, 0),
                lower: self.field_expression(node, "lower"),
                length: self.field_expression(node, "length"),
                stride: self.field_expression(node, "stride"),
            },
            "shape_expression" if self.in_directive => {
                let mut extents: Vec<_> = node.parts().map(|part| self.expression(part)).collect();
                extents.pop().map_or(ExprKind::Opaque, |pointer| ExprKind::Shape { extents, pointer })
            }
            _ => {
                self.report_lost_directives(node.tokens(), node.tokens());
                ExprKind::Opaque
            }
        };
        self.ast.exprs.alloc(Expr { tokens: node.tokens(), kind })
    }

    pub(super) fn field_expression(&mut self, node: Node, field: &str) -> Option<ExprId> {
        node.field(field).map(|value| self.expression(value))
    }

    fn operand(&mut self, node: Node, number: usize) -> ExprId {
        self.expression(node.part(number))
    }

    fn type_operand(&mut self, node: Node, number: usize) -> DeclarationId {
        self.parameter_declaration(node.part(number))
    }

    /// The operator after the first operand.
    fn infix(&self, node: Node) -> &str {
        self.text(node.part(0).with_trailing().end)
    }

    fn unary_expression(&mut self, node: Node) -> ExprKind {
        let operand = self.operand(node, 0);
        let op = match self.text(node.token()).trim_matches('_') {
            "+" => UnaryOp::Plus,
            "-" => UnaryOp::Minus,
            "!" => UnaryOp::Not,
            "~" => UnaryOp::Complement,
            "*" => UnaryOp::Deref,
            "&" => UnaryOp::AddressOf,
            "++" => UnaryOp::PreIncrement,
            "--" => UnaryOp::PreDecrement,
            "real" => UnaryOp::Real,
            "imag" => UnaryOp::Imaginary,
            _ => return ExprKind::Paren(operand),
        };
        ExprKind::Unary(op, operand)
    }

    fn sizeof_expression(&mut self, node: Node) -> ExprKind {
        let operand = match node.part(0).kind() {
            "type_descriptor" => Operand::Type(self.type_operand(node, 0)),
            _ => Operand::Expr(self.operand(node, 0)),
        };
        if self.text(node.token()) == "sizeof" { ExprKind::SizeOf(operand) } else { ExprKind::AlignOf(operand) }
    }

    fn generic_expression(&mut self, node: Node) -> ExprKind {
        let control = self.operand(node, 0);
        let associations = node.parts().skip(1).map(|association| {
            let ty = association.field("type").map(|ty| self.parameter_declaration(ty));
            (ty, self.expression(association.required("value")))
        });
        ExprKind::Generic { control, associations: associations.collect() }
    }

    fn initializer(&mut self, node: Node) -> InitItem {
        if node.kind() != "initializer_pair" {
            return InitItem { designators: Vec::new(), value: self.expression(node) };
        }
        let count = node.parts().count() - 1;
        let designators = node.parts().take(count).map(|designator| self.designator(designator)).collect();
        InitItem { designators, value: self.operand(node, count) }
    }

    fn designator(&mut self, node: Node) -> Designator {
        match node.kind() {
            "subscript_designator" => Designator::Index(self.operand(node, 0)),
            "subscript_range_designator" => Designator::Range(self.operand(node, 0), self.operand(node, 1)),
            _ => Designator::Member(node.tokens().end - 1),
        }
    }
}
