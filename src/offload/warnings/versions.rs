//! W012: a `target` directive that the preprocessor drops because `_OPENMP` names too early a version.
//!
//! The unit is compared with a second preprocessing of it, for a later version. The tokens that both have divide
//! the text into gaps. A directive is hidden if only the later version has one in its gap, so a version test whose
//! other branch offloads too is not reported.

use super::catalogue::Lint;
use super::is_silenced;
use crate::OPENMP_VERSION;
use crate::diagnostic::Diagnostic;
use crate::source::{Source, TokenId, TokenKind, TokenRange};
use rustc_hash::FxHashSet;

/// A file's path and an offset in it, which mean the same in both sources.
type Position<'a> = (&'a str, usize);

/// One warning for the whole unit, about the tokens of `later`, which `option` would give.
pub fn check(usual: &Source, later: &Source, option: &str) -> Option<Diagnostic> {
    let (usual_code, later_code) = (code(usual), code(later));
    let in_usual: FxHashSet<Position> = usual_code.iter().map(|&token| position(usual, token)).collect();
    let in_later: FxHashSet<Position> = later_code.iter().map(|&token| position(later, token)).collect();
    let (usual_anchors, later_anchors) = (anchors(usual, usual_code, &in_later), anchors(later, later_code, &in_usual));
    let offloading: FxHashSet<_> = target_directives(usual).map(|at| gap(usual, &usual_anchors, at)).collect();
    let title = format!("the preprocessor drops this directive, since `_OPENMP` is {OPENMP_VERSION}");
    let mut hidden = target_directives(later)
        .filter(|&at| !offloading.contains(&gap(later, &later_anchors, at)))
        .map(|at| Lint::HiddenDirective.at(at, &title))
        .filter(|warning| !is_silenced(later, warning));
    let mut first = hidden.next()?;
    if let more @ 1.. = hidden.count() {
        first.labels[0].1 = format!("and {more} more after it");
    }
    Some(first.help(format!("add `{option}` to offload this code, or `-fopenmp-version=45` to leave it out")))
}

/// The user's tokens outside directives.
fn code(source: &Source) -> Vec<TokenId> {
    let mut is_in_directive = false;
    let is_code = |&id: &TokenId| {
        let is_part = is_in_directive || source[id].kind == TokenKind::DirectiveStart;
        is_in_directive = is_part && source[id].kind != TokenKind::DirectiveEnd;
        !is_part && !source[id].in_system_header
    };
    (0..source.tokens.len()).filter(is_code).collect()
}

fn position(source: &Source, token: TokenId) -> Position<'_> {
    let place = source.place_of(token);
    (&source.files[place.file].path, place.start)
}

/// The tokens of `code` that the other source has too.
fn anchors(source: &Source, code: Vec<TokenId>, other: &FxHashSet<Position>) -> Vec<TokenId> {
    code.into_iter().filter(|&token| other.contains(&position(source, token))).collect()
}

/// A gap is known by the anchor that ends it. The last has none.
fn gap<'a>(source: &'a Source, anchors: &[TokenId], directive: TokenRange) -> Option<Position<'a>> {
    let next = anchors.get(anchors.partition_point(|&token| token < directive.start))?;
    Some(position(source, *next))
}

/// Those that run code on a device or move data, and metadirectives that may choose one.
fn target_directives(source: &Source) -> impl Iterator<Item = TokenRange> {
    let starts = (0..source.tokens.len()).filter(|&id| source[id].kind == TokenKind::DirectiveStart);
    starts.filter_map(|start| {
        let rest = &source.tokens[start + 1..];
        let words = &rest[..rest.iter().position(|token| token.kind == TokenKind::DirectiveEnd)?];
        let has = |word| words.iter().any(|token| token.is(word));
        let is_target = words.first()?.is("target") || has("metadirective") && has("target");
        is_target.then(|| TokenRange::new(start, start + 1 + words.len()))
    })
}
