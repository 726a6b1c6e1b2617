//! W003 and W004: values that the device stores and the host never gets.

use super::Function;
use super::accesses::{Access, Act, is_library};
use super::catalogue::Lint;
use super::places::Path;
use super::presence::Residence;
use super::races::{self, Cure};
use crate::diagnostic::Diagnostic;
use crate::offload::{Data, Passing, Region};
use crate::sema::model::SymbolId;
use crate::source::TokenRange;
use crate::syntax::ast::StmtKind;
use crate::syntax::directive::{ClauseKind, Directive, ListClause, MapBehavior, MapType};

/// Scalars that are firstprivate because no clause says otherwise.
pub fn scalars(function: Function, region: &Region) -> Vec<Diagnostic> {
    let program = function.program;
    let directives = || region.data.directives.iter().map(|&id| &program.ast.directives[id]);
    let is_asked_for = |symbol| {
        let mut listed = directives().flat_map(|directive| directive.list(ListClause::Firstprivate));
        let is_default = |kind: &_| matches!(kind, ClauseKind::Defaultmap { behavior: MapBehavior::Firstprivate, .. });
        listed.any(|item| program.variable(item) == Some(symbol))
            || directives().flat_map(Directive::kinds).any(is_default)
    };
    let captures = region.captures.iter().filter(|capture| capture.passing == Passing::Value);
    let symbols = captures.map(|capture| capture.symbol).filter(|&symbol| !is_asked_for(symbol));
    let warn = |symbol| {
        let tokens = function.analysis.tokens_of(&region.data);
        let (store, read) = loss(function, &Path::variable(symbol), &region.data, tokens)?;
        let name = program.name(symbol);
        let help = match races::is_shared(program, store).then(|| races::cure(function, store)).flatten() {
            Some(Cure::Reduction(operator)) => format!("add `reduction({operator}: {name})`"),
            Some(Cure::Capture) => format!("add `map(tofrom: {name})`, and update and read it in one `atomic capture`"),
            Some(Cure::Private) | None => format!("add `map(tofrom: {name})`"),
        };
        let title = format!("`{name}` is assigned on the device, but the host never sees the new value");
        let warning = Lint::LostScalar.at(store.at, title).help(help);
        Some(with_read(warning.label(function.name_of(&region.data), "scalars are firstprivate here"), read))
    };
    symbols.filter_map(warn).collect()
}

pub fn changes(function: Function, residence: &Residence) -> Option<Diagnostic> {
    if residence.copies_out || !residence.is_undisturbed {
        return None;
    }
    let (store, read) = loss(function, &residence.place, residence.data, residence.tokens)?;
    // `alloc` is for scratch space, whose last values nobody wants.
    if residence.map.map_type == MapType::Alloc && read.is_none() {
        return None;
    }
    let name = residence.place.name(function.program);
    let help = match residence.tokens == function.analysis.tokens_of(residence.data) {
        true => format!("map it `{}`", if residence.copies_in { "tofrom" } else { "from" }),
        false => "map it `from` at `target exit data`".into(),
    };
    let title = format!("`{name}` is changed on the device, but the changes are never copied back");
    let label = format!("`{}` copies nothing back", residence.map.map_type.spelling());
    Some(with_read(Lint::LostChanges.at(store.at, title).label(function.clause_of(residence), label).help(help), read))
}

fn with_read(warning: Diagnostic, read: Option<TokenRange>) -> Diagnostic {
    read.into_iter().fold(warning, |warning, at| warning.label(at, "this gets the old value"))
}

/// The device's first store, if its value seems to be wanted later, and the read that wants it.
fn loss<'a>(
    function: Function<'a>,
    place: &Path,
    data: &Data,
    tokens: TokenRange,
) -> Option<(&'a Access, Option<TokenRange>)> {
    let program = function.program;
    let touches = |access: &&Access| access.place.overlaps(place);
    let on_device = function.accesses.within(place.root, tokens).filter(|access| access.context.region.is_some());
    let on_device = on_device.filter(touches);
    let store = on_device.clone().find(|access| access.act.writes())?;
    // Scratch space is read for the sake of something else.
    let feeds_itself = |access: &Access| match access.assignment.and_then(|assignment| program.stored(assignment)) {
        Some(target) => Path::of(program, target).is_some_and(|target| target.overlaps(place)),
        None => access.lvalue.is_none() && !access.act.escapes(),
    };
    let is_result = on_device.clone().all(feeds_itself);
    let is_wanted = |access: &&Access| access.place.overlaps(&store.place) || access.place.leads_to(place);
    let next = later(function, data, tokens).find_map(|range| {
        let mut later = function.accesses.within(place.root, range).filter(is_wanted);
        later.find(|access| access.place.overlaps(place) || access.act.writes())
    });
    match next.map(|next| (next.act, next.at)) {
        Some((Act::Read | Act::Update, at)) if next.is_some_and(|next| touches(&next)) => Some((store, Some(at))),
        Some((Act::Pass(callee), at)) if is_result && may_read(function, callee) => Some((store, Some(at))),
        None if is_result && function.presence.outlives(place) => Some((store, None)),
        _ => None,
    }
}

fn may_read(function: Function, callee: SymbolId) -> bool {
    let name = function.program.name(callee);
    !is_library(function.program, callee) || name.contains("printf") || matches!(name, "fwrite" | "puts" | "memcmp")
}

/// The stretches of the function that run after some tokens, nearest first. The end of a loop
/// leads back to its condition.
fn later<'a>(function: Function<'a>, data: &Data, tokens: TokenRange) -> impl Iterator<Item = TokenRange> + 'a {
    let ast = function.program.ast;
    let (mut stretches, mut from) = (Vec::new(), tokens.end);
    for &stmt in function.accesses.loops_around.get(&data.stmt).into_iter().flatten().rev() {
        let whole = ast.stmt(stmt).tokens;
        stretches.push(TokenRange::new(from, whole.end));
        stretches.extend(match ast.stmt(stmt).kind {
            StmtKind::For { condition, .. } => condition.map(|condition| ast.expr(condition).tokens),
            StmtKind::While { condition, .. } => Some(ast.expr(condition).tokens),
            _ => None,
        });
        from = from.max(whole.end);
    }
    stretches.into_iter().chain([TokenRange::new(from, ast.functions[data.function].tokens.end)])
}
