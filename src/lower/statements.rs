//! The recursive descent from the user's statements and expressions to steps and values.

use super::lowering::Lowering;
use crate::ir::code::{Change, Fragment, Helper, Step, Value};
use crate::sema::model::SymbolId;
use crate::syntax::ast::{ExprId, StmtId, StmtKind};
use crate::syntax::walk::Node;
use rustc_hash::FxHashMap;
use std::rc::Rc;

impl Lowering<'_, '_> {
    /// The statement inside a construct, without its braces where they can go.
    pub fn contents(&mut self, stmt: StmtId) -> Vec<Step> {
        let in_spine = std::mem::take(&mut self.in_spine);
        let steps = match &self.program.ast.stmt(stmt).kind {
            StmtKind::Block(items) if self.redeclares(items) => vec![Step::Block(self.items(stmt, items))],
            StmtKind::Block(items) => self.items(stmt, items),
            _ => [vec![self.gap(stmt)], self.statement(stmt)].concat(),
        };
        self.in_spine = in_spine;
        steps
    }

    pub fn items(&mut self, block: StmtId, items: &[StmtId]) -> Vec<Step> {
        let (outer, bindings) = (std::mem::take(&mut self.block.cleanup), self.env.bindings.len());
        let mut steps = self.sequence(items);
        steps.push(Step::Gap(self.program.ast.stmt(block).tokens.end - 1));
        steps.extend(std::mem::replace(&mut self.block.cleanup, outer));
        self.env.bindings.truncate(bindings);
        steps
    }

    fn sequence(&mut self, mut items: &[StmtId]) -> Vec<Step> {
        let mut steps = Vec::new();
        while let Some(&item) = items.first() {
            if let Some((lock, nests, length)) = self.locked_stretch(items) {
                steps.push(self.gap(item));
                self.note_stretch(&items[..length]);
                let (acquires, work) =
                    (Helper::TestLock { nests }.of([self.value(lock)]), self.sequence(&items[1..length]));
                steps.push(self.in_turns(acquires, work));
                items = &items[length..];
            } else {
                steps.extend(self.item(item));
                items = &items[1..];
            }
        }
        steps
    }

    /// A statement of a block, after its comments. An empty one, such as the `;` after a macro that brings its own, goes.
    pub fn item(&mut self, stmt: StmtId) -> Vec<Step> {
        let is_empty = matches!(self.program.ast.stmt(stmt).kind, StmtKind::Empty);
        [vec![self.gap(stmt)], if is_empty { Vec::new() } else { self.statement(stmt) }].concat()
    }

    pub fn gap(&self, stmt: StmtId) -> Step {
        Step::Gap(self.program.ast.stmt(stmt).tokens.start)
    }

    /// Whether a block declares a name that a parameter or a copy has.
    pub fn redeclares(&self, items: &[StmtId]) -> bool {
        let program = self.program;
        items.iter().any(|&item| {
            let StmtKind::Declaration(declaration) = program.ast.stmt(item).kind else { return false };
            let declarators = program.ast.declarations[declaration].declarators.iter();
            let is_gone =
                |name| program.model.symbol_at.get(&name).is_some_and(|it| self.env.axis_counters.contains(it));
            let mut names =
                declarators.filter_map(|&id| program.ast.declarators[id].name).filter(|&name| !is_gone(name));
            names.any(|name| self.env.bindings.iter().any(|&(symbol, _)| program.source[name].is(program.name(symbol))))
        })
    }

    /// Whether the declaration of the variable is to go.
    pub fn is_left_out(&self, symbol: SymbolId) -> bool {
        self.env.axis_counters.contains(&symbol) || self.env.dropped.contains(&symbol)
    }

    pub fn statement(&mut self, stmt: StmtId) -> Vec<Step> {
        if self.context.has_followers() {
            return self.followed(stmt);
        }
        self.replacement(stmt).unwrap_or_else(|| {
            let mut changes = FxHashMap::default();
            self.program.ast.children(Node::Stmt(stmt)).into_iter().for_each(|child| self.visit(child, &mut changes));
            let fragment = Rc::new(Fragment { root: Node::Stmt(stmt), changes, is_place: false });
            let declares = matches!(self.program.ast.stmt(stmt).kind, StmtKind::Declaration(_));
            vec![if declares { Step::Declaration(fragment) } else { Step::Source(fragment) }]
        })
    }

