//! Which address space each pointer leads into. Pointers that meet in an assignment share a space.
//! A function is inferred once, and each call gets a fresh copy of what ties its signature together.

use super::spaces::{Slot, Slots, Space, depth};
use crate::diagnostic::Diagnostic;
use crate::ir::code::{Fragment, Helper, InstanceId, Name, Ordered, Step, Value, VariableId, count_type};
use crate::ir::device::{Body, Device, Kernel};
use crate::offload::calls::routine;
use crate::offload::library;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::{Type, TypeKind};
use crate::source::TokenRange;
use crate::syntax::ast::{BinaryOp, DeclaratorId, ExprId, UnaryOp};
use crate::syntax::walk::Node;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// Something with a type. Lowered code does not move, so its addresses tell its parts apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Site {
    Variable(VariableId),
    Symbol(SymbolId),
    Declarator(DeclaratorId),
    Value(*const Value),
    Expr(*const Fragment, ExprId),
    /// What the function returns.
    Result,
}

#[derive(Clone)]
pub struct Typed {
    pub ty: Type,
    /// Where the object is, if this is one.
    pub home: Slot,
    /// Where each level of pointers leads, outermost first. A null pointer has none.
    pub levels: Vec<Slot>,
}

/// What only a kernel can declare, and passes to the functions that need it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extra {
    Shared(VariableId),
    /// The local memory in which a team votes and folds.
    Slots,
    /// The word by which a kernel tells the host that the program must stop.
    Fault,
    /// The memory behind `malloc` and `omp_alloc`.
    Heap,
}

#[derive(Default)]
pub struct Inferred {
    pub slots: Slots,
    pub sites: FxHashMap<Site, Typed>,
    /// The levels of the parameters, then of the result.
    pub interface: Vec<Slot>,
    pub calls: IndexMap<Site, (InstanceId, Vec<Slot>)>,
    pub extras: IndexSet<Extra>,
    /// The names in the user's text that mean a team's variable.
    pub shared_names: FxHashMap<Site, VariableId>,
    /// The type that a value is converted to where it stands.
    pub targets: FxHashMap<Site, Type>,
    /// The user's text for the address in each atomic operation or reduction.
    pub places: FxHashMap<Site, TokenRange>,
    /// Where the pointers that the code loads and stores are kept.
    pub pointer_homes: Vec<Slot>,
    pub names_pointer_member: bool,
}

pub struct Inferrer<'a> {
    program: Program<'a>,
    pub diagnostics: Vec<Diagnostic>,
    device: &'a Device<'a>,
    /// None while the function is being inferred.
    functions: FxHashMap<InstanceId, Option<Rc<Inferred>>>,
}

/// The walk over one kernel or function.
pub struct Inference<'a, 'i> {
    pub inferrer: &'i mut Inferrer<'a>,
    pub program: Program<'a>,
    pub found: Inferred,
    /// What the user's names mean, innermost last.
    pub scope: Vec<(SymbolId, Site)>,
    /// The user's text nearest to what is being inferred.
    pub at: TokenRange,
}

impl<'a> Inferrer<'a> {
    pub fn new(program: Program<'a>, device: &'a Device<'a>) -> Self {
        Self { program, diagnostics: Vec::new(), device, functions: FxHashMap::default() }
    }

    pub fn kernel(&mut self, kernel: &Kernel) -> Rc<Inferred> {
        let device = self.device;
        let mut walk = self.walk(self.program.ast.stmt(kernel.region.data.stmt).tokens);
        kernel.parameters.iter().for_each(|parameter| walk.receive(parameter.variable));
        walk.body(&kernel.body);
        let mut types = kernel.parameters.iter().map(|parameter| &device.variables[parameter.variable].ty);
        if walk.found.names_pointer_member && types.any(|ty| holds_pointer(walk.program, ty.pointee().unwrap_or(ty))) {
            walk.found.pointer_homes.push(Space::Global.into());
        }
        Rc::new(walk.found)
    }

