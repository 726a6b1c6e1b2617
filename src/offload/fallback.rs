//! What a region is when it stays on the host: its own code, on copies of the variables that a
//! device would have had copies of, under directives that any host compiler knows.
//!
//! ```c
//! #pragma omp target teams reduction(+: s)     #pragma omp parallel reduction(+: s) num_threads(1)
//! #pragma omp distribute parallel for          #pragma omp parallel for
//! ```

use super::construct::{CanonicalLoop, Combined, Kind, Test};
use super::host_directives::{self, Around, HostDirective};
use super::privates::{Level, owner};
use super::uses::Walker;
use super::{Analysis, Passing, Region, clauses};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::Integer;
use crate::source::TokenRange;
use crate::syntax::ast::{StmtId, StmtKind};
use crate::syntax::directive::{
    AtomicClause, Clause, ClauseKind, Directive, DirectiveId, DirectiveKind, Leaf, Sharing, ValueClause,
};
use crate::syntax::walk::Node;
use rustc_hash::FxHashMap;

pub struct Fallback {
    /// The variables to hide behind copies, and whether each copy starts with the original's value.
    pub copies: Vec<(SymbolId, bool)>,
    /// It must not see the caller's team, so it runs in a `parallel` of one thread.
    pub own_team: bool,
    /// Only the directives that change.
    pub directives: Vec<HostDirective>,
}

pub fn of(analysis: &Analysis, region: &Region) -> Fallback {
    let program = analysis.program;
    let root = Node::Stmt(region.data.stmt);
    let mut directives = Vec::new();
    let mut compares = false;
    program.ast.walk(root, &mut |node| {
        compares |= matches!(node, Node::Directive(id) if program.ast.directives[id].kinds().any(|kind| matches!(kind, ClauseKind::Atomic(AtomicClause::Compare))));
        !compares
    });
    // The constructs around the node at hand, and whether each shares out a loop on the host.
    let mut around: Vec<(TokenRange, bool)> = Vec::new();
    let mut dropped_scan = None;
    program.ast.walk(root, &mut |node| {
        if let Node::Stmt(stmt) = node
            && let StmtKind::Directive { directive, body } = program.ast.stmt(stmt).kind
        {
            directives.extend(match (&program.ast.directives[directive], analysis.constructs.get(&stmt)) {
                _ if dropped_scan == Some(stmt) => Some(HostDirective::none(directive)),
                (own, _) if let Some(scan) = body.and_then(|body| scan_among_declarations(program, own, body)) => {
                    dropped_scan = Some(scan);
                    Some(HostDirective::none(directive))
                }
                (Directive { kind: DirectiveKind::Construct(_), .. }, Some(combined)) => {
                    let (tokens, leaves) = (program.ast.stmt(stmt).tokens, program.ast.directives[directive].leaves());
                    around.retain(|(outer, _)| outer.contains(tokens));
                    let in_loop = around.last().is_some_and(|&(_, is_loop)| is_loop);
                    let is_loop = leaves.last().is_some_and(|&leaf| clauses::takes_loop(leaf));
                    around.extend((is_loop || leaves.contains(&Leaf::Parallel)).then_some((tokens, is_loop)));
                    respelt(analysis, region, directive, body, combined, in_loop)
                }
                (other, _) => {
                    older(other, compares).map(|words| HostDirective { words, ..HostDirective::none(directive) })
                }
            });
        }
        true
    });
    let effects = analysis.effects_of(&region.spine, Some(region.body));
    let has_team = region.spine.iter().any(|each| matches!(each.kind, Kind::Teams { .. } | Kind::Parallel { .. }));
    let own_team = !has_team && (effects.gathers || effects.observes_threads || effects.observes_teams);
    Fallback { copies: copies(analysis, region), own_team, directives }
}

