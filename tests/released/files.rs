//! Stored files open whole, and new ones keep the fields that scripts read.

use crate::{attempt, tare};
use serde_json::Value;

const RESULTS: [(&str, &str); 5] = [
    ("passes", include_str!("stored/passes.json")),
    ("calls", include_str!("stored/calls.json")),
    ("run", include_str!("stored/run.json")),
    ("payoff", include_str!("stored/payoff.json")),
    ("compare", include_str!("stored/compare.json")),
];
const OUTPUT: &str = include_str!("stored/shapes.out");

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// Whether `new` has all of `old`; with `values`, also the same values.
#[track_caller]
fn assert_keeps(old: &Value, new: &Value, values: bool, path: &str) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (key, old) in old {
                let new = new.get(key).unwrap_or_else(|| panic!("{path}/{key} is gone"));
                assert_keeps(old, new, values, &format!("{path}/{key}"));
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            assert!(!values || old.len() == new.len(), "{path}");
            old.iter().zip(new).for_each(|(old, new)| assert_keeps(old, new, values, path));
        }
        // Steps are renumbered as they are read.
        (Value::String(old), Value::String(new)) if values && path.contains("/pipeline") => {
            let passes = |text: &str| text.replace(|c: char| c == '#' || c.is_ascii_digit(), "");
            assert_eq!(passes(old), passes(new), "{path}");
        }
        // The first release stored these limits as text, which is read as an object.
        (Value::String(old), Value::Object(new)) if values => {
            let fields = Vec::from_iter(new.iter().map(|(name, value)| format!("{name}: {value}")));
            assert_eq!(*old, format!("Limits {{ {} }}", fields.join(", ")), "{path}");
        }
        _ => assert!(!values || old == new, "{path}: {old} became {new}"),
    }
}

#[test]
fn each_kind_of_result_opens_whole_in_every_format() {
    for (kind, stored) in RESULTS {
        let shown = tare(&format!("bench show {kind}.json --format json"));
        assert_keeps(&json(stored)["results"], &json(&shown)["results"], true, kind);
        assert_keeps(&json(stored)["machine"], &json(&shown)["machine"], true, kind);
        assert_keeps(&json(stored)["settings"], &json(&shown)["settings"], true, kind);
        let last = json(stored)["results"].as_array().unwrap().last().unwrap()["name"].clone();
        for format in ["table", "csv", "markdown", "jmh", "html"] {
            let shown = tare(&format!("bench show {kind}.json --format {format}"));
            let stem = last.as_str().unwrap().split(['.', '#']).next().unwrap();
            assert!(shown.contains(stem), "{kind} as {format}: {shown}");
        }
    }
}

#[test]
fn new_results_keep_their_fields_and_compare_with_stored_ones() {
    let folder = tempfile::tempdir().unwrap();
    let commands = [
        "passes shapes.tare --pass gvn,clone",
        "calls shapes.tare --inline never",
        "run shapes.tare",
        "payoff shapes.tare --pass inline",
    ];
    for ((kind, stored), command) in RESULTS.into_iter().zip(commands) {
        let path = folder.path().join("new.json");
        let briefly = "--allow-debug --forks 2 --warmup 0 --iterations 2 --time 0";
        tare(&format!("bench {command} {briefly} -o {}", path.display()));
        let (mut old, new) = (json(stored), json(&std::fs::read_to_string(&path).unwrap()));
        // Which places a pass has, and which counts repeat, belong to the compiler.
        old["results"].as_array_mut().unwrap().truncate(1);
        for metric in old["results"][0]["metrics"].as_object_mut().unwrap().values_mut() {
            metric.as_object_mut().unwrap().remove("exact");
        }
        assert_keeps(&old, &new, false, kind);
        let compared = tare(&format!("bench compare {kind}.json {} --format json", path.display()));
        let time = &json(&compared)["results"][0]["metrics"]["time"];
        assert_eq!(time["old"], old["results"][0]["metrics"]["time"]["score"], "{kind}");
    }
}