    /// None for a function that is being inferred, and so calls itself.
    pub fn function(&mut self, instance: InstanceId) -> Option<Rc<Inferred>> {
        if let Some(known) = self.functions.get(&instance) {
            return known.clone();
        }
        self.functions.insert(instance, None);
        let (program, function) = (self.program, &self.device.functions[instance]);
        let mut walk = self.walk(TokenRange::single(program.symbol(function.instance.symbol).token));
        for (site, ty) in signature(program, function.instance.symbol) {
            let levels = walk.define(site, ty, Space::Private).levels;
            walk.found.interface.extend(levels);
        }
        function.width.into_iter().for_each(|width| walk.receive(width));
        walk.body(&function.body);
        let inferred = Some(Rc::new(walk.found));
        self.functions.insert(instance, inferred.clone());
        inferred
    }

    fn walk(&mut self, at: TokenRange) -> Inference<'a, '_> {
        Inference { program: self.program, inferrer: self, found: Inferred::default(), scope: Vec::new(), at }
    }
}

/// The parameters, then the result.
fn signature(program: Program<'_>, function: SymbolId) -> Vec<(Site, &Type)> {
    let parameters = program.definition(function).into_iter().flat_map(|id| program.parameters(id));
    let result = program.symbol(function).ty.signature().map(|signature| (Site::Result, &signature.returns));
    parameters.map(|symbol| (Site::Symbol(symbol), &program.symbol(symbol).ty)).chain(result).collect()
}

pub fn holds_pointer(program: Program, ty: &Type) -> bool {
    match ty.innermost().kind {
        TypeKind::Record(tag) => program.model.tags[tag].members.iter().any(|each| holds_pointer(program, &each.ty)),
        _ => ty.innermost().is_pointer(),
    }
}

impl Typed {
    /// An object whose pointers all lead into one space.
    pub fn uniform(ty: &Type, home: impl Into<Slot>, space: Space) -> Self {
        Self { ty: ty.clone(), home: home.into(), levels: vec![space.into(); depth(ty)] }
    }

    pub fn plain(ty: &Type) -> Self {
        Self { ty: ty.clone(), home: Space::Private.into(), levels: Vec::new() }
    }

    pub fn decayed(self) -> Self {
        if self.ty.is_array() { Self { ty: self.ty.decayed(), ..self.address() } } else { self }
    }

    pub fn address(&self) -> Self {
        Self { levels: [&[self.home], &self.levels[..]].concat(), ..Self::plain(&self.ty.pointer_to()) }
    }
}

impl Inference<'_, '_> {
    fn body(&mut self, body: &Body) {
        body.implicits.values().for_each(|&variable| self.receive(variable));
        self.steps(&body.steps);
    }

    /// What comes from the host leads into global memory.
    fn receive(&mut self, variable: VariableId) {
        let typed = self.declare(variable, Space::Private);
        typed.levels.iter().for_each(|&level| self.join(level, Space::Global.into()));
    }

    fn declare(&mut self, id: VariableId, home: Space) -> Typed {
        let variable = &self.inferrer.device.variables[id];
        if let Name::User(symbol) = variable.name {
            self.scope.push((symbol, Site::Variable(id)));
        }
        self.define(Site::Variable(id), &variable.ty, home)
    }

    pub fn define(&mut self, site: Site, ty: &Type, home: Space) -> Typed {
        let typed = Typed { home: home.into(), ..self.unknown(ty) };
        self.found.sites.entry(site).or_insert(typed).clone()
    }

    pub fn unknown(&mut self, ty: &Type) -> Typed {
        Typed { levels: (0..depth(ty)).map(|_| self.found.slots.fresh()).collect(), ..Typed::plain(ty) }
    }

    pub fn scoped(&mut self, inner: impl FnOnce(&mut Self)) {
        let outer = self.scope.len();
        inner(self);
        self.scope.truncate(outer);
    }

    pub fn steps(&mut self, steps: &[Step]) {
        self.scoped(|this| steps.iter().for_each(|step| this.step(step)));
    }

