//! How the user's expressions change to reach variables, functions and OpenMP's routines on a device.

use super::bindings::{Binding, Form, Home};
use super::frames::UNKNOWN_HEAP_BYTES;
use super::lowering::Lowering;
use crate::diagnostic::Diagnostic;
use crate::ir::build::size_of;
use crate::ir::code::{Builtin, Change, Helper, Name, Step, Value, VariableId};
use crate::ir::context::ThreadTeam;
use crate::ir::device::Implicit;
use crate::offload::calls::routine;
use crate::offload::declared::{holds_address, is_constant};
use crate::offload::library::{Query, Routine};
use crate::sema::model::SymbolId;
use crate::sema::types::{Integer, Type};
use crate::source::TokenRange;
use crate::syntax::ast::{BinaryOp, DeclarationId, ExprId, ExprKind, Operand, TypeSpecifier, UnaryOp};
use crate::syntax::walk::Node;

impl Lowering<'_, '_> {
    pub fn bound(&self, symbol: SymbolId) -> Option<&Binding> {
        self.env.bindings.iter().rev().find(|(bound, _)| *bound == symbol).map(|(_, binding)| binding)
    }

    /// Whether the user's own declaration of it is in this code, and stays there.
    pub fn is_declared_here(&self, symbol: SymbolId) -> bool {
        let program = self.program;
        self.tokens.holds(program.symbol(symbol).token) && (!program.is_static(symbol) || is_constant(program, symbol))
    }

    pub fn binding(&mut self, symbol: SymbolId) -> Binding {
        let program = self.program;
        let ty = &program.symbol(symbol).ty;
        if let Some(binding) = self.bound(symbol).cloned() {
            if let Value::Variable(variable) = binding.value {
                self.env.used.insert(variable);
            }
            binding
        } else if program.model.groupprivate.contains(&symbol) {
            self.teams_copy(symbol)
        } else if self.is_declared_here(symbol) {
            Binding::object(Value::Symbol(symbol), Home::Thread)
        } else if !program.is_static(symbol) {
            // Only its type is needed.
            Binding::object(Value::Int(0).cast(&ty.pointer_to()).deref(), Home::Thread)
        } else if is_constant(program, symbol) {
            Binding::object(Value::Constant(symbol), Home::Device)
        } else {
            let in_device_code = self.tokens.holds(program.symbol(symbol).token);
            let pointer =
                self.implicit(if in_device_code { Implicit::Static(symbol) } else { Implicit::Declared(symbol) });
            Binding::behind(pointer, ty, Home::Device)
        }
    }

    /// Whether the user's name for it is taken in the code so far.
    pub fn is_named(&self, symbol: SymbolId) -> bool {
        let named = |(bound, binding): &(SymbolId, Binding)| *bound == symbol && self.has_own_name(symbol, binding);
        self.env.bindings.iter().any(named)
            || self.bound(symbol).is_none() && (self.is_declared_here(symbol) || self.program.is_static(symbol))
    }

    /// For a counter or constant whose declaration lowering writes anew, perhaps in another order or scope. If it
    /// hides a namesake or is hidden by one, it gets a name of its own, so that no use can bind to the wrong one.
    pub fn name_of_moved(&self, symbol: SymbolId) -> Name {
        if self.env.shadowing.contains(&symbol) { Name::After(symbol, "") } else { Name::User(symbol) }
    }

    fn has_own_name(&self, symbol: SymbolId, binding: &Binding) -> bool {
        match binding.value {
            Value::Variable(variable) => self.common.variables[variable].name == Name::User(symbol),
            Value::Symbol(named) => named == symbol,
            _ => false,
        }
    }

    pub fn implicit(&mut self, implicit: Implicit) -> VariableId {
        self.changed = true;
        super::implicit::implicit(self.program, &mut self.body, &mut self.common.variables, self.tokens, implicit)
    }

    pub fn change(&mut self, expr: ExprId) -> Option<Change> {
        if let Some(value) = self.env.evaluated.get(&expr) {
            return Some(Change::Value(value.clone()));
        }
        self.cached(expr).or_else(|| self.atomic_value(expr)).map(Change::Value).or_else(|| self.plain_change(expr))
    }

