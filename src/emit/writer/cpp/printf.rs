//! `printf` on a device, which knows less than C's.
//!
//! ```c
//! printf("%zu %hhd %.*s\n", n, c, length, text)
//! (printf("%lu %d ", n, (signed char)(c)), o2c_print_text(text, 0, length), printf("\n"))
//! ```
//!
//! CUDA documents the sizes `h`, `l` and `ll`, a `*` for the width alone, and 32 arguments. OpenCL C
//! has no `ll` and no `*`, and takes only a literal for `%s`. A call that is cut in pieces lets
//! other threads print between them.

use super::parts;
use crate::Backend;
use crate::diagnostic::Diagnostic;
use crate::emit::writer::Writer;
use crate::sema::string_elements;
use crate::sema::types::{Float, Type};
use crate::source::{Edits, Part, TokenRange, string_literal};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind};
use crate::syntax::walk::Node;

const MOST_ARGUMENTS: usize = 32;

/// `%[flags][width][.precision][size]letter`.
struct Conversion<'t> {
    flags: &'t str,
    width: &'t str,
    precision: Option<&'t str>,
    size: &'t str,
    letter: &'t str,
}

/// The calls that stand for one of the user's, and the one that is being put together.
#[derive(Default)]
struct Calls {
    done: Vec<Vec<Part>>,
    format: String,
    values: Vec<Vec<Part>>,
}

/// What to write for a call, or None if it can stay.
type Rewritten = Result<Option<Vec<Part>>, Diagnostic>;

