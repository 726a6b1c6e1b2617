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
    /// Objects of different types are different objects.
    pub has_strict_aliasing: bool,
}

impl Settings {
    pub fn of(options: &Options) -> Self {
        let dialect = CDialect::read(&options.build_options);
        Self {
            is_cuda_like: Capabilities::of(options.backend).is_cuda_like,
            reorders_sums: dialect.reorders_sums(),
            uses_blas: dialect.uses_blas(),
            has_strict_aliasing: dialect.has_strict_aliasing(),
        }
    }
}
