//! Locks on devices whose lanes run in lockstep, where a lane that waits would hold up the lane that
//! has the lock. What lies between taking a lock and giving it back becomes a turn:
//!
//! ```c
//! omp_set_lock(&lock);        for (int waiting = 1; any_lane(waiting);)
//! work;                         if (waiting && test_lock(&lock)) {
//! omp_unset_lock(&lock);          work; unset_lock(&lock); waiting = 0;
//!                               }
//! ```
//!
//! Where that cannot be done the kernel is marked, and on such devices its teams have one thread.

use super::lowering::Lowering;
use crate::analysis::jumps;
use crate::ir::code::{Helper, Name, Step, Value};
use crate::ir::device::{Body, Device, Function, Locking};
use crate::ir::plan::Shape;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::syntax::ast::{ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk::Node;

/// Gives each function and kernel the locking of its callees.
pub(super) fn pass_up(device: &mut Device) {
    let with_callees = |functions: &[Function], body: &Body| {
        body.calls.iter().map(|&callee| functions[callee].body.locking).fold(body.locking, Ord::max)
    };
    let functions = &mut device.functions;
    while let Some(caller) = functions.iter().position(|each| with_callees(functions, &each.body) > each.body.locking) {
        functions[caller].body.locking = with_callees(functions, &functions[caller].body);
    }
    for kernel in &mut device.kernels {
        let is_alone = kernel.shape == Shape::Serial;
        kernel.body.locking = if is_alone { Locking::None } else { with_callees(functions, &kernel.body) };
    }
}

impl Lowering<'_, '_> {
    /// Notes a call of a routine outside a turn. A test may be part of the user's own waiting loop.
    pub fn note_lock_routine(&mut self, routine: SymbolId) {
        let name = self.program.name(routine);
        if matches!(name, "omp_set_lock" | "omp_set_nest_lock" | "omp_test_lock" | "omp_test_nest_lock") {
            self.body.locking = self.body.locking.max(Locking::Waiting);
        }
    }

    /// Notes a stretch. If it takes a second lock, that may be the first of another lane in the same turn.
    pub fn note_stretch(&mut self, items: &[StmtId]) {
        if items[1..items.len() - 1].iter().any(|&item| self.analysis.effects(Node::Stmt(item)).excludes) {
            self.body.locking = self.body.locking.max(Locking::Waiting);
        }
    }

    /// If the statements start with such a stretch: its lock, whether that nests, and how many they are.
    pub fn locked_stretch(&self, items: &[StmtId]) -> Option<(ExprId, bool, usize)> {
        let program = self.program;
        let call = |stmt: StmtId| {
            let StmtKind::Expr(expr) = program.ast.stmt(stmt).kind else { return None };
            let ExprKind::Call { callee, ref arguments } = *program.bare(expr) else { return None };
            Some((program.name(program.function(callee)?).strip_prefix("omp_")?, *arguments.first()?))
        };
        let (name, lock) = call(*items.first()?)
            .filter(|&(name, lock)| matches!(name, "set_lock" | "set_nest_lock") && program.is_pure(lock))?;
        let nests = name == "set_nest_lock";
        let gives_back = |&item: &StmtId| {
            call(item).is_some_and(|(other, same)| other.strip_prefix("un") == Some(name) && program.alike(lock, same))
        };
        let (inside, after) = items
            .split_at(if nests { items.iter().rposition(gives_back) } else { items.iter().position(gives_back) }? + 1);
        let can_move = |&item: &StmtId| match program.ast.stmt(item).kind {
            StmtKind::Declaration(declaration) => program
                .declared_by(declaration)
                .all(|(symbol, _)| after.iter().all(|&later| !program.mentions(Node::Stmt(later), symbol))),
            StmtKind::Label { .. } | StmtKind::Case { .. } => false,
            _ => jumps::crossing(program, item).is_empty() && !self.analysis.effects(Node::Stmt(item)).gathers,
        };
        (!self.context.has_followers() && inside.iter().all(can_move)).then_some((
            lock,
            name == "set_nest_lock",
            inside.len(),
        ))
    }

    /// Lanes take turns, and none leaves the loop while another of its warp holds the lock.
    pub fn in_turns(&mut self, acquires: Value, work: Vec<Step>) -> Step {
        self.body.locking = self.body.locking.max(Locking::InTurns);
        let variable = self.variable(Name::Own("waiting"), &Type::int());
        let waiting = Value::from(variable);
        let turn = Step::If(waiting.clone().and(acquires), [work, vec![waiting.clone().set(Value::Int(0))]].concat());
        Step::For {
            variable,
            start: Value::Int(1),
            condition: Helper::AnyLane.of([waiting]),
            next: None,
            body: vec![turn],
        }
    }
}
