//! The user's text in the output: what survives, what stays text, and what a build may not change.

#![allow(clippy::disallowed_methods)]

mod common;

use common::{command_in, offloading, omp2cuda, read, root, run, scratch, succeed, write};

const PROGRAM: &str = r#"#include <stdio.h>
#ifndef SIZE
#define SIZE 8
#endif

int main(void) {
  int a[SIZE];
  /* a comment with "quotes", a ' and a // in it */
#pragma omp target teams distribute parallel for /* within */ map(from: a) // ends in */
  for (int i = 0; i < SIZE; i++) {
    // café */ /*
    a[i] = "*/ // \" é"[i]; /* trailing */
  }
  printf("%c%c %d\n", a[0], a[1], __LINE__);
}
"#;

#[test]
fn an_unrelated_line_changes_one_line_of_each_layout() {
    for name in ["moved_types_and_macros", "c_initializers", "c_names"] {
        let folder = scratch();
        let text = read(root().join(format!("testdata/programs/{name}.c"))).replace("../cases/", "");
        write(&folder, "expect.h", read(root().join("testdata/cases/expect.h")));
        for layout in [None, Some("--split")] {
            let translate = |text: &str| {
                write(&folder, "a.c", text);
                succeed(omp2cuda(&folder).args(["a.c", "-DSCALE=3"]).args(layout)).stdout
            };
            let (before, after) =
                (translate(&text), translate(&text.replace("expect.h\"\n", "expect.h\"\nint unrelated;\n")));
            assert_eq!(after.replacen("int unrelated;\n", "", 1), before, "{name}");
            assert_ne!(after, before);
        }
    }
}

#[test]
fn hostile_paths_and_comments_stay_text() {
    let folder = scratch();
    let source = "in */ \"it's\" ??/ $(x) \\/a * b\n#error c\\.c";
    write(&folder, source, PROGRAM);
    for layout in [None, Some("--single-file")] {
        succeed(omp2cuda(&folder).args(["cc", "--emulate", source, "-o", "program"]).args(layout));
        run(&mut offloading(folder.path().join("program"))).launches().prints("*/ 14\n");
    }
    std::fs::create_dir(folder.path().join("out *")).unwrap();
    succeed(omp2cuda(&folder).args([source, "--split", "--line-directives", "-o", "out */*\n.cu"]));
    succeed(command_in(&folder, "cc").args(["-Wall", "-Werror", "-fopenmp", "-fsyntax-only", "out */*\n.host.c"]));
    let kernels = read(folder.path().join("out */*\n.cu"));
    assert!(kernels.contains("// café */ /*\n") && kernels.contains("; /* trailing */\n"), "{kernels}");
    assert!(kernels.lines().take(2).all(|line| line.starts_with("// ") && !line.ends_with('\\')), "{kernels}");
}

#[test]
fn a_build_cannot_change_a_macro_that_the_analysis_saw() {
    let folder = scratch();
    write(&folder, "a.c", PROGRAM.replace("  printf", "  _Static_assert(SIZE != 5, \"\");\n  printf"));
    let compile = |option| run(command_in(&folder, "cc").args(["-w", "-fsyntax-only", "a.host.c", option]));
    succeed(omp2cuda(&folder).args(["a.c", "--split", "-o", "a.cu"]));
    compile("-DOTHER").exits(0);
    compile("-DSIZE=4").fails().says("give the -D option to omp2cuda");
    succeed(omp2cuda(&folder).args(["a.c", "--split", "-o", "a.cu", "-DSIZE=4"]));
    compile("-DSIZE=5").exits(0);
}

#[test]
fn a_single_file_links_with_c() {
    let folder = scratch();
    write(
        &folder,
        "a.c",
        "extern int class;\nint other(int);\nconst int shared = 2;\nint max(int a, int b) { return a * b; }\n\
        int main(void) {\n  int x;\n#pragma omp target map(from: x)\n  x = 3;\n  return other(x) != 6 + class;\n}\n",
    );
    write(
        &folder,
        "b.c",
        "extern const int shared;\nint class = 1, max(int, int);\nint other(int x) { return max(x, shared) + class; }\n",
    );
    succeed(command_in(&folder, "cc").args(["-c", "b.c"]));
    succeed(omp2cuda(&folder).args(["cc", "--emulate", "--single-file", "a.c", "b.o", "-o", "program"]));
    run(&mut offloading(folder.path().join("program"))).launches();
}

#[test]
fn a_single_file_takes_the_branches_that_c_takes() {
    let folder = scratch();
    let header = "#ifdef __cplusplus\nextern \"C\" {\n#else\ntypedef enum { false, true } bool;\n#endif\n\
                  int other(bool);\n#ifdef __cplusplus\n}\n#endif\n";
    write(&folder, "a.h", header);
    let program = "#include \"a.h\"\n#if __cplusplus >= 199711L\n#define SIZE 1\n#else\n#define SIZE 2\n#endif\n\
                   int main(void) {\n  int x;\n#pragma omp target map(from: x)\n  x = SIZE;\n\
                   return x != 2 || other(true) != 2 * SIZE;\n}\n";
    write(&folder, "a.c", program);
    write(&folder, "b.c", "#include \"a.h\"\nint other(bool flag) { return flag * sizeof flag; }\n");
    succeed(command_in(&folder, "cc").args(["-std=c11", "-c", "b.c"]));
    succeed(omp2cuda(&folder).args(["cc", "-std=c11", "--emulate", "--single-file", "a.c", "b.o", "-o", "program"]));
    succeed(&mut offloading(folder.path().join("program"))).launches();
}

#[test]
fn clangs_generic_math_becomes_plain_calls_too() {
    let Some(clang) = common::program("clang-19") else { return };
    let mut command = omp2cuda(common::root());
    let ran = succeed(command.arg("testdata/programs/generic_math.c").env("OMP2CUDA_CC", clang));
    assert!(!ran.stdout.contains("__tg_") && !ran.stdout.contains("__GCC_"), "{ran}");
    ran.prints("frexpf(24.0f, &exponent)").prints("fmaxf(third, 0.0f) + fmin(floor(7.0), DBL_MAX)");
}

#[test]
fn a_macro_that_ends_a_statement_leaves_no_stray_semicolon() {
    let text = succeed(omp2cuda(common::root().join("testdata/meaning")).arg("bound_loops.c")).stdout;
    let strays: Vec<_> =
        text.lines().filter(|line| matches!(line.trim(), ";" | "};") || line.ends_with(";;")).collect();
    assert!(text.contains("ADD(sum, i)") && strays.is_empty(), "{text}");
}
