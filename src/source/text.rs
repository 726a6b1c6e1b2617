//! Bytes to the library's text and back.

use std::borrow::Cow;

/// Gives each byte a `char` of its own, so that [`encode`] restores the bytes.
pub fn decode(bytes: &[u8]) -> String {
    decoded(bytes).into_owned()
}

pub(super) fn decoded(bytes: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(bytes) {
        Ok(text) if text.is_ascii() => text.into(),
        _ => bytes.iter().map(|&byte| char::from(byte)).collect(),
    }
}

pub fn encode(text: &str) -> Vec<u8> {
    text.chars().map(|c| c as u8).collect()
}

/// Whether the end of `left` and the start of `right` would read as one token, or open a comment.
pub fn would_join(left: &str, right: &str) -> bool {
    let (Some(&last), Some(&first)) = (left.as_bytes().last(), right.as_bytes().first()) else { return false };
    let word = super::lexer::is_word_byte;
    word(last) && (word(first) || first == b'"' || first == b'\'')
        || matches!(last, b'"' | b'\'') && word(first)
        || last == first && b"+-&|<>#/".contains(&last)
        || first == b'=' && b"+-*/%&|^<>=!".contains(&last)
        || matches!((last, first), (b'-', b'>') | (b'/', b'*'))
}
