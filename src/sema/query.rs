//! Questions that the model answers about expressions and types.

use super::model::{Layout, Member, Model, SymbolId, SymbolKind, TagId};
use super::types::{Float, Integer, Length, Type, TypeKind};
use crate::syntax::ast::{Ast, ExprId, ExprKind, Qualifiers, UnaryOp};

impl Model {
    pub fn ty(&self, expr: ExprId) -> &Type {
        self.types.get(expr).unwrap_or(&self.unknown.0)
    }

    pub fn constant(&self, expr: ExprId) -> Option<i128> {
        self.constants.get(expr).copied()
    }

    pub fn referent(&self, expr: ExprId) -> Option<SymbolId> {
        self.referents.get(expr).copied()
    }

    /// None for incomplete types, functions and variable-length arrays.
    pub fn layout(&self, ty: &Type) -> Option<Layout> {
        let scalar = |size| Layout { size, align: size };
        let mut layout = match &ty.kind {
            TypeKind::Integer(integer) => scalar(integer.size()),
            TypeKind::Float(float) => scalar(float.size()),
            TypeKind::Complex(float) => Layout { size: 2 * float.size(), align: float.size() },
            TypeKind::Pointer(_) => scalar(8),
            TypeKind::Enum(tag) | TypeKind::Record(tag) => self.tags[*tag].layout?,
            TypeKind::Array(element, Length::Fixed(length, _)) => {
                let element = self.layout(element)?;
                Layout { size: element.size.checked_mul(*length)?, ..element }
            }
            TypeKind::Array(..) | TypeKind::Void | TypeKind::Function(_) | TypeKind::Unknown => return None,
        };
        if ty.qualifiers.atomic && matches!(layout.size, 2 | 4 | 8 | 16) {
            layout.align = layout.align.max(layout.size);
        }
        Some(Layout {
            align: ty.alias.and_then(|alias| self.alignments.get(&alias)).copied().unwrap_or(layout.align),
            ..layout
        })
    }

    pub fn integer_of(&self, ty: &Type) -> Option<Integer> {
        match ty.kind {
            TypeKind::Integer(integer) => Some(integer),
            TypeKind::Enum(tag) => Some(self.tags[tag].underlying.unwrap_or(Integer::Unsigned)),
            _ => None,
        }
    }

    /// The type of a value after the integer promotions.
    pub fn promoted(&self, ty: &Type) -> Type {
        match self.integer_of(ty) {
            Some(integer) if integer < Integer::Int => Type::int(),
            Some(integer) if matches!(ty.kind, TypeKind::Enum(_)) => Type::integer(integer),
            _ => ty.decayed(),
        }
    }

    /// Like [`Self::promoted`], but a bit-field is promoted by its width.
    pub fn promoted_operand(&self, expr: ExprId) -> Type {
        let is_signed = self.integer_of(self.ty(expr)).is_some_and(Integer::is_signed);
        match self.bit_widths.get(expr) {
            Some(32) if !is_signed => Type::integer(Integer::Unsigned),
            Some(..=32) => Type::int(),
            _ => self.promoted(self.ty(expr)),
        }
    }

    /// The usual arithmetic conversions; `Unknown` unless both types are arithmetic.
    pub fn common_type(&self, a: &Type, b: &Type) -> Type {
        if !a.is_arithmetic() || !b.is_arithmetic() {
            return Type::unknown();
        }
        let (a, b) = (self.promoted(a), self.promoted(b));
        let common = match (real_part(&a).max(real_part(&b)), self.integer_of(&a), self.integer_of(&b)) {
            (Some(float), ..) if a.is_complex() || b.is_complex() => Type::new(TypeKind::Complex(float)),
            (Some(float), ..) => Type::float(float),
            (None, Some(a), Some(b)) => {
                // The variants are in order of rank, each signed one before its unsigned twin.
                let (low, high) = (a.min(b), a.max(b));
                Type::integer(if !low.is_signed() && low.size() == high.size() { high.to_unsigned() } else { high })
            }
            _ => Type::unknown(),
        };
        [a, b].into_iter().find(|operand| operand.same(&common)).unwrap_or(common)
    }

