//! Every load and store of a statement, where each can be traced to a variable from outside the region.

use super::Refusal;
use crate::kernel::plan::Plan;
use crate::offload::calls::routine;
use crate::offload::declared::is_constant;
use crate::offload::library::Routine;
use crate::offload::{Analysis, Passing};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind, UnaryOp};
use crate::syntax::walk::Node;
use indexmap::IndexSet;

#[derive(Clone, Debug)]
pub struct Access<'a> {
    pub expr: ExprId,
    /// A pointer that never changes, or a mapped variable.
    pub base: SymbolId,
    pub path: Vec<Part<'a>>,
    pub loads: bool,
    pub stores: bool,
    /// It is under a condition or in a loop.
    pub conditional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part<'a> {
    Index(ExprId),
    /// `*p` or `p->`
    First,
    Member(&'a str),
}

/// In the order of evaluation. It fails if the code does anything else that other code could tell.
pub fn of<'a>(analysis: &'a Analysis<'a>, plan: &Plan, stmts: &[StmtId]) -> Result<Vec<Access<'a>>, Refusal> {
    let mut search = Search { analysis, program: analysis.program, plan, conditional: false, found: Vec::new() };
    stmts.iter().try_for_each(|&stmt| search.node(Node::Stmt(stmt)))?;
    Ok(search.found)
}

impl Access<'_> {
    pub fn subscripts(&self) -> impl Iterator<Item = ExprId> {
        self.path.iter().filter_map(|part| if let Part::Index(index) = *part { Some(index) } else { None })
    }

    /// The two are written alike, and their names mean the same.
    pub fn is_like(&self, program: Program, other: &Self) -> bool {
        let symbols = |expr| program.at(expr).ids().map(|token| program.model.symbol_at.get(&token));
        program.alike(self.expr, other.expr) && symbols(self.expr).eq(symbols(other.expr))
    }
}

struct Search<'a, 'p> {
    analysis: &'a Analysis<'a>,
    program: Program<'a>,
    plan: &'p Plan<'p>,
    conditional: bool,
    found: Vec<Access<'a>>,
}

