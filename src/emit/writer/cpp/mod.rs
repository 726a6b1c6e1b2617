//! Local edits that give C its own meaning in a C++ file, for host and device code alike.

mod arrays;
mod atomics;
mod calls;
mod conversions;
mod declarations;
mod definitions;
mod extensions;
mod facts;
mod functions;
mod initializers;
mod integers;
mod operators;
mod printf;
pub mod provided;
mod reductions;
mod tags;
mod words;

use super::{Language, Writer};
use crate::source::{Edits, Part, TokenRange};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtKind, UnaryOp};
use crate::syntax::walk::Node;
pub(crate) use facts::{Facts, Role};

impl Writer<'_> {
    /// Mends this one node, and not its children.
    pub fn rewrite(&self, node: Node, edits: &mut Edits) {
        match self.language {
            Language::C => return,
            Language::OpenCl => return self.rewrite_opencl(node, edits),
            Language::Cpp => {}
        }
        if let Node::Expr(expr) = node {
            self.fix_complex(expr, edits);
            self.fix_system_macro(expr, edits);
        }
        if !self.on_device() && self.is_of_system_macro(node) {
            return self.fix_words_in_arguments(node, edits);
        }
        self.check_extensions(node);
        self.fix_words(node, edits);
        match node {
            Node::Expr(expr) => {
                self.fix_call(expr, edits);
                self.fix_function_name(expr, edits);
                self.fix_cast(expr, edits);
                self.fix_operator(expr, edits);
                self.fix_initializer(expr, edits);
                self.flatten(expr, edits);
            }
            Node::Declaration(declaration) => self.fix_declaration(declaration, edits),
            Node::Stmt(stmt) => {
                self.fix_atomic(stmt, edits);
                self.check_directive(stmt);
                self.fix_statement(stmt, edits);
            }
            Node::Directive(_) => {}
        }
        let before = [self.moved_definitions(node), self.literal_storage(node)].concat();
        let (after, tokens) = (self.declared_reductions(node), self.program.ast.tokens(node));
        if !before.is_empty() {
            let needs_braces = self.facts().is_substatement(self.program, node);
            let (open, close) = if needs_braces { ("{ ", " }") } else { ("", "") };
            let line_end = if needs_braces { " " } else { "\n" };
            edits.restructure(tokens, parts![open, before.join(line_end) + line_end, tokens, close]);
        }
        if !after.is_empty() {
            edits.restructure(tokens, parts![tokens, after + "\n"]);
        }
    }

    /// Mends a node and everything in it.
    pub fn fix_tree(&self, root: Node, edits: &mut Edits) {
        let mut nodes = Vec::new();
        self.program.ast.walk(root, &mut |node| {
            nodes.push(node);
            true
        });
        for node in nodes.into_iter().rev() {
            self.rewrite(node, edits);
            if let Node::Expr(expr) = node {
                self.convert(expr, edits);
            }
        }
    }

    /// The expression's text, mended.
    pub fn fixed(&self, expr: ExprId) -> String {
        let mut edits = Edits::default();
        self.fix_tree(Node::Expr(expr), &mut edits);
        self.inline(self.program.at(expr), &edits)
    }

    /// Whether the node is the work of a system header's macro, which has a form for C++ as well.
    pub fn is_of_system_macro(&self, node: Node) -> bool {
        let (source, range) = (self.program.source, self.program.ast.tokens(node));
        !range.is_empty() && !matches!(node, Node::Expr(expr) if self.is_generic_math(expr)) && {
            let (first, last) = (&source[range.start], &source[range.end - 1]);
            let is_keyword = matches!(node, Node::Declaration(_)) && !first.in_system_header && range.ids().len() < 3;
            first.spelt_by_system && last.spelt_by_system && first.span == last.span && !is_keyword
        }
    }

    /// Whether a cast or a `*` can stand before the expression with no parentheses.
    pub fn is_operand(&self, expr: ExprId) -> bool {
        use ExprKind::{Assign, Binary, Comma, Conditional};
        !matches!(self.program.kind(expr), Binary(..) | Assign(..) | Conditional { .. } | Comma(..))
    }

    /// The expression, in parentheses if it needs them to be an operand.
    pub fn operand(&self, expr: ExprId) -> Vec<Part> {
        let tokens = self.program.at(expr);
        if self.is_operand(expr) { vec![tokens.into()] } else { vec!["(".into(), tokens.into(), ")".into()] }
    }

    /// Whether nothing depends on the expression's value.
    pub fn is_discarded(&self, expr: ExprId) -> bool {
        let (program, facts) = (self.program, self.facts());
        match facts.parent(Node::Expr(expr)) {
            Some(Node::Expr(user)) => match *program.kind(user) {
                ExprKind::Cast(..) => program.ty(user).is_void(),
                ExprKind::Comma(first, _) if first == expr => true,
                ExprKind::Conditional { condition: first, .. }
                | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, first, _) => first != expr && self.is_discarded(user),
                ExprKind::Paren(_) | ExprKind::Comma(..) => self.is_discarded(user),
                _ => false,
            },
            Some(node @ Node::Stmt(stmt)) => match program.ast.stmt(stmt).kind {
                StmtKind::For { step, .. } => step == Some(expr),
                // The last statement of a statement expression gives its value.
                StmtKind::Expr(_) => match facts.ancestors(node).nth(2) {
                    Some(Node::Expr(whole)) if program.at(whole).end == program.ast.stmt(stmt).tokens.end + 2 => {
                        self.is_discarded(whole)
                    }
                    _ => true,
                },
                _ => false,
            },
            _ => false,
        }
    }

    /// Whether all that is asked of the expression's value is whether it is zero.
    pub fn is_only_tested(&self, expr: ExprId) -> bool {
        use BinaryOp::{And, Equal, NotEqual, Or};
        let program = self.program;
        match self.facts().parent(Node::Expr(expr)) {
            Some(Node::Expr(user)) => match *program.kind(user) {
                ExprKind::Paren(_) => self.is_only_tested(user),
                ExprKind::Unary(UnaryOp::Not, _) | ExprKind::Binary(And | Or, ..) => true,
                ExprKind::Binary(Equal | NotEqual, _, right) => program.model.constant(right) == Some(0),
                ExprKind::Conditional { condition, then, .. } => condition == expr && then.is_some(),
                _ => false,
            },
            Some(Node::Stmt(stmt)) => matches!(
                program.ast.stmt(stmt).kind,
                StmtKind::If { .. } | StmtKind::While { .. } | StmtKind::DoWhile { .. } | StmtKind::For { .. }
            ),
            _ => false,
        }
    }

    pub fn text_of(&self, token: usize) -> &str {
        &self.program.source[token].text
    }
}

/// Joins text, token ranges and lists of parts into one list.
macro_rules! parts {
    ($($part:expr),* $(,)?) => {
        [$($crate::emit::writer::cpp::IntoParts::into_parts($part)),*].concat()
    };
}
pub(crate) use parts;

pub trait IntoParts {
    fn into_parts(self) -> Vec<Part>;
}

impl IntoParts for Vec<Part> {
    fn into_parts(self) -> Vec<Part> {
        self
    }
}

impl IntoParts for &str {
    fn into_parts(self) -> Vec<Part> {
        vec![self.into()]
    }
}

impl IntoParts for String {
    fn into_parts(self) -> Vec<Part> {
        vec![self.into()]
    }
}

impl IntoParts for TokenRange {
    fn into_parts(self) -> Vec<Part> {
        vec![self.into()]
    }
}
