//! The list items of `map`, `to` and `from` clauses.

use super::Analyzer;
use crate::diagnostic::Diagnostic;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::{Length, Type, TypeKind};
use crate::source::{TokenId, TokenRange};
use crate::syntax::ast::{ExprId, ExprKind, UnaryOp};
use crate::syntax::directive::{ClauseKind, Directive, DirectiveKind, Leaf, MapClause, MapType};
use crate::syntax::walk::Node;
use rustc_hash::FxHashSet;

#[derive(Clone, Debug)]
pub struct Map {
    pub storage: Storage,
    pub map_type: MapType,
    pub always: bool,
    pub present: bool,
    /// No clause asked for it.
    pub implicit: bool,
    /// The variable that the item starts from.
    pub root: SymbolId,
    /// The pointer through which the storage is reached; None if it is part of `root` itself.
    pub pointer: Option<ExprId>,
    /// If that pointer is on the device, its copy there is made to point at the storage's.
    pub attaches: bool,
    /// The name in its `mapper` modifier.
    pub mapper: Option<TokenId>,
    /// It copies nothing, and only holds together the items that its mapper names.
    pub spans_only: bool,
    /// One of several sections of an array, which a kernel reaches through one address.
    pub joined: bool,
    /// The list item, or the use that caused an implicit map.
    pub at: TokenRange,
}

#[derive(Clone, Debug)]
pub enum Storage {
    /// The whole of `root`.
    Variable,
    /// The one object that `root` points to.
    Pointee,
    Object(ExprId),
    /// Outermost dimension first. No dimension at all stands for an empty section.
    Section {
        base: ExprId,
        dimensions: Vec<Dimension>,
    },
    /// A struct of which other items map members. With `arrow`, the one that the expression points to.
    Parts {
        of: ExprId,
        arrow: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Dimension {
    Index(ExprId),
    Range { lower: Option<ExprId>, length: Option<ExprId>, stride: Option<ExprId> },
}

impl Map {
    pub fn implicit(storage: Storage, map_type: MapType, root: SymbolId, at: TokenRange) -> Self {
        Self {
            storage,
            map_type,
            always: false,
            present: false,
            implicit: true,
            root,
            pointer: None,
            attaches: false,
            mapper: None,
            spans_only: false,
            joined: false,
            at,
        }
    }

    /// Whether the storage is what `root`, a pointer, points into.
    pub fn is_behind_root(&self, program: Program) -> bool {
        matches!(self.storage, Storage::Pointee)
            || self.pointer.is_some_and(|pointer| program.variable(pointer).is_some())
    }

    pub fn is_in_root(&self) -> bool {
        self.pointer.is_none() && !matches!(self.storage, Storage::Pointee)
    }

    /// Whether it is a section of an array that may reach past the end of its struct. Older code gives
    /// such a member the length 0 or 1.
    pub fn is_flexible(&self, program: Program) -> bool {
        matches!(self.storage, Storage::Section { base, .. } if holder(program, base).is_some()
            && matches!(program.ty(base).kind, TypeKind::Array(_, Length::Unknown | Length::Fixed(0 | 1, _))))
    }

    /// Whether there may be gaps between the elements of its section.
    pub fn is_scattered(&self, program: Program) -> bool {
        let Storage::Section { dimensions, .. } = &self.storage else { return false };
        let is_one = |expr: &ExprId| program.model.constant(*expr) == Some(1);
        let is_strided =
            |each: &Dimension| matches!(each, Dimension::Range { stride: Some(stride), .. } if !is_one(stride));
        let is_single = |each: &&Dimension| match each {
            Dimension::Index(_) => true,
            Dimension::Range { length, .. } => length.as_ref().is_some_and(is_one),
        };
        dimensions.iter().any(is_strided) || dimensions.iter().skip_while(is_single).count() > 1
    }

    /// The type of the objects that it maps, under any array levels.
    pub fn element_type<'a>(&self, program: Program<'a>) -> Option<&'a Type> {
        let root = &program.symbol(self.root).ty;
        let ty = match self.storage {
            Storage::Variable => root,
            Storage::Pointee => root.pointee()?,
            Storage::Object(expr) => program.ty(expr),
            Storage::Section { base, ref dimensions } if !dimensions.is_empty() => {
                program.ty(base).pointee().unwrap_or(program.ty(base))
            }
            Storage::Section { .. } | Storage::Parts { .. } => return None,
        };
        Some(ty.innermost())
    }

    pub fn expression(&self) -> Option<ExprId> {
        match self.storage {
            Storage::Object(expr) | Storage::Section { base: expr, .. } => Some(expr),
            _ => None,
        }
    }
}

