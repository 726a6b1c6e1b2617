//! Reads a file's options from the compilation database that CMake, Meson or Bear wrote.

use super::flags::{Flag, Role};
use super::paths;
use crate::toolchain::{Context, Failure, Result};
use serde::Deserialize;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub struct Database {
    path: PathBuf,
    entries: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    #[serde(default)]
    arguments: Vec<String>,
    command: Option<String>,
}

impl Database {
    pub fn read(path: &Path) -> Result<Self> {
        let path = if path.is_dir() { path.join("compile_commands.json") } else { path.to_owned() };
        let entries = serde_json::from_slice(&std::fs::read(&path).cannot("read", &path)?)
            .map_err(|error| Failure::Input(format!("`{}` is no compilation database: {error}", path.display())))?;
        Ok(Self { path, entries })
    }

    /// The options that shape the source, with their paths made good for the working directory.
    pub fn flags(&self, source: &Path) -> Result<Vec<Flag>> {
        let fault = |what: &str| Failure::Input(format!("`{}` {what} `{}`", self.path.display(), source.display()));
        let directory = |entry: &Entry| paths::folder_of(&self.path).join(&entry.directory);
        let entry = self.entries.iter().find(|entry| paths::is_same_file(&directory(entry).join(&entry.file), source));
        let entry = entry.ok_or_else(|| fault("has no entry for"))?;
        let words = match &entry.command {
            Some(line) if entry.arguments.is_empty() => {
                shell_words::split(line).map_err(|_| fault("has an unclosed quote in the command for"))?
            }
            _ => entry.arguments.clone(),
        };
        let mut words = words.into_iter().map(OsString::from);
        let mut flags = Vec::new();
        while let Some(word) = words.next() {
            let flag = Flag::read(word, &mut words)?;
            let path = directory(entry).join(&flag.value);
            // A forced include that is not in the entry's directory is found through the search path.
            if flag.role == Role::Search || matches!(flag.name, "-include" | "-imacros") && path.exists() {
                flags.push(flag.with_value(paths::inside(&path).unwrap_or(path)));
            } else if flag.shapes_source() {
                flags.push(flag);
            }
        }
        Ok(flags)
    }
}
