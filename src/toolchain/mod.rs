//! Finds and runs compilers. It knows files and command lines, and nothing of C.

mod cache;
pub mod cuda;
mod device;
pub mod emulator;
mod failure;
pub mod hip;
mod host;
mod job;
pub mod opencl;
pub mod probe;
pub mod process;
pub mod spark;
pub mod temporary;
mod tuning;

pub use device::{DeviceToolchain, Target};
pub use failure::{Context, Failure, Result};
pub use host::Host;
pub use job::{DeviceFlags, DeviceJob};
use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
pub use temporary::Scratch;
pub use tuning::Tuning;

/// An option and its value as one word, such as `-Ifolder`.
pub fn joined(option: &str, value: impl AsRef<OsStr>) -> OsString {
    let mut word = OsString::from(option);
    word.push(value);
    word
}

/// Sixteen hexadecimal digits that stand for the value.
pub fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// The variable's value, unless it is unset or empty.
fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}
