//! The adaptive tier: baseline code, and changing to optimized code while a program runs.

use crate::support::Scratch;

/// Every kind of local is live where `spin` is taken over, and its arguments overflow the registers.
const SPIN: &str = r#"(module
  (func $check (param i32) (if (i32.eqz (local.get 0)) (then unreachable)))
  (func $spin (param $n i32) (param $fail i32) (param i64 f32 f64 i32 i32 i32 i32) (result f64)
    (local $round i32) (local $i i32) (local $wide i64) (local $single f32) (local $double f64)
    (loop $outer
      (local.set $i (i32.const 0))
      (loop $inner
        (local.set $wide (i64.add (local.get $wide) (local.get 2)))
        (local.set $single (f32.max (local.get $single) (local.get 3)))
        (local.set $double (f64.add (local.get $double) (local.get 4)))
        (br_if $inner (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (local.get $n))))
      (br_if $outer (i32.lt_u (local.tee $round (i32.add (local.get $round) (i32.const 1))) (local.get 8))))
    (call $check (i32.eqz (local.get $fail)))
    (f64.add (f64.convert_i64_s (local.get $wide))
      (f64.add (f64.promote_f32 (local.get $single)) (local.get $double))))
  (func $main (export "main") (param i32 i32) (result f64)
    (call $spin (local.get 0) (local.get 1) (i64.const -5000000000) (f32.const 0.5) (f64.const 0.25)
      (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 3)))
  (func $depth (export "depth") (param i32) (result i32) (local LOCALS)
    (if (result i32) (local.get 0)
      (then (i32.add (call $depth (i32.sub (local.get 0) (i32.const 1))) (i32.const 1)))
      (else (i32.const 0))))
  (func $vectors (export "vectors") (result i32) (i32x4.extract_lane 1 (v128.const i32x4 1 2 3 4))))"#;

fn scratch() -> Scratch {
    Scratch::with(&[("m.wat", &SPIN.replace("LOCALS", &"i64 ".repeat(300)))])
}

#[test]
fn a_short_run_is_all_baseline_code() {
    let done = scratch().tare("run m.wat --tier adaptive --print-compilation --invoke main 4 0");
    done.says(0, &["spin:", "baseline, at its first call"]);
    assert!(done.stderr.lines().all(|line| line.contains("baseline")), "{}", done.stderr);
    assert_eq!(done.stdout, "-59999999996.5\n");
}

#[test]
fn a_long_call_is_taken_over_with_all_its_locals() {
    let done = scratch().tare(
        "run m.wat --tier adaptive --jobs 1 --verify --print-compilation --invoke main 100000 0",
    );
    done.says(0, &["hot, to take a running call over"]);
    assert_eq!(done.stdout, "-1499999999924999.5\n");
}

#[test]
fn a_backtrace_is_the_same_in_baseline_code_and_after_a_take_over() {
    let trace = |options: &str| {
        let done = scratch().tare(&format!("run m.wat --inline never {options} --invoke main 9 1"));
        done.says(134, &["unreachable", "check", "spin", "main"]);
        done.stderr
    };
    for threshold in [0, 1, u32::MAX] {
        assert_eq!(trace(&format!("--compile-threshold {threshold}")), trace("--tier eager"));
    }
}

#[test]
fn large_baseline_frames_do_not_cut_recursion_short() {
    let line = "run m.wat --compile-threshold 1000000000 --invoke depth 500000";
    assert_eq!(scratch().tare(line).ok(), "500000\n");
    let step = |index| {
        let (next, locals) = ((index + 1) % 100, "i64 ".repeat(200));
        format!(
            "(func $d{index} (param i32) (result i32) (local {locals}) (if (result i32) (local.get 0)
              (then (i32.add (call $d{next} (i32.sub (local.get 0) (i32.const 1))) (i32.const 1))) (else (i32.const 0))))"
        )
    };
    let cycle = format!("(module {})", (0..100).map(step).collect::<String>());
    let done =
        Scratch::with(&[("m.wat", &cycle)]).tare("run m.wat --tier adaptive --invoke d0 500000");
    assert_eq!(done.ok(), "500000\n");
}

