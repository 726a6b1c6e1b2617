//! Kernels and functions in OpenCL C, from the versions that `target::opencl` has settled.

mod definitions;
mod embedding;
mod printing;

use super::kernels::KernelName;
use super::printer::Common;
use super::writer::{Piece, Writer};
use crate::target::opencl::Versions;
pub use embedding::Embedding;
use rustc_hash::FxHashSet;

/// The pieces of the kernel file, and what the C that carries it has to say.
pub fn pieces<'a>(
    common: Common<'a>,
    writer: &'a Writer<'a>,
    names: &[KernelName],
    tags: &[&str],
) -> (Vec<Piece>, Embedding) {
    let mut pieces = Vec::new();
    for ((kernel, name), version) in common.device.kernels.iter().zip(names).zip(&common.opencl.kernels) {
        writer.opencl.version.replace(version.clone());
        pieces.push(definitions::kernel(common, writer, kernel, name));
    }
    for (position, version) in common.opencl.functions.iter().enumerate() {
        writer.opencl.version.replace(version.clone());
        pieces.extend(definitions::function(common, writer, position));
    }
    writer.opencl.version.take();
    let (embedding, images) = Embedding::of(common, writer, names, tags);
    pieces.extend(images);
    (pieces, embedding)
}

/// The name of each version of a function. The first has the function's own.
pub fn version_names(versions: &Versions, functions: &[String], writer: &Writer) -> Vec<String> {
    let mut named = FxHashSet::default();
    let names = versions.signatures.iter().map(|(instance, signature)| {
        let suffix: String = signature.iter().map(|space| format!("_{}", space.name())).collect();
        let own = &functions[*instance];
        if named.insert(instance) { own.clone() } else { writer.names.global(&format!("{own}{suffix}")) }
    });
    names.collect()
}
