//! A user's file as a row of directives and runs of ordinary tokens, with the skipped groups found.

use super::File;
use super::lexer::{Lexeme, end_of_line, lex};
use super::transcript::Event;
use std::ops::Range;

pub struct Outline {
    pub lexemes: Vec<Lexeme>,
    pub parts: Vec<Part>,
    file: File,
}

#[derive(Clone, Debug)]
pub struct Part {
    pub lexemes: Range<usize>,
    /// For a directive, its whole lines with the last newline.
    pub bytes: Range<usize>,
    pub directive: bool,
    /// It is in a conditional group that gave no output.
    pub skipped: bool,
}

impl Outline {
    /// Also turns the events' line numbers into the file's own, undoing each `#line`.
    pub fn new(file: File, events: &mut [(usize, Event)]) -> Self {
        let lexemes = lex(&file.text);
        let mut outline = Self { parts: parts(&file.text, &lexemes), lexemes, file };
        outline.undo_renumbering(events);
        let printed = |(line, event): &(usize, Event)| (!matches!(event, Event::Renumber)).then_some(*line);
        let mut lines: Vec<usize> = events.iter().filter_map(printed).collect();
        lines.sort_unstable();
        outline.mark_skipped(&lines);
        outline
    }

    pub fn line_of(&self, offset: usize) -> usize {
        self.file.line_of(offset)
    }

    /// The words of a directive after its `#`.
    pub fn words(&self, part: &Part) -> &[Lexeme] {
        if part.directive { &self.lexemes[part.lexemes.start + 1..part.lexemes.end] } else { &[] }
    }

    pub fn word(&self, part: &Part, index: usize) -> &str {
        self.words(part).get(index).map_or("", |lexeme| &lexeme.text)
    }

    fn undo_renumbering(&self, events: &mut [(usize, Event)]) {
        let renumbering = |part: &Part| {
            let number = self.word(part, usize::from(self.word(part, 0) == "line")).parse::<usize>().ok()?;
            Some((number, self.line_of(part.bytes.end)))
        };
        let all: Vec<(usize, usize)> = self.parts.iter().filter_map(renumbering).collect();
        let (mut ahead, mut from, mut to, mut started) = (&all[..], 0, 0, false);
        for (line, event) in events.iter_mut().filter(|(line, _)| *line > 0) {
            if matches!(event, Event::Renumber)
                && (started || *line > 1)
                && let Some(at) = ahead.iter().position(|&(number, _)| number == *line)
            {
                (from, to) = ahead[at];
                ahead = &ahead[at + 1..];
            }
            started = true;
            *line = (*line + to).saturating_sub(from);
        }
    }

    fn mark_skipped(&mut self, printed: &[usize]) {
        let (mut open, mut silent): (Vec<usize>, Vec<Range<usize>>) = Default::default();
        for at in 0..self.parts.len() {
            let word = self.word(&self.parts[at], 0);
            let (opens, closes) =
                (word.starts_with("if") || word.starts_with("el"), word.starts_with("el") || word == "endif");
            if closes && let Some(opener) = open.pop() {
                let (first, end) =
                    (self.line_of(self.parts[opener].bytes.end), self.line_of(self.parts[at].bytes.start));
                if printed.get(printed.partition_point(|&line| line < first)).is_none_or(|&line| line >= end) {
                    while silent.pop_if(|inner| inner.start > opener).is_some() {}
                    silent.push(opener + 1..at);
                }
            }
            if opens {
                open.push(at);
            }
        }
        silent.into_iter().flatten().for_each(|at| self.parts[at].skipped = true);
    }
}

fn parts(text: &str, lexemes: &[Lexeme]) -> Vec<Part> {
    let opens_directive = |lexeme: &Lexeme| lexeme.opens_line && lexeme.text == "#";
    let mut parts = Vec::new();
    let mut start = 0;
    while let Some(first) = lexemes.get(start) {
        let directive = opens_directive(first);
        let ends = |lexeme: &Lexeme| if directive { lexeme.opens_line } else { opens_directive(lexeme) };
        let end = lexemes[start + 1..].iter().position(ends).map_or(lexemes.len(), |at| start + 1 + at);
        let mut bytes = first.start..lexemes[end - 1].end;
        if directive {
            bytes = text[..bytes.start].trim_end_matches([' ', '\t']).len()
                ..(end_of_line(text, bytes.end) + 1).min(text.len());
        }
        parts.push(Part { lexemes: start..end, bytes, directive, skipped: false });
        start = end;
    }
    parts
}
