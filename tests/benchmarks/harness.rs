//! `tare bench`, through real forks. Nothing here depends on how long anything takes.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::Scratch;

use crate::support::TARE;
const BRIEFLY: &str = "--allow-debug --warmup 0 --iterations 1 --time 0";

impl Scratch {
    /// The exit status, standard output and standard error of `tare bench LINE`.
    fn bench(&self, line: &str) -> (i32, String, String) {
        let done = self.tare(&format!("bench {line}"));
        (done.status.unwrap(), done.stdout, done.stderr)
    }

    fn json(&self, line: &str) -> Value {
        let (status, out, errors) = self.bench(&format!("{line} --format json"));
        assert_eq!(status, 0, "{errors}");
        serde_json::from_str(&out).unwrap()
    }

    fn measure(&self, line: &str) -> Value {
        self.json(&format!("{line} {BRIEFLY}"))
    }
}

fn rows(result: &Value) -> &[Value] {
    result["results"].as_array().unwrap()
}

#[test]
fn counts_agree_across_forks_and_times_have_intervals() {
    let result = Scratch::with(&[]).measure("passes richards crc32 --forks 2");
    assert_eq!(result["settings"]["inputs"]["crc32.wat"].as_str().unwrap().len(), 64);
    assert!(rows(&result).len() > 20);
    for row in rows(&result) {
        let (time, bytes) = (&row["metrics"]["time"], &row["metrics"]["alloc.bytes"]);
        assert_eq!(time["samples"].as_array().unwrap().len(), 2);
        assert!(time["low"].as_f64().unwrap() <= time["score"].as_f64().unwrap());
        // Cranelift's allocation varies where there are objects.
        let is_cranelift = row["name"].as_str().unwrap().starts_with("cranelift");
        assert!(bytes["exact"] == true || is_cranelift, "{row}");
        let works_in_place = row["name"] == "noop" || row["name"] == "back-edge-order";
        assert_eq!(bytes["score"] == 0.0, works_in_place, "{row}");
    }
}

#[test]
fn each_combination_of_varied_options_gets_its_rows() {
    let line = "passes queens --forks 1 --pass lower --vary inline=never,always --vary passes=inline+dce,dce";
    let result = Scratch::with(&[]).measure(line);
    let params = json!({"input": "queens.tare", "inline": "always", "passes": "inline+dce"});
    assert_eq!(rows(&result)[2]["params"], params);
    let nodes =
        |row: usize| rows(&result)[row]["metrics"]["nodes.before"]["score"].as_f64().unwrap();
    assert!(nodes(2) > nodes(0));
    assert_eq!(nodes(3), nodes(1));
}

#[test]
fn one_extra_byte_in_a_saved_result_fails_the_gate() {
    let folder = Scratch::with(&[]);
    assert_eq!(
        folder.bench(&format!("passes fib --pass dce --forks 1 {BRIEFLY} -o old.json")).0,
        0
    );
    let mut result = folder.json("show old.json");
    assert_eq!(folder.bench("compare old.json old.json --fail-above alloc.bytes=0").0, 0);

    let bytes = &mut result["results"][0]["metrics"]["alloc.bytes"]["score"];
    *bytes = json!(bytes.as_f64().unwrap() + 1.0);
    folder.write("new.json", result.to_string());
    let (status, table, errors) =
        folder.bench("compare old.json new.json --fail-above alloc.bytes=0");
    assert_eq!(status, 1);
    assert!(table.contains("counts differ"), "{table}");
    assert!(errors.contains("dce (input=fib.wat): alloc.bytes rose from"), "{errors}");
}

#[test]
fn against_another_build_finds_its_rows_and_counts() {
    let folder = Scratch::with(&[(
        "other",
        &format!("#!/bin/sh\nexec '{TARE}' \"$@\" --disable-pass gvn\n"),
    )]);
    std::fs::set_permissions(folder.path("other"), PermissionsExt::from_mode(0o755)).unwrap();
    let result = folder.measure("passes nbody --forks 2 --against other");
    let row = |name| rows(&result).iter().find(|row| row["name"] == name).unwrap();
    assert_eq!(row("gvn")["verdict"], "added");
    assert_eq!(row("clone")["metrics"]["alloc.bytes"]["score"], 1.0);
    assert!(row("lower")["metrics"]["nodes.before"]["score"].as_f64().unwrap() < 1.0);
    assert!(result["warnings"].to_string().contains("`pipeline` differs"));
}

