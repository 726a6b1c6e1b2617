//! Whether a device can run some code with the host's result, and which functions and constants it then needs.

use crate::analysis::index::loop_body;
use crate::analysis::jumps;
use crate::diagnostic::Diagnostic;
use crate::offload::library::{self, Routine};
use crate::program::Program;
use crate::sema::model::{Duration, SymbolId, SymbolKind};
use crate::sema::types::{Float, Type, TypeKind};
use crate::source::TokenRange;
use crate::suggest::context::Context;
use crate::suggest::sizes::is_test;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind, UnaryOp};
use crate::syntax::directive::{DirectiveKind, Leaf};
use crate::syntax::walk::Node;
use indexmap::IndexSet;

const MOST_HELPERS: usize = 64;
const INPUT_AND_OUTPUT: &str = "puts fputs putc fputc putchar getc fgetc getchar fgets getline fread fwrite fflush \
    fopen fclose fseek perror read write open close";

/// Returns the functions and the constants for `declare target`. Only a loop that the user has made parallel may hold
/// `atomic`.
pub fn check(context: Context, stmt: StmtId, allows_atomic: bool) -> Result<Vec<SymbolId>, Diagnostic> {
    let (program, tokens) = (context.program, context.tokens(stmt));
    let mut check = Check { context, helpers: IndexSet::new(), function: None, allows_atomic };
    check.code(stmt)?;
    let body = loop_body(program, stmt).unwrap_or(stmt);
    if let Some(jump) = jumps::early_exit(program, body) {
        return Err(Diagnostic::error(context.tokens(jump), "a jump leaves it early"));
    }
    let mut next = 0;
    while let Some(&helper) = check.helpers.get_index(next) {
        next += 1;
        if let Some(definition) = program.definition(helper) {
            check.function = Some(helper);
            check.code(program.ast.functions[definition].body)?;
        }
    }
    // The directive for them goes before the kernel's function.
    let start =
        context.index.function_at(tokens.start).map_or(tokens.start, |it| program.ast.functions[it].tokens.start);
    match check.helpers.iter().find(|&&helper| !context.index.is_visible(helper, start)) {
        Some(&late) => Err(Diagnostic::error(
            TokenRange::single(program.symbol(late).token),
            format!("the device needs `{}`, which is not declared before this function", program.name(late)),
        )),
        None => Ok(check.helpers.into_iter().collect()),
    }
}

pub fn only_computes(program: Program, function: SymbolId) -> bool {
    use Routine::{Classify, Complex, Constant, FirstArgument, Math};
    program.symbol(function).system
        && matches!(
            library::routine(program.name(function)),
            Some(Math | Classify | Complex | Constant { .. } | FirstArgument)
        )
}

struct Check<'a> {
    context: Context<'a>,
    helpers: IndexSet<SymbolId>,
    /// The helper whose body is being checked.
    function: Option<SymbolId>,
    allows_atomic: bool,
}

