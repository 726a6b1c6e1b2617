//! The perfect nest that starts with a region's shared loop: the loops as far as each is all that the one around it does.

use super::Site;
use super::text::{is_addressed, may_change};
use crate::analysis::loops::{CanonicalLoop, Test, canonical};
use crate::offload::Passing;
use crate::offload::construct::{Construct, Kind, Last, Loop};
use crate::offload::uses::mere_counters;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::syntax::ast::directive::DirectiveId;
use crate::syntax::ast::{DeclarationId, ExprId, StmtId, StmtKind};
use crate::syntax::walk::Node;

/// A directive, and its loop.
pub type Shared<'a> = (DirectiveId, &'a Loop);

pub struct Level<'a> {
    pub header: CanonicalLoop,
    /// What shares it out, if anything does.
    pub shared: Option<Shared<'a>>,
    /// Those that open its body. They have no effects.
    pub declarations: Vec<DeclarationId>,
    pub guard: Option<Guard>,
    /// The statements that follow those, or that are under the guard.
    pub work: Vec<StmtId>,
}

/// `if (test) work`, or `if (test) continue;` or `break;` before the work.
#[derive(Clone, Copy)]
pub struct Guard {
    pub stmt: StmtId,
    pub test: ExprId,
    pub then: StmtId,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Encloses,
    Continues,
    Breaks,
}

/// Outermost first.
pub fn levels<'a>(site: Site<'a, '_>) -> Vec<Level<'a>> {
    let (Site { program, analysis, region, .. }, mut levels) = (site, Vec::new());
    let mut next = plain_loop(&region.spine).map(|shared| (Some(shared), shared.1.nest.clone()));
    while let Some((shared, headers)) =
        next.take().filter(|(_, headers)| headers.iter().all(|each| has_own_counter(site, each)))
    {
        levels.extend(headers.into_iter().map(|header| Level::of(program, header, shared)));
        let Some(last) = levels.last().filter(|last| last.has_only_offsets(program)) else { break };
        let [only] = last.work[..] else { break };
        next = match analysis.constructs.get(&only) {
            Some(inner) => plain_loop(&inner.constructs).map(|shared| (Some(shared), shared.1.nest.clone())),
            None => canonical(program, only).ok().map(|header| (None, vec![header])),
        };
    }
    let is_pure = |level: &Level| level.header.expressions().all(|expr| program.is_pure(expr));
    levels.truncate(levels.iter().position(|level| !is_pure(level)).unwrap_or(levels.len()));
    levels
}

/// Whether no code sees the counter after its loop.
pub fn has_own_counter(Site { program, region, .. }: Site, each: &CanonicalLoop) -> bool {
    let counter = each.counter;
    !is_addressed(program, Node::Stmt(region.data.stmt), counter)
        && (each.declares_its_counter(program)
            || !program.is_static(counter)
                && region.passing(counter).is_none_or(|passing| passing == Passing::Value)
                && mere_counters(program, region.data.stmt).contains(&counter))
}

/// None if anything depends on which iteration comes last, or on how they are numbered.
fn plain_loop(constructs: &[Construct]) -> Option<Shared<'_>> {
    let Construct { kind: Kind::Loop(shared), directive, .. } = constructs.last()? else { return None };
    let is_plain = constructs.iter().flat_map(|it| &it.privates).all(|it| it.last == Last::No && it.linear.is_none());
    (is_plain && !shared.nest.is_empty() && shared.tiles.is_none() && !shared.ordered).then_some((*directive, shared))
}

impl<'a> Level<'a> {
    fn of(program: Program, header: CanonicalLoop, shared: Option<Shared<'a>>) -> Self {
        let stmts = program.statements(header.body);
        let declaration = |&stmt: &StmtId| match program.ast.stmt(stmt).kind {
            StmtKind::Declaration(id) => {
                (!program.any_expr(Node::Stmt(stmt), |it| program.has_effect(it))).then_some(id)
            }
            _ => None,
        };
        let declarations: Vec<_> = stmts.iter().map_while(declaration).collect();
        let rest = &stmts[declarations.len()..];
        let guard = Guard::of(program, rest);
        let work = match guard {
            Some(Guard { then, form: Form::Encloses, .. }) => program.statements(then),
            Some(_) => rest[1..].to_vec(),
            None => rest.to_vec(),
        };
        Self { header, shared, declarations, guard, work }
    }

    /// Each variable of the declarations, with its value.
    pub fn locals(&self, program: Program) -> Vec<(SymbolId, Option<ExprId>)> {
        let all = self.declarations.iter().flat_map(|&id| program.declared_by(id));
        all.map(|(symbol, declarator)| (symbol, declarator.initializer)).collect()
    }

    fn has_only_offsets(&self, program: Program) -> bool {
        self.locals(program).into_iter().all(|(symbol, _)| {
            program.symbol(symbol).ty.is_scalar() && !may_change(program, Node::Stmt(self.header.body), symbol)
        })
    }

    /// Whether the counter goes up, to a bound of its own type, in which sums of offsets are exact.
    pub fn rises(&self, program: Program) -> bool {
        let header = &self.header;
        let integer = program.model.integer_of(&program.symbol(header.counter).ty);
        integer.is_some_and(|it| it.is_exact())
            && !header.downward
            && !header.subtracts
            && header.test != Test::NotEqual
            && self.has_its_type(program, header.bound)
    }

    pub fn has_its_type(&self, program: Program, expr: ExprId) -> bool {
        let (own, counter) = (program.ty(expr).unqualified(), program.symbol(self.header.counter).ty.unqualified());
        own.same(&counter)
            || program.is_signed(&own) && program.folded(expr).is_some_and(|it| (0..1 << 31).contains(&it))
    }

    /// Whether one directive collapses it with the other.
    pub fn is_collapsed_with(&self, other: &Level) -> bool {
        self.shared.zip(other.shared).is_some_and(|(ours, theirs)| ours.0 == theirs.0)
    }
}

impl Guard {
    fn of(program: Program, stmts: &[StmtId]) -> Option<Self> {
        let &stmt = stmts.first()?;
        let StmtKind::If { condition: test, then, otherwise: None } = program.ast.stmt(stmt).kind else { return None };
        let form = match program.ast.stmt(program.sole(then)).kind {
            StmtKind::Continue => Form::Continues,
            StmtKind::Break => Form::Breaks,
            _ if stmts.len() == 1 => Form::Encloses,
            _ => return None,
        };
        program.is_pure(test).then_some(Self { stmt, test, then, form })
    }
}
