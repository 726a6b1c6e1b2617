//! Structs, unions and enums.

use super::Checker;
use super::layout::{Field, RecordLayout};
use super::model::{Layout, Member, SymbolKind, Tag, TagId};
use super::types::{Integer, Length, Type, TypeKind};
use crate::source::{TokenId, TokenRange};
use crate::syntax::ast::{
    Attribute, DeclarationId, DeclaratorId, ExprId, TagBody, TagKind, TagSpecifierId, TypeSpecifier,
};

/// What a body says of its tag.
#[derive(Default)]
struct Definition {
    members: Vec<Member>,
    layout: Option<Layout>,
    underlying: Option<Integer>,
}

impl<'a> Checker<'a> {
    pub(super) fn tag_specifier(&mut self, id: TagSpecifierId, declaration: DeclarationId) -> Type {
        let specifier = &self.ast.tag_specifiers[id];
        let tag = self.visible_tag(id, declaration).unwrap_or_else(|| self.new_tag(id, declaration));
        self.model.tag_of.insert(id, tag);
        let fixed = specifier.underlying.map(|name| self.type_name(name)).and_then(|ty| self.model.integer_of(&ty));
        if let Some(integer) = fixed {
            (self.model.tags[tag].underlying, self.model.tags[tag].layout) =
                (fixed, self.model.layout(&Type::integer(integer)));
        }
        if let Some(body) = &specifier.body {
            let definition = match body {
                TagBody::Members(members) => self.record_body(tag, id, members),
                TagBody::Enumerators(enumerators) => self.enum_body(tag, id, enumerators, fixed, declaration),
            };
            self.define_tag(tag, id, declaration, definition);
        }
        Type::new(if specifier.kind == TagKind::Enum { TypeKind::Enum(tag) } else { TypeKind::Record(tag) })
    }

    fn is_defined(&self, tag: TagId) -> bool {
        self.ast.tag_specifiers[self.model.tags[tag].specifier].body.is_some()
    }

    fn visible_tag(&mut self, id: TagSpecifierId, declaration: DeclarationId) -> Option<TagId> {
        let specifier = &self.ast.tag_specifiers[id];
        let name = self.text(specifier.name?);
        let own = self.scope().tags.get(name).copied();
        let tag = if specifier.body.is_some() {
            own.filter(|&tag| !self.is_defined(tag) || self.shared.is_adopted(tag))
        } else if self.ast.declarations[declaration].declarators.is_empty() {
            // `struct s;` hides any outer `s`.
            own
        } else {
            self.scopes.iter().rev().find_map(|scope| scope.tags.get(name)).copied()
        };
        tag.filter(|&tag| self.model.tags[tag].kind == specifier.kind)
    }

    fn new_tag(&mut self, id: TagSpecifierId, declaration: DeclarationId) -> TagId {
        let specifier = &self.ast.tag_specifiers[id];
        let name = specifier.name.map(|name| self.text(name));
        let tag = self.adopt_tag_or(id, |this| {
            this.model.tags.alloc(Tag {
                kind: specifier.kind,
                name: name.map(Into::into),
                specifier: id,
                declaration,
                enclosing: None,
                owner: this.function,
                members: Vec::new(),
                layout: None,
                underlying: None,
            })
        });
        self.scope().tags.extend(name.map(|name| (name, tag)));
        tag
    }

    fn define_tag(
        &mut self,
        tag: TagId,
        specifier: TagSpecifierId,
        declaration: DeclarationId,
        definition: Definition,
    ) {
        let Definition { members, layout, underlying } = definition;
        let known = &self.model.tags[tag];
        if !(self.shared.is_adopted(tag) && self.is_defined(tag)) {
            let enclosing = self.open_records.last().copied();
            self.model.tags[tag] = Tag {
                specifier,
                declaration,
                enclosing,
                members,
                layout,
                underlying,
                name: known.name.clone(),
                ..*known
            };
            return;
        }
        let tokens = |id: TagSpecifierId| self.ast.tag_specifiers[id].tokens;
        let same_member =
            |(a, b): (&Member, &Member)| a.ty.same(&b.ty) && (a.bit_offset, a.bit_width) == (b.bit_offset, b.bit_width);
        let same = self.same_tokens(tokens(known.specifier), tokens(specifier))
            && (known.layout, known.underlying) == (layout, underlying)
            && known.members.iter().zip(&members).all(same_member);
        if !same {
            self.shared.refuse(tag);
        }
    }

    /// The attributes outside a specifier's braces.
    fn tag_attributes(&self, id: TagSpecifierId) -> impl Iterator<Item = &'a Attribute> + use<'a> {
        let tokens = self.ast.tag_specifiers[id].tokens;
        let open = tokens.ids().find(|&token| self.text(token) == "{").unwrap_or(tokens.end);
        let close = tokens.ids().rfind(|&token| self.text(token) == "}").unwrap_or(tokens.end);
        let before = self.ast.attributes_in(TokenRange::new(tokens.start, open));
        before.iter().chain(self.ast.attributes_in(TokenRange::new(close, tokens.end)))
    }

