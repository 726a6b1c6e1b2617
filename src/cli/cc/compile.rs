//! From one C source to one object.

use super::DefaultTarget;
use super::invocation::{Input, Invocation, Kind, Mode};
use super::record::{Record, SECTION, Translated};
use crate::cli::arguments::extension;
use crate::cli::flags::{Role, SOURCE_ROLES};
use crate::cli::outputs::{self, OutputFile};
use crate::cli::translate::RUNTIME_HEADER;
use crate::cli::{paths, report, survey, unit, versions};
use crate::toolchain::{
    Context, DeviceFlags, DeviceJob, DeviceToolchain, Failure, Host, Result, Scratch, Target, Tuning, digest, joined,
    process,
};
use omp2cuda::diagnostic::Message;
use omp2cuda::explain::Format;
use omp2cuda::{Layout, Linking, Options, Output, Unit};
use std::cell::OnceCell;
use std::ffi::OsString;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

const NOTE_OPTIONS: [&str; 4] = ["--coverage", "-ftest-coverage", "-fprofile-arcs", "-fstack-usage"];

/// What every step of one command shares.
pub struct Builder<'a> {
    pub invocation: &'a Invocation,
    pub host: &'a Host,
    /// It links, and compiles what is not C.
    pub driver: &'a Host,
    pub scratch: Scratch,
    default: DefaultTarget,
    /// Settled when the first source needs it, so that plain C looks for no toolchain.
    pub target: OnceCell<Target>,
    toolchain: OnceCell<DeviceToolchain>,
    tuning: OnceCell<Vec<String>>,
}

/// A C input, read and perhaps translated.
pub struct Source<'a> {
    pub input: &'a Input,
    /// The input's path, or that of a copy if it can be read only once.
    path: PathBuf,
    pub unit: Unit,
    /// The sources of the same link that it calls into.
    pub callees: Vec<Unit>,
    hidden_directive: Option<Message>,
    /// None if the host compiler gives the source the right meaning.
    pub output: Option<Output>,
}

impl<'a> Source<'a> {
    pub fn read(builder: &Builder, input: &'a Input) -> Result<Self> {
        let invocation = builder.invocation;
        let mut options = invocation.words(&[&[Role::Machine, Role::General][..], &SOURCE_ROLES].concat());
        let place = std::path::absolute(&input.path).cannot("read", &input.path)?;
        // One source may be compiled twice into a program, with other macros.
        let mut tag = format!("{}_{}", paths::identifier(&input.path), digest((place, &options, invocation.literal)));
        let mut path = input.path.clone();
        if outputs::is_stream(&path) {
            let bytes = read_stream(&path).cannot("read", &path)?;
            tag.push_str(&digest(&bytes));
            path = builder.scratch.write(format!("{tag}/stdin.c"), bytes)?;
            options.splice(0..0, ["-iquote".into(), ".".into()]);
        }
        let size = unit::check_text(&path)?;
        let with_dependencies = [options.clone(), invocation.dependency_words(input)].concat();
        let unit = unit::load(builder.host, &path, &with_dependencies, tag, invocation.offload.backend)?;
        let hidden_directive = versions::hidden_directive(builder.host, &path, &options, &unit);
        if survey::mentions_openmp(&unit.preprocessed) {
            unit::check_size(&input.path, size)?;
        }
        Ok(Self { input, path, unit, callees: Vec::new(), hidden_directive, output: None })
    }

