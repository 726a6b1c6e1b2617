//! A C compiler's command line, taken apart with its order kept.

use super::offload::Offload;
use super::vendors;
use crate::cli::arguments::{Compiler, Warnings};
use crate::cli::flags::{self, Flag, Role};
use crate::cli::{outputs, paths, survey, unit};
use crate::toolchain::{Context, DeviceFlags, Failure, Result, Tuning};
use clap::{CommandFactory, Parser};
use omp2cuda::c_dialect::{REORDER_SUMS, USE_BLAS};
use omp2cuda::device_options::{ARCHITECTURE, FORCE_UNIFIED_MEMORY};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// Where the command stops. Of several, the latest in this list counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Link,
    Object,
    Assembly,
    /// It makes no code: `-E`, `-M` or `-fsyntax-only`.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    C,
    /// A source of `omp2cuda c++`.
    Cxx,
    /// A source that only the host compiler reads, such as assembly.
    Other,
    /// An object, a library or a linker script.
    Linked,
}

pub struct Input {
    pub path: PathBuf,
    pub kind: Kind,
    /// The `-x` in force.
    pub language: Option<OsString>,
}

pub enum Item {
    Flag(Flag),
    Input(Input),
}

pub struct Invocation {
    pub mode: Mode,
    pub output: Option<PathBuf>,
    /// All but `-o`, `-x` and the options that the host compiler would not know.
    pub items: Vec<Item>,
    pub offload: Offload,
    pub literal: bool,
    pub single_file: bool,
    pub explain: bool,
    pub warnings: Warnings,
}

impl Invocation {
    pub fn parse(words: &[OsString]) -> Result<Self> {
        let mut expanded = Vec::new();
        expand(words, 0, &mut expanded)?;
        let mut words = expanded.into_iter();
        let (mut mode, mut output, mut language) = (Mode::Link, None, None);
        let (mut items, mut own, mut offload) = (Vec::new(), Vec::new(), Offload::default());
        let declared = Compiler::command();
        while let Some(word) = words.next() {
            if word == "-" || !word.as_bytes().starts_with(b"-") {
                items.push(Item::Input(Input::new(word.into(), language.clone())));
            } else if let Some(takes_word) = own_option(&declared, &word) {
                own.extend([word].into_iter().chain(words.by_ref().take(takes_word.into())));
            } else if let Some(replacement) = foreign_option(&word.to_string_lossy(), &mut words, &mut offload)? {
                for word in replacement {
                    items.push(Item::Flag(Flag::read(word.into(), &mut std::iter::empty())?));
                }
            } else {
                let flag = Flag::read(word, &mut words)?;
                match flag.name {
                    "-o" => output = Some(PathBuf::from(flag.value)),
                    "-x" => language = Some(flag.value).filter(|name| name != "none"),
                    _ => {
                        mode = mode.max(stop(&flag));
                        items.push(Item::Flag(flag));
                    }
                }
            }
        }
        let own = Compiler::parse_from(own);
        offload.add_own(&own)?;
        let Compiler { literal, single_file, explain, mut warnings, .. } = own;
        // The host compiler takes this one too.
        warnings.quiet = items.iter().any(|item| matches!(item, Item::Flag(flag) if flag.words[0] == "-w"));
        Ok(Self { mode, output, items, offload, literal, single_file, explain, warnings })
    }

    pub fn flags(&self) -> impl Iterator<Item = &Flag> {
        self.items.iter().filter_map(|item| if let Item::Flag(flag) = item { Some(flag) } else { None })
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.items.iter().filter_map(|item| if let Item::Input(input) = item { Some(input) } else { None })
    }

    pub fn has(&self, name: &str) -> bool {
        flags::last(self.flags(), name).is_some()
    }

    pub fn words(&self, roles: &[Role]) -> Vec<OsString> {
        flags::words(self.flags(), roles)
    }

