//! The summary that opens a report: how well each kernel uses the device, and what to change.

use super::Optimisation;
use crate::advice::{self, Coalescing, Limit};
use crate::diagnostic::Place;
use crate::source::{Source, readable};
use serde::Serialize;

/// About a kernel that runs when all the checks of its launch hold.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Assessment {
    pub kernel: String,
    /// The position of its region in [`Report::constructs`](super::Report::constructs), and that region's line.
    pub construct: usize,
    pub line: usize,
    /// How many threads share its work, such as `n * m` or `one team`.
    pub threads: String,
    /// `coalesced`, `partly coalesced`, `strided`, `indirect` or `unknown`.
    pub accesses: &'static str,
    /// The most costly first.
    pub advice: Vec<Advice>,
}

/// A place in the source that costs speed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Advice {
    pub problem: String,
    pub path: String,
    pub line: usize,
    pub column: usize,
    /// That line, without its indentation.
    pub source: String,
    /// Why the passes could not help.
    pub refusals: Vec<Optimisation>,
    pub change: String,
}

impl Assessment {
    pub(super) fn of(
        source: &Source,
        found: &advice::Assessment,
        kernel: String,
        (position, construct): (usize, &super::Construct),
    ) -> Self {
        let accesses = match found.coalescing {
            Coalescing::Unknown => "unknown",
            Coalescing::Coalesced => "coalesced",
            Coalescing::Indirect => "indirect",
            Coalescing::Partial => "partly coalesced",
            Coalescing::Strided => "strided",
        };
        let advice = found.limits.iter().map(|limit| Advice::of(source, limit, &construct.optimisations)).collect();
        Self { kernel, construct: position, line: construct.line, threads: readable(&found.threads), accesses, advice }
    }

    pub(super) fn worst(&self) -> &str {
        self.advice.first().map_or("nothing found", |advice| &advice.problem)
    }
}

impl Advice {
    fn of(source: &Source, limit: &Limit, optimisations: &[Optimisation]) -> Self {
        let place = Place::of(source, source.span(limit.at), "");
        let is_cause = |made: &&Optimisation| !made.applied && limit.passes.iter().any(|pass| pass.name() == made.pass);
        Self {
            problem: readable(&limit.title),
            line: place.line,
            column: place.lines[..place.range.start].chars().count() + 1,
            source: place.lines.lines().next().unwrap_or_default().trim().to_owned(),
            path: place.path,
            refusals: optimisations.iter().filter(is_cause).cloned().collect(),
            change: readable(&limit.change),
        }
    }
}
