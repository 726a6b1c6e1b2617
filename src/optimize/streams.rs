//! Target tasks outside any host `parallel` go to the device's streams.
//!
//! ```c
//! #pragma omp target nowait depend(out: x)     o2c_begin_task(..., {O2C_OUT(x)}); launch; o2c_end_task();
//! on_the_host(y);                              on_the_host(y);
//! elsewhere();                                 o2c_taskwait(); elsewhere();
//! ```
//!
//! The host's OpenMP library does not know these tasks. So they are completed before all that OpenMP lets complete a
//! task, and before all code that is out of sight, which may hold a `taskwait`.

use super::flow::{Flow, Role, Roles};
use super::host_code::{HostCode, Rules};
use super::launchers::{Launchers, callee};
use super::pass::Pass;
use crate::ir::host::{Dependence, HostCall, HostPlan, HostSchedule};
use crate::offload::{Analysis, Data};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::syntax::ast::{ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::directive::{ClauseKind, Directive, DirectiveId, DirectiveKind, Leaf};
use crate::syntax::walk::Node;
use rustc_hash::FxHashSet;

const COPIES: [&str; 2] = ["omp_target_memcpy_async", "omp_target_memcpy_rect_async"];

/// Library routines that complete no task, call nothing back, and free nothing.
const HARMLESS: &str = "printf fprintf sprintf snprintf puts fputs putchar fputc fflush fread fwrite scanf fscanf sscanf \
    memcpy memmove memset memcmp strlen strcmp strcpy malloc calloc aligned_alloc posix_memalign rand rand_r drand48 \
    atoi atol atof time clock clock_gettime gettimeofday sleep usleep nanosleep omp_get_wtime omp_get_num_devices \
    omp_get_default_device omp_set_default_device omp_get_initial_device omp_get_max_threads";

const RULES: Rules = Rules {
    region: |code, at| leaves_its_frame(code, &code.analysis.regions[at].data),
    data: |code, data| {
        leaves_its_frame(code, data) || code.analysis.groups_tasks(data) && has_body(code.analysis.program, data.stmt)
    },
    directive: |code, directive, body| !leaves_tasks_alone(code, directive, body),
    node: |_, _| false,
    call: |analysis, function, _| {
        let name = analysis.program.name(function);
        !COPIES.contains(&name) && !HARMLESS.split_whitespace().any(|known| known == name)
    },
};

/// `host_plans` has an entry for each of the analysis's regions.
pub fn run(analysis: &Analysis, host_plans: &mut [HostPlan], schedule: &mut HostSchedule) {
    let program = analysis.program;
    let is_copy = |node| matches!(node, Node::Expr(expr) if copies(program, expr));
    if !analysis.all_data().any(|data| data.nowait) && !program.ast.exprs.iter().any(|(id, _)| is_copy(Node::Expr(id)))
    {
        return;
    }
    let code = HostCode::new(analysis, RULES);
    let takes_part = |node| match node {
        Node::Stmt(stmt) => {
            code.construct(stmt).is_some_and(|data| data.nowait) || !dependences(&code, stmt).is_empty()
        }
        _ => is_copy(node),
    };
    let launchers = Launchers::of(program, takes_part);
    let locals = analysis.all_data().flat_map(|data| returned_locals(program, data)).collect();
    for function in launchers.own() {
        let flow = Flow::of(
            Pass::Overlap,
            &code,
            &Streams { code: &code, launchers: &launchers, host_plans, locals: &locals },
            function,
        );
        for vertex in &flow.vertices {
            let Some(stmt) = vertex.stmt else { continue };
            let (all, launches) = (dependences(&code, stmt), vertex.role == Role::Launches);
            match program.ast.stmt(stmt).kind {
                StmtKind::Directive { .. } if launches => _ = schedule.streamed.insert(stmt, all),
                _ if !all.is_empty() => schedule.calls.push((vertex.point, HostCall::Await(all))),
                StmtKind::Expr(call) if launches && launchers.is_called_in(Node::Stmt(stmt)) => {
                    schedule.nowait_calls.push(call)
                }
                _ => {}
            }
            if launches {
                program.any_expr(Node::Stmt(stmt), |expr| {
                    schedule.queued_copies.extend(copies(program, expr).then_some(expr));
                    false
                });
            }
        }
        schedule.calls.extend(flow.waits().into_iter().map(|point| (point, HostCall::Taskwait)));
    }
    for host in host_plans.iter_mut().filter(|host| host.region.data.nowait) {
        host.remarks.push(match own_obstacle(analysis, &host.region.data, host.unnested.is_some()) {
            _ if schedule.streamed.contains_key(&host.region.data.stmt) => Pass::Overlap
                .made("outside a host `parallel`, its copies and kernels are queued in a stream of their own"),
            reason => Pass::Overlap
                .refused(reason.unwrap_or("it is one of the host's tasks, which overlap only on several host threads")),
        });
    }
}

struct Streams<'a> {
    code: &'a HostCode<'a>,
    launchers: &'a Launchers<'a>,
    host_plans: &'a [HostPlan<'a>],
    /// All that `returned_locals` finds.
    locals: &'a FxHashSet<SymbolId>,
}

