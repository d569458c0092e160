//! The library's surroundings and refusals. Its doctests show the ordinary uses.

use crate::support::Scratch;
use tare::ir::Type;
use tare::{Compiler, ErrorKind, Source, Tier, Value};

const IMPORTS: &str = r#"(module
  (import "host" "get" (func $get (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (global $ready (mut i32) (i32.const 0))
  (func (export "_initialize") (global.set $ready (i32.const 40)))
  (func (export "f") (result i32) (i32.add (global.get $ready) (call $get)))
  (func (export "quit") (call $exit (i32.const 3))))"#;

fn call(name: &str, get: fn() -> Vec<Value>) -> Result<Vec<Value>, tare::Error> {
    let compiler =
        Compiler::default().link("host", "get", &[], &[Type::I32], move |_, _| Ok(get()));
    compiler.compile(&Source::from_bytes("m.wat", IMPORTS)?)?.call(name, &[])
}

#[test]
fn a_library_is_initialized_before_its_first_call() {
    assert_eq!(call("f", || vec![2.into()]).unwrap(), [42.into()]);
}

#[test]
fn a_faulty_host_function_ends_the_call_with_an_error() {
    for get in [Vec::new, || vec![2.0.into()], || panic!("on purpose")] {
        let error = call("f", get).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Host);
        assert!(error.to_string().starts_with("host function `host.get`"), "{error}");
    }
}

#[test]
fn each_failure_has_its_kind() {
    assert_eq!(call("quit", Vec::new).unwrap_err().kind(), ErrorKind::Exit(3));
    assert_eq!(call("absent", Vec::new).unwrap_err().kind(), ErrorKind::Refused);
    let source = Source::from_bytes("m.wat", IMPORTS).unwrap();
    assert_eq!(Compiler::default().compile(&source).unwrap_err().kind(), ErrorKind::Link);
    assert_eq!(Source::from_file("absent.wasm").unwrap_err().kind(), ErrorKind::Input);
}

#[test]
fn weighing_refuses_without_the_counting_allocator() {
    let source = Source::from_bytes("m.wat", IMPORTS).unwrap();
    let error = Compiler::default().weigh(&source, "gvn").unwrap_err();
    assert!(error.to_string().contains("tare::CountingAllocator"), "{error}");
}

/// Copies its standard input and its first variable into the file `out` of its first folder.
const COPIES: &str = r#"(module
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_get" (func $env (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_open" (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "\40\00\00\00\06\00\00\00out")
  (func (export "_start")
    (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 16)))
    (drop (call $env (i32.const 16) (i32.const 67)))
    (drop (call $open (i32.const 3) (i32.const 0) (i32.const 8) (i32.const 3) (i32.const 1)
                      (i64.const 64) (i64.const 0) (i32.const 0) (i32.const 16)))
    (drop (call $write (i32.load (i32.const 16)) (i32.const 0) (i32.const 1) (i32.const 16)))))"#;

#[test]
fn each_program_gets_its_folder_variables_and_whole_input_in_every_tier() {
    let (scratch, source) = (Scratch::with(&[]), Source::from_bytes("m.wat", COPIES).unwrap());
    let compiler = Compiler::default().dir(scratch.path(""), "/").env("k", "v").stdin("in ");
    for tier in [Tier::Eager, Tier::Lazy, Tier::Adaptive] {
        scratch.write("out", "");
        compiler.clone().tier(tier).compile(&source).unwrap().call("_start", &[]).unwrap();
        assert_eq!(scratch.read("out"), "in k=v");
    }
}
