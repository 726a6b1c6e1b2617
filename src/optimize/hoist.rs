//! Hoist: the arrays that the regions of a host loop map stay on the device until the loop ends.
//!
//! ```c
//!                                          o2c_keep_data();
//! for (t ...) {                            for (t ...) {
//!   #pragma omp target map(u[:n])            ...           // `u` is copied in on the first turn
//! }                                        }
//!                                          o2c_return_data();    // and back here
//! ```
//!
//! This proves that nothing can tell. Addresses, overlaps and sizes are left to `runtime/core/keeping.h`, so the loop
//! may swap its pointers, and its regions may be in other functions.

use super::host_code::{HostCode, Rules, is_loop};
use super::launchers::Launcher;
use super::pass::{Pass, Refusal};
use super::whole_region;
use crate::analysis::accesses::Root;
use crate::ir::host::HostPlan;
use crate::ir::remark::Remark;
use crate::offload::maps::{Dimension, Map, Storage};
use crate::offload::{Analysis, Passing, Region};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::syntax::ast::{ExprId, ExprKind, StmtId, UnaryOp};
use crate::syntax::directive::MapType;
use crate::syntax::walk::Node;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;

/// The runtime keeps no smaller range, so the host may touch any smaller variable.
const LEAST_KEPT: u64 = 64;

const RULES: Rules = Rules {
    region: |code, at| own_obstacle(code, &code.analysis.regions[at]).is_some(),
    data: |_, _| true,
    node: touches_array,
    call: |analysis, function, arguments| !only_reports(analysis.program, function, arguments),
};

/// `host_plans` has an entry for each of the analysis's regions.
pub fn run(analysis: &Analysis, launchers: &IndexMap<SymbolId, Launcher>, host_plans: &mut [HostPlan]) {
    let (program, code) = (analysis.program, HostCode::new(analysis, RULES));
    let mut verdicts: IndexMap<usize, Remark> = IndexMap::new();
    let bodies = launchers.values().map(|launcher| program.ast.functions[launcher.definition].body);
    // Each statement, with the variables that a `target data` around it holds on the device anyway.
    let mut pending: Vec<(StmtId, Vec<SymbolId>)> = bodies.map(|body| (body, Vec::new())).collect();
    while let Some((stmt, mut held)) = pending.pop() {
        held.extend(code.data.get(&stmt).into_iter().flat_map(|data| &data.maps).map(|map| map.root));
        let copies = |&at: &usize| {
            let data = &analysis.regions[at].data;
            // A callee has other names for the data, which is most likely what the `target data` is for.
            (held.is_empty() || program.ast.stmt(stmt).tokens.contains(program.ast.stmt(data.stmt).tokens))
                && data.maps.iter().any(|map| !held.contains(&map.root) && copies_array(program, map))
        };
        let reached = is_loop(&program.ast.stmt(stmt).kind).then(|| regions_reached(&code, launchers, stmt));
        let regions: Vec<usize> = reached.into_iter().flatten().filter(copies).collect();
        if let Some(&first) = regions.first() {
            let at = code.obstacle(stmt);
            if !follows_pragma(program, stmt) && Pass::Hoist.require(at.map(|_| Refusal::new())).is_ok() {
                host_plans[first].keeps_data_in.push(stmt);
                let made =
                    Pass::Hoist.made("its arrays stay on the device from one turn of the host's loop to the next");
                verdicts.extend(regions.into_iter().map(|region| (region, made.clone())));
                continue;
            }
            for region in regions {
                let reason = own_obstacle(&code, &analysis.regions[region]);
                let reason = reason.unwrap_or_else(|| "the host's loop may use the arrays between two regions".into());
                verdicts.entry(region).or_insert(Remark { at, ..Pass::Hoist.refused(reason) });
            }
        }
        pending.extend(code.parts(stmt).into_iter().map(|part| (part, held.clone())));
    }
    verdicts.into_iter().for_each(|(region, remark)| host_plans[region].remarks.push(remark));
}

fn regions_reached(code: &HostCode, launchers: &IndexMap<SymbolId, Launcher>, root: StmtId) -> IndexSet<usize> {
    let program = code.analysis.program;
    let (mut regions, mut seen, mut pending) = (IndexSet::new(), FxHashSet::default(), vec![root]);
    while let Some(stmt) = pending.pop() {
        program.ast.walk(Node::Stmt(stmt), &mut |node| match node {
            Node::Stmt(stmt) => code.regions.get(&stmt).inspect(|&&region| _ = regions.insert(region)).is_none(),
            Node::Expr(expr) => {
                let callee = program.function(expr).and_then(|function| launchers.get(&function));
                let callee = callee.map(|launcher| launcher.definition).filter(|&id| seen.insert(id));
                pending.extend(callee.map(|id| program.ast.functions[id].body));
                true
            }
            _ => true,
        });
    }
    regions
}

/// No statement may come between a pragma such as `GCC unroll` and its loop.
fn follows_pragma(program: Program, stmt: StmtId) -> bool {
    let (source, start) = (program.source, program.ast.stmt(stmt).tokens.start);
    source.trivia_before(start).iter().any(|trivia| source.text(trivia.span).contains("pragma"))
}

