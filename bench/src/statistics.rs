//! From samples to scores, intervals and significance.
//!
//! Iterations in one process are correlated, so the unit is the fork, whose figure is the median
//! of its iterations.

use statrs::distribution::{ContinuousCDF, StudentsT};
use tare_report::Metric;

/// The chance of error that an interval, or all the verdicts of one comparison, may have.
const RISK: f64 = 0.01;

/// An interval that reaches further than this from a ratio of 1 cannot show that nothing changed.
const WIDEST_NULL_RESULT: f64 = 1.1;
/// The verdict then.
pub(crate) const TOO_LITTLE_DATA: &str = "too little data";

/// The mean of the forks' medians, with its interval. That of an amount, such as a time, stops at zero.
pub(crate) fn summarize(unit: &str, samples: Vec<Vec<f64>>) -> Metric {
    let mut metric = summarize_difference(unit, samples);
    if metric.samples.iter().flatten().all(|&value| value >= 0.0) {
        metric.low = metric.low.map(|low| low.max(0.0));
    }
    metric
}

/// The same for what may be negative, whatever its samples are.
pub(crate) fn summarize_difference(unit: &str, samples: Vec<Vec<f64>>) -> Metric {
    let estimate = Estimate::of_mean(&figures(&samples));
    Metric::estimate(unit, estimate.value, estimate.interval(), samples)
}

/// Each fork's median.
pub(crate) fn figures(samples: &[Vec<f64>]) -> Vec<f64> {
    samples.iter().map(|fork| median(fork)).collect()
}

/// `combine` of the iterations that ran at the same place in the same fork, as far as both go.
pub(crate) fn paired(
    first: &Metric,
    second: &Metric,
    combine: impl Fn(f64, f64) -> f64,
) -> Vec<Vec<f64>> {
    let forks = first.samples.iter().zip(&second.samples);
    forks.map(|(a, b)| a.iter().zip(b).map(|(&a, &b)| combine(a, b)).collect()).collect()
}

/// `first ÷ second` over their paired iterations, and the estimate of its logarithm.
pub(crate) fn paired_ratio(first: &Metric, second: &Metric) -> (Metric, Estimate) {
    let estimate = Estimate::of_mean(&figures(&paired(first, second, |a, b| (a / b).ln())));
    let interval = estimate.interval().map(|(low, high)| (low.exp(), high.exp()));
    (
        Metric::estimate(
            "ratio",
            estimate.value.exp(),
            interval,
            paired(first, second, |a, b| a / b),
        ),
        estimate,
    )
}

pub(crate) fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

/// A value whose error follows Student's t.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Estimate {
    pub value: f64,
    /// The square of the standard error, and the degrees of freedom. One fork gives neither.
    spread: Option<(f64, f64)>,
}

impl Estimate {
    pub fn of_mean(figures: &[f64]) -> Self {
        let count = figures.len() as f64;
        let value = figures.iter().sum::<f64>() / count;
        let squares: f64 = figures.iter().map(|figure| (figure - value).powi(2)).sum();
        let spread = (figures.len() > 1).then(|| (squares / (count - 1.0) / count, count - 1.0));
        Self { value, spread }
    }

    /// The logarithm of `new ÷ old` for independent runs, by Welch's approximation.
    pub fn of_log_ratio(old: &Metric, new: &Metric) -> Self {
        let relative = |metric: &Metric| {
            let (variance, freedom) = Self::of_mean(&figures(&metric.samples)).spread?;
            Some((variance / metric.score.powi(2), freedom))
        };
        let spread = relative(old).zip(relative(new)).map(|((a, a_freedom), (b, b_freedom))| {
            (a + b, (a + b).powi(2) / (a * a / a_freedom + b * b / b_freedom))
        });
        Self { value: (new.score / old.score).ln(), spread }
    }

    /// The logarithm of `new ÷ old` for two counts of random events, neither of them 0.
    pub fn of_counts(old: f64, new: f64) -> Self {
        Self { value: (new / old).ln(), spread: Some((1.0 / old + 1.0 / new, old + new)) }
    }

