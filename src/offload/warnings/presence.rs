//! Which map clause really brings data to the device. One that finds its data there already
//! copies nothing, so its type and its section say nothing about the program.

use super::accesses::{Access, Accesses, Act, is_library};
use super::places::Path;
use super::world::{World, kind};
use crate::offload::mappers::Items;
use crate::offload::maps::Map;
use crate::offload::{Analysis, Data, Region};
use crate::program::Program;
use crate::sema::model::{SymbolId, SymbolKind};
use crate::source::TokenRange;
use crate::syntax::ast::{ExprId, ExprKind, FunctionId, UnaryOp};
use crate::syntax::directive::{DirectiveKind, MapType};
use crate::syntax::walk::Node;
use rustc_hash::{FxHashMap, FxHashSet};

fn holds(program: Program, data: &Data) -> bool {
    matches!(kind(program, data), DirectiveKind::TargetData | DirectiveKind::TargetEnterData)
}

/// The time that a place spends on the device, from a map that is the first to ask for it.
pub struct Residence<'a> {
    pub data: &'a Data,
    pub map: &'a Map,
    pub place: Path,
    pub tokens: TokenRange,
    pub copies_in: bool,
    pub copies_out: bool,
    /// No `target update`, `always` or call can copy it in the meantime.
    pub is_undisturbed: bool,
}

/// Who else can reach the storage that a variable leads to.
#[derive(Clone, Copy, Default)]
pub struct Reach {
    /// Another name in this function.
    pub aliased: bool,
    /// Another function of the program.
    pub shared: bool,
    /// A function that is not in the unit, a mapper or an iterator.
    foreign: bool,
    /// Its pointers are copied from another variable or returned by a function, so the data may be a caller's.
    borrowed: bool,
}

pub struct Presence<'a> {
    program: Program<'a>,
    pub world: &'a World,
    function: FunctionId,
    /// The maps of the function's data constructs, by their root.
    standing: FxHashMap<SymbolId, Vec<(&'a Data, &'a Map)>>,
    reach: FxHashMap<SymbolId, Reach>,
    residences: Vec<Residence<'a>>,
}

