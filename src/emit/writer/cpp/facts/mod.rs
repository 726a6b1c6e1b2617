//! What the fixes need to know about the whole program, and where a token stands in the tree.

mod jumps;

use crate::program::Program;
use crate::sema::model::{SymbolId, SymbolKind, TagId};
use crate::sema::types::{Integer, TypeKind};
use crate::source::{TokenId, TokenRange};
use crate::syntax::ast::{
    DeclarationId, Derived, ExprId, ExprKind, FunctionId, Item, Qualifiers, StmtKind, Storage, TagBody,
};
use crate::syntax::directive::{DirectiveKind, ReductionOp};
use crate::syntax::walk::Node;
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A statement, or an item at file scope.
    Ordinary,
    Parameter,
    Member,
    Head(FunctionId),
}

#[derive(Default)]
pub struct Facts {
    /// A declaration that has none is a type name.
    pub roles: FxHashMap<DeclarationId, Role>,
    /// By the token of `struct`, `union` or `enum`.
    pub tag_at: FxHashMap<TokenId, TagId>,
    /// By the token of the name.
    pub tag_named_at: FxHashMap<TokenId, TagId>,
    /// The tags that each statement of a block or declaration at file scope defines, inner ones first.
    pub tags_in: FxHashMap<Node, Vec<TagId>>,
    /// The compound literals in each of those, or in a substatement, which is a block of its own.
    pub literals_in: FxHashMap<Node, Vec<ExprId>>,
    /// The declarations whose initializers a jump passes.
    pub bypassed: FxHashSet<DeclarationId>,
    /// The `point` of `typedef struct { ... } point;`.
    pub naming_typedef: FxHashMap<TagId, SymbolId>,
    /// Tags that share their name with a typedef of another type, which C++ does not allow, or that
    /// would hide an outer name there.
    pub clashing_tags: FxHashSet<TagId>,
    /// Members that in C++ would hide an outer name which their struct uses.
    pub clashing_members: FxHashSet<SmolStr>,
    /// The names of the user's variables, any of which may hide a typedef name.
    pub variables: FxHashSet<SmolStr>,
    /// The tags and ordinary names at file scope.
    pub file_scope: FxHashSet<SmolStr>,
    /// Enums that C++ does not promote to `int`.
    pub wide_enums: FxHashSet<TagId>,
    pub enum_reductions: IndexSet<(TagId, ReductionOp)>,
    /// gcc reads the program, and it has a bit-field of 33 to 63 bits.
    pub has_wide_fields: bool,
    /// What holds each expression, type name and statement.
    parents: FxHashMap<Node, Node>,
    /// In order.
    functions: Vec<(TokenRange, FunctionId)>,
}