impl Writer<'_> {
    /// `print_text` names the helper that prints a string with a width and a precision.
    pub fn print(&self, call: ExprId, print_text: &dyn Fn(ExprId) -> String, edits: &mut Edits) {
        match self.printing(call, print_text) {
            Ok(Some(parts)) => edits.rewrite(self.program.at(call), parts),
            Ok(None) => {}
            Err(fault) => self.report(fault),
        }
    }

    pub fn prints_as_written(&self, call: ExprId) -> bool {
        matches!(self.printing(call, &|_| String::new()), Ok(None))
    }

    fn printing(&self, call: ExprId, print_text: &dyn Fn(ExprId) -> String) -> Rewritten {
        let ExprKind::Call { callee, ref arguments } = *self.program.kind(call) else { return Ok(None) };
        let Some((&format, values)) = arguments.split_first() else { return Ok(None) };
        let renamed = (self.program.spell(callee) != "printf").then(|| parts!["printf(", self.list(arguments), ")"]);
        // A cluster's nodes have the C library's own.
        if self.options.backend == Backend::Spark {
            return Ok(renamed);
        } else if self.needs_count(call) {
            let title = "on a device, `printf` does not return the number of characters";
            return Err(Diagnostic::error(self.program.at(call), title).help("call it as a statement"));
        }
        Ok(self.with_format(format, values, print_text)?.or(renamed))
    }

    /// Whether more is asked of the result than whether it is negative.
    fn needs_count(&self, result: ExprId) -> bool {
        let program = self.program;
        match self.facts().parent(Node::Expr(result)) {
            _ if self.is_discarded(result) => false,
            Some(Node::Expr(user)) => match *program.kind(user) {
                ExprKind::Paren(_) => self.needs_count(user),
                ExprKind::Binary(BinaryOp::Less | BinaryOp::GreaterEqual, _, right) => {
                    program.model.constant(right) != Some(0)
                }
                _ => true,
            },
            _ => true,
        }
    }

    fn with_format(&self, format: ExprId, values: &[ExprId], print_text: &dyn Fn(ExprId) -> String) -> Rewritten {
        let program = self.program;
        let call = |format: ExprId| parts!["printf(", self.list(&[&[format], values].concat()), ")"];
        if let ExprKind::Conditional { condition, then: Some(then), otherwise } = *program.bare(format) {
            let (first, second) =
                (self.with_format(then, values, print_text)?, self.with_format(otherwise, values, print_text)?);
            let stays = first.is_none() && second.is_none() && self.options.backend != Backend::OpenCl;
            let (first, second) = (first.unwrap_or_else(|| call(then)), second.unwrap_or_else(|| call(otherwise)));
            return Ok((!stays).then(|| parts!["(", program.at(condition), " ? ", first, " : ", second, ")"]));
        }
        let constant = program.variable(format).filter(|&variable| program.symbol(variable).ty.is_const());
        let Some(text) = self.characters(constant.and_then(|it| program.initializer(it)).unwrap_or(format)) else {
            return self.check_unknown_format(format, values).map(|()| None);
        };
        let mut calls = self.cut(&text, program.at(format), values, print_text)?;
        let is_plain = |value: &Vec<Part>| matches!(value[..], [Part::Tokens(_)]);
        let stays = calls.done.is_empty()
            && calls.format == text
            && calls.values.iter().all(is_plain)
            && (constant.is_none() || self.options.backend != Backend::OpenCl);
        calls.close();
        Ok((!stays).then(|| match &calls.done[..] {
            [] => parts!["printf(\"\")"],
            [only] => only.clone(),
            all => parts!["(", all.join(&Part::from(", ")), ")"],
        }))
    }

    /// The text of a string literal, up to its first null character.
    fn characters(&self, literal: ExprId) -> Option<String> {
        matches!(self.program.bare(literal), ExprKind::String).then(|| {
            let tokens = self.program.at(self.program.ast.unparen(literal)).ids();
            let (_, elements) = string_elements(tokens.map(|token| self.text_of(token)).collect());
            elements.into_iter().take_while(|&element| element != 0).map(|element| char::from(element as u8)).collect()
        })
    }

    /// The format may be any of the program's strings that is not itself an argument of the library.
    fn check_unknown_format(&self, format: ExprId, values: &[ExprId]) -> Result<(), Diagnostic> {
        let program = self.program;
        let fault = |title: &str| Diagnostic::error(program.at(format), title).help("write the format in the call");
        if self.options.backend == Backend::OpenCl {
            return Err(fault("OpenCL C has no `printf` with a format that is not a literal"));
        } else if values.len() > MOST_ARGUMENTS {
            return Err(fault("with more than 32 arguments, a device's `printf` needs a literal format"));
        }
        let may_arrive = |&literal: &ExprId| match self.facts().user(program, literal) {
            Some(Node::Expr(user)) => !matches!(*program.kind(user), ExprKind::Call { callee, .. }
                if program.function(callee).is_some_and(|function| self.is_library_function(function))),
            user => user.is_some(),
        };
        let is_unfit = |&literal: &ExprId| {
            let text = self.characters(literal).unwrap_or_default();
            let mut rest = text.as_str();
            std::iter::from_fn(|| Conversion::next(&mut rest)).any(|(_, conversion)| conversion.is_only_of_c())
        };
        let literals = program.ast.exprs.iter().filter(|(_, expr)| matches!(expr.kind, ExprKind::String));
        match literals.map(|(id, _)| id).filter(may_arrive).find(is_unfit) {
            Some(unfit) => Err(fault("this format is not a literal, so it cannot be rewritten for the device")
                .label(program.at(unfit), "a device's `printf` cannot take this one")),
            None => Ok(()),
        }
    }

    fn cut(
        &self,
        mut text: &str,
        at: TokenRange,
        values: &[ExprId],
        print_text: &dyn Fn(ExprId) -> String,
    ) -> Result<Calls, Diagnostic> {
        let (program, backend) = (self.program, self.options.backend);
        let (mut calls, mut values) = (Calls::default(), values.iter().copied());
        while let Some((before, conversion)) = Conversion::next(&mut text) {
            calls.format += before;
            if conversion.letter == "%" {
                calls.format += "%%";
                continue;
            }
            let lacks = |advice: &str| {
                let shown = conversion.spelt().escape_default().to_string();
                Diagnostic::error(at, format!("a device's `printf` cannot take `{shown}`")).help(advice)
            };
            if let Some(advice) = conversion.obstacle(backend) {
                return Err(lacks(advice));
            }
            let mut next = || values.next().ok_or_else(|| lacks("give it an argument"));
            let width = (conversion.width == "*").then(&mut next).transpose()?;
            let precision = (conversion.precision == Some("*")).then(&mut next).transpose()?;
            let value = next()?;
            // A constant takes the place of its `*`.
            let number = |star: Option<ExprId>| program.folded(star?);
            let width_text = number(width).map_or(conversion.width.into(), |width| width.to_string());
            let precision_text = match number(precision) {
                Some(precision) => (precision >= 0).then(|| precision.to_string()),
                None => conversion.precision.map(String::from),
            };
            let [width, precision] = [width, precision].map(|star| star.filter(|_| number(star).is_none()));
            let takes_stars = match backend {
                Backend::OpenCl => width.or(precision).is_none(),
                _ => precision.is_none() || backend == Backend::Hip,
            };
            // `__func__` becomes a literal.
            let is_literal = matches!(program.bare(value), ExprKind::String | ExprKind::Name(_))
                && program.variable(value).is_none();
            if conversion.letter == "s" && (!takes_stars || backend == Backend::OpenCl && !is_literal) {
                let written = |text: &str| parts![text.parse::<i32>().unwrap_or(0).to_string()];
                let precision = precision
                    .map_or_else(|| written(precision_text.as_deref().unwrap_or("-1")), |it| parts![program.at(it)]);
                let width = match (width, conversion.flags.contains('-')) {
                    (Some(width), true) => parts!["-(int)abs((int)", self.operand(width), ")"],
                    (Some(width), false) => parts![program.at(width)],
                    (None, true) => written(&format!("-{}", width_text.trim_start_matches('-'))),
                    (None, false) => written(&width_text),
                };
                calls.close();
                calls.done.push(parts![print_text(value), "(", program.at(value), ", ", width, ", ", precision, ")"]);
                continue;
            } else if !takes_stars {
                return Err(lacks("write a number in place of the `*`"));
            }
            let mut taken: Vec<_> = [width, precision].into_iter().flatten().map(|it| parts![program.at(it)]).collect();
            taken.push(match (conversion.size, conversion.letter) {
                ("hh", "d" | "i") => parts!["(signed char)", self.operand(value)],
                ("hh", _) => parts!["(unsigned char)", self.operand(value)],
                _ => parts![program.at(value)],
            });
            if backend != Backend::OpenCl && calls.values.len() + taken.len() > MOST_ARGUMENTS {
                calls.close();
            }
            let size = conversion.portable_size(backend, program.ty(value));
            let precision = precision_text.as_deref();
            calls.format += &Conversion { width: &width_text, precision, size, ..conversion }.spelt();
            calls.values.extend(taken);
        }
        calls.format += text;
        calls.values.extend(values.map(|spare| parts![program.at(spare)]));
        Ok(calls)
    }
}

