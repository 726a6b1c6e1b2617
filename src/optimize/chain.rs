//! Chain: a region need not wait for its kernels if the next thing that anyone could observe may be more
//! work on the same stream. The runtime still waits for whatever a region copies back.
//!
//! ```c
//! for (int t = 0; t < steps; t++) {       for (int t = 0; t < steps; t++) {
//!   #pragma omp target ...                  launch; o2c_end_queued(&region);
//!   smooth(n, u);                           O2C_QUEUED(smooth(n, u));
//!   if (t % 100 == 0) report(t);            if (t % 100 == 0) { o2c_wait(); report(t); }
//! }                                       }
//!                                         o2c_wait();
//! ```
//!
//! A function's own code always ends with a wait. A caller that has seen its body takes that wait over at run time,
//! so the function may be in another file, and may have other callers.

use super::flow::{Flow, Role, Roles};
use super::host_code::{HostCode, Rules};
use super::launchers::{Launchers, callee};
use super::pass::{Pass, Refusal};
use super::whole_region;
use crate::ir::host::{HostCall, HostPlan, HostSchedule};
use crate::ir::remark::Remark;
use crate::offload::calls::only_computes;
use crate::offload::{Analysis, Data, Passing, Region};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::syntax::ast::{ExprKind, StmtId, StmtKind};
use crate::syntax::directive::{ClauseKind, DirectiveId, DirectiveKind, Flag, Leaf, ListClause, ValueClause};
use crate::syntax::walk::Node;
use rustc_hash::FxHashSet;

const RULES: Rules = Rules {
    region: |code, at| own_obstacle(code.analysis, &code.analysis.regions[at]).is_some(),
    data: |code, data| data_obstacle(code.analysis, data).is_some(),
    directive: |code, directive, body| !is_plain_elsewhere(code, directive, body),
    // A pointer may lead to memory that the device shares, such as managed memory.
    node: |analysis, node| matches!(node, Node::Expr(expr) if analysis.program.dereferences(expr)),
    call: |_, _, _| true,
};

/// The runtime waits for a kernel that gets a pointer to memory which it does not know. So where kernels follow no
/// other pointers, the host cannot reach what they touch.
const RULES_FOR_CLOSED_REGIONS: Rules = Rules { node: |_, _| false, ..RULES };

/// `host_plans` has an entry for each of the analysis's regions.
pub fn run(analysis: &Analysis, launchers: &Launchers, host_plans: &mut [HostPlan], schedule: &mut HostSchedule) {
    let (program, ast) = (analysis.program, analysis.program.ast);
    let [code, relaxed] = [RULES, RULES_FOR_CLOSED_REGIONS].map(|rules| HostCode::new(analysis, rules));
    let is_open = |node| match node {
        Node::Stmt(stmt) => code.regions.get(&stmt).is_some_and(|&at| follows_pointers(program, &analysis.regions[at])),
        Node::Directive(id) => !program.source.is_in_first_unit(ast.directives[id].tokens.start),
        _ => false,
    };
    let open: FxHashSet<_> = Launchers::of(program, is_open).own().collect();
    let (mut obstacles, mut calls) = (vec![None; host_plans.len()], Vec::new());
    for function in launchers.own() {
        let code = if open.contains(&function) { &code } else { &relaxed };
        let mut flow = Flow::of(Pass::Chain, code, &Chain { code, launchers }, function);
        let launches = flow.ahead(|role| role == Role::Launches);
        let observers = flow.ahead(|role| matches!(role, Role::Observes(_)));
        for at in flow.having(|role| role == Role::Launches).collect::<Vec<_>>() {
            let Some(stmt) = flow.vertices[at].stmt else { continue };
            match (code.regions.get(&stmt), launches[at], &ast.stmt(stmt).kind) {
                (Some(&region), Some(_), _) => host_plans[region].is_queued = true,
                (Some(&region), None, _) => {
                    flow.vertices[at].role = Role::Waits;
                    if let Some(Role::Observes(observer)) = observers[at].map(|observer| flow.vertices[observer].role) {
                        obstacles[region] = flow.share_a_loop(at, observer).then_some(observer);
                    }
                }
                (None, Some(_), &StmtKind::Expr(call)) => {
                    schedule.queued_calls.push(call);
                    calls.push(stmt);
                }
                _ => flow.vertices[at].role = Role::Quiet,
            }
        }
        schedule.calls.extend(flow.waits().into_iter().map(|point| (point, HostCall::Wait)));
    }
    let called = launchers.reached(&code.regions, &calls);
    for (region, (host, at)) in host_plans.iter_mut().zip(obstacles).enumerate() {
        let reason = own_obstacle(analysis, host.region);
        host.remarks.push(match reason.unwrap_or("the host may do something else before the next region") {
            _ if host.is_queued => Pass::Chain.made("the host goes on to the next region without waiting for this one"),
            _ if called.contains(&region) => {
                Pass::Chain.made("a caller goes on to the next region without waiting for this one")
            }
            reason => Remark { at, ..Pass::Chain.refused(reason) },
        });
    }
}

