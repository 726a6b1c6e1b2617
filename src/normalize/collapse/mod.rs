//! Splits a loop that was collapsed by hand into the loops that it stands for.
//!
//! ```c
//! for (int t = 0; t < B * H * W; t++) {     for (int b = 0; b < B; b++)             // with collapse(3)
//!   int j = t % W, i = t / W % H;             for (int i = 0; i < H; i++)
//!   int b = t / (H * W);                        for (int j = 0; j < W; j++) {
//!   ...                                           const int t = (b * H + i) * W + j;  ...
//! ```
//!
//! The quotients and remainders may also stand anywhere in the body, and then get new names.
//!
//! With two negative factors the loop has iterations too, and some digits are zero or less in them. Where that may be,
//! the new bounds say so, and Relax leaves that case to the general kernel. Where signed and unsigned values meet, the
//! digits are those of a nest only under some conditions, and the old loop runs if those do not hold.

mod conditions;
mod digits;
mod multiples;
mod products;

use super::Site;
use super::cases::Cases;
use super::definitions::remove_declarators;
use super::nests::{Level, Shared};
use super::text::{Names, Replacement, added_clauses, may_change, operand, parts, replaced, spelling};
use crate::analysis::loops::CanonicalLoop;
use crate::optimize::listed;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::{Integer, Type};
use crate::source::{Note, Part, Splice, TokenRange};
use crate::syntax::ast::directive::{ClauseKind, Leaf, ListClause, Sharing, ValueClause};
use crate::syntax::ast::{BinaryOp, DeclarationId, ExprKind, StmtKind};
use crate::syntax::walk::Node;
use digits::{Digits, Found};
use indexmap::IndexMap;
use products::{Product, Reader};
use std::ops::Range;

/// Shorter rows would leave most of a warp idle.
const LEAST_ROW: i128 = 16;
/// For counters that the program has no variable for, the fastest first. A loop becomes at most so many.
const NAMES: [&str; 6] = ["column", "row", "plane", "batch", "group", "part"];

/// For the last loop that a directive of the perfect nest shares out.
pub fn split<'a>(site: Site<'a, '_>, names: &Names, levels: &[Level<'a>]) -> Option<Splice> {
    let mut all: Vec<Shared> = levels.iter().filter_map(|level| level.shared).collect();
    all.dedup_by_key(|it| it.0);
    all.into_iter().find_map(|shared| split_last(site, names, shared))
}

fn split_last<'a, 's>(site: Site<'a, 's>, names: &Names, (directive, shared): Shared<'a>) -> Option<Splice> {
    let Site { program, region, .. } = site;
    let (each, directive) = (shared.nest.last()?, &program.ast.directives[directive]);
    let (whole, tokens) = (program.ast.stmt(each.stmt).tokens, region.tokens(program));
    let collapse = directive.clauses.iter().find(|it| matches!(it.kind, ClauseKind::Value(ValueClause::Collapse, _)));
    let is_all = directive.value(ValueClause::Collapse).map_or(Some(1), |it| program.folded(it))
        == Some(shared.nest.len() as i128);
    // Where lengths are negative, the iterations come in another order.
    let has_chunks = [shared.teams, shared.threads].iter().flatten().any(|it| it.has_chunks(program));
    let (body, t) = (program.ast.stmt(each.body).tokens, program.name(each.counter));
    let divides = |expr| {
        matches!(
            program.kind(expr),
            ExprKind::Binary(BinaryOp::Divide | BinaryOp::ShiftRight, ..)
                | ExprKind::Assign(Some(BinaryOp::Divide), ..)
        )
    };
    let is_plain = directive.tokens.end == program.ast.stmt(shared.nest[0].stmt).tokens.start
        && is_all
        && !has_chunks
        && (directive.has(Leaf::Distribute) || directive.has(Leaf::For) || directive.has(Leaf::Loop))
        && !directive.kinds().any(names_iterations)
        && each.counts_from_zero(program)
        && program.any_expr(Node::Stmt(each.body), divides)
        && !may_change(program, Node::Stmt(each.body), each.counter)
        && program.has_no_namesake(each.counter, body)
        // A `default` clause in the body would not list the new variables.
        && body.ids().all(|token| !program.source[token].is("default"))
        && program.source.can_splice(tokens);
    let read = |is_mixed| {
        let mut reader = Reader::new(site, each, is_mixed)?;
        reader.product(each.bound).and_then(|total| Found::in_loop(reader, total))
    };
    let with_nest = |found: Option<Found<'a, 's>>| Some((Nest::of(found.as_ref()?, names)?, found?));
    is_plain.then_some(())?;
    let exact = with_nest(read(false)).or_else(|| with_nest(read(true)));
    let is_multiple = exact.is_none();
    let (mut nest, found) = exact.or_else(|| with_nest(multiples::read(site, each)))?;
    let mut tests = conditions::of(&found, nest.lengths(), program.model.integer_of(&nest.ty)?, is_multiple)?;
    let opening = if is_multiple { nest.count_first_loop(names, &mut tests)? } else { Vec::new() };
    let clause = format!("collapse({})", shared.nest.len() - 1 + nest.loops.len());
    let replacements = [
        collapse.map_or(added_clauses(directive, format!(" {clause}")), |old| (old.tokens, parts![clause.clone()])),
        (TokenRange::new(whole.start, body.start), nest.headers()),
        (body, nest.body(&found)?),
    ];
    let counters = listed(nest.loops.iter().rev().map(|it| &it.name));
    let note = Note::from(format!("the loop over `{t}` becomes loops over {counters}"));
    if !tests.is_empty() {
        let test = tests.join(&Part::from(" && "));
        return Some(Cases::of(site)?.splice(&test, &opening, [&replacements, &[]], Note { is_final: true, ..note }));
    }
    let mut parts = replaced(program, tokens, &replacements);
    if !found.reader.expanded.is_empty() {
        // The host's compiler would warn of a variable that is no longer used.
        let uses: String = found.reader.expanded.iter().map(|&it| format!("(void){}; ", program.name(it))).collect();
        parts = parts![format!("{{ {uses}"), &parts, " }"];
    }
    Some(Splice { tokens, parts, note })
}

