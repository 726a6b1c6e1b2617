//! What comes before the user's code: the build command, the feature-test macros, the runtime, and
//! then the macros that the analysis saw. Earlier, those would break the vendors' headers.

use super::{Contents, macros};
use crate::Backend;
use crate::c_dialect::{CDialect, KernelCompiler};
use crate::device_options::DeviceOptions;
use crate::emit::names::{has_vendor_prefix, is_vendor_macro};
use crate::emit::spark;
use crate::emit::writer::{Language, Writer, is_single};
use crate::source::Trivia;
use crate::source::{Edits, Macro, MacroOrigin, Source, TriviaKind, decode, encode};
use crate::syntax::ast::Item;
use askama::Template;
use std::borrow::Cow;

#[derive(Template, Default)]
#[template(path = "file.txt")]
pub struct Outline {
    heading: Vec<String>,
    features: Vec<String>,
    /// The macro that picks the runtime's back end.
    runtime: Option<&'static str>,
    declarations_only: bool,
    pub headers: Vec<&'static str>,
    /// Macros that the build must not define.
    undefined: Vec<String>,
    carried: Vec<String>,
    paragraphs: Vec<String>,
}

impl Outline {
    /// A host file in C leaves the runtime's body to the kernel file, and so includes no header that
    /// could clash with the user's names.
    pub fn of_host(host: &Writer, contents: &Contents, edits: &mut Edits) -> Self {
        let (source, options) = (host.program.source, host.options);
        let has_kernel_file = !is_single(options) && options.backend != Backend::OpenCl;
        let mut file = Self {
            heading: heading(host, contents),
            runtime: Some(runtime_macro(options.backend)),
            declarations_only: options.separate_runtime || has_kernel_file,
            ..Self::default()
        };
        file.hoist_features(host, edits);
        file.carry_settings(source);
        file.carried.extend(source.forced_headers.iter().map(|path| {
            format!("#include <{}>", path.rsplit_once("/include/").map_or(path.as_str(), |(_, name)| name))
        }));
        if host.language == Language::Cpp {
            file.restore_c_macros(source);
            file.state_dialect(host);
        }
        if !options.separate_runtime {
            let guarded =
                source.tested_undefined.iter().filter(|name| !is_vendor_macro(name) && !has_vendor_prefix(name));
            file.undefined = guarded.map(|name| name.to_string()).collect();
        }
        file
    }

    pub fn of_kernels(device: &Writer, contents: &Contents) -> Self {
        let options = device.options;
        let mut file = Self {
            heading: heading(device, contents),
            runtime: (options.backend != Backend::OpenCl).then(|| runtime_macro(options.backend)),
            declarations_only: options.separate_runtime || options.backend == Backend::Spark,
            ..Self::default()
        };
        file.state_dialect(device);
        file
    }

    /// The C file that carries an OpenCL program apart from the host's code.
    pub fn of_embedding(text: &str) -> Self {
        let runtime = Some(runtime_macro(Backend::OpenCl));
        Self { runtime, declarations_only: true, paragraphs: vec![text.into()], ..Self::default() }
    }

    pub fn add(&mut self, paragraph: &str) {
        let paragraph = paragraph.trim_start_matches(['\n', '\r']).trim_end_matches(['\n', '\r', ' ', '\t']);
        self.paragraphs.extend((!paragraph.is_empty()).then(|| paragraph.to_string()));
    }

    pub fn bytes(&self) -> Vec<u8> {
        encode(&self.to_string())
    }

    fn state_dialect(&mut self, writer: &Writer) {
        let lines = CDialect::read(&writer.options.build_options).kernel_lines(writer.options.backend);
        self.carried.extend(lines.into_iter().map(str::to_owned));
    }

    /// A feature-test macro counts only before the first system header, which is now the runtime's.
    fn hoist_features(&mut self, host: &Writer, edits: &mut Edits) {
        let source = host.program.source;
        let first_system = source.units[0].ids().find(|&token| source[token].in_system_header);
        for (id, Macro { name, origin, .. }) in source.macros.definitions.iter() {
            let is_early =
                || source.macros.at(name, first_system.unwrap_or(source.units[0].end.saturating_sub(1))).is_some();
            let line = match origin {
                MacroOrigin::System => continue,
                _ if !is_feature(name) || !is_early() => continue,
                MacroOrigin::User(span) => *span,
                MacroOrigin::CommandLine => None,
            };
            if let Some(span) = line {
                let holds = |line: &&Trivia| {
                    line.kind == TriviaKind::Directive
                        && line.span.file == span.file
                        && (line.span.start..line.span.end).contains(&span.start)
                };
                let Some(line) = source
                    .trivia
                    .iter()
                    .find(holds)
                    .filter(|line| line.before <= first_system.unwrap_or(source.units[0].end))
                else {
                    continue;
                };
                edits.replace_line(line.span, String::new());
            }
            let definition = macros::definition(source, id);
            match host.language {
                Language::C => self.features.push(definition),
                // C++ compilers ask for this one themselves, and it sets most others.
                _ if name == "_GNU_SOURCE" => {}
                _ => self.features.push(format!("#ifndef {name}\n{definition}\n#endif")),
            }
        }
    }

