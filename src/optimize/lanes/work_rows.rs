//! A private array that holds a row's values from one loop to the next. Where all those loops start alike, each lane
//! meets the same elements in all of them, so its own copy of the array needs only those.
//!
//! ```c
//! for (j ...) sum += t[j] = expf(x[j]);        for (j = lane; ...; j += 8) sum += t[j / 8] = expf(x[j]);
//! for (j ...) y[j] = t[j] / sum;               for (j = lane; ...; j += 8) y[j] = t[j / 8] / sum;
//! ```

use crate::ir::{self, Node, Occurrences};
use crate::optimize::nest::Nest;
use crate::optimize::pass::{Pass, Refusal};
use crate::syntax::ast::StmtId;

/// Such arrays, and the loops that lanes are to share: the chosen ones, and all others that use the arrays.
pub fn find<'n>(nest: &Nest, body: &'n [Node], mut chosen: Vec<&'n ir::Loop>) -> (Vec<Occurrences>, Vec<StmtId>) {
    let (program, mut rows) = (nest.program, Vec::new());
    let all = ir::descendants(body)
        .into_iter()
        .filter_map(|it| if let Node::Loop(inner) = it { Some(&**inner) } else { None });
    let all: Vec<&ir::Loop> = all.collect();
    let is_row = |&it: &_| {
        let ty = &program.symbol(it).ty;
        ty.element().is_some_and(|it| it.is_arithmetic()) && nest.is_local(it) && program.initializer(it).is_none()
    };
    for array in nest.changed(nest.body).into_iter().filter(is_row) {
        let Some(uses) = nest.elements_at_counters(array, &all) else { continue };
        let (places, users): (Vec<_>, Vec<&ir::Loop>) = uses.into_iter().unzip();
        let is_nested = |a: &ir::Loop, b: &ir::Loop| {
            a.whole != b.whole
                && (nest.tokens(a.whole).contains(nest.tokens(b.whole))
                    || nest.tokens(b.whole).contains(nest.tokens(a.whole)))
        };
        let is_apart = users.iter().all(|user| users.iter().chain(&chosen).all(|other| !is_nested(user, other)));
        let start =
            |user: &ir::Loop| program.folded(user.header.start).filter(|&it| it >= 0 && user.header.counts_up(program));
        let are_alike = users.iter().all(|user| start(user).is_some() && start(user) == start(users[0]));
        let is_shared = users.iter().any(|user| chosen.iter().any(|it| it.whole == user.whole));
        if is_shared && is_apart && Pass::Lanes.require((!are_alike).then(Refusal::new)).is_ok() {
            chosen.extend(users);
            rows.push((array, places));
        }
    }
    (rows, chosen.into_iter().map(|inner| inner.whole).collect())
}
