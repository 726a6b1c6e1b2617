//! A long inner loop runs in strips, and the block fills the windows anew for each. All threads have to reach those
//! barriers, so a thread past the last iteration stays, and skips the user's statements.

use super::filling::Moves;
use super::{Block, Span};
use crate::analysis::loops::CanonicalLoop;
use crate::ir::LaneLoop;
use crate::ir::Window;
use crate::ir::build::unrolled;
use crate::ir::build::{converted, counted};
use crate::ir::code::{Name, Step, Value, count_type};
use crate::ir::iterations::Iterations;
use crate::ir::{Grid, Node, Strips};
use crate::lower::accumulators::Folding;
use crate::lower::lowering::Lowering;
use crate::sema::types::Type;
use crate::syntax::ast::{ExprId, StmtKind};

impl Lowering<'_, '_> {
    pub(super) fn in_strips(&mut self, grid: &Grid, block: &Block, strips: &Strips) -> Vec<Step> {
        let (program, offsets) = (self.program, block.in_line(block.thread.clone() / Value::Int(strips.lanes)));
        let (axis, own) = (&block.axes[offsets.len() - 1], offsets[offsets.len() - 1].clone());
        let mut steps = if strips.lanes > 1 { self.enter_lanes(strips.lanes) } else { Vec::new() };
        let is_real = self.keep(Name::Own("is_real"), &Type::int(), own.less(axis.length.clone()), &mut steps);
        let has_no_window = |each: &CanonicalLoop| block.mapping.windows.iter().all(|it| it.loops[0].stmt != each.stmt);
        let is_plain = |node: &Node| match node {
            Node::Loop(inner) => has_no_window(&inner.header),
            Node::Lanes(inner) => has_no_window(&inner.shared.nest[0]),
            Node::MeetLanes => true,
            _ => node.stmt().is_some_and(|stmt| !matches!(program.ast.stmt(stmt).kind, StmtKind::Declaration(_))),
        };
        let body = self.with_values(
            block.axes.iter().zip(offsets).map(|(axis, offset)| axis.at(offset)).collect(),
            &[],
            |this| {
                let lower = |nodes: &[Node]| match &nodes[0] {
                    first if is_plain(first) => {
                        vec![Step::If(is_real.clone(), nodes.iter().flat_map(|it| this.node(it)).collect())]
                    }
                    Node::Loop(inner) => {
                        let work = this.strip_loop(&inner.header, None, block, strips, &is_real);
                        this.comments(inner.whole).into_iter().chain(work).collect()
                    }
                    Node::Lanes(inner) => {
                        let work = this.strip_loop(&inner.shared.nest[0], Some(inner), block, strips, &is_real);
                        this.comments(inner.whole).into_iter().chain(work).collect()
                    }
                    other => {
                        let values: Vec<_> =
                            strips.initializers.iter().map(|&it| (it, this.value_if(&is_real, it))).collect();
                        let outer = this.env.evaluated.clone();
                        this.env.evaluated.extend(values);
                        let steps = this.node(other);
                        this.env.evaluated = outer;
                        steps
                    }
                };
                let steps = grid.body.chunk_by(|a, b| is_plain(a) && is_plain(b)).flat_map(lower).collect();
                let needs_braces = this.redeclares(&grid.body.iter().filter_map(Node::stmt).collect::<Vec<_>>());
                if needs_braces { vec![Step::Block(steps)] } else { steps }
            },
        );
        [steps, body].concat()
    }

    /// Zero where the condition fails.
    fn value_if(&mut self, condition: &Value, expr: ExprId) -> Value {
        let ty = self.program.ty(expr).decayed().unqualified();
        let zero = if ty.is_scalar() { converted(Value::Int(0), &ty) } else { Value::Zeros.cast(&ty) };
        condition.clone().choose(self.place(expr), zero)
    }

