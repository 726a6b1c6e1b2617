//! The host's part of a region that is several kernels.

use super::lists::List;
use super::region::Launcher;
use super::{Glue, Lines};
use crate::emit::names::Scope;
use crate::ir::host::HostStep;
use crate::syntax::ast::StmtKind;

impl Glue<'_> {
    pub(super) fn steps(&self, steps: &[HostStep], launcher: &mut Launcher, scope: &mut Scope, lines: &mut Lines) {
        let (program, outer) = (self.program, lines.depth);
        // C89 has declarations only at the start of a block.
        let mut may_declare = true;
        let is_else = |step: Option<&HostStep>| matches!(step, Some(HostStep::Control(header, _)) if !header.is_empty() && program.source[header.start].is("else"));
        for (at, each) in steps.iter().enumerate() {
            let declares = match *each {
                HostStep::Statement(stmt) => matches!(program.ast.stmt(stmt).kind, StmtKind::Declaration(_)),
                _ => matches!(each, HostStep::Declare(_) | HostStep::Place(..)),
            };
            if declares && !may_declare {
                lines.open("{");
            }
            may_declare = declares;
            match each {
                HostStep::Launch(_) => self.launch(launcher, scope, lines),
                HostStep::Return(back) => self.return_to_host(back, launcher.region, scope.clone(), lines),
                HostStep::Statement(stmt) => {
                    lines.line(&self.writer.lines(program.ast.stmt(*stmt).tokens, &self.edits))
                }
                HostStep::Control(header, inner) => {
                    let brace = if is_else(Some(each)) { "} " } else { "" };
                    lines.open(format!("{brace}{} {{", self.writer.inline(*header, &self.edits)).trim_start());
                    self.steps(inner, launcher, &mut scope.clone(), lines);
                    if is_else(steps.get(at + 1)) { lines.depth -= 1 } else { lines.close() }
                }
                HostStep::Declare(symbols) => {
                    for &symbol in symbols {
                        lines.line(
                            &(self.writer.declare(&program.symbol(symbol).ty.unqualified(), &self.name(symbol)) + ";"),
                        );
                    }
                }
                HostStep::Place(symbols, inner) => {
                    let items: Vec<String> =
                        symbols.iter().map(|&symbol| format!("O2C_OBJECT(O2C_TO, {})", self.name(symbol))).collect();
                    let maps = List::of(&items, "team_maps", scope, lines);
                    let team = scope.fresh("team");
                    lines.line(&format!("o2c_region {team};"));
                    let (region, maps) = (launcher.region, maps.arguments());
                    lines.open(&format!("if (o2c_begin(&{team}, {region}.o2c_device, {maps})) {{"));
                    self.steps(inner, launcher, scope, lines);
                    lines.line(&format!("o2c_end_queued(&{team});"));
                    lines.close();
                }
            }
        }
        lines.close_to(outer);
    }
}
