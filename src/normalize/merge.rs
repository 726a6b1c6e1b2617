//! Loop coalescing: makes one loop of several that go through memory without a gap. A small image then is one long
//! row, which fills a tile and which lanes can share.
//!
//! ```c
//! for (int y = 0; y < h; y++)                    for (int x = 0; x < (h < 0 ? h : h * w); x++) {
//!   for (int x = 0; x < w; x++)                    const int y = 0;
//!     sum += a[(image * h + y) * w + x];           sum += a[(image * h + y) * w + x];
//!                                                }
//! ```
//!
//! The iterations keep their order, and so their place in any schedule.

use super::Site;
use super::nests::has_own_counter;
use super::text::{Replacement, may_change, operand, parts, replaced};
use crate::analysis::index::loop_body;
use crate::analysis::jumps;
use crate::analysis::loops::{CanonicalLoop, canonical};
use crate::analysis::polynomial::Polynomial;
use crate::analysis::sums::{Sums, Unknown};
use crate::offload::construct::{Construct, Kind, Last};
use crate::offload::uses::mere_counters;
use crate::optimize::listed;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::{Part, Splice, TokenRange};
use crate::syntax::ast::directive::{ClauseKind, ValueClause};
use crate::syntax::ast::{ExprId, ExprKind, StmtId, StmtKind, UnaryOp};
use crate::syntax::walk::Node;

/// Up to so many iterations, the device compiler unrolls a nest, or Coalesce takes it as a record.
const SMALL_NEST: i128 = 64;
const MOST_LOOPS: usize = 4;

/// For loops that no directive applies to. `scope` is the body of the parallel loop around `stmt`.
pub fn inner_loops(site: Site, scope: StmtId, stmt: StmtId) -> Option<Splice> {
    let program = site.program;
    let inside = |each: &CanonicalLoop| canonical(program, program.statements(each.body).pop()?).ok();
    let loops: Vec<_> = std::iter::successors(canonical(program, stmt).ok(), inside).take(MOST_LOOPS).collect();
    // Other nests join the grid, where Stream takes them as one loop.
    (loops.len() > 1 && accumulates(program, scope) && !is_collapsed(site, stmt)).then_some(())?;
    let attempt = |end| Nest { site, loops: &loops[..end], body: loops[end - 1].body }.merged(SMALL_NEST);
    let (end, replacements) = (2..=loops.len()).rev().find_map(|end| Some((end, attempt(end)?)))?;
    Some(splice(program, stmt, &loops[..end], &replacements))
}

/// For some of the loops that a directive collapses.
pub fn collapsed_loops(site: Site, stmt: StmtId) -> Option<Splice> {
    let (program, constructs) = (site.program, &site.analysis.constructs.get(&stmt)?.constructs);
    let Construct { kind: Kind::Loop(shared), directive, .. } = constructs.last()? else { return None };
    let (is_grid, all) = (site.region.spine.iter().any(|it| it.directive == *directive), &shared.nest[..]);
    let directive = &program.ast.directives[*directive];
    let count = directive.value(ValueClause::Collapse).filter(|&it| program.folded(it) == Some(all.len() as i128))?;
    let is_plain = !shared.ordered
        && shared.tiles.is_none()
        && constructs.iter().flat_map(|it| &it.privates).all(|it| it.last == Last::No && it.linear.is_none())
        && program.source.can_splice(program.ast.stmt(stmt).tokens);
    let whole = Nest { site, loops: all, body: shared.body };
    // Stream takes such a grid as one loop.
    let is_streamed = || is_grid && !program.repeats(shared.body) && whole.has_no_gap(&whole.offsets());
    (is_plain && all.len() > 1 && !is_streamed()).then_some(())?;
    let mut runs = (2..=all.len().min(MOST_LOOPS)).rev().flat_map(|length| all.windows(length));
    let (loops, mut replacements) = runs.find_map(|loops| Some((loops, Nest { loops, ..whole }.merged(1)?)))?;
    replacements.push((program.at(count), parts![(all.len() + 1 - loops.len()).to_string()]));
    // Only the counters of its loops are private without a clause.
    let is_unlisted = |it: &&CanonicalLoop| {
        !declares_its_counter(program, it)
            && !directive.tokens.ids().any(|token| program.source[token].is(program.name(it.counter)))
    };
    let copies =
        loops[..loops.len() - 1].iter().filter(is_unlisted).map(|it| format!(" private({})", program.name(it.counter)));
    replacements.push((
        TokenRange::new(directive.tokens.end - 1, directive.tokens.end - 1),
        parts![copies.collect::<String>()],
    ));
    Some(splice(program, stmt, loops, &replacements))
}

fn splice(program: Program, stmt: StmtId, loops: &[CanonicalLoop], replacements: &[Replacement]) -> Splice {
    let (tokens, names) = (program.ast.stmt(stmt).tokens, listed(loops.iter().map(|it| program.name(it.counter))));
    Splice {
        tokens,
        parts: replaced(program, tokens, replacements),
        note: format!("the loops over {names} become one").into(),
    }
}

fn declares_its_counter(program: Program, each: &CanonicalLoop) -> bool {
    program.ast.stmt(each.stmt).tokens.holds(program.symbol(each.counter).token)
}

