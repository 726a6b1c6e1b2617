//! Replaces a pointer or an index that advances with an inner loop by its closed form.
//!
//! ```c
//! for (int k = 0; k < n; k++) {         for (int k = 0; k < n; k++) {
//!   sum += *row++ * *column;              sum += row[k] * column[(long long)k * n];
//!   column += n;                        }
//! }
//! ```

use super::Site;
use super::definitions::is_private;
use super::steps::{comma_operands, holder, joined, steps_by_one, stores_to};
use super::text::{Replacement, is_addressed, may_change, operand, parts, replaced, spelling};
use crate::analysis::index;
use crate::analysis::liveness::reads_first;
use crate::analysis::loops::initialization;
use crate::analysis::updates::{self, Update};
use crate::optimize::listed;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::{Part, Splice, TokenRange};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind, UnaryOp};
use crate::syntax::walk::Node;

/// `scope` is the body of the parallel loop around `stmt`.
pub fn closed_forms(site: Site, scope: StmtId, stmt: StmtId) -> Option<Splice> {
    let program = site.program;
    let StmtKind::For { init, condition: Some(condition), step: Some(step), body } = program.ast.stmt(stmt).kind else {
        return None;
    };
    let ((counter, start), steps) = (initialization(program, init)?, comma_operands(program, step));
    let is_counting = |&expr: &ExprId| {
        updates::update(program, expr).is_some_and(|it| program.variable(it.target) == Some(counter))
            && steps_by_one(program, expr, BinaryOp::Add)
    };
    let counting = steps.iter().copied().find(is_counting)?;
    let this = Loop { site, program, scope, stmt, condition, body, steps: &steps, counter, start };
    let is_namesake = |it: &SymbolId| *it != counter && program.name(*it) == program.name(counter);
    let is_regular = program.model.integer_of(&program.symbol(counter).ty).is_some_and(|it| it.size() >= 4)
        && program.mentions(Node::Expr(condition), counter)
        && this.stores_to(counter) == [counting]
        && !is_addressed(program, Node::Stmt(scope), counter)
        && this.is_steady(start)
        && program.ty(start).is_integer()
        && (program.folded(start).is_some_and(|it| (0..1 << 31).contains(&it))
            || program.ty(start).unqualified().same(&program.symbol(counter).ty))
        && !this.symbols().any(|it| is_namesake(&it));
    let mut variables: indexmap::IndexSet<SymbolId> =
        this.symbols().filter(|&it| is_regular && it != counter).collect();
    let mut replacements = Vec::new();
    variables.retain(|&variable| this.replacements(variable).map(|more| replacements.extend(more)).is_some());
    // What is left of the step follows the counter's own part.
    let is_gone = |&expr: &ExprId| replacements.iter().any(|(range, _)| *range == program.at(expr));
    let rest = steps.iter().copied().filter(|it| *it != counting && !is_gone(it));
    let new_step = joined(program, parts![program.at(counting)], rest);
    replacements.retain(|(range, _)| !program.at(step).contains(*range));
    replacements.push((program.at(step), new_step));
    let (tokens, names) = (program.ast.stmt(stmt).tokens, listed(variables.iter().map(|&it| program.name(it))));
    let note = format!("`{}` gives the value of {names}", program.name(counter)).into();
    (!variables.is_empty()).then(|| Splice { tokens, parts: replaced(program, tokens, &replacements), note })
}

/// A loop whose counter rises by one.
struct Loop<'a, 's> {
    site: Site<'a, 's>,
    program: Program<'a>,
    scope: StmtId,
    stmt: StmtId,
    condition: ExprId,
    body: StmtId,
    steps: &'s [ExprId],
    counter: SymbolId,
    start: ExprId,
}

impl Loop<'_, '_> {
    fn tokens(&self, stmt: StmtId) -> TokenRange {
        self.program.ast.stmt(stmt).tokens
    }

    fn symbols(&self) -> impl Iterator<Item = SymbolId> {
        self.tokens(self.stmt).ids().filter_map(|token| self.program.model.symbol_at.get(&token).copied())
    }

    /// The expressions of the condition, the step and the body that store into the variable.
    fn stores_to(&self, variable: SymbolId) -> Vec<ExprId> {
        let header = self.steps.iter().chain([&self.condition]).map(|&it| Node::Expr(it));
        stores_to(self.program, &header.chain([Node::Stmt(self.body)]).collect::<Vec<_>>(), variable)
    }

    /// Whether the expression has one value and one meaning throughout the loop.
    fn is_steady(&self, expr: ExprId) -> bool {
        let program = self.program;
        let may_vary = |it| {
            self.tokens(self.stmt).holds(program.symbol(it).token)
                || is_addressed(program, Node::Stmt(self.scope), it)
                || may_change(program, Node::Stmt(self.stmt), it)
        };
        program.folded(expr).is_some() && !program.any_expr(Node::Expr(expr), |it| program.model.referent(it).is_some())
            || program.is_steady(expr, Node::Stmt(self.stmt))
                && !program.any_expr(Node::Expr(expr), |it| {
                    program.may_trap(it) || program.model.referent(it).is_some_and(may_vary)
                })
    }

