//! Derives the time per node, and for `--scaling` the growth exponent, which is the slope of log
//! time against log graph size.

use serde_json::json;
use tare_report::{Report, Row};

use crate::statistics::{figures, slope, summarize, summarize_difference};

/// The parameter that tells the sizes of one shape apart, until they are folded into one row.
pub(super) const SIZE: &str = "size";

pub(crate) fn conclude(report: &mut Report) {
    report.results = report.results.drain(..).flat_map(super::phases::rows_of).collect();
    report.results.iter_mut().for_each(add_time_per_node);
    report.results = with_growth(std::mem::take(&mut report.results));
}

/// Divides by the nodes before the pass. A row that has none, such as the front end's, uses the
/// nodes after it.
pub(super) fn add_time_per_node(row: &mut Row) {
    let counts = ["nodes.before", "nodes.after"].into_iter().filter_map(|name| row.score(name));
    let Some(nodes) = counts.into_iter().find(|&nodes| nodes > 0.0) else { return };
    let forks = row.metrics.get("time").into_iter().flat_map(|time| &time.samples);
    let samples = forks.map(|fork| fork.iter().map(|time| time / nodes).collect()).collect();
    row.metrics.extend(
        Some(samples)
            .filter(|all: &Vec<_>| !all.is_empty())
            .map(|all| ("time.per_node".into(), summarize("ns/node", all))),
    );
}

/// Folds the sizes of each shape into the row of the largest, which gets `growth` and a `curve`.
fn with_growth(rows: Vec<Row>) -> Vec<Row> {
    let mut folded = vec![];
    let mut shapes: Vec<Vec<(f64, Row)>> = vec![];
    for mut row in rows {
        let Some(size) = row.params.remove(SIZE).and_then(|size| size.parse().ok()) else {
            folded.push(row);
            continue;
        };
        let same = |other: &Row| other.name == row.name && other.params == row.params;
        match shapes.iter_mut().find(|sizes| same(&sizes[0].1)) {
            Some(sizes) => sizes.push((size, row)),
            None => shapes.push(vec![(size, row)]),
        }
    }
    // After an interruption, a shape may have only one size, and so no slope.
    folded.extend(shapes.into_iter().filter(|sizes| sizes.len() > 1).map(fold_sizes));
    folded
}

fn fold_sizes(mut sizes: Vec<(f64, Row)>) -> Row {
    let times: Vec<_> =
        sizes.iter().map(|(size, row)| (size, figures(&row.metrics["time"].samples))).collect();
    let exponents =
        (0..times.iter().map(|(_, forks)| forks.len()).min().unwrap_or(0)).map(|fork| {
            let points: Vec<_> =
                times.iter().map(|(size, time)| (size.ln(), time[fork].ln())).collect();
            vec![slope(&points)]
        });
    let growth = summarize_difference("exponent", exponents.collect());
    let curve = sizes.iter().map(|(size, row)| json!({"nodes": size, "time": row.score("time")}));
    let curve = curve.collect();
    let (_, mut row) = sizes.pop().expect("a shape has a size");
    row.metrics.insert("growth".into(), growth);
    row.details.insert("curve".into(), curve);
    row
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(name: &str, param: (&str, &str), forks: [f64; 2]) -> Row {
        let mut row = Row::new(name, [(param.0.into(), param.1.into())].into());
        row.metrics.insert("time".into(), summarize("ns/op", forks.map(|t| vec![t]).into()));
        row
    }

    #[test]
    fn a_quadratic_pass_grows_with_exponent_two() {
        let rows = with_growth(vec![
            row("slow", (SIZE, "10"), [1.0, 3.0]),
            row("fast", (SIZE, "10"), [1.0, 3.0]),
            row("slow", (SIZE, "100"), [100.0, 300.0]),
            row("fast", (SIZE, "100"), [10.0, 30.0]),
        ]);
        let growth = |row: &Row| format!("{} {:.6}", row.name, row.metrics["growth"].low.unwrap());
        assert_eq!(rows.iter().map(growth).collect::<Vec<_>>(), ["slow 2.000000", "fast 1.000000"]);
    }
}