    fn strip_loop(
        &mut self,
        each: &CanonicalLoop,
        shared: Option<&LaneLoop>,
        block: &Block,
        strips: &Strips,
        is_real: &Value,
    ) -> Vec<Step> {
        let (mut steps, mut slots) = (Vec::new(), Vec::new());
        for (base, places) in strips.steady.iter().filter(|_| each.stmt == block.mapping.windows[0].loops[0].stmt) {
            let own = self.variable(Name::After(*base, "own"), &self.program.ty(places[0]).unqualified());
            let load = self.load_into(own.into(), places[0]);
            steps.extend([Step::Declare(own, Some(Value::Zeros)), Step::If(is_real.clone(), vec![load])]);
            slots.extend(places.iter().map(|&place| (place, Value::from(own))));
        }
        let (counter, length, mut body) = (each.counter, Value::Int(strips.length), Vec::new());
        let iterations = Iterations::of(self.program, each, &mut |expr, _| self.value(expr));
        let done = self.variable(Name::After(counter, "done"), &count_type());
        let mut span = self.span(counter, &iterations, done.into(), length.clone(), &mut body);
        let (turn, last) =
            (self.variable(Name::After(counter, "offset"), &Type::int()), span.length.clone() - Value::Int(1));
        let mut offset = Value::from(turn);
        if each.downward {
            span.first = self.keep(Name::After(counter, "least"), &iterations.ty, span.first - last.clone(), &mut body);
            offset = last - offset;
        }
        let windows: Vec<_> = block.windows().filter(|it| it.0.loops[0].stmt == each.stmt).collect();
        let (mut moves, mut work) = (Vec::new(), Vec::new());
        for (window, room) in &windows {
            work.extend(self.margins(window, &room.clone().at(block.thread.clone()), &span));
        }
        let [first, lane_turn] = ["first", "turn"].map(|name| self.variable(Name::Own(name), &Type::int()));
        let (lanes, outer, mut folding) = (self.lanes.clone().zip(shared), self.env.bindings.len(), Folding::default());
        if let Some((lanes, inner)) = &lanes {
            for each in &inner.accumulators {
                self.open_accumulator(
                    each,
                    lanes,
                    &span.length,
                    (first.into(), lane_turn.into(), inner.turns),
                    &mut folding,
                );
            }
        }
        let offsets = block.in_line(block.thread.clone());
        let iteration = self.with_values(vec![span.at(offset.clone())], &[], |this| {
            for (window, room) in &windows {
                let loops: Vec<Span> = [span.clone()].into_iter().chain(block.spans(&window.loops[1..])).collect();
                moves.push(this.fill(block, window, room.clone(), &loops, None));
                let neighbours = window.row.iter().flat_map(|row| &row.neighbours).map(|(by, loads)| (*by, loads));
                for (by, loads) in [(0, &window.loads)].into_iter().chain(neighbours) {
                    let slot = window.sides.iter().fold(room.clone(), |slot, side| match side.inner {
                        Some(0) if !side.is_reversed => {
                            let own = side.axis.map_or(Value::Int(0), |at| offsets[at].clone());
                            slot.at(own + offset.clone() + Value::Int(window.margins()[0] + by))
                        }
                        _ => slot.at(this.subscript(side, &offsets, &loops)),
                    });
                    slots.extend(loads.iter().map(|&load| (load, slot.clone())));
                }
            }
            this.replacing(slots, |this| this.contents(each.body))
        });
        self.env.bindings.truncate(outer);
        work.extend(match lanes {
            None => vec![counted(turn, Value::Int(0), span.length, Value::Int(1), iteration)],
            Some((lanes, inner)) => {
                let own = Value::from(first) + Value::from(lane_turn) * Value::Int(lanes.count) + lanes.own;
                let exists = Step::If(Value::from(turn).less(span.length.clone()), iteration);
                let turns = unrolled(
                    lane_turn,
                    inner.turns,
                    [folding.in_each_turn, vec![Step::Declare(turn, Some(own)), exists]].concat(),
                );
                let batch = [folding.before_turns, turns, folding.after_turns].concat();
                let batches = counted(first, Value::Int(0), span.length, Value::Int(inner.turns * lanes.count), batch);
                [folding.before_loop, vec![batches], folding.after_loop].concat()
            }
        });
        let Moves { loads, stores, write_backs } = moves.into_iter().collect();
        body.extend([loads, stores, vec![Step::Barrier, Step::If(is_real.clone(), work), Step::Barrier]].concat());
        body.extend([write_backs, vec![Step::Barrier]].concat());
        // Other threads move the rows that a thread may have touched before the loop.
        steps.extend(windows.iter().any(|it| it.0.row.is_some()).then_some(Step::Barrier));
        [steps, vec![Step::KeepRolled, counted(done, Value::Int(0), iterations.count(), length, body)]].concat()
    }

    /// A thread loads what the first and the last iterations of a strip reach outside it, into its row of the window.
    fn margins(&mut self, window: &Window, row: &Value, strip: &Span) -> Vec<Step> {
        let mut steps = Vec::new();
        for (by, loads) in window.row.iter().flat_map(|row| &row.neighbours) {
            for distance in 0..by.abs() {
                let offset =
                    if *by < 0 { Value::Int(distance) } else { strip.length.clone() - Value::Int(1 + distance) };
                let slot = row.clone().at(offset.clone() + Value::Int(window.margins()[0] + by));
                let load = self.with_values(vec![strip.at(offset)], &window.definitions, |this| {
                    vec![slot.set(this.place(loads[0]))]
                });
                steps.push(if distance == 0 {
                    Step::Block(load)
                } else {
                    Step::If(Value::Int(distance).less(strip.length.clone()), load)
                });
            }
        }
        steps
    }
}
