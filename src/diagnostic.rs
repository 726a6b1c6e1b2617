//! The one diagnostic type: a title, places and a hint.

pub use crate::message::{Message, Place, Severity};
use crate::source::{Source, TokenRange, readable};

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
