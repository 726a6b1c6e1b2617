//! What the host does between a region's maps and its end, and between regions.

use super::remark::Remark;
use crate::offload::Region;
use crate::sema::model::SymbolId;
use crate::source::TokenRange;
use crate::syntax::ast::{ExprId, StmtId};
use rustc_hash::FxHashMap;

pub struct HostPlan<'a> {
    pub region: &'a Region,
    /// None for a region that is one launch.
    pub unnested: Option<Unnested>,
    /// This region and the next ones as one, which runs in their place if its checks hold.
    pub fused: Option<Region>,
    /// The region does not wait for its kernels. A later region does, or a call of the [`HostSchedule`].
    pub is_queued: bool,
    pub remarks: Vec<Remark>,
}

/// What the host does between constructs.
#[derive(Default)]
pub struct HostSchedule {
    pub calls: Vec<(Point, HostCall)>,
    /// The code through which data stays on the device.
    pub keeps_data: Vec<TokenRange>,
    /// The constructs with `nowait` that go to streams.
    pub streamed: FxHashMap<StmtId, Vec<Dependence>>,
    /// Expression statements whose callees leave the wait for their regions to the caller.
    pub queued_calls: Vec<ExprId>,
    /// The same for their tasks.
    pub nowait_calls: Vec<ExprId>,
    /// The calls of `omp_target_memcpy_async` and its kin that return before their copy is done.
    pub queued_copies: Vec<ExprId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Point {
    Before(StmtId),
    After(StmtId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostCall {
    /// Waits for the regions that are queued.
    Wait,
    /// Completes all tasks in streams.
    Taskwait,
    /// Completes those that the dependences ask for.
    Await(Vec<Dependence>),
    KeepData,
    ReturnData,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependence {
    In(ExprId),
    Out(ExprId),
    AllMemory,
}

/// A region whose sequential control flow runs on the host.
pub struct Unnested {
    /// The variables to hide behind copies, and whether each copy starts with the original's value.
    pub copies: Vec<(SymbolId, bool)>,
    pub steps: Vec<HostStep>,
}

pub enum HostStep {
    /// A statement of the region, as a region of its own that shares the maps of the whole.
    Launch(Box<Region>),
    /// A statement that the host runs as it is.
    Statement(StmtId),
    /// `for (...)`, `while (...)`, `if (...)` or `else`, or with no tokens a block.
    Control(TokenRange, Vec<HostStep>),
    /// Variables whose declaration has an initializer for the device.
    Declare(Vec<SymbolId>),
    /// The variables are in device memory during these steps.
    Place(Vec<SymbolId>, Vec<HostStep>),
    /// A statement that the region offloads back to the host.
    Return(Box<crate::offload::reverse::Return>),
}

impl HostPlan<'_> {
    /// What it launches, in the order of the source.
    pub fn parts(&self) -> Vec<&Region> {
        self.unnested.as_ref().map_or_else(|| vec![self.region], |unnested| launched(&unnested.steps))
    }
}

pub fn launched(steps: &[HostStep]) -> Vec<&Region> {
    let parts = steps.iter().flat_map(|each| match each {
        HostStep::Launch(part) => vec![&**part],
        HostStep::Control(_, inner) | HostStep::Place(_, inner) => launched(inner),
        HostStep::Statement(_) | HostStep::Declare(_) | HostStep::Return(_) => Vec::new(),
    });
    parts.collect()
}