impl Analyzer<'_> {
    pub(super) fn explicit_maps(&mut self, directive: &Directive, data: &mut super::Data) {
        for clause in &directive.clauses {
            let (ClauseKind::Map(list) | ClauseKind::Motion(list)) = &clause.kind else { continue };
            let (default, allowed): (_, &[_]) = match directive.kind {
                DirectiveKind::TargetEnterData => (MapType::To, &[MapType::To, MapType::ToFrom, MapType::Alloc]),
                DirectiveKind::TargetExitData => {
                    (MapType::From, &[MapType::From, MapType::ToFrom, MapType::Release, MapType::Delete])
                }
                _ => (MapType::ToFrom, &[MapType::To, MapType::From, MapType::ToFrom, MapType::Alloc]),
            };
            let is_storage = clause
                .tokens
                .ids()
                .take_while(|&it| !self.program.source[it].is(":"))
                .any(|it| self.program.source[it].is("storage"));
            let map_type = match list.map_type {
                Some(MapType::Alloc) if is_storage && default == MapType::From => MapType::Release,
                given => given.filter(|&given| given != MapType::ToFrom).unwrap_or(default),
            };
            if list.is_self && !self.declared.unified_memory {
                let fault =
                    Diagnostic::error(clause.tokens, "a `self` map needs a device that can reach the host's memory");
                self.diagnostics
                    .push(fault.help("add `#pragma omp requires unified_shared_memory`, or give `-fopenmp-force-usm`"));
            }
            if !allowed.contains(&map_type) {
                let title = format!(
                    "`{}` does not take the map type `{}`",
                    self.program.source.spell(directive.name),
                    map_type.spelling()
                );
                self.diagnostics.push(Diagnostic::error(clause.tokens, title));
            }
            let is_implicit = |item: &ExprId| directive.has(Leaf::Target) && has_assumed_size(self.program, *item);
            let items: Vec<ExprId> = list.items.iter().copied().filter(|item| !is_implicit(item)).collect();
            let maps = self.some_maps_of(&items, list, map_type);
            if list.iterators.is_empty() {
                data.maps.extend(maps);
            } else {
                data.repeated.extend(self.iterated(list, maps));
            }
        }
    }

    pub(super) fn maps_of(&mut self, clause: &MapClause, map_type: MapType) -> Vec<Map> {
        self.some_maps_of(&clause.items, clause, map_type)
    }

    fn some_maps_of(&mut self, items: &[ExprId], clause: &MapClause, map_type: MapType) -> Vec<Map> {
        let map =
            |&item: &ExprId| self.map(item, clause, map_type).map_err(|fault| self.diagnostics.push(fault)).ok()?;
        items.iter().filter_map(map).collect()
    }

    /// None if the item's name is not declared, which is reported with the clauses.
    pub(super) fn map(
        &mut self,
        item: ExprId,
        clause: &MapClause,
        map_type: MapType,
    ) -> Result<Option<Map>, Diagnostic> {
        let program = self.program;
        let at = program.at(item);
        let Some((name, pointer)) = trace(program, item) else {
            return Err(Diagnostic::error(
                at,
                format!("`{}` is not a variable, a member or an array section", program.spell(item)),
            ));
        };
        let Some(root) = super::maps::listed_variable(program, name, &mut self.diagnostics) else { return Ok(None) };
        if pointer.is_none() && (self.declared.local.contains_key(&root) || program.model.groupprivate.contains(&root))
        {
            let title = format!(
                "`{}` cannot be mapped: its copies on a device correspond to nothing on the host",
                program.name(root)
            );
            return Err(Diagnostic::error(at, title));
        }
        let storage = storage(program, item)?;
        let is_named = pointer.is_some_and(|pointer| program.variable(pointer).is_some());
        // A plain local pointer is on the device only if some clause has put it there.
        let attaches = pointer.is_some_and(|pointer| program.model.is_lvalue(program.ast, pointer))
            && (!is_named || program.symbol(root).owner.is_none() || self.mapped_whole.contains(&root));
        // Constants may be in read-only memory.
        let map_type =
            if pointer.is_none() && program.symbol(root).ty.is_const() { map_type.without_from() } else { map_type };
        Ok(Some(Map {
            storage,
            map_type,
            always: clause.always,
            present: clause.present,
            implicit: false,
            root,
            pointer,
            attaches,
            mapper: clause.mapper,
            spans_only: false,
            joined: false,
            at,
        }))
    }
}

/// `pointer[:]` asks for what is on the device already, as a pointer in no clause does.
fn has_assumed_size(program: Program, item: ExprId) -> bool {
    matches!(*program.bare(item), ExprKind::Section { base, lower: None, length: None, stride: None }
        if program.variable(base).is_some() && program.ty(base).is_pointer())
}

/// The variables that some clause maps themselves. Any of them may be on the device when another
/// clause is met: the text's order is not the order in which they run.
pub fn mapped_whole(program: Program) -> FxHashSet<SymbolId> {
    let clauses = program.ast.directives.values().flat_map(Directive::kinds);
    let lists = clauses.filter_map(|kind| if let ClauseKind::Map(list) = kind { Some(&list.items) } else { None });
    lists.flatten().filter_map(|&item| program.variable(item)).collect()
}

