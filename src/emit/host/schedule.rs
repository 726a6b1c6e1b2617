//! The runtime's calls between constructs: waits, kept data, and the tasks that go to streams.

use super::{Glue, Lines};
use crate::emit::layout::list;
use crate::emit::names::Scope;
use crate::emit::precedence::Precedence;
use crate::ir::host::{Dependence, HostCall, Point};
use crate::offload::Data;
use crate::source::{Part, TokenRange};
use crate::syntax::ast::{ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::directive::ClauseKind;
use crate::syntax::walk::Node;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

impl Glue<'_> {
    /// gcc takes a section in `depend` only of a variable.
    pub(super) fn simplify_dependences(&mut self) {
        let program = self.program;
        for clause in program.ast.directives.values().flat_map(|directive| directive.kinds()) {
            let ClauseKind::Depend { items, .. } = clause else { continue };
            for &item in items.iter().filter(|&&item| program.source.is_in_first_unit(program.at(item).start)) {
                let has =
                    |test: fn(&ExprKind) -> bool| program.any_expr(Node::Expr(item), |part| test(program.kind(part)));
                if has(|kind| matches!(kind, ExprKind::Section { .. }))
                    && has(|kind| matches!(kind, ExprKind::Member { .. }))
                {
                    self.edits.replace(program.at(item), self.first_element(item));
                }
            }
        }
    }

    pub(super) fn queue_copies(&mut self) {
        let (program, schedule) = (self.program, &self.common.device.schedule);
        for &call in &schedule.queued_copies {
            let ExprKind::Call { callee, .. } = *program.kind(call) else { continue };
            let is_rectangle = program.spell(callee).contains("_rect_");
            self.edits
                .replace(program.at(callee), if is_rectangle { "o2c_queue_memcpy_rect" } else { "o2c_queue_memcpy" });
        }
    }

    /// These edits enclose all others.
    pub(super) fn schedule(&mut self) {
        let (program, schedule) = (self.program, &self.common.device.schedule);
        for (calls, opening) in [(&schedule.queued_calls, "O2C_QUEUED("), (&schedule.nowait_calls, "O2C_NOWAIT(")] {
            calls.iter().for_each(|&call| self.edits.wrap(program.at(call), opening, ")"));
        }
        // The calls before the first of some fused regions, and after the last, are for the fused kernel too.
        let fused = self.common.device.host_plans.iter().filter_map(|host| host.fused.as_ref());
        let groups: FxHashMap<StmtId, TokenRange> =
            fused.flat_map(|whole| whole.fused.iter().map(|&(stmt, _)| (stmt, whole.tokens(program)))).collect();
        let mut around: IndexMap<StmtId, [IndexSet<String>; 2]> = IndexMap::new();
        for (point, call) in &schedule.calls {
            let (Point::Before(stmt) | Point::After(stmt)) = *point;
            around.entry(stmt).or_default()[usize::from(*point == Point::After(stmt))]
                .insert(self.host_call(call, stmt));
        }
        let blocks = program.ast.stmts.values().filter(|_| !around.is_empty());
        let items = blocks.filter_map(|stmt| if let StmtKind::Block(items) = &stmt.kind { Some(items) } else { None });
        let items: FxHashSet<StmtId> = items.flatten().copied().collect();
        for (stmt, [before, after]) in around {
            let tokens = groups.get(&stmt).copied().unwrap_or(program.ast.stmt(stmt).tokens);
            let is_free = items.contains(&stmt) || matches!(program.ast.stmt(stmt).kind, StmtKind::Declaration(_));
            let (mut before, after) = (
                before.iter().fold(String::from(if is_free { "" } else { "{ " }), |all, call| all + call + "\n"),
                after.iter().fold(String::new(), |all, call| all + "\n" + call) + if is_free { "" } else { " }" },
            );
            // No statement may come between a pragma such as `GCC unroll` and its loop.
            let mut trivia = program.source.trivia_before(tokens.start).iter();
            if !before.is_empty() && trivia.any(|trivia| program.source.text(trivia.span).contains("pragma")) {
                let previous = self.ending_at(tokens.start);
                self.edits.restructure(previous, vec![previous.into(), format!(" {}", before.trim_end()).into()]);
                before.clear();
            }
            self.edits.restructure(tokens, vec![before.into(), Part::Tokens(tokens), after.into()]);
        }
    }

    /// The widest statement that ends right before the token, or else the one token there.
    fn ending_at(&self, token: usize) -> TokenRange {
        let all = self.program.ast.stmts.values().map(|stmt| stmt.tokens).filter(|tokens| tokens.end == token);
        all.min_by_key(|tokens| tokens.start).unwrap_or(TokenRange::single(token - 1))
    }

    fn host_call(&self, call: &HostCall, stmt: StmtId) -> String {
        match call {
            HostCall::Wait => "o2c_wait();".into(),
            HostCall::Taskwait => "o2c_taskwait();".into(),
            HostCall::KeepData => "o2c_keep_data();".into(),
            HostCall::ReturnData => "o2c_return_data();".into(),
            HostCall::Await(dependences) => {
                let (mut scope, mut lines) =
                    (self.writer.names.scope(&[self.program.ast.stmt(stmt).tokens]), self.lines(stmt));
                lines.open("{");
                let arguments = self.dependences(dependences, &mut scope, &mut lines);
                lines.line(&format!("o2c_await({arguments});"));
                let texts = lines
                    .finish()
                    .into_iter()
                    .filter_map(|part| if let Part::Text(text) = part { Some(text) } else { None });
                texts.collect()
            }
        }
    }

    /// Declares the list, and gives the two arguments that the runtime takes.
    fn dependences(&self, all: &[Dependence], scope: &mut Scope, lines: &mut Lines) -> String {
        if all.is_empty() {
            return "0, 0".into();
        }
        let item = |dependence: &Dependence| match *dependence {
            Dependence::In(item) => format!("O2C_IN({})", self.first_element(item)),
            Dependence::Out(item) => format!("O2C_OUT({})", self.first_element(item)),
            Dependence::AllMemory => "O2C_ALL_MEMORY".into(),
        };
        let (name, items) = (scope.fresh("dependences"), all.iter().map(item).collect::<Vec<_>>());
        lines.line(&list(&format!("const o2c_dependence {name}[] = {{"), &items, "};", lines.margin()));
        format!("{name}, {}", all.len())
    }

    /// Two items of `depend` are the same storage or share none, so the first element stands for a section.
    fn first_element(&self, item: ExprId) -> String {
        let (base, index) = match *self.program.kind(item) {
            ExprKind::Section { base, lower, .. } => (base, lower),
            ExprKind::Index { base, index } => (base, Some(index)),
            _ => return self.expression(item, Precedence::Postfix),
        };
        format!(
            "{}[{}]",
            self.first_element(base),
            index.map_or("0".into(), |it| self.expression(it, Precedence::Assignment))
        )
    }

    /// Declares what a construct's task in a stream needs, and gives the call that starts it. The list has to be outside
    /// the host's task, which may run when the items can no longer be evaluated.
    pub(super) fn stream_task(
        &self,
        data: &Data,
        device: &str,
        scope: &mut Scope,
        lines: &mut Lines,
    ) -> Option<String> {
        let all = self.common.device.schedule.streamed.get(&data.stmt)?;
        Some(format!("o2c_begin_task({device}, {});", self.dependences(all, scope, lines)))
    }
}
