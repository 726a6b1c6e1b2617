//! Lowered code. A new variable is shown with its number, as in `sum#7`, since names are given last.

use super::{Dump, joined, variant};
use crate::ir::code::{Change, Fragment, Step, Value, Variable, VariableId};
use crate::ir::device::{Body, Device};
use crate::sema::types::{Length, Type, TypeKind};
use la_arena::Arena;

/// The host's values name none.
type Variables<'v> = &'v Arena<Variable>;

impl Dump<'_> {
    pub fn device(&mut self, device: &Device) {
        let variables = &device.variables;
        for kernel in &device.kernels {
            let head = format!("kernel {} {}", self.at(kernel.region.data.stmt), kernel.suffix);
            self.body(variables, head.trim_end(), kernel.parameters.iter().map(|each| each.variable), &kernel.body);
        }
        for function in &device.functions {
            let head = format!("function {}", self.program.name(function.instance.symbol));
            self.body(variables, &head, function.width, &function.body);
        }
        for task in &device.loops {
            self.body(variables, &format!("task {}", self.at(task.stmt)), task.parameters.iter().copied(), &task.body);
        }
    }

    fn body(&mut self, all: Variables, head: &str, parameters: impl IntoIterator<Item = VariableId>, body: &Body) {
        self.under(head, |this| {
            for parameter in parameters.into_iter().chain(body.implicits.values().copied()) {
                this.line(format!("parameter {}", this.declaration(all, parameter)));
            }
            this.steps(all, &body.steps);
        });
    }

    fn steps(&mut self, all: Variables, steps: &[Step]) {
        for step in steps.iter().filter(|step| !matches!(step, Step::Gap(_))) {
            if let Step::Source(fragment) | Step::Declaration(fragment) = step {
                self.source(all, fragment);
                continue;
            }
            let declared = step.declared().map(|variable| self.declaration(all, variable));
            let parts = joined(declared.into_iter().chain(step.values().into_iter().map(|it| self.value(all, it))));
            let mut head = format!("{} {parts}", variant(step));
            let blocks = step.blocks();
            for block in if blocks.is_empty() { vec![&[][..]] } else { blocks } {
                self.under(std::mem::replace(&mut head, "else".into()).trim_end(), |this| this.steps(all, block));
            }
        }
    }

    fn source(&mut self, all: Variables, fragment: &Fragment) {
        let ast = self.program.ast;
        self.under(self.fragment(all, fragment), |this| {
            for (node, change) in fragment.changes_in_order(ast) {
                if let Change::Steps(steps) = change {
                    this.under(format!("at {}", this.position(ast.tokens(node))), |this| this.steps(all, steps));
                }
            }
        });
    }

    fn fragment(&self, all: Variables, fragment: &Fragment) -> String {
        let ast = self.program.ast;
        let changes = fragment.changes_in_order(ast).into_iter().filter_map(|(node, change)| match change {
            Change::Value(value) | Change::Arrow(value) => {
                Some(format!("{} as {}", self.quoted(ast.tokens(node)), self.value(all, value)))
            }
            Change::Steps(_) | Change::Call(..) => None,
        });
        let (text, changes) = (self.quoted(ast.tokens(fragment.root)), joined(changes));
        if changes.is_empty() { text } else { format!("{text} {{{changes}}}") }
    }

    pub(super) fn value(&self, all: Variables, value: &Value) -> String {
        let parts: Vec<String> = value.operands().into_iter().map(|operand| self.value(all, operand)).collect();
        match value {
            Value::Source(fragment) => self.fragment(all, fragment),
            &Value::Variable(variable) => self.variable(all, variable),
            &Value::Symbol(symbol) | &Value::Constant(symbol) => self.program.name(symbol).into(),
            Value::Glue(name) => name.to_string(),
            Value::Int(number) => number.to_string(),
            Value::Builtin(builtin) => format!("{builtin:?}"),
            Value::Unary(op, _) => format!("{}({})", op.spelling(), parts[0]),
            Value::Binary(op, ..) => format!("({} {} {})", parts[0], op.spelling(), parts[1]),
            Value::Assign(op, ..) => format!("{} {}= {}", parts[0], op.map_or("", |op| op.spelling()), parts[1]),
            Value::Index(..) => format!("{}[{}]", parts[0], parts[1]),
            Value::Member(_, name) => format!("{}.{name}", parts[0]),
            Value::Cast(ty, _) => format!("({}){}", self.ty(ty), parts[0]),
            Value::SizeOf(ty) => format!("sizeof({})", self.ty(ty)),
            Value::Call(helper, _) => format!("{}({})", variant(helper), joined(parts)),
            _ if parts.is_empty() => variant(value),
            _ => format!("{}({})", variant(value), joined(parts)),
        }
    }

    fn declaration(&self, all: Variables, id: VariableId) -> String {
        format!("{}: {}", self.variable(all, id), self.ty(&all[id].ty))
    }

    fn variable(&self, all: Variables, id: VariableId) -> String {
        format!("{}#{}", all[id].name.base(self.program), id.into_raw())
    }

    /// Read from the left, as in `const *float`.
    fn ty(&self, ty: &Type) -> String {
        let text = match &ty.kind {
            TypeKind::Integer(integer) => integer.spelling().into(),
            TypeKind::Float(float) => float.spelling().into(),
            TypeKind::Pointer(pointee) => format!("*{}", self.ty(pointee)),
            TypeKind::Array(element, Length::Fixed(length, _)) => format!("[{length}]{}", self.ty(element)),
            TypeKind::Array(element, _) => format!("[]{}", self.ty(element)),
            other => ty.alias.map_or_else(|| variant(other).to_lowercase(), |alias| self.program.name(alias).into()),
        };
        if ty.qualifiers.constant { format!("const {text}") } else { text }
    }
}
