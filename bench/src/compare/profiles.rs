//! Two profiles, function by function.

use super::{Compared, Limit, SAMPLES, TOTAL, gate};
use crate::statistics::{Estimate, TOO_LITTLE_DATA, significant};
use crate::{Error, INSTRUCTIONS};
use serde_json::{Map, json};
use std::collections::{BTreeMap, BTreeSet};
use tare_report::{Kind, Metric, Params, Profile, Report, Row};

/// Each function's own share of what the profile has counted.
fn counts(profile: &Profile) -> BTreeMap<&'static str, BTreeMap<&str, u64>> {
    fn borrowed(counts: &BTreeMap<String, u64>) -> BTreeMap<&str, u64> {
        counts.iter().map(|(name, &count)| (&**name, count)).collect()
    }
    let objects = profile.objects.as_ref().map(|objects| {
        let mut made = BTreeMap::new();
        objects.sites.iter().for_each(|site| {
            let sum: &mut u64 = made.entry(site.function()).or_default();
            *sum = sum.saturating_add(site.objects);
        });
        made
    });
    let samples = profile
        .stack
        .as_ref()
        .map(|stack| stack.functions().into_iter().map(|(name, [own, _])| (name, own)).collect());
    let all = [
        (INSTRUCTIONS, profile.instructions.as_ref().map(|it| borrowed(&it.functions))),
        (SAMPLES, samples),
        ("calls", profile.calls.as_ref().map(borrowed)),
        ("objects", objects),
    ];
    all.into_iter().filter_map(|(metric, counts)| Some((metric, counts?))).collect()
}

/// A row for each function, and a total, with `new ÷ old` of all that both profiles have counted.
#[doc(hidden)]
pub fn compare_profiles(old: &Profile, new: &Profile, limits: &[Limit]) -> Result<Report, Error> {
    let mut report = Report::new(Kind::Compare);
    report.settings = Map::from_iter([("compared".into(), json!("profile"))]);
    if let Some((old, new)) = old.instructions.as_ref().zip(new.instructions.as_ref()) {
        let [old, new] = [old, new].map(|it| {
            Map::from_iter([
                ("valgrind".into(), json!(it.valgrind)),
                ("features".into(), json!(it.features)),
            ])
        });
        report.warnings.extend(super::differences("machine", &old, &new));
    }
    let (old, new) = (counts(old), counts(new));
    let (mut rows, mut total) =
        (BTreeMap::new(), row(TOTAL, Params::from([("of".into(), "all functions".into())])));
    for &metric in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let Some((old, new)) = old.get(metric).zip(new.get(metric)) else {
            report.warnings.push(format!("only one of the profiles has {metric}"));
            continue;
        };
        for &name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let sides = [old, new].map(|side| side.get(name).map_or(0.0, |&count| count as f64));
            add(rows.entry(name).or_insert_with(|| row(name, Params::new())), metric, sides);
        }
        add(
            &mut total,
            metric,
            [old, new].map(|side| side.values().map(|&count| count as f64).sum()),
        );
    }
    if total.row.metrics.is_empty() {
        let cause = "the two profiles have nothing in common; take both with `--prof instructions`, `stack`, `calls` or `objects`";
        return Err(Error::Refused(cause.into()));
    }
    let mut rows: Vec<_> =
        rows.into_values().chain([Compared { is_total: true, ..total }]).collect();
    judge(&mut rows);
    report.gate = (!limits.is_empty()).then(|| gate::check(limits, &rows, &mut report.warnings));
    report.results = rows.into_iter().map(|compared| compared.row).collect();
    Ok(report)
}

fn row(name: &str, params: Params) -> Compared {
    Compared::new(&Row::new(name, params))
}

fn add(compared: &mut Compared, metric: &str, [old, new]: [f64; 2]) {
    let score = if old == new { 1.0 } else { new / old };
    let mut ratio = Metric::estimate(
        "ratio",
        score,
        Some((score, score)).filter(|_| score.is_finite()),
        vec![],
    );
    if metric == SAMPLES {
        // Half a sample stands in for none, which leaves the interval as wide as it should be.
        let estimate = Estimate::of_counts(old.max(0.5), new.max(0.5));
        (ratio.low, ratio.high) = estimate
            .interval()
            .filter(|_| old * new > 0.0)
            .map(|(low, high)| (low.exp(), high.exp()))
            .filter(|it| it.1.is_finite())
            .unzip();
        compared.estimates.insert(metric.into(), estimate);
    }
    (ratio.exact, ratio.old, ratio.new) = (metric != SAMPLES, Some(old), Some(new));
    ratio.compared_unit = Some(metric.into());
    compared.row.metrics.insert(metric.into(), ratio);
}

/// Counts speak for themselves. Only samples need a verdict.
fn judge(rows: &mut [Compared]) {
    let estimates: Vec<_> = rows.iter().map(|row| row.estimates.get(SAMPLES).copied()).collect();
    for ((compared, estimate), is_sure) in
        rows.iter_mut().zip(&estimates).zip(significant(estimates.clone()))
    {
        compared.row.verdict =
            estimate.map(|estimate| match super::judge_time(estimate, is_sure) {
                "slower" => "more samples".into(),
                "faster" => "fewer samples".into(),
                "no change" => "no change".into(),
                _ => TOO_LITTLE_DATA.into(),
            });
    }
}
