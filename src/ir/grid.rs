//! The loop nest that a grid runs, as a tree that passes rewrite. Its leaves are the user's statements.
//!
//! The nest's outer loops, its *axes*, are those of the plan's shared loop. A [`Grid`] holds what one iteration of
//! them does, and a [`Mapping`] that says which threads run it.

use super::mappings::{Element, Guard, Mapping, Occurrences, Phases, Runs};
use crate::analysis::accesses::Part;
use crate::analysis::accumulations::Form;
use crate::analysis::loops::CanonicalLoop;
use crate::analysis::updates::Operator;
use crate::offload::construct::{self, Private};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::source::TokenId;
use crate::syntax::ast::{ExprId, StmtId};

#[derive(Clone, Debug)]
pub struct Grid {
    pub body: Vec<Node>,
    /// The body is no longer the statement that the user wrote.
    pub is_rewritten: bool,
    /// The loop of an axis was under a condition, which the analysis of its accesses does not show.
    pub is_guarded: bool,
    /// The counters of loops that were fused into an axis, each with that axis's counter.
    pub aliases: Vec<(SymbolId, SymbolId)>,
    /// The uses of private arrays of which an iteration needs only one element. That starts as zero.
    pub contracted: Vec<Occurrences>,
    pub mapping: Mapping,
    /// Values that no iteration changes, which a thread loads before its first.
    pub preloads: Vec<Preload>,
    pub bundles: Vec<Bundle>,
    pub bins: Vec<Bins>,
    /// Statements that have left the body, with the axes around them. They share no memory with the rest.
    pub peeled: Vec<(Vec<CanonicalLoop>, Vec<StmtId>)>,
}

