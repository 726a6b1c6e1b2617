//! Types as text, and the names of the types that the device has copies of.

use super::cpp::provided;
use super::{Entity, Language, Writer, is_single};
use crate::sema::model::{SymbolId, SymbolKind, TagId};
use crate::sema::types::{Integer, Length, Signature, Type, TypeKind};
use crate::source::MacroId;
use crate::source::{ExpansionKind, MacroOrigin, TokenKind};
use crate::syntax::ast::{ExprId, Qualifiers, TagKind};
use crate::syntax::walk::Node;
use crate::target::opencl::inference::Site;
use crate::target::opencl::spaces::Space;
use crate::target::opencl::words;
use rustc_hash::FxHashSet;

impl Writer<'_> {
    /// `const float *x`, or with an empty name the type's name. On the device a variably modified
    /// array or pointer is flattened to a pointer to its innermost element of fixed size.
    pub fn declare(&self, ty: &Type, name: &str) -> String {
        self.declare_in(ty, name, Space::Private, &[])
    }

    /// As `declare`, with the address spaces that OpenCL C needs there.
    pub fn declare_at(&self, site: Site, ty: &Type, name: &str) -> String {
        self.declare_in(ty, name, Space::Private, &self.opencl.spaces(site))
    }

    /// In OpenCL C the object is in `home`, and its pointers lead into `spaces`, or else into global memory.
    pub fn declare_in(&self, ty: &Type, name: &str, home: Space, spaces: &[Space]) -> String {
        let ty = if self.on_device() { self.flattened(ty) } else { ty.clone() };
        self.spell(&ty, name.to_string(), home, spaces)
    }

    fn spell(&self, ty: &Type, declarator: String, home: Space, spaces: &[Space]) -> String {
        let is_opencl = self.language == Language::OpenCl;
        let alias =
            |ty, spaces: &[Space]| self.usable_alias(ty).filter(|_| spaces.iter().all(|&it| it == Space::Global));
        // A typedef's own `restrict` is not repeated, since the typedef may have lost it.
        let is_in_alias = alias(ty, spaces).is_some_and(|alias| self.program.symbol(alias).ty.qualifiers.restrict);
        let own = Qualifiers { restrict: ty.qualifiers.restrict && !is_in_alias, ..ty.qualifiers };
        let qualifiers = format!("{}{}", if is_opencl { home.qualifier() } else { "" }, self.qualifiers(own));
        let base = match (alias(ty, spaces), &ty.kind) {
            (Some(alias), _) => self.name(alias),
            _ if is_opencl && self.opencl_type(ty).is_some() => self.opencl_type(ty).unwrap_or_default(),
            (_, TypeKind::Pointer(pointee)) => {
                let (&home, spaces) = spaces.split_first().unwrap_or((&Space::Global, spaces));
                let mut declarator = format!("*{qualifiers}{declarator}").trim_end().to_string();
                if (pointee.is_array() || pointee.is_function()) && alias(pointee, spaces).is_none() {
                    declarator = format!("({declarator})");
                }
                return self.spell(pointee, declarator, home, spaces);
            }
            (_, TypeKind::Array(element, length)) => {
                return self.spell(element, format!("{declarator}[{}]", self.length(*length)), home, spaces);
            }
            (_, TypeKind::Function(signature)) => {
                let declarator = format!("{declarator}({})", self.parameters(signature));
                return self.spell(&signature.returns, declarator, home, spaces);
            }
            (_, TypeKind::Void | TypeKind::Unknown) => "void".into(),
            (_, TypeKind::Integer(Integer::Bool)) if self.language != Language::C => "bool".into(),
            (_, TypeKind::Integer(integer)) => integer.spelling().into(),
            (_, TypeKind::Float(float)) => float.spelling().into(),
            (_, TypeKind::Complex(float)) if self.on_device() => format!("o2c_complex<{}>", float.spelling()),
            (_, TypeKind::Complex(float)) => format!("{} _Complex", float.spelling()),
            (_, TypeKind::Enum(tag) | TypeKind::Record(tag)) => self.tag_type(*tag),
        };
        let space = if declarator.is_empty() || declarator.starts_with('[') { "" } else { " " };
        format!("{qualifiers}{base}{space}{declarator}")
    }

    /// Each with a space after it.
    fn qualifiers(&self, qualifiers: Qualifiers) -> String {
        let Qualifiers { constant, volatile, restrict, atomic, .. } = qualifiers;
        let atomic = atomic && self.language == Language::C;
        let volatile = if atomic { qualifiers.says_volatile() } else { volatile };
        [(constant, "const "), (volatile, "volatile "), (restrict, "__restrict__ "), (atomic, "_Atomic ")]
            .into_iter()
            .filter_map(|(present, word)| present.then_some(word))
            .collect()
    }

    pub fn parameters(&self, signature: &Signature) -> String {
        let mut all: Vec<String> = signature.parameters.iter().map(|ty| self.declare_parameter(ty, "")).collect();
        all.extend(signature.variadic.then(|| "...".into()));
        if all.is_empty() && signature.prototype { "void".into() } else { all.join(", ") }
    }

    /// C++ has variable lengths only in a function's body, so the host passes such a pointer untyped.
    pub fn declare_parameter(&self, ty: &Type, name: &str) -> String {
        match self.language == Language::Cpp && !self.on_device() && ty.is_variably_modified() {
            true => format!("const void *{name}"),
            false => self.declare(ty, name),
        }
    }

    fn usable_alias(&self, ty: &Type) -> Option<SymbolId> {
        let alias = ty.alias?;
        let symbol = self.program.symbol(alias);
        let internal = symbol.system && symbol.name.starts_with('_');
        let unfit = internal || ty.is_variably_modified() || self.facts().variables.contains(&symbol.name);
        (ty.is_unknown() || !unfit).then_some(alias)
    }

    pub fn length(&self, length: Length) -> String {
        match length {
            Length::Fixed(_, Some(expr)) if self.means_the_same_anywhere(expr) => {
                self.needs.borrow_mut().spells_lengths = true;
                self.fixed(expr)
            }
            Length::Fixed(value, _) => value.to_string(),
            Length::Variable(expr) => self.bound(expr),
            Length::Unknown => String::new(),
        }
    }

    /// Device text brings its macros and enumerators with it. The host's can only trust macros that last.
    fn means_the_same_anywhere(&self, length: ExprId) -> bool {
        let (source, range) = (self.program.source, self.program.at(length));
        if self.on_device() {
            return !self.mentions_variable(Node::Expr(length));
        }
        let lasts = |&id: &MacroId| {
            let definition = &source.macros.definitions[id];
            definition.origin == MacroOrigin::System
                || source.macros.at(&definition.name, source.units[0].end - 1) == Some(id)
        };
        let from = source.expansions.partition_point(|expansion| expansion.tokens.start < range.start);
        let mut inside = source.expansions[from..].iter().take_while(|expansion| expansion.tokens.start < range.end);
        range.ids().all(|id| source[id].kind != TokenKind::Word && !source[id].in_system_header)
            && inside.all(|expansion| match &expansion.kind {
                ExpansionKind::Call(call) => call.needs.iter().all(lasts),
                ExpansionKind::Argument { .. } => true,
            })
    }

    pub fn mentions_variable(&self, node: Node) -> bool {
        self.program.any_expr(node, |expr| self.program.variable(expr).is_some())
    }

    /// `struct point`, or the typedef name of an untagged type.
    pub fn tag_type(&self, id: TagId) -> String {
        self.need(Entity::Tag(id));
        if let Some(&alias) = self.facts().naming_typedef.get(&id) {
            return self.name(alias);
        }
        let keyword = match self.program.model.tags[id].kind {
            TagKind::Struct => "struct",
            TagKind::Union => "union",
            TagKind::Enum => "enum",
        };
        format!("{keyword} {}", self.tag_name(id))
    }

    pub fn tag_name(&self, id: TagId) -> String {
        let (program, tag) = (self.program, &self.program.model.tags[id]);
        let first = program.ast.declarations[tag.declaration].declarators.first();
        let base = match first.and_then(|&declarator| program.ast.declarators[declarator].name) {
            Some(name) => format!("{}_type", program.source[name].text),
            None => "unnamed".into(),
        };
        match &tag.name {
            name if self.is_copied(Entity::Tag(id)) => {
                self.copy_name(Entity::Tag(id), name.as_deref().unwrap_or(&base))
            }
            None => self.names.of_untagged(id, &base),
            Some(name) if self.language == Language::C || self.is_system(Entity::Tag(id)) => name.to_string(),
            Some(name) if self.facts().clashing_tags.contains(&id) => self.names.renamed(name),
            Some(name) if tag.owner.is_some() => self.word(name),
            Some(name) => self.global_word(name),
        }
    }

    pub fn first_token(&self, entity: Entity) -> usize {
        match entity {
            Entity::Tag(tag) => self.program.ast.tag_specifiers[self.program.model.tags[tag].specifier].tokens.start,
            Entity::Symbol(symbol) => self.program.symbol(symbol).token,
        }
    }

    pub fn is_system(&self, entity: Entity) -> bool {
        self.program.source[self.first_token(entity)].in_system_header
    }

    /// The header that gives device code this name of the system's.
    pub fn provider(&self, entity: Entity) -> Option<&'static str> {
        let name = match entity {
            Entity::Symbol(symbol) => self.program.name(symbol),
            Entity::Tag(tag) => match self.facts().naming_typedef.get(&tag) {
                Some(&alias) => self.program.name(alias),
                None => self.program.model.tags[tag].name.as_deref().filter(|name| name.starts_with("omp_"))?,
            },
        };
        let is_there = self.language != Language::OpenCl || words::has_type(name);
        provided::header(name).filter(|_| is_there && self.is_system(entity))
    }

    /// Whether device code uses a copy of the declaration. A single file shares the host's own where
    /// that is at file scope and means the same on both sides.
    pub fn is_copied(&self, entity: Entity) -> bool {
        if !self.on_device() || self.provider(entity).is_some() {
            return false;
        }
        if let Some(known) = self.copies.borrow().0.get(&entity) {
            return !known.is_empty();
        }
        let shared = is_single(self.options) && self.is_shared(entity, &mut FxHashSet::default());
        if shared {
            self.copies.borrow_mut().0.insert(entity, String::new());
        }
        !shared
    }

    fn is_shared(&self, entity: Entity, seen: &mut FxHashSet<Entity>) -> bool {
        let model = self.program.model;
        if !seen.insert(entity) {
            return true;
        }
        self.program.source.is_in_first_unit(self.first_token(entity))
            && match entity {
                Entity::Tag(tag) => {
                    let tag = &model.tags[tag];
                    tag.owner.is_none() && tag.members.iter().all(|member| self.is_shared_type(&member.ty, seen))
                }
                Entity::Symbol(symbol) => match &model.symbols[symbol] {
                    symbol if symbol.owner.is_some() => false,
                    symbol => match symbol.kind {
                        SymbolKind::Enumerator { tag, .. } => self.is_shared(Entity::Tag(tag), seen),
                        SymbolKind::Typedef => self.is_shared_type(&symbol.ty, seen),
                        _ => false,
                    },
                },
            }
    }

    fn is_shared_type(&self, ty: &Type, seen: &mut FxHashSet<Entity>) -> bool {
        match &ty.kind {
            TypeKind::Complex(_) => false,
            TypeKind::Enum(tag) | TypeKind::Record(tag) => self.is_shared(Entity::Tag(*tag), seen),
            TypeKind::Pointer(inner) | TypeKind::Array(inner, _) => self.is_shared_type(inner, seen),
            TypeKind::Function(signature) => {
                signature.parameters.iter().chain([&signature.returns]).all(|ty| self.is_shared_type(ty, seen))
            }
            _ => true,
        }
    }

    /// A copy keeps the user's name if nothing else at file scope has it.
    pub fn copy_name(&self, entity: Entity, own: &str) -> String {
        if let Some(known) = self.copies.borrow().0.get(&entity) {
            return known.clone();
        }
        let (model, facts) = (self.program.model, self.facts());
        let (local, key) = match entity {
            Entity::Tag(tag) => (model.tags[tag].owner.is_some(), format!("tag {own}")),
            Entity::Symbol(symbol) => (model.symbols[symbol].owner.is_some(), own.to_string()),
        };
        let at_home =
            !local && !is_single(self.options) && self.program.source.is_in_first_unit(self.first_token(entity));
        let clashes = matches!(entity, Entity::Tag(tag) if facts.clashing_tags.contains(&tag));
        let is_untagged = matches!(entity, Entity::Tag(tag) if model.tags[tag].name.is_none());
        let free = !is_untagged && (at_home || !facts.file_scope.contains(own));
        let name = match free && !clashes && self.copies.borrow_mut().1.insert(key) {
            true => self.global_word(own),
            false if local || is_untagged => self.names.global(own),
            false => self.names.global(&format!("{own}_device")),
        };
        self.copies.borrow_mut().0.insert(entity, name.clone());
        name
    }
}
