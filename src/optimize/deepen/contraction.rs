//! Array contraction: once the loops over a private row are an axis, each thread needs only one of its elements.
//!
//! ```c
//! float row[N] = {0};                                for (j ...) {
//! for (k ...) for (j ...) row[j] += ...;               float row_own = 0;
//! for (j ...) c[i * n + j] = row[j];                   for (k ...) row_own += ...;
//!                                                      c[i * n + j] = row_own;
//! ```

use crate::analysis::initializers;
use crate::ir::{self, Grid, Occurrences};
use crate::optimize::nest::Nest;
use crate::optimize::portable::declared_in;
use crate::sema::types::{Length, TypeKind};
use crate::syntax::ast::StmtId;

/// The rows that only the counters of these loops index, each with a declaration that can go.
pub fn rows(nest: &Nest, grid: &Grid, loops: &[&ir::Loop]) -> Vec<(StmtId, Occurrences)> {
    let program = nest.program;
    let row = |stmt| {
        let [array] = declared_in(nest, &[stmt])[..] else { return None };
        let ty = &program.symbol(array).ty;
        let is_zero = |value| initializers::elements(program, value, ty).is_some_and(|others| others.is_empty());
        let lengths = if let TypeKind::Array(_, Length::Variable(length)) = ty.kind { Some(length) } else { None };
        let is_plain = ty.element().is_some_and(|it| it.same(&it.unqualified()) && (it.is_integer() || it.is_float()))
            && program.is_variable(array)
            && nest.is_local(array)
            && program.initializer(array).is_none_or(is_zero)
            && lengths.into_iter().all(|length| program.is_pure(length))
            && nest.tokens(stmt).ids().all(|token| !program.source[token].is("enum"));
        let uses = nest.elements_at_counters(array, loops).filter(|all| is_plain && !all.is_empty())?;
        Some((stmt, (array, uses.into_iter().map(|it| it.0).collect())))
    };
    grid.body.iter().filter_map(ir::Node::stmt).filter_map(row).collect()
}
