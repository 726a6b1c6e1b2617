//! Edits to the user's text, by token range. Rendering applies them.

use super::{Span, TokenId, TokenRange};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub enum Part {
    /// Generated text. Its later lines are indented as far as the line on which the edit starts.
    Text(String),
    /// The user's text, with the edits inside it. For the edit's own range: with earlier edits too.
    Tokens(TokenRange),
    /// As `Tokens`, but with the text that precedes the first token and the comment that follows the
    /// last, and with every line indented further by this much.
    Lines(TokenRange, String),
}

impl From<&str> for Part {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Part {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<TokenRange> for Part {
    fn from(range: TokenRange) -> Self {
        Self::Tokens(range)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Edit {
    pub end: TokenId,
    pub parts: Vec<Part>,
    /// It replaces statements, so it cannot sit in a macro's argument.
    pub structural: bool,
    /// Its text holds the comment that follows its last token.
    pub takes_comment: bool,
}

/// Ranges nest or are apart. Of two edits of one range, the later is the outer.
#[derive(Clone, Debug, Default)]
pub struct Edits {
    /// Innermost first.
    pub(super) by_start: BTreeMap<TokenId, Vec<Edit>>,
    pub(super) above: BTreeMap<TokenId, String>,
    pub(super) lines: FxHashMap<Span, String>,
}

impl Edits {
    /// Rewrites part of an expression or declaration. The text has no comma outside parentheses.
    pub fn rewrite(&mut self, range: TokenRange, parts: Vec<Part>) {
        self.add(range, parts, false, false);
    }

    pub fn replace(&mut self, range: TokenRange, text: impl Into<String>) {
        self.rewrite(range, vec![Part::Text(text.into())]);
    }

    pub fn wrap(&mut self, range: TokenRange, before: impl Into<String>, after: impl Into<String>) {
        self.rewrite(range, vec![Part::Text(before.into()), Part::Tokens(range), Part::Text(after.into())]);
    }

    /// Removes the tokens and the space after them, or the line if nothing else is on it.
    pub fn delete(&mut self, range: TokenRange) {
        self.rewrite(range, Vec::new());
    }

    /// Rewrites statements, whole declarations or initializer lists.
    pub fn restructure(&mut self, range: TokenRange, parts: Vec<Part>) {
        self.add(range, parts, true, false);
    }

    /// Replaces a statement and the comment that ends its line.
    pub fn replace_statement(&mut self, range: TokenRange, text: String) {
        self.add(range, vec![Part::Text(text)], true, true);
    }

    /// Adds a paragraph at file scope, above the item that starts here and above its comments.
    pub fn insert_above(&mut self, token: TokenId, text: &str) {
        let all = self.above.entry(token).or_default();
        all.push_str(text.trim_end());
        all.push_str("\n\n");
    }

    /// Replaces a preprocessor line, if its file is written out.
    pub fn replace_line(&mut self, line: Span, text: String) {
        self.lines.insert(line, text);
    }

    /// The first token of each edit.
    pub fn starts(&self) -> impl Iterator<Item = TokenId> {
        self.by_start.keys().chain(self.above.keys()).copied()
    }

    fn add(&mut self, range: TokenRange, parts: Vec<Part>, structural: bool, takes_comment: bool) {
        if !range.is_empty() {
            let edits = self.by_start.entry(range.start).or_default();
            let at = edits.partition_point(|edit| edit.end <= range.end);
            edits.insert(at, Edit { end: range.end, parts, structural, takes_comment });
        }
    }
}
