//! Declarations that C++ reads otherwise, or not at all.

use super::arrays::has_variable_size;
use super::definitions::Form;
use super::{Role, parts};
use crate::diagnostic::Diagnostic;
use crate::emit::writer::Writer;
use crate::sema::model::{SymbolId, SymbolKind};
use crate::sema::types::{Float, Length, Type, TypeKind};
use crate::source::{Edits, Part, TokenRange};
use crate::syntax::ast::Operand;
use crate::syntax::ast::Qualifiers;
use crate::syntax::ast::StmtKind;
use crate::syntax::ast::{
    Declaration, DeclarationId, Declarator, DeclaratorId, Derived, ExprKind, Storage, TypeSpecifier,
};
use crate::syntax::walk::Node;
use crate::target::opencl::inference::Site;

impl Writer<'_> {
    pub(super) fn fix_declaration(&self, id: DeclarationId, edits: &mut Edits) {
        let declaration = &self.program.ast.declarations[id];
        let role = self.facts().roles.get(&id).copied();
        self.fix_specifiers(declaration, edits);
        for &declarator in &declaration.declarators {
            match role {
                Some(Role::Parameter) => self.fix_parameter(declaration, declarator, edits),
                Some(Role::Ordinary) => self.fix_ordinary(id, declarator, edits),
                Some(Role::Head(function)) => self.fix_head(function, declarator, edits),
                Some(Role::Member) | None => {}
            }
        }
        if self.facts().bypassed.contains(&id) {
            self.split_initializers(id, edits);
        } else if self.needs_new_words(declaration) && !matches!(role, Some(Role::Head(_))) {
            self.declare_anew(declaration, role, edits);
        } else if role == Some(Role::Ordinary) {
            self.apply_forms(id, edits);
        }
        self.fix_tag(id, edits);
        self.take_sizes(declaration, edits);
    }

    /// g++ 12 crashes if the size of a typedef of a variable-length array is first needed in a branch. So does g++ 13
    /// when it inlines the function, unless this earlier use is one that it cannot drop.
    fn take_sizes(&self, declaration: &Declaration, edits: &mut Edits) {
        for symbol in declaration.declarators.iter().filter_map(|&each| self.declared(each)) {
            let declared = self.program.symbol(symbol);
            if !self.on_device() && declared.kind == SymbolKind::Typedef && has_variable_size(&declared.ty) {
                let name = self.name(symbol);
                let size =
                    format!(" const volatile size_t o2c_size_of_{name} __attribute__((__unused__)) = sizeof({name});");
                edits.restructure(declaration.tokens, parts![declaration.tokens, size]);
            }
        }
    }

    pub fn fix_specifiers(&self, declaration: &Declaration, edits: &mut Edits) {
        let program = self.program;
        let mut types = declaration.declarators.iter().filter_map(|&id| program.model.declared_types.get(id));
        if !self.on_device()
            && types.any(|ty| ty.pointee().unwrap_or(ty).innermost().qualifiers.atomic || ty.qualifiers.atomic)
        {
            self.refuse(declaration.specifiers, "an `_Atomic` type");
        }
        if let Some(attribute) = self.attribute_named(declaration.tokens, "cleanup").filter(|_| self.on_device()) {
            let fault = Diagnostic::error(attribute, "the `cleanup` attribute cannot be translated for the device");
            self.report(fault.help("call the function where the variable's block ends"));
        }
        for attribute in program.ast.attributes_in(declaration.specifiers) {
            if let (Some(operand), "_Alignas") = (attribute.aligned, self.text_of(attribute.tokens.start)) {
                let of_type = matches!(attribute.alignment, Some(Operand::Type(_)));
                let operand = if of_type { parts!["__alignof__(", operand, ")"] } else { parts![operand] };
                edits.rewrite(attribute.tokens, parts!["__attribute__((__aligned__(", operand, ")))"]);
            }
        }
        let TypeSpecifier::Keywords(words) = &declaration.base else { return };
        let is_complex = words.iter().any(|&word| self.text_of(word).to_ascii_lowercase().contains("complex"));
        let first = declaration.declarators.first().map(|&id| program.ast.declarators[id].tokens);
        match words.split_last() {
            None => first.into_iter().for_each(|tokens| edits.wrap(tokens, "int ", "")),
            Some((&last, others)) if is_complex && self.on_device() => {
                let part =
                    if words.iter().any(|&word| self.text_of(word) == "float") { Float::Float } else { Float::Double };
                others.iter().for_each(|&word| edits.delete(TokenRange::single(word)));
                edits.replace(TokenRange::single(last), self.declare(&Type::new(TypeKind::Complex(part)), ""));
            }
            Some(_) => {}
        }
    }

    pub(super) fn declared(&self, declarator: DeclaratorId) -> Option<SymbolId> {
        self.program.model.symbol_at.get(&self.program.ast.declarators[declarator].name?).copied()
    }

    fn fix_parameter(&self, declaration: &Declaration, id: DeclaratorId, edits: &mut Edits) {
        let (program, declarator) = (self.program, &self.program.ast.declarators[id]);
        if let Some(&Derived::Array { tokens, length, .. }) = declarator.derived.first() {
            let is_plain = |length| {
                program.model.constant(length).is_some() && program.at(length).ids().len() + 2 == tokens.ids().len()
            };
            if !length.map_or(tokens.ids().len() == 2, is_plain) {
                edits.replace(tokens, "[]");
            }
            let has_effect = |inner| program.stored(inner).is_some();
            if let Some(length) = length.filter(|&length| program.any_expr(Node::Expr(length), has_effect)) {
                self.refuse(program.at(length), "a side effect in a parameter's length");
            }
        }
        let has_star = |derived: &Derived| matches!(derived, Derived::Array { tokens, length: None, .. } if tokens.ids().len() > 2);
        let is_variable = program.model.declared_types.get(id).is_some_and(Type::is_variably_modified);
        if !self.on_device() && (is_variable || declarator.derived.iter().skip(1).any(has_star)) {
            let name = self.declared(id).map(|parameter| self.untyped_name(parameter)).unwrap_or_default();
            edits.replace(declaration.tokens, format!("const void *{name}"));
        }
    }

    fn fix_ordinary(&self, id: DeclarationId, declarator: DeclaratorId, edits: &mut Edits) {
        let Some(symbol) = self.declared(declarator) else { return };
        let (program, declaration) = (self.program, &self.program.ast.declarations[id]);
        let (ty, form) = (&program.symbol(symbol).ty, self.form(id, declarator));
        let (kind, own) = (program.symbol(symbol).kind, &program.ast.declarators[declarator]);
        let defines = match form {
            Form::Kept => !matches!(declaration.storage, Some((Storage::Extern, _))),
            _ => matches!(form, Form::Exported | Form::Announced),
        };
        match kind {
            SymbolKind::Function { .. } if form == Form::Kept => self.fix_prototype(id, declarator, symbol, edits),
            SymbolKind::Variable(_) if defines && own.initializer.is_none() => {
                if matches!(ty.kind, TypeKind::Array(_, Length::Unknown)) {
                    self.refuse(own.tokens, "the definition of an array with no length");
                } else if self.holds_constant(ty) && !has_variable_size(ty) {
                    // C++ wants an initializer for a constant.
                    edits.wrap(self.with_attributes(own.tokens), "", " = {}");
                }
            }
            _ => {}
        }
    }

    /// The tokens and the attributes that follow them.
    pub(super) fn with_attributes(&self, mut tokens: TokenRange) -> TokenRange {
        while let [attribute, ..] = self.program.ast.attributes_in(TokenRange::single(tokens.end)) {
            tokens.end = attribute.tokens.end;
        }
        tokens
    }

    /// The attribute of this name, if the tokens hold one.
    pub fn attribute_named(&self, tokens: TokenRange, name: &str) -> Option<TokenRange> {
        let mut all = self.program.ast.attributes_in(tokens).iter().map(|attribute| attribute.tokens);
        all.find(|attribute| attribute.ids().any(|token| self.text_of(token).trim_matches('_') == name))
    }

    pub(super) fn holds_constant(&self, ty: &Type) -> bool {
        match ty.innermost().kind {
            _ if ty.is_const() => true,
            TypeKind::Record(tag) => {
                self.program.model.tags[tag].members.iter().any(|member| self.holds_constant(&member.ty))
            }
            _ => false,
        }
    }

    /// On the device a variably modified type is flattened, and the operand of `typeof` may have changed.
    pub fn needs_new_words(&self, declaration: &Declaration) -> bool {
        let mut types = declaration.declarators.iter().filter_map(|&id| self.program.model.declared_types.get(id));
        let differs = |expr| self.has_another_type(expr) || matches!(self.program.bare(expr), ExprKind::String);
        let mut values = declaration.declarators.iter().filter_map(|&id| self.program.ast.declarators[id].initializer);
        match declaration.base {
            TypeSpecifier::TypeOfExpr(operand) if differs(operand) => true,
            TypeSpecifier::Inferred if values.any(differs) => true,
            TypeSpecifier::TypeOfExpr(_) | TypeSpecifier::Inferred if self.on_device() => !types.any(Type::is_unknown),
            TypeSpecifier::Typedef(name) if self.on_device() => {
                let alias = self.program.model.symbol_at.get(&name);
                alias.is_some_and(|&alias| self.program.symbol(alias).ty.is_variably_modified())
                    || types.any(Type::is_variably_modified)
            }
            _ => self.on_device() && types.any(Type::is_variably_modified),
        }
    }

    /// Writes each declarator as a declaration of its own, from its type.
    pub fn declare_anew(&self, declaration: &Declaration, role: Option<Role>, edits: &mut Edits) {
        let program = self.program;
        let storage = declaration.storage.filter(|(kind, _)| !matches!(kind, Storage::Auto | Storage::Register));
        let storage = storage.map(|(_, token)| format!("{} ", self.text_of(token))).unwrap_or_default();
        let ends = if matches!(role, Some(Role::Ordinary | Role::Member)) { ";" } else { "" };
        let mut all = Vec::new();
        for &id in &declaration.declarators {
            let (Some(ty), declarator) = (program.model.declared_types.get(id), &program.ast.declarators[id]) else {
                return;
            };
            let is_object = self.declared(id).is_some_and(|symbol| program.is_variable(symbol));
            if is_object && self.on_device() && has_variable_size(ty) && program.size_of(ty).is_none() {
                self.refuse(declarator.tokens, "a variable-length array in this place");
            }
            let name = match (self.declared(id), declarator.name) {
                (Some(symbol), _) => self.name(symbol),
                (None, name) => name.map(|name| self.member_name(self.text_of(name))).unwrap_or_default(),
            };
            let declared = self.declare_at(Site::Declarator(id), ty, &name);
            all.push(parts![format!("{storage}{declared}"), self.initial_value(declarator), ends]);
        }
        match &all[..] {
            [only] if ends.is_empty() => edits.rewrite(declaration.tokens, only.clone()),
            _ => edits.restructure(declaration.tokens, all.join(&Part::from(" "))),
        }
    }

    fn initial_value(&self, declarator: &Declarator) -> Vec<Part> {
        declarator.initializer.map(|value| parts![" = ", self.program.at(value)]).unwrap_or_default()
    }

    /// C++ lets no jump pass an initializer: `int n = 1;` becomes `int n; n = 1;`.
    fn split_initializers(&self, id: DeclarationId, edits: &mut Edits) {
        let (program, declaration) = (self.program, &self.program.ast.declarations[id]);
        let facts = self.facts();
        let in_block = facts.parent(Node::Declaration(id)).and_then(|stmt| facts.parent(stmt)).is_some_and(
            |outer| !matches!(outer, Node::Stmt(outer) if matches!(program.ast.stmt(outer).kind, StmtKind::For { .. })),
        );
        let mut all = Vec::new();
        for &id in &declaration.declarators {
            let (Some(variable), declarator) = (self.declared(id), &program.ast.declarators[id]) else { return };
            let (ty, name) = (program.symbol(variable).ty.unqualified(), self.name(variable));
            let ty =
                Type { qualifiers: Qualifiers { constant: false, ..program.symbol(variable).ty.qualifiers }, ..ty };
            let mut attributes = ["cleanup", "aligned", "Alignas"].into_iter();
            let has_attribute = attributes.any(|name| self.attribute_named(declaration.tokens, name).is_some());
            if !in_block || self.holds_constant(&ty) || ty.is_unknown() || has_attribute {
                return self.refuse(declarator.tokens, "a jump past this initializer");
            }
            all.push(parts![format!("{};", self.declare(&ty, &name))]);
            all.extend(declarator.initializer.map(|value| match ty.is_array() {
                true => parts![
                    format!("{{ {} = ", self.declare(&ty, "o2c_first")),
                    program.at(value),
                    format!("; memcpy({name}, o2c_first, sizeof {name}); }}"),
                ],
                false => parts![format!("{name} = "), program.at(value), ";"],
            }));
        }
        edits.restructure(declaration.tokens, all.join(&Part::from(" ")));
    }
}
