//! A block takes a square of iterations. It loads along the slower axis into shared memory, runs the
//! iterations along the faster one, and stores along the slower one again.

use super::axes::Axis;
use super::lowering::Lowering;
use super::triangles::longest_row;
use crate::ir::build::{Size, counted, unrolled};
use crate::ir::code::{Builtin, Coordinate, Name, Step, Value, VariableId, count_type};
use crate::ir::iterations::Iterations;
use crate::ir::{Element, Grid, Stream, Transposition, Triangle, dimensions};
use crate::offload::construct::Loop;
use crate::sema::types::Type;
use crate::syntax::ast::BinaryOp;
use crate::syntax::walk::Node;

const SIDE: i128 = Transposition::SIDE;

fn along(dimension: u8, coordinate: Coordinate) -> Value {
    Builtin::Along(dimension, coordinate).into()
}

impl Lowering<'_, '_> {
    pub fn transposed_loop(&mut self, shared: &Loop, grid: &Grid, transposition: &Transposition) -> Vec<Step> {
        let (program, inside) = (self.program, self.analysis.uses(Node::Stmt(shared.body)));
        let mut steps = Vec::new();
        let (side, rows) =
            (self.size("TILE", SIDE, &mut steps), self.size("BLOCK_ROWS", transposition.rows, &mut steps));
        let (turns, mut tiles) =
            (Size { number: SIDE / transposition.rows, named: side.value() / rows.value() }, Vec::new());
        let (mut loads, mut stores) = (Vec::new(), Vec::new());
        for Stream { element: Element { base, places, is_read }, is_written } in &transposition.streams {
            // The padding spreads a column over the banks.
            let tile = self.array(Name::After(*base, "tile"), program.ty(places[0]), &[&side, &side.plus(1)]);
            steps.push(Step::Share(tile));
            let next = is_read.then(|| self.array(Name::After(*base, "next"), program.ty(places[0]), &[&turns]));
            loads.extend(next.map(|next| (Value::from(tile), next, places[0])));
            stores.extend(is_written.then(|| (Value::from(tile), places[0])));
            tiles.push((Value::from(tile), places));
        }
        let (triangle, (columns, outer)) =
            (transposition.triangle, shared.nest.split_last().expect("a square has two axes"));
        let mut axes: Vec<Axis> = dimensions(&shared.nest)
            .into_iter()
            .filter(|it| it.1 > 0)
            .map(|(loops, _)| self.axis(shared, loops, &inside, &mut steps))
            .collect();
        let longest = triangle.and_then(|_| {
            longest_row(
                triangle,
                outer[0].counter,
                &Iterations::of(program, &outer[0], &mut |expr, _| self.value(expr)),
            )
        });
        let last = std::slice::from_ref(columns);
        axes.push(
            self.substituting(longest.into_iter().collect(), |this| this.axis(shared, last, &inside, &mut steps)),
        );
        let square = axes.split_off(axes.len() - 2);
        let corner = [0, 1].map(|at| {
            self.variable(Name::After(shared.nest[outer.len() - 1 + at].counter, "first"), &square[at].index_type)
        });
        let [across, own_row] = match transposition.is_line {
            true => [("column", BinaryOp::Remainder), ("row", BinaryOp::Divide)].map(|(name, op)| {
                let value = along(0, Coordinate::Thread).binary(op, side.value());
                self.keep(Name::Own(name), &Type::int(), value, &mut steps)
            }),
            false => [0, 1].map(|dimension| along(dimension, Coordinate::Thread)),
        };
        let one_square = |this: &mut Self| {
            let turn = this.variable(Name::Own("turn"), &Type::int());
            let down = own_row.clone() + Value::from(turn) * rows.value();
            let mut each = |is_turned: bool, lower: &dyn Fn(&mut Self) -> Vec<Step>| {
                let (mut steps, offsets) = (Vec::new(), if is_turned { [&across, &down] } else { [&down, &across] });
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
                // The body has its own definitions, and its own guard.
                let definitions = if is_turned { &transposition.definitions[..] } else { &[] };
                let triangle = triangle.filter(|it| is_turned || matches!(it, Triangle::Slant(_)));
                let work = this.with_values(counters, definitions, |this| match triangle {
                    Some(triangle) => vec![Step::If(this.is_iteration(triangle, columns), lower(this))],
                    None => lower(this),
                });
                steps.push(Step::If(is_real, work));
                unrolled(turn, turns.clone(), steps)
            };
            let turned = |tile: &Value| tile.clone().at(down.clone()).at(across.clone());
            let mut steps: Vec<Step> = loads.iter().map(|it| Step::Declare(it.1, Some(Value::Zeros))).collect();
            if !loads.is_empty() {
                // All of a thread's loads are under way before it waits for the first.
                let own = |next| Value::from(next).at(turn.into());
                steps.extend(each(true, &|this| {
                    loads.iter().map(|&(_, next, place)| own(next).set(this.place(place))).collect()
                }));
                let copies = loads.iter().map(|(tile, next, _)| turned(tile).set(own(*next)));
                steps.extend(unrolled(turn, turns.clone(), copies.collect()));
                steps.push(Step::Barrier);
            }
            steps.extend(each(false, &|this| {
                let slot = |tile: &Value| tile.clone().at(across.clone()).at(down.clone());
                let slots = tiles.iter().flat_map(|(tile, places)| places.iter().map(|&place| (place, slot(tile))));
                this.replacing(slots.collect(), |this| this.grid_body(shared, grid))
            }));
            steps.push(Step::Barrier);
            if !stores.is_empty() {
                steps.extend(each(true, &|this| {
                    stores.iter().map(|(tile, place)| this.place(*place).set(turned(tile))).collect()
                }));
                steps.push(Step::Barrier);
            }
            steps
        };
        if transposition.is_line {
            let all = self.squares_in_a_line(axes.first(), (&square, corner), &side.value(), &mut steps, one_square);
            return [steps, all].concat();
        }
        let squares = |this: &mut Self| {
            // Successive blocks load successive memory.
            [(0, 0), (1, 1)].into_iter().fold(one_square(this), |body, (at, dimension)| {
                let [first, stride] =
                    [Coordinate::Block, Coordinate::GridSize].map(|it| along(dimension, it) * side.value());
                vec![Step::KeepRolled, counted(corner[at], first, square[at].count.clone(), stride, body)]
            })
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

    /// For a grid of one dimension. Its blocks stride over the squares, whose numbers give their corners.
    fn squares_in_a_line(
        &mut self,
        batch: Option<&Axis>,
        (square, corner): (&[Axis], [VariableId; 2]),
        side: &Value,
        before: &mut Vec<Step>,
        work: impl FnOnce(&mut Self) -> Vec<Step>,
    ) -> Vec<Step> {
        let count =
            |axis: &Axis| if axis.may_be_negative() { axis.count.clone().at_least(0) } else { axis.count.clone() };
        let [first, second] = [(0, "squares_down"), (1, "squares_across")].map(|(at, name)| {
            self.keep(Name::Own(name), &count_type(), count(&square[at]).wide().divided_up(side.clone()), before)
        });
        let number = self.variable(Name::Own("square"), &count_type());
        let (rest, mut all) = (Value::from(number) / first.clone(), first.clone() * second.clone());
        let places =
            [Value::from(number) % first, if batch.is_some() { rest.clone() % second.clone() } else { rest.clone() }];
        let mut body = Vec::from_iter(
            corner.into_iter().zip(places).map(|(it, place)| Step::Declare(it, Some(place * side.clone()))),
        );
        let counters = batch.map_or(Vec::new(), |axis| {
            all = all.clone() * count(axis);
            axis.counters(rest / second)
        });
        body.extend(self.with_values(counters, &[], work));
        let [own, stride] = [Coordinate::Block, Coordinate::GridSize].map(|it| along(0, it));
        vec![Step::KeepRolled, counted(number, own, all, stride, body)]
    }
}
