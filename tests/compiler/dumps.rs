//! `tare compile`, and reading its dumps back.

use crate::support::{SMALL_RUNS, Scratch, sample_output};

#[test]
fn every_sample_round_trips_and_resumes_to_the_same_output() {
    let scratch = Scratch::with(&[]);
    for sample in tare_corpus::samples() {
        for place in ["--before simplify-cfg", "--after inline", "--after schedule"] {
            let dump = scratch.tare(&format!("compile {} {place}", sample.name())).ok();
            scratch.write("dump.ir", &dump);
            assert_eq!(
                scratch.tare(&format!("compile dump.ir {place}")).ok(),
                dump,
                "{} {place}",
                sample.name()
            );
            if let Some((name, size)) = SMALL_RUNS.iter().find(|run| run.0 == sample.name()) {
                let output = scratch.tare_with("run dump.ir --verify --tier eager", [size]).ok();
                assert_eq!(output, sample_output(&format!("{name}.small")), "{name} {place}");
            }
        }
    }
}

#[test]
fn a_dump_of_one_function_holds_the_callees_it_needs() {
    let program = "fn leaf(x: i64) -> i64 { x * 3 } fn inner(x: i64) -> i64 { leaf(x) + 1 } fn spare() {} fn main() { spare(); }";
    let scratch = Scratch::with(&[("p.tare", program)]);
    scratch.tare("compile p.tare --function inner --before inline -o inner.ir").ok();
    assert_eq!(scratch.tare("run inner.ir --invoke inner 5").ok(), "16\n");
    assert!(!scratch.read("inner.ir").contains("$spare"));
    scratch.tare("run inner.ir").says(134, &["body is not in this file"]);
    scratch
        .tare("compile p.tare --function iner")
        .says(1, &["no function matches `iner`", "`inner`"]);
}

#[test]
fn a_stored_dump_of_version_1_still_runs() {
    let scratch = Scratch::with(&[("tour.ir", include_str!("tour-1.ir"))]);
    assert_eq!(scratch.tare("run tour.ir --verify").ok(), sample_output("tour"));
}

#[test]
fn the_verifier_names_the_line_of_each_broken_invariant() {
    let cases = [
        ("%y: i64 = add %x, %x\nreturn %y", "expected (i64, i64) -> i64"),
        ("%y: i32 = add %y, %x\nreturn %y", "depends on itself"),
        ("jump next\nnext(%y: i32):\nreturn %y", "do not match"),
        ("jump entry(%x)", "leads to the entry"),
        ("branch %x, next\nnext:\nreturn %x", "wrong number of edges"),
        ("%y: i32 = load whole 0 %x\nreturn %y", "undeclared"),
        ("%z: i32 = div_u %y, %x\n%y: i32 = div_u %x, %x\nreturn %z", "not computed on every path"),
    ];
    for (body, problem) in cases {
        let scratch = Scratch::with(&[(
            "f.ir",
            &format!("function $f(i32) -> i32 {{\nentry(%x: i32):\n{body}\n}}"),
        )]);
        scratch.tare("compile f.ir").says(1, &["f.ir:3:1", problem]);
    }
}

#[test]
fn each_form_shows_the_function_at_the_chosen_place() {
    let scratch = Scratch::with(&[("p.tare", "fn tenth(x: u32) -> u32 { x / 10 } fn main() {}")]);
    for (form, division) in
        [("ir --no-callees", "div_u"), ("dot", "div_u"), ("clif", "udiv"), ("asm", "div ")]
    {
        let show = |place| {
            scratch
                .tare(&format!(
                    "compile p.tare --function tenth --emit {form} {place} canonicalize"
                ))
                .ok()
        };
        assert!(show("--before").contains(division), "{form}");
        assert!(!show("--after").contains(division), "{form}");
    }
}
