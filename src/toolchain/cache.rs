//! Objects that every link needs, kept in the user's cache folder so that they are compiled once.

use super::temporary::Temporary;
use super::{Result, digest, variable};
use std::fs::{self, File};
use std::hash::Hash;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// Puts an object at `path`: the cached one, or what `build` writes there. The key holds all that
/// the object depends on. A cache that cannot be used only costs time.
pub fn object(key: impl Hash, path: &Path, build: impl FnOnce() -> Result<()>) -> Result<()> {
    let Some(folder) = folder() else { return build() };
    let entry = folder.join(digest(key) + ".o");
    if fetch(&entry, path) {
        return Ok(());
    }
    // The links of a parallel build wait for one compilation.
    let lock = File::open(&folder).and_then(|file| file.lock().map(|()| file));
    if !fetch(&entry, path) {
        build()?;
        store(path, &entry).ok();
    }
    drop(lock);
    Ok(())
}

fn folder() -> Option<PathBuf> {
    let home = || variable("HOME").map(|home| Path::new(&home).join(".cache"));
    let folder = variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(home)?.join("omp2cuda/objects");
    fs::create_dir_all(&folder).ok().map(|()| folder)
}

/// An entry is the object and then its digest, so a damaged one is seen and replaced.
fn fetch(entry: &Path, path: &Path) -> bool {
    let Ok(bytes) = fs::read(entry) else { return false };
    let (object, sum) = bytes.split_at(bytes.len().saturating_sub(digest(()).len()));
    sum == digest(object).as_bytes() && fs::write(path, object).is_ok()
}

fn store(path: &Path, entry: &Path) -> io::Result<()> {
    let object = fs::read(path)?;
    let (staged, mut file) = Temporary::beside(entry)?;
    file.write_all(&object)?;
    file.write_all(digest(&object[..]).as_bytes())?;
    fs::rename(staged.path(), entry)
}
