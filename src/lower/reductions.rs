//! Reductions. A scalar folds in the warp, the block and the grid, in a fixed order. An array's
//! elements are combined atomically, and a declared reduction takes turns, unless Fold has chosen them.

use super::bindings::{Binding, Form, Home, Updating};
use super::combiners::{apply, identity, reads_original};
use super::copies::{Copies, flat};
use super::element_updates::{has_open_subscript, only_updates};
use super::lowering::Lowering;
use super::replicas::Replicas;
use crate::ir::build;
use crate::ir::build::{counted, element_count, reference};
use crate::ir::code::{Builtin, Helper, Name, Step, Value, count_type};
use crate::ir::context::{League, Mode, ThreadTeam};
use crate::ir::device::{Argument, Implicit};
use crate::offload::construct::{Combiner, Construct, Kind, Reduction};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::{Integer, Length, Type, TypeKind};
use crate::syntax::ast::StmtId;
use crate::syntax::directive::{DirectiveId, DirectiveKind};

/// Up to this many elements, a copy in each thread beats contending for the team's.
pub const SHORT_ARRAY: u64 = 8;

/// One construct's copy of a list item, and where it ends up.
#[derive(Clone)]
struct Item {
    symbol: SymbolId,
    combiner: Combiner,
    element: Type,
    /// The scalars themselves, or with `count` their first elements' addresses.
    copy: Value,
    original: Value,
    count: Option<Value>,
    /// Others may be combining into the original at the same time.
    contended: bool,
    copy_home: Home,
    /// Fold has chosen it, and it is folded across the grid or else within the team.
    is_folded: bool,
    replicas: Option<Replicas>,
}

impl Lowering<'_, '_> {
    /// Drops the reductions for which this construct needs no copy of its own.
    pub fn without_fused_reductions(
        &mut self,
        construct: &Construct,
        inner: &[Construct],
        body: Option<StmtId>,
    ) -> Construct {
        let mut construct = construct.clone();
        if matches!(construct.kind, Kind::Teams { .. }) && self.context.mode == Mode::Leader {
            construct.privates.retain(|private| {
                let Some(outer) = &private.reduction else { return true };
                let next = inner.iter().flat_map(|each| &each.privates).find(|other| other.symbol == private.symbol);
                let is_repeated =
                    next.and_then(|next| next.reduction.as_ref()).is_some_and(|next| next.combiner == outer.combiner);
                let reaches_threads = inner.iter().any(|each| each.kind.may_fork(self.program));
                let ty = reduced_type(self.program, private.symbol, outer);
                let is_direct = |operator| {
                    !self.fits_shared_memory(&self.type_of_room(private.symbol, &ty))
                        && body.is_some_and(|body| only_updates(self.program, body, private.symbol, operator))
                };
                let needs_no_copy = self.folded.contains(&private.symbol)
                    || matches!(outer.combiner, Combiner::Builtin(operator) if !ty.is_array() || is_direct(operator));
                !(is_repeated && reaches_threads && needs_no_copy)
            });
        }
        construct
    }