    pub fn step(&mut self, step: &Step) {
        match step {
            Step::Source(fragment) | Step::Declaration(fragment) => self.node(fragment, fragment.root),
            Step::Block(inner) | Step::Lead(inner) | Step::Closure(.., inner) => self.steps(inner),
            Step::IfElse(condition, then, otherwise) => {
                self.value(condition);
                [then, otherwise].into_iter().for_each(|arm| self.steps(arm));
            }
            Step::Declare(variable, value) => {
                let target = self.declare(*variable, Space::Private);
                value.iter().for_each(|value| self.store(&target, value));
            }
            Step::Share(variable) => {
                self.declare(*variable, Space::Local);
                self.found.extras.insert(Extra::Shared(*variable));
            }
            Step::Do(value) => _ = self.value(value),
            Step::If(condition, inner) | Step::DoWhile(inner, condition) => {
                self.value(condition);
                self.steps(inner);
            }
            Step::For { variable, start, condition, next, body } => self.scoped(|this| {
                let counter = this.declare(*variable, Space::Private);
                this.store(&counter, start);
                next.iter().chain([condition]).for_each(|value| _ = this.value(value));
                this.steps(body);
            }),
            Step::Return(value) => self.store(&self.known(Site::Result), value),
            Step::Gap(_)
            | Step::Bound(..)
            | Step::Barrier
            | Step::Unroll
            | Step::UnrollBy(_)
            | Step::KeepRolled
            | Step::Leave => {}
        }
    }

    pub fn known(&self, site: Site) -> Typed {
        self.found.sites.get(&site).cloned().unwrap_or_else(|| Typed::plain(&Type::unknown()))
    }

    fn store(&mut self, target: &Typed, value: &Value) {
        let typed = self.value(value);
        self.flow(target, typed);
        self.found.targets.insert(Site::Value(value), target.ty.clone());
    }

    pub fn value(&mut self, value: &Value) -> Typed {
        if let Some(known) = self.found.sites.get(&Site::Value(value)) {
            return known.clone();
        }
        let typed = self.new_value(value);
        self.found.sites.insert(Site::Value(value), typed.clone());
        typed
    }

    fn new_value(&mut self, value: &Value) -> Typed {
        let program = self.program;
        match value {
            Value::Source(fragment) => {
                self.node(fragment, fragment.root);
                let Node::Expr(root) = fragment.root else { return Typed::plain(&Type::void()) };
                let converted = program.model.conversions.get(root).filter(|ty| ty.is_arithmetic());
                let own = self.known(Site::Expr(&**fragment, root));
                converted.filter(|ty| ty.is_complex() || own.ty.is_complex()).map_or(own, Typed::plain)
            }
            Value::Variable(variable) => self.known(Site::Variable(*variable)),
            Value::Symbol(symbol) => self.symbol(*symbol),
            Value::Constant(symbol) => self.constant(*symbol),
            Value::Function(_) => self.function_pointer(),
            Value::Zeros | Value::Member(..) | Value::Combiner(..) => Typed::plain(&Type::unknown()),
            Value::Int(_)
            | Value::Glue(_)
            | Value::Infinity
            | Value::NotANumber
            | Value::Builtin(_)
            | Value::SizeOf(_)
            | Value::Length(_) => Typed::plain(&count_type()),
            Value::Unary(op, operand) => {
                let operand = self.value(operand);
                self.unary(*op, operand)
            }
            Value::Binary(op, left, right) => {
                let (left, right) = (self.value(left), self.value(right));
                self.binary(*op, left, right)
            }
            Value::Assign(op, target, value) => {
                let target = self.value(target);
                match op {
                    None => self.store(&target, value),
                    Some(_) => _ = self.value(value),
                }
                target
            }
            Value::Choice(parts) => {
                let [_, then, otherwise] = parts.each_ref().map(|part| self.value(part));
                self.either(then, otherwise)
            }
            Value::Index(base, index) => {
                self.value(index);
                let base = self.value(base);
                self.pointee(base)
            }
            Value::Cast(ty, operand) => {
                let target = self.unknown(ty);
                self.store(&target, operand);
                target
            }
            Value::Call(helper, arguments) => self.helper(*helper, arguments),
            Value::Invoke(instance, arguments) => {
                let arguments = arguments.iter().map(|each| self.value(each)).collect();
                self.call(Site::Value(value), *instance, arguments)
            }
        }
    }

