//! The optimizer: the programs of `testdata/passes`, whose header says how they work, and what can be
//! shown of the workloads' speed without a card.

mod common;

use common::{Ran, command_in, offloading, omp2cuda, read, root, scratch, succeed};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

const EMULATED: [&str; 3] = ["--emulate", "--backend", "cuda"];

fn workload(name: &str) -> PathBuf {
    root().join(format!("testdata/workloads/{name}.c"))
}

/// A folder that holds the built `program`.
fn build(source: &Path, options: &[&str]) -> TempDir {
    let folder = scratch();
    succeed(omp2cuda(&folder).args(["cc", "-O1"]).args(options).arg(source).args(["-lm", "-o", "program"]));
    folder
}

fn start(folder: &TempDir, settings: &[(&str, &str)]) -> Ran {
    succeed(offloading(folder.path().join("program")).envs(settings.iter().copied()))
}

/// How often each function launched a general kernel, as in `product 2, sum 1`.
fn failed_checks(ran: &Ran) -> String {
    let mut counts = BTreeMap::new();
    let kernels = ran.stderr.lines().filter_map(|line| line.strip_prefix("omp2cuda: launch ")?.split(' ').next());
    for kernel in kernels.filter(|kernel| kernel.ends_with("_general")) {
        *counts.entry(kernel.split("_kernel").next().unwrap()).or_insert(0) += 1;
    }
    counts.iter().map(|(function, count)| format!("{function} {count}")).collect::<Vec<_>>().join(", ")
}

struct Program {
    source: PathBuf,
    /// What it prints without OpenMP.
    expected: String,
    /// Those that a line `// Options:` asks for.
    options: Vec<String>,
    /// Its build for the CUDA emulator.
    emulated: TempDir,
}

impl Program {
    /// Checks its remarks, and its results on every back end.
    fn check(name: &str) -> Self {
        let (source, folder) = (root().join(format!("testdata/passes/{name}.c")), scratch());
        succeed(command_in(&folder, "cc").arg("-w").arg(&source).args(["-lm", "-o", "sequential"]));
        let expected = succeed(&mut command_in(&folder, folder.path().join("sequential"))).stdout;
        let text = read(&source);
        let [options, fails] = ["// Options: ", "// Checks fail: "]
            .map(|label| text.lines().find_map(|line| line.strip_prefix(label)).unwrap_or_default());
        let emulated = build(&source, &EMULATED.into_iter().chain(options.split_whitespace()).collect::<Vec<_>>());
        let program =
            Self { source, expected, options: options.split_whitespace().map(String::from).collect(), emulated };
        program.has_its_remarks();
        let forward = program.is_right(&program.emulated, &[("OMP2CUDA_EMULATOR_RACES", "1")]);
        let reverse = [("OMP2CUDA_EMULATOR_ORDER", "reverse"), ("OMP2CUDA_EMULATOR_WARP", "64")];
        for ran in [forward, program.is_right(&program.emulated, &reverse)] {
            assert_eq!(failed_checks(&ran), fails);
        }
        program.is_right(&program.built(&[&EMULATED[..], &["--literal"]].concat()), &[]);
        if let Some(nvcc) = common::nvcc() {
            succeed(omp2cuda(&folder).arg(&program.source).args(&program.options).args(["-o", "program.cu"]));
            let mut command = nvcc.command();
            command.arg("-I").arg(program.source.parent().unwrap()).args([
                "-Xcompiler",
                "-fopenmp",
                "-c",
                "program.cu",
            ]);
            succeed(command.current_dir(&folder));
        }
        program
    }

    fn built(&self, options: &[&str]) -> TempDir {
        build(&self.source, &options.iter().copied().chain(self.options.iter().map(String::as_str)).collect::<Vec<_>>())
    }

    /// With fewer teams than the launches ask for, and with AMD's warps.
    fn is_right_on_any_grid(&self) {
        self.is_right(&self.emulated, &[("OMP2CUDA_EMULATOR_WARP", "64"), ("OMP_NUM_TEAMS", "2")]);
    }

    fn is_right(&self, built: &TempDir, settings: &[(&str, &str)]) -> Ran {
        let ran = start(built, settings).launches();
        for (got, expected) in ran.stdout.lines().zip(self.expected.lines()) {
            assert_eq!(got, expected, "with {settings:?}");
        }
        assert_eq!(ran.stdout, self.expected);
        ran
    }

