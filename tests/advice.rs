//! The summary that opens the report: threads, coalescing, and advice that helps when it is followed.

#![allow(clippy::disallowed_methods, reason = "tests use files and processes")]

mod common;

use common::{Ran, omp2cuda, scratch, succeed, write};
use serde_json::Value;

/// In `body`, `@` stands for `#pragma omp `, and `LOOP` for the usual combined directive.
fn explain(body: &str, option: &str) -> Ran {
    let body = body.replace('@', "#pragma omp ").replace("LOOP", "target teams distribute parallel for");
    let head = "struct point { double x, y; }; void log_step(int); \
        void f(int n, int m, double *a, double *b, double *c, int *at, struct point *p)";
    let folder = scratch();
    write(&folder, "a.c", format!("{head} {{\n{body}\n}}\n"));
    succeed(omp2cuda(&folder).args(["a.c", option]))
}

fn assessment(body: &str) -> Value {
    serde_json::from_str::<Value>(&explain(body, "--explain=json").stdout).unwrap()["summary"][0].clone()
}

/// The first advice is about this problem and this line, and the edit that it asks for leaves none.
#[track_caller]
fn advises(body: &str, problem: &str, line: u64, (old, new): (&str, &str)) {
    let advice = &assessment(body)["advice"][0];
    assert!(advice["problem"].as_str().is_some_and(|text| text.contains(problem)), "{advice}");
    assert_eq!(advice["line"], line, "{advice}");
    assert!(body.contains(old));
    assert_eq!(assessment(&body.replacen(old, new, 1))["advice"], Value::Array(Vec::new()));
}

#[test]
fn threads_and_accesses() {
    for (body, threads, accesses) in [
        ("@LOOP\nfor (int i = 0; i < n; i++) a[i] += b[i] * c[0];", "n", "coalesced"),
        (
            "@LOOP\nfor (int i = 0; i < 30; i++) for (int j = 1; j < m; j++) a[i * m + j]++;",
            "about 30 * m",
            "coalesced",
        ),
        ("@LOOP\nfor (int i = 0; i < n; i++) a[i * m] += b[i];", "n", "strided"),
        ("@LOOP\nfor (int i = 0; i < n; i++) a[i] += b[at[i]];", "n", "indirect"),
        ("@LOOP\nfor (int i = 0; i < n; i++) a[i] += p[i].x;", "n", "partly coalesced"),
        ("@LOOP\nfor (int i = 0; i < n; i++) a[i] += b[i / m];", "n / 2", "unknown"),
        (
            "@LOOP\nfor (int i = 0; i < n; i++) for (int j = 0; j < m; j++) a[i] += b[i * m + j];",
            "n * 8 lanes",
            "coalesced",
        ),
        ("@LOOP num_teams(80)\nfor (int i = 0; i < n; i++) a[i] += b[i];", "80 teams", "coalesced"),
        ("@target parallel for num_threads(8)\nfor (int i = 0; i < 99; i++) a[i]++;", "one team", "coalesced"),
        ("@target\na[0]++;", "one thread", "unknown"),
    ] {
        let found = assessment(body);
        assert_eq!([&found["threads"], &found["accesses"]], [threads, accesses], "{body}");
    }
}

#[test]
fn advice_points_at_the_cause_and_goes_when_it_is_followed() {
    advises("@target\nfor (int i = 0; i < n; i++) a[i]++;", "runs on one thread", 3, ("target", "LOOP"));
    let rows = "for (int i = 0; i < n; i++)\nfor (int j = 0; j < m; j++) a[i * m + j] += b[j];";
    advises(
        &format!("@LOOP num_teams(80) num_threads(1)\n{rows}"),
        "`num_teams`",
        2,
        (" num_teams(80) num_threads(1)", ""),
    );
    let each = "for (int i = 0; i < n; i++)\na[i] += m = b[i];";
    advises(
        &format!("@LOOP num_teams(80) num_threads(64) firstprivate(m) lastprivate(m) schedule(static)\n{each}"),
        "a run of iterations",
        4,
        (" schedule(static)", ""),
    );
    advises(
        &format!("@target teams distribute num_teams(m) lastprivate(m)\n{each}"),
        "uses one thread",
        2,
        ("distribute", "distribute parallel for"),
    );
    let scattered =
        "@LOOP\nfor (int i = 0; i < n; i++) {\n\nfor (int j = 0; j < m; j++) a[at[i] * m + j + i] += a[j]; }";
    advises(scattered, "`a[at[i] * m + j + i]`", 5, ("\n\n", "\n@loop\n"));
    advises("@LOOP\nfor (int i = 0; i < n; i++) {\n@critical\na[0]++; }", "take turns", 4, ("critical", "atomic"));
    let product = "@LOOP collapse(2)\nfor (int i = 0; i < n; i++) for (int j = 0; j < n; j++)\n\
        for (int k = 0; k < n; k++) if (k) c[i * n + j] += a[i * n + k] * b[k * n + j];";
    advises(product, "no tile", 4, ("if (k) ", ""));
    advises(
        &format!("for (int t = 0; t < m; t++) {{\n@LOOP\n{each}\nlog_step(t); }}"),
        "waits",
        6,
        ("log_step(t);", ""),
    );
}

#[test]
fn the_text_has_only_the_refusals_that_cost_speed() {
    let fast = "@LOOP\nfor (int i = 0; i < n; i++) a[i] += b[i];";
    assert!(!explain(fast, "--explain").prints("nothing found").stdout.contains("refused"));
    explain(fast, "--explain=json").prints("\"applied\": false");
    explain("@target parallel for num_threads(8)\nfor (int i = 0; i < n; i++) a[i]++;", "--explain")
        .prints("slow      a.c:3:1: the loop over `i` runs on one team\n            │ for (int i = 0;")
        .prints("refused   Widen: `num_threads` fixes the number of threads\n  change    ");
}