    pub fn value(&mut self, expr: ExprId) -> Value {
        let mut changes = FxHashMap::default();
        self.visit(Node::Expr(expr), &mut changes);
        match changes.get(&Node::Expr(expr)) {
            Some(Change::Value(value)) => value.clone(),
            _ => Value::Source(Rc::new(Fragment { root: Node::Expr(expr), changes, is_place: false })),
        }
    }

    /// An lvalue that is taken out of its expression.
    pub fn place(&mut self, expr: ExprId) -> Value {
        match self.value(expr) {
            Value::Source(fragment) => {
                Value::Source(Rc::new(Fragment { is_place: true, ..Rc::unwrap_or_clone(fragment) }))
            }
            other => other,
        }
    }

    pub fn visit(&mut self, node: Node, changes: &mut FxHashMap<Node, Change>) {
        let change = match node {
            Node::Stmt(stmt) => self.replacement(stmt).map(Change::Steps),
            Node::Expr(expr) => self.change(expr),
            Node::Declaration(declaration) => {
                changes.extend(self.type_of_operand(declaration));
                None
            }
            Node::Directive(_) => return,
        };
        self.changed |= !matches!(change, None | Some(Change::Call(_, None)));
        let children = match (node, &change) {
            (_, Some(Change::Value(_) | Change::Steps(_) | Change::Arrow(_))) => Vec::new(),
            (Node::Expr(expr), _) => self.evaluated_parts(expr),
            _ => self.program.ast.children(node),
        };
        changes.extend(change.map(|change| (node, change)));
        for child in children {
            if !changes.contains_key(&child) {
                self.visit(child, changes);
            }
        }
    }

    /// What stands for a statement that cannot stay as it is.
    fn replacement(&mut self, stmt: StmtId) -> Option<Vec<Step>> {
        let steps = match self.program.ast.stmt(stmt).kind {
            _ if let Some(first) = self.env.prologues.remove(&stmt) => Some([first, self.statement(stmt)].concat()),
            StmtKind::If { condition, then, otherwise }
                if let Some(&Value::Int(known)) = self.env.evaluated.get(&condition) =>
            {
                Some(if known == 0 { otherwise } else { Some(then) }.map_or(Vec::new(), |arm| self.statement(arm)))
            }
            StmtKind::Directive { .. } => Some(self.directive(stmt)),
            StmtKind::Declaration(declaration) if self.region.is_some_and(|region| region.data.stmt == stmt) => {
                Some(self.initializers(declaration))
            }
            StmtKind::Block(ref items) if (0..items.len()).any(|at| self.locked_stretch(&items[at..]).is_some()) => {
                Some(vec![Step::Block(self.items(stmt, items))])
            }
            StmtKind::Declaration(declaration)
                if self.leaves_the_stack(stmt)
                    || self.evaluates_length(declaration)
                    || self.program.declared_by(declaration).any(|(it, _)| self.is_left_out(it)) =>
            {
                Some(self.declare_anew(declaration))
            }
            StmtKind::For { init, .. } if self.leaves_the_stack(init) => {
                let mut steps = self.statement(init);
                let mut changes = FxHashMap::from_iter([(Node::Stmt(init), Change::Steps(Vec::new()))]);
                for child in self.program.ast.children(Node::Stmt(stmt)).into_iter().skip(1) {
                    self.visit(child, &mut changes);
                }
                steps.push(Step::Source(Rc::new(Fragment { root: Node::Stmt(stmt), changes, is_place: false })));
                Some(vec![Step::Block(steps)])
            }
            StmtKind::Declaration(declaration) => self.static_declaration(declaration),
            StmtKind::Expr(expr) => self.element_update(expr),
            _ => None,
        };
        self.changed |= steps.is_some();
        steps
    }
}
