//! Variable-length arrays on the device, which has none.
//!
//! ```c
//! double a[n][m]; a[i][j]      double *a; a[(long long)i * m + j]
//! ```
//!
//! Such an array, and a pointer to one, both become a pointer to its first element of fixed size.

use super::{Role, parts};
use crate::emit::writer::Writer;
use crate::ir::code::count_type;
use crate::sema::types::{Length, Type, TypeKind};
use crate::source::{Edits, Part};
use crate::syntax::ast::{BinaryOp, DeclarationId, ExprId, ExprKind, Operand, UnaryOp};
use crate::syntax::walk::Node;
use std::rc::Rc;

/// Whether the type is an array whose size is known only at run time.
pub(super) fn has_variable_size(ty: &Type) -> bool {
    matches!(&ty.kind, TypeKind::Array(element, length) if matches!(length, Length::Variable(_)) || has_variable_size(element))
}

/// The lengths of the levels that flattening removes, and the element under them.
fn levels(mut ty: &Type) -> (Vec<Length>, &Type) {
    let mut lengths = Vec::new();
    while let (TypeKind::Array(element, length), true) = (&ty.kind, has_variable_size(ty)) {
        lengths.push(*length);
        ty = element;
    }
    (lengths, ty)
}

impl Writer<'_> {
    pub fn flattened(&self, ty: &Type) -> Type {
        let flat = |inner: &Type| Rc::new(self.flattened(levels(inner).1));
        let kind = match &ty.kind {
            _ if !ty.is_variably_modified() => return ty.clone(),
            TypeKind::Array(..) if has_variable_size(ty) => {
                // Where `const` variables fix its size, it stays an array, of one level.
                let sizes = self.program.size_of(ty).zip(self.program.size_of(levels(ty).1));
                match sizes.and_then(|(whole, each)| whole.checked_div(each)) {
                    Some(count) => TypeKind::Array(flat(ty), Length::Fixed(count, None)),
                    None => TypeKind::Pointer(flat(ty)),
                }
            }
            TypeKind::Array(element, length) => TypeKind::Array(flat(element), *length),
            TypeKind::Pointer(pointee) => TypeKind::Pointer(flat(pointee)),
            other => other.clone(),
        };
        Type { qualifiers: ty.qualifiers, ..Type::new(kind) }
    }

    pub fn flatten(&self, expr: ExprId, edits: &mut Edits) {
        if let Some(parts) = self.on_device().then(|| self.flat(expr)).flatten() {
            edits.rewrite(self.program.at(expr), parts);
        } else if let ExprKind::Binary(BinaryOp::Subtract, left, right) = *self.program.kind(expr)
            && self.program.ty(right).decayed().pointee().is_some_and(has_variable_size)
        {
            // In C++, clang takes rows of variable length to have no size.
            let (left, right) = (self.program.at(left), self.program.at(right));
            let distance =
                parts!["(((const char *)(", left, ") - (const char *)(", right, ")) / (long)sizeof *(", left, "))"];
            edits.rewrite(self.program.at(expr), distance);
        }
    }

    fn flat(&self, expr: ExprId) -> Option<Vec<Part>> {
        let (program, ty) = (self.program, self.program.ty(expr));
        let at = |inner| program.at(inner);
        Some(match *program.kind(expr) {
            ExprKind::Index { base, .. } if has_variable_size(ty) || self.is_row(base) => {
                let (array, offset) = self.subscripts(expr)?;
                match has_variable_size(ty) {
                    true => parts!["(", at(array), " + ", offset, ")"],
                    false => parts![at(array), "[", offset, "]"],
                }
            }
            ExprKind::Unary(UnaryOp::Deref, pointer) if has_variable_size(ty) => parts![at(pointer)],
            ExprKind::Unary(UnaryOp::AddressOf, array) if has_variable_size(program.ty(array)) => parts![at(array)],
            ExprKind::Unary(operator, pointer) if program.stored(expr).is_some() => {
                let (row, pointer) = (self.row_length(pointer)?, at(pointer));
                match operator {
                    UnaryOp::PreIncrement => parts!["(", pointer, format!(" += {row})")],
                    UnaryOp::PreDecrement => parts!["(", pointer, format!(" -= {row})")],
                    UnaryOp::PostIncrement => parts!["((", pointer, format!(" += {row}) - {row})")],
                    _ => parts!["((", pointer, format!(" -= {row}) + {row})")],
                }
            }
            ExprKind::Binary(BinaryOp::Subtract, left, right) if !ty.is_pointer() => {
                let (cast, row) = (self.widening_cast(), self.row_length(left)?);
                parts!["((", at(left), " - ", at(right), format!(") / {cast}({row}))")]
            }
            ExprKind::Binary(operator @ (BinaryOp::Add | BinaryOp::Subtract), left, right)
            | ExprKind::Assign(Some(operator @ (BinaryOp::Add | BinaryOp::Subtract)), left, right) => {
                let (pointer, steps) = if program.ty(left).is_integer() { (right, left) } else { (left, right) };
                let sign = if operator == BinaryOp::Add { '+' } else { '-' };
                let equals = if program.stored(expr).is_some() { "=" } else { "" };
                parts![at(pointer), format!(" {sign}{equals} "), self.scaled(steps, &self.row_length(pointer)?)]
            }
            ExprKind::SizeOf(operand) => {
                let measured = self.measured(operand)?;
                let element = self.flattened(levels(measured).1);
                parts![format!("(sizeof({1}) * {0})", self.element_count(measured)?, self.declare(&element, ""))]
            }
            _ => return None,
        })
    }

    /// Whether the expression picks a row of variable size.
    fn is_row(&self, expr: ExprId) -> bool {
        matches!(self.program.bare(expr), ExprKind::Index { .. }) && has_variable_size(self.program.ty(expr))
    }

    /// What a chain of subscripts starts from, and the sum of their offsets.
    fn subscripts(&self, expr: ExprId) -> Option<(ExprId, Vec<Part>)> {
        let ExprKind::Index { base, index } = *self.program.bare(expr) else { return None };
        let (base, index) = if self.program.ty(base).is_integer() { (index, base) } else { (base, index) };
        let own = match self.element_count(self.program.ty(expr)) {
            Some(count) => self.scaled(index, &count),
            None => self.operand(index),
        };
        match self.is_row(base) {
            true => self.subscripts(base).map(|(array, outer)| (array, parts![outer, " + ", own])),
            false => Some((base, own)),
        }
    }

    /// In 64 bits: the subscripts fit their types, but their product need not.
    fn scaled(&self, index: ExprId, count: &str) -> Vec<Part> {
        parts![self.widening_cast(), self.operand(index), format!(" * {count}")]
    }

    /// To the back end's signed type of 64 bits.
    fn widening_cast(&self) -> String {
        format!("({})", self.declare(&count_type(), ""))
    }

    /// How many flat elements one step of the pointer passes, if that varies.
    fn row_length(&self, pointer: ExprId) -> Option<String> {
        self.element_count(self.program.ty(pointer).decayed().pointee()?)
    }

    pub(super) fn element_count(&self, array: &Type) -> Option<String> {
        let lengths: Vec<String> = levels(array)
            .0
            .into_iter()
            .map(|length| match length {
                Length::Variable(expr) => self.bound(expr),
                Length::Fixed(value, _) => value.to_string(),
                Length::Unknown => "1".into(),
            })
            .collect();
        (!lengths.is_empty()).then(|| lengths.join(" * "))
    }

    /// The type of the operand of `sizeof`.
    pub fn measured(&self, operand: Operand) -> Option<&Type> {
        let program = self.program;
        match operand {
            Operand::Expr(inner) => Some(program.ty(inner)),
            Operand::Type(name) => {
                program.model.declared_types.get(*program.ast.declarations[name].declarators.first()?)
            }
        }
    }

    /// Notes the lengths of a declaration that stays in place, such as a cast's type, as its edits spell them.
    /// Each use of the type evaluates them again, so they must give the same value every time.
    pub fn note_lengths(&self, id: DeclarationId, edits: &Edits) {
        let (program, facts) = (self.program, self.facts());
        let is_measured = matches!(facts.parent(Node::Declaration(id)), Some(Node::Expr(user))
            if matches!(program.kind(user), ExprKind::SizeOf(_)));
        let declaration = &program.ast.declarations[id];
        let types = declaration.declarators.iter().filter_map(|&each| program.model.declared_types.get(each));
        let lengths = types.flat_map(|ty| program.variable_lengths(ty));
        for length in lengths.filter(|&length| declaration.tokens.contains(program.at(length))) {
            let lasts = match (facts.roles.get(&id), facts.ancestors(Node::Declaration(id)).nth(2)) {
                (Some(Role::Ordinary), Some(scope)) => program.is_steady(length, scope),
                (Some(Role::Parameter), _) => true,
                _ => is_measured || program.is_pure(length),
            };
            if !lasts {
                self.refuse(program.at(length), "a length that can change, in this place,");
            }
            let text = self.inline(program.at(length), edits);
            self.set_bound(length, if self.is_operand(length) { text } else { format!("({text})") });
        }
    }
}
