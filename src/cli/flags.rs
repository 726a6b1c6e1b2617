//! A C compiler's options: how many words each takes, and which step of a build needs it.

use crate::toolchain::{Failure, Result};
use omp2cuda::Backend;
use omp2cuda::c_dialect::{CDialect, REORDER_SUMS, USE_BLAS};
use omp2cuda::device_options::{FORCE_UNIFIED_MEMORY, backend_of};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// A folder of headers.
    Search,
    /// Only for preprocessing the user's source: generated files carry the result themselves.
    Macro,
    Standard,
    /// Changes what C means, so the kernels need it as well as every step of the host compiler.
    Dialect,
    /// `-fopenmp-version=`, which only clang knows. It sets `_OPENMP`.
    OpenMpVersion,
    /// `-fopenmp-force-usm`, which is for the translator alone.
    UnifiedMemory,
    Dependency,
    /// Picks the machine or the tools, so every step needs it.
    Machine,
    /// Kept from the preprocessor, whose output it would disturb.
    Code,
    Link,
    /// Read by `cc` itself: the output, the language and where to stop.
    Driver,
    /// For the preprocessor, the compiler and the link alike.
    General,
}

#[derive(Clone, Copy)]
enum Form {
    Alone,
    /// `-Ifolder` or `-I folder`.
    Value,
    /// `-Xlinker word`.
    Separate,
    /// `-Wl,word`.
    Joined,
}

