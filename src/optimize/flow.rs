//! The control flow of a host function, for finding where it has to wait for work that it has left queued.
//!
//! A wait comes as late as it can: right before each thing that could observe the work, on the paths where there is any.

use super::host_code::HostCode;
use super::pass::{Pass, Refusal};
use crate::ir::host::Point;
use crate::source::TokenRange;
use crate::syntax::ast::{FunctionId, StmtId, StmtKind};
use crate::syntax::walk::Node;
use rustc_hash::FxHashMap;

/// What a statement is to the queued work.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Quiet,
    /// It adds to the work.
    Launches,
    /// It waits for all of it.
    Waits,
    /// The code here could observe it.
    Observes(TokenRange),
}

pub trait Roles {
    /// For an expression statement, a declaration, or a directive that is taken as a whole.
    fn statement(&self, stmt: StmtId) -> Role;
    /// For a directive whose body is ordinary host code: the roles of its start and its end.
    fn enclosure(&self, stmt: StmtId) -> Option<[Role; 2]>;
    fn block_end(&self, _block: StmtId) -> Role {
        Role::Quiet
    }
}

pub struct Vertex {
    pub role: Role,
    /// The statement that starts here.
    pub stmt: Option<StmtId>,
    /// Where a wait for its sake would go.
    pub point: Point,
    next: Vec<usize>,
    /// The innermost loop around it.
    in_loop: Option<TokenRange>,
    /// How many `if` statements are around it.
    branches: usize,
}

pub struct Flow {
    pub vertices: Vec<Vertex>,
}

impl Flow {
    /// Empty for a function in which the end of a block may call something.
    pub fn of(pass: Pass, code: &HostCode, roles: &dyn Roles, function: FunctionId) -> Self {
        let (source, ast) = (code.analysis.program.source, code.analysis.program.ast);
        let body = ast.functions[function].body;
        let mut builder = Builder {
            pass,
            code,
            roles,
            vertices: Vec::new(),
            labels: FxHashMap::default(),
            cases: Vec::new(),
            branches: 0,
            in_loop: None,
        };
        let tokens = ast.stmt(body).tokens;
        let mut attributes = ast.attributes_in(tokens).iter().flat_map(|attribute| attribute.tokens.ids());
        if !attributes.any(|token| source[token].text.contains("cleanup")) {
            let exit = builder.end(Role::Observes(TokenRange::single(tokens.end - 1)), body, Vec::new());
            builder.link(body, Point::Before(body), exit, Targets { on_break: exit, on_continue: (exit, None) });
        }
        Self { vertices: builder.vertices }
    }

    /// For each vertex, one of those that `is_goal` takes and that control can reach from it past only quiet ones.
    pub fn ahead(&self, is_goal: impl Fn(Role) -> bool) -> Vec<Option<usize>> {
        let mut previous = vec![Vec::new(); self.vertices.len()];
        for (at, vertex) in self.vertices.iter().enumerate() {
            vertex.next.iter().for_each(|&next| previous[next].push(at));
        }
        let mut found = vec![None; self.vertices.len()];
        let mut pending: Vec<_> = self.having(is_goal).map(|goal| (goal, goal)).collect();
        while let Some((at, goal)) = pending.pop() {
            for &earlier in &previous[at] {
                if found[earlier].is_none() {
                    found[earlier] = Some(goal);
                    pending.extend((self.vertices[earlier].role == Role::Quiet).then_some((earlier, goal)));
                }
            }
        }
        found
    }

    pub fn share_a_loop(&self, vertex: usize, code: TokenRange) -> bool {
        self.vertices[vertex].in_loop.is_some_and(|tokens| tokens.contains(code))
    }

    pub fn having(&self, test: impl Fn(Role) -> bool) -> impl Iterator<Item = usize> {
        (0..self.vertices.len()).filter(move |&at| test(self.vertices[at].role))
    }

    /// Where to wait, if each vertex that launches leaves its work queued.
    pub fn waits(&self) -> Vec<Point> {
        let (mut seen, mut points) = (vec![false; self.vertices.len()], Vec::new());
        let mut pending: Vec<usize> = self.having(|role| role == Role::Launches).collect();
        while let Some(at) = pending.pop() {
            for &next in self.vertices[at].next.iter().filter(|&&next| !std::mem::replace(&mut seen[next], true)) {
                match self.vertices[next].role {
                    Role::Quiet => pending.push(next),
                    Role::Observes(_) => points.push(self.vertices[next].point),
                    Role::Launches | Role::Waits => {}
                }
            }
        }
        points
    }
}

#[derive(Clone, Copy)]
struct Targets {
    on_break: usize,
    /// With what observes in the loop's header.
    on_continue: (usize, Option<TokenRange>),
}

struct Builder<'a> {
    pass: Pass,
    code: &'a HostCode<'a>,
    roles: &'a dyn Roles,
    vertices: Vec<Vertex>,
    labels: FxHashMap<&'a str, usize>,
    /// Those of the `switch` statements that are being linked.
    cases: Vec<usize>,
    branches: usize,
    in_loop: Option<TokenRange>,
}

impl<'a> Builder<'a> {
    fn add(&mut self, role: Role, stmt: Option<StmtId>, point: Point, next: Vec<usize>) -> usize {
        let is_unchecked = matches!(role, Role::Observes(_)) && self.pass.require(Some(Refusal::new())).is_ok();
        self.vertices.push(Vertex {
            role: if is_unchecked { Role::Quiet } else { role },
            stmt,
            point,
            next,
            in_loop: self.in_loop,
            branches: self.branches,
        });
        self.vertices.len() - 1
    }

