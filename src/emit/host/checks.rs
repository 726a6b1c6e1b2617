//! The choice among a kernel's versions.

use super::region::Launcher;
use super::{Glue, Lines};
use crate::emit::kernels::KernelName;
use crate::emit::layout::{joined, list};
use crate::emit::names::Scope;
use crate::emit::precedence::Precedence;
use crate::emit::printer::Printer;
use crate::ir::code::Value;
use crate::ir::device::Kernel;
use crate::ir::launch::{Base, Check, Footprint, LibraryCall};

/// About the column at which a check starts.
const MARGIN: usize = 16;

impl Glue<'_> {
    /// Launches the first of the next kernels whose checks hold.
    pub(super) fn launch(&self, launcher: &mut Launcher, scope: &Scope, lines: &mut Lines) {
        let (outermost, region, mut scope) = (lines.depth, launcher.region, scope.clone());
        let count = launcher.kernels.iter().take_while(|(kernel, _)| !kernel.launch.checks.is_empty()).count() + 1;
        let versions: Vec<_> = launcher.kernels.drain(..count.min(launcher.kernels.len())).collect();
        let texts = |checks: &[Check], kernel, name| -> Vec<String> {
            let mut printer = self.printer(region, &scope);
            checks.iter().map(|check| self.check(&mut printer, check, kernel, name, region)).collect()
        };
        let mut checks: Vec<_> =
            versions.iter().map(|&(kernel, name)| texts(&kernel.launch.checks, kernel, name)).collect();
        let library = versions.first().and_then(|&(kernel, name)| {
            let LibraryCall { checks, call } = kernel.launch.library_call.as_ref()?;
            Some((texts(checks, kernel, name), call))
        });
        if let Some(count) = versions.first().and_then(|(first, _)| shared_separation(&first.launch.checks, &checks)) {
            if versions[0].0.region.data.stmt != launcher.whole {
                lines.open("{");
            }
            let name = scope.fresh("apart");
            lines.line(&joined(&format!("const int {name} = "), &checks[0][..count], " &&", ";", lines.margin()));
            checks.iter_mut().filter(|own| !own.is_empty()).for_each(|own| drop(own.splice(..count, [name.clone()])));
        }
        let (outer, mut keyword) = (lines.depth, "");
        if let Some((checks, call)) = library {
            let checks = if checks.is_empty() { vec!["1".into()] } else { checks };
            lines.open(&joined("if (", &checks, " &&", ") {", lines.margin()));
            lines.line(&(self.printer(region, &scope).value(call).text + ";"));
            keyword = "} else ";
        }
        for ((kernel, name), checks) in versions.into_iter().zip(checks) {
            lines.close_to(outer + usize::from(!keyword.is_empty()));
            lines.depth = outer;
            if !checks.is_empty() {
                lines.open(&joined(&format!("{keyword}if ("), &checks, " &&", ") {", lines.margin()));
            } else if !keyword.is_empty() {
                lines.open("} else {");
            }
            self.launch_kernel(self.printer(region, &scope), kernel, name, launcher, lines);
            keyword = "} else ";
        }
        lines.close_to(outermost);
    }

    pub(super) fn printer(&self, region: &str, scope: &Scope) -> Printer<'_> {
        let mut printer = Printer::new(self.common, self.writer, scope.clone());
        (printer.host_edits, printer.region) = (Some(&self.edits), region.into());
        printer
    }

    pub(super) fn check(
        &self,
        printer: &mut Printer,
        check: &Check,
        kernel: &Kernel,
        name: &KernelName,
        region: &str,
    ) -> String {
        let address = |printer: &mut Printer, base: &Base| match *base {
            Base::Capture(symbol) => kernel.region.capture(symbol).map(|capture| self.address(capture)),
            Base::Stored(pointer) => Some(printer.argument(&Value::unchanged(pointer))),
        };
        match check {
            Check::Apart(written, others) => {
                let all = [written].into_iter().chain(others).filter_map(|base| address(printer, base));
                format!("o2c_apart(&{region}, {})", all.collect::<Vec<_>>().join(", "))
            }
            Check::Disjoint(all) | Check::Present(all) => {
                let footprints = all.iter().filter_map(|Footprint { base, is_written, span }| {
                    let (kind, base) = (if *is_written { "O2C_STORES" } else { "O2C_LOADS" }, address(printer, base)?);
                    Some(match span {
                        Some([first, end]) => {
                            format!("{kind}({base}, {}, {})", printer.argument(first), printer.argument(end))
                        }
                        None => format!("{kind}_ANY({base})"),
                    })
                });
                let arguments: Vec<String> = [format!("&{region}")].into_iter().chain(footprints).collect();
                list(
                    if matches!(check, Check::Present(_)) { "o2c_are_present(" } else { "o2c_disjoint(" },
                    &arguments,
                    ")",
                    MARGIN,
                )
            }
            Check::Attached(pointers) => {
                let all = pointers.iter().map(|&pointer| printer.argument(&Value::unchanged(pointer).address()));
                list("o2c_are_attached(", &Vec::from_iter([format!("&{region}")].into_iter().chain(all)), ")", MARGIN)
            }
            Check::LeavesIdle(warps) => format!("!o2c_fills(&{region}, {})", printer.argument(warps)),
            Check::Occupies(blocks) => format!("o2c_occupies(&{region}, {})", printer.argument(blocks)),
            Check::Holds(condition) => printer.value(condition).at(Precedence::Bits),
            Check::Fits(threads) => format!("o2c_fits(&{region}, {}(), {threads})", name.handle),
            Check::Fills(warps) => format!("o2c_fills(&{region}, {})", printer.argument(warps)),
        }
    }
}

/// How many checks say that the arrays are apart, if several versions start with them. They are then made once.
fn shared_separation(first: &[Check], texts: &[Vec<String>]) -> Option<usize> {
    let count = first.iter().rposition(|check| matches!(check, Check::Apart(..) | Check::Disjoint(_)))? + 1;
    let mut later = texts[1..].iter().filter(|own| !own.is_empty()).peekable();
    (later.peek().is_some() && later.all(|own| own.starts_with(&texts[0][..count]))).then_some(count)
}
