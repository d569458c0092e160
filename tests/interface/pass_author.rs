//! `tare test`, `reduce --test` and `new-pass`.

use crate::support::{Done, Scratch};
use std::process::Command;

const TWICE: &str = "function $f(i32) -> i32 {\nentry(%x: i32):\n  %a: i32 = clz %x\n  %b: i32 = clz %x\n  %c: i32 = div_u %a, %b\n  return %c\n}\n";

#[test]
fn our_own_file_tests_pass() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/passes/tests/files");
    assert!(Scratch::with(&[]).tare_with("test", [folder]).ok().ends_with(" passed, 0 failed\n"));
}

#[test]
fn a_test_fails_until_it_is_blessed_and_again_when_the_graph_changes() {
    let scratch =
        Scratch::with(&[("t.ir", &format!("; passes: gvn\n{TWICE}").replace('\n', "\r\n"))]);
    let fails = |why: &str| {
        let done = scratch.tare("test .");
        assert!(
            done.status == Some(1) && done.stdout.contains("t.ir") && done.stdout.contains(why),
            "{done:?}"
        );
    };
    fails("+;   %2: i32 = div_u %1, %1");
    assert_eq!(
        scratch.tare("test t.ir --bless").ok(),
        "blessed t.ir\n0 passed, 0 failed, 1 blessed\n"
    );
    assert_eq!(scratch.tare("test .").ok(), "1 passed, 0 failed\n");
    let blessed = scratch.read("t.ir");
    for (text, why) in [
        (blessed.replace("gvn", "dce"), "-;   %2: i32 = div_u %1, %1"),
        (blessed.replace("; passes: gvn\n", ""), "it names no pass"),
        (format!("; run: $f 1 2\n{blessed}"), "the arguments do not fit (i32) -> i32"),
        (blessed.replacen("clz", "clx", 1), "t.ir:4:"),
        (
            format!(
                "; run: $f 1\n{}",
                blessed.replace("gvn", "dce").replace("; expected", ";expected ")
            ),
            "-;   %2: i32 = div_u %1, %1",
        ),
        (blessed.replace("passes: gvn", "passes:"), "it names no pass"),
        (format!("{blessed}; run: $f 1\n"), "move this above it"),
    ] {
        scratch.write("t.ir", text);
        fails(why);
    }
    std::fs::remove_file(scratch.path("t.ir")).unwrap();
    scratch.tare("test .").says(1, &["no .ir file"]);
}

#[test]
fn a_dump_is_a_test_of_the_step_that_it_was_taken_before() {
    let scratch = Scratch::with(&[(
        "m.tare",
        "fn f(x: i64) -> i64 { let mut y = x; for i in 0..3 { y = y * y; } y }",
    )]);
    for (options, products) in [
        ("--before simplify-cfg", 1),
        ("--enable-pass unroll --before unroll", 3),
        ("--passes simplify-cfg,unroll(limit=3) --before unroll", 3),
        ("--passes simplify-cfg,unroll(limit=1) --before unroll", 1),
    ] {
        scratch.tare(&format!("compile m.tare --function f {options} -o t.ir")).ok();
        scratch.tare("test t.ir --bless").ok();
        assert_eq!(
            scratch.read("t.ir").split_once("; expected").unwrap().1.matches("mul").count(),
            products,
            "{options}"
        );
    }
}

#[test]
fn a_pass_is_fuzzed_with_the_options_given() {
    let fuzz = |options: &str| {
        Scratch::with(&[]).tare(&format!("fuzz --language tare --count 2 {options}"))
    };
    assert!(
        fuzz("--pass licm --pass-option licm.rotate=0").ok().starts_with("2 inputs, 0 differences")
    );
    fuzz("--pass-option licm.rotat=0").says(2, &["did you mean `rotate`"]);
}

#[test]
fn a_command_can_say_what_to_keep() {
    let scratch = Scratch::with(&[("m.ir", TWICE)]);
    scratch.tare_with("reduce m.ir -o small.ir --test", ["grep -q clz \"$1\""]).ok();
    let small = scratch.read("small.ir");
    assert!(small.matches("clz").count() == 1 && !small.contains("div_u"), "{small}");
    scratch.tare("reduce m.ir -o other.ir --test false").says(1, &["does not exit with status 0"]);
    assert_ne!(scratch.tare("reduce m.ir -o m.ir --test true").status, Some(0));
    assert_eq!(scratch.read("m.ir"), TWICE);
}

#[test]
fn a_new_crate_replaces_nothing() {
    let scratch = Scratch::with(&[]);
    scratch.tare("new-pass my-pass").ok();
    scratch.tare("new-pass my-pass").says(1, &["exists already"]);
    scratch.tare("new-pass ../Up").says(2, &["lower case"]);
    scratch.tare("new-pass gvn").says(2, &["is taken"]);
    scratch.tare("new-pass other --tare nowhere").says(1, &["--tare"]);
    assert_eq!(scratch.path("").read_dir().unwrap().count(), 1);
}

#[test]
#[ignore = "needs Valgrind, and builds a crate"]
fn a_new_crate_builds_and_passes_its_own_gate() {
    let scratch = Scratch::with(&[]);
    scratch.tare("new-pass my-pass").ok();
    let ci = |args: &[&str]| {
        let mut ci = Command::new(scratch.path("my-pass/ci"));
        // What does not depend on the crate is built already.
        Done::of(ci.args(args).env("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/..")))
    };
    ci(&[]).says(1, &["no baseline.json"]);
    ci(&["--update"]).ok();
    assert!(ci(&[]).ok().contains("`my-pass` changed a graph"));
}
