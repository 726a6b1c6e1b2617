//! The part of Carry that holds the end of a column in registers between two sweeps, as a tridiagonal solver has them.
//!
//! ```c
//! for (k = 1; k < n; k++) w[k] = ...;             the last 64 iterations: w_held[n - 1 - k] = ...;
//! for (k = n - 1; k > 0; k--) ... = w[k];         the first 64 iterations: ... = w_held[n - 1 - k];
//! ```
//!
//! What the first sweep stores last, the second loads first. Counted from that turning point, each element has a fixed
//! register whatever the column's length. The rest of a longer column goes through memory.

use super::{Column, InnerLoop};
use crate::analysis::accesses::{Access, Atom, Place, Polynomial};
use crate::analysis::jumps;
use crate::analysis::loops::CanonicalLoop;
use crate::ir::code::Value;
use crate::ir::launch::Check;
use crate::ir::plan::Plan;
use crate::ir::{self, CarriedLoop, HeldArray, Holding, Node, Occurrences};
use crate::optimize::axes;
use crate::optimize::loops::{self, listed};
use crate::optimize::nest::Nest;
use crate::optimize::pass::{Pass, Refusal};
use crate::optimize::portable::occurrences;
use crate::sema::types::{Length, TypeKind};
use crate::syntax::ast::{BinaryOp, StmtId};

/// Of one array, and of all together. That leaves a thread half of its registers for other values.
const MOST_ELEMENTS: i128 = 64;
const MOST_BYTES: i128 = 512;

/// A version of the plan, and whether it is only for columns of about the length that it holds.
pub fn run<'a>(nest: &Nest, plan: &Plan<'a>) -> Option<(Plan<'a>, bool)> {
    let program = nest.program;
    let mut body = super::plain_body(nest, plan)?;
    let stmts = ir::statements(&body)?;
    let at: Vec<usize> = (0..body.len()).filter(|&at| body[at].stmt().is_some_and(|it| program.repeats(it))).collect();
    let (first_at, second_at) = at.windows(2).map(|pair| (pair[0], pair[1])).find(|&(first, second)| {
        matches!((&body[first], &body[second]), (Node::Loop(a), Node::Loop(b)) if a.header.downward != b.header.downward)
    })?;
    let [Some(first), Some(second)] = [first_at, second_at].map(|at| InnerLoop::of(nest, plan, &body[at], &stmts))
    else {
        return None;
    };
    let between: Vec<StmtId> = body[first_at + 1..second_at].iter().filter_map(Node::stmt).collect();
    let is_square = nest.summary.length(first.header.stmt).is_none_or(|length| axes::is_square(nest, &length));
    (!is_square && between.iter().all(|&stmt| jumps::crossing(program, stmt).is_empty())).then_some(())?;
    let mut version = plan.clone();
    let (stored, updated) = (first.columns(&mut version, true), second.columns(&mut version, true));
    let turn = Turn { nest, first: first.header, second: &second, between, updated: &updated };
    let mut arrays: Vec<_> = stored.iter().filter_map(|column| Some((column, turn.held(column)?))).collect();
    // Device memory costs more than a private array, and a store that stays halves the gain.
    arrays.sort_by_key(|(column, held)| (held.is_stored, column.is_private));
    let fixed = loops::constant_count(program, first.header);
    let bounds = arrays.iter().filter_map(|it| private_length(nest, it.0)).chain(fixed);
    let batches = (bounds.fold(MOST_ELEMENTS, i128::min) + CarriedLoop::TURNS - 1) / CarriedLoop::TURNS;
    let (length, mut room) = (batches * CarriedLoop::TURNS, MOST_BYTES);
    let (mut arrays, longest) = (Vec::from_iter(arrays.into_iter().map(|it| it.1)), length * 3 / 2);
    // Also where there is no room to hold it, the second loop may load such an array early.
    let early = Vec::from_iter(arrays.iter().map(|held| (held.base, held.loads.clone())));
    arrays.retain(|held| {
        room -= length * i128::from(program.size_of(program.ty(held.loads[0])).unwrap_or(8).max(4));
        room >= 0
    });
    (!arrays.is_empty() && fixed.is_none_or(|count| count <= longest)).then_some(())?;
    if fixed.is_none() {
        // The registers leave room for fewer threads, which only a column of about their number repays.
        let count = nest.host.estimate(first.header)?;
        let bounds = [(BinaryOp::Greater, length / 2), (BinaryOp::LessEqual, longest)];
        version.checks.extend(bounds.map(|(op, bound)| Check::Holds(count.clone().binary(op, Value::Int(bound)))));
    }
    let (mut filling, mut draining) = (first.carried(&mut version, stored)?, second.carried(&mut version, updated)?);
    let is_only_loaded = |(_, loads): &Occurrences| draining.recurrences.iter().all(|it| it.element.places != *loads);
    draining.ahead.extend(Vec::from_iter(early.into_iter().filter(is_only_loaded)));
    let names = listed(arrays.iter().map(|held| program.name(held.base)));
    version
        .remarks
        .push(Pass::Carry.made(format!("up to {length} elements of {names} stay in registers between two sweeps")));
    filling.holding = Some(Holding { length, arrays: arrays.clone(), fills: true });
    draining.holding = Some(Holding { length, arrays, fills: false });
    (body[first_at], body[second_at]) = (Node::Carried(Box::new(filling)), Node::Carried(Box::new(draining)));
    version.grid = version.grid.map(|grid| ir::Grid { body, is_rewritten: true, ..grid });
    Some((version, fixed.is_none()))
}

