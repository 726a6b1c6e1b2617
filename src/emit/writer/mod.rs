//! The user's C as it is spelt on one side, and a record of what that text needs around it.

pub mod cpp;
mod needs;
pub mod opencl;
mod types;

use super::names::{self, Names, Side};
use crate::diagnostic::Diagnostic;
use crate::offload::declared::is_constant;
use crate::program::Program;
use crate::sema::model::{SymbolId, SymbolKind};
use crate::source::{
    Destination, Edits, Macro, MacroId, MacroOrigin, Renderer, TokenId, TokenKind, TokenRange, words_in,
};
use crate::syntax::ast::Function;
use crate::syntax::ast::{ExprId, StmtKind};
use crate::target::opencl::words;
use crate::{Backend, Layout, Options};
use cpp::{Facts, provided};
pub use needs::{Anchor, Entity, Needs, Piece};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;
use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Cpp,
    OpenCl,
}

pub struct Writer<'a> {
    pub program: Program<'a>,
    pub options: &'a Options,
    pub names: &'a Names,
    pub side: Side,
    pub language: Language,
    /// The `restrict` keywords that are left out.
    pub unrestricted: Option<&'a FxHashSet<TokenId>>,
    pub opencl: opencl::State,
    indent: String,
    /// The user's macros that bear the name of a word of generated text.
    pub hazards: Vec<SmolStr>,
    facts: OnceCell<Facts>,
    pub needs: RefCell<Needs>,
    pub bounds: RefCell<FxHashMap<ExprId, String>>,
    /// The names of the device's copies, and the set of them.
    pub copies: RefCell<(FxHashMap<Entity, String>, FxHashSet<String>)>,
    /// The variables that hold compound literals.
    pub literals: RefCell<FxHashMap<ExprId, String>>,
    /// Functions that the piece at hand has needed so far, and that go above it.
    pub above: RefCell<String>,
    diagnostics: RefCell<Vec<Diagnostic>>,
}

impl<'a> Writer<'a> {
    pub fn new(program: Program<'a>, options: &'a Options, names: &'a Names, side: Side) -> Self {
        Self {
            program,
            options,
            names,
            side,
            language: match side {
                Side::Host if !is_single(options) => Language::C,
                Side::Device if options.backend == Backend::OpenCl => Language::OpenCl,
                _ => Language::Cpp,
            },
            unrestricted: None,
            opencl: opencl::State::default(),
            indent: indentation(program),
            hazards: own_macros(program)
                .filter(|name| names::is_generated_word(name, side, options.backend))
                .collect::<BTreeSet<_>>()
                .into_iter()
                .cloned()
                .collect(),
            facts: OnceCell::new(),
            needs: RefCell::default(),
            bounds: RefCell::default(),
            copies: RefCell::default(),
            literals: RefCell::default(),
            above: RefCell::default(),
            diagnostics: RefCell::default(),
        }
    }

    /// The user's variable, function, typedef name or enumerator as it is spelt on this side.
    pub fn name(&self, id: SymbolId) -> String {
        let symbol = self.program.symbol(id);
        let is_type_or_value = matches!(symbol.kind, SymbolKind::Typedef | SymbolKind::Enumerator { .. });
        if is_type_or_value {
            self.need(Entity::Symbol(id));
            if self.is_copied(Entity::Symbol(id)) {
                return self.copy_name(Entity::Symbol(id), &symbol.name);
            }
        }
        match symbol.owner {
            // OpenCL C has constants only at file scope.
            Some(_) if self.language == Language::OpenCl && is_local_constant(self.program, id) => self.constant(id),
            _ if symbol.system || self.is_library_function(id) => symbol.name.to_string(),
            // The C library's headers declare many such names for their own use.
            None if self.language == Language::Cpp
                && !symbol.external
                && symbol.name.starts_with("__")
                && matches!(symbol.kind, SymbolKind::Function { .. }) =>
            {
                self.names.renamed(&symbol.name)
            }
            // OpenCL C forbids `(f)(x)`, which is how C calls a function that has a macro's name.
            None if self.language == Language::OpenCl
                && matches!(symbol.kind, SymbolKind::Function { .. })
                && self.program.source.macros.is_ever_defined(&symbol.name) =>
            {
                self.names.renamed(&symbol.name)
            }
            None if symbol.kind != SymbolKind::Parameter => self.global_word(&symbol.name),
            _ => self.word(&symbol.name),
        }
    }

