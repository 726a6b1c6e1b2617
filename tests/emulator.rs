//! The emulator: each of its checks, its switches, and what runs on it without the translator.

#![allow(clippy::disallowed_methods, reason = "tests use files and processes")]

mod common;

use common::{Ran, run, succeed};
use omp2cuda::device_files::{
    EMULATOR, EMULATOR_LINK_FLAGS, EMULATOR_SOURCE, EMULATOR_SOURCE_FLAGS, emulator_kernel_flags,
};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use tempfile::TempDir;

const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-Werror", "-DO2C_RUNTIME_WARNINGS"];
const DIALECTS: [&str; 2] = ["-DO2C_CUDA", "-DO2C_HIP"];

/// The emulator's object, which takes longer to compile than any test program.
static OBJECT: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let folder = unpacked();
    let mut command = Command::new("g++");
    command.current_dir(&folder).args(EMULATOR_SOURCE_FLAGS).args(STRICT);
    succeed(command.args(["-I.", "-c", EMULATOR_SOURCE, "-o", "emulator.o"]));
    fs::read(folder.path().join("emulator.o")).unwrap()
});

/// A folder with the emulator's files and the runtime header.
fn unpacked() -> TempDir {
    let folder = common::scratch();
    for (name, text) in EMULATOR {
        common::write(&folder, name, text);
    }
    common::write(&folder, "omp2cuda_runtime.h", omp2cuda::runtime_files::header());
    folder
}

struct Program(TempDir);

impl Program {
    fn new(source: &str, flags: &[&str]) -> Self {
        Self::built_by(Path::new("g++"), false, source, flags)
    }

    fn built_by(compiler: &Path, is_clang: bool, source: &str, flags: &[&str]) -> Self {
        let folder = unpacked();
        let mut command = Command::new(compiler);
        command.current_dir(&folder).args(emulator_kernel_flags(is_clang)).args(STRICT).args(flags);
        command.arg(format!("-DO2C_EMULATOR_SOURCE={:?}", path(source)));
        succeed(command.args(["-I.", "-c", "-o", "program.o", "-I"]).arg(path("runtime")).arg(path(source)));
        common::write(&folder, "emulator.o", &*OBJECT);
        let mut command = Command::new("cc");
        command.current_dir(&folder).args(["program.o", "emulator.o", "-o", "program"]);
        succeed(command.args(EMULATOR_LINK_FLAGS));
        Self(folder)
    }

    /// Runs it with these variables in place of the caller's settings.
    fn run(&self, arguments: &str, settings: &[(&str, &str)]) -> Ran {
        let mut command = Command::new(self.0.path().join("program"));
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("OMP")) {
            command.env_remove(name);
        }
        run(command.args(arguments.split_whitespace()).envs(settings.iter().copied()))
    }

    /// Runs it with warps of 32 and 64, in both thread orders.
    fn passes_on_every_schedule(&self, arguments: &str) -> Vec<Ran> {
        let schedules = [("32", "forward"), ("32", "reverse"), ("64", "forward"), ("64", "reverse")];
        let settings = schedules.map(|(warp, order)| [(WARP, warp), (ORDER, order), RACES]);
        settings.iter().map(|settings| self.run(arguments, settings).exits(0)).collect()
    }
}

const WARP: &str = "OMP2CUDA_EMULATOR_WARP";
const ORDER: &str = "OMP2CUDA_EMULATOR_ORDER";
const DEVICES: &str = "OMP2CUDA_EMULATOR_DEVICES";
const RACES: (&str, &str) = ("OMP2CUDA_EMULATOR_RACES", "1");
const SECTORS: (&str, &str) = ("OMP2CUDA_EMULATOR_SECTORS", "1");

fn path(name: &str) -> PathBuf {
    common::root().join(name)
}

// ---- The checks ----

const HOST_MEMORY: &str = "is in host memory, which the device cannot reach";