/// Whether the clause depends on how the iterations are numbered, or on which variables the region names.
fn names_iterations(clause: &ClauseKind) -> bool {
    !matches!(
        clause,
        ClauseKind::Map(_)
            | ClauseKind::Reduction { .. }
            | ClauseKind::If { .. }
            | ClauseKind::Device { .. }
            | ClauseKind::Depend { .. }
            | ClauseKind::Flag(_)
            | ClauseKind::NumTeams { .. }
            | ClauseKind::Schedule { .. }
            | ClauseKind::DistSchedule { .. }
            | ClauseKind::Default(Sharing::Shared)
            | ClauseKind::Value(ValueClause::NumThreads | ValueClause::ThreadLimit | ValueClause::Collapse, _)
            | ClauseKind::List(
                ListClause::Shared | ListClause::Private | ListClause::Firstprivate | ListClause::IsDevicePtr,
                _
            )
    )
}

/// The type that the body wants its digits in, or else that of all the lengths. None for that of the old counter.
fn counters_type(found: &Found) -> Option<Integer> {
    let program = found.reader.site.program;
    let types = found.total.values.iter().map(|&it| program.model.integer_of(program.ty(it)));
    let common = types.reduce(|all, next| all.filter(|_| all == next)).flatten();
    let wanted = found.narrowed.first().map(|it| it.1);
    wanted.or(common.filter(|it| found.reader.is_mixed && it.size() >= 4))
}

/// The loops, one for each digit.
struct Nest<'n> {
    program: Program<'n>,
    each: &'n CanonicalLoop,
    /// The counter's value at which each digit starts, and last the bound.
    cuts: Vec<Product>,
    /// The fastest first.
    loops: Vec<Loop>,
    /// Of their counters.
    ty: Type,
}

struct Loop {
    name: String,
    /// The body's variable that has become the counter.
    holder: Option<SymbolId>,
    length: Vec<Part>,
    may_be_negative: bool,
}

impl<'n> Nest<'n> {
    /// None unless the body needs both the first digit and the last.
    fn of(found: &Found<'n, '_>, names: &Names) -> Option<Self> {
        let (program, each) = (found.reader.site.program, found.reader.each);
        let mut cuts = vec![Product::ONE, found.total.clone()];
        cuts.extend(found.uses.iter().flat_map(|(_, digits)| [digits.low.clone(), digits.high.clone()]));
        cuts.sort_by_key(|cut| (cut.values.len(), cut.number));
        cuts.dedup_by(|a, b| a.equals(program, b));
        let lengths: Vec<Product> =
            cuts.windows(2).map(|pair| pair[1].over(program, &pair[0])).collect::<Option<_>>()?;
        let counter = program.symbol(each.counter).ty.unqualified();
        let ty = counters_type(found).map_or(counter, Type::integer);
        let mut nest = Self { program, each, cuts, loops: Vec::new(), ty };
        let spans = || found.uses.iter().map(|(_, digits)| nest.span(digits)).filter(|it| it.len() < lengths.len());
        let is_whole = spans().any(|it| it.start == 0) && spans().any(|it| it.end == lengths.len());
        let Reader { counter, is_mixed, .. } = found.reader;
        let suits = is_whole
            && lengths.len() <= NAMES.len()
            && (lengths[0].number >= LEAST_ROW || !lengths[0].values.is_empty())
            && (is_mixed || found.narrowed.iter().all(|(digits, _)| nest.span(digits).len() == 1));
        suits.then_some(())?;
        for (at, length) in lengths.iter().enumerate() {
            let holder = nest.holder_of(found, at);
            let body = program.ast.stmt(each.body).tokens;
            let name = holder.map_or_else(|| names.free(NAMES[at], body), |it| program.name(it).into());
            let may_be_negative = counter.is_signed() && !is_mixed && !length.signs(program).is_empty();
            nest.loops.push(Loop { name, holder, length: nest.spelling(&found.reader, length)?, may_be_negative });
        }
        let is_hidden = |token| nest.loops.iter().any(|it| program.source[token].is(&it.name));
        let mut factors = found.reader.spellings.iter().flat_map(|it| program.at(it.0).ids());
        (!factors.any(is_hidden)).then_some(nest)
    }

