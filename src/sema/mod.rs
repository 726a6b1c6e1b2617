//! Scopes, types and constants. Knows no back end.
//!
//! The host compiler judges whether the program is valid C. This stage only learns what it can, and
//! gives the rest the type `Unknown`.

mod builtin;
mod call;
mod constant;
mod declaration;
mod directive;
mod expression;
mod initializer;
mod layout;
mod literal;
pub mod model;
mod operator;
mod query;
mod routines;
mod scope;
mod specifier;
mod statement;
mod tag;
mod undeclared;
mod units;

pub use literal::string_elements;
pub use model::types;
pub use undeclared::{undeclared, unknown_type};

use crate::diagnostic::Diagnostic;
use crate::source::{Source, TokenId};
use crate::syntax::ast::{Ast, ExprId, FunctionId, Item};
use crate::syntax::directive::DirectiveId;
use la_arena::ArenaMap;
use model::{Model, SymbolId};
use rustc_hash::{FxHashMap, FxHashSet};
use scope::Scope;
use units::Shared;

/// Checks every unit. The only faults reported are those where the parser and this stage differ on
/// whether a name is a type, since the tree cannot then be trusted.
pub fn check(source: &Source, ast: &Ast) -> (Model, Vec<Diagnostic>) {
    let mut refused = FxHashSet::default();
    loop {
        let known = refused.len();
        let mut checker = Checker::new(source, ast, Shared::new(refused));
        for items in &ast.units {
            checker.translation_unit(items);
        }
        // A later unit's tag is taken for an earlier one's until its body shows otherwise.
        refused = checker.shared.refused;
        if refused.len() == known {
            return (checker.model, checker.diagnostics);
        }
    }
}

struct Checker<'a> {
    source: &'a Source,
    ast: &'a Ast,
    model: Model,
    diagnostics: Vec<Diagnostic>,
    scopes: Vec<Scope<'a>>,
    shared: Shared<'a>,
    /// The function being checked, and the type that it returns.
    function: Option<FunctionId>,
    returns: types::Type,
    /// The structs and unions whose bodies are being checked.
    open_records: Vec<model::TagId>,
    /// Values of type `float` and `double`, which a cast can make integer constants.
    floats: ArenaMap<ExprId, f64>,
    constexprs: FxHashMap<SymbolId, i128>,
    /// This unit's `overloadable` functions.
    overloads: FxHashMap<&'a str, Vec<SymbolId>>,
    /// Directives that name the parameters of the next function.
    awaiting_function: Vec<DirectiveId>,
    /// How many `begin declare variant` directives are open.
    open_variants: usize,
    plain_char: types::Integer,
    /// From gcc 13 on, one enumerator that is no `int` gives all of them their enum's type.
    widens_enumerators: bool,
}

impl<'a> Checker<'a> {
    fn new(source: &'a Source, ast: &'a Ast, shared: Shared<'a>) -> Self {
        Self {
            source,
            ast,
            model: Model::default(),
            diagnostics: Vec::new(),
            scopes: Vec::new(),
            shared,
            function: None,
            returns: types::Type::unknown(),
            open_records: Vec::new(),
            floats: ArenaMap::default(),
            constexprs: FxHashMap::default(),
            overloads: FxHashMap::default(),
            awaiting_function: Vec::new(),
            open_variants: 0,
            plain_char: match source.macros.at("__CHAR_UNSIGNED__", 0) {
                Some(_) => types::Integer::CharUnsigned,
                None => types::Integer::Char,
            },
            widens_enumerators: source.macros.at("__GNUC__", 0).is_some_and(|id| {
                let version = source.macros.definitions[id].text.split_whitespace().last();
                version.and_then(|text| text.parse::<u32>().ok()) >= Some(13)
            }),
        }
    }

    fn translation_unit(&mut self, items: &[Item]) {
        self.scopes = vec![Scope::default()];
        self.overloads.clear();
        for &item in items {
            match item {
                Item::Declaration(id) => self.declaration(id),
                Item::Function(id) => self.function_definition(id),
                Item::Directive(id) => self.directive(id),
                Item::Inert(tokens) => self.static_assertion(tokens.start),
                Item::Opaque(_) => {}
            }
        }
        self.resolve_awaiting(Scope::default());
        self.shared.end_unit();
    }

    fn static_assertion(&mut self, start: TokenId) {
        if let Some(&condition) = self.ast.assertions.get(&start) {
            self.expression(condition);
        }
    }

    fn text(&self, token: TokenId) -> &'a str {
        &self.source[token].text
    }
}
