//! What has to hold for a counter to have the digits of a nest, where signed and unsigned values meet or products may
//! wrap round.
//!
//! ```c
//! if (rows >= 0 && columns >= 0 && (double)rows * columns <= 4294967295) ...
//! ```

use super::digits::Found;
use super::products::Product;
use crate::normalize::text::{operand, parts};
use crate::offload::Passing;
use crate::program::Program;
use crate::sema::types::Integer;
use crate::source::Part;
use crate::syntax::ast::ExprId;
use crate::syntax::walk::Node;

/// The new loops have these lengths, and counters of this type. None if the host cannot make the tests.
pub fn of(
    found: &Found,
    lengths: impl Iterator<Item = Product>,
    counters: Integer,
    is_multiple: bool,
) -> Option<Vec<Vec<Part>>> {
    let (reader, program) = (&found.reader, found.reader.site.program);
    if !reader.is_mixed {
        return Some(Vec::new());
    }
    let converted =
        found.narrowed.iter().filter_map(|(digits, ty)| Some((digits.high.over(program, &digits.low)?, *ty)));
    let stored = reader.stored.iter().cloned().chain(converted).chain(lengths.map(|it| (it, counters)));
    let mut limits: Vec<(Product, i128)> = Vec::new();
    let mut all: Vec<_> = stored.filter(|(product, ty)| may_exceed(program, product, *ty)).collect();
    all.sort_by_key(|(product, ty)| (ty.greatest(), std::cmp::Reverse(product.values.len())));
    // A product bounds its factors, unless one of them is zero and the loop has no iterations.
    for (product, ty) in all {
        let is_implied = limits.iter().any(|(known, _)| known.over(program, &product).is_some());
        limits.extend((!is_implied).then_some((product, ty.greatest())));
    }
    // Later tests divide by the factors of a multiple.
    let is_divisor = |factor| is_multiple && factor != reader.each.bound;
    let mut tested: Vec<ExprId> = Vec::new();
    for &factor in found.total.values.iter().filter(|&&it| is_divisor(it) || program.is_signed(program.ty(it))) {
        tested.extend(tested.iter().all(|&known| !program.alike(known, factor)).then_some(factor));
    }
    let is_on_device = |expr| {
        program.variable(expr).and_then(|it| reader.site.region.passing(it)).is_some_and(|it| it != Passing::Value)
    };
    found.total.values.iter().all(|&it| !program.any_expr(Node::Expr(it), is_on_device)).then_some(())?;
    let signs =
        tested.into_iter().map(|it| parts![&operand(program, it), if is_divisor(it) { " > 0" } else { " >= 0" }]);
    Some(signs.chain(limits.iter().map(|(product, limit)| at_most(program, product, *limit))).collect())
}

/// Whether factors that are not negative may give more than the type holds. As in the analysis, 64 bits hold any index.
fn may_exceed(program: Program, product: &Product, ty: Integer) -> bool {
    let mut types = product.values.iter().filter_map(|&it| program.model.integer_of(program.ty(it)));
    let greatest = types.try_fold(product.number, |all, it| all.checked_mul(it.greatest()));
    ty.size() < 8 && greatest.is_none_or(|it| it > ty.greatest())
}

fn at_most(program: Program, product: &Product, limit: i128) -> Vec<Part> {
    let number = (product.number > 1 || product.values.is_empty()).then(|| parts![product.number.to_string()]);
    let factors: Vec<_> = product.values.iter().map(|&it| operand(program, it)).chain(number).collect();
    let cast = if factors.len() > 1 { "(double)" } else { "" };
    parts![cast, &factors.join(&Part::from(" * ")), format!(" <= {limit}")]
}
