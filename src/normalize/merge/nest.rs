//! Proves that a nest leaves no gap, and writes it as one loop.

use crate::analysis::jumps;
use crate::analysis::loops::CanonicalLoop;
use crate::analysis::polynomial::Polynomial;
use crate::analysis::sums::{Sums, Unknown};
use crate::normalize::Site;
use crate::normalize::nests::has_own_counter;
use crate::normalize::text::{Replacement, may_change, operand, parts};
use crate::sema::model::SymbolId;
use crate::source::{Part, TokenRange};
use crate::syntax::ast::{ExprId, ExprKind, StmtId, StmtKind, UnaryOp};
use crate::syntax::walk::Node;

/// Loops in each other, which might become one.
#[derive(Clone, Copy)]
pub struct Nest<'a, 'n> {
    pub site: Site<'a, 'n>,
    pub loops: &'n [CanonicalLoop],
    /// Where the outer counters are to be set: in the last loop, or in the last that is collapsed with it.
    pub body: StmtId,
}

impl Nest<'_, '_> {
    /// The first loop's bound is always evaluated, so the structs that it loads from exist.
    fn is_invariant(&self, expr: ExprId) -> bool {
        let (program, first) = (self.site.program, &self.loops[0]);
        let is_unsure = |part| match *program.kind(part) {
            ExprKind::Member { base, .. } => !program.any_expr(Node::Expr(first.bound), |it| program.alike(it, base)),
            _ => false,
        };
        self.site.is_invariant(expr, first.stmt)
            || !program.any_expr(Node::Expr(expr), is_unsure) && self.site.is_invariant_if_loaded(expr, first.stmt)
    }

    fn is_plain(&self, each: &CanonicalLoop) -> bool {
        let (program, whole) = (self.site.program, self.loops[0].stmt);
        let ty = program.symbol(each.counter).ty.unqualified();
        let (tokens, body) = (program.ast.stmt(whole).tokens, program.ast.stmt(self.body).tokens);
        let mut further_headers = program.ast.stmt(self.loops[self.loops.len() - 1].body).tokens.start..body.start;
        let is_number = program.folded(each.bound) > Some(0) && program.is_signed(program.ty(each.bound));
        each.counts_from_zero(program)
            && program.model.integer_of(&ty).is_some_and(|it| it.is_exact())
            && ty.same(&program.symbol(self.loops[0].counter).ty.unqualified())
            && (program.ty(each.bound).unqualified().same(&ty) || is_number)
            && self.is_invariant(each.bound)
            && has_own_counter(self.site, each)
            && program.has_no_namesake(each.counter, tokens)
            && !may_change(program, Node::Stmt(each.body), each.counter)
            && !further_headers.any(|token| program.source[token].is(program.name(each.counter)))
    }

    /// None for a nest that is known to have at most `few` iterations.
    pub fn merged(&self, few: i128) -> Option<Vec<Replacement>> {
        let (program, (last, outer)) = (self.site.program, self.loops.split_last()?);
        let count = self.loops.iter().try_fold(1i128, |all, it| all.checked_mul(program.folded(it.bound)?));
        (self.loops.iter().all(|each| self.is_plain(each)) && count.is_none_or(|it| (few + 1..1 << 31).contains(&it)))
            .then_some(())?;
        let (offsets, tokens) = (self.offsets(), |stmt| program.ast.stmt(stmt).tokens);
        let mut opening = Vec::new();
        for each in outer {
            let StmtKind::For { init, .. } = program.ast.stmt(each.stmt).kind else { return None };
            opening.extend(parts![if each.declares_its_counter(program) { "const " } else { "" }, tokens(init), " "]);
            for &stmt in program.statements(each.body).split_last()?.1 {
                let StmtKind::Declaration(id) = program.ast.stmt(stmt).kind else { return None };
                program.declared_by(id).all(|(it, _)| offsets.contains(&it)).then_some(())?;
                opening.extend(parts![tokens(stmt), " "]);
            }
        }
        (jumps::early_exit(program, last.body).is_none() && self.has_no_gap(&offsets)).then_some(())?;
        let StmtKind::For { init, condition: Some(condition), .. } = program.ast.stmt(last.stmt).kind else {
            return None;
        };
        let (cast, name, whole) = (self.widening(&offsets)?, program.name(last.counter), tokens(self.loops[0].stmt));
        let first = if cast.is_empty() { parts![tokens(init)] } else { parts![format!("long long {name} = 0;")] };
        let body = tokens(self.body);
        let rest = match program.ast.stmt(self.body).kind {
            StmtKind::Block(_) => parts![TokenRange::new(body.start + 1, body.end)],
            _ => parts![body, " }"],
        };
        Some(vec![
            (
                TokenRange::new(whole.start, program.at(condition).end),
                parts!["for (", &first, format!(" {name} < "), &self.bound(cast)],
            ),
            (body, parts!["{ ", &opening, &rest]),
            (TokenRange::new(tokens(last.stmt).end, whole.end), Vec::new()),
        ])
    }

