//! The lines of host code that stand for a construct.

use crate::emit::layout::indented;
use crate::source::{Part, TokenRange};
use std::fmt::Display;

/// Where a template leaves room for lines that hold the user's code. No text of the user's has this character.
pub const HOLE: char = char::REPLACEMENT_CHARACTER;

/// What is left of a template's text, cut at its holes.
pub struct Frame {
    pieces: std::vec::IntoIter<String>,
    depth: usize,
}

/// Generated lines and stretches of the user's code, in nested braces.
pub struct Lines<'a> {
    pub parts: Vec<Part>,
    pub indent: &'a str,
    pub depth: usize,
    /// The column of the outermost brace.
    pub start: usize,
}

impl Lines<'_> {
    pub fn margin(&self) -> usize {
        self.start + self.indent.len() * self.depth
    }

    pub fn line(&mut self, text: &str) {
        let newline = if self.parts.is_empty() { "" } else { "\n" };
        self.parts.push(format!("{newline}{}", indented(text, &self.indent.repeat(self.depth))).into());
    }

    pub fn open(&mut self, text: &str) {
        self.line(text);
        self.depth += 1;
    }

    pub fn close(&mut self) {
        self.depth -= 1;
        self.line("}");
    }

    pub fn user(&mut self, tokens: TokenRange) {
        self.parts.push(Part::Lines(tokens, self.indent.repeat(self.depth)));
    }

    /// Adds a template's lines up to its next hole, and stays at that hole's depth.
    pub fn follow(&mut self, frame: &mut Frame) {
        for line in frame.pieces.next().unwrap_or_default().split('\n') {
            let text = line.trim_start_matches('\t');
            self.depth = frame.depth + line.len() - text.len();
            if !text.is_empty() {
                self.line(text);
            }
        }
    }

    pub fn frame(&self, template: impl Display) -> Frame {
        let pieces: Vec<String> = template.to_string().split(HOLE).map(str::to_owned).collect();
        Frame { pieces: pieces.into_iter(), depth: self.depth }
    }

    pub fn close_to(&mut self, depth: usize) {
        while self.depth > depth {
            self.close();
        }
    }

    pub fn finish(mut self) -> Vec<Part> {
        self.close_to(0);
        self.parts
    }
}