#[test]
fn a_loop_inside_an_expression_is_taken_over_with_its_operands() {
    let module = r#"(module (func $f (export "f") (param i32) (result i32)
        (i32.add (i32.const 5) (loop (result i32)
          (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))) (i32.const 2)))))"#;
    let done = Scratch::with(&[("m.wat", module)])
        .tare("run m.wat --tier adaptive --jobs 1 --print-compilation --invoke f 900000");
    done.says(0, &["baseline", "to take a running call over"]);
    assert_eq!(done.stdout, "7\n");
}

/// The operations that SSE lacks are sequences of instructions, which go wrong at the ends of a range.
#[test]
fn baseline_vector_sequences_agree_with_the_interpreter_on_extreme_lanes() {
    let unary = "i8x16.popcnt i64x2.abs i16x8.extadd_pairwise_i8x16_s i16x8.extadd_pairwise_i8x16_u
        i32x4.extadd_pairwise_i16x8_s i32x4.extadd_pairwise_i16x8_u i32x4.trunc_sat_f32x4_s
        i32x4.trunc_sat_f32x4_u i32x4.trunc_sat_f64x2_s_zero i32x4.trunc_sat_f64x2_u_zero
        f32x4.convert_i32x4_u f64x2.convert_low_i32x4_s f64x2.convert_low_i32x4_u";
    let binary = "i64x2.mul i16x8.q15mulr_sat_s f32x4.min f32x4.max f64x2.min f64x2.max";
    let shifts = "i8x16.shl i8x16.shr_s i8x16.shr_u i64x2.shr_s";
    let vectors = [
        "f32x4 -0 0 nan -0.9",
        "f32x4 0 -0 2147483520 2147483648",
        "f32x4 4294967040 4294967296 -2147483904 3000000000",
        "f32x4 inf -inf 1.5 -7.5",
        "f64x2 nan -0",
        "f64x2 2147483647.9 0",
        "f64x2 4294967295.5 -2147483649",
        "f64x2 3000000000.7 inf",
        "i16x8 -32768 32767 1 0 -32768 255 384 0x1234",
        "i32x4 0x80000081 0x01000001 0x7f7f7f7f 0xfedcba98",
    ]
    .map(|lanes| format!("(v128.const {lanes})"));
    let mut results = Vec::new();
    for first in &vectors {
        results.push(format!("(i32x4.splat (i16x8.bitmask {first}))"));
        results.extend(unary.split_whitespace().map(|op| format!("({op} {first})")));
        for op in binary.split(' ') {
            // Lanes of another shape can be NaNs of any payload, and which of two is the result is left open.
            let fits = |vector: &&String| op.starts_with('i') || vector.contains(&op[..5]);
            let seconds = vectors.iter().filter(|second| fits(&first) && fits(second));
            results.extend(seconds.map(|second| format!("({op} {first} {second})")));
        }
        for op in shifts.split(' ') {
            results.extend([0, 1, 7, 9, 63, -2].map(|n| format!("({op} {first} (i32.const {n}))")));
        }
    }
    let halves = |vector| [0, 1].map(|lane| format!("(i64x2.extract_lane {lane} {vector})"));
    let hash =
        |half| format!("(i64.rotl (i64.const 29)) (i64.mul (i64.const 31)) (i64.add {half})");
    let body = String::from_iter(results.iter().flat_map(halves).map(hash));
    let module = format!(r#"(module (func (export "all") (result i64) (i64.const 0) {body}))"#);
    let scratch = Scratch::with(&[("m.wat", &module)]);
    let baseline = scratch.tare("run m.wat --tier adaptive --print-compilation --invoke all");
    baseline.says(0, &["baseline, at its first call"]);
    assert_eq!(baseline.stdout, scratch.tare("run m.wat --engine interp --invoke all").ok());
}

#[test]
fn vectors_have_baseline_code() {
    let done = scratch().tare("run m.wat --tier adaptive --print-compilation --invoke vectors");
    done.says(0, &["vectors:", "baseline, at its first call"]);
    assert_eq!(done.stdout, "2\n");
}

#[test]
fn a_timeout_stops_baseline_code() {
    Scratch::with(&[("m.wat", r#"(module (func (export "_start") (loop (br 0))))"#)])
        .tare("run m.wat --compile-threshold 4000000000 --timeout 0.2")
        .says(124, &[]);
}

#[test]
fn a_function_can_be_imported_while_it_is_baseline_code() {
    let library = r#"(module (func $work (export "work") (param i32) (result i32)
          (i32.mul (local.get 0) (local.get 0)))
        (func $warm (drop (call $work (i32.const 1)))) (start $warm))"#;
    let user = r#"(module (import "lib" "work" (func $work (param i32) (result i32)))
        (func (export "sum") (param $n i32) (result i32) (local $sum i32)
          (loop (local.set $sum (i32.add (local.get $sum) (call $work (local.get $n))))
            (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
          (local.get $sum)))"#;
    let done = Scratch::with(&[("lib.wat", library), ("user.wat", user)]).tare(
        "run user.wat --preload lib=lib.wat --compile-threshold 2 --jobs 1 --invoke sum 1000",
    );
    assert_eq!(done.ok(), "333833500\n");
}

#[test]
fn run_is_adaptive_for_a_large_module_whatever_watches_it() {
    let module = |adds| {
        let body = "(i32.add (i32.const 1))".repeat(adds);
        format!(r#"(module (func (export "_start") (i32.const 0) {body} drop))"#)
    };
    let scratch = Scratch::with(&[("small.wat", &module(10)), ("large.wat", &module(2000))]);
    let is_adaptive = |rest: &str| {
        let done = scratch.tare(&format!("run --print-compilation {rest}"));
        done.says(0, &["_start:"]);
        done.stderr.contains("baseline")
    };
    assert!(is_adaptive("large.wat") && is_adaptive("large.wat --jobs 1 --timeout 60"));
    assert!(!is_adaptive("small.wat"));
    for options in ["-O1", "--inline never", "--log-compilation log", "--prof stack", "--verify"] {
        assert!(is_adaptive(&format!("large.wat {options}")), "{options}");
    }
    assert!(is_adaptive("large.wat --prof calls") && !is_adaptive("large.wat --prof branches"));
}

#[test]
fn what_a_profile_never_saw_is_optimized_once_it_is_hot() {
    let scratch = scratch();
    scratch.tare("run m.wat --prof branches --prof-out p.json --invoke vectors").ok();
    let passes_run = |tier: &str| {
        let done = scratch.tare(&format!(
            "run m.wat --profile-use p.json {tier} --print-inlining --invoke main 9 0"
        ));
        done.says(0, &[]);
        done.stderr.contains("not inlined")
    };
    assert!(passes_run("--compile-threshold 0") && !passes_run("--tier lazy"));
}

#[test]
fn a_call_with_very_many_locals_is_taken_over() {
    let module = format!(
        r#"(module (func $f (export "f") (param i32) (result i64) (local {})
             (local.set 49999 (i64.const 5))
             (loop (local.set 1 (i64.add (local.get 1) (local.get 49999)))
               (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))
             (local.get 1)))"#,
        "i64 ".repeat(49_999)
    );
    let done = Scratch::with(&[("m.wat", &module)])
        .tare("run m.wat --compile-threshold 100 --jobs 1 --print-compilation --invoke f 100000");
    done.says(0, &["baseline", "to take a running call over"]);
    assert_eq!(done.stdout, "500000\n");
}

#[test]
fn a_loop_in_a_legacy_handler_is_taken_over_with_its_exception() {
    let module = r#"(module (tag $t (param i32))
      (func $inner (param i32)
        (try (do (throw $t (i32.const 42)))
          (catch_all (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))) (rethrow 0))))
      (func $f (export "f") (param i32) (result i32)
        (try (result i32) (do (call $inner (local.get 0)) (i32.const 0)) (catch $t))))"#;
    let done = Scratch::with(&[("m.wat", module)]).tare(
        "run m.wat --compile-threshold 100 --jobs 1 --verify --print-compilation --invoke f 100000",
    );
    done.says(0, &["inner:", "baseline", "to take a running call over"]);
    assert_eq!(done.stdout, "42\n");
}
