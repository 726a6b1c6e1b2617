//! The command line as clap reads it, and as the help, the manual and the completions show it.

use crate::toolchain::Result;
use clap::{Args, Parser, ValueEnum, ValueHint};
use omp2cuda::explain::Format;
use omp2cuda::optimize::Stage;
use omp2cuda::{Backend, Warning};
use std::ffi::OsString;
use std::path::PathBuf;

const TRANSLATION_HELP: &str = "\
Options as a C compiler takes them:
  -I, -iquote, -isystem, -idirafter FOLDER   where headers are found
  -D NAME[=VALUE], -U NAME, -include FILE    macros
  -std=STANDARD                              the dialect of C
  -funsigned-char, -ffp-contract=off, ...    options that change what C means
  -fopenmp-version=NUMBER                    the value of _OPENMP: 45 by default, 50, 51, ...
  -fopenmp-force-usm                         as `requires unified_shared_memory`
  -MD, -MMD, -MF FILE, -MT, -MQ TARGET, -MP  write a dependency file

Exit status: 0 done, 1 the input is at fault, 2 wrong usage or a missing toolchain.";

const COMPILER_HELP: &str = "\
Every other option goes to the host C compiler: $OMP2CUDA_CC, $CC or cc.
The offload options of clang, gcc, nvc and icx choose a back end and an architecture.";

const CXX_HELP: &str = "\
Every other option goes to the host C++ compiler: $OMP2CUDA_CXX, $CXX or c++.
A target directive in C++ is refused.";

const LINK_HELP: &str = "\
Name the objects and archives that `cc` made. The runtime, and any kernels that waited for the link,
are written to the object that -o names [default: omp2cuda_support.o].

  gfortran main.o solve.o $(omp2cuda link-options solve.o)";

const SUGGEST_HELP: &str = "\
-I, -D, -U, -include, -std= and -fopenmp-version= are as for translating; -l and -L are for --verify.
The diff goes to standard output, and the reason for each loop to standard error.";

const BENCH_HELP: &str = "-I, -D, -U, -include, -std= and -ffast-math go to every compiler of a workload.";

const SUITE_HELP: &str = "\
-I, -D, -U, -include, -std=, -fopenmp-version=, -l and -L apply to every program.
Exit status: 0 if every program passed, else 1.";

/// Translates C with OpenMP target directives to CUDA, HIP or OpenCL C
#[derive(Parser)]
#[command(name = "omp2cuda", version, after_help = TRANSLATION_HELP)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, arg_required_else_help = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Subcommand>,
    #[command(flatten)]
    pub translation: Translation,
}

#[derive(clap::Subcommand)]
pub enum Subcommand {
    /// Take the place of cc: translate, compile and link
    #[command(after_help = COMPILER_HELP)]
    Cc(Compiler),
    /// Take the place of c++: the host compiler builds C++ sources, and the link is that of `cc`
    #[command(name = "c++", after_help = CXX_HELP)]
    Cxx(Compiler),
    /// Print what another compiler needs to link the objects that `cc` made
    #[command(after_help = LINK_HELP)]
    LinkOptions(Compiler),
    /// Build in a temporary folder and run; the program's arguments follow `--`
    #[command(after_help = COMPILER_HELP)]
    Run(Compiler),
    /// Propose target directives for plain loops and for `parallel for` loops
    #[command(after_help = SUGGEST_HELP)]
    Suggest(Suggest),
    /// Show which toolchains and devices are here, and what is missing
    Doctor,
    /// Build and run every self-checking C program under some folders
    #[command(after_help = SUITE_HELP)]
    Suite(Suite),
    /// Time or count a folder's workloads beside --literal, hand-written CUDA and other offloading compilers
    #[command(after_help = BENCH_HELP)]
    Bench(Bench),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
}

#[derive(Args)]
pub struct Translation {
    /// The C file to translate
    #[arg(required = true)]
    pub source: Option<PathBuf>,
    /// The file to write; .cu, .hip or .cl picks the back end [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The back end, whatever the output's extension
    #[arg(long)]
    pub backend: Option<BackendName>,
    /// The cards to translate for, such as sm_80 or gfx90a, which `isa` selectors then match
    #[arg(long, value_name = "ARCH", value_delimiter = ',')]
    pub offload_arch: Vec<String>,
    /// Write kernels alone to the output, and the host code as C to NAME.host.c
    #[arg(long)]
    pub split: bool,
    /// A C file that defines device functions which the source calls
    #[arg(long, value_name = "FILE")]
    pub with: Vec<PathBuf>,
    /// Write #line markers that lead back to the source
    #[arg(long)]
    pub line_directives: bool,
    /// Transform no loops: kernels follow the directives as written
    #[arg(long)]
    pub literal: bool,
    /// Let kernels add floating-point numbers in any order, as -ffast-math does
    #[arg(long)]
    pub reorder_sums: bool,
    /// Send products of matrices to cuBLAS, hipBLAS or CLBlast
    #[arg(long)]
    pub use_blas: bool,
    /// Write nothing; exit 1 with a diff if the files on disk are not what would be generated
    #[arg(long, requires = "output")]
    pub check: bool,
    /// Print each region's kernel, schedule, maps and optimisations; with no -o, in place of the code
    #[arg(long, value_name = "FORMAT", num_args = 0..=1, require_equals = true, default_missing_value = "text")]
    pub explain: Option<FormatName>,
    /// Print the IR: `literal` before the passes, a pass's name after it, `optimized` after all, or `lowered`
    #[arg(long, value_name = "PASS", num_args = 0..=1, require_equals = true, default_missing_value = "optimized")]
    #[arg(value_parser = stage, conflicts_with = "explain")]
    pub dump_ir: Option<Stage>,
    /// Also write the diagnostics to this file as SARIF, even if translation fails
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
    #[command(flatten)]
    pub warnings: Warnings,
    /// Take each file's -I, -D and -std from this compile_commands.json, or the one in this folder
    #[arg(short = 'p', long, value_name = "PATH")]
    pub compile_commands: Option<PathBuf>,
}

