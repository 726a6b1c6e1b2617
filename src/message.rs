//! Messages as they leave the library, with the text that they point at.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    Error,
    /// With its stable number, shown as `W004`.
    Warning(u16),
}

/// A diagnostic that stands without the translator's state, in UTF-8.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub severity: Severity,
    pub title: String,
    pub places: Vec<Place>,
    pub help: Option<String>,
}

impl Message {
    pub(crate) fn placeless(title: String) -> Self {
        Self { severity: Severity::Error, title, places: Vec::new(), help: None }
    }
}

/// Some whole lines of a user's file, and a range in them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub path: String,
    /// The number of the first of `lines`, from 1.
    pub line: usize,
    pub lines: String,
    /// Byte offsets in `lines`.
    pub range: Range<usize>,
    pub label: String,
}
