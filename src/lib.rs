//! Translates C with OpenMP `target` directives to CUDA, HIP or OpenCL C.

pub mod diagnostic;
mod options;
#[doc(hidden)]
pub mod sema;
#[doc(hidden)]
pub mod source;
#[doc(hidden)]
pub mod syntax;

pub use options::{Backend, Layout, Linking, OPENMP_VERSION, Options, Output, Translation, Unit};
