//! What a device compiler is asked to do.

use super::joined;
use omp2cuda::c_dialect::CDialect;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The user's options that bear on kernels. Objects hold them, so the fields cannot change.
#[derive(Clone, Debug, Default, Hash, Serialize, Deserialize)]
pub struct DeviceFlags {
    /// Such as `sm_80` and `gfx90a`; each toolchain takes its own.
    pub architectures: Vec<String>,
    pub debug: bool,
    /// `-ffp-contract=off`, as older objects hold it. Newer ones have it in `dialect`.
    pub no_contraction: bool,
    /// Options of the host compiler that change what C means, such as `-funsigned-char`, and those that
    /// tell the translator of the device.
    pub dialect: Vec<String>,
    /// Words for the device compiler, as they are.
    pub verbatim: Vec<String>,
}

impl DeviceFlags {
    pub fn c_dialect(&self) -> CDialect {
        CDialect::read(
            self.dialect.iter().map(String::as_str).chain(self.no_contraction.then_some("-ffp-contract=off")),
        )
    }
}

/// One generated file to compile. The file and the object are in the scratch folder.
pub struct DeviceJob<'a> {
    pub source: &'a Path,
    pub object: &'a Path,
    pub flags: &'a DeviceFlags,
    /// Where the user's headers are, for single-file output.
    pub includes: &'a [PathBuf],
    pub host_openmp: bool,
}

/// Lets both the link and the running program find libraries in the folder.
pub(super) fn library_folder(folder: &Path) -> Vec<OsString> {
    vec![joined("-L", folder), "-Xlinker".into(), joined("-rpath=", folder)]
}