impl Facts {
    pub fn new(program: Program) -> Self {
        let mut facts = Self::default();
        facts.find_roles(program);
        facts.find_parents(program);
        let mut typedefs = FxHashMap::<&str, Vec<SymbolId>>::default();
        for (id, symbol) in program.model.symbols.iter() {
            if program.is_variable(id) && !program.source[symbol.token].in_system_header {
                facts.variables.insert(symbol.name.clone());
            }
            if symbol.owner.is_none() && symbol.kind != SymbolKind::Parameter {
                facts.file_scope.insert(symbol.name.clone());
            }
            if symbol.kind == SymbolKind::Typedef {
                typedefs.entry(&symbol.name).or_default().push(id);
            }
            if let SymbolKind::Enumerator { tag, value } = symbol.kind {
                facts.wide_enums.extend((!Integer::Int.holds(value)).then_some(tag));
            }
        }
        for (id, tag) in program.model.tags.iter() {
            facts.file_scope.extend(tag.name.clone().filter(|_| tag.owner.is_none()));
            let is_other = |&alias: &SymbolId| {
                let ty = &program.symbol(alias).ty;
                !matches!(ty.kind, TypeKind::Record(own) | TypeKind::Enum(own) if own == id)
                    && program.symbol(alias).owner == tag.owner
                    || ty.qualifiers != Qualifiers::default()
            };
            match &tag.name {
                Some(name) if typedefs.get(name.as_str()).is_some_and(|all| all.iter().any(is_other)) => {
                    facts.clashing_tags.insert(id);
                }
                Some(_) => facts.clashing_tags.extend(hides_outer_name(program, id).then_some(id)),
                None => facts.naming_typedef.extend(facts.typedef_of(program, id).map(|alias| (id, alias))),
            }
            facts.find_clashing_members(program, id);
        }
        let mut widths = program.model.bit_widths.values();
        facts.has_wide_fields =
            widths.any(|width| (33..64).contains(width)) && !program.source.macros.is_ever_defined("__clang__");
        facts.enum_reductions = super::reductions::of_enums(program);
        let specifiers = program.model.tag_of.iter();
        facts.tag_at = specifiers.map(|(id, &tag)| (program.ast.tag_specifiers[id].tokens.start, tag)).collect();
        let specifiers = program.model.tag_of.iter();
        facts.tag_named_at =
            specifiers.filter_map(|(id, &tag)| Some((program.ast.tag_specifiers[id].name?, tag))).collect();
        let specifier = |tag: TagId| &program.ast.tag_specifiers[program.model.tags[tag].specifier];
        let mut defined: Vec<TagId> =
            program.model.tags.iter().map(|(id, _)| id).filter(|&id| specifier(id).body.is_some()).collect();
        defined.sort_by_key(|&tag| specifier(tag).tokens.end);
        for tag in defined {
            let item = facts.item_of(program, Node::Declaration(program.model.tags[tag].declaration));
            facts.tags_in.entry(item).or_default().push(tag);
        }
        facts.functions = program.ast.functions.iter().map(|(id, function)| (function.tokens, id)).collect();
        facts.functions.sort();
        facts.bypassed = jumps::bypassed(program, &facts);
        for (id, _) in program.ast.exprs.iter().filter(|(_, expr)| matches!(expr.kind, ExprKind::CompoundLiteral(..))) {
            let item = facts.keeper_of(program, id);
            facts.literals_in.entry(item).or_default().push(id);
        }
        facts
    }

    pub fn function_at(&self, token: TokenId) -> Option<FunctionId> {
        let &(tokens, id) = self.functions.get(self.functions.partition_point(|(tokens, _)| tokens.end <= token))?;
        tokens.holds(token).then_some(id)
    }

    pub fn parent(&self, node: Node) -> Option<Node> {
        self.parents.get(&node).copied()
    }

    /// From the node itself outwards.
    pub fn ancestors(&self, node: Node) -> impl Iterator<Item = Node> {
        std::iter::successors(Some(node), |&node| self.parent(node))
    }

    /// What uses the expression's value, parentheses aside.
    pub fn user(&self, program: Program, expr: ExprId) -> Option<Node> {
        let is_paren = |node: &Node| matches!(*node, Node::Expr(outer) if program.ast.unparen(outer) != outer);
        self.ancestors(Node::Expr(expr)).skip(1).find(|node| !is_paren(node))
    }

    /// The statement of a block, or the declaration at file scope, that holds the node.
    pub fn item_of(&self, program: Program, node: Node) -> Node {
        let is_block = |node| matches!(node, Node::Stmt(id) if matches!(program.ast.stmt(id).kind, StmtKind::Block(_)));
        self.ancestors(node).find(|&node| self.parent(node).is_none_or(is_block)).unwrap_or(node)
    }

    /// The statement or declaration before which a compound literal's variable is declared.
    pub fn keeper_of(&self, program: Program, literal: ExprId) -> Node {
        let item = self.item_of(program, Node::Expr(literal));
        let mut around = self.ancestors(Node::Expr(literal));
        around.find(|&node| node == item || self.is_substatement(program, node)).unwrap_or(item)
    }

    /// Whether the node is the body of a branch, a loop or a construct, and can be put in braces.
    pub fn is_substatement(&self, program: Program, node: Node) -> bool {
        let (Node::Stmt(own), Some(Node::Stmt(outer))) = (node, self.parent(node)) else { return false };
        match (&program.ast.stmt(outer).kind, &program.ast.stmt(own).kind) {
            (StmtKind::Block(_) | StmtKind::Label { .. } | StmtKind::Case { .. }, _) => false,
            // A directive may need these as they stand.
            (StmtKind::Directive { .. } | StmtKind::For { .. }, StmtKind::For { .. } | StmtKind::Directive { .. }) => {
                false
            }
            (&StmtKind::Directive { directive, .. }, _) => {
                !matches!(program.ast.directives[directive].kind, DirectiveKind::Atomic)
            }
            (&StmtKind::For { init, .. }, _) => init != own,
            _ => true,
        }
    }

