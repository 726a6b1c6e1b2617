//! The state of printing one kernel, device function or launch, and the user's code within it.

use super::dialect::Dialect;
use super::names::Scope;
use super::precedence::{Precedence, Text};
use super::writer::{Language, Writer};
use crate::ir::code::{Change, Fragment, InstanceId, Name, Value, VariableId};
use crate::ir::device::{Device, Implicit};
use crate::program::Program;
use crate::source::{Edits, TokenId, TokenRange};
use crate::syntax::ast::{ExprId, ExprKind};
use crate::syntax::directive::DirectiveId;
use crate::syntax::walk::Node;
use crate::target::opencl::Versions;
use crate::target::opencl::inference::Extra;
use crate::target::opencl::inference::Site;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

/// What all printers of a translation share.
#[derive(Clone, Copy)]
pub struct Common<'a> {
    pub device: &'a Device<'a>,
    pub dialect: &'static Dialect,
    pub host: &'a Writer<'a>,
    /// The name of each of the device's functions.
    pub functions: &'a [String],
    /// For OpenCL, the versions of the kernels and functions, and the names of the latter.
    pub opencl: &'a Versions,
    pub versions: &'a [String],
    /// Each directive, by its first token.
    pub directives: &'a FxHashMap<TokenId, DirectiveId>,
}

pub struct Printer<'a> {
    pub common: Common<'a>,
    pub program: Program<'a>,
    pub writer: &'a Writer<'a>,
    pub scope: Scope,
    /// On the host, the user's expressions have their edits already.
    pub host_edits: Option<&'a Edits>,
    /// On the host, the variable of the region at hand.
    pub region: String,
    pub implicits: Option<&'a IndexMap<Implicit, VariableId>>,
    /// Where the host has put variable lengths.
    pub bounds: FxHashMap<ExprId, String>,
    /// The comment that trails the token before each of these has been printed.
    pub commented: FxHashSet<TokenId>,
    /// The variables for compound literals whose own statements are not printed.
    pub literals: IndexSet<String>,
    pub names: FxHashMap<VariableId, String>,
    /// For OpenCL, how this code names what it hands down to its callees.
    pub extras: FxHashMap<Extra, String>,
}

impl<'a> Printer<'a> {
    pub fn new(common: Common<'a>, writer: &'a Writer<'a>, scope: Scope) -> Self {
        Self {
            common,
            program: writer.program,
            writer,
            scope,
            host_edits: None,
            region: String::new(),
            implicits: None,
            bounds: FxHashMap::default(),
            commented: FxHashSet::default(),
            literals: IndexSet::new(),
            names: FxHashMap::default(),
            extras: FxHashMap::default(),
        }
    }

    /// Names the variable in the current scope, and gives its declaration.
    pub fn declare(&mut self, id: VariableId) -> String {
        let variable = &self.common.device.variables[id];
        let name = match variable.name {
            Name::User(symbol) => self.writer.name(symbol),
            other => self.scope.fresh(&other.base(self.program)),
        };
        // In OpenCL C, as in C, a `const` variable cannot be an array's length.
        let named = variable.lengths.iter().filter(|_| self.writer.language == Language::Cpp);
        let lengths: String = named.map(|length| format!("[{}]", self.argument(length))).collect();
        let ty = variable
            .lengths
            .iter()
            .filter(|_| !lengths.is_empty())
            .fold(&variable.ty, |ty, _| ty.element().unwrap_or(ty));
        let declaration = self.writer.declare_at(Site::Variable(id), ty, &format!("{name}{lengths}"));
        self.names.insert(id, name);
        declaration
    }

    pub fn name(&self, variable: VariableId) -> &str {
        &self.names[&variable]
    }