impl Roles for Streams<'_> {
    fn statement(&self, stmt: StmtId) -> Role {
        let (code, program, node) = (self.code, self.code.analysis.program, Node::Stmt(stmt));
        if let Some(data) = code.construct(stmt) {
            let is_unnested = code.regions.get(&stmt).is_some_and(|&at| self.host_plans[at].unnested.is_some());
            let is_streamed = data.nowait && own_obstacle(code.analysis, data, is_unnested).is_none();
            return clause_objection(code, &data.directives).unwrap_or(if is_streamed {
                Role::Launches
            } else {
                Role::Quiet
            });
        }
        let launches = match program.ast.stmt(stmt).kind {
            StmtKind::Expr(_) if self.launchers.is_called_in(node) => true,
            StmtKind::Expr(_) | StmtKind::Declaration(_) => program.any_expr(node, |expr| copies(program, expr)),
            _ => false,
        };
        code.objection(node).map_or(if launches { Role::Launches } else { Role::Quiet }, Role::Observes)
    }

    fn enclosure(&self, stmt: StmtId) -> Option<[Role; 2]> {
        let (analysis, ast) = (self.code.analysis, self.code.analysis.program.ast);
        let StmtKind::Directive { directive: id, .. } = ast.stmt(stmt).kind else { return None };
        let (directive, start) = (&ast.directives[id], clause_objection(self.code, &[id]).unwrap_or(Role::Quiet));
        match self.code.data.get(&stmt) {
            // The runtime completes the tasks that use its data.
            Some(data) if !analysis.groups_tasks(data) => Some([start, Role::Quiet]),
            None if directive.leaves() != [Leaf::Taskgroup] => None,
            _ => Some([start, Role::Observes(directive.tokens)]),
        }
    }

    /// A task must not copy back into a variable that is gone, even if the program forgets to wait.
    fn block_end(&self, block: StmtId) -> Role {
        let program = self.code.analysis.program;
        let StmtKind::Block(items) = &program.ast.stmt(block).kind else { return Role::Quiet };
        let declarations = items.iter().filter_map(|&item| match program.ast.stmt(item).kind {
            StmtKind::Declaration(id) => Some(id),
            _ => None,
        });
        let mut declared = declarations.flat_map(|id| program.declared_by(id));
        let ends = declared.any(|(symbol, _)| self.locals.contains(&symbol));
        if ends { Role::Observes(program.ast.stmt(block).tokens) } else { Role::Quiet }
    }
}

