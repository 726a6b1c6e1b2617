//! Quick looks at preprocessed text, to decide whether a file is worth giving to the library.

use memchr::memmem;
use omp2cuda::source::Marker;

/// False only if no directive and no OpenMP routine can be in the text.
pub fn mentions_openmp(text: &[u8]) -> bool {
    memmem::find_iter(text, "omp").any(|at| {
        let starts_word = !text[..at].last().is_some_and(is_in_word);
        let line = || &text[memchr::memrchr(b'\n', &text[..at]).map_or(0, |end| end + 1)..];
        // A line marker holds a path, which says nothing about the code.
        starts_word && !text.get(at + 3).is_some_and(u8::is_ascii_alphanumeric) && !line().starts_with(b"# ")
    })
}

pub fn has_target_directive(text: &[u8]) -> bool {
    target_directives(text).next().is_some()
}

/// The file and line of the first device construct, whether alone or as a variant of a metadirective.
pub fn first_device_construct(text: &[u8]) -> Option<(String, usize)> {
    let (mut path, mut number) = (String::new(), 0);
    for line in text.split(|&byte| byte == b'\n') {
        if let Some(marker) = line.starts_with(b"# ").then(|| Marker::parse(&String::from_utf8_lossy(line))).flatten() {
            (path, number) = (marker.path, marker.line);
            continue;
        }
        if has_target_directive(line) || has_target_variant(line) {
            return Some((path, number));
        }
        number += 1;
    }
    None
}

/// A variant follows `:`, `otherwise(` or `default(`. In `construct={target}` the word is only a trait.
fn has_target_variant(line: &[u8]) -> bool {
    let is_variant = |at: usize| {
        let (before, after) = (line[..at].trim_ascii_end(), &line[at + "target".len()..]);
        let opens = |clause: &[u8]| before.strip_suffix(b"(").is_some_and(|it| it.trim_ascii_end().ends_with(clause));
        let is_whole = !after.first().is_some_and(u8::is_ascii_alphanumeric);
        is_whole && (before.ends_with(b":") || opens(b"otherwise") || opens(b"default"))
    };
    directive_words(line).is_some_and(|words| words.take(2).any(|word| word == b"metadirective"))
        && memmem::find_iter(line, "target").any(is_variant)
}

/// Whether some directive runs code on the device, rather than only moving data.
pub fn has_target_region(text: &[u8]) -> bool {
    target_directives(text).any(|next| ![&b"data"[..], b"enter", b"exit", b"update", b"variant"].contains(&next))
}

pub fn has_main(text: &[u8]) -> bool {
    memmem::find_iter(text, "main")
        .any(|at| !text[..at].last().is_some_and(is_in_word) && text[at + 4..].trim_ascii_start().starts_with(b"("))
}

/// The word after `target` in each `#pragma omp target` line.
fn target_directives(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n').filter_map(|line| {
        let mut words = directive_words(line)?;
        (words.next()? == b"target").then(|| words.next().unwrap_or_default())
    })
}

/// The words after `#pragma omp`. An underscore parts them too, as in `target_data`.
fn directive_words(line: &[u8]) -> Option<impl Iterator<Item = &[u8]>> {
    let rest = line.trim_ascii_start().strip_prefix(b"#")?;
    let mut words = rest.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.by_ref().take(2).eq([&b"pragma"[..], b"omp"]).then_some(words)
}

pub fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn openmp_is_a_word_outside_line_markers() {
        assert!(mentions_openmp(b"int x;\n#pragma omp barrier\n"));
        assert!(mentions_openmp(b"int n = omp_get_num_devices();"));
        assert!(!mentions_openmp(b"# 1 \"omp/omp_test.c\"\nint compare, ompx, my_omp_count;"));
    }

    #[test]
    fn a_device_construct_is_found_where_the_user_wrote_it() {
        let found = |line: &str| first_device_construct(format!("# 7 \"a.cpp\"\nint x;\n{line}\n").as_bytes());
        for line in
            ["target_update to(x)", "metadirective when(user={condition(c)}: target)", "metadirective default (target)"]
        {
            assert_eq!(found(&format!("#pragma omp {line}")), Some(("a.cpp".into(), 8)), "{line}");
        }
        for line in ["declare target", "metadirective when(construct={target}: simd)", "parallel shared(target)"] {
            assert_eq!(found(&format!("#pragma omp {line}")), None, "{line}");
        }
    }

    #[test]
    fn moving_data_is_no_region() {
        let data = b"#pragma omp target enter data map(to: a)\n#pragma omp declare target\n";
        assert!(has_target_directive(data) && !has_target_region(data));
        assert!(has_target_region(b"  # pragma  omp target\n"));
        assert!(!has_target_directive(b"#pragma omp\n#pragma omp parallel\n"));
    }
}
