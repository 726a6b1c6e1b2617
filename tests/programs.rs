//! Tests as data: each C file under `testdata/` is translated, compared with its snapshot, built by
//! the real toolchains and run. `INSTA_UPDATE=always cargo test --test programs snapshot` renews
//! the snapshots, and `-- --ignored` runs the OpenCL programs under Oclgrind. The files of
//! `testdata/meaning` have no snapshots; their single-file output is run on the emulator instead. Nor
//! have those of `testdata/workloads/ordinary`, and all their checks but CUDA's emulator need `--ignored`.
//!
//! Comment lines at the top of a file, such as `// test: split-only, with other.c`, adjust that:
//!
//! | Tag | Meaning |
//! |---|---|
//! | `split-only` | the host code is no C++, so there is no single-file output |
//! | `runtime-apart` | its names clash with the C library's headers, so OpenCL's runtime is compiled on its own |
//! | `no-host` | it needs a device's separate memory, so the host fallback is not run |
//! | `no-kernels` | it launches nothing |
//! | `no-cuda`, `no-hip`, `no-opencl` | that back end cannot run it |
//! | `no-oclgrind` | it needs shared virtual memory, several host threads or locks, or is too long to simulate |
//! | `no-racecheck`, `no-memcheck` | on a card, that tool of compute-sanitizer is not run; `docs/testing.md` says why |
//! | `with FILE` | another source of the program, in the same folder |
//! | `options WORDS` | more options for omp2cuda |
//! | `env NAME=VALUE` | a variable for the running program |

#![allow(clippy::disallowed_methods)]

mod common;

use common::{Ran, command_in, offloading, omp2cuda, read, root, run, succeed};
use libtest_mimic::{Arguments, Trial};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

#[derive(Clone, Copy, PartialEq)]
struct Backend {
    name: &'static str,
    extension: &'static str,
}

const CUDA: Backend = Backend { name: "cuda", extension: "cu" };
const HIP: Backend = Backend { name: "hip", extension: "hip" };
const OPENCL: Backend = Backend { name: "opencl", extension: "cl" };

type Check = fn(&Program, Backend);

const CHECKS: [(Backend, &str, Check); 11] = [
    (CUDA, "snapshot", snapshot),
    (CUDA, "nvcc", build_with_nvcc),
    (CUDA, "emulator", emulate),
    (CUDA, "single", emulate_single_file),
    (HIP, "snapshot", snapshot_if_unlike_cuda),
    (HIP, "hipcc", build_with_hipcc),
    (HIP, "emulator", emulate),
    (HIP, "single", emulate_single_file),
    (OPENCL, "snapshot", snapshot),
    (OPENCL, "pocl", run_on_pocl),
    (OPENCL, "oclgrind", run_on_oclgrind),
];

