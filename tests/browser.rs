//! Both kinds of page, clicked through in headless Chromium by the scripts in `browser/`.

use std::path::Path;
use std::process::Command;

fn passes(script: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/browser");
    assert!(folder.join("node_modules").is_dir(), "run `npm ci --prefix tests/browser` first");
    let output = Command::new("node")
        .arg(folder.join(script))
        .env("TARE", env!("CARGO_BIN_EXE_tare"))
        .output()
        .expect("`node` is on the PATH");
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{stdout}{stderr}");
}

#[test]
#[ignore = "needs Node.js, Chromium and TARE_SHARED"]
fn the_viewer_works_with_no_error_and_no_request() {
    passes("viewer.js");
}

#[test]
#[ignore = "needs Node.js and Chromium"]
fn result_pages_work_with_no_error_and_no_request() {
    passes("results.js");
}
