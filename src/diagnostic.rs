//! The one diagnostic type: a title, places and a hint.

use crate::source::{Source, TokenRange, encode};
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    Error,
    /// With its stable number, shown as `W004`.
    Warning(u16),
}

/// A message about tokens. The first label is the place of the fault.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    pub severity: Severity,
    pub title: String,
    pub labels: Vec<(TokenRange, String)>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(at: TokenRange, title: impl Into<String>) -> Self {
        Self { severity: Severity::Error, title: title.into(), labels: vec![(at, String::new())], help: None }
    }

    pub fn warning(number: u16, at: TokenRange, title: impl Into<String>) -> Self {
        Self { severity: Severity::Warning(number), ..Self::error(at, title) }
    }

    pub fn label(mut self, at: TokenRange, text: impl Into<String>) -> Self {
        self.labels.push((at, text.into()));
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.help = Some(text.into());
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub(crate) fn locate(&self, source: &Source) -> Message {
        let place = |(range, label): &(TokenRange, String)| Place::of(source, source.span(*range), label);
        Message {
            severity: self.severity,
            title: readable(&self.title),
            places: self.labels.iter().map(place).collect(),
            help: self.help.as_deref().map(readable),
        }
    }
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

impl Place {
    pub(crate) fn of(source: &Source, span: crate::source::Span, label: &str) -> Self {
        let file = &source.files[span.file];
        let text = &*file.text;
        let first = text[..span.start].rfind('\n').map_or(0, |at| at + 1);
        let last = text[span.end..].find('\n').map_or(text.len(), |at| span.end + at);
        let (before, marked) = (readable(&text[first..span.start]), readable(&text[span.start..span.end]));
        Self {
            path: readable(&file.path),
            line: file.line_of(first),
            range: before.len()..before.len() + marked.len(),
            lines: before + &marked + &readable(&text[span.end..last]),
            label: readable(label),
        }
    }
}

/// The library's text as UTF-8, for people to read.
pub(crate) fn readable(text: &str) -> String {
    String::from_utf8_lossy(&encode(text)).into_owned()
}
