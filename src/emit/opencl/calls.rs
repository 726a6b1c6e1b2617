//! Calls of the C library. OpenCL C has one name for every precision, and no strings or heap.

use super::Space;
use super::definitions::FAULT;
use super::library::offers;
use super::words::{BESSEL, among};
use crate::emit::cpp::parts;
use crate::emit::writer::Writer;
use crate::offload::calls::routine;
use crate::offload::library::{self, Routine, plain_name};
use crate::sema::types::{Float, Type};
use crate::source::{Edits, Part};
use crate::syntax::ast::{ExprId, ExprKind};
use crate::syntax::walk::Node;

pub const INSTEAD_OF_HEAP: &str = "allocate on the host, with `omp_target_alloc` or a `map` clause";

impl Writer<'_> {
    /// The routine that a call reaches, under its plain name, and the arguments that it gets.
    fn routine_of(&self, call: ExprId) -> Option<(Routine, &str, &[ExprId])> {
        let program = self.program;
        let ExprKind::Call { callee, arguments } = program.kind(call) else { return None };
        let function = program.function(*callee)?;
        Some((routine(program, function)?, plain_name(program.name(function)), arguments))
    }

    pub(super) fn mend_call(&self, call: ExprId, edits: &mut Edits) {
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
    pub(in crate::emit) fn convert_opencl(&self, expr: ExprId, edits: &mut Edits) {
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
    pub(super) fn pointer_call(&self, call: ExprId, space: &dyn Fn(ExprId) -> Option<Space>, edits: &mut Edits) {
        let (program, at) = (self.program, self.program.at(call));
        let Some((routine, name, arguments)) = self.routine_of(call) else { return };
        let is_pointer =
            |&&each: &&ExprId| program.model.conversions.get(each).unwrap_or(program.ty(each)).decayed().is_pointer();
        let spaces = arguments.iter().filter(is_pointer).map(|&each| space(each).unwrap_or(Space::Global).name());
        let mut parameters: Vec<&str> = spaces.collect();
        let name = match (routine, name) {
            (_, "malloc" | "calloc" | "free") => {
                return self.lacks(at, "heap", INSTEAD_OF_HEAP);
            }
            (_, "printf") => return self.print(call, arguments, space, edits),
            (_, "abort") => return edits.replace(at, format!("{}({FAULT})", self.opencl.helper("stop", &[]))),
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

    /// A string literal, or `__func__`, which becomes one.
    fn is_literal(&self, text: ExprId) -> bool {
        let program = self.program;
        matches!(program.bare(text), ExprKind::String | ExprKind::Name(_)) && program.variable(text).is_none()
    }

    /// `printf` knows one 64-bit length, `l`, and takes only a literal for `%s`. A call with any
    /// other string is cut in pieces around it, between which other threads may print.
    fn print(&self, call: ExprId, arguments: &[ExprId], space: &dyn Fn(ExprId) -> Option<Space>, edits: &mut Edits) {
        let (program, at) = (self.program, self.program.at(call));
        let Some((&format, values)) = arguments.split_first() else { return };
        let tokens = program.at(program.ast.unparen(format));
        let inside = |token| self.text_of(token).strip_prefix('"')?.strip_suffix('"');
        let Some(text) = tokens.ids().map(inside).collect::<Option<Vec<&str>>>().map(|all| all.join("\"\"")) else {
            return self.lacks(tokens, "`printf` with a format that is not a literal", "write the format in the call");
        };
        let (mut calls, mut format, mut taken, mut values) = (Vec::new(), String::new(), Vec::new(), values.iter());
        let piece = |format: &str, taken: &[ExprId]| {
            let comma = if taken.is_empty() { "" } else { ", " };
            parts![format!("printf(\"{format}\"{comma}"), self.list(taken), ")"]
        };
        let mut rest = text.as_str();
        while let Some((before, after)) = rest.split_once('%') {
            let end = after.find(|c| "diouxXfFeEgGaAcspn%".contains(c)).map_or(after.len(), |last| last + 1);
            let is_double = |&next: &ExprId| program.ty(next).unqualified().same(&Type::float(Float::Double));
            let conversion = portable(&after[..end], values.as_slice().first().is_some_and(is_double));
            if conversion.contains(['*', 'n']) {
                return self.lacks(tokens, "`*` or `%n` in a format", "write the width as a number");
            }
            let value = if conversion == "%" { None } else { values.next().copied() };
            (format, rest) = (format + before, &after[end..]);
            match value.filter(|_| conversion.ends_with('s')).and_then(|value| Some((value, space(value)?))) {
                Some((value, space)) if !self.is_literal(value) => {
                    calls.extend((!format.is_empty()).then(|| piece(&format, &taken)));
                    let helper = self.opencl.helper("print_text", &[space.name()]);
                    calls.push(parts![helper, "(", program.at(value), format!(", {})", widths(&conversion))]);
                    (format, taken) = (String::new(), Vec::new());
                }
                _ => {
                    format += &format!("%{conversion}");
                    taken.extend(value);
                }
            }
        }
        format += rest;
        taken.extend(values);
        if !calls.is_empty() {
            calls.extend((!format.is_empty()).then(|| piece(&format, &taken)));
            edits.rewrite(at, parts!["(", calls.join(&Part::from(", ")), ")"]);
        } else if format != text || self.text_of(at.start) != "printf" {
            edits.rewrite(at, piece(&format, &taken));
        }
    }
}

/// A conversion without its `%`, in the lengths that OpenCL C has. Without an `l`, PoCL prints a
/// `double` as a `float`.
fn portable(conversion: &str, is_double: bool) -> String {
    let mut text = conversion.replace('"', "");
    if text.ends_with(['d', 'i', 'o', 'u', 'x', 'X']) {
        return text.replace("ll", "l").replace(['z', 'j', 't'], "l");
    }
    text.retain(|c| c != 'l');
    if is_double && text.ends_with(|c| "fFeEgGaA".contains(c)) {
        text.insert(text.len() - 1, 'l');
    }
    text
}

/// The width of a `%s`, negative for the left, and its precision.
fn widths(conversion: &str) -> String {
    let (width, precision) = conversion.trim_end_matches('s').split_once('.').unwrap_or((conversion, "-1"));
    let number = |text: &str| text.trim_end_matches('s').parse::<i32>().unwrap_or(0);
    format!("{}, {}", number(width), number(precision))
}
