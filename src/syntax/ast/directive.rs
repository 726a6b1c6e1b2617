//! The syntax tree of an OpenMP directive, through version 6.0. It records what was written;
//! which clause suits which directive is the analyzer's to say.

use super::{BinaryOp, DeclarationId, ExprId};
use crate::diagnostic::Diagnostic;
use crate::source::{TokenId, TokenRange};
use la_arena::Idx;

pub type DirectiveId = Idx<Directive>;

#[derive(Debug)]
pub struct Directive {
    /// From `DirectiveStart` to `DirectiveEnd`; a metadirective's variant has neither.
    pub tokens: TokenRange,
    /// The words of the name.
    pub name: TokenRange,
    pub kind: DirectiveKind,
    pub clauses: Vec<Clause>,
}

#[derive(Debug)]
pub enum DirectiveKind {
    /// A construct that takes a statement; a combined one has several leaves, outermost first.
    Construct(Vec<Leaf>),
    Critical(Option<TokenId>),
    Atomic,
    Section,
    /// With `depend` or `doacross` it is standalone.
    Ordered,
    Scan,
    TargetData,
    TargetEnterData,
    TargetExitData,
    TargetUpdate,
    /// Intel's `target variant dispatch`.
    TargetVariantDispatch,
    Dispatch,
    Barrier,
    Flush(Vec<ExprId>),
    Taskwait,
    Taskyield,
    Taskgraph,
    Cancel,
    CancellationPoint,
    Depobj(ExprId),
    Interop,
    Metadirective,
    BeginMetadirective,
    EndMetadirective,
    Nothing,
    Error,
    Assume,
    /// `assumes`, `begin assumes` and `end assumes`.
    Assumes,
    Requires,
    Threadprivate(Vec<ExprId>),
    Groupprivate(Vec<ExprId>),
    Allocate(Vec<ExprId>),
    /// `declare target` with clauses or a list, which is stored as an `Enter` clause.
    DeclareTarget,
    /// `begin declare target`, or `declare target` with nothing after it.
    BeginDeclareTarget,
    EndDeclareTarget,
    DeclareSimd,
    DeclareReduction(DeclareReduction),
    /// The declaration is `type variable`, in the form of a parameter.
    DeclareMapper {
        name: Option<TokenId>,
        variable: DeclarationId,
    },
    DeclareVariant(ExprId),
    BeginDeclareVariant,
    EndDeclareVariant,
    /// Not a directive that is known here, or one that did not parse. It takes no statement.
    Invalid(Box<Diagnostic>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Leaf {
    Target,
    Teams,
    Distribute,
    Parallel,
    For,
    Simd,
    Loop,
    Sections,
    Single,
    /// `masked` or `master`.
    Masked,
    Scope,
    Task,
    Taskloop,
    Taskgroup,
    Tile,
    Unroll,
    Interchange,
    Reverse,
}

#[derive(Debug)]
pub struct DeclareReduction {
    pub operator: ReductionOp,
    /// One for each listed type. Each has its own nodes over the same tokens, typed for it.
    pub instances: Vec<ReductionInstance>,
}

#[derive(Debug)]
pub struct ReductionInstance {
    pub ty: DeclarationId,
    pub combiner: ExprId,
    pub initializer: Option<ReductionInitializer>,
}

#[derive(Clone, Copy, Debug)]
pub enum ReductionInitializer {
    /// `omp_priv = value`; the value may be an `InitList`.
    Value(ExprId),
    Call(ExprId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ReductionOp {
    /// `+ - * & | ^ && ||`
    Operator(BinaryOp),
    Min,
    Max,
    Named(smol_str::SmolStr),
}

#[derive(Debug)]
pub struct Clause {
    /// The first token is the clause's name.
    pub tokens: TokenRange,
    pub kind: ClauseKind,
    pub name_modifier: Option<NameModifier>,
}

/// The `teams` of `firstprivate(teams: x)`. An `if` clause keeps its own.
#[derive(Clone, Copy, Debug)]
pub struct NameModifier {
    /// None for a directive that has no leaves.
    pub leaf: Option<Leaf>,
    /// The word, and the `,` or `:` that goes with it.
    pub tokens: TokenRange,
}

#[derive(Debug)]
pub enum ClauseKind {
    /// `if(target: x)`; `modifier` holds the directive name's words.
    If {
        modifier: Option<TokenRange>,
        condition: ExprId,
    },
    Device {
        ancestor: bool,
        number: ExprId,
    },
    Map(MapClause),
    /// `to` and `from` of `target update`, with `map_type` set to match.
    Motion(MapClause),
    Defaultmap {
        behavior: MapBehavior,
        category: Option<Category>,
    },
    List(ListClause, Vec<ExprId>),
    Lastprivate {
        conditional: bool,
        items: Vec<ExprId>,
    },
    /// `linear` or `induction`.
    Linear {
        items: Vec<ExprId>,
        step: Option<ExprId>,
        /// The step is a factor.
        multiplies: bool,
    },
    Reduction {
        kind: ReductionKind,
        operator: ReductionOp,
        items: Vec<ExprId>,
    },
    Default(Sharing),
    /// A clause whose argument is one expression.
    Value(ValueClause, ExprId),
    NumTeams {
        lower: Option<ExprId>,
        upper: ExprId,
    },
    Schedule {
        kind: ScheduleKind,
        chunk: Option<ExprId>,
    },
    DistSchedule {
        chunk: Option<ExprId>,
    },
    Ordered(Option<ExprId>),
    /// `depend` and `doacross`; `kind` is the word before the colon, such as `inout` or `source`.
    Depend {
        kind: TokenId,
        iterators: Vec<Iterator>,
        items: Vec<ExprId>,
    },
    Bind(Binding),
    /// A clause with no argument.
    Flag(Flag),
    /// `read`, `write`, `update`, `capture` and `compare` of `atomic`.
    Atomic(AtomicClause),
    MemoryOrder(MemoryOrder),
    Allocate {
        allocator: Option<ExprId>,
        align: Option<ExprId>,
        items: Vec<ExprId>,
    },
    /// Each allocator, and its traits array.
    UsesAllocators(Vec<(ExprId, Option<ExprId>)>),
    DeviceType(DeviceType),
    /// `when`; `default` and `otherwise` have no selector. No variant means `nothing`.
    When {
        selector: Option<Vec<Trait>>,
        variant: Option<DirectiveId>,
    },
    Match(Vec<Trait>),
    /// `init` of `interop`.
    Init {
        target: bool,
        targetsync: bool,
        object: ExprId,
    },
    /// A clause of OpenMP 5.2 whose argument is kept as bare tokens, without the parentheses.
    Other(OtherClause, TokenRange),
}

#[derive(Debug)]
pub struct MapClause {
    pub map_type: Option<MapType>,
    pub always: bool,
    pub close: bool,
    /// The device is to use the original storage.
    pub is_self: bool,
    pub present: bool,
    pub mapper: Option<TokenId>,
    pub iterators: Vec<Iterator>,
    pub items: Vec<ExprId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapType {
    To,
    From,
    ToFrom,
    Alloc,
    Release,
    Delete,
}

/// `iterator(type name = begin:end:step)`
#[derive(Debug)]
pub struct Iterator {
    pub ty: Option<DeclarationId>,
    pub name: TokenId,
    pub begin: ExprId,
    pub end: ExprId,
    pub step: Option<ExprId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapBehavior {
    Map(MapType),
    Firstprivate,
    None,
    Default,
    Present,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Scalar,
    Aggregate,
    Pointer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListClause {
    Private,
    Firstprivate,
    Shared,
    Copyin,
    Copyprivate,
    IsDevicePtr,
    HasDeviceAddr,
    UseDevicePtr,
    UseDeviceAddr,
    /// `enter`, or `to` of `declare target`.
    Enter,
    Link,
    Local,
    Inclusive,
    Exclusive,
    /// The alignment is dropped.
    Aligned,
    Nontemporal,
    Sizes,
    Permutation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReductionKind {
    Plain,
    Inscan,
    /// `reduction(task, ...)`
    Task,
    TaskReduction,
    InReduction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    Shared,
    None,
    Private,
    Firstprivate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueClause {
    Collapse,
    NumThreads,
    ThreadLimit,
    Safelen,
    Simdlen,
    /// With no argument it is an `Other` clause.
    Partial,
    Filter,
    Final,
    Priority,
    Grainsize,
    NumTasks,
    Hint,
    Detach,
    Align,
    Allocator,
    Novariants,
    Nocontext,
    Use,
    /// With no argument it is an `Other` clause.
    Destroy,
    /// With no argument these two are flags.
    Nowait,
    Safesync,
    GraphId,
    GraphReset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScheduleKind {
    Static,
    Dynamic,
    Guided,
    Auto,
    Runtime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Teams,
    Parallel,
    Thread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    Nowait,
    Untied,
    Mergeable,
    Nogroup,
    Threads,
    Simd,
    Weak,
    Full,
    UnifiedAddress,
    UnifiedSharedMemory,
    ReverseOffload,
    DynamicAllocators,
    SelfMaps,
    Safesync,
    Replayable,
    GraphReset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicClause {
    Read,
    Write,
    Update,
    Capture,
    Compare,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryOrder {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceType {
    Host,
    Nohost,
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OtherClause {
    Order,
    ProcBind,
    Affinity,
    Partial,
    Fail,
    Indirect,
    At,
    Severity,
    Message,
    AtomicDefaultMemOrder,
    AdjustArgs,
    AppendArgs,
    /// `update` and a bare `destroy` of `depobj`.
    DepobjAction,
    /// `parallel`, `for`, `sections` or `taskgroup` after `cancel`.
    CancelTarget,
    /// `holds`, `absent`, `contains` and the `no_` clauses of an assumption.
    Assumption,
    /// `uniform`, `inbranch` and `notinbranch` of `declare simd`.
    SimdDeclaration,
}

/// One trait of a context selector: `device={kind(nohost)}` is set `device`, name `kind`.
#[derive(Debug)]
pub struct Trait {
    pub set: TokenId,
    pub name: TokenId,
    pub score: Option<ExprId>,
    /// The words or strings in the parentheses.
    pub properties: Vec<TokenId>,
    /// The operand of `condition` or `device_num`.
    pub value: Option<ExprId>,
}
