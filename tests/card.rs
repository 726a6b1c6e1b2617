//! What a real card needs and a run on the emulator cannot show. CI has no card, so these tests read
//! what the device compilers make of the output.

#![allow(clippy::disallowed_methods)]

mod common;

use common::{Ran, command_in, offloading, omp2cuda, read, root, run, succeed, write};
use std::fs;
use std::path::Path;
use std::process::Command;
use tempfile::TempDir;

/// A folder with copies of these files of `testdata/`.
fn with(names: &[&str]) -> TempDir {
    let folder = common::scratch();
    for name in names {
        let path = root().join("testdata").join(name);
        fs::copy(&path, folder.path().join(path.file_name().unwrap())).unwrap();
    }
    folder
}

fn call(folder: &TempDir, line: &str) -> Ran {
    run(omp2cuda(folder).args(line.split(' ')))
}

fn tool(folder: &TempDir, mut command: Command, line: &str) -> Ran {
    succeed(command.current_dir(folder).args(line.split_whitespace()))
}

fn program(folder: &TempDir) -> Command {
    offloading(folder.path().join("a.out"))
}

/// The options of the command in a generated file's first comment, without its files.
fn build_options(path: impl AsRef<Path>) -> String {
    let text = read(path);
    let line = text.lines().find_map(|line| line.split_once("Build: ")).unwrap().1;
    line.split(' ').skip(1).take_while(|word| word.starts_with('-')).collect::<Vec<_>>().join(" ")
}

/// The functions of `locks.c` whose kernels hold the mark, where `start` begins each kernel.
fn marked(text: &str, start: &str, mark: &str) -> Vec<&'static str> {
    let functions = ["with_critical", "in_one_block", "with_a_jump", "in_a_callee", "two_at_once", "with_none"];
    let kernel =
        |function: &str| text.split(start).skip(1).find(|each| each.contains(&format!("{function}_kernel"))).unwrap();
    functions.into_iter().filter(|function| kernel(function).contains(mark)).collect()
}

mod architectures {
    use super::*;

    const WAITING: [&str; 3] = ["with_a_jump", "in_a_callee", "two_at_once"];

    /// The cards that nvcc's steps make machine code for.
    fn assembled(steps: &str) -> Vec<&str> {
        let lines = steps.lines().filter(|line| line.contains("ptxas "));
        lines
            .filter_map(|line| line.split_once(".sm_").or(line.split_once("=sm_"))?.1.split(['.', ' ']).next())
            .collect()
    }

    #[test]
    fn the_printed_command_and_cc_give_machine_code_with_no_card_to_ask() {
        let Some(nvcc) = common::nvcc() else { return };
        let folder = with(&["card/aliasing.c"]);
        call(&folder, "aliasing.c -o a.cu").exits(0);
        let options = build_options(folder.path().join("a.cu"));
        let steps = tool(&folder, nvcc.command(), &format!("{options} --dryrun a.cu")).stderr;
        assert!(["80", "90"].iter().all(|card| assembled(&steps).contains(card)), "{steps}");

        let line = "cc --backend cuda --device-option=--verbose -c aliasing.c";
        let built = succeed(omp2cuda(&folder).args(line.split(' ')).env("CUDA_VISIBLE_DEVICES", "-1")).stderr;
        assert!(["80", "90"].iter().all(|card| assembled(&built).contains(card)), "{built}");
        assert_eq!(assembled(&call(&folder, &format!("{line} --offload-arch=sm_86")).exits(0).stderr), ["86"]);
    }

    #[test]
    fn teams_that_wait_for_locks_have_one_thread_where_nvidias_lanes_are_in_lockstep() {
        let Some(nvcc) = common::nvcc() else { return };
        let folder = with(&["meaning/locks.c"]);
        call(&folder, "locks.c -o a.cu").exits(0);
        let bounded = |options: &str| {
            tool(&folder, nvcc.command(), &format!("{options} -ptx a.cu"));
            marked(&read(folder.path().join("a.ptx")), ".entry", ".maxntid 1")
        };
        assert_eq!(bounded("-arch=sm_80"), [""; 0]);
        // CUDA 13 has no such card, and there the macro that names one stands in for it.
        let has_old_cards = tool(&folder, nvcc.command(), "--list-gpu-code").stdout.contains("sm_52");
        let pretence = "#include <cuda_runtime.h>\n#ifdef __CUDA_ARCH__\n#undef __CUDA_ARCH__\n#define __CUDA_ARCH__ 520\n#endif\n";
        write(&folder, "old.h", pretence);
        assert_eq!(bounded(if has_old_cards { "-arch=sm_52" } else { "-include old.h" }), WAITING);
        assert!(marked(&read(folder.path().join("a.ptx")), ".entry", "vote.sync.any").contains(&"with_critical"));
    }