    /// As `change`, but an `_Atomic` object is named and not loaded.
    pub fn plain_change(&mut self, expr: ExprId) -> Option<Change> {
        let program = self.program;
        let value = match *program.kind(expr) {
            ExprKind::Name(_) => {
                let symbol = program.model.referent(expr)?;
                if !program.is_variable(symbol) {
                    return self.function_address(expr).map(Change::Value);
                }
                let binding = self.binding(symbol);
                (binding.form == Form::Pointer || !self.has_own_name(symbol, &binding)).then(|| binding.place())?
            }
            ExprKind::Member { base, arrow: false, .. } => {
                let binding = self.binding(program.variable(base).filter(|_| !self.env.evaluated.contains_key(&base))?);
                return (binding.form == Form::Pointer).then_some(Change::Arrow(binding.value));
            }
            ExprKind::Unary(UnaryOp::AddressOf, operand) => {
                let binding = self.binding(program.variable(operand)?);
                match binding.form {
                    Form::Object => return None,
                    Form::Pointer => binding.value,
                    Form::Elements => binding.value.cast(program.ty(expr)),
                }
            }
            ExprKind::SizeOf(Operand::Expr(operand)) if self.names_what_moved(operand) => self.size_of(operand),
            ExprKind::AlignOf(Operand::Expr(operand)) if self.names_what_moved(operand) => {
                Value::Int(program.model.constant(expr)?).cast(program.ty(expr))
            }
            ExprKind::Call { callee, ref arguments } => {
                let Some(function) = program.function(callee) else {
                    self.translate_pointer(callee);
                    return None;
                };
                self.changed |= self.analysis.choices.calls.contains_key(&expr);
                let routine = routine(program, function);
                if routine == Some(Routine::Allocator) || routine.is_some() && program.name(function).ends_with("alloc")
                {
                    self.body.heap_bytes = self.body.heap_bytes.max(UNKNOWN_HEAP_BYTES);
                }
                match routine {
                    None => return Some(Change::Call(self.instance(function), self.width_for(function))),
                    Some(Routine::Query(query)) => self.query(query),
                    Some(Routine::Lock | Routine::Clock | Routine::Allocator) => {
                        self.note_lock_routine(function);
                        let arguments = arguments.iter().map(|&argument| self.value(argument)).collect();
                        Value::Call(Helper::Routine(function), arguments)
                    }
                    Some(Routine::Ancestor { size }) => self.ancestor(*arguments.first()?, size),
                    // Inside `parallel` it sets the size of nested teams, which have one thread.
                    Some(Routine::Disregarded | Routine::SetThreads) => {
                        self.value(*arguments.first()?).cast(&Type::void())
                    }
                    Some(_) => return None,
                }
            }
            _ => return None,
        };
        Some(Change::Value(value))
    }

    fn size_of(&mut self, operand: ExprId) -> Value {
        if let Some(symbol) = self.program.variable(operand) {
            self.pass_bounds(symbol, true);
        }
        size_of(self.program.ty(operand))
    }

    /// The children that run, or that must at least still be valid where they stand.
    pub fn evaluated_parts(&self, expr: ExprId) -> Vec<Node> {
        let program = self.program;
        match program.kind(expr) {
            ExprKind::Call { callee, arguments } if program.function(*callee).is_some() => {
                arguments.iter().map(|&argument| Node::Expr(argument)).collect()
            }
            ExprKind::Generic { .. } => {
                program.model.selections.get(expr).map(|&chosen| Node::Expr(chosen)).into_iter().collect()
            }
            ExprKind::SizeOf(Operand::Expr(_)) | ExprKind::AlignOf(Operand::Expr(_)) => Vec::new(),
            _ => program.ast.children(Node::Expr(expr)),
        }
    }