    /// The whole command, for the host compiler.
    pub fn host_words(&self) -> Vec<OsString> {
        let mut words = Vec::new();
        let mut language = None;
        for item in &self.items {
            match item {
                Item::Flag(flag) if flag.role == Role::OpenMpVersion => {}
                Item::Flag(flag) => words.extend(flag.words.iter().cloned()),
                Item::Input(input) => {
                    if input.language != language {
                        language.clone_from(&input.language);
                        words.extend(["-x".into(), language.clone().unwrap_or("none".into())]);
                    }
                    words.push(input.path.clone().into());
                }
            }
        }
        words.extend(self.output.iter().flat_map(|output| ["-o".into(), output.into()]));
        words.extend(self.openmp_version_words());
        words
    }

    /// What stands for `-fopenmp-version=` where the host compiler reads the user's own source.
    pub fn openmp_version_words(&self) -> Vec<OsString> {
        let switch = self.flags().filter(|flag| flag.words[0] == "-fopenmp" || flag.words[0] == "-fno-openmp").last();
        let date = self.flags().filter_map(|flag| flags::openmp_date(&flag.words[0])).last();
        let date = date.filter(|_| switch.is_some_and(|flag| flag.words[0] == "-fopenmp"));
        date.into_iter().flat_map(|date| ["-U_OPENMP".into(), format!("-D_OPENMP={date}").into()]).collect()
    }

    /// The file that the command makes of this input.
    pub fn output_for(&self, input: &Input) -> PathBuf {
        let named = |extension| Path::new(input.path.file_name().unwrap_or_default()).with_extension(extension);
        self.output.clone().unwrap_or_else(|| match self.mode {
            Mode::Assembly => named("s"),
            _ => named("o"),
        })
    }

    /// The dependency options, with the names that a C compiler would take from its output.
    pub fn dependency_words(&self, input: &Input) -> Vec<OsString> {
        let mut words = self.words(&[Role::Dependency]);
        if self.has("-MD") || self.has("-MMD") {
            let output = self.output_for(input);
            if !self.has("-MF") {
                words.extend(["-MF".into(), paths::operand(&output.with_extension("d")).into()]);
            }
            if !self.has("-MT") && !self.has("-MQ") {
                words.extend(["-MQ".into(), output.into()]);
            }
        }
        words
    }

    pub fn uses_lto(&self) -> bool {
        self.flags()
            .filter(|flag| matches!(flag.name, "-flto" | "-fno-lto"))
            .last()
            .is_some_and(|flag| flag.name == "-flto")
    }

    /// The options for the kernels that other compilers spell in their own ways, each as the user did.
    pub fn tuning(&self) -> Vec<(Tuning, String)> {
        // Builds for a card often have `-g` and no level, and kernels for a debugger are many times slower.
        let level = self.flags().filter_map(|flag| flag.words[0].to_str()?.strip_prefix("-O")).last();
        let is_for_debugger = self.has_debug_info() && level.map_or(self.offload.emulate, |level| level == "0");
        is_for_debugger
            .then(|| (Tuning::Debug, "-O0 -g".to_owned()))
            .into_iter()
            .chain(self.offload.tuning.clone())
            .collect()
    }

    fn has_debug_info(&self) -> bool {
        flags::last(self.flags(), "-g").is_some_and(|flag| flag.value != "0")
    }

    /// All but the words of `tuning`, which depend on the toolchain.
    pub fn device_flags(&self) -> DeviceFlags {
        let offload = &self.offload;
        let is_for_debugger = self.tuning().iter().any(|(tuning, _)| *tuning == Tuning::Debug);
        let mut dialect: Vec<_> = self.words(&[Role::Dialect]).iter().map(|word| word.display().to_string()).collect();
        dialect.extend(offload.no_contraction.then(|| "-ffp-contract=off".into()));
        dialect.extend(offload.reorders_sums.then(|| REORDER_SUMS.into()));
        dialect.extend(offload.uses_blas.then(|| USE_BLAS.into()));
        dialect.extend(offload.unified_memory.then(|| FORCE_UNIFIED_MEMORY.into()));
        dialect.extend(offload.architectures.iter().map(|name| format!("{ARCHITECTURE}{name}")));
        DeviceFlags {
            architectures: offload.architectures.clone(),
            debug: is_for_debugger || self.has_debug_info(),
            no_contraction: false,
            dialect,
            verbatim: is_for_debugger
                .then(|| "-O0".to_owned())
                .into_iter()
                .chain(offload.device_options.clone())
                .collect(),
        }
    }