    /// A name of the user's in an inner scope.
    pub fn word(&self, word: &str) -> String {
        let reserved = self.language != Language::C && names::is_reserved(word, self.options.backend);
        if reserved { self.names.renamed(word) } else { word.to_string() }
    }

    /// A name of the user's at file scope.
    pub fn global_word(&self, word: &str) -> String {
        let taken = match self.language {
            Language::C => false,
            Language::Cpp => names::is_vendor_global(word),
            Language::OpenCl => words::is_builtin(word),
        };
        if taken { self.names.renamed(word) } else { self.word(word) }
    }

    /// Names the value of a variable-length array's bound.
    pub fn set_bound(&self, length: ExprId, text: String) {
        self.bounds.borrow_mut().insert(length, text);
    }

    /// The value of that bound, fit to be an operand.
    pub fn bound(&self, length: ExprId) -> String {
        let known = self.bounds.borrow().get(&length).cloned();
        known.unwrap_or_else(|| match self.program.folded(length) {
            Some(value) if self.on_device() => value.to_string(),
            _ if self.is_operand(length) => self.fixed(length),
            _ => format!("({})", self.fixed(length)),
        })
    }

    /// The name of the device's copy of a constant variable.
    pub fn constant(&self, variable: SymbolId) -> String {
        self.need(Entity::Symbol(variable));
        self.copy_name(Entity::Symbol(variable), self.program.name(variable))
    }

    /// An expression or part of a declaration, on one line.
    pub fn inline(&self, range: TokenRange, edits: &Edits) -> String {
        self.render(range, |renderer| renderer.inline(range, edits))
    }

    /// Statements or declarations with their comments, at the left margin.
    pub fn lines(&self, range: TokenRange, edits: &Edits) -> String {
        self.render(range, |renderer| renderer.lines(range, edits))
    }

    /// As `lines`, but more text can follow on the last line.
    pub fn statements(&self, range: TokenRange, edits: &Edits) -> String {
        self.render(range, |renderer| renderer.open_lines(range, edits))
    }

    /// One level, as the user's file indents.
    pub fn indent(&self) -> &str {
        &self.indent
    }

    /// Closes a kernel or device function, with the needs recorded since the last one.
    pub fn piece(&self, text: String, place: Anchor) -> Piece {
        self.bounds.take();
        let text = self.above.take() + &text;
        Piece { needs: self.take_needs(&text), text, place }
    }

    /// The needs of a finished text. None of its other words may be taken for one of the user's macros.
    pub fn take_needs(&self, text: &str) -> Needs {
        let (macros, mut needs) = (&self.program.source.macros, self.needs.take());
        let named: FxHashSet<&str> = needs.macros.iter().map(|&id| macros.definitions[id].name.as_str()).collect();
        let is_stray = |word: &SmolStr| macros.is_only_the_users(word) && !named.contains(word.as_str());
        needs.plain_words.extend(words_in(text).filter(is_stray));
        needs
    }

    pub fn take_diagnostics(&self) -> Vec<Diagnostic> {
        self.diagnostics.take()
    }

    pub fn facts(&self) -> &Facts {
        self.facts.get_or_init(|| Facts::new(self.program))
    }

    pub fn on_device(&self) -> bool {
        self.side == Side::Device
    }

    /// Reports C that no local edit turns into C++.
    pub fn refuse(&self, at: TokenRange, what: &str) {
        let fault = match self.side {
            Side::Host => Diagnostic::error(at, format!("{what} has no equivalent in C++, which a single file is"))
                .help("translate with `--split`, which keeps the host code in C"),
            Side::Device => Diagnostic::error(at, format!("{what} cannot be translated for the device")),
        };
        self.report(fault);
    }

    pub fn report(&self, fault: Diagnostic) {
        let mut all = self.diagnostics.borrow_mut();
        if !all.contains(&fault) {
            all.push(fault);
        }
    }

