//! Proposes `target` directives for C that has none.
//!
//! [`candidates`] judges each loop, [`regions`] groups the kernels under their maps, and [`directives`] writes them into
//! a [`patch`]. [`remarks`] says what became of each loop.

mod candidates;
mod context;
mod cost;
mod directives;
mod existing;
mod kernel;
mod maps;
mod patch;
mod regions;
mod remarks;
mod sizes;
mod worth;

use crate::analysis::aliasing::Aliasing;
use crate::analysis::effects::Effects;
use crate::analysis::index::Index;
use crate::diagnostic::{Diagnostic, Message};
use crate::program::Program;
use crate::source::{self, FileId, Source};
use crate::{Unit, sema, syntax};
use context::Context;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Pointers whose origins are not known lead into different objects.
    pub assume_no_overlap: bool,
    /// Every loop that can be offloaded is, however little work it has.
    pub ignore_cost: bool,
}

#[derive(Debug, Default)]
pub struct Proposal {
    /// For each edited unit, the new bytes of its main file, if they differ.
    pub sources: Vec<Option<Vec<u8>>>,
    /// One for each loop that is offloaded or left, and each `target data`. Their severity means nothing.
    pub remarks: Vec<Message>,
    pub offloaded_loops: usize,
}

/// The first `edited` units get directives. The others only show how functions are called and what they do.
pub fn propose(units: &[Unit], edited: usize, options: Options) -> Result<Proposal, Vec<Message>> {
    let work = || {
        let source = source::load(&units.iter().collect::<Vec<_>>()).map_err(|message| vec![message])?;
        let ast = checked(&source, syntax::parse(&source))?;
        let model = checked(&source, sema::check(&source, &ast))?;
        Ok(pipeline(Program { source: &source, ast: &ast, model: &model }, &units[..edited.min(units.len())], options))
    };
    let starved = |cause| Err(vec![Message::placeless(format!("no memory for the analysis's stack: {cause}"))]);
    crate::on_deep_stack(work).unwrap_or_else(starved)
}

fn checked<T>(source: &Source, (result, diagnostics): (T, Vec<Diagnostic>)) -> Result<T, Vec<Message>> {
    let errors: Vec<_> = diagnostics.iter().filter(|each| each.is_error()).map(|each| each.locate(source)).collect();
    if errors.is_empty() { Ok(result) } else { Err(errors) }
}

fn pipeline(program: Program, edited: &[Unit], options: Options) -> Proposal {
    let index = &Index::new(program);
    let aliasing = &Aliasing::new(program, index);
    let context = Context {
        program,
        index,
        aliasing,
        effects: &Effects::new(program, index, aliasing),
        sizes: &sizes::Sizes::new(program, index),
        iterations: &Default::default(),
        assumes_no_overlap: options.assume_no_overlap,
        ignores_cost: options.ignore_cost,
    };
    let mut candidates = candidates::find(context, edited.len());
    let regions = regions::find(context, &mut candidates);
    let mut patch = patch::Patch::new(program.source);
    directives::write(context, &regions.all, &mut patch);
    let patched = |(unit, &file): (&Unit, &FileId)| {
        patch.apply(file, unit.files.get(&source::encode(&program.source.files[file].path))?)
    };
    Proposal {
        sources: edited.iter().zip(&program.source.main_files).map(patched).collect(),
        remarks: remarks::all(context, &candidates, &regions).iter().map(|each| each.locate(program.source)).collect(),
        offloaded_loops: regions.all.iter().flat_map(|it| &it.kernels).filter(|it| !it.nest.is_empty()).count(),
    }
}
