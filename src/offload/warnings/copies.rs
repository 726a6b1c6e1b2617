//! W009: a copy that a host loop repeats, though the host never touches the data in between.

use super::Function;
use super::accesses::{Access, Act};
use super::catalogue::Lint;
use super::presence::Residence;
use crate::diagnostic::Diagnostic;
use crate::source::TokenRange;
use crate::syntax::ast::StmtId;
use indexmap::IndexMap;

/// One warning for each loop.
pub fn check(function: Function, keeps_data: &[TokenRange]) -> impl Iterator<Item = Diagnostic> {
    let program = function.program;
    let mut loops: IndexMap<StmtId, IndexMap<String, &Residence>> = IndexMap::new();
    for residence in function.presence.residences() {
        let around = function.accesses.loops_around.get(&residence.data.stmt).into_iter().flatten().rev();
        if let Some(&stmt) =
            around.take_while(|&&stmt| is_needless(function, residence, program.ast.stmt(stmt).tokens)).last()
        {
            loops.entry(stmt).or_default().entry(format!("`{}`", residence.place.name(program))).or_insert(residence);
        }
    }
    loops.retain(|&stmt, _| !keeps_data.iter().any(|kept| kept.contains(program.ast.stmt(stmt).tokens)));
    loops.into_iter().map(move |(stmt, residences)| {
        let names = residences.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        let (verb, them) = if residences.len() == 1 { ("is", "it") } else { ("are", "them") };
        let title = format!("{names} {verb} copied on every turn of a host loop");
        Lint::RepeatedCopy
            .at(function.name_of(residences[0].data), title)
            .label(TokenRange::single(program.ast.stmt(stmt).tokens.start), format!("the host never uses {them} here"))
            .help(format!("map {them} once, with `target data` around the loop"))
    })
}

fn is_needless(function: Function, residence: &Residence, turn: TokenRange) -> bool {
    let (program, root) = (function.program, residence.place.root);
    let is_small = residence.map.expression().map_or(&program.symbol(root).ty, |expr| program.ty(expr));
    let is_small = !residence.place.is_indirect() && !is_small.is_array();
    let reach = function.presence.reach(root);
    let is_hidden = reach.aliased || program.is_static(root) && function.accesses.calls_within(turn);
    let matters = |access: &Access| match access.context.region {
        None => {
            access.place.overlaps(&residence.place)
                || access.act != Act::Read && access.place.leads_to(&residence.place)
        }
        // Each turn starts from the host's values, which would not be so if the data stayed.
        Some(_) => !residence.copies_out && !matches!(access.act, Act::Read) && access.place.overlaps(&residence.place),
    };
    // The variable and the section's bounds have to be the same on every turn.
    let varies = |token| {
        program.model.symbol_at.get(&token).is_some_and(|&symbol| {
            let changes = |access: &Access| access.act != Act::Read && !access.place.is_indirect();
            turn.holds(program.symbol(symbol).token)
                || symbol != root && function.accesses.within(symbol, turn).any(changes)
        })
    };
    (residence.copies_in || residence.copies_out)
        && residence.is_undisturbed
        // The next turn may run somewhere else.
        && residence.data.device.is_none()
        && residence.data.condition.is_none()
        && turn.contains(residence.tokens)
        && !(is_small || is_hidden || residence.map.at.ids().any(varies) || turn.holds(program.symbol(root).token))
        && !function.accesses.within(root, turn).any(matters)
}
