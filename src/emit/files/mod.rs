//! The output files: the user's text with its edits, and the device's code around it.

mod branches;
mod headers;
mod imports;
mod linkage;
mod macros;
mod placement;
mod preamble;
mod sharing;

use super::opencl;
use super::writer::{Language, Piece, Writer, is_single};
use crate::Output;
use crate::sema::model::SymbolId;
use crate::source::TokenRange;
use crate::source::{Destination, Edits};
use crate::syntax::ast::Item;
use crate::syntax::ast::Storage;
use crate::syntax::keyword::is_specifier;
use crate::syntax::walk::Node;
use preamble::Outline;
use rustc_hash::FxHashSet;
pub use sharing::shared_in_place;

/// Everything generated that is not an edit of the user's text.
#[derive(Debug, Default)]
pub struct Contents {
    pub pieces: Vec<Piece>,
    /// Functions whose own definitions serve the device too.
    pub shared_in_place: Vec<SymbolId>,
    /// Declarations that follow the runtime's `#include`.
    pub host_prologue: String,
    pub host_epilogue: String,
    pub kernel_epilogue: String,
    pub embedding: opencl::Embedding,
    pub kernel_count: usize,
    pub uses_runtime: bool,
    pub needs_host_openmp: bool,
    /// The kernel file cannot be written until the link.
    pub kernels_wait: bool,
}

/// The edits that host code needs in the language of its file.
pub fn host_fixes(host: &Writer) -> Edits {
    let (program, mut edits) = (host.program, Edits::default());
    if host.language == Language::C {
        return edits;
    }
    let is_own = |start: usize| !program.source[start].in_system_header;
    for &item in &program.ast.units[0] {
        match item {
            Item::Declaration(id) if is_own(program.ast.declarations[id].tokens.start) => {
                host.fix_tree(Node::Declaration(id), &mut edits);
            }
            Item::Function(id) if is_own(program.ast.functions[id].tokens.start) => {
                let function = &program.ast.functions[id];
                host.fix_tree(Node::Declaration(function.head), &mut edits);
                host.fix_tree(Node::Stmt(function.body), &mut edits);
            }
            Item::Directive(id) if is_own(program.ast.directives[id].tokens.start) => {
                host.fix_tree(Node::Directive(id), &mut edits);
            }
            Item::Inert(tokens) | Item::Opaque(tokens) if is_own(tokens.start) => host.fix_words_in(tokens, &mut edits),
            _ => {}
        }
    }
    edits
}

pub fn assemble(host: &Writer, device: &Writer, mut edits: Edits, contents: Contents) -> Output {
    let mut host_file = Outline::of_host(host, &contents, &mut edits);
    host_file.add(&contents.host_prologue);
    let kernel_file = if is_single(host.options) {
        sharing::mark(host, &contents.shared_in_place, &mut edits);
        host_file.headers = placement::among_host_code(device, &contents, &mut edits);
        host_file.headers.extend(host.has_generic_complex_math().then_some("complex.h"));
        linkage::keep(host, &mut edits);
        host_file.add(&host_text(host, edits));
        host_file.add(&contents.kernel_epilogue);
        None
    } else {
        host_file.add(&host_text(host, edits));
        (!contents.kernels_wait).then(|| kernel_file(device, &contents))
    };
    let mut embedded_kernels = None;
    if let Some(text) = kernel_file.as_ref().filter(|_| device.language == Language::OpenCl) {
        let carried = contents.embedding.around(device, text);
        match host.options.separate_runtime {
            true => embedded_kernels = Some(Outline::of_embedding(&carried).bytes()),
            false => host_file.add(&carried),
        }
    }
    host_file.add(&contents.host_epilogue);
    let host_file = Some(host_file.bytes());
    let (kernels, host) = if is_single(host.options) { (host_file, None) } else { (kernel_file, host_file) };
    let Contents { kernel_count, uses_runtime, needs_host_openmp, .. } = contents;
    Output { kernels, host, embedded_kernels, kernel_count, uses_runtime, needs_host_openmp, ..Output::default() }
}

fn host_text(host: &Writer, mut edits: Edits) -> String {
    for &tag in host.names.untagged().keys() {
        host.name_untagged(tag, &mut edits);
    }
    mark_inlined_functions(host, &mut edits);
    let inlined = headers::to_write_out(host.program.source, &edits);
    let text = host.renderer(Destination::InPlace { inlined: &inlined }).file(&edits);
    // Generated text may follow.
    let (macros, end) = (&host.program.source.macros, host.program.source.units[0].end);
    let lasting =
        host.hazards.iter().filter(|name| is_specifier(name) && macros.at(name, end.saturating_sub(1)).is_some());
    lasting.fold(text, |text, name| format!("{text}\n#undef {name}"))
}

/// Where an edit falls in a rewritten statement, the host gets the new one too, and may lose its last call of a function.
fn mark_inlined_functions(host: &Writer, edits: &mut Edits) {
    let (program, source) = (host.program, host.program.source);
    let edited = edits.starts().flat_map(|token| source.splices_at(TokenRange::single(token)));
    let names: FxHashSet<&str> = edited.flat_map(|it| &it.note.inlined).map(|name| name.as_str()).collect();
    for (id, function) in program.ast.functions.iter().filter(|_| !names.is_empty()) {
        let head = &program.ast.declarations[function.head];
        let is_named = program.function_symbol(id).is_some_and(|it| names.contains(program.name(it)));
        if let Some((Storage::Static, keyword)) = head.storage.filter(|_| is_named && !head.inline) {
            edits.wrap(TokenRange::single(keyword), "", " __attribute__((__unused__))");
        }
    }
}

fn kernel_file(device: &Writer, contents: &Contents) -> Vec<u8> {
    let mut file = Outline::of_kernels(device, contents);
    let (headers, paragraphs) = placement::on_their_own(device, contents);
    match device.language {
        Language::OpenCl => file.add(&device.opencl.prelude()),
        _ => file.headers = headers,
    }
    paragraphs.iter().for_each(|paragraph| file.add(paragraph));
    file.add(&contents.kernel_epilogue);
    file.bytes()
}
