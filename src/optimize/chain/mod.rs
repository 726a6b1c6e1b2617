//! Chain: a region need not wait for its kernels if the next thing that anyone could observe is more
//! work on the same stream. The runtime still waits for whatever a region copies back.
//!
//! ```c
//! for (int t = 0; t < steps; t++) {       for (int t = 0; t < steps; t++) {
//!   #pragma omp target ...                  launch; o2c_end_queued(&region);
//! }                                       }
//!                                         o2c_wait();
//! ```
//!
//! Work stays queued across calls of functions that cannot observe it either. If all the callers of such a function
//! are known, it also leaves the wait for its own regions to them.

mod obstacles;

use super::host_code::{HostCode, is_loop};
use super::launchers::Launcher;
use super::pass::{Pass, Refusal};
use crate::ir::host::HostPlan;
use crate::ir::remark::Remark;
use crate::offload::Analysis;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::TokenRange;
use crate::syntax::ast::{ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk::Node;
use indexmap::IndexMap;
use obstacles::{RULES, own_obstacle};
use rustc_hash::FxHashMap;

/// `host_plans` has an entry for each of the analysis's regions.
pub fn run(analysis: &Analysis, launchers: &IndexMap<SymbolId, Launcher>, host_plans: &mut [HostPlan]) {
    let program = analysis.program;
    let code = HostCode::new(analysis, RULES);
    let mut search = Search {
        program,
        launchers,
        code: &code,
        runs: Vec::new(),
        chained_calls: FxHashMap::default(),
        in_loops: vec![None; host_plans.len()],
        deferring: FxHashMap::default(),
    };
    for (&function, launcher) in launchers {
        search.within(function, program.ast.functions[launcher.definition].body, None);
    }
    for run in std::mem::take(&mut search.runs) {
        search.settle(&run, host_plans);
    }
    for (host, at) in host_plans.iter_mut().zip(std::mem::take(&mut search.in_loops)) {
        host.is_queued |= program.function_symbol(host.region.data.function).is_some_and(|it| search.defers(it));
        let reason = own_obstacle(analysis, host.region);
        let reason = reason.unwrap_or("the host may do something else before the next region");
        host.remarks.push(match host.is_queued {
            true => Pass::Chain.made("the host goes on to the next region without waiting for this one"),
            false => Remark { at, ..Pass::Chain.refused(reason) },
        });
    }
}

/// Something that launches kernels.
#[derive(Clone, Copy)]
enum Member {
    Region(usize),
    Call(ExprId, SymbolId),
}

/// Neighbouring statements through which work may stay queued.
struct Run {
    function: SymbolId,
    /// Each with the statement of the run that holds it.
    members: Vec<(Member, StmtId)>,
    /// More than one launch may come before the wait.
    is_chain: bool,
}

struct Search<'a> {
    program: Program<'a>,
    launchers: &'a IndexMap<SymbolId, Launcher>,
    code: &'a HostCode<'a>,
    runs: Vec<Run>,
    /// The calls that are members of a run, and whether that is a chain.
    chained_calls: FxHashMap<ExprId, bool>,
    /// For each region, the first obstacle in the innermost host loop around it.
    in_loops: Vec<Option<TokenRange>>,
    deferring: FxHashMap<SymbolId, bool>,
}

impl Search<'_> {
    /// Finds the longest runs.
    fn within(&mut self, function: SymbolId, stmt: StmtId, in_loop: Option<TokenRange>) {
        let (ast, code) = (self.program.ast, self.code);
        let mut items = Vec::new();
        for item in code.parts(stmt) {
            let obstacle = code.obstacle(item);
            let is_quiet = Pass::Chain.require(obstacle.map(|_| Refusal::new())).is_ok();
            code.regions.get(&item).into_iter().for_each(|&region| self.in_loops[region] = in_loop);
            items.extend(is_quiet.then_some(item));
            if !is_quiet || !matches!(ast.stmt(stmt).kind, StmtKind::Block(_)) {
                self.add_run(function, &std::mem::take(&mut items));
            }
            if !is_quiet {
                self.within(function, item, if is_loop(&ast.stmt(item).kind) { obstacle } else { in_loop });
            }
        }
        self.add_run(function, &items);
    }

    fn add_run(&mut self, function: SymbolId, items: &[StmtId]) {
        let (program, mut members, mut repeats) = (self.program, Vec::new(), false);
        for &item in items {
            let mut loop_end = 0;
            program.ast.walk(Node::Stmt(item), &mut |node| {
                let member = match node {
                    Node::Stmt(stmt) => {
                        let tokens = program.ast.stmt(stmt).tokens;
                        loop_end =
                            if is_loop(&program.ast.stmt(stmt).kind) { loop_end.max(tokens.end) } else { loop_end };
                        self.code.regions.get(&stmt).map(|&region| (Member::Region(region), tokens))
                    }
                    Node::Expr(expr) => match *program.kind(expr) {
                        ExprKind::Call { callee, .. } => {
                            let callee = program.function(callee).filter(|it| self.launchers.contains_key(it));
                            callee.map(|callee| (Member::Call(expr, callee), program.at(expr)))
                        }
                        _ => None,
                    },
                    _ => None,
                };
                repeats |= member.is_some_and(|(_, tokens)| tokens.start < loop_end);
                members.extend(member.map(|(member, _)| (member, item)));
                !matches!(member, Some((Member::Region(_), _)))
            });
        }
        let is_chain = repeats || members.len() > 1;
        for &(member, _) in &members {
            if let Member::Call(call, _) = member {
                self.chained_calls.insert(call, is_chain);
            }
        }
        self.runs.extend((!members.is_empty()).then_some(Run { function, members, is_chain }));
    }

    /// Whether the function returns with its kernels still queued. Each caller then waits, or defers in its turn.
    fn defers(&mut self, function: SymbolId) -> bool {
        if let Some(&known) = self.deferring.get(&function) {
            return known;
        }
        // No accepted function is recursive, so this ends.
        let calls = self.launchers.get(&function).and_then(|launcher| launcher.calls.as_ref());
        let gains: Option<Vec<bool>> = calls.filter(|_| self.code.accepts(function)).and_then(|calls| {
            let mut gains = |&(call, caller): &(ExprId, SymbolId)| {
                if self.defers(caller) { Some(true) } else { self.chained_calls.get(&call).copied() }
            };
            calls.iter().map(&mut gains).collect()
        });
        let defers = gains.is_some_and(|gains| gains.contains(&true));
        self.deferring.insert(function, defers);
        defers
    }

    /// Decides which of a run's regions stay queued, and where the host waits for them.
    fn settle(&mut self, run: &Run, host_plans: &mut [HostPlan]) {
        let Some(&(_, last_item)) = run.members.last().filter(|_| !self.defers(run.function)) else { return };
        let mut queued = None;
        for &(member, item) in &run.members {
            match member {
                // A region that ends the run waits for all of it.
                Member::Region(_) if item == last_item && self.code.regions.contains_key(&item) => return,
                Member::Region(region) if run.is_chain => (host_plans[region].is_queued, queued) = (true, Some(region)),
                Member::Call(_, callee) if self.defers(callee) => queued = Some(self.launchers[&callee].region),
                _ => {}
            }
        }
        queued.into_iter().for_each(|region| host_plans[region].waits.push(last_item));
    }
}
