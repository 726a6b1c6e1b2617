//! Runs code once, on symbolic values, to find its [`Summary`].
//!
//! Each integer or pointer variable of the code's own has a value at each point. Where control flow meets, a variable
//! that some path has changed gets a new term. A callee is evaluated at each call, with its arguments' values.

mod expressions;
mod values;

use super::accesses::{Atom, Integer, LoopId, Opaque, Operator, Place, Polynomial, Range, Summary, TermId};
use super::loops::{CanonicalLoop, Test, canonical};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types;
use crate::source::TokenRange;
use crate::syntax::ast::{DeclarationId, ExprId, ExprKind, StmtId, StmtKind, UnaryOp};
use crate::syntax::walk::Node;
use rustc_hash::{FxHashMap, FxHashSet};
use values::Key;
pub use values::Value;

/// The longest step that still counts as going through neighbouring elements.
const LONGEST_NEAR_STEP: i128 = 8;
/// Evaluation gives up after this many statements and expressions, those of callees included.
const BUDGET: u32 = 20_000;

/// How the code has a variable that is declared outside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Its value never changes.
    Invariant,
    /// The code has a copy that nothing else sees.
    Private,
    /// As `Private`, and for a pointer, what it leads to is such a copy too.
    PrivatePointee,
    Shared,
}

/// What only the caller knows about the code.
pub trait Surroundings {
    fn storage(&self, variable: SymbolId) -> Storage;
    /// Whether a library function computes its result from arithmetic arguments, and does nothing else.
    fn only_computes(&self, _function: SymbolId) -> bool {
        false
    }
    /// Whether the statement under this directive does what it would do without it.
    fn is_transparent(&self, _directive: StmtId) -> bool {
        false
    }
    /// The target of this directive, if that is an `atomic` sum which orders no other access.
    fn atomic_sum(&self, _directive: StmtId) -> Option<ExprId> {
        None
    }

    /// The unit whose functions are followed.
    fn unit(&self) -> usize {
        0
    }
    /// The name of a constant that is to stay a term, so that the caller can spell it as the user did.
    fn constant_name(&self, _expr: ExprId) -> Option<&str> {
        None
    }
}

/// Summarizes `body`, which is inside the loops `outer`.
pub fn summarize(program: Program, around: &dyn Surroundings, outer: &[CanonicalLoop], body: StmtId) -> Summary {
    summarize_after(program, around, &[], outer, body).1
}

/// As [`summarize`], but some expressions are evaluated first. Their values share their terms with the summary.
pub fn summarize_after(
    program: Program,
    around: &dyn Surroundings,
    first: &[ExprId],
    outer: &[CanonicalLoop],
    body: StmtId,
) -> (Vec<Value>, Summary) {
    evaluate(program, around, first, &[(outer, body)])
}

/// Summarizes bodies that run in turn in each iteration of the first one's loops, for which their own loops stand.
pub fn summarize_fused(program: Program, around: &dyn Surroundings, nests: &[(&[CanonicalLoop], StmtId)]) -> Summary {
    evaluate(program, around, &[], nests).1
}

fn evaluate(
    program: Program,
    around: &dyn Surroundings,
    first: &[ExprId],
    nests: &[(&[CanonicalLoop], StmtId)],
) -> (Vec<Value>, Summary) {
    let (mut this, (outer, body)) = (Evaluator::new(program, around), nests[0]);
    nests.iter().for_each(|&(_, body)| this.note_addresses(body));
    let values = first.iter().map(|&expr| this.value(expr)).collect();
    let accesses = this.summary.accesses.len();
    for each in outer {
        let range = this.range(each);
        this.enter_counted(each, range);
    }
    this.summary.accesses.truncate(accesses);
    let counters: Vec<_> = outer.iter().map(|each| this.values.get(&each.counter).cloned()).collect();
    this.statement(body);
    for &(own, body) in &nests[1..] {
        for (each, value) in own.iter().zip(&counters) {
            this.own.insert(each.counter);
            value.iter().for_each(|value| this.assign(each.counter, value.clone()));
        }
        this.statement(body);
    }
    if this.budget == 0 {
        this.unreadable(program.ast.stmt(body).tokens, "the loop is too large to analyse");
    }
    (values, this.summary)
}

/// The value of one integer expression, and the summary that holds its terms.
pub fn value_of(program: Program, around: &dyn Surroundings, expr: ExprId) -> Option<(Integer, Summary)> {
    let mut this = Evaluator::new(program, around);
    Some((this.value(expr).integer()?, this.summary))
}

/// The range of one loop's counter, and the summary that holds its terms.
pub fn range_of(program: Program, around: &dyn Surroundings, counted: &CanonicalLoop) -> Option<(Range, Summary)> {
    let mut this = Evaluator::new(program, around);
    Some((this.range(counted)?, this.summary))
}

