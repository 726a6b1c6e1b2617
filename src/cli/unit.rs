//! From a path to the library's `Unit`: check the file, preprocess it, and read what it includes.

use super::{flags, paths};
use crate::toolchain::{Context, Failure, Host, Result, process};
use omp2cuda::c_dialect::{CDialect, KernelCompiler, Refusal};
use omp2cuda::{Backend, OPENMP_VERSION, Unit};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const MEBIBYTE: u64 = 1 << 20;
const SOURCE_LIMIT: u64 = 32 * MEBIBYTE;
/// A macro that multiplies itself would keep the preprocessor busy for good.
const PREPROCESSOR: process::Allowance =
    process::Allowance { output_bytes: 128 * MEBIBYTE, memory_bytes: 1024 * MEBIBYTE, cpu_seconds: 10 };

/// For Spark, OmpCloud's `CLOUD` is the cluster's device number, unless the program has its own.
pub fn load(host: &Host, path: &Path, options: &[OsString], tag: String, backend: Option<Backend>) -> Result<Unit> {
    let unit = load_as_given(host, path, options, tag)?;
    if backend == Some(Backend::Spark) && omp2cuda::leaves_undefined(&unit, "CLOUD") {
        return load_as_given(host, path, &[&["-DCLOUD=0".into()], options].concat(), unit.tag);
    }
    Ok(unit)
}

fn load_as_given(host: &Host, path: &Path, options: &[OsString], tag: String) -> Result<Unit> {
    Ok(with_files(preprocess(&mut preprocessor(host, path, options), path)?, tag))
}

pub fn with_files(preprocessed: Vec<u8>, tag: String) -> Unit {
    let mut files = std::collections::BTreeMap::new();
    for name in omp2cuda::user_files(&preprocessed) {
        // A `#line` may name anything, so a file that cannot be read is left to the library.
        let included = Path::new(OsStr::from_bytes(&name));
        if included.metadata().is_ok_and(|file| file.is_file() && file.len() <= PREPROCESSOR.output_bytes)
            && let Ok(bytes) = fs::read(included)
        {
            files.insert(name, bytes);
        }
    }
    Unit { preprocessed, files, tag }
}

/// Warnings are off because the compiler that builds the output gives them. `__NO_CTYPE` keeps the calls of
/// `ctype.h` from becoming lookups in tables of the host's. `_FORTIFY_SOURCE`, which Ubuntu's gcc defines when it
/// optimises and Fedora's flags give through `-Wp`, would likewise turn `printf` and `memcpy` into other functions.
pub fn preprocessor(host: &Host, path: &Path, options: &[OsString]) -> Command {
    let mut command = host.command();
    let chosen = options.iter().rev().find_map(|word| flags::openmp_date(word));
    command.args(options.iter().filter(|word| flags::openmp_date(word).is_none()));
    command.args(["-E", "-dD", "-dI", "-w", "-fopenmp", "-U_OPENMP", "-D__NO_CTYPE"]);
    command.args(["-U_FORTIFY_SOURCE", "-Wp,-U_FORTIFY_SOURCE"]);
    command.args(toolkit_folders(options).flat_map(|folder| ["-isystem".as_ref(), folder]));
    command.arg(format!("-D_OPENMP={}", chosen.unwrap_or(OPENMP_VERSION))).args(["-x", "c"]).arg(paths::operand(path));
    command.stdin(Stdio::null());
    command
}

/// The `-I` folders that hold CUDA's or HIP's own headers. Named again with `-isystem`, they count
/// as the system's, and are neither mended nor written out.
fn toolkit_folders(options: &[OsString]) -> impl Iterator<Item = &OsStr> {
    let named = options.iter().enumerate().filter_map(|(at, word)| match word.as_bytes().strip_prefix(b"-I")? {
        [] => options.get(at + 1).map(OsString::as_os_str),
        joined => Some(OsStr::from_bytes(joined)),
    });
    named.filter(|folder| {
        ["cuda_runtime_api.h", "hip/hip_runtime_api.h"].iter().any(|name| Path::new(folder).join(name).is_file())
    })
}

