//! W007: a section that is provably shorter than its uses.
//!
//! Subscripts and bounds are polynomials in variables that do not change. A subscript is at its
//! greatest and least at the corners of the loops around it.

use super::Function;
use super::accesses::Access;
use super::catalogue::Lint;
use super::presence::Residence;
use crate::analysis::loops::canonical;
use crate::analysis::polynomial;
use crate::diagnostic::Diagnostic;
use crate::offload::construct::CanonicalLoop;
use crate::offload::maps::{Dimension, Storage};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::TokenRange;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk::Node;
use rustc_hash::FxHashMap;
use std::cell::RefCell;

pub fn check(function: Function, residence: &Residence) -> Option<Diagnostic> {
    let program = function.program;
    let Storage::Section { base, dimensions } = &residence.map.storage else { return None };
    let &Dimension::Range { lower, length: Some(length), stride: None } = dimensions.first()? else { return None };
    let reader = Reader { function, residence, fixed: RefCell::default() };
    let first = lower.map_or(Some(Polynomial::number(0)), |lower| reader.polynomial(lower, &[]))?;
    let end = first.plus(&reader.polynomial(length, &[])?)?;
    let accesses = || function.accesses.within(residence.place.root, residence.tokens);
    let moves = |access: &Access| {
        access.act.writes() && access.place != residence.place && access.place.leads_to(&residence.place)
    };
    if end == first || accesses().any(moves) {
        return None;
    }
    let is_certain = |access: &&Access| access.context.region.is_some() && access.context.conditions.is_empty();
    let mut nests = FxHashMap::default();
    accesses().filter(is_certain).find_map(|access| {
        let index = subscript(program, access.lvalue?, *base)?;
        let loops = &access.context.loops[..];
        let nest = nests.entry(loops).or_insert_with(|| reader.nest(loops)).as_ref()?;
        if !access.context.region?.contains(access.at) || !nest.iter().all(|each| each.body.contains(access.at)) {
            return None;
        }
        let corner = |upper| reader.polynomial(index, &nest.iter().map(|each| each.corner(upper)).collect::<Vec<_>>());
        // Where a loop from 0 to `n` runs at all, `n` is at least 1.
        let positive: Vec<SymbolId> = nest.iter().filter_map(|each| each.positive).collect();
        let reaches = |beyond: Option<Polynomial>| {
            beyond.is_some_and(|beyond| beyond.is_never_negative(|symbol| positive.contains(&symbol)))
        };
        let past = |upper| reaches(corner(upper).and_then(|index| index.minus(&end)));
        let before =
            |upper| reaches(corner(upper).and_then(|index| first.minus(&index)?.minus(&Polynomial::number(1))));
        let side = match (past(true) || past(false), before(false) || before(true)) {
            (true, _) => "past the end",
            (_, true) => "before the start",
            _ => return None,
        };
        let title = format!("this goes {side} of the mapped section of `{}`", residence.place.name(program));
        let warning = Lint::ShortSection.at(access.at, title).label(residence.map.at, "the section");
        Some(warning.help("a section is `[first:length]`; map every element that the region uses"))
    })
}

/// The subscript that an lvalue applies to `array`.
fn subscript(program: Program, lvalue: ExprId, array: ExprId) -> Option<ExprId> {
    match *program.bare(lvalue) {
        ExprKind::Index { base, index } if program.alike(base, array) => Some(index),
        ExprKind::Index { base, .. } | ExprKind::Member { base, .. } => subscript(program, base, array),
        _ => None,
    }
}

/// The values that a loop's counter certainly takes.
struct Span {
    counter: SymbolId,
    body: TokenRange,
    least: Polynomial,
    greatest: Polynomial,
    positive: Option<SymbolId>,
}

impl Span {
    fn corner(&self, upper: bool) -> (SymbolId, &Polynomial) {
        (self.counter, if upper { &self.greatest } else { &self.least })
    }
}

struct Reader<'a> {
    function: Function<'a>,
    residence: &'a Residence<'a>,
    /// Whether each variable keeps its value while the data is mapped.
    fixed: RefCell<FxHashMap<SymbolId, bool>>,
}

impl Reader<'_> {
    /// None unless the loops span a box, and run every turn to its end.
    fn nest(&self, loops: &[StmtId]) -> Option<Vec<Span>> {
        let program = self.function.program;
        let mut jumps = false;
        if let Some(&outermost) = loops.first() {
            program.ast.walk(Node::Stmt(outermost), &mut |node| {
                let is_jump =
                    |kind: &StmtKind| matches!(kind, StmtKind::Break | StmtKind::Continue | StmtKind::Goto(_));
                jumps |= matches!(node, Node::Stmt(stmt) if is_jump(&program.ast.stmt(stmt).kind));
                !jumps
            });
        }
        loops.iter().map(|&stmt| self.span(&canonical(program, stmt).ok().filter(|_| !jumps)?)).collect()
    }

    fn span(&self, each: &CanonicalLoop) -> Option<Span> {
        if each.step.is_some_and(|step| self.function.program.folded(step) != Some(1)) {
            return None;
        }
        let (start, bound) = (self.polynomial(each.start, &[])?, self.polynomial(each.bound, &[])?);
        let last =
            bound.plus_times(&Polynomial::number((!each.is_inclusive()).into()), if each.downward { 1 } else { -1 })?;
        let counts_up = !each.downward && !each.is_inclusive() && start.is_never_negative(|_| false);
        let positive = self.function.program.variable(each.bound).filter(|_| counts_up);
        let (least, greatest) = if each.downward { (last, start) } else { (start, last) };
        let is_empty = least.minus(&greatest)?.minus(&Polynomial::number(1))?.is_never_negative(|_| false);
        let body = self.function.program.ast.stmt(each.body).tokens;
        (!is_empty).then_some(Span { counter: each.counter, body, least, greatest, positive })
    }

    fn polynomial(&self, expr: ExprId, counters: &[(SymbolId, &Polynomial)]) -> Option<Polynomial> {
        let program = self.function.program;
        if let Some(value) = program.folded(expr) {
            return Some(Polynomial::number(value));
        }
        let part = |expr| self.polynomial(expr, counters);
        match *program.bare(expr) {
            _ if !program.ty(expr).is_integer() => None,
            ExprKind::Name(_) => {
                let symbol = program.variable(expr)?;
                if let Some((_, value)) = counters.iter().find(|(counter, _)| *counter == symbol) {
                    return Some((*value).clone());
                }
                let is_fixed = *self.fixed.borrow_mut().entry(symbol).or_insert_with(|| {
                    let uses = self.function.accesses.with_copies(symbol, self.residence.tokens);
                    uses.iter().all(|access| access.act == super::accesses::Act::Read)
                });
                is_fixed.then(|| Polynomial::atom(symbol))
            }
            ExprKind::Binary(BinaryOp::Add, left, right) => part(left)?.plus(&part(right)?),
            ExprKind::Binary(BinaryOp::Subtract, left, right) => part(left)?.minus(&part(right)?),
            ExprKind::Binary(BinaryOp::Multiply, left, right) => part(left)?.times(&part(right)?),
            ExprKind::Cast(_, inner) if program.size_of(program.ty(expr)) >= Some(4) => part(inner),
            _ => None,
        }
    }
}

type Polynomial = polynomial::Polynomial<SymbolId>;