/// A kernel has one address for an array, so the pieces of it that a region maps share one allocation.
pub fn join_pieces(program: Program, variable: SymbolId, maps: &mut Vec<Map>) {
    let is_section =
        |map: &Map| matches!(map.storage, Storage::Section { base, .. } if program.variable(base) == Some(variable));
    let texts = maps.iter().filter(|map| is_section(map)).map(|map| program.source.spell(map.at));
    if texts.collect::<FxHashSet<_>>().len() > 1 {
        maps.iter_mut().filter(|map| is_section(map)).for_each(|map| map.joined = true);
    }
    let pieces: Vec<&Map> = maps.iter().filter(|map| map.root == variable && map.is_in_root()).collect();
    let member = pieces.iter().filter(|map| !is_section(map)).find_map(|map| trace(program, map.expression()?));
    if let Some((of, _)) = member.filter(|_| pieces.len() > 1 && program.symbol(variable).ty.is_array()) {
        let span = Map::implicit(Storage::Parts { of, arrow: false }, MapType::Alloc, variable, program.at(of));
        maps.insert(0, span);
    }
}

/// Members of one struct must keep their distances on the device, so they share one allocation.
pub fn group_members(program: Program, maps: &mut Vec<Map>) {
    let mut parts: Vec<Map> = Vec::new();
    for map in maps.iter() {
        let Some((of, arrow)) = map.expression().and_then(|expr| container(program, expr)).filter(|_| !is_through(map))
        else {
            continue;
        };
        let within = |expr: Option<ExprId>| {
            expr.and_then(|expr| container(program, expr)).is_some_and(|(other, _)| program.alike(of, other))
        };
        let is_known =
            |part: &Map| matches!(part.storage, Storage::Parts { of: other, .. } if program.alike(of, other));
        if maps.iter().filter(|other| within(other.expression())).count() > 1 && !parts.iter().any(is_known) {
            let storage = Storage::Parts { of, arrow };
            parts.push(Map {
                storage,
                map_type: MapType::Alloc,
                always: false,
                present: false,
                attaches: false,
                mapper: None,
                spans_only: false,
                ..map.clone()
            });
        }
    }
    let has_sibling = |map: &Map| maps.iter().any(|other| other.root == map.root && other.at != map.at);
    let flexible = maps.iter().filter(|map| map.is_flexible(program) && has_sibling(map));
    parts.extend(flexible.map(|map| Map { spans_only: true, attaches: false, mapper: None, ..map.clone() }));
    maps.splice(0..0, parts);
}

/// The item is a section of what its own base points to.
fn is_through(map: &Map) -> bool {
    matches!(map.storage, Storage::Section { base, .. } if map.pointer == Some(base))
}

/// The outermost struct that holds an lvalue with no pointer between: `s` for `s.a.b[2]`.
pub fn container(program: Program, expr: ExprId) -> Option<(ExprId, bool)> {
    match *program.bare(expr) {
        ExprKind::Member { .. } => match holder(program, expr)? {
            (base, false) => container(program, base).or(Some((base, false))),
            behind_pointer => Some(behind_pointer),
        },
        ExprKind::Index { base, .. } if program.ty(base).is_array() => container(program, base),
        _ => None,
    }
}

/// The struct of a member, or with `true` the pointer to it, as in `p->x`, `(*p).x` and `p[0].x`.
pub fn holder(program: Program, member: ExprId) -> Option<(ExprId, bool)> {
    let ExprKind::Member { base, arrow, .. } = *program.bare(member) else { return None };
    Some(dereferenced(program, base).filter(|_| !arrow).map_or((base, arrow), |pointer| (pointer, true)))
}

/// The `p` of `*p` or `p[0]`.
pub fn dereferenced(program: Program, expr: ExprId) -> Option<ExprId> {
    let pointer = match *program.bare(expr) {
        ExprKind::Unary(UnaryOp::Deref, pointer) => pointer,
        ExprKind::Index { base, index } if program.model.constant(index) == Some(0) => base,
        _ => return None,
    };
    program.ty(pointer).is_pointer().then_some(pointer)
}

/// The name that an item starts from, and the last pointer that it follows.
pub fn trace(program: Program, item: ExprId) -> Option<(ExprId, Option<ExprId>)> {
    let (inner, follows) = match *program.bare(item) {
        ExprKind::Name(_) => return Some((program.ast.unparen(item), None)),
        ExprKind::Member { base, arrow, .. } => (base, arrow && !program.ty(base).is_array()),
        ExprKind::Index { base, .. }
        | ExprKind::Section { base, .. }
        | ExprKind::Unary(UnaryOp::Deref, base)
        | ExprKind::Shape { pointer: base, .. } => (base, program.ty(base).is_pointer()),
        ExprKind::Cast(_, inner) | ExprKind::Binary(_, inner, _) if program.ty(item).is_pointer() => (inner, false),
        _ => return None,
    };
    let (name, earlier) = trace(program, inner)?;
    Some((name, if follows { Some(inner) } else { earlier }))
}