    fn has_its_remarks(&self) {
        let report: Value = serde_json::from_str(
            &succeed(omp2cuda(root()).arg("--explain=json").args(&self.options).arg(&self.source)).stdout,
        )
        .unwrap();
        let regions = report["constructs"].as_array().unwrap().iter().filter(|each| each["kernels"][0].is_object());
        let (text, mut seen, mut unmet) = (read(&self.source), 0, Vec::new());
        for (number, line) in (1..).zip(text.lines()) {
            let Some((pass, claim)) = line.trim().strip_prefix("// ").and_then(|rest| rest.split_once(": ")) else {
                continue;
            };
            let (verdict @ ("yes" | "no"), words) = claim.split_once(", ").unwrap_or((claim, "")) else { continue };
            let region = regions.clone().find(|each| each["line"].as_u64() > Some(number)).unwrap();
            let remarks = region["optimisations"].as_array().unwrap().iter().filter(|each| each["pass"] == pass);
            // A full stop stands for the end of the reason.
            let says = |each: &Value| format!("{}.", each["reason"].as_str().unwrap()).contains(words);
            if !remarks.clone().any(|each| each["applied"] == (verdict == "yes") && says(each)) {
                unmet.push(format!(
                    "line {number}: {line}\n  but {:?}",
                    remarks.map(Value::to_string).collect::<Vec<_>>()
                ));
            }
            seen += 1;
        }
        assert!(seen > 0 && unmet.is_empty(), "{}", unmet.join("\n"));
    }

    fn is_right_in_a_single_file(&self) {
        self.is_right(&self.built(&["--emulate", "--single-file"]), &[]);
    }

    fn is_right_on_pocl(&self) {
        let Some(pocl) = common::pocl() else { return };
        let built = self.built(&["--backend", "opencl"]);
        self.is_right(&built, &[("OCL_ICD_VENDORS", pocl.to_str().unwrap())]);
    }

    fn compiles_with_hipcc(&self) {
        let (Some(mut hipcc), folder) = (common::hipcc(), scratch()) else { return };
        succeed(omp2cuda(&folder).arg(&self.source).args(["--split", "-o", "program.hip"]));
        succeed(hipcc.args(["-O1", "-c", "program.hip"]).current_dir(&folder));
    }
}

#[test]
fn forward() {
    Program::check("forward").is_right_on_pocl();
}

#[test]
fn tables_that_are_built_into_kernels() {
    let program = Program::check("tables");
    program.is_right_on_pocl();
    program.is_right_in_a_single_file();
    program.compiles_with_hipcc();
    let code = succeed(omp2cuda(root()).arg(&program.source)).stdout;
    let is_mapped = |name| code.contains(&format!("O2C_IMPLICIT, {name})"));
    let mapped = ["rows", "columns", "weights", "exported", "steps", "exported_variable"].map(is_mapped);
    assert_eq!(mapped, [false, false, false, true, true, true]);
}

#[test]
fn unnest() {
    Program::check("unnest").is_right_on_pocl();
}

#[test]
fn split() {
    let program = Program::check("split");
    let ran = program.is_right(&program.emulated, &[]);
    let launches = |name| ran.traced(&format!("launch {name}_kernel_split"));
    assert_eq!(["team_sums", "planes", "best_places", "counts", "scaled"].map(launches), [2, 1, 1, 1, 1], "{ran}");
    // Blocks that are left over, and fewer blocks than iterations.
    for teams in ["2", "11"] {
        program.is_right(&program.emulated, &[("OMP_NUM_TEAMS", teams)]);
    }
    program.compiles_with_hipcc();
}

#[test]
fn restrict_and_deepen() {
    Program::check("deepen").compiles_with_hipcc();
}

#[test]
fn jumps_in_loops_that_join_the_grid() {
    Program::check("skipping").is_right_on_any_grid();
}

#[test]
fn unwrap() {
    let program = Program::check("unwrap");
    program.is_right_on_pocl();
    let code = succeed(omp2cuda(root()).arg(&program.source)).stdout;
    assert!(code.contains("void plain_kernel(") && !code.contains("plain_kernel_general"));
}

#[test]
fn untile() {
    Program::check("untile").is_right_on_any_grid();
}

#[test]
fn guards_and_offsets_within_tiles() {
    let program = Program::check("ported");
    program.is_right_on_any_grid();
    program.is_right_in_a_single_file();
}

