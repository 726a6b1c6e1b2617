//! Refuses the rare extensions of GNU C that C++ lacks, or gives another meaning.

use crate::emit::writer::Writer;
use crate::sema::model::{Member, SymbolKind};
use crate::sema::types::{Length, Type, TypeKind};
use crate::source::TokenRange;
use crate::syntax::ast::{BinaryOp, DeclarationId, ExprId, ExprKind, Operand, TypeSpecifier};
use crate::syntax::walk::Node;

impl Writer<'_> {
    pub(super) fn check_extensions(&self, node: Node) {
        let found = match node {
            Node::Expr(expr) => self.extension_in_expression(expr).map(|what| (self.program.at(expr), what)),
            Node::Declaration(declaration) => self.extension_in_declaration(declaration),
            Node::Stmt(_) | Node::Directive(_) => None,
        };
        if let Some((at, what)) = found.filter(|(at, _)| !self.program.source[at.start].in_system_header) {
            self.refuse(at, what);
        }
    }

    fn extension_in_expression(&self, expr: ExprId) -> Option<&'static str> {
        let program = self.program;
        let is_label = |operand| {
            matches!(program.bare(operand), ExprKind::Opaque)
                && self.text_of(program.at(program.ast.unparen(operand)).start) == "&&"
        };
        match *program.kind(expr) {
            ExprKind::AlignOf(Operand::Expr(operand)) if program.ty(operand).is_function() => {
                Some("a function's alignment")
            }
            ExprKind::Binary(BinaryOp::Subtract, left, right) if is_label(left) && is_label(right) => {
                Some("a difference of labels")
            }
            ExprKind::Call { callee, .. } => match program.name(program.function(callee)?) {
                "__builtin_apply" => Some("`__builtin_apply`"),
                "__builtin_choose_expr" if !program.model.selections.contains_idx(expr) => {
                    Some("a choice that only the compiler can make")
                }
                _ => None,
            },
            ExprKind::InitList(ref items) => {
                let is_vector = program.ty(expr).is_unknown();
                let may_narrow = |value| {
                    program
                        .model
                        .constant(value)
                        .is_some_and(|number| i32::try_from(number).is_err() && u32::try_from(number).is_ok())
                };
                (is_vector && items.iter().any(|item| may_narrow(item.value)))
                    .then_some("a vector's element that may not fit its type")
            }
            _ => None,
        }
    }

    fn extension_in_declaration(&self, id: DeclarationId) -> Option<(TokenRange, &'static str)> {
        let (program, declaration) = (self.program, &self.program.ast.declarations[id]);
        let base = match &declaration.base {
            TypeSpecifier::Keywords(words) => {
                let has = |test: fn(&str) -> bool| words.iter().any(|&word| test(self.text_of(word)));
                let is_complex = has(|word| word.trim_matches('_').eq_ignore_ascii_case("complex"));
                let is_floating = has(|word| word == "double" || word.to_ascii_lowercase().contains("float"));
                let decimal = has(|word| word.starts_with("_Decimal")).then_some("a decimal floating type");
                decimal.or((is_complex && !is_floating && words.len() > 1).then_some("a complex integer"))
            }
            TypeSpecifier::Tag(specifier) if program.ast.tag_specifiers[*specifier].body.is_some() => {
                let members = || {
                    program.model.tag_of.get(*specifier).into_iter().flat_map(|&tag| &program.model.tags[tag].members)
                };
                let is_packed =
                    program.ast.attributes_in(program.ast.tag_specifiers[*specifier].tokens).iter().any(|it| it.packed);
                match () {
                    _ if members().any(|member| member.ty.is_array() && member.ty.is_variably_modified()) => {
                        Some("a member of variable length")
                    }
                    _ if is_packed && members().any(|member| member.ty.innermost().is_complex()) => {
                        Some("a packed complex member")
                    }
                    _ => None,
                }
            }
            _ => None,
        };
        let of_variable = program.declared_by(id).find_map(|(symbol, declarator)| {
            let (symbol, value) = (program.symbol(symbol), declarator.initializer?);
            let is_wide_text = matches!(program.bare(value), ExprKind::String)
                && self.text_of(program.at(value).start).starts_with('L')
                && symbol.ty.is_array()
                && !matches!(declaration.base, TypeSpecifier::Typedef(name) if program.model.symbol_at.get(&name).is_some_and(|&it| program.symbol(it).system));
            match () {
                _ if is_wide_text => Some((declarator.tokens, "a wide string in an array that is not of the library's `wchar_t`")),
                _ if self.holds_inner_flexible_array(&symbol.ty) => Some((declarator.tokens, "an initializer for a flexible array in an inner struct")),
                _ => None,
            }
        });
        let is_static = |symbol| {
            !program.symbol(symbol).external
                && matches!(program.symbol(symbol).kind, SymbolKind::Variable(_) | SymbolKind::Function { .. })
        };
        let alias = self.attribute_named(declaration.tokens, "alias").filter(|_| {
            program.declared_by(id).any(|(symbol, _)| is_static(symbol)) || self.aliases_static(declaration.tokens)
        });
        base.map(|what| (declaration.specifiers, what))
            .or(of_variable)
            .or(alias.map(|at| (at, "an alias of a `static` name")))
    }

    /// C++ gives a `static` name another symbol.
    fn aliases_static(&self, tokens: TokenRange) -> bool {
        let mut names = tokens.ids().filter_map(|token| self.text_of(token).strip_prefix('"')?.strip_suffix('"'));
        names.any(|name| {
            self.program
                .model
                .symbols
                .values()
                .any(|symbol| symbol.name == name && !symbol.external && symbol.owner.is_none())
        })
    }

    fn holds_inner_flexible_array(&self, ty: &Type) -> bool {
        let members = |ty: &Type| -> &[Member] {
            if let TypeKind::Record(tag) = ty.innermost().kind { &self.program.model.tags[tag].members } else { &[] }
        };
        let is_flexible = |member: &Member| matches!(member.ty.kind, TypeKind::Array(_, Length::Unknown));
        members(ty).iter().any(|member| members(&member.ty).last().is_some_and(is_flexible))
    }
}
