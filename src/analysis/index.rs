//! Cross-references of the whole program: each node's parent, each variable's definitions and each function's calls.

use super::rotations;
use crate::program::Program;
use crate::sema::model::{SymbolId, SymbolKind};
use crate::source::{TokenId, TokenRange};
use crate::syntax::ast::{ExprId, ExprKind, FunctionId, Item, StmtId, StmtKind, UnaryOp};
use crate::syntax::directive::DirectiveKind;
use crate::syntax::walk::Node;
use rustc_hash::{FxHashMap, FxHashSet};

/// A place where a variable gets a value, or may get one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definition {
    /// The right side of `=`, or an initializer.
    Value(ExprId),
    /// `++`, `+=` and their like.
    Update(ExprId),
    /// The call of `posix_memalign` that sets it.
    Allocation(ExprId),
    /// Its part in a swap of pointers.
    Rotation(ExprId),
    /// `&variable`, after which any code may set it.
    Address(ExprId),
}

impl Definition {
    pub fn expr(self) -> ExprId {
        let (Self::Value(expr)
        | Self::Update(expr)
        | Self::Allocation(expr)
        | Self::Rotation(expr)
        | Self::Address(expr)) = self;
        expr
    }
}

pub struct Index<'a> {
    program: Program<'a>,
    /// The user's functions, in order.
    pub functions: Vec<FunctionId>,
    /// The pointers that each swap exchanges.
    pub rotations: Vec<rotations::Rotation>,
    parents: FxHashMap<Node, Node>,
    definitions: FxHashMap<SymbolId, Vec<Definition>>,
    calls: FxHashMap<FunctionId, Vec<ExprId>>,
    callees: FxHashMap<FunctionId, Vec<FunctionId>>,
    /// The functions that are named other than in a call.
    escaping: FxHashSet<FunctionId>,
    /// The words of the text that did not parse.
    unparsed: FxHashSet<&'a str>,
    with_labels: FxHashSet<FunctionId>,
    threadprivate: FxHashSet<SymbolId>,
    locals: FxHashMap<(FunctionId, &'a str), Vec<SymbolId>>,
    /// The units define `main`, and every function that they call outside the system's libraries.
    is_whole: bool,
}

impl<'a> Index<'a> {
    pub fn new(program: Program<'a>) -> Self {
        let mut index = Self {
            program,
            functions: Vec::new(),
            rotations: Vec::new(),
            parents: FxHashMap::default(),
            definitions: FxHashMap::default(),
            calls: FxHashMap::default(),
            callees: FxHashMap::default(),
            escaping: FxHashSet::default(),
            unparsed: FxHashSet::default(),
            with_labels: FxHashSet::default(),
            threadprivate: FxHashSet::default(),
            locals: FxHashMap::default(),
            is_whole: true,
        };
        for &item in program.ast.units.iter().flatten() {
            match item {
                Item::Function(id) if !program.source[program.ast.functions[id].tokens.start].in_system_header => {
                    index.functions.push(id);
                    index.visit(Node::Stmt(program.ast.functions[id].body), Some(id));
                }
                Item::Declaration(id) => index.visit(Node::Declaration(id), None),
                Item::Opaque(tokens) if !program.source[tokens.start].in_system_header => index.note_unparsed(tokens),
                _ => {}
            }
        }
        for (id, symbol) in program.model.symbols.iter() {
            symbol.owner.into_iter().for_each(|owner| index.locals.entry((owner, &symbol.name)).or_default().push(id));
        }
        for directive in program.ast.directives.values() {
            if let DirectiveKind::Threadprivate(items) = &directive.kind {
                index.threadprivate.extend(items.iter().filter_map(|&item| program.variable(item)));
            }
        }
        index.is_whole &= index.functions.iter().any(|&function| index.is_main(function));
        index
    }

    fn visit(&mut self, root: Node, function: Option<FunctionId>) {
        let program = self.program;
        let mut rotated = FxHashSet::default();
        program.ast.walk(root, &mut |node| {
            self.parents.extend(program.ast.children(node).into_iter().map(|child| (child, node)));
            match node {
                Node::Expr(expr) => self.expression(expr, function, &rotated),
                Node::Declaration(declaration) => {
                    for (symbol, declarator) in program.declared_by(declaration) {
                        declarator.initializer.into_iter().for_each(|it| self.define(symbol, Definition::Value(it)));
                    }
                }
                Node::Stmt(stmt) => match &program.ast.stmt(stmt).kind {
                    StmtKind::Block(items) => {
                        for rotation in rotations::find(program, items) {
                            rotated.extend(rotation.definitions.iter().copied());
                            self.rotations.push(rotation);
                        }
                    }
                    StmtKind::Label { .. } => self.with_labels.extend(function),
                    StmtKind::Opaque => self.note_unparsed(program.ast.stmt(stmt).tokens),
                    _ => {}
                },
                Node::Directive(_) => {}
            }
            true
        });
    }

