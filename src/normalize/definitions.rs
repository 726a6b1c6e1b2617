//! Declares an offset or a row pointer where it gets its one value, as C89 programs cannot.
//!
//! ```c
//! row = a + i * n;        // private(row)           float *row = a + i * n;
//! ```
//!
//! The passes can evaluate such a declaration for another iteration, which they cannot do with an assignment.

use super::Site;
use super::text::{Replacement, is_addressed, parts, replaced};
use crate::optimize::listed;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::{Part, Splice, TokenRange};
use crate::syntax::ast::{DeclarationId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk::Node;

/// For the assignments in a block. `scope` is the body of the parallel loop around it.
pub fn declare(site: Site, scope: StmtId, block: StmtId) -> Option<Splice> {
    let (program, tokens) = (site.program, site.program.ast.stmt(block).tokens);
    let StmtKind::Block(items) = &program.ast.stmt(block).kind else { return None };
    let is_nest = program.repeats(scope) || site.region.spine.iter().any(|it| it.kind.nest().len() > 1);
    let assigned = |item: StmtId, holder: StmtId| {
        let StmtKind::Expr(expr) = program.ast.stmt(item).kind else { return None };
        let ExprKind::Assign(None, target, value) = *program.kind(expr) else { return None };
        let variable = program.model.referent(target).filter(|_| is_nest && program.is_pure(value))?;
        let rest = TokenRange::new(program.ast.stmt(item).tokens.end, program.ast.stmt(holder).tokens.end);
        let is_movable = (is_declared_in(program, items, variable) || holder == block && is_private(site, variable))
            && is_set_once(program, site.region.body, variable, program.at(target), rest);
        Some((variable, (program.at(target), declaration_of(site, variable).filter(|_| is_movable)?)))
    };
    let mut found = Vec::new();
    program.ast.walk(Node::Stmt(block), &mut |node| {
        let Node::Stmt(stmt) = node else { return false };
        match &program.ast.stmt(stmt).kind {
            StmtKind::Block(own) => found.extend(own.iter().filter_map(|&item| assigned(item, stmt))),
            // A directive's clauses may name the variable, and a `case` may jump past the assignment.
            StmtKind::Directive { .. } | StmtKind::Switch { .. } => return false,
            _ => {}
        }
        true
    });
    let (variables, mut replacements): (Vec<SymbolId>, Vec<Replacement>) = found.into_iter().unzip();
    for &item in items {
        if let StmtKind::Declaration(declaration) = program.ast.stmt(item).kind {
            replacements.extend(without(program, declaration, &variables));
        }
    }
    let names = listed(variables.iter().map(|&it| program.name(it)));
    let note = format!("the assignment to {names} becomes a declaration").into();
    (!variables.is_empty()).then(|| Splice { tokens, parts: replaced(program, tokens, &replacements), note })
}

/// Whether one of the items declares it, with no value or with one that names no variable.
fn is_declared_in(program: Program, items: &[StmtId], variable: SymbolId) -> bool {
    let is_here = |&item: &StmtId| {
        let stmt = program.ast.stmt(item);
        matches!(stmt.kind, StmtKind::Declaration(_)) && stmt.tokens.holds(program.symbol(variable).token)
    };
    let is_dummy =
        |value| program.is_pure(value) && !program.any_expr(Node::Expr(value), |it| program.variable(it).is_some());
    items.iter().any(is_here) && program.initializer(variable).is_none_or(is_dummy) && !program.is_static(variable)
}

pub fn is_private(site: Site, variable: SymbolId) -> bool {
    let innermost = site.region.spine.iter().flat_map(|it| &it.privates).rfind(|it| it.symbol == variable);
    innermost.is_some_and(|it| !it.first && !it.writes_original())
}

/// Whether the region sets the variable only at `target`, names it otherwise only in `rest`, and finds elements with it.
fn is_set_once(program: Program, scope: StmtId, variable: SymbolId, target: TokenRange, rest: TokenRange) -> bool {
    let (root, mut is_address) = (Node::Stmt(scope), program.symbol(variable).ty.is_pointer());
    let is_misused = program.any_expr(root, |expr| {
        is_address |= matches!(*program.kind(expr), ExprKind::Index { index, .. } if program.mentions(Node::Expr(index), variable));
        let is_set_again = program.stored(expr).is_some_and(|it| program.variable(it) == Some(variable) && program.at(it) != target);
        is_set_again || program.model.referent(expr) == Some(variable) && program.at(expr) != target && !rest.contains(program.at(expr))
    });
    let is_namesake = |it: &SymbolId| *it != variable && program.name(*it) == program.name(variable);
    let mut symbols = program.ast.stmt(scope).tokens.ids().filter_map(|token| program.model.symbol_at.get(&token));
    is_address && !is_misused && !is_addressed(program, root, variable) && !symbols.any(is_namesake)
}

/// The specifiers and the declarator of a local integer or pointer, if they mean the same in the region.
fn declaration_of(site: Site, variable: SymbolId) -> Option<Vec<Part>> {
    let (program, symbol) = (site.program, site.program.symbol(variable));
    let [(declaration, declarator)] = symbol.declarators[..] else { return None };
    let (own, start) = (&program.ast.declarations[declaration], site.region.tokens(program).start);
    let [specifiers, declarator] = [own.specifiers, program.ast.declarators[declarator].tokens];
    let is_hidden = |token| {
        let named = program.model.symbol_at.get(&token).filter(|&&it| it != variable);
        program.source[token].is("{")
            || named.is_some_and(|&it| site.index().has_local(site.region.data.function, program.name(it)))
    };
    let is_plain = (symbol.ty.is_integer() || symbol.ty.is_pointer() && !symbol.ty.is_variably_modified())
        && !symbol.ty.qualifiers.restrict
        && own.storage.is_none()
        && !program.is_static(variable)
        && site.index().parameter_of(variable).is_none()
        && [specifiers, declarator]
            .into_iter()
            .all(|it| program.source.means_the_same_at(it, start) && !it.ids().any(is_hidden));
    is_plain.then(|| parts![specifiers, " ", declarator])
}

/// What is left of a declaration when these variables go. None if it declares none of them.
pub fn without(program: Program, declaration: DeclarationId, gone: &[SymbolId]) -> Option<Replacement> {
    let own = &program.ast.declarations[declaration];
    let (kept, removed): (Vec<_>, Vec<_>) = program.declared_by(declaration).partition(|(it, _)| !gone.contains(it));
    let declarators = kept.iter().map(|(_, it)| {
        parts![TokenRange::new(it.tokens.start, it.initializer.map_or(it.tokens.end, |value| program.at(value).end))]
    });
    let rest =
        declarators.reduce(|all, next| parts![&all, ", ", &next]).map(|all| parts![own.specifiers, " ", &all, ";"]);
    (!removed.is_empty()).then(|| (own.tokens, rest.unwrap_or_default()))
}

/// Removes these variables from their declaration. What `replacements` do to its other declarators still applies.
pub fn remove_declarators(program: Program, id: DeclarationId, gone: &[SymbolId], replacements: &mut Vec<Replacement>) {
    let Some((own, kept)) = without(program, id, gone) else { return };
    let rewritten = |part| match part {
        Part::Tokens(range) => replaced(program, range, replacements),
        other => vec![other],
    };
    let kept = kept.into_iter().flat_map(rewritten).collect();
    replacements.retain(|it| !own.contains(it.0));
    replacements.push((own, kept));
}
