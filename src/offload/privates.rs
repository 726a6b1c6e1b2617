//! Deals out a directive's data-sharing clauses to its constructs.

use super::Analyzer;
use super::construct::{Combiner, Construct, Kind, Last, Operator, Private, ReducedSection, Reduction};
use super::maps::listed_variable;
use crate::diagnostic::Diagnostic;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::syntax::ast::{ExprId, ExprKind, StmtId};
use crate::syntax::directive::{Clause, ClauseKind, Directive, Leaf, ListClause, ReductionKind, ReductionOp, Sharing};

/// Which construct of a combined directive a copy belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Target,
    Teams,
    Parallel,
    Innermost,
}

/// The level that a data-sharing clause names. A `lastprivate` is the loop's whatever it names.
pub fn owner(directive: &Directive, clause: &Clause) -> Option<Level> {
    let shares_data = matches!(
        clause.kind,
        ClauseKind::List(ListClause::Private | ListClause::Firstprivate, _) | ClauseKind::Reduction { .. }
    );
    match clause.leaf().filter(|_| shares_data && directive.leaves().len() > 1)? {
        Leaf::Target => Some(Level::Target),
        Leaf::Teams => Some(Level::Teams),
        Leaf::Distribute if directive.has(Leaf::Parallel) => Some(Level::Teams),
        Leaf::Parallel => Some(Level::Parallel),
        _ => matches!(clause.kind, ClauseKind::Reduction { .. }).then_some(Level::Innermost),
    }
}