/// The `scan` directive of a loop whose phases declare variables, which gcc 12 rejects. The host runs that loop in order.
fn scan_among_declarations(program: Program, directive: &Directive, body: StmtId) -> Option<StmtId> {
    let StmtKind::For { body, .. } = program.ast.stmt(body).kind else { return None };
    let kind = |item: &StmtId| &program.ast.stmt(*item).kind;
    let is_scan = |item: &StmtId| matches!(*kind(item), StmtKind::Directive { directive, .. } if matches!(program.ast.directives[directive].kind, DirectiveKind::Scan));
    let items = program.statements(body);
    let can_go = (directive.has(Leaf::Parallel) || directive.leaves() == [Leaf::Simd])
        && !directive.kinds().any(|kind| matches!(kind, ClauseKind::List(..)))
        && items.iter().any(|item| matches!(kind(item), StmtKind::Declaration(_)));
    items.into_iter().find(is_scan).filter(|_| can_go)
}

/// Stores to private copies count too, as a build without OpenMP makes none.
fn copies(analysis: &Analysis, region: &Region) -> Vec<(SymbolId, bool)> {
    let program = analysis.program;
    let tokens = program.ast.stmt(region.data.stmt).tokens;
    let uses = Walker::new(program, &FxHashMap::default()).of_node(Node::Stmt(region.data.stmt));
    let changed = uses.into_iter().filter(|(symbol, used)| {
        let (is_teams, symbol) = (program.model.groupprivate.contains(symbol), program.symbol(*symbol));
        used.may_change() && !is_teams && !symbol.ty.is_const() && !tokens.holds(symbol.token)
    });
    let copy = |(symbol, _)| match region.passing(symbol) {
        None => Some((symbol, false)),
        Some(Passing::Value) => Some((symbol, true)),
        Some(Passing::MappedPointee | Passing::Lookup | Passing::AsIs) => {
            program.symbol(symbol).ty.is_pointer().then_some((symbol, true))
        }
        Some(Passing::Mapped | Passing::DeviceAddress | Passing::Declared | Passing::Table) => None,
    };
    changed.filter_map(copy).collect()
}

/// The words for a directive that has no leaves, if it changes. `compares`: some `atomic` has `compare`.
fn older(directive: &Directive, compares: bool) -> Option<Vec<&'static str>> {
    use DirectiveKind::{Allocate, Assume, Atomic, Cancel, CancellationPoint, Construct, Error, Nothing, Taskwait};
    match directive.kind {
        Construct(_)
        | DirectiveKind::TargetData
        | DirectiveKind::Groupprivate(_)
        | Nothing
        | Assume
        | Allocate(_)
        | Error
        | Cancel
        | CancellationPoint => Some(Vec::new()),
        Atomic if compares => Some(vec!["critical(o2c_atomic)"]),
        Taskwait => Some(vec!["taskwait"]),
        _ => None,
    }
}

