//! Splits a loop that was collapsed by hand into the two loops that it stands for.
//!
//! ```c
//! for (int t = 0; t < H * W; t++) {     for (int i = 0; i < H; i++)              // with collapse(2)
//!   int i = t / W, j = t % W;             for (int j = 0; j < W; j++) {
//!   ...                                     const int t = i * W + j;  ...
//! ```
//!
//! The quotient and the remainder may also stand anywhere in the body, and then get new names.
//!
//! If both factors are negative, the loop has iterations too, and `i` is zero or less in them. Where that may be, the
//! new bounds say so.

use super::Site;
use super::text::{Names, Replacement, may_change, operand, parts, replaced, spelling};
use crate::analysis::loops::{CanonicalLoop, Test};
use crate::offload::Passing;
use crate::offload::construct::Kind;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::source::{Splice, TokenRange};
use crate::syntax::ast::directive::{ClauseKind, Leaf, ListClause, ValueClause};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk::Node;

/// Shorter rows would leave most of a warp idle.
const LEAST_ROW: i128 = 16;

pub fn split(site: Site, names: &Names) -> Option<Splice> {
    let Site { program, region, .. } = site;
    let construct = region.spine.last()?;
    let Kind::Loop(shared) = &construct.kind else { return None };
    let ([each], directive) = (&shared.nest[..], &program.ast.directives[construct.directive]) else { return None };
    let (whole, tokens) = (program.ast.stmt(each.stmt).tokens, region.tokens(program));
    let is_plain = directive.tokens.end == whole.start
        && (directive.has(Leaf::Distribute) || directive.has(Leaf::For) || directive.has(Leaf::Loop))
        && !directive.kinds().any(names_iterations)
        && (each.test, each.downward, each.step, program.folded(each.start)) == (Test::Exclusive, false, None, Some(0))
        && whole.holds(program.symbol(each.counter).token)
        && !may_change(program, Node::Stmt(each.body), each.counter)
        && program.source.can_splice(tokens);
    let digits =
        is_plain.then(|| Digits::declared(program, each).or_else(|| Digits::in_place(program, names, each)))??;
    let (height, total) = height(site, each.bound, digits.width)?;
    let (ty, [i, j]) = (digits.ty.clone(), &digits.names);
    let integer = program.model.integer_of(&ty).filter(|it| it.size() == 8 || it.size() == 4 && it.is_signed())?;
    let counter = program.symbol(each.counter).ty.unqualified();
    let has_type = |expr| program.ty(expr).unqualified().same(&ty);
    let is_hidden =
        |expr| program.at(expr).ids().any(|token| program.source[token].is(i) || program.source[token].is(j));
    let fits = [height, digits.width].into_iter().all(|it| has_type(it) && !is_hidden(it))
        && program
            .model
            .integer_of(&counter)
            .is_some_and(|it| it.size() >= integer.size() && it.is_signed() == integer.is_signed())
        && program.folded(digits.width).is_none_or(|width| width >= LEAST_ROW);
    let (name, wide) = (spelling(&ty).filter(|_| fits)?, spelling(&counter)?);
    let t = program.name(each.counter);
    let (rows, columns) = (operand(program, height), operand(program, digits.width));
    let is_positive = !integer.is_signed() || [height, digits.width].into_iter().any(|it| program.folded(it) > Some(0));
    let [first, end, width] = match is_positive {
        true => [parts!["0"], rows, columns.clone()],
        false => {
            let choice = |negative, positive| parts!["(", &columns, " < 0 ? ", &negative, " : ", &positive, ")"];
            [
                choice(parts![&rows, " + 1"], parts!["0"]),
                choice(parts!["1"], rows.clone()),
                choice(parts!["-", &columns], columns.clone()),
            ]
        }
    };
    let cast = if counter.same(&ty) { String::new() } else { format!("({wide})") };
    let is_used = program.ast.stmt(each.body).tokens.ids().any(|token| {
        program.model.symbol_at.get(&token) == Some(&each.counter)
            && !digits.declarations.holds(token)
            && digits.uses.iter().all(|it| !it.0.holds(token))
    });
    let number = if is_used {
        parts![format!("const {wide} {t} = {cast}{i} * "), &columns, format!(" + {j};")]
    } else {
        Vec::new()
    };
    let headers = parts![
        format!("for ({name} {i} = "),
        &first,
        format!("; {i} < "),
        &end,
        format!("; {i}++) "),
        format!("for ({name} {j} = 0; {j} < "),
        &width,
        format!("; {j}++)"),
    ];
    let last = TokenRange::single(directive.tokens.end - 2);
    let old_body = program.ast.stmt(each.body).tokens;
    let body = match program.ast.stmt(each.body).kind {
        _ if digits.uses.is_empty() => (digits.declarations, number),
        _ if !is_used => (old_body, replaced(program, old_body, &digits.uses)),
        StmtKind::Block(_) => {
            let rest = replaced(program, TokenRange::new(old_body.start + 1, old_body.end), &digits.uses);
            (old_body, parts!["{ ", &number, " ", &rest])
        }
        _ => (old_body, parts!["{ ", &number, " ", &replaced(program, old_body, &digits.uses), " }"]),
    };
    let replacements =
        [(last, parts![last, " collapse(2)"]), (TokenRange::new(whole.start, old_body.start), headers), body];
    let mut parts = replaced(program, tokens, &replacements);
    if let Some(total) = total {
        // The host's compiler would warn of a variable that is no longer used.
        parts = parts![format!("{{ (void){}; ", program.name(total)), &parts, " }"];
    }
    Some(Splice { tokens, parts, note: format!("the loop over `{t}` becomes loops over `{i}` and `{j}`").into() })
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
            | ClauseKind::Value(ValueClause::NumThreads | ValueClause::ThreadLimit, _)
            | ClauseKind::List(ListClause::Private | ListClause::Firstprivate | ListClause::IsDevicePtr, _)
    )
}

