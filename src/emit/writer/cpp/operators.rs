//! Operators that C++ lacks for some operands, or gives another type.

use super::parts;
use crate::emit::writer::Writer;
use crate::sema::types::{Integer, Type, TypeKind};
use crate::source::{Edits, Part, TokenRange};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, Operand, StmtKind, UnaryOp};
use crate::syntax::walk::Node;

impl Writer<'_> {
    pub(super) fn fix_operator(&self, expr: ExprId, edits: &mut Edits) {
        let (program, ty) = (self.program, self.program.ty(expr));
        let parts = match *program.kind(expr) {
            ExprKind::SizeOf(Operand::Expr(operand)) | ExprKind::AlignOf(Operand::Expr(operand))
                if self.has_another_type(operand) =>
            {
                let keyword = if matches!(program.kind(expr), ExprKind::SizeOf(_)) { "sizeof" } else { "__alignof__" };
                parts![format!("{keyword}({})", self.declare(program.ty(operand), ""))]
            }
            // GNU C gives `void` and functions a size.
            ExprKind::SizeOf(operand) if self.measured(operand).is_some_and(|ty| ty.is_void() || ty.is_function()) => {
                parts!["sizeof(char)"]
            }
            ExprKind::TypesCompatible(..) => parts![program.model.constant(expr).unwrap_or(0).to_string()],
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, left, right)
                if self.is_untyped(left) || self.is_untyped(right) =>
            {
                let sum = parts![self.in_bytes(left), self.between(left, right), self.in_bytes(right)];
                if ty.is_pointer() { parts![format!("({})(", self.declare(ty, "")), sum, ")"] } else { sum }
            }
            _ => match program.stored(expr).filter(|&target| self.lacks_update(expr, target)) {
                Some(target) => self.update(expr, target),
                None => return,
            },
        };
        edits.rewrite(program.at(expr), parts);
    }

    /// `I`, `CMPLX`, `__real__` and their kin, which the system's macros do not have for C++.
    pub(super) fn fix_complex(&self, expr: ExprId, edits: &mut Edits) {
        let (program, ty) = (self.program, self.program.ty(expr));
        let made = |parts: Vec<Part>| match self.on_device() {
            true => parts![self.declare(ty, ""), "(", parts, ")"],
            false => parts![format!("(({}){{", self.declare(ty, "")), parts, "})"],
        };
        let parts = match *program.bare(expr) {
            ExprKind::Number(token) if ty.is_complex() => {
                made(parts!["0, ", self.text_of(token).replace(['i', 'j', 'I', 'J'], "")])
            }
            _ if program.ast.unparen(expr) != expr => return,
            ExprKind::Call { callee, ref arguments } if program.spell(callee) == "__builtin_complex" => {
                made(self.list(arguments))
            }
            ExprKind::Unary(UnaryOp::Complement, operand) if ty.is_complex() && self.on_device() => {
                parts!["o2c_conj(", program.at(operand), ")"]
            }
            ExprKind::Unary(part @ (UnaryOp::Real | UnaryOp::Imaginary), operand) if self.on_device() => {
                let member = if part == UnaryOp::Real { "o2c_re" } else { "o2c_im" };
                match program.ty(operand).is_complex() {
                    true => parts!["(", program.at(operand), format!(").{member}")],
                    false => return,
                }
            }
            _ => return,
        };
        edits.rewrite(program.at(expr), parts);
    }

    /// Whether the expression is an `int` or a pointer in C, and something else in C++.
    pub(super) fn has_another_type(&self, expr: ExprId) -> bool {
        use BinaryOp::{And, Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual, Or};
        !self.program.ty(expr).is_unknown()
            && match *self.program.bare(expr) {
                ExprKind::Character(_) | ExprKind::Conditional { .. } | ExprKind::Comma(..) => true,
                ExprKind::Unary(operator, _) => operator == UnaryOp::Not,
                ExprKind::Name(_) => self.program.variable(expr).is_none() && self.enum_in_cpp(expr).is_some(),
                ExprKind::Binary(operator, ..) => {
                    matches!(operator, And | Or | Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual)
                }
                _ => false,
            }
    }

    pub(super) fn is_untyped(&self, pointer: ExprId) -> bool {
        self.program.ty(pointer).pointee().is_some_and(Type::is_void)
    }

    fn in_bytes(&self, expr: ExprId) -> Vec<Part> {
        if self.is_untyped(expr) { parts!["(char *)", self.operand(expr)] } else { parts![self.program.at(expr)] }
    }

    /// The operator between two operands, with a space on each side.
    fn between(&self, left: ExprId, right: ExprId) -> String {
        let tokens = TokenRange::new(self.program.at(left).end, self.program.at(right).start);
        format!(" {} ", self.program.source.spell(tokens))
    }

    /// Whether `++`, `+=` or their like is one that C++ does not have for this target.
    pub(super) fn lacks_update(&self, expr: ExprId, target: ExprId) -> bool {
        let (program, ty) = (self.program, self.program.ty(target));
        match *program.kind(expr) {
            ExprKind::Assign(None, ..) => false,
            _ if matches!(ty.kind, TypeKind::Enum(_)) || self.is_untyped(target) => true,
            ExprKind::Assign(_, _, value) => program.ty(value).is_complex() && !ty.is_complex(),
            _ => matches!(ty.kind, TypeKind::Integer(Integer::Bool)) || ty.is_complex(),
        }
    }

    /// Whether no operator stands around the expression.
    fn is_whole(&self, expr: ExprId) -> bool {
        matches!(self.facts().user(self.program, expr), Some(Node::Stmt(_)))
    }

    fn is_in_header(&self, expr: ExprId) -> bool {
        let program = self.program;
        let is_for = |stmt| matches!(program.ast.stmt(stmt).kind, StmtKind::For { .. });
        matches!(self.facts().user(program, expr), Some(Node::Stmt(stmt)) if is_for(stmt))
    }

    /// `mode++` becomes `mode = (enum Mode)(mode + 1)`.
    fn update(&self, expr: ExprId, target: ExprId) -> Vec<Part> {
        let (program, ty) = (self.program, self.program.ty(target).unqualified());
        let (operator, amount, is_postfix) = match *program.kind(expr) {
            ExprKind::Assign(_, _, value) => (self.between(target, value).replace('=', ""), self.operand(value), false),
            ExprKind::Unary(UnaryOp::PreIncrement, _) => (" + ".into(), parts!["1"], false),
            ExprKind::Unary(UnaryOp::PostIncrement, _) => (" + ".into(), parts!["1"], true),
            ExprKind::Unary(operator, _) => (" - ".into(), parts!["1"], operator == UnaryOp::PostDecrement),
            _ => return parts![program.at(expr)],
        };
        let promoted = program.model.promoted_operand(target);
        let bytes = match ty.kind {
            TypeKind::Enum(_) if !promoted.same(&Type::int()) => format!("({})", self.declare(&promoted, "")),
            _ if self.is_untyped(target) => "(char *)".into(),
            _ => String::new(),
        };
        let real = if !self.on_device() && ty.is_float() { "__real__ " } else { "" };
        let stored = |place: Vec<Part>| {
            let cast = format!(" = ({}){real}({bytes}", self.declare(&ty, ""));
            parts![place.clone(), cast, place, operator.clone(), amount.clone(), ")"]
        };
        match (
            program.is_pure(target) || program.variable(target).is_some(),
            self.is_discarded(expr) && self.is_whole(expr),
        ) {
            // Lowering may make a loop's step an operand, for which `++` needs no parentheses.
            (true, true) if self.on_device() && self.is_in_header(expr) && self.is_operand(expr) => {
                parts!["(", stored(parts![program.at(target)]), ")"]
            }
            (true, true) => stored(parts![program.at(target)]),
            (true, false) if !is_postfix => parts!["(", stored(parts![program.at(target)]), ")"],
            (true, false) => {
                let place = parts![program.at(target)];
                parts!["({ auto o2c_old = ", place.clone(), "; ", stored(place), "; o2c_old; })"]
            }
            _ => {
                // No reference binds to a bit-field or to a packed member, but one does to its struct.
                let (object, place) = match *program.bare(target) {
                    ExprKind::Member { base, arrow, name } => {
                        let (access, name) = (if arrow { "->" } else { "." }, self.member_name(self.text_of(name)));
                        (base, parts![format!("o2c_target{access}{name}")])
                    }
                    _ => (target, parts!["o2c_target"]),
                };
                let start = parts!["({ auto &&o2c_target = ", program.at(object), "; "];
                match is_postfix {
                    true => parts![start, "auto o2c_old = ", place.clone(), "; ", stored(place), "; o2c_old; })"],
                    false => parts![start, stored(place), "; })"],
                }
            }
        }
    }
}