fn storage(program: Program, item: ExprId) -> Result<Storage, Diagnostic> {
    let fault = |title: String| Err(Diagnostic::error(program.at(item), title));
    let is_section = |expr| matches!(program.kind(expr), ExprKind::Section { .. });
    let (mut base, mut dimensions) = (program.ast.unparen(item), Vec::new());
    while program.any_expr(Node::Expr(base), is_section) {
        let (inner, dimension) = match *program.bare(base) {
            ExprKind::Section { base, lower, length, stride } => (base, Dimension::Range { lower, length, stride }),
            ExprKind::Index { base, index } => (base, Dimension::Index(index)),
            _ => return fault(format!("`{}` is not one contiguous piece of memory", program.spell(item))),
        };
        dimensions.insert(0, dimension);
        base = inner;
    }
    if let ExprKind::Index { base: array, index } = *program.kind(base)
        && dimensions.is_empty()
        && program.ty(index).is_integer()
    {
        return Ok(Storage::Section { base: array, dimensions: vec![Dimension::Index(index)] });
    }
    if dimensions.is_empty() {
        let ty = program.ty(item);
        if program.model.layout(ty).is_none() && !ty.is_variably_modified() {
            return fault(format!(
                "the size of `{}` is not known here; map an array section of it",
                program.spell(item)
            ));
        }
        return Ok(if program.variable(item).is_some() { Storage::Variable } else { Storage::Object(item) });
    }
    let mut ty = program.ty(base);
    let mut partial = 1;
    for (depth, dimension) in dimensions.iter().enumerate() {
        let open_ended = matches!(dimension, Dimension::Range { length: None, .. });
        if !is_whole(program, ty, *dimension) {
            partial = depth + 1;
        }
        ty = match &ty.kind {
            TypeKind::Pointer(_) if depth > 0 => {
                let title =
                    format!("`{}` is not contiguous: each row is behind a pointer of its own", program.spell(item));
                return Err(Diagnostic::error(program.at(item), title)
                    .help("map the pointers, then each row in a loop with `target enter data`"));
            }
            TypeKind::Pointer(_) | TypeKind::Array(_, Length::Unknown) if open_ended => {
                return fault(format!("the section of `{}` needs a length", program.spell(base)));
            }
            TypeKind::Pointer(element) | TypeKind::Array(element, _) if !element.is_void() => element,
            _ => return fault(format!("`{}` has no elements to take a section of", program.spell(base))),
        };
        if let Dimension::Range { length: Some(length), .. } = dimension
            && program.model.constant(*length).is_some_and(|length| length < 0)
        {
            return Err(Diagnostic::error(program.at(*length), "the length of a section cannot be negative"));
        }
    }
    // Rows that are taken whole need no mention.
    dimensions.truncate(partial);
    Ok(Storage::Section { base, dimensions })
}

fn is_whole(program: Program, array: &Type, dimension: Dimension) -> bool {
    let (TypeKind::Array(_, own), Dimension::Range { lower, length, stride: None }) = (&array.kind, dimension) else {
        return false;
    };
    let covers = |length: ExprId| match *own {
        Length::Fixed(count, _) => program.folded(length) == Some(count.into()),
        Length::Variable(count) => program.folded(length).is_some_and(|value| program.folded(count) == Some(value)),
        Length::Unknown => false,
    };
    lower.is_none_or(|lower| program.folded(lower) == Some(0)) && length.is_none_or(covers)
}

impl MapType {
    pub fn spelling(self) -> &'static str {
        match self {
            Self::To => "to",
            Self::From => "from",
            Self::ToFrom => "tofrom",
            Self::Alloc => "alloc",
            Self::Release => "release",
            Self::Delete => "delete",
        }
    }

    pub fn without_from(self) -> Self {
        match self {
            Self::ToFrom => Self::To,
            Self::From => Self::Alloc,
            other => other,
        }
    }
}

/// The variable that a data-sharing clause names. An undeclared name has been reported already.
pub fn listed_variable(program: Program, item: ExprId, faults: &mut Vec<Diagnostic>) -> Option<SymbolId> {
    let variable = program.variable(item);
    let undeclared = matches!(program.kind(item), ExprKind::Name(_)) && program.model.referent(item).is_none();
    if variable.is_none() && !undeclared {
        faults.push(Diagnostic::error(program.at(item), format!("`{}` is not a variable", program.spell(item))));
    }
    variable
}
