//! `omp2cuda bench`: measures a folder's workloads beside `--literal` and hand-written CUDA.

mod chevrons;
mod count;
mod counts;
mod machine_code;
mod results;
mod time;

use super::arguments::{Bench, backend_name};
use super::flags::{self, Flag};
use super::paths;
use crate::toolchain::process::{self, Logged};
use crate::toolchain::{Context, Failure, Result, Scratch, Target};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

const OURS: &str = "omp2cuda";
const LITERAL: &str = "omp2cuda --literal";
const REFERENCE: &str = "reference";

pub fn main(bench: &Bench, flags: &[Flag]) -> Result<u8> {
    let flags = flags::words(flags, &flags::SOURCE_ROLES);
    let runner = Runner { bench, flags, scratch: Scratch::new()? };
    if bench.count { count::main(&runner) } else { time::main(&runner) }
}

struct Compiler {
    name: String,
    words: Vec<OsString>,
}

struct Runner<'a> {
    bench: &'a Bench,
    /// For every compiler of a workload.
    flags: Vec<OsString>,
    scratch: Scratch,
}

impl Runner<'_> {
    /// Each source, by its name.
    fn workloads(&self) -> Result<BTreeMap<String, PathBuf>> {
        let Bench { folder, only, .. } = self.bench;
        let mut all = BTreeMap::new();
        for entry in folder.read_dir().cannot("read", folder)? {
            let path = entry.cannot("read", folder)?.path();
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            if path.extension().is_some_and(|extension| extension == "c") && (only.is_empty() || only.contains(&name)) {
                all.insert(name, path);
            }
        }
        match only.iter().find(|name| !all.contains_key(*name)) {
            Some(name) => Err(Failure::Usage(format!("`{}` holds no `{name}.c`", folder.display()))),
            None if all.is_empty() => Err(Failure::Usage(format!("`{}` holds no C file", folder.display()))),
            None => Ok(all),
        }
    }

    /// The folder's `NAME.cu`, which is one workload's reference or, as `reference.cu`, that of all.
    fn reference(&self, name: &str) -> Option<PathBuf> {
        Some(self.bench.folder.join(format!("{name}.cu"))).filter(|path| path.is_file())
    }

    /// omp2cuda with its passes, and without.
    fn own_compilers(&self, target: Target) -> Result<Vec<Compiler>> {
        let mut words = vec![std::env::current_exe().cannot("find", "omp2cuda")?.into(), "cc".into()];
        words.extend(["--backend", backend_name(target.backend())].map(OsString::from));
        words.extend(target.is_emulated().then(|| "--emulate".into()));
        let literal = Compiler { name: LITERAL.into(), words: [&words[..], &["--literal".into()]].concat() };
        words.extend(self.bench.reorder_sums.then(|| "--reorder-sums".into()));
        let ours = Compiler { name: OURS.into(), words };
        Ok([ours].into_iter().chain((!self.bench.no_literal).then_some(literal)).collect())
    }

    fn build_command(&self, compiler: &Compiler, source: &Path, output: &Path) -> Command {
        let mut command = Command::new(&compiler.words[0]);
        command.args(&compiler.words[1..]).arg("-O3").args(&self.flags);
        command.arg(paths::operand(source)).args(["-lm", "-o"]).arg(output);
        command
    }

    fn run(&self, command: &mut Command, patience: u64) -> Result<Logged> {
        command.env("TMPDIR", self.scratch.path()).env("OMP_TARGET_OFFLOAD", "MANDATORY");
        process::logged(command, Duration::from_secs(u64::from(self.bench.timeout) * patience))
    }
}
