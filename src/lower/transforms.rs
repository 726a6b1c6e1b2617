//! The loops of `tile`, `interchange` and `reverse`. The user's loops stay, and each runs over one tile:
//!
//! ```c
//! #pragma omp tile sizes(4, 8)      for (long long y_tile = 0; y_tile < h; y_tile += 4)
//! for (int y = 0; y < h; y++)         for (long long x_tile = 0; x_tile < w; x_tile += 8)
//!   for (int x = 0; x < w; x++)         for (int y = y_tile; y < (y_tile + 4 < h ? y_tile + 4 : h); y++)
//!     body;                               for (int x = x_tile; x < (x_tile + 8 < w ? x_tile + 8 : w); x++) body;
//! ```

use super::lowering::Lowering;
use crate::ir::build::{counted, last};
use crate::ir::code::{Name, Step, Value, count_type};
use crate::ir::iterations::Iterations;
use crate::offload::construct::Tiles;
use crate::syntax::ast::{BinaryOp, UnaryOp};

impl Lowering<'_, '_> {
    /// `chosen` numbers the tile to run in each of the outer loops. The other loops run all of theirs.
    pub fn tiled(&mut self, tiles: &Tiles, chosen: Vec<Value>) -> Vec<Step> {
        let (program, outer) = (self.program, self.env.evaluated.clone());
        let (mut steps, mut floors, mut chosen) = (Vec::new(), Vec::new(), chosen.into_iter());
        for (each, size) in &tiles.loops {
            let iterations = Iterations::of(program, each, &mut |expr, role| {
                if self.is_working().is_none() || program.folded(expr).is_some() || !program.ty(expr).is_integer() {
                    return self.value(expr);
                }
                let value = self.agreed(expr);
                self.keep(Name::After(each.counter, role.suffix()), &program.ty(expr).unqualified(), value, &mut steps)
            });
            let name = Name::After(each.counter, "tile");
            let first = match chosen.next() {
                Some(tile) if tiles.is_reversed => {
                    self.keep(name, &count_type(), last(iterations.count()) - tile, &mut steps)
                }
                Some(tile) => self.keep(name, &count_type(), tile.wide() * Value::Int(*size), &mut steps),
                None => {
                    let first = self.variable(name, &count_type());
                    floors.push((first, iterations.count(), *size));
                    first.into()
                }
            };
            self.env.evaluated.extend([each.start, each.bound].into_iter().zip(iterations.tile(first, *size)));
        }
        let mut body = self.contents(tiles.statement(program));
        self.env.evaluated = outer;
        for (first, count, size) in floors.into_iter().rev() {
            let index = Value::from(first);
            let (condition, next) =
                (index.clone().binary(BinaryOp::GreaterEqual, Value::Int(0)), index.unary(UnaryOp::PostDecrement));
            body = vec![match tiles.is_reversed {
                true => Step::For { variable: first, start: last(count), condition, next: Some(next), body },
                false => counted(first, Value::Int(0), count, Value::Int(size), body),
            }];
        }
        [steps, body].concat()
    }
}
