//! Kernel code and host glue to text. Knows no OpenMP rules.

mod dialect;
mod files;
mod functions;
mod host;
mod kernels;
mod layout;
mod names;
mod opencl;
mod precedence;
mod printer;
mod spark;
mod steps;
mod values;
mod writer;

use crate::diagnostic::Diagnostic;
use crate::offload::Analysis;
use crate::target::Legal;
use crate::{Backend, Listing, Options, Output};
use files::Contents;
use names::{Names, Side};
use printer::Common;
use writer::{Writer, is_single};

/// `tags` holds the tag of each unit.
pub fn files(analysis: &Analysis, legal: &Legal, tags: &[&str], options: &Options) -> (Output, Vec<Diagnostic>) {
    let (program, device) = (analysis.program, legal.device);
    let names = Names::new(program);
    let [host, writer] = [Side::Host, Side::Device].map(|side| {
        let mut writer = Writer::new(program, options, &names, side);
        writer.unrestricted = Some(&device.dropped_restricts);
        writer
    });
    let kernel_names = kernels::names(device, &writer, tags[0]);
    let shared = files::shared_in_place(device, &writer);
    let functions = functions::names(device, &writer, &shared);
    let directives = program.ast.directives.iter().map(|(id, directive)| (directive.tokens.start, id)).collect();
    let dialect = match options.backend {
        Backend::Cuda | Backend::Hip => &dialect::CUDA,
        Backend::OpenCl => &dialect::OPENCL,
        Backend::Spark => &spark::DIALECT,
    };
    let versions = opencl::version_names(&legal.opencl, &functions, &writer);
    let common = Common {
        device,
        opencl: &legal.opencl,
        versions: &versions,
        dialect,
        host: &host,
        functions: &functions,
        directives: &directives,
    };

    let mut contents = Contents {
        kernel_count: device.kernels.len(),
        uses_runtime: analysis.uses_runtime() || !device.schedule.calls.is_empty(),
        needs_host_openmp: analysis.needs_host_openmp(),
        kernels_wait: analysis.graph.incomplete,
        host_epilogue: host::registrations(analysis, &host, tags),
        ..Contents::default()
    };
    let mut first_kernel = 0;
    if !contents.kernels_wait && options.backend == Backend::OpenCl {
        (contents.pieces, contents.embedding) = opencl::pieces(common, &writer, &kernel_names, tags);
    } else if !contents.kernels_wait {
        for (id, function) in device.functions.iter().enumerate() {
            match shared[id] {
                true => contents.shared_in_place.push(function.instance.symbol),
                false => contents.pieces.extend(functions::function(common, &writer, id)),
            }
        }
        first_kernel = contents.pieces.len();
        let kernels = device.kernels.iter().zip(&kernel_names);
        contents.pieces.extend(kernels.map(|(kernel, name)| kernels::kernel(common, &writer, kernel, name, tags)));
    }
    let code =
        contents.pieces[first_kernel..].iter().map(|piece| piece.text.clone()).chain(std::iter::repeat(String::new()));
    let listings =
        kernel_names.iter().zip(code).map(|(name, code)| Listing { name: name.kernel.clone(), code }).collect();
    if options.backend == Backend::Spark {
        contents.kernel_epilogue = spark::embedding(options);
    }
    if !is_single(options) {
        contents.host_prologue =
            kernel_names.iter().map(|name| format!("o2c_kernel *{}(void);\n", name.handle)).collect();
    }
    let mut edits = host::glue(analysis, common, &kernel_names, files::host_fixes(&host));
    host::register_locals(analysis, &host, tags, &mut edits);
    let output = Output { listings, ..files::assemble(&host, &writer, edits, contents) };
    (output, [host.take_diagnostics(), writer.take_diagnostics()].concat())
}
