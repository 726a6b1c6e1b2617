//! A kernel, and the handle by which host code names it.

use super::layout::{directive_text, line_comment, list};
use super::printer::{Common, Printer};
use super::writer::{Anchor, Piece, Writer, is_single};
use crate::ir::code::Value;
use crate::ir::device::{Argument, Device, Implicit, Kernel, Locking, Reserve};
use crate::ir::launch::Work;
use crate::ir::plan::Shape;
use crate::ir::{Columns, Mapping};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::string_literal;
use askama::Template;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

pub struct KernelName {
    pub kernel: String,
    pub handle: String,
}

#[derive(Template)]
#[template(path = "kernel.txt")]
struct KernelText {
    comments: Vec<String>,
    signature: String,
    body: String,
    /// The first values of static variables.
    images: Vec<String>,
    handle: String,
}

/// A handle of split output is a symbol of the program, and must come out the same at the link.
pub fn names(device: &Device, writer: &Writer, tag: &str) -> Vec<KernelName> {
    let program = writer.program;
    let (mut counts, mut last) = (FxHashMap::default(), None);
    let name = |kernel: &Kernel| {
        let function =
            program.function_symbol(kernel.region.data.function).map_or("region", |symbol| program.name(symbol));
        let count: &mut usize = counts.entry(function).or_default();
        let region = std::ptr::from_ref(kernel.region);
        *count += usize::from(last.replace(region) != Some(region) && kernel.region.fused.is_empty());
        // A fused kernel comes before those of its regions, and bears their numbers.
        let parts: String = (1..=kernel.region.fused.len()).map(|part| format!("_{}", *count + part)).collect();
        let number = if *count > 1 && parts.is_empty() { format!("_{count}") } else { String::new() };
        let base = format!("{function}_kernel{number}{}{parts}", kernel.suffix);
        let handle = if is_single(writer.options) {
            writer.names.global(&format!("{base}_handle"))
        } else {
            format!("{base}_of_{tag}")
        };
        KernelName { kernel: writer.names.global(&base), handle }
    };
    device.kernels.iter().map(name).collect()
}

pub fn kernel<'a>(
    common: Common<'a>,
    writer: &'a Writer<'a>,
    kernel: &'a Kernel,
    name: &KernelName,
    tags: &[&str],
) -> Piece {
    let program = writer.program;
    let mut printer = Printer::new(common, writer, writer.names.scope(&[kernel.region.tokens(program)]));
    printer.implicits = Some(&kernel.body.implicits);
    // The lengths are named first, since the types of the other parameters may hold them.
    let mut declared = FxHashMap::default();
    for parameter in &kernel.parameters {
        if let Argument::Bound { length, .. } = parameter.argument {
            declared.insert(parameter.variable, printer.declare(parameter.variable));
            writer.set_bound(length, printer.name(parameter.variable).into());
        }
    }
    let variables = kernel.parameters.iter().map(|each| each.variable).chain(kernel.body.implicits.values().copied());
    let parameters: Vec<String> =
        variables.map(|each| declared.remove(&each).unwrap_or_else(|| printer.declare(each))).collect();
    let signature = signature(common, kernel, name, &parameters, ")");
    let body = printer.body(&kernel.body.steps);

    let mut images = Vec::new();
    let implicits = kernel.body.implicits.keys().map(|each| implicit(&mut printer, each, tags, &mut images)).collect();
    let handle = handle(writer, kernel, name, implicits);
    let text = KernelText { comments: comments(common, kernel), signature, body, images, handle };
    writer.piece(text.to_string(), Anchor::Before(kernel.region.data.function))
}

