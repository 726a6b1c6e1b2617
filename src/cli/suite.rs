//! `omp2cuda suite`: builds and runs folders of programs that exit with 0 when they are right.
//!
//! Each step is a process of its own, so that a crash or a hang costs one verdict and no more.

use super::arguments::{Suite, backend_name};
use super::flags::{self, Flag, Role};
use super::{jobs, paths, report, run, survey, unit};
use crate::toolchain::process::{self, Logged};
use crate::toolchain::{Context, DeviceToolchain, Failure, Host, Result, Scratch, Target, joined};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Passed,
    Refused,
    FailedToBuild,
    Wrong,
    RanOnHost,
}

impl Verdict {
    const ALL: [Self; 5] = [Self::Passed, Self::Refused, Self::FailedToBuild, Self::Wrong, Self::RanOnHost];

    fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Refused => "refused",
            Self::FailedToBuild => "failed to build",
            Self::Wrong => "wrong",
            Self::RanOnHost => "ran on the host",
        }
    }
}

struct Outcome {
    verdict: Verdict,
    /// One line, or none for a program that passed.
    reason: String,
    log: String,
}

pub fn main(suite: &Suite, flags: &[Flag]) -> Result<u8> {
    let runner = Runner::new(suite, flags)?;
    let sources = sources(suite)?;
    let mut verdicts = Vec::new();
    // Reports come out in the order of the paths, so that two runs can be compared.
    let record = |source: &PathBuf, outcome: Option<Outcome>| {
        verdicts.extend(outcome.as_ref().map(|outcome| outcome.verdict));
        outcome.map_or(Ok(()), |outcome| print(source, &outcome, suite.verbose))
    };
    jobs::in_order(&sources, suite.jobs, |source| runner.judge(source), record)?;
    if verdicts.is_empty() {
        return Err(Failure::Input("found no C file with a `main` and a target directive".into()));
    }
    let total = |kind: Verdict| format!("{} {}", verdicts.iter().filter(|&&each| each == kind).count(), kind.name());
    report::print(format!("\n{} for {}: {}\n", verdicts.len(), runner.target, Verdict::ALL.map(total).join(", ")))?;
    Ok(verdicts.iter().any(|&verdict| verdict != Verdict::Passed).into())
}

fn sources(suite: &Suite) -> Result<Vec<PathBuf>> {
    let mut sources = Vec::new();
    for folder in &suite.folders {
        for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
            let path = entry.map_err(std::io::Error::from).cannot("read", folder)?.into_path();
            if path.extension().is_some_and(|extension| extension == "c") && path.is_file() {
                sources.push(path);
            }
        }
    }
    Ok(sources)
}

fn print(source: &Path, outcome: &Outcome, verbose: bool) -> Result<()> {
    let mut text = format!("{:16}{}\n", outcome.verdict.name(), source.display());
    let log = if verbose { outcome.log.as_str() } else { "" };
    text.extend(outcome.reason.lines().chain(log.lines()).map(|line| format!("{:18}{line}\n", "")));
    report::print(text)
}

struct Runner<'a> {
    suite: &'a Suite,
    host: Host,
    target: Target,
    also_built: Option<Target>,
    this_program: PathBuf,
    source_options: Vec<OsString>,
    /// Those that the translator takes and the preprocessor does not.
    device_options: Vec<OsString>,
    link_options: Vec<OsString>,
}

impl<'a> Runner<'a> {
    fn new(suite: &'a Suite, flags: &[Flag]) -> Result<Self> {
        let host = Host::c()?;
        let target = match suite.backend {
            Some(name) => Target::new(name.backend(), suite.emulate)?,
            None if suite.emulate => Target::EmulatedCuda,
            None => run::target_with_device(&host)?,
        };
        let also_built = suite.also_build.then(|| Target::new(target.backend(), false)).transpose()?;
        [target].into_iter().chain(also_built).try_for_each(|each| DeviceToolchain::find(each, &host).map(drop))?;
        suite.with.iter().try_for_each(|other| unit::check_source(other))?;
        Ok(Self {
            suite,
            host,
            target,
            also_built,
            this_program: std::env::current_exe().cannot("find", "omp2cuda")?,
            source_options: flags::words(flags, &flags::SOURCE_ROLES),
            device_options: flags::words(flags, &[Role::UnifiedMemory]),
            link_options: flags::words(flags, &[Role::Link]),
        })
    }

