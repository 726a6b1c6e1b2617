//! The state of lowering one kernel or function. The other files of this folder add its methods, each for one job.

use super::bindings::Environment;
use super::frames::Frames;
use super::restrict::Unrestricted;
use super::sharing::Sharing;
use crate::diagnostic::Diagnostic;
use crate::ir::build::without_restrict;
use crate::ir::build::{Size, array};
use crate::ir::code::{InstanceId, Name, Step, Value, Variable, VariableId, constant};
use crate::ir::context::{Context, Mode};
use crate::ir::device::TaskLoop;
use crate::ir::device::{Body, Instance, Parameter};
use crate::ir::plan::Room;
use crate::ir::{Cache, Grid};
use crate::offload::{Analysis, Region};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::source::TokenRange;
use crate::syntax::ast::ExprId;
use crate::syntax::directive::DirectiveId;
use indexmap::IndexSet;
use la_arena::Arena;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) struct Lowering<'a, 'c> {
    pub analysis: &'a Analysis<'a>,
    pub program: Program<'a>,
    pub common: &'c mut Common,
    /// None in a function.
    pub region: Option<&'a Region>,
    /// The region or function. What is declared in it keeps its own declaration.
    pub tokens: TokenRange,
    pub context: Context,
    pub env: Environment,
    pub block: BlockState,
    /// Of the spine's loop, until that is lowered.
    pub grid: Option<Grid>,
    pub caches: Vec<Cache>,
    /// As the plan's.
    pub folded: Vec<SymbolId>,
    pub rooms: Vec<Room>,
    pub lanes: Option<super::lowering::Lanes>,
    /// Every thread of the grid runs the construct at hand exactly once.
    pub in_spine: bool,
    /// The shared memory that is taken, by this code and by the rest of any kernel that it is a part of.
    pub shared_bytes: u64,
    /// The launch can hand this code scratch memory.
    pub has_scratch: bool,
    /// Threads communicate in this code, so its variables cannot be `restrict`.
    pub drops_restrict: bool,
    pub parameters: Vec<Parameter>,
    pub body: Body,
    /// Something other than a call differs from the user's text.
    pub changed: bool,
}

/// The state of code in which the threads of a block work together.
#[derive(Default)]
pub(super) struct BlockState {
    /// The number of threads in a `ThreadTeam::Part`.
    pub width: Option<VariableId>,
    /// The number of threads in the block, if the launch makes sure of it.
    pub size: Option<i128>,
    /// What `omp_set_num_threads` has set, in a region that calls it.
    pub wanted_threads: Option<VariableId>,
    pub sharing: Sharing,
    /// The `parallel` directives whose thread count is the launch's.
    pub settled: FxHashSet<DirectiveId>,
    /// The innermost `parallel` in this code: its body, and how many bindings are outside it.
    pub parallel: Option<(TokenRange, usize)>,
    /// The first thread may have done work that the others have not waited for.
    pub led: bool,
    /// What ends the innermost block that the whole team follows.
    pub cleanup: Vec<Step>,
}

impl<'a, 'c> Lowering<'a, 'c> {
    pub fn new(analysis: &'a Analysis<'a>, common: &'c mut Common, tokens: TokenRange, context: Context) -> Self {
        Self {
            has_scratch: !common.is_for_cluster,
            drops_restrict: false,
            analysis,
            program: analysis.program,
            common,
            region: None,
            tokens,
            context,
            env: Environment::default(),
            block: BlockState { led: true, ..BlockState::default() },
            grid: None,
            caches: Vec::new(),
            folded: Vec::new(),
            rooms: Vec::new(),
            lanes: None,
            in_spine: false,
            shared_bytes: 0,
            parameters: Vec::new(),
            body: Body::default(),
            changed: false,
        }
    }

    /// Lowers with another context, and then goes back.
    pub fn within<T>(&mut self, context: Context, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let result = lower(self);
        self.context = outer;
        result
    }

    pub fn alone<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.within(Context { mode: Mode::Alone, ..self.context }, lower)
    }

    pub fn variable(&mut self, name: Name, ty: &Type) -> VariableId {
        let ty = if self.drops_restrict { without_restrict(ty) } else { ty.clone() };
        self.common.variables.alloc(Variable { name, ty, lengths: Vec::new() })
    }

    /// Declares a named constant.
    pub fn size(&mut self, name: &'static str, number: i128, steps: &mut Vec<Step>) -> Size {
        Size { number, named: self.keep(Name::Own(name), &Type::int(), Value::Int(number), steps) }
    }

    /// With the outermost length first.
    pub fn array(&mut self, name: Name, element: &Type, lengths: &[&Size]) -> VariableId {
        let variable = self.variable(name, &array(element, &lengths.iter().map(|it| it.number).collect::<Vec<_>>()));
        self.common.variables[variable].lengths = lengths.iter().map(|length| length.value()).collect();
        variable
    }

    /// Declares a constant that holds the value.
    pub fn keep(&mut self, name: Name, ty: &Type, value: Value, steps: &mut Vec<Step>) -> Value {
        let variable = self.variable(name, &constant(ty));
        steps.push(Step::Declare(variable, Some(value)));
        variable.into()
    }
}

/// The lanes that run the iteration at hand.
#[derive(Clone)]
pub(super) struct Lanes {
    pub own: Value,
    pub count: i128,
    /// The arrays that hold rows.
    pub rows: FxHashMap<ExprId, VariableId>,
}

impl Lanes {
    pub fn is_first(&self) -> Value {
        self.own.clone().equals(Value::Int(0))
    }
}

/// What the lowerings of all kernels and functions add to.
#[derive(Default)]
pub(super) struct Common {
    pub variables: Arena<Variable>,
    pub instances: IndexSet<Instance>,
    /// The instances whose address is taken, and where.
    pub addressed: Vec<(InstanceId, ExprId)>,
    pub diagnostics: Vec<Diagnostic>,
    pub frames: Frames,
    pub unrestricted: Unrestricted,
    /// For each kernel that calls functions: all that it reaches, and the shared memory that it and they have taken.
    pub shared_memory: Vec<(IndexSet<SymbolId>, u64)>,
    pub scratch_count: usize,
    pub is_for_cluster: bool,
    pub loops: Vec<TaskLoop>,
}
