//! Macro replay, parsing and typing, with gcc and clang as the judges.

#![allow(clippy::disallowed_methods, reason = "tests use files and processes")]

mod audit;
#[path = "../common/mod.rs"]
mod common;
mod edits;
mod limits;
mod oracle;
mod replay;
mod saved;

use audit::Checked;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

fn compilers() -> Vec<PathBuf> {
    ["gcc", "clang-19"].into_iter().filter_map(common::program).collect()
}

/// What the front end missed or got wrong in a file, and how many expressions the compiler checked.
fn faults(compiler: &Path, file: &Path, options: &[&OsStr]) -> (Vec<String>, usize) {
    let checked = Checked::new(&audit::preprocess(compiler, file, options).unwrap());
    let (disagreements, count) = oracle::disagreements(&checked, compiler);
    ([checked.gaps(), disagreements].concat(), count)
}

fn assert_understood(folder: &str) {
    let entries = fs::read_dir(common::root().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<PathBuf> = entries.filter(|path| path.extension().is_some_and(|end| end == "c")).collect();
    assert!(!files.is_empty());
    let mut all = Vec::new();
    for compiler in compilers() {
        for file in &files {
            let (faults, count) = faults(&compiler, file, &[]);
            assert!(count > 0);
            all.extend(faults.into_iter().map(|fault| format!("{}: {fault}", compiler.display())));
        }
    }
    assert!(all.is_empty(), "{}", all.join("\n"));
}

#[test]
fn understands_the_corners_of_c() {
    assert_understood("tests/front_end/programs");
}

#[test]
fn understands_the_cases_and_workloads() {
    assert_understood("testdata/cases");
    assert_understood("testdata/workloads");
}

/// `SURVEY` names a file with a C file and its preprocessor options on each line; `CC` is the judge.
#[test]
#[ignore = "needs programs from outside the project"]
fn survey() {
    let list = common::read(std::env::var_os("SURVEY").expect("SURVEY names the list of files"));
    let compiler = PathBuf::from(std::env::var_os("CC").unwrap_or("gcc".into()));
    let (mut sound, mut expressions) = (0, 0);
    for line in list.lines() {
        let words: Vec<&OsStr> = line.split_whitespace().map(OsStr::new).collect();
        let outcome = std::panic::catch_unwind(|| faults(&compiler, words[0].as_ref(), &words[1..]));
        let (faults, count) = outcome.unwrap_or_else(|_| (vec![format!("{line}: stopped")], 0));
        faults.iter().for_each(|fault| println!("{fault}"));
        sound += usize::from(faults.is_empty());
        expressions += count;
    }
    println!("{sound} of {} files, {expressions} expressions", list.lines().count());
    assert_eq!(sound, list.lines().count());
}

fn check_text(text: &str) -> Option<Checked> {
    let folder = common::scratch();
    let unit = audit::preprocess(&common::program("gcc")?, &common::write(&folder, "a.c", text), &[]).unwrap();
    Some(Checked::new(&unit))
}

#[test]
fn knows_the_names_that_an_old_omp_h_lacks() {
    let text = "void f(void) {
        omp_interop_t object = omp_interop_none;
        #pragma omp target depend(inout: omp_all_memory) device(omp_initial_device)
        omp_get_mapped_ptr(object, omp_invalid_device);
    }";
    let Some(checked) = check_text(text) else { return };
    assert_eq!(checked.gaps(), [""; 0]);
}

#[test]
fn a_variant_is_not_the_definition_of_its_base() {
    let text = "#pragma omp begin declare variant match(device = {kind(gpu)})
        int f(void) { return 1; }
        #pragma omp end declare variant
        int f(void) { return 2; }";
    let Some(Checked { source, model, .. }) = check_text(text) else { return };
    let base = model.symbols.values().find(|symbol| symbol.name == "f").unwrap();
    assert!(audit::place(&source, omp2cuda::source::TokenRange::single(base.token)).ends_with("a.c:4"));
}