pub fn preprocess(preprocessor: &mut Command, path: &Path) -> Result<Vec<u8>> {
    process::capture(preprocessor, &PREPROCESSOR)?.ok_or_else(|| {
        Failure::Input(format!(
            "preprocessing `{}` passes the limit of {} MiB of text, {} MiB of memory or {} s\n\
             look for a macro that multiplies itself",
            path.display(),
            PREPROCESSOR.output_bytes / MEBIBYTE,
            PREPROCESSOR.memory_bytes / MEBIBYTE,
            PREPROCESSOR.cpu_seconds
        ))
    })
}

/// The source and the project's headers that it includes.
pub fn paths_of(unit: &Unit) -> impl Iterator<Item = PathBuf> {
    unit.files.keys().map(|name| PathBuf::from(OsStr::from_bytes(name)))
}

/// Refuses a file that is not C text of a size that can be translated.
pub fn check_source(path: &Path) -> Result<()> {
    let size = check_text(path)?;
    if let Some(language) = foreign_language(path) {
        return Err(refuse_language(path, language));
    }
    if path.extension().is_none_or(|extension| extension != "c") {
        return Err(Failure::Input(format!("`{}` is not a C source: its name does not end in `.c`", path.display())));
    }
    check_size(path, size)
}

/// For a source with kernels: refuses an option that would give them another meaning than its host code.
pub fn check_dialect(path: &Path, dialect: &CDialect, compiler: KernelCompiler) -> Result<()> {
    dialect.refusal(compiler).map_or(Ok(()), |Refusal { message, help }| {
        Err(Failure::Input(format!("in `{}`: {message}\n{help}", path.display())))
    })
}

pub fn check_size(path: &Path, size: u64) -> Result<()> {
    if size > SOURCE_LIMIT {
        let limit = SOURCE_LIMIT / MEBIBYTE;
        return Err(Failure::Input(format!("`{}` is larger than the limit of {limit} MiB", path.display())));
    }
    Ok(())
}

/// Gives the size of a file that a C compiler can read as text.
pub fn check_text(path: &Path) -> Result<u64> {
    let refuse = |why: &str| Err(Failure::Input(format!("`{}` {why}", path.display())));
    let file = path.metadata().cannot("read", path)?;
    if !file.is_file() {
        return refuse(if file.is_dir() { "is a folder, not a C source" } else { "is not a regular file" });
    }
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(4096).read_to_end(&mut start)).cannot("read", path)?;
    match start[..] {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=127, 0, 1..=127, 0, ..] | [0, 1..=127, 0, 1..=127, ..] => {
            refuse("is saved as UTF-16, which C compilers do not read\nsave it as UTF-8")
        }
        _ if start.contains(&0) => refuse("is a binary file, not a C source"),
        _ => Ok(file.len()),
    }
}

/// The language that the file's name announces, if it may hold OpenMP and is not C.
pub fn foreign_language(path: &Path) -> Option<&'static str> {
    let extension = path.extension()?.to_str()?;
    match extension.to_ascii_lowercase().as_str() {
        "c" if extension == "C" => Some("C++"),
        "cc" | "cp" | "cpp" | "cxx" | "c++" | "ii" | "hh" | "hpp" | "hxx" => Some("C++"),
        "f" | "for" | "ftn" | "fpp" | "f77" | "f90" | "f95" | "f03" | "f08" | "f18" => Some("Fortran"),
        "m" | "mm" => Some("Objective-C"),
        "cu" => Some("CUDA"),
        "hip" => Some("HIP"),
        "cl" => Some("OpenCL C"),
        _ => None,
    }
}

pub fn refuse_language(path: &Path, language: &str) -> Failure {
    let compiler = if language == "C++" { "`omp2cuda c++`" } else { "its own compiler" };
    Failure::Input(format!(
        "`{}` is {language}, and omp2cuda translates only C\n\
         compile it with {compiler}; `omp2cuda cc` links the object",
        path.display()
    ))
}
