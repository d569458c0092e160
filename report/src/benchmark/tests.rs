use serde_json::{Value, json};

use super::*;

const FORMAT_1: &str = include_str!("formats/1.json");

fn stored() -> Report {
    Report::from_json(FORMAT_1.as_bytes()).unwrap()
}

fn named(name: &str) -> Report {
    let mut report = stored();
    report.results[0].name = name.into();
    report.results[0].params.insert("function".into(), name.into());
    report
}

#[test]
fn format_1_reads_as_this_table() {
    let expected = "\
input: lua.wasm (the whole module, without feedback)
pass      time    ±  ns/node     bytes  allocs      peak  nodes in      out
gvn    1.50 ms 2.0%     12.5  3.00 MiB   1,200  64.0 KiB   120,000  100,000
dce#2   800 ns !50%

± is the 99% confidence interval, over forks.
! Too noisy to trust: 1 of 2 times are beyond ±10%. Quiet the machine, or raise --forks.
";
    assert_eq!(stored().render(Format::Table), expected);
}

#[test]
fn json_round_trips() {
    let mut report = named("a\"\u{1b}");
    report.warnings.push("careful".into());
    report.results[0].details.insert("stack".into(), json!({"samples": 3}));
    assert_eq!(Report::from_json(report.render(Format::Json).as_bytes()).unwrap(), report);
}

#[test]
fn unknown_fields_do_no_harm() {
    let later = FORMAT_1.replace("\"unit\"", "\"x\": 1, \"unit\"");
    let later = later.replace("\"kind\"", "\"y\": [], \"kind\"");
    assert_eq!(Report::from_json(later.as_bytes()).unwrap(), stored());
}