    fn find_parents(&mut self, program: Program) {
        let ast = program.ast;
        let nodes = (ast.exprs.iter().map(|(id, _)| Node::Expr(id)))
            .chain(ast.stmts.iter().map(|(id, _)| Node::Stmt(id)))
            .chain(ast.declarations.iter().map(|(id, _)| Node::Declaration(id)))
            .chain(ast.directives.iter().map(|(id, _)| Node::Directive(id)));
        let is_own = |node: &Node| {
            program.source.tokens.get(ast.tokens(*node).start).is_some_and(|first| !first.in_system_header)
        };
        for node in nodes.filter(is_own) {
            self.parents.extend(ast.children(node).into_iter().map(|child| (child, node)));
        }
    }

    fn find_roles(&mut self, program: Program) {
        let ast = program.ast;
        for item in ast.units.iter().flatten() {
            match *item {
                Item::Declaration(id) => _ = self.roles.insert(id, Role::Ordinary),
                Item::Function(id) => _ = self.roles.insert(ast.functions[id].head, Role::Head(id)),
                _ => {}
            }
        }
        for stmt in ast.stmts.values() {
            if let StmtKind::Declaration(id) = stmt.kind {
                self.roles.insert(id, Role::Ordinary);
            }
        }
        for derived in ast.declarators.values().flat_map(|declarator| &declarator.derived) {
            if let Derived::Function { parameters, .. } = derived {
                self.roles.extend(parameters.iter().map(|&id| (id, Role::Parameter)));
            }
        }
        for specifier in ast.tag_specifiers.values() {
            if let Some(TagBody::Members(members)) = &specifier.body {
                self.roles.extend(members.iter().map(|&id| (id, Role::Member)));
            }
        }
    }

    fn typedef_of(&self, program: Program, tag: TagId) -> Option<SymbolId> {
        let (ast, tag) = (program.ast, &program.model.tags[tag]);
        let declaration = &ast.declarations[tag.declaration];
        let declarator = &ast.declarators[*declaration.declarators.first()?];
        let plain = matches!(declaration.storage, Some((Storage::Typedef, _)))
            && declaration.qualifiers == Qualifiers::default()
            && declarator.derived.is_empty()
            && ast.attributes_in(TokenRange { start: declarator.tokens.end, ..declaration.tokens }).is_empty();
        let alias = *program.model.symbol_at.get(&declarator.name.filter(|_| plain)?)?;
        (program.symbol(alias).system || !self.variables.contains(program.name(alias))).then_some(alias)
    }

    fn find_clashing_members(&mut self, program: Program, tag: TagId) {
        let tag = &program.model.tags[tag];
        let specifier = &program.ast.tag_specifiers[tag.specifier];
        if tag.members.is_empty() || program.source[specifier.tokens.start].in_system_header {
            return;
        }
        let used = specifier.tokens.ids().filter_map(|token| program.model.symbol_at.get(&token));
        for symbol in used.map(|&id| program.symbol(id)).filter(|symbol| symbol.kind != SymbolKind::Parameter) {
            if tag.members.iter().any(|member| member.name.as_ref() == Some(&symbol.name)) {
                self.clashing_members.insert(symbol.name.clone());
            }
        }
    }
}

/// In C++ a tag is an ordinary name too, so a function's own may hide a variable that the function uses.
fn hides_outer_name(program: Program, tag: TagId) -> bool {
    let tag = &program.model.tags[tag];
    let (Some(function), Some(name)) = (tag.owner, &tag.name) else { return false };
    let start = program.ast.tag_specifiers[tag.specifier].tokens.start;
    let mut later = (start..program.ast.functions[function].tokens.end).filter(|&token| program.source[token].is(name));
    later.any(|token| {
        let symbol = program.model.symbol_at.get(&token).map(|&id| program.symbol(id));
        symbol.is_some_and(|symbol| symbol.owner.is_none() || symbol.token < start)
    })
}
