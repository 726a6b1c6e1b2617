//! Replaces statements with others that mean the same, before the tokens are parsed again.
//!
//! The new tokens are recorded as the expansion of the old text, as if that were a macro call. So the host file keeps
//! the user's text unless an edit falls in it, and device code gets the new tokens.

use super::lexer::lexemes;
use super::provenance::{Call, Expansion, ExpansionKind, Portability, Trivia, TriviaKind};
use super::{Part, Source, Span, Token, TokenId, TokenRange};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

pub struct Splice {
    pub tokens: TokenRange,
    /// A copied range follows a blank only if the text before it ends in one.
    pub parts: Vec<Part>,
    pub note: Note,
}

#[derive(Clone, Debug)]
pub struct Note {
    /// What the splice does, for the report.
    pub text: String,
    /// The functions whose calls it replaces.
    pub inlined: Vec<SmolStr>,
    /// It keeps the old loop beside the new one, for what the rewrite cannot do. A later round must not do the same again.
    pub is_final: bool,
}

impl From<String> for Note {
    fn from(text: String) -> Self {
        Self { text, inlined: Vec::new(), is_final: false }
    }
}

/// What is left of a splice that has been made.
#[derive(Debug)]
pub struct Spliced {
    pub tokens: TokenRange,
    pub note: Note,
}

impl Source {
    /// Whether the range, widened to whole macro calls, lies in one file and holds no preprocessor line.
    pub fn can_splice(&self, tokens: TokenRange) -> bool {
        let tokens = self.widened(tokens);
        let is_plain = |trivia: &Trivia| is_layout(trivia) || trivia.kind == TriviaKind::Silent;
        self.place_of(tokens.start).file == self.place_of(tokens.end - 1).file
            && tokens.ids().skip(1).all(|token| self.trivia_before(token).iter().all(is_plain))
    }

    /// Whether the words of the range, and the macros behind them, mean the same at another token.
    pub fn means_the_same_at(&self, tokens: TokenRange, at: TokenId) -> bool {
        let is_kept = |name: &str, token| self.macros.at(name, token) == self.macros.at(name, at);
        let keeps_its_macros = |(_, each): (usize, &Expansion)| match &each.kind {
            ExpansionKind::Call(call) => {
                call.portability == Portability::Anywhere
                    && call.needs.iter().all(|&id| is_kept(&self.macros.definitions[id].name, each.tokens.start))
            }
            ExpansionKind::Argument { .. } => true,
        };
        tokens.ids().all(|token| is_kept(&self[token].text, token)) && self.expansions_in(tokens).all(keeps_its_macros)
    }

    /// The splices are in order, and do not overlap.
    pub fn spliced(mut self, splices: Vec<Splice>) -> Self {
        let (mut new, mut done) = (Builder { old: &self, new: Self::default(), moves: Vec::new() }, 0);
        let mut pending = splices.into_iter().peekable();
        while let Some(first) = pending.next() {
            let (mut stretch, mut group) = (self.widened(first.tokens), vec![first]);
            while let Some(next) = pending.next_if(|next| next.tokens.start < stretch.end) {
                stretch.end = self.widened(next.tokens).end;
                group.push(next);
            }
            new.keep(TokenRange::new(done, stretch.start));
            new.replace(stretch, group);
            done = stretch.end;
        }
        new.keep(TokenRange::new(done, self.tokens.len()));
        let Builder { new, moves, .. } = new;
        // No other record points into a stretch, so only the stretches before it move it.
        let moved = |token: TokenId| match moves[..moves.partition_point(|&(end, _)| end <= token)].last() {
            Some(&(old, new)) => token - old + new,
            None => token,
        };
        self.macros.move_tokens(moved);
        self.packing.iter_mut().for_each(|(from, _)| *from = moved(*from));
        self.units.iter_mut().for_each(|unit| *unit = TokenRange::new(moved(unit.start), moved(unit.end)));
        let Self { tokens, expansions, trivia, painted, roots, splices, .. } = new;
        Self { tokens, expansions, trivia, painted, roots, splices, ..self }
    }

    /// The splices that have been made in the range, or around it.
    pub fn splices_at(&self, tokens: TokenRange) -> impl Iterator<Item = &Spliced> {
        let later = &self.splices[self.splices.partition_point(|it| it.tokens.end <= tokens.start)..];
        later.iter().take_while(move |it| it.tokens.start < tokens.end)
    }

    fn widened(&self, tokens: TokenRange) -> TokenRange {
        let whole = |token| self.outermost_call(token).map_or(TokenRange::single(token), |(call, _)| call);
        TokenRange::new(whole(tokens.start).start, whole(tokens.end - 1).end)
    }

    /// Those that start in the range, with their positions.
    fn expansions_in(&self, tokens: TokenRange) -> impl Iterator<Item = (usize, &Expansion)> {
        let first = self.expansions.partition_point(|each| each.tokens.start < tokens.start);
        (first..).zip(&self.expansions[first..]).take_while(move |(_, each)| each.tokens.start < tokens.end)
    }
}