/// The first match counts, so a name comes before those that are its prefixes.
const KNOWN: &[(Role, Form, &[&str])] = &[
    (Role::Driver, Form::Alone, &["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "-###"]),
    (Role::Driver, Form::Value, &["-o", "-x"]),
    (Role::Search, Form::Value, &["-I", "-iquote", "-isystem", "-idirafter"]),
    (Role::Macro, Form::Separate, &["-include-pch", "-Xpreprocessor"]),
    (Role::Macro, Form::Value, &["-D", "-U", "-include", "-imacros"]),
    (Role::Macro, Form::Joined, &["-Wp,"]),
    (Role::Standard, Form::Joined, &["-std=", "--std="]),
    (Role::Standard, Form::Alone, &["-ansi"]),
    (Role::OpenMpVersion, Form::Joined, &[OPENMP_VERSION_OPTION]),
    (Role::UnifiedMemory, Form::Alone, &[FORCE_UNIFIED_MEMORY]),
    (Role::Dependency, Form::Alone, &["-MD", "-MMD", "-MP", "-MG"]),
    (Role::Dependency, Form::Value, &["-MF", "-MT", "-MQ"]),
    (Role::Machine, Form::Alone, &["-m32", "-m64", "-mx32"]),
    (Role::Machine, Form::Joined, &["--target=", "--sysroot=", "--gcc-toolchain=", "-mabi="]),
    (Role::Machine, Form::Separate, &["-target", "--sysroot", "-arch"]),
    (Role::Machine, Form::Value, &["-B", "-isysroot"]),
    (Role::Code, Form::Alone, &["-v", "-H", "-P", "-C", "-CC", "-dD", "-dM", "-fdirectives-only", "--coverage"]),
    (Role::Code, Form::Joined, &["-g", "-Wa,", "-save-temps", "-flto", "-fno-lto"]),
    (Role::Code, Form::Separate, &["-Xassembler", "-aux-info", "-dumpbase", "-dumpbase-ext", "-dumpdir", "-MJ"]),
    (Role::General, Form::Alone, &["-undef"]),
    (Role::General, Form::Value, &["-iprefix", "-iwithprefixbefore", "-iwithprefix", "-imultilib"]),
    (Role::General, Form::Separate, &["--param", "-Xclang", "-mllvm", "-specs", "-wrapper", "-A"]),
    (Role::Link, Form::Alone, &["-shared", "-static", "-static-pie", "-pie", "-no-pie", "-rdynamic", "-s", "-r"]),
    (Role::Link, Form::Alone, &["-nostdlib", "-nostartfiles", "-nodefaultlibs", "-shared-libgcc"]),
    (Role::Link, Form::Joined, &["-Wl,", "-fuse-ld=", "-static-lib", "-rtlib=", "-unwindlib="]),
    (Role::Link, Form::Separate, &["-Xlinker", "-e", "-framework", "-rpath"]),
    (Role::Link, Form::Value, &["-l", "-L", "-T", "-u", "-z"]),
];

pub const OPENMP_VERSION_OPTION: &str = "-fopenmp-version=";

/// Each value of that option, and the date that `_OPENMP` then has.
pub const OPENMP_DATES: [(&str, &str); 9] = [
    ("25", "200505"),
    ("30", "200805"),
    ("31", "201107"),
    ("40", "201307"),
    ("45", "201511"),
    ("50", "201811"),
    ("51", "202011"),
    ("52", "202111"),
    ("60", "202411"),
];

/// The roles of the options that the preprocessor needs to read a source as the user's build would.
pub const SOURCE_ROLES: [Role; 5] = [Role::Search, Role::Macro, Role::Standard, Role::Dialect, Role::OpenMpVersion];

#[derive(Clone, Debug, Hash)]
pub struct Flag {
    pub role: Role,
    /// As the table spells it; empty for an option that is not there.
    pub name: &'static str,
    pub value: OsString,
    /// As the user wrote it.
    pub words: Vec<OsString>,
}

impl Flag {
    /// Reads the option that starts with `word`, and its value from `rest` if that is where it is.
    pub fn read(word: OsString, rest: &mut impl Iterator<Item = OsString>) -> Result<Self> {
        // No C compiler knows our own options.
        if CDialect::knows(word.as_bytes()) && word != REORDER_SUMS && word != USE_BLAS {
            return Ok(Self { role: Role::Dialect, ..Self::general(word) });
        }
        if word.as_bytes().starts_with(OPENMP_VERSION_OPTION.as_bytes()) && openmp_date(&word).is_none() {
            let known = OPENMP_DATES.map(|(version, _)| version).join(", ");
            return Err(Failure::Usage(format!(
                "`{}` names no version of OpenMP\ngive one of {known}",
                word.display()
            )));
        }
        let known = KNOWN.iter().flat_map(|(role, form, names)| names.iter().map(move |name| (*role, *form, *name)));
        for (role, form, name) in known {
            let Some(tail) = word.as_bytes().strip_prefix(name.as_bytes()) else { continue };
            match (form, tail.is_empty()) {
                (Form::Alone | Form::Separate, false) => {}
                (Form::Value | Form::Separate, true) => {
                    let value = rest.next().ok_or_else(|| Failure::Usage(format!("`{name}` needs a value")))?;
                    return Ok(Self { role, name, words: vec![word, value.clone()], value });
                }
                _ => return Ok(Self { role, name, value: OsStr::from_bytes(tail).to_owned(), words: vec![word] }),
            }
        }
        Ok(Self::general(word))
    }

    pub fn general(word: impl Into<OsString>) -> Self {
        Self { role: Role::General, name: "", value: OsString::new(), words: vec![word.into()] }
    }

    /// The same option with another value.
    pub fn with_value(&self, value: impl Into<OsString>) -> Self {
        let value = value.into();
        Self { words: vec![self.name.into(), value.clone()], value, ..*self }
    }

    /// Whether plain translation takes it, to read the source as the user's build would.
    pub fn shapes_source(&self) -> bool {
        matches!(self.role, Role::Search | Role::Standard | Role::Dialect | Role::OpenMpVersion | Role::UnifiedMemory)
            || matches!(self.name, "-D" | "-U" | "-include" | "-imacros")
    }
}

/// The value of `_OPENMP` that the word asks for, if it is that option.
pub fn openmp_date(word: &OsStr) -> Option<&'static str> {
    let version = word.to_str()?.strip_prefix(OPENMP_VERSION_OPTION)?;
    OPENMP_DATES.iter().find(|(known, _)| *known == version).map(|(_, date)| *date)
}

/// The back end of the card that `--offload-arch` names; None for `native`.
pub fn architecture(name: &str) -> Result<Option<Backend>> {
    match backend_of(name) {
        None if name != "native" => {
            Err(Failure::Usage(format!("`{name}` is no architecture\nname one like sm_80 or gfx90a")))
        }
        backend => Ok(backend),
    }
}

/// The words of those flags that have one of the roles, in their order.
pub fn words<'a>(flags: impl IntoIterator<Item = &'a Flag>, roles: &[Role]) -> Vec<OsString> {
    flags.into_iter().filter(|flag| roles.contains(&flag.role)).flat_map(|flag| flag.words.clone()).collect()
}

/// The last of the flags that has the name.
pub fn last<'a>(flags: impl IntoIterator<Item = &'a Flag>, name: &str) -> Option<&'a Flag> {
    flags.into_iter().filter(|flag| flag.name == name).last()
}

/// Separates the options that are spelt as a C compiler's from the words that clap can read.
pub fn extract(words: Vec<OsString>) -> Result<(Vec<Flag>, Vec<OsString>)> {
    let links = words.first().is_some_and(|command| command == "suite" || command == "suggest");
    let (mut flags, mut rest) = (Vec::new(), Vec::new());
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        if word == "--" {
            rest.extend([word].into_iter().chain(words));
            break;
        }
        let flag = Flag::read(word, &mut words)?;
        let is_taken = if links { matches!(flag.name, "-l" | "-L") } else { flag.role == Role::Dependency };
        if flag.shapes_source() || is_taken {
            flags.push(flag);
        } else {
            rest.extend(flag.words);
        }
    }
    Ok((flags, rest))
}
