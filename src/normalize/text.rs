//! The pieces of which rewritten statements are made, and names for their new variables.

use crate::offload::Region;
use crate::offload::calls::only_computes;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::{Type, TypeKind};
use crate::source::{Part, TokenRange};
use crate::syntax::ast::directive::Directive;
use crate::syntax::ast::{ExprId, ExprKind, StmtId, StmtKind, UnaryOp};
use crate::syntax::walk::Node;
use rustc_hash::FxHashSet;

/// Joins texts, token ranges and lists of parts.
macro_rules! parts {
    ($($piece:expr),* $(,)?) => { [$($crate::normalize::text::IntoParts::into_parts($piece)),*].concat() };
}
pub(super) use parts;

pub trait IntoParts {
    fn into_parts(self) -> Vec<Part>;
}

impl<T: Into<Part>> IntoParts for T {
    fn into_parts(self) -> Vec<Part> {
        vec![self.into()]
    }
}

impl IntoParts for &Vec<Part> {
    fn into_parts(self) -> Vec<Part> {
        self.clone()
    }
}

/// What takes the place of some tokens.
pub type Replacement = (TokenRange, Vec<Part>);

/// The range with those of the replacements that lie in it, which do not overlap.
pub fn replaced(program: Program, range: TokenRange, replacements: &[Replacement]) -> Vec<Part> {
    let mut inside: Vec<&Replacement> = replacements.iter().filter(|(own, _)| range.contains(*own)).collect();
    inside.sort_by_key(|(own, _)| own.start);
    let blank =
        |token| (token > range.start && token < range.end && program.source[token].space_before).then(|| " ".into());
    let (mut all, mut done) = (Vec::new(), range.start);
    for (own, parts) in inside {
        all.push(Part::Tokens(TokenRange::new(done, own.start)));
        all.extend(
            blank(own.start).filter(|_| !parts.is_empty()).into_iter().chain(parts.clone()).chain(blank(own.end)),
        );
        done = own.end;
    }
    all.push(Part::Tokens(TokenRange::new(done, range.end)));
    all
}

/// Puts clauses at the end of a directive. Each starts with a blank.
pub fn added_clauses(directive: &Directive, clauses: String) -> Replacement {
    let end = directive.tokens.end - 1;
    (TokenRange::new(end, end), parts![clauses])
}

/// Whether no operator beside the expression could bind more tightly than its own.
pub fn is_primary(program: Program, expr: ExprId) -> bool {
    matches!(
        program.kind(expr),
        ExprKind::Name(_)
            | ExprKind::Number(_)
            | ExprKind::Character(_)
            | ExprKind::Paren(_)
            | ExprKind::Index { .. }
            | ExprKind::Member { .. }
    )
}

pub fn operand(program: Program, expr: ExprId) -> Vec<Part> {
    if is_primary(program, expr) { parts![program.at(expr)] } else { parts!["(", program.at(expr), ")"] }
}

/// The keywords for an integer or a real floating type.
pub fn spelling(ty: &Type) -> Option<&'static str> {
    match ty.kind {
        TypeKind::Integer(integer) => Some(integer.spelling()).filter(|_| (2..=8).contains(&integer.size())),
        TypeKind::Float(float) => Some(float.spelling()).filter(|_| matches!(float.size(), 4 | 8)),
        _ => None,
    }
}

pub fn is_addressed(program: Program, scope: Node, variable: SymbolId) -> bool {
    program.any_expr(scope, |expr| {
        matches!(*program.kind(expr), ExprKind::Unary(UnaryOp::AddressOf, of) if program.variable(of) == Some(variable))
    })
}

pub fn may_change(program: Program, scope: Node, variable: SymbolId) -> bool {
    let is_stored = |expr| program.stored(expr).and_then(|target| program.variable(target)) == Some(variable);
    program.any_expr(scope, is_stored) || is_addressed(program, scope, variable)
}

/// Whether the body stores into anything but its own variables and those that `is_own` accepts, or calls a function
/// that might.
pub fn has_outer_effects(program: Program, body: StmtId, is_own: impl Fn(SymbolId) -> bool) -> bool {
    let is_local = |it| program.ast.stmt(body).tokens.holds(program.symbol(it).token) && !program.is_static(it);
    program.any_expr(Node::Stmt(body), |expr| match program.stored(expr) {
        Some(target) => !program.variable(target).is_some_and(|it| is_local(it) || is_own(it)),
        None => program.function(expr).is_some_and(|it| !only_computes(program, it)),
    })
}

/// The words that a new variable of a region must not have.
#[derive(Clone)]
pub struct Names<'a> {
    program: Program<'a>,
    taken: FxHashSet<String>,
}

impl<'a> Names<'a> {
    pub fn of(program: Program<'a>, region: &Region) -> Self {
        Self {
            program,
            taken: region.tokens(program).ids().map(|token| program.source[token].text.to_string()).collect(),
        }
    }

    /// The wish itself, or else a numbered form of it that is also no word of `avoided`.
    pub fn free(&self, wish: &str, avoided: TokenRange) -> String {
        let source = self.program.source;
        let numbered = (1..).map(|number| format!("{}_{number}", wish.trim_end_matches('_')));
        let unused = numbered.filter(|name| avoided.ids().all(|token| !source[token].is(name)));
        let is_free = |name: &String| !self.taken.contains(name) && !source.macros.is_ever_defined(name);
        [wish.to_string()].into_iter().chain(unused).find(is_free).unwrap_or_default()
    }

    pub fn take(&mut self, wish: &str, avoided: TokenRange) -> String {
        let name = self.free(wish, avoided);
        self.taken.insert(name.clone());
        name
    }

    pub fn reserve(&mut self, name: &str) {
        self.taken.insert(name.into());
    }
}

/// Puts `if (test) break;` at the start of a loop's body.
pub fn left_if(program: Program, body: StmtId, test: &Vec<Part>) -> Replacement {
    let (body, opening) = (program.ast.stmt(body), parts!["{ if (", test, ") break; "]);
    match body.kind {
        StmtKind::Block(_) => (TokenRange::single(body.tokens.start), opening),
        _ => (body.tokens, parts![&opening, body.tokens, " }"]),
    }
}

/// Whether the expression may be the lesser of two.
pub fn is_chosen(program: Program, expr: ExprId) -> bool {
    program.any_expr(Node::Expr(expr), |it| {
        matches!(program.kind(it), ExprKind::Conditional { .. } | ExprKind::Call { .. })
    })
}

/// Whether the object may lie in a union, through which a program may store one type and load another.
pub fn is_member(program: Program, place: ExprId) -> bool {
    match *program.bare(place) {
        ExprKind::Member { .. } => true,
        ExprKind::Index { base, .. } => program.ty(base).is_array() && is_member(program, base),
        _ => false,
    }
}
