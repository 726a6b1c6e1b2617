//! From the translator's stages to a report that stands without them.

use super::{Assessment, Construct, Kernel, Mapping, Optimisation, Report};
use crate::diagnostic::Place;
use crate::ir::device::Device;
use crate::ir::plan::Shape;
use crate::offload::construct::{Kind, Schedule};
use crate::offload::mappers::Items;
use crate::offload::maps::{Map, Storage};
use crate::offload::{Analysis, Capture, Data, Passing};
use crate::program::Program;
use crate::source::readable;
use crate::syntax::directive::{DirectiveKind, ListClause, MapType};
use crate::{Backend, Listing, Options, advice};
use std::collections::BTreeMap;

/// `listings` has an entry for each of the device's kernels, and so has `assessments` unless it is empty.
pub fn gather(
    analysis: &Analysis,
    device: &Device,
    listings: &[Listing],
    assessments: &[Option<advice::Assessment>],
    options: &Options,
) -> (Report, Vec<Assessment>) {
    let program = analysis.program;
    let start = |data: &Data| analysis.tokens_of(data).start;
    let mut constructs: BTreeMap<_, _> =
        analysis.data.iter().map(|data| (start(data), construct(program, data, None))).collect();
    constructs.extend(
        analysis.regions.iter().map(|each| (start(&each.data), construct(program, &each.data, Some(&each.captures)))),
    );
    for (kernel, listing) in device.kernels.iter().zip(listings) {
        // A pass may have made the kernel from a part of its region.
        let Some((_, construct)) = constructs.range_mut(..=start(&kernel.region.data)).next_back() else { continue };
        let (name, code) = (readable(&listing.name), readable(&listing.code));
        construct.kernels.push(Kernel { name, schedule: readable(&schedule(program, kernel)), code });
        for remark in &kernel.remarks {
            let made = Optimisation { pass: remark.pass, applied: remark.applied, reason: readable(&remark.reason) };
            if !construct.optimisations.contains(&made) {
                construct.optimisations.push(made);
            }
        }
    }
    let (starts, constructs): (Vec<_>, Vec<_>) = constructs.into_iter().unzip();
    let summary = device.kernels.iter().zip(listings).zip(assessments).filter_map(|((kernel, listing), found)| {
        let position = starts.partition_point(|&each| each <= start(&kernel.region.data)).checked_sub(1)?;
        let name = readable(&listing.name);
        Some(Assessment::of(program.source, found.as_ref()?, name, (position, &constructs[position])))
    });
    let summary = summary.collect();
    let report = Report {
        source: readable(&program.source.files[program.source.main_files[0]].path),
        backend: match options.backend {
            Backend::Cuda => "CUDA",
            Backend::Hip => "HIP",
            Backend::OpenCl => "OpenCL",
            Backend::Spark => "Spark",
        },
        literal: options.literal,
        constructs,
    };
    (report, summary)
}

/// Only a region has captures.
fn construct(program: Program, data: &Data, captures: Option<&[Capture]>) -> Construct {
    let directive = &program.ast.directives[data.directives[0]];
    let shown = if captures.is_some() { program.ast.stmt(data.stmt).tokens } else { directive.tokens };
    let place = Place::of(program.source, program.source.span(shown), "");
    let mut maps: Vec<_> = data.maps.iter().map(|map| mapping(program, map, &directive.kind)).collect();
    data.repeated.iter().for_each(|items| repeated(program, items, &directive.kind, "", &mut maps));
    maps.extend(captures.into_iter().flatten().filter_map(|capture| passing(program, data, capture)));
    maps.extend(data.device_uses.iter().map(|&(variable, is_address)| Mapping {
        item: readable(program.name(variable)),
        kind: if is_address { "use_device_addr" } else { "use_device_ptr" }.into(),
        implicit: false,
        effect: "names the device's copy inside the construct",
    }));
    Construct {
        directive: readable(&program.source.spell(directive.name)),
        function: readable(program.function_symbol(data.function).map_or("", |function| program.name(function))),
        source: dedented(&place.lines),
        path: place.path,
        line: place.line,
        maps,
        kernels: Vec::new(),
        optimisations: Vec::new(),
    }
}

/// `around` tells of the iterators and mappers that lead to the items.
fn repeated(program: Program, items: &Items, directive: &DirectiveKind, around: &str, maps: &mut Vec<Mapping>) {
    let (around, inner) = match items {
        Items::One(map) => {
            let one = mapping(program, map, directive);
            return maps.push(Mapping { item: one.item + &readable(around), ..one });
        }
        Items::Iterated { variable, items, .. } => (format!(" for each {}{around}", program.name(*variable)), items),
        Items::Mapped { variable, whole, items, .. } => {
            (format!(" for each {} in {}{around}", program.name(*variable), program.source.spell(whole.at)), items)
        }
    };
    inner.iter().for_each(|items| repeated(program, items, directive, &around, maps));
}

