//! Pages for a browser. The scripts in `browser/` click through each kind in headless Chromium.

use crate::support::Scratch;
use std::path::Path;
use std::process::Command;

fn passes(script: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/browser");
    assert!(folder.join("node_modules").is_dir(), "run `npm ci --prefix tests/browser` first");
    let output = Command::new("node")
        .arg(folder.join(script))
        .env("TARE", crate::support::TARE)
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

#[test]
#[ignore = "needs Node.js, Chromium and Valgrind"]
fn the_page_of_a_profile_works_with_no_error_and_no_request() {
    passes("profile.js");
}

#[test]
fn the_viewer_stops_where_asked_and_then_schedules() {
    let line = "compile tour --function fib --passes gvn,dce,canonicalize --after dce --emit html";
    let page = Scratch::with(&[]).tare(line).ok();
    let (_, data) = page.split_once(r#"id="data">"#).unwrap();
    let data: serde_json::Value =
        serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap();
    let stages = data["functions"][0]["stages"].as_array().unwrap();
    let labels: Vec<_> = stages.iter().map(|stage| stage["label"].as_str().unwrap()).collect();
    assert_eq!(labels, ["frontend", "gvn", "dce", "schedule"]);
}

#[test]
fn the_name_of_the_output_decides_its_format() {
    let scratch = Scratch::with(&[]);
    for (name, start) in [
        ("x.html", "<!doctype"),
        ("x.HTML", "<!doctype"),
        ("x.dot", "digraph"),
        ("x.ir", "tare-ir"),
    ] {
        scratch.tare(&format!("compile tour --function fib -o {name}")).ok();
        assert!(scratch.read(name).starts_with(start), "{name}");
    }
    scratch.tare("compile tour --function fib --emit ir -o x.html").ok();
    assert!(scratch.read("x.html").starts_with("tare-ir"));
}

#[test]
fn the_viewer_refuses_no_function_and_too_many() {
    let many = format!("(module {})", "(func)".repeat(201));
    let scratch = Scratch::with(&[("none.wat", "(module)"), ("many.wat", &many)]);
    scratch.tare("compile none.wat --emit html").says(1, &["none.wat", "no function"]);
    scratch.tare("compile many.wat --emit html").says(2, &["many.wat", "not 201", "--function"]);
}
