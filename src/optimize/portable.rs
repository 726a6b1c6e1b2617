//! Expressions that any thread can evaluate for any iteration, given only that iteration's counters.

use super::nest::{Nest, Path};
use crate::analysis::accesses::Access;
use crate::analysis::accesses::Part;
use crate::analysis::evaluation::{Storage, Surroundings};
use crate::analysis::loops::CanonicalLoop;
use crate::ir::plan::Plan;
use crate::ir::{self, Guard, Occurrences};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::{Type, TypeKind};
use crate::syntax::ast::{ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk::Node;
use indexmap::{IndexMap, IndexSet};

pub struct Portable<'n> {
    nest: &'n Nest<'n>,
    /// The counters that each counter, alias or definition depends on.
    known: IndexMap<SymbolId, IndexSet<SymbolId>>,
    /// Variables that never change, and whose initializers cannot fault even for counters past their bounds.
    pub definitions: Vec<SymbolId>,
}

impl<'n> Portable<'n> {
    /// Each of `counters` is a variable and the counter whose value it has. `stmts` may declare definitions.
    pub fn new(nest: &'n Nest<'n>, counters: impl IntoIterator<Item = (SymbolId, SymbolId)>, stmts: &[StmtId]) -> Self {
        Self::with_adjusted(nest, counters, stmts, |_| None)
    }

    /// A variable that changes is a definition too, if `adjustments` gives all that decides its last value.
    pub fn with_adjusted(
        nest: &'n Nest<'n>,
        counters: impl IntoIterator<Item = (SymbolId, SymbolId)>,
        stmts: &[StmtId],
        adjustments: impl Fn(SymbolId) -> Option<Vec<ExprId>>,
    ) -> Self {
        let program = nest.program;
        let known = counters.into_iter().map(|(name, counter)| (name, IndexSet::from([counter]))).collect();
        let mut this = Self { nest, known, definitions: Vec::new() };
        for symbol in declared_in(nest, stmts) {
            let ty = &program.symbol(symbol).ty;
            let adjustments = adjustments(symbol).filter(|_| ty.is_integer());
            let is_fixed = (ty.is_integer() || ty.is_pointer() && !ty.is_variably_modified())
                && !program.is_static(symbol)
                && (adjustments.is_some() || nest.uses.get(&symbol).is_none_or(|used| !used.may_change()));
            // Lowering declares it anew, where C++ would not convert a pointer to another type.
            let keeps_type = |&value: &ExprId| match ty.pointee() {
                Some(pointee) => program.ty(value).decayed().pointee().is_some_and(|own| {
                    own.unqualified().same(&pointee.unqualified()) && (pointee.is_const() || !own.is_const())
                }),
                None => program.ty(value).is_integer() && !matches!(ty.kind, crate::sema::types::TypeKind::Enum(_)),
            };
            let value =
                program.initializer(symbol).filter(|&value| is_fixed && this.is_harmless(value)).filter(keeps_type);
            let Some(counters) = value.and_then(|value| this.counters(value)) else { continue };
            this.known.insert(symbol, counters);
            let more = adjustments.into_iter().flatten().map(|it| this.counters(it).filter(|_| this.is_harmless(it)));
            match more.collect::<Option<Vec<_>>>() {
                Some(more) => {
                    this.known[&symbol].extend(more.into_iter().flatten());
                    this.definitions.push(symbol);
                }
                None => drop(this.known.pop()),
            }
        }
        this
    }

    /// For the statements of a grid's body. None if one has been rewritten.
    pub fn of_axes(nest: &'n Nest<'n>, plan: &Plan) -> Option<Self> {
        let grid = plan.grid.as_ref()?;
        let counters = plan.axes().iter().map(|axis| (axis.counter, axis.counter)).chain(grid.aliases.iter().copied());
        Some(Self::new(nest, counters, &ir::statements(&grid.body)?))
    }

    /// For other iterations of an inner loop, in the same iteration of all that is around it.
    pub fn of_inner_loop(nest: &'n Nest<'n>, whole: StmtId, header: &CanonicalLoop) -> Self {
        let changed = nest.changed(whole);
        let named = nest.analysis.uses(Node::Stmt(header.body)).into_keys();
        let steady = named.filter(|&it| !nest.declares(whole, it) && !changed.contains(&it));
        Self::new(nest, steady.chain([header.counter]).map(|it| (it, it)), &nest.program.statements(header.body))
    }