fn respelt(
    analysis: &Analysis,
    region: &Region,
    id: DirectiveId,
    body: Option<StmtId>,
    combined: &Combined,
    in_loop: bool,
) -> Option<HostDirective> {
    const ONE_THREAD: &str = "num_threads(1)";
    let program = analysis.program;
    let directive = &program.ast.directives[id];
    let mut host = HostDirective::none(id);
    let shared = combined
        .constructs
        .iter()
        .find_map(|each| if let Kind::Loop(shared) = &each.kind { Some(shared) } else { None });
    let mut leaves = Vec::new();
    for &leaf in directive.leaves() {
        match (leaf, shared) {
            (Leaf::Target | Leaf::Tile | Leaf::Unroll | Leaf::Interchange | Leaf::Reverse, _) => {}
            (Leaf::Teams | Leaf::Distribute, _) if directive.has(Leaf::Parallel) => {}
            (Leaf::Teams, _) => {
                let effects = combined.body.map(|body| analysis.effects(Node::Stmt(body))).unwrap_or_default();
                let is_counted = directive.kinds().any(|kind| matches!(kind, ClauseKind::NumTeams { .. }));
                host.added
                    .extend((shared.is_none() || is_counted || effects != Default::default()).then_some(ONE_THREAD));
                leaves.push(Leaf::Parallel);
            }
            (Leaf::Masked, _)
                if directive.leaves() == [Leaf::Masked] && directive.value(ValueClause::Filter).is_some() =>
            {
                host.around = Around::OneThread(directive.value(ValueClause::Filter)?, body?);
            }
            (Leaf::Scope, _) if !analysis.effects(Node::Stmt(body?)).gathers => {
                (host.around, host.added) = (Around::EachThread(body?), vec!["schedule(static, 1)"]);
                leaves.push(Leaf::For);
            }
            // As on a device, tasks that depend on one another run at once.
            (Leaf::Task, _) if has_dependences(directive) => {
                host.added.push("if(0)");
                leaves.push(leaf);
            }
            (Leaf::Distribute, _) => leaves.push(Leaf::For),
            (Leaf::Loop, Some(shared)) => {
                let is_bound = shared.teams.is_some() || shared.threads.is_some();
                if is_bound || combined.constructs.iter().any(|each| !each.privates.is_empty()) {
                    if leaves.is_empty() && (shared.hides_threads || !is_bound || in_loop) {
                        // One worksharing loop cannot stand directly in another.
                        host.added.extend((!is_bound || in_loop).then_some(ONE_THREAD));
                        leaves.push(Leaf::Parallel);
                    }
                    leaves.push(Leaf::For);
                }
            }
            _ => leaves.push(leaf),
        }
    }
    host.words = leaves.iter().map(|&leaf| word(leaf, directive)).collect();
    host.added.extend(host_directives::stand_ins(program, directive, &leaves));
    let depth = directive.value(ValueClause::Collapse).and_then(|depth| program.folded(depth)).unwrap_or(1);
    let is_box = shared.is_none_or(|shared| shared.dealt().count() as i128 == depth || shared.ordered);
    let keeps = |clause: &&Clause| {
        suits_host(analysis, directive, clause, &leaves)
            && (is_box || !program.source[clause.tokens.start].is("collapse"))
    };
    host.clauses = directive.clauses.iter().filter(keeps).map(|clause| clause.tokens).collect();
    host.tiles = shared.and_then(|shared| shared.tiles.clone());
    host.moved_to = combined.body.filter(|&inner| shared.is_some() && Some(inner) != body);
    let nest = shared.filter(|shared| shared.tiles.is_none()).map(|shared| match &shared.nest[..] {
        // No threads share the loops of `simd`, but the host compiler checks them too.
        [] => super::loops::nest(program, shared.body, usize::try_from(depth).unwrap_or(1), "simd").unwrap_or_default(),
        nest => nest.to_vec(),
    });
    let hidden = |each: &CanonicalLoop| Some((each.bound, unreachable_bound(program, each)?));
    host.hidden_bounds = nest.iter().flatten().filter_map(hidden).collect();
    let is_too_wide = |each: &&CanonicalLoop| {
        let rank = |ty| program.model.integer_of(ty);
        rank(&program.symbol(each.counter).ty).is_some_and(|counter| counter.size() < Integer::Int.size())
            && rank(program.ty(each.bound)) > Some(Integer::Int)
            && (program.folded(each.bound).is_none_or(|it| Integer::Int.holds(it)) || hidden(each).is_some())
    };
    host.narrowed_bounds = nest.iter().flatten().filter(is_too_wide).map(|each| each.bound).collect();

    if leaves.contains(&Leaf::Parallel) || leaves.contains(&Leaf::For) || leaves.contains(&Leaf::Simd) {
        let is_listed = |symbol| program.mentions(Node::Directive(id), symbol);
        let counters: Vec<SymbolId> = shared
            .iter()
            .flat_map(|shared| &shared.nest)
            .map(|each| each.counter)
            .take(if is_box { usize::MAX } else { 1 })
            .collect();
        let is_defaulted =
            directive.kinds().any(|kind| matches!(kind, ClauseKind::Default(Sharing::Private | Sharing::Firstprivate)));
        let privates = combined.constructs.iter().flat_map(|each| &each.privates).map(|private| private.symbol);
        let may_add = !is_defaulted && leaves != [Leaf::Simd];
        host.privates =
            privates.filter(|symbol| may_add && !is_listed(*symbol) && !counters.contains(symbol)).collect();
        // On a device each thread of such a loop has its own, and programs count on it.
        if may_add && directive.has(Leaf::Target) && shared.is_some() {
            let scratch = region.captures.iter().filter(|capture| {
                capture.passing == Passing::Value && capture.used.store.is_some() && !capture.used.synchronized
            });
            host.firstprivates = scratch.map(|capture| capture.symbol).filter(|&symbol| !is_listed(symbol)).collect();
        }
    }
    let is_same = leaves == directive.leaves()
        && host.clauses.len() == directive.clauses.len()
        && host.moved_to.is_none()
        && host.hidden_bounds.is_empty()
        && host.narrowed_bounds.is_empty()
        && host.privates.is_empty();
    (!is_same || directive.has(Leaf::Masked)).then_some(host)
}