    pub fn translate(&mut self, builder: &Builder, others: &[Unit], linking: Linking) -> Result<()> {
        let is_plain = !survey::mentions_openmp(&self.unit.preprocessed) && self.hidden_directive.is_none();
        if is_plain && (self.callees.is_empty() || linking == Linking::Now) {
            return Ok(());
        }
        let (invocation, flags) = (builder.invocation, builder.invocation.device_flags());
        let mut options = options(&self.unit, builder.target()?, invocation.literal, &flags, linking);
        if builder.is_single_file()? {
            (options.layout, options.separate_runtime) = (Layout::Single, false);
        }
        options.explain = invocation.explain;
        // The callees only save waits, so a fault that comes with them is no reason to fail.
        let with_callees = (others.is_empty() && !self.callees.is_empty())
            .then(|| omp2cuda::translate(&self.unit, &self.callees, &options));
        let mut translation = match with_callees.filter(|translation| translation.output.is_some()) {
            translation if is_plain => {
                self.output = translation.and_then(|it| it.output).filter(|output| output.uses_runtime);
                return Ok(());
            }
            translation => translation.unwrap_or_else(|| omp2cuda::translate(&self.unit, others, &options)),
        };
        translation.messages.extend(self.hidden_directive.clone());
        report::sift(&mut translation, &invocation.warnings);
        // A source that waits for this command's own link is translated again there.
        let is_provisional = invocation.mode == Mode::Link && translation.output.as_ref().is_some_and(is_waiting);
        if !is_provisional {
            report::messages(&translation.messages);
            if let Some(Output { report: Some(explanation), summary, .. }) = &translation.output {
                report::aside(&explanation.render_with(summary, Format::Text));
            }
        }
        self.output = Some(translation.output.ok_or(Failure::Reported)?).filter(|output| output.uses_runtime);
        if self.output.as_ref().is_some_and(|output| output.kernel_count > 0) {
            unit::check_dialect(&self.input.path, &flags.c_dialect(), builder.toolchain()?.kernel_compiler())?;
        }
        Ok(())
    }

    pub fn is_waiting(&self) -> bool {
        self.output.as_ref().is_some_and(is_waiting)
    }

    pub fn is_copy(&self) -> bool {
        self.path != self.input.path
    }

    /// The folder in which the source's own quoted includes are looked for first.
    fn folder(&self) -> &Path {
        if self.is_copy() { Path::new(".") } else { paths::folder_of(&self.path) }
    }
}

fn is_waiting(output: &Output) -> bool {
    output.uses_runtime && output.kernels.is_none()
}