    pub fn open_reduction(
        &mut self,
        construct: &Construct,
        symbol: SymbolId,
        reduction: &Reduction,
        copies: &mut Copies,
    ) {
        let program = self.program;
        let (whole, ty) = (&program.symbol(symbol).ty, reduced_type(program, symbol, reduction));
        let is_teams = matches!(construct.kind, Kind::Teams { .. });
        let per_thread = self.context.mode == Mode::Together || is_teams && self.context.league == League::Threads;
        if let Combiner::Builtin(operator) = reduction.combiner
            && per_thread
            && !self.folded.contains(&symbol)
            && program
                .size_of(&ty)
                .is_none_or(|size| ty.is_array() && size > SHORT_ARRAY * program.size_of(ty.innermost()).unwrap_or(1))
            && construct.statement.is_some_and(|body| only_updates(program, body, symbol, operator))
        {
            return self.env.updated_arrays.push((symbol, Updating::InPlace));
        }
        let original = self.binding(symbol);
        let lower = self.section_bounds(symbol, reduction, &ty, &mut copies.before);
        let replicas = self.replicas(symbol, &ty, &mut copies.before);
        let is_same_shape = (reduction.section.is_none() || whole.same(&ty)) && replicas.is_none();
        let name = self.name_of_copy(symbol, true, "part");
        let home =
            if self.context.mode == Mode::Leader && ty.is_array() { Home::Team } else { self.home_of_copy(symbol) };
        let mut freeing = Vec::new();
        let copy = self.storage(
            symbol,
            if is_same_shape { name } else { Name::After(symbol, "room") },
            &self.type_of_room(symbol, &ty),
            home,
            &mut copies.before,
            &mut freeing,
        );
        let original_home = if whole.is_pointer() && original.home == Home::Thread && !self.points_to_copy(&original) {
            Home::Device
        } else {
            original.home
        };
        let start = Binding { value: original.place() + lower.clone(), form: Form::Object, home: original_home };
        let mut item = Item {
            symbol,
            combiner: reduction.combiner,
            element: ty.innermost().clone(),
            copy: if replicas.is_some() { copy.place() } else { flat(&copy, &ty) },
            original: flat(&start, &ty),
            count: ty.is_array().then(|| element_count(&ty)),
            contended: match original_home {
                Home::Device => {
                    self.context.league != League::One
                        || self.context.mode == Mode::Alone && self.context.threads != ThreadTeam::One
                }
                Home::Team => self.context.mode == Mode::Alone && self.context.threads != ThreadTeam::One,
                Home::Thread => false,
            },
            copy_home: home,
            is_folded: false,
            replicas,
        };
        let is_whole_block = self.context.mode == Mode::Together && self.context.threads == ThreadTeam::Block;
        let is_across_grid = item.contended && self.in_spine && (is_whole_block || is_teams);
        let is_in_team = !item.contended && is_whole_block && matches!(item.combiner, Combiner::Declared(..));
        item.is_folded = self.folded.contains(&symbol) && copy.form == Form::Object && (is_across_grid || is_in_team);
        if let (Combiner::Builtin(operator), &TypeKind::Array(_, Length::Fixed(length, _))) = (item.combiner, &ty.kind)
            && let Some(whole) = construct.statement
            && item.is_folded
            && home == Home::Thread
            && lower.is(0)
            && length <= SHORT_ARRAY
            && only_updates(program, whole, symbol, operator)
            && has_open_subscript(program, whole, symbol)
        {
            self.env.updated_arrays.push((symbol, Updating::BySelection(length.into())));
        }
        let address = if ty.is_array() { copy.place() } else { copy.place().address() };
        copies.reduced.push((address, build::size_of(&ty)));
        let count = item.replicas.as_ref().map(Replicas::slots).or(item.count.clone());
        let steps = self.initialize(&Item { count, ..item.clone() });
        copies.before.extend(steps);
        let steps = if item.is_folded { self.fold(&item, &ty, copies) } else { self.combine(&item, is_teams) };
        copies.after.extend([steps, freeing].concat());
        let binding = if is_same_shape {
            copy
        } else {
            let pointer = self.variable(name, &reference(&ty));
            let first = item.replicas.as_ref().map_or(copy.place(), |it| self.own_replica(it, copy.place(), &ty));
            copies.before.push(Step::Declare(pointer, Some(first - lower)));
            Binding { value: pointer.into(), form: if whole.is_array() { Form::Elements } else { Form::Object }, home }
        };
        self.env.bindings.push((symbol, binding));
    }

    /// Whether a pointer is one that an enclosing reduction aimed at a thread's own copy.
    fn points_to_copy(&self, pointer: &Binding) -> bool {
        let Value::Variable(variable) = pointer.value else { return false };
        matches!(self.common.variables[variable].name, Name::After(_, "part"))
    }

    /// Evaluates a section's bounds. Returns the number of its first element.
    fn section_bounds(&mut self, symbol: SymbolId, reduction: &Reduction, ty: &Type, steps: &mut Vec<Step>) -> Value {
        let program = self.program;
        let Some(section) = reduction.section.filter(|_| !program.symbol(symbol).ty.same(ty)) else {
            return Value::Int(0);
        };
        if let TypeKind::Array(_, Length::Variable(length)) = ty.kind
            && program.folded(length).is_none()
        {
            let value = self.value(length);
            if let Value::Variable(variable) = self.keep(Name::After(symbol, "length"), &count_type(), value, steps) {
                steps.push(Step::Bound(length, variable));
            }
        }
        match section.lower.filter(|&lower| program.folded(lower) != Some(0)) {
            Some(lower) => {
                let value = self.value(lower);
                self.keep(Name::After(symbol, "lower"), &count_type(), value, steps)
            }
            None => Value::Int(0),
        }
    }

