//! The report for a terminal. It leaves the code out.

use super::{Construct, Report, one_line};

pub fn render(report: &Report) -> String {
    let mut lines = vec![format!("{}: {}", report.source, report.summary())];
    report.constructs.iter().for_each(|construct| describe(construct, &mut lines));
    lines.iter().map(|line| one_line(line) + "\n").collect()
}

fn describe(construct: &Construct, lines: &mut Vec<String>) {
    let Construct { path, line, directive, function, .. } = construct;
    lines.extend([String::new(), format!("{path}:{line}: {directive}, in {function}")]);
    for kernel in &construct.kernels {
        lines.extend([format!("  kernel    {}", kernel.name), format!("  schedule  {}", kernel.schedule)]);
    }
    let widest = |width: fn(&super::Mapping) -> usize| construct.maps.iter().map(width).max().unwrap_or(0).min(40);
    let (item, kind) = (widest(|map| map.item.chars().count()), widest(|map| map.kind.len()));
    for map in &construct.maps {
        lines.push(format!("  map       {:item$}  {:kind$}  {}: {}", map.item, map.kind, map.origin(), map.effect));
    }
    for made in &construct.optimisations {
        lines.push(format!("  {:10}{}: {}", made.verdict(), made.pass, made.reason));
    }
}
