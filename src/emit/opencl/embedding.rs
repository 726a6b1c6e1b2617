//! The C by which a program carries its kernels: their text, what they need of a device, and their handles.

use crate::emit::kernels::{KernelName, handle, implicit, key};
use crate::emit::printer::{Common, Printer};
use crate::emit::writer::{Piece, Place, Writer};
use crate::ir::code::Value;
use crate::ir::device::Implicit;
use crate::source::{decode, string_literal};
use askama::Template;
use rustc_hash::FxHashMap;

#[derive(Template)]
#[template(path = "opencl_program.txt")]
struct ProgramText<'a> {
    lines: Vec<String>,
    needs: Vec<&'static str>,
    image_bytes: u64,
    handles: &'a str,
}

/// C that holds the kernel file.
pub fn embedded(writer: &Writer, kernel_file: &[u8]) -> String {
    let state = &writer.opencl;
    let library = &state.library;
    let needs = [
        (library.has("double"), "O2C_NEEDS_DOUBLE"),
        (library.has("wide_atomics"), "O2C_NEEDS_ATOMICS_64"),
        (library.has("fence"), "O2C_NEEDS_DEVICE_FENCE"),
        (state.stores_pointers.get(), "O2C_NEEDS_STORED_POINTERS"),
    ];
    let text = ProgramText {
        lines: decode(kernel_file).split_inclusive('\n').map(string_literal).collect(),
        needs: needs.into_iter().filter_map(|(needed, flag)| needed.then_some(flag)).collect(),
        image_bytes: state.image_bytes.get(),
        handles: &state.handles.borrow(),
    };
    if text.handles.is_empty() { String::new() } else { text.to_string() }
}

/// Notes the handles. The host cannot name the types of static variables, so their first values are
/// constants of the program, and the piece that this gives is the kernel that hands them over.
pub fn handles<'a>(common: Common<'a>, writer: &'a Writer<'a>, names: &[KernelName], tags: &[&str]) -> Option<Piece> {
    let (program, state) = (writer.program, &writer.opencl);
    let mut printer = Printer::new(common, writer, writer.names.scope(&[]));
    let (mut images, mut constants, mut copies) = (FxHashMap::default(), String::new(), String::new());
    for (kernel, name) in common.device.kernels.iter().zip(names) {
        let argument = |each: &Implicit| {
            let &Implicit::Static(symbol) = each else { return implicit(&mut printer, each, tags, &mut Vec::new()) };
            let ty = &program.symbol(symbol).ty;
            let size = program.size_of(ty).unwrap_or(0);
            let image = images.entry(symbol).or_insert_with(|| {
                let Some(value) = program.initializer(symbol) else { return "0".to_string() };
                let name = writer.names.global(&format!("{}_initial", program.name(symbol)));
                let declaration = writer.declare_constant(ty, &name);
                let (offset, copy) = (state.image_bytes.get(), state.helper("memcpy", &["global", "constant"]));
                constants += &format!("{declaration} = {};\n", printer.argument(&Value::unchanged(value)));
                copies += &format!("{}{copy}(o2c_images + {offset}, &{name}, {size});\n", writer.indent());
                state.image_bytes.set(offset + size);
                format!("o2c_images + {offset}")
            });
            format!("O2C_STATIC({}, {size}, {image})", key(program, symbol, tags))
        };
        let heap = state.heap_users.borrow().contains(&name.kernel).then(|| "O2C_OWN_HEAP".to_owned());
        let text = handle(writer, kernel, name, kernel.body.implicits.keys().map(argument).chain(heap).collect());
        state.handles.borrow_mut().extend([&text, "\n"]);
    }
    let last = common.device.kernels.last().filter(|_| !copies.is_empty())?;
    let text = format!(
        "// The first values of static variables, which the host fetches once.\n\
         {constants}__kernel void o2c_copy_images(__global char *o2c_images) {{\n{copies}}}"
    );
    Some(writer.piece(text, Place::Before(last.region.data.function)))
}
