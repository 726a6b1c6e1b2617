//! Writes out the local variables in the bounds of inner loops, so that the host can evaluate those at the launch.
//!
//! ```c
//! const int last = grid->columns - 1;
//! for (int j = 1; j < last; j++)          for (int j = 1; j < (grid->columns - 1); j++)
//! ```

use super::Site;
use super::bounds::is_formula;
use super::definitions::without;
use super::text::{Replacement, is_primary, may_change, parts, replaced};
use crate::analysis::loops::canonical;
use crate::optimize::listed;
use crate::sema::model::SymbolId;
use crate::source::{Part, Splice, TokenId, TokenRange};
use crate::syntax::ast::{ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk::Node;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;

/// A longer expression reads better under its name.
const MOST_PARTS: usize = 24;

/// For the variables that a block declares. `scope` is the body of the parallel loop around it.
pub fn in_bounds(site: Site, scope: StmtId, block: StmtId) -> Option<Splice> {
    let (program, tokens) = (site.program, site.program.ast.stmt(block).tokens);
    let StmtKind::Block(items) = &program.ast.stmt(block).kind else { return None };
    let declarations: Vec<_> = items
        .iter()
        .filter_map(|&item| if let StmtKind::Declaration(id) = program.ast.stmt(item).kind { Some(id) } else { None })
        .collect();
    let (mut headers, mut all) = (Vec::new(), Locals { site, scope, values: IndexMap::new() });
    program.ast.walk(Node::Stmt(block), &mut |node| {
        let Node::Stmt(stmt) = node else { return false };
        if matches!(program.ast.stmt(stmt).kind, StmtKind::For { .. }) && !declarations.is_empty() {
            headers.extend(canonical(program, stmt).iter().flat_map(|each| each.expressions()));
        }
        true
    });
    headers.first()?;
    for (symbol, declarator) in declarations.iter().flat_map(|&id| program.declared_by(id)) {
        let value = declarator.initializer.and_then(|value| all.value(symbol, value, tokens.end - 1));
        all.values.extend(value.map(|value| (symbol, value)));
    }
    let mut replacements: Vec<Replacement> = headers.iter().flat_map(|&expr| all.uses(expr)).collect();
    let named = replacements.iter().filter_map(|(range, _)| program.model.symbol_at.get(&range.start).copied());
    let written_out: IndexSet<SymbolId> = named.collect();
    // A variable that only the bounds have named goes, and so does one that only its initializer has.
    let (mut gone, mut dead) = (Vec::new(), replacements.iter().map(|it| it.0).collect::<Vec<_>>());
    for &symbol in all.values.keys().rev() {
        let is_use =
            |&token: &TokenId| token != program.symbol(symbol).token && program.source[token].is(program.name(symbol));
        let uses: Vec<TokenId> = tokens.ids().filter(is_use).collect();
        if !uses.is_empty() && uses.iter().all(|&token| dead.iter().any(|range| range.holds(token))) {
            gone.push(symbol);
            dead.extend(program.initializer(symbol).map(|value| program.at(value)));
        }
    }
    replacements.extend(declarations.iter().filter_map(|&id| without(program, id, &gone)));
    let note = format!("the value of {} stands in the bounds", listed(written_out.iter().map(|&it| program.name(it))));
    (!written_out.is_empty()).then(|| Splice {
        tokens,
        parts: replaced(program, tokens, &replacements),
        note: note.into(),
    })
}

/// Drops the integers that earlier rewrites have left with no use, of which compilers would warn.
pub fn drop_unused(site: Site) -> Option<Splice> {
    let (program, tokens) = (site.program, site.program.ast.stmt(site.region.body).tokens);
    program.source.splices_at(tokens).next().filter(|_| program.source.can_splice(tokens))?;
    let used = |token| program.model.symbol_at.get(&token).copied().filter(|&it| program.symbol(it).token != token);
    let mentions: FxHashSet<SymbolId> = tokens.ids().filter_map(used).collect();
    let has_no_effect = |value| match *program.kind(value) {
        ExprKind::Call { callee, ref arguments } => {
            is_formula(program, callee) && arguments.iter().all(|&it| program.is_pure(it))
        }
        _ => program.is_pure(value),
    };
    let is_unused = |&symbol: &SymbolId| {
        !mentions.contains(&symbol)
            && program.symbol(symbol).ty.is_integer()
            && program.initializer(symbol).is_some_and(has_no_effect)
    };
    let (mut gone, mut replacements) = (Vec::new(), Vec::new());
    program.ast.walk(Node::Stmt(site.region.body), &mut |node| {
        let Node::Stmt(stmt) = node else { return false };
        let StmtKind::Block(items) = &program.ast.stmt(stmt).kind else { return true };
        for &item in items {
            let StmtKind::Declaration(id) = program.ast.stmt(item).kind else { continue };
            let is_plain = program
                .ast
                .stmt(item)
                .tokens
                .ids()
                .all(|it| !program.source[it].is("{") && !program.source[it].is("__attribute__"));
            let own: Vec<SymbolId> =
                program.declared_by(id).map(|it| it.0).filter(|it| is_plain && is_unused(it)).collect();
            replacements.extend(without(program, id, &own));
            gone.extend(own);
        }
        true
    });
    let note = format!("nothing needs {} any more", listed(gone.iter().map(|&it| program.name(it))));
    (!replacements.is_empty()).then(|| Splice {
        tokens,
        parts: replaced(program, tokens, &replacements),
        note: note.into(),
    })
}

struct Locals<'a, 's> {
    site: Site<'a, 's>,
    scope: StmtId,
    /// What may stand for each, in terms of the variables from outside the parallel loop's body.
    values: IndexMap<SymbolId, Vec<Part>>,
}

impl Locals<'_, '_> {
    fn uses(&self, expr: ExprId) -> Vec<Replacement> {
        let program = self.site.program;
        let value = |token| self.values.get(program.model.symbol_at.get(&token)?).cloned();
        program.at(expr).ids().filter_map(|token| Some((TokenRange::single(token), value(token)?))).collect()
    }

    /// None unless the initializer gives the variable's value up to the token `end`.
    fn value(&self, symbol: SymbolId, value: ExprId, end: TokenId) -> Option<Vec<Part>> {
        let (program, scope, root) = (self.site.program, Node::Stmt(self.scope), Node::Expr(value));
        let (ty, body) = (&program.symbol(symbol).ty, program.ast.stmt(self.scope).tokens);
        let is_inner = |it: SymbolId| body.holds(program.symbol(it).token);
        let is_hidden = |word: TokenId| {
            let mut inner =
                body.ids().filter_map(|token| program.model.symbol_at.get(&token)).filter(|&&it| is_inner(it));
            inner.any(|&it| program.source[word].is(program.name(it)))
        };
        let is_known = |token| match program.model.symbol_at.get(&token) {
            Some(it) if self.values.contains_key(it) => true,
            Some(&it) => !is_hidden(token) && !may_change(program, scope, it),
            None => !program.source[token].is("{"),
        };
        let is_useless = |expr| matches!(program.kind(expr), ExprKind::Conditional { .. } | ExprKind::Index { .. });
        let is_in_memory =
            |expr| program.is_in_memory(expr) || program.variable(expr).is_some_and(|it| program.is_static(it));
        let is_right = ty.is_integer()
            && ty.unqualified().same(&program.ty(value).unqualified())
            && !(ty.qualifiers.volatile || ty.qualifiers.atomic || program.is_static(symbol))
            && !(ty.qualifiers.constant && program.folded(value).is_some())
            && program.is_pure(value)
            && !program.any_expr(root, |it| is_useless(it) || program.ty(it).qualifiers.atomic)
            && !may_change(program, scope, symbol)
            && program.at(value).ids().all(is_known)
            && (!program.any_expr(root, is_in_memory) || self.site.keeps_integers(self.scope, value))
            && program.source.means_the_same_at(program.at(value), end);
        let text = is_right.then(|| replaced(program, program.at(value), &self.uses(value)))?;
        (text.len() <= MOST_PARTS).then(|| if is_primary(program, value) { text } else { parts!["(", &text, ")"] })
    }
}
