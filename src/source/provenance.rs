//! Where tokens came from, and the text between them.

use super::{FileId, MacroId, Span, TokenId, TokenRange};

/// A run of tokens that one macro call, or one use of one of its arguments, produced.
#[derive(Debug)]
pub struct Expansion {
    pub tokens: TokenRange,
    pub kind: ExpansionKind,
}

#[derive(Debug)]
pub enum ExpansionKind {
    Call(Call),
    /// `call` is a position in [`Source::expansions`](super::Source::expansions).
    Argument {
        call: usize,
        index: usize,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Call {
    /// None for `_Pragma`, `__LINE__` and their like, and for text that replay could not follow.
    pub definition: Option<MacroId>,
    /// Where it stands in the file, unless it is inside another call.
    pub site: Option<Span>,
    /// The macro's name, or the whole call if it has no separate arguments.
    pub head: String,
    pub arguments: Option<Vec<Argument>>,
    /// Every macro that the call's text needs in order to mean the same elsewhere.
    pub needs: Vec<MacroId>,
    pub portability: Portability,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Portability {
    #[default]
    Anywhere,
    /// It holds `__LINE__` or `__FILE__`.
    TellsPlace,
    /// It counts, or replay could not follow it.
    OnlyHere,
}

#[derive(Clone, Debug, Default)]
pub struct Argument {
    pub text: String,
    /// `#` was applied to it, so an edit would show in a string.
    pub stringified: bool,
    /// It was pasted or split up, so it cannot be edited in place.
    pub frozen: bool,
}

impl Call {
    pub fn text(&self) -> String {
        self.with_arguments(self.arguments.iter().flatten().map(|argument| argument.text.as_str()))
    }

    pub fn with_arguments<'a>(&self, texts: impl Iterator<Item = &'a str>) -> String {
        match self.arguments {
            Some(_) => format!("{}({})", self.head, texts.collect::<Vec<_>>().join(", ")),
            None => self.head.clone(),
        }
    }
}

/// Source text that yields no token.
#[derive(Clone, Copy, Debug)]
pub struct Trivia {
    pub before: TokenId,
    pub span: Span,
    pub kind: TriviaKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TriviaKind {
    /// White space and comments.
    Blank,
    /// Comments that end the line of the token before.
    Trailing,
    /// Whole lines: a preprocessor directive, or a group that was skipped.
    Directive,
    /// A whole line: `#pragma unroll`, which device compilers know too.
    Unroll,
    /// A whole line: `#pragma once`.
    Once,
    /// A whole line.
    Include(Included),
    /// A macro call that expands to nothing.
    Silent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Included {
    User(FileId),
    System,
    /// A guard made it idle.
    Nothing,
}

/// A `-D` or `-U` option.
#[derive(Clone, Debug)]
pub struct Setting {
    pub name: smol_str::SmolStr,
    pub definition: Option<MacroId>,
}
