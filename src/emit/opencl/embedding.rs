//! The C by which a program carries its kernels: their text, what they need of a device, and their handles.

use crate::emit::kernels::{KernelName, handle, implicit, key};
use crate::emit::printer::{Common, Printer};
use crate::emit::writer::{Anchor, Piece, Writer};
use crate::ir::code::Value;
use crate::ir::device::Implicit;
use crate::source::{decode, string_literal};
use crate::target::opencl::inference::Extra;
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

#[derive(Debug, Default)]
pub struct Embedding {
    /// C that defines the kernels' handles.
    handles: String,
    /// The size of the static variables' first values.
    image_bytes: u64,
    stores_pointers: bool,
}

impl Embedding {
    /// C that holds the kernel file.
    pub fn around(&self, writer: &Writer, kernel_file: &[u8]) -> String {
        let library = &writer.opencl.library;
        let needs = [
            (library.has("double"), "O2C_NEEDS_DOUBLE"),
            (library.has("wide_atomics"), "O2C_NEEDS_ATOMICS_64"),
            (library.has("fence"), "O2C_NEEDS_DEVICE_FENCE"),
            (self.stores_pointers, "O2C_NEEDS_STORED_POINTERS"),
        ];
        let text = ProgramText {
            lines: decode(kernel_file).split_inclusive('\n').map(string_literal).collect(),
            needs: needs.into_iter().filter_map(|(needed, flag)| needed.then_some(flag)).collect(),
            image_bytes: self.image_bytes,
            handles: &self.handles,
        };
        if text.handles.is_empty() { String::new() } else { text.to_string() }
    }

    /// The host cannot name the types of static variables, so their first values are constants of the program. The
    /// piece is the kernel that hands them over.
    pub fn of<'a>(
        common: Common<'a>,
        writer: &'a Writer<'a>,
        names: &[KernelName],
        tags: &[&str],
    ) -> (Self, Option<Piece>) {
        let (program, state) = (writer.program, &writer.opencl);
        let mut this = Self { stores_pointers: common.opencl.stores_pointers(), ..Self::default() };
        let mut printer = Printer::new(common, writer, writer.names.scope(&[]));
        let (mut images, mut constants, mut copies) = (FxHashMap::default(), String::new(), String::new());
        for ((kernel, name), version) in common.device.kernels.iter().zip(names).zip(&common.opencl.kernels) {
            let argument = |each: &Implicit| {
                let &Implicit::Static(symbol) = each else {
                    return implicit(&mut printer, each, tags, &mut Vec::new());
                };
                let ty = &program.symbol(symbol).ty;
                let size = program.size_of(ty).unwrap_or(0);
                let image = images.entry(symbol).or_insert_with(|| {
                    let Some(value) = program.initializer(symbol) else { return "0".to_string() };
                    let name = writer.names.global(&format!("{}_initial", program.name(symbol)));
                    let declaration = writer.declare_constant(ty, &name);
                    let (offset, copy) = (this.image_bytes, state.helper("memcpy", &["global", "constant"]));
                    constants += &format!("{declaration} = {};\n", printer.argument(&Value::unchanged(value)));
                    copies += &format!("{}{copy}(o2c_images + {offset}, &{name}, {size});\n", writer.indent());
                    this.image_bytes += size;
                    format!("o2c_images + {offset}")
                });
                format!("O2C_STATIC({}, {size}, {image})", key(program, symbol, tags))
            };
            let heap = version.inferred.extras.contains(&Extra::Heap).then(|| "O2C_OWN_HEAP".to_owned());
            let text = handle(writer, kernel, name, kernel.body.implicits.keys().map(argument).chain(heap).collect());
            this.handles.extend([&text, "\n"]);
        }
        let last = common.device.kernels.last().filter(|_| !copies.is_empty());
        let text = format!(
            "// The first values of static variables, which the host fetches once.\n\
         {constants}__kernel void o2c_copy_images(__global char *o2c_images) {{\n{copies}}}"
        );
        (this, last.map(|last| writer.piece(text, Anchor::Before(last.region.data.function))))
    }
}