    #[test]
    fn teams_that_wait_for_locks_have_one_thread_on_amds_cards() {
        let Some(hipcc) = common::hipcc() else { return };
        let folder = with(&["meaning/locks.c"]);
        call(&folder, "locks.c --split -o a.hip").exits(0);
        tool(&folder, hipcc, "-O1 -S --cuda-device-only a.hip -o a.s");
        let text = read(folder.path().join("a.s"));
        assert_eq!(marked(&text, ".kernarg_segment_align", ".max_flat_workgroup_size: 1\n"), WAITING);
    }
}

mod kernels {
    use super::*;

    #[test]
    fn restrict_reaches_only_kernels_whose_threads_share_no_values() {
        let Some(nvcc) = common::nvcc() else { return };
        let folder = with(&["meaning/restrict.c"]);
        call(&folder, "restrict.c --split -o a.cu").exits(0);
        let text = read(folder.path().join("a.cu"));
        let restricted = text.split("\n\n").filter(|function| function.contains("__restrict__"));
        assert_eq!(restricted.map(|function| function.contains("independent_kernel")).collect::<Vec<_>>(), [true]);
        // With it, nvcc loads the clock once, before the loop and its barriers.
        let ptx = tool(&folder, nvcc.command(), "-arch=sm_80 -ptx a.cu -o -").stdout;
        let kernel = ptx.split(".entry").find(|kernel| kernel.contains("clock_in_callee_kernel")).unwrap();
        let (_, after_last_barrier) = kernel.rsplit_once("bar.sync").unwrap();
        assert!(after_last_barrier.contains("ld.global.f64") && !kernel.contains(".nc."), "{kernel}");
    }

    /// With the `max`, an empty loop whose bounds are far apart runs, since their difference overflows.
    #[test]
    fn the_test_of_an_empty_loop_does_not_become_a_maximum() {
        let Some(nvcc) = common::nvcc() else { return };
        let folder = common::scratch();
        let source = "long f(long low, long high) {\n  long count = 0;\n\
            #pragma omp target teams distribute parallel for reduction(+: count)\n  \
            for (long i = low; i < high; i++) count++;\n  return count;\n}\n";
        write(&folder, "a.c", source);
        call(&folder, "a.c -o a.cu").exits(0);
        tool(&folder, nvcc.command(), "-arch=sm_90 -ptx a.cu");
        let text = read(folder.path().join("a.ptx"));
        assert!(text.contains(".entry") && !text.contains("max.s64"));
    }

    /// Without a cast, nvcc's device code extends the sign of an enum that is unsigned in C.
    #[test]
    fn an_unsigned_enum_is_widened_with_zeros() {
        let Some(nvcc) = common::nvcc() else { return };
        let folder = common::scratch();
        let source = "enum mode { OFF, ON };\nvoid f(enum mode mode, long *whole, double *real) {\n\
            #pragma omp target map(whole[:2], real[:1])\n  whole[0] = mode, whole[1] = (long)mode, *real = mode;\n}\n";
        write(&folder, "a.c", source);
        call(&folder, "a.c -o a.cu").exits(0);
        let ptx = tool(&folder, nvcc.command(), "-arch=sm_90 -ptx a.cu -o -").stdout;
        assert!(ptx.contains("cvt.rn.f64.u32") && !ptx.contains(".s32"), "{ptx}");
    }

    /// Distributions fortify glibc's headers, which then define `printf` and its kin anew.
    #[test]
    fn fortified_headers_change_nothing() {
        let folder = common::scratch();
        for name in ["printf_formats", "library_calls"] {
            let source = root().join(format!("testdata/meaning/{name}.c"));
            for option in ["-D_FORTIFY_SOURCE=2", "-Wp,-D_FORTIFY_SOURCE=2"] {
                let mut command = omp2cuda(&folder);
                succeed(command.args(["cc", "--emulate", "--backend", "cuda", "-O2", option, "-lm"]).arg(&source));
                succeed(&mut program(&folder)).launches();
            }
        }
    }