    pub fn interval(self) -> Option<(f64, f64)> {
        let (variance, freedom) = self.spread?;
        if variance == 0.0 {
            return Some((self.value, self.value));
        }
        let margin = student(freedom)?.inverse_cdf(1.0 - RISK / 2.0) * variance.sqrt();
        Some((self.value - margin, self.value + margin))
    }

    /// For the logarithm of a ratio: whether the interval rules out a large change either way.
    pub fn rules_out_large_change(self) -> bool {
        self.interval().is_some_and(|(low, high)| high.max(-low) <= WIDEST_NULL_RESULT.ln())
    }

    /// The same estimate, counted from `origin`.
    pub fn relative_to(self, origin: f64) -> Self {
        Self { value: self.value - origin, ..self }
    }

    /// The chance of a value this far from zero, were the truth zero.
    fn p_value(self) -> Option<f64> {
        let (variance, freedom) = self.spread?;
        if variance == 0.0 {
            return Some(if self.value == 0.0 { 1.0 } else { 0.0 });
        }
        let t = self.value.abs() / variance.sqrt();
        student(freedom).filter(|_| t.is_finite()).map(|student| 2.0 * student.sf(t))
    }
}

fn student(freedom: f64) -> Option<StudentsT> {
    StudentsT::new(0.0, 1.0, freedom).ok()
}

/// Which estimates surely differ from zero, all of them taken together.
pub(crate) fn significant(estimates: impl IntoIterator<Item = Option<Estimate>>) -> Vec<bool> {
    let p_values: Vec<_> = estimates.into_iter().map(|tested| tested?.p_value()).collect();
    let mut sure = holm(&p_values.iter().flatten().copied().collect::<Vec<_>>()).into_iter();
    p_values.iter().map(|p_value| p_value.and_then(|_| sure.next()) == Some(true)).collect()
}

/// Which of many tests are significant, by Holm's correction.
fn holm(p_values: &[f64]) -> Vec<bool> {
    let mut order: Vec<_> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut significant = vec![false; p_values.len()];
    for (rank, test) in order.into_iter().enumerate() {
        if p_values[test] > RISK / (p_values.len() - rank) as f64 {
            break;
        }
        significant[test] = true;
    }
    significant
}

/// The slope of the least-squares line through `points`.
pub(crate) fn slope(points: &[(f64, f64)]) -> f64 {
    let mean_x = points.iter().map(|point| point.0).sum::<f64>() / points.len() as f64;
    let rise: f64 = points.iter().map(|(x, y)| (x - mean_x) * y).sum();
    rise / points.iter().map(|(x, _)| (x - mean_x).powi(2)).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_students_over_the_forks_medians() {
        let samples = (1..=5).map(|median| vec![1000.0, f64::from(median), 0.0]).collect();
        let metric = summarize("ns", samples);
        assert_eq!(metric.score, 3.0);
        // The table's t for 99% and four degrees of freedom is 4.604.
        assert!((metric.margin().unwrap() - 4.604 * 0.5_f64.sqrt()).abs() < 1e-3);
    }

    #[test]
    fn only_a_differences_interval_starts_below_zero() {
        let samples = vec![vec![1.0], vec![2.0]];
        let (time, change) =
            (summarize("ns", samples.clone()), summarize_difference("ns", samples));
        assert!(time.low == Some(0.0) && change.low < Some(-30.0));
        assert_eq!((time.high, time.margin()), (change.high, change.margin()));
    }

    #[test]
    fn one_fork_has_no_interval() {
        let metric = summarize("ns", vec![vec![1.0, 2.0, 4.0, 9.0]]);
        assert_eq!((metric.score, metric.low, metric.high), (3.0, None, None));
    }

    #[test]
    fn holm_relaxes_as_it_goes_and_stops_at_the_first_miss() {
        assert_eq!(holm(&[0.009, 0.003, 0.004]), [true; 3]);
        assert_eq!(holm(&[0.007, 0.003, 0.006]), [false, true, false]);
    }

    #[test]
    fn the_slope_of_a_line_is_found() {
        assert_eq!(slope(&[(1.0, 5.0), (2.0, 7.0), (6.0, 15.0)]), 2.0);
    }
}
