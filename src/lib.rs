//! Translates C with OpenMP `target` directives to CUDA, HIP or OpenCL C.

mod advice;
#[doc(hidden)]
pub mod analysis;
#[doc(hidden)]
pub mod c_dialect;
pub mod device_files;
#[doc(hidden)]
pub mod device_options;
pub mod diagnostic;
mod emit;
pub mod explain;
#[doc(hidden)]
pub mod ir;
#[doc(hidden)]
pub mod lower;
mod message;
mod normalize;
#[doc(hidden)]
pub mod offload;
#[doc(hidden)]
pub mod optimize;
mod options;
mod output;
#[doc(hidden)]
pub mod program;
pub mod runtime_files;
#[doc(hidden)]
pub mod sema;
#[doc(hidden)]
pub mod source;
pub mod spark_files;
#[doc(hidden)]
pub mod suggest;
#[doc(hidden)]
pub mod syntax;
mod target;

use diagnostic::{Diagnostic, Message};
pub use explain::Listing;
pub use offload::warnings::{WARNINGS, Warning};
use optimize::{Pass, Stage};
pub use options::{Backend, Layout, Linking, OPENMP_VERSION, Options, Unit};
pub use output::{Output, Translation};
use program::Program;
pub use source::user_files;
use source::{Source, Splice};

/// Room for the deepest nesting that the limits let through. Only what is used is ever touched.
const STACK_BYTES: usize = 256 << 20;

/// Translates `unit`. The `others` only lend it the device functions that they define.
pub fn translate(unit: &Unit, others: &[Unit], options: &Options) -> Translation {
    translate_with(unit, others, options, false, None)
}

/// As [`translate`], and [`Output::ir`] holds the IR at this stage.
#[doc(hidden)]
pub fn translate_and_dump(unit: &Unit, others: &[Unit], options: &Options, stage: Option<Stage>) -> Translation {
    translate_with(unit, others, options, false, stage)
}

/// As [`translate`], for the kernels of an object whose host code the first release wrote.
#[doc(hidden)]
pub fn translate_for_first_release(unit: &Unit, others: &[Unit], options: &Options) -> Translation {
    translate_with(unit, others, options, true, None)
}

fn translate_with(
    unit: &Unit,
    others: &[Unit],
    options: &Options,
    is_first_release: bool,
    stage: Option<Stage>,
) -> Translation {
    let units: Vec<&Unit> = [unit].into_iter().chain(others).collect();
    let job = Job { tags: units.iter().map(|unit| unit.tag.as_str()).collect(), options, is_first_release, stage };
    let work = || source::load(&units).map_or_else(Translation::failed, |source| in_rounds(source, &job, 0));
    let starved =
        |cause| Translation::failed(Message::placeless(format!("no memory for the translator's stack: {cause}")));
    on_deep_stack(work).unwrap_or_else(starved)
}

/// Whether the unit's files hold the word, and nothing in the unit defines or declares it.
pub fn leaves_undefined(unit: &Unit, name: &str) -> bool {
    let is_defined = || {
        let source = source::load(&[unit]).ok()?;
        let model = sema::check(&source, &syntax::parse(&source).0).0;
        Some(source.macros.is_ever_defined(name) || model.symbols.values().any(|symbol| symbol.name == name))
    };
    unit.files.values().any(|text| memchr::memmem::find(text, name.as_bytes()).is_some())
        && matches!(on_deep_stack(is_defined), Ok(Some(false)))
}

/// A warning if `later`, the same source preprocessed under `option`, offloads code that `usual` does not.
#[doc(hidden)]
pub fn hidden_directive(usual: &Unit, later: &Unit, option: &str) -> Option<Message> {
    let compare = || {
        let (usual, later) = (source::load(&[usual]).ok()?, source::load(&[later]).ok()?);
        offload::warnings::versions::check(&usual, &later, option).map(|warning| warning.locate(&later))
    };
    on_deep_stack(compare).ok()?
}

fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> std::io::Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

struct Job<'a> {
    tags: Vec<&'a str>,
    options: &'a Options,
    is_first_release: bool,
    stage: Option<Stage>,
}

enum Outcome {
    Output(Box<Output>),
    /// The pipeline is to start again with these statements rewritten.
    Rewrite(Vec<Splice>),
}