#[derive(Args)]
pub struct Warnings {
    /// Silence warnings, by code or name, such as W004 or lost-scalar
    #[arg(long, value_name = "WARNING", value_delimiter = ',', value_parser = warning_number)]
    pub allow: Vec<u16>,
    /// Silence every warning
    #[arg(short = 'w')]
    pub quiet: bool,
    /// Fail, and write nothing, if there is a warning
    #[arg(long)]
    pub deny_warnings: bool,
}

fn stage(name: &str) -> Result<Stage, String> {
    let names = || Stage::all().map(Stage::name).collect::<Vec<_>>().join(", ");
    Stage::all()
        .find(|stage| stage.name().eq_ignore_ascii_case(name))
        .ok_or_else(|| format!("expected one of {}", names()))
}

fn warning_number(word: &str) -> Result<u16, String> {
    let known =
        || omp2cuda::WARNINGS.iter().map(|each| format!("\n  {} {}", each.code(), each.name)).collect::<String>();
    Warning::find(word).map(|warning| warning.number).ok_or_else(|| format!("the warnings are{}", known()))
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FormatName {
    Text,
    #[value(alias = "md")]
    Markdown,
    Json,
    Html,
}

impl FormatName {
    pub fn format(self) -> Format {
        match self {
            Self::Text => Format::Text,
            Self::Markdown => Format::Markdown,
            Self::Json => Format::Json,
            Self::Html => Format::Html,
        }
    }
}

/// The options that `cc` and `run` keep for themselves.
#[derive(Parser)]
#[command(name = "omp2cuda cc", no_binary_name = true, args_override_self = true)]
pub struct Compiler {
    /// The back end [default: the first toolchain found]
    #[arg(long)]
    pub backend: Option<BackendName>,
    /// Execute the generated CUDA or HIP on the CPU
    #[arg(long)]
    pub emulate: bool,
    /// Transform no loops: kernels follow the directives as written
    #[arg(long)]
    pub literal: bool,
    /// Let kernels add floating-point numbers in any order, as -ffast-math does
    #[arg(long)]
    pub reorder_sums: bool,
    /// Send products of matrices to cuBLAS, hipBLAS or CLBlast
    #[arg(long)]
    pub use_blas: bool,
    /// Build what plain translation writes: host code and kernels in one C++ file
    #[arg(long)]
    pub single_file: bool,
    /// The cards to compile for, such as sm_80 or gfx90a [default: this machine's; with none, every generation of NVIDIA's, or gfx90a]
    #[arg(long, value_name = "ARCH", value_delimiter = ',')]
    pub offload_arch: Vec<String>,
    /// Pass one word to nvcc, hipcc or the emulator's compiler
    #[arg(long, value_name = "WORD", allow_hyphen_values = true)]
    pub device_option: Vec<String>,
    /// Print each region's kernel, schedule, maps and optimisations on standard error
    #[arg(long)]
    pub explain: bool,
    #[command(flatten)]
    pub warnings: Warnings,
    /// Always on; accepted so that one set of options serves every command
    #[arg(long, hide = true)]
    pub line_directives: bool,
    /// Sources, objects, libraries and options, as for a C compiler
    #[arg(value_name = "ARGUMENTS", value_hint = ValueHint::FilePath)]
    pub words: Vec<OsString>,
}

#[derive(Args)]
pub struct Suggest {
    /// The C files to propose directives for
    #[arg(required = true, value_name = "SOURCE")]
    pub sources: Vec<PathBuf>,
    /// Edit the files in place of printing a diff
    #[arg(long)]
    pub write: bool,
    /// Build and run both versions, and fail if they differ
    #[arg(long)]
    pub verify: bool,
    /// Take pointers whose origins are not known to lead into different arrays
    #[arg(long)]
    pub assume_no_overlap: bool,
    /// Propose a loop even if it has too little work to repay the copies
    #[arg(long)]
    pub ignore_cost: bool,
    /// A further C file of the program, which is read and linked but not changed
    #[arg(long, value_name = "FILE")]
    pub with: Vec<PathBuf>,
    /// Take each file's -I, -D and -std from this compile_commands.json, or the one in this folder
    #[arg(short = 'p', long, value_name = "PATH")]
    pub compile_commands: Option<PathBuf>,
    /// The relative difference that --verify allows between floating-point numbers
    #[arg(long, value_name = "NUMBER", default_value = "1e-6", value_parser = tolerance)]
    pub tolerance: f64,
    /// The time limit for each run of --verify; a build gets ten times as long
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    pub timeout: u32,
    /// Say nothing about each loop
    #[arg(short = 'w')]
    pub quiet: bool,
    /// The program's arguments, for --verify
    #[arg(last = true, requires = "verify")]
    pub arguments: Vec<OsString>,
}

fn tolerance(word: &str) -> Result<f64, &'static str> {
    word.parse()
        .ok()
        .filter(|number| (0.0..1.0).contains(number))
        .ok_or("give a number from 0 to below 1, such as 1e-4")
}

