//! The library's refusals. Its doctests show the ordinary uses.

use tare::ir::Type;
use tare::{Compiler, ErrorKind, Source, Value};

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