fn mapping(program: Program, map: &Map, directive: &DirectiveKind) -> Mapping {
    let root = program.name(map.root);
    let item = match &map.storage {
        Storage::Variable => root.to_owned(),
        Storage::Pointee => format!("{root}[:1]"),
        Storage::Section { base, dimensions } if dimensions.is_empty() => format!("{}[:0]", program.spell(*base)),
        Storage::Parts { of, arrow } => format!("{}{}", if *arrow { "*" } else { "" }, program.spell(*of)),
        Storage::Object(_) | Storage::Section { .. } => program.source.spell(map.at),
    };
    let is_parts = matches!(map.storage, Storage::Parts { .. });
    let is_certain = map.always || matches!(directive, DirectiveKind::TargetUpdate);
    let effect = match (map.map_type, is_certain) {
        _ if is_parts || map.spans_only => "keeps the mapped members together",
        _ if matches!(&map.storage, Storage::Section { dimensions, .. } if dimensions.is_empty()) => FOUND,
        (MapType::To, true) => "copied in",
        (MapType::From, true) => "copied out",
        (MapType::ToFrom, true) => "copied in and out",
        (MapType::Release, _) => "freed with its last mapping",
        (MapType::Delete, _) => "freed",
        (MapType::From, _) if matches!(directive, DirectiveKind::TargetExitData) => "copied out with its last mapping",
        _ if map.present => "must be on the device already",
        (MapType::To, _) => "copied in, unless it is on the device already",
        (MapType::From, _) => "copied out, unless it stays on the device",
        (MapType::ToFrom, _) => "copied in and out, unless it is on the device already",
        (MapType::Alloc, _) => "never copied",
    };
    let words = [map.always.then_some("always"), map.present.then_some("present"), Some(map.map_type.spelling())];
    let kind = words.into_iter().flatten().collect::<Vec<_>>().join(", ");
    Mapping { item: readable(&item), kind, implicit: map.implicit || is_parts, effect }
}

const FOUND: &str = "points into data that is on the device already";

/// A variable that reaches the region with no entry among its maps.
fn passing(program: Program, data: &Data, capture: &Capture) -> Option<Mapping> {
    let is_listed = |which| {
        let mut items = data.directives.iter().flat_map(|&id| program.ast.directives[id].list(which));
        items.any(|item| program.variable(item) == Some(capture.symbol))
    };
    let (kind, implicit, effect) = match capture.passing {
        Passing::Mapped | Passing::MappedPointee => return None,
        Passing::Value => {
            ("firstprivate", !is_listed(ListClause::Firstprivate), "passed by value, and never copied out")
        }
        Passing::Lookup => ("alloc", true, FOUND),
        Passing::AsIs if is_listed(ListClause::IsDevicePtr) => ("is_device_ptr", false, "holds a device address"),
        Passing::AsIs | Passing::DeviceAddress => ("has_device_addr", false, "is at a device address"),
        Passing::Declared => ("declare target", true, "has its own copy on the device"),
        Passing::Table if data.maps.iter().any(|map| map.root == capture.symbol) => return None,
        Passing::Table => ("to", true, "is built into the kernel"),
    };
    let section = if capture.passing == Passing::Lookup { "[:0]" } else { "" };
    Some(Mapping { item: readable(program.name(capture.symbol)) + section, kind: kind.into(), implicit, effect })
}

fn schedule(program: Program, kernel: &crate::ir::device::Kernel) -> String {
    let mut parts = vec![
        match kernel.shape {
            Shape::Grid => "a grid, whose threads share the iterations",
            Shape::Team => "teams, each a block whose threads work together",
            Shape::Cluster => "cluster: one thread runs it, and Spark's tasks share the iterations of its loops",
            Shape::Serial => "serial, on one thread",
        }
        .to_owned(),
    ];
    for construct in &kernel.spine {
        let mut clause =
            |name: &str, value| parts.extend(Option::map(value, |value| format!("{name}({})", program.spell(value))));
        match &construct.kind {
            Kind::Teams { num_teams, thread_limit } => {
                clause("num_teams", *num_teams);
                clause("thread_limit", *thread_limit);
            }
            Kind::Parallel { num_threads, .. } => clause("num_threads", *num_threads),
            Kind::Loop(shared) if shared.dealt().next().is_some() => {
                let counters: Vec<_> = shared.dealt().map(|(each, _)| program.name(each.counter)).collect();
                let tiles = if shared.tiles.is_some() { "tiles of " } else { "" };
                parts.push(format!("the shared loop is over {tiles}{}", counters.join(", ")));
                for (taker, schedule) in [("team", shared.teams), ("thread", shared.threads)] {
                    parts.extend(match schedule {
                        Some(Schedule::Blocks) => Some(format!("one run of iterations to each {taker}")),
                        Some(Schedule::Chunks(size)) => {
                            Some(format!("chunks of {} to each {taker} in turn", program.spell(size)))
                        }
                        Some(Schedule::Free) | None => None,
                    });
                }
            }
            _ => {}
        }
    }
    parts.join("; ")
}

/// Without the indentation that all lines share. A pragma in the first column does not count.
fn dedented(text: &str) -> String {
    let margin = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let code = text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
    let common = code.map(margin).min().unwrap_or(0);
    text.lines().map(|line| &line[common.min(margin(line))..]).collect::<Vec<_>>().join("\n")
}
