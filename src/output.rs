//! What the library gives back.

use crate::diagnostic::Message;
use crate::explain::{Assessment, Listing, Report};

#[derive(Debug, Default)]
pub struct Translation {
    /// None if any message is an error.
    pub output: Option<Output>,
    pub messages: Vec<Message>,
}

impl Translation {
    pub(crate) fn failed(message: Message) -> Self {
        Self { output: None, messages: vec![message] }
    }
}

#[derive(Debug, Default)]
pub struct Output {
    /// The `.cu`, `.hip` or `.cl` file. None only when `Linking::Deferred` has to wait.
    pub kernels: Option<Vec<u8>>,
    /// The `.host.c` file of split output.
    pub host: Option<Vec<u8>>,
    /// With OpenCL and `separate_runtime`, C that embeds the kernels and takes their place in a build.
    pub embedded_kernels: Option<Vec<u8>>,
    pub kernel_count: usize,
    /// False if the host compiler alone would give the source the same meaning.
    pub uses_runtime: bool,
    /// Host directives remain, so the build needs `-fopenmp`.
    pub needs_host_openmp: bool,
    pub report: Option<Report>,
    /// Comes with `report`, except for Spark.
    pub summary: Vec<Assessment>,
    #[doc(hidden)]
    pub ir: Vec<u8>,
    pub(crate) listings: Vec<Listing>,
}