struct Evaluator<'a> {
    program: Program<'a>,
    around: &'a dyn Surroundings,
    summary: Summary,
    /// The terms that equal computations share.
    known: FxHashMap<Key, TermId>,
    values: FxHashMap<SymbolId, Value>,
    /// The variables that have been given values, in order.
    assigned: Vec<SymbolId>,
    /// The variables that the code and its callees declare.
    own: FxHashSet<SymbolId>,
    /// The variables whose address is taken. Their values are not followed.
    addressed: FxHashSet<SymbolId>,
    loops: Vec<LoopId>,
    /// For each enclosing `switch`, the length of `assigned` at its top.
    switches: Vec<usize>,
    /// The calls being evaluated, outermost first, and their functions.
    calls: Vec<(ExprId, SymbolId)>,
    is_conditional: bool,
    /// A jump may have left the iteration or the function before this point.
    may_have_left: bool,
    budget: u32,
}

impl<'a> Evaluator<'a> {
    fn new(program: Program<'a>, around: &'a dyn Surroundings) -> Self {
        Self {
            program,
            around,
            summary: Summary::default(),
            known: FxHashMap::default(),
            values: FxHashMap::default(),
            assigned: Vec::new(),
            own: FxHashSet::default(),
            addressed: FxHashSet::default(),
            loops: Vec::new(),
            switches: Vec::new(),
            calls: Vec::new(),
            is_conditional: false,
            may_have_left: false,
            budget: BUDGET,
        }
    }

    fn spend(&mut self) -> bool {
        self.budget = self.budget.saturating_sub(1);
        self.budget > 0
    }

    fn opaque(&mut self, at: TokenRange, reason: String) {
        let opaque = match self.calls.first() {
            Some(&(call, function)) => Opaque {
                at: self.program.at(call),
                reason: format!("`{}` may do more than compute its result", self.program.name(function)),
            },
            None => Opaque { at, reason },
        };
        self.summary.opaque.push(opaque);
    }

    fn unreadable(&mut self, at: TokenRange, reason: &str) {
        (self.summary.is_partial, self.may_have_left) = (true, true);
        self.opaque(at, reason.into());
    }

    fn note_addresses(&mut self, body: StmtId) {
        let program = self.program;
        program.any_expr(Node::Stmt(body), |expr| {
            if let ExprKind::Unary(UnaryOp::AddressOf, operand) = *program.kind(expr) {
                self.addressed.extend(program.variable(operand));
            }
            !self.spend()
        });
    }

    fn assign(&mut self, variable: SymbolId, value: Value) {
        if !self.addressed.contains(&variable) {
            self.values.insert(variable, value);
            self.assigned.push(variable);
        }
    }

    /// Gives a new value to each variable that has been assigned since `assigned` had this length.
    fn forget_since(&mut self, length: usize) {
        let mut changed = self.assigned.split_off(length);
        changed.sort_unstable();
        changed.dedup();
        changed.into_iter().for_each(|variable| self.forget(variable));
    }

    fn forget(&mut self, variable: SymbolId) {
        let value = self.fresh(&self.program.symbol(variable).ty);
        self.spend();
        self.assign(variable, value);
    }

    /// Evaluates something that may be skipped.
    fn branch(&mut self, evaluate: impl FnOnce(&mut Self)) {
        let (length, outer) = (self.assigned.len(), std::mem::replace(&mut self.is_conditional, true));
        evaluate(self);
        self.is_conditional = outer;
        self.forget_since(length);
    }

