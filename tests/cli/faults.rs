//! Bad input and injected faults: each is named, and nothing changes.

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
        let source =
            format!("#include <stdio.h>\nvoid f(int x) {{\n#pragma omp target {directive}\n{statement}\nout:;\n}}\n");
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
    for (name, value, words) in [("MEMORY", "1000", "memory"), ("FAIL", "launch", "main"), ("FAIL", "copy", "main")] {
        let mut program = command_in(&folder, folder.path().join("a"));
        run(program.env(format!("OMP2CUDA_EMULATOR_{name}"), value)).fails().says("omp2cuda").says(words);
    }
}
