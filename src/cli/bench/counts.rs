//! The counts in the log of a run on the emulator or on GPGPU-Sim, and their table.

use super::machine_code::Kernel;
use super::results::{Key, show_ratio, summary};
use super::{LITERAL, OURS, REFERENCE};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Default)]
pub struct Row {
    pub counted: Counted,
    /// Of the kernels that ran: the most registers, and the sums of the rest.
    pub code: Option<Kernel>,
    pub simulated: Option<Simulated>,
    pub fault: Option<&'static str>,
}

#[derive(Clone, Default)]
pub struct Counted {
    sectors: u64,
    threads: u64,
    launches: u64,
    waits: u64,
    bytes: u64,
    /// Their addresses in the program.
    pub kernels: BTreeSet<u64>,
}

#[derive(Clone, Copy)]
pub struct Simulated {
    cycles: u64,
    /// Instructions of PTX, each once for every thread.
    executed: u64,
}

pub type Table = BTreeMap<Key, Row>;

/// What lies between each `bench: begin` and `bench: end`, or else the whole log.
pub fn sections(log: &str) -> Vec<&str> {
    let marked = log.split("bench: begin\n").skip(1).filter_map(|rest| Some(rest.split_once("bench: end\n")?.0));
    Some(marked.collect::<Vec<_>>()).filter(|all| !all.is_empty()).unwrap_or_else(|| vec![log])
}

impl Counted {
    pub fn read(section: &str) -> Self {
        let mut all = Self::default();
        for event in section.lines().filter_map(|line| Some(line.split_once("omp2cuda: counted ")?.1)) {
            let field = |name: &str| event.split(' ').find_map(|word| word.strip_prefix(name)?.parse::<u64>().ok());
            all.launches += u64::from(event.starts_with("launch "));
            all.waits += u64::from(event == "wait");
            all.sectors += field("sectors=").unwrap_or(0);
            all.threads += field("threads=").unwrap_or(0);
            all.bytes += field("bytes=").unwrap_or(0);
            all.kernels.extend(field("at="));
        }
        all
    }
}

impl Simulated {
    pub fn read(section: &str) -> Self {
        let total = |name: &str| section.lines().filter_map(|line| line.strip_prefix(name)?.parse::<u64>().ok()).sum();
        Self { cycles: total("gpu_sim_cycle = "), executed: total("gpu_sim_insn = ") }
    }
}

type Measure = fn(&Row) -> Option<u64>;
const SECTORS: Measure = |row| Some(row.counted.sectors);
const CYCLES: Measure = |row| row.simulated.map(|run| run.cycles);

/// A row's figure over the least of those whose builder's name starts with `base`.
fn ratio(table: &Table, key: &Key, measure: Measure, base: &str) -> Option<f64> {
    let figure = |row: &Row| measure(row).filter(|&figure| row.fault.is_none() && figure > 0);
    let bases = table.iter().filter(|((name, compiler), _)| *name == key.0 && compiler.starts_with(base));
    Some(figure(&table[key])? as f64 / bases.filter_map(|(_, row)| figure(row)).min()? as f64)
}

pub fn render(table: &Table, is_simulated: bool) -> String {
    let mut titles = vec!["workload", "built by", "sectors", "ratio", "threads", "launches", "waits", "copied"];
    titles.extend(["registers", "spilled", "instructions"]);
    titles.extend(if is_simulated { &["executed", "cycles", "ratio"][..] } else { &[] });
    let mut lines = vec![titles.iter().map(ToString::to_string).collect::<Vec<_>>()];
    lines.extend(table.keys().map(|key| cells(table, key).into_iter().take(titles.len()).collect()));
    let width = |column: usize| lines.iter().filter_map(|cells| cells.get(column)).map(String::len).max().unwrap_or(0);
    let widths: Vec<_> = (0..titles.len()).map(width).collect();
    let mut text = String::new();
    for cells in &lines {
        let padded = cells.iter().zip(&widths).enumerate().map(|(column, (cell, width))| match column {
            0 | 1 => format!("{cell:width$}"),
            _ => format!("{cell:>width$}"),
        });
        text += &(padded.collect::<Vec<_>>().join("  ") + "\n");
    }
    text += "\n";
    for (what, measure) in [("sectors", SECTORS), ("cycles", CYCLES)] {
        for (whose, base) in [("the best reference", REFERENCE), ("--literal", LITERAL)] {
            let ours = table.keys().filter(|key| key.1 == OURS);
            let ratios = ours.filter_map(|key| Some((key.0.as_str(), ratio(table, key, measure, base)?)));
            text += &summary(&format!("{what} over {whose}"), ratios);
        }
    }
    text
}

fn cells(table: &Table, key: &Key) -> Vec<String> {
    let Row { counted, code, simulated, fault } = &table[key];
    let mut cells = vec![key.0.clone(), key.1.clone()];
    if let Some(fault) = fault {
        cells.push(fault.to_string());
        return cells;
    }
    let known = |figure: Option<u64>| figure.map_or("-".into(), |figure| figure.to_string());
    cells.extend([counted.sectors.to_string(), show_ratio(ratio(table, key, SECTORS, REFERENCE))]);
    cells.extend([counted.threads, counted.launches, counted.waits, counted.bytes].map(|figure| figure.to_string()));
    cells.extend([code.map(|code| code.registers), code.map(|code| code.spilled_bytes)].map(known));
    cells.push(known(code.map(|code| code.instructions)));
    cells.extend([simulated.map(|run| run.executed), simulated.map(|run| run.cycles)].map(known));
    cells.push(show_ratio(ratio(table, key, CYCLES, REFERENCE)));
    cells
}
