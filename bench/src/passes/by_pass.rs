//! Sums up a result of `bench passes` for reading: one row for each pass, whatever its places, ordered by
//! cost within each stage of the compile, with shares and a total.

use std::collections::BTreeSet;

use tare_report::{Kind, Metric, Params, Report, Row};

use super::growth::add_time_per_node;
use super::{BASELINE, CLONE, CRANELIFT, FRONTEND, NOOP, VALIDATE, is_back_end, is_phase};
use crate::compare_variants;
use crate::sums::{combiner, sum};

/// The stages in order. Their names have spaces, so that no pass can have one.
const STAGES: [&str; 3] = ["before optimizing", "the optimizer", "the back end"];

/// The summary, or `None` if the result is of another kind, by function or of generated graphs. Each row
/// has its `depth` in the outline, and a `share` if it is part of the total.
pub fn by_pass(report: &Report) -> Option<Report> {
    let is_plain =
        |row: &Row| !row.params.contains_key("function") && !row.metrics.contains_key("growth");
    if report.kind != Kind::Passes || !report.results.iter().all(is_plain) {
        return None;
    }
    let mut summary = Report { results: vec![], ..report.clone() };
    for rows in grouped(&report.results, |row| &row.params) {
        summary.results.extend(outline(&rows));
    }
    let keys = report.results.iter().flat_map(|row| row.params.keys().cloned());
    let varied: Vec<_> =
        BTreeSet::from_iter(keys.filter(|key| key != "input")).into_iter().collect();
    compare_variants(&mut summary, &varied);
    Some(summary)
}

/// The summary of one input under one variant.
fn outline(rows: &[&Row]) -> Vec<Row> {
    let of_pass = |places: Vec<&Row>| {
        // Where `--pass` has chosen rows, a single place may be just one of several.
        let is_chosen = places.len() == 1 && rows.iter().all(|row| row.name != CLONE);
        let name = if is_chosen { &places[0].name } else { pass_of(places[0]) };
        let mut row = add_rows(name, &places);
        add_time_per_node(&mut row);
        row
    };
    let mut passes: Vec<_> =
        grouped(rows.iter().copied(), pass_of).into_iter().map(of_pass).collect();
    let controls: Vec<_> =
        passes.extract_if(.., |row| [NOOP, CLONE].contains(&&*row.name)).collect();
    passes.sort_by(|a, b| time(b).total_cmp(&time(a)));
    let has_cranelift = passes.iter().any(|row| row.name == CRANELIFT);
    let mut phases: Vec<_> =
        passes.extract_if(.., |row| has_cranelift && is_phase(&row.name)).collect();

    let (mut lines, all) = (vec![], Vec::from_iter(&passes));
    for name in STAGES {
        let members: Vec<_> = passes.iter().filter(|row| stage_of(&row.name) == name).collect();
        let has_heading = members.len() > 1 && members.len() < passes.len();
        lines.extend(has_heading.then(|| (0, subtotal(name, &members))));
        for &row in &members {
            lines.push((usize::from(has_heading), row.clone()));
            if row.name == CRANELIFT {
                lines.extend(phases.drain(..).map(|phase| (usize::from(has_heading) + 1, phase)));
            }
        }
    }
    lines.extend((passes.len() > 1).then(|| (0, subtotal(Row::TOTAL, &all))));
    let (total, has_shares) = (passes.iter().map(time).sum::<f64>(), lines.len() > 1);
    let finish = |(depth, mut row): (usize, Row)| {
        let share = Metric::estimate("share", time(&row) / total, None, vec![]);
        row.metrics.extend((has_shares && total > 0.0).then(|| ("share".into(), share)));
        row.details.insert("depth".into(), depth.into());
        row
    };
    lines.into_iter().map(finish).chain(controls).collect()
}

fn stage_of(row: &str) -> &'static str {
    match row {
        VALIDATE | BASELINE | FRONTEND => STAGES[0],
        _ if is_back_end(row) => STAGES[2],
        _ => STAGES[1],
    }
}

fn pass_of(row: &Row) -> &str {
    row.name.split('#').next().unwrap_or_default()
}

fn time(row: &Row) -> f64 {
    row.score("time").unwrap_or(0.0)
}

/// The sum of different passes. The same nodes go through all of them, so those are not added.
fn subtotal(name: &str, rows: &[&Row]) -> Row {
    let mut row = add_rows(name, rows);
    row.metrics.retain(|name, _| !name.starts_with("nodes.") && name != "compiles");
    row
}

fn add_rows(name: &str, rows: &[&Row]) -> Row {
    let mut total = Row::new(name, Params::clone(&rows[0].params));
    let is_derived = |name: &str| name.starts_with("vary.") || name == "time.per_node";
    let names = BTreeSet::from_iter(rows.iter().flat_map(|row| row.metrics.keys()));
    for name in names.into_iter().filter(|name| !is_derived(name)) {
        let terms: Vec<_> = rows.iter().filter_map(|row| row.metrics.get(name)).collect();
        let metric = match terms[..] {
            [only] if rows.len() == 1 => Some(only.clone()),
            _ => sum(&terms, combiner(&terms[0].unit)),
        };
        total.metrics.extend(metric.map(|metric| (name.clone(), metric)));
    }
    total
}

/// The rows with equal keys, in the order of each group's first.
fn grouped<'a, K: PartialEq>(
    rows: impl IntoIterator<Item = &'a Row>,
    key: impl Fn(&'a Row) -> K,
) -> Vec<Vec<&'a Row>> {
    let mut groups: Vec<Vec<&Row>> = vec![];
    for row in rows {
        match groups.iter_mut().find(|group| key(group[0]) == key(row)) {
            Some(group) => group.push(row),
            None => groups.push(vec![row]),
        }
    }
    groups
}
