//! A region: its maps, the launches of its kernels, and the way out to the host.

use super::lines::HOLE;
use super::lists::List;
use super::maps::flags;
use super::{Glue, Lines};
use crate::emit::kernels::KernelName;
use crate::emit::layout::{joined, list};
use crate::emit::names::Scope;
use crate::emit::precedence::Precedence;
use crate::emit::printer::Printer;
use crate::ir::code::Value;
use crate::ir::device::{Argument, Kernel, Parameter};
use crate::ir::host::HostPlan;
use crate::ir::launch::{Batch, Launch, Work};
use crate::offload::{Capture, Data, Passing, fallback};
use crate::sema::model::SymbolId;
use crate::source::{TokenRange, string_literal};
use crate::syntax::ast::StmtId;
use askama::Template;
use std::collections::VecDeque;

type Kernels<'k> = VecDeque<(&'k Kernel<'k>, &'k KernelName)>;

#[derive(Template)]
#[template(path = "region.txt")]
struct RegionText<'t> {
    region: &'t str,
    device: String,
    maps: String,
    /// For a region that goes to a stream.
    begin_task: Option<String>,
    is_queued: bool,
    /// On the host the region starts a team of its own.
    own_team: bool,
    /// The originals of private variables, such as the counters of C89. A compiler warns if no code names one, and
    /// `sizeof` does so without a reference that a `default(none)` around the region would reject.
    unused: Vec<String>,
    releases: Vec<String>,
}

#[derive(Template)]
#[template(path = "fused_regions.txt")]
struct FusedText<'t> {
    region: &'t str,
    test: String,
    is_queued: bool,
}

/// What the launches of one region share.
pub(super) struct Launcher<'k> {
    pub region: &'k str,
    maps: &'k List,
    pub whole: StmtId,
    /// Those that are still to be launched.
    pub kernels: Kernels<'k>,
}

