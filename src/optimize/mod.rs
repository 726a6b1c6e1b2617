//! Passes from plan to plan. Each has one legality test, its `obstacle`, and leaves a remark either way.

mod chain;
mod unnest;
mod widen;

use crate::kernel::course::Course;
use crate::kernel::plan::{Plan, Remark};
use crate::offload::Analysis;

/// The passes on what the host does: which kernels a region becomes, and when it waits for them.
pub fn courses(analysis: &Analysis, courses: &mut [Course]) {
    for course in courses.iter_mut() {
        unnest::run(analysis, course);
        course.remarks.extend(staging(course));
    }
    chain::run(analysis, courses);
}

/// The passes on kernels.
pub fn plans<'a>(analysis: &'a Analysis<'a>, mut plans: Vec<Plan<'a>>) -> Vec<Plan<'a>> {
    for plan in &mut plans {
        widen::run(analysis, plan);
    }
    plans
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
