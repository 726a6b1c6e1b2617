//! Definitions of structs, unions and enums that cannot stay where they are.
//!
//! C++ has no definition inside an expression, and keeps one inside a struct to that struct. Device
//! code has all its types at file scope, where its parameters and shared variables can name them.

use super::Role;
use crate::emit::writer::{Entity, Writer};
use crate::sema::model::{Member, TagId};
use crate::source::{Edits, TokenRange};
use crate::syntax::ast::{DeclarationId, Storage, TagBody, TagKind, TypeSpecifier};
use crate::syntax::walk::Node;

impl Writer<'_> {
    /// Leaves only a mention of a type whose definition is written elsewhere.
    pub fn fix_tag(&self, id: DeclarationId, edits: &mut Edits) {
        let (program, declaration) = (self.program, &self.program.ast.declarations[id]);
        let is_typedef = matches!(declaration.storage, Some((Storage::Typedef, _)));
        if self.on_device() && is_typedef {
            return edits.restructure(declaration.tokens, Vec::new());
        }
        let TypeSpecifier::Tag(specifier) = declaration.base else { return };
        let Some(&tag) = program.model.tag_of.get(specifier) else { return };
        let specifier = &program.ast.tag_specifiers[specifier];
        let is_early = specifier.tokens.start < self.first_token(Entity::Tag(tag));
        if specifier.kind == TagKind::Enum && is_early && !self.on_device() {
            self.refuse(specifier.tokens, "an enum that is named before it is defined");
        }
        if specifier.body.is_none() {
            return;
        } else if !self.is_moved(tag) {
            return self.fix_empty(tag, edits);
        }
        if declaration.declarators.is_empty() {
            edits.restructure(declaration.tokens, Vec::new());
        } else {
            edits.replace(specifier.tokens, self.tag_type(tag));
        }
    }

    pub fn is_moved(&self, id: TagId) -> bool {
        let (tag, facts) = (&self.program.model.tags[id], self.facts());
        let is_anonymous_member = tag.name.is_none()
            && tag.kind != TagKind::Enum
            && tag.enclosing.is_some()
            && self.program.ast.declarations[tag.declaration].declarators.is_empty();
        match facts.roles.get(&tag.declaration) {
            _ if self.on_device() => !is_anonymous_member,
            // Such a declaration is written anew, without its specifiers' text or with that several times.
            Some(Role::Ordinary) => facts.bypassed.contains(&tag.declaration) || self.is_taken_apart(tag.declaration),
            Some(Role::Member) => tag.name.is_some() || tag.kind == TagKind::Enum,
            _ => true,
        }
    }

    /// The definitions that have to come before a statement or a declaration at file scope.
    pub(super) fn moved_definitions(&self, item: Node) -> Vec<String> {
        let (program, facts) = (self.program, self.facts());
        let all = facts.tags_in.get(&item).into_iter().flatten();
        let moved = all.filter(|&&tag| !self.on_device() && self.is_moved(tag));
        let is_elsewhere =
            |&&tag: &&TagId| !self.is_of_system_macro(Node::Declaration(program.model.tags[tag].declaration));
        moved.filter(is_elsewhere).map(|&tag| self.definition(tag) + ";").collect()
    }

    /// `struct point { ... }`, or `typedef struct { ... } point`, in the user's words.
    pub fn definition(&self, id: TagId) -> String {
        let (ast, tag) = (self.program.ast, &self.program.model.tags[id]);
        let specifier = &ast.tag_specifiers[tag.specifier];
        let mut edits = Edits::default();
        self.fix_words(Node::Declaration(tag.declaration), &mut edits);
        for child in ast.children(Node::Declaration(tag.declaration)) {
            if specifier.tokens.contains(ast.tokens(child)) {
                self.fix_tree(child, &mut edits);
            }
        }
        let alias = self.facts().naming_typedef.get(&id);
        let only_lists = tag.kind == TagKind::Enum && ast.declarations[tag.declaration].declarators.is_empty();
        if tag.name.is_none() && alias.is_none() && !only_lists {
            self.name_untagged(id, &mut edits);
        }
        self.need(Entity::Tag(id));
        self.fix_empty(id, &mut edits);
        let text = self.of_system(id, alias.is_none()).unwrap_or_else(|| self.statements(specifier.tokens, &edits));
        alias.map_or(text.clone(), |&alias| format!("typedef {text} {}", self.name(alias)))
    }

    /// A system header's plain struct, without the header's private typedef names.
    fn of_system(&self, id: TagId, named: bool) -> Option<String> {
        let (ast, tag) = (self.program.ast, &self.program.model.tags[id]);
        let is_plain = tag.kind == TagKind::Struct
            && ast.attributes_in(ast.tag_specifiers[tag.specifier].tokens).is_empty()
            && tag.members.iter().all(|member| member.bit_width.is_none() && member.name.is_some());
        (is_plain && self.is_system(Entity::Tag(id))).then(|| {
            let line = |member: &Member| {
                format!("{}{};\n", self.indent(), self.declare(&member.ty, member.name.as_deref().unwrap_or_default()))
            };
            let head = if named { self.tag_type(id) } else { "struct".into() };
            format!("{head} {{\n{}}}", tag.members.iter().map(line).collect::<String>())
        })
    }

    /// An empty struct has no bytes in GNU C, and one in C++.
    fn fix_empty(&self, id: TagId, edits: &mut Edits) {
        let specifier = &self.program.ast.tag_specifiers[self.program.model.tags[id].specifier];
        if matches!(&specifier.body, Some(TagBody::Members(members)) if members.is_empty())
            && let Some(brace) = specifier.tokens.ids().find(|&token| self.text_of(token) == "}")
        {
            edits.wrap(TokenRange::single(brace), " char o2c_nothing[0]; ", "");
        }
    }

    pub fn name_untagged(&self, id: TagId, edits: &mut Edits) {
        let specifier = &self.program.ast.tag_specifiers[self.program.model.tags[id].specifier];
        if let Some(brace) = specifier.tokens.ids().find(|&token| self.text_of(token) == "{") {
            edits.wrap(TokenRange::single(brace), format!("{} ", self.tag_name(id)), "");
        }
    }
}
