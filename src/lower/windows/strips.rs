//! A long inner loop runs in strips, and the block fills the windows anew for each. All threads have to reach those
//! barriers, so a thread past the last iteration stays, and skips the user's statements.

use super::{Block, Span};
use crate::analysis::loops::CanonicalLoop;
use crate::ir::build::{converted, counted};
use crate::ir::code::{Name, Step, Value, count_type};
use crate::ir::iterations::Iterations;
use crate::ir::{Grid, Node, Strips};
use crate::lower::lowering::Lowering;
use crate::sema::types::Type;
use crate::syntax::ast::{ExprId, StmtKind};

impl Lowering<'_, '_> {
    pub(super) fn in_strips(&mut self, grid: &Grid, block: &Block, strips: &Strips) -> Vec<Step> {
        let (program, axis, mut steps) = (self.program, &block.axes[0], Vec::new());
        let is_real =
            self.keep(Name::Own("is_real"), &Type::int(), block.thread.clone().less(axis.length.clone()), &mut steps);
        let is_plain = |node: &Node| match node {
            Node::Loop(inner) => block.mapping.windows.iter().all(|it| it.loops[0].stmt != inner.header.stmt),
            _ => node.stmt().is_some_and(|stmt| !matches!(program.ast.stmt(stmt).kind, StmtKind::Declaration(_))),
        };
        let body = self.with_values(vec![axis.at(block.thread.clone())], &[], |this| {
            let lower = |nodes: &[Node]| match &nodes[0] {
                first if is_plain(first) => {
                    let work = nodes.iter().filter_map(Node::stmt).flat_map(|stmt| this.item(stmt));
                    vec![Step::If(is_real.clone(), work.collect())]
                }
                Node::Loop(inner) => {
                    let work = this.strip_loop(&inner.header, block, strips, &is_real);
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
        });
        [steps, body].concat()
    }

    /// Zero where the condition fails.
    fn value_if(&mut self, condition: &Value, expr: ExprId) -> Value {
        let ty = self.program.ty(expr).decayed().unqualified();
        let zero = if ty.is_scalar() { converted(Value::Int(0), &ty) } else { Value::Zeros.cast(&ty) };
        condition.clone().choose(self.place(expr), zero)
    }

    fn strip_loop(&mut self, each: &CanonicalLoop, block: &Block, strips: &Strips, is_real: &Value) -> Vec<Step> {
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
        let span = self.span(counter, &iterations, done.into(), length.clone(), &mut body);
        let offset = self.variable(Name::After(counter, "offset"), &Type::int());
        let mut fills: (Vec<_>, Vec<_>) = Default::default();
        let work = self.with_values(vec![span.at(offset.into())], &[], |this| {
            for (window, room) in block.windows().filter(|it| it.0.loops[0].stmt == each.stmt) {
                let loops: Vec<Span> = [span.clone()].into_iter().chain(block.spans(&window.loops[1..])).collect();
                fills.extend([this.fill(block, window, room.clone(), &loops, None)]);
                let slot = window.sides.iter().fold(room, |slot, side| match side.inner {
                    Some(0) if !side.is_reversed => {
                        slot.at(side.axis.map_or(Value::Int(0), |_| block.thread.clone()) + offset.into())
                    }
                    _ => slot.at(this.subscript(side, std::slice::from_ref(&block.thread), &loops)),
                });
                slots.extend(window.loads.iter().map(|&load| (load, slot.clone())));
            }
            this.replacing(slots, |this| this.contents(each.body))
        });
        let work = counted(offset, Value::Int(0), span.length, Value::Int(1), work);
        body.extend(
            [
                fills.0.concat(),
                fills.1.concat(),
                vec![Step::Barrier, Step::If(is_real.clone(), vec![work]), Step::Barrier],
            ]
            .concat(),
        );
        [steps, vec![Step::KeepRolled, counted(done, Value::Int(0), iterations.count(), length, body)]].concat()
    }
}