#[derive(Args)]
pub struct Suite {
    /// Folders to search, or single C files
    #[arg(required = true, value_name = "FOLDER")]
    pub folders: Vec<PathBuf>,
    /// The back end [default: as for `run`]
    #[arg(long)]
    pub backend: Option<BackendName>,
    /// Run the generated CUDA or HIP on the CPU
    #[arg(long)]
    pub emulate: bool,
    /// With --emulate, also build each program with nvcc or hipcc
    #[arg(long, requires = "emulate")]
    pub also_build: bool,
    /// Transform no loops: kernels follow the directives as written
    #[arg(long)]
    pub literal: bool,
    /// Build single-file output instead of split output
    #[arg(long)]
    pub single_file: bool,
    /// A C file to link into every program
    #[arg(long, value_name = "FILE")]
    pub with: Vec<PathBuf>,
    /// The cards to compile for, such as sm_80 or gfx90a
    #[arg(long, value_name = "ARCH")]
    pub offload_arch: Vec<String>,
    /// How many programs to handle at once [default: the number of processors]
    #[arg(short, long)]
    pub jobs: Option<std::num::NonZeroUsize>,
    /// The time limit for each run; a build gets ten times as long
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    pub timeout: u32,
    /// Show all that a program which did not pass printed
    #[arg(short, long)]
    pub verbose: bool,
}

#[derive(Args)]
pub struct Bench {
    /// C programs that take a size, time themselves, and print `NAME 1.5 ms ok`
    pub folder: PathBuf,
    /// The back end [default: as for `run`]
    #[arg(long)]
    pub backend: Option<BackendName>,
    /// Run the generated CUDA or HIP on the CPU, which only rehearses the command
    #[arg(long)]
    pub emulate: bool,
    /// Count sectors, launches, copies and machine code, which needs no card
    #[arg(long, conflicts_with_all = ["backend", "compiler", "rounds"])]
    pub count: bool,
    /// With --count, also run each program under this command, and read the cycles that GPGPU-Sim prints
    #[arg(long, value_name = "COMMAND", requires = "count")]
    pub simulator: Option<String>,
    /// With --count, the card to compile for
    #[arg(long, value_name = "ARCH", default_value = "sm_90", requires = "count")]
    pub offload_arch: String,
    /// Let omp2cuda reorder floating-point sums, and admit the references that do
    #[arg(long)]
    pub reorder_sums: bool,
    /// Leave out the builds with --literal
    #[arg(long)]
    pub no_literal: bool,
    /// The argument that each program gets [default: full, or none with --count]
    #[arg(long)]
    pub size: Option<String>,
    /// Measure only the workloads with these names
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub only: Vec<String>,
    /// A further compiler, as a command with its options for offloading
    #[arg(long, value_name = "COMMAND")]
    pub compiler: Vec<String>,
    /// How many times each program runs
    #[arg(long, default_value = "3")]
    pub rounds: std::num::NonZeroU32,
    /// The time limit for each run; a build, the reference and a simulation get ten times as long
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    pub timeout: u32,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum BackendName {
    Cuda,
    Hip,
    Opencl,
    Spark,
}

impl BackendName {
    pub fn backend(self) -> Backend {
        match self {
            Self::Cuda => Backend::Cuda,
            Self::Hip => Backend::Hip,
            Self::Opencl => Backend::OpenCl,
            Self::Spark => Backend::Spark,
        }
    }
}

/// The value of `--backend` that picks it.
pub fn backend_name(backend: Backend) -> &'static str {
    match backend {
        Backend::Cuda => "cuda",
        Backend::Hip => "hip",
        Backend::OpenCl => "opencl",
        Backend::Spark => "spark",
    }
}

/// The extension of its kernel files.
pub fn extension(backend: Backend) -> &'static str {
    match backend {
        Backend::Cuda => "cu",
        Backend::Hip => "hip",
        Backend::OpenCl => "cl",
        Backend::Spark => "cpp",
    }
}
