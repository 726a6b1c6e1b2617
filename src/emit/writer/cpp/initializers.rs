//! Designated initializers and compound literals.

use super::parts;
use crate::emit::writer::Writer;
use crate::sema::string_elements;
use crate::sema::types::{Length, Type, TypeKind};
use crate::source::{Edits, Part, TokenRange};
use crate::syntax::ast::{Designator, ExprId, ExprKind, InitItem, TagKind, UnaryOp};
use crate::syntax::walk::Node;
use std::collections::BTreeMap;

/// A designator may skip or repeat this many elements, each of which is then written out.
const MOST_ELEMENTS: u64 = 1 << 16;

/// What a list gives to each part of its object.
enum Given {
    Value(ExprId),
    Parts(BTreeMap<u64, Given>),
}

impl Writer<'_> {
    pub(super) fn fix_initializer(&self, expr: ExprId, edits: &mut Edits) {
        let (program, at) = (self.program, self.program.at(expr));
        match program.kind(expr) {
            // C++ takes no more than one pair of braces around a scalar.
            ExprKind::InitList(items) if program.ty(expr).is_scalar() && self.is_in_list(expr) => match &items[..] {
                [only] => edits.restructure(at, parts![program.at(only.value)]),
                [] => {}
                _ => self.refuse(at, "a list of several values for a scalar"),
            },
            ExprKind::InitList(items) if !self.is_valid_list(expr, items) => {
                match self.arranged(expr, items).and_then(|given| self.positional(&given, program.ty(expr))) {
                    Some(parts) => edits.restructure(at, parts),
                    None => self.refuse(at, "this use of designators"),
                }
            }
            &ExprKind::CompoundLiteral(_, list) if self.needs_storage(expr) => {
                let (name, ty) = (self.literal_name(expr), program.ty(expr).unqualified());
                match self.facts().function_at(at.start) {
                    Some(_) if self.holds_constant(&ty) => self.refuse(at, "a compound literal with a `const` member"),
                    Some(_) if ty.is_scalar() => {
                        edits.rewrite(at, parts![format!("({name} = "), program.at(list), ").value"])
                    }
                    Some(_) => edits.rewrite(at, parts![format!("({name} = {{"), program.at(list), "}).value"]),
                    None => edits.replace(at, name),
                }
            }
            ExprKind::String => {
                self.part_strings(expr, edits);
                self.fix_string(expr, edits);
            }
            _ => {}
        }
    }

    fn is_in_list(&self, expr: ExprId) -> bool {
        let parent = self.facts().parent(Node::Expr(expr));
        matches!(parent, Some(Node::Expr(outer)) if matches!(self.program.kind(outer), ExprKind::InitList(_)))
    }

    /// C compilers warn of a value for which the object has no room, and leave it out.
    fn is_excess(&self, item: &InitItem) -> bool {
        item.designators.is_empty() && !self.program.model.positions.contains_idx(item.value)
    }

    /// C++ compilers take designators that name members in their order, if every item has one.
    fn is_valid_list(&self, list: ExprId, items: &[InitItem]) -> bool {
        let position = |item: &InitItem| match (&item.designators[..], self.program.model.positions.get(item.value)) {
            ([Designator::Member(_)], Some(path)) if path.len() == 1 => Some(path[0]),
            _ => None,
        };
        let in_order =
            || items.iter().map(position).collect::<Option<Vec<_>>>().is_some_and(|all| all.is_sorted_by(|a, b| a < b));
        items.iter().all(|item| item.designators.is_empty() && !self.is_excess(item))
            || self.program.ty(list).is_unknown()
            || (items.len() == 1 || !self.is_union(self.program.ty(list))) && in_order()
    }

    fn is_union(&self, ty: &Type) -> bool {
        matches!(ty.kind, TypeKind::Record(tag) if self.program.model.tags[tag].kind == TagKind::Union)
    }

    fn arranged(&self, list: ExprId, items: &[InitItem]) -> Option<Given> {
        let (program, mut root) = (self.program, Given::Parts(BTreeMap::new()));
        for item in items.iter().filter(|item| !self.is_excess(item)) {
            let mut paths = vec![program.model.positions.get(item.value)?.clone()];
            for (level, designator) in item.designators.iter().enumerate() {
                let &Designator::Range(_, last) = designator else { continue };
                let (first, last) = (*paths[0].get(level)?, u64::try_from(program.model.constant(last)?).ok()?);
                let count = last.checked_sub(first)?.checked_mul(paths.len() as u64)?;
                (count < MOST_ELEMENTS && program.is_pure(item.value)).then_some(())?;
                let moved = |path: &Vec<u64>, number| [&path[..level], &[number], &path[level + 1..]].concat();
                paths = paths.iter().flat_map(|path| (first..=last).map(move |number| moved(path, number))).collect();
            }
            paths.iter().try_for_each(|path| self.give(&mut root, program.ty(list), path, item.value))?;
        }
        Some(root)
    }

    /// A later value takes the place of an earlier one.
    fn give(&self, given: &mut Given, ty: &Type, path: &[u64], value: ExprId) -> Option<()> {
        let Some((&number, rest)) = path.split_first() else {
            *given = Given::Value(value);
            return Some(());
        };
        if let Given::Value(earlier) = *given {
            let ExprKind::InitList(items) = self.program.kind(earlier) else { return None };
            *given = self.arranged(earlier, items)?;
        }
        let Given::Parts(parts) = given else { return None };
        if self.is_union(ty) {
            parts.retain(|&other, _| other == number);
        }
        self.give(parts.entry(number).or_insert(Given::Parts(BTreeMap::new())), self.part(ty, number)?, rest, value)
    }

    fn part<'t>(&'t self, ty: &'t Type, number: u64) -> Option<&'t Type> {
        match &ty.kind {
            TypeKind::Record(tag) => Some(&self.program.model.tags[*tag].members.get(number as usize)?.ty),
            _ => ty.element(),
        }
    }

    fn positional(&self, given: &Given, ty: &Type) -> Option<Vec<Part>> {
        let parts = match given {
            Given::Value(value) => return Some(parts![self.program.at(*value)]),
            Given::Parts(parts) => parts,
        };
        let members = if let TypeKind::Record(tag) = ty.kind { &self.program.model.tags[tag].members[..] } else { &[] };
        let end = parts.keys().next_back().map_or(0, |last| last + 1);
        (end - parts.len() as u64 <= MOST_ELEMENTS).then_some(())?;
        let mut items = Vec::new();
        for number in 0..end {
            let (member, part) = (members.get(number as usize), self.part(ty, number)?);
            match parts.get(&number) {
                Some(given) if self.is_union(ty) && number > 0 => {
                    let name = self.member_name(member?.name.as_deref()?);
                    items.push(parts![format!(".{name} = "), self.positional(given, part)?]);
                }
                Some(given) => items.push(self.positional(given, part)?),
                None if self.is_union(ty) || member.is_some_and(|it| it.name.is_none() && it.bit_width.is_some()) => {}
                None if part.is_scalar() && !matches!(part.kind, TypeKind::Enum(_)) => items.push(parts!["0"]),
                None => items.push(parts!["{}"]),
            }
        }
        Some(parts!["{", items.join(&Part::from(", ")), "}"])
    }

    /// In C++, `"%"PRId64` is one token.
    fn part_strings(&self, expr: ExprId, edits: &mut Edits) {
        let source = self.program.source;
        for token in self.program.at(expr).ids() {
            let span = source[token].span;
            let next = source.files[span.file].text[span.end..].chars().next();
            if source.text(span).ends_with('"') && next.is_some_and(|next| next.is_ascii_alphabetic() || next == '_') {
                edits.wrap(TokenRange::single(token), "", " ");
            }
        }
    }

    /// C lets a string fill its array with no room for the null character.
    fn fix_string(&self, expr: ExprId, edits: &mut Edits) {
        let (program, at) = (self.program, self.program.at(expr));
        let length =
            |ty: &Type| if let TypeKind::Array(_, Length::Fixed(length, _)) = ty.kind { Some(length) } else { None };
        let Some(room) = program.model.conversions.get(expr).and_then(length) else { return };
        if length(program.ty(expr)).is_none_or(|own| own <= room) {
            return;
        }
        let (_, elements) = string_elements(at.ids().map(|token| self.text_of(token)).collect());
        let element = program.model.conversions[expr].innermost();
        let each = elements.into_iter().take(room as usize).map(|code| match char::from_u32(code) {
            Some(c @ ('\'' | '\\')) => format!("'\\{c}'"),
            Some(c @ ' '..='~') => format!("'{c}'"),
            _ if code < 128 => code.to_string(),
            _ => format!("({}){code:#x}", self.declare(&element.unqualified(), "")),
        });
        let list = each.collect::<Vec<String>>().join(", ");
        let is_braced = program.model.positions.get(expr).is_some_and(Vec::is_empty);
        edits.restructure(at, parts![if is_braced { list } else { format!("{{{list}}}") }]);
    }

    /// In C++ a compound literal is a temporary. In C it is a variable, which lasts as long as its block.
    pub fn needs_storage(&self, literal: ExprId) -> bool {
        let (program, facts) = (self.program, self.facts());
        let mut inner = literal;
        while let Some(Node::Expr(user)) = facts.user(program, inner) {
            match *program.kind(user) {
                ExprKind::SizeOf(_) | ExprKind::AlignOf(_) => return false,
                ExprKind::Member { arrow: false, .. } => inner = user,
                ExprKind::Unary(UnaryOp::AddressOf, _) => return true,
                _ if program.stored(user).is_some_and(|target| program.ast.unparen(target) == inner) => return true,
                _ => break,
            }
        }
        program.ty(inner).is_array()
    }

    fn literal_name(&self, literal: ExprId) -> String {
        let (program, facts) = (self.program, self.facts());
        let mut names = self.literals.borrow_mut();
        if let Some(function) = facts.function_at(program.at(literal).start).filter(|_| !names.contains_key(&literal)) {
            let tokens = program.ast.functions[function].tokens;
            let mut all: Vec<ExprId> = facts
                .literals_in
                .values()
                .flatten()
                .copied()
                .filter(|&each| tokens.contains(program.at(each)) && self.needs_storage(each))
                .collect();
            all.sort_by_key(|&each| program.at(each));
            let mut scope = self.names.scope(&[tokens]);
            names.extend(all.into_iter().map(|each| (each, scope.fresh("literal"))));
        }
        names.entry(literal).or_insert_with(|| self.names.global("static_literal")).clone()
    }

    pub fn local_storage(&self, literal: ExprId) -> String {
        let value = self.declare(&self.program.ty(literal).unqualified(), "value");
        format!("struct {{ {value}; }} {};", self.literal_name(literal))
    }

    /// The variables for the compound literals of a statement or a declaration at file scope. In a
    /// function the literal is assigned where it stood, so the struct is there to make an array assignable.
    pub(super) fn literal_storage(&self, item: Node) -> Vec<String> {
        let program = self.program;
        let literals = self.facts().literals_in.get(&item).into_iter().flatten();
        let declaration = |&literal: &ExprId| {
            let &ExprKind::CompoundLiteral(_, list) = program.kind(literal) else { return None };
            let (ty, name) = (program.ty(literal), self.literal_name(literal));
            Some(match item {
                Node::Stmt(_) => self.local_storage(literal),
                _ => format!("static {} = {};", self.declare(ty, &name), self.fixed(list)),
            })
        };
        let is_own = |&&literal: &&ExprId| self.on_device() || !self.is_of_system_macro(Node::Expr(literal));
        literals.filter(is_own).filter(|&&literal| self.needs_storage(literal)).filter_map(declaration).collect()
    }
}
