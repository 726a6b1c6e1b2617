//! Tree-sitter trees to a C syntax tree and directive trees. Knows no types.
//!
//! C cannot be parsed without knowing which names are types. So [`skim`] first follows the scopes
//! and gives each token a word of the [`shadow`] text, in which the grammar has no ambiguity left.

pub mod ast;
mod brackets;
pub(crate) mod keyword;
mod lower;
mod openmp;
mod shadow;
mod skim;
mod spelling;
mod tree;
pub mod walk;

use crate::diagnostic::Diagnostic;
use crate::source::{Source, TokenId, TokenRange};
use ast::Ast;
pub use ast::directive;
use brackets::Brackets;
use lower::Lowering;

/// The deepest tree that later stages, which recurse, are given.
const MAX_DEPTH: usize = 10_000;

/// Parses every unit. Code that does not parse becomes `Opaque`, and a faulty directive `Invalid`;
/// only faults of structure are reported here.
pub fn parse(source: &Source) -> (Ast, Vec<Diagnostic>) {
    let outline = Brackets::pair(source).and_then(|brackets| skim::outline(source, brackets));
    match outline {
        Ok(outline) => Lowering::run(source, outline),
        Err(fault) => (Ast { units: vec![Vec::new(); source.units.len()], ..Ast::default() }, vec![fault]),
    }
}

fn too_deep(at: TokenId) -> Diagnostic {
    Diagnostic::error(TokenRange::single(at), format!("this code is nested more than {MAX_DEPTH} levels deep"))
        .help("break up the chain of operators, labels or `else if`s")
}