pub fn signature(common: Common, kernel: &Kernel, name: &KernelName, parameters: &[String], end: &str) -> String {
    let ([open, close], start) = (common.dialect.bounds, common.dialect.kernel);
    match kernel.mapping.as_ref().and_then(Mapping::bounds) {
        Some((threads, teams)) => format!(
            "{start} {open}{threads}{}{close}\n{}",
            if teams > 1 && common.dialect.bounds_teams { format!(", {teams}") } else { String::new() },
            list(&format!("{}(", name.kernel), parameters, end, 0)
        ),
        _ if kernel.body.locking >= Locking::Waiting && !common.dialect.waits_for_locks.is_empty() => {
            format!(
                "{start} {}\n{}",
                common.dialect.waits_for_locks,
                list(&format!("{}(", name.kernel), parameters, end, 0)
            )
        }
        _ => list(&format!("{start} {}(", name.kernel), parameters, end, 0),
    }
}

pub fn handle(writer: &Writer, kernel: &Kernel, name: &KernelName, mut implicits: Vec<String>) -> String {
    let Reserve { stack, heap_bytes } = kernel.reserve;
    implicits.extend(
        stack.map(|(function, bytes)| format!("O2C_STACK({}, {bytes})", string_literal(writer.program.name(function)))),
    );
    implicits.extend((heap_bytes > 0).then(|| format!("O2C_HEAP({heap_bytes})")));
    let linkage = if is_single(writer.options) { "static" } else { "O2C_EXTERN" };
    let head = format!("{linkage} O2C_HANDLE{}(", if implicits.is_empty() { "" } else { "_WITH" });
    list(&head, &[vec![name.handle.clone(), name.kernel.clone()], implicits].concat(), ")", 0)
}

pub fn comments(common: Common, kernel: &Kernel) -> Vec<String> {
    let program = common.host.program;
    let directives: IndexSet<_> = kernel.region.spine.iter().map(|construct| construct.directive).collect();
    let mut lines: Vec<String> = directives.into_iter().map(|id| directive_text(common.host, id)).collect();
    if let count @ 1.. = kernel.region.fused.len() {
        lines = vec![format!("The next {count} kernels' regions in one. Each part is under its directive.")];
    }
    let names: Vec<&str> = kernel.counters.iter().map(|&counter| program.name(counter)).collect();
    let counters = names.join(" and ");
    let plain = match (kernel.shape, &kernel.launch.work) {
        (Shape::Grid, _) => format!("The grid's threads share the iterations of {counters}."),
        (Shape::Team, Work::OneTeam(_)) => "One block is the team.".into(),
        (Shape::Team, _) => "Each block is a team.".into(),
        (Shape::Cluster, _) => "One thread runs it, and spreads its loops over the cluster.".into(),
        (Shape::Serial, _) => "One thread runs it.".into(),
    };
    lines.push(match &kernel.mapping {
        Some(Mapping::Tiles(tiling)) => {
            let [row, column] = tiling.axes.map(|axis| names[axis]);
            let sums = tiling.outer_sums.iter().chain([&tiling.sum]);
            let sum = sums.map(|each| program.name(each.counter)).collect::<Vec<_>>().join(", ");
            let (side, cells, terms) = (tiling.side(), tiling.cells, tiling.terms);
            format!(
                "A block takes {side} x {side} values of {row} and {column}, and a thread {cells} x {cells} of them. \
                 While it works through {terms} values of {sum} in one side of shared memory, it fetches the next."
            )
        }
        Some(Mapping::Lanes(lanes)) => format!("{lanes} lanes of a warp take one value of {counters} at a time."),
        Some(Mapping::Split) => format!("Several blocks share the inner loop for each value of {counters}."),
        Some(Mapping::Transposed(_)) => {
            format!(
                "A block takes a square of {}, and turns it round in shared memory.",
                names[names.len() - 2..].join(" and ")
            )
        }
        Some(Mapping::Records(records)) => {
            let (block, last) = (records.block, names[names.len() - 1]);
            format!("A block takes up to {block} values of {last}, and moves their data through shared memory.")
        }
        Some(Mapping::Batched(batching)) => format!("{plain} Each loads for {} of them at once.", batching.size),
        Some(Mapping::Runs(runs)) => format!("{plain} In a long loop, each takes {} neighbours at once.", runs.length),
        Some(Mapping::Columns(columns)) => {
            format!("{plain} Each takes {} values of {} at once.", Columns::HEIGHT, names[columns.axis])
        }
        Some(Mapping::Windows(_)) => {
            format!("A block takes a box of {counters}, and keeps the elements that it shares in shared memory.")
        }
        Some(Mapping::Scan(scan)) => format!("A block scans {} iterations of {counters} at a time.", scan.tile()),
        Some(Mapping::Exact) => format!("Each thread takes one iteration of {counters}."),
        Some(Mapping::Flat | Mapping::Strided | Mapping::Totals(_)) | None => plain,
    });
    lines.iter().map(|line| line_comment(line)).collect()
}

