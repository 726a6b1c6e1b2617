//! Preload: the members of structs and the globals that a loop only reads go into registers before it, as if they were
//! passed by value. The kernel loads them, since the host's copies may have changed since they were mapped.
//!
//! ```c
//! g->u[i] += g->dt * g->v[i];         const double g_dt = g->dt; ...
//!                                     for (...) g_u[i] += g_dt * g_v[i];
//! ```

use super::loops::listed;
use super::nest::Nest;
use super::pass::Pass;
use super::portable::by_place;
use super::{axes, loops, restrict};
use crate::analysis::accesses::{Access, LoopId, Place, Root};
use crate::analysis::loops::{CanonicalLoop, canonical};
use crate::ir::plan::Plan;
use crate::ir::{self, Node, Preload};
use crate::offload::Passing;
use crate::syntax::ast::ExprKind;

pub fn run(nest: &Nest, plan: &mut Plan) -> Option<()> {
    let (program, written) = (nest.program, nest.summary.written());
    let outermost = plan.axes().iter().min_by_key(|axis| nest.tokens(axis.stmt).start)?.clone();
    let nodes = ir::descendants(&plan.grid.as_ref()?.body).into_iter();
    let plain_loops: Vec<CanonicalLoop> =
        nodes.filter_map(|node| if let Node::Loop(it) = node { Some(it.header.clone()) } else { None }).collect();
    let has_loops = program.repeats(nest.body)
        && ir::statements(&plan.grid.as_ref()?.body).is_none_or(|all| all.iter().any(|&it| program.repeats(it)));
    // A thread that runs one plain iteration loads them once anyway.
    let gains = has_loops || !axes::are_known(nest, plan.axes());
    (gains && nest.opacity(nest.body).is_none()).then_some(())?;
    let is_candidate = |access: &&Access| {
        let (Place { root, path }, ty) = (&access.place, program.ty(access.expr));
        let exists = match *root {
            Root::Variable(global) if path.is_empty() => {
                nest.analysis.declared.variables.get(&global).is_some_and(|it| !it.link)
            }
            Root::Variable(variable) => nest.host.region.passing(variable) == Some(Passing::Mapped),
            Root::Pointee(_) => has_loops || !outermost.guards(program, access.expr),
            Root::Indirect(_) => false,
        };
        let is_named = matches!(program.kind(access.expr), ExprKind::Member { .. } | ExprKind::Name(_));
        let is_fixed = is_named && access.place.atoms().next().is_none() && nest.depends_only_on(access.expr, &[]);
        exists && is_fixed && ty.is_scalar() && !ty.is_variably_modified() && !written.contains(root)
    };
    let headers = [plan.axes(), &plain_loops].concat();
    let mut preloads = Vec::new();
    for mut same in by_place(nest.summary.accesses.iter().filter(is_candidate)) {
        let is_plain = |id| plain_loops.iter().any(|each| each.stmt == id);
        let sure = same.iter().filter(|it| !it.is_conditional && nest.inner_loops(it).all(is_plain));
        let may_be_absent = matches!(same[0].place.root, Root::Pointee(_)) && outermost.guards(program, same[0].expr);
        let guarded = |it: &&Access| {
            (!may_be_absent || it.loops.iter().all(|id| !nest.summary.uncertain.contains(id))).then_some(())?;
            let own = if may_be_absent { loops_around(nest, it) } else { Vec::new() };
            Some((steady_loops(nest, &headers, &own)?, own))
        };
        let Some((loops, ids)) = sure.filter_map(guarded).min_by_key(|it| it.1.len()) else { continue };
        same.retain(|it| loops_around(nest, it).starts_with(&ids));
        let is_late = same.iter().any(|it| nest.follows_store(it));
        // A check costs a second kernel, which only an inner loop repays.
        let verdict = match () {
            _ if is_late && has_loops => restrict::allow_moves(nest, plan, &same),
            _ => Pass::Preload.require(
                (is_late && !plan.is_separated).then(|| format!("`{}` follows a store", program.spell(same[0].expr))),
            ),
        };
        match verdict {
            Ok(()) => {
                preloads.push(Preload { load: (nest.base(same[0])?, same.iter().map(|it| it.expr).collect()), loops })
            }
            Err(reason) => plan.remarks.push(Pass::Preload.refused(reason)),
        }
    }
    let names = listed(preloads.iter().map(|it| program.spell(it.load.1[0])));
    plan.remarks.extend((!preloads.is_empty()).then(|| Pass::Preload.made(format!("each thread loads {names} once"))));
    plan.grid.as_mut()?.preloads = preloads;
    Some(())
}

/// Those whose bodies make the access. A loop's start and bound are evaluated even if that has no iteration.
fn loops_around(nest: &Nest, access: &Access) -> Vec<LoopId> {
    let program = nest.program;
    let is_in_header = |id| {
        canonical(program, id).is_ok_and(|each| {
            [each.start, each.bound].into_iter().any(|it| program.at(it).contains(program.at(access.expr)))
        })
    };
    access.loops.iter().copied().filter(|&id| !is_in_header(id)).collect()
}

/// Their headers, if the kernel can tell at its start whether they all run.
fn steady_loops(nest: &Nest, headers: &[CanonicalLoop], ids: &[LoopId]) -> Option<Vec<CanonicalLoop>> {
    let (program, written) = (nest.program, nest.summary.written());
    let is_steady = |expr| {
        nest.depends_only_on(expr, &[])
            && nest.accesses_in_expr(expr).all(|it| !written.contains(&it.place.root) && !nest.follows_store(it))
    };
    let header = |id: &_| {
        let each = headers.iter().find(|each| each.stmt == *id)?;
        let is_regular = nest.axes.contains(id) || each.ends_at_its_bound(program);
        (is_regular && each.expressions().all(is_steady)).then(|| each.clone())
    };
    let mut all: Vec<CanonicalLoop> = ids.iter().map(header).collect::<Option<_>>()?;
    all.dedup_by(|each, other| loops::are_alike(program, each, other));
    Some(all)
}