/// Whether a directive around the loop applies to it too.
fn is_collapsed(site: Site, stmt: StmtId) -> bool {
    let (program, mut found) = (site.program, false);
    program.ast.walk(Node::Stmt(site.region.data.stmt), &mut |node| {
        if let Node::Stmt(outer) = node
            && let StmtKind::Directive { directive, .. } = program.ast.stmt(outer).kind
            && program.ast.stmt(outer).tokens.contains(program.ast.stmt(stmt).tokens)
        {
            let depth = (site.loops_around(Node::Stmt(stmt)).saturating_sub(site.loops_around(node))) as i128;
            found |= program.ast.directives[directive].kinds().any(|kind| match *kind {
                ClauseKind::Value(ValueClause::Collapse, count) | ClauseKind::Ordered(Some(count)) => {
                    program.folded(count) > Some(depth)
                }
                _ => false,
            });
        }
        program.ast.tokens(node).contains(program.ast.stmt(stmt).tokens)
    });
    found
}

/// Whether some loop in the code carries a value in a variable, or adds to one element.
fn accumulates(program: Program, scope: StmtId) -> bool {
    let (counters, mut found) = (mere_counters(program, scope), false);
    program.ast.walk(Node::Stmt(scope), &mut |node| {
        let Node::Stmt(stmt) = node else { return false };
        let Some(body) = loop_body(program, stmt) else { return true };
        let (own, counter) = (program.ast.stmt(stmt).tokens, canonical(program, stmt).ok().map(|it| it.counter));
        let moves = |it| Some(it) == counter || own.holds(program.symbol(it).token);
        let is_fixed = |target| !program.any_expr(Node::Expr(target), |it| program.variable(it).is_some_and(moves));
        let is_kept = |target| is_fixed(target) && program.variable(target).is_none_or(|it| !counters.contains(&it));
        found |= program.any_expr(Node::Stmt(body), |expr| program.stored(expr).is_some_and(is_kept));
        !found
    });
    found
}

/// Loops in each other, which might become one.
#[derive(Clone, Copy)]
struct Nest<'a, 'n> {
    site: Site<'a, 'n>,
    loops: &'n [CanonicalLoop],
    /// Where the outer counters are to be set: in the last loop, or in the last that is collapsed with it.
    body: StmtId,
}

impl Nest<'_, '_> {
    fn is_plain(&self, each: &CanonicalLoop) -> bool {
        let (program, whole) = (self.site.program, self.loops[0].stmt);
        let ty = program.symbol(each.counter).ty.unqualified();
        let (tokens, body) = (program.ast.stmt(whole).tokens, program.ast.stmt(self.body).tokens);
        let mut further_headers = program.ast.stmt(self.loops[self.loops.len() - 1].body).tokens.start..body.start;
        each.counts_from_zero(program)
            && program.model.integer_of(&ty).is_some_and(|it| it.is_exact())
            && ty.same(&program.symbol(self.loops[0].counter).ty.unqualified())
            && (program.ty(each.bound).unqualified().same(&ty) || program.folded(each.bound) > Some(0))
            && self.site.is_invariant(each.bound, whole)
            && has_own_counter(self.site, each)
            && program.has_no_namesake(each.counter, tokens)
            && !may_change(program, Node::Stmt(each.body), each.counter)
            && !further_headers.any(|token| program.source[token].is(program.name(each.counter)))
    }

    /// None for a nest that is known to have at most `few` iterations.
    fn merged(&self, few: i128) -> Option<Vec<Replacement>> {
        let (program, (last, outer)) = (self.site.program, self.loops.split_last()?);
        let count = self.loops.iter().try_fold(1i128, |all, it| all.checked_mul(program.folded(it.bound)?));
        (self.loops.iter().all(|each| self.is_plain(each)) && count.is_none_or(|it| (few + 1..1 << 31).contains(&it)))
            .then_some(())?;
        let (offsets, tokens) = (self.offsets(), |stmt| program.ast.stmt(stmt).tokens);
        let mut opening = Vec::new();
        for each in outer {
            let StmtKind::For { init, .. } = program.ast.stmt(each.stmt).kind else { return None };
            opening.extend(parts![if declares_its_counter(program, each) { "const " } else { "" }, tokens(init), " "]);
            for &stmt in program.statements(each.body).split_last()?.1 {
                let StmtKind::Declaration(id) = program.ast.stmt(stmt).kind else { return None };
                program.declared_by(id).all(|(it, _)| offsets.contains(&it)).then_some(())?;
                opening.extend(parts![tokens(stmt), " "]);
            }
        }
        let goes_on = |&jump: &StmtId| matches!(program.ast.stmt(jump).kind, StmtKind::Continue);
        (jumps::crossing(program, last.body).iter().all(goes_on) && self.has_no_gap(&offsets)).then_some(())?;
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
            let is_address = |part| matches!(value.map(|it| program.bare(it)), Some(&ExprKind::Unary(UnaryOp::AddressOf, of)) if of == part);
            let is_odd = |part| {
                program.has_effect(part)
                    || program.may_trap(part)
                    || program.is_in_memory(part) && !is_address(part)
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
        (declares_its_counter(program, last) && !program.any_expr(Node::Stmt(last.body), is_misused))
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
