//! The C syntax tree. Nodes live in arenas and know their tokens.

pub mod directive;

use crate::source::{TokenId, TokenRange};
use directive::{Directive, DirectiveId};
use la_arena::{Arena, Idx};
use rustc_hash::FxHashMap;

pub type ExprId = Idx<Expr>;
pub type StmtId = Idx<Stmt>;
pub type DeclarationId = Idx<Declaration>;
pub type DeclaratorId = Idx<Declarator>;
pub type FunctionId = Idx<Function>;
pub type TagSpecifierId = Idx<TagSpecifier>;

/// All units of a [`Source`](crate::source::Source), in one set of arenas.
#[derive(Debug, Default)]
pub struct Ast {
    /// The file-scope items of each unit.
    pub units: Vec<Vec<Item>>,
    pub exprs: Arena<Expr>,
    pub stmts: Arena<Stmt>,
    pub declarations: Arena<Declaration>,
    pub declarators: Arena<Declarator>,
    pub functions: Arena<Function>,
    pub tag_specifiers: Arena<TagSpecifier>,
    pub directives: Arena<Directive>,
    /// Attributes, `_Alignas` and asm labels, in order. The parser never sees them.
    pub attributes: Vec<Attribute>,
    /// The condition of each static assertion, by the first token of its item or statement.
    pub assertions: FxHashMap<TokenId, ExprId>,
}

#[derive(Clone, Copy, Debug)]
pub enum Item {
    Declaration(DeclarationId),
    Function(FunctionId),
    Directive(DirectiveId),
    /// `_Static_assert`, file-scope `asm` or a lone `;`.
    Inert(TokenRange),
    /// Text that did not parse. It is a fault only where translation needs it.
    Opaque(TokenRange),
}

#[derive(Debug, Default)]
pub struct Attribute {
    pub tokens: TokenRange,
    pub packed: bool,
    /// The operand of `aligned` or `_Alignas`; empty for a bare `aligned`.
    pub aligned: Option<TokenRange>,
    /// That operand, parsed.
    pub alignment: Option<Operand>,
    /// `vector_size` or `ext_vector_type`.
    pub vector: bool,
    /// The operand of `mode`, which sets a type's width.
    pub mode: Option<TokenId>,
    /// Clang's `overloadable`, on which its `tgmath.h` is built.
    pub overloadable: bool,
}

#[derive(Debug)]
pub struct Function {
    /// The whole definition, leading attributes included.
    pub tokens: TokenRange,
    /// The specifiers and the one declarator.
    pub head: DeclarationId,
    /// The parameter declarations of a K&R definition.
    pub old_style: Vec<DeclarationId>,
    pub body: StmtId,
}

/// A declaration of any kind: ordinary, member, parameter, or the type name of a cast or `sizeof`.
/// A parameter and a type name have exactly one declarator, which may be nameless and empty.
#[derive(Debug)]
pub struct Declaration {
    /// With its attributes, and its `;` if it has one.
    pub tokens: TokenRange,
    /// Storage class, qualifiers and type specifier, up to the first declarator.
    pub specifiers: TokenRange,
    pub storage: Option<(Storage, TokenId)>,
    pub thread_local: bool,
    pub inline: bool,
    /// It also sets the `const` qualifier.
    pub constexpr: bool,
    pub qualifiers: Qualifiers,
    pub base: TypeSpecifier,
    pub declarators: Vec<DeclaratorId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Typedef,
    Extern,
    Static,
    Auto,
    Register,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Qualifiers {
    pub constant: bool,
    /// An atomic type has it too: what holds for an object that may change at any time holds for both.
    pub volatile: bool,
    pub restrict: bool,
    pub atomic: bool,
    /// It has `volatile` only by being atomic.
    pub volatile_is_implied: bool,
}

impl Qualifiers {
    /// Whether C gives the type that qualifier.
    pub fn says_volatile(self) -> bool {
        self.volatile && !self.volatile_is_implied
    }