    fn helper(&mut self, helper: Helper, arguments: &[Value]) -> Typed {
        use Helper::*;
        let typed: Vec<Typed> = arguments.iter().map(|each| self.value(each)).collect();
        if let ReduceTeam(_) | ReduceTeams(_) | ReduceGrid(_) | TeamAny | Broadcast | Follow = helper {
            self.found.extras.insert(Extra::Slots);
        }
        let operand = match helper {
            Ordered(_) => return self.ordered(helper, arguments, &typed),
            AtomicLoad => None,
            AtomicStore | AtomicUpdate(_) | AtomicSubtract | ReduceTeam(_) | ReduceTeams(_) | ReduceGrid(_) => Some(1),
            CompareExchange => Some(2),
            Allocate(_) => {
                let advice = "give this variable a small constant size, or declare it in the region itself";
                self.lacks("heap for a variable whose size the launch cannot know", advice);
                return Typed::plain(&Type::unknown());
            }
            Routine(function) if routine(self.program, function) == Some(library::Routine::Allocator) => {
                // An allocator's fallback may be to stop the program.
                self.found.extras.insert(Extra::Fault);
                let result = self.program.symbol(function).ty.signature().map(|signature| &signature.returns);
                return self.on_heap(result.unwrap_or(&Type::void()), typed.first());
            }
            Routine(_) if arguments.is_empty() => {
                self.lacks("clock", "take the time on the host");
                return Typed::plain(&Type::unknown());
            }
            _ => return Typed::plain(&count_type()),
        };
        self.found.places.insert(Site::Value(&arguments[0]), self.at);
        let object = self.pointee(typed[0].clone());
        if let Some(operand) = operand {
            self.store(&object, &arguments[operand]);
        }
        if helper == CompareExchange { Typed::plain(&Type::int()) } else { object }
    }

    /// Every argument after the first is a value of the object, or for a compare-exchange points to one.
    fn ordered(&mut self, helper: Helper, arguments: &[Value], typed: &[Typed]) -> Typed {
        self.found.places.insert(Site::Value(&arguments[0]), self.at);
        let object = self.pointee(typed[0].clone());
        for (position, argument) in arguments.iter().enumerate().skip(1) {
            if helper == Helper::Ordered(Ordered::CompareExchange) && position == 1 {
                let expected = self.pointee(typed[1].clone());
                self.flow(&object, expected);
            } else {
                self.store(&object, argument);
            }
        }
        let gives_truth = matches!(helper, Helper::Ordered(Ordered::CompareExchange | Ordered::TrySwap));
        if gives_truth { Typed::plain(&Type::int()) } else { object }
    }

    /// A call of a heap routine. Its result is global, and so is its first argument, if those are pointers.
    pub fn on_heap(&mut self, result: &Type, first: Option<&Typed>) -> Typed {
        self.found.extras.insert(Extra::Heap);
        first
            .and_then(|first| first.levels.first())
            .into_iter()
            .for_each(|&level| self.join(level, Space::Global.into()));
        Typed::uniform(result, Space::Private, Space::Global)
    }