/// Each scenario of `checks.cu`, and what its mistake is called.
const MISTAKES: &[(&str, &str)] = &[
    ("host_heap", HOST_MEMORY),
    ("host_stack", HOST_MEMORY),
    ("host_global", HOST_MEMORY),
    ("host_memcpy", HOST_MEMORY),
    ("host_touches_device", "which is in the memory of device 0"),
    ("past_the_end", "is out of bounds: offset 20 in an allocation of 20 bytes"),
    ("before_the_start", "is out of bounds: 4 bytes before an allocation of 20 bytes"),
    ("misaligned", "is misaligned: it needs a multiple of 4"),
    ("misaligned_vector", "is misaligned: it needs a multiple of 16"),
    ("null_pointer", "kernel write_kernel, block 0, thread 0: write of 4 bytes at 0x0 is through a null pointer"),
    ("freed", "is in freed device memory"),
    ("freed_twice", "which is already freed"),
    ("unset_pointer", "is through a pointer that was never set"),
    ("copy_too_long", "the destination of a copy, 9 bytes"),
    ("copy_backwards", "the destination of a copy is device memory, but should be the host's"),
    ("other_device", "is in the memory of device 0, but the kernel runs on device 1"),
    ("other_thread", "is in the local memory of another thread"),
    ("block_size", "block=1025,1,1: a block has 1 to 1024 threads"),
    ("launch_bounds", "its __launch_bounds__ allow 128 threads"),
    ("grid_size", "grid=1,65536,1 block=1,1,1: a grid has"),
    ("empty_grid", "grid=0,1,1 block=1,1,1: a grid has"),
    ("parameter_bytes", "its parameters take 4097 bytes, but the limit is 4096"),
    ("shared_bytes", "bytes of shared memory, but the limit is"),
    ("stack_depth", "stack overflow: the recursion of `descend` takes more than the 16384 bytes"),
    ("frame_bytes", "bytes of local memory, but the limit is 131072"),
    ("local_subscript", "index 4 of `first` is out of bounds"),
    ("divergent_barrier", "thread 99: divergent barrier"),
    ("assertion", "assertion `threadIdx.x < limit` failed"),
    // Other processors do not trap.
    #[cfg(target_arch = "x86_64")]
    ("division", "integer division by zero"),
];

fn check_mistake(program: &Program, scenario: &str, message: &str) {
    let ran = program.run(scenario, &[(DEVICES, "2"), ("MISTAKE", "1")]).fails().says(message);
    assert!(ran.stderr.starts_with("omp2cuda"), "{ran}");
    assert_eq!(program.run(scenario, &[(DEVICES, "2")]).exits(0).stderr, "");
}

fn check_everything(program: &Program, usual_warp: u32) {
    for (scenario, message) in MISTAKES {
        check_mistake(program, scenario, message);
    }
    for (scenario, who) in [("event_for_a_kernel", "kernel read_kernel, "), ("event_for_a_copy", "a copy: ")] {
        let ran = program.run(scenario, &[RACES, ("MISTAKE", "1")]).fails().says(who);
        ran.says("races with a write by kernel write_kernel in another stream: an event is missing");
        assert_eq!(
            program.run(scenario, &[RACES, ("OMP2CUDA_EMULATOR_OVERLAP", "1")]).exits(0).stderr,
            "omp2cuda: overlap of kernel write_kernel and kernel write_kernel pairs=1\n"
        );
    }
    let prints = |scenario, settings: &[_]| program.run(scenario, settings).exits(0).stdout;
    assert_eq!(prints("poison", &[]), "nan nan nan number ");
    assert_eq!(prints("missing_wait", &[]), "before -1, after 1");
    assert_eq!(prints("stream_order", &[]), "blocking 1 independent 0 ");
    assert_eq!(prints("describe", &[]), format!("last 9 warp {usual_warp} devices 1"));
    assert_eq!(prints("describe", &[(ORDER, "reverse"), (WARP, "64"), (DEVICES, "3")]), "last 0 warp 64 devices 3");
    program.run("host_heap", &[("MISTAKE", "1"), ("OMP2CUDA_EMULATOR_UNIFIED", "1")]).exits(0);
    program.run("describe", &[(WARP, "48")]).fails().says("OMP2CUDA_EMULATOR_WARP is `48`, but must be 32 or 64");
    assert_eq!(
        program.run("sectors", &[SECTORS, (WARP, "32")]).exits(0).stderr,
        "omp2cuda: sectors dense_kernel sectors=32 requests=8 launches=2\n\
         omp2cuda: sectors strided_kernel sectors=64 requests=2 launches=1\n\
         omp2cuda: sectors shifted_kernel sectors=10 requests=2 launches=1\n\
         omp2cuda: sectors wide_kernel sectors=32 requests=2 launches=1\n\
         omp2cuda: sectors uniform_kernel sectors=6 requests=6 launches=1\n"
    );
    program.run("sectors", &[SECTORS, (WARP, "64")]).exits(0).says("shifted_kernel sectors=9 requests=1");
}

#[test]
fn each_check_fires_in_cuda_and_a_near_miss_passes() {
    let program = Program::new("testdata/emulator/checks.cu", &["-DO2C_CUDA"]);
    check_everything(&program, 32);
    check_mistake(&program, "divergent_warp", "waits for lanes 0x80000000");
    check_mistake(&program, "heap_of_a_wave", "block 32, thread 0: ");
    check_mistake(&program, "printf_size", "CUDA's printf has no `z`");
    check_mistake(&program, "printf_buffer", "prints more than the 1048576 bytes");
}

