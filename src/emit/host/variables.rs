//! What a unit tells the runtime before `main`: its requirements, exit handlers and `declare target` variables.

use crate::emit::kernels::key;
use crate::emit::writer::Writer;
use crate::offload::Analysis;
use crate::offload::declared::Residence;
use crate::offload::exit_handlers;
use crate::source::Edits;

pub fn registrations(analysis: &Analysis, host: &Writer, tags: &[&str]) -> String {
    let (program, declared) = (analysis.program, &analysis.declared);
    let needs =
        [(declared.unified_address, "O2C_UNIFIED_ADDRESS"), (declared.unified_memory, "O2C_UNIFIED_SHARED_MEMORY")];
    let needs: Vec<&str> = needs.into_iter().filter_map(|(needed, flag)| needed.then_some(flag)).collect();
    let mut text = if needs.is_empty() { String::new() } else { format!("O2C_REQUIRES({})\n", needs.join(" | ")) };
    if exit_handlers::may_use_device(program) {
        text += "O2C_HAS_EXIT_HANDLERS\n";
    }
    for (variable, residence) in analysis.resident_variables() {
        let (name, key) = (host.name(variable), key(program, variable, tags));
        text += &format!("O2C_DECLARE_TARGET({name}, {key}, {})\n", kind(residence));
    }
    for (table, pointers) in &declared.tables {
        let (name, stride) = (host.name(*table), program.size_of(program.symbol(*table).ty.innermost()).unwrap_or(1));
        for pointer in pointers {
            let kind = if pointer.is_text { "O2C_TO_TEXT" } else { "O2C_TO_VARIABLE" };
            text += &format!("O2C_DECLARE_POINTERS({name}, {}, {stride}, {kind})\n", pointer.offset);
        }
    }
    for &function in &declared.indirect {
        if program
            .definition(function)
            .is_some_and(|id| program.source.is_in_first_unit(program.ast.functions[id].tokens.start))
        {
            let (name, address) =
                (host.name(function), host.names.global(&format!("{}_address", program.name(function))));
            text += &format!("static __typeof__({name}) *{address} = {name};\n");
            text += &format!("O2C_DECLARE_TARGET({address}, {}, O2C_INITIALIZED)\n", key(program, function, tags));
        }
    }
    text
}

/// A function's own static variable has no name outside it, so its directive becomes the call.
pub fn register_locals(analysis: &Analysis, host: &Writer, tags: &[&str], edits: &mut Edits) {
    let program = analysis.program;
    for directive in analysis.consumed.iter().map(|&id| &program.ast.directives[id]) {
        let call = |(variable, residence)| {
            let name = host.name(variable);
            format!("o2c_declare({}, &{name}, sizeof {name}, {});", key(program, variable, tags), kind(residence))
        };
        let calls: Vec<String> = analysis.resident_locals(directive).map(call).collect();
        if !calls.is_empty() {
            edits.restructure(directive.tokens, vec![calls.join("\n").into()]);
        }
    }
}

fn kind(residence: Residence) -> &'static str {
    match residence {
        Residence::Initialized => "O2C_INITIALIZED",
        Residence::Zeroed => "O2C_ZEROED",
        Residence::Linked => "O2C_LINKED",
    }
}
