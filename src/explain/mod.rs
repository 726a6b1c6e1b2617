//! What became of each device construct, for people who review the output.

mod gather;
mod html;
mod markdown;
mod summary;
mod text;

pub(crate) use gather::gather;
use serde::Serialize;
pub use summary::{Advice, Assessment};

/// All of its text is UTF-8. The JSON form is this, field for field, and a `summary` of [`Assessment`]s.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub source: String,
    pub backend: &'static str,
    /// No pass was asked to run.
    pub literal: bool,
    /// In the order of the source.
    pub constructs: Vec<Construct>,
}

/// A `target` region, or with no kernels a directive that only moves data.
#[derive(Clone, Debug, Serialize)]
pub struct Construct {
    /// The directive's name, such as `target teams distribute`.
    pub directive: String,
    pub function: String,
    pub path: String,
    pub line: usize,
    /// As the user wrote it.
    pub source: String,
    pub maps: Vec<Mapping>,
    pub kernels: Vec<Kernel>,
    pub optimisations: Vec<Optimisation>,
}

/// How one list item or variable reaches the device.
#[derive(Clone, Debug, Serialize)]
pub struct Mapping {
    pub item: String,
    /// A map type with its modifiers, or a clause's name such as `firstprivate`.
    pub kind: String,
    /// No clause asked for it.
    pub implicit: bool,
    pub effect: &'static str,
}

#[derive(Clone, Debug, Serialize)]
pub struct Kernel {
    pub name: String,
    pub schedule: String,
    /// Empty while the kernel waits for the link.
    pub code: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Optimisation {
    pub pass: &'static str,
    pub applied: bool,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Markdown,
    Json,
    Html,
}

/// All that is rendered.
#[derive(Serialize)]
struct Page<'a> {
    #[serde(flatten)]
    report: &'a Report,
    summary: &'a [Assessment],
}

impl Page<'_> {
    /// Each construct, with the advice on its kernels.
    fn sections(&self) -> impl Iterator<Item = (&Construct, Vec<&Advice>)> {
        let mut advice = vec![Vec::new(); self.report.constructs.len()];
        for each in self.summary {
            advice.get_mut(each.construct).into_iter().for_each(|list| list.extend(&each.advice));
        }
        self.report.constructs.iter().zip(advice)
    }
}

impl Report {
    pub fn render(&self, format: Format) -> String {
        self.render_with(&[], format)
    }

    /// With the [summary](crate::Output::summary) of the same translation, and its advice.
    pub fn render_with(&self, summary: &[Assessment], format: Format) -> String {
        let page = Page { report: self, summary };
        match format {
            Format::Text => text::render(&page),
            Format::Markdown => markdown::render(&page),
            Format::Json => serde_json::to_string_pretty(&page).expect("plain data serializes") + "\n",
            Format::Html => html::render(&page),
        }
    }

    fn counts(&self) -> String {
        let count = |number: usize, noun: &str| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
        let regions = self.constructs.iter().filter(|construct| !construct.kernels.is_empty()).count();
        let kernels = self.constructs.iter().map(|construct| construct.kernels.len()).sum();
        let data = count(self.constructs.len() - regions, "data directive");
        let literal = if self.literal { ", with no optimisations" } else { "" };
        format!("{}, {} and {data}, for {}{literal}", count(regions, "region"), count(kernels, "kernel"), self.backend)
    }
}

impl Mapping {
    fn origin(&self) -> &'static str {
        if self.implicit { "implicit" } else { "explicit" }
    }
}

impl Optimisation {
    fn verdict(&self) -> &'static str {
        if self.applied { "applied" } else { "refused" }
    }
}

/// The text on one line, with nothing that a terminal would act on.
fn one_line(text: &str) -> String {
    text.chars()
        .flat_map(|letter| if letter.is_control() { letter.escape_default().collect() } else { vec![letter] })
        .collect()
}

/// A kernel by itself, in the library's text.
#[derive(Debug)]
pub struct Listing {
    pub name: String,
    pub code: String,
}
