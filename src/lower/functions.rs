//! Device functions: an instance for each context, and the implicit parameters that calls pass down.

use super::lowering::{Common, Lowering};
use super::restrict;
use super::sharing::{Class, Sharing};
use crate::analysis::scopes;
use crate::diagnostic::Diagnostic;
use crate::ir::code::{InstanceId, Name, Step, Value, constant};
use crate::ir::context::{Context, Mode, ThreadTeam};
use crate::ir::device::{Body, Function, Implicit, Instance};
use crate::ir::simplify;
use crate::offload::Analysis;
use crate::offload::calls::routine;
use crate::sema::model::SymbolId;
use crate::sema::types::{Integer, Type};
use crate::syntax::ast::{ExprId, FunctionId, StmtKind};
use crate::syntax::walk::Node;

impl<'a, 'c> Lowering<'a, 'c> {
    pub fn function(analysis: &'a Analysis<'a>, common: &'c mut Common, instance: Instance) -> Function {
        let program = analysis.program;
        let Some(id) = program.definition(instance.symbol) else {
            return Function { instance, width: None, body: Body::default(), plain: false, drops_restrict: false };
        };
        let definition = &program.ast.functions[id];
        if !common.is_for_cluster {
            common.diagnostics.extend(super::frames::oversized_parameter(program, id));
        }
        let mut this = Self::new(analysis, common, definition.tokens, instance.context);
        if instance.context.threads == ThreadTeam::Part {
            this.block.width = Some(this.variable(Name::Own("threads"), &constant(&Type::integer(Integer::Unsigned))));
        }
        this.env.shadowing = scopes::shadowing(program, definition.body);
        this.has_scratch &= this.common.frames.has_scratch(instance.symbol);
        this.drops_restrict = this.common.unrestricted.has_function(instance.symbol);
        // The host's definition keeps its qualifiers, so the device needs a copy.
        this.changed = this.drops_restrict && restrict::keywords_in(program, definition.tokens).next().is_some();
        let callers = this.common.shared_memory.iter().filter(|(reached, _)| reached.contains(&instance.symbol));
        let taken = callers.map(|&(_, bytes)| bytes).max().unwrap_or(0);
        this.shared_bytes = taken;
        let width = this.block.width;
        let mut steps = this.hold_lengths(id);
        this.body.steps = match &program.ast.stmt(definition.body).kind {
            StmtKind::Block(items) if instance.context.has_followers() || !steps.is_empty() => {
                steps.extend(this.share_parameters(id));
                steps.extend(this.items(definition.body, items));
                vec![Step::Block(simplify::steps(steps))]
            }
            _ => this.statement(definition.body),
        };
        for (reached, bytes) in &mut this.common.shared_memory {
            *bytes += if reached.contains(&instance.symbol) { this.shared_bytes - taken } else { 0 };
        }
        Function {
            instance,
            width,
            plain: !this.changed
                && !analysis.choices.renamed.contains(&instance.symbol)
                && instance.context == Context::default(),
            drops_restrict: this.drops_restrict,
            body: this.body,
        }
    }

    /// The lengths in the parameters' types that may not be evaluated again at each use.
    fn hold_lengths(&mut self, function: FunctionId) -> Vec<Step> {
        let (program, mut steps) = (self.program, Vec::new());
        let body = Node::Stmt(program.ast.functions[function].body);
        for parameter in program.parameters(function) {
            for length in program.variable_lengths(&program.symbol(parameter).ty) {
                if self.context.has_followers() || !program.is_steady(length, body) {
                    self.hold_length(parameter, length, &mut steps);
                }
            }
        }
        self.changed |= !steps.is_empty();
        steps
    }

    /// In sequential code only the first thread has the arguments.
    fn share_parameters(&mut self, function: FunctionId) -> Vec<Step> {
        let mut steps = Vec::new();
        if self.context.mode == Mode::Leader {
            self.block.sharing = Sharing::of_function(self.analysis, function);
            for parameter in self.program.parameters(function) {
                if self.block.sharing.class(parameter) == Class::Shared {
                    steps.extend(self.share_value(
                        parameter,
                        Name::After(parameter, "shared"),
                        Value::Symbol(parameter),
                    ));
                }
            }
        }
        steps
    }

    fn context_for(&self, function: SymbolId) -> Context {
        self.context
            .seen_by(self.analysis.graph.functions.get(&function).map(|callee| callee.effects).unwrap_or_default())
    }

    pub fn instance(&mut self, symbol: SymbolId) -> InstanceId {
        let (id, _) = self.common.instances.insert_full(Instance { symbol, context: self.context_for(symbol) });
        self.body.calls.insert(id);
        id
    }

    pub fn width_for(&self, function: SymbolId) -> Option<Value> {
        (self.context_for(function).threads == ThreadTeam::Part).then(|| self.thread_count())
    }

    /// A pointer that holds the host's address of an `indirect` function stands for the device's.
    pub fn translate_pointer(&mut self, callee: ExprId) {
        let functions: Vec<SymbolId> = self.analysis.declared.indirect_for(self.program, callee).collect();
        if functions.is_empty() {
            return;
        }
        self.env.evaluated.remove(&callee);
        let pointer = self.value(callee);
        let translated = functions.into_iter().rfold(pointer.clone(), |otherwise, function| {
            let instance = self.alone(|this| this.instance(function));
            self.common.addressed.push((instance, callee));
            let on_host = Value::from(self.implicit(Implicit::HostAddress(function))).deref();
            pointer.clone().equals(on_host).choose(Value::Function(instance), otherwise)
        });
        self.env.evaluated.insert(callee, translated);
    }

    pub fn function_address(&mut self, name: ExprId) -> Option<Value> {
        let program = self.program;
        let function = program.function(name)?;
        if routine(program, function).is_some() {
            let title = format!("a device has no address for `{}`", program.name(function));
            self.common
                .diagnostics
                .push(Diagnostic::error(program.at(name), title).help("call it from a function of your own"));
            return None;
        }
        let instance = self.alone(|this| this.instance(function));
        self.common.addressed.push((instance, name));
        Some(Value::Function(instance))
    }
}
