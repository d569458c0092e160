//! Turns samples into scores, confidence intervals and tests of significance.
//!
//! Iterations in one process are correlated, so they are not independent observations. The unit of
//! observation is the fork, and a fork's value is the median of its iterations.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::function::beta::beta_reg;
use tare_report::{Change, Metric};

/// The significance level of an interval, and the family-wise error rate of a set of tests.
const ALPHA: f64 = 0.01;

/// A ratio counts as unchanged only if its interval stays within this factor of 1.
const EQUIVALENCE_MARGIN: f64 = 1.1;

/// The mean of the forks' medians, with its interval. If no sample is negative, neither is the
/// interval.
pub(crate) fn summarize(unit: &str, samples: Vec<Vec<f64>>) -> Metric {
    let mut metric = summarize_difference(unit, samples);
    if metric.samples.iter().flatten().all(|&value| value >= 0.0) {
        metric.low = metric.low.map(|low| low.max(0.0));
    }
    metric
}

/// Like [`summarize`], for a difference, whose interval may start below zero.
pub(crate) fn summarize_difference(unit: &str, samples: Vec<Vec<f64>>) -> Metric {
    let estimate = Estimate::of_mean(&figures(&samples));
    Metric::estimate(unit, estimate.value, estimate.interval(), samples)
}

/// Each fork's median.
pub(crate) fn figures(samples: &[Vec<f64>]) -> Vec<f64> {
    samples.iter().map(|fork| median(fork)).collect()
}

/// Combines the iterations that have the same index in the same fork. Any without a partner is dropped.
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
    (Metric { samples: paired(first, second, |a, b| a / b), ..estimate.to_ratio() }, estimate)
}

/// Whether the score and all samples are above zero, as a logarithm needs.
pub(crate) fn is_positive(metric: &Metric) -> bool {
    metric.score > 0.0 && metric.samples.iter().flatten().all(|&value| value > 0.0)
}

pub(crate) fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

/// An estimated value, with the distribution of its error.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Estimate {
    pub value: f64,
    /// It is `None` if there was only one fork.
    error: Option<Error>,
}

#[derive(Clone, Copy, Debug)]
enum Error {
    /// The error follows Student's t distribution. `variance` is the square of the standard error.
    Student { variance: f64, freedom: f64 },
    /// The value is the logarithm of the ratio of two Poisson counts. Given their sum, `new` is
    /// binomial, which makes the test exact for any counts, 0 included.
    Counts { old: f64, new: f64 },
}

impl Estimate {
    pub fn of_mean(figures: &[f64]) -> Self {
        let count = figures.len() as f64;
        let value = figures.iter().sum::<f64>() / count;
        let squares: f64 = figures.iter().map(|figure| (figure - value).powi(2)).sum();
        let (variance, freedom) = (squares / (count - 1.0) / count, count - 1.0);
        Self { value, error: (figures.len() > 1).then_some(Error::Student { variance, freedom }) }
    }

    /// The logarithm of `new ÷ old` for independent runs, by Welch's approximation.
    pub fn of_log_ratio(old: &Metric, new: &Metric) -> Self {
        let relative = |metric: &Metric| match Self::of_mean(&figures(&metric.samples)).error? {
            Error::Student { variance, freedom } => {
                Some((variance / metric.score.powi(2), freedom))
            }
            Error::Counts { .. } => None,
        };
        let error = relative(old).zip(relative(new)).map(|((a, a_freedom), (b, b_freedom))| {
            let freedom = (a + b).powi(2) / (a * a / a_freedom + b * b / b_freedom);
            Error::Student { variance: a + b, freedom }
        });
        Self { value: (new.score / old.score).ln(), error }
    }

    /// The logarithm of `new ÷ old` for two counts of random events, such as stack samples.
    pub fn of_counts(old: f64, new: f64) -> Self {
        let value = if old == new { 0.0 } else { (new / old).ln() };
        Self { value, error: Some(Error::Counts { old, new }) }
    }

    /// For the logarithm of a ratio: that ratio, with its interval if both ends are finite.
    pub fn to_ratio(self) -> Metric {
        let interval = self.interval().map(|(low, high)| (low.exp(), high.exp()));
        Metric::estimate("ratio", self.value.exp(), interval.filter(|it| it.1.is_finite()), vec![])
    }

    /// The two-sided confidence interval. For counts it is Clopper and Pearson's.
    pub fn interval(self) -> Option<(f64, f64)> {
        Some((self.bound(ALPHA / 2.0)?, -self.negated().bound(ALPHA / 2.0)?))
    }

    /// The one-sided lower confidence bound.
    pub fn lower_bound(self) -> Option<f64> {
        self.bound(ALPHA)
    }

