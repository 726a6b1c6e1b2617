//! A region: its maps, the launch of its kernel, and the way out to the host.

use super::maps::{List, flags};
use super::{Glue, Lines};
use crate::emit::kernels::KernelName;
use crate::emit::layout::list;
use crate::emit::names::Scope;
use crate::emit::printer::{Printer, base_name};
use crate::kernel::code::Value;
use crate::kernel::launch::{Launch, Work};
use crate::kernel::{Argument, Kernel, Parameter};
use crate::offload::{Capture, Passing};
use crate::sema::model::SymbolId;
use crate::source::string_literal;

impl Glue<'_> {
    pub(super) fn region(&mut self, kernel: &Kernel, name: &KernelName, mut scope: Scope) {
        let data = &kernel.region.data;
        let mut lines = self.lines(data);
        lines.open("{");
        let mut taken = Vec::new();
        if let Some(condition) = self.analysis.repeated_condition(data) {
            let name = scope.fresh("condition");
            lines.line(&format!(
                "int {name} = !!{};",
                self.expression(condition, crate::emit::values::Precedence::Prefix)
            ));
            self.edits.replace(self.program.at(condition), &name);
            taken.push(name);
        }
        if !data.nowait && !data.dependences.is_empty() {
            lines.line(&self.task(data, &[], false));
            lines.open("{");
        }
        let item = |(position, map)| {
            self.map(map, &(flags(map) + if kernel.only_reduces_into(position) { " | O2C_RESULT" } else { "" }))
        };
        let items: Vec<String> = data.maps.iter().enumerate().map(item).collect();
        let maps = List::of(&items, "maps", &mut scope, &mut lines);
        let mut device = self.device(data);
        if data.nowait {
            if data.device.is_some() || data.condition.is_some() {
                let name = scope.fresh("device");
                lines.line(&format!("int {name} = {device};"));
                taken.push(name.clone());
                device = name;
            }
            taken.extend(maps.name.clone());
            taken.extend(self.analysis.taken_at_directive(kernel.region).into_iter().map(|symbol| self.name(symbol)));
            lines.line(&self.task(data, &taken, true));
            lines.open("{");
        }
        let region = scope.fresh("region");
        lines.line(&format!("o2c_region {region};"));
        lines.open(&format!("if (o2c_begin(&{region}, {device}, {})) {{", maps.arguments()));
        self.launch(kernel, name, &region, &maps, scope.clone(), &mut lines);
        lines.line(&format!("o2c_end(&{region});"));
        lines.depth -= 1;
        lines.open("} else { /* on the host */");
        self.fallback(kernel.region, scope, &mut lines);
        self.edits.restructure(self.analysis.tokens_of(data), lines.finish());
    }

    fn launch(&self, kernel: &Kernel, name: &KernelName, region: &str, maps: &List, scope: Scope, lines: &mut Lines) {
        let mut printer = Printer::new(self.common, self.writer, scope);
        printer.host_edits = Some(&self.edits);
        for parameter in &kernel.parameters {
            if let Argument::Bound { symbol, depth, length } = parameter.argument {
                let name = printer
                    .scope
                    .fresh(&base_name(self.program, self.common.device.variables[parameter.variable].name));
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
            Argument::Partials(symbol, _) => room("O2C_PARTIALS", symbol, format!("sizeof {}", self.name(symbol))),
        }
    }

    fn capture(&self, capture: &Capture, maps: &List) -> String {
        let (name, ty) = (self.name(capture.symbol), &self.program.symbol(capture.symbol).ty);
        let is_object =
            matches!(capture.passing, Passing::Mapped | Passing::DeviceAddress | Passing::Declared) && !ty.is_array();
        let address = if is_object { format!("&{name}") } else { name };
        match (capture.passing, capture.map.zip(maps.name.as_ref())) {
            (Passing::Value, _) if !ty.is_pointer() => format!("O2C_VALUE({address})"),
            (Passing::Value | Passing::AsIs | Passing::DeviceAddress, _) => format!("O2C_AS_IS({address})"),
            (_, Some((position, maps))) => format!("O2C_DEVICE({address}, {maps}[{position}])"),
            (_, None) => format!("O2C_LOOKUP({address})"),
        }
    }
}

fn grid(printer: &mut Printer, launch: &Launch) -> String {
    let mut count = |work: &Option<Value>| work.as_ref().map_or("O2C_UNKNOWN".into(), |work| printer.argument(work));
    let mut grid = match &launch.work {
        Work::Cover(work) => format!("o2c_cover({})", count(work)),
        Work::Teams(outer, inner) => format!("o2c_teams({}, {})", count(outer), count(inner)),
        Work::OneTeam(work) => format!("o2c_one_team({})", count(work)),
        Work::OneThread => "o2c_one_thread()".into(),
    };
    for (setting, value) in
        [("num_teams", &launch.num_teams), ("num_threads", &launch.num_threads), ("thread_limit", &launch.thread_limit)]
    {
        if value.is_some() {
            grid = format!("o2c_{setting}({grid}, {})", count(value));
        }
    }
    grid
}
