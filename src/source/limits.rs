//! Refuses input that is too large, before memory is spent on it.

use super::lexer::lexemes;
use super::text::decoded;
use super::transcript::Marker;
use super::{File, Source, Span, encode};
use crate::Unit;

/// For one unit after preprocessing, and for any one of its files before.
pub const MOST_TOKENS: usize = 4_000_000;

impl Source {
    /// `output` is the preprocessor's.
    pub(super) fn check_size(&mut self, unit: &Unit, output: &str) {
        let in_file = |(path, bytes): (&Vec<u8>, &Vec<u8>)| {
            let text = decoded(Some(bytes).filter(|bytes| bytes.len() > MOST_TOKENS)?);
            let excess = lexemes(&text).nth(MOST_TOKENS)?;
            Some((super::decode(path), text[..excess.start].matches('\n').count() + 1))
        };
        let Some((path, line)) = unit.files.iter().find_map(in_file).or_else(|| line_of_excess(unit, output)) else {
            return;
        };
        let text = super::text::normalized(unit.files.get(&encode(&path)).map_or(&[], Vec::as_slice));
        let file = self.files.alloc(File::new(path, text, None));
        let start = self.files[file].start_of(line);
        self.refuse_size(Span { file, start, end: start });
    }

    pub(super) fn refuse_size(&mut self, span: Span) {
        let title = format!("the file grows past the limit of {MOST_TOKENS} tokens here");
        self.refuse(span, &title, "look for a macro that multiplies itself, or move data to a file with no regions");
    }
}

/// The last line of the user's that the output reaches within the limit.
fn line_of_excess(unit: &Unit, output: &str) -> Option<(String, usize)> {
    if output.len() <= MOST_TOKENS {
        return None;
    }
    let (mut place, mut in_users_file, mut left) = ((String::new(), 1), false, MOST_TOKENS);
    for line in output.lines() {
        if let Some(marker) = Marker::parse(line) {
            in_users_file = unit.files.contains_key(&encode(&marker.path));
            if in_users_file {
                place = (marker.path, marker.line);
            }
            continue;
        }
        let Some(rest) = left.checked_sub(lexemes(line).take(left + 1).count()) else { return Some(place) };
        left = rest;
        place.1 += usize::from(in_users_file);
    }
    None
}
