//! The lazy tier, and optimizing by a branch profile.

use crate::support::Scratch;
use serde_json::{Value, json};

const PROGRAM: &str = r#"
trait Shape { fn sides(self) -> i64; }
struct Square { n: i64 }
struct Triangle { n: i64 }
impl Shape for Square { fn sides(self) -> i64 { 4 * self.n } }
impl Shape for Triangle { fn sides(self) -> i64 { 3 * self.n } }
#[inline(never)] fn rarely() -> i64 { 1000 }
#[inline(never)] fn mix(a: i64, b: f64, c: i64, d: i64, e: i64, f: i64, g: i64, h: i64) -> i64 {
    a + b as i64 + c + d + e + f + g + h
}
fn main() {
    let shapes: [dyn Shape] = [Square { n: 1 }, Triangle { n: 1 }];
    let mut total = mix(1, 2.0, 3, 4, 5, 6, 7, 8);
    for i in 0..1000 { total += shapes[if i % 10 == 0 { 1 } else { 0 }].sides(); }
    if args().len() > 0 { total += rarely(); }
    println!("{}", total);
}"#;

fn scratch() -> Scratch {
    Scratch::with(&[("p.tare", PROGRAM)])
}

#[test]
fn the_lazy_tier_compiles_what_is_called_and_says_why() {
    let done = scratch().tare("run p.tare --print-compilation --jobs 1 --gc-stress");
    done.says(0, &["main:", "at its first call", "mix:", "Triangle::sides:", "Square::sides:"]);
    assert!(!done.stderr.contains("rarely"), "{}", done.stderr);
    assert_eq!(done.stdout, "3936\n");
    scratch().tare("run p.tare --print-compilation --tier eager").says(0, &["rarely:", "eager"]);
}

#[test]
fn the_lazy_tier_refuses_an_invalid_function_that_would_never_run() {
    let module = r#"(module (func (export "_start")) (func $unused (result i32)))"#;
    Scratch::with(&[("m.wat", module)])
        .tare("run m.wat --tier lazy")
        .says(1, &["`unused`", "type mismatch"]);
}

#[test]
fn branch_counts_are_exact_and_the_same_however_they_are_taken() {
    let scratch = scratch();
    let take = |options: &str| {
        scratch.tare(&format!("run p.tare --prof branches --prof-out p.json {options}")).ok();
        serde_json::from_str::<Value>(&scratch.read("p.json")).unwrap()["branches"].take()
    };
    let profile = take("-O0 --engine interp");
    let main = &profile["functions"]["main"];
    assert_eq!((&main["entries"], &profile["functions"]["rarely"]), (&json!(1), &Value::Null));
    assert!(
        main["branches"]
            .as_array()
            .unwrap()
            .iter()
            .any(|branch| branch["edges"] == json!([100, 900]))
    );
    assert_eq!(main["calls"][1]["targets"], json!({"Square": 900, "Triangle": 100}));
    for options in ["--verify", "--inline always --tier lazy", "--engine interp"] {
        assert_eq!(take(options), profile, "{options}");
    }
}

#[test]
fn a_profile_inlines_the_usual_target_and_a_stale_one_changes_no_result() {
    let scratch = scratch();
    scratch.tare("run p.tare --prof branches --prof-out p.json").ok();
    let done = scratch.tare("run p.tare --profile-use p.json --print-inlining --verify more");
    done.says(0, &["Square::sides  inlined"]);
    assert_eq!(done.stdout, "4936\n");
}

#[test]
fn a_stored_profile_of_format_1_is_still_used() {
    let scratch =
        Scratch::with(&[("p.tare", PROGRAM), ("p.json", include_str!("branches-1.json"))]);
    scratch
        .tare("run p.tare --profile-use p.json --print-inlining")
        .says(0, &["Square::sides  inlined"]);
}

#[test]
fn a_profile_that_does_not_fit_is_refused() {
    let scratch = scratch();
    scratch.tare("run p.tare --prof branches --prof-out p.json").ok();
    scratch.tare("run tour --profile-use p.json").says(1, &["another program than tour.tare"]);
    scratch.write("newer.json", scratch.read("p.json").replace("\"format\": 1", "\"format\": 2"));
    scratch.tare("run p.tare --profile-use newer.json").says(1, &["newer.json", "format 2"]);
    scratch.write("cut.json", &scratch.read("p.json")[..60]);
    scratch.tare("run p.tare --profile-use cut.json").says(1, &["cut.json", "line"]);
    scratch.tare("run p.tare --prof calls --prof-out calls.json").ok();
    scratch.tare("run p.tare --profile-use calls.json").says(1, &["calls.json", "--prof branches"]);
}
