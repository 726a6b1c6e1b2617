//! The part of Unnest for a `teams` that has other code beside a `distribute`. Each such loop becomes a kernel under the
//! same `teams`, which the other passes then take as they take a combined directive.
//!
//! The teams do not wait for each other, so a loop that starts when the one before has ended is one of the schedules that
//! the program allows. Every team runs the sequential code, which therefore may only compute with the host's numbers.

use crate::ir::plan::Plan;
use crate::lower::launch::constructs_in;
use crate::offload::construct::{Construct, Kind};
use crate::offload::{Analysis, Passing, Region};
use crate::optimize::pass::Refusal;
use crate::sema::model::SymbolId;
use crate::syntax::ast::{ExprId, StmtId};
use crate::syntax::walk::Node;
use indexmap::IndexSet;

pub fn is_distributed(construct: &Construct) -> bool {
    matches!(&construct.kind, Kind::Loop(shared) if shared.teams.is_some())
}

pub fn holds_distribute(analysis: &Analysis, stmt: StmtId) -> bool {
    constructs_in(analysis, stmt).into_iter().any(is_distributed)
}

/// The `teams` of one loop. The host keeps the team's other variables.
pub fn around(analysis: &Analysis, teams: &Construct, stmt: StmtId) -> Construct {
    let mut own = Construct { statement: Some(stmt), nowait: false, ..teams.clone() };
    own.privates.retain(|it| it.reduction.is_some() && analysis.program.mentions(Node::Stmt(stmt), it.symbol));
    own
}

/// What would show that each loop has a league of its own. `own` has the variables of a team.
pub fn obstacle(
    analysis: &Analysis,
    whole: &Region,
    teams: &Construct,
    parts: &[Plan],
    own: &IndexSet<SymbolId>,
) -> Option<Refusal> {
    let program = analysis.program;
    let changed = parts.iter().flat_map(|part| &part.region.captures).filter(|it| it.used.may_change());
    let changed = changed.map(|it| it.symbol).find(|symbol| own.contains(symbol));
    let copied = teams.privates.iter().filter(|it| match it.reduction {
        None => it.first && whole.passing(it.symbol) != Some(Passing::Value),
        Some(_) => {
            let users = Vec::from_iter(parts.iter().filter(|part| part.region.capture(it.symbol).is_some()));
            let only_combines = |part: &&Plan| part.parallel().is_some() && part.is_reduced_at_each_level(it.symbol);
            users.len() > 1 && !users.iter().all(only_combines)
        }
    });
    if let Some(symbol) = changed.or(copied.map(|it| it.symbol).next()) {
        return Some(format!("a team may carry its `{}` from one loop to the next", program.name(symbol)));
    }
    let may_differ = |expr| !program.is_pure(expr) || own.iter().any(|&it| program.mentions(Node::Expr(expr), it));
    let reason = match () {
        _ if parts.iter().any(|part| analysis.effects(Node::Stmt(part.body)).observes_teams) => {
            "a loop may ask for its team"
        }
        _ if clauses(whole, teams).any(may_differ) => "a clause of `teams` might have another value at a later launch",
        _ => return None,
    };
    Some(reason.into())
}

/// The expressions that each launch evaluates anew.
fn clauses<'c>(whole: &Region, teams: &'c Construct) -> impl Iterator<Item = ExprId> + use<'c> {
    let sizes = match teams.kind {
        Kind::Teams { num_teams, thread_limit } => [num_teams, thread_limit, whole.thread_limit],
        _ => [None; 3],
    };
    let sections = teams.privates.iter().filter_map(|it| it.reduction.as_ref()?.section);
    sizes.into_iter().chain(sections.flat_map(|it| [it.lower, it.length])).flatten()
}