    pub fn need(&self, entity: Entity) {
        if self.on_device() {
            self.needs.borrow_mut().entities.insert(entity);
        }
    }

    pub fn renderer<'r>(&'r self, destination: Destination<'r>) -> Renderer<'r> {
        Renderer {
            source: self.program.source,
            destination,
            line_directives: self.options.line_directives,
            indent: &self.indent,
            hazards: &self.hazards,
            needed: RefCell::default(),
        }
    }

    fn render(&self, range: TokenRange, write: impl FnOnce(&Renderer) -> String) -> String {
        let source = self.program.source;
        if range.is_empty() {
            return String::new();
        }
        if self.side == Side::Host {
            let inlined = [source.place_of(range.start).file].into_iter().collect();
            return write(&self.renderer(Destination::InPlace { inlined: &inlined }));
        }
        let keeps = |definition: &Macro| self.keeps(definition);
        let renderer = self.renderer(Destination::Moved { keeps: &keeps });
        let text = write(&renderer);
        self.note_needs(range, renderer.needed.take());
        text
    }

    /// Whether device text may name the macro. The first definition of a name that it meets stands.
    fn keeps(&self, definition: &Macro) -> bool {
        if self.language == Language::OpenCl && !words::keeps_macro(definition) {
            return false;
        } else if definition.origin == MacroOrigin::System {
            return provided::keeps_macro(definition);
        }
        let meanings = &mut self.needs.borrow_mut().meanings;
        definition.name != "_OPENMP"
            && *meanings.entry(definition.name.clone()).or_insert_with(|| definition.text.clone()) == definition.text
    }

    fn note_needs(&self, range: TokenRange, macros: BTreeSet<MacroId>) {
        let Program { source, model, .. } = self.program;
        let needs = &mut *self.needs.borrow_mut();
        for id in macros {
            let definition = &source.macros.definitions[id];
            match definition.origin {
                MacroOrigin::System => needs.headers.extend(provided::header(&definition.name)),
                _ => _ = needs.macros.insert(id),
            }
        }
        for id in range.ids().filter(|&id| source[id].kind == TokenKind::Word) {
            let word = &source[id].text;
            if source.macros.is_ever_defined(word) && source.macros.at(word, id).is_none() {
                needs.plain_words.insert(word.clone());
            }
            needs.entities.extend(self.facts().tag_at.get(&id).copied().map(Entity::Tag));
            let Some(&symbol) = model.symbol_at.get(&id) else { continue };
            match model.symbols[symbol].kind {
                SymbolKind::Typedef if model.symbols[symbol].ty.is_variably_modified() => {}
                SymbolKind::Typedef | SymbolKind::Enumerator { .. } => {
                    _ = needs.entities.insert(Entity::Symbol(symbol))
                }
                SymbolKind::Function { .. } => _ = needs.functions.insert(symbol),
                SymbolKind::Variable(_) | SymbolKind::Parameter => {}
            }
        }
    }
}

fn own_macros<'a>(program: Program<'a>) -> impl Iterator<Item = &'a SmolStr> {
    let definitions = program.source.macros.definitions.values();
    definitions.filter(|definition| definition.origin != MacroOrigin::System).map(|definition| &definition.name)
}

fn is_local_constant(program: Program, symbol: SymbolId) -> bool {
    program.is_static(symbol) && is_constant(program, symbol)
}

pub fn is_single(options: &Options) -> bool {
    options.layout == Layout::Single && options.backend.has_single_file()
}

/// How far the main file first indents a function's statements.
fn indentation(program: Program) -> String {
    let Program { source, ast, .. } = program;
    let of_function = |function: &Function| {
        let StmtKind::Block(items) = &ast.stmt(function.body).kind else { return None };
        let first = ast.stmt(*items.first()?).tokens.start;
        let in_main = !source[first].in_system_header && source.place_of(first).file == source.main_files[0];
        in_main.then(|| source.indentation_of(first)).filter(|blanks| !blanks.is_empty())
    };
    ast.functions.values().find_map(of_function).unwrap_or("  ").to_string()
}