struct Chain<'a> {
    code: &'a HostCode<'a>,
    launchers: &'a Launchers<'a>,
}

impl Roles for Chain<'_> {
    fn statement(&self, stmt: StmtId) -> Role {
        match self.code.objection(Node::Stmt(stmt)).filter(|_| Pass::Chain.require(Some(Refusal::new())).is_err()) {
            Some(at) => Role::Observes(at),
            None if self.code.regions.contains_key(&stmt) || self.launchers.is_called_in(Node::Stmt(stmt)) => {
                Role::Launches
            }
            None => Role::Quiet,
        }
    }

    fn enclosure(&self, stmt: StmtId) -> Option<[Role; 2]> {
        let (analysis, data) = (self.code.analysis, self.code.data.get(&stmt)?);
        let observes = Role::Observes(analysis.program.ast.directives[data.directives[0]].tokens);
        Some(if data_obstacle(analysis, data).is_some() { [observes; 2] } else { [Role::Quiet, Role::Waits] })
    }
}

pub fn own_obstacle(analysis: &Analysis, region: &Region) -> Option<&'static str> {
    let is_raw = |passing| matches!(passing, Passing::AsIs | Passing::DeviceAddress);
    match () {
        _ if analysis.effects_of(&region.spine, Some(region.body)).prints => Some("the region may print"),
        _ if region.captures.iter().any(|capture| is_raw(capture.passing)) => {
            Some("the host may share the memory behind a device pointer")
        }
        _ if analysis.reversals.contains_key(&region.data.stmt) => Some("a part of the region runs on the host"),
        _ => data_obstacle(analysis, &region.data),
    }
}

/// Whether the region may reach memory through more than its arguments.
fn follows_pointers(program: Program, region: &Region) -> bool {
    let summary = whole_region::accesses(program, region, &[]);
    !summary.opaque.is_empty() || summary.accesses.iter().any(|access| access.place.root.variable().is_none())
}

fn data_obstacle(analysis: &Analysis, data: &Data) -> Option<&'static str> {
    match () {
        _ if data.nowait || data.follows_all || !data.dependences.is_empty() => Some("the region is a task of its own"),
        _ if data.condition.is_some() => Some("`if` may keep the region on the host"),
        _ if data.device.is_some() => Some("`device` may send the region elsewhere"),
        _ if !data.device_uses.is_empty() => Some("the host gets a device pointer"),
        _ if data.directives.iter().any(|&id| has_call(analysis.program, id)) => Some("a clause calls a function"),
        _ => None,
    }
}

fn has_call(program: Program, id: DirectiveId) -> bool {
    program.any_expr(Node::Directive(id), |expr| matches!(program.kind(expr), ExprKind::Call { .. }))
}

/// The test of `own_obstacle`, for a construct of another unit, of which only the text is known.
fn is_plain_elsewhere(code: &HostCode, id: DirectiveId, body: Option<StmtId>) -> bool {
    use DirectiveKind::{TargetData, TargetEnterData, TargetExitData, TargetUpdate};
    let program = code.analysis.program;
    let directive = &program.ast.directives[id];
    let is_plain_clause = |kind: &ClauseKind| {
        use ListClause::{HasDeviceAddr, IsDevicePtr, UseDeviceAddr, UseDevicePtr};
        !matches!(
            kind,
            ClauseKind::If { .. }
                | ClauseKind::Device { .. }
                | ClauseKind::Depend { .. }
                | ClauseKind::Flag(Flag::Nowait)
                | ClauseKind::Value(ValueClause::Nowait, _)
                | ClauseKind::List(IsDevicePtr | HasDeviceAddr | UseDevicePtr | UseDeviceAddr, _)
        )
    };
    let has_plain_body = || match directive.kind {
        TargetData | TargetEnterData | TargetExitData | TargetUpdate => {
            body.is_none_or(|body| code.objection(Node::Stmt(body)).is_none())
        }
        _ => {
            directive.has(Leaf::Target) && body.is_some_and(|body| is_silent(program, body, &mut FxHashSet::default()))
        }
    };
    !program.source.is_in_first_unit(directive.tokens.start)
        && directive.kinds().all(is_plain_clause)
        && !has_call(program, id)
        && has_plain_body()
}

/// Whether device code calls only what is known not to print, and never goes back to the host.
fn is_silent(program: Program, body: StmtId, seen: &mut FxHashSet<SymbolId>) -> bool {
    let mut is_all_known = true;
    program.ast.walk(Node::Stmt(body), &mut |node| {
        is_all_known &= match node {
            Node::Directive(id) => !program.ast.directives[id].has(Leaf::Target),
            Node::Expr(expr) if matches!(program.kind(expr), ExprKind::Call { .. }) => callee(program, expr)
                .is_some_and(|function| match program.definition(function) {
                    Some(id) => !seen.insert(function) || is_silent(program, program.ast.functions[id].body, seen),
                    None => only_computes(program, function) || program.name(function).starts_with("omp_get_"),
                }),
            _ => true,
        };
        is_all_known
    });
    is_all_known
}
