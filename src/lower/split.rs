//! Iterations that several blocks run together. Every thread repeats the code before the inner loop, and one thread of
//! the block that finishes last runs the code after it.
//!
//! ```c
//! const unsigned parts = o2c_parts_of(rows, 1024);
//! for (index = blockIdx.x / parts; index < rows; index += gridDim.x / parts) {
//!   float sum = 0, sum_part = 0;
//!   for (j = first + threadIdx.x; j < end; j += 256) sum_part += a[i * n + j];
//!   if (o2c_join_parts(arrivals, partials, parts, o2c_into_object(&sum, sum_part, o2c_sum()))) y[i] = sum;
//! }
//! ```

use super::accumulators::Part;
use super::axes::Axis;
use super::lowering::Lowering;
use crate::analysis::accumulations::Form;
use crate::ir::code::{Builtin, Helper, Name, Step, Value, count_type};
use crate::ir::device::Argument;
use crate::ir::{LaneLoop, Mapping, Node};
use crate::sema::types::{Integer, Type};

/// So many loads of a thread are on their way at once.
const TURNS: i128 = 8;
/// No accumulator needs more, with its place and its padding.
const SLOT_BYTES: i128 = 32;

impl Lowering<'_, '_> {
    pub fn split_loop(&mut self, axis: &Axis, body: &[Node]) -> Vec<Step> {
        let (unsigned, mut steps) = (Type::integer(Integer::Unsigned), Vec::new());
        let parts = Helper::PartsOf.of([axis.count.clone(), Value::Int(Mapping::MOST_SPLITS)]);
        let parts = self.keep(Name::Own("parts"), &unsigned, parts, &mut steps);
        let part = self.keep(Name::Own("part"), &unsigned, Value::from(Builtin::Team) % parts.clone(), &mut steps);
        let share = [Builtin::Team, Builtin::Teams].map(|teams| Value::from(teams) / parts.clone());
        let iteration = |this: &mut Self| {
            let (mut steps, mut nodes) = (Vec::new(), body.iter());
            while let Some(node) = nodes.next() {
                match node {
                    &Node::FirstLane(stmt) => {
                        let [block, thread] = [part.clone(), Builtin::Thread.into()].map(|it| it.equals(Value::Int(0)));
                        steps.extend(this.comments(stmt));
                        steps.push(Step::If(block.and(thread), this.statement(stmt)));
                    }
                    Node::Lanes(inner) => {
                        let is_last = this.variable(Name::Own("is_last"), &Type::int());
                        steps.extend(this.comments(inner.whole).into_iter().chain([Step::Declare(is_last, None)]));
                        steps.push(this.in_lane_loop(inner, |this, axis| {
                            this.part_of_loop(inner, axis.widened(), [&part, &parts], is_last.into())
                        }));
                        let after = nodes.by_ref().filter_map(Node::stmt).flat_map(|stmt| this.item(stmt));
                        steps.push(Step::If(is_last.into(), after.collect()));
                    }
                    Node::MeetLanes => {}
                    other => steps.extend(this.node(other)),
                }
            }
            let stmts: Vec<_> = body.iter().filter_map(Node::stmt).collect();
            if this.redeclares(&stmts) { vec![Step::Block(steps)] } else { steps }
        };
        steps.extend([Step::KeepRolled, self.over(axis, "index", share, iteration)]);
        steps
    }

    fn part_of_loop(
        &mut self,
        inner: &LaneLoop,
        mut axis: Axis,
        [part, parts]: [&Value; 2],
        is_last: Value,
    ) -> Vec<Step> {
        let (shared, mut steps) = (&inner.shared, Vec::new());
        let length = Helper::PartLength.of([axis.count.clone(), parts.clone()]);
        let length = self.keep(Name::Own("length"), &count_type(), length, &mut steps);
        let first = self.keep(Name::Own("first"), &count_type(), part.clone() * length.clone(), &mut steps);
        axis.count = self.keep(Name::Own("end"), &count_type(), (first.clone() + length).least(axis.count), &mut steps);
        let (named, memory) = (inner.accumulators[0].target.symbol(), Type::void().pointer_to());
        let slots = Value::Int(SLOT_BYTES * inner.accumulators.len() as i128);
        let mut arguments = vec![
            self.parameter(
                Name::Own("arrivals"),
                &memory,
                Argument::Cleared(named, Value::Int(4 * Mapping::MOST_SPLITS)),
            )
            .into(),
            self.parameter(Name::Own("part_results"), &memory, Argument::PerTeam(named, slots)).into(),
            parts.clone(),
        ];
        for each in &inner.accumulators {
            let helper = match each.form {
                _ if each.place.is_some() => Helper::IntoExtremum,
                Form::Library => Helper::IntoNumber,
                _ => Helper::IntoObject,
            };
            let whole = self.accumulated(&each.target).address();
            let Part { value, places } = self.open_part(each, &mut steps);
            arguments.push(Value::Call(helper(each.operator), [vec![whole, value], places].concat()));
        }
        let share = [first + Builtin::Thread.into(), Value::Int(Mapping::THREADS)];
        steps.extend((!self.program.repeats(shared.body)).then_some(Step::UnrollBy(TURNS)));
        steps.push(self.over(&axis, "index", share, |this| this.contents(shared.body)));
        steps.push(is_last.set(Value::Call(Helper::JoinParts, arguments)));
        steps
    }
}