    /// Where the bound is only a multiple of the other lengths: adds the tests for that, and declares the first length.
    fn count_first_loop(&mut self, names: &Names, tests: &mut Vec<Vec<Part>>) -> Option<Vec<Part>> {
        let (first, others) = self.loops.split_last_mut()?;
        let (more, count) =
            multiples::divided(self.program, self.each.bound, &Vec::from_iter(others.iter().map(|it| &it.length)));
        let name = names
            .free(&format!("{}_count", first.name.trim_end_matches('_')), self.program.ast.stmt(self.each.stmt).tokens);
        tests.extend(more);
        first.length = parts![name.clone()];
        Some(parts![format!("const {} {name} = ", spelling(&self.ty)?), &count, "; "])
    }

    fn lengths(&self) -> impl Iterator<Item = Product> {
        self.cuts.windows(2).filter_map(|pair| pair[1].over(self.program, &pair[0]))
    }

    /// The loops whose counters make up the digits.
    fn span(&self, digits: &Digits) -> Range<usize> {
        let position = |cut| self.cuts.iter().position(|it| it.equals(self.program, cut)).unwrap_or(0);
        position(&digits.low)..position(&digits.high)
    }

    /// A variable that holds this digit and no more, and whose name means nothing else in the loop.
    fn holder_of(&self, found: &Found, at: usize) -> Option<SymbolId> {
        let program = self.program;
        let is_alone = |symbol| program.has_no_namesake(symbol, program.ast.stmt(self.each.stmt).tokens);
        let mut fixed = found.holders.iter().filter(|(_, it)| !it.is_scratch && self.span(&it.digits) == (at..at + 1));
        fixed.find(|(it, _)| program.symbol(**it).ty.unqualified().same(&self.ty) && is_alone(**it)).map(|(&it, _)| it)
    }

    /// As the program has it, or else from its factors. None if it may not fit the counters' type.
    fn spelling(&self, reader: &Reader, length: &Product) -> Option<Vec<Part>> {
        let program = self.program;
        let fits = |expr| reader.is_mixed || program.size_of(program.ty(expr)) <= program.size_of(&self.ty);
        if let Some(&(expr, _)) = reader.spellings.iter().find(|(expr, own)| own.equals(program, length) && fits(*expr))
        {
            return Some(operand(program, expr));
        }
        let is_narrow = !self.ty.same(&program.symbol(self.each.counter).ty.unqualified());
        let number = (length.number > 1).then(|| parts![length.number.to_string()]);
        let factors = length.values.iter().map(|&it| operand(program, it)).chain(number);
        let product = factors.reduce(|all, next| parts![&all, " * ", &next]).filter(|_| length.number < 1 << 31)?;
        match length.values.first() {
            None => Some(product),
            Some(_) if is_narrow && !reader.is_mixed => None,
            Some(&first) => Some(parts!["(", &self.cast(program.ty(first), &self.ty)?, &product, ")"]),
        }
    }

    fn cast(&self, from: &Type, to: &Type) -> Option<Vec<Part>> {
        let to = to.unqualified();
        Some(if from.unqualified().same(&to) { Vec::new() } else { parts![format!("({})", spelling(&to)?)] })
    }

    /// A value that is negative if the product is. None if that never is.
    fn sign(&self, product: &Product) -> Option<Vec<Part>> {
        let (program, signs) = (self.program, product.signs(self.program));
        let counter = &program.symbol(self.each.counter).ty;
        let cast = if signs.len() > 1 { self.cast(program.ty(signs[0]), counter)? } else { Vec::new() };
        let all = signs.into_iter().map(|it| operand(program, it)).reduce(|all, next| parts![&all, " * ", &next])?;
        Some(parts![&cast, &all])
    }

