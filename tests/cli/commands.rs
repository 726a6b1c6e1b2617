//! `run`, `doctor`, `suite` and the manual.

use super::*;

#[test]
fn run_passes_arguments_and_returns_the_programs_status() {
    let (folder, temporary) = (project(), common::scratch());
    let mut command = omp2cuda(&folder);
    command.args(["run", "-DSIZE=5", "a.c", "--", "--first", "second"]).env("TMPDIR", temporary.path());
    // Hiding every card leaves the emulator.
    command.env("CUDA_VISIBLE_DEVICES", "").env("HIP_VISIBLE_DEVICES", "-1").env("OCL_ICD_VENDORS", temporary.path());
    run(command.env("OMP2CUDA_TRACE", "1")).exits(2).prints("8 --first").says("emulator").says("omp2cuda: launch ");
    assert_eq!((listing(&folder).as_str(), listing(&temporary).as_str()), ("a.c size.h", ""));
}

#[test]
fn run_links_libm_and_reports_a_signal() {
    let folder = common::scratch();
    write(
        &folder,
        "a.c",
        "#include <math.h>\n#include <signal.h>\nint main(int n, char **v) { return raise(cbrt(n) * 9); }",
    );
    call(&folder, "run a.c").exits(137).says("killed by SIGKILL");
}

#[test]
fn run_works_with_no_cache_and_with_a_damaged_one() {
    let folder = project();
    let with_cache = |cache: &str| {
        succeed(omp2cuda(&folder).args(["run", "--emulate", "a.c"]).env("XDG_CACHE_HOME", folder.path().join(cache)))
    };
    with_cache("a.c").prints("14 alone");
    let damaged = common::scratch();
    call(&folder, "run --emulate a.c").exits(0);
    let objects = Path::new(env!("CARGO_TARGET_TMPDIR")).join("omp2cuda/objects");
    for entry in fs::read_dir(objects).unwrap() {
        write(&damaged, &format!("omp2cuda/objects/{}", entry.unwrap().file_name().display()), "no object");
    }
    with_cache(damaged.path().to_str().unwrap()).prints("14 alone");
}

#[test]
fn doctor_names_what_is_here_and_what_is_missing() {
    let mut command = omp2cuda(common::root());
    let ran = succeed(command.arg("doctor").env("NVCC", "absent-nvcc")).prints("C compiler  /");
    let ran = ran.prints("CUDA        missing: `absent-nvcc`");
    if common::pocl().is_some() {
        ran.prints("this CPU");
    }
}

#[test]
fn the_manual_and_the_completions_cover_every_command() {
    for line in ["man", "completions bash", "completions zsh", "completions fish"] {
        call(common::root(), line).exits(0).prints("doctor").prints("emulate").prints("split");
    }
    call(common::root(), "cc --help").exits(0).prints("--backend");
}

#[test]
fn suite_gives_each_program_its_verdict() {
    let folder = project();
    let region = "int x = 0;\n#pragma omp target map(x) if(ON)\nx = 1;\n";
    let program =
        |on: &str, rest: &str| format!("#define ON {on}\nint main(int argc, char **argv) {{\n{region}{rest}}}\n");
    write(&folder, "b_refused.c", PROGRAM.replace("map(from", "mop(from"));
    write(&folder, "c_unlinked.c", program("1", "extern int absent; return absent;"));
    write(&folder, "d_wrong.c", program("1", "return x;"));
    write(&folder, "e_host.c", program("argc > 1", "return 0;"));
    write(&folder, "no_main.c", "void f(void) {\n#pragma omp target\n;\n}\n");
    write(&folder, "no_target.c", "int main(void) { return 1; }\n");
    let ran = call(&folder, "suite --emulate .").exits(1);
    let verdicts: Vec<_> = ran.stdout.lines().filter(|line| !line.starts_with(' ') && !line.is_empty()).collect();
    let expected = [
        "passed          ./a.c",
        "refused         ./b_refused.c",
        "failed to build ./c_unlinked.c",
        "wrong           ./d_wrong.c",
        "ran on the host ./e_host.c",
        "5 for CUDA on the emulator: 1 passed, 1 refused, 1 failed to build, 1 wrong, 1 ran on the host",
    ];
    assert_eq!(verdicts, expected, "{ran}");
    call(&folder, "suite --emulate --single-file --literal -DSIZE=3 a.c").exits(0).prints("1 passed");
}
