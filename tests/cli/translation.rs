//! Plain translation and its options.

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
