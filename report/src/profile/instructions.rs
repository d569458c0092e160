//! The instruction counts of a run, by function and by kind of instruction.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The result of `--prof instructions`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct InstructionProfile {
    /// All the instructions that the program ran, including those of the runtime and of C
    /// functions. Those of compiling it are left out.
    pub total: u64,
    /// The counts by source function, whether or not it was inlined. They add up to `total`.
    pub functions: BTreeMap<String, u64>,
    /// The counts of generated code by kind, such as spills or checks.
    pub kinds: BTreeMap<String, u64>,
    /// The counts by kind for each compiled function, including the code that was inlined into it.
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

/// Consecutive machine instructions that have the same source position.
#[derive(Clone, Debug, Serialize)]
pub struct Stretch {
    /// The source position, followed by each call that it was inlined at.
    pub frames: Vec<String>,
    /// That line of the source, if there is one.
    pub source: Option<String>,
    /// The file and line that the tables by line count it under. For a library's code, that is
    /// the user's line that called it.
    pub line: Option<(String, u32)>,
    /// The nodes at that position.
    pub ir: Vec<String>,
    /// Each instruction's offset, text, kind and count.
    pub code: Vec<(u32, String, &'static str, u64)>,
}
