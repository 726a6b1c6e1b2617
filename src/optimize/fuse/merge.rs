//! The one region that stands for several: its variables and its maps.

use crate::ir::plan::Plan;
use crate::offload::maps::{Dimension, Map, Storage};
use crate::offload::uses::Use;
use crate::offload::{Analysis, Capture, Data, Passing, Region};
use crate::optimize::pass::{Pass, Refusal};
use crate::optimize::whole_region;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::syntax::directive::MapType;
use crate::syntax::walk::Node;
use std::mem::discriminant;

/// Each capture may take two parameters on OpenCL, where a kernel may have only 1,024 bytes of them.
const MOST_CAPTURES: usize = 48;

pub fn regions(analysis: &Analysis, parts: &[&Plan]) -> Result<Region, Refusal> {
    let (program, first) = (analysis.program, parts[0]);
    let mut whole = Region {
        data: Data { maps: Vec::new(), ..first.region.data.clone() },
        spine: first.spine.clone(),
        body: first.body,
        thread_limit: None,
        captures: Vec::new(),
        fused: parts.iter().filter_map(|part| Some((part.region.data.stmt, part.shared_loop()?.clone()))).collect(),
    };
    for (at, part) in parts.iter().enumerate() {
        let others = parts.iter().enumerate().filter(|&(other, _)| other != at);
        if let Some(variable) = others.into_iter().find_map(|(_, other)| clash(analysis, part, other)) {
            return Err(format!("`{}` is not the same thing in both", program.name(variable)));
        }
        add_maps(program, &mut whole.data.maps, part.region)?;
        for capture in &part.region.captures {
            add_capture(program, &mut whole.captures, capture)?;
        }
        for construct in part.spine.iter().filter(|construct| !construct.privates.is_empty()) {
            let own = whole.spine.iter_mut().find(|own| discriminant(&own.kind) == discriminant(&construct.kind));
            let own = &mut own.ok_or("the directives have other parts")?.privates;
            let is_counter = |symbol| part.axes().iter().any(|axis| axis.counter == symbol);
            let new = construct
                .privates
                .iter()
                .filter(|it| !is_counter(it.symbol) && own.iter().all(|known| known.symbol != it.symbol));
            own.extend(new.cloned().collect::<Vec<_>>());
        }
    }
    whole.captures.sort_by_key(|capture| program.symbol(capture.symbol).token);
    for capture in whole.captures.iter_mut().filter(|it| matches!(it.passing, Passing::Mapped | Passing::MappedPointee))
    {
        capture.map = whole.data.maps.iter().position(|map| map.root == capture.symbol);
    }
    if whole.captures.len() > MOST_CAPTURES {
        Err("the kernel would have too many parameters".into())
    } else {
        Ok(whole)
    }
}

/// A variable that `part` changes or has a copy of, and that `other` could then see or confuse with one of its own.
fn clash(analysis: &Analysis, part: &Plan, other: &Plan) -> Option<SymbolId> {
    let program = analysis.program;
    let names = |variable| program.mentions(Node::Stmt(other.region.data.stmt), variable);
    let axis = |plan: &Plan, name| plan.axes().iter().position(|axis| program.name(axis.counter) == name);
    let counters = part.axes().iter().map(|axis| axis.counter).filter(|&counter| {
        let name = program.name(counter);
        let mut namesakes = other.region.tokens(program).ids().filter_map(|token| program.model.symbol_at.get(&token));
        let is_taken = |&symbol: &SymbolId| {
            program.name(symbol) == name && !other.region.tokens(program).holds(program.symbol(symbol).token)
        };
        axis(other, name).map_or_else(|| namesakes.any(is_taken), |theirs| Some(theirs) != axis(part, name))
    });
    let copies = part.privates().filter(|it| axis(part, program.name(it.symbol)).is_none()).filter(|it| match () {
        _ if it.reduction.is_some() => Pass::Fuse.require(names(it.symbol).then(Refusal::new)).is_err(),
        _ if it.linear.is_some() || !program.symbol(it.symbol).ty.is_scalar() => true,
        _ if it.first => analysis.uses(Node::Stmt(part.body)).get(&it.symbol).is_some_and(Use::may_change),
        _ => other.region.capture(it.symbol).is_some(),
    });
    let is_copy = |capture: &&Capture| capture.passing != Passing::Mapped && capture.passing != Passing::Declared;
    let is_scalar =
        |capture: &&Capture| capture.passing == Passing::Value || program.symbol(capture.symbol).ty.is_scalar();
    let changed = part.region.captures.iter().filter(is_copy).filter(is_scalar).filter(|it| it.used.may_change());
    counters.chain(copies.map(|it| it.symbol)).chain(changed.map(|it| it.symbol)).next()
}

