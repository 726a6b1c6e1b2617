//! The report for a terminal. It leaves out the code, and the refusals that cost no speed.

use super::{Advice, Assessment, Construct, Page, one_line};

pub fn render(page: &Page) -> String {
    let mut lines = vec![format!("{}: {}", page.report.source, page.report.counts())];
    if !page.summary.is_empty() {
        let heads = ["Kernel", "Line", "Threads", "Accesses", "Held back most by"].map(String::from);
        let row = |each: &Assessment| {
            [&each.kernel, &each.line.to_string(), &each.threads, each.accesses, each.worst()].map(String::from)
        };
        lines.push(String::new());
        lines.extend(columns("", [heads].into_iter().chain(page.summary.iter().map(row)).collect()));
    }
    page.sections().for_each(|(construct, advice)| describe(construct, &advice, &mut lines));
    lines.iter().map(|line| one_line(line) + "\n").collect()
}

fn describe(construct: &Construct, advice: &[&Advice], lines: &mut Vec<String>) {
    let Construct { path, line, directive, function, .. } = construct;
    lines.extend([String::new(), format!("{path}:{line}: {directive}, in {function}")]);
    for each in advice {
        lines.push(format!("  slow      {}:{}:{}: {}", each.path, each.line, each.column, each.problem));
        lines.push(format!("            │ {}", each.source.replace('\t', " ")));
        lines.extend(each.refusals.iter().map(|refusal| format!("  refused   {}: {}", refusal.pass, refusal.reason)));
        lines.push(format!("  change    {}", each.change));
    }
    for kernel in &construct.kernels {
        lines.extend([format!("  kernel    {}", kernel.name), format!("  schedule  {}", kernel.schedule)]);
    }
    let applied = construct.optimisations.iter().filter(|made| made.applied);
    lines.extend(applied.map(|made| format!("  applied   {}: {}", made.pass, made.reason)));
    // The advice tells of the other refusals that matter.
    let refused =
        construct.optimisations.iter().filter(|it| !it.applied && ["Hoist", "Fuse", "Overlap"].contains(&it.pass));
    lines.extend(refused.map(|made| format!("  refused   {}: {}", made.pass, made.reason)));
    let maps = construct.maps.iter();
    let maps = maps.map(|map| [map.item.clone(), map.kind.clone(), format!("{}: {}", map.origin(), map.effect)]);
    lines.extend(columns("  map       ", maps.collect()));
}

/// A very long cell does not widen its column.
fn columns<const N: usize>(margin: &str, rows: Vec<[String; N]>) -> Vec<String> {
    let widest = |at: usize| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0).min(40);
    let widths: [usize; N] = std::array::from_fn(widest);
    let line = |row: &[String; N]| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        format!("{margin}{}", cells.trim_end())
    };
    rows.iter().map(line).collect()
}
