//! Watches the passes: validates the IR after each in a debug build, and writes it down for `--dump-ir`.

use super::pass::Pass;
use crate::analysis::accesses::Summary;
use crate::ir::device::Device;
use crate::ir::dump::Dump;
use crate::ir::host::{HostPlan, HostSchedule};
use crate::ir::plan::Plan;
use crate::ir::validate::{self, Verdict};
use crate::program::Program;
use crate::source;
use std::cell::RefCell;

/// A point in the pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Before the first pass.
    Literal,
    After(Pass),
    /// After the last.
    Optimized,
    Lowered,
}

impl Stage {
    pub fn all() -> impl Iterator<Item = Self> {
        // Stage is the runtime's, and Blas is a part of Tile.
        let passes =
            Pass::ALL.iter().filter(|&&pass| !matches!(pass, Pass::Stage | Pass::Blas)).map(|&pass| Self::After(pass));
        [Self::Literal].into_iter().chain(passes).chain([Self::Optimized, Self::Lowered])
    }

    pub fn name(self) -> String {
        if let Self::After(pass) = self { pass.name().to_lowercase() } else { format!("{self:?}").to_lowercase() }
    }
}

pub struct Trace<'a> {
    program: Program<'a>,
    wanted: Option<Stage>,
    dump: RefCell<Dump<'a>>,
}

/// What a pass on a kernel returns, which may hold new versions of it.
pub trait Outcome {
    fn versions(&self) -> &[Plan<'_>] {
        &[]
    }
}

impl Outcome for () {}

impl Outcome for bool {}

impl Outcome for Option<()> {}

impl Outcome for Option<Plan<'_>> {
    fn versions(&self) -> &[Plan<'_>] {
        self.as_slice()
    }
}

impl Outcome for Vec<Plan<'_>> {
    fn versions(&self) -> &[Plan<'_>] {
        self
    }
}

impl<'a> Trace<'a> {
    pub fn new(program: Program<'a>, wanted: Option<Stage>) -> Self {
        Self { program, wanted, dump: RefCell::new(Dump::new(program)) }
    }

    /// Runs a pass on a kernel.
    pub fn run<'p, T: Outcome>(&self, pass: Pass, plan: &mut Plan<'p>, run: impl FnOnce(&mut Plan<'p>) -> T) -> T {
        let outcome = run(plan);
        self.kernels(Stage::After(pass), outcome.versions());
        self.kernels(Stage::After(pass), std::slice::from_ref(plan));
        outcome
    }

    pub fn kernels(&self, stage: Stage, plans: &[Plan]) {
        check(stage, || plans.iter().try_for_each(|plan| validate::plan(self.program, plan)));
        self.write(stage, |dump| plans.iter().for_each(|plan| dump.plan(plan)));
    }

    pub fn host(&self, stage: Stage, plans: &[HostPlan], schedule: &HostSchedule) {
        self.write(stage, |dump| dump.host(plans, schedule));
    }

    pub fn device(&self, device: &Device) {
        check(Stage::Lowered, || validate::device(self.program, device));
        self.write(Stage::Lowered, |dump| dump.device(device));
    }

    /// No pass changes a region's accesses, so every dump of plans starts with them.
    pub fn literal<'p>(&self, hosts: &'p [HostPlan<'p>], summarize: impl Fn(&Plan<'p>) -> Summary) {
        if self.wanted.is_some_and(|stage| stage != Stage::Lowered) {
            let plans: Vec<Plan> = hosts.iter().map(|host| Plan::of(host.region)).collect();
            plans.iter().for_each(|plan| self.dump.borrow_mut().accesses(plan.region, &summarize(plan)));
            self.host(Stage::Literal, hosts, &HostSchedule::default());
            self.kernels(Stage::Literal, &plans);
        }
    }

    fn write(&self, stage: Stage, write: impl FnOnce(&mut Dump)) {
        if self.wanted == Some(stage) {
            write(&mut self.dump.borrow_mut());
        }
    }

    pub fn text(&self) -> Vec<u8> {
        source::encode(&self.dump.borrow().text)
    }
}

pub fn check(stage: Stage, validate: impl FnOnce() -> Verdict) {
    if cfg!(debug_assertions) {
        validate().unwrap_or_else(|invariant| panic!("the IR is invalid at `{}`: {invariant}", stage.name()));
    }
}
