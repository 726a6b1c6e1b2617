//! What is decided about a region before it is lowered.

use super::code::Value;
use super::launch::{Check, LibraryCall};
use super::remark::Remark;
use super::{Cache, Grid, Mapping, Tiling};
use crate::offload::Region;
use crate::offload::construct::{CanonicalLoop, Construct, Kind, Loop, Private};
use crate::sema::model::SymbolId;
use crate::syntax::ast::{ExprId, StmtId};

#[derive(Clone)]
pub struct Plan<'a> {
    pub region: &'a Region,
    /// The constructs that enclose all of `body`, from `target` inwards. A loop can only be last.
    pub spine: Vec<Construct>,
    pub body: StmtId,
    /// None where the spine's loop runs as its directives say.
    pub grid: Option<Grid>,
    /// The host's count of each axis's iterations, if the grid has a dimension for each.
    pub extents: Vec<Value>,
    /// The clause on `target`, while the program could tell if it were not kept to the letter.
    pub thread_limit: Option<ExprId>,
    /// `num_teams` gives only the size of the grid, and the passes choose what its threads do.
    pub is_grid_free: bool,
    /// The checks and the limit of a block answer for `if` and `num_threads` on the inner `parallel for` loops.
    pub are_threads_free: bool,
    /// What `thread_limit` and `num_threads` ask for, once they only bound a block.
    pub block_limit: Option<ExprId>,
    pub block_size: Option<ExprId>,
    /// The checks show that what the kernel writes overlaps nothing else that it touches.
    pub is_separated: bool,
    /// The captures through which alone the kernel reaches what they lead to.
    pub restricted: Vec<SymbolId>,
    /// The threads that share an iteration pass values to each other through the program's arrays.
    pub exchanges_values: bool,
    /// The number of threads in each team, if the checks make sure of it.
    pub team_size: Option<i128>,
    pub caches: Vec<Cache>,
    /// The reductions that take one fold together.
    pub folded: Vec<SymbolId>,
    pub rooms: Vec<Room>,
    pub library_call: Option<LibraryCall>,
    /// What it takes for granted. Where one fails, the next plan runs instead.
    pub checks: Vec<Check>,
    /// Sets a later version of a region's kernel apart from the first.
    pub suffix: &'static str,
    pub remarks: Vec<Remark>,
}

/// A team's shared memory for an array that it reduces.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    pub array: SymbolId,
    /// In elements. The checks show that the array has no more.
    pub capacity: i128,
    /// It holds as many copies as fit, up to one for each lane of a warp.
    pub has_replicas: bool,
}

impl Room {
    pub const MOST_REPLICAS: i128 = 32;

    /// A copy of even length is padded.
    pub fn slots(self) -> i128 {
        self.capacity | i128::from(self.has_replicas)
    }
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

impl<'a> Plan<'a> {
    pub fn of(region: &'a Region) -> Self {
        Self {
            region,
            spine: region.spine.clone(),
            body: region.body,
            grid: None,
            extents: Vec::new(),
            thread_limit: region.thread_limit,
            is_grid_free: false,
            are_threads_free: false,
            block_limit: None,
            block_size: None,
            is_separated: false,
            suffix: "",
            restricted: Vec::new(),
            exchanges_values: false,
            team_size: None,
            caches: Vec::new(),
            folded: Vec::new(),
            rooms: Vec::new(),
            library_call: None,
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

    /// Whether the teams and then the threads, or the teams alone, reduce the variable in one way.
    pub fn is_reduced_at_each_level(&self, variable: SymbolId) -> bool {
        let combiner = |construct: &Construct| {
            Some(construct.privates.iter().find(|private| private.symbol == variable)?.reduction.as_ref()?.combiner)
        };
        let teams = self.teams().and_then(combiner);
        teams.is_some() && self.parallel().is_none_or(|parallel| combiner(parallel) == teams)
    }

    /// For a mapping that gives each thread of the grid its own work. A `parallel` that has copies of its own stays.
    pub fn drop_parallel(&mut self) {
        let is_idle =
            |parallel: &Construct| parallel.privates.iter().all(|it| self.is_reduced_at_each_level(it.symbol));
        if let [
            ..,
            Construct { kind: Kind::Teams { .. }, .. },
            parallel @ Construct { kind: Kind::Parallel { .. }, .. },
            _,
        ] = &self.spine[..]
            && is_idle(parallel)
        {
            self.spine.remove(self.spine.len() - 2);
        }
    }

    /// The loops that the spine shares out, the fastest last.
    pub fn axes(&self) -> &[CanonicalLoop] {
        self.shared_loop().map_or(&[], |shared| &shared.nest)
    }

    /// Whether the grid has to have one dimension, over which its threads stride.
    pub fn needs_a_line(&self) -> bool {
        self.is_grid_free || self.has_bins()
    }

    /// Whether blocks collect `atomic` sums, and add them to memory at their end.
    pub fn has_bins(&self) -> bool {
        self.grid.iter().any(|grid| !grid.bins.is_empty())
    }

    /// The grid, unless a pass has given it work or counters beside those of its body.
    pub fn plain_grid(&self) -> Option<&Grid> {
        self.grid.as_ref().filter(|grid| grid.aliases.is_empty() && grid.peeled.is_empty() && !self.has_bins())
    }

    pub fn tiling(&self) -> Option<&Tiling> {
        if let Mapping::Tiles(tiling) = &self.grid.as_ref()?.mapping { Some(tiling) } else { None }
    }

    pub fn set_mapping(&mut self, mapping: Mapping) {
        if let Some(grid) = &mut self.grid {
            grid.mapping = mapping;
        }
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
