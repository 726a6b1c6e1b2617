//! What the host can work out about a region's loops before it launches a kernel.

use crate::ir::code::{Helper, Value};
use crate::ir::iterations::Iterations;
use crate::ir::plan::Plan;
use crate::offload::calls::sets_thread_count;
use crate::offload::construct::{CanonicalLoop, Construct, Kind, Loop};
use crate::offload::{Analysis, Passing, Region};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId};
use crate::syntax::directive::{DirectiveId, Leaf};
use crate::syntax::walk::Node;
use rustc_hash::FxHashSet;

/// What the host can work out about a region before it runs.
#[derive(Clone, Copy)]
pub struct Host<'a> {
    pub program: Program<'a>,
    pub region: &'a Region,
}

impl Host<'_> {
    /// The host gets the value that the device would get, and may evaluate it even where the program would not.
    pub fn knows(self, expr: ExprId) -> bool {
        let program = self.program;
        // A subscript of an array that is passed by value may be in range only where the program evaluates it.
        let may_fault = |inner| match *program.kind(inner) {
            ExprKind::Index { index, .. } => program.folded(index).is_none(),
            _ => program.may_trap(inner),
        };
        self.agrees_on(expr) && !program.any_expr(Node::Expr(expr), may_fault)
    }

    /// The host gets the value that the device would get, anywhere in the region.
    fn agrees_on(self, expr: ExprId) -> bool {
        let program = self.program;
        program.is_pure(expr)
            && !program.any_expr(Node::Expr(expr), |inner| {
                let is_fixed = |symbol| self.region.has_fixed_copy(symbol) && !self.is_copied(symbol);
                program.dereferences(inner)
                    || self.is_inside(inner)
                    || program.variable(inner).is_some_and(|symbol| !is_fixed(symbol))
            })
    }

    /// Some directive in the region may give the name a copy with another value.
    fn is_copied(self, symbol: SymbolId) -> bool {
        let program = self.program;
        program.any_expr(Node::Stmt(self.region.body), |expr| {
            program.stored(expr).is_some_and(|target| program.variable(target) == Some(symbol))
        })
    }

    /// Where the device is sure to evaluate it, the host can too, though the device may know better.
    fn can_guess(self, expr: ExprId) -> bool {
        let program = self.program;
        let passing = |symbol| self.region.passing(symbol);
        let is_unsafe = |inner| match *program.kind(inner) {
            ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, _, divisor) => !self.agrees_on(divisor),
            ExprKind::Member { base, arrow: true, .. } => {
                program.variable(base).and_then(passing) != Some(Passing::MappedPointee)
            }
            ExprKind::Index { .. } => true,
            _ => {
                program.dereferences(inner)
                    || self.is_inside(inner)
                    || program.variable(inner).is_some_and(|symbol| passing(symbol).is_none())
            }
        };
        program.is_pure(expr) && !program.any_expr(Node::Expr(expr), is_unsafe)
    }

    fn is_inside(self, expr: ExprId) -> bool {
        let program = self.program;
        let region = program.ast.stmt(self.region.data.stmt).tokens;
        let named = |token| {
            program.model.symbol_at.get(&token).is_some_and(|&symbol| region.holds(program.symbol(symbol).token))
        };
        matches!(program.kind(expr), ExprKind::Name(_) | ExprKind::Cast(..) | ExprKind::SizeOf(_))
            && program.at(expr).ids().any(named)
    }

    /// One loop's iterations, as far as the host's copies of the data tell. It is safe to evaluate even if the program
    /// would not reach the loop, and negative if the host has no such copies.
    pub fn estimate(self, each: &CanonicalLoop) -> Option<Value> {
        let (program, mut pointers) = (self.program, indexmap::IndexSet::new());
        let mut is_unsafe = |inner| match *program.kind(inner) {
            ExprKind::Member { base, arrow: true, .. } => {
                let is_hosts = |&pointer: &SymbolId| {
                    matches!(self.region.passing(pointer), Some(Passing::MappedPointee | Passing::Lookup))
                };
                program.variable(base).filter(is_hosts).map(|pointer| pointers.insert(pointer)).is_none()
            }
            ExprKind::Index { .. } => true,
            _ => {
                program.dereferences(inner)
                    || program.may_trap(inner)
                    || self.is_inside(inner)
                    || program.variable(inner).is_some_and(|symbol| {
                        matches!(self.region.passing(symbol), None | Some(Passing::DeviceAddress))
                    })
            }
        };
        let is_safe =
            each.expressions().all(|expr| program.is_pure(expr) && !program.any_expr(Node::Expr(expr), &mut is_unsafe))
                && each.step.is_none_or(|step| self.agrees_on(step));
        let count = is_safe.then(|| Iterations::of(program, each, &mut |expr, _| Value::unchanged(expr)).count())?;
        let are_mapped =
            pointers.into_iter().map(|pointer| Helper::IsMapped.of([Value::Symbol(pointer)])).reduce(Value::and);
        Some(
            are_mapped
                .map_or(count.clone(), |are_mapped| are_mapped.choose(count.wide(), Value::Glue("O2C_UNKNOWN".into()))),
        )
    }

    /// The iterations of a nest; zero or less if it is empty.
    pub fn count(self, shared: &Loop) -> Option<Value> {
        let program = self.program;
        let mut counts = Vec::new();
        for (each, size) in shared.dealt() {
            let can_count = self.can_guess(each.start)
                && self.can_guess(each.bound)
                && each.step.is_none_or(|step| self.agrees_on(step));
            if !can_count || each.expressions().any(|expr| self.is_guarded(each, expr)) {
                return None;
            }
            counts.push(Iterations::of(program, each, &mut |expr, _| Value::unchanged(expr)).tiles(size));
        }
        counts.into_iter().reduce(|outer, inner| match (&outer, &inner) {
            (Value::Int(1..0x10000), Value::Int(1..0x8000)) => outer * inner,
            _ => Helper::Times.of([outer, inner]),
        })
    }

    /// Whether a part of this loop's header could fault in a run that never reaches the loop.
    fn is_guarded(self, each: &CanonicalLoop, expr: ExprId) -> bool {
        let program = self.program;
        let outermost = self.region.spine.iter().find_map(|construct| match &construct.kind {
            Kind::Loop(shared) => shared.dealt().next().map(|(first, _)| first),
            _ => None,
        });
        match outermost {
            Some(first) if first.stmt == each.stmt && each.step != Some(expr) => false,
            Some(first) => first.guards(program, expr),
            None => program.any_expr(Node::Expr(expr), |inner| program.may_trap(inner) || program.dereferences(inner)),
        }
    }

    /// The block size to ask for, and the directives that it satisfies with no further ado.
    pub(super) fn threads(
        self,
        analysis: &Analysis,
        plan: &Plan,
        inner: &[&Construct],
    ) -> (Option<Value>, FxHashSet<DirectiveId>) {
        let program = self.program;
        let clauses = |construct: &Construct| match construct.kind {
            Kind::Parallel { num_threads, condition } if construct.kind.may_fork(program) => {
                Some((construct.directive, num_threads, condition))
            }
            _ => None,
        };
        let in_callees = forks_in_callees(analysis, plan.body);
        let all: Vec<_> = match plan.parallel() {
            Some(parallel) => clauses(parallel).into_iter().collect(),
            None => inner.iter().filter_map(|construct| clauses(construct)).collect(),
        };
        // The launch cannot see those counts.
        let in_callees = (in_callees || sets_thread_count(program, plan.body)) && plan.parallel().is_none();
        if let Some(&(directive, num_threads, condition)) = all.first().filter(|_| !in_callees) {
            let same = |a: Option<ExprId>, b: Option<ExprId>| a.zip(b).map_or(a == b, |(a, b)| program.alike(a, b));
            let on_host = |expr: ExprId| program.ast.directives[directive].has(Leaf::Target) || self.knows(expr);
            if all.iter().all(|other| same(other.1, num_threads) && same(other.2, condition))
                && all.iter().flat_map(|each| [each.1, each.2]).flatten().all(on_host)
            {
                // The program may reach an inner `parallel` only if its count is positive.
                let is_reached = |expr| plan.parallel().is_some() || program.folded(expr).is_some();
                let wanted = num_threads.map(|count| match Value::unchanged(count) {
                    value if is_reached(count) => value,
                    value => value.at_least(0),
                });
                let wanted = match condition {
                    Some(condition) => {
                        Some(Value::unchanged(condition).choose(wanted.unwrap_or(Value::Int(0)), Value::Int(1)))
                    }
                    None => wanted,
                };
                return (wanted, all.iter().map(|each| each.0).collect());
            }
        }
        let counts = || all.iter().map(|each| each.1.and_then(|expr| program.folded(expr)));
        let least = if in_callees || counts().any(|count| count.is_none()) { ROOMY_BLOCK } else { 1 };
        let asks = in_callees || all.iter().any(|each| each.1.is_some());
        (asks.then(|| Value::Int(counts().flatten().fold(least, i128::max))), FxHashSet::default())
    }
}

/// The block for `parallel` constructs that differ in their thread counts, unless one asks for more.
const ROOMY_BLOCK: i128 = 256;

pub fn forks_in_callees(analysis: &Analysis, body: StmtId) -> bool {
    let callee = |expr| analysis.program.function(expr).and_then(|function| analysis.graph.functions.get(&function));
    analysis.program.any_expr(Node::Stmt(body), |expr| callee(expr).is_some_and(|callee| callee.effects.forks))
}
