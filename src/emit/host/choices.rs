//! The host's side of metadirectives, calls of variants, `dispatch` and `interop`.

use super::Glue;
use crate::emit::precedence::Precedence;
use crate::emit::writer::cpp::parts;
use crate::offload::choice::{Arm, Callee, Chain, Condition, Metadirective};
use crate::offload::host_side::{HostAction, InteropAction};
use crate::source::{Part, TokenRange};
use crate::syntax::ast::{ExprId, ExprKind};
use crate::syntax::directive::DirectiveId;
use rustc_hash::FxHashMap;

impl Glue<'_> {
    /// The edits that those of device constructs may enclose or override.
    pub(super) fn choose(&mut self) {
        let (program, choices) = (self.program, self.analysis.choices);
        let is_here = |token| program.source.is_in_first_unit(token);
        for &function in choices.renamed.iter().filter(|&&function| is_here(program.symbol(function).token)) {
            self.edits.replace(TokenRange::single(program.symbol(function).token), self.writer.name(function));
        }
        for (&call, chain) in choices.calls.iter().filter(|&(&call, _)| is_here(program.at(call).start)) {
            self.call(call, chain);
        }
        for meta in &choices.metadirectives {
            let parts = self.pragma(meta.chain[0].1).map(Part::from).into_iter().collect();
            self.edits.restructure(program.ast.directives[meta.directive].tokens, parts);
        }
        choices.elided.iter().for_each(|&tokens| self.edits.restructure(tokens, Vec::new()));
    }

    fn call(&mut self, call: ExprId, chain: &Chain<Callee>) {
        let program = self.program;
        let ExprKind::Call { callee, ref arguments } = *program.kind(call) else { return };
        if let [(_, only)] = &chain[..]
            && only.adjusted.is_empty()
        {
            if program.spell(callee) != program.name(only.function) || program.function(callee) != Some(only.function) {
                self.edits.replace(program.at(callee), self.writer.name(only.function));
            }
            return;
        }
        let mut all = parts!["("];
        for (position, (conditions, chosen)) in chain.iter().enumerate() {
            let test = if conditions.is_empty() { String::new() } else { self.conditions(conditions) + " ? " };
            all.extend(parts![if position > 0 { " : " } else { "" }, test, self.writer.name(chosen.function), "("]);
            for (at, &argument) in arguments.iter().enumerate() {
                let tokens = program.at(argument);
                all.extend(parts![if at > 0 { ", " } else { "" }]);
                all.extend(match chosen.adjusted.contains(&at) {
                    true => parts![
                        "(__typeof__(&*(",
                        tokens,
                        ")))omp_get_mapped_ptr(",
                        tokens,
                        ", omp_get_default_device())"
                    ],
                    false => parts![tokens],
                });
            }
            all.push(")".into());
        }
        self.edits.rewrite(program.at(call), parts![all, ")"]);
    }

    fn conditions(&self, conditions: &[Condition]) -> String {
        let text = |condition: &Condition| match *condition {
            Condition::Holds(expr) => self.expression(expr, Precedence::And),
            Condition::IsHost(number, wanted) => {
                let number = number
                    .map_or("omp_get_default_device()".into(), |number| self.expression(number, Precedence::Prefix));
                format!("(unsigned){number} {} (unsigned)omp_get_num_devices()", if wanted { ">=" } else { "<" })
            }
        };
        conditions.iter().map(text).collect::<Vec<_>>().join(" && ")
    }

    fn pragma(&self, arm: Arm) -> Option<String> {
        let Arm::Host(variant) = arm else { return None };
        Some(format!("#pragma omp {}", self.writer.inline(variant, &self.edits)))
    }

    /// An `if` statement with the statement in each arm. Beside a device construct, the other arms
    /// are spelt now, before that construct's edits.
    pub(super) fn choose_at_run_time(
        &self,
        meta: &Metadirective,
        alternatives: &FxHashMap<DirectiveId, String>,
    ) -> (TokenRange, Vec<Part>) {
        let tokens = self.program.ast.stmt(meta.stmt).tokens;
        let offloads = meta.chain.iter().any(|&(_, arm)| arm == Arm::Offloaded);
        let mut lines = self.lines(meta.stmt);
        for (position, (conditions, arm)) in meta.chain.iter().enumerate() {
            let test =
                if conditions.is_empty() { String::new() } else { format!("if ({}) ", self.conditions(conditions)) };
            lines.depth = 0;
            lines.open(&format!("{}{test}{{", if position > 0 { "} else " } else { "" }));
            self.pragma(*arm).iter().for_each(|pragma| lines.line(pragma));
            match (arm, meta.body.map(|body| self.program.ast.stmt(body).tokens)) {
                (Arm::Offloaded, _) => lines.user(tokens),
                (Arm::Alternative(variant), _) => {
                    alternatives.get(variant).into_iter().for_each(|text| lines.line(text))
                }
                (_, Some(body)) if offloads => lines.line(&self.writer.lines(body, &self.edits)),
                (_, Some(body)) => lines.user(body),
                (_, None) => {}
            }
        }
        (tokens, lines.finish())
    }

    pub(super) fn host_action(&mut self, host_action: &HostAction) {
        let tokens = self.program.ast.stmt(host_action.stmt).tokens;
        let mut lines = self.lines(host_action.stmt);
        lines.open("{");
        if !host_action.dependences.is_empty() {
            lines.line(&self.task(&host_action.dependences, &[], false));
            lines.line("{}");
        }
        let device = host_action.device.map(|number| self.expression(number, Precedence::Assignment));
        for &(action, object) in &host_action.interop {
            let (object, device) =
                (self.expression(object, Precedence::Prefix), device.as_deref().unwrap_or("O2C_DEFAULT_DEVICE"));
            lines.line(&match action {
                InteropAction::Init { queue } => format!("o2c_interop_init(&{object}, {device}, {});", u8::from(queue)),
                InteropAction::Use => format!("o2c_interop_use({object});"),
                InteropAction::Destroy => format!("o2c_interop_destroy(&{object});"),
            });
        }
        match (host_action.dispatched.map(|body| self.program.ast.stmt(body).tokens), device) {
            (Some(call), Some(device)) => {
                let saved = self.writer.names.scope(&[tokens]).fresh("default_device");
                lines
                    .line(&format!("const int {saved} = omp_get_default_device();\nomp_set_default_device({device});"));
                lines.user(call);
                lines.line(&format!("omp_set_default_device({saved});"));
            }
            (Some(call), None) => lines.user(call),
            (None, _) => {}
        }
        self.edits.restructure(tokens, lines.finish());
    }
}