impl Check<'_> {
    fn code(&mut self, root: StmtId) -> Result<(), Diagnostic> {
        let (program, mut fault) = (self.context.program, None);
        program.ast.walk(Node::Stmt(root), &mut |node| {
            if fault.is_none() {
                fault = self.node(node).map(|what| (program.ast.tokens(node), what));
            }
            fault.is_none()
        });
        let subject = self.function.map_or("it".into(), |it| format!("it calls `{}`, which", program.name(it)));
        fault.map_or(Ok(()), |(at, what)| Err(Diagnostic::error(at, format!("{subject} {what}"))))
    }

    /// What the node does that a device cannot.
    fn node(&mut self, node: Node) -> Option<String> {
        let program = self.context.program;
        match node {
            Node::Expr(expr) => self.expression(expr),
            Node::Declaration(declaration) => program.declared_by(declaration).find_map(|(symbol, _)| {
                let (ty, name) = (&program.symbol(symbol).ty, program.name(symbol));
                match () {
                    _ if program.is_static(symbol) => Some(format!("declares the static variable `{name}`")),
                    _ if ty.is_array() && program.model.layout(ty).is_none() => {
                        Some(format!("declares the variable-length array `{name}`"))
                    }
                    _ => None,
                }
            }),
            Node::Directive(directive) => match &program.ast.directives[directive].kind {
                DirectiveKind::Construct(leaves) if leaves[..] == [Leaf::Simd] => None,
                DirectiveKind::Atomic if self.allows_atomic => None,
                _ => Some("holds another directive".into()),
            },
            Node::Stmt(stmt) => match program.ast.stmt(stmt).kind {
                StmtKind::If { condition, .. }
                | StmtKind::While { condition, .. }
                | StmtKind::DoWhile { condition, .. }
                | StmtKind::For { condition: Some(condition), .. } => self.address_test(condition),
                _ => None,
            },
        }
    }

    /// A device's addresses differ from the host's, and a pointer that is not mapped is null there.
    fn address_test(&self, operand: ExprId) -> Option<String> {
        let program = self.context.program;
        program
            .ty(operand)
            .decayed()
            .is_pointer()
            .then(|| format!("depends on the address in `{}`", program.spell(operand)))
    }

    fn expression(&mut self, expr: ExprId) -> Option<String> {
        let (program, ty) = (self.context.program, self.context.program.ty(expr));
        if is_extended(ty) && program.model.constant(expr).is_none() {
            return Some("computes in `long double`, which a device lacks".into());
        }
        let target = program.stored(expr).filter(|&target| program.variable(target).is_none());
        if target.is_some_and(|target| program.ty(target).is_pointer()) {
            return Some("stores a pointer, which would be the device's".into());
        }
        match *program.kind(expr) {
            ExprKind::Call { callee, ref arguments } => self.call(expr, callee, arguments),
            ExprKind::Name(_) => self.name(program.variable(expr)?),
            ExprKind::Binary(op, left, right) if is_test(op) || op == BinaryOp::Subtract && ty.is_integer() => {
                self.address_test(left).or_else(|| self.address_test(right))
            }
            ExprKind::Unary(UnaryOp::Not, operand) | ExprKind::Conditional { condition: operand, .. } => {
                self.address_test(operand)
            }
            ExprKind::Cast(_, operand) if ty.is_integer() => self.address_test(operand),
            _ => None,
        }
    }

    fn name(&mut self, variable: SymbolId) -> Option<String> {
        let Context { program, index, .. } = self.context;
        let (symbol, name) = (program.symbol(variable), program.name(variable));
        if symbol.kind == SymbolKind::Variable(Duration::Thread) || index.is_threadprivate(variable) {
            return Some(format!("uses `{name}`, of which each thread has its own"));
        } else if symbol.ty.qualifiers.volatile || symbol.ty.qualifiers.atomic {
            return Some(format!("uses `{name}`, which is volatile or atomic"));
        } else if self.function.is_none() || !program.is_static(variable) {
            return None;
        }
        let is_constant = symbol.ty.is_const() && symbol.ty.innermost().is_arithmetic();
        if !is_constant || program.initializer(variable).is_none() {
            return Some(format!("uses the global `{name}`; pass that as an argument"));
        }
        self.helpers.insert(variable);
        None
    }

    fn call(&mut self, call: ExprId, callee: ExprId, arguments: &[ExprId]) -> Option<String> {
        let Context { program, index, .. } = self.context;
        let chosen = program.model.selections.get(call).copied().unwrap_or(callee);
        let Some(function) = program.function(chosen) else { return Some("calls through a pointer".into()) };
        let (name, unit) = (program.name(function), |at: TokenRange| program.source.unit_of(at.start));
        if only_computes(program, function) && arguments.iter().all(|&argument| program.ty(argument).is_arithmetic()) {
            return None;
        }
        let why = match index.callee(call) {
            Some((definition, _)) if unit(program.ast.functions[definition].tokens) != unit(program.at(call)) => {
                "is defined in another file"
            }
            Some(_) if self.helpers.len() >= MOST_HELPERS => "is one of too many functions",
            Some(_) => {
                self.helpers.insert(function);
                return None;
            }
            None if name.contains("printf")
                || name.contains("scanf")
                || INPUT_AND_OUTPUT.split_whitespace().any(|it| it == name) =>
            {
                "does I/O"
            }
            None if index.library_name(call).is_some() => "may do more than compute its result",
            None => "is not defined in these files",
        };
        Some(format!("calls `{name}`, which {why}"))
    }
}

fn is_extended(ty: &Type) -> bool {
    matches!(ty.kind, TypeKind::Float(float) | TypeKind::Complex(float) if float > Float::Double)
}