    /// The end of a body, inside its braces.
    fn end(&mut self, role: Role, body: StmtId, next: Vec<usize>) -> usize {
        let last = match &self.code.analysis.program.ast.stmt(body).kind {
            StmtKind::Block(items) => items.last().copied(),
            _ => None,
        };
        self.add(role, None, Point::After(last.unwrap_or(body)), next)
    }

    fn label(&mut self, name: &'a str, stmt: StmtId) -> usize {
        if !self.labels.contains_key(name) {
            let vertex = self.add(Role::Quiet, None, Point::Before(stmt), Vec::new());
            self.labels.insert(name, vertex);
        }
        self.labels[name]
    }

    fn header(&self, parts: impl IntoIterator<Item = Node>) -> Option<TokenRange> {
        parts.into_iter().find_map(|part| self.code.objection(part))
    }

    /// Adds a statement that `next` follows, and gives its first vertex. `point` is right before it.
    fn link(&mut self, stmt: StmtId, point: Point, next: usize, targets: Targets) -> usize {
        let program = self.code.analysis.program;
        let (tokens, role) = (program.ast.stmt(stmt).tokens, |at: Option<_>| at.map_or(Role::Quiet, Role::Observes));
        let inner = |this: &mut Self, body, next| this.link(body, Point::Before(body), next, targets);
        let (role, successors) = match program.ast.stmt(stmt).kind {
            _ if self.code.is_chosen_late(stmt) => (Role::Observes(tokens), vec![next]),
            StmtKind::Block(ref items) => {
                let mut next = self.end(self.roles.block_end(stmt), stmt, vec![next]);
                for (at, &item) in items.iter().enumerate().rev() {
                    let point = at.checked_sub(1).map_or(Point::Before(item), |earlier| Point::After(items[earlier]));
                    next = self.link(item, point, next, targets);
                }
                return next;
            }
            StmtKind::If { condition, then, otherwise } => {
                self.branches += 1;
                let branches = vec![inner(self, then, next), otherwise.map_or(next, |body| inner(self, body, next))];
                self.branches -= 1;
                (role(self.header([Node::Expr(condition)])), branches)
            }
            StmtKind::While { condition, body } | StmtKind::DoWhile { body, condition } => {
                self.repeat(stmt, body, self.header([Node::Expr(condition)]), true, next)
            }
            StmtKind::For { init, condition, step, body } => {
                let observer = self.header(condition.into_iter().chain(step).map(Node::Expr));
                let (own, head) = self.repeat(stmt, body, observer, condition.is_some(), next);
                (self.header([Node::Stmt(init)]).map_or(own, Role::Observes), head)
            }
            StmtKind::Switch { value, body } => {
                let outer = self.cases.len();
                self.link(body, Point::Before(body), next, Targets { on_break: next, ..targets });
                (role(self.header([Node::Expr(value)])), [self.cases.split_off(outer), vec![next]].concat())
            }
            StmtKind::Case { body, .. } => {
                let first = inner(self, body, next);
                self.cases.push(first);
                return first;
            }
            StmtKind::Label { name, body } => {
                let (label, first) = (self.label(&program.source[name].text, stmt), inner(self, body, next));
                self.vertices[label].next.push(first);
                return label;
            }
            StmtKind::Goto(name) => return self.label(&program.source[name].text, stmt),
            StmtKind::Break => return targets.on_break,
            StmtKind::Continue => (role(targets.on_continue.1), vec![targets.on_continue.0]),
            StmtKind::Return(_) => (Role::Observes(tokens), Vec::new()),
            StmtKind::Directive { body: Some(body), .. } if self.roles.enclosure(stmt).is_some() => {
                let [start, end] = self.roles.enclosure(stmt).unwrap_or([Role::Quiet; 2]);
                let end = self.end(end, body, vec![next]);
                (start, vec![inner(self, body, end)])
            }
            _ => (self.roles.statement(stmt), vec![next]),
        };
        self.add(role, Some(stmt), point, successors)
    }

    /// Gives the role of the loop's start, and the vertex of its test. If the header observes, so does each way back to it.
    fn repeat(
        &mut self,
        stmt: StmtId,
        body: StmtId,
        observer: Option<TokenRange>,
        may_end: bool,
        next: usize,
    ) -> (Role, Vec<usize>) {
        let outer = self.in_loop.replace(self.code.analysis.program.ast.stmt(stmt).tokens);
        let head = self.add(Role::Quiet, None, Point::Before(stmt), Vec::from_iter(may_end.then_some(next)));
        let end = self.end(observer.map_or(Role::Quiet, Role::Observes), body, vec![head]);
        let first =
            self.link(body, Point::Before(body), end, Targets { on_break: next, on_continue: (head, observer) });
        self.vertices[head].next.push(first);
        self.in_loop = outer;
        // A wait in each turn would slow a loop of the host's down. Tasks, though, are meant to run beside such a loop.
        let inside = &self.vertices[end..];
        let is_early = |each: &&Vertex| each.branches == self.branches || !matches!(self.pass, Pass::Overlap);
        let early = inside.iter().filter(is_early).map(|each| each.role).find(|role| matches!(role, Role::Observes(_)));
        let launches = inside.iter().any(|each| each.role == Role::Launches);
        (observer.map(Role::Observes).or(early.filter(|_| !launches)).unwrap_or(Role::Quiet), vec![head])
    }
}
