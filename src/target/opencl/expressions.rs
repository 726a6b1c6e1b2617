//! The address spaces in the user's own statements and expressions.

use super::inference::{Extra, Inference, Site, Typed, holds_pointer};
use super::spaces::{Slot, Space};
use crate::ir::code::{Change, Fragment};
use crate::offload::calls::routine;
use crate::offload::declared::holds_address;
use crate::offload::library::{Routine, plain_name, stops};
use crate::sema::model::SymbolId;
use crate::sema::types::{Type, TypeKind};
use crate::syntax::ast::{DeclarationId, ExprId, ExprKind, InitItem, StmtId, StmtKind};
use crate::syntax::walk::Node;

impl Inference<'_, '_> {
    pub fn node(&mut self, fragment: &Fragment, node: Node) {
        match (node, fragment.changes.get(&node)) {
            (Node::Expr(expr), _) => _ = self.expression(fragment, expr),
            (_, Some(Change::Steps(steps))) => {
                self.at = self.program.ast.tokens(node);
                self.steps(steps);
            }
            (Node::Stmt(stmt), _) => self.statement(fragment, stmt),
            (Node::Declaration(declaration), _) => self.declaration(fragment, declaration),
            (Node::Directive(_), _) => {}
        }
    }

    fn statement(&mut self, fragment: &Fragment, stmt: StmtId) {
        let children = self.program.ast.children(Node::Stmt(stmt));
        let all = |this: &mut Self| children.iter().for_each(|&child| this.node(fragment, child));
        match self.program.ast.stmt(stmt).kind {
            StmtKind::Return(Some(value)) => self.assign(&self.known(Site::Result), fragment, value),
            StmtKind::Block(_) | StmtKind::For { .. } => self.scoped(all),
            _ => all(self),
        }
    }

    fn declaration(&mut self, fragment: &Fragment, declaration: DeclarationId) {
        let program = self.program;
        for &id in &program.ast.declarations[declaration].declarators {
            let declarator = &program.ast.declarators[id];
            let symbol = declarator.name.and_then(|name| program.model.symbol_at.get(&name)).copied();
            let Some(symbol) = symbol.filter(|&symbol| program.is_variable(symbol) && !program.is_static(symbol))
            else {
                continue;
            };
            let object = self.define(Site::Symbol(symbol), &program.symbol(symbol).ty, Space::Private);
            self.found.sites.insert(Site::Declarator(id), object.clone());
            self.scope.push((symbol, Site::Symbol(symbol)));
            declarator.initializer.into_iter().for_each(|value| self.assign(&object, fragment, value));
        }
    }

    fn assign(&mut self, target: &Typed, fragment: &Fragment, value: ExprId) {
        let typed = self.expression(fragment, value);
        self.flow(target, typed);
    }

    /// A variable of the user's that lowering has not moved: a thread's own, or else a constant.
    pub fn symbol(&mut self, symbol: SymbolId) -> Typed {
        match self.program.is_static(symbol) {
            true => self.constant(symbol),
            false => self.define(Site::Symbol(symbol), &self.program.symbol(symbol).ty, Space::Private),
        }
    }

    /// The kernel file's own copy of a variable.
    pub fn constant(&mut self, symbol: SymbolId) -> Typed {
        let (program, ty) = (self.program, &self.program.symbol(symbol).ty);
        let members = std::iter::successors(Some(ty), |ty| ty.element().or(ty.pointee())).last();
        if let Some(value) = program.initializer(symbol).filter(|&value| holds_address(program, value))
            && members.is_some_and(|ty| holds_pointer(program, ty))
        {
            let what = "way for a struct's pointer to lead to a constant";
            self.inferrer.diagnostics.push(super::lacks(
                program.at(value),
                what,
                "make the member an array or an index",
            ));
        }
        Typed::uniform(ty, Space::Constant, Space::Constant)
    }

    pub fn expression(&mut self, fragment: &Fragment, expr: ExprId) -> Typed {
        let (program, site) = (self.program, Site::Expr(fragment, expr));
        if let Some(known) = self.found.sites.get(&site) {
            return known.clone();
        }
        self.at = program.at(expr);
        let mut typed = match (fragment.changes.get(&Node::Expr(expr)), program.kind(expr)) {
            (Some(Change::Value(value)), _) => self.value(value),
            (Some(Change::Arrow(pointer)), _) => {
                let pointer = self.value(pointer);
                self.member(pointer, true, expr)
            }
            (Some(Change::Call(instance, width)), ExprKind::Call { arguments, .. }) => {
                let arguments = arguments.iter().map(|&each| self.expression(fragment, each)).collect();
                width.iter().for_each(|width| _ = self.value(width));
                self.at = program.at(expr);
                self.call(site, *instance, arguments)
            }
            _ => self.unchanged(fragment, expr),
        };
        if program.ty(expr).is_arithmetic() {
            typed.ty = program.ty(expr).clone();
        }
        self.at = program.at(expr);
        self.found.sites.insert(site, typed.clone());
        typed
    }