fn in_rounds(source: Source, job: &Job, round: usize) -> Translation {
    let mut found = Diagnostics::default();
    let outcome = pipeline(&source, job, round, &mut found);
    let shown = found.in_order().filter(|each| !offload::warnings::is_silenced(&source, each));
    let messages: Vec<Message> = shown.map(|each| each.locate(&source)).collect();
    match outcome {
        Some(Outcome::Rewrite(splices)) => {
            let mut later = in_rounds(source.spliced(splices), job, round + 1);
            later.messages.splice(0..0, messages);
            later
        }
        Some(Outcome::Output(output)) => Translation { output: Some(*output), messages },
        None => Translation { output: None, messages },
    }
}

fn pipeline(source: &Source, job: &Job, round: usize, found: &mut Diagnostics) -> Option<Outcome> {
    let Job { options, is_first_release, stage, .. } = *job;
    let mut ast = found.check(syntax::parse(source))?;
    let mut model = found.check(sema::check(source, &ast))?;
    let choices = found.check(offload::choice::choose(source, &mut ast, &mut model, options))?;
    let program = Program { source, ast: &ast, model: &model };
    let mut analysis = found.check(offload::analyze(program, &choices, options.linking))??;
    let is_spark = !target::Capabilities::of(options.backend).has_threads;
    let optimizes = !options.literal && !is_spark;
    let rewrites = optimizes && !is_first_release && stage != Some(Stage::Literal);
    let remarks = if rewrites { optimize::forward(&mut analysis) } else { Default::default() };
    let (mut host_plans, mut schedule) = (lower::literal::host_plans(&analysis), ir::host::HostSchedule::default());
    host_plans
        .iter_mut()
        .for_each(|host| host.remarks.extend(remarks.get(&host.region.data.stmt).into_iter().flatten().cloned()));
    let (trace, settings) = (optimize::Trace::new(program, stage), optimize::Settings::of(options));
    trace.literal(&host_plans, |plan| optimize::summary(&analysis, plan, settings));
    if optimizes {
        optimize::host_plans(&analysis, &mut host_plans, &mut schedule, &trace);
    }
    if optimizes && !is_first_release {
        optimize::fuse(&analysis, &mut host_plans, &schedule, settings);
        trace.host(Stage::After(Pass::Fuse), &host_plans, &schedule);
    }
    if !is_spark {
        optimize::streams::run(&analysis, &mut host_plans, &mut schedule);
        trace.host(Stage::After(Pass::Overlap), &host_plans, &schedule);
    }
    found.0.extend(offload::warnings::check(&analysis, &schedule.keeps_data));
    if round > 0 {
        // Warnings are about the program as the user wrote it.
        found.0.clear();
    }
    if rewrites && round < normalize::MOST_ROUNDS {
        let splices = normalize::splices(&analysis, &host_plans, settings.has_strict_aliasing);
        if !splices.is_empty() {
            return Some(Outcome::Rewrite(splices));
        }
    }
    let mut plans = lower::literal::plans(&host_plans);
    if optimizes {
        let passes = if is_first_release { optimize::first_release_plans } else { optimize::plans };
        plans = passes(&analysis, plans, settings, &trace);
    }
    trace.host(Stage::Optimized, &host_plans, &schedule);
    trace.kernels(Stage::Optimized, &plans);
    let on_a_gpu = if is_spark { &[][..] } else { &plans };
    found.0.extend(advice::warnings(&analysis, on_a_gpu));
    let assessments = options.explain.then(|| advice::assess(&analysis, on_a_gpu));
    let lower = if is_spark { lower::spark::lower } else { lower::lower };
    let device = ir::device::Device { schedule, ..found.check(lower(&analysis, &host_plans, plans))? };
    trace.device(&device);
    let legal = found.check(target::legalize(&analysis, &device, options.backend))?;
    let mut output = found.check(emit::files(&analysis, &legal, &job.tags, options))?;
    if let Some(assessments) = assessments {
        let (report, summary) = explain::gather(&analysis, &device, &output.listings, &assessments, options);
        (output.report, output.summary) = (Some(report), summary);
    }
    Some(Outcome::Output(Box::new(Output { ir: trace.text(), ..output })))
}

#[derive(Default)]
struct Diagnostics(indexmap::IndexSet<Diagnostic>);

impl Diagnostics {
    /// Keeps a stage's diagnostics, and lets its result through if none is an error.
    fn check<T>(&mut self, (result, diagnostics): (T, Vec<Diagnostic>)) -> Option<T> {
        self.0.extend(diagnostics);
        (!self.0.iter().any(Diagnostic::is_error)).then_some(result)
    }

    fn in_order(mut self) -> impl Iterator<Item = Diagnostic> {
        self.0.sort_by_key(|each| each.labels.first().map(|(at, _)| at.start));
        self.0.into_iter()
    }
}
