use tare_report::verdict::TOO_LITTLE_DATA;
use tare_report::{Format, Params};

use super::*;
use crate::statistics::summarize;

fn report(rows: &[(&str, &[f64], f64)]) -> Report {
    let mut report = Report::new(Kind::Passes);
    for &(name, times, bytes) in rows {
        let mut row = Row::new(name, Params::new());
        let samples = times.iter().map(|&time| vec![time]).collect();
        row.metrics.insert("time".into(), summarize("ns/op", samples));
        row.metrics.insert("alloc.bytes".into(), Metric::exact("B/op", bytes, times.len()));
        report.results.push(row);
    }
    report
}

fn verdicts(report: &Report) -> Vec<&str> {
    report.results.iter().map(|row| row.verdict.as_deref().unwrap()).collect()
}

fn compare(old: &Report, new: &Report) -> Result<Report, Error> {
    super::compare(old, new, &[], Pairing::Independent)
}

/// Why the gate fails.
fn gate(limit: &str, old: &Report, new: &Report) -> Vec<String> {
    super::compare(old, new, &[limit.parse().unwrap()], Pairing::Independent)
        .unwrap()
        .gate
        .unwrap()
        .reasons
}

const STEADY: &[f64] = &[100.0, 100.1, 99.9, 100.05, 99.95];

fn scaled(times: &[f64], factor: f64) -> Vec<f64> {
    times.iter().map(|time| time * factor).collect()
}

#[test]
fn each_row_gets_its_verdict() {
    let old = ["up", "down", "slight", "hungry", "gone"].map(|name| (name, STEADY, 8.0));
    let new = report(&[
        ("up", &scaled(STEADY, 1.1), 8.0),
        ("down", &scaled(STEADY, 0.5), 8.0),
        ("slight", &scaled(STEADY, 1.02), 8.0),
        ("hungry", STEADY, 9.0),
        ("fresh", STEADY, 8.0),
    ]);
    let comparison = compare(&report(&old), &new).unwrap();
    let expected = ["slower", "faster", "no change", "counts differ", "added", "removed", "faster"];
    assert_eq!(verdicts(&comparison), expected);
    assert!((comparison.results[0].metrics["time"].score - 1.1).abs() < 1e-9);
    assert_eq!(gate("time=5", &report(&old), &new).len(), 1);
    assert_eq!(gate("time=10", &report(&old), &new).len(), 0);
}

#[test]
fn one_extra_byte_fails_even_from_zero() {
    for bytes in [0.0, 1e12] {
        let (old, new) = (report(&[("a", STEADY, bytes)]), report(&[("a", STEADY, bytes + 1.0)]));
        let saved = compare(&old, &new).unwrap().render(Format::Json);
        let comparison = Report::from_json(saved.as_bytes()).unwrap();
        let rose = format!("rose from {bytes} to {}, beyond the limit of 0%", bytes + 1.0);
        assert_eq!(gate("alloc.bytes=0", &old, &new), [format!("a: alloc.bytes {rose}")]);
        assert!(comparison.render(Format::Table).contains("alloc.bytes"));
        for (old, new) in [(&old, &old), (&new, &old)] {
            assert!(gate("alloc.bytes=0", old, new).is_empty());
        }
    }
}

#[test]
fn a_limit_that_cannot_fail_is_an_error() {
    let (one, other) = (report(&[("a", &[1.0], 0.0)]), report(&[("b", &[1.0], 0.0)]));
    for (limit, new, cause) in [
        ("bytes=0", &one, "alloc.bytes, time"),
        ("time=0", &one, "no interval"),
        ("time=0", &other, "no row in common"),
    ] {
        let error = gate(limit, &one, new).concat();
        assert!(error.contains(cause), "{error}");
    }
    for text in ["time", "=1", "time=NaN", "time=inf", "time=-1"] {
        assert!(text.parse::<Limit>().is_err(), "{text}");
    }
}

