//! The inlining tree, when the inliner runs in several rounds.

use crate::support::{Scratch, shared};
use serde_json::Value;

/// `apply` calls the function that it is given. Only once it is inlined is that call direct, so the
/// second round inlines `twice` into `first`'s copy of it. `last` is the last call of round one.
const ROUNDS: &str = r#"(module (type $F (func (param i32) (result i32))) (type $S (struct (field (ref $F))))
  (import "m" "log" (func $log (param i32))) (elem declare func $twice $other)
  (func $leaf (param i32) (result i32) (i32.shl (local.get 0) (i32.const 1)))
  (func $twice (type $F) (call $leaf (local.get 0)))
  (func $other (type $F) (local.get 0))
  (func $apply (param (ref $S) i32) (result i32) (call_ref $F (local.get 1) (struct.get $S 0 (local.get 0))))
  (func $first (param i32) (result i32) (call $apply (struct.new $S (ref.func $twice)) (local.get 0)))
  (func $last (param i32) (call $log (local.get 0)))
  (func (export "other") (result (ref $S)) (struct.new $S (ref.func $other)))
  (func $go (export "go") (param i32) (call $last (call $first (local.get 0)))))"#;

/// Each line of a tree without its reason, as in `  @ 7:42 apply inlined`.
fn outline(tree: &str) -> Vec<String> {
    let line = |line: &str| {
        let (indent, call) = line.split_once('@')?;
        let words = Vec::from_iter(call.split(": ").next()?.split_whitespace());
        Some(format!("{indent}{} {}", words[0].split(':').next()?, words[1..].join(" ")))
    };
    tree.lines().filter_map(line).collect()
}

fn viewer_data(page: &str) -> Value {
    let (_, data) = page.split_once(r#"id="data">"#).unwrap();
    serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn a_later_rounds_calls_stand_under_their_caller_and_replace_its_earlier_decision() {
    let scratch = Scratch::with(&[("m.wat", ROUNDS)]);
    let done = scratch
        .tare("compile m.wat --function go --no-callees --print-inlining --log-compilation log");
    let expected = [
        "  10 first inlined",
        "    7 apply inlined",
        "      6 twice inlined by inline#2",
        "        4 leaf inlined by inline#2",
        "  10 last inlined",
        "    8 log not inlined",
    ];
    assert_eq!(outline(&done.stderr), expected, "{}", done.stderr);

    let log = scratch.read("log");
    let events = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let depths = Vec::from_iter(events.filter_map(|event| event["depth"].as_u64()));
    assert_eq!(depths, [1, 2, 3, 4, 1, 2]);

    let data = viewer_data(&scratch.tare("compile m.wat --function go --emit html").ok());
    let (calls, places) = (&data["functions"][0]["calls"], &data["functions"][0]["places"]);
    let place = |index: &Value| index.as_u64().map(|index| &places[index as usize]);
    let frames = std::iter::successors(place(&calls[3]["place"]), |at| place(&at["caller"]));
    let functions = frames.map(|at| at["name"].as_str().unwrap().split(':').next().unwrap());
    assert_eq!(Vec::from_iter(functions), ["twice", "apply", "first", "go"]);
}

#[test]
#[ignore = "needs the workloads in TARE_SHARED"]
fn every_call_in_a_kotlin_program_stands_under_the_function_that_it_is_in() {
    let scratch = Scratch::with(&[]);
    std::os::unix::fs::symlink(shared("workloads/managed/tracer.wasm"), scratch.path("t.wasm"))
        .unwrap();
    scratch
        .tare(
            "compile t.wasm --function *main --function *shade --no-callees --log-compilation log",
        )
        .ok();
    let (log, mut callers, mut deepest) = (scratch.read("log"), Vec::new(), 0);
    for event in log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let Some(depth) = event["depth"].as_u64() else { continue };
        callers.truncate(depth as usize - 1);
        assert_eq!(callers.len() + 1, depth as usize, "{event}");
        assert_eq!(*callers.last().unwrap_or(&event["root"]), event["caller"], "{event}");
        callers.extend((event["inlined"] == true).then(|| event["callee"].clone()));
        deepest = deepest.max(depth);
    }
    assert!(deepest > 2);
}
