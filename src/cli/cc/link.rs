//! The link: compiles the sources, finishes waiting kernels, and adds what they run on.

use super::compile::{self, Builder, Source};
use super::invocation::{Invocation, Item, Kind};
use super::objects::{self, Member};
use super::record::{self, Translated};
use crate::cli::flags::Role;
use crate::cli::{paths, report};
use crate::toolchain::emulator::Emulator;
use crate::toolchain::{Failure, Result, process};
use omp2cuda::{Linking, Unit};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

pub fn main(builder: &Builder) -> Result<u8> {
    let invocation = builder.invocation;
    let given = |index| linked_file(invocation, index);
    let members = objects::read(invocation, builder.host, given)?;
    adopt_target(builder, &members);
    let mut sources = prepare(builder)?;
    let offloads = sources.values().any(|source| source.output.is_some()) || translated(&members).next().is_some();
    // Assembly shows its record only once it is an object.
    let has_assembly =
        invocation.inputs().any(|input| input.path.extension().is_some_and(|extension| extension == "s"));
    if !offloads && !has_assembly && !sources.values().any(Source::is_copy) {
        return super::hand_over(invocation, builder.driver);
    }

    let objects = compile_all(builder, &sources)?;
    let object_of = |index| objects.get(&index).cloned().or_else(|| given(index));
    let members = if objects.is_empty() { members } else { objects::read(invocation, builder.host, object_of)? };
    let used = objects::used(&members, invocation);
    let is_emulated = builder.target.get().is_some_and(|target| target.is_emulated());
    let mut command = builder.command(builder.driver);
    for (index, item) in invocation.items.iter().enumerate() {
        match item {
            Item::Flag(flag)
                if matches!(flag.role, Role::Search | Role::Macro | Role::OpenMpVersion | Role::Dependency) => {}
            Item::Flag(flag) if is_emulated && flag.name == "-l" && Emulator::stands_in_for(&flag.value) => {}
            Item::Flag(flag) => drop(command.args(&flag.words)),
            Item::Input(_) => drop(command.args(object_of(index))),
        }
    }
    // A partial link keeps the records, for the final one.
    if !invocation.has("-r") {
        command.args(finish(builder, &used, &mut sources, &objects)?);
        if translated(used.iter().copied()).next().is_some() {
            let has_exit_handlers = used.iter().any(|member| member.registers_exit_handlers());
            command.args(support(builder, &used, &sources, has_exit_handlers)?);
        }
    }
    command.args(invocation.output.iter().flat_map(|output| ["-o".into(), paths::operand(output)]));
    process::run(&mut command).map(|()| 0)
}

/// What `main` adds to a link of these objects, for a program whose other parts are out of sight.
pub fn additions(builder: &Builder) -> Result<Vec<OsString>> {
    let members = objects::read(builder.invocation, builder.host, |index| linked_file(builder.invocation, index))?;
    adopt_target(builder, &members);
    let (all, mut sources) = (Vec::from_iter(&members), BTreeMap::new());
    if !members.is_empty() && translated(&members).next().is_none() {
        return Ok(Vec::new());
    }
    let kernels = finish(builder, &all, &mut sources, &BTreeMap::new())?;
    Ok(kernels.into_iter().map(OsString::from).chain(support(builder, &all, &sources, true)?).collect())
}

fn linked_file(invocation: &Invocation, index: usize) -> Option<PathBuf> {
    match &invocation.items[index] {
        Item::Input(input) if input.kind == Kind::Linked => Some(input.path.clone()),
        _ => None,
    }
}

fn translated<'a>(members: impl IntoIterator<Item = &'a Member>) -> impl Iterator<Item = (&'a str, &'a Translated)> {
    members.into_iter().flat_map(|member| {
        member.records.iter().filter_map(|record| Some((member.name.as_str(), record.translated.as_ref()?)))
    })
}

/// Objects decide the back end, unless one of our own options does.
fn adopt_target(builder: &Builder, members: &[Member]) {
    let offload = &builder.invocation.offload;
    let fits = |how: &Translated| {
        offload.backend.is_none_or(|backend| backend == how.target.backend())
            && (how.target.is_emulated() || !offload.emulate)
    };
    if let Some((_, how)) = translated(members).next().filter(|(_, how)| fits(how)) {
        builder.target.get_or_init(|| how.target);
    }
}

/// The C inputs by their index among the items. All are translated, so one run shows every error.
fn prepare<'a>(builder: &Builder<'a>) -> Result<BTreeMap<usize, Source<'a>>> {
    let mut sources = BTreeMap::new();
    for (index, item) in builder.invocation.items.iter().enumerate() {
        if let Item::Input(input) = item
            && input.kind == Kind::C
        {
            sources.insert(index, Source::read(builder, input)?);
        }
    }
    let linking = builder.first_linking();
    let lenders = sources.values().filter(|_| linking == Linking::Now).map(|source| source.unit.clone());
    let mut units = Units(lenders.collect());
    let all: Vec<&Unit> = sources.values().map(|source| &source.unit).filter(|_| !builder.invocation.literal).collect();
    let copies = |found: Vec<usize>| found.into_iter().map(|at| all[at].clone()).collect();
    let mut callees = super::callees::find(&all).into_iter().map(copies).collect::<Vec<Vec<Unit>>>().into_iter();
    let mut result = Ok(());
    for source in sources.values_mut() {
        source.callees = callees.next().unwrap_or_default();
        match source.translate(builder, units.without(&source.unit.tag), linking) {
            Err(Failure::Reported) => result = Err(Failure::Reported),
            other => other?,
        }
    }
    result.map(|()| sources)
}

