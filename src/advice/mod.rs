//! What holds each kernel back, and what its author can change. Reads the plans and changes nothing.

mod coalescing;
mod limits;
mod long_loops;
mod threads;

use crate::diagnostic::Diagnostic;
use crate::ir::launch::Launch;
use crate::ir::plan::Plan;
use crate::lower::launch;
use crate::offload::Analysis;
use crate::offload::warnings::Lint;
use crate::optimize::Pass;
use crate::program::Program;
use crate::source::TokenRange;
pub use coalescing::Coalescing;
use long_loops::LongLoops;

pub struct Assessment {
    /// How many threads share the kernel, such as `n * m`.
    pub threads: String,
    pub coalescing: Coalescing,
    /// The most costly first.
    pub limits: Vec<Limit>,
}

/// Something in the source that costs speed.
pub struct Limit {
    pub at: TokenRange,
    pub title: String,
    pub change: String,
    /// The passes that might have removed it. Their refusals say why they did not.
    pub passes: &'static [Pass],
}

/// A plan, and the launch that it gets.
struct Subject<'s> {
    analysis: &'s Analysis<'s>,
    program: Program<'s>,
    plan: &'s Plan<'s>,
    launch: Launch,
}

impl<'s> Subject<'s> {
    /// None for a later version of a kernel, which runs only where a check fails.
    fn of(analysis: &'s Analysis<'s>, plan: &'s Plan<'s>) -> Option<Self> {
        let subject = || Self { analysis, program: analysis.program, plan, launch: launch::of(analysis, plan) };
        plan.suffix.is_empty().then(subject)
    }

    /// The name of the innermost directive of the spine.
    fn directive(&self) -> TokenRange {
        let innermost = self.plan.spine.last().map_or(self.plan.region.data.directives[0], |last| last.directive);
        self.program.ast.directives[innermost].name
    }
}

/// A warning for each kernel that runs a long loop on one thread or one team.
pub fn warnings(analysis: &Analysis, plans: &[Plan]) -> Vec<Diagnostic> {
    let mut long_loops = LongLoops::new(analysis);
    let warning = |subject: Subject| {
        let limit = limits::idle_device(&subject, &mut long_loops)?;
        let is_cause = |pass| limit.passes.iter().any(|each| each.name() == pass);
        let cause = subject.plan.remarks.iter().find(|remark| !remark.applied && is_cause(remark.pass));
        let label = cause.map_or("most of the device is idle in this region", |remark| &remark.reason);
        Some(Lint::IdleDevice.at(limit.at, limit.title).label(subject.directive(), label).help(limit.change))
    };
    plans.iter().filter_map(|plan| Subject::of(analysis, plan)).filter_map(warning).collect()
}

/// An entry for each plan, which is None for the later versions of a kernel.
pub fn assess(analysis: &Analysis, plans: &[Plan]) -> Vec<Option<Assessment>> {
    let mut long_loops = LongLoops::new(analysis);
    let mut assessment = |subject: Subject| {
        let accesses = coalescing::Accesses::of(&subject);
        let (coalescing, uncoalesced) = accesses.judge(&subject);
        let limits = [
            limits::idle_device(&subject, &mut long_loops),
            limits::copies(&subject),
            limits::idle_lanes(&subject),
            limits::locks(&subject),
            limits::fixed_schedule(&subject),
            uncoalesced,
            limits::unshared_loop(&subject, &mut long_loops),
            accesses.repeated_loads(&subject),
            limits::wait(&subject),
        ];
        Assessment { threads: threads::describe(&subject), coalescing, limits: limits.into_iter().flatten().collect() }
    };
    plans.iter().map(|plan| Subject::of(analysis, plan).map(&mut assessment)).collect()
}
