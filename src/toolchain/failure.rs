//! Why a command stops, and the exit status that says so.

use std::io;
use std::path::Path;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub enum Failure {
    /// The input is at fault, or a file cannot be read or written.
    Input(String),
    /// The same, and the reason has been printed.
    Reported,
    /// Wrong usage, or a toolchain that is missing or broken.
    Usage(String),
}

impl Failure {
    pub fn status(&self) -> u8 {
        match self {
            Self::Input(_) | Self::Reported => 1,
            Self::Usage(_) => 2,
        }
    }

    pub fn message(&self) -> Option<&str> {
        match self {
            Self::Input(message) | Self::Usage(message) => Some(message),
            Self::Reported => None,
        }
    }
}

/// Adds to an error of the system what was being done, and to which file.
pub trait Context<T> {
    fn cannot(self, verb: &str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn cannot(self, verb: &str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|error| Failure::Input(format!("cannot {verb} `{}`: {}", path.as_ref().display(), cause(&error))))
    }
}

/// The system's words, without the number and the temporary path that follow them.
pub fn cause(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).to_owned()
}