fn own_obstacle(analysis: &Analysis, data: &Data, is_unnested: bool) -> Option<&'static str> {
    match () {
        _ if is_unnested => Some("the host runs a part of the region"),
        _ if analysis.defers_if(data).is_some() => Some("`nowait` has a condition"),
        _ => None,
    }
}

fn copies(program: Program, expr: ExprId) -> bool {
    callee(program, expr).is_some_and(|it| COPIES.contains(&program.name(it)) && program.definition(it).is_none())
}

fn has_body(program: Program, stmt: StmtId) -> bool {
    matches!(program.ast.stmt(stmt).kind, StmtKind::Directive { body: Some(_), .. })
}

/// The automatic variables that a deferred construct may copy back into.
fn returned_locals(program: Program, data: &Data) -> impl Iterator<Item = SymbolId> {
    let returned = data.maps.iter().filter(|map| data.nowait && map.map_type != map.map_type.without_from());
    returned.filter(move |map| map.is_in_root() && !program.is_static(map.root)).map(|map| map.root)
}

/// Whether a caller could not take over the wait for the construct's function.
fn leaves_its_frame(code: &HostCode, data: &Data) -> bool {
    returned_locals(code.analysis.program, data).next().is_some() || clause_objection(code, &data.directives).is_some()
}

fn clause_objection(code: &HostCode, directives: &[DirectiveId]) -> Option<Role> {
    let mut parts = directives.iter().flat_map(|&id| code.analysis.program.ast.children(Node::Directive(id)));
    parts.find_map(|part| code.objection(part)).map(Role::Observes)
}

/// Whether a directive of the host's completes no task but those that its `depend` clauses name.
fn leaves_tasks_alone(code: &HostCode, id: DirectiveId, body: Option<StmtId>) -> bool {
    let directive = &code.analysis.program.ast.directives[id];
    let is_quiet = |node| code.objection(node).is_none();
    let depends = directive.kinds().any(|kind| matches!(kind, ClauseKind::Depend { .. }));
    let is_own = code.analysis.program.source.is_in_first_unit(directive.tokens.start);
    clause_objection(code, &[id]).is_none()
        && match (&directive.kind, directive.leaves()) {
            (DirectiveKind::Depobj(_), _) => true,
            (DirectiveKind::Taskwait, _) => depends && is_own,
            // Its barriers are for the tasks of its own team.
            (_, [Leaf::Parallel, ..]) => true,
            (_, [Leaf::Simd] | [Leaf::Task]) => is_own && body.is_some_and(|body| is_quiet(Node::Stmt(body))),
            _ => false,
        }
}

/// Those of a directive that is a task. What cannot be evaluated a second time becomes a dependence on all memory.
fn dependences(code: &HostCode, stmt: StmtId) -> Vec<Dependence> {
    let program = code.analysis.program;
    let StmtKind::Directive { directive, .. } = program.ast.stmt(stmt).kind else { return Vec::new() };
    let ids = code.construct(stmt).map_or(vec![directive], |data| data.directives.clone());
    let directives = ids.iter().map(|&id| &program.ast.directives[id]);
    let is_task = |each: &&Directive| !matches!(each.kind, DirectiveKind::Depobj(_) | DirectiveKind::Ordered);
    let mut all = Vec::new();
    for clause in directives.filter(is_task).flat_map(Directive::kinds) {
        let ClauseKind::Depend { kind, iterators, items } = clause else { continue };
        let is_plain = |&item: &ExprId| {
            let is_shaped =
                program.any_expr(Node::Expr(item), |part| matches!(program.kind(part), ExprKind::Shape { .. }));
            program.is_pure(item) && !is_shaped && program.spell(item) != "omp_all_memory"
        };
        if program.source[*kind].is("depobj") || !iterators.is_empty() || !items.iter().all(is_plain) {
            return vec![Dependence::AllMemory];
        }
        all.extend(items.iter().copied().map(if program.source[*kind].is("in") {
            Dependence::In
        } else {
            Dependence::Out
        }));
    }
    all
}
