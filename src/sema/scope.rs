//! Scopes, and the making of symbols.

use super::Checker;
use super::model::{Symbol, SymbolId, SymbolKind, TagId};
use super::types::Type;
use crate::diagnostic::Diagnostic;
use crate::source::{TokenId, TokenRange};
use crate::syntax::directive::DirectiveId;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Scope<'a> {
    pub names: FxHashMap<&'a str, SymbolId>,
    pub tags: FxHashMap<&'a str, TagId>,
    /// Each instance of a `declare reduction`, with its type.
    pub reductions: Vec<(DirectiveId, usize, Type)>,
}

impl<'a> Checker<'a> {
    pub(super) fn in_scope(&mut self, scope: Scope<'a>, check: impl FnOnce(&mut Self)) -> Scope<'a> {
        self.scopes.push(scope);
        check(self);
        self.scopes.pop().unwrap_or_default()
    }

    pub(super) fn scope(&mut self) -> &mut Scope<'a> {
        self.scopes.last_mut().expect("the file scope is always open")
    }

    pub(super) fn at_file_scope(&self) -> bool {
        self.scopes.len() == 1
    }

    pub(super) fn look_up(&self, name: &str) -> Option<SymbolId> {
        self.scopes.iter().rev().find_map(|scope| scope.names.get(name)).copied()
    }

    /// The symbol that a token names, which the parser took for a typedef name or for something else.
    pub(super) fn resolve(&mut self, token: TokenId, as_typedef: bool) -> Option<SymbolId> {
        let symbol = self.look_up(self.text(token))?;
        if (self.model.symbols[symbol].kind == SymbolKind::Typedef) != as_typedef {
            let title = format!("cannot tell whether `{}` names a type here", self.text(token));
            let declared = TokenRange::single(self.model.symbols[symbol].token);
            let error = Diagnostic::error(TokenRange::single(token), title).label(declared, "one declaration of it");
            self.diagnostics.push(error.help("give the type and the variable different names"));
            return None;
        }
        self.model.symbol_at.insert(token, symbol);
        Some(symbol)
    }

    /// A symbol with no linkage, as yet in no scope.
    pub(super) fn new_symbol(&mut self, name: &str, token: TokenId, kind: SymbolKind, ty: Type) -> SymbolId {
        self.model.symbols.alloc(Symbol {
            name: name.into(),
            kind,
            ty,
            token,
            declarators: Vec::new(),
            owner: self.function,
            external: false,
            system: self.source[token].in_system_header,
        })
    }

    /// Makes the identifier at `token` name the symbol in the current scope.
    pub(super) fn bind(&mut self, token: TokenId, symbol: SymbolId) {
        let name = self.text(token);
        self.scope().names.insert(name, symbol);
        self.model.symbol_at.insert(token, symbol);
        self.model.symbols[symbol].system |= self.source[token].in_system_header;
    }
}
