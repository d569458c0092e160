//! Measuring one pass's time and allocations in the current process, for
//! [`Compiler::weigh`](crate::Compiler::weigh).

use crate::{Error, Source};
use std::time::Duration;
use tare_bench::{Allocation, Harness, Input, PassBench, Plan, Subject, Variant};
use tare_jit::Config;

/// What a pass costs on all the functions of a program, from
/// [`Compiler::weigh`](crate::Compiler::weigh). The counts are exact, and repeat.
#[derive(Clone, Debug)]
pub struct PassCost {
    time: Duration,
    allocated_bytes: u64,
    allocations: u64,
    peak_bytes: u64,
}

impl PassCost {
    /// The median of a few iterations. For a confidence interval, use `tare bench passes`, which
    /// runs several processes.
    pub fn time(&self) -> Duration {
        self.time
    }

    /// The bytes that it asks of the allocator.
    pub fn allocated_bytes(&self) -> u64 {
        self.allocated_bytes
    }

    /// The number of those requests.
    pub fn allocations(&self) -> u64 {
        self.allocations
    }

    /// The most bytes that it holds at once, for any one function.
    pub fn peak_bytes(&self) -> u64 {
        self.peak_bytes
    }

    pub(crate) fn measure(config: &Config, source: &Source, pass: &str) -> Result<Self, Error> {
        source
            .configure(config)
            .and_then(|config| config.pipeline(Some(&source.0.module)))
            .and_then(|pipeline| pipeline.position(pass))
            .map_err(Error::refused)?;
        let bench = PassBench { passes: vec![pass.into()], ..PassBench::default() };
        let mut harness =
            Harness { plan: Plan::default(), profilers: vec![Box::new(Allocation::default())] };
        let report = bench
            .suite(&Input::each(&[Subject::of(source.0.clone())]), &[Variant::new(config.clone())])
            .and_then(|suite| harness.measure_here(suite))
            .map_err(Error::of_bench)?;

        let places = &report.results;
        if places.iter().any(|row| !row.metrics["alloc.bytes"].exact) {
            return Err(Error::refused(format!(
                "`{pass}` allocates differently from run to run; \
                 a pass must keep nothing between runs, and hash without a random seed"
            )));
        }
        let scores = |metric| places.iter().filter_map(move |row| row.score(metric));
        Ok(PassCost {
            time: Duration::from_nanos(scores("time").sum::<f64>() as u64),
            allocated_bytes: scores("alloc.bytes").sum::<f64>() as u64,
            allocations: scores("alloc.count").sum::<f64>() as u64,
            peak_bytes: scores("alloc.peak").fold(0.0, f64::max) as u64,
        })
    }
}