fn is_layout(trivia: &Trivia) -> bool {
    matches!(trivia.kind, TriviaKind::Blank | TriviaKind::Trailing | TriviaKind::Unroll)
}

struct Builder<'s> {
    old: &'s Source,
    new: Source,
    /// Where each stretch ended, and where it ends now.
    moves: Vec<(TokenId, TokenId)>,
}

impl Builder<'_> {
    /// Tokens between stretches, with all that stands before and after them.
    fn keep(&mut self, range: TokenRange) {
        self.copy_trivia(range.start, |_| true);
        self.copy(range, true);
        if !range.is_empty() {
            self.copy_trivia(range.end, |_| true);
        }
    }

    fn replace(&mut self, stretch: TokenRange, group: Vec<Splice>) {
        let (old, start, root) = (self.old, self.new.tokens.len(), self.new.expansions.len());
        let site = Span { end: old.place_of(stretch.end - 1).end, ..old.place_of(stretch.start) };
        let call = Call {
            site: Some(site),
            head: old.text(site).into(),
            portability: Portability::OnlyHere,
            ..Call::default()
        };
        self.new.roots.push(root);
        self.new.expansions.push(Expansion { tokens: stretch, kind: ExpansionKind::Call(call) });
        let (mut done, mut notes) = (stretch.start, Vec::new());
        for splice in group {
            self.copy(TokenRange::new(done, splice.tokens.start), false);
            self.add(&splice, site);
            done = splice.tokens.end;
            notes.push(splice.note);
        }
        self.copy(TokenRange::new(done, stretch.end), false);
        let tokens = TokenRange::new(start, self.new.tokens.len());
        self.new.expansions[root].tokens = tokens;
        let earlier = old.splices_at(stretch).map(|it| it.note.clone());
        self.new.splices.extend(earlier.chain(notes).map(|note| Spliced { tokens, note }));
        self.moves.push((stretch.end, tokens.end));
    }

    fn add(&mut self, splice: &Splice, site: Span) {
        let mut is_after_blank = self.old[splice.tokens.start].space_before;
        for part in &splice.parts {
            let first = self.new.tokens.len();
            match part {
                Part::Text(text) => self.new.tokens.extend(lexemes(text).map(|lexeme| Token {
                    kind: lexeme.kind,
                    text: lexeme.text,
                    span: site,
                    space_before: lexeme.space_before,
                    in_system_header: false,
                    spelt_by_system: false,
                })),
                &Part::Tokens(range) | &Part::Lines(range, _) => {
                    // The comments before the first token of the splice stay outside it.
                    if range.start != splice.tokens.start && !range.is_empty() {
                        self.copy_trivia(range.start, is_layout);
                    }
                    self.copy(range, false);
                }
            }
            let text = if let Part::Text(text) = part { text.as_str() } else { "" };
            if let Some(token) = self.new.tokens.get_mut(first) {
                token.space_before = std::mem::take(&mut is_after_blank) || text.starts_with(' ');
            }
            is_after_blank |= text.ends_with(' ');
        }
    }

    fn copy_trivia(&mut self, token: TokenId, is_wanted: fn(&Trivia) -> bool) {
        let before = self.new.tokens.len();
        if self.new.trivia.last().is_none_or(|last| last.before < before) {
            let all = self.old.trivia_before(token).iter().filter(|each| is_wanted(each));
            self.new.trivia.extend(all.map(|each| Trivia { before, ..*each }));
        }
    }

    /// Tokens, with the text between them and the macro calls that lie wholly among them.
    fn copy(&mut self, range: TokenRange, is_outside: bool) {
        let (old, first) = (self.old, self.new.tokens.len());
        let moved = |own: TokenRange| TokenRange::new(own.start - range.start + first, own.end - range.start + first);
        for token in range.ids() {
            if token > range.start {
                self.copy_trivia(token, if is_outside { |_| true } else { is_layout });
            }
            self.new.painted.extend(old.painted.contains(&token).then_some(self.new.tokens.len()));
            self.new.tokens.push(old[token].clone());
        }
        let mut positions = FxHashMap::default();
        for (position, each) in old.expansions_in(range).filter(|(_, each)| range.contains(each.tokens)) {
            let kind = match each.kind {
                ExpansionKind::Call(ref call) => {
                    let site = call.site.filter(|_| is_outside);
                    self.new.roots.extend(site.map(|_| self.new.expansions.len()));
                    ExpansionKind::Call(Call { site, ..call.clone() })
                }
                ExpansionKind::Argument { call, index } => {
                    ExpansionKind::Argument { call: positions.get(&call).copied().unwrap_or(usize::MAX), index }
                }
            };
            positions.insert(position, self.new.expansions.len());
            self.new.expansions.push(Expansion { tokens: moved(each.tokens), kind });
        }
        let notes = old.splices_at(range).filter(|_| is_outside);
        self.new.splices.extend(notes.map(|it| Spliced { tokens: moved(it.tokens), note: it.note.clone() }));
    }
}