#[test]
fn a_new_comparison_keeps_its_fields() {
    let line = "bench compare passes.json passes.json --fail-above alloc.bytes=0 --format json";
    assert_keeps(&json(RESULTS[4].1), &json(&tare(line)), false, "compare");
}

#[test]
fn a_profile_still_guides_the_compiler_and_a_new_one_keeps_its_fields() {
    let remarks =
        |options| attempt(&format!("run shapes.tare --tier eager --remarks speculate {options}"));
    let (status, stdout, stderr) = remarks("--profile-use profile.json");
    assert_eq!((status, &*stdout), (Some(0), OUTPUT));
    assert!(stderr.contains("speculate: "), "{stderr}");

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new.json");
    tare(&format!(
        "run shapes.tare --prof branches,calls,executed,objects --prof-out {}",
        path.display()
    ));
    let (old, new) = (include_str!("stored/profile.json"), std::fs::read_to_string(path).unwrap());
    assert_keeps(&json(old), &json(&new), false, "profile");
    assert_keeps(&json(old)["branches"], &json(&new)["branches"], true, "branches");
}

#[test]
fn programs_and_dumps_still_run() {
    for engine in ["jit", "interp"] {
        for file in ["shapes.tare", "shapes.ir", "shapes-scheduled.ir"] {
            assert_eq!(tare(&format!("run {file} --engine {engine} --verify")), OUTPUT, "{file}");
        }
        assert_eq!(tare(&format!("run linear.ir --engine {engine} --invoke f 5")), "49\n");
    }
}

#[test]
fn directives_still_decide() {
    let (status, stdout, log) =
        attempt("run shapes.tare --directives directives.json5 --print-inlining");
    assert_eq!((status, &*stdout), (Some(0), OUTPUT));
    assert!(log.contains("double  inlined") && log.contains("halve  not inlined"), "{log}");
}

#[test]
fn the_dumps_and_feedback_of_the_second_format_still_work() {
    for engine in ["jit", "interp"] {
        let run = |line: &str| tare(&format!("run 0.1.0/{line} --engine {engine} --verify"));
        for file in ["wasm3.ir", "wasm3-inlined.ir", "wasm3.wat --profile-use 0.1.0/feedback.json"]
        {
            assert_eq!(run(&format!("{file} --invoke f 10")), "90\n", "{file}");
        }
        assert_eq!(run("shapes-speculated.ir"), OUTPUT);
    }
    // The step that was called `conditions#3` is the second place of its pass.
    let dump = tare("compile 0.1.0/wasm3-inlined.ir --function f --before escape --no-callees");
    let old = include_str!("stored/0.1.0/wasm3-inlined.ir");
    assert!(old.contains(r#"after "conditions#3""#) && dump.contains(r#"after "tail-duplicate""#));
    assert!(dump.contains("depth=3") && dump.contains("input gc"), "{dump}");
}

#[test]
fn results_are_read_under_the_present_names_of_their_steps() {
    let names = |result: &Value| -> Vec<String> {
        let rows = result["results"].as_array().unwrap().iter();
        rows.map(|row| row["name"].as_str().unwrap().into()).collect()
    };
    let shown = |file: &str| json(&tare(&format!("bench show 0.1.0/{file} --format json")));
    let old = json(include_str!("stored/0.1.0/passes.json"));
    assert_eq!(
        names(&old).join(" "),
        "conditions#2 devirtualize conditions#3 devirtualize#3 devirtualize#4 conditions"
    );
    let new = shown("passes.json");
    assert_eq!(
        names(&new).join(" "),
        "conditions devirtualize conditions#2 devirtualize#2 devirtualize#3 conditions#3"
    );
    for (old, new) in
        old["results"].as_array().unwrap().iter().zip(new["results"].as_array().unwrap())
    {
        assert_keeps(&old["metrics"], &new["metrics"], true, "passes");
    }
    assert_eq!(names(&shown("payoff.json")), ["control", "conditions#1"]);
    let compared = tare("bench compare 0.1.0/profile.json 0.1.0/profile.json --format csv");
    assert!(compared.contains("half"), "{compared}");
}
