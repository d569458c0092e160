//! A large module's names and DWARF stay on disk, so its file may change under a running program.

use crate::support::Scratch;
use tare::{Compiler, Source};
use wasm_encoder::{CustomSection, Section};

const MEBIBYTE: usize = 1 << 20;

/// `f` gives 42, and `crash` traps in `inner`. Another function's name takes three mebibytes.
fn module(body_of_unused: &str) -> Vec<u8> {
    let long = "x".repeat(3 * MEBIBYTE);
    let text = format!(
        r#"(module (memory 1) (data (i32.const 0) "*")
          (func $inner unreachable) (func ${long} {body_of_unused})
          (func (export "crash") (call $inner)) (func (export "f") (result i32) (i32.load (i32.const 0))))"#
    );
    let mut bytes = wat::parse_str(text).unwrap();
    CustomSection { name: ".debug_str".into(), data: vec![7; 5 * MEBIBYTE].into() }
        .append_to(&mut bytes);
    bytes
}

fn scratch(bytes: &[u8]) -> Scratch {
    let scratch = Scratch::with(&[]);
    scratch.write("app.wasm", bytes);
    scratch
}

#[test]
fn names_are_read_when_they_are_needed() {
    scratch(&module(""))
        .tare("run app.wasm --invoke crash")
        .says(134, &["unreachable", "inner", "crash"]);
}

#[test]
fn a_run_that_needs_no_name_reads_none() {
    let scratch = scratch(&module(""));
    let line = format!("{} run app.wasm --invoke f; grep rchar /proc/$$/io", crate::support::TARE);
    let mut shell = std::process::Command::new("sh");
    let output =
        crate::support::Done::of(shell.args(["-c", &line]).current_dir(scratch.path(""))).ok();
    // The shell's count includes that of the children that it has waited for.
    let read: usize = output.strip_prefix("42\nrchar: ").unwrap().trim().parse().unwrap();
    assert!(read < MEBIBYTE, "{read} bytes");
}

#[test]
fn a_file_that_changes_or_shrinks_loses_only_its_names() {
    let bytes = module("");
    for later in [vec![], vec![0xff; bytes.len() + 1], bytes[..bytes.len() / 2].into()] {
        let scratch = scratch(&bytes);
        let source = Source::from_file(scratch.path("app.wasm")).unwrap();
        scratch.write("app.wasm", later);
        let mut program = Compiler::default().compile(&source).unwrap();
        assert_eq!(program.call("f", &[]).unwrap(), [42.into()]);
        let trap = program.call("crash", &[]).unwrap_err().to_string();
        assert!(trap.contains("func0") && trap.contains("crash"), "{trap}");
    }
}

#[test]
fn a_file_that_is_replaced_keeps_them() {
    let scratch = scratch(&module(""));
    let source = Source::from_file(scratch.path("app.wasm")).unwrap();
    scratch.write("new.wasm", "");
    std::fs::rename(scratch.path("new.wasm"), scratch.path("app.wasm")).unwrap();
    let trap = Compiler::default().compile(&source).unwrap().call("crash", &[]).unwrap_err();
    assert!(trap.to_string().contains("inner"), "{trap}");
}

#[test]
fn an_invalid_or_truncated_one_is_refused_before_it_runs() {
    let refused = scratch(&module("i32.add")).tare("run app.wasm --invoke f");
    refused.says(1, &["app.wasm: at byte", "in function `xxx", "type mismatch"]);
    scratch(&module("")[..7 * MEBIBYTE])
        .tare("run app.wasm --invoke f")
        .says(1, &["app.wasm", "truncated"]);
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs the baseline compiler")]
fn a_profile_fits_the_file_however_that_is_read() {
    let scratch = scratch(&module(""));
    scratch.tare("run app.wasm --invoke f --feedback-out f.json").ok();
    assert_eq!(scratch.tare("run app.wasm --invoke f --profile-use f.json").ok(), "42\n");
}

#[test]
fn an_error_just_after_the_code_is_in_no_function() {
    let mut bytes = wat::parse_str("(module (func))").unwrap();
    bytes.extend([0xc0, 0]);
    let done = scratch(&bytes).tare("run app.wasm");
    done.says(1, &["malformed section id"]);
    assert!(!done.stderr.contains("in function"), "{}", done.stderr);
}
