//! Passes from plan to plan. Each has one legality test, its `obstacle`, and leaves a remark either way.

mod accesses;
mod affine;
mod chain;
mod deepen;
mod dependence;
mod loops;
mod pack;
mod restrict;
mod stream;
mod tile;
mod unnest;
mod widen;

use crate::kernel::course::Course;
use crate::kernel::plan::{Plan, Remark};
use crate::offload::Analysis;
use crate::syntax::walk::Node;

/// The passes on what the host does: which kernels a region becomes, and when it waits for them.
pub fn courses(analysis: &Analysis, courses: &mut [Course]) {
    for course in courses.iter_mut() {
        unnest::run(analysis, course);
        course.remarks.extend(staging(course));
    }
    chain::run(analysis, courses);
}

/// The passes on kernels. `is_cuda_like` says that kernels have warps and wide loads.
pub fn plans<'a>(analysis: &'a Analysis<'a>, plans: Vec<Plan<'a>>, is_cuda_like: bool) -> Vec<Plan<'a>> {
    let mut all = Vec::new();
    for mut general in plans {
        widen::run(analysis, &mut general);
        deepen::join(analysis, &mut general);
        let mut plan = general.clone();
        pack::run(analysis, &mut plan, is_cuda_like);
        reshape(analysis, &mut plan, is_cuda_like);
        stream::run(analysis, &mut plan, is_cuda_like);
        let is_checked = !plan.checks.is_empty();
        all.push(plan);
        all.extend(is_checked.then_some(general));
    }
    all
}

/// The passes that need to know every access of the grid's loop.
fn reshape<'a>(analysis: &'a Analysis<'a>, plan: &mut Plan<'a>, is_cuda_like: bool) {
    let program = analysis.program;
    let Some(shared) = loops::spread(plan).filter(|shared| !analysis.effects(Node::Stmt(shared.body)).forks) else {
        return;
    };
    let accesses = accesses::of(analysis, plan, &[shared.body]);
    let separation =
        accesses.as_ref().map_err(Clone::clone).and_then(|accesses| restrict::find(program, plan, accesses));
    let accesses = separation.as_ref().map_err(Clone::clone).and(accesses);
    let is_deepened = deepen::run(analysis, plan, &accesses);
    let all = accesses.as_deref().unwrap_or_default();
    deepen::reorder(analysis, plan, all);
    let is_tiled = tile::run(analysis, plan, accesses.as_ref().map(drop).map_err(Clone::clone), is_cuda_like);
    let repeats = plan.shared_loop().is_some_and(|shared| program.repeats(shared.body));
    let accumulates = repeats && all.iter().any(|each| each.loads && each.stores && each.conditional);
    match separation {
        Ok(separation) => restrict::run(program, plan, separation, is_deepened || is_tiled || accumulates),
        Err(reason) => plan.remarks.push(Pass::Restrict.refused(reason)),
    }
}

/// Stage is the runtime's, since only it knows a copy's size.
fn staging(course: &Course) -> Option<Remark> {
    let copies = course.region.data.maps.iter().any(|map| map.map_type != crate::syntax::directive::MapType::Alloc);
    copies.then(|| Pass::Stage.made("a copy of 8 MiB or more goes through page-locked buffers, if the device has them"))
}

#[derive(Clone, Copy)]
enum Pass {
    Widen,
    Unnest,
    Restrict,
    Deepen,
    Tile,
    Pack,
    Stream,
    Chain,
    Stage,
}

/// Why a pass leaves code alone.
type Refusal = String;

impl Pass {
    fn name(self) -> &'static str {
        match self {
            Self::Widen => "Widen",
            Self::Unnest => "Unnest",
            Self::Restrict => "Restrict",
            Self::Deepen => "Deepen",
            Self::Tile => "Tile",
            Self::Pack => "Pack",
            Self::Stream => "Stream",
            Self::Chain => "Chain",
            Self::Stage => "Stage",
        }
    }

    fn made(self, what: impl Into<String>) -> Remark {
        Remark { pass: self.name(), applied: true, reason: what.into() }
    }

    fn refused(self, why: impl Into<String>) -> Remark {
        Remark { pass: self.name(), applied: false, reason: why.into() }
    }

    /// The verdict of the pass's legality test.
    fn heed(self, obstacle: Option<Refusal>) -> Result<(), Refusal> {
        obstacle.filter(|_| !self.is_unchecked()).map_or(Ok(()), Err)
    }

    /// To show that tests notice a wrong pass, a build with the feature `unchecked-passes` skips the
    /// legality test of the pass that `OMP2CUDA_UNCHECKED` names.
    #[cfg(feature = "unchecked-passes")]
    #[allow(clippy::disallowed_methods, reason = "no released build has this")]
    fn is_unchecked(self) -> bool {
        std::env::var("OMP2CUDA_UNCHECKED").is_ok_and(|name| name.eq_ignore_ascii_case(self.name()))
    }

    #[cfg(not(feature = "unchecked-passes"))]
    fn is_unchecked(self) -> bool {
        false
    }
}
