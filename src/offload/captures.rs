//! How each variable from outside a region reaches it: the implicit data-mapping rules.

use super::clauses::root_of;
use super::maps::{self, Dimension, Map, Storage};
use super::uses::{Use, Walker};
use super::{Analyzer, Capture, Passing, Region};
use crate::analysis::updates;
use crate::diagnostic::Diagnostic;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::syntax::ast::StmtId;
use crate::syntax::ast::{ExprId, ExprKind, UnaryOp};
use crate::syntax::directive::{Category, ClauseKind, Directive, ListClause, MapBehavior, MapClause, MapType};
use crate::syntax::walk::Node;

impl Analyzer<'_> {
    pub(super) fn capture(&mut self, region: &mut Region) {
        let program = self.program;
        let tokens = program.ast.stmt(region.data.stmt).tokens;
        let directives: Vec<&Directive> =
            region.data.directives.iter().map(|&id| &program.ast.directives[id]).collect();
        let mut uses = Walker::new(program, &self.constructs).of_constructs(&region.spine, Some(region.body));
        // A `firstprivate` of `target` is the capture itself, so what the body does with the copy counts.
        if let Some((target, inner)) =
            region.spine.split_first().filter(|(target, _)| target.privates.iter().any(|it| it.first))
        {
            let inside = Walker::new(program, &self.constructs).of_constructs(inner, Some(region.body));
            let is_first = |symbol| target.privates.iter().any(|it| it.first && it.symbol == symbol);
            uses.extend(inside.into_iter().filter(|(symbol, _)| is_first(*symbol)));
        }
        uses.retain(|&symbol, _| {
            !tokens.holds(program.symbol(symbol).token) && !program.model.groupprivate.contains(&symbol)
        });
        // In the order of their declarations, as a person would list parameters.
        uses.sort_by_key(|&symbol, _| program.symbol(symbol).token);
        let maps = &mut region.data.maps;
        let mut passings = Vec::new();
        for (&symbol, used) in &uses {
            let passing = self.passing(symbol, used, &directives, maps);
            if passing == Passing::Mapped || passing == Passing::MappedPointee {
                self.add_used_members(symbol, region.body, maps);
                maps::join_pieces(program, symbol, maps);
            }
            if passing != Passing::AsIs {
                self.attach_followed_pointers(symbol, region.body, maps);
            }
            passings.push(passing);
        }
        maps::group_members(program, maps);
        for ((symbol, used), passing) in uses.into_iter().zip(passings) {
            let serves = |map: &Map| {
                map.root == symbol
                    && if passing == Passing::Mapped { map.is_in_root() } else { map.is_behind_root(program) }
            };
            let map = region
                .data
                .maps
                .iter()
                .position(serves)
                .filter(|_| matches!(passing, Passing::Mapped | Passing::MappedPointee));
            region.captures.push(Capture { symbol, passing, map, used });
        }
    }

    fn passing(&mut self, symbol: SymbolId, used: &Use, directives: &[&Directive], maps: &mut Vec<Map>) -> Passing {
        let program = self.program;
        let (name, ty) = (program.name(symbol), &program.symbol(symbol).ty);
        let listed = |which| {
            directives.iter().any(|directive| directive.list(which).any(|item| root_of(program, item) == Some(symbol)))
        };
        let has = |test: &dyn Fn(&Map) -> bool| maps.iter().any(|map| map.root == symbol && test(map));
        let (in_root, behind) = (has(&Map::is_in_root), has(&|map| map.is_behind_root(program)));
        let is_original = !self.privatized.contains(&symbol);
        let declared = self.declared.variables.get(&symbol).filter(|declared| declared.here && is_original).copied();
        let result = directives.iter().flat_map(|directive| directive.kinds()).find_map(|kind| match kind {
            ClauseKind::Reduction { items, .. }
            | ClauseKind::Lastprivate { items, .. }
            | ClauseKind::Linear { items, .. } => {
                items.iter().copied().find(|&item| root_of(program, item) == Some(symbol))
            }
            _ => None,
        });
        let whole = |map_type: MapType| {
            Map::implicit(
                Storage::Variable,
                if ty.is_const() { map_type.without_from() } else { map_type },
                symbol,
                used.first,
            )
        };
        if ty.pointee().is_some_and(Type::is_function) && self.declared.indirect.is_empty() {
            let title = format!("`{name}` points to a function on the host, which a device cannot call");
            self.diagnostics.push(
                Diagnostic::error(used.first, title)
                    .help("choose among the functions inside the region, or declare them `indirect`"),
            );
        }
        if listed(ListClause::IsDevicePtr)
            || listed(ListClause::HasDeviceAddr) && (ty.is_array() || self.is_sectioned(directives, symbol))
        {
            return Passing::AsIs;
        } else if listed(ListClause::HasDeviceAddr) {
            return Passing::DeviceAddress;
        } else if listed(ListClause::Firstprivate) && result.is_none() && !in_root && !behind {
            return Passing::Value;
        } else if let Some(declared) = declared {
            if declared.link && !in_root {
                maps.push(whole(MapType::ToFrom));
            }
            return Passing::Declared;
        } else if is_original && !in_root && !behind && self.declared.is_compiled_in(program, symbol) {
            return Passing::Declared;
        } else if in_root {
            return Passing::Mapped;
        } else if behind {
            return Passing::MappedPointee;
        } else if let Some(item) = result {
            // On a combined directive, a reduction or `lastprivate` implies `map(tofrom:)`.
            let plain = MapClause {
                map_type: None,
                always: false,
                close: false,
                is_self: false,
                present: false,
                mapper: None,
                iterators: Vec::new(),
                items: Vec::new(),
            };
            let map =
                self.map(item, &plain, MapType::ToFrom).map_err(|fault| self.diagnostics.push(fault)).ok().flatten();
            let through = map.as_ref().is_some_and(|map| map.pointer.is_some());
            maps.extend(map.map(|map| Map { implicit: true, ..map }));
            return if through { Passing::MappedPointee } else { Passing::Mapped };
        }
        if ty.is_pointer()
            && has(&|map| {
                map.pointer
                    .and_then(|pointer| maps::container(program, pointer))
                    .is_some_and(|(of, arrow)| arrow && program.variable(of).is_some())
            })
        {
            // `map(p->data[:n])`: the device follows `p` to find `data`.
            maps.push(Map::implicit(Storage::Pointee, MapType::ToFrom, symbol, used.first));
            return Passing::MappedPointee;
        }
        // `map((*out)[:n])`, `map(rows[k][:n])`: the device reads the section's pointer from behind the variable.
        let holder_of = |map: &Map| {
            let pointer = map.pointer.filter(|_| map.root == symbol && map.attaches && ty.is_pointer())?;
            let (base, storage) = match *program.bare(pointer) {
                ExprKind::Unary(UnaryOp::Deref, base) => (base, Storage::Pointee),
                ExprKind::Index { base, index } => {
                    (base, Storage::Section { base, dimensions: vec![Dimension::Index(index)] })
                }
                _ => return None,
            };
            program.variable(base)?;
            Some(Map { pointer: Some(base), ..Map::implicit(storage, MapType::To, symbol, program.at(pointer)) })
        };
        let holders: Vec<Map> = maps.iter().filter_map(holder_of).collect();
        if !holders.is_empty() {
            maps.extend(holders);
            return Passing::MappedPointee;
        }
        let category = if ty.is_pointer() {
            Category::Pointer
        } else if ty.is_scalar() {
            Category::Scalar
        } else {
            Category::Aggregate
        };
        let behavior = directives.iter().flat_map(|directive| directive.kinds()).find_map(|kind| match *kind {
            ClauseKind::Defaultmap { behavior, category: given } if given.is_none_or(|given| given == category) => {
                Some(behavior)
            }
            _ => None,
        });
        match (behavior.unwrap_or(MapBehavior::Default), category) {
            (MapBehavior::Firstprivate, _) | (MapBehavior::Default, Category::Scalar) => return Passing::Value,
            (MapBehavior::Default, _) if ty.signature().is_some() => return Passing::Value,
            (MapBehavior::Default, Category::Pointer) => return Passing::Lookup,
            (MapBehavior::None, _) if !directives.iter().any(|directive| names(program, directive, symbol)) => {
                self.diagnostics.push(Diagnostic::error(
                    used.first,
                    format!("`{name}` is in no clause, and `defaultmap(none)` asks for one"),
                ));
            }
            _ if program.model.layout(ty).is_none() && !ty.is_variably_modified() => return Passing::Lookup,
            (MapBehavior::Map(map_type), _) => maps.push(whole(map_type)),
            (MapBehavior::Present, _) => maps.push(Map { present: true, ..whole(MapType::Alloc) }),
            _ => maps.push(whole(MapType::ToFrom)),
        }
        Passing::Mapped
    }

    fn is_sectioned(&self, directives: &[&Directive], symbol: SymbolId) -> bool {
        let mut items = directives.iter().flat_map(|directive| directive.list(ListClause::HasDeviceAddr));
        items.any(|item| root_of(self.program, item) == Some(symbol) && self.program.variable(item).is_none())
    }

    /// Where clauses map only some members of a struct, the others that the region uses go too.
    fn add_used_members(&self, symbol: SymbolId, body: StmtId, maps: &mut Vec<Map>) {
        let program = self.program;
        let own_holder = |member| maps::holder(program, member).filter(|&(of, _)| program.variable(of) == Some(symbol));
        let first_member = |mut expr: ExprId| loop {
            match *program.bare(expr) {
                ExprKind::Member { name, .. } if own_holder(expr).is_some() => {
                    return Some(&program.source[name].text);
                }
                ExprKind::Member { base, .. } | ExprKind::Index { base, .. } => expr = base,
                _ => return None,
            }
        };
        if maps.iter().any(|map| map.root == symbol && map.expression().and_then(first_member).is_none()) {
            return;
        }
        program.any_expr(Node::Stmt(body), |expr| {
            if let ExprKind::Member { name, .. } = *program.kind(expr)
                && let Some((base, arrow)) = own_holder(expr)
                && !updates::is_bit_field(program, expr)
                && program.model.layout(program.ty(expr)).is_some()
                && !maps.iter().any(|map| map.expression().and_then(first_member) == Some(&program.source[name].text))
            {
                let pointer = Some(base).filter(|_| arrow);
                maps.push(Map {
                    pointer,
                    ..Map::implicit(Storage::Object(expr), MapType::ToFrom, symbol, program.at(expr))
                });
            }
            false
        });
    }

    /// If the region follows `s.p`, and what that points to is on the device already, the pointer
    /// is attached. Left alone it would hold a host address.
    fn attach_followed_pointers(&self, symbol: SymbolId, body: StmtId, maps: &mut Vec<Map>) {
        let program = self.program;
        if !maps.iter().any(|map| map.root == symbol && matches!(map.storage, Storage::Variable | Storage::Pointee)) {
            return;
        }
        let is_fixed_member = |mut expr: ExprId| {
            while let ExprKind::Member { base, arrow, .. } = *program.bare(expr) {
                if program.variable(base).is_some() || arrow {
                    return program.variable(base) == Some(symbol)
                        && arrow
                            == maps.iter().any(|map| map.root == symbol && matches!(map.storage, Storage::Pointee));
                }
                expr = base;
            }
            false
        };
        let mut followed: Vec<ExprId> = Vec::new();
        program.any_expr(Node::Stmt(body), |expr| {
            if let ExprKind::Index { base, .. }
            | ExprKind::Unary(UnaryOp::Deref, base)
            | ExprKind::Member { base, arrow: true, .. } = *program.kind(expr)
                && program.ty(base).is_pointer()
                && is_fixed_member(base)
                && !followed
                    .iter()
                    .copied()
                    .chain(maps.iter().filter_map(|map| map.pointer))
                    .any(|other| program.alike(other, base))
                && !program.any_expr(Node::Stmt(body), |other| {
                    program.stored(other).is_some_and(|target| program.alike(target, base))
                })
            {
                followed.push(base);
            }
            false
        });
        maps.extend(followed.into_iter().map(|base| Map {
            pointer: Some(base),
            attaches: true,
            ..Map::implicit(Storage::Section { base, dimensions: Vec::new() }, MapType::Alloc, symbol, program.at(base))
        }));
    }
}

/// Whether a data-sharing clause of the directive lists the variable.
fn names(program: Program, directive: &Directive, symbol: SymbolId) -> bool {
    directive.kinds().any(|kind| matches!(kind, ClauseKind::List(_, items) if items.iter().any(|&item| root_of(program, item) == Some(symbol))))
}