    #[test]
    fn no_kernel_has_more_stack_than_a_card_can_give_each_thread() {
        let Some(nvcc) = common::nvcc() else { return };
        let folder = with(&["meaning/large_locals.c"]);
        call(&folder, "large_locals.c --split -o a.cu").exits(0);
        let report = tool(&folder, nvcc.command(), "-arch=sm_80 -cubin --resource-usage a.cu").stderr;
        let frames = report.lines().filter_map(|line| line.trim().split_once(" bytes stack frame")?.0.parse().ok());
        assert!(frames.max().is_some_and(|bytes: u32| bytes <= 16 << 10), "{report}");
    }

    #[test]
    fn a_limit_that_is_too_low_is_reported_with_the_variable_or_function() {
        let folder = with(&["meaning/thread_memory.c"]);
        call(&folder, "cc --emulate thread_memory.c").exits(0);
        let ran = run(program(&folder).env("OMP2CUDA_STACK_BYTES", "4096"));
        ran.exits(1).says("the recursion of `sort").says("OMP2CUDA_STACK_BYTES");
        let text = "static int last(int n) { int cells[n]; cells[n - 1] = n; return cells[n - 1]; }\n\
                    int main(void) {\nint n = 1 << 20;\n#pragma omp target map(n)\nn = last(n);\n}\n";
        write(&folder, "a.c", text);
        call(&folder, "cc --emulate a.c").exits(0);
        run(&mut program(&folder)).launches();
        run(program(&folder).env("OMP2CUDA_HEAP_MIB", "2")).exits(1).prints("`cells`; OMP2CUDA_HEAP_MIB");
    }
}

#[test]
fn doctor_gives_the_version_of_hipcc_although_nvcc_is_on_the_path() {
    let (Some(nvcc), Some(_)) = (common::nvcc(), common::hipcc()) else { return };
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths([nvcc.home.join("bin")].into_iter().chain(std::env::split_paths(&folders)));
    let ran = succeed(omp2cuda(root()).arg("doctor").env("PATH", path.unwrap()));
    assert!(ran.stdout.lines().any(|line| line.contains("hipcc: HIP version")), "{ran}");
}

mod opencl {
    use super::*;

    #[test]
    fn on_amds_cards_groups_that_lock_have_one_work_item_and_fences_cover_the_device() {
        let Some(clang) = common::program("clang-19") else { return };
        let folder = with(&["meaning/locks.c"]);
        call(&folder, "locks.c -o a.cl").exits(0);
        assert!(read(folder.path().join("a.host.c")).contains("O2C_NEEDS_DEVICE_FENCE"));
        let compile =
            |options| tool(&folder, Command::new(&clang), &format!("{options} -O1 -S -emit-llvm -o - a.cl")).stdout;
        let text = compile("-cl-std=CL2.0 -target amdgcn-amd-amdhsa -nogpulib -Xclang -finclude-default-header");
        let locking = ["with_critical", "in_one_block", "with_a_jump", "in_a_callee", "two_at_once"];
        assert_eq!(marked(&text, "\ndefine ", "!reqd_work_group_size"), locking);
        assert!(text.contains("atomic_work_item_fence") && !text.contains("mem_fence"), "{text}");
        let text = compile("-cl-std=CL1.2 -DO2C_HAS_PTX -target nvptx64-nvidia-nvcl");
        assert!(text.contains("membar.gl") && !text.contains("mem_fence"), "{text}");
    }

    #[test]
    fn the_runtime_launches_groups_of_the_size_that_a_kernel_requires() {
        let Some(oclgrind) = common::oclgrind() else { return };
        let folder = with(&["meaning/locks.c"]);
        call(&folder, "cc --backend opencl locks.c").exits(0);
        let ran = run(offloading(oclgrind).arg(folder.path().join("a.out"))).launches();
        ran.says("launch with_critical_kernel grid=1000,1,1 block=1,1,1");
    }

