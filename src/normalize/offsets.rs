//! Makes a loop over the neighbours of a point count their offsets, so that its bounds are the same for all points.
//!
//! ```c
//! for (u = y - r; u <= min(y + r, n - 1); u++)     for (int u_offset = -r; u_offset <= r; u_offset++) {
//!   sum += a[u];                                     const int u = y + u_offset;
//!                                                    if (u > n - 1) continue;
//!                                                    sum += a[u];
//! ```
//!
//! A scan through one of several chunks gets the same form, with the chunk's start in the place of the point. A loop
//! over offsets that stops at an edge, as in `k < min(taps, i + 1)`, gets fixed bounds and a `break`.

use super::Site;
use super::definitions::is_private;
use super::text::is_member;
use super::text::{Names, left_if, operand, parts, replaced, spelling};
use crate::analysis::accesses::{Access, Atom, Polynomial, Summary};
use crate::analysis::clamps::{self, Pick};
use crate::analysis::liveness::reads_first;
use crate::analysis::loops::{CanonicalLoop, Test, canonical};
use crate::offload::uses::mere_counters;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::source::{Part, Splice, TokenRange};
use crate::syntax::ast::{StmtId, StmtKind};
use crate::syntax::walk::Node;

/// `scope` is the body of the parallel loop around `stmt`.
pub fn from_centre(site: Site, names: &mut Names, scope: StmtId, stmt: StmtId) -> Option<Splice> {
    let (program, tokens) = (site.program, site.program.ast.stmt(stmt).tokens);
    let StmtKind::For { .. } = program.ast.stmt(stmt).kind else { return None };
    let each = canonical(program, stmt).ok().filter(|each| rises_by_one(site, each))?;
    program.folded(each.bound).is_none().then_some(())?;
    let (summary, counter) = (site.summary(), program.symbol(each.counter));
    let is_own = tokens.holds(counter.token)
        || (program.ast.stmt(scope).tokens.holds(counter.token) || is_private(site, each.counter))
            && mere_counters(program, site.region.body).contains(&each.counter);
    summary.range(stmt).filter(|_| is_own && summary.opaque.is_empty() && !program.is_static(each.counter))?;
    let [start, bound] = summary.ends.get(&stmt)?;
    let (first, low) = unclamped(summary, &start.value, Pick::Greater);
    let (last, high) = unclamped(summary, &bound.value, Pick::Lesser);
    let speller = Speller { site, summary, each: &each };
    let Some(atom) = first.atoms().find(|atom| matches!(atom, Atom::Counter(_))) else {
        return up_to_edge(&speller, &last, &high?);
    };
    let centre = first.stride(atom)?.times(&Polynomial::atom(atom))?;
    let is_point =
        matches!(atom, Atom::Counter(id) if canonical(program, id).is_ok_and(|outer| rises_by_one(site, &outer)));
    // Other loops through chunks are left to Untile and Tile.
    (is_point && centre == Polynomial::atom(atom) || is_scan(site, &each)).then_some(())?;
    let offset = |end: &Polynomial| speller.steady(&end.minus(&centre)?);
    let (first, last, centre) = (offset(&first)?, offset(&last)?, speller.sum(&centre)?);
    let (name, ty) = (program.name(each.counter), spelling(&counter.ty.unqualified())?);
    let [within, past] = if each.is_inclusive() { [" <= ", " > "] } else { [" < ", " >= "] };
    let mut tests: Vec<Vec<Part>> = Vec::new();
    for (op, limit) in [(" < ", low), (past, high)] {
        if let Some(limit) = limit {
            tests.push(parts![name, op, &speller.steady(&limit)?]);
        }
    }
    let guard = tests.into_iter().reduce(|a, b| parts![&a, " || ", &b]).map(|it| parts![" if (", &it, ") continue;"]);
    let own = names.take(&format!("{}_offset", name.trim_end_matches('_')), tokens);
    let opening = parts![
        format!("for ({ty} {own} = "),
        &first,
        format!("; {own}{within}"),
        &last,
        format!("; {own}++) {{ const {ty} {name} = "),
        &centre,
        format!(" + {own};"),
        &guard.unwrap_or_default(),
    ];
    let body = program.ast.stmt(each.body);
    let redeclares = body.tokens.ids().any(|token| {
        program.source[token].is(name) && program.model.symbol_at.get(&token).is_some_and(|&it| it != each.counter)
    });
    let parts = match body.kind {
        StmtKind::Block(_) if !redeclares => {
            parts![&opening, " ", TokenRange::new(body.tokens.start + 1, body.tokens.end)]
        }
        _ => parts![&opening, " ", body.tokens, " }"],
    };
    Some(Splice { tokens, parts, note: format!("the loop over `{name}` counts offsets").into() })
}

