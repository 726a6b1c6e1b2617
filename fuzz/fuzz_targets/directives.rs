//! Directives. Each line of the input is the text after a `#pragma omp`, before a nest of loops.

#![no_main]
#![allow(clippy::disallowed_methods, reason = "the macro of libfuzzer-sys writes a file")]

use omp2cuda::{sema, source, syntax};

const BEFORE: &[u8] = b"typedef struct s { int n; double *p; } T; int g[8], h(int);
void f(int n, int i, float x, double *p, double a[n][8], T s, T *q) {\n";
const AFTER: &[u8] = b"for (i = 0; i < n; i++) for (int j = 0; j < 8; j++) x += a[i][j] * p[j] + h(s.n);\n}\n";

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let lines = input.split(|&byte| byte == b'\n').flat_map(|line| [b"#pragma omp ", line, b"\n"]);
    let file = [BEFORE].into_iter().chain(lines).chain([AFTER]).collect::<Vec<_>>().concat();
    let Ok(source) = source::load(&[&omp2cuda_fuzz::unit(&file, &file)]) else { return };
    let (ast, _) = syntax::parse(&source);
    sema::check(&source, &ast);
    for directive in ast.directives.values() {
        assert!(directive.tokens.contains(directive.name) || directive.name.is_empty());
        assert!(directive.clauses.iter().all(|clause| directive.tokens.contains(clause.tokens)));
    }
});
