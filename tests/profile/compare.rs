//! `tare bench compare` on two profiles.

use crate::support::Scratch;
use serde_json::json;

fn words(text: &str) -> Vec<String> {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn functions_that_gained_and_lost_are_listed_and_can_fail_a_gate() {
    let source = "fn up() { black_box([0]); } fn down() {} fn same() {}
        fn main() { let n = args().len(); same(); for _ in 0..n { up(); } for _ in 0..9 - 4 * n { down(); } }";
    let scratch = Scratch::with(&[("p.tare", source)]);
    scratch.tare("run p.tare --prof calls,objects --prof-out old.json").ok();
    scratch.tare("run p.tare x x --prof calls,objects --prof-out new.json").ok();
    let table = words(&scratch.tare("bench compare old.json new.json").ok());
    assert_eq!(
        table[2..5],
        ["down 9 1 -8 -88.9%", "up 0 2 +2 from 0", "total 11 5 -6 -54.5%"],
        "{table:#?}"
    );
    assert!(table[6].starts_with("objects") && table[8] == "up 0 2 +2 from 0", "{table:#?}");
    assert!(table.contains(&"Old is old.json, and new is new.json.".into()));
    scratch
        .tare("bench compare old.json new.json --fail-above calls=50")
        .says(1, &["up: calls rose from 0 to 2"]);
    scratch.tare("bench compare old.json old.json --fail-above calls=0,objects=0").ok();

    scratch.tare("bench compare old.json new.json -o saved.json").ok();
    assert_eq!(words(&scratch.tare("bench show saved.json").ok()), table);
}

#[test]
fn samples_get_a_verdict_only_beyond_the_luck_of_sampling() {
    let profile = |stacks| {
        json!({"format": 1, "kind": "profile", "stack": {"samples": 0, "stacks": stacks}})
            .to_string()
    };
    let scratch = Scratch::with(&[
        ("old.json", &profile(json!({"main;a": 1000, "main;b": 10, "main;gone": 300}))),
        ("new.json", &profile(json!({"main;a": 1400, "main;b": 16, "main;rare": 1}))),
    ]);
    let table = words(&scratch.tare("bench compare old.json new.json").ok());
    let verdict = |name: &str, verdict| {
        table.iter().any(|line| line.starts_with(name) && line.ends_with(verdict))
    };
    assert!(verdict("a ", "more samples") && verdict("gone ", "fewer samples"), "{table:#?}");
    assert!(verdict("b ", "too little data") && verdict("rare ", "too little data"), "{table:#?}");
    let gated = scratch.tare("bench compare old.json new.json --fail-above samples=10");
    gated.says(1, &["a: samples rose by at least"]);
    assert_eq!(gated.stderr.matches("error").count(), 1, "{}", gated.stderr);
}

#[test]
fn a_function_that_goes_from_no_samples_to_many_fails_the_gate() {
    let profile = |fresh: u64| {
        let steady = (0..40).map(|index| (format!("main;f{index}"), json!(100)));
        let fresh = (fresh > 0).then(|| ("main;fresh".into(), json!(fresh)));
        let stacks = serde_json::Map::from_iter(steady.chain(fresh));
        json!({"format": 1, "kind": "profile", "stack": {"samples": 0, "stacks": stacks}})
            .to_string()
    };
    let scratch = Scratch::with(&[
        ("0.json", &profile(0)),
        ("5.json", &profile(5)),
        ("100.json", &profile(100)),
    ]);
    let gate = |files| scratch.tare(&format!("bench compare {files} --fail-above samples=10"));
    let failed = gate("0.json 100.json");
    failed.says(1, &["fresh: samples rose from 0 to 100, beyond the limit of 10%"]);
    assert!(words(&failed.stdout).contains(&"fresh 0 100 +100 from 0 more samples".into()));
    gate("0.json 5.json").ok();
    gate("100.json 0.json").ok();
}

#[test]
fn a_profile_needs_another_with_something_in_common() {
    let scratch =
        Scratch::with(&[("result.json", r#"{"format": 1, "kind": "run", "results": []}"#)]);
    scratch.tare("run tour --prof calls --prof-out calls.json").ok();
    scratch.tare("run tour --prof objects --prof-out objects.json").ok();
    scratch.tare("bench compare calls.json objects.json").says(1, &["nothing in common"]);
    scratch
        .tare("bench compare calls.json result.json")
        .says(1, &["result.json: this is not a profile"]);
}
