//! A result's origin, and `bench compare` on two results and on many.

use super::summary::result;
use crate::support::{Done, Scratch};
use serde_json::{Value, json};
use std::process::Command;

/// Ten passes, of which only `gvn` varies.
fn with_gvn(micros: f64) -> Value {
    let others = ["a", "b", "c", "d", "e", "f", "g", "h", "i"].map(|name| (name, 10.0));
    result(&[&others[..], &[("gvn", micros)]].concat())
}

#[test]
fn a_result_records_its_date_and_label_and_the_folders_commit() {
    let scratch = Scratch::with(&[("notes", "")]);
    let origin = || {
        let line = "bench passes fib --pass dce --quick --allow-debug --format json --label";
        serde_json::from_str::<Value>(&scratch.tare_with(line, ["new GVN"]).ok()).unwrap()["origin"]
            .take()
    };
    let outside = origin();
    assert!(outside["label"] == "new GVN" && outside["commit"].is_null(), "{outside}");
    let age = humantime::parse_rfc3339(outside["date"].as_str().unwrap()).unwrap().elapsed();
    assert!(age.unwrap().as_secs() < 3600);

    // A user may lack Git, and a result then has no commit.
    if Command::new("git").arg("--version").output().is_ok() {
        let git = |line: &str| {
            Done::of(Command::new("git").current_dir(scratch.path("")).args(line.split(' '))).ok()
        };
        for line in [
            "init",
            "add notes",
            "-c user.name=t -c user.email=t@example.com -c commit.gpgsign=false commit -m first",
        ] {
            git(line);
        }
        let commit = git("rev-parse HEAD").trim().to_string();
        assert_eq!(origin()["commit"], commit);
        scratch.write("notes", "changed");
        assert_eq!(origin()["commit"], commit + "-dirty");
    }
}

#[test]
fn a_comparison_leads_with_the_total_and_says_each_thing_once() {
    let [old, new] = [100.0, 150.0].map(|micros| with_gvn(micros).to_string());
    let scratch = Scratch::with(&[("old.json", &old), ("new.json", &new)]);
    let done = scratch.tare("bench compare old.json new.json --fail-above alloc.bytes=40");
    let names = done
        .stdout
        .lines()
        .skip(2)
        .take_while(|line| !line.is_empty())
        .map(|line| line[..6].trim());
    assert_eq!(Vec::from_iter(names), ["total", "", "gvn", ""], "{}", done.stdout);
    assert!(
        done.stdout.contains(r#""no change": a, b, c, d, e, f, g, h, i."#)
            && done.stdout.contains("Gate failed")
    );
    assert_eq!((done.stdout + &done.stderr).matches("alloc.bytes rose").count(), 1);
}

#[test]
fn many_results_give_each_rows_trend_with_its_steps() {
    let scratch = Scratch::with(&[]);
    for (number, micros) in (1..).zip([100.0, 100.0, 200.0, 200.0, 150.0]) {
        let mut result = with_gvn(micros);
        result["origin"] =
            json!({"date": format!("2026-01-0{number}T00:00:00Z"), "label": format!("v{number}")});
        scratch.write(&format!("{number}.json"), result.to_string());
    }
    let line = "bench compare 1.json 2.json 3.json 4.json 5.json";
    let table = scratch.tare(line).ok();
    let row = |name: &str| table.lines().find(|line| line.starts_with(name)).unwrap();
    assert!(table.lines().nth(1).unwrap().starts_with("total"), "{table}");
    assert!(row("gvn").contains("▅▅██▆") && row("gvn").contains("slower"), "{table}");
    assert!(row("gvn").ends_with("▲ +100.0% at 3, ▼ -25.0% at 5"), "{table}");
    assert!(row("a ").ends_with("no change") && table.contains("v4"), "{table}");

    scratch.tare(&format!("{line} -o trend.json")).ok();
    assert_eq!(scratch.tare("bench show trend.json").ok(), table);
    scratch.tare(&format!("{line} --fail-above time=5")).ok();
    scratch
        .tare("bench compare 1.json 2.json 3.json --fail-above time=5")
        .says(1, &["gvn", "time rose"]);
    assert!(scratch.tare("bench compare 3.json 1.json 2.json").ok().contains("order given"));
}
