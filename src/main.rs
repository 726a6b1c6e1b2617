//! The `omp2cuda` program: the only code that touches files and processes.

#![allow(clippy::disallowed_methods)]

mod cli;
mod toolchain;

fn main() -> std::process::ExitCode {
    cli::main()
}
