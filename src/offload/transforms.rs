//! `tile`, `unroll`, `interchange` and `reverse`, alone or under a directive that shares out the loops that they generate.

use super::construct::Tiles;
use super::loops::{self, is_transform, reorders, stacked};
use crate::analysis::loops::CanonicalLoop;
use crate::diagnostic::Diagnostic;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::TokenRange;
use crate::syntax::ast::{ExprId, StmtId};
use crate::syntax::directive::{Directive, Leaf, ListClause, ValueClause};
use rustc_hash::FxHashSet;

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
    let transforms: Vec<&Directive> = own.into_iter().chain(stacked(program, body).0).collect();
    match (&transforms[..], transforms.iter().find(|each| reorders(each))) {
        (_, None) => {}
        ([only], _) => return reordered(program, only, body, shared).map(Some),
        (_, Some(one)) => {
            let name = program.source.spell(one.name);
            return Err(Diagnostic::error(
                one.name,
                format!("`{name}`, of OpenMP 6.0, cannot be combined with another transformation"),
            ));
        }
    }
    for transform in transforms {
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
    let loops = perfect_nest(program, all[0].0.name, body, sizes.len())?;
    Ok(Some(Tiles {
        shared: shared.min(loops.len()),
        loops: loops.into_iter().zip(sizes).collect(),
        is_reversed: false,
    }))
}

fn reordered(program: Program, directive: &Directive, body: StmtId, shared: usize) -> Result<Tiles, Diagnostic> {
    let is_reversed = directive.has(Leaf::Reverse);
    let mut order: Vec<i128> =
        directive.list(ListClause::Permutation).map(|it| size(program, it)).collect::<Result<_, _>>()?;
    if order.is_empty() {
        order = if is_reversed { vec![1] } else { vec![2, 1] };
    } else if order.len() < 2 || !(1..=order.len() as i128).all(|position| order.contains(&position)) {
        return Err(Diagnostic::error(
            directive.name,
            "`permutation` must name each of two or more loops once, from 1",
        ));
    }
    let nest = perfect_nest(program, directive.name, body, order.len())?;
    let loops = order.iter().map(|&position| (nest[position as usize - 1].clone(), 1)).collect();
    Ok(Tiles { loops, shared: shared.min(order.len()), is_reversed })
}

fn perfect_nest(
    program: Program,
    name: TokenRange,
    body: StmtId,
    depth: usize,
) -> Result<Vec<CanonicalLoop>, Diagnostic> {
    let spelt = program.source.spell(name);
    let loops = loops::nest(program, body, depth, &spelt)?;
    if loops::rectangular_depth(program, &loops) < loops.len() {
        let title = format!("`{spelt}` needs perfectly nested loops whose bounds do not depend on each other");
        return Err(Diagnostic::error(name, title));
    }
    if loops.len() > 1 && loops.iter().any(|each| program.symbol(each.counter).ty.is_pointer()) {
        return Err(Diagnostic::error(
            name,
            format!("on a device, a `{spelt}` of several loops needs integer counters"),
        ));
    }
    Ok(loops)
}

/// A reversed loop leaves its counter with another value, so nothing may read it. `unread` holds those that nothing does.
pub fn check_counters(program: Program, tiles: &Tiles, unread: &FxHashSet<SymbolId>) -> Result<(), Diagnostic> {
    let mut loops = tiles.loops.iter().filter(|(each, _)| tiles.is_reversed && !unread.contains(&each.counter));
    loops.try_for_each(|(each, _)| check_own_counter(program, each))
}

pub fn check_own_counter(program: Program, each: &CanonicalLoop) -> Result<(), Diagnostic> {
    let tokens = program.ast.stmt(each.stmt).tokens;
    tokens.holds(program.symbol(each.counter).token).then_some(()).ok_or_else(|| {
        let title = format!(
            "under this transformation of OpenMP 6.0, `{}` must be declared in its loop",
            program.name(each.counter)
        );
        Diagnostic::error(TokenRange::single(tokens.start), title)
    })
}

const LARGEST: i128 = i32::MAX as i128;

fn size(program: Program, factor: ExprId) -> Result<i128, Diagnostic> {
    let size = program.folded(factor).filter(|size| (1..=LARGEST).contains(size));
    size.ok_or_else(|| Diagnostic::error(program.at(factor), "this must be a positive constant that fits an `int`"))
}
