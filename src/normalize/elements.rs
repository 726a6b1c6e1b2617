//! Gives a variable to an inner loop whose directive reduces one element of an array.
//!
//! ```c
//! #pragma omp parallel for reduction(+: y[i:1])       float y_total = y[i];
//! for (j ...) y[i] += a[i * n + j];                   #pragma omp parallel for reduction(+: y_total)
//!                                                     for (j ...) y_total += a[i * n + j];
//!                                                     y[i] = y_total;
//! ```

use super::Site;
use super::text::{Names, may_change, parts, replaced, spelling};
use crate::offload::construct::{Combiner, Kind, Loop, Private, ReducedSection};
use crate::program::Program;
use crate::source::Splice;
use crate::syntax::ast::directive::{ClauseKind, Leaf};
use crate::syntax::ast::{ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk::Node;

/// For a statement right in the body of the region's shared loop, which one thread meets.
pub fn as_variable(site: Site, names: &mut Names, stmt: StmtId, is_in_block: bool) -> Option<Splice> {
    let (Site { program, analysis, region, .. }, tokens) = (site, site.program.ast.stmt(stmt).tokens);
    let StmtKind::Directive { directive, body: Some(body) } = program.ast.stmt(stmt).kind else { return None };
    let Kind::Loop(outer) = &region.spine.last()?.kind else { return None };
    let (directive, items) = (&program.ast.directives[directive], program.statements(outer.body));
    let previous = items[..items.iter().position(|&item| item == stmt)?].last().copied();
    let mut copies = analysis.constructs.get(&stmt)?.constructs.iter().flat_map(|it| &it.privates);
    let (item, uses) = copies.find_map(|private| reduced_element(program, private, body))?;
    let element = *uses.first()?;
    // Another clause could give the array or a variable of the subscript a copy.
    let is_in_element = |token| {
        let symbol = program.model.symbol_at.get(&token);
        symbol.is_some_and(|&it| program.mentions(Node::Expr(element), it))
    };
    let is_plain =
        matches!(directive.leaves(), [Leaf::Parallel, Leaf::For | Leaf::Loop, ..] | [Leaf::Simd | Leaf::Loop])
            && !directive.kinds().any(|kind| matches!(kind, ClauseKind::Default(_)))
            && directive.tokens.ids().all(|token| program.at(item).holds(token) || !is_in_element(token))
            && program.source.can_splice(tokens);
    (is_plain && !region.data.nowait && is_own(program, outer, element, previous)).then_some(())?;
    let array = &program.source[program.at(item).start].text;
    let (ty, name) = (spelling(program.ty(element))?, names.take(&format!("{array}_total"), tokens));
    let replacements: Vec<_> = [item].iter().chain(&uses).map(|&it| (program.at(it), parts![name.clone()])).collect();
    let (place, work) = (program.at(element), replaced(program, tokens, &replacements));
    let all = parts![format!("{ty} {name} = "), place, "; ", &work, " ", place, format!(" = {name};")];
    let note = format!("`{}` is reduced in a variable", program.spell(element)).into();
    Some(Splice { tokens, parts: if is_in_block { all } else { parts!["{ ", &all, " }"] }, note })
}

/// The list item and its uses, if that is one element and the loop names the array in no other way.
fn reduced_element(program: Program, private: &Private, body: StmtId) -> Option<(ExprId, Vec<ExprId>)> {
    let reduction = private.reduction.as_ref().filter(|it| matches!(it.combiner, Combiner::Builtin(_)))?;
    let ReducedSection { lower, length, single } = reduction.section?;
    let is_the_element = |expr| {
        program.subscript_of(expr, private.symbol).is_some_and(|index| {
            lower.map_or(program.folded(index) == Some(0), |lower| program.alike(index, lower))
                && program.is_steady(index, Node::Stmt(body))
                && program.is_pure(expr)
        })
    };
    let uses = program.only_uses(Node::Stmt(body), private.symbol, is_the_element)?;
    let is_one = single || length.and_then(|length| program.folded(length)) == Some(1);
    (is_one && !may_change(program, Node::Stmt(body), private.symbol)).then_some((reduction.item, uses))
}

/// Programs let several teams reduce into one element, and other compilers update it atomically. No other iteration can
/// be doing that if this one has just assigned to the element, or if the subscript is its own counter.
fn is_own(program: Program, outer: &Loop, element: ExprId, previous: Option<StmtId>) -> bool {
    let ExprKind::Index { base, index } = *program.kind(element) else { return false };
    let assigns = |stmt: StmtId| {
        matches!(program.ast.stmt(stmt).kind, StmtKind::Expr(expr)
            if matches!(*program.bare(expr), ExprKind::Assign(None, target, _) if program.alike(target, element)))
    };
    let is_common = |array| {
        !program.ast.stmt(outer.body).tokens.holds(program.symbol(array).token)
            && !may_change(program, Node::Stmt(outer.body), array)
    };
    previous.is_some_and(assigns)
        || matches!(&outer.nest[..], [only] if program.variable(index) == Some(only.counter))
            && program.variable(base).is_some_and(is_common)
}
