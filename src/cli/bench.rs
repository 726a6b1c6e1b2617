//! `omp2cuda bench`: times a folder's workloads as each compiler at hand builds them.
//!
//! A workload takes its size as its argument, times itself, and prints `NAME 1.5 ms ok`, or `WRONG`
//! in place of `ok`. The folder's `reference.cu` prints such a line for each `NAME/VARIANT`.

use super::arguments::{Bench, backend_name};
use super::{paths, report, run};
use crate::toolchain::process::{self, Logged};
use crate::toolchain::{Context, DeviceToolchain, Failure, Host, Result, Scratch, Target};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

const OURS: &str = "omp2cuda";
const LITERAL: &str = "omp2cuda --literal";
const REFERENCE: &str = "reference";

/// Exits with 0 only if its region ran on a device.
const PROBE: &str = "#include <omp.h>
int main(void) {
  int on_host = 1;
#pragma omp target map(from: on_host)
  on_host = omp_is_initial_device();
  return on_host;
}
";

struct Compiler {
    name: String,
    words: Vec<OsString>,
}

struct Program {
    /// None for the reference, which runs them all.
    workload: Option<String>,
    compiler: String,
    path: PathBuf,
}

#[derive(Default)]
struct Row {
    milliseconds: Vec<f64>,
    fault: Option<&'static str>,
}

/// By workload, then by who built it.
type Table = BTreeMap<(String, String), Row>;

pub fn main(bench: &Bench) -> Result<u8> {
    let host = Host::c()?;
    let target = match bench.backend {
        Some(name) => Target::new(name.backend(), bench.emulate)?,
        None if bench.emulate => Target::EmulatedCuda,
        None => run::target_with_device(&host)?,
    };
    let toolchain = DeviceToolchain::find(target, &host)?;
    let workloads = workloads(bench)?;
    let runner = Runner { bench, scratch: Scratch::new()? };
    let (mut table, mut programs) = (Table::new(), Vec::new());
    for compiler in runner.compilers(target)? {
        for (workload, source) in &workloads {
            let path = runner.scratch.join(format!("program-{}", programs.len()));
            let program = Program { workload: Some(workload.clone()), compiler: compiler.name.clone(), path };
            match runner.build(&compiler, source, &program.path)?.succeeded() {
                true => programs.push(program),
                false => program.fail(&mut table, "did not build"),
            }
        }
    }
    let source = bench.folder.join("reference.cu");
    if let DeviceToolchain::Cuda(cuda) = &toolchain
        && source.is_file()
    {
        let path = runner.scratch.join(REFERENCE);
        process::run(cuda.program_command().arg(paths::operand(&source)).arg("-o").arg(&path))?;
        programs.push(Program { workload: None, compiler: REFERENCE.into(), path });
    }
    // Rounds take turns, so that a change in the machine's speed falls on all programs alike.
    for _ in 0..bench.rounds.get() {
        let mut sound = Vec::new();
        for program in programs {
            if runner.measure(&program, &mut table)? {
                sound.push(program);
            }
        }
        programs = sound;
    }
    table.retain(|(workload, _), _| workload == REFERENCE || workloads.contains_key(workload));
    report::print(format!("{target}, at the {} size\n\n{}", bench.size, render(&table)))?;
    // Another compiler's fault is in the table, and is not ours to fail on.
    let is_ours = |compiler: &str| [OURS, LITERAL].contains(&compiler) || compiler.starts_with(REFERENCE);
    Ok(table.iter().any(|((_, compiler), row)| is_ours(compiler) && row.fault.is_some()).into())
}

/// Each source, by its name.
fn workloads(bench: &Bench) -> Result<BTreeMap<String, PathBuf>> {
    let mut all = BTreeMap::new();
    for entry in bench.folder.read_dir().cannot("read", &bench.folder)? {
        let path = entry.cannot("read", &bench.folder)?.path();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        if path.extension().is_some_and(|extension| extension == "c")
            && (bench.only.is_empty() || bench.only.contains(&name))
        {
            all.insert(name, path);
        }
    }
    match bench.only.iter().find(|name| !all.contains_key(*name)) {
        Some(name) => Err(Failure::Usage(format!("`{}` holds no `{name}.c`", bench.folder.display()))),
        None if all.is_empty() => Err(Failure::Usage(format!("`{}` holds no C file", bench.folder.display()))),
        None => Ok(all),
    }
}

struct Runner<'a> {
    bench: &'a Bench,
    scratch: Scratch,
}

