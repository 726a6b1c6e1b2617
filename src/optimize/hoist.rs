//! Hoist: the arrays that the regions of a host loop map stay on the device until the loop ends. So do those that
//! neighbouring regions share.
//!
//! ```c
//!                                          o2c_keep_data();
//! for (t ...) {                            for (t ...) {
//!   #pragma omp target map(u[:n])            ...           // `u` is copied in on the first turn
//!   if (t % 100 == 0) save(u);               if (t % 100 == 0) { o2c_return_data(); save(u); o2c_keep_data(); }
//! }                                        }
//!                                          o2c_return_data();    // and back here
//! ```
//!
//! This proves that nothing can tell. Addresses, overlaps and sizes are left to `runtime/core/keeping.h`, so the loop
//! may swap its pointers, and its regions may be in other functions.

use super::host_code::{HostCode, Rules, is_loop};
use super::launchers::Launchers;
use super::pass::{Pass, Refusal};
use super::whole_region;
use crate::analysis::accesses::Root;
use crate::analysis::jumps;
use crate::ir::host::{HostCall, HostPlan, HostSchedule, Point};
use crate::ir::remark::Remark;
use crate::offload::maps::{Dimension, Map, Storage};
use crate::offload::{Analysis, Passing, Region};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::source::TokenRange;
use crate::syntax::ast::{ExprId, ExprKind, StmtId, StmtKind, UnaryOp};
use crate::syntax::directive::MapType;
use crate::syntax::walk::Node;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

/// The runtime keeps no smaller range, so the host may touch any smaller variable.
const LEAST_KEPT: u64 = 64;

const RULES: Rules = Rules {
    region: |code, at| own_obstacle(code, &code.analysis.regions[at]).is_some(),
    data: |_, _| true,
    directive: |_, _, _| true,
    node: touches_array,
    call: |analysis, function, arguments| !only_reports(analysis.program, function, arguments),
};

/// `host_plans` has an entry for each of the analysis's regions.
pub fn run(analysis: &Analysis, launchers: &Launchers, host_plans: &mut [HostPlan], schedule: &mut HostSchedule) {
    let code = HostCode::new(analysis, RULES);
    let mut search = Search { program: analysis.program, code: &code, launchers, schedule, verdicts: IndexMap::new() };
    launchers.own().for_each(|function| search.within(analysis.program.ast.functions[function].body, &[]));
    search.verdicts.into_iter().for_each(|(region, remark)| host_plans[region].remarks.push(remark));
}

struct Search<'a> {
    program: Program<'a>,
    code: &'a HostCode<'a>,
    launchers: &'a Launchers<'a>,
    schedule: &'a mut HostSchedule,
    verdicts: IndexMap<usize, Remark>,
}