#[test]
fn a_row_without_an_interval_is_named_and_the_rest_are_checked() {
    let both = report(&[("sure", STEADY, 0.0), ("unsure", &[1.0], 0.0)]);
    let comparison =
        super::compare(&both, &both, &["time=0".parse().unwrap()], Pairing::Independent).unwrap();
    assert!(!comparison.failed_gate());
    assert!(matches!(&comparison.warnings[..], [warning] if warning.contains("of unsure")));
}

#[test]
fn a_row_on_one_side_shows_its_figures_and_counts_in_the_total() {
    let with = |rows: &[(&str, f64)]| {
        let rows: Vec<_> = rows.iter().map(|&(name, bytes)| (name, &[5.0][..], bytes)).collect();
        let mut report =
            report(&[&[("clone", &[5.0][..], 1e6), ("lower", &[5.0], 0.0)], &rows[..]].concat());
        report.results[1].metrics.insert("alloc.bytes".into(), summarize("B/op", vec![vec![70.0]]));
        report
    };
    let (old, new) = (with(&[("gvn", 100.0)]), with(&[("gvn", 100.0), ("sccp", 12_345.0)]));
    let rise = "total: alloc.bytes rose from 100 to 12445, beyond the limit of 0%";
    assert_eq!(gate("alloc.bytes=0", &old, &new), [rise]);
    assert!(gate("alloc.bytes=0", &new, &old).is_empty());
    let renamed = with(&[("gvn", 100.0), ("constants", 12_345.0)]);
    assert!(gate("alloc.bytes=0", &new, &renamed).is_empty());
    for comparison in [compare(&old, &new).unwrap(), compare(&new, &old).unwrap()] {
        assert!(comparison.render(Format::Table).contains("12,345"));
        assert_eq!(
            Report::from_json(comparison.render(Format::Json).as_bytes()).unwrap(),
            comparison
        );
    }
}

#[test]
fn options_are_compared_by_meaning_and_named_in_words() {
    let with = |options| {
        let mut report = report(&[]);
        report.settings.insert("options".into(), options);
        let format_1 = report.render(Format::Json).replace(r#""format": 2"#, r#""format": 1"#);
        Report::from_json(format_1.as_bytes()).unwrap()
    };
    let old = with(json!({"inline_limits": "Limits { depth: 24, small: 3 }", "control": null}));
    let new = with(json!({"inline_limits": {"depth": 24, "small": 4}, "control": "9f86"}));
    let warnings = compare(&old, &new).unwrap().warnings;
    assert!(warnings[0].starts_with("only the new result has compile commands"), "{warnings:?}");
    assert_eq!(warnings[1..], ["inline_limits `small` differs: 3, then 4"]);
}

#[test]
fn pairing_sees_through_drift() {
    let drifting = [100.0, 150.0, 80.0, 200.0, 120.0];
    let (old, new) =
        (report(&[("a", &drifting, 0.0)]), report(&[("a", &scaled(&drifting, 1.1), 0.0)]));
    assert_eq!(verdicts(&compare(&old, &new).unwrap()), [TOO_LITTLE_DATA]);
    assert_eq!(
        verdicts(&super::compare(&old, &new, &[], Pairing::Interleaved).unwrap()),
        ["slower"]
    );
}

#[test]
fn noise_alone_seldom_gets_a_verdict_or_fails_the_gate_in_any_of_many_rows() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise = || {
        let mut all = Report::new(Kind::Passes);
        for row in 0..40 {
            let times = [(); 5].map(|()| (0..4).map(|_| 20.0 + 10.0 * random.f64()).sum());
            all.results.extend(report(&[(&row.to_string(), &times, 0.0)]).results);
        }
        all
    };
    let alarms = (0..100).filter(|_| {
        let comparison =
            super::compare(&noise(), &noise(), &["time=0".parse().unwrap()], Pairing::Interleaved)
                .unwrap();
        comparison.failed_gate()
            || verdicts(&comparison).iter().any(|verdict| ["slower", "faster"].contains(verdict))
    });
    assert!(alarms.count() <= 3);
}

