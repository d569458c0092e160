//! The page of `tare tune`, which plots each trial's compile against its run.

use crate::html::Page;
use serde::Serialize;
use serde_json::json;

const PAGE: Page = Page {
    body: include_str!("../html/report/body.html"),
    style: concat!(
        include_str!("../html/report/style.css"),
        include_str!("../benchmark/page/style.css"),
        include_str!("style.css")
    ),
    scripts: &[
        include_str!("../html/report/parts.js"),
        include_str!("../benchmark/page/charts.js"),
        include_str!("main.js"),
    ],
};

/// One setting that a search has run.
#[derive(Clone, Debug, Serialize)]
pub struct TrialPoint {
    /// Its flags.
    pub options: String,
    /// The cost that the search made small.
    pub aim: f64,
    /// The cost of compiling.
    pub compile: f64,
    /// The cost of the rest of the run.
    pub run: f64,
    /// Whether the search began with it.
    pub is_start: bool,
    /// Whether the search ended with it.
    pub is_best: bool,
}

/// The page of a search for `aim`, whose compiles and runs are measured in `unit`.
pub fn tuning_page(aim: &str, unit: &str, report: &str, mut trials: Vec<TrialPoint>) -> String {
    trials.sort_by(|a, b| a.compile.total_cmp(&b.compile).then(a.run.total_cmp(&b.run)));
    let report = Vec::from_iter(report.lines());
    PAGE.render(&json!({"aim": aim, "unit": unit, "report": report, "front": pareto_front(&trials), "trials": trials}))
}

/// The indices of the trials that none beats in both costs. The trials are in the order of their compiles.
fn pareto_front(trials: &[TrialPoint]) -> Vec<usize> {
    let mut least = f64::INFINITY;
    let is_ahead = |&index: &usize| {
        let before = least;
        least = least.min(trials[index].run);
        least < before
    };
    (0..trials.len()).filter(is_ahead).collect()
}

#[test]
fn the_best_trade_offs_are_those_that_nothing_beats_in_both() {
    let point = |(compile, run)| TrialPoint {
        options: String::new(),
        aim: 0.0,
        compile,
        run,
        is_start: false,
        is_best: false,
    };
    assert_eq!(
        pareto_front(
            &[(1.0, 9.0), (2.0, 9.0), (3.0, 4.0), (4.0, 7.0), (5.0, 5.0), (6.0, 3.0)].map(point)
        ),
        [0, 2, 5]
    );
}
