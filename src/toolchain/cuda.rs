//! NVIDIA's toolkit, compiled with nvcc or else with clang.

use super::device::library_folder;
use super::{DeviceJob, Failure, Result, Scratch, joined, process, variable};
use std::env::consts::ARCH;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Cuda {
    pub compiler: PathBuf,
    is_clang: bool,
    /// None where the headers and libraries are in the system's own folders.
    home: Option<PathBuf>,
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
        Self { home: above.or_else(reported), compiler, is_clang: false }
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
            .map(|compiler| Self { compiler, is_clang: true, home: Some(home.to_owned()) })
            .find(|cuda| {
                process::ask(cuda.compile_command(&job).arg("-c").arg(&source).arg("-o").arg(object)).is_some()
            })
    }

    pub fn compile_command(&self, job: &DeviceJob) -> Command {
        let flags = job.flags;
        let architectures = flags.architectures.iter().filter_map(|name| name.strip_prefix("sm_"));
        let mut architectures = architectures.peekable();
        let unnamed = architectures.peek().is_none();
        let dialect = flags.dialect.iter().map(String::as_str);
        let for_host = dialect.chain(["-fPIC"]).chain(job.host_openmp.then_some("-fopenmp"));
        let mut command = Command::new(&self.compiler);
        command.arg("-O2").args(flags.debug.then_some("-g"));
        if self.is_clang {
            command.args(["-x", "cuda", "-Wno-unknown-cuda-version"]).args(for_host);
            command.args(self.home.iter().map(|home| joined("--cuda-path=", home)));
            command.args(architectures.map(|number| format!("--offload-arch=sm_{number}")));
            command.args(unnamed.then(|| if has_driver() { "--offload-arch=native" } else { "--offload-arch=sm_75" }));
            command.args(flags.no_contraction.then_some("-ffp-contract=off"));
        } else {
            command.args(for_host.flat_map(|flag| ["-Xcompiler", flag]));
            // The PTX beside each binary lets a later card run the program too.
            let both = |n| ["sm", "compute"].map(|code| format!("--generate-code=arch=compute_{n},code={code}_{n}"));
            command.args(architectures.flat_map(both));
            command.args((unnamed && has_driver()).then_some("-arch=native"));
            command.args(flags.debug.then_some("-lineinfo")).args(flags.no_contraction.then_some("--fmad=false"));
        }
        command.args(&flags.verbatim);
        command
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

fn has_driver() -> bool {
    Path::new("/dev/nvidiactl").exists()
}
