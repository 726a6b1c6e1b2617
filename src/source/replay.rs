//! Replays macro expansion over the user's files, checking each call against the preprocessor's
//! output. Where the two differ, the output's tokens stand, with no provenance inside the stretch.

use super::expand::{Expander, Item, Lost, Piece, pieces};
use super::lexer::{Lexeme, end_of_line, lexemes};
use super::limits::MOST_TOKENS;
use super::outline::{Outline, Part};
use super::provenance::{Call, Included, Portability, Trivia, TriviaKind};
use super::text::normalized;
use super::transcript::{Event, Inclusion, Origin, is_openmp};
use super::{File, FileId, MacroOrigin, Source, Span, Token, TokenKind, encode};
use crate::Unit;
use std::collections::VecDeque;
use std::rc::Rc;

/// Appends a file's tokens to the source. None if the unit lacks the file's text.
pub fn user_file(
    source: &mut Source,
    unit: &Unit,
    inclusion: &mut Inclusion,
    parent: Option<FileId>,
) -> Option<FileId> {
    let text = normalized(unit.files.get(&encode(&inclusion.path))?);
    let record = File::new(inclusion.path.clone(), text.clone(), parent);
    let file = source.files.alloc(record.clone());
    let outline = Outline::new(record, &mut inclusion.events);
    let (first_token, truth) = (source.tokens.len(), VecDeque::new());
    let mut replay = Replay { source, file, text, outline: &outline, part: 0, lexeme: 0, offset: 0, truth };
    // The `#include` line that the next entered file belongs to, as a position in the trivia.
    let mut include = None;
    for (line, event) in &mut inclusion.events {
        let line = *line;
        match event {
            Event::Text(text) => replay.truth.extend(lexemes(text).map(|lexeme| (line, Truth::Token(lexeme)))),
            Event::Pragma(text) => replay.truth.push_back((line, Truth::Pragma(text.to_string()))),
            Event::Define(text, place) => {
                let span = replay.advance_through(line).map(|at| replay.source.trivia[at].span);
                replay.source.define(text, *place, MacroOrigin::User(span));
            }
            Event::Undef(name, place) => {
                // gcc shows `pop_macro` as an `#undef`, but the pragma's own line has dealt with it.
                let line = replay.advance_through(line).map(|at| replay.source.text(replay.source.trivia[at].span));
                if *place != Origin::File || line.is_some_and(|line| !line.contains("pop_macro")) {
                    replay.source.undefine(name, *place);
                }
            }
            Event::Include => include = replay.advance_through(line),
            Event::Enter(inner) => replay.enter(unit, inner, include.take()),
            Event::Renumber => {}
        }
    }
    replay.advance_through(usize::MAX);
    replay.blank_to(replay.text.len());
    replay.check_directives(&inclusion.events, first_token);
    Some(file)
}

/// The headers of GPU toolkits and numerical libraries are found through `-I`, but are no more the
/// user's to edit than the system's are.
fn is_vendors(path: &str) -> bool {
    const NAMES: &str = "cuda cuda_runtime cuda_runtime_api cuda_profiler_api cuda_fp16 cuComplex cublas cublas_v2 \
        cublasLt cublasXt cufft curand cusparse cusolverDn nvblas nvToolsExt nvml vector_types hip_runtime \
        hip_runtime_api hip_complex hipblas rocblas mkl mpi";
    let name = path.rsplit('/').next().and_then(|name| name.strip_suffix(".h"));
    NAMES.split_whitespace().any(|known| Some(known) == name)
}

enum Truth {
    Token(Lexeme),
    Pragma(String),
}

struct Replay<'a> {
    source: &'a mut Source,
    file: FileId,
    text: Rc<str>,
    outline: &'a Outline,
    /// The next part, the next lexeme, and the first byte that is not yet accounted for.
    part: usize,
    lexeme: usize,
    offset: usize,
    /// The preprocessor's output that is not yet matched, with its lines.
    truth: VecDeque<(usize, Truth)>,
}