/// For a loop whose bound is the lesser of `edge`, which moves with a point, and `limit`.
fn up_to_edge(speller: &Speller, edge: &Polynomial, limit: &Polynomial) -> Option<Splice> {
    let (Speller { summary, each, .. }, program) = (speller, speller.site.program);
    let Some(Atom::Counter(point)) = edge.atoms().find(|atom| matches!(atom, Atom::Counter(_))) else { return None };
    // Only Window gains from this. Other passes, as for a triangle, would be stopped by the `break`.
    let slides = |it: &Access| {
        it.loops.contains(&each.stmt) && [point, each.stmt].iter().all(|&id| summary.walks(&it.place, id))
    };
    summary.accesses.iter().any(slides).then_some(())?;
    let (name, tokens) = (program.name(each.counter), program.ast.stmt(each.stmt).tokens);
    let is_past = parts![name, if each.is_inclusive() { " > " } else { " >= " }, &speller.sum(edge)?];
    let bound = (program.at(each.bound), speller.steady(limit)?);
    let parts = replaced(program, tokens, &[bound, left_if(program, each.body, &is_past)]);
    Some(Splice { tokens, parts, note: format!("the loop over `{name}` tests for the edge in its body").into() })
}

fn rises_by_one(site: Site, each: &CanonicalLoop) -> bool {
    let program = site.program;
    let is_signed = |ty| program.model.integer_of(ty).is_some_and(|it| it.is_signed() && it.size() >= 4);
    !each.downward
        && each.test != Test::NotEqual
        && each.step.is_none_or(|step| !each.subtracts && program.folded(step) == Some(1))
        && is_signed(&program.symbol(each.counter).ty)
        && is_signed(program.ty(each.bound))
}

/// Whether the loop stores elements, and carries a value from each iteration to the next in a variable.
pub fn is_scan(site: Site, each: &CanonicalLoop) -> bool {
    let (program, body) = (site.program, site.program.ast.stmt(each.body).tokens);
    let stores = |is_wanted: &dyn Fn(Option<SymbolId>) -> bool| {
        program.any_expr(Node::Stmt(each.body), |expr| {
            program.stored(expr).is_some_and(|it| is_wanted(program.variable(it)))
        })
    };
    let is_carried = |it| {
        let is_reduced =
            site.region.spine.iter().flat_map(|it| &it.privates).any(|own| own.symbol == it && own.reduction.is_some());
        !body.holds(program.symbol(it).token) && !is_reduced && reads_first(program, &[each.body], it)
    };
    stores(&|variable| variable.is_none()) && stores(&|variable| variable.is_some_and(is_carried))
}

/// A loop's start or bound as a value that may move with a counter, and the limit to which that is clamped.
fn unclamped(summary: &Summary, value: &Polynomial, pick: Pick) -> (Polynomial, Option<Polynomial>) {
    let is_moving = |it: &Polynomial| it.atoms().any(|atom| matches!(atom, Atom::Counter(_)));
    match clamps::of(summary, value, pick)
        .find(|it| it.is_signed && it.values.iter().any(is_moving))
        .map(|it| it.values)
    {
        Some([moving, limit] | [limit, moving]) if is_moving(&moving) => (moving, Some(limit)),
        _ => (value.clone(), None),
    }
}

