//! What a rewrite may ask about the region that it is in.

use super::text::{is_addressed, is_member, may_change};
use crate::analysis::accesses::Summary;
use crate::analysis::index::Index;
use crate::offload::calls::only_computes;
use crate::offload::{Analysis, Region};
use crate::optimize::whole_region;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::syntax::ast::{ExprId, ExprKind, StmtId};
use crate::syntax::walk::Node;
use std::cell::OnceCell;

/// A region, and what is known of the program around it.
#[derive(Clone, Copy)]
pub struct Site<'a, 's> {
    pub analysis: &'a Analysis<'a>,
    pub program: Program<'a>,
    pub region: &'a Region,
    /// The same, or the region of which Unnest has made it a part.
    pub whole: &'a Region,
    /// No store of a floating-point number changes an integer.
    pub has_strict_aliasing: bool,
    pub index: &'s OnceCell<Index<'a>>,
    pub summary: &'s OnceCell<Summary>,
}

impl<'a, 's> Site<'a, 's> {
    /// Most programs never need it.
    pub fn index(self) -> &'s Index<'a> {
        self.index.get_or_init(|| Index::new(self.program))
    }

    pub fn summary(self) -> &'s Summary {
        self.summary.get_or_init(|| whole_region::accesses(self.program, self.region, &[]))
    }

    /// Whether the expression has one value in the whole region, which the host has too.
    pub fn is_known(self, expr: ExprId) -> bool {
        let Self { program, region, .. } = self;
        let is_inner = |token| {
            let named = program.model.symbol_at.get(&token);
            named.is_some_and(|&it| region.tokens(program).holds(program.symbol(it).token))
        };
        let is_unfit = |part| {
            !(program.ty(part).is_arithmetic() || program.ty(part).is_record())
                || program.variable(part).is_some_and(|it| !self.region.has_fixed_copy(it))
        };
        !program.at(expr).ids().any(is_inner)
            && (program.folded(expr).is_some()
                || self.is_invariant(expr, region.data.stmt) && !program.any_expr(Node::Expr(expr), is_unfit))
    }

    /// Whether the statement cannot change the variable, not even through a pointer.
    pub fn keeps(self, stmt: StmtId, variable: SymbolId) -> bool {
        (!self.program.is_static(variable) || self.region.has_fixed_copy(variable))
            && !may_change(self.program, Node::Stmt(stmt), variable)
            && !is_addressed(self.program, Node::Stmt(self.region.data.stmt), variable)
    }

    /// Whether the expression has one value throughout the statement, and can be evaluated before it.
    pub fn is_invariant(self, expr: ExprId, stmt: StmtId) -> bool {
        self.stays(expr, stmt, |_| false)
    }

    /// The same, if the structs that it loads members of exist.
    pub fn is_invariant_if_loaded(self, expr: ExprId, stmt: StmtId) -> bool {
        self.stays(expr, stmt, |member| self.keeps_integers(self.region.data.stmt, member))
    }

    fn stays(self, expr: ExprId, stmt: StmtId, may_load: impl Fn(ExprId) -> bool) -> bool {
        let (program, tokens) = (self.program, self.program.ast.stmt(stmt).tokens);
        let is_in_a_copy = |member| {
            let stores_into = |variable| {
                let is_its = |target| program.path_root(target) == Some(variable);
                program.any_expr(Node::Stmt(stmt), |it| program.stored(it).is_some_and(is_its))
            };
            // A `private` clause hides the stores to its own copy from the region.
            program.path_root(member).is_some_and(|it| self.region.has_fixed_copy(it) && !stores_into(it))
        };
        let may_vary = |part| match (program.kind(part), program.variable(part)) {
            (_, Some(variable)) => !self.keeps(stmt, variable) || program.is_hidden_in(variable, tokens),
            (ExprKind::Member { .. }, _) => !is_in_a_copy(part) && !may_load(part),
            _ => program.is_in_memory(part) || program.may_trap(part),
        };
        program.is_pure(expr)
            && !program.any_expr(Node::Expr(expr), |it| may_vary(it) || program.ty(it).qualifiers.atomic)
    }

    /// Whether the value loads no floating-point number, and the statement stores nothing else into memory.
    pub fn keeps_integers(self, stmt: StmtId, value: ExprId) -> bool {
        let (program, scope) = (self.program, Node::Stmt(stmt));
        let is_own =
            |it| !program.is_static(it) && !is_addressed(program, scope, it) && !program.symbol(it).ty.is_record();
        let may_store = |expr| match (program.kind(expr), program.stored(expr)) {
            (&ExprKind::Call { callee, .. }, _) => {
                !program.function(callee).is_some_and(|it| only_computes(program, it))
            }
            (_, Some(target)) => {
                !program.variable(target).is_some_and(is_own)
                    && (!program.ty(target).is_float() || is_member(program, target))
            }
            _ => false,
        };
        self.has_strict_aliasing
            && !program.any_expr(Node::Expr(value), |it| program.ty(it).is_float())
            && !program.any_expr(scope, may_store)
    }

    /// How many of the region's loops the code is in.
    pub fn loops_around(self, node: Node) -> usize {
        let tokens = self.region.tokens(self.program);
        self.index().loops_around(node).filter(|&it| tokens.contains(self.program.ast.stmt(it).tokens)).count()
    }
}