impl Replay<'_> {
    /// A directive that was lost would leave its region to the host, with no word of it.
    fn check_directives(&mut self, events: &[(usize, Event)], first_token: usize) {
        let is_directive = |event: &Event| matches!(event, Event::Pragma(text) if is_openmp(text));
        let printed: Vec<usize> =
            events.iter().filter(|(_, event)| is_directive(event)).map(|&(line, _)| line).collect();
        let is_own = |token: &&Token| token.span.file == self.file && !token.in_system_header;
        let starts = self.source.tokens[first_token..].iter().filter(|token| token.kind == TokenKind::DirectiveStart);
        let replayed: Vec<usize> = starts.filter(is_own).map(|token| self.outline.line_of(token.span.start)).collect();
        if printed.len() != replayed.len() {
            let agreed = printed.iter().zip(&replayed).take_while(|(a, b)| a == b).count();
            let line = printed.get(agreed).into_iter().chain(replayed.get(agreed)).min().copied().unwrap_or(1);
            let start = self.source.files[self.file].start_of(line);
            self.source.refuse(
                self.span(start, start),
                "cannot match the OpenMP directives from here on with those that the preprocessor printed",
                "remove any line markers, and any `#line` whose number comes from a macro",
            );
        }
    }

    fn enter(&mut self, unit: &Unit, inner: &mut Inclusion, line: Option<usize>) {
        let nowhere = self.span(self.offset, self.offset);
        let is_forced = line.is_none() && inner.path.ends_with(".h") && !inner.path.ends_with("/stdc-predef.h");
        if is_forced && inner.system && self.offset == 0 && self.source.units.is_empty() {
            self.source.forced_headers.push(inner.path.clone());
        }
        let line = line.unwrap_or_else(|| self.source.add_trivia(nowhere, TriviaKind::Directive));
        let user = if inner.system || is_vendors(&inner.path) {
            None
        } else {
            user_file(self.source, unit, inner, Some(self.file))
        };
        if user.is_none() {
            self.source.add_system_file(inner, self.source.trivia[line].span);
        }
        self.source.trivia[line].kind = TriviaKind::Include(user.map_or(Included::System, Included::User));
    }

    /// Replays all that starts up to this line. Returns the trivia of the directive on it, if any.
    fn advance_through(&mut self, line: usize) -> Option<usize> {
        let outline = self.outline;
        let mut last = None;
        while let Some(part) = outline.parts.get(self.part).filter(|part| outline.line_of(part.bytes.start) <= line) {
            last = None;
            let next_line =
                outline.parts.get(self.part + 1).map_or(usize::MAX, |next| outline.line_of(next.bytes.start));
            if !part.directive && next_line > line {
                // A `_Pragma` has printed something in the midst of this part, whose output is yet to come.
                return None;
            }
            if self.lexeme >= part.lexemes.end {
                // A stretch that replay could not follow has swallowed it.
            } else if part.skipped {
                let start = if part.directive { part.bytes.start } else { self.offset };
                let end = outline.parts.get(self.part + 1).map_or(part.bytes.end, |next| next.bytes.start);
                self.trivia(start, end, TriviaKind::Directive);
            } else if part.directive {
                last = self.directive(part);
            } else {
                self.lexeme = self.lexeme.max(part.lexemes.start);
                while self.lexeme < part.lexemes.end {
                    self.step(part.lexemes.end, true);
                }
            }
            self.part += 1;
        }
        if self.truth.iter().any(|(_, truth)| matches!(truth, Truth::Token(_))) {
            self.take_truth(0, usize::MAX, self.span(self.offset, self.offset));
        }
        for (_, truth) in self.truth.drain(..) {
            if let Truth::Pragma(text) = truth {
                self.source.pack(&text, self.source.tokens.len());
            }
        }
        last
    }

    fn directive(&mut self, part: &Part) -> Option<usize> {
        let outline = self.outline;
        let kind = match (outline.word(part, 0), outline.word(part, 1)) {
            ("pragma", "omp") => {
                self.openmp_directive(part);
                return None;
            }
            ("pragma", "once") => TriviaKind::Once,
            ("pragma", "unroll") => {
                let line = self.trivia(part.bytes.start, part.bytes.end, TriviaKind::Unroll);
                self.source.settle_unroll(line, &outline.words(part)[2..]);
                return Some(line);
            }
            ("pragma", _) => {
                self.source.macros.pragma(&outline.words(part)[1..], self.source.tokens.len());
                TriviaKind::Directive
            }
            ("include" | "include_next" | "import", _) => TriviaKind::Include(Included::Nothing),
            ("if" | "ifdef" | "ifndef" | "elif", name) => {
                let next = outline.parts.get(self.part + 1);
                let guards = next.is_some_and(|next| outline.word(next, 1) == name && outline.words(next).len() == 2);
                if !guards {
                    self.source.note_tested(&outline.words(part)[1..]);
                }
                TriviaKind::Directive
            }
            _ => TriviaKind::Directive,
        };
        Some(self.trivia(part.bytes.start, part.bytes.end, kind))
    }

    /// gcc leaves the directives that it does not know unexpanded, so replay alone expands them.
    fn openmp_directive(&mut self, part: &Part) {
        let lexemes = &self.outline.lexemes[part.lexemes.clone()];
        self.blank_to(lexemes[0].start);
        let start = Piece::made(TokenKind::DirectiveStart, "#pragma omp".into());
        self.source.add_token(start, self.span(lexemes[0].start, lexemes[2].end), false);
        self.offset = lexemes[2].end;
        self.lexeme = part.lexemes.start + 3;
        while self.lexeme < part.lexemes.end {
            self.step(part.lexemes.end, false);
        }
        self.source.add_token(
            Piece::made(TokenKind::DirectiveEnd, "".into()),
            self.span(self.offset, self.offset),
            false,
        );
    }

    /// Replays one token or one macro call.
    fn step(&mut self, end: usize, checked: bool) {
        let lexemes = &self.outline.lexemes[self.lexeme..end];
        let first = &lexemes[0];
        self.blank_to(first.start);
        let here = self.span(first.start, first.end);
        if self.source.tokens.len() - self.source.units.last().map_or(0, |unit| unit.end) > MOST_TOKENS {
            self.source.refuse_size(here);
        }
        if self.source.fault.is_some() {
            self.lexeme = end;
            return;
        }
        let mut expander = Expander::new(&self.source.macros, self.outline.line_of(first.start));
        let expanded = if Expander::may_expand(&self.source.macros, first) {
            expander.expand_first(lexemes, self.file).map(|(items, taken)| (expander.balanced(items), taken))
        } else {
            Ok((vec![Item::Piece(Piece::new(first, Some(self.file)))], 1))
        };
        let Expander { calls, pragmas, .. } = expander;
        let (mut items, taken) = match expanded {
            Ok(expanded) => expanded,
            Err(Lost) if checked => {
                self.resynchronize();
                return self.refuse_swallowed_directive();
            }
            Err(Lost) => {
                let help = "a macro call in a directive must be complete, and within the limits on depth and size";
                return self.source.refuse(here, "cannot expand this macro", help);
            }
        };
        if checked && !self.confirm(&mut items) {
            return self.resynchronize();
        }
        let site = self.span(first.start, lexemes[taken - 1].end);
        self.lexeme += taken;
        self.offset = site.end;
        self.source.add_expansion(items, calls, site);
        pragmas.iter().for_each(|words| self.source.macros.pragma(words, self.source.tokens.len()));
    }

    /// Whether the output starts with these tokens, directives aside. If so it consumes them.
    fn confirm(&mut self, items: &mut [Item]) -> bool {
        let mut truth = self.truth.iter().enumerate();
        let (mut consumed, mut in_directive, mut pragmas) = (0, false, Vec::new());
        let pieces = items.iter_mut().filter_map(|item| if let Item::Piece(piece) = item { Some(piece) } else { None });
        for (token, piece) in (self.source.tokens.len()..).zip(pieces) {
            if in_directive || piece.kind == TokenKind::DirectiveStart {
                in_directive = piece.kind != TokenKind::DirectiveEnd;
                continue;
            }
            loop {
                match truth.next() {
                    Some((_, (_, Truth::Pragma(text)))) => pragmas.push((text, token)),
                    Some((at, (_, Truth::Token(real))))
                        if real.text == piece.text || piece.guessed && real.kind == piece.kind =>
                    {
                        piece.text = real.text.clone();
                        consumed = at + 1;
                        break;
                    }
                    _ => return false,
                }
            }
        }
        pragmas.into_iter().for_each(|(text, from)| self.source.pack(text, from));
        self.truth.drain(..consumed);
        true
    }

    /// Takes the output as it is, up to the end of a line at which parentheses balance.
    fn resynchronize(&mut self) {
        let (outline, first) = (self.outline, self.lexeme);
        let mut depth = 0;
        'stretch: for part in outline.parts[self.part..].iter().filter(|part| !part.directive) {
            for at in part.lexemes.start.max(first)..part.lexemes.end {
                let lexeme = &outline.lexemes[at];
                if at > first && lexeme.opens_line && depth <= 0 {
                    break 'stretch;
                }
                depth += i32::from(lexeme.text == "(") - i32::from(lexeme.text == ")");
                self.lexeme = at + 1;
            }
        }
        let site = self.span(outline.lexemes[first].start, outline.lexemes[self.lexeme - 1].end);
        self.offset = site.end;
        self.take_truth(outline.line_of(site.start), outline.line_of(site.end), site);
    }

    /// gcc moves a directive from among a macro's arguments to before the call, where it would apply
    /// to other code.
    fn refuse_swallowed_directive(&mut self) {
        let outline = self.outline;
        let mut swallowed = outline.parts[self.part..].iter().take_while(|part| part.lexemes.end <= self.lexeme);
        let is_target = |part: &&Part| (0..3).map(|at| outline.word(part, at)).eq(["pragma", "omp", "target"]);
        if let Some(part) = swallowed.find(is_target) {
            let first = &outline.lexemes[part.lexemes.start];
            let title = "a `#pragma` cannot stand among the arguments of a macro";
            self.source.refuse(self.span(first.start, first.end), title, "write it as `_Pragma(\"omp ...\")`");
        }
    }

    fn take_truth(&mut self, first_line: usize, last_line: usize, site: Span) {
        let mut items = Vec::new();
        while let Some((line, truth)) = self.truth.pop_front_if(|(line, _)| *line <= last_line) {
            match truth {
                Truth::Token(lexeme) => items.push(Item::Piece(Piece::new(&lexeme, None))),
                Truth::Pragma(text) if !is_openmp(&text) => {
                    self.source.pack(&text, self.source.tokens.len() + items.len())
                }
                Truth::Pragma(text) if line >= first_line => {
                    let expanded = Expander::new(&self.source.macros, line).expand_pragma(&text).unwrap_or_default();
                    items.extend(pieces(&expanded).cloned().map(Item::Piece));
                }
                Truth::Pragma(_) => {}
            }
        }
        self.source.add_expansion(items, vec![Call { portability: Portability::OnlyHere, ..Call::default() }], site);
    }

    fn trivia(&mut self, start: usize, end: usize, kind: TriviaKind) -> usize {
        self.blank_to(start);
        let span = self.span(self.offset, end.max(self.offset));
        self.offset = span.end;
        self.source.add_trivia(span, kind)
    }

    fn blank_to(&mut self, end: usize) {
        if self.offset >= end {
            return;
        }
        let after_token = self.source.trivia.last().is_none_or(|last: &Trivia| last.before < self.source.tokens.len());
        let line_end = end_of_line(&self.text, self.offset);
        if after_token && self.offset > 0 && line_end < end && !self.text[self.offset..line_end].trim_ascii().is_empty()
        {
            self.source.add_trivia(self.span(self.offset, line_end), TriviaKind::Trailing);
            self.offset = line_end;
        }
        self.source.add_trivia(self.span(self.offset, end), TriviaKind::Blank);
        self.offset = end;
    }

    fn span(&self, start: usize, end: usize) -> Span {
        Span { file: self.file, start, end }
    }
}
