//! From a planted fault to a small input.

use crate::shell;
use std::path::Path;
use tempfile::TempDir;

const NONE: &str = "harmless";

pub const ON_WORKLOADS: [(&str, &str); 5] = [
    ("canonicalize:prime", "zstd"),
    ("gvn:top-byte", "bzip2"),
    ("dce:short-store", "zlib"),
    ("simplify-cfg:wide-switch", "lua"),
    ("conditions:field-bound", "managed/collections"),
];

/// `gvn` swaps the operands of `100 - x`.
const TARE: &str = r#"
struct Pair { a: i64, b: i64 }
fn unused(x: i64) -> i64 { x * 3 }
#[inline(never)]
fn rest(pair: Pair, rounds: i64) -> i64 {
    let mut sum = 0;
    for i in 0..rounds {
        if i == 40 { sum += 100 - pair.b; } else { sum += pair.a * i; }
    }
    sum
}
fn main() {
    println!("start");
    println!("{}", rest(Pair { a: 3, b: 7 }, 50));
}"#;

const WAT: &str = r#"(module (memory 1) (data (i32.const 8) "\07") (global $seen (mut i32) (i32.const 0))
  (func $unused (export "unused") (param i32) (result i32) local.get 0 i32.const 3 i32.mul)
  (func $f (export "f") (param $n i32) (result i32) (local $sum i32)
    (loop $round
      (global.set $seen (local.get $n))
      (if (i32.eq (local.get $n) (i32.const 4))
        (then (local.set $sum (i32.add (local.get $sum) (i32.sub (i32.const 100) (i32.load (i32.const 8)))))))
      (br_if $round (local.tee $n (i32.add (local.get $n) (i32.const -1)))))
    (local.get $sum)))"#;

fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    let binary = wat::parse_str(WAT).unwrap();
    for (name, content) in
        [("a.tare", TARE.as_bytes()), ("a.wat", WAT.as_bytes()), ("a.wasm", &binary)]
    {
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    folder
}

#[track_caller]
fn run(fault: &str, folder: &Path, command: &str, status: i32) -> String {
    let (found, report) = shell(fault, folder, command);
    assert_eq!(found, Some(status), "{command}: {report}");
    report
}

fn nodes(report: &str) -> usize {
    report.split(" nodes;").next().unwrap().rsplit(' ').next().unwrap().parse().expect(report)
}

/// The test fails with the fault, and passes without it.
fn becomes_a_test(fault: &str, folder: &Path, arguments: &str, symptom: &str) {
    let report = run(fault, folder, &format!("$tare bisect {arguments} --reduce --save out"), 1);
    assert!(nodes(&report) <= 30, "{report}");
    let failure = run(fault, folder, "$tare test out/*.reduced.ir --bless", 1);
    assert!(failure.contains(symptom), "{failure}");
    run(NONE, folder, "$tare test out/*.reduced.ir --bless", 0);
}

pub fn wrong_answer() {
    for arguments in ["a.tare", "a.wasm --invoke f 9"] {
        becomes_a_test("gvn", folder().path(), arguments, "the passes change what it does");
    }
}

pub fn dropped_trap() {
    let folder = folder();
    let module = r#"(module (func (export "f") (param i32) (result i32) (drop (i32.div_u (i32.const 1) (local.get 0))) (i32.const 1)))"#;
    std::fs::write(folder.path().join("b.wat"), module).unwrap();
    becomes_a_test("dce", folder.path(), "b.wat --invoke f 0", "the passes change what it does");
}

pub fn panic() {
    let folder = folder();
    std::fs::write(folder.path().join("b.tare"), TARE.replace("rest", "victim")).unwrap();
    let report = run("panics", folder.path(), "$tare bisect b.tare --reduce", 1);
    assert!(nodes(&report) <= 5, "{report}");
    assert!(run("panics", folder.path(), "$tare test b.reduced.ir", 1).contains("panicked"));
    run("crashes", folder.path(), "$tare bisect b.tare --reduce", 1);
    assert!(run("crashes", folder.path(), "$tare test .", 1).contains("b.reduced.ir: it crashed"));
}

pub fn on_workload(fault: &str, workload: &str) {
    let shared =
        std::env::var("TARE_SHARED").expect("TARE_SHARED names the folder of shared inputs");
    let file = std::path::absolute(shared).unwrap().join(format!("workloads/{workload}.wasm"));
    becomes_a_test(
        fault,
        folder().path(),
        &format!("'{}' 1", file.display()),
        "the passes change what it does",
    );
}

pub fn each_language() {
    let folder = folder();
    run(NONE, folder.path(), "$tare compile -O0 a.wat --before schedule -o a.ir", 0);
    for (file, arguments) in [
        ("a.tare", ""),
        ("a.wat", "--invoke f 9"),
        ("a.wasm", "--invoke f 9"),
        ("a.ir", "--invoke f 9"),
    ] {
        let report = run(
            "gvn",
            folder.path(),
            &format!("$tare reduce {file} {arguments} -o small-{file}"),
            0,
        );
        assert!(nodes(&report) <= 30, "{report}");
        let printed = |fault| {
            shell(fault, folder.path(), &format!("$tare run small-{file} {arguments} --tier eager"))
        };
        assert_ne!(printed("gvn"), printed(NONE), "{file}");
    }
    assert!(std::fs::read(folder.path().join("small-a.wasm")).unwrap().starts_with(b"\0asm"));
    assert!(
        run(NONE, folder.path(), "$tare reduce a.tare -o b.tare", 1).contains("nothing goes wrong")
    );
}

pub fn fuzzed() {
    let folder = folder();
    let report = run("gvn", folder.path(), "$tare fuzz --pass gvn --language tare", 1);
    let small = report.lines().find_map(|line| line.strip_prefix("  shrunk to ")).expect(&report);
    let bytes = |name: &str| folder.path().join(name).metadata().unwrap().len();
    assert!(bytes(small) < bytes(&small.replace("small-", "")), "{report}");
    let report = run(NONE, folder.path(), "$tare fuzz --pass harmless --count 3", 0);
    assert!(report.contains("`harmless` changed no graph"), "{report}");
}
