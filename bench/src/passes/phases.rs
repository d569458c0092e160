//! Breaks the row `cranelift` down into the rows `cranelift.*`, one for each phase of the back end.
//!
//! The phases are not run separately. The clock and the allocation counters are read at each change
//! of phase, during the same runs that the row `cranelift` measures.

use std::cell::RefCell;
use std::time::Duration;

use tare_jit::Phase;
use tare_report::Row;

use super::is_named;
use crate::Reading;
use crate::allocator::Counts;
use crate::harness::{INSTRUCTIONS, Meter, clock};
use crate::profiler::ALLOC;

/// The key under which a `cranelift` row keeps the names given to `--pass`, until it is split.
pub(super) const CHOSEN: &str = "chosen";
/// Until they become rows, a phase's metrics are those of `cranelift`, named `PHASE:METRIC`.
const SEPARATOR: char = ':';

/// A cost, bytes and allocations.
type Spent = (Duration, u64, u64);

#[derive(Default)]
struct Ledger {
    /// The phase that is running, and the readings at its start.
    open: Option<(Phase, Spent)>,
    spent: [Option<Spent>; Phase::ALL.len()],
}

thread_local! {
    static LEDGER: RefCell<Ledger> = const { RefCell::new(Ledger { open: None, spent: [None; Phase::ALL.len()] }) };
}

/// Runs `generate`, and attributes its cost to the phases. The bookkeeping allocates nothing.
pub(super) fn divided<T>(generate: impl FnOnce() -> T) -> T {
    let result = Phase::listen(|phase| turn_to(Some(phase)), generate);
    turn_to(None);
    result
}

fn turn_to(next: Option<Phase>) {
    let (counts, cost) = (Counts::peek(), clock::thread_cost());
    let now = (cost, counts.bytes, counts.allocations);
    LEDGER.with_borrow_mut(|Ledger { open, spent }| {
        if let Some((phase, start)) = std::mem::replace(open, next.map(|next| (next, now))) {
            let sum = spent[phase as usize].get_or_insert_default();
            *sum =
                (sum.0 + (now.0 - start.0), sum.1 + (now.1 - start.1), sum.2 + (now.2 - start.2));
        }
    });
}

/// Records the costs that have been attributed to phases since the last call, and resets them.
pub(super) fn record(meter: &mut Meter<'_>) {
    let spent = LEDGER.take().spent;
    for (phase, (cost, bytes, allocations)) in
        Phase::ALL.into_iter().zip(spent).filter_map(|(phase, spent)| Some((phase, spent?)))
    {
        let name = |metric| format!("{}{SEPARATOR}{metric}", phase.name());
        meter.record(clock::reading(
            [&name("time"), &name(INSTRUCTIONS)],
            true,
            cost.as_nanos() as f64,
        ));
        if meter.has_profiler(ALLOC) {
            meter.record(Reading::count(name("alloc.bytes"), "B/op", bytes as f64));
            meter.record(Reading::count(name("alloc.count"), "allocs/op", allocations as f64));
        }
    }
}

/// Splits a row into itself and a row for each of its phases, and keeps those that `--pass` chose.
pub(super) fn rows_of(mut row: Row) -> Vec<Row> {
    let Some(chosen) = row.details.remove(CHOSEN) else { return vec![row] };
    let chosen: Vec<String> = serde_json::from_value(chosen).unwrap_or_default();
    let mut parts = Phase::ALL.map(|phase| Row::new(phase.name(), row.params.clone()));
    for (name, metric) in
        row.metrics.extract_if(.., |name, _| name.contains(SEPARATOR)).collect::<Vec<_>>()
    {
        match parts
            .iter_mut()
            .find_map(|part| Some((name.strip_prefix(&part.name)?.strip_prefix(SEPARATOR)?, part)))
        {
            Some((name, part)) => part.metrics.insert(name.into(), metric),
            None => row.metrics.insert(name, metric),
        };
    }
    let nodes = row
        .metrics
        .get_key_value("nodes.before")
        .map(|(name, nodes)| (name.clone(), nodes.clone()));
    let parts =
        parts.into_iter().filter(|part| part.metrics.contains_key("time")).map(|mut part| {
            part.metrics.extend(nodes.clone());
            part
        });
    let is_chosen =
        |row: &Row| chosen.is_empty() || chosen.iter().any(|name| is_named(&row.name, name));
    [row].into_iter().chain(parts).filter(is_chosen).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phase_is_not_charged_for_time_off_the_core() {
        let nap = Duration::from_millis(200);
        turn_to(Some(Phase::Emit));
        std::thread::sleep(nap);
        turn_to(None);
        let (cost, ..) = LEDGER.take().spent[Phase::Emit as usize].unwrap();
        assert!(cost < nap, "{cost:?}");
    }
}
