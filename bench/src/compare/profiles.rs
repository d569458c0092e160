//! Compares two profiles, function by function.

use super::{Compared, Limit, TOTAL, differences, exact_ratio, finish, test_changes};
use crate::statistics::Estimate;
use crate::{Error, INSTRUCTIONS};
use serde_json::{Map, json};
use std::collections::{BTreeMap, BTreeSet};
use tare_report::{Change, Kind, Params, Profile, Report, Row, verdict};

const SAMPLES: &str = "samples";

/// A row for each function and one for the total, with every count that both profiles have.
pub fn compare_profiles(old: &Profile, new: &Profile, limits: &[Limit]) -> Result<Report, Error> {
    let mut report = Report::new(Kind::Compare);
    report.settings =
        Map::from_iter([("compared".into(), json!("profile")), ("judged".into(), json!(SAMPLES))]);
    for (side, profile) in [("old", old), ("new", new)] {
        let warning = |cause| format!("the {side} profile is incomplete, because {cause}");
        report.warnings.extend(profile.incomplete.as_ref().map(warning));
    }
    if let Some((old, new)) = old.instructions.as_ref().zip(new.instructions.as_ref()) {
        let [old, new] = [old, new].map(|it| {
            Map::from_iter([
                ("valgrind".into(), json!(it.valgrind)),
                ("toolchain".into(), json!(it.toolchain)),
                ("features".into(), json!(it.features)),
            ])
        });
        report.warnings.extend(differences("machine", &old, &new));
    }
    let (old, new) = (counts(old), counts(new));
    let row = |name: &str, params| Compared::new(&Row::new(name, params));
    let mut total = row(TOTAL, Params::from([("of".into(), "all functions".into())]));
    let mut rows = BTreeMap::new();
    for &metric in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let Some((old, new)) = old.get(metric).zip(new.get(metric)) else {
            report.warnings.push(format!("only one of the profiles has {metric}"));
            continue;
        };
        for &name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let sides = [old, new].map(|side| side.get(name).map_or(0.0, |&count| count as f64));
            add(rows.entry(name).or_insert_with(|| row(name, Params::new())), metric, sides);
        }
        let sums = [old, new].map(|side| side.values().map(|&count| count as f64).sum());
        add(&mut total, metric, sums);
    }
    if total.row.metrics.is_empty() {
        let cause = "the two profiles have nothing in common; take both with `--prof instructions`, `stack`, `calls` or `objects`";
        return Err(Error::Refused(cause.into()));
    }
    let mut rows: Vec<_> =
        rows.into_values().chain([Compared { is_total: true, ..total }]).collect();
    test_changes(&mut rows);
    // Exact counts need no verdict, so only the samples get one.
    for Compared { row, .. } in &mut rows {
        let change = row.metrics.get(SAMPLES).and_then(|ratio| ratio.change);
        row.verdict = change.map(|change| match change {
            Change::Rose => verdict::MORE_SAMPLES.into(),
            Change::Fell => verdict::FEWER_SAMPLES.into(),
            Change::Same => verdict::NO_CHANGE.into(),
            Change::Unknown => verdict::TOO_LITTLE_DATA.into(),
        });
    }
    Ok(finish(report, rows, limits, true))
}

fn add(compared: &mut Compared, metric: &str, [old, new]: [f64; 2]) {
    let estimate = (metric == SAMPLES).then(|| Estimate::of_counts(old, new));
    let ratio = estimate.map_or_else(|| exact_ratio(old, new, 0.0), Estimate::to_ratio);
    compared.add(metric, ratio, estimate, [old, new], metric);
}

/// For each metric that the profile has, each function's count without its callees'.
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
