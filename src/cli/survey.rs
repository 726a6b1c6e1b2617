//! Quick looks at preprocessed text, to decide whether a file is worth giving to the library.

use memchr::memmem;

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
        let rest = line.trim_ascii_start().strip_prefix(b"#")?;
        let mut words = rest.split(|byte| !is_in_word(byte)).filter(|word| !word.is_empty());
        let is_target = words.by_ref().take(3).eq([&b"pragma"[..], b"omp", b"target"]);
        is_target.then(|| words.next().unwrap_or_default())
    })
}

fn is_in_word(byte: &u8) -> bool {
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
    fn moving_data_is_no_region() {
        let data = b"#pragma omp target enter data map(to: a)\n#pragma omp declare target\n";
        assert!(has_target_directive(data) && !has_target_region(data));
        assert!(has_target_region(b"  # pragma  omp target\n"));
        assert!(!has_target_directive(b"#pragma omp\n#pragma omp parallel\n"));
    }
}