pub fn implicit(printer: &mut Printer, implicit: &Implicit, tags: &[&str], images: &mut Vec<String>) -> String {
    let (program, writer) = (printer.program, printer.writer);
    let lock = |key: &str| format!("O2C_STATIC({}, sizeof(unsigned), 0)", string_literal(key));
    match *implicit {
        Implicit::Declared(symbol) | Implicit::HostAddress(symbol) => {
            format!("O2C_VARIABLE({})", key(program, symbol, tags))
        }
        Implicit::Static(symbol) => {
            let ty = &program.symbol(symbol).ty;
            let image = program.initializer(symbol).map_or("0".into(), |value| {
                let name = writer.names.global(&format!("{}_initial", program.name(symbol)));
                images.push(format!(
                    "{} = {}",
                    writer.declare(&ty.unqualified(), &name),
                    printer.argument(&Value::unchanged(value))
                ));
                format!("&{name}")
            });
            format!("O2C_STATIC({}, sizeof({}), {image})", key(program, symbol, tags), writer.declare(ty, ""))
        }
        Implicit::Critical(ref name) => lock(format!("critical {name}").trim_end()),
        Implicit::ReductionLock => lock("declared reductions"),
        Implicit::Scratch { symbol, per_team, bytes, .. } => {
            let owner = if per_team { "TEAM" } else { "THREAD" };
            format!("O2C_{owner}_SCRATCH({}, {bytes})", string_literal(program.name(symbol)))
        }
        Implicit::Origin { dimension, is_wide } => {
            format!(
                "O2C_FIRST_{}({})",
                ["X", "Y", "Z"][usize::from(dimension)],
                if is_wide { "o2c_count" } else { "unsigned" }
            )
        }
        Implicit::DeviceNum => "O2C_DEVICE_NUM".into(),
        Implicit::MaxTeams => "O2C_MAX_TEAMS".into(),
        Implicit::NumDevices => "O2C_NUM_DEVICES".into(),
        Implicit::MaxThreads => "O2C_MAX_THREADS".into(),
        Implicit::ThreadLimit => "O2C_THREAD_LIMIT".into(),
    }
}

/// The string by which the runtime knows a static variable, in all of a program's files.
pub fn key(program: Program, variable: SymbolId, tags: &[&str]) -> String {
    let symbol = program.symbol(variable);
    let mut key = symbol.name.to_string();
    if let Some(owner) = symbol.owner {
        let namesakes = program.ast.functions[owner].tokens.start..symbol.token;
        let declares = |token: &usize| {
            program
                .model
                .symbol_at
                .get(token)
                .map(|&other| program.symbol(other))
                .is_some_and(|other| other.token == *token && other.name == symbol.name)
        };
        let function = program.function_symbol(owner).map_or("", |function| program.name(function));
        key = format!("{function}:{key}{}", "'".repeat(namesakes.filter(declares).count()));
    }
    if !symbol.external {
        key = format!("{}:{key}", tags[program.source.unit_of(symbol.token)]);
    }
    string_literal(&key)
}
