//! A few seeds of the random programs. `scripts/campaign.py` runs many.

mod common;

use common::{command_in, root, scratch, succeed};

fn campaign(options: &[&str], environment: &[(&str, &std::ffi::OsStr)]) {
    let Some(python) = common::program("python3") else { return };
    let folder = scratch();
    let mut command = command_in(&folder, python);
    command.arg("-B").arg(root().join("scripts/campaign.py")).args(["--omp2cuda", env!("CARGO_BIN_EXE_omp2cuda")]);
    let ran = succeed(command.args(options).envs(environment.iter().copied()));
    ran.prints(" right, 0 refused, 0 wrong, 0 not built, 0 invalid");
}

#[test]
fn cuda_agrees_with_the_sequential_build() {
    campaign(&["--count", "30"], &[]);
}

#[test]
fn host_code_between_regions_keeps_its_meaning() {
    campaign(
        &["--topic", "host", "--builds", "passes", "--count", "100"],
        &[("OMP2CUDA_EMULATOR_RACES", "1".as_ref())],
    );
}

#[test]
fn hip_agrees_with_the_sequential_build() {
    campaign(&["--backend", "hip", "--builds", "single-file", "--first", "100", "--count", "10"], &[]);
}

#[test]
fn opencl_agrees_with_the_sequential_build() {
    let Some(pocl) = common::pocl() else { return };
    let vendors = [("OCL_ICD_VENDORS", pocl.as_os_str())];
    campaign(&["--backend", "opencl", "--builds", "passes", "--first", "200", "--count", "4"], &vendors);
}

#[test]
fn suggested_directives_keep_the_results() {
    campaign(&["--suggest", "--builds", "passes", "--first", "300", "--count", "30"], &[]);
}

#[test]
fn a_failing_program_shrinks() {
    let Some(python) = common::program("python3") else { return };
    succeed(command_in(root().join("scripts"), python).args(["-B", "-m", "generator.shrinking_test"]));
}
