//! Plain translation, `run`, `doctor` and `suite`, as a user meets them, faults included.

#![allow(clippy::disallowed_methods)]

mod commands;
#[path = "../common/mod.rs"]
mod common;
mod faults;
mod translation;

use common::{OMP2CUDA, Ran, command_in, omp2cuda, read, run, succeed, write};
use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use tempfile::TempDir;

const PROGRAM: &str = r#"#include <stdio.h>
#include "size.h"

int main(int argc, char **argv) {
  int a[SIZE];
#pragma omp target teams distribute parallel for map(from: a)
  for (int i = 0; i < SIZE; i++) a[i] = 2 * i;
  printf("%d %s\n", a[SIZE - 1], argc > 1 ? argv[1] : "alone");
  return argc - 1;
}
"#;

/// A folder with `a.c` and its header.
fn project() -> TempDir {
    let folder = common::scratch();
    write(&folder, "a.c", PROGRAM);
    write(&folder, "size.h", "#ifndef SIZE\n#define SIZE 8\n#endif\n");
    folder
}

fn call(folder: impl AsRef<Path>, line: &str) -> Ran {
    run(omp2cuda(folder).args(shell_words::split(line).unwrap()))
}

fn listing(folder: impl AsRef<Path>) -> String {
    let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.collect();
    names.sort();
    names.join(" ")
}

fn script(folder: impl AsRef<Path>, name: &str, body: &str) -> PathBuf {
    // A file that this process has open for writing cannot be run while another test forks.
    let text = write(&folder, "script.txt", format!("#!/bin/sh\n{body}\n"));
    succeed(Command::new("install").arg(&text).arg(folder.as_ref().join(name)));
    fs::remove_file(text).unwrap();
    folder.as_ref().join(name)
}
