//! The inner loop of a tiled contraction: terms go from global memory through registers to shared memory.

use super::Tile;
use super::masks::{Counters, Terms};
use super::slopes::own_place;
use crate::ir::build::{agree, array, counted, unrolled};
use crate::ir::code::{Builtin, Helper, Name, Step, Value, VariableId, count_type};
use crate::ir::{Operand, Staging};
use crate::lower::lowering::Lowering;
use crate::sema::types::Type;
use crate::syntax::ast::BinaryOp;

/// The elements of an operand that one thread fetches.
struct Share<'t> {
    operand: &'t Operand,
    next: VariableId,
    /// They come in runs, for wide loads. Otherwise neighbouring threads fetch neighbours.
    in_runs: bool,
}

impl Share<'_> {
    fn width(&self) -> i128 {
        if self.in_runs { self.operand.width } else { 1 }
    }

    /// The place along the operand's axis, and the term.
    fn element(&self, tile: &Tile, turn: Value) -> (Value, Value) {
        let thread = Value::from(Builtin::Thread).cast(&Type::int());
        let across = if self.operand.runs_along_sum { &tile.terms } else { &tile.side }.value();
        let width = Value::Int(self.width());
        let (run, within) = match self.width() {
            1 => (turn, Value::Int(0)),
            all if all == tile.tiling.turns() => (Value::Int(0), turn),
            _ => (turn.clone() / width.clone(), turn % width.clone()),
        };
        let runs = across.clone() / width.clone();
        let slow = thread.clone() / runs.clone() + run * (Value::Int(tile.tiling.threads() * self.width()) / across);
        let fast = thread % runs * width + within;
        if self.operand.runs_along_sum { (slow, fast) } else { (fast, slow) }
    }
}

/// The steps for a true condition and those for a false one, or only one of them if it is a constant.
fn either(condition: &Value, mut steps: impl FnMut(bool) -> Vec<Step>) -> Vec<Step> {
    match condition {
        &Value::Int(known) => steps(known != 0),
        _ => vec![Step::IfElse(condition.clone(), steps(true), steps(false))],
    }
}

impl Lowering<'_, '_> {
    pub(super) fn sum_in_steps(&mut self, tile: &Tile) -> Vec<Step> {
        let (tiling, all) = (tile.tiling, tile.terms.value());
        let [side, ready] = ["side", "ready"].map(|name| self.variable(Name::Own(name), &Type::int()));
        let (mut steps, mut body) = (Vec::new(), Vec::new());
        let sum = &self.terms(tile, &mut steps);
        let count = sum.count.clone().wide();
        let done = self.variable(Name::Own("fetched"), &count_type());
        let coming = (count.clone() - done.into()).least(all.clone()).cast(&Type::int());
        let coming = self.keep(Name::Own("coming"), &Type::int(), coming, &mut body);
        let mut stores = Vec::new();
        for (operand, &shared) in tiling.operands.iter().zip(&tile.shared) {
            let next = self.variable(operand.name(Staging::Next), &array(&operand.ty(self.program), &[tiling.turns()]));
            body.push(Step::Declare(next, Some(Value::Zeros)));
            let in_runs = self.is_fetched_in_runs(tile, sum, operand, &mut steps);
            body.extend(either(&in_runs, |in_runs| {
                self.fetch(tile, sum, &Share { operand, next, in_runs }, done.into(), &coming)
            }));
            let turn = self.variable(Name::Own("turn"), &Type::int());
            stores.extend(either(&in_runs, |in_runs| {
                let (place, term) = Share { operand, next, in_runs }.element(tile, turn.into());
                let slot = Value::from(shared).at(side.into()).at(term).at(place);
                unrolled(turn, tiling.turns(), vec![slot.set(Value::from(next).at(turn.into()))])
            }));
        }
        let term = self.variable(Name::Own("term"), &Type::int());
        let first = Value::from(done) - all.clone();
        let is_full = if tiling.unrolls_terms { Value::from(ready).equals(all.clone()) } else { Value::Int(0) };
        let ends = [first.clone(), Value::from(done) - Value::Int(1)].map(|number| sum.counter(number));
        let is_full =
            self.all_have_terms(tile, ends).filter(|_| tiling.unrolls_terms).into_iter().fold(is_full, Value::and);
        body.extend(either(&is_full, |is_full| {
            let work =
                self.add_term(tile, side.into(), term.into(), sum.counters(first.clone() + term.into()), !is_full);
            match is_full {
                true => unrolled(term, tile.terms.clone(), work),
                false => vec![counted(term, Value::Int(0), ready.into(), Value::Int(1), work)],
            }
        }));
        body.extend([
            Step::Do(Value::from(side).update(BinaryOp::BitXor, Value::Int(1))),
            Value::from(ready).set(coming),
        ]);
        body.extend(stores);
        body.push(Step::Barrier);
        steps.extend([Step::Declare(side, Some(Value::Int(0))), Step::Declare(ready, Some(Value::Int(0)))]);
        steps.extend(self.comments(tiling.outer_sums.first().unwrap_or(&tiling.sum).stmt));
        steps.push(counted(done, Value::Int(0), count + all.clone(), all, body));
        steps
    }