    /// Refuses what the host compiler would build with its regions quietly left on the host.
    pub fn check_inputs(&self) -> Result<()> {
        for input in self.inputs() {
            let named = input.language.as_deref().and_then(OsStr::to_str);
            let foreign = match named {
                Some(name) if name.contains("c++") => Some("C++"),
                Some("f77" | "f77-cpp-input" | "f95" | "f95-cpp-input") => Some("Fortran"),
                Some(_) => None,
                None => unit::foreign_language(&input.path),
            };
            if let Some(language) = foreign.filter(|_| input.kind != Kind::Cxx) {
                return Err(unit::refuse_language(&input.path, language));
            }
            let is_preprocessed =
                named.map_or(input.path.extension() == Some("i".as_ref()), |name| name == "cpp-output");
            if is_preprocessed && input.path.is_file() {
                let path = &input.path;
                if survey::has_target_directive(&fs::read(path).cannot("read", path)?) {
                    let help = "give `omp2cuda cc` the source itself";
                    return Err(Failure::Input(format!("`{}` is already preprocessed\n{help}", path.display())));
                }
            }
            if let Some(output) = &self.output {
                outputs::refuse_overwriting(output, std::slice::from_ref(&input.path))?;
            }
        }
        Ok(())
    }
}

impl Input {
    fn new(path: PathBuf, language: Option<OsString>) -> Self {
        let kind = match (&language, path.extension().and_then(OsStr::to_str)) {
            (Some(name), _) if name == "c" => Kind::C,
            (None, Some("c")) => Kind::C,
            (Some(_), _) | (None, Some("s" | "S" | "sx" | "i" | "h")) => Kind::Other,
            (None, _) => Kind::Linked,
        };
        Self { path, kind, language }
    }
}

/// For an option of another compiler, what the host compiler gets instead.
fn foreign_option(
    word: &str,
    rest: &mut std::vec::IntoIter<OsString>,
    offload: &mut Offload,
) -> Result<Option<&'static [&'static str]>> {
    offload.read(word, rest)?.map_or_else(|| vendors::respell(word, rest), |words| Ok(Some(words)))
}

fn stop(flag: &Flag) -> Mode {
    match (flag.role, flag.name) {
        (Role::Driver, "-c") => Mode::Object,
        (Role::Driver, "-S") => Mode::Assembly,
        (Role::Driver, _) => Mode::Other,
        _ => Mode::Link,
    }
}

/// For one of our own options, whether its value is the next word.
fn own_option(declared: &clap::Command, word: &OsStr) -> Option<bool> {
    let text = word.to_str()?.strip_prefix("--")?;
    let name = text.split('=').next()?;
    let option = declared.get_arguments().find(|option| option.get_long() == Some(name))?;
    Some(option.get_action().takes_values() && name == text)
}

/// Puts the words of each `@file` in its place. As with gcc, one that cannot be read stays a word.
fn expand(words: &[OsString], depth: usize, expanded: &mut Vec<OsString>) -> Result<()> {
    for word in words {
        match word.as_bytes().strip_prefix(b"@").and_then(|path| fs::read(OsStr::from_bytes(path)).ok()) {
            Some(_) if depth == 16 => {
                return Err(Failure::Usage(format!("the response file `{}` includes itself", word.display())));
            }
            Some(text) => expand(&response_words(&text), depth + 1, expanded)?,
            None => expanded.push(word.clone()),
        }
    }
    Ok(())
}

/// gcc's rules, which are not a shell's: a backslash quotes everywhere, and `#` starts no comment.
fn response_words(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        if quote.is_none() && byte.is_ascii_whitespace() {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match byte {
            b'\\' => word.extend(bytes.next()),
            b'"' | b'\'' if quote.is_none() => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            _ => word.push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}
