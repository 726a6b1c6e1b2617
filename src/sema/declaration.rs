//! Declarations of variables, functions and typedef names, and their linkage.

use super::Checker;
use super::model::{Duration, SymbolId, SymbolKind};
use super::scope::Scope;
use super::types::{Length, Signature, Type, TypeKind};
use crate::source::TokenId;
use crate::syntax::ast::{DeclarationId, DeclaratorId, Derived, ExprId, FunctionId, StmtKind, Storage, TypeSpecifier};

impl Checker<'_> {
    pub(super) fn declaration(&mut self, id: DeclarationId) {
        let declaration = &self.ast.declarations[id];
        let base = self.specified_type(id);
        for &declarator in &declaration.declarators {
            let initializer = self.ast.declarators[declarator].initializer;
            if let (TypeSpecifier::Inferred, Some(value)) = (&declaration.base, initializer) {
                let ty = self.expression(value).decayed();
                self.model.conversions.insert(value, ty.clone());
                self.declare(id, declarator, ty.qualified(declaration.qualifiers));
                continue;
            }
            let (ty, parameters) = self.declared_type(base.clone(), id, declarator);
            let symbol = self.declare(id, declarator, ty);
            if let Some(parameters) = parameters {
                self.resolve_awaiting(parameters);
            }
            if let (Some(symbol), Some(value)) = (symbol, initializer) {
                self.initialize_symbol(symbol, declarator, value);
                if let Some(constant) = self.model.constant(value).filter(|_| declaration.constexpr) {
                    self.constexprs.insert(symbol, constant);
                }
            }
        }
    }

    fn initialize_symbol(&mut self, symbol: SymbolId, declarator: DeclaratorId, value: ExprId) {
        let ty = self.initializer(value, &self.model.symbols[symbol].ty.clone());
        if matches!(self.model.declared_types[declarator].kind, TypeKind::Array(_, Length::Unknown)) {
            self.model.declared_types.insert(declarator, ty.clone());
        }
        let symbol = &mut self.model.symbols[symbol];
        symbol.ty = ty;
        symbol.token = self.ast.declarators[declarator].name.unwrap_or(symbol.token);
    }

    pub(super) fn function_definition(&mut self, id: FunctionId) {
        let ast = self.ast;
        let function = &ast.functions[id];
        let declarator = ast.declarations[function.head].declarators[0];
        let base = self.specified_type(function.head);
        self.function = Some(id);
        let (mut ty, parameters) = self.declared_type(base, function.head, declarator);
        let parameters = self.in_scope(parameters.unwrap_or_default(), |this| {
            for &declaration in &function.old_style {
                this.parameter_declaration(declaration);
            }
        });
        if !function.old_style.is_empty() {
            ty = self.old_style_type(ty, declarator, &parameters);
        }
        self.returns = ty.signature().map_or_else(Type::unknown, |signature| signature.returns.clone());
        // A variant shares the base function's symbol, and is never its definition.
        if let Some(symbol) = self.declare(function.head, declarator, ty).filter(|_| self.open_variants == 0) {
            let symbol = &mut self.model.symbols[symbol];
            // Several units may each hold a definition of an inline function; the first stands.
            if let SymbolKind::Function { definition: definition @ None, .. } = &mut symbol.kind {
                *definition = Some(id);
                symbol.token = ast.declarators[declarator].name.unwrap_or(symbol.token);
            }
        }
        let parameters = self.resolve_awaiting(parameters);
        if let StmtKind::Block(items) = &ast.stmt(function.body).kind {
            self.in_scope(parameters, |this| items.iter().for_each(|&item| this.statement(item)));
        }
        self.function = None;
    }

    /// The function's type with the parameter types that its K&R declarations give.
    fn old_style_type(&self, ty: Type, declarator: DeclaratorId, scope: &Scope) -> Type {
        let (Some(signature), Some(Derived::Function { parameters, .. })) =
            (ty.signature(), self.ast.declarators[declarator].derived.first())
        else {
            return ty;
        };
        let type_of = |&parameter: &DeclarationId| {
            let name = self.ast.declarators[self.ast.declarations[parameter].declarators[0]].name;
            let symbol = name.and_then(|name| scope.names.get(self.text(name)));
            symbol.map_or_else(Type::unknown, |&symbol| self.model.symbols[symbol].ty.clone())
        };
        Signature {
            returns: signature.returns.clone(),
            parameters: parameters.iter().map(type_of).collect(),
            ..*signature
        }
        .into()
    }

    fn declare(&mut self, declaration: DeclarationId, declarator: DeclaratorId, ty: Type) -> Option<SymbolId> {
        self.model.declared_types.insert(declarator, ty.clone());
        let token = self.ast.declarators[declarator].name?;
        let name = self.text(token);
        let inherited = ty.alias.and_then(|alias| self.model.alignments.get(&alias)).copied();
        let storage = self.ast.declarations[declaration].storage.map(|(storage, _)| storage);
        let kind = self.symbol_kind(declaration, storage, &ty);
        let symbol = if kind == SymbolKind::Typedef {
            let repeated = self.scope().names.get(name).copied().filter(|&id| self.model.symbols[id].kind == kind);
            repeated.unwrap_or_else(|| self.shared_symbol(token, kind, ty, declaration))
        } else if ty.is_function()
            && self.attributes_of(declaration, declarator).any(|attribute| attribute.overloadable)
        {
            let symbol = self.new_symbol(name, token, kind, ty);
            self.model.symbols[symbol].owner = None;
            self.overloads.entry(name).or_default().push(symbol);
            symbol
        } else if self.at_file_scope() || ty.is_function() || storage == Some(Storage::Extern) {
            self.symbol_with_linkage(token, kind, ty, storage)
        } else {
            self.new_symbol(name, token, kind, ty)
        };
        if let Some(align) = self.requested_alignment(self.attributes_of(declaration, declarator)).or(inherited) {
            self.model.alignments.insert(symbol, align);
        }
        self.model.symbols[symbol].declarators.push((declaration, declarator));
        self.bind(token, symbol);
        Some(symbol)
    }

    fn symbol_kind(&self, declaration: DeclarationId, storage: Option<Storage>, ty: &Type) -> SymbolKind {
        match storage {
            Some(Storage::Typedef) => SymbolKind::Typedef,
            _ if ty.is_function() => SymbolKind::Function { definition: None, implicit: false },
            _ if self.ast.declarations[declaration].thread_local => SymbolKind::Variable(Duration::Thread),
            Some(Storage::Static | Storage::Extern) => SymbolKind::Variable(Duration::Static),
            _ if self.at_file_scope() => SymbolKind::Variable(Duration::Static),
            _ => SymbolKind::Variable(Duration::Automatic),
        }
    }

    fn symbol_with_linkage(
        &mut self,
        token: TokenId,
        kind: SymbolKind,
        ty: Type,
        storage: Option<Storage>,
    ) -> SymbolId {
        let name = self.text(token);
        let external = storage != Some(Storage::Static);
        let same_kind =
            |id: &&SymbolId| std::mem::discriminant(&self.model.symbols[**id].kind) == std::mem::discriminant(&kind);
        let in_unit = self.scopes[0].names.get(name).filter(same_kind);
        let earlier = in_unit.or_else(|| self.shared.externals.get(name).filter(|_| external).filter(same_kind));
        let Some(&id) = earlier else {
            let id = self.new_symbol(name, token, kind, ty);
            (self.model.symbols[id].owner, self.model.symbols[id].external) = (None, external);
            if external {
                self.shared.externals.insert(name, id);
            }
            return id;
        };
        let symbol = &self.model.symbols[id];
        let is_extern = |&(earlier, _): &(DeclarationId, _)| {
            matches!(self.ast.declarations[earlier].storage, Some((Storage::Extern, _)))
        };
        let first_definition =
            !ty.is_function() && storage != Some(Storage::Extern) && symbol.declarators.iter().all(is_extern);
        let undeclared = symbol.declarators.is_empty();
        let symbol = &mut self.model.symbols[id];
        if first_definition || undeclared {
            symbol.token = token;
        }
        // A routine that was assumed on first use may prove to be the user's own.
        symbol.system &= !undeclared;
        if undeclared || says_more(&ty, &symbol.ty) {
            symbol.ty = ty;
        }
        id
    }
}

/// Whether a later declaration's type completes that of the earlier ones.
fn says_more(later: &Type, earlier: &Type) -> bool {
    match (&later.kind, &earlier.kind) {
        (TypeKind::Array(_, Length::Fixed(..)), TypeKind::Array(_, Length::Unknown)) => true,
        (TypeKind::Array(later, _), TypeKind::Array(earlier, _))
        | (TypeKind::Pointer(later), TypeKind::Pointer(earlier)) => says_more(later, earlier),
        (TypeKind::Function(later), TypeKind::Function(earlier)) => {
            !earlier.prototype && (later.prototype || !later.parameters.is_empty())
        }
        _ => earlier.is_unknown(),
    }
}
