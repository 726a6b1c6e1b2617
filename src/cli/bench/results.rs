//! The lines in which programs report, and the ratios that sum up a table.
//!
//! A workload prints `NAME 1.5 ms ok`, or `WRONG` in place of `ok`. One that times its parts apart prints
//! `NAME:PART` for each. A reference adds `/VARIANT`, and may list several parts, as in `NAME:A,B/tuned`.

use super::REFERENCE;

/// Begins the name of a variant that adds floating-point terms in another order than its workload may.
const REORDERED: &str = "reordered";

/// A row of a table: the workload or its part, and who built it.
pub type Key = (String, String);

pub struct ResultLine<'a> {
    name: &'a str,
    pub milliseconds: f64,
    pub is_right: bool,
}

impl<'a> ResultLine<'a> {
    pub fn read(line: &'a str) -> Option<Self> {
        let [name, time, "ms", verdict @ ("ok" | "WRONG")] = line.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Self { name, milliseconds: time.parse().ok()?, is_right: verdict == "ok" })
    }

    /// The rows that it is for. Only the reference of all workloads goes by the name that it prints.
    pub fn keys(&self, workload: Option<&str>, compiler: &str, reorders_sums: bool) -> Vec<Key> {
        let (name, compiler) = match self.name.split_once('/') {
            Some((_, variant)) if variant.starts_with(REORDERED) && !reorders_sums => return Vec::new(),
            Some((name, variant)) if compiler == REFERENCE => (name, format!("{REFERENCE}/{variant}")),
            None if workload.is_none() => return Vec::new(),
            _ => (self.name, compiler.to_owned()),
        };
        match name.split_once(':') {
            Some((printed, parts)) => {
                let workload = workload.unwrap_or(printed);
                parts.split(',').map(|part| (format!("{workload}:{part}"), compiler.clone())).collect()
            }
            None => vec![(workload.unwrap_or(name).to_owned(), compiler)],
        }
    }
}

/// The name of a row without its part.
pub fn workload_of(name: &str) -> &str {
    name.split(':').next().unwrap_or(name)
}

pub fn show_ratio(ratio: Option<f64>) -> String {
    ratio.map_or("-".into(), |ratio| format!("{ratio:.2}"))
}

/// A line with the geometric mean and the worst of the rows' ratios, or nothing if there are none.
pub fn summary<'a>(title: &str, ratios: impl Iterator<Item = (&'a str, f64)>) -> String {
    let ratios: Vec<_> = ratios.filter(|(_, ratio)| ratio.is_normal()).collect();
    let Some((name, worst)) = ratios.iter().max_by(|a, b| a.1.total_cmp(&b.1)) else { return String::new() };
    let count = ratios.len();
    let mean = (ratios.iter().map(|(_, ratio)| ratio.ln()).sum::<f64>() / count as f64).exp();
    format!("{title}: geometric mean {mean:.2} of {count}, worst {worst:.2} ({name})\n")
}
