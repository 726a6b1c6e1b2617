//! What the back end and the options allow the passes.

use crate::Options;
use crate::c_dialect::CDialect;
use crate::target::Capabilities;

#[derive(Clone, Copy)]
pub struct Settings {
    /// Kernels have warps, wide loads and grids of several dimensions.
    pub is_cuda_like: bool,
    /// Floating-point sums may be made in any order.
    pub reorders_sums: bool,
    /// Products of matrices may go to the device's library.
    pub uses_blas: bool,
}

impl Settings {
    pub fn of(options: &Options) -> Self {
        Self {
            is_cuda_like: Capabilities::of(options.backend).is_cuda_like,
            reorders_sums: CDialect::read(&options.build_options).reorders_sums(),
            uses_blas: CDialect::read(&options.build_options).uses_blas(),
        }
    }
}
