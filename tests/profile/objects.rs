//! `--prof objects` and `--trace`.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{SETTINGS, invariant_profile, profile};
use crate::support::Scratch;

const POINTS: &str = "struct Point { x: i64, y: i64 }
fn main() {
    let kept = Point { x: 1, y: 2 };
    let list = [10, 20, 30];
    for i in 0..2 {
        let brief = Point { x: i, y: 0 };
        brief.y = kept.x;
        list[i] += list.len();
    }
    kept.x;
}";

/// Each line of the trace as its op, id and field or index, which every setting must agree on.
fn trace(scratch: &Scratch, program: &str) -> String {
    let run = |settings: &str| {
        scratch.tare(&format!("run {program} --trace t.jsonl {settings}")).ok();
        scratch.read("t.jsonl")
    };
    let text = run("--gc-stress");
    SETTINGS.iter().for_each(|settings| assert_eq!(run(settings), text, "{settings}"));
    let brief = |line| {
        let event: Value = serde_json::from_str(line).unwrap();
        assert!(event["type"].is_string() && event["site"].is_string(), "{line}");
        let words = ["op", "id", "field", "index"].map(|key| event.get(key));
        let words: Vec<_> = words.iter().flatten().map(|word| word.to_string()).collect();
        words.join(" ").replace('"', "")
    };
    text.lines().map(brief).collect::<Vec<_>>().join(", ")
}

fn accesses(reads: u64, writes: u64) -> Value {
    json!({"reads": reads, "writes": writes})
}

#[test]
fn objects_are_counted_as_the_source_reads() {
    let scratch = Scratch::with(&[("p.tare", POINTS)]);
    let objects = &invariant_profile(&scratch, "p.tare --prof objects --top 3", 0)["objects"];
    let expected = json!({
        "sites": [
            {"site": "main:4:16", "type": "[i64]", "objects": 1, "reads": 2, "writes": 2, "fields": {}},
            {"site": "main:3:16", "type": "Point", "objects": 1, "reads": 3, "writes": 0,
             "fields": {"x": accesses(3, 0), "y": accesses(0, 0)}},
            {"site": "main:6:21", "type": "Point", "objects": 2, "reads": 0, "writes": 2,
             "fields": {"x": accesses(0, 0), "y": accesses(0, 2)}}],
        "top": [
            {"id": 2, "type": "[i64]", "site": "main:4:16", "reads": 2, "writes": 2},
            {"id": 1, "type": "Point", "site": "main:3:16", "reads": 3, "writes": 0},
            {"id": 3, "type": "Point", "site": "main:6:21", "reads": 0, "writes": 1}]});
    assert_eq!(*objects, expected);
    let moved = profile(&scratch, "p.tare --prof objects --top 3 --gc-stress", 0);
    assert_eq!(moved["objects"], expected);
    let done = scratch.tare("run p.tare --prof objects");
    done.says(
        0,
        &["3      3       2  Point\n", "never read\n  writes  field\n       2  Point.y\n"],
    );
}

#[test]
fn the_trace_is_in_program_order() {
    let expected = "new 1, new 2, new 3, read 1 x, write 3 y, read 2 0, write 2 0, \
                    new 4, read 1 x, write 4 y, read 2 1, write 2 1, read 1 x";
    assert_eq!(trace(&Scratch::with(&[("p.tare", POINTS)]), "p.tare"), expected);
}

#[test]
fn strings_are_objects_too() {
    let source =
        r#"fn main() { let text = "ab"; let joined = text + "c"; joined[2]; text[0]; text[1]; }"#;
    let expected = "new 1, read 1 2, new 2, read 2 0, read 2 1";
    assert_eq!(trace(&Scratch::with(&[("p.tare", source)]), "p.tare"), expected);
}

#[test]
fn blocks_are_counted_without_the_allocators_own_accesses() {
    let scratch = Scratch::with(&[("p.wat", include_str!("blocks.wat"))]);
    let expected = "new 1, write 1 4, write 1 4, read 1 8, new 2, write 2 0, read 2 0, read 2 12, \
                    new 3, read 2 0, write 3 0, write 3 1996";
    assert_eq!(trace(&scratch, "p.wat"), expected);
    let profile = invariant_profile(&scratch, "p.wat --prof objects", 0);
    let sites = profile["objects"]["sites"].as_array().unwrap();
    let summary = |site: &Value| {
        let frames = site["site"].as_str().unwrap().split(" < ");
        let functions: Vec<_> = frames.map(|frame| frame.split(':').next()).collect();
        json!([functions, site["objects"], site["reads"], site["writes"], site["fields"]])
    };
    let expected = [
        json!([["wrapper", "main"], 1, 3, 1, {"0": accesses(2, 1), "12": accesses(1, 0)}]),
        json!([["wrapper", "main"], 1, 1, 2, {"4": accesses(0, 2), "8": accesses(1, 0)}]),
        json!([["main"], 1, 0, 2, {"0": accesses(0, 1), "1024+": accesses(0, 1)}]),
    ];
    assert_eq!(sites.iter().map(summary).collect::<Vec<_>>(), expected);
}

