//! Host glue: edits that put calls of the runtime in the place of device directives.

mod blas;
mod checks;
mod choices;
mod data;
mod fallback;
mod lines;
mod lists;
mod maps;
mod region;
mod reverse;
mod schedule;
mod steps;
mod variables;

use super::kernels::KernelName;
use super::layout::{block_comment, directive_text};
use super::names::Scope;
use super::precedence::{Precedence, Text};
use super::printer::Common;
use super::writer::Writer;
use crate::ir::device::Kernel;
use crate::offload::choice::Arm;
use crate::offload::{Analysis, Data};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::{Edits, TokenRange};
use crate::syntax::ast::{ExprId, ExprKind, FunctionId, StmtId, Storage};
use crate::syntax::directive::DirectiveId;
use crate::syntax::walk::Node;
use lines::Lines;
use rustc_hash::{FxHashMap, FxHashSet};
pub use variables::{register_locals, registrations};

pub fn glue<'a>(analysis: &'a Analysis<'a>, common: Common<'a>, names: &[KernelName], edits: Edits) -> Edits {
    let mut glue = Glue {
        analysis,
        common,
        program: analysis.program,
        writer: common.host,
        edits,
        scopes: FxHashMap::default(),
        open: Vec::new(),
        aliases: Vec::new(),
        queued: common
            .device
            .host_plans
            .iter()
            .filter(|host| host.is_queued)
            .map(|host| host.region.data.stmt)
            .collect(),
    };
    analysis.removed_directives().into_iter().for_each(|id| glue.comment_out(id));
    glue.drop_register();
    glue.align();
    analysis.inoutsets().for_each(|word| glue.edits.replace(TokenRange::single(word), "inout"));
    analysis.hidden_from_host().for_each(|tokens| glue.edits.restructure(tokens, Vec::new()));
    analysis
        .joined_names()
        .for_each(|name| glue.edits.replace(name, glue.program.source.spell(name).replace('_', " ")));
    glue.spell_shapes();
    glue.choose();
    glue.simplify_dependences();
    glue.queue_copies();
    glue.respell_host_directives();
    let dynamic = || analysis.choices.metadirectives.iter().filter(|meta| meta.chain.len() > 1);
    let on_host = dynamic().filter(|meta| meta.chain.iter().all(|&(_, arm)| arm != Arm::Offloaded));
    let mut chosen: Vec<_> = on_host.map(|meta| glue.choose_at_run_time(meta, &FxHashMap::default())).collect();
    analysis.host_actions.iter().for_each(|host_action| glue.host_action(host_action));
    let mut kernels = common.device.kernels.iter().zip(names).peekable();
    let regions = common.device.host_plans.iter().map(|host| {
        let parts: Vec<_> = host.fused.iter().chain(host.parts()).collect();
        let is_its = |(kernel, _): &(&Kernel, _)| parts.iter().any(|&part| std::ptr::eq(part, kernel.region));
        (&host.region.data, Some((host, std::iter::from_fn(|| kernels.next_if(is_its)).collect())))
    });
    let mut all: Vec<_> = regions.chain(analysis.data.iter().map(|data| (data, None))).collect();
    // A metadirective's further constructs are over the same tokens as its first, so each is spelt before that one's edits.
    let is_alternative = |data: &Data| analysis.choices.alternatives.values().any(|all| all.contains(&data.stmt));
    all.sort_by_key(|(data, _)| (analysis.tokens_of(data).start, !is_alternative(data)));
    let mut alternatives = FxHashMap::default();
    for (data, kernel) in all {
        let scope = glue.scope_at(data);
        let before = is_alternative(data).then(|| glue.edits.clone());
        chosen.extend(
            dynamic().find(|meta| meta.stmt == data.stmt).map(|meta| glue.choose_at_run_time(meta, &alternatives)),
        );
        match kernel {
            Some((host, kernels)) => glue.region(host, kernels, scope),
            None => glue.data_construct(data, scope),
        }
        if let Some(before) = before {
            let own = std::mem::replace(&mut glue.edits, before);
            alternatives.insert(data.directives[0], glue.writer.lines(analysis.tokens_of(data), &own));
        }
    }
    analysis.blas_calls.iter().for_each(|call| glue.blas_call(call));
    chosen.into_iter().for_each(|(tokens, parts)| glue.edits.restructure(tokens, parts));
    glue.schedule();
    glue.edits
}

struct Glue<'a> {
    analysis: &'a Analysis<'a>,
    common: Common<'a>,
    program: Program<'a>,
    writer: &'a Writer<'a>,
    edits: Edits,
    scopes: FxHashMap<FunctionId, Scope>,
    /// The `target data` constructs around the one at hand, outermost first.
    open: Vec<Open>,
    /// What stands for a variable of `use_device_addr` or of a mapper, and where.
    aliases: Vec<(SymbolId, String, TokenRange)>,
    /// The regions that do not wait for their kernels.
    queued: FxHashSet<StmtId>,
}

struct Open {
    tokens: TokenRange,
    scope: Scope,
}

impl<'a> Glue<'a> {
    fn scope_at(&mut self, data: &Data) -> Scope {
        let tokens = self.analysis.tokens_of(data);
        self.open.retain(|open| open.tokens.contains(tokens));
        self.aliases.retain(|(.., within)| within.contains(tokens));
        let of_function = || self.writer.names.scope(&[self.program.ast.functions[data.function].tokens]);
        match self.open.last() {
            Some(open) => open.scope.clone(),
            None => self.scopes.entry(data.function).or_insert_with(of_function).clone(),
        }
    }

