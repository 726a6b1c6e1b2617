//! Everything after preprocessing. The input is preprocessed C, and its length picks the options.

#![no_main]
#![allow(clippy::disallowed_methods, reason = "the macro of libfuzzer-sys writes a file")]

use omp2cuda::diagnostic::Severity;
use omp2cuda::{Backend, Layout, Options};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let options = Options {
        backend: [Backend::Cuda, Backend::Hip, Backend::OpenCl][file.len() % 3],
        layout: [Layout::Single, Layout::Split][file.len() % 2],
        literal: file.len().is_multiple_of(5),
        line_directives: file.len().is_multiple_of(7),
        ..Options::default()
    };
    let translation = omp2cuda::translate(&omp2cuda_fuzz::unit(file, file), &[], &options);
    let has_error = translation.messages.iter().any(|message| message.severity == Severity::Error);
    assert_eq!(translation.output.is_none(), has_error);
    for place in translation.messages.iter().flat_map(|message| &message.places) {
        assert!(place.lines.get(place.range.clone()).is_some());
    }
});
