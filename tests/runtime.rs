//! The C runtime: its core over a mock driver, its header under every compiler, and its real drivers.

#![allow(clippy::disallowed_methods, reason = "tests use files and processes")]

mod common;

use common::{Ran, run, succeed};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

const STRICT: [&str; 5] = ["-Wall", "-Wextra", "-Wshadow", "-Werror", "-DO2C_RUNTIME_WARNINGS"];
const ADDRESS: &str = "-fsanitize=address,undefined";

/// A folder that holds the joined header and what is built from it.
struct Build(TempDir);

impl Build {
    fn new() -> Self {
        let folder = common::scratch();
        common::write(&folder, "omp2cuda_runtime.h", omp2cuda::runtime_files::header());
        Self(folder)
    }

    /// The compiler, set to find the header and to write here.
    fn with(&self, mut compiler: Command) -> Command {
        compiler.current_dir(&self.0).arg("-I.");
        compiler
    }

    fn cc(&self) -> Command {
        let mut command = self.with(Command::new("cc"));
        command.args(STRICT);
        command
    }

    /// A program of `runtime/tests` over the mock driver, which takes the core's pieces one by one.
    fn mocked(name: &str, sanitizer: &str) -> Self {
        let build = Self::new();
        let flags = [sanitizer, "-fno-sanitize-recover=all", "-g", "-pthread", "-o", "program", "-I"];
        succeed(build.cc().args(flags).arg(common::root().join("runtime")).arg(source(name)));
        build
    }

    fn opencl(name: &str, flags: &[&str]) -> Self {
        let build = Self::new();
        succeed(build.cc().arg("-DO2C_OPENCL").args(flags).arg(source(name)).args(["-o", "program", "-lOpenCL"]));
        build
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The command, without the caller's settings and with a cache of its own.
    fn isolated(&self, mut command: Command) -> Command {
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("OMP")) {
            command.env_remove(name);
        }
        command.current_dir(&self.0).env("OMP2CUDA_CACHE_DIR", self.path("cache/deep"));
        command
    }

    fn run(&self, arguments: &str, settings: &[(&str, &str)]) -> Ran {
        let mut command = self.isolated(Command::new(self.path("program")));
        run(command.args(arguments.split_whitespace()).envs(settings.iter().copied()))
    }
}