    /// Whether nothing reads the variable after the loop, also not in a later run of a loop around it.
    fn ends_with_the_loop(&self, variable: SymbolId) -> bool {
        let (program, own, declared) = (self.program, self.tokens(self.stmt), self.program.symbol(variable).token);
        let mut is_repeated = false;
        program.ast.walk(Node::Stmt(self.scope), &mut |node| {
            let Node::Stmt(stmt) = node else { return false };
            let body = index::loop_body(program, stmt).map(|body| self.tokens(body));
            is_repeated |= body.is_some_and(|body| body.contains(own) && !body.holds(declared));
            self.tokens(stmt).contains(own)
        });
        let is_set_anew = || is_private(self.site, variable) && !reads_first(program, &[self.scope], variable);
        (self.tokens(self.scope).holds(declared) || is_set_anew())
            && declared < own.start
            && !program.is_static(variable)
            && !is_repeated
            && !is_addressed(program, Node::Stmt(self.scope), variable)
            && (own.end..self.tokens(self.scope).end)
                .all(|token| program.model.symbol_at.get(&token) != Some(&variable))
    }

    /// None unless each iteration adds the same amount to the variable, once.
    fn replacements(&self, variable: SymbolId) -> Option<Vec<Replacement>> {
        let (program, ty) = (self.program, &self.program.symbol(variable).ty);
        let [advance] = self.stores_to(variable)[..] else { return None };
        let update =
            updates::update(program, advance).filter(|it| matches!(it.op, BinaryOp::Add | BinaryOp::Subtract))?;
        let mut others = self.steps.iter().chain([&self.condition]).filter(|&&it| it != advance);
        let is_valid = self.ends_with_the_loop(variable)
            && !ty.qualifiers.volatile
            && update.operand.is_none_or(|amount| program.ty(amount).is_integer() && self.is_steady(amount))
            && others.all(|&it| !program.mentions(Node::Expr(it), variable));
        let holder = match self.steps.contains(&advance) {
            true => None,
            false => Some(holder(program, self.body, variable, advance)?),
        };
        let is_alone =
            holder.is_none_or(|it| matches!(program.ast.stmt(it).kind, StmtKind::Expr(whole) if whole == advance));
        let (mut all, mut is_address) = (Vec::new(), ty.is_pointer());
        let mut pending = vec![(Node::Stmt(self.body), None::<ExprId>, false)];
        while let Some((node, parent, in_subscript)) = pending.pop().filter(|_| is_valid) {
            let expr = if let Node::Expr(expr) = node { Some(expr) } else { None };
            match expr {
                Some(expr) if expr == advance && is_alone => {}
                Some(expr) if expr == advance || program.model.referent(expr) == Some(variable) => {
                    let is_after = match holder {
                        _ if expr == advance => !updates::is_postfix(program, advance),
                        Some(holder) => self.tokens(holder).end <= program.at(expr).start,
                        None => false,
                    };
                    is_address |= in_subscript;
                    all.push(self.replacement(variable, expr, parent, &self.offset(variable, update, is_after)?, update.op));
                }
                Some(expr) if matches!(program.kind(expr), ExprKind::SizeOf(_)) && program.mentions(node, variable) => return None,
                None if matches!(node, Node::Directive(_)) && program.mentions(node, variable) => return None,
                _ => pending.extend(program.ast.children(node).into_iter().map(|child| {
                    let is_index = matches!(expr.map(|it| program.kind(it)), Some(&ExprKind::Index { index, .. }) if child == Node::Expr(index));
                    (child, expr, in_subscript || is_index)
                })),
            }
        }
        all.extend(is_alone.then(|| (holder.map_or(program.at(advance), |it| self.tokens(it)), Vec::new())));
        (is_valid && is_address).then_some(all)
    }

    /// How far the variable has advanced, in a type that cannot overflow where the variable does not.
    fn offset(&self, variable: SymbolId, update: Update, is_after: bool) -> Option<Vec<Part>> {
        let (program, ty) = (self.program, &self.program.symbol(variable).ty);
        let counter = &program.symbol(self.counter).ty;
        let fits = |own| program.model.common_type(&ty.unqualified(), own).same(&ty.unqualified());
        let is_wide_enough = program.model.integer_of(ty).is_some_and(|it| it.size() >= 4)
            && fits(counter)
            && update.operand.is_none_or(|amount| fits(program.ty(amount)));
        (ty.is_pointer() || is_wide_enough).then_some(())?;
        let mut done = parts![program.name(self.counter)];
        match program.folded(self.start) {
            Some(start) if start > is_after.into() => {
                done = parts!["(", &done, format!(" - {})", start - i128::from(is_after))]
            }
            Some(start) if start == is_after.into() => {}
            Some(0) => done = parts!["(", &done, " + 1)"],
            _ => done = parts!["(", &done, " - ", &operand(program, self.start), if is_after { " + 1)" } else { ")" }],
        }
        let Some(amount) = update.operand else { return Some(done) };
        let wide = if ty.is_pointer() { "long long" } else { spelling(ty)? };
        let cast = if ty.unqualified().same(&counter.unqualified()) { String::new() } else { format!("({wide})") };
        Some(parts![cast, &done, " * ", &operand(program, amount)])
    }

    /// For one use of the variable. A pointer that is followed at once gets a subscript.
    fn replacement(
        &self,
        variable: SymbolId,
        used: ExprId,
        parent: Option<ExprId>,
        offset: &Vec<Part>,
        op: BinaryOp,
    ) -> Replacement {
        let (program, name) = (self.program, self.program.name(variable));
        let sum = parts![format!("{name} {} ", op.spelling()), offset];
        match parent.map(|parent| (parent, program.kind(parent))) {
            Some((whole, ExprKind::Unary(UnaryOp::Deref, _))) if op == BinaryOp::Add => {
                (program.at(whole), parts![name, "[", offset, "]"])
            }
            Some((_, &ExprKind::Index { index, .. })) if index == used => (program.at(used), sum),
            _ => (program.at(used), parts!["(", &sum, ")"]),
        }
    }
}
