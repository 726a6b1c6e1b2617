//! What the rest of the program may have done to the device when a function runs.

use super::accesses::is_library;
use crate::offload::{Analysis, Data};
use crate::program::Program;
use crate::sema::model::{SymbolId, SymbolKind};
use crate::syntax::ast::{ExprKind, FunctionId, StmtId};
use crate::syntax::directive::DirectiveKind;
use crate::syntax::walk::Node;
use rustc_hash::{FxHashMap, FxHashSet};

/// The starts of the names of routines that give device addresses.
const DEVICE_ALLOCATORS: [&str; 5] = ["omp_target_a", "omp_get_mapped_ptr", "omp_alloc", "cudaMalloc", "hipMalloc"];

pub struct World {
    /// The functions with a `target enter data`, whose data stays after they return.
    entering: FxHashSet<FunctionId>,
    /// The functions that may be called inside a `target data`; None if any may be.
    enclosed: Option<FxHashSet<FunctionId>>,
    /// The functions that call another file, themselves or through others.
    calling_out: FxHashSet<FunctionId>,
    /// Pointers may hold device addresses, or the device may reach the host's memory.
    pub mixes_addresses: bool,
    /// Other files call this one, or are called by it.
    pub is_open: bool,
}

impl World {
    pub fn of(analysis: &Analysis) -> Self {
        let program = analysis.program;
        let mut calls_out = false;
        let mut mixes_addresses =
            analysis.declared.unified_memory || analysis.data.iter().any(|data| !data.device_uses.is_empty());
        for (_, &symbol) in program.model.referents.iter() {
            if let SymbolKind::Function { definition, .. } = program.symbol(symbol).kind {
                let name = program.name(symbol);
                calls_out |= definition.is_none() && !is_library(program, symbol);
                mixes_addresses |= DEVICE_ALLOCATORS.iter().any(|start| name.starts_with(start));
            }
        }
        let is_main = |id| program.function_symbol(id).is_some_and(|symbol| program.name(symbol) == "main");
        let all = || analysis.data.iter().map(|data| (kind(program, data), data));
        let entering = all().filter(|(kind, _)| matches!(kind, DirectiveKind::TargetEnterData));
        let enclosing = all().filter(|(kind, _)| matches!(kind, DirectiveKind::TargetData));
        Self {
            entering: entering.map(|(_, data)| data.function).collect(),
            enclosed: reached(program, enclosing.map(|(_, data)| data.stmt).collect()),
            calling_out: if calls_out { calling_out(program) } else { FxHashSet::default() },
            mixes_addresses,
            is_open: calls_out || !program.ast.functions.iter().any(|(id, _)| is_main(id)),
        }
    }

    /// Whether another function of the unit may have data on the device while this one runs.
    pub fn may_hold_data_for(&self, function: FunctionId) -> bool {
        self.entering.iter().any(|&other| other != function)
            || self.enclosed.as_ref().is_none_or(|enclosed| enclosed.contains(&function))
    }

    /// Whether a call of the function may run code of another file, which may map any data that it is given.
    pub fn leaves_the_unit(&self, program: Program, function: SymbolId) -> bool {
        program.definition(function).is_none_or(|id| self.calling_out.contains(&id))
    }
}

fn calling_out(program: Program) -> FxHashSet<FunctionId> {
    // None stands for every function of another file.
    let mut callers: FxHashMap<Option<FunctionId>, Vec<FunctionId>> = FxHashMap::default();
    for (caller, function) in program.ast.functions.iter() {
        program.any_expr(Node::Stmt(function.body), |expr| {
            if let Some(callee) = program.function(expr).filter(|&callee| !is_library(program, callee)) {
                callers.entry(program.definition(callee)).or_default().push(caller);
            }
            false
        });
    }
    let (mut found, mut pending) = (FxHashSet::default(), vec![None]);
    while let Some(callee) = pending.pop() {
        pending.extend(callers.remove(&callee).into_iter().flatten().filter(|&caller| found.insert(caller)).map(Some));
    }
    found
}

/// The functions that the statements lead to. None if a call goes through a pointer or another file.
fn reached(program: Program, mut pending: Vec<StmtId>) -> Option<FxHashSet<FunctionId>> {
    let mut found = FxHashSet::default();
    while let Some(stmt) = pending.pop() {
        let is_lost = program.any_expr(Node::Stmt(stmt), |expr| match (program.function(expr), program.kind(expr)) {
            (Some(function), _) if is_library(program, function) => false,
            (Some(function), _) => {
                let definition = program.definition(function);
                pending.extend(definition.filter(|&id| found.insert(id)).map(|id| program.ast.functions[id].body));
                definition.is_none()
            }
            (None, &ExprKind::Call { callee, .. }) => program.function(callee).is_none(),
            _ => false,
        });
        if is_lost {
            return None;
        }
    }
    Some(found)
}

pub fn kind<'a>(program: Program<'a>, data: &Data) -> &'a DirectiveKind {
    &program.ast.directives[data.directives[0]].kind
}