    pub fn with(self, more: Self) -> Self {
        let volatile = self.volatile || more.volatile;
        Self {
            constant: self.constant || more.constant,
            volatile,
            restrict: self.restrict || more.restrict,
            atomic: self.atomic || more.atomic,
            volatile_is_implied: volatile && !self.says_volatile() && !more.says_volatile(),
        }
    }
}

#[derive(Debug)]
pub enum TypeSpecifier {
    /// The keywords of a basic type, such as `unsigned`, `long`, `int`. None means implicit `int`.
    Keywords(Vec<TokenId>),
    Typedef(TokenId),
    Tag(TagSpecifierId),
    TypeOfExpr(ExprId),
    /// `typeof(T)` or `_Atomic(T)`; the latter also sets the qualifier.
    TypeOf(DeclarationId),
    /// `__auto_type`.
    Inferred,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TagKind {
    Struct,
    Union,
    Enum,
}

/// `struct s`, `union { ... }` or `enum e { ... }`.
#[derive(Debug)]
pub struct TagSpecifier {
    /// From the keyword to the `}` and the attributes after it.
    pub tokens: TokenRange,
    pub kind: TagKind,
    pub name: Option<TokenId>,
    /// The type in `enum e : long`.
    pub underlying: Option<DeclarationId>,
    pub body: Option<TagBody>,
}

#[derive(Debug)]
pub enum TagBody {
    Members(Vec<DeclarationId>),
    Enumerators(Vec<(TokenId, Option<ExprId>)>),
}

#[derive(Debug)]
pub struct Declarator {
    /// Without the initializer or the bit width.
    pub tokens: TokenRange,
    pub name: Option<TokenId>,
    /// From the name outwards: `*a[3]` is `[Array, Pointer]`.
    pub derived: Vec<Derived>,
    pub bit_width: Option<ExprId>,
    pub initializer: Option<ExprId>,
}

#[derive(Debug)]
pub enum Derived {
    Pointer {
        star: TokenId,
        qualifiers: Qualifiers,
    },
    /// `tokens` includes the brackets.
    Array {
        tokens: TokenRange,
        length: Option<ExprId>,
        qualifiers: Qualifiers,
    },
    /// `tokens` includes the parentheses. `(void)` has no parameters and is a prototype; `()` and
    /// a K&R list are not.
    Function {
        tokens: TokenRange,
        parameters: Vec<DeclarationId>,
        variadic: bool,
        prototype: bool,
    },
}

#[derive(Debug)]
pub struct Stmt {
    pub tokens: TokenRange,
    pub kind: StmtKind,
}

#[derive(Debug)]
pub enum StmtKind {
    /// `;`, `_Static_assert` or an attribute alone.
    Empty,
    Expr(ExprId),
    Declaration(DeclarationId),
    Block(Vec<StmtId>),
    If {
        condition: ExprId,
        then: StmtId,
        otherwise: Option<StmtId>,
    },
    While {
        condition: ExprId,
        body: StmtId,
    },
    DoWhile {
        body: StmtId,
        condition: ExprId,
    },
    /// `init` is an `Empty`, `Expr` or `Declaration` statement, with its `;`.
    For {
        init: StmtId,
        condition: Option<ExprId>,
        step: Option<ExprId>,
        body: StmtId,
    },
    Switch {
        value: ExprId,
        body: StmtId,
    },
    /// A label holds the one statement after it, which is `Empty`, with no tokens, before a `}`.
    /// `default` has no value; `last` is the end of a GNU range.
    Case {
        value: Option<ExprId>,
        last: Option<ExprId>,
        body: StmtId,
    },
    Label {
        name: TokenId,
        body: StmtId,
    },
    Goto(TokenId),
    Break,
    Continue,
    Return(Option<ExprId>),
    /// A directive and its statement; the tokens cover both. A standalone one has no body.
    Directive {
        directive: DirectiveId,
        body: Option<StmtId>,
    },
    /// `asm`, a computed `goto`, a nested function or text that did not parse.
    Opaque,
}

#[derive(Debug)]
pub struct Expr {
    pub tokens: TokenRange,
    pub kind: ExprKind,
}

#[derive(Debug)]
pub enum ExprKind {
    Name(TokenId),
    Number(TokenId),
    Character(TokenId),
    /// One or more adjacent literals.
    String,
    /// Parentheses, or `__extension__` before an operand.
    Paren(ExprId),
    Unary(UnaryOp, ExprId),
    Binary(BinaryOp, ExprId, ExprId),
    /// `a = b`, or `a += b` with its operator.
    Assign(Option<BinaryOp>, ExprId, ExprId),
    /// `then` is absent in GNU's `a ?: b`.
    Conditional {
        condition: ExprId,
        then: Option<ExprId>,
        otherwise: ExprId,
    },
    Comma(ExprId, ExprId),
    Call {
        callee: ExprId,
        arguments: Vec<ExprId>,
    },
    Index {
        base: ExprId,
        index: ExprId,
    },
    Member {
        base: ExprId,
        arrow: bool,
        name: TokenId,
    },
    Cast(DeclarationId, ExprId),
    SizeOf(Operand),
    AlignOf(Operand),
    /// The second part is an `InitList`.
    CompoundLiteral(DeclarationId, ExprId),
    InitList(Vec<InitItem>),
    /// `_Generic`; `default` has no type.
    Generic {
        control: ExprId,
        associations: Vec<(Option<DeclarationId>, ExprId)>,
    },
    /// GNU's `({ ... })`; the statement is a block.
    Statement(StmtId),
    OffsetOf(DeclarationId, Vec<Designator>),
    VaArg(ExprId, DeclarationId),
    TypesCompatible(DeclarationId, DeclarationId),
    /// `base[lower:length:stride]`, only in a directive.
    Section {
        base: ExprId,
        lower: Option<ExprId>,
        length: Option<ExprId>,
        stride: Option<ExprId>,
    },
    /// `([n][m])pointer`, only in a directive.
    Shape {
        extents: Vec<ExprId>,
        pointer: ExprId,
    },
    /// `&&label` or text that did not parse.
    Opaque,
}

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Expr(ExprId),
    Type(DeclarationId),
}

#[derive(Debug)]
pub struct InitItem {
    pub designators: Vec<Designator>,
    pub value: ExprId,
}

#[derive(Clone, Copy, Debug)]
pub enum Designator {
    Member(TokenId),
    Index(ExprId),
    Range(ExprId, ExprId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Plus,
    Minus,
    Not,
    Complement,
    Deref,
    AddressOf,
    PreIncrement,
    PreDecrement,
    PostIncrement,
    PostDecrement,
    Real,
    Imaginary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Less,
    Greater,
    LessEqual,
    GreaterEqual,
    Equal,
    NotEqual,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
}