fn add_capture(program: Program, all: &mut Vec<Capture>, capture: &Capture) -> Result<(), Refusal> {
    let Some(known) = all.iter_mut().find(|known| known.symbol == capture.symbol) else {
        all.push(Capture { symbol: capture.symbol, passing: capture.passing, map: None, used: capture.used.clone() });
        return Ok(());
    };
    known.passing = match (known.passing, capture.passing) {
        (ours, theirs) if ours == theirs => ours,
        (Passing::Lookup, Passing::MappedPointee) | (Passing::MappedPointee, Passing::Lookup) => Passing::MappedPointee,
        _ => return Err(format!("the regions get `{}` in different ways", program.name(capture.symbol))),
    };
    let (used, more) = (&mut known.used, &capture.used);
    (used.store, used.escapes) = (used.store.or(more.store), used.escapes || more.escapes);
    used.stored_in_parallel |= more.stored_in_parallel;
    Ok(())
}

/// An item comes in if a region asks for that before another has produced it, and goes back if any asks for that.
/// One whose changes a region would discard has to be on the device already, so that nothing is discarded.
fn add_maps(program: Program, all: &mut Vec<Map>, region: &Region) -> Result<(), Refusal> {
    let written: Vec<_> =
        whole_region::accesses(program, region, &[]).written().into_iter().filter_map(|it| it.variable()).collect();
    let directions = |map: &Map| {
        [matches!(map.map_type, MapType::To | MapType::ToFrom), map.map_type != map.map_type.without_from()]
    };
    if !region.data.repeated.is_empty() {
        return Err("a map has a mapper or an iterator".into());
    }
    for map in &region.data.maps {
        let name = program.name(map.root);
        let is_plain = match map.storage {
            Storage::Variable => true,
            Storage::Section { base, .. } => program.variable(base).is_some() && !map.joined,
            _ => false,
        };
        if !is_plain || map.always || map.attaches && region.passing(map.root) != Some(Passing::MappedPointee) {
            return Err(format!("`{name}` is mapped with `always`, or is more than a variable or a section of one"));
        }
        let ([to, from], is_written) = (directions(map), written.contains(&map.root));
        let present = map.present || Pass::Fuse.require((is_written && !from).then(Refusal::new)).is_err();
        let Some(known) = all.iter_mut().find(|known| known.root == map.root) else {
            all.push(Map { present, ..map.clone() });
            continue;
        };
        if section(program, known) != section(program, map) {
            return Err(format!("the regions map different parts of `{name}`"));
        }
        let [came_in, goes_back] = directions(known);
        known.present |= present;
        known.implicit &= map.implicit;
        known.map_type = match (came_in || to && !goes_back, goes_back || from) {
            (true, true) => MapType::ToFrom,
            (true, false) => MapType::To,
            (false, true) => MapType::From,
            (false, false) => MapType::Alloc,
        };
    }
    Ok(())
}

/// The bounds of each dimension as they are written, with a lower bound of 0 left out. None for a whole variable.
fn section(program: Program, map: &Map) -> Option<Vec<[Option<String>; 2]>> {
    let Storage::Section { dimensions, .. } = &map.storage else { return None };
    let text = |expr| program.folded(expr).map_or_else(|| program.spell(expr), |number| number.to_string());
    let bounds = |dimension: &Dimension| match *dimension {
        Dimension::Index(index) => [Some(text(index)), Some("1".into())],
        Dimension::Range { lower, length, .. } => [lower.map(text).filter(|lower| lower != "0"), length.map(text)],
    };
    Some(dimensions.iter().map(bounds).collect())
}
