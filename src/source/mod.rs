//! Files, tokens, macro provenance and text edits. Knows no grammar.
//!
//! All text in the library holds one `char` for each byte of the user's file (see [`decode`]),
//! so any encoding passes through unchanged.

mod text;
mod token;

pub use text::{decode, encode};
pub use token::{File, FileId, Span, Token, TokenId, TokenKind, TokenRange};

use la_arena::Arena;
use std::ops::Index;

/// The tokens of one or more translation units, end to end, and where each came from.
#[derive(Debug, Default)]
pub struct Source {
    pub files: Arena<File>,
    pub tokens: Vec<Token>,
    /// The unit to translate, then those that only lend it device functions.
    pub units: Vec<TokenRange>,
    /// The `#pragma pack` limit in force from each token on, in order.
    pub packing: Vec<(TokenId, Option<u64>)>,
}

impl Source {
    /// The place in the user's text that a diagnostic about these tokens points at.
    pub fn span(&self, range: TokenRange) -> Span {
        let first = self.tokens[range.start.min(self.tokens.len() - 1)].span;
        let last = self.tokens[range.end.clamp(1, self.tokens.len()) - 1].span;
        if first.file == last.file && first.start < last.end {
            Span { end: last.end.max(first.end), ..first }
        } else {
            first
        }
    }

    /// The tokens as the compiler sees them, with macros expanded.
    pub fn spell(&self, range: TokenRange) -> String {
        let mut text = String::new();
        for token in &self.tokens[range.start..range.end] {
            if token.space_before && !text.is_empty() {
                text.push(' ');
            }
            text.push_str(&token.text);
        }
        text
    }

    pub fn packing_at(&self, token: TokenId) -> Option<u64> {
        let after = self.packing.partition_point(|&(from, _)| from <= token);
        self.packing[..after].last().and_then(|&(_, limit)| limit)
    }
}

impl Index<TokenId> for Source {
    type Output = Token;

    fn index(&self, id: TokenId) -> &Token {
        &self.tokens[id]
    }
}
