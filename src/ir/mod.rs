//! The intermediate representation, in two levels. Both are trees whose leaves are the user's statements.
//!
//! - Passes rewrite *plans*: a [`host::HostPlan`] for what the host does in a region, and a [`plan::Plan`] for each
//!   kernel, whose loop nest is a [`Grid`].
//! - Lowering turns plans into a [`device::Device`], whose kernels and functions are [`code::Step`]s.

pub mod build;
mod cache;
pub mod code;
pub mod context;
pub mod device;
mod digit;
pub mod dump;
mod grid;
pub mod host;
pub mod iterations;
pub mod launch;
mod mappings;
mod parts;
pub mod plan;
pub mod remark;
pub mod simplify;
pub mod validate;

pub use cache::Cache;
pub use digit::Digit;
pub use grid::{
    Accumulator, Bins, Bundle, CarriedLoop, Grid, HeldArray, Holding, LaneLoop, Loop, Node, Pivot, Preload, Recurrence,
    Row, Sweep, Target, descendants, lane_loops, statements,
};
pub use mappings::*;
