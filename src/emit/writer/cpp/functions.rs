//! Functions: K&R definitions, declarations with no prototype, `inline`, and missing `return`s.

use super::parts;
use crate::emit::writer::Writer;
use crate::sema::model::SymbolId;
use crate::sema::types::{Float, Type};
use crate::source::{Edits, TokenRange};
use crate::syntax::ast::{DeclarationId, DeclaratorId, Derived, ExprKind, FunctionId, StmtId, StmtKind, Storage};

impl Writer<'_> {
    pub(super) fn fix_head(&self, id: FunctionId, declarator: DeclaratorId, edits: &mut Edits) {
        let (program, function) = (self.program, &self.program.ast.functions[id]);
        let Some(symbol) = program.function_symbol(id).filter(|_| !self.on_device()) else { return };
        self.fix_inline(function.head, symbol, edits);
        let head = &program.ast.declarations[function.head];
        let returns_nothing =
            program.symbol(symbol).ty.signature().is_some_and(|signature| signature.returns.is_void());
        if returns_nothing && program.name(symbol) == "main" {
            edits.replace(head.specifiers, "int");
        }
        let declarator = &program.ast.declarators[declarator];
        let Some(Derived::Function { tokens, parameters, prototype: false, .. }) = declarator.derived.first() else {
            return;
        };
        if parameters.is_empty() {
            return;
        }
        let declare = |parameter: SymbolId| {
            let ty = &program.symbol(parameter).ty;
            // Its callers in other files pass a `double`.
            if ty.unqualified().same(&Type::float(Float::Float)) && program.symbol(symbol).external {
                self.refuse(
                    TokenRange::single(program.symbol(parameter).token),
                    "a `float` parameter of a K&R definition",
                );
            }
            let name = if ty.is_variably_modified() { self.untyped_name(parameter) } else { self.name(parameter) };
            self.declare_parameter(ty, &name)
        };
        let list: Vec<String> = self.parameters_of(id).into_iter().map(declare).collect();
        edits.replace(*tokens, format!("({})", list.join(", ")));
        function.old_style.iter().for_each(|&old| edits.restructure(program.ast.declarations[old].tokens, Vec::new()));
    }

    /// In C++, `f()` takes no arguments.
    pub(super) fn fix_prototype(
        &self,
        id: DeclarationId,
        declarator: DeclaratorId,
        function: SymbolId,
        edits: &mut Edits,
    ) {
        let program = self.program;
        self.fix_inline(id, function, edits);
        if let Some(Derived::Function { tokens, prototype: false, .. }) =
            program.ast.declarators[declarator].derived.first()
            && let Some(known) = program.symbol(function).ty.signature().filter(|known| !known.parameters.is_empty())
        {
            let of_definition = program.definition(function).filter(|_| !known.prototype).map(|definition| {
                let types = self.parameters_of(definition).into_iter().map(|parameter| &program.symbol(parameter).ty);
                types.map(|ty| self.declare_parameter(ty, "")).collect::<Vec<_>>().join(", ")
            });
            edits.replace(*tokens, format!("({})", of_definition.unwrap_or_else(|| self.parameters(known))));
        }
    }

    /// One declaration without `inline`, or with `extern`, makes C give the function to other files.
    fn fix_inline(&self, id: DeclarationId, function: SymbolId, edits: &mut Edits) {
        let (ast, symbol) = (self.program.ast, self.program.symbol(function));
        let exports = |&(other, _): &(DeclarationId, _)| {
            let other = &ast.declarations[other];
            self.program.source.is_in_first_unit(other.tokens.start)
                && (!other.inline || matches!(other.storage, Some((Storage::Extern, _))))
        };
        let is_gnu = ast.declarations[id].specifiers.ids().any(|token| self.text_of(token).contains("gnu_inline"));
        if ast.declarations[id].inline && symbol.external && !is_gnu && symbol.declarators.iter().any(exports) {
            let words = ast.declarations[id]
                .specifiers
                .ids()
                .filter(|&token| self.text_of(token).trim_matches('_') == "inline");
            words.for_each(|token| edits.delete(TokenRange::single(token)));
        }
    }

    pub(super) fn parameters_of(&self, function: FunctionId) -> Vec<SymbolId> {
        let ast = self.program.ast;
        let declarator = ast.declarations[ast.functions[function].head].declarators.first();
        match declarator.and_then(|&id| ast.declarators[id].derived.first()) {
            Some(Derived::Function { parameters, .. }) => {
                parameters.iter().filter_map(|&id| self.declared(*ast.declarations[id].declarators.first()?)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The name under which a pointer to a variable-length array arrives on the host.
    pub(super) fn untyped_name(&self, parameter: SymbolId) -> String {
        let symbol = self.program.symbol(parameter);
        match self.facts().function_at(symbol.token) {
            Some(function) => {
                self.names.scope(&[self.program.ast.functions[function].tokens]).fresh(&format!("{}_rows", symbol.name))
            }
            None => self.name(parameter),
        }
    }

    pub(super) fn fix_statement(&self, stmt: StmtId, edits: &mut Edits) {
        let (program, tokens) = (self.program, self.program.ast.stmt(stmt).tokens);
        let Some(function) = self.facts().function_at(tokens.start) else { return };
        let Some(symbol) = program.function_symbol(function).map(|symbol| program.symbol(symbol)) else { return };
        let gives_value =
            symbol.name == "main" || symbol.ty.signature().is_some_and(|signature| !signature.returns.is_void());
        if gives_value && matches!(program.ast.stmt(stmt).kind, StmtKind::Return(None)) {
            edits.replace(tokens, "return {};");
        }
        match program.ast.stmt(stmt).kind {
            StmtKind::Opaque if self.text_of(tokens.end - 1) == "}" => self.refuse(tokens, "a nested function"),
            StmtKind::For { init, body, .. } if self.redeclares(init, body) => {
                edits.wrap(program.ast.stmt(body).tokens, "{ ", " }")
            }
            _ => {}
        }
        if program.ast.functions[function].body != stmt {
            return;
        }
        // C only forbids using the missing value. A C++ compiler takes the end to be unreachable.
        if gives_value && symbol.name != "main" && self.may_complete(stmt) {
            let brace = TokenRange::single(tokens.end - 1);
            edits.restructure(brace, parts![format!("{}return {{}};\n", self.indent()), brace]);
        }
        let variable =
            self.parameters_of(function).into_iter().filter(|&id| program.symbol(id).ty.is_variably_modified());
        let typed = variable.filter(|_| !self.on_device()).map(|parameter| {
            let (ty, name) = (&program.symbol(parameter).ty, self.name(parameter));
            format!(
                "\n{}{} = (__typeof__({name})){};",
                self.indent(),
                self.declare(ty, &name),
                self.untyped_name(parameter)
            )
        });
        let (typed, brace) = (typed.collect::<String>(), TokenRange::single(tokens.start));
        if !typed.is_empty() {
            edits.restructure(brace, parts![brace, typed]);
        }
    }

    /// In C++ the body of a `for` is in the scope of its first clause.
    fn redeclares(&self, init: StmtId, body: StmtId) -> bool {
        let ast = self.program.ast;
        let names = |stmt: StmtId| {
            let declarators = if let StmtKind::Declaration(id) = ast.stmt(stmt).kind {
                &ast.declarations[id].declarators[..]
            } else {
                &[]
            };
            declarators.iter().filter_map(|&id| ast.declarators[id].name).map(|name| self.text_of(name))
        };
        let StmtKind::Block(items) = &ast.stmt(body).kind else { return false };
        items.iter().flat_map(|&item| names(item)).any(|inner| names(init).any(|outer| outer == inner))
    }

    /// False only if control surely never reaches the statement's end.
    fn may_complete(&self, stmt: StmtId) -> bool {
        let (program, ast) = (self.program, self.program.ast);
        let breaks = |body: StmtId| ast.stmt(body).tokens.ids().any(|token| self.text_of(token) == "break");
        match ast.stmt(stmt).kind {
            StmtKind::Return(_) | StmtKind::Goto(_) => false,
            StmtKind::Block(ref items) => {
                let last = items.iter().rfind(|&&item| !matches!(ast.stmt(item).kind, StmtKind::Empty));
                last.is_none_or(|&last| self.may_complete(last))
            }
            StmtKind::If { then, otherwise: Some(otherwise), .. } => {
                self.may_complete(then) || self.may_complete(otherwise)
            }
            StmtKind::Label { body, .. } | StmtKind::Case { body, .. } => self.may_complete(body),
            StmtKind::For { condition: None, body, .. } => breaks(body),
            StmtKind::While { condition, body } => {
                program.model.constant(condition).is_none_or(|value| value == 0) || breaks(body)
            }
            StmtKind::DoWhile { body, .. } => {
                self.may_complete(body)
                    || ast.stmt(body).tokens.ids().any(|token| matches!(self.text_of(token), "break" | "continue"))
            }
            StmtKind::Expr(expr) => match *program.bare(expr) {
                ExprKind::Call { callee, .. } => {
                    program.function(callee).is_none_or(|id| !matches!(program.name(id), "exit" | "abort"))
                }
                _ => true,
            },
            _ => true,
        }
    }
}
