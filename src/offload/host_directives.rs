//! Directives of host code that an older compiler would reject or pass over, in a form that means the same.
//!
//! ```c
//! #pragma omp taskwait nowait depend(in: x)     #pragma omp task depend(in: x)
//!                                               {}
//! #pragma omp taskgraph                         #pragma omp taskgroup
//! #pragma omp for                               {
//! { for (...) }                                 #pragma omp for
//!                                               for (...) }
//! ```

use super::clauses::{name_of, takes, takes_loop};
use super::construct::Tiles;
use super::privates::{Level, owner};
use super::{Analyzer, transforms};
use crate::diagnostic::Diagnostic;
use crate::offload::loops;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::Integer;
use crate::source::TokenRange;
use crate::syntax::ast::{ExprId, FunctionId, StmtId, StmtKind};
use crate::syntax::directive::{Clause, ClauseKind, Directive, DirectiveId, DirectiveKind, Flag, Leaf, ValueClause};
use crate::syntax::walk::Node;

impl Analyzer<'_> {
    pub(super) fn respell_for_host(&mut self, id: DirectiveId, body: Option<StmtId>, function: FunctionId) {
        let (program, choices) = (self.program, self.choices);
        // The tree holds the device's variant of a metadirective.
        let is_chosen = choices.metadirectives.iter().any(|meta| meta.directive == id);
        if is_chosen || program.source[program.ast.directives[id].name.start].in_system_header {
            return;
        }
        match older_form(program, id, body) {
            Ok(host) => self.respelt.extend(host.map(|host| (function, host))),
            Err(fault) => self.diagnostics.push(fault),
        }
    }
}

/// None if the directive can stay as it is.
fn older_form(program: Program, id: DirectiveId, body: Option<StmtId>) -> Result<Option<HostDirective>, Diagnostic> {
    let (directive, mut host) = (&program.ast.directives[id], HostDirective::none(id));
    match (&directive.kind, body) {
        (DirectiveKind::Taskwait, _) if directive.flag(Flag::Nowait) => {
            let depends = directive.clauses.iter().filter(|clause| matches!(clause.kind, ClauseKind::Depend { .. }));
            (host.words, host.clauses) = (vec!["task"], depends.map(|clause| clause.tokens).collect());
            host.around = Around::EmptyTask;
        }
        // A graph need never be replayed, so its clauses change nothing.
        (DirectiveKind::Taskgraph, _) => {
            directive.clauses.iter().try_for_each(|clause| check_unevaluated(program, clause))?;
            host.words.extend((!directive.flag(Flag::Nogroup)).then_some("taskgroup"));
        }
        (_, Some(body)) if loops::reorders(directive) => {
            host.tiles = transforms::tiles(program, directive, body, 0)?;
            // Under a loop directive, a counter from outside would no longer be private.
            let mut loops = host.tiles.iter().flat_map(|tiles| &tiles.loops);
            loops.try_for_each(|(each, _)| transforms::check_own_counter(program, each))?;
        }
        (DirectiveKind::Construct(leaves), Some(body)) => {
            check_on_host(program, directive)?;
            let inner = program.sole(body);
            let is_loop = matches!(program.ast.stmt(loops::stacked(program, inner).1).kind, StmtKind::For { .. });
            host.moved_to =
                Some(inner).filter(|_| inner != body && is_loop && leaves.last().copied().is_some_and(takes_loop));
            let kept = directive.clauses.iter().filter(|clause| is_known_to_host(program, directive, clause));
            host.clauses = kept.map(|clause| clause.tokens).collect();
            if host.moved_to.is_none() && host.clauses.len() == directive.clauses.len() {
                return Ok(None);
            }
            let is_master = |leaf| leaf == Leaf::Masked && program.source.spell(directive.name).contains("master");
            host.words = leaves.iter().map(|&leaf| if is_master(leaf) { "master" } else { leaf.spelling() }).collect();
            host.added = stand_ins(program, directive, leaves);
        }
        _ => return Ok(None),
    }
    Ok(Some(host))
}

fn check_on_host(program: Program, directive: &Directive) -> Result<(), Diagnostic> {
    check_newer_clauses(program, directive)?;
    if directive.has(Leaf::Teams) && !program.model.groupprivate.is_empty() {
        let title = "`groupprivate`, of OpenMP 6.0, is not supported in a file that has `teams` on the host";
        return Err(Diagnostic::error(directive.name, title));
    }
    let narrows = |clause: &&Clause| {
        clause.name_modifier.is_some()
            && directive.leaves().iter().filter(|&&leaf| takes(leaf, name_of(program, clause))).count() > 1
    };
    directive.clauses.iter().find(narrows).map_or(Ok(()), |clause| Err(narrowed(clause)))
}