impl Glue<'_> {
    pub(super) fn region(&mut self, host: &HostPlan, mut kernels: Kernels, mut scope: Scope) {
        if let Some((kernel, name)) = kernels.pop_front_if(|(kernel, _)| !kernel.region.fused.is_empty()) {
            self.fused_region(kernel, name, scope.clone());
        }
        let data = &host.region.data;
        let mut lines = self.opening(data);
        let mut taken = Vec::new();
        if let Some(condition) = self.analysis.repeated_condition(data) {
            let name = scope.fresh("condition");
            lines.line(&format!("int {name} = !!{};", self.expression(condition, Precedence::Prefix)));
            self.edits.replace(self.program.at(condition), &name);
            taken.push(name);
        }
        if !data.nowait && !data.dependences.is_empty() {
            lines.line(&self.task(&data.dependences, &[], false));
            lines.open("{");
        }
        let is_result = |at| host.unnested.is_none() && kernels.iter().all(|each| each.0.only_reduces_into(at));
        let maps = self.region_maps(data, is_result, &mut scope, &mut lines);
        let device =
            if data.nowait { self.kept_device(data, &mut taken, &mut scope, &mut lines) } else { self.device(data) };
        let begin_task = self.stream_task(data, &device, &mut scope, &mut lines);
        if data.nowait {
            taken.extend(maps.name.clone());
            taken.extend(self.analysis.taken_at_directive(host.region).into_iter().map(|symbol| self.name(symbol)));
            lines.line(&self.deferred_task(data, &taken));
            lines.open("{");
        }
        let (region, fallback) = (scope.fresh("region"), fallback::of(self.analysis, host.region));
        let mut frame = lines.frame(RegionText {
            region: &region,
            device,
            maps: maps.arguments(),
            begin_task,
            is_queued: host.is_queued,
            own_team: fallback.own_team,
            unused: (fallback.copies.iter())
                .filter(|&&(symbol, first)| !first && self.program.symbol(symbol).ty.is_arithmetic())
                .map(|&(symbol, _)| self.name(symbol))
                .collect(),
            releases: maps.release().into_iter().collect(),
        });
        lines.follow(&mut frame);
        let (mut launcher, mut inner) =
            (Launcher { region: &region, maps: &maps, whole: data.stmt, kernels }, scope.clone());
        match &host.unnested {
            Some(unnested) => {
                self.copies(&unnested.copies, &mut inner, &mut lines);
                self.steps(&unnested.steps, &mut launcher, &mut inner, &mut lines);
            }
            None => self.launch(&mut launcher, &inner, &mut lines),
        }
        lines.follow(&mut frame);
        self.copies(&fallback.copies, &mut scope, &mut lines);
        lines.follow(&mut frame);
        fallback.directives.iter().for_each(|directive| self.respell(directive, &mut scope));
        self.returns_in_fallback(host.region, &mut scope);
        lines.user(self.analysis.tokens_of(data));
        lines.follow(&mut frame);
        let (source, tokens) = (self.program.source, self.analysis.tokens_of(data));
        self.edits.restructure(tokens, lines.finish());
        // The `;` after a macro that ends the region would now follow a brace.
        if source[tokens.end].is(";") && source.place_of(tokens.end) == source[tokens.end].span {
            self.edits.delete(TokenRange::single(tokens.end));
        }
    }

    fn region_maps(
        &mut self,
        data: &Data,
        is_result: impl Fn(usize) -> bool,
        scope: &mut Scope,
        lines: &mut Lines,
    ) -> List {
        let item = |(at, map)| self.map(map, &(flags(map) + if is_result(at) { " | O2C_RESULT" } else { "" }));
        let items: Vec<String> = data.maps.iter().enumerate().map(item).collect();
        self.list(&items, &data.repeated, "maps", scope, lines)
    }

    /// Encloses the regions that a kernel is fused from, which run where its checks fail.
    fn fused_region(&mut self, kernel: &Kernel, name: &KernelName, mut scope: Scope) {
        let (data, tokens) = (&kernel.region.data, kernel.region.tokens(self.program));
        let mut lines = self.opening(data);
        let maps = self.region_maps(data, |at| kernel.only_reduces_into(at), &mut scope, &mut lines);
        let region = scope.fresh("fused");
        let mut printer = self.printer(&region, &scope);
        let mut checks = vec![format!("o2c_begin_fused(&{region}, {})", maps.arguments())];
        checks.extend(kernel.launch.checks.iter().map(|check| self.check(&mut printer, check, kernel, name, &region)));
        let test = joined("if (", &checks, " &&", ") {", lines.margin());
        let is_queued = kernel.region.fused.iter().all(|(stmt, _)| self.queued.contains(stmt));
        let mut frame = lines.frame(FusedText { region: &region, test, is_queued });
        lines.follow(&mut frame);
        let launcher = Launcher { region: &region, maps: &maps, whole: data.stmt, kernels: Kernels::new() };
        self.launch_kernel(printer, kernel, name, &launcher, &mut lines);
        lines.follow(&mut frame);
        lines.user(tokens);
        lines.follow(&mut frame);
        self.edits.restructure(tokens, lines.finish());
    }

    pub(super) fn launch_kernel(
        &self,
        mut printer: Printer,
        kernel: &Kernel,
        name: &KernelName,
        launcher: &Launcher,
        lines: &mut Lines,
    ) {
        let Launcher { region, maps, .. } = *launcher;
        if kernel.region.data.stmt != launcher.whole
            && kernel.parameters.iter().any(|each| matches!(each.argument, Argument::Bound { .. }))
        {
            lines.open("{");
        }
        for parameter in &kernel.parameters {
            if let Argument::Bound { symbol, depth, length } = parameter.argument {
                let name =
                    printer.scope.fresh(&self.common.device.variables[parameter.variable].name.base(self.program));
                let whole = if self.program.is_variable(symbol) {
                    self.name(symbol)
                } else {
                    format!("(*({} *)0)", self.name(symbol))
                };
                let array = whole + &"[0]".repeat(depth);
                lines.line(&format!("const o2c_count {name} = sizeof {array} / sizeof {array}[0];"));
                printer.bounds.insert(length, name);
            }
        }
        let mut arguments = vec![format!("&{region}"), name.handle.clone(), grid(&mut printer, &kernel.launch)];
        arguments
            .extend(kernel.parameters.iter().map(|parameter| self.argument(&mut printer, kernel, parameter, maps)));
        if kernel.parameters.is_empty() {
            arguments.push("O2C_NO_ARGS".into());
        }
        lines.line(&list("o2c_launch(", &arguments, ");", lines.margin()));
    }

    fn argument(&self, printer: &mut Printer, kernel: &Kernel, parameter: &Parameter, maps: &List) -> String {
        let room = |kind: &str, symbol: SymbolId, bytes: String| {
            format!("{kind}({}, {bytes})", string_literal(self.program.name(symbol)))
        };
        match parameter.argument {
            Argument::Capture(position) => self.capture(&kernel.region.captures[position], maps),
            Argument::Copy(symbol) => format!("O2C_COPY({})", self.name(symbol)),
            Argument::Bound { length, .. } => format!("O2C_VALUE({})", printer.bounds[&length]),
            Argument::PerTeam(symbol, ref bytes) => room("O2C_PER_TEAM", symbol, printer.argument(bytes)),
            Argument::PerThread(symbol, ref bytes) => room("O2C_PER_THREAD", symbol, printer.argument(bytes)),
            Argument::JointPartials { bytes, .. } => format!("O2C_PARTIALS(\"the reductions\", {bytes})"),
            Argument::Cleared(symbol, ref bytes) => room("O2C_CLEARED", symbol, printer.argument(bytes)),
            Argument::Partials(symbol, _) => room("O2C_PARTIALS", symbol, format!("sizeof {}", self.name(symbol))),
        }
    }

    /// The capture's address, or its value if the kernel gets that.
    pub(super) fn address(&self, capture: &Capture) -> String {
        let (name, ty) = (self.name(capture.symbol), &self.program.symbol(capture.symbol).ty);
        let is_object =
            matches!(capture.passing, Passing::Mapped | Passing::DeviceAddress | Passing::Declared) && !ty.is_array();
        if is_object { format!("&{name}") } else { name }
    }

    fn capture(&self, capture: &Capture, maps: &List) -> String {
        let (address, ty) = (self.address(capture), &self.program.symbol(capture.symbol).ty);
        match (capture.passing, capture.map) {
            (Passing::Value, _) if ty.pointee().is_none_or(|pointee| pointee.is_function()) => {
                format!("O2C_VALUE({address})")
            }
            (Passing::Value | Passing::AsIs | Passing::DeviceAddress, _) => format!("O2C_AS_IS({address})"),
            (_, Some(position)) => format!("O2C_DEVICE({address}, {})", maps.item(position)),
            (_, None) => format!("O2C_LOOKUP({address})"),
        }
    }
}

