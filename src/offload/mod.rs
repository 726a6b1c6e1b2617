//! The directive analyzer: regions, data sharing, map lists and the device's call graph.
//! Knows no back end.

pub mod atomic;
pub mod blas;
pub mod c_atomics;
pub mod calls;
mod captures;
pub mod choice;
mod clauses;
pub mod construct;
pub mod declared;
mod device_code;
pub mod exit_handlers;
pub mod fallback;
mod host_code;
pub mod host_directives;
pub mod host_side;
pub mod jumps;
mod leaves;
pub mod library;
pub mod loops;
pub mod mappers;
pub mod maps;
mod privates;
pub mod reverse;
pub mod transforms;
pub mod uses;
pub mod warnings;

use crate::Linking;
use crate::analysis::liveness;
use crate::diagnostic::Diagnostic;
use crate::offload::host_directives::HostDirective;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::TokenRange;
use crate::syntax::ast::{ExprId, FunctionId, Item, StmtId};
use crate::syntax::directive::DirectiveId;
use crate::syntax::walk::Node;
use calls::{CallGraph, Effects};
use choice::Choices;
use construct::{Combined, Construct};
use declared::Declared;
use host_side::HostAction;
use maps::Map;
use rustc_hash::{FxHashMap, FxHashSet};
use uses::{Use, Uses, Walker};

/// Analyzes the first unit's directives. There is no analysis if any diagnostic is an error.
pub fn analyze<'a>(
    program: Program<'a>,
    choices: &'a Choices,
    linking: Linking,
) -> (Option<Analysis<'a>>, Vec<Diagnostic>) {
    let mut diagnostics = Vec::new();
    let declared = declared::collect(program, choices.forces_unified_memory, &mut diagnostics);
    let mut analyzer = Analyzer {
        program,
        choices,
        linking,
        host_actions: Vec::new(),
        declared,
        diagnostics,
        constructs: FxHashMap::default(),
        graph: CallGraph::default(),
        regions: Vec::new(),
        reversals: FxHashMap::default(),
        data: Vec::new(),
        blas_calls: Vec::new(),
        consumed: Vec::new(),
        respelt: Vec::new(),
        caller: None,
        pending: Vec::new(),
        counters: FxHashSet::default(),
        stacked: Vec::new(),
        mapped_whole: maps::mapped_whole(program),
        privatized: Vec::new(),
        constants: FxHashSet::default(),
        callees: FxHashSet::default(),
        indirect_calls: Vec::new(),
        takes_function_addresses: false,
    };
    for item in &program.ast.units[0] {
        match *item {
            Item::Function(function) => analyzer.host_node(Node::Stmt(program.ast.functions[function].body), function),
            Item::Directive(directive) => analyzer.declarative(directive),
            Item::Opaque(tokens) => analyzer.opaque(tokens),
            Item::Declaration(_) | Item::Inert(_) => {}
        }
    }
    while let Some(function) = analyzer.pending.pop() {
        analyzer.device_function(function);
    }
    analyzer.check_indirect_calls();
    analyzer.settle_effects();
    analyzer.check_thread_counts();
    let Analyzer {
        declared,
        constructs,
        graph,
        regions,
        reversals,
        data,
        blas_calls,
        host_actions,
        consumed,
        respelt,
        diagnostics,
        ..
    } = analyzer;
    let sound = !diagnostics.iter().any(Diagnostic::is_error);
    (
        sound.then_some(Analysis {
            program,
            choices,
            linking,
            declared,
            constructs,
            graph,
            regions,
            reversals,
            data,
            blas_calls,
            host_actions,
            consumed,
            respelt,
        }),
        diagnostics,
    )
}

pub struct Analysis<'a> {
    pub program: Program<'a>,
    pub choices: &'a Choices,
    pub linking: Linking,
    pub declared: Declared,
    /// Every directive in device code.
    pub constructs: FxHashMap<StmtId, Combined>,
    pub graph: CallGraph,
    pub regions: Vec<Region>,
    /// By the statement of the region.
    pub reversals: FxHashMap<StmtId, reverse::Reversal>,
    /// `target data`, `enter data`, `exit data` and `update`, inner ones first.
    pub data: Vec<Data>,
    pub blas_calls: Vec<blas::BlasCall>,
    pub host_actions: Vec<HostAction>,
    /// Directives that the host compiler has no use for, and that no code replaces.
    pub consumed: Vec<DirectiveId>,
    /// Directives outside regions that the host compiler gets in an older form, and the function of each.
    pub respelt: Vec<(FunctionId, HostDirective)>,
}

