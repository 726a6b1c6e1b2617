//! Text to preprocessing tokens.

use super::{TokenKind, decode};
use smol_str::SmolStr;

#[derive(Clone, Debug)]
pub struct Lexeme {
    pub kind: TokenKind,
    pub text: SmolStr,
    pub start: usize,
    pub end: usize,
    pub space_before: bool,
    /// No token precedes it on its logical line.
    pub opens_line: bool,
}

pub fn lex(text: &str) -> Vec<Lexeme> {
    lexemes(text).collect()
}

/// The identifiers and keywords of a text, outside its comments and literals.
pub fn words_in(text: &str) -> impl Iterator<Item = SmolStr> {
    lexemes(text).filter(|lexeme| lexeme.kind == TokenKind::Word).map(|lexeme| lexeme.text)
}

pub fn lexemes(text: &str) -> impl Iterator<Item = Lexeme> {
    let mut cursor = Cursor { bytes: text.as_bytes(), at: 0 };
    let has_backslash = text.contains('\\');
    std::iter::from_fn(move || {
        let is_first = cursor.at == 0;
        let (space_before, newline) = cursor.skip_blank();
        let start = cursor.at;
        let kind = cursor.token()?;
        let spelt = &text[start..cursor.at];
        let text =
            if has_backslash && spelt.contains('\\') { unescaped(kind, spelt) } else { without_digraph(spelt).into() };
        Some(Lexeme { kind, text, start, end: cursor.at, space_before, opens_line: newline || is_first })
    })
}

/// Joins continued lines. A name's `\u00e9` becomes UTF-8, since gcc prints the one for the other.
pub fn unescaped(kind: TokenKind, spelt: &str) -> SmolStr {
    let joined = spelt.replace("\\\n", "");
    let Some((first, escapes)) = joined.split_once('\\').filter(|_| kind == TokenKind::Word) else {
        return without_digraph(&joined).into();
    };
    let letter = |escape: &str| {
        let (digits, rest) = escape.get(1..)?.split_at_checked(if escape.starts_with('u') { 4 } else { 8 })?;
        let letter = char::from_u32(u32::from_str_radix(digits, 16).ok()?).filter(|letter| !letter.is_ascii())?;
        Some(decode(letter.to_string().as_bytes()) + rest)
    };
    let rest: Option<String> = escapes.split('\\').map(letter).collect();
    rest.map_or_else(|| joined.as_str().into(), |rest| format!("{first}{rest}").into())
}

fn without_digraph(spelt: &str) -> &str {
    match spelt {
        "<:" => "[",
        ":>" => "]",
        "<%" => "{",
        "%>" => "}",
        "%:" => "#",
        "%:%:" => "##",
        plain => plain,
    }
}

