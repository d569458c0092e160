//! What a fork measures by: time or, under Callgrind, instructions. Each instruction then stands as
//! a nanosecond, so that one method serves both.

use std::time::Duration;

use tare_runtime::sys::{Callgrind, Stopwatch, thread_time};

use crate::Reading;

/// The profiler's name, and its main metric.
pub const INSTRUCTIONS: &str = "instructions";

/// Whether this fork counts instructions.
pub(crate) fn is_counting() -> bool {
    Callgrind::get().is_some()
}

/// What `work` costs.
#[inline]
pub(super) fn cost_of<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    if is_counting() {
        let start = thread_cost();
        return (work(), thread_cost() - start);
    }
    let stopwatch = Stopwatch::start();
    (work(), stopwatch.stop())
}

/// A reading of what this thread has spent.
#[inline]
pub(crate) fn thread_cost() -> Duration {
    let Some(callgrind) = Callgrind::get() else { return thread_time() };
    callgrind.start();
    Duration::from_nanos(callgrind.instructions())
}

/// Says that what comes next is long and not measured, so that it need not be slowed by counting.
pub(crate) fn pause() {
    Callgrind::get().inspect(|callgrind| callgrind.stop());
}

/// A cost, under the first of `names` if it is a time, else under the second.
pub(crate) fn reading(names: [&str; 2], is_per_op: bool, cost: f64) -> Reading {
    let [time, count] = if is_per_op { ["ns/op", "instr/op"] } else { ["ns", "instr"] };
    match is_counting() {
        false => Reading::estimate(names[0].to_string(), time, cost),
        true => Reading::count(names[1].to_string(), count, cost),
    }
}
