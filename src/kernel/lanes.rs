//! Teams that are a few lanes of a warp. Every lane has its own copy of the team's variables and keeps
//! it up to date, so a team needs no shared memory and no barrier of the block.

use super::bindings::{Binding, Home};
use super::code::{Builtin, Helper, Name, Step, Value};
use super::combiners::identity;
use super::loops::counted;
use super::lowering::Lowering;
use crate::offload::construct::{Combiner, Construct, Kind, Loop, Private};
use crate::sema::types::Type;
use crate::syntax::ast::StmtId;
use crate::syntax::walk::Node;

pub const THREADS: i128 = 256;

#[derive(Clone, Debug)]
pub struct Packing {
    /// A power of two.
    pub lanes: i128,
    /// The team's block.
    pub pieces: Vec<Piece>,
}

#[derive(Clone, Debug)]
pub enum Piece {
    /// A statement that only sets the team's variables.
    All(StmtId),
    /// A statement that sets none of them, for the first lane.
    First(StmtId),
    /// A `parallel for`, as its loop with the copies of both.
    Loop(StmtId, Box<Construct>),
    /// What follows touches memory that another lane may have touched.
    Meeting,
}

impl Lowering<'_, '_> {
    pub fn packed_loop(&mut self, shared: &Loop, packing: &Packing) -> Vec<Step> {
        let lanes = Value::Int(packing.lanes);
        let mut steps = Vec::new();
        let lane = Value::from(Builtin::Thread).cast(&Type::int()) % lanes.clone();
        let lane = self.keep(Name::Own("lane"), &Type::int(), lane, &mut steps);
        let share =
            (Value::from(Builtin::GridThread) / lanes.clone(), Value::from(Builtin::GridThreads) / lanes.clone());
        steps.extend(self.strided(shared, share, |this| {
            let piece = |piece: &Piece| match *piece {
                Piece::All(stmt) => this.item(stmt),
                Piece::First(stmt) => {
                    let work = Step::If(lane.clone().equals(Value::Int(0)), this.statement(stmt));
                    this.comments(stmt).into_iter().chain([work]).collect()
                }
                Piece::Loop(stmt, ref construct) => {
                    vec![this.gap(stmt), Step::Block(this.lanes_loop(construct, &lane, &lanes))]
                }
                Piece::Meeting => vec![Step::Do(Helper::MeetLanes.of([lanes.clone()]))],
            };
            packing.pieces.iter().flat_map(piece).collect()
        }));
        steps
    }

    fn lanes_loop(&mut self, construct: &Construct, lane: &Value, lanes: &Value) -> Vec<Step> {
        let program = self.program;
        let Kind::Loop(shared) = &construct.kind else { return Vec::new() };
        let inside = self.analysis.uses(Node::Stmt(shared.body));
        let (reduced, privates): (Vec<Private>, _) =
            construct.privates.iter().cloned().partition(|each| each.reduction.is_some());
        let counters: Vec<_> = shared.nest.iter().map(|each| each.counter).collect();
        let mut copies = self.open_copies(&Construct { privates, ..construct.clone() }, &inside, &counters, false);
        for Private { symbol, reduction, .. } in reduced {
            // The lanes' copies of what the teams reduce are combined at the end anyway.
            let is_teams = self.region.is_some_and(|region| {
                let mut privates = region.spine.iter().flat_map(|construct| &construct.privates);
                privates.any(|private| private.symbol == symbol && private.reduction.is_some())
            });
            let Some(Combiner::Builtin(operator)) = reduction.map(|each| each.combiner).filter(|_| !is_teams) else {
                continue;
            };
            let ty = program.symbol(symbol).ty.unqualified();
            let (whole, part) = (self.binding(symbol).place(), self.variable(Name::After(symbol, "part"), &ty));
            copies.before.push(Step::Declare(part, Some(identity(program, operator, &ty))));
            copies.after.push(Step::Do(Helper::ReduceLanes(operator).of([
                whole.address(),
                part.into(),
                lanes.clone(),
            ])));
            self.bindings.push((symbol, Binding::object(part, Home::Thread)));
        }
        let work = self.strided(shared, (lane.clone(), lanes.clone()), |this| this.contents(shared.body));
        self.close_copies(copies, work)
    }

    /// Runs every so many iterations, from a first one on.
    fn strided(
        &mut self,
        shared: &Loop,
        (first, stride): (Value, Value),
        body: impl FnOnce(&mut Self) -> Vec<Step>,
    ) -> Vec<Step> {
        let mut steps = Vec::new();
        let nest = self.nest(shared, &self.analysis.uses(Node::Stmt(shared.body)), false, &mut steps);
        let body = self.with_values(nest.counters(nest.index.into()), &[], body);
        steps.push(counted(nest.index, first, nest.total, stride, body));
        steps
    }
}