    /// Does something to each element, with all the team's threads if the copy is the team's.
    fn elementwise(&mut self, item: &Item, each: impl FnOnce(&mut Self, Value, Value) -> Vec<Step>) -> Vec<Step> {
        let (copy, original) = (item.copy.clone(), item.original.clone());
        let Some(count) = item.count.clone() else { return each(self, copy, original) };
        let element = self.variable(Name::Own("element"), &count_type());
        let body = each(self, copy.at(element.into()), original.at(element.into()));
        let (first, stride) = if self.is_spread(item) {
            (Builtin::Thread.into(), Builtin::Threads.into())
        } else {
            (Value::Int(0), Value::Int(1))
        };
        vec![counted(element, first, count, stride, body)]
    }

    fn is_spread(&self, item: &Item) -> bool {
        item.copy_home == Home::Team && item.count.is_some() && matches!(item.combiner, Combiner::Builtin(_))
    }

    fn initialize(&mut self, item: &Item) -> Vec<Step> {
        let mut steps = self.elementwise(item, |this, copy, original| match item.combiner {
            Combiner::Builtin(operator) => vec![copy.set(identity(this.program, operator, &item.element))],
            Combiner::Declared(directive, instance) => {
                this.declared_initializer(directive, instance, &item.element, copy, original)
            }
        });
        // Another team may be combining its result into the original.
        if item.contended && !item.is_folded && reads_original(self.program, item.combiner) {
            steps = self.exclusively(Implicit::ReductionLock, steps);
        }
        match item.combiner {
            _ if self.is_spread(item) => [steps, vec![Step::Barrier]].concat(),
            // Threads that only follow fold their identities in with the rest.
            Combiner::Builtin(_) if item.copy_home == Home::Thread => steps,
            Combiner::Declared(..) if self.context.mode == Mode::Together && !item.is_folded => {
                [self.for_workers(steps), vec![Step::Barrier]].concat()
            }
            _ => self.for_workers(steps),
        }
    }

    /// Adds the item to the construct's one fold across the grid, or folds it within the team.
    fn fold(&mut self, item: &Item, ty: &Type, copies: &mut Copies) -> Vec<Step> {
        let (program, copy) = (self.program, item.copy.clone());
        let original = if ty.is_array() { item.original.clone() } else { item.original.clone().address() };
        let value = match item.combiner {
            Combiner::Builtin(operator) => Helper::Into(operator).of([original, copy]),
            Combiner::Declared(directive, instance) => {
                let arguments = [original, copy, self.declared_combiner(directive, instance, ty)];
                if !item.contended {
                    return vec![Step::Do(Helper::ReduceTeamBy.of(arguments))];
                }
                Helper::IntoDeclared.of(arguments)
            }
        };
        let is_result = !ty.is_array() && !reads_original(program, item.combiner);
        copies.folded.extend(program.size_of(ty).map(|size| (value, size, is_result.then_some(item.symbol))));
        Vec::new()
    }

    /// The fold across the grid of all that `fold` has added.
    pub fn close_fold(&mut self, copies: &mut Copies) {
        let items = std::mem::take(&mut copies.folded);
        if items.is_empty() {
            return;
        }
        // No item needs more padding.
        let bytes = items.iter().map(|item| item.1.next_multiple_of(16)).sum();
        let argument = Argument::JointPartials { results: items.iter().filter_map(|item| item.2).collect(), bytes };
        let partials = self.parameter(Name::Own("partials"), &Type::void().pointer_to(), argument);
        let per_thread = self.context.mode == Mode::Together || self.context.league == League::Threads;
        let helper = if per_thread { Helper::ReduceAll } else { Helper::ReduceLeaders };
        let call =
            Value::Call(helper, [partials.into()].into_iter().chain(items.into_iter().map(|item| item.0)).collect());
        copies.after.splice(
            0..0,
            (self.context.mode == Mode::Leader).then_some(Step::Barrier).into_iter().chain([Step::Do(call)]),
        );
    }