    /// The one-sided p-value for "the true value is above `limit`".
    pub fn p_above(self, limit: f64) -> Option<f64> {
        match self.error? {
            Error::Student { variance: 0.0, .. } => Some(f64::from(self.value <= limit)),
            Error::Student { variance, freedom } => {
                let t = (self.value - limit) / variance.sqrt();
                student(freedom).filter(|_| t.is_finite()).map(|student| student.sf(t))
            }
            Error::Counts { new: 0.0, .. } => Some(1.0),
            // The binomial distribution's upper tail is a regularized incomplete beta function.
            Error::Counts { old, new } => {
                Some(beta_reg(new, old + 1.0, 1.0 / (1.0 + (-limit).exp())))
            }
        }
    }

    /// The two-sided p-value for "the true value is not 0".
    pub fn p_nonzero(self) -> Option<f64> {
        Some(2.0 * self.p_above(0.0)?.min(self.negated().p_above(0.0)?))
    }

    /// For the logarithm of a ratio: whether the interval rules out a large change either way.
    pub fn rules_out_large_change(self) -> bool {
        self.interval().is_some_and(|(low, high)| high.max(-low) <= EQUIVALENCE_MARGIN.ln())
    }

    /// For the logarithm of a ratio: how it changed. A significant change that is smaller than the
    /// share `min_effect` is not reported.
    pub fn change(self, is_significant: bool, min_effect: f64) -> Change {
        match self.value.exp() {
            ratio if is_significant && ratio >= 1.0 + min_effect => Change::Rose,
            ratio if is_significant && ratio <= 1.0 / (1.0 + min_effect) => Change::Fell,
            _ if self.rules_out_large_change() => Change::Same,
            _ => Change::Unknown,
        }
    }

    /// The limit for which [`p_above`](Self::p_above) is `tail`.
    fn bound(self, tail: f64) -> Option<f64> {
        match self.error? {
            Error::Student { variance: 0.0, .. } => Some(self.value),
            Error::Student { variance, freedom } => {
                Some(self.value - student(freedom)?.inverse_cdf(1.0 - tail) * variance.sqrt())
            }
            Error::Counts { new: 0.0, .. } => Some(f64::NEG_INFINITY),
            Error::Counts { .. } => {
                // Bisection. No ratio of two 64-bit counts has a logarithm outside this range.
                let (mut low, mut high) = (-64.0_f64, 64.0);
                while high - low > 1e-9 {
                    let middle = low.midpoint(high);
                    *if self.p_above(middle)? < tail { &mut low } else { &mut high } = middle;
                }
                Some(low)
            }
        }
    }

    fn negated(self) -> Self {
        match self.error {
            Some(Error::Counts { old, new }) => Self::of_counts(new, old),
            error => Self { value: -self.value, error },
        }
    }
}

fn student(freedom: f64) -> Option<StudentsT> {
    StudentsT::new(0.0, 1.0, freedom).ok()
}

/// Which tests of one family are significant, by Holm's step-down correction. A test without a
/// p-value is not significant, and does not count towards the family's size.
pub(crate) fn significant(p_values: impl IntoIterator<Item = Option<f64>>) -> Vec<bool> {
    let p_values = Vec::from_iter(p_values);
    let mut ranked =
        Vec::from_iter(p_values.iter().zip(0..).filter_map(|(&p, test)| Some((p?, test))));
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut significant = vec![false; p_values.len()];
    let remaining = ranked.iter().zip((1..=ranked.len()).rev());
    for (&(_, test), _) in remaining.take_while(|((p, _), tests)| *p <= ALPHA / *tests as f64) {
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
        assert_eq!(significant([0.009, 0.003, 0.004].map(Some)), [true; 3]);
        assert_eq!(significant([0.007, 0.003, 0.006].map(Some)), [false, true, false]);
        assert_eq!(significant([None, Some(0.009)]), [false, true]);
    }

    #[test]
    fn counts_are_tested_by_the_binomial_distribution() {
        // Of ten tosses of a fair coin, 1 + 10 + 45 outcomes in 1,024 have eight heads or more.
        let p = Estimate::of_counts(2.0, 8.0).p_above(0.0).unwrap();
        assert!((p - 56.0 / 1024.0).abs() < 1e-12, "{p}");
        // With no event on the old side, the lower bound solves share^20 = 0.005.
        let (low, high) = Estimate::of_counts(0.0, 20.0).interval().unwrap();
        let share = 0.005_f64.powf(1.0 / 20.0);
        assert!((low.exp() - share / (1.0 - share)).abs() < 1e-6 && high == f64::INFINITY);
        // Large counts agree with the normal approximation, 2.576 standard errors.
        let (low, high) = Estimate::of_counts(1e7, 1e7).interval().unwrap();
        let margin = 2.576 * (2.0_f64 / 1e7).sqrt();
        assert!((high / margin - 1.0).abs() < 0.01 && low == -high, "{low} {high}");
    }

    #[test]
    fn the_slope_of_a_line_is_found() {
        assert_eq!(slope(&[(1.0, 5.0), (2.0, 7.0), (6.0, 15.0)]), 2.0);
    }
}
