//! `--prof executed` and `--prof calls`.

use serde_json::json;

use super::invariant_profile;
use crate::support::Scratch;

const SMALL: &str = "
struct Point { x: i64 }
impl Point { fn x(self) -> i64 { self.x } }
fn empty() {}
fn unused_result(n: i64) -> i64 { n * 2 }
fn fib(n: i64) -> i64 { if n < 2 { n } else { fib(n - 1) + fib(n - 2) } }
fn not_taken() {}
fn main() {
    let point = Point { x: 5 };
    for i in 0..7 { empty(); unused_result(i); }
    if fib(point.x()) != 5 { not_taken(); }
}";

#[test]
fn functions_that_vanish_from_the_code_are_still_counted() {
    let scratch = Scratch::with(&[("p.tare", SMALL)]);
    let calls = json!({"Point::x": 1, "empty": 7, "fib": 15, "main": 1, "unused_result": 7});
    assert_eq!(
        invariant_profile(&scratch, "p.tare --prof calls", 0),
        json!({"format": 1, "kind": "profile", "calls": calls})
    );
    let profile = invariant_profile(&scratch, "p.tare --prof executed", 0);
    let mut executed: Vec<String> = serde_json::from_value(profile["executed"].clone()).unwrap();
    executed.sort();
    assert_eq!(executed, ["Point::x", "empty", "fib", "main", "unused_result"]);
    assert_eq!(profile["not_executed"], json!(["not_taken"]));
}

#[test]
fn tables_go_to_stderr_and_say_what_they_leave_out() {
    let done =
        Scratch::with(&[("p.tare", SMALL)]).tare("run p.tare --prof calls --prof executed --top 1");
    let parts = ["Executed: 5 of 6", "not_taken", "Calls: 31 to 5", "15  fib\n", "and 4 more"];
    done.says(0, &parts);
    assert_eq!(done.stdout, "");
}

#[test]
fn counts_are_reported_after_an_exit_and_after_a_trap() {
    let module = |ending| {
        format!(
            r#"(module (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
                (memory 1) (table funcref (elem $step)) (start $start) (func $start)
                (func $step (param i32)
                  (if (i32.eqz (local.get 0)) (then {ending}))
                  (return_call_indirect (param i32) (i32.sub (local.get 0) (i32.const 1)) (i32.const 0)))
                (func $after)
                (func $main (export "_start") (call $step (i32.const 3)) (call $after)))"#
        )
    };
    for (ending, status) in
        [("(call $exit (i32.const 9))", 9), ("(drop (i32.load (i32.const -1)))", 134)]
    {
        let scratch = Scratch::with(&[("p.wat", &module(ending))]);
        let profile = invariant_profile(&scratch, "p.wat --prof calls,executed", status);
        assert_eq!(profile["calls"], json!({"main": 1, "start": 1, "step": 4}));
        assert_eq!(profile["not_executed"], json!(["after"]));
    }
}

/// The shape of Go's output. `worker` is called twice. The first call fails its stack check and is
/// restarted, and each call is suspended once and resumed at its second case. `leaf` has no check.
const GOROUTINES: &str = r#"(module
  (global $is_short (mut i32) (i32.const 1))
  (func $runtime.morestack (param i32) (result i32) (global.set $is_short (i32.const 0)) (i32.const 1))
  (func $runtime.morestack_noctxt (param i32) (result i32) (call $runtime.morestack (i32.const 0)))
  (func $yield (param i32) (result i32) (i32.const 1))
  (func $worker (param $at i32) (result i32)
    (block $unwind
      (loop $dispatch
        (block $resumed
          (block $fresh (br_table $fresh $resumed (local.get $at)))
          (if (global.get $is_short) (then (br_if $unwind (call $runtime.morestack_noctxt (i32.const 0)))))
          (br_if $unwind (call $yield (i32.const 0))))
        (return (i32.const 0))))
    (i32.const 1))
  (func $leaf (param $at i32) (result i32)
    (block $resumed
      (block $fresh (br_table $fresh $resumed (local.get $at)))
      (return (call $yield (i32.const 0))))
    (i32.const 0))
  (func $main (export "_start")
    (drop (call $worker (i32.const 0))) (drop (call $worker (i32.const 0))) (drop (call $worker (i32.const 1)))
    (drop (call $worker (i32.const 0))) (drop (call $worker (i32.const 1)))
    (drop (call $leaf (i32.const 0))) (drop (call $leaf (i32.const 1)))))"#;

#[test]
fn a_go_function_counts_once_however_often_it_is_resumed_or_restarted() {
    let scratch = Scratch::with(&[("p.wat", GOROUTINES)]);
    let calls = json!({"main": 1, "worker": 2, "leaf": 1, "yield": 3,
        "runtime.morestack": 1, "runtime.morestack_noctxt": 1});
    assert_eq!(invariant_profile(&scratch, "p.wat --prof calls", 0)["calls"], calls);
    assert_eq!(super::profile(&scratch, "p.wat --prof calls,branches", 0)["calls"], calls);
}

#[test]
fn code_has_probes_only_when_asked_and_a_dump_does_not_get_them_twice() {
    let scratch = Scratch::with(&[("p.tare", SMALL)]);
    assert!(!scratch.tare("compile p.tare").ok().contains("count calls"));
    scratch.tare("compile p.tare -O0 --probe calls,objects -o p.ir").ok();
    assert!(scratch.read("p.ir").contains("count calls $empty"));
    scratch.tare("run p.ir").ok();
    assert_eq!(super::profile(&scratch, "p.ir --prof calls", 0)["calls"]["empty"], 7);
}
