//! Bytes to the library's text and back.

use std::borrow::Cow;
use std::rc::Rc;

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

/// The library's text as UTF-8, for people to read.
pub(crate) fn readable(text: &str) -> String {
    String::from_utf8_lossy(&encode(text)).into_owned()
}

/// A file as it would be with plain newlines, no byte-order mark and a last newline.
pub fn normalized(bytes: &[u8]) -> Rc<str> {
    let mut text =
        decode(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)).replace("\r\n", "\n").replace('\r', "\n");
    if !text.ends_with('\n') {
        text.push('\n');
    }
    // Compilers splice lines even where blanks follow the backslash.
    let line = |line: &str| {
        Some(line.trim_end_matches([' ', '\t'])).filter(|line| line.ends_with('\\')).unwrap_or(line).to_string()
    };
    text.split('\n').map(line).collect::<Vec<_>>().join("\n").into()
}
