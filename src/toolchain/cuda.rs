//! NVIDIA's toolkit, compiled with nvcc or else with clang.

use super::job::library_folder;
use super::{DeviceJob, Failure, Result, Scratch, joined, process, variable};
use omp2cuda::c_dialect::KernelCompiler;
use std::env::consts::ARCH;
use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

/// The oldest that a build with no card at hand has code for, unless `--offload-arch` names one.
const OLDEST_CARD: u32 = 70;

/// With one of these in `--device-option`, the user has chosen the cards.
const ARCHITECTURE_OPTIONS: [&str; 5] =
    ["-arch", "--gpu-architecture", "-gencode", "--generate-code", "--offload-arch"];

pub struct Cuda {
    pub compiler: PathBuf,
    is_clang: bool,
    /// None where the headers and libraries are in the system's own folders.
    home: Option<PathBuf>,
    default_architectures: OnceLock<Vec<String>>,
}

impl Cuda {
    pub fn find() -> Result<Self> {
        if let Some(name) = variable("NVCC") {
            let missing = |_| Failure::Usage(format!("`{}`, named by $NVCC, is missing", name.display()));
            return which::which(&name).map(Self::with_nvcc).map_err(missing);
        }
        let named = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(variable).map(PathBuf::from);
        let homes: Vec<_> = named.chain([PathBuf::from("/usr/local/cuda")]).collect();
        let in_homes = || homes.iter().find_map(|home| which::which(home.join("bin/nvcc")).ok());
        let nvcc = which::which("nvcc").ok().or_else(in_homes).map(Self::with_nvcc);
        nvcc.or_else(|| homes.iter().find_map(|home| Self::with_clang(home))).ok_or_else(|| {
            Failure::Usage(
                "no CUDA compiler was found\nput nvcc on PATH or set $CUDA_HOME; `--emulate` needs neither".into(),
            )
        })
    }

    fn with_nvcc(path: PathBuf) -> Self {
        // nvcc looks for its parts beside the name that it is called by, so a link has to be followed.
        let compiler = path.canonicalize().ok().filter(|real| real.ends_with("nvcc")).unwrap_or(path);
        let above = compiler.ancestors().nth(2).map(Path::to_owned).filter(|home| include_folder(home).is_some());
        let reported = || {
            let steps = process::ask(Command::new(&compiler).args(["--dryrun", "-c", "empty.cu"]))?;
            steps.lines().find_map(|line| Path::new(line.strip_prefix("#$ TOP=")?).canonicalize().ok())
        };
        Self { home: above.or_else(reported), compiler, is_clang: false, default_architectures: OnceLock::new() }
    }

    /// Each clang knows only some versions of the toolkit, so the only test is to try.
    fn with_clang(home: &Path) -> Option<Self> {
        include_folder(home)?;
        let scratch = Scratch::new().ok()?;
        let source = scratch.write("try.cu", "__global__ void kernel() {}\n").ok()?;
        let names = ["clang++".to_owned()].into_iter().chain((14..=24).rev().map(|number| format!("clang++-{number}")));
        let (object, flags) = (&scratch.join("try.o"), &Default::default());
        let job = DeviceJob { source: &source, object, flags, includes: &[], host_openmp: false };
        names
            .filter_map(|name| which::which(name).ok())
            .map(|compiler| Self {
                compiler,
                is_clang: true,
                home: Some(home.to_owned()),
                default_architectures: OnceLock::new(),
            })
            .find(|cuda| {
                process::ask(cuda.compile_command(&job).arg("-c").arg(&source).arg("-o").arg(object)).is_some()
            })
    }

    pub fn kernel_compiler(&self) -> KernelCompiler {
        if self.is_clang { KernelCompiler::Gnu } else { KernelCompiler::Nvcc }
    }

    pub fn compile_command(&self, job: &DeviceJob) -> Command {
        let flags = job.flags;
        let named: Vec<_> = flags.architectures.iter().filter_map(|name| name.strip_prefix("sm_")).collect();
        let for_host = ["-fPIC"].into_iter().chain(job.host_openmp.then_some("-fopenmp"));
        let mut command = Command::new(&self.compiler);
        let is_optimized = !flags.verbatim.iter().any(|word| word == "-O0");
        command.args(is_optimized.then_some("-O2")).args(flags.debug.then_some("-g")).args(&flags.dialect);
        if self.is_clang {
            command.args(["-x", "cuda", "-Wno-unknown-cuda-version"]).args(for_host);
            command.args(self.home.iter().map(|home| joined("--cuda-path=", home)));
            command.args(named.iter().map(|number| format!("--offload-arch=sm_{number}")));
        } else {
            command.args(for_host.flat_map(|flag| ["-Xcompiler", flag]));
            command.args(flags.debug.then_some(if is_optimized { "-lineinfo" } else { "-G" }));
            command.args(named.iter().flat_map(|number| code_options(number, &[number])));
        }
        let is_architecture = |word: &String| ARCHITECTURE_OPTIONS.iter().any(|name| word.starts_with(name));
        if named.is_empty() && !flags.verbatim.iter().any(is_architecture) {
            command.args(self.default_architectures.get_or_init(|| self.find_architectures()));
        }
        command.args(&flags.verbatim);
        command
    }