#[test]
fn loops_that_were_collapsed_by_hand() {
    let program = Program::check("digits");
    program.is_right_on_any_grid();
    program.is_right_in_a_single_file();
}

#[test]
fn small_images_and_thin_products() {
    let program = Program::check("images");
    program.is_right_on_any_grid();
    program.is_right_in_a_single_file();
}

#[test]
fn flags_are_tested_before_the_launch() {
    let program = Program::check("unswitch");
    program.is_right_on_pocl();
    program.is_right_in_a_single_file();
    assert_eq!(
        start(&program.emulated, &[]).stdout,
        start(&program.emulated, &[("OMP_TARGET_OFFLOAD", "DISABLED")]).stdout
    );
}

#[test]
fn clauses_only_bound_the_grid() {
    let program = Program::check("levels");
    program.is_right_on_pocl();
    let ran = program.is_right(&program.emulated, &[]);
    let sizes = |function: &str| {
        let launch = format!("omp2cuda: launch {function}_kernel");
        let own = ran.stderr.lines().filter(|line| line.starts_with(&launch));
        let count = |line: &str, name| {
            let sides = line.split(name).nth(1).unwrap().split(' ').next().unwrap();
            sides.split(',').map(|side| side.parse::<u32>().unwrap()).product::<u32>()
        };
        Vec::from_iter(own.map(|line| ["grid=", "block="].map(|name| count(line, name))))
    };
    for (function, most) in [("sixty_four_threads", 64), ("some_threads", 128), ("hundred_threads", 100)] {
        assert!(!sizes(function).is_empty() && sizes(function).iter().all(|&[_, threads]| threads <= most), "{ran}");
    }
    for (function, teams) in [("seven_teams", &[7; 4][..]), ("five_teams", &[5; 5])] {
        assert_eq!(Vec::from_iter(sizes(function).iter().map(|size| size[0])), teams, "{ran}");
    }
}

#[test]
fn coalesce() {
    let program = Program::check("coalesce");
    let ran = program.is_right(&program.emulated, &[]);
    assert_eq!(["softmax", "padded"].map(|name| ran.traced(&format!("launch {name}_kernel_short"))), [5, 1], "{ran}");
    let code = succeed(omp2cuda(root()).arg(&program.source)).stdout;
    assert!(code.contains("o2c_store_changed_records(&all[i]") && !code.contains("mixed_structs"));
    program.is_right_on_any_grid();
    program.compiles_with_hipcc();
}

#[test]
fn normalize() {
    let program = Program::check("normalize");
    program.is_right(&program.built(&["--emulate", "--single-file", "--line-directives"]), &[]);
}

#[test]
fn recurrences_along_rows_and_down_columns() {
    Program::check("recurrences").compiles_with_hipcc();
}

#[test]
fn columns_held_between_two_sweeps() {
    let program = Program::check("sweeps");
    let ran = program.is_right(&program.emulated, &[]);
    let launches =
        ["tridiagonal_kernel", "tridiagonal_kernel_rolled"].map(|name| ran.traced(&format!("launch {name}")));
    assert_eq!(launches, [4, 2], "{ran}");
    program.compiles_with_hipcc();
}

#[test]
fn atomic_sums_in_bins() {
    Program::check("bins").is_right_on_any_grid();
}

#[test]
fn arrays_in_one_block() {
    Program::check("footprints").is_right_on_pocl();
}