    fn headers(&self) -> Vec<Part> {
        let ty = spelling(&self.ty).unwrap_or_default();
        let choice = |test: &Vec<Part>, negative, other| parts!["(", test, " < 0 ? ", &negative, " : ", &other, ")"];
        // With only one negative length, neither the old loop nor the new ones have an iteration.
        let may_flip = self.loops.iter().filter(|it| it.may_be_negative).count() > 1;
        let header = |(at, Loop { name, length, may_be_negative, .. }): (usize, &Loop)| {
            let sign = self.sign(&self.cuts[at]).filter(|_| may_flip);
            let is_first = at + 1 == self.loops.len();
            let size = match may_flip && *may_be_negative && !is_first {
                true => choice(length, parts!["-", length], length.clone()),
                false => length.clone(),
            };
            let [start, end] = match sign {
                None => [parts!["0"], size],
                Some(sign) => {
                    let least = if is_first { parts![length, " + 1"] } else { parts!["1 - ", &size] };
                    [choice(&sign, least, parts!["0"]), choice(&sign, parts!["1"], size)]
                }
            };
            parts![format!("for ({ty} {name} = "), &start, format!("; {name} < "), &end, format!("; {name}++) ")]
        };
        self.loops.iter().enumerate().rev().flat_map(header).collect()
    }

    /// The value of these digits, in a type that holds it.
    fn value(&self, span: Range<usize>, ty: &Type) -> Option<Vec<Part>> {
        let (top, rest) = self.loops[span].split_last()?;
        let mut value = parts![&self.cast(&self.ty, ty)?, top.name.clone()];
        for (at, next) in rest.iter().rev().enumerate() {
            let upper = if at > 0 { parts!["(", &value, ")"] } else { value };
            value = parts![&upper, " * ", &next.length, format!(" + {}", next.name)];
        }
        Some(value)
    }

    fn body(&self, found: &Found) -> Option<Vec<Part>> {
        let (program, counter) = (self.program, self.each.counter);
        let (tokens, mut replacements) = (program.ast.stmt(self.each.body).tokens, Vec::<Replacement>::new());
        for (expr, digits) in &found.uses {
            let (span, is_initializer) =
                (self.span(digits), found.holders.keys().any(|&it| program.initializer(it) == Some(*expr)));
            let mut value = self.value(span.clone(), program.ty(*expr))?;
            // The lengths in it may have any type.
            if found.reader.is_mixed && span.len() > 1 && !is_initializer {
                value = parts![format!("({})(", spelling(program.ty(*expr))?), &value, ")"];
            }
            let is_bare = is_initializer || span.len() == 1 && program.ty(*expr).unqualified().same(&self.ty);
            replacements.push((program.at(*expr), if is_bare { value } else { parts!["(", &value, ")"] }));
        }
        replacements.extend(found.updates.iter().map(|&stmt| (program.ast.stmt(stmt).tokens, Vec::new())));
        let mut gone: IndexMap<DeclarationId, Vec<SymbolId>> = IndexMap::new();
        for (&symbol, holder) in &found.holders {
            if holder.is_scratch || self.loops.iter().any(|it| it.holder == Some(symbol)) {
                gone.entry(holder.declaration).or_default().push(symbol);
            }
        }
        let is_left = |symbol: SymbolId| {
            let mut uses = tokens.ids().filter(|token| program.model.symbol_at.get(token) == Some(&symbol));
            uses.any(|token| token != program.symbol(symbol).token && replacements.iter().all(|it| !it.0.holds(token)))
        };
        found.holders.iter().all(|(&symbol, holder)| !(holder.is_scratch && is_left(symbol))).then_some(())?;
        let is_used = is_left(counter);
        gone.iter()
            .for_each(|(&declaration, symbols)| remove_declarators(program, declaration, symbols, &mut replacements));
        if !is_used {
            return Some(replaced(program, tokens, &replacements));
        }
        let ty = program.symbol(counter).ty.unqualified();
        let opening = format!("{{ const {} {} = ", spelling(&ty)?, program.name(counter));
        let opening = parts![opening, &self.value(0..self.loops.len(), &ty)?, "; "];
        Some(match program.ast.stmt(self.each.body).kind {
            StmtKind::Block(_) => {
                parts![&opening, &replaced(program, TokenRange::new(tokens.start + 1, tokens.end), &replacements)]
            }
            _ => parts![&opening, &replaced(program, tokens, &replacements), " }"],
        })
    }
}
