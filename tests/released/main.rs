//! What commit 29211ca released: its API, its flags, and files that it wrote.
//!
//! Nothing here may change. A later release adds modules and files of its own beside these.

#[allow(clippy::type_complexity)]
mod api;
mod files;
mod flags;
mod spellings;

use std::path::Path;
use std::process::Command;

/// The standard output of a command that must succeed, run among the stored files.
#[track_caller]
fn tare(line: &str) -> String {
    let (status, stdout, stderr) = attempt(line);
    assert_eq!(status, Some(0), "{line}: {stderr}");
    stdout
}

fn attempt(line: &str) -> (Option<i32>, String, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_tare"))
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/stored"))
        .args(line.split_whitespace())
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code(), text(output.stdout), text(output.stderr))
}
