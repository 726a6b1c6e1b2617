//! One face for the toolchains that compile kernels and link them into a program.

use super::cuda::Cuda;
use super::emulator::Emulator;
use super::hip::Hip;
use super::job::{DeviceFlags, DeviceJob};
use super::spark::Spark;
use super::{Context, Failure, Host, Result, Scratch, cache, joined, opencl, process};
use omp2cuda::Backend;
use omp2cuda::c_dialect::KernelCompiler;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

/// What the kernels of a build run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Target {
    Cuda,
    Hip,
    OpenCl,
    EmulatedCuda,
    EmulatedHip,
    Spark,
}

impl Target {
    /// In the order of preference.
    pub const REAL: [Self; 3] = [Self::Cuda, Self::Hip, Self::OpenCl];

    pub fn new(backend: Backend, emulate: bool) -> Result<Self> {
        match (backend, emulate) {
            (Backend::Cuda, false) => Ok(Self::Cuda),
            (Backend::Hip, false) => Ok(Self::Hip),
            (Backend::OpenCl, false) => Ok(Self::OpenCl),
            (Backend::Spark, false) => Ok(Self::Spark),
            (Backend::Spark, true) => {
                Err(Failure::Usage("the emulator runs CUDA and HIP only\nSpark has its local mode".into()))
            }
            (Backend::Cuda, true) => Ok(Self::EmulatedCuda),
            (Backend::Hip, true) => Ok(Self::EmulatedHip),
            (Backend::OpenCl, true) => {
                Err(Failure::Usage("the emulator runs CUDA and HIP only\nPoCL runs OpenCL on the CPU".into()))
            }
        }
    }

    pub fn backend(self) -> Backend {
        match self {
            Self::Cuda | Self::EmulatedCuda => Backend::Cuda,
            Self::Hip | Self::EmulatedHip => Backend::Hip,
            Self::OpenCl => Backend::OpenCl,
            Self::Spark => Backend::Spark,
        }
    }

    pub fn is_emulated(self) -> bool {
        matches!(self, Self::EmulatedCuda | Self::EmulatedHip)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Cuda => "CUDA",
            Self::Hip => "HIP",
            Self::OpenCl => "OpenCL",
            Self::Spark => "Spark",
            Self::EmulatedCuda => "CUDA on the emulator",
            Self::EmulatedHip => "HIP on the emulator",
        })
    }
}

pub enum DeviceToolchain {
    Cuda(Cuda),
    Hip(Hip),
    OpenCl,
    Emulator(Emulator, Backend),
    Spark(Spark),
}

impl DeviceToolchain {
    pub fn find(target: Target, host: &Host) -> Result<Self> {
        match target {
            Target::Cuda => Cuda::find().map(Self::Cuda),
            Target::Hip => Hip::find().map(Self::Hip),
            Target::Spark => Spark::find().map(Self::Spark),
            Target::OpenCl => opencl::find(host).map(|_| Self::OpenCl),
            Target::EmulatedCuda | Target::EmulatedHip => Ok(Self::Emulator(Emulator::find()?, target.backend())),
        }
    }

    pub fn kernel_compiler(&self) -> KernelCompiler {
        match self {
            Self::Cuda(cuda) => cuda.kernel_compiler(),
            Self::OpenCl => KernelCompiler::OpenCl,
            Self::Hip(_) | Self::Emulator(..) | Self::Spark(_) => KernelCompiler::Gnu,
        }
    }

