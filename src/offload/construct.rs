//! What a directive means, once its clauses are dealt out to its leaves.

pub use crate::analysis::loops::{CanonicalLoop, Test};
pub use crate::analysis::updates::{Operator, Update};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::syntax::ast::{ExprId, StmtId};
use crate::syntax::directive::DirectiveId;
use smol_str::SmolStr;

/// The constructs of one directive, outermost first, and the statement inside them.
#[derive(Clone, Debug)]
pub struct Combined {
    pub constructs: Vec<Construct>,
    /// For a loop construct, the outermost `for` statement.
    pub body: Option<StmtId>,
}

#[derive(Clone, Debug)]
pub struct Construct {
    pub kind: Kind,
    pub directive: DirectiveId,
    /// The statement of its directive.
    pub statement: Option<StmtId>,
    pub privates: Vec<Private>,
    pub nowait: bool,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Target,
    Teams {
        num_teams: Option<ExprId>,
        thread_limit: Option<ExprId>,
    },
    /// `distribute parallel for` is a `Parallel` around a `Loop` that both teams and threads share.
    Parallel {
        num_threads: Option<ExprId>,
        condition: Option<ExprId>,
    },
    Loop(Loop),
    Sections(Vec<StmtId>),
    Single {
        copyprivate: Vec<SymbolId>,
    },
    Masked {
        filter: Option<ExprId>,
    },
    Scope,
    /// Every task runs at once on the thread that meets it. `shared` lists what is not to be copied.
    Task {
        shared: Vec<SymbolId>,
        shares_all: bool,
    },
    Critical(SmolStr),
    Atomic(Atomic),
    Barrier,
    Flush,
    /// It asks nothing of a device: `taskwait` with no deferred tasks, `assume`, `nothing`.
    Transparent,
}

#[derive(Clone, Debug)]
pub struct Loop {
    /// Empty if neither teams nor threads share the iterations, or if they share tiles.
    pub nest: Vec<CanonicalLoop>,
    /// The body of the last loop of `nest`; with none, the outermost `for` statement.
    pub body: StmtId,
    pub tiles: Option<Tiles>,
    pub teams: Option<Schedule>,
    pub threads: Option<Schedule>,
    /// Iterations must take effect in order: `ordered`, or a scan.
    pub ordered: bool,
    /// One thread must run all iterations, to tell which assignment was the last.
    pub sequential: bool,
    /// It is a `loop` construct bound to the teams, so code inside it belongs to no `parallel`.
    pub hides_threads: bool,
}

/// What a transformation makes of a directive's loops. `interchange` and `reverse` order tiles of one iteration.
#[derive(Clone, Debug)]
pub struct Tiles {
    /// Each loop, and how many of its iterations a tile has, in the order of the loops over the tiles.
    pub loops: Vec<(CanonicalLoop, i128)>,
    /// Teams or threads share the tiles of this many loops, from the outermost.
    pub shared: usize,
    /// The last tile comes first.
    pub is_reversed: bool,
}

impl Tiles {
    /// The outermost of the user's loops.
    pub fn statement(&self, program: Program) -> StmtId {
        let loops = self.loops.iter().map(|(each, _)| each.stmt);
        loops.min_by_key(|&stmt| program.ast.stmt(stmt).tokens.start).expect("a transformation has a loop")
    }
}

impl Loop {
    /// Whether no clause says who runs which iteration.
    pub fn is_free(&self) -> bool {
        [self.teams, self.threads].into_iter().flatten().all(|schedule| schedule == Schedule::Free)
    }

    /// The loops that are shared out, and how many iterations of each stay together.
    pub fn dealt(&self) -> impl Iterator<Item = (&CanonicalLoop, i128)> {
        let tiled = self.tiles.iter().flat_map(|tiles| &tiles.loops[..tiles.shared]);
        self.nest.iter().map(|each| (each, 1)).chain(tiled.map(|(each, size)| (each, *size)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// The translator's choice: neighbours take neighbouring iterations.
    Free,
    /// `static` with no chunk: one run of iterations each.
    Blocks,
    /// Chunks dealt out in turn, which is also one outcome that `dynamic` and `guided` allow.
    Chunks(ExprId),
}

impl Schedule {
    /// Whether it gives one thread or team several neighbouring iterations at a time, or may.
    pub fn has_chunks(self, program: Program) -> bool {
        matches!(self, Self::Chunks(size) if program.folded(size) != Some(1))
    }
}

/// A variable of which a construct makes its own copy.
#[derive(Clone, Debug)]
pub struct Private {
    pub symbol: SymbolId,
    pub first: bool,
    pub last: Last,
    /// The step of `linear` or `induction`.
    pub linear: Option<Option<ExprId>>,
    /// That step is a factor.
    pub multiplies: bool,
    pub reduction: Option<Reduction>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Last {
    No,
    Iteration,
    /// `lastprivate(conditional:)`
    Assignment,
}

impl Private {
    pub fn plain(symbol: SymbolId) -> Self {
        Self { symbol, first: false, last: Last::No, linear: None, multiplies: false, reduction: None }
    }

    pub fn writes_original(&self) -> bool {
        self.last != Last::No || self.reduction.is_some()
    }
}

#[derive(Clone, Debug)]
pub struct Reduction {
    pub combiner: Combiner,
    pub item: ExprId,
    /// For `a[lower:length]`, and for `a[lower]` with no length.
    pub section: Option<ReducedSection>,
}

#[derive(Clone, Copy, Debug)]
pub struct ReducedSection {
    pub lower: Option<ExprId>,
    pub length: Option<ExprId>,
    pub single: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combiner {
    Builtin(Operator),
    /// A `declare reduction`, and which of its types.
    Declared(DirectiveId, usize),
}

#[derive(Clone, Debug)]
pub struct Atomic {
    /// The first mention of the location.
    pub target: ExprId,
    pub action: AtomicAction,
    pub fenced: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum AtomicAction {
    Read {
        into: ExprId,
    },
    Write {
        value: ExprId,
    },
    Update {
        update: Update,
        capture: Option<Capture>,
    },
    /// Any other form: the statement runs on a copy until the copy can be swapped in.
    Retry,
}

#[derive(Clone, Copy, Debug)]
pub struct Capture {
    pub into: ExprId,
    pub after: bool,
}

impl Kind {
    /// The loops that it shares out.
    pub fn nest(&self) -> &[CanonicalLoop] {
        if let Self::Loop(shared) = self { &shared.nest } else { &[] }
    }
}

impl Loop {
    /// One loop that no directive of the user's shares out.
    pub fn of_threads(each: &CanonicalLoop) -> Self {
        Self {
            nest: vec![each.clone()],
            body: each.body,
            tiles: None,
            teams: None,
            threads: Some(Schedule::Free),
            ordered: false,
            sequential: false,
            hides_threads: false,
        }
    }
}
