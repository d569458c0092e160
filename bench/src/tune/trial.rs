//! One run of a trial, as the process that is started for it measures it.

use super::Costs;
use crate::harness::{Meter, sha256};
use crate::program::Extent;
use crate::{Error, RunBench, Variant};
use serde::{Deserialize, Serialize};

/// What a search makes small.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    /// The run from start to exit, with loading and compiling.
    Whole,
    /// The same without those.
    Run,
    /// Only those.
    Compile,
    /// The bytes of optimized code.
    Size,
}

/// What one run cost, and what it did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measurement {
    /// In nanoseconds, or in instructions if they are counted.
    pub costs: Costs,
    /// How it ended, such as `exits with status 0`.
    pub ending: String,
    /// A hash of its standard output and error.
    pub output: String,
}

impl RunBench {
    /// Measures one whole run, whose code is placed by `seed`. A program that fails is an error.
    pub fn trial(&self, variant: &Variant, aim: Aim, seed: u32) -> Result<Measurement, Error> {
        let mut meter = Meter::default();
        let seen = self.measuring(Extent::Whole).run(variant, seed, &mut meter)?;
        if seen.has_failed {
            return Err(Error::Program(format!("{}: {}", self.name(), seen.failure())));
        }
        let whole = meter.whole.expect("a whole run was measured");
        let (compile, run) =
            (whole.compiling + whole.compiling_aside, whole.total - whole.compiling);
        let aim = match aim {
            Aim::Whole => whole.total,
            Aim::Run => run,
            Aim::Compile => compile,
            Aim::Size => whole.code_bytes as f64,
        };
        let output = sha256([&seen.stdout.len().to_le_bytes()[..], &seen.stdout, &seen.stderr]);
        Ok(Measurement { costs: Costs { aim, compile, run }, ending: seen.ending, output })
    }
}
