//! Tree-sitter trees to a C syntax tree and directive trees. Knows no types.

pub mod ast;
pub mod directive;
