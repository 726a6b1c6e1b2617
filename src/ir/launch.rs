//! The grid that a kernel asks for, and what the host checks before it launches one.

use super::code::Value;
use crate::sema::model::SymbolId;
use crate::syntax::ast::ExprId;

/// All values are the host's to evaluate.
pub struct Launch {
    pub work: Work,
    pub num_teams: Option<Value>,
    /// The kernel counts its threads in 32 bits, so a very large `num_teams` has to be cut down.
    pub caps_teams: bool,
    pub num_threads: Option<Value>,
    pub thread_limit: Option<Value>,
    /// Of a long parallel loop in teams that cannot tell their size.
    pub loop_length: Option<Value>,
    pub batch: Batch,
    pub checks: Vec<Check>,
    pub library_call: Option<LibraryCall>,
}

/// What the host calls in place of all of a region's kernels, where its checks hold.
#[derive(Clone)]
pub struct LibraryCall {
    pub checks: Vec<Check>,
    pub call: Value,
}

/// How many iterations each thread should get, once the grid fills the device.
#[derive(Clone, Copy)]
pub enum Batch {
    One,
    Of(i128),
    /// Each further team would only add its work of starting and ending.
    Any,
}

/// What the host makes sure of before it launches a kernel.
#[derive(Clone, Debug)]
pub enum Check {
    /// What the first leads to shares no device memory with what the others lead to.
    Apart(Base, Vec<Base>),
    /// What is written through one of these shares no device memory with what is touched through another.
    Disjoint(Vec<Footprint>),
    /// All elements of these are on the device, so a kernel may load some that the program would not.
    Present(Vec<Footprint>),
    /// On the device, each of these stored pointers leads to the copy of what it leads to on the host.
    Attached(Vec<ExprId>),
    Holds(Value),
    /// The device can give the kernel teams of this size.
    Fits(i128),
    /// So many warps keep the whole device busy.
    Fills(Value),
    /// So many do not.
    LeavesIdle(Value),
    /// There is one of so many blocks for each multiprocessor.
    Occupies(Value),
}

/// How the host names memory that a kernel touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Capture(SymbolId),
    /// A pointer in mapped memory, such as a struct's member.
    Stored(ExprId),
}

/// What a kernel touches through one base.
#[derive(Clone, Debug)]
pub struct Footprint {
    pub base: Base,
    pub is_written: bool,
    /// The first element, and the one after the last. None stands for all of the block that the base leads into.
    pub span: Option<[Value; 2]>,
}

/// Counts of iterations, where the host can tell them.
pub enum Work {
    /// For all threads of all teams.
    Cover(Option<Value>),
    /// As `Cover`, for lanes that share iterations. Teams may have any whole warps up to `num_threads`.
    Lanes(Option<Value>),
    /// For the threads along x, y and z, which stride over them.
    Span(Vec<Value>),
    /// As `Span`, for a kernel whose threads run one iteration each. These counts are exact.
    Each(Vec<Value>),
    /// For the teams, and for each one's threads.
    Teams(Option<Value>, Option<Value>),
    OneTeam(Option<Value>),
    OneThread,
}
