//! The data model of a benchmark's result. A [`Report`] has [`Row`]s, and a row has named
//! [`Metric`]s. Every benchmark produces it, and every format renders it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

/// What one benchmark measured, where and how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Which benchmark this is.
    pub kind: Kind,
    /// When it was measured, and on which version of the user's work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// The CPU, the system and the build of the compiler.
    #[serde(default)]
    pub machine: Map<String, Value>,
    /// The inputs, the compiler's options and the harness's.
    #[serde(default)]
    pub settings: Map<String, Value>,
    /// What a reader must know before trusting the numbers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The outcome of the regression gate, in a comparison that was given limits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate: Option<Gate>,
    /// The measurements.
    pub results: Vec<Row>,
}

impl Report {
    /// A report with nothing in it yet.
    pub fn new(kind: Kind) -> Self {
        let (machine, settings, warnings, gate, results) = Default::default();
        Self { kind, origin: None, machine, settings, warnings, gate, results }
    }

    /// Whether this is a comparison whose regression gate failed.
    pub fn failed_gate(&self) -> bool {
        self.gate.as_ref().is_some_and(|gate| gate.failed)
    }

    /// The metric that "faster" and "slower" are about. Unless the setting `judged` names another, in a
    /// payoff that is the program's run time, because `time` is only what the pass itself takes.
    pub fn judged_metric(&self) -> &str {
        let usual = if self.kind == Kind::Payoff { "run.with" } else { "time" };
        self.settings.get("judged").and_then(Value::as_str).unwrap_or(usual)
    }

    /// The names of the parameters that any row has.
    pub(super) fn param_names(&self) -> BTreeSet<&str> {
        self.results.iter().flat_map(|row| row.params.keys()).map(String::as_str).collect()
    }
}

/// A result's place in a history of results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// The time at which the benchmark began, in UTC and in the form of RFC 3339.
    pub date: String,
    /// What the user calls it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The Git commit of the folder that it was made in, followed by `-dirty` if tracked files differed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

/// What `--fail-above` found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    /// Such as `time=5`.
    pub limits: Vec<String>,
    /// Whether there are any `reasons`.
    pub failed: bool,
    /// Each rise beyond a limit, and each limit that could not be checked.
    pub reasons: Vec<String>,
}

impl Gate {
    /// A gate that has failed for these reasons. If there are none, it has passed.
    pub fn new(limits: Vec<String>, reasons: Vec<String>) -> Self {
        Self { limits, failed: !reasons.is_empty(), reasons }
    }
}

/// The benchmark that a report comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// The cost of each pass.
    Passes,
    /// The cost of each kind of call.
    Calls,
    /// A program's run time, compile time and code size.
    Run,
    /// What each pass costs and buys.
    Payoff,
    /// Where a run's time goes as it proceeds.
    Warmup,
    /// One result divided by another.
    Compare,
    /// A series of results.
    Trend,
}

impl Kind {
    /// The name in files and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Passes => "passes",
            Self::Calls => "calls",
            Self::Run => "run",
            Self::Payoff => "payoff",
            Self::Warmup => "warmup",
            Self::Compare => "compare",
            Self::Trend => "trend",
        }
    }
}

/// What tells rows of one name apart: the input, the function, a varied option.
pub type Params = BTreeMap<String, String>;

/// One thing that was measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// The pass, function or program.
    pub name: String,
    /// With the name, unique in a report.
    #[serde(default)]
    pub params: Params,
    /// The figures, by name.
    pub metrics: BTreeMap<String, Metric>,
    /// The conclusion in words, where a benchmark draws one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<String>,
    /// Results that are not numbers, such as a profiler's stacks under the profiler's name.
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

impl Row {
    /// The name of a row that adds up the others.
    pub const TOTAL: &'static str = "total";

    /// A row with no metrics yet.
    pub fn new(name: impl Into<String>, params: Params) -> Self {
        let (metrics, details) = Default::default();
        Self { name: name.into(), params, metrics, verdict: None, details }
    }

    /// The score of `metric`, if this row has it.
    pub fn score(&self, metric: &str) -> Option<f64> {
        self.metrics.get(metric).map(|metric| metric.score)
    }

    /// Whether this is the total of a comparison or a trend. That gets apostrophes if its name is taken.
    pub(super) fn is_total(&self) -> bool {
        self.name.trim_end_matches('\'') == Row::TOTAL
            && self.params.keys().all(|key| key == "result")
    }

    /// The verdict on this value of `--vary`, against the first value.
    pub(super) fn vary_verdict(&self) -> Option<&str> {
        self.details.get("vary_verdict")?.as_str()
    }

    /// The name with the parameters, for messages: `gvn (input=lua.wasm)`.
    pub fn label(&self) -> String {
        let mut label = self.name.clone();
        for (place, (key, value)) in self.params.iter().enumerate() {
            let _ = write!(label, "{}{key}={value}", if place == 0 { " (" } else { ", " });
        }
        label + if self.params.is_empty() { "" } else { ")" }
    }
}

/// One figure, with its confidence interval and its samples.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    /// Such as `ns/op`, `B/op` or `ratio`.
    pub unit: String,
    /// The best estimate. A ratio to zero is infinite, which JSON spells `null`.
    #[serde(deserialize_with = "number_or_infinity")]
    pub score: f64,
    /// The lower end of the 99% confidence interval, which takes two forks.
    pub low: Option<f64>,
    /// Its upper end.
    pub high: Option<f64>,
    /// Whether this is a count that came out the same every time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub exact: bool,
    /// In a comparison, the score before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old: Option<f64>,
    /// In a comparison, the score after.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new: Option<f64>,
    /// In a comparison, the unit of `old` and `new`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compared_unit: Option<String>,
    /// In a comparison, whether the ratio shows a change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    /// For each fork, the value of each iteration.
    #[serde(default)]
    pub samples: Vec<Vec<f64>>,
}

/// What a comparison concluded about one metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    /// It rose, by more than noise explains.
    Rose,
    /// It fell, by more than noise explains.
    Fell,
    /// It did not change, or not by much.
    Same,
    /// The data cannot tell.
    Unknown,
}

impl Metric {
    /// An estimate, with its interval if there is one.
    pub fn estimate(
        unit: impl Into<String>,
        score: f64,
        interval: Option<(f64, f64)>,
        samples: Vec<Vec<f64>>,
    ) -> Self {
        let (low, high) = interval.unzip();
        let (unit, (exact, old, new, compared_unit, change)) = (unit.into(), Default::default());
        Self { unit, score, low, high, exact, old, new, compared_unit, change, samples }
    }

    /// A count on which all of `forks` agreed.
    pub fn exact(unit: impl Into<String>, count: f64, forks: usize) -> Self {
        let samples = vec![vec![count]; forks];
        Self { exact: true, ..Self::estimate(unit, count, Some((count, count)), samples) }
    }

    /// Whether a comparison found that it rose or fell.
    pub fn has_changed(&self) -> bool {
        matches!(self.change, Some(Change::Rose | Change::Fell))
    }

    /// The margin of error: the distance from the score to the further end of the interval.
    pub fn margin(&self) -> Option<f64> {
        Some((self.high? - self.score).max(self.score - self.low?))
    }
}

fn number_or_infinity<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or(f64::INFINITY))
}
