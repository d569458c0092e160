//! `tare run` on WebAssembly: entries, statuses, traps and bad input.

use crate::support::Scratch;

const LIBRARY: &str = r#"(module
  (memory 1)
  (func $peek (param i32) (result i32)
    (i32.load (local.get 0)))
  (func $outer (export "outer") (param i32) (result i32)
    (i32.add (call $peek (local.get 0)) (local.get 0)))
  (func (export "pair") (param i64 f64) (result f64 i64) (local.get 1) (local.get 0))
  (func $deep (export "deep") (call $deep))
  (func (export "spin") (loop (br 0))))"#;

const ENGINES: [&str; 3] = ["--engine interp", "--tier eager", "--tier lazy"];

#[test]
fn invoke_prints_each_result_and_options_stand_anywhere() {
    let scratch = Scratch::with(&[("lib.wat", LIBRARY)]);
    assert_eq!(scratch.tare("run lib.wat --invoke pair -7 2.5").ok(), "2.5\n-7\n");
    assert_eq!(scratch.tare("-O1 --invoke pair run lib.wat 0xff --verify 1").ok(), "1\n255\n");
    assert_eq!(scratch.tare("run lib.wat --invoke peek 0").ok(), "0\n");
    scratch.tare("run lib.wat --invoke pair 1").says(2, &["takes 2 arguments, not 1"]);
    scratch.tare("run lib.wat --invoke pair one 1").says(2, &["`one` is not an i64"]);
    scratch.tare("run lib.wat").says(1, &["lib.wat", "no `_start`", "--invoke", "outer, pair"]);
}

#[test]
fn a_trap_shows_its_inlined_frames() {
    let scratch = Scratch::with(&[("lib.wat", LIBRARY)]);
    for engine in ENGINES {
        let frames = [
            "out of bounds memory access",
            "peek (inlined) at lib.wat:4:6",
            "outer at lib.wat:6:15",
        ];
        scratch.tare(&format!("run lib.wat --invoke outer 65533 {engine}")).says(134, &frames);
        scratch
            .tare(&format!("run lib.wat --invoke deep {engine}"))
            .says(134, &["call stack exhausted", "deep at", "..."]);
    }
}

#[test]
fn a_timeout_stops_a_loop_without_calls() {
    for engine in ENGINES {
        let done = Scratch::with(&[("lib.wat", LIBRARY)])
            .tare(&format!("run lib.wat --invoke spin --timeout 0.05 {engine}"));
        done.says(124, &["timed out after 50ms"]);
    }
}

#[test]
fn a_preloaded_module_provides_imports_and_the_exit_status_is_the_programs() {
    let main = r#"(module (import "lib" "outer" (func $outer (param i32) (result i32)))
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (func (export "_start") (call $exit (call $outer (i32.const 42)))))"#;
    let scratch = Scratch::with(&[("lib.wat", LIBRARY), ("main.wat", main)]);
    for engine in ENGINES {
        let done = scratch.tare(&format!("run main.wat --preload lib=lib.wat {engine}"));
        assert_eq!((done.status, &*done.stderr), (Some(42), ""));
    }
    scratch
        .tare("run main.wat")
        .says(1, &["main.wat", "unknown import `lib::outer`", "--preload lib=FILE"]);
    scratch.tare("compile main.wat --emit asm").ok();
}

#[test]
fn bad_input_gets_one_line_with_the_file_the_place_and_the_cause() {
    let cases: [(&str, &[u8], &[&str]); 11] = [
        ("empty.wasm", b"", &["the file is empty"]),
        ("stub.wasm", b"\0as", &["truncated"]),
        ("cut.wasm", b"\0asm\x01\0\0\0\x01\x09\x01\x60", &["at byte 0xa", "truncated"]),
        ("page.wasm", b"<html>", &["not WebAssembly"]),
        ("typo.wat", b"(module\n  (func i32.cnst 1))", &[":2:9", "unknown operator"]),
        (
            "types.wat",
            b"(module (func $f (result i32)\n  f32.const 1\n  i32.eqz))",
            &[":3:3", "function `f`", "type mismatch"],
        ),
        (
            "switching.wat",
            b"(module (type $f (func)) (type (cont $f)))",
            &["proposal `stack-switching`"],
        ),
        ("pages.wat", b"(module (memory 1 (pagesize 1)))", &["proposal `custom-page-sizes`"]),
        (
            "component.wat",
            b"(component (core module))",
            &["this is a component", "`wasm32-wasip1`", "`compile`"],
        ),
        ("value.ir", b"function $f() -> i32 {\nb:\n  return %x\n}", &[":3:10", "`%x`"]),
        ("newer.ir", b"tare-ir 99\n", &[":1:9", "newer tare"]),
    ];
    let scratch = Scratch::with(&[]);
    for (name, content, parts) in cases {
        scratch.write(name, content);
        let done = scratch.tare(&format!("run {name}"));
        done.says(1, &[&["error: ", name], parts].concat());
        assert_eq!(done.stderr.lines().count(), 1, "{}", done.stderr);
    }
    scratch.tare("run missing.wasm").says(1, &["missing.wasm", "No such file"]);
    scratch.tare("run tour --passes gnv").says(2, &["unknown pass `gnv`", "did you mean `gvn`?"]);
    scratch.tare("run tour --disable-pass schedule").says(2, &["cannot be disabled"]);
}

#[test]
fn content_decides_the_language_before_the_extension() {
    let scratch = Scratch::with(&[(
        "module.tare",
        "\u{feff};; text\r\n(module (func (export \"f\") (result i32) i32.const 3))",
    )]);
    assert_eq!(scratch.tare("run module.tare --invoke f").ok(), "3\n");
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let scratch = Scratch::with(&[("yes.tare", "fn main() { loop { println!(\"y\"); } }")]);
    for args in
        [vec!["run".into(), scratch.path("yes.tare")], vec!["compile".into(), "tour".into()]]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = std::process::Command::new(crate::support::TARE)
            .args(args)
            .stdout(writer)
            .output()
            .unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    }
}

#[test]
fn a_call_to_cs_exit_ends_the_program_with_its_reports() {
    let program = r#"extern "C" { fn exit(status: i32); } fn main() { print!("bye"); exit(3); }"#;
    for engine in ENGINES {
        let done = Scratch::with(&[("p.tare", program)])
            .tare(&format!("run p.tare --prof calls {engine}"));
        done.says(3, &["Calls", "main"]);
        assert_eq!(done.stdout, "bye");
    }
}

#[test]
fn what_starts_a_module_runs_once() {
    let program = include_str!("start-named-main.wat");
    let with = |instead| program.replace("(start $main)", instead);
    let scratch = Scratch::with(&[
        ("start.wat", program),
        ("calls.wat", &with("(func $begin (call $main)) (start $begin)")),
        ("apart.wat", &with("(func $begin) (start $begin)")),
        ("reactor.wat", &with(r#"(export "_initialize" (func $main))"#)),
    ]);
    for line in [
        "start.wat",
        "start.wat --invoke main",
        "calls.wat",
        "apart.wat",
        "reactor.wat --invoke _initialize",
    ] {
        assert_eq!(scratch.tare(&format!("run {line}")).ok(), "hi\n", "{line}");
    }
}
