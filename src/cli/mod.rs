//! Arguments, commands, printing and exit status. It knows no rule of C or OpenMP.

mod arguments;
mod bench;
mod cc;
mod compile_commands;
mod doctor;
mod flags;
mod jobs;
mod outputs;
mod paths;
mod report;
mod run;
mod sarif;
mod suggest;
mod suite;
mod survey;
mod translate;
mod unit;
mod versions;

use crate::toolchain::{Context, Result, temporary};
use arguments::{Arguments, Subcommand};
use clap::{CommandFactory, Parser};
use std::ffi::OsString;
use std::process::ExitCode;

pub fn main() -> ExitCode {
    temporary::watch_for_interrupts();
    ExitCode::from(dispatch(std::env::args_os().skip(1).collect()).unwrap_or_else(|failure| {
        report::failure(&failure);
        failure.status()
    }))
}

/// Runs the command that the words ask for, and gives its exit status.
fn dispatch(words: Vec<OsString>) -> Result<u8> {
    // A compiler's options follow no grammar that clap knows, so it sees only their `--help`.
    let wants_help = matches!(&words[..], [_, word] if word == "--help" || word == "-h");
    match words.first().and_then(|word| word.to_str()) {
        Some("cc") if !wants_help => return cc::main(&words[1..]),
        Some("c++") if !wants_help => return cc::cxx::main(&words[1..]),
        Some("link-options") if !wants_help => return cc::link_options::main(&words[1..]),
        Some("run") if !wants_help => return run::main(&words[1..]),
        _ => {}
    }
    let (flags, rest) = flags::extract(words)?;
    let arguments = Arguments::parse_from(["omp2cuda".into()].into_iter().chain(rest));
    match arguments.command {
        None => translate::main(&arguments.translation, &flags),
        Some(Subcommand::Cc(compiler)) => cc::main(&compiler.words),
        Some(Subcommand::Cxx(compiler)) => cc::cxx::main(&compiler.words),
        Some(Subcommand::LinkOptions(compiler)) => cc::link_options::main(&compiler.words),
        Some(Subcommand::Run(compiler)) => run::main(&compiler.words),
        Some(Subcommand::Suggest(suggest)) => suggest::main(&suggest, &flags),
        Some(Subcommand::Doctor) => doctor::main(),
        Some(Subcommand::Suite(suite)) => suite::main(&suite, &flags),
        Some(Subcommand::Bench(bench)) => bench::main(&bench, &flags),
        Some(Subcommand::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "omp2cuda", &mut script);
            report::print(script).map(|()| 0)
        }
        Some(Subcommand::Man) => report::print(manual().cannot("write", "the manual")?).map(|()| 0),
    }
}

/// One page, with a section for each command that has options.
fn manual() -> std::io::Result<Vec<u8>> {
    let mut command = Arguments::command().disable_help_subcommand(true);
    command.build();
    let mut page = Vec::new();
    clap_mangen::Man::new(command.clone()).render(&mut page)?;
    for name in ["cc", "suggest", "suite", "bench"] {
        let subcommand = command.find_subcommand_mut(name).expect("the command is declared");
        let heading = if name == "cc" { "CC AND RUN" } else { &name.to_uppercase() };
        let mut section = clap_mangen::roff::Roff::new();
        section.control("SH", [heading]).control("nf", []);
        for line in subcommand.render_help().to_string().lines() {
            section.text([clap_mangen::roff::roman(line)]);
        }
        section.control("fi", []).to_writer(&mut page)?;
    }
    Ok(page)
}
