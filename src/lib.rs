//! Translates C with OpenMP `target` directives to CUDA, HIP or OpenCL C.

pub mod device_files;
pub mod diagnostic;
#[doc(hidden)]
pub mod emit;
#[doc(hidden)]
pub mod offload;
mod options;
#[doc(hidden)]
pub mod program;
pub mod runtime_files;
#[doc(hidden)]
pub mod sema;
#[doc(hidden)]
pub mod source;
#[doc(hidden)]
pub mod syntax;

pub use options::{Backend, Layout, Linking, OPENMP_VERSION, Options, Output, Translation, Unit};
pub use source::user_files;

/// Translates `unit`. The `others` only lend it the device functions that they define.
pub fn translate(unit: &Unit, others: &[Unit], _options: &Options) -> Translation {
    let units: Vec<&Unit> = [unit].into_iter().chain(others).collect();
    let message = match source::load(&units) {
        Ok(source) => {
            diagnostic::Diagnostic::error(source.units[0], "no back end can write this file yet").locate(&source)
        }
        Err(message) => message,
    };
    Translation { output: None, messages: vec![message] }
}
