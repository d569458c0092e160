//! Each varied value against the first: a paired ratio, and a verdict.

use std::collections::HashMap;

use tare_report::{Kind, Metric, Report, Row};

use crate::INSTRUCTIONS;
use crate::compare::judge_time;
use crate::statistics::{Estimate, paired_ratio, significant};

/// Sets each row against the first that differs from it only in the `varied` options. Rows take turns
/// within a fork, so their iterations pair up.
pub fn compare_variants(report: &mut Report, varied: &[String]) {
    // In a payoff, `time` is the pass's own.
    let is_payoff = report.kind == Kind::Payoff;
    let [time, count] =
        if is_payoff { ["run.with", "instructions.with"] } else { ["time", INSTRUCTIONS] };
    let (mut firsts, mut ratios) = (HashMap::<_, &Row>::new(), Vec::new());
    for (index, row) in report.results.iter().enumerate() {
        let fixed: Vec<_> =
            row.params.iter().filter(|(option, _)| !varied.contains(option)).collect();
        let first = *firsts.entry((&row.name, fixed)).or_insert(row);
        if !std::ptr::eq(first, row) {
            let times = row.metrics.get(time).zip(first.metrics.get(time));
            let counts = row.score(count).zip(first.score(count)).filter(|&(_, first)| first > 0.0);
            let times = times.filter(|(own, first)| {
                own.samples.iter().chain(&first.samples).flatten().all(|&time| time > 0.0)
            });
            ratios.push((
                index,
                times.map(|(own, first)| paired_ratio(own, first)),
                counts.map(|(own, first)| own / first),
            ));
        }
    }
    let estimates: Vec<Option<Estimate>> =
        ratios.iter().map(|(_, time, _)| Some(time.as_ref()?.1)).collect();
    for ((index, time, count), is_sure) in ratios.into_iter().zip(significant(estimates)) {
        let row = &mut report.results[index];
        if let Some((ratio, estimate)) = time {
            row.metrics.insert("vary.ratio".into(), ratio);
            row.details.insert("vary_verdict".into(), judge_time(estimate, is_sure).into());
        }
        row.metrics.extend(
            count.map(|ratio| ("vary.instructions".into(), Metric::exact("ratio", ratio, 1))),
        );
    }
}
