//! List items that stand for many: those with an `iterator`, and those of a type that has a mapper.

use super::Analyzer;
use super::maps::{Map, Storage};
use crate::diagnostic::Diagnostic;
use crate::sema::model::{SymbolId, TagId};
use crate::sema::types::{Length, Type, TypeKind};
use crate::source::TokenId;
use crate::source::TokenRange;
use crate::syntax::ast::ExprId;
use crate::syntax::directive::{ClauseKind, DirectiveId, DirectiveKind, MapClause, MapType};

#[derive(Clone, Debug)]
pub enum Items {
    One(Map),
    /// The items for each value of `iterator(variable = begin:end:step)`.
    Iterated {
        variable: SymbolId,
        begin: ExprId,
        end: ExprId,
        step: Option<ExprId>,
        items: Vec<Items>,
    },
    /// A mapper's items, for the struct at `offset` in each `stride` bytes of `whole`.
    Mapped {
        mapper: DirectiveId,
        variable: SymbolId,
        whole: Map,
        offset: u64,
        stride: u64,
        items: Vec<Items>,
    },
}

/// Mappers are written out where they are used, so they cannot recurse, and this bounds their text.
const MOST_USES: usize = 256;

/// Where a mapper is being applied.
#[derive(Clone)]
struct Application {
    /// The mappers that are being applied around it.
    active: Vec<DirectiveId>,
    /// Only mappers declared before this token are in sight.
    at: TokenId,
    is_update: bool,
}

