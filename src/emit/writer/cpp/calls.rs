//! Calls of the C library, and the choices that `_Generic` and `tgmath.h` make.

use super::parts;
use crate::emit::names::is_vendor_global;
use crate::emit::writer::Writer;
use crate::offload::library::{Routine, plain_name, routine, stops};
use crate::sema::model::{SymbolId, SymbolKind};
use crate::sema::types::Float;
use crate::sema::types::Type;
use crate::source::{Edits, Part, TokenRange};
use crate::syntax::ast::{Designator, ExprId, ExprKind, UnaryOp};
use crate::syntax::walk::Node;

/// In C++ these give a pointer to `const` when they are given one.
const SEARCHES: &[&str] = &[
    "strchr",
    "strrchr",
    "strchrnul",
    "strstr",
    "strpbrk",
    "memchr",
    "memrchr",
    "rawmemchr",
    "strcasestr",
    "index",
    "rindex",
    "wcschr",
    "wcsrchr",
    "wcsstr",
    "wcspbrk",
    "wmemchr",
];

impl Writer<'_> {
    pub(super) fn fix_call(&self, expr: ExprId, edits: &mut Edits) {
        let (program, at) = (self.program, self.program.at(expr));
        let (callee, arguments) = match (program.kind(expr), program.model.selections.get(expr)) {
            (ExprKind::Call { callee, arguments }, Some(&chosen)) if chosen == *callee => (chosen, &arguments[..]),
            (_, Some(&chosen)) => return edits.rewrite(at, self.operand(chosen)),
            (ExprKind::Call { callee, arguments }, None) => (*callee, &arguments[..]),
            _ => return,
        };
        let function = program.function(callee);
        let is_library = function.is_some_and(|function| self.is_library_function(function));
        let on_device = function.filter(|_| is_library && self.on_device());
        match on_device.map(|function| plain_name(program.name(function))) {
            Some("printf" | "fprintf") => return self.print(expr, &|_| "o2c_print_text".into(), edits),
            // `assert` may have been written out.
            Some("__assert_fail") => _ = self.needs.borrow_mut().headers.insert("assert.h"),
            _ => {}
        }
        if let Some(name) = function.filter(|_| is_library).and_then(|function| self.library_name(function, expr)) {
            edits.rewrite(at, parts![name, "(", self.list(arguments), ")"]);
        } else if is_library && !self.on_device() && self.keeps_const(callee, arguments) {
            edits.wrap(at, format!("(({})", self.declare(program.ty(expr), "")), ")");
        } else if !is_library {
            self.check_prototype(callee, arguments);
        }
    }

    /// Macros of the C library whose forms for C++ do less.
    pub(super) fn fix_system_macro(&self, expr: ExprId, edits: &mut Edits) {
        let program = self.program;
        let varies =
            |each: &Designator| matches!(*each, Designator::Index(index) if program.model.constant(index).is_none());
        let parts = match *program.kind(expr) {
            ExprKind::Call { ref arguments, .. } if !self.on_device() && self.asks_sign_of_infinity(expr) => {
                parts!["o2c_isinf_sign(", self.list(arguments), ")"]
            }
            ExprKind::OffsetOf(name, ref designators) if designators.iter().any(varies) => {
                let name = program.ast.declarations[name].tokens;
                let path = TokenRange::new(name.end + 1, program.at(expr).end - 1);
                parts!["((size_t)&((__typeof__(", name, ") *)0)->", path, ")"]
            }
            _ => return,
        };
        edits.rewrite(program.at(expr), parts);
    }

    /// Whether the expression is a call of a macro of `tgmath.h`. Its callee is the chosen function.
    pub(super) fn is_generic_math(&self, expr: ExprId) -> bool {
        matches!(self.program.kind(expr), ExprKind::Call { callee, .. } if self.program.model.selections.get(expr) == Some(callee))
    }

    /// In C++, `tgmath.h` does not declare the functions of `complex.h`.
    pub fn has_generic_complex_math(&self) -> bool {
        let takes_complex =
            |chosen| self.program.ty(chosen).signature().is_some_and(|it| it.parameters.iter().any(Type::is_complex));
        self.program.model.selections.iter().any(|(call, &chosen)| self.is_generic_math(call) && takes_complex(chosen))
    }

    /// glibc's `isinf` gives -1 for the negative infinity, and that of C++ or OpenCL C gives 1.
    pub fn asks_sign_of_infinity(&self, call: ExprId) -> bool {
        let ExprKind::Call { callee, .. } = *self.program.kind(call) else { return false };
        let function = self.program.function(callee);
        function.is_some_and(|id| self.program.name(id) == "__builtin_isinf_sign") && !self.is_only_tested(call)
    }

    /// Picks C's function where the headers of C++ have others under its name.
    pub(super) fn fix_function_name(&self, expr: ExprId, edits: &mut Edits) {
        let (program, at) = (self.program, self.program.at(expr));
        let is_name = matches!(program.kind(expr), ExprKind::Name(_)) && !self.on_device();
        let Some(function) = program.function(expr).filter(|&id| is_name && self.is_library_function(id)) else {
            return;
        };
        let (name, ty) = (program.name(function), program.ty(expr));
        // C++ compilers define `_GNU_SOURCE`, under which this one returns a string.
        if name == "strerror_r" && ty.signature().is_some_and(|signature| signature.returns.is_integer()) {
            return edits.replace(at, "o2c_posix_strerror_r");
        }
        let whole = match self.facts().user(program, expr) {
            Some(Node::Expr(user)) => match *program.kind(user) {
                ExprKind::Call { callee, .. } if program.ast.unparen(callee) == expr => return,
                ExprKind::Unary(UnaryOp::AddressOf, _) => user,
                _ => expr,
            },
            _ => expr,
        };
        let is_chosen = program.model.conversions.get(whole).is_some_and(|to| to.same(&ty.pointer_to()));
        if SEARCHES.contains(&name) {
            self.refuse(at, &format!("a pointer to `{name}`"));
        } else if routine(name) == Some(Routine::Math) && !is_chosen && !program.source[at.start].spelt_by_system {
            edits.wrap(at, format!("(*({})", self.declare(&ty.pointer_to(), "")), ")");
        }
    }

    pub fn list(&self, items: &[ExprId]) -> Vec<Part> {
        let each = items.iter().map(|&item| parts![self.program.at(item)]);
        each.collect::<Vec<_>>().join(&Part::from(", "))
    }

    /// A function that the program only declares, and that the headers before it declare too.
    pub fn is_library_function(&self, id: SymbolId) -> bool {
        let symbol = self.program.symbol(id);
        let SymbolKind::Function { definition: None, implicit: is_implicit } = symbol.kind else { return false };

        symbol.system
            || symbol.name.starts_with("omp_")
            || routine(&symbol.name).is_some()
            || symbol.name == "alloca"
            || is_implicit
                && is_vendor_global(&symbol.name)
                && symbol.ty.signature().is_some_and(|known| known.prototype)
    }

    /// The name under which a call reaches a library function, unless the call can stay as it is.
    fn library_name(&self, function: SymbolId, call: ExprId) -> Option<String> {
        let full = self.program.name(function);
        let (name, is_chosen) = (plain_name(full), self.program.model.selections.get(call).is_some());
        match routine(full).filter(|_| self.on_device()) {
            Some(Routine::Math) if self.is_float_root(call) => Some("sqrtf".into()),
            Some(Routine::Complex) if name == "complex" => None,
            Some(Routine::Complex) => Some(format!("o2c_{}", name.strip_suffix('f').unwrap_or(name))),
            Some(Routine::Supplied) if matches!(name, "popcountl" | "clzl" | "ctzl" | "ffsl" | "parityl") => {
                Some(format!("o2c_{name}l"))
            }
            Some(Routine::Supplied) if stops(full) && name != "exit" => Some("o2c_abort".into()),
            Some(Routine::Supplied) if matches!(name, "div" | "ldiv" | "lldiv") => {
                Some(format!("o2c_{name}<{}>", self.declare(self.program.ty(call), "")))
            }
            Some(Routine::Supplied) => Some(format!("o2c_{name}")),
            Some(Routine::Classify) if self.asks_sign_of_infinity(call) => Some("o2c_isinf_sign".into()),
            Some(Routine::Classify) if name != full => Some(name.trim_end_matches("_sign").into()),
            Some(Routine::Math | Routine::Native) if name != full => Some(name.into()),
            _ => is_chosen.then(|| name.into()),
        }
    }

    /// Whether a device takes the `sqrt` of a `float` and rounds it to a `float`. That is exactly what `sqrtf` gives.
    pub(super) fn is_float_root(&self, call: ExprId) -> bool {
        let program = self.program;
        let ExprKind::Call { callee, ref arguments } = *program.kind(call) else { return false };
        let is_float = |ty: &Type| ty.unqualified().same(&Type::float(Float::Float));
        let is_narrow = |&argument: &ExprId| match *program.bare(argument) {
            ExprKind::Cast(_, operand) if program.ty(argument).is_float() && is_float(program.ty(operand)) => true,
            _ => is_float(program.ty(argument)),
        };
        let is_rounded = || match self.facts().user(program, call) {
            Some(Node::Expr(user)) if matches!(program.kind(user), ExprKind::Cast(..)) => is_float(program.ty(user)),
            _ => program.model.conversions.get(call).is_some_and(is_float),
        };
        let is_root = |function| self.is_library_function(function) && plain_name(program.name(function)) == "sqrt";
        self.on_device()
            && program.function(callee).is_some_and(is_root)
            && arguments.iter().all(is_narrow)
            && is_rounded()
    }

    /// Whether C++ would choose among several functions of this name by the arguments' types.
    pub(super) fn is_overloaded(&self, callee: ExprId) -> bool {
        let Some(function) = self.program.function(callee).filter(|&id| self.is_library_function(id)) else {
            return false;
        };
        let name = self.program.name(function);
        let takes_float = self
            .program
            .symbol(function)
            .ty
            .signature()
            .is_some_and(|signature| signature.parameters.iter().any(|ty| ty.same(&Type::float(Float::Float))));
        match routine(name) {
            Some(Routine::Math) => !takes_float && !matches!(name, "labs" | "llabs"),
            Some(Routine::Complex) => self.on_device(),
            _ => name == "div",
        }
    }

    fn keeps_const(&self, callee: ExprId, arguments: &[ExprId]) -> bool {
        let program = self.program;
        let is_const = |&text: &ExprId| {
            matches!(program.bare(text), ExprKind::String)
                || program.ty(text).decayed().pointee().is_some_and(Type::is_const)
        };
        program.function(callee).is_some_and(|id| SEARCHES.contains(&program.name(id)))
            && arguments.first().is_some_and(is_const)
    }

    /// A declaration with no prototype takes the parameters of the definition, if the file has it.
    fn check_prototype(&self, callee: ExprId, arguments: &[ExprId]) {
        let (program, at) = (self.program, self.program.at(callee));
        let function = program.function(callee);
        let is_implicit = |id| matches!(program.symbol(id).kind, SymbolKind::Function { implicit: true, .. });
        if !self.on_device() && function.is_some_and(is_implicit) {
            return self.refuse(at, "a call of a function that is not declared yet");
        }
        if let Some(definition) = function.and_then(|id| program.definition(id))
            && program.ty(callee).signature().is_some_and(|known| !known.prototype)
            && self.parameters_of(definition).len() != arguments.len()
        {
            return self.refuse(at, "a call whose arguments are more or fewer than the definition's parameters");
        } else if self.on_device() {
            return;
        }
        let is_known = function.is_some_and(|id| {
            program.definition(id).is_some() || program.symbol(id).ty.signature().is_some_and(|known| known.prototype)
        });
        if !is_known && !arguments.is_empty() && program.ty(callee).signature().is_some_and(|known| !known.prototype) {
            self.refuse(at, "a call with arguments but no prototype");
        }
    }
}
