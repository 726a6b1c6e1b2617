//! Asks the drivers which devices there are. A small C program does the asking, so that a driver
//! that crashes or hangs does not take us with it.

use super::{Host, Result, Scratch, Target, process};
use std::path::PathBuf;
use std::process::Command;

pub struct Device {
    pub name: String,
    /// False for an OpenCL device that is the host's own processor.
    pub is_accelerator: bool,
}

pub struct Probe {
    program: PathBuf,
    _folder: Scratch,
}

impl Probe {
    pub fn build(host: &Host) -> Result<Self> {
        let folder = Scratch::new()?;
        let (source, program) = (folder.write("probe.c", include_str!("probe.c"))?, folder.join("probe"));
        process::run(host.command().arg(source).arg("-ldl").arg("-o").arg(&program))?;
        Ok(Self { program, _folder: folder })
    }

    pub fn devices(&self, target: Target) -> Vec<Device> {
        let answer = process::ask(Command::new(&self.program).arg(target.to_string())).unwrap_or_default();
        let device = |line: &str| match line.split_once('\t')? {
            (kind @ ("accelerator" | "processor"), name) => {
                Some(Device { name: name.to_owned(), is_accelerator: kind == "accelerator" })
            }
            _ => None,
        };
        answer.lines().filter_map(device).collect()
    }
}