    /// The definitions that the expressions name, also through other definitions.
    pub fn needed_by(&self, exprs: impl Iterator<Item = ExprId>) -> Vec<SymbolId> {
        let (program, mut users, mut needed) = (self.nest.program, Vec::from_iter(exprs), Vec::new());
        for &symbol in self.definitions.iter().rev() {
            if users.iter().any(|&user| program.mentions(Node::Expr(user), symbol)) {
                users.extend(program.initializer(symbol));
                needed.insert(0, symbol);
            }
        }
        needed
    }

    /// It loads nothing that depends on a counter, and cannot trap.
    fn is_harmless(&self, expr: ExprId) -> bool {
        let (nest, program) = (self.nest, self.nest.program);
        let mut loads =
            nest.summary.accesses.iter().filter(|access| program.at(expr).contains(program.at(access.expr)));
        let written = nest.summary.written();
        loads.all(|load| {
            load.place.subscripts().all(|index| index.value.constant().is_some())
                && !load.is_conditional
                && !written.contains(&load.place.root)
                && load.place.root.variable().is_some()
        }) && !program.any_expr(Node::Expr(expr), |inner| {
            program.may_trap(inner)
                || matches!(*program.kind(inner), ExprKind::Call { callee, .. } if !is_total(program, callee))
        })
    }

    /// The counters that an expression depends on, if it has no effects and depends on nothing else that varies.
    pub fn counters(&self, expr: ExprId) -> Option<IndexSet<SymbolId>> {
        let (nest, program) = (self.nest, self.nest.program);
        let mut counters = IndexSet::new();
        let varies = program.any_expr(Node::Expr(expr), |inner| match program.model.referent(inner) {
            Some(symbol) if self.known.contains_key(&symbol) => {
                counters.extend(&self.known[&symbol]);
                false
            }
            Some(symbol) => {
                nest.declares(nest.body, symbol)
                    || program.is_variable(symbol) && nest.storage(symbol) == Storage::Private
            }
            None => {
                program.stored(inner).is_some()
                    || matches!(program.kind(inner), ExprKind::Statement(_) | ExprKind::CompoundLiteral(..))
            }
        });
        let stores =
            nest.summary.stores().any(|store| store.in_callee && program.at(expr).contains(program.at(store.expr)));
        (!varies && !stores).then_some(counters)
    }
}

/// Whether the function is plain arithmetic on its parameters, which gives a result for any of their values.
pub fn is_total(program: Program, callee: ExprId) -> bool {
    let definition = program.function(callee).and_then(|function| program.definition(function));
    let is_risky = |expr| {
        program.may_trap(expr)
            || program.dereferences(expr)
            || matches!(program.kind(expr), ExprKind::Call { .. } | ExprKind::Index { .. })
            || program.variable(expr).is_some_and(|variable| program.is_static(variable))
    };
    definition
        .map(|id| program.ast.functions[id].body)
        .is_some_and(|body| !program.repeats(body) && !program.any_expr(Node::Stmt(body), is_risky))
}

pub fn declared_in(nest: &Nest, stmts: &[StmtId]) -> Vec<SymbolId> {
    let program = nest.program;
    let declarations = stmts.iter().filter_map(|&stmt| match program.ast.stmt(stmt).kind {
        StmtKind::Declaration(declaration) => Some(declaration),
        _ => None,
    });
    declarations.flat_map(|declaration| program.declared_by(declaration)).map(|(symbol, _)| symbol).collect()
}

/// Those of the accesses that are not a part of another's address.
pub fn outermost<'s>(nest: &Nest, accesses: &[&'s Access]) -> Vec<&'s Access> {
    let at = |access: &Access| nest.program.at(access.expr);
    let is_part = |access: &Access| {
        accesses.iter().any(|whole| at(whole).contains(at(access)) && !whole.in_callee && whole.expr != access.expr)
    };
    accesses.iter().copied().filter(|access| !is_part(access)).collect()
}

/// The accesses, by the object that they touch.
pub fn by_place<'s>(accesses: impl IntoIterator<Item = &'s Access>) -> Vec<Vec<&'s Access>> {
    let mut groups: IndexMap<_, Vec<&Access>> = IndexMap::new();
    accesses.into_iter().for_each(|access| groups.entry(&access.place).or_default().push(access));
    groups.into_values().collect()
}

/// None unless the accesses can be replaced by a variable that holds a plain number.
pub fn occurrences(nest: &Nest, same: &[&Access]) -> Option<Occurrences> {
    occurrences_of(nest, same, |ty| ty.is_integer() || ty.is_float())
}

