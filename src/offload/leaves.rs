//! Splits a directive in device code into constructs, and deals out its clauses.

use super::clauses::{self, takes_loop};
use super::construct::{Atomic, Combined, Construct, Kind, Loop, Schedule};
use super::maps::listed_variable;
use super::{Analyzer, atomic, choice, loops, transforms};
use crate::diagnostic::Diagnostic;
use crate::sema::model::SymbolId;
use crate::syntax::ast::{ExprId, StmtId, StmtKind};
use crate::syntax::directive::{
    Binding, ClauseKind, Directive, DirectiveId, DirectiveKind, Leaf, ListClause, MemoryOrder, OtherClause,
    ReductionKind, ScheduleKind, Sharing, ValueClause,
};
use crate::syntax::walk::Node;

impl Analyzer<'_> {
    /// `around` holds the leaves of the enclosing constructs, outermost first.
    pub(super) fn combined(
        &mut self,
        id: DirectiveId,
        body: Option<StmtId>,
        around: &[Leaf],
    ) -> Result<Combined, Diagnostic> {
        let program = self.program;
        let directive = &program.ast.directives[id];
        let name = program.source.spell(directive.name);
        let missing = || Diagnostic::error(directive.name, format!("`{name}` needs a statement after it"));
        let kind = match &directive.kind {
            DirectiveKind::Invalid(fault) => return Err((**fault).clone()),
            DirectiveKind::Construct(_) => {
                clauses::check(program, id, &mut self.diagnostics);
                return self.construct(id, body.ok_or_else(missing)?, around);
            }
            DirectiveKind::Critical(name) => {
                Kind::Critical(name.map_or("".into(), |name| program.source[name].text.clone()))
            }
            DirectiveKind::Atomic => Kind::Atomic(self.atomic(directive, body.ok_or_else(missing)?)?),
            DirectiveKind::Barrier => Kind::Barrier,
            // In a shared loop it is OmpCloud's hint of what an iteration touches, and maps nothing.
            DirectiveKind::TargetData
                if around.iter().any(|leaf| matches!(leaf, Leaf::For | Leaf::Distribute | Leaf::Loop)) =>
            {
                Kind::Transparent
            }
            DirectiveKind::Flush(_) => Kind::Flush,
            // A device gives every variable the memory that suits it, as the predefined allocators may.
            DirectiveKind::Allocate(_) => match directive.value(ValueClause::Align) {
                Some(align) => return Err(clauses::unaligned(program, align)),
                None => Kind::Transparent,
            },
            // Cancellation is off on a device, where no environment variable turns it on.
            DirectiveKind::Cancel | DirectiveKind::CancellationPoint
                if directive.condition(program, "cancel").is_none_or(|condition| program.is_pure(condition)) =>
            {
                Kind::Transparent
            }
            DirectiveKind::Error => {
                self.error_directive(directive)?;
                Kind::Transparent
            }
            // Ordered loops and scans run their iterations in turn, and tasks are never deferred.
            DirectiveKind::Ordered
            | DirectiveKind::Scan
            | DirectiveKind::Section
            | DirectiveKind::Taskwait
            | DirectiveKind::Taskyield
            | DirectiveKind::Nothing
            | DirectiveKind::Assume
            | DirectiveKind::DeclareTarget
            | DirectiveKind::Groupprivate(_)
            | DirectiveKind::DeclareReduction(_) => Kind::Transparent,
            DirectiveKind::BeginMetadirective | DirectiveKind::EndMetadirective => {
                return Err(choice::unpaired(directive));
            }
            DirectiveKind::Taskgraph => {
                return Err(Diagnostic::error(
                    directive.name,
                    "`taskgraph`, of OpenMP 6.0, is not supported in device code",
                ));
            }
            _ => return Err(Diagnostic::error(directive.name, format!("`{name}` is not supported in device code"))),
        };
        clauses::check(program, id, &mut self.diagnostics);
        let construct = Construct { kind, directive: id, statement: body, privates: Vec::new(), nowait: false };
        Ok(Combined { constructs: vec![construct], body })
    }

    fn error_directive(&mut self, directive: &Directive) -> Result<(), Diagnostic> {
        let argument = |which| {
            directive.kinds().find_map(|kind| match *kind {
                ClauseKind::Other(clause, tokens) if clause == which => Some(self.program.source.spell(tokens)),
                _ => None,
            })
        };
        let title = format!(
            "`error` directive{}",
            argument(OtherClause::Message).map(|text| format!(": {text}")).unwrap_or_default()
        );
        if argument(OtherClause::At).is_some_and(|when| when == "execution") {
            return Err(Diagnostic::error(directive.name, "`error at(execution)` is not supported in device code")
                .help("use `printf` or `assert`"));
        } else if argument(OtherClause::Severity).is_none_or(|severity| severity != "warning") {
            return Err(Diagnostic::error(directive.name, title));
        }
        Ok(())
    }

    fn atomic(&self, directive: &Directive, body: StmtId) -> Result<Atomic, Diagnostic> {
        let forms: Vec<_> = directive
            .kinds()
            .filter_map(|kind| if let ClauseKind::Atomic(form) = kind { Some(*form) } else { None })
            .collect();
        let order = directive
            .kinds()
            .find_map(|kind| if let ClauseKind::MemoryOrder(order) = kind { Some(*order) } else { None });
        let (target, action) = atomic::analyze(self.program, body, &forms)?;
        if self.program.ty(target).qualifiers.atomic {
            let fault = Diagnostic::error(self.program.at(target), "`atomic` does not take an `_Atomic` object");
            return Err(fault.help("its accesses are atomic with no directive"));
        }
        Ok(Atomic {
            target,
            action,
            fenced: order.map_or(self.declared.fenced_atomics, |order| order != MemoryOrder::Relaxed),
        })
    }

    fn construct(&mut self, id: DirectiveId, mut body: StmtId, around: &[Leaf]) -> Result<Combined, Diagnostic> {
        let program = self.program;
        let directive = &program.ast.directives[id];
        let leaves = directive.leaves();
        super::host_directives::check_newer_clauses(program, directive)?;
        let mut kinds = Vec::new();
        let mut counters = Vec::new();
        for (position, leaf) in leaves.iter().enumerate() {
            let outer = leaves[..position].last().or(around.last()).copied();
            check_nesting(directive, *leaf, outer, around)?;
            match leaf {
                Leaf::Target => kinds.push(Kind::Target),
                Leaf::Teams => kinds.push(Kind::Teams {
                    num_teams: directive.kinds().find_map(|kind| {
                        if let ClauseKind::NumTeams { upper, .. } = kind { Some(*upper) } else { None }
                    }),
                    thread_limit: directive.value(ValueClause::ThreadLimit),
                }),
                Leaf::Parallel => kinds.push(Kind::Parallel {
                    num_threads: directive.value(ValueClause::NumThreads),
                    condition: directive.condition(program, "parallel"),
                }),
                Leaf::Sections => kinds.push(Kind::Sections(self.sections(body)?)),
                Leaf::Single => {
                    kinds.push(Kind::Single { copyprivate: self.variables(directive, ListClause::Copyprivate) })
                }
                Leaf::Masked => kinds.push(Kind::Masked { filter: directive.value(ValueClause::Filter) }),
                Leaf::Scope => kinds.push(Kind::Scope),
                Leaf::Taskgroup => kinds.push(Kind::Transparent),
                Leaf::Task | Leaf::Taskloop => kinds.push(Kind::Task {
                    shared: self.variables(directive, ListClause::Shared),
                    shares_all: directive.kinds().any(|kind| matches!(kind, ClauseKind::Default(Sharing::Shared))),
                }),
                Leaf::Distribute
                | Leaf::For
                | Leaf::Simd
                | Leaf::Loop
                | Leaf::Tile
                | Leaf::Unroll
                | Leaf::Interchange
                | Leaf::Reverse => {}
            }
            if position + 1 == leaves.len() && takes_loop(*leaf) {
                let (shared, all) = self.loop_construct(directive, body, outer)?;
                if shared.hides_threads {
                    kinds.push(Kind::Parallel { num_threads: None, condition: None });
                }
                body = all[0].stmt;
                if crate::offload::loops::is_transform(directive) {
                    kinds.push(if shared.tiles.is_some() { Kind::Loop(shared) } else { Kind::Transparent });
                    continue;
                }
                let is_inside =
                    |counter: &SymbolId| program.ast.stmt(body).tokens.holds(program.symbol(*counter).token);
                counters = all.iter().map(|each| each.counter).filter(|counter| !is_inside(counter)).collect();
                kinds.push(Kind::Loop(shared));
            }
        }
        // The barrier that ends a `parallel` also serves the construct that it is combined with.
        let nowait = kinds.len() > 1 || directive.never_waits(program);
        let construct = |kind| Construct { kind, directive: id, statement: Some(body), privates: Vec::new(), nowait };
        let mut combined = Combined { constructs: kinds.into_iter().map(construct).collect(), body: Some(body) };
        self.deal_privates(directive, &mut combined.constructs, &counters, body);
        Ok(combined)
    }

    fn loop_construct(
        &mut self,
        directive: &Directive,
        body: StmtId,
        outer: Option<Leaf>,
    ) -> Result<(Loop, Vec<super::construct::CanonicalLoop>), Diagnostic> {
        let program = self.program;
        let count = |expr: ExprId| match program.folded(expr) {
            Some(depth @ 1..=64) => Ok(depth as usize),
            _ => Err(Diagnostic::error(program.at(expr), "the number of loops must be a positive constant")),
        };
        let collapse = directive.value(ValueClause::Collapse).map_or(Ok(1), count)?;
        let (mut depth, mut ordered) = (collapse, false);
        let mut binding = match outer {
            Some(Leaf::Teams) => Binding::Teams,
            Some(Leaf::Parallel) => Binding::Parallel,
            _ => Binding::Thread,
        };
        let mut teams = directive.has(Leaf::Distribute).then_some(Schedule::Free);
        let mut threads = directive.has(Leaf::For).then_some(Schedule::Free);
        for kind in directive.kinds() {
            match *kind {
                ClauseKind::Ordered(loops) => (depth, ordered) = (depth.max(loops.map_or(Ok(1), count)?), true),
                ClauseKind::Reduction { kind: ReductionKind::Inscan, .. } => ordered = true,
                ClauseKind::Bind(bound) => binding = bound,
                ClauseKind::DistSchedule { chunk } => teams = Some(chunk.map_or(Schedule::Blocks, Schedule::Chunks)),
                ClauseKind::Schedule { chunk: Some(chunk), .. } => threads = Some(Schedule::Chunks(chunk)),
                ClauseKind::Schedule { kind: ScheduleKind::Static, .. } => threads = Some(Schedule::Blocks),
                _ => {}
            }
        }
        // Under a narrower binding each team runs the whole loop. With the number of teams left open,
        // the program may count on no more than one run.
        if directive.has(Leaf::Teams) && !directive.kinds().any(|kind| matches!(kind, ClauseKind::NumTeams { .. })) {
            binding = Binding::Teams;
        }
        let mut hides_threads = false;
        if directive.has(Leaf::Loop) {
            hides_threads = binding == Binding::Teams && !self.holds_parallel(body);
            teams = (binding == Binding::Teams).then_some(Schedule::Free);
            threads = (binding == Binding::Parallel || hides_threads).then_some(Schedule::Free);
        }
        let is_linear = directive.kinds().any(|kind| matches!(kind, ClauseKind::Linear { .. }));
        let is_shared = teams.is_some() || threads.is_some() || is_linear;
        let tiles = transforms::tiles(program, directive, body, if is_shared { collapse } else { 0 })?;
        tiles.iter().try_for_each(|tiles| transforms::check_counters(program, tiles, &self.counters))?;
        // Each tiled loop has become two.
        let depth = tiles.as_ref().map_or(depth, |tiles| depth.max(2 * tiles.loops.len()) - tiles.loops.len());
        let all = loops::nest(program, body, depth, &program.source.spell(directive.name))?;
        let dealt = if is_shared && tiles.is_none() { loops::rectangular_depth(program, &all[..collapse]) } else { 0 };
        let nest = all[..dealt].to_vec();
        let body = nest.last().map_or(all[0].stmt, |last| last.body);
        // The last iteration of the shared loops need not hold the last one of the whole nest.
        let is_partial = tiles.is_none() && nest.len() < collapse;
        let sequential = directive
            .kinds()
            .any(|kind| matches!(*kind, ClauseKind::Lastprivate { conditional, .. } if conditional || is_partial));
        Ok((Loop { nest, body, tiles, teams, threads, ordered, sequential, hides_threads }, all))
    }

    fn holds_parallel(&self, stmt: StmtId) -> bool {
        let mut found = false;
        self.program.ast.walk(Node::Stmt(stmt), &mut |node| {
            found |= matches!(node, Node::Directive(id) if self.program.ast.directives[id].has(Leaf::Parallel));
            !found
        });
        found
    }

    fn sections(&self, body: StmtId) -> Result<Vec<StmtId>, Diagnostic> {
        match &self.program.ast.stmt(body).kind {
            StmtKind::Block(items) => Ok(items.clone()),
            _ => Err(Diagnostic::error(self.program.ast.stmt(body).tokens, "`sections` needs a block in braces")),
        }
    }

    pub(super) fn variables(&mut self, directive: &Directive, which: ListClause) -> Vec<SymbolId> {
        directive.list(which).filter_map(|item| listed_variable(self.program, item, &mut self.diagnostics)).collect()
    }
}

fn check_nesting(directive: &Directive, leaf: Leaf, outer: Option<Leaf>, around: &[Leaf]) -> Result<(), Diagnostic> {
    let mut since_parallel = around.iter().rev().take_while(|&&leaf| leaf != Leaf::Parallel);
    let problem = match leaf {
        Leaf::Teams if outer != Some(Leaf::Target) => "`teams` in device code must be directly inside `target`",
        Leaf::Distribute if around.contains(&Leaf::Parallel) || around.contains(&Leaf::Distribute) => {
            "`distribute` must be directly inside `teams`"
        }
        Leaf::For | Leaf::Sections | Leaf::Single
            if !directive.has(Leaf::Parallel)
                && since_parallel.any(|leaf| {
                    matches!(leaf, Leaf::For | Leaf::Sections | Leaf::Single | Leaf::Masked | Leaf::Task)
                }) =>
        {
            "a worksharing construct cannot be inside another, or inside `masked` or a task, with no `parallel` between"
        }
        _ => return Ok(()),
    };
    Err(Diagnostic::error(directive.name, problem))
}
