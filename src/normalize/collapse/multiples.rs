//! A loop whose bound is no product of its body's divisors, such as a parameter `total` beside `width`. The bound most
//! likely is a multiple of them, which the host can test.
//!
//! ```c
//! if (width > 0 && total % width == 0) {
//!   const int i_count = total / width;
//!   for (int i = 0; i < i_count; i++) for (int j = 0; j < width; j++) ...
//! ```
//!
//! In the products of such a loop, the bound's expression stands for the quotient.

use super::digits::Found;
use super::products::{Product, Reader};
use crate::analysis::loops::CanonicalLoop;
use crate::normalize::Site;
use crate::normalize::text::{operand, parts};
use crate::program::Program;
use crate::source::Part;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind};
use crate::syntax::walk::Node;

pub fn read<'a, 's>(site: Site<'a, 's>, each: &'a CanonicalLoop) -> Option<Found<'a, 's>> {
    let (program, rest) = (site.program, Product { number: 1, values: vec![each.bound] });
    let reader = || Reader::new(site, each, true);
    (site.is_known(each.bound) && program.folded(each.bound).is_none()).then_some(())?;
    // A first reading, in which every divisor divides the bound, shows which of them take the counter apart.
    let any = Found::in_loop(reader()?, divisors(reader()?)?.times(&rest)?)?;
    let cuts = any.uses.iter().flat_map(|(_, digits)| [&digits.low, &digits.high]);
    let last = cuts.filter(|cut| !cut.equals(program, &any.total)).max_by_key(|cut| (cut.values.len(), cut.number))?;
    Found::in_loop(reader()?, last.times(&rest)?)
}

/// A constant counts only where it divides the counter itself, since `row % 2` is no sign that the rows come in pairs.
fn divisors(mut reader: Reader) -> Option<Product> {
    let (program, each, mut all) = (reader.site.program, reader.each, Some(Product::ONE));
    program.any_expr(Node::Stmt(each.body), |expr| {
        if let ExprKind::Binary(op, left, right) | ExprKind::Assign(Some(op), left, right) = *program.kind(expr)
            && matches!(op, BinaryOp::Divide | BinaryOp::Remainder)
            && let Some(own) = reader.product(right)
            && (!own.values.is_empty() || program.variable(left) == Some(each.counter))
        {
            all = all.take().and_then(|all| all.times(&own));
        }
        false
    });
    all
}

/// The tests that the bound is a multiple of these lengths, which are positive, and its quotient.
pub fn divided(program: Program, bound: ExprId, lengths: &[&Vec<Part>]) -> (Vec<Vec<Part>>, Vec<Part>) {
    let (mut tests, mut rest) = (Vec::new(), operand(program, bound));
    for &length in lengths {
        tests.push(parts![&rest, " % ", length, " == 0"]);
        rest = parts![&rest, " / ", length];
    }
    (tests, rest)
}