#[test]
fn each_check_fires_in_hip_and_a_near_miss_passes() {
    check_everything(&Program::new("testdata/emulator/checks.cu", &["-DO2C_HIP"]), 64);
}

#[test]
fn each_check_fires_in_code_that_clang_built() {
    let Some(clang) = common::program("clang++-19") else { return };
    check_everything(&Program::built_by(&clang, true, "testdata/emulator/checks.cu", &["-DO2C_CUDA"]), 32);
}

// ---- Reports on translated programs ----

/// Each scenario of `testdata/emulator/mistakes.c`, and what its report says besides the marked lines.
const REPORTS: &[(&str, &str)] = &[
    ("past_a_section", "offset 800 in `x`, of which 800 bytes are on the device"),
    ("before_a_section", "offset -8 in `x`, of which 80 bytes"),
    ("past_a_reused_block", "offset 792 in `x`, of which 792 bytes"),
    ("struct_argument", "offset 1024 in `p`"),
    ("struct_result", "offset 1024 in `p`"),
    ("past_a_local", "index 3 of `second` is out of bounds"),
    ("division", "integer division by zero"),
    ("neighbour", "in `x` races with"),
    ("across_teams", "in `total` races with a write by block"),
    ("team_variable", "in `first` races with"),
    ("two_locks", "races with"),
    ("atomic_and_plain", "races with"),
    ("relaxed_flag", "races with"),
    ("nowait", "races with"),
];

#[test]
fn a_report_names_the_variable_and_the_users_lines() {
    let (program, source) = (Program(common::scratch()), path("testdata/emulator/mistakes.c"));
    succeed(common::omp2cuda(&program.0).args(["cc", "--emulate", "-w", "-o", "program"]).arg(&source));
    let text = common::read(source);
    for (scenario, message) in REPORTS.iter().filter(|(name, _)| cfg!(target_arch = "x86_64") || *name != "division") {
        for order in ["forward", "reverse"] {
            let ran = program.run(scenario, &[("MISTAKE", "1"), RACES, (ORDER, order)]).exits(1).says(message);
            let marked = text.lines().zip(1..).filter(|(line, _)| line.ends_with(&format!("// {scenario}")));
            let places: Vec<String> = marked.map(|(_, number)| format!("mistakes.c:{number}\n")).collect();
            assert!(!places.is_empty() && places.iter().all(|place| ran.stderr.contains(place)), "{places:?} {ran}");
            assert_eq!(program.run(scenario, &[RACES, (ORDER, order)]).exits(0).stderr, "");
        }
    }
    program.run("neighbour", &[("MISTAKE", "1")]).exits(0);
}

#[test]
fn gdb_shows_the_locals_of_a_kernel() {
    let Some(gdb) = common::program("gdb") else { return };
    let folder = common::scratch();
    let text = "int main(void) {\nint y[8];\n#pragma omp target teams distribute parallel for map(from: y)\n\
                for (int i = 0; i < 8; i++) {\nint square = i * i;\ny[i] = square + 1;\n}\n}\n";
    common::write(&folder, "a.c", text);
    succeed(common::omp2cuda(&folder).args(["cc", "--emulate", "-O0", "-g", "a.c"]));
    let steps = ["break a.c:6 if i == 5", "run", "info locals", "backtrace"].map(|step| format!("--ex={step}"));
    let ran = succeed(common::command_in(&folder, gdb).args(["-nx", "-batch"]).args(steps).arg("./a.out"));
    ran.prints("square = 25").prints("i = 5").prints("main_kernel");
}

// ---- What kernels call ----

#[test]
fn device_helpers_are_right_on_every_schedule() {
    for dialect in DIALECTS {
        let program = Program::new("testdata/emulator/helpers.cu", &[dialect, "-O0"]);
        for ran in program.passes_on_every_schedule("all") {
            ran.prints(">z\n");
        }
        program.run("heap_exhausted", &[]).fails().prints("omp2cuda: the device's heap has no room");
    }
}

#[test]
fn complex_numbers_agree_with_the_c_library() {
    Program::new("testdata/emulator/complex.cu", &["-DO2C_CUDA", "-O0"]).run("", &[]).exits(0);
}

#[test]
fn nvcc_compiles_every_device_helper() {
    let Some(nvcc) = common::nvcc() else { return };
    let folder = common::scratch();
    for source in ["testdata/emulator/helpers.cu", "testdata/emulator/complex.cu"] {
        let flags = ["-DO2C_CUDA", "-DO2C_RUNTIME_WARNINGS", "-Werror", "all-warnings", "-ptx"];
        succeed(nvcc.command().current_dir(&folder).args(flags).arg("-I").arg(path("runtime")).arg(path(source)));
    }
}

