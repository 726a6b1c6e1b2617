//! Plain translation, `run`, `doctor` and `suite`, as a user meets them, faults included.

#![allow(clippy::disallowed_methods)]

mod common;

use common::{OMP2CUDA, Ran, command_in, omp2cuda, read, run, succeed, write};
use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use tempfile::TempDir;

const PROGRAM: &str = r#"#include <stdio.h>
#include "size.h"

int main(int argc, char **argv) {
  int a[SIZE];
#pragma omp target teams distribute parallel for map(from: a)
  for (int i = 0; i < SIZE; i++) a[i] = 2 * i;
  printf("%d %s\n", a[SIZE - 1], argc > 1 ? argv[1] : "alone");
  return argc - 1;
}
"#;

/// A folder with `a.c` and its header.
fn project() -> TempDir {
    let folder = common::scratch();
    write(&folder, "a.c", PROGRAM);
    write(&folder, "size.h", "#ifndef SIZE\n#define SIZE 8\n#endif\n");
    folder
}

fn call(folder: impl AsRef<Path>, line: &str) -> Ran {
    run(omp2cuda(folder).args(shell_words::split(line).unwrap()))
}

fn listing(folder: impl AsRef<Path>) -> String {
    let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.collect();
    names.sort();
    names.join(" ")
}

fn script(folder: impl AsRef<Path>, name: &str, body: &str) -> PathBuf {
    // A file that this process has open for writing cannot be run while another test forks.
    let text = write(&folder, "script.txt", format!("#!/bin/sh\n{body}\n"));
    succeed(Command::new("install").arg(&text).arg(folder.as_ref().join(name)));
    fs::remove_file(text).unwrap();
    folder.as_ref().join(name)
}

mod translation {
    use super::*;

    #[test]
    fn the_extension_and_the_options_pick_the_files() {
        for (options, files, backend) in [
            ("-o out/a.cu", "a.cu", "O2C_CUDA"),
            ("-o out/a.hip", "a.hip", "O2C_HIP"),
            ("-o out/a.cu --backend hip", "a.cu", "O2C_HIP"),
            ("-o out/a.cu --split", "a.cu a.host.c", "O2C_CUDA"),
            ("-o out/a.cl", "a.cl a.host.c", "O2C_OPENCL"),
        ] {
            let folder = project();
            let out = folder.path().join("out");
            fs::create_dir(&out).unwrap();
            call(&folder, &format!("a.c {options}")).exits(0);
            assert_eq!(listing(&out), format!("{files} omp2cuda_runtime.h"));
            assert!(read(out.join(files.split(' ').next_back().unwrap())).contains(backend), "{options}");
        }
    }

    #[test]
    fn streams_get_the_text_and_no_file_is_written() {
        let folder = project();
        call(&folder, "a.c").exits(0).prints("__global__");
        call(&folder, "a.c -o /dev/stdout").exits(0).prints("__global__");
        assert_eq!(call(&folder, "a.c -o /dev/null --split").exits(0).stdout, "");
        assert_eq!(listing(&folder), "a.c size.h");
    }

    #[test]
    fn output_holds_no_absolute_path_and_says_where_the_headers_are() {
        let folder = project();
        let here = folder.path().canonicalize().unwrap().join("build");
        fs::create_dir(&here).unwrap();
        succeed(omp2cuda(&here).arg(here.with_file_name("a.c")).arg("-o").arg(here.join("a.cu")));
        let text = read(here.join("a.cu"));
        assert!(text.contains("-I..") && !text.contains(here.parent().unwrap().to_str().unwrap()), "{text}");
    }

    #[test]
    fn compiler_options_apply_in_their_order() {
        let folder = project();
        write(&folder, "include/forced.h", "#define FORCED 1\n");
        write(&folder, "b.c", "#if A || !B || !FORCED || __STDC_VERSION__ != 199901\n#error no\n#endif\nint x;\n");
        call(&folder, "-DA -U A -UB -D B=1 -Iinclude -include forced.h -std=c99 b.c").exits(0);
        call(&folder, "-U A -DA -D B=1 -Iinclude -include forced.h -std=c99 b.c").exits(1).says("b.c:2:");
    }

