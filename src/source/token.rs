//! Tokens and places.

use la_arena::Idx;
use smol_str::SmolStr;
use std::rc::Rc;

pub type FileId = Idx<File>;

/// One inclusion of one of the user's files. System headers are never read.
#[derive(Clone, Debug)]
pub struct File {
    /// As the preprocessor names it.
    pub path: String,
    pub text: Rc<str>,
    /// The file whose `#include` brought this one in.
    pub parent: Option<FileId>,
    line_starts: Vec<usize>,
}

impl File {
    pub fn new(path: String, text: Rc<str>, parent: Option<FileId>) -> Self {
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { path, text, parent, line_starts }
    }

    /// Counted from 1.
    pub fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    /// The offset of a line, counted from 1, or of the nearest one that there is.
    pub(super) fn start_of(&self, line: usize) -> usize {
        self.line_starts[line.clamp(1, self.line_starts.len()) - 1]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub file: FileId,
    pub start: usize,
    pub end: usize,
}

pub type TokenId = usize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TokenRange {
    pub start: TokenId,
    pub end: TokenId,
}

impl TokenRange {
    pub fn new(start: TokenId, end: TokenId) -> Self {
        Self { start, end }
    }

    pub fn single(token: TokenId) -> Self {
        Self::new(token, token + 1)
    }

    pub fn is_empty(self) -> bool {
        self.start >= self.end
    }

    pub fn holds(self, token: TokenId) -> bool {
        self.start <= token && token < self.end
    }

    pub fn contains(self, inner: Self) -> bool {
        self.start <= inner.start && inner.end <= self.end
    }

    pub fn ids(self) -> std::ops::Range<TokenId> {
        self.start..self.end
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// An identifier or a keyword.
    Word,
    Number,
    Character,
    String,
    /// Digraphs are stored in their plain spelling.
    Punctuator,
    /// Opens an OpenMP directive and stands for `#pragma omp`. Other pragmas give no tokens.
    DirectiveStart,
    /// Closes the directive; its text is empty.
    DirectiveEnd,
    /// A stray byte or an unterminated quote.
    Other,
}

/// A token after preprocessing.
#[derive(Clone, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub text: SmolStr,
    /// Where the user wrote it; else the macro call or the `#include` that it came from.
    pub span: Span,
    pub space_before: bool,
    /// It is part of a system header's own declarations.
    pub in_system_header: bool,
    /// A system header spells it: in a declaration, or in a macro's body, as with `NULL`.
    pub spelt_by_system: bool,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        self.text == text
    }
}
