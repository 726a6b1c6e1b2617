//! Times the workloads on a device, as each compiler at hand builds them.

use super::results::{Key, ResultLine, show_ratio, summary, workload_of};
use super::{Compiler, LITERAL, OURS, REFERENCE, Runner};
use crate::cli::{jobs, paths, report, run};
use crate::toolchain::cuda::Cuda;
use crate::toolchain::process::{self, Logged};
use crate::toolchain::{DeviceToolchain, Failure, Host, Result, Target};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Exits with 0 only if its region ran on a device.
const PROBE: &str = "#include <omp.h>
int main(void) {
  int on_host = 1;
#pragma omp target map(from: on_host)
  on_host = omp_is_initial_device();
  return on_host;
}
";

struct Program {
    /// None for the reference that runs them all.
    workload: Option<String>,
    compiler: String,
    path: PathBuf,
}

enum Builder<'a> {
    Of(&'a Compiler),
    Reference(&'a Cuda),
}

#[derive(Default)]
struct Row {
    milliseconds: Vec<f64>,
    fault: Option<&'static str>,
}

type Table = BTreeMap<Key, Row>;

pub fn main(runner: &Runner) -> Result<u8> {
    let bench = runner.bench;
    let host = Host::c()?;
    let target = match bench.backend {
        Some(name) => Target::new(name.backend(), bench.emulate)?,
        None if bench.emulate => Target::EmulatedCuda,
        None => run::target_with_device(&host)?,
    };
    let toolchain = DeviceToolchain::find(target, &host)?;
    let workloads = runner.workloads()?;
    let compilers = runner.compilers(target)?;
    let mut builds = Vec::new();
    // References come first, since they take the longest to compile.
    if let DeviceToolchain::Cuda(cuda) = &toolchain {
        for workload in [None].into_iter().chain(workloads.keys().cloned().map(Some)) {
            let source = runner.reference(workload.as_deref().unwrap_or(REFERENCE));
            builds.extend(source.map(|source| (workload, Builder::Reference(cuda), source)));
        }
    }
    for compiler in &compilers {
        let build = |(name, source): (&String, &PathBuf)| (Some(name.clone()), Builder::Of(compiler), source.clone());
        builds.extend(workloads.iter().map(build));
    }
    let builds: Vec<_> = builds.into_iter().enumerate().collect();
    let (mut table, mut programs) = (Table::new(), Vec::new());
    jobs::in_order(
        &builds,
        None,
        |(number, (workload, builder, source))| {
            let path = runner.scratch.join(format!("program-{number}"));
            let (compiler, is_built) = match builder {
                Builder::Of(compiler) => (compiler.name.as_str(), runner.build(compiler, source, &path)?.succeeded()),
                Builder::Reference(cuda) => {
                    process::run(cuda.program_command().arg(paths::operand(source)).arg("-o").arg(&path))?;
                    (REFERENCE, true)
                }
            };
            Ok((Program { workload: workload.clone(), compiler: compiler.into(), path }, is_built))
        },
        |_, (program, is_built)| {
            match is_built {
                true => programs.push(program),
                false => program.fail(&mut table, "did not build"),
            }
            Ok(())
        },
    )?;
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
    table.retain(|(name, _), _| name == REFERENCE || workloads.contains_key(workload_of(name)));
    report::print(format!("{target}, at the {} size\n\n{}", runner.size(), render(&table)))?;
    // Another compiler's fault is in the table, and is not ours to fail on.
    let is_ours = |compiler: &str| [OURS, LITERAL].contains(&compiler) || compiler.starts_with(REFERENCE);
    Ok(table.iter().any(|((_, compiler), row)| is_ours(compiler) && row.fault.is_some()).into())
}

impl Runner<'_> {
    fn size(&self) -> &str {
        self.bench.size.as_deref().unwrap_or("full")
    }

    fn compilers(&self, target: Target) -> Result<Vec<Compiler>> {
        let mut all = self.own_compilers(target)?;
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
        self.run(&mut self.build_command(compiler, source, output), 10)
    }

    /// Returns whether the program is worth running again.
    fn measure(&self, program: &Program, table: &mut Table) -> Result<bool> {
        let patience = if program.workload.is_some() { 1 } else { 10 };
        let ran = self.run(Command::new(&program.path).arg(self.size()), patience)?;
        let (mut lines, mut wrong) = (0, 0);
        for result in ran.log.lines().filter_map(ResultLine::read) {
            for key in result.keys(program.workload.as_deref(), &program.compiler, self.bench.reorder_sums) {
                let row = table.entry(key).or_default();
                row.milliseconds.push(result.milliseconds);
                row.fault = row.fault.or((!result.is_right).then_some("wrong"));
                (lines, wrong) = (lines + 1, wrong + usize::from(!result.is_right));
            }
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
    let name_width = table.keys().map(|key| key.0.len()).fold(16, usize::max);
    let line = |[workload, compiler, time, ours, reference]: [&str; 5]| {
        format!("{workload:name_width$} {compiler:width$} {time:>13} {ours:>14} {reference:>20}\n")
    };
    let mut text = line(["workload", "built by", "median ms", "over omp2cuda", "over best reference"]);
    let mut ratios = Vec::new();
    for ((workload, compiler), row) in table {
        let best = |chosen: &dyn Fn(&str) -> bool| {
            let rows = table.iter().filter(|(key, _)| key.0 == *workload && chosen(&key.1));
            rows.filter_map(|(_, row)| row.median()).reduce(f64::min)
        };
        let ratio = |base: Option<f64>| row.median().zip(base).map(|(time, base)| time / base);
        let time = row.median().map_or_else(|| row.fault.unwrap_or_default().into(), |time| format!("{time:.4}"));
        let (ours, reference) = (best(&|name| name == OURS), best(&|name| name.starts_with(REFERENCE)));
        text += &line([workload, compiler, &time, &show_ratio(ratio(ours)), &show_ratio(ratio(reference))]);
        ratios.extend(ratio(reference).filter(|_| compiler == OURS).map(|ratio| (workload.as_str(), ratio)));
    }
    text + &summary("\ntime over the best reference", ratios.into_iter())
}
