//! Ways to spell a path for a compiler, and for generated text.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The path as a compiler's operand, where a leading `-` or `@` would mean something else.
pub fn operand(path: &Path) -> PathBuf {
    match path.as_os_str().as_bytes().first() {
        Some(b'-' | b'@') => Path::new(".").join(path),
        _ => path.to_owned(),
    }
}

/// The folder that holds the file.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The way there from the working directory, which is the same in every checkout.
pub fn relative(path: &Path) -> PathBuf {
    let found = std::env::current_dir().ok().filter(|_| path.is_absolute());
    match found.and_then(|here| pathdiff::diff_paths(path, here)) {
        Some(way) if way.as_os_str().is_empty() => ".".into(),
        Some(way) => way,
        None => path.to_owned(),
    }
}

/// The relative form, for a path under the working directory.
pub fn inside(path: &Path) -> Option<PathBuf> {
    Some(relative(path)).filter(|way| path.is_relative() || !way.starts_with(".."))
}

/// Whether both exist and are one file, through links of either kind.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    identity(one).is_some_and(|found| Some(found) == identity(other))
}

/// Letters, digits and underscores from the file's name.
pub fn identifier(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    stem.chars().take(64).map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' }).collect()
}