    fn statement(&mut self, stmt: StmtId) {
        let (program, tokens) = (self.program, self.program.ast.stmt(stmt).tokens);
        if !self.spend() {
            return;
        }
        match program.ast.stmt(stmt).kind {
            StmtKind::Empty => {}
            StmtKind::Expr(expr) => {
                // It may be the value of a statement expression.
                let value = self.value(expr);
                self.lend(&value);
            }
            StmtKind::Declaration(declaration) => self.declaration(declaration),
            StmtKind::Block(ref items) => items.iter().for_each(|&item| self.statement(item)),
            StmtKind::If { condition, then, otherwise } => {
                let test = self.value(condition);
                if otherwise.is_some() || self.choose_value(test, then).is_none() {
                    [then].into_iter().chain(otherwise).for_each(|arm| self.branch(|this| this.statement(arm)));
                }
            }
            StmtKind::Switch { value, body } => {
                self.value(value);
                self.switches.push(self.assigned.len());
                self.branch(|this| this.statement(body));
                self.switches.pop();
            }
            StmtKind::Case { body, .. } => {
                match self.switches.last() {
                    Some(&length) => self.forget_since(length),
                    None => self.unreadable(tokens, "a `case` leads into a loop"),
                }
                self.statement(body);
            }
            StmtKind::For { .. } | StmtKind::While { .. } | StmtKind::DoWhile { .. } => self.repetition(stmt),
            StmtKind::Break | StmtKind::Continue => self.may_have_left = true,
            StmtKind::Return(value) => {
                value.into_iter().for_each(|value| drop(self.value(value)));
                self.may_have_left = true;
            }
            StmtKind::Directive { body, .. } if self.calls.is_empty() && self.around.atomic_sum(stmt).is_some() => {
                let (first, target) = (self.summary.accesses.len(), self.around.atomic_sum(stmt));
                body.into_iter().for_each(|body| self.statement(body));
                for access in &mut self.summary.accesses[first..] {
                    access.is_atomic = target.is_some_and(|target| program.alike(access.expr, target));
                }
            }
            StmtKind::Directive { body, .. } => {
                let (length, is_transparent) =
                    (self.assigned.len(), self.calls.is_empty() && self.around.is_transparent(stmt));
                if !is_transparent {
                    self.opaque(tokens, "the loop holds another directive".into());
                }
                body.into_iter().for_each(|body| self.statement(body));
                // What it assigns may be copies.
                self.forget_since(if is_transparent { self.assigned.len() } else { length });
            }
            StmtKind::Goto(_) | StmtKind::Label { .. } => self.unreadable(tokens, "the loop holds a `goto` or a label"),
            StmtKind::Opaque => self.unreadable(tokens, "the loop holds a statement that is not standard C"),
        }
    }

    /// Takes `if (test) v = e;` as `v = test ? e : v`. None, and nothing is evaluated, for any other arm.
    fn choose_value(&mut self, test: Value, arm: StmtId) -> Option<()> {
        let program = self.program;
        let StmtKind::Expr(expr) = program.ast.stmt(program.sole(arm)).kind else { return None };
        let ExprKind::Assign(None, target, value) = *program.bare(expr) else { return None };
        let (variable, ty) = (program.variable(target)?, program.ty(target));
        let is_plain =
            ty.is_integer() && !ty.qualifiers.volatile && self.is_private(variable) && program.is_pure(value);
        let (old, mut new) = (self.values.get(&variable).filter(|_| is_plain)?.clone(), Value::Other);
        self.branch(|this| new = this.value_as(value, ty));
        let count = self.summary.terms.len();
        let chosen = self.operation(Operator::Choice, vec![test, new, old], expr, ty);
        // No expression has this value.
        self.summary.terms[count..].iter_mut().for_each(|term| term.expr = None);
        self.assign(variable, chosen);
        Some(())
    }

    fn declaration(&mut self, declaration: DeclarationId) {
        let program = self.program;
        for (symbol, declarator) in program.declared_by(declaration) {
            let ty = &program.symbol(symbol).ty;
            program.variable_lengths(ty).for_each(|length| drop(self.value(length)));
            if !program.is_variable(symbol) || program.is_static(symbol) {
                continue;
            }
            self.own.insert(symbol);
            let value = match declarator.initializer {
                Some(initializer) => self.value_as(initializer, ty),
                None => self.fresh(ty),
            };
            self.assign(symbol, value);
        }
    }

    fn repetition(&mut self, stmt: StmtId) {
        let program = self.program;
        let (length, depth) = (self.assigned.len(), self.loops.len());
        let counted = canonical(program, stmt).ok().filter(|each| self.is_counted(each));
        let (before, body, after) = match program.ast.stmt(stmt).kind {
            StmtKind::For { init, condition, step, body } => {
                self.statement(init);
                (condition, body, step)
            }
            StmtKind::While { condition, body } => (Some(condition), body, None),
            StmtKind::DoWhile { body, condition } => (None, body, Some(condition)),
            _ => return,
        };
        let start = counted.as_ref().and_then(|each| self.values.get(&each.counter).cloned());
        self.loops.push(stmt);
        program.any_expr(Node::Stmt(stmt), |expr| {
            let target = program.stored(expr).and_then(|target| program.variable(target));
            target.into_iter().for_each(|variable| self.forget(variable));
            !self.spend()
        });
        let outer = (std::mem::take(&mut self.is_conditional), self.may_have_left, std::mem::take(&mut self.switches));
        self.may_have_left = false;
        match counted {
            Some(each) => {
                let bound = self.value(each.bound);
                each.step.into_iter().for_each(|step| drop(self.value(step)));
                let ends = start.clone().and_then(Value::integer).zip(bound.clone().integer());
                self.summary.ends.extend(ends.map(|ends| (stmt, ends.into())));
                let range = start.and_then(|start| self.range_between(&each, start, bound));
                self.loops.pop();
                self.enter_counted(&each, range);
                self.statement(body);
            }
            None => {
                before.into_iter().for_each(|condition| drop(self.value(condition)));
                let top = self.assigned.len();
                self.statement(body);
                // A `continue` may have skipped any assignment.
                self.forget_since(top);
                after.into_iter().for_each(|step| drop(self.value(step)));
            }
        }
        self.loops.truncate(depth);
        self.summary.uncertain.extend((outer.0 || outer.1 || self.may_have_left).then_some(stmt));
        (self.is_conditional, self.switches) = (outer.0, outer.2);
        self.may_have_left = outer.1 || self.may_have_left && !self.calls.is_empty();
        self.forget_since(length);
    }