    /// Runs must not cross an edge, and each row of the operand must start at an aligned address. The team checks that
    /// once for the tile: with a test at each load, a thread would wait for one operand before it asks for the next.
    fn is_fetched_in_runs(&mut self, tile: &Tile, sum: &Terms, operand: &Operand, steps: &mut Vec<Step>) -> Value {
        let (axis, width) = (&tile.axes[operand.axis], Value::Int(operand.width));
        let along = if operand.runs_along_sum { &sum.loops[0].1 } else { &axis.iterations };
        let is_even = match along.fixed {
            _ if operand.width == 1 => return Value::Int(0),
            Some(count) if count % operand.width != 0 => return Value::Int(0),
            Some(_) => Value::Int(1),
            None => (along.count() % width.clone()).equals(Value::Int(0)),
        };
        let in_runs = self.variable(Name::After(operand.base, "in_runs"), &Type::int());
        let line = self.variable(Name::Own("line"), &count_type());
        let (lines, place, term) = match operand.runs_along_sum {
            true => (axis.length.clone(), line.into(), Value::Int(0)),
            false => (sum.count.clone().wide(), Value::Int(0), line.into()),
        };
        let has_terms = operand.runs_along_sum.then(|| sum.count.clone().binary(BinaryOp::Greater, Value::Int(0)));
        let exists = has_terms.into_iter().chain(self.has_cells(tile, operand, &place)).reduce(Value::and);
        let test = self.with_element(tile, operand, place, sum.counters(term), |element| {
            Step::Do(Value::from(in_runs).update(BinaryOp::BitAnd, Helper::AreAligned.of([width, element.address()])))
        });
        let test = exists.map_or(test.clone(), |exists| vec![Step::If(exists, test)]);
        steps.extend([
            Step::Declare(in_runs, Some(is_even)),
            Step::KeepRolled,
            counted(line, Builtin::Thread.into(), lines, Value::Int(tile.tiling.threads()), test),
            agree(in_runs),
        ]);
        in_runs.into()
    }

    /// In a triangle, the test that some cell uses the operand at this place. The columns of a slanted nest are those
    /// of its longest row, so each has a cell.
    fn has_cells(&mut self, tile: &Tile, operand: &Operand, place: &Value) -> Option<Value> {
        (operand.axis == 0 || tile.tiling.has_guard())
            .then(|| self.in_triangle(tile, own_place(operand.axis, place)))
            .flatten()
    }

    /// A step on the operand's element at this place along its axis, and with these values of the sum's counters.
    fn with_element(
        &mut self,
        tile: &Tile,
        operand: &Operand,
        place: Value,
        term: Counters,
        step: impl FnOnce(Value) -> Step,
    ) -> Vec<Step> {
        let counters = [vec![tile.counter(operand.axis, place)], term].concat();
        self.with_values(counters, &tile.tiling.definitions, |this| vec![step(this.place(operand.loads[0]))])
    }

