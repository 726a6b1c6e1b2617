//! `omp2cuda source.c -o output.cu`.

use super::arguments::{Translation, extension};
use super::compile_commands::Database;
use super::flags::{self, Flag, Role};
use super::outputs::{self, OutputFile};
use super::{paths, report, sarif, unit, versions};
use crate::toolchain::{Context, Failure, Host, Result, Scratch, joined};
use omp2cuda::c_dialect::{CDialect, KernelCompiler};
use omp2cuda::c_dialect::{REORDER_SUMS, USE_BLAS};
use omp2cuda::device_options::ARCHITECTURE;
use omp2cuda::diagnostic::Message;
use omp2cuda::{Backend, Layout, Options, Output, Unit};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

pub const RUNTIME_HEADER: &str = "omp2cuda_runtime.h";

pub fn main(arguments: &Translation, flags: &[Flag]) -> Result<u8> {
    let mut messages = Vec::new();
    let Some(log) = &arguments.sarif else { return translate(arguments, flags, &mut messages) };
    let named: Vec<_> = arguments.source.iter().chain(&arguments.with).cloned().collect();
    outputs::refuse_overwriting(log, &named)?;
    if arguments.output.as_ref().is_some_and(|output| output == log && output != Path::new("/dev/null")) {
        return Err(Failure::Usage("`--sarif` and `-o` name the same file".into()));
    }
    let result = translate(arguments, flags, &mut messages);
    let unexplained = messages.is_empty().then_some("the preprocessor failed");
    let failure = result.as_ref().err().and_then(|failure| failure.message().or(unexplained));
    let written = outputs::write(&[OutputFile { path: log.clone(), bytes: sarif::log(&messages, failure) }]);
    result.and_then(|status| written.map(|()| status))
}

/// `messages` gets the diagnostics that were printed.
fn translate(arguments: &Translation, flags: &[Flag], messages: &mut Vec<Message>) -> Result<u8> {
    let source = arguments.source.as_deref().expect("clap requires a source");
    let output = arguments.output.as_deref().unwrap_or(Path::new("-"));
    let mut inputs: Vec<PathBuf> = vec![source.to_owned()];
    // `--with *.c` names the source too.
    inputs.extend(arguments.with.iter().filter(|other| !paths::is_same_file(other, source)).cloned());
    outputs::refuse_overwriting(output, &inputs)?;
    let backend = backend(arguments, output)?;
    if arguments.check && outputs::is_stream(output) {
        return Err(Failure::Usage(format!("`--check` compares files, and `{}` is none", output.display())));
    }
    inputs.iter().try_for_each(|input| unit::check_source(input))?;

    arguments.offload_arch.iter().try_for_each(|name| flags::architecture(name).map(drop))?;
    let architectures = arguments.offload_arch.iter().map(|name| format!("{ARCHITECTURE}{name}"));
    let freedoms = [arguments.reorder_sums.then_some(REORDER_SUMS), arguments.use_blas.then_some(USE_BLAS)];
    let own = architectures.chain(freedoms.into_iter().flatten().map(String::from)).map(String::into_bytes).collect();

    let mut reader = Reader::new(arguments, flags, output)?;
    let units = inputs.iter().map(|input| reader.load(input, backend)).collect::<Result<Vec<_>>>()?;
    let options = Options {
        backend,
        layout: if arguments.split || !backend.has_single_file() { Layout::Split } else { Layout::Single },
        literal: arguments.literal,
        line_directives: arguments.line_directives,
        explain: arguments.explain.is_some(),
        output_name: output_name(source, output, backend).into_os_string().into_vec(),
        build_options: [build_options(source, output, &reader.flags_for(source)?), own].concat(),
        ..Options::default()
    };
    let mut translation = omp2cuda::translate_and_dump(&units[0], &units[1..], &options, arguments.dump_ir);
    let source_options = flags::words(&reader.flags_for(source)?, &flags::SOURCE_ROLES);
    translation.messages.extend(versions::hidden_directive(&reader.host, source, &source_options, &units[0]));
    report::sift(&mut translation, &arguments.warnings);
    report::messages(&translation.messages);
    *messages = translation.messages;
    let generated = translation.output.ok_or(Failure::Reported)?;
    if generated.kernel_count > 0 {
        unit::check_dialect(source, &CDialect::read(&options.build_options), KernelCompiler::usual_for(backend))?;
    }
    if let (Some(format), Some(explanation)) = (arguments.explain, &generated.report) {
        report::print(explanation.render_with(&generated.summary, format.format()))?;
    }
    if arguments.dump_ir.is_some() {
        report::print(&generated.ir)?;
    }
    // Standard output has room for one thing.
    let is_taken = arguments.explain.is_some()
        || arguments.dump_ir.is_some()
        || arguments.sarif.as_deref().is_some_and(outputs::is_standard_output);
    let mut files = if is_taken && arguments.output.is_none() { Vec::new() } else { files(generated, output) };
    if backend == Backend::Spark && !outputs::is_stream(output) {
        let beside =
            |(name, text): (&str, String)| OutputFile { path: output.with_file_name(name), bytes: text.into() };
        files.extend(omp2cuda::spark_files::all().map(beside));
    }
    if arguments.check {
        return outputs::check(&files).map(|()| 0);
    }
    files.extend(reader.dependencies.map(|dependencies| dependencies.file));
    inputs.extend(units.iter().flat_map(unit::paths_of));
    files.iter().try_for_each(|file| outputs::refuse_overwriting(&file.path, &inputs))?;
    outputs::write(&files).map(|()| 0)
}

