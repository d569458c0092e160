//! What baseline code counts, and what the optimizer makes of it.

use crate::support::Scratch;
use serde_json::Value;

/// `phases` sums the areas of squares, and then of as many circles, through one virtual call.
const SHAPES: &str = r#"(module
  (rec (type $Area (func (param (ref $Shape)) (result i32)))
       (type $Table (struct (field $area (ref $Area))))
       (type $Shape (sub (struct (field $table (ref $Table)))))
       (type $Square (sub final $Shape (struct (field $table (ref $Table)) (field $side i32))))
       (type $Circle (sub final $Shape (struct (field $table (ref $Table))))))
  (global $squares (ref $Table) (struct.new $Table (ref.func $Square.area)))
  (global $circles (ref $Table) (struct.new $Table (ref.func $Circle.area)))
  (func $Square.area (type $Area) (struct.get $Square $side (ref.cast (ref $Square) (local.get 0))))
  (func $Circle.area (type $Area) (i32.const 3))
  (func $area (export "area") (param (ref $Shape)) (result i32)
    (call_ref $Area (local.get 0) (struct.get $Table $area (struct.get $Shape $table (local.get 0)))))
  (func $sum (param $shape (ref $Shape)) (param $n i32) (result i32) (local $sum i32)
    (loop (local.set $sum (i32.add (local.get $sum) (call $area (local.get $shape))))
      (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $sum))
  (func $phases (export "phases") (param $squares i32) (param $circles i32) (result i32)
    (i32.add (call $sum (struct.new $Square (global.get $squares) (i32.const 2)) (local.get $squares))
      (call $sum (struct.new $Circle (global.get $circles)) (local.get $circles)))))"#;

fn shapes() -> Scratch {
    Scratch::with(&[("m.wat", SHAPES)])
}

#[test]
fn saved_feedback_and_a_branch_profile_agree_and_lead_to_guarded_inlining() {
    let scratch = shapes();
    for how in [
        "--compile-threshold 4000000000 --feedback-out p.json",
        "--prof branches --prof-out p.json",
    ] {
        assert_eq!(
            scratch.tare(&format!("run m.wat {how} --invoke phases 900 100")).ok(),
            "2100\n"
        );
        let profile: Value = serde_json::from_str(&scratch.read("p.json")).unwrap();
        let reached = &profile["branches"]["functions"]["area"]["calls"][0]["reached"];
        let expected = serde_json::json!([
            {"function": "Square.area", "receiver": "Square", "count": 900},
            {"function": "Circle.area", "receiver": "Circle", "count": 100},
        ]);
        assert_eq!(*reached, expected, "{how}");
        let done =
            scratch.tare("run m.wat --profile-use p.json --print-inlining --invoke phases 5 5");
        done.says(
            0,
            &["Square.area", "inlined", "Table.area", "1000 calls, 90% Square, 10% Circle"],
        );
        assert_eq!(done.stdout, "25\n");
    }
}

#[test]
fn without_a_profile_a_virtual_call_is_named_with_what_it_can_reach() {
    let closed = SHAPES.replace(r#"(export "area")"#, "");
    let done =
        Scratch::with(&[("m.wat", &closed)]).tare("compile m.wat --function area --print-inlining");
    done.says(0, &["Table.area", "one of 2 (Circle.area, Square.area)"]);
}

#[test]
fn a_function_whose_guess_went_stale_is_compiled_again() {
    let run = |circles: u32| {
        let options = "--compile-threshold 200 --jobs 1 --compile-command dontinline,area --verify";
        shapes().tare(&format!("run m.wat {options} --tier adaptive --print-compilation --invoke phases 50000 {circles}"))
    };
    let changed = run(50000);
    changed.says(0, &["area:", "again, as its guesses went stale"]);
    assert_eq!(changed.stdout, "250000\n");
    assert!(!run(1).stderr.contains("stale"));
}

#[test]
fn each_of_two_long_loops_is_optimized_by_its_own_counts() {
    let counting = |step: &str| {
        format!(
            "(local.set $i (local.get 0))
             (loop (local.set $v (i32x4.add (local.get $v) (i32x4.splat (i32.const 1))))
               (local.set $sum (i64.add (local.get $sum) (i64.const {step})))
               (br_if 0 (local.tee $i (i32.sub (local.get $i) (i32.const 1)))))"
        )
    };
    let module = format!(
        r#"(module (func $f (export "f") (param i32) (result i32 i64 i32) (local $i i32) (local $sum i64) (local $v v128)
             (i32.const 7) {} {} (local.get $sum) (i32x4.extract_lane 3 (local.get $v))))"#,
        counting("1"),
        counting("10"),
    );
    let done = Scratch::with(&[("m.wat", &module)]).tare(
        "run m.wat --compile-threshold 100 --jobs 1 --verify --print-compilation --invoke f 100000",
    );
    done.says(0, &["baseline", "to take a running call over", "to take a running call over"]);
    assert_eq!(done.stdout.split_whitespace().collect::<Vec<_>>(), ["7", "1100000", "200000"]);
}

#[test]
fn the_calls_that_guards_and_partial_copies_leave_say_why_they_are_there() {
    let scratch = shapes();
    scratch.tare("run m.wat --invoke phases 900 100 --prof branches --prof-out p.json").ok();
    let done = scratch.tare("compile m.wat --function area --profile-use p.json --print-inlining");
    done.says(0, &["not inlined: for when the guarded guesses fail; unknown callee: 1000 calls"]);

    let module = r#"(module (tag $e (param i32)) (import "m" "log" (func $log (param i32)))
      (func $check (param i32) (if (i32.eqz (local.get 0)) (then
        (call $log (i32.const 1)) (call $log (i32.const 2)) (throw $e (local.get 0)))))
      (func (export "f") (param i32) (block (try_table (catch_all 0) (call $check (local.get 0))))))"#;
    let done =
        Scratch::with(&[("m.wat", module)]).tare("compile m.wat --function f --print-inlining");
    done.says(
        0,
        &["@ 4:", "check  inlined", "@ 4:", "check  not inlined: its rare paths are left out"],
    );
}
