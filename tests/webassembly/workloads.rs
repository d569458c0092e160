//! Real programs print what their native builds do.

use crate::support::{Scratch, shared};

const ALL: [&str; 6] = ["bzip2", "zlib", "zstd", "lua", "sqlite", "quickjs"];

#[track_caller]
fn check(scratch: &Scratch, options: &str, file: impl Into<std::path::PathBuf>, name: &str) {
    let expected =
        std::fs::read_to_string(shared(&format!("workloads/expected/{name}.1.out"))).unwrap();
    assert_eq!(
        scratch.tare_with(&format!("run {options}"), [file.into(), "1".into()]).ok(),
        expected,
        "{name} {options}"
    );
}

#[test]
#[ignore = "needs the workloads in TARE_SHARED"]
fn under_each_policy_level_and_tier() {
    let verified =
        ["--inline never", "--inline always", "--inline heuristic", "-O0 --backend-opt speed"];
    for options in verified
        .map(|options| format!("--tier eager --verify {options}"))
        .iter()
        .map(String::as_str)
        .chain([
            "",
            "--jobs 1",
            "--tier lazy",
            "--compile-threshold 4000000000",
            "--compile-threshold 20 --verify",
        ])
    {
        ALL.iter().for_each(|name| {
            check(&Scratch::with(&[]), options, shared(&format!("workloads/{name}.wasm")), name)
        });
    }
}

#[test]
#[ignore = "needs the workloads in TARE_SHARED"]
fn built_without_inlining() {
    for name in ["lua", "sqlite", "quickjs"] {
        check(
            &Scratch::with(&[]),
            "--verify",
            shared(&format!("workloads/noinline/{name}.wasm")),
            name,
        );
    }
}

#[test]
#[ignore = "needs the workloads in TARE_SHARED"]
fn resumed_from_a_dump() {
    let scratch = Scratch::with(&[]);
    scratch.tare_with("compile --after inline -o lua.ir", [shared("workloads/lua.wasm")]).ok();
    check(&scratch, "--verify --tier eager", "lua.ir", "lua");
}

#[test]
#[ignore = "needs the workloads in TARE_SHARED"]
fn code_does_not_depend_on_threads() {
    let assembly = |jobs| {
        Scratch::with(&[])
            .tare_with(&format!("compile --emit asm --jobs {jobs}"), [shared("workloads/lua.wasm")])
            .ok()
    };
    assert!(assembly(1) == assembly(4));
}

const KOTLIN: [&str; 6] = ["collections", "interpreter", "regex", "sequences", "store", "tracer"];

/// Each file with objects or exceptions, and the name of its expected output.
fn managed() -> impl Iterator<Item = (std::path::PathBuf, &'static str)> {
    let kotlin = KOTLIN.map(|name| (format!("managed/{name}"), name));
    let lua = ["lua-errors", "lua-errors-legacy"]
        .map(|name| (format!("exceptions/{name}"), "lua-errors"));
    kotlin
        .into_iter()
        .chain(lua)
        .map(|(file, name)| (shared(&format!("workloads/{file}.wasm")), name))
}

#[test]
#[ignore = "needs the workloads in TARE_SHARED"]
fn with_objects_and_exceptions() {
    let scratch = Scratch::with(&[]);
    for (file, name) in managed() {
        for options in [
            "",
            "--verify --inline never",
            "--verify --inline always --tier lazy",
            "--verify -O0",
            "--compile-threshold 4000000000",
            "--compile-threshold 20 --verify",
            "--max-heap 64M --jobs 1",
        ] {
            check(&scratch, options, &file, name);
        }
        let expected =
            std::fs::read_to_string(shared(&format!("workloads/expected/{name}.10.out")));
        assert_eq!(scratch.tare_with("run", [file, "10".into()]).ok(), expected.unwrap(), "{name}");
    }
}

#[test]
#[ignore = "needs the workloads in TARE_SHARED"]
fn objects_and_exceptions_resume_from_a_dump() {
    let scratch = Scratch::with(&[]);
    for (file, name) in managed() {
        scratch.tare_with("compile --after inline -o a.ir", [file]).ok();
        check(&scratch, "--verify --tier eager", "a.ir", name);
    }
}
