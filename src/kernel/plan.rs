//! What is decided about a region before it is lowered.

use crate::offload::construct::{Construct, Kind, Loop};
use crate::offload::{Analysis, Region};
use crate::syntax::ast::StmtId;

pub struct Plan<'a> {
    pub region: &'a Region,
    /// The constructs that enclose all of `body`, from `target` inwards. A loop can only be last.
    pub spine: Vec<Construct>,
    pub body: StmtId,
    pub remarks: Vec<Remark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// The iterations of one loop nest, over the whole grid.
    Grid,
    /// Teams whose threads work together.
    Team,
    /// One thread.
    Serial,
}

/// An optimisation made or refused.
#[derive(Clone, Debug)]
pub struct Remark {
    pub pass: &'static str,
    pub applied: bool,
    pub reason: String,
}

/// The plans that follow the directives as written.
pub fn literal<'a>(analysis: &'a Analysis<'a>) -> Vec<Plan<'a>> {
    let plan =
        |region: &'a Region| Plan { region, spine: region.spine.clone(), body: region.body, remarks: Vec::new() };
    analysis.regions.iter().map(plan).collect()
}

impl Plan<'_> {
    pub fn teams(&self) -> Option<&Construct> {
        self.spine.iter().find(|construct| matches!(construct.kind, Kind::Teams { .. }))
    }

    pub fn parallel(&self) -> Option<&Construct> {
        self.spine.iter().find(|construct| matches!(construct.kind, Kind::Parallel { .. }))
    }

    pub fn shared_loop(&self) -> Option<&Loop> {
        match &self.spine.last()?.kind {
            Kind::Loop(shared) => Some(shared),
            _ => None,
        }
    }
}
