//! Gives a single file's functions and variables the symbols that they have in C.

use super::{branches, headers};
use crate::emit::writer::Writer;
use crate::emit::writer::cpp::Role;
use crate::sema::model::SymbolId;
use crate::source::{Edits, FileId, Included, Source, TokenRange, TriviaKind, string_literal};
use crate::syntax::ast::{DeclarationId, DeclaratorId, Storage};
use crate::syntax::walk::Node;
use indexmap::IndexSet;

/// The headers of C and POSIX that are known to compile inside `extern "C"`, besides those in `sys/`.
const C_HEADERS: &str = "assert ctype dirent dlfcn errno fcntl fenv float getopt inttypes limits locale malloc math omp \
    pthread sched setjmp signal stdarg stdbool stddef stdint stdio stdlib string strings time unistd wchar";

/// Later declarations inherit the linkage of the first, so only that one is marked.
pub fn keep(host: &Writer, edits: &mut Edits) {
    let (program, source) = (host.program, host.program.source);
    let mut firsts = IndexSet::new();
    for (id, symbol) in program.model.symbols.iter().filter(|(_, symbol)| symbol.external && symbol.name != "main") {
        let Some(&(declaration, declarator)) = symbol.declarators.first() else { continue };
        let start = program.ast.declarations[declaration].tokens.start;
        if !source.is_in_first_unit(start) || source[start].in_system_header || host.is_declared_already(id) {
            continue;
        }
        let is_item = host.facts().parent(Node::Declaration(declaration)).is_none();
        let is_head = matches!(host.facts().roles.get(&declaration), Some(Role::Head(_)));
        let is_renamed = host.name(id) != symbol.name;
        if is_item && !(is_head && is_renamed) {
            firsts.extend(symbol.ty.is_function().then_some(declaration));
            if is_renamed {
                label_in_place(host, id, declarator, edits);
            }
        } else if let Some(function) = host.facts().function_at(start).filter(|_| symbol.ty.is_function() || is_renamed)
        {
            let label = if is_renamed { label(host, id) } else { String::new() };
            let prototype = format!("extern \"C\" {}{label};\n", host.declare(&symbol.ty, &host.name(id)));
            edits.wrap(program.ast.functions[function].tokens, prototype, "");
        }
    }
    let written_out = headers::to_write_out(source, edits);
    let read_as_c = branches::keep_those_of_c(source, &written_out, edits);
    for declaration in firsts {
        let file = source.place_of(program.ast.declarations[declaration].tokens.start).file;
        let outwards = std::iter::successors(Some(file), |&file| source.files[file].parent);
        let kept: Vec<FileId> =
            outwards.take_while(|file| source.files[*file].parent.is_some() && !written_out.contains(file)).collect();
        let has_own = |file: &FileId| !read_as_c.contains(file) && source.files[*file].text.contains("extern \"C\"");
        match kept.last() {
            _ if kept.iter().chain([&file]).any(has_own) && source.files[file].text.contains("__cplusplus") => {}
            Some(&header) if includes_only_c(source, header) => wrap_include(source, header, edits),
            _ => mark(host, declaration, edits),
        }
    }
}

fn label(host: &Writer, symbol: SymbolId) -> String {
    format!(" __asm__({})", string_literal(host.program.name(symbol)))
}

fn label_in_place(host: &Writer, symbol: SymbolId, declarator: DeclaratorId, edits: &mut Edits) {
    let tokens = host.program.ast.declarators[declarator].tokens;
    edits.wrap(TokenRange::single(tokens.end - 1), "", label(host, symbol));
}

fn mark(host: &Writer, id: DeclarationId, edits: &mut Edits) {
    let declaration = &host.program.ast.declarations[id];
    let is_function = |&id: &DeclaratorId| host.program.model.declared_types.get(id).is_some_and(|ty| ty.is_function());
    match declaration.storage {
        Some((Storage::Extern, token)) if token == declaration.tokens.start => {
            edits.wrap(TokenRange::single(token), "", " \"C\"")
        }
        Some((Storage::Extern, token)) => {
            edits.delete(TokenRange::single(token));
            edits.wrap(declaration.tokens, "extern \"C\" ", "");
        }
        // Without the braces, a variable among them would no longer be defined.
        _ if !declaration.declarators.iter().all(is_function) => {
            edits.wrap(declaration.tokens, "extern \"C\" { ", " }")
        }
        _ => edits.wrap(declaration.tokens, "extern \"C\" ", ""),
    }
}

fn includes_only_c(source: &Source, header: FileId) -> bool {
    source.trivia.iter().filter(|line| line.span.file == header).all(|line| match line.kind {
        TriviaKind::Include(Included::User(inner)) => includes_only_c(source, inner),
        TriviaKind::Include(Included::System) => {
            source.text(line.span).split(['"', '<', '>']).nth(1).is_some_and(|name| {
                name.starts_with("sys/")
                    || C_HEADERS.split_whitespace().any(|known| name.strip_suffix(".h") == Some(known))
            })
        }
        _ => true,
    })
}

fn wrap_include(source: &Source, header: FileId, edits: &mut Edits) {
    if let Some(line) = source.trivia.iter().find(|line| line.kind == TriviaKind::Include(Included::User(header))) {
        edits.replace_line(line.span, format!("extern \"C\" {{\n{}}}\n", source.text(line.span)));
    }
}
