//! The IR: what `--dump-ir` shows, and what the validator refuses.

#![allow(clippy::disallowed_methods, reason = "tests use files and processes")]

mod common;

use common::{omp2cuda, root, run, scratch, succeed, write};
use omp2cuda::ir::code::{Step, Value};
use omp2cuda::ir::launch::Check;
use omp2cuda::ir::{Grid, Mapping, Node, validate};
use omp2cuda::program::Program;
use omp2cuda::{Linking, Unit, lower, offload, sema, source, syntax};
use std::collections::BTreeMap;

/// For each function of an ordinary program, the accesses of its first region.
fn accesses(program: &str) -> BTreeMap<String, Vec<String>> {
    let dump = succeed(omp2cuda(root().join("testdata/workloads/ordinary")).args([program, "--dump-ir"])).stdout;
    let regions = dump.split("accesses ").skip(1).map(|region| {
        let lines = region.lines().skip(1).map_while(|line| line.strip_prefix("  ")).map(str::to_owned);
        (region.split(':').next().unwrap().to_owned(), lines.collect())
    });
    regions.collect::<Vec<_>>().into_iter().rev().collect()
}

const STENCIL: [&str; 5] =
    ["load u[i + 1][j]", "load u[i - 1][j]", "load u[i][j + 1]", "load u[i][j - 1]", "store v[i][j]"];
const PRODUCT: [&str; 3] = ["load a[i][k]", "load b[k][j]", "store c[i][j]"];

#[test]
fn all_spellings_of_a_stencil_have_the_same_accesses() {
    let all = accesses("stencil2d_outer_only.c");
    for spelling in ["bare", "hoisted_offset", "hoisted_pointer", "helper", "inner_simd"] {
        assert_eq!(all[spelling], STENCIL, "{spelling}");
    }
    // The residual also compares the new value with the old.
    assert_eq!(all["residual"], [&STENCIL[..4], &["load u[i][j]", "load v[i][j]"], &STENCIL[4..]].concat());
}

#[test]
fn all_spellings_of_a_product_have_the_same_accesses() {
    let all = accesses("matmul_spellings.c");
    for spelling in ["hoisted_row", "vla", "sized", "c89", "inner_simd"] {
        assert_eq!(all[spelling], PRODUCT, "{spelling}");
    }
    // In the order i-k-j, the sum is kept in memory.
    assert_eq!(all["ikj"], [&PRODUCT[..2], &["load c[i][j]"], &PRODUCT[2..]].concat());
}

#[test]
fn arrays_in_structs_have_the_accesses_of_plain_ones() {
    let all = accesses("struct_member_pointers.c");
    let elements = |function: &str, holder: &str| {
        let behind_members = all[function].iter().filter(|line| line.contains('`'));
        behind_members.map(|line| line.replace(holder, "").replace('`', "")).collect::<Vec<_>>()
    };
    assert_eq!(elements("matmul", "->data"), PRODUCT);
    assert_eq!(elements("rows", "g->"), STENCIL);
}

const SCALE: &str = "void scale(int n, float *a) {
#pragma omp target teams distribute parallel for map(a[:n])
  for (int i = 0; i < n; i++) a[i] *= 2;
}
";

#[test]
fn each_stage_has_its_dump_and_no_other_name_is_taken() {
    let folder = scratch();
    write(&folder, "scale.c", SCALE);
    let dump = |stage: &str| run(omp2cuda(&folder).args(["scale.c", &format!("--dump-ir={stage}")]));
    common::snapshot_settings("ir").bind(|| {
        for stage in ["literal", "optimized", "lowered"] {
            insta::assert_snapshot!(stage, dump(stage).exits(0).stdout);
        }
    });
    assert!(dump("unroll").exits(2).stderr.contains("expected one of literal, "));
}

#[test]
fn the_validator_refuses_broken_ir() {
    let files = [(b"scale.c".to_vec(), SCALE.into())].into();
    let unit = Unit { preprocessed: format!("# 1 \"scale.c\"\n{SCALE}").into(), files, tag: "scale".into() };
    let source = source::load(&[&unit]).unwrap();
    let ast = syntax::parse(&source).0;
    let (model, choices) = (sema::check(&source, &ast).0, Default::default());
    let program = Program { source: &source, ast: &ast, model: &model };
    let analysis = offload::analyze(program, &choices, Linking::Now).0.unwrap();
    let hosts = lower::literal::host_plans(&analysis);
    let plans = lower::literal::plans(&hosts);
    let refusal = |grid, checks| {
        validate::plan(program, &omp2cuda::ir::plan::Plan { grid, checks, ..plans[0].clone() }).unwrap_err()
    };
    let (axis, grid) = (&plans[0].axes()[0], |body, mapping| Some(Grid::new(body, mapping)));
    assert_eq!(validate::plan(program, &plans[0]), Ok(()));
    assert!(refusal(None, vec![Check::Holds(Value::Symbol(axis.counter))]).contains("the host cannot"));
    assert!(refusal(grid(vec![Node::MeetLanes], Mapping::Flat), Vec::new()).contains("lanes"));
    assert!(refusal(grid(vec![Node::Statement(axis.body); 2], Mapping::Flat), Vec::new()).contains("twice"));
    assert!(refusal(grid(Vec::new(), Mapping::Exact), Vec::new()).contains("exact extents"));

    let mut device = lower::lower(&analysis, &hosts, plans).0;
    assert_eq!(validate::device(program, &device), Ok(()));
    let parameter = device.kernels[0].parameters.remove(0).variable;
    device.kernels[0].body.steps = vec![Step::Do(parameter.into())];
    assert!(validate::device(program, &device).unwrap_err().contains("`n` is declared before its use"));
    device.kernels[0].body.steps = vec![Step::Lead(vec![Step::Barrier])];
    assert!(validate::device(program, &device).unwrap_err().contains("barrier"));
    device.kernels[0].body.steps = vec![Step::Do(Value::Int(0).cast(&sema::types::Type::int()).deref())];
    assert!(validate::device(program, &device).unwrap_err().contains("has elements"));
}
