//! A `tare` with one more benchmark profiler: how long the slowest function takes in each pass.
//!
//! ```text
//! cargo run --release --example custom_profiler -- bench passes --prof slowest --quick
//! ```

use std::process::ExitCode;
use std::time::{Duration, Instant};

use tare::{CountingAllocator, Observation, Profiler, Reading, Registry};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator::system();

/// All that it knows is in here, and is handed over after each iteration. The harness gathers the
/// readings by row, over iterations and forks.
#[derive(Default)]
struct Slowest {
    started: Option<Instant>,
    slowest: Duration,
}

impl Profiler for Slowest {
    fn name(&self) -> &'static str {
        "slowest"
    }

    fn description(&self) -> &'static str {
        "the longest time that any one function took"
    }

    fn enter(&mut self) {
        self.started = Some(Instant::now());
    }

    fn next_function(&mut self) {
        let now = Instant::now();
        if let Some(started) = self.started.replace(now) {
            self.slowest = self.slowest.max(now - started);
        }
    }

    fn leave(&mut self) {
        self.next_function();
    }

    fn after_iteration(&mut self, _ops: u64) -> Observation {
        let slowest = std::mem::take(&mut self.slowest);
        Observation::new([Reading::estimate("slowest", "ns", slowest.as_nanos() as f64)])
    }
}

fn main() -> ExitCode {
    tare::main(Registry::default().with_profiler(Slowest::default()))
}