    /// The nest's integers and pointers that stand for arithmetic on the counters and on what does not change.
    fn offsets(&self) -> Vec<SymbolId> {
        let (program, whole, mut found) = (self.site.program, self.loops[0].stmt, Vec::new());
        for token in program.ast.stmt(self.loops[0].body).tokens.ids() {
            let Some(&symbol) = program.model.symbol_at.get(&token).filter(|&&it| program.symbol(it).token == token)
            else {
                continue;
            };
            let is_fixed = |it| self.is_counter(it) || found.contains(&it) || self.site.keeps(whole, it);
            let value = program.initializer(symbol).filter(|_| program.is_variable(symbol));
            let addressed = value.and_then(|it| match *program.bare(it) {
                ExprKind::Unary(UnaryOp::AddressOf, element) => Some(element),
                _ => None,
            });
            let is_odd = |part| {
                program.has_effect(part)
                    || program.may_trap(part)
                    || program.is_in_memory(part) && Some(part) != addressed && !self.is_invariant(part)
                    || !program.variable(part).is_none_or(is_fixed)
            };
            let is_offset = (program.symbol(symbol).ty.is_integer() || program.symbol(symbol).ty.is_pointer())
                && !self.is_counter(symbol)
                && is_fixed(symbol)
                && program.has_no_namesake(symbol, program.ast.stmt(whole).tokens)
                && value.is_some_and(|value| !program.any_expr(Node::Expr(value), is_odd));
            found.extend(is_offset.then_some(symbol));
        }
        found
    }

    fn is_counter(&self, variable: SymbolId) -> bool {
        self.loops.iter().any(|each| each.counter == variable)
    }

    pub fn is_dense(&self) -> bool {
        self.has_no_gap(&self.offsets())
    }

    /// Whether the body depends only on the number of its iteration, and does depend on that.
    fn has_no_gap(&self, offsets: &[SymbolId]) -> bool {
        let (program, mut sums) = (self.site.program, Sums::new(self.site.program, offsets));
        let Some((last, outer)) = self.loops.split_last() else { return false };
        let mut number = Some(Polynomial::number(0));
        for each in self.loops {
            let (length, own) = (sums.sum(each.bound), Polynomial::atom(Unknown::Variable(each.counter)));
            number = number.zip(length).and_then(|(number, length)| number.times(&length)?.plus(&own));
        }
        let is_an_offset = |expr| offsets.iter().any(|&it| program.initializer(it) == Some(expr));
        program.ast.walk(Node::Stmt(last.body), &mut |node| {
            let Node::Expr(expr) = node else { return true };
            if !is_an_offset(expr) {
                sums.note(expr);
            }
            false
        });
        let zeros: Vec<_> = outer.iter().map(|each| (each.counter, Polynomial::number(0))).collect();
        !sums.are_kept(&zeros) && number.is_some_and(|it| sums.are_kept(&[zeros, vec![(last.counter, it)]].concat()))
    }

    /// The cast that the number of iterations needs. That fits the last counter if the program's own arithmetic is no
    /// wider. None if a wider counter might change what the body does.
    fn widening(&self, offsets: &[SymbolId]) -> Option<&'static str> {
        let (program, last) = (self.site.program, self.loops.last()?);
        let (whole, ty) = (Node::Stmt(self.loops[0].body), program.symbol(last.counter).ty.unqualified());
        let is_index = |it| program.variable(it).is_some_and(|it| self.is_counter(it) || offsets.contains(&it));
        let is_wider = |expr| {
            matches!(program.kind(expr), ExprKind::Binary(..) | ExprKind::Cast(..))
                && program.ty(expr).is_integer()
                && program.size_of(program.ty(expr)) > program.size_of(&ty)
                && program.any_expr(Node::Expr(expr), is_index)
        };
        if !program.any_expr(whole, is_wider) {
            return Some("");
        }
        let mut places: Vec<ExprId> = offsets.iter().filter_map(|&it| program.initializer(it)).collect();
        program.any_expr(whole, |expr| {
            places.extend(if let ExprKind::Index { index, .. } = *program.kind(expr) { Some(index) } else { None });
            false
        });
        let is_placed = |expr| places.iter().any(|&place| program.at(place).contains(program.at(expr)));
        let is_misused = |expr| match program.model.integer_of(program.ty(expr)) {
            _ if program.variable(expr) == Some(last.counter) => !is_placed(expr),
            _ if matches!(program.kind(expr), ExprKind::Index { .. }) => false,
            integer => {
                is_placed(expr)
                    && program.mentions(Node::Expr(expr), last.counter)
                    && !integer.is_some_and(|it| it.is_exact())
            }
        };
        (last.declares_its_counter(program) && !program.any_expr(Node::Stmt(last.body), is_misused))
            .then_some("(long long)")
    }

    /// Two negative lengths must not make a positive product.
    fn bound(&self, cast: &str) -> Vec<Part> {
        let (program, lengths) = (self.site.program, self.loops.iter().map(|each| each.bound));
        let product =
            parts![cast, &lengths.clone().map(|it| operand(program, it)).collect::<Vec<_>>().join(&Part::from(" * "))];
        let signed =
            lengths.filter(|&it| program.folded(it).is_none_or(|it| it < 0) && program.is_signed(program.ty(it)));
        let choice = |rest, length| {
            parts!["(", &operand(program, length), " < 0 ? ", &operand(program, length), " : ", &rest, ")"]
        };
        signed.rev().skip(1).fold(product, choice)
    }
}
