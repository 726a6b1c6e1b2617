//! Implicit parameters: what a kernel gets from the runtime, and hands down to the functions that need it.

use super::lowering::Common;
use crate::diagnostic::Diagnostic;
use crate::ir::build;
use crate::ir::code;
use crate::ir::code::{Name, Variable, VariableId};
use crate::ir::device::{Body, Device, Function, Implicit};
use crate::program::Program;
use crate::sema::types::{Integer, Type};
use crate::source::TokenRange;
use la_arena::Arena;

/// The parameter of the code in `tokens` that holds this value.
pub(super) fn implicit(
    program: Program,
    body: &mut Body,
    variables: &mut Arena<Variable>,
    tokens: TokenRange,
    implicit: Implicit,
) -> VariableId {
    *body.implicits.entry(implicit).or_insert_with_key(|implicit| {
        let lock = Type::integer(Integer::Unsigned).pointer_to();
        let (name, ty) = match *implicit {
            Implicit::Declared(symbol) | Implicit::Static(symbol) => {
                // The name is safe where the code uses it, and for nothing else.
                let namesakes = tokens.ids().filter(|&token| program.source[token].is(program.name(symbol)));
                let meanings: Vec<_> = namesakes.filter_map(|token| program.model.symbol_at.get(&token)).collect();
                let mut directives = program.ast.directives.values().filter(|each| tokens.contains(each.tokens));
                let is_safe = !meanings.is_empty()
                    && meanings.iter().all(|&&meaning| meaning == symbol)
                    && !directives.any(|directive| directive.copied(program).contains(&symbol));
                (
                    if is_safe { Name::User(symbol) } else { Name::After(symbol, "") },
                    build::reference(&program.symbol(symbol).ty),
                )
            }
            Implicit::HostAddress(function) => {
                (Name::After(function, "on_host"), program.symbol(function).ty.pointer_to().pointer_to())
            }
            Implicit::Scratch { symbol, per_team, .. } => (
                Name::After(symbol, if per_team { "teams" } else { "threads" }),
                program.symbol(symbol).ty.innermost().unqualified().pointer_to(),
            ),
            Implicit::Critical(_) => (Name::Own("lock"), lock),
            Implicit::ReductionLock => (Name::Own("reduction_lock"), lock),
            Implicit::DeviceNum => (Name::Own("device_num"), Type::int()),
            Implicit::Origin { dimension, is_wide } => (
                Name::Own(["first_x", "first_y", "first_z"][usize::from(dimension)]),
                if is_wide { code::count_type() } else { Type::integer(crate::sema::types::Integer::Unsigned) },
            ),
            Implicit::MaxTeams => (Name::Own("max_teams"), Type::int()),
            Implicit::NumDevices => (Name::Own("num_devices"), Type::int()),
            Implicit::MaxThreads => (Name::Own("max_threads"), Type::int()),
            Implicit::ThreadLimit => (Name::Own("thread_limit"), Type::int()),
        };
        variables.alloc(Variable { name, ty, lengths: Vec::new() })
    })
}

/// Gives every caller the implicit parameters of its callees. It is a fixed point because of recursion.
pub(super) fn pass_implicits_down(program: Program, device: &mut Device, common: &mut Common) {
    let needed_by = |functions: &[Function], body: &Body| -> Vec<Implicit> {
        let all = body.calls.iter().flat_map(|&callee| functions[callee].body.implicits.keys());
        all.filter(|implicit| !body.implicits.contains_key(*implicit)).cloned().collect()
    };
    // None of the caller's own code means the parameter, whatever names it holds.
    let tokens = TokenRange::default();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for caller in (0..device.functions.len()).rev() {
            let needed = needed_by(&device.functions, &device.functions[caller].body);
            let plain = device.functions[caller].body.calls.iter().all(|&callee| device.functions[callee].plain);
            let function = &mut device.functions[caller];
            changed |= !needed.is_empty() || function.plain && !plain;
            function.plain &= plain;
            needed
                .into_iter()
                .for_each(|each| _ = implicit(program, &mut function.body, &mut common.variables, tokens, each));
        }
    }
    for kernel in &mut device.kernels {
        for each in needed_by(&device.functions, &kernel.body) {
            implicit(program, &mut kernel.body, &mut common.variables, tokens, each);
        }
    }
    for &(instance, name) in &common.addressed {
        let function = &device.functions[instance];
        if function.width.is_some() || !function.body.implicits.is_empty() {
            let title = format!(
                "`{}` uses device variables, locks or settings, so it cannot be called through a pointer",
                program.name(function.instance.symbol)
            );
            common
                .diagnostics
                .push(Diagnostic::error(program.at(name), title).help("call it by name, or pass it what it needs"));
        }
    }
}
