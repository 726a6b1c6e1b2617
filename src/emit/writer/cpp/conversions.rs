//! The conversions that C makes by itself and C++ wants written out.

use super::parts;
use crate::emit::writer::{Language, Writer};
use crate::sema::types::{Float, Integer, Type, TypeKind};
use crate::source::Edits;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, Qualifiers, UnaryOp};
use crate::syntax::walk::Node;

impl Writer<'_> {
    /// Writes out the conversion that the expression's context makes, where C++ would not make it.
    pub fn convert(&self, expr: ExprId, edits: &mut Edits) {
        if self.language == Language::OpenCl {
            return self.convert_opencl(expr, edits);
        }
        let parent = (self.language != Language::C).then(|| self.facts().parent(Node::Expr(expr))).flatten();
        let Some(parent) = parent.filter(|&parent| self.on_device() || !self.is_of_system_macro(parent)) else {
            return;
        };
        self.wrap_to_width(expr, parent, edits);
        self.copy_as_plain(expr, parent, edits);
        if matches!(parent, Node::Expr(call) if self.is_float_root(call)) {
            return;
        }
        if let Some(target) = self.explicit_target(expr, parent) {
            let (at, text) = (
                self.program.at(expr),
                self.program.source.text(self.program.source[self.program.at(expr).start].span),
            );
            let is_decimal = at.ids().len() == 1
                && text.bytes().all(|byte| byte.is_ascii_digit())
                && (text == "0" || !text.starts_with('0'));
            match target.kind {
                TypeKind::Float(Float::Double) if is_decimal => edits.replace(at, format!("{text}.0")),
                _ => {
                    let cast = parts![self.cast(expr, &target, parent), self.operand(expr)];
                    let is_subscripted = matches!(parent, Node::Expr(outer)
                        if matches!(*self.program.kind(outer), ExprKind::Index { base, .. } if base == expr));
                    edits.rewrite(at, if is_subscripted { parts!["(", cast, ")"] } else { cast });
                }
            }
        }
    }

    /// C++ copies no struct from or into a `volatile` one.
    fn copy_as_plain(&self, expr: ExprId, parent: Node, edits: &mut Edits) {
        let (program, ty) = (self.program, self.program.ty(expr));
        let is_copied = match parent {
            _ if !ty.is_record() || matches!(program.kind(expr), ExprKind::InitList(_)) => false,
            Node::Expr(outer) => match program.kind(outer) {
                ExprKind::Assign(..) | ExprKind::Conditional { .. } | ExprKind::Comma(..) | ExprKind::Call { .. } => {
                    true
                }
                _ => program.model.conversions.contains_idx(expr),
            },
            _ => program.model.conversions.contains_idx(expr),
        };
        if is_copied && self.holds_volatile_record(ty) {
            self.refuse(program.at(expr), "a copy of a struct with a `volatile` struct in it");
        } else if is_copied && ty.qualifiers.volatile && program.model.is_lvalue(program.ast, expr) {
            let plain = self.declare(&ty.unqualified(), "&");
            edits.rewrite(program.at(expr), parts![format!("(({plain})"), self.operand(expr), ")"]);
        }
    }

    fn holds_volatile_record(&self, ty: &Type) -> bool {
        let TypeKind::Record(tag) = ty.kind else { return false };
        let mut members = self.program.model.tags[tag].members.iter().map(|member| member.ty.innermost());
        members.any(|inner| inner.is_record() && inner.qualifiers.volatile || self.holds_volatile_record(inner))
    }

    /// Casts that C++ does not make in one step, and GNU C's cast to a union.
    pub(super) fn fix_cast(&self, cast: ExprId, edits: &mut Edits) {
        let (program, to) = (self.program, self.program.ty(cast));
        let ExprKind::Cast(name, operand) = *program.kind(cast) else { return };
        let from = program.ty(operand).decayed();
        let step = self.first_step(operand, to);
        if !step.is_empty() {
            edits.wrap(program.at(operand), step, "");
        } else if let TypeKind::Record(tag) = to.kind
            && !from.same(to)
        {
            let mut members = program.model.tags[tag].members.iter();
            let fitting = members.find(|member| program.model.compatible(&member.ty.unqualified(), &from));
            let Some(member) = fitting.and_then(|member| member.name.as_deref()) else {
                return self.refuse(program.at(cast), "this cast to a union");
            };
            let (ty, member) = (program.ast.declarations[name].tokens, self.member_name(member));
            edits.rewrite(program.at(cast), parts!["((", ty, format!("){{.{member} = "), program.at(operand), "})"]);
        }
    }

    /// What has to stand between a cast and its operand.
    fn first_step(&self, operand: ExprId, to: &Type) -> &'static str {
        let (from, integer) = (self.program.ty(operand).decayed(), self.program.model.integer_of(to));
        match integer {
            Some(Integer::Bool) => "",
            _ if self.widens_unsigned_enum(operand, to) => match self.program.size_of(&from) {
                Some(1) => "(unsigned char)",
                Some(2) => "(unsigned short)",
                _ => "(unsigned)",
            },
            _ if from.is_complex() && to.is_arithmetic() && !to.is_complex() && !self.on_device() => "__real__ ",
            Some(integer) if from.is_pointer() && (integer.size() < 8 || matches!(to.kind, TypeKind::Enum(_))) => {
                "(long)"
            }
            _ => "",
        }
    }

    /// On a device, nvcc takes an enum to be signed if its enumerators allow that. In C it is then unsigned, which shows
    /// when a value such as `(enum mode)-1` is converted to a wider type.
    fn widens_unsigned_enum(&self, expr: ExprId, to: &Type) -> bool {
        let model = self.program.model;
        let is_narrower =
            |own: Integer| to.is_float() || model.integer_of(to).is_some_and(|wider| wider.size() > own.size());
        self.on_device()
            && self.enum_in_cpp(expr).is_some()
            && model
                .integer_of(self.program.ty(expr))
                .is_some_and(|it| !it.is_signed() && it.size() <= 4 && is_narrower(it))
    }

    fn explicit_target(&self, expr: ExprId, parent: Node) -> Option<Type> {
        let (program, from) = (self.program, self.program.ty(expr).decayed());
        let outer = if let Node::Expr(outer) = parent { Some(outer) } else { None };
        if from.is_unknown() || matches!(program.kind(expr), ExprKind::InitList(_)) {
            return None;
        }
        let declared = program.model.conversions.get(expr).or_else(|| self.old_style_parameter(expr, outer?));
        let Some(to) = declared.map(Type::unqualified) else {
            return outer.and_then(|outer| self.operand_target(expr, outer)).or_else(|| self.promotion(expr, parent));
        };
        let needed = match outer.map(|outer| program.kind(outer)) {
            Some(ExprKind::InitList(_)) if self.narrows(expr, &from, &to) => true,
            Some(&ExprKind::Call { callee, .. }) if self.is_overloaded(callee) && to.is_arithmetic() => !from.same(&to),
            _ => !self.converts(expr, &from, &to),
        };
        needed.then_some(to)
    }

    /// A definition with no prototype gets one in C++, and so do its calls.
    fn old_style_parameter(&self, argument: ExprId, call: ExprId) -> Option<&Type> {
        let program = self.program;
        let ExprKind::Call { callee, ref arguments } = *program.kind(call) else { return None };
        let parameters = self.parameters_of(program.definition(program.function(callee)?)?);
        let parameter = parameters.get(arguments.iter().position(|&each| each == argument)?)?;
        Some(&program.symbol(*parameter).ty).filter(|ty| ty.is_pointer())
    }

    /// What an operand has to become before C++ lets it meet the other.
    fn operand_target(&self, expr: ExprId, outer: ExprId) -> Option<Type> {
        use BinaryOp::{And, Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual, Or};
        let (program, model) = (self.program, self.program.model);
        let (left, right) = match *program.kind(outer) {
            ExprKind::Conditional { condition, .. } if program.ty(outer).is_void() => {
                return (condition != expr && !program.ty(expr).is_void()).then(Type::void);
            }
            // GNU C takes `void` to be one byte.
            ExprKind::Index { .. } | ExprKind::Unary(UnaryOp::Deref, _) if self.is_untyped(expr) => {
                return Some(Type::integer(Integer::Char).pointer_to());
            }
            ExprKind::Binary(And | Or, ..) => return None,
            ExprKind::Binary(_, left, right) => (left, right),
            ExprKind::Assign(Some(_), left, right) if right == expr => (left, right),
            ExprKind::Conditional { then: Some(then), otherwise, condition } if condition != expr => (then, otherwise),
            _ => return None,
        };
        let other = if expr == left { right } else { left };
        let (own, others) = (program.ty(expr).decayed(), program.ty(other).decayed());
        if own.is_complex() || others.is_complex() {
            let common = model.common_type(&own, &others);
            let is_choice = matches!(program.kind(outer), ExprKind::Conditional { .. });
            let wanted = match common.kind {
                TypeKind::Complex(float) if !own.is_complex() && !is_choice => Type::float(float),
                _ => common,
            };
            return (!own.same(&wanted) && (own.is_complex() || is_choice)).then_some(wanted);
        }
        match *program.kind(outer) {
            ExprKind::Conditional { .. } if program.ty(outer).is_pointer() && !self.is_string(outer) => {
                Some(program.ty(outer).clone()).filter(|to| !self.converts(expr, &own, to))
            }
            ExprKind::Binary(Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual, ..)
                if others.is_pointer() =>
            {
                let is_ordering = !matches!(program.kind(outer), ExprKind::Binary(Equal | NotEqual, ..));
                let meets = match own.is_pointer() {
                    true => expr == left || self.converts(expr, &own, &others) || self.converts(other, &others, &own),
                    false => own.is_unknown() || !is_ordering && self.converts(expr, &own, &others),
                };
                (!meets).then_some(others)
            }
            _ => None,
        }
    }

    /// Whether C++ converts the value by itself.
    fn converts(&self, expr: ExprId, from: &Type, to: &Type) -> bool {
        let program = self.program;
        match (&from.kind, &to.kind) {
            (_, TypeKind::Enum(tag)) => self.enum_in_cpp(expr) == Some(*tag),
            _ if self.widens_unsigned_enum(expr, to) => false,
            (_, TypeKind::Void) => from.is_void(),
            (_, TypeKind::Pointer(_)) if program.model.is_null_pointer(program.ast, expr) => {
                let first = &program.source[program.at(program.ast.unparen(expr)).start];
                matches!(program.bare(expr), ExprKind::Number(_) | ExprKind::Name(_)) && !first.spelt_by_system
                    || from.is_pointer() && (first.spelt_by_system || to.pointee().is_some_and(Type::is_void))
            }
            (TypeKind::Pointer(source), TypeKind::Pointer(target)) => {
                let source = match self.is_string(expr) {
                    true => source.qualified(Qualifiers { constant: true, ..Qualifiers::default() }),
                    false => (**source).clone(),
                };
                let (had, has) = (source.innermost().qualifiers, target.innermost().qualifiers);
                let keeps = (has.constant || !had.constant) && (has.volatile || !had.volatile);
                let same = || match self.on_device() {
                    true => self
                        .flattened(&source.unqualified().pointer_to())
                        .same(&self.flattened(&target.unqualified().pointer_to())),
                    false => source.unqualified().same(&target.unqualified()),
                };
                let is_literal = matches!(program.bare(expr), ExprKind::String);
                let are_both_wide = || is_literal || self.is_wide_character(&source) == self.is_wide_character(target);
                source.is_unknown()
                    || target.is_unknown() && !(source.is_void() && target.alias.is_some())
                    || keeps && (target.is_void() && !source.is_function() || same() && are_both_wide())
            }
            (TypeKind::Pointer(_), TypeKind::Integer(integer)) => *integer == Integer::Bool,
            (_, TypeKind::Pointer(_)) => false,
            (TypeKind::Complex(_), _) => to.is_complex(),
            _ => true,
        }
    }

    /// In C++ `wchar_t` and its kin are types of their own.
    fn is_wide_character(&self, ty: &Type) -> bool {
        let aliases = std::iter::successors(ty.alias, |&alias| self.program.symbol(alias).ty.alias);
        aliases.take(32).any(|alias| matches!(self.program.name(alias), "wchar_t" | "char16_t" | "char32_t"))
    }

    /// Whether the value is a string literal, which is `const` in C++, where that is worth an edit.
    /// Compilers only warn about a bare one, so a header or a macro is not written out for its sake.
    fn is_string(&self, expr: ExprId) -> bool {
        let (source, start) = (self.program.source, self.program.at(expr).start);
        match *self.program.kind(expr) {
            ExprKind::String => {
                source.place_of(start) == source[start].span
                    && source[start].span.file == source.main_files[0]
                    && source.text(source[start].span).ends_with('"')
            }
            ExprKind::Name(token) => {
                self.program.ty(expr).is_array() && !self.program.model.symbol_at.contains_key(&token)
            }
            ExprKind::Paren(inner) => matches!(self.program.kind(inner), ExprKind::String) || self.is_string(inner),
            ExprKind::Conditional { then, otherwise, .. } => then
                .into_iter()
                .chain([otherwise])
                .any(|branch| matches!(self.program.bare(branch), ExprKind::String) || self.is_string(branch)),
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, left, right) => [left, right]
                .into_iter()
                .any(|operand| matches!(self.program.bare(operand), ExprKind::String) || self.is_string(operand)),
            _ => false,
        }
    }

    /// Between braces, C++ refuses a conversion that might lose something.
    fn narrows(&self, expr: ExprId, from: &Type, to: &Type) -> bool {
        let model = self.program.model;
        let value = model.constant(expr);
        match (model.integer_of(from), &from.kind, &to.kind) {
            (Some(_), _, TypeKind::Integer(to)) if value.is_some() => value.is_some_and(|value| !to.holds(value)),
            (Some(from), _, &TypeKind::Integer(to)) => {
                let wider = to.size() > from.size() && (to.is_signed() || !from.is_signed());
                let alike = to.size() == from.size() && to.is_signed() == from.is_signed() && to != Integer::Bool;
                !(wider || alike || from == Integer::Bool)
            }
            (Some(_), _, TypeKind::Float(to)) => {
                value.is_none_or(|value| value.unsigned_abs() >> if *to == Float::Float { 24 } else { 53 } > 0)
            }
            (_, TypeKind::Float(_) | TypeKind::Pointer(_), TypeKind::Integer(_)) => true,
            (_, TypeKind::Float(from), TypeKind::Float(to)) => {
                let varies = |inner| matches!(self.program.kind(inner), ExprKind::Name(_));
                to < from && self.program.any_expr(Node::Expr(expr), varies)
            }
            (_, _, TypeKind::Complex(_)) => !from.same(to),
            _ => false,
        }
    }

    /// What goes before the operand.
    fn cast(&self, expr: ExprId, to: &Type, parent: Node) -> String {
        // nvcc evaluates a length again wherever the type is named.
        let mut lengths = self.program.variable_lengths(to).filter(|_| !self.on_device());
        if let Some(length) = lengths.find(|&length| !self.program.is_pure(length)) {
            self.refuse(self.program.at(length), "a side effect in the length of a pointer's rows");
        }
        let name = self.stored_in(expr, parent).filter(|_| !self.on_device() && self.is_hard_to_name(to));
        let name =
            name.map_or_else(|| self.declare_parameter_or_type(to, parent), |name| format!("__typeof__({name})"));
        format!("({name}){}", self.first_step(expr, to))
    }

    fn declare_parameter_or_type(&self, ty: &Type, parent: Node) -> String {
        match parent {
            Node::Expr(outer) if matches!(self.program.kind(outer), ExprKind::Call { .. }) => {
                self.declare_parameter(ty, "")
            }
            _ => self.declare(ty, ""),
        }
    }

    fn is_hard_to_name(&self, ty: &Type) -> bool {
        match &ty.kind {
            _ if ty.is_variably_modified() => true,
            _ if ty.alias.is_some() => false,
            TypeKind::Pointer(inner) | TypeKind::Array(inner, _) => self.is_hard_to_name(inner),
            TypeKind::Record(tag) | TypeKind::Enum(tag) => self.program.model.tags[*tag].name.is_none(),
            _ => false,
        }
    }

    /// The text of the object that an assignment or a declaration stores the value in.
    fn stored_in(&self, value: ExprId, parent: Node) -> Option<String> {
        let (program, ast) = (self.program, self.program.ast);
        match parent {
            Node::Expr(outer) => {
                program.stored(outer).filter(|&target| program.is_pure(target)).map(|target| self.fixed(target))
            }
            Node::Declaration(declaration) => {
                let mut declarators = ast.declarations[declaration].declarators.iter().map(|&id| &ast.declarators[id]);
                let name = declarators.find(|declarator| declarator.initializer == Some(value))?.name?;
                Some(self.name(*program.model.symbol_at.get(&name)?))
            }
            _ => None,
        }
    }
}
