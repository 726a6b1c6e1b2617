//! Runs the front end on a file and lists all that it failed to follow.

use crate::common::{Ran, run};
use omp2cuda::sema::model::Model;
use omp2cuda::source::{ExpansionKind, Source, TokenKind, TokenRange, encode};
use omp2cuda::syntax::ast::{Ast, ExprKind, Item, StmtKind};
use omp2cuda::syntax::directive::DirectiveKind;
use omp2cuda::{OPENMP_VERSION, Unit, sema, source, syntax};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

/// Preprocesses as the command line does.
pub fn preprocess(compiler: &Path, file: &Path, options: &[&OsStr]) -> Result<Unit, Ran> {
    let output = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new(compiler);
    command.args(options).args(["-E", "-dD", "-dI", "-w", "-fopenmp", "-U_OPENMP"]);
    let ran = run(command.arg(format!("-D_OPENMP={OPENMP_VERSION}")).arg(file).arg("-o").arg(output.path()));
    if ran.code != Some(0) {
        return Err(ran);
    }
    let preprocessed = fs::read(output.path()).unwrap();
    let with_bytes = |name: Vec<u8>| fs::read(OsStr::from_bytes(&name)).ok().map(|bytes| (name, bytes));
    let files = omp2cuda::user_files(&preprocessed).into_iter().filter_map(with_bytes).collect();
    Ok(Unit { preprocessed, files, tag: String::new() })
}

pub struct Checked {
    pub source: Source,
    pub ast: Ast,
    pub model: Model,
    /// Each as `path:line: title`.
    pub errors: Vec<String>,
}

impl Checked {
    pub fn new(unit: &Unit) -> Self {
        let source = source::load(&[unit]).unwrap();
        let (ast, syntax_errors) = syntax::parse(&source);
        let (model, type_errors) = sema::check(&source, &ast);
        let errors = syntax_errors.iter().chain(&type_errors);
        let errors = errors.map(|error| format!("{}: {}", place(&source, error.labels[0].0), error.title)).collect();
        Self { source, ast, model, errors }
    }

    pub fn gaps(&self) -> Vec<String> {
        let Self { source, ast, model, .. } = self;
        let mut gaps: Vec<(&str, TokenRange)> = Vec::new();
        gaps.extend(fallbacks(source).map(|tokens| ("replay fell back", tokens)));
        for item in ast.units.iter().flatten() {
            if let Item::Opaque(tokens) = *item {
                gaps.push(("opaque item", tokens));
            }
        }
        let opaque = ast.stmts.values().filter(|statement| matches!(statement.kind, StmtKind::Opaque));
        gaps.extend(opaque.map(|statement| ("opaque statement", statement.tokens)));
        for (id, expr) in ast.exprs.iter() {
            let lacks_symbol = matches!(expr.kind, ExprKind::Name(_)) && model.referent(id).is_none();
            let is_va_list = model.ty(id).alias.is_some_and(|alias| model.symbols[alias].name == "va_list");
            if model.ty(id).is_unknown() && !is_va_list {
                gaps.push((if lacks_symbol { "undeclared" } else { "no type" }, expr.tokens));
            }
        }
        for directive in ast.directives.values() {
            if let DirectiveKind::Invalid(why) = &directive.kind {
                gaps.push((&why.title, directive.tokens));
            }
        }
        let matters = |&(what, tokens): &(&str, TokenRange)| what == "opaque item" || self.is_users(tokens);
        let describe = |(what, tokens)| format!("{}: {what}: {:.100}", place(source, tokens), source.spell(tokens));
        self.errors.iter().cloned().chain(gaps.into_iter().filter(matters).map(describe)).collect()
    }

    pub fn is_users(&self, tokens: TokenRange) -> bool {
        self.source.tokens.get(tokens.start).is_some_and(|token| !token.in_system_header)
    }
}

/// The stretches where replay gave up and took the preprocessor's tokens.
pub fn fallbacks(source: &Source) -> impl Iterator<Item = TokenRange> {
    let gave_up = |kind: &ExpansionKind| matches!(kind, ExpansionKind::Call(call) if call.head.is_empty());
    source.expansions.iter().filter(move |expansion| gave_up(&expansion.kind)).map(|expansion| expansion.tokens)
}

/// The user's tokens, each followed by a space; a directive ends with a newline.
pub fn words(source: &Source) -> Vec<u8> {
    let tokens = source.tokens.iter().filter(|token| !token.in_system_header);
    let spelt = tokens.map(|token| if token.kind == TokenKind::DirectiveEnd { "\n" } else { &token.text });
    encode(&spelt.flat_map(|text| [text, " "]).collect::<String>())
}

pub fn place(source: &Source, tokens: TokenRange) -> String {
    let span = source.span(tokens);
    let file = &source.files[span.file];
    format!("{}:{}", file.path, file.text[..span.start].matches('\n').count() + 1)
}
