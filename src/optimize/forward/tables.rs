//! A small array that always has the numbers of its initializer is compiled into the kernel.
//!
//! ```c
//! const int dx[4] = {-1, 1, 0, 0};                     static __device__ const int dx[4] = {-1, 1, 0, 0};
//! #pragma omp target ...                               __global__ void kernel(...) {
//!   for (q = 0; q < 4; q++) sum += a[i + dx[q]];         for (q = 0; q < 4; q++) sum += a[i + dx[q]];
//! ```
//!
//! No launch then copies it, and the device compiler puts its numbers into the code of a loop that it unrolls.

use super::survey::Survey;
use super::values::MappedFrom;
use super::{are_maps_idle, drop_maps, is_number, pass_as};
use crate::ir::remark::Remark;
use crate::offload::declared::Declared;
use crate::offload::{Capture, Passing, Region};
use crate::optimize::loops::listed;
use crate::optimize::pass::{Pass, Refusal};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::syntax::ast::ExprKind;
use crate::syntax::walk::Node;

/// A larger array may be an operand of a product, which Tile has to see in memory.
const MOST_BYTES: u64 = 512;

/// The arrays that would suit, if nothing else in the unit stands in the way.
pub fn candidates(program: Program, declared: &Declared, region: &Region) -> Vec<SymbolId> {
    let is_in_memory = |capture: &&Capture| match capture.passing {
        Passing::Mapped | Passing::Value => true,
        // The region's callees reach a `link` variable only through its map.
        Passing::Declared => {
            declared.variables.get(&capture.symbol).is_some_and(|it| !it.link)
                && !declared.is_compiled_in(program, capture.symbol)
        }
        _ => false,
    };
    region.captures.iter().filter(is_in_memory).map(|it| it.symbol).filter(|&it| is_table(program, it)).collect()
}

/// Whether it is a small array of numbers, whose initializer means the same in a kernel's file.
fn is_table(program: Program, variable: SymbolId) -> bool {
    let ty = &program.symbol(variable).ty;
    let is_foreign = |expr| match program.kind(expr) {
        ExprKind::InitList(items) => items.iter().any(|item| !item.designators.is_empty()),
        ExprKind::Name(_) => program.variable(expr).is_some() || program.model.constant(expr).is_none(),
        ExprKind::Comma(..) => true,
        _ => !is_number(program, program.ty(expr)) || program.has_effect(expr) || program.may_trap(expr),
    };
    ty.is_array()
        && is_number(program, ty.innermost())
        && matches!(program.size_of(ty), Some(1..=MOST_BYTES))
        && program.initializer(variable).is_some_and(|value| {
            program.source.is_in_first_unit(program.at(value).start) && !program.any_expr(Node::Expr(value), is_foreign)
        })
}

pub fn run(
    program: Program,
    region: &mut Region,
    mut tables: Vec<SymbolId>,
    survey: &Survey,
    mapped_from: &MappedFrom,
) -> Option<Remark> {
    let is_unfit = |table| {
        let usage = survey.usage(table);
        let may_change = survey.is_exposed(table) || usage.stores.last().is_some();
        usage.escapes.any_in(region.tokens(program)) || may_change && !program.symbol(table).ty.is_const()
    };
    tables.retain(|&table| Pass::Forward.require(is_unfit(table).then(Refusal::new)).is_ok());
    // A pointer to the array finds it on the device only through the map.
    let needs_no_map =
        |&table: &SymbolId| !survey.is_exposed(table) && are_maps_idle(program, region, table, mapped_from);
    let unmapped: Vec<SymbolId> = tables.iter().copied().filter(needs_no_map).collect();
    pass_as(region, &tables, Passing::Table);
    drop_maps(region, &unmapped);
    let names = listed(tables.iter().map(|&table| program.name(table)));
    (!tables.is_empty()).then(|| Pass::Forward.made(format!("the kernel has the numbers of {names} built in")))
}
