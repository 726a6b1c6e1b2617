//! Calls of the C library. OpenCL C has one name for every precision, and no strings, streams or heap.

use super::library::offers;
use super::{FAULT, HEAP};
use crate::emit::writer::Writer;
use crate::emit::writer::cpp::parts;
use crate::offload::calls::routine;
use crate::offload::library::{self, Routine, plain_name};
use crate::sema::types::{Float, Type, TypeKind};
use crate::source::{Edits, Part};
use crate::syntax::ast::{ExprId, ExprKind};
use crate::syntax::walk::Node;
use crate::target::opencl::spaces::Space;
use crate::target::opencl::words::{BESSEL, among};

impl Writer<'_> {
    /// The routine that a call reaches, under its plain name, and the arguments that it gets.
    fn routine_of(&self, call: ExprId) -> Option<(Routine, &str, &[ExprId])> {
        let program = self.program;
        let ExprKind::Call { callee, arguments } = program.kind(call) else { return None };
        let function = program.function(*callee)?;
        Some((routine(program, function)?, plain_name(program.name(function)), arguments))
    }

    pub fn mend_call(&self, call: ExprId, edits: &mut Edits) {
        let (program, at, ty) = (self.program, self.program.at(call), self.program.ty(call));
        let Some((routine, full, arguments)) = self.routine_of(call) else {
            let chosen = program.model.selections.get(call);
            return chosen.into_iter().for_each(|&chosen| edits.rewrite(at, self.operand(chosen)));
        };
        let name = full.strip_suffix('f').filter(|name| library::routine(name) == Some(routine)).unwrap_or(full);
        let called = |name: &str| parts![name, "(", self.list(arguments), ")"];
        let cast = |parts: Vec<Part>| parts![format!("(({})", self.declare(ty, "")), parts, ")"];
        let parts = match (routine, name) {
            (Routine::Math, _) if among(BESSEL, name) => {
                return self.lacks(at, "Bessel functions", "define one of your own under another name");
            }
            (Routine::Math, "abs" | "labs" | "llabs") => cast(called("abs")),
            (Routine::Math, "lround" | "llround" | "lrint" | "llrint") => cast(called(name.trim_start_matches('l'))),
            (Routine::Math, "nearbyint") => called("rint"),
            (Routine::Math, "scalbn") => called("ldexp"),
            (Routine::Math, "scalbln") => called(&self.opencl.helper(name, &[&self.declare(ty, "")])),
            (Routine::Math, _) => called(name),
            (Routine::Classify, _) if self.asks_sign_of_infinity(call) => {
                let argument = arguments.first().map_or(ty, |&first| program.ty(first));
                called(&self.opencl.helper(name, &[&self.declare(&Type::new(argument.kind.clone()), "")]))
            }
            (Routine::Classify, _) => called(full.trim_end_matches("_sign")),
            (Routine::Complex, _) => self.complex_call(call, name, arguments),
            (Routine::FirstArgument, _) => parts!["(", program.at(arguments[0]), ")"],
            (Routine::Constant { .. }, _) if self.is_of_system_macro(Node::Expr(call)) => return,
            (Routine::Constant { nan }, _) => cast(parts![if nan { "NAN" } else { "INFINITY" }]),
            (Routine::AssertFail, _) => return drop(self.opencl.helper("assert", &[])),
            _ => return,
        };
        let is_as_written = matches!(program.kind(call), ExprKind::Call { callee, .. }
            if matches!(&parts[0], Part::Text(first) if *first == program.spell(*callee)));
        if !is_as_written || program.model.selections.get(call).is_some() {
            edits.rewrite(at, parts);
        }
    }

    /// Converts an argument of a mathematical function, since its type picks the precision.
    pub fn convert_opencl(&self, expr: ExprId, edits: &mut Edits) {
        let (program, at) = (self.program, self.program.at(expr));
        if self.convert_complex(expr, edits) {
            return;
        }
        if let Some(Node::Expr(call)) = self.facts().parent(Node::Expr(expr))
            && let Some((Routine::Math, ..)) = self.routine_of(call)
            && let Some(to) = program.model.conversions.get(expr).filter(|to| to.is_arithmetic())
            && !to.unqualified().same(&program.ty(expr).unqualified())
        {
            edits.rewrite(at, parts![format!("({})", self.declare(&to.unqualified(), "")), self.operand(expr)]);
        }
    }

    /// A routine that is written out for the spaces of its pointers.
    pub fn pointer_call(&self, call: ExprId, space: &dyn Fn(ExprId) -> Option<Space>, edits: &mut Edits) {
        let (program, at) = (self.program, self.program.at(call));
        let Some((routine, name, arguments)) = self.routine_of(call) else { return };
        let is_pointer =
            |&&each: &&ExprId| program.model.conversions.get(each).unwrap_or(program.ty(each)).decayed().is_pointer();
        let spaces = arguments.iter().filter(is_pointer).map(|&each| space(each).unwrap_or(Space::Global).name());
        let mut parameters: Vec<&str> = spaces.collect();
        let name = match (routine, name) {
            (_, "malloc" | "calloc" | "free") => {
                return edits.rewrite(
                    at,
                    parts![self.opencl.helper(name, &[]), format!("({HEAP}, "), self.list(arguments), ")"],
                );
            }
            (_, "div" | "ldiv" | "lldiv") => {
                let helper = self.opencl.helper("div", &[if name == "div" { "int" } else { "long" }]);
                let ty = self.declare(program.ty(call), "");
                return edits.rewrite(at, parts![helper, format!("({ty}, "), self.list(arguments), ")"]);
            }
            (Routine::Supplied, _) if library::tests_float(name) => {
                let is_double = |&each: &ExprId| matches!(program.ty(each).kind, TypeKind::Float(Float::Double));
                let is_comparison = arguments.len() == 2;
                parameters.extend(is_comparison.then_some(name));
                parameters.push(if arguments.iter().any(is_double) { "double" } else { "float" });
                if is_comparison { "compare" } else { name }
            }
            (_, "fputc" | "putc") => "putchar",
            (_, "printf" | "fprintf") => {
                let helper = |text| self.opencl.helper("print_text", &[space(text).unwrap_or(Space::Global).name()]);
                return self.print(call, &helper, edits);
            }
            (_, "abort" | "exit" | "trap" | "unreachable") => {
                return edits.replace(at, format!("{}({FAULT})", self.opencl.helper("stop", &[])));
            }
            (_, "sincos" | "sincosf") => {
                parameters.push(if name == "sincos" { "double" } else { "float" });
                "sincos"
            }
            (Routine::Supplied, "popcountll" | "clzll" | "ctzll" | "ffsll" | "parityll") => &name[..name.len() - 1],
            (Routine::Supplied | Routine::Native, _) => name,
            _ => return,
        };
        if !offers(name, &parameters) {
            return self.lacks(at, &format!("`{name}`"), "define a function of your own under another name");
        }
        edits.rewrite(at, parts![self.opencl.helper(name, &parameters), "(", self.list(arguments), ")"]);
    }
}
