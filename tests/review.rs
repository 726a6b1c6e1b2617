//! What a reviewer reads: `--explain` in each of its forms, and SARIF.

#![allow(clippy::disallowed_methods)]

mod common;

use common::{Ran, command_in, omp2cuda, read, run, succeed, write};
use serde_json::{Value, json};
use std::os::unix::fs::MetadataExt;
use tempfile::TempDir;

const PROGRAM: &str = "void smooth(int n, float *x, float *y) {
  float weights[300] = {1, 2, 1};
#pragma omp target data map(to: x[:n + 2])
  {
#pragma omp target parallel for map(from: y[:n])
    for (int i = 0; i < n; i++) y[i] = weights[0] * x[i] + weights[2] * x[i + 2];
#pragma omp target parallel for num_threads(8) schedule(static, 4) map(y[:n])
    for (int i = 0; i < n; i++) y[i] /= 2;
  }
}
";

/// Markup of every kind, in a name, a comment, a string and a list item.
const ODD_NAME: &str = "<b id=x>`a|b\"*/é.c";
const ODD_PROGRAM: &str = "int printf(const char *, ...);
void f(int n, char *s) {
#pragma omp target map(to: s[:(n | 1) + sizeof(\"<i id=y>`\")])
  { // </pre><script id=z>document.title = 'taken'</script> é
    /*
```
    */
    printf(\"<img src=x> &amp; %s\", s);
  }
}
";

fn explain(name: &str, source: &str, options: &[&str]) -> Ran {
    let folder = common::scratch();
    write(&folder, name, source);
    succeed(omp2cuda(&folder).arg(name).args(options))
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn text_and_markdown_are_as_they_were() {
    for format in ["text", "markdown"] {
        // With no passes, so that only a change to the report changes the snapshot.
        let ran = explain("smooth.c", PROGRAM, &[&format!("--explain={format}"), "--literal"]);
        let without_code: String = ran.stdout.split("```").step_by(2).collect();
        common::snapshot_settings("explain").bind(|| insta::assert_snapshot!(format, without_code));
    }
}

#[test]
fn json_lists_every_map_and_each_optimisation_made_or_refused() {
    let report = parse(&explain("smooth.c", PROGRAM, &["--explain=json"]).stdout);
    let [data, widened, narrow] = &report["constructs"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!([&data["directive"], &data["line"], &data["kernels"]], [&json!("target data"), &json!(3), &json!([])]);
    let maps = widened["maps"].as_array().unwrap().iter().map(|map| json!([map["item"], map["kind"], map["implicit"]]));
    let expected =
        [("y[:n]", "from", false), ("weights", "tofrom", true), ("n", "firstprivate", true), ("x[:0]", "alloc", true)];
    assert_eq!(json!(maps.collect::<Vec<_>>()), json!(expected));
    let widen = |region: &Value| {
        region["optimisations"].as_array().unwrap().iter().find(|made| made["pass"] == "Widen").unwrap().clone()
    };
    assert_eq!([&widen(widened)["applied"], &widen(narrow)["applied"]], [true, false]);
    assert!(widen(narrow)["reason"].as_str().unwrap().contains("num_threads"));
    let code = explain("smooth.c", PROGRAM, &[]).stdout;
    for kernel in [widened, narrow].into_iter().flat_map(|region| region["kernels"].as_array().unwrap()) {
        let text = kernel["code"].as_str().unwrap();
        assert!(text.contains(kernel["name"].as_str().unwrap()) && code.contains(text), "{kernel}");
    }
}

#[test]
fn the_items_of_mappers_and_iterators_are_listed() {
    let source = "struct row { int n, *cells; };
#pragma omp declare mapper(struct row r) map(r, r.cells[:r.n])
void f(struct row *rows, int **more) {
#pragma omp target enter data map(to: rows[:4]) map(iterator(i = 0:3), to: more[i][:2])
}
";
    explain("a.c", source, &["--explain"])
        .prints("r.cells[:r.n] for each r in rows[:4]")
        .prints("more[i][:2] for each i");
}

#[test]
fn the_report_comes_with_the_output_and_from_cc() {
    let folder = common::scratch();
    write(&folder, "a.c", PROGRAM);
    succeed(omp2cuda(&folder).args(["--explain", "a.c", "-o", "a.cu"]))
        .prints("applied   Widen")
        .prints("refused   Widen");
    succeed(omp2cuda(&folder).args(["a.c", "-o", "a.cu", "--check"]));
    succeed(omp2cuda(&folder).args(["cc", "--emulate", "--explain", "-S", "a.c"])).says("kernel    smooth_kernel_2");
}

#[test]
fn markup_stays_text_in_markdown_json_and_code() {
    let markdown = explain(ODD_NAME, ODD_PROGRAM, &["--explain=markdown"]).stdout;
    assert!(markdown.starts_with(&format!("## `` {ODD_NAME} ``\n")), "{markdown}");
    assert!(markdown.contains("| `` s[:(n \\| 1) + sizeof(\"<i id=y>`\")] `` |"), "{markdown}");
    assert_eq!(markdown.matches("\n````").count(), 4, "{markdown}");
    let report = parse(&explain(ODD_NAME, ODD_PROGRAM, &["--explain=json"]).stdout);
    assert_eq!(report["source"], ODD_NAME);
    assert!(report["constructs"][0]["source"].as_str().unwrap().contains("</script> é"));
    assert!(!explain("a\x1b[2J.c", PROGRAM, &["--explain"]).stdout.contains('\x1b'));

    let folder = common::scratch();
    write(&folder, ODD_NAME, ODD_PROGRAM);
    succeed(omp2cuda(&folder).args(["cc", "--emulate", "-c", ODD_NAME, "-o", "a.o"]));
    succeed(omp2cuda(&folder).args([ODD_NAME, "-o", "a.cu", "--split", "--line-directives", "-I", "*/\n#error"]));
    succeed(command_in(&folder, "cc").args(["-fsyntax-only", "a.host.c"]));
}

/// What the expression gives in headless Chromium, where `page` is the report's document.
fn in_browser(html: &str, expression: &str) -> Option<Value> {
    let chromium = common::program("chromium")?;
    let folder = common::scratch();
    write(&folder, "report.html", html);
    let probe = format!(
        "<meta charset=utf-8><iframe src=report.html width=1400 height=900></iframe><script>onload = () => {{
           const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
           document.body.textContent = '@@' + JSON.stringify({expression}) + '@@';
         }}</script>"
    );
    let mut command = command_in(&folder, chromium);
    command.args("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking".split(' '));
    command.args("--disable-component-update --disable-sync --allow-file-access-from-files --dump-dom".split(' '));
    command.arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
    // Chromium's sandbox does not start for root.
    command.args((folder.path().metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    let dom = succeed(command.arg(write(&folder, "probe.html", probe))).stdout;
    let answer = dom.split("@@").nth(1).unwrap().replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    Some(parse(&answer))
}

#[test]
fn the_page_shows_each_region_beside_its_kernel_and_markup_as_text() {
    let html = explain(ODD_NAME, &format!("{PROGRAM}{ODD_PROGRAM}"), &["--explain=html"]).stdout;
    let questions = "{
        title: page.title,
        beside: all('section:has(.kernel)').map(each => {
          const [source, kernel] = ['.source', '.kernel'].map(part => each.querySelector(part).getBoundingClientRect());
          return source.top == kernel.top && source.right <= kernel.left && kernel.width > 400;
        }),
        implicit: all('#construct-2 .implicit').map(cell => cell.parentNode.cells[0].innerText),
        verdicts: ['#construct-2 .applied', '#construct-3 .refused'].map(selector => all(selector).length > 0),
        broken_links: all('a').filter(link => !page.querySelector(link.hash)).length,
        foreign: all('script, img, link, b, i').length,
        overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
        odd: all('#construct-4 pre').map(code => code.innerText.includes('<img src=x> &amp; %s')),
    }";
    let Some(answers) = in_browser(&html, questions) else { return };
    let expected = json!({
        "title": format!("{ODD_NAME}: omp2cuda"),
        "beside": [true, true, true],
        "implicit": ["weights", "n", "x[:0]"],
        "verdicts": [true, true],
        "broken_links": 0,
        "foreign": 0,
        "overflows": false,
        "odd": [true, true],
    });
    assert_eq!(answers, expected);
}

#[test]
fn a_page_of_50_regions_opens_with_a_summary_that_leads_to_each() {
    let region = |at: usize| {
        let directive = if at.is_multiple_of(5) { "target" } else { "target teams distribute parallel for" };
        let head = format!("void a_function_with_a_long_name_{at}(int n, double *x)");
        format!("{head} {{\n#pragma omp {directive} map(x[:n])\nfor (int i = 0; i < n; i++) x[i] += {at};\n}}\n")
    };
    let html = explain("many.c", &(0..50).map(region).collect::<String>(), &["--explain=html"]).stdout;
    let questions = "{
        leads: all('.summary a').filter(link => page.querySelector(link.hash).innerText.includes(link.innerText)).length,
        slow: [all('.summary .slow').length, all('aside').length],
        first_row_shows: all('.summary a')[0].getBoundingClientRect().bottom < 200,
        one_line_each: all('.summary tr').every(row => row.offsetHeight < 40),
        overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    }";
    let Some(answers) = in_browser(&html, questions) else { return };
    let expected =
        json!({ "leads": 50, "slow": [10, 10], "first_row_shows": true, "one_line_each": true, "overflows": false });
    assert_eq!(answers, expected);
}

fn sarif(folder: &TempDir, name: &str, status: i32) -> Value {
    run(omp2cuda(folder).args([name, "-o", "a.cu", "--sarif", "log.sarif"])).exits(status);
    let log = parse(&read(folder.path().join("log.sarif")));
    assert_eq!(log["version"], "2.1.0");
    log["runs"][0].clone()
}

#[test]
fn sarif_places_warnings_and_errors_and_tells_of_other_failures() {
    let folder = common::scratch();
    let source = "int f(int x) {\n#pragma omp target\n/* é */ x = 1;\nreturn x;\n}\n";
    write(&folder, "my #1.c", source);
    let run = sarif(&folder, "my #1.c", 0);
    let [result] = &run["results"].as_array().unwrap()[..] else { panic!("{run}") };
    assert_eq!([&result["ruleId"], &result["level"]], ["W004", "warning"]);
    assert!(run["tool"]["driver"]["rules"].as_array().unwrap().iter().any(|rule| rule["id"] == "W004"));
    let expected = json!({
        "artifactLocation": { "uri": "my%20%231.c" },
        "region": { "startLine": 3, "startColumn": 9, "endLine": 3, "endColumn": 10 },
    });
    assert_eq!(result["locations"][0]["physicalLocation"], expected);
    assert_eq!(result["relatedLocations"][0]["message"]["text"], "scalars are firstprivate here");

    write(&folder, "bad.c", source.replace("target", "target mop(x)"));
    assert_eq!(sarif(&folder, "bad.c", 1)["results"][0]["level"], "error");
    assert_eq!(sarif(&folder, "absent.c", 1)["invocations"][0]["executionSuccessful"], false);
    common::run(omp2cuda(&folder).args(["bad.c", "--sarif", "bad.c"])).exits(2).says("would overwrite");
    parse(&succeed(omp2cuda(&folder).args(["my #1.c", "--sarif", "-"])).stdout);
}