    fn carry_settings(&mut self, source: &Source) {
        for setting in source.settings.iter().filter(|setting| !is_feature(&setting.name)) {
            let name = setting.name.as_str();
            // These come with the command that preprocesses, and not from the user.
            let is_the_compilers =
                matches!(name, "_OPENMP" | "_REENTRANT" | "__NO_CTYPE" | "__GCC_HAVE_DWARF2_CFI_ASM");
            if is_the_compilers && !mentions(source, name) {
                continue;
            }
            if is_the_compilers || setting.definition.is_none() || is_vendor_macro(name) {
                self.carried.push(format!("#undef {name}"));
            }
            self.carried.extend(setting.definition.map(|id| macros::definition(source, id)));
        }
    }

    /// Undoes what a C++ compiler and the vendors' headers change among the macros that the user tests or defines.
    fn restore_c_macros(&mut self, source: &Source) {
        let definitions = &source.macros.definitions;
        let is_systems =
            |name: &str| definitions.values().any(|it| it.name == name && it.origin == MacroOrigin::System);
        let own = definitions.values().filter(|it| matches!(it.origin, MacroOrigin::User(_))).map(|it| &it.name);
        for name in own.chain(&source.tested_undefined).filter(|name| is_vendor_macro(name) && !is_systems(name)) {
            let line = format!("#undef {name}");
            if !self.carried.contains(&line) {
                self.carried.push(line);
            }
        }
        if let Some(id) = source.macros.at("__STDC_VERSION__", 0).filter(|_| mentions(source, "__STDC_VERSION__")) {
            self.carried.push(macros::definition(source, id));
        }
    }
}

fn runtime_macro(backend: Backend) -> &'static str {
    match backend {
        Backend::Cuda => "O2C_CUDA",
        Backend::Hip => "O2C_HIP",
        Backend::OpenCl => "O2C_OPENCL",
        Backend::Spark => "O2C_SPARK",
    }
}

fn is_feature(name: &str) -> bool {
    name.starts_with('_') && (name.contains("_SOURCE") || name.starts_with("__STDC_WANT_"))
        || matches!(name, "_FILE_OFFSET_BITS" | "_TIME_BITS")
}

fn mentions(source: &Source, name: &str) -> bool {
    source.files.values().any(|file| file.text.contains(name))
}

fn heading(writer: &Writer, contents: &Contents) -> Vec<String> {
    let source = writer.program.source;
    let path = &source.files[source.main_files[0]].path;
    let origin = format!("Generated by omp2cuda from {}.", path.rsplit('/').next().unwrap_or(path));
    let command = (!writer.options.separate_runtime).then(|| format!("Build: {}", build_command(writer, contents)));
    let comment = |line: String| match writer.language {
        Language::C => format!("/* {} */", inert(&line)),
        _ => format!("// {}", inert(&line)),
    };
    [origin].into_iter().chain(command).map(comment).collect()
}

fn build_command(writer: &Writer, contents: &Contents) -> String {
    let (program, options) = (writer.program, writer.options);
    let kernels = decode(&options.output_name);
    let stem =
        kernels.rsplit_once('.').filter(|(_, extension)| !extension.contains('/')).map_or(&*kernels, |(stem, _)| stem);
    let (compiler, openmp, libraries): (_, &[&str], &[&str]) = match options.backend {
        Backend::Cuda => ("nvcc", &["-Xcompiler", "-fopenmp"], &[]),
        Backend::Hip => ("hipcc", &["-fopenmp"], &[]),
        Backend::OpenCl => ("cc", &["-fopenmp"], &["-lOpenCL", "-lm"]),
        Backend::Spark => ("cc", &["-fopenmp"], &["-lm"]),
    };
    let mut words = vec![compiler.to_string()];
    words.extend(DeviceOptions::of(options).architecture_options());
    words.extend(openmp.iter().filter(|_| contents.needs_host_openmp).map(|word| word.to_string()));
    let as_given = options.build_options.iter().filter(|word| !CDialect::knows(word) && !DeviceOptions::knows(word));
    words.extend(as_given.map(|option| decode(option)));
    words.extend(CDialect::read(&options.build_options).options(KernelCompiler::usual_for(options.backend)));
    let (before, inputs) = match options.backend {
        Backend::Cuda | Backend::Hip => (String::new(), vec![kernels.clone()]),
        Backend::OpenCl => Default::default(),
        Backend::Spark => spark::build_steps(options),
    };
    words.extend(inputs);
    words.extend((!is_single(options)).then(|| format!("{stem}.host.c")));
    let is_main = |function| program.function_symbol(function).is_some_and(|symbol| program.name(symbol) == "main");
    let has_main = program.ast.units[0].iter().any(|item| matches!(*item, Item::Function(id) if is_main(id)));
    match has_main {
        true => words.extend(libraries.iter().chain(&["-o", stem]).map(|word| word.to_string())),
        false => words.push("-c".into()),
    }
    // `shell_words` would quote every word that has a `=`, which a shell minds only before the command.
    let quoted = |word: &String| match shell_words::quote(&word.replace('=', "_")) {
        Cow::Borrowed(_) => word.clone(),
        Cow::Owned(_) => shell_words::quote(word).into_owned(),
    };
    before + &words.iter().map(quoted).collect::<Vec<_>>().join(" ")
}

/// Text that can neither end a comment, open one, nor continue its line.
fn inert(text: &str) -> String {
    text.replace(|c: char| c.is_ascii_control(), "?")
        .replace("*/", "*\\/")
        .replace("/*", "/\\*")
        .replace("??/", "?\\?/")
}
