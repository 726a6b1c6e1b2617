//! Files, tokens, macro provenance and text edits. Knows no grammar.
//!
//! All text in the library holds one `char` for each byte of the user's file (see [`decode`]),
//! so any encoding passes through unchanged.

mod edits;
mod expand;
mod lexer;
mod limits;
mod macros;
mod outline;
mod page;
mod places;
mod provenance;
mod record;
mod render;
mod replay;
mod splices;
mod text;
mod token;
mod transcript;

use crate::Unit;
use crate::message::{Message, Severity};
pub use edits::{Edits, Part};
use indexmap::IndexSet;
use la_arena::Arena;
pub use lexer::{words_in, would_join};
pub use macros::{Macro, MacroId, MacroOrigin, Macros};
pub use page::{indent_after_first, string_literal};
pub use provenance::{Call, Expansion, ExpansionKind, Included, Portability, Setting, Trivia, TriviaKind};
pub use render::{Destination, Renderer};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;
pub use splices::{Note, Splice, Spliced};
use std::ops::Index;
pub(crate) use text::readable;
pub use text::{decode, encode};
pub use token::{File, FileId, Span, Token, TokenId, TokenKind, TokenRange};
pub use transcript::Marker;

/// Reads the units' tokens and finds where each came from.
pub fn load(units: &[&Unit]) -> Result<Source, Message> {
    let mut source = Source::default();
    for unit in units {
        let start = source.tokens.len();
        source.macros.clear(start);
        source.packing.push((start, None));
        let output = text::decoded(&unit.preprocessed);
        source.check_size(unit, &output);
        source.fault.take().map_or(Ok(()), Err)?;
        let mut main = transcript::read(&output);
        let file = replay::user_file(&mut source, unit, &mut main, None).ok_or_else(|| Message {
            severity: Severity::Error,
            title: format!("cannot read `{}`, which the preprocessor names as the source", readable(&main.path)),
            places: Vec::new(),
            help: None,
        })?;
        source.fault.take().map_or(Ok(()), Err)?;
        source.units.push(TokenRange::new(start, source.tokens.len()));
        source.main_files.push(file);
    }
    Ok(source)
}

/// The paths of the user's own files in the preprocessor's output, the main one first.
pub fn user_files(preprocessed: &[u8]) -> Vec<Vec<u8>> {
    transcript::user_paths(preprocessed).iter().map(|path| encode(path)).collect()
}

/// The tokens of one or more translation units, end to end, and where each came from.
#[derive(Debug, Default)]
pub struct Source {
    pub files: Arena<File>,
    pub tokens: Vec<Token>,
    /// The unit to translate, then those that only lend it device functions.
    pub units: Vec<TokenRange>,
    pub main_files: Vec<FileId>,
    /// The `#pragma pack` limit in force from each token on, in order.
    pub packing: Vec<(TokenId, Option<u64>)>,
    pub macros: Macros,
    /// Outer ones before those inside them, and otherwise in order.
    pub expansions: Vec<Expansion>,
    pub trivia: Vec<Trivia>,
    /// The first unit's `-D` and `-U` options.
    pub settings: Vec<Setting>,
    /// Names that the first unit's conditionals test, and that a `-D` option would have defined.
    pub tested_undefined: IndexSet<SmolStr>,
    /// The system headers that the first unit's `-include` options name.
    pub forced_headers: Vec<String>,
    /// The statements that have been rewritten, in order.
    splices: Vec<Spliced>,
    /// Macro names that were left alone because their own macro produced them.
    painted: FxHashSet<TokenId>,
    /// The lines that are not written out as the user wrote them.
    respelt: FxHashMap<Span, String>,
    /// The positions in `expansions` of the calls that stand in a file.
    roots: Vec<usize>,
    pack_stack: Vec<Option<u64>>,
    /// Why loading has to stop.
    fault: Option<Message>,
}

impl Source {
    /// The place in the user's text that a diagnostic about these tokens points at.
    pub fn span(&self, range: TokenRange) -> Span {
        let first = self.tokens[range.start.min(self.tokens.len() - 1)].span;
        let last = self.tokens[range.end.clamp(1, self.tokens.len()) - 1].span;
        if first.file == last.file && first.start < last.end {
            Span { end: last.end.max(first.end), ..first }
        } else {
            first
        }
    }

    /// The tokens as the compiler sees them, with macros expanded.
    pub fn spell(&self, range: TokenRange) -> String {
        let mut text = String::new();
        for token in &self.tokens[range.start..range.end] {
            if token.space_before && !text.is_empty() {
                text.push(' ');
            }
            text.push_str(&token.text);
        }
        text
    }

    pub fn text(&self, span: Span) -> &str {
        &self.files[span.file].text[span.start..span.end]
    }

    /// What is written out for it.
    pub fn trivia_text(&self, trivia: &Trivia) -> &str {
        self.respelt.get(&trivia.span).map_or(self.text(trivia.span), String::as_str)
    }

    /// The innermost macro without parameters that gave exactly these tokens.
    pub fn macro_at(&self, tokens: TokenRange) -> Option<&str> {
        let later = &self.expansions[self.expansions.partition_point(|each| each.tokens.start < tokens.start)..];
        let calls =
            later.iter().take_while(|each| each.tokens.start == tokens.start).filter_map(|each| match &each.kind {
                ExpansionKind::Call(call) if each.tokens == tokens && call.arguments.is_none() => call.definition,
                _ => None,
            });
        calls.last().map(|id| self.macros.definitions[id].name.as_str())
    }

    pub fn unit_of(&self, token: TokenId) -> usize {
        self.units.partition_point(|unit| unit.end <= token)
    }

    /// The first unit is the one being translated; the others only lend it functions.
    pub fn is_in_first_unit(&self, token: TokenId) -> bool {
        self.unit_of(token) == 0
    }

    pub fn packing_at(&self, token: TokenId) -> Option<u64> {
        let after = self.packing.partition_point(|&(from, _)| from <= token);
        self.packing[..after].last().and_then(|&(_, limit)| limit)
    }
}

impl Index<TokenId> for Source {
    type Output = Token;

    fn index(&self, id: TokenId) -> &Token {
        &self.tokens[id]
    }
}
