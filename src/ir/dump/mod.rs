//! The IR as text, for `--dump-ir`. The user's own code stands in backquotes, with its macros expanded.

mod accesses;
mod code;
mod plans;

use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::TokenRange;
use std::fmt::{Debug, Display};

pub struct Dump<'a> {
    program: Program<'a>,
    depth: usize,
    pub text: String,
}

impl<'a> Dump<'a> {
    pub fn new(program: Program<'a>) -> Self {
        Self { program, depth: 0, text: String::new() }
    }

    fn line(&mut self, text: impl Display) {
        self.text += &format!("{}{text}\n", "  ".repeat(self.depth));
    }

    /// A line with a list, unless that is empty.
    fn list(&mut self, head: &str, items: impl IntoIterator<Item = String>) {
        let items = joined(items);
        if !items.is_empty() {
            self.line(format!("{head} {items}"));
        }
    }

    fn under(&mut self, head: impl Display, inner: impl FnOnce(&mut Self)) {
        self.line(head);
        self.depth += 1;
        inner(self);
        self.depth -= 1;
    }

    fn quoted(&self, tokens: TokenRange) -> String {
        format!("`{}`", self.program.source.spell(tokens).trim())
    }

    fn names<'s>(&self, symbols: impl IntoIterator<Item = &'s SymbolId>) -> Vec<String> {
        symbols.into_iter().map(|&symbol| self.program.name(symbol).into()).collect()
    }

    /// As in `relax:12`.
    fn position(&self, tokens: TokenRange) -> String {
        let (program, span) = (self.program, self.program.source.place_of(tokens.start));
        let function = program.ast.functions.iter().find(|(_, function)| function.tokens.holds(tokens.start));
        let name = function.and_then(|(id, _)| program.function_symbol(id)).map_or("", |symbol| program.name(symbol));
        format!("{name}:{}", program.source.files[span.file].line_of(span.start))
    }
}

fn joined(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

/// The name of an enum's variant.
fn variant(value: &impl Debug) -> String {
    format!("{value:?}").chars().take_while(|letter| letter.is_alphanumeric()).collect()
}
