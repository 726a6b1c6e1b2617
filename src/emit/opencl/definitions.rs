//! The text of a kernel, and of one version of a function.
//!
//! ```c
//! __global__ void f(float *x) {      __kernel void f(__global char *x_buffer, long x_offset) {
//!   { __shared__ int sum; ... }        __global float *x = (__global float *)(x_buffer + x_offset);
//! }                                    __local int sum;
//!                                      { ... }
//!                                    }
//! ```

use crate::emit::functions::definition;
use crate::emit::kernels::{KernelName, comments, signature};
use crate::emit::layout::indented;
use crate::emit::printer::{Common, Printer};
use crate::emit::writer::opencl::{FAULT, HEAP, SLOTS};
use crate::emit::writer::{Anchor, Piece, Writer};
use crate::ir::code::{Name, VariableId};
use crate::ir::device::{Argument, Body, Kernel, Locking};
use crate::sema::types::{Integer, Type, TypeKind};
use crate::source::TokenRange;
use crate::target::opencl::inference::{Extra, Site};
use crate::target::opencl::spaces::Space;
use rustc_hash::FxHashMap;

pub fn kernel<'a>(common: Common<'a>, writer: &'a Writer<'a>, kernel: &'a Kernel, name: &KernelName) -> Piece {
    let tokens = kernel.region.tokens(writer.program);
    let mut printer = Printer::new(common, writer, writer.names.scope(&[tokens]));
    printer.implicits = Some(&kernel.body.implicits);
    for parameter in &kernel.parameters {
        if let Argument::Bound { length, .. } = parameter.argument {
            printer.declare(parameter.variable);
            writer.set_bound(length, printer.name(parameter.variable).into());
        }
    }
    let (mut parameters, mut opening) = (Vec::new(), Vec::new());
    for variable in kernel.parameters.iter().map(|each| each.variable).chain(kernel.body.implicits.values().copied()) {
        printer.receive(variable, &mut parameters, &mut opening);
    }
    let mut passed = FxHashMap::default();
    for &extra in &writer.opencl.version().inferred.extras {
        let argument = match extra {
            Extra::Shared(variable) => {
                let name = printer.name_for_whole_body(variable, tokens);
                let (ty, spaces) = (&common.device.variables[variable].ty, printer.spaces_of(variable));
                opening.push(writer.declare_in(ty, &name, Space::Local, &spaces) + ";");
                printer.names.insert(variable, name.clone());
                format!("&{name}")
            }
            Extra::Slots => {
                opening.push(format!("__local ulong {SLOTS}[{}];", writer.opencl.helper("slot_words", &[])));
                SLOTS.into()
            }
            Extra::Heap => {
                parameters.push(format!("__global char *{HEAP}_buffer, long {HEAP}_offset"));
                opening.push(format!("__global uint *{HEAP} = (__global uint *)({HEAP}_buffer + {HEAP}_offset);"));
                HEAP.into()
            }
            Extra::Fault => FAULT.into(),
        };
        passed.insert(extra, argument);
    }
    // The runtime knows it as the parameter after all others.
    parameters.extend(passed.contains_key(&Extra::Fault).then(|| format!("__global int *{FAULT}")));
    printer.extras = passed;
    let mut lines = comments(common, kernel);
    lines.extend(caution(writer, &kernel.body));
    lines.extend(match kernel.body.locking {
        Locking::None => None,
        Locking::InTurns | Locking::Waiting => Some(writer.opencl.helper("takes_locks", &[])),
        Locking::Spinning => Some("__attribute__((reqd_work_group_size(1, 1, 1)))".into()),
    });
    lines.push(signature(common, kernel, name, &parameters, ") {"));
    opening.push(printer.steps(&kernel.body.steps));
    lines.extend([indented(opening.join("\n").trim_end(), writer.indent()), "}".into()]);
    writer.piece(lines.join("\n"), Anchor::Before(kernel.region.data.function))
}