#[test]
fn the_call_matrix_shows_which_calls_are_left() {
    let result = Scratch::with(&[]).measure("calls --forks 1");
    assert_eq!(rows(&result).len(), 15 * 2 * 4);
    for row in rows(&result) {
        let (kind, policy) = (row["name"].as_str().unwrap(), &row["params"]["inline"]);
        let left = match kind {
            "raw" => 0.0,
            "static" | "instance" | "in-try" | "throw" if policy != "never" => 0.0,
            // Whether these go is the optimizer's choice.
            "virtual" | "megamorphic" | "method-one" if policy != "never" => continue,
            _ => 1.0,
        };
        assert_eq!(row["metrics"]["calls.left"]["score"], left, "{kind} {}", row["params"]);
        assert!(row["metrics"]["overhead"]["score"].is_number());
    }
}

#[test]
fn run_gives_each_settings_code_size_and_keeps_the_programs_output() {
    let folder = Scratch::with(&[]);
    let (status, out, errors) =
        folder.bench(&format!("run queens --forks 2 --vary O=0,2 {BRIEFLY} --format json -- 5"));
    assert_eq!(status, 0, "{errors}");
    let result: Value = serde_json::from_str(&out).unwrap();
    assert_eq!(result["settings"]["args"], json!(["5"]));
    let [plain, optimized] = [0, 1].map(|row| &rows(&result)[row]["metrics"]["code.bytes"]);
    assert_eq!((&plain["exact"], &optimized["exact"]), (&json!(true), &json!(true)));
    assert_ne!(plain["score"], optimized["score"]);
}

#[test]
fn a_command_that_matches_nothing_is_warned_of_once() {
    let line =
        format!("passes fib --pass dce --forks 2 --compile-command dontinline,nothing {BRIEFLY}");
    let (status, _, errors) = Scratch::with(&[]).bench(&line);
    assert_eq!((status, errors.matches("dontinline,nothing").count()), (0, 1), "{errors}");
}

#[test]
fn mistakes_get_a_one_look_error() {
    let folder = Scratch::with(&[
        ("idle.tare", "#[bench] fn idle(n: i64) -> i64 { n }"),
        ("trap.tare", "fn main() { assert!(black_box(false)); }"),
        ("spin.tare", "fn main() { while black_box(true) {} }"),
        ("empty.wasm", ""),
        ("cut.json", r#"{"format": 1, "kind": "pas"#),
    ]);
    for (line, status, cause) in [
        ("passes empty.wasm", 1, "empty.wasm: the file is empty"),
        ("passes missing.wasm", 1, "missing.wasm"),
        ("passes /dev/null", 1, "must be a file"),
        ("passes fib fib", 1, "given twice"),
        ("passes fib --pass gnv", 2, "did you mean `gvn`"),
        ("passes fib --function nothing", 1, "no function matches `nothing`"),
        ("passes fib --vary inlin=never", 2, "did you mean `inline`"),
        ("passes fib --vary inline=sometimes", 2, "sometimes"),
        ("passes fib --prof aloc", 2, "did you mean `alloc`"),
        ("passes fib --fail-above time=1", 2, "--against"),
        ("passes fib -o missing/out.json", 1, "folder does not exist"),
        ("passes fib --against cut.json", 1, "did not start"),
        ("passes fib --against /bin/true", 1, "ended without an answer"),
        ("calls idle.tare", 1, "`idle` does not grow"),
        ("calls trap.tare", 1, "nothing to time"),
        ("run trap.tare", 1, "trap.tare: trap"),
        ("run spin.tare --timeout 0.05", 1, "timed out"),
    ] {
        let (found, out, errors) = folder.bench(&format!("{line} {BRIEFLY}"));
        assert!(
            found == status && out.is_empty() && errors.contains(cause),
            "{line}: {found} {errors}"
        );
    }
    assert!(folder.bench("show cut.json").2.contains("cut.json: not a benchmark result"));
}

#[test]
#[cfg(debug_assertions)]
fn a_debug_build_refuses_to_measure() {
    let (status, _, errors) = Scratch::with(&[]).bench("passes fib");
    assert!(status == 1 && errors.contains("--allow-debug"), "{errors}");
}

#[test]
fn a_varied_option_leaves_the_others_their_meaning() {
    let folder = Scratch::with(&[("commands", "dontinline,*")]);
    for options in [
        "--tier eager --vary compile-threshold=1,100",
        "--compile-command-file commands --vary compile-command=inline+*,none",
    ] {
        let [varied, plain] = [options, options.split(" --vary").next().unwrap()].map(|options| {
            rows(&folder.measure(&format!("run crc32 1 --forks 1 {options}")))[0]["metrics"]["code.bytes"]["score"].clone()
        });
        assert_eq!(varied, plain, "{options}");
    }
}