/// The bound's type, if no value of the counter's type passes the test, as with an unsigned `i < 0`.
/// gcc folds such a test, and then rejects the loop as having an "invalid controlling predicate".
fn unreachable_bound(program: Program, each: &CanonicalLoop) -> Option<Integer> {
    let (model, counter_type, bound_type) = (program.model, &program.symbol(each.counter).ty, program.ty(each.bound));
    let (bound, outward) = (program.folded(each.bound)?, if each.downward { 1 } else { -1 });
    let nearest = match each.test {
        Test::Exclusive => bound.checked_add(outward)?,
        Test::Inclusive => bound,
        Test::NotEqual => return None,
    };
    // The counter is converted for the test, so a signed one is never below an unsigned 0 either.
    let (counter, compared) =
        (model.integer_of(counter_type)?, model.integer_of(&model.common_type(counter_type, bound_type))?);
    let is_unreachable = !(counter.holds(nearest) && compared.holds(nearest)) && nearest.signum() == outward;
    model.integer_of(bound_type).filter(|_| is_unreachable)
}

fn suits_host(analysis: &Analysis, directive: &Directive, clause: &Clause, leaves: &[Leaf]) -> bool {
    let source = analysis.program.source;
    let name = source[clause.tokens.start].text.as_str();
    match clause.kind {
        _ if !host_directives::is_known_to_host(analysis.program, directive, clause) => false,
        // The region's own copies stand for these.
        _ if owner(directive, clause) == Some(Level::Target) => false,
        _ if owner(directive, clause) == Some(Level::Teams) && directive.has(Leaf::Parallel) => false,
        ClauseKind::If { .. } | ClauseKind::Depend { .. }
            if directive.has(Leaf::Task) && has_dependences(directive) =>
        {
            false
        }
        ClauseKind::If { modifier, .. } => {
            let applies = |leaf, word| {
                directive.has(leaf) && modifier.is_none_or(|name: TokenRange| source[name.start].text.starts_with(word))
            };
            applies(Leaf::Parallel, "parallel") || applies(Leaf::Task, "task") || applies(Leaf::Taskloop, "task")
        }
        ClauseKind::Default(Sharing::None) => false,
        _ if matches!(name, "order" | "allocate") || name == "nowait" && directive.has(Leaf::Target) => false,
        _ => leaves.iter().any(|&leaf| clauses::takes(leaf, name)),
    }
}

fn has_dependences(directive: &Directive) -> bool {
    directive.kinds().any(|kind| matches!(kind, ClauseKind::Depend { .. }))
}

fn word(leaf: Leaf, directive: &Directive) -> &'static str {
    match leaf {
        Leaf::Parallel | Leaf::Teams | Leaf::Target => "parallel",
        Leaf::For | Leaf::Distribute | Leaf::Loop | Leaf::Tile | Leaf::Unroll | Leaf::Interchange | Leaf::Reverse => {
            "for"
        }
        Leaf::Simd => "simd",
        Leaf::Sections => "sections",
        Leaf::Single => "single",
        Leaf::Masked if directive.value(ValueClause::Filter).is_some() => "masked",
        Leaf::Masked => "master",
        Leaf::Scope => "scope",
        Leaf::Task => "task",
        Leaf::Taskloop => "taskloop",
        Leaf::Taskgroup => "taskgroup",
    }
}
