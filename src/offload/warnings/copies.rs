//! W009: a copy that a host loop repeats, though the host never touches the data in between.

use super::Function;
use super::accesses::{Access, Act};
use super::presence::Stay;
use crate::diagnostic::Diagnostic;
use crate::source::TokenRange;
use crate::syntax::ast::StmtId;
use indexmap::IndexMap;

/// One warning for each loop.
pub fn check(function: Function) -> impl Iterator<Item = Diagnostic> {
    let program = function.program;
    let mut loops: IndexMap<StmtId, IndexMap<String, &Stay>> = IndexMap::new();
    for stay in function.presence.stays() {
        let around = function.accesses.loops_around.get(&stay.data.stmt).into_iter().flatten().rev();
        if let Some(&stmt) =
            around.take_while(|&&stmt| is_needless(function, stay, program.ast.stmt(stmt).tokens)).last()
        {
            loops.entry(stmt).or_default().entry(format!("`{}`", stay.place.name(program))).or_insert(stay);
        }
    }
    loops.into_iter().map(move |(stmt, stays)| {
        let names = stays.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        let (verb, them) = if stays.len() == 1 { ("is", "it") } else { ("are", "them") };
        let title = format!("{names} {verb} copied on every turn of a host loop");
        Diagnostic::warning(9, function.name_of(stays[0].data), title)
            .label(TokenRange::single(program.ast.stmt(stmt).tokens.start), format!("the host never uses {them} here"))
            .help(format!("map {them} once, with `target data` around the loop"))
    })
}

fn is_needless(function: Function, stay: &Stay, turn: TokenRange) -> bool {
    let (program, root) = (function.program, stay.place.root);
    let is_small = stay.map.expression().map_or(&program.symbol(root).ty, |expr| program.ty(expr));
    let is_small = !stay.place.is_indirect() && !is_small.is_array();
    let reach = function.presence.reach(root);
    let is_hidden = reach.aliased || program.is_static(root) && function.accesses.calls_within(turn);
    let matters = |access: &Access| match access.context.region {
        None => access.place.overlaps(&stay.place) || access.act != Act::Read && access.place.leads_to(&stay.place),
        // Each turn starts from the host's values, which would not be so if the data stayed.
        Some(_) => !stay.copies_out && !matches!(access.act, Act::Read) && access.place.overlaps(&stay.place),
    };
    // The variable and the section's bounds have to be the same on every turn.
    let varies = |token| {
        program.model.symbol_at.get(&token).is_some_and(|&symbol| {
            let changes = |access: &Access| access.act != Act::Read && !access.place.is_indirect();
            turn.holds(program.symbol(symbol).token)
                || symbol != root && function.accesses.within(symbol, turn).any(changes)
        })
    };
    (stay.copies_in || stay.copies_out)
        && stay.is_undisturbed
        // The next turn may run somewhere else.
        && stay.data.device.is_none()
        && stay.data.condition.is_none()
        && turn.contains(stay.tokens)
        && !(is_small || is_hidden || stay.map.at.ids().any(varies) || turn.holds(program.symbol(root).token))
        && !function.accesses.within(root, turn).any(matters)
}