fn backend(arguments: &Translation, output: &Path) -> Result<Backend> {
    let is_named = |backend: &Backend| output.extension().is_some_and(|found| found == extension(*backend));
    match (arguments.backend, [Backend::Cuda, Backend::Hip, Backend::OpenCl].into_iter().find(is_named)) {
        (Some(name), _) => Ok(name.backend()),
        (None, Some(backend)) => Ok(backend),
        (None, None) if outputs::is_stream(output) => Ok(Backend::Cuda),
        (None, None) => Err(Failure::Usage(format!(
            "the name `{}` picks no back end\nend it in .cu, .hip or .cl, or give `--backend`",
            output.display()
        ))),
    }
}

/// A stream gets the kernels and then the host code, and no runtime.
fn files(generated: Output, output: &Path) -> Vec<OutputFile> {
    let is_stream = outputs::is_stream(output);
    let host = if is_stream { output.to_owned() } else { output.with_extension("host.c") };
    let header = (!is_stream).then(|| omp2cuda::runtime_files::header().into_bytes());
    [(output.to_owned(), generated.kernels), (host, generated.host), (output.with_file_name(RUNTIME_HEADER), header)]
        .into_iter()
        .filter_map(|(path, bytes)| Some(OutputFile { path, bytes: bytes? }))
        .collect()
}

/// The output as its first comment names it, which is never by an absolute path.
fn output_name(source: &Path, output: &Path, backend: Backend) -> PathBuf {
    let bare = |path: &Path| PathBuf::from(path.file_name().unwrap_or_default());
    if outputs::is_stream(output) {
        return bare(source).with_extension(extension(backend));
    }
    paths::operand(&paths::inside(output).unwrap_or_else(|| bare(output)))
}

/// The folders in which a build of the output has to look for the user's headers, and its dialect of C.
fn build_options(source: &Path, output: &Path, flags: &[Flag]) -> Vec<Vec<u8>> {
    let home = paths::folder_of(source);
    let moves = !outputs::is_stream(output) && !paths::is_same_file(home, paths::folder_of(output));
    let searched = flags.iter().filter(|flag| flag.role == Role::Search).map(|flag| Path::new(&flag.value));
    let searched = searched.map(|folder| paths::inside(folder).unwrap_or_else(|| folder.to_owned()));
    let mut options = Vec::new();
    for folder in moves.then(|| paths::relative(home)).into_iter().chain(searched) {
        let option = joined("-I", folder).into_vec();
        if !options.contains(&option) {
            options.push(option);
        }
    }
    options.extend(flags::words(flags, &[Role::Dialect, Role::UnifiedMemory]).into_iter().map(OsString::into_vec));
    options
}

/// Loads units with their options, and gathers what they depend on.
struct Reader<'a> {
    host: Host,
    flags: &'a [Flag],
    database: Option<Database>,
    dependencies: Option<Dependencies>,
}

/// The preprocessor writes its rules in a scratch folder, so that a failure changes no file.
struct Dependencies {
    options: Vec<OsString>,
    scratch: Scratch,
    file: OutputFile,
}

impl<'a> Reader<'a> {
    fn new(arguments: &Translation, flags: &'a [Flag], output: &Path) -> Result<Self> {
        let database = arguments.compile_commands.as_deref().map(Database::read).transpose()?;
        Ok(Self { host: Host::c()?, flags, database, dependencies: Dependencies::new(flags, output)? })
    }

    /// The command line comes last, so that its macros win.
    fn flags_for(&self, path: &Path) -> Result<Vec<Flag>> {
        let recorded = self.database.as_ref().map(|database| database.flags(path)).transpose()?;
        Ok(recorded.into_iter().flatten().chain(self.flags.iter().cloned()).collect())
    }

    fn load(&mut self, path: &Path, backend: Backend) -> Result<Unit> {
        let mut options = flags::words(&self.flags_for(path)?, &flags::SOURCE_ROLES);
        let Some(dependencies) = &mut self.dependencies else {
            return unit::load(&self.host, path, &options, paths::identifier(path), Some(backend));
        };
        let rules = dependencies.scratch.join("rules.d");
        options.extend(dependencies.options.iter().cloned().chain(["-MF".into(), rules.clone().into()]));
        let unit = unit::load(&self.host, path, &options, paths::identifier(path), Some(backend))?;
        dependencies.file.bytes.extend(std::fs::read(&rules).cannot("read", &rules)?);
        Ok(unit)
    }
}

impl Dependencies {
    fn new(flags: &[Flag], output: &Path) -> Result<Option<Self>> {
        let has = |name| flags::last(flags, name).is_some();
        let Some(first) = flags.iter().find(|flag| flag.role == Role::Dependency) else { return Ok(None) };
        if !has("-MD") && !has("-MMD") {
            return Err(Failure::Usage(format!("`{}` needs `-MD` or `-MMD`", first.name)));
        }
        let path = match flags::last(flags, "-MF") {
            Some(flag) => PathBuf::from(&flag.value),
            None if outputs::is_stream(output) => return Err(Failure::Usage("`-MD` needs `-o` or `-MF`".into())),
            None => output.with_extension("d"),
        };
        let mut options = flags::words(flags.iter().filter(|flag| flag.name != "-MF"), &[Role::Dependency]);
        if !has("-MT") && !has("-MQ") {
            options.extend(["-MQ".into(), output.into()]);
        }
        Ok(Some(Self { options, scratch: Scratch::new()?, file: OutputFile { path, bytes: Vec::new() } }))
    }
}