/// `position` is that of the version.
pub fn function<'a>(common: Common<'a>, writer: &'a Writer<'a>, position: usize) -> Option<Piece> {
    let (instance, name) = (common.opencl.signatures[position].0, &common.versions[position]);
    let caution = caution(writer, &common.device.functions[instance].body);
    let qualifiers = caution.map(|word| word + " ").unwrap_or_default() + common.dialect.function;
    definition(common, writer, instance, name, &qualifiers, |printer, tokens| {
        let (mut parameters, mut passed) = (Vec::new(), FxHashMap::default());
        for &extra in &writer.opencl.version().inferred.extras {
            let (parameter, name) = match extra {
                Extra::Shared(variable) => {
                    let name = printer.name_for_whole_body(variable, tokens);
                    let spaces = [vec![Space::Local], printer.spaces_of(variable)].concat();
                    let ty = writer.flattened(&common.device.variables[variable].ty).pointer_to();
                    // Where its own pointers lead differs between versions, and callers do not know.
                    if spaces.len() > 1 {
                        let cast = writer.declare_in(&ty, "", Space::Private, &spaces);
                        printer.names.insert(variable, format!("(*({cast}){name})"));
                        (format!("__local void *{name}"), name)
                    } else {
                        printer.names.insert(variable, format!("(*{name})"));
                        (writer.declare_in(&ty, &name, Space::Private, &spaces), name)
                    }
                }
                Extra::Slots => (format!("__local ulong *{SLOTS}"), SLOTS.into()),
                Extra::Heap => (format!("__global uint *{HEAP}"), HEAP.into()),
                Extra::Fault => (format!("__global int *{FAULT}"), FAULT.into()),
            };
            parameters.push(parameter);
            passed.insert(extra, name);
        }
        printer.extras = passed;
        parameters
    })
}

fn caution(writer: &Writer, body: &Body) -> Option<String> {
    body.skips_barriers.then(|| writer.opencl.helper("as_written", &[]))
}

impl Printer<'_> {
    fn spaces_of(&self, variable: VariableId) -> Vec<Space> {
        self.writer.opencl.spaces(Site::Variable(variable))
    }

    /// A kernel's parameter cannot be `bool` or `size_t`, nor a struct that might hold one or a pointer.
    fn receive(&mut self, variable: VariableId, parameters: &mut Vec<String>, opening: &mut Vec<String>) {
        let (writer, ty) = (self.writer, &self.common.device.variables[variable].ty);
        let declaration = match self.names.get(&variable) {
            Some(name) => writer.declare(ty, name),
            None => self.declare(variable),
        };
        let name = self.name(variable).to_string();
        let mut fresh = |suffix| self.scope.fresh(&format!("{}_{suffix}", name.trim_end_matches('_')));
        match ty.kind {
            TypeKind::Pointer(_) => {
                let (buffer, offset, cast) = (fresh("buffer"), fresh("offset"), writer.declare(&ty.unqualified(), ""));
                opening.push(format!("{declaration} = ({cast})({buffer} + {offset});"));
                parameters.push(format!("__global char *{buffer}, long {offset}"));
            }
            TypeKind::Record(_) => {
                let (bytes, size) = (fresh("bytes"), self.program.size_of(ty).unwrap_or(0).to_string());
                let copy = writer.opencl.helper("memcpy", &["private", "private"]);
                opening.push(format!("{declaration};\n{copy}((void *)&{name}, &{bytes}, sizeof {name});"));
                parameters.push(format!("{} {bytes}", writer.opencl.helper("bytes", &[&size])));
            }
            TypeKind::Integer(Integer::Bool) => {
                let byte = fresh("byte");
                opening.push(format!("{declaration} = {byte};"));
                parameters.push(format!("uchar {byte}"));
            }
            TypeKind::Integer(integer) if integer.size() == 8 => {
                parameters.push(writer.declare(&Type::integer(integer), &name));
            }
            _ => parameters.push(declaration),
        }
    }

    /// A team's variable keeps the user's name if that means nothing else in the code.
    fn name_for_whole_body(&mut self, variable: VariableId, tokens: TokenRange) -> String {
        let (program, variables) = (self.program, &self.common.device.variables);
        let version = self.writer.opencl.version();
        if let Name::User(symbol) = variables[variable].name
            && version.inferred.sites.contains_key(&Site::Variable(variable))
        {
            let is_namesake = |other| other != symbol && program.name(other) == program.name(symbol);
            let is_rival = |site: &Site| match *site {
                Site::Variable(other) => other != variable && variables[other].name == Name::User(symbol),
                other => other == Site::Symbol(symbol),
            };
            if !version.inferred.sites.keys().any(is_rival)
                && !tokens.ids().filter_map(|token| program.model.symbol_at.get(&token).copied()).any(is_namesake)
            {
                return self.writer.name(symbol);
            }
        }
        self.scope.fresh(&variables[variable].name.base(program))
    }
}
