//! The checked program, and small questions about it that every later stage asks.

use crate::sema::model::{Duration, Model, Symbol, SymbolId, SymbolKind};
use crate::sema::types::{Length, Type, TypeKind};
use crate::source::{Source, TokenRange};
use crate::syntax::ast::{Ast, BinaryOp, ExprId, ExprKind, FunctionId, StmtId, StmtKind, UnaryOp};
use crate::syntax::ast::{DeclarationId, Declarator, Derived};
use crate::syntax::directive::DirectiveKind;
use crate::syntax::walk::Node;

#[derive(Clone, Copy)]
pub struct Program<'a> {
    pub source: &'a Source,
    pub ast: &'a Ast,
    pub model: &'a Model,
}

impl<'a> Program<'a> {
    pub fn kind(self, expr: ExprId) -> &'a ExprKind {
        &self.ast.expr(expr).kind
    }

    /// The expression's kind, looking through parentheses.
    pub fn bare(self, expr: ExprId) -> &'a ExprKind {
        self.kind(self.ast.unparen(expr))
    }

    pub fn at(self, expr: ExprId) -> TokenRange {
        self.ast.expr(expr).tokens
    }

    pub fn ty(self, expr: ExprId) -> &'a Type {
        self.model.ty(expr)
    }

    pub fn symbol(self, id: SymbolId) -> &'a Symbol {
        &self.model.symbols[id]
    }

    pub fn name(self, id: SymbolId) -> &'a str {
        &self.symbol(id).name
    }

    pub fn spell(self, expr: ExprId) -> String {
        self.source.spell(self.at(expr))
    }

    /// The variable that the expression names, parentheses aside.
    pub fn variable(self, expr: ExprId) -> Option<SymbolId> {
        self.model.referent(self.ast.unparen(expr)).filter(|&symbol| self.is_variable(symbol))
    }

    pub fn is_variable(self, symbol: SymbolId) -> bool {
        matches!(self.symbol(symbol).kind, SymbolKind::Variable(_) | SymbolKind::Parameter)
    }

    /// The function that the expression names, through parentheses and `_Generic`.
    pub fn function(self, expr: ExprId) -> Option<SymbolId> {
        let expr = self.ast.unparen(expr);
        if let Some(&chosen) = self.model.selections.get(expr) {
            return self.function(chosen);
        }
        self.model.referent(expr).filter(|&symbol| matches!(self.symbol(symbol).kind, SymbolKind::Function { .. }))
    }

    pub fn definition(self, function: SymbolId) -> Option<FunctionId> {
        match self.symbol(function).kind {
            SymbolKind::Function { definition, .. } => definition,
            _ => None,
        }
    }

    pub fn function_symbol(self, function: FunctionId) -> Option<SymbolId> {
        let head = &self.ast.declarations[self.ast.functions[function].head];
        self.model.symbol_at.get(&self.ast.declarators[*head.declarators.first()?].name?).copied()
    }

    pub fn is_static(self, variable: SymbolId) -> bool {
        matches!(self.symbol(variable).kind, SymbolKind::Variable(Duration::Static | Duration::Thread))
    }

    pub fn initializer(self, variable: SymbolId) -> Option<ExprId> {
        self.symbol(variable)
            .declarators
            .iter()
            .find_map(|&(_, declarator)| self.ast.declarators[declarator].initializer)
    }

    /// The names that a declaration declares.
    pub fn declared_by(self, declaration: DeclarationId) -> impl Iterator<Item = (SymbolId, &'a Declarator)> {
        let declarators =
            self.ast.declarations[declaration].declarators.iter().map(move |&id| &self.ast.declarators[id]);
        declarators.filter_map(move |declarator| Some((*self.model.symbol_at.get(&declarator.name?)?, declarator)))
    }

    pub fn parameters(self, function: FunctionId) -> impl Iterator<Item = SymbolId> + use<'a> {
        let head = self.declared_by(self.ast.functions[function].head).next();
        let declarations = head.into_iter().flat_map(|(_, declarator)| match declarator.derived.first() {
            Some(Derived::Function { parameters, .. }) => &parameters[..],
            _ => &[],
        });
        declarations.flat_map(move |&parameter| self.declared_by(parameter)).map(|(symbol, _)| symbol)
    }

    /// The lengths in a type that only the running program knows.
    pub fn variable_lengths(self, ty: &Type) -> impl Iterator<Item = ExprId> {
        std::iter::successors(Some(ty), |ty| ty.element().or(ty.pointee())).filter_map(move |ty| match ty.kind {
            TypeKind::Array(_, Length::Variable(length)) if self.folded(length).is_none() => Some(length),
            _ => None,
        })
    }

    pub fn starts_section(self, stmt: StmtId) -> bool {
        matches!(self.ast.stmt(stmt).kind, StmtKind::Directive { directive, .. } if matches!(self.ast.directives[directive].kind, DirectiveKind::Section))
    }

    /// Whether two expressions are written alike, parentheses aside.
    pub fn alike(self, a: ExprId, b: ExprId) -> bool {
        let texts = |expr| self.at(self.ast.unparen(expr)).ids().map(|id| &self.source[id].text);
        texts(a).eq(texts(b))
    }

    pub fn any_expr(self, root: Node, mut test: impl FnMut(ExprId) -> bool) -> bool {
        let mut found = false;
        self.ast.walk(root, &mut |node| {
            found = found || matches!(node, Node::Expr(expr) if test(expr));
            !found
        });
        found
    }

    /// Whether the range names another symbol that is spelt like the variable.
    pub fn is_hidden_in(self, variable: SymbolId, range: TokenRange) -> bool {
        let mut named = range.ids().filter_map(|token| self.model.symbol_at.get(&token));
        named.any(|&other| other != variable && self.name(other) == self.name(variable))
    }

    /// Whether each word of the range that is spelt like the variable names it.
    pub fn has_no_namesake(self, variable: SymbolId, range: TokenRange) -> bool {
        let is_its = |token| self.model.symbol_at.get(&token) == Some(&variable);
        range.ids().all(|token| !self.source[token].is(self.name(variable)) || is_its(token))
    }

    pub fn mentions(self, root: Node, variable: SymbolId) -> bool {
        self.any_expr(root, |expr| self.model.referent(expr) == Some(variable))
    }

    /// The expressions that pass the test, each of which names the variable once. None if anything else names it.
    pub fn only_uses(self, root: Node, variable: SymbolId, is_use: impl Fn(ExprId) -> bool) -> Option<Vec<ExprId>> {
        let (mut uses, mut mentions) = (Vec::new(), 0);
        self.any_expr(root, |expr| {
            mentions += usize::from(self.model.referent(expr) == Some(variable));
            uses.extend(is_use(expr).then_some(expr));
            false
        });
        (mentions == uses.len()).then_some(uses)
    }

    /// The subscript, if the expression is `array[subscript]`.
    pub fn subscript_of(self, expr: ExprId, array: SymbolId) -> Option<ExprId> {
        let ExprKind::Index { base, index } = *self.kind(expr) else { return None };
        (self.variable(base) == Some(array)).then_some(index)
    }

    /// Whether the statement is a loop, or holds one.
    pub fn repeats(self, stmt: StmtId) -> bool {
        use StmtKind::{DoWhile, For, Goto, While};
        let mut found = false;
        self.ast.walk(Node::Stmt(stmt), &mut |node| {
            found |= matches!(node, Node::Stmt(id) if matches!(self.ast.stmt(id).kind, For { .. } | While { .. } | DoWhile { .. } | Goto(_)));
            !found
        });
        found
    }

    /// What an assignment, increment or decrement stores into.
    pub fn stored(self, expr: ExprId) -> Option<ExprId> {
        use UnaryOp::{PostDecrement, PostIncrement, PreDecrement, PreIncrement};
        match *self.kind(expr) {
            ExprKind::Assign(_, target, _) => Some(target),
            ExprKind::Unary(PreIncrement | PreDecrement | PostIncrement | PostDecrement, target) => Some(target),
            _ => None,
        }
    }

    /// Evaluating it twice is the same as evaluating it once.
    pub fn is_pure(self, expr: ExprId) -> bool {
        !self.any_expr(Node::Expr(expr), |inner| self.has_effect(inner))
    }

    /// Whether this one node stores, is volatile, or runs code that may do anything.
    pub fn has_effect(self, expr: ExprId) -> bool {
        self.stored(expr).is_some()
            || self.ty(expr).qualifiers.volatile
            || matches!(self.kind(expr), ExprKind::Call { .. } | ExprKind::Statement(_) | ExprKind::VaArg(..))
    }

    /// False for any type that is no integer.
    pub fn is_signed(self, ty: &Type) -> bool {
        self.model.integer_of(ty).is_some_and(|it| it.is_signed())
    }

    /// Whether this one node divides integers by anything but a positive constant.
    pub fn may_trap(self, expr: ExprId) -> bool {
        match *self.kind(expr) {
            ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, left, divisor)
            | ExprKind::Assign(Some(BinaryOp::Divide | BinaryOp::Remainder), left, divisor) => {
                self.ty(left).is_integer() && self.ty(divisor).is_integer() && self.folded(divisor) <= Some(0)
            }
            _ => false,
        }
    }

    /// Whether the expression has one value, and its names one meaning, throughout `scope`.
    pub fn is_steady(self, expr: ExprId, scope: Node) -> bool {
        let changes = |variable: SymbolId| {
            let target = |inner| match *self.kind(inner) {
                ExprKind::Unary(UnaryOp::AddressOf, operand) => Some(operand),
                _ => self.stored(inner),
            };
            self.is_static(variable)
                || self.any_expr(scope, |inner| target(inner).is_some_and(|it| self.variable(it) == Some(variable)))
                || self.is_hidden_in(variable, self.ast.tokens(scope))
        };
        self.is_pure(expr)
            && !self.any_expr(Node::Expr(expr), |it| self.is_in_memory(it) || self.variable(it).is_some_and(changes))
    }

    /// The variable of which the expression is a member, or a member of a member, or that it names itself.
    pub fn path_root(self, expr: ExprId) -> Option<SymbolId> {
        match *self.bare(expr) {
            ExprKind::Member { base, arrow: false, .. } => self.path_root(base),
            _ => self.variable(expr),
        }
    }

    /// Whether this one node is an element, a member, or what a pointer points to.
    pub fn is_in_memory(self, expr: ExprId) -> bool {
        self.dereferences(expr) || matches!(self.kind(expr), ExprKind::Index { .. } | ExprKind::Member { .. })
    }

    /// Whether this one node reads or names memory through a pointer.
    pub fn dereferences(self, expr: ExprId) -> bool {
        match *self.kind(expr) {
            ExprKind::Unary(UnaryOp::Deref, pointer) => !self.ty(pointer).is_array(),
            ExprKind::Index { base, .. } => !self.ty(base).is_array(),
            ExprKind::Member { arrow, .. } => arrow,
            _ => false,
        }
    }

    /// The statement, without braces that hold nothing else.
    pub fn sole(self, stmt: StmtId) -> StmtId {
        let StmtKind::Block(items) = &self.ast.stmt(stmt).kind else { return stmt };
        let mut real = items.iter().filter(|&&item| !matches!(self.ast.stmt(item).kind, StmtKind::Empty));
        match (real.next(), real.next()) {
            (Some(&only), None) if !matches!(self.ast.stmt(only).kind, StmtKind::Declaration(_)) => self.sole(only),
            _ => stmt,
        }
    }

    /// The condition of an `if`.
    pub fn condition(self, stmt: StmtId) -> Option<ExprId> {
        if let StmtKind::If { condition, .. } = self.ast.stmt(stmt).kind { Some(condition) } else { None }
    }

    /// The one or two branches of an `if`.
    pub fn branches(self, stmt: StmtId) -> Vec<StmtId> {
        match self.ast.stmt(stmt).kind {
            StmtKind::If { then, otherwise, .. } => [then].into_iter().chain(otherwise).collect(),
            _ => Vec::new(),
        }
    }

    /// The statements of a body, with or without braces.
    pub fn statements(self, body: StmtId) -> Vec<StmtId> {
        let body = self.sole(body);
        if let StmtKind::Block(items) = &self.ast.stmt(body).kind { items.clone() } else { vec![body] }
    }

    /// As a constant expression, but `const` variables count as their initializers.
    pub fn folded(self, expr: ExprId) -> Option<i128> {
        self.folded_within(expr, 32)
    }

    fn folded_within(self, expr: ExprId, depth: u32) -> Option<i128> {
        if let Some(value) = self.model.constant(expr) {
            return Some(value);
        }
        let inner = |expr| self.folded_within(expr, depth.checked_sub(1)?);
        let integer = self.model.integer_of(self.ty(expr))?;
        let value = match *self.bare(expr) {
            ExprKind::Name(_) if self.ty(expr).qualifiers.constant && !self.ty(expr).qualifiers.volatile => {
                inner(self.initializer(self.variable(expr)?)?)
            }
            ExprKind::Binary(BinaryOp::Add, a, b) => inner(a)?.checked_add(inner(b)?),
            ExprKind::Binary(BinaryOp::Subtract, a, b) => inner(a)?.checked_sub(inner(b)?),
            ExprKind::Binary(BinaryOp::Multiply, a, b) => inner(a)?.checked_mul(inner(b)?),
            ExprKind::Binary(BinaryOp::Divide, a, b) => inner(a)?.checked_div(inner(b)?),
            ExprKind::Cast(_, operand) => inner(operand),
            _ => None,
        }?;
        (0..1 << (8 * integer.size().min(8) - 1)).contains(&value).then_some(value)
    }

    /// The name of a constant that is a macro, an enumerator or a variable, and is not made of other such constants.
    pub fn constant_name(self, expr: ExprId) -> Option<&'a str> {
        let name = |expr| {
            self.model.constant(expr).or_else(|| self.variable(expr).and(self.folded(expr)))?;
            self.model.referent(expr).map(|symbol| self.name(symbol)).or_else(|| self.source.macro_at(self.at(expr)))
        };
        name(expr).filter(|_| !self.any_expr(Node::Expr(expr), |part| part != expr && name(part).is_some()))
    }

    /// The size of a type in bytes, where `const` variables fix its variable lengths.
    pub fn size_of(self, ty: &Type) -> Option<u64> {
        match &ty.kind {
            TypeKind::Array(element, Length::Variable(length)) => {
                self.size_of(element)?.checked_mul(u64::try_from(self.folded(*length)?).ok()?)
            }
            TypeKind::Array(element, Length::Fixed(length, _)) => self.size_of(element)?.checked_mul(*length),
            _ => self.model.layout(ty).map(|layout| layout.size),
        }
    }
}
