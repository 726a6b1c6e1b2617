//! The preprocessor's output as a tree of included files. Its tokens are the truth.

use super::text::decoded;

/// What the preprocessor printed for one inclusion of one file.
#[derive(Debug, Default)]
pub struct Inclusion<'a> {
    pub path: String,
    pub system: bool,
    /// Each with its line number, which follows any `#line` in the file.
    pub events: Vec<(usize, Event<'a>)>,
}

#[derive(Debug)]
pub enum Event<'a> {
    Text(&'a str),
    /// The text after `#pragma`.
    Pragma(&'a str),
    /// The text after `#define`.
    Define(&'a str, Origin),
    Undef(&'a str, Origin),
    /// An `#include`, which a guard may have made idle.
    Include,
    /// What the last `Include` brought in. It has no line of its own.
    Enter(Inclusion<'a>),
    /// A line marker that neither enters nor leaves a file.
    Renumber,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Builtin,
    CommandLine,
    File,
}

/// The main file. What the command line defines and includes is at its line 0.
pub fn read(output: &str) -> Inclusion<'_> {
    let mut open = vec![Inclusion::default()];
    let (mut number, mut place) = (1, Origin::File);
    for line in output.lines() {
        let at = if place == Origin::File { number } else { 0 };
        number += 1;
        let event = if let Some(marker) = Marker::parse(line) {
            let was = std::mem::replace(&mut place, marker.place());
            number = marker.line;
            if open.len() == 1 && open[0].path.is_empty() {
                open[0].path = marker.path;
                continue;
            } else if marker.enters && place == Origin::File {
                open.push(Inclusion { path: marker.path, system: marker.system, events: Vec::new() });
                continue;
            } else if marker.leaves && was == Origin::File && open.len() > 1 {
                close(&mut open);
                continue;
            } else if place != Origin::File {
                continue;
            }
            (number, Event::Renumber)
        } else if let Some(rest) = line.strip_prefix("#define ") {
            (at, Event::Define(rest, place))
        } else if let Some(rest) = line.strip_prefix("#undef ") {
            (at, Event::Undef(rest.trim_ascii(), place))
        } else if let Some(rest) = line.trim_ascii_start().strip_prefix("#pragma") {
            (at, Event::Pragma(rest.trim_ascii_start()))
        } else if line.starts_with("#include") || line.starts_with("#import") {
            (at, Event::Include)
        } else if line.starts_with('#') || line.trim_ascii().is_empty() {
            continue;
        } else {
            (at, Event::Text(line))
        };
        if let Some(top) = open.last_mut() {
            top.events.push(event);
        }
    }
    while open.len() > 1 {
        close(&mut open);
    }
    open.swap_remove(0)
}

/// Whether this text after `#pragma` is an OpenMP directive.
pub fn is_openmp(pragma: &str) -> bool {
    pragma.strip_prefix("omp").is_some_and(|rest| !rest.bytes().next().is_some_and(super::lexer::is_word_byte))
}

fn close(open: &mut Vec<Inclusion<'_>>) {
    if let (Some(inner), Some(outer)) = (open.pop(), open.last_mut()) {
        outer.events.push((0, Event::Enter(inner)));
    }
}

/// The paths of the user's own files, the main one first.
pub fn user_paths(output: &[u8]) -> Vec<String> {
    let mut paths: Vec<String> = Vec::new();
    for start in [0].into_iter().chain(memchr::memmem::find_iter(output, b"\n# ").map(|newline| newline + 1)) {
        let line = &output[start..];
        let line = &line[..memchr::memchr(b'\n', line).unwrap_or(line.len())];
        let Some(marker) = Marker::parse(&decoded(line)) else { continue };
        let entered = marker.enters && !marker.system && marker.place() == Origin::File;
        if (paths.is_empty() || entered) && !paths.contains(&marker.path) {
            paths.push(marker.path);
        }
    }
    paths
}

/// `# 12 "path" 1 3`
pub struct Marker {
    pub line: usize,
    pub path: String,
    enters: bool,
    leaves: bool,
    system: bool,
}

impl Marker {
    pub fn parse(line: &str) -> Option<Self> {
        let (number, rest) = line.strip_prefix("# ")?.split_once(' ')?;
        let (path, flags) = rest.strip_prefix('"')?.rsplit_once('"')?;
        Some(Self {
            line: number.parse::<u32>().ok()? as usize,
            path: unescape(path),
            enters: flags.contains('1'),
            leaves: flags.contains('2'),
            system: flags.contains('3'),
        })
    }

    fn place(&self) -> Origin {
        match self.path.as_str() {
            "<built-in>" => Origin::Builtin,
            "<command-line>" | "<command line>" => Origin::CommandLine,
            _ => Origin::File,
        }
    }
}

/// Undoes the escapes in a marker's path; clang writes bytes beyond ASCII in octal.
fn unescape(text: &str) -> String {
    let mut path = String::new();
    let mut rest = text;
    while let Some((plain, escape)) = rest.split_once('\\') {
        path.push_str(plain);
        let octal = escape.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        let Some(next) = escape.chars().next() else { return path };
        path.push(match (octal, next) {
            (Some(byte), _) => char::from(byte),
            (None, 'n') => '\n',
            (None, 't') => '\t',
            (None, other) => other,
        });
        rest = &escape[if octal.is_some() { 3 } else { next.len_utf8() }..];
    }
    path + rest
}
