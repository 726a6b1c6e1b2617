//! What a unit does with its variables, other than to load from them, take their size, or map them.

use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::{TokenId, TokenRange};
use crate::syntax::ast::{ExprId, ExprKind, Item, Operand, StmtKind, TypeSpecifier, UnaryOp};
use crate::syntax::directive::{ClauseKind, ListClause};
use crate::syntax::walk::Node;
use rustc_hash::{FxHashMap, FxHashSet};

/// Places in the order of the text.
#[derive(Default)]
pub struct Places(Vec<TokenId>);

impl Places {
    pub fn last(&self) -> Option<TokenId> {
        self.0.last().copied()
    }

    pub fn any_in(&self, range: TokenRange) -> bool {
        self.0.get(self.0.partition_point(|&at| at < range.start)).is_some_and(|&at| range.holds(at))
    }
}

#[derive(Default)]
pub struct Usage {
    /// Where the variable or a part of it is assigned.
    pub stores: Places,
    /// Where the address of it or of a part is taken, also by naming an array. A `typeof` counts too, since it
    /// tells whether the variable is `const`.
    pub escapes: Places,
}

pub struct Survey<'a> {
    program: Program<'a>,
    variables: FxHashMap<SymbolId, Usage>,
    /// The words of the text that did not parse.
    unparsed: FxHashSet<&'a str>,
    /// The arrays that stand where they do not become pointers.
    whole_arrays: FxHashSet<ExprId>,
    none: Usage,
}

impl<'a> Survey<'a> {
    pub fn of(program: Program<'a>) -> Self {
        let (variables, unparsed, whole_arrays, none) = Default::default();
        let mut survey = Self { program, variables, unparsed, whole_arrays, none };
        for &item in &program.ast.units[0] {
            let root = match item {
                Item::Function(id) => Node::Stmt(program.ast.functions[id].body),
                Item::Declaration(id) => Node::Declaration(id),
                Item::Directive(_) | Item::Inert(_) => continue,
                Item::Opaque(tokens) => {
                    survey.note_unparsed(tokens);
                    continue;
                }
            };
            program.ast.walk(root, &mut |node| {
                survey.visit(node);
                true
            });
        }
        for usage in survey.variables.values_mut() {
            usage.stores.0.sort_unstable();
            usage.escapes.0.sort_unstable();
        }
        survey
    }

    pub fn usage(&self, variable: SymbolId) -> &Usage {
        self.variables.get(&variable).unwrap_or(&self.none)
    }

    /// Whether code may reach the variable without naming it, or name it out of sight.
    pub fn is_exposed(&self, variable: SymbolId) -> bool {
        let symbol = self.program.symbol(variable);
        symbol.external || self.usage(variable).escapes.last().is_some() || self.unparsed.contains(symbol.name.as_str())
    }

    /// A node comes before its children.
    fn visit(&mut self, node: Node) {
        let program = self.program;
        match node {
            Node::Expr(expr) => self.expression(expr),
            Node::Stmt(stmt) if matches!(program.ast.stmt(stmt).kind, StmtKind::Opaque) => {
                self.note_unparsed(program.ast.stmt(stmt).tokens)
            }
            Node::Stmt(_) => {}
            Node::Declaration(id) => {
                if let TypeSpecifier::TypeOfExpr(operand) = program.ast.declarations[id].base {
                    self.note(operand, |it| &mut it.escapes);
                }
            }
            Node::Directive(id) => program.ast.directives[id].kinds().for_each(|kind| self.clause(kind)),
        }
    }

    fn expression(&mut self, expr: ExprId) {
        let program = self.program;
        match *program.kind(expr) {
            ExprKind::Paren(_) => return,
            ExprKind::Index { base, .. } | ExprKind::SizeOf(Operand::Expr(base)) => {
                self.whole_arrays.insert(program.ast.unparen(base));
            }
            ExprKind::Unary(UnaryOp::AddressOf, operand) => self.note(operand, |it| &mut it.escapes),
            ExprKind::Opaque => self.note_unparsed(program.at(expr)),
            _ => program.stored(expr).into_iter().for_each(|target| self.note(target, |it| &mut it.stores)),
        }
        if program.ty(expr).is_array() && !self.whole_arrays.contains(&expr) {
            self.note(expr, |it| &mut it.escapes);
        }
    }

    fn clause(&mut self, kind: &ClauseKind) {
        let program = self.program;
        let copied = match kind {
            ClauseKind::Map(clause) | ClauseKind::Motion(clause) => &clause.items,
            ClauseKind::List(ListClause::Shared | ListClause::Firstprivate, items) => items,
            ClauseKind::Reduction { items, .. } | ClauseKind::Linear { items, .. } => {
                return items.iter().for_each(|&item| self.note(item, |it| &mut it.stores));
            }
            _ => return,
        };
        let base = |&part: &ExprId| match *program.kind(part) {
            ExprKind::Section { base, .. } => Some(base),
            _ => None,
        };
        self.whole_arrays.extend(copied.iter().flat_map(|&item| std::iter::successors(Some(item), base)));
    }

    fn note(&mut self, lvalue: ExprId, places: fn(&mut Usage) -> &mut Places) {
        if let Some(variable) = holder(self.program, lvalue) {
            places(self.variables.entry(variable).or_default()).0.push(self.program.at(lvalue).start);
        }
    }

    fn note_unparsed(&mut self, tokens: TokenRange) {
        let source = self.program.source;
        self.unparsed.extend(tokens.ids().map(|token| source[token].text.as_str()));
    }
}

/// The variable that an lvalue is, or is a part of.
fn holder(program: Program, lvalue: ExprId) -> Option<SymbolId> {
    match *program.bare(lvalue) {
        ExprKind::Generic { .. } => holder(program, *program.model.selections.get(program.ast.unparen(lvalue))?),
        ExprKind::Index { base, .. } if program.ty(base).is_array() => holder(program, base),
        ExprKind::Section { base, .. } | ExprKind::Member { base, arrow: false, .. } => holder(program, base),
        ExprKind::Unary(UnaryOp::Real | UnaryOp::Imaginary, whole) => holder(program, whole),
        _ => program.variable(lvalue),
    }
}
