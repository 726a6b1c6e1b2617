//! Temporary files and running children, which must not outlive an interrupt.

use super::{Context, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, io, thread};

/// What an interrupt has to clear away.
pub struct Pending {
    paths: Vec<PathBuf>,
    /// Process ids; a negative one stands for the whole group.
    pub(super) children: Vec<i32>,
}

static PENDING: Mutex<Pending> = Mutex::new(Pending { paths: Vec::new(), children: Vec::new() });

/// An interrupt waits while the guard lives, and once it has the lock nothing else gets it.
pub fn uninterrupted() -> MutexGuard<'static, Pending> {
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From here on, a signal that ends the program first stops its children and removes its files.
pub fn watch_for_interrupts() {
    // Catching SIGXFSZ turns a limit on file size into an error that the write reports.
    let caught = [SIGINT, SIGTERM, SIGHUP, SIGXFSZ].into_iter().filter(|&signal| !is_ignored(signal));
    let Ok(mut signals) = Signals::new(caught) else { return };
    thread::spawn(move || {
        let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) else { return };
        let pending = uninterrupted();
        pending.children.iter().for_each(|&child| send(child, signal));
        pending.paths.iter().for_each(|path| remove(path));
        signal_hook::low_level::emulate_default_handler(signal).ok();
    });
}

/// Under `nohup`, a hang-up has to stay harmless.
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with a null new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

pub(super) fn send(child: i32, signal: i32) {
    // SAFETY: `kill` touches no memory of ours.
    unsafe { libc::kill(child, signal) };
}

fn remove(path: &Path) {
    // A compiler that is still dying may add a file while the folder is being emptied.
    for _ in 0..5 {
        if fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).is_ok() || !path.exists() {
            return;
        }
    }
}

/// A file or folder that is removed when this is dropped, if it is still there.
pub struct Temporary(PathBuf);

impl Temporary {
    /// An empty file that can be renamed to `destination`.
    pub fn beside(destination: &Path) -> io::Result<(Self, File)> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(".omp2cuda-").permissions(Permissions::from_mode(0o666));
        let mut pending = uninterrupted();
        let (file, path) = builder.tempfile_in(destination.parent().unwrap_or(Path::new(".")))?.keep()?;
        pending.paths.push(path.clone());
        Ok((Self(path), file))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let mut pending = uninterrupted();
        remove(&self.0);
        pending.paths.retain(|path| *path != self.0);
    }
}

/// A temporary folder whose path survives a shell, since nvcc and hipcc pass it through one.
pub struct Scratch(Temporary);

impl Scratch {
    pub fn new() -> Result<Self> {
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"/._-+".contains(byte);
        let wanted = std::path::absolute(env::temp_dir()).ok();
        let base = wanted.filter(|path| path.as_os_str().as_bytes().iter().all(is_plain)).unwrap_or("/tmp".into());
        let mut builder = tempfile::Builder::new();
        builder.prefix("omp2cuda-").permissions(Permissions::from_mode(0o700));
        let mut pending = uninterrupted();
        let path = builder.tempdir_in(&base).cannot("make a temporary folder in", &base)?.keep();
        pending.paths.push(path.clone());
        Ok(Self(Temporary(path)))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path().join(name)
    }

    /// Writes a file, making the folders between, and returns its path.
    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.join(name);
        let folder = path.parent().unwrap_or(self.path());
        fs::create_dir_all(folder).and_then(|()| fs::write(&path, bytes)).cannot("write", &path)?;
        Ok(path)
    }
}