fn source(name: &str) -> PathBuf {
    common::root().join("runtime/tests").join(name)
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

// ---- The core ----

#[test]
fn mapping_follows_the_rules() {
    let build = Build::mocked("mapping.c", ADDRESS);
    build.run("", &[]).exits(0);
    build.run("", &[("OMP2CUDA_POOL_MIB", "0"), ("OMP2CUDA_STAGE", "0")]).exits(0);
}

#[test]
fn tasks_keep_their_order_in_streams() {
    let build = Build::mocked("tasks.c", ADDRESS);
    build.run("", &[]).exits(0);
    let traced = build.run("dependences_become_events", &[("OMP2CUDA_TRACE", "1")]).exits(0);
    traced
        .says("task 3 in stream 2 of device 0 in begin_task\nomp2cuda: event of task 1 before task 3 in begin_task\n");
}

#[test]
fn threads_do_not_race() {
    Build::mocked("threads.c", "-fsanitize=thread").run("", &[]).exits(0);
}

#[test]
fn launches_follow_their_arguments_and_the_environment() {
    let build = Build::mocked("launching.c", ADDRESS);
    for case in [
        "grids",
        "cpu_grids",
        "arguments_and_ambients",
        "shared_memory",
        "a_repeated_region_waits_once_and_allocates_nothing",
        "a_chain_does_not_wait",
        "a_result_takes_one_wait_and_no_copy",
        "the_pool_is_bounded_and_gives_way",
        "serial_routines",
    ] {
        build.run(case, &[]).exits(0);
    }
    check_choice_of_device(&build);
    check_trace_and_profile(&build);
}

fn check_choice_of_device(build: &Build) {
    let offload = |case, value| build.run(case, &[("OMP_TARGET_OFFLOAD", value)]);
    build.run("print_devices", &[("OMP_DEFAULT_DEVICE", "1")]).exits(0).prints("offloaded 1 to 1");
    assert_eq!(offload("print_devices", " Disabled ").exits(0).prints("offloaded 0 to -1").stderr, "");
    assert_eq!(
        offload("print_devices_without_any", "default").exits(0).stderr,
        "omp2cuda: running on the host, because there is no usable device: injected fault\n"
    );
    offload("print_devices_without_any", "mandatory").exits(1).says("MANDATORY, but there is no usable device");
    offload("ask_for_the_host", "MANDATORY").exits(0);
    offload("ask_for_the_host_without_devices", "MANDATORY").exits(0);
    offload("print_devices", "maybe").exits(1).says("omp2cuda: OMP_TARGET_OFFLOAD is `maybe`");
    build.run("print_devices", &[("OMP_NUM_TEAMS", "3x")]).exits(1).says("omp2cuda: OMP_NUM_TEAMS is `3x`");
}

fn check_trace_and_profile(build: &Build) {
    let settings = [("OMP2CUDA_TRACE", "1"), ("OMP_NUM_TEAMS", "3"), ("OMP_TEAMS_THREAD_LIMIT", "20")];
    let region = "omp2cuda: copy values to device 0, 400 bytes, in add_to\n\
                  omp2cuda: launch add_kernel grid=3,1,1 block=20,1,1 on device 0 in add_to\n\
                  omp2cuda: copy values from device 0, 400 bytes, in add_to\n\
                  omp2cuda: wait for device 0 in add_to\n";
    assert_eq!(build.run("two_regions", &settings).exits(0).stderr, region.repeat(2));

    let profile = |case, value| build.run(case, &[("OMP2CUDA_PROFILE", value)]);
    profile("two_regions", "1").exits(0).says("2            800  to host    add_to                values");
    profile("two_regions", "missing/profile.json").exits(1).says("cannot create missing/profile.json");
    let events = |case| {
        profile(case, "profile.json").exits(0);
        serde_json::from_str::<Vec<serde_json::Value>>(&common::read(build.path("profile.json"))).unwrap()
    };
    let regions = events("two_regions");
    assert_eq!(
        (regions.len(), &regions[1]["name"], &regions[2]["args"]["bytes"]),
        (6, &"add_kernel".into(), &400.into())
    );
    assert_eq!(events("odd_name")[0]["name"], "a[\"\\\n\"]");
}

#[test]
fn faults_stop_the_program_with_their_cause() {
    let build = Build::mocked("faults.c", ADDRESS);
    for (arguments, message) in [
        ("extend", "in extend: `tail` (40 bytes at 0x"),
        ("extend", "overlaps `values` (40 bytes at 0x"),
        ("update_too_much", "a mapped range cannot be extended"),
        ("separate_parts", "in separate_parts: `values` is mapped in separate parts on device 0"),
        ("absent", "in absent: `values` has the `present` modifier, but is not mapped on device 0"),
        ("negative_length", "`values` would take 18446744073709551604 bytes: the length of its section is negative"),
        ("out_of_memory", "in add_to: out of memory on device 0: `values` needs 4000 bytes"),
        ("free_twice", "did not come from omp_target_alloc on device 0, or is freed already"),
        ("bad_device", "in add_to: there is no device 7: the program has 2"),
        ("invalid_device", "in omp_target_alloc: there is no device -4"),
        ("unmet_requirement", "requires unified_shared_memory, but device 0 cannot access the host's pageable memory"),
        ("undeclared_variable", "`add_kernel` uses `elsewhere`, but no translated file"),
        ("negative_clause", "in negative_clause: num_teams is -2, but must be positive"),
        ("small_region open", "in add_to: cannot start device 0: injected fault"),
        ("small_region stream", "in add_to: cannot get a stream on device 0: injected fault"),
        ("small_region allocate", "in add_to: cannot allocate `values` on device 0: injected fault"),
        ("small_region lock", "in add_to: cannot lock pages for `values` on device 0: injected fault"),
        ("small_region upload", "in add_to: cannot copy in `values` on device 0: injected fault"),
        ("small_region download", "in add_to: cannot copy back `values` on device 0: injected fault"),
        ("small_region load", "in add_to: cannot load `add_kernel` on device 0: injected fault"),
        ("small_region launch", "in add_to: cannot launch `add_kernel` on device 0: injected fault"),
        ("small_region wait", "in add_to: `add_kernel`, or work queued with it, failed on device 0: injected fault"),
        ("late_wait wait", "one of `add_kernel`, `other_kernel`, or work queued with them, failed on device 0: "),
        ("late_wait download", "injected fault; the fault may be that of `add_kernel`, `other_kernel`; with OMP2CUDA_"),
        ("staged_region upload", "in add_to: cannot copy in `values` on device 0: injected fault"),
        ("staged_region download", "in add_to: cannot copy back `values` on device 0: injected fault"),
    ] {
        let ran = build.run(arguments, &[]).exits(1).says(message);
        assert!(ran.stderr.starts_with("omp2cuda: ") && ran.stderr.lines().count() == 1, "{ran}");
    }
    build.run("small_region free", &[("OMP2CUDA_POOL_MIB", "0")]).exits(1).says("cannot free memory on device 0");
}

// ---- The header ----

#[test]
fn the_header_needs_no_other_file_of_ours() {
    // Spark's part is a header of its own, which only that back end includes.
    let header = omp2cuda::runtime_files::header();
    let included: Vec<&str> = header.lines().filter(|line| line.contains("#include \"")).collect();
    assert_eq!(included, ["#include \"omp2cuda_spark.h\""]);
}

#[test]
fn each_header_compiles_alone() {
    const SPARK_KERNELS: [&str; 5] = ["builtins.h", "loops.h", "omp2cuda_spark.h", "one_thread.h", "spans.h"];
    let runtime = common::root().join("runtime");
    let paths = walkdir::WalkDir::new(&runtime).into_iter().flatten().map(walkdir::DirEntry::into_path);
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "h")) {
        let header = text(path.strip_prefix(&runtime).unwrap());
        let flags = match header.rsplit_once('/').unwrap_or(("", header)) {
            ("device/cuda", _) => "-xc++ -DO2C_CUDA -DO2C_EMULATOR_KERNELS -include cuda_runtime.h",
            ("emulator/src" | "emulator/o2c_emulator", _) => "-xc++ -std=gnu++17",
            ("spark", name) if SPARK_KERNELS.contains(&name) => "-xc++ -DO2C_SPARK",
            ("spark", _) => "-xc -Werror=implicit -DO2C_SPARK -D_GNU_SOURCE",
            (_, name) if name.starts_with("opencl") => "-xc -Werror=implicit -DO2C_OPENCL",
            _ => "-xc -Werror=implicit -DO2C_CUDA",
        };
        let mut command = Command::new("cc");
        command.args(flags.split(' ')).args(["-fsyntax-only", "-I.", "-Iemulator", "-include", header, "/dev/null"]);
        succeed(command.current_dir(&runtime));
    }
}

