//! The text that tree-sitter reads in place of the source: a short word for each class of token.
//!
//! `static size_t n = f("a" "b") __attribute__((unused));` is `static T x = x ( " ) ;`. Most
//! declarations in system headers thus share their text with another, and are parsed once.

use super::keyword;
use crate::source::{Source, Token, TokenId, TokenKind, TokenRange};

pub const NAME: &str = "x";
pub const TYPEDEF_NAME: &str = "T";
pub const CONSTRUCT: &str = "@construct";
pub const STANDALONE: &str = "@standalone";
pub const OPAQUE_STATEMENT: &str = "@opaque_statement";
pub const OPAQUE_EXPRESSION: &str = "@opaque_expression";
/// The grammar never sees these tokens.
pub const HIDDEN: &str = "";

const STRAY: &str = "@stray";

/// What a stretch of tokens is parsed as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Item,
    Statements,
    /// An expression or a braced initializer.
    Expression,
    /// A parameter declaration, of which a type name is a case.
    Parameter,
}

/// One word, which stands for the tokens from its own up to `end`.
#[derive(Clone, Copy)]
pub struct Mark<'s> {
    pub word: &'s str,
    pub end: TokenId,
}

/// A mark for each token.
pub fn initial_marks(source: &Source) -> Vec<Mark<'_>> {
    source.tokens.iter().enumerate().map(|(id, token)| Mark { word: word_for(token), end: id + 1 }).collect()
}

fn word_for(token: &Token) -> &str {
    match token.kind {
        TokenKind::Word => keyword::reserved(&token.text).unwrap_or(NAME),
        TokenKind::Number => "0",
        TokenKind::Character => "'",
        TokenKind::String => "\"",
        TokenKind::Punctuator => match token.text.as_str() {
            "~" => "!",
            "--" => "++",
            "->" => ".",
            "-=" | "*=" | "/=" | "%=" | "<<=" | ">>=" | "&=" | "^=" | "|=" => "+=",
            text => text,
        },
        TokenKind::DirectiveStart => STANDALONE,
        TokenKind::DirectiveEnd | TokenKind::Other => STRAY,
    }
}

/// The shadow text of some tokens, and the way back to them.
pub struct Shadow {
    /// Words, each followed by one space.
    pub text: String,
    /// The tokens of each word.
    pub words: Vec<TokenRange>,
    pub range: TokenRange,
}

impl Shadow {
    pub fn of_c(marks: &[Mark], range: TokenRange, goal: Goal) -> Self {
        let mut shadow = Self::empty(range);
        let opening = match goal {
            Goal::Item => HIDDEN,
            Goal::Statements => "@statements",
            Goal::Expression => "@expression",
            Goal::Parameter => "@parameter",
        };
        shadow.push(opening, TokenRange::new(range.start, range.start));
        let mut at = range.start;
        while at < range.end {
            let Mark { word, end } = marks[at];
            shadow.push(word, TokenRange::new(at, end.min(range.end)));
            at = end;
        }
        shadow
    }

    pub fn of_directive(source: &Source, range: TokenRange) -> Self {
        let mut shadow = Self::empty(range);
        for id in range.ids() {
            let word = match (source[id].kind, source[id].text.as_str()) {
                (TokenKind::Word, _) => NAME,
                (TokenKind::Punctuator, text @ ("(" | ")" | "[" | "]" | "{" | "}" | "," | ":" | "::" | "?")) => text,
                _ => "0",
            };
            shadow.push(word, TokenRange::single(id));
        }
        shadow
    }

    fn empty(range: TokenRange) -> Self {
        Self { text: String::new(), words: Vec::new(), range }
    }

    fn push(&mut self, word: &str, tokens: TokenRange) {
        if word != HIDDEN {
            self.text.push_str(word);
            self.text.push(' ');
            self.words.push(tokens);
        }
    }
}