fn main() -> std::process::ExitCode {
    let mut trials = Vec::new();
    let mut add = |program: &Program, backend: Backend, name: String, check: Check| {
        // HIP's code is nearly always CUDA's, so most of it is only compiled.
        let repeats_cuda = backend == HIP
            && (program.path.starts_with("testdata/meaning")
                || program.path.starts_with("testdata/programs") && name.ends_with("emulator"));
        let is_slow =
            repeats_cuda || name.ends_with("oclgrind") || (program.is_ordinary() && !name.ends_with("cuda::emulator"));
        let program = program.clone();
        let trial = Trial::test(name, move || {
            check(&program, backend);
            Ok(())
        });
        trials.push(trial.with_ignored_flag(is_slow));
    };
    let groups = ["cases", "workloads", "programs", "meaning"];
    for program in groups.into_iter().flat_map(Program::all_in).filter(|each| each.has_main) {
        for (backend, step, check) in CHECKS.into_iter().filter(|(backend, ..)| !program.excluded.contains(backend)) {
            if program.takes(step) {
                add(&program, backend, format!("{}::{}::{step}", program.name(), backend.name), check);
            }
        }
    }
    let faulty = Program::all_in("errors");
    for program in faulty.iter().filter(|each| !faulty.iter().any(|other| other.with.contains(&each.path))) {
        add(program, CUDA, format!("{}::snapshot", program.name()), refuse);
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

// ---- The checks ----

fn snapshot(program: &Program, backend: Backend) {
    let folder = workspace();
    let (ran, files) = program.translate(&program.path, backend, folder.path());
    let mut settings = snapshot_settings(&Path::new(backend.name).join(program.name()));
    for file in files {
        let name = file.to_str().unwrap().replace(".host.c", "-host.c");
        let bytes = fs::read(folder.path().join(&file)).unwrap();
        // insta shows no diff of a file that it keeps as it is.
        let kept = settings.snapshot_path().join(name.replacen('.', ".snap.", 1));
        if let Some(old) = fs::read(&kept).ok().filter(|old| *old != bytes) {
            let (old, new) = (String::from_utf8_lossy(&old), String::from_utf8_lossy(&bytes));
            println!("{}", similar::TextDiff::from_lines(&*old, &*new).unified_diff().header(&name, &name));
        }
        settings.bind(|| insta::assert_binary_snapshot!(name.as_str(), bytes));
    }
    settings.set_snapshot_suffix("warnings");
    let had_warnings = settings.snapshot_path().join(format!("{}@warnings.snap", program.stem())).exists();
    if had_warnings || !ran.stderr.is_empty() {
        settings.bind(|| insta::assert_snapshot!(program.stem(), ran.stderr));
    }
}

/// Most programs' HIP is their CUDA, but for the build command and the runtime's macro.
fn snapshot_if_unlike_cuda(program: &Program, backend: Backend) {
    let code = |backend: Backend| {
        let folder = workspace();
        let (ran, files) = program.translate(&program.path, backend, folder.path());
        let texts: String = files.iter().map(|file| read(folder.path().join(file))).collect();
        let lines = texts.lines().filter(|line| !line.starts_with("// Build: ") && !line.starts_with("/* Build: "));
        (ran.stderr, lines.collect::<Vec<_>>().join("\n").replace("#define O2C_HIP", "#define O2C_CUDA"))
    };
    let has_snapshot = snapshot_settings(&Path::new(backend.name).join(program.name()))
        .snapshot_path()
        .join(format!("{}.snap.{}", program.stem(), backend.extension))
        .exists();
    if has_snapshot || program.excluded.contains(&CUDA) || code(backend) != code(CUDA) {
        snapshot(program, backend);
    }
}

/// The headline command. The program also runs, since single-file output rewrites host code.
fn build_with_nvcc(program: &Program, backend: Backend) {
    let Some(nvcc) = common::nvcc() else { return };
    let folder = workspace();
    let built = program.translate_all(backend, folder.path());
    let mut command = nvcc.command();
    command.args(&built.files).args(&built.includes).args(["-o", "program"]).current_dir(&folder);
    succeed(command.args(if built.needs_openmp { &["-Xcompiler", "-fopenmp"][..] } else { &[] }));
    program.run_on_host(folder.path());
}

/// It only compiles: hipcc's clang seldom comes with an OpenMP library to link.
fn build_with_hipcc(program: &Program, backend: Backend) {
    let Some(mut hipcc) = common::hipcc() else { return };
    let folder = workspace();
    let built = program.translate_all(backend, folder.path());
    let gcc_header = succeed(Command::new("gcc").arg("-print-file-name=include/omp.h")).stdout;
    let stand_in = format!("#define __malloc__(...) __malloc__\n#include \"{}\"\n", gcc_header.trim_end());
    common::write(&folder, "fallback/omp.h", stand_in);
    // Other tests have hipcc compile the runtime's body.
    hipcc
        .args(["-O1", "-c", "-DO2C_DECLARATIONS_ONLY", "-idirafter", "fallback"])
        .args(built.needs_openmp.then_some("-fopenmp"));
    let kernel_files = built.files.iter().filter(|file| file.extension().unwrap() == backend.extension);
    succeed(hipcc.args(&built.includes).args(kernel_files).current_dir(&folder));
}

fn emulate(program: &Program, backend: Backend) {
    emulate_with(program, backend, &[]);
}

fn emulate_single_file(program: &Program, backend: Backend) {
    emulate_with(program, backend, &["--single-file"]);
}

fn emulate_with(program: &Program, backend: Backend, options: &[&str]) {
    let folder = workspace();
    let mut command = omp2cuda(&folder);
    command.args(["cc", "--emulate", "--backend", backend.name, "-O1"]).args(options).args(&program.options);
    succeed(command.arg(&program.path).args(&program.with).args(["-lm", "-o", "program"]));
    // CUDA and HIP share their kernels, so between them each width runs in both orders.
    let (native, other) = if backend == CUDA { ("32", "64") } else { ("64", "32") };
    for (warp, order) in [(native, "forward"), (other, "reverse")] {
        let mut command = offloading(folder.path().join("program"));
        command.env("OMP2CUDA_EMULATOR_RACES", if order == "reverse" { "1" } else { "0" });
        program.run_on_device(command.env("OMP2CUDA_EMULATOR_WARP", warp).env("OMP2CUDA_EMULATOR_ORDER", order));
    }
    program.run_on_host(folder.path());
}

fn run_on_pocl(program: &Program, _: Backend) {
    let Some(pocl) = common::pocl() else { return };
    let folder = build_for_opencl(program);
    program.run_on_device(offloading(folder.path().join("program")).env("OCL_ICD_VENDORS", pocl));
    program.run_on_host(folder.path());
}

fn run_on_oclgrind(program: &Program, _: Backend) {
    let Some(oclgrind) = common::oclgrind() else { return };
    let folder = build_for_opencl(program);
    let log = folder.path().join("findings");
    let mut command = offloading(oclgrind);
    program.run_on_device(command.args(["--data-races", "--log"]).arg(&log).arg(folder.path().join("program")));
    assert_eq!(read(log), "");
}

fn build_for_opencl(program: &Program) -> TempDir {
    let folder = workspace();
    let built = program.translate_all(OPENCL, folder.path());
    for file in built.files.iter().filter(|file| file.extension().unwrap() == "cl") {
        // PoCL accepts it, with 128 bits.
        assert!(!read(folder.path().join(file)).contains("long long"), "OpenCL C reserves `long long`");
    }
    let mut command = command_in(&folder, "cc");
    if program.runtime_apart {
        succeed(command_in(&folder, "cc").args(["-DO2C_OPENCL", "-x", "c", "-c", "omp2cuda_runtime.h"]));
        command.args(["-DO2C_DECLARATIONS_ONLY", "omp2cuda_runtime.o"]);
    }
    command.args(built.files.iter().filter(|file| file.extension().unwrap() == "c")).args(&built.includes);
    succeed(command.args(built.needs_openmp.then_some("-fopenmp")).args(["-lOpenCL", "-lm", "-o", "program"]));
    folder
}

fn refuse(program: &Program, _: Backend) {
    let folder = workspace();
    let output = common::write(&folder, "out.cu", "as it was");
    let mut command = omp2cuda(&folder);
    command.arg(&program.path).args(["-o", "out.cu"]).args(&program.options);
    let ran = run(command.args(program.with.iter().flat_map(|other| ["--with".as_ref(), other.as_path()])));
    let ran = ran.exits(1).says("┌─ testdata/errors/");
    assert_eq!(read(output), "as it was");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2, "a file was left beside the output");
    snapshot_settings(program.name().as_ref()).bind(|| insta::assert_snapshot!(program.stem(), ran.stderr));
}

/// A scratch folder in which sources have the same relative paths on every machine.
fn workspace() -> TempDir {
    let folder = common::scratch();
    std::os::unix::fs::symlink(root().join("testdata"), folder.path().join("testdata")).unwrap();
    folder
}

fn snapshot_settings(name: &Path) -> insta::Settings {
    common::snapshot_settings(name.parent().unwrap())
}

// ---- The data ----

#[derive(Clone, Default)]
struct Program {
    /// From the root of the checkout, as are those of `with`.
    path: PathBuf,
    has_main: bool,
    split_only: bool,
    runtime_apart: bool,
    no_host: bool,
    no_kernels: bool,
    no_oclgrind: bool,
    excluded: Vec<Backend>,
    with: Vec<PathBuf>,
    options: Vec<String>,
    environment: Vec<(String, String)>,
}

/// The generated files of all of a program's sources, and what their first comments ask for.
#[derive(Default)]
struct Generated {
    files: Vec<PathBuf>,
    includes: Vec<String>,
    needs_openmp: bool,
}

impl Program {
    fn all_in(group: &str) -> Vec<Self> {
        let entries = walkdir::WalkDir::new(root().join("testdata").join(group)).sort_by_file_name();
        let paths = entries.into_iter().flatten().map(walkdir::DirEntry::into_path);
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "c")).map(Self::read).collect()
    }

    fn read(full_path: PathBuf) -> Self {
        let text = read(&full_path);
        let path = full_path.strip_prefix(root()).unwrap().to_owned();
        let has_main = text.contains(" main(") || text.contains("\nmain(");
        let mut program = Self { path: path.clone(), has_main, ..Self::default() };
        for tag in text.lines().map_while(|line| line.strip_prefix("// test:")).flat_map(|tags| tags.split(", ")) {
            match tag.trim().split_once(' ').unwrap_or((tag.trim(), "")) {
                ("split-only", "") => program.split_only = true,
                ("runtime-apart", "") => program.runtime_apart = true,
                ("no-host", "") => program.no_host = true,
                ("no-kernels", "") => program.no_kernels = true,
                ("no-cuda", "") => program.excluded.push(CUDA),
                ("no-hip", "") => program.excluded.push(HIP),
                ("no-oclgrind", "") => program.no_oclgrind = true,
                ("no-racecheck" | "no-memcheck", "") => {}
                ("no-opencl", "") => program.excluded.push(OPENCL),
                ("with", files) => program.with.extend(files.split(' ').map(|file| path.with_file_name(file))),
                ("options", words) => program.options.extend(words.split(' ').map(str::to_owned)),
                ("env", pair) => {
                    let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
                    program.environment.push((name.to_owned(), value.to_owned()));
                }
                _ => panic!("{}: `{tag}` is no tag", path.display()),
            }
        }
        program
    }

    fn name(&self) -> String {
        self.path.strip_prefix("testdata").unwrap().with_extension("").display().to_string()
    }

    fn is_ordinary(&self) -> bool {
        self.path.starts_with("testdata/workloads/ordinary")
    }

    /// Whether this step of `CHECKS` applies to the program.
    fn takes(&self, step: &str) -> bool {
        let tests_meaning = self.path.starts_with("testdata/meaning");
        match step {
            "snapshot" => !tests_meaning && !self.is_ordinary(),
            "single" => tests_meaning && !self.split_only,
            "oclgrind" => !self.no_oclgrind,
            _ => true,
        }
    }

    fn stem(&self) -> &str {
        self.path.file_stem().unwrap().to_str().unwrap()
    }

    fn sources(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.path].into_iter().chain(&self.with)
    }

    /// Translates one of the sources, and names the files that it gives.
    fn translate(&self, source: &Path, backend: Backend, folder: &Path) -> (Ran, Vec<PathBuf>) {
        let output = Path::new(source.file_name().unwrap()).with_extension(backend.extension);
        let mut command = omp2cuda(folder);
        command.arg(source).arg("-o").arg(&output).args(&self.options).args(self.split_only.then_some("--split"));
        command.args(
            self.sources().filter(|other| *other != source).flat_map(|other| ["--with".as_ref(), other.as_path()]),
        );
        let host = (self.split_only || backend == OPENCL).then(|| output.with_extension("host.c"));
        (succeed(&mut command), [output].into_iter().chain(host).collect())
    }

    fn translate_all(&self, backend: Backend, folder: &Path) -> Generated {
        let mut generated = Generated::default();
        generated.files.extend(self.sources().flat_map(|source| self.translate(source, backend, folder).1));
        for file in &generated.files {
            let text = read(folder.join(file));
            let comment = text.lines().take_while(|line| !line.starts_with('#'));
            for word in comment.flat_map(str::split_whitespace) {
                generated.needs_openmp |= word.ends_with("-fopenmp");
                generated.includes.extend(word.starts_with("-I").then(|| word.to_owned()));
            }
        }
        generated
    }

    fn run_on_device(&self, command: &mut Command) {
        let ran = succeed(command.envs(self.environment.iter().cloned()));
        assert_eq!(ran.traced("launch") == 0, self.no_kernels, "{ran}");
    }

    fn run_on_host(&self, folder: &Path) {
        if !self.no_host {
            let mut command = offloading(folder.join("program"));
            let ran = succeed(command.envs(self.environment.iter().cloned()).env("OMP_TARGET_OFFLOAD", "DISABLED"));
            assert_eq!(ran.traced("launch"), 0, "{ran}");
        }
    }
}
