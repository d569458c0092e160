//! Branch profiles, which record how often each edge, call and call target was taken.
//!
//! Counts are keyed by site in the unoptimized graph, so they mean the same at every optimization
//! level. Passes treat them only as hints: a misleading profile can cost speed, but never correctness.

mod counting;
mod feedback;

pub(crate) use counting::Counters;
pub use feedback::Feedback;
pub(crate) use feedback::Names;

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use tare_ir::{ClassId, FuncId, Module};

/// What `--prof branches` records. What never ran is left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BranchProfile {
    /// The module's digest, in hexadecimal.
    pub program: String,
    /// Each function that was entered, by name.
    pub functions: BTreeMap<String, FunctionProfile>,
    /// Whether this is the adaptive tier's feedback, in which a function is counted only until it
    /// is optimized. A function with zero entries then ran without being counted.
    #[serde(default, rename = "partial", skip_serializing_if = "std::ops::Not::not")]
    pub is_partial: bool,
}

/// The counts in one function.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FunctionProfile {
    /// How often it was entered.
    pub entries: u64,
    /// Its branches and switches.
    pub branches: Vec<BranchCounts>,
    /// Its calls.
    pub calls: Vec<CallCounts>,
}

/// The counts of one branch or switch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BranchCounts {
    /// Its offset in the input.
    pub offset: u32,
    /// How many earlier branches have the same offset.
    pub nth: u32,
    /// How often each edge was taken.
    pub edges: Vec<u64>,
}

/// The counts of one call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CallCounts {
    /// Its offset in the input.
    pub offset: u32,
    /// How often it was made.
    pub count: u64,
    /// Of those, how often with each index into the table, or each class of receiver by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub targets: BTreeMap<String, u64>,
    /// For a call by reference, the first few things that it reached.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reached: Vec<Reached>,
}

/// How often a call by reference reached one function with one class of receiver.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reached {
    /// The function's name.
    pub function: String,
    /// The class of its first argument, if that was an object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub receiver: Option<String>,
    /// How often.
    pub count: u64,
}

impl Reached {
    /// Names a function and a class.
    pub fn new(
        module: &Module,
        (function, class): (FuncId, Option<ClassId>),
        count: u64,
    ) -> Reached {
        let receiver = class.map(|class| module.classes[class].name.clone());
        Reached { function: module.functions[function].name.clone(), receiver, count }
    }
}

impl BranchProfile {
    /// The name by which a profile knows its module.
    pub fn program_of(module: &Module) -> String {
        format!("{:016x}", module.digest())
    }

    /// Whether the profile was taken of this module. In profiles of the first release, the digest
    /// also covers the DWARF sections.
    fn is_of(&self, module: &Module) -> bool {
        self.program == BranchProfile::program_of(module)
            || module
                .debug_info()
                .is_some_and(|info| self.program == format!("{:016x}", info.whole_digest()))
    }
}

/// The graph's branches and switches, each with its offset and the number of earlier ones there.
fn branches_of(graph: &tare_ir::Graph) -> Vec<(tare_ir::Block, u32, u32)> {
    let mut seen = rustc_hash::FxHashMap::default();
    let key = |block| {
        let offset = graph.site(graph.pos(graph.terminator(block))).offset();
        (block, offset, *seen.entry(offset).and_modify(|nth| *nth += 1).or_insert(0))
    };
    let blocks = graph.reverse_postorder().into_iter();
    blocks
        .filter(|&block| graph.edges(block).len() > 1 && graph.handler_edge(block).is_none())
        .map(key)
        .collect()
}