impl Grid {
    pub fn new(body: Vec<Node>, mapping: Mapping) -> Self {
        Self {
            body,
            is_rewritten: false,
            is_guarded: false,
            aliases: Vec::new(),
            contracted: Vec::new(),
            mapping,
            preloads: Vec::new(),
            bundles: Vec::new(),
            bins: Vec::new(),
            peeled: Vec::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Preload {
    pub load: Occurrences,
    /// The value exists only if each of these has an iteration. The outermost comes first.
    pub loops: Vec<CanonicalLoop>,
}

/// The first elements of an array, whose atomic sums a team collects in shared memory.
#[derive(Clone, Debug)]
pub struct Bins {
    pub base: SymbolId,
    pub targets: Vec<ExprId>,
    pub capacity: i128,
    /// No subscript can be outside them.
    pub holds_all: bool,
    /// All iterations update one element, so each thread keeps its own sum in a register.
    pub is_one: bool,
}

/// An element of an array of structs, of which an iteration has a copy.
#[derive(Clone, Debug)]
pub struct Bundle {
    pub base: SymbolId,
    pub ty: Type,
    /// The element, or with `is_pointer` its address. In an interleaved array, its first number.
    pub element: ExprId,
    pub is_pointer: bool,
    pub definitions: Vec<SymbolId>,
    /// Each access, and the way to it from the element.
    pub members: Vec<(ExprId, Vec<Part>)>,
    /// The ranges of bytes that move.
    pub loaded: Vec<[u16; 2]>,
    pub stored: Vec<[u16; 2]>,
}

#[derive(Clone, Debug)]
pub enum Node {
    /// As it is written.
    Statement(StmtId),
    /// The comments before this token.
    Comments(TokenId),
    Block(Vec<Node>),
    /// A counted loop that one thread runs.
    Loop(Box<Loop>),
    /// An `if` of the user's. Each of its branches is a `Block`.
    Branch(StmtId, Vec<Node>),
    /// The body of a loop that has joined a longer axis, for the counter's values within its own bounds.
    Within(Box<Loop>),
    /// A loop that one thread runs, with its recurrences in registers.
    Carried(Box<CarriedLoop>),
    /// A loop whose iterations a team's lanes share.
    Lanes(Box<LaneLoop>),
    /// A statement with effects, for the first of a team's lanes.
    FirstLane(StmtId),
    /// What follows touches memory that another lane may have touched.
    MeetLanes,
}

#[derive(Clone, Debug)]
pub struct Loop {
    /// With its directive, if it has one.
    pub whole: StmtId,
    pub header: CanonicalLoop,
    pub body: Vec<Node>,
    pub is_rewritten: bool,
    /// Its directive says that the iterations are independent.
    pub is_concurrent: bool,
    /// The variables that its directive reduces, in any order.
    pub reductions: Vec<(SymbolId, Operator)>,
}

#[derive(Clone, Debug)]
pub struct CarriedLoop {
    pub header: CanonicalLoop,
    pub recurrences: Vec<Recurrence>,
    /// The other loads that are made for several iterations at once.
    pub ahead: Vec<Occurrences>,
    /// The body's variables whose initializers depend only on counters.
    pub definitions: Vec<SymbolId>,
    pub holding: Option<Holding>,
}

/// What stays in registers from the last iterations of one loop to the first of the next, which goes the other way.
#[derive(Clone, Debug)]
pub struct Holding {
    /// How many iterations of each loop that concerns.
    pub length: i128,
    pub arrays: Vec<HeldArray>,
    /// This is the first of the two loops.
    pub fills: bool,
}

#[derive(Clone, Debug)]
pub struct HeldArray {
    pub base: SymbolId,
    /// The iteration's own element, in the first loop and in the second.
    pub stores: Vec<ExprId>,
    pub loads: Vec<ExprId>,
    /// The second loop skips so many of the elements that the first stored last.
    pub shift: i128,
    /// The first loop has to store the other elements too.
    pub is_stored: bool,
}

impl CarriedLoop {
    pub const TURNS: i128 = 8;
}

/// The element that each iteration stores, and any loads of it in the iteration after.
#[derive(Clone, Debug)]
pub struct Recurrence {
    pub element: Element,
    pub last: Vec<ExprId>,
}

#[derive(Clone, Debug)]
pub struct LaneLoop {
    pub whole: StmtId,
    pub shared: construct::Loop,
    pub privates: Vec<Private>,
    pub accumulators: Vec<Accumulator>,
    /// How many iterations a lane runs before their terms are folded in order.
    pub turns: i128,
    /// Each store, with the accesses that the kernel finds it to be apart from before it shares the loop.
    pub apart: Vec<(Sweep, Vec<Sweep>)>,
    pub pivot: Option<Pivot>,
    pub scan: Option<Phases>,
    /// Its accesses to private arrays, of which each lane keeps only its own elements.
    pub work_elements: Vec<ExprId>,
    /// Most batches of turns are whole, so they get code with no test of the bounds.
    pub is_long: bool,
    /// Its bounds come from memory, and most runs of it are no longer than one batch of turns.
    pub is_sparse: bool,
    /// The loads that are made for such a batch while the one before is added, each under its conditions.
    pub ahead: Vec<(Occurrences, Vec<Guard>)>,
    /// The body's variables that those name.
    pub definitions: Vec<SymbolId>,
    /// The rows that stay in registers, and the most iterations that a lane then has.
    pub rows: Vec<Row>,
    pub row_turns: Option<i128>,
    /// Each lane takes runs of neighbouring iterations, where those are aligned.
    pub runs: Option<Runs>,
}

/// An element of the row that a lane loop stores, which all its iterations load. The one that may store it runs alone,
/// after the earlier ones and before the later ones.
#[derive(Clone, Copy, Debug)]
pub struct Pivot {
    pub load: ExprId,
    pub store: ExprId,
}

/// An access that moves with a lane loop, or with this loop inside it.
pub type Sweep = (ExprId, Option<CanonicalLoop>);

/// A lane's elements of a row that several lane loops use.
#[derive(Clone, Debug)]
pub struct Row {
    /// Tells which row it is.
    pub array: ExprId,
    pub element: Occurrences,
    /// Before this loop, and after it.
    pub is_loaded: bool,
    pub is_stored: bool,
}

impl Row {
    /// Of a batch of ordered terms.
    pub const TURNS: i128 = 8;
}

impl LaneLoop {
    pub fn new(whole: StmtId, shared: construct::Loop, privates: Vec<Private>, accumulators: Vec<Accumulator>) -> Self {
        let (apart, rows) = (Vec::new(), Vec::new());
        Self {
            whole,
            shared,
            privates,
            accumulators,
            turns: 1,
            apart,
            pivot: None,
            scan: None,
            work_elements: Vec::new(),
            is_long: false,
            is_sparse: false,
            ahead: Vec::new(),
            definitions: Vec::new(),
            rows,
            row_turns: None,
            runs: None,
        }
    }

    /// Whether it does not matter which thread runs which iteration, or when.
    pub fn is_plain(&self) -> bool {
        self.apart.is_empty() && self.pivot.is_none() && self.scan.is_none() && self.work_elements.is_empty()
    }
}

/// A location into which the iterations of a lane loop combine values.
#[derive(Clone, Debug)]
pub struct Accumulator {
    pub target: Target,
    pub operator: Operator,
    pub form: Form,
    /// The values are combined in the order of the iterations, as floating-point sums must be.
    pub keeps_order: bool,
    /// Of a `float`, to which `double` terms are added.
    pub has_wide_terms: bool,
    /// The variable that gets the counter wherever this one changes.
    pub place: Option<SymbolId>,
}

#[derive(Clone, Debug)]
pub enum Target {
    Variable(SymbolId),
    Element(Element),
}

impl Accumulator {
    /// One whose values may be combined in any order.
    pub fn unordered(variable: SymbolId, operator: Operator) -> Self {
        let (target, form) = (Target::Variable(variable), Form::Operator);
        Self { target, operator, form, keeps_order: false, has_wide_terms: false, place: None }
    }
}

impl Target {
    /// The variable, or the element's array.
    pub fn symbol(&self) -> SymbolId {
        match self {
            Self::Variable(symbol) => *symbol,
            Self::Element(element) => element.base,
        }
    }

    pub fn ty<'a>(&self, program: Program<'a>) -> &'a Type {
        match self {
            Self::Variable(symbol) => &program.symbol(*symbol).ty,
            Self::Element(element) => program.ty(element.places[0]),
        }
    }
}

impl Node {
    /// The user's statement that it stands for.
    pub fn stmt(&self) -> Option<StmtId> {
        match self {
            Self::Statement(stmt) | Self::FirstLane(stmt) | Self::Branch(stmt, _) => Some(*stmt),
            Self::Loop(inner) | Self::Within(inner) => Some(inner.whole),
            Self::Lanes(inner) => Some(inner.whole),
            Self::Carried(inner) => Some(inner.header.stmt),
            Self::Comments(_) | Self::Block(_) | Self::MeetLanes => None,
        }
    }

