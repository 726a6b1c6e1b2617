//! Tokens and macro replay. The input is a file, then a NUL and what the preprocessor printed for
//! it. With no NUL the file stands for both.

#![no_main]
#![allow(clippy::disallowed_methods, reason = "the macro of libfuzzer-sys writes a file")]

use omp2cuda::source::{self, TokenRange};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut halves = input.splitn(2, |&byte| byte == 0);
    let file = halves.next().unwrap_or_default();
    let Ok(source) = source::load(&[&omp2cuda_fuzz::unit(file, halves.next().unwrap_or(file))]) else { return };

    // `text` panics on a span that is no part of its file.
    let spans = source.tokens.iter().map(|token| token.span).chain(source.trivia.iter().map(|trivia| trivia.span));
    spans.for_each(|span| _ = source.text(span));
    assert!(source.trivia.is_sorted_by_key(|trivia| trivia.before));

    let mut open = vec![TokenRange::new(0, source.tokens.len())];
    for tokens in source.expansions.iter().map(|expansion| expansion.tokens).filter(|tokens| !tokens.is_empty()) {
        while open.pop_if(|outer| outer.end <= tokens.start).is_some() {}
        assert!(open.last().is_some_and(|outer| outer.contains(tokens)), "expansions must nest");
        open.push(tokens);
    }
});
