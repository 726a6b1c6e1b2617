//! Decides which local variables leave a thread's stack for scratch memory, and how much stack and heap a kernel needs.
//!
//! A card reserves a kernel's stack for every thread that it can hold, about 270,000 on an H100, whatever the grid.
//! Scratch memory is allocated for the grid alone, and the runtime keeps the grid small enough for it.

use super::published;
use crate::analysis::initializers;
use crate::diagnostic::Diagnostic;
use crate::ir::code::InstanceId;
use crate::ir::device::{Device, Reserve};
use crate::ir::plan::Plan;
use crate::offload::Analysis;
use crate::offload::calls::Callee;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::TokenRange;
use crate::syntax::ast::{FunctionId, StmtId, StmtKind};
use crate::syntax::walk::Node;
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

/// The most bytes of locals that stay in one frame, in a chain of calls, and in the frame of a recursive function.
const FRAME_BYTES: u64 = 16 << 10;
const CHAIN_BYTES: u64 = 32 << 10;
const RECURSIVE_FRAME_BYTES: u64 = 2 << 10;
/// A parameter cannot leave the stack. At this size a card would reserve 35 GB for it.
const LARGEST_PARAMETER: u64 = 128 << 10;
/// Smaller variables may live in registers, so they are never moved to save room.
const LEAST_MOVED_BYTES: u64 = 256;

/// No compiler knows how deep a recursion goes. This many levels serve any that halves its problem.
const LEVELS: u64 = 32;
/// A guess at what a call stores beside its locals.
const CALL_BYTES: u64 = 256;
/// A thread's share of the heap, where only the running kernel knows what it allocates.
pub const UNKNOWN_HEAP_BYTES: u64 = 32 << 10;

#[derive(Default)]
pub struct Frames {
    /// The variables that are not on the stack.
    moved: FxHashSet<SymbolId>,
    /// The variables whose declarations a jump may pass.
    skipped: FxHashSet<SymbolId>,
    /// The functions that cannot be handed scratch memory: they recurse, or run under a call through a pointer.
    without_scratch: FxHashSet<SymbolId>,
    /// For each function, the bytes of its own frame and of the deepest chain of calls that starts with it.
    stacks: FxHashMap<SymbolId, (u64, u64)>,
}

impl Frames {
    pub fn of(analysis: &Analysis, plans: &[Plan]) -> Self {
        let graph = &analysis.graph;
        let with = |test: fn(&Callee) -> bool| {
            graph.functions.iter().filter(move |(_, callee)| test(callee)).map(|(&function, _)| function)
        };
        let addressed = with(|callee| callee.addressed);
        let without_scratch = graph.closure(addressed).into_iter().chain(with(|callee| callee.recursive)).collect();
        let mut this = Self { without_scratch, ..Self::default() };
        for plan in plans {
            this.moved.extend(published::variables(analysis, plan));
        }
        for plan in plans {
            let callees = graph.named_in(analysis.program, plan.body);
            let below = callees.into_iter().map(|callee| this.chain_bytes(analysis, callee)).max().unwrap_or(0);
            this.fit(analysis.program, plan.body, FRAME_BYTES.min(CHAIN_BYTES.saturating_sub(below)), true);
        }
        this
    }

    pub fn is_moved(&self, variable: SymbolId) -> bool {
        self.moved.contains(&variable)
    }

    pub fn may_be_skipped(&self, variable: SymbolId) -> bool {
        self.skipped.contains(&variable)
    }

    pub fn has_scratch(&self, function: SymbolId) -> bool {
        !self.without_scratch.contains(&function)
    }

    fn chain_bytes(&mut self, analysis: &Analysis, function: SymbolId) -> u64 {
        if let Some(&(_, chain)) = self.stacks.get(&function) {
            return chain;
        }
        self.stacks.insert(function, (0, 0));
        let (program, callee) = (analysis.program, &analysis.graph.functions[&function]);
        let Some(definition) = program.definition(function) else { return 0 };
        let below = callee.calls.iter().map(|&inner| self.chain_bytes(analysis, inner)).max().unwrap_or(0);
        let most = if callee.recursive { RECURSIVE_FRAME_BYTES } else { FRAME_BYTES };
        let body = program.ast.functions[definition].body;
        let own = self.fit(program, body, most.min(CHAIN_BYTES.saturating_sub(below)), self.has_scratch(function));
        self.stacks.insert(function, (own, own + below));
        own + below
    }

    /// Moves the largest locals of `body` until the others fit in `most` bytes. Returns the size of those that stay.
    fn fit(&mut self, program: Program, body: StmtId, most: u64, has_scratch: bool) -> u64 {
        program.ast.walk(Node::Stmt(body), &mut |node| {
            if let Node::Stmt(stmt) = node {
                self.note_skipped(program, stmt);
            }
            true
        });
        let mut locals = locals(program, body);
        locals.retain(|&(_, symbol)| !self.is_moved(symbol));
        locals.sort_by_key(|&(size, _)| std::cmp::Reverse(size));
        let mut total = locals.iter().fold(0u64, |total, &(size, _)| total.saturating_add(size));
        for (size, symbol) in locals {
            // Any other initializer would need a copy on the stack, and a jump would pass a call of `malloc`.
            let ty = &program.symbol(symbol).ty;
            let can_move =
                program.initializer(symbol).is_none_or(|value| initializers::elements(program, value, ty).is_some())
                    && (has_scratch || !self.may_be_skipped(symbol));
            if total > most && size >= LEAST_MOVED_BYTES && can_move {
                self.moved.insert(symbol);
                total = total.saturating_sub(size);
            }
        }
        total.min(u32::MAX.into())
    }

