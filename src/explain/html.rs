//! The report as one page that loads nothing and runs no script. askama escapes every value.

use super::Report;
use askama::Template;

#[derive(Template)]
#[template(path = "explain.html")]
struct Page<'a> {
    report: &'a Report,
}

pub fn render(report: &Report) -> String {
    Page { report }.to_string() + "\n"
}
