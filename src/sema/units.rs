//! What several translation units have in common.

use super::Checker;
use super::model::{SymbolId, SymbolKind, TagId};
use super::types::Type;
use crate::source::TokenRange;
use crate::syntax::ast::{DeclarationId, TagSpecifierId};
use rustc_hash::{FxHashMap, FxHashSet};

/// The first mentions of two tags, in a later unit and in an earlier one. Unlike tags, mentions keep
/// their ids from one attempt at checking to the next.
pub type Pairing = (TagSpecifierId, TagSpecifierId);

#[derive(Default)]
pub struct Shared<'a> {
    pub externals: FxHashMap<&'a str, SymbolId>,
    /// The pairs that have proved to be different types.
    pub refused: FxHashSet<Pairing>,
    /// The file-scope tags of earlier units, by name or, where they have none, by text.
    tags: FxHashMap<String, Vec<(TagId, TagSpecifierId)>>,
    /// Their file-scope typedef names and enumerators.
    names: FxHashMap<&'a str, Vec<SymbolId>>,
    new_tags: Vec<(String, TagId, TagSpecifierId)>,
    new_names: Vec<(&'a str, SymbolId)>,
    /// The earlier tags that this unit takes for its own.
    adopted: FxHashMap<TagId, Pairing>,
}

impl Shared<'_> {
    pub fn new(refused: FxHashSet<Pairing>) -> Self {
        Self { refused, ..Self::default() }
    }

    pub fn end_unit(&mut self) {
        for (key, tag, mention) in self.new_tags.drain(..) {
            self.tags.entry(key).or_default().push((tag, mention));
        }
        for (name, symbol) in self.new_names.drain(..) {
            self.names.entry(name).or_default().push(symbol);
        }
        self.adopted.clear();
    }

    pub fn is_adopted(&self, tag: TagId) -> bool {
        self.adopted.contains_key(&tag)
    }

    /// Records that this unit defines an adopted tag in another way.
    pub fn refuse(&mut self, tag: TagId) {
        self.refused.extend(self.adopted.get(&tag));
    }
}

impl<'a> Checker<'a> {
    fn shares_file_scope(&self) -> bool {
        self.at_file_scope() && self.ast.units.len() > 1
    }

    /// The tag for a first mention: an earlier unit's if it may be the same, else the one `make` gives.
    pub(super) fn adopt_tag_or(&mut self, mention: TagSpecifierId, make: impl FnOnce(&mut Self) -> TagId) -> TagId {
        if !self.shares_file_scope() {
            return make(self);
        }
        let specifier = &self.ast.tag_specifiers[mention];
        let key = match specifier.name {
            Some(name) => self.text(name).to_owned(),
            None => specifier.tokens.ids().flat_map(|token| [self.text(token), " "]).collect(),
        };
        let earlier = self.shared.tags.get(&key).into_iter().flatten().copied().find(|&(tag, first)| {
            self.model.tags[tag].kind == specifier.kind
                && !self.shared.is_adopted(tag)
                && !self.shared.refused.contains(&(mention, first))
        });
        if let Some((tag, first)) = earlier {
            self.shared.adopted.insert(tag, (mention, first));
            return tag;
        }
        let tag = make(self);
        self.shared.new_tags.push((key, tag, mention));
        tag
    }

    /// The typedef name or enumerator that an earlier unit declares in the same way, else a new one.
    pub(super) fn shared_symbol(
        &mut self,
        token: usize,
        kind: SymbolKind,
        ty: Type,
        declaration: DeclarationId,
    ) -> SymbolId {
        let name = self.text(token);
        if !self.shares_file_scope() {
            return self.new_symbol(name, token, kind, ty);
        }
        let tokens = |id: DeclarationId| self.ast.declarations[id].tokens;
        let earlier = self.shared.names.get(name).into_iter().flatten().copied().find(|&id| {
            let symbol = &self.model.symbols[id];
            let same_text = |&(first, _): &(DeclarationId, _)| self.same_tokens(tokens(first), tokens(declaration));
            symbol.kind == kind && symbol.ty.same(&ty) && symbol.declarators.first().is_none_or(same_text)
        });
        earlier.unwrap_or_else(|| {
            let symbol = self.new_symbol(name, token, kind, ty);
            self.shared.new_names.push((name, symbol));
            symbol
        })
    }

    pub(super) fn same_tokens(&self, a: TokenRange, b: TokenRange) -> bool {
        a.ids().map(|token| self.text(token)).eq(b.ids().map(|token| self.text(token)))
    }
}