    /// Notes the declarations of a block that a label follows.
    fn note_skipped(&mut self, program: Program, block: StmtId) {
        let StmtKind::Block(items) = &program.ast.stmt(block).kind else { return };
        let declaration = |&item: &StmtId| match program.ast.stmt(item).kind {
            StmtKind::Declaration(declaration) => Some(declaration),
            _ => None,
        };
        let Some(first) = items.iter().position(|item| declaration(item).is_some()) else { return };
        let Some(last) = items[first..].iter().rposition(|&item| can_be_entered(program, item, true)) else { return };
        let declarations = items[first..first + last].iter().filter_map(declaration);
        self.skipped.extend(declarations.flat_map(|each| program.declared_by(each)).map(|(symbol, _)| symbol));
    }

    /// Works out each kernel's [`Reserve`], once all functions are lowered.
    pub fn reserve(&self, analysis: &Analysis, device: &mut Device) {
        for kernel in &mut device.kernels {
            let mut reached: IndexSet<InstanceId> = kernel.body.calls.clone();
            let (mut heap_bytes, mut next) = (kernel.body.heap_bytes, 0);
            let (mut deepest, mut chain_bytes) = (None, 0);
            while let Some(&instance) = reached.get_index(next) {
                let (function, symbol) = (&device.functions[instance], device.functions[instance].instance.symbol);
                let (own, chain) = self.stacks.get(&symbol).copied().unwrap_or_default();
                let is_recursive = analysis.graph.functions.get(&symbol).is_some_and(|callee| callee.recursive);
                if is_recursive && deepest.is_none_or(|(_, most)| own > most) {
                    deepest = Some((symbol, own));
                }
                heap_bytes =
                    heap_bytes.max(function.body.heap_bytes.saturating_mul(if is_recursive { LEVELS } else { 1 }));
                chain_bytes = chain_bytes.max(chain);
                reached.extend(&function.body.calls);
                next += 1;
            }
            let stack = deepest.map(|(function, own)| {
                let outside = self.kept_bytes(analysis.program, kernel.region.body) + chain_bytes;
                (function, (outside + LEVELS * (own + CALL_BYTES)).next_multiple_of(1024))
            });
            kernel.reserve = Reserve { stack, heap_bytes };
        }
    }

    fn kept_bytes(&self, program: Program, body: StmtId) -> u64 {
        let kept = locals(program, body).into_iter().filter(|&(_, symbol)| !self.is_moved(symbol));
        kept.fold(0, |total, (size, _)| size.saturating_add(total).min(u32::MAX.into()))
    }
}

pub(super) fn oversized_parameter(program: Program, function: FunctionId) -> Option<Diagnostic> {
    program.parameters(function).map(|parameter| program.symbol(parameter)).find_map(|parameter| {
        let bytes = program.size_of(&parameter.ty).filter(|&bytes| bytes >= LARGEST_PARAMETER)?;
        let title = format!("`{}` takes {bytes} bytes, which is too much for a device thread's stack", parameter.name);
        Some(Diagnostic::error(TokenRange::single(parameter.token), title).help("pass a pointer to it"))
    })
}

/// The automatic variables of known size that `body` declares, each after its size.
fn locals(program: Program, body: StmtId) -> Vec<(u64, SymbolId)> {
    let mut all = Vec::new();
    program.ast.walk(Node::Stmt(body), &mut |node| {
        if let Node::Stmt(stmt) = node
            && let StmtKind::Declaration(declaration) = program.ast.stmt(stmt).kind
        {
            let symbols = program.declared_by(declaration).map(|(symbol, _)| symbol);
            let automatic = symbols.filter(|&symbol| program.is_variable(symbol) && !program.is_static(symbol));
            all.extend(automatic.filter_map(|symbol| Some((program.size_of(&program.symbol(symbol).ty)?, symbol))));
        }
        true
    });
    all
}

/// Whether the statement holds a label, or with `by_case` a `case` of a `switch` around it.
fn can_be_entered(program: Program, stmt: StmtId, by_case: bool) -> bool {
    let by_case = match program.ast.stmt(stmt).kind {
        StmtKind::Label { .. } => return true,
        StmtKind::Case { .. } if by_case => return true,
        StmtKind::Switch { .. } => false,
        _ => by_case,
    };
    let children = program.ast.children(Node::Stmt(stmt));
    children.into_iter().any(|child| matches!(child, Node::Stmt(inner) if can_be_entered(program, inner, by_case)))
}
