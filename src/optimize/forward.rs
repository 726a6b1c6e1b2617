//! Forward: a mapped number whose device copy is sure to equal the host's goes to the kernel by value.
//!
//! ```c
//! #pragma omp target map(to: n, x[:n])          #pragma omp target map(to: x[:n]) firstprivate(n)
//! ```
//!
//! That spares a copy, and the host then knows the loop's bounds exactly, which several passes need. It looks at nothing
//! but the region's own function, so that a kernel which is finished at the link gets the same parameters.

use super::loops::listed;
use super::pass::{Pass, Refusal};
use crate::analysis::index::loop_body;
use crate::ir::remark::Remark;
use crate::offload::maps::Map;
use crate::offload::{Analysis, Data, Passing, Region};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::{TokenId, TokenRange};
use crate::syntax::ast::{ExprKind, FunctionId, StmtId, StmtKind, UnaryOp};
use crate::syntax::directive::MapType;
use crate::syntax::walk::Node;
use rustc_hash::{FxHashMap, FxHashSet};

/// Returns the remarks, by the statements of their regions.
pub fn run(analysis: &mut Analysis) -> FxHashMap<StmtId, Remark> {
    let (program, mut functions, mut remarks) = (analysis.program, FxHashMap::default(), FxHashMap::default());
    let mut directives: FxHashMap<FunctionId, Vec<&Data>> = FxHashMap::default();
    analysis.data.iter().for_each(|data| directives.entry(data.function).or_default().push(data));
    for region in &mut analysis.regions {
        let data = &region.data;
        // Such a region may run after the host has gone on, or hand its variables back to the host.
        if data.nowait || !data.dependences.is_empty() || analysis.reversals.contains_key(&data.stmt) {
            continue;
        }
        let mut is_steady = |variable| {
            let facts = functions.entry(data.function).or_insert_with(|| {
                Facts::of(program, data.function, directives.remove(&data.function).unwrap_or_default())
            });
            Pass::Forward.require(facts.may_differ(program, variable, region).then(Refusal::new)).is_ok()
        };
        let numbers = data.maps.iter().filter(|map| is_local_number(program, region, map)).map(|map| map.root);
        let numbers: Vec<SymbolId> = numbers.filter(|&variable| is_steady(variable)).collect();
        if !numbers.is_empty() {
            let names = listed(numbers.iter().map(|&variable| program.name(variable)));
            remarks.insert(data.stmt, Pass::Forward.made(format!("the kernel gets {names} by value, with no map")));
            pass_by_value(region, &numbers);
        }
    }
    remarks
}

fn is_local_number(program: Program, region: &Region, map: &Map) -> bool {
    let symbol = program.symbol(map.root);
    (symbol.ty.is_integer() || symbol.ty.is_float())
        && !symbol.ty.qualifiers.volatile
        && !program.is_static(map.root)
        && matches!(map.map_type, MapType::To | MapType::ToFrom)
        && !map.present
        && region.capture(map.root).is_some_and(|it| it.passing == Passing::Mapped)
}

fn pass_by_value(region: &mut Region, numbers: &[SymbolId]) {
    let maps = &mut region.data.maps;
    for capture in &mut region.captures {
        if numbers.contains(&capture.symbol) {
            (capture.passing, capture.map) = (Passing::Value, None);
        }
        capture.map = capture.map.map(|at| maps[..at].iter().filter(|map| !numbers.contains(&map.root)).count());
    }
    maps.retain(|map| !numbers.contains(&map.root));
}

/// What a function does with its variables.
#[derive(Default)]
struct Facts {
    /// In the order of the text.
    stores: FxHashMap<SymbolId, Vec<TokenId>>,
    /// Those whose address is taken.
    escaping: FxHashSet<SymbolId>,
    /// For each variable that a data directive maps, the first token from which it may be on the device.
    mapped_from: FxHashMap<SymbolId, TokenId>,
    /// It has text that may do anything.
    is_unparsed: bool,
}

impl Facts {
    fn of(program: Program, function: FunctionId, directives: Vec<&Data>) -> Self {
        let (mut facts, mut outermost_loops, mut has_labels) = (Self::default(), Vec::<TokenRange>::new(), false);
        program.ast.walk(Node::Stmt(program.ast.functions[function].body), &mut |node| {
            match node {
                Node::Expr(expr) => match *program.kind(expr) {
                    ExprKind::Unary(UnaryOp::AddressOf, operand) => facts.escaping.extend(program.variable(operand)),
                    ExprKind::Opaque => facts.is_unparsed = true,
                    _ => {
                        let target = program.stored(expr).and_then(|target| program.variable(target));
                        target
                            .into_iter()
                            .for_each(|it| facts.stores.entry(it).or_default().push(program.at(expr).start));
                    }
                },
                Node::Stmt(stmt) => {
                    let written = program.ast.stmt(stmt);
                    facts.is_unparsed |= matches!(written.kind, StmtKind::Opaque);
                    has_labels |= matches!(written.kind, StmtKind::Label { .. });
                    let is_outermost = outermost_loops.last().is_none_or(|outer| !outer.contains(written.tokens));
                    outermost_loops.extend(loop_body(program, stmt).filter(|_| is_outermost).map(|_| written.tokens));
                }
                Node::Declaration(_) | Node::Directive(_) => {}
            }
            true
        });
        for data in directives {
            let start = program.ast.stmt(data.stmt).tokens.start;
            let next_loop = outermost_loops.get(outermost_loops.partition_point(|it| it.end <= start));
            let around = next_loop.map_or(start, |it| it.start.min(start));
            let from = if has_labels { program.ast.functions[function].tokens.start } else { around };
            for map in &data.maps {
                facts.mapped_from.entry(map.root).and_modify(|first| *first = from.min(*first)).or_insert(from);
            }
        }
        facts
    }

    /// Whether the region may see another value than the host's. With no data directive, its own map makes the copy.
    fn may_differ(&self, program: Program, variable: SymbolId, region: &Region) -> bool {
        let tokens = region.tokens(program);
        let stores = self.stores.get(&variable).map_or(&[][..], Vec::as_slice);
        let is_in_region =
            stores.get(stores.partition_point(|&at| at < tokens.start)).is_some_and(|&at| tokens.holds(at));
        // Under unified shared memory, an `atomic` may see what another host thread stores.
        let is_watched = !stores.is_empty() && region.capture(variable).is_some_and(|it| it.used.synchronized);
        let is_while_mapped =
            self.mapped_from.get(&variable).zip(stores.last()).is_some_and(|(from, last)| last >= from);
        self.is_unparsed || self.escaping.contains(&variable) || is_in_region || is_watched || is_while_mapped
    }
}
