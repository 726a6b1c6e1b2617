//! Makes the loops of a nest that was tiled by hand count elements, which is the form that Untile joins.
//!
//! ```c
//! for (b = 0; b < blocks; b++)                for (b = 0; b < blocks * 16; b += 16)
//!   for (t = 0; t < 16; t++) {                  for (int i = b; i < b + 16; i++) {
//!     int i = b * 16 + t;                         ...
//!     ...
//! ```

use super::definitions::remove_declarators;
use super::nests::Level;
use super::offsets::is_scan;
use super::text::{Replacement, is_chosen, may_change, operand, parts, replaced, spelling};
use super::{Site, guards};
use crate::optimize::listed;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::{Splice, TokenRange};
use crate::syntax::ast::{BinaryOp, DeclarationId, ExprId, ExprKind, StmtKind};
use crate::syntax::walk::Node;
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

/// For the loops whose counters are only ever added to the start of their strip.
pub fn from_their_starts(site: Site, levels: &[Level]) -> Option<Splice> {
    let (program, tokens) = (site.program, site.program.ast.stmt(levels.first()?.header.stmt).tokens);
    let (mut replacements, mut names) = (Vec::new(), Vec::new());
    let mut aliases: IndexMap<DeclarationId, Vec<SymbolId>> = IndexMap::new();
    for (at, level) in levels.iter().enumerate().filter(|(_, level)| counts_from_zero(program, level)) {
        let Some(sums) = sums_with_a_start(site, &levels[..at], level) else { continue };
        if !is_tiled(site, levels, at, &sums) {
            continue;
        }
        let (header, start) = (&level.header, program.at(sums[0].start.expr));
        let alias = alias(program, &levels[at..], &sums);
        let name = program.name(alias.map_or(header.counter, |it| it.1));
        let StmtKind::For { init, .. } = program.ast.stmt(header.stmt).kind else { continue };
        let opening = match alias.and(spelling(&program.symbol(header.counter).ty.unqualified())) {
            Some(ty) => parts![format!("{ty} {name} = ")],
            None => parts![TokenRange::new(program.ast.stmt(init).tokens.start, program.at(header.start).start), " "],
        };
        let bound = parts![start, " + ", &operand(program, header.bound)];
        let whole = parts!["for (", &opening, start, format!("; {name} < "), &bound, format!("; {name}++)")];
        let [own, body] = [header.stmt, header.body].map(|stmt| program.ast.stmt(stmt).tokens.start);
        replacements.push((TokenRange::new(own, body), whole));
        replacements.extend(sums.iter().flat_map(|sum| sum.as_counter(program, name)));
        alias.into_iter().for_each(|(declaration, symbol)| aliases.entry(declaration).or_default().push(symbol));
        names.push(program.name(header.counter));
    }
    aliases.iter().for_each(|(&declaration, gone)| remove_declarators(program, declaration, gone, &mut replacements));
    (!names.is_empty() && program.source.can_splice(tokens)).then_some(())?;
    let note = format!("the loop over {} starts where its strip does", listed(names)).into();
    Some(Splice { tokens, parts: replaced(program, tokens, &replacements), note })
}

/// `a[i * n + j]` has such a sum too, and is best as it is. In a tile, the outer loop takes steps, or the strip is cut
/// short, or it has a constant length and another loop stands between the two.
fn is_tiled(site: Site, levels: &[Level], at: usize, sums: &[Sum]) -> bool {
    let (program, width) = (site.program, levels[at].header.bound);
    let is_sum = |expr| {
        sums.iter().any(|it| program.ast.unparen(it.whole) == program.ast.unparen(value_of(program, levels, expr)))
    };
    let mut limited = levels[at..].iter().filter_map(|it| it.guard).flat_map(|guard| guards::limited(program, guard));
    strips_of(site, &levels[..at], &levels[at], sums[0].start.expr).is_some_and(|strips| {
        program.variable(value_of(program, levels, sums[0].start.expr)) == Some(strips.header.counter)
            || limited.any(is_sum)
            || is_chosen(program, value_of(program, levels, width))
            || program.folded(width).is_some()
                && counts_from_zero(program, strips)
                && strips.header.stmt != levels[at - 1].header.stmt
    })
}

fn counts_from_zero(program: Program, level: &Level) -> bool {
    level.rises(program) && level.header.counts_from_zero(program)
}

/// An operand that a chain of `+` and `-` adds.
#[derive(Clone, Copy)]
struct Term {
    expr: ExprId,
    /// The operation that takes it.
    user: ExprId,
}

/// A chain that adds a counter and the start of its strip.
struct Sum {
    whole: ExprId,
    counter: Term,
    start: Term,
}

