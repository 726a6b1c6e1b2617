//! Proves a loop's iterations independent, finds the arrays that it reduces, and chooses the loops to collapse.

use super::sharing::Sharing;
use super::vouched::{Reduction, Vouched};
use crate::analysis::accesses::{Access, Part, Polynomial, Root, Summary};
use crate::analysis::dependence::{Obstacle, Question};
use crate::analysis::liveness::reads_first;
use crate::analysis::loops::{CanonicalLoop, first_token};
use crate::analysis::updates::Operator;
use crate::analysis::{accumulations, jumps, steps};
use crate::diagnostic::Diagnostic;
use crate::source::TriviaKind;
use crate::suggest::context::Context;
use crate::suggest::sizes::Size;
use crate::syntax::ast::{ExprKind, StmtKind, UnaryOp};
use crate::syntax::walk::Node;

pub struct Proof {
    pub nest: Vec<CanonicalLoop>,
    /// Sizes that must not be negative.
    pub conditions: Vec<(Size, Node)>,
    /// Each array reduction, with the dependence that it removes.
    pub reduced: Vec<(Reduction, Diagnostic)>,
    pub is_trusted: bool,
}

pub fn prove(
    context: Context,
    summary: &Summary,
    outermost: CanonicalLoop,
    vouched: Option<&Vouched>,
    sharing: &Sharing,
) -> Result<Proof, Diagnostic> {
    let first = prove_as_it_is(context, summary, outermost.clone(), vouched, sharing);
    let is_plain = first.as_ref().is_ok_and(|proof| proof.reduced.is_empty());
    let Some((summary, conditions)) = (!is_plain).then(|| without_wrapping(context, summary)).flatten() else {
        return first;
    };
    let mut proof = prove_as_it_is(context, &summary, outermost, vouched, sharing)?;
    proof.conditions.extend(conditions);
    Ok(proof)
}

/// The summary in which no subscript wraps around, as one in `unsigned` may, and the conditions for that.
fn without_wrapping(context: Context, summary: &Summary) -> Option<(Summary, Vec<(Size, Node)>)> {
    let (mut exact, mut conditions) = (summary.clone(), Vec::new());
    for access in &mut exact.accesses {
        for part in &mut access.place.path {
            if let Part::Index(subscript) = part
                && std::mem::take(&mut subscript.wraps)
            {
                let value = context.sizes.of_polynomial(&subscript.value, summary)?;
                let room = Size::number(i32::MAX.into()).minus(&value)?;
                conditions.extend([value, room].map(|size| (size, Node::Expr(access.expr))));
            }
        }
    }
    (!conditions.is_empty()).then_some((exact, conditions))
}

fn prove_as_it_is(
    context: Context,
    summary: &Summary,
    outermost: CanonicalLoop,
    vouched: Option<&Vouched>,
    sharing: &Sharing,
) -> Result<Proof, Diagnostic> {
    let program = context.program;
    if summary.range(outermost.stmt).is_none() {
        return Err(Diagnostic::error(
            program.at(outermost.bound),
            "its number of iterations is not known at its start",
        )
        .help("give it a counter of `int` or a wider type, a constant step, and a bound without calls"));
    }
    let mut prover = Prover { context, summary, nest: Vec::new(), reduced: Vec::new(), sharing };
    let mut conditions = Vec::new();
    let mut is_trusted = false;
    match vouched {
        Some(vouched) => {
            let mut next = Some(outermost);
            while prover.nest.len() < vouched.collapse {
                let unfit = || {
                    Diagnostic::error(vouched.at(program), "its `collapse` covers loops that OpenMP 4.5 cannot join")
                };
                let counted = next.ok_or_else(unfit)?;
                match prover.ask(&counted) {
                    Ok(needed) if !vouched.is_parallel => conditions.extend(needed),
                    Err((fault, _)) if !vouched.is_parallel => return Err(fault),
                    proof => {
                        is_trusted |= !proof.is_ok_and(|needed| needed.iter().all(|it| context.sizes.holds(&it.0)))
                    }
                }
                prover.nest.push(counted);
                next = prover.inner();
            }
            conditions.extend(vouched.conditions.iter().cloned());
        }
        None => {
            conditions = prover.ask_with_reductions(&outermost)?;
            prover.nest.push(outermost);
        }
    }
    while let Some(inner) =
        prover.inner().filter(|inner| prover.keeps_copies_apart(inner) && prover.can_count_early(inner))
    {
        let Ok(needed) = prover.ask(&inner) else { break };
        conditions.extend(needed);
        prover.nest.push(inner);
    }
    Ok(Proof { nest: prover.nest, conditions, reduced: prover.reduced, is_trusted })
}