    /// A callee's loop is not counted, since each call would give its counter another range.
    fn is_counted(&self, each: &CanonicalLoop) -> bool {
        let is_own = self.is_private(each.counter)
            || self.program.ast.stmt(each.stmt).tokens.holds(self.program.symbol(each.counter).token);
        self.calls.is_empty()
            && is_own
            && self.program.symbol(each.counter).ty.is_integer()
            && !self.addressed.contains(&each.counter)
            && each.expressions().all(|expr| self.program.is_pure(expr))
    }

    fn enter_counted(&mut self, each: &CanonicalLoop, range: Option<Range>) {
        self.loops.push(each.stmt);
        self.summary.loops.insert(each.stmt, (each.counter, range));
        let is_long = |step| self.program.folded(step).is_none_or(|step| step.abs() > LONGEST_NEAR_STEP);
        self.summary.leaping.extend(each.step.is_some_and(is_long).then_some(each.stmt));
        let value = match self.program.symbol(each.counter).ty.is_integer() {
            true => Value::Integer(Integer { value: Polynomial::atom(Atom::Counter(each.stmt)), wraps: false }),
            false => self.fresh(&self.program.symbol(each.counter).ty),
        };
        self.own.insert(each.counter);
        self.assign(each.counter, value);
    }

    fn range(&mut self, each: &CanonicalLoop) -> Option<Range> {
        let start = self.value_as(each.start, &self.program.symbol(each.counter).ty);
        let bound = self.value(each.bound);
        self.range_between(each, start, bound)
    }

    /// None unless the counter stays between the two, as numbers.
    fn range_between(&mut self, each: &CanonicalLoop, start: Value, bound: Value) -> Option<Range> {
        let (program, ty) = (self.program, &self.program.symbol(each.counter).ty);
        let (counter, own) = (program.model.integer_of(ty)?, program.model.integer_of(program.ty(each.bound)));
        // An `unsigned` counter is compared with what an `int` becomes in its type.
        let is_converted = counter == types::Integer::Unsigned && own == Some(types::Integer::Int);
        let bound = if is_converted { self.converted(bound, each.bound, program.ty(each.bound), ty) } else { bound };
        let (start, bound) = (start.integer()?, bound.integer()?);
        // A conversion to a narrower or an unsigned 32-bit type changes a difference; one to 64 bits does not.
        let keeps_value = match program.folded(each.bound) {
            Some(number) => counter.holds(number),
            None => {
                is_converted || counter.size() >= 8 || own.is_some_and(|own| own.max(types::Integer::Int) == counter)
            }
        };
        let is_compared_as_is = counter.is_signed() && each.test != Test::NotEqual || keeps_value;
        let changes = bound.value.atoms().any(|atom| self.summary.varies(atom, each.stmt));
        if start.wraps || bound.wraps || changes || !is_compared_as_is || !each.ends_at_its_bound(program) {
            return None;
        }
        let past = Polynomial::number((!each.is_inclusive()).into());
        Some(match each.downward {
            true => Range { low: bound.value.plus(&past)?, high: start.value },
            false => Range { low: start.value, high: bound.value.minus(&past)? },
        })
    }

    fn storage(&self, variable: SymbolId) -> Storage {
        if self.own.contains(&variable) { Storage::Private } else { self.around.storage(variable) }
    }

    fn is_private(&self, variable: SymbolId) -> bool {
        matches!(self.storage(variable), Storage::Private | Storage::PrivatePointee)
    }

    /// Whether the place is in a copy that only this code sees.
    fn is_local(&self, place: &Place) -> bool {
        match place.root {
            super::accesses::Root::Variable(variable) => self.storage(variable) != Storage::Shared,
            super::accesses::Root::Pointee(pointer) => self.storage(pointer) == Storage::PrivatePointee,
            super::accesses::Root::Indirect(_) => false,
        }
    }
}
