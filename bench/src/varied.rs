//! Compares each value of `--vary` with the first, as a paired ratio with a verdict.

use std::collections::HashMap;

use tare_report::{Change, Kind, Metric, Report, Row, verdict};

use crate::INSTRUCTIONS;
use crate::compare::{MIN_EFFECT, time_verdict};
use crate::harness::{REPEATS_WITHIN, RUN_COUNT};
use crate::program::WHOLE;
use crate::statistics::{is_positive, paired_ratio, significant};

/// Compares each row with the first that differs from it only in the `varied` options. Rows take
/// turns within a fork, so their iterations pair up.
pub fn compare_variants(report: &mut Report, varied: &[String]) {
    let time = report.judged_metric();
    let count = match report.kind {
        _ if time == WHOLE[0] => WHOLE[1],
        Kind::Payoff => RUN_COUNT,
        _ => INSTRUCTIONS,
    };
    let (mut firsts, mut ratios) = (HashMap::<_, &Row>::new(), Vec::new());
    for (index, row) in report.results.iter().enumerate() {
        let fixed: Vec<_> =
            row.params.iter().filter(|(option, _)| !varied.contains(option)).collect();
        let first = *firsts.entry((&row.name, fixed)).or_insert(row);
        if !std::ptr::eq(first, row) {
            let times = row.metrics.get(time).zip(first.metrics.get(time));
            let times = times.filter(|(own, first)| is_positive(own) && is_positive(first));
            let counts = row.score(count).zip(first.score(count)).filter(|&(_, first)| first > 0.0);
            ratios.push((
                index,
                times.map(|(own, first)| paired_ratio(own, first)),
                counts.map(|(own, first)| own / first),
            ));
        }
    }
    let sure = significant(ratios.iter().map(|(_, time, _)| time.as_ref()?.1.p_nonzero()));
    for ((index, time, count), is_sure) in ratios.into_iter().zip(sure) {
        let row = &mut report.results[index];
        if let Some((ratio, estimate)) = time {
            let verdict = match (estimate.change(is_sure, MIN_EFFECT), count) {
                (Change::Unknown, Some(count)) => count_verdict(count),
                (change, _) => time_verdict(change, Some(estimate)),
            };
            row.metrics.insert("vary.ratio".into(), ratio);
            row.details.insert("vary_verdict".into(), verdict.into());
        }
        row.metrics.extend(
            count.map(|ratio| ("vary.instructions".into(), Metric::exact("ratio", ratio, 1))),
        );
    }
}

fn count_verdict(ratio: f64) -> &'static str {
    match ratio - 1.0 {
        change if change.abs() <= REPEATS_WITHIN => verdict::SAME_INSTRUCTIONS,
        change if change > 0.0 => verdict::MORE_INSTRUCTIONS,
        _ => verdict::FEWER_INSTRUCTIONS,
    }
}
