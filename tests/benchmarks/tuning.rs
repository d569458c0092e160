//! `tare tune`. The search itself is tested on a model, in `bench/src/tune/`.

use crate::support::{Done, Scratch};
use std::process::{Command, Stdio};

/// The size of code is exact, so such a search always ends in the same place.
const FOR_SIZE: &str = "tune queens 4 --for size --allow-debug";

fn code_bytes(scratch: &Scratch, options: &str) -> f64 {
    let result = scratch
        .tare(&format!("bench run queens 4 --quick --allow-debug --format json {options}"))
        .ok();
    let result: serde_json::Value = serde_json::from_str(&result).unwrap();
    result["results"][0]["metrics"]["code.bytes"]["score"].as_f64().unwrap()
}

#[test]
fn it_undoes_a_spoilt_start_and_each_line_of_its_file_gains() {
    let scratch = Scratch::with(&[]);
    let report = scratch
        .tare(&format!("{FOR_SIZE} --check 5 --budget 1000 --disable-pass regalloc --page p.html"))
        .ok();
    assert!(
        report.contains("surely better than the options") && report.contains("checked on queens 5"),
        "{report}"
    );
    let (file, tuned) = (scratch.read("tuned.toml"), code_bytes(&scratch, "--config tuned.toml"));
    assert!(!file.contains("regalloc") && tuned < code_bytes(&scratch, ""), "{file}");
    let lines = Vec::from_iter(file.lines().filter(|line| line.contains("without it")));
    assert!(!lines.is_empty(), "{file}");
    for line in lines {
        scratch.write("less.toml", file.replace(line, ""));
        assert!(code_bytes(&scratch, "--config less.toml") > tuned, "{line}");
    }
    let state = scratch.read("tuned.toml.state");
    assert!(!state.contains("escape.fields") && !state.contains("compile-threshold"), "{state}");
    assert!(scratch.read("p.html").contains("--disable-pass=regalloc"));
}

#[test]
fn without_a_gain_it_recommends_what_it_started_from() {
    let scratch = Scratch::with(&[]);
    let report = scratch.tare("tune fib 5 --budget 0 --allow-debug --backend cranelift").ok();
    assert!(
        report.contains("Nothing is surely better") && report.contains("Keep the options"),
        "{report}"
    );
    let file = scratch.read("tuned.toml");
    assert_eq!(
        Vec::from_iter(file.lines().filter(|line| !line.starts_with('#'))),
        ["version = 1", "backend = \"cranelift\""]
    );
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs the direct back end")]
fn ctrl_c_keeps_the_best_so_far_and_a_second_run_goes_on() {
    let scratch = Scratch::with(&[]);
    let line = "tune tour 10 --for size --allow-debug --disable-pass regalloc";
    let child = scratch.command(line).stdout(Stdio::piped()).spawn().unwrap();
    let has_gained = |state: String| state.contains(r#""has_gained":true"#);
    while !std::fs::read_to_string(scratch.path("tuned.toml.state")).is_ok_and(has_gained) {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    Done::of(Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())])).ok();
    assert!(
        String::from_utf8(child.wait_with_output().unwrap().stdout)
            .unwrap()
            .contains("interrupted")
    );
    let file = scratch.read("tuned.toml");
    assert!(file.contains("not confirmed") && !file.contains("regalloc"), "{file}");
    scratch.tare(&format!("{line} --budget 0")).says(0, &["Going on from the"]);
    scratch.tare(&format!("{FOR_SIZE} --budget 0")).says(0, &["starts anew"]);
}

#[test]
fn what_cannot_be_tuned_is_refused_and_nothing_is_lost() {
    let clock = r#"(module (import "wasi_snapshot_preview1" "clock_time_get" (func $now (param i32 i64 i32) (result i32))) (memory (export "memory") 1)
        (func (export "f") (result i64) (drop (call $now (i32.const 0) (i64.const 0) (i32.const 0))) (i64.load (i32.const 0))))"#;
    let scratch = Scratch::with(&[
        ("clock.wat", clock),
        ("trap.wat", "(module (func $main unreachable))"),
        ("tuned.toml", "verify = true"),
        ("x.toml.state", "mine"),
    ]);
    for (line, status, part) in [
        ("clock.wat --invoke f", 1, "does not do the same each time"),
        ("trap.wat", 1, "unreachable"),
        ("fib --also missing.wasm", 1, "missing.wasm"),
        ("fib --check '5", 2, "not closed"),
        ("fib --engine interp", 2, "machine code"),
        ("fib --config tuned.toml", 2, "it is the input"),
        ("fib -o same --page same", 2, "two outputs"),
        ("fib -o /dev/null", 2, "plain file"),
        ("fib -o x.toml", 1, "x.toml.state: this is not the state"),
    ] {
        scratch.tare(&format!("tune --allow-debug {line}")).says(status, &[part]);
    }
    assert_eq!(
        [scratch.read("tuned.toml"), scratch.read("x.toml.state")],
        ["verify = true", "mine"]
    );
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs the direct back end")]
fn a_setting_that_needs_more_stack_loses_and_is_no_miscompile() {
    let deep = r#"(module (func $f (export "f") (param i32) (result i32)
        (if (result i32) (local.get 0)
          (then (i32.rotl (call $f (i32.sub (local.get 0) (i32.const 1))) (local.get 0))) (else (i32.const 1)))))"#;
    let scratch = Scratch::with(&[("r.wat", deep)]);
    let program = "r.wat --invoke f 500000 --max-stack 16M";
    scratch.tare(&format!("run {program} --disable-pass regalloc")).says(134, &["exhausted"]);
    let report = scratch.tare(&format!("tune {program} --for size --allow-debug")).ok();
    assert!(!report.contains("Miscompile"), "{report}");
    assert!(scratch.read("tuned.toml.state").contains(r#"["--disable-pass=regalloc"],null"#));
}

#[test]
#[ignore = "needs Valgrind"]
fn counts_undo_a_spoilt_start() {
    let report = Scratch::with(&[]).tare("tune queens 9 --check 8 --prof instructions --budget 15 --disable-pass regalloc --allow-debug").ok();
    assert!(
        report.contains("queens 8: instructions -") && !report.contains("Nothing is surely"),
        "{report}"
    );
}
