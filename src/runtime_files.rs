//! `omp2cuda_runtime.h`, joined from the small files under `runtime/`.

/// Pairs each path, as an `#include` under `runtime/` spells it, with the file's text.
macro_rules! pieces {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!("../runtime/", $path)))),*]
    };
}

const OUTLINE: &str = include_str!("../runtime/omp2cuda_runtime.h");

const PIECES: &[(&str, &str)] = pieces![
    "api.h",
    "core/blas.h",
    "core/checks.h",
    "core/constructs.h",
    "core/core.h",
    "core/devices.h",
    "core/driver.h",
    "core/grid.h",
    "core/heap.h",
    "core/interop.h",
    "core/keeping.h",
    "core/launch.h",
    "core/mapping.h",
    "core/memory_routines.h",
    "core/plan.h",
    "core/pool.h",
    "core/profile.h",
    "core/queued.h",
    "core/results.h",
    "core/settings.h",
    "core/stage.h",
    "core/state.h",
    "core/support.h",
    "core/table.h",
    "core/task_constructs.h",
    "core/tasks.h",
    "core/transfer.h",
    "core/tree.h",
    "core/variables.h",
    "device/cuda/allocator.h",
    "device/cuda/atomic.h",
    "device/cuda/base.h",
    "device/cuda/complex.h",
    "device/cuda/complex_math.h",
    "device/cuda/lanes.h",
    "device/cuda/library.h",
    "device/cuda/lock.h",
    "device/cuda/ordered.h",
    "device/cuda/qualifiers.h",
    "device/cuda/records.h",
    "device/cuda/reduce.h",
    "device/cuda/scan.h",
    "device/cuda/split.h",
    "device/cuda/team.h",
    "device/cuda/wide.h",
    "drivers/cuda_calls.h",
    "drivers/cuda_hip.h",
    "drivers/cuda_hip_blas.h",
    "drivers/defaults.h",
    "drivers/opencl_blas.h",
    "drivers/opencl_cache.h",
    "drivers/opencl_devices.h",
    "drivers/opencl_kernels.h",
    "drivers/opencl_memory.h",
    "omp/blas.h",
    "omp/devices.h",
    "omp/interop.h",
    "omp/serial.h",
    "omp/types.h",
];

/// The text of `omp2cuda_runtime.h`, which is the same for every back end.
pub fn header() -> String {
    joined(OUTLINE, &[])
}

/// A file with each piece that it includes written out in place. `more` adds to the pieces above.
pub(crate) fn joined(file: &str, more: &[(&str, &str)]) -> String {
    let included = |line: &str| {
        let path = line.strip_prefix("#include \"")?.strip_suffix('"')?;
        PIECES.iter().chain(more).find(|(name, _)| *name == path).map(|(_, text)| *text)
    };
    let written =
        |line| included(line).map_or(format!("{line}\n"), |piece| format!("\n{}", joined(&body(piece), more)));
    file.lines().map(written).collect()
}

/// A piece without its paragraph that starts with `#pragma once`. That lets it compile alone, and in a joined file the
/// pieces that it includes come before it anyway.
fn body(piece: &str) -> String {
    let parts = piece.split_once("#pragma once").and_then(|(top, rest)| Some((top, rest.split_once("\n\n")?.1)));
    parts.map_or(piece.into(), |(top, rest)| format!("{top}\n{rest}"))
}
