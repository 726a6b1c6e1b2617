//! Decides where the user's `restrict` may reach the device compiler.
//!
//! In C, several threads may use one `restrict` pointer to hand each other data. Device compilers take the qualifier
//! to mean that no other thread writes the data, and keep loaded values across barriers and locks:
//!
//! ```c
//! while (*t < end) {         // with `double *__restrict__ t`, nvcc loads `*t` once
//!   #pragma omp single
//!   *t += 1;
//! }
//! ```

use crate::ir::plan::Plan;
use crate::offload::Analysis;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::source::{TokenId, TokenRange};
use crate::syntax::ast::{ExprId, ExprKind, StmtId, Storage, UnaryOp};
use crate::syntax::walk::Node;
use rustc_hash::FxHashSet;

/// The code whose threads communicate, and so loses the qualifier.
#[derive(Default)]
pub struct Unrestricted {
    functions: FxHashSet<SymbolId>,
    /// The `restrict` keywords in that code, and in the typedefs and structs that it could use.
    pub keywords: FxHashSet<TokenId>,
}

impl Unrestricted {
    pub fn of(analysis: &Analysis, plans: &[Plan]) -> Self {
        let (program, ast, graph) = (analysis.program, analysis.program.ast, &analysis.graph);
        let bodies: Vec<StmtId> = plans.iter().filter(|plan| communicates(analysis, plan)).map(|it| it.body).collect();
        if bodies.is_empty() {
            return Self::default();
        }
        let functions = graph.closure(bodies.iter().flat_map(|&body| graph.named_in(program, body)));
        let definitions = functions.iter().filter_map(|&function| program.definition(function));
        let typedefs = ast.declarations.values().filter(|each| matches!(each.storage, Some((Storage::Typedef, _))));
        let code = (bodies.iter().map(|&body| ast.stmt(body).tokens))
            .chain(definitions.map(|id| ast.functions[id].tokens))
            .chain(typedefs.map(|typedef| typedef.tokens))
            .chain(ast.tag_specifiers.values().map(|tag| tag.tokens));
        let keywords = code.flat_map(|tokens| keywords_in(program, tokens)).collect();
        Self { functions: functions.into_iter().collect(), keywords }
    }

    pub fn has_function(&self, function: SymbolId) -> bool {
        self.functions.contains(&function)
    }
}

pub fn communicates(analysis: &Analysis, plan: &Plan) -> bool {
    plan.exchanges_values || analysis.effects(Node::Stmt(plan.body)).lets_threads_communicate()
}

/// Those that qualify a declared pointer itself. One on a pointee is part of a type that other code must match.
pub fn keywords_in(program: Program, tokens: TokenRange) -> impl Iterator<Item = TokenId> {
    let source = program.source;
    let is_keyword = move |token: TokenId| matches!(&*source[token].text, "restrict" | "__restrict" | "__restrict__");
    tokens.ids().filter(move |&token| {
        let next = (token + 1..tokens.end).find(|&next| !source[next].is("const") && !source[next].is("volatile"));
        is_keyword(token) && !source[token].in_system_header && next.is_none_or(|next| !source[next].is("*"))
    })
}

/// Whether the kernel's parameter for this `restrict` pointer may keep the qualifier.
pub fn is_kept(analysis: &Analysis, plan: &Plan, pointer: SymbolId) -> bool {
    let program = analysis.program;
    let is_constant = program.symbol(pointer).ty.pointee().is_some_and(Type::is_const);
    let is_reduced = plan.privates().any(|private| private.symbol == pointer && private.reduction.is_some());
    let is_shared = is_reduced || communicates(analysis, plan) && usage(program, plan.body, pointer) != Usage::Loads;
    is_constant || !is_shared && !may_have_copies(program, plan, pointer)
}

/// `restrict` allows accesses through pointers that are based on it, as `q` is after `q = p + 1`.
/// Two parameters of a kernel are not based on each other.
fn may_have_copies(program: Program, plan: &Plan, pointer: SymbolId) -> bool {
    let may_be_a_copy = |symbol| {
        let ty = program.symbol(symbol).ty.innermost();
        !ty.is_arithmetic() && !ty.qualifiers.restrict
    };
    let body = program.symbol(pointer).owner.map(|function| program.ast.functions[function].body);
    plan.region.captures.iter().any(|capture| may_be_a_copy(capture.symbol))
        && body.is_none_or(|body| usage(program, body, pointer) == Usage::Copies)
}

/// The most that some code does with a pointer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Usage {
    Loads,
    Stores,
    Copies,
}

fn usage(program: Program, code: StmtId, pointer: SymbolId) -> Usage {
    let (mut most, mut explained) = (Usage::Loads, FxHashSet::default());
    // An expression is visited before its parts, so the outermost access explains the pointer's name.
    program.ast.walk(Node::Stmt(code), &mut |node| {
        let Node::Expr(expr) = node else { return !matches!(node, Node::Directive(_)) };
        let (place, usage) = match (program.kind(expr), program.stored(expr)) {
            (_, Some(target)) => (target, Usage::Stores),
            (&ExprKind::Unary(UnaryOp::AddressOf, operand), _) => (operand, Usage::Copies),
            (ExprKind::Name(_), _) => (expr, Usage::Copies),
            _ if program.ty(expr).is_array() => (expr, Usage::Copies),
            _ => (expr, Usage::Loads),
        };
        let name = root(program, place);
        let is_access = name != program.ast.unparen(place) || usage == Usage::Copies;
        if is_access && program.variable(name) == Some(pointer) && explained.insert(name) {
            most = most.max(usage);
        }
        true
    });
    most
}

/// The pointer or variable through which a place is reached.
fn root(program: Program, place: ExprId) -> ExprId {
    match *program.bare(place) {
        ExprKind::Index { base, .. } | ExprKind::Member { base, .. } | ExprKind::Unary(UnaryOp::Deref, base) => {
            if program.ty(base).is_pointer() {
                program.ast.unparen(base)
            } else {
                root(program, base)
            }
        }
        ExprKind::Unary(UnaryOp::Real | UnaryOp::Imaginary, whole) => root(program, whole),
        _ => program.ast.unparen(place),
    }
}