#[test]
fn hipcc_compiles_every_device_helper() {
    for source in ["testdata/emulator/helpers.cu", "testdata/emulator/complex.cu"] {
        let Some(mut hipcc) = common::hipcc() else { return };
        let folder = common::scratch();
        let file = common::write(&folder, "program.hip", format!("#include {:?}\n", path(source)));
        let flags = ["-DO2C_HIP", "-O0", "--offload-arch=gfx1030", "-Wno-unused-command-line-argument"];
        succeed(
            hipcc
                .current_dir(&folder)
                .args(STRICT)
                .args(flags)
                .args(["--cuda-device-only", "-c", "-I"])
                .arg(path("runtime"))
                .arg(file),
        );
    }
}

// ---- The runtime's CUDA and HIP driver ----

#[test]
fn the_runtime_works_through_the_emulator_and_names_its_faults() {
    for dialect in DIALECTS {
        let program = Program::new("runtime/tests/kernels.c", &[dialect, "-DFOLLOW_POINTERS", "-O0"]);
        program.run("", &[(DEVICES, "2"), ("OMP_TARGET_OFFLOAD", "MANDATORY")]).exits(0);
        program.passes_on_every_schedule("reduction");
        let fails =
            |case, name, value| program.run(case, &[(name, value), ("OMP_TARGET_OFFLOAD", "MANDATORY")]).exits(1);
        fails("sections", "OMP2CUDA_EMULATOR_MEMORY", "50000").says("out of memory on device 0: `x` needs 80");
        fails("sections", "OMP2CUDA_EMULATOR_FAIL", "launch").says("cannot launch `scale_kernel` on device 0: ");
        fails("sections", "OMP2CUDA_EMULATOR_FAIL", "copy:2").says("in sections: cannot copy in `x` on device 0: ");
        fails("sections", DEVICES, "0").says("MANDATORY, but there is no usable device");
        if dialect == "-DO2C_CUDA" {
            program.run("print_heap", &[("OMP2CUDA_HEAP_MIB", "70")]).exits(0).prints("heap 70 MiB");
        }
    }
}

#[test]
fn blas_calls_and_interop_objects_work_through_the_emulator() {
    for flags in [["-DO2C_CUDA", "-USINGLE"], ["-DO2C_CUDA", "-DSINGLE"], ["-DO2C_HIP", "-USINGLE"]] {
        let folder = unpacked();
        common::write(&folder, "emulator.o", &*OBJECT);
        let mut command = Command::new("cc");
        command.current_dir(&folder).args(STRICT).args(flags).arg("-I.").arg(path("runtime/tests/blas.c"));
        succeed(command.args(["emulator.o", "-o", "program"]).args(EMULATOR_LINK_FLAGS));
        let program = Program(folder);
        for case in ["routines", "backwards", "interop"] {
            program.run(case, &[]).exits(0);
        }
        if flags[0] == "-DO2C_CUDA" {
            program.run("library", &[]).exits(0);
        }
        program.run("unmapped", &[]).exits(1).says("axpy is not mapped on device 0");
        program.run("too_long", &[]).exits(1).says("in too_long: operand y of ").says("of `c` are mapped from there");
        program.run("narrow", &[]).exits(1).says("gemm is 3, but must be from 4 to ");
    }
}

// ---- The hand-written kernels that ours are measured against ----

#[test]
fn the_reference_is_right_and_its_sectors_are_counted() {
    let program = Program::new("testdata/workloads/reference.cu", &["-Wno-unknown-pragmas"]);
    let ran = program.run("test", &[]).exits(0);
    assert_eq!(ran.stdout.lines().filter(|line| line.ends_with(" ok")).count(), 17, "{ran}");
    // Six launches, each of which reads two arrays of 10,007 floats and writes one.
    program.run("test saxpy", &[SECTORS]).exits(0).says(&format!("saxpy_tuned sectors={} ", 6 * 3 * 1251));
}

#[test]
fn the_reference_of_the_ordinary_programs_is_right() {
    let program = Program::new("testdata/workloads/ordinary/reference.cu", &["-Wno-unknown-pragmas"]);
    let ran = program.run("test", &[]).exits(0);
    assert_eq!(ran.stdout.lines().filter(|line| line.ends_with(" ok")).count(), 80, "{ran}");
}

#[test]
fn nvcc_compiles_the_reference() {
    let Some(nvcc) = common::nvcc() else { return };
    let folder = common::scratch();
    let flags = ["-Werror", "all-warnings", "-Xcompiler", "-fopenmp", "-c"];
    let library = if nvcc.include().join("cublas_v2.h").is_file() { "-UWITHOUT_CUBLAS" } else { "-DWITHOUT_CUBLAS" };
    for source in ["testdata/workloads/reference.cu", "testdata/workloads/ordinary/reference.cu"] {
        succeed(nvcc.command().current_dir(&folder).args(flags).arg(library).arg(path(source)));
    }
}