    /// Compiles a `.cu` or `.hip` file, or the C that embeds OpenCL kernels.
    pub fn compile(&self, job: &DeviceJob, host: &Host, scratch: &Scratch) -> Result<()> {
        // From here on, the dialect is in the compiler's own words.
        let dialect = job.flags.c_dialect().options(self.kernel_compiler());
        let flags = &DeviceFlags { dialect, no_contraction: false, ..job.flags.clone() };
        let job = &DeviceJob { flags, ..*job };
        let mut command = match self {
            Self::Cuda(cuda) => cuda.compile_command(job),
            Self::Hip(hip) => hip.compile_command(job),
            Self::Spark(spark) => spark.compile_command(job, host, scratch)?,
            Self::Emulator(emulator, _) => emulator.compile_command(job, scratch)?,
            Self::OpenCl => {
                let mut command = host.command();
                command.arg("-fPIC");
                command
            }
        };
        for folder in job.includes.iter().filter_map(|folder| folder.canonicalize().ok()) {
            // The user's own path might not survive the shell inside nvcc or hipcc.
            let alias = scratch.join(format!("include-{}", super::digest(&folder)));
            if !alias.exists() {
                std::os::unix::fs::symlink(&folder, &alias).cannot("write", &alias)?;
            }
            command.arg(joined("-I", alias));
        }
        command.arg("-c").arg(job.source).arg("-o").arg(job.object).env("TMPDIR", scratch.path());
        process::run(&mut command).map_err(|failure| match failure {
            Failure::Reported => {
                Failure::Input(format!("`{}` failed on the generated code", command.get_program().display()))
            }
            other => other,
        })
    }

    /// The runtime as an object, for output that only declares it. Its header is in `scratch`.
    pub fn runtime(
        &self,
        host: &Host,
        machine: &[OsString],
        has_exit_handlers: bool,
        scratch: &Scratch,
    ) -> Result<PathBuf> {
        let (backend, includes) = match self {
            Self::Cuda(cuda) => (Backend::Cuda, cuda.c_flags()),
            Self::Hip(hip) => (Backend::Hip, hip.c_flags()),
            Self::OpenCl => (Backend::OpenCl, Vec::new()),
            Self::Spark(_) => return Spark::runtime(host, machine, scratch),
            Self::Emulator(_, backend) => (*backend, vec![joined("-I", Emulator::unpack(scratch)?)]),
        };
        let name = match backend {
            Backend::Cuda => "O2C_CUDA",
            Backend::Hip => "O2C_HIP",
            Backend::OpenCl => "O2C_OPENCL",
            Backend::Spark => "O2C_SPARK",
        };
        let start = if has_exit_handlers { "O2C_HAS_EXIT_HANDLERS\n" } else { "" };
        let text = format!("#define {name}\n#include \"omp2cuda_runtime.h\"\n{start}");
        let flags = ["-O2", "-fPIC", "-pthread", "-c"];
        let key = (&text, omp2cuda::runtime_files::header(), self.identity(), host.to_string(), host.version());
        let object = scratch.join("omp2cuda_runtime.o");
        cache::object((key, machine, flags), &object, || {
            let source = scratch.write("omp2cuda_runtime.c", &text)?;
            let mut command = host.command();
            command.args(machine).args(includes).args(flags).arg(source).arg("-o").arg(&object);
            process::run(command.env("TMPDIR", scratch.path()))
        })?;
        Ok(object)
    }

    /// Changes when the headers that the runtime is compiled against do.
    fn identity(&self) -> String {
        let stamp = |path: &Path| super::digest((path, path.metadata().and_then(|file| file.modified()).ok()));
        match self {
            Self::Cuda(cuda) => stamp(&cuda.compiler),
            Self::Hip(hip) => stamp(&hip.compiler),
            Self::OpenCl | Self::Spark(_) => String::new(),
            Self::Emulator(..) => Emulator::identity(),
        }
    }

    /// What follows the program's own objects in a link by the host C compiler.
    pub fn link_words(&self, is_static: bool, scratch: &Scratch) -> Result<Vec<OsString>> {
        let (toolkit, system) = match self {
            Self::Cuda(cuda) => (cuda.link_words(is_static), ["-lstdc++", "-lm", "-ldl", "-pthread"].as_slice()),
            Self::Hip(hip) => (hip.link_words(), ["-lstdc++", "-lm", "-pthread"].as_slice()),
            Self::OpenCl => (vec!["-lOpenCL".into()], ["-ldl", "-pthread"].as_slice()),
            Self::Spark(_) => (Vec::new(), ["-lm", "-pthread"].as_slice()),
            Self::Emulator(emulator, _) => return emulator.link_words(scratch),
        };
        Ok(toolkit.into_iter().chain(system.iter().map(OsString::from)).collect())
    }
}
