//! What the host does between kernels, as the trace shows it on each back end: waits, copies, launches and streams.

mod common;

use common::{Ran, command_in, offloading, omp2cuda, root, scratch, succeed, write};
use std::path::PathBuf;
use tempfile::TempDir;

const RACES: (&str, &str) = ("OMP2CUDA_EMULATOR_RACES", "1");

/// Builds the files into one program, and runs it on CUDA's and HIP's emulator and on PoCL, in that order.
fn on_each_back_end(folder: &TempDir, files: &[PathBuf], settings: &[(&str, &str)]) -> Vec<Ran> {
    let emulated = [&["--emulate", "--backend", "cuda"][..], &["--emulate", "--backend", "hip"]];
    let all = emulated.into_iter().chain(common::pocl().map(|_| &["--backend", "opencl"][..]));
    all.map(|options| run_with(folder, options, files, settings)).collect()
}

fn run_with(folder: &TempDir, options: &[&str], files: &[PathBuf], settings: &[(&str, &str)]) -> Ran {
    let built = succeed(
        omp2cuda(folder).args(["cc", "-O1", "-fopenmp"]).args(options).args(files).args(["-lm", "-o", "program"]),
    );
    assert!(!built.stderr.contains("W009"), "{built}");
    let mut command = offloading(folder.path().join("program"));
    succeed(command.envs(common::pocl().map(|pocl| ("OCL_ICD_VENDORS", pocl))).envs(settings.iter().copied()))
}

fn ordinary(name: &str, settings: &[(&str, &str)]) -> Vec<Ran> {
    on_each_back_end(&scratch(), &[root().join(format!("testdata/workloads/ordinary/{name}.c"))], settings)
}

fn count_in(ran: &Ran, event: &str, function: &str) -> usize {
    let (start, end) = (format!("omp2cuda: {event} "), format!(" in {function}"));
    ran.stderr.lines().filter(|line| line.starts_with(&start) && line.ends_with(&end)).count()
}

#[test]
fn conjugate_gradients_wait_only_for_their_sums() {
    for ran in ordinary("cg_csr", &[]) {
        // Timers follow the first product and the last update, and cause the other waits.
        let events = ["launch", "wait"].map(|event| ["dot", "spmv", "waxpby"].map(|it| count_in(&ran, event, it)));
        assert_eq!(events, [[9, 5, 12], [9, 1, 1]], "{ran}");
    }
}

#[test]
fn a_pure_function_between_regions_costs_no_wait() {
    for ran in ordinary("floyd_and_wavefront", &[]) {
        assert_eq!(["launch", "wait"].map(|event| count_in(&ran, event, "wavefront")), [77, 1], "{ran}");
    }
}

#[test]
fn a_time_loop_copies_each_array_once() {
    for ran in ordinary("timeloop_no_target_data", &[]) {
        assert_eq!(["launch", "copy", "wait"].map(|event| ran.traced(event)), [40, 4, 1], "{ran}");
    }
}

#[test]
fn four_loops_move_32_bytes_an_element_in_one_kernel() {
    let all = ordinary("elementwise_chain", &[("OMP2CUDA_EMULATOR_SECTORS", "1")]);
    for ran in &all {
        assert_eq!(
            [count_in(ran, "launch", "update"), ran.traced("launch update_kernel_fused_1_2_3_4")],
            [1, 1],
            "{ran}"
        );
    }
    // A sector has 32 bytes, and there are as many elements.
    assert!(all[..2].iter().all(|ran| ran.stderr.contains("update_kernel_fused_1_2_3_4 sectors=16384 ")), "{}", all[0]);
    let source = root().join("testdata/workloads/ordinary/elementwise_chain.c");
    assert_eq!(count_in(&run_with(&scratch(), &["--emulate", "--literal"], &[source], &[]), "launch", "update"), 4);
}

#[test]
fn a_pipeline_overlaps_its_copies_and_kernels() {
    let all = ordinary("nowait_depend_pipeline", &[RACES, ("OMP2CUDA_EMULATOR_OVERLAP", "1")]);
    for ran in &all {
        assert!(ran.stderr.contains("task 12 in stream 4 ") && ran.traced("wait") == 3, "{ran}");
    }
    for ran in all.into_iter().take(2) {
        ran.says("overlap of kernel run_kernel and a copy to the device")
            .says("a copy to the host and kernel run_kernel");
    }
}

#[test]
fn regions_fuse_only_if_their_arrays_leave_room() {
    let folder = scratch();
    let main = "static char a[1 << 20], b[1 << 20];
int main(void) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 9; i++) a[i]++;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 9; i++) b[i]++;
  return a[8] != 1 || b[8] != 1;
}";
    let files = [write(&folder, "main.c", main)];
    let launches =
        |bytes| run_with(&folder, &["--emulate"], &files, &[("OMP2CUDA_EMULATOR_MEMORY", bytes)]).traced("launch");
    assert_eq!(["17000000", "16000000", "1500000"].map(launches), [1, 2, 2]);
}

const KERNELS: &str = "
void add(int n, int *x, int amount) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) x[i] += amount;
}
void start(int n, int *x) {
#pragma omp target teams distribute parallel for nowait map(x[:n])
  for (int i = 0; i < n; i++) x[i]++;
}
";