    #[test]
    fn unchanged_output_is_not_rewritten_and_a_link_is_written_through() {
        let folder = project();
        let real = write(&folder, "kept/a.cu", "old");
        symlink(&real, folder.path().join("a.cu")).unwrap();
        let identities =
            || ["a.cu", "omp2cuda_runtime.h"].map(|name| fs::metadata(folder.path().join(name)).unwrap().ino());
        call(&folder, "a.c -o a.cu").exits(0);
        let first = identities();
        call(&folder, "a.c -o a.cu").exits(0);
        assert_eq!(identities(), first);
        assert!(read(real).contains("__global__"));
    }

    #[test]
    fn check_passes_on_fresh_output_and_shows_the_one_line_that_is_stale() {
        let folder = project();
        call(&folder, "a.c -o a.cu --check").exits(1).says("out of date");
        assert_eq!(listing(&folder), "a.c size.h");
        call(&folder, "a.c -o a.cu").exits(0);
        assert_eq!(call(&folder, "a.c -o a.cu --check").exits(0).stdout, "");
        let before = read(folder.path().join("a.cu"));
        write(&folder, "a.c", PROGRAM.replace("\n\nint main", "\nint unrelated;\n\nint main"));
        let diff = call(&folder, "a.c -o a.cu --check").exits(1).stdout;
        let changed: Vec<_> = diff.lines().skip(2).filter(|line| line.starts_with(['+', '-'])).collect();
        assert_eq!(changed, ["+int unrelated;"]);
        assert_eq!(read(folder.path().join("a.cu")), before);
    }

    #[test]
    fn a_dependency_file_names_the_output_and_its_headers() {
        let folder = project();
        call(&folder, "a.c -o a.cu -MMD").exits(0);
        assert_eq!(read(folder.path().join("a.d")), "a.cu: a.c size.h\n");
        call(&folder, "a.c -o a.cu -MD -MF rules -MT stamp").exits(0);
        let rules = read(folder.path().join("rules"));
        assert!(rules.starts_with("stamp: a.c") && rules.contains("stdio.h"), "{rules}");
    }

    #[test]
    fn options_come_from_a_compilation_database() {
        let folder = project();
        write(&folder, "b.c", "#include <hidden.h>\n#if VALUE != 3\n#error no\n#endif\n");
        write(&folder, "my headers/hidden.h", "int x;\n");
        let entry = serde_json::json!([{
            "directory": folder.path().join("build"),
            "file": "../b.c",
            "command": "nvc -mp=gpu -I'../my headers' -D VALUE=3 -o b.o -c ../b.c",
        }]);
        write(&folder, "build/compile_commands.json", entry.to_string());
        call(&folder, "b.c -p build").exits(0);
        call(&folder, "a.c -p build").exits(1).says("has no entry for `a.c`");
    }

    #[test]
    fn we_are_never_our_own_preprocessor() {
        let folder = project();
        let wrapper = script(&folder, "wrapper", &format!("exec '{OMP2CUDA}' cc --emulate \"$@\""));
        for compiler in [format!("{OMP2CUDA} cc --backend hip"), wrapper.display().to_string()] {
            succeed(omp2cuda(&folder).arg("a.c").env("CC", compiler)).prints("__global__");
        }
    }
}

mod faults {
    use super::*;

    /// The command fails with the status and the words, and leaves the folder as it was.
    #[track_caller]
    fn refuses(folder: &TempDir, command: &mut Command, status: i32, words: &str) {
        let (output, temporary) = (write(folder, "a.cu", "as it was"), common::scratch());
        let before = listing(folder);
        let ran = run(command.env("TMPDIR", temporary.path())).exits(status).says(words);
        assert!(!ran.stderr.contains('\x1b'), "colour, with no terminal: {ran}");
        assert_eq!((read(output).as_str(), listing(folder), listing(&temporary).as_str()), ("as it was", before, ""));
    }

    #[test]
    fn wrong_usage_is_status_2() {
        let folder = project();
        for (line, words) in [
            ("a.c --bogus", "--bogus"),
            ("a.c -o a.txt", "picks no back end"),
            ("run a.c --backend opencl --emulate", "CUDA and HIP only"),
            ("run", "needs a C file"),
            ("a.c --check", "--output"),
            ("a.c -o a.cu -MF a.d", "needs `-MD`"),
            ("a.c -o a.cu -I", "needs a value"),
            ("a.c -o ./a.c", "would overwrite the input"),
            ("cc a.c -o a.c", "would overwrite the input"),
        ] {
            refuses(&folder, omp2cuda(&folder).args(line.split(' ')), 2, words);
        }
        assert_eq!(read(folder.path().join("a.c")), PROGRAM);
    }

