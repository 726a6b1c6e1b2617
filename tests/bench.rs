//! `omp2cuda bench`: its tables of times and of counts.

mod common;

use common::{Ran, omp2cuda, root, run, scratch};
use std::process::Command;
use tempfile::TempDir;

/// The table's lines, with one space between cells.
fn rows(ran: &Ran) -> Vec<String> {
    ran.stdout.lines().skip(3).map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn bench_prints_medians_and_fails_on_a_wrong_answer() {
    let folder = scratch();
    let program = |verdict: &str| {
        let region = "int n = 0;\n#pragma omp target map(n)\nn = 3;";
        format!(
            "#include <stdio.h>\nint main(int c, char **v) {{\n{region}\nprintf(\"it %d.%s ms {verdict}\\n\", n, v[1]);\n}}\n"
        )
    };
    common::write(&folder, "good.c", program("ok"));
    common::write(&folder, "bad.c", program("WRONG"));
    let bench = |more: &[&str]| run(omp2cuda(&folder).args(["bench", ".", "--emulate", "--size", "25"]).args(more));
    let ran = bench(&[]).exits(1);
    let good = ["good omp2cuda 3.2500 1.00 -", "good omp2cuda --literal 3.2500 1.00 -"];
    assert_eq!(rows(&ran), [["bad omp2cuda wrong - -", "bad omp2cuda --literal wrong - -"], good].concat());
    bench(&["--only", "good", "--rounds", "1"]).exits(0).prints("good");
    bench(&["--only", "absent"]).exits(2).says("holds no `absent.c`");
    bench(&["--compiler", "cc -fopenmp"]).exits(2).says("builds no program that runs on a device");
}

const MARK: &str = "#include <stdio.h>\n#define MARK(word) (puts(\"bench: \" word), fflush(stdout))\n";

/// Its part `dense` stores 256 neighbouring floats, and `sparse` stores as many in a sector each and copies them.
const PARTS: &str = r#"float x[2048];
int main(void) {
#pragma omp target enter data map(alloc: x)
  MARK("begin");
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 256; i++) x[i] = 1;
  MARK("end"), MARK("begin");
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 256; i++) x[STRIDE * i] = 1;
#pragma omp target update from(x)
  MARK("end");
  puts("it:dense 1 ms ok\nit:sparse 1 ms ok");
}
"#;

const REFERENCE: &str = r#"static __global__ void fill(float *x) { x[threadIdx.x] = 1; }
int main() {
  float *x;
  cudaMalloc(&x, 1024);
  for (int threads = 256; threads >= 128; threads /= 2) {
    MARK("begin");
    fill<<<1, threads>>>(x);
    cudaDeviceSynchronize();
    MARK("end");
  }
  puts("it:dense,sparse/plain 1 ms ok\nit:dense/reordered 1 ms ok");
}
"#;

fn count(folder: &TempDir, options: &[&str]) -> Command {
    let mut command = omp2cuda(folder);
    command.args(["bench", ".", "--count", "--no-literal", "-DSTRIDE=8"]).args(options);
    command
}

#[test]
fn each_part_is_counted_beside_its_reference() {
    let folder = scratch();
    common::write(&folder, "fill.c", [MARK, PARTS].concat());
    common::write(&folder, "fill.cu", [MARK, REFERENCE].concat());
    let ran = run(&mut count(&folder, &[])).exits(0);
    let table = rows(&ran);
    let starts = [
        "fill:dense omp2cuda 32 1.00 256 1 1 0 ",
        "fill:dense reference/plain 32 1.00 256 1 1 0 ",
        "fill:sparse omp2cuda 256 8.00 256 1 ",
        "fill:sparse reference/plain 32 1.00 256 1 1 0 ",
    ];
    assert!(table.iter().zip(starts).all(|(row, start)| row.starts_with(start)), "{ran}");
    assert!(table[2].contains(" 8192 "), "{ran}");
    let ran = ran.prints("sectors over the best reference: geometric mean 2.83 of 2, worst 8.00 (fill:sparse)");
    if common::nvcc().is_none() {
        return;
    }
    for row in &table[..4] {
        let code: Vec<u32> = row.split(' ').skip(8).map(|cell| cell.parse().unwrap()).collect();
        assert!(matches!(code[..], [4..=32, 0, 5..=64]), "{ran}");
    }

    // A stand-in for GPGPU-Sim. It knows the reference by a word that only that prints.
    let simulator = r#"grep -q reordered "$1" && cycles=50 || cycles=75
for part in 1 2; do
  printf 'bench: begin\ngpu_sim_cycle = %s\ngpu_sim_cycle = %s\ngpu_sim_insn = 7\nbench: end\n' $cycles $cycles
done"#;
    common::write(&folder, "simulator.sh", simulator);
    let ran = run(&mut count(&folder, &["--reorder-sums", "--simulator", "sh simulator.sh"])).exits(0);
    assert!(
        rows(&ran)[0].starts_with("fill:dense omp2cuda 32 2.00 ") && rows(&ran)[0].ends_with(" 7 150 1.50"),
        "{ran}"
    );
    ran.prints("cycles over the best reference: geometric mean 1.50 of 2");
}

#[test]
fn a_program_without_marks_is_counted_whole_and_faults_are_named() {
    let folder = scratch();
    let program = "int main(void) {\nint n = 0;\n#pragma omp target map(n)\nn = 3;\nreturn n != WANT;\n}\n";
    common::write(&folder, "good.c", program.replace("WANT", "3"));
    common::write(&folder, "bad.c", program.replace("WANT", "4"));
    common::write(&folder, "broken.c", program);
    let ran = run(&mut count(&folder, &[])).exits(1).says("WANT");
    assert_eq!(rows(&ran)[..2], ["bad omp2cuda failed", "broken omp2cuda did not build"]);
    assert!(rows(&ran)[2].starts_with("good omp2cuda 1 - 1 1 "), "{ran}");
}

#[test]
#[ignore = "it builds every workload twice"]
fn every_part_has_a_reference_and_none_spills() {
    let Some(_) = common::nvcc() else { return };
    for folder in ["testdata/workloads", "testdata/workloads/ordinary"] {
        let ran = run(omp2cuda(root()).args(["bench", folder, "--count", "--no-literal"])).exits(0);
        for row in rows(&ran).iter().filter(|row| row.contains(" omp2cuda ")) {
            let cells: Vec<_> = row.split(' ').collect();
            assert!(cells[3] != "-" && cells[9] == "0", "{row}");
        }
    }
}