#[test]
fn a_different_machine_or_input_is_pointed_out() {
    let (mut old, mut new) = (report(&[]), report(&[]));
    for (report, value) in [(&mut old, "a"), (&mut new, "b")] {
        report.machine.insert("cpu".into(), json!(value));
        report.settings.insert("inputs".into(), json!({"same": 1, "x.wasm": value}));
        report.settings.insert("seed".into(), json!(value));
    }
    let expected =
        [r#"machine `cpu` differs: "a", then "b""#, r#"inputs `x.wasm` differs: "a", then "b""#];
    assert_eq!(compare(&old, &new).unwrap().warnings, expected);
    assert!(compare(&old, &Report::new(Kind::Run)).is_err());
}

#[test]
fn the_gate_tests_one_side_only() {
    // Against a limit of 0%, this rise has a one-sided p-value of 0.0073.
    let times = [100.0, 102.0, 98.0, 101.0, 99.0];
    let rows = |others: usize, factor: f64, others_factor: f64| {
        let mut all = report(&[("a", &scaled(&times, factor), 0.0)]);
        for other in 0..others {
            let row = report(&[(&other.to_string(), &scaled(&times, others_factor), 0.0)]);
            all.results.extend(row.results);
        }
        all
    };
    assert_eq!(gate("time=0", &rows(0, 1.0, 1.0), &rows(0, 1.0315, 1.0)).len(), 1);
    // Rows that got much faster are no evidence of a rise, so they do not relax the correction.
    assert!(gate("time=0", &rows(20, 1.0, 1.0), &rows(20, 1.04, 0.5)).is_empty());
}

#[test]
fn payoffs_are_judged_by_the_programs_run_and_not_by_the_pass() {
    let payoff = |pass: f64, run: f64| {
        let own = scaled(STEADY, pass);
        let mut report =
            Report { kind: Kind::Payoff, ..report(&[("gvn", &own, 0.0), ("idle", &own, 0.0)]) };
        let runs = scaled(STEADY, run).into_iter().map(|time| vec![time]).collect();
        report.results[0].metrics.insert("run.with".into(), summarize("ns", runs));
        report
    };
    let comparison = compare(&payoff(1.0, 1.0), &payoff(0.5, 4.0)).unwrap();
    assert_eq!(verdicts(&comparison), ["slower", "not timed"]);
    let table = comparison.render(Format::Table);
    assert!(
        table.lines().any(|line| line.contains("run.with") && line.ends_with("slower")),
        "{table}"
    );
}

#[test]
fn a_noisy_metric_is_listed_only_if_it_changed_by_more_than_noise() {
    let with = |compile: f64| {
        let mut report = report(&[("a", STEADY, 0.0)]);
        let forks = scaled(STEADY, compile).into_iter().map(|time| vec![time]).collect();
        report.results[0].metrics.insert("compile.time".into(), summarize("ns", forks));
        report
    };
    for (factor, change) in [(1.01, Change::Same), (1.2, Change::Rose), (0.5, Change::Fell)] {
        let comparison = compare(&with(1.0), &with(factor)).unwrap();
        assert_eq!(comparison.results[0].metrics["compile.time"].change, Some(change));
        let is_listed = comparison.render(Format::Table).contains("compile.time");
        assert_eq!(is_listed, change != Change::Same);
    }
}

#[test]
fn a_point_of_a_trend_does_not_depend_on_its_neighbours() {
    let with = |rows: &[(&str, &[f64], f64)]| {
        let mut report =
            report(&[&[("lower", STEADY, 0.0), ("gvn", STEADY, 100.0)], rows].concat());
        report.results[0].metrics.insert("alloc.bytes".into(), summarize("B/op", vec![vec![70.0]]));
        ("file".to_string(), report)
    };
    let (fewer, more) = (with(&[]), with(&[("sccp", STEADY, 1000.0)]));
    let trend = trend(&[fewer.clone(), more, fewer], &["alloc.bytes=0".parse().unwrap()]).unwrap();
    let named = |name: &'static str| trend.results.iter().filter(move |row| row.name == name);
    let totals = Vec::from_iter(named(TOTAL).filter_map(|row| row.score("alloc.bytes")));
    assert_eq!(totals, [170.0, 1170.0, 170.0]);
    assert_eq!(Vec::from_iter(named("sccp").map(|row| row.verdict.as_deref())), [Some("removed")]);
}