/// An object for each input that is a source of any kind.
fn compile_all(builder: &Builder, sources: &BTreeMap<usize, Source>) -> Result<BTreeMap<usize, PathBuf>> {
    let mut objects = BTreeMap::new();
    for (index, item) in builder.invocation.items.iter().enumerate() {
        let Item::Input(input) = item else { continue };
        let object = builder.scratch.join(format!("{}.{index}.o", paths::identifier(&input.path)));
        match input.kind {
            Kind::C => builder.emit(&sources[&index], &object)?,
            Kind::Cxx | Kind::Other => builder.hand_over(input, &input.path, Some(&object))?,
            Kind::Linked => continue,
        }
        objects.insert(index, object);
    }
    Ok(objects)
}

/// Makes the kernels that had to wait for other files' functions, and gives their new objects.
fn finish(
    builder: &Builder,
    used: &[&Member],
    sources: &mut BTreeMap<usize, Source>,
    objects: &BTreeMap<usize, PathBuf>,
) -> Result<Vec<PathBuf>> {
    let records = || used.iter().flat_map(|member| member.records.iter().map(move |record| (member, record)));
    if !translated(used.iter().copied()).any(|(_, how)| how.is_waiting) {
        return Ok(Vec::new());
    }
    check_targets(builder, used)?;
    let mut units = Units(sources.values().map(|source| source.unit.clone()).collect());
    let mut waiting = Vec::new();
    for (member, record) in records() {
        let unit = record.unit().ok_or_else(|| record::damaged(&member.name))?;
        // An archive may be named twice.
        if units.0.iter().all(|known| known.tag != unit.tag) {
            waiting.extend(
                record
                    .translated
                    .iter()
                    .filter(|how| how.is_waiting)
                    .map(|how| (unit.clone(), how, record.is_first_release)),
            );
            units.0.push(unit);
        }
    }
    let explain = |_: &Failure| {
        for member in used.iter().filter(|member| member.is_lto && member.records.is_empty()) {
            let name = &member.name;
            report::note(&format!("{name} was compiled with `-flto`, which loses the source that kernels need"));
        }
    };

    // With its callees known, a source of this command may get a better launch, so all of it is redone.
    for (index, source) in sources.iter_mut().filter(|(_, source)| source.is_waiting()) {
        source.translate(builder, units.without(&source.unit.tag), Linking::Now).inspect_err(explain)?;
        builder.emit(source, &objects[index])?;
    }
    let finish_one = |(unit, how, is_first_release): (Unit, &Translated, bool)| {
        let options = compile::options(&unit, how.target, how.literal, &how.flags, Linking::Finishing);
        let translate = if is_first_release { omp2cuda::translate_for_first_release } else { omp2cuda::translate };
        let translation = translate(&unit, units.without(&unit.tag), &options);
        // Its warnings were given when the object was compiled.
        let output = translation.output.ok_or_else(|| {
            report::messages(&translation.messages);
            Failure::Reported
        });
        builder.compile_kernels(&unit, &output.inspect_err(explain)?, how, &[])
    };
    waiting.into_iter().map(finish_one).collect()
}

/// Each back end has its own mapping table, so one program has one back end.
fn check_targets(builder: &Builder, used: &[&Member]) -> Result<()> {
    let target = builder.target()?;
    match translated(used.iter().copied()).find(|(_, how)| how.target != target) {
        Some((name, how)) => Err(Failure::Usage(format!(
            "{name} was compiled for {}, and this link is for {target}\n\
             give every step the same `--backend` and `--emulate`",
            how.target
        ))),
        None => Ok(()),
    }
}

/// The runtime, the toolkit's libraries and host OpenMP if anything that is linked needs it.
fn support(
    builder: &Builder,
    used: &[&Member],
    sources: &BTreeMap<usize, Source>,
    has_exit_handlers: bool,
) -> Result<Vec<OsString>> {
    let all: Vec<_> = translated(used.iter().copied()).map(|(_, how)| how).collect();
    check_targets(builder, used)?;
    let (invocation, toolchain) = (builder.invocation, builder.toolchain()?);
    for (member, routine) in used.iter().filter_map(|member| Some((&member.name, member.foreign_device_call()?))) {
        if !invocation.warnings.quiet {
            report::note(&format!(
                "{member} calls `{routine}` of the host compiler's OpenMP, which knows nothing of omp2cuda's devices; \
                 do that in a C file that `omp2cuda cc` compiles"
            ));
        }
    }
    let machine = invocation.words(&[Role::Machine]);
    let mut words = vec![toolchain.runtime(builder.host, &machine, has_exit_handlers, &builder.scratch)?.into()];
    words.extend(toolchain.link_words(invocation.has("-static"), &builder.scratch)?);
    let redone = sources.values().filter_map(|source| source.output.as_ref()).map(|output| output.needs_host_openmp);
    // With no objects to ask, any of them may.
    if all.is_empty() || all.iter().map(|how| how.needs_host_openmp).chain(redone).any(|needs| needs) {
        words.push("-fopenmp".into());
    }
    Ok(words)
}

/// The units of a program.
struct Units(Vec<Unit>);

impl Units {
    /// All but the one with the tag, with no copying.
    fn without(&mut self, tag: &str) -> &[Unit] {
        match self.0.iter().position(|unit| unit.tag == tag) {
            Some(at) => {
                self.0[..=at].rotate_right(1);
                &self.0[1..]
            }
            None => &self.0,
        }
    }
}
