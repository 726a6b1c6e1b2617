//! C's types, on an LP64 host.

use super::model::{SymbolId, TagId};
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