    /// None for a file that is no program with a target directive.
    fn judge(&self, source: &Path) -> Result<Option<Outcome>> {
        let mut preprocessor = unit::preprocessor(&self.host, source, &self.source_options);
        let preprocessed = unit::preprocess(preprocessor.stderr(Stdio::null()), source).ok();
        let is_readable = preprocessed.is_some();
        let text = preprocessed.map_or_else(|| std::fs::read(source).cannot("read", source), Ok)?;
        // The missing header may be the one with the directive, so a file in doubt is reported.
        let offloads = survey::has_target_directive(&text) || !is_readable && survey::mentions_openmp(&text);
        if !offloads || !survey::has_main(&text) {
            return Ok(None);
        }

        let scratch = Scratch::new()?;
        let program = scratch.join("program");
        for (&target, output) in [self.target].iter().chain(&self.also_built).zip([&program, &scratch.join("unused")]) {
            let built = self.step(self.build(source, target).arg("-o").arg(output), &scratch, 10)?;
            if !built.succeeded() {
                let translated = self.step(&mut self.translate(source), &scratch, 10)?;
                let is_refused = is_readable && translated.status.and_then(|status| status.code()) == Some(1);
                return Ok(Some(failed(if is_refused { Verdict::Refused } else { Verdict::FailedToBuild }, built)));
            }
        }

        let mut command = Command::new(&program);
        command.env("OMP_TARGET_OFFLOAD", "MANDATORY").env("OMP2CUDA_TRACE", "1").current_dir(scratch.path());
        let mut ran = self.step(&mut command, &scratch, 1)?;
        let launched = ran.log.contains("omp2cuda: launch ");
        let is_trace = |line: &str| {
            ["launch", "copy", "wait"].iter().any(|event| line.starts_with(&format!("omp2cuda: {event} ")))
        };
        ran.log = ran.log.split_inclusive('\n').filter(|line| !is_trace(line)).collect();
        Ok(Some(if !ran.succeeded() {
            failed(Verdict::Wrong, ran)
        } else if survey::has_target_region(&text) && !launched {
            Outcome { verdict: Verdict::RanOnHost, reason: "no kernel was launched".into(), log: ran.log }
        } else {
            Outcome { verdict: Verdict::Passed, reason: String::new(), log: String::new() }
        }))
    }

    fn step(&self, command: &mut Command, scratch: &Scratch, patience: u64) -> Result<Logged> {
        // What a killed step leaves behind goes with the folder.
        command.env("TMPDIR", scratch.path());
        process::logged(command, Duration::from_secs(u64::from(self.suite.timeout) * patience))
    }

    fn build(&self, source: &Path, target: Target) -> Command {
        let mut command = Command::new(&self.this_program);
        command.arg("cc").args(target.is_emulated().then_some("--emulate")).args(["-O1", "-fopenmp"]);
        command.args(self.suite.single_file.then_some("--single-file"));
        self.add_shared(&mut command, source);
        command.args(self.suite.with.iter().map(|other| paths::operand(other))).args(&self.link_options).arg("-lm");
        command
    }

    /// Translation alone, which tells a refusal from a compiler's failure.
    fn translate(&self, source: &Path) -> Command {
        let mut command = Command::new(&self.this_program);
        self.add_shared(&mut command, source);
        command.args(["-o", "/dev/null"]).args((!self.suite.single_file).then_some("--split"));
        command.args(self.suite.with.iter().map(|other| joined("--with=", other)));
        command
    }

    fn add_shared(&self, command: &mut Command, source: &Path) {
        command.args(["--backend", backend_name(self.target.backend())]);
        command
            .args(self.suite.offload_arch.iter().map(|name| format!("--offload-arch={name}")))
            .args(&self.device_options);
        command.args(self.suite.literal.then_some("--literal")).args(&self.source_options).arg(paths::operand(source));
    }
}

/// The reason is how the step ended, and the line of its log that most likely says why.
fn failed(verdict: Verdict, step: Logged) -> Outcome {
    let is_telling = |line: &&str| {
        let line = line.to_ascii_lowercase();
        ["error", "undefined", "panicked", "omp2cuda"].iter().any(|word| line.contains(word))
            && !line.starts_with("warning")
    };
    let lines = || step.log.lines().filter(|line| !line.trim().is_empty());
    let first_error = || lines().find(|line| line.starts_with("error:")).filter(|_| verdict == Verdict::Refused);
    let said = first_error().or_else(|| lines().find(is_telling)).or_else(|| lines().next_back());
    let reason = match (step.status, said) {
        (None, _) => "ran out of time".to_owned(),
        (Some(_), Some(line)) if verdict != Verdict::Wrong => line.to_owned(),
        (Some(status), Some(line)) => format!("{}: {line}", process::ending(status)),
        (Some(status), None) => process::ending(status),
    };
    Outcome { verdict, reason, log: step.log }
}
