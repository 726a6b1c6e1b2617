//! All the code that runs on a device: kernels, functions and their parameters.

use super::code::{InstanceId, Step, Value, Variable, VariableId};
use super::context::Context;
use super::host::{HostPlan, HostSchedule};
use super::launch::Launch;
use super::plan::Shape;
use super::remark::Remark;
use crate::ir::Mapping;
use crate::offload::Region;
use crate::offload::construct::Construct;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::source::TokenId;
use crate::syntax::ast::{ExprId, StmtId};
use crate::syntax::directive::DirectiveId;
use indexmap::{IndexMap, IndexSet};
use la_arena::Arena;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

/// All the code that runs on a device.
pub struct Device<'a> {
    pub variables: Arena<Variable>,
    /// One for each region.
    pub host_plans: &'a [HostPlan<'a>],
    pub schedule: HostSchedule,
    /// Those of each host plan in turn. A kernel whose launch has checks is followed by the one that runs if they fail.
    pub kernels: Vec<Kernel<'a>>,
    pub functions: Vec<Function>,
    /// Only a cluster has them.
    pub loops: Vec<TaskLoop>,
    /// The `restrict` keywords that must not reach the device compiler.
    pub dropped_restricts: FxHashSet<TokenId>,
}

pub struct Kernel<'a> {
    /// The user's region, or a part of it that Unnest has made.
    pub region: &'a Region,
    /// The constructs around its body, as the passes have left them.
    pub spine: Vec<Construct>,
    pub shape: Shape,
    pub mapping: Option<Mapping>,
    /// Sets a later version of a region's kernel apart from the first.
    pub suffix: &'static str,
    /// Of the loops that the grid or the team shares, the fastest last.
    pub counters: Vec<SymbolId>,
    pub launch: Launch,
    pub reserve: Reserve,
    pub parameters: Vec<Parameter>,
    pub body: Body,
    pub remarks: Vec<Remark>,
}

impl Kernel<'_> {
    /// Whether this one of the region's maps is a scalar that only takes the result of a reduction across teams.
    pub fn only_reduces_into(&self, map: usize) -> bool {
        let mut captures = self.region.captures.iter().filter(|capture| capture.map == Some(map));
        captures.any(|capture| {
            self.parameters.iter().any(|each| match &each.argument {
                Argument::Partials(symbol, _) => *symbol == capture.symbol,
                Argument::JointPartials { results, .. } => results.contains(&capture.symbol),
                _ => false,
            })
        })
    }
}

/// A function has one instance for each context in which its code differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instance {
    pub symbol: SymbolId,
    pub context: Context,
}

pub struct Function {
    pub instance: Instance,
    /// An added parameter: how many threads the enclosing `parallel` has.
    pub width: Option<VariableId>,
    /// One step, which stands for the function's block. None if the definition is not at hand.
    pub body: Body,
    /// Lowering changed nothing, here or in its callees.
    pub plain: bool,
    /// Threads communicate in it, so its parameters cannot be `restrict`.
    pub drops_restrict: bool,
}

#[derive(Default)]
pub struct Body {
    pub steps: Vec<Step>,
    /// The last parameters. They include those of every callee.
    pub implicits: IndexMap<Implicit, VariableId>,
    pub calls: IndexSet<InstanceId>,
    /// A branch here or in a callee decides whether a barrier is reached.
    pub skips_barriers: bool,
    /// The most that this code or a callee does with locks.
    pub locking: Locking,
    /// What one thread may hold of the device's heap in this code, callees aside.
    pub heap_bytes: u64,
}

/// What a kernel gets from the runtime, and not from the code that launches it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Implicit {
    /// A pointer to a `declare target` variable.
    Declared(SymbolId),
    /// A pointer to a static variable of device code.
    Static(SymbolId),
    /// A pointer to the host's address of an `indirect` function.
    HostAddress(SymbolId),
    /// A pointer to the lock of the `critical` constructs with this name.
    Critical(SmolStr),
    /// A pointer to the lock under which declared reductions are combined.
    ReductionLock,
    /// A pointer to scratch memory for a local variable: so many bytes for each team, or for each thread of the grid.
    /// `number` tells the copies of one variable apart.
    Scratch {
        symbol: SymbolId,
        per_team: bool,
        bytes: u64,
        number: usize,
    },
    /// The number of the first iteration that this launch covers along a dimension, in 32 or 64 bits.
    Origin {
        dimension: u8,
        is_wide: bool,
    },
    DeviceNum,
    NumDevices,
    MaxTeams,
    ThreadLimit,
    MaxThreads,
}

pub struct Parameter {
    pub variable: VariableId,
    pub argument: Argument,
}

/// What the host passes for a parameter.
pub enum Argument {
    /// This one of the region's captures, as its `Passing` says.
    Capture(usize),
    /// A pointer to a copy in device memory of a firstprivate variable.
    Copy(SymbolId),
    /// A variable length in the symbol's type, under so many pointer and array levels.
    Bound {
        symbol: SymbolId,
        depth: usize,
        length: ExprId,
    },
    /// Room for each team's copy of a variable, of so many bytes.
    PerTeam(SymbolId, Value),
    PerThread(SymbolId, Value),
    /// Room for each team's part of a reduction.
    Partials(SymbolId, Type),
    /// The same for several reductions. The kernel does nothing else with those that are `results`.
    JointPartials {
        results: Vec<SymbolId>,
        bytes: u64,
    },
    /// So many bytes of zeros.
    Cleared(SymbolId, Value),
}

/// What the runtime must set aside for each thread of a kernel.
#[derive(Default)]
pub struct Reserve {
    /// A recursive function that the kernel reaches, and the bytes of stack for it.
    pub stack: Option<(SymbolId, u64)>,
    pub heap_bytes: u64,
}

/// How code takes locks, those of `critical` included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Locking {
    #[default]
    None,
    InTurns,
    /// A thread may wait while another of its warp holds a lock.
    Waiting,
    /// With `safesync`, a thread may wait for any other, even one that has not started.
    Spinning,
}

/// A loop whose iterations go to tasks.
pub struct TaskLoop {
    pub directive: DirectiveId,
    pub stmt: StmtId,
    /// The first two are the range. The body's implicit parameters follow them all.
    pub parameters: Vec<VariableId>,
    /// The parameters that hold variable lengths.
    pub bounds: Vec<(ExprId, VariableId)>,
    pub body: Body,
    /// The body of a function of the same parameters, which reports what the range may touch.
    pub reach: Vec<Step>,
    pub remarks: Vec<Remark>,
}
