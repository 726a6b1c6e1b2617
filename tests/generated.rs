//! A few seeds of the random programs and of the mutants. `scripts/campaign.py` and `scripts/mutate.py` run many.

mod common;

use common::{Ran, command_in, root, run, scratch, succeed, write};
use std::path::Path;
use tempfile::TempDir;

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

fn mutate(folder: &TempDir, programs: &Path, options: &[&str]) -> Option<Ran> {
    let mut command = command_in(folder, common::program("python3")?);
    command.arg("-B").arg(root().join("scripts/mutate.py")).args(["--omp2cuda", env!("CARGO_BIN_EXE_omp2cuda")]);
    Some(run(command.arg(programs).args(options)))
}

#[test]
fn mutants_agree_with_their_sequential_builds() {
    let Some(ran) = mutate(&scratch(), &root().join("testdata/passes/pack.c"), &["--count", "1"]) else { return };
    let ran = ran.exits(0).prints(" 0 wrong, 0 not built");
    assert!(!ran.stdout.contains(": 0 right"), "{ran}");
}

/// `--reorder-sums` stands in for a wrong pass: it changes this sum, and `--literal` does not.
#[test]
fn a_mutant_that_only_the_passes_get_wrong_is_kept() {
    let folder = scratch();
    let program = "#include <stdio.h>
        int main(void) {
          float terms[4][99], sums[4];
          for (int at = 0; at < 4 * 99; at++) terms[at / 99][at % 99] = 1e7f / (at % 13 + 3) - 1e6f;
          #pragma omp target teams distribute parallel for
          for (int i = 0; i < 4; i++) {
            float sum = 0;
            for (int j = 0; j < 99; j++) sum += terms[i][j];
            sums[i] = sum;
          }
          printf(\"%a %a %a %a\\n\", sums[0], sums[1], sums[2], sums[3]);
        }";
    let source = write(&folder, "sums.c", program);
    let Some(ran) = mutate(&folder, &source, &["--options=--reorder-sums", "--count", "6"]) else { return };
    ran.exits(1).prints(".main.c is wrong");
    assert!(folder.path().join("failures").read_dir().unwrap().next().is_some());
}
