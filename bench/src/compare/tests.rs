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

fn gate(limit: &str, comparison: &Report) -> Result<Vec<String>, Error> {
    let limit: Limit = limit.parse().unwrap();
    Ok(limit.check(comparison)?.excesses.iter().map(ToString::to_string).collect())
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
    let expected = ["slower", "faster", "no change", "counts differ", "added", "removed"];
    assert_eq!(verdicts(&comparison), expected);
    assert!((comparison.results[0].metrics["time"].score - 1.1).abs() < 1e-9);
    assert_eq!(gate("time=5", &comparison).unwrap().len(), 1);
    assert_eq!(gate("time=10", &comparison).unwrap().len(), 0);
}

#[test]
fn one_extra_byte_fails_even_from_zero() {
    for bytes in [0.0, 1e12] {
        let (old, new) = (report(&[("a", STEADY, bytes)]), report(&[("a", STEADY, bytes + 1.0)]));
        let saved = compare(&old, &new).unwrap().render(Format::Json);
        let comparison = Report::from_json(saved.as_bytes()).unwrap();
        let rose = format!("rose from {bytes} to {}, beyond the limit of 0%", bytes + 1.0);
        assert_eq!(gate("alloc.bytes=0", &comparison).unwrap(), [format!("a: alloc.bytes {rose}")]);
        assert!(comparison.render(Format::Table).contains("alloc.bytes"));
        for (old, new) in [(&old, &old), (&new, &old)] {
            assert!(gate("alloc.bytes=0", &compare(old, new).unwrap()).unwrap().is_empty());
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
        let error = gate(limit, &compare(&one, new).unwrap()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    for text in ["time", "=1", "time=NaN", "time=inf", "time=-1"] {
        assert!(text.parse::<Limit>().is_err(), "{text}");
    }
}

#[test]
fn a_row_without_an_interval_is_named_and_the_rest_are_checked() {
    let both = report(&[("sure", STEADY, 0.0), ("unsure", &[1.0], 0.0)]);
    let (limit, comparison) = ("time=0".parse::<Limit>().unwrap(), compare(&both, &both).unwrap());
    let Findings { excesses, unchecked } = limit.check(&comparison).unwrap();
    assert!(excesses.is_empty() && unchecked.len() == 1 && unchecked[0].contains("of unsure"));
}

#[test]
fn pairing_sees_through_drift() {
    let drifting = [100.0, 150.0, 80.0, 200.0, 120.0];
    let (old, new) =
        (report(&[("a", &drifting, 0.0)]), report(&[("a", &scaled(&drifting, 1.1), 0.0)]));
    assert_eq!(verdicts(&compare(&old, &new).unwrap()), ["no change"]);
    assert_eq!(verdicts(&compare_as(&old, &new, Pairing::Interleaved).unwrap()), ["slower"]);
}

#[test]
fn noise_alone_seldom_gets_a_verdict_in_any_of_many_rows() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise = || {
        let mut all = Report::new(Kind::Passes);
        for row in 0..20 {
            let times = [(); 5].map(|()| (0..4).map(|_| 20.0 + 10.0 * random.f64()).sum());
            all.results.extend(report(&[(&row.to_string(), &times, 0.0)]).results);
        }
        all
    };
    let alarms = (0..100).filter(|_| {
        let comparison = compare_as(&noise(), &noise(), Pairing::Interleaved).unwrap();
        verdicts(&comparison).iter().any(|&verdict| verdict != "no change")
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
