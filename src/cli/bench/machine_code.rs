//! What nvcc makes of each kernel: registers and spills from `ptxas -v`, and instructions from the cubin.

use crate::toolchain::{Context, Result, joined};
use object::{Object, ObjectSection, ObjectSymbol};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

/// Since Volta, an instruction has 16 bytes, of which the lowest 12 bits are its operation.
const INSTRUCTION_BYTES: usize = 16;
const NO_OPERATION: u16 = 0x918;

#[derive(Clone, Copy, Default)]
pub struct Kernel {
    pub registers: u64,
    pub spilled_bytes: u64,
    pub instructions: u64,
}

/// With these, nvcc reports on each kernel and leaves its cubins in the folder.
pub fn nvcc_options(folder: &Path) -> [OsString; 3] {
    ["-Xptxas=-v".into(), "--keep".into(), joined("--keep-dir=", folder)]
}

/// By mangled name.
pub fn read(log: &str, folder: &Path) -> Result<BTreeMap<String, Kernel>> {
    let mut kernels = BTreeMap::<String, Kernel>::new();
    for report in log.split("Compiling entry function '").skip(1) {
        let before = |unit: &str| report.split_once(unit)?.0.rsplit(' ').next()?.parse().ok();
        let kernel = kernels.entry(report.split('\'').next().unwrap_or_default().into()).or_default();
        kernel.registers = before(" registers").unwrap_or(0);
        kernel.spilled_bytes = before(" bytes spill stores").unwrap_or(0);
    }
    let paths = folder.read_dir().cannot("read", folder)?.flatten().map(|entry| entry.path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "cubin")) {
        let bytes = fs::read(&path).cannot("read", &path)?;
        let Ok(file) = object::File::parse(&*bytes) else { continue };
        for section in file.sections() {
            let name = section.name().ok().and_then(|name| name.strip_prefix(".text."));
            if let Some(kernel) = name.and_then(|name| kernels.get_mut(name)) {
                let code = section.data().unwrap_or_default().chunks_exact(INSTRUCTION_BYTES);
                let operations = code.map(|word| u16::from_le_bytes([word[0], word[1]]) & 0xfff);
                kernel.instructions = operations.filter(|&operation| operation != NO_OPERATION).count() as u64;
            }
        }
    }
    Ok(kernels)
}

/// The functions of a program for the emulator by their addresses, with the names that nvcc gives them.
pub fn symbols(program: &Path) -> Result<BTreeMap<u64, String>> {
    let bytes = fs::read(program).cannot("read", program)?;
    let Ok(file) = object::File::parse(&*bytes) else { return Ok(BTreeMap::new()) };
    // Only the host's compiler marks a static function with `L`.
    let named = |symbol: object::Symbol| Some((symbol.address(), symbol.name().ok()?.replacen("_ZL", "_Z", 1)));
    Ok(file.symbols().filter(|symbol| symbol.kind() == object::SymbolKind::Text).filter_map(named).collect())
}
