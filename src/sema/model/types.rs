//! C's types, on an LP64 host.

use super::{SymbolId, TagId};
use crate::syntax::ast::{ExprId, Qualifiers};
use std::rc::Rc;

/// Cheap to clone. `kind` is always resolved; `alias` remembers how the user spelt it.
#[derive(Clone, Debug)]
pub struct Type {
    pub kind: TypeKind,
    /// An array's qualifiers are on its elements.
    pub qualifiers: Qualifiers,
    /// The typedef name that stands for this type, apart from qualifiers added later.
    pub alias: Option<SymbolId>,
    /// The typedef has qualifiers of its own, so it cannot stand for the unqualified type.
    pub alias_is_qualified: bool,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    Void,
    Integer(Integer),
    Float(Float),
    Complex(Float),
    Enum(TagId),
    Record(TagId),
    Pointer(Rc<Type>),
    Array(Rc<Type>, Length),
    Function(Rc<Signature>),
    /// Vectors, `va_list`, and whatever else the checker cannot follow.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Integer {
    Bool,
    Char,
    /// Plain `char`, under `-funsigned-char` or on a machine where it is unsigned.
    CharUnsigned,
    SignedChar,
    UnsignedChar,
    Short,
    UnsignedShort,
    Int,
    Unsigned,
    Long,
    UnsignedLong,
    LongLong,
    UnsignedLongLong,
    Int128,
    UnsignedInt128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Float {
    Half,
    Float,
    Double,
    LongDouble,
    Quad,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    /// With the expression that the user wrote, unless an initializer gave the length.
    Fixed(u64, Option<ExprId>),
    Variable(ExprId),
    Unknown,
}

#[derive(Debug)]
pub struct Signature {
    pub returns: Type,
    pub parameters: Vec<Type>,
    pub variadic: bool,
    pub prototype: bool,
}

impl Type {
    pub fn new(kind: TypeKind) -> Self {
        Self { kind, qualifiers: Qualifiers::default(), alias: None, alias_is_qualified: false }
    }

    pub fn integer(integer: Integer) -> Self {
        Self::new(TypeKind::Integer(integer))
    }

    pub fn float(float: Float) -> Self {
        Self::new(TypeKind::Float(float))
    }

    pub fn int() -> Self {
        Self::integer(Integer::Int)
    }

    pub fn void() -> Self {
        Self::new(TypeKind::Void)
    }

    pub fn unknown() -> Self {
        Self::new(TypeKind::Unknown)
    }

    pub fn pointer_to(&self) -> Self {
        Self::new(TypeKind::Pointer(Rc::new(self.clone())))
    }

    pub fn array_of(&self, length: Length) -> Self {
        Self::new(TypeKind::Array(Rc::new(self.clone()), length))
    }

    /// With these qualifiers as well; an array passes them to its elements.
    pub fn qualified(&self, more: Qualifiers) -> Self {
        match &self.kind {
            _ if more == Qualifiers::default() => self.clone(),
            TypeKind::Array(element, length) => element.qualified(more).array_of(*length),
            _ => Self { qualifiers: self.qualifiers.with(more), ..self.clone() },
        }
    }

    /// Without qualifiers at the top level, or on the elements of an array.
    pub fn unqualified(&self) -> Self {
        match &self.kind {
            _ if self.innermost().qualifiers == Qualifiers::default() => self.clone(),
            TypeKind::Array(element, length) => element.unqualified().array_of(*length),
            kind => Self { alias: self.alias.filter(|_| !self.alias_is_qualified), ..Self::new(kind.clone()) },
        }
    }

    /// The type of the value that an expression of this type gives.
    pub fn decayed(&self) -> Self {
        match &self.kind {
            TypeKind::Array(element, _) => Self::new(TypeKind::Pointer(element.clone())),
            TypeKind::Function(_) => self.pointer_to(),
            _ => self.unqualified(),
        }
    }

    pub fn pointee(&self) -> Option<&Type> {
        if let TypeKind::Pointer(pointee) = &self.kind { Some(pointee) } else { None }
    }

    pub fn element(&self) -> Option<&Type> {
        if let TypeKind::Array(element, _) = &self.kind { Some(element) } else { None }
    }

    /// Of a function, or of the function that a pointer points to.
    pub fn signature(&self) -> Option<&Signature> {
        if let TypeKind::Function(signature) = &self.pointee().unwrap_or(self).kind { Some(signature) } else { None }
    }

    /// What is under all the array levels.
    pub fn innermost(&self) -> &Type {
        std::iter::successors(Some(self), |ty| ty.element()).last().unwrap_or(self)
    }

    pub fn is_void(&self) -> bool {
        matches!(self.kind, TypeKind::Void)
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.kind, TypeKind::Integer(_) | TypeKind::Enum(_))
    }

    /// A real floating type.
    pub fn is_float(&self) -> bool {
        matches!(self.kind, TypeKind::Float(_))
    }

    pub fn is_complex(&self) -> bool {
        matches!(self.kind, TypeKind::Complex(_))
    }

    pub fn is_arithmetic(&self) -> bool {
        self.is_integer() || self.is_float() || self.is_complex()
    }

