//! Writes a set of files so that either all of them change or none does, or compares them.

use super::{paths, report};
use crate::toolchain::temporary::{Temporary, uninterrupted};
use crate::toolchain::{Context, Failure, Result};
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub struct OutputFile {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

/// Whether the path names a stream, such as `/dev/null`, which has no folder to write beside.
pub fn is_stream(path: &Path) -> bool {
    // These name a regular file when the shell has redirected them, but it is not ours to replace.
    let names_descriptor = ["-", "/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
    names_descriptor.iter().any(|start| path.starts_with(start))
        || path.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir())
}

pub fn is_standard_output(path: &Path) -> bool {
    path == Path::new("-") || path == Path::new("/dev/stdout")
}

pub fn refuse_overwriting(output: &Path, inputs: &[PathBuf]) -> Result<()> {
    match inputs.iter().find(|input| !is_stream(output) && paths::is_same_file(input, output)) {
        Some(input) => Err(Failure::Usage(format!(
            "the output `{}` would overwrite the input `{}`",
            output.display(),
            input.display()
        ))),
        None => Ok(()),
    }
}

/// A file that already holds its bytes is left alone, so that nothing is rebuilt for it.
pub fn write(files: &[OutputFile]) -> Result<()> {
    replace(files.iter().filter(|file| is_stream(&file.path) || !is_current(file)))
}

pub fn replace<'a>(files: impl IntoIterator<Item = &'a OutputFile>) -> Result<()> {
    let (streams, regular): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| is_stream(&file.path));
    let mut staged = Vec::new();
    for file in regular {
        staged.push(stage(file).cannot("write", &file.path)?);
    }
    for OutputFile { path, bytes } in streams {
        if is_standard_output(path) {
            report::print(bytes)?;
        } else {
            let stream = OpenOptions::new().append(true).open(path);
            stream.and_then(|mut stream| stream.write_all(bytes)).cannot("write", path)?;
        }
    }
    let _together = uninterrupted();
    staged.iter().try_for_each(|(temporary, path)| fs::rename(temporary.path(), path).cannot("write", path))
}

fn is_current(file: &OutputFile) -> bool {
    fs::read(&file.path).is_ok_and(|bytes| bytes == file.bytes)
}

/// Writes the bytes beside their destination, which is the far end of any symbolic link.
fn stage(output: &OutputFile) -> io::Result<(Temporary, PathBuf)> {
    let destination = output.path.canonicalize().unwrap_or_else(|_| output.path.clone());
    let existing = match destination.metadata() {
        Ok(old) if old.is_dir() => return Err(io::Error::from_raw_os_error(libc::EISDIR)),
        Ok(old) => Some(old),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let (temporary, mut file) = Temporary::beside(&destination)?;
    file.write_all(&output.bytes)?;
    if let Some(old) = existing {
        file.set_permissions(old.permissions())?;
    }
    Ok((temporary, destination))
}

/// Prints a diff for each file that is not what it should be, and fails if there is one.
pub fn check(files: &[OutputFile]) -> Result<()> {
    let mut stale = Vec::new();
    for file in files.iter().filter(|file| !is_current(file)) {
        let name = file.path.display().to_string();
        let (old_name, old) = match fs::read(&file.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => ("/dev/null", Vec::new()),
            read => (name.as_str(), read.cannot("read", &file.path)?),
        };
        let (old, new) = (String::from_utf8_lossy(&old), String::from_utf8_lossy(&file.bytes));
        let diff = similar::TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&*old, &*new);
        report::print(diff.unified_diff().header(old_name, &name).to_string())?;
        stale.push(format!("`{name}`"));
    }
    if stale.is_empty() {
        return Ok(());
    }
    Err(Failure::Input(format!("out of date: {}\nrun the same command without `--check`", stale.join(", "))))
}
