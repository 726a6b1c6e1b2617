//! The files that a build for Spark needs beside `omp2cuda_runtime.h`, and how it compiles them.

use crate::runtime_files::joined;
use crate::source::string_literal;
use std::collections::BTreeMap;

pub const HEADER_NAME: &str = "omp2cuda_spark.h";
pub const SOURCE_NAME: &str = "omp2cuda_spark.c";

/// A kernel file is C++ that needs none of that language's library.
pub const SOURCE_FLAGS: &[&str] = &["-O3", "-fPIC", "-fno-exceptions"];
pub const LIBRARY_FLAGS: &[&str] = &["-shared", "-DO2C_SPARK_LIBRARY"];

macro_rules! files {
    ($folder:literal, $prefix:literal: $($name:literal),*) => {
        [$((concat!($prefix, $name), include_str!(concat!("../runtime/", $folder, $name)))),*]
    };
}

const PIECES: [(&str, &str); 10] = files!("spark/", "spark/":
    "builtins.h", "calls.h", "driver.h", "loops.h", "memory.h", "one_thread.h", "session.h", "spans.h", "spread.h", "task.h"
);
const SCRIPTS: [(&str, &str); 11] = files!("spark/python/", "":
    "o2c_channel.py", "o2c_config.py", "o2c_daemon.py", "o2c_driver.py", "o2c_launcher.py", "o2c_pieces.py", "o2c_progress.py",
    "o2c_request.py", "o2c_start.py", "o2c_task.py", "o2c_unpack.py"
);

/// Each file's name and text.
pub fn all() -> [(&'static str, String); 2] {
    let scripts = scripts();
    let pieces = [&PIECES[..], &[("spark/scripts.h", &scripts)]].concat();
    [
        (HEADER_NAME, joined(include_str!("../runtime/spark/omp2cuda_spark.h"), &pieces)),
        (SOURCE_NAME, joined(include_str!("../runtime/spark/omp2cuda_spark.c"), &pieces)),
    ]
}

/// The Python files as one line of JSON, in a C string that keeps their own lines apart.
fn scripts() -> String {
    let json = serde_json::json!(BTreeMap::from(SCRIPTS)).to_string() + "\n";
    let lines: Vec<String> = json.split_inclusive("\\n").map(string_literal).collect();
    format!("static const char *o2c_scripts(void) {{\n  return\n{};\n}}\n", lines.join("\n"))
}
