//! The emulator's files, and how to compile with them.

macro_rules! emulator_files {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!("../runtime/emulator/", $path)))),*]
    };
}

/// Each file of the emulator: its path within a folder, and its text. With `-I` of that folder,
/// C and C++ files find `<cuda_runtime.h>`, `<hip/hip_runtime.h>` and their `_api` forms.
pub const EMULATOR: &[(&str, &str)] = emulator_files![
    "cublas_v2.h",
    "cuda_runtime.h",
    "cuda_runtime_api.h",
    "hip/hip_runtime.h",
    "hip/hip_runtime_api.h",
    "o2c_emulator/abi.h",
    "o2c_emulator/atomics.h",
    "o2c_emulator/host_api.inc",
    "o2c_emulator/intrinsics.h",
    "o2c_emulator/kernel_address.h",
    "o2c_emulator/language.h",
    "o2c_emulator/redirect.h",
    "o2c_emulator/vectors.h",
    "src/access.h",
    "src/api_blas.h",
    "src/api_device.h",
    "src/api_launch.h",
    "src/api_memory.h",
    "src/api_stream.h",
    "src/device_library.h",
    "src/device_memory.h",
    "src/emulator.cpp",
    "src/fibre.h",
    "src/heap.h",
    "src/hooks.h",
    "src/host_memory.h",
    "src/kernel.h",
    "src/order.h",
    "src/printf.h",
    "src/queue.h",
    "src/races.h",
    "src/report.h",
    "src/scheduler.h",
    "src/sectors.h",
    "src/settings.h",
    "src/shared_memory.h",
    "src/signals.h",
    "src/stack.h",
    "src/streams.h",
    "src/support.h",
    "src/trace.h",
];

/// The one file of [`EMULATOR`] to compile. Its object serves both CUDA and HIP programs.
pub const EMULATOR_SOURCE: &str = "src/emulator.cpp";

/// The flags for compiling [`EMULATOR_SOURCE`] with `-c`. It must not get the kernel flags, nor a sanitizer.
pub const EMULATOR_SOURCE_FLAGS: &[&str] =
    &["-std=gnu++17", "-O2", "-fPIC", "-fno-exceptions", "-fno-stack-protector", "-fno-omit-frame-pointer"];

/// What a C compiler driver needs after the objects to link with the emulator. The C++ library is not needed.
pub const EMULATOR_LINK_FLAGS: &[&str] = &["-pthread", "-lm"];

/// The flags with which g++ or clang++ compiles a `.cu` or `.hip` file for the emulator.
///
/// They go before the file's name, since they set its language, and need `-I` of the folder that
/// holds [`EMULATOR`], where `-include cuda_runtime.h` is looked up. A HIP file gets that header
/// too, and its own `#include <hip/hip_runtime.h>` takes back what only CUDA has. A later `-O`
/// overrides the one here. With `O2C_EMULATOR_SOURCE` defined as the file's path, in quotes, reports
/// name local variables.
///
/// Use them with `-c` only. They turn on ThreadSanitizer's instrumentation, whose calls the headers
/// send to the emulator; a link with them would bring in the sanitizer's own library.
pub fn emulator_kernel_flags(clang: bool) -> Vec<&'static str> {
    const COMMON: &str =
        "-x c++ -std=gnu++17 -O1 -fPIC -DO2C_EMULATOR=1 -DO2C_EMULATOR_KERNELS -include cuda_runtime.h";
    const NO_CXX_LIBRARY: &str = "-fno-exceptions -fno-rtti -fno-threadsafe-statics";
    // These calls must stay calls, under their own names, for the emulator to see them.
    const LIBRARY_CALLS: &str = "-U_FORTIFY_SOURCE -fno-lto -fno-builtin-memcpy -fno-builtin-memmove \
        -fno-builtin-memset -fno-builtin-malloc -fno-builtin-free -fno-builtin-printf";
    const CHECKS: &str = "-fsanitize=thread -fstack-clash-protection -g1 -fno-omit-frame-pointer";
    // g++ 12 crashes when it inlines or clones a bounds check on a typedef of a variable-length array.
    // It checks a struct that is a call's argument or result only where a constructor copies it.
    const GCC: &str = "-fsanitize=bounds,object-size --param=tsan-distinguish-volatile=1 -Wno-tsan \
        -U__SANITIZE_THREAD__ -fno-inline-functions -fno-inline-functions-called-once -fno-inline-small-functions \
        -fno-ipa-cp -fno-ipa-sra -fno-elide-constructors";
    const CLANG: &str = "-fsanitize=array-bounds -fno-sanitize-thread-atomics \
        -mllvm -tsan-distinguish-volatile -mllvm -tsan-instrument-read-before-write";

    [COMMON, NO_CXX_LIBRARY, LIBRARY_CALLS, CHECKS, if clang { CLANG } else { GCC }]
        .into_iter()
        .flat_map(str::split_whitespace)
        .collect()
}
