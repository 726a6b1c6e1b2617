//! `omp2cuda bench --count`: what can be measured without a card.
//!
//! Each program is built twice. Its build for the emulator gives sectors, launches and copies, and says which
//! kernels run. nvcc's build gives their machine code, and is what a simulator runs.

use super::counts::{self, Counted, Row, Simulated, Table};
use super::machine_code::{self, Kernel};
use super::results::{Key, ResultLine, workload_of};
use super::{Compiler, REFERENCE, Runner, chevrons};
use crate::cli::report;
use crate::toolchain::process::Logged;
use crate::toolchain::{Context, DeviceFlags, DeviceJob, DeviceToolchain, Failure, Host, Result, Target, joined};
use omp2cuda::c_dialect::KernelCompiler;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Tells a workload to run once, and to mark what it would time.
const COUNTING: &str = "-DOMP2CUDA_COUNTING";

/// What went wrong with a program, in the table's words.
type Fault = &'static str;

struct Built {
    emulated: PathBuf,
    /// None without nvcc.
    compiled: Option<PathBuf>,
    /// By their addresses in `emulated`.
    kernels: BTreeMap<u64, Kernel>,
}

struct Counter<'a> {
    runner: &'a Runner<'a>,
    host: Host,
    emulator: DeviceToolchain,
    nvcc: Option<DeviceToolchain>,
    simulator: Option<Vec<String>>,
}

pub fn main(runner: &Runner) -> Result<u8> {
    let counter = Counter::new(runner)?;
    let size = runner.bench.size.as_deref();
    let compilers = runner.own_compilers(Target::EmulatedCuda)?.into_iter().zip(runner.own_compilers(Target::Cuda)?);
    let compilers: Vec<_> = compilers.collect();
    let workloads = runner.workloads()?;
    let of_all = runner.reference(REFERENCE).map(|source| counter.build_reference(&source)).transpose()?;
    let mut table = Table::new();
    for (workload, source) in &workloads {
        for (emulating, compiling) in &compilers {
            let built = counter.build_workload(source, emulating, compiling)?;
            table.extend(counter.rows(&built, size.as_slice(), workload, &emulating.name)?);
        }
        if let Some(source) = runner.reference(workload) {
            table.extend(counter.rows(&counter.build_reference(&source)?, size.as_slice(), workload, REFERENCE)?);
        } else if let Some(built) = &of_all {
            table.extend(counter.rows(built, &[size.unwrap_or("test"), workload], workload, REFERENCE)?);
        }
    }
    table.retain(|(name, _), _| workloads.contains_key(workload_of(name)));
    let mut title = "counted on the emulator".to_owned();
    title.extend(counter.nvcc.as_ref().map(|_| format!(", compiled for {}", runner.bench.offload_arch)));
    title.extend(counter.simulator.as_ref().map(|_| " and simulated"));
    title.extend(size.map(|size| format!(", at the {size} size")));
    report::print(format!("{title}\n\n{}", counts::render(&table, counter.simulator.is_some())))?;
    Ok(table.values().any(|row| row.fault.is_some()).into())
}

impl<'a> Counter<'a> {
    fn new(runner: &'a Runner) -> Result<Self> {
        let host = Host::c()?;
        let words = |line: &str| match shell_words::split(line) {
            Ok(words) if !words.is_empty() => Ok(words),
            _ => Err(Failure::Usage(format!("`{line}` is no command"))),
        };
        let simulator = runner.bench.simulator.as_deref().map(words).transpose()?;
        let nvcc = match DeviceToolchain::find(Target::Cuda, &host) {
            Err(failure) if simulator.is_some() => return Err(failure),
            found => found.ok().filter(|toolchain| toolchain.kernel_compiler() == KernelCompiler::Nvcc),
        };
        Ok(Self { runner, emulator: DeviceToolchain::find(Target::EmulatedCuda, &host)?, host, nvcc, simulator })
    }

    fn build_workload(
        &self,
        source: &Path,
        emulating: &Compiler,
        compiling: &Compiler,
    ) -> Result<Result<Built, Fault>> {
        let runner = self.runner;
        self.build(|output, for_nvcc| {
            let mut command =
                runner.build_command(if for_nvcc.is_some() { compiling } else { emulating }, source, output);
            if let Some(options) = for_nvcc {
                command.args(["--offload-arch", &runner.bench.offload_arch]);
                command.args(options.iter().map(|option| joined("--device-option=", option)));
            }
            runner.run(command.arg(COUNTING), 10)
        })
    }

