//! The device's copies of the types and constants that its code names.

use crate::emit::writer::cpp::provided;
use crate::emit::writer::{Entity, Language, Needs, Writer};
use crate::ir::code::constant;
use crate::sema::model::{SymbolId, SymbolKind, TagId};
use crate::sema::types::{Type, TypeKind};
use crate::source::{Edits, TokenRange};
use crate::syntax::ast::{TagKind, TypeSpecifier};
use crate::syntax::walk::Node;
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

/// Device text at file scope, and what it needs of the preprocessor.
pub struct Paragraph {
    pub text: String,
    pub needs: Needs,
}

pub struct Imports<'a> {
    device: &'a Writer<'a>,
    seen: FxHashSet<Entity>,
    /// Structs that are only pointed to so far. They wait, since they may need what points to them.
    later: Vec<Entity>,
    pub headers: BTreeSet<&'static str>,
}

impl<'a> Imports<'a> {
    pub fn new(device: &'a Writer<'a>) -> Self {
        Self { device, seen: FxHashSet::default(), later: Vec::new(), headers: BTreeSet::new() }
    }

    /// The copies that this text needs and that no earlier text did, each after those that it needs.
    pub fn for_text(&mut self, needs: &Needs) -> Vec<Paragraph> {
        let mut paragraphs = Vec::new();
        self.headers.extend(needs.headers.iter().filter(|&&header| header != provided::RUNTIME));
        self.later.extend(needs.entities.iter().rev());
        while let Some(entity) = self.later.pop() {
            self.import(entity, &mut paragraphs);
        }
        paragraphs
    }

    fn import(&mut self, entity: Entity, paragraphs: &mut Vec<Paragraph>) {
        let device = self.device;
        if !self.seen.insert(entity) {
            return;
        }
        if let Some(header) = device.provider(entity) {
            self.headers.extend(Some(header).filter(|&header| header != provided::RUNTIME));
            return;
        }
        if !device.is_copied(entity) {
            return;
        }
        let (text, held) = match entity {
            Entity::Tag(tag) => (self.tag(tag), self.held_by_tag(tag)),
            Entity::Symbol(symbol) => (self.symbol(symbol), self.held_by_symbol(symbol)),
        };
        let needs = device.take_needs(text.as_deref().unwrap_or_default());
        self.headers.extend(needs.headers.iter().filter(|&&header| header != provided::RUNTIME));
        for &needed in held.iter().chain(&needs.entities) {
            match needed {
                Entity::Tag(tag) if !held.contains(&needed) && self.can_wait(tag, entity) => self.later.push(needed),
                // The typedef name in `typedef enum e { ... } name` is no part of the definition.
                Entity::Symbol(_)
                    if matches!(entity, Entity::Tag(_)) && device.first_token(needed) > device.first_token(entity) =>
                {
                    self.later.push(needed)
                }
                _ => self.import(needed, paragraphs),
            }
        }
        paragraphs.extend(text.map(|text| Paragraph { text, needs }));
    }

    /// A struct that is defined after the text that mentions it was incomplete there.
    fn can_wait(&self, id: TagId, user: Entity) -> bool {
        let tag = &self.device.program.model.tags[id];
        tag.kind != TagKind::Enum
            && tag.name.is_some()
            && self.device.first_token(Entity::Tag(id)) > self.device.first_token(user)
    }

    /// The types that have to be complete first.
    fn held_by_tag(&self, tag: TagId) -> Vec<Entity> {
        self.device.program.model.tags[tag].members.iter().filter_map(|member| held(&member.ty)).collect()
    }

    fn held_by_symbol(&self, id: SymbolId) -> Vec<Entity> {
        let symbol = self.device.program.symbol(id);
        match (symbol.kind, &symbol.ty.kind) {
            (SymbolKind::Enumerator { tag, .. }, _) => vec![Entity::Tag(tag)],
            (SymbolKind::Typedef, &TypeKind::Record(tag)) if self.can_wait(tag, Entity::Symbol(id)) => Vec::new(),
            _ => held(&symbol.ty).into_iter().collect(),
        }
    }

    fn tag(&self, id: TagId) -> Option<String> {
        let (device, program) = (self.device, self.device.program);
        let tag = &program.model.tags[id];
        let Some(layout) = tag.layout else { return Some(device.tag_type(id) + ";") };
        if !device.is_moved(id) {
            // An anonymous member stays in its struct, but what it holds is needed all the same.
            return None;
        }
        let mut text = device.definition(id) + ";";
        if let Some(limit) = program.source.packing_at(device.first_token(Entity::Tag(id))) {
            text = format!("#pragma pack(push, {limit})\n{text}\n#pragma pack(pop)");
        }
        if tag.kind != TagKind::Enum {
            let name = device.tag_type(id);
            let assertion = if device.language == Language::OpenCl { "_Static_assert" } else { "static_assert" };
            text += &format!("\n{assertion}(sizeof({name}) == {}, \"the host has another layout\");", layout.size);
        }
        Some(text)
    }

    fn symbol(&self, id: SymbolId) -> Option<String> {
        let (device, program) = (self.device, self.device.program);
        let symbol = program.symbol(id);
        match symbol.kind {
            SymbolKind::Typedef if device.facts().naming_typedef.values().any(|&alias| alias == id) => None,
            SymbolKind::Typedef => Some(self.typedef(id)),
            SymbolKind::Variable(_) => {
                let value = program.initializer(id)?;
                let mut edits = Edits::default();
                device.fix_tree(Node::Expr(value), &mut edits);
                program.ast.walk(Node::Expr(value), &mut |node| {
                    if let Node::Expr(expr) = node
                        && let Some(other) = program.model.referent(expr).filter(|&other| program.is_variable(other))
                    {
                        edits.replace(program.at(expr), device.constant(other));
                    }
                    true
                });
                let name = device.constant(id);
                let declaration = match device.language {
                    Language::OpenCl => device.declare_constant(&symbol.ty, &name),
                    _ => format!("static __device__ {}", device.declare(&constant(&symbol.ty), &name)),
                };
                Some(format!("{declaration} = {};", device.statements(program.at(value), &edits)))
            }
            _ => None,
        }
    }

    fn typedef(&self, id: SymbolId) -> String {
        let (device, program) = (self.device, self.device.program);
        let symbol = program.symbol(id);
        let (declaration, declarator) = symbol.declarators[0];
        let (whole, declarator) = (&program.ast.declarations[declaration], &program.ast.declarators[declarator]);
        let is_plain = matches!(whole.base, TypeSpecifier::Keywords(_)) && !symbol.ty.innermost().is_complex();
        if symbol.ty.is_unknown() {
            device.refuse(TokenRange::single(symbol.token), &format!("the type `{}`", symbol.name));
        }
        if is_plain && !symbol.system && declarator.derived.is_empty() && whole.declarators.len() == 1 {
            let mut edits = Edits::default();
            device.fix_words_in(whole.tokens, &mut edits);
            return device.inline(whole.tokens, &edits);
        }
        let alias = symbol.ty.alias.filter(|&alias| alias != id);
        let aligned = program.model.alignments.get(&id).map(|align| format!(" __attribute__((__aligned__({align})))"));
        let declared = device.declare(&Type { alias, ..symbol.ty.clone() }, &device.name(id));
        format!("typedef {declared}{};", aligned.unwrap_or_default())
    }
}

fn held(ty: &Type) -> Option<Entity> {
    if let TypeKind::Record(tag) | TypeKind::Enum(tag) = ty.innermost().kind { Some(Entity::Tag(tag)) } else { None }
}
