//! The clock of a fork. It reads time, or the instruction count if the fork runs under Callgrind.
//!
//! An instruction is represented as one nanosecond of a `Duration`, so the same measuring code
//! serves for both.

use std::time::Duration;

use tare_runtime::sys::{Callgrind, Stopwatch, thread_time};

use crate::Reading;

/// The profiler's name, and its main metric.
pub const INSTRUCTIONS: &str = "instructions";

/// Whether this fork counts instructions.
pub(crate) fn is_counting() -> bool {
    Callgrind::get().is_some()
}

/// Runs `work`, and gives its result with the time or the instructions that it took.
#[inline]
pub(crate) fn cost_of<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    if is_counting() {
        let start = thread_cost();
        return (work(), thread_cost() - start);
    }
    let stopwatch = Stopwatch::start();
    (work(), stopwatch.stop())
}

/// The CPU time or the instructions that this thread has used so far.
#[inline]
pub(crate) fn thread_cost() -> Duration {
    let Some(callgrind) = Callgrind::get() else { return thread_time() };
    callgrind.start();
    Duration::from_nanos(callgrind.instructions())
}

/// Turns instruction counting off until the next measurement, so that a long set-up runs faster.
pub(crate) fn pause() {
    Callgrind::get().inspect(|callgrind| callgrind.stop());
}

/// Makes a reading of `cost`. It is named `names[0]` if it is a time, and `names[1]` if it is an
/// instruction count.
pub(crate) fn reading(names: [&str; 2], is_per_op: bool, cost: f64) -> Reading {
    let [time, count] = if is_per_op { ["ns/op", "instr/op"] } else { ["ns", "instr"] };
    match is_counting() {
        false => Reading::estimate(names[0].to_string(), time, cost),
        true => Reading::count(names[1].to_string(), count, cost),
    }
}
