//! Local edits that give the user's C its own meaning in OpenCL C.

use crate::emit::writer::Writer;
use crate::emit::writer::cpp::{Role, parts};
use crate::sema::types::{Float, Integer, Type, TypeKind};
use crate::source::{Edits, TokenId, TokenRange};
use crate::syntax::ast::{Declaration, DeclarationId, Derived, ExprId, ExprKind, StmtKind, Storage};
use crate::syntax::keyword::is_specifier;
use crate::syntax::walk::Node;
use crate::target::opencl::inference::Site;
use crate::target::opencl::spaces::{Space, depth};

impl Writer<'_> {
    /// Mends this one node, and not its children.
    pub fn rewrite_opencl(&self, node: Node, edits: &mut Edits) {
        self.fix_words(node, edits);
        match node {
            Node::Expr(expr) => self.mend_expression(expr, edits),
            Node::Declaration(declaration) => self.mend_declaration(declaration, edits),
            Node::Stmt(_) | Node::Directive(_) => {}
        }
    }

    /// `long long` would have 128 bits. None if the word is no concern of this language.
    pub fn opencl_word(&self, token: TokenId) -> Option<String> {
        match self.text_of(token) {
            "long" => {
                let mut earlier = (0..token).rev().take_while(|&before| is_specifier(self.text_of(before)));
                earlier.any(|before| self.text_of(before) == "long").then(String::new)
            }
            "double" => {
                self.opencl.helper("double", &[]);
                None
            }
            _ => None,
        }
    }

    /// The spelling of a basic type, where it is not C's.
    pub fn opencl_type(&self, ty: &Type) -> Option<String> {
        if matches!(ty.kind, TypeKind::Float(Float::Double) | TypeKind::Complex(Float::Double)) {
            self.opencl.helper("double", &[]);
        }
        match ty.kind {
            TypeKind::Integer(Integer::LongLong) => Some("long".into()),
            TypeKind::Integer(Integer::UnsignedLongLong) => Some("unsigned long".into()),
            TypeKind::Complex(part) => Some(self.opencl.helper("complex", &[part.spelling()])),
            _ => None,
        }
    }

    /// A constant at file scope, whose pointers can only lead to other constants.
    pub fn declare_constant(&self, ty: &Type, name: &str) -> String {
        self.declare_in(&ty.unqualified(), name, Space::Constant, &vec![Space::Constant; depth(ty)])
    }

    fn mend_expression(&self, expr: ExprId, edits: &mut Edits) {
        let (program, at, ty) = (self.program, self.program.at(expr), self.program.ty(expr));
        self.opencl_type(ty);
        self.mend_complex(expr, edits);
        match *program.kind(expr) {
            ExprKind::Number(token) if ty.is_integer() && self.text_of(token).to_lowercase().contains("ll") => {
                edits.replace(at, self.text_of(token).replace("ll", "l").replace("LL", "L"));
            }
            ExprKind::Cast(..) if ty.is_pointer() && program.model.is_null_pointer(program.ast, expr) => {
                self.opencl.helper("null", &[]);
            }
            ExprKind::Conditional { condition, then, otherwise } if program.ty(condition).is_float() => {
                let then = match then {
                    Some(then) => program.at(then),
                    None if program.is_pure(condition) => program.at(condition),
                    None => return self.lacks(at, "`?:` on a floating condition", "write out the middle operand"),
                };
                edits.rewrite(at, parts![self.operand(condition), " != 0 ? ", then, " : ", program.at(otherwise)]);
            }
            // Compilers put an unqualified literal in no space at all, so that no pointer could lead to it.
            ExprKind::CompoundLiteral(name, _) if self.needs_storage(expr) => {
                let (before, after) = if depth(ty) > 0 { ("__private __typeof__(", ")") } else { ("__private ", "") };
                edits.wrap(program.ast.declarations[name].tokens, before, after);
            }
            ExprKind::SizeOf(operand) if self.measured(operand).is_some_and(Type::is_void) => {
                edits.replace(at, "sizeof(char)");
            }
            ExprKind::Call { .. } | ExprKind::Generic { .. } => self.mend_call(expr, edits),
            _ => {}
        }
        self.flatten(expr, edits);
    }

    fn mend_declaration(&self, id: DeclarationId, edits: &mut Edits) {
        let (program, declaration) = (self.program, &self.program.ast.declarations[id]);
        let role = self.facts().roles.get(&id).copied();
        let declarators = || declaration.declarators.iter().map(|&id| &program.ast.declarators[id]);
        let types = || declaration.declarators.iter().filter_map(|&id| program.model.declared_types.get(id));
        let is_shown = |ty: &Type| std::iter::successors(Some(ty), |ty| ty.element().or(ty.pointee())).last().cloned();
        if let Some(width) = declarators().find_map(|declarator| declarator.bit_width) {
            return self.lacks(program.at(width), "bit-fields", "use whole members, or masks and shifts");
        } else if types().filter_map(is_shown).any(|ty| ty.is_function()) && !types().all(Type::is_function) {
            return self.lacks(
                declaration.tokens,
                "pointers to functions",
                "choose the function with `if` or `switch`",
            );
        }
        // A function's constants are at file scope, with all others.
        if types().any(Type::is_function) || matches!(declaration.storage, Some((Storage::Static, _))) {
            return edits.restructure(declaration.tokens, Vec::new());
        }
        self.fix_specifiers(declaration, edits);
        match self.common_space(declaration).filter(|_| !self.needs_new_words(declaration)) {
            Some(Space::Private) => {}
            Some(_) if self.is_null_cast(id) => {}
            Some(space) => edits.wrap(TokenRange::single(declaration.specifiers.start), space.qualifier(), ""),
            None if declaration.declarators.len() > 1 && self.starts_loop(id) => {
                self.lacks(declaration.tokens, "one declaration for these pointers", "declare them before the loop");
            }
            None if matches!(role, Some(Role::Head(_))) => {}
            None => self.declare_anew(declaration, role, edits),
        }
        self.fix_tag(id, edits);
    }

    /// The one qualifier that is right before the specifiers, if that is all that the declaration needs.
    fn common_space(&self, declaration: &Declaration) -> Option<Space> {
        let (program, mut common) = (self.program, None);
        for &id in &declaration.declarators {
            let derived = &program.ast.declarators[id].derived;
            let stars = derived.iter().filter(|each| matches!(each, Derived::Pointer { .. })).count();
            let mut spaces = self.opencl.spaces(Site::Declarator(id));
            spaces.resize(program.model.declared_types.get(id).map_or(0, depth).max(stars), Space::Global);
            // The pointers in a typedef name are global.
            let (written, named) = spaces.split_at(stars);
            let (own, outer) = written.split_last().map_or((Space::Private, written), |(&last, rest)| (last, rest));
            let fits = outer.iter().all(|&space| space == Space::Private)
                && named.iter().all(|&space| space == Space::Global)
                && *common.get_or_insert(own) == own;
            fits.then_some(())?;
        }
        common.or(Some(Space::Private))
    }

    /// `(void *)0` is a null pointer for every space only as it stands.
    fn is_null_cast(&self, name: DeclarationId) -> bool {
        let parent = self.facts().parent(Node::Declaration(name));
        matches!(parent, Some(Node::Expr(cast)) if self.program.model.is_null_pointer(self.program.ast, cast))
    }

    fn starts_loop(&self, declaration: DeclarationId) -> bool {
        let around: Vec<Node> = self.facts().ancestors(Node::Declaration(declaration)).take(3).collect();
        matches!(around[..], [_, _, Node::Stmt(outer)] if matches!(self.program.ast.stmt(outer).kind, StmtKind::For { .. }))
    }
}
