//! What the library is given.

use std::collections::BTreeMap;

/// The value of `_OPENMP` that a translation sees by default, whatever the host compiler supports.
pub const OPENMP_VERSION: &str = "201511";

/// One C file, preprocessed.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    /// The output of `cc -E -dD -dI -fopenmp`, with `_OPENMP` set to [`OPENMP_VERSION`] or to the user's choice.
    pub preprocessed: Vec<u8>,
    /// The bytes of each path that [`user_files`](crate::user_files) finds in that output.
    pub files: BTreeMap<Vec<u8>, Vec<u8>>,
    /// Letters, digits and underscores that set this unit's symbols and static variables apart
    /// from those of the program's other units.
    pub tag: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    #[default]
    Cuda,
    Hip,
    OpenCl,
    Spark,
}

impl Backend {
    /// Whether host code and kernels can share a file.
    pub fn has_single_file(self) -> bool {
        matches!(self, Self::Cuda | Self::Hip)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// Host code and kernels in one C++ file. OpenCL and Spark have no such form and are split instead.
    #[default]
    Single,
    /// Kernels in one file; host code stays C in another.
    Split,
}

/// What to do about device functions that the unit calls and does not define.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linking {
    /// They are in the other units given, or they are errors.
    #[default]
    Now,
    /// For `cc -c`: the host file is final, and the kernel file may have to wait for the link.
    Deferred,
    /// At that link: the kernel file for a host file that `Deferred` wrote.
    Finishing,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub backend: Backend,
    pub layout: Layout,
    pub linking: Linking,
    pub literal: bool,
    pub line_directives: bool,
    /// Asks for [`Output::report`](crate::Output::report).
    pub explain: bool,
    /// The runtime and, for OpenCL, the kernels' text are compiled apart, as `cc` does it.
    pub separate_runtime: bool,
    /// The kernel file's name, for the build command in the first comment.
    pub output_name: Vec<u8>,
    /// Options that the build command needs too, such as `-I` folders, one word each. Those that
    /// change what C means, such as `-funsigned-char`, are spelt as for the host's compiler.
    pub build_options: Vec<Vec<u8>>,
}