    pub fn is_scalar(&self) -> bool {
        self.is_arithmetic() || self.is_pointer()
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self.kind, TypeKind::Pointer(_))
    }

    pub fn is_array(&self) -> bool {
        matches!(self.kind, TypeKind::Array(..))
    }

    pub fn is_record(&self) -> bool {
        matches!(self.kind, TypeKind::Record(_))
    }

    pub fn is_function(&self) -> bool {
        matches!(self.kind, TypeKind::Function(_))
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.kind, TypeKind::Unknown)
    }

    pub fn is_const(&self) -> bool {
        self.innermost().qualifiers.constant
    }

    pub fn is_variably_modified(&self) -> bool {
        match &self.kind {
            TypeKind::Array(_, Length::Variable(_)) => true,
            TypeKind::Array(inner, _) | TypeKind::Pointer(inner) => inner.is_variably_modified(),
            TypeKind::Function(signature) => signature.returns.is_variably_modified(),
            _ => false,
        }
    }

    /// Equal in structure and in qualifiers at every level, however they were spelt. Variable
    /// lengths are equal only if they come from one declarator.
    pub fn same(&self, other: &Type) -> bool {
        use TypeKind::*;
        self.qualifiers == other.qualifiers
            && match (&self.kind, &other.kind) {
                (Void, Void) | (Unknown, Unknown) => true,
                (Integer(a), Integer(b)) => a == b,
                (Float(a), Float(b)) | (Complex(a), Complex(b)) => a == b,
                (Enum(a), Enum(b)) | (Record(a), Record(b)) => a == b,
                (Pointer(a), Pointer(b)) => Rc::ptr_eq(a, b) || a.same(b),
                (Array(a, Length::Fixed(m, _)), Array(b, Length::Fixed(n, _))) => m == n && a.same(b),
                (Array(a, m), Array(b, n)) => m == n && a.same(b),
                (Function(a), Function(b)) => Rc::ptr_eq(a, b) || a.same(b),
                _ => false,
            }
    }
}

impl Signature {
    fn same(&self, other: &Signature) -> bool {
        (self.variadic, self.prototype, self.parameters.len())
            == (other.variadic, other.prototype, other.parameters.len())
            && self.returns.same(&other.returns)
            && self.parameters.iter().zip(&other.parameters).all(|(a, b)| a.unqualified().same(&b.unqualified()))
    }
}

impl From<Signature> for Type {
    fn from(signature: Signature) -> Self {
        Self::new(TypeKind::Function(Rc::new(signature)))
    }
}

impl Integer {
    pub fn is_signed(self) -> bool {
        matches!(
            self,
            Self::Char | Self::SignedChar | Self::Short | Self::Int | Self::Long | Self::LongLong | Self::Int128
        )
    }

    pub fn size(self) -> u64 {
        match self.to_unsigned() {
            Self::Bool | Self::UnsignedChar => 1,
            Self::UnsignedShort => 2,
            Self::Unsigned => 4,
            Self::UnsignedInt128 => 16,
            _ => 8,
        }
    }

    /// Whether sums of indices are exact in this type: it has 64 bits, or is an `int`, whose overflow is undefined.
    pub fn is_exact(self) -> bool {
        self.size() == 8 || self.size() == 4 && self.is_signed()
    }

    pub fn to_unsigned(self) -> Self {
        match self {
            Self::Char | Self::CharUnsigned | Self::SignedChar => Self::UnsignedChar,
            Self::Short => Self::UnsignedShort,
            Self::Int => Self::Unsigned,
            Self::Long => Self::UnsignedLong,
            Self::LongLong => Self::UnsignedLongLong,
            Self::Int128 => Self::UnsignedInt128,
            unsigned => unsigned,
        }
    }

    /// Converts a value to this type; None for the upper half of `unsigned __int128`.
    pub fn wrap(self, value: i128) -> Option<i128> {
        let spare = 128 - 8 * self.size();
        match self {
            Self::Bool => Some(i128::from(value != 0)),
            _ if self.is_signed() => Some(value << spare >> spare),
            _ => i128::try_from(value.cast_unsigned() << spare >> spare).ok(),
        }
    }

    /// Its largest value, or that of `i128` if that is less.
    pub fn greatest(self) -> i128 {
        match self {
            Self::Bool => 1,
            _ => i128::MAX >> (127 + u64::from(self.is_signed())).saturating_sub(8 * self.size()),
        }
    }

    pub fn holds(self, value: i128) -> bool {
        self.wrap(value) == Some(value)
    }

    pub fn spelling(self) -> &'static str {
        match self {
            Self::Bool => "_Bool",
            Self::Char | Self::CharUnsigned => "char",
            Self::SignedChar => "signed char",
            Self::UnsignedChar => "unsigned char",
            Self::Short => "short",
            Self::UnsignedShort => "unsigned short",
            Self::Int => "int",
            Self::Unsigned => "unsigned",
            Self::Long => "long",
            Self::UnsignedLong => "unsigned long",
            Self::LongLong => "long long",
            Self::UnsignedLongLong => "unsigned long long",
            Self::Int128 => "__int128",
            Self::UnsignedInt128 => "unsigned __int128",
        }
    }
}

impl Float {
    pub fn size(self) -> u64 {
        match self {
            Self::Half => 2,
            Self::Float => 4,
            Self::Double => 8,
            Self::LongDouble | Self::Quad => 16,
        }
    }

    pub fn spelling(self) -> &'static str {
        match self {
            Self::Half => "_Float16",
            Self::Float => "float",
            Self::Double => "double",
            Self::LongDouble => "long double",
            Self::Quad => "_Float128",
        }
    }
}

/// What [`Model::ty`] lends for an expression that has no entry.
#[derive(Debug)]
pub struct UnknownType(pub Type);

impl Default for UnknownType {
    fn default() -> Self {
        Self(Type::unknown())
    }
}