pub fn occurrences_of(nest: &Nest, same: &[&Access], suits: impl Fn(&Type) -> bool) -> Option<Occurrences> {
    let is_plain = |access: &&Access| {
        !access.in_callee
            && !access.is_atomic
            && suits(nest.program.ty(access.expr))
            && access.place.path.iter().all(|part| !matches!(part, Part::Unknown(_)))
    };
    same.iter().all(is_plain).then(|| Some((nest.base(same[0])?, same.iter().map(|access| access.expr).collect())))?
}

/// A loop's statement, with any directive, and its header.
type InnerLoop<'l> = (StmtId, &'l CanonicalLoop);

/// The loads that each iteration of an inner loop makes and that can be made before it: with its counter, those
/// that vary with that, and otherwise those that do not. With `portable`, the loop's own definitions move too.
pub fn steady_loads(
    nest: &Nest,
    plan: &Plan,
    inner: InnerLoop,
    counter: Option<SymbolId>,
    portable: Option<&Portable>,
) -> Vec<Occurrences> {
    let all = movable_loads(nest, plan, inner, counter, portable);
    // A load under a condition may repeat one that is under none, as in `if (a[j] > m) m = a[j]`.
    let is_made = |it: &&Access| all.iter().any(|other| !other.is_conditional && other.place == it.place);
    let loads: Vec<&Access> = all.iter().copied().filter(is_made).collect();
    let suits = |ty: &Type| is_plain_value(nest.program, ty);
    by_place(outermost(nest, &loads)).iter().filter_map(|same| occurrences_of(nest, same, suits)).collect()
}

/// The loads of an inner loop that vary with its counter, and are under conditions which do so too and load nothing, as
/// in `if (i != j)`. Each comes with those conditions.
pub fn guarded_loads(nest: &Nest, plan: &Plan, inner @ (whole, header): InnerLoop) -> Vec<(Occurrences, Vec<Guard>)> {
    let (program, counter) = (nest.program, Some(header.counter));
    let guards_of = |load| {
        let mut guards = Path::to(nest, plan.axes(), load)?.guards;
        guards.retain(|it| nest.tokens(header.body).contains(program.at(it.0)));
        Some(guards)
    };
    let can_move = |&(condition, _): &Guard| {
        nest.is_named_outside(condition, whole, counter) && nest.accesses_in_expr(condition).next().is_none()
    };
    let guarded = |same: &Vec<&Access>| {
        let guards = guards_of(same[0].expr).filter(|all| !all.is_empty() && all.iter().all(can_move))?;
        let is_alike =
            |it: &&Access| it.is_conditional && guards_of(it.expr).is_some_and(|own| own.starts_with(&guards));
        Some((occurrences(nest, same).filter(|_| same.iter().all(is_alike))?, guards))
    };
    let all = movable_loads(nest, plan, inner, counter, None);
    by_place(outermost(nest, &all)).iter().filter_map(guarded).collect()
}

/// As `steady_loads`, whether or not each iteration makes them.
fn movable_loads<'n>(
    nest: &'n Nest,
    plan: &Plan,
    (whole, header): InnerLoop,
    counter: Option<SymbolId>,
    portable: Option<&Portable>,
) -> Vec<&'n Access> {
    let (id, written) = (header.stmt, nest.summary.written());
    let is_steady = |it: &&Access| {
        it.loops.last() == Some(&id)
            && !it.place.path.is_empty()
            && nest.summary.moves(&it.place, id) == counter.is_some()
            && nest.accesses_in_expr(it.expr).all(|part| !written.contains(&part.place.root))
            && (plan.is_separated || !nest.follows_store(it))
            && (nest.is_named_outside(it.expr, whole, counter)
                || portable.is_some_and(|own| own.counters(it.expr).is_some()))
    };
    nest.accesses_in(header.body).filter(is_steady).collect()
}

/// A number, or a struct of numbers that a thread can load in one or two pieces.
pub fn is_plain_value(program: Program, ty: &Type) -> bool {
    let is_number = |ty: &Type| ty.is_integer() || ty.is_float();
    let TypeKind::Record(tag) = ty.kind else { return is_number(ty) };
    program.model.tags[tag].members.iter().all(|it| is_number(&it.ty) && it.ty.same(&it.ty.unqualified()))
        && matches!(program.size_of(ty), Some(8 | 16 | 32))
}