impl Calls {
    fn close(&mut self) {
        let (format, values) = (std::mem::take(&mut self.format), std::mem::take(&mut self.values));
        if !format.is_empty() || !values.is_empty() {
            let values: Vec<Part> = values.into_iter().flat_map(|value| parts![", ", value]).collect();
            self.done.push(parts!["printf(", string_literal(&format), values, ")"]);
        }
    }
}

impl<'t> Conversion<'t> {
    /// Takes the next conversion and the text before it off the front of `text`.
    fn next(text: &mut &'t str) -> Option<(&'t str, Self)> {
        let (before, mut rest) = text.split_once('%')?;
        let mut take = |among: &str| {
            let taken;
            (taken, rest) = rest.split_at(rest.find(|c| !among.contains(c)).unwrap_or(rest.len()));
            taken
        };
        let (flags, width) = (take("-+ #0'"), take("0123456789*"));
        let precision = (!take(".").is_empty()).then(|| take("0123456789*"));
        let size = take("hlqzZjtL");
        let letter;
        (letter, *text) = rest.split_at(rest.chars().next().map_or(0, char::len_utf8));
        Some((before, Self { flags, width, precision, size, letter }))
    }

    fn spelt(&self) -> String {
        let precision = self.precision.map(|digits| format!(".{digits}")).unwrap_or_default();
        format!("%{}{}{precision}{}{}", self.flags, self.width, self.size, self.letter)
    }

    fn is_integer(&self) -> bool {
        matches!(self.letter, "d" | "i" | "o" | "u" | "x" | "X")
    }

    /// What to do instead, if no rewriting gives the device this conversion.
    fn obstacle(&self, backend: Backend) -> Option<&'static str> {
        Some(match self.letter {
            _ if self.flags.contains('\'') => "leave out the `'`, as a device has no locale",
            "n" => "count the characters on the host",
            "$" => "give the arguments in the order of their conversions",
            "F" if backend == Backend::Cuda => "write `f` in place of `F`",
            "c" | "s" if !self.size.is_empty() => "print wide characters on the host",
            "c" | "s" | "p" | "f" | "F" | "e" | "E" | "g" | "G" | "a" | "A" => return None,
            _ if self.is_integer() => return None,
            _ => "a device has the conversions `d i o u x X c s p f e E g G a A`",
        })
    }

    /// Whether C's `printf` takes it, and CUDA's does not.
    fn is_only_of_c(&self) -> bool {
        let has_other_size = self.is_integer() && !matches!(self.size, "" | "h" | "l" | "ll");
        !self.flags.contains(' ') && (has_other_size || self.precision == Some("*") || matches!(self.letter, "n" | "F"))
    }

    fn portable_size(&self, backend: Backend, value: &Type) -> &'t str {
        match self.size {
            "hh" => "",
            "ll" if backend != Backend::OpenCl => "ll",
            "" | "h" if self.is_integer() => self.size,
            _ if self.is_integer() => "l",
            _ if backend != Backend::OpenCl => self.size,
            // Without an `l`, PoCL prints a `double` as a `float`.
            _ if value.unqualified().same(&Type::float(Float::Double)) => "l",
            _ => "",
        }
    }
}
