//! The parts of steps and values, for code that walks all of them.

use super::code::{Change, Fragment, Step, Value, VariableId};
use crate::syntax::ast::Ast;
use crate::syntax::walk::Node;

impl Step {
    pub fn declared(&self) -> Option<VariableId> {
        match *self {
            Self::Declare(variable, _)
            | Self::Share(variable)
            | Self::Closure(variable, ..)
            | Self::For { variable, .. } => Some(variable),
            _ => None,
        }
    }

    pub fn values(&self) -> Vec<&Value> {
        match self {
            Self::Declare(_, Some(value))
            | Self::Do(value)
            | Self::Return(value)
            | Self::If(value, _)
            | Self::IfElse(value, ..)
            | Self::DoWhile(_, value) => vec![value],
            Self::For { start, condition, next, .. } => [start, condition].into_iter().chain(next).collect(),
            _ => Vec::new(),
        }
    }

    pub fn blocks(&self) -> Vec<&[Self]> {
        match self {
            Self::Block(inner) | Self::If(_, inner) | Self::Lead(inner) | Self::DoWhile(inner, _) => vec![inner],
            Self::For { body, .. } | Self::Closure(.., body) => vec![body],
            Self::IfElse(_, then, otherwise) => vec![then, otherwise],
            _ => Vec::new(),
        }
    }
}

impl Value {
    pub fn operands(&self) -> Vec<&Self> {
        match self {
            Self::Unary(_, only) | Self::Cast(_, only) | Self::Member(only, _) | Self::Combiner(_, only) => vec![only],
            Self::Binary(_, left, right) | Self::Assign(_, left, right) | Self::Index(left, right) => vec![left, right],
            Self::Choice(parts) => parts.iter().collect(),
            Self::Call(_, arguments) | Self::Invoke(_, arguments) => arguments.iter().collect(),
            _ => Vec::new(),
        }
    }
}

impl Fragment {
    /// In the order of the source, outer ones first.
    pub fn changes_in_order(&self, ast: &Ast) -> Vec<(Node, &Change)> {
        let mut all: Vec<_> = self.changes.iter().map(|(&node, change)| (node, change)).collect();
        all.sort_by_key(|&(node, _)| (ast.tokens(node).start, std::cmp::Reverse(ast.tokens(node).end)));
        all
    }
}
