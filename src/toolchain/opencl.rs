//! OpenCL needs no compiler of its own: the driver builds the kernels when the program runs.

use super::{Failure, Host, Result};
use std::path::PathBuf;

/// The loader library, where the host compiler finds it.
pub fn find(host: &Host) -> Result<PathBuf> {
    let missing = "the OpenCL library was not found\ninstall ocl-icd-opencl-dev, or add its folder to $LIBRARY_PATH";
    host.library("libOpenCL.so").ok_or_else(|| Failure::Usage(missing.into()))
}