#[test]
fn memory_that_the_runtime_does_not_know_gets_the_fast_kernel() {
    const SOURCE: &str = "#include <stdio.h>
void twice(int n, const int *a, int *b) {
#pragma omp target teams distribute parallel for is_device_ptr(a, b)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) b[i * n + j] = 2 * a[i * n + j];
}
int main(void) {
  int x[64] = {1, 2}, y[64], *a = x, *b = y;
#pragma omp target data map(to: x) map(from: y) use_device_ptr(a, b)
  twice(8, a, b), twice(1, b, b);
  printf(\"%d %d\\n\", y[0], y[1]);
}
";
    let folder = scratch();
    let ran = start(&build(&common::write(&folder, "twice.c", SOURCE), &EMULATED), &[]);
    assert_eq!((&ran.stdout[..], &failed_checks(&ran)[..]), ("4 4\n", "twice 1"));
    assert_eq!(ran.stderr.matches("launch twice_kernel").count(), 2);
}

#[test]
fn tile() {
    let program = Program::check("tile");
    let built = &program.emulated;
    program.is_right(built, &[("OMP_NUM_TEAMS", "1")]);
    let limited = program.is_right(built, &[("OMP_TEAMS_THREAD_LIMIT", "100")]);
    assert!(!limited.stderr.contains("launch product_kernel_medium "), "{limited}");
    // These products fill a device with the largest tiles only if it is small.
    let small =
        program.is_right(built, &[("OMP2CUDA_EMULATOR_MULTIPROCESSORS", "1"), ("OMP2CUDA_EMULATOR_RACES", "1")]);
    for kernel in ["launch product_kernel ", "launch large_doubles_kernel "] {
        assert!(small.stderr.contains(kernel), "{small}");
    }
}

#[test]
fn pack() {
    let program = Program::check("pack");
    program.is_right_on_any_grid();
    program.compiles_with_hipcc();
}

#[test]
fn lanes() {
    let program = Program::check("lanes");
    program.is_right(&program.built(&["--emulate", "--backend", "hip"]), &[]);
    program.compiles_with_hipcc();
    let keeps_order = |options: &[&str]| {
        succeed(omp2cuda(root()).arg("--explain").args(options).arg(&program.source))
            .stdout
            .contains(": 8 lanes of a warp share each inner loop\n")
    };
    assert!(keeps_order(&[]) && !keeps_order(&["--reorder-sums"]) && !keeps_order(&["-ffast-math"]));
    // Only the sums down columns stay in order when they need not.
    let reordered = succeed(omp2cuda(root()).arg("--reorder-sums").arg(&program.source)).stdout;
    assert_eq!(reordered.matches("o2c_fold_in_order(").count(), 3);
    let report = succeed(omp2cuda(root()).arg("--explain").arg(&program.source)).stdout;
    let mut differing = report.split("\n\n").filter(|region| region.contains("in rows_that_differ\n")).peekable();
    assert!(differing.peek().is_some() && differing.all(|region| !region.contains("in registers")));
    // Only a root that is rounded to a `float` at once may be taken in single precision.
    let code = succeed(omp2cuda(root()).arg(&program.source)).stdout;
    assert!(code.contains("(float)sqrtf(sum) * 1000") && !code.contains("= sqrtf(sum) * 1000"));
}

#[test]
fn lanes_with_wide_accesses() {
    let program = Program::check("wide_rows");
    let ran = program.is_right(&program.emulated, &[]);
    let launches = |name| ran.traced(&format!("launch {name}"));
    let kernels = ["product_kernel", "product_kernel_warps", "team_product_kernel", "team_product_kernel_warps"];
    assert_eq!(kernels.map(launches), [4, 2, 2, 1], "{ran}");
    program.is_right_on_any_grid();
    program.compiles_with_hipcc();
}

#[test]
fn fold_and_privatize() {
    let program = Program::check("fold");
    let code = succeed(omp2cuda(root()).arg(&program.source)).stdout;
    let is_selected = |array| code.contains(&format!("{array}[element] = element == {array}_place ? "));
    assert_eq!(["counts", "sums", "marks", "steps"].map(is_selected), [true, true, true, false]);
    program.is_right_on_any_grid();
    program.compiles_with_hipcc();
}

#[test]
fn scan() {
    let program = Program::check("scan");
    // The host's compiler has to take the fallback of a loop whose phases declare variables.
    let on_the_host = start(&program.built(&["--emulate", "-fopenmp"]), &[("OMP_TARGET_OFFLOAD", "DISABLED")]);
    // OpenMP does not define what the loops of `refused` give.
    assert_eq!(on_the_host.stdout.split("refused").next(), program.expected.split("refused").next());
    program.is_right_on_any_grid();
    program.compiles_with_hipcc();
}

#[test]
fn window_and_coarsen() {
    let program = Program::check("window");
    program.is_right_on_any_grid();
    program.compiles_with_hipcc();
}

#[test]
fn short_loops_of_cells() {
    let program = Program::check("cells");
    let report = succeed(omp2cuda(root()).arg("--explain").arg(&program.source)).stdout;
    let plain = Vec::from_iter(
        report.split("\n\n").filter(|region| region.contains("parallel for") && region.contains(", in plain_")),
    );
    assert_eq!(plain.len(), 3);
    assert!(plain.iter().all(|it| !it.contains("applied   Window") && !it.contains("applied   Carry")), "{report}");
}

#[test]
fn neighbours_in_any_spelling() {
    Program::check("neighbours").is_right_on_any_grid();
}

#[test]
fn bundle_and_preload() {
    let program = Program::check("structs");
    program.compiles_with_hipcc();
    program.is_right_on_pocl();
}

#[test]
fn triangles() {
    Program::check("triangles").is_right_on_any_grid();
}

#[test]
fn products_of_other_shapes() {
    let program = Program::check("products");
    program.is_right(&program.emulated, &[("OMP2CUDA_EMULATOR_MULTIPROCESSORS", "1"), ("OMP_NUM_TEAMS", "2")]);
    program.compiles_with_hipcc();
}

#[test]
fn fit() {
    let program = Program::check("fit");
    let limited = program.is_right(&program.emulated, &[("OMP_TEAMS_THREAD_LIMIT", "40")]);
    assert_eq!(failed_checks(&limited), "reverse 1, with_clauses 1");
}

#[test]
fn cache() {
    let program = Program::check("cache");
    program.is_right_on_any_grid();
    program.compiles_with_hipcc();
}

#[test]
fn products_call_the_library_only_if_asked() {
    let program = Program::check("blas");
    let calls = |built: TempDir| program.is_right(&built, &[]).traced("call");
    assert_eq!([calls(program.built(&EMULATED)), calls(build(&program.source, &EMULATED))], [3, 0]);
}

#[test]
fn interchange_transposes_and_grids() {
    let program = Program::check("layout");
    // A grid that may not be as large as its loops is launched in pieces.
    let in_pieces = program.is_right(&program.emulated, &[("OMP_NUM_TEAMS", "2")]);
    assert!(in_pieces.traced("launch box_kernel") > 2, "{in_pieces}");
}

#[test]
fn relax() {
    Program::check("relax").is_right_on_pocl();
}

#[test]
#[ignore = "PoCL takes minutes to compile these kernels; the workloads cover a deepened and a tiled one"]
fn the_larger_programs_are_right_on_pocl() {
    ["deepen", "tile", "pack", "chain", "lanes", "layout", "fold", "triangles", "products", "blas"]
        .map(Program::check)
        .iter()
        .for_each(Program::is_right_on_pocl);
}

#[test]
fn stream() {
    Program::check("stream").is_right_on_pocl();
}

#[test]
fn few_teams_keep_their_grid_and_load_ahead() {
    let program = Program::check("few_teams");
    let ran = program.is_right(&program.emulated, &[]);
    assert!(ran.stderr.contains("launch stencil_kernel grid=5,1,1 block=96,1,1"), "{ran}");
    // Only a count that may overflow the kernel's 32-bit arithmetic is cut down.
    let code = succeed(omp2cuda(root()).arg(&program.source)).stdout;
    assert!(
        code.contains("o2c_num_teams_up_to(o2c_batch(o2c_cover(n), 4), teams)")
            && code.contains("o2c_num_teams(o2c_batch(o2c_cover(n), 4), 3)")
    );
    program.compiles_with_hipcc();
}

#[test]
fn chain() {
    Program::check("chain");
}

#[test]
fn dynamic_and_guided_schedules_keep_all_threads_at_work() {
    let program = Program::check("schedules");
    program.is_right_on_pocl();
    let settings = [("OMP2CUDA_EMULATOR_RACES", "1"), ("OMP2CUDA_EMULATOR_COUNTS", "1")];
    let ran = program.is_right(&program.emulated, &settings);
    let threads =
        ran.stderr.lines().filter_map(|line| line.strip_prefix("omp2cuda: counted launch threads=")?.split(' ').next());
    assert_eq!(threads.take(3).collect::<Vec<_>>(), ["4096", "4096", "1024"], "{ran}");
}

#[test]
fn fuse() {
    let program = Program::check("fuse");
    program.is_right_on_pocl();
    program.compiles_with_hipcc();
    let ran = program.is_right(&program.emulated, &[("OMP2CUDA_EMULATOR_RACES", "1")]);
    // Arrays that overlap, and stores that a map would discard, get the kernels of the regions.
    let launches = |name: &str| {
        ["_kernel_fused", "_kernel_2 "].map(|kind| ran.stderr.matches(&format!("launch {name}{kind}")).count())
    };
    assert_eq!(["chain", "mapped", "discards"].map(launches), [[1, 2], [1, 1], [1, 1]], "{ran}");
}

#[test]
fn overlap() {
    let program = Program::check("overlap");
    program.is_right_on_pocl();
    program.compiles_with_hipcc();
    program.is_right(&program.emulated, &[("OMP2CUDA_EMULATOR_RACES", "1")]);
}

#[test]
fn hoist() {
    let program = Program::check("hoist");
    program.is_right_on_pocl();
    let built = &program.emulated;
    let copies = |ran: &Ran, function: &str| {
        ran.stderr.lines().filter(|line| line.contains(": copy ") && line.ends_with(function)).count()
    };
    // Seven turns copy one array in and two back, and a loop with no turn copies nothing.
    let ran = program.is_right(built, &[]);
    assert_eq!([copies(&ran, "in relax"), copies(&ran, "in swaps")], [1, 2], "{ran}");
    assert_eq!([copies(&ran, "in reads_now_and_then"), copies(&ran, "in neighbours")], [6, 6], "{ran}");
}

#[test]
fn kept_arrays_make_way_on_a_full_device() {
    let folder = scratch();
    let source = "static char a[1 << 20], b[15 << 20];
int main(void) {
  for (int t = 0; t < 3; t++) {
#pragma omp target
    a[0]++;
#pragma omp target
    b[0]++;
  }
  return a[0] != 3 || b[0] != 3;
}";
    let built = build(&common::write(&folder, "full.c", source), &EMULATED);
    start(&built, &[("OMP2CUDA_EMULATOR_MEMORY", "16500000")]).launches();
}

#[test]
fn a_solver_waits_only_for_its_sums() {
    let program = Program::check("solver");
    let pocl = common::pocl();
    let on_pocl =
        pocl.iter().map(|pocl| (&["--backend", "opencl"][..], vec![("OCL_ICD_VENDORS", pocl.to_str().unwrap())]));
    for (options, settings) in [(&EMULATED[..], Vec::new())].into_iter().chain(on_pocl) {
        let ran = program.is_right(&build(&program.source, options), &settings);
        // One more wait ends `target data`.
        assert_eq!([ran.traced("launch"), ran.traced("wait")], [50, 21], "{ran}");
    }
}

#[test]
fn a_loop_of_regions_waits_once() {
    let ran = start(&build(&workload("steps"), &EMULATED), &[]);
    assert_eq!(ran.traced("launch"), 60, "{ran}");
    assert!((6..=12).contains(&ran.traced("wait")), "{ran}");
    let literal = start(&build(&workload("steps"), &["--emulate", "--literal"]), &[]);
    assert!(literal.traced("wait") >= 60, "{literal}");
}

#[test]
fn no_workload_spills_registers() {
    let (Some(nvcc), folder) = (common::nvcc(), scratch()) else { return };
    let sources = root().join("testdata/workloads").read_dir().unwrap().map(|entry| entry.unwrap().path());
    for source in sources.filter(|path| path.extension().is_some_and(|extension| extension == "c")) {
        succeed(omp2cuda(&folder).arg(&source).args(["--split", "-o", "kernels.cu"]));
        let ran =
            succeed(nvcc.command().args(["-arch=sm_90", "-cubin", "-Xptxas", "-v", "kernels.cu"]).current_dir(&folder));
        let mut frames = ran.stderr.lines().filter(|line| line.contains("spill")).peekable();
        assert!(frames.peek().is_some(), "{ran}");
        let nothing = "0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads";
        assert!(frames.all(|line| line.trim() == nothing), "{}\n{ran}", source.display());
    }
}

/// Counters of C89 lose all their uses on the host, and a row pointer loses its own when the row is in registers.
#[test]
fn the_passes_leave_no_variable_unused() {
    let (Some(nvcc), folder) = (common::nvcc(), scratch()) else { return };
    for source in ["ordinary/matmul_spellings", "ordinary/softmax_layernorm_rows"].map(workload) {
        succeed(omp2cuda(&folder).arg(&source).args(["-o", "program.cu"]));
        let options = ["-Werror", "all-warnings", "-Xcompiler", "-fopenmp", "-cuda", "program.cu"];
        succeed(nvcc.command().arg("-I").arg(source.parent().unwrap()).args(options).current_dir(&folder));
    }
}
