//! Choosing a back end, and the passes of the direct one in each command.

use crate::support::Scratch;
use serde_json::Value;

/// `scalar` and `vector` call each other, with arguments and results that do not all fit in registers.
const MIXED: &str = r#"(module
  (func $vector (param i32 i64 f64 i32 i32 i32 i32 i32 i32) (result i32 f64)
    (i32x4.extract_lane 2 (i32x4.add (i32x4.splat (local.get 0)) (i32x4.splat (call $leaf (local.get 8)))))
    (f64.add (local.get 2) (f64.convert_i64_s (local.get 1))))
  (func $leaf (param i32) (result i32) (i32.mul (local.get 0) (i32.const 100)))
  (func $scalar (export "f") (param i32) (result i32 f64)
    (return_call $vector (local.get 0) (i64.const 2) (f64.const 0.5)
      (i32.const 3) (i32.const 4) (i32.const 5) (i32.const 6) (i32.const 7) (i32.const 8))))"#;

fn mixed() -> Scratch {
    Scratch::with(&[("m.wat", MIXED)])
}

#[test]
fn each_function_says_who_took_it_and_they_call_each_other() {
    let remarks = |options: &str| {
        let done = mixed().tare(&format!(
            "run m.wat --invoke f 1 --tier eager --inline never --remarks backend {options}"
        ));
        let count = |part| done.stderr.matches(part).count();
        let counts = [
            "the direct back end takes it",
            "since it has vector operations",
            "since the options ask",
        ]
        .map(count);
        assert_eq!(done.ok().split_whitespace().collect::<Vec<_>>(), ["801", "2.5"], "{options}");
        counts
    };
    for options in
        ["", "--backend direct --regalloc single-pass", "--disable-pass regalloc --verify"]
    {
        assert_eq!(remarks(options), [2, 1, 0], "{options}");
    }
    for options in ["--backend cranelift", "--backend-opt speed", "--regalloc backtracking"] {
        assert_eq!(remarks(options), [0, 0, 3], "{options}");
    }
    let unheeded =
        mixed().tare("run m.wat --invoke f 1 --backend cranelift --disable-pass copy-tails");
    unheeded.says(0, &["`--disable-pass copy-tails` has no effect"]);
}

#[test]
fn compile_stops_before_or_after_any_machine_pass() {
    let show = |options: &str| mixed().tare(&format!("compile m.wat --function leaf {options}"));
    assert_eq!(show("--before isel").ok(), show("").ok());
    assert!(show("--after isel").ok().contains(" = imul v"));
    assert_eq!(show("--before regalloc").ok(), show("--after reuse-flags").ok());
    assert!(!show("--before regalloc").ok().contains(":rax = imul"));
    assert!(show("--after regalloc").ok().contains(":rax = imul"));
    assert_eq!(show("--emit mir").ok(), show("--before encode").ok());
    assert_eq!(show("--after encode").ok(), show("--emit asm").ok());
    show("--after regalloc --emit asm").says(2, &["only `--emit mir`"]);
    assert!(
        mixed()
            .tare("compile m.wat --function vector --emit mir")
            .ok()
            .contains("Cranelift takes it")
    );
}

#[test]
fn a_benchmark_weighs_each_function_in_the_back_end_that_takes_it() {
    let rows = |options: &str| {
        let briefly = "--allow-debug --forks 1 --warmup 0 --iterations 1 --time 0 --format json";
        let line = format!("bench passes m.wat --inline never --by function {briefly} {options}");
        let result: Value = serde_json::from_str(&mixed().tare(&line).ok()).unwrap();
        let row =
            |row: &Value| format!("{} {}", row["name"], row["params"]["function"]).replace('"', "");
        let rows = result["results"].as_array().unwrap().iter().map(row);
        Vec::from_iter(rows.filter(|row| !row.contains('.')))
    };
    assert_eq!(
        rows("--pass regalloc,cranelift"),
        ["regalloc leaf", "regalloc scalar", "cranelift vector"]
    );
    assert_eq!(rows("--pass cranelift").len(), 3);
    let all = rows("");
    for pass in
        tare_passes::MachinePass::ALL.into_iter().filter(|pass| pass.name() != "segment-addresses")
    {
        assert!(all.contains(&format!("{} leaf", pass.name())), "{all:?}");
    }
}

#[test]
fn the_file_tests_of_the_machine_passes_hold() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files");
    for pass in tare_passes::MachinePass::ALL {
        Scratch::with(&[]).tare_with("test", [folder.join(pass.name())]).ok();
    }
}

#[test]
fn a_frame_of_many_pages_overflows_the_stack_and_does_not_skip_its_guard() {
    let each = |line: &dyn Fn(usize) -> String| String::from_iter((0..40_000).map(line));
    let module = format!(
        r#"(module (memory 5) (func $f (export "f") (local {}) {} (call $f) {}))"#,
        each(&|_| "i64 ".into()),
        each(&|i| format!("(local.set {i} (i64.load (i32.const {})))", 8 * i)),
        each(&|i| format!("(i64.store (i32.const {}) (local.get {i}))", 8 * i)),
    );
    let done = Scratch::with(&[("m.wat", &module)]).tare("run m.wat --invoke f --tier eager -O0");
    done.says(134, &["call stack exhausted"]);
}

#[test]
fn a_dump_whose_directives_name_a_removed_optimization_still_opens() {
    let scratch = Scratch::with(&[
        ("m.wat", MIXED),
        ("d.json", r#"[{"match": "*", "disable_pass": ["copy-tails"]}]"#),
    ]);
    let dump = scratch.tare("compile m.wat --directives d.json").ok();
    assert!(dump.contains("copy-tails"));
    for name in ["edge-blocks", "loop-refs"] {
        scratch.write("old.ir", dump.replace("copy-tails", name));
        assert!(scratch.tare("run old.ir --invoke f 1").ok().starts_with("801"));
    }
}

#[test]
fn a_vector_result_has_a_stand_in_where_its_call_throws() {
    // The result is stored before anything asks whether there is one.
    let module = "tare-ir 3
        memory 1
        function $g(i32) -> v128 {
        entry(%p: i32):
          %v: v128 = load whole 0 %p
          return %v
        }
        function $f(i32) -> i32 {
        entry(%p: i32):
          %v: v128 = try_call $g %p
          %caught: ref = caught %v
          store whole 0 %p, %v
          return %p
        }";
    for backend in ["direct", "cranelift"] {
        let run = format!("run m.ir --invoke f 16 -O0 --verify --backend {backend}");
        assert_eq!(Scratch::with(&[("m.ir", module)]).tare(&run).ok(), "16\n");
    }
}