    #[test]
    fn what_is_not_c_text_is_refused() {
        let folder = project();
        let utf16: Vec<u8> = "\u{feff}int x;\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for (name, bytes, words) in [
            ("b.cpp", &b"int x;"[..], "is C++"),
            ("b.F90", b"end", "is Fortran"),
            ("b.txt", b"int x;", "not a C source"),
            ("wide.c", &utf16, "UTF-16"),
            ("binary.c", b"\x7fELF\x02\x01\x01\0\0", "binary file"),
            ("lost.c", b"#include \"absent.h\"\n", "lost.c:1:10"),
        ] {
            write(&folder, name, bytes);
            refuses(&folder, omp2cuda(&folder).args([name, "-o", "a.cu"]), 1, words);
        }
        refuses(&folder, omp2cuda(&folder).args(["cc", "-c", "b.cpp"]), 1, "is C++");
        refuses(&folder, omp2cuda(&folder).args(["absent.c", "-o", "a.cu"]), 1, "cannot read `absent.c`");
        refuses(&folder, omp2cuda(&folder).args([".", "-o", "a.cu"]), 1, "is a folder");
    }

    #[test]
    fn a_file_past_the_size_limit_is_refused() {
        let folder = project();
        let path = write(&folder, "huge.c", " ".repeat(8192));
        File::options().write(true).open(path).unwrap().set_len(33 << 20).unwrap();
        refuses(&folder, omp2cuda(&folder).args(["huge.c", "-o", "a.cu"]), 1, "limit of 32 MiB");
    }

    #[test]
    fn a_diagnostic_has_a_line_and_a_column() {
        let folder = project();
        write(&folder, "a.c", PROGRAM.replace("map(from", "mop(from"));
        refuses(&folder, omp2cuda(&folder).args(["a.c", "-o", "a.cu", "-MD"]), 1, "a.c:6:50");
        refuses(&folder, omp2cuda(&folder).args(["cc", "--emulate", "a.c"]), 1, "a.c:6:50");
    }

    #[test]
    fn bad_directives_and_regions_are_located() {
        let folder = project();
        let deep = format!("x = {}1{};", "(".repeat(20_000), ")".repeat(20_000));
        for (directive, statement, line) in [
            ("map(tofro: x)", "x = 1;", 3),
            ("map(absent)", "x = 1;", 3),
            ("parallel for", "while (x) x--;", 4),
            ("parallel for", "for (int i = 1; i < x; i *= 2);", 4),
            ("parallel for collapse(2)", "for (int i = 0; i < x; i++);", 4),
            ("", "return;", 4),
            ("", "goto out;", 4),
            ("", "fopen(\"a\", \"r\");", 4),
            ("", &deep, 4),
        ] {
            let source = format!(
                "#include <stdio.h>\nvoid f(int x) {{\n#pragma omp target {directive}\n{statement}\nout:;\n}}\n"
            );
            write(&folder, "b.c", source);
            refuses(&folder, omp2cuda(&folder).args(["b.c", "-o", "a.cu"]), 1, &format!("b.c:{line}:"));
        }
    }

    #[test]
    fn an_output_that_is_an_included_header_is_refused() {
        let folder = project();
        refuses(&folder, omp2cuda(&folder).args(["a.c", "-o", "size.h", "--backend", "cuda"]), 2, "would overwrite");
    }

    #[test]
    fn a_full_disk_changes_nothing() {
        let folder = project();
        // There is room for the output and none for the runtime's header.
        let mut limited = command_in(&folder, "sh");
        limited.args(["-c", "ulimit -f 32 && exec \"$0\" a.c -o a.cu", OMP2CUDA]);
        refuses(&folder, &mut limited, 1, "cannot write `omp2cuda_runtime.h`: File too large");
        refuses(&folder, omp2cuda(&folder).args(["a.c", "-o", "/dev/full"]), 1, "No space left on device");
    }

    #[test]
    fn one_unwritable_output_keeps_the_others_as_they_were() {
        let folder = project();
        fs::create_dir(folder.path().join("a.host.c")).unwrap();
        refuses(&folder, omp2cuda(&folder).args(["a.c", "-o", "a.cu", "--split"]), 1, "`a.host.c`: Is a directory");
        refuses(&folder, omp2cuda(&folder).args(["a.c", "-o", "absent/a.cu"]), 1, "cannot write `absent/a.cu`");
    }

    #[test]
    fn a_read_only_folder_is_named() {
        let folder = project();
        // Root may write anywhere, so then another user runs a copy that it can reach.
        let copy = folder.path().join("omp2cuda");
        succeed(Command::new("cp").arg(OMP2CUDA).arg(&copy));
        let mut command = command_in(&folder, &copy);
        if fs::metadata(&copy).unwrap().uid() == 0 {
            command.uid(65534);
        }
        fs::set_permissions(&folder, PermissionsExt::from_mode(0o555)).unwrap();
        let ran = run(command.args(["a.c", "-o", "a.cu"]));
        fs::set_permissions(&folder, PermissionsExt::from_mode(0o755)).unwrap();
        ran.exits(1).says("cannot write `a.cu`: Permission denied");
    }

    #[test]
    fn a_preprocessor_that_is_missing_or_dies_is_named() {
        let folder = project();
        let dying = script(&folder, "dying", "kill -KILL $$");
        let with = |compiler: &Path| {
            let mut command = omp2cuda(&folder);
            command.args(["a.c", "-o", "a.cu", "-MD"]).env("CC", compiler);
            command
        };
        refuses(&folder, &mut with("absent-cc".as_ref()), 2, "`absent-cc`, named by $CC, is missing");
        refuses(&folder, &mut with(&dying), 2, "dying` was killed by SIGKILL");
    }

    #[test]
    fn a_device_compiler_that_is_missing_or_dies_is_named() {
        let folder = project();
        let (dying, failing) = (script(&folder, "dying", "kill -KILL $$"), script(&folder, "failing", "exit 3"));
        for (nvcc, status, words) in [
            (PathBuf::from("absent-nvcc"), 2, "named by $NVCC, is missing"),
            (dying, 2, "was killed by SIGKILL"),
            (failing, 1, "failed on the generated code"),
        ] {
            refuses(
                &folder,
                omp2cuda(&folder).args(["cc", "--backend=cuda", "-c", "a.c"]).env("NVCC", nvcc),
                status,
                words,
            );
        }
    }

    #[test]
    fn an_interrupt_stops_the_compiler_and_leaves_no_file() {
        let (folder, temporary) = (project(), common::scratch());
        let compiler = script(&folder, "interrupting", "kill -TERM $PPID; exec sleep 600");
        let mut command = omp2cuda(&folder);
        command.args(["cc", "-c", "a.c"]).env("CC", compiler).env("TMPDIR", temporary.path());
        // The pipe closes only when the compiler, which shares it, has gone too.
        let ended = command.stderr(Stdio::piped()).output().unwrap();
        assert_eq!(ended.status.signal(), Some(15));
        assert_eq!((listing(&folder).as_str(), listing(&temporary).as_str()), ("a.c interrupting size.h", ""));
    }

    #[test]
    fn a_fault_of_the_device_stops_the_program_with_its_cause() {
        let folder = project();
        call(&folder, "cc --emulate a.c -DSIZE=100000 -o a").exits(0);
        for (name, value, words) in [("MEMORY", "1000", "memory"), ("FAIL", "launch", "main"), ("FAIL", "copy", "main")]
        {
            let mut program = command_in(&folder, folder.path().join("a"));
            run(program.env(format!("OMP2CUDA_EMULATOR_{name}"), value)).fails().says("omp2cuda").says(words);
        }
    }
}

mod commands {
    use super::*;

    #[test]
    fn run_passes_arguments_and_returns_the_programs_status() {
        let (folder, temporary) = (project(), common::scratch());
        let mut command = omp2cuda(&folder);
        command.args(["run", "-DSIZE=5", "a.c", "--", "--first", "second"]).env("TMPDIR", temporary.path());
        // Hiding every card leaves the emulator.
        command
            .env("CUDA_VISIBLE_DEVICES", "")
            .env("HIP_VISIBLE_DEVICES", "-1")
            .env("OCL_ICD_VENDORS", temporary.path());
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
            succeed(
                omp2cuda(&folder).args(["run", "--emulate", "a.c"]).env("XDG_CACHE_HOME", folder.path().join(cache)),
            )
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
}
