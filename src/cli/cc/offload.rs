//! The offload options of clang, gcc, nvc, icx and xlc, as a back end and some architectures.

use crate::cli::arguments::Compiler;
use crate::cli::flags;
use crate::toolchain::{Failure, Result, Tuning};
use omp2cuda::Backend;
use omp2cuda::device_options::FORCE_UNIFIED_MEMORY;
use std::env::consts::ARCH;
use std::ffi::OsString;

#[derive(Debug, Default)]
pub struct Offload {
    /// From `--backend`, or OmpCloud's target, which wins over the rest.
    pub backend: Option<Backend>,
    /// The back ends that other compilers' options point to, in their order.
    pub implied: Vec<Backend>,
    pub emulate: bool,
    /// The user asked for regions to stay on the host.
    pub is_disabled: bool,
    pub architectures: Vec<String>,
    pub device_options: Vec<String>,
    /// Other compilers' options for their device half, each with the user's spelling.
    pub tuning: Vec<(Tuning, String)>,
    pub unified_memory: bool,
    pub reorders_sums: bool,
    pub uses_blas: bool,
    /// Kernels must not fuse a multiplication with an addition.
    pub no_contraction: bool,
    /// clang's offloading to the CPU, for which the emulator stands.
    targets_host: bool,
}

/// Options that tune another compiler's offloading and mean nothing here.
const IGNORED: [&str; 16] = [
    "--cuda-path=",
    "--libomptarget-",
    "--no-cuda-version-check",
    "--offload-new-driver",
    "--rocm-device-lib-path=",
    "--rocm-path=",
    "-Rpass=openmp",
    "-Rpass-analysis=openmp",
    "-Rpass-missed=openmp",
    "-foffload-lto",
    "-fopenmp-assume-",
    "-fopenmp-cuda-",
    "-fopenmp-new-driver",
    "-fopenmp-offload-mandatory",
    "-fopenmp-target-",
    "-lomptarget",
];

const OPENMP: &[&str] = &["-fopenmp"];