/// What every device construct has: where it goes, and what it maps.
#[derive(Clone, Debug)]
pub struct Data {
    pub stmt: StmtId,
    pub function: FunctionId,
    /// More than one where `target` lines are stacked.
    pub directives: Vec<DirectiveId>,
    pub device: Option<ExprId>,
    pub condition: Option<ExprId>,
    pub maps: Vec<Map>,
    /// The items whose number only the running program knows.
    pub repeated: Vec<mappers::Items>,
    pub nowait: bool,
    /// Whole `depend` and `in_reduction` clauses, which are for the host's tasks.
    pub dependences: Vec<TokenRange>,
    /// It depends on `omp_all_memory`, so on every earlier task.
    pub follows_all: bool,
    /// The variables of `use_device_ptr`, and with true those of `use_device_addr`.
    pub device_uses: Vec<(SymbolId, bool)>,
}

#[derive(Debug)]
pub struct Region {
    pub data: Data,
    /// The constructs that enclose all of `body`, from `target` inwards. A loop can only be last.
    pub spine: Vec<Construct>,
    pub body: StmtId,
    pub thread_limit: Option<ExprId>,
    pub captures: Vec<Capture>,
    /// In a region that the optimizer has made of several, the statement and the loop of each. The spine has the first loop.
    pub fused: Vec<(StmtId, construct::Loop)>,
}

impl Region {
    pub fn tokens(&self, program: Program) -> TokenRange {
        let last = self.fused.last().map_or(self.data.stmt, |&(stmt, _)| stmt);
        TokenRange::new(program.ast.stmt(self.data.stmt).tokens.start, program.ast.stmt(last).tokens.end)
    }

    pub fn capture(&self, variable: SymbolId) -> Option<&Capture> {
        self.captures.iter().find(|capture| capture.symbol == variable)
    }

    /// Whether the region gets the variable by value and never changes it.
    pub fn has_fixed_copy(&self, variable: SymbolId) -> bool {
        self.capture(variable).is_some_and(|it| it.passing == Passing::Value && !it.used.may_change())
    }

    pub fn passing(&self, variable: SymbolId) -> Option<Passing> {
        self.capture(variable).map(|capture| capture.passing)
    }
}

/// A variable from outside a region that the region uses.
#[derive(Debug)]
pub struct Capture {
    pub symbol: SymbolId,
    pub passing: Passing,
    /// The position in the region's maps of the item that locates it.
    pub map: Option<usize>,
    pub used: Use,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// Firstprivate.
    Value,
    /// It is on the device, in whole or in part.
    Mapped,
    /// A pointer into a section that the region maps.
    MappedPointee,
    /// A pointer into whatever is on the device already.
    Lookup,
    /// A pointer or array that holds a device address.
    AsIs,
    /// Any other variable of `has_device_addr`.
    DeviceAddress,
    /// It is named by `declare target`.
    Declared,
    /// An array whose numbers Forward has built into the kernel.
    Table,
}

impl Analysis<'_> {
    pub fn uses(&self, node: Node) -> Uses {
        Walker::new(self.program, &self.constructs).of_node(node)
    }

    /// Whether an iteration with this body may read, in one of these variables, what an earlier one left there.
    pub fn carries_a_value(&self, body: StmtId, is_copy: impl Fn(SymbolId) -> bool) -> bool {
        let changed = self.uses(Node::Stmt(body)).into_iter().filter(|(_, used)| used.may_change());
        changed.map(|it| it.0).any(|it| is_copy(it) && liveness::reads_first(self.program, &[body], it))
    }

    pub fn uses_of(&self, constructs: &[Construct], body: Option<StmtId>) -> Uses {
        Walker::new(self.program, &self.constructs).of_constructs(constructs, body)
    }

    pub fn effects(&self, node: Node) -> Effects {
        self.graph.effects(self.program, &self.constructs, node)
    }

    pub fn effects_of(&self, constructs: &[Construct], body: Option<StmtId>) -> Effects {
        self.graph.effects_of(self.program, &self.constructs, constructs, body)
    }
}

struct Analyzer<'a> {
    program: Program<'a>,
    choices: &'a Choices,
    linking: Linking,
    host_actions: Vec<HostAction>,
    declared: Declared,
    diagnostics: Vec<Diagnostic>,
    constructs: FxHashMap<StmtId, Combined>,
    graph: CallGraph,
    regions: Vec<Region>,
    reversals: FxHashMap<StmtId, reverse::Reversal>,
    data: Vec<Data>,
    blas_calls: Vec<blas::BlasCall>,
    consumed: Vec<DirectiveId>,
    respelt: Vec<(FunctionId, HostDirective)>,
    /// The device function being analyzed; None in a region.
    caller: Option<SymbolId>,
    /// Device functions still to analyze.
    pending: Vec<SymbolId>,
    /// The variables that the current region or function uses as loop counters and nothing else.
    counters: FxHashSet<SymbolId>,
    /// The `target` directives of the current region.
    stacked: Vec<StmtId>,
    mapped_whole: FxHashSet<SymbolId>,
    /// The variables of which the host's constructs around the current one have made copies.
    privatized: Vec<SymbolId>,
    /// Constant variables whose initializers have been analyzed.
    constants: FxHashSet<SymbolId>,
    callees: FxHashSet<ExprId>,
    indirect_calls: Vec<(TokenRange, Option<SymbolId>)>,
    takes_function_addresses: bool,
}
