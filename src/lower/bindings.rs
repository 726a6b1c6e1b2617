//! Where each of the user's variables is in device code.

use crate::ir::code::{Step, Value, VariableId};
use crate::ir::{Bins, Cache};
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::syntax::ast::{ExprId, StmtId};
use rustc_hash::{FxHashMap, FxHashSet};

/// What the user's names and expressions stand for at the point that lowering has reached.
#[derive(Default)]
pub struct Environment {
    /// The symbols that hide a namesake in this code, or are hidden by one.
    pub shadowing: FxHashSet<SymbolId>,
    /// Innermost last.
    pub bindings: Vec<(SymbolId, Binding)>,
    /// For each enclosing piece of code that gives counters their values: those counters, and its definitions.
    pub iterations: Vec<(Vec<SymbolId>, Vec<SymbolId>)>,
    /// Expressions that have been evaluated ahead, and where their values are.
    pub evaluated: FxHashMap<ExprId, Value>,
    /// The variables that only those expressions name.
    pub dropped: Vec<SymbolId>,
    /// Steps that go before a statement of the user's.
    pub prologues: FxHashMap<StmtId, Vec<Step>>,
    /// The counters that get their values from the grid. Where the loop's body declares one, that part of it goes.
    pub axis_counters: Vec<SymbolId>,
    /// The counters of loops that were fused into the grid's axes, each with its axis's.
    pub aliases: Vec<(SymbolId, SymbolId)>,
    /// The reduced arrays whose updates are written anew.
    pub updated_arrays: Vec<(SymbolId, Updating)>,
    /// The arrays whose atomic sums go to shared memory, each with the variable there.
    pub bins: Vec<(Bins, VariableId)>,
    /// The team's copies of arrays, each with its variable.
    pub caches: Vec<(Cache, VariableId)>,
    /// Between two sweeps: how many elements of each array are in registers, and those registers.
    pub held: Option<(Value, Vec<VariableId>)>,
    /// The new variables that some code reads. Others need no declaration.
    pub used: FxHashSet<VariableId>,
}

impl Environment {
    /// Where counters get other values, the user's own declarations hide the definitions of the enclosing iteration.
    /// That does not happen by itself for one that has been renamed.
    pub fn forget_definitions(&mut self, counters: &[SymbolId]) {
        let stale = self.iterations.iter().filter(|(own, _)| own.iter().any(|it| counters.contains(it)));
        let renamed = stale.flat_map(|(_, definitions)| definitions).filter(|it| self.shadowing.contains(it));
        self.bindings.extend(renamed.map(|&it| (it, Binding::object(Value::Symbol(it), Home::Thread))));
    }
}

#[derive(Clone, Debug)]
pub struct Binding {
    pub value: Value,
    pub form: Form,
    pub home: Home,
}

impl Binding {
    pub fn object(value: impl Into<Value>, home: Home) -> Self {
        Self { value: value.into(), form: Form::Object, home }
    }

    /// For an object of this type that `pointer`, of the type that [`reference`] gives, leads to.
    pub fn behind(pointer: impl Into<Value>, ty: &Type, home: Home) -> Self {
        Self { value: pointer.into(), form: if ty.is_array() { Form::Elements } else { Form::Pointer }, home }
    }

    /// The variable as an operand; an array may have decayed.
    pub fn place(&self) -> Value {
        if self.form == Form::Pointer { self.value.clone().deref() } else { self.value.clone() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Object,
    Pointer,
    /// An array, as a pointer to its first element.
    Elements,
}

/// Who else sees a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Thread,
    Team,
    Device,
}

/// What becomes of `array[k] += term`, where the array is reduced.
#[derive(Clone, Copy)]
pub enum Updating {
    /// The array has no copy, so each update is atomic.
    InPlace,
    /// A thread's copy has so many elements, and stays in registers only if all its subscripts are constants. So each
    /// update goes through all of them.
    BySelection(i128),
}
