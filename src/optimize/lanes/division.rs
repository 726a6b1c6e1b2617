//! Says who runs each statement between the lane loops, and where the lanes have to wait for each other.
//!
//! Every lane repeats what only sets variables, so all keep equal copies and take the same branches. The first lane
//! alone does what has other effects.

use crate::analysis::jumps;
use crate::ir::{self, Node};
use crate::offload::construct::Combiner;
use crate::optimize::nest::Nest;
use crate::optimize::pass::{Pass, Refusal};
use crate::sema::model::SymbolId;
use crate::syntax::ast::{ExprId, StmtId, StmtKind};
use crate::syntax::walk;

pub fn divide_work(nest: &Nest, nodes: Vec<Node>, pass: Pass) -> Result<Vec<Node>, Refusal> {
    let program = nest.program;
    let effects = nest.analysis.effects(walk::Node::Stmt(nest.body));
    let observes = effects.observes_threads || effects.observes_teams || effects.excludes;
    pass.require(
        observes.then(|| "the loop, or a function that it calls, may ask for or wait for other threads".into()),
    )?;
    let is_plain = |it| {
        matches!(nest.reduction(it), Some(Combiner::Builtin(_)))
            && (program.symbol(it).ty.is_integer()
                || program.symbol(it).ty.is_float()
                || pass == Pass::Lanes && nest.only_combines(nest.body, it))
    };
    if !nest.reduced().all(is_plain) {
        return Err("a reduction is not of a plain number".into());
    }
    Division { nest, pass }.divide(nodes, Touched::default())
}

/// What the lanes may have done to memory since they last met.
#[derive(Clone, Copy, Default)]
struct Touched {
    loads: bool,
    stores: bool,
}

impl Touched {
    fn and(self, more: Self) -> Self {
        Self { loads: self.loads || more.loads, stores: self.stores || more.stores }
    }

    fn conflicts_with(self, next: Self) -> bool {
        self.stores && next.loads || self.loads && next.stores
    }
}

struct Division<'d> {
    nest: &'d Nest<'d>,
    pass: Pass,
}

impl Division<'_> {
    fn divide(&self, nodes: Vec<Node>, mut pending: Touched) -> Result<Vec<Node>, Refusal> {
        let (nest, program, mut divided) = (self.nest, self.nest.program, Vec::new());
        for node in nodes {
            let Some(stmt) = node.stmt() else {
                divided.push(match node {
                    Node::Block(inner) => Node::Block(self.divide(inner, pending)?),
                    other => other,
                });
                continue;
            };
            let all = self.touched(&node, stmt);
            let is_reduced = nest.reduced().any(|variable| program.mentions(walk::Node::Stmt(stmt), variable));
            let node = match node {
                Node::Statement(stmt) if all.stores || is_reduced => Node::FirstLane(stmt),
                other => other,
            };
            // The first lane's own statements need no wait between them.
            let follows_first = matches!((&node, divided.last()), (Node::FirstLane(_), Some(Node::FirstLane(_))));
            if pending.conflicts_with(all) && !(follows_first && has_met(&divided)) {
                divided.push(Node::MeetLanes);
                pending = Touched::default();
            }
            // A jump may pass any wait inside a loop or a branch, so all that those touch stays pending.
            let before = pending;
            pending = pending.and(all);
            divided.push(match node {
                Node::Branch(stmt, branches) => {
                    let loads = self.followed_by_all(program.condition(stmt))?;
                    Node::Branch(stmt, self.divide(branches, before.and(Touched { loads, stores: false }))?)
                }
                Node::Loop(inner) => {
                    let header = &inner.header;
                    // No wait can stand between the body and the header's next evaluation.
                    let is_raced = self.followed_by_all(header.expressions())? && all.stores;
                    let is_plain = inner.whole == header.stmt && nest.is_local(header.counter);
                    let unfit =
                        || format!("the lanes cannot each run the loop over `{}`", program.name(header.counter));
                    self.pass.require((is_raced || !is_plain).then(unfit))?;
                    let body = self.divide(inner.body, pending)?;
                    Node::Loop(Box::new(ir::Loop { body, is_rewritten: true, ..*inner }))
                }
                leaf => self.pass.require(self.obstacle(&leaf, stmt)).map(|()| leaf)?,
            });
        }
        Ok(divided)
    }

    fn touched(&self, node: &Node, stmt: StmtId) -> Touched {
        let nest = self.nest;
        let is_directive = |at| matches!(node, Node::Lanes(_)) && at == nest.tokens(stmt);
        let mut opaque = nest.summary.opaque.iter().map(|it| it.at).filter(|&at| !is_directive(at));
        let stores = opaque.any(|at| nest.tokens(stmt).contains(at) || at == nest.tokens(nest.body))
            || nest.accesses_in(stmt).any(|access| access.stores || access.in_callee && self.pass == Pass::Pack);
        Touched { loads: stores || nest.accesses_in(stmt).next().is_some(), stores }
    }

    /// For expressions that steer every lane. Returns whether they load anything.
    fn followed_by_all(&self, exprs: impl IntoIterator<Item = ExprId>) -> Result<bool, Refusal> {
        let (nest, program, mut loads) = (self.nest, self.nest.program, false);
        for expr in exprs {
            let reduced = nest.reduced().find(|&variable| program.mentions(walk::Node::Expr(expr), variable));
            self.pass.require(reduced.map(|it| format!("each lane has another value of `{}`", program.name(it))))?;
            loads |= nest.accesses_in_expr(expr).next().is_some();
        }
        Ok(loads)
    }

    /// What would show that each lane has its own copy of the variables.
    fn obstacle(&self, node: &Node, stmt: StmtId) -> Option<Refusal> {
        let (nest, program) = (self.nest, self.nest.program);
        let is_declaration = matches!(program.ast.stmt(stmt).kind, StmtKind::Declaration(_));
        let is_right = |&variable: &SymbolId| match node {
            _ if nest.declares(stmt, variable) && !is_declaration => true,
            _ if nest.uses.get(&variable).is_some_and(|used| used.escapes) => false,
            Node::Lanes(_) => true,
            Node::FirstLane(_) => nest.reduction(variable).is_some(),
            _ => nest.is_local(variable),
        };
        let is_taken_by_all = |jump: StmtId| {
            matches!(node, Node::Statement(_))
                && matches!(program.ast.stmt(jump).kind, StmtKind::Continue | StmtKind::Break)
        };
        if let Some(variable) = nest.changed(stmt).into_iter().find(|variable| !is_right(variable)) {
            Some(format!("the lanes cannot each keep a copy of `{}`", program.name(variable)))
        } else if !jumps::crossing(program, stmt).into_iter().all(is_taken_by_all) {
            Some("a jump leaves the iteration".into())
        } else {
            (is_declaration && matches!(node, Node::FirstLane(_)))
                .then(|| "a declaration has an effect, which every lane would repeat".into())
        }
    }
}

/// Whether only the first lane has run since the lanes last met.
fn has_met(nodes: &[Node]) -> bool {
    nodes.iter().rfind(|node| !matches!(node, Node::FirstLane(_))).is_none_or(|node| matches!(node, Node::MeetLanes))
}