    /// This machine's cards. A login node has none, so its programs get machine code for every
    /// generation: a driver that is older than the toolkit refuses to compile the PTX.
    fn find_architectures(&self) -> Vec<String> {
        if self.is_clang {
            let names: &[&str] = if Path::new("/dev/nvidiactl").exists() { &["native"] } else { &["sm_75", "sm_80"] };
            return names.iter().map(|name| format!("--offload-arch={name}")).collect();
        }
        // A driver may be installed with no card in sight, and nvcc then only warns.
        let native = process::ask(Command::new(&self.compiler).args(["--dryrun", "-arch=native", "-c", "empty.cu"]));
        if native.is_some_and(|steps| !steps.contains("-arch=native'")) {
            return vec!["-arch=native".into()];
        }
        let listed = process::ask(Command::new(&self.compiler).arg("--list-gpu-code")).unwrap_or_default();
        let oldest = oldest_of_each_generation(&listed);
        code_options(&oldest[0], &oldest)
    }

    /// Builds a hand-written CUDA program for this machine's card, with host OpenMP, and with cuBLAS
    /// if the toolkit has it.
    pub fn program_command(&self) -> Command {
        let (nothing, flags) = (Path::new(""), &Default::default());
        let job = DeviceJob { source: nothing, object: nothing, flags, includes: &[], host_openmp: true };
        let mut command = self.compile_command(&job);
        match self.shared_library("libcublas.so") {
            Some(blas) => {
                command.args(blas.parent().map(library_folder).unwrap_or_default()).args(["-Xlinker".into(), blas])
            }
            None => command.arg("-DWITHOUT_CUBLAS"),
        };
        command.args(
            self.shared_library("libcudart.so")
                .as_deref()
                .and_then(Path::parent)
                .map(library_folder)
                .unwrap_or_default(),
        );
        command
    }

    /// What the host C compiler needs to see the toolkit's headers.
    pub fn c_flags(&self) -> Vec<OsString> {
        self.home.iter().filter_map(|home| include_folder(home)).map(|folder| joined("-I", folder)).collect()
    }

    /// The static library hides its symbols, so a shared library and its program would each get a
    /// copy that knows nothing of the other's kernels. Only `-static` uses it.
    pub fn link_words(&self, is_static: bool) -> Vec<OsString> {
        let shared = self.shared_library("libcudart.so");
        let mut words = shared.as_deref().and_then(Path::parent).map(library_folder).unwrap_or_default();
        match shared {
            _ if is_static => words.extend(["-lcudart_static".into(), "-lrt".into()]),
            Some(path) => words.push(path.into()),
            None => words.push("-lcudart".into()),
        }
        words
    }

    /// NVIDIA's wheels have each library only under a name with a version.
    fn shared_library(&self, name: &str) -> Option<PathBuf> {
        let folders =
            self.home.iter().flat_map(|home| roots(home)).flat_map(|root| [root.join("lib64"), root.join("lib")]);
        let files = folders.filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        files.filter(|file| file.file_name().to_string_lossy().starts_with(name)).map(|file| file.path()).min()
    }
}

/// The folders that may hold `include` and `lib`; conda and the ARM toolkits use the later ones.
fn roots(home: &Path) -> [PathBuf; 3] {
    [home.to_owned(), home.join(format!("targets/{ARCH}-linux")), home.join("targets/sbsa-linux")]
}

fn include_folder(home: &Path) -> Option<PathBuf> {
    roots(home).into_iter().map(|root| root.join("include")).find(|folder| folder.join("cuda_runtime.h").is_file())
}

/// Machine code for each card, from one PTX. That goes in too, so that a later card can run the program.
fn code_options(ptx: &impl Display, cards: &[impl Display]) -> Vec<String> {
    let codes = cards.iter().map(|card| format!("sm_{card}")).chain([format!("compute_{ptx}")]);
    codes.map(|code| format!("--generate-code=arch=compute_{ptx},code={code}")).collect()
}

/// From nvcc's list, in order and never empty. Code for sm_80 also runs on sm_86 and sm_89.
fn oldest_of_each_generation(listed: &str) -> Vec<u32> {
    let numbers = listed.split_whitespace().filter_map(|name| name.strip_prefix("sm_")?.parse().ok());
    let mut cards: Vec<u32> = numbers.filter(|&number| number >= OLDEST_CARD).collect();
    cards.sort_unstable();
    cards.dedup_by_key(|number| *number / 10);
    if cards.is_empty() { vec![OLDEST_CARD] } else { cards }
}

#[cfg(test)]
mod tests {
    use super::oldest_of_each_generation;

    #[test]
    fn a_login_node_builds_for_each_generation_since_volta() {
        assert_eq!(oldest_of_each_generation("sm_50 sm_52 sm_60 sm_70 sm_72 sm_75 sm_80 sm_89 sm_90"), [70, 80, 90]);
        assert_eq!(
            oldest_of_each_generation("sm_75 sm_80 sm_100 sm_110 sm_103 sm_120 sm_121"),
            [75, 80, 100, 110, 120]
        );
        assert_eq!(oldest_of_each_generation(""), [70]);
    }
}
