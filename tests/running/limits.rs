//! Past each limit of `docs/limits.md`, the answer is a clear refusal or a trap.

use crate::support::{Done, Scratch};
use wasm_encoder::{CodeSection, Function, FunctionSection, Module, TypeSection};

fn run(name: &str, content: impl AsRef<[u8]>, options: &str) -> Done {
    let scratch = Scratch::with(&[]);
    scratch.write(name, content);
    scratch.tare(&format!("run {name} {options}"))
}

/// A module whose function applies a one-byte operator so many times.
fn long_function(operators: usize) -> Vec<u8> {
    let (mut types, mut functions, mut code) =
        (TypeSection::new(), FunctionSection::new(), CodeSection::new());
    let mut body = Function::new([]);
    body.instructions().i32_const(0);
    body.raw(vec![0x45; operators]).instructions().drop().end();
    types.ty().function([], []);
    let mut module = Module::new();
    module.section(&types).section(functions.function(0)).section(code.function(&body));
    module.finish()
}

#[test]
fn a_file_over_1_gib_is_refused() {
    let scratch = Scratch::with(&[]);
    std::fs::File::create(scratch.path("big.wasm")).unwrap().set_len(5 << 30).unwrap();
    scratch.tare("run big.wasm").says(1, &["big.wasm", "larger than 1 GiB"]);
}

#[test]
fn a_function_with_too_many_nodes_is_refused() {
    run("a.wasm", long_function(4_000_000), "").says(1, &["a.wasm", "`func0`", "limit of 4000000"]);
    run("a.wasm", long_function(8_000_000), "").says(1, &["a.wasm", "size", "7654321"]);
}

#[test]
fn too_many_locals_are_refused() {
    let module = format!("(module (func (local {})))", "i32 ".repeat(50_001));
    run("a.wat", module, "").says(1, &["a.wat", "too many locals"]);
}

#[test]
fn deep_nesting_is_refused_in_the_language() {
    let program =
        format!("fn main() {{ let x = {}1{}; }}", "(".repeat(100_000), ")".repeat(100_000));
    run("a.tare", program, "").says(1, &["128", "a.tare"]);
}

#[test]
fn a_memory_or_table_over_the_limit_is_refused() {
    run("a.wat", "(module (memory 65537))", "").says(1, &["a.wat", "memory size"]);
    run("a.wat", "(module (table 10000001 funcref))", "").says(1, &["a.wat", "limit of 10000000"]);
}

#[test]
fn growing_past_the_limit_fails() {
    let module = r#"(module (memory 1) (table 1 funcref) (func (export "f") (result i32 i32)
        (memory.grow (i32.const 65536)) (table.grow (ref.null func) (i32.const 10000000))))"#;
    assert_eq!(run("a.wat", module, "--invoke f").ok(), "-1\n-1\n");
}

#[test]
fn endless_recursion_and_allocation_trap() {
    let recursion = "fn down(n: i64) -> i64 { down(black_box(n)) + 1 } fn main() { down(0); }";
    let allocation = "fn main() { println!(\"{}\", black_box([0; 1000000]).len()); }";
    for engine in ["--engine jit", "--engine interp"] {
        run("a.tare", recursion, engine).says(134, &["call stack exhausted"]);
        run("a.tare", allocation, &format!("{engine} --max-heap 1M")).says(134, &["--max-heap"]);
    }
}

#[test]
fn the_size_of_the_stack_can_be_chosen() {
    let program = include_str!("deep-recursion.wat");
    for engine in ["--tier eager", "--tier adaptive", "--engine interp"] {
        let recurse = |depth, stack| {
            run("a.wat", program, &format!("--invoke run {depth} 1 {engine} {stack}"))
        };
        recurse(600_000, "").says(134, &["call stack exhausted", "--max-stack"]);
        assert_eq!(recurse(600_000, "--max-stack 256M").ok(), "600000\n");
        assert_eq!(recurse(50_000, "").ok(), "50000\n");
        recurse(50_000, "--max-stack 1M").says(134, &["call stack exhausted"]);
        assert_eq!(recurse(100, "--max-stack 1M").ok(), "100\n");
    }
    run("a.wat", program, "--max-stack 64K").says(2, &["--max-stack", "at least 1M"]);

    let source = tare::Source::from_bytes("a.wat", program).unwrap();
    let recurse = |stack| {
        let mut program = tare::Compiler::default().max_stack(stack).compile(&source)?;
        program.call("run", &[600_000.into(), 1.into()])
    };
    assert_eq!(recurse(256 << 20).unwrap(), [600_000.into()]);
    assert_eq!(recurse(2 << 20).unwrap_err().kind(), tare::ErrorKind::Trap);
    assert_eq!(recurse(0).unwrap_err().kind(), tare::ErrorKind::Refused);
}
