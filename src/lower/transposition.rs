//! A block takes a square of iterations. It loads along the slower axis into shared memory, and then runs the
//! iterations along the faster one.

use super::axes::Axis;
use super::lowering::Lowering;
use crate::ir::build::{Size, counted, unrolled};
use crate::ir::code::{Builtin, Coordinate, Name, Step, Value};
use crate::ir::{Grid, Mapping, Transposition};
use crate::offload::construct::Loop;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::syntax::walk::Node;

const SIDE: i128 = Transposition::SIDE;
/// A block has `SIDE` threads along x and this many along y.
const ROWS: i128 = Mapping::THREADS / SIDE;

fn along(dimension: u8, coordinate: Coordinate) -> Value {
    Builtin::Along(dimension, coordinate).into()
}

impl Lowering<'_, '_> {
    pub fn transposed_loop(&mut self, shared: &Loop, grid: &Grid, transposition: &Transposition) -> Vec<Step> {
        let (program, inside) = (self.program, self.analysis.uses(Node::Stmt(shared.body)));
        let mut steps = Vec::new();
        let (side, rows) = (self.size("TILE", SIDE, &mut steps), self.size("BLOCK_ROWS", ROWS, &mut steps));
        let (turns, mut tiles) = (Size { number: SIDE / ROWS, named: side.value() / rows.value() }, Vec::new());
        for (base, places) in &transposition.loads {
            // The padding spreads a column over the banks.
            let tile = self.array(Name::After(*base, "tile"), program.ty(places[0]), &[&side, &side.plus(1)]);
            steps.push(Step::Share(tile));
            let next = self.array(Name::After(*base, "next"), program.ty(places[0]), &[&turns]);
            tiles.push((Value::from(tile), next, places));
        }
        let mut axes: Vec<Axis> =
            shared.nest.chunks(1).map(|each| self.axis(shared, each, &inside, &mut steps)).collect();
        let square = axes.split_off(axes.len() - 2);
        let corner = [0, 1].map(|at| {
            self.variable(Name::After(shared.nest[axes.len() + at].counter, "first"), &square[at].index_type)
        });
        let squares = |this: &mut Self| {
            let turn = this.variable(Name::Own("turn"), &Type::int());
            let (across, down) =
                (along(0, Coordinate::Thread), along(1, Coordinate::Thread) + Value::from(turn) * rows.value());
            let mut each = |offsets: [&Value; 2], definitions: &[SymbolId], lower: &dyn Fn(&mut Self) -> Vec<Step>| {
                let mut steps = Vec::new();
                let [y, x] = [(0, "y"), (1, "x")].map(|(at, name)| {
                    this.keep(
                        Name::Own(name),
                        &square[at].index_type,
                        Value::from(corner[at]) + offsets[at].clone(),
                        &mut steps,
                    )
                });
                let is_real = y.clone().less(square[0].count.clone()).and(x.clone().less(square[1].count.clone()));
                let counters = [square[0].counters(y), square[1].counters(x)].concat();
                steps.push(Step::If(is_real, this.with_values(counters, definitions, lower)));
                unrolled(turn, turns.clone(), steps)
            };
            // All of a thread's loads are under way before it waits for the first.
            let mut steps: Vec<Step> = tiles.iter().map(|it| Step::Declare(it.1, Some(Value::Zeros))).collect();
            let own = |next| Value::from(next).at(turn.into());
            steps.extend(each([&across, &down], &transposition.definitions, &|this| {
                tiles.iter().map(|&(_, next, places)| own(next).set(this.place(places[0]))).collect()
            }));
            let stores =
                tiles.iter().map(|(tile, next, _)| tile.clone().at(down.clone()).at(across.clone()).set(own(*next)));
            steps.extend(unrolled(turn, turns.clone(), stores.collect()));
            let work = each([&down, &across], &[], &|this| {
                let outer = this.env.evaluated.clone();
                for (tile, _, places) in &tiles {
                    this.env
                        .evaluated
                        .extend(places.iter().map(|&place| (place, tile.clone().at(across.clone()).at(down.clone()))));
                }
                let work = this.grid_body(shared, grid);
                this.env.evaluated = outer;
                work
            });
            // Successive blocks load successive memory.
            [(0, 0), (1, 1)].into_iter().fold(
                [steps, vec![Step::Barrier], work, vec![Step::Barrier]].concat(),
                |body, (at, dimension)| {
                    let [first, stride] =
                        [Coordinate::Block, Coordinate::GridSize].map(|it| along(dimension, it) * side.value());
                    vec![Step::KeepRolled, counted(corner[at], first, square[at].count.clone(), stride, body)]
                },
            )
        };
        match axes.first() {
            Some(batch) => steps.push(self.over(
                batch,
                "z",
                [along(2, Coordinate::Block), along(2, Coordinate::GridSize)],
                squares,
            )),
            None => steps.extend(squares(self)),
        }
        steps
    }
}