    fn note_unparsed(&mut self, tokens: TokenRange) {
        let source = self.program.source;
        self.unparsed.extend(tokens.ids().map(|token| source[token].text.as_str()));
    }

    fn define(&mut self, variable: SymbolId, definition: Definition) {
        self.definitions.entry(variable).or_default().push(definition);
    }

    fn expression(&mut self, expr: ExprId, function: Option<FunctionId>, rotated: &FxHashSet<ExprId>) {
        let program = self.program;
        let (target, definition) = match *program.kind(expr) {
            ExprKind::Name(_) => return self.function_name(expr, function),
            ExprKind::Opaque => return self.note_unparsed(program.at(expr)),
            ExprKind::Assign(None, target, value) => (Some(target), Definition::Value(value)),
            ExprKind::Unary(UnaryOp::AddressOf, operand) => {
                let call = self.user(expr).filter(|&call| self.library_name(call) == Some("posix_memalign"));
                (Some(operand), call.map_or(Definition::Address(expr), Definition::Allocation))
            }
            _ => (program.stored(expr), Definition::Update(expr)),
        };
        if let Some(variable) = target.and_then(|target| program.variable(target)) {
            self.define(variable, if rotated.contains(&expr) { Definition::Rotation(expr) } else { definition });
        }
    }

    fn function_name(&mut self, name: ExprId, caller: Option<FunctionId>) {
        let program = self.program;
        let Some(symbol) = program.function(name).filter(|&symbol| !is_library(program, symbol)) else { return };
        let Some(callee) = program.definition(symbol) else {
            self.is_whole = false;
            return;
        };
        let is_called = |&call: &ExprId| matches!(*program.kind(call), ExprKind::Call { callee, .. } if program.ast.unparen(callee) == name);
        match self.user(name).filter(is_called) {
            Some(call) => self.calls.entry(callee).or_default().push(call),
            None => drop(self.escaping.insert(callee)),
        }
        caller.into_iter().for_each(|caller| self.callees.entry(caller).or_default().push(callee));
    }