impl Offload {
    /// Takes the option if it is about offloading, and gives what the host compiler gets instead.
    pub fn read(
        &mut self,
        word: &str,
        rest: &mut std::vec::IntoIter<OsString>,
    ) -> Result<Option<&'static [&'static str]>> {
        let (name, value) = word.split_once('=').unwrap_or((word, ""));
        let is_this_machine = |triple: &str| triple.starts_with(ARCH) && triple.ends_with("-linux-gnu");
        let names_this_machine = rest.as_slice().first().is_some_and(|next| is_this_machine(&next.to_string_lossy()));
        let mut next = || match rest.next() {
            Some(next) => Ok(next.to_string_lossy().into_owned()),
            None => Err(Failure::Usage(format!("`{word}` needs a value"))),
        };
        match name {
            "-qopenmp" | "-fiopenmp" | "-fopenmp" => return Ok(Some(OPENMP)),
            "-qsmp" if value == "omp" => return Ok(Some(OPENMP)),
            "-qoffload" => self.implied.push(Backend::Cuda),
            FORCE_UNIFIED_MEMORY => self.unified_memory = true,
            "-mp" => {
                let has = |wanted| value.split(',').any(|part| part == wanted);
                self.is_disabled = has("multicore") && !has("gpu");
                self.implied.extend(has("gpu").then_some(Backend::Cuda));
                return Ok(Some(OPENMP));
            }
            "-gpu" => value.split(',').try_for_each(|part| self.read_nvc_gpu(part))?,
            "-fopenmp-targets" | "--offload-targets" | "-omptargets" => self.read_targets(value, word)?,
            "-foffload" if value == "disable" => self.is_disabled = true,
            "-foffload" if value == "default" => self.is_disabled = false,
            "-foffload" if value.starts_with('-') => self.read_tuning(value),
            "-foffload" => self.read_targets(value, word)?,
            "-foffload-options" => self.read_tuning(value),
            "--cuda-gpu-arch" | "--amdgpu-target" => self.add_architecture(value)?,
            "-Xopenmp-target" | "-Xopenmp-target-backend" | "-Xarch_device" => self.read_tuning(&next()?),
            "-Xcuda-ptxas" => {
                next().map(|value| self.tuning.push((Tuning::Assembler(value.clone()), format!("{word} {value}"))))?
            }
            "-Xoffload-linker" | "-Xs" => self.read_tuning(&next()?),
            // AOMP's makefiles name the host's triple, which gcc does not take.
            "-target" if value.is_empty() && names_this_machine => drop(next()?),
            "--target" if is_this_machine(value) => {}
            "-target" if value == "gpu" => self.implied.push(Backend::Cuda),
            _ if IGNORED.iter().any(|start| word.starts_with(start)) => {}
            _ => return Ok(None),
        }
        Ok(Some(&[]))
    }

    /// Adds our own options, once the others have been read.
    pub fn add_own(&mut self, own: &Compiler) -> Result<()> {
        own.offload_arch.iter().try_for_each(|name| self.add_architecture(name))?;
        self.backend = own.backend.map(|name| name.backend()).or(self.backend);
        self.is_disabled &= self.backend.is_none() && !own.emulate;
        self.emulate = own.emulate || self.targets_host && self.backend.is_none() && self.implied.is_empty();
        self.reorders_sums = own.reorder_sums || self.tuning.iter().any(|(tuning, _)| *tuning == Tuning::FastMath);
        self.uses_blas = own.use_blas;
        self.device_options.clone_from(&own.device_option);
        Ok(())
    }

    /// A list of triples, perhaps followed by `=` and options for their compiler.
    fn read_targets(&mut self, value: &str, word: &str) -> Result<()> {
        let (triples, options) = value.split_once('=').unwrap_or((value, ""));
        self.is_disabled = false;
        for triple in triples.split(',') {
            match triple.split(['-', '_']).next() {
                _ if triple.ends_with("-spark") => self.backend = Some(Backend::Spark),
                Some("nvptx" | "nvptx64") => self.implied.push(Backend::Cuda),
                Some("amdgcn") => self.implied.push(Backend::Hip),
                Some("spir" | "spir64" | "spirv64") => self.implied.push(Backend::OpenCl),
                _ if triple.starts_with(ARCH) => self.targets_host = true,
                _ => return Err(Failure::Usage(format!("`{triple}` in `{word}` is no target that omp2cuda knows"))),
            }
        }
        self.read_tuning(options);
        Ok(())
    }

    /// Options for the device half of gcc, clang or icx. gcc's may start with a triple and `=`.
    fn read_tuning(&mut self, options: &str) {
        let options = options
            .split_once("=-")
            .filter(|_| !options.starts_with('-'))
            .map_or(options, |(triple, _)| &options[triple.len() + 1..]);
        for word in options.split([' ', '"']).filter(|word| !word.is_empty()) {
            let architectures = word.split(['=', ',']).filter(|part| self.add_architecture(part).is_ok()).count();
            let tuning = match word {
                "-ffast-math" | "-Ofast" => Tuning::FastMath,
                "-g" | "-gline-tables-only" => Tuning::LineTables,
                "-ffp-contract=off" => {
                    self.no_contraction = true;
                    continue;
                }
                // Kernels are optimised, and have their libraries, without being asked.
                "-O1" | "-O2" | "-O3" | "-lm" | "-latomic" => continue,
                _ if architectures > 0 => continue,
                _ => Tuning::Unknown,
            };
            self.tuning.push((tuning, word.to_owned()));
        }
    }

    /// One part of nvc's `-gpu=`.
    fn read_nvc_gpu(&mut self, part: &str) -> Result<()> {
        self.implied.push(Backend::Cuda);
        if let Some(number) = part.strip_prefix("cc").or(part.strip_prefix("sm_"))
            && number.starts_with(|first: char| first.is_ascii_digit())
        {
            return self.add_architecture(&format!("sm_{number}"));
        }
        let mut words = part.trim_start_matches("mem:").split(':');
        let tuning = match words.next().unwrap_or_default() {
            name @ ("managed" | "unified" | "nomanaged" | "nounified" | "separate") => {
                self.unified_memory = matches!(name, "managed" | "unified");
                return Ok(());
            }
            name @ ("fma" | "nofma") => {
                self.no_contraction = name == "nofma";
                return Ok(());
            }
            "maxregcount" => match words.next().and_then(|count| count.parse().ok()) {
                Some(most) => Tuning::MaxRegisters(most),
                None => {
                    return Err(Failure::Usage(format!("`-gpu={part}` needs a count\nas in `-gpu=maxregcount:64`")));
                }
            },
            "debug" => Tuning::Debug,
            "lineinfo" => Tuning::LineTables,
            "fastmath" => Tuning::FastMath,
            "flushz" => Tuning::FlushDenormals,
            "ptxinfo" => Tuning::Assembler("-v".into()),
            // Kernels are built so without being asked.
            "ccnative" | "nodebug" | "nolineinfo" | "noflushz" | "nordc" => return Ok(()),
            _ => Tuning::Unknown,
        };
        self.tuning.push((tuning, format!("-gpu={part}")));
        Ok(())
    }

    fn add_architecture(&mut self, name: &str) -> Result<()> {
        let Some(backend) = flags::architecture(name)? else { return Ok(()) };
        self.implied.push(backend);
        if !self.architectures.iter().any(|known| known == name) {
            self.architectures.push(name.to_owned());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::Invocation;
    use omp2cuda::Backend::{Cuda, Hip, OpenCl};

    fn parse(line: &str) -> Invocation {
        let words: Vec<_> = shell_words::split(line).unwrap().into_iter().map(Into::into).collect();
        Invocation::parse(&words).unwrap()
    }

    #[test]
    fn each_compilers_options_give_a_back_end_and_leave_only_host_openmp() {
        let cases = [
            ("-fopenmp -fopenmp-targets=nvptx64-nvidia-cuda -Xopenmp-target -march=sm_70", Cuda, "sm_70"),
            ("-fopenmp=libomp --offload-arch=sm_80,sm_90 -lomptarget", Cuda, "sm_80 sm_90"),
            ("-fopenmp -Xopenmp-target=amdgcn-amd-amdhsa -march=gfx90a:xnack+", Hip, "gfx90a:xnack+"),
            ("-fopenmp -foffload=nvptx-none -foffload=-lm -foffload-options=nvptx-none=-misa=sm_75", Cuda, "sm_75"),
            ("-fopenmp '-foffload=amdgcn-amdhsa=-O3 -march=gfx1030'", Hip, "gfx1030"),
            ("-mp=gpu -gpu=cc80,lineinfo -Minfo=mp", Cuda, "sm_80"),
            ("-qsmp=omp -qoffload", Cuda, ""),
            ("-fiopenmp -fopenmp-targets=spir64=-fp-model=precise", OpenCl, ""),
            ("-qopenmp -fopenmp-targets=spir64_gen -Xopenmp-target-backend '-device pvc'", OpenCl, ""),
        ];
        for (line, backend, architectures) in cases {
            let invocation = parse(line);
            assert_eq!(invocation.offload.implied.first(), Some(&backend), "{line}");
            assert_eq!(invocation.offload.architectures.join(" "), architectures, "{line}");
            assert_eq!(invocation.host_words(), ["-fopenmp"], "{line}");
        }
    }

    #[test]
    fn options_for_host_code_get_gccs_spelling() {
        let nvc = parse("-c11 -fast -tp zen3 -Minfo=all -Minline=levels:2 -Kieee -Mnofma -MMD");
        assert_eq!(nvc.host_words(), ["-std=gnu11", "-O3", "-ffp-contract=off", "-MMD"]);
        let icx = parse("-xHost -ipo -no-prec-div -fp-model precise -qopt-report=3 -diag-disable 10441 -x c a");
        assert_eq!(icx.host_words(), ["-march=native", "-x", "c", "a"]);
    }

    #[test]
    fn an_explicit_back_end_wins_over_disabling() {
        assert!(parse("-foffload=disable").offload.is_disabled);
        assert!(parse("-mp=multicore").offload.is_disabled);
        assert!(!parse("--backend hip -foffload=disable").offload.is_disabled);
    }
}