impl Analyzer<'_> {
    /// The copies that the clauses for one level ask for, or with None the clauses that name no level.
    fn listed_privates(&mut self, directive: &Directive, wanted: Option<Level>, counters: &[SymbolId]) -> Vec<Private> {
        let program = self.program;
        let mut all: Vec<Private> = Vec::new();
        for kind in
            directive.clauses.iter().filter(|clause| owner(directive, clause) == wanted).map(|clause| &clause.kind)
        {
            let items = match kind {
                ClauseKind::List(ListClause::Private | ListClause::Firstprivate, items)
                | ClauseKind::Lastprivate { items, .. }
                | ClauseKind::Linear { items, .. } => items,
                ClauseKind::Reduction { kind, items, .. } if *kind != ReductionKind::TaskReduction => items,
                _ => continue,
            };
            for &item in items {
                let (base, section) = if matches!(kind, ClauseKind::Reduction { .. }) {
                    self.reduced_section(item)
                } else {
                    (item, None)
                };
                let Some(symbol) = listed_variable(program, base, &mut self.diagnostics) else { continue };
                let position = all.iter().position(|private| private.symbol == symbol).unwrap_or_else(|| {
                    all.push(Private::plain(symbol));
                    all.len() - 1
                });
                let private = &mut all[position];
                match kind {
                    ClauseKind::List(which, _) => private.first |= *which == ListClause::Firstprivate,
                    ClauseKind::Lastprivate { conditional: true, .. } => private.last = Last::Assignment,
                    ClauseKind::Linear { step, multiplies, .. } if !counters.contains(&symbol) => {
                        (private.linear, private.multiplies, private.last) = (Some(*step), *multiplies, Last::Iteration)
                    }
                    ClauseKind::Reduction { kind: ReductionKind::Inscan, .. } => drop(all.remove(position)),
                    ClauseKind::Reduction { operator, .. } => {
                        match self.combiner(operator, item, section.is_some(), symbol) {
                            Ok(combiner) if private.reduction.is_none() => {
                                private.reduction = Some(Reduction { combiner, item, section })
                            }
                            Ok(_) => self.diagnostics.push(Diagnostic::error(
                                program.at(item),
                                format!("`{}` is reduced twice", program.name(symbol)),
                            )),
                            Err(fault) => self.diagnostics.push(fault),
                        }
                    }
                    _ => private.last = Last::Iteration,
                }
            }
        }
        all
    }

    /// A reduction goes to the teams and to the threads. Every other copy goes to the innermost
    /// construct, where it hides those that the outer leaves would make. A clause may name its level instead.
    pub(super) fn deal_privates(
        &mut self,
        directive: &Directive,
        constructs: &mut [Construct],
        counters: &[SymbolId],
        body: StmtId,
    ) {
        let program = self.program;
        let mut all = self.listed_privates(directive, None, counters);
        for level in [Level::Target, Level::Teams, Level::Parallel, Level::Innermost] {
            let is_it = |construct: &Construct| match construct.kind {
                Kind::Target => level == Level::Target,
                Kind::Teams { .. } => level == Level::Teams,
                Kind::Parallel { .. } => level == Level::Parallel,
                _ => false,
            };
            let position = constructs.iter().position(is_it).unwrap_or(constructs.len() - 1);
            constructs[position].privates.extend(self.listed_privates(directive, Some(level), counters));
        }
        for &counter in counters {
            match all.iter_mut().find(|private| private.symbol == counter) {
                Some(listed) => listed.first = false,
                None => {
                    // The counter of a `simd` loop keeps its last value, which matters only if it is read.
                    let kept =
                        directive.has(Leaf::Simd) && !directive.has(Leaf::Target) && !self.counters.contains(&counter);
                    all.push(Private {
                        last: if kept { Last::Iteration } else { Last::No },
                        ..Private::plain(counter)
                    });
                }
            }
        }
        if let Some(&ClauseKind::Default(sharing @ (Sharing::Private | Sharing::Firstprivate))) =
            directive.kinds().find(|kind| matches!(kind, ClauseKind::Default(_)))
        {
            let shared = self.variables(directive, ListClause::Shared);
            let tokens = program.ast.stmt(body).tokens;
            for symbol in tokens.ids().filter_map(|token| program.model.symbol_at.get(&token).copied()) {
                let outside = !tokens.holds(program.symbol(symbol).token) && program.is_variable(symbol);
                if outside && !shared.contains(&symbol) && all.iter().all(|private| private.symbol != symbol) {
                    all.push(Private { first: sharing == Sharing::Firstprivate, ..Private::plain(symbol) });
                }
            }
        }

        let is_level = |construct: &Construct| matches!(construct.kind, Kind::Teams { .. } | Kind::Parallel { .. });
        let levels = constructs.iter().any(is_level);
        let last = constructs.len() - 1;
        for private in all {
            for (position, construct) in constructs.iter_mut().enumerate() {
                if if private.reduction.is_some() && levels { is_level(construct) } else { position == last } {
                    construct.privates.push(private.clone());
                }
            }
        }
    }

    /// The base of a reduction's list item, and the part of it that is reduced.
    fn reduced_section(&mut self, item: ExprId) -> (ExprId, Option<ReducedSection>) {
        let program = self.program;
        let (base, section) = match *program.bare(item) {
            ExprKind::Section { base, lower, length, .. } => (base, ReducedSection { lower, length, single: false }),
            ExprKind::Index { base, index } => {
                (base, ReducedSection { lower: Some(index), length: None, single: true })
            }
            _ => return (item, None),
        };
        // In `a[1:n][0:m]` the rows must be whole for the section to be contiguous.
        match program.bare(base) {
            ExprKind::Section { .. } => self.reduced_section(base),
            _ => (base, Some(section)),
        }
    }

    fn combiner(
        &self,
        operator: &ReductionOp,
        item: ExprId,
        sectioned: bool,
        symbol: SymbolId,
    ) -> Result<Combiner, Diagnostic> {
        let program = self.program;
        if let Some(&(directive, instance)) = program.model.declared_reductions.get(item) {
            return Ok(Combiner::Declared(directive, instance));
        }
        let whole = &program.symbol(symbol).ty;
        let ty: &Type = whole.pointee().filter(|_| sectioned).unwrap_or(whole).innermost();
        let builtin = match operator {
            ReductionOp::Operator(op) => Operator::of(*op),
            ReductionOp::Min => Some(Operator::Min),
            ReductionOp::Max => Some(Operator::Max),
            ReductionOp::Named(_) => None,
        };
        let suits = |operator: &Operator| match operator {
            Operator::BitAnd | Operator::BitOr | Operator::BitXor => ty.is_integer(),
            Operator::Min | Operator::Max => ty.is_arithmetic() && !ty.is_complex(),
            _ => ty.is_arithmetic(),
        };
        builtin.filter(suits).map(Combiner::Builtin).ok_or_else(|| {
            Diagnostic::error(
                program.at(item),
                format!("this reduction is not defined for the type of `{}`", program.spell(item)),
            )
            .help("name an array section for a pointer, or add a `declare reduction`")
        })
    }
}