pub fn read_stream(path: &Path) -> std::io::Result<Vec<u8>> {
    let stream: Box<dyn Read> =
        if path == Path::new("-") { Box::new(std::io::stdin()) } else { Box::new(fs::File::open(path)?) };
    let mut bytes = Vec::new();
    stream.take(1 << 30).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn options(unit: &Unit, target: Target, literal: bool, flags: &DeviceFlags, linking: Linking) -> Options {
    Options {
        backend: target.backend(),
        layout: Layout::Split,
        linking,
        literal,
        line_directives: true,
        separate_runtime: true,
        output_name: format!("{}.{}", unit.tag, extension(target.backend())).into_bytes(),
        build_options: flags.dialect.iter().map(|word| word.clone().into_bytes()).collect(),
        ..Options::default()
    }
}

impl<'a> Builder<'a> {
    pub fn new(
        invocation: &'a Invocation,
        host: &'a Host,
        driver: &'a Host,
        scratch: Scratch,
        default: DefaultTarget,
    ) -> Self {
        Self {
            invocation,
            host,
            driver,
            scratch,
            default,
            target: OnceCell::new(),
            toolchain: OnceCell::new(),
            tuning: OnceCell::new(),
        }
    }

    pub fn target(&self) -> Result<Target> {
        if let Some(target) = self.target.get() {
            return Ok(*target);
        }
        let offload = &self.invocation.offload;
        let implied = || offload.implied.iter().filter_map(|&backend| Target::new(backend, offload.emulate).ok());
        let is_here = |target: &Target| DeviceToolchain::find(*target, self.host).is_ok();
        let target = match (offload.backend, implied().next()) {
            (Some(backend), _) => Target::new(backend, offload.emulate)?,
            (None, Some(first)) => implied().find(is_here).unwrap_or(first),
            (None, None) if offload.emulate => Target::EmulatedCuda,
            (None, None) => (self.default)(self.host)?,
        };
        Ok(*self.target.get_or_init(|| target))
    }

    /// The target's toolchain, with the runtime's header in the scratch folder.
    pub fn toolchain(&self) -> Result<&DeviceToolchain> {
        if let Some(toolchain) = self.toolchain.get() {
            return Ok(toolchain);
        }
        let toolchain = DeviceToolchain::find(self.target()?, self.host)?;
        self.scratch.write(RUNTIME_HEADER, omp2cuda::runtime_files::header())?;
        Ok(self.toolchain.get_or_init(|| toolchain))
    }

    /// Single-file output has no part that could wait for the link.
    pub fn first_linking(&self) -> Linking {
        if self.invocation.single_file { Linking::Now } else { Linking::Deferred }
    }

    fn is_single_file(&self) -> Result<bool> {
        if self.invocation.single_file && self.invocation.mode == Mode::Assembly {
            return Err(Failure::Usage("`--single-file` cannot go with `-S`".into()));
        }
        Ok(self.invocation.single_file && self.target()?.backend().has_single_file())
    }

    /// The options for a source's kernels. The first call tells of any that the toolchain cannot honour.
    fn device_flags(&self, output: &Output) -> Result<DeviceFlags> {
        let (mut flags, toolchain, target) = (self.invocation.device_flags(), self.toolchain()?, self.target()?);
        let words = |(tuning, spelling): (Tuning, String)| {
            tuning.words(toolchain).unwrap_or_else(|| {
                if !self.invocation.warnings.quiet {
                    report::note(&format!("`{spelling}` does not reach the kernels of {target}"));
                }
                Vec::new()
            })
        };
        if output.kernel_count > 0 {
            let tuning = self.tuning.get_or_init(|| self.invocation.tuning().into_iter().flat_map(words).collect());
            flags.verbatim.splice(0..0, tuning.iter().cloned());
        }
        Ok(flags)
    }

    /// One of the host's compilers, with its own temporary files where an interrupt clears them away.
    pub fn command(&self, compiler: &Host) -> Command {
        let mut command = compiler.command();
        command.env("TMPDIR", self.scratch.path());
        command
    }

    /// Writes the source's object, or with `-S` its assembly.
    pub fn emit(&self, source: &Source, path: &Path) -> Result<()> {
        let Some(output) = &source.output else { return self.emit_plain(source, path) };
        let is_assembly = self.invocation.mode == Mode::Assembly;
        let translated = Translated {
            target: self.target()?,
            literal: self.invocation.literal,
            flags: self.device_flags(output)?,
            needs_host_openmp: output.needs_host_openmp,
            // Assembly has room for the host's code alone, so its kernels are made at the link.
            is_waiting: source.is_waiting() || is_assembly,
        };
        let mut parts =
            Vec::from_iter(output.host.as_ref().map(|text| self.compile_host(source, output, text)).transpose()?);
        if !translated.is_waiting {
            let searched = self.invocation.flags().filter(|flag| flag.role == Role::Search);
            let folders = [source.folder().into()].into_iter().chain(searched.map(|flag| PathBuf::from(&flag.value)));
            let includes: Vec<_> = folders.filter(|_| output.host.is_none()).collect();
            parts.push(self.compile_kernels(&source.unit, output, &translated, &includes)?);
        }
        self.seal(&parts, &Record::new(&source.unit, Some(translated)), &source.unit.tag, path)
    }

    /// Any source may lend a function to another's kernel, so this object gets a record too.
    fn emit_plain(&self, source: &Source, path: &Path) -> Result<()> {
        // The compiler writes to the real path, since coverage notes and the like are named after it.
        self.hand_over(source.input, &source.path, Some(path))?;
        let is_lto = self.invocation.uses_lto();
        // clang's objects for link-time optimisation are bitcode, which has no sections.
        if outputs::is_stream(path) || !path.is_file() || is_lto && self.host.is_clang() {
            return Ok(());
        }
        let (record, tag) = (Record::new(&source.unit, None), &source.unit.tag);
        let sealed = match is_lto && self.invocation.mode != Mode::Assembly {
            true => self.add_record(&record, tag, path),
            false => self.seal(&[paths::operand(path)], &record, tag, path),
        };
        // make would take the object for a finished one.
        sealed.inspect_err(|_| drop(fs::remove_file(path)))
    }

    /// Has the host compiler build one input, read from `path`, with the user's options.
    pub fn hand_over(&self, input: &Input, path: &Path, output: Option<&Path>) -> Result<()> {
        let mut command = self.command(if input.kind == Kind::C { self.host } else { self.driver });
        command.args(self.compile_words(&[Role::Macro])).args(self.invocation.openmp_version_words());
        command.args(self.invocation.dependency_words(input));
        command.args((path != input.path).then_some(["-iquote", "."]).into_iter().flatten());
        command.args(input.language.iter().flat_map(|language| ["-x".as_ref(), language.as_os_str()])).arg(path);
        let output = output.or(self.invocation.output.as_deref());
        process::run(command.args(output.iter().flat_map(|output| ["-o".as_ref(), output.as_os_str()])))
    }

    fn compile_words(&self, more: &[Role]) -> Vec<OsString> {
        let roles =
            [&[Role::Machine, Role::General, Role::Standard, Role::Dialect, Role::Code, Role::Search], more].concat();
        let mut words = self.invocation.words(&roles);
        words.push(if self.invocation.mode == Mode::Assembly { "-S" } else { "-c" }.into());
        words
    }

    fn compile_host(&self, source: &Source, output: &Output, text: &[u8]) -> Result<PathBuf> {
        let file = self.scratch.write(format!("{}.host.c", source.unit.tag), text)?;
        let object = file.with_extension("o");
        let mut command = self.command(self.host);
        command.arg("-iquote").arg(source.folder()).args(self.compile_words(&[]));
        // The parts are joined as machine code. The scratch folder's name would make builds differ.
        command.arg("-fno-lto").arg(format!("-fdebug-prefix-map={}=.", self.scratch.path().display()));
        // A header keeps its `declare target` lines, which we have understood.
        command.arg(if output.needs_host_openmp { "-fopenmp" } else { "-Wno-unknown-pragmas" });
        // gcc names coverage notes and the like after the object, which here is temporary.
        let has_notes = self.invocation.flags().any(|flag| NOTE_OPTIONS.iter().any(|name| flag.words[0] == *name));
        if has_notes && self.invocation.mode == Mode::Object && !self.host.is_clang() {
            let real = Path::new(".").join(self.invocation.output_for(source.input));
            command.arg("-dumpbase").arg(real.with_extension(""));
        }
        command.args((source.is_waiting() && self.invocation.mode == Mode::Link).then_some("-w"));
        process::run(command.arg(&file).arg("-o").arg(&object))?;
        Ok(object)
    }

    pub fn compile_kernels(
        &self,
        unit: &Unit,
        output: &Output,
        how: &Translated,
        includes: &[PathBuf],
    ) -> Result<PathBuf> {
        let (text, extension) = match &output.embedded_kernels {
            Some(text) => (text.as_slice(), "c"),
            None => (output.kernels.as_deref().unwrap_or_default(), extension(how.target.backend())),
        };
        let source = &self.scratch.write(format!("{}.kernels.{extension}", unit.tag), text)?;
        let object = source.with_extension("o");
        let host_openmp = output.host.is_none() && output.needs_host_openmp;
        let job = DeviceJob { source, object: &object, flags: &how.flags, includes, host_openmp };
        self.toolchain()?.compile(&job, self.host, &self.scratch)?;
        if output.host.is_some() && matches!(how.target, Target::Cuda | Target::Hip) {
            // The constructor that registers the kernels has to run before the user's, which may hold regions.
            process::run(Command::new("objcopy").arg("--rename-section=.init_array=.init_array.00100").arg(&object))?;
        }
        Ok(object)
    }

    /// A partial link would compile gcc's intermediate code, so such an object is edited instead.
    fn add_record(&self, record: &Record, tag: &str, object: &Path) -> Result<()> {
        let bytes = self.scratch.write(format!("{tag}.record"), record.bytes())?;
        let copy = bytes.with_extension("recorded.o");
        let mut command = Command::new("objcopy");
        command.arg(joined(&format!("--add-section={SECTION}="), bytes));
        command.arg(format!("--set-section-flags={SECTION}=readonly,exclude"));
        process::run(command.arg(paths::operand(object)).arg(&copy))?;
        outputs::replace(&[OutputFile { path: object.to_owned(), bytes: fs::read(&copy).cannot("read", &copy)? }])
    }

    /// Joins the parts and the record into the one file that the user asked for.
    fn seal(&self, parts: &[PathBuf], record: &Record, tag: &str, path: &Path) -> Result<()> {
        let bytes = if self.invocation.mode == Mode::Assembly {
            [fs::read(&parts[0]).cannot("read", &parts[0])?, record.assembly().into_bytes()].concat()
        } else {
            // Without the note, the linker would make the program's stack executable.
            let text = record.assembly() + "\t.section .note.GNU-stack,\"\",%progbits\n";
            let assembly = self.scratch.write(format!("{tag}.record.s"), text)?;
            let (object, whole) = (assembly.with_extension("o"), self.scratch.join(format!("{tag}.joined.o")));
            let machine = self.invocation.words(&[Role::Machine]);
            process::run(self.command(self.host).args(&machine).arg("-c").arg(assembly).arg("-o").arg(&object))?;
            self.host.join(&[parts, &[object]].concat(), &machine, &whole)?;
            fs::read(&whole).cannot("read", &whole)?
        };
        // An object is always written: make goes by its date.
        outputs::replace(&[OutputFile { path: path.to_owned(), bytes }])
    }
}
