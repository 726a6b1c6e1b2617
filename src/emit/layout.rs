//! Lines, lists and comments of generated text.

use super::writer::Writer;
use crate::source::{Edits, TokenRange, indent_after_first};
use crate::syntax::directive::DirectiveId;

const WIDTH: usize = 100;

pub fn indented(text: &str, indentation: &str) -> String {
    let first = if text.is_empty() || text.starts_with('#') { "" } else { indentation };
    format!("{first}{}", indent_after_first(text, indentation))
}

/// `head a, b, c tail`, filled into lines that start `margin` columns in. Later lines start under
/// the first item, or a little way in if that is far to the right.
pub fn list(head: &str, items: &[String], tail: &str, margin: usize) -> String {
    joined(head, items, ",", tail, margin)
}

/// As `list`, with another separator.
pub fn joined(head: &str, items: &[String], separator: &str, tail: &str, margin: usize) -> String {
    let hanging = if margin + head.len() <= WIDTH / 2 { head.len() } else { 4 };
    let (mut text, mut column) = (head.to_string(), margin + head.len());
    for (position, item) in items.iter().enumerate() {
        let end = if position + 1 == items.len() { tail } else { separator };
        let (head, is_long) = item.split_once('\n').map_or((item.len(), false), |(head, _)| (head.len(), true));
        if position > 0 && (is_long || column + 1 + head + end.len() > WIDTH) {
            text += &format!("\n{:hanging$}", "");
            column = margin + hanging;
        } else if position > 0 {
            text.push(' ');
            column += 1;
        }
        // An item's later lines stay under its first, and nothing follows on its last.
        text.extend([&item.replace('\n', &format!("\n{:1$}", "", column - margin)), end]);
        column += if is_long { WIDTH } else { item.len() + end.len() };
    }
    if items.is_empty() { text + tail } else { text }
}

/// The text as `//` comments.
pub fn line_comment(text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() + 1 + word.len() <= WIDTH || line.ends_with('\\') => *line += &format!(" {word}"),
            Some(_) => lines.push(format!("//     {word}")),
            None => lines.push(format!("// {word}")),
        }
    }
    lines.join("\n")
}

/// The text as a comment that C89 takes too.
pub fn block_comment(text: &str) -> String {
    format!("/* {} */", text.replace("*/", "* /").replace("/*", "/ *"))
}

/// A directive on one line. The writer is the host's, so that its macros are not taken for needs.
pub fn directive_text(host: &Writer, id: DirectiveId) -> String {
    let (source, directive) = (host.program.source, &host.program.ast.directives[id]);
    // A metadirective's variant ends at a parenthesis.
    let mut depth = 0;
    let end = (directive.name.start..directive.tokens.end - 1).find(|&token| {
        depth += i32::from(source[token].is("(")) - i32::from(source[token].is(")"));
        depth < 0
    });
    let text =
        host.inline(TokenRange::new(directive.name.start, end.unwrap_or(directive.tokens.end - 1)), &Edits::default());
    format!("#pragma omp {}", text.replace('\n', " "))
}
