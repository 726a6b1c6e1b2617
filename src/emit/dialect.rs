//! How a back end spells what lowering adds.

use super::precedence::Precedence::{self, Postfix, Prefix, Product, Sum};
use super::precedence::Text;
use crate::ir::code::{Builtin, Helper, Ordered};
use crate::offload::c_atomics;
use crate::offload::construct::Operator;
use crate::program::Program;
use crate::source;

pub struct Dialect {
    pub kernel: &'static str,
    /// What stands around the size of the teams, for a kernel that has one size and needs many registers.
    pub bounds: [&'static str; 2],
    /// The bounds may also say how many teams a multiprocessor is to hold.
    pub bounds_teams: bool,
    /// What marks a kernel whose threads may wait for a lock outside a turn.
    pub waits_for_locks: &'static str,
    /// With a space after it.
    pub function: &'static str,
    pub shared: &'static str,
    /// For a shared array, with a space after it.
    pub aligned: &'static str,
    pub barrier: &'static str,
    pub zeros: &'static str,
    /// The thread's number, the block's size, the block's number and the grid's size.
    pub coordinates: [(&'static str, Precedence); 4],
    /// The thread's number in the whole grid, and how many threads that has.
    pub grid: [(&'static str, Precedence); 2],
    pub thread_in_grid: (&'static str, Precedence),
}

/// HIP's too.
pub const CUDA: Dialect = Dialect {
    kernel: "static __global__ void",
    bounds: ["__launch_bounds__(", ")"],
    bounds_teams: true,
    waits_for_locks: "O2C_WAITS_FOR_LOCKS",
    function: "static __device__ ",
    shared: "__shared__",
    aligned: "__align__(16) ",
    barrier: "__syncthreads();",
    zeros: "{}",
    coordinates: [("threadIdx.x", Postfix), ("blockDim.x", Postfix), ("blockIdx.x", Postfix), ("gridDim.x", Postfix)],
    grid: [("(long long)blockIdx.x * blockDim.x + threadIdx.x", Sum), ("(long long)gridDim.x * blockDim.x", Product)],
    thread_in_grid: ("o2c_thread_in_grid()", Postfix),
};

pub const OPENCL: Dialect = Dialect {
    kernel: "__kernel void",
    bounds: ["__attribute__((work_group_size_hint(", ", 1, 1)))"],
    bounds_teams: false,
    // A helper marks every kernel that takes a lock at all.
    waits_for_locks: "",
    // PoCL lets all work-groups share a local variable that is passed to a `static` function.
    function: "",
    shared: "__local",
    aligned: "",
    barrier: "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
    zeros: "{0}",
    coordinates: [
        ("(uint)get_local_id(0)", Prefix),
        ("(uint)get_local_size(0)", Prefix),
        ("(uint)get_group_id(0)", Prefix),
        ("(uint)get_num_groups(0)", Prefix),
    ],
    grid: [("(long)get_global_id(0)", Prefix), ("(long)get_global_size(0)", Prefix)],
    thread_in_grid: ("(long)get_global_id(0)", Prefix),
};

impl Dialect {
    pub fn builtin(&self, builtin: Builtin) -> Text {
        let (text, precedence) = match builtin {
            Builtin::Thread => self.coordinates[0],
            Builtin::Threads => self.coordinates[1],
            Builtin::Team => self.coordinates[2],
            Builtin::Teams => self.coordinates[3],
            Builtin::GridThread => self.grid[0],
            Builtin::GridThreads => self.grid[1],
            Builtin::ThreadInGrid => self.thread_in_grid,
            Builtin::Along(dimension, coordinate) => {
                let name = ["threadIdx", "blockDim", "blockIdx", "gridDim"][coordinate as usize];
                return Text::atom(format!("{name}.{}", ["x", "y", "z"][usize::from(dimension)]));
            }
        };
        Text::new(text.into(), precedence)
    }

    /// For CUDA and HIP, whose helpers are templates. OpenCL's are in `opencl::printing`.
    pub fn call(&self, program: Program, helper: Helper, mut arguments: Vec<String>) -> String {
        let mut with = |operator, name| {
            arguments.insert(2, format!("o2c_{}()", functor(operator)));
            name
        };
        let name = match helper {
            Helper::AtomicLoad => "atomic_load",
            Helper::AtomicStore => "atomic_store",
            Helper::AtomicUpdate(Operator::Sum) => "atomic_add",
            Helper::AtomicUpdate(Operator::Min) => "atomic_min",
            Helper::AtomicUpdate(Operator::Max) => "atomic_max",
            Helper::AtomicUpdate(Operator::BitAnd) => "atomic_and",
            Helper::AtomicUpdate(Operator::BitOr) => "atomic_or",
            Helper::AtomicUpdate(Operator::BitXor) => "atomic_xor",
            Helper::AtomicUpdate(operator) => with(operator, "atomic_update"),
            Helper::AtomicSubtract => "atomic_sub",
            Helper::CompareExchange => "compare_exchange",
            Helper::Ordered(ordered) => {
                arguments.extend(ordered.operator().map(|operator| format!("o2c_{operator}()")));
                ordered.name()
            }
            Helper::Fence => "fence",
            Helper::ReduceTeam(operator) => with(operator, "reduce_team"),
            Helper::ReduceTeams(operator) => with(operator, "reduce_teams"),
            Helper::ReduceGrid(operator) => with(operator, "reduce_grid"),
            Helper::ReduceTeamBy => "reduce_team",
            Helper::ReduceAll | Helper::ReduceLeaders => {
                let name = if helper == Helper::ReduceAll { "all" } else { "leaders" };
                return format!("o2c_reduce_{name}(\n  {})", arguments.join(",\n  "));
            }
            Helper::Into(operator) => with(operator, "into"),
            Helper::IntoDeclared => "into_object",
            Helper::PartsOf => "parts_of",
            Helper::PartLength => "part_length",
            Helper::JoinParts => {
                let (state, items) = arguments.split_at(3);
                return format!("o2c_join_parts({},\n  {})", state.join(", "), items.join(",\n  "));
            }
            Helper::IntoObject(operator) => with(operator, "into_object"),
            Helper::IntoExtremum(operator) => with(operator, "into_extremum"),
            Helper::IntoNumber(operator) => with(operator, "into_number"),
            Helper::TakeTile => "take_tile",
            Helper::Scan { operator, is_inclusive: true } => with(operator, "scan<O2C_INCLUSIVE>"),
            Helper::Scan { operator, is_inclusive: false } => with(operator, "scan<O2C_EXCLUSIVE>"),
            Helper::ScanLanes { operator, is_inclusive: true } => with(operator, "scan_lanes<O2C_INCLUSIVE>"),
            Helper::ScanLanes { operator, is_inclusive: false } => with(operator, "scan_lanes<O2C_EXCLUSIVE>"),
            Helper::AreAligned => "are_aligned",
            Helper::Between => "between",
            Helper::PlaceInRow => "place_in_row",
            Helper::AreApart => "are_apart",
            Helper::LoadRecords => "load_records",
            Helper::StoreRecords => "store_records",
            Helper::NoteRecords => "note_records",
            Helper::StoreChangedRecords => "store_changed_records",
            Helper::LoadWide => "load_wide",
            Helper::StoreWide => "store_wide",
            Helper::LoadMembers([first, end]) => &format!("load_members<{first}, {end}>"),
            Helper::StoreMembers([first, end]) => &format!("store_members<{first}, {end}>"),
            Helper::RowLength => return format!("(sizeof {0}[0] / sizeof {0}[0][0])", arguments[0]),
            Helper::ReduceLanes(operator) => with(operator, "reduce_lanes"),
            Helper::ReduceNumbers(operator) => with(operator, "reduce_numbers"),
            Helper::FoldInOrder(operator) => with(operator, "fold_in_order"),
            Helper::ReducePlaces(operator) => with(operator, "reduce_places"),
            Helper::FoldReversed(operator) => with(operator, "fold_reversed"),
            Helper::Afresh => "afresh",
            Helper::AtLeastZero => "at_least_zero",
            Helper::LoadRun => "load_run",
            Helper::MeetLanes => "meet_lanes",
            Helper::TeamAny => "team_any",
            Helper::Broadcast => "team_broadcast",
            Helper::Follow => "follow",
            Helper::TryLock => "try_lock",
            Helper::Unlock => "unlock",
            Helper::TestLock { nests: false } => "device_test_lock",
            Helper::TestLock { nests: true } => "device_test_nest_lock",
            Helper::AnyLane => "any_lane",
            Helper::Times => "times",
            Helper::Allocate(variable) => {
                arguments.push(source::string_literal(program.name(variable)));
                "allocate"
            }
            Helper::Cluster(_) | Helper::IsMapped | Helper::Gemm | Helper::Run => {
                unreachable!("the printer spells these")
            }
            Helper::FreeAtEnd => return format!("O2C_FREE_AT_END({})", arguments.join(", ")),
            Helper::Free => return format!("free({})", arguments.join(", ")),
            Helper::Routine(routine) => &program.name(routine).replacen("omp", "device", 1),
        };
        format!("o2c_{name}({})", arguments.join(", "))
    }
}

impl Ordered {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Load => "ordered_load",
            Self::Fetch(_) => "ordered_fetch",
            Self::Update(_) => "ordered_update",
            Self::CompareExchange => "ordered_compare_exchange",
            Self::Swap => "ordered_swap",
            Self::TrySwap => "ordered_try_swap",
        }
    }

    /// As `functor`.
    pub(super) fn operator(self) -> Option<&'static str> {
        use c_atomics::Operator::*;
        let (Self::Fetch(operator) | Self::Update(operator)) = self else { return None };
        Some(match operator {
            Replace => "replace",
            Sum => "sum",
            Difference => "difference",
            Product => "product",
            BitAnd => "bit_and",
            BitOr => "bit_or",
            BitXor => "bit_xor",
            Nand => "nand",
        })
    }
}

pub fn functor(operator: Operator) -> &'static str {
    match operator {
        Operator::Sum => "sum",
        Operator::Product => "product",
        Operator::Min => "min",
        Operator::Max => "max",
        Operator::BitAnd => "bit_and",
        Operator::BitOr => "bit_or",
        Operator::BitXor => "bit_xor",
        Operator::And => "and",
        Operator::Or => "or",
    }
}