    /// The name of the system's function that the expression calls.
    pub fn library_name(&self, call: ExprId) -> Option<&'a str> {
        let ExprKind::Call { callee, .. } = *self.program.kind(call) else { return None };
        let symbol = self.program.function(callee).filter(|&symbol| is_library(self.program, symbol))?;
        Some(self.program.name(symbol).trim_start_matches("__builtin_"))
    }

    /// The user's function that the expression calls, and the arguments.
    pub fn callee(&self, call: ExprId) -> Option<(FunctionId, &'a [ExprId])> {
        let ExprKind::Call { callee, arguments } = self.program.kind(call) else { return None };
        let symbol = self.program.function(*callee).filter(|&symbol| !is_library(self.program, symbol))?;
        Some((self.program.definition(symbol)?, arguments))
    }

    pub fn parent(&self, node: Node) -> Option<Node> {
        self.parents.get(&node).copied()
    }

    /// Each node from this one outwards, with its parent.
    pub fn ancestry(&self, node: Node) -> impl Iterator<Item = (Node, Node)> {
        let step = |child| Some((child, self.parent(child)?));
        std::iter::successors(step(node), move |&(_, parent)| step(parent))
    }

    /// The statements around the node, innermost first.
    pub fn enclosing(&self, node: Node) -> impl Iterator<Item = StmtId> {
        self.ancestry(node).filter_map(|(_, parent)| if let Node::Stmt(stmt) = parent { Some(stmt) } else { None })
    }

    /// The loops around the node, innermost first.
    pub fn loops_around(&self, node: Node) -> impl Iterator<Item = StmtId> {
        self.enclosing(node).filter(|&stmt| loop_body(self.program, stmt).is_some())
    }

    /// The expression of which this one is an operand, looking through parentheses and casts.
    pub fn user(&self, expr: ExprId) -> Option<ExprId> {
        let Node::Expr(parent) = self.parent(Node::Expr(expr))? else { return None };
        match self.program.kind(parent) {
            ExprKind::Paren(_) | ExprKind::Cast(..) => self.user(parent),
            _ => Some(parent),
        }
    }

    pub fn function_at(&self, token: TokenId) -> Option<FunctionId> {
        let tokens = |function: FunctionId| self.program.ast.functions[function].tokens;
        let position = self.functions.partition_point(|&function| tokens(function).end <= token);
        self.functions.get(position).copied().filter(|&function| tokens(function).holds(token))
    }

    /// In the order of the text.
    pub fn definitions(&self, variable: SymbolId) -> &[Definition] {
        self.definitions.get(&variable).map_or(&[], Vec::as_slice)
    }

    pub fn is_addressed(&self, variable: SymbolId) -> bool {
        self.definitions(variable).iter().any(|each| matches!(each, Definition::Address(_)))
    }

    /// Whether nothing but its listed definitions can give the variable a value.
    pub fn has_known_definitions(&self, variable: SymbolId) -> bool {
        let symbol = self.program.symbol(variable);
        let is_shared = symbol.external && !symbol.ty.is_const() && (symbol.system || !self.is_whole);
        !is_shared && !self.is_addressed(variable) && !self.unparsed.contains(symbol.name.as_str())
    }

    pub fn calls(&self, function: FunctionId) -> &[ExprId] {
        self.calls.get(&function).map_or(&[], Vec::as_slice)
    }

    /// The user's functions that this one names.
    pub fn callees(&self, function: FunctionId) -> &[FunctionId] {
        self.callees.get(&function).map_or(&[], Vec::as_slice)
    }

    /// All the user's functions, each after those that it calls, recursion aside.
    pub fn callees_first(&self) -> Vec<FunctionId> {
        let (mut seen, mut order) = Default::default();
        self.functions.iter().for_each(|&function| self.post_order(function, &mut seen, &mut order));
        order
    }

    fn post_order(&self, function: FunctionId, seen: &mut FxHashSet<FunctionId>, order: &mut Vec<FunctionId>) {
        if seen.insert(function) {
            self.callees(function).iter().for_each(|&callee| self.post_order(callee, seen, order));
            order.push(function);
        }
    }

    /// Whether the function is called, and only by the calls that are listed.
    pub fn has_known_callers(&self, function: FunctionId) -> bool {
        let symbol = self.program.function_symbol(function).map(|symbol| self.program.symbol(symbol));
        symbol
            .is_some_and(|symbol| (self.is_whole || !symbol.external) && !self.unparsed.contains(symbol.name.as_str()))
            && !self.escaping.contains(&function)
            && !self.is_main(function)
            && !self.calls(function).is_empty()
    }

    /// What a call passes for a parameter.
    pub fn argument(&self, call: ExprId, parameter: SymbolId) -> Option<ExprId> {
        let (function, arguments) = self.callee(call)?;
        arguments.get(self.program.parameters(function).position(|each| each == parameter)?).copied()
    }

    /// The function whose parameter it is.
    pub fn parameter_of(&self, variable: SymbolId) -> Option<FunctionId> {
        let symbol = self.program.symbol(variable);
        symbol.owner.filter(|_| symbol.kind == SymbolKind::Parameter)
    }

    pub fn is_main(&self, function: FunctionId) -> bool {
        self.program.function_symbol(function).is_some_and(|symbol| self.program.name(symbol) == "main")
    }

    pub fn is_threadprivate(&self, variable: SymbolId) -> bool {
        self.threadprivate.contains(&variable)
    }

    /// Whether the function declares a variable, a type name or an enumerator of this name anywhere.
    pub fn has_local(&self, function: FunctionId, name: &str) -> bool {
        self.locals.contains_key(&(function, name))
    }

    pub fn has_labels(&self, function: FunctionId) -> bool {
        self.with_labels.contains(&function)
    }

    /// Whether the name of the variable or function means it just before this token.
    pub fn is_visible(&self, id: SymbolId, at: TokenId) -> bool {
        let (source, symbol) = (self.program.source, self.program.symbol(id));
        let namesakes = self.function_at(at).and_then(|function| self.locals.get(&(function, symbol.name.as_str())));
        let is_open = |&&local: &&SymbolId| {
            let local = self.program.symbol(local);
            let declared = local.declarators.first().map(|&(declaration, _)| Node::Declaration(declaration));
            let scope = declared.and_then(|declaration| self.enclosing(declaration).nth(1));
            local.token < at && scope.is_none_or(|scope| self.program.ast.stmt(scope).tokens.holds(at))
        };
        match namesakes.into_iter().flatten().rfind(is_open) {
            Some(&innermost) => innermost == id,
            None => {
                symbol.owner.is_none()
                    && symbol.declarators.iter().any(|&(declaration, _)| {
                        let start = self.program.ast.declarations[declaration].tokens.start;
                        start < at
                            && source.unit_of(start) == source.unit_of(at)
                            && self.parent(Node::Declaration(declaration)).is_none()
                    })
            }
        }
    }
}

/// Whether the function is the system's, or one that old code calls with no declaration.
fn is_library(program: Program, function: SymbolId) -> bool {
    let symbol = program.symbol(function);
    let is_classic = || matches!(symbol.name.as_str(), "printf" | "malloc" | "calloc" | "free" | "exit" | "atoi");
    symbol.system || program.definition(function).is_none() && is_classic()
}

/// The body of a loop of any kind.
pub fn loop_body(program: Program, stmt: StmtId) -> Option<StmtId> {
    match program.ast.stmt(stmt).kind {
        StmtKind::For { body, .. } | StmtKind::While { body, .. } | StmtKind::DoWhile { body, .. } => Some(body),
        _ => None,
    }
}
