//! The boundary to the back ends: what the devices of each can do, and the step that makes lowered code legal for it.
//! Knows neither OpenMP nor any spelling.

pub mod opencl;

use crate::Backend;
use crate::diagnostic::Diagnostic;
use crate::ir::device::Device;
use crate::offload::Analysis;

/// What passes and lowering may rely on.
#[derive(Clone, Copy)]
pub struct Capabilities {
    /// Kernels run on many threads. Otherwise a region is sequential code whose loops go to a cluster.
    pub has_threads: bool,
    /// Kernels have warps, wide loads and grids of several dimensions.
    pub is_cuda_like: bool,
}

impl Capabilities {
    pub fn of(backend: Backend) -> Self {
        match backend {
            Backend::Cuda | Backend::Hip => Self { has_threads: true, is_cuda_like: true },
            Backend::OpenCl => Self { has_threads: true, is_cuda_like: false },
            Backend::Spark => Self { has_threads: false, is_cuda_like: false },
        }
    }
}

/// Code that a back end can print.
pub struct Legal<'a> {
    pub device: &'a Device<'a>,
    /// Empty for the other back ends, and while the kernels wait for the link.
    pub opencl: opencl::Versions,
}

pub fn legalize<'a>(analysis: &Analysis<'a>, device: &'a Device<'a>, backend: Backend) -> (Legal<'a>, Vec<Diagnostic>) {
    let (opencl, diagnostics) = match backend {
        Backend::OpenCl if !analysis.graph.incomplete => opencl::versions(analysis.program, device),
        _ => Default::default(),
    };
    (Legal { device, opencl }, diagnostics)
}