impl Analyzer<'_> {
    /// Applies mappers to a construct's own items, each of which then only holds its struct's parts together.
    pub(super) fn apply_mappers(&mut self, data: &mut super::Data) {
        let directive = &self.program.ast.directives[data.directives[0]];
        let is_update = matches!(directive.kind, DirectiveKind::TargetUpdate);
        let application = Application { active: Vec::new(), at: directive.tokens.start, is_update };
        for items in std::mem::take(&mut data.repeated) {
            data.repeated.extend(self.expanded(items, &application));
        }
        data.maps.retain_mut(|map| {
            let (kept, items) = self.through_mappers(map, &application);
            data.repeated.extend(items);
            kept
        });
    }

    /// The items of a clause with iterators, inside a loop for each.
    pub(super) fn iterated(&self, clause: &MapClause, maps: Vec<Map>) -> Vec<Items> {
        clause.iterators.iter().rfold(maps.into_iter().map(Items::One).collect(), |items, iterator| {
            let variable = self.program.model.symbol_at[&iterator.name];
            vec![Items::Iterated { variable, begin: iterator.begin, end: iterator.end, step: iterator.step, items }]
        })
    }

    fn expanded(&mut self, items: Items, application: &Application) -> Vec<Items> {
        match items {
            Items::One(mut map) => {
                let (kept, items) = self.through_mappers(&mut map, application);
                kept.then_some(Items::One(map)).into_iter().chain(items).collect()
            }
            Items::Iterated { variable, begin, end, step, items } => {
                let items = items.into_iter().flat_map(|each| self.expanded(each, application)).collect();
                vec![Items::Iterated { variable, begin, end, step, items }]
            }
            Items::Mapped { .. } => vec![items],
        }
    }

    /// Whether the item is still needed, and what its mappers add.
    fn through_mappers(&mut self, map: &mut Map, application: &Application) -> (bool, Vec<Items>) {
        let program = self.program;
        let is_own_variable = |&mapper: &DirectiveId| {
            matches!(map.storage, Storage::Variable) && program.model.directive_variables[mapper][0] == map.root
        };
        let name = map.mapper.map(|name| program.source[name].text.as_str()).filter(|&name| name != "default");
        let Some(ty) = map.element_type(program).filter(|_| !application.active.iter().any(is_own_variable)) else {
            return (true, Vec::new());
        };
        let mut uses = Vec::new();
        self.find_uses(ty, name, 0, application, &mut uses);
        let is_whole = matches!(ty.kind, TypeKind::Record(tag) if self.mapper_for(tag, name, application).is_some());
        let problem = match name {
            Some(name) if !is_whole => Some(format!("no mapper `{name}` is declared for this type")),
            _ if uses.iter().any(|(mapper, _)| application.active.contains(mapper)) => {
                Some("a mapper that applies itself again is not supported".into())
            }
            _ if uses.len() > MOST_USES => Some(format!("this holds more than {MOST_USES} members that have mappers")),
            _ if !uses.is_empty() && application.is_update && map.is_scattered(program) => {
                Some("a section that is not contiguous cannot have a mapper".into())
            }
            _ => None,
        };
        if let Some(problem) = problem {
            self.diagnostics.push(Diagnostic::error(map.at, problem));
            return (true, Vec::new());
        }
        // A mapper must name some of its struct. Programs leave that out, and mean all of it.
        let is_replaced = is_whole && uses.iter().all(|&(mapper, _)| self.names_own_storage(mapper));
        let stride = program.size_of(ty).unwrap_or(1);
        let apply = |(mapper, offset): (DirectiveId, u64)| {
            let inner = Application { active: [&application.active[..], &[mapper]].concat(), ..*application };
            let items = self.mapper_items(mapper, map, &inner);
            Items::Mapped {
                mapper,
                variable: program.model.directive_variables[mapper][0],
                whole: map.clone(),
                offset,
                stride,
                items,
            }
        };
        let items = uses.into_iter().map(apply).collect();
        map.spans_only |= is_replaced;
        (!(is_replaced && application.is_update), items)
    }

    fn names_own_storage(&self, mapper: DirectiveId) -> bool {
        let is_own =
            |&item: &ExprId| super::maps::trace(self.program, item).is_some_and(|(_, pointer)| pointer.is_none());
        self.program.ast.directives[mapper]
            .kinds()
            .any(|kind| matches!(kind, ClauseKind::Map(clause) if clause.items.iter().any(is_own)))
    }

    /// The mappers for an object of this type or else for its members, each with its offset.
    fn find_uses(
        &self,
        ty: &Type,
        name: Option<&str>,
        offset: u64,
        application: &Application,
        uses: &mut Vec<(DirectiveId, u64)>,
    ) {
        match ty.kind {
            _ if self.declared.mappers.is_empty() => {}
            TypeKind::Record(tag) => match self.mapper_for(tag, name, application) {
                Some(mapper) => uses.push((mapper, offset)),
                None => self.program.model.tags[tag].members.iter().for_each(|member| {
                    self.find_uses(&member.ty, None, offset + member.bit_offset / 8, application, uses)
                }),
            },
            TypeKind::Array(ref element, Length::Fixed(length, _)) => {
                let mut first = Vec::new();
                self.find_uses(element, name, offset, application, &mut first);
                let size = self.program.size_of(element).unwrap_or(0);
                let elements = 0..length.min(MOST_USES as u64 + 1);
                uses.extend(
                    elements
                        .flat_map(|at| first.iter().map(move |&(mapper, offset)| (mapper, offset + at * size)))
                        .take(MOST_USES + 1),
                );
            }
            _ => {}
        }
    }

    fn mapper_for(&self, tag: TagId, name: Option<&str>, application: &Application) -> Option<DirectiveId> {
        let program = self.program;
        let fits = |&&(id, scope): &&(DirectiveId, TokenRange)| {
            let DirectiveKind::DeclareMapper { name: own, .. } = program.ast.directives[id].kind else { return false };
            let ty = &program.symbol(program.model.directive_variables[id][0]).ty;
            let own = own.map(|own| program.source[own].text.as_str()).filter(|&own| own != "default");
            own == name && matches!(ty.kind, TypeKind::Record(other) if other == tag) && scope.holds(application.at)
        };
        self.declared.mappers.iter().rfind(fits).map(|&(id, _)| id)
    }

    fn mapper_items(&mut self, mapper: DirectiveId, outer: &Map, application: &Application) -> Vec<Items> {
        let mut all = Vec::new();
        for kind in self.program.ast.directives[mapper].kinds() {
            let ClauseKind::Map(clause) = kind else { continue };
            let map_type = decayed(clause.map_type.unwrap_or(MapType::ToFrom), outer.map_type);
            let mut maps = self.maps_of(clause, map_type);
            maps.retain(|_| !application.is_update || map_type != MapType::Alloc);
            for map in &mut maps {
                (map.always, map.present) = (map.always || outer.always, map.present || outer.present);
            }
            for items in self.iterated(clause, maps) {
                all.extend(self.expanded(items, application));
            }
        }
        all
    }
}

/// A mapper's item is copied only in the directions that both it and the construct ask for.
fn decayed(own: MapType, outer: MapType) -> MapType {
    match (own, outer) {
        (_, MapType::Release | MapType::Delete) | (MapType::ToFrom, _) => outer,
        (_, MapType::ToFrom) => own,
        _ if own == outer => own,
        _ => MapType::Alloc,
    }
}
