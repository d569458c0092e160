//! Where a run's instructions went.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The result of `--prof instructions`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct InstructionProfile {
    /// All that the program ran, the runtime's and C's work for it included.
    pub total: u64,
    /// By the function that each was written in, inlined or not. They add up to `total`.
    pub functions: BTreeMap<String, u64>,
    /// Those of generated code, by what they are there for.
    pub kinds: BTreeMap<String, u64>,
    /// The same for each function that was compiled, with all that was inlined into it.
    pub compiled: BTreeMap<String, BTreeMap<String, u64>>,
    /// Valgrind's version.
    pub valgrind: String,
    /// The versions of Rust and of the C library, whose code the runtime's share runs in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub toolchain: Option<String>,
    /// The processor's features that the code may use.
    pub features: String,
}

/// One compiled function's instructions that ran, for the page of hot code.
#[derive(Clone, Debug, Serialize)]
pub struct HotFunction {
    /// Its name.
    pub name: String,
    /// All that ran in it.
    pub total: u64,
    /// In the order of the code.
    pub stretches: Vec<Stretch>,
}

/// Neighbouring instructions from one position.
#[derive(Clone, Debug, Serialize)]
pub struct Stretch {
    /// Its place, then each call that it was inlined at.
    pub frames: Vec<String>,
    /// That line of the source, if there is one.
    pub source: Option<String>,
    /// The nodes at that position.
    pub ir: Vec<String>,
    /// Each one's offset, text, kind and count.
    pub code: Vec<(u32, String, &'static str, u64)>,
}