struct Prover<'a> {
    context: Context<'a>,
    summary: &'a Summary,
    nest: Vec<CanonicalLoop>,
    reduced: Vec<(Reduction, Diagnostic)>,
    sharing: &'a Sharing,
}

/// Why a loop is not independent, and the store that conflicts, if one does.
type Failure = (Diagnostic, Option<Box<Access>>);

impl Prover<'_> {
    /// `collapse` evaluates the inner loop's head even if the loops around it are empty, so that must not fault.
    fn can_count_early(&self, inner: &CanonicalLoop) -> bool {
        let guards = |part| self.nest.first().is_some_and(|outermost| outermost.guards(self.context.program, part));
        !inner.expressions().any(guards)
    }

    /// The conditions under which the loop, inside those of the nest, is independent.
    fn ask(&self, subject: &CanonicalLoop) -> Result<Vec<(Size, Node)>, Failure> {
        self.ask_of(self.summary, subject).or_else(|failure| {
            let step = subject.step.and_then(|step| self.context.program.folded(step)).filter(|step| step.abs() > 1);
            let signed = step.map(|step| if subject.downward { -step.abs() } else { step.abs() });
            let summary = signed.and_then(|step| steps::normalized(self.summary, subject.stmt, step));
            summary.and_then(|summary| self.ask_of(&summary, subject).ok()).ok_or(failure)
        })
    }

    fn ask_of(&self, summary: &Summary, subject: &CanonicalLoop) -> Result<Vec<(Size, Node)>, Failure> {
        let Context { program, sizes, .. } = self.context;
        let outer: Vec<_> = self.nest.iter().map(|each| each.stmt).collect();
        let is_reduced = |access: &Access| {
            let mut all = self.reduced.iter().map(|(reduction, _)| reduction).chain(&self.sharing.reductions);
            all.any(|reduction| Some(reduction.variable) == access.place.root.variable())
        };
        let ask = |can_check: &dyn Fn(_) -> bool| {
            let is_narrow = program.size_of(&program.symbol(subject.counter).ty) <= Some(4);
            let question = Question {
                summary,
                outer: &outer,
                subject: subject.stmt,
                step: subject.stride(program),
                is_narrow,
                can_check,
            };
            question.prove(summary.accesses.iter().filter(|access| !is_reduced(access)))
        };
        let can_check = |atom| {
            let is_outer = |&it: &_| {
                !self.context.tokens(self.nest.first().unwrap_or(subject).stmt).holds(program.symbol(it).token)
            };
            !outer.iter().any(|&id| summary.varies(atom, id))
                && sizes.of_atom(atom, summary).is_some_and(|name| sizes.name(name).variables.iter().all(is_outer))
        };
        let condition = |positive: &Polynomial| {
            let size = sizes.of_polynomial(positive, summary)?.minus(&Size::number(1))?;
            (!sizes.fails(&size)).then_some((size, Node::Stmt(subject.body)))
        };
        let obstacle = match ask(&can_check) {
            Ok(assumptions) => match assumptions.iter().map(condition).collect() {
                Some(conditions) => return Ok(conditions),
                None => ask(&|_| false).err().unwrap_or(Obstacle::TooCostly),
            },
            Err(obstacle) => obstacle,
        };
        Err(match obstacle {
            Obstacle::Conflict(store, other) => (self.conflict(store, other), Some(Box::new(store.clone()))),
            Obstacle::TooCostly => {
                (Diagnostic::error(first_token(program, subject.stmt), "it has too many accesses to compare"), None)
            }
        })
    }

    fn conflict(&self, store: &Access, other: &Access) -> Diagnostic {
        let program = self.context.program;
        let object = store
            .place
            .root
            .variable()
            .map_or("the same memory".into(), |it| format!("one part of `{}`", program.name(it)));
        let mut fault = Diagnostic::error(
            program.at(store.expr),
            format!("it may carry a dependence: two iterations can touch {object}"),
        );
        fault.labels[0].1 = if store.expr == other.expr { "both may write this" } else { "one writes this" }.into();
        let verb = if other.stores { "writes" } else { "reads" };
        fault
            .labels
            .extend((store.expr != other.expr).then(|| (program.at(other.expr), format!("another {verb} this"))));
        fault
    }

    fn ask_with_reductions(&mut self, subject: &CanonicalLoop) -> Result<Vec<(Size, Node)>, Diagnostic> {
        loop {
            match self.ask(subject) {
                Ok(conditions) => return Ok(conditions),
                Err((fault, store)) => match store.and_then(|store| self.reduction(subject, &store)) {
                    Some(reduction) => self.reduced.push((reduction, fault)),
                    None => return Err(fault),
                },
            }
        }
    }

    /// If the loop does nothing with a one-dimensional array but accumulate into its elements.
    fn reduction(&self, subject: &CanonicalLoop, store: &Access) -> Option<Reduction> {
        let (program, root) = (self.context.program, store.place.root);
        let variable = root.variable()?;
        let is_element = |expr| match *program.kind(expr) {
            ExprKind::Index { base, .. } | ExprKind::Unary(UnaryOp::Deref, base) => {
                program.variable(base) == Some(variable) && program.ty(expr).is_arithmetic()
            }
            _ => false,
        };
        let is_plain = |access: &Access| {
            let ExprKind::Index { index, .. } = *program.kind(access.expr) else { return is_element(access.expr) };
            is_element(access.expr) && !program.mentions(Node::Expr(index), variable) && program.is_pure(index)
        };
        let mut accesses = self.summary.accesses.iter().filter(|access| access.place.root == root);
        let is_one_place = accesses.clone().all(|access| access.place == store.place);
        let in_head = subject.expressions().any(|expr| program.mentions(Node::Expr(expr), variable));
        let operator = accumulations::find(program, subject.body, &is_element)?.operator;
        let is_valid = !matches!(root, Root::Indirect(_))
            && !in_head
            && accesses.all(is_plain)
            && (is_one_place || !matches!(operator, Operator::Min | Operator::Max));
        is_valid.then_some(Reduction { operator, variable, span: None, at: store.expr })
    }

    /// The loop that is the whole body of the nest, if its bounds are the same in every iteration of the nest.
    fn inner(&self) -> Option<CanonicalLoop> {
        let (program, last) = (self.context.program, self.nest.last()?);
        let stmt = match &program.ast.stmt(last.body).kind {
            StmtKind::Block(items) if items.len() == 1 => items[0],
            _ => last.body,
        };
        let inner = super::counted(self.context, stmt).ok().filter(|_| self.summary.range(stmt).is_some())?;
        let changes = |variable| self.sharing.has_copy(variable) || self.nest.iter().any(|it| it.counter == variable);
        let varies = |expr| {
            program.any_expr(Node::Expr(expr), |it| program.variable(it).is_some_and(changes) || program.may_trap(it))
        };
        let between = self.context.tokens(last.body).start..=self.context.tokens(stmt).start;
        let mut trivia = between.flat_map(|token| program.source.trivia_before(token));
        let is_joinable = !inner.expressions().any(varies)
            && trivia.all(|it| matches!(it.kind, TriviaKind::Blank | TriviaKind::Trailing))
            && jumps::early_exit(program, inner.body).is_none();
        is_joinable.then_some(inner)
    }

    /// Whether no private copy passes a value from one iteration of the inner loop to another.
    fn keeps_copies_apart(&self, inner: &CanonicalLoop) -> bool {
        let (program, sharing) = (self.context.program, self.sharing);
        let is_counter = |variable| self.nest.iter().chain([inner]).any(|each| each.counter == variable);
        let is_reduced = |variable| sharing.reductions.iter().any(|each| each.variable == variable);
        sharing.firstprivate.is_empty()
            && sharing.lastprivate.is_empty()
            && sharing.mapped.iter().all(|&(variable, _)| is_reduced(variable))
            && sharing.private.iter().all(|&it| is_counter(it) || !reads_first(program, &[inner.body], it))
            && sharing.reductions.iter().all(|each| {
                !program.symbol(each.variable).ty.is_arithmetic()
                    || accumulations::find(program, inner.body, &|it| program.model.referent(it) == Some(each.variable))
                        .is_some()
            })
    }
}