    fn lines(&self, stmt: StmtId) -> Lines<'a> {
        let start = self.program.source.indentation_of(self.program.ast.stmt(stmt).tokens.start).len();
        Lines { parts: Vec::new(), indent: self.writer.indent(), depth: 0, start }
    }

    fn name(&self, variable: SymbolId) -> String {
        let alias = self.aliases.iter().rfind(|(symbol, ..)| *symbol == variable);
        alias.map_or_else(|| self.writer.name(variable), |(_, alias, _)| alias.clone())
    }

    fn alias(&mut self, variable: SymbolId, alias: String, within: Node) {
        let program = self.program;
        program.any_expr(within, |expr| {
            if program.model.referent(expr) == Some(variable) {
                self.edits.replace(program.at(expr), &alias);
            }
            false
        });
        self.aliases.push((variable, alias, program.ast.tokens(within)));
    }

    fn expression(&self, expr: ExprId, needed: Precedence) -> String {
        let text = self.writer.inline(self.program.at(expr), &self.edits);
        Text::new(text, Precedence::of(self.program.kind(expr))).at(needed)
    }

    /// The device argument of the runtime's calls.
    fn device(&self, data: &Data) -> String {
        let number = data.device.map_or("O2C_DEFAULT_DEVICE".into(), |number| self.expression(number, Precedence::Or));
        match data.condition {
            Some(condition) => {
                format!("{} ? (int)({number}) : (int)O2C_HOST", self.expression(condition, Precedence::Or))
            }
            None => number,
        }
    }

    /// The device argument, for use later or more than once. A variable that holds it joins `taken`.
    fn kept_device(&self, data: &Data, taken: &mut Vec<String>, scope: &mut Scope, lines: &mut Lines) -> String {
        let device = self.device(data);
        if data.device.is_none() && data.condition.is_none() {
            return device;
        }
        let name = scope.fresh("device");
        lines.line(&format!("int {name} = {device};"));
        taken.push(name.clone());
        name
    }

    /// The directive of the host task that stands for a target task. It shares all but `taken`.
    fn task(&self, dependences: &[TokenRange], taken: &[String], deferred: bool) -> String {
        let mut words = vec!["#pragma omp task default(shared)".to_string()];
        words.extend((!deferred).then(|| "if(0)".into()));
        words.extend((!taken.is_empty()).then(|| format!("firstprivate({})", taken.join(", "))));
        words.extend(dependences.iter().map(|&clause| self.writer.inline(clause, &self.edits)));
        words.join(" ")
    }

    /// Opens the block that stands for a construct.
    fn opening(&self, data: &Data) -> Lines<'a> {
        let mut lines = self.lines(data.stmt);
        lines.open("{");
        if data.follows_all {
            lines.line("#pragma omp taskwait");
        }
        lines
    }

    /// As `task`, for a construct with `nowait`.
    fn deferred_task(&self, data: &Data, taken: &[String]) -> String {
        let condition = match self.analysis.defers_if(data) {
            _ if self.common.device.schedule.streamed.contains_key(&data.stmt) => Some("!o2c_has_streams()".into()),
            condition => condition.map(|condition| self.expression(condition, Precedence::Assignment)),
        };
        self.task(&data.dependences, taken, true) + &condition.map(|text| format!(" if({text})")).unwrap_or_default()
    }

    fn respell_host_directives(&mut self) {
        for (function, host) in &self.analysis.respelt {
            let mut scope = self.writer.names.scope(&[self.program.ast.functions[*function].tokens]);
            self.respell(host, &mut scope);
        }
    }

    fn comment_out(&mut self, id: DirectiveId) {
        let comment = block_comment(&directive_text(self.writer, id));
        self.edits.restructure(self.program.ast.directives[id].tokens, vec![comment.into()]);
    }

    fn align(&mut self) {
        for (variable, align) in self.analysis.alignments() {
            let attribute = format!(" __attribute__((aligned({})))", self.program.folded(align).unwrap_or(1));
            for &(_, declarator) in &self.program.symbol(variable).declarators {
                self.edits.wrap(self.program.ast.declarators[declarator].tokens, "", &attribute);
            }
        }
    }

    /// `([n][m])p` is the array that `p` points to.
    fn spell_shapes(&mut self) {
        for expr in self.program.ast.exprs.values() {
            if let ExprKind::Shape { ref extents, pointer } = expr.kind {
                let Some(element) = self.program.ty(pointer).decayed().pointee().cloned() else { continue };
                let pointer = self.expression(pointer, Precedence::Prefix);
                let extents: String = extents
                    .iter()
                    .map(|&extent| format!("[{}]", self.expression(extent, Precedence::Assignment)))
                    .collect();
                let ty = self.writer.declare(&element, &format!("(*){extents}"));
                self.edits.replace(expr.tokens, format!("(*({ty}){pointer})"));
            }
        }
    }

    /// The glue takes the addresses of the variables that constructs use.
    fn drop_register(&mut self) {
        let program = self.program;
        let captures = self.analysis.regions.iter().flat_map(|region| &region.captures).map(|capture| capture.symbol);
        let mapped = self.analysis.all_data().flat_map(|data| &data.maps).map(|map| map.root);
        let declarations = captures.chain(mapped).flat_map(|symbol| &program.symbol(symbol).declarators);
        let storages = declarations.filter_map(|&(declaration, _)| program.ast.declarations[declaration].storage);
        let keywords: FxHashSet<_> =
            storages.filter(|&(storage, _)| storage == Storage::Register).map(|(_, token)| token).collect();
        keywords.into_iter().for_each(|token| self.edits.delete(TokenRange::single(token)));
    }
}
