//! Storage as the way to it from a variable. The elements of an array are one place.

use crate::offload::maps::{Map, Storage};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, UnaryOp};
use smol_str::SmolStr;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Path {
    pub root: SymbolId,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Member(SmolStr),
    Follow,
}

impl Path {
    pub fn variable(root: SymbolId) -> Self {
        Self { root, steps: Vec::new() }
    }

    pub fn of(program: Program, lvalue: ExprId) -> Option<Self> {
        match *program.bare(lvalue) {
            ExprKind::Name(_) => program.variable(lvalue).map(Self::variable),
            ExprKind::Member { base, arrow, name } => {
                let record = if arrow { Self::behind(program, base) } else { Self::of(program, base) };
                Some(record?.then(Step::Member(program.source[name].text.clone())))
            }
            ExprKind::Index { base, .. } | ExprKind::Unary(UnaryOp::Deref, base) => Self::behind(program, base),
            ExprKind::Unary(UnaryOp::Real | UnaryOp::Imaginary, whole) => Self::of(program, whole),
            _ => None,
        }
    }

    /// What a pointer, or an array that decays to one, points into.
    pub fn behind(program: Program, pointer: ExprId) -> Option<Self> {
        let is_address = |expr| program.ty(expr).is_pointer() || program.ty(expr).is_array();
        match *program.bare(pointer) {
            _ if !is_address(pointer) => None,
            _ if program.ty(pointer).is_array() => Self::of(program, pointer),
            ExprKind::Unary(UnaryOp::AddressOf, object) => Self::of(program, object),
            ExprKind::Cast(_, inner) => Self::behind(program, inner),
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, left, right) => {
                Self::behind(program, if is_address(left) { left } else { right })
            }
            _ => {
                let stepped = program.stored(program.ast.unparen(pointer));
                Some(Self::of(program, stepped.unwrap_or(pointer))?.then(Step::Follow))
            }
        }
    }

    /// None for a map that only reserves room or attaches a pointer.
    pub fn mapped_by(program: Program, map: &Map) -> Option<Self> {
        match &map.storage {
            Storage::Variable => Some(Self::variable(map.root)),
            Storage::Pointee => Some(Self::variable(map.root).then(Step::Follow)),
            Storage::Object(expr) => Self::of(program, *expr),
            Storage::Section { base, dimensions } if !dimensions.is_empty() => Self::behind(program, *base),
            _ => None,
        }
    }

    pub fn then(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    pub fn holds(&self, inner: &Self) -> bool {
        let rest = inner.steps.strip_prefix(&self.steps[..]);
        self.root == inner.root && rest.is_some_and(|rest| !rest.contains(&Step::Follow))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.holds(other) || other.holds(self)
    }

    /// Whether the way to the other place goes through this one, or ends there.
    pub fn leads_to(&self, other: &Self) -> bool {
        self.root == other.root && other.steps.starts_with(&self.steps)
    }

    pub fn is_indirect(&self) -> bool {
        self.steps.contains(&Step::Follow)
    }

    /// Each pointer that is followed on the way here.
    pub fn pointers(&self) -> impl Iterator<Item = Self> {
        let followed = self.steps.iter().enumerate().filter(|(_, step)| **step == Step::Follow);
        followed.map(|(at, _)| Self { root: self.root, steps: self.steps[..at].to_vec() })
    }

    /// As C would name it, with `[]` for a subscript on the way.
    pub fn spell(&self, program: Program) -> String {
        let mut text = program.name(self.root).to_owned();
        let mut steps = self.steps.iter().peekable();
        while let Some(step) = steps.next() {
            match (step, steps.peek()) {
                (Step::Member(name), _) => text += &format!(".{name}"),
                (Step::Follow, Some(Step::Member(name))) => {
                    text += &format!("->{name}");
                    steps.next();
                }
                (Step::Follow, _) => text += "[]",
            }
        }
        text
    }

    /// The name by which people call it: `x` for what `x` points to.
    pub fn name(&self, program: Program) -> String {
        self.spell(program).trim_end_matches("[]").to_owned()
    }
}