#[test]
fn waits_move_across_the_files_of_one_command() {
    let folder = scratch();
    let steps =
        "void add(int, int *, int);\nvoid steps(int n, int *x) { for (int t = 0; t < 10; t++) add(n, x, t); }\n";
    let main = "void steps(int, int *);
int main(void) {
  int x[9] = {0};
#pragma omp target data map(x)
  steps(9, x);
  return x[8] != 45;
}";
    let files =
        [("main.c", main), ("steps.c", steps), ("kernels.c", KERNELS)].map(|(name, text)| write(&folder, name, text));
    for ran in on_each_back_end(&folder, &files, &[]) {
        assert_eq!(["launch", "wait"].map(|event| ran.traced(event)), [10, 2], "{ran}");
    }
    let host = |with: &[&str]| {
        succeed(omp2cuda(&folder).args(["steps.c", "-o", "steps.cu"]).args(with));
        common::read(folder.path().join("steps.cu"))
    };
    assert!(host(&["--with", "kernels.c"]).contains("O2C_QUEUED(add(n, x, t));") && !host(&[]).contains("O2C_QUEUED"));
}

fn compiled_by_cc(folder: &TempDir, text: &str) -> PathBuf {
    write(folder, "plain.c", text);
    succeed(command_in(folder, "cc").args(["-fopenmp", "-c", "plain.c"]));
    folder.path().join("plain.o")
}

#[test]
fn a_taskwait_in_a_file_that_is_not_translated_completes_tasks() {
    let folder = scratch();
    let plain = "void start(int, int *); int inner(void);
void finish(void) {
#pragma omp taskwait
}
int main(void) {
  static int x[9];
  start(9, x);
#pragma omp taskwait
  return x[8] != 1 || inner() != 1;
}";
    let inner = "void finish(void);
int inner(void) {
  static int y;
#pragma omp target nowait map(y)
  y++;
  finish();
  return y;
}";
    let files =
        [compiled_by_cc(&folder, plain), write(&folder, "inner.c", inner), write(&folder, "kernels.c", KERNELS)];
    for ran in on_each_back_end(&folder, &files, &[]) {
        assert_eq!(ran.traced("task"), 2, "{ran}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn tasks_and_fused_regions_share_data_with_an_older_object() {
    let folder = scratch();
    let main = "long add(int n, int *cells, const int *by);
int weight(int i) { return i; }
int main(void) {
  static int cells[16], by[4], other[16];
#pragma omp target enter data map(to: cells) nowait depend(out: cells)
#pragma omp target teams distribute parallel for nowait depend(inout: cells)
  for (int i = 0; i < 16; i++) cells[i] = 2;
#pragma omp taskwait
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 16; i++) other[i] = cells[i];
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 16; i++) cells[i] += other[i];
  return add(4, cells, by) != 64 || cells[0];
}";
    for older in ["complete.o", "libcomplete.so"].map(|name| root().join("testdata/stored/v1").join(name)) {
        run_with(&folder, &["--emulate", "-Wl,--no-as-needed"], &[older, write(&folder, "main.c", main)], &[RACES])
            .launches();
    }
}

#[test]
fn asynchronous_copies_return_early_and_go_straight_to_a_peer() {
    let folder = scratch();
    let main = "#include <omp.h>
#include <stdio.h>
int omp_target_memcpy_async(void *, const void *, size_t, size_t, size_t, int, int, int, omp_depend_t *);
int main(void) {
  const int host = omp_get_initial_device();
  int value = 7, copy = 0, *first = omp_target_alloc(4, 0), *last = omp_target_alloc(4, host - 1);
  omp_depend_t order;
#pragma omp depobj(order) depend(inout: value)
  omp_target_memcpy_async(first, &value, 4, 0, 0, 0, host, 1, &order);
  int failed = omp_target_memcpy_async(last, first, 4, 0, 0, host - 1, 0, 1, &order);
  failed |= omp_target_memcpy_async(&copy, last, 4, 0, 0, host, host - 1, 1, &order);
  fprintf(stderr, \"returned\\n\");
#pragma omp taskwait
  return failed || copy != 7;
}";
    let all =
        on_each_back_end(&folder, &[write(&folder, "main.c", main)], &[RACES, ("OMP2CUDA_EMULATOR_DEVICES", "2")]);
    for (position, ran) in all.into_iter().enumerate() {
        assert!(position == 2 || ran.traced("copy memory between device 0 and device 1,") == 1, "{ran}");
        ran.says("returned\nomp2cuda: wait for device ");
    }
}

#[test]
fn the_host_sees_what_a_kernel_leaves_in_managed_memory() {
    let folder = scratch();
    let main = "#include <cuda_runtime.h>
int main(void) {
  int *shared, sum = 0;
  cudaMallocManaged((void **)&shared, sizeof *shared, cudaMemAttachGlobal);
  for (int t = 1; t <= 3; t++) {
#pragma omp target
    *shared = t;
    sum += *shared;
  }
  return sum != 6;
}";
    run_with(&folder, &["--emulate"], &[write(&folder, "main.c", main)], &[]).launches();
}

#[test]
fn the_emulator_reports_a_missing_depend_clause() {
    let folder = scratch();
    let main = "int main(void) {
  static int x, y;
#pragma omp target data map(x, y)
  {
#pragma omp target nowait map(x) depend(out: x)
    x = 1;
#pragma omp target nowait map(x, y) CLAUSE
    y = x;
#pragma omp taskwait
  }
}";
    let source = write(&folder, "main.c", main);
    let outcome = |clause: &str| {
        succeed(omp2cuda(&folder).args(["cc", "--emulate", &format!("-DCLAUSE={clause}")]).arg(&source));
        common::run(offloading(folder.path().join("a.out")).envs([RACES]))
    };
    outcome("depend(in: x)").exits(0);
    outcome("").exits(1).says("in `x` races with a write by kernel main_kernel in another stream: an event is missing");
}