    /// A member, and the numbers of the members that lead to it through anonymous ones.
    pub fn member(&self, tag: TagId, name: &str) -> Option<(Vec<u64>, &Member)> {
        (0..).zip(&self.tags[tag].members).find_map(|(number, member)| match (&member.name, &member.ty.kind) {
            (Some(own), _) => (own == name).then(|| (vec![number], member)),
            (None, TypeKind::Record(inner)) => {
                let (mut path, member) = self.member(*inner, name)?;
                path.insert(0, number);
                Some((path, member))
            }
            (None, _) => None,
        })
    }

    /// Whether it is a null pointer constant: an integer constant 0, perhaps cast to `void *`.
    pub fn is_null_pointer(&self, ast: &Ast, expr: ExprId) -> bool {
        let expr = ast.unparen(expr);
        let to_void = self.ty(expr).pointee().is_some_and(|ty| ty.is_void() && ty.qualifiers == Qualifiers::default());
        match ast.expr(expr).kind {
            ExprKind::Cast(_, operand) if to_void => self.constant(operand) == Some(0),
            // C23's `nullptr`.
            ExprKind::Name(_) if to_void => self.referent(expr).is_none(),
            _ => self.constant(expr) == Some(0),
        }
    }

    pub fn is_lvalue(&self, ast: &Ast, expr: ExprId) -> bool {
        let expr = ast.unparen(expr);
        match ast.expr(expr).kind {
            ExprKind::Name(_) => self.referent(expr).map_or(self.ty(expr).is_array(), |symbol| {
                matches!(self.symbols[symbol].kind, SymbolKind::Variable(_) | SymbolKind::Parameter)
            }),
            ExprKind::Unary(UnaryOp::Deref, _) => !self.ty(expr).is_function(),
            ExprKind::Member { base, arrow: false, .. } | ExprKind::Unary(UnaryOp::Real | UnaryOp::Imaginary, base) => {
                self.is_lvalue(ast, base)
            }
            ExprKind::Member { .. }
            | ExprKind::Index { .. }
            | ExprKind::String
            | ExprKind::CompoundLiteral(..)
            | ExprKind::Section { .. }
            | ExprKind::Shape { .. } => true,
            _ => self.selections.get(expr).is_some_and(|&chosen| self.is_lvalue(ast, chosen)),
        }
    }

    /// C's compatibility of types, by which `_Generic` chooses.
    pub fn compatible(&self, a: &Type, b: &Type) -> bool {
        use TypeKind::*;
        a.qualifiers == b.qualifiers
            && match (&a.kind, &b.kind) {
                (Unknown, _) | (_, Unknown) => false,
                (Enum(_), Integer(_)) | (Integer(_), Enum(_)) => self.integer_of(a) == self.integer_of(b),
                (Pointer(a), Pointer(b)) => std::rc::Rc::ptr_eq(a, b) || self.compatible(a, b),
                (Array(_, Length::Fixed(m, _)), Array(_, Length::Fixed(n, _))) if m != n => false,
                (Array(a, _), Array(b, _)) => self.compatible(a, b),
                (Function(a), Function(b)) => {
                    let mut pairs = a.parameters.iter().zip(&b.parameters);
                    self.compatible(&a.returns, &b.returns)
                        && a.variadic == b.variadic
                        && (!a.prototype
                            || !b.prototype
                            || (a.parameters.len() == b.parameters.len()
                                && pairs.all(|(a, b)| self.compatible(&a.unqualified(), &b.unqualified()))))
                }
                _ => a.same(b),
            }
    }
}

pub fn real_part(ty: &Type) -> Option<Float> {
    if let TypeKind::Float(float) | TypeKind::Complex(float) = ty.kind { Some(float) } else { None }
}
