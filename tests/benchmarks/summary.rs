//! The table of `bench passes` at a glance, and what an interrupted benchmark keeps.

use crate::support::Scratch;
use serde_json::{Value, json};
use std::os::unix::process::ExitStatusExt;

/// A result of `bench passes` whose rows take so many microseconds, and allocate as many bytes.
pub fn result(rows: &[(&str, f64)]) -> Value {
    let row = |&(name, micros): &(&str, f64)| {
        let samples = [0.999, 1.0, 1.001, 1.0005, 0.9995].map(|factor| [micros * 1000.0 * factor]);
        json!({"name": name, "params": {"input": "a.wasm"}, "metrics": {
            "time": {"unit": "ns/op", "score": micros * 1000.0, "low": micros * 990.0, "high": micros * 1010.0, "samples": samples},
            "alloc.bytes": {"unit": "B/op", "score": micros, "low": micros, "high": micros, "exact": true, "samples": vec![[micros]; 5]},
        }})
    };
    json!({"format": 2, "kind": "passes", "results": Vec::from_iter(rows.iter().map(row))})
}

#[test]
fn a_pass_has_one_row_in_its_stage_by_cost_with_its_share() {
    let rows = [
        ("clone", 7.0),
        ("frontend", 100.0),
        ("gvn", 50.0),
        ("inline", 80.0),
        ("gvn#2", 70.0),
        ("lower", 200.0),
        ("cranelift", 500.0),
        ("cranelift.rework", 300.0),
    ];
    let scratch = Scratch::with(&[("r.json", &result(&rows).to_string())]);
    let table = scratch.tare("bench show r.json").ok();
    let brief = |line: &str| {
        let share = line.split_whitespace().rfind(|word| word.ends_with('%')).unwrap();
        format!("{} {share}", line[..20].trim_end())
    };
    let expected = [
        "frontend 10.0%",
        "the optimizer 20.0%",
        "  gvn 12.0%",
        "  inline 8.0%",
        "the back end 70.0%",
        "  cranelift 50.0%",
        "    cranelift.rework 30.0%",
        "  lower 20.0%",
        "total 100.0%",
    ];
    assert_eq!(Vec::from_iter(table.lines().skip(2).take(9).map(brief)), expected, "{table}");
    assert!(table.contains("50.0% █████ ") && table.contains("1,000 B"), "{table}");
    for options in ["--by place", "--format json", "--format csv"] {
        assert!(
            scratch.tare(&format!("bench show r.json {options}")).ok().contains("gvn#2"),
            "{options}"
        );
    }
}

#[test]
fn the_first_command_fits_one_screen() {
    let table = Scratch::with(&[]).tare("bench passes --allow-debug --forks 2 --iterations 1").ok();
    assert!(
        table.lines().filter(|line| !line.contains("debug build")).count() <= 40
            && table.lines().all(|line| line.chars().count() <= 100),
        "{table}"
    );
}

#[test]
fn an_interrupted_benchmark_keeps_its_finished_rows() {
    let scratch = Scratch::with(&[("p.wat", r#"(module (func (export "_start")))"#)]);
    // The third run, which is of the third value, signals the fork's parent.
    let prepare = "echo >> runs; [ $(wc -l < runs) -lt 3 ] || { kill -TERM $(cut -d' ' -f4 /proc/$PPID/stat); sleep 60; }";
    let line = "bench run p.wat --vary O=0,1,2 --allow-debug --warmup 0 --time 1 --iterations 1 -o r.json --prepare";
    assert_eq!(scratch.command(line).arg(prepare).output().unwrap().status.signal(), Some(15));
    let result: Value = serde_json::from_str(&scratch.read("r.json")).unwrap();
    let levels = result["results"].as_array().unwrap().iter().map(|row| &row["params"]["O"]);
    assert_eq!(Vec::from_iter(levels), ["0", "1"]);
    assert!(result["warnings"].to_string().contains("interrupted"));
    scratch.tare("bench compare r.json r.json --fail-above code.bytes=0").says(1, &["interrupted"]);
}