    /// Whether an operand that is not evaluated names something that has another type here, or is not here.
    fn names_what_moved(&self, operand: ExprId) -> bool {
        let program = self.program;
        program.any_expr(Node::Expr(operand), |expr| match program.model.referent(expr) {
            Some(symbol) if program.is_variable(symbol) => {
                self.bound(symbol).is_some() || !self.is_declared_here(symbol)
            }
            _ => program.function(expr).is_some(),
        })
    }

    /// The change to the operand of a declaration's `typeof`.
    pub fn type_of_operand(&mut self, declaration: DeclarationId) -> Option<(Node, Change)> {
        let TypeSpecifier::TypeOfExpr(operand) = self.program.ast.declarations[declaration].base else { return None };
        let stand_in = Value::Int(0).cast(&self.program.ty(operand).pointer_to()).deref();
        self.names_what_moved(operand).then_some((Node::Expr(operand), Change::Value(stand_in)))
    }

    /// Static variables are the runtime's, so their declarations go.
    pub fn static_declaration(&mut self, declaration: DeclarationId) -> Option<Vec<Step>> {
        let program = self.program;
        let symbols: Vec<SymbolId> = program.declared_by(declaration).map(|(symbol, _)| symbol).collect();
        let is_moved = |&symbol: &SymbolId| match program.is_variable(symbol) {
            true => program.is_static(symbol) && !self.is_declared_here(symbol),
            false => program.symbol(symbol).ty.is_function(),
        };
        if !symbols.iter().any(is_moved) {
            return None;
        }
        let stays = symbols
            .iter()
            .find(|symbol| !is_moved(symbol))
            .map(|&symbol| TokenRange::single(program.symbol(symbol).token));
        self.common
            .diagnostics
            .extend(stays.map(|at| Diagnostic::error(at, "in device code this needs a declaration of its own")));
        for value in symbols
            .iter()
            .filter(|&&symbol| program.symbol(symbol).owner.is_some())
            .filter_map(|&symbol| program.initializer(symbol))
        {
            if holds_address(program, value) {
                let fault = Diagnostic::error(
                    program.at(value),
                    "a static variable of device code cannot start with an address",
                );
                self.common.diagnostics.push(
                    fault.help("start it as null and assign it; a `const` one may point to constants and functions"),
                );
            }
        }
        Some(Vec::new())
    }

    /// Only the outermost `parallel` can have more than one thread.
    fn ancestor(&mut self, level: ExprId, size: bool) -> Value {
        let (level, alone) = (self.value(level), Value::Int(size.into()));
        let outermost = match self.context.threads {
            ThreadTeam::One => alone.clone(),
            _ if size => self.thread_count().cast(&Type::int()),
            _ => Value::from(Builtin::Thread).cast(&Type::int()),
        };
        let is_outside = level
            .clone()
            .cast(&Type::integer(Integer::Unsigned))
            .binary(BinaryOp::Greater, Value::Int(self.context.level.into()));
        is_outside.choose(Value::Int(-1), level.equals(Value::Int(1)).choose(outermost, alone))
    }

    fn query(&mut self, query: Query) -> Value {
        let value = match query {
            Query::Thread => self.thread().0,
            Query::Threads => self.thread().1,
            Query::Team => self.team().0,
            Query::Teams => self.team().1,
            Query::MaxThreads => match self.block.wanted_threads {
                Some(wanted) => wanted.into(),
                None => return self.implicit(Implicit::MaxThreads).into(),
            },
            Query::InParallel | Query::ActiveLevel if self.thread_count().is(1) => Value::Int(0),
            Query::InParallel | Query::ActiveLevel => self.thread_count().binary(BinaryOp::Greater, Value::Int(1)),
            Query::Level => Value::Int(self.context.level.into()),
            Query::Fixed(value) => Value::Int(value.into()),
            Query::ThreadLimit => return self.implicit(Implicit::ThreadLimit).into(),
            Query::DeviceNum => return self.implicit(Implicit::DeviceNum).into(),
            Query::MaxTeams => return self.implicit(Implicit::MaxTeams).into(),
            Query::NumDevices => return self.implicit(Implicit::NumDevices).into(),
        };
        if matches!(value, Value::Int(_)) { value } else { value.cast(&Type::integer(Integer::Int)) }
    }
}