fn is_large(program: Program, ty: &Type) -> bool {
    (ty.is_array() || ty.is_record()) && program.size_of(ty).is_none_or(|bytes| bytes >= LEAST_KEPT)
}

fn copies_array(program: Program, map: &Map) -> bool {
    let is_array = match &map.storage {
        Storage::Variable => is_large(program, &program.symbol(map.root).ty),
        Storage::Section { dimensions, .. } => !dimensions.is_empty(),
        _ => false,
    };
    is_array && map.map_type != MapType::Alloc && !map.present
}

/// Whether host code may read or write a range that is kept, or begin its lifetime.
fn touches_array(analysis: &Analysis, node: Node) -> bool {
    let program = analysis.program;
    match node {
        Node::Expr(expr) => match program.kind(expr) {
            ExprKind::Index { .. } | ExprKind::Unary(UnaryOp::Deref, _) | ExprKind::Member { arrow: true, .. } => true,
            // These only give an address.
            ExprKind::Name(_) | ExprKind::String | ExprKind::Paren(_) if program.ty(expr).is_array() => false,
            _ => is_large(program, program.ty(expr)),
        },
        Node::Declaration(id) => {
            program.declared_by(id).any(|(symbol, _)| is_large(program, &program.symbol(symbol).ty))
        }
        _ => false,
    }
}

/// A call that reads the clock, or prints numbers and literals.
fn only_reports(program: Program, function: SymbolId, arguments: &[ExprId]) -> bool {
    let is_plain =
        |&argument: &ExprId| program.ty(argument).is_arithmetic() || matches!(program.bare(argument), ExprKind::String);
    match program.name(function) {
        "printf" | "puts" | "putchar" | "omp_get_wtime" | "clock" => arguments.iter().all(is_plain),
        "fprintf" | "fflush" => arguments.iter().skip(1).all(is_plain),
        _ => false,
    }
}

/// What in a region would act otherwise if its arrays were on the device already, and stayed there.
fn own_obstacle(code: &HostCode, region: &Region) -> Option<Refusal> {
    let (analysis, program, data) = (code.analysis, code.analysis.program, &region.data);
    let is_from_host = |passing, ty| match passing {
        Passing::Value => is_large(program, ty),
        _ => matches!(passing, Passing::AsIs | Passing::DeviceAddress),
    };
    let reason = match () {
        _ if data.nowait || !data.dependences.is_empty() => "the region is a task of its own",
        _ if data.condition.is_some() || data.device.is_some() || analysis.reversals.contains_key(&data.stmt) => {
            "a part of the work may run elsewhere"
        }
        _ if !data.repeated.is_empty() || data.maps.iter().any(|map| map.always || map.present) => {
            "a map has a mapper, an iterator, `always` or `present`"
        }
        _ if region
            .captures
            .iter()
            .any(|capture| is_from_host(capture.passing, &program.symbol(capture.symbol).ty)) =>
        {
            "the region takes a device pointer or a firstprivate array"
        }
        _ if clause_values(program, region).into_iter().any(|expr| code.objection(Node::Expr(expr)).is_some()) => {
            "a clause reads the host's memory"
        }
        _ => return lost_store(program, region),
    };
    Some(reason.into())
}

/// The expressions that the host evaluates for the region's directives.
fn clause_values(program: Program, region: &Region) -> Vec<ExprId> {
    let (data, mut values) = (&region.data, Vec::new());
    for map in &data.maps {
        match &map.storage {
            Storage::Variable | Storage::Pointee => {}
            Storage::Object(expr) | Storage::Parts { of: expr, .. } => values.push(*expr),
            Storage::Section { base, dimensions } => {
                values.push(*base);
                values.extend(
                    dimensions
                        .iter()
                        .flat_map(|dimension| match *dimension {
                            Dimension::Index(index) => [Some(index), None, None],
                            Dimension::Range { lower, length, stride } => [lower, length, stride],
                        })
                        .flatten(),
                );
            }
        }
    }
    let is_item = |expr| data.maps.iter().any(|map| map.at.contains(program.at(expr)));
    for directive in data.directives.iter().copied().chain(region.spine.iter().map(|construct| construct.directive)) {
        values.extend(program.ast.children(Node::Directive(directive)).into_iter().filter_map(|child| match child {
            Node::Expr(expr) if !is_item(expr) => Some(expr),
            _ => None,
        }));
    }
    values
}

/// A store that the end of the region might discard. In data that is kept, it would last.
fn lost_store(program: Program, region: &Region) -> Option<Refusal> {
    let summary = whole_region::accesses(program, region, &[]);
    let is_safe = |root: Root| {
        let Some(variable) = root.variable() else { return false };
        let mut maps = region.data.maps.iter().filter(|map| map.root == variable).peekable();
        let is_small = matches!(root, Root::Variable(_)) && !is_large(program, &program.symbol(variable).ty);
        let is_mapped = maps.peek().is_some() && region.passing(variable) != Some(Passing::Lookup);
        is_small || is_mapped && maps.all(|map| map.map_type != MapType::To)
    };
    let store = summary.stores().find(|store| !is_safe(store.place.root));
    let store = store.map(|store| format!("`{}` may change data that is not copied back", program.spell(store.expr)));
    summary.opaque.first().map(|opaque| opaque.reason.clone()).or(store)
}