/// The counter's quotient and its remainder.
struct Digits {
    names: [String; 2],
    ty: Type,
    width: ExprId,
    /// The statements that declare them, or else the expressions that their names stand in for.
    declarations: TokenRange,
    uses: Vec<Replacement>,
}

impl Digits {
    /// Where the body has both `t / width` and `t % width`.
    fn in_place(program: Program, names: &Names, each: &CanonicalLoop) -> Option<Self> {
        let (mut found, body) = (Vec::new(), program.ast.stmt(each.body).tokens);
        program.any_expr(Node::Stmt(each.body), |expr| {
            if let ExprKind::Binary(op @ (BinaryOp::Divide | BinaryOp::Remainder), left, right) = *program.kind(expr) {
                found.extend((program.variable(left) == Some(each.counter)).then_some((op, expr, right)));
            }
            false
        });
        let &(_, remainder, width) = found.iter().find(|it| it.0 == BinaryOp::Remainder)?;
        found.retain(|it| program.alike(it.2, width));
        found.iter().find(|it| it.0 == BinaryOp::Divide)?;
        let (ty, counter) = (program.ty(remainder).unqualified(), program.name(each.counter));
        // A `default` clause in the body would not list the new variables.
        let is_plain = body.ids().all(|token| {
            !program.source[token].is("default")
                && (!program.source[token].is(counter) || program.model.symbol_at.get(&token) == Some(&each.counter))
        }) && program
            .at(width)
            .ids()
            .filter_map(|token| program.model.symbol_at.get(&token))
            .all(|&it| !body.holds(program.symbol(it).token));
        let names = ["row", "column"].map(|wish| names.free(wish, body));
        let uses = found
            .iter()
            .map(|&(op, expr, _)| (program.at(expr), parts![names[usize::from(op == BinaryOp::Remainder)].clone()]))
            .collect();
        is_plain.then(|| Self { names, ty, width, declarations: TokenRange::new(body.start, body.start), uses })
    }