#[test]
fn blocks_are_counted_in_a_64_bit_memory_that_is_not_the_first() {
    let wide = r#"(module (memory $other 1) (memory $heap (export "memory") i64 1)
        (global $next (mut i64) (i64.const 1024))
        (func $malloc (param $size i64) (result i64)
            (global.get $next)
            (global.set $next (i64.add (global.get $next) (local.get $size))))
        (func $free (param i64))
        (func $main (export "_start") (local $p i64)
            (local.set $p (call $malloc (i64.const 16)))
            (i32.store $heap offset=4 (local.get $p) (i32.const 7))
            (i32.store $other (i32.const 1024) (i32.load $heap offset=8 (local.get $p)))
            (memory.fill $heap (local.get $p) (i32.const 0) (i64.const 16))
            (call $free (local.get $p))))"#;
    let scratch = Scratch::with(&[("p.wat", wide)]);
    assert_eq!(trace(&scratch, "p.wat"), "new 1, write 1 4, read 1 8, write 1 0");
    let profile = invariant_profile(&scratch, "p.wat --prof objects", 0);
    assert_eq!(profile["objects"]["sites"][0]["fields"]["8"], accesses(1, 0));
}

#[test]
fn blocks_are_counted_under_a_limit_on_writable_memory() {
    let scratch = Scratch::with(&[("p.wat", include_str!("blocks.wat"))]);
    let mut shell = Command::new("sh");
    shell.current_dir(scratch.path("")).args([
        "-c",
        r#"ulimit -d 500000; exec "$0" run p.wat --prof objects --prof-out profile.json"#,
        crate::support::TARE,
    ]);
    crate::support::Done::of(&mut shell).ok();
    assert_eq!(super::take_profile(&scratch), profile(&scratch, "p.wat --prof objects", 0));
}

#[test]
fn an_allocator_that_cannot_be_followed_is_refused() {
    let odd = include_str!("blocks.wat").replace("(i32.const 1024)", "(i32.const 1025)");
    let scratch = Scratch::with(&[("odd.wat", &odd)]);
    scratch.tare("run fib --prof objects").says(1, &["`malloc` and `free`", "name section"]);
    scratch.tare("run odd.wat --prof objects").says(1, &["0x401", "multiples of 4"]);
}

#[test]
fn a_full_disk_or_a_closed_pipe_under_the_trace_is_an_error() {
    let endless = "fn main() { let list = [0]; loop { list[0] += 1; } }";
    let scratch = Scratch::with(&[("short.tare", POINTS), ("endless.tare", endless)]);
    for program in ["short.tare", "endless.tare"] {
        let done = scratch.tare(&format!("run {program} --trace /dev/full"));
        done.says(1, &["cannot write the trace", "No space"]);
    }
    let (reader, writer) = std::io::pipe().unwrap();
    let mut command = Command::new(crate::support::TARE);
    command.args(["run", "--trace", "/dev/stdout"]).arg(scratch.path("endless.tare"));
    let child = command.stdout(writer).stderr(Stdio::piped()).spawn().unwrap();
    std::io::Read::read_exact(&mut { reader }, &mut [0; 100]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("cannot write the trace: Broken pipe")
    );
}

/// It reads a constant and a new object, copies between arrays, and traps between two reads.
const CONSTANTS: &str = r#"(module
  (type $spare (struct (field i64)))
  (type $pair (struct (field $a (mut i32)) (field $b (mut i32))))
  (type $list (array (mut i32)))
  (global $unused (ref $spare) (struct.new $spare (i64.const 1)))
  (type $node (struct (field (mut anyref))))
  (global $chain (ref $node) (struct.new $node (struct.new_default $node)))
  (global $kept (ref $pair) (struct.new $pair (i32.const 1) (i32.const 0)))
  EXPORT
  (func (export "_start") (local $new (ref $pair)) (local $list (ref $list))
    (local.set $new (struct.new $pair (struct.get $pair $a (global.get $kept)) (i32.const 2)))
    (local.set $list (array.new_default $list (i32.const 8)))
    (array.copy $list $list (local.get $list) (i32.const 0) (local.get $list) (i32.const 4) (i32.const 3))
    (struct.set $pair $a (local.get $new) (struct.get $pair $b (local.get $new)))
    (drop (i32.div_u (struct.get $pair $b (local.get $new)) (struct.get $pair $b (global.get $kept))))
    (drop (struct.get $pair $a (local.get $new)))))"#;

#[test]
fn constants_count_once_used_and_a_trap_loses_no_count() {
    for export in ["", r#"(export "kept" (global $kept))"#] {
        let scratch = Scratch::with(&[("p.wat", &CONSTANTS.replace("EXPORT", export))]);
        let profile = invariant_profile(&scratch, "p.wat --prof objects", 134);
        let summary = |site: &Value| {
            json!([
                site["site"] == "(given)",
                site["objects"],
                site["reads"],
                site["writes"],
                site["fields"]
            ])
        };
        let expected = [
            json!([false, 1, 3, 3, {}]),
            json!([false, 1, 2, 1, {"a": accesses(0, 1), "b": accesses(2, 0)}]),
            json!([true, 1, 2, 0, {"a": accesses(1, 0), "b": accesses(1, 0)}]),
        ];
        let sites = profile["objects"]["sites"].as_array().unwrap();
        assert_eq!(sites.iter().map(summary).collect::<Vec<_>>(), expected, "{export}");
        assert_eq!(
            super::profile(&scratch, "p.wat --prof objects --gc-stress", 134)["objects"],
            profile["objects"]
        );
    }
}

#[test]
#[ignore = "needs the workloads in TARE_SHARED"]
fn kotlin_has_the_same_counts_at_every_level() {
    let workload = crate::support::shared("workloads/managed/interpreter.wasm");
    let scratch = Scratch::with(&[]);
    let [first, rest @ ..] =
        ["--engine interp", "-O0", "-O1", "-O2", "--inline always"].map(|options| {
            profile(&scratch, &format!("{} 1 --prof objects {options}", workload.display()), 0)
        });
    assert!(first["objects"]["sites"][0]["reads"].as_u64() > Some(100_000));
    assert!(rest.iter().all(|it| *it == first));
}
