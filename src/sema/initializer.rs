//! Finds what each value in an initializer initializes, through designators and elided braces.

use super::Checker;
use super::types::{Length, Type, TypeKind};
use crate::syntax::ast::{Designator, ExprId, ExprKind, InitItem, TagKind};

/// The way from a list's object to the next subobject: each aggregate, and the number of a part of it.
type Cursor = Vec<(Type, u64)>;

impl Checker<'_> {
    /// Checks the initializer of an object, and gives its type with any missing length filled in.
    pub(super) fn initializer(&mut self, value: ExprId, ty: &Type) -> Type {
        let ExprKind::InitList(items) = &self.ast.expr(value).kind else {
            self.expression(value);
            return self.whole_object(value, ty);
        };
        let ty = match &items[..] {
            [InitItem { designators, value }]
                if designators.is_empty() && (ty.is_scalar() || self.is_string_for(*value, ty)) =>
            {
                self.model.positions.insert(*value, Vec::new());
                self.initializer(*value, ty)
            }
            _ => {
                let length = self.initializer_list(items, ty);
                with_length(ty, length)
            }
        };
        self.model.types.insert(value, ty.clone());
        ty
    }

    fn whole_object(&mut self, value: ExprId, ty: &Type) -> Type {
        let ty = match self.model.ty(value).kind {
            TypeKind::Array(_, Length::Fixed(length, _)) => with_length(ty, length),
            _ => ty.clone(),
        };
        self.convert(value, &ty);
        ty
    }

    fn is_string_for(&self, value: ExprId, ty: &Type) -> bool {
        matches!(self.ast.expr(self.ast.unparen(value)).kind, ExprKind::String)
            && ty.element().is_some_and(Type::is_integer)
    }

    /// Gives the number of the object's own elements that the list reaches.
    fn initializer_list(&mut self, items: &[InitItem], ty: &Type) -> u64 {
        let mut cursor: Cursor = vec![(ty.clone(), 0)];
        let mut length = 0;
        for item in items {
            item.designators.iter().for_each(|designator| self.designator(designator));
            // A range is positioned at its first element, and the list goes on after its last.
            let mut range_ends = Vec::new();
            if !item.designators.is_empty() {
                cursor = self.designated(ty, &item.designators, &mut range_ends).unwrap_or_default();
            }
            if self.subobject(item.value, &mut cursor).is_none() {
                continue;
            }
            self.model.positions.insert(item.value, cursor.iter().map(|&(_, number)| number).collect());
            for (level, last) in range_ends {
                if let Some((_, number)) = cursor.get_mut(level) {
                    *number = last;
                }
            }
            length = length.max(cursor[0].1.saturating_add(1));
            self.advance(&mut cursor);
        }
        length
    }

    fn designated(&self, ty: &Type, designators: &[Designator], range_ends: &mut Vec<(usize, u64)>) -> Option<Cursor> {
        let number = |index| u64::try_from(self.model.constant(index)?).ok();
        let (mut cursor, mut ty) = (Cursor::new(), ty.clone());
        for designator in designators {
            let path = match (*designator, &ty.kind) {
                (Designator::Member(name), &TypeKind::Record(tag)) => self.model.member(tag, self.text(name))?.0,
                (Designator::Index(index), TypeKind::Array(..)) => vec![number(index)?],
                (Designator::Range(first, last), TypeKind::Array(..)) => {
                    range_ends.push((cursor.len(), number(last)?));
                    vec![number(first)?]
                }
                _ => return None,
            };
            for mut number in path {
                let part = self.part(&ty, &mut number)?;
                cursor.push((std::mem::replace(&mut ty, part), number));
            }
        }
        Some(cursor)
    }

    /// Checks `value` and leaves the cursor on what it initializes; None if there is nothing left.
    fn subobject(&mut self, value: ExprId, cursor: &mut Cursor) -> Option<()> {
        if matches!(self.ast.expr(value).kind, ExprKind::InitList(_)) {
            let target = self.settle(cursor);
            self.initializer(value, target.as_ref().unwrap_or(&Type::unknown()));
            return target.map(|_| ());
        }
        let own = self.expression(value);
        loop {
            let target = self.settle(cursor)?;
            let fits = match (&target.kind, &own.kind) {
                (TypeKind::Record(wanted), TypeKind::Record(given)) if wanted == given => true,
                (TypeKind::Record(_), _) => false,
                (TypeKind::Array(..), _) => self.is_string_for(value, &target),
                _ => true,
            };
            if fits {
                self.whole_object(value, &target);
                return Some(());
            }
            // An array of empty things has no end at which the search would stop.
            if self.part(&target, &mut 0).is_none() {
                self.advance(cursor);
                return None;
            }
            cursor.push((target, 0));
        }
    }

    /// Moves out of exhausted aggregates, and gives the type under the cursor.
    fn settle(&self, cursor: &mut Cursor) -> Option<Type> {
        loop {
            let (ty, number) = cursor.last_mut()?;
            if let Some(part) = self.part(ty, number) {
                return Some(part);
            }
            cursor.pop();
            self.advance(cursor);
        }
    }

    fn advance(&self, cursor: &mut Cursor) {
        if let Some((ty, number)) = cursor.last_mut() {
            let is_union = matches!(ty.kind, TypeKind::Record(tag) if self.model.tags[tag].kind == TagKind::Union);
            *number = if is_union { u64::MAX } else { number.saturating_add(1) };
        }
    }

    /// The type of an aggregate's part. `number` moves on past unnamed bit-fields.
    fn part(&self, ty: &Type, number: &mut u64) -> Option<Type> {
        match &ty.kind {
            TypeKind::Array(_, Length::Fixed(length, _)) if *number >= *length => None,
            TypeKind::Array(element, _) => Some((**element).clone()),
            TypeKind::Record(tag) => loop {
                let member = self.model.tags[*tag].members.get(usize::try_from(*number).ok()?)?;
                if member.name.is_some() || member.bit_width.is_none() {
                    return Some(member.ty.clone());
                }
                *number += 1;
            },
            _ => None,
        }
    }
}

fn with_length(ty: &Type, length: u64) -> Type {
    match &ty.kind {
        TypeKind::Array(element, Length::Unknown) => element.array_of(Length::Fixed(length, None)),
        _ => ty.clone(),
    }
}
