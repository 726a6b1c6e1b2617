//! A single file is compiled as C++, but its conditionals must go the way that they went in C.

use crate::source::{Edits, FileId, Source, TriviaKind};
use rustc_hash::FxHashSet;

const ASKED: &str = "__cplusplus";
const NEVER_DEFINED: &str = "O2C_SOURCE_IS_CPLUSPLUS";

/// Gives the files that it changed. A header that is only included is its author's to make fit for C++.
pub fn keep_those_of_c(source: &Source, written_out: &FxHashSet<FileId>, edits: &mut Edits) -> FxHashSet<FileId> {
    let files = written_out.iter().copied().chain([source.main_files[0]]);
    let changed: FxHashSet<FileId> = files.filter(|&file| differs_in_cpp(&source.files[file].text)).collect();
    for line in source.trivia.iter().filter(|line| line.kind == TriviaKind::Directive) {
        let text = source.text(line.span);
        if changed.contains(&line.span.file) && text.contains(ASKED) {
            edits.replace_line(line.span, text.replace(ASKED, NEVER_DEFINED));
        }
    }
    changed
}

/// Whether the text asks for the language for any purpose but to open or close `extern "C"`.
fn differs_in_cpp(text: &str) -> bool {
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty() && *line != "{").collect();
    let asks = |line: &str| line.starts_with('#') && line.contains(ASKED) && !line.starts_with("#endif");
    (0..lines.len()).filter(|&at| asks(lines[at])).any(|at| match lines[at + 1..] {
        [only, end, ..] => !((only.starts_with("extern \"C\"") || only.starts_with('}')) && end.starts_with("#endif")),
        _ => true,
    })
}
