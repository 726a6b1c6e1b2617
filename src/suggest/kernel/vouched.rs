//! A host `parallel for`, by which the user vouches for a loop, and the clauses that carry over from it.

use crate::analysis::updates::Operator;
use crate::diagnostic::Diagnostic;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::TokenRange;
use crate::suggest::context::Context;
use crate::suggest::sizes::{Size, Span, is_test};
use crate::syntax::ast::{ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::directive::{
    Clause, ClauseKind, DirectiveId, DirectiveKind, Flag, Leaf, ListClause, OtherClause, ReductionKind, ReductionOp,
    Sharing, ValueClause,
};
use crate::syntax::walk::Node;

pub struct Vouched {
    pub directive: DirectiveId,
    /// The outermost loop.
    pub body: StmtId,
    /// A `parallel` that holds nothing but this `for`.
    pub outer: Option<DirectiveId>,
    pub has_simd: bool,
    /// `simd` alone does not say that iterations may run in any order.
    pub is_parallel: bool,
    pub collapse: usize,
    pub private: Vec<SymbolId>,
    pub firstprivate: Vec<SymbolId>,
    pub lastprivate: Vec<SymbolId>,
    pub reductions: Vec<Reduction>,
    /// The `if` clause, as a size that is not negative where it holds.
    pub conditions: Vec<(Size, Node)>,
}

/// The directives of a `parallel for`, a `parallel` around a `for`, or a `simd`, and the loop under them.
pub fn loop_directives(program: Program, stmt: StmtId) -> Option<(Vec<DirectiveId>, StmtId)> {
    let (outer, leaves, body) = construct(program, stmt)?;
    match leaves {
        [Leaf::Parallel, Leaf::For] | [Leaf::Parallel, Leaf::For, Leaf::Simd] | [Leaf::Simd] => {
            Some((vec![outer], body))
        }
        [Leaf::Parallel] => {
            let (inner, leaves, body) = construct(program, program.sole(body))?;
            matches!(leaves, [Leaf::For] | [Leaf::For, Leaf::Simd]).then(|| (vec![outer, inner], body))
        }
        _ => None,
    }
}

fn construct(program: Program<'_>, stmt: StmtId) -> Option<(DirectiveId, &[Leaf], StmtId)> {
    let StmtKind::Directive { directive, body } = program.ast.stmt(stmt).kind else { return None };
    let DirectiveKind::Construct(leaves) = &program.ast.directives[directive].kind else { return None };
    Some((directive, leaves, body?))
}

impl Vouched {
    /// None for a statement without a directive.
    pub fn read(context: Context, stmt: StmtId) -> Result<Option<Self>, Diagnostic> {
        let (program, source) = (context.program, context.program.source);
        let Some((ids, body)) = loop_directives(program, stmt) else { return Ok(None) };
        let directives = || ids.iter().map(|&id| &program.ast.directives[id]);
        let is_line = |tokens: &TokenRange| source.text(source.place_of(tokens.start)).trim_start().starts_with('#');
        if let Some(tokens) = directives().map(|directive| directive.tokens).find(|tokens| !is_line(tokens)) {
            return Err(Diagnostic::error(
                tokens,
                "its directive comes from a macro or `_Pragma`, and cannot be edited",
            ));
        }
        let has =
            |leaf| directives().any(|it| matches!(&it.kind, DirectiveKind::Construct(all) if all.contains(&leaf)));
        let mut vouched = Self {
            directive: ids[ids.len() - 1],
            body,
            outer: (ids.len() > 1).then(|| ids[0]),
            has_simd: has(Leaf::Simd),
            is_parallel: has(Leaf::Parallel),
            collapse: 1,
            private: Vec::new(),
            firstprivate: Vec::new(),
            lastprivate: Vec::new(),
            reductions: Vec::new(),
            conditions: Vec::new(),
        };
        for clause in directives().flat_map(|directive| &directive.clauses) {
            vouched.clause(context, clause).ok_or_else(|| {
                let name = &source[clause.tokens.start].text;
                Diagnostic::error(clause.tokens, format!("its `{name}` clause cannot be carried over to a device"))
            })?;
        }
        Ok(Some(vouched))
    }

    fn clause(&mut self, context: Context, clause: &Clause) -> Option<()> {
        let Context { program, sizes, .. } = context;
        let is_used = |&variable: &SymbolId| program.mentions(Node::Stmt(self.body), variable);
        let variables = |items: &[ExprId]| {
            let all = items.iter().map(|&item| program.variable(item)).collect::<Option<Vec<_>>>()?;
            Some(all.into_iter().filter(is_used).collect::<Vec<_>>())
        };
        match &clause.kind {
            ClauseKind::List(ListClause::Private, items) => self.private.extend(variables(items)?),
            ClauseKind::List(ListClause::Firstprivate, items) => self.firstprivate.extend(variables(items)?),
            ClauseKind::Lastprivate { conditional: false, items } => self.lastprivate.extend(variables(items)?),
            ClauseKind::Reduction { kind: ReductionKind::Plain, operator, items } => {
                let operator = match *operator {
                    ReductionOp::Operator(op) => Operator::of(op)?,
                    ReductionOp::Min => Operator::Min,
                    ReductionOp::Max => Operator::Max,
                    ReductionOp::Named(_) => return None,
                };
                for &item in items {
                    self.reductions.push(reduction(context, operator, item)?);
                }
            }
            ClauseKind::Value(ValueClause::Collapse, depth) => {
                self.collapse = usize::try_from(program.model.constant(*depth)?).ok()?;
            }
            ClauseKind::If { condition, .. } => {
                let test = program.ast.unparen(*condition);
                let is_truth = matches!(*program.kind(test), ExprKind::Binary(op, ..) if is_test(op));
                let value = sizes.of(test).filter(|_| is_truth)?;
                self.conditions.push((value.minus(&Size::number(1))?, Node::Expr(test)));
            }
            // These tune the host's threads, or say what holds anyway.
            ClauseKind::Schedule { .. }
            | ClauseKind::List(ListClause::Shared | ListClause::Aligned | ListClause::Nontemporal, _)
            | ClauseKind::Default(Sharing::Shared | Sharing::None)
            | ClauseKind::Value(ValueClause::NumThreads | ValueClause::Simdlen, _)
            | ClauseKind::Flag(Flag::Nowait)
            | ClauseKind::Other(OtherClause::ProcBind | OtherClause::Order, _) => {
                let is_pure = |child: &Node| matches!(*child, Node::Expr(expr) if !program.any_expr(Node::Expr(expr), |it| program.stored(it).is_some()));
                return clause.kind.children().iter().all(is_pure).then_some(());
            }
            _ => return None,
        }
        Some(())
    }

    pub fn at(&self, program: Program) -> TokenRange {
        program.ast.directives[self.directive].tokens
    }
}

fn reduction(context: Context, operator: Operator, item: ExprId) -> Option<Reduction> {
    let Context { program, sizes, .. } = context;
    let (variable, span) = match *program.kind(item) {
        ExprKind::Section { base, lower, length: Some(length), stride: None } => {
            let low = lower.map_or(Some(Size::number(0)), |lower| sizes.of(lower))?;
            let high = low.plus(&sizes.of(length)?)?.minus(&Size::number(1))?;
            (program.variable(base)?, Some(Span { low, high }))
        }
        _ => (program.variable(item).filter(|_| !program.ty(item).is_pointer())?, None),
    };
    let ty = context.object_type(variable).innermost();
    let length = sizes.length(&program.symbol(variable).ty);
    let span = span.filter(|span| !span.low.is_zero() || span.length() != length);
    Some(Reduction { operator, variable, span, at: item })
        .filter(|reduction| (ty.is_integer() || ty.is_float()) && reduction.is_portable(program))
}

#[derive(Clone, Debug)]
pub struct Reduction {
    pub operator: Operator,
    pub variable: SymbolId,
    /// None for a whole variable.
    pub span: Option<Span>,
    pub at: ExprId,
}

impl Reduction {
    /// Clang 19 cannot link a kernel that reduces a section of a static variable.
    pub fn is_portable(&self, program: Program) -> bool {
        self.span.is_none() || !program.is_static(self.variable)
    }
}
