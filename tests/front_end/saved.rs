//! Files as people save them: each gives the same result as the clean one.

use crate::audit::{Checked, preprocess, words};
use crate::common::{scratch, write};
use crate::compilers;
use omp2cuda::source::{decode, encode};
use std::path::Path;

const HEADER: &str = "#pragma once\n#define SCALE(x) \\\n    (2 * (x)) // twice\n";
const MAIN: &str = r#"#include "scale.h"
#define OMP _Pragma("omp target update from(y[:n])")
const char *greeting = "hello, world"; /* a comment */
void scale(int n, float *y) {
#if 0
    it's skipped
#endif
    #pragma omp target teams distribute parallel for \
        map(tofrom: y[:SCALE(n)]) // another
    for (int i = 0; i < n; i++) y[i] = SCALE(
        y[i]);
    OMP
}
"#;

/// The tokens, with the line of each directive. `save` works on text that has a `char` for each byte.
fn reading(compiler: &Path, name: &str, save: impl Fn(&str) -> String) -> (String, Vec<usize>) {
    let folder = scratch();
    let file = write(&folder, name, encode(&save(MAIN)));
    write(file.parent().unwrap(), "scale.h", encode(&save(HEADER)));
    let checked = Checked::new(&preprocess(compiler, &file, &[]).unwrap());
    assert_eq!(checked.gaps(), [""; 0], "{:?}", save(MAIN));
    let Checked { source, ast, .. } = &checked;
    let spans = ast.directives.values().map(|directive| source.span(directive.tokens));
    (decode(&words(source)), spans.map(|span| source.files[span.file].line_of(span.start)).collect())
}

#[test]
fn line_ends_marks_and_blanks_change_nothing() {
    let ways: [fn(&str) -> String; 9] = [
        |text| text.replace('\n', "\r\n"),
        |text| text.replacen('\n', "\r\n", 2),
        |text| text.replace('\n', "\r"),
        |text| format!("\u{ef}\u{bb}\u{bf}{text}"),
        |text| text.replace("    ", "\t").replace("pragma omp ", "\tpragma\tomp\t"),
        |text| text.trim_end().into(),
        |text| text.replace('\n', " \t\n"),
        |text| text.replace("void", "\u{c}void"),
        |text| text.replace("// ", "// \u{e9}\u{a0}\u{85}\u{ff} ").replace("/* ", "/* \u{c3}\u{a9}\u{c3} "),
    ];
    for compiler in compilers() {
        let clean = reading(&compiler, "main.c", str::to_owned);
        assert_eq!(clean.1, [8, 12]);
        for save in ways {
            assert_eq!(reading(&compiler, "main.c", save), clean, "{:?}", save(MAIN));
        }
    }
}

#[test]
fn a_line_may_be_continued_anywhere() {
    for compiler in compilers() {
        let clean = reading(&compiler, "main.c", str::to_owned).0;
        for width in [1, 3, 7] {
            let continued = |line: &str| {
                let pieces: Vec<String> = line.as_bytes().chunks(width).map(decode).collect();
                pieces.join("\\\n") + "\n"
            };
            let save = |text: &str| text.replace("\\\n", "").lines().map(continued).collect();
            assert_eq!(reading(&compiler, "main.c", save).0, clean);
        }
    }
}

#[test]
fn paths_may_hold_any_letter() {
    for compiler in compilers() {
        let clean = reading(&compiler, "main.c", str::to_owned);
        for name in ["My Project/main file.c", "größe/数.c", "a\"b\\c/it's 1 3.c"] {
            assert_eq!(reading(&compiler, name, str::to_owned), clean);
        }
    }
}

#[test]
fn bytes_in_string_literals_survive() {
    for compiler in compilers() {
        let clean = reading(&compiler, "main.c", str::to_owned).0;
        for bytes in ["gr\u{f6}\u{df}e\u{a0}\u{85}", "gr\u{c3}\u{b6}\u{c3}\u{9f}e", "a\tb"] {
            let saved = reading(&compiler, "main.c", |text| text.replace("world", bytes)).0;
            assert_eq!(saved, clean.replace("world", bytes));
        }
    }
}