    pub fn children(&self) -> &[Self] {
        match self {
            Self::Block(inner) | Self::Branch(_, inner) => inner,
            Self::Loop(inner) | Self::Within(inner) => &inner.body,
            _ => &[],
        }
    }
}

/// The nodes and all that they hold, each before its children.
pub fn descendants(nodes: &[Node]) -> Vec<&Node> {
    nodes.iter().flat_map(|node| [node].into_iter().chain(descendants(node.children()))).collect()
}

/// The lane loops among the nodes and all that they hold.
pub fn lane_loops(nodes: &mut [Node]) -> Vec<&mut LaneLoop> {
    let inside = nodes.iter_mut().flat_map(|node| match node {
        Node::Lanes(inner) => vec![&mut **inner],
        Node::Block(inner) | Node::Branch(_, inner) => lane_loops(inner),
        Node::Loop(inner) | Node::Within(inner) => lane_loops(&mut inner.body),
        _ => Vec::new(),
    });
    inside.collect()
}

/// The nodes as statements, if none has been rewritten.
pub fn statements(nodes: &[Node]) -> Option<Vec<StmtId>> {
    let plain = |node: &Node| match node {
        Node::Loop(inner) if inner.is_rewritten => None,
        Node::Branch(..) | Node::Within(_) => None,
        _ => node.stmt(),
    };
    nodes.iter().filter(|node| !matches!(node, Node::Comments(_))).map(plain).collect()
}
