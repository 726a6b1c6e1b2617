//! Bytes to the library's text and back.

/// Gives each byte a `char` of its own, so that [`encode`] restores the bytes.
pub fn decode(bytes: &[u8]) -> String {
    bytes.iter().map(|&byte| char::from(byte)).collect()
}

pub fn encode(text: &str) -> Vec<u8> {
    text.chars().map(|c| c as u8).collect()
}
