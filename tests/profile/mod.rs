//! The profilers, through `tare run --prof`, `tare attach` and `tare bench --prof`.

mod compare;
mod debug_files;
mod debug_info;
mod formats;
mod functions;
mod lines;
mod live;
mod objects;
mod stack;

use serde_json::Value;

use crate::support::{SMALL_RUNS, Scratch, shared};

/// Ways to run a program that must not change what it is seen to do.
const SETTINGS: [&str; 10] = [
    "--engine interp -O0",
    "--engine interp --inline always",
    "-O0",
    "-O1",
    "--inline never --tier eager",
    "--inline always --verify --tier eager",
    // Baseline code alone, and with every loop taken over sooner or later.
    "--compile-threshold 4000000000",
    "--compile-threshold 1 --tier-up repeatable --verify",
    "--compile-threshold 30 --tier-up repeatable",
    "",
];

/// The profile of `tare run LINE`, which must end with `status`.
#[track_caller]
fn profile(scratch: &Scratch, line: &str, status: i32) -> Value {
    scratch.tare(&format!("run --prof-out profile.json {line}")).says(status, &[]);
    take_profile(scratch)
}

fn take_profile(scratch: &Scratch) -> Value {
    let profile = serde_json::from_str(&scratch.read("profile.json")).unwrap();
    std::fs::remove_file(scratch.path("profile.json")).unwrap();
    profile
}

/// Like [`profile`], and checks that it is the same under every setting.
#[track_caller]
fn invariant_profile(scratch: &Scratch, line: &str, status: i32) -> Value {
    let profile = |scratch, line: &str, status| {
        let mut profile = profile(scratch, line, status);
        // A caller that made a tail call is in a backtrace only where it was inlined.
        profile
            .pointer_mut("/trap/frames")
            .and_then(Value::as_array_mut)
            .into_iter()
            .for_each(|frames| frames.truncate(1));
        profile
    };
    let expected = profile(scratch, line, status);
    for settings in SETTINGS.iter().filter(|settings| !settings.is_empty()) {
        let found = profile(scratch, &format!("{line} {settings}"), status);
        assert!(found == expected, "{line} {settings}:\n{found:.2000}\n{expected:.2000}");
    }
    expected
}

#[test]
fn every_sample_has_one_profile_however_it_is_run() {
    let scratch = Scratch::with(&[]);
    for (name, size) in SMALL_RUNS {
        let (sample, program) = (tare_corpus::sample(name).unwrap(), format!("{name} {size}"));
        let objects = if sample.file_name().ends_with(".tare") { ",objects" } else { "" };
        let all =
            invariant_profile(&scratch, &format!("{program} --prof executed,calls{objects}"), 0);
        assert_eq!(all["calls"]["main"], 1, "{program}");
        // Alone, `executed` has a probe of its own.
        let marked = invariant_profile(&scratch, &format!("{program} --prof executed"), 0);
        assert_eq!(marked["executed"], all["executed"], "{program}");
    }
}

#[test]
#[ignore = "needs the workloads in TARE_SHARED"]
fn sqlite_has_one_profile_however_it_is_run() {
    let scratch = Scratch::with(&[]);
    std::os::unix::fs::symlink(shared("workloads/sqlite.wasm"), scratch.path("sqlite.wasm"))
        .unwrap();
    let all = invariant_profile(&scratch, "sqlite.wasm 1 --prof executed,calls,objects", 0);
    let sites = all["objects"]["sites"].as_array().unwrap();
    assert!(sites.iter().any(|site| site["objects"] == 75_000));
    assert_eq!(profile(&scratch, "sqlite.wasm 1 --prof executed", 0)["executed"], all["executed"]);
}

#[test]
fn what_could_not_be_reported_is_refused_before_the_run() {
    let scratch = Scratch::with(&[]);
    for (options, status, message) in [
        ("--prof calls --prof-out a.svg", 2, "add `--prof stack`"),
        ("--prof calls --prof-out a.lcov", 2, "add `--prof executed`"),
        ("--prof executed --prof-out a.pb.gz", 2, "is for pprof"),
        ("--prof calls --prof-out missing/a.json", 1, "cannot write missing/a.json"),
        ("--trace missing/a.jsonl", 1, "cannot write missing/a.jsonl"),
        ("--prof stack --engine interp", 2, "samples machine code"),
        ("--prof calls --top 0", 2, "a positive number"),
        ("--prof-out a.json", 2, "--prof <PROFILER>"),
    ] {
        let done = scratch.tare(&format!("run tour {options}"));
        done.says(status, &[message]);
        assert_eq!(done.stdout, "");
    }
}

#[test]
fn a_profile_that_cannot_be_written_fails_the_run() {
    let done = Scratch::with(&[]).tare("run tour --prof calls --prof-out /dev/full");
    done.says(1, &["cannot write /dev/full"]);
}
