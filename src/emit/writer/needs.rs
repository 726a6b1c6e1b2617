//! A finished piece of device text, and what it takes from outside itself.

use crate::sema::model::{SymbolId, TagId};
use crate::source::MacroId;
use crate::syntax::ast::FunctionId;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;
use std::collections::BTreeSet;

#[derive(Clone, Debug)]
pub enum Anchor {
    /// A kernel: before the host function that holds its region, or as near as its needs allow.
    Before(FunctionId),
    /// A device's copy of a function, which may come from another unit and may be recursive.
    Function { original: FunctionId, prototype: String },
}

/// One kernel or device function.
#[derive(Debug)]
pub struct Piece {
    pub text: String,
    pub place: Anchor,
    pub needs: Needs,
}

/// What device text takes from outside itself.
#[derive(Debug, Default)]
pub struct Needs {
    pub macros: BTreeSet<MacroId>,
    /// Words that were not macros where the user wrote them, and are somewhere else.
    pub plain_words: BTreeSet<SmolStr>,
    pub entities: IndexSet<Entity>,
    pub functions: IndexSet<SymbolId>,
    pub headers: BTreeSet<&'static str>,
    /// Some type was spelt with the user's words for an array's length.
    pub spells_lengths: bool,
    /// The one meaning that each macro name has in this text.
    pub meanings: FxHashMap<SmolStr, Box<str>>,
}

/// A declaration that device code may need a copy of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Entity {
    Tag(TagId),
    /// A typedef name, an enumerator or a constant variable.
    Symbol(SymbolId),
}