    #[test]
    fn a_device_gets_the_fence_that_it_has_or_the_program_stops() {
        let Some(pocl) = common::pocl() else { return };
        let folder = with(&["meaning/locks.c", "card/other_opencl_device.c"]);
        call(&folder, "cc --backend opencl locks.c other_opencl_device.c").exits(0);
        let on = |device| run(program(&folder).env("OCL_ICD_VENDORS", &pocl).env("DEVICE", device));
        on("3.0").prints("built with -cl-std=CL3.0 ");
        on("2.0").prints("built with -cl-std=CL2.0 ");
        on("nvidia").prints("built with -cl-std=CL1.2 -DO2C_HAS_PTX ");
        on("1.2").exits(1).says("lacks a fence for the whole device");
    }
}

mod dialects {
    use super::*;

    #[test]
    fn the_emulator_takes_each_option() {
        let folder = with(&["card/dialect.c"]);
        for form in ["--backend=cuda", "--single-file"] {
            call(&folder, &format!("cc --emulate {form} -O2 -funsigned-char -fwrapv -ffp-contract=off dialect.c"))
                .exits(0);
            run(&mut program(&folder)).launches().prints("wraps=1 unsigned=1 unfused=1");
        }
    }

    #[test]
    fn nvcc_gets_its_own_spellings_from_cc_and_from_the_printed_command() {
        let Some(nvcc) = common::nvcc() else { return };
        let folder = with(&["card/dialect.c"]);
        let options = "-funsigned-char -ffp-contract=off";
        // The kernel file asserts the sign of `char` in each of nvcc's passes.
        let line = format!("cc --offload-arch=sm_80 --device-option=--verbose {options} -c dialect.c");
        call(&folder, &line).exits(0).says("-fmad=0");
        call(&folder, &format!("{options} dialect.c -o a.cu")).exits(0);
        let printed = build_options(folder.path().join("a.cu")).replace("all-major", "sm_80");
        let ptx = tool(&folder, nvcc.command(), &format!("{printed} -ptx a.cu -o -")).stdout;
        assert!(ptx.contains("mul.rn.f64") && !ptx.contains("fma.rn.f64"), "{ptx}");
        run(nvcc.command().current_dir(&folder).args(["-ptx", "a.cu"])).fails().says("translated with -funsigned-char");
    }

    #[test]
    fn hipcc_gets_each_option_from_the_printed_command() {
        let Some(hipcc) = common::hipcc() else { return };
        let folder = with(&["card/dialect.c"]);
        call(&folder, "-funsigned-char -fwrapv -ffp-contract=off dialect.c --split -o a.hip").exits(0);
        let printed = build_options(folder.path().join("a.hip"));
        assert_eq!(printed, "-funsigned-char -fwrapv -ffp-contract=off");
        let text = tool(&folder, hipcc, &format!("{printed} -O1 -S --cuda-device-only a.hip -o -")).stdout;
        assert!(text.contains("v_mul_f64") && !text.contains("v_fma"), "{text}");
    }

    #[test]
    fn opencl_kernels_ask_for_what_their_compiler_has_no_option_for() {
        let Some(pocl) = common::pocl() else { return };
        let folder = with(&["card/dialect.c", "card/aliasing.c"]);
        call(&folder, "cc --backend opencl -ffp-contract=off dialect.c").exits(0);
        run(program(&folder).env("OCL_ICD_VENDORS", &pocl)).launches().prints("unfused=1");
        call(&folder, "cc --backend opencl -fno-strict-aliasing aliasing.c").exits(0);
        run(program(&folder).env("OCL_ICD_VENDORS", &pocl)).launches();
    }

    #[test]
    fn what_a_back_end_cannot_honour_is_refused_by_name() {
        let folder = with(&["card/dialect.c"]);
        let everywhere = ["-fshort-enums", "-fpack-struct=2", "-fsingle-precision-constant", "-funsigned-bitfields"];
        for (output, own) in [("a.cu", &["-fwrapv"][..]), ("a.hip", &[]), ("a.cl", &["-fwrapv", "-funsigned-char"])] {
            for option in everywhere.iter().chain(own) {
                let ran = call(&folder, &format!("{option} dialect.c -o {output}"));
                ran.exits(1).says(&format!("`{option}` cannot apply to kernels"));
                assert!(!folder.path().join(output).exists());
            }
        }
        call(&folder, "cc --emulate -fshort-enums -c dialect.c").exits(1).says("`-fshort-enums` cannot apply");
        call(&folder, "-fshort-enums -fwrapv -fno-short-enums -fno-wrapv dialect.c").exits(0);
        write(&folder, "plain.c", "enum e { A };\nint main(void) { return sizeof(enum e) != 1; }\n");
        call(&folder, "run --emulate -fshort-enums plain.c").exits(0);
    }
}