    fn combine(&mut self, item: &Item, is_teams: bool) -> Vec<Step> {
        let operator = match item.combiner {
            Combiner::Builtin(operator) => operator,
            Combiner::Declared(directive, instance) => return self.combine_declared(item, directive, instance),
        };
        let together = self.context.mode == Mode::Together;
        if item.count.is_none() && item.contended && self.in_spine && (together || is_teams) {
            let helper = if together || self.context.league == League::Threads {
                Helper::ReduceGrid(operator)
            } else {
                Helper::ReduceTeams(operator)
            };
            let partials = self.parameter(
                Name::After(item.symbol, "partials"),
                &Type::void().pointer_to(),
                Argument::Partials(item.symbol, item.element.clone()),
            );
            let wait = (item.copy_home == Home::Team).then_some(Step::Barrier);
            return wait
                .into_iter()
                .chain([Step::Do(helper.of([item.original.clone().address(), item.copy.clone(), partials.into()]))])
                .collect();
        }
        if item.count.is_none() && together {
            if !item.contended {
                return vec![Step::Do(
                    Helper::ReduceTeam(operator).of([item.original.clone().address(), item.copy.clone()]),
                )];
            }
            let total = self.variable(Name::After(item.symbol, "team"), &item.element);
            return vec![
                Step::Declare(total, Some(identity(self.program, operator, &item.element))),
                Step::Do(Helper::ReduceTeam(operator).of([Value::from(total).address(), item.copy.clone()])),
                Step::Lead(vec![Step::Do(
                    Helper::AtomicUpdate(operator).of([item.original.clone().address(), total.into()]),
                )]),
            ];
        }
        let steps = self.elementwise(item, |this, copy, original| {
            let mut steps = Vec::new();
            let copy = match &item.replicas {
                Some(all) => this.gather_replicas(all, (operator, &item.element), copy, &mut steps),
                None => copy,
            };
            let update = match item.contended || together {
                true => Step::Do(Helper::AtomicUpdate(operator).of([original.address(), copy])),
                false => original.clone().set(apply(operator, original, copy, &item.element)),
            };
            [steps, vec![update]].concat()
        });
        if self.is_spread(item) {
            [vec![Step::Barrier], steps, vec![Step::Barrier]].concat()
        } else {
            self.for_workers(steps)
        }
    }

    fn combine_declared(&mut self, item: &Item, directive: DirectiveId, instance: usize) -> Vec<Step> {
        let mut steps = self.elementwise(item, |this, copy, original| {
            let DirectiveKind::DeclareReduction(declared) = &this.program.ast.directives[directive].kind else {
                return Vec::new();
            };
            vec![Step::Do(this.declared_value(
                directive,
                instance,
                declared.instances[instance].combiner,
                copy,
                original,
            ))]
        });
        if item.contended {
            steps = self.exclusively(Implicit::ReductionLock, steps);
        }
        if self.context.mode != Mode::Together {
            return self.for_workers(steps);
        }
        let turn = self.variable(Name::Own("turn"), &Type::integer(Integer::Unsigned));
        let mine = Step::If(Value::from(turn).equals(Builtin::Thread.into()), steps);
        vec![counted(turn, Value::Int(0), self.thread_count(), Value::Int(1), vec![mine, Step::Barrier])]
    }
}

/// The type of a copy. A section that runs to the end of its array gets the whole array.
pub fn reduced_type(program: Program, symbol: SymbolId, reduction: &Reduction) -> Type {
    let whole = &program.symbol(symbol).ty;
    let (Some(section), Some(element)) = (reduction.section, whole.pointee().or(whole.element())) else {
        return whole.unqualified();
    };
    let length = match section.length {
        _ if section.single => Length::Fixed(1, None),
        Some(length) => program
            .model
            .constant(length)
            .and_then(|count| count.max(1).try_into().ok())
            .map_or(Length::Variable(length), |count| Length::Fixed(count, Some(length))),
        None => return whole.unqualified(),
    };
    element.unqualified().array_of(length)
}
