//! AMD's toolkit.

use super::job::library_folder;
use super::{DeviceJob, Failure, Result, joined, variable};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

/// With no card to ask, hipcc would pick one that no current driver supports.
const DEFAULT_ARCHITECTURE: &str = "gfx90a";

pub struct Hip {
    pub compiler: PathBuf,
    home: PathBuf,
}

impl Hip {
    pub fn find() -> Result<Self> {
        let compiler = if let Some(name) = variable("HIPCC") {
            let missing = |_| Failure::Usage(format!("`{}`, named by $HIPCC, is missing", name.display()));
            which::which(&name).map_err(missing)?
        } else {
            let named = ["HIP_PATH", "ROCM_PATH"].into_iter().filter_map(variable).map(PathBuf::from);
            let mut homes = named.chain([PathBuf::from("/opt/rocm")]);
            let in_homes = || homes.find_map(|home| which::which(home.join("bin/hipcc")).ok());
            let missing = "no HIP compiler was found\nput hipcc on PATH or set $ROCM_PATH; `--emulate` needs neither";
            which::which("hipcc").ok().or_else(in_homes).ok_or_else(|| Failure::Usage(missing.into()))?
        };
        let real = compiler.canonicalize().unwrap_or_else(|_| compiler.clone());
        Ok(Self { home: real.ancestors().nth(2).unwrap_or(Path::new("/usr")).to_owned(), compiler })
    }

    pub fn compile_command(&self, job: &DeviceJob) -> Command {
        let flags = job.flags;
        let mut architectures: Vec<_> =
            flags.architectures.iter().map(String::as_str).filter(|name| name.starts_with("gfx")).collect();
        if architectures.is_empty() && !Path::new("/dev/kfd").exists() {
            architectures.push(DEFAULT_ARCHITECTURE);
        }
        let mut command = Command::new(&self.compiler);
        // hipcc turns to nvcc when it finds one and no AMD card.
        command.env("HIP_PLATFORM", "amd").arg("-fPIC").args(&flags.dialect);
        command.args(architectures.iter().map(|name| format!("--offload-arch={name}")));
        command.args(flags.debug.then_some("-g"));
        command.args(job.host_openmp.then_some("-fopenmp")).args(&flags.verbatim);
        command
    }

    /// What the host C compiler needs to see the toolkit's headers.
    pub fn c_flags(&self) -> Vec<OsString> {
        vec![joined("-I", self.home.join("include"))]
    }

    pub fn link_words(&self) -> Vec<OsString> {
        let folder = self.home.join("lib");
        let mut words = if folder.join("libamdhip64.so").exists() { library_folder(&folder) } else { Vec::new() };
        words.push("-lamdhip64".into());
        words
    }
}
