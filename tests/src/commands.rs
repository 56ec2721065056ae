//! Runs a program to its end.

use std::process::Command;

use serde_json::Value;

use crate::{Scratch, program};

/// The exit status, and both outputs.
pub fn run(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).expect("UTF-8");
    (output.status.code().expect("an exit status"), printed)
}

/// The findings of `crdlint check` with these arguments, in this folder.
pub fn findings_of(folder: &Scratch, arguments: &[&str]) -> Vec<Value> {
    let mut crdlint = Command::new(program("crdlint"));
    crdlint.args(["check", "--format=json"]).args(arguments).current_dir(folder.path(""));
    let output = crdlint.output().expect("crdlint starts");
    let report: Value = serde_json::from_slice(&output.stdout).expect("a report");
    report["findings"].as_array().expect("a list").clone()
}