    fn unchanged(&mut self, fragment: &Fragment, expr: ExprId) -> Typed {
        let (program, ty) = (self.program, self.program.ty(expr));
        let mut of = |inner| self.expression(fragment, inner);
        match *program.kind(expr) {
            ExprKind::Call { callee, ref arguments } => self.library_call(fragment, expr, callee, arguments),
            ExprKind::Generic { .. } => program.model.selections.get(expr).map_or(Typed::plain(ty), |&it| of(it)),
            _ if program.model.is_null_pointer(program.ast, expr) => Typed::plain(ty),
            ExprKind::Name(_) => self.name(fragment, expr),
            ExprKind::String => Typed::uniform(ty, Space::Constant, Space::Constant),
            ExprKind::Paren(inner) => of(inner),
            ExprKind::Unary(op, operand) => {
                let operand = of(operand);
                self.unary(op, operand)
            }
            ExprKind::Binary(op, left, right) => {
                let (left, right) = (of(left), of(right));
                self.binary(op, left, right)
            }
            ExprKind::Assign(_, target, value) => {
                let target = of(target);
                self.assign(&target, fragment, value);
                target
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                let [_, then, otherwise] = [condition, then.unwrap_or(condition), otherwise].map(of);
                self.at = program.at(expr);
                self.either(then, otherwise)
            }
            ExprKind::Comma(first, second) => [first, second].map(of)[1].clone(),
            ExprKind::Index { base, index } => {
                let (base, index) = (of(base), of(index));
                self.pointee(if base.ty.is_integer() { index } else { base })
            }
            ExprKind::Member { base, arrow, .. } => {
                let base = of(base);
                self.member(base, arrow, expr)
            }
            ExprKind::Cast(name, operand) | ExprKind::CompoundLiteral(name, operand) => {
                let target = match program.ast.declarations[name].declarators.first() {
                    Some(&declarator) => self.define(Site::Declarator(declarator), ty, Space::Private),
                    None => Typed::plain(ty),
                };
                self.assign(&target, fragment, operand);
                if ty.is_pointer() && program.ty(operand).is_integer() && program.model.constant(operand).is_none() {
                    self.recover(&target, fragment, operand);
                }
                target
            }
            ExprKind::InitList(ref items) => self.list(fragment, ty, items),
            ExprKind::Statement(block) => {
                self.node(fragment, Node::Stmt(block));
                let StmtKind::Block(items) = &program.ast.stmt(block).kind else { return Typed::plain(ty) };
                match items.last().map(|&last| &program.ast.stmt(last).kind) {
                    Some(&StmtKind::Expr(last)) => self.known(Site::Expr(fragment, last)),
                    _ => Typed::plain(ty),
                }
            }
            _ => Typed::plain(ty),
        }
    }

    fn name(&mut self, fragment: &Fragment, expr: ExprId) -> Typed {
        let program = self.program;
        let Some(symbol) = program.variable(expr) else {
            // An enumerator, or `__func__`.
            return Typed::uniform(program.ty(expr), Space::Constant, Space::Constant);
        };
        match self.scope.iter().rfind(|(known, _)| *known == symbol) {
            Some(&(_, site @ Site::Variable(variable))) => {
                if self.found.extras.contains(&Extra::Shared(variable)) {
                    self.found.shared_names.insert(Site::Expr(fragment, expr), variable);
                }
                self.known(site)
            }
            _ => self.symbol(symbol),
        }
    }

    /// A struct has one definition, which the host's data must fit, so its pointers are global.
    fn member(&mut self, base: Typed, arrow: bool, expr: ExprId) -> Typed {
        let (ty, whole) = (self.program.ty(expr), if arrow { self.pointee(base) } else { base });
        if ty.innermost().is_pointer() {
            self.found.pointer_homes.push(whole.home);
            self.found.names_pointer_member = true;
        }
        Typed::uniform(ty, whole.home, Space::Global)
    }

    fn list(&mut self, fragment: &Fragment, ty: &Type, items: &[InitItem]) -> Typed {
        let whole = self.unknown(ty);
        for item in items {
            let part = self.program.model.conversions.get(item.value).unwrap_or(self.program.ty(item.value));
            let target = match ty.innermost().kind {
                TypeKind::Record(_) => Typed::uniform(part, Space::Private, Space::Global),
                _ => Typed { ty: part.clone(), ..whole.clone() },
            };
            self.assign(&target, fragment, item.value);
        }
        whole
    }

    /// A pointer made from a number leads where the pointer in that expression does, as in
    /// `(char *)((uintptr_t)p & ~15)`. With none there, the number is a global address.
    fn recover(&mut self, pointer: &Typed, fragment: &Fragment, number: ExprId) {
        let (program, mut origin) = (self.program, None);
        program.any_expr(Node::Expr(number), |inner| {
            if let (&ExprKind::Cast(_, operand), true) = (program.kind(inner), program.ty(inner).is_integer()) {
                origin = self.known(Site::Expr(fragment, operand)).decayed().levels.first().copied();
            }
            origin.is_some()
        });
        self.found.pointer_homes.extend(origin.is_none().then_some(Slot::from(Space::Global)));
        let mut value = Typed::uniform(&pointer.ty, Space::Private, Space::Global);
        value.levels[0] = origin.unwrap_or(value.levels[0]);
        self.flow(pointer, value);
    }

    /// A library function that gives a pointer gives one into its first argument.
    fn library_call(&mut self, fragment: &Fragment, call: ExprId, callee: ExprId, arguments: &[ExprId]) -> Typed {
        let (program, ty) = (self.program, self.program.ty(call));
        if let Some(&chosen) = program.model.selections.get(call).filter(|_| program.function(call).is_none()) {
            return self.expression(fragment, chosen);
        }
        let Some(function) = program.function(callee) else { return self.function_pointer() };
        let typed: Vec<Typed> = arguments.iter().map(|&each| self.expression(fragment, each).decayed()).collect();
        if routine(program, function) == Some(Routine::AssertFail) || stops(program.name(function)) {
            self.found.extras.insert(Extra::Fault);
        } else if matches!(plain_name(program.name(function)), "malloc" | "calloc" | "free") {
            return self.on_heap(ty, typed.first());
        }
        let first = typed.first().and_then(|first| first.levels.first()).filter(|_| ty.is_pointer());
        Typed { levels: first.into_iter().copied().collect(), ..Typed::plain(ty) }
    }
}