mod runtime {
    use super::*;

    #[test]
    fn the_program_keeps_its_current_device() {
        let folder = with(&["card/current_device.c"]);
        call(&folder, "cc --emulate current_device.c").exits(0);
        run(program(&folder).env("OMP2CUDA_EMULATOR_DEVICES", "4")).launches();
    }

    #[test]
    fn the_buffer_of_printf_can_be_raised() {
        let folder = common::scratch();
        let text = "#include <cuda_runtime_api.h>\n#include <stdio.h>\nint main(void) {\nsize_t bytes = 0;\n\
                    #pragma omp target\nputs(\"from the device\");\n\
                    cudaDeviceGetLimit(&bytes, cudaLimitPrintfFifoSize);\nprintf(\"%zu MiB\\n\", bytes >> 20);\n}\n";
        write(&folder, "a.c", text);
        call(&folder, "cc --emulate a.c").exits(0);
        run(program(&folder).env("OMP2CUDA_PRINTF_MIB", "48")).launches().prints("48 MiB");
        run(program(&folder).env("OMP2CUDA_PRINTF_MIB", "much")).exits(1).says("OMP2CUDA_PRINTF_MIB is `much`");
    }

    #[test]
    fn a_file_with_no_directive_may_register_the_exit_handler() {
        let folder = common::scratch();
        let work = "#include <stdio.h>\nvoid work(void) {\nint x = 1;\n#pragma omp target map(x)\nx++;\nprintf(\"%d \", x);\n}\n";
        write(&folder, "work.c", work);
        write(&folder, "main.c", "#include <stdlib.h>\nvoid work(void);\nint main(void) { atexit(work); work(); }\n");
        call(&folder, "cc --emulate main.c work.c").exits(0);
        run(&mut program(&folder)).launches().prints("2 2 ");
    }

    #[test]
    fn only_a_handler_that_may_use_a_device_starts_the_driver_early() {
        let folder = common::scratch();
        for (body, starts) in [("puts(\"bye\");", false), ("work();", true), ("elsewhere();", true), ("hook();", true)]
        {
            let text = format!(
                "#include <stdio.h>\n#include <stdlib.h>\nvoid elsewhere(void), (*hook)(void);\n\
                 static void work(void) {{\n#pragma omp target\n;\n}}\n\
                 static void handler(void) {{ {body} }}\nint main(void) {{ atexit(handler); work(); }}\n"
            );
            write(&folder, "a.c", text);
            assert_eq!(call(&folder, "a.c").exits(0).stdout.contains("O2C_HAS_EXIT_HANDLERS"), starts, "{body}");
        }
    }

    #[test]
    fn a_destructor_may_unmap_after_the_driver_has_gone_and_is_told_why_it_cannot_copy() {
        let folder = common::scratch();
        let text = "static int table[9];\n__attribute__((destructor)) static void finish(void) {\n\
                    #pragma omp target exit data map(HOW: table)\n}\n\
                    int main(void) {\n#pragma omp target enter data map(to: table)\n}\n";
        write(&folder, "a.c", text);
        call(&folder, "cc --emulate -DHOW=delete a.c").exits(0);
        succeed(program(&folder).env("OMP2CUDA_POOL_MIB", "0"));
        call(&folder, "cc --emulate -DHOW=from a.c").exits(0);
        run(&mut program(&folder)).exits(1).says("the driver has shut down");
    }

    #[test]
    fn kernels_are_registered_before_the_users_constructors_run() {
        let folder = with(&["meaning/start_and_exit.c"]);
        // The only constructor without a priority would be the one that registers them.
        let check = || {
            let sections = tool(&folder, command_in(&folder, "readelf"), "-SW a.o").stdout;
            assert!(sections.contains(" .init_array.00100 ") && !sections.contains(" .init_array "), "{sections}");
        };
        if let Some(nvcc) = common::nvcc() {
            call(&folder, "start_and_exit.c -o a.cu").exits(0);
            tool(&folder, nvcc.command(), "-c a.cu");
            check();
        }
        if common::hipcc().is_some() {
            call(&folder, "cc --backend hip -c start_and_exit.c -o a.o").exits(0);
            check();
        }
    }
}
