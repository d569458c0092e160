//! The `stack` profiler, a sampling profiler for the measured region.

use serde_json::Value;
use tare_report::StackProfile;
use tare_runtime::sys::{Sampler, Scope};

use super::{Observation, Profiler};

/// Samples the stack inside the measured region: the compiler's Rust frames, or a program's own.
#[derive(Default)]
pub struct Stack {
    sampler: Option<Sampler>,
}

impl Profiler for Stack {
    fn name(&self) -> &'static str {
        "stack"
    }

    fn description(&self) -> &'static str {
        "stack samples of the measured region; --prof-out writes a flame graph for each row"
    }

    fn before_iteration(&mut self) -> Result<(), String> {
        // A failed iteration leaves its sampler behind, and a thread can have only one.
        self.sampler = None;
        let sampler = Sampler::new(Scope::Everything);
        self.sampler = Some(sampler.map_err(|error| format!("cannot start the sampler: {error}"))?);
        Ok(())
    }

    fn enter(&mut self) {
        self.sampler.iter_mut().for_each(Sampler::resume);
    }

    fn leave(&mut self) {
        self.sampler.iter_mut().for_each(Sampler::pause);
    }

    fn after_iteration(&mut self, _ops: u64) -> Observation {
        let samples = self.sampler.take().map(Sampler::finish).unwrap_or_default();
        let stacks = samples.stacks.iter().map(|(stack, &count)| (inside_region(stack), count));
        let stacks = stacks
            .filter(|(stack, _)| !stack.iter().take(2).any(|name| name.contains("::stopwatch::")));
        let profile = StackProfile::new(stacks, samples.elapsed.as_secs_f64());
        Observation::default().with_detail(to_detail(&profile))
    }

    fn merge(&self, details: Vec<Value>) -> Value {
        let mut merged = StackProfile::default();
        details.iter().for_each(|detail| merged.merge(from_detail(detail)));
        to_detail(&merged)
    }

    fn files(&self, merged: &Value) -> Vec<(&'static str, Vec<u8>)> {
        let profile = from_detail(merged);
        let graph = profile.to_flame_graph("The measured region");
        vec![("folded", profile.to_folded().into()), ("svg", graph)]
    }
}

/// Drops the outer frames up to the harness's innermost one, since they are the same in every
/// sample.
fn inside_region(stack: &[String]) -> &[String] {
    let is_harness = |name: &String| {
        name.trim_start_matches('<').starts_with("tare_bench::") && !name.contains("::allocator::")
    };
    &stack[stack.iter().rposition(is_harness).unwrap_or(0)..]
}

fn to_detail(profile: &StackProfile) -> Value {
    serde_json::to_value(profile).expect("all keys are strings")
}

fn from_detail(detail: &Value) -> StackProfile {
    serde::Deserialize::deserialize(detail).expect("this profiler wrote the detail")
}