#[test]
fn damaged_and_newer_files_say_what_is_wrong() {
    for (text, cause) in [
        (String::new(), "EOF"),
        (FORMAT_1[..300].into(), "at line 6"),
        ("{}".into(), "missing field `format`"),
        (r#"{"format": 3, "results": 7}"#.into(), "format 3, and this tare reads format 2"),
        (FORMAT_1.replace("\"passes\"", "\"profile\""), "unknown variant `profile`"),
        (FORMAT_1.replace("dce#2", "gvn"), "gvn (input=lua.wasm) is there twice"),
        (FORMAT_1.replace("\"score\": 800", "\"score\": null"), "has no score"),
        (FORMAT_1.replace("\"low\": 400", "\"low\": 4000"), "`low` above `high`"),
        (FORMAT_1.replace("[790, 798]", "[]"), "a fork with no samples"),
    ] {
        let error = Report::from_json(text.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn sentences_wrap_and_a_long_name_stays_whole_after_the_figures() {
    let name = "long-name ".repeat(30) + "ends";
    let mut report = named(&name);
    report.warnings.push("word ".repeat(60));
    let table = report.render(Format::Table);
    let line = table.lines().find(|line| line.contains(&name)).unwrap();
    assert!(line.starts_with("1.50 ms"), "{table}");
    assert!(
        table.lines().filter(|line| line.contains("word")).all(|line| line.len() <= 100),
        "{table}"
    );
}

#[test]
fn hostile_names_stay_text() {
    for &(_, format) in Format::NAMED {
        assert!(!named("\u{1b}[2J").render(format).contains('\u{1b}'), "{format:?}");
    }
    assert!(
        named("=1+1").render(Format::Csv).contains("\n'=1+1,'=1+1,lua.wasm,time,ns/op,1500000,")
    );
    assert!(named("</b>|*").render(Format::Markdown).contains(r"| &lt;/b&gt;\|\* |"));
}

#[test]
fn other_profilers_metrics_get_a_grid_of_their_own() {
    let mut report = stored();
    report.results[1].metrics.insert("faults".into(), Metric::exact("faults/op", 7.0, 2));
    assert!(report.render(Format::Table).contains("dce#2  faults      7  faults/op"));
}

fn jmh(report: &Report) -> Value {
    serde_json::from_str(&report.render(Format::Jmh)).unwrap()
}

#[test]
fn jmh_names_leave_parameters_out_and_tell_rows_apart() {
    let mut report = stored();
    report.results[0].name = "dce-2".into();
    report.results.push(report.results[1].clone());
    report.results[2].params.insert("input".into(), "zlib.wasm".into());
    let jmh = jmh(&report);
    let names = [0, 1, 2].map(|row| &jmh[row]["benchmark"]);
    assert_eq!(names, ["tare.passes.dce_2", "tare.passes.dce_2_2", "tare.passes.dce_2_2"]);
    assert_eq!(jmh[2]["params"], json!({"input": "zlib.wasm"}));
}

#[test]
fn jmh_figures_pool_the_iterations_of_even_one_fork() {
    let mut report = stored();
    report.results[1].metrics.get_mut("time").unwrap().samples = vec![vec![4.0, 1.0, 2.0, 9.0]];
    let time = &jmh(&report)[1]["primaryMetric"];
    // The table's t for 99.9% and three degrees of freedom is 12.924; the deviation is 3.559.
    let error = time["scoreError"].as_f64().unwrap();
    assert!((error - 12.924 * 3.559 / 2.0).abs() < 0.001, "{error}");
    assert_eq!(time["scoreConfidence"], json!([0.0, 4.0 + error]));
    let percentiles = ["0.0", "50.0", "90.0"].map(|name| &time["scorePercentiles"][name]);
    assert_eq!(percentiles, [1.0, 3.0, 9.0]);
}

#[test]
fn jmh_has_no_error_for_fewer_than_three_iterations() {
    for (samples, has_error) in
        [(vec![2.0], false), (vec![1.0, 3.0], false), (vec![1.0, 2.0, 3.0], true)]
    {
        let mut report = stored();
        report.results[1].metrics.get_mut("time").unwrap().samples = vec![samples];
        let time = &jmh(&report)[1]["primaryMetric"];
        assert_eq!(time["score"], 2.0);
        assert_eq!(time["scoreError"] != "NaN", has_error);
        assert_eq!(time["scoreConfidence"] != json!(["NaN", "NaN"]), has_error);
    }
}

#[test]
fn a_comparison_from_an_earlier_release_is_migrated() {
    let ratio = |low, high| json!({"unit": "ratio", "score": 1.1, "low": low, "high": high, "old": 10, "new": 11});
    let stored = json!({"format": 1, "kind": "compare",
        "settings": {"compared": "payoff", "old": {"settings": {"options": {"probes": "Probes { calls: true }"}}}},
        "results": [
            {"name": "a", "verdict": "slower", "metrics": {"time": ratio(1.05, 1.2), "run.with": ratio(0.9, 1.2)}},
            {"name": "b", "verdict": "too little data", "metrics": {"time": ratio(1.05, 1.2), "run.with": ratio(1.05, 1.2)}}]});
    let report = Report::from_json(stored.to_string().as_bytes()).unwrap();
    assert_eq!(report.settings["old"]["settings"]["options"]["probes"], json!({"calls": true}));
    assert_eq!(report.settings["judged"], "time");
    let changes = report.results.iter().flat_map(|row| row.metrics.values().map(|it| it.change));
    let expected = [Change::Unknown, Change::Rose, Change::Rose, Change::Unknown];
    assert_eq!(Vec::from_iter(changes), expected.map(Some));
}

#[test]
fn steps_of_format_1_are_renumbered_in_pipeline_order() {
    let read = |format: u32, kind: &str, settings: Value, rows: &[(&str, Value)]| {
        let row = |(name, params): &(_, _)| json!({"name": name, "params": params, "metrics": {}});
        let rows = Vec::from_iter(rows.iter().map(row));
        let stored = json!({"format": format, "kind": kind, "settings": settings, "results": rows});
        let report = Report::from_json(stored.to_string().as_bytes()).unwrap();
        let names = Vec::from_iter(report.results.iter().map(|row| &*row.name)).join(" ");
        (names, Value::Object(report.settings))
    };
    let rows = [("conditions#2", json!({})), ("conditions", json!({}))];
    let old = json!({"pipeline": "conditions#2(a=1,b=2),gvn,conditions"});
    let new = json!({"pipeline": "conditions(a=1,b=2),gvn,conditions#3"});
    assert_eq!(
        read(1, "passes", old.clone(), &rows),
        ("conditions conditions#3".into(), new.clone())
    );
    assert_eq!(read(1, "payoff", old.clone(), &rows).0, "conditions#1 conditions");
    assert_eq!(read(1, "run", old.clone(), &rows).0, "conditions#2 conditions");
    assert_eq!(read(2, "passes", old.clone(), &rows).0, "conditions#2 conditions");

    let sides = json!({"compared": "passes", "old": {"settings": old}, "new": {"settings": old}});
    let (names, settings) = read(1, "compare", sides, &rows);
    assert_eq!((&*names, &settings["old"]["settings"]), ("conditions conditions#3", &new));

    let first_release = "simplify-cfg,canonicalize,speculate,conditions";
    let varied = json!({"pipeline": {"passes=": first_release, "passes=conditions": "conditions"}});
    let rows = ["", "conditions"].map(|passes| ("conditions", json!({"passes": passes})));
    assert_eq!(read(1, "passes", varied, &rows).0, "conditions#3 conditions");
}

#[test]
fn only_the_first_releases_byte_counts_are_marked_as_the_compilers() {
    let mark = |settings: Value| {
        let stored = json!({"format": 1, "kind": "run", "settings": settings, "results": []});
        Report::from_json(stored.to_string().as_bytes()).unwrap().settings.remove("alloc_of")
    };
    assert_eq!(mark(json!({"profilers": ["alloc"]})), Some("the compiler".into()));
    assert_eq!(mark(json!({"profilers": ["alloc"], "alloc_of": "the program"})), None);
    assert_eq!(mark(json!({"profilers": []})), None);
}

#[test]
fn jmh_secondary_metrics_have_the_names_that_readers_look_for() {
    let secondary = &jmh(&stored())[0]["secondaryMetrics"];
    for dot in ["", "·"] {
        assert_eq!(secondary[format!("{dot}gc.alloc.rate.norm")]["score"], 3_145_728.0);
        let rate = &secondary[format!("{dot}gc.alloc.rate")];
        assert_eq!(rate["score"].as_f64().unwrap().round(), 2000.0);
        assert_eq!(secondary[format!("{dot}alloc.count")]["scoreError"], 0.0);
    }
}

#[test]
fn every_format_says_how_the_gate_ended() {
    for &(_, format) in Format::NAMED {
        let mut report = stored();
        assert!(!report.render(format).contains("too much"));
        report.gate = Some(Gate::new(vec!["time=5".into()], vec!["too much".into()]));
        let failed = report.render(format);
        assert!(failed.contains("failed") && failed.contains("too much"), "{format:?}");
        report.gate = Some(Gate::new(vec!["time=5".into()], vec![]));
        let passed = report.render(format).replace(' ', "");
        assert!(passed.contains("passed") || passed.contains(r#""failed":false"#), "{format:?}");
    }
}