    /// Loads a thread's share of an operand's next terms. Nothing past an edge is touched.
    fn fetch(&mut self, tile: &Tile, sum: &Terms, share: &Share, done: Value, coming: &Value) -> Vec<Step> {
        let (tiling, operand, next) = (tile.tiling, share.operand, Value::from(share.next));
        let turn = self.variable(Name::Own("turn"), &Type::int());
        let is_one = share.in_runs && operand.width == tiling.turns();
        let (place, term) = share.element(tile, if is_one { Value::Int(0) } else { turn.into() });
        let mut steps = Vec::new();
        let place = self.keep(Name::Own(["y", "x"][operand.axis]), &Type::int(), place, &mut steps);
        let term = self.keep(Name::Own("term"), &Type::int(), term, &mut steps);
        let is_real = place.clone().less(tile.axes[operand.axis].length.clone()).and(term.clone().less(coming.clone()));
        let (counter, counters) = (sum.counter(done.clone() + term.clone()), sum.counters(done + term));
        let is_used = self.is_loaded(tile, operand.axis, &place, counter);
        let is_real = self.has_cells(tile, operand, &place).into_iter().chain(is_used).fold(is_real, Value::and);
        let load = if !tiling.guards.is_empty() {
            self.fetch_guarded(tile, operand, place, counters, next.at(turn.into()))
        } else {
            self.with_element(tile, operand, place, counters, |element| match element {
                _ if is_one => Step::Do(Helper::LoadWide.of([next, element.address()])),
                _ if share.in_runs => Step::Do(Helper::LoadRun.of([next, turn.into(), element.address()])),
                _ => next.at(turn.into()).set(element),
            })
        };
        steps.push(Step::If(is_real, load));
        match is_one {
            true => vec![Step::Block(steps)],
            false => vec![
                Step::Unroll,
                counted(turn, Value::Int(0), Value::Int(tiling.turns()), Value::Int(share.width()), steps),
            ],
        }
    }

    /// The inner loop's body for one term, in all of a thread's cells, or with `is_cut` in those that have it.
    fn add_term(&mut self, tile: &Tile, side: Value, term: Value, counters: Counters, is_cut: bool) -> Vec<Step> {
        let tiling = tile.tiling;
        let early = self.definitions_outside(tiling, &tiling.inside);
        let loads = tiling.operands.iter().map(|operand| &operand.loads[..]);
        let replaced: Vec<_> = loads.chain(tiling.in_cells().map(|(_, places)| places)).flatten().copied().collect();
        let slot = |shared, place| Value::from(shared).at(side.clone()).at(term.clone()).at(place);
        // A compiler would repeat these loads under each cell's test.
        let (mut steps, mut copies) = (Vec::new(), Vec::new());
        if is_cut && tiling.is_sloped() || !tiling.guards.is_empty() {
            let cell = self.variable(Name::Own("cell"), &Type::int());
            let mut loads = Vec::new();
            for (operand, &shared) in tiling.operands.iter().zip(&tile.shared) {
                let copy = self.array(operand.name(Staging::Terms), &operand.ty(self.program), &[&tile.cells_across]);
                steps.push(Step::Declare(copy, None));
                loads.push(Value::from(copy).at(cell.into()).set(slot(shared, tile.place(operand.axis, &cell.into()))));
                copies.push(copy);
            }
            steps.extend(unrolled(cell, tile.cells_across.clone(), loads));
        }
        steps.extend(self.each_cell(tile, |this, own, cells| {
            let (outer, places) = (this.env.evaluated.clone(), [0, 1].map(|axis| tile.place(axis, &own[axis])));
            let counter = counters.last().filter(|_| is_cut).map(|it| [it.1.clone(), it.1.clone()]);
            let mut is_its = counter.and_then(|counter| this.has_terms(tile, places.clone().map(Some), counter));
            for (at, operand) in tiling.operands.iter().enumerate() {
                let value = match copies.get(at) {
                    Some(&copy) => Value::from(copy).at(own[operand.axis].clone()),
                    None => slot(tile.shared[at], places[operand.axis].clone()),
                };
                this.env.evaluated.extend(operand.loads.iter().map(|&load| (load, value.clone())));
                is_its = operand.is_mask().then_some(value).or(is_its);
            }
            let [y, x] = places;
            let counters = [vec![tile.counter(0, y), tile.counter(1, x)], counters].concat();
            let steps = this.with_values(counters, &early, |this| {
                this.dropping(&replaced, |this| this.on_cell(tile, &cells, &tiling.inside))
            });
            this.env.evaluated = outer;
            is_its.map_or(steps.clone(), |is_its| vec![Step::If(is_its, steps)])
        }));
        steps
    }
}