/// Where the logical line ends that continues at `from` with only blanks and comments: the offset
/// of its newline, or of the next token if one comes first.
pub fn end_of_line(text: &str, from: usize) -> usize {
    let mut cursor = Cursor { bytes: text.as_bytes(), at: from };
    while cursor.peek(0) != Some(b'\n') && cursor.skip_one_blank() {}
    cursor.skip_splices();
    cursor.at
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

/// Longest first.
const PUNCTUATORS: [&str; 29] = [
    "%:%:", "...", "<<=", ">>=", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "*=", "/=", "%=",
    "+=", "-=", "&=", "^=", "|=", "##", "<:", ":>", "<%", "%>", "%:",
];

/// Reads bytes as if every backslash-newline were gone.
struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Cursor<'_> {
    fn token(&mut self) -> Option<TokenKind> {
        let first = self.peek(0)?;
        let prefix = match (first, self.peek(1)) {
            (b'u', Some(b'8')) => 2,
            (b'L' | b'u' | b'U', _) => 1,
            _ => 0,
        };
        Some(if let Some(quote @ (b'"' | b'\'')) = self.peek(prefix) {
            self.advance(prefix + 1);
            self.quoted(quote)
        } else if first.is_ascii_digit() || first == b'.' && self.peek(1).is_some_and(|next| next.is_ascii_digit()) {
            self.number()
        } else if self.at_word_character() {
            while self.at_word_character() {
                self.advance(1);
                self.skip_plain(is_word_byte);
            }
            TokenKind::Word
        } else {
            let matches = |text: &&&str| text.bytes().enumerate().all(|(i, byte)| self.peek(i) == Some(byte));
            let single =
                b"(){}[],;~?".contains(&first) || !self.peek(1).is_some_and(|next| b"=<>+-&|#:%.".contains(&next));
            self.advance(if single { 1 } else { PUNCTUATORS.iter().find(matches).map_or(1, |text| text.len()) });
            if first.is_ascii_punctuation() && !b"\\@`".contains(&first) {
                TokenKind::Punctuator
            } else {
                TokenKind::Other
            }
        })
    }

    fn at_word_character(&self) -> bool {
        self.peek(0)
            .is_some_and(|byte| is_word_byte(byte) || byte == b'\\' && matches!(self.peek(1), Some(b'u' | b'U')))
    }

    fn number(&mut self) -> TokenKind {
        loop {
            match (self.peek(0), self.peek(1)) {
                (Some(b'e' | b'E' | b'p' | b'P'), Some(b'+' | b'-')) => self.advance(2),
                (Some(byte), _) if is_word_byte(byte) || byte == b'.' => self.advance(1),
                (Some(b'\''), Some(digit)) if digit.is_ascii_hexdigit() && self.peek(2) != Some(b'\'') => {
                    self.advance(2)
                }
                _ => return TokenKind::Number,
            }
        }
    }

    fn quoted(&mut self, quote: u8) -> TokenKind {
        loop {
            match self.peek(0) {
                None | Some(b'\n') => return TokenKind::Other,
                Some(b'\\') => self.advance(2),
                Some(byte) => {
                    self.advance(1);
                    if byte == quote {
                        return if quote == b'"' { TokenKind::String } else { TokenKind::Character };
                    }
                }
            }
        }
    }

    /// Whether anything was skipped, and whether a line ended in it.
    fn skip_blank(&mut self) -> (bool, bool) {
        let (mut any, mut newline) = (false, false);
        loop {
            newline |= self.peek(0) == Some(b'\n');
            if !self.skip_one_blank() {
                self.skip_splices();
                return (any, newline);
            }
            any = true;
        }
    }

    fn skip_one_blank(&mut self) -> bool {
        match self.peek(0) {
            Some(b' ' | b'\t' | b'\n' | b'\r' | 0x0b | 0x0c | 0) => self.advance(1),
            Some(b'/') if self.peek(1) == Some(b'/') => {
                while !matches!(self.peek(0), None | Some(b'\n')) {
                    self.advance(1);
                }
            }
            Some(b'/') if self.peek(1) == Some(b'*') => {
                self.advance(2);
                while self.peek(0).is_some_and(|byte| byte != b'*' || self.peek(1) != Some(b'/')) {
                    self.advance(1);
                }
                self.advance(2);
            }
            _ => return false,
        }
        true
    }

    /// Passes the bytes that fit, up to the first backslash.
    fn skip_plain(&mut self, fits: impl Fn(u8) -> bool) {
        self.at += self.bytes[self.at..].iter().take_while(|&&byte| byte != b'\\' && fits(byte)).count();
    }

    #[inline]
    fn peek(&self, ahead: usize) -> Option<u8> {
        let window = self.bytes.get(self.at..=self.at + ahead)?;
        if window.iter().all(|&byte| byte != b'\\') { Some(window[ahead]) } else { self.peek_past_splices(ahead) }
    }

    #[cold]
    fn peek_past_splices(&self, ahead: usize) -> Option<u8> {
        let mut copy = Cursor { ..*self };
        copy.advance(ahead);
        copy.skip_splices();
        copy.bytes.get(copy.at).copied()
    }

    fn advance(&mut self, count: usize) {
        for _ in 0..count {
            self.skip_splices();
            self.at = (self.at + 1).min(self.bytes.len());
        }
    }

    fn skip_splices(&mut self) {
        while self.bytes[self.at..].starts_with(b"\\\n") {
            self.at += 2;
        }
    }
}

/// Whether the end of `left` and the start of `right` would read as one token, or open a comment.
pub fn would_join(left: &str, right: &str) -> bool {
    let (Some(&last), Some(&first)) = (left.as_bytes().last(), right.as_bytes().first()) else { return false };
    let word = is_word_byte;
    word(last) && (word(first) || first == b'"' || first == b'\'')
        || matches!(last, b'"' | b'\'') && word(first)
        || last == first && b"+-&|<>#/".contains(&last)
        || first == b'=' && b"+-*/%&|^<>=!".contains(&last)
        || matches!((last, first), (b'-', b'>') | (b'/', b'*'))
}
