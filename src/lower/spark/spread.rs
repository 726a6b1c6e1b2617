//! Which loops go to the cluster, and what each task needs a copy of.

use super::{is_level, raw_uses};
use crate::offload::Analysis;
use crate::offload::construct::{Construct, Kind, Loop, Private};
use crate::offload::uses::Uses;
use crate::sema::model::SymbolId;
use crate::syntax::ast::{ExprId, StmtId};
use crate::syntax::walk::Node;
use indexmap::IndexSet;

pub struct Spread<'a> {
    /// The loop's construct, with the copies that tasks make in place of the threads around it.
    pub construct: Construct,
    pub shared: &'a Loop,
    pub whole: StmtId,
    /// The `teams` or `parallel` whose members share the iterations, and those between it and the loop.
    pub levels: Vec<&'a Construct>,
    /// The statement that each of those members runs.
    pub scope: StmtId,
    /// The variables of which each member has its own, and which the loop changes.
    pub carried: Vec<SymbolId>,
    /// `if` clauses, and with true `num_threads` clauses, that may ask for one thread.
    pub conditions: Vec<(ExprId, bool)>,
    /// The variables from outside the loop that it uses, in the order of their declarations.
    pub uses: Uses,
    /// Every function that it may call.
    pub callees: IndexSet<SymbolId>,
}

impl<'a> Spread<'a> {
    pub fn of(analysis: &'a Analysis<'a>, construct: &Construct, shared: &'a Loop, whole: StmtId) -> Option<Self> {
        let program = analysis.program;
        let levels = levels_sharing(analysis, shared, whole)?;
        let (tokens, scope) = (program.ast.stmt(whole).tokens, levels[0].statement?);
        let inside = analysis.uses(Node::Stmt(shared.body));
        let mut construct = construct.clone();
        let mut carried = Vec::new();
        for (&symbol, used) in &inside {
            let declared = program.symbol(symbol).token;
            let copy = levels.iter().rev().flat_map(|level| &level.privates).find(|copy| copy.symbol == symbol);
            let is_local = program.ast.stmt(scope).tokens.holds(declared) && !program.is_static(symbol);
            if tokens.holds(declared) || construct.privates.iter().any(|own| own.symbol == symbol) {
                continue;
            } else if let Some(reduction) = copy.filter(|copy| copy.reduction.is_some()) {
                construct.privates.push(reduction.clone());
            } else if used.may_change() && (is_local || copy.is_some()) {
                construct.privates.push(Private { first: true, ..Private::plain(symbol) });
                carried.push(symbol);
            }
        }
        let conditions = match levels[0].kind {
            Kind::Parallel { num_threads, condition } => [(condition, false), (num_threads, true)],
            _ => [(None, false); 2],
        };
        let is_open = |&(expr, is_count): &(ExprId, bool)| {
            program.model.constant(expr).is_none() && (!is_count || program.is_pure(expr))
        };
        let conditions = conditions.into_iter().filter_map(|(expr, is_count)| Some((expr?, is_count)));
        let mut uses = analysis.uses_of(std::slice::from_ref(&construct), Some(whole));
        uses.retain(|&symbol, _| !tokens.holds(program.symbol(symbol).token));
        uses.sort_by_key(|&symbol, _| program.symbol(symbol).token);
        let (conditions, callees) = (conditions.filter(is_open).collect(), callees(analysis, whole));
        Some(Self { construct, shared, whole, levels, scope, carried, conditions, uses, callees })
    }

    /// The loop and the bodies of its callees, each with the function that it is in.
    pub fn code(&self, analysis: &Analysis) -> Vec<(StmtId, Option<SymbolId>)> {
        let program = analysis.program;
        let body = |&callee: &SymbolId| Some((program.ast.functions[program.definition(callee)?].body, Some(callee)));
        [(self.whole, None)].into_iter().chain(self.callees.iter().filter_map(body)).collect()
    }

    /// Whether a variable from outside has one value all through the loop.
    pub fn steady_variables(&self, analysis: &Analysis) -> IndexSet<SymbolId> {
        let raw = raw_uses(analysis.program, self.whole);
        let is_steady = |symbol: &SymbolId| {
            raw.get(symbol).is_none_or(|used| !used.may_change())
                && !self.construct.privates.iter().any(|copy| copy.symbol == *symbol && copy.writes_original())
        };
        self.uses.keys().copied().filter(is_steady).collect()
    }
}

/// None if the loop has one member to run it, or takes its members from a caller.
fn levels_sharing<'a>(analysis: &'a Analysis, shared: &Loop, whole: StmtId) -> Option<Vec<&'a Construct>> {
    let program = analysis.program;
    let at = |stmt: StmtId| program.ast.stmt(stmt).tokens;
    let mut around: Vec<_> = analysis.constructs.iter().filter(|&(&stmt, _)| at(stmt).contains(at(whole))).collect();
    around.sort_by_key(|&(&stmt, _)| at(stmt).start);
    let mut levels: Vec<_> = around.iter().flat_map(|(_, all)| &all.constructs).filter(|each| is_level(each)).collect();
    let has_teams = |level: &&Construct| matches!(level.kind, Kind::Teams { num_teams, .. } if num_teams.and_then(|count| program.folded(count)) != Some(1));
    let by_teams = levels.iter().rposition(has_teams).filter(|_| shared.teams.is_some());
    let by_threads =
        shared.threads.and(levels.len().checked_sub(1)).filter(|&last| levels[last].kind.may_fork(program));
    Some(levels.split_off(by_teams.or(by_threads).filter(|_| !shared.nest.is_empty())?))
}

pub fn callees(analysis: &Analysis, whole: StmtId) -> IndexSet<SymbolId> {
    analysis.graph.closure(analysis.graph.named_in(analysis.program, whole))
}