fn check_as_c(compiler: &Path) {
    let build = Build::new();
    let check = |flags: &[&str]| {
        succeed(
            build.with(Command::new(compiler)).args(STRICT).arg("-fsyntax-only").args(flags).arg(source("names.c")),
        );
    };
    let cuda = common::nvcc().map(|nvcc| nvcc.include());
    for (standard, pedantic) in [("-std=c89", "-Wno-pedantic"), ("-std=c99", "-pedantic"), ("-std=c2x", "-pedantic")] {
        for openmp in ["-fopenmp", "-fno-openmp"] {
            check(&[standard, "-pedantic", openmp, "-DO2C_CUDA", "-DO2C_DECLARATIONS_ONLY"]);
        }
        if common::pocl().is_some() {
            check(&[standard, pedantic, "-fopenmp", "-DO2C_OPENCL"]);
        }
        if let Some(include) = &cuda {
            check(&[standard, pedantic, "-DO2C_CUDA", "-isystem", text(include)]);
        }
    }
    if common::hipcc().is_some() {
        check(&["-DO2C_HIP"]);
    }
    // A compiler that comes without omp.h.
    check(&["-std=c89", "-pedantic", "-nostdinc", "-DO2C_HIP", "-DO2C_DECLARATIONS_ONLY"]);
}

#[test]
fn the_header_is_clean_under_gcc() {
    common::program("gcc").inspect(|gcc| check_as_c(gcc));
}

#[test]
fn the_header_is_clean_under_clang() {
    common::program("clang-19").inspect(|clang| check_as_c(clang));
}

#[test]
fn nvcc_links_a_program_with_no_flags() {
    let Some(nvcc) = common::nvcc() else { return };
    let build = Build::new();
    let strict = ["-DO2C_RUNTIME_WARNINGS", "-Werror", "all-warnings", "-Xcompiler", "-Wall,-Wextra,-Werror"];
    let flags = ["-DO2C_CUDA", "-DFOLLOW_POINTERS", "-x", "cu", "-o", "program"];
    succeed(build.with(nvcc.command()).args(strict).args(flags).arg(source("kernels.c")));
    build
        .run("sections", &[("OMP_TARGET_OFFLOAD", "MANDATORY"), ("CUDA_VISIBLE_DEVICES", "-1")])
        .exits(1)
        .says("no usable");
    let flags = ["-DO2C_CUDA", "-DO2C_DECLARATIONS_ONLY", "-DCOMMON_MACROS", "-x", "cu", "-ptx"];
    succeed(build.with(nvcc.command()).args(flags).arg(source("names.c")));
}

#[test]
fn hipcc_links_a_program_with_no_flags() {
    let Some(hipcc) = common::hipcc() else { return };
    let build = Build::new();
    let file = common::write(&build.0, "kernels.hip", format!("#include {:?}\n", source("kernels.c")));
    let flags = ["-Wno-unused-command-line-argument", "-O0", "-DO2C_HIP", "-DFOLLOW_POINTERS", "-o", "program"];
    succeed(build.with(hipcc).args(STRICT).args(flags).arg(file));
}

