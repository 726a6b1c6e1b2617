//! Searches host code, and the functions that it calls, for something that a pass cannot accept.

use crate::Linking;
use crate::offload::calls::only_computes;
use crate::offload::{Analysis, Data};
use crate::sema::model::SymbolId;
use crate::source::TokenRange;
use crate::syntax::ast::{DeclarationId, ExprId, ExprKind, Function, StmtId, StmtKind};
use crate::syntax::directive::DirectiveId;
use crate::syntax::walk::Node;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;

/// What one pass objects to. No pass accepts what might synchronize, or code that it cannot see.
pub struct Rules {
    /// For a region, by its position among the analysis's.
    pub region: fn(&HostCode, usize) -> bool,
    /// For a data directive, without its body.
    pub data: fn(&HostCode, &Data) -> bool,
    /// For any other directive, with its body. Those of other units are among them.
    pub directive: fn(&HostCode, DirectiveId, Option<StmtId>) -> bool,
    /// For an expression or a declaration, without its parts.
    pub node: fn(&Analysis, Node) -> bool,
    /// For a call of a function with no definition, other than those that only compute.
    pub call: fn(&Analysis, SymbolId, &[ExprId]) -> bool,
}

pub struct HostCode<'a> {
    pub analysis: &'a Analysis<'a>,
    /// Positions among the analysis's regions.
    pub regions: FxHashMap<StmtId, usize>,
    pub data: FxHashMap<StmtId, &'a Data>,
    /// The statements of metadirectives that choose at run time.
    chosen_late: FxHashSet<StmtId>,
    rules: Rules,
    functions: RefCell<FxHashMap<SymbolId, bool>>,
}

impl<'a> HostCode<'a> {
    pub fn new(analysis: &'a Analysis<'a>, rules: Rules) -> Self {
        Self {
            analysis,
            regions: analysis.regions.iter().enumerate().map(|(at, region)| (region.data.stmt, at)).collect(),
            data: analysis.data.iter().map(|data| (data.stmt, data)).collect(),
            chosen_late: analysis
                .choices
                .metadirectives
                .iter()
                .filter(|it| it.chain.len() > 1)
                .map(|it| it.stmt)
                .collect(),
            rules,
            functions: RefCell::default(),
        }
    }

    /// The statements right inside one, around which generated statements may be put.
    pub fn parts(&self, stmt: StmtId) -> Vec<StmtId> {
        let ast = self.analysis.program.ast;
        match ast.stmt(stmt).kind {
            _ if self.is_chosen_late(stmt) => Vec::new(),
            StmtKind::Directive { .. } if !self.data.contains_key(&stmt) => Vec::new(),
            StmtKind::For { body, .. } => vec![body],
            _ => {
                let children = ast.children(Node::Stmt(stmt)).into_iter();
                children.filter_map(|child| if let Node::Stmt(inner) = child { Some(inner) } else { None }).collect()
            }
        }
    }

    /// The region or the data directive that the statement is.
    pub fn construct(&self, stmt: StmtId) -> Option<&'a Data> {
        self.regions.get(&stmt).map(|&at| &self.analysis.regions[at].data).or(self.data.get(&stmt).copied())
    }

    pub fn is_chosen_late(&self, stmt: StmtId) -> bool {
        self.chosen_late.contains(&stmt)
    }

    /// Whether the function is defined here, and the rules object to nothing in it or in its callees.
    pub fn accepts(&self, function: SymbolId) -> bool {
        let (program, ast) = (self.analysis.program, self.analysis.program.ast);
        if let Some(&known) = self.functions.borrow().get(&function) {
            return known;
        }
        // A recursive call finds this entry.
        self.functions.borrow_mut().insert(function, false);
        // An attribute may let another definition take its place, or have it called from out of sight.
        let is_plain = |&(id, _): &(DeclarationId, _)| ast.attributes_in(ast.declarations[id].tokens).is_empty();
        // Kernels that are made at the link have to fit host code that was written without the other units.
        let is_seen = |definition: &&Function| {
            self.analysis.linking != Linking::Finishing || program.source.is_in_first_unit(definition.tokens.start)
        };
        let accepts =
            program.definition(function).map(|id| &ast.functions[id]).filter(is_seen).is_some_and(|definition| {
                program.symbol(function).declarators.iter().all(is_plain)
                    && self.objection(Node::Declaration(definition.head)).is_none()
                    && self.objection(Node::Stmt(definition.body)).is_none()
            });
        self.functions.borrow_mut().insert(function, accepts);
        accepts
    }

    /// The first thing that the rules object to.
    pub fn objection(&self, root: Node) -> Option<TokenRange> {
        let (analysis, ast, rules) = (self.analysis, self.analysis.program.ast, &self.rules);
        let mut found = None;
        ast.walk(root, &mut |node| {
            let (at, objects, goes_in) = match node {
                _ if found.is_some() => return false,
                Node::Stmt(stmt) => {
                    let (objects, goes_in) = match (self.regions.get(&stmt), &ast.stmt(stmt).kind) {
                        _ if self.is_chosen_late(stmt) => (true, false),
                        (Some(&at), _) => ((rules.region)(self, at), false),
                        _ if self.data.contains_key(&stmt) => ((rules.data)(self, self.data[&stmt]), true),
                        (_, &StmtKind::Directive { directive, body }) => {
                            ((rules.directive)(self, directive, body), false)
                        }
                        (_, StmtKind::Opaque) => (true, false),
                        _ => (false, true),
                    };
                    (ast.stmt(stmt).tokens, objects, goes_in)
                }
                Node::Expr(expr) => {
                    (analysis.program.at(expr), self.is_opaque(expr) || (rules.node)(analysis, node), true)
                }
                // An attribute may name a function that runs at the end of the block.
                Node::Declaration(id) => {
                    let tokens = ast.declarations[id].tokens;
                    (tokens, !ast.attributes_in(tokens).is_empty() || (rules.node)(analysis, node), true)
                }
                Node::Directive(_) => return false,
            };
            found = objects.then_some(at);
            goes_in
        });
        found
    }

    fn is_opaque(&self, expr: ExprId) -> bool {
        let program = self.analysis.program;
        let qualifiers = program.ty(expr).qualifiers;
        match *program.kind(expr) {
            ExprKind::Call { .. } if self.analysis.choices.calls.contains_key(&expr) => true,
            ExprKind::Call { callee, ref arguments } => {
                let computes = program.function(callee).is_some_and(|function| only_computes(program, function))
                    && arguments.iter().all(|&argument| program.ty(argument).is_arithmetic());
                let objects = |function| match program.definition(function) {
                    Some(_) => !self.accepts(function),
                    None => (self.rules.call)(self.analysis, function, arguments),
                };
                !computes && program.function(callee).is_none_or(objects)
            }
            ExprKind::Statement(_) | ExprKind::Opaque | ExprKind::VaArg(..) => true,
            _ => qualifiers.volatile || qualifiers.atomic,
        }
    }
}

pub fn is_loop(kind: &StmtKind) -> bool {
    matches!(kind, StmtKind::For { .. } | StmtKind::While { .. } | StmtKind::DoWhile { .. })
}
