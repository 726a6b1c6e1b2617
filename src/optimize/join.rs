//! The part of Deepen that joins `distribute` and the `parallel for` loops of its body.

use super::Settings;
use super::loops::{self, fixed_schedule};
use super::nest::Nest;
use super::pass::{Pass, Refusal};
use crate::ir;
use crate::ir::plan::Plan;
use crate::offload::construct::{Construct, Kind, Loop, Private, Schedule};
use crate::offload::{Analysis, Capture, Passing};
use crate::sema::model::SymbolId;
use crate::syntax::walk::Node;

/// The nest of a `distribute` whose `parallel for` loops one thread could run as well.
pub fn team_nest<'a>(analysis: &'a Analysis<'a>, plan: &Plan<'a>, settings: Settings) -> Option<(Nest<'a>, Plan<'a>)> {
    let effects = analysis.effects(Node::Stmt(loops::spread(plan).filter(|it| it.threads.is_none())?.body));
    let (mut plan, is_indifferent) = (plan.clone(), effects.forks && !effects.gathers && !effects.excludes);
    let nest =
        Nest::of_teams(analysis, &mut plan, settings).filter(|it| is_indifferent && it.opacity(it.body).is_none())?;
    Some((nest, plan))
}

/// Whether Deepen will make axes of all those loops.
pub fn is_one_nest(nest: &Nest, plan: &Plan) -> bool {
    let mut deepened = plan.clone();
    super::deepen::run(&mut nest.clone(), &mut deepened);
    let is_left = |node: &&ir::Node| match node {
        ir::Node::Loop(inner) if inner.is_rewritten => inner.whole != inner.header.stmt,
        ir::Node::Branch(..) | ir::Node::Within(_) => false,
        _ => node.stmt().is_some_and(|stmt| nest.analysis.effects(Node::Stmt(stmt)).forks),
    };
    deepened.grid.is_some_and(|grid| !ir::descendants(&grid.body).iter().any(is_left))
}

/// For a `parallel for` that is all of the body, which needs no proof.
pub fn run(analysis: &Analysis, plan: &mut Plan) {
    let program = analysis.program;
    let Some(outer) = loops::spread(plan).filter(|shared| shared.threads.is_none()) else { return };
    let Some(combined) = analysis.constructs.get(&program.sole(outer.body)) else { return };
    let [parallel @ Construct { kind: Kind::Parallel { .. }, .. }, last @ Construct { kind: Kind::Loop(inner), .. }] =
        &combined.constructs[..]
    else {
        return;
    };
    let host = loops::host(analysis, plan);
    let verdict = match () {
        _ if inner.threads.is_none() || inner.nest.is_empty() => return,
        _ if !inner.nest.iter().all(|each| loops::has_known_bounds(host, each)) => {
            Err("the inner loop's bounds are not known at the launch".into())
        }
        _ => Pass::Deepen.require(obstacle(analysis, plan, &combined.constructs, inner)),
    };
    if let Err(reason) = verdict {
        return plan.remarks.push(Pass::Deepen.refused(reason));
    }
    let nest = [&outer.nest[..], &inner.nest].concat();
    let joined = Loop { nest, teams: Some(Schedule::Free), ..inner.clone() };
    let Some(mut distribute) = plan.spine.pop() else { return };
    distribute.privates.retain(|outer| last.privates.iter().all(|private| private.symbol != outer.symbol));
    let privates = [&distribute.privates[..], &last.privates].concat();
    let parallel = Construct { kind: Kind::Parallel { num_threads: None, condition: None }, ..parallel.clone() };
    plan.spine.extend([parallel, Construct { kind: Kind::Loop(joined), privates, ..distribute }]);
    plan.remarks.push(
        Pass::Deepen.made(format!("the parallel loop over {} joins the grid", loops::names(program, &inner.nest))),
    );
}

fn obstacle(analysis: &Analysis, plan: &Plan, constructs: &[Construct], inner: &Loop) -> Option<Refusal> {
    let program = analysis.program;
    let effects = analysis.effects(Node::Stmt(inner.body));
    if effects.observes_threads || effects.observes_teams || effects.gathers || effects.excludes || effects.forks {
        return Some("the loop, or a function that it calls, may ask for or wait for other threads".into());
    }
    let host = loops::host(analysis, plan);
    let reductions = constructs.iter().flat_map(|each| &each.privates).filter_map(|each| each.reduction.as_ref());
    let mut limits = reductions.filter_map(|each| each.section).flat_map(|each| [each.lower, each.length]).flatten();
    if let Some(limit) = limits.find(|&limit| !host.knows(limit)) {
        return Some(format!(
            "a reduction's section depends on `{}`, which may differ between teams",
            program.spell(limit)
        ));
    }
    let combiner = |private: &Private| private.reduction.as_ref().map(|reduction| reduction.combiner);
    let is_repeated = |outer: &Private| {
        let mut inner = constructs.iter().flat_map(|construct| &construct.privates);
        inner.any(|private| {
            private.symbol == outer.symbol && combiner(private).is_some() && combiner(private) == combiner(outer)
        })
    };
    let outer_loop = plan.shared_loop()?;
    let is_teams_own = |symbol: SymbolId| {
        let is_value = |each: &Capture| each.symbol == symbol && each.passing == Passing::Value;
        match plan.privates().find(|private| private.symbol == symbol) {
            Some(private) => !is_repeated(private),
            None => {
                plan.region.captures.iter().any(is_value)
                    || constructs
                        .iter()
                        .flat_map(|each| &each.privates)
                        .any(|each| each.symbol == symbol && each.writes_original())
            }
        }
    };
    let uses = analysis.uses(Node::Stmt(outer_loop.body));
    let shared = uses.iter().find(|&(&symbol, used)| used.may_change() && is_teams_own(symbol));
    let copied =
        constructs.iter().flat_map(|each| &each.privates).find(|private| private.first).map(|private| &private.symbol);
    match shared.map(|(symbol, _)| symbol).or(copied) {
        Some(&symbol) => Some(format!("the threads may write `{}`, which belongs to the team", program.name(symbol))),
        None => fixed_schedule(plan, &plan.spine).or_else(|| fixed_schedule(plan, constructs)),
    }
}
