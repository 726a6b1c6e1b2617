//! Which of the project's headers are written out in place of their `#include`.

use crate::source::{Edits, FileId, Included, Source, TriviaKind};
use rustc_hash::FxHashSet;

/// Those that an edit falls in, and those that cannot be left alone as a result.
pub fn to_write_out(source: &Source, edits: &Edits) -> FxHashSet<FileId> {
    let mut files = FxHashSet::default();
    let edited = edits.starts().filter(|&token| source.is_in_first_unit(token) && !source[token].in_system_header);
    let mut pending: Vec<FileId> = edited.map(|token| source.place_of(token).file).collect();
    // What `-include` brought in has no line that would do so again.
    pending.extend(source.trivia.iter().filter_map(|line| match line.kind {
        TriviaKind::Include(Included::User(file))
            if line.span.start == line.span.end && line.span.file == source.main_files[0] =>
        {
            Some(file)
        }
        _ => None,
    }));
    let folder = |file: FileId| source.files[file].path.rsplit_once('/').map_or("", |(folder, _)| folder);
    while let Some(file) = pending.pop() {
        let Some(parent) = source.files[file].parent.filter(|_| files.insert(file)) else { continue };
        pending.push(parent);
        let is_once = source.trivia.iter().any(|line| line.kind == TriviaKind::Once && line.span.file == file);
        for line in &source.trivia {
            match line.kind {
                // A quoted name is looked for beside the file that holds it, which this no longer is.
                TriviaKind::Include(Included::User(inner))
                    if line.span.file == file && folder(file) != folder(source.main_files[0]) =>
                {
                    pending.push(inner);
                }
                // `#pragma once` would not keep it from being read a second time.
                TriviaKind::Include(Included::Nothing) if is_once && source.may_include(line, file) => {
                    pending.push(line.span.file);
                }
                _ => {}
            }
        }
    }
    files
}
