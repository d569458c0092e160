//! The adaptive tier's policy: decides from baseline code's samples what to optimize, and how soon.
//!
//! Baseline code decrements a shared fuel counter at function entries and loop iterations. When the
//! fuel runs out, the current function and loop are recorded as a sample, so a function's samples
//! are proportional to the work that it does.
//!
//! The policy is the break-even rule of the ski-rental problem: a compile is due once the function
//! has lost about as much time in baseline code as the compile would take. A request's *urgency* is
//! the ratio of those two, with the compile time estimated from the function's size. Background
//! threads start well before the urgency reaches 1.
//!
//! If most of a function's samples come from one long call, compiling the function would only help
//! later calls. The request is then for an on-stack replacement (OSR) entry, at the outermost loop
//! that has been seen to iterate. A sample costs one hash lookup, and the size is estimated again
//! only when the sample count doubles.

use crate::codegen::compiler::Unit;
use rustc_hash::FxHashMap;
use std::ops::RangeInclusive;
use tare_ir::FuncId;
use tare_ir::module::LoopId;
use tare_runtime::instance::Sample;

/// The upper limit on the mean fuel between two samples. It lasts some microseconds.
const MAX_STEPS: u32 = 20_000;
/// One call must give more samples than this before an OSR entry is compiled for it.
const LONG_CALL: u64 = 4;

pub(super) struct Heat {
    /// See [`Config::compile_threshold`](crate::Config::compile_threshold).
    threshold: u32,
    functions: FxHashMap<FuncId, Record>,
    /// Randomizes the amount of fuel. With a fixed amount, samples could keep missing one loop of a
    /// nest.
    rng: fastrand::Rng,
}

#[derive(Default)]
struct Record {
    samples: u64,
    size: u32,
    /// The samples that count towards compiling the whole function, and those that count towards an
    /// OSR entry.
    short_samples: u64,
    long_samples: u64,
    /// The loop at which long calls should enter optimized code, with the loops inside it. It is
    /// the outermost loop that has been sampled.
    loops: Option<RangeInclusive<LoopId>>,
}

/// A request to compile a unit.
#[derive(Debug, PartialEq)]
pub(super) struct Request {
    pub unit: Unit,
    /// The time lost so far, divided by the estimated compile time.
    pub urgency: f32,
}

impl Heat {
    pub fn new(threshold: u32) -> Heat {
        Heat { threshold, functions: FxHashMap::default(), rng: fastrand::Rng::with_seed(0) }
    }

    /// Draws the amount of fuel until the next sample.
    pub fn draw_fuel(&mut self) -> u32 {
        let mean = self.mean_fuel();
        self.rng.u32(mean / 2..=mean + mean / 2)
    }

    fn mean_fuel(&self) -> u32 {
        self.threshold.saturating_mul(4).min(MAX_STEPS)
    }

    /// The OSR entry of `function` that is wanted, if any.
    pub fn wanted_osr(&self, function: FuncId) -> Option<Unit> {
        let loops = self.functions.get(&function)?.loops.as_ref()?;
        Some(Unit { function, osr: Some(*loops.start()), version: 0 })
    }

    /// Starts counting for another OSR entry of the function, should one be needed.
    pub fn osr_installed(&mut self, function: FuncId) {
        let record = self.functions.entry(function).or_default();
        (record.long_samples, record.loops) = (0, None);
    }

    /// Counts a sample, and returns the compile that it calls for. `size` estimates the size of the
    /// function's compile. `withdraw` cancels an earlier request, and fails if a thread has started
    /// on it.
    pub fn add(
        &mut self,
        sample: &Sample,
        size: impl FnOnce() -> u32,
        is_optimized: bool,
        withdraw: impl FnOnce(Unit) -> bool,
    ) -> Option<Request> {
        let (function, fuel) = (sample.function, self.mean_fuel().max(1));
        let record = self.functions.entry(function).or_default();
        record.samples += 1;
        if record.samples.is_power_of_two() {
            record.size = size().max(1);
        }
        let has_given_most = sample.age > LONG_CALL && 2 * sample.age > record.samples;
        let size = record.size;
        let (samples, osr) = match &sample.loops {
            Some(loops) if is_optimized || has_given_most => {
                let from = record.choose_loop(loops, |from| {
                    withdraw(Unit { function, osr: Some(from), version: 0 })
                });
                (&mut record.long_samples, Some(from))
            }
            _ if is_optimized => return None,
            _ => (&mut record.short_samples, None),
        };
        *samples += 1;
        let urgency = *samples as f32 * fuel as f32 / (size as f32 * self.threshold as f32);
        Some(Request { unit: Unit { function, osr, version: 0 }, urgency })
    }
}

impl Record {
    /// Chooses the loop for the OSR entry. It keeps the earlier choice if the sampled loop is
    /// inside that one, or if its compile has begun.
    fn choose_loop(
        &mut self,
        sampled: &RangeInclusive<LoopId>,
        withdraw: impl FnOnce(LoopId) -> bool,
    ) -> LoopId {
        let kept = self
            .loops
            .take()
            .filter(|old| old.contains(sampled.start()) || !withdraw(*old.start()));
        *self.loops.insert(kept.unwrap_or_else(|| sampled.clone())).start()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(loops: RangeInclusive<u32>, age: u64) -> Sample {
        let loops = Some(LoopId(*loops.start())..=LoopId(*loops.end()));
        Sample { function: FuncId::from_u32(0), loops, age, frame: 1 << 30 }
    }

    fn request(heat: &mut Heat, sample: Sample) -> (Option<u32>, f32) {
        let request = heat.add(&sample, || 10, false, |_| true).unwrap();
        (request.unit.osr.map(|id| id.0), request.urgency)
    }

    #[test]
    fn short_calls_ask_for_the_whole_function_ever_more_urgently() {
        let mut heat = Heat::new(8000);
        let requests = [(); 4].map(|()| request(&mut heat, sample(3..=3, 1)));
        assert_eq!(requests, [0.25, 0.5, 0.75, 1.0].map(|urgency| (None, urgency)));
    }

    #[test]
    fn a_long_call_is_taken_over_at_the_outermost_loop_that_turns() {
        let mut heat = Heat::new(8000);
        let seen = [5..=5, 2..=9, 5..=5, 9..=9, 12..=12].into_iter().zip(5..);
        let chosen: Vec<_> =
            seen.map(|(loops, age)| request(&mut heat, sample(loops, age)).0).collect();
        assert_eq!(chosen, [5, 2, 2, 2, 12].map(Some));
    }
}
