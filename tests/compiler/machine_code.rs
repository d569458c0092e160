//! The code of the direct back end. Each test has its control, with the optimization off.

use crate::support::Scratch;

/// The instructions of `f`, without their offsets and positions.
fn code(function: &str, options: &str) -> Vec<String> {
    let module = format!(
        r#"(module (import "host" "g" (func $g (param i32) (result i32))) (memory 1) (func $f (export "f") {function}))"#
    );
    let listing = Scratch::with(&[("m.wat", &module)])
        .tare(&format!("compile m.wat --function f --emit asm {options}"))
        .ok();
    listing
        .lines()
        .skip(1)
        .filter_map(|line| Some(line.split(';').next()?.trim().split_once("  ")?.1.to_string()))
        .collect()
}

fn count(code: &[String], part: &str) -> usize {
    code.iter().filter(|text| text.contains(part)).count()
}

#[test]
fn a_function_that_returns_at_once_saves_no_register() {
    let function = "(param i32 i32) (result i32) (local i32)
        (if (i32.eqz (local.get 0)) (then (return (local.get 1))))
        (loop (local.set 2 (i32.add (local.get 2) (call $g (local.get 1))))
          (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))
        (local.get 2)";
    let saves_before_the_test = |options| {
        let code = code(function, options);
        count(&code[..code.iter().position(|text| text.starts_with('j')).unwrap()], "mov [rsp")
    };
    assert_eq!(saves_before_the_test(""), 0);
    assert!(saves_before_the_test("--backend cranelift") > 0);
}

#[test]
fn an_address_that_wraps_is_folded_and_still_wraps() {
    let sum = "(i32.add (local.get 0) (i32.shl (local.get 1) (i32.const 2)))";
    let function = format!(
        "(param i32 i32) (result i32) (i32.store (i32.const 4) (i32.const 9)) (i32.load {sum})"
    );
    assert_eq!(count(&code(&function, ""), "gs:["), 1);
    assert_eq!(count(&code(&function, "--disable-pass segment-addresses"), "gs:["), 0);
    let with_offset = format!("(param i32 i32) (result i32) (i32.load offset=8 {sum})");
    assert_eq!(count(&code(&with_offset, ""), "gs:["), 0);

    let scratch = Scratch::with(&[(
        "m.wat",
        &format!(r#"(module (memory 1) (func (export "f") {function}))"#),
    )]);
    assert_eq!(scratch.tare("run m.wat --invoke f -- -4 2").ok(), "9\n");
    for outside in ["-8 1", "65532 1", "2147483647 1"] {
        scratch.tare(&format!("run m.wat --invoke f -- {outside}")).says(134, &["out of bounds"]);
    }
}

#[test]
fn a_second_branch_on_one_comparison_reuses_the_flags() {
    let function = "(param i32 i32) (result i32)
        (if (i32.eq (local.get 0) (local.get 1)) (then (return (i32.const 1))))
        (if (i32.lt_u (local.get 0) (local.get 1)) (then (return (i32.const 2))))
        (i32.const 3)";
    assert_eq!(
        ["", "--disable-pass reuse-flags"].map(|options| count(&code(function, options), "cmp ")),
        [1, 2]
    );
}

#[test]
fn each_handler_dispatches_by_itself_and_checks_no_index_that_fits() {
    let handler =
        |step| format!(") (local.set 1 (i32.mul (local.get 1) (i32.const {step}))) (br $next)");
    let function = format!(
        "(param i32 i32) (result i32)
         (block $done (loop $next (block (block (block
           (br_table 0 1 2 $done (i32.and (i32.load (local.tee 0 (i32.add (local.get 0) (i32.const 4)))) (i32.const 3)))
         {})) (local.get 1)",
        [7, 11, 13].map(handler).concat()
    );
    let counts =
        |options| ["cmov", "cmp ", "*8]"].map(|part| count(&code(&function, options), part));
    let [clamps, checks, dispatches] = counts("");
    assert!((clamps, checks) == (0, 0) && dispatches >= 3, "{:#?}", code(&function, ""));
    assert_eq!(counts("--disable-pass copy-tails,jump-tables"), [1, 1, 1]);
}

#[test]
fn a_loop_is_rotated_and_aligned() {
    let function = "(param i32) (result i32) (local i32)
        (block (loop (br_if 1 (i32.eqz (local.get 0)))
          (local.set 1 (i32.xor (local.get 1) (i32.load (local.get 0))))
          (local.set 0 (i32.load offset=4 (local.get 0))) (br 0)))
        (local.get 1)";
    let module = format!(r#"(module (memory 1) (func $f (export "f") {function}))"#);
    // The jump back, and its target.
    let back_edge = |options: &str| {
        let listing = Scratch::with(&[("m.wat", &module)])
            .tare(&format!("compile m.wat --emit asm {options}"))
            .ok();
        let hex = |text: &str| u32::from_str_radix(text.trim_start_matches("0x"), 16).ok();
        let found =
            listing.lines().find_map(
                |line| match line.split_whitespace().collect::<Vec<_>>()[..] {
                    [at, jump, target, ..] if jump.starts_with('j') && hex(target)? <= hex(at)? => {
                        Some((jump.to_string(), hex(target)?))
                    }
                    _ => None,
                },
            );
        found.expect(&listing)
    };
    let (jump, target) = back_edge("");
    assert!(jump != "jmp" && target % 32 == 0, "{jump} {target}");
    let (jump, target) = back_edge("--disable-pass place-blocks,copy-tails,align-loops");
    assert!(jump == "jmp" && target % 32 != 0, "{jump} {target}");
}

#[test]
fn a_load_that_is_returned_traps_at_its_own_place() {
    let module = "(module (memory 1)\n(func (export \"f\") (param i32) (result i32)\n(i32.load (local.get 0))))";
    for options in ["--tier eager", "--engine interp"] {
        Scratch::with(&[("m.wat", module)])
            .tare(&format!("run m.wat --invoke f 65535 {options}"))
            .says(134, &["m.wat:3:2"]);
    }
}

#[test]
fn references_that_were_compared_before_a_collection_are_still_equal_after_it() {
    let module = r#"(module (type $box (struct (field i32))) (global $kept (mut anyref) (ref.null none))
      (func $collect (global.set $kept (struct.new $box (i32.const 0))))
      (func $same (param $a (ref $box)) (param $b (ref $box)) (result i32) (local $same i32)
        (local.set $same (ref.eq (local.get $a) (local.get $b)))
        (call $collect)
        (if (local.get $same) (then (return (struct.get $box 0 (local.get $a)))))
        (i32.const -1))
      (func (export "f") (result i32) (local $box (ref $box))
        (call $same (local.tee $box (struct.new $box (i32.const 7))) (local.get $box))))"#;
    let scratch = Scratch::with(&[("m.wat", module)]);
    for options in ["-O0", "-O2", "-O0 --backend-opt speed", "-O2 --backend-opt speed"] {
        let run = format!("run m.wat --invoke f --tier eager --inline never --gc-stress {options}");
        assert_eq!(scratch.tare(&run).ok(), "7\n", "{options}");
    }
}
