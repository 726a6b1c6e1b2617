//! `omp2cuda run`: build in a temporary folder, and run.

use super::cc::{self, Invocation, Mode};
use super::{paths, report};
use crate::toolchain::probe::Probe;
use crate::toolchain::{DeviceToolchain, Failure, Host, Result, Scratch, Target, process};
use std::ffi::OsString;
use std::process::Command;

pub fn main(words: &[OsString]) -> Result<u8> {
    let (options, arguments) = match words.iter().position(|word| word == "--") {
        Some(at) => (&words[..at], &words[at + 1..]),
        None => (words, &[][..]),
    };
    // The user's own `-O` comes later, and wins.
    let mut invocation = Invocation::parse(&[&["-O2".into()], options, &["-lm".into()]].concat())?;
    if invocation.mode != Mode::Link || invocation.output.is_some() {
        return Err(Failure::Usage("`run` writes no file\n`omp2cuda cc` takes -c, -S, -E and -o".into()));
    }
    let Some(first) = invocation.inputs().next() else {
        return Err(Failure::Usage("`run` needs a C file\nomp2cuda run program.c -- arguments".into()));
    };
    let scratch = Scratch::new()?;
    let program = scratch.join(paths::identifier(&first.path));
    invocation.output = Some(program.clone());
    match cc::build(&invocation, &Host::c()?, target_with_device)? {
        0 => {}
        _ => return Err(Failure::Reported),
    }
    let status = process::status(Command::new(&program).args(arguments))?;
    if status.code().is_none() {
        report::note(&format!("the program {}", process::ending(status)));
    }
    Ok(process::exit_code(status))
}

/// The first back end that has both a toolchain and a card, or else the emulator.
pub fn target_with_device(host: &Host) -> Result<Target> {
    let buildable: Vec<_> =
        Target::REAL.into_iter().filter(|&each| DeviceToolchain::find(each, host).is_ok()).collect();
    if !buildable.is_empty() {
        let probe = Probe::build(host)?;
        let has_card = |target: &Target| probe.devices(*target).iter().any(|device| device.is_accelerator);
        if let Some(target) = buildable.into_iter().find(has_card) {
            return Ok(target);
        }
    }
    report::note("found no GPU with a toolchain, so kernels run on the emulator; `omp2cuda doctor` says more");
    Ok(Target::EmulatedCuda)
}
