//! Adds up the figures of several rows, or of one row's parts.

use tare_report::Metric;

use crate::statistics::{figures, summarize};

/// How two figures with this unit combine. Amounts of work add up. Of anything else, such as a peak, the
/// greater stands for both.
pub(crate) fn combiner(unit: &str) -> fn(f64, f64) -> f64 {
    let is_amount = unit.ends_with("/op") || matches!(unit, "nodes" | "compiles");
    if is_amount { |a, b| a + b } else { f64::max }
}

/// Adds the terms fork by fork, so that the sum has an interval of its own.
pub(crate) fn sum(terms: &[&Metric], add: fn(f64, f64) -> f64) -> Option<Metric> {
    let unit = &terms.first()?.unit;
    let forks = terms.iter().map(|term| figures(&term.samples));
    let forks =
        forks.reduce(|sums, term| sums.into_iter().zip(term).map(|(a, b)| add(a, b)).collect())?;
    if terms.iter().all(|term| term.exact) {
        return Some(Metric::exact(
            unit,
            terms.iter().map(|term| term.score).reduce(add)?,
            forks.len(),
        ));
    }
    (!forks.is_empty()).then(|| summarize(unit, forks.into_iter().map(|sum| vec![sum]).collect()))
}