/// Two loops in opposite directions, and the statements between them.
struct Turn<'t> {
    nest: &'t Nest<'t>,
    first: &'t CanonicalLoop,
    second: &'t InnerLoop<'t>,
    between: Vec<StmtId>,
    /// What the second loop stores.
    updated: &'t [Column],
}

impl Turn<'_> {
    /// None unless the second loop goes back over what the first has stored, from its last element or the one before.
    fn held(&self, column: &Column) -> Option<HeldArray> {
        let (nest, second, root) = (self.nest, self.second.header, column.place.root);
        let is_private = column.is_private;
        let own = |stmt| nest.accesses_with_private(stmt).filter(move |it| it.place.root == root);
        let updated = self.updated.iter().find(|it| it.place.root == root);
        let (place, loads) = match updated {
            Some(Column { place, recurrence, .. }) => {
                own(second.body).find(|it| it.place == *place).filter(|it| it.loads && !it.is_conditional)?;
                (place, recurrence.element.places.clone())
            }
            None => {
                let all: Vec<&Access> = own(second.body).collect();
                let sure =
                    all.iter().find(|it| !it.is_conditional && self.second.can_name_elsewhere(it.expr, is_private))?;
                let is_mixed = all.iter().any(|it| it.stores || it.place != sure.place);
                Pass::Carry.require(is_mixed.then(Refusal::new)).ok()?;
                let (_, mut loads) = occurrences(nest, &all)?;
                loads.sort_by_key(|&load| load != sure.expr);
                (&sure.place, loads)
            }
        };
        let (counter, other) = (Atom::Counter(self.first.stmt), Polynomial::atom(Atom::Counter(second.stmt)));
        let offset = (-1..=1).find(|&by| {
            other.plus(&Polynomial::number(by)).and_then(|it| column.place.at(counter, &it)).as_ref() == Some(place)
        })?;
        // By how many iterations of the first loop the second falls short of each of its ends.
        let ([first_start, first_end], [second_start, second_end]) = (self.ends(self.first)?, self.ends(second)?);
        let direction = if self.first.downward { -1 } else { 1 };
        let shift = direction * (first_end.minus(second_start)?.constant()? - offset);
        let shortfall = second_end.minus(first_start).and_then(|it| it.constant()).map(|it| direction * (it + offset));
        // The first loop stores the elements that the second skips at its start.
        let skipped: Option<Place> = column.place.at(counter, first_end).filter(|_| shift == 1);
        let is_met = self.between.iter().flat_map(|&stmt| own(stmt)).any(|it| Some(&it.place) != skipped.as_ref());
        Pass::Carry.require(is_met.then(Refusal::new)).ok().filter(|()| (0..=1).contains(&shift))?;
        let end = nest.tokens(second.stmt).end;
        let is_dead = updated.is_some() && shortfall.is_some_and(|by| by <= 0)
            || is_private && own(nest.body).all(|it| nest.program.at(it.expr).start < end);
        let stores = column.recurrence.element.places.clone();
        Some(HeldArray { base: column.recurrence.element.base, stores, loads, shift, is_stored: !is_dead })
    }

    /// The counter's first value and its last.
    fn ends(&self, each: &CanonicalLoop) -> Option<[&Polynomial; 2]> {
        let range = self.nest.summary.range(each.stmt)?;
        Some(if each.downward { [&range.high, &range.low] } else { [&range.low, &range.high] })
    }
}

fn private_length(nest: &Nest, column: &Column) -> Option<i128> {
    match nest.program.symbol(column.place.root.variable().filter(|_| column.is_private)?).ty.kind {
        TypeKind::Array(_, Length::Fixed(length, _)) => Some(length.into()),
        _ => None,
    }
}