#[test]
fn files_and_libraries_share_one_table() {
    let Some(icd) = common::pocl() else { return };
    let build = Build::new();
    let unit = |flags: &[&str]| succeed(build.cc().arg("-DO2C_OPENCL").arg(source("unit.c")).args(flags));
    unit(&["-DUNIT=library", "-shared", "-fPIC", "-fvisibility=hidden", "-o", "library.so", "-lOpenCL"]);
    unit(&["-DUNIT=object", "-c", "-o", "object.o"]);
    unit(&["-DIS_MAIN", "-fopenmp", "object.o", "./library.so", "-o", "program", "-lOpenCL"]);
    build.run("", &[("OCL_ICD_VENDORS", text(&icd))]).exits(0);
}

// ---- The drivers ----

#[test]
fn kernels_run_on_pocl_and_their_builds_are_cached() {
    let Some(icd) = common::pocl() else { return };
    let build = Build::opencl("kernels.c", &["-DFOLLOW_POINTERS"]);
    let pocl = ("OCL_ICD_VENDORS", text(&icd));
    let traced = || build.run("", &[pocl, ("OMP2CUDA_TRACE", "1")]).exits(0);
    traced().says("from source");
    traced().says("from the cache");

    let entries: Vec<_> = fs::read_dir(build.path("cache/deep")).unwrap().map(|entry| entry.unwrap().path()).collect();
    let [entry] = entries.as_slice() else { panic!("expected one entry: {entries:?}") };
    let mut bytes = fs::read(entry).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(entry, bytes).unwrap();
    traced().says("from source");
    traced().says("from the cache");

    build.run("partials", &[pocl, ("OMP2CUDA_CACHE_DIR", "program/not-a-folder")]).exits(0);
    build.run("memory", &[pocl, ("OMP2CUDA_OPENCL_PLATFORM", "portable"), ("OMP2CUDA_OPENCL_DEVICE", "0")]).exits(0);
    build
        .run("", &[pocl, ("OMP2CUDA_OPENCL_DEVICE", "abacus")])
        .exits(1)
        .says("match none of these: platform 0 `Portable");
    build.run("", &[pocl, ("OMP2CUDA_OPENCL_SVM", "0")]).exits(1).says("lacks shared virtual memory");
    let nothing = [("OCL_ICD_VENDORS", "cache"), ("OMP_TARGET_OFFLOAD", "MANDATORY")];
    build.run("", &nothing).exits(1).says("no OpenCL platform is installed");
}

#[test]
fn a_failed_opencl_build_shows_the_log() {
    let Some(icd) = common::pocl() else { return };
    let ran = Build::opencl("kernels.c", &["-DBROKEN"]).run("", &[("OCL_ICD_VENDORS", text(&icd))]).exits(1);
    ran.says("unknown type name 'this'")
        .says("cannot load `scale_kernel` on device 0: clBuildProgram gave CL_BUILD_PROGRAM");
}

#[test]
fn oclgrind_finds_nothing_in_kernels_on_buffers() {
    let Some(oclgrind) = common::oclgrind() else { return };
    let build = Build::opencl("kernels.c", &[]);
    for _from_source_and_from_the_cache in 0..2 {
        let ran = succeed(build.isolated(Command::new(&oclgrind)).args(["--data-races", "./program"]));
        assert_eq!(ran.stderr, "");
    }
}

#[test]
fn interop_objects_and_blas_faults_on_pocl() {
    let Some(icd) = common::pocl() else { return };
    let (build, pocl) = (Build::opencl("blas.c", &[]), ("OCL_ICD_VENDORS", text(&icd)));
    build.run("interop", &[pocl]).exits(0);
    build.run("unmapped", &[pocl]).exits(1).says("in unmapped: operand x of daxpy is not mapped on device 0");
    build.run("backwards", &[pocl]).exits(1).says("CLBlast takes only positive increments");
    let library = |name| build.run("one_product", &[pocl, ("OMP2CUDA_BLAS_LIBRARY", name)]).exits(1);
    library("./missing.so").says("cannot load the device's BLAS: ./missing.so");
    library("libm.so.6").says("libm.so.6 has no `CLBlastDgemm`");
}

#[test]
#[ignore = "PoCL takes minutes to compile all of CLBlast's kernels"]
fn every_blas_routine_is_right_on_clblast() {
    let Some((icd, _)) = common::pocl().zip(common::clblast()) else { return };
    for (precision, svm) in [("-USINGLE", "1"), ("-DSINGLE", "0")] {
        let settings = [("OCL_ICD_VENDORS", text(&icd)), ("OMP2CUDA_OPENCL_SVM", svm)];
        Build::opencl("blas.c", &[precision]).run("routines", &settings).exits(0);
    }
}