fn grid(printer: &mut Printer, launch: &Launch) -> String {
    let mut count = |work: &Option<Value>| work.as_ref().map_or("O2C_UNKNOWN".into(), |work| printer.argument(work));
    let mut grid = match &launch.work {
        Work::Cover(work) => format!("o2c_cover({})", count(work)),
        Work::Lanes(work) => format!("o2c_cover_lanes({})", count(work)),
        Work::Span(extents) | Work::Each(extents) => {
            let name = if matches!(launch.work, Work::Each(_)) { "each" } else { "cover" };
            let counts: Vec<String> = extents.iter().map(|extent| count(&Some(extent.clone()))).collect();
            format!("o2c_{name}{}({})", ["", "_2d", "_3d"][counts.len() - 1], counts.join(", "))
        }
        Work::Teams(outer, inner) => format!("o2c_teams({}, {})", count(outer), count(inner)),
        Work::OneTeam(work) => format!("o2c_one_team({})", count(work)),
        Work::OneThread => "o2c_one_thread()".into(),
    };
    grid = match launch.batch {
        Batch::One => grid,
        Batch::Of(size) => format!("o2c_batch({grid}, {size})"),
        Batch::Any => format!("o2c_batch({grid}, O2C_ANY_NUMBER)"),
    };
    let teams = if launch.caps_teams { "num_teams_up_to" } else { "num_teams" };
    for (setting, value) in [
        ("loop_length", &launch.loop_length),
        (teams, &launch.num_teams),
        ("num_threads", &launch.num_threads),
        ("thread_limit", &launch.thread_limit),
    ] {
        if value.is_some() {
            grid = format!("o2c_{setting}({grid}, {})", count(value));
        }
    }
    grid
}