    fn build_reference(&self, source: &Path) -> Result<Result<Built, Fault>> {
        let Runner { bench, scratch, .. } = self.runner;
        let text = fs::read_to_string(source).cannot("read", source)?;
        self.build(|output, for_nvcc| {
            let toolchain = for_nvcc.and(self.nvcc.as_ref()).unwrap_or(&self.emulator);
            let text = if for_nvcc.is_some() { text.clone() } else { chevrons::rewrite(&text) };
            let (source, object) = (&scratch.write(output.with_extension("cu"), text)?, &output.with_extension("o"));
            let flags = &DeviceFlags { architectures: vec![bench.offload_arch.clone()], ..Default::default() };
            let job = DeviceJob { source, object, flags, includes: &[], host_openmp: false };
            let mut command = match toolchain {
                DeviceToolchain::Cuda(cuda) => cuda.compile_command(&job),
                DeviceToolchain::Emulator(emulator, _) => emulator.compile_command(&job, scratch)?,
                _ => unreachable!("only CUDA is counted"),
            };
            command.args(for_nvcc.unwrap_or_default()).arg(joined("-I", &bench.folder)).arg(COUNTING);
            let compiled = self.runner.run(command.arg("-c").arg(source).arg("-o").arg(object), 10)?;
            let mut link = self.host.command();
            link.arg(object).args(toolchain.link_words(false, scratch)?).arg("-lstdc++").arg("-o").arg(output);
            let linked = if compiled.succeeded() { self.runner.run(&mut link, 10)? } else { return Ok(compiled) };
            Ok(Logged { log: compiled.log + &linked.log, ..linked })
        })
    }

    /// `make` builds a program at a path: for the emulator, or else with further options for nvcc.
    fn build(&self, make: impl Fn(&Path, Option<&[OsString]>) -> Result<Logged>) -> Result<Result<Built, Fault>> {
        let scratch = self.runner.scratch.path();
        let folder = tempfile::tempdir_in(scratch).cannot("write in", scratch)?.keep();
        let mut built = Built { emulated: folder.join("emulated"), compiled: None, kernels: BTreeMap::new() };
        let mut made = make(&built.emulated, None)?;
        if made.succeeded() && self.nvcc.is_some() {
            made = make(built.compiled.insert(folder.join("compiled")), Some(&machine_code::nvcc_options(&folder)))?;
            let kernels = machine_code::read(&made.log, &folder)?;
            let symbols = machine_code::symbols(&built.emulated)?.into_iter();
            built.kernels = symbols.filter_map(|(address, name)| Some((address, *kernels.get(&name)?))).collect();
        }
        explain(&made);
        Ok(if made.succeeded() { Ok(built) } else { Err("did not build") })
    }

    fn rows(&self, built: &Result<Built, Fault>, arguments: &[&str], workload: &str, compiler: &str) -> Result<Table> {
        let whole: Key = (workload.into(), compiler.into());
        let failed = |fault| Ok(Table::from([(whole.clone(), Row { fault: Some(fault), ..Row::default() })]));
        let built = match built {
            Ok(built) => built,
            Err(fault) => return failed(fault),
        };
        let counted =
            self.runner.run(Command::new(&built.emulated).args(arguments).env("OMP2CUDA_EMULATOR_COUNTS", "1"), 1)?;
        if let Some(fault) = fault_of(&counted) {
            return failed(fault);
        }
        let mut simulated = None;
        if let (Some(simulator), Some(program)) = (&self.simulator, &built.compiled) {
            let mut command = Command::new(&simulator[0]);
            let ran =
                simulated.insert(self.runner.run(command.args(&simulator[1..]).arg(program).args(arguments), 10)?);
            if let Some(fault) = fault_of(ran) {
                return failed(fault);
            }
        }
        let simulated = simulated.as_ref().map(|ran| counts::sections(&ran.log)).unwrap_or_default();
        let sections = counts::sections(&counted.log);
        // The k-th result is that of the k-th section. A program that marks none has one row.
        let results: Vec<_> = counted.log.lines().filter_map(ResultLine::read).collect();
        let keys = |index: usize| match results.get(index).filter(|_| results.len() == sections.len()) {
            Some(result) => result.keys(Some(workload), compiler, self.runner.bench.reorder_sums),
            None if sections.len() > 1 => vec![(format!("{workload}:{}", index + 1), compiler.into())],
            None => vec![whole.clone()],
        };
        let mut table = Table::new();
        for (index, section) in sections.iter().enumerate() {
            let counted = Counted::read(section);
            let code =
                counted.kernels.iter().filter_map(|address| built.kernels.get(address)).copied().reduce(|a, b| {
                    Kernel {
                        registers: a.registers.max(b.registers),
                        spilled_bytes: a.spilled_bytes + b.spilled_bytes,
                        instructions: a.instructions + b.instructions,
                    }
                });
            let row = Row { counted, code, simulated: simulated.get(index).copied().map(Simulated::read), fault: None };
            table.extend(keys(index).into_iter().map(|key| (key, row.clone())));
        }
        Ok(table)
    }
}

fn fault_of(ran: &Logged) -> Option<Fault> {
    explain(ran);
    match ran.status {
        None => Some("out of time"),
        Some(_) if ran.log.lines().filter_map(ResultLine::read).any(|result| !result.is_right) => Some("wrong"),
        Some(status) => (!status.success()).then_some("failed"),
    }
}

/// Shows the end of what a failed step printed.
fn explain(ran: &Logged) {
    if !ran.succeeded() {
        let lines: Vec<_> = ran.log.lines().filter(|line| !line.starts_with("omp2cuda: counted ")).collect();
        report::aside(&(lines[lines.len().saturating_sub(10)..].join("\n") + "\n"));
    }
}