impl<'a> Search<'a, '_> {
    fn node(&mut self, node: Node) -> Result<(), Refusal> {
        let children = self.program.ast.children(node);
        match node {
            Node::Expr(expr) => self.expr(expr, true, false),
            Node::Directive(_) => Err("the loop holds another directive".into()),
            Node::Declaration(_) => self.parts(&children, children.len()),
            Node::Stmt(stmt) => match self.program.ast.stmt(stmt).kind {
                StmtKind::Goto(_) | StmtKind::Label { .. } => Err("the loop holds a `goto` or a label".into()),
                StmtKind::Block(_) => self.parts(&children, children.len()),
                _ => self.parts(&children, 1),
            },
        }
    }

    /// Only the first `certain` of the nodes are sure to run.
    fn parts(&mut self, nodes: &[Node], certain: usize) -> Result<(), Refusal> {
        let outer = self.conditional;
        for (position, &node) in nodes.iter().enumerate() {
            self.conditional = outer || position >= certain;
            self.node(node)?;
        }
        self.conditional = outer;
        Ok(())
    }

    fn expr(&mut self, expr: ExprId, loads: bool, stores: bool) -> Result<(), Refusal> {
        let program = self.program;
        let (ty, children) = (program.ty(expr), || program.ast.children(Node::Expr(expr)));
        let is_list = matches!(program.kind(expr), ExprKind::InitList(_));
        if !is_list && ty.decayed().is_pointer() || ty.qualifiers.volatile {
            let what = if ty.qualifiers.volatile { "is volatile" } else { "is an address, which may lead anywhere" };
            return Err(format!("`{}` {what}", program.spell(expr)));
        }
        if let Some(&chosen) = program.model.selections.get(expr) {
            return self.expr(chosen, loads, stores);
        }
        match *program.kind(expr) {
            ExprKind::Paren(inner) | ExprKind::Unary(UnaryOp::Real | UnaryOp::Imaginary, inner) => {
                self.expr(inner, loads || matches!(program.kind(expr), ExprKind::Unary(..)), stores)
            }
            ExprKind::Name(_) if program.variable(expr).is_none() => Ok(()),
            ExprKind::Name(_)
            | ExprKind::Index { .. }
            | ExprKind::Member { .. }
            | ExprKind::Unary(UnaryOp::Deref, _) => self.place(expr, loads, stores),
            ExprKind::Assign(op, target, value) => {
                self.expr(value, true, false)?;
                self.expr(target, op.is_some(), true)
            }
            ExprKind::Unary(_, target) if program.stored(expr).is_some() => self.expr(target, true, true),
            ExprKind::Conditional { .. } | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..) => {
                self.parts(&children(), 1)
            }
            ExprKind::Call { callee, .. } if !only_computes(self.analysis, expr) => {
                Err(format!("`{}` may do more than compute its result", program.spell(callee)))
            }
            ExprKind::Call { .. } => self.parts(&children()[1..], usize::MAX),
            ExprKind::SizeOf(_) | ExprKind::AlignOf(_) if program.is_pure(expr) => Ok(()),
            ExprKind::Statement(_) => Err("the loop holds a statement expression".into()),
            _ => self.parts(&children(), usize::MAX),
        }
    }

    fn place(&mut self, expr: ExprId, loads: bool, stores: bool) -> Result<(), Refusal> {
        let program = self.program;
        let (mut path, mut root, mut is_pointer) = (Vec::new(), expr, false);
        while !is_pointer {
            root = match *program.bare(root) {
                ExprKind::Index { base, index } => {
                    self.expr(index, true, false)?;
                    path.push(Part::Index(index));
                    base
                }
                ExprKind::Member { base, arrow, name } => {
                    path.push(Part::Member(&program.source[name].text));
                    path.extend(arrow.then_some(Part::First));
                    base
                }
                ExprKind::Unary(UnaryOp::Deref, pointer) => {
                    path.push(Part::First);
                    pointer
                }
                _ => break,
            };
            is_pointer = program.ty(root).is_pointer();
        }
        path.reverse();
        let untraced = || Err(format!("`{}` may lead anywhere", program.spell(root)));
        let Some(base) = program.variable(root) else { return untraced() };
        let private = self.plan.privates().filter(|private| private.symbol == base).last();
        let passing = self.plan.region.captures.iter().find(|each| each.symbol == base).map(|each| each.passing);
        let is_shared = match (private, passing) {
            (Some(private), _) if private.reduction.is_some() => false,
            (_, Some(Passing::MappedPointee | Passing::Lookup | Passing::AsIs | Passing::Value)) if is_pointer => true,
            _ if is_pointer => return untraced(),
            _ if is_constant(program, base) => false,
            (None, None) if program.is_static(base) => return untraced(),
            (Some(_), _) | (_, None | Some(Passing::Value)) => false,
            _ => true,
        };
        self.found.extend(is_shared.then_some(Access {
            expr,
            base,
            path,
            loads,
            stores,
            conditional: self.conditional,
        }));
        Ok(())
    }
}

/// Whether a call's result depends on its arguments alone, and it has no other effect.
pub fn only_computes(analysis: &Analysis, call: ExprId) -> bool {
    let program = analysis.program;
    let (mut bodies, mut next) = (IndexSet::new(), 0);
    let may_call = |call: ExprId, bodies: &mut IndexSet<StmtId>| {
        let ExprKind::Call { callee, ref arguments } = *program.kind(call) else { return true };
        let Some(function) = program.function(callee) else { return false };
        if let Some(routine) = routine(program, function) {
            let computes =
                matches!(routine, Routine::Math | Routine::Classify | Routine::Complex | Routine::FirstArgument);
            return matches!(routine, Routine::Constant { .. })
                || computes && arguments.iter().all(|&each| program.ty(each).is_arithmetic());
        }
        // A function of another file may be out of sight when the host's code is written.
        let definition = program.definition(function).map(|id| &program.ast.functions[id]);
        let definition = definition.filter(|each| program.source.is_in_first_unit(each.tokens.start));
        bodies.extend(definition.map(|each| each.body));
        definition.is_some() && analysis.effects(Node::Expr(call)) == Default::default()
    };
    let mut computes = may_call(call, &mut bodies);
    while let Some(&body) = bodies.get_index(next).filter(|_| computes) {
        next += 1;
        computes = !program.any_expr(Node::Stmt(body), |expr| {
            let is_shared = |symbol| program.is_static(symbol) && !is_constant(program, symbol);
            program.dereferences(expr) || program.variable(expr).is_some_and(is_shared) || !may_call(expr, &mut bodies)
        });
    }
    computes
}