impl Search<'_> {
    /// A `target data` around the statement holds the variables `held` on the device anyway.
    fn within(&mut self, stmt: StmtId, held: &[SymbolId]) {
        let (code, ast) = (self.code, self.program.ast);
        let own = code.data.get(&stmt).into_iter().flat_map(|data| &data.maps).map(|map| map.root);
        let held: Vec<SymbolId> = held.iter().copied().chain(own).collect();
        let is_block = matches!(ast.stmt(stmt).kind, StmtKind::Block(_));
        let is_clear = |&item: &StmtId| {
            Pass::Hoist.require(code.objection(Node::Stmt(item)).map(|_| Refusal::new())).is_ok()
                && jumps::crossing(self.program, item).is_empty()
        };
        let parts: Vec<_> = code.parts(stmt).into_iter().map(|item| (item, is_block && is_clear(&item))).collect();
        for run in parts.chunk_by(|a, b| a.1 && b.1) {
            let run: Vec<StmtId> = run.iter().map(|&(item, _)| item).collect();
            if run.len() < 2 || !self.keep_in_run(&run, &held) {
                for item in run {
                    if !is_loop(&ast.stmt(item).kind) || !self.keep_in_loop(item, &held) {
                        self.within(item, &held);
                    }
                }
            }
        }
    }

    /// The regions that the statement reaches, with each array that they may copy.
    fn copies(&self, stmt: StmtId, held: &[SymbolId]) -> Vec<(usize, SymbolId)> {
        let (program, mut found) = (self.program, Vec::new());
        for at in self.launchers.reached(&self.code.regions, &[stmt]) {
            let data = &self.code.analysis.regions[at].data;
            // A callee has other names for the data, which is most likely what the `target data` is for.
            if held.is_empty() || program.ast.stmt(stmt).tokens.contains(program.ast.stmt(data.stmt).tokens) {
                let maps = data.maps.iter().filter(|map| !held.contains(&map.root) && copies_array(program, map));
                found.extend(maps.map(|map| (at, map.root)));
            }
        }
        found
    }

    /// Takes the shortest stretch of the statements that holds all which copy one array, by its name.
    fn keep_in_run(&mut self, items: &[StmtId], held: &[SymbolId]) -> bool {
        let copies: Vec<_> = items.iter().map(|&item| self.copies(item, held)).collect();
        let (mut users, mut shared) = (FxHashMap::default(), Vec::new());
        for (at, own) in copies.iter().enumerate() {
            let earlier = own.iter().map(|&(_, array)| *users.entry(self.program.name(array)).or_insert(at));
            shared.extend(earlier.filter(|&first| first < at).map(|first| (first, at)));
        }
        let Some((first, last)) = shared.into_iter().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) else { return false };
        for &item in items[..first].iter().chain(&items[last + 1..]) {
            if !is_loop(&self.program.ast.stmt(item).kind) || !self.keep_in_loop(item, held) {
                self.within(item, held);
            }
        }
        let made = Pass::Hoist.made("its arrays stay on the device for the regions around it");
        self.keep(items[first], items[last], Vec::new(), copies[first..=last].concat(), &made);
        true
    }

    fn keep_in_loop(&mut self, stmt: StmtId, held: &[SymbolId]) -> bool {
        let (copies, mut calls) = (self.copies(stmt, held), Vec::new());
        if copies.is_empty() {
            return false;
        }
        let jumps = jumps::crossing(self.program, stmt);
        let case =
            jumps.iter().map(|&jump| self.program.ast.stmt(jump)).find(|it| matches!(it.kind, StmtKind::Case { .. }));
        let at = self.find_pauses(stmt, &mut calls).err().or(case.map(|case| case.tokens));
        if Pass::Hoist.require(at.map(|_| Refusal::new())).is_err() {
            for (region, _) in copies {
                let reason = own_obstacle(self.code, &self.code.analysis.regions[region]);
                let reason = reason.unwrap_or_else(|| "the host's loop may use the arrays between two regions".into());
                self.verdicts.entry(region).or_insert(Remark { at, ..Pass::Hoist.refused(reason) });
            }
            return false;
        }
        calls.extend(jumps.into_iter().map(|jump| (Point::Before(jump), HostCall::ReturnData)));
        let made = Pass::Hoist.made("its arrays stay on the device from one turn of the host's loop to the next");
        self.keep(stmt, stmt, calls, copies, &made);
        true
    }

    fn keep(
        &mut self,
        first: StmtId,
        last: StmtId,
        inner: Vec<(Point, HostCall)>,
        copies: Vec<(usize, SymbolId)>,
        made: &Remark,
    ) {
        let ends = [(Point::Before(first), HostCall::KeepData), (Point::After(last), HostCall::ReturnData)];
        let [first, last] = [first, last].map(|stmt| self.program.ast.stmt(stmt).tokens);
        self.schedule.calls.extend(ends.into_iter().chain(inner));
        self.schedule.keeps_data.push(TokenRange::new(first.start, last.end));
        self.verdicts.extend(copies.into_iter().map(|(region, _)| (region, made.clone())));
    }

    /// The data goes back for each branch of an `if` that may use it. Any other such code is an obstacle.
    fn find_pauses(&self, stmt: StmtId, calls: &mut Vec<(Point, HostCall)>) -> Result<(), TokenRange> {
        let (code, kind) = (self.code, &self.program.ast.stmt(stmt).kind);
        let Some(objection) = code.objection(Node::Stmt(stmt)) else { return Ok(()) };
        let parts = code.parts(stmt);
        let mut header = self.program.ast.children(Node::Stmt(stmt));
        header.retain(|child| !matches!(child, Node::Stmt(part) if parts.contains(part)));
        if parts.is_empty() || matches!(kind, StmtKind::Directive { .. }) {
            return Err(objection);
        }
        header.into_iter().find_map(|node| code.objection(node)).map_or(Ok(()), Err)?;
        for part in parts {
            let is_pause = matches!(kind, StmtKind::If { .. })
                && code.objection(Node::Stmt(part)).is_some()
                && self.launchers.reached(&code.regions, &[part]).is_empty()
                && !has_label(self.program, part);
            if !is_pause {
                self.find_pauses(part, calls)?;
                continue;
            }
            let items = self.program.statements(part);
            calls.extend(items.first().map(|&first| (Point::Before(first), HostCall::ReturnData)));
            let is_jump = |last| {
                matches!(self.program.ast.stmt(last).kind, StmtKind::Return(_) | StmtKind::Goto(_) | StmtKind::Break)
            };
            calls.extend(
                items.last().filter(|&&last| !is_jump(last)).map(|&last| (Point::After(last), HostCall::KeepData)),
            );
        }
        Ok(())
    }
}

/// Whether control may enter the statement other than at its start.
fn has_label(program: Program, root: StmtId) -> bool {
    let mut found = false;
    program.ast.walk(Node::Stmt(root), &mut |node| {
        found |= matches!(node, Node::Stmt(stmt) if matches!(program.ast.stmt(stmt).kind, StmtKind::Label { .. } | StmtKind::Case { .. }));
        !found
    });
    found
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
