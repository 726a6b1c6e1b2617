//! What is decided about a region before it is lowered.

use super::course::Course;
use super::forms::Batching;
use super::lanes::Packing;
use super::launch::Check;
use super::tiles::Tiling;
use crate::offload::Region;
use crate::offload::construct::{Construct, Kind, Loop, Private};
use crate::sema::model::SymbolId;
use crate::syntax::ast::StmtId;

#[derive(Clone)]
pub struct Plan<'a> {
    pub region: &'a Region,
    /// The constructs that enclose all of `body`, from `target` inwards. A loop can only be last.
    pub spine: Vec<Construct>,
    pub body: StmtId,
    pub form: Form,
    /// The captures through which alone the kernel reaches what they lead to.
    pub restricted: Vec<SymbolId>,
    /// What it takes for granted. Where one fails, the next plan runs instead.
    pub checks: Vec<Check>,
    pub remarks: Vec<Remark>,
}

/// How the grid runs the spine's loop.
#[derive(Clone, Debug, Default)]
pub enum Form {
    /// As its directives say.
    #[default]
    Plain,
    /// Its iterations are counted in an `int`.
    Narrow,
    Batched(Batching),
    Tiled(Box<Tiling>),
    Packed(Packing),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// The iterations of one loop nest, over the whole grid.
    Grid,
    /// Teams whose threads work together.
    Team,
    /// One thread.
    Serial,
    /// One thread, which hands its shared loops to the tasks of a cluster.
    Cluster,
}

/// An optimisation made or refused.
#[derive(Clone, Debug)]
pub struct Remark {
    pub pass: &'static str,
    pub applied: bool,
    pub reason: String,
}

/// The plans that follow the directives as written.
/// A course's own remarks go to its first plan.
pub fn literal<'a>(courses: &'a [Course<'a>]) -> Vec<Plan<'a>> {
    let of_course = |course: &'a Course| {
        let mut remarks = course.remarks.clone();
        course.parts().into_iter().map(move |part| Plan { remarks: std::mem::take(&mut remarks), ..Plan::of(part) })
    };
    courses.iter().flat_map(of_course).collect()
}

impl<'a> Plan<'a> {
    pub fn of(region: &'a Region) -> Self {
        Self {
            region,
            spine: region.spine.clone(),
            body: region.body,
            form: Form::Plain,
            restricted: Vec::new(),
            checks: Vec::new(),
            remarks: Vec::new(),
        }
    }

    pub fn teams(&self) -> Option<&Construct> {
        self.spine.iter().find(|construct| matches!(construct.kind, Kind::Teams { .. }))
    }

    pub fn parallel(&self) -> Option<&Construct> {
        self.spine.iter().find(|construct| matches!(construct.kind, Kind::Parallel { .. }))
    }

    /// The spine's copies, outermost first.
    pub fn privates(&self) -> impl Iterator<Item = &Private> {
        self.spine.iter().flat_map(|construct| &construct.privates)
    }

    pub fn shared_loop_mut(&mut self) -> Option<&mut Loop> {
        match &mut self.spine.last_mut()?.kind {
            Kind::Loop(shared) => Some(shared),
            _ => None,
        }
    }

    pub fn shared_loop(&self) -> Option<&Loop> {
        match &self.spine.last()?.kind {
            Kind::Loop(shared) => Some(shared),
            _ => None,
        }
    }
}