    pub fn call(&mut self, site: Site, instance: InstanceId, arguments: Vec<Typed>) -> Typed {
        let Some(callee) = self.inferrer.function(instance) else {
            self.lacks("recursion", "turn it into a loop");
            return Typed::plain(&Type::unknown());
        };
        self.found.extras.extend(&callee.extras);
        self.found.names_pointer_member |= callee.names_pointer_member;
        let mut copies = FxHashMap::default();
        let mut copy = |&slot: &Slot| match callee.slots.known(slot) {
            Some(space) => space.into(),
            None => *copies.entry(callee.slots.root(slot)).or_insert_with(|| self.found.slots.fresh()),
        };
        let sites = signature(self.program, self.inferrer.device.functions[instance].instance.symbol);
        let own = |(site, ty)| Typed {
            levels: callee.sites[&site].levels.iter().map(&mut copy).collect(),
            ..Typed::plain(ty)
        };
        let mut parameters: Vec<Typed> = sites.into_iter().map(own).collect();
        self.found.calls.insert(site, (instance, parameters.iter().flat_map(|each| each.levels.clone()).collect()));
        let result = parameters.pop().unwrap_or_else(|| Typed::plain(&Type::unknown()));
        parameters.iter().zip(arguments).for_each(|(parameter, argument)| self.flow(parameter, argument));
        result
    }

    pub fn lacks(&mut self, what: &str, advice: &str) {
        self.inferrer.diagnostics.push(super::lacks(self.at, what, advice));
    }

    pub fn function_pointer(&mut self) -> Typed {
        self.lacks("pointers to functions", "choose the function with `if` or `switch`");
        Typed::plain(&Type::unknown())
    }

    pub fn unary(&mut self, op: UnaryOp, operand: Typed) -> Typed {
        match op {
            UnaryOp::Deref => self.pointee(operand),
            UnaryOp::AddressOf => operand.address(),
            UnaryOp::Not => Typed::plain(&Type::int()),
            _ => operand,
        }
    }

    pub fn binary(&mut self, op: BinaryOp, left: Typed, right: Typed) -> Typed {
        use BinaryOp::*;
        let (left, right) = (left.decayed(), right.decayed());
        match (op, left.levels.first(), right.levels.first()) {
            (And | Or | Equal | NotEqual, ..) => Typed::plain(&Type::int()),
            (_, Some(&a), Some(&b)) => {
                self.join(a, b);
                Typed::plain(&count_type())
            }
            (Less | Greater | LessEqual | GreaterEqual, ..) => Typed::plain(&Type::int()),
            (_, Some(_), None) => left,
            (_, None, Some(_)) => right,
            _ => Typed::plain(&self.program.model.common_type(&left.ty, &right.ty)),
        }
    }

    pub fn either(&mut self, a: Typed, b: Typed) -> Typed {
        let (a, b) = (a.decayed(), b.decayed());
        let (result, other) = if a.levels.is_empty() && !b.levels.is_empty() { (b, a) } else { (a, b) };
        self.flow(&result, other);
        result
    }

    pub fn pointee(&mut self, pointer: Typed) -> Typed {
        let pointer = pointer.decayed();
        let (Some(ty), Some((&home, levels))) = (pointer.ty.pointee(), pointer.levels.split_first()) else {
            return Typed::plain(&Type::unknown());
        };
        self.found.pointer_homes.extend(ty.is_pointer().then_some(home));
        Typed { ty: ty.clone(), home, levels: levels.to_vec() }
    }

    /// A value reaches a target. The levels that a cast hides or uncovers can only be global.
    pub fn flow(&mut self, target: &Typed, value: Typed) {
        let value = if target.ty.is_array() { value } else { value.decayed() };
        if target.levels.is_empty() || value.levels.is_empty() {
            return;
        }
        for level in 0..target.levels.len().max(value.levels.len()) {
            let [a, b] = [target, &value].map(|each| each.levels.get(level).copied().unwrap_or(Space::Global.into()));
            self.join(a, b);
        }
    }

    pub fn join(&mut self, a: Slot, b: Slot) {
        if let Some((a, b)) = self.found.slots.join(a, b) {
            let title = format!("a pointer here may lead to {} or to {}", a.description(), b.description());
            let help = "in OpenCL C each pointer keeps to one kind of memory, and one in a struct to mapped data; \
                use a pointer of its own for each, or translate for CUDA or HIP";
            self.inferrer.diagnostics.push(Diagnostic::error(self.at, title).help(help));
        }
    }
}