impl Runner<'_> {
    fn compilers(&self, target: Target) -> Result<Vec<Compiler>> {
        let mut words = vec![std::env::current_exe().cannot("find", "omp2cuda")?.into(), "cc".into()];
        words.extend(["--backend", backend_name(target.backend())].map(OsString::from));
        words.extend(target.is_emulated().then(|| "--emulate".into()));
        let literal = Compiler { name: LITERAL.into(), words: [&words[..], &["--literal".into()]].concat() };
        let mut all = vec![Compiler { name: OURS.into(), words }, literal];
        let (source, probe) = (self.scratch.write("probe.c", PROBE)?, self.scratch.join("probe"));
        let named = self.bench.compiler.iter().map(|line| (line.clone(), true));
        for (line, is_named) in named.chain(rivals(target).into_iter().map(|line| (line, false))) {
            let words = shell_words::split(&line).unwrap_or_default();
            let name = words.first().filter(|program| which::which(program).is_ok()).cloned();
            let compiler = name.map(|name| Compiler { name, words: words.into_iter().map(OsString::from).collect() });
            match compiler {
                Some(compiler)
                    if self.build(&compiler, &source, &probe)?.succeeded()
                        && self.run(&mut Command::new(&probe), 1)?.succeeded() =>
                {
                    let is_taken = all.iter().any(|other| other.name == compiler.name);
                    all.push(if is_taken { Compiler { name: line, ..compiler } } else { compiler });
                }
                _ if is_named => {
                    return Err(Failure::Usage(format!("`{line}` builds no program that runs on a device")));
                }
                _ => {}
            }
        }
        Ok(all)
    }

    fn build(&self, compiler: &Compiler, source: &Path, output: &Path) -> Result<Logged> {
        let mut command = Command::new(&compiler.words[0]);
        self.run(
            command.args(&compiler.words[1..]).arg("-O3").arg(paths::operand(source)).args(["-lm", "-o"]).arg(output),
            10,
        )
    }

    fn run(&self, command: &mut Command, patience: u64) -> Result<Logged> {
        command.env("TMPDIR", self.scratch.path()).env("OMP_TARGET_OFFLOAD", "MANDATORY");
        process::logged(command, Duration::from_secs(u64::from(self.bench.timeout) * patience))
    }

    /// Returns whether the program is worth running again.
    fn measure(&self, program: &Program, table: &mut Table) -> Result<bool> {
        let patience = if program.workload.is_some() { 1 } else { 10 };
        let ran = self.run(Command::new(&program.path).arg(&self.bench.size), patience)?;
        let (mut lines, mut wrong) = (0, 0);
        for line in ran.log.lines() {
            let [name, time, "ms", verdict @ ("ok" | "WRONG")] = line.split(' ').collect::<Vec<_>>()[..] else {
                continue;
            };
            let key = match (&program.workload, name.split_once('/')) {
                (Some(workload), _) => (workload.clone(), program.compiler.clone()),
                (None, Some((workload, variant))) => (workload.into(), format!("{REFERENCE}/{variant}")),
                (None, None) => continue,
            };
            let Ok(milliseconds) = time.parse() else { continue };
            let row = table.entry(key).or_default();
            row.milliseconds.push(milliseconds);
            row.fault = row.fault.or((verdict != "ok").then_some("wrong"));
            (lines, wrong) = (lines + 1, wrong + usize::from(verdict != "ok"));
        }
        match ran.status {
            None => program.fail(table, "out of time"),
            Some(status) if !status.success() && wrong == 0 => program.fail(table, "failed"),
            Some(_) if lines == 0 => program.fail(table, "gave no time"),
            Some(_) => return Ok(true),
        }
        Ok(false)
    }
}

impl Program {
    fn fail(&self, table: &mut Table, fault: &'static str) {
        let workload = self.workload.as_deref().unwrap_or(REFERENCE);
        table.entry((workload.into(), self.compiler.clone())).or_default().fault = Some(fault);
    }
}

/// The commands with which other compilers may reach the same device.
fn rivals(target: Target) -> Vec<String> {
    let clangs =
        ["clang", "amdclang"].map(String::from).into_iter().chain((17..=24).map(|number| format!("clang-{number}")));
    let clangs = clangs.map(|clang| format!("{clang} -fopenmp --offload-arch=native"));
    let gcc = |device| {
        format!("gcc -fopenmp -foffload={device} -foffload-options=-lm -fcf-protection=none -fno-stack-protector")
    };
    match target {
        Target::Cuda => clangs.chain([gcc("nvptx-none"), "nvc -mp=gpu".into()]).collect(),
        Target::Hip => clangs.chain([gcc("amdgcn-amdhsa")]).collect(),
        Target::OpenCl => vec!["icx -fiopenmp -fopenmp-targets=spir64".into()],
        _ => Vec::new(),
    }
}

impl Row {
    fn median(&self) -> Option<f64> {
        let mut times = self.milliseconds.clone();
        times.sort_by(f64::total_cmp);
        let middle = times.get(times.len() / 2).filter(|_| self.fault.is_none())?;
        Some(middle.midpoint(times[(times.len() - 1) / 2]))
    }
}

fn render(table: &Table) -> String {
    let width = table.keys().map(|key| key.1.len()).max().unwrap_or(0);
    let line = |[workload, compiler, time, ours, reference]: [&str; 5]| {
        format!("{workload:16} {compiler:width$} {time:>13} {ours:>14} {reference:>20}\n")
    };
    let mut text = line(["workload", "built by", "median ms", "over omp2cuda", "over best reference"]);
    for ((workload, compiler), row) in table {
        let best = |chosen: &dyn Fn(&str) -> bool| {
            let rows = table.iter().filter(|(key, _)| key.0 == *workload && chosen(&key.1));
            rows.filter_map(|(_, row)| row.median()).reduce(f64::min)
        };
        let ratio =
            |base: Option<f64>| row.median().zip(base).map_or("-".into(), |(time, base)| format!("{:.2}", time / base));
        let time = row.median().map_or_else(|| row.fault.unwrap_or_default().into(), |time| format!("{time:.4}"));
        let (ours, reference) = (best(&|name| name == OURS), best(&|name| name.starts_with(REFERENCE)));
        text += &line([workload, compiler, &time, &ratio(ours), &ratio(reference)]);
    }
    text
}
