//! BLAS on mapped data: `target variant dispatch`, and a program's own calls of cuBLAS.

mod common;

use common::{Ran, offloading, omp2cuda, run, succeed};
use std::path::PathBuf;
use tempfile::TempDir;

const ANSWER: &str = "c[1] = 8, trace = 315\n";

fn source(name: &str) -> PathBuf {
    common::root().join("testdata/blas").join(name)
}

fn build(sources: &[&str], options: &[&str]) -> TempDir {
    let folder = common::scratch();
    succeed(omp2cuda(&folder).arg("cc").args(sources.iter().map(|name| source(name))).args(options));
    folder
}

fn check_on_device(ran: Ran) {
    let ran =
        ran.launches().says("call dgemm on device 0").says("call daxpy on device 0").says("call ddot on device 0");
    assert_eq!(ran.stdout, ANSWER);
}

fn check_on_host(folder: &TempDir) {
    let ran = succeed(common::command_in(folder, folder.path().join("a.out")).env("OMP_TARGET_OFFLOAD", "DISABLED"));
    assert_eq!(ran.stdout, format!("gemm on the host\naxpy on the host\ndot on the host\n{ANSWER}"));
}

#[test]
fn dispatched_calls_go_to_the_device_or_stay_as_written() {
    for backend in ["cuda", "hip"] {
        let folder = build(&["dispatch.c", "host_blas.c"], &["--emulate", "--backend", backend, "-fopenmp"]);
        check_on_device(run(&mut offloading(folder.path().join("a.out"))));
        check_on_host(&folder);
    }
}

#[test]
fn nvcc_builds_dispatched_calls_with_no_flag_for_cublas() {
    let Some(nvcc) = common::nvcc() else { return };
    let folder = common::scratch();
    succeed(omp2cuda(&folder).arg(source("dispatch.c")).args(["-o", "dispatch.cu"]));
    succeed(nvcc.command().current_dir(&folder).arg("dispatch.cu").arg(source("host_blas.c")));
    check_on_host(&folder);
}

#[test]
fn a_programs_own_cublas_call_is_ordered_with_kernels_and_copies() {
    let folder = build(&["library.c"], &["--emulate", "-lcublas"]);
    run(&mut offloading(folder.path().join("a.out"))).launches().prints("c[5] = 29\n");
}

#[test]
fn the_toolkits_headers_are_left_alone() {
    let Some(nvcc) = common::nvcc() else { return };
    let folder = common::scratch();
    let text =
        "#include <cuda_runtime_api.h>\nint main(void) {\n#pragma omp target\n;\nreturn cudaDeviceSynchronize();\n}\n";
    common::write(&folder, "a.c", text);
    succeed(omp2cuda(&folder).args(["a.c", "-o", "a.cu", "-I"]).arg(nvcc.include()));
    assert!(common::read(folder.path().join("a.cu")).contains("\n#include <cuda_runtime_api.h>\n"));
}

#[test]
fn dispatched_calls_run_on_clblast() {
    let Some((icd, _)) = common::pocl().zip(common::clblast()) else { return };
    let folder = build(&["dispatch.c", "host_blas.c"], &["--backend", "opencl"]);
    check_on_device(run(offloading(folder.path().join("a.out")).env("OCL_ICD_VENDORS", icd)));
}

#[test]
fn what_cannot_be_dispatched_is_a_located_error() {
    for (clauses, statement, place, message) in [
        ("", "cblas_dscal(1, 2, x, 1);", "5:1", "`cblas_dscal` has no variant for the device"),
        ("", "cblas_zaxpy(1, x, x, 1, x, 1);", "5:1", "`cblas_zaxpy` has no variant for the device"),
        ("", "cblas_daxpy(1, 2, x, 1);", "5:1", "takes 6 arguments, not 4"),
        ("", "{ cblas_ddot(1, x, 1, x, 1); n++; }", "5:1", "needs one call"),
        ("use_device_ptr(n)", "cblas_ddot(1, x, 1, x, 1);", "4:16", "`n` is not a pointer"),
        ("map(n)", "cblas_ddot(1, x, 1, x, 1);", "4:1", "`map` is not a clause"),
    ] {
        let folder = common::scratch();
        let text = format!(
            "double cblas_dscal(), cblas_zaxpy(), cblas_daxpy(), cblas_ddot();\n\
             void f(int n, double *x) {{\n#pragma omp target variant dispatch \\\n{clauses}\n{statement}\n}}\n"
        );
        common::write(&folder, "a.c", text);
        run(omp2cuda(&folder).arg("a.c")).exits(1).says(&format!("a.c:{place}")).says(message);
    }
}
