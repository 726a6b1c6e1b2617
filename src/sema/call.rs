//! Calls, and the functions that can be called with no declaration.

use super::builtin::{self, unprototyped};
use super::model::{SymbolId, SymbolKind};
use super::types::Type;
use super::{Checker, routines};
use crate::source::TokenId;
use crate::syntax::ast::{ExprId, ExprKind, StmtKind};

impl Checker<'_> {
    pub(super) fn call(&mut self, id: ExprId, callee: ExprId, arguments: &[ExprId]) -> Type {
        self.expressions(arguments);
        let name = if let ExprKind::Name(token) = self.ast.expr(callee).kind { Some(token) } else { None };
        if let Some(token) = name {
            self.choose_callee(token, arguments);
        }
        let callee = self.expression(callee);
        if let Some(ty) = name.and_then(|token| self.generic_builtin(id, self.text(token), arguments)) {
            return ty;
        }
        match self.wrapped_by(name) {
            Some(chosen) => self.call_instead(id, chosen, arguments),
            None => self.pass_arguments(&callee, arguments),
        }
    }

    /// Each overload in clang's `tgmath.h` hands its arguments to one function of `math.h`.
    fn wrapped_by(&self, name: Option<TokenId>) -> Option<ExprId> {
        let name = self.text(name?);
        let symbol = &self.model.symbols[self.look_up(name).filter(|_| name.starts_with("__tg_"))?];
        let SymbolKind::Function { definition: Some(function), .. } = symbol.kind else { return None };
        let StmtKind::Block(body) = &self.ast.stmt(self.ast.functions[function].body).kind else { return None };
        let StmtKind::Return(Some(value)) = self.ast.stmt(*body.first()?).kind else { return None };
        let ExprKind::Call { callee, .. } = self.ast.expr(value).kind else { return None };
        self.model.ty(callee).is_function().then_some(callee)
    }

    /// Notes the function that a macro of `tgmath.h` stands for.
    pub(super) fn call_instead(&mut self, id: ExprId, chosen: ExprId, arguments: &[ExprId]) -> Type {
        let bare = |&argument| self.ast.as_written(self.source, argument);
        let arguments: Vec<ExprId> = arguments.iter().map(bare).collect();
        self.model.selections.insert(id, chosen);
        self.pass_arguments(&self.model.ty(chosen).clone(), &arguments)
    }

    /// Records the conversions of the arguments, and gives the type of the result.
    pub(super) fn pass_arguments(&mut self, callee: &Type, arguments: &[ExprId]) -> Type {
        let Some(signature) = callee.signature() else { return Type::unknown() };
        if signature.prototype {
            arguments
                .iter()
                .zip(&signature.parameters)
                .for_each(|(&argument, parameter)| self.convert(argument, parameter));
        }
        signature.returns.clone()
    }

    /// Makes a called name stand for the overload that fits, or for an implicitly declared function.
    fn choose_callee(&mut self, token: TokenId, arguments: &[ExprId]) {
        let name = self.text(token);
        if let Some(overload) = self.overload(name, arguments) {
            self.scopes[0].names.insert(name, overload);
        } else if self.look_up(name).or_else(|| self.known_routine(token)).is_none() {
            // Compilers give an undeclared library function its true type.
            let ty = routines::library(name).unwrap_or_else(|| unprototyped(Type::int()));
            let symbol = self.undeclared_function(token, ty);
            if let SymbolKind::Function { implicit, .. } = &mut self.model.symbols[symbol].kind {
                *implicit = true;
            }
        }
    }

    /// The first of the candidates that take the most arguments with no conversion but a promotion.
    fn overload(&self, name: &str, arguments: &[ExprId]) -> Option<SymbolId> {
        let distance = |candidate: SymbolId| {
            let signature = self.model.symbols[candidate].ty.signature()?;
            let takes_all = signature.parameters.len() == arguments.len();
            let cost = |(parameter, &argument): (&Type, &ExprId)| {
                let (parameter, argument) = (parameter.unqualified(), self.model.promoted_operand(argument));
                usize::from(!parameter.same(&argument)) + usize::from(parameter.is_complex() != argument.is_complex())
            };
            takes_all.then(|| (signature.parameters.iter().zip(arguments).map(cost).sum::<usize>(), candidate))
        };
        self.overloads
            .get(name)?
            .iter()
            .filter_map(|&candidate| distance(candidate))
            .min()
            .map(|(_, candidate)| candidate)
    }

    /// The symbol, made on first use, of a builtin or of an OpenMP routine that `omp.h` did not declare.
    pub(super) fn known_routine(&mut self, token: TokenId) -> Option<SymbolId> {
        let name = self.text(token);
        let typedef = |name: &str| {
            let symbol = self.look_up(name).filter(|&symbol| self.model.symbols[symbol].kind == SymbolKind::Typedef)?;
            Some(Type { alias: Some(symbol), ..self.model.symbols[symbol].ty.clone() })
        };
        let declared = || {
            let symbol = &self.model.symbols[*self.scopes[0].names.get(name.strip_prefix("__builtin_")?)?];
            (symbol.system && symbol.ty.is_function()).then(|| symbol.ty.clone())
        };
        let ty = routines::openmp(name, typedef).or_else(|| builtin::signature(name)).or_else(declared);
        let ty = ty.or_else(|| builtin::is_reserved(name).then(|| unprototyped(Type::unknown())))?;
        let symbol = self.undeclared_function(token, ty);
        let entry = &mut self.model.symbols[symbol];
        entry.system |= entry.declarators.is_empty();
        self.model.symbol_at.insert(token, symbol);
        Some(symbol)
    }

    fn undeclared_function(&mut self, token: TokenId, ty: Type) -> SymbolId {
        let name = self.text(token);
        let symbol = self.shared.externals.get(name).copied().unwrap_or_else(|| {
            let symbol = self.new_symbol(name, token, SymbolKind::Function { definition: None, implicit: false }, ty);
            (self.model.symbols[symbol].owner, self.model.symbols[symbol].external) = (None, true);
            self.shared.externals.insert(name, symbol);
            symbol
        });
        self.scopes[0].names.insert(name, symbol);
        symbol
    }
}