    /// Prints in an inner block, whose names are free again afterwards.
    pub fn nested<T>(&mut self, print: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, bounds) = (self.scope.clone(), self.writer.bounds.borrow().clone());
        let result = print(self);
        self.scope = outer;
        self.writer.bounds.borrow_mut().extend(bounds);
        result
    }

    pub fn expression(&mut self, fragment: &Fragment, root: ExprId) -> Text {
        let program = self.program;
        let text = match self.host_edits {
            Some(edits) => self.writer.inline(program.at(root), edits),
            None => {
                self.note_literals(Node::Expr(root));
                self.writer.inline(program.at(root), &self.edits(fragment))
            }
        };
        let own = Precedence::of(program.kind(root));
        let may_be_cast = program.model.conversions.contains_idx(root) && text.starts_with('(');
        Text::new(text, if may_be_cast { own.min(Precedence::Prefix) } else { own })
    }

    /// Notes the compound literals whose variables would be declared outside this node.
    pub fn note_literals(&mut self, root: Node) {
        let (program, writer) = (self.program, self.writer);
        program.any_expr(root, |expr| {
            if writer.language == Language::Cpp
                && matches!(program.kind(expr), ExprKind::CompoundLiteral(..))
                && writer.needs_storage(expr)
                && !program.ast.tokens(root).contains(program.ast.tokens(writer.facts().keeper_of(program, expr)))
            {
                self.literals.insert(writer.local_storage(expr));
            }
            false
        });
    }

    pub fn edits(&mut self, fragment: &Fragment) -> Edits {
        let mut edits = Edits::default();
        self.edit(fragment, fragment.root, None, &mut edits);
        edits
    }

    fn edit(&mut self, fragment: &Fragment, node: Node, parent: Option<Node>, edits: &mut Edits) {
        let program = self.program;
        let tokens = program.ast.tokens(node);
        match (fragment.changes.get(&node), node) {
            (Some(Change::Value(value)), _) => {
                // A macro's argument must read the same wherever its body puts it.
                let in_macro = program.source.place_of(tokens.start) != program.source[tokens.start].span;
                let needed = if in_macro { Precedence::Postfix } else { Precedence::needed(program, parent, node) };
                edits.replace(tokens, self.value(value).at(needed));
            }
            (Some(Change::Steps(steps)), Node::Stmt(stmt)) => self.replace(stmt, steps, parent, edits),
            (Some(Change::Arrow(pointer)), _) => {
                let pointer = self.value(pointer).at(Precedence::Postfix);
                edits.replace(TokenRange::new(tokens.start, tokens.end - 1), pointer + "->");
                self.writer.rewrite(node, edits);
            }
            (Some(Change::Call(instance, width)), Node::Expr(call)) => {
                let ExprKind::Call { callee, ref arguments } = *program.kind(call) else { return };
                arguments.iter().for_each(|&argument| self.edit(fragment, Node::Expr(argument), Some(node), edits));
                let name = self.callee(Site::Expr(fragment, call), *instance);
                // Parentheses around the name stay, since they may keep a macro of that name from expanding.
                // OpenCL C forbids them, so there such a function has a new name.
                let callee =
                    if self.writer.language == Language::OpenCl { callee } else { program.ast.unparen(callee) };
                if program.spell(callee) != name {
                    edits.replace(program.at(callee), name);
                }
                let added = self.added_arguments(Site::Expr(fragment, call), *instance, width.as_ref());
                if !added.is_empty() {
                    let comma = if arguments.is_empty() { "" } else { ", " };
                    edits.replace(TokenRange::single(tokens.end - 1), format!("{comma}{})", added.join(", ")));
                }
            }
            _ => {
                let chosen = match node {
                    Node::Expr(expr) if matches!(program.kind(expr), ExprKind::Generic { .. }) => {
                        program.model.selections.get(expr)
                    }
                    _ => None,
                };
                let parts = chosen.map_or_else(|| program.ast.children(node), |&chosen| vec![Node::Expr(chosen)]);
                parts.into_iter().for_each(|part| self.edit(fragment, part, Some(node), edits));
                if let Node::Declaration(declaration) = node {
                    self.writer.note_lengths(declaration, edits);
                }
                self.writer.rewrite(node, edits);
                self.place(fragment, node, edits);
            }
        }
        // An `_Atomic` object by itself is the operand of `&`. The conversion belongs to the load around it.
        if let Node::Expr(expr) = node
            && (parent.is_some() || !fragment.is_place && !program.ty(expr).qualifiers.atomic)
        {
            self.writer.convert(expr, edits);
        }
    }

    /// What a call passes after the user's arguments.
    pub fn added_arguments(&mut self, call: Site, callee: InstanceId, width: Option<&Value>) -> Vec<String> {
        let mut all: Vec<String> = width.map(|width| self.argument(width)).into_iter().collect();
        let wanted = self.common.device.functions[callee].body.implicits.keys();
        all.extend(
            wanted.filter_map(|implicit| self.implicits?.get(implicit)).map(|&variable| self.name(variable).into()),
        );
        all.extend(self.extra_arguments(call));
        all
    }
}