fn narrowed(clause: &Clause) -> Diagnostic {
    Diagnostic::error(
        clause.tokens,
        "a directive's name as a modifier, of OpenMP 6.0, is not supported on this directive",
    )
    .help("write the constructs as directives of their own")
}

/// Refuses the uses of OpenMP 6.0's clauses that neither a device nor an older host compiler can be given.
pub(super) fn check_newer_clauses(program: Program, directive: &Directive) -> Result<(), Diagnostic> {
    for clause in &directive.clauses {
        match name_of(program, clause) {
            "induction" if directive.has(Leaf::Distribute) || directive.has(Leaf::Taskloop) => {
                let title = "`induction`, of OpenMP 6.0, is supported only on `for` and `simd`";
                return Err(Diagnostic::error(clause.tokens, title).help("compute the value from the loop's counter"));
            }
            "nowait" | "safesync" if !directive.has(Leaf::Target) => check_unevaluated(program, clause)?,
            // Only a region's own directive has copies of what it takes from outside.
            _ if owner(directive, clause) == Some(Level::Teams)
                && directive.has(Leaf::Parallel)
                && !directive.has(Leaf::Target) =>
            {
                return Err(narrowed(clause));
            }
            _ => {}
        }
    }
    Ok(())
}

fn check_unevaluated(program: Program, clause: &Clause) -> Result<(), Diagnostic> {
    let has_effect = |node: &Node| matches!(*node, Node::Expr(expr) if !program.is_pure(expr));
    clause.kind.children().iter().find(|node| has_effect(node)).map_or(Ok(()), |&node| {
        Err(Diagnostic::error(program.ast.tokens(node), "this argument, of OpenMP 6.0, must have no side effects"))
    })
}

fn has_induction(program: Program, directive: &Directive) -> bool {
    directive.clauses.iter().any(|clause| name_of(program, clause) == "induction")
}

/// False for a clause of OpenMP 6.0, and for one that its stand-in replaces.
pub(super) fn is_known_to_host(program: Program, directive: &Directive, clause: &Clause) -> bool {
    match name_of(program, clause) {
        "induction" | "safesync" | "replayable" => false,
        "schedule" | "safelen" | "simdlen" => !has_induction(program, directive),
        _ => !matches!(clause.kind, ClauseKind::Value(ValueClause::Nowait, _)),
    }
}

/// What stands for those clauses on a directive with these leaves. A loop's body has to apply its `induction` itself,
/// so it is enough that one thread runs all iterations in order. A `nowait` that may not hold keeps its barrier.
pub(super) fn stand_ins(program: Program, directive: &Directive, leaves: &[Leaf]) -> Vec<&'static str> {
    let is_inductive = has_induction(program, directive);
    let never_waits = directive.never_waits(program) && !directive.flag(Flag::Nowait) && !directive.has(Leaf::Target);
    let all = [
        (is_inductive && leaves.contains(&Leaf::For), "schedule(dynamic, 0x7fffffff)"),
        (is_inductive && leaves.contains(&Leaf::Simd), "safelen(1)"),
        (never_waits, "nowait"),
    ];
    all.into_iter().filter_map(|(is_needed, clause)| is_needed.then_some(clause)).collect()
}

pub struct HostDirective {
    pub original: DirectiveId,
    /// With none, the directive goes.
    pub words: Vec<&'static str>,
    pub clauses: Vec<TokenRange>,
    /// Clauses that the user did not write.
    pub added: Vec<&'static str>,
    pub around: Around,
    pub privates: Vec<SymbolId>,
    pub firstprivates: Vec<SymbolId>,
    /// Its loop, if braces stand between the two.
    pub moved_to: Option<StmtId>,
    /// They are written out, since the host compiler may not know `tile`.
    pub tiles: Option<Tiles>,
    /// Constant bounds that the host compiler must not see through, and their types.
    pub hidden_bounds: Vec<(ExprId, Integer)>,
    /// Bounds that become an `int`, since g++ compares a `char` or `short` counter with nothing wider.
    pub narrowed_bounds: Vec<ExprId>,
}

impl HostDirective {
    pub(super) fn none(original: DirectiveId) -> Self {
        Self {
            original,
            words: Vec::new(),
            clauses: Vec::new(),
            added: Vec::new(),
            around: Around::Nothing,
            privates: Vec::new(),
            firstprivates: Vec::new(),
            moved_to: None,
            tiles: None,
            hidden_bounds: Vec::new(),
            narrowed_bounds: Vec::new(),
        }
    }
}

/// What stands for a construct of OpenMP 5.1, beside an older directive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Around {
    Nothing,
    /// `masked`: only the thread of this number runs the statement.
    OneThread(ExprId, StmtId),
    /// `scope`: a loop with one iteration for each thread.
    EachThread(StmtId),
    /// `taskwait nowait`: a task with nothing to do.
    EmptyTask,
}
