//! The manual's examples: the tutorial's commands are run, and the passes' code is compared with the real output.
//!
//! In an example's output, `...` stands for any text.

#![allow(clippy::disallowed_methods, reason = "tests use files and processes")]

mod common;

use common::{command_in, omp2cuda, read, root, run, scratch, succeed, write};
use std::path::Path;

/// Each fenced block of a page: the words after its fence, and its lines.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

/// Where in the text the first line is that matches the pattern, and what follows it.
fn after<'t>(text: &'t str, pattern: &str) -> Option<&'t str> {
    let matches = |line: &str| {
        let mut pieces = pattern.trim().split("...");
        let rest = pieces.next().and_then(|first| line.trim().strip_prefix(first.trim_end()));
        let rest = pieces.fold(rest, |rest, piece| Some(rest?.split_once(piece)?.1));
        rest.is_some_and(|rest| rest.is_empty() || pattern.ends_with("..."))
    };
    let mut end = 0;
    text.split_inclusive('\n').inspect(|line| end += line.len()).find(|line| matches(line))?;
    Some(&text[end..])
}

/// A hunk's old lines have to occur once in the file.
fn apply(diff: &str, path: &Path) {
    for hunk in diff.split("\n@@\n") {
        let side = |other: char| -> String {
            hunk.lines().filter(|line| !line.starts_with(other)).map(|line| format!("{}\n", &line[1..])).collect()
        };
        let (text, old) = (read(path), side('+'));
        assert_eq!(text.matches(&old).count(), 1, "{hunk}");
        std::fs::write(path, text.replace(&old, &side('-'))).unwrap();
    }
}

/// Runs the lines that start with `$`, and finds each other line in what the last of them prints.
fn follow(session: &str, folder: &Path, status: i32) {
    let mut printed = String::new();
    for line in session.lines() {
        let Some(typed) = line.strip_prefix("$ ") else {
            assert!(after(&printed, line).is_some(), "no line\n{line}\nin\n{printed}");
            continue;
        };
        let words = shell_words::split(typed).unwrap();
        let (settings, words) = words.split_at(words.iter().take_while(|word| word.contains('=')).count());
        let mut command = if words[0] == "omp2cuda" { omp2cuda(folder) } else { command_in(folder, &words[0]) };
        command.args(&words[1..]).envs(settings.iter().filter_map(|setting| setting.split_once('=')));
        command.envs(["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME", "EMAIL"].map(|name| (name, "tests")));
        let ran = run(command.env("GIT_CONFIG_GLOBAL", "/dev/null")).exits(status);
        printed = ran.stdout + &ran.stderr;
    }
}

#[test]
fn the_tutorial_works_as_written() {
    let folder = scratch();
    let source = write(&folder, "plate.c", read(root().join("testdata/tutorial/plate.c")));
    for (kind, lines) in blocks(&read(root().join("docs/tutorial.md"))) {
        match kind {
            "diff" => apply(lines, &source),
            "console" => follow(lines, folder.path(), 0),
            "console fails" => follow(lines, folder.path(), 1),
            _ => panic!("a block of the kind `{kind}` is not tested"),
        }
    }
    assert!(folder.path().join(".git").exists());
}

#[test]
fn each_pass_does_what_its_example_shows() {
    let page = read(root().join("docs/passes.md"));
    let examples = page.split("\n## ").skip(1).filter(|section| !section.starts_with("Stage"));
    for section in examples {
        let (pass, _) = section.split_once('\n').unwrap();
        let [("c", source), ("cuda", excerpt)] = blocks(section).collect::<Vec<_>>()[..] else { panic!("{pass}") };
        let (folder, name) = (scratch(), pass.to_lowercase());
        write(&folder, "example.c", format!("{source}\n"));
        let asked = section.contains("With `--use-blas`").then_some("--use-blas");
        let translate = |options: &[&str]| succeed(omp2cuda(&folder).arg("example.c").args(asked).args(options));
        translate(&["--explain"]).prints(&format!("applied   {pass}:"));
        let (literal, optimised) = (translate(&["--literal"]).stdout, translate(&[]).stdout);
        let lines = excerpt.lines().filter(|line| line.trim() != "...");
        lines.fold(&optimised[..], |rest, line| after(rest, line).unwrap_or_else(|| panic!("{line}\n{optimised}")));
        common::snapshot_settings("passes").bind(|| {
            insta::assert_snapshot!(format!("{name}-before"), literal);
            insta::assert_snapshot!(format!("{name}-after"), optimised);
            let dumps = ["literal", "optimized"].map(|stage| translate(&[&format!("--dump-ir={stage}")]).stdout);
            insta::assert_snapshot!(format!("{name}-ir"), dumps.join("\n---- after the passes ----\n\n"));
        });
    }
}