/// Writes values as they can stand in a loop's header.
struct Speller<'a, 's> {
    site: Site<'a, 's>,
    summary: &'s Summary,
    each: &'s CanonicalLoop,
}

impl Speller<'_, '_> {
    fn is_in_sight(&self, symbol: SymbolId) -> bool {
        let program = self.site.program;
        self.site.index().is_visible(symbol, program.ast.stmt(self.each.stmt).tokens.start)
            && program.name(symbol) != program.name(self.each.counter)
    }

    /// Whether sums of such values are exact in the counter's type.
    fn fits(&self, ty: &Type) -> bool {
        let program = self.site.program;
        let most = program.size_of(&program.symbol(self.each.counter).ty);
        program.is_signed(ty) && program.size_of(ty) <= most
    }

    fn variable(&self, symbol: SymbolId) -> Option<Vec<Part>> {
        let program = self.site.program;
        (self.is_in_sight(symbol) && self.fits(&program.symbol(symbol).ty)).then(|| parts![program.name(symbol)])
    }

    fn atom(&self, atom: Atom) -> Option<Vec<Part>> {
        let (program, region) = (self.site.program, self.site.region);
        let term = match atom {
            Atom::Variable(symbol) => return self.variable(symbol),
            Atom::Term(term) => &self.summary.terms[term],
            Atom::Counter(id) => return self.variable(self.summary.loops.get(&id)?.0),
        };
        let expr = term.expr.filter(|_| term.loops.is_empty() && term.is_closed)?;
        let mut symbols = program.at(expr).ids().filter_map(|token| program.model.symbol_at.get(&token));
        let is_fixed = |it| self.is_in_sight(it) && region.capture(it).is_some_and(|it| !it.used.may_change());
        // The new loop loads the value again, so nothing may have stored it.
        let is_harmless =
            |store: &Access| !store.in_callee && program.ty(store.expr).is_float() && !is_member(program, store.expr);
        let is_right = (term.sources.is_empty()
            || self.site.has_strict_aliasing && self.summary.stores().all(is_harmless))
            && !program.any_expr(Node::Expr(expr), |it| program.may_trap(it))
            && self.fits(program.ty(expr))
            && symbols.all(|&it| is_fixed(it))
            && program.source.means_the_same_at(program.at(expr), program.ast.stmt(self.each.stmt).tokens.start);
        is_right.then(|| operand(program, expr))
    }

    /// None if the value depends on a counter.
    fn steady(&self, value: &Polynomial) -> Option<Vec<Part>> {
        self.sum(value).filter(|_| value.atoms().all(|atom| !matches!(atom, Atom::Counter(_))))
    }

    fn sum(&self, value: &Polynomial) -> Option<Vec<Part>> {
        let ty = &self.site.program.symbol(self.each.counter).ty;
        let cast = if self.site.program.size_of(ty) > Some(4) {
            format!("({})", spelling(&ty.unqualified())?)
        } else {
            String::new()
        };
        let mut terms: Vec<_> = value.terms().collect();
        terms.sort_by_key(|&(atoms, factor)| (atoms.is_empty(), factor < 0));
        let mut text: Vec<Part> = Vec::new();
        for (atoms, factor) in terms {
            let sign = [["", "-"], [" + ", " - "]][usize::from(!text.is_empty())][usize::from(factor < 0)];
            let mut factors = atoms.iter().map(|&atom| self.atom(atom)).collect::<Option<Vec<_>>>()?;
            factors.extend((atoms.is_empty() || factor.abs() > 1).then(|| parts![factor.abs().to_string()]));
            let start = if factors.len() > 1 { parts![cast.clone()] } else { Vec::new() };
            let product =
                factors.into_iter().reduce(|a, b| parts![&a, " * ", &b]).filter(|_| factor.abs() < 1 << 30)?;
            let own = parts![&start, &product];
            text = parts![&text, sign, &own];
        }
        Some(if text.is_empty() { parts!["0"] } else { text })
    }
}