impl Sum {
    /// The counter takes the place of the first of the two, and the second goes.
    fn as_counter(&self, program: Program, name: &str) -> Vec<Replacement> {
        let mut both = [self.counter, self.start].map(|it| program.at(it.expr));
        both.sort_by_key(|it| it.start);
        let [first, second] = both;
        if self.is_bare(program) {
            return vec![(program.at(self.whole), parts![name])];
        }
        vec![(first, parts![name]), (TokenRange::new(second.start - 1, second.end), Vec::new())]
    }

    fn is_bare(&self, program: Program) -> bool {
        self.counter.user == self.start.user && self.counter.user == program.ast.unparen(self.whole)
    }
}

/// Each use of the level's counter. None unless all add one start, which is all that the body takes from its loop.
fn sums_with_a_start(site: Site, outer: &[Level], level: &Level) -> Option<Vec<Sum>> {
    let (program, counter, body) = (site.program, level.header.counter, Node::Stmt(level.header.body));
    let is_exact = |it: &Term| program.ty(it.user).is_integer() || program.ty(it.user).is_pointer();
    let (mut sums, mut inner) = (Vec::<Sum>::new(), FxHashSet::default());
    program.any_expr(body, |whole| {
        let terms =
            if inner.contains(&program.ast.unparen(whole)) { Vec::new() } else { terms(program, whole, &mut inner) };
        let own = terms.iter().copied().find(|it| program.variable(it.expr) == Some(counter) && is_exact(it));
        let sum = own.and_then(|counter| {
            let is_start = |it: &&Term| {
                program.ty(it.user).same(program.ty(counter.user))
                    && sums.first().is_none_or(|first| program.alike(first.start.expr, it.expr))
                    && strips_of(site, outer, level, it.expr).is_some()
            };
            Some(Sum { whole, counter, start: *terms.iter().find(is_start)? })
        });
        sums.extend(sum);
        false
    });
    let start = sums.first()?.start.expr;
    let strips = strips_of(site, outer, level, start)?;
    let is_only_in_sums = |variable| {
        let is_in_a_sum = |expr| {
            program.model.referent(expr) == Some(variable)
                && sums
                    .iter()
                    .flat_map(|it| [it.counter, it.start])
                    .any(|it| program.at(it.expr).contains(program.at(expr)))
        };
        program.only_uses(body, variable, is_in_a_sum).is_some()
    };
    let is_plain = [counter, strips.header.counter].into_iter().chain(program.variable(start)).all(is_only_in_sums)
        && program.is_steady(start, Node::Stmt(level.header.stmt))
        && !is_scan(site, &level.header);
    is_plain.then_some(sums)
}

/// The terms that a chain adds, seen through parentheses round the whole. Its operations go into `inner`.
fn terms(program: Program, whole: ExprId, inner: &mut FxHashSet<ExprId>) -> Vec<Term> {
    let (mut terms, mut user) = (Vec::new(), program.ast.unparen(whole));
    while let ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), left, right) = *program.kind(user) {
        inner.insert(user);
        terms.extend((op == BinaryOp::Add).then_some(Term { expr: right, user }));
        if !matches!(program.kind(left), ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, ..)) {
            terms.push(Term { expr: left, user });
        }
        user = left;
    }
    terms
}

/// The outer loop that takes one strip in each iteration, if the expression is the start of that strip.
fn strips_of<'l>(site: Site, outer: &'l [Level<'l>], level: &Level, start: ExprId) -> Option<&'l Level<'l>> {
    let (program, width) = (site.program, level.header.bound);
    let value = value_of(program, outer, start);
    let is_width = |it| {
        program.folded(it).is_none_or(|count| count > 1)
            && site.is_invariant(it, outer[0].header.stmt)
            && program.any_expr(Node::Expr(width), |part| program.alike(value_of(program, outer, part), it))
    };
    let is_its = |each: &&Level| {
        let step = each.header.step.filter(|_| program.variable(value) == Some(each.header.counter));
        // Of a nest that is not rectangular only the outer loops are shared out, so Untile has to succeed.
        let is_sure = program.folded(width).is_some() || step.is_some();
        step.or_else(|| factor_of(program, value, each.header.counter)).is_some_and(is_width)
            && (!level.is_collapsed_with(each) || is_sure && level.shared.is_some_and(|it| it.1.is_free()))
    };
    let is_constant = program.folded(start).is_some();
    outer.iter().rfind(is_its).filter(|_| !is_constant && level.has_its_type(program, start))
}

