//! Spark: the host's C++ compiler builds a kernel file twice, as the tasks' library and as an object that holds it.

use super::{DeviceJob, Failure, Host, Result, Scratch, cache, joined, process, variable};
use omp2cuda::spark_files::{self, LIBRARY_FLAGS, SOURCE_FLAGS, SOURCE_NAME};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Spark {
    compiler: Host,
}

impl Spark {
    /// Only the program needs Spark itself.
    pub fn find() -> Result<Self> {
        Host::cxx().map(|compiler| Self { compiler })
    }

    /// Builds the library beside the kernel file, and gives the command that compiles the object.
    pub fn compile_command(&self, job: &DeviceJob, host: &Host, scratch: &Scratch) -> Result<Command> {
        let task = object(host, &["-DO2C_SPARK_LIBRARY".into()], "omp2cuda_task.o", scratch)?;
        let (flags, library) = (job.flags, job.source.with_extension("library.o"));
        let compile = || {
            let mut command = self.compiler.command();
            // Fusing is up to the machine, and a task gives the same bits on any.
            command.args(SOURCE_FLAGS).args(["-ffp-contract=off", "-w"]).args(flags.debug.then_some("-g"));
            command.args(&flags.dialect).args(&flags.verbatim).env("TMPDIR", scratch.path());
            command.arg(joined("-I", scratch.path())).args(["-x", "c++"]);
            command
        };
        process::run(compile().args(LIBRARY_FLAGS).arg("-c").arg(job.source).arg("-o").arg(&library))?;
        // The C compiler links, so that executors need no C++ library.
        let mut link = host.command();
        link.args(LIBRARY_FLAGS).args([library, task]).args(["-lm", "-o"]);
        process::run(link.arg(job.source.with_extension("").with_extension("so")).env("TMPDIR", scratch.path()))?;
        Ok(compile())
    }

    pub fn runtime(host: &Host, machine: &[OsString], scratch: &Scratch) -> Result<PathBuf> {
        object(host, machine, "omp2cuda_runtime.o", scratch)
    }
}

/// The Spark runtime's source, compiled with these options. Its headers are in the scratch folder afterwards.
fn object(host: &Host, options: &[OsString], name: &str, scratch: &Scratch) -> Result<PathBuf> {
    let files = spark_files::all();
    files.iter().try_for_each(|(name, text)| scratch.write(name, text).map(drop))?;
    let object = scratch.join(name);
    let key = (&files, omp2cuda::runtime_files::header(), options, host.to_string(), host.version());
    cache::object(key, &object, || {
        let mut command = host.command();
        command.args(options).args(["-O2", "-fPIC", "-pthread", "-c"]).arg(scratch.join(SOURCE_NAME));
        process::run(command.arg("-o").arg(&object).env("TMPDIR", scratch.path()))
    })?;
    Ok(object)
}

/// Where a program with no `BinPath` finds spark-submit first.
pub fn find_submit() -> Result<PathBuf> {
    let name = variable("SPARK_HOME").map_or("spark-submit".into(), |home| Path::new(&home).join("bin/spark-submit"));
    let missing = |_| {
        Failure::Usage(format!("`{}` was not found\nrun `pip install pyspark`, or set $SPARK_HOME", name.display()))
    };
    which::which(&name).map_err(missing)
}