impl<'a> Presence<'a> {
    pub fn new(
        analysis: &'a Analysis,
        world: &'a World,
        accesses: &Accesses,
        function: FunctionId,
        regions: &[&'a Region],
        data: &[&'a Data],
    ) -> Self {
        let program = analysis.program;
        let maps_of = |data: &'a Data| data.maps.iter().map(move |map| (data, map));
        let mut standing: FxHashMap<_, Vec<_>> = FxHashMap::default();
        data.iter().copied().flat_map(maps_of).for_each(|each| standing.entry(each.1.root).or_default().push(each));
        let constructs = || regions.iter().map(|region| &region.data).chain(data.iter().copied());
        let all = || constructs().flat_map(maps_of);
        let captured = regions.iter().flat_map(|region| &region.captures).map(|capture| capture.symbol);
        let roots: FxHashSet<SymbolId> =
            all().map(|(_, map)| map.root).chain(captured).chain(accesses.roots()).collect();
        let body = program.ast.functions[function].tokens;
        let mut reach: FxHashMap<_, _> =
            roots.into_iter().map(|root| (root, reach(program, world, root, accesses.within(root, body)))).collect();
        let mut repeated: Vec<_> = constructs().flat_map(|data| &data.repeated).collect();
        while let Some(items) = repeated.pop() {
            match items {
                Items::One(map) | Items::Mapped { whole: map, .. } => reach.entry(map.root).or_default().foreign = true,
                Items::Iterated { items, .. } => repeated.extend(items),
            }
        }
        // What another file gets under one name, it gets under the other names too.
        if reach.values().any(|each| each.aliased && each.foreign) {
            reach.values_mut().for_each(|each| each.foreign |= each.aliased);
        }
        let mut this = Self { program, world, function, standing, reach, residences: Vec::new() };

        let forced: FxHashSet<SymbolId> = all().filter(|(_, map)| map.always).map(|(_, map)| map.root).collect();
        let is_ours = |root| !analysis.declared.variables.contains_key(&root) && !world.mixes_addresses;
        let mut residences: Vec<_> =
            all().filter(|(_, map)| is_ours(map.root)).filter_map(|(data, map)| this.residence(data, map)).collect();
        for residence in residences.iter_mut().filter(|residence| holds(program, residence.data)) {
            let root = residence.map.root;
            let is_update = |data: &Data| matches!(kind(program, data), DirectiveKind::TargetUpdate);
            let updates = this.standing[&root].iter().any(|(data, _)| is_update(data));
            let lent = this.reach(root).shared && accesses.calls_within(residence.tokens);
            residence.is_undisturbed = !updates && !lent && !forced.contains(&root) && !this.reach(root).aliased;
        }
        this.residences = residences;
        this
    }

    pub fn residences(&self) -> &[Residence<'a>] {
        &self.residences
    }

    pub fn reach(&self, root: SymbolId) -> Reach {
        self.reach.get(&root).copied().unwrap_or_default()
    }

    /// The maps by which `target data` and `enter data` may hold the variable's storage at a construct.
    pub fn held_at(&self, root: SymbolId, data: &Data) -> impl Iterator<Item = &'a Map> {
        let tokens = |data: &Data| self.program.ast.stmt(data.stmt).tokens;
        let (stmt, at) = (data.stmt, tokens(data));
        let is_around = move |other: &Data| match kind(self.program, other) {
            DirectiveKind::TargetData => tokens(other).contains(at),
            other => matches!(other, DirectiveKind::TargetEnterData),
        };
        let standing = self.standing.get(&root).into_iter().flatten();
        standing.filter(move |(other, _)| other.stmt != stmt && is_around(other)).map(|&(_, map)| map)
    }

    /// Whether the storage may have come to the device under another name or in another function.
    pub fn may_be_held_elsewhere(&self, root: SymbolId) -> bool {
        let reach = self.reach(root);
        reach.foreign
            || reach.shared && self.world.may_hold_data_for(self.function)
            || self.standing.keys().any(|&other| self.may_alias(root, other))
    }

    pub fn may_alias(&self, one: SymbolId, other: SymbolId) -> bool {
        one != other && self.reach(one).aliased && self.reach(other).aliased
    }

    /// Whether it lasts beyond the function, so that a caller may use or map it.
    pub fn outlives(&self, place: &Path) -> bool {
        let symbol = self.program.symbol(place.root);
        self.program.is_static(place.root) || symbol.kind == SymbolKind::Parameter && place.is_indirect()
    }

    /// Whether a caller in another file may have mapped it.
    pub fn may_be_callers(&self, place: &Path) -> bool {
        self.world.is_open && (self.outlives(place) || self.reach(place.root).borrowed && place.is_indirect())
    }

    fn residence(&self, data: &'a Data, map: &'a Map) -> Option<Residence<'a>> {
        let program = self.program;
        let place = Path::mapped_by(program, map)?;
        let touches = |other: &Map| Path::mapped_by(program, other).is_some_and(|other| other.overlaps(&place));
        let is_repeated = data.maps.iter().filter(|other| touches(other)).count() > 1;
        // In a library, `alloc` is the usual way to say that the caller has mapped it.
        let is_callers = self.may_be_callers(&place) && map.map_type == MapType::Alloc;
        let is_held = self.held_at(map.root, data).any(touches) || self.may_be_held_elsewhere(map.root);
        if map.present || is_repeated || is_callers || is_held {
            return None;
        }
        let mut tokens = program.ast.stmt(data.stmt).tokens;
        let mut last = Some(map.map_type);
        match kind(program, data) {
            DirectiveKind::TargetExitData | DirectiveKind::TargetUpdate => return None,
            DirectiveKind::TargetEnterData => {
                let is_exit = |data: &Data| matches!(kind(program, data), DirectiveKind::TargetExitData);
                let mut exits = self.standing[&map.root].iter().filter(|(data, map)| is_exit(data) && touches(map));
                let exit = exits.next().filter(|_| exits.next().is_none());
                let end = exit.map_or(program.ast.functions[self.function].tokens, |(data, _)| {
                    program.ast.stmt(data.stmt).tokens
                });
                (tokens.end, last) = (end.end, exit.map(|(_, map)| map.map_type));
            }
            _ => {}
        }
        let copies_in = matches!(map.map_type, MapType::To | MapType::ToFrom);
        let copies_out = last.is_none_or(|last| matches!(last, MapType::From | MapType::ToFrom));
        Some(Residence { data, map, place, tokens, copies_in, copies_out, is_undisturbed: true })
    }
}

fn reach<'a>(program: Program, world: &World, root: SymbolId, accesses: impl Iterator<Item = &'a Access>) -> Reach {
    let symbol = program.symbol(root);
    let is_given = symbol.kind == SymbolKind::Parameter && !symbol.ty.is_arithmetic();
    let mut reach = Reach { shared: symbol.owner.is_none() || is_given, ..Reach::default() };
    let lend = |reach: &mut Reach, function: SymbolId| {
        if !is_library(program, function) {
            reach.shared = true;
            reach.foreign |= world.leaves_the_unit(program, function);
        }
    };
    for access in accesses {
        match access.act {
            Act::Pass(function) => lend(&mut reach, function),
            Act::Alias => (reach.aliased, reach.shared) = (true, true),
            // A struct that is copied whole takes its pointers along.
            Act::Read if access.lvalue.is_some_and(|lvalue| program.ty(lvalue).is_record()) => {
                (reach.aliased, reach.shared) = (true, true);
            }
            Act::Write(Some(value)) if !program.ty(value).is_arithmetic() => {
                program.ast.walk(Node::Expr(value), &mut |node| {
                    let Node::Expr(expr) = node else { return false };
                    match callee(program, expr) {
                        Some(function) => {
                            lend(&mut reach, function);
                            reach.borrowed |= !is_library(program, function);
                        }
                        None if program.ty(expr).is_arithmetic() => {}
                        None if is_address_of(program, expr) || program.variable(expr).is_some() => {
                            (reach.aliased, reach.shared, reach.borrowed) = (true, true, true)
                        }
                        None => return true,
                    }
                    false
                });
            }
            _ => {}
        }
    }
    reach
}

fn is_address_of(program: Program, expr: ExprId) -> bool {
    matches!(program.kind(expr), ExprKind::Unary(UnaryOp::AddressOf, _))
}

fn callee(program: Program, expr: ExprId) -> Option<SymbolId> {
    if let ExprKind::Call { callee, .. } = *program.kind(expr) { program.function(callee) } else { None }
}
