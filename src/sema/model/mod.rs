//! What the checker learns: symbols, tags, and the type and value of each expression.

pub mod types;

use crate::source::TokenId;
use crate::syntax::ast::{DeclarationId, DeclaratorId, ExprId, FunctionId, TagKind, TagSpecifierId};
use crate::syntax::directive::DirectiveId;
use la_arena::{Arena, ArenaMap, Idx};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;
use types::Type;

pub type SymbolId = Idx<Symbol>;
pub type TagId = Idx<Tag>;

/// Names with external linkage are one symbol across all units. So is a file-scope typedef, tag or
/// enumerator that a later unit defines with the same tokens, and the same meaning of them.
#[derive(Debug, Default)]
pub struct Model {
    pub symbols: Arena<Symbol>,
    pub tags: Arena<Tag>,
    /// The type of every expression, before any decay; `Unknown` where it could not be found.
    /// An `InitList` has the type that it initializes; a `Section` is an array of unknown length.
    pub types: ArenaMap<ExprId, Type>,
    /// The value of every integer constant expression, in the range of its type.
    pub constants: ArenaMap<ExprId, i128>,
    /// The symbol of every `Name` that has one. An undeclared name has none, unless it is called.
    pub referents: ArenaMap<ExprId, SymbolId>,
    /// The type to which a value is converted as if by assignment: the right side of `=`, an
    /// initializer or element of one, an argument for a prototyped parameter, a returned value.
    pub conversions: ArenaMap<ExprId, Type>,
    /// For each value in an `InitList`, the path of member and element numbers from the list's
    /// object to what the value initializes, with designators and elided braces resolved.
    pub positions: ArenaMap<ExprId, Vec<u64>>,
    /// The chosen operand of `_Generic` and `__builtin_choose_expr`, and function of `__builtin_tgmath`.
    pub selections: ArenaMap<ExprId, ExprId>,
    /// The type that every declarator gives, after a parameter's adjustment to a pointer.
    pub declared_types: ArenaMap<DeclaratorId, Type>,
    /// The symbol that each identifier declares or names, typedef names and enumerators included.
    pub symbol_at: FxHashMap<TokenId, SymbolId>,
    pub tag_of: ArenaMap<TagSpecifierId, TagId>,
    /// The variables that a directive declares: for `declare reduction`, `omp_in`, `omp_out`,
    /// `omp_priv` and `omp_orig` of each instance in turn.
    pub directive_variables: ArenaMap<DirectiveId, Vec<SymbolId>>,
    /// For a list item of a reduction clause, the visible `declare reduction` and its instance.
    pub declared_reductions: ArenaMap<ExprId, (DirectiveId, usize)>,
    /// The width of each `Member` expression that is a bit-field.
    pub bit_widths: ArenaMap<ExprId, u64>,
    /// The alignment that an attribute or `_Alignas` gives a typedef name or a variable.
    pub alignments: FxHashMap<SymbolId, u64>,
    /// The variables of which each team has a copy. They count as static.
    pub groupprivate: FxHashSet<SymbolId>,
    pub(super) unknown: types::UnknownType,
}

#[derive(Debug)]
pub struct Symbol {
    pub name: SmolStr,
    pub kind: SymbolKind,
    /// The composite of all its declarations, with an array's length taken from its initializer.
    pub ty: Type,
    /// The name's token in the definition if there is one, else in the first declaration.
    pub token: TokenId,
    /// Every declarator that declares it, in order.
    pub declarators: Vec<(DeclarationId, DeclaratorId)>,
    /// The function in whose body or parameter list it is declared. None at file scope, and for
    /// anything with linkage.
    pub owner: Option<FunctionId>,
    pub external: bool,
    /// Some declaration of it is in a system header.
    pub system: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Variable(Duration),
    Parameter,
    Function {
        definition: Option<FunctionId>,
        /// It was called with no declaration in sight. Builtins and `omp_` routines are not so.
        implicit: bool,
    },
    Typedef,
    Enumerator {
        value: i128,
        tag: TagId,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duration {
    Automatic,
    Static,
    Thread,
}

/// A struct, union or enum type.
#[derive(Debug)]
pub struct Tag {
    pub kind: TagKind,
    pub name: Option<SmolStr>,
    /// The specifier with the body, else the first mention.
    pub specifier: TagSpecifierId,
    /// The declaration that holds that specifier.
    pub declaration: DeclarationId,
    /// The struct or union among whose members it is defined.
    pub enclosing: Option<TagId>,
    pub owner: Option<FunctionId>,
    pub members: Vec<Member>,
    /// None while it is incomplete.
    pub layout: Option<Layout>,
    /// The integer type that holds an enum.
    pub underlying: Option<types::Integer>,
}

#[derive(Clone, Debug)]
pub struct Member {
    /// None for an anonymous struct or union and for an unnamed bit-field.
    pub name: Option<SmolStr>,
    pub ty: Type,
    pub bit_offset: u64,
    pub bit_width: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub size: u64,
    pub align: u64,
}