/// The initializer, if the expression names a local of one of the levels.
fn value_of(program: Program, levels: &[Level], expr: ExprId) -> ExprId {
    let mut locals = levels.iter().flat_map(|it| it.locals(program));
    locals.find(|it| program.variable(expr) == Some(it.0)).and_then(|it| it.1).unwrap_or(expr)
}

/// `x`, for `counter * x` or `x * counter`.
fn factor_of(program: Program, product: ExprId, counter: SymbolId) -> Option<ExprId> {
    let ExprKind::Binary(BinaryOp::Multiply, left, right) = *program.bare(product) else { return None };
    [(left, right), (right, left)].into_iter().find(|it| program.variable(it.0) == Some(counter)).map(|it| it.1)
}

/// A local that only holds one of the sums, and so can be the first level's counter.
fn alias(program: Program, levels: &[Level], sums: &[Sum]) -> Option<(DeclarationId, SymbolId)> {
    let header = &levels[0].header;
    let (whole, ty) = (program.ast.stmt(header.stmt).tokens, program.symbol(header.counter).ty.unqualified());
    let is_alias = |symbol: SymbolId, value: Option<ExprId>| {
        sums.iter().any(|it| Some(it.whole) == value && it.is_bare(program))
            && program.symbol(symbol).ty.unqualified().same(&ty)
            && spelling(&ty).is_some()
            && !may_change(program, Node::Stmt(header.stmt), symbol)
            && program.has_no_namesake(symbol, whole)
    };
    let mut declarations = levels.iter().flat_map(|it| &it.declarations).copied();
    declarations.find_map(|id| Some((id, program.declared_by(id).find(|it| is_alias(it.0, it.1.initializer))?.0)))
}

/// For the loops whose counters only number whole strips. Untile then finds the end of the range in their bounds.
pub fn in_steps(site: Site, levels: &[Level]) -> Option<Splice> {
    let (program, tokens) = (site.program, site.program.ast.stmt(levels.first()?.header.stmt).tokens);
    let (mut replacements, mut names) = (Vec::new(), Vec::new());
    for (at, level) in levels.iter().enumerate().filter(|(_, level)| counts_from_zero(program, level)) {
        let Some(own) = stepping(program, &levels[at..]) else { continue };
        replacements.extend(own);
        names.push(program.name(level.header.counter));
    }
    (!names.is_empty() && program.source.can_splice(tokens)).then_some(())?;
    let note = format!("the loop over {} steps from strip to strip", listed(names)).into();
    Some(Splice { tokens, parts: replaced(program, tokens, &replacements), note })
}

/// For the first level.
fn stepping(program: Program, levels: &[Level]) -> Option<Vec<Replacement>> {
    let (level, inner) = levels.split_first()?;
    let (header, name) = (&level.header, program.name(level.header.counter));
    let StmtKind::For { step: Some(step), .. } = program.ast.stmt(header.stmt).kind else { return None };
    let width = |product| factor_of(program, product, header.counter);
    let (strip, first) = inner.iter().find_map(|it| Some((it, width(value_of(program, levels, it.header.start))?)))?;
    let is_width = |it| program.alike(it, first);
    // The end of a strip, as in `(b + 1) * 16`.
    let is_end = |expr| match *program.kind(expr) {
        ExprKind::Binary(BinaryOp::Multiply, left, right) if is_width(right) => {
            matches!(*program.bare(left), ExprKind::Binary(BinaryOp::Add, counter, one)
                if program.variable(counter) == Some(header.counter) && program.folded(one) == Some(1))
        }
        _ => false,
    };
    let is_start = |expr| program.ast.unparen(expr) == expr && width(expr).is_some_and(is_width);
    let uses = program.only_uses(Node::Stmt(header.body), header.counter, |it| is_start(it) || is_end(it))?;
    // A quotient, a minimum or a guard names the end of the range already.
    let is_needed = !matches!(program.bare(header.bound), ExprKind::Binary(BinaryOp::Divide, ..))
        && !is_chosen(program, value_of(program, levels, strip.header.bound))
        && inner.iter().all(|it| it.guard.is_none())
        && !program.mentions(Node::Stmt(strip.header.body), header.counter);
    (is_needed && program.folded(first) > Some(1) && level.has_its_type(program, first)).then_some(())?;
    let width = operand(program, first);
    let own = [
        (program.at(header.bound), parts![&operand(program, header.bound), " * ", &width]),
        (program.at(step), parts![format!("{name} += "), &width]),
    ];
    let uses = uses.into_iter().map(|it| match is_end(it) {
        true => (program.at(it), parts![format!("({name} + "), &width, ")"]),
        false => (program.at(it), parts![name]),
    });
    Some(own.into_iter().chain(uses).collect())
}