    /// Where the body starts by declaring them.
    fn declared(program: Program, each: &CanonicalLoop) -> Option<Self> {
        let StmtKind::Block(items) = &program.ast.stmt(each.body).kind else { return None };
        let declared = |stmt: StmtId| match program.ast.stmt(stmt).kind {
            StmtKind::Declaration(id) => {
                program.declared_by(id).map(|(symbol, it)| Some((symbol, it.initializer?))).collect()
            }
            _ => None,
        };
        let mut both: Vec<(SymbolId, ExprId)> = declared(*items.first()?)?;
        let last = if both.len() == 1 { *items.get(1)? } else { items[0] };
        both.extend(if last == items[0] { Vec::new() } else { declared(last)? });
        let divisor = |expr, wanted| match *without_cast(program, expr) {
            ExprKind::Binary(op, left, right) if op == wanted && program.variable(left) == Some(each.counter) => {
                Some(right)
            }
            _ => None,
        };
        both.sort_by_key(|&(_, value)| divisor(value, BinaryOp::Divide).is_none());
        let [(row, quotient), (column, rest)] = both[..] else { return None };
        let width = divisor(quotient, BinaryOp::Divide)?;
        let is_remainder = match divisor(rest, BinaryOp::Subtract).map(|it| program.bare(it)) {
            Some(&ExprKind::Binary(BinaryOp::Multiply, a, b)) => {
                [(a, b), (b, a)].iter().any(|&(a, b)| program.variable(a) == Some(row) && program.alike(b, width))
            }
            _ => divisor(rest, BinaryOp::Remainder).is_some_and(|it| program.alike(it, width)),
        };
        let is_fixed =
            [row, column].iter().all(|&it| !may_change(program, Node::Stmt(each.body), it) && !program.is_static(it));
        let declarations = TokenRange::new(program.ast.stmt(items[0]).tokens.start, program.ast.stmt(last).tokens.end);
        let (names, ty) = ([row, column].map(|it| program.name(it).into()), program.symbol(row).ty.unqualified());
        let is_valid = is_remainder && is_fixed && program.symbol(column).ty.unqualified().same(&ty);
        is_valid.then_some(Self { names, ty, width, declarations, uses: Vec::new() })
    }
}

/// For an initializer, where the cast only repeats the declaration's conversion.
fn without_cast<'a>(program: Program<'a>, expr: ExprId) -> &'a ExprKind {
    let is_repeated = program.model.conversions.get(expr).is_some_and(|ty| ty.unqualified().same(program.ty(expr)));
    match *program.bare(expr) {
        ExprKind::Cast(_, inner) if is_repeated => program.bare(inner),
        ref other => other,
    }
}

/// The bound's other factor, and the variable that holds the product if the bound is one.
fn height(site: Site, bound: ExprId, width: ExprId) -> Option<(ExprId, Option<SymbolId>)> {
    let (Site { program, region, .. }, total) = (site, site.program.variable(bound));
    let product = total.map_or(Some(bound), |it| program.initializer(it))?;
    let ExprKind::Binary(BinaryOp::Multiply, left, right) = *program.bare(product) else { return None };
    let unwidened = |expr| match *program.bare(expr) {
        ExprKind::Cast(_, inner) if program.size_of(program.ty(expr)) == Some(8) && program.ty(expr).is_integer() => {
            inner
        }
        _ => expr,
    };
    let [left, right] = [left, right].map(unwidened);
    let is_steady = |expr| program.folded(expr).is_some() || program.is_steady(expr, Node::Stmt(region.data.stmt));
    let is_signed = |expr| program.model.integer_of(program.ty(expr)).map(|it| it.is_signed());
    let is_valid = [bound, left, right].into_iter().all(|it| is_steady(it) && is_signed(it) == is_signed(product))
        && program.size_of(program.ty(bound)) >= program.size_of(program.ty(product))
        && !program.any_expr(Node::Expr(product), |it| program.may_trap(it))
        && total.is_none_or(|total| is_still(site, total, product));
    let pair = [(left, right), (right, left)].into_iter().find(|&(_, own)| is_valid && program.alike(own, width));
    pair.map(|(height, _)| (height, total))
}

/// Whether the variable's initializer would give its value in the region too.
fn is_still(site: Site, total: SymbolId, initializer: ExprId) -> bool {
    let (Site { program, region, .. }, index, tokens) = (site, site.index(), site.program.at(initializer));
    let (start, privates) = (region.tokens(program).start, region.spine.iter().flat_map(|it| &it.privates));
    let keeps_its_value = |symbol| {
        index.is_visible(symbol, start)
            && !index.is_addressed(symbol)
            && index.definitions(symbol).iter().all(|it| program.at(it.expr()).end <= tokens.end)
            && region.passing(symbol).is_none_or(|passing| passing == Passing::Value)
            && privates.clone().all(|private| private.symbol != symbol || private.first)
    };
    tokens.ids().filter_map(|token| program.model.symbol_at.get(&token)).chain([&total]).all(|&it| keeps_its_value(it))
        && !index.has_labels(region.data.function)
        && program.source.means_the_same_at(tokens, start)
}
