//! What a listing of machine code says beside its instructions, for each processor that this build has.

use crate::support::Scratch;

/// Each target, with the word of its indirect calls.
const TARGETS: &[(&str, &str)] = &[
    #[cfg(target_arch = "x86_64")]
    ("x86-64", "call"),
    #[cfg(any(target_arch = "aarch64", feature = "aarch64"))]
    ("aarch64", "blr"),
];

/// The listing has each comment, on an instruction whose text contains the word before it.
#[track_caller]
fn assert_comments(file: &str, text: &str, target: &str, expected: &[(&str, &str)]) {
    let listing = Scratch::with(&[(file, text)])
        .tare(&format!("compile {file} --emit asm --target {target}"))
        .ok();
    for (word, comment) in expected {
        let has_it = |line: &str| {
            line.contains(word) && line.split(';').nth(1).is_some_and(|it| it.trim() == *comment)
        };
        assert!(listing.lines().any(has_it), "no `{word} ; {comment}` in\n{listing}");
    }
}

#[test]
fn a_listing_names_the_routines_and_services_that_are_called() {
    let module = r#"(module (memory 1) (func (export "f") (param i32 i32 i32)
        (memory.copy (local.get 0) (local.get 1) (local.get 2))
        (memory.fill (local.get 0) (local.get 1) (local.get 2))
        (drop (memory.grow (local.get 0)))))"#;
    for &(target, call) in TARGETS {
        let calls = ["memmove", "memset", "service MemoryGrow"].map(|callee| (call, callee));
        assert_comments("m.wat", module, target, &calls);
    }
}

#[test]
fn a_listing_names_c_functions_and_builtins() {
    let program = r#"extern "C" { fn cos(x: f64) -> f64; }
        fn main() { println!("{}", cos(black_box(0.5))); }"#;
    for &(target, call) in TARGETS {
        assert_comments("p.tare", program, target, &[(call, "cos"), (call, "builtin print_f64")]);
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_listing_shows_constants_as_their_instructions_read_them() {
    let module = r#"(module
        (func (export "a") (param f32) (result f32) (f32.mul (local.get 0) (f32.const 2.5)))
        (func (export "b") (result f64) (f64.const -0.125))
        (func (export "c") (param v128) (result v128) (i32x4.add (local.get 0) (v128.const i32x4 1 2 3 255)))
        (func (export "d") (param v128) (result v128) (f64x2.mul (local.get 0) (v128.const f64x2 1.5 -3))))"#;
    let constants =
        [("xmm", "2.5"), ("xmm", "-0.125"), ("xmm", "[1, 2, 3, 0xff]"), ("xmm", "[1.5, -3.0]")];
    assert_comments("m.wat", module, "x86-64", &constants);
}

#[test]
#[cfg(any(target_arch = "aarch64", feature = "aarch64"))]
fn code_for_aarch64_is_shown_and_weighed() {
    let module = r#"(module (memory 1) (func (export "f") (param i32 v128) (result v128)
        (i64.store (local.get 0) (i64.const 1))
        (i32x4.add (local.get 1) (v128.const i32x4 1 2 3 255))))"#;
    assert_comments("m.wat", module, "aarch64", &[("ldr", "[0x1, 0x2, 0x3, 0xff]")]);
    let scratch = Scratch::with(&[("m.wat", module)]);
    let listing = scratch.tare("compile m.wat --emit asm --target aarch64").ok();
    assert!(listing.split_once(" str x").unwrap().0.contains(" ldr x"), "{listing}");
    let line = "bench passes m.wat --target aarch64 --quick --allow-debug --format json";
    let result: serde_json::Value = serde_json::from_str(&scratch.tare(line).ok()).unwrap();
    assert_eq!(result["settings"]["options"]["backend"], "cranelift");
    assert!(
        result["results"].as_array().unwrap().iter().any(|row| row["name"] == "cranelift.isel")
    );
}

#[test]
#[cfg(not(any(target_arch = "aarch64", feature = "aarch64")))]
fn a_build_without_aarch64_says_how_to_get_it() {
    Scratch::with(&[]).tare("compile fib --target aarch64").says(2, &["--features aarch64"]);
}
