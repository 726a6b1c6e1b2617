//! `omp2cuda cc`: takes the place of a C compiler.
//!
//! Each source becomes one object, which also holds a record of the source. A link reads the
//! records, finishes the kernels that call into other files, and adds the runtime.

mod callees;
mod compile;
pub mod cxx;
mod invocation;
mod link;
pub mod link_options;
mod objects;
mod offload;
mod record;
mod vendors;

pub use invocation::{Invocation, Mode};

use crate::toolchain::emulator::Emulator;
use crate::toolchain::{DeviceToolchain, Failure, Host, Result, Scratch, Target, process};
use compile::{Builder, Source};
use invocation::{Input, Kind};
use std::ffi::OsString;

/// Picks the back end when neither an option nor an object does.
type DefaultTarget = fn(&Host) -> Result<Target>;

pub fn main(words: &[OsString]) -> Result<u8> {
    build(&Invocation::parse(words)?, &Host::c()?, first_toolchain)
}

pub fn build(invocation: &Invocation, host: &Host, default: DefaultTarget) -> Result<u8> {
    build_with(invocation, host, host, default)
}

/// `host` compiles C. `driver` compiles any other source, and links.
fn build_with(invocation: &Invocation, host: &Host, driver: &Host, default: DefaultTarget) -> Result<u8> {
    if invocation.mode == Mode::Other || invocation.inputs().next().is_none() || Host::is_nested() {
        return hand_over(invocation, driver);
    }
    if invocation.offload.is_disabled {
        let mut command = driver.command();
        command.args(invocation.host_words()).args((!driver.is_clang()).then_some("-foffload=disable"));
        return process::status(&mut command).map(process::exit_code);
    }
    invocation.check_inputs()?;
    let scratch = Scratch::new()?;
    // Host code that calls CUDA or cuBLAS itself has to reach the emulator's.
    let emulated = invocation.offload.emulate.then(|| Emulator::unpack(&scratch)).transpose()?;
    let [host, driver] =
        [host, driver].map(|each| emulated.clone().map_or_else(|| each.clone(), |headers| each.with_headers(headers)));
    let builder = Builder::new(invocation, &host, &driver, scratch, default);
    match invocation.mode {
        Mode::Link => link::main(&builder),
        _ => compile_each(&builder).map(|()| 0),
    }
}

/// Lets the host compiler do the whole command.
fn hand_over(invocation: &Invocation, host: &Host) -> Result<u8> {
    match process::run(host.command().args(invocation.host_words())) {
        Err(Failure::Reported) => Ok(1),
        result => result.map(|()| 0),
    }
}

/// `-c` and `-S`. As with a C compiler, a faulty source does not keep the others from being built.
fn compile_each(builder: &Builder) -> Result<()> {
    let invocation = builder.invocation;
    if invocation.output.is_some() && invocation.inputs().filter(|input| input.kind != Kind::Linked).count() > 1 {
        return Err(Failure::Usage("`-o` cannot go with `-c` or `-S` and several sources".into()));
    }
    let mut result = Ok(());
    for input in invocation.inputs() {
        match compile_one(builder, input) {
            Err(Failure::Reported) => result = Err(Failure::Reported),
            other => other?,
        }
    }
    result
}

fn compile_one(builder: &Builder, input: &Input) -> Result<()> {
    if input.kind != Kind::C {
        return builder.hand_over(input, &input.path, None);
    }
    let mut source = Source::read(builder, input)?;
    source.translate(builder, &[], builder.first_linking())?;
    builder.emit(&source, &builder.invocation.output_for(input))
}

fn first_toolchain(host: &Host) -> Result<Target> {
    // With none, a source that does offload goes on to say that CUDA's is missing.
    Ok(Target::REAL.into_iter().find(|&target| DeviceToolchain::find(target, host).is_ok()).unwrap_or(Target::Cuda))
}
