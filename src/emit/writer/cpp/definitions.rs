//! Declarations of a name that has other declarations. C lets a file define a variable tentatively
//! any number of times, and declare a library function in its own way. C++ does neither.
//!
//! ```c
//! int n, m; int n = 1;                   extern int n; int m; int n = 1;
//! static T a; ...; static T a = {&b};    namespace { extern T a; } ...; namespace { T a = {&b}; }
//! ```

use super::{Role, parts};
use crate::emit::names::is_vendor_global;
use crate::emit::writer::Writer;
use crate::sema::model::{SymbolId, SymbolKind};
use crate::source::{Edits, Part, TokenRange};
use crate::syntax::ast::{DeclarationId, DeclaratorId, Storage};

/// What becomes of one declarator.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Kept,
    Dropped,
    /// It defines nothing, since another declarator does.
    Extern,
    /// It defines a constant, which without `extern` C++ would keep to its file.
    Exported,
    /// It announces a `static` variable, which C++ can do only in an unnamed namespace.
    Forward,
    /// It defines a variable that was announced so.
    Announced,
}

impl Form {
    fn is_extern(self) -> bool {
        matches!(self, Self::Extern | Self::Exported)
    }
}

impl Writer<'_> {
    pub(super) fn form(&self, id: DeclarationId, declarator: DeclaratorId) -> Form {
        let Some(symbol) = self.declared(declarator) else { return Form::Kept };
        match self.program.symbol(symbol).kind {
            SymbolKind::Function { .. } if self.on_device() || self.is_declared_already(symbol) => Form::Dropped,
            SymbolKind::Variable(_) if !self.on_device() => self.variable_form(id, declarator, symbol),
            _ => Form::Kept,
        }
    }

    /// The headers that come first declare it, in a way that a C prototype may not agree with.
    pub fn is_declared_already(&self, function: SymbolId) -> bool {
        let name = self.program.name(function);
        self.is_library_function(function) && (is_vendor_global(name) || name.starts_with("omp_"))
    }

    fn variable_form(&self, id: DeclarationId, own: DeclaratorId, variable: SymbolId) -> Form {
        let (program, ast, symbol) = (self.program, self.program.ast, self.program.symbol(variable));
        let unit = |id: DeclarationId| program.source.unit_of(ast.declarations[id].tokens.start);
        let all: Vec<_> = symbol.declarators.iter().copied().filter(|&(other, _)| unit(other) == unit(id)).collect();
        let is_extern = |other: DeclarationId| matches!(ast.declarations[other].storage, Some((Storage::Extern, _)));
        let initialized = all.iter().position(|&(_, other)| ast.declarators[other].initializer.is_some());
        let is_complete = |other| program.model.declared_types.get(other).is_some_and(|ty| ty.same(&symbol.ty));
        let tentative = || {
            let complete = all.iter().position(|&(other, declarator)| !is_extern(other) && is_complete(declarator));
            complete.or_else(|| all.iter().position(|&(other, _)| !is_extern(other)))
        };
        let place = all.iter().position(|&(_, other)| other == own);
        let (Some(defining), Some(place)) = (initialized.or_else(tentative), place) else { return Form::Kept };
        match (symbol.external, place == defining) {
            (true, _) if is_extern(id) => Form::Kept,
            (true, true) if place == 0 && symbol.ty.is_const() => Form::Exported,
            (true, true) => Form::Kept,
            (true, false) => Form::Extern,
            (false, true) if defining > 0 => Form::Announced,
            (false, true) => Form::Kept,
            (false, false) if place == 0 => Form::Forward,
            (false, false) if is_extern(id) && defining == 0 => Form::Kept,
            (false, false) => Form::Dropped,
        }
    }

    /// Whether the declaration is written as one for each declarator that is left.
    pub(super) fn is_taken_apart(&self, id: DeclarationId) -> bool {
        let forms = || self.program.ast.declarations[id].declarators.iter().map(|&each| self.form(id, each));
        self.facts().roles.get(&id) == Some(&Role::Ordinary)
            && !forms().all(|form| form == Form::Kept)
            && !forms().all(Form::is_extern)
    }

    pub(super) fn apply_forms(&self, id: DeclarationId, edits: &mut Edits) {
        let (ast, declaration) = (self.program.ast, &self.program.ast.declarations[id]);
        if !self.is_taken_apart(id) {
            if declaration.declarators.first().is_some_and(|&first| self.form(id, first).is_extern()) {
                edits.wrap(declaration.tokens, "extern ", "");
            }
            return;
        }
        let storage = declaration.storage.filter(|(kind, _)| matches!(kind, Storage::Static | Storage::Extern));
        storage.iter().for_each(|&(_, token)| edits.delete(TokenRange::single(token)));
        let storage = storage.map(|(_, token)| format!("{} ", self.text_of(token))).unwrap_or_default();
        let specifiers = TokenRange::new(declaration.tokens.start, declaration.specifiers.end);
        let (mut all, mut start) = (Vec::new(), specifiers.end);
        for &each in &declaration.declarators {
            let declarator = &ast.declarators[each];
            let last = declarator.initializer.map_or(declarator.tokens, |value| ast.expr(value).tokens);
            let end = self.with_attributes(last).end;
            let text = parts![specifiers, " ", TokenRange::new(start, end), ";"];
            start = end + 1;
            all.push(match self.form(id, each) {
                Form::Dropped => continue,
                Form::Kept => parts![storage.clone(), text],
                Form::Extern | Form::Exported => parts!["extern ", text],
                Form::Forward => parts!["namespace { extern ", text, " }"],
                Form::Announced => parts!["namespace { ", text, " }"],
            });
        }
        edits.restructure(declaration.tokens, all.join(&Part::from(" ")));
    }
}
