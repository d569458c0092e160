//! Checks what earlier releases promised: the API that their manuals show, their flags, and the files
//! that they wrote.
//!
//! The files in `stored/` and `authors/` never change. A later release adds its own beside them.

mod api;
mod files;
mod flags;

// An example of commit 975c745, and the pass that its `tare new-pass` wrote. The example also
// supplies this binary's counting allocator.
#[allow(dead_code)]
#[path = "authors/custom_pass.rs"]
mod custom_pass;
#[path = "authors/new_pass.rs"]
mod new_pass;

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
    let output = Command::new(option_env!("TARE_EMULATED").unwrap_or(env!("CARGO_BIN_EXE_tare")))
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/stored"))
        .args(line.split_whitespace())
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code(), text(output.stdout), text(output.stderr))
}
