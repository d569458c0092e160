//! Adds a `total` row to a comparison. Besides leading the table, it lets the regression gate see a
//! cost that has moved into a row which only the new result has.

use std::collections::{BTreeSet, HashMap};

use tare_report::{Kind, Params, Report, Row};

use crate::passes::is_part_of_compile;
use crate::sums::sum;

pub(super) const TOTAL: &str = Row::TOTAL;

/// The metrics that can be added up, apart from those whose unit is per op. For a peak, the total
/// is the maximum.
const ADDITIVE: [&str; 5] = ["code.bytes", "compile.time", "calls.left", "nodes.created", PEAK];
const PEAK: &str = "alloc.peak";

/// The old and the new total. One that `is_gated` is kept exact where that can be done.
pub(super) fn totals(sides: [&Report; 2], is_gated: bool) -> [Row; 2] {
    let rows = sides.map(|side| {
        let counts = |row: &&Row| side.kind != Kind::Passes || is_part_of_compile(&row.name);
        side.results.iter().filter(counts).collect::<Vec<_>>()
    });
    let mut counterparts: HashMap<_, Vec<&Row>> = HashMap::new();
    for &row in rows.iter().flatten() {
        counterparts.entry((&row.name, &row.params)).or_default().push(row);
    }
    let metrics = rows.iter().flatten().flat_map(|row| &row.metrics);
    let additive = metrics
        .filter(|(name, metric)| metric.unit.ends_with("/op") || ADDITIVE.contains(&name.as_str()));
    let names: BTreeSet<_> = additive.map(|(name, _)| name).collect();

    let mut totals = [(); 2].map(|()| Row::new(TOTAL, Params::new()));
    for name in names {
        let is_exact = |both: &[&Row]| {
            both.iter().filter_map(|row| row.metrics.get(name)).all(|metric| metric.exact)
        };
        // One noisy row would make an exact sum noisy. It is left out if it is on both sides,
        // because the gate then checks it by itself.
        let can_be_exact =
            is_gated && counterparts.values().all(|both| both.len() == 2 || is_exact(both));
        let has_exact_term = |row: &&Row| row.metrics.get(name).is_some_and(|metric| metric.exact);
        let can_be_exact = can_be_exact && rows.iter().flatten().any(has_exact_term);
        for (total, rows) in totals.iter_mut().zip(&rows) {
            let is_term =
                |row: &&&Row| !can_be_exact || is_exact(&counterparts[&(&row.name, &row.params)]);
            let terms: Vec<_> =
                rows.iter().filter(is_term).filter_map(|row| row.metrics.get(name)).collect();
            let add = if name == PEAK { f64::max } else { |a, b| a + b };
            total.metrics.extend(sum(&terms, add).map(|sum| (name.clone(), sum)));
        }
    }
    totals
}
