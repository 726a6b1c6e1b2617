//! Calls of the C library, and the choices that `_Generic` and `tgmath.h` make.

use super::parts;
use crate::emit::names::is_vendor_global;
use crate::emit::writer::Writer;
use crate::offload::library::{Routine, plain_name, routine};
use crate::sema::model::{SymbolId, SymbolKind};
use crate::sema::types::Type;
use crate::source::{Edits, Part};
use crate::syntax::ast::{ExprId, ExprKind};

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
        if let Some(name) = function.filter(|_| is_library).and_then(|function| self.library_name(function, expr)) {
            edits.rewrite(at, parts![name, "(", self.list(arguments), ")"]);
        } else if is_library && !self.on_device() && self.keeps_const(callee, arguments) {
            edits.wrap(at, format!("(({})", self.declare(program.ty(expr), "")), ")");
        } else if !is_library && !self.on_device() {
            self.check_prototype(callee, arguments);
        }
    }

    pub(in crate::emit) fn list(&self, items: &[ExprId]) -> Vec<Part> {
        let each = items.iter().map(|&item| parts![self.program.at(item)]);
        each.collect::<Vec<_>>().join(&Part::from(", "))
    }

    /// A function that the program only declares, and that the headers before it declare too.
    pub(in crate::emit) fn is_library_function(&self, id: SymbolId) -> bool {
        let symbol = self.program.symbol(id);
        let SymbolKind::Function { definition: None, implicit: is_implicit } = symbol.kind else { return false };

        symbol.system
            || symbol.name.starts_with("omp_")
            || routine(&symbol.name).is_some()
            || is_implicit && is_vendor_global(&symbol.name)
    }

    /// The name under which a call reaches a library function, unless the call can stay as it is.
    fn library_name(&self, function: SymbolId, call: ExprId) -> Option<String> {
        let full = self.program.name(function);
        let (name, is_chosen) = (plain_name(full), self.program.model.selections.get(call).is_some());
        match routine(full).filter(|_| self.on_device()) {
            Some(Routine::Complex) if name == "complex" => None,
            Some(Routine::Complex) => Some(format!("o2c_{}", name.strip_suffix('f').unwrap_or(name))),
            Some(Routine::Supplied) if matches!(name, "popcountl" | "clzl" | "ctzl" | "ffsl" | "parityl") => {
                Some(format!("o2c_{name}l"))
            }
            Some(Routine::Supplied) => Some(format!("o2c_{name}")),
            Some(Routine::Classify) if name != full => Some(name.trim_end_matches("_sign").into()),
            Some(Routine::Math | Routine::Native) if name != full => Some(name.into()),
            _ => is_chosen.then(|| name.into()),
        }
    }

    /// Whether C++ would choose among several functions of this name by the arguments' types.
    pub(super) fn is_overloaded(&self, callee: ExprId) -> bool {
        let Some(function) = self.program.function(callee).filter(|&id| self.is_library_function(id)) else {
            return false;
        };
        let name = self.program.name(function);
        let takes_float = self.program.symbol(function).ty.signature().is_some_and(|signature| {
            signature.parameters.iter().any(|ty| ty.same(&Type::float(crate::sema::types::Float::Float)))
        });
        match routine(name) {
            Some(Routine::Math) => !takes_float && !matches!(name, "labs" | "llabs"),
            Some(Routine::Complex) => self.on_device(),
            _ => name == "div",
        }
    }

    /// C++'s searches give a pointer to `const` when they are given one.
    fn keeps_const(&self, callee: ExprId, arguments: &[ExprId]) -> bool {
        let program = self.program;
        let searches = ["strchr", "strrchr", "strstr", "strpbrk", "memchr", "memrchr", "strcasestr", "index", "rindex"];
        let is_const = |&text: &ExprId| {
            matches!(program.bare(text), ExprKind::String)
                || program.ty(text).decayed().pointee().is_some_and(Type::is_const)
        };
        program.function(callee).is_some_and(|id| searches.contains(&program.name(id)))
            && arguments.first().is_some_and(is_const)
    }

    /// A declaration with no prototype takes the parameters of the definition, if the file has it.
    fn check_prototype(&self, callee: ExprId, arguments: &[ExprId]) {
        let (program, at) = (self.program, self.program.at(callee));
        let function = program.function(callee);
        if function.is_some_and(|id| matches!(program.symbol(id).kind, SymbolKind::Function { implicit: true, .. })) {
            return self.refuse(at, "a call of a function that is not declared yet");
        }
        let is_known = function.is_some_and(|id| {
            program.definition(id).is_some() || program.symbol(id).ty.signature().is_some_and(|known| known.prototype)
        });
        if !is_known && !arguments.is_empty() && program.ty(callee).signature().is_some_and(|known| !known.prototype) {
            self.refuse(at, "a call with arguments but no prototype");
        }
    }
}
