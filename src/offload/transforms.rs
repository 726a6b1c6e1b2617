//! `tile` and `unroll`, alone or under a directive that shares out the loops that they generate.

use super::construct::Tiles;
use super::loops;
use crate::diagnostic::Diagnostic;
use crate::program::Program;
use crate::syntax::ast::{ExprId, StmtId, StmtKind};
use crate::syntax::directive::{Directive, Leaf, ListClause, ValueClause};

pub fn is_transform(directive: &Directive) -> bool {
    matches!(directive.leaves(), [Leaf::Tile | Leaf::Unroll])
}

/// The transformations that stand before a loop, outermost first, and the statement under them.
pub fn stacked(program: Program<'_>, stmt: StmtId) -> (Vec<&Directive>, StmtId) {
    let (mut all, mut stmt) = (Vec::new(), program.sole(stmt));
    while let StmtKind::Directive { directive, body: Some(body) } = program.ast.stmt(stmt).kind
        && is_transform(&program.ast.directives[directive])
    {
        all.push(&program.ast.directives[directive]);
        stmt = program.sole(body);
    }
    (all, stmt)
}

/// The tiles of a directive's loops, of which it shares out `shared`. None if the program cannot
/// tell them from the loops as written: one thread runs the tiles of a single loop in their old order.
pub fn tiles(
    program: Program,
    directive: &Directive,
    body: StmtId,
    shared: usize,
) -> Result<Option<Tiles>, Diagnostic> {
    let own = Some(directive).filter(|directive| is_transform(directive));
    let mut all: Vec<(&Directive, Vec<i128>)> = Vec::new();
    for transform in own.into_iter().chain(stacked(program, body).0) {
        let factors = transform.list(ListClause::Sizes).chain(transform.value(ValueClause::Partial));
        all.push((transform, factors.map(|factor| size(program, factor)).collect::<Result<_, _>>()?));
    }
    all.retain(|(_, sizes)| sizes.len() > 1 || shared > 0 && sizes.iter().any(|&size| size > 1));
    let sizes = match (&all[..], all.iter().find(|(_, sizes)| sizes.len() > 1)) {
        ([], _) => return Ok(None),
        (_, None) => vec![all.iter().fold(1, |product, (_, sizes)| LARGEST.min(product * sizes[0]))],
        ([(_, sizes)], _) => sizes.clone(),
        (_, Some((tile, _))) => {
            return Err(Diagnostic::error(
                tile.name,
                "the loops that this `tile` generates cannot be transformed again",
            ));
        }
    };
    let name = all[0].0.name;
    let loops = loops::nest(program, body, sizes.len(), &program.source.spell(name))?;
    if loops::rectangular_depth(program, &loops) < loops.len() {
        return Err(Diagnostic::error(
            name,
            "`tile` needs perfectly nested loops whose bounds do not depend on each other",
        ));
    }
    if loops.len() > 1 && loops.iter().any(|each| program.symbol(each.counter).ty.is_pointer()) {
        return Err(Diagnostic::error(name, "on a device, a `tile` of several loops needs integer counters"));
    }
    Ok(Some(Tiles { shared: shared.min(loops.len()), loops: loops.into_iter().zip(sizes).collect() }))
}

const LARGEST: i128 = i32::MAX as i128;

fn size(program: Program, factor: ExprId) -> Result<i128, Diagnostic> {
    let size = program.folded(factor).filter(|size| (1..=LARGEST).contains(size));
    size.ok_or_else(|| Diagnostic::error(program.at(factor), "this must be a positive constant that fits an `int`"))
}