    fn record_body(&mut self, tag: TagId, id: TagSpecifierId, declarations: &[DeclarationId]) -> Definition {
        let specifier = &self.ast.tag_specifiers[id];
        let packed = self.tag_attributes(id).any(|attribute| attribute.packed);
        let limit = self.source.packing_at(specifier.tokens.end - 1).filter(|limit| limit.is_power_of_two());
        let mut layout = RecordLayout::new(specifier.kind == TagKind::Union, packed, limit);
        let mut members = Vec::new();
        self.open_records.push(tag);
        for &member in declarations {
            let base = self.specified_type(member);
            let declaration = &self.ast.declarations[member];
            let untagged =
                matches!(declaration.base, TypeSpecifier::Tag(inner) if self.ast.tag_specifiers[inner].name.is_none());
            if declaration.declarators.is_empty() && untagged && base.is_record() {
                let field = Field { layout: self.model.layout(&base), named: true, ..Field::default() };
                members.push(Member { name: None, ty: base.clone(), bit_offset: layout.place(field), bit_width: None });
            }
            for &declarator in &declaration.declarators {
                members.push(self.member_declarator(base.clone(), member, declarator, &mut layout));
            }
        }
        self.open_records.pop();
        let align = self.requested_alignment(self.tag_attributes(id));
        Definition { members, layout: layout.finish(align), underlying: None }
    }

    fn member_declarator(
        &mut self,
        base: Type,
        declaration: DeclarationId,
        id: DeclaratorId,
        layout: &mut RecordLayout,
    ) -> Member {
        let declarator = &self.ast.declarators[id];
        let (mut ty, _) = self.declared_type(base, declaration, id);
        self.model.declared_types.insert(id, ty.clone());
        // No walk over members could end if a record held itself.
        if matches!(ty.innermost().kind, TypeKind::Record(inner) if !self.is_defined(inner) || self.open_records.contains(&inner))
        {
            ty = Type::unknown();
        }
        let bit_width = declarator.bit_width.and_then(|width| {
            self.expression(width);
            u8::try_from(self.model.constant(width)?).ok().map(u64::from)
        });
        let own_layout = match &ty.kind {
            _ if bit_width.is_some() != declarator.bit_width.is_some() => None,
            TypeKind::Array(element, Length::Unknown) => {
                self.model.layout(element).map(|layout| Layout { size: 0, ..layout })
            }
            _ => self.model.layout(&ty),
        };
        let bit_offset = layout.place(Field {
            layout: own_layout,
            bit_width,
            named: declarator.name.is_some(),
            packed: self.attributes_of(declaration, id).any(|attribute| attribute.packed),
            align: self.requested_alignment(self.attributes_of(declaration, id)),
        });
        Member { name: declarator.name.map(|name| self.text(name).into()), ty, bit_offset, bit_width }
    }

    fn enum_body(
        &mut self,
        tag: TagId,
        id: TagSpecifierId,
        enumerators: &[(TokenId, Option<ExprId>)],
        fixed: Option<Integer>,
        declaration: DeclarationId,
    ) -> Definition {
        let redefined = self.shared.is_adopted(tag) && self.is_defined(tag);
        let (mut next, mut least, mut greatest) = (Some(0), 0, 0);
        let mut symbols = Vec::new();
        for &(name, written) in enumerators {
            let value = written.map_or(next, |value| {
                self.expression(value);
                self.model.constant(value)
            });
            next = value.and_then(|value: i128| value.checked_add(1));
            let ty = match value {
                None => Type::unknown(),
                Some(_) if fixed.is_some() => Type::new(TypeKind::Enum(tag)),
                Some(value) => {
                    let fitting = [Integer::Int, Integer::Unsigned, Integer::Long]
                        .into_iter()
                        .find(|integer| integer.holds(value));
                    Type::integer(fitting.unwrap_or(Integer::UnsignedLong))
                }
            };
            let value = value.unwrap_or_default();
            (least, greatest) = (value.min(least), value.max(greatest));
            let known = self.model.symbols.len();
            let symbol = self.shared_symbol(name, SymbolKind::Enumerator { value, tag }, ty, declaration);
            if redefined && self.model.symbols.len() > known {
                self.shared.refuse(tag);
            }
            self.bind(name, symbol);
            symbols.push(symbol);
        }
        let widths = [Integer::SignedChar, Integer::Short, Integer::Int, Integer::Long];
        let narrowest = if self.tag_attributes(id).any(|attribute| attribute.packed) { 0 } else { 2 };
        let mut candidates =
            widths[narrowest..].iter().map(|&width| if least < 0 { width } else { width.to_unsigned() });
        let underlying = fixed
            .or(candidates.find(|integer| integer.holds(least) && integer.holds(greatest)))
            .unwrap_or(Integer::Long);
        if self.widens_enumerators && fixed.is_none() && !(Integer::Int.holds(least) && Integer::Int.holds(greatest)) {
            symbols.into_iter().for_each(|symbol| self.model.symbols[symbol].ty = Type::integer(underlying));
        }
        Definition {
            layout: self.model.layout(&Type::integer(underlying)),
            underlying: Some(underlying),
            ..Definition::default()
        }
    }
}
