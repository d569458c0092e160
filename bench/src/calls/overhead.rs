//! Computes each call's overhead: its kernel's time minus that of the same kernel without a call,
//! paired by iteration.

use std::collections::HashMap;

use tare_report::{Metric, Row};

use crate::statistics::{paired, summarize_difference};

/// The kernel with no call in it.
const RAW: &str = "raw";

pub(crate) fn add_overhead(rows: &mut [Row]) {
    let raw = rows.iter().filter(|row| row.name == RAW);
    let raw: HashMap<_, _> =
        raw.map(|row| (row.params.clone(), row.metrics["time"].clone())).collect();
    for row in rows {
        if let Some(raw) = raw.get(&row.params) {
            let extra = paired(&row.metrics["time"], raw, |time, raw| time - raw);
            let overhead = if row.name == RAW {
                Metric::exact("ns/op", 0.0, extra.len())
            } else {
                summarize_difference("ns/op", extra)
            };
            row.metrics.insert("overhead".into(), overhead);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::statistics::summarize;

    fn row(name: &str, policy: &str, forks: [f64; 2]) -> Row {
        let mut row = Row::new(name, [("inline".into(), policy.into())].into());
        row.metrics.insert("time".into(), summarize("ns/op", forks.map(|t| vec![t]).into()));
        row
    }

    #[test]
    fn overhead_is_paired_within_a_fork_and_a_policy() {
        let mut rows = [
            row("raw", "never", [1.0, 10.0]),
            row("static", "never", [3.0, 12.0]),
            row("static", "always", [1.0, 10.0]),
        ];
        add_overhead(&mut rows);
        let overhead = &rows[1].metrics["overhead"];
        assert_eq!((overhead.low, overhead.high), (Some(2.0), Some(2.0)));
        assert_eq!(rows[2].score("overhead"), None);
    }
}
